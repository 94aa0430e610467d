/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Packets in their buffers: the order in which they go, and which do not. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/port.h"

#define MAX_QUEUED_REPORTS 64

void srio_buffer_set(const SrioDevice *dev, SrioBuffer *buffer,
                     const SrioPacket *packet)
{
    buffer->size = srio_encode(packet, srio_address_bits(dev), buffer->frame);
}

SrioBuffer *srio_buffer_new(const SrioDevice *dev, const SrioPacket *packet)
{
    SrioBuffer *buffer = g_new(SrioBuffer, 1);

    memset(buffer, 0, offsetof(SrioBuffer, frame));
    srio_buffer_set(dev, buffer, packet);
    return buffer;
}

SrioBuffer *srio_buffer_copy(SrioBuffer *buffer)
{
    SrioBuffer *copy = g_new(SrioBuffer, 1);

    memset(copy, 0, offsetof(SrioBuffer, frame));
    memcpy(copy->frame, buffer->frame, buffer->size);
    copy->size = buffer->size;
    copy->copy = buffer->copy ?: buffer;
    buffer->copy = copy;
    return copy;
}

static void leave_copies(SrioBuffer *buffer)
{
    SrioBuffer *heir = buffer->copy;

    while (heir->copy != buffer) {
        heir = heir->copy;
    }
    heir->copy = buffer->copy == heir ? NULL : buffer->copy;
    buffer->copy = NULL;
    if (buffer->ingress) {
        heir->ingress = g_steal_pointer(&buffer->ingress);
        heir->ingress_vc = buffer->ingress_vc;
    }
}

static void free_ingress(SrioBuffer *buffer)
{
    if (buffer->copy) {
        leave_copies(buffer);
    } else if (buffer->ingress) {
        buffer->ingress->channels[buffer->ingress_vc].buffers_in_use--;
        srio_touch(buffer->ingress);
        buffer->ingress = NULL;
    }
}

void srio_buffer_free(SrioBuffer *buffer)
{
    free_ingress(buffer);
    g_free(buffer);
}

void srio_buffer_drop(SrioBuffer *buffer)
{
    if (buffer->ingress) {
        srio_count(buffer->ingress, SRIO_COUNT_RX_DROPPED, 1);
    }
    srio_buffer_free(buffer);
}

SrioQueue *srio_queue_for(SrioPort *port, const SrioBuffer *buffer)
{
    return &port->queues[buffer->vc ? srio_queue_of_vc(buffer->vc)
                                    : srio_frame_level(buffer->frame)];
}

static SrioQueue *end_of_queues(SrioPort *port)
{
    return port->queues + (port->vcs ? SRIO_QUEUES : SRIO_LEVELS);
}

static void join_channel(SrioPort *port, SrioBuffer *buffer)
{
    buffer->vc = srio_channel_of(port, srio_frame_vc(buffer->frame));
    port->channels[buffer->vc].backlog++;
}

static void enqueue(SrioPort *port, SrioBuffer *buffer)
{
    join_channel(port, buffer);
    QTAILQ_INSERT_TAIL(srio_queue_for(port, buffer), buffer, next);
}

void srio_regroup(SrioPort *port)
{
    SrioQueue all = QTAILQ_HEAD_INITIALIZER(all);
    SrioBuffer *buffer;

    for (unsigned vc = 0; vc < SRIO_VCS; vc++) {
        port->channels[vc].backlog = 0;
        port->channels[vc].in_flight = 0;
    }
    QTAILQ_FOREACH(buffer, &port->unacknowledged, next) {
        join_channel(port, buffer);
        port->channels[buffer->vc].in_flight++;
    }
    for (SrioQueue *q = port->queues; q < port->queues + SRIO_QUEUES; q++) {
        while ((buffer = QTAILQ_FIRST(q))) {
            QTAILQ_REMOVE(q, buffer, next);
            QTAILQ_INSERT_TAIL(&all, buffer, next);
        }
    }
    while ((buffer = QTAILQ_FIRST(&all))) {
        QTAILQ_REMOVE(&all, buffer, next);
        enqueue(port, buffer);
    }
}

