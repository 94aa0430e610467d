/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hosts in a topology file, and the key: what is refused, and how. */
#include "launcher-test.h"
#include "network.h"

#define NODE(host) "nodes: {a: {guest: firmware, host: " host "}}\n"
#define PAIR       FIRMWARE_PAIR("host: left", "host: right")

static void test_mistakes(void)
{
    static const char *const cases[][2] = {
        { TWO_HOSTS NODE("rihgt"),
          ":2: host: there is no host 'rihgt' \\(did you mean 'right'\\?\\), "
          "only left, right$" },
        { NODE("left"),
          ":1: host: there is no host 'left': list the hosts under 'hosts'" },
        { TWO_HOSTS ONE_FIRMWARE(""), ":2: a needs a 'host'" },
        { TWO_HOSTS PAIR "switches: {s: metro}\n", ":6: s needs a 'host'" },
        { TWO_HOSTS NODE("left"), ":1: host right has no node or switch" },
        { "hosts:\n  h: {adress: x}\n" NODE("h"),
          ":2: unknown key 'adress' \\(did you mean 'address'" },
        { "hosts:\n  h0..h1: x\n  h1: y\n" NODE("h0"),
          ":3: host h1 appears twice; the first is on line 2" },
        { "hosts: {h0..h64: }\n" NODE("h0"),
          ":1: a cluster has at most 64 hosts" },
        { "hosts: {h: 0.0.0.0}\n" NODE("h"),
          ":1: host h: .* cannot be 0.0.0.0" },
        { "hosts: {h: '::'}\n" NODE("h"), "cannot be ::" },
        { "hosts: {h: '0'}\n" NODE("h"),
          "'0' is neither an IP address nor a name" },
        { "hosts: {h: 192.0.2.256}\n" NODE("h"),
          "neither an IP address nor a name" },
        { "hosts: {h: 'x,cut=on'}\n" NODE("h"),
          "neither an IP address nor a name" },
        { "hosts: {h: '192.0.2.1:80'}\n" NODE("h"),
          "a port has its own key, 'port'" },
        { "hosts: {h: {port: 65536}}\n" NODE("h"), ":1: port: .*65535" },
        { "hosts: {left: {port: 65535}, right: }\n" PAIR,
          ":1: host left would need ports 65535 to 65536" },
        { "hosts:\n  left: x\n  right: {address: x, port: 7401}\n" PAIR,
          ":3: host right has the address of left, which needs ports 7400 to "
          "7401" },
        { "hosts: {h0..h1: }\nnodes: {n0..n2: {guest: firmware, host: "
          "h0..h1}}\n",
          ":2: host: 2 hosts cannot take equal parts of 3" },
        { TWO_HOSTS PAIR "switches:\n"
                         "  s: {type: asi-switch, host: left, process: p}\n"
                         "  t: {type: asi-switch, host: right, process: p}\n",
          ":8: process p cannot be on both host left and host right" },
        { TWO_HOSTS "nodes: {a: &a {guest: firmware, host: left, " CARDS
                    "}, b: {<<: *a, host: right}}\n"
                    "links: [{ends: [a.ht0, b.ht0], transport: unix}]\n",
          ":3: transport: a.ht0 and b.ht0 are on different hosts" },
        { TWO_HOSTS PAIR "host-timeout: 1s\n",
          ":6: host-timeout: it must be from 2s to 3600s" },
        { ONE_FIRMWARE("") "key: k\n",
          ":2: key: only for a file with 'hosts'" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_failure(
            backplane("check", scratch_file("bad.yaml", cases[i][0])), 2,
            cases[i][1]);
    }
}

static void test_ranges_and_ports(void)
{
    scratch_file(
        "ranges.yaml",
        "hosts: {h0..h1: , far: {address: '2001:db8::9', port: 9000}}\n"
        "nodes: {n0..n3: {guest: firmware, host: h0..h1}}\n"
        "switches: {net: {type: metro, host: far}}\n");
    assert_prints_exactly(backplane("check", "ranges.yaml"),
                          "ranges.yaml is valid: 4 nodes, 1 switch, 8 links\n"
                          "host h0 listens at h0:7400\n"
                          "host h1 listens at h1:7400\n"
                          "host far listens at [2001:db8::9]:9000-9008\n");
    assert_prints_exactly(
        shell("\"$0\" run --dry-run --host h1 $1 | grep '^#'", "ranges.yaml"),
        "# n2\n# n3\n");
}

static Outcome *check_share(const char *host, const char *key)
{
    return backplane("check", "--host", host, "--key", key, "pair.yaml");
}

static void test_check_a_share(void)
{
    const char *key = "config/backplane/key";

    scratch_file("pair.yaml",
                 TWO_HOSTS FIRMWARE_PAIR(
                     "host: left", "host: right, firmware: only-there.elf"));
    assert_prints(check_share("left", key), "is valid: 1 node, 1 link");
    assert_failure(check_share("right", key), 2,
                   "only-there.elf: No such file");
    assert_failure(check_share("lef", key), 2,
                   "--host: there is no host 'lef' \\(did you mean 'left'");
    assert_failure(backplane("up", "--key", key,
                             scratch_file("one.yaml", ONE_FIRMWARE(""))),
                   2, "--key: only with --host");

    scratch_file("pair.yaml", "hosts: {left: 192.0.2.1, right: 0.0x0}\n" PAIR);
    assert_failure(check_share("right", key), 2,
                   "0.0x0:7400: that stands for every address");
    scratch_file("pair.yaml",
                 "hosts: {left: 192.0.2.1, right: '::ffff:0.0.0.0'}\n" PAIR);
    assert_failure(check_share("right", key), 2, "stands for every address");

    scratch_file("pair.yaml", TWO_HOSTS PAIR);
    assert_failure(check_share("right", key), 2,
                   "pair.yaml:1: host right cannot listen at 192.0.2.2:7400: "
                   "this machine has no such address");
    share_up("pair", LEFT);
    share_up("pair", RIGHT);
    assert_prints(check_share("right", key), "is valid");
    assert_failure(backplane("run", "--host", "right", "pair.yaml"), 2,
                   "Address already in use");
    assert_state(".links[0].ends[0].counters.connections", "1");
    share_down("pair", RIGHT);
    share_down("pair", LEFT);
    move_to(LEFT);
}

static void test_keys(void)
{
    scratch_file("pair.yaml", TWO_HOSTS PAIR);
    assert_failure(
        check_share("left", "new.key"), 2,
        "there is no key /.*/new.key: make one with 'backplane keygen'");
    assert_prints(shell("umask 0; \"$0\" keygen $1 && stat -c %a $1 && cat $1",
                        "new.key"),
                  "^600\n[0-9a-f]{64}\n\\z");
    assert_prints(check_share("left", "new.key"), "is valid");
    assert_failure(shell("cmp $1 config/backplane/key", "new.key"), 1, "");
    assert_failure(shell("cp $1 before; \"$0\" keygen $1; s=$?; cmp $1 before "
                         "&& exit $((s + 10))",
                         "new.key"),
                   11, "File exists");

    g_assert_no_errno(g_chmod("new.key", 0640));
    assert_failure(check_share("left", "new.key"), 2,
                   "new.key is open to others: chmod 600 it");
    assert_failure(check_share("left", scratch_file("short.key", "secret\n")),
                   2, "has 6 bytes, and needs at least 32");
    assert_failure(check_share("left", "config"), 2, "is not a file");
    assert_failure(backplane("up", "--host", "left",
                             scratch_file("sub/named.yaml",
                                          TWO_HOSTS PAIR "key: lab.key\n")),
                   2, "there is no key /.*/sub/lab.key");
    assert_nothing_left();
}

int main(int argc, char **argv)
{
    network_init(&argc, &argv);
    g_test_add_func("/hosts/topology/mistakes", test_mistakes);
    g_test_add_func("/hosts/topology/ranges-and-ports", test_ranges_and_ports);
    g_test_add_func("/hosts/topology/check-a-share", test_check_a_share);
    g_test_add_func("/hosts/topology/keys", test_keys);
    return g_test_run();
}
