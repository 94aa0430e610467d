/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A net-in: serves one connection at a time, without its processor. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "hw/backplane/mlink/internal.h"
#include "hw/backplane/trace.h"
#include "system/runstate.h"

static uint64_t scan_of(const Mlink *s, unsigned link)
{
    return s->units[MLINK_NET_IN_0 + link].scan;
}

static enum MlinkOp op_of(const MlinkConnection *c)
{
    return MIN(BP_GET(MLINK_OPERATION_OP, c->message.operation),
               MLINK_OP_INVOKE);
}

static bool changes_nothing(const MlinkConnection *c)
{
    return op_of(c) == MLINK_OP_NOOP || op_of(c) == MLINK_OP_READ;
}

/* A connection that has been refused touches no more memory. */
bool mlink_net_in_is_busy(const MlinkNetIn *in)
{
    return in->connection.phase != MLINK_RECEIVE_IDLE &&
           in->connection.problem == MLINK_PROBLEM_NONE;
}

void mlink_net_in_abort(Mlink *s, unsigned link)
{
    MlinkNetIn *in = &s->net_ins[link];
    MlinkConnection *c = &in->connection;

    /* What has been delivered cannot be taken back, so its reply still goes. */
    if (mlink_net_in_is_busy(in) &&
        (c->phase == MLINK_RECEIVE_MESSAGE || op_of(c) == MLINK_OP_READ)) {
        c->problem = MLINK_PROBLEM_DROPPED;
    }
}

void mlink_net_in_close(Mlink *s, unsigned link)
{
    MlinkNetIn *in = &s->net_ins[link];

    in->connection = (MlinkConnection){};
    if (in->owes_reset) {
        in->owes_reset = false;
        qemu_system_reset_request(SHUTDOWN_CAUSE_GUEST_RESET);
    }
}

/* Asked again for each frame, so that closing a window takes effect at once. */
static const MlinkWindow *open_window(const Mlink *s, const MlinkConnection *c)
{
    const MlinkMessage *message = &c->message;
    uint32_t right =
        op_of(c) == MLINK_OP_READ ? MLINK_ACCESS_READ : MLINK_ACCESS_WRITE;
    const MlinkWindow *window;

    if (message->window >= MLINK_WINDOWS) {
        return NULL;
    }
    window = &s->windows[message->window];
    if (!(window->access & right) ||
        (uint64_t)message->address + mlink_data_bytes(message->operation) >
            window->size) {
        return NULL;
    }
    return window;
}

static enum MlinkProblem check_permission(const Mlink *s, unsigned link)
{
    const MlinkNetIn *in = &s->net_ins[link];
    const MlinkConnection *c = &in->connection;

    switch (op_of(c)) {
    case MLINK_OP_RESET:
        return s->control & MLINK_CONTROL_ALLOW_RESET ? MLINK_PROBLEM_NONE
                                                      : MLINK_PROBLEM_DENIED;
    case MLINK_OP_READ:
    case MLINK_OP_WRITE:
        return open_window(s, c) ? MLINK_PROBLEM_NONE : MLINK_PROBLEM_DENIED;
    case MLINK_OP_INVOKE:
        if (mlink_queue_is_empty(in)) {
            return MLINK_PROBLEM_NO_BUFFER;
        }
        return sizeof(MlinkInvocation) +
                           mlink_data_bytes(c->message.operation) <=
                       in->buffer_size
                   ? MLINK_PROBLEM_NONE
                   : MLINK_PROBLEM_TOO_LONG;
    default:
        return MLINK_PROBLEM_NONE;
    }
}

/*
 * Asked again for each frame, as the other net-in may meanwhile have served a
 * retry of this operation, or a later one that ours must not overwrite.
 */
static enum MlinkProblem check_history(Mlink *s, MlinkConnection *c)
{
    const MlinkMessage *message = &c->message;
    MlinkSource *source = &s->sources[message->source];
    MlinkHistory *history = &source->latest;
    int32_t newer;

