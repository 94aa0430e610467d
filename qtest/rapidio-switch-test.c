/* SPDX-License-Identifier: GPL-2.0-or-later */
/* rapidio-switch: routing, registers, error management and hot swap. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "qemu/timer.h"
#include "lib/rapidio-bench.h"

#define ERRORS(reg) (SRIO_ERROR_BLOCK + SRIO_##reg)
#define ENABLED     (SRIO_CONTROL_INPUT | SRIO_CONTROL_OUTPUT)

static Bench start(const char *properties)
{
    return bench_start(SRIO_SYMBOL_48, properties);
}

static void assert_goes_to(Bench *b, uint32_t id, int port)
{
    static uint32_t number;

    send_numbered(b->peer[0], id, 0, ++number);
    if (port >= 0) {
        g_assert_cmpuint(receive_numbered(b->peer[port]), ==, number);
    }
    for (unsigned i = 0; i < BENCH_PEERS; i++) {
        g_assert_false(rio_peer_has_packet(b->peer[i]));
    }
}

static void test_identity(void)
{
    Bench b = start("identity=0x12345678");
    RioPeer *p = b.peer[2];

    g_assert_cmphex(rio_read(p, 0x00), ==, 0x12345678);
    g_assert_cmphex(rio_read(p, 0x0c), ==, 0x100);
    g_assert_cmphex(rio_read(p, 0x10), ==, 0x100007b9);
    g_assert_cmphex(rio_read(p, 0x14), ==, 0x0402);
    g_assert_cmphex(rio_read(p, 0x18), ==, 0x4);
    g_assert_cmphex(rio_read(p, 0x34), ==, 1023);
    g_assert_cmphex(rio_read(p, 0x100), ==, 0x10000009);
    g_assert_cmphex(rio_read(p, 0x1000), ==, 0x40000007);
    g_assert_cmphex(rio_read(p, 0x1004), ==, 0x40000000);
    g_assert_cmphex(rio_read(p, 0x4000), ==, 0x4800000a);
    g_assert_cmphex(rio_read(p, 0x4800), ==, 0xb);
    g_assert_cmphex(rio_read(p, 0x154), ==, 0x4fff0000);
    g_assert_cmphex(rio_read(p, 0x158), ==, 0xe0000002);
    g_assert_cmphex(rio_read(p, 0x15c), ==, 0xd0600001);
    g_assert_cmphex(rio_read(p, 0x1b8) & 3, ==, SRIO_STATE_UNINITIALIZED);

    rio_write(p, 0x13c, UINT32_MAX);
    g_assert_cmphex(rio_read(p, 0x13c), ==, SRIO_GENERAL_DISCOVERED);
    rio_write(p, 0xfffffc, 1);
    g_assert_cmphex(rio_read(p, 0xfffffc), ==, 0);
    g_assert_cmphex(rio_read(p, 0x1d8), ==, 0);
}

static void test_without_extensions(void)
{
    Bench b = start("vcs=0,voq=off");

    g_assert_cmphex(bench_read(&b, 0x1000), ==, 0x7);
    bench_write(&b, VC_REG(0, VC_CONTROL), 1);
    g_assert_cmphex(bench_read(&b, VC_REG(0, VC_CONTROL)), ==, 0);
    g_assert_cmphex(bench_read(&b, VOQ_CONTROL(0)), ==, 0);
}

static void test_lock_and_tag(void)
{
    Bench b = start(NULL);

    rio_write(b.peer[0], SRIO_HOST_LOCK, 5);
    rio_write(b.peer[1], SRIO_HOST_LOCK, 6);
    g_assert_cmphex(rio_read(b.peer[1], SRIO_HOST_LOCK), ==, 5);
    rio_write(b.peer[1], SRIO_HOST_LOCK, 5);
    g_assert_cmphex(rio_read(b.peer[0], SRIO_HOST_LOCK), ==, 0xffff);
    rio_write(b.peer[0], SRIO_COMPONENT_TAG, 0xdeadbeef);
    g_assert_cmphex(rio_read(b.peer[2], SRIO_COMPONENT_TAG), ==, 0xdeadbeef);
}

static void test_routes(void)
{
    Bench b = start(NULL);
    RioPeer *p = b.peer[0];

    assert_goes_to(&b, 0, 0);
    assert_goes_to(&b, 9, -1);
    assert_goes_to(&b, 1024, -1);
    g_assert_cmpuint(vm_get(b.vm, "s0", "port0-rx-dropped"), ==, 2);
    g_assert_cmphex(rio_read(p, ERRORS(LOGICAL_DETECT)), ==,
                    SRIO_LOGICAL_WRONG_TARGET);

    set_route(p, 0, SRIO_ROUTE_FOUR | 1020, 0x01ff0002);
    rio_write(p, SRIO_ROUTE_DEFAULT, 2);
    assert_goes_to(&b, 1020, 2);
    assert_goes_to(&b, 1022, -1);
    assert_goes_to(&b, 1023, 1);
    assert_goes_to(&b, 1024, 2);
    assert_goes_to(&b, 0x10001, 2);
    g_assert_cmphex(rio_read(p, SRIO_ROUTE_PORT), ==, 0x01ff0002);
    rio_write(p, SRIO_ROUTE_SELECT, 1023);
    g_assert_cmphex(rio_read(p, SRIO_ROUTE_PORT), ==, 1);

    set_route(p, 0, 1024, 1);
    vm_expect_error(b.vm, "^s0: guest error: ROUTE_PORT: .*above ROUTE_LIMIT");
    set_route(p, 0, 1, 4);
    vm_expect_error(b.vm, "ROUTE_PORT: there is no port 4");
    assert_goes_to(&b, 1, -1);
}

static uint32_t table_entry(Bench *b, int port, unsigned level, unsigned group,
                            unsigned index)
{
    uint32_t info = bench_read(b, 0x5050 + 0x20 * port + 4 * level);

    return (info & SRIO_TABLE_INFO_OFFSET) + SRIO_TABLE_ENTRY(group, index);
}

#define ALL_PORTS (-1)

static void test_three_levels(void)
{
    Bench b = start("dev32=on");

    g_assert_cmphex(bench_read(&b, SRIO_FEATURES), ==, 0x100015b9);
    g_assert_cmphex(bench_read(&b, 0x4800), ==, 0x5000000b);
    g_assert_cmphex(bench_read(&b, 0x5000), ==, 0xe);
    g_assert_cmphex(bench_read(&b, 0x5040), ==, 0x80000000);
    g_assert_cmphex(bench_read(&b, table_entry(&b, 0, 2, 23, 255)), ==, 0x300);

    bench_write(&b, table_entry(&b, ALL_PORTS, 0, 0, 0x12), 0x206);
    bench_write(&b, table_entry(&b, ALL_PORTS, 1, 6, 0x34), 0x217);
    bench_write(&b, table_entry(&b, ALL_PORTS, 1, 6, 0x35), 2);
    bench_write(&b, table_entry(&b, ALL_PORTS, 1, 6, 0x36), 0x218);
    bench_write(&b, table_entry(&b, ALL_PORTS, 2, 0x17, 0x56), 1);
    bench_write(&b, table_entry(&b, ALL_PORTS, 2, 0x17, 0x57), 0x301);
    assert_goes_to(&b, 0x12345678, 1);
    assert_goes_to(&b, 0x123456ff, 1);
    assert_goes_to(&b, 0x1235ffff, 2);
    assert_goes_to(&b, 0x12365678, -1);
    assert_goes_to(&b, 0x13345678, -1);
    assert_goes_to(&b, 0x12345778, -1);
    bench_write(&b, SRIO_ROUTE_DEFAULT, 2);
    assert_goes_to(&b, 0x12345778, 2);

    bench_write(&b, table_entry(&b, ALL_PORTS, 1, 0, 0x77), 0x217);
    assert_goes_to(&b, 0x7756, 1);
    assert_goes_to(&b, 0x56, -1);
    assert_goes_to(&b, 2, 2);

    /* Port 0 alone changes over to the low three bytes. */
    bench_write(&b, 0x5040, 0xc0000000);
    assert_goes_to(&b, 0x12345678, -1);
    assert_goes_to(&b, 0xff123456, 1);
    send_numbered(b.peer[2], 0x12345678, 0, 1);
    g_assert_cmpuint(receive_numbered(b.peer[1]), ==, 1);
}