bool srio_has_room_for_report(SrioPort *port)
{
    unsigned queued = 0;
    SrioBuffer *buffer;

    QTAILQ_FOREACH(buffer, &port->queues[SRIO_LEVELS - 1], next) {
        if (++queued == MAX_QUEUED_REPORTS) {
            return false;
        }
    }
    return true;
}

void srio_send(SrioDevice *dev, unsigned number, SrioBuffer *buffer)
{
    SrioPort *port = &dev->ports[number];

    buffer->queued_at = dev->time_to_live ? srio_now() : 0;
    enqueue(port, buffer);
    port->backlog++;
    srio_touch(port);
}

unsigned srio_backlog(const SrioDevice *dev, unsigned port)
{
    return dev->ports[port].backlog;
}

void srio_release(SrioPort *port, SrioQueue *queue, SrioBuffer *buffer)
{
    if (queue == &port->unacknowledged) {
        port->in_flight--;
        port->channels[buffer->vc].in_flight--;
        port->outstanding = (port->outstanding + 1) & srio_id_mask(port);
    }
    QTAILQ_REMOVE(queue, buffer, next);
    port->backlog--;
    port->channels[buffer->vc].backlog--;
    srio_buffer_free(buffer);
}

static void discard(SrioPort *port, SrioQueue *queue, SrioBuffer *buffer)
{
    srio_release(port, queue, buffer);
    srio_count(port, SRIO_COUNT_TX_DROPPED, 1);
    port->state |= SRIO_STATE_DROPPED;
    port->dev->made_room = true;
}

void srio_discard_oldest_in_flight(SrioPort *port)
{
    discard(port, &port->unacknowledged, QTAILQ_FIRST(&port->unacknowledged));
}

void srio_discard_in_flight(SrioPort *port)
{
    while (port->in_flight) {
        srio_discard_oldest_in_flight(port);
    }
}

void srio_discard_queued(SrioDevice *dev, unsigned number)
{
    SrioPort *port = &dev->ports[number];

    for (SrioQueue *q = port->queues; q < end_of_queues(port); q++) {
        while (!QTAILQ_EMPTY(q)) {
            discard(port, q, QTAILQ_FIRST(q));
        }
    }
}

void srio_take_back(SrioPort *port, unsigned count)
{
    for (; count; count--) {
        SrioBuffer *buffer = QTAILQ_LAST(&port->unacknowledged);

        QTAILQ_REMOVE(&port->unacknowledged, buffer, next);
        QTAILQ_INSERT_HEAD(srio_queue_for(port, buffer), buffer, next);
        buffer->resend = true;
        port->in_flight--;
        port->channels[buffer->vc].in_flight--;
    }
}

void srio_take_back_reliable(SrioPort *port)
{
    while (port->in_flight) {
        SrioBuffer *buffer = QTAILQ_LAST(&port->unacknowledged);

        srio_take_back(port, 1);
        if (srio_is_continuous(port, buffer->vc)) {
            srio_count(port, SRIO_COUNT_TX_PACKETS, 1);
            srio_count(port, SRIO_COUNT_TX_BYTES, buffer->size);
            srio_release(port, srio_queue_for(port, buffer), buffer);
        }
    }
}

static bool has_stopped_on_failure(const SrioPort *port)
{
    return (port->state & SRIO_STATE_FAILED) &&
           (port->control & SRIO_CONTROL_STOP_ON_FAIL);
}

static bool is_dead(const SrioPort *port)
{
    return (port->control & (SRIO_CONTROL_LOCKOUT | SRIO_CONTROL_DISABLE)) ||
           (port->error_detect & SRIO_EVENT_DISCARDING) ||
           (port->halted && port->discard_timer) ||
           (has_stopped_on_failure(port) &&
            (port->control & SRIO_CONTROL_DROP));
}

