/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What send and receive rings share: their descriptors in memory. */
#include "qemu/osdep.h"
#include "hw/backplane/asi/endpoint/internal.h"

#define DESCRIPTOR_SIZE sizeof(AsiSendDescriptor)
#define STATUS_OFFSET   offsetof(AsiSendDescriptor, status)

QEMU_BUILD_BUG_ON(STATUS_OFFSET != offsetof(AsiReceiveDescriptor, status));

/* ASI_QUEUES for a send ring. */
static enum AsiQueue queue_of(const AsiEndpoint *s, const Ring *ring)
{
    enum AsiQueue queue = 0;

    while (queue < ASI_QUEUES && ring != &s->queues[queue]) {
        queue++;
    }
    return queue;
}

uint32_t asi_ring_offset(const AsiEndpoint *s, const Ring *ring)
{
    enum AsiQueue queue = queue_of(s, ring);

    return queue < ASI_QUEUES ? ASI_RECEIVE_RING(queue)
                              : ASI_SEND_RING(asi_class_number(
                                    s, container_of(ring, AsiClass, ring)));
}

void asi_ring_restart(AsiEndpoint *s, Ring *ring, uint32_t size)
{
    enum AsiQueue queue = queue_of(s, ring);

    ring_restart(ring, size);
    if (queue < ASI_QUEUES) {
        asi_supply(&s->component, queue);
    } else {
        asi_send_forget(container_of(ring, AsiClass, ring));
    }
}

static bool fail(AsiEndpoint *s, Ring *ring, uint64_t address)
{
    asi_blame_memory(s, asi_ring_offset(s, ring) + ASI_RING_BASE,
                     "the ring stops; a descriptor", address);
    asi_ring_restart(s, ring, 0);
    card_irq_raise(&s->card, ASI_IRQ_ERROR);
    return false;
}

/* The one at the head, which stays where it is. */
bool asi_ring_read(AsiEndpoint *s, Ring *ring, void *descriptor)
{
    uint64_t address = ring_address(ring, ring->head, DESCRIPTOR_SIZE);

    return card_dma_read(&s->parent_obj, address, descriptor,
                         DESCRIPTOR_SIZE) ||
           fail(s, ring, address);
}

bool asi_ring_write(AsiEndpoint *s, Ring *ring, uint32_t number, size_t offset,
                    const void *data, size_t size)
{
    uint64_t address = ring_address(ring, number, DESCRIPTOR_SIZE);

    return card_dma_write(&s->parent_obj, address + offset, data, size) ||
           fail(s, ring, address);
}

bool asi_ring_finish(AsiEndpoint *s, Ring *ring, uint32_t number,
                     enum AsiStatus status)
{
    uint32_t word = cpu_to_le32(status);

    return asi_ring_write(s, ring, number, STATUS_OFFSET, &word, sizeof(word));
}
