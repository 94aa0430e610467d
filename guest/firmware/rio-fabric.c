// SPDX-License-Identifier: GPL-2.0-or-later
/* Commands about the fabric: enumeration, devices, routes and groups. */
#include <string.h>

#include "rio.h"

#define MAX_OFFSET 0xfffffc
#define MAX_LINKS (SRIO_FABRIC_DEVICES * SRIO_DEVICE_PORTS / 2)

static unsigned int count_links(struct rio *rio)
{
	unsigned int ends = 0;

	srio_for_each(device, rio->fabric) {
		for (unsigned int port = 0; port < device->ports; port++)
			ends += device->links[port].up;
	}
	return ends / 2;
}

static enum status wait(const struct arguments *args)
{
	struct rio *rio = parse_rio(args);
	uint64_t deadline, links = 0;

	if (!rio || !parse_deadline(args, &deadline) ||
	    !parse_number(option(args, "--links"), "--links", 0, MAX_LINKS,
			  &links))
		return STATUS_USAGE;
	while (rio_await_settled(rio, deadline)) {
		if (!rio_is_winner(rio) || count_links(rio) >= links)
			return STATUS_OK;
		if (!idle_until(deadline)) {
			print_error("%s: found only %u links of %lu", rio->name,
				    count_links(rio), links);
			break;
		}
	}
	return STATUS_FAILED;
}

static bool parse_settings(const struct arguments *args,
			   struct srio_settings *settings)
{
	unsigned int tt = settings->tt, is_static = settings->is_static;
	unsigned int tree_only = settings->tree_only;
	uint64_t number = settings->number, stall_after = 0;

	if (!parse_number(option(args, "--id"), "--id", 0, SRIO_HOSTS - 1,
			  &number) ||
	    !parse_choice(option(args, "--id-bits"), "--id-bits", "8|16|32",
			  &tt) ||
	    !parse_choice(option(args, "--virtuals"), "--virtuals", "1|2|4|8",
			  &settings->virtual_bits) ||
	    !parse_duration(option(args, "--patience"), "--patience",
			    &settings->patience) ||
	    !parse_choice(option(args, "--static"), "--static", "off|on",
			  &is_static) ||
	    !parse_choice(option(args, "--routes"), "--routes", "all|tree",
			  &tree_only) ||
	    !parse_number(option(args, "--stall-after"), "--stall-after", 1,
			  SRIO_FABRIC_DEVICES, &stall_after))
		return false;
	settings->number = number;
	settings->tt = tt;
	settings->is_static = is_static;
	settings->tree_only = tree_only;
	settings->stall_after = stall_after;
	return true;
}

static enum status enumerate(const struct arguments *args)
{
	struct rio *rio = parse_rio(args);
	struct srio_settings settings, *old;
	uint64_t deadline;

	if (!rio)
		return STATUS_USAGE;
	old = &rio->host.settings;
	settings = *old;
	if (!parse_settings(args, &settings) ||
	    !parse_deadline(args, &deadline))
		return STATUS_USAGE;

	if (rio->host.state == SRIO_AGENT && srio_is_enumerated(rio->fabric) &&
	    srio_master(rio->fabric) ==
		    (uint16_t)srio_block_id(rio->fabric, settings.number)) {
		print_error(
			"host %u has enumerated this node; give another --id",
			settings.number);
		return STATUS_USAGE;
	}
	if (rio_is_winner(rio) && settings.number == old->number &&
	    settings.tt == old->tt &&
	    settings.virtual_bits == old->virtual_bits) {
		*old = settings;
		srio_host_review(&rio->host);
	} else {
		*old = settings;
		srio_host_start(&rio->host);
	}
	return status_of(rio_await_settled(rio, deadline));
}

static void print_device(const struct srio_device *device)
{
	print("%-10s tag %-3u ", rio_device_label(device).text, device->number);
	if (srio_is_switch(device))
		print("switch, hop count %u:", device->hops);
	else
		print("%s, id 0x%x%s:", device->is_host ? "host" : "agent",
		      device->id, device->silent ? ", silent" : "");
	for (unsigned int port = 0; port < device->ports; port++) {
		const struct srio_link *link = &device->links[port];

		if (link->up)
			print(" %u=%s", port,
			      rio_port_label(link->far, link->far_port).text);
		else if (link->isolated || link->silent)
			print(" %u=(%s)", port,
			      link->isolated ? "isolated" : "silent");
	}
	print("\n");
}

static enum status parse_fresh_view(const struct arguments *args,
				    struct rio **rio)
{
	*rio = parse_rio(args);
	if (!*rio)
		return STATUS_USAGE;
	rio_forget_view(*rio);
	return parse_rio_view(args, rio);
}

static enum status list(const struct arguments *args)
{
	struct rio *rio;
	enum status status = parse_fresh_view(args, &rio);

	if (status)
		return status;
	srio_for_each(device, rio->fabric)
		print_device(device);
	return STATUS_OK;
}

static void print_routes(struct rio *rio, const struct srio_device *at)
{
	uint32_t first = srio_first_id(rio->fabric);

	print("%s:", rio_device_label(at).text);
	for (uint32_t id = first; srio_route_index(id) < rio->fabric->route_end;
	     id++) {
		if (at->routes[srio_route_index(id)] != SRIO_NO_ROUTE)
			print(" %s=%u", rio_id_label(rio, id).text,
			      at->routes[srio_route_index(id)]);
	}
	print("\n");
}

static enum status routes(const struct arguments *args)
{
	struct srio_device *only = NULL;
	struct rio *rio;
	enum status status = parse_fresh_view(args, &rio);

