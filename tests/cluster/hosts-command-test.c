/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The launcher's commands, given on one host for what another runs. */
#include "capture.h"
#include "launcher-test.h"
#include "network.h"

#define CLUSTER "lab"

/* As root, tshark would need a user that our namespace lacks. */
#define expect_captured(...)                                                 \
    g_free(output_of(program_finish(                                         \
        program_start(NULL, ARGV("unshare", "--map-user=1", "--map-group=1", \
                                 source_path("tests/expect-packets.sh"),     \
                                 CAPTURE, __VA_ARGS__)))))

/* They start at the same time. The commands are then the left's. */
static void start_both(const char *yaml)
{
    Program *left;

    scratch_file(CLUSTER ".yaml", yaml);
    left = share_start("up", CLUSTER, LEFT);
    share_up(CLUSTER, RIGHT);
    assert_prints(program_finish(left), "^lab@left is up: ");
    use_share(CLUSTER, LEFT);
    await_status(".hosts.right.state", "up");
}

static void start_network(void)
{
    start_both(TWO_HOSTS "nodes:\n"
                         "  n0: {host: left, guest: firmware}\n"
                         "  n1..n2: {host: right, guest: firmware}\n"
                         "switches: {net: {type: metro, host: right}}\n");
}

static void end_both(void)
{
    share_down(CLUSTER, LEFT);
    share_down(CLUSTER, RIGHT);
    assert_nothing_left();
}

static void assert_on_both(const char *filter, const char *expected)
{
    use_share(CLUSTER, RIGHT);
    assert_state(filter, expected);
    use_share(CLUSTER, LEFT);
    assert_state(filter, expected);
}

static void test_watching(void)
{
    start_network();
    node_ok("n1", "mlink test n0");
    assert_on_both("[.links[].up] | all", "true");
    assert_on_both("[.nodes[].host, .switches.net.process] | join(\" \")",
                   "left right right switches-right");
    assert_on_both("[.links[].transport] | unique | join(\" \")", "tcp unix");
    assert_on_both("[.links[].ends[].traffic.bytes] | min > 0", "true");
    assert_state("[.host, .nodes.n1.pid, .nodes.n1.boots] | tostring",
                 "[\"left\",null,1]");
    assert_prints(backplane("status"), "(?s)^right +192.0.2.2:7400 +up\\b.*^n1 "
                                       "[^\n]* running [^\n]* on right");
    assert_prints(backplane("top", "-n", "1", "-d", "10ms"),
                  "3 of 3 nodes running, 6 of 6 links up");
    assert_prints(backplane("graph"), "label=\"n1\\\\nfirmware\\\\non right\"");
    assert_prints(backplane("logs", "n0..n1"),
                  "(?s)\\A(?=.*^\\[n0\\] )(?=.*^\\[n1\\] )");
    assert_prints(backplane("logs", "n1"), "\\A[^[]");
    assert_prints(shell("echo 'echo far $1' | \"$0\" console $1", "n1"),
                  "^far");

    assert_failure(backplane("gdb", "n1"), 1,
                   "node n1 is on host right: give this command there");

    share_down(CLUSTER, RIGHT);
    use_share(CLUSTER, LEFT);
    await_status(".hosts.right.problem",
                 "no launcher listens at 192.0.2.2:7400");
    assert_prints(backplane("top", "-n", "1", "-d", "10ms"),
                  "^n2: unreachable");
    assert_prints(backplane("graph"),
                  "class=\"dead\".*on right.*|on right\\\\nunreachable");
    assert_failure(backplane("node", "stop", "n0..n1"), 1,
                   "host right is unreachable");
    assert_state(".nodes.n0.state", "running");
    assert_failure(backplane("link", "down", "n0.ht0"), 0,
                   "its end stays as it is");
    assert_failure(backplane("link", "down", "n1.ht0"), 1,
                   "host right is unreachable");
    share_up(CLUSTER, RIGHT);
    assert_on_both("[.links[] | select(.cut).ends[1].name] | join(\" \")",
                   "n0.ht0");
    end_both();
}

/* One link has an end here, and the other has none. */
static void test_capture(void)
{
    start_network();
    start_capture("n0.ht0", "n1.ht0");
    use_share(CLUSTER, RIGHT);
    assert_failure(backplane("capture", "n1.ht0", "-w", "other"), 1,
                   "is being captured already");
    backplane_ok("capture", "--background", "-w", "other", "n2.ht0");
    use_share(CLUSTER, LEFT);
    assert_failure(backplane("capture", "n2.ht0", "-w", "third"), 1,
                   "host right: .* is being captured already");
    node_ok("n0", "mlink test n1");
    stop_capture();
    expect_captured("1+ " FROM("n0.ht0") OUTBOUND, "1+ " FROM("net.0") INBOUND,
                    "1+ " FROM("n1.ht0") OUTBOUND, "1+ " FROM("net.2") INBOUND,
                    "0 backplane.malformed");

    /* It takes up a host that comes later. */
    share_down(CLUSTER, RIGHT);
    use_share(CLUSTER, LEFT);
    await_status(".hosts.right.state", "unreachable");
    start_capture("n1.ht0");
    share_up(CLUSTER, RIGHT);
    await_status("[.links[].ends[] | select(.capturing).name] | join(\" \")",
                 "net.2 n1.ht0");
    use_share(CLUSTER, LEFT);
    node_ok("n1", "mlink test n2");
    stop_capture();
    expect_captured("1+ " FROM("n1.ht0") OUTBOUND);
    end_both();
}

