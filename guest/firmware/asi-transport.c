// SPDX-License-Identifier: GPL-2.0-or-later
/* All-to-all, the collectives and the ledger over Advanced Switching. */
#include "asi.h"
#include "ledger.h"
#include "monitor.h"
#include "traffic.h"

#define TRAFFIC_BYTES (ASI_MAX_MESSAGE - sizeof(struct traffic_message))
#define DEFAULT_IN_FLIGHT 8
#define MAX_IN_FLIGHT 32

_Static_assert(ASI_TRUNCATED < TRAFFIC_PROBLEMS, "a tally has room");

/*
 * A message, from its launch until the transport is done with it. A fence is a
 * checked one with only the run: once it is accepted, all that went before it
 * to that node in that class has arrived or is lost.
 */
struct parcel {
	struct send send;
	struct endpoint *endpoint;
	struct traffic_message *message;
	unsigned int node, traffic_class;
	unsigned int copies; /* still to send; 0 if the parcel is free */
	unsigned int attempts;
	uint64_t deadline;
	bool is_fence;
};

/* A node takes part in one run at a time. Parcels are used in turn. */
static struct {
	struct parcel parcels[MAX_IN_FLIGHT];
	const struct traffic_plan *plan;
	uint64_t run;
	unsigned int launched;
	uint8_t unfenced[MAX_MEMBERS]; /* a bit for each class */
	struct task *waiter, resender;
} pipeline;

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

static bool defers(struct transport *transport, struct task *task)
{
	return call_defers(endpoint_of(transport), task);
}

static const char *invoke(struct transport *transport, unsigned int node,
			  uintptr_t handler, const void *data, uint32_t bytes)
{
	return call_once(endpoint_of(transport), node, handler, data, bytes);
}

static const char *ask(struct transport *transport, unsigned int node,
		       enum handler handler, const void *data, uint32_t bytes)
{
	struct question question = {
		.node = node, .handler = handler, .data = data, .bytes = bytes
	};

	return call_and_await(endpoint_of(transport), question,
			      bp_now_us() + transport->patience);
}

static const char *read_tally(struct transport *transport, unsigned int node,
			      struct traffic_tally *tally)
{
	struct question question = {
		.node = node,
		.handler = HANDLER_TRAFFIC_TALLY,
		.answer = tally,
		.answer_bytes = sizeof(*tally),
	};

	return call_and_await(endpoint_of(transport), question,
			      bp_now_us() + transport->patience);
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
			  MAX_IN_FLIGHT, &in_flight) ||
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
	       plan->in_flight && plan->in_flight <= MAX_IN_FLIGHT;
}

static void post(struct parcel *parcel)
{
	parcel->attempts++;
	endpoint_send(parcel->endpoint, parcel->traffic_class, &parcel->send);
}

static void release(struct parcel *parcel)
{
	parcel->copies = 0;
	if (pipeline.waiter)
		task_wake(pipeline.waiter);
	pipeline.waiter = NULL;
}

static bool is_stale(const struct parcel *parcel)
{
	return parcel->message->run != pipeline.plan->run;
}

static void resend_failures(struct task *task)
{
	for (unsigned int i = 0; i < MAX_IN_FLIGHT; i++) {
		struct parcel *parcel = &pipeline.parcels[i];

		if (!parcel->copies || parcel->send.busy)
			continue;
		parcel->message->relaunched++;
		if (is_stale(parcel) || traffic_tally()->failure[0])
			release(parcel);
		else
			post(parcel);
	}
}

static void finish(struct parcel *parcel, const char *failure)
{
	if (!parcel->is_fence)
		traffic_sent(parcel->node, parcel->attempts, failure);
	else if (failure)
		traffic_give_up(parcel->node, failure);
	release(parcel);
}

static void on_sent(struct send *send)
{
	struct parcel *parcel = container_of(send, struct parcel, send);
	uint64_t now = bp_now_us();

	if (is_stale(parcel)) {
		release(parcel);
	} else if (send->status == ASI_DONE) {
		if (--parcel->copies)
			post(parcel);
		else
			finish(parcel, NULL);
	} else {
		if (!parcel->is_fence)
			traffic_met(send->status);
		if (now >= parcel->deadline)
			finish(parcel, asi_status_name(send->status));
		else if (pipeline.resender.due == NEVER)
			pipeline.resender.due = now + RESEND_PAUSE;
	}
}

