// SPDX-License-Identifier: GPL-2.0-or-later
/* Handlers on other firmware nodes, reached by checked messages on PI_CALL. */
#include <string.h>

#include "asi.h"
#include "console.h"
#include "traffic.h"

/* The endpoint gives up on a checked message long before this. */
#define SEND_TIMEOUT (60 * BP_SECOND)
#define ANSWER_TIMEOUT (2 * BP_SECOND)

/* One who asks while all of these are on their way has to ask again. */
#define ANSWERS 8

struct call {
	uint64_t handler;
	uint64_t tag;	/* 0 if no answer is wanted */
	uint64_t value; /* of an answer */
	uint64_t data[sizeof(struct traffic_tally) / sizeof(uint64_t)];
};

#define CALL_HEADER offsetof(struct call, data)

struct envelope {
	struct send send;
	struct call call;
};

struct calls {
	struct envelope own, answers[ANSWERS];
	bool calling;

	uint64_t tag;
	const struct question *awaited;
	uint64_t value;
};

static void post(struct endpoint *endpoint, struct envelope *envelope,
		 unsigned int node, const void *data, uint32_t bytes)
{
	if (data)
		memcpy(envelope->call.data, data, bytes);
	envelope->send.descriptor =
		send_of(message_to(node, PI_CALL) | ASI_SEND_CHECKED,
			&envelope->call, CALL_HEADER + bytes);
	endpoint_send(endpoint, CALL_CLASS, &envelope->send);
}

static void answer(struct endpoint *endpoint, const struct arrival *asked,
		   uint64_t value, const void *data, uint32_t bytes)
{
	const struct call *call = asked->data;

	for (unsigned int i = 0; call->tag && i < ANSWERS; i++) {
		struct envelope *envelope = &endpoint->calls->answers[i];

		if (!envelope->send.busy) {
			envelope->call.handler = HANDLER_REPLY;
			envelope->call.tag = call->tag;
			envelope->call.value = value;
			post(endpoint, envelope, asked->node, data, bytes);
			return;
		}
	}
}

static void take_answer(struct calls *calls, unsigned int node,
			const struct call *call, uint32_t bytes)
{
	const struct question *question = calls->awaited;

	if (!question || node != question->node || call->tag != calls->tag)
		return;
	calls->awaited = NULL;
	calls->value = REPLY_BAD_REQUEST;
	if (bytes == question->answer_bytes) {
		calls->value = call->value;
		memcpy(question->answer, call->data, bytes);
	}
}

bool call_receive(struct endpoint *endpoint, const struct arrival *arrival)
{
	const struct call *call = arrival->data;
	uint32_t bytes = arrival->bytes - CALL_HEADER;
	struct outcome outcome;

	if (arrival->header.pi != PI_CALL || arrival->bytes < CALL_HEADER)
		return false;

	if (call->handler == HANDLER_REPLY) {
		take_answer(endpoint->calls, arrival->node, call, bytes);
		return true;
	}
	if (!transport_serve(&endpoint->transport, arrival->node, call->handler,
			     call->data, bytes, &outcome))
		return false;
	answer(endpoint, arrival, outcome.value, outcome.data, outcome.bytes);
	return true;
}

bool call_defers(const struct endpoint *endpoint, struct task *task)
{
	if (endpoint->calls->calling)
		task->due = bp_now_us() + BP_MILLISECOND;
	return endpoint->calls->calling;
}

static const char *deliver(struct endpoint *endpoint,
			   const struct question *question, uint64_t tag,
			   uint64_t deadline)
{
	struct envelope *own = &endpoint->calls->own;

	if (!send_await(&own->send, deadline))
		return "an earlier message has not ended";
	own->call.handler = question->handler;
	own->call.tag = tag;
	post(endpoint, own, question->node, question->data, question->bytes);
	if (!send_await(&own->send, deadline))
		return asi_status_name(ASI_NO_REPLY);
	return own->send.status == ASI_DONE ? NULL
					    : asi_status_name(own->send.status);
}

const char *call_once(struct endpoint *endpoint, unsigned int node,
		      uintptr_t handler, const void *data, uint32_t bytes)
{
	struct question question = {
		.node = node, .handler = handler, .data = data, .bytes = bytes
	};
	const char *failure;

	endpoint->calls->calling = true;
	failure = deliver(endpoint, &question, 0, bp_now_us() + SEND_TIMEOUT);
	endpoint->calls->calling = false;
	return failure;
}

const char *call_and_await(struct endpoint *endpoint, struct question question,
			   uint64_t deadline)
{
	struct calls *calls = endpoint->calls;
	const char *failure;

	/* The clock keeps a late answer to the previous boot from matching. */
	calls->tag = (calls->tag ?: bp_now_us() << 32) + 1;
	calls->awaited = &question;
	calls->calling = true;
	do {
		uint64_t until;

		failure = deliver(endpoint, &question, calls->tag, deadline);
		until = bp_now_us() + (failure ? RESEND_PAUSE : ANSWER_TIMEOUT);
		while (calls->awaited && idle_until(MIN(until, deadline)))
			;
	} while (calls->awaited && bp_now_us() + RESEND_PAUSE < deadline &&
		 !console_interrupted());
	calls->calling = false;

	if (calls->awaited) {
		calls->awaited = NULL;
		return failure ?: "no firmware replies";
	}
	return calls->value == REPLY_BAD_REQUEST ? "it refuses the request"
						 : NULL;
}

void calls_start(struct endpoint *endpoint)
{
	endpoint->calls = allocate(sizeof(*endpoint->calls));
}
