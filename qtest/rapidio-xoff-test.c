/* SPDX-License-Identifier: GPL-2.0-or-later */
/* rapidio-endpoint and XOFF: as a flow's source, and as its destination. */
#include "qemu/osdep.h"
#include "lib/endpoint.h"

#define XOFF_TIMEOUT_NS  (2 * NANOSECONDS_PER_SECOND)
#define MARKS(xoff, xon) ((xon) << 16 | (xoff))

static void signal_flow(Ep *e, bool xon, uint32_t congested, unsigned flow_id)
{
    remote_send(e, (SrioPacket){ .prio = 3,
                                 .crf = true,
                                 .ftype = SRIO_FTYPE_FLOW_CONTROL,
                                 .src_id = congested,
                                 .xon = xon,
                                 .flow_id = flow_id });
}

/* Ring N has priority N. Returns a bit for each that cannot write to DEST_ID.
 */
static unsigned stopped_rings(Ep *e, uint32_t dest_id)
{
    unsigned stopped = 0;

    for (unsigned ring = 0; ring < 3; ring++) {
        ep_open_ring(e, ring, BP_PUT(SREP_FLOW_PRIO, ring));
        ep_post(e, ring, OP(WRITE, .length = 8, .dest_id = dest_id));
        if (rio_peer_has_packet(e->peer)) {
            g_assert_cmpuint(rio_peer_receive(e->peer).prio, ==, ring);
        } else {
            assert_wait(e, ring, XON);
            stopped |= BP_BIT(ring);
        }
        ep_write(e, SENDER(ring, SIZE), 0);
    }
    return stopped;
}

#define assert_stopped(e, id, rings) \
    g_assert_cmphex(stopped_rings(e, id), ==, rings)

static void test_which_flows_stop(void)
{
    Ep *e = ep_start_with_peer("");

    signal_flow(e, false, 5, 1);
    assert_stopped(e, 5, 3);
    assert_stopped(e, 6, 0);
    signal_flow(e, false, 5, 0);
    signal_flow(e, true, 5, 1);
    assert_stopped(e, 5, 1);
    signal_flow(e, false, 6, SRIO_FLOW_F);
    assert_stopped(e, 6, 7);
    signal_flow(e, false, 7, SRIO_FLOW_VC + 1);
    assert_stopped(e, 7, 0);

    ep_open_ring(e, 0, 0);
    ep_post(e, 0, OP(GET_REGISTER, .dest_id = 6));
    remote_expect(e, SRIO_FTYPE_MAINTENANCE);
    signal_flow(e, false, 5, 0x20);
    ep_expect_logical(e, SRIO_LOGICAL_ILLEGAL_DECODE);
}

static void test_counter(void)
{
    const unsigned control = EP_SERIAL(PORT_CONTROL);
    Ep *e = ep_start_with_peer("");

    signal_flow(e, true, 5, 0);
    for (unsigned i = 0; i < 300; i++) {
        signal_flow(e, false, 5, 0);
    }
    assert_counted(e, XOFFS_RECEIVED, 300);
    for (unsigned i = 0; i < 254; i++) {
        signal_flow(e, true, 5, 0);
    }
    assert_stopped(e, 5, 1);
    signal_flow(e, true, 5, 0);
    assert_stopped(e, 5, 0);

    ep_write(e, control, ep_read(e, control) & ~SRIO_CONTROL_FLOW_PARTICIPANT);
    signal_flow(e, false, 5, 0);
    assert_stopped(e, 5, 0);
}

static void test_lost_xon(void)
{
    Ep *e = ep_start_with_peer("");

    ep_write(e, SREP_XOFF_TIMEOUT, 3000);
    signal_flow(e, false, EP_FAR_ID, 0);
    ep_post(e, 0, OP(WRITE, .length = 8));
    lab_step(NANOSECONDS_PER_SECOND);
    signal_flow(e, false, EP_FAR_ID, 0);
    lab_step(3 * NANOSECONDS_PER_SECOND - 1);
    remote_expect_nothing(e);
    lab_step(1);
    remote_expect(e, SRIO_FTYPE_WRITE);
    assert_counted(e, ORPHANS, 1);
}

