/* SPDX-License-Identifier: GPL-2.0-or-later */
/* rapidio-endpoint as an mport of Linux's RapidIO subsystem. */
#ifndef SREP_H
#define SREP_H

#include <linux/kref.h>
#include <linux/rio.h>
#include <linux/rio_drv.h>
#include <linux/spinlock.h>
#include <linux/timer.h>
#include <linux/workqueue.h>

#include "srep-rings.h"

/* Ids have 8 bits, as they must beside a Tsi721. */
#define SREP_MAX_ID U8_MAX
#define SREP_CHANNELS 8
#define SREP_DOORBELL_JOBS 256

#define SREP_SERIAL(name) (SRIO_SERIAL_BLOCK + SRIO_##name)

/* A ring waits for each answer, so each kind of traffic has its own. */
enum {
	SREP_FOR_MAINTENANCE,
	SREP_FOR_DOORBELLS,
	SREP_FOR_MAILBOXES,
	SREP_FOR_CHANNELS = SREP_FOR_MAILBOXES + RIO_MAX_MBOX,
	SREP_SENDERS = SREP_FOR_CHANNELS + SREP_CHANNELS,
};

/* A descriptor to send. It is the sender's for as long as it is in progress. */
struct srep_job {
	struct list_head node;
	SrepSendDescriptor send;
	bool doomed; /* one before it found the destination silent */
	int error;
};

struct srep_sender {
	struct srep *srep;
	spinlock_t lock;
	struct bp_ring ring;
	struct list_head waiting, posted; /* jobs: for the ring, and in it */
	/* Its own, so that a flood on one ring hides no failure on another. */
	struct ratelimit_state notices;
	bool closed;
};

struct srep_buffer {
	void *data;
	dma_addr_t dma;
};

struct srep_receiver {
	spinlock_t lock;
	struct bp_ring ring;
	struct srep_buffer *buffers; /* one for each slot, unless room is 0 */
	u32 room;
	bool running;
};

struct srep_outbox {
	spinlock_t lock;
	void *dev_id;
	u32 entries; /* 0 while it is closed */
	struct srep_job *jobs;
	struct srep_buffer *buffers;
	u32 added, reported; /* these count messages, and wrap */
};

struct srep_inbox {
	spinlock_t lock;
	void *dev_id;
	u32 entries; /* 0 while it is closed */
	struct srep_receiver receiver;
	void **spares; /* the client's empty buffers */
	u32 added, taken;
	u32 allowance; /* messages that it may take before the next callback */
	struct timer_list settling;
	bool settled;
};

struct srep_window {
	dma_addr_t local;
	u64 address;
	u32 size; /* 0 if it is free */
};

struct srep {
	struct bp_device bp;
	struct rio_mport mport;
	struct kref users;
	bool is_host;

	atomic_t causes;		/* acknowledged, and yet to be served */
	struct work_struct poll_work;	/* a bottom half */
	struct delayed_work watch_work; /* for events, and once a second */
	bool link_up;

	struct srep_sender senders[SREP_SENDERS];
	struct srep_outbox outboxes[RIO_MAX_MBOX];
	struct srep_inbox inboxes[RIO_MAX_MBOX];
	struct mutex inbox_mutex; /* for opening, closing and reviving them */

	spinlock_t doorbell_lock;
	struct srep_job doorbell_jobs[SREP_DOORBELL_JOBS];
	u32 doorbells_rung;
	struct srep_receiver doorbells, port_writes;
	struct work_struct doorbell_work, port_write_work;
	bool wants_port_writes;

	spinlock_t window_lock;
	struct srep_window windows[SREP_WINDOWS];
	bool windows_closed;

	struct srep_channel *channels;
};

static inline struct srep *to_srep(struct rio_mport *mport)
{
	return container_of(mport, struct srep, mport);
}

static inline struct device *srep_device(const struct srep *srep)
{
	return &srep->bp.pdev->dev;
}

/* 0, -EINPROGRESS, or why it failed. */
static inline int srep_job_error(const struct srep_job *job)
{
	/* Pairs with srep_finish(): its result is there, and it is ours. */
	return smp_load_acquire(&job->error);
}

/* events.c */
int srep_events_init(struct srep *srep);
void srep_events_start(struct srep *srep);
/* No client is called back after this, but for DMA. */
void srep_events_stop(struct srep *srep);
void srep_poll_soon(struct srep *srep);
void srep_poll_pause(struct srep *srep);
void srep_poll_resume(struct srep *srep);
bool srep_is_present(struct srep *srep);

