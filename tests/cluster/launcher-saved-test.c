/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `node save` and `node restore`. tests/scenarios has them under traffic. */
#define _GNU_SOURCE
#include "expect.h"
#include "launcher-test.h"

#include <sys/stat.h>

/* Its name would be an option to QEMU. */
#define FILE_NAME "b state,offset=1"

#define DIGEST_SIZE 32
#define MAGIC_SIZE  8

#define PID_OF_B ".nodes.b.pid"

/* The size of a window that the firmware leaves closed. */
#define MARK "ml0+0x878"

static void set_mark(unsigned mark)
{
    node_ok("b", "poke " MARK " %u", mark);
}

static void assert_mark(unsigned mark)
{
    g_assert_cmpuint(node_number("b", "peek " MARK, "(0x\\w+)$"), ==, mark);
}

static void assert_link_works(void)
{
    node_ok("a", "mlink wait b");
    expect("b", "mlink test a", "verified");
}

static void test_go_back(void)
{
    guint64 pid;

    cluster_up(FIRMWARE_PAIR("", ""));
    pid = status_number(PID_OF_B);
    assert_failure(backplane("node", "restore", "b"), 1, "keeps no state of b");
    set_mark(8);
    backplane_ok("node", "save", "b");
    g_assert_cmpuint(status_number(PID_OF_B), ==, pid);
    assert_link_works();

    for (int i = 0; i < 2; i++) {
        set_mark(16);
        backplane_ok("node", "restore", "b");
        assert_mark(8);
        assert_link_works();
    }
    g_assert_true(process_is_gone(pid));
    assert_state(".nodes.b.boots", "1");

    backplane_ok("node", "reset", "b");
    assert_mark(0);
    assert_link_works();
    cluster_down();
    assert_nothing_left();
}

static void test_into_another_cluster(void)
{
    cluster_up(FIRMWARE_PAIR("", ""));
    set_mark(8);
    backplane_ok("node", "save", "--stop", "b", FILE_NAME);
    assert_state(".nodes.b.state", "stopped");
    assert_failure(backplane("node", "save", "b"), 1, "node b is stopped");
    cluster_down();

    cluster_up(FIRMWARE_PAIR("", ""));
    backplane_ok("node", "restore", "b", FILE_NAME);
    assert_mark(8);
    assert_link_works();
    cluster_down();

    cluster_up(FIRMWARE_PAIR("", "memory: 64M"));
    assert_failure(backplane("node", "restore", "b", FILE_NAME), 1,
                   "another machine: memory: '\\d+M' in the file, but '64M'");
    cluster_down();
}

static void test_paused(void)
{
    cluster_up(FIRMWARE_PAIR("", ""));
    backplane_ok("node", "pause", "b");
    backplane_ok("node", "save", "b");
    assert_state(".nodes.b.state", "paused");
    assert_failure(backplane("node", "save", "b"), 1, "resume it first");
    backplane_ok("node", "resume", "b");
    backplane_ok("node", "save", "b");
    assert_link_works();
    cluster_down();
}

static void test_command_under_way(void)
{
    Program *waiter;

    cluster_up(FIRMWARE_PAIR("", ""));
    node_ok("b", "mlink wait a");
    waiter = backplane_start("exec", "b", "--", "mlink bench a --time 3600s");
    program_await_output(waiter, "Round trip");
    backplane_ok("node", "save", "b");
    backplane_ok("node", "restore", "b");
    assert_failure(program_finish(waiter), 125, "the node was restored");
    assert_prints_exactly(node_try("b", "echo next"), "next\n");
    cluster_down();
}

static void test_faults_stay_as_they_are(void)
{
    cluster_up("nodes: {n0..n1: {guest: firmware}}\nswitches: {net: metro}\n");
    backplane_ok("link", "down", "n0.ht0");
    backplane_ok("link", "down", "net.s1r0");
    backplane_ok("node", "save", "switches");
    backplane_ok("link", "up", "n0.ht0");
    backplane_ok("link", "up", "net.s1r0");
    backplane_ok("link", "down", "n1.ht1");
    backplane_ok("link", "fault", "net.0", "--delay", "1us", "--direction",
                 "out");
    backplane_ok("node", "restore", "switches");
    assert_state("[.links[] | select(.up | not).ends[1].name] | join(\" \")",
                 "n1.ht1");
    assert_state("[.links[0].ends[].faults.delay_ns] | tostring", "[1000,0]");
    /* That leaves n0 only the link and the router that were saved cut. */
    backplane_ok("link", "down", "n0.ht1");
    node_ok("n0", "mlink wait n1");
    expect("n0", "mlink test n1", "verified");
    cluster_down();
}

