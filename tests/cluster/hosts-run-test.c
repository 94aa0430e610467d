/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `backplane run` on several hosts: who waits for whom, and who is told. */
#include "launcher-test.h"
#include "network.h"

/* A and B are further keys of the nodes on the left and the right. */
#define PAIR(a, b) TWO_HOSTS FIRMWARE_PAIR("host: left, " a, "host: right, " b)

/* On a, it ends once b joins it. */
#define BARRIER "barrier --nodes a,b"
#define HELD    "run: [echo held, '" BARRIER "']"

static void assert_both_pass(Program *one, Program *other)
{
    g_free(output_of(program_finish(one)));
    g_free(output_of(program_finish(other)));
}

static void use_run(const char *cluster, Site site, const Program *run)
{
    g_autofree char *name =
        g_strdup_printf("%s@%s.%d", cluster, site_name(site), program_pid(run));

    move_to(site);
    setenv("BACKPLANE_CLUSTER", name, true);
}

static void await_run(const char *cluster, Site site, const Program *run)
{
    use_run(cluster, site, run);
    await_output("running", LAUNCHER_ARGV("status"));
}

/* Both hosts are one machine there. The second run follows the first at once.
 */
static void test_example(void)
{
    const char *path = source_path("examples/two-hosts.yaml");
    const char *twice =
        "\"$0\" run --host $1 \"$2\" && \"$0\" run --host $1 \"$2\"";
    g_autoptr(Outcome) whole = NULL;
    Program *right;

    move_to(LEFT);
    right = shell_start(twice, "right", path);
    assert_prints(shell(twice, "left", path),
                  "(?s)(^\\[n0\\] [^\n]* 0 lost.*){2}");
    g_free(output_of(program_finish(right)));

    whole = backplane("run", path);
    assert_status(whole, 0);
    assert_matches(whole->err, "with no --host, every host's share runs here");
    assert_nothing_left();
}

/* The left has nothing to run, and the right still needs it. */
static void test_share_stays(void)
{
    Program *left, *right;

    scratch_file("stay.yaml",
                 PAIR("", "run: [echo held, barrier, mlink test a]"));
    left = share_start("run", "stay", LEFT);
    await_run("stay", LEFT, left);
    assert_state(".hosts | [.left.state, .right.state] | join(\" \")",
                 "starting unreachable");
    right = share_start("run", "stay", RIGHT);
    program_await_output(right, "^\\[b\\] held");
    use_run("stay", LEFT, left);
    node_ok("a", "barrier");
    assert_prints(program_finish(right), "^\\[b\\] .*verified");
    assert_failure(
        program_finish(left), 0,
        "waiting for host right: no launcher listens at 192.0.2.2:7400");
    assert_nothing_left();
}

static void test_failure_is_shared(void)
{
    Program *left;

    scratch_file("fail.yaml", PAIR(HELD, "run: nonsense"));
    left = share_start("run", "fail", LEFT);
    assert_failure(program_finish(share_start("run", "fail", RIGHT)), 1,
                   "^backplane: node b: `nonsense` failed");
    assert_failure(program_finish(left), 1,
                   "^backplane: host right: node b: `nonsense` failed");

    scratch_file("fail.yaml", PAIR("", "qemu-args: -nonsense"));
    left = share_start("run", "fail", LEFT);
    await_run("fail", LEFT, left);
    assert_failure(program_finish(share_start("run", "fail", RIGHT)), 2,
                   "QEMU did not start");
    assert_failure(program_finish(left), 1,
                   "^backplane: host right: .*QEMU did not start");
    assert_nothing_left();
}

static void test_host_ends(void)
{
    Program *left, *right;

    scratch_file("end.yaml", PAIR(HELD, ""));
    for (int killed = 0; killed < 2; killed++) {
        left = share_start("run", "end", LEFT);
        right = share_start("run", "end", RIGHT);
        program_await_output(left, "^\\[a\\] held");
        use_run("end", RIGHT, right);
        send_signal(killed ? status_number(".pid")
                           : (guint64)program_pid(right),
                    killed ? SIGKILL : SIGINT);
        assert_failure(program_finish(left), 1,
                       killed ? "host right: its launcher has ended"
                              : "host right: interrupted");
        outcome_free(program_finish(right));
    }
}

static void test_host_never_comes(void)
{
    scratch_file("alone.yaml",
                 "boot-timeout: 1s\n" TWO_HOSTS
                 "nodes: {a: {host: left, guest: firmware, monitor: false}, b: "
                 "{host: right, guest: firmware}}\n");
    assert_failure(
        program_finish(share_start("run", "alone", LEFT)), 1,
        "timed out: host right is unreachable: no launcher listens at");
    assert_nothing_left();
}

