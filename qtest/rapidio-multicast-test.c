/* SPDX-License-Identifier: GPL-2.0-or-later */
/* RapidIO switches multicast packets, and multicast-event symbols. */
#include "qemu/osdep.h"
#include "lib/rapidio-bench.h"

#define SIZE_OF(data) ((enum SrioSymbolSize)GPOINTER_TO_UINT(data))

/* The commands as the standard lays them out. */
#define VERIFY_PORT(mask, port) ((mask) << 16 | (port) << 8)
#define ADD_PORT(mask, port)    (VERIFY_PORT(mask, port) | 0x10)
#define DELETE_PORT(mask, port) (VERIFY_PORT(mask, port) | 0x20)
#define DELETE_ALL(mask)        ((mask) << 16 | 0x40)
#define ADD_ALL(mask)           ((mask) << 16 | 0x50)

#define DELETE        0x40
#define ADD           0x60
#define WIDE          0x80
#define FROM(port)    ((port) << 8)
#define BLOCK(length) (((length)-1) << 16)

static void associate(Bench *b, uint32_t id, unsigned mask, uint32_t operation)
{
    bench_write(b, 0x84, id << 16 | mask);
    bench_write(b, 0x88, operation);
}

static void assert_reaches(Bench *b, unsigned from, SrioPacket packet,
                           unsigned peers)
{
    rio_peer_send(b->peer[from], &packet);
    for (unsigned i = 0; i < BENCH_PEERS; i++) {
        if (peers & BP_BIT(i)) {
            SrioPacket copy = rio_peer_receive(b->peer[i]);

            g_assert_cmphex(copy.dest_id, ==, packet.dest_id);
            g_assert_cmpmem(copy.data, copy.length, packet.data, packet.length);
        }
        g_assert_false(rio_peer_has_packet(b->peer[i]));
    }
}

static SrioPacket to(uint32_t id)
{
    return numbered_packet(id, 0, id % 1000);
}

static void test_masks(void)
{
    Bench b = bench_start(SRIO_SYMBOL_48, NULL);

    g_assert_cmphex(bench_read(&b, 0x38), ==, 0xffff0100);
    associate(&b, 0x80, 255, ADD | FROM(0));
    assert_reaches(&b, 0, to(0x80), 0);
    g_assert_cmphex(bench_read(&b, 0x1008), ==, 0);

    bench_write(&b, 0x80, ADD_ALL(255));
    assert_reaches(&b, 0, to(0x80), 6);
    bench_write(&b, 0x80, DELETE_PORT(255, 1));
    assert_reaches(&b, 0, to(0x80), 4);
    for (unsigned port = 1; port <= 2; port++) {
        bench_write(&b, 0x80, VERIFY_PORT(255, port));
        g_assert_cmphex(bench_read(&b, 0x80), ==,
                        VERIFY_PORT(255, port) | (port == 2));
    }
    bench_write(&b, 0x80, DELETE_ALL(255));
    bench_write(&b, 0x80, ADD_PORT(255, 1));
    assert_reaches(&b, 0, to(0x80), 2);

    rio_peer_sync(b.peer[0]);
    vm_reboot(b.vm);
    for (unsigned i = 0; i < BENCH_PEERS; i++) {
        rio_peer_rejoin(b.peer[i]);
    }
    bench_write(&b, 0x80, ADD_ALL(255));
    assert_reaches(&b, 0, to(0x80), 0);
}

static void test_associations(void)
{
    Bench b = bench_start(SRIO_SYMBOL_48, NULL);
    SrioPacket wide = to(2);

    bench_write(&b, 0x80, ADD_PORT(4, 1));
    bench_write(&b, 0x80, ADD_PORT(5, 2));
    bench_write(&b, 0x80, ADD_ALL(6));
    associate(&b, 0xfffd, 4, ADD | WIDE | FROM(0) | BLOCK(3));
    associate(&b, 0xfffd, 6, ADD | WIDE | FROM(2));
    assert_reaches(&b, 0, to(0xfffc), 0);
    assert_reaches(&b, 0, to(0xfffd), 2);
    assert_reaches(&b, 0, to(0xfffe), 4);
    assert_reaches(&b, 0, to(0xffff), 6);
    assert_reaches(&b, 1, to(0xfffd), 0);
    assert_reaches(&b, 2, to(0xfffd), 3);

    /* A read verifies what is selected by then. */
    associate(&b, 0xfffe, 4, WIDE | FROM(0));
    g_assert_cmphex(bench_read(&b, 0x88), ==, WIDE);
    bench_write(&b, 0x84, 0xfffe0005);
    g_assert_cmphex(bench_read(&b, 0x88), ==, WIDE | 1);

    associate(&b, 0xffff, 4, DELETE | WIDE | FROM(0));
    associate(&b, 0xfffd, 4, DELETE | WIDE | FROM(0) | BLOCK(2));
    assert_reaches(&b, 0, to(0xfffe), 0);
    assert_reaches(&b, 0, to(0xffff), 6);

    /* It goes before a route, for its own size of id. */
    associate(&b, 2, 4, ADD | FROM(0));
    assert_reaches(&b, 0, to(2), 2);
    wide.tt = SRIO_TT_16;
    assert_reaches(&b, 0, wide, 4);
}