static void write_file(const char *name, const char *bytes, size_t size)
{
    g_assert_true(g_file_set_contents(name, bytes, size, NULL));
}

static void assert_refused(const char *node, const char *file, const char *why)
{
    assert_failure(backplane("node", "restore", node, file), 1, why);
}

static void test_bad_files(void)
{
    g_autofree char *good = NULL;
    guint64 pid;
    size_t size;

    cluster_up(FIRMWARE_PAIR("", ""));
    pid = status_number(PID_OF_B);
    backplane_ok("node", "save", "b", "good");
    g_assert_true(g_file_get_contents("good", &good, &size, NULL));

    /* In QEMU's part, the notes, the length and the checksum. */
    for (int i = 0; i < 4; i++) {
        size_t at = (size_t[]){ size / 2, size - 60, size - 41, size - 9 }[i];

        good[at] ^= 1;
        write_file("bad", good, size);
        good[at] ^= 1;
        assert_refused("b", "bad", "/bad is damaged");
    }
    write_file("bad", good, size - 1);
    assert_refused("b", "bad", "/bad is cut short");
    write_file("bad", "", 0);
    assert_refused("b", "bad", "/bad was not made by 'node save'");
    assert_refused("b", build_path("backplane"), "was not made by");
    assert_refused("b", "missing", "cannot read .*/missing: No such file");
    g_assert_no_errno(mkfifo("fifo", 0600));
    assert_refused("b", "fifo", "not a regular file");
    assert_refused("a", "good", "name: 'b' in the file, but 'a' here");

    assert_failure(backplane("node", "save", "--stop", "b", "fifo"), 1,
                   "not a regular file");
    assert_failure(backplane("node", "save", "--stop", "b", "no/such"), 1,
                   "cannot write .*/no/such");
    assert_failure(backplane("node", "save", "b", "one", "two"), 2, "usage");
    g_assert_cmpuint(status_number(PID_OF_B), ==, pid);
    assert_link_works();
    cluster_down();
}

/* As a later release might have made it: the checksum holds. */
static void test_refused_by_qemu(void)
{
    static const char section[] = "\5cable\0\0\0\0\0\0\0\1";
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree char *state = NULL;
    size_t size, summed;
    char *found;

    cluster_up(FIRMWARE_PAIR("", ""));
    backplane_ok("node", "save", "b", "later");
    g_assert_true(g_file_get_contents("later", &state, &size, NULL));
    found = memmem(state, size, section, sizeof(section) - 1);
    g_assert_nonnull(found);
    found[sizeof(section) - 2]++;
    summed = size - DIGEST_SIZE - MAGIC_SIZE;
    g_checksum_update(sum, (guint8 *)state, summed);
    g_checksum_get_digest(sum, (guint8 *)state + summed,
                          &(gsize){ DIGEST_SIZE });
    write_file("later", state, size);

    assert_refused("b", "later",
                   "(?s)version 2 for 'cable'.*node b is stopped");
    assert_state(".nodes.b.state", "stopped");
    backplane_ok("node", "start", "b");
    assert_link_works();
    cluster_down();
}

int main(int argc, char **argv)
{
    launcher_test_init(&argc, &argv);
    g_test_add_func("/launcher/saved/go-back", test_go_back);
    g_test_add_func("/launcher/saved/another-cluster",
                    test_into_another_cluster);
    g_test_add_func("/launcher/saved/paused", test_paused);
    g_test_add_func("/launcher/saved/command", test_command_under_way);
    g_test_add_func("/launcher/saved/faults", test_faults_stay_as_they_are);
    g_test_add_func("/launcher/saved/bad-files", test_bad_files);
    g_test_add_func("/launcher/saved/refused-by-qemu", test_refused_by_qemu);
    return g_test_run();
}
