// SPDX-License-Identifier: GPL-2.0-or-later
/* A queue of jobs in front of each send ring. */
#include <linux/delay.h>
#include <linux/dma-mapping.h>

#include "srep.h"

#define RING_SIZE 128
#define DRAIN_MS 1000

/* It passes data that waits for a stuck node, as a host may need it to. */
#define MAINTENANCE_FLOW BP_PUT(SREP_FLOW_PRIO, 2)

static_assert(SREP_SENDERS <= SREP_SEND_RINGS);

static unsigned int number_of(const struct srep_sender *sender)
{
	return sender - sender->srep->senders;
}

static struct srep_job *oldest(struct srep_sender *sender)
{
	return list_first_entry_or_null(&sender->posted, struct srep_job, node);
}

static void srep_finish(struct srep_job *job, int error)
{
	list_del(&job->node);
	/* Pairs with srep_job_error(). */
	smp_store_release(&job->error, error);
}

static int error_of(enum SrepStatus status)
{
	switch (status) {
	case SREP_DONE:
		return 0;
	case SREP_LINK_DOWN:
		return -ENOLINK;
	case SREP_TIMED_OUT:
		return -ETIMEDOUT;
	case SREP_REFUSED:
		return -EREMOTEIO;
	case SREP_RETRIED_OUT:
		return -EBUSY;
	default:
		return -EIO;
	}
}

static void doom(struct list_head *jobs, u32 dest_id)
{
	struct srep_job *job;

	list_for_each_entry(job, jobs, node)
		job->doomed |= job->send.dest_id == dest_id;
}

static void note_failure(struct srep_sender *sender, const struct srep_job *job,
			 enum SrepStatus status)
{
	unsigned int number = number_of(sender);
	u32 dest_id = job->send.dest_id;

	/* Its caller learns of it, and a scan expects some. */
	if (number == SREP_FOR_MAINTENANCE)
		return;

	if (__ratelimit(&sender->notices))
		dev_notice(srep_device(sender->srep),
			   "%s for id %u failed: %s\n",
			   number == SREP_FOR_DOORBELLS ? "a doorbell"
			   : number < SREP_FOR_CHANNELS ? "a message"
							: "DMA",
			   dest_id, srep_status_name(status));

	/* Each of the others would hold up the ring for as long again. */
	if (status == SREP_TIMED_OUT || status == SREP_RETRIED_OUT) {
		doom(&sender->posted, dest_id);
		doom(&sender->waiting, dest_id);
	}
}

static void reap(struct srep_sender *sender)
{
	enum SrepStatus status;
	struct srep_job *job;

	while ((job = oldest(sender)) &&
	       (status = srep_reap_send(&sender->ring, &job->send.result))) {
		if (status != SREP_DONE)
			note_failure(sender, job, status);
		srep_finish(job, error_of(status));
	}
}

static void feed(struct srep_sender *sender)
{
	u32 before = sender->ring.posted;
	struct srep_job *job, *next;

	list_for_each_entry_safe(job, next, &sender->waiting, node) {
		if (job->doomed) {
			srep_finish(job, -EHOSTUNREACH);
			continue;
		}
		if (!bp_ring_room(&sender->ring))
			break;
		srep_post_send(&sender->ring, &job->send);
		list_move_tail(&job->node, &sender->posted);
	}
	if (sender->ring.posted != before)
		bp_ring_kick(&sender->ring);
}

static bool is_running(struct srep_sender *sender)
{
	return bp_read32(&sender->srep->bp,
			 sender->ring.registers + SREP_RING_SIZE);
}

static void start(struct srep_sender *sender)
{
	bp_ring_start(&sender->ring);
	if (number_of(sender) == SREP_FOR_MAINTENANCE)
		bp_ring_set(&sender->ring, SREP_RING_FLOW, MAINTENANCE_FLOW);
	else
		bp_ring_set(&sender->ring, SREP_RING_FLOW, 0);
}

/* The job that was under way fails, since sending it again could double it. */
static void stop(struct srep_sender *sender, int error)
{
	bp_ring_stop(&sender->ring);
	is_running(sender); /* a read pushes that write through */
	reap(sender);
	if (oldest(sender))
		srep_finish(oldest(sender), error);
	list_splice_init(&sender->posted, &sender->waiting);
}

