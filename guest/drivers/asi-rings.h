/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * asi-endpoint's rings, windows and own configuration space, for a
 * little-endian CPU. Nothing here sleeps; callers do the locking.
 */
#ifndef BACKPLANE_DRIVERS_ASI_RINGS_H
#define BACKPLANE_DRIVERS_ASI_RINGS_H

#include "backplane/asi-endpoint.h"
#include "ring.h"

/* Of the coherent memory for a ring of either kind. */
#define ASI_RING_BYTES(size) ((size) * sizeof(AsiSendDescriptor))

/* These need room. The endpoint sees nothing until bp_ring_kick(). */
void asi_post_send(struct bp_ring *ring, const AsiSendDescriptor *send);
void asi_post_buffer(struct bp_ring *ring, uint64_t address, uint32_t room);

/* Takes back the oldest descriptor, or returns ASI_PENDING and leaves it. */
enum AsiStatus asi_reap_send(struct bp_ring *ring);

/* The same, with a copy of it in ARRIVAL. */
enum AsiStatus asi_reap_arrival(struct bp_ring *ring,
				AsiReceiveDescriptor *arrival);

/* Of a slot that is posted: one may finish ahead of an older one. */
enum AsiStatus asi_send_status(const struct bp_ring *ring, uint32_t slot);

/* A send descriptor's `control`, to which flags and other fields are added. */
static inline uint32_t asi_control(enum AsiOperation operation,
				   unsigned int target)
{
	return BP_PUT(ASI_SEND_OPERATION, operation) |
	       BP_PUT(ASI_SEND_TARGET, target);
}

/* ACCESS is ASI_ALLOW_*; 0 closes the window. BASE is a bus address. */
void asi_set_window(struct bp_device *dev, unsigned int window, uint64_t base,
		    uint32_t bytes, uint32_t access);

/* Points an aperture at OFFSET in a node's window, and clears its status. */
void asi_aim_aperture(struct bp_device *dev, unsigned int aperture,
		      unsigned int node, unsigned int window,
		      unsigned int traffic_class, uint32_t offset);

/* Disables it. Returns the status of the first access to fail, or ASI_DONE. */
enum AsiStatus asi_release_aperture(struct bp_device *dev,
				    unsigned int aperture);

static inline uint32_t asi_local_read(struct bp_device *dev, uint32_t offset)
{
	return bp_read32(dev, ASI_LOCAL_SPACE + offset);
}

static inline void asi_local_write(struct bp_device *dev, uint32_t offset,
				   uint32_t value)
{
	bp_write32(dev, ASI_LOCAL_SPACE + offset, value);
}

/* OFFSET is ASI_EUI, or an owner's. */
uint64_t asi_local_eui(struct bp_device *dev, uint32_t offset);

static inline bool asi_link_is_up(struct bp_device *dev)
{
	return asi_local_read(dev, ASI_PORT(0) + ASI_PORT_STATE) & ASI_STATE_UP;
}

/* Returns whether the manager has given this endpoint a route to NODE. */
bool asi_local_route(struct bp_device *dev, unsigned int node, AsiPath *path);

/* A bit for each multicast group that this endpoint is in. */
uint64_t asi_local_groups(struct bp_device *dev);
void asi_set_membership(struct bp_device *dev, unsigned int group, bool member);

#endif
