// SPDX-License-Identifier: GPL-2.0-or-later
/* Handlers on other firmware nodes, reached by messages to RIO_MAILBOX_CALLS.
 */
#include <string.h>

#include "rio.h"
#include "traffic.h"

/* Above all-to-all's usual traffic. */
#define CALL_PRIORITY 1

/* The endpoint gives up on a message long before this. */
#define SEND_TIMEOUT (60 * BP_SECOND)
#define ANSWER_TIMEOUT (2 * BP_SECOND)
#define RESEND_PAUSE (10 * BP_MILLISECOND)

/* One who asks while all of these are on their way has to ask again. */
#define ANSWERS 8

struct call {
	uint64_t handler;
	uint64_t tag;	/* 0 if no answer is wanted */
	uint64_t value; /* of an answer */
	uint32_t node;	/* that sends it */
	uint32_t bytes;
	union {
		uint64_t data[sizeof(struct traffic_tally) / sizeof(uint64_t)];
		/* So that a run's members need not each learn the fabric. */
		struct {
			struct traffic_plan plan;
			uint32_t ids[MAX_MEMBERS];
		} briefing;
	};
};

#define CALL_HEADER offsetof(struct call, data)

struct rio_calls {
	struct call own, answers[ANSWERS];
	bool calling;

	uint64_t tag;
	const struct rio_question *awaited;
	uint64_t value;
};

static SrepSendDescriptor envelope(struct rio *rio, struct call *call,
				   uint32_t id, const void *data,
				   uint32_t bytes)
{
	call->node = rio->transport.node;
	call->bytes = bytes;
	if (data)
		memcpy(call->data, data, bytes);
	if (call->handler == HANDLER_TRAFFIC_PLAN) {
		memcpy(call->briefing.ids, rio->ids, sizeof(rio->ids));
		bytes = sizeof(call->briefing);
	}
	return (SrepSendDescriptor){ .control = SREP_MESSAGE,
				     .dest_id = id,
				     .info = RIO_MAILBOX_CALLS,
				     .address = (uintptr_t)call,
				     .length = CALL_HEADER + bytes };
}

static void answer(struct rio *rio, uint32_t id, uint64_t tag,
		   const struct outcome *outcome)
{
	struct srep_ring *ring = &rio->rings[RIO_RING_ANSWERS];
	struct call *call = &rio->calls->answers[ring->posted % ANSWERS];
	SrepSendDescriptor send;

	while (srep_reap_send(ring, NULL) != SREP_PENDING)
		;
	if (srep_ring_used(ring) == ANSWERS)
		return;
	if (!srep_ring_used(ring))
		srep_ring_set(ring, SREP_RING_FLOW,
			      rio_flow(rio, CALL_PRIORITY));
	call->handler = HANDLER_REPLY;
	call->tag = tag;
	call->value = outcome->value;
	send = envelope(rio, call, id, outcome->data, outcome->bytes);
	srep_post_send(ring, &send);
	srep_ring_kick(ring);
}

static void take_answer(struct rio_calls *calls, const struct call *call)
{
	const struct rio_question *question = calls->awaited;

	if (!question || call->node != question->node ||
	    call->tag != calls->tag)
		return;
	calls->awaited = NULL;
	calls->value = REPLY_BAD_REQUEST;
	if (call->bytes == question->answer_bytes) {
		calls->value = call->value;
		memcpy(question->answer, call->data, call->bytes);
	}
}

void rio_take_call(struct rio *rio, const SrepReceiveDescriptor *arrival)
{
	const struct call *call = (const void *)arrival->address;
	struct outcome outcome;

	if (arrival->length < CALL_HEADER ||
	    call->bytes > arrival->length - CALL_HEADER)
		return;
	if (call->handler == HANDLER_REPLY) {
		take_answer(rio->calls, call);
		return;
	}
	if (call->handler == HANDLER_TRAFFIC_PLAN) {
		if (arrival->length < CALL_HEADER + sizeof(call->briefing))
			return;
		memcpy(rio->ids, call->briefing.ids, sizeof(rio->ids));
	}
	if (call->node < MAX_MEMBERS)
		rio->ids[call->node] = arrival->src_id;
	if (transport_serve(&rio->transport, call->node, call->handler,
			    call->data, call->bytes, &outcome) &&
	    call->tag)
		answer(rio, arrival->src_id, call->tag, &outcome);
}

bool rio_call_defers(const struct rio *rio, struct task *task)
{
	if (rio->calls->calling)
		task->due = bp_now_us() + BP_MILLISECOND;
	return rio->calls->calling;
}

static const char *deliver(struct rio *rio, const struct rio_question *question,
			   uint64_t tag, uint64_t deadline)
{
	struct call *call = &rio->calls->own;
	SrepSendDescriptor send;
	enum SrepStatus status;

	if (rio->ids[question->node] == SRIO_NO_ID)
		return "it is not in the fabric";
	call->handler = question->handler;
	call->tag = tag;
	send = envelope(rio, call, rio->ids[question->node], question->data,
			question->bytes);
	status = srep_execute(&rio->rings[RIO_RING_CALLS],
			      rio_flow(rio, CALL_PRIORITY), &send, deadline);
	return status == SREP_DONE ? NULL : srep_status_name(status);
}

/* Those who call so try again, by when a late node may have been found. */
const char *rio_call(struct rio *rio, struct rio_question question)
{
	const char *failure;

	if (!rio->has_view && rio->ids[question.node] == SRIO_NO_ID) {
		rio->view_wanted = true;
		task_wake(&rio->manager);
	}
	rio->calls->calling = true;
	failure = deliver(rio, &question, 0, bp_now_us() + SEND_TIMEOUT);
	rio->calls->calling = false;
	return failure;
}

const char *rio_ask(struct rio *rio, struct rio_question question,
		    uint64_t deadline)
{
	struct rio_calls *calls = rio->calls;
	const char *failure;

	/* The clock keeps a late answer to the previous boot from matching. */
	calls->tag = (calls->tag ?: bp_now_us() << 32) + 1;
	calls->awaited = &question;
	calls->calling = true;
	do {
		uint64_t until;

		failure = deliver(rio, &question, calls->tag, deadline);
		if (rio->ids[question.node] == SRIO_NO_ID)
			break;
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

void rio_calls_start(struct rio *rio)
{
	rio->calls = allocate(sizeof(*rio->calls));
}
