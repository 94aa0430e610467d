/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Our mport driver for rapidio-endpoint, under Linux's RapidIO subsystem. */
#include "backplane/rapidio-endpoint.h"
#include "backplane/rapidio-link.h"
#include "rapidio.h"

#include <signal.h>

#define KiB 1024
#define MiB (1024 * KiB)

/* As Linux names them, in the order in which it finds them. */
#define A  "00:e:0001"
#define S0 "00:s:0002"
#define B  "00:e:0003"
#define C  "00:e:0004"

#define C_ID   "2"
#define C_PORT 2
#define PCI    "/sys/bus/pci/"
#define SLOT   "0000:00:01.0"
#define OURS   "rapidio_endpoint " SLOT ": "

/* Nothing that our driver says unasked is above a notice. */
static void assert_node_clean(const char *node)
{
    g_autofree char *log = node_output(node, "dmesg -r");

    /* rio_mport_cdev logs the errors that one test asks for. */
    assert_logs_clean_but(node, "ASYNC DMA.* status 3|Failed to set OBW");
    assert_lacks(log, "^<[0-4]>.*(rapidio_endpoint|DMAR)");
}

static void assert_cluster_clean(void)
{
    assert_node_clean("a");
    assert_node_clean("b");
    assert_node_clean("c");
}

static void await_ping(const char *from, const char *to)
{
    g_autofree char *command = g_strdup_printf("ping -c 1 -W 1 %s", to);

    await_node(from, command, " 1 received");
}

static void assert_tcp_works(const char *from, const char *to, size_t size)
{
    g_autoptr(GBytes) data = seeded_data(size, size);
    g_autofree char *send = g_strdup_printf(
        "cat >/tmp/sent; until nc %s 5000 </tmp/sent; do :; done", to);
    Program *receiver =
        backplane_start("exec", to, "--", "nc -l -p 5000 -e dd of=/tmp/came");

    feed(from, send, data);
    g_free(output_of(program_finish(receiver)));
    assert_output(node_try(to, "cat /tmp/came"), g_bytes_get_data(data, NULL),
                  size);
}

/* Writes odd pieces by each method, and reads them back with their edges. */
static void assert_dma_works(const char *from, const char *to, size_t largest)
{
    static const char *const methods[] = { "last", "none", "all" };
    const size_t sizes[] = { 1, 7, 4097, 257, 9, 300, largest };
    const size_t address = 0x340000000, window_size = largest + 8 * KiB;
    g_autoptr(GBytes) background = seeded_data(3, window_size);
    g_autoptr(GBytes) source = seeded_data(4, largest);
    g_autofree char *model =
        g_memdup2(g_bytes_get_data(background, NULL), window_size);
    g_autofree char *options = g_strdup_printf("--address %#zx", address);
    g_autoptr(GString) script = g_string_new("set -e; cat >/tmp/source");
    g_autoptr(GString) expected = g_string_new(NULL);
    Program *window = start_window(to, options, background);
    size_t offset = 3;

    for (unsigned i = 0; i < G_N_ELEMENTS(sizes); i++) {
        memcpy(model + offset, g_bytes_get_data(source, NULL), sizes[i]);
        g_string_append_len(expected, model + offset - 1, sizes[i] + 2);
        g_string_append_printf(
            script,
            "; head -c %zu /tmp/source | rio write %s %#zx --skew %u "
            "--method %s --timeout 60; rio read %s %#zx %zu --skew %u "
            "--timeout 60",
            sizes[i], to, address + offset, 4095 - 179 * i, methods[i % 3], to,
            address + offset - 1, sizes[i] + 2, 181 * i);
        offset += sizes[i] + 2;
    }
    assert_output(program_finish(program_start(
                      source, LAUNCHER_ARGV("exec", from, "--", script->str))),
                  expected->str, expected->len);
    assert_output(stop_window(to, window), model, window_size);
}

/* Each kind of ring, and a window, in one small go. */
static void assert_node_works(const char *node, const char *peer)
{
    g_autoptr(GBytes) data = seeded_data(5, 5000);
    Program *window = start_window(peer, "", data);

    assert_pings(node, peer);
    assert_doorbells_work(peer, node);
    assert_output(node_try(node, "rio read %s 0 5000", peer),
                  g_bytes_get_data(data, NULL), 5000);
    outcome_free(stop_window(peer, window));
}

