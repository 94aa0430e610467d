// SPDX-License-Identifier: GPL-2.0-or-later
/* Commands that show an endpoint's state, and whom it can reach. */
#include "asi.h"
#include "health.h"
#include "monitor.h"

#define MAX_PINGS 1000000

struct endpoint *parse_endpoint(const struct arguments *args)
{
	const char *name = option(args, "--card");
	struct endpoint *endpoint = name ? endpoint_named(name) : endpoints;

	if (!endpoint && name)
		print_error("no asi-endpoint '%s'; 'asi' lists them", name);
	else if (!endpoint)
		print_error("this node has no asi-endpoint");
	return endpoint && health_allows(endpoint->dev) ? endpoint : NULL;
}

bool parse_far_node(const char *word, const struct endpoint *endpoint,
		    unsigned int *node)
{
	if (!parse_node(word, node))
		return false;
	if (*node == endpoint->node)
		print_error("%s is this node, which has no route to itself",
			    word);
	return *node != endpoint->node;
}

bool parse_class(const char *word, unsigned int *traffic_class)
{
	uint64_t number;

	if (!word)
		return true;
	if (!parse_number(word, "a class", 0, ASI_CLASSES - 1, &number))
		return false;
	*traffic_class = number;
	return true;
}

static uint32_t port_count(struct bp_device *dev, enum AsiPortCount which)
{
	return asi_local_read(dev, ASI_PORT(0) + ASI_PORT_COUNT(which));
}

static void print_link(const struct endpoint *endpoint)
{
	struct bp_device *dev = endpoint->dev;
	uint32_t state = asi_local_read(dev, ASI_PORT(0) + ASI_PORT_STATE);

	print("%s: node %u, EUI %016lx, link %s", endpoint->name,
	      endpoint->node, asi_local_eui(dev, ASI_EUI),
	      state & ASI_STATE_UP ? "up" : "down");
	if (state & ASI_STATE_UP)
		print(" with %u virtual channels",
		      BP_GET(ASI_STATE_VCS, state));
	print(", MPS %u\n", asi_local_read(dev, ASI_FABRIC_MPS));
}

static void print_reach(const struct endpoint *endpoint)
{
	uint64_t groups = asi_local_groups(endpoint->dev);
	bool any = false;

	print("  routes to:");
	for (unsigned int node = 0; node < ASI_NODES; node++) {
		if (has_route(endpoint, node)) {
			print("%s %s", any ? "," : "", node_label(node).text);
			any = true;
		}
	}
	print("%s\n  groups:", any ? "" : " none");
	for_each_member(group, groups)
		print(" @%u", group);
	print("%s\n", groups ? "" : " none");
}

static void print_counts(struct bp_device *dev)
{
	print("  sent: %u packets, %u bytes; %u packets replayed, %u messages resent\n",
	      port_count(dev, ASI_COUNT_TX_PACKETS),
	      port_count(dev, ASI_COUNT_TX_BYTES),
	      port_count(dev, ASI_COUNT_REPLAYED),
	      bp_read32(dev, ASI_COUNT(ASI_COUNT_RESENT)));
	print("  received: %u packets, %u bytes; %u link errors\n",
	      port_count(dev, ASI_COUNT_RX_PACKETS),
	      port_count(dev, ASI_COUNT_RX_BYTES),
	      port_count(dev, ASI_COUNT_LINK_ERRORS));
	print("  dropped: %u with no buffer, %u incomplete, %u with a bad CRC, %u duplicates, %u refused accesses\n",
	      bp_read32(dev, ASI_COUNT(ASI_COUNT_NO_BUFFER)),
	      bp_read32(dev, ASI_COUNT(ASI_COUNT_INCOMPLETE)),
	      bp_read32(dev, ASI_COUNT(ASI_COUNT_BAD_CRC)),
	      bp_read32(dev, ASI_COUNT(ASI_COUNT_DUPLICATES)),
	      bp_read32(dev, ASI_COUNT(ASI_COUNT_REFUSED)));
}