/* sender.c. All but the first two are for any context. */
int srep_senders_init(struct srep *srep);
/* Gives what is queued a moment to leave. */
void srep_sender_drain(struct srep_sender *sender);
/* Returns -ENODEV, and fails the jobs at once, if the sender is closed. */
int srep_submit(struct srep_sender *sender, struct srep_job *jobs,
		unsigned int count);
void srep_sender_poll(struct srep_sender *sender);
/* One round of a busy wait. Returns false once DEADLINE has passed. */
bool srep_sender_spin(struct srep_sender *sender, ktime_t deadline);
/* After these the device touches none of the jobs' memory. */
void srep_cancel(struct srep_sender *sender, struct srep_job *job);
void srep_sender_cancel_all(struct srep_sender *sender);
void srep_sender_close(struct srep_sender *sender);
/* Starts the ring again if the device has stopped it. */
void srep_sender_revive(struct srep_sender *sender);

/* receiver.c */
struct srep_buffer *srep_buffers_alloc(struct srep *srep, u32 count, u32 room);
void srep_buffers_free(struct srep *srep, struct srep_buffer *buffers,
		       u32 count, u32 room);
int srep_receiver_open(struct srep *srep, struct srep_receiver *receiver,
		       unsigned int queue, u32 size, u32 room);
void srep_receiver_stop(struct srep_receiver *receiver);
void srep_receiver_close(struct srep *srep, struct srep_receiver *receiver);
/* Lets COUNT more arrive. */
void srep_receiver_invite(struct srep_receiver *receiver, u32 count);
bool srep_receiver_has_arrival(struct srep_receiver *receiver);
/* Copies the oldest arrival, if there is one, and its payload. */
bool srep_receiver_take(struct srep_receiver *receiver,
			SrepReceiveDescriptor *arrival, void *payload);
void srep_receiver_revive(struct srep_receiver *receiver);

/* registers.c */
int srep_local_read(struct rio_mport *mport, int index, u32 offset, int len,
		    u32 *data);
int srep_local_write(struct rio_mport *mport, int index, u32 offset, int len,
		     u32 data);
int srep_remote_read(struct rio_mport *mport, int index, u16 destid,
		     u8 hopcount, u32 offset, int len, u32 *data);
int srep_remote_write(struct rio_mport *mport, int index, u16 destid,
		      u8 hopcount, u32 offset, int len, u32 data);
int srep_query(struct rio_mport *mport, struct rio_mport_attr *attr);
void srep_become_host(struct srep *srep);
/* Whether the fabric's addresses reach that far. TOP is bits 65 and 64. */
bool srep_can_address(struct srep *srep, u8 top, u64 address, u64 size);

/* signals.c */
int srep_signals_init(struct srep *srep);
void srep_signals_start(struct srep *srep);
void srep_signals_poll(struct srep *srep);
int srep_ring_doorbell(struct rio_mport *mport, int index, u16 destid,
		       u16 info);
int srep_enable_port_writes(struct rio_mport *mport, int enable);

/* mailboxes.c */
void srep_mailboxes_init(struct srep *srep);
void srep_mailboxes_poll(struct srep *srep);
void srep_inboxes_apply(struct srep *srep,
			void (*action)(struct srep_receiver *receiver));
int srep_open_outbox(struct rio_mport *mport, void *dev_id, int mbox,
		     int entries);
void srep_close_outbox(struct rio_mport *mport, int mbox);
int srep_add_message(struct rio_mport *mport, struct rio_dev *rdev, int mbox,
		     void *buffer, size_t len);
int srep_open_inbox(struct rio_mport *mport, void *dev_id, int mbox,
		    int entries);
void srep_close_inbox(struct rio_mport *mport, int mbox);
int srep_add_buffer(struct rio_mport *mport, int mbox, void *buffer);
void *srep_get_message(struct rio_mport *mport, int mbox);

/* windows.c */
int srep_map_window(struct rio_mport *mport, dma_addr_t local, u64 address,
		    u64 size, u32 flags);
void srep_unmap_window(struct rio_mport *mport, dma_addr_t local);
void srep_windows_restore(struct srep *srep);
void srep_windows_close(struct srep *srep);

/* dma.c */
#ifdef CONFIG_RAPIDIO_DMA_ENGINE
int srep_dma_register(struct srep *srep);
void srep_dma_poll(struct srep *srep, u32 causes);
/* Fails every transfer, now and later, and waits for their callbacks. */
void srep_dma_stop(struct srep *srep);
void srep_dma_unregister(struct srep *srep);
#else
static inline int srep_dma_register(struct srep *srep)
{
	return 0;
}

static inline void srep_dma_poll(struct srep *srep, u32 causes)
{
}

static inline void srep_dma_stop(struct srep *srep)
{
}

static inline void srep_dma_unregister(struct srep *srep)
{
}
#endif

#endif