static void follow(const struct traffic_plan *plan)
{
	if (!pipeline.resender.run)
		task_add(&pipeline.resender, resend_failures);
	if (pipeline.run != plan->run) {
		for (unsigned int node = 0; node < MAX_MEMBERS; node++)
			pipeline.unfenced[node] = 0;
	}
	pipeline.plan = plan;
	pipeline.run = plan->run;
}

static struct parcel *next_parcel(const struct traffic_plan *plan)
{
	return &pipeline.parcels[pipeline.launched % plan->in_flight];
}

static struct traffic_message *reserve(struct transport *transport,
				       const struct traffic_plan *plan,
				       struct task *task)
{
	struct parcel *parcel = next_parcel(plan);

	follow(plan);
	if (parcel->copies) {
		pipeline.waiter = task;
		return NULL;
	}
	return parcel->message;
}

static void dispatch(struct parcel *parcel, bool checked, uint32_t bytes)
{
	uint32_t control = message_to(parcel->node, PI_TRAFFIC) |
			   (checked ? ASI_SEND_CHECKED : 0);

	parcel->send.descriptor = send_of(control, parcel->message, bytes);
	parcel->send.done = on_sent;
	parcel->attempts = 0;
	parcel->deadline = bp_now_us() + pipeline.plan->patience;
	pipeline.launched++;
	post(parcel);
}

static unsigned int class_in_turn(uint8_t classes, uint32_t turn)
{
	uint8_t list[MAX_MEMBERS];
	unsigned int count = members_list(classes, list);

	return list[turn % count];
}

static void launch(struct transport *transport, const struct traffic_plan *plan,
		   unsigned int node, unsigned int copies)
{
	struct parcel *parcel = next_parcel(plan);

	parcel->endpoint = endpoint_of(transport);
	parcel->node = node;
	parcel->traffic_class =
		class_in_turn(plan->classes, parcel->message->sequence);
	parcel->copies = copies;
	parcel->is_fence = false;
	if (!plan->checked)
		pipeline.unfenced[node] |= BP_BIT(parcel->traffic_class);
	dispatch(parcel, plan->checked,
		 sizeof(struct traffic_message) + plan->bytes);
}

static void launch_fence(struct transport *transport,
			 const struct traffic_plan *plan, unsigned int node)
{
	struct parcel *parcel = next_parcel(plan);

	parcel->endpoint = endpoint_of(transport);
	parcel->node = node;
	parcel->traffic_class = class_in_turn(pipeline.unfenced[node], 0);
	parcel->copies = 1;
	parcel->is_fence = true;
	parcel->message->run = plan->run;
	pipeline.unfenced[node] &= ~BP_BIT(parcel->traffic_class);
	dispatch(parcel, true, sizeof(parcel->message->run));
}

static bool any_in_flight(bool fences_too)
{
	for (unsigned int i = 0; i < MAX_IN_FLIGHT; i++) {
		const struct parcel *parcel = &pipeline.parcels[i];

		if (parcel->copies && (fences_too || !parcel->is_fence))
			return true;
	}
	return false;
}

static bool drain(struct transport *transport, const struct traffic_plan *plan,
		  struct task *task)
{
	follow(plan);
	pipeline.waiter = task;
	/* A message that is sent again must still go before its fence. */
	if (any_in_flight(false))
		return false;
	for_each_member(node, plan->members) {
		while (pipeline.unfenced[node]) {
			if (!reserve(transport, plan, task))
				return false;
			launch_fence(transport, plan, node);
		}
	}
	return !any_in_flight(true);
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
	.defers = defers,
	.invoke = invoke,
	.ask = ask,
	.post = post_letter,
	.parse_plan = parse_plan,
	.can_follow = can_follow,
	.read_tally = read_tally,
	.problem_name = asi_status_name,
	.reserve = reserve,
	.launch = launch,
	.drain = drain,
};

void endpoint_open_transport(struct endpoint *endpoint)
{
	endpoint->transport = (struct transport){
		.ops = &ops,
		.name = endpoint->name,
		.node = endpoint->node,
	};
	for (unsigned int i = 0; i < MAX_IN_FLIGHT; i++) {
		struct parcel *parcel = &pipeline.parcels[i];

		if (!parcel->message)
			parcel->message = allocate_pages(ASI_MAX_MESSAGE);
	}
}
