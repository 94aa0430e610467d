// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "calls.h"
#include "console.h"
#include "machine.h"
#include "traffic.h"

/* An endpoint gives up on a message long before this. */
#define SEND_TIMEOUT (60 * BP_SECOND)
#define ANSWER_TIMEOUT (2 * BP_SECOND)

void call_take_answer(struct caller *caller, unsigned int node, uint64_t tag,
		      const struct outcome *outcome)
{
	const struct question *question = caller->awaited;

	if (!question || node != question->node || tag != caller->tag)
		return;
	caller->awaited = NULL;
	caller->value = REPLY_BAD_REQUEST;
	if (outcome->bytes == question->answer_bytes) {
		caller->value = outcome->value;
		memcpy(question->answer, outcome->data, outcome->bytes);
	}
}

const char *call_and_await(struct transport *transport,
			   struct question question, uint64_t deadline)
{
	struct caller *caller = transport->caller;
	const char *failure;

	/* The clock keeps a late answer to the previous boot from matching. */
	caller->tag = (caller->tag ?: bp_now_us() << 32) + 1;
	caller->awaited = &question;
	caller->calling = true;
	do {
		uint64_t until;

		failure = caller->deliver(transport, &question, caller->tag,
					  deadline);
		if (caller->is_absent &&
		    caller->is_absent(transport, question.node))
			break;
		until = bp_now_us() + (failure ? RESEND_PAUSE : ANSWER_TIMEOUT);
		while (caller->awaited && idle_until(MIN(until, deadline)))
			;
	} while (caller->awaited && bp_now_us() + RESEND_PAUSE < deadline &&
		 !console_interrupted());
	caller->calling = false;

	if (caller->awaited) {
		caller->awaited = NULL;
		return failure ?: "no firmware replies";
	}
	return caller->value == REPLY_BAD_REQUEST ? "it refuses the request"
						  : NULL;
}

bool call_defers(struct transport *transport, struct task *task)
{
	if (transport->caller->calling)
		task->due = bp_now_us() + BP_MILLISECOND;
	return transport->caller->calling;
}

const char *call_invoke(struct transport *transport, unsigned int node,
			uintptr_t handler, const void *data, uint32_t bytes)
{
	struct caller *caller = transport->caller;
	struct question question = {
		.node = node, .handler = handler, .data = data, .bytes = bytes
	};
	const char *failure;

	caller->calling = true;
	failure = caller->deliver(transport, &question, 0,
				  bp_now_us() + SEND_TIMEOUT);
	caller->calling = false;
	/* cppcheck-suppress returnDanglingLifetime ; the text is static */
	return failure;
}

const char *call_ask(struct transport *transport, unsigned int node,
		     enum handler handler, const void *data, uint32_t bytes)
{
	struct question question = {
		.node = node, .handler = handler, .data = data, .bytes = bytes
	};

	return call_and_await(transport, question,
			      bp_now_us() + transport->patience);
}

const char *call_read_tally(struct transport *transport, unsigned int node,
			    struct traffic_tally *tally)
{
	struct question question = {
		.node = node,
		.handler = HANDLER_TRAFFIC_TALLY,
		.answer = tally,
		.answer_bytes = sizeof(*tally),
	};

	return call_and_await(transport, question,
			      bp_now_us() + transport->patience);
}
