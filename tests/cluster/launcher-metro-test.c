/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A METRO network in a topology: its wiring, and `link` on its parts. */
#include "expect.h"
#include "launcher-test.h"

#define PAIR "nodes: {n0..n1: {guest: firmware}}\n"
#define CARD "{ht0..ht1: ht-link, ml0: {type: mlink, link0: ht0, link1: ht1}}"
#define PAIR_WITH_CARDS \
    "nodes: {n0..n1: {guest: firmware, devices: " CARD "}}\n"

#define CABLES ".links | map([.ends[].name] | join(\"-\")) | join(\" \")"
#define FAULTS                                                \
    ".switches.net.faults | to_entries[] | [.key, (.value | " \
    ".kind, .cut, .disabled, .bit_error_rate)] | join(\" \")"

static char *network_of(unsigned nodes)
{
    return g_strdup_printf("nodes: {n0..n%u: {guest: firmware}}\n"
                           "switches: {net: metro}\n",
                           nodes - 1);
}

static void network_up(unsigned nodes)
{
    g_autofree char *yaml = network_of(nodes);

    cluster_up(yaml);
}

static void test_every_size_is_wired(void)
{
    for (unsigned nodes = 2; nodes <= 64; nodes++) {
        g_autofree char *yaml = network_of(nodes);
        g_autofree char *commands = output_of(
            backplane("run", "--dry-run", scratch_file("size.yaml", yaml)));
        g_autofree char *last = g_strdup_printf(
            ",port%u=net.%u.cable,seed=", 2 * nodes - 1, 2 * nodes - 1);

        assert_matches(commands, last);
    }
}

/* The least, and one more than fits a stage. */
static void test_sizes_work(void)
{
    static const unsigned sizes[][2] = { { 2, 1 }, { 5, 2 }, { 9, 3 } };

    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        unsigned nodes = sizes[i][0];
        g_autofree char *shape =
            g_strdup_printf("%u %u %u", nodes, sizes[i][1], 2 * nodes);

        network_up(nodes);
        await_status("[(.switches.net | .nodes, .stages), "
                     "(.links | map(select(.up)) | length)] | join(\" \")",
                     shape);
        node_ok("n0", "mlink test n%u", nodes - 1);
        backplane_ok("logs", "--strict");
        cluster_down();
    }
}

static void test_members(void)
{
    cluster_up("nodes:\n"
               "  a: {guest: firmware, trace: ht1}\n"
               "  b:\n"
               "    guest: firmware\n"
               "    number: 6\n"
               "    devices: {ht1: {type: ht-link, max-mhz: 400}, nic: mlink}\n"
               "  c:\n"
               "    guest: firmware\n"
               "    devices: {up: ht-link, ml0: {type: mlink, link0: up}}\n"
               "  n0..n1: {guest: firmware}\n"
               "  idle: {guest: firmware}\n"
               "switches:\n"
               "  net: {type: metro, members: [a, b, c], cascade: on}\n"
               "  other: {type: metro, members: n0..n1, nodes: 16}\n"
               "links: [{ends: [a.ht1, net.1], delay: 2us}]\n");
    await_status(CABLES, "a.ht1-net.1 net.0-a.ht0 net.12-b.ht0 net.13-b.ht1 "
                         "net.4-c.up other.6-n0.ht0 other.7-n0.ht1 "
                         "other.8-n1.ht0 other.9-n1.ht1");
    await_status("[.switches[].nodes, .links[3].ends[1].mhz, "
                 ".nodes.a.devices.ht1.traced, (.nodes.idle.devices | length), "
                 ".nodes.a.devices.pmon0.type] | join(\" \")",
                 "7 16 400 true 0 pmon");
    node_ok("b", "mlink test c");
    node_ok("n0", "mlink test n1");
    backplane_ok("logs", "--strict");
    cluster_down();
}

