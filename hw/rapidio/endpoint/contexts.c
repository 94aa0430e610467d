/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The contexts in which messages and PDUs are put together. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/endpoint/internal.h"

static bool is_for_streams(const SrepContext *context)
{
    return context->inbox % SREP_QUEUES == SREP_QUEUE_STREAMS;
}

size_t srep_context_room(const SrepContext *context)
{
    return is_for_streams(context) ? SREP_MAX_PDU : SREP_MAX_MESSAGE;
}

SrepContext *srep_context_open(Srep *s, unsigned inbox, const SrepPath *path)
{
    if (!srep_free_buffers(s, inbox)) {
        return NULL;
    }
    FOREACH_ENTRY(context, s->contexts, s->context_count) {
        if (!context->used) {
            *context = (SrepContext){ .used = true,
                                      .has_buffer = true,
                                      .inbox = inbox,
                                      .path = *path,
                                      .deadline = srep_deadline(s) };
            return context;
        }
    }
    return NULL;
}

void srep_context_start(Srep *s, SrepContext *context, uint32_t info)
{
    context->data = context->data ?: g_malloc0(srep_context_room(context));
    context->assembling = true;
    context->info = info;
    context->length = 0;
    context->segments = 0;
    context->deadline = srep_deadline(s);
}

void srep_context_close(SrepContext *context)
{
    g_free(context->data);
    *context = (SrepContext){};
}

static void end_assembly(Srep *s, SrepContext *context)
{
    context->assembling = false;
    if (context->grant) {
        srep_grant_used(s, context);
    } else {
        srep_context_close(context);
    }
}

bool srep_context_deliver(Srep *s, SrepContext *context)
{
    SrepReceiveDescriptor arrival = { .length = context->length,
                                      .info = context->info };
    bool whole =
        srep_deliver(s, context->inbox, &context->path, arrival, context->data);

    context->has_buffer = false;
    end_assembly(s, context);
    return whole;
}

void srep_context_give_up(Srep *s, SrepContext *context)
{
    s->counts[SREP_COUNT_INCOMPLETE]++;
    end_assembly(s, context);
}

static void expire(Srep *s, SrepContext *context)
{
    if (!context->assembling) {
        srep_grant_expired(s, context);
        return;
    }
    if (!is_for_streams(context)) {
        SrioPacket about = srep_packet_on(&context->path, SRIO_FTYPE_MESSAGE);

        about.letter = context->letter;
        about.mbox = context->info;
        srio_logical_error(&s->srio, SRIO_LOGICAL_MESSAGE_TIMEOUT, &about);
    }
    srep_context_give_up(s, context);
}

void srep_contexts_run(Srep *s)
{
    bool expired = false;

    FOREACH_ENTRY(context, s->contexts, s->context_count) {
        if (context->used && srep_is_due(s, context->deadline)) {
            expire(s, context);
            expired = true;
        }
    }
    if (expired) {
        srep_run_soon(s); /* to set the timer for the grants that followed */
    }
}
