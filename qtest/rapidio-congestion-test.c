/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A RapidIO switch's answers to congestion: back-pressure, and XOFF and XON. */
#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "lib/rapidio-bench.h"

#define SIZE_OF(data)    ((enum SrioSymbolSize)GPOINTER_TO_UINT(data))
#define MARKS(high, low) ((high) << 16 | (low))

#define CONGESTED CHAIN_ID(1, 1)
#define FREE      CHAIN_ID(1, 2)

static void set_next_hop(Bench *b, unsigned port, uint32_t select, unsigned hop)
{
    bench_write(b, CONGESTION_REG(port, NEXT_HOP_SELECT), select);
    bench_write(b, CONGESTION_REG(port, NEXT_HOP), hop);
}

static uint32_t far_congestion(Bench *b)
{
    return bench_read(b, CONGESTION_REG(CHAIN_NEXT, FAR_CONGESTION));
}

/* The second switch's port 1 is stopped, and it tells the first if CONTROL. */
static void start_two(Bench *b, enum SrioSymbolSize size, uint32_t control)
{
    chain_start(b, 2, false, size, "buffers=16");
    set_next_hop(&b[0], CHAIN_NEXT, CONGESTED, 1);
    set_next_hop(&b[0], CHAIN_NEXT, FREE, 2);
    bench_write(&b[0], VOQ_CONTROL(CHAIN_NEXT), control & SRIO_VOQ_PER_VC);
    bench_write(&b[1], VOQ_CONTROL(CHAIN_PREVIOUS), control);
    bench_write(&b[1], VOQ_CONTROL(1), SRIO_VOQ_PARTICIPANT);
    bench_write(&b[1], VOQ_CONTROL(2), SRIO_VOQ_PARTICIPANT);
}

/* Each is over the trunk, and acknowledged, before the next. */
static void cross(Bench *b, unsigned vc, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        send_in_channel(b[0].peer[1], CONGESTED, vc, i);
        AWAIT_STILL(!bench_get(&b[0], CHAIN_NEXT, "backlog"));
    }
}

static void test_passing(const void *size)
{
    bool heeded = SIZE_OF(size) != SRIO_SYMBOL_24;
    unsigned crossed = heeded ? 8 : 13;
    Bench b[2];

    start_two(b, SIZE_OF(size), SRIO_VOQ_GENERATE);
    stop_output(b[1].peer[1]);
    cross(b, 0, crossed);
    AWAIT_STILL(far_congestion(&b[0]) == (heeded ? BP_BIT(1) : 0));
    for (unsigned i = crossed; i < 20; i++) {
        send_numbered(b[0].peer[1], CONGESTED, 0, i);
    }
    send_numbered(b[0].peer[2], FREE, 0, 100);
    if (heeded) {
        g_assert_cmpuint(receive_numbered(b[1].peer[2]), ==, 100);
    }
    g_assert_cmpuint(bench_get(&b[1], 1, "backlog"), ==, crossed);

    resume_output(b[1].peer[1]);
    for (unsigned i = 0; i < 20; i++) {
        g_assert_cmpuint(receive_numbered(b[1].peer[1]), ==, i);
    }
}

static void test_no_passing_without(void)
{
    Bench b[2];

    start_two(b, SRIO_SYMBOL_48, 0);
    stop_output(b[1].peer[1]);
    cross(b, 0, 13);
    send_numbered(b[0].peer[1], CONGESTED, 0, 13);
    send_numbered(b[0].peer[2], FREE, 0, 100);
    /* This overtakes by its priority, and so shows that the other is stuck. */
    send_numbered(b[0].peer[2], FREE, 1, 101);
    g_assert_cmpuint(receive_numbered(b[1].peer[2]), ==, 101);
    g_assert_false(rio_peer_has_packet(b[1].peer[2]));
    resume_output(b[1].peer[1]);
    g_assert_cmpuint(receive_numbered(b[1].peer[2]), ==, 100);
}