static void test_outlasts_partition(void)
{
    Program *left, *right;

    scratch_file("split.yaml",
                 "host-timeout: 2s\n" TWO_HOSTS "nodes:\n"
                 "  a: {host: left, guest: firmware, " CARDS ", " HELD "}\n"
                 "  b: {host: left, guest: firmware, " CARDS "}\n"
                 "  c: {host: right, guest: firmware, run: echo done}\n"
                 "links: [[a.ht0, b.ht0]]\n");
    left = share_start("run", "split", LEFT);
    right = share_start("run", "split", RIGHT);
    program_await_output(left, "^\\[a\\] held");
    program_await_output(right, "^\\[c\\] done");
    cut_off(RIGHT);
    use_run("split", RIGHT, right);
    await_status(".hosts.left.state", "unreachable");
    use_run("split", LEFT, left);
    node_ok("b", BARRIER);
    reconnect(RIGHT);
    assert_failure(program_finish(right), 0,
                   "(?s)host left: silent for 2s.*host left: it is back");
    g_free(output_of(program_finish(left)));
}

static void test_files_differ(void)
{
    Program *left;

    scratch_file("one.yaml", PAIR("", ""));
    scratch_file("other.yaml", PAIR("", "memory: 64M"));
    left = share_start("run", "one", LEFT);
    await_run("one", LEFT, left);
    assert_failure(program_finish(share_start("run", "other", RIGHT)), 1,
                   "host left: its topology file differs from other.yaml");
    assert_failure(program_finish(left), 1,
                   "host right: its topology file differs from one.yaml");

    share_up("one", LEFT);
    assert_failure(program_finish(share_start("up", "other", RIGHT)), 1,
                   "its topology file differs");
    use_share("one", LEFT);
    assert_state(".hosts.left.last_refusal",
                 "host right has another topology file");

    /* Comments and layout do not count, and a share from `up` serves a run. */
    scratch_file("other.yaml", "# A copy.\r\n\r\n" PAIR("   ", ""));
    g_free(output_of(program_finish(share_start("run", "other", RIGHT))));
    share_down("one", LEFT);
}

static void test_scenario(void)
{
    Program *right, *third;

    scratch_file(
        "steps.yaml",
        "hosts: {left: 192.0.2.1, right: 192.0.2.2, third: 192.0.2.3}\n"
        "nodes:\n"
        "  a: {host: left, guest: firmware}\n"
        "  b: {host: right, guest: firmware}\n"
        "  c: {host: third, guest: firmware}\n"
        "switches: {net: {type: metro, host: third}}\n"
        "steps:\n"
        "  - {node: b, run: all-to-all start}\n"
        "  - cut: b.ht0\n"
        "  - until: {b.ht0: cut, b.ht1: up}\n"
        "  - mend: b.ht0\n"
        "  - expect: {b.ht0: up}\n"
        "  - {node: b, run: all-to-all stop, expect: ' 0 lost, 0 duplicated'}\n"
        "  - restart: c\n"
        "  - expect: {c: running, c.boots: 2, c.host: third}\n"
        "  - {node: b, run: mlink test c, expect: verified}\n");
    third = share_start("run", "steps", THIRD);
    right = share_start("run", "steps", RIGHT);
    assert_prints(program_finish(share_start("run", "steps", LEFT)),
                  "^Step 9 of 9");
    assert_both_pass(right, third);

    scratch_file("steps.yaml", PAIR("", "") "steps: [expect: {b: paused}]\n");
    right = share_start("run", "steps", RIGHT);
    assert_failure(program_finish(share_start("run", "steps", LEFT)), 1,
                   "b is running, not paused");
    assert_failure(program_finish(right), 1,
                   "host left: steps.yaml:\\d+: step 1, .*not paused");

    share_up("steps", LEFT);
    assert_failure(program_finish(share_start("run", "steps", RIGHT)), 1,
                   "was started with 'up'");
    share_down("steps", LEFT);
}

/* Linux's enumeration is a sequence of commands on both hosts' nodes. */
static void test_linux_rapidio(void)
{
    Program *left;

    scratch_file("rio.yaml", TWO_HOSTS
                 "nodes:\n"
                 "  a: {host: right, guest: linux, devices: {rio0: tsi721}, "
                 "run: ping -c 1 b}\n"
                 "  b: {host: left, guest: linux, devices: {rio0: tsi721}, "
                 "run: ping -c 1 a}\n"
                 "switches: {s0: {type: rapidio-switch, host: left}}\n"
                 "links: [[a.rio0, s0.0], [b.rio0, s0.1]]\n");
    left = share_start("run", "rio", LEFT);
    assert_both_pass(share_start("run", "rio", RIGHT), left);
}

int main(int argc, char **argv)
{
    network_init(&argc, &argv);
    g_test_add_func("/hosts/run/example", test_example);
    g_test_add_func("/hosts/run/share-stays", test_share_stays);
    g_test_add_func("/hosts/run/failure-is-shared", test_failure_is_shared);
    g_test_add_func("/hosts/run/host-ends", test_host_ends);
    g_test_add_func("/hosts/run/host-never-comes", test_host_never_comes);
    g_test_add_func("/hosts/run/outlasts-partition", test_outlasts_partition);
    g_test_add_func("/hosts/run/files-differ", test_files_differ);
    g_test_add_func("/hosts/run/scenario", test_scenario);
    g_test_add_func("/hosts/run/linux-rapidio", test_linux_rapidio);
    return g_test_run();
}
