/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The node's MLINK cards (mlink.c), and what runs over them (services.c). */
#ifndef FIRMWARE_MLINK_H
#define FIRMWARE_MLINK_H

#include "machine.h"
#include "members.h"
#include "mlink-ops.h"
#include "seeded.h"

#define WINDOW_BYTES (512 * KIB)
#define INVOCATION_BYTES (4 * KIB)
#define MAX_TRIALS BP_MAX(MLINK_SCAN_TRIALS)

enum window {
	WINDOW_DATA,
	WINDOW_TALLY = MLINK_WINDOWS - 4,
	WINDOW_SURVEY,
	WINDOW_SINK, /* for probes */
	WINDOW_PROGRAM,
};

struct request {
	uint64_t tag;
	uint64_t seed;
	uint32_t offset;
	uint32_t bytes;
	uint64_t data[];
};

#define INLINE_BYTES (INVOCATION_BYTES - sizeof(struct request))

struct reply {
	uint64_t tag;
	uint64_t value;
};

struct net_in {
	void *buffers[MLINK_QUEUE_SLOTS];
	unsigned int next, tail;
};

struct card {
	struct bp_device *dev;
	const char *name;
	unsigned int node;
	uint32_t route;
	uint32_t networks[MLINK_LINKS];
	bool link_changed;
	uint32_t reset_record; /* as this boot found it */
	struct transport transport;
	struct card *next;

	uint64_t *window; /* number 0: open to every node */
	uint64_t *local;  /* the data of a command's operation */
	void *stored_status;
	struct net_in net_ins[MLINK_LINKS];
	struct task task;
	bool sending;	       /* a command has the net-outs */
	struct letter *letter; /* whose outcome they hold, or will */

	/* A node makes one request at a time, so it is owed one reply. */
	struct reply *owed;
	uint64_t is_owed[MLINK_NODES / 64];
	unsigned int last_answered;
	struct reply outgoing;

	struct {
		uint64_t tag, value;
		unsigned int node;
		bool answered;
	} awaited;

	/* Data bytes that this node's operations and invocations moved. */
	uint64_t sent, received;
	uint64_t most_resent, most_reread; /* by failed attempts */
	uint64_t served, ignored;

	/* Of a command's latest operation. */
	uint32_t state;
	struct mlink_status *attempts;
	unsigned int stored_attempts;
};

extern struct card *cards;

void cards_init(void);
void card_open_transport(struct card *card);

/*
 * Takes the net-outs for a command, once they are idle. Returns false, and
 * has not taken them, if they stay busy.
 */
bool card_take(struct card *card);
void card_release(struct card *card);

/* Changes a field in the scan registers of the first UNITS, once taken. */
bool card_scan_field(struct card *card, unsigned int units, uint64_t field,
		     uint64_t value);

/* For a task that sends: true, and it is due again soon, if it must not yet. */
bool card_defers(const struct card *card, struct task *task);

/*
 * Runs an operation on its buffer, or else on card->local. Returns NULL, or why
 * it failed.
 */
const char *card_try(struct card *card, struct mlink_operation op);

/* The same, but it prints that as an error. */
bool card_run(struct card *card, struct mlink_operation op);

/* As card_try(), for one who has taken the net-outs. */
const char *card_operate(struct card *card, struct mlink_operation op);

/* As struct transport_ops has it. */
bool card_post(struct card *card, struct letter *letter);

/* Queues a reply, which goes when the net-outs are free. */
void card_reply(struct card *card, unsigned int node, struct reply reply);

/* Runs an arrived invocation's handler. Returns false if there is none. */
bool service_invoke(struct card *card, unsigned int node, unsigned int handler,
		    const void *data, uint32_t bytes);

/* These need a firmware on NODE, and print an error when they return false. */

/* Waits for it to answer, and for its count of remote resets to differ. */
#define ANY_RESETS UINT64_MAX
bool far_await(struct card *card, unsigned int node, uint64_t deadline,
	       uint64_t old_resets, uint64_t *resets);
bool far_reboot(struct card *card, unsigned int node);

/*
 * Sends a request with DATA after it, again if need be, until the reply comes.
 * Returns NULL, or what went wrong.
 */
const char *far_ask(struct card *card, unsigned int node, enum handler handler,
		    const void *data, uint32_t bytes);

/* Reads the start of a window, undaunted by congestion. As card_try(). */
const char *far_read(struct card *card, unsigned int node, enum window window,
		     void *to, uint32_t bytes);

/* Each moves seeded data, which the side that receives it verifies. */
bool check_write(struct card *card, unsigned int node, uint32_t bytes,
		 uint64_t seed);
bool check_read(struct card *card, unsigned int node, uint32_t bytes,
		uint64_t seed);
bool check_invoke(struct card *card, unsigned int node, uint32_t bytes,
		  uint64_t seed);

/*
 * Prints the round-trip time, and the throughput of writes of BYTES. The far
 * node need only have window 0 open.
 */
bool measure_speed(struct card *card, unsigned int node, uint32_t bytes,
		   uint64_t duration);

/* For commands: these read --card and a length. */
struct card *parse_card(const struct arguments *args);
bool parse_bytes(const char *word, uint64_t max, uint64_t *bytes);

#endif
