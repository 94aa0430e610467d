// SPDX-License-Identifier: GPL-2.0-or-later
/* All-to-all, the collectives and the ledger over Advanced Switching. */
#include "asi.h"
#include "ledger.h"
#include "monitor.h"
#include "pipeline.h"

#define TRAFFIC_BYTES (ASI_MAX_MESSAGE - sizeof(struct traffic_message))
#define DEFAULT_IN_FLIGHT 8

_Static_assert(ASI_TRUNCATED < TRAFFIC_PROBLEMS, "a tally has room");

static struct endpoint *endpoint_of(struct transport *transport)
{
	return container_of(transport, struct endpoint, transport);
}

/* Without a role, those that the manager has found so far. */
static uint64_t members(struct transport *transport)
{
	uint64_t nodes = members_named(transport->node);

	if (nodes)
		return nodes;
	for (unsigned int node = 0; node < MAX_MEMBERS; node++) {
		if (node == transport->node ||
		    has_route(endpoint_of(transport), node))
			nodes |= BP_BIT64(node);
	}
	return nodes;
}

static struct mailing {
	struct send send;
	struct letter *letter;
} mailings[MAX_MEMBERS];

static void on_letter_sent(struct send *send)
{
	struct letter *letter =
		container_of(send, struct mailing, send)->letter;

	letter->done(letter, send->status == ASI_DONE
				     ? NULL
				     : asi_status_name(send->status));
}

/* A class ends its descriptors in order, so the nodes have different ones. */
static bool post_letter(struct transport *transport, struct letter *letter)
{
	struct mailing *mailing = &mailings[letter->node];

	mailing->letter = letter;
	mailing->send.descriptor =
		send_of(message_to(letter->node, PI_TRAFFIC) | ASI_SEND_CHECKED,
			letter->data, letter->bytes);
	mailing->send.done = on_letter_sent;
	endpoint_send(endpoint_of(transport), letter->node % CALL_CLASS,
		      &mailing->send);
	return true;
}

static bool parse_plan(const struct arguments *args, struct traffic_plan *plan)
{
	uint64_t bytes = plan->bytes, in_flight = DEFAULT_IN_FLIGHT;
	uint64_t classes = BP_BIT(0);
	unsigned int checked = false;

	if (!parse_number(args->words[0], "BYTES", 0, TRAFFIC_BYTES, &bytes) ||
	    !parse_list(option(args, "--classes"), "--classes", parse_class,
			&classes) ||
	    !parse_number(option(args, "--in-flight"), "--in-flight", 1,
			  MAX_PARCELS, &in_flight) ||
	    !parse_choice(option(args, "--delivery"), "--delivery",
			  "plain|checked", &checked) ||
	    !parse_timeout(args, &plan->patience))
		return false;

	plan->bytes = bytes;
	plan->classes = classes;
	plan->in_flight = in_flight;
	plan->checked = checked;
	return true;
}

static bool can_follow(const struct traffic_plan *plan)
{
	return plan->bytes <= TRAFFIC_BYTES && plan->classes &&
	       plan->in_flight && plan->in_flight <= MAX_PARCELS;
}

static void post(struct parcel *parcel);
static bool is_posted(const struct parcel *parcel);

static struct pipeline pipeline = {
	.post = post,
	.is_posted = is_posted,
	.problem_name = asi_status_name,
};
static struct send sends[MAX_PARCELS];

/*
 * A fence is a checked message with only the run: once it is accepted, all that
 * went before it to that node in that class has arrived or is lost.
 */
static struct {
	uint64_t run;
	uint8_t owed[MAX_MEMBERS]; /* a bit for each class */
} fences;

static void on_sent(struct send *send)
{
	pipeline_sent(&pipeline, &pipeline.parcels[send - sends],
		      send->status == ASI_DONE, send->status);
}

static void post(struct parcel *parcel)
{
	struct send *send = &sends[parcel - pipeline.parcels];
	bool checked = parcel->is_fence || pipeline.plan->checked;
	uint32_t bytes = parcel->is_fence ? sizeof(parcel->message->run)
					  : sizeof(*parcel->message) +
						    pipeline.plan->bytes;

	send->descriptor = send_of(message_to(parcel->node, PI_TRAFFIC) |
					   (checked ? ASI_SEND_CHECKED : 0),
				   parcel->message, bytes);
	send->done = on_sent;
	endpoint_send(endpoint_of(parcel->transport), parcel->traffic_class,
		      send);
}

static bool is_posted(const struct parcel *parcel)
{
	return sends[parcel - pipeline.parcels].busy;
}

static void follow(const struct traffic_plan *plan)
{
	if (fences.run != plan->run)
		fences = (typeof(fences)){ .run = plan->run };
	pipeline.plan = plan;
}

static struct traffic_message *reserve(struct transport *transport,
				       const struct traffic_plan *plan,
				       struct task *task)
{
	follow(plan);
	return pipeline_reserve(&pipeline, plan, task);
}

static void launch(struct transport *transport, const struct traffic_plan *plan,
		   unsigned int node, unsigned int copies)
{
	struct parcel *parcel =
		pipeline_take(&pipeline, transport, node, copies);

	if (!plan->checked)
		fences.owed[node] |= BP_BIT(parcel->traffic_class);
	pipeline_post(&pipeline, parcel);
}

static void launch_fence(struct transport *transport, unsigned int node)
{
	struct parcel *parcel = pipeline_take(&pipeline, transport, node, 1);

	parcel->traffic_class = class_in_turn(fences.owed[node], 0);
	parcel->is_fence = true;
	parcel->message->run = fences.run;
	fences.owed[node] &= ~BP_BIT(parcel->traffic_class);
	pipeline_post(&pipeline, parcel);
}

static bool drain(struct transport *transport, const struct traffic_plan *plan,
		  struct task *task)
{
	follow(plan);
	pipeline.waiter = task;
	/* A message that is sent again must still go before its fence. */
	if (pipeline_is_busy(&pipeline, false))
		return false;
	for_each_member(node, plan->members) {
		while (fences.owed[node]) {
			if (!reserve(transport, plan, task))
				return false;
			launch_fence(transport, node);
		}
	}
	return !pipeline_is_busy(&pipeline, true);
}

/* What is left of an earlier run is dropped here. */
bool endpoint_take_traffic(struct endpoint *endpoint,
			   const struct arrival *arrival)
{
	if (arrival->header.pi != PI_TRAFFIC)
		return false;
	/* A fence starts a node that has lost every message. */
	if (!ledger_receive(&endpoint->transport, arrival->data,
			    arrival->bytes) &&
	    !traffic_join(arrival->data, arrival->bytes))
		traffic_receive(&endpoint->transport, arrival->node,
				arrival->data, arrival->bytes);
	return true;
}

static const struct transport_ops ops = {
	.members = members,
	.defers = call_defers,
	.invoke = call_invoke,
	.ask = call_ask,
	.post = post_letter,
	.parse_plan = parse_plan,
	.can_follow = can_follow,
	.read_tally = call_read_tally,
	.problem_name = asi_status_name,
	.reserve = reserve,
	.launch = launch,
	.drain = drain,
};

void endpoint_open_transport(struct endpoint *endpoint)
{
	endpoint->transport.ops = &ops;
	endpoint->transport.name = endpoint->name;
	endpoint->transport.node = endpoint->node;
	pipeline_open(&pipeline, MAX_PARCELS, ASI_MAX_MESSAGE);
}