    if (message->incarnation != history->incarnation) {
        *source = (MlinkSource){ source->other, source->latest };
    }
    newer = message->sequence - history->sequence;
    if (message->incarnation != history->incarnation || newer > 0) {
        *history = (MlinkHistory){ message->incarnation, message->sequence };
    } else if (newer < 0) {
        /* A restored sender may really want an old operation's answer. */
        return changes_nothing(c) ? MLINK_PROBLEM_NONE : MLINK_PROBLEM_DROPPED;
    }
    c->duplicate = history->delivered;
    return MLINK_PROBLEM_NONE;
}

static enum MlinkProblem dma_failed(Mlink *s, unsigned link, uint64_t address)
{
    const MlinkConnection *c = &s->net_ins[link].connection;
    unsigned unit = MLINK_NET_IN_0 + link;

    mlink_processor_error(
        s, unit, MLINK_PERROR_DMA,
        op_of(c) == MLINK_OP_INVOKE ? MLINK_UNIT(unit) + MLINK_NEXT_QUEUE_PTR
                                    : MLINK_WINDOW(c->message.window),
        "no DMA at 0x%" PRIx64 ": not mapped RAM, or bus mastering is off",
        address);
    return MLINK_PROBLEM_DROPPED;
}

static enum MlinkProblem store(Mlink *s, unsigned link,
                               const MlinkPayload *payload)
{
    MlinkNetIn *in = &s->net_ins[link];
    MlinkConnection *c = &in->connection;
    uint64_t address = c->received;

    if (op_of(c) == MLINK_OP_INVOKE) {
        address += in->queue[in->head] + sizeof(MlinkInvocation);
    } else {
        address += open_window(s, c)->base + c->message.address;
    }
    if (!card_dma_write(&s->parent_obj, address, payload->data,
                        payload->length)) {
        return dma_failed(s, link, address);
    }
    pmon_count(&s->pmon, PMON_EVENT_BYTES, PMON_RX, payload->length);
    return MLINK_PROBLEM_NONE;
}

static enum MlinkProblem enqueue(Mlink *s, unsigned link)
{
    MlinkNetIn *in = &s->net_ins[link];
    const MlinkMessage *message = &in->connection.message;
    uint32_t pa3 = BP_GET(MLINK_SCAN_PA3, scan_of(s, link));
    uint64_t buffer = in->queue[in->head];
    MlinkInvocation invocation = {
        .handler =
            cpu_to_le32(BP_SET(MLINK_HANDLER_PA3, message->address, pa3)),
        .operation = cpu_to_le32(
            BP_SET(MLINK_OPERATION_DST, message->operation, message->source)),
    };

    if (!card_dma_write(&s->parent_obj, buffer, &invocation,
                        sizeof(invocation))) {
        return dma_failed(s, link, buffer);
    }
    in->head = (in->head + 1) % MLINK_QUEUE_SLOTS;
    card_irq_raise(&s->card, MLINK_IRQ_ARRIVAL);
    return MLINK_PROBLEM_NONE;
}

static enum MlinkProblem deliver(Mlink *s, unsigned link)
{
    MlinkNetIn *in = &s->net_ins[link];
    MlinkConnection *c = &in->connection;
    enum MlinkProblem problem = MLINK_PROBLEM_NONE;

    switch (op_of(c)) {
    case MLINK_OP_NOOP:
    case MLINK_OP_READ:
        return problem; /* these do no harm twice */
    case MLINK_OP_RESET:
        in->owes_reset = true;
        s->reset_record = BP_PUT(MLINK_RESET_COUNT, s->reset_record + 1) |
                          BP_PUT(MLINK_RESET_SOURCE, c->message.source);
        break;
    case MLINK_OP_INVOKE:
        problem = enqueue(s, link);
        break;
    case MLINK_OP_WRITE:
        break;
    }
    s->sources[c->message.source].latest.delivered =
        problem == MLINK_PROBLEM_NONE;
    return problem;
}

static void header_from_le(MlinkMessage *message)
{
    le32_to_cpus(&message->operation);
    le32_to_cpus(&message->address);
    le32_to_cpus(&message->window);
    le32_to_cpus(&message->sequence);
    le64_to_cpus(&message->incarnation);
}

