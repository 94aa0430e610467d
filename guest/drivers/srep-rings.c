// SPDX-License-Identifier: GPL-2.0-or-later
#include "srep-rings.h"

static SrepSendDescriptor *send_at(const struct bp_ring *ring, uint32_t slot)
{
	return (SrepSendDescriptor *)ring->descriptors + slot;
}

static SrepReceiveDescriptor *buffer_at(const struct bp_ring *ring,
					uint32_t slot)
{
	return (SrepReceiveDescriptor *)ring->descriptors + slot;
}

void srep_post_send(struct bp_ring *ring, const SrepSendDescriptor *send)
{
	SrepSendDescriptor *slot = send_at(ring, bp_ring_next(ring));

	*slot = *send;
	slot->status = SREP_PENDING;
	ring->posted++;
}

void srep_post_buffer(struct bp_ring *ring, uint64_t address, uint32_t room)
{
	*buffer_at(ring, bp_ring_next(ring)) =
		(SrepReceiveDescriptor){ .address = address, .room = room };
	ring->posted++;
}

enum SrepStatus srep_reap_send(struct bp_ring *ring, uint32_t *result)
{
	const SrepSendDescriptor *slot = send_at(ring, bp_ring_oldest(ring));
	enum SrepStatus status = bp_ring_used(ring)
					 ? bp_dma_status(&slot->status)
					 : SREP_PENDING;

	if (status != SREP_PENDING) {
		ring->reaped++;
		if (result)
			*result = slot->result;
	}
	return status;
}

bool srep_has_arrival(const struct bp_ring *ring)
{
	return bp_ring_used(ring) &&
	       bp_dma_status(&buffer_at(ring, bp_ring_oldest(ring))->status) !=
		       SREP_PENDING;
}

enum SrepStatus srep_reap_arrival(struct bp_ring *ring,
				  SrepReceiveDescriptor *arrival)
{
	if (!srep_has_arrival(ring))
		return SREP_PENDING;
	*arrival = *buffer_at(ring, bp_ring_oldest(ring));
	ring->reaped++;
	return arrival->status;
}

enum SrepStatus srep_execute(struct bp_ring *ring, uint32_t flow,
			     SrepSendDescriptor *send, uint64_t deadline)
{
	enum SrepStatus status;
	bool waits = true;

	bp_ring_set(ring, SREP_RING_FLOW, flow);
	srep_post_send(ring, send);
	bp_ring_kick(ring);
	while ((status = srep_reap_send(ring, &send->result)) == SREP_PENDING) {
		if (!waits) {
			bp_ring_start(ring);
			return SREP_TIMED_OUT;
		}
		waits = bp_wait(ring->dev, deadline);
	}
	return status;
}

void srep_set_window(struct bp_device *dev, unsigned int window, uint64_t base,
		     uint64_t address, uint32_t bytes, uint32_t access)
{
	uint32_t registers = SREP_WINDOW(window);

	bp_write32(dev, registers + SREP_WINDOW_ACCESS, 0);
	bp_write_address(dev, registers + SREP_WINDOW_BASE, base);
	bp_write_address(dev, registers + SREP_WINDOW_ADDRESS, address);
	bp_write32(dev, registers + SREP_WINDOW_SIZE, bytes);
	bp_write32(dev, registers + SREP_WINDOW_ACCESS, access);
}
