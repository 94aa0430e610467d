/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `status`, `top` and `graph`. tests/scenarios/waits-* judge the queues. */
#include "expect.h"
#include "launcher-test.h"

static const char every_fabric[] =
    "name: all\n"
    "nodes:\n"
    "  a: &node\n"
    "    guest: firmware\n"
    "    devices: {ht0: ht-link, ml0: {type: mlink, link0: ht0},\n"
    "              bare: mlink, as0: asi-endpoint}\n"
    "  b: *node\n"
    "switches: {s0..s1: {type: rapidio-switch, max-mbaud: 2500}}\n"
    "links: [[a.ht0, b.ht0], [a.bare, b.bare], [a.as0, b.as0], [s0.0, s1.1]]\n";

static void every_fabric_up(void)
{
    cluster_up(every_fabric);
    await_status(".links[0].ends[0].mhz", "1000");
}

static void test_same_on_every_fabric(void)
{
    every_fabric_up();
    assert_state(".links[] | [.fabric, .ends[0].bits_per_second] | join(\" \")",
                 "ht 32000000000\nmlink \nasi 8000000000\nrapidio 8000000000");
    assert_state(
        "[.links[].ends[].traffic | map_values(type)] | unique[] | "
        "to_entries | map(.key + \":\" + .value) | join(\" \")",
        "flow:string bytes:number packets:number errors:number "
        "retries:number drops:number queue:number queued_bytes:number");
    assert_failure(backplane("status", "--patience", "long"), 2, "--patience");
    cluster_down();
}

/* FILTER lists keys. The manual has each. */
static void assert_documented(const char *command, const char *filter)
{
    static const char script[] =
        "keys=$(\"$0\" $1 | jq -r \"$2\" | sort -u) && test -n \"$keys\" && "
        "for key in $keys; do cat \"$3\"/status.md | "
        "grep -qE \"\\`([^\\`]*\\\\.)?$(echo $key | sed 's/_/[-_]/g')[\\`.[]\" "
        "|| echo $key; done";

    assert_prints_exactly(shell(script, command, filter, source_path("docs")),
                          "");
}

static void test_json_is_documented(void)
{
    Program *waiting;

    every_fabric_up();
    backplane_ok("node", "pause", "b");
    waiting = backplane_start("exec", "a", "--", "mlink noop b");
    await_status(".waits[0] | [.who, .whom, .flow, .cause] | join(\" \")",
                 "a b stuck b is paused");
    assert_documented("status --json",
                      "(.nodes, .switches) |= [.[]] | "
                      ".nodes[].devices |= [.[]] | .. | objects | keys[]");
    assert_documented("top --json -n 1 -d 1ms",
                      "del(.nodes[]) | .. | objects | keys[]");
    cluster_down();
    outcome_free(program_finish(waiting));
}

static void test_silent_qemu(void)
{
    guint64 pid;

    cluster_up(FIRMWARE_PAIR("", ""));
    pid = status_number(".nodes.b.pid");
    send_signal(pid, SIGSTOP);
    assert_prints(backplane("status"), "^b .* its QEMU does not answer$");
    assert_state("[.nodes[].silent, .links[0].ends[].traffic.bytes > 0] | "
                 "join(\" \")",
                 "false true true false");
    send_signal(pid, SIGCONT);
    await_status("[.nodes[].silent, .links[0].up] | join(\" \")",
                 "false false true");
    cluster_down();
}

/* Rates times their intervals must add up to what the counters gained. */
static void test_top_rates(void)
{
    static const char bytes[] = ".links[0].ends[0].traffic.bytes";
    guint64 before, gained;
    g_autoptr(Outcome) outcome = NULL;
    g_autofree char *sum = NULL;
    Program *top;

    cluster_up(FIRMWARE_PAIR("", ""));
    node_ok("a", "link wait");
    node_ok("b", "link wait");
    node_ok("a", "mlink wait b");
    top = backplane_start("top", "--json", "--interval", "20ms");
    program_await_output(top, "\\}$");
    before = status_number(bytes);
    node_ok("a", "mlink write b 400K");
    gained = status_number(bytes) - before;
    backplane_ok("link", "down", "a.ht0");
    program_await_output(top, "(?s)\"cut\".*\n.*\"cut\"");
    send_signal(program_pid(top), SIGINT);
    outcome = program_finish(top);
    assert_status(outcome, 0);
    scratch_file("top.json", outcome->out);
    sum =
        output_of(shell("jq -s 'map(.seconds * .directions[0].per_second.bits)"
                        " | add / 8 | round' \"$1\"",
                        "top.json"));
    g_assert_cmpuint(gained, >, 400 * 1024);
    /* The last words of the training may fall in between. */
    g_assert_cmpfloat_with_epsilon(number_in(sum, "\\d+"), gained, 2000);
    assert_failure(backplane("top", "--count", "0"), 2, "--count");
    cluster_down();
}