/* Even a refused frame is summed, to be compared with the routers' sums. */
static enum MlinkProblem open_frame(Mlink *s, unsigned link, PortFrame frame,
                                    MlinkPayload *payload)
{
    MlinkConnection *c = &s->net_ins[link].connection;
    bool first = frame.type & MLINK_FRAME_FIRST;
    bool sound;

    if (!(scan_of(s, link) & MLINK_SCAN_ENABLE)) {
        return MLINK_PROBLEM_DISABLED;
    }
    if (first && mlink_network(s, link) &&
        !mlink_align_message(s, link, &frame)) {
        return MLINK_PROBLEM_BAD_MESSAGE;
    }
    sound = mlink_open_frame(s, link, &frame, &c->message, sizeof(c->message),
                             payload);
    c->checksum ^= payload->checksum;
    if (first) {
        header_from_le(&c->message);
    }
    return sound ? MLINK_PROBLEM_NONE : MLINK_PROBLEM_BAD_MESSAGE;
}

static enum MlinkProblem take_payload(Mlink *s, unsigned link,
                                      const MlinkPayload *payload, bool last)
{
    MlinkConnection *c = &s->net_ins[link].connection;
    enum MlinkProblem problem;
    uint32_t left;

    if (BP_GET(MLINK_OPERATION_DST, c->message.operation) !=
        BP_GET(MLINK_SCAN_NODE, scan_of(s, link))) {
        return MLINK_PROBLEM_WRONG_NODE;
    }
    left = mlink_message_bytes(c->message.operation) - c->received;
    if (payload->length > left || (last && payload->length != left)) {
        return MLINK_PROBLEM_BAD_MESSAGE;
    }

    problem = check_history(s, c);
    if (!c->duplicate) {
        problem = problem ?: check_permission(s, link);
        if (!problem && payload->length) {
            problem = store(s, link, payload);
        }
        if (!problem && last) {
            problem = deliver(s, link);
        }
    }
    c->received += payload->length;
    return problem;
}

static void turn(Mlink *s, unsigned link)
{
    MlinkNetIn *in = &s->net_ins[link];
    MlinkConnection *c = &in->connection;

    c->phase = MLINK_RECEIVE_REPLY;
    in->last_problem = c->problem;
    in->success = c->problem == MLINK_PROBLEM_NONE;
    pmon_count(&s->pmon, PMON_EVENT_PACKETS, PMON_RX, 1);
    if (c->problem == MLINK_PROBLEM_NO_BUFFER) {
        pmon_count(&s->pmon, PMON_EVENT_STALLS, PMON_RX, 1);
    } else if (c->problem && c->problem != MLINK_PROBLEM_BAD_MESSAGE) {
        pmon_count(&s->pmon, PMON_EVENT_ERRORS, PMON_MLINK_ERROR_REFUSED, 1);
    }
    trace_mlink_message(device_label(DEVICE(s)), link, c->message.operation,
                        c->problem);
}

/* Behind routers, a net-in that refuses a message may not wait to say so. */
static uint8_t choose_drop(Mlink *s, unsigned link, bool last)
{
    const uint8_t drop = MLINK_FRAME_REPLY | MLINK_FRAME_DROP;

    if (!(scan_of(s, link) &
          (MLINK_SCAN_ENABLE | MLINK_SCAN_DRIVE_WHEN_DISABLED))) {
        return drop;
    }
    return !last && mlink_may_back_drop(s, link) ? drop | METRO_FRAME_BACK : 0;
}

void mlink_net_in_receive(Mlink *s, unsigned link, const PortFrame *frame)
{
    MlinkConnection *c = &s->net_ins[link].connection;
    bool first = frame->type & MLINK_FRAME_FIRST;
    bool known = c->phase != MLINK_RECEIVE_IDLE && frame->tag == c->tag;
    bool last = frame->type & MLINK_FRAME_LAST;
    enum MlinkProblem problem;
    MlinkPayload payload;

    if (frame->type & MLINK_FRAME_DROP) {
        if (known) {
            mlink_net_in_close(s, link);
        }
        return;
    }
    if (first || !known || c->phase != MLINK_RECEIVE_MESSAGE) {
        if (!first && mlink_network(s, link)) {
            return; /* it was on its way when we dropped the connection */
        }
        /* A net-out has one connection, so a new one ends the old. */
        mlink_net_in_close(s, link);
        c->phase = MLINK_RECEIVE_MESSAGE;
        c->tag = frame->tag;
        c->problem = first ? MLINK_PROBLEM_NONE : MLINK_PROBLEM_BAD_MESSAGE;
    }
    c->checked |= frame->flags & CABLE_FLAG_CHECKED;
    problem = open_frame(s, link, *frame, &payload);
    if (c->problem == MLINK_PROBLEM_NONE) {
        c->problem = problem ?: take_payload(s, link, &payload, last);
    }
    if (c->problem && mlink_network(s, link)) {
        c->drop = choose_drop(s, link, last);
    }
    if (last || c->drop) {
        turn(s, link);
    }
}

