// SPDX-License-Identifier: GPL-2.0-or-later
/* Handlers on other firmware nodes, reached by messages to RIO_MAILBOX_CALLS.
 */
#include <string.h>

#include "rio.h"
#include "traffic.h"

/* Above all-to-all's usual traffic. */
#define CALL_PRIORITY 1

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
	struct caller caller;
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
	struct bp_ring *ring = &rio->rings[RIO_RING_ANSWERS];
	struct call *call = &rio->calls->answers[ring->posted % ANSWERS];
	SrepSendDescriptor send;

	while (srep_reap_send(ring, NULL) != SREP_PENDING)
		;
	if (bp_ring_used(ring) == ANSWERS)
		return;
	if (!bp_ring_used(ring))
		bp_ring_set(ring, SREP_RING_FLOW, rio_flow(rio, CALL_PRIORITY));
	call->handler = HANDLER_REPLY;
	call->tag = tag;
	call->value = outcome->value;
	send = envelope(rio, call, id, outcome->data, outcome->bytes);
	srep_post_send(ring, &send);
	bp_ring_kick(ring);
}

void rio_take_call(struct rio *rio, const SrepReceiveDescriptor *arrival)
{
	const struct call *call = (const void *)arrival->address;
	struct outcome outcome;

	if (arrival->length < CALL_HEADER ||
	    call->bytes > arrival->length - CALL_HEADER)
		return;
	if (call->handler == HANDLER_REPLY) {
		outcome = (struct outcome){ call->value, call->data,
					    call->bytes };
		call_take_answer(&rio->calls->caller, call->node, call->tag,
				 &outcome);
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

static bool is_absent(struct transport *transport, unsigned int node)
{
	return container_of(transport, struct rio, transport)->ids[node] ==
	       SRIO_NO_ID;
}

static const char *deliver(struct transport *transport,
			   const struct question *question, uint64_t tag,
			   uint64_t deadline)
{
	struct rio *rio = container_of(transport, struct rio, transport);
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

void rio_calls_start(struct rio *rio)
{
	rio->calls = allocate(sizeof(*rio->calls));
	rio->calls->caller.deliver = deliver;
	rio->calls->caller.is_absent = is_absent;
	rio->transport.caller = &rio->calls->caller;
}
