/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * rapidio-endpoint's rings and windows, for a little-endian CPU. Only
 * srep_execute() sleeps; callers do the locking.
 */
#ifndef BACKPLANE_DRIVERS_SREP_RINGS_H
#define BACKPLANE_DRIVERS_SREP_RINGS_H

#include "backplane/rapidio-endpoint.h"
#include "platform.h"

/* Of the coherent memory for a ring of either kind. */
#define SREP_RING_BYTES(size) ((size) * sizeof(SrepSendDescriptor))

struct srep_ring {
	struct bp_device *dev;
	uint32_t registers; /* SREP_SEND_RING() or SREP_RECEIVE_RING() */
	uint32_t size;	    /* a power of two */
	uint64_t address;   /* of the descriptors, on the bus */
	union {
		SrepSendDescriptor *sends;
		SrepReceiveDescriptor *receives;
	};

	uint32_t posted; /* these two count descriptors, and wrap */
	uint32_t reaped;
};

/* Gives up whatever is in it, and starts it empty. */
void srep_ring_start(struct srep_ring *ring);

static inline uint32_t srep_ring_used(const struct srep_ring *ring)
{
	return ring->posted - ring->reaped;
}

static inline uint32_t srep_ring_room(const struct srep_ring *ring)
{
	return ring->size - srep_ring_used(ring);
}

/* The slot of the next to be posted, for a caller's array beside the ring. */
static inline uint32_t srep_ring_next(const struct srep_ring *ring)
{
	return ring->posted & (ring->size - 1);
}

static inline void srep_ring_set(const struct srep_ring *ring, uint32_t offset,
				 uint32_t value)
{
	bp_write32(ring->dev, ring->registers + offset, value);
}

/* These need room. The endpoint sees nothing until srep_ring_kick(). */
void srep_post_send(struct srep_ring *ring, const SrepSendDescriptor *send);
void srep_post_buffer(struct srep_ring *ring, uint64_t address, uint32_t room);
void srep_ring_kick(struct srep_ring *ring);

/* Takes back the oldest descriptor, or returns SREP_PENDING and leaves it. */
enum SrepStatus srep_reap_send(struct srep_ring *ring, uint32_t *result);

/* The same, with a copy of it in ARRIVAL. */
enum SrepStatus srep_reap_arrival(struct srep_ring *ring,
				  SrepReceiveDescriptor *arrival);

/*
 * Sends by an empty ring whose interrupt is on, and fills in `result`. If the
 * wait ends first, it gives the descriptor up and returns SREP_TIMED_OUT.
 */
enum SrepStatus srep_execute(struct srep_ring *ring, uint32_t flow,
			     SrepSendDescriptor *send, uint64_t deadline);

void srep_write_address(struct bp_device *dev, uint32_t offset,
			uint64_t address);

/* ACCESS is SREP_ALLOW_*; 0 closes the window. BASE is a bus address. */
void srep_set_window(struct bp_device *dev, unsigned int window, uint64_t base,
		     uint64_t address, uint32_t bytes, uint32_t access);

#endif