static void test_enumeration(void)
{
    expect("a", "rio list",
           "\\Amport 0: host, id 0, link up\n"
           "  " B "  0038:80ab  endpoint  id 1\n"
           "  " C "  1af4:10f5  endpoint  id 2\n"
           "  " S0 "  ffff:0001  switch    id 1, hops 0\n\\z");
    expect("b", "rio list",
           "\\Amport 0: agent, id 1, link up\n"
           "  " A "  1af4:10f5  endpoint  id 0\n"
           "  " C "  1af4:10f5  endpoint  id 2\n");
    expect("c", "rio list",
           "\\Amport 0: agent, id 2, link up\n  " A " .*\n  " B " .*\n  " S0);
    expect("a", "dmesg",
           "(?s)" OURS "link up, 4x at 6250 MBd.*RIO: enumerate master port 0");
    expect("c", "dmesg", "RIO: discover master port 0");
    assert_cluster_clean();
}

static void test_registers(void)
{
    expect("a", "rio get b 0; rio get " S0 " 0x6c; rio get local 0",
           "\\A0x80ab0038\n0x00000002\n0x10f51af4\n\\z");
    node_ok("a", "rio set b 0x6c 0xfeed0003");
    expect("b", "rio get local 0x6c; rio set b 0x6c 3", "^0xfeed0003$");
    /* The driver's own registers are not for others to write. */
    expect_error("a", "rio set local " G_STRINGIFY(SREP_IRQ_ENABLE) " 0", 1,
                 "Invalid argument");
    expect_error("a", "rio get local " G_STRINGIFY(SREP_BAR_SIZE), 1,
                 "Invalid argument");
}

static void test_rionet(void)
{
    assert_pings("a", "b");
    assert_pings("c", "a");
    assert_tcp_works("a", "b", MiB);
    assert_tcp_works("b", "c", MiB + 1);
    expect("c", "cat /proc/interrupts",
           " [1-9]\\d+ +PCI-MSIX.*-send@.*\n.*\n.* [1-9]\\d+ .*-receive@");
    assert_cluster_clean();
}

/* c holds back until a's rings are full, and then all goes at once. */
static void test_full_rings(void)
{
    const char *count = "cat /sys/class/net/eth0/statistics/rx_packets";
    guint64 before = node_number("c", count, "\\d+");

    node_ok("a", "rio set local 0x13c 0xa0000000; "
                 "ping -q -c 200 -l 200 -W 0.1 -S 1000000 c; "
                 "rio set local 0x13c 0xe0000000");
    await_true(node_number("c", count, "\\d+") >= before + 200);
    assert_pings("a", "c");
}

static void test_channels(void)
{
    assert_channel_works("a", "b", 600 * KiB);
    assert_channel_works("b", "c", 600 * KiB + 1);
}

static void test_doorbells(void)
{
    Program *last = start_listener("c", "rio doorbells 7 --count 1");

    assert_doorbells_work("a", "b");
    assert_doorbells_work("b", "a");
    /* More than either ring holds. */
    node_ok("a", "rio ring c $(seq 100 699) 7");
    assert_matches(output_of(program_finish(last)), "^from 0: 0x0007$");
    assert_cluster_clean();
}

static void test_dma(void)
{
    assert_dma_works("a", "b", 1100003);
    assert_dma_works("b", "c", 300001);
    assert_cluster_clean();
}

static void test_dma_errors(void)
{
    g_autoptr(GBytes) data = seeded_data(6, 4 * KiB);
    Program *window = start_window("c", "", data);

    /* Each starts in the window and runs out of it. */
    expect_error("a", "rio read c 0 1M", 1, "Input/output error");
    expect_error("a", "head -c 5000 /dev/zero | rio write c 0", 1,
                 "Input/output error");
    expect("a", "dmesg", "DMA for id 2 failed: refused");
    expect("a", "echo hello | rio write c 9; rio read c 9 6", "^hello$");
    expect_error("a", "rio read c 0 8 --mapped", 1, "outbound window");
    expect_error("c", "rmmod rapidio_endpoint", 1, "temporarily unavailable");
    outcome_free(stop_window("c", window));
    expect_error("a", "rio read c 0 8", 1, "Input/output error");
}

