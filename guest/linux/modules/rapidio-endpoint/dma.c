// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * DMA channels, one on each of eight send rings. A ring holds one transfer at
 * a time, so that a failure can cancel the rest of it and nothing else.
 * Callbacks run in a work item, because rio_mport_cdev's may sleep.
 */
#include <linux/dma-mapping.h>
#include <linux/dmaengine.h>
#include <linux/scatterlist.h>
#include <linux/slab.h>

#include "srep.h"

#define PACKET_BYTES 256
#define REMEMBERED                                                 \
	1024 /* the latest transfers, whose failure is still known \
	      */

struct srep_transfer {
	struct dma_async_tx_descriptor tx;
	struct list_head node;
	u32 residue;
	unsigned int count, finished;
	struct srep_job jobs[];
};

struct srep_channel {
	struct dma_chan chan;
	struct srep_sender *sender;
	struct work_struct work;

	spinlock_t lock;
	struct list_head prepared, submitted, issued;
	bool started; /* the first that is issued */
	DECLARE_BITMAP(failed, REMEMBERED);
};

static struct srep_channel *to_channel(struct dma_chan *chan)
{
	return container_of(chan, struct srep_channel, chan);
}

static dma_cookie_t srep_dma_submit(struct dma_async_tx_descriptor *tx)
{
	struct srep_transfer *transfer =
		container_of(tx, struct srep_transfer, tx);
	struct srep_channel *channel = to_channel(tx->chan);
	dma_cookie_t last;

	guard(spinlock_irqsave)(&channel->lock);

	last = channel->chan.cookie;
	tx->cookie = last == INT_MAX ? DMA_MIN_COOKIE : last + 1;
	channel->chan.cookie = tx->cookie;
	list_move_tail(&transfer->node, &channel->submitted);
	return tx->cookie;
}

static u32 operation_for(enum dma_transfer_direction direction,
			 enum rio_write_type type)
{
	if (direction == DMA_DEV_TO_MEM)
		return SREP_READ;
	return type == RDW_ALL_NWRITE || type == RDW_LAST_NWRITE_R
		       ? SREP_WRITE
		       : SREP_WRITE_R;
}

static void add_jobs(struct srep_transfer *transfer, SrepSendDescriptor *next,
		     struct scatterlist *sg)
{
	next->address = sg_dma_address(sg);
	for (u32 left = sg_dma_len(sg); left; left -= next->length) {
		next->length = min(left, SREP_MAX_TRANSFER);
		transfer->jobs[transfer->count++].send = *next;
		next->address += next->length;
		next->remote += next->length;
	}
}

/* The answer to the last write vouches for the arrival of those before it. */
static void confirm_last_packet(struct srep_transfer *transfer)
{
	SrepSendDescriptor *last = &transfer->jobs[transfer->count - 1].send;
	u32 tail = (last->remote + last->length - 1) % PACKET_BYTES + 1;

	if (tail < last->length) {
		SrepSendDescriptor *body = last;

		last = &transfer->jobs[transfer->count++].send;
		*last = *body;
		body->length -= tail;
		last->address += body->length;
		last->remote += body->length;
		last->length = tail;
	}
	last->control =
		BP_SET(SREP_SEND_OPERATION, last->control, SREP_WRITE_R);
}

static struct dma_async_tx_descriptor *
srep_dma_prepare(struct dma_chan *chan, struct scatterlist *list,
		 unsigned int entries, enum dma_transfer_direction direction,
		 unsigned long flags, void *context)
{
	struct srep_channel *channel = to_channel(chan);
	const struct rio_dma_ext *far = context;
	struct srep_transfer *transfer;
	unsigned int i, jobs = 1; /* for a last packet on its own */
	struct scatterlist *sg;
	SrepSendDescriptor next;
	u64 bytes = 0;

	for_each_sg(list, sg, entries, i) {
		bytes += sg_dma_len(sg);
		jobs += DIV_ROUND_UP_ULL(sg_dma_len(sg), SREP_MAX_TRANSFER);
	}
	if (!far || !is_slave_direction(direction) || bytes > U32_MAX ||
	    far->destid > SREP_MAX_ID ||
	    !srep_can_address(channel->sender->srep, far->rio_addr_u,
			      far->rio_addr, bytes))
		return NULL;

	transfer = kzalloc(struct_size(transfer, jobs, jobs),
			   GFP_ATOMIC | __GFP_NOWARN);
	if (!transfer)
		return NULL;
	dma_async_tx_descriptor_init(&transfer->tx, chan);
	transfer->tx.tx_submit = srep_dma_submit;
	transfer->tx.flags = flags;
	transfer->residue = bytes;

	next = (SrepSendDescriptor){
		.control = operation_for(direction, far->wr_type) |
			   BP_PUT(SREP_SEND_TOP, far->rio_addr_u),
		.dest_id = far->destid,
		.remote = far->rio_addr,
	};
	for_each_sg(list, sg, entries, i)
		add_jobs(transfer, &next, sg);
	if (direction == DMA_MEM_TO_DEV && far->wr_type == RDW_LAST_NWRITE_R)
		confirm_last_packet(transfer);

	guard(spinlock_irqsave)(&channel->lock);
	list_add_tail(&transfer->node, &channel->prepared);
	return &transfer->tx;
}