static void test_by_hand(void)
{
    cluster_up(PAIR_WITH_CARDS "switches: {net: metro}\n"
                               "links: [[n0.ht0..ht1, net.0..1], "
                               "[n1.ht1, net.3]]\n");
    await_status(CABLES, "n0.ht0-net.0 n0.ht1-net.1 n1.ht1-net.3");
    node_ok("n0", "mlink test n1");
    cluster_down();
}

static void test_mistakes(void)
{
    static const char *const cases[][2] = {
        { "nodes:\n  n0..n64: {guest: firmware}\nswitches: {net: metro}",
          ":2: node n64 is number 64, but a metro network has only numbers 0 "
          "to 63" },
        { PAIR "switches:\n  net:\n    type: metro\n    nodes: n0..n1",
          ":5: nodes: 'n0..n1' is not a number from 2 to 64; names of nodes go "
          "under 'members'" },
        { PAIR "switches: {net: {type: metro, nodes: 65}}",
          ":2: nodes: '65' is not a number from 2 to 64$" },
        { "nodes: {n0..n2: {guest: firmware}}\n"
          "switches: {net: {type: metro, nodes: 2}}",
          ":2: nodes: 2 leaves no port 4 for n2.ht0" },
        { PAIR "switches: {net: {type: metro, members: n0..n2}}",
          ":2: members: there is no node 'n2'" },
        { PAIR "switches: {net: {type: metro, members: [n0..n1, n1]}}",
          ":2: members: n1 appears twice" },
        { PAIR "switches: {net: {type: metro, members: []}}",
          ":2: members: name some nodes" },
        { PAIR "switches: {net: {type: metro, members: switches}}",
          ":2: members: switches holds switches" },
        { PAIR "switches: {s0: {type: rapidio-switch, members: n0}}",
          ":2: members: only for a switch of type metro" },
        { PAIR "switches:\n  net: metro\n  other: metro",
          ":4: switch other needs n0.ht0, which line 3 cables to net.0; say "
          "with 'members'" },
        { "nodes: {n0..n1: {guest: firmware, devices: {ml0: mlink}}}\n"
          "switches: {net: metro}\nlinks: [[n0.ml0, n1.ml0]]",
          ":2: switch net needs n0.ml0, which line 3 cables to n1.ml0" },
        { "nodes: {a: {guest: firmware, devices: {ht0: tsi721}}}\n"
          "switches: {net: metro}",
          ":1: a.ht0 is a tsi721, but a node on a network needs that name" },
        { "nodes: {a: {guest: firmware, devices: {m: {type: mlink, link0: x}}}}"
          "\nswitches: {net: metro}",
          ":1: link0: node a has no device 'x'" },
        { "nodes: {a: {guest: firmware, devices: {ml0: mlink}}}\n"
          "switches: {net: metro}\nlinks: [[a.ml0, net.0]]",
          ":3: net.0 takes a cable from an ht-link, but a.ml0 is an mlink" },
        { PAIR_WITH_CARDS "switches: {net: metro}\nlinks: [[n1.ht0, net.1]]",
          ":3: n1.ht0 is cabled to net.1, but the ports of node number 1 are 2 "
          "and 3" },
        { PAIR_WITH_CARDS "switches: {net: metro}\nlinks: [[n1.ht0, net.128]]",
          ":3: net.128: the highest port of a metro is 127" },
        { PAIR "switches:\n  net:\n    type: metro\n    turn-delay: 16",
          ":5: switch net: 'turn-delay' must be at most 15" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Outcome) outcome =
            backplane("check", scratch_file("bad.yaml", cases[i][0]));

        g_assert_cmpint(outcome->status, !=, 0);
        assert_matches(outcome->err, cases[i][1]);
    }
}

/* By net-out 0, n0 reaches n4 through s1r0, and then s2r2 or s2r3. */
static void faulty_network_up(void)
{
    network_up(5);
    node_ok("n0", "mlink set --net-out 0 --trials 4 --offload all");
}

static void assert_attempts_fail(const char *pattern)
{
    expect_error("n0", "mlink write n4 4K", 1, "");
    expect("n0", "mlink attempts", pattern);
}

