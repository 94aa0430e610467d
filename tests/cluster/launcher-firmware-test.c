/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands of a cluster that is up, on two firmware nodes. */
#include "launcher-test.h"

#define STATES "[.nodes[].state] | join(\" \")"

static void set_up(void *unused, const void *data)
{
    cluster_up(FIRMWARE_PAIR("", ""));
}

static void tear_down(void *unused, const void *data)
{
    cluster_down();
    assert_nothing_left();
}

static void assert_traffic_flows(void)
{
    node_ok("a", "link wait");
    node_ok("b", "link wait");
    node_ok("a", "mlink test b");
}

static void test_exec(void)
{
    g_autofree char *long_word = g_strnfill(2000, 'x');
    g_autoptr(Outcome) unknown = backplane("exec", "a", "--", "frobnicate");

    assert_status(unknown, 127);
    g_assert_cmpstr(unknown->out, ==, "");
    assert_matches(unknown->err, "\\Ano command 'frobnicate'.*\n\\z");
    assert_prints_exactly(backplane("exec", "a", "--", "echo  a   b"), "a b\n");
    assert_prints_exactly(backplane("exec", "a", "--", "echo", "a  b", "",
                                    "it's", "\"\\", "\u00e9"),
                          "a  b  it's \"\\ \u00e9\n");
    assert_prints_exactly(backplane("exec", "a", "echo", "-n"), "-n\n");
    assert_failure(backplane("exec", "a", "--", "echo", "a\nreboot"), 125,
                   "one line");
    assert_failure(backplane("exec", "a", "--", "echo", long_word), 125,
                   "at most 1023");
    assert_failure(backplane("exec", "--timeout=x", "a", "info"), 2,
                   "--timeout: 'x'");
    assert_failure(backplane("exec", "c", "--", "info"), 125,
                   "no node 'c', only a, b");
}

static void test_exec_at_once(void)
{
    Program *programs[16];
    char words[G_N_ELEMENTS(programs)][8];

    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_snprintf(words[i], sizeof(words[i]), "%zu", i);
        programs[i] = backplane_start("exec", "a", "--", "echo", words[i]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_strlcat(words[i], "\n", sizeof(words[i]));
        assert_prints_exactly(program_finish(programs[i]), words[i]);
    }
}

/* Returns once its traffic shows that it has begun. */
static Program *start_long_command(void)
{
    Program *exec =
        backplane_start("exec", "a", "--", "mlink bench b --time 3600");
    guint64 sent = status_number(".links[0].ends[0].counters.tx_bytes");

    await_true(status_number(".links[0].ends[0].counters.tx_bytes") >
               sent + 100000);
    return exec;
}

static void test_exec_cut_short(void)
{
    Program *exec;

    assert_failure(
        backplane("exec", "--timeout=100ms", "a", "--", "sleep 3600"), 124,
        "node a: timed out");
    exec = start_long_command();
    send_signal(program_pid(exec), SIGINT);
    assert_failure(program_finish(exec), 130, "");
    exec = start_long_command();
    send_signal(program_pid(exec), SIGKILL);
    outcome_free(program_finish(exec));
    assert_prints_exactly(backplane("exec", "a", "--", "echo free"), "free\n");

    exec = start_long_command();
    node_ok("b", "mlink reset a");
    assert_failure(program_finish(exec), 125, "node a: the node rebooted");
    exec = start_long_command();
    backplane_ok("node", "stop", "a");
    assert_failure(program_finish(exec), 125, "node a: the node was stopped");
}

static void test_logs(void)
{
    Program *follower = backplane_start("logs", "--follow", "b");
    g_autofree char *log = NULL;

    node_ok("a", "echo private");
    backplane_ok("logs", "--strict");
    assert_failure(backplane("logs", "-n", "x"), 2, "--tail: 'x'");
    assert_failure(backplane("exec", "--strict", "b", "--", MISUSE), 1,
                   MISUSE_ERROR);
    backplane_ok("exec", "--strict", "b", "--", "info");
    assert_state("[.nodes[].guest_errors] | join(\" \")", "0 1");
    assert_prints(backplane("logs", "b"), "^" MISUSE_ERROR);
    assert_prints(backplane("logs", "--tail=1", "a"), "\\A[^\r\n]+\n\\z");
    assert_failure(backplane("logs", "--strict"), 1,
                   "node b: --strict: " MISUSE_ERROR);
    log = output_of(backplane("logs"));
    assert_matches(
        log, "(?s)^\\[a\\] Backplane firmware.*^\\[b\\] Backplane firmware");
    g_assert_false(matches(log, "private"));

    backplane_ok("node", "restart", "b");
    program_await_output(follower, "(?s)\\ABackplane.*guest error.*^Backplane");
    send_signal(program_pid(follower), SIGTERM);
    outcome_free(program_finish(follower));
}

