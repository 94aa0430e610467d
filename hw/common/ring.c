/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A ring of descriptors in guest memory, and its registers. */
#include "qemu/osdep.h"
#include "hw/backplane/common/ring.h"

bool ring_is_valid(const Ring *ring)
{
    return ring->size <= BP_MAX_RING && !(ring->size & (ring->size - 1)) &&
           ring->tail - ring->head <= ring->size;
}

void ring_restart(Ring *ring, uint32_t size)
{
    *ring = (Ring){ .base = ring->base, .size = size };
}

uint64_t ring_address(const Ring *ring, uint32_t number, size_t descriptor_size)
{
    return ring->base + (number & (ring->size - 1)) * descriptor_size;
}

uint32_t ring_read(const Ring *ring, uint32_t offset)
{
    switch (offset) {
    case BP_RING_SIZE:
        return ring->size;
    case BP_RING_TAIL:
        return ring->tail;
    case BP_RING_HEAD:
        return ring->head;
    default:
        return register_half(ring->base, offset);
    }
}

static const char *move_tail(Ring *ring, uint32_t oldest, uint32_t tail)
{
    if (!ring->size) {
        return "the ring is stopped";
    }
    if (tail - oldest < ring->tail - oldest || tail - oldest > ring->size) {
        return "it cannot go back, or put more descriptors in use than SIZE";
    }
    ring->tail = tail;
    return NULL;
}

const char *ring_write(Ring *ring, uint32_t oldest, uint32_t offset,
                       uint32_t value)
{
    switch (offset) {
    case BP_RING_SIZE:
        return ring_is_valid(&(Ring){ .size = value })
                   ? NULL
                   : "it must be 0 or a power of two up to " stringify(
                         BP_MAX_RING);
    case BP_RING_TAIL:
        return move_tail(ring, oldest, value);
    case BP_RING_BASE:
    case BP_RING_BASE + BP_HIGH:
        if (ring->size) {
            return "it cannot change while the ring runs";
        }
        register_set_half(&ring->base, offset, value);
        return NULL;
    default:
        return register_read_only;
    }
}

const VMStateDescription vmstate_ring = {
    .name = "backplane-ring",
    .fields =
        (const VMStateField[]){
            VMSTATE_UINT64(base, Ring),
            VMSTATE_UINT32(size, Ring),
            VMSTATE_UINT32(tail, Ring),
            VMSTATE_UINT32(head, Ring),
            VMSTATE_END_OF_LIST(),
        },
};
