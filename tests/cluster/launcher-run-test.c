/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `run` on firmware nodes: its output, its verdict, and what it leaves. */
#include "launcher-test.h"

#define ENDLESS FIRMWARE_PAIR("run: [echo begun, sleep 3600]", "")

static void test_output(void)
{
    g_autoptr(Outcome) run =
        run_topology(FIRMWARE_PAIR("run: [echo one, mlink test b, echo two]",
                                   "run: \"echo 'x,  y'\\n# no\\necho z\""));

    assert_status(run, 0);
    assert_matches(run->out, "(?s)^\\[a\\] one$.*verified.*^\\[a\\] two$");
    assert_matches(run->out, "(?s)^\\[b\\] x,  y$.*^\\[b\\] z$");
    assert_matches(run->out, "^\\[b\\] Backplane firmware .* on b$");
    g_assert_false(matches(run->out, "^(?!\\[[ab]\\] )."));
    g_assert_cmpstr(run->err, ==, "");
    assert_nothing_left();
}

static void test_failing_command(void)
{
    g_autoptr(Outcome) run = run_topology(
        FIRMWARE_PAIR("run: sleep 3600", "run: [frobnicate, echo after]"));

    assert_status(run, 1);
    assert_matches(run->err, "^\\[b\\] no command 'frobnicate'");
    assert_matches(
        run->err,
        "^backplane: node b: `frobnicate` failed with status 127\n\\z");
    g_assert_false(matches(run->out, "after"));
    assert_nothing_left();
}

static void test_timeout(void)
{
    assert_failure(
        run_topology("timeout: 200ms\n" FIRMWARE_PAIR("", "run: sleep 3600")),
        1, "^backplane: node b: `sleep 3600` timed out after 200ms$");
    assert_failure(
        backplane("run", "--timeout", "0.1",
                  scratch_file("slow.yaml", ONE_FIRMWARE("run: sleep 3600"))),
        1, "timed out after 100ms$");
    assert_failure(backplane("run", "--timeout", "soon", "slow.yaml"), 2,
                   "--timeout: 'soon' is not a time");
    assert_nothing_left();
}

static Program *start_endless_run(void)
{
    Program *run =
        backplane_start("run", scratch_file("endless.yaml", ENDLESS));

    program_await_output(run, "begun");
    g_assert_cmpuint(count_qemus(), ==, 2);
    g_assert_true(has_cluster_folders());
    return run;
}

static void test_dead_node(void)
{
    Program *run = start_endless_run();

    send_signal(status_number(".nodes.b.pid"), SIGKILL);
    assert_failure(program_finish(run), 1,
                   "^backplane: node b died: its QEMU was killed by signal 9");
    assert_failure(run_topology(ONE_FIRMWARE("run: [poweroff, info]")), 1,
                   "^backplane: node a died: it powered off");
    assert_nothing_left();
}

/* The command after `reboot` is sent just as the machine resets. */
static void test_reboots(void)
{
    g_autoptr(GString) yaml =
        g_string_new("nodes: {a: {guest: firmware, run: [");
    g_autoptr(GString) expected = g_string_new("(?s)");

    for (int i = 0; i < 20; i++) {
        g_string_append_printf(yaml, "reboot, echo %d, ", i);
        g_string_append_printf(
            expected,
            "Backplane firmware[^\n]*\n(?>.*?^\\[a\\] (?=\\d+$))%d$.*?", i);
    }
    g_string_append(yaml, "]}}");
    assert_prints(run_topology(yaml->str), expected->str);
}

static void test_signal(const void *number)
{
    Program *run = start_endless_run();
    guint64 supervisor = status_number(".pid");

    send_signal(program_pid(run), GPOINTER_TO_INT(number));
    assert_failure(program_finish(run), 128 + GPOINTER_TO_INT(number),
                   "interrupted");
    g_assert_true(process_is_gone(supervisor));
    assert_nothing_left();
}

static void test_killed(void)
{
    Program *run = start_endless_run();
    guint64 supervisor = status_number(".pid");

    send_signal(program_pid(run), SIGKILL);
    assert_failure(program_finish(run), 128 + SIGKILL, "\\A\\z");
    await_true(process_is_gone(supervisor));
    assert_nothing_left();
}

static void test_supervisor_killed(void)
{
    Program *run = start_endless_run();

    send_signal(status_number(".pid"), SIGKILL);
    assert_failure(program_finish(run), 1, "supervisor died");
    await_true(count_qemus() == 0);
    assert_nothing_left();
}

static void test_both_killed(void)
{
    Program *run = start_endless_run();
    guint64 supervisor = status_number(".pid");

    /* So that it has no time to clear up. */
    send_signal(supervisor, SIGSTOP);
    send_signal(program_pid(run), SIGKILL);
    assert_failure(program_finish(run), 128 + SIGKILL, "\\A\\z");
    send_signal(supervisor, SIGKILL);
    await_true(!has_cluster_folders() && count_qemus() == 0);
}

static void test_closed_pipe(void)
{
    scratch_file("chatty.yaml",
                 ONE_FIRMWARE("run: [sleep 100ms, help, sleep 3600]"));
    assert_prints(shell("\"$0\" run \"$1\" | head -n 1", "chatty.yaml"),
                  "firmware");
    await_true(!has_cluster_folders());
    assert_nothing_left();
}

static void test_taken_down(void)
{
    Program *run = start_endless_run();

    cluster_down();
    assert_failure(program_finish(run), 1, "taken down");
    assert_nothing_left();
}

