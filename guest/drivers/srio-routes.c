// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Routes that cannot deadlock. Switches are ranked breadth first from the host,
 * and a packet may rise towards the lower ranks and then descend, but never
 * rise again; so no ring of full buffers can form. A switch knows only the
 * destination, so one that can reach it by descending always does.
 */
#include "srio-fabric.h"

#define UNREACHED SRIO_FABRIC_DEVICES

static struct srio_device *switch_beyond(const struct srio_device *at,
					 unsigned int port)
{
	const struct srio_link *link = &at->links[port];

	return link->up && srio_is_switch(link->far) ? link->far : NULL;
}

static void rank_neighbours(struct srio_fabric *fabric,
			    const struct srio_device *at)
{
	for (unsigned int port = 0; port < at->ports; port++) {
		struct srio_device *far = switch_beyond(at, port);

		if (far && far->rank == UNREACHED) {
			far->rank = fabric->ranks;
			far->uplink = at->links[port].far_port;
			far->hops = srio_is_switch(at) ? at->hops + 1 : 0;
			fabric->ranked[fabric->ranks++] = far;
		}
	}
}

void srio_rank(struct srio_fabric *fabric)
{
	srio_for_each(device, fabric) {
		device->rank = UNREACHED;
		device->hops = SRIO_ANY_HOPS;
	}
	fabric->ranks = 0;
	rank_neighbours(fabric, fabric->self);
	for (unsigned int rank = 0; rank < fabric->ranks; rank++)
		rank_neighbours(fabric, fabric->ranked[rank]);
}

bool srio_in_tree(const struct srio_device *at, unsigned int port)
{
	const struct srio_device *far = switch_beyond(at, port);

	if (!far)
		return at->links[port].up;
	return at->uplink == port || far->uplink == at->links[port].far_port;
}

struct way {
	unsigned int index;
	unsigned int spread; /* chooses among ports that are equally good */
	bool tree_only;
};

static void choose_port(struct srio_device *at, const struct way *way,
			bool descending)
{
	uint8_t best[SRIO_DEVICE_PORTS];
	unsigned int count = 0;

	for (unsigned int port = 0; port < at->ports; port++) {
		const struct srio_device *far = switch_beyond(at, port);

		if (!far || (way->tree_only && !srio_in_tree(at, port)) ||
		    (descending ? far->rank <= at->rank || !far->descends
				: far->rank >= at->rank) ||
		    far->distance + 1 > at->distance)
			continue;
		if (far->distance + 1 < at->distance)
			count = 0;
		at->distance = far->distance + 1;
		best[count++] = port;
	}
	if (count) {
		at->routes[way->index] = best[way->spread % count];
		at->descends = descending;
	}
}

void srio_route(struct srio_fabric *fabric, struct srio_device *to, uint32_t id,
		unsigned int count, bool tree_only)
{
	struct srio_device *last = srio_is_switch(to) ? to : to->links[0].far;
	struct way way = { srio_route_index(id), srio_block_of(fabric, id),
			   tree_only };
	unsigned int rank;

	for (rank = fabric->ranks; rank--;) {
		struct srio_device *at = fabric->ranked[rank];

		at->descends = at == last;
		at->distance = at == last ? 0 : UNREACHED;
		at->routes[way.index] = at == last && at != to
						? to->links[0].far_port
						: SRIO_NO_ROUTE;
		choose_port(at, &way, true);
	}
	for (rank = 0; rank < fabric->ranks; rank++) {
		struct srio_device *at = fabric->ranked[rank];

		if (!at->descends)
			choose_port(at, &way, false);
		for (unsigned int i = 1; i < count; i++)
			at->routes[way.index + i] = at->routes[way.index];
	}
}

static unsigned int tree_port(const struct srio_device *at,
			      const struct srio_device *endpoint)
{
	const struct srio_link *link = &endpoint->links[0];

	while (link->far != at && link->far->rank)
		link = &link->far->links[link->far->uplink];
	return link->far == at ? link->far_port : at->uplink;
}

uint32_t srio_group_ports(struct srio_fabric *fabric,
			  const struct srio_device *at, unsigned int group)
{
	uint32_t ports = 0;

	srio_for_each(device, fabric) {
		if (device->groups & BP_BIT(group))
			ports |= BP_BIT(tree_port(at, device));
	}
	return ports;
}
