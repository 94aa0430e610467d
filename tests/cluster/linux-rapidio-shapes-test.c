/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Linux's RapidIO on other fabrics than the example's, and who is the host. */
#include "rapidio.h"

#define ADAPTER  "guest: linux, devices: {rio0: tsi721}"
#define ADAPTERS "guest: linux, devices: {rio0..rio1: tsi721}"
#define SWITCH   "switches: {s0: rapidio-switch}\n"
#define STAR     SWITCH "links: [[a.rio0, s0.0], [b.rio0, s0.1]]\n"

static Outcome *dry_run(const char *yaml)
{
    return backplane("run", "--dry-run", scratch_file("dry.yaml", yaml));
}

/* EXPECTED has "NODE=HDID " for each node that is told to be a host. */
static void assert_hosts(const char *yaml, const char *expected)
{
    g_autofree char *out = output_of(dry_run(yaml));
    g_autoptr(GRegex) host =
        g_regex_new("-name (\\w+) .* rapidio\\.hdid=([-,\\d]+)", 0, 0, NULL);
    g_autoptr(GString) found = g_string_new(NULL);
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(host, out, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *one =
            g_match_info_expand_references(match, "\\1=\\2 ", NULL);

        g_string_append(found, one);
    }
    g_assert_cmpstr(found->str, ==, expected);
}

static void test_choice_of_host(void)
{
    assert_hosts("nodes: {a: {" ADAPTER "}, b: {" ADAPTER "}}\n" STAR, "a=0 ");
    assert_hosts("nodes: {a: {" ADAPTER "}, b: {rapidio: host, " ADAPTER
                 "}}\n" STAR,
                 "b=0 ");
    assert_hosts("nodes: {a: {rapidio: agent, " ADAPTER "}, b: {" ADAPTER
                 "}}\n" STAR,
                 "b=0 ");
    assert_hosts("nodes: {a: {rapidio: manual, " ADAPTER
                 "}, b: {rapidio: agent, " ADAPTER "}}\n" STAR,
                 "");
    assert_hosts("nodes: {a: {" ADAPTERS "}, b: {" ADAPTERS "}}\n"
                 "links: [[a.rio0..rio1, b.rio0..rio1]]",
                 "a=0,0 ");
    assert_hosts("nodes: {a: {rapidio: host, " ADAPTERS "}}\n" SWITCH
                 "links: [[a.rio0, s0.0], [a.rio1, s0.1]]",
                 "a=0 ");
    assert_hosts("nodes: {b: {" ADAPTERS "}, "
                 "a: {guest: linux, devices: {r0: tsi721, "
                 "r1: rapidio-endpoint, r2: tsi721}}}\n" SWITCH
                 "links: [[a.r1, s0.0], [a.r0, b.rio0], [a.r2, b.rio1]]",
                 "b=0,0 a=-1,-1,0 ");
}

static void assert_refused(const char *yaml, const char *pattern)
{
    g_autoptr(Outcome) outcome = dry_run(yaml);

    assert_status(outcome, 2);
    assert_matches(outcome->err, pattern);
}

static void test_bad_topologies(void)
{
    assert_refused("nodes:\n"
                   "  a: {rapidio: host, " ADAPTER "}\n"
                   "  b: {rapidio: host, " ADAPTER "}\n" STAR,
                   "yaml:3: rapidio: a and b cannot both be the host");
    assert_refused("nodes: {a: {rapidio: master, " ADAPTER "}}",
                   "yaml:1: rapidio: write host, agent or manual");
    assert_refused("nodes: {a: {rapidio: host, guest: linux}}",
                   "node a has no tsi721");
    assert_refused("nodes: {a: {guest: linux, devices: {r0..r8: tsi721}}}",
                   "at most 8 RapidIO adapters");
}

/* The example has MSI-X. Here the host has MSI, and the agent only INTx. */
static const char pair[] =
    "nodes:\n"
    "  a:\n"
    "    guest: linux\n"
    "    iommu: strict\n"
    "    cpus: 2\n"
    "    devices: {rio0: {type: tsi721, msix: off}}\n"
    "  b:\n"
    "    guest: linux\n"
    "    devices: {rio0: {type: tsi721, msix: off, msi: off, self-boot: off}}\n"
    "links: [[a.rio0, b.rio0]]\n";

static void assert_pair_works(void)
{
    expect("a", "rio list", "host, id 0, link up\n.* endpoint  id 1\n\\z");
    expect("b", "rio list", "agent, id 1, link up\n.* endpoint  id 0\n\\z");
    assert_pings("b", "a");
    assert_channel_works("a", "b", 100);
    assert_logs_clean("a");
    assert_logs_clean("b");
}

static void test_pair_together(void)
{
    backplane_quiet("up", scratch_file("pair.yaml", pair));
    assert_all_works("a", "b");
    assert_all_works("b", "a");
    assert_pair_works();
    expect("a", "cat /proc/interrupts", " [1-9]\\d* .*PCI-MSI-.*tsi721$");
    expect("b", "cat /proc/interrupts", " [1-9]\\d* +IO-APIC.*tsi721");
}

static void start_in_order(const char *first, const char *second)
{
    backplane_quiet("node", "stop", "a", "b");
    backplane_quiet("node", "start", first);
    expect_error(first, "rio scan", 1, "the link is down");
    backplane_quiet("node", "start", second);
    assert_pair_works();
}

