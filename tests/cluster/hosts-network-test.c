/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Clusters across a network that breaks, and that others are on too. */
#include "backplane/admission.h"
#include "launcher-test.h"
#include "network.h"

#include <arpa/inet.h>

#define HOSTS_AT(port)                                 \
    "hosts:\n"                                         \
    "  left: {address: 192.0.2.1, port: " #port "}\n"  \
    "  right: {address: 192.0.2.2, port: " #port "}\n" \
    "host-timeout: 2s\n"

#define PAIR(guest, devices)                             \
    "nodes:\n"                                           \
    "  a: {host: left, guest: " guest ", " devices "}\n" \
    "  b: {host: right, guest: " guest ", " devices "}\n"

#define MLINK_PAIR(guest) PAIR(guest, CARDS) "links: [[a.ht0, b.ht0]]\n"

#define TWO_SWITCHES(type, card)                      \
    "switches:\n"                                     \
    "  s0: {type: " type ", ports: 3, host: left}\n"  \
    "  s1: {type: " type ", ports: 3, host: right}\n" \
    "links: [[a." card ", s0.0], [b." card ", s1.0], [s1.1, s0.1]]\n"

#define ALL_UP  "[.links[].up] | all"
#define CHECKED " 0 lost, 0 duplicated, 0 corrupted"

#define CROWD (3 * ADMISSION_MAX_CALLERS)

typedef struct Fabric {
    const char *name;
    const char *yaml;
    const char *ends[2]; /* of a link between the hosts: left's and right's */
    const char *proof;   /* a command on a, and what it prints */
    const char *verdict;
} Fabric;

static const Fabric fabrics[] = {
    { "ht",
      HOSTS_AT(7400) MLINK_PAIR("firmware"),
      { "a.ht0", "b.ht0" },
      "mlink test b",
      "verified" },
    { "mlink",
      HOSTS_AT(7410)
          PAIR("firmware", "devices: {ml0: mlink}") "links: [[b.ml0, a.ml0]]\n",
      { "a.ml0", "b.ml0" },
      "mlink test b",
      "verified" },
    { "metro",
      HOSTS_AT(7420)
          PAIR("firmware", "") "switches: {net: {type: metro, host: right}}\n",
      { "a.ht0", "net.0" },
      "all-to-all",
      CHECKED },
    { "rapidio",
      HOSTS_AT(7430) PAIR("firmware", "devices: {rio0: rapidio-endpoint}")
          TWO_SWITCHES("rapidio-switch", "rio0"),
      { "s0.1", "s1.1" },
      "all-to-all",
      CHECKED },
    { "asi",
      HOSTS_AT(7440) PAIR("firmware", "devices: {as0: asi-endpoint}")
          TWO_SWITCHES("asi-switch", "as0"),
      { "s0.1", "s1.1" },
      "all-to-all",
      CHECKED },
    { "linux",
      HOSTS_AT(7450) MLINK_PAIR("linux"),
      { "a.ht0", "b.ht0" },
      "ping -c 1 -W 1 -s 30000 b",
      " 0% packet loss" },
};

#define FOREACH_FABRIC(fabric)           \
    for (const Fabric *fabric = fabrics; \
         fabric < fabrics + G_N_ELEMENTS(fabrics); fabric++)

static void write_topology(const char *cluster, const char *yaml)
{
    g_autofree char *file = g_strconcat(cluster, ".yaml", NULL);

    scratch_file(file, yaml);
}

static void await_end(const char *end, const char *filter, const char *expected)
{
    g_autofree char *whole = g_strdup_printf(
        ".links[].ends[] | select(.name == \"%s\") | %s", end, filter);

    await_status(whole, expected);
}

/* All at once, so that they share the wait. Some are idle, and one is busy. */
static void test_partition(void)
{
    FOREACH_FABRIC(fabric)
    {
        Site first = (fabric - fabrics) % 2;

        write_topology(fabric->name, fabric->yaml);
        share_up(fabric->name, first);
        share_up(fabric->name, !first);
        assert_state(ALL_UP, "true");
        use_share(fabric->name, LEFT);
        assert_prints(node_try("a", "%s", fabric->proof), fabric->verdict);
    }
    node_ok("a", "ping -i 0.1 b >/dev/null 2>&1 &");

    cut_off(RIGHT);
    FOREACH_FABRIC(fabric)
    {
        for (Site site = LEFT; site <= RIGHT; site++) {
            use_share(fabric->name, site);
            await_end(fabric->ends[site], ".carrier or .up", "false");
            assert_state(site == LEFT ? ".nodes.b.state" : ".nodes.a.state",
                         "unreachable");
        }
    }
    use_share("ht", RIGHT);
    assert_failure(node_try("a", "info"), 125, "host left is unreachable: ");
    await_end("b.ht0", ".error",
              "cannot connect to 192.0.2.1:7401: Connection timed out");

    reconnect(RIGHT);
    FOREACH_FABRIC(fabric)
    {
        use_share(fabric->name, LEFT);
        await_status(ALL_UP, "true");
        await_end(fabric->ends[LEFT], ".counters.connections > 1", "true");
        await_node("a", fabric->proof, fabric->verdict);
        share_down(fabric->name, LEFT);
        share_down(fabric->name, RIGHT);
    }
    assert_nothing_left();
}

