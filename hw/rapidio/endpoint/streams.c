/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Data streaming: PDUs into segments, and back. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/endpoint/internal.h"

#define MIN_MTU 32

bool srep_streaming_is_valid(uint32_t control)
{
    unsigned mtu = BP_GET(SRIO_STREAMING_MTU, control) * sizeof(uint32_t);

    return mtu >= MIN_MTU && mtu <= SRIO_MAX_PAYLOAD &&
           BP_GET(SRIO_STREAMING_MODE, control) <= SRIO_MODE_CREDIT_AND_RATE;
}

static SrioPacket segment_of(const SrepWork *work)
{
    SrioPacket packet = srep_packet_on(&work->path, SRIO_FTYPE_STREAMING);

    packet.cos = BP_GET(SREP_STREAM_CLASS, work->descriptor.info);
    packet.stream_id = BP_GET(SREP_STREAM_ID, work->descriptor.info);
    return packet;
}

void srep_stream_abort(Srep *s, SrepSender *sender)
{
    if (srep_is_mid_pdu(sender)) {
        SrioPacket packet = segment_of(&sender->work);

        packet.end = true;
        srep_transmit(s, &packet);
        sender->work.sent = 0;
    }
}

static bool is_same_flow(const SrepPath *a, const SrepPath *b)
{
    return a->src_id == b->src_id && a->dest_id == b->dest_id &&
           srep_flow_id(a) == srep_flow_id(b);
}

/* A flow has one PDU under way at a time, and one grant. */
static bool flow_is_taken(const Srep *s, const SrepSender *sender)
{
    const SrepPath *path = &sender->work.path;

    FOREACH_ENTRY(other, s->senders, SREP_SEND_RINGS) {
        if (other != sender &&
            ((srep_is_mid_pdu(other) &&
              srep_same_path(&other->work.path, path)) ||
             ((other->asking.asked || other->asking.granted) &&
              is_same_flow(&other->asking.path, path)))) {
            return true;
        }
    }
    return false;
}

/* A grant for many must not keep the flow from our other rings. */
static void yield_flow(Srep *s, SrepSender *sender)
{
    FOREACH_ENTRY(other, s->senders, SREP_SEND_RINGS) {
        sender->asking.wanted_back |=
            other != sender && other->wait == SREP_WAIT_TURN &&
            is_same_flow(&other->work.path, &sender->asking.path);
    }
}

static enum SrepWait wait_to_start(Srep *s, SrepSender *sender)
{
    enum SrepWait wait = srep_traffic_wait(s, sender);

    if (wait) {
        yield_flow(s, sender);
        return wait;
    }
    return flow_is_taken(s, sender) ? SREP_WAIT_TURN
                                    : srep_ask_for_grant(s, sender);
}

static enum SrepWait finish(Srep *s, SrepSender *sender, enum SrepStatus status)
{
    yield_flow(s, sender);
    sender->asking.granted &= sender->asking.many;
    srep_finish(s, sender, status);
    return SREP_WAIT_NOTHING;
}

enum SrepWait srep_stream_step(Srep *s, SrepSender *sender)
{
    SrepWork *work = &sender->work;
    uint32_t length = work->descriptor.length;
    unsigned bytes = MIN(length - work->sent, srep_mtu(s));
    enum SrepWait wait = srep_clearance(s, sender);
    SrioPacket packet = segment_of(work);

    if (!wait && !work->sent && !work->failure) {
        wait = wait_to_start(s, sender);
    }
    if (work->failure) {
        return finish(s, sender, work->failure);
    }
    if (wait) {
        return wait;
    }
    if (!srep_read_payload(s, sender, work->sent, packet.data, bytes)) {
        srep_stream_abort(s, sender);
        srep_release_grant(s, sender);
        return finish(s, sender, SREP_DMA_FAILED);
    }
    packet.start = !work->sent;
    packet.end = work->sent + bytes == length;
    packet.pdu_length = length % SREP_MAX_PDU;
    packet.pad = bytes % 2;
    packet.length = bytes + packet.pad;
    packet.odd = packet.length / 2 % 2;
    if (packet.start) {
        srep_traffic_charge(s, sender);
    }
    srep_transmit(s, &packet);
    work->sent += bytes;
    return packet.end ? finish(s, sender, SREP_DONE) : SREP_WAIT_NOTHING;
}