static void test_per_channel(const void *size)
{
    Bench b[2];

    start_two(b, SIZE_OF(size), SRIO_VOQ_GENERATE | SRIO_VOQ_PER_VC);
    bench_enable_vcs(&b[0], CHAIN_NEXT, 8);
    bench_enable_vcs(&b[1], CHAIN_PREVIOUS, 8);
    bench_enable_vcs(&b[1], 1, 8);
    bench_set_share(&b[1], 1, 3, 0);
    cross(b, 3, 8);
    AWAIT_STILL(far_congestion(&b[0]));
    send_in_channel(b[0].peer[1], CONGESTED, 3, 8);
    for (unsigned vc = 0; vc <= 4; vc += 2) {
        send_in_channel(b[0].peer[1], CONGESTED, vc, 100 + vc);
        g_assert_cmpuint(receive_numbered(b[1].peer[1]), ==, 100 + vc);
    }
    rio_peer_sync(b[1].peer[1]);
    g_assert_cmpuint(bench_get(&b[1], 1, "backlog"), ==, 8);
    bench_set_share(&b[1], 1, 3, 1);
    for (unsigned i = 0; i < 9; i++) {
        g_assert_cmpuint(receive_numbered(b[1].peer[1]), ==, i);
    }
}

static void test_lost_symbol(void)
{
    Bench b[2];

    start_two(b, SRIO_SYMBOL_48, SRIO_VOQ_GENERATE);
    bench_write(&b[1], VOQ_CONTROL(1), SRIO_VOQ_XOFF);
    AWAIT_STILL(far_congestion(&b[0]));
    send_numbered(b[0].peer[1], CONGESTED, 0, 1);
    vm_set(b[1].vm, "previous", "loss", "1");
    bench_write(&b[1], VOQ_CONTROL(1), 0);
    AWAIT_STILL(bench_get(&b[0], CHAIN_NEXT, "errors"));
    vm_set(b[1].vm, "previous", "loss", "0");
    AWAIT_STEPPING(SCALE_MS, rio_peer_has_packet(b[1].peer[1]));
}

static SrioSymbol report_after(Bench *b, uint32_t offset, uint32_t value)
{
    bench_write(b, offset, value);
    rio_peer_sync(b->peer[1]);
    return b->peer[1]->backpressure;
}

/* With 1 bit of group, port 14 is the third of the second dozen. */
static void test_symbols_48(void)
{
    Bench b = bench_start(SRIO_SYMBOL_48, "ports=16");

    g_assert_cmphex(bench_read(&b, 0x4824), ==, 0xe00fe000);
    report_after(&b, 0x4824, 0x00800008);
    g_assert_cmpuint(b.peer[1]->backpressures, ==, 2);
    g_assert_cmphex(report_after(&b, VOQ_CONTROL(14), SRIO_VOQ_XOFF).stype2, ==,
                    0x2009);
    g_assert_cmphex(report_after(&b, VOQ_CONTROL(14), 0).stype2, ==, 0x2001);
    g_assert_cmphex(report_after(&b, VOQ_CONTROL(11), SRIO_VOQ_XOFF).stype2, ==,
                    0x3000);

    /* Its last word withdraws the report. */
    g_assert_cmphex(report_after(&b, 0x4824, 0).stype2, ==, 0x2000);
    g_assert_cmpuint(b.peer[2]->backpressures, ==, 0);
    bench_write(&b, 0x4824, 7);
    vm_expect_error(b.vm, "VOQ_CONTROL: port 1: .* at most 6");
}

