// SPDX-License-Identifier: GPL-2.0-or-later
/* Handlers on other firmware nodes, reached by checked messages on PI_CALL. */
#include <string.h>

#include "asi.h"
#include "traffic.h"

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
	struct caller caller;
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

bool call_receive(struct endpoint *endpoint, const struct arrival *arrival)
{
	const struct call *call = arrival->data;
	uint32_t bytes = arrival->bytes - CALL_HEADER;
	struct outcome outcome;

	if (arrival->header.pi != PI_CALL || arrival->bytes < CALL_HEADER)
		return false;

	if (call->handler == HANDLER_REPLY) {
		outcome = (struct outcome){ call->value, call->data, bytes };
		call_take_answer(&endpoint->calls->caller, arrival->node,
				 call->tag, &outcome);
		return true;
	}
	if (!transport_serve(&endpoint->transport, arrival->node, call->handler,
			     call->data, bytes, &outcome))
		return false;
	answer(endpoint, arrival, outcome.value, outcome.data, outcome.bytes);
	return true;
}

static const char *deliver(struct transport *transport,
			   const struct question *question, uint64_t tag,
			   uint64_t deadline)
{
	struct endpoint *endpoint =
		container_of(transport, struct endpoint, transport);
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

void calls_start(struct endpoint *endpoint)
{
	endpoint->calls = allocate(sizeof(*endpoint->calls));
	endpoint->calls->caller.deliver = deliver;
	endpoint->transport.caller = &endpoint->calls->caller;
}