static struct srep_transfer *first_issued(struct srep_channel *channel)
{
	return list_first_entry_or_null(&channel->issued, struct srep_transfer,
					node);
}

static void start_next(struct srep_channel *channel)
{
	struct srep_transfer *transfer = first_issued(channel);

	if (!transfer || channel->started)
		return;
	channel->started = true;
	if (srep_submit(channel->sender, transfer->jobs, transfer->count))
		schedule_work(&channel->work);
}

static void srep_dma_issue(struct dma_chan *chan)
{
	struct srep_channel *channel = to_channel(chan);

	guard(spinlock_irqsave)(&channel->lock);

	list_splice_tail_init(&channel->submitted, &channel->issued);
	start_next(channel);
}

static void record(struct srep_channel *channel,
		   const struct srep_transfer *transfer)
{
	dma_cookie_t cookie = transfer->tx.cookie;

	__assign_bit(cookie % REMEMBERED, channel->failed, transfer->residue);
	channel->chan.completed_cookie = cookie;
}

/* Takes the first transfer off the channel, if it has ended either way. */
static struct srep_transfer *take_ended(struct srep_channel *channel)
{
	struct srep_transfer *transfer;

	guard(spinlock_irqsave)(&channel->lock);

	transfer = first_issued(channel);
	if (!transfer)
		return NULL;

	srep_sender_poll(channel->sender);
	for (; transfer->finished < transfer->count; transfer->finished++) {
		struct srep_job *job = &transfer->jobs[transfer->finished];
		int err = srep_job_error(job);

		if (err == -EINPROGRESS)
			return NULL;
		if (err) {
			srep_sender_cancel_all(channel->sender);
			break;
		}
		transfer->residue -= job->send.length;
	}
	list_del(&transfer->node);
	record(channel, transfer);
	channel->started = false;
	start_next(channel);
	return transfer;
}

static void call_back(struct srep_transfer *transfer,
		      enum dmaengine_tx_result outcome)
{
	struct dmaengine_result result = { outcome, transfer->residue };
	struct dma_async_tx_descriptor *tx = &transfer->tx;

	if (tx->callback_result)
		tx->callback_result(tx->callback_param, &result);
	else if (tx->callback)
		tx->callback(tx->callback_param);
}

static void srep_dma_complete(struct work_struct *work)
{
	struct srep_channel *channel =
		container_of(work, struct srep_channel, work);
	struct srep_transfer *transfer;

	while ((transfer = take_ended(channel))) {
		u32 operation = BP_GET(SREP_SEND_OPERATION,
				       transfer->jobs[0].send.control);

		call_back(transfer, !transfer->residue ? DMA_TRANS_NOERROR
				    : operation == SREP_READ
					    ? DMA_TRANS_READ_FAILED
					    : DMA_TRANS_WRITE_FAILED);
		kfree(transfer);
	}
}

static u32 residue_of(struct list_head *transfers, dma_cookie_t cookie)
{
	struct srep_transfer *transfer;

	list_for_each_entry(transfer, transfers, node) {
		if (transfer->tx.cookie == cookie)
			return transfer->residue;
	}
	return 0;
}

static enum dma_status srep_dma_status(struct dma_chan *chan,
				       dma_cookie_t cookie,
				       struct dma_tx_state *state)
{
	struct srep_channel *channel = to_channel(chan);
	enum dma_status status;

	guard(spinlock_irqsave)(&channel->lock);

	dma_set_tx_state(state, chan->completed_cookie, chan->cookie,
			 residue_of(&channel->issued, cookie) +
				 residue_of(&channel->submitted, cookie));
	status = dma_async_is_complete(cookie, chan->completed_cookie,
				       chan->cookie);
	if (status == DMA_COMPLETE &&
	    test_bit((u32)cookie % REMEMBERED, channel->failed))
		return DMA_ERROR;
	return status;
}

