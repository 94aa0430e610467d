/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Packets in their buffers: the order in which they go, and which do not. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/port.h"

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

static void free_ingress(SrioBuffer *buffer)
{
    if (buffer->ingress) {
        buffer->ingress->buffers_in_use--;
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

static SrioQueue *queue_for(SrioPort *port, const SrioBuffer *buffer)
{
    return &port->queues[srio_frame_level(buffer->frame)];
}

void srio_send(SrioDevice *dev, unsigned number, SrioBuffer *buffer)
{
    SrioPort *port = &dev->ports[number];

    buffer->queued_at = dev->time_to_live ? srio_now() : 0;
    QTAILQ_INSERT_TAIL(queue_for(port, buffer), buffer, next);
    port->backlog++;
    srio_touch(port);
}

unsigned srio_backlog(const SrioDevice *dev, unsigned port)
{
    return dev->ports[port].backlog;
}

unsigned srio_vc_backlog(const SrioDevice *dev, unsigned port, unsigned vc)
{
    return dev->ports[port].backlog;
}

bool srio_vc_is_enabled(const SrioDevice *dev, unsigned port, unsigned vc)
{
    return !vc;
}

void srio_release(SrioPort *port, SrioQueue *queue, SrioBuffer *buffer)
{
    if (queue == &port->unacknowledged) {
        port->in_flight--;
        port->outstanding = (port->outstanding + 1) & srio_id_mask(port);
    }
    QTAILQ_REMOVE(queue, buffer, next);
    port->backlog--;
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

    for (SrioQueue *q = port->queues; q < port->queues + SRIO_LEVELS; q++) {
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
        QTAILQ_INSERT_HEAD(queue_for(port, buffer), buffer, next);
        buffer->resend = true;
        port->in_flight--;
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
    for (SrioQueue *q = port->queues; q < port->queues + SRIO_LEVELS; q++) {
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

SrioBuffer *srio_next_packet(SrioPort *port)
{
    const SrioSession *s = &port->session;

    if (!srio_is_up(port) || has_stopped_on_failure(port) ||
        (port->state &
         (SRIO_STATE_OUTPUT_STOPPED | SRIO_STATE_OUTPUT_RETRYING)) ||
        port->in_flight >= srio_id_mask(port)) {
        return NULL;
    }
    for (int level = SRIO_LEVELS - 1; level >= (int)s->held_levels; level--) {
        SrioBuffer *buffer = QTAILQ_FIRST(&port->queues[level]);

        if (buffer) {
            return !(port->state & SRIO_STATE_CREDITS) ||
                           srio_has_room(s->credit - port->in_flight, level / 2)
                       ? buffer
                       : NULL;
        }
    }
    return NULL;
}
