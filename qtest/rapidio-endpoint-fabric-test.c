/* SPDX-License-Identifier: GPL-2.0-or-later */
/* rapidio-endpoint with channels, multicast and a congested switch. */
#include "qemu/osdep.h"
#include "lib/endpoint.h"
#include "lib/rapidio-bench.h"

#define GROUP_ID  0x80
#define SLOW_PORT 2 /* where a star of two has its peer */

static void set_switch_control(RioPeer *host, unsigned port, uint32_t bits)
{
    uint32_t offset = EP_SERIAL(PORT_CONTROL) + port * SRIO_PORT_STRIDE(false);

    rio_write(host, offset, rio_read(host, offset) | bits);
}

static void set_share(Ep *e, unsigned vc, unsigned share)
{
    uint32_t offset = SRIO_VC_BLOCK + SRIO_VC_SHARES(vc);

    ep_write(e, offset,
             deposit32(ep_read(e, offset), SRIO_VC_SHARE_SHIFT(vc), 16, share));
}

/* Each ring offers more than its share, and they refill the port as it goes. */
static void test_shares(void)
{
    static const unsigned percents[SRIO_VCS] = {
        5, 30, 3, 7, 20, 9, 2, 10, 14
    };
    const unsigned offered = 512 * KiB;
    unsigned bytes[SRIO_VCS] = {}, total = 0;
    Ep *e = ep_start_with_peer("");

    ep_write(e, VC_REG(0, VC0_SHARE),
             SRIO_VC0_SHARES | percents[0] * 0x10000 / 100);
    for (unsigned vc = 1; vc < SRIO_VCS; vc++) {
        set_share(e, vc, percents[vc] * 0x10000 / 100);
    }
    ep_write(e, VC_REG(0, VC_CONTROL), 8);
    stop_output(e->peer);
    for (unsigned vc = 0; vc < SRIO_VCS; vc++) {
        ep_open_ring(e, vc, BP_PUT(SREP_FLOW_VC, vc));
        ep_post(e, vc, OP(WRITE, .length = offered));
    }
    resume_output(e->peer);
    while (bytes[1] < offered) {
        SrioPacket packet = rio_peer_receive(e->peer);

        bytes[vc_of(&packet)] += packet.length;
        total += packet.length;
    }
    for (unsigned vc = 0; vc < SRIO_VCS; vc++) {
        g_test_message("VC%u: %.2f%%", vc, 100.0 * bytes[vc] / total);
        g_assert_cmpuint(bytes[vc] + 2 * SRIO_MAX_PAYLOAD, >=,
                         total * percents[vc] / 100);
    }
}

static void test_blocked_channel(void)
{
    Ep *a, *b;

    ep_start_pair(&a, &b, "");
    set_share(a, 5, 0x8000);
    ep_write(a, VC_REG(0, VC_CONTROL), 2);
    ep_write(b, VC_REG(0, VC_CONTROL), 2);
    vm_fill(a->vm, EP_LOCAL, 64 * KiB, 1);
    ep_open_ring(a, 1, BP_PUT(SREP_FLOW_VC, 1));
    ep_open_ring(a, 5, BP_PUT(SREP_FLOW_VC, 5));
    ep_post(a, 1, OP(WRITE_R, .remote = EP_REMOTE, .length = 64 * KiB));
    ep_post(a, 5, OP(WRITE_R, .remote = EP_REMOTE + MiB, .length = 64 * KiB));
    ep_expect(a, 5, DONE);
    vm_assert_filled(b->vm, EP_EXPOSED + MiB, 64 * KiB, 1);
    assert_ep(a, SENDER(1, HEAD), 0);

    set_share(a, 1, 0x8000);
    ep_expect(a, 1, DONE);
    vm_assert_filled(b->vm, EP_EXPOSED, 64 * KiB, 1);
}

/*
 * Ring 0 writes to the peer, which takes nothing, until it waits for REASON.
 * Ring 1, at the same priority, must get through the same link all the same.
 */
static void pass_a_slow_flow(Ep **e, RioPeer *slow, enum SrepWait reason)
{
    const unsigned packets = 400;

    stop_output(slow);
    for (unsigned i = 0; i < packets; i++) {
        ep_post(e[0], 0,
                OP(WRITE, .remote = 8 * i, .length = 8, .dest_id = slow->id));
        /* So that no more than the high mark is under way when it is told. */
        AWAIT_STILL(i >= 16 || !vm_get(e[0]->vm, "rio0", "backlog"));
        AWAIT_STILL(i != 15 || ep_read(e[0], SRIO_FAR_CONGESTION) ||
                    ep_read(e[0], SREP_COUNT(SREP_COUNT_XOFFS_RECEIVED)));
    }
    g_assert_cmpuint(ep_read(e[0], SENDER(0, WAIT)), ==, reason);

    vm_fill(e[0]->vm, EP_LOCAL, 256 * KiB, 1);
    ep_open_ring(e[0], 1, 0);
    ep_post(e[0], 1,
            OP(WRITE_R, .remote = EP_REMOTE, .length = 256 * KiB,
               .dest_id = e[1]->id));
    ep_expect(e[0], 1, DONE);
    vm_assert_filled(e[1]->vm, EP_EXPOSED, 256 * KiB, 1);

    resume_output(slow);
    for (unsigned i = 0; i < packets; i++) {
        g_assert_cmpuint(rio_peer_receive(slow).address, ==, 8 * i);
    }
    ep_expect(e[0], 0, DONE);
}

