// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Mailboxes. Clients are called back from the bottom half, with no lock held.
 *
 * rionet takes a whole turn of its ring for no turn at all, and stalls. So
 * one callback covers at most half a ring, in either direction.
 */
#include <linux/log2.h>
#include <linux/slab.h>

#include "srep.h"

/*
 * rionet and rio_cm open an inbox, fill it, and only then are ready for its
 * callback. Senders get RETRY until no buffer has been added for this long.
 */
#define SETTLING_MS 20

static bool is_mailbox(int mbox)
{
	return mbox >= 0 && mbox < RIO_MAX_MBOX;
}

static bool can_open(int mbox, int entries)
{
	return is_mailbox(mbox) && entries >= 2 && entries <= SREP_MAX_RING &&
	       is_power_of_2(entries);
}

static struct srep_sender *sender_of(struct srep *srep, int mbox)
{
	return &srep->senders[SREP_FOR_MAILBOXES + mbox];
}

int srep_open_outbox(struct rio_mport *mport, void *dev_id, int mbox,
		     int entries)
{
	struct srep *srep = to_srep(mport);
	struct srep_outbox *outbox;

	if (!can_open(mbox, entries))
		return -EINVAL;
	outbox = &srep->outboxes[mbox];
	outbox->jobs = kvcalloc(entries, sizeof(*outbox->jobs), GFP_KERNEL);
	if (!outbox->jobs)
		return -ENOMEM;
	outbox->buffers = srep_buffers_alloc(srep, entries, RIO_MAX_MSG_SIZE);
	if (!outbox->buffers) {
		kvfree(outbox->jobs);
		return -ENOMEM;
	}

	guard(spinlock_irqsave)(&outbox->lock);
	outbox->dev_id = dev_id;
	outbox->added = 0;
	outbox->reported = 0;
	outbox->entries = entries;
	return 0;
}

void srep_close_outbox(struct rio_mport *mport, int mbox)
{
	struct srep *srep = to_srep(mport);
	struct srep_outbox *outbox = &srep->outboxes[mbox];
	u32 entries = outbox->entries;

	if (!entries)
		return;
	srep_poll_pause(srep);
	scoped_guard(spinlock_irqsave, &outbox->lock)
		outbox->entries = 0;
	srep_poll_resume(srep);

	srep_sender_drain(sender_of(srep, mbox));
	srep_sender_cancel_all(sender_of(srep, mbox));
	srep_buffers_free(srep, outbox->buffers, entries, RIO_MAX_MSG_SIZE);
	kvfree(outbox->jobs);
}

/* Clients count slots whatever this returns, so a failure takes its slot. */
int srep_add_message(struct rio_mport *mport, struct rio_dev *rdev, int mbox,
		     void *buffer, size_t len)
{
	struct srep *srep = to_srep(mport);
	struct srep_outbox *outbox;
	struct srep_job *job;
	int err = -EINVAL;
	u32 slot;

	if (!is_mailbox(mbox))
		return -EINVAL;
	outbox = &srep->outboxes[mbox];

	guard(spinlock_irqsave)(&outbox->lock);
	if (!outbox->entries)
		return -EINVAL;
	if (outbox->added - outbox->reported == outbox->entries)
		return -EBUSY;

	slot = outbox->added++ & (outbox->entries - 1);
	job = &outbox->jobs[slot];
	if (len && len <= RIO_MAX_MSG_SIZE) {
		memcpy(outbox->buffers[slot].data, buffer, len);
		job->send = (SrepSendDescriptor){
			.control = SREP_MESSAGE,
			.dest_id = rdev->destid,
			.info = mbox,
			.address = outbox->buffers[slot].dma,
			.length = len,
		};
		err = srep_submit(sender_of(srep, mbox), job, 1);
	}
	if (srep_job_error(job) != -EINPROGRESS)
		srep_poll_soon(srep);
	return err;
}

/* Frees slots, and returns the first that is still in use, or -1 for no news.
 */
static int retire(struct srep_outbox *outbox)
{
	u32 count = 0, mask;

	guard(spinlock_irqsave)(&outbox->lock);

	mask = outbox->entries - 1;
	while (count < outbox->entries / 2 &&
	       outbox->reported != outbox->added &&
	       srep_job_error(&outbox->jobs[outbox->reported & mask]) !=
		       -EINPROGRESS) {
		outbox->reported++;
		count++;
	}
	return count ? outbox->reported & mask : -1;
}

static void poll_outbox(struct srep *srep, int mbox)
{
	struct srep_outbox *outbox = &srep->outboxes[mbox];
	struct rio_msg *client = &srep->mport.outb_msg[mbox];

	srep_sender_poll(sender_of(srep, mbox));
	/* Two halves are all that was there. Later ones bring their own poll.
	 */
	for (int half = 0, slot; half < 2 && (slot = retire(outbox)) >= 0;
	     half++) {
		if (client->mcback)
			client->mcback(&srep->mport, outbox->dev_id, mbox,
				       slot);
	}
}

static void srep_inbox_settle(struct timer_list *timer)
{
	struct srep_inbox *inbox = from_timer(inbox, timer, settling);

	guard(spinlock_irqsave)(&inbox->lock);

	if (inbox->entries && !inbox->settled) {
		inbox->settled = true;
		srep_receiver_invite(&inbox->receiver, inbox->added);
	}
}