/* The host comes back before anyone has missed it. */
static void test_power_cut(void)
{
    guint64 supervisor, qemu;

    write_topology("pair",
                   TWO_HOSTS "host-timeout: 1h\n" MLINK_PAIR("firmware"));
    share_up("pair", LEFT);
    share_up("pair", RIGHT);
    use_share("pair", LEFT);
    await_status(".hosts.right.state", "up");
    backplane_ok("capture", "--background", "-w", "capture", "a.ht0");
    use_share("pair", RIGHT);
    supervisor = status_number(".pid");
    qemu = status_number(".nodes.b.pid");
    cut_off(RIGHT);
    send_signal(supervisor, SIGKILL);
    await_true(process_is_gone(supervisor) && process_is_gone(qemu));
    replace_machine(RIGHT);

    share_up("pair", RIGHT);
    assert_state(".links[0].ends[0].counters.connections", "2");
    use_share("pair", LEFT);
    await_status(".hosts.right.state", "up");
    await_end("b.ht0", ".capturing", "true");
    assert_prints(node_try("b", "mlink test a"), "verified");
    share_down("pair", LEFT);
    share_down("pair", RIGHT);
}

/* Its kernel answers for it, even when it has no more room. */
static void test_pause_is_no_partition(void)
{
    write_topology("paused", HOSTS_AT(7400) MLINK_PAIR("firmware"));
    share_up("paused", LEFT);
    share_up("paused", RIGHT);
    backplane_ok("node", "pause", "b");
    for (int i = 0; i < 2; i++) {
        outcome_free(backplane("exec", "--timeout", "300ms", "a", "--",
                               "mlink write b 64K"));
    }
    move_to(LEFT);
    /* TCP is asking for room so rarely that the gaps pass host-timeout. */
    await_output("(?s)persist.*lastack:(2[5-9]|[3-9]\\d)\\d\\d\\b",
                 ARGV("ss", "-Htnoi", "sport", "=", ":7401"));

    use_share("paused", LEFT);
    backplane_ok("node", "resume", "b");
    await_node("a", "mlink test b", "verified");
    assert_state("[.links[0].ends[].counters.connections] | tostring", "[1,1]");
    share_down("paused", LEFT);
    share_down("paused", RIGHT);
}

static struct sockaddr_in address_of(const char *host, unsigned port)
{
    return (struct sockaddr_in){ .sin_family = AF_INET,
                                 .sin_port = htons(port),
                                 .sin_addr = { inet_addr(host) } };
}

static int call_left(unsigned port)
{
    struct sockaddr_in address = address_of("192.0.2.1", port);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    g_assert_no_errno(
        connect(fd, (struct sockaddr *)&address, sizeof(address)));
    return fd;
}

/* At the launcher's port and the link's. */
static void gather_crowd(GArray *crowd)
{
    move_to(THIRD);
    for (int i = 0; i < 2 * CROWD; i++) {
        int fd = call_left(7400 + i % 2);

        g_array_append_val(crowd, fd);
    }
}

static void speak_nonsense(unsigned port)
{
    static const char request[] = "GET / HTTP/1.1\r\n\r\n";
    int fd = call_left(port);
    char answer;

    g_assert_cmpint(write(fd, request, sizeof(request)), ==, sizeof(request));
    g_assert_cmpint(read(fd, &answer, 1), <=, 0);
    close(fd);
}

static void test_strangers(void)
{
    g_autoptr(GArray) crowd = g_array_new(false, false, sizeof(int));

    write_topology("pair", TWO_HOSTS MLINK_PAIR("firmware"));
    share_up("pair", LEFT);
    assert_prints_exactly(shell("ss -Hltn | awk '{print $4}' | sort", "-"),
                          "192.0.2.1:7400\n192.0.2.1:7401\n");
    move_to(THIRD);
    speak_nonsense(7400);
    speak_nonsense(7401);
    use_share("pair", LEFT);
    assert_prints(backplane("status"), "(?s)^left [^\n]* 1 refusal \\(last: a "
                                       "caller at 192.0.2.3 is not a part of "
                                       ".*^a.ht0 [^\n]* 1 refusal \\(last: a "
                                       "caller at 192.0.2.3 is not a part of ");

    gather_crowd(crowd);
    use_share("pair", LEFT);
    await_status(
        "[.hosts.left, .links[0].ends[0].counters | .refusals > 16] | all",
        "true");
    share_up("pair", RIGHT);
    assert_state(ALL_UP, "true");
    gather_crowd(crowd);
    use_share("pair", RIGHT);
    await_status(
        "[.hosts.left, .links[0].ends[0].counters | .refusals > 64] | all",
        "true");
    assert_prints(node_try("a", "mlink test b"), "verified");
    assert_state(".links[0].ends[0].counters.connections", "1");

    for (unsigned i = 0; i < crowd->len; i++) {
        close(g_array_index(crowd, int, i));
    }
    share_down("pair", LEFT);
    share_down("pair", RIGHT);
}

