/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The send and receive rings' registers. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/endpoint/internal.h"

#define STREAM_BITS                                             \
    (SREP_STREAM_ID | SREP_STREAM_CLASS | SREP_STREAM_IGNORED | \
     SREP_STREAM_ANY_ID | SREP_STREAM_BOUND)
#define CLASS_BITS 8

const char *const srep_sender_names[BLOCK_WORDS] = {
    RING_NAMES,
    AT(SREP_RING_FLOW) = "FLOW",
    AT(SREP_RING_WAIT) = "WAIT",
    AT(SREP_RING_TARGET) = "TARGET",
    AT(SREP_RING_STREAM) = "STREAM",
    AT(SREP_RING_RATE) = "RATE",
    AT(SREP_RING_PEAK) = "PEAK",
    AT(SREP_RING_CREDITS) = "CREDITS",
};

const char *const srep_inbox_names[BLOCK_WORDS] = {
    RING_NAMES,
    AT(SREP_RING_WATERMARKS) = "WATERMARKS",
};

static uint32_t read_ring(Srep *s, const Ring *ring, uint32_t offset)
{
    if (offset == SREP_RING_HEAD) {
        srio_device_poll(&s->srio);
    }
    return ring_read(ring, offset);
}

static const char *write_ring(Ring *ring, uint32_t offset, uint32_t value)
{
    return ring_write(ring, ring->head, offset, value);
}

static uint32_t credits_of(const SrepTraffic *traffic)
{
    uint32_t credits = 0;

    for (unsigned unit = 0; unit < SRIO_TM_UNITS; unit++) {
        credits += traffic->credits[unit];
    }
    return credits;
}

uint32_t srep_read_sender(void *device, unsigned unit, uint32_t offset)
{
    Srep *s = device;
    const SrepSender *sender = &s->senders[unit];

    switch (offset) {
    case SREP_RING_FLOW:
        return sender->flow;
    case SREP_RING_WAIT:
        return sender->wait;
    case SREP_RING_TARGET:
        return sender->traffic.target;
    case SREP_RING_STREAM:
        return sender->traffic.stream;
    case SREP_RING_RATE:
        return sender->traffic.rate;
    case SREP_RING_PEAK:
        return sender->traffic.peak;
    case SREP_RING_CREDITS:
        return credits_of(&sender->traffic);
    default:
        return read_ring(s, &sender->ring, offset);
    }
}

static const char *write_flow(SrepSender *sender, uint32_t flow)
{
    const char *mistake = sender->ring.head == sender->ring.tail
                              ? srep_check_flow(flow)
                              : "it can change only while the ring is empty";

    if (!mistake) {
        sender->flow = flow;
    }
    return mistake;
}

static const char *write_traffic(SrepTraffic *traffic, uint32_t offset,
                                 uint32_t value)
{
    if (offset == SREP_RING_TARGET) {
        traffic->target = value;
    } else if (offset != SREP_RING_STREAM) {
        if (!value) {
            return "a rate must be at least 1";
        }
        *(offset == SREP_RING_RATE ? &traffic->rate : &traffic->peak) = value;
    } else if ((value & ~STREAM_BITS) ||
               BP_GET(SREP_STREAM_IGNORED, value) > CLASS_BITS) {
        return "a reserved bit is set, or more than 8 bits are ignored";
    } else {
        srep_bind(traffic, value);
    }
    return NULL;
}

const char *srep_write_sender(void *device, unsigned unit, uint32_t offset,
                              uint32_t value)
{
    Srep *s = device;
    SrepSender *sender = &s->senders[unit];
    const char *mistake;

    if (offset == SREP_RING_FLOW) {
        return write_flow(sender, value);
    }
    if (offset >= SREP_RING_TARGET && offset <= SREP_RING_PEAK) {
        return write_traffic(&sender->traffic, offset, value);
    }
    mistake = write_ring(&sender->ring, offset, value);
    if (!mistake && offset == SREP_RING_SIZE) {
        srep_restart_sender(s, sender, value);
    }
    return mistake;
}

uint32_t srep_read_inbox(void *device, unsigned unit, uint32_t offset)
{
    Srep *s = device;

    return offset == SREP_RING_WATERMARKS
               ? s->inboxes[unit].watermarks
               : read_ring(s, &s->inboxes[unit].ring, offset);
}

const char *srep_write_inbox(void *device, unsigned unit, uint32_t offset,
                             uint32_t value)
{
    Srep *s = device;
    const char *mistake;

    if (offset == SREP_RING_WATERMARKS) {
        if (value && BP_GET(SREP_WATERMARK_XON, value) <=
                         BP_GET(SREP_WATERMARK_XOFF, value)) {
            return "the mark for XON must be above that for XOFF";
        }
        s->inboxes[unit].watermarks = value;
        return NULL;
    }
    mistake = write_ring(&s->inboxes[unit].ring, offset, value);
    if (!mistake && offset == SREP_RING_SIZE) {
        srep_restart_inbox(s, unit, value);
    }
    return mistake;
}