static void test_flat_table(void)
{
    Bench b = start("dev32=on");

    bench_write(&b, 0x5020, 0);
    g_assert_cmpuint(bench_read(&b, 0x5050) >> 24, ==, 32);
    g_assert_cmphex(bench_read(&b, 0x5054), ==, 0);
    bench_write(&b, table_entry(&b, 0, 0, 31, 0xff), 1);
    bench_write(&b, SRIO_ROUTE_DEFAULT, 2);
    set_route(b.peer[0], 0, 7, 1);
    assert_goes_to(&b, 0x1fff, 1);
    assert_goes_to(&b, 7, 1);
    assert_goes_to(&b, 0x1ffe, -1);
    assert_goes_to(&b, 0x11fff, 2);
}

static void test_dev32_by_older_registers(void)
{
    Bench b = start("dev32=on");
    SrioPacket packet = numbered_packet(2, 0, 5);

    packet.tt = SRIO_TT_16;
    rio_peer_send(b.peer[1], &packet);
    g_assert_cmpuint(receive_numbered(b.peer[2]), ==, 5);
    g_assert_cmphex(bench_read(&b, SRIO_ROUTE_PORT), ==, 2);
    g_assert_cmphex(bench_read(&b, SRIO_ROUTE_LIMIT), ==, 0xff);
    set_route(b.peer[0], 0, 0x100, 1);
    vm_expect_error(b.vm, "ROUTE_PORT: .*above ROUTE_LIMIT");

    bench_write(&b, SRIO_HOST_LOCK, 0x10005);
    bench_write(&b, SRIO_HOST_LOCK, 0x20005);
    g_assert_cmphex(bench_read(&b, SRIO_HOST_LOCK), ==, 0x10005);
}