static void test_bad_commands(void)
{
    static const uint32_t associations[][3] = {
        { 0xff, 0, ADD | BLOCK(2) },
        { 0xffff, 0, ADD | WIDE | BLOCK(2) },
        { 0, 255, ADD | BLOCK(2) },
        { 0, 0, ADD | FROM(4) },
    };
    Bench b = bench_start(SRIO_SYMBOL_48, NULL);

    bench_write(&b, 0x80, ADD_PORT(256, 0));
    vm_expect_error(b.vm, "MULTICAST_MASK: there is no mask 256");
    bench_write(&b, 0x80, ADD_PORT(0, 4));
    vm_expect_error(b.vm, "MULTICAST_MASK: there is no port 4");
    bench_write(&b, 0x80, 0x30);
    vm_expect_error(b.vm, "MULTICAST_MASK: command 3 is reserved");
    associate(&b, 0, 0, 0x20);
    vm_expect_error(b.vm, "ASSOCIATE: command 1 is reserved");
    for (size_t i = 0; i < ARRAY_SIZE(associations); i++) {
        associate(&b, associations[i][0], associations[i][1],
                  associations[i][2]);
        vm_expect_error(b.vm, "ASSOCIATE: .* does not exist");
    }
    assert_reaches(&b, 0, to(0), 1);
}

static Bench start_group(const char *properties)
{
    Bench b = bench_start(SRIO_SYMBOL_48, properties);

    bench_write(&b, 0x80, ADD_PORT(0, 1));
    bench_write(&b, 0x80, ADD_PORT(0, 2));
    associate(&b, 0x80, 0, ADD | FROM(0));
    return b;
}

static void test_only_without_response(void)
{
    Bench b = start_group(NULL);
    SrioPacket packet = { .dest_id = 0x80,
                          .ftype = SRIO_FTYPE_WRITE,
                          .ttype = SRIO_WRITE_NWRITE };

    srio_aim(&packet, 34, 0, 8, true);
    assert_reaches(&b, 0, packet, 6);
    packet.ttype = SRIO_WRITE_NWRITE_R;
    assert_reaches(&b, 0, packet, 0);
    g_assert_cmphex(rio_read_at(b.peer[0], 0x80, 0, 0x1008), ==,
                    SRIO_LOGICAL_UNSUPPORTED);
}

static void test_slowest_copy_holds_the_buffer(void)
{
    Bench b = start_group("buffers=8");
    SrioPacket packet = to(0x80);

    for (unsigned slow = 1; slow <= 2; slow++) {
        stop_output(b.peer[slow]);
        for (unsigned i = 0; i < 5; i++) {
            send_numbered(b.peer[0], 0x80, 0, i);
            g_assert_cmpuint(receive_numbered(b.peer[3 - slow]), ==, i);
        }
        rio_peer_sync(b.peer[3 - slow]);
        rio_put_packet(b.peer[0], &packet);
        g_assert_cmpuint(rio_next_symbol(b.peer[0]).stype0, ==,
                         SRIO_PACKET_RETRY);
        rio_put_function(b.peer[0], SRIO_RESTART_FROM_RETRY, 0);
        b.peer[0]->outbound--;
        resume_output(b.peer[slow]);
        for (unsigned i = 0; i < 5; i++) {
            g_assert_cmpuint(receive_numbered(b.peer[slow]), ==, i);
        }
    }
}