static void test_link(void)
{
    Program *listener = start_listener("a", "rio port-writes --count 2");
    g_autofree char *out = NULL;

    backplane_ok("link", "down", "c.rio0");
    program_await_output(listener, "^00000002 [4-7]\\w{7} 00000002 \\w{8}  "
                                   "from " S0 " port 2: link-lost");
    await_node("a", "rio ports " S0, "^port 2: down locked-out");
    await_node("c", "dmesg", OURS "link down$");
    backplane_quiet("link", "up", "c.rio0");
    out = output_of(program_finish(listener));
    assert_matches(out, "port 2:.* link-up");
    await_node("c", "dmesg", "(?s)link down.*" OURS "link up");
    assert_node_works("c", "b");
    assert_cluster_clean();
}

/* Fifty time-outs in a row would take minutes. */
static void test_silent_node(void)
{
    node_ok("a",
            "ping -c 1 -W 60 b; ping -c 1 -W 60 c; rio set local 0x124 256");
    /* These have no window, and must not crowd the time-out out of the log. */
    node_ok("a", "for i in $(seq 12); do ! rio read c 0 8; done 2>/dev/null");
    backplane_ok("node", "pause", "c");
    node_ok("a", "! ping -q -c 50 -l 50 -w 1 -S 1000000 c");
    expect_error("a", "rio get " C_ID " 0", 1, "timed out");
    node_ok("a", "ping -c 1 -W 60 b; rio set local 0x124 0xffffff00");
    expect("a", "dmesg | grep -c 'message for id 2 failed: timed out'",
           "^[1-3]$");
    backplane_ok("node", "resume", "c");
    await_ping("a", "c");
    assert_cluster_clean();
}

static void reload_under_traffic(const char *node)
{
    g_autofree char *link = g_strdup_printf("%s.rio0", node);
    Program *flood = backplane_start("exec", "b", "--", "ping", "-i", "0.01",
                                     "-s", "4000", node);

    program_await_output(flood, "bytes from");
    expect(node, "rmmod rapidio_endpoint; ls /sys/class/net /dev/rio_cm",
           "net:\nlo\n\\z");
    node_ok(node, "load-drivers");
    backplane_quiet("link", "up", link);
    await_ping(node, "b");
    kill(program_pid(flood), SIGINT);
    outcome_free(program_finish(flood));
}

static void test_reload(void)
{
    reload_under_traffic("c");
    expect("c", "rio list", "\\Amport 1: agent, id 2, link up\n(.*\n){3}\\z");
    reload_under_traffic("a");
    expect("a", "rio list", "\\Amport 1: host, id 0, link up\n(.*\n){3}\\z");
    assert_node_works("a", "c");
    assert_channel_works("c", "a", 20000);
    assert_cluster_clean();
}

static void test_reset_device(void)
{
    g_autoptr(GBytes) data = seeded_data(7, 100);
    Program *window = start_window("c", "", data);

    node_ok("a", "rio set 01:s:0002 %d %d",
            SRIO_SERIAL_BLOCK + SRIO_PORT_REQUEST +
                C_PORT * SRIO_PORT_STRIDE(false),
            SRIO_RESET_DEVICE);
    await_node("c", "dmesg", OURS "the far end has reset the device");
    expect_error("c", "rio get 0 0", 1, "Permission denied");
    await_node("a", "rio scan && rio get " C_ID " 0x60", "^0x00020000$");
    await_ping("a", "c");
    assert_output(node_try("a", "rio read c 0 100"),
                  g_bytes_get_data(data, NULL), 100);
    outcome_free(stop_window("c", window));
    assert_doorbells_work("a", "c");
    assert_cluster_clean();
}

static void test_device_faults(void)
{
    backplane_ok("device", "lose-irq", "c.rio0");
    assert_pings("a", "c");

    /* The first DMA of each is that of a descriptor. */
    backplane_ok("device", "fail-dma", "c.rio0");
    await_ping("c", "a");
    backplane_ok("device", "fail-dma", "c.rio0");
    await_ping("a", "c");
    await_node("c", "dmesg | grep -c 'restarting a ring'", "^2$");
}

