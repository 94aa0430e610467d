// SPDX-License-Identifier: GPL-2.0-or-later
/* All-to-all, the collectives and the ledger over RapidIO's messages. */
#include "ledger.h"
#include "rio.h"
#include "traffic.h"

#define TRAFFIC_BYTES (SREP_MAX_MESSAGE - sizeof(struct traffic_message))
#define MAX_IN_FLIGHT (SREP_SEND_RINGS - RIO_RING_TRAFFIC)
#define PRIORITIES 3
#define RESEND_PAUSE (10 * BP_MILLISECOND)

_Static_assert(SREP_TRUNCATED < TRAFFIC_PROBLEMS, "a tally has room");

/* A message, from its launch until its response. Each has a ring to itself. */
struct parcel {
	struct traffic_message *message;
	struct rio *rio;
	struct srep_ring *ring;
	unsigned int node, priority;
	unsigned int copies; /* still to send; 0 if the parcel is free */
	unsigned int attempts;
	uint64_t deadline;
};

/* A node takes part in one run at a time. Parcels are used in turn. */
static struct {
	struct parcel parcels[MAX_IN_FLIGHT];
	const struct traffic_plan *plan;
	unsigned int launched;
	struct task *waiter, resender;
} pipeline;

#define for_each_parcel(parcel)                        \
	for (struct parcel *parcel = pipeline.parcels; \
	     parcel < pipeline.parcels + MAX_IN_FLIGHT; parcel++)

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

static bool defers(struct transport *transport, struct task *task)
{
	return rio_call_defers(rio_of(transport), task);
}

static const char *invoke(struct transport *transport, unsigned int node,
			  uintptr_t handler, const void *data, uint32_t bytes)
{
	struct rio_question question = {
		.node = node, .handler = handler, .data = data, .bytes = bytes
	};

	return rio_call(rio_of(transport), question);
}

static const char *ask(struct transport *transport, unsigned int node,
		       enum handler handler, const void *data, uint32_t bytes)
{
	struct rio_question question = {
		.node = node, .handler = handler, .data = data, .bytes = bytes
	};

	return rio_ask(rio_of(transport), question,
		       bp_now_us() + transport->patience);
}

static const char *read_tally(struct transport *transport, unsigned int node,
			      struct traffic_tally *tally)
{
	struct rio_question question = {
		.node = node,
		.handler = HANDLER_TRAFFIC_TALLY,
		.answer = tally,
		.answer_bytes = sizeof(*tally),
	};

	return rio_ask(rio_of(transport), question,
		       bp_now_us() + transport->patience);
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
		struct srep_ring *ring = &rio->rings[RIO_RING_LETTERS + i];

		if (rio->letters[i])
			continue;
		rio->letters[i] = letter;
		srep_ring_set(ring, SREP_RING_FLOW, rio_flow(rio, 0));
		srep_post_send(ring, &send);
		srep_ring_kick(ring);
		return true;
	}
	return false;
}

static void reap_letters(struct rio *rio)
{
	for (unsigned int i = 0; i < RIO_LETTERS; i++) {
		struct srep_ring *ring = &rio->rings[RIO_RING_LETTERS + i];
		enum SrepStatus status = srep_reap_send(ring, NULL);
		struct letter *letter = rio->letters[i];

		if (!letter || srep_ring_used(ring))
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

static void post(struct parcel *parcel)
{
	SrepSendDescriptor send = {
		.control = SREP_MESSAGE,
		.dest_id = parcel->rio->ids[parcel->node],
		.info = RIO_MAILBOX_TRAFFIC,
		.address = (uintptr_t)parcel->message,
		.length = sizeof(*parcel->message) + pipeline.plan->bytes,
	};

	parcel->attempts++;
	srep_ring_set(parcel->ring, SREP_RING_FLOW,
		      rio_flow(parcel->rio, parcel->priority));
	srep_post_send(parcel->ring, &send);
	srep_ring_kick(parcel->ring);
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
	for_each_parcel(parcel) {
		if (!parcel->copies || srep_ring_used(parcel->ring))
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
	traffic_sent(parcel->node, parcel->attempts, failure);
	release(parcel);
}

static void on_sent(struct parcel *parcel, enum SrepStatus status)
{
	uint64_t now = bp_now_us();

	if (is_stale(parcel)) {
		release(parcel);
	} else if (status == SREP_DONE) {
		if (--parcel->copies)
			post(parcel);
		else
			finish(parcel, NULL);
	} else {
		traffic_met(status);
		if (now >= parcel->deadline)
			finish(parcel, srep_status_name(status));
		else if (pipeline.resender.due == NEVER)
			pipeline.resender.due = now + RESEND_PAUSE;
	}
}

void rio_reap_traffic(struct rio *rio)
{
	reap_letters(rio);
	for_each_parcel(parcel) {
		enum SrepStatus status;

		if (!parcel->copies || parcel->rio != rio)
			continue;
		status = srep_reap_send(parcel->ring, NULL);
		if (status != SREP_PENDING)
			on_sent(parcel, status);
		/* A reset of the endpoint has emptied its ring. */
		else if (!srep_ring_used(parcel->ring) &&
			 pipeline.resender.due == NEVER)
			task_wake(&pipeline.resender);
	}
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

	pipeline.plan = plan;
	if (!parcel->copies)
		return parcel->message;
	pipeline.waiter = task;
	return NULL;
}

static void launch(struct transport *transport, const struct traffic_plan *plan,
		   unsigned int node, unsigned int copies)
{
	struct parcel *parcel = next_parcel(plan);
	uint8_t priorities[MAX_MEMBERS];
	unsigned int count = members_list(plan->classes, priorities);

	parcel->rio = rio_of(transport);
	parcel->ring = &parcel->rio->rings[RIO_RING_TRAFFIC +
					   (parcel - pipeline.parcels)];
	parcel->node = node;
	parcel->priority = priorities[parcel->message->sequence % count];
	parcel->copies = copies;
	parcel->attempts = 0;
	parcel->deadline = bp_now_us() + plan->patience;
	pipeline.launched++;
	if (parcel->rio->ids[node] == SRIO_NO_ID)
		finish(parcel, "it is not in the fabric");
	else
		post(parcel);
}

/* A message that has its response is in the far node's ring. */
static bool drain(struct transport *transport, const struct traffic_plan *plan,
		  struct task *task)
{
	pipeline.waiter = task;
	for_each_parcel(parcel) {
		if (parcel->copies)
			return false;
	}
	return true;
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
	.defers = defers,
	.invoke = invoke,
	.ask = ask,
	.post = post_letter,
	.parse_plan = parse_plan,
	.can_follow = can_follow,
	.read_tally = read_tally,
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
	rio->transport = (struct transport){ .ops = &ops, .name = rio->name };
	if (pipeline.resender.run)
		return;
	task_add(&pipeline.resender, resend_failures);
	for_each_parcel(parcel)
		parcel->message = allocate_pages(SREP_MAX_MESSAGE);
}