	if (!status && args->count)
		status = parse_rio_device(rio, args->words[0], &only);
	if (status)
		return status;
	if (only && !srio_is_switch(only)) {
		print_error("%s is not a switch", args->words[0]);
		return STATUS_USAGE;
	}
	srio_for_each(device, rio->fabric) {
		if (srio_is_switch(device) && (!only || device == only))
			print_routes(rio, device);
	}
	return STATUS_OK;
}

/* With an id, it needs no view of the fabric, and so works in a broken one. */
static enum status parse_register_way(const struct arguments *args,
				      struct rio_way *way, uint64_t *hops)
{
	const char *word = args->words[0];
	struct srio_device *device;
	uint64_t id = 0;
	enum status status;

	*way = (struct rio_way){ .rio = parse_rio(args),
				 .is_self = !strcmp(word, "local") };
	if (!way->rio || !parse_timeout(args, &way->patience))
		return STATUS_USAGE;
	way->flow = rio_flow(way->rio, 0);
	if (!strncmp(word, "id:", 3)) {
		if (!parse_number(word + 3, "an id", 0,
				  BP_MASK64((8 << way->rio->fabric->tt) - 1, 0),
				  &id))
			return STATUS_USAGE;
		way->id = id;
	} else if (!way->is_self) {
		status = parse_rio_view(args, &way->rio)
				 ?: parse_rio_device(way->rio, word, &device);
		if (status)
			return status;
		way->flow = rio_flow(way->rio, 0);
		way->id = device->id;
		way->is_self = !device->parent;
		*hops = device->hops;
	}
	return parse_number(option(args, "--hops"), "--hops", 0, SRIO_ANY_HOPS,
			    hops)
		       ? STATUS_OK
		       : STATUS_USAGE;
}

static enum status access_register(const struct arguments *args)
{
	uint64_t offset, value = 0, hops = SRIO_ANY_HOPS;
	bool writes = args->words[2];
	SrepSendDescriptor send;
	struct rio_way way;
	enum status status;

	if (!parse_number(args->words[1], "OFFSET", 0, MAX_OFFSET, &offset) ||
	    !parse_number(args->words[2], "VALUE", 0, UINT32_MAX, &value))
		return STATUS_USAGE;
	if (offset % sizeof(uint32_t)) {
		print_error("OFFSET must be a multiple of 4");
		return STATUS_USAGE;
	}
	status = parse_register_way(args, &way, &hops);
	if (status)
		return status;
	if (way.is_self && offset >= SREP_BAR_SIZE) {
		print_error("%s has no register at 0x%lx", way.rio->name,
			    offset);
		return STATUS_USAGE;
	}

	send = (SrepSendDescriptor){
		.control = writes ? SREP_SET_REGISTER : SREP_GET_REGISTER,
		.remote = offset,
		.info = hops,
		.operand = value,
	};
	if (way.is_self && writes)
		bp_write32(way.rio->dev, offset, value);
	else if (way.is_self)
		send.result = bp_read32(way.rio->dev, offset);
	else if (!rio_execute(&way, &send))
		return STATUS_FAILED;
	if (!writes)
		print("0x%08x\n", send.result);
	return STATUS_OK;
}

static enum status parse_group_members(struct rio *rio,
				       const struct arguments *args,
				       struct srio_device **members)
{
	for (unsigned int i = 1; i < args->count; i++, members++) {
		enum status status =
			parse_rio_device(rio, args->words[i], members);

		if (status)
			return status;
		if (srio_is_switch(*members)) {
			print_error("%s is a switch", args->words[i]);
			return STATUS_USAGE;
		}
	}
	return STATUS_OK;
}

static enum status group(const struct arguments *args)
{
	struct srio_device *members[MAX_WORDS] = {};
	uint64_t number;
	struct rio *rio;
	enum status status;

	if (!parse_number(args->words[0], "GROUP", 0, SRIO_GROUPS - 1, &number))
		return STATUS_USAGE;
	status = parse_rio_view(args, &rio)
			 ?: parse_group_members(rio, args, members);
	if (status)
		return status;
	if (!rio_is_winner(rio)) {
		print_error("only the winning host sets groups");
		return STATUS_FAILED;
	}

	srio_for_each_slot(device, rio->fabric)
		device->groups &= ~BP_BIT(number);
	for (struct srio_device **member = members; *member; member++)
		(*member)->groups |= BP_BIT(number);
	rio->host.groups |= BP_BIT(number);
	srio_host_review(&rio->host);
	return parse_rio_view(args, &rio);
}

const struct command rio_fabric_commands[] = {
	{ "rio wait", "[--links N]" RIO_WAIT,
	  "wait until the endpoint is enumerated, and a host has finished",
	  wait },
	{ "rio enumerate",
	  "[--id N] [--id-bits 8|16|32] [--virtuals 1|2|4|8] [--patience TIME] "
	  "[--static on|off] [--routes all|tree] [--stall-after LOCKS]" RIO_WAIT,
	  "be a host, and enumerate the fabric unless a higher one does",
	  enumerate },
	{ "rio list", "[--timeout TIME]" CARD,
	  "list the fabric's devices and links", list },
	{ "rio routes", "[SWITCH]" RIO_WAIT, "show the switches' routes",
	  routes },
	{ "rio get", "DEVICE OFFSET [--hops N]" RIO_WAIT,
	  "read a register by a maintenance request", access_register },
	{ "rio set", "DEVICE OFFSET VALUE [--hops N]" RIO_WAIT,
	  "write a register by a maintenance request", access_register },
	{ "rio group", "GROUP [NODE...]" RIO_WAIT,
	  "make these the members of a multicast group", group },
	{},
};