int srep_open_inbox(struct rio_mport *mport, void *dev_id, int mbox,
		    int entries)
{
	struct srep *srep = to_srep(mport);
	struct srep_inbox *inbox;
	int err;

	if (!can_open(mbox, entries))
		return -EINVAL;
	inbox = &srep->inboxes[mbox];

	guard(mutex)(&srep->inbox_mutex);
	inbox->spares = kcalloc(entries, sizeof(*inbox->spares), GFP_KERNEL);
	if (!inbox->spares)
		return -ENOMEM;
	err = srep_receiver_open(srep, &inbox->receiver,
				 SREP_QUEUE_MAILBOX + mbox, entries,
				 RIO_MAX_MSG_SIZE);
	if (err) {
		kfree(inbox->spares);
		return err;
	}

	guard(spinlock_irqsave)(&inbox->lock);
	inbox->dev_id = dev_id;
	inbox->added = 0;
	inbox->taken = 0;
	inbox->settled = false;
	inbox->entries = entries;
	return 0;
}

void srep_close_inbox(struct rio_mport *mport, int mbox)
{
	struct srep *srep = to_srep(mport);
	struct srep_inbox *inbox = &srep->inboxes[mbox];

	guard(mutex)(&srep->inbox_mutex);

	if (!inbox->entries)
		return;
	srep_poll_pause(srep);
	scoped_guard(spinlock_irqsave, &inbox->lock)
		inbox->entries = 0;
	srep_poll_resume(srep);

	timer_delete_sync(&inbox->settling);
	srep_receiver_close(srep, &inbox->receiver);
	kfree(inbox->spares);
}

/* One message may arrive for each of these; a sender then gets RETRY. */
int srep_add_buffer(struct rio_mport *mport, int mbox, void *buffer)
{
	struct srep_inbox *inbox;

	if (!is_mailbox(mbox))
		return -EINVAL;
	inbox = &to_srep(mport)->inboxes[mbox];

	guard(spinlock_irqsave)(&inbox->lock);
	if (!inbox->entries || inbox->added - inbox->taken == inbox->entries)
		return -EINVAL;

	inbox->spares[inbox->added++ & (inbox->entries - 1)] = buffer;
	if (inbox->settled)
		srep_receiver_invite(&inbox->receiver, 1);
	else
		mod_timer(&inbox->settling,
			  jiffies + msecs_to_jiffies(SETTLING_MS));
	return 0;
}

void *srep_get_message(struct rio_mport *mport, int mbox)
{
	struct srep *srep = to_srep(mport);
	SrepReceiveDescriptor arrival;
	struct srep_inbox *inbox;
	void *buffer;

	if (!is_mailbox(mbox))
		return NULL;
	inbox = &srep->inboxes[mbox];

	guard(spinlock_irqsave)(&inbox->lock);
	if (!inbox->entries || !inbox->allowance)
		return NULL;

	buffer = inbox->spares[inbox->taken & (inbox->entries - 1)];
	while (srep_receiver_take(&inbox->receiver, &arrival, buffer)) {
		/* Linux has no use for the 15 others that share this ring. */
		if (arrival.info != mbox) {
			srep_receiver_invite(&inbox->receiver, 1);
			continue;
		}
		inbox->taken++;
		if (!--inbox->allowance)
			srep_poll_soon(srep);
		return buffer;
	}
	return NULL;
}

/* Returns the slot of the next message, or -1 if there is none. */
static int announce(struct srep_inbox *inbox)
{
	guard(spinlock_irqsave)(&inbox->lock);

	inbox->allowance = inbox->entries / 2;
	if (!inbox->entries || !srep_receiver_has_arrival(&inbox->receiver))
		return -1;
	return inbox->taken & (inbox->entries - 1);
}

static void poll_inbox(struct srep *srep, int mbox)
{
	struct srep_inbox *inbox = &srep->inboxes[mbox];
	struct rio_msg *client = &srep->mport.inb_msg[mbox];
	int slot = announce(inbox);

	if (slot >= 0 && client->mcback)
		client->mcback(&srep->mport, inbox->dev_id, mbox, slot);
}

void srep_mailboxes_poll(struct srep *srep)
{
	for (int mbox = 0; mbox < RIO_MAX_MBOX; mbox++) {
		poll_outbox(srep, mbox);
		poll_inbox(srep, mbox);
	}
}

void srep_inboxes_apply(struct srep *srep,
			void (*action)(struct srep_receiver *receiver))
{
	guard(mutex)(&srep->inbox_mutex);

	for (int mbox = 0; mbox < RIO_MAX_MBOX; mbox++) {
		if (srep->inboxes[mbox].entries)
			action(&srep->inboxes[mbox].receiver);
	}
}

void srep_mailboxes_init(struct srep *srep)
{
	mutex_init(&srep->inbox_mutex);
	for (int mbox = 0; mbox < RIO_MAX_MBOX; mbox++) {
		spin_lock_init(&srep->outboxes[mbox].lock);
		spin_lock_init(&srep->inboxes[mbox].lock);
		timer_setup(&srep->inboxes[mbox].settling, srep_inbox_settle,
			    0);
	}
}