static void test_xoff_from_a_switch(void)
{
    Ep *e[2];
    RioPeer *slow = ep_start_star(e, 2, "", ",buffers=32");

    set_switch_control(slow, 0, SRIO_CONTROL_FLOW_PARTICIPANT);
    pass_a_slow_flow(e, slow, SREP_WAIT_XON);
    assert_counted(e[0], ORPHANS, 0);
}

static void test_back_pressure(void)
{
    Ep *e[2];
    RioPeer *slow = ep_start_star(e, 2, "", ",buffers=32");

    rio_write(slow, VOQ_CONTROL(SLOW_PORT), SRIO_VOQ_PARTICIPANT);
    rio_write(slow, VOQ_CONTROL(0), SRIO_VOQ_GENERATE);
    ep_write(e[0], SRIO_NEXT_HOP_SELECT, slow->id);
    ep_write(e[0], SRIO_NEXT_HOP, SLOW_PORT);
    pass_a_slow_flow(e, slow, SREP_WAIT_ROOM);
}

static void test_multicast(void)
{
    Ep *e[4];
    RioPeer *host = ep_start_star(e, 4, "", "");

    for (unsigned port = 0; port < 3; port++) {
        rio_write(host, SRIO_MULTICAST_MASK,
                  BP_PUT(SRIO_MASK_PORT, port) |
                      BP_PUT(SRIO_MASK_COMMAND, SRIO_MASK_ADD));
    }
    rio_write(host, SRIO_ASSOCIATE_SELECT, BP_PUT(SRIO_ASSOCIATE_ID, GROUP_ID));
    rio_write(host, SRIO_ASSOCIATE,
              BP_PUT(SRIO_ASSOCIATE_COMMAND, SRIO_ASSOCIATE_ADD));
    for (unsigned i = 0; i < 4; i++) {
        ep_give(e[i], SREP_QUEUE_STREAMS, 1, 64 * KiB);
    }
    vm_fill(e[0]->vm, EP_LOCAL, 64 * KiB, 1);
    ep_post(e[0], 0,
            OP(WRITE, .remote = EP_REMOTE, .length = 64 * KiB,
               .dest_id = GROUP_ID));
    ep_post(e[0], 0, OP(STREAM, .length = 64 * KiB, .dest_id = GROUP_ID));
    for (unsigned i = 1; i < 3; i++) {
        g_assert_cmphex(
            ep_take_seeded(e[i], SREP_QUEUE_STREAMS, 64 * KiB, 1).dest_id, ==,
            GROUP_ID);
        vm_assert_filled(e[i]->vm, EP_EXPOSED, 64 * KiB, 1);
    }
    /* A copy would have come before this, and before its response. */
    ep_post(e[0], 0,
            OP(READ, .remote = EP_REMOTE, .length = 8, .dest_id = e[3]->id));
    ep_expect(e[0], 0, DONE);
    g_assert_false(ep_has_arrival(e[0], SREP_QUEUE_STREAMS));
    g_assert_false(ep_has_arrival(e[3], SREP_QUEUE_STREAMS));
}

static void test_multicast_event(void)
{
    Ep *e[3];
    RioPeer *host = ep_start_star(e, 3, "", "");

    set_switch_control(host, 0, SRIO_CONTROL_EVENT_PARTICIPANT);
    set_switch_control(host, 1, SRIO_CONTROL_EVENT_PARTICIPANT);
    for (unsigned sent = 1; sent <= 3; sent++) {
        ep_write(e[0], SREP_SEND_EVENT, 1);
        AWAIT_STILL(ep_take_irq(e[1], SREP_IRQ_EVENT));
        assert_counted(e[1], EVENTS, sent);
    }
    ep_post(e[0], 0,
            OP(READ, .remote = EP_REMOTE, .length = 8, .dest_id = e[2]->id));
    ep_expect(e[0], 0, DONE);
    assert_counted(e[0], EVENTS, 0);
    assert_counted(e[2], EVENTS, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/fabric/channels/shares", test_shares);
    lab_add_test("/fabric/channels/blocked", test_blocked_channel);
    lab_add_test("/fabric/xoff-from-a-switch", test_xoff_from_a_switch);
    lab_add_test("/fabric/back-pressure", test_back_pressure);
    lab_add_test("/fabric/multicast", test_multicast);
    lab_add_test("/fabric/multicast-event", test_multicast_event);
    return g_test_run();
}