static void test_hop_count(void)
{
    Bench b = start(NULL);
    SrioPacket request = { .dest_id = 1, .hop_count = 3 }, seen;

    srio_aim_at_register(&request, SRIO_COMPONENT_TAG, true, 7);
    rio_peer_send(b.peer[0], &request);
    seen = rio_peer_receive(b.peer[1]);
    g_assert_cmpuint(seen.hop_count, ==, 2);
    g_assert_cmpuint(ldl_be_p(seen.data + 4), ==, 7);
    g_assert_cmphex(rio_read(b.peer[0], SRIO_COMPONENT_TAG), ==, 0);

    /* Responses and port-writes go by their ids alone. */
    seen = srio_response_to(&seen, SRIO_STATUS_DONE);
    rio_peer_send(b.peer[1], &seen);
    g_assert_cmpuint(rio_peer_receive(b.peer[0]).hop_count, ==, 0xff);
    request.ttype = SRIO_MAINT_PORT_WRITE;
    request.hop_count = 0;
    rio_peer_send(b.peer[0], &request);
    g_assert_cmpuint(rio_peer_receive(b.peer[1]).ttype, ==,
                     SRIO_MAINT_PORT_WRITE);
}

static SrioPacket read_of_size(RioPeer *p, unsigned size, unsigned wdptr)
{
    SrioPacket request = { .prio = 1, .tt = SRIO_TT_32, .src_id = 0x12345678 };

    srio_aim_at_register(&request, 0, false, 0);
    request.size = size;
    request.wdptr = wdptr;
    rio_peer_send(p, &request);
    return rio_peer_receive(p);
}

static void test_maintenance_sizes(void)
{
    Bench b = start(NULL);
    SrioPacket response = read_of_size(b.peer[1], 0xc, 1);

    g_assert_cmpuint(response.length, ==, 64);
    g_assert_cmphex(ldl_be_p(response.data + SRIO_SWITCH_PORTS), ==, 0x0401);
    g_assert_cmpuint(response.prio, ==, 2);
    g_assert_cmphex(response.dest_id, ==, 0x12345678);
    g_assert_cmpuint(read_of_size(b.peer[1], 0xd, 1).status, ==,
                     SRIO_STATUS_ERROR);
    g_assert_cmpuint(read_of_size(b.peer[1], 0, 0).status, ==,
                     SRIO_STATUS_ERROR);
}

