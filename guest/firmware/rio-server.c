// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A server of streams. It shares what it can take among its clients, in
 * proportion to the backlog that each reports: by credits, of which each stands
 * for a free buffer, or by rates.
 */
#include "rio.h"

#define MAX_CLIENTS 64
#define DEFAULT_BUFFERS 4
#define MAX_PACE 1000000
#define DOUBLE 0xff
#define STEPS 256 /* of a change of rate */

/* A client that waits for credits repeats its report well within this. */
#define CLIENT_TIMEOUT (10 * BP_SECOND)
/* It may catch up on so much time in which it was kept from running. */
#define SLACK (10 * BP_MILLISECOND)

struct client {
	uint32_t id, info, scope; /* how its reports name its streams */
	bool present;
	uint64_t heard;
	unsigned int fill;

	uint16_t units; /* those that hold a credit */
	unsigned int next_unit;
	int64_t due; /* what the weighted round robin owes it */
	uint64_t rate;

	uint64_t pdus, credits;
};

struct rio_server {
	struct rio *rio;
	struct task task;
	enum SrioTrafficMode mode;
	uint64_t pace;	   /* PDUs or kB a second */
	unsigned int busy; /* buffers that it is still working on */
	uint64_t next_free;
	unsigned int count;
	struct client clients[MAX_CLIENTS];
};

#define for_each_client(client, server)                 \
	for (struct client *client = (server)->clients; \
	     client < (server)->clients + (server)->count; client++)

bool rio_is_serving(const struct rio *rio)
{
	return rio->server && rio->server->mode;
}

void rio_server_wake(struct rio *rio)
{
	if (rio_is_serving(rio))
		task_wake(&rio->server->task);
}

void rio_set_traffic_mode(struct rio *rio, enum SrioTrafficMode mode)
{
	uint32_t control = bp_read32(rio->dev, SRIO_STREAMING_CONTROL);

	bp_write32(rio->dev, SRIO_STREAMING_CONTROL,
		   BP_SET(SRIO_STREAMING_MODE, control, mode));
}

static struct rio_queue *pdu_queue(struct rio *rio)
{
	return &rio->queues[0][SREP_QUEUE_STREAMS];
}

static struct client *client_with(struct rio_server *server, uint32_t id)
{
	for_each_client(client, server) {
		if (client->id == id)
			return client;
	}
	return NULL;
}

bool rio_server_take_pdu(struct rio *rio, const SrepReceiveDescriptor *arrival)
{
	struct rio_server *server = rio->server;
	uint64_t now = bp_now_us();
	struct client *client;

	if (!rio_is_serving(rio))
		return false;
	client = client_with(server, arrival->src_id);
	if (client) {
		client->pdus++;
		client->heard = now;
	}
	if (server->mode != SRIO_MODE_CREDIT)
		return false;
	if (!server->busy++ && server->next_free + SLACK < now)
		server->next_free = now + BP_SECOND / server->pace;
	return true;
}

static void dismiss(struct client *client)
{
	*client = (struct client){ .id = client->id,
				   .pdus = client->pdus,
				   .credits = client->credits };
}

void rio_server_take_report(struct rio *rio,
			    const SrepReceiveDescriptor *arrival)
{
	unsigned int what = BP_GET(SREP_TRAFFIC_PARAMETER1, arrival->traffic);
	unsigned int value = BP_GET(SREP_TRAFFIC_PARAMETER2, arrival->traffic);
	struct rio_server *server = rio->server;
	struct client *client;

	if (!rio_is_serving(rio))
		return;
	client = client_with(server, arrival->src_id);
	if (!client && server->count < MAX_CLIENTS) {
		client = &server->clients[server->count++];
		*client = (struct client){ .id = arrival->src_id };
	}
	if (!client)
		return;

	client->heard = bp_now_us();
	if (arrival->traffic == RIO_CLIENT_LEAVES) {
		dismiss(client);
	} else if (what == (server->mode == SRIO_MODE_CREDIT
				    ? SRIO_TM_CREDIT_FILL
				    : SRIO_TM_FILL)) {
		client->present = true;
		client->info = arrival->info;
		client->scope = arrival->traffic &
				(SREP_TRAFFIC_WILDCARD | SREP_TRAFFIC_MASK);
		client->fill = value;
		client->rate = client->rate ?: RIO_FIRST_RATE;
	} else if (what - SRIO_TM_CREDIT_STATUS < SRIO_TM_UNITS && !value) {
		client->units &= ~BP_BIT(what - SRIO_TM_CREDIT_STATUS);
	}
}

