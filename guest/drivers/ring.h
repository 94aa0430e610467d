/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A driver's side of a descriptor ring. Callers do the locking. */
#ifndef BACKPLANE_DRIVERS_RING_H
#define BACKPLANE_DRIVERS_RING_H

#include "backplane/ring.h"
#include "platform.h"

struct bp_ring {
	struct bp_device *dev;
	uint32_t registers; /* where the ring's are in the BAR */
	uint32_t size;	    /* a power of two */
	void *descriptors;
	uint64_t address; /* of those, on the bus */

	uint32_t posted; /* these two count descriptors, and wrap */
	uint32_t reaped;
};

/* The low half goes last, as some registers act on it. */
static inline void bp_write_address(struct bp_device *dev, uint32_t offset,
				    uint64_t address)
{
	bp_write32(dev, offset + BP_HIGH, address >> 32);
	bp_write32(dev, offset, (uint32_t)address);
}

static inline void bp_ring_set(const struct bp_ring *ring, uint32_t offset,
			       uint32_t value)
{
	bp_write32(ring->dev, ring->registers + offset, value);
}

/* The device lets go of every descriptor, finished or not. */
static inline void bp_ring_stop(const struct bp_ring *ring)
{
	bp_ring_set(ring, BP_RING_SIZE, 0);
}

/* Gives up whatever is in it, and starts it empty. */
static inline void bp_ring_start(struct bp_ring *ring)
{
	ring->posted = 0;
	ring->reaped = 0;
	bp_ring_stop(ring);
	bp_write_address(ring->dev, ring->registers + BP_RING_BASE,
			 ring->address);
	bp_ring_set(ring, BP_RING_SIZE, ring->size);
}

static inline void bp_ring_open(struct bp_ring *ring, struct bp_device *dev,
				uint32_t registers, void *descriptors,
				uint64_t address, uint32_t size)
{
	*ring = (struct bp_ring){
		.dev = dev,
		.registers = registers,
		.size = size,
		.descriptors = descriptors,
		.address = address,
	};
	bp_ring_start(ring);
}

/* The device sees nothing that is posted until then. */
static inline void bp_ring_kick(const struct bp_ring *ring)
{
	bp_ring_set(ring, BP_RING_TAIL, ring->posted);
}

static inline uint32_t bp_ring_used(const struct bp_ring *ring)
{
	return ring->posted - ring->reaped;
}

static inline uint32_t bp_ring_room(const struct bp_ring *ring)
{
	return ring->size - bp_ring_used(ring);
}

/* Slots, for a caller's own array beside the ring: the next to be posted... */
static inline uint32_t bp_ring_next(const struct bp_ring *ring)
{
	return ring->posted & (ring->size - 1);
}

/* ...and the next to be reaped. */
static inline uint32_t bp_ring_oldest(const struct bp_ring *ring)
{
	return ring->reaped & (ring->size - 1);
}

#endif
