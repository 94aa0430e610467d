// SPDX-License-Identifier: GPL-2.0-or-later
/* `rio status`, and how the other commands name an endpoint and a device. */
#include <string.h>

#include "health.h"
#include "rio.h"

#define MAX_PRIORITY 2

struct rio *parse_rio(const struct arguments *args)
{
	const char *name = option(args, "--card");
	struct rio *rio = name ? rio_named(name) : rios;

	if (!rio && name)
		print_error("no RapidIO endpoint '%s'", name);
	else if (!rio)
		print_error("this node has no RapidIO endpoint");
	return rio && health_allows(rio->dev) ? rio : NULL;
}

enum status parse_rio_view(const struct arguments *args, struct rio **rio)
{
	uint64_t deadline;

	*rio = parse_rio(args);
	if (!*rio || !parse_deadline(args, &deadline))
		return STATUS_USAGE;
	return status_of(rio_await_view(*rio, deadline));
}

/* The rest of WORD, if it starts so. */
static const char *after(const char *word, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(word, prefix, length) ? NULL : word + length;
}

static uint64_t highest_id(const struct rio *rio)
{
	return BP_MASK64((8 << rio->fabric->tt) - 1, 0);
}

static enum status find(struct rio *rio, const char *word,
			struct srio_device **found)
{
	const char *tag = after(word, "tag:"), *id = after(word, "id:");
	bool is_node = *word >= '0' && *word <= '9';
	uint64_t number = 0;

	if (!parse_number(tag, "a tag", 1, SRIO_TAG_NUMBER, &number) ||
	    !parse_number(id, "an id", 0, highest_id(rio), &number) ||
	    !parse_number(is_node ? word : NULL, "NODE", 0, MAX_NODES - 1,
			  &number))
		return STATUS_USAGE;
	*found = id ? srio_endpoint_with(rio->fabric, number) : NULL;
	srio_for_each(device, rio->fabric) {
		if (*found)
			break;
		if ((tag && device->number == number) ||
		    (is_node && rio_node_of(rio, device) == number) ||
		    (!device->parent && !strcmp(word, "local")) ||
		    (device->known && !strcmp(word, device->known->name)))
			*found = device;
	}
	return STATUS_OK;
}

enum status parse_rio_device(struct rio *rio, const char *word,
			     struct srio_device **device)
{
	enum status status = find(rio, word, device);

	if (status || *device)
		return status;
	print_error("%s: '%s' is not in the fabric; see 'rio list'", rio->name,
		    word);
	return STATUS_FAILED;
}

static enum status parse_endpoint_id(struct rio_way *way, const char *word,
				     uint64_t deadline)
{
	const char *group = after(word, "@"), *id = after(word, "id:");
	struct rio *rio = way->rio;
	struct srio_device *device;
	uint64_t number = 0;
	enum status status;

	if (!parse_number(group, "a group", 0, SRIO_GROUPS - 1, &number) ||
	    !parse_number(id, "an id", 0, highest_id(rio), &number))
		return STATUS_USAGE;
	way->is_group = group;
	way->id = group ? srio_group_id(rio->fabric, number) : number;
	if (group || id)
		return STATUS_OK;

	status = status_of(rio_await_view(rio, deadline))
			 ?: parse_rio_device(rio, word, &device);
	if (status)
		return status;
	if (srio_is_switch(device)) {
		print_error("%s is a switch", word);
		return STATUS_USAGE;
	}
	way->id = device->id;
	way->is_self = !device->parent;
	return STATUS_OK;
}

enum status parse_rio_way(const struct arguments *args, struct rio_way *way)
{
	uint64_t to = 0, from = 0, priority = 0, deadline, last;
	struct rio *rio = parse_rio(args);
	enum status status;

	*way = (struct rio_way){ .rio = rio };
	if (!rio || !parse_timeout(args, &way->patience) ||
	    !parse_number(option(args, "--priority"), "--priority", 0,
			  MAX_PRIORITY, &priority))
		return STATUS_USAGE;
	deadline = bp_now_us() + way->patience;
	if (!rio_await_settled(rio, deadline))
		return STATUS_FAILED;

