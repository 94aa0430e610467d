/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Flow arbitration: asking for a reassembly context, and granting one. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/endpoint/internal.h"

#define MAX_REPEATS 2

static unsigned kind_of(unsigned fam)
{
    return fam & ~SRIO_FAM_SEQUENCE;
}

/* The source's side. */

/* It goes in the data's own flow, so that it keeps its place among the PDUs. */
static void tell_destination(Srep *s, const SrepAsking *asking, bool xon,
                             unsigned kind)
{
    SrioPacket packet = srep_packet_on(&asking->path, SRIO_FTYPE_FLOW_CONTROL);

    packet.xon = xon;
    packet.fam = kind | asking->sequence;
    packet.flow_id = srep_flow_id(&asking->path);
    packet.soc = true;
    srep_transmit(s, &packet);
}

static bool arbitrates(const Srep *s)
{
    return srio_is_arbitrating(&s->srio, 0);
}

static bool next_sequence(Srep *s, const SrepPath *path)
{
    unsigned flow = BP_BIT(srep_flow_index(srep_flow_id(path)));

    return (srep_destination(s, path->dest_id)->sequences ^= flow) & flow;
}

enum SrepWait srep_ask_for_grant(Srep *s, SrepSender *sender)
{
    unsigned mode = BP_GET(SREP_FLOW_ARBITRATION, sender->flow);
    SrepAsking *asking = &sender->asking;
    SrepWork *work = &sender->work;

    if (mode == SREP_ASK_NEVER || !arbitrates(s) || asking->granted) {
        return SREP_WAIT_NOTHING;
    }
    if (!srep_is_due(s, asking->asked ? asking->deadline : work->resume_at)) {
        return SREP_WAIT_GRANT;
    }
    if (!asking->asked) {
        *asking = (SrepAsking){ .asked = true,
                                .many = mode == SREP_ASK_FOR_MANY,
                                .sequence = next_sequence(s, &work->path),
                                .path = work->path };
    } else if (asking->repeats++ >= MAX_REPEATS) {
        asking->asked = false;
        work->failure = SREP_TIMED_OUT;
        return SREP_WAIT_GRANT;
    }
    tell_destination(s, asking, true,
                     asking->many ? SRIO_FAM_MULTIPLE : SRIO_FAM_SINGLE);
    asking->deadline = srep_deadline(s);
    srep_is_due(s, asking->deadline);
    return SREP_WAIT_GRANT;
}

void srep_release_grant(Srep *s, SrepSender *sender)
{
    SrepAsking *asking = &sender->asking;

    if (asking->granted || asking->asked) {
        tell_destination(s, asking, false, SRIO_FAM_SINGLE);
        asking->granted = asking->asked = false;
    }
}

static bool still_needs_grant(const SrepSender *sender)
{
    const SrepWork *work = &sender->work;

    if (!work->active) {
        return sender->ring.head != sender->ring.tail;
    }
    return BP_GET(SREP_SEND_OPERATION, work->descriptor.control) ==
               SREP_STREAM &&
           srep_same_path(&work->path, &sender->asking.path);
}

void srep_tend_grant(Srep *s, SrepSender *sender)
{
    const SrepAsking *asking = &sender->asking;

    if (!(asking->granted || asking->asked) || srep_is_mid_pdu(sender)) {
        return;
    }
    if (asking->wanted_back || !still_needs_grant(sender) ||
        (asking->granted && !asking->many &&
         srep_is_due(s, asking->deadline))) {
        srep_release_grant(s, sender);
    }
}

static void take_answer(Srep *s, SrepSender *sender, const SrioPacket *packet)
{
    SrepAsking *asking = &sender->asking;

    if (asking->granted) {
        asking->wanted_back |= !packet->xon;
        return;
    }
    asking->asked = false;
    asking->granted = packet->xon;
    /* The destination waits twice as long for it to be used. */
    asking->deadline = srep_now() + srio_response_timeout_ns(&s->srio) / 2;
    if (!packet->xon && !srep_back_off(s, &sender->work)) {
        sender->work.failure = SREP_RETRIED_OUT;
    }
}

static void find_asker(Srep *s, const SrioPacket *packet)
{
    FOREACH_ENTRY(sender, s->senders, SREP_SEND_RINGS) {
        const SrepAsking *asking = &sender->asking;

        if ((asking->asked || asking->granted) &&
            asking->path.src_id == packet->dest_id &&
            asking->path.dest_id == packet->src_id &&
            srep_flow_id(&asking->path) == packet->flow_id &&
            asking->sequence == (packet->fam & SRIO_FAM_SEQUENCE)) {
            take_answer(s, sender, packet);
        }
    }
}

