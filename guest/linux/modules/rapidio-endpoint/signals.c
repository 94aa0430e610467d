// SPDX-License-Identifier: GPL-2.0-or-later
/* Doorbells and port-writes. Their handlers run in work items. */
#include "srep.h"

#define DOORBELL_RING 256
#define PORT_WRITE_RING 32
#define ROOM_MS 1000

static int try_ringing(struct srep *srep, u16 destid, u16 info)
{
	struct srep_job *job;

	guard(spinlock_irqsave)(&srep->doorbell_lock);

	job = &srep->doorbell_jobs[srep->doorbells_rung % SREP_DOORBELL_JOBS];
	if (srep_job_error(job) == -EINPROGRESS)
		return -EBUSY;
	srep->doorbells_rung++;
	job->send = (SrepSendDescriptor){ .control = SREP_DOORBELL,
					  .dest_id = destid,
					  .info = info };
	return srep_submit(&srep->senders[SREP_FOR_DOORBELLS], job, 1);
}

/* rionet rings with interrupts off, so this does not wait for the answer. */
int srep_ring_doorbell(struct rio_mport *mport, int index, u16 destid, u16 info)
{
	ktime_t deadline = ktime_add_ms(ktime_get(), ROOM_MS);
	struct srep *srep = to_srep(mport);
	int err;

	if (destid > SREP_MAX_ID)
		return -EINVAL;
	do {
		err = try_ringing(srep, destid, info);
	} while (
		err == -EBUSY &&
		srep_sender_spin(&srep->senders[SREP_FOR_DOORBELLS], deadline));
	return err;
}

static void deliver_doorbell(struct rio_mport *mport,
			     const SrepReceiveDescriptor *arrival)
{
	struct rio_dbell *dbell;

	/* rionet indexes an array by it. */
	if (arrival->src_id > SREP_MAX_ID)
		return;

	guard(mutex)(&mport->lock);

	list_for_each_entry(dbell, &mport->dbells, node) {
		if (arrival->info >= dbell->res->start &&
		    arrival->info <= dbell->res->end) {
			dbell->dinb(mport, dbell->dev_id, arrival->src_id,
				    arrival->dest_id, arrival->info);
			return;
		}
	}
	dev_dbg(mport->dev.parent, "nobody takes doorbell %#x from id %u\n",
		arrival->info, arrival->src_id);
}

/* Places are given back last, so that a flood cannot keep these running. */
static void srep_take_doorbells(struct work_struct *work)
{
	struct srep *srep = container_of(work, struct srep, doorbell_work);
	SrepReceiveDescriptor arrival;
	u32 taken = 0;

	for (; srep_receiver_take(&srep->doorbells, &arrival, NULL); taken++)
		deliver_doorbell(&srep->mport, &arrival);
	srep_receiver_invite(&srep->doorbells, taken);
}

static void srep_take_port_writes(struct work_struct *work)
{
	struct srep *srep = container_of(work, struct srep, port_write_work);
	__be32 words[RIO_PW_MSG_SIZE / sizeof(__be32)];
	SrepReceiveDescriptor arrival;
	u32 taken = 0;

	for (; srep_receiver_take(&srep->port_writes, &arrival, words);
	     taken++) {
		u32 length = min_t(u32, arrival.length, sizeof(words));
		union rio_pw_msg message = {};

		be32_to_cpu_array(message.raw, words, length / sizeof(*words));
		if (READ_ONCE(srep->wants_port_writes))
			rio_inb_pwrite_handler(&srep->mport, &message);
	}
	srep_receiver_invite(&srep->port_writes, taken);
}

int srep_enable_port_writes(struct rio_mport *mport, int enable)
{
	WRITE_ONCE(to_srep(mport)->wants_port_writes, enable);
	return 0;
}

void srep_signals_poll(struct srep *srep)
{
	srep_sender_poll(&srep->senders[SREP_FOR_DOORBELLS]);
	if (srep_receiver_has_arrival(&srep->doorbells))
		schedule_work(&srep->doorbell_work);
	/* The core's handler may wait for a device that no longer answers. */
	if (srep_receiver_has_arrival(&srep->port_writes))
		queue_work(system_unbound_wq, &srep->port_write_work);
}

static void srep_signals_free(void *data)
{
	struct srep *srep = data;

	srep_receiver_close(srep, &srep->doorbells);
	srep_receiver_close(srep, &srep->port_writes);
}

int srep_signals_init(struct srep *srep)
{
	int err;

	spin_lock_init(&srep->doorbell_lock);
	INIT_WORK(&srep->doorbell_work, srep_take_doorbells);
	INIT_WORK(&srep->port_write_work, srep_take_port_writes);

	err = srep_receiver_open(srep, &srep->doorbells, SREP_QUEUE_DOORBELLS,
				 DOORBELL_RING, 0);
	if (err)
		return err;
	err = srep_receiver_open(srep, &srep->port_writes,
				 SREP_QUEUE_PORT_WRITES, PORT_WRITE_RING,
				 RIO_PW_MSG_SIZE);
	if (err) {
		srep_receiver_close(srep, &srep->doorbells);
		return err;
	}
	return devm_add_action_or_reset(srep_device(srep), srep_signals_free,
					srep);
}

void srep_signals_start(struct srep *srep)
{
	srep_receiver_invite(&srep->doorbells, DOORBELL_RING);
	srep_receiver_invite(&srep->port_writes, PORT_WRITE_RING);
}
