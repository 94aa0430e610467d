/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `up` and `down`: clusters side by side, in odd places, and after a crash. */
#include "launcher-test.h"

#define PAIR FIRMWARE_PAIR("", "")

#define assert_works(name) \
    backplane_ok("exec", "--cluster", name, "a", "--", "mlink test b")

static void test_up_and_down(void)
{
    guint64 supervisor;

    /* The pipe must close, though the supervisor lives on. */
    scratch_file("pair.yaml", PAIR);
    assert_prints_exactly(
        shell("\"$0\" up \"$1\" 2>&1 7>&1 | cat", "pair.yaml"),
        "pair is up: 2 nodes, 1 link\n");
    assert_state(
        "[.nodes[].state, .links[0].up, .links[0].ends[].mhz] | join(\" \")",
        "running running true 1000 1000");
    supervisor = status_number(".pid");
    cluster_down();
    assert_nothing_left();
    await_true(process_is_gone(supervisor));
    assert_failure(backplane("down"), 1, "no cluster is up");
}

static void test_side_by_side(void)
{
    scratch_file("named.yaml", "name: one\n" PAIR);
    backplane_ok("up", "named.yaml");
    assert_failure(backplane("up", "named.yaml"), 1, "'one' is up already");
    backplane_ok("--cluster", "two too", "up", "named.yaml");
    assert_prints_exactly(backplane("list"), "one\ntwo too\n");
    assert_failure(backplane("down"), 1, "several clusters .*: one 'two too'$");
    assert_failure(backplane("down", "--cluster=three"), 1,
                   "no cluster 'three'");
    assert_failure(backplane("down", "--cluster=.."), 1,
                   "cannot name a cluster");

    g_setenv("BACKPLANE_CLUSTER", "two too", true);
    backplane_ok("link", "down", "a.ht0");
    assert_works("one");
    assert_state("[.name, .links[0].up] | join(\" \")", "two too false");
    cluster_down();
    g_unsetenv("BACKPLANE_CLUSTER");
    assert_works("one");
    cluster_down();
    assert_nothing_left();
}

static void test_runs_beside(void)
{
    const char *path = scratch_file(
        "busy.yaml", FIRMWARE_PAIR("run: [echo begun, sleep 3600]", ""));
    Program *runs[2];

    backplane_ok("up", path);
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        runs[i] = backplane_start("run", path);
        program_await_output(runs[i], "begun");
    }
    assert_state(".name", "busy");
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        send_signal(program_pid(runs[i]), SIGTERM);
        assert_failure(program_finish(runs[i]), 128 + SIGTERM, "interrupted");
    }
    assert_works("busy");
    cluster_down();
}

static void test_race_for_a_name(void)
{
    Program *ups[6];
    unsigned winners = 0;

    scratch_file("race.yaml", PAIR);
    for (size_t i = 0; i < G_N_ELEMENTS(ups); i++) {
        ups[i] = backplane_start("up", "race.yaml");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(ups); i++) {
        g_autoptr(Outcome) up = program_finish(ups[i]);

        winners += up->status == 0;
        assert_matches(up->err, up->status ? "is up already" : "\\A\\z");
    }
    g_assert_cmpuint(winners, ==, 1);
    g_assert_cmpuint(count_qemus(), ==, 2);
    assert_works("race");
    cluster_down();
}

static void test_odd_places(void)
{
    g_autofree char *padding = g_strnfill(150, 'x');
    g_autofree char *folder =
        g_strdup_printf("it's a, b=\"c\" $d \u00e9/%s/%s", padding, padding);
    g_autofree char *file = g_build_filename(folder, "my pair.yaml", NULL);
    const char *path = scratch_file(file, PAIR);

    /* Sockets go there too, far past the length of a socket's address. */
    g_setenv("XDG_RUNTIME_DIR", scratch_path(folder), true);
    backplane_ok("up", file);
    assert_state(".topology", path);
    assert_works("my pair");
    assert_prints(backplane("gdb", "a", "--", "-batch", "-ex", "bt"),
                  "in monitor_run");
    cluster_down();
    g_setenv("XDG_RUNTIME_DIR", scratch_path(""), true);
    assert_nothing_left();
}

static void test_crash(void)
{
    guint64 supervisor, survivor;

    scratch_file("crash.yaml", PAIR);
    backplane_ok("up", "crash.yaml");
    supervisor = status_number(".pid");
    backplane_ok("up", "--cluster=bystander", "crash.yaml");

    send_signal(supervisor, SIGKILL);
    await_true(process_is_gone(supervisor) && count_qemus() == 2);
    g_assert_true(g_file_test("backplane/crash/control", G_FILE_TEST_EXISTS));
    await_output("\\Abystander\n\\z", LAUNCHER_ARGV("list"));
    g_assert_false(g_file_test("backplane/crash", G_FILE_TEST_EXISTS));

    /* A supervisor that does not answer is still alive. */
    survivor = status_number(".pid");
    send_signal(survivor, SIGSTOP);
    backplane_ok("up", "crash.yaml");
    assert_works("crash");
    backplane_ok("down", "--cluster=crash");
    send_signal(survivor, SIGCONT);
    assert_works("bystander");

    send_signal(survivor, SIGTERM);
    await_true(process_is_gone(survivor));
    assert_nothing_left();
}

