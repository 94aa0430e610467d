/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A ring of descriptors in guest memory, and its registers. */
#ifndef HW_BACKPLANE_RING_H
#define HW_BACKPLANE_RING_H

#include "backplane/ring.h"
#include "hw/backplane/common/blocks.h"
#include "migration/vmstate.h"

typedef struct Ring {
    uint64_t base;
    uint32_t size, tail, head;
} Ring;

/* For a RegisterBlock's names. */
#define RING_NAMES                                                       \
    AT(BP_RING_BASE) = "BASE", AT(BP_RING_BASE + BP_HIGH) = "BASE_HIGH", \
    AT(BP_RING_SIZE) = "SIZE", AT(BP_RING_TAIL) = "TAIL",                \
    AT(BP_RING_HEAD) = "HEAD"

extern const VMStateDescription vmstate_ring;

bool ring_is_valid(const Ring *ring);

/* Empties it. A size of 0 stops it. */
void ring_restart(Ring *ring, uint32_t size);

uint64_t ring_address(const Ring *ring, uint32_t number,
                      size_t descriptor_size);

uint32_t ring_read(const Ring *ring, uint32_t offset);

/*
 * Returns the rule that the write breaks, if any. OLDEST is the first
 * descriptor that the driver has not had back. A size is only checked: the
 * caller gives up its work, and restarts the ring.
 */
const char *ring_write(Ring *ring, uint32_t oldest, uint32_t offset,
                       uint32_t value);

#endif
