// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The receive rings. A buffer, or a spare, goes straight back to the card. So
 * neither a slow reader nor a lack of memory can hold the fabric's credits.
 */
#include "asi.h"

static const struct asi_queue {
	u32 slots;
	u32 room;
} asi_queues[ASI_QUEUES] = {
	[ASI_QUEUE_FABRIC] = { 128, ASI_MAX_MPS },
	[ASI_QUEUE_ETHERNET] = { 64, ASI_MAX_MESSAGE },
	[ASI_QUEUE_MESSAGES] = { 32, ASI_MAX_MESSAGE },
};

static void asi_deliver(struct asi *asi, enum AsiQueue queue,
			const AsiReceiveDescriptor *arrival,
			struct bp_buffer *buffer)
{
	u32 room = asi_queues[queue].room;

	dma_sync_single_for_cpu(asi_device(asi), buffer->dma, room,
				DMA_FROM_DEVICE);
	if (queue == ASI_QUEUE_ETHERNET)
		asi_net_receive(asi, arrival, buffer);
	else if (queue == ASI_QUEUE_FABRIC)
		asi_inbox_packet(asi, arrival, page_address(buffer->page));
	else
		asi_inbox_message(asi, arrival, page_address(buffer->page));
	dma_sync_single_for_device(asi_device(asi), buffer->dma, room,
				   DMA_FROM_DEVICE);
}

static void asi_refill(struct asi_receiver *receiver, u32 room)
{
	struct bp_ring *ring = &receiver->ring;

	while (bp_ring_room(ring))
		asi_post_buffer(ring, receiver->buffers[bp_ring_next(ring)].dma,
				room);
	bp_ring_kick(ring);
}

int asi_receiver_poll(struct asi *asi, enum AsiQueue queue, int budget)
{
	struct asi_receiver *receiver = &asi->receivers[queue];
	const struct asi_queue *kind = &asi_queues[queue];
	int work;

	for (work = 0; work < budget; work++) {
		u32 slot = bp_ring_oldest(&receiver->ring);
		AsiReceiveDescriptor arrival;
		enum AsiStatus status;

		status = asi_reap_arrival(&receiver->ring, &arrival);
		if (status == ASI_PENDING)
			break;
		if (status == ASI_DONE && arrival.length <= kind->room)
			asi_deliver(asi, queue, &arrival,
				    &receiver->buffers[slot]);
		else
			asi_count(asi, ASI_RX_MALFORMED);
	}
	if (work)
		asi_refill(receiver, kind->room);
	return work;
}

/* With NAPI off. Leaves a ring that runs as it is. */
void asi_receiver_start(struct asi *asi, enum AsiQueue queue)
{
	struct asi_receiver *receiver = &asi->receivers[queue];

	if (asi_ring_runs(asi, ASI_RECEIVE_RING(queue)))
		return;

	bp_ring_open(&receiver->ring, &asi->bp, ASI_RECEIVE_RING(queue),
		     receiver->descriptors.memory, receiver->descriptors.dma,
		     asi_queues[queue].slots);
	asi_refill(receiver, asi_queues[queue].room);
}

static void asi_receivers_free(void *data)
{
	struct asi *asi = data;

	for (unsigned int queue = 0; queue < ASI_QUEUES; queue++) {
		struct bp_buffer *buffers = asi->receivers[queue].buffers;

		if (buffers)
			bp_buffers_free(asi_device(asi), buffers,
					asi_queues[queue].slots,
					asi_queues[queue].room);
		kfree(buffers);
	}
	bp_buffers_free(asi_device(asi), asi->spares, ASI_SPARE_BUFFERS,
			ASI_MAX_MESSAGE);
}

static int asi_receiver_init(struct asi *asi, enum AsiQueue queue)
{
	struct asi_receiver *receiver = &asi->receivers[queue];
	const struct asi_queue *kind = &asi_queues[queue];
	int err;

	receiver->buffers =
		kcalloc(kind->slots, sizeof(*receiver->buffers), GFP_KERNEL);
	if (!receiver->buffers)
		return -ENOMEM;

	err = asi_area_alloc(asi, &receiver->descriptors,
			     ASI_RING_BYTES(kind->slots));
	for (u32 slot = 0; !err && slot < kind->slots; slot++)
		err = bp_buffer_alloc(asi_device(asi), &receiver->buffers[slot],
				      kind->room, GFP_KERNEL);
	return err;
}

int asi_receivers_init(struct asi *asi)
{
	int err = devm_add_action(asi_device(asi), asi_receivers_free, asi);

	for (unsigned int queue = 0; !err && queue < ASI_QUEUES; queue++)
		err = asi_receiver_init(asi, queue);
	if (!err)
		bp_spares_alloc(asi_device(asi), asi->spares, ASI_SPARE_BUFFERS,
				ASI_MAX_MESSAGE);
	return err;
}