/* One write of two double words sets the lock, the tag and a route. */
static void test_long_write(void)
{
    Bench b = start(NULL);
    SrioPacket request = {};

    srio_aim_at_register(&request, SRIO_HOST_LOCK, true, 5);
    request.size = 0xb;
    request.wdptr = 1;
    request.length = 16;
    stl_be_p(request.data + 4, 0x77);
    stl_be_p(request.data + 8, 9);
    stl_be_p(request.data + 12, 2);
    rio_peer_send(b.peer[0], &request);
    g_assert_cmpuint(rio_peer_receive(b.peer[0]).status, ==, SRIO_STATUS_DONE);
    g_assert_cmphex(rio_read(b.peer[0], SRIO_HOST_LOCK), ==, 5);
    g_assert_cmphex(rio_read(b.peer[0], SRIO_COMPONENT_TAG), ==, 0x77);
    assert_goes_to(&b, 9, 2);
}

static void test_system_reset(void)
{
    Bench b = start(NULL);

    b.peer[1]->withholds_acks = true;
    assert_goes_to(&b, 1, 1);
    rio_write(b.peer[0], SRIO_HOST_LOCK, 5);
    rio_peer_sync(b.peer[0]);
    vm_reboot(b.vm);
    for (unsigned i = 0; i < BENCH_PEERS; i++) {
        rio_peer_rejoin(b.peer[i]);
    }
    g_assert_cmphex(rio_read(b.peer[0], SRIO_HOST_LOCK), ==, SRIO_UNLOCKED);
    g_assert_cmpuint(vm_get(b.vm, "s0", "port1-tx-dropped"), ==, 1);
    assert_goes_to(&b, 1, -1);
}

static void test_counters(void)
{
    Bench b = start(NULL);
    SrioPacket packet = numbered_packet(2, 0, 1);
    uint8_t frame[SRIO_MAX_FRAME];
    size_t size = srio_encode(&packet, 34, frame);

    rio_peer_send(b.peer[1], &packet);
    receive_numbered(b.peer[2]);
    rio_peer_sync(b.peer[2]);
    g_assert_cmpuint(vm_get(b.vm, "s0", "port1-rx-bytes"), ==, size);
    g_assert_cmpuint(
        rio_read(b.peer[0], SRIO_COUNTER(2, SRIO_COUNT_TX_BYTES) + 4), ==,
        size);
    g_assert_cmpuint(
        rio_read(b.peer[0], SRIO_COUNTER(1, SRIO_COUNT_RX_PACKETS) + 4), ==, 1);
}

/* Port-writes go to peer 0, under tag 77h. */
static Bench start_reporting(const char *properties)
{
    Bench b = start(properties);

    rio_write(b.peer[0], SRIO_COMPONENT_TAG, 0x77);
    rio_write(b.peer[0], ERRORS(WRITE_CONTROL), 0);
    return b;
}

static SrioPacket expect_port_write(RioPeer *p, unsigned port, uint32_t detect)
{
    SrioPacket packet = rio_peer_receive(p);

    g_assert_cmpuint(packet.ttype, ==, SRIO_MAINT_PORT_WRITE);
    g_assert_cmpuint(packet.prio, ==, 3);
    g_assert_cmphex(ldl_be_p(packet.data), ==, 0x77);
    g_assert_cmphex(ldl_be_p(packet.data + 4), ==, detect);
    g_assert_cmphex(ldl_be_p(packet.data + 8), ==, port);
    return packet;
}

/* Sends a packet with a bad CRC, and recovers. Returns the frame. */
static RioFrame corrupt_a_packet(RioPeer *p, uint32_t dest_id, uint32_t number)
{
    SrioPacket packet = numbered_packet(dest_id, 0, number);
    RioFrame frame = rio_frame_of(p, &packet);

    frame.bytes[9] ^= 1;
    rio_put_frame(p, &frame);
    rio_put_function(p, SRIO_LINK_REQUEST, SRIO_PORT_STATUS);
    p->outbound = rio_next_symbol(p).parameter0;
    return frame;
}

static void test_capture(void)
{
    Bench b = start(NULL);
    RioFrame frame;

    corrupt_a_packet(b.peer[1], 2, 1);
    g_assert_cmphex(bench_read(&b, ERROR_REG(1, ERROR_ATTRIBUTES)), ==, 0);
    rio_write(b.peer[0], ERROR_REG(1, ERROR_ENABLE), SRIO_ERROR_PACKET_CRC);
    for (unsigned round = 0; round < 2; round++) {
        frame = corrupt_a_packet(b.peer[1], 2, 2 + round);
        corrupt_a_packet(b.peer[1], 2, 9);
        g_assert_cmphex(bench_read(&b, ERROR_REG(1, ERROR_ATTRIBUTES)), ==,
                        0x0d000001);
        for (unsigned i = 0; i < 16; i += 4) {
            g_assert_cmphex(bench_read(&b, ERROR_REG(1, ERROR_CAPTURE) + i), ==,
                            (uint32_t)ldl_be_p(frame.bytes + i));
        }
        rio_write(b.peer[0], ERROR_REG(1, ERROR_ATTRIBUTES), 0);
    }
}

