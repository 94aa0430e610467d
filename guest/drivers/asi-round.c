// SPDX-License-Identifier: GPL-2.0-or-later
/* The primary's round: survey the fabric, own it, plan it and set it up. */
#include "asi-primary.h"

#define AUDIT_PERIOD (2 * BP_SECOND)
#define FIRST_BACK_OFF (10 * BP_MILLISECOND)
#define MAX_DOUBLINGS 8
#define SETTLING_ROUNDS 4

static bool is_owned(struct asi_graph *graph)
{
	const struct asi_claim *own = &graph->components->owners[ASI_PRIMARY];

	for_each_component(each, graph)
	{
		if (!asi_same_claim(&each->owners[ASI_PRIMARY], own))
			return false;
	}
	return true;
}

static bool still_leads(struct asi_manager *manager)
{
	return asi_local_claim(manager->client.reader, ASI_PRIMARY).way &
	       ASI_WAY_LOCAL;
}

/* What has been reset, or has had another manager, must be read again. */
static void forget_strangers(struct asi_manager *manager)
{
	const struct asi_claim *own =
		&manager->spare->components->owners[ASI_PRIMARY];

	for_each_component(each, manager->spare)
	{
		struct asi_component *was = asi_find_same(manager->graph, each);

		if (was && !asi_same_claim(&each->owners[ASI_PRIMARY], own))
			was->tracked = false;
	}
}

/* Fills `spare`, with a fabric in which this node may write everywhere. */
static bool survey_and_own(struct asi_manager *manager)
{
	struct asi_graph *graph = manager->spare;
	/* A late answer shows that something silent is only slow. */
	struct asi_graph *earlier =
		manager->client.late ? NULL : manager->graph;

	manager->client.late = false;
	if (!asi_survey(&manager->client, graph, earlier))
		return false;
	if (!is_owned(graph) && still_leads(manager)) {
		forget_strangers(manager);
		if (asi_must_defer(manager))
			return false;
		asi_claim_primary(manager,
				  asi_newest_claim(graph, ASI_PRIMARY).epoch);
		if (!asi_read_owners(&manager->client, graph))
			return false;
	}
	return is_owned(graph) && still_leads(manager);
}

static uint64_t wiring_of(struct asi_graph *graph)
{
	uint64_t sum = 1;

	for_each_component(each, graph)
	{
		for (unsigned int port = 0; port < each->ports; port++) {
			const struct asi_component *peer =
				each->cables[port].peer;

			if (peer)
				sum += asi_digest(asi_digest(each->eui, port),
						  peer->eui);
		}
	}
	return sum;
}

static void adopt_survey(struct asi_manager *manager)
{
	struct asi_graph *old = manager->graph, *graph = manager->spare;

	for_each_component(each, old)
	{
		if (!asi_find_same(graph, each))
			asi_log(manager, "%s has left", each->label);
	}
	for_each_component(each, graph)
	{
		const struct asi_component *was = asi_find_same(old, each);

		each->seniority = BP_GET(ASI_STAMP_SENIORITY, each->stamp);
		if (was && was->tracked && was->stamp == each->stamp) {
			each->tracked = true;
			each->groups_digest = was->groups_digest;
		} else if (!was && old->count) {
			asi_log(manager, "%s has joined", each->label);
		}
	}
	manager->graph = graph;
	manager->spare = old;
}

static unsigned int tenure_of(const struct asi_component *endpoint)
{
	return endpoint->tracked + !!endpoint->stamp;
}

/* Of two endpoints with one number, the one that was there first keeps it. */
static void number_nodes(struct asi_manager *manager)
{
	struct asi_routing *routing = &manager->routing;

	routing->graph = manager->graph;
	memset(routing->nodes, 0, sizeof(routing->nodes));
	for_each_component(each, manager->graph)
	{
		struct asi_component **holder = &routing->nodes[each->node];

		if (!each->is_switch &&
		    (!*holder || tenure_of(each) > tenure_of(*holder)))
			*holder = each;
	}
}

/* The survey's paths are short, but management must not deadlock either. */
static void make_addresses_safe(struct asi_manager *manager)
{
	struct asi_component *self = manager->graph->components;

	for_each_component(each, manager->graph)
	{
		uint8_t ingress;
		AsiPath path;

		if (each != self && asi_find_route(&manager->routing, self,
						   each, &path, &ingress)) {
			each->address.path = path;
			each->ingress = ingress;
		}
	}
}

