/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Messages that arrive, from their segments. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/endpoint/internal.h"

/* 0 if the code is reserved. */
static unsigned segment_size(const SrioPacket *packet)
{
    unsigned size = BP_BIT(packet->size) >> SRIO_SSIZE_BIAS;

    return size >= SRIO_DWORD && size <= SRIO_MAX_PAYLOAD ? size : 0;
}

static bool is_well_formed(const SrioPacket *packet)
{
    if (!packet->length || packet->length > segment_size(packet)) {
        return false;
    }
    return !packet->msglen || packet->msgseg == packet->msglen ||
           (packet->msgseg < packet->msglen &&
            packet->length == segment_size(packet));
}

static SrepContext *context_for(Srep *s, unsigned inbox,
                                const SrioPacket *packet)
{
    FOREACH_ENTRY(context, s->contexts, s->context_count) {
        if (context->used && context->inbox == inbox &&
            context->letter == packet->letter &&
            context->path.src_id == packet->src_id &&
            context->path.dest_id == packet->dest_id) {
            return context;
        }
    }
    return NULL;
}

static bool contradicts(const SrepContext *context, const SrioPacket *packet)
{
    return context->last_segment != packet->msglen ||
           context->ssize != packet->size ||
           (context->segments & BP_BIT(packet->msgseg));
}

static unsigned take_part(Srep *s, unsigned inbox, const SrioPacket *packet)
{
    SrepContext *context = context_for(s, inbox, packet);
    SrepPath path = srep_path_of(packet);

    /* Its sender has given up the old message, and this starts a new one. */
    if (context && contradicts(context, packet)) {
        srio_logical_error(&s->srio, SRIO_LOGICAL_MESSAGE_FORMAT, packet);
        srep_context_give_up(s, context);
        context = NULL;
    }
    if (!context) {
        context = srep_context_open(s, inbox, &path);
        if (!context) {
            return s->inboxes[inbox].ring.size ? SRIO_STATUS_RETRY
                                               : SRIO_STATUS_ERROR;
        }
        srep_context_start(s, context, packet->mbox);
        context->letter = packet->letter;
        context->last_segment = packet->msglen;
        context->ssize = packet->size;
    }
    memcpy(context->data + packet->msgseg * segment_size(packet), packet->data,
           packet->length);
    context->length += packet->length;
    context->segments |= BP_BIT(packet->msgseg);
    context->deadline = srep_deadline(s);
    return context->segments != BP_MASK(packet->msglen, 0) ||
                   srep_context_deliver(s, context)
               ? SRIO_STATUS_DONE
               : SRIO_STATUS_ERROR;
}

unsigned srep_take_segment(Srep *s, const SrioPacket *packet)
{
    unsigned inbox =
        srep_inbox_for(s, packet->dest_id, SREP_QUEUE_MAILBOX + packet->mbox);
    SrepReceiveDescriptor whole = { .length = packet->length,
                                    .info =
                                        packet->msgseg << 2 | packet->mbox };
    unsigned status;

    if (!is_well_formed(packet)) {
        srio_logical_error(&s->srio, SRIO_LOGICAL_MESSAGE_FORMAT, packet);
        return SRIO_STATUS_ERROR;
    }
    status = packet->msglen ? take_part(s, inbox, packet)
                            : srep_take_whole(s, inbox, packet, whole);
    srep_watch_level(s, inbox, packet);
    return status;
}