static void test_symbols_64(void)
{
    Bench b = bench_start(SRIO_SYMBOL_64, "ports=32");
    SrioSymbol symbol;

    bench_write(&b, VOQ_CONTROL(1), SRIO_VOQ_GENERATE | 4 << 3);
    symbol = report_after(&b, VOQ_CONTROL(31), SRIO_VOQ_XOFF);
    g_assert_cmphex(symbol.stype0, ==, 0xd);
    g_assert_cmphex(symbol.parameter0, ==, 0xf80);
    g_assert_cmphex(symbol.parameter1, ==, 0x001);

    bench_set_bits(&b, VOQ_CONTROL(1), SRIO_VOQ_PER_VC);
    symbol = report_after(&b, VOQ_CONTROL(0), SRIO_VOQ_XOFF);
    g_assert_cmphex(symbol.parameter0, ==, 0x800);
    g_assert_cmphex(symbol.parameter1, ==, 0x010);
}

static void test_what_is_held(void)
{
    Bench b = bench_start(SRIO_SYMBOL_48, NULL);
    SrioSymbol symbol = { SRIO_STATUS, 0, 63, SRIO_NOP, .stype2 = 0x2009 };
    SrioPacket request = { .dest_id = 0x305, .tt = SRIO_TT_16, .hop_count = 5 };
    RioPeer *p = b.peer[1];

    bench_write(&b, SRIO_ROUTE_DEFAULT, 1);
    set_route(b.peer[0], 0, 0x305, 1);
    bench_write(&b, VOQ_CONTROL(1), 1);
    set_next_hop(&b, 1, BP_PUT(SRIO_NEXT_HOP_SHIFT, 8) | 3, 14);
    rio_put_symbol(p, symbol);
    rio_peer_sync(p);

    send_numbered(b.peer[0], 0x305, 2, 1);
    send_numbered(b.peer[0], 0x403, 2, 2);
    send_numbered(b.peer[0], 0x305, 3, 3);
    srio_aim_at_register(&request, 0, false, 0);
    rio_peer_send(b.peer[0], &request);
    g_assert_cmpuint(receive_numbered(p), ==, 2);
    g_assert_cmpuint(receive_numbered(p), ==, 3);
    g_assert_cmpuint(rio_peer_receive(p).ftype, ==, SRIO_FTYPE_MAINTENANCE);
    g_assert_false(rio_peer_has_packet(p));
    symbol.stype2 = 0x2001;
    rio_put_symbol(p, symbol);
    g_assert_cmpuint(receive_numbered(p), ==, 1);
}

/* Peer 1 is stopped, and port 0 takes part in flow control. */
static Bench start_congested(const char *properties, uint32_t marks)
{
    Bench b = bench_start(SRIO_SYMBOL_48, properties);

    bench_set_bits(&b, PORT_REG(&b, 0, CONTROL), 0x40000);
    bench_write(&b, CONGESTION_REG(1, FLOW_MARKS), marks);
    stop_output(b.peer[1]);
    return b;
}

static void send_from(RioPeer *p, uint32_t source, SrioPacket packet)
{
    packet.src_id = source;
    rio_peer_send(p, &packet);
}

static void expect_control(RioPeer *p, bool xon, uint32_t source,
                           uint32_t destination, unsigned flow)
{
    SrioPacket packet = rio_peer_receive(p);

    g_assert_cmpuint(packet.ftype, ==, 7);
    g_assert_cmpuint(packet.xon, ==, xon);
    g_assert_cmphex(packet.dest_id, ==, source);
    g_assert_cmphex(packet.src_id, ==, destination);
    g_assert_cmphex(packet.flow_id, ==, flow);
    g_assert_true(packet.prio == 3 && packet.crf && !packet.vc && !packet.soc);
}

static void acknowledge(RioPeer *p, unsigned count)
{
    while (count--) {
        rio_put_answer(p, SRIO_PACKET_ACCEPTED, p->inbound++, p->buf_status);
    }
    rio_peer_sync(p);
}

