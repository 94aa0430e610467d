/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Multicast-event symbols. One carries nothing to tell it from another, so it
 * would circle in a loop for ever. The first switch therefore names it, in the
 * tag of the burst that carries it, and no switch forwards a name twice.
 */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/port.h"

#define TAG_ORIGIN BP_MASK(31, 16)
#define TAG_NUMBER BP_MASK(15, 0)

void srio_events_init(SrioDevice *dev)
{
    dev->last_event =
        BP_PUT(TAG_ORIGIN, g_random_int_range(1, BP_MAX(TAG_ORIGIN) + 1));
    dev->events_seen = g_hash_table_new(NULL, NULL);
}

/* The standard lets events merge that are in a device together. */
static void queue_event(SrioPort *port, uint32_t tag)
{
    SrioSession *s = &port->session;

    if (srio_is_up(port) && s->events_owed < ARRAY_SIZE(s->event_tags)) {
        s->event_tags[s->events_owed++] = tag;
        srio_touch(port);
    }
}

void srio_send_multicast_event(SrioDevice *dev, unsigned port)
{
    queue_event(&dev->ports[port], 0);
}

uint32_t srio_next_event(SrioPort *port)
{
    SrioSession *s = &port->session;
    uint32_t tag = s->event_tags[0];

    memmove(s->event_tags, s->event_tags + 1, --s->events_owed * sizeof(tag));
    return tag;
}

static bool note_if_new(SrioDevice *dev, uint32_t tag)
{
    void *origin = GUINT_TO_POINTER(BP_GET(TAG_ORIGIN, tag));
    uint32_t latest =
        GPOINTER_TO_UINT(g_hash_table_lookup(dev->events_seen, origin));

    if (latest && (int16_t)(tag - latest) <= 0) {
        return false;
    }
    g_hash_table_insert(dev->events_seen, origin, GUINT_TO_POINTER(tag));
    return true;
}

static void forward(SrioPort *from, uint32_t tag)
{
    SrioDevice *dev = from->dev;

    if (!tag) {
        tag = BP_SET(TAG_NUMBER, dev->last_event, dev->last_event + 1);
        dev->last_event = tag;
    }
    if (!note_if_new(dev, tag)) {
        return;
    }
    for (SrioPort *p = dev->ports; p < dev->ports + dev->port_count; p++) {
        if (p != from && (p->control & SRIO_CONTROL_EVENT_PARTICIPANT)) {
            queue_event(p, tag);
        }
    }
}

void srio_receive_event(SrioPort *port)
{
    SrioDevice *dev = port->dev;

    if (srio_is_switch(dev)) {
        forward(port, port->session.burst_tag);
    }
    if (dev->ops->multicast_event) {
        dev->ops->multicast_event(dev, port->number);
    }
}
