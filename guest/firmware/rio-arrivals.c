// SPDX-License-Identifier: GPL-2.0-or-later
/* Verifies and counts the doorbells, messages and PDUs that users send here. */
#include <string.h>

#include "backplane/random.h"
#include "rio.h"
#include "seeded.h"

#define MAX_FLOWS 128
#define STREAM_IDS (BP_MAX(SREP_STREAM_ID) + 1)

struct flow {
	uint32_t from, to;
	enum SrepQueue queue;
	uint32_t lane; /* the mailbox or the class */
	uint64_t count, bytes;
	uint64_t wrong, gaps;
	uint32_t next_sequence;
	uint32_t last_info;
};

struct rio_flows {
	struct flow flows[MAX_FLOWS];
	unsigned int used;
	uint64_t total, wrong;
	uint32_t events_before;
	unsigned int streams;
	uint64_t streams_seen[STREAM_IDS / 64];
};

static uint64_t seed_of(const struct rio_stamp *stamp, uint32_t info)
{
	uint64_t place = (uint64_t)stamp->sequence << 32 | info;

	return stamp->seed ^ bp_random(&place);
}

void rio_stamp(struct rio_stamp *stamp, uint32_t bytes, uint64_t seed,
	       uint32_t sequence, uint32_t info)
{
	*stamp = (struct rio_stamp){ seed, sequence, bytes };
	seeded_fill(stamp->data, bytes - sizeof(*stamp), seed_of(stamp, info));
}

static bool is_sound(const SrepReceiveDescriptor *arrival, bool is_padded)
{
	const struct rio_stamp *stamp = (const void *)arrival->address;

	return arrival->length >= sizeof(*stamp) &&
	       stamp->bytes >= sizeof(*stamp) &&
	       arrival->length == ALIGN_UP((uint64_t)stamp->bytes,
					   is_padded ? SRIO_DWORD : 1) &&
	       !seeded_compare(stamp->data, stamp->bytes - sizeof(*stamp),
			       seed_of(stamp, arrival->info));
}

/* Past the table's end, flows are only in the totals. */
static struct flow *flow_like(struct rio_flows *table, struct flow *wanted)
{
	for (unsigned int i = 0; i < table->used; i++) {
		struct flow *flow = &table->flows[i];

		if (flow->from == wanted->from && flow->to == wanted->to &&
		    flow->queue == wanted->queue && flow->lane == wanted->lane)
			return flow;
	}
	if (table->used == MAX_FLOWS)
		return wanted;
	table->flows[table->used] = *wanted;
	return &table->flows[table->used++];
}

static void note_stream(struct rio_flows *table, uint32_t id)
{
	uint64_t *word = &table->streams_seen[id / 64];

	table->streams += !(*word & BP_BIT64(id % 64));
	*word |= BP_BIT64(id % 64);
}

void rio_take_arrival(struct rio *rio, enum SrepQueue queue,
		      const SrepReceiveDescriptor *arrival)
{
	const struct rio_stamp *stamp = (const void *)arrival->address;
	bool is_pdu = queue == SREP_QUEUE_STREAMS;
	struct flow wanted = { .from = arrival->src_id,
			       .to = arrival->dest_id,
			       .queue = queue };
	struct flow *flow;

	if (is_pdu)
		wanted.lane = BP_GET(SREP_STREAM_CLASS, arrival->info);
	else if (queue != SREP_QUEUE_DOORBELLS)
		wanted.lane = arrival->info;
	flow = flow_like(rio->flows, &wanted);
	flow->count++;
	flow->last_info = arrival->info;
	rio->flows->total++;
	if (queue == SREP_QUEUE_DOORBELLS)
		return;

	if (!is_sound(arrival, !is_pdu)) {
		flow->wrong++;
		rio->flows->wrong++;
		flow->next_sequence++;
		return;
	}
	if (is_pdu)
		note_stream(rio->flows, BP_GET(SREP_STREAM_ID, arrival->info));
	/* Each command counts from 0, and `rio clear` may come in its midst. */
	flow->gaps += flow->count > 1 && stamp->sequence &&
		      stamp->sequence != flow->next_sequence;
	flow->next_sequence = stamp->sequence + 1;
	flow->bytes += stamp->bytes;
}

void rio_flows_start(struct rio *rio)
{
	rio->flows = allocate(sizeof(*rio->flows));
}

static void print_flow(struct rio *rio, const struct flow *flow)
{
	bool is_pdu = flow->queue == SREP_QUEUE_STREAMS;

	print("%s to %s", rio_id_label(rio, flow->from).text,
	      rio_id_label(rio, flow->to).text);
	if (flow->queue == SREP_QUEUE_DOORBELLS)
		print(": %lu doorbells, the last 0x%x\n", flow->count,
		      flow->last_info);
	else
		print(", %s %u: %lu %s, %lu bytes verified, %lu wrong, %lu gaps\n",
		      is_pdu ? "class" : "mailbox", flow->lane, flow->count,
		      is_pdu ? "PDUs" : "messages", flow->bytes, flow->wrong,
		      flow->gaps);
}

static uint32_t events(const struct rio *rio)
{
	return rio_count(rio, SREP_COUNT_EVENTS) - rio->flows->events_before;
}

static enum status received(const struct arguments *args)
{
	struct rio *rio = parse_rio(args);
	uint64_t count = 0, deadline;
	struct rio_flows *table;
	bool has_all;

	if (!rio || !parse_deadline(args, &deadline) ||
	    !parse_number(args->words[0], "COUNT", 0, UINT64_MAX, &count))
		return STATUS_USAGE;
	table = rio->flows;
	idle_poll();
	while (!(has_all = table->total + events(rio) >= count) &&
	       idle_until(deadline))
		;
	/* Only for the names. */
	if (table->used && rio_is_settled(rio) && !console_interrupted())
		parse_rio_view(args, &rio);

	for (unsigned int i = 0; i < table->used; i++)
		print_flow(rio, &table->flows[i]);
	print("%lu received in all, with %u stream ids and %u multicast events\n",
	      table->total + events(rio), table->streams, events(rio));
	if (table->wrong)
		print_error("%s: %lu had wrong data", rio->name, table->wrong);
	else if (!has_all && !console_interrupted())
		print_error("%s: gave up waiting for %lu", rio->name, count);
	return status_of(has_all && !table->wrong);
}

static enum status clear(const struct arguments *args)
{
	struct rio *rio = parse_rio(args);

	if (!rio)
		return STATUS_USAGE;
	idle_poll();
	memset(rio->flows, 0, sizeof(*rio->flows));
	rio->flows->events_before = rio_count(rio, SREP_COUNT_EVENTS);
	return STATUS_OK;
}

const struct command rio_arrival_commands[] = {
	{ "rio received", "[COUNT]" RIO_WAIT,
	  "show the doorbells, messages, PDUs and events that have come",
	  received },
	{ "rio clear", ONLY_CARD, "forget those", clear },
	{},
};
