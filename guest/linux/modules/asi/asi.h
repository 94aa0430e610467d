/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The Advanced Switching endpoint's driver. docs/linux-asi.md describes it. */
#ifndef ASI_H
#define ASI_H

#include <linux/mutex.h>
#include <linux/netdevice.h>
#include <linux/skbuff.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

#include "../common/buffers.h"
#include "../common/napi-watch.h"
#include "../common/pages.h"
#include "asi-rings.h"
#include "backplane/asi-dev.h"

/* Frames and requests have half of a send ring each. */
#define ASI_SEND_SLOTS 256
#define ASI_SLOTS_EACH (ASI_SEND_SLOTS / 2)

#define ASI_SPARE_BUFFERS 32

#define ASI_PIS (BP_MAX(ASI_HEADER_PI) + 1)

enum asi_counter {
	ASI_TX_LINK_DOWN,
	ASI_TX_NO_ROUTE,
	ASI_RX_CONGESTED,
	ASI_RX_MALFORMED,
	ASI_RX_PACKETS,
	ASI_RX_MESSAGES,
	ASI_RX_UNCLAIMED,
	ASI_RX_OVERFLOW,
	ASI_LINK_EVENTS,
	ASI_RING_RESTARTS,
	ASI_TX_BY_CLASS,
	ASI_RX_BY_CLASS = ASI_TX_BY_CLASS + ASI_CLASSES,
	ASI_COUNTERS = ASI_RX_BY_CLASS + ASI_CLASSES,
};

/* Something to send that is no frame. */
struct asi_request {
	struct list_head list;
	AsiSendDescriptor descriptor;
	/* With BHs off. ASI_PENDING: the driver is letting go of the card. */
	void (*done)(struct asi_request *request, enum AsiStatus status);
};

struct asi_area {
	void *memory;
	dma_addr_t dma;
};

/**
 * struct asi_sender - a traffic class's way out
 * @lock: for all that follows; taken with BHs off
 * @ring: its descriptors
 * @descriptors: the memory of @ring
 * @requests: by slot; NULL for a frame
 * @lengths: by slot, of a frame
 * @mapped: by slot, a frame that the card gathers; NULL if it is copied
 * @waiting: requests that have no slot yet
 * @posted_requests: how many have one
 * @frames: the frames that are being sent, or their lists of fragments, in turn
 * @next_frame: an offset in @frames
 * @frame_bytes: how much of @frames is in use
 * @stopped: for good
 */
struct asi_sender {
	spinlock_t lock;
	struct bp_ring ring;
	struct asi_area descriptors;
	struct asi_request *requests[ASI_SEND_SLOTS];
	u32 lengths[ASI_SEND_SLOTS];
	struct asi_mapped_frame {
		struct sk_buff *skb;
		AsiFragment *list;
	} mapped[ASI_SEND_SLOTS];
	struct list_head waiting;
	unsigned int posted_requests;
	struct asi_area frames;
	u32 next_frame;
	u32 frame_bytes;
	bool stopped;
};

struct asi_receiver {
	struct bp_ring ring;
	struct asi_area descriptors;
	struct bp_buffer *buffers; /* by slot */
};

struct asi_window {
	struct asi_client *owner; /* NULL if it is free */
	struct bp_pages pages;
};

/**
 * struct asi - an endpoint
 * @bp: its registers
 * @netdev: its interface, which holds this structure
 * @napi: does the work that interrupts ask for, with the interface up or down,
 *	and alone touches @receivers
 * @watch: makes up for a lost interrupt
 * @carrier_work: brings the carrier up to date
 * @recovery_work: starts the rings that have stopped themselves
 * @senders: by traffic class
 * @receivers: by enum AsiQueue
 * @spares: stand in for buffers while the network stack keeps those
 * @counters: for ethtool
 * @files: its character device
 * @clients_lock: for the next two, and for what clients have yet to read or to
 *	send; taken with BHs off, and inside a sender's lock
 * @clients: the open files
 * @listeners: by PI
 * @memory_mutex: for the next two. mmap() takes it: never fault under it
 * @windows: by number
 * @apertures: their owners
 */
struct asi {
	struct bp_device bp;
	struct net_device *netdev;
	struct napi_struct napi;
	struct bp_napi_watch watch;
	struct work_struct carrier_work;
	struct delayed_work recovery_work;
	struct asi_sender senders[ASI_CLASSES];
	struct asi_receiver receivers[ASI_QUEUES];
	struct bp_buffer spares[ASI_SPARE_BUFFERS];
	atomic_long_t counters[ASI_COUNTERS];
	struct asi_files *files;

	spinlock_t clients_lock;
	struct list_head clients;
	struct asi_client *listeners[ASI_PIS];

	struct mutex memory_mutex;
	struct asi_window windows[ASI_WINDOWS];
	struct asi_client *apertures[ASI_APERTURES];
};

static inline struct device *asi_device(const struct asi *asi)
{
	return &asi->bp.pdev->dev;
}

static inline void asi_count(struct asi *asi, enum asi_counter counter)
{
	atomic_long_inc(&asi->counters[counter]);
}

/* Every write has landed when this returns. */
static inline void asi_flush(struct asi *asi)
{
	bp_read32(&asi->bp, ASI_IRQ_ENABLE);
}

/* It is freed when the driver is unbound. */
static inline int asi_area_alloc(struct asi *asi, struct asi_area *area,
				 size_t size)
{
	area->memory = dmam_alloc_coherent(asi_device(asi), size, &area->dma,
					   GFP_KERNEL);
	return area->memory ? 0 : -ENOMEM;
}

static inline bool asi_ring_runs(struct asi *asi, u32 registers)
{
	return bp_read32(&asi->bp, registers + ASI_RING_SIZE);
}

/* send.c */
int asi_sender_init(struct asi *asi, unsigned int tc);
void asi_sender_start(struct asi *asi, unsigned int tc);
void asi_sender_stop(struct asi *asi, unsigned int tc);
void asi_sender_poll(struct asi *asi, unsigned int tc);
void asi_sender_kick(struct asi *asi, unsigned int tc);
/* Takes the frame. */
void asi_send_frame(struct asi *asi, struct sk_buff *skb, u32 control);
void asi_send_request(struct asi *asi, unsigned int tc,
		      struct asi_request *request);

/* receive.c */
int asi_receivers_init(struct asi *asi);
void asi_receiver_start(struct asi *asi, enum AsiQueue queue);
int asi_receiver_poll(struct asi *asi, enum AsiQueue queue, int budget);

/* net.c */
void asi_net_init(struct asi *asi);
void asi_net_sent(struct asi *asi, unsigned int tc, u32 length,
		  enum AsiStatus status);
void asi_net_receive(struct asi *asi, const AsiReceiveDescriptor *arrival,
		     struct bp_buffer *buffer);

/* ethtool.c */
extern const struct ethtool_ops asi_ethtool_ops;

/* chardev.c */
int asi_chardev_add(struct asi *asi);
void asi_chardev_remove(struct asi *asi);

/* inbox.c, for NAPI's poll */
void asi_inbox_packet(struct asi *asi, const AsiReceiveDescriptor *arrival,
		      const void *data);
void asi_inbox_message(struct asi *asi, const AsiReceiveDescriptor *arrival,
		       const void *data);
void asi_inbox_changes(struct asi *asi, u32 causes);

#endif
