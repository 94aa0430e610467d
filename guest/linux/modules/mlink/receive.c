// SPDX-License-Identifier: GPL-2.0-or-later
/* The net-ins' queues. */
#include <linux/unaligned.h>

#include "mlink.h"

static void mlink_receiver_free(void *data)
{
	struct mlink *ml = data;

	for (unsigned int link = 0; link < MLINK_LINKS; link++)
		bp_buffers_free(mlink_device(ml), ml->net_ins[link].buffers,
				MLINK_QUEUED_BUFFERS, MLINK_BUFFER_BYTES);
	bp_buffers_free(mlink_device(ml), ml->spares, MLINK_SPARE_BUFFERS,
			MLINK_BUFFER_BYTES);
}

int mlink_receiver_init(struct mlink *ml)
{
	unsigned int link;
	int err;

	err = devm_add_action(mlink_device(ml), mlink_receiver_free, ml);
	if (err)
		return err;

	for_each_set_bit(link, &ml->links_present, MLINK_LINKS) {
		struct bp_buffer *buffers = ml->net_ins[link].buffers;

		for (unsigned int i = 0; i < MLINK_QUEUED_BUFFERS; i++) {
			err = bp_buffer_alloc(mlink_device(ml), &buffers[i],
					      MLINK_BUFFER_BYTES, GFP_KERNEL);
			if (err)
				return err;
		}
	}
	bp_spares_alloc(mlink_device(ml), ml->spares, MLINK_SPARE_BUFFERS,
			MLINK_BUFFER_BYTES);
	return 0;
}

void mlink_receiver_start(struct mlink *ml)
{
	unsigned int link;

	for_each_set_bit(link, &ml->links_present, MLINK_LINKS) {
		mlink_unit_write(&ml->bp, MLINK_NET_IN_0 + link,
				 MLINK_BUFFER_SIZE, MLINK_BUFFER_BYTES);
		for (unsigned int i = 0; i < MLINK_QUEUED_BUFFERS; i++)
			mlink_queue_buffer(&ml->bp, link,
					   ml->net_ins[link].buffers[i].dma);
	}
}

static struct bp_buffer *mlink_nth_buffer(struct mlink_net_in *in,
					  unsigned int n)
{
	return &in->buffers[(in->oldest + n) % MLINK_QUEUED_BUFFERS];
}

static struct mlink_message mlink_parse(const struct bp_buffer *buffer)
{
	const MlinkInvocation *header = page_address(buffer->page);
	u32 operation = get_unaligned_le32(&header->operation);
	u32 length = BP_GET(MLINK_OPERATION_LEN, operation) * MLINK_DWORD;

	return (struct mlink_message){
		.node = BP_GET(MLINK_OPERATION_DST, operation),
		.op = BP_GET(MLINK_OPERATION_OP, operation),
		.handler = BP_GET(MLINK_HANDLER_ADDRESS,
				  get_unaligned_le32(&header->handler)),
		.length = min_t(u32, length, MLINK_DEV_MAX_INVOCATION),
		.data = (const u8 *)(header + 1),
	};
}

/* Takes over the buffers that a net-in has filled. False if there are none. */
static bool mlink_collect_from(struct mlink *ml, unsigned int link)
{
	u32 pointers = mlink_unit_read(&ml->bp, MLINK_NET_IN_0 + link,
				       MLINK_QUEUE_PTRS);
	struct mlink_net_in *in = &ml->net_ins[link];
	unsigned int before = in->filled;

	while (in->head != BP_GET(MLINK_QUEUE_HEAD, pointers) &&
	       in->filled < MLINK_QUEUED_BUFFERS) {
		dma_sync_single_for_cpu(mlink_device(ml),
					mlink_nth_buffer(in, in->filled)->dma,
					MLINK_BUFFER_BYTES, DMA_FROM_DEVICE);
		in->head = (in->head + 1) % MLINK_QUEUE_SLOTS;
		in->filled++;
	}
	return in->filled != before;
}

/*
 * With two net-ins, reads each in turn until one has nothing new. Then no
 * message that was collected has an earlier one still waiting in the other.
 */
void mlink_receiver_collect(struct mlink *ml)
{
	unsigned int link = __ffs(ml->links_present);

	mlink_collect_from(ml, link);
	if (hweight_long(ml->links_present) == 1)
		return;

	do {
		link = !link;
	} while (mlink_collect_from(ml, link));
}

static bool mlink_is_batch(const struct mlink_message *message)
{
	return message->handler >= MLINK_BATCH_HANDLER;
}

static bool mlink_precedes(const struct mlink_message *a,
			   const struct mlink_message *b)
{
	return a->node == b->node && mlink_is_batch(a) && mlink_is_batch(b) &&
	       (s16)(a->handler - b->handler) < 0;
}

/*
 * The net-in to serve next. That is the fuller one, unless its oldest message
 * would overtake a batch from the same sender.
 */
static unsigned int mlink_next_link(struct mlink *ml)
{
	unsigned int link = ml->net_ins[1].filled > ml->net_ins[0].filled;
	struct mlink_net_in *other = &ml->net_ins[!link];
	struct mlink_message oldest, rival;

	oldest = mlink_parse(mlink_nth_buffer(&ml->net_ins[link], 0));
	for (unsigned int n = 0; n < other->filled; n++) {
		rival = mlink_parse(mlink_nth_buffer(other, n));
		if (mlink_precedes(&rival, &oldest))
			return !link;
	}
	return link;
}

/* Returns the work done. */
static int mlink_deliver(struct mlink *ml, struct bp_buffer *buffer)
{
	struct mlink_message message = mlink_parse(buffer);
	struct bp_buffer *spare;
	int frames;

	if (!mlink_is_batch(&message)) {
		mlink_chardev_receive(ml, &message);
		return 1;
	}

	spare = bp_find_spare(ml->spares, MLINK_SPARE_BUFFERS);
	if (spare)
		message.page = buffer->page;
	else
		ml->counters[MLINK_RX_NO_SPARE]++;

	frames = mlink_net_receive(ml, &message);
	if (spare && bp_buffer_is_lent(buffer))
		swap(*buffer, *spare);
	return max(frames, 1);
}

/* A batch is not split, so this may do more than its budget. */
int mlink_receiver_poll(struct mlink *ml, int budget)
{
	int work = 0;

	while (work < budget &&
	       (ml->net_ins[0].filled || ml->net_ins[1].filled)) {
		unsigned int link = mlink_next_link(ml);
		struct mlink_net_in *in = &ml->net_ins[link];
		struct bp_buffer *buffer = mlink_nth_buffer(in, 0);

		ml->counters[MLINK_RX_BY_LINK + link]++;
		work += mlink_deliver(ml, buffer);

		in->oldest = (in->oldest + 1) % MLINK_QUEUED_BUFFERS;
		in->filled--;
		dma_sync_single_for_device(mlink_device(ml), buffer->dma,
					   MLINK_BUFFER_BYTES, DMA_FROM_DEVICE);
		mlink_queue_buffer(&ml->bp, link, buffer->dma);
	}
	return work;
}
