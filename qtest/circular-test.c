/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rings, cables and routes that lead back to themselves. */
#include "qemu/osdep.h"
#include "lib/asi-bench.h"
#include "lib/asi-card.h"
#undef assert_counted /* each card has its own */
#include "lib/endpoint.h"
#include "lib/mlink.h"
#include "lib/rapidio-bench.h"
#include "lib/tsi721.h"

#define LOOPED_ID 9

static void test_tsi721_outbox(void)
{
    Tsi *t = tsi_start_with_peer("");
    TsiRing *r = tsi_open_outbox(t, 0);
    SrioPacket message;
    uint32_t seen;

    ring_add(r, (uint32_t[TSI721_WORDS]){
                    BP_PUT(TSI721_HEAD_TYPE, TSI721_TYPE_OUTBOX_LINK), 0,
                    r->descriptors });
    ring_write(r, WRITE_COUNT, INT32_MAX);
    seen = ring_read(r, READ_COUNT);
    AWAIT_STILL(ring_read(r, READ_COUNT) > seen);
    assert_ring(r, STATUS, TSI721_STATUS_RUN);
    far_expect_nothing(t);
    ring_write(r, CONTROL, TSI721_CONTROL_SUSPEND);
    assert_ring(r, STATUS, 0);

    ring_recover(r);
    outbox_add(r, FAR_ID, MESSAGE_INFO(0, TSI721_SSIZE_256), 8, 1);
    ring_start(r);
    message = far_expect(t, SRIO_FTYPE_MESSAGE);
    g_assert_cmpmem(message.data, message.length, seeded_bytes(1, 8), 8);
    far_answer(t, &message, SRIO_STATUS_DONE, NULL);
    ring_await(r, TSI721_CAUSE_NONE);
}

/* The three below read over their own descriptor, from its first packet on. */
#define OVERWRITTEN (8 * KiB)

static void test_tsi721_reads_over_its_ring(void)
{
    TsiRing *r;
    Tsi *a, *b;

    tsi_start_pair(&a, &b, "");
    r = tsi_open_dma(a, 0);
    vm_fill(b->vm, TSI_EXPOSED, OVERWRITTEN, 1);
    dma_add(r, TSI721_NREAD, FAR_ID, TSI_REMOTE, r->descriptors, OVERWRITTEN);
    ring_start(r);
    ring_await(r, TSI721_CAUSE_NONE);
    vm_assert_filled(a->vm, r->descriptors, OVERWRITTEN, 1);
    assert_ring(r, READ_COUNT, 1);
}

/* All of it is the far memory's, but for the descriptor's own outcome. */
static void assert_filled_past(Vm *vm, uint64_t ring, size_t descriptor_size)
{
    uint8_t found[OVERWRITTEN];
    size_t size = OVERWRITTEN - descriptor_size;

    qtest_bufread(vm->qts, ring + descriptor_size, found, size);
    g_assert_cmpmem(found, size, seeded_bytes(1, OVERWRITTEN) + descriptor_size,
                    size);
}

static void test_endpoint_reads_over_its_ring(void)
{
    uint64_t ring;
    Ep *a, *b;

    ep_start_pair(&a, &b, "");
    ring = ep_read(a, SENDER(0, BASE));
    vm_fill(b->vm, EP_EXPOSED, OVERWRITTEN, 1);
    ep_post(
        a, 0,
        OP(READ, .address = ring, .remote = EP_REMOTE, .length = OVERWRITTEN));
    ep_expect(a, 0, DONE);
    assert_filled_past(a->vm, ring, sizeof(SrepSendDescriptor));
}

static void test_asi_reads_over_its_ring(void)
{
    AsiPair p = asi_pair_start("", "");
    AsiSendDescriptor load = asi_load_from(ASI_NODE_B, OVERWRITTEN, 0);

    load.address = asi_card_read(p.a, ASI_SEND_RING(0) + ASI_RING_BASE);
    vm_fill(p.b->vm, ASI_WINDOW_AREA, OVERWRITTEN, 1);
    asi_card_post(p.a, 0, load);
    AWAIT_STILL(asi_card_read(p.a, ASI_IRQ_STATUS) & ASI_IRQ_SENT(0));
    assert_status(asi_card_status(p.a, 0, 0), ASI_DONE);
    assert_filled_past(p.a->vm, load.address, sizeof(load));
}

static bool has_both_links(Card *card)
{
    uint32_t both = MLINK_BOARD_UP(0) | MLINK_BOARD_UP(1);

    return (card_read(card, MLINK_BOARD) & both) == both;
}

/* One card is sender and receiver of the longest operations at once. */
static void test_mlink_loopback(const void *links)
{
    Vm *vm = vm_start("%s %s,addr=3", asi_trunks(1), (const char *)links);
    Card *card = card_open(vm, 3);

    AWAIT(has_both_links(card));
    mlink_bring_up(card);
    vm_fill(vm, MLINK_OUT_AREA, MLINK_MAX_BYTES, 1);
    mlink_do(card, MLINK_OP_WRITE, 0, MLINK_MAX_BYTES);
    mlink_do(card, MLINK_OP_READ, 0, MLINK_MAX_BYTES);
    vm_assert_filled(vm, MLINK_IN_AREA, MLINK_MAX_BYTES, 1);
}