static void test_trace(void)
{
    g_autofree char *traced = NULL;

    assert_failure(backplane("trace", "on", "a.ml9"), 1, "no device 'ml9'");
    backplane_ok("trace", "on", "a.ht0");
    node_ok("a", "link");
    node_ok("a", "mlink noop b");
    backplane_ok("trace", "off", "a");
    traced = output_of(backplane("logs", "a"));
    assert_matches(traced, "^ht0: STATUS -> 0x");
    g_assert_false(matches(traced, "^ml0: .* 0x"));
    node_ok("a", "link");
    assert_prints_exactly(backplane("logs", "a"), traced);

    backplane_ok("trace", "on", "b");
    backplane_ok("node", "restart", "b");
    assert_prints(backplane("logs", "b"), "^ml0: TAP <- 0x");
}

static void test_console(void)
{
    /* script(1) supplies a terminal. Ctrl-C must reach the guest, not us. */
    static const char script[] = "mkfifo keys && export launcher=\"$0\" && "
                                 "script -qec 'stty -g >before; \"$launcher\" "
                                 "console a && stty -g >after' "
                                 "/dev/null <keys && cmp before after";
    Program *terminal = shell_start(script, "unused");
    FILE *keys;

    await_true(g_file_test("keys", G_FILE_TEST_EXISTS));
    keys = fopen("keys", "we");
    setbuf(keys, NULL);
    program_await_output(terminal, "Ctrl-\\] to leave");
    fputs("mistake\003echo ty'p'ed\r", keys);
    program_await_output(terminal, "^typed\r");
    assert_prints_exactly(backplane("exec", "a", "--", "echo beside"),
                          "beside\n");
    fputs("\035", keys);
    g_free(output_of(program_finish(terminal)));
    fclose(keys);
    assert_state(STATES, "running running");
}

static void test_power(void)
{
    guint64 pid = status_number(".nodes.b.pid");

    backplane_ok("node", "reset", "b");
    g_assert_cmpuint(status_number(".nodes.b.pid"), ==, pid);
    assert_state(".nodes.b | [.state, .boots] | join(\" \")", "running 2");
    assert_traffic_flows();

    backplane_ok("node", "stop", "b");
    g_assert_true(process_is_gone(pid));
    assert_state(STATES, "running stopped");
    await_log("a", "^ht0: down");
    assert_failure(node_try("b", "info"), 125, "node b is stopped");
    assert_failure(backplane("node", "pause", "b"), 1, "node b is stopped");
    backplane_ok("node", "start", "a", "b");
    assert_state(".nodes.a.boots", "1");
    assert_state(".links[0].up", "true");
    assert_traffic_flows();

    backplane_ok("node", "restart", "a", "b");
    assert_state("[.nodes[].boots] | join(\" \")", "2 4");
    assert_traffic_flows();
}

static void test_death(void)
{
    send_signal(status_number(".nodes.a.pid"), SIGKILL);
    await_status(STATES, "dead running");
    assert_prints(backplane("status"),
                  "^a +0 +firmware +dead +- +its QEMU was killed");
    assert_failure(node_try("a", "info"), 125, "node a died");
    backplane_ok("node", "start", "a");
    assert_traffic_flows();
}

/* Has NODE send frames, which need not arrive. */
static void send_something(const char *node, const char *peer)
{
    outcome_free(node_try(node, "mlink wait %s --timeout 10ms", peer));
}

