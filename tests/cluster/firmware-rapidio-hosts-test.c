/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Redundant RapidIO hosts, in the fabric of rapidio-two-hosts.yaml. */
#include "firmware-rapidio.h"

#include "backplane/capture.h"
#include "backplane/rapidio-packet.h"

#define EXAMPLE      "examples/rapidio-two-hosts.yaml"
#define DEVICES      10
#define ADDRESS_BITS 34

static const char *const nodes[] = { "h0", "h1", "n0", "n1", "n2", "n3", NULL };
static const char *const survivors[] = { "h0", "n0", "n1", "n2", "n3", NULL };

/* The example, with other values for the hosts' `rapidio` keys. */
static void up_with_hosts(const char *h0, const char *h1)
{
    g_autofree char *example = NULL;
    g_autoptr(GString) yaml = NULL;

    g_assert_true(
        g_file_get_contents(source_path(EXAMPLE), &example, NULL, NULL));
    yaml = g_string_new(example);
    g_assert_cmpuint(g_string_replace(yaml, "{host: 0}", h0, 0), ==, 1);
    g_assert_cmpuint(g_string_replace(yaml, "{host: 1}", h1, 0), ==, 1);
    g_string_replace(yaml, "  n0..n3:\n", "  n0..n3:\n    rapidio: agent\n", 1);
    backplane_quiet("up", scratch_file("hosts.yaml", yaml->str));
}

static void assert_h1_has_won(void)
{
    node_ok("h1", "rio wait --links 10");
    await_node("h0", "rio status", "^rio0: host 0, standby, id 0x0 ");
    /* An impatient h0 may have cost it another round meanwhile. */
    node_ok("h1", "rio wait --links 10");
    expect("h1", "rio status", "^rio0: host 1, winner, id 0x1 ");
    assert_unique_ids(nodes);
    assert_all_to_all("h0", 6, "64 --rounds 1");
}

static void assert_h0_has_taken_over(void)
{
    node_ok("h0", "rio wait --links 9");
    expect("h0", "rio status", "^rio0: host 0, winner");
    assert_unique_ids(survivors);
    assert_all_to_all("n1", 5, "64 --rounds 1 --nodes h0,n0..n3");
}

static guint64 lock_of(const char *node)
{
    return rio_register(node, "local", SRIO_HOST_LOCK);
}

static void test_example(void)
{
    g_autofree char *out =
        output_of(backplane("run", "--strict", source_path(EXAMPLE)));
    static const char *const ids[] = {
        "0x0", "0x1", "0x8", "0x9", "0xa", "0xb"
    };

    assert_matches(out, "^\\[h1\\] rio0: host 1, winner");
    assert_matches(out, "^\\[h0\\] rio0: host 0, standby");
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++) {
        g_autofree char *line =
            g_strdup_printf("^\\[h0\\] \\w+ +tag .*, id %s:", ids[i]);

        g_assert_cmpuint(count_matches(out, line), ==, 1);
    }
    assert_matches(out, "^\\[h0\\] 6 nodes exchanged 120 messages .*" INTACT);
}

/* With the switches last, both hosts begin at the same moment. */
static void test_start_orders(void)
{
    backplane_quiet("up", source_path(EXAMPLE));
    for (unsigned order = 0; order < 4 * 3 * 2; order++) {
        const char *parts[] = { "h0", "h1", "switches", "n0..n3" };

        backplane_ok("node", "stop", parts[0], parts[1], parts[2], parts[3]);
        for (unsigned left = 4, rest = order; left; rest /= left--) {
            g_test_message("order %u: %s", order, parts[rest % left]);
            backplane_quiet("node", "start", parts[rest % left]);
            parts[rest % left] = parts[left - 1];
        }
        assert_h1_has_won();
    }
    backplane_ok("logs", "--strict");
    cluster_down();
}

/* The maintenance requests of one kind that SENDER has in a capture. */
static GArray *requests_in(const char *file, const char *sender,
                           enum SrioMaintenance kind)
{
    GArray *requests = g_array_new(false, false, sizeof(SrioPacket));
    g_autofree guint8 *bytes = NULL;
    size_t size, block;

