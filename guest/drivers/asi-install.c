// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes the primary's plan to the components, where they do not have it. */
#include "asi-primary.h"

/* A switch's port has all of these in a row, and an endpoint's the first 3. */
#define PORT_WORD(offset) ASI_AT((offset)-ASI_PORT_ARBITRATION)
#define PORT_WORDS (PORT_WORD(ASI_PORT_RESPONSE) + 1)

static unsigned int first_of_page(unsigned int page)
{
	return page * ASI_PAGE_ROUTES;
}

static struct asi_request page_request(const struct asi_component *endpoint,
				       unsigned int page)
{
	unsigned int first = first_of_page(page);

	return (struct asi_request){
		.to = endpoint->address,
		.offset = ASI_ROUTE(first),
		.count = ASI_ROUTE_WORDS *
			 asi_least(ASI_PAGE_ROUTES, ASI_NODES - first),
	};
}

static bool found_page(const struct asi_request *request)
{
	uint32_t *routes = request->context;

	for (unsigned int i = 0; i < request->count / ASI_ROUTE_WORDS; i++)
		routes[i] = asi_route_from_words(request->words +
						 ASI_ROUTE_WORDS * i);
	return request->status == ASI_CONFIG_DONE;
}

static void learn_endpoint(struct asi_manager *manager,
			   const struct asi_component *endpoint)
{
	uint32_t *limits = manager->members[endpoint->node].limits;

	manager->routing.unwritten[endpoint->node] = 0;
	for (unsigned int page = 0; page < ASI_ROUTE_PAGES; page++) {
		struct asi_request request = page_request(endpoint, page);

		request.done = found_page;
		request.context =
			&manager->routing
				 .routes[endpoint->node][first_of_page(page)];
		asi_client_submit(&manager->client, &request);
	}
	/* One without a stamp has been reset, and gets its old limits back. */
	for (unsigned int i = 0; endpoint->stamp && i < ASI_CLASSES; i++)
		asi_client_read(&manager->client, endpoint->address,
				ASI_METER(i) + ASI_METER_LIMIT, 1, &limits[i]);
}

/* A successor keeps the routes that it finds, so traffic does not notice it. */
bool asi_learn_endpoints(struct asi_manager *manager)
{
	for_each_component(each, manager->graph)
	{
		if (!each->tracked && asi_is_routed(&manager->routing, each) &&
		    !manager->client.failed)
			learn_endpoint(manager, each);
	}
	return asi_client_drain(&manager->client);
}

/* Classes that share a channel add their weights. */
static void plan_port(const struct asi_policy *policy,
		      const struct asi_component *component, unsigned int port,
		      uint32_t *words)
{
	const struct asi_component *peer = component->cables[port].peer;
	unsigned int vcs =
		asi_least(component->vcs, peer ? peer->vcs : ASI_MAX_VCS);
	unsigned int sums[ASI_MAX_VCS] = { 0 }, most = UINT8_MAX;

	for (unsigned int i = 0; i < ASI_CLASSES; i++) {
		unsigned int *sum = &sums[asi_channel_of(i, vcs)];

		*sum += policy->weights[i];
		most = *sum > most ? *sum : most;
	}
	memset(words, 0, ASI_WORD * PORT_WORDS);
	words[PORT_WORD(ASI_PORT_ARBITRATION)] = policy->arbitration;
	for (unsigned int i = 0; i < ASI_MAX_VCS; i++)
		words[PORT_WORD(ASI_PORT_WEIGHTS) + i / ASI_WORD] |=
			(sums[i] * UINT8_MAX / most ?: 1) << 8 * (i % ASI_WORD);
	words[PORT_WORD(ASI_PORT_THRESHOLD)] = policy->threshold;
	words[PORT_WORD(ASI_PORT_RESPONSE)] = policy->responses;
}

static uint64_t digest_of(uint64_t digest, const uint32_t *words,
			  unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		digest = asi_digest(digest, words[i]);
	return digest;
}

static uint32_t stamp_for(const struct asi_policy *policy,
			  const struct asi_component *component)
{
	uint64_t digest = policy->version;
	uint32_t words[PORT_WORDS];

	for (unsigned int port = 0; port < component->ports; port++) {
		plan_port(policy, component, port, words);
		digest = digest_of(digest, words, PORT_WORDS);
	}
	return (digest & ASI_STAMP_SETTINGS ?: 1) |
	       BP_PUT(ASI_STAMP_SENIORITY, component->seniority);
}

static void write_word(struct asi_manager *manager,
		       const struct asi_component *component,
		       unsigned int offset, uint32_t value)
{
	asi_client_write(&manager->client, component->address, offset, 1,
			 &value);
}

static void install_ports(struct asi_manager *manager,
			  const struct asi_policy *policy,
			  const struct asi_component *component)
{
	uint32_t words[PORT_WORDS];

	for (unsigned int port = 0; port < component->ports; port++) {
		plan_port(policy, component, port, words);
		asi_client_write(&manager->client, component->address,
				 ASI_PORT(port) + ASI_PORT_ARBITRATION,
				 component->is_switch
					 ? PORT_WORDS
					 : PORT_WORD(ASI_PORT_THRESHOLD),
				 words);
	}
}

static void install_limits(struct asi_manager *manager,
			   const struct asi_component *endpoint)
{
	const uint32_t *limits = manager->members[endpoint->node].limits;

	for (unsigned int i = 0; i < ASI_CLASSES; i++) {
		if (limits[i])
			write_word(manager, endpoint,
				   ASI_METER(i) + ASI_METER_LIMIT, limits[i]);
	}
}