static void test_pair_host_first(void)
{
    start_in_order("a", "b");
}

static void test_pair_agent_first(void)
{
    start_in_order("b", "a");
}

/* The host's rionet still takes it to be present. */
static void test_pair_reboot(void)
{
    backplane_quiet("node", "reset", "b");
    assert_all_works("b", "a");
    cluster_down();
}

/* It reads members that lie after the one that an option adds. */
static const char client[] =
    "#include <linux/module.h>\n"
    "#include <linux/rio.h>\n"
    "#include <linux/rio_drv.h>\n"
    "static int probe(struct rio_dev *rdev, const struct rio_device_id *id)\n"
    "{\n"
    "    pr_info(\"client: id %d, running %d\\n\", rdev->destid,\n"
    "            rio_mport_is_running(rdev->net->hport));\n"
    "    return 0;\n"
    "}\n"
    "static const struct rio_device_id ids[] = { { RIO_DEVICE(0x80ab, 0x38) }, "
    "{} };\n"
    "static struct rio_driver client = { .name = \"client\", .id_table = ids,\n"
    "                                    .probe = probe };\n"
    "module_driver(client, rio_register_driver, rio_unregister_driver);\n"
    "MODULE_LICENSE(\"GPL\");\n";

/* b is a's agent, and the host of a ring of switches that leads to c and d. */
static const char bridge[] =
    "nodes:\n"
    "  a: {" ADAPTER "}\n"
    "  b: {" ADAPTERS "}\n"
    "  c: {modules: client, " ADAPTER "}\n"
    "  d: {rapidio: manual, " ADAPTER "}\n"
    "  plain: {guest: linux}\n"
    "switches: {s0..s2: {type: rapidio-switch, ports: 4}}\n"
    "links:\n"
    "  - [a.rio0, b.rio0]\n"
    "  - [b.rio1, s0.0]\n"
    "  - [s0.1, s1.0]\n"
    "  - [s1.1, s2.0]\n"
    "  - [s2.1, s0.2]\n"
    "  - [c.rio0, s1.2]\n"
    "  - [d.rio0, s2.2]\n";

static void test_two_adapters(void)
{
    g_autofree char *heard = NULL;
    Program *doorbell;

    scratch_file("client/client.c", client);
    scratch_file("client/Kbuild", "obj-m += client.o\n");
    backplane_quiet("up", scratch_file("bridge.yaml", bridge));

    expect("b", "rio list",
           "\\Amport 0: agent, id 1, link up\n  00:e:.*\n"
           "mport 1: host, id 0, link up\n(  01:e:.*\n){2}(  01:s:.*\n){3}\\z");
    assert_all_works("b", "a");
    assert_pings("b", "c");
    assert_channel_works("b", "c", 20000);
    doorbell = start_listener("b", "rio --mport 1 doorbells --count 1");
    node_ok("c", "rio ring b 7");
    heard = output_of(program_finish(doorbell));
    assert_matches(heard, "^from 2: 0x0007$");
    expect("b", "rio get c 0x60", "^0x00020000$");
    assert_logs_clean("b");
}

static void test_own_client(void)
{
    expect("c", "dmesg", "client: id 0, running 1$");
}

static void test_manual(void)
{
    expect("d", "ls /sys/bus/rapidio/devices /sys/class/net",
           "devices:\n\n.*net:\nlo\n\\z");
    /* Init must not open rionet, which registers before it is ready. */
    node_ok("d", "modprobe rionet; echo 0 >/sys/bus/rapidio/scan");
    await_node("d", "ip address show eth0", "inet 10.0.0.4/");
    expect("d", "cat /sys/class/net/eth0/operstate", "^down$");
    node_ok("d", "rio scan; wait-reply b c");
    assert_pings("d", "c");
}

static void test_no_adapter(void)
{
    g_autofree char *modules = node_output("plain", "lsmod");

    assert_lacks(modules, "rio|rapidio");
    expect_error("plain", "rio", 1, "no RapidIO adapter");
}

static void test_ring(void)
{
    backplane_ok("link", "down", "s0.1");
    node_ok("b", "! ping -c 1 -W 0.3 c");
    node_ok("b", "rio --mport 1 scan");
    await_node("b", "ping -c 1 -W 1 c", " 1 received");
    assert_channel_works("b", "c", 20000);
    cluster_down();
}

int main(int argc, char **argv)
{
    fixture_init(&argc, &argv);
    g_test_add_func("/rapidio/topology/choice-of-host", test_choice_of_host);
    g_test_add_func("/rapidio/topology/refusals", test_bad_topologies);
    g_test_add_func("/rapidio/pair/together", test_pair_together);
    g_test_add_func("/rapidio/pair/host-first", test_pair_host_first);
    g_test_add_func("/rapidio/pair/agent-first", test_pair_agent_first);
    g_test_add_func("/rapidio/pair/reboot", test_pair_reboot);
    g_test_add_func("/rapidio/bridge/two-adapters", test_two_adapters);
    g_test_add_func("/rapidio/bridge/own-client", test_own_client);
    g_test_add_func("/rapidio/bridge/manual", test_manual);
    g_test_add_func("/rapidio/bridge/no-adapter", test_no_adapter);
    g_test_add_func("/rapidio/bridge/ring", test_ring);
    return g_test_run();
}
