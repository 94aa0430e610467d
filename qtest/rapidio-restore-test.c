/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Saved state of the three RapidIO devices: sound, old and damaged. */
#include "qemu/osdep.h"
#include "lib/endpoint.h"
#include "lib/rapidio-bench.h"
#include "lib/restore.h"
#include "lib/tsi721.h"

#define LENGTH    (128 * KiB + 1)
#define MESSAGE   1024
#define SSIZE_256 0xe

/* In the field `packets`: two counts, then each packet's ingress and size. */
#define BACKLOG       .at = 4, .size = 4
#define FIRST_INGRESS .at = 8, .size = 1
#define FIRST_SIZE    .at = 10, .size = 2

static struct {
    Tsi *near, *far;
    TsiRing *dma, *far_dma;
    TsiInbox *inbox;
} bridge;

static Vm *start_bridge(void)
{
    TsiRing *outbox, *maintenance;

    tsi_start_pair(&bridge.near, &bridge.far, "");
    bridge.dma = tsi_open_dma(bridge.near, 0);
    bridge.far_dma = tsi_open_dma(bridge.far, 0);
    bridge.inbox = tsi_open_inbox(bridge.far, 0);
    outbox = tsi_open_outbox(bridge.near, 0);
    tsi_open_inbox(bridge.near, 0);
    tsi_open_doorbells(bridge.near, 0, 0);
    tsi_open_doorbells(bridge.far, 0, 0);
    vm_fill(bridge.near->vm, TSI_LOCAL, LENGTH, 1);

    vm_pause(bridge.far->vm);
    tsi_ring(bridge.near, FAR_ID, 7);
    outbox_add(outbox, FAR_ID, MESSAGE_INFO(0, SSIZE_256), MESSAGE, 2);
    ring_start(outbox);
    dma_add(bridge.dma, TSI721_ALL_NWRITE_R, FAR_ID, TSI_REMOTE + 3, TSI_LOCAL,
            LENGTH);
    ring_start(bridge.dma);
    maintenance = tsi_open_dma(bridge.near, 1);
    dma_add_maintenance(maintenance, TSI721_MAINTENANCE_WRITE, 0,
                        SRIO_COMPONENT_TAG, 1);
    ring_start(maintenance);
    return bridge.near->vm;
}

static void finish_bridge(bool is_old)
{
    vm_resume(bridge.far->vm);
    ring_await(bridge.dma, TSI721_CAUSE_NONE);
    vm_assert_filled(bridge.far->vm, TSI_EXPOSED + 3, LENGTH, 1);
    g_assert_cmpuint(tsi_take_doorbell(bridge.far, 0, TSI_ID), ==, 7);
    inbox_take(bridge.inbox, TSI_ID, MESSAGE, 2);
    g_assert_false(inbox_has_message(bridge.inbox));
}

static void stir_bridge(void)
{
    TsiRing as_saved = *bridge.dma;
    TsiRing *outbox = tsi_open_outbox(bridge.far, 0);

    dma_add(&as_saved, TSI721_NREAD, FAR_ID, TSI_REMOTE, TSI_LOCAL, 1000);
    ring_start(&as_saved);
    ring_recover(bridge.far_dma);
    dma_add(bridge.far_dma, TSI721_NREAD, TSI_ID, TSI_REMOTE, TSI_LOCAL, 1000);
    ring_start(bridge.far_dma);
    outbox_add(outbox, TSI_ID, MESSAGE_INFO(0, SSIZE_256), MESSAGE, 3);
    ring_start(outbox);
    tsi_ring(bridge.far, TSI_ID, 8);
    tsi_ring(bridge.near, FAR_ID, 9);
    card_sweep(bridge.near->card, SRIO_SERIAL_BLOCK, 0x60);
    card_sweep(bridge.near->card, TSI721_DMA(0), 0x60);
    card_sweep(bridge.near->card, TSI721_DEVICE_IRQ_ENABLE, 0x14);
}

/* clang-format off */
static const Transfer from_a_bridge = {
    "tsi721", start_bridge, finish_bridge, stir_bridge,
    NAMES("tsi721"),
    NAMES("rio0.backlog"),
    DAMAGES(
        { "tsi721.srio.ports.packets", SRIO_MAX_FRAME + 1, "rio0: .*a queued packet", FIRST_SIZE },
        { "tsi721.e.dma[0].fetched", 65, "rio0: .*a ring's counts" },
        { "tsi721.e.dma[0].jobs[0].issued", LENGTH + 1, "rio0: .*progress" },
        { "tsi721.e.dma[1].jobs[0].issued", 1, "rio0: .*progress" },
        { "tsi721.e.outboxes[0].jobs[0].letter", 4, "rio0: .*letter" },
        { "tsi721.e.requests.by_tid[1].channel", 8, "rio0: .*owner" },
        { "tsi721.e.bell_count", 257, "rio0: .*number of doorbells" }),
};
/* clang-format on */

static Ep *near, *far;

static void prepare_endpoints(void)
{
    ep_open_ring(near, 1, 0);
    ep_give(far, SREP_QUEUE_MAILBOX, 2, MESSAGE);
    ep_give(near, SREP_QUEUE_MAILBOX, 2, MESSAGE);
    vm_fill(near->vm, EP_LOCAL, LENGTH, 1);
}

static void start_sending(void)
{
    vm_pause(far->vm);
    ep_post(near, 1, OP(MESSAGE, .length = MESSAGE));
    ep_post(near, 0, OP(WRITE_R, .remote = EP_REMOTE + 3, .length = LENGTH));
}