static void test_failed_up(void)
{
    scratch_file("bad.yaml", FIRMWARE_PAIR("", "qemu-args: [-device, absent]"));
    assert_failure(backplane("up", "bad.yaml"), 2,
                   "bad.yaml:3: node b: .*'absent'");
    assert_nothing_left();
}

/* With no monitor to wait for, the short time limits only the link. */
static void test_link_stays_down(void)
{
    scratch_file("slow.yaml",
                 "boot-timeout: 100ms\n"
                 "nodes: {n0..n1: {guest: firmware, monitor: off, " CARDS "}}\n"
                 "links: [{ends: [n0.ht0, n1.ht0], delay: 60s}]\n");
    assert_failure(backplane("up", "slow.yaml"), 0,
                   "warning: the link from n0.ht0 to n1.ht0 is not up");
    assert_state(".links[0].up", "false");
    cluster_down();
}

static void test_failed_boot(void)
{
    scratch_file("odd.yaml", FIRMWARE_PAIR("", "qemu-args: -machine aia=none"));
    assert_failure(backplane("up", "odd.yaml"), 1,
                   "(?s)^\\[b\\] firmware panic.*^backplane: node b died");
    assert_nothing_left();
}

static void assert_private(const char *path)
{
    GStatBuf status;

    g_assert_no_errno(g_lstat(path, &status));
    g_assert_cmphex(status.st_mode, ==, S_IFDIR | 0700);
}

/* Whatever the umask, and however the outer folder was left. */
static void test_private_folder(void)
{
    scratch_file("pair.yaml", FIRMWARE_PAIR("", ""));
    g_free(output_of(
        shell("rm -rf backplane; umask 0; \"$0\" up $1", "pair.yaml")));
    assert_private("backplane");
    assert_private("backplane/pair");
    assert_prints_exactly(shell("find $1 -type s | sort", "."),
                          "./backplane/pair/a.gdb\n./backplane/pair/b.gdb\n"
                          "./backplane/pair/control\n./backplane/pair/link0\n");

    g_assert_no_errno(g_chmod("backplane", 0755));
    g_assert_no_errno(g_chmod("backplane/pair", 0711));
    backplane_ok("status");
    assert_private("backplane");
    assert_private("backplane/pair");

    g_assert_no_errno(g_chmod("backplane/pair", 0770));
    assert_failure(backplane("status"), 1,
                   "cluster pair: others can write to it");
    g_assert_no_errno(g_chmod("backplane/pair", 0700));
    cluster_down();
}

static void test_unsafe_folder(void)
{
    /* An ordinary user cannot give a folder away, but can mount one of root's.
     */
    const char *as_anothers = getuid()
                                  ? "unshare -rm sh -c 'mount --rbind /usr "
                                    "backplane && \"$0\" up $1' \"$0\" $1"
                                  : "chown 65534 backplane && \"$0\" up $1";

    scratch_file("one.yaml", ONE_FIRMWARE(""));
    backplane_ok("list");
    g_assert_no_errno(g_chmod("backplane", 0777));
    assert_failure(backplane("list"), 1, "others can write to it");
    g_assert_no_errno(g_chmod("backplane", 0700));
    assert_failure(shell(as_anothers, "one.yaml"), 1,
                   "backplane: it belongs to another user");

    g_assert_no_errno(g_rmdir("backplane"));
    g_assert_no_errno(g_mkdir("elsewhere", 0700));
    g_assert_no_errno(symlink("elsewhere", "backplane"));
    assert_failure(backplane("up", "one.yaml"), 1,
                   "backplane: it is a symbolic link");
    g_assert_no_errno(g_rmdir("elsewhere"));
    g_assert_no_errno(g_unlink("backplane"));

    scratch_file("backplane", "");
    assert_failure(backplane("up", "one.yaml"), 1,
                   "backplane: Not a directory");
    g_assert_no_errno(g_unlink("backplane"));
}

int main(int argc, char **argv)
{
    launcher_test_init(&argc, &argv);
    g_test_add_func("/clusters/up-and-down", test_up_and_down);
    g_test_add_func("/clusters/side-by-side", test_side_by_side);
    g_test_add_func("/clusters/runs-beside", test_runs_beside);
    g_test_add_func("/clusters/race-for-a-name", test_race_for_a_name);
    g_test_add_func("/clusters/odd-places", test_odd_places);
    g_test_add_func("/clusters/crash", test_crash);
    g_test_add_func("/clusters/failed-up", test_failed_up);
    g_test_add_func("/clusters/link-stays-down", test_link_stays_down);
    g_test_add_func("/clusters/failed-boot", test_failed_boot);
    g_test_add_func("/clusters/private-folder", test_private_folder);
    g_test_add_func("/clusters/unsafe-folder", test_unsafe_folder);
    return g_test_run();
}
