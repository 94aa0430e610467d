/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The firmware's error management, on links that never realign themselves. */
#include "firmware-rapidio.h"

#define STRICT "realign: off"

static const char topology[] =
    "nodes:\n"
    "  h: &node\n"
    "    guest: firmware\n"
    "    devices: {rio0: {type: rapidio-endpoint, " STRICT "}}\n"
    "  a: *node\n"
    "  b: *node\n"
    "  c: *node\n"
    "switches:\n"
    "  s0..s1: {type: rapidio-switch, process: p0..p1, " STRICT "}\n"
    "links:\n"
    "  - [h.rio0, s0.0]\n"
    "  - [a.rio0, s0.1]\n"
    "  - [b.rio0, s1.0]\n"
    "  - [c.rio0, s1.1]\n"
    "  - [s0.2..3, s1.2..3]\n";

/* What a node logs from here on. */
typedef struct Watch {
    const char *node;
    size_t start;
} Watch;

static Watch watch(const char *node)
{
    g_autofree char *log = output_of(backplane("logs", node));

    return (Watch){ node, strlen(log) };
}

static bool has_logged(Watch since, const char *pattern)
{
    g_autofree char *log = output_of(backplane("logs", since.node));

    return matches(log + since.start, pattern);
}

#define await_line(since, pattern) await_true(has_logged(since, pattern))

/* This also moves every link's ackIDs away from 0. */
static void assert_whole(void)
{
    node_ok("h", "rio wait --links 6");
    assert_all_to_all("h", 4, "64 --rounds 3");
}

static void test_logical_errors(void)
{
    Watch source = watch("b"), target = watch("a");
    g_autofree char *capture = g_strdup_printf(
        "error interrupt: illegal decode; captured ftype 2, ttype 4, from "
        "id:0x%x to id:0x%x, address 0x100040$",
        (unsigned)id_of("b"), (unsigned)id_of("a"));

    expect_error("b", "rio read a 8 --offset 0x100040", 1, "rio0: a: refused");
    await_line(target, capture);
    await_line(source, "error interrupt: I/O error response");

    /* The firmware has unlocked the capture. */
    node_ok("b", "rio write a 8 --offset 0x200000 --by swrite");
    await_line(target, "illegal decode; captured ftype 6, .* 0x200000$");
    expect("a", "rio status", " 2 error interrupts");
}

/* The link sends each again, so all arrive. */
static void corrupt_doorbells(const char *end, const char *direction,
                              const char *from, const char *to, unsigned count)
{
    while (count--) {
        backplane_ok("link", "corrupt", end, "--type", "doorbell",
                     "--direction", direction);
        node_ok(from, "rio doorbell %s 1", to);
    }
}

static void test_thresholds_by_interrupt(void)
{
    Watch node = watch("c");

    node_ok("c", "rio thresholds 2 3 --leak never");
    corrupt_doorbells("c.rio0", "in", "b", "c", 1);
    expect("c", "rio ports", "^c: up; error rate 1, .*detected packet CRC");
    corrupt_doorbells("c.rio0", "in", "b", "c", 1);
    await_line(node, "c: error interrupt: degraded: .*packet CRC; captured "
                     "packet CRC in a packet");
    g_assert_false(has_logged(node, "failed"));
    corrupt_doorbells("c.rio0", "in", "b", "c", 1);
    await_line(node, "c: error interrupt: failed");
    node_ok("c", "rio thresholds 16 128");
    assert_whole();
}

static void test_isolates_endpoint(void)
{
    Watch host = watch("h");
    guint64 id = id_of("b");

    node_ok("h", "rio thresholds 2 4 --leak never");
    corrupt_doorbells("b.rio0", "out", "b", "c", 2);
    await_line(host, "port-write from s1.0: .*packet CRC");
    await_line(host, "s1.0: degraded: .*packet CRC; captured packet CRC");
    expect("h", "rio ports s1", "^s1.0: up, degraded; error rate 2,");
    assert_whole();

    backplane_ok("link", "corrupt", "b.rio0", "--type", "nwrite", "--count",
                 "2");
    node_ok("b", "rio write c 8 --by nwrite");
    await_line(host, "s1.0: failed, and is isolated");
    await_node("h", "rio list", "^s1 .* 0=\\(isolated\\) ");
    expect("b", "rio status", "link down");
    expect_error("a", "rio doorbell b 1", 1, "'b' is not in the fabric");
    assert_all_to_all("a", 3, "64 --nodes h,a,c");

    node_ok("h", "rio restore s1.0");
    assert_whole();
    g_assert_cmpuint(id_of("b"), ==, id);
    expect("h", "rio ports s1", "^s1.0: up; error rate 0,");
    node_ok("h", "rio thresholds 16 128");
}