static void test_faults(void)
{
    g_autofree char *answer = NULL;

    backplane_ok("link", "fault", "a.ht0", "--delay", "5ms", "--jitter", "1us",
                 "--rate", "1Gb/s", "--pace", "on", "--checksums", "on",
                 "--seed", "7");
    backplane_ok("node", "restart", "b");
    assert_state(".links[0].ends[1].faults | [.[]] | join(\" \")",
                 "5000000 1000 0 0 1000000000 true true");
    node_ok("a", "link wait");
    answer = node_output("a", "mlink noop b");
    g_assert_cmpuint(number_in(answer, "in (\\d+) us"), >=, 2 * 5000);

    backplane_ok("link", "fault", "a.ht0", "--clear", "--bit-error-rate",
                 "0.01");
    assert_state(".links[0].ends[0].faults | [.[]] | join(\" \")",
                 "0 0 0 0.01 0 true true");
    send_something("a", "b");
    g_assert_cmpuint(status_number(".links[0].ends[0].counters.flipped_bits"),
                     >, 0);

    assert_failure(backplane("link", "up", "a.ml0"), 1,
                   "a.ml0 is not the end of a link");
    assert_failure(backplane("link", "up", "a"), 1, "write NODE.DEVICE");
    assert_failure(backplane("link", "fault", "a.ht0"), 2, "name a fault");
    assert_failure(
        backplane("link", "fault", "a.ht0", "--delay=1ms", "--loss=2"), 2,
        "--loss: '2' is not a chance");
    assert_state(".links[0].ends[0].faults.delay_ns", "0");
}

#define SHOW_STATES "shell \"$LAUNCHER\" status --json | jq -r '" STATES "'"

static void test_gdb(void)
{
    Program *gdb = backplane_start("gdb", "b", "--", "-batch", "-ex",
                                   SHOW_STATES, "-ex", "break reboot", "-ex",
                                   "continue", "-ex", "print role.name");

    program_await_output(gdb, "^Breakpoint 1 at .*system-commands.c");
    assert_failure(backplane("gdb", "b"), 1, "has a debugger already");
    node_ok("b", "reboot");
    assert_prints(program_finish(gdb),
                  "(?s)^running paused$.*^Breakpoint 1, reboot.* \"b\"$");
    await_status(".nodes.b | [.boots, .state] | join(\" \")", "2 running");
    assert_traffic_flows();
    assert_failure(backplane("gdb", "--debugger=/absent", "a"), 1,
                   "cannot run /absent");
}

/* A gdb that has halted NODE, and reads further commands from the result. */
static FILE *start_gdb(Program **gdb, const char *option, const char *node)
{
    FILE *commands;

    g_unlink("commands");
    g_assert_no_errno(mkfifo("commands", 0600));
    *gdb = shell_start("exec \"$0\" gdb $1 \"$2\" <commands", option, node);
    commands = fopen("commands", "we");
    setbuf(commands, NULL);
    program_await_output(*gdb, "\\(gdb\\)");
    return commands;
}

static void test_gdb_freeze(void)
{
    Program *gdb;
    FILE *commands = start_gdb(&gdb, "--freeze", "a");

    await_status(STATES, "paused paused");
    fputs("continue\n", commands);
    await_status(STATES, "running running");
    assert_traffic_flows();
    send_signal(program_pid(gdb), SIGINT);
    await_status(STATES, "paused paused");
    fclose(commands);
    g_free(output_of(program_finish(gdb)));
    assert_state(STATES, "running running");
    assert_traffic_flows();
}

static void test_gdb_killed(void)
{
    Program *gdb;
    FILE *commands = start_gdb(&gdb, "", "a");

    fputs("break echo\ncontinue\n", commands);
    await_status(STATES, "running running");
    send_signal(program_pid(gdb), SIGKILL);
    outcome_free(program_finish(gdb));
    fclose(commands);
    assert_prints_exactly(node_try("a", "echo no breakpoint"),
                          "no breakpoint\n");
}

static void run_case(void *unused, const void *test)
{
    ((GTestFunc)test)();
}

static void add(const char *path, GTestFunc test)
{
    g_test_add_vtable(path, 0, test, set_up, run_case, tear_down);
}

int main(int argc, char **argv)
{
    launcher_test_init(&argc, &argv);
    g_setenv("LAUNCHER", build_path("backplane"), true);
    add("/firmware-nodes/exec", test_exec);
    add("/firmware-nodes/exec-at-once", test_exec_at_once);
    add("/firmware-nodes/exec-cut-short", test_exec_cut_short);
    add("/firmware-nodes/logs", test_logs);
    add("/firmware-nodes/trace", test_trace);
    add("/firmware-nodes/console", test_console);
    add("/firmware-nodes/power", test_power);
    add("/firmware-nodes/death", test_death);
    add("/firmware-nodes/faults", test_faults);
    add("/firmware-nodes/gdb", test_gdb);
    add("/firmware-nodes/gdb-freeze", test_gdb_freeze);
    add("/firmware-nodes/gdb-killed", test_gdb_killed);
    return g_test_run();
}
