// SPDX-License-Identifier: GPL-2.0-or-later
/* The transport over MLINK, one operation at a time. */
#include "mlink.h"
#include "monitor.h"
#include "traffic.h"

#define TRAFFIC_BYTES (INVOCATION_BYTES - sizeof(struct traffic_message))

/* Of one message, each with all of the card's trials. */
#define LAUNCHES 8

_Static_assert(MLINK_PROBLEM_COUNT <= TRAFFIC_PROBLEMS, "a tally has room");
_Static_assert(METRO_MAX_NODES <= MAX_MEMBERS, "a whole network can take part");

static struct traffic_message *outgoing;

static struct card *card_of(struct transport *transport)
{
	return container_of(transport, struct card, transport);
}

/* Every node that the card's network has room for, and that the role names. */
static uint64_t members(struct transport *transport)
{
	uint32_t network = mlink_joined(card_of(transport)->networks);
	unsigned int room = BP_GET(MLINK_NETWORK_NODES, network);
	uint64_t places = room ? BP_MASK64(MIN(room, MAX_MEMBERS) - 1, 0) : 0;
	uint64_t named = members_named(transport->node);

	return named && places ? named & places : named | places;
}

static bool defers(struct transport *transport, struct task *task)
{
	return card_defers(card_of(transport), task);
}

/* Three bytes of an address cross; the far net-in's PA3 restores the fourth. */
static const char *invoke(struct transport *transport, unsigned int node,
			  uintptr_t handler, const void *data, uint32_t bytes)
{
	struct mlink_operation op = {
		.op = MLINK_OP_INVOKE,
		.node = node,
		.address = BP_GET(MLINK_HANDLER_ADDRESS, handler),
		.bytes = bytes,
		.buffer = (uintptr_t)data,
	};

	return card_try(card_of(transport), op);
}

static const char *ask(struct transport *transport, unsigned int node,
		       enum handler handler, const void *data, uint32_t bytes)
{
	return far_ask(card_of(transport), node, handler, data, bytes);
}

static bool post(struct transport *transport, struct letter *letter)
{
	return card_post(card_of(transport), letter);
}

static void recall(struct transport *transport)
{
	mlink_abort(card_of(transport)->dev);
}

static bool parse_plan(const struct arguments *args, struct traffic_plan *plan)
{
	static const char *const foreign[] = { "--classes", "--in-flight",
					       "--delivery", "--timeout" };
	uint64_t bytes = plan->bytes;

	for (size_t i = 0; i < ARRAY_SIZE(foreign); i++) {
		if (option(args, foreign[i])) {
			print_error("%s is only for Advanced Switching",
				    foreign[i]);
			return false;
		}
	}
	if (!parse_bytes(args->words[0], TRAFFIC_BYTES, &bytes))
		return false;
	plan->bytes = bytes;
	return true;
}

static bool can_follow(const struct traffic_plan *plan)
{
	return plan->bytes <= TRAFFIC_BYTES && plan->bytes % MLINK_DWORD == 0;
}

static const char *read_tally(struct transport *transport, unsigned int node,
			      struct traffic_tally *tally)
{
	return far_read(card_of(transport), node, WINDOW_TALLY, tally,
			sizeof(*tally));
}

static const char *problem_name(unsigned int problem)
{
	return mlink_problem_name(problem);
}

static struct traffic_message *reserve(struct transport *transport,
				       const struct traffic_plan *plan,
				       struct task *task)
{
	if (!outgoing)
		outgoing = allocate_pages(INVOCATION_BYTES);
	return defers(transport, task) ? NULL : outgoing;
}

static unsigned int count_attempts(const struct card *card)
{
	for (unsigned int i = 0; i < card->stored_attempts; i++) {
		unsigned int problem =
			BP_GET(MLINK_STATUS_PROBLEM, card->attempts[i].record);

		if (problem < MLINK_PROBLEM_COUNT)
			traffic_met(problem);
	}
	return BP_GET(MLINK_STATE_ATTEMPTS, card->state);
}

static void launch(struct transport *transport, const struct traffic_plan *plan,
		   unsigned int node, unsigned int copies)
{
	unsigned int attempts = 0;
	const char *failure;

	do {
		failure = invoke(transport, node, HANDLER_TRAFFIC, outgoing,
				 sizeof(*outgoing) + plan->bytes);
		/* A new plan can arrive during any wait. */
		if (outgoing->run != plan->run)
			return;
		attempts += count_attempts(card_of(transport));
		outgoing->relaunched = failure ? outgoing->relaunched + 1 : 0;
	} while (failure ? outgoing->relaunched < LAUNCHES : --copies);
	traffic_sent(node, attempts, failure);
}

static const struct transport_ops ops = {
	.members = members,
	.defers = defers,
	.invoke = invoke,
	.ask = ask,
	.post = post,
	.recall = recall,
	.parse_plan = parse_plan,
	.can_follow = can_follow,
	.read_tally = read_tally,
	.problem_name = problem_name,
	.reserve = reserve,
	.launch = launch,
};

void card_open_transport(struct card *card)
{
	card->transport = (struct transport){
		.ops = &ops,
		.name = card->name,
		.node = card->node,
	};
	mlink_set_window(card->dev, WINDOW_TALLY, (uintptr_t)traffic_tally(),
			 sizeof(struct traffic_tally), MLINK_ACCESS_READ);
}