/* Both its ends count errors, and the host disables whichever it sees fail. */
static void test_isolates_trunk(void)
{
    g_autofree char *routes = node_output("h", "rio routes s0");
    unsigned port = number_in(routes, " b=(\\d)");
    g_autofree char *end = g_strdup_printf("s0.%u", port);
    Watch host = watch("h");
    guint64 at;

    node_ok("h", "rio thresholds 2 4 --leak never");
    backplane_ok("link", "corrupt", end, "--type", "nwrite", "--count", "4");
    node_ok("a", "rio write b 8 --by nwrite");
    await_line(host, "s[01].[23]: failed, and is isolated");
    g_assert_cmpuint(node_number("h", "rio routes s0", " b=(\\d)"), !=, port);
    assert_all_to_all("a", 4, "64");

    at = node_number("h", "rio list", "^s(\\d) .*isolated");
    node_ok("h", "rio thresholds 16 128");
    node_ok("h", "rio restore s%u.%u", (unsigned)at, port);
    assert_whole();
    expect("h", "rio routes s0", g_strchomp(routes));
}

static void test_hot_swap(void)
{
    guint64 id = id_of("b");
    Watch host;

    assert_whole();
    host = watch("h");
    backplane_ok("node", "stop", "b");
    await_line(host, "port-write from s1.0: .*link lost");
    await_line(host, "s1.0: its device is removed");
    expect("h", "rio ports s1", "^s1.0: down, locked out;");
    assert_all_to_all("c", 3, "64 --nodes h,a,c");

    backplane_quiet("node", "start", "b");
    await_line(host, "s1.0: ackIDs realigned$");
    await_line(host, "s1.0: a device is inserted");
    g_assert_cmpuint(id_of("b"), ==, id);
    assert_whole();
}

/* Packets are in flight to it, and the others' traffic must go on. */
static void test_hot_swap_under_load(void)
{
    Program *sender =
        backplane_start("exec", "a", "--", "rio send b 4K --count 1000000");

    node_ok("b", "rio clear");
    node_ok("b", "rio received 20");
    node_ok("h", "all-to-all start 64 --nodes h,c --rate 200");
    backplane_quiet("node", "restart", "b");
    expect("h", "all-to-all stop", INTACT);
    interrupt(sender);
    assert_whole();
}

static void test_cable_is_pulled(void)
{
    for (const char *const *end = ARGV("b.rio0", "s0.2", "h.rio0"); *end;
         end++) {
        Watch host = watch("h");

        backplane_ok("link", "down", *end);
        if (**end != 'h') {
            await_line(host, "its device is removed");
        }
        backplane_quiet("link", "up", *end);
        assert_whole();
    }
}

/* One end of each of their links starts afresh, and the other does not. */
static void test_others_restart(void)
{
    for (const char *const *node = ARGV("p1", "h", "p0"); *node; node++) {
        g_test_message("%s", *node);
        backplane_quiet("node", "restart", *node);
        assert_whole();
    }
    backplane_quiet("node", "reset", "c");
    assert_whole();
}

/* The host's own link is busy, but sound. */
static void test_rounds_under_load(void)
{
    Program *sender =
        backplane_start("exec", "a", "--", "rio send h 4K --count 1000000");
    Watch host = watch("h");

    for (unsigned i = 0; i < 10; i++) {
        node_ok("h", "rio enumerate");
    }
    interrupt(sender);
    g_assert_false(has_logged(host, "realigned|reset"));
}

static void test_paused_node(void)
{
    g_autofree char *routes = node_output("h", "rio routes");
    guint64 id = id_of("c");
    Watch host = watch("h");

    /* So that it waits only for the floor of that time-out. */
    node_ok("h", "rio set local %u 256",
            SRIO_SERIAL_BLOCK + SRIO_RESPONSE_TIMEOUT);
    backplane_ok("node", "pause", "c");
    node_ok("h", "rio group 1 a");
    await_line(host, "s1.1: its device does not answer");
    expect("h", "rio routes", g_strchomp(routes));
    backplane_ok("node", "resume", "c");
    assert_whole();
    g_assert_cmpuint(id_of("c"), ==, id);
}

static void test_no_misuse(void)
{
    backplane_ok("logs", "--strict");
}

int main(int argc, char **argv)
{
    fixture_init(&argc, &argv);
    g_test_add_func("/errors/logical", test_logical_errors);
    g_test_add_func("/errors/by-interrupt", test_thresholds_by_interrupt);
    g_test_add_func("/errors/isolates-endpoint", test_isolates_endpoint);
    g_test_add_func("/errors/isolates-trunk", test_isolates_trunk);
    g_test_add_func("/errors/hot-swap", test_hot_swap);
    g_test_add_func("/errors/hot-swap-under-load", test_hot_swap_under_load);
    g_test_add_func("/errors/cable-is-pulled", test_cable_is_pulled);
    g_test_add_func("/errors/others-restart", test_others_restart);
    g_test_add_func("/errors/rounds-under-load", test_rounds_under_load);
    g_test_add_func("/errors/paused-node", test_paused_node);
    g_test_add_func("/errors/no-misuse", test_no_misuse);

    backplane_quiet("up", scratch_file("errors.yaml", topology));
    return g_test_run();
}
