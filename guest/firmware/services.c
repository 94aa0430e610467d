// SPDX-License-Identifier: GPL-2.0-or-later
/* What one firmware does for another, and the checks that are built on that. */
#include <string.h>

#include "console.h"
#include "ledger.h"
#include "mlink.h"
#include "role.h"
#include "survey.h"
#include "traffic.h"

#define REPLY_TIMEOUT (60 * BP_SECOND)
#define FIRST_PING_TIMEOUT (50 * BP_MILLISECOND)
#define LAST_PING_TIMEOUT (4 * BP_SECOND)
#define REBOOT_TIMEOUT (60 * BP_SECOND)

/* On a congested network, an operation can run out of trials. */
#define PERSISTENCE 3
#define ASK_TIMEOUT (10 * BP_SECOND)

#define ROUND_TRIPS 501

static uint64_t verify(const struct card *card, unsigned int node,
		       const char *verb, const uint64_t *data,
		       const struct request *request)
{
	uint64_t wrong = seeded_compare(data, request->bytes, request->seed);

	if (wrong)
		log_line(
			"%s: %lu double words are wrong in the %u bytes that %s %s",
			card->name, wrong, request->bytes,
			node_label(node).text, verb);
	else
		log_line("%s: verified the %u bytes that %s %s", card->name,
			 request->bytes, node_label(node).text, verb);
	return wrong;
}

static uint64_t answer(struct card *card, unsigned int node,
		       enum handler handler, const struct request *request,
		       uint32_t inline_bytes)
{
	uint64_t *place;

	if (handler == HANDLER_PING)
		return BP_GET(MLINK_RESET_COUNT, card->reset_record);
	if (handler == HANDLER_TRAFFIC_PLAN)
		return traffic_plan(&card->transport, request->data,
				    inline_bytes);
	if (handler == HANDLER_VERIFY_INLINE) {
		if (request->bytes != inline_bytes)
			return REPLY_BAD_REQUEST;
		return verify(card, node, "sent to a handler", request->data,
			      request);
	}

	if ((request->offset | request->bytes) % MLINK_DWORD ||
	    (uint64_t)request->offset + request->bytes > WINDOW_BYTES)
		return REPLY_BAD_REQUEST;
	place = card->window + request->offset / MLINK_DWORD;
	if (handler == HANDLER_VERIFY)
		return verify(card, node, "wrote", place, request);
	seeded_fill(place, request->bytes, request->seed);
	return 0;
}

static void take_reply(struct card *card, unsigned int node,
		       const struct reply *reply)
{
	if (node == card->awaited.node && reply->tag == card->awaited.tag) {
		card->awaited.value = reply->value;
		card->awaited.answered = true;
	}
}

/* As one line, whatever it holds. */
static void log_text(unsigned int node, const char *text, uint32_t bytes)
{
	const char *newline = memchr(text, '\n', bytes);

	log_line("%s says: %.*s", node_label(node).text,
		 (int)(newline ? newline - text : bytes), text);
}

bool service_invoke(struct card *card, unsigned int node, unsigned int handler,
		    const void *data, uint32_t bytes)
{
	const struct request *request = data;

	switch (handler) {
	case HANDLER_PRINT:
		log_text(node, data, bytes);
		return true;
	case HANDLER_REPLY:
		if (bytes < sizeof(struct reply))
			return false;
		take_reply(card, node, data);
		return true;
	case HANDLER_SURVEY:
		return survey_request(card, node, data, bytes);
	case HANDLER_TRAFFIC:
		return traffic_receive(&card->transport, node, data, bytes);
	case HANDLER_LEDGER:
		return ledger_receive(&card->transport, data, bytes);
	case HANDLER_TRAFFIC_STOP:
		return traffic_stop(data, bytes);
	case HANDLER_TRAFFIC_PLAN:
	case HANDLER_PING:
	case HANDLER_FILL:
	case HANDLER_VERIFY:
	case HANDLER_VERIFY_INLINE:
		if (bytes < sizeof(*request))
			return false;
		card_reply(card, node,
			   (struct reply){
				   .tag = request->tag,
				   .value = answer(card, node, handler, request,
						   bytes - sizeof(*request)),
			   });
		return true;
	default:
		return false;
	}
}