static struct asi_tally plan_routes(struct asi_routing *routing, bool shorten)
{
	struct asi_tally tally = { 0 };

	for (unsigned int node = 0; node < ASI_NODES; node++)
		asi_review_routes(routing, node, shorten, &tally);
	for (unsigned int node = 0; node < ASI_NODES; node++)
		asi_complete_routes(routing, node, &tally);
	return tally;
}

static void complain(struct asi_manager *manager, const struct asi_tally *tally)
{
	const struct asi_routing *routing = &manager->routing;

	for_each_component(each, manager->graph)
	{
		if (!each->is_switch && !asi_is_routed(routing, each))
			asi_log(manager,
				"warning: %s gets no routes: %s is node %u too",
				each->label, routing->nodes[each->node]->label,
				each->node);
		for (unsigned int port = 0; port < each->ports; port++) {
			const char *why = asi_wire_trouble(&each->cables[port]);

			if (why)
				asi_log(manager, "warning: what is at %s.%u %s",
					each->label, port, why);
		}
	}
	if (tally->missing)
		asi_log(manager,
			"warning: %u routes do not fit the turn pool, such as %s to %s",
			tally->missing,
			routing->nodes[tally->missing_from]->label,
			routing->nodes[tally->missing_to]->label);
	if (manager->tree.apart[0])
		asi_log(manager,
			"warning: a multicast from %s to %s overflows the turn pool",
			manager->tree.apart[0]->label,
			manager->tree.apart[1]->label);
}

/*
 * An endpoint with routes may send, so all else comes first. A manager that is
 * deposed meanwhile may still write, to itself or as the secondary, and so undo
 * what its successor has done.
 */
static bool install(struct asi_manager *manager)
{
	bool done = asi_install_settings(manager) && still_leads(manager) &&
		    asi_install_routes(manager);

	if (still_leads(manager))
		return done;
	asi_spoil_stamps(manager);
	return false;
}

static bool try_round(struct asi_manager *manager)
{
	struct asi_routing *routing = &manager->routing;
	struct asi_tally tally;
	uint64_t wiring;

	if (!survey_and_own(manager))
		return false;
	adopt_survey(manager);
	number_nodes(manager);
	memset(routing->loads, 0, sizeof(routing->loads));
	asi_order_switches(routing);
	make_addresses_safe(manager);
	asi_grow_tree(routing, &manager->tree);
	if (!asi_learn_endpoints(manager))
		return false;

	wiring = wiring_of(manager->graph);
	tally = plan_routes(routing, wiring != manager->wiring);
	if (!install(manager))
		return false;

	if (wiring != manager->wiring) {
		asi_log(manager,
			"%u endpoints, %u switches: %u routes, %u moved",
			manager->graph->count - manager->graph->switches,
			manager->graph->switches, tally.routes, tally.moved);
		complain(manager, &tally);
		manager->wiring = wiring;
	}
	return true;
}

void asi_run_round(struct asi_manager *manager)
{
	manager->rescan_at = ASI_NEVER;
	if (try_round(manager)) {
		manager->failed_rounds = 0;
		/* Newcomers are to hear of this manager at once. */
		manager->beats = 0;
		manager->beat_at = 0;
	} else {
		for_each_component(each, manager->graph) each->tracked = false;
		manager->rescan_at =
			bp_now_us() +
			(FIRST_BACK_OFF
			 << asi_least(manager->failed_rounds++, MAX_DOUBLINGS));
	}
	manager->audit_at = bp_now_us() + AUDIT_PERIOD;
}

bool asi_settle(struct asi_manager *manager)
{
	if (manager->rescan_at == ASI_NEVER &&
	    (!asi_audit(&manager->client, manager->graph) ||
	     manager->client.late))
		manager->rescan_at = 0;
	manager->audit_at = bp_now_us() + AUDIT_PERIOD;
	for (unsigned int i = 0; i < SETTLING_ROUNDS && still_leads(manager) &&
				 manager->rescan_at != ASI_NEVER;
	     i++)
		asi_run_round(manager);
	return !manager->failed_rounds && still_leads(manager);
}
