/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Arrivals: which are ours, whose they are, and the receive rings. */
#include "qemu/osdep.h"
#include "hw/backplane/asi/endpoint/internal.h"
#include "hw/backplane/trace.h"

#define RESULT_START offsetof(AsiReceiveDescriptor, length)
#define RESULT_SIZE  (offsetof(AsiReceiveDescriptor, status) - RESULT_START)

static enum AsiStatus fill_buffer(AsiEndpoint *s, Ring *ring,
                                  AsiReceiveDescriptor *d, const uint8_t *data,
                                  size_t size)
{
    uint64_t address = le64_to_cpu(d->address);
    size_t length = MIN(size, le32_to_cpu(d->room));

    if (!card_dma_write(&s->parent_obj, address, data, length)) {
        asi_blame_memory(s, asi_ring_offset(s, ring) + ASI_RING_TAIL,
                         "a buffer", address);
        d->length = 0;
        return ASI_DMA_FAILED;
    }
    d->length = cpu_to_le32(length);
    return length < size ? ASI_TRUNCATED : ASI_DONE;
}

static enum AsiStatus await_buffer(AsiEndpoint *s, enum AsiQueue queue)
{
    if (!(s->starved_queues & BP_BIT(queue))) {
        s->starved_queues |= BP_BIT(queue);
        pmon_count(&s->pmon, PMON_EVENT_STALLS, PMON_RX, 1);
    }
    return ASI_PENDING;
}

enum AsiStatus asi_deliver(AsiEndpoint *s, enum AsiQueue queue,
                           const AsiHeader *header, uint32_t source,
                           const uint8_t *data, size_t size)
{
    Ring *ring = &s->queues[queue];
    enum AsiStatus status;
    AsiReceiveDescriptor d;

    if (ring->size && ring->head == ring->tail) {
        return await_buffer(s, queue);
    }
    s->starved_queues &= ~BP_BIT(queue);
    /* A checked message is delivered whole or not at all. */
    if (!ring->size || !asi_ring_read(s, ring, &d) ||
        (source & ASI_SOURCE_CHECKED && size > le32_to_cpu(d.room))) {
        asi_endpoint_count(s, ASI_COUNT_NO_BUFFER);
        return ASI_REFUSED;
    }
    status = fill_buffer(s, ring, &d, data, size);
    asi_header_pack(header, d.header);
    if (queue == ASI_QUEUE_ETHERNET && size > ASI_SUM_START) {
        source = BP_PUT(ASI_SOURCE_SUM, asi_internet_sum(data + ASI_SUM_START,
                                                         size - ASI_SUM_START));
    }
    d.source = cpu_to_le32(source);
    trace_asi_endpoint_received(device_label(DEVICE(s)), queue, ring->head,
                                header->pi, size, status);
    if (!asi_ring_write(s, ring, ring->head, RESULT_START,
                        (uint8_t *)&d + RESULT_START, RESULT_SIZE) ||
        !asi_ring_finish(s, ring, ring->head, status)) {
        return ASI_DMA_FAILED;
    }
    ring->head++;
    card_irq_raise(&s->card, ASI_IRQ_RECEIVED(queue));
    return status;
}

static int enqueue(AsiEndpoint *s, enum AsiQueue queue, const AsiHeader *header,
                   const uint8_t *data, size_t size)
{
    return asi_deliver(s, queue, header, 0, data, size) == ASI_PENDING
               ? (int)queue
               : ASI_TAKEN;
}

int asi_drop_malformed(AsiEndpoint *s)
{
    asi_count_drop(&s->component, ASI_DROP_UNSUPPORTED);
    return ASI_TAKEN;
}

/* A frame or a message, whether or not it came in segments. */
int asi_payload_take(AsiEndpoint *s, const AsiHeader *header,
                     const uint8_t *payload, size_t size)
{
    if (header->pi != asi_tunnel_pi(s, ASI_TUNNEL_ETHERNET)) {
        return asi_message_take(s, header, payload, size);
    }
    return size && size <= ASI_MAX_MESSAGE
               ? enqueue(s, ASI_QUEUE_ETHERNET, header, payload, size)
               : asi_drop_malformed(s);
}

static int take_notice(AsiEndpoint *s, AsiPacket *packet)
{
    uint32_t where;

    if (asi_payload_size(packet) < ASI_NOTICE_WORDS * ASI_WORD) {
        return asi_drop_malformed(s);
    }
    where = asi_word(asi_payload(packet), ASI_NOTICE_WHERE);
    asi_meter_cut(s, &s->classes[BP_GET(ASI_NOTICE_CLASS, where)].meter);
    return ASI_TAKEN;
}

static int dispatch(AsiEndpoint *s, AsiPacket *packet)
{
    const AsiHeader *header = &packet->header;

    switch (header->pi) {
    case ASI_PI_CONGESTION:
        return take_notice(s, packet);
    case ASI_PI_SEGMENT:
        return asi_segment_take(s, packet);
    case ASI_PI_CONFIG:
    case ASI_PI_EVENT:
        return enqueue(s, ASI_QUEUE_FABRIC, header, asi_payload(packet),
                       asi_payload_size(packet));
    }
    if (!asi_is_application(header->pi)) {
        asi_reject(&s->component, 0, packet, ASI_EVENT_UNSUPPORTED_PI);
        return ASI_TAKEN;
    }
    if (header->pi == asi_tunnel_pi(s, ASI_TUNNEL_LOAD_STORE)) {
        return asi_access_take(s, packet);
    }
    return asi_payload_take(s, header, asi_payload(packet),
                            asi_payload_size(packet));
}

int asi_take_packet(AsiEndpoint *s, AsiPacket *packet)
{
    const AsiHeader *header = &packet->header;
    int lack;

    if (header->group != ASI_UNICAST && header->group != ASI_BROADCAST &&
        !(s->groups & BIT_ULL(header->group))) {
        asi_count_drop(&s->component, ASI_DROP_MISROUTED);
        return ASI_TAKEN;
    }
    lack = dispatch(s, packet);
    if (lack != ASI_TAKEN) {
        s->held_at = asi_now();
    } else if (header->fecn) {
        s->classes[header->traffic_class].meter.congested++;
        pmon_count(&s->pmon, PMON_EVENT_STALLS, PMON_ASI_STALL_FECN, 1);
    }
    return lack;
}