static void test_faults(void)
{
    start_network();
    backplane_ok("link", "down", "n0.ht0");
    assert_on_both(".links[0] | [.cut, .up] | tostring", "[true,false]");
    backplane_ok("node", "restart", "n0");
    assert_on_both(".links[0].cut", "true");
    use_share(CLUSTER, RIGHT);
    backplane_ok("link", "up", "n0.ht0");
    assert_on_both(".links[0] | [.cut, .up] | tostring", "[false,true]");

    backplane_ok("link", "fault", "n0.ht0", "--delay", "1us", "--direction",
                 "in");
    assert_on_both("[.links[0].ends[].faults.delay_ns] | tostring", "[1000,0]");
    backplane_ok("link", "drop", "n0.ht1", "--direction", "both", "--nth",
                 "1000");
    assert_on_both("[.links[1].ends[].faults.aim != \"\"] | all", "true");
    assert_failure(backplane("link", "fault", "n0.ht0", "--delay", "soon"), 2,
                   "\\Abackplane: --delay: [^\n]*\n\\z");
    assert_failure(backplane("link", "down", "n1.hr0"), 1,
                   "did you mean 'ht0'");
    backplane_ok("link", "disable", "net.s1r0");
    assert_on_both(".switches.net.faults | keys | join(\" \")", "s1r0");
    backplane_ok("link", "enable", "net.s1r0");
    assert_on_both(".switches.net.faults | length", "0");

    backplane_ok("node", "save", "n1");
    backplane_ok("node", "restore", "n1");
    assert_failure(backplane("node", "save", "n1", "state"), 1,
                   "give this command there");
    backplane_ok("device", "remove", "n2.ml0");
    backplane_ok("trace", "on", "n2.ht0");
    assert_on_both(".nodes.n2.devices | .ml0.faults.removed and .ht0.traced",
                   "true");
    backplane_ok("node", "pause", "n0..n1");
    backplane_ok("node", "stop", "n2");
    assert_on_both("[.nodes[].state] | join(\" \")", "paused paused stopped");
    assert_failure(node_try("n2", "info"), 125, "node n2 is stopped");
    end_both();
}

static void test_exec(void)
{
    Program *program;

    start_both(TWO_HOSTS "nodes: {a: {host: left, guest: firmware}, b: {host: "
                         "right, guest: linux}}\n");
    assert_failure(node_try("b", "echo trouble >&2; exit 7"), 7,
                   "\\Atrouble\n\\z");
    assert_prints_exactly(
        backplane("exec", "b", "--", "printf", "%s|", "a b", "c"), "a b|c|");
    g_free(output_of(shell("head -c $1 /dev/urandom >sent && \"$0\" exec b -- "
                           "cat <sent | cmp - sent",
                           "256K")));
    /* Input is still on its way when the command ends. */
    assert_prints_exactly(shell("yes | { \"$0\" exec b -- head -c $1; echo "
                                "status $?; } | tail -n 1",
                                "1048576"),
                          "status 0\n");
    assert_failure(
        backplane("exec", "--timeout", "100ms", "b", "--", "sleep 100"), 124,
        "timed out");

    program = backplane_start(
        "exec", "b", "--", "trap 'exit 9' TERM; echo ready; sleep 100 & wait");
    program_await_output(program, "ready");
    send_signal(program_pid(program), SIGTERM);
    assert_failure(program_finish(program), 9, "");

    program = backplane_start("exec", "b", "--", "echo ready; exec sleep 200");
    program_await_output(program, "ready");
    send_signal(program_pid(program), SIGKILL);
    outcome_free(program_finish(program));
    await_node("b", "ps | grep -c '[s]leep 200' || true", "^0$");

    program = backplane_start("exec", "b", "--", "echo ready; sleep 300");
    program_await_output(program, "ready");
    use_share(CLUSTER, RIGHT);
    send_signal(status_number(".pid"), SIGKILL);
    assert_failure(program_finish(program), 125,
                   "host right was lost during the command");
    share_down(CLUSTER, LEFT);
}

int main(int argc, char **argv)
{
    network_init(&argc, &argv);
    g_test_add_func("/hosts/command/watching", test_watching);
    g_test_add_func("/hosts/command/capture", test_capture);
    g_test_add_func("/hosts/command/faults", test_faults);
    g_test_add_func("/hosts/command/exec", test_exec);
    return g_test_run();
}