static void expect_signal(Ep *e, bool xon, uint32_t source, unsigned flow_id)
{
    SrioPacket p = remote_expect(e, SRIO_FTYPE_FLOW_CONTROL);

    g_assert_true(p.prio == 3 && p.crf && p.soc && !p.fam);
    g_assert_true(p.xon == xon && p.dest_id == source && p.src_id == EP_ID);
    g_assert_cmpuint(p.flow_id, ==, flow_id);
}

static void test_watermarks(void)
{
    Ep *e = ep_start_with_peer("");
    SrioPacket p = pdu_segment(8, 1, 0);

    p.prio = 1;
    ep_give(e, SREP_QUEUE_STREAMS, 6, 8);
    ep_write(e, INBOX(SREP_QUEUE_STREAMS, WATERMARKS), MARKS(4, 6));
    remote_send(e, p);
    remote_expect_nothing(e);
    remote_send(e, p);
    expect_signal(e, false, EP_FAR_ID, 1);
    remote_send(e, p);
    remote_expect_nothing(e);
    /* By now its source would have started again. */
    lab_step(XOFF_TIMEOUT_NS);
    remote_send(e, p);
    expect_signal(e, false, EP_FAR_ID, 1);

    ep_give(e, SREP_QUEUE_STREAMS, 3, 8);
    remote_expect_nothing(e);
    ep_give(e, SREP_QUEUE_STREAMS, 1, 8);
    expect_signal(e, true, EP_FAR_ID, 1);
    expect_signal(e, true, EP_FAR_ID, 1);
    remote_expect_nothing(e);
    assert_counted(e, XOFFS_SENT, 2);
}

/* A slow destination stops its flow; the same source's other flow runs on. */
static void test_one_flow_stops(void)
{
    Ep *e[3];

    ep_start_star(e, 3, "", "");
    ep_give(e[1], SREP_QUEUE_MAILBOX, 5, 8);
    ep_write(e[1], INBOX(SREP_QUEUE_MAILBOX, WATERMARKS), MARKS(2, 8));
    ep_open_ring(e[0], 1, 0);
    for (unsigned i = 0; i < 8; i++) {
        ep_post(e[0], 0, OP(MESSAGE, .length = 8, .dest_id = e[1]->id));
    }
    AWAIT_STILL(ep_read(e[0], SENDER(0, WAIT)) == SREP_WAIT_XON);

    vm_fill(e[0]->vm, EP_LOCAL, 256 * KiB, 1);
    ep_post(e[0], 1,
            OP(WRITE_R, .remote = EP_REMOTE, .length = 256 * KiB,
               .dest_id = e[2]->id));
    ep_expect(e[0], 1, DONE);
    vm_assert_filled(e[2]->vm, EP_EXPOSED, 256 * KiB, 1);
    assert_ep(e[0], SENDER(0, HEAD), 3);

    ep_give(e[1], SREP_QUEUE_MAILBOX, 6, 8);
    ep_expect(e[0], 0, DONE);
    assert_counted(e[0], RETRIES_RECEIVED, 0);
    assert_counted(e[0], ORPHANS, 0);
}

/* The clock stands, so no time-out can free it. */
static void test_stopped_in_mid_pdu(void)
{
    Ep *a, *b;

    ep_start_pair(&a, &b, "");
    ep_give(b, SREP_QUEUE_STREAMS, 1, SREP_MAX_PDU);
    ep_write(b, INBOX(SREP_QUEUE_STREAMS, WATERMARKS), MARKS(1, 2));
    vm_fill(a->vm, EP_LOCAL, SREP_MAX_PDU, 1);
    ep_post(a, 0, OP(STREAM, .length = SREP_MAX_PDU));
    AWAIT_STILL(ep_read(a, SENDER(0, WAIT)) == SREP_WAIT_XON);
    ep_give(b, SREP_QUEUE_STREAMS, 1, SREP_MAX_PDU);
    ep_take_seeded(b, SREP_QUEUE_STREAMS, SREP_MAX_PDU, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/xoff/which-flows-stop", test_which_flows_stop);
    lab_add_test("/xoff/counter", test_counter);
    lab_add_test("/xoff/lost-xon", test_lost_xon);
    lab_add_test("/xoff/watermarks", test_watermarks);
    lab_add_test("/xoff/one-flow-stops", test_one_flow_stops);
    lab_add_test("/xoff/stopped-in-mid-pdu", test_stopped_in_mid_pdu);
    return g_test_run();
}