    g_assert_true(g_file_get_contents(file, (char **)&bytes, &size, NULL));
    for (size_t at = 0; at < size; at += block) {
        CaptureRecord record;
        SrioPacket packet;

        block = capture_block_size(bytes + at, size - at);
        g_assert_cmpuint(block, >, 0);
        if (!capture_get_record(bytes + at, block, &record)) {
            continue;
        }
        g_assert_cmpuint(record.dropped, ==, 0);
        if (record.packet.format != WIRE_RAPIDIO_PACKET ||
            !g_str_equal(record.sender, sender)) {
            continue;
        }
        g_assert_cmpint(srio_decode(record.packet.data, record.packet.length,
                                    ADDRESS_BITS, &packet),
                        ==, SRIO_DECODED);
        if (packet.ftype == SRIO_FTYPE_MAINTENANCE && packet.ttype == kind) {
            g_array_append_val(requests, packet);
        }
    }
    g_assert_cmpuint(requests->len, >, 0);
    return requests;
}

static uint32_t offset_of(const SrioPacket *request)
{
    return request->offset + request->wdptr * sizeof(uint32_t);
}

static void assert_loser_is_freed_last(const char *capture)
{
    g_autoptr(GArray) writes =
        requests_in(capture, "h1.rio0", SRIO_MAINT_WRITE);
    SrioPacket *last = &g_array_index(writes, SrioPacket, writes->len - 1);

    g_assert_cmphex(offset_of(last), ==, SRIO_HOST_LOCK);
    g_assert_cmphex(last->dest_id, ==, id_of("h0"));
    g_assert_cmphex(last->hop_count, ==, SRIO_ANY_HOPS);
}

/* The standard has no way to read a route but to select it first. */
static void assert_loser_only_reads(const char *capture)
{
    g_autoptr(GArray) writes =
        requests_in(capture, "h0.rio0", SRIO_MAINT_WRITE);

    for (unsigned i = 0; i < writes->len; i++) {
        g_assert_cmphex(offset_of(&g_array_index(writes, SrioPacket, i)), ==,
                        SRIO_ROUTE_SELECT);
    }
}

static void stall(const char *host, unsigned locks)
{
    g_autoptr(Outcome) outcome = node_try(
        host, "rio enumerate --id %s --stall-after %u", host + 1, locks);

    assert_status(outcome, 1);
    assert_matches(outcome->err, "it was told to stall");
}

/* Step by step, as the winner is held up at two points of its walk. */
static void test_contest(void)
{
    const char *capture = scratch_path("contest.pcapng");
    g_autofree char *written = NULL;
    g_autofree char *learned = NULL;

    up_with_hosts("manual", "manual");
    stall("h1", 3);
    g_assert_cmphex(lock_of("n1"), ==, 1);

    /* On its way to s1 it locks n0, and gives it a tag. */
    outcome_free(node_try("h0", "rio enumerate --patience 3600 --timeout 0"));
    await_log("h0", "host 0 has lost to host 1, and waits");
    g_assert_cmphex(rio_register("n0", "local", SRIO_COMPONENT_TAG), !=, 0);
    g_assert_cmphex(lock_of("n0"), ==, SRIO_UNLOCKED);
    g_assert_cmphex(lock_of("h0"), ==, SRIO_UNLOCKED);
    g_assert_cmphex(lock_of("n1"), ==, 1);
    expect("n0", "rio status", "agent, not enumerated");

    backplane_ok("capture", "h0.rio0", "h1.rio0", "-w", capture,
                 "--background");
    stall("h1", DEVICES);
    g_assert_cmphex(lock_of("h0"), ==, 1);
    expect("h0", "rio status", "host 0, waiting");

    node_ok("h1", "rio enumerate");
    await_log("h0", "host 0 has learned 6 endpoints and 4 switches");
    written = node_output("h1", "rio routes");
    learned = node_output("h0", "rio routes");
    g_assert_cmpuint(count_matches(written, "=\\d"), ==, 4 * 6);
    g_assert_cmpstr(learned, ==, written);
    backplane_ok("capture", "--stop");
    assert_loser_is_freed_last(capture);
    assert_loser_only_reads(capture);

    for (const char *const *device =
             ARGV("h0", "h1", "n0", "n1", "n2", "n3", "s0", "s1", "s2", "s3");
         *device; device++) {
        g_assert_cmphex(rio_register("h1", *device, SRIO_HOST_LOCK), ==,
                        SRIO_UNLOCKED);
    }
    assert_h1_has_won();
    cluster_down();
}