static void test_watermarks(void)
{
    /* As another implementation encodes it, after the byte with the ackID. */
    static const uint8_t xoff[] = { 0xc7, 0x01, 0x02, 0x00, 0x00, 0x07, 0x08 };
    Bench b = start_congested(NULL, MARKS(6, 2));
    RioPeer *p = b.peer[0];
    const RioFrame *frame;

    set_route(p, 0, 2, 1);
    set_route(p, 0, 3, 2);
    for (unsigned i = 0; i < 6; i++) {
        g_assert_false(rio_peer_has_packet(p));
        send_from(p, 1, numbered_packet(2, 0, i));
    }
    frame = rio_next_frame(p);
    g_assert_cmpmem(frame->bytes + 1, frame->size - 1, xoff, sizeof(xoff));

    send_from(p, 1, numbered_packet(2, 0, 6));
    send_from(p, 1, numbered_packet(3, 0, 7));
    g_assert_cmpuint(receive_numbered(b.peer[2]), ==, 7);
    b.peer[1]->withholds_acks = true;
    resume_output(b.peer[1]);
    acknowledge(b.peer[1], 4);
    g_assert_false(rio_peer_has_packet(p));
    acknowledge(b.peer[1], 1);
    expect_control(p, true, 1, 2, 0);
    g_assert_false(rio_peer_has_packet(p));

    bench_write(&b, CONGESTION_REG(1, FLOW_MARKS), MARKS(2, 2));
    vm_expect_error(b.vm, "FLOW_MARKS: port 1: the low mark must be below");
}

static void test_flows(void)
{
    Bench b = start_congested(NULL, MARKS(1, 0));
    SrioPacket response = { .ftype = SRIO_FTYPE_RESPONSE,
                            .prio = 1,
                            .dest_id = 1 };
    SrioPacket request = { .dest_id = 1, .hop_count = 1 };
    SrioPacket control = { .ftype = SRIO_FTYPE_FLOW_CONTROL, .dest_id = 1 };
    RioPeer *p = b.peer[0];

    srio_aim_at_register(&request, 0, false, 0);
    rio_peer_send(p, &response);
    rio_peer_send(p, &request);
    rio_peer_send(p, &control);
    send_numbered(b.peer[2], 1, 0, 0);
    g_assert_false(rio_peer_has_packet(p));
    g_assert_false(rio_peer_has_packet(b.peer[2]));

    bench_write(&b, SRIO_ROUTE_DEFAULT, 1);
    for (unsigned xon = 0; xon < 2; xon++) {
        if (xon) {
            resume_output(b.peer[1]);
        } else {
            send_from(p, 7, numbered_packet(1, 1, 0));
            send_from(p, 7, numbered_packet(1, 2, 0));
            send_from(p, 0x1234, numbered_packet(0x5678, 0, 0));
            send_from(p, 0x12345678, numbered_packet(0x9abcdef0, 0, 0));
        }
        expect_control(p, xon, 7, 1, 1);
        expect_control(p, xon, 7, 1, 2);
        expect_control(p, xon, 0x1234, 0x5678, 0);
        expect_control(p, xon, 0x12345678, 0x9abcdef0, 0);
        g_assert_false(rio_peer_has_packet(p));
    }
}

static void test_flows_in_channels(void)
{
    Bench b = start_congested(NULL, MARKS(3, 1));
    RioPeer *p = b.peer[0];

    bench_enable_vcs(&b, 1, 8);
    bench_set_share(&b, 1, 6, 0);
    resume_output(b.peer[1]);
    for (unsigned i = 0; i < 3; i++) {
        send_in_channel(p, 1, 6, i);
    }
    expect_control(p, false, 0, 1, 0x46);
    send_in_channel(p, 1, 5, 10);
    send_in_channel(p, 1, 0, 11);
    rio_peer_sync(b.peer[1]);
    g_assert_false(rio_peer_has_packet(p));
    bench_set_share(&b, 1, 6, 1);
    rio_peer_sync(b.peer[1]);
    expect_control(p, true, 0, 1, 0x46);
}