static void test_thresholds(void)
{
    Bench b = start_reporting(NULL);
    RioPeer *host = b.peer[0];

    rio_write(host, ERROR_REG(1, ERROR_ENABLE), SRIO_ERROR_PACKET_CRC);
    rio_write(host, ERROR_REG(1, ERROR_THRESHOLDS), 0x04020000);
    rio_write(host, ERROR_REG(1, ERROR_RATE), 0x02000000);
    for (unsigned count = 1; count <= 8; count++) {
        corrupt_a_packet(b.peer[1], 2, count);
        if (count == 2 || count == 4) {
            expect_port_write(host, 1, SRIO_ERROR_PACKET_CRC);
        }
        g_assert_false(rio_peer_has_packet(host));
        g_assert_cmphex(bench_read(&b, PORT_REG(&b, 1, STATE)) & 0x3000010, ==,
                        (count >= 2) * 0x1000010 | (count >= 4) * 0x2000000);
    }
    /* It stops two above the failed threshold, and leaks one in 10 ms. */
    g_assert_cmphex(bench_read(&b, ERROR_REG(1, ERROR_RATE)), ==, 0x02000606);
    lab_step(39 * SCALE_MS);
    g_assert_cmphex(bench_read(&b, ERROR_REG(1, ERROR_RATE)), ==, 0x02000603);
    lab_step(SCALE_MS);
    g_assert_cmphex(bench_read(&b, ERROR_REG(1, ERROR_RATE)), ==, 0x02000602);
}

static void test_failed_port(const void *data)
{
    uint32_t control = GPOINTER_TO_UINT(data);
    Bench b = start(NULL);
    RioPeer *p = b.peer[1];

    rio_write(b.peer[0], ERROR_REG(1, ERROR_ENABLE), SRIO_ERROR_NOT_ACCEPTED);
    rio_write(b.peer[0], ERROR_REG(1, ERROR_THRESHOLDS), 0x01000000);
    rio_write(b.peer[0], PORT_REG(&b, 1, CONTROL), ENABLED | control);
    p->withholds_acks = true;
    for (unsigned i = 0; i < 2; i++) {
        send_numbered(b.peer[0], 1, 0, i);
        receive_numbered(p);
    }
    rio_put_answer(p, SRIO_PACKET_NOT_ACCEPTED, 0, SRIO_CAUSE_PACKET_CRC);
    g_assert_cmpuint(rio_next_symbol(p).stype1, ==, SRIO_LINK_REQUEST);
    rio_put_answer(p, SRIO_LINK_RESPONSE, 0, SRIO_PORT_ERROR_STOPPED);
    p->withholds_acks = false;

    if (control == SRIO_CONTROL_DROP) {
        g_assert_cmpuint(receive_numbered(p), ==, 1);
    }
    g_assert_false(rio_peer_has_packet(p));
    rio_write(b.peer[0], PORT_REG(&b, 1, STATE), SRIO_STATE_FAILED);
    g_assert_cmpint(rio_peer_has_packet(p), ==,
                    control == SRIO_CONTROL_STOP_ON_FAIL);
    g_assert_cmpint(
        !!(bench_read(&b, PORT_REG(&b, 1, STATE)) & SRIO_STATE_DROPPED), ==,
        !!(control & SRIO_CONTROL_DROP));
}

static void test_logical_error_and_target(void)
{
    Bench b = start_reporting(NULL);
    RioPeer *host = b.peer[0];
    SrioPacket report;

    set_route(host, 0, 0x302, 2);
    rio_write(host, ERRORS(WRITE_TARGET), 0x03028000);
    rio_write(host, ERRORS(LOGICAL_ENABLE), SRIO_LOGICAL_WRONG_TARGET);
    send_numbered(b.peer[1], 9, 0, 0x100);
    send_numbered(b.peer[1], 10, 0, 0x200);
    report = expect_port_write(b.peer[2], 0, 0);
    g_assert_cmphex(report.dest_id, ==, 0x302);
    g_assert_cmphex(ldl_be_p(report.data + 12), ==, SRIO_LOGICAL_WRONG_TARGET);
    g_assert_false(rio_peer_has_packet(b.peer[2]));
    g_assert_cmphex(rio_read(host, ERRORS(CAPTURE_ADDRESS)), ==, 0x800);
    g_assert_cmphex(rio_read(host, ERRORS(CAPTURE_IDS)), ==, 0x00090000);
    g_assert_cmphex(rio_read(host, ERRORS(CAPTURE_CONTROL)), ==, 0x60000000);
}

