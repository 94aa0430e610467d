/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `capture` and aimed faults on firmware nodes, with tshark as the judge. */
#include "capture.h"
#include "expect.h"
#include "launcher-test.h"

#include <fcntl.h>

/* clang-format off */
static const char topology[] =
    "nodes:\n"
    "  m0..m1: {guest: firmware}\n"
    "  a: {guest: firmware, " CARDS "}\n"
    "  b: {guest: firmware, " CARDS "}\n"
    "  c: {guest: firmware, devices: {ml0: mlink}}\n"
    "  d: {guest: firmware, devices: {ml0: mlink}}\n"
    "  x: {guest: firmware, devices: {as0: asi-endpoint}}\n"
    "  y: {guest: firmware, devices: {as0: asi-endpoint}}\n"
    "switches:\n"
    "  net: {type: metro, nodes: 4, members: [m0..m1]}\n"
    "  s0..s1: {type: asi-switch, ports: 3}\n"
    "links:\n"
    "  - [a.ht0, b.ht0]\n"
    "  - [c.ml0, d.ml0]\n"
    "  - [x.as0, s0.0]\n"
    "  - [s0.1, s1.1]\n"
    "  - [y.as0, s1.0]\n";
/* clang-format on */

#define NO_ERRORS \
    "0 backplane.bad_checksum || backplane.lost || backplane.malformed"

static void test_boot(void)
{
    cluster_up(topology);
}

static void test_training(void)
{
    start_capture("a.ht0", "s0.1");
    link_each("down", ARGV("a.ht0", "s0.1"));
    link_each("up", ARGV("a.ht0", "s0.1"));
    node_ok("a", "link wait");
    node_ok("a", "link train --width 16 --mhz 400 --by ldtstop");
    node_ok("x", "asi ping y");
    stop_capture();
    expect_packets(
        "4 backplane.carrier==0", "4 backplane.carrier==1",
        "1+ " FROM("b.ht0") "ht.phase==\"clock sync\"",
        "1+ " FROM("b.ht0") "ht.phase==\"running\" && ht.width==8 && "
                            "ht.mhz==200",
        "1+ " FROM("b.ht0") "ht.phase==\"running\" && ht.width==16 && "
                            "ht.mhz==400",
        "1+ " FROM("a.ht0") "ht.ldtstop==1",
        "1+ ht.write==1 && ht.data==0xb9a1",
        "1+ " FROM("b.ht0") "ht.status==\"done\"",
        "1+ " FROM("s0.1") "asi.lanes>0 && asi.vcs>0",
        "1+ " FROM("s1.1") "asi.link.kind==\"credit\" && asi.link.limit>0",
        "1+ asi.pi==4 && asi.completes==1 && asi.status==0", NO_ERRORS);
}

