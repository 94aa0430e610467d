/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Linux on each fabric, beside virtio-net between the same two guests. */
#include "bench.h"

#define VIRTIO_ADDRESS "10.1.0.2" /* of b */
#define RIONET_MTU     4082
#define CHECKED_MIB    4
#define WINDOW         "1M"

static char *node_with_virtio(const char *name, const char *keys, bool listens)
{
    return g_strdup_printf(
        "  %s:\n"
        "    guest: linux\n"
        "%s"
        "    qemu-args:\n"
        "      - -netdev\n"
        "      - stream,id=net,addr.type=unix,addr.path=%s,%s\n"
        "      - -device\n"
        "      - virtio-net-pci,netdev=net,romfile=,rx_queue_size=1024\n",
        name, keys, scratch_path("virtio"),
        listens ? "server=on" : "reconnect-ms=50");
}

/* The guests know the interface as `virtio`, whatever number it had. */
static void start_two(const char *keys_a, const char *keys_b, const char *rest)
{
    g_autofree char *a = node_with_virtio("a", keys_a, true);
    g_autofree char *b = node_with_virtio("b", keys_b, false);
    g_autofree char *yaml = g_strconcat("nodes:\n", a, b, rest, NULL);

    start_cluster_from("linux", yaml);
    for (unsigned i = 0; i < 2; i++) {
        node_ok(i ? "b" : "a",
                "ip link set $(ls /sys/bus/virtio/drivers/virtio_net/v*/net) "
                "name virtio && ip address add 10.1.0.%u/24 dev virtio && "
                "ip link set virtio up",
                i + 1);
    }
    node_ok("b", "iperf3 --server --daemon");
    await_node("b", "ss -ltn", ":5201");
    await_node("a", "ping -c 1 -W 1 " VIRTIO_ADDRESS, "1 received");
    node_ok("a", "dd if=/dev/urandom of=/tmp/data bs=1M count=%u", CHECKED_MIB);
}

static void start_mlink(void)
{
    const char *keys =
        "    devices: {ht0: ht-link, ml0: {type: mlink, link0: ht0}}\n";

    start_two(keys, keys, "links: [[a.ht0, b.ht0]]\n");
}

static void start_asi(void)
{
    const char *keys = "    devices: {as0: asi-endpoint}\n";

    start_two(keys, keys,
              "switches: {s0: asi-switch}\n"
              "links: [[a.as0, s0.0], [b.as0, s0.1]]\n");
}

static void start_rapidio(void)
{
    start_two("    devices: {rio0: tsi721}\n    rapidio: host\n",
              "    devices: {rio0: tsi721}\n",
              "switches: {s0: rapidio-switch}\n"
              "links: [[a.rio0, s0.0], [b.rio0, s0.1]]\n");
}

/* What arrived, as the server counts it. */
static double iperf_gbps(const char *address)
{
    g_autofree char *out = NULL;

    await_node("b", "ss -ltn", ":5201");
    out = node_output(
        "a", "iperf3 --client %s --time 2 --interval 0 --format k", address);
    return 1e-6 * decimal_in(out, "([0-9.]+) Kbits/sec +receiver");
}

double tcp_gbps(void)
{
    return iperf_gbps("b");
}

static double virtio_gbps(void)
{
    return iperf_gbps(VIRTIO_ADDRESS);
}

static void set_virtio_mtu(unsigned mtu)
{
    node_ok("a", "ip link set virtio mtu %u", mtu);
    node_ok("b", "ip link set virtio mtu %u", mtu);
}

static void find_best_mtu(void)
{
    static const unsigned mtus[] = { 9000, 32000, 65535 };
    double fastest = 0;
    unsigned best = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(mtus); i++) {
        double rate;

        set_virtio_mtu(mtus[i]);
        rate = virtio_gbps();
        best = rate > fastest ? mtus[i] : best;
        fastest = MAX(fastest, rate);
    }
    set_virtio_mtu(best);
}

static void match_rionet_mtu(void)
{
    set_virtio_mtu(RIONET_MTU);
}

static void assert_same(const char *command_a, const char *command_b)
{
    g_autofree char *sent = node_output("a", "%s | md5sum", command_a);
    g_autofree char *came = node_output("b", "%s | md5sum", command_b);

    g_assert_cmpstr(came, ==, sent);
}

static void verify_tcp(void)
{
    Program *receiver =
        backplane_start("exec", "b", "--", "nc -l -p 9 -e dd of=/tmp/data");

    await_node("b", "ss -ltn", ":9 ");
    node_ok("a", "nc b 9 </tmp/data");
    g_free(output_of(program_finish(receiver)));
    assert_same("cat /tmp/data", "cat /tmp/data");
}

static double ping_us(const char *address)
{
    g_autofree char *out =
        node_output("a", "ping -n -q -c 200 -i 0.002 %s", address);

    return 1e3 * decimal_in(out, "= [0-9.]+/([0-9.]+)/");
}

static double fabric_ping_us(void)
{
    return ping_us("b");
}

static double virtio_ping_us(void)
{
    return ping_us(VIRTIO_ADDRESS);
}

void open_rapidio_window(void)
{
    node_ok("b", "rio serve " WINDOW " 2>/tmp/serving >/dev/null &");
    await_node("b", "cat /tmp/serving", "^rio: serving");
}

static void open_window(void)
{
    tune_socket();
    open_rapidio_window();
}

/* The command reads the data back and compares it, once it has timed it. */
double dma_gbps(void)
{
    g_autofree char *out = node_output("a", "rio bench b 0 " WINDOW);

    return 8e-3 * decimal_in(out, "Throughput: (\\d+) MB/s");
}

/* clang-format off */
const Row linux_rows[] = {
    { "mlink-tcp", "Gb/s", 2, 0, start_mlink, find_best_mtu, tcp_gbps, virtio_gbps, verify_tcp },
    { "mlink-ping", "us", 0, 0.8, start_mlink, NULL, fabric_ping_us, virtio_ping_us },
    { "asi-tcp", "Gb/s", 1, 0, start_asi, find_best_mtu, tcp_gbps, virtio_gbps, verify_tcp },
    { "rionet-tcp", "Gb/s", 0.7, 0, start_rapidio, match_rionet_mtu, tcp_gbps, virtio_gbps, verify_tcp },
    { "rapidio-dma", "Gb/s", 0.05, 0, start_rapidio, open_window, dma_gbps, socket_gbps },
    {},
};
/* clang-format on */