static void test_errors_with_32_bit_ids(void)
{
    Bench b = start_reporting("dev32=on");
    SrioPacket packet = numbered_packet(0x11223344, 0, 1), report;
    uint32_t level_0 = bench_read(&b, 0x5030) & SRIO_TABLE_INFO_OFFSET;

    bench_write(&b, level_0 + 4 * 0xab, 2);
    bench_write(&b, 0x1030, 0xabcdef01);
    bench_write(&b, 0x1028, 0x4000);
    bench_write(&b, ERRORS(LOGICAL_ENABLE), SRIO_LOGICAL_WRONG_TARGET);
    packet.src_id = 0x55667788;
    rio_peer_send(b.peer[1], &packet);
    report = expect_port_write(b.peer[2], 0, 0);
    g_assert_cmpuint(report.tt, ==, SRIO_TT_32);
    g_assert_cmphex(report.dest_id, ==, 0xabcdef01);
    g_assert_cmphex(bench_read(&b, 0x1020), ==, 0x11223344);
    g_assert_cmphex(bench_read(&b, 0x1024), ==, 0x55667788);
}

static void test_stream_is_captured(void)
{
    Bench b = start(NULL);
    SrioPacket segment = { .ftype = SRIO_FTYPE_STREAMING,
                           .dest_id = 9,
                           .start = 1,
                           .cos = 0x35,
                           .stream_id = 0x1234,
                           .length = 32 };

    bench_write(&b, ERRORS(LOGICAL_ENABLE), SRIO_LOGICAL_WRONG_TARGET);
    rio_peer_send(b.peer[1], &segment);
    g_assert_cmphex(bench_read(&b, ERRORS(CAPTURE_CONTROL)), ==, 0x98351234);
}

static void test_errors_set_by_software(void)
{
    Bench b = start_reporting(NULL);
    RioPeer *host = b.peer[0];

    rio_write(host, ERRORS(LOGICAL_ENABLE), SRIO_LOGICAL_LONG_SEGMENT);
    rio_write(host, ERRORS(LOGICAL_DETECT), SRIO_LOGICAL_NO_CONTEXT);
    g_assert_false(rio_peer_has_packet(host));
    rio_write(host, ERRORS(LOGICAL_DETECT), SRIO_LOGICAL_LONG_SEGMENT);
    g_assert_cmphex(ldl_be_p(expect_port_write(host, 0, 0).data + 12), ==,
                    0x80000);

    rio_write(host, ERROR_REG(1, ERROR_DETECT), SRIO_EVENT_LINK_LOST);
    expect_port_write(host, 1, SRIO_EVENT_LINK_LOST);

    rio_write(host, ERROR_REG(2, ERROR_ENABLE), SRIO_ERROR_PACKET_CRC);
    rio_write(host, ERROR_REG(2, ERROR_THRESHOLDS), 0x00020000);
    for (unsigned i = 0; i < 2; i++) {
        g_assert_false(rio_peer_has_packet(host));
        rio_write(host, ERROR_REG(2, ERROR_DETECT), SRIO_ERROR_OVERSIZE);
        rio_write(host, ERROR_REG(2, ERROR_DETECT), SRIO_ERROR_PACKET_CRC);
    }
    expect_port_write(host, 2, SRIO_ERROR_PACKET_CRC);
}

static void test_link_response_shows_failure(void)
{
    Bench b = bench_start(SRIO_SYMBOL_64, NULL);

    bench_write(&b, ERROR_REG(1, ERROR_ENABLE), SRIO_ERROR_PACKET_CRC);
    bench_write(&b, ERROR_REG(1, ERROR_THRESHOLDS), 0x01000000);
    for (unsigned failed = 0; failed < 2; failed++) {
        rio_put_function(b.peer[1], SRIO_LINK_REQUEST, SRIO_PORT_STATUS);
        g_assert_cmphex(rio_next_symbol(b.peer[1]).parameter1 & 4, ==,
                        4 * failed);
        bench_write(&b, ERROR_REG(1, ERROR_DETECT), SRIO_ERROR_PACKET_CRC);
    }
}

