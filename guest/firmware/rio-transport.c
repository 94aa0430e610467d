// SPDX-License-Identifier: GPL-2.0-or-later
/* All-to-all, the collectives and the ledger over RapidIO's messages. */
#include "ledger.h"
#include "rio.h"
#include "pipeline.h"

#define TRAFFIC_BYTES (SREP_MAX_MESSAGE - sizeof(struct traffic_message))
#define MAX_IN_FLIGHT (SREP_SEND_RINGS - RIO_RING_TRAFFIC)
#define PRIORITIES 3

_Static_assert(SREP_TRUNCATED < TRAFFIC_PROBLEMS, "a tally has room");

static struct rio *rio_of(struct transport *transport)
{
	return container_of(transport, struct rio, transport);
}

/* Without a role, all that have been found. */
static uint64_t members(struct transport *transport)
{
	const struct rio *rio = rio_of(transport);
	uint64_t nodes = rio->peers;

	for (unsigned int node = 0; !rio->peers && node < MAX_MEMBERS; node++) {
		if (rio->ids[node] != SRIO_NO_ID)
			nodes |= BP_BIT64(node);
	}
	return nodes;
}

/* Those who call so try again, by when a late node may have been found. */
static const char *invoke(struct transport *transport, unsigned int node,
			  uintptr_t handler, const void *data, uint32_t bytes)
{
	struct rio *rio = rio_of(transport);

	if (!rio->has_view && rio->ids[node] == SRIO_NO_ID) {
		rio->view_wanted = true;
		task_wake(&rio->manager);
	}
	return call_invoke(transport, node, handler, data, bytes);
}

/* The node may have another id by now. */
static void fail_letter(struct rio *rio, struct letter *letter,
			const char *failure)
{
	if (!rio->has_view && !rio->view_wanted) {
		rio->view_wanted = true;
		task_wake(&rio->manager);
	}
	letter->done(letter, failure);
}

static bool post_letter(struct transport *transport, struct letter *letter)
{
	struct rio *rio = rio_of(transport);
	SrepSendDescriptor send = {
		.control = SREP_MESSAGE,
		.dest_id = rio->ids[letter->node],
		.info = RIO_MAILBOX_TRAFFIC,
		.address = (uintptr_t)letter->data,
		.length = letter->bytes,
	};

	if (send.dest_id == SRIO_NO_ID) {
		fail_letter(rio, letter, "it is not in the fabric");
		return true;
	}
	for (unsigned int i = 0; i < RIO_LETTERS; i++) {
		struct bp_ring *ring = &rio->rings[RIO_RING_LETTERS + i];

		if (rio->letters[i])
			continue;
		rio->letters[i] = letter;
		bp_ring_set(ring, SREP_RING_FLOW, rio_flow(rio, 0));
		srep_post_send(ring, &send);
		bp_ring_kick(ring);
		return true;
	}
	return false;
}

static void reap_letters(struct rio *rio)
{
	for (unsigned int i = 0; i < RIO_LETTERS; i++) {
		struct bp_ring *ring = &rio->rings[RIO_RING_LETTERS + i];
		enum SrepStatus status = srep_reap_send(ring, NULL);
		struct letter *letter = rio->letters[i];

		if (!letter || bp_ring_used(ring))
			continue;
		rio->letters[i] = NULL;
		if (status == SREP_DONE)
			letter->done(letter, NULL);
		else
			fail_letter(rio, letter,
				    status == SREP_PENDING
					    ? "the endpoint was reset"
					    : srep_status_name(status));
	}
}

static bool parse_priority(const char *word, unsigned int *priority)
{
	return parse_choice(word, "a class", "0|1|2", priority);
}

static bool parse_plan(const struct arguments *args, struct traffic_plan *plan)
{
	uint64_t bytes = plan->bytes, in_flight = MAX_IN_FLIGHT;
	uint64_t classes = BP_BIT(0);

	if (option(args, "--delivery")) {
		print_error("--delivery is only for Advanced Switching");
		return false;
	}
	if (!parse_number(args->words[0], "BYTES", 0, TRAFFIC_BYTES, &bytes) ||
	    !parse_list(option(args, "--classes"), "--classes", parse_priority,
			&classes) ||
	    !parse_number(option(args, "--in-flight"), "--in-flight", 1,
			  MAX_IN_FLIGHT, &in_flight) ||
	    !parse_timeout(args, &plan->patience))
		return false;
	if (bytes % SRIO_DWORD) {
		print_error("BYTES must be a multiple of %u", SRIO_DWORD);
		return false;
	}

	plan->bytes = bytes;
	plan->classes = classes;
	plan->in_flight = in_flight;
	return true;
}

