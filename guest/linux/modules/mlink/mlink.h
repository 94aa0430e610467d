/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The METRO LINK driver. docs/linux-mlink.md describes it. */
#ifndef MLINK_H
#define MLINK_H

#include <linux/netdevice.h>
#include <linux/skbuff.h>
#include <linux/spinlock.h>
#include <linux/timer.h>
#include <linux/virtio_net.h>

#include "../common/buffers.h"
#include "../common/napi-watch.h"
#include "backplane/mlink-batch.h"
#include "backplane/mlink-dev.h"
#include "mlink-ops.h"

#define MLINK_TRIALS 8
/* In a network, one dead router or link can fail every other attempt. */
#define MLINK_NETWORK_TRIALS 24
#define MLINK_NETWORK_BACKOFF_US 2

#define MLINK_BUFFER_BYTES (sizeof(MlinkInvocation) + MLINK_DEV_MAX_INVOCATION)
#define MLINK_QUEUED_BUFFERS (MLINK_QUEUE_SLOTS - 1)
#define MLINK_SPARE_BUFFERS 16

/* Precedes each frame of a batch, at a multiple of MLINK_DWORD. */
struct mlink_frame {
	__le32 length;
	struct virtio_net_hdr offload; /* little-endian */
	__le16 reserved;
};

static_assert(sizeof(struct mlink_frame) == MLINK_BATCH_FRAME_HEADER);
static_assert(MLINK_BATCH_HANDLER >= MLINK_DEV_HANDLERS);

#define MLINK_MAX_FRAME (MLINK_DEV_MAX_INVOCATION - sizeof(struct mlink_frame))

enum mlink_counter {
	MLINK_TX_OPERATIONS,
	MLINK_TX_FAILED,
	MLINK_TX_RETRIES,
	MLINK_TX_DEFERRED,
	MLINK_TX_ABORTED,
	MLINK_TX_BY_LINK,
	MLINK_TX_BACKLOG_FULL = MLINK_TX_BY_LINK + MLINK_LINKS,
	MLINK_TX_UNREACHABLE,
	MLINK_RX_BY_LINK,
	MLINK_RX_UNCLAIMED = MLINK_RX_BY_LINK + MLINK_LINKS,
	MLINK_RX_OVERFLOW,
	MLINK_RX_MALFORMED,
	MLINK_RX_NO_SPARE,
	MLINK_LINK_EVENTS,
	MLINK_PROCESSOR_ERRORS,
	/* Failed attempts, by enum MlinkProblem. */
	MLINK_ATTEMPTS,
	MLINK_COUNTERS = MLINK_ATTEMPTS + MLINK_PROBLEM_COUNT,
};

struct mlink;
struct mlink_flow;

/* How an operation ended. */
struct mlink_result {
	int error; /* 0, -ECOMM, or -EIO after a processor error */
	enum MlinkProblem problem;
	unsigned int attempts;
	/* The failed attempts of its latest launch. */
	const struct mlink_status *failures;
	unsigned int failure_count;
};

/* Both are called with mlink.lock held. */
struct mlink_flow_ops {
	/* Describes the next operation, anew each time that it is launched. */
	void (*prepare)(struct mlink *ml, struct mlink_flow *flow,
			struct mlink_operation *op);
	/* Returns whether the flow has another. */
	bool (*done)(struct mlink *ml, struct mlink_flow *flow,
		     const struct mlink_result *result);
};

/*
 * A series of operations that stay in order. The card runs one operation at a
 * time, so the flows take turns.
 */
struct mlink_flow {
	const struct mlink_flow_ops *ops;
	struct list_head turn;
	bool awake;
	/* Of its present operation. */
	unsigned int attempts;
	unsigned long started;
};

struct mlink_sender {
	struct mlink_flow *active;
	struct list_head ready;
	struct list_head deferred;
	struct timer_list defer_timer;
	struct timer_list watchdog;
	bool overdue;
	bool stopped;
	void *status;
	dma_addr_t status_dma;
};

struct mlink_net_in {
	struct bp_buffer buffers[MLINK_QUEUED_BUFFERS];
	unsigned int oldest;
	unsigned int filled;
	unsigned int head; /* the card's, when last read */
};