static void skip(struct srep_sender *sender, int error)
{
	stop(sender, error);
	start(sender);
	feed(sender);
}

static void fail_waiting(struct srep_sender *sender, int error)
{
	struct srep_job *job, *next;

	list_for_each_entry_safe(job, next, &sender->waiting, node)
		srep_finish(job, error);
}

int srep_submit(struct srep_sender *sender, struct srep_job *jobs,
		unsigned int count)
{
	guard(spinlock_irqsave)(&sender->lock);

	for (struct srep_job *job = jobs; job < jobs + count; job++) {
		job->doomed = job->send.dest_id > SREP_MAX_ID;
		WRITE_ONCE(job->error, -EINPROGRESS);
		list_add_tail(&job->node, &sender->waiting);
	}
	if (sender->closed) {
		fail_waiting(sender, -ENODEV);
		return -ENODEV;
	}
	feed(sender);
	return 0;
}

void srep_sender_poll(struct srep_sender *sender)
{
	guard(spinlock_irqsave)(&sender->lock);

	reap(sender);
	if (oldest(sender) && oldest(sender)->doomed)
		skip(sender, -EHOSTUNREACH);
	else
		feed(sender);
}

bool srep_sender_spin(struct srep_sender *sender, ktime_t deadline)
{
	bool late = ktime_after(ktime_get(), deadline);
	struct srep *srep = sender->srep;

	/* This has the device take in what has arrived. */
	bp_read32(&srep->bp, sender->ring.registers + SREP_RING_HEAD);
	srep_sender_poll(sender);
	if (!srep_is_present(srep))
		srep_sender_close(sender);
	cpu_relax();
	return !late;
}

static bool is_idle(struct srep_sender *sender)
{
	guard(spinlock_irqsave)(&sender->lock);

	return !oldest(sender);
}

void srep_sender_drain(struct srep_sender *sender)
{
	ktime_t deadline = ktime_add_ms(ktime_get(), DRAIN_MS);

	while (!is_idle(sender) && srep_sender_spin(sender, deadline))
		fsleep(USEC_PER_MSEC);
}

/* Only for maintenance, whose ring holds no job behind the oldest. */
void srep_cancel(struct srep_sender *sender, struct srep_job *job)
{
	guard(spinlock_irqsave)(&sender->lock);

	if (job == oldest(sender))
		skip(sender, -ETIMEDOUT);
	else if (job->error == -EINPROGRESS)
		srep_finish(job, -ETIMEDOUT);
}

void srep_sender_cancel_all(struct srep_sender *sender)
{
	guard(spinlock_irqsave)(&sender->lock);

	if (oldest(sender)) {
		stop(sender, -ECANCELED);
		fail_waiting(sender, -ECANCELED);
		start(sender);
	}
}

void srep_sender_close(struct srep_sender *sender)
{
	guard(spinlock_irqsave)(&sender->lock);

	if (!sender->closed) {
		sender->closed = true;
		stop(sender, -ENODEV);
		fail_waiting(sender, -ENODEV);
	}
}

void srep_sender_revive(struct srep_sender *sender)
{
	guard(spinlock_irqsave)(&sender->lock);

	if (!sender->closed && !is_running(sender))
		skip(sender, -EIO);
}

int srep_senders_init(struct srep *srep)
{
	for (unsigned int number = 0; number < SREP_SENDERS; number++) {
		struct srep_sender *sender = &srep->senders[number];
		struct bp_ring *ring = &sender->ring;
		dma_addr_t dma;

		sender->srep = srep;
		spin_lock_init(&sender->lock);
		INIT_LIST_HEAD(&sender->waiting);
		INIT_LIST_HEAD(&sender->posted);
		ratelimit_default_init(&sender->notices);

		ring->dev = &srep->bp;
		ring->registers = SREP_SEND_RING(number);
		ring->size = number == SREP_FOR_MAINTENANCE ? 1 : RING_SIZE;
		ring->descriptors = dmam_alloc_coherent(
			srep_device(srep), SREP_RING_BYTES(ring->size), &dma,
			GFP_KERNEL);
		if (!ring->descriptors)
			return -ENOMEM;
		ring->address = dma;
		start(sender);
	}
	return 0;
}