static guint64 bits_flipped_from_seed(const char *seed)
{
    const char *filter = ".switches.net.faults.s2r3o0.flipped_bits";
    g_autofree char *before = NULL, *after = NULL;

    backplane_ok("link", "fault", "net.s2r3o0", "--seed", seed);
    before = cluster_status(filter);
    assert_attempts_fail("corrupted");
    after = cluster_status(filter);
    return number_in(after, "(\\d+)") - number_in(before, "(\\d+)");
}

static void test_bit_errors(void)
{
    guint64 flipped;

    faulty_network_up();
    backplane_ok("link", "disable", "net.s2r2");
    backplane_ok("link", "fault", "net.s2r3o0", "--bit-error-rate", "0.1%");
    flipped = bits_flipped_from_seed("1");
    g_assert_cmpuint(bits_flipped_from_seed("2"), !=, flipped);
    g_assert_cmpuint(bits_flipped_from_seed("1"), ==, flipped);

    backplane_ok("link", "fault", "net.s2r3o0", "--clear");
    node_ok("n0", "mlink test n4");
    await_status(FAULTS, "s2r2 router false true 0");
    cluster_down();
}

static void test_faults_outlive_a_restart(void)
{
    g_autofree char *table = NULL;

    faulty_network_up();
    backplane_ok("link", "disable", "net.s2r2");
    backplane_ok("link", "down", "net.s1r1");
    backplane_ok("node", "stop", "switches");
    backplane_ok("link", "fault", "net.s1r0o3", "--bit-error-rate", "0.01");
    await_status(FAULTS, "s1r0o3 wire false false 0.01\n"
                         "s1r1 router true false 0\n"
                         "s2r2 router false true 0");
    backplane_ok("node", "start", "switches");

    table = output_of(backplane("status"));
    assert_matches(table, "^net.s1r0o3 +wire +up +bit-error-rate 0.01\n"
                          "net.s1r1 +router +cut *\n"
                          "net.s2r2 +router +up +disabled$");
    node_ok("n0", "mlink set --trials 20");
    assert_attempts_fail("corrupted");
    await_status(".switches.net.routers.s2r2.connections", "0");
    node_ok("n0", "mlink set --net-out 1 --trials 1");
    assert_attempts_fail("no reply");
    cluster_down();
}

static void test_bad_commands(void)
{
    network_up(5);
    for (const char *const *part =
             ARGV("net.s3r0", "net.s1r4", "net.s1r0o4", "net.router", "net.");
         *part; part++) {
        assert_failure(backplane("link", "down", *part), 1,
                       "there is no net\\..*: the routers are s1r0 to s2r3, "
                       "and a wire's name adds o0 to o3");
    }
    assert_failure(backplane("link", "disable", "net.3"), 1,
                   "net.3 is not a router or wire");
    assert_failure(backplane("link", "fault", "net.s1r0", "--loss", "1%",
                             "--bit-error-rate", "1%"),
                   2, "--loss: only for a cable");
    assert_failure(backplane("link", "fault", "net.s1r0", "--direction", "in",
                             "--bit-error-rate", "1%"),
                   2, "--direction: a router or wire is spoilt both ways");
    await_status(FAULTS, "");

    backplane_ok("link", "down", "net.3");
    await_status(".links[] | select(.cut) | .ends[1].name", "n1.ht1");
    cluster_down();
}

int main(int argc, char **argv)
{
    launcher_test_init(&argc, &argv);
    g_test_add_func("/metro/wiring/every-size", test_every_size_is_wired);
    g_test_add_func("/metro/wiring/sizes-work", test_sizes_work);
    g_test_add_func("/metro/wiring/members", test_members);
    g_test_add_func("/metro/wiring/by-hand", test_by_hand);
    g_test_add_func("/metro/wiring/mistakes", test_mistakes);
    g_test_add_func("/metro/parts/bit-errors", test_bit_errors);
    g_test_add_func("/metro/parts/restart", test_faults_outlive_a_restart);
    g_test_add_func("/metro/parts/bad-commands", test_bad_commands);
    return g_test_run();
}