static void test_hot_swap(void)
{
    Bench b = start_reporting(NULL);
    RioPeer *host = b.peer[0];

    assert_goes_to(&b, 2, 2);
    peer_hang_up(b.peer[2]->peer);
    expect_port_write(host, 2, SRIO_EVENT_LINK_LOST);
    g_assert_cmphex(rio_read(host, PORT_REG(&b, 2, STATE)) & 0x13, ==, 0x11);

    lab_step(100 * SCALE_MS);
    rio_write(host, ERROR_REG(2, ERROR_DETECT), SRIO_EVENT_DISCARDING);
    bench_join(&b, 2);
    expect_port_write(host, 2, SRIO_EVENT_LINK_UP);
    assert_goes_to(&b, 2, 2);

    rio_write(host, PORT_REG(&b, 2, STATE), SRIO_STATE_NO_PORT_WRITES);
    peer_hang_up(b.peer[2]->peer);
    AWAIT_STILL(!vm_get(b.vm, "s0", "port2-up"));
    g_assert_false(rio_peer_has_packet(host));
}

static bool is_accepted(RioPeer *p, uint32_t dest_id)
{
    SrioPacket packet = numbered_packet(dest_id, 0, 0);

    rio_put_packet(p, &packet);
    if (rio_next_symbol(p).stype0 == SRIO_PACKET_ACCEPTED) {
        return true;
    }
    rio_put_function(p, SRIO_RESTART_FROM_RETRY, 0);
    p->outbound--;
    return false;
}

static void test_dead_port_is_discarded(void)
{
    Bench b = start("buffers=8,discard-ms=64");

    peer_hang_up(b.peer[2]->peer);
    AWAIT_STILL(!vm_get(b.vm, "s0", "port2-up"));
    while (is_accepted(b.peer[0], 2)) {
        continue;
    }
    lab_step(64 * SCALE_MS - 1);
    g_assert_false(is_accepted(b.peer[0], 1));
    lab_step(1);
    for (unsigned i = 0; i < 20; i++) {
        g_assert_true(is_accepted(b.peer[0], 2));
    }
    g_assert_true(is_accepted(b.peer[0], 1));
    receive_numbered(b.peer[1]);
    g_assert_cmpuint(vm_get(b.vm, "s0", "port2-tx-dropped"), ==, 25);
    g_assert_true(rio_read(b.peer[0], ERROR_REG(2, ERROR_DETECT)) &
                  SRIO_EVENT_DISCARDING);
}

static void test_discarding_awaits_software(void)
{
    Bench b = start("realign=off");

    rio_write(b.peer[0], ERROR_REG(2, DISCARD_TIMER), 1000 << 8);
    peer_hang_up(b.peer[2]->peer);
    AWAIT_STILL(!vm_get(b.vm, "s0", "port2-up"));
    lab_step(1000 * SRIO_DISCARD_UNIT_NS);
    bench_join(&b, 2);
    assert_goes_to(&b, 2, -1);
    rio_write(b.peer[0], ERROR_REG(2, ERROR_DETECT), 0);
    assert_goes_to(&b, 2, 2);
}

static void test_time_to_live(void)
{
    Bench b = start_reporting("timeout-floor-ms=1");

    rio_write(b.peer[0], ERRORS(TIME_TO_LIVE), 10000 << 16);
    rio_put_answer(b.peer[1], SRIO_PACKET_NOT_ACCEPTED, 0, SRIO_CAUSE_GENERAL);
    rio_next_symbol(b.peer[1]);
    lab_step(1);
    send_numbered(b.peer[0], 1, 0, 0);
    lab_step(1000);
    send_numbered(b.peer[0], 1, 0, 1);
    lab_step(10000 * SRIO_TTL_UNIT_NS - 1001);
    g_assert_false(rio_peer_has_packet(b.peer[0]));
    lab_step(1);
    expect_port_write(b.peer[0], 1, SRIO_ERROR_NOT_ACCEPTED);

    rio_put_answer(b.peer[1], SRIO_LINK_RESPONSE, 0, SRIO_PORT_ACCEPTING);
    g_assert_cmpuint(receive_numbered(b.peer[1]), ==, 1);
}