/* Returns false if the ring is full. Its interrupt then wakes the task. */
static bool tell(struct rio_server *server, const struct client *client,
		 enum SrioTrafficOp op, unsigned int what, unsigned int value)
{
	struct bp_ring *ring = &server->rio->rings[RIO_RING_SERVER];
	SrepSendDescriptor send = {
		.control = SREP_TRAFFIC,
		.dest_id = client->id,
		.info = client->info,
		.operand = BP_PUT(SREP_TRAFFIC_OP, op) | client->scope |
			   BP_PUT(SREP_TRAFFIC_PARAMETER1, what) |
			   BP_PUT(SREP_TRAFFIC_PARAMETER2, value),
	};

	if (!bp_ring_room(ring))
		return false;
	srep_post_send(ring, &send);
	bp_ring_kick(ring);
	return true;
}

static unsigned int total_fill(struct rio_server *server)
{
	unsigned int total = 0;

	for_each_client(client, server)
		total += client->fill;
	return total;
}

static unsigned int credits_out(struct rio_server *server)
{
	unsigned int count = 0;

	for_each_client(client, server) {
		for (uint16_t units = client->units; units; units &= units - 1)
			count++;
	}
	return count;
}

/* Each credit has a unit to itself, whose end tells that it has been used. */
static bool grant_a_credit(struct rio_server *server)
{
	struct client *best = NULL;

	for_each_client(client, server) {
		if (client->fill &&
		    !(client->units & BP_BIT(client->next_unit)) &&
		    (!best ||
		     client->due + client->fill > best->due + best->fill))
			best = client;
	}
	if (!best || !tell(server, best, SRIO_TM_CREDIT,
			   SRIO_TM_ALLOCATE + best->next_unit, 1))
		return false;

	for_each_client(client, server)
		client->due += client->fill;
	best->due -= total_fill(server);
	best->units |= BP_BIT(best->next_unit);
	best->next_unit = (best->next_unit + 1) % SRIO_TM_UNITS;
	best->credits++;
	best->heard = bp_now_us();
	return true;
}

/* Should it come back, it must not spend what others now have. */
static void reclaim_from_silent(struct rio_server *server,
				struct client *client)
{
	uint64_t deadline = client->heard + CLIENT_TIMEOUT;

	if (!client->fill && !client->units)
		return;
	if (bp_now_us() < deadline) {
		server->task.due = MIN(server->task.due, deadline);
		return;
	}
	for (unsigned int unit = 0; unit < SRIO_TM_UNITS; unit++) {
		if (client->units & BP_BIT(unit))
			tell(server, client, SRIO_TM_CREDIT,
			     SRIO_TM_ALLOCATE + unit, 0);
	}
	client->units = 0;
	client->fill = 0;
}

static void schedule_credits(struct rio_server *server)
{
	struct rio_queue *queue = pdu_queue(server->rio);

	for (; server->busy && server->next_free <= bp_now_us();
	     server->busy--) {
		rio_give_buffer(queue);
		bp_ring_kick(&queue->ring);
		server->next_free += BP_SECOND / server->pace;
	}
	if (server->busy)
		server->task.due = server->next_free;
	while (credits_out(server) < bp_ring_used(&queue->ring) &&
	       grant_a_credit(server))
		;
}