/* The one that is assembling on that path, or else its flow's idle grant. */
static SrepContext *context_for(Srep *s, unsigned inbox, const SrepPath *path,
                                bool assembling)
{
    FOREACH_ENTRY(context, s->contexts, s->context_count) {
        if (context->used && context->inbox == inbox &&
            context->assembling == assembling &&
            context->path.src_id == path->src_id &&
            context->path.dest_id == path->dest_id &&
            (assembling ? context->path.flow == path->flow
                        : srep_flow_id(&context->path) == srep_flow_id(path))) {
            return context;
        }
    }
    return NULL;
}

static SrepContext *start_pdu(Srep *s, unsigned inbox, const SrioPacket *packet)
{
    SrepPath path = srep_path_of(packet);
    SrepContext *context = context_for(s, inbox, &path, true);

    if (context) {
        srio_logical_error(&s->srio, SRIO_LOGICAL_OPEN_CONTEXT, packet);
        srep_context_give_up(s, context);
    }
    context = context_for(s, inbox, &path, false)
                  ?: srep_context_open(s, inbox, &path);
    if (!context || (!context->has_buffer && !srep_free_buffers(s, inbox))) {
        s->counts[SREP_COUNT_NO_BUFFER]++;
        return NULL;
    }
    context->has_buffer = true;
    context->path = path;
    srep_context_start(s, context,
                       BP_PUT(SREP_STREAM_CLASS, packet->cos) |
                           BP_PUT(SREP_STREAM_ID, packet->stream_id));
    return context;
}

static uint32_t defect_of(const Srep *s, const SrepContext *context,
                          const SrioPacket *packet, unsigned bytes)
{
    uint32_t total = context->length + bytes;

    if (bytes > srep_mtu(s)) {
        return SRIO_LOGICAL_LONG_SEGMENT;
    }
    if (packet->end ? !bytes : bytes < srep_mtu(s)) {
        return SRIO_LOGICAL_SHORT_SEGMENT;
    }
    if (total > SREP_MAX_PDU || (packet->end && !packet->start &&
                                 total % SREP_MAX_PDU != packet->pdu_length)) {
        return SRIO_LOGICAL_PDU_LENGTH;
    }
    return 0;
}

static void add_segment(Srep *s, SrepContext *context, const SrioPacket *packet)
{
    unsigned bytes = packet->length - (packet->length && packet->pad);
    uint32_t defect = defect_of(s, context, packet, bytes);
    bool aborted =
        packet->end && !packet->start && !bytes && !packet->pdu_length;

    if (defect) {
        if (!aborted) {
            srio_logical_error(&s->srio, defect, packet);
        }
        srep_context_give_up(s, context);
        return;
    }
    memcpy(context->data + context->length, packet->data, bytes);
    context->length += bytes;
    context->deadline = srep_deadline(s);
    if (packet->end) {
        srep_context_deliver(s, context);
    }
}

void srep_take_stream(Srep *s, const SrioPacket *packet)
{
    unsigned inbox = srep_inbox_for(s, packet->dest_id, SREP_QUEUE_STREAMS);
    SrepPath path = srep_path_of(packet);
    SrepContext *context = packet->start ? start_pdu(s, inbox, packet)
                                         : context_for(s, inbox, &path, true);

    if (context) {
        add_segment(s, context, packet);
    } else if (!packet->start) {
        srio_logical_error(&s->srio, SRIO_LOGICAL_NO_CONTEXT, packet);
    }
    if (packet->start || packet->end) {
        srep_watch_level(s, inbox, packet);
    }
}