static void test_cut_through(const void *on)
{
    Bench b = start(on ? "cut-through=on" : NULL);
    RioPeer *p = b.peer[2];

    corrupt_a_packet(b.peer[1], 2, 1);
    if (on) {
        g_assert_true(rio_next_frame(p)->stomped);
        rio_put_answer(p, SRIO_PACKET_RETRY, 0, p->buf_status);
        g_assert_cmpuint(rio_next_symbol(p).stype1, ==,
                         SRIO_RESTART_FROM_RETRY);
    }
    assert_goes_to(&b, 2, 2);
    g_assert_cmphex(rio_read(p, ERROR_REG(2, ERROR_DETECT)), ==, 0);
}

static void test_bad_properties(void)
{
    assert_refused("-device rapidio-switch,ports=33", "from 2 to 32, not 33");
    assert_refused("-device rapidio-switch,max-lanes=3", "1, 2 or 4, not 3");
    assert_refused("-device rapidio-switch,max-mbaud=3000", "10312, not 3000");
    assert_refused("-device rapidio-switch,buffers=7", "from 8 to 4096, not 7");
    assert_refused("-device rapidio-switch,vcs=3", "0, 1, 2, 4 or 8, not 3");
    assert_refused("-device rapidio-switch,routes=5", "from 256 to 65536");
    assert_refused("-device rapidio-switch,discard-ms=9000", "at most 8000");
    assert_refused("-device cable,id=c -device rapidio-switch,port0=c,port1=c",
                   "'c' is already in use");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/rapidio/switch/identity", test_identity);
    lab_add_test("/rapidio/switch/no-extensions", test_without_extensions);
    lab_add_test("/rapidio/switch/lock-and-tag", test_lock_and_tag);
    lab_add_test("/rapidio/switch/routes", test_routes);
    lab_add_test("/rapidio/switch/dev32/three-levels", test_three_levels);
    lab_add_test("/rapidio/switch/dev32/flat", test_flat_table);
    lab_add_test("/rapidio/switch/dev32/older-registers",
                 test_dev32_by_older_registers);
    lab_add_test("/rapidio/switch/hop-count", test_hop_count);
    lab_add_test("/rapidio/switch/maintenance-sizes", test_maintenance_sizes);
    lab_add_test("/rapidio/switch/long-write", test_long_write);
    lab_add_test("/rapidio/switch/system-reset", test_system_reset);
    lab_add_test("/rapidio/switch/counters", test_counters);
    lab_add_case("/rapidio/switch/cut-through", "", test_cut_through);
    lab_add_case("/rapidio/switch/store-and-forward", NULL, test_cut_through);
    lab_add_test("/rapidio/switch/bad-properties", test_bad_properties);
    lab_add_test("/rapidio/errors/capture", test_capture);
    lab_add_test("/rapidio/errors/thresholds", test_thresholds);
    lab_add_case("/rapidio/errors/failed/drop",
                 GUINT_TO_POINTER(SRIO_CONTROL_DROP), test_failed_port);
    lab_add_case("/rapidio/errors/failed/stop",
                 GUINT_TO_POINTER(SRIO_CONTROL_STOP_ON_FAIL), test_failed_port);
    lab_add_case(
        "/rapidio/errors/failed/both",
        GUINT_TO_POINTER(SRIO_CONTROL_DROP | SRIO_CONTROL_STOP_ON_FAIL),
        test_failed_port);
    lab_add_test("/rapidio/errors/logical", test_logical_error_and_target);
    lab_add_test("/rapidio/errors/32-bit-ids", test_errors_with_32_bit_ids);
    lab_add_test("/rapidio/errors/stream", test_stream_is_captured);
    lab_add_test("/rapidio/errors/by-software", test_errors_set_by_software);
    lab_add_test("/rapidio/errors/link-response",
                 test_link_response_shows_failure);
    lab_add_test("/rapidio/errors/hot-swap", test_hot_swap);
    lab_add_test("/rapidio/errors/dead-port", test_dead_port_is_discarded);
    lab_add_test("/rapidio/errors/discarding", test_discarding_awaits_software);
    lab_add_test("/rapidio/errors/time-to-live", test_time_to_live);
    return g_test_run();
}