static void test_surprise_removal(void)
{
    Program *window = start_listener("b", "exec rio serve 1M");
    Program *reader = backplane_start(
        "exec", "c", "--",
        "ping -q -f -w 60 a >/dev/null 2>&1 & "
        "while rio read 1 0 64K --timeout 60 >/dev/null; do echo read; done; "
        "kill $!");
    g_autoptr(Outcome) outcome = NULL;

    program_await_output(reader, "^read$");
    backplane_ok("device", "remove", "c.rio0");
    outcome = program_finish(reader);
    assert_matches(outcome->err, "Input/output error");
    await_node("c", "dmesg", OURS "the device is gone");
    expect_error("c", "rio get 0 0", 1, "No such device");
    expect_error("c", "rio ring 0 1", 1, "No such device");
    node_ok("c", "echo 1 >" PCI "devices/" SLOT "/remove");
    kill(program_pid(window), SIGINT);
    outcome_free(program_finish(window));

    backplane_ok("device", "insert", "c.rio0");
    node_ok("c", "echo 1 >" PCI "rescan");
    backplane_quiet("link", "up", "c.rio0");
    expect("c", "rio list", "\\Amport 2: agent, id 2, link up\n(.*\n){3}\\z");
    assert_node_works("c", "b");
    assert_node_clean("a");
    assert_node_clean("b");
    assert_lacks(node_output("c", "dmesg"), "WARNING|BUG|Call Trace");
}

/*
 * The agent has only INTx, an IOMMU that joins pages, and a link that does not
 * mend itself.
 */
static const char pair[] =
    "nodes:\n"
    "  a:\n"
    "    guest: linux\n"
    "    devices: {rio0: tsi721, idle0: rapidio-endpoint, idle1: tsi721}\n"
    "  b:\n"
    "    guest: linux\n"
    "    iommu: strict\n"
    "    cpus: 2\n"
    "    kernel-args: pci=nomsi\n"
    "    devices: {rio0: {type: rapidio-endpoint, realign: off}}\n"
    "switches: {s0..s2: {type: rapidio-switch, ports: 2, realign: off}}\n"
    "links: [[a.rio0, s0.0], [b.rio0, s0.1], [a.idle0..idle1, s1..s2.0]]\n";

static void test_tsi721_host(void)
{
    cluster_down();
    backplane_quiet("up", scratch_file("pair.yaml", pair));
    expect("a", "rio list",
           "\\Amport 0: host, id 0, link up\n  .*  1af4:10f5 .* id 1\n");
    expect("b", "rio list",
           "\\Amport 0: agent, id 1, link up\n  " A "  0038:80ab .* id 0\n");
    assert_all_works("a", "b");
    assert_tcp_works("a", "b", 256 * KiB);
    assert_tcp_works("b", "a", 256 * KiB + 1);
    assert_dma_works("b", "a", 300001);
    assert_doorbells_work("b", "a");
    expect("b", "cat /proc/interrupts",
           " [1-9]\\d* .*IO-APIC.*rapidio_endpoint");
    assert_node_clean("a");
    assert_node_clean("b");
}

/* The launcher counts on this order when it sets rapidio.hdid. */
static void test_mixed_adapters(void)
{
    expect("a", "rio --mport 00:03.0 list; rio --mport 00:02.0 list",
           "(?s)\\Amport 1: host.*\nmport 2: host");
    expect_error("a", "rio --mport 00:09.0 list", 1, "no mport at PCI");
}

/* The switch's port starts its ackIDs afresh, and the endpoint's does not. */
static void test_port_error(void)
{
    node_ok("a", "rio set " S0 " %d 0x80001515",
            SRIO_SERIAL_BLOCK + SRIO_PORT_ACK_IDS + SRIO_PORT_STRIDE(false));
    await_ping("b", "a");
    expect("b", "dmesg", "resetting the link after a port error");
    assert_node_clean("b");
}

int main(int argc, char **argv)
{
    fixture_init(&argc, &argv);
#define ADD(path, test) g_test_add_func("/linux-rapidio-endpoint/" path, test)
    ADD("enumeration", test_enumeration);
    ADD("registers", test_registers);
    ADD("rionet", test_rionet);
    ADD("full-rings", test_full_rings);
    ADD("channels", test_channels);
    ADD("doorbells", test_doorbells);
    ADD("dma", test_dma);
    ADD("dma-errors", test_dma_errors);
    ADD("link", test_link);
    ADD("silent-node", test_silent_node);
    ADD("reload", test_reload);
    ADD("reset-device", test_reset_device);
    ADD("device-faults", test_device_faults);
    ADD("surprise-removal", test_surprise_removal);
    ADD("tsi721-host", test_tsi721_host);
    ADD("mixed-adapters", test_mixed_adapters);
    ADD("port-error", test_port_error);
    backplane_quiet("up", source_path("examples/rapidio-linux-endpoint.yaml"));
    return g_test_run();
}
