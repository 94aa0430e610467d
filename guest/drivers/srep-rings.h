/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * rapidio-endpoint's rings and windows, for a little-endian CPU. Only
 * srep_execute() sleeps; callers do the locking.
 */
#ifndef BACKPLANE_DRIVERS_SREP_RINGS_H
#define BACKPLANE_DRIVERS_SREP_RINGS_H

#include "backplane/rapidio-endpoint.h"
#include "ring.h"

/* Of the coherent memory for a ring of either kind. */
#define SREP_RING_BYTES(size) ((size) * sizeof(SrepSendDescriptor))

/* These need room. The endpoint sees nothing until bp_ring_kick(). */
void srep_post_send(struct bp_ring *ring, const SrepSendDescriptor *send);
void srep_post_buffer(struct bp_ring *ring, uint64_t address, uint32_t room);

/* Takes back the oldest descriptor, or returns SREP_PENDING and leaves it. */
enum SrepStatus srep_reap_send(struct bp_ring *ring, uint32_t *result);

bool srep_has_arrival(const struct bp_ring *ring);

/* Like srep_reap_send(), with a copy of it in ARRIVAL. */
enum SrepStatus srep_reap_arrival(struct bp_ring *ring,
				  SrepReceiveDescriptor *arrival);

/*
 * Sends by an empty ring whose interrupt is on, and fills in `result`. If the
 * wait ends first, it gives the descriptor up and returns SREP_TIMED_OUT.
 */
enum SrepStatus srep_execute(struct bp_ring *ring, uint32_t flow,
			     SrepSendDescriptor *send, uint64_t deadline);

/* ACCESS is SREP_ALLOW_*; 0 closes the window. BASE is a bus address. */
void srep_set_window(struct bp_device *dev, unsigned int window, uint64_t base,
		     uint64_t address, uint32_t bytes, uint32_t access);

#endif