static void test_all_links(void)
{
    gint64 began = g_get_real_time();
    g_autofree char *outside = NULL;
    g_autofree char *order = NULL;

    start_capture();
    node_ok("a", "mlink write b 130K --offset 0x40");
    node_ok("c", "mlink read d 16 --offset 0x80");
    node_ok("m0", "mlink invoke m1 hello");
    node_ok("x", "asi send y 64 --class 3 --pi 200 --delivery checked");
    node_ok("x", "asi ethernet y 9000");
    node_ok("y", "asi open 2");
    node_ok("x", "asi store y 24 --window 2 --offset 0x18");
    node_ok("y", "asi received 2");
    stop_capture();

    outside =
        g_strdup_printf("0 frame.time_epoch<%.6f || frame.time_epoch>%.6f",
                        began / 1e6, g_get_real_time() / 1e6);
    expect_packets(
        "1 frame.interface_name==\"a.ht0-b.ht0\" && " OUTBOUND
        " && mlink.op==\"write\" && mlink.address==0x40 && mlink.len==16640 && "
        "mlink.source==2 && mlink.dst==3 && ht.bad_lanes==0",
        "2 " FROM("a.ht0") "backplane.type==\"continuation\"",
        "1 frame.interface_name==\"a.ht0-b.ht0\" && " INBOUND
        " && mlink.reply==1 && mlink.node==3 && mlink.problem==0",
        "1 frame.interface_name==\"c.ml0-d.ml0\" && mlink.op==\"read\" && "
        "mlink.address==0x80 && !ht",
        "1 " FROM("d.ml0") "mlink.reply==1 && len(mlink.data)==16",
        "1 backplane.from contains \"m0\" && mlink.routing_word && "
        "mlink.op==\"invoke\" && mlink.data contains \"hello\"",
        "1 backplane.to contains \"m1\" && mlink.op==\"invoke\" && "
        "mlink.dst==1",
        "1 backplane.to contains \"m0\" && mlink.router_checksum && "
        "mlink.node==1 && mlink.problem==0",
        "3 asi.pi==200 && asi.class==3 && asi.kind==0 && asi.message_crc",
        "1 frame.interface_name==\"s0.1-s1.1\" && " OUTBOUND
        " && asi.window==2 && asi.offset==0x18 && asi.kind==1",
        "3 asi.total==9000 && eth.src==02:41:53:00:00:06 && eth.type==0x88b5",
        "1+ " FROM("s1.1") "asi.link.kind==\"ack\"",
        "0 (mlink.crc || asi.link.crc) && backplane.checksum!=\"good\"",
        outside, NO_ERRORS);

    /* What one process sends in answer to another comes after it. */
    order = packet_fields("asi.window==2 && asi.offset==0x18",
                          "backplane.from backplane.to");
    g_assert_cmpstr(order, ==,
                    "x.as0\ts0.0\ns0.1\ts1.1\ns1.0\ty.as0\n"
                    "y.as0\ts1.0\ns1.1\ts0.1\ns0.0\tx.as0\n");
}

#define END(name) "(.links[].ends[] | select(.name == \"" name "\"))"

static void test_aimed(void)
{
    start_capture();
    backplane_ok("link", "corrupt", "a.ht0", "--type", "write", "--nth", "2");
    backplane_ok("link", "drop", "c.ml0", "--direction", "in");
    backplane_ok("link", "corrupt", "s0.1", "--type", "ethernet");
    link_each("corrupt", ARGV("m0.ht0", "m0.ht1"));
    assert_prints(backplane("status"),
                  "^a.ht0 .*corrupt,type=write,nth=2,count=1");
    node_ok("a", "mlink write b 64 --offset 0x100");
    node_ok("a", "mlink read b 64 --offset 0x200");
    node_ok("a", "mlink write b 64 --offset 0x300");
    node_ok("c", "mlink invoke d once");
    node_ok("m0", "mlink write m1 64");
    node_ok("y", "asi clear");
    node_ok("x", "asi send y");
    node_ok("x", "asi ethernet y 100");
    node_ok("y", "asi received 2");
    backplane_ok("link", "fault", "m0.ht0", "--clear");
    backplane_ok("link", "fault", "m0.ht1", "--clear");
    stop_capture();

    expect_packets(
        "1 " FROM("a.ht0") "backplane.bad_checksum",
        "1 backplane.bad_checksum && mlink.address==0x300 && ht.bad_lanes>0",
        "1 backplane.checksum==\"good\" && mlink.address==0x300",
        "1 " FROM("b.ht0") "mlink.problem>0", "1 backplane.lost",
        "1 " FROM("d.ml0") "backplane.lost && mlink.duplicate==0",
        "1 " FROM("d.ml0") "mlink.duplicate==1",
        "1+ backplane.from contains \"m0\" && backplane.bad_checksum",
        "1 asi && backplane.bad_checksum",
        "1 " FROM("s0.1") "backplane.bad_checksum && eth.type==0x88b5",
        "1 " FROM("s0.1") "backplane.checksum==\"good\" && eth.type==0x88b5",
        "1+ " FROM("s1.1") "asi.link.kind==\"nak\"");
    assert_state(
        "[" END("a.ht0") ".counters.corrupted_packets, " END(
            "d.ml0") ".counters.dropped_packets, " END("s0.1") ".counters."
                                                               "corrupted_"
                                                               "packets, " END(
                                                                   "s1.1") ".er"
                                                                           "ror"
                                                                           "s] "
                                                                           "| "
                                                                           "@s"
                                                                           "h",
        "1 1 1 1");
}

