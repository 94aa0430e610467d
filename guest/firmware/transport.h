/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What all-to-all, the collectives and the ledger need from a fabric. An MLINK
 * card (mlink-transport.c), an Advanced Switching endpoint (asi-transport.c)
 * and a RapidIO endpoint (rio-transport.c) each have one. What returns a text
 * returns NULL, or why it failed.
 */
#ifndef FIRMWARE_TRANSPORT_H
#define FIRMWARE_TRANSPORT_H

#include "tasks.h"

/* On MLINK, the three bytes that an invocation names. */
enum handler {
	/* docs/firmware.md has the data of these. */
	HANDLER_REPLY = 1,
	HANDLER_PRINT,
	HANDLER_PING,
	HANDLER_FILL,
	HANDLER_VERIFY,
	HANDLER_VERIFY_INLINE,
	/* Only for another node with the same firmware. */
	HANDLER_TRAFFIC_PLAN = 0x100,
	HANDLER_TRAFFIC,
	HANDLER_TRAFFIC_STOP,
	HANDLER_SURVEY,
	HANDLER_TRAFFIC_TALLY,
	HANDLER_LEDGER,
};

#define REPLY_BAD_REQUEST UINT64_MAX
#define RESEND_PAUSE (10 * BP_MILLISECOND)

struct arguments;
struct traffic_message;
struct traffic_plan;
struct traffic_tally;

struct transport {
	const struct transport_ops *ops;
	struct caller *caller; /* if the operations are those of calls.h */
	const char *name;
	unsigned int node;
	uint64_t patience; /* with a node that is out of reach, if it retries */
};

/* A message for ledger_receive(). It is the transport's until it is done. */
struct letter {
	unsigned int node;
	const void *data;
	uint32_t bytes;
	/* It must not wait. After a failure, the letter may have arrived. */
	void (*done)(struct letter *letter, const char *failure);
};

struct transport_ops {
	/* Those that take part unless a command names others. */
	uint64_t (*members)(struct transport *transport);

	/* For a task that sends: true, and it is due again soon, if it must
	 * not. */
	bool (*defers)(struct transport *transport, struct task *task);

	/* Delivers DATA to an enum handler, or to a function by its address. */
	const char *(*invoke)(struct transport *transport, unsigned int node,
			      uintptr_t handler, const void *data,
			      uint32_t bytes);

	/* The same, again if need be, until the handler has run. */
	const char *(*ask)(struct transport *transport, unsigned int node,
			   enum handler handler, const void *data,
			   uint32_t bytes);

	/* Gives the card one operation, and never waits. False for no room. */
	bool (*post)(struct transport *transport, struct letter *letter);
	/* Ends that early. NULL if a letter holds up none to other nodes. */
	void (*recall)(struct transport *transport);

	/* The rest is for all-to-all. */

	/* Reads the arguments that depend on the fabric. */
	bool (*parse_plan)(const struct arguments *args,
			   struct traffic_plan *plan);
	/* Whether a plan from another node is within this fabric's limits. */
	bool (*can_follow)(const struct traffic_plan *plan);
	const char *(*read_tally)(struct transport *transport,
				  unsigned int node,
				  struct traffic_tally *tally);
	const char *(*problem_name)(unsigned int problem);

	/* Room for the next message; or NULL, and it makes TASK due later. */
	struct traffic_message *(*reserve)(struct transport *transport,
					   const struct traffic_plan *plan,
					   struct task *task);

	/* Sends that COPIES times over, and then calls traffic_sent(). */
	void (*launch)(struct transport *transport,
		       const struct traffic_plan *plan, unsigned int node,
		       unsigned int copies);

	/*
	 * Whether all that was launched has arrived, if it ever will. If not,
	 * it makes TASK due later. NULL if launch() itself waits for that.
	 */
	bool (*drain)(struct transport *transport,
		      const struct traffic_plan *plan, struct task *task);
};

static inline bool is_pipelined(const struct transport *transport)
{
	return transport->ops->drain;
}

/* The one that --card names, or else the first; MLINK's come first, RapidIO's
 * last. */
#define ONLY_CARD "[--card CARD]"
#define CARD " " ONLY_CARD
struct transport *parse_transport(const struct arguments *args);

struct outcome {
	uint64_t value;
	const void *data;
	uint32_t bytes;
};

/* Runs what a node has called by a message. Returns false if that is nothing.
 */
bool transport_serve(struct transport *transport, unsigned int node,
		     uintptr_t handler, const void *data, uint32_t bytes,
		     struct outcome *outcome);

/* Runs a handler in collectives.c. Returns false if ADDRESS is none of them. */
bool active_message_run(uintptr_t address, unsigned int from, const void *data,
			uint32_t bytes);

#endif
