/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The send rings take turns, and each takes its descriptors through. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/endpoint/internal.h"

#define TURN_STEPS 16
#define RUN_STEPS  1024

/* More than the link has in flight, so that it never runs dry. */
#define BACKLOG          96
#define BACKLOG_PER_PRIO 16

#define FIRST_BACK_OFF_NS (16 * SCALE_US)
#define BACK_OFF_STEPS    8

bool srep_read_payload(Srep *s, SrepSender *sender, uint32_t offset,
                       uint8_t *data, size_t size)
{
    uint64_t address = sender->work.descriptor.address + offset;

    if (card_dma_read(&s->parent_obj, address, data, size)) {
        return true;
    }
    srep_blame_memory(
        s, SREP_SEND_RING(srep_sender_number(s, sender)) + SREP_RING_TAIL,
        "a payload", address);
    return false;
}

bool srep_back_off(Srep *s, SrepWork *work)
{
    work->resume_at =
        srep_now() + (FIRST_BACK_OFF_NS << MIN(work->retries, BACK_OFF_STEPS));
    return work->retries++ < s->retry_limit;
}

enum SrepWait srep_clearance(Srep *s, const SrepSender *sender)
{
    const SrepPath *path = &sender->work.path;
    unsigned operation =
        BP_GET(SREP_SEND_OPERATION, sender->work.descriptor.control);
    unsigned vc = BP_GET(SREP_FLOW_VC, path->flow);

    if (operation != SREP_GET_REGISTER && operation != SREP_SET_REGISTER) {
        if (srep_flow_is_stopped(s, path)) {
            return SREP_WAIT_XON;
        }
        if (srio_way_is_congested(&s->srio, 0, vc, path->dest_id)) {
            return SREP_WAIT_ROOM;
        }
    }
    /* What back-pressure holds must leave the other rings their room. */
    return srio_vc_backlog(&s->srio, 0, vc) - srio_held_back(&s->srio, 0, vc) <
                   BACKLOG +
                       BACKLOG_PER_PRIO * BP_GET(SREP_FLOW_PRIO, path->flow)
               ? SREP_WAIT_NOTHING
               : SREP_WAIT_ROOM;
}

static void begin(Srep *s, SrepSender *sender)
{
    uint32_t tail =
        SREP_SEND_RING(srep_sender_number(s, sender)) + SREP_RING_TAIL;
    const char *mistake;

    if (!srep_fetch(s, sender)) {
        return;
    }
    mistake =
        srep_check_descriptor(&sender->work) ?: srep_check_for_now(s, sender);
    if (mistake) {
        guest_error(DEVICE(s), srep_register_name(DEVICE(s), tail).text,
                    "descriptor %u is refused: %s", sender->ring.head, mistake);
        srep_finish(s, sender, SREP_BAD_DESCRIPTOR);
    }
}

static enum SrepWait traffic_step(Srep *s, SrepSender *sender)
{
    const SrepWork *work = &sender->work;
    enum SrepWait wait = srep_clearance(s, sender);

    if (!wait) {
        SrioPacket packet = srep_traffic_packet(
            &work->path, work->descriptor.info, work->descriptor.operand);

        srep_transmit(s, &packet);
        srep_finish(s, sender, SREP_DONE);
    }
    return wait;
}

static enum SrepWait step(Srep *s, SrepSender *sender)
{
    if (!(s->srio.general & SRIO_GENERAL_MASTER)) {
        return SREP_WAIT_MASTER;
    }
    if (!sender->work.active) {
        begin(s, sender);
        return SREP_WAIT_NOTHING;
    }
    if (!s->link_up) {
        if (!srep_is_due(s, s->link_changed_at +
                                srio_response_timeout_ns(&s->srio))) {
            return SREP_WAIT_LINK;
        }
        srep_request_abandon(s, sender);
        srep_stream_abort(s, sender);
        srep_finish(s, sender, SREP_LINK_DOWN);
        return SREP_WAIT_NOTHING;
    }
    switch (BP_GET(SREP_SEND_OPERATION, sender->work.descriptor.control)) {
    case SREP_STREAM:
        return srep_stream_step(s, sender);
    case SREP_TRAFFIC:
        return traffic_step(s, sender);
    default:
        return srep_request_step(s, sender);
    }
}

/* It ends with a descriptor, so that a ring that waits for the flow gets it. */
static unsigned take_turn(Srep *s, SrepSender *sender)
{
    const Ring *ring = &sender->ring;
    uint32_t head = ring->head;
    unsigned steps = 0;

    sender->wait = SREP_WAIT_NOTHING;
    while (steps < TURN_STEPS && ring->head == head && head != ring->tail &&
           !sender->wait) {
        srep_tend_grant(s, sender);
        sender->wait = step(s, sender);
        steps += !sender->wait;
    }
    srep_tend_grant(s, sender);
    return steps;
}

void srep_send_run(Srep *s)
{
    unsigned steps = 0, place = 0;

    while (place < SREP_SEND_RINGS && steps < RUN_STEPS) {
        uint8_t number = s->turns[place];
        unsigned taken = take_turn(s, &s->senders[number]);

        if (!taken) {
            place++;
            continue;
        }
        memmove(s->turns + place, s->turns + place + 1,
                SREP_SEND_RINGS - 1 - place);
        s->turns[SREP_SEND_RINGS - 1] = number;
        steps += taken;
        place = 0;
    }
    if (steps >= RUN_STEPS) {
        srep_run_soon(s);
    }
    FOREACH_ENTRY(sender, s->senders, SREP_SEND_RINGS) {
        srep_traffic_report(s, sender);
    }
}