static void finish_sending(bool is_old)
{
    vm_resume(far->vm);
    ep_expect(near, 0, DONE);
    ep_expect(near, 1, DONE);
    vm_assert_filled(far->vm, EP_EXPOSED + 3, LENGTH, 1);
    ep_take_seeded(far, SREP_QUEUE_MAILBOX, MESSAGE, 1);
    g_assert_false(ep_has_arrival(far, SREP_QUEUE_MAILBOX));
}

static void stir_from(Ep *from, const Ep *to)
{
    ep_post(from, 0,
            OP(READ, .dest_id = to->id, .remote = EP_REMOTE, .length = 1000));
    ep_post(from, 0, OP(MESSAGE, .dest_id = to->id, .length = MESSAGE));
    ep_post(from, 0, OP(STREAM, .dest_id = to->id, .length = MESSAGE));
}

static Vm *start_endpoint(void)
{
    ep_start_pair(&near, &far, "");
    prepare_endpoints();
    /* A line of the far end's is cached here, and one of ours is there. */
    ep_share(near, 2, 0);
    ep_share(far, 2, 0);
    ep_store(near, SREP_SHARED_PART, 5);
    ep_store(far, 0, 6);
    start_sending();
    return near->vm;
}

static void finish_endpoint(bool is_old)
{
    finish_sending(is_old);
    g_assert_cmpuint(ep_load(far, SREP_SHARED_PART), ==, 5);
    g_assert_cmpuint(ep_load(near, 0), ==, 6);
}

static void stir_endpoint(void)
{
    Ep as_saved = *near;

    ep_open_ring(far, 0, 0);
    stir_from(far, near);
    stir_from(&as_saved, far);
    card_sweep(near->card, SRIO_SERIAL_BLOCK, 0x60);
    card_sweep(near->card, SREP_SEND_RING(0), 0x40);
    card_sweep(near->card, SREP_SHARED_CONTROL, 0x24);
}

/* clang-format off */
static const Transfer from_an_endpoint = {
    "rapidio-endpoint", start_endpoint, finish_endpoint, stir_endpoint,
    NAMES("rapidio-endpoint"),
    NAMES("rio0.backlog"),
    DAMAGES(
        { "rapidio-endpoint.srio.address_width", 0, "rio0: .*address width" },
        { "rapidio-endpoint.select", UINT32_MAX, "rio0: .*SELECT" },
        { "rapidio-endpoint.senders[1].work.sent", 64 * 256, "rio0: .*progress" },
        { "rapidio-endpoint.turns[0]", SREP_SEND_RINGS, "rio0: .*turns" },
        { "rapidio-endpoint.contexts[0].used", true, "rio0: .*a context" },
        { "rapidio-endpoint.shared.probed", UINT32_MAX, "rio0: .*shared memory's" },
        { "rapidio-endpoint.lines[0].offset", UINT32_MAX, "rio0: .*cache line" }),
};
/* clang-format on */

/* Each endpoint is on the port that has its id. */
static Vm *start_switch(void)
{
    Bench b = bench_create(SRIO_SYMBOL_48, "buffers=8");

    bench_join(&b, 0);
    bench_write(&b, SRIO_ERROR_BLOCK + SRIO_WRITE_CONTROL,
                SRIO_WRITES_DISABLED);
    set_route(b.peer[0], 0, EP_ID, EP_ID);
    set_route(b.peer[0], 0, EP_FAR_ID, EP_FAR_ID);
    /* These put each subsection in the state. */
    bench_enable_vcs(&b, 0, 4);
    bench_write(&b, VOQ_CONTROL(EP_FAR_ID), SRIO_VOQ_PARTICIPANT);
    bench_write(&b, CONGESTION_REG(0, FLOW_MARKS), 0x10000);
    bench_write(&b, SRIO_MULTICAST_MASK, 0x110);

    near = ep_start(EP_ID, lab_printf("connect=unix:%s", lab_path("c1")), "");
    far =
        ep_start(EP_FAR_ID, lab_printf("connect=unix:%s", lab_path("c2")), "");
    ep_await_link(near);
    ep_await_link(far);
    AWAIT_STILL(bench_get(&b, EP_ID, "up") && bench_get(&b, EP_FAR_ID, "up"));
    prepare_endpoints();
    start_sending();
    AWAIT_STILL(bench_get(&b, EP_FAR_ID, "backlog") >= 5);
    return b.vm;
}

static void stir_switch(void)
{
    ep_open_ring(near, 0, 0);
    ep_open_ring(far, 0, 0);
    stir_from(far, near);
    stir_from(near, far);
}

/* clang-format off */
static const Transfer through_a_switch = {
    "rapidio-switch", start_switch, finish_sending, stir_switch,
    NAMES("rapidio-switch"),
    NAMES("s0.port2-backlog"),
    DAMAGES(
        { "rapidio-switch.rio.ports[2].packets", 200, "s0: .*a queued packet", FIRST_INGRESS },
        { "rapidio-switch.rio.ports[2].packets", UINT32_MAX, "s0: .*number of packets", BACKLOG },
        { "rapidio-switch.rio.ports[0].vcs", 3, "s0: .*'vcs'" },
        { "rapidio-switch.rio.ports[1].inbound", 4096, "s0: .*ackIDs" },
        { "rapidio-switch.masks[0]", UINT32_MAX, "s0: .*multicast" },
        { "rapidio-switch.flow_count", 257, "s0: .*flows" }),
};
/* clang-format on */

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_restore_tests(&from_a_bridge);
    add_restore_tests(&from_an_endpoint);
    add_restore_tests(&through_a_switch);
    return g_test_run();
}