static void install_groups(struct asi_manager *manager,
			   struct asi_component *at)
{
	uint32_t table[ASI_GROUP_COUNT];
	uint64_t digest;

	asi_group_ports(&manager->routing, &manager->tree, at, table);
	digest = digest_of(0, table, ASI_GROUP_COUNT);
	if (!at->tracked || digest != at->groups_digest)
		asi_client_write(&manager->client, at->address,
				 ASI_GROUP_PORTS(ASI_GROUP_ALL),
				 ASI_GROUP_COUNT - ASI_GROUP_ALL,
				 table + ASI_GROUP_ALL);
	at->groups_digest = digest;
}

/* A claim leaves the way that it came by, which may be unsafe or since cut. */
static void install_way_back(struct asi_manager *manager,
			     struct asi_component *component, enum AsiRole role)
{
	struct asi_claim *claim = &component->owners[role];
	const struct asi_component *owner =
		asi_find_claimant(manager->graph, role, claim);
	uint8_t ingress = component->ingress;
	AsiPath path = component->address.path;
	uint32_t words[2];

	if (!owner || owner == component ||
	    (role != ASI_PRIMARY &&
	     !asi_find_route(&manager->routing, owner, component, &path,
			     &ingress)))
		return;
	words[0] = path.pool;
	words[1] =
		BP_PUT(ASI_WAY_BITS, path.bits) | BP_PUT(ASI_WAY_PORT, ingress);
	if (claim->pool != words[0] || claim->way != words[1])
		asi_client_write(&manager->client, component->address,
				 ASI_OWNER(role) + ASI_OWNER_POOL, 2, words);
	claim->pool = words[0];
	claim->way = words[1];
}

/* Another endpoint has its number, so replies to it would go astray. */
static void disown(struct asi_manager *manager, struct asi_component *endpoint)
{
	for (unsigned int page = 0; page < ASI_ROUTE_PAGES; page++) {
		struct asi_request request = page_request(endpoint, page);

		request.write = true;
		asi_client_submit(&manager->client, &request);
	}
}

static void install_component(struct asi_manager *manager,
			      const struct asi_policy *policy,
			      struct asi_component *component, uint32_t mps)
{
	install_way_back(manager, component, ASI_PRIMARY);
	install_way_back(manager, component, ASI_SECONDARY);
	if (component->fabric_mps != mps)
		write_word(manager, component, ASI_FABRIC_MPS, mps);
	component->fabric_mps = mps;

	if (component->is_switch) {
		install_groups(manager, component);
	} else if (!asi_is_routed(&manager->routing, component)) {
		if (component->stamp)
			disown(manager, component);
		return;
	} else if (!component->stamp) {
		install_limits(manager, component);
	}
	if (component->stamp != stamp_for(policy, component))
		install_ports(manager, policy, component);
}

bool asi_install_settings(struct asi_manager *manager)
{
	/* A heartbeat's echo may bring another meanwhile. */
	const struct asi_policy policy = manager->policy;
	uint32_t mps = ASI_MAX_MPS;

	for_each_component(each, manager->graph) mps =
		asi_least(mps, each->mps);
	for_each_component(each, manager->graph)
	{
		if (!manager->client.failed)
			install_component(manager, &policy, each, mps);
	}
	if (!asi_client_drain(&manager->client))
		return false;

	for_each_component(each, manager->graph)
	{
		uint32_t stamp =
			each->is_switch ||
					asi_is_routed(&manager->routing, each)
				? stamp_for(&policy, each)
				: 0;

		if (each->stamp != stamp)
			write_word(manager, each, ASI_STAMP, stamp);
		each->stamp = stamp;
		each->tracked = stamp;
	}
	return asi_client_drain(&manager->client);
}

void asi_spoil_stamps(struct asi_manager *manager)
{
	for_each_component(each, manager->graph)
	{
		if (each->stamp)
			write_word(manager, each, ASI_STAMP,
				   each->stamp ^ ASI_STAMP_SETTINGS);
	}
	asi_client_drain(&manager->client);
}

static void install_page(struct asi_manager *manager,
			 const struct asi_component *endpoint,
			 unsigned int page)
{
	const uint32_t *routes =
		&manager->routing.routes[endpoint->node][first_of_page(page)];
	struct asi_request request = page_request(endpoint, page);

	request.write = true;
	for (unsigned int i = 0; i < request.count / ASI_ROUTE_WORDS; i++) {
		uint32_t *words = request.words + ASI_ROUTE_WORDS * i;
		AsiPath path = asi_unpack_route(routes[i]);

		words[ASI_AT(ASI_ROUTE_POOL)] = path.pool;
		words[ASI_AT(ASI_ROUTE_WAY)] =
			routes[i] ? ASI_WAY_VALID | path.bits : 0;
	}
	asi_client_submit(&manager->client, &request);
}

bool asi_install_routes(struct asi_manager *manager)
{
	struct asi_routing *routing = &manager->routing;

	for (unsigned int node = 0; node < ASI_NODES; node++) {
		for (unsigned int page = 0; page < ASI_ROUTE_PAGES; page++) {
			if (routing->nodes[node] && !manager->client.failed &&
			    routing->unwritten[node] & BP_BIT(page))
				install_page(manager, routing->nodes[node],
					     page);
		}
		routing->unwritten[node] = 0;
	}
	return asi_client_drain(&manager->client);
}
