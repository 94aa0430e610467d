// SPDX-License-Identifier: GPL-2.0-or-later
#include "srep-rings.h"

void srep_write_address(struct bp_device *dev, uint32_t offset,
			uint64_t address)
{
	bp_write32(dev, offset, address);
	bp_write32(dev, offset + SREP_HIGH, address >> 32);
}

void srep_ring_start(struct srep_ring *ring)
{
	ring->posted = 0;
	ring->reaped = 0;
	srep_ring_set(ring, SREP_RING_SIZE, 0);
	srep_write_address(ring->dev, ring->registers + SREP_RING_BASE,
			   ring->address);
	srep_ring_set(ring, SREP_RING_SIZE, ring->size);
}

static uint32_t oldest(const struct srep_ring *ring)
{
	return ring->reaped & (ring->size - 1);
}

void srep_post_send(struct srep_ring *ring, const SrepSendDescriptor *send)
{
	SrepSendDescriptor *slot = &ring->sends[srep_ring_next(ring)];

	*slot = *send;
	slot->status = SREP_PENDING;
	ring->posted++;
}

void srep_post_buffer(struct srep_ring *ring, uint64_t address, uint32_t room)
{
	ring->receives[srep_ring_next(ring)] =
		(SrepReceiveDescriptor){ .address = address, .room = room };
	ring->posted++;
}

void srep_ring_kick(struct srep_ring *ring)
{
	srep_ring_set(ring, SREP_RING_TAIL, ring->posted);
}

enum SrepStatus srep_reap_send(struct srep_ring *ring, uint32_t *result)
{
	const SrepSendDescriptor *slot = &ring->sends[oldest(ring)];
	enum SrepStatus status = srep_ring_used(ring)
					 ? bp_dma_status(&slot->status)
					 : SREP_PENDING;

	if (status != SREP_PENDING) {
		ring->reaped++;
		if (result)
			*result = slot->result;
	}
	return status;
}

enum SrepStatus srep_reap_arrival(struct srep_ring *ring,
				  SrepReceiveDescriptor *arrival)
{
	const SrepReceiveDescriptor *slot;

	if (!srep_ring_used(ring))
		return SREP_PENDING;
	slot = &ring->receives[oldest(ring)];
	if (bp_dma_status(&slot->status) == SREP_PENDING)
		return SREP_PENDING;
	*arrival = *slot;
	ring->reaped++;
	return arrival->status;
}

enum SrepStatus srep_execute(struct srep_ring *ring, uint32_t flow,
			     SrepSendDescriptor *send, uint64_t deadline)
{
	enum SrepStatus status;
	bool waits = true;

	srep_ring_set(ring, SREP_RING_FLOW, flow);
	srep_post_send(ring, send);
	srep_ring_kick(ring);
	while ((status = srep_reap_send(ring, &send->result)) == SREP_PENDING) {
		if (!waits) {
			srep_ring_start(ring);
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
	srep_write_address(dev, registers + SREP_WINDOW_BASE, base);
	srep_write_address(dev, registers + SREP_WINDOW_ADDRESS, address);
	bp_write32(dev, registers + SREP_WINDOW_SIZE, bytes);
	bp_write32(dev, registers + SREP_WINDOW_ACCESS, access);
}