/* The destination's side. */

static void answer(Srep *s, const SrepPath *path, unsigned request, bool yes)
{
    SrioPacket packet = srep_flow_control_for(
        path, yes, SRIO_FAM_ANSWER | (request & SRIO_FAM_SEQUENCE));

    srep_transmit(s, &packet);
}

static void ask_back(Srep *s, SrepContext *context)
{
    if (kind_of(context->grant) == SRIO_FAM_MULTIPLE && !context->asked_back) {
        context->asked_back = true;
        answer(s, &context->path, context->grant, false);
    }
}

static void consider(Srep *s, unsigned inbox, const SrepPath *path,
                     unsigned request)
{
    SrepContext *context = srep_context_open(s, inbox, path);

    answer(s, path, request, context);
    if (context) {
        context->grant = request;
        return;
    }
    FOREACH_ENTRY(holder, s->contexts, s->context_count) {
        ask_back(s, holder);
    }
}

static void end_grant(Srep *s, SrepContext *context)
{
    SrepContext ended = *context;

    srep_context_close(context);
    if (ended.next_request) {
        consider(s, ended.inbox, &ended.path, ended.next_request);
    }
}

void srep_grant_used(Srep *s, SrepContext *context)
{
    if (kind_of(context->grant) != SRIO_FAM_MULTIPLE) {
        end_grant(s, context);
        return;
    }
    context->deadline = srep_deadline(s);
    context->has_buffer |= srep_free_buffers(s, context->inbox) > 0;
    if (!context->has_buffer) {
        ask_back(s, context);
    }
}

void srep_grant_expired(Srep *s, SrepContext *context)
{
    if (kind_of(context->grant) != SRIO_FAM_MULTIPLE || context->asked_back) {
        end_grant(s, context);
        return;
    }
    ask_back(s, context);
    context->deadline = srep_deadline(s);
}

static SrepContext *grant_for(Srep *s, const SrioPacket *packet)
{
    FOREACH_ENTRY(context, s->contexts, s->context_count) {
        if (context->grant && context->path.src_id == packet->src_id &&
            context->path.dest_id == packet->dest_id &&
            srep_flow_id(&context->path) == packet->flow_id) {
            return context;
        }
    }
    return NULL;
}

static void take_request(Srep *s, const SrioPacket *packet)
{
    unsigned vc = packet->flow_id - SRIO_FLOW_VC;
    SrepPath path = { packet->src_id, packet->dest_id,
                      BP_PUT(SREP_FLOW_TT, packet->tt) };
    SrepContext *context = grant_for(s, packet);

    if (packet->flow_id < SRIO_PRIORITIES) {
        path.flow |= BP_PUT(SREP_FLOW_PRIO, packet->flow_id);
    } else if (vc >= 1 && vc <= 8) {
        path.flow |= BP_PUT(SREP_FLOW_VC, vc);
    } else {
        srio_logical_error(&s->srio, SRIO_LOGICAL_ILLEGAL_DECODE, packet);
        return;
    }
    if (!context) {
        consider(s, srep_inbox_for(s, packet->dest_id, SREP_QUEUE_STREAMS),
                 &path, packet->fam);
    } else if (context->grant == packet->fam) {
        answer(s, &path, packet->fam, true); /* the first was lost */
    } else {
        context->next_request = packet->fam;
    }
}

static void take_release(Srep *s, const SrioPacket *packet)
{
    SrepContext *context = grant_for(s, packet);

    if (context) {
        s->counts[SREP_COUNT_INCOMPLETE] += context->assembling;
        end_grant(s, context);
    }
}

void srep_take_arbitration(Srep *s, const SrioPacket *packet)
{
    unsigned kind = kind_of(packet->fam);

    if (!arbitrates(s)) {
        srio_logical_error(&s->srio, SRIO_LOGICAL_UNSUPPORTED, packet);
    } else if (kind == SRIO_FAM_ANSWER) {
        find_asker(s, packet);
    } else if (packet->xon && kind) {
        take_request(s, packet);
    } else if (kind == SRIO_FAM_SINGLE) {
        take_release(s, packet);
    } else {
        srio_logical_error(&s->srio, SRIO_LOGICAL_ILLEGAL_DECODE, packet);
    }
}