/* Whatever noise makes of a frame, the dissector shows it and marks it. */
static void test_noise(void)
{
    const char *const *ends =
        ARGV("a.ht0", "c.ml0", "s0.1", "m0.ht0", "m0.ht1");

    start_capture();
    for (const char *const *end = ends; *end; end++) {
        backplane_ok("link", "fault", *end, "--bit-error-rate", "3e-4");
    }
    node_ok("a", "mlink test b 64 --rounds 10");
    node_ok("c", "mlink test d 64 --rounds 10");
    node_ok("m0", "mlink test m1 64 --rounds 10");
    node_ok("x", "asi send y 32 --count 100 --delivery checked");
    for (const char *const *end = ends; *end; end++) {
        backplane_ok("link", "fault", *end, "--clear");
    }
    stop_capture();
    expect_packets("1+ ht.bad_lanes>0 && backplane.bad_checksum",
                   "0 ht.bad_lanes>0 && !backplane.bad_checksum",
                   "1+ " FROM("c.ml0") "backplane.bad_checksum",
                   "1+ " FROM("s0.1") "backplane.bad_checksum");
}

#define PICKS "12"

static void pick(const char *seed)
{
    backplane_ok("link", "corrupt", "c.ml0", "--type", "write", "--chance",
                 "50%", "--count", PICKS, seed ? "--seed" : NULL, seed);
    node_ok("c", "mlink test d 64 --rounds " PICKS);
    backplane_ok("link", "fault", "c.ml0", "--clear");
    node_ok("c", "mlink read d 8 --offset 0x5eed0");
}

/* The capture also has to outlast a restart. */
static void test_seed(void)
{
    g_autofree char *verdicts = NULL;
    g_auto(GStrv) runs = NULL;

    start_capture("c.ml0");
    pick(NULL);
    pick("7");
    backplane_ok("node", "restart", "c");
    pick("7");
    pick(NULL);
    stop_capture();

    verdicts = packet_fields("mlink.op==\"write\" || mlink.address==0x5eed0",
                             "mlink.op backplane.checksum");
    runs = g_strsplit(verdicts, "2\tgood\n", -1);
    g_assert_cmpuint(g_strv_length(runs), ==, 5);
    assert_matches(runs[0], "bad");
    assert_matches(runs[1], "bad");
    g_assert_cmpstr(runs[0], ==, runs[3]);
    g_assert_cmpstr(runs[1], ==, runs[2]);
    g_assert_cmpstr(runs[0], !=, runs[1]);
}

static void test_live(void)
{
    Program *reader = shell_start("\"$0\" capture c.ml0 -w - | \"$1\" -l -r -",
                                  source_path("tests/tshark.sh"));
    g_autoptr(Outcome) outcome = NULL;

    await_status(END("d.ml0") ".capturing", "true");
    node_ok("c", "mlink noop d");
    program_await_output(reader, "c.ml0 .* d.ml0 +MLINK .* noop, from node 4 "
                                 "to 5\n.* reply from node 5");
    backplane_ok("capture", "--stop", "d.ml0");
    outcome = program_finish(reader);
    assert_status(outcome, 0);
    assert_matches(outcome->err, "2 packets captured, 0 dropped");
}

static guint64 frames_sent(void)
{
    return status_number(END("c.ml0") ".counters.tx_frames + " END(
        "d.ml0") ".counters.tx_frames");
}