/* Fetches the next part of a read, to follow HEADER bytes of the frame. */
static enum MlinkProblem fetch(Mlink *s, unsigned link, size_t header,
                               uint32_t count)
{
    MlinkConnection *c = &s->net_ins[link].connection;
    const MlinkWindow *window = open_window(s, c);
    uint64_t address;

    if (!window) {
        return MLINK_PROBLEM_DENIED;
    }
    address = window->base + c->message.address + c->sent;
    if (!card_dma_read(&s->parent_obj, address, s->frame + header, count)) {
        return dma_failed(s, link, address);
    }
    pmon_count(&s->pmon, PMON_EVENT_BYTES, PMON_TX, count);
    return MLINK_PROBLEM_NONE;
}

static void put_reply(Mlink *s, unsigned link)
{
    const MlinkConnection *c = &s->net_ins[link].connection;
    MlinkReply reply = {
        .problem = c->problem,
        .node = BP_GET(MLINK_SCAN_NODE, scan_of(s, link)),
        .net_in = link,
        .duplicate = c->duplicate,
        .checksum = cpu_to_le32(c->checksum),
    };

    memcpy(s->frame, &reply, sizeof(reply));
}

/* A drop that is no back drop stands for the silence of undriven pins. */
static void send_drop(Mlink *s, unsigned link)
{
    const MlinkConnection *c = &s->net_ins[link].connection;
    MetroDrop drop = { c->drop & METRO_FRAME_BACK ? c->problem
                                                  : MLINK_PROBLEM_NO_REPLY };
    MlinkFrame frame = { c->drop, c->tag, .length = sizeof(drop) };

    memcpy(s->frame, &drop, sizeof(drop));
    mlink_send(s, link, &frame);
    mlink_net_in_close(s, link);
}

bool mlink_net_in_step(Mlink *s, unsigned link)
{
    MlinkConnection *c = &s->net_ins[link].connection;
    size_t header = c->reply_opened ? 0 : sizeof(MlinkReply);
    uint32_t left = mlink_reply_bytes(c->message.operation) - c->sent;
    uint32_t count = MIN(left, MLINK_FRAME_DATA);
    MlinkFrame frame = { MLINK_FRAME_REPLY, c->tag, .checked = c->checked };

    if (c->phase != MLINK_RECEIVE_REPLY ||
        !mlink_can_send(s, link, &c->stalled)) {
        return false;
    }
    if (c->drop) {
        send_drop(s, link);
        return true;
    }
    if (count && c->problem == MLINK_PROBLEM_NONE) {
        c->problem = fetch(s, link, header, count);
    }
    if (header) {
        put_reply(s, link);
        frame.type |= MLINK_FRAME_FIRST;
        frame.garbled = mlink_network(s, link) &&
                        c->problem != MLINK_PROBLEM_DISABLED &&
                        !mlink_turns_in_time(s, link);
    }
    if (c->problem != MLINK_PROBLEM_NONE) {
        count = 0;
        frame.type |= header ? MLINK_FRAME_LAST : MLINK_FRAME_DROP;
    } else if (count == left) {
        frame.type |= MLINK_FRAME_LAST;
    }
    frame.length = header + count;
    mlink_send(s, link, &frame);
    c->reply_opened = true;
    c->sent += count;
    if (frame.type & (MLINK_FRAME_LAST | MLINK_FRAME_DROP)) {
        mlink_net_in_close(s, link);
    }
    return true;
}