static void test_dev32(void)
{
    Bench b = bench_start(SRIO_SYMBOL_48, "dev32=on");
    uint32_t masks = bench_read(&b, 0x5028) & SRIO_TABLE_INFO_OFFSET;
    uint32_t port_2_masks = bench_read(&b, 0x5088) & SRIO_TABLE_INFO_OFFSET;

    g_assert_cmphex(bench_read(&b, 0x38), ==, 0);
    for (unsigned level = 0; level < 3; level++) {
        uint32_t info = bench_read(&b, 0x5030 + 4 * level);

        bench_write(&b, (info & SRIO_TABLE_INFO_OFFSET) + 4 * 0xe0, 0x1ff);
    }
    bench_write(&b, masks + 8 * 255, UINT32_MAX);
    bench_write(&b, port_2_masks + 8 * 255 + 4, 1);
    g_assert_cmphex(bench_read(&b, port_2_masks + 8 * 255), ==, 0xe);
    assert_reaches(&b, 0, to(0xe0123456), 6);
    assert_reaches(&b, 1, to(0xe012), 5);
    assert_reaches(&b, 1, to(0xe0), 5);
    assert_reaches(&b, 2, to(0xe0123456), 2);
    assert_reaches(&b, 0, to(0xe1123456), 0);
}

static void take_part(Bench *b, unsigned port)
{
    bench_set_bits(b, PORT_REG(b, port, CONTROL), 0x80000);
}

static void send_events(RioPeer *p, unsigned count)
{
    while (count--) {
        rio_put_function(p, SRIO_TIMING, 0);
    }
    rio_peer_sync(p);
}

static unsigned events_at(RioPeer *p)
{
    rio_peer_sync(p);
    return p->events;
}

static void test_event(const void *size)
{
    Bench b = bench_start(SIZE_OF(size), NULL);

    send_events(b.peer[0], 1);
    take_part(&b, 0);
    take_part(&b, 1);
    stop_output(b.peer[1]);
    rio_put_function(b.peer[0], SRIO_TIMING, 1);
    send_events(b.peer[0], 3);
    g_assert_cmpuint(events_at(b.peer[0]), ==, 0);
    g_assert_cmpuint(events_at(b.peer[1]), ==, 3);
    g_assert_cmpuint(events_at(b.peer[2]), ==, 0);
}

/* When these have gone round both ways, so has any event that was ahead. */
static void flush_ring(Bench *b, unsigned count)
{
    for (unsigned i = 0; i < 2 * count; i++) {
        unsigned here = i < count ? i : 2 * count - 1 - i;
        unsigned there = (here + (i < count ? 1 : count - 1)) % count;

        set_route(b[here].peer[0], 0, 0x99,
                  i < count ? CHAIN_NEXT : CHAIN_PREVIOUS);
        set_route(b[there].peer[0], 0, 0x99, 1);
        send_numbered(b[here].peer[0], 0x99, 0, i);
        g_assert_cmpuint(receive_numbered(b[there].peer[1]), ==, i);
    }
}

static void test_events_in_a_ring(void)
{
    Bench b[3];

    chain_start(b, ARRAY_SIZE(b), true, SRIO_SYMBOL_48, NULL);
    for (unsigned i = 0; i < ARRAY_SIZE(b); i++) {
        take_part(&b[i], 2);
        take_part(&b[i], CHAIN_PREVIOUS);
        take_part(&b[i], CHAIN_NEXT);
    }
    send_events(b[0].peer[1], 30);
    send_events(b[1].peer[1], 20);
    flush_ring(b, ARRAY_SIZE(b));
    flush_ring(b, ARRAY_SIZE(b));
    for (unsigned i = 0; i < ARRAY_SIZE(b); i++) {
        g_assert_cmpuint(events_at(b[i].peer[2]), ==, 50);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/rapidio/multicast/masks", test_masks);
    lab_add_test("/rapidio/multicast/associations", test_associations);
    lab_add_test("/rapidio/multicast/bad-commands", test_bad_commands);
    lab_add_test("/rapidio/multicast/one-way", test_only_without_response);
    lab_add_test("/rapidio/multicast/buffers",
                 test_slowest_copy_holds_the_buffer);
    lab_add_test("/rapidio/multicast/dev32", test_dev32);
    lab_add_for_each_size("/rapidio/events/participants", test_event);
    lab_add_test("/rapidio/events/ring", test_events_in_a_ring);
    return g_test_run();
}