static void test_slow_reader(void)
{
    guint64 before = frames_sent(), captured, dropped;
    g_autoptr(Outcome) outcome = NULL;
    g_autofree char *count = NULL;
    Program *reader;

    g_assert_no_errno(mkfifo("gate", 0600));
    reader = shell_start("\"$0\" capture c.ml0 -w - | "
                         "(cat gate && cat >\"$1\")",
                         CAPTURE);
    await_status(END("d.ml0") ".capturing", "true");
    node_ok("c", "mlink test d 256K --rounds 32");
    g_assert_no_errno(close(open("gate", O_WRONLY)));
    backplane_ok("capture", "--stop");
    outcome = program_finish(reader);

    captured = number_in(outcome->err, "(\\d+) packets captured");
    dropped = number_in(outcome->err, "(\\d+) dropped");
    g_assert_cmpuint(dropped, >, 0);
    g_assert_cmpuint(captured + dropped, ==, frames_sent() - before);
    count = g_strdup_printf("%" G_GUINT64_FORMAT " mlink", captured);
    expect_packets(count, NO_ERRORS);
}

static void test_limits(void)
{
    Program *counted =
        backplane_start("capture", "c.ml0", "-w", CAPTURE, "-c", "3");

    await_status(END("d.ml0") ".capturing", "true");
    assert_failure(backplane("capture", "d.ml0", "-w", "other"), 1,
                   "d.ml0 is being captured already");
    assert_failure(backplane("capture", "a.ht0", "-w", CAPTURE), 1,
                   "another capture is writing");
    node_ok("c", "mlink test d 64");
    assert_failure(program_finish(counted), 0, ": 3 packets captured");
    assert_failure(
        backplane("capture", "c.ml0", "-w", CAPTURE, "--duration", "10ms"), 0,
        ": 0 packets captured");

    counted = backplane_start("capture", "c.ml0", "-w", CAPTURE);
    await_status(END("d.ml0") ".capturing", "true");
    node_ok("c", "mlink noop d");
    send_signal(program_pid(counted), SIGINT);
    assert_failure(program_finish(counted), 0, ": 2 packets captured");
}

static void test_mistakes(void)
{
    assert_failure(backplane("capture", "a.ht0"), 2, "name a file");
    assert_failure(backplane("capture", "a.ht7", "-w", CAPTURE), 1, "ht7");
    assert_failure(backplane("capture", "-w", "no/such"), 1,
                   "cannot write .*no/such");
    assert_failure(backplane("capture", "--stop"), 1, "no capture to stop");
    assert_failure(backplane("link", "drop", "a.ht0", "--type", "nwrite"), 1,
                   "a.ht0: this link has no type of packet 'nwrite', only ");
    assert_failure(backplane("link", "drop", "a.ht0", "--nth", "0"), 2,
                   "--nth");
    assert_failure(backplane("link", "corrupt", "net.s1r0"), 1,
                   "only a cable's packets");
    assert_failure(backplane("device", "remove", "s0.1"), 1, "NODE.DEVICE");
    assert_failure(backplane("device", "fail-dma", "a.ht0"), 1,
                   "a.ht0: ht-link does no DMA");
    assert_failure(backplane("device", "lose-irq", "a.ml0", "--vector", "9"), 1,
                   "a vector from 0 to 2");
    assert_state("[.links[].ends[].capturing] | any", "false");
}

/* The file is whole even if nobody stops the capture. */
static void test_down(void)
{
    backplane_ok("logs", "--strict");
    start_capture("c.ml0");
    node_ok("c", "mlink noop d");
    cluster_down();
    expect_packets("2 mlink");
}

int main(int argc, char **argv)
{
    launcher_test_init(&argc, &argv);
    g_test_add_func("/capture/boot", test_boot);
    g_test_add_func("/capture/training", test_training);
    g_test_add_func("/capture/all-links", test_all_links);
    g_test_add_func("/capture/aimed", test_aimed);
    g_test_add_func("/capture/noise", test_noise);
    g_test_add_func("/capture/seed", test_seed);
    g_test_add_func("/capture/live", test_live);
    g_test_add_func("/capture/slow-reader", test_slow_reader);
    g_test_add_func("/capture/limits", test_limits);
    g_test_add_func("/capture/mistakes", test_mistakes);
    g_test_add_func("/capture/down", test_down);
    return g_test_run();
}
