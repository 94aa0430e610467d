/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The firmware's `ledger`, on which the soak relies to notice what goes wrong.
 */
#include "expect.h"

#define CABLED(device)                                         \
    "nodes: {a: &node {guest: firmware, devices: {d0: " device \
    "}}, b: *node}\nlinks: [[a.d0, b.d0]]\n"
#define THROUGH(device, type)                                  \
    "nodes: {a: &node {guest: firmware, devices: {d0: " device \
    "}}, b: *node}\nswitches: {s0: " type "}\n"                \
    "links: [[a.d0, s0.0], [b.d0, s0.1]]\n"

#define FLOWING "^from a: run \\w+, checked from 0 to \\d\\d+; "

static bool finds(const char *pattern)
{
    g_autoptr(Outcome) outcome = node_try("b", "ledger");

    return outcome->status == 1 && matches(outcome->out, pattern);
}

static void test_mishaps(const void *topology)
{
    cluster_up(topology);
    node_ok("a", "ledger start --rate 200");
    await_node("b", "ledger", FLOWING "\\d+ arrived, 0 lost, 0 duplicated$");
    node_ok("a", "ledger spoil b duplicate");
    await_true(finds(" 0 lost, 1 duplicated\n0 corrupted"));
    node_ok("a", "ledger spoil b lose");
    await_true(finds(" 1 lost, 1 duplicated\n0 corrupted"));
    node_ok("a", "ledger spoil b corrupt");
    await_true(finds(" 2 lost, 1 duplicated\n1 corrupted"));

    /* The findings outlast the sender. */
    backplane_ok("node", "restart", "a");
    node_ok("a", "ledger start --rate 200");
    await_true(finds(FLOWING ".* 2 lost, 1 duplicated\n1 corrupted"));
    cluster_down();
}

/* They share one card, whose outcomes must go to the right one. */
static void test_beside_commands(void)
{
    cluster_up(CABLED("mlink"));
    node_ok("a", "ledger start --rate 2000");
    node_ok("b", "ledger start --rate 2000");
    node_ok("a", "mlink test b 64K --rounds 20");
    expect("a", "all-to-all --rounds 50", " 0 lost, 0 duplicated, 0 corrupted");
    await_node("b", "ledger", FLOWING);
    expect("a", "ledger stop", "^to b: run \\w+, \\d+ done");
    cluster_down();
}

static void test_patience(void)
{
    cluster_up(CABLED("mlink"));
    backplane_ok("node", "pause", "b");
    node_ok("a", "ledger start --patience 10ms");
    await_node("a", "ledger", " 0 done, [1-9]\\d* failed; last: aborted$");
    expect_error("a", "ledger spoil b lose", 1, "no entry has gone to b");
    expect_error("a", "ledger start --rate 0", 2, "--rate must be");
    cluster_down();
}

int main(int argc, char **argv)
{
    fixture_init(&argc, &argv);
    g_test_add_data_func("/ledger/mlink", CABLED("mlink"), test_mishaps);
    g_test_add_data_func("/ledger/rapidio",
                         THROUGH("rapidio-endpoint", "rapidio-switch"),
                         test_mishaps);
    g_test_add_data_func("/ledger/asi", THROUGH("asi-endpoint", "asi-switch"),
                         test_mishaps);
    g_test_add_func("/ledger/beside-commands", test_beside_commands);
    g_test_add_func("/ledger/patience", test_patience);
    return g_test_run();
}