/* Stops the channel, and moves all that was submitted to ABORTED. */
static void abort_all(struct srep_channel *channel, struct list_head *aborted)
{
	struct srep_transfer *transfer;

	guard(spinlock_irqsave)(&channel->lock);

	srep_sender_cancel_all(channel->sender);
	channel->started = false;
	list_splice_tail_init(&channel->issued, aborted);
	list_splice_tail_init(&channel->submitted, aborted);
	list_for_each_entry(transfer, aborted, node)
		record(channel, transfer);
}

static void free_all(struct list_head *transfers)
{
	struct srep_transfer *transfer, *next;

	list_for_each_entry_safe(transfer, next, transfers, node)
		kfree(transfer);
	INIT_LIST_HEAD(transfers);
}

static int srep_dma_terminate(struct dma_chan *chan)
{
	LIST_HEAD(aborted);

	abort_all(to_channel(chan), &aborted);
	free_all(&aborted);
	return 0;
}

static void srep_dma_synchronize(struct dma_chan *chan)
{
	flush_work(&to_channel(chan)->work);
}

/* rio_mport_cdev leaves transfers behind, whose callbacks unpin their pages. */
static void srep_dma_release(struct dma_chan *chan)
{
	struct srep_channel *channel = to_channel(chan);
	struct srep_transfer *transfer;
	LIST_HEAD(aborted);

	abort_all(channel, &aborted);
	flush_work(&channel->work);
	list_for_each_entry(transfer, &aborted, node)
		call_back(transfer, DMA_TRANS_ABORTED);
	free_all(&aborted);
	free_all(&channel->prepared);
}

void srep_dma_poll(struct srep *srep, u32 causes)
{
	for (unsigned int i = 0; i < SREP_CHANNELS; i++) {
		if (causes & SREP_IRQ_SENT(SREP_FOR_CHANNELS + i))
			schedule_work(&srep->channels[i].work);
	}
}

void srep_dma_stop(struct srep *srep)
{
	for (unsigned int i = 0; i < SREP_CHANNELS; i++) {
		struct srep_channel *channel = &srep->channels[i];

		srep_sender_close(channel->sender);
		schedule_work(&channel->work);
		flush_work(&channel->work);
	}
}

int srep_dma_register(struct srep *srep)
{
	struct dma_device *dma = &srep->mport.dma;

	srep->channels =
		kcalloc(SREP_CHANNELS, sizeof(*srep->channels), GFP_KERNEL);
	if (!srep->channels)
		return -ENOMEM;

	INIT_LIST_HEAD(&dma->channels);
	for (unsigned int i = 0; i < SREP_CHANNELS; i++) {
		struct srep_channel *channel = &srep->channels[i];

		channel->sender = &srep->senders[SREP_FOR_CHANNELS + i];
		INIT_WORK(&channel->work, srep_dma_complete);
		spin_lock_init(&channel->lock);
		INIT_LIST_HEAD(&channel->prepared);
		INIT_LIST_HEAD(&channel->submitted);
		INIT_LIST_HEAD(&channel->issued);
		channel->chan.device = dma;
		channel->chan.cookie = DMA_MIN_COOKIE;
		channel->chan.completed_cookie = DMA_MIN_COOKIE;
		list_add_tail(&channel->chan.device_node, &dma->channels);
	}

	dma->dev = srep_device(srep);
	dma_cap_set(DMA_PRIVATE, dma->cap_mask);
	dma_cap_set(DMA_SLAVE, dma->cap_mask);
	dma->directions = BIT(DMA_DEV_TO_MEM) | BIT(DMA_MEM_TO_DEV);
	dma->residue_granularity = DMA_RESIDUE_GRANULARITY_SEGMENT;
	dma->device_prep_slave_sg = srep_dma_prepare;
	dma->device_issue_pending = srep_dma_issue;
	dma->device_tx_status = srep_dma_status;
	dma->device_terminate_all = srep_dma_terminate;
	dma->device_synchronize = srep_dma_synchronize;
	dma->device_free_chan_resources = srep_dma_release;
	dma_set_max_seg_size(dma->dev, SREP_MAX_TRANSFER);
	return dma_async_device_register(dma);
}

void srep_dma_unregister(struct srep *srep)
{
	dma_async_device_unregister(&srep->mport.dma);
	for (unsigned int i = 0; i < SREP_CHANNELS; i++)
		disable_work_sync(&srep->channels[i].work);
}