static void restart_all(void)
{
    backplane_quiet("node", "restart", "h0..h1", "n0..n3", "switches");
}

/* Past a few locks, the winner has the loser's own. */
static void test_winner_stops_at_each_lock(void)
{
    up_with_hosts("manual", "manual");
    for (unsigned locks = 2; locks <= DEVICES; locks++) {
        stall("h1", locks);
        backplane_ok("node", "stop", "h1");
        node_ok("h0", "rio enumerate --id 0 --patience 50ms");
        g_assert_cmpuint(count_in_log("h0", "host 0 takes over"), ==,
                         locks - 1);
        assert_h0_has_taken_over();
        restart_all();
    }
    cluster_down();
}

/* A slow cable keeps the winner in its walk until its power is cut. */
static void test_winner_dies_and_returns(void)
{
    up_with_hosts("{host: 0, patience: 500ms}", "{host: 1}");
    backplane_ok("node", "stop", "h0..h1", "n0..n3", "switches");
    backplane_quiet("node", "start", "n0..n3", "switches", "h1");
    backplane_ok("link", "fault", "h1.rio0", "--delay", "3ms");
    expect_error("h1", "rio enumerate --timeout 0", 1, "has not ended");
    await_true(lock_of("n1") == 1);
    backplane_ok("node", "stop", "h1");
    g_assert_cmphex(lock_of("n1"), ==, 1);

    backplane_quiet("node", "start", "h0");
    assert_h0_has_taken_over();
    g_assert_cmpuint(count_in_log("h0", "host 0 takes over"), >, 0);

    backplane_ok("link", "fault", "h1.rio0", "--clear");
    backplane_quiet("node", "start", "h1");
    assert_h1_has_won();
    cluster_down();
}

/* In a later round, before it has reached the host that stands by. */
static void test_standby_takes_over(void)
{
    up_with_hosts("{host: 0, patience: 300ms}", "{host: 1}");
    assert_h1_has_won();
    stall("h1", 4);
    await_node("h0", "rio status", "host 0, winner");
    assert_h0_has_taken_over();

    node_ok("h1", "rio enumerate");
    assert_h1_has_won();
    /* So that it waits only for the floor of that time-out. */
    node_ok("h0", "rio set local %u 256",
            SRIO_SERIAL_BLOCK + SRIO_RESPONSE_TIMEOUT);
    backplane_ok("node", "stop", "h1");
    await_node("h0", "rio status", "host 0, winner");
    assert_h0_has_taken_over();
    cluster_down();
}

static void test_two_with_one_number(void)
{
    up_with_hosts("{host: 0}", "{host: 1}");
    expect_error("n2", "rio enumerate --id 1", 2, "give another --id");
    outcome_free(node_try("n2", "rio enumerate --id 0 --timeout 0"));
    await_output("another host 0, so this is now an agent",
                 LAUNCHER_ARGV("logs", "h0", "n2"));
    node_ok("h1", "rio enumerate");
    assert_unique_ids(nodes);
    assert_all_to_all("n0", 6, "64 --rounds 1");
    cluster_down();
}

static void test_loser_dies_with_locks(void)
{
    up_with_hosts("manual", "manual");
    stall("h0", 5);
    node_ok("h1", "rio enumerate --id 1 --patience 50ms");
    assert_all_to_all("n0", 5, "64 --rounds 1 --nodes h1,n0..n3");
    cluster_down();
}

/* The fabric then has the marks of two hosts that are dead. */
static void test_two_of_three_die(void)
{
    up_with_hosts("manual", "manual");
    node_ok("n3", "rio enumerate --id 2");
    backplane_ok("node", "stop", "n3");
    outcome_free(node_try("h1", "rio enumerate --id 1 --patience 50ms "
                                "--stall-after 6"));
    await_log("h1", "host 1 takes over(.*\n)*.*stall");
    backplane_ok("node", "stop", "h1");
    outcome_free(node_try("h0", "rio enumerate --id 0 --patience 50ms"));
    await_node("h0", "rio status", "host 0, winner");
    assert_all_to_all("n0", 4, "64 --rounds 1 --nodes h0,n0..n2");
    cluster_down();
}