/* An invocation that has arrived. */
struct mlink_message {
	u8 node;
	u8 op;
	u32 handler;
	u32 length;
	const u8 *data;
	struct page *page; /* holds the data; NULL if it may not be kept */
};

/* The way to another node, for Ethernet frames. */
struct mlink_peer {
	struct mlink_flow flow;
	struct sk_buff_head backlog;
	unsigned int backlog_truesize;
	unsigned int packed; /* frames in the batch that is under way */
	u16 sequence;
	u64 shunned_until; /* in jiffies */
};

struct mlink_survey {
	struct mlink_flow flow;
	int node; /* the next to probe */
	bool again;
	DECLARE_BITMAP(unknown, MLINK_NODES); /* no probe has reached them */
	u64 rests_until;		      /* in jiffies */
};

/**
 * struct mlink - a card
 * @bp: its registers
 * @netdev: its interface, which holds this structure
 * @napi: does all the work that interrupts ask for, with the interface up or
 *	down, and alone touches @net_ins and @spares
 * @watch: makes up for a lost interrupt
 * @node: its number in the network
 * @links_present: a bit for each link
 * @net_ins: the buffers that the card has, or has filled
 * @spares: stand in for buffers while the network stack keeps those
 * @chardev: its character device
 * @lock: for all that follows, and for launches; taken with BHs off
 * @links_up: a bit for each link
 * @links_changed: since @networks was brought up to date
 * @networks: what each link leads to, for mlink_join_networks()
 * @sender: the queue for the net-outs
 * @survey: the search for other nodes
 * @found: the nodes that get our broadcasts
 * @peers: by node number
 * @batch: the frames that are being sent
 * @batch_dma: their bus address
 * @counters: for ethtool; those of the receiver belong to @napi
 */
struct mlink {
	struct bp_device bp;
	struct net_device *netdev;
	struct napi_struct napi;
	struct bp_napi_watch watch;
	u8 node;
	unsigned long links_present;
	struct mlink_net_in net_ins[MLINK_LINKS];
	struct bp_buffer spares[MLINK_SPARE_BUFFERS];
	struct mlink_chardev *chardev;

	spinlock_t lock;
	unsigned long links_up;
	bool links_changed;
	u32 networks[MLINK_LINKS];
	struct mlink_sender sender;
	struct mlink_survey survey;
	DECLARE_BITMAP(found, MLINK_NODES);
	struct mlink_peer peers[MLINK_NODES];
	u8 *batch;
	dma_addr_t batch_dma;
	unsigned long counters[MLINK_COUNTERS];
};

static inline struct device *mlink_device(const struct mlink *ml)
{
	return &ml->bp.pdev->dev;
}

/* main.c */
void mlink_report_error(struct mlink *ml, enum MlinkUnit unit);

/* send.c. All but the first three need the lock. */
int mlink_sender_init(struct mlink *ml);
void mlink_sender_stop(struct mlink *ml);
void mlink_flow_init(struct mlink_flow *flow, const struct mlink_flow_ops *ops);
void mlink_flow_wake(struct mlink *ml, struct mlink_flow *flow);
void mlink_flow_cancel(struct mlink *ml, struct mlink_flow *flow);
void mlink_sender_poll(struct mlink *ml);

/* receive.c */
int mlink_receiver_init(struct mlink *ml);
void mlink_receiver_start(struct mlink *ml);
void mlink_receiver_collect(struct mlink *ml);
int mlink_receiver_poll(struct mlink *ml, int budget);

/* survey.c. The last two need the lock. */
void mlink_survey_init(struct mlink *ml);
void mlink_check_links(struct mlink *ml);
void mlink_survey_resume(struct mlink *ml);

/* net-tx.c. mlink_peer_found() needs the lock. */
int mlink_net_init(struct mlink *ml);
void mlink_peer_found(struct mlink *ml, u8 node, bool greet);

/* net-rx.c */
int mlink_net_receive(struct mlink *ml, const struct mlink_message *batch);

/* ethtool.c */
extern const struct ethtool_ops mlink_ethtool_ops;

/* chardev.c */
int mlink_chardev_add(struct mlink *ml);
void mlink_chardev_remove(struct mlink *ml);
void mlink_chardev_receive(struct mlink *ml,
			   const struct mlink_message *message);

#endif