/* Messages only scale a rate, so this follows the endpoint's arithmetic. */
static bool step_rate(struct rio_server *server, struct client *client,
		      uint64_t wanted)
{
	uint64_t rate = client->rate, steps;
	bool cuts = wanted < rate;

	steps = MIN((cuts ? rate - wanted : wanted - rate) * STEPS / rate,
		    DOUBLE);
	if (steps == DOUBLE && !cuts && wanted < 2 * rate)
		steps--;
	if (!steps || !tell(server, client, SRIO_TM_RATE,
			    cuts ? SRIO_TM_REDUCE : SRIO_TM_INCREASE, steps))
		return false;
	if (cuts)
		client->rate = MAX(rate * (STEPS - steps) / STEPS, 1);
	else if (steps == DOUBLE)
		client->rate = 2 * rate;
	else
		client->rate = (rate * (STEPS + steps) + STEPS - 1) / STEPS;
	return true;
}

static void schedule_rates(struct rio_server *server)
{
	unsigned int total = total_fill(server);

	for_each_client(client, server) {
		while (client->fill &&
		       step_rate(server, client,
				 MAX(server->pace * client->fill / total, 1)))
			;
	}
}

static void schedule(struct task *task)
{
	struct rio_server *server = container_of(task, struct rio_server, task);

	while (srep_reap_send(&server->rio->rings[RIO_RING_SERVER], NULL) !=
	       SREP_PENDING)
		;
	if (server->mode == SRIO_MODE_CREDIT)
		schedule_credits(server);
	else if (server->mode == SRIO_MODE_RATE)
		schedule_rates(server);
	for_each_client(client, server)
		reclaim_from_silent(server, client);
}

static enum status serve(const struct arguments *args)
{
	static const enum SrioTrafficMode modes[] = { SRIO_MODE_NONE,
						      SRIO_MODE_RATE,
						      SRIO_MODE_CREDIT };
	uint64_t pace = 0, buffers, deadline;
	struct rio *rio = parse_rio(args);
	struct rio_server *server;
	unsigned int choice;

	if (!rio || !parse_deadline(args, &deadline) ||
	    !parse_choice(args->words[0], "the method", "off|rates|credits",
			  &choice) ||
	    !parse_number(choice ? args->words[1] ?: "" : NULL, "PACE", 1,
			  MAX_PACE, &pace))
		return STATUS_USAGE;
	buffers = modes[choice] == SRIO_MODE_CREDIT ? DEFAULT_BUFFERS
						    : RIO_BUFFERS;
	if (!parse_number(option(args, "--buffers"), "--buffers", 1,
			  RIO_BUFFERS, &buffers))
		return STATUS_USAGE;
	if (!rio_await_settled(rio, deadline))
		return STATUS_FAILED;

	if (!rio->server) {
		rio->server = allocate(sizeof(*server));
		rio->server->rio = rio;
		task_add(&rio->server->task, schedule);
	}
	server = rio->server;
	server->mode = modes[choice];
	server->pace = pace;
	server->busy = 0;
	server->count = 0;
	bp_ring_start(&rio->rings[RIO_RING_SERVER]);
	bp_ring_set(&rio->rings[RIO_RING_SERVER], SREP_RING_FLOW,
		    rio_flow(rio, 1));
	rio_restart_queue(pdu_queue(rio), buffers);
	rio_set_traffic_mode(rio, server->mode);
	return STATUS_OK;
}

static enum status clients(const struct arguments *args)
{
	struct rio *rio;
	enum status status = parse_rio_view(args, &rio);

	if (status)
		return status;
	if (!rio_is_serving(rio)) {
		print_error("this node has not run 'rio serve'");
		return STATUS_FAILED;
	}
	for_each_client(client, rio->server) {
		print("%s: %lu PDUs", rio_id_label(rio, client->id).text,
		      client->pdus);
		if (rio->server->mode == SRIO_MODE_CREDIT)
			print(", %lu credits", client->credits);
		else if (client->present)
			print(", %lu kB/s", client->rate);
		if (client->present)
			print(", backlog %u/255\n", client->fill);
		else
			print(", gone\n");
	}
	return STATUS_OK;
}

const struct command rio_server_commands[] = {
	{ "rio serve", "credits|rates|off [PACE] [--buffers N]" RIO_WAIT,
	  "share PACE PDUs or kB a second among clients, by their backlog",
	  serve },
	{ "rio clients", "[--timeout TIME]" CARD,
	  "show what each client has reported, been given and sent", clients },
	{},
};
