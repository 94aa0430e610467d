// SPDX-License-Identifier: GPL-2.0-or-later
/* Interrupts, and what befalls the link and the device. */
#include "../common/interrupts.h"
#include "backplane/rapidio-link.h"
#include "srep.h"

/* Whoever sends maintenance polls for its answer. */
#define SENT (SREP_IRQ_SENT(SREP_SENDERS) - SREP_IRQ_SENT(SREP_FOR_DOORBELLS))
#define TRAFFIC (SENT | SREP_IRQ_RECEIVED(0))
#define EVENTS \
	(SREP_IRQ_LINK | SREP_IRQ_ERROR | SREP_IRQ_STOPPED | SREP_IRQ_RESET)
#define CAUSES (TRAFFIC | EVENTS)

static_assert(SREP_VECTOR_RECEIVE(0) == BP_VECTORS - 1);

/* A device that has left reads all ones, and one that has come back is blank.
 */
bool srep_is_present(struct srep *srep)
{
	return bp_read32(&srep->bp, SREP_IRQ_ENABLE) == CAUSES;
}

void srep_poll_soon(struct srep *srep)
{
	queue_work(system_bh_wq, &srep->poll_work);
}

void srep_poll_pause(struct srep *srep)
{
	disable_work_sync(&srep->poll_work);
}

void srep_poll_resume(struct srep *srep)
{
	enable_and_queue_work(system_bh_wq, &srep->poll_work);
}

static void srep_poll(struct work_struct *work)
{
	struct srep *srep = container_of(work, struct srep, poll_work);

	srep_dma_poll(srep, atomic_fetch_andnot(TRAFFIC, &srep->causes));
	srep_signals_poll(srep);
	srep_mailboxes_poll(srep);
}

static void post_causes(struct srep *srep, u32 causes)
{
	atomic_or(causes, &srep->causes);
	if (causes & TRAFFIC)
		srep_poll_soon(srep);
}

static u32 take_causes(struct srep *srep)
{
	u32 status = bp_read32(&srep->bp, SREP_IRQ_STATUS);
	u32 causes = PCI_POSSIBLE_ERROR(status) ? 0 : status & CAUSES;

	if (causes) {
		bp_write32(&srep->bp, SREP_IRQ_STATUS, causes);
		post_causes(srep, causes);
	}
	return causes;
}

static irqreturn_t srep_intx(int irq, void *data)
{
	struct srep *srep = data;
	u32 causes = take_causes(srep);

	if (causes & EVENTS)
		mod_delayed_work(system_wq, &srep->watch_work, 0);
	return IRQ_RETVAL(causes);
}

/* Another vector's handler may have taken this one's cause. */
static irqreturn_t srep_msix(int irq, void *data)
{
	srep_intx(irq, data);
	return IRQ_HANDLED;
}

static void report_link(struct srep *srep)
{
	static const u16 mbaud[] = { 0, 1250, 2500, 3125, 5000, 6250, 10312 };
	struct rio_mport_attr link;

	if (srep_query(&srep->mport, &link) ||
	    link.link_speed >= ARRAY_SIZE(mbaud) ||
	    srep->link_up == !!link.link_speed)
		return;
	srep->link_up = link.link_speed;
	if (srep->link_up)
		dev_info(srep_device(srep), "link up, %ux at %u MBd\n",
			 link.link_width == RIO_LINK_4X	  ? 4
			 : link.link_width == RIO_LINK_2X ? 2
							  : 1,
			 mbaud[link.link_speed]);
	else
		dev_info(srep_device(srep), "link down\n");
}

/* When one end has started afresh, the two disagree about their ackIDs. */
static void mend_link(struct srep *srep)
{
	u32 state = bp_read32(&srep->bp, SREP_SERIAL(PORT_STATE));

	if (!(state & SRIO_STATE_OK) || !(state & SRIO_STATE_PORT_ERROR))
		return;
	dev_notice_ratelimited(srep_device(srep),
			       "resetting the link after a port error\n");
	bp_write32(&srep->bp, SREP_SERIAL(PORT_REQUEST), SRIO_RESET_PORT);
}

static void revive_rings(struct srep *srep)
{
	for (unsigned int number = 0; number < SREP_SENDERS; number++)
		srep_sender_revive(&srep->senders[number]);
	srep_receiver_revive(&srep->doorbells);
	srep_receiver_revive(&srep->port_writes);
	srep_inboxes_apply(srep, srep_receiver_revive);
	post_causes(srep, TRAFFIC);
}

/* An agent's id is for the host to give again. */
static void recover_from_reset(struct srep *srep)
{
	dev_notice(srep_device(srep), "the far end has reset the device\n");
	srep_windows_restore(srep);
	if (srep->is_host && srep->mport.host_deviceid >= 0)
		srep_become_host(srep);
}

static void give_up(struct srep *srep)
{
	dev_err(srep_device(srep), "the device is gone\n");
	for (unsigned int number = 0; number < SREP_SENDERS; number++)
		srep_sender_close(&srep->senders[number]);
	post_causes(srep, TRAFFIC);
}

/* It also runs unasked: neither a lost interrupt nor a removal says so. */
static void srep_watch(struct work_struct *work)
{
	struct srep *srep = container_of(work, struct srep, watch_work.work);
	u32 events;

	if (!srep_is_present(srep)) {
		give_up(srep);
		return;
	}
	take_causes(srep);
	events = atomic_fetch_andnot(EVENTS, &srep->causes);
	if (events & SREP_IRQ_RESET)
		recover_from_reset(srep);
	if (events & SREP_IRQ_STOPPED)
		dev_err_ratelimited(srep_device(srep),
				    "restarting a ring after an error\n");
	if (events & (SREP_IRQ_RESET | SREP_IRQ_STOPPED))
		revive_rings(srep);
	report_link(srep);
	mend_link(srep);
	schedule_delayed_work(&srep->watch_work, round_jiffies_relative(HZ));
}

int srep_events_init(struct srep *srep)
{
	static const char *const roles[BP_VECTORS] = {
		[SREP_VECTOR_SEND] = "send",
		[SREP_VECTOR_EVENT] = "event",
		[SREP_VECTOR_RECEIVE(0)] = "receive",
	};

	/* A shared line may call the handler at once. */
	INIT_WORK(&srep->poll_work, srep_poll);
	INIT_DELAYED_WORK(&srep->watch_work, srep_watch);
	disable_work(&srep->poll_work);
	disable_delayed_work(&srep->watch_work);
	return bp_request_irqs_for(srep->bp.pdev, roles, srep_msix, srep_intx,
				   srep);
}

void srep_events_start(struct srep *srep)
{
	bp_write32(&srep->bp, SREP_IRQ_ENABLE, CAUSES);
	srep_poll_resume(srep);
	enable_delayed_work(&srep->watch_work);
	schedule_delayed_work(&srep->watch_work, 0);
}

void srep_events_stop(struct srep *srep)
{
	disable_delayed_work_sync(&srep->watch_work);
	srep_poll_pause(srep);
	cancel_work_sync(&srep->doorbell_work);
	cancel_work_sync(&srep->port_write_work);
}