/* Peers on ports 0 and 1; port 2 is cabled to 3, and 4 to 5. */
static Bench start_looped_switch(void)
{
    Bench bench = {
        .vm = vm_start_bare("%s %s -device rapidio-switch,id=s0,ports=6,"
                            "buffers=8,port0=c0,port1=c1,port2=t0a,port3=t0b,"
                            "port4=t1a,port5=t1b",
                            asi_edges(2), asi_trunks(2)),
        .sockets = "c",
        .size = SRIO_SYMBOL_48,
    };

    for (unsigned port = 0; port < 6; port++) {
        if (port < 2) {
            bench_join(&bench, port);
        }
        AWAIT(bench_get(&bench, port, "up"));
    }
    bench_write(&bench, SRIO_ERROR_BLOCK + SRIO_WRITE_CONTROL,
                SRIO_WRITES_DISABLED);
    return bench;
}

/* RapidIO counts no hops, so the packet circles until its route changes. */
static void test_rapidio_route(void)
{
    Bench bench = start_looped_switch();

    set_route(bench.peer[0], 0, LOOPED_ID, 2);
    send_numbered(bench.peer[0], LOOPED_ID, 0, 1);
    AWAIT_STILL(bench_get(&bench, 3, "rx-packets") > 100);
    set_route(bench.peer[0], 0, LOOPED_ID, 1);
    g_assert_cmpuint(receive_numbered(bench.peer[1]), ==, 1);
    g_assert_false(rio_peer_has_packet(bench.peer[1]));
    AWAIT_STILL(!bench_get(&bench, 2, "backlog"));
}

static uint64_t looped_backlog(Bench *bench)
{
    uint64_t packets = 0;

    for (unsigned port = 2; port < 6; port++) {
        packets += bench_get(bench, port, "backlog");
    }
    return packets;
}

/* Each round makes three of one, until the ingress buffers are all taken. */
static void test_rapidio_multicast(void)
{
    const unsigned most = 4 * 8 * 3;
    Bench bench = start_looped_switch();

    for (unsigned port = 0; port < 6; port++) {
        bench_write(&bench, SRIO_ASSOCIATE_SELECT,
                    BP_PUT(SRIO_ASSOCIATE_ID, LOOPED_ID));
        bench_write(&bench, SRIO_ASSOCIATE,
                    BP_PUT(SRIO_ASSOCIATE_INGRESS, port) |
                        BP_PUT(SRIO_ASSOCIATE_COMMAND, SRIO_ASSOCIATE_ADD));
        if (port >= 2) {
            bench_write(&bench, SRIO_MULTICAST_MASK,
                        BP_PUT(SRIO_MASK_PORT, port) |
                            BP_PUT(SRIO_MASK_COMMAND, SRIO_MASK_ADD));
        }
    }
    send_numbered(bench.peer[0], LOOPED_ID, 0, 1);
    AWAIT_STILL(looped_backlog(&bench) > most / 4);

    /* Other traffic passes meanwhile. */
    set_route(bench.peer[0], 0, 1, 1);
    for (unsigned i = 0; i < 20; i++) {
        send_numbered(bench.peer[0], 1, 0, i);
        g_assert_cmpuint(receive_numbered(bench.peer[1]), ==, i);
        g_assert_cmpuint(looped_backlog(&bench), <=, most);
    }

    bench_write(&bench, SRIO_MULTICAST_MASK,
                BP_PUT(SRIO_MASK_COMMAND, SRIO_MASK_DELETE_ALL));
    bench_write(&bench, SRIO_ERROR_BLOCK + SRIO_TIME_TO_LIVE,
                BP_PUT(SRIO_TTL, 1));
    AWAIT_STEPPING(NANOSECONDS_PER_SECOND, !looped_backlog(&bench));
}

/* Each hop takes a bit of the turn pool, and the last is told to the source. */
static void test_asi_multicast(void)
{
    const unsigned group = 5, hops = ctpop32(ASI_HEADER_POOL);
    Vm *vm = vm_start_bare("%s %s -device asi-switch,id=s0,ports=3,port0=c0,"
                           "port1=t0a,port2=t0b",
                           asi_edges(1), asi_trunks(1));
    AsiPeer *p = asi_peer_join("c0");
    uint64_t before;

    AWAIT_STILL(vm_get(vm, "s0", "port1-up") && vm_get(vm, "s0", "port2-up"));
    asi_peer_own(p, 1);
    asi_peer_write(p, ASI_NEXT_DOOR, ASI_GROUP_PORTS(group), BP_BIT(1));
    before = vm_get(vm, "s0", "port1-tx-packets");
    asi_send_numbered(p, (AsiHeader){ .group = group, .pi = ASI_TEST_PI }, 8,
                      1);
    asi_peer_expect_event(p, ASI_EVENT_POOL_FULL, 2);
    g_assert_cmpuint(vm_get(vm, "s0", "port1-tx-packets") - before, ==, hops);
    asi_peer_assert_repaid(p);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/circular/outbox/tsi721", test_tsi721_outbox);
    lab_add_test("/circular/own-ring/tsi721", test_tsi721_reads_over_its_ring);
    lab_add_test("/circular/own-ring/rapidio-endpoint",
                 test_endpoint_reads_over_its_ring);
    lab_add_test("/circular/own-ring/asi-endpoint",
                 test_asi_reads_over_its_ring);
    lab_add_case("/circular/loopback/mlink",
                 "-device mlink,link0=t0a,link1=t0b", test_mlink_loopback);
    lab_add_case("/circular/loopback/ht-link",
                 "-device ht-link,id=ht0,cable=t0a,addr=1 "
                 "-device ht-link,id=ht1,cable=t0b,addr=2 "
                 "-device mlink,link0=ht0,link1=ht1",
                 test_mlink_loopback);
    lab_add_test("/circular/route/rapidio-switch", test_rapidio_route);
    lab_add_test("/circular/multicast/rapidio-switch", test_rapidio_multicast);
    lab_add_test("/circular/multicast/asi-switch", test_asi_multicast);
    return g_test_run();
}
