// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Receive rings. The device only ever sees buffers of ours, because clients
 * free theirs early: rionet before it closes its mailbox, and rio_cm as soon
 * as it has queued one.
 */
#include <linux/dma-mapping.h>
#include <linux/slab.h>

#include "srep.h"

void srep_buffers_free(struct srep *srep, struct srep_buffer *buffers,
		       u32 count, u32 room)
{
	for (u32 i = 0; buffers && i < count; i++)
		dma_free_coherent(srep_device(srep), room, buffers[i].data,
				  buffers[i].dma);
	kfree(buffers);
}

struct srep_buffer *srep_buffers_alloc(struct srep *srep, u32 count, u32 room)
{
	struct srep_buffer *buffers;

	buffers = kcalloc(count, sizeof(*buffers), GFP_KERNEL);
	for (u32 i = 0; buffers && i < count; i++) {
		buffers[i].data = dma_alloc_coherent(
			srep_device(srep), room, &buffers[i].dma, GFP_KERNEL);
		if (!buffers[i].data) {
			srep_buffers_free(srep, buffers, i, room);
			return NULL;
		}
	}
	return buffers;
}

int srep_receiver_open(struct srep *srep, struct srep_receiver *receiver,
		       unsigned int queue, u32 size, u32 room)
{
	struct bp_ring *ring = &receiver->ring;
	dma_addr_t dma;

	receiver->room = room;
	receiver->buffers = room ? srep_buffers_alloc(srep, size, room) : NULL;
	if (room && !receiver->buffers)
		return -ENOMEM;

	ring->descriptors = dma_alloc_coherent(
		srep_device(srep), SREP_RING_BYTES(size), &dma, GFP_KERNEL);
	if (!ring->descriptors) {
		srep_buffers_free(srep, receiver->buffers, size, room);
		return -ENOMEM;
	}
	ring->dev = &srep->bp;
	ring->registers = SREP_RECEIVE_RING(0, queue);
	ring->size = size;
	ring->address = dma;
	bp_ring_start(ring);
	spin_lock_init(&receiver->lock);
	receiver->running = true;
	return 0;
}

static bool is_running(struct bp_ring *ring)
{
	return bp_read32(ring->dev, ring->registers + SREP_RING_SIZE);
}

void srep_receiver_stop(struct srep_receiver *receiver)
{
	guard(spinlock_irqsave)(&receiver->lock);

	receiver->running = false;
	bp_ring_stop(&receiver->ring);
	is_running(&receiver->ring); /* a read pushes that write through */
}

void srep_receiver_close(struct srep *srep, struct srep_receiver *receiver)
{
	struct bp_ring *ring = &receiver->ring;

	srep_receiver_stop(receiver);
	dma_free_coherent(srep_device(srep), SREP_RING_BYTES(ring->size),
			  ring->descriptors, ring->address);
	srep_buffers_free(srep, receiver->buffers, ring->size, receiver->room);
}

static void post(struct srep_receiver *receiver, u32 count)
{
	const struct srep_buffer *buffers = receiver->buffers;
	struct bp_ring *ring = &receiver->ring;

	if (!receiver->running)
		return;
	while (count--)
		srep_post_buffer(ring,
				 buffers ? buffers[bp_ring_next(ring)].dma : 0,
				 receiver->room);
	bp_ring_kick(ring);
}

void srep_receiver_invite(struct srep_receiver *receiver, u32 count)
{
	guard(spinlock_irqsave)(&receiver->lock);

	post(receiver, count);
}

bool srep_receiver_has_arrival(struct srep_receiver *receiver)
{
	const struct bp_ring *ring = &receiver->ring;

	guard(spinlock_irqsave)(&receiver->lock);

	return srep_has_arrival(ring);
}

bool srep_receiver_take(struct srep_receiver *receiver,
			SrepReceiveDescriptor *arrival, void *payload)
{
	struct bp_ring *ring = &receiver->ring;

	guard(spinlock_irqsave)(&receiver->lock);

	for (;;) {
		u32 slot = bp_ring_oldest(ring);
		enum SrepStatus status = srep_reap_arrival(ring, arrival);

		if (status == SREP_PENDING)
			return false;
		if (status == SREP_DONE) {
			if (receiver->buffers)
				memcpy(payload, receiver->buffers[slot].data,
				       min(arrival->length, receiver->room));
			return true;
		}
		dev_notice_ratelimited(
			&ring->dev->pdev->dev, "lost what id %u sent: %s\n",
			arrival->src_id, srep_status_name(status));
		post(receiver, 1);
	}
}

/* What has arrived and has not been taken is lost. */
void srep_receiver_revive(struct srep_receiver *receiver)
{
	struct bp_ring *ring = &receiver->ring;

	guard(spinlock_irqsave)(&receiver->lock);

	if (receiver->running && !is_running(ring)) {
		u32 invited = bp_ring_used(ring);

		bp_ring_start(ring);
		post(receiver, invited);
	}
}