static AdmissionRecord hear(int fd)
{
    AdmissionRecord record;

    g_assert_cmpint(recv(fd, &record, sizeof(record), MSG_WAITALL), ==,
                    sizeof(record));
    return record;
}

/* A stranger has the port of a host that is away, and so gets its calls. */
static void test_reflected_call(void)
{
    struct sockaddr_in right = address_of("192.0.2.2", 7400);
    AdmissionRecord record;
    int port, call, door;

    write_topology("pair", TWO_HOSTS MLINK_PAIR("firmware"));
    share_up("pair", LEFT);
    move_to(RIGHT);
    port = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    g_assert_no_errno(setsockopt(port, SOL_SOCKET, SO_REUSEADDR, &(int){ true },
                                 sizeof(int)));
    g_assert_no_errno(bind(port, (struct sockaddr *)&right, sizeof(right)));
    g_assert_no_errno(listen(port, 1));
    call = accept(port, NULL, NULL);
    record = hear(call);

    door = call_left(7400);
    g_assert_cmpint(write(door, &record, sizeof(record)), ==, sizeof(record));
    record = hear(door);
    g_assert_cmpuint(record.step, ==, ADMISSION_REFUSE);
    g_assert_cmpuint(record.verdict, ==, ADMISSION_WRONG_LINK);
    close(door);
    close(port);
    close(call);
    share_down("pair", LEFT);
}

static void test_wrong_key(void)
{
    Program *qemu;

    write_topology("pair", TWO_HOSTS MLINK_PAIR("firmware"));
    backplane_ok("keygen", "other.key");
    share_up("pair", LEFT);
    move_to(RIGHT);
    assert_failure(
        backplane("up", "--host", "right", "--key", "other.key", "pair.yaml"),
        1, "host left: the listener at 192.0.2.1:7400 holds another key");
    use_share("pair", LEFT);
    assert_state(".hosts.left.last_refusal",
                 "a caller at 192.0.2.2 holds another key");

    /* A node by itself, with no launcher to hold it back. */
    share_up("pair", RIGHT);
    qemu =
        shell_start("eval \"exec $(\"$0\" run --dry-run --host right --key $1 "
                    "pair.yaml | grep -v '^#')\"",
                    "other.key");
    await_end("a.ht0", ".last_refusal",
              "a caller at 192.0.2.2 holds another key");
    assert_prints(node_try("b", "mlink test a"), "verified");
    assert_state(".links[0].ends[0].counters.connections", "1");
    send_signal(program_pid(qemu), SIGTERM);
    assert_failure(program_finish(qemu), 0,
                   "listener at 192.0.2.1:7401 holds another key");

    assert_prints_exactly(shell("{ \"$0\" status --json; \"$0\" logs a b; cat "
                                "/proc/$1/cmdline; } | "
                                "grep -acFf config/backplane/key || true",
                                cluster_status(".nodes.b.pid")),
                          "0\n");
    share_down("pair", LEFT);
    share_down("pair", RIGHT);
}

static void test_ipv6(void)
{
    write_topology(
        "six",
        "hosts: {left: '2001:db8::1', right: '2001:db8::2'}\n" MLINK_PAIR(
            "firmware"));
    share_up("six", LEFT);
    share_up("six", RIGHT);
    assert_prints(node_try("a", "mlink test b"), "verified");
    assert_prints_exactly(shell("ss -Hltn | awk '{print $4}'", "-"),
                          "[2001:db8::2]:7400\n");
    share_down("six", LEFT);
    share_down("six", RIGHT);
}

/* Other users of one machine can reach 127.0.0.1 too. */
static void test_local_tcp_has_a_key(void)
{
    move_to(LEFT);
    cluster_up("nodes: {a: &n {guest: firmware, " CARDS "}, b: *n}\n"
               "links: [{ends: [a.ht0, b.ht0], transport: tcp}]\n");
    g_free(
        output_of(shell("bash -c \"printf 'BPCABLE\\0' >/dev/tcp/$(ss -Hltn | "
                        "awk '{print $4}' | tr : /)\"",
                        "-")));
    await_end("a.ht0", ".last_refusal", "a caller at 127.0.0.1 has no key");
    assert_prints(node_try("a", "mlink test b"), "verified");
    cluster_down();
}

int main(int argc, char **argv)
{
    network_init(&argc, &argv);
    g_test_add_func("/hosts/partition", test_partition);
    g_test_add_func("/hosts/power-cut", test_power_cut);
    g_test_add_func("/hosts/pause-is-no-partition", test_pause_is_no_partition);
    g_test_add_func("/hosts/strangers", test_strangers);
    g_test_add_func("/hosts/reflected-call", test_reflected_call);
    g_test_add_func("/hosts/wrong-key", test_wrong_key);
    g_test_add_func("/hosts/ipv6", test_ipv6);
    g_test_add_func("/hosts/local-tcp-has-a-key", test_local_tcp_has_a_key);
    return g_test_run();
}