static void test_top_screen(void)
{
    g_autofree char *plain = NULL, *screen = NULL;
    Program *top;

    every_fabric_up();
    backplane_ok("link", "down", "s0.0");
    backplane_ok("node", "pause", "b");
    await_status(".links[3].ends | map(.up) | any", "false");
    plain = output_of(backplane("top", "-n", "1", "-d", "1ms"));
    assert_matches(plain, "\\ACluster all: 1 of 2 nodes running, 3 of 4 links "
                          "up\nb: paused\n");
    assert_matches(plain, "(?s)^s0.0 +s1.1 +cut .*^a.ht0 +b.ht0 +up ");
    assert_lacks(plain, "\x1b");

    /* The key is typed once a picture is there. */
    top = shell_start("(until [ -e seen ]; do sleep 0.05; done; printf q) | "
                      "B=$0 SHELL=/bin/sh script -qefc \"$1\" /dev/null",
                      "stty rows 6 cols 30; \"$B\" top -d 10ms && stty -a");
    program_await_output(top, "\x1b\\[J");
    scratch_file("seen", "");
    screen = output_of(program_finish(top));
    assert_matches(screen, "\x1b\\[H\x1b\\[KCluster all: 1 of 2 nodes runn\r\n"
                           "(\x1b\\[K.{0,30}\r\n){4}\x1b\\[J");
    assert_matches(screen, " icanon .* echo ");
    cluster_down();
}

#define GROUPS(class) "//*[contains(@class, '" class "')]"
#define TITLE         "/*[local-name() = 'title']/text()"

static void test_graph_of_file(void)
{
    const char *mesh = source_path("examples/asi-mesh.yaml");

    assert_prints(shell("\"$0\" graph \"$1\" | gc -ne", mesh),
                  "^ +14 +15 asi-mesh ");
    scratch_file("odd.yaml", "name: '\"<&amp;\\'\n"
                             "nodes: {node: {guest: linux}, "
                             "edge-1: {guest: firmware}}\n");
    assert_prints(shell("\"$0\" graph --svg \"$1\" >odd.svg", "odd.yaml"), "");
    assert_xpath("odd.svg", "count(" GROUPS("node") ")", "2");
    assert_failure(backplane("graph", "absent.yaml"), 2, "No such file");
    assert_failure(shell("PATH=/absent \"$0\" graph --svg \"$1\"", mesh), 1,
                   "--svg needs Graphviz");
    assert_nothing_left();
}

static void test_graph_of_cluster(void)
{
    cluster_up("nodes: {n0..n2: {guest: firmware}}\nswitches: {net: metro}\n");
    await_status("[.links[].ends[].mhz] | unique[]", "1000");
    assert_prints(shell("\"$0\" graph --svg >\"$1\"", "sound.svg"), "");
    assert_xpath("sound.svg", "count(" GROUPS("dead") ")", "0");

    backplane_ok("link", "down", "n0.ht1");
    backplane_ok("link", "down", "net.s1r0");
    backplane_ok("node", "stop", "n2");
    assert_prints(shell("\"$0\" graph --svg >\"$1\"", "hurt.svg"), "");
    assert_xpath("hurt.svg", GROUPS("edge dead") TITLE,
                 "net--n0\nnet--n2\nnet--n2");
    assert_xpath("hurt.svg", GROUPS("node dead") TITLE, "n2");
    assert_xpath("hurt.svg",
                 "count(//*[text() = 'cut' or text() = 's1r0 cut'])", "2");
    backplane_ok("device", "remove", "n1.ml0");
    assert_prints(backplane("graph"), "\"n1\" .*\\\\nml0 removed\"");
    cluster_down();
}

int main(int argc, char **argv)
{
    launcher_test_init(&argc, &argv);
    g_test_add_func("/watch/status/same-on-every-fabric",
                    test_same_on_every_fabric);
    g_test_add_func("/watch/status/documented", test_json_is_documented);
    g_test_add_func("/watch/status/silent-qemu", test_silent_qemu);
    g_test_add_func("/watch/top/rates", test_top_rates);
    g_test_add_func("/watch/top/screen", test_top_screen);
    g_test_add_func("/watch/graph/file", test_graph_of_file);
    g_test_add_func("/watch/graph/cluster", test_graph_of_cluster);
    return g_test_run();
}