/* If it has not yet, the port will look again when it has. */
static bool first_has_expired(SrioPort *port, SrioQueue *queue)
{
    int64_t life_ns =
        BP_GET(SRIO_TTL, port->dev->time_to_live) * (int64_t)SRIO_TTL_UNIT_NS;
    int64_t left, deadline = port->deadlines[SRIO_AT_EXPIRY];
    SrioBuffer *first = QTAILQ_FIRST(queue);

    if (!life_ns || !first) {
        return false;
    }
    first->queued_at = first->queued_at ?: srio_now();
    left = first->queued_at + srio_floored_ns(port->dev, life_ns) - srio_now();
    if (left > 0 && (!deadline || srio_now() + left < deadline)) {
        srio_set_deadline(port, SRIO_AT_EXPIRY, left);
    }
    return left <= 0;
}

static void discard_all_but_maintenance(SrioPort *port, SrioQueue *queue)
{
    SrioBuffer *buffer, *later;

    QTAILQ_FOREACH_SAFE(buffer, queue, next, later) {
        if (srio_frame_ftype(buffer->frame) != SRIO_FTYPE_MAINTENANCE) {
            discard(port, queue, buffer);
        }
    }
}

void srio_prune(SrioPort *port)
{
    bool expired = false;
    SrioBuffer *buffer;

    if (is_dead(port)) {
        srio_discard_queued(port->dev, port->number);
        if (!srio_is_up(port)) {
            srio_discard_in_flight(port);
        }
    }
    /* What is in flight may be acknowledged yet, but must block no input. */
    if (is_dead(port) || first_has_expired(port, &port->unacknowledged)) {
        QTAILQ_FOREACH(buffer, &port->unacknowledged, next) {
            free_ingress(buffer);
        }
    }
    for (SrioQueue *q = port->queues; q < end_of_queues(port); q++) {
        if (!(port->control & SRIO_CONTROL_OUTPUT)) {
            discard_all_but_maintenance(port, q);
        }
        while (first_has_expired(port, q)) {
            discard(port, q, QTAILQ_FIRST(q));
            expired = true;
        }
    }
    /* One report will do until it is heeded: it might itself expire here. */
    if (expired && !(port->state & SRIO_STATE_WRITE_PENDING)) {
        srio_notify(port);
    }
}

static SrioBuffer *first_in_queue(SrioPort *port, unsigned queue)
{
    const SrioSession *s = &port->session;
    SrioBuffer *buffer = QTAILQ_FIRST(&port->queues[queue]);

    if (!buffer || (s->held & BP_BIT(queue))) {
        return NULL;
    }
    return s->far_congestion[buffer->vc] ? srio_skip_held_back(port, buffer)
                                         : buffer;
}

static bool has_credit(const SrioPort *port, unsigned vc, unsigned prio)
{
    return !(port->state & SRIO_STATE_CREDITS) ||
           srio_has_room(
               port->session.credit[vc] - port->channels[vc].in_flight, prio);
}

SrioBuffer *srio_next_in_channel(SrioPort *port, unsigned vc)
{
    if (vc) {
        return has_credit(port, vc, SRIO_PRIORITIES - 1)
                   ? first_in_queue(port, srio_queue_of_vc(vc))
                   : NULL;
    }
    for (int level = SRIO_LEVELS - 1; level >= 0; level--) {
        SrioBuffer *buffer = first_in_queue(port, level);

        if (buffer) {
            return has_credit(port, 0, level / 2) ? buffer : NULL;
        }
    }
    return NULL;
}

SrioBuffer *srio_next_packet(SrioPort *port)
{
    if (!srio_is_up(port) || has_stopped_on_failure(port) ||
        (port->state &
         (SRIO_STATE_OUTPUT_STOPPED | SRIO_STATE_OUTPUT_RETRYING)) ||
        port->in_flight >= srio_id_mask(port)) {
        return NULL;
    }
    return port->vcs ? srio_schedule(port) : srio_next_in_channel(port, 0);
}