static void test_strict(void)
{
    scratch_file("misuse.yaml", FIRMWARE_PAIR("", "run: " MISUSE));
    scratch_file("clean.yaml", FIRMWARE_PAIR("run: demo b", ""));
    assert_failure(backplane("run", "misuse.yaml"), 0,
                   "^\\[b\\] " MISUSE_ERROR);
    assert_failure(backplane("run", "--strict", "misuse.yaml"), 1,
                   "^backplane: node b: --strict: " MISUSE_ERROR);
    backplane_ok("run", "--strict", "clean.yaml");
}

static void test_trace(void)
{
    g_autoptr(Outcome) run =
        run_topology(FIRMWARE_PAIR("trace: ml0, run: mlink noop b", ""));

    assert_status(run, 0);
    assert_matches(run->err, "^\\[a\\] ml0: NET_OUT\\w+\\.OPERATION\\w* <- 0x");
    g_assert_false(matches(run->err, "^(?!\\[a\\] ml0: )."));
}

static void test_hardware(void)
{
    assert_prints(run_topology(ONE_FIRMWARE("memory: 48M, run: info")),
                  "memory +48 MiB");
    assert_prints(
        run_topology(ONE_FIRMWARE(
            "qemu-args: \"-device 'pcie-root-port,addr=9'\", run: pci")),
        "00:09.0 1b36:000c");
}

static void test_own_firmware(void)
{
    g_free(output_of(shell("mkdir -p \"$2\" && LC_ALL=C sed 's/Backplane "
                           "firmware/Homegrown firmware/' "
                           "\"$1\" >\"$2/my, own.elf\"",
                           build_path("firmware/guest/firmware/backplane.elf"),
                           "a b,c")));
    assert_prints(
        backplane(
            "run",
            scratch_file("a b,c/own.yaml",
                         ONE_FIRMWARE("firmware: 'my, own.elf', run: info"))),
        "^\\[a\\] Homegrown firmware");
}

/* It prints "!", and writes FINISH to the machine's power switch. */
static void build_bare_firmware(const char *finish)
{
    scratch_file("bare.S", ".globl _start\n_start:\n"
                           "li t0, 0x10000000; li t1, '!'; sb t1, (t0)\n"
                           "li t0, 0x100000; li t1, FINISH; sw t1, (t0)\n"
                           "1: wfi; j 1b\n");
    g_free(output_of(
        shell("riscv64-linux-gnu-gcc -nostdlib -static -Wl,-N,--build-id=none "
              "-Ttext=0x80000000 -DFINISH=$1 -o bare.elf bare.S",
              finish)));
}

static void test_bare_firmware(void)
{
    static const char bare[] =
        ONE_FIRMWARE("firmware: bare.elf, monitor: false");

    build_bare_firmware("0x5555");
    assert_prints_exactly(run_topology(bare), "[a] !\n");
    build_bare_firmware("0x73333");
    assert_failure(run_topology(bare), 1, "node a died: .* status 7$");
    build_bare_firmware("0");
    assert_failure(
        backplane("run", "--timeout=100ms", scratch_file("bare.yaml", bare)), 1,
        "node a: timed out: still running after 100ms");
    assert_failure(run_topology("boot-timeout: 100ms\n" ONE_FIRMWARE(
                       "firmware: bare.elf")),
                   1, "node a: timed out: not ready after 100ms");
    assert_nothing_left();
}

static void test_usage(void)
{
    assert_prints(backplane("--help"), "^  link fault END +\\w");
    assert_prints(backplane("help", "link", "fault"), "--bit-error-rate");
    assert_prints(backplane("node", "--help"), "node restart");
    assert_prints(backplane("--version"), "^backplane \\d+\\.\\d+");
    assert_failure(backplane("fly"), 2, "no command 'fly'");
    assert_failure(backplane("node", "kick", "a"), 2, "node restart");
    assert_failure(backplane("run"), 2, "usage: backplane run TOPOLOGY");
    assert_failure(backplane("run", "--fast", "x"), 2, "--fast");
    assert_failure(backplane("exec", "a"), 2, "usage: backplane exec NODE --");
    assert_failure(backplane("status"), 1, "no cluster is up");
    assert_failure(backplane("exec", "a", "--", "info"), 125,
                   "no cluster is up");
}

int main(int argc, char **argv)
{
    launcher_test_init(&argc, &argv);
    /* Whatever started this test may have had them ignored. */
    signal(SIGHUP, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    g_test_add_func("/run/output", test_output);
    g_test_add_func("/run/failing-command", test_failing_command);
    g_test_add_func("/run/timeout", test_timeout);
    g_test_add_func("/run/dead-node", test_dead_node);
    g_test_add_func("/run/reboots", test_reboots);
    g_test_add_data_func("/run/sigint", GINT_TO_POINTER(SIGINT), test_signal);
    g_test_add_data_func("/run/sigterm", GINT_TO_POINTER(SIGTERM), test_signal);
    g_test_add_data_func("/run/sighup", GINT_TO_POINTER(SIGHUP), test_signal);
    g_test_add_func("/run/sigkill", test_killed);
    g_test_add_func("/run/supervisor-killed", test_supervisor_killed);
    g_test_add_func("/run/both-killed", test_both_killed);
    g_test_add_func("/run/closed-pipe", test_closed_pipe);
    g_test_add_func("/run/taken-down", test_taken_down);
    g_test_add_func("/run/strict", test_strict);
    g_test_add_func("/run/trace", test_trace);
    g_test_add_func("/run/hardware", test_hardware);
    g_test_add_func("/run/own-firmware", test_own_firmware);
    g_test_add_func("/run/bare-firmware", test_bare_firmware);
    g_test_add_func("/run/usage", test_usage);
    return g_test_run();
}