/* Over slow cables, each host's round outlasts the other's patience. */
static void test_impatient_hosts(void)
{
    up_with_hosts("manual", "manual");
    backplane_ok("link", "fault", "h0.rio0", "--delay", "100us");
    backplane_ok("link", "fault", "h1.rio0", "--delay", "100us");
    outcome_free(node_try("h0", "rio enumerate --id 0 --patience 20ms "
                                "--timeout 0"));
    outcome_free(node_try("h1", "rio enumerate --id 1 --patience 20ms "
                                "--timeout 0"));
    await_log("h0", "host 0 has learned 6 endpoints");
    assert_h1_has_won();
    cluster_down();
}

/* The lower host can take over, and finish, each time the higher one begins. */
static void test_slow_higher_host(void)
{
    up_with_hosts("manual", "manual");
    node_ok("h0", "rio enumerate --id 0 --patience 20ms");
    backplane_ok("link", "fault", "h1.rio0", "--delay", "200us");
    outcome_free(node_try("h1", "rio enumerate --id 1 --patience 20ms "
                                "--timeout 0"));
    await_log("h0", "host 0 has learned 6 endpoints");
    assert_h1_has_won();
    cluster_down();
}

/* Ids then go by the nodes' numbers, and not by the order of the walk. */
static void test_static(void)
{
    up_with_hosts("{host: 0, static: on}", "{host: 1, static: on}");
    assert_h1_has_won();
    await_log("h1", "host 1 has configured 6 endpoints and 4 switches");
    for (unsigned number = 2; nodes[number]; number++) {
        g_assert_cmpuint(id_of(nodes[number]), ==, 8 + number);
    }
    cluster_down();
}

#define STAR                          \
    "switches: {s: rapidio-switch}\n" \
    "links: [[a.rio0, s.0], [b.rio0, s.1]]\n"
#define HOSTS(a, b)                         \
    "nodes:\n"                              \
    "  a: {" ENDPOINT ", rapidio: " a "}\n" \
    "  b: {" ENDPOINT ", rapidio: " b "}\n" STAR

static void test_topology_mistakes(void)
{
    static const char *const cases[][2] = {
        { HOSTS("{host: 2}", "{host: 2}"), ":3: .* with the same number" },
        { HOSTS("host", "{id-bits: 16}"), ":3: .* agree on id-bits" },
        { HOSTS("{host: 8}", "agent"), ":2: host: .*0 to 7" },
        { HOSTS("{id-bits: 24}", "agent"), ":2: id-bits: .*power of two" },
        { HOSTS("{virtuals: 3}", "agent"), ":2: virtuals: .*power of two" },
        { HOSTS("{hots: 1}", "agent"), ":2: .*'hots'" },
        { "nodes: {a: {guest: firmware, rapidio: host}}",
          "node a has no rapidio-endpoint" },
        { "nodes: {a: {guest: linux, devices: {r: tsi721}, rapidio: {}}}",
          "only a firmware takes a host's settings" },
        { "nodes:\n"
          "  a: {" ENDPOINT ", rapidio: {id-bits: 16}}\n"
          "  b: {guest: linux, devices: {rio0: tsi721}}\n" STAR,
          ":2: rapidio: a fabric with Linux on it has 8-bit ids" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Outcome) outcome =
            backplane("check", scratch_file("bad.yaml", cases[i][0]));

        assert_status(outcome, 2);
        assert_matches(outcome->err, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    fixture_init(&argc, &argv);
    g_test_add_func("/hosts/example", test_example);
    g_test_add_func("/hosts/start-orders", test_start_orders);
    g_test_add_func("/hosts/contest", test_contest);
    g_test_add_func("/hosts/winner-stops", test_winner_stops_at_each_lock);
    g_test_add_func("/hosts/winner-dies", test_winner_dies_and_returns);
    g_test_add_func("/hosts/standby-takes-over", test_standby_takes_over);
    g_test_add_func("/hosts/one-number", test_two_with_one_number);
    g_test_add_func("/hosts/loser-dies", test_loser_dies_with_locks);
    g_test_add_func("/hosts/two-of-three-die", test_two_of_three_die);
    g_test_add_func("/hosts/impatient", test_impatient_hosts);
    g_test_add_func("/hosts/slow-higher-host", test_slow_higher_host);
    g_test_add_func("/hosts/static", test_static);
    g_test_add_func("/hosts/topology-mistakes", test_topology_mistakes);
    return g_test_run();
}