	last = BP_BIT(rio->fabric->virtual_bits) - 1;
	if (!parse_number(option(args, "--virtual"), "--virtual", 0,
			  *args->words[0] == '@' ? 0 : last, &to) ||
	    !parse_number(option(args, "--as"), "--as", 0, last, &from))
		return STATUS_USAGE;
	status = parse_endpoint_id(way, args->words[0], deadline);
	way->id += to;
	way->flow = rio_flow(rio, priority) | BP_PUT(SREP_FLOW_VIRTUAL, from);
	return status;
}

void rio_print_failure(const struct rio_way *way, enum SrepStatus status)
{
	if (!console_interrupted())
		print_error("%s: %s: %s", way->rio->name,
			    rio_id_label(way->rio, way->id).text,
			    srep_status_name(status));
}

bool rio_execute(const struct rio_way *way, SrepSendDescriptor *send)
{
	enum SrepStatus status;

	send->dest_id = way->id;
	status = srep_execute(&way->rio->rings[RIO_RING_COMMAND], way->flow,
			      send, bp_now_us() + way->patience);
	if (status != SREP_DONE)
		rio_print_failure(way, status);
	return status == SREP_DONE;
}

void *rio_command_buffer(void)
{
	static void *buffer;

	buffer = buffer ?: allocate_for_command(RIO_RING_SIZE * SREP_MAX_PDU);
	return buffer;
}

static void print_identity(struct rio *rio)
{
	static const char *const states[] = {
		[SRIO_STARTING] = "starting", [SRIO_WAITING] = "waiting",
		[SRIO_STANDBY] = "standby",   [SRIO_WINNER] = "winner",
		[SRIO_STALLED] = "stalled",   [SRIO_REFUSED] = "failed",
	};
	const struct srio_fabric *fabric = rio->fabric;
	const struct srio_host *host = &rio->host;

	if (host->state == SRIO_AGENT)
		print("%s: agent", rio->name);
	else
		print("%s: host %u, %s", rio->name, host->settings.number,
		      states[host->state]);
	if (host->state != SRIO_AGENT || srio_is_enumerated(fabric))
		print(", id 0x%x of %u bits", fabric->own_id, 8 << fabric->tt);
	else
		print(", not enumerated");
	if (fabric->virtual_bits)
		print(", %u virtual endpoints", 1 << fabric->virtual_bits);
	print(", link %s\n", srio_link_is_up(fabric) ? "up" : "down");
	if (rio_is_winner(rio))
		print("  rounds: %u\n", host->rounds);
}

static enum status status(const struct arguments *args)
{
	static const char *const counts[SREP_COUNTS] = {
		"retries sent",	  "retries received", "without a buffer",
		"incomplete",	  "refused",	      "XOFFs sent",
		"XOFFs received", "orphaned",	      "events",
		"hits",		  "misses",	      "castouts",
		"interventions",  "collisions",	      "lost",
	};
	struct rio *rio = parse_rio(args);

	if (!rio)
		return STATUS_USAGE;
	idle_poll();
	print_identity(rio);
	print("  reports: %lu port-writes, %lu error interrupts\n",
	      rio->reports.port_writes, rio->reports.interrupts);
	for (unsigned int i = 0; i < SREP_COUNTS; i++)
		print("%s %u %s",
		      i == SREP_COUNT_HITS	   ? "\n  shared memory:"
		      : i == SREP_COUNT_XOFFS_SENT ? "\n  signals:"
		      : i			   ? ","
						   : "  counts:",
		      rio_count(rio, i), counts[i]);
	print("\n");
	return STATUS_OK;
}

const struct command rio_status_commands[] = {
	{ "rio", ONLY_CARD, "the same as 'rio status'", status },
	{ "rio status", ONLY_CARD,
	  "show a RapidIO endpoint's part, id and counters", status },
	{},
};