/* Keeps the counters that the sources would. Returns their sum. */
static int count_controls(RioPeer *p, int *counters, size_t sources)
{
    int sum = 0;

    rio_peer_sync(p);
    while (!g_queue_is_empty(&p->frames)) {
        SrioPacket packet = rio_peer_receive(p);

        g_assert_cmpuint(packet.dest_id, <, sources);
        counters[packet.dest_id] += packet.xon ? -1 : 1;
        g_assert_cmpint(counters[packet.dest_id], >=, 0);
    }
    for (size_t i = 0; i < sources; i++) {
        sum += counters[i];
    }
    return sum;
}

static void test_xoff_is_repeated(void)
{
    Bench b = start_congested("buffers=1024", MARKS(1, 0));
    int counter = 0;

    for (unsigned i = 0; i < 700; i++) {
        send_numbered(b.peer[0], 1, 0, i);
        g_assert_cmpint(count_controls(b.peer[0], &counter, 1), ==,
                        MIN(1 + i / 64, 8));
    }
    resume_output(b.peer[1]);
    g_assert_cmpint(count_controls(b.peer[0], &counter, 1), ==, 0);
}

static void test_full_list(void)
{
    Bench b = start_congested("buffers=1024", MARKS(1, 0));
    int counters[300] = {};

    set_route(b.peer[0], 0, 0x100, 1);
    for (unsigned i = 0; i < ARRAY_SIZE(counters); i++) {
        send_from(b.peer[0], i, numbered_packet(0x100, 0, i));
    }
    g_assert_cmpint(count_controls(b.peer[0], counters, ARRAY_SIZE(counters)),
                    ==, 256);
    /* A port that discards is no longer congested. */
    bench_set_bits(&b, PORT_REG(&b, 1, CONTROL), SRIO_CONTROL_LOCKOUT);
    g_assert_cmpint(count_controls(b.peer[0], counters, ARRAY_SIZE(counters)),
                    ==, 0);
}

static void test_xoff_crosses_a_switch(void)
{
    Bench b[2];

    chain_start(b, 2, false, SRIO_SYMBOL_48, NULL);
    bench_set_bits(&b[1], PORT_REG(&b[1], CHAIN_PREVIOUS, CONTROL),
                   SRIO_CONTROL_FLOW_PARTICIPANT);
    stop_output(b[1].peer[1]);
    for (unsigned i = 0; i < 64; i++) {
        send_from(b[0].peer[2], CHAIN_ID(0, 2),
                  numbered_packet(CONGESTED, 0, i));
    }
    expect_control(b[0].peer[2], false, CHAIN_ID(0, 2), CONGESTED, 0);
    resume_output(b[1].peer[1]);
    expect_control(b[0].peer[2], true, CHAIN_ID(0, 2), CONGESTED, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_for_each_size("/rapidio/voq/passing", test_passing);
    lab_add_test("/rapidio/voq/off", test_no_passing_without);
    lab_add_case("/rapidio/voq/per-channel/48",
                 GUINT_TO_POINTER(SRIO_SYMBOL_48), test_per_channel);
    lab_add_case("/rapidio/voq/per-channel/64",
                 GUINT_TO_POINTER(SRIO_SYMBOL_64), test_per_channel);
    lab_add_test("/rapidio/voq/lost-symbol", test_lost_symbol);
    lab_add_test("/rapidio/voq/symbols/48", test_symbols_48);
    lab_add_test("/rapidio/voq/symbols/64", test_symbols_64);
    lab_add_test("/rapidio/voq/what-is-held", test_what_is_held);
    lab_add_test("/rapidio/xoff/watermarks", test_watermarks);
    lab_add_test("/rapidio/xoff/flows", test_flows);
    lab_add_test("/rapidio/xoff/channels", test_flows_in_channels);
    lab_add_test("/rapidio/xoff/repeated", test_xoff_is_repeated);
    lab_add_test("/rapidio/xoff/full-list", test_full_list);
    lab_add_test("/rapidio/xoff/across-a-switch", test_xoff_crosses_a_switch);
    return g_test_run();
}