static void print_rate(const char *what, uint32_t rate)
{
	if (rate)
		print("%s %u kbit/s, ", what, rate);
	else
		print("%s none, ", what);
}

/* Only the classes that are limited, or have met congestion. */
static void print_meters(struct bp_device *dev)
{
	for (unsigned int i = 0; i < ASI_CLASSES; i++) {
		uint32_t meter = ASI_METER(i);
		uint32_t rate = asi_local_read(dev, meter + ASI_METER_RATE);
		uint32_t becn = asi_local_read(dev, meter + ASI_METER_NOTICES);
		uint32_t fecn =
			asi_local_read(dev, meter + ASI_METER_CONGESTED);

		if (!rate && !becn && !fecn)
			continue;
		print("  class %u: ", i);
		print_rate("provisioned limit",
			   asi_local_read(dev, meter + ASI_METER_LIMIT));
		print_rate("present limit", rate);
		print("%u BECN, %u FECN\n", becn, fecn);
	}
}

static enum status show(const struct arguments *args)
{
	const struct endpoint *endpoint = parse_endpoint(args);

	if (!endpoint)
		return STATUS_USAGE;
	do {
		if (!health_allows(endpoint->dev))
			continue;
		print_link(endpoint);
		print_reach(endpoint);
		print_counts(endpoint->dev);
		print_meters(endpoint->dev);
		windows_print(endpoint);
	} while (!option(args, "--card") && (endpoint = endpoint->next));
	return STATUS_OK;
}

static bool await_route(const struct endpoint *endpoint, unsigned int node,
			uint64_t deadline)
{
	while (!has_route(endpoint, node)) {
		if (idle_until(deadline))
			continue;
		if (!console_interrupted())
			print_error("%s: gave up waiting for a route to %s",
				    endpoint->name, node_label(node).text);
		return false;
	}
	return true;
}

static enum status wait(const struct arguments *args)
{
	struct endpoint *endpoint = parse_endpoint(args);
	uint64_t nodes, deadline;

	if (!endpoint ||
	    !parse_members(args, "--nodes", &endpoint->transport, &nodes) ||
	    !parse_deadline(args, &deadline))
		return STATUS_USAGE;
	for_each_member(node, nodes) {
		if (node != endpoint->node &&
		    !await_route(endpoint, node, deadline))
			return STATUS_FAILED;
	}
	return STATUS_OK;
}

static enum status ping(const struct arguments *args)
{
	struct endpoint *endpoint = parse_endpoint(args);
	struct question question = { .handler = HANDLER_PING };
	uint64_t count = 1, deadline, total = 0, least = NEVER, most = 0;

	if (!endpoint ||
	    !parse_far_node(args->words[0], endpoint, &question.node) ||
	    !parse_number(option(args, "--count"), "--count", 1, MAX_PINGS,
			  &count) ||
	    !parse_deadline(args, &deadline))
		return STATUS_USAGE;

	for (uint64_t i = 0; i < count; i++) {
		uint64_t asked = bp_now_us(), took;
		const char *failure = call_and_await(&endpoint->transport,
						     question, deadline);

		if (failure) {
			if (!console_interrupted())
				print_error("%s: gave up waiting for %s: %s",
					    endpoint->name,
					    node_label(question.node).text,
					    failure);
			return STATUS_FAILED;
		}
		took = bp_now_us() - asked;
		total += took;
		least = MIN(least, took);
		most = MAX(most, took);
	}
	print("%s answered %lu in %lu us on average, from %lu to %lu\n",
	      node_label(question.node).text, count, total / count, least,
	      most);
	return STATUS_OK;
}

const struct command endpoint_commands[] = {
	{ "asi", ONLY_CARD, "the same as 'asi status'", show },
	{ "asi status", ONLY_CARD,
	  "show each endpoint's link, routes, counts and windows", show },
	{ "asi wait", "[--nodes LIST] [--timeout TIME]" CARD,
	  "wait until there are routes to the other nodes", wait },
	{ "asi ping", "NODE [--count N] [--timeout TIME]" CARD,
	  "wait until a firmware on NODE replies, and time that", ping },
	{},
};