/* Builds a request in card->local, and returns the operation that sends it. */
static struct mlink_operation prepare(struct card *card, unsigned int node,
				      enum handler handler, uint32_t bytes,
				      uint64_t seed)
{
	struct request *request = (struct request *)card->local;
	uint32_t inline_bytes = handler == HANDLER_VERIFY_INLINE ? bytes : 0;

	/* The clock keeps a late reply to the previous boot from matching. */
	card->awaited.tag = (card->awaited.tag ?: bp_now_us() << 32) + 1;
	card->awaited.node = node;
	card->awaited.answered = false;

	request->tag = card->awaited.tag;
	request->seed = seed;
	request->offset = 0;
	request->bytes = bytes;
	seeded_fill(request->data, inline_bytes, seed);
	return (struct mlink_operation){
		.op = MLINK_OP_INVOKE,
		.node = node,
		.address = handler,
		.bytes = sizeof(*request) + inline_bytes,
	};
}

static bool await_reply(const struct card *card, uint64_t deadline)
{
	while (!card->awaited.answered && idle_until(deadline))
		;
	return card->awaited.answered;
}

/* For the handlers whose reply is 0 when all is well. */
static bool call(struct card *card, unsigned int node, enum handler handler,
		 uint32_t bytes, uint64_t seed)
{
	struct node_label far = node_label(node);

	if (!card_run(card, prepare(card, node, handler, bytes, seed)))
		return false;
	if (!await_reply(card, bp_now_us() + REPLY_TIMEOUT))
		print_error("%s: the firmware on %s does not reply", card->name,
			    far.text);
	else if (card->awaited.value == REPLY_BAD_REQUEST)
		print_error("%s: %s refuses the request", card->name, far.text);
	else if (card->awaited.value)
		print_error("%s: %s finds %lu double words of %u wrong",
			    card->name, far.text, card->awaited.value,
			    bytes / MLINK_DWORD);
	else
		return true;
	return false;
}

const char *far_ask(struct card *card, unsigned int node, enum handler handler,
		    const void *data, uint32_t bytes)
{
	struct mlink_operation op = prepare(card, node, handler, 0, 0);
	const char *failure = NULL;

	memcpy(((struct request *)card->local)->data, data, bytes);
	op.bytes += bytes;
	for (unsigned int tries = PERSISTENCE;
	     tries-- && !console_interrupted();) {
		failure = card_try(card, op);
		if (failure)
			continue;
		if (await_reply(card, bp_now_us() + ASK_TIMEOUT))
			return card->awaited.value == REPLY_BAD_REQUEST
				       ? "it refuses the request"
				       : NULL;
	}
	return failure ?: "no firmware replies";
}

const char *far_read(struct card *card, unsigned int node, enum window window,
		     void *to, uint32_t bytes)
{
	struct mlink_operation op = {
		.op = MLINK_OP_READ,
		.node = node,
		.window = window,
		.bytes = bytes,
		.buffer = (uintptr_t)to,
	};
	unsigned int tries = PERSISTENCE;
	const char *failure;

	do {
		failure = card_try(card, op);
	} while (failure && --tries && !console_interrupted());
	return failure;
}

