/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calling another firmware's handlers, on a fabric that only has messages. */
#ifndef FIRMWARE_CALLS_H
#define FIRMWARE_CALLS_H

#include "transport.h"

struct question {
	unsigned int node;
	uintptr_t handler;
	const void *data;
	uint32_t bytes;
	void *answer;
	uint32_t answer_bytes;
};

/* What a transport's `caller` points to. It asks one thing at a time. */
struct caller {
	/* Sends one message, and waits until it is accepted. TAG 0 wants no
	 * answer. */
	const char *(*deliver)(struct transport *transport,
			       const struct question *question, uint64_t tag,
			       uint64_t deadline);
	/* Optional: true if it is no use to send to NODE again. */
	bool (*is_absent)(struct transport *transport, unsigned int node);

	bool calling;
	uint64_t tag;
	const struct question *awaited;
	uint64_t value;
};

/* Asks again and again until the answer comes, or the deadline. */
const char *call_and_await(struct transport *transport,
			   struct question question, uint64_t deadline);
void call_take_answer(struct caller *caller, unsigned int node, uint64_t tag,
		      const struct outcome *outcome);

/* For struct transport_ops. */
bool call_defers(struct transport *transport, struct task *task);
const char *call_invoke(struct transport *transport, unsigned int node,
			uintptr_t handler, const void *data, uint32_t bytes);
const char *call_ask(struct transport *transport, unsigned int node,
		     enum handler handler, const void *data, uint32_t bytes);
const char *call_read_tally(struct transport *transport, unsigned int node,
			    struct traffic_tally *tally);

#endif