static bool can_follow(const struct traffic_plan *plan)
{
	return plan->bytes <= TRAFFIC_BYTES && plan->bytes % SRIO_DWORD == 0 &&
	       plan->classes && plan->classes < BP_BIT(PRIORITIES) &&
	       plan->in_flight && plan->in_flight <= MAX_IN_FLIGHT;
}

static void post(struct parcel *parcel);
static bool is_posted(const struct parcel *parcel);

static struct pipeline pipeline = {
	.post = post,
	.is_posted = is_posted,
	.problem_name = srep_status_name,
};

/* Each parcel has a ring to itself. */
static struct bp_ring *ring_of(const struct parcel *parcel)
{
	return &rio_of(parcel->transport)
			->rings[RIO_RING_TRAFFIC + (parcel - pipeline.parcels)];
}

static void post(struct parcel *parcel)
{
	struct rio *rio = rio_of(parcel->transport);
	struct bp_ring *ring = ring_of(parcel);
	SrepSendDescriptor send = {
		.control = SREP_MESSAGE,
		.dest_id = rio->ids[parcel->node],
		.info = RIO_MAILBOX_TRAFFIC,
		.address = (uintptr_t)parcel->message,
		.length = sizeof(*parcel->message) + pipeline.plan->bytes,
	};

	bp_ring_set(ring, SREP_RING_FLOW, rio_flow(rio, parcel->traffic_class));
	srep_post_send(ring, &send);
	bp_ring_kick(ring);
}

static bool is_posted(const struct parcel *parcel)
{
	return bp_ring_used(ring_of(parcel));
}

void rio_reap_traffic(struct rio *rio)
{
	reap_letters(rio);
	for_each_parcel(parcel, &pipeline) {
		enum SrepStatus status;

		if (!parcel->copies || parcel->transport != &rio->transport)
			continue;
		status = srep_reap_send(ring_of(parcel), NULL);
		if (status != SREP_PENDING)
			pipeline_sent(&pipeline, parcel, status == SREP_DONE,
				      status);
		/* A reset of the endpoint has emptied its ring. */
		else if (!is_posted(parcel) && pipeline.resender.due == NEVER)
			task_wake(&pipeline.resender);
	}
}

static struct traffic_message *reserve(struct transport *transport,
				       const struct traffic_plan *plan,
				       struct task *task)
{
	return pipeline_reserve(&pipeline, plan, task);
}

static void launch(struct transport *transport, const struct traffic_plan *plan,
		   unsigned int node, unsigned int copies)
{
	struct parcel *parcel =
		pipeline_take(&pipeline, transport, node, copies);

	if (rio_of(transport)->ids[node] == SRIO_NO_ID)
		pipeline_finish(&pipeline, parcel, "it is not in the fabric");
	else
		pipeline_post(&pipeline, parcel);
}

/* A message that has its response is in the far node's ring. */
static bool drain(struct transport *transport, const struct traffic_plan *plan,
		  struct task *task)
{
	pipeline.waiter = task;
	return !pipeline_is_busy(&pipeline, true);
}

void rio_take_traffic(struct rio *rio, const SrepReceiveDescriptor *arrival)
{
	if (ledger_receive(&rio->transport, (const void *)arrival->address,
			   arrival->length))
		return;
	for (unsigned int node = 0; node < MAX_MEMBERS; node++) {
		if (rio->ids[node] == arrival->src_id)
			traffic_receive(&rio->transport, node,
					(const void *)arrival->address,
					arrival->length);
	}
}

static const struct transport_ops ops = {
	.members = members,
	.defers = call_defers,
	.invoke = invoke,
	.ask = call_ask,
	.post = post_letter,
	.parse_plan = parse_plan,
	.can_follow = can_follow,
	.read_tally = call_read_tally,
	.problem_name = srep_status_name,
	.reserve = reserve,
	.launch = launch,
	.drain = drain,
};

struct transport *rio_parse_transport(const struct arguments *args)
{
	struct rio *rio;

	/* With no view, each node is reported as not in the fabric. */
	return parse_rio_view(args, &rio) == STATUS_USAGE ? NULL
							  : &rio->transport;
}

void rio_open_transport(struct rio *rio)
{
	rio->transport.ops = &ops;
	rio->transport.name = rio->name;
	pipeline_open(&pipeline, MAX_IN_FLIGHT, SREP_MAX_MESSAGE);
}