bool far_await(struct card *card, unsigned int node, uint64_t deadline,
	       uint64_t old_resets, uint64_t *resets)
{
	uint64_t patience = FIRST_PING_TIMEOUT;
	const char *failure;

	/* A request that arrives just before a reboot is never answered. */
	do {
		uint64_t until;

		failure =
			card_try(card, prepare(card, node, HANDLER_PING, 0, 0));
		until = bp_now_us() + patience;
		until = MIN(until, deadline);
		if (await_reply(card, until) &&
		    card->awaited.value != old_resets) {
			*resets = card->awaited.value;
			return true;
		}
		sleep_until(until);
		patience = MIN(2 * patience, LAST_PING_TIMEOUT);
	} while (bp_now_us() < deadline && !console_interrupted());

	if (!failure)
		failure = card->awaited.answered ? "it has not rebooted"
						 : "no firmware replies";
	print_error("%s: gave up waiting for %s: %s", card->name,
		    node_label(node).text, failure);
	return false;
}

bool far_reboot(struct card *card, unsigned int node)
{
	uint64_t deadline = bp_now_us() + REBOOT_TIMEOUT, resets;

	return far_await(card, node, deadline, ANY_RESETS, &resets) &&
	       card_run(card, (struct mlink_operation){ .op = MLINK_OP_RESET,
							.node = node }) &&
	       far_await(card, node, deadline, resets, &resets);
}

static bool move(struct card *card, enum MlinkOp op, unsigned int node,
		 uint32_t bytes)
{
	return card_run(card, (struct mlink_operation){
				      .op = op, .node = node, .bytes = bytes });
}

bool check_write(struct card *card, unsigned int node, uint32_t bytes,
		 uint64_t seed)
{
	seeded_fill(card->local, bytes, seed);
	return move(card, MLINK_OP_WRITE, node, bytes) &&
	       call(card, node, HANDLER_VERIFY, bytes, seed);
}

static bool read_back(struct card *card, unsigned int node, uint32_t bytes,
		      uint64_t seed)
{
	uint64_t wrong;

	seeded_fill(card->local, bytes, ~seed);
	if (!move(card, MLINK_OP_READ, node, bytes))
		return false;

	wrong = seeded_compare(card->local, bytes, seed);
	if (wrong)
		print_error("%s: %lu double words of %u read from %s are wrong",
			    card->name, wrong, bytes / MLINK_DWORD,
			    node_label(node).text);
	return !wrong;
}

bool check_read(struct card *card, unsigned int node, uint32_t bytes,
		uint64_t seed)
{
	return call(card, node, HANDLER_FILL, bytes, seed) &&
	       read_back(card, node, bytes, seed);
}

bool check_invoke(struct card *card, unsigned int node, uint32_t bytes,
		  uint64_t seed)
{
	return call(card, node, HANDLER_VERIFY_INLINE, bytes, seed);
}

static bool measure_round_trip(struct card *card, unsigned int node,
			       uint64_t duration)
{
	uint64_t first = bp_now_us();
	uint32_t sorted[ROUND_TRIPS] = {};
	unsigned int count = 0;

	do {
		uint64_t start = bp_now_us(), took;
		unsigned int at;

		if (!move(card, MLINK_OP_WRITE, node, MLINK_DWORD))
			return false;
		took = bp_now_us() - start;
		for (at = count++; at && sorted[at - 1] > took; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = took;
	} while (count < ROUND_TRIPS && bp_now_us() - first < duration);

	print("Round trip: %u us (the median of %u writes of %u bytes)\n",
	      sorted[count / 2], count, MLINK_DWORD);
	return true;
}

bool measure_speed(struct card *card, unsigned int node, uint32_t bytes,
		   uint64_t duration)
{
	uint64_t start, took, count = 0;

	if (!measure_round_trip(card, node, duration))
		return false;

	seeded_fill(card->local, bytes, role.seed);
	start = bp_now_us();
	do {
		if (!move(card, MLINK_OP_WRITE, node, bytes))
			return false;
		count++;
		/* Fast writes never sleep, which is where Ctrl-C is seen. */
		idle_poll();
		took = bp_now_us() - start;
	} while ((took < duration && !console_interrupted()) || !took);

	if (!read_back(card, node, bytes, role.seed))
		return false;
	print("Throughput: %lu MB/s (%lu writes of %u bytes)\n",
	      count * bytes / took, count, bytes);
	return true;
}
