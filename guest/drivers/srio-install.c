// SPDX-License-Identifier: GPL-2.0-or-later
/* What a host writes once it has found and locked every device. */
#include "srio-host.h"

/* The id that a device keeps for itself, or SRIO_NO_ID. */
static uint32_t *id_of(struct srio_device *device)
{
	return srio_is_switch(device) ? &device->own_id : &device->id;
}

static bool may_keep_id(struct srio_fabric *fabric, struct srio_device *device)
{
	uint32_t id = *id_of(device), block = srio_block_of(fabric, id);

	if (id >= srio_group_id(fabric, 0) ||
	    id != srio_block_id(fabric, block) ||
	    (block < SRIO_HOSTS && !device->is_host))
		return false;
	/* Endpoints come before switches, whose ids nobody else remembers. */
	srio_for_each(other, fabric) {
		if (other != device && *id_of(other) == id &&
		    (srio_is_switch(device) || other == fabric->self ||
		     (!srio_is_switch(other) && other < device)))
			return false;
	}
	return true;
}

/* Those that are away keep theirs. */
static uint32_t new_id(struct srio_host *host)
{
	struct srio_fabric *fabric = host->fabric;

	for (uint32_t block = SRIO_HOSTS;; block++) {
		uint32_t id = srio_block_id(fabric, block);
		bool taken = false;

		if (id >= srio_group_id(fabric, 0)) {
			srio_refuse(host, "the ids have run out");
			return id;
		}
		srio_for_each_slot(device, fabric)
			taken |= *id_of(device) == id;
		if (!taken)
			return id;
	}
}

static const struct srio_device *endpoint_on(const struct srio_device *at)
{
	for (unsigned int port = 0; port < at->ports; port++) {
		if (at->links[port].up && !srio_is_switch(at->links[port].far))
			return at->links[port].far;
	}
	return NULL;
}

static void choose_ids(struct srio_host *host)
{
	struct srio_fabric *fabric = host->fabric;

	srio_for_each(device, fabric) {
		if (host->settings.is_static && !device->is_host &&
		    !srio_is_switch(device))
			device->id = srio_block_id(
				fabric, SRIO_HOSTS + device->known->node);
	}
	srio_for_each(device, fabric) {
		if (device != fabric->self && !srio_is_switch(device) &&
		    !may_keep_id(fabric, device))
			device->id = new_id(host);
	}
	srio_for_each(device, fabric) {
		if (!srio_is_switch(device))
			continue;
		if (endpoint_on(device))
			device->own_id = SRIO_NO_ID;
		else if (!may_keep_id(fabric, device))
			device->own_id = new_id(host);
		device->id = endpoint_on(device) ? endpoint_on(device)->id
						 : device->own_id;
	}
}

static void compute_routes(struct srio_host *host)
{
	struct srio_fabric *fabric = host->fabric;
	unsigned int count = 1 << fabric->virtual_bits;

	srio_rank(fabric);
	srio_for_each(device, fabric) {
		for (unsigned int i = 0;
		     srio_is_switch(device) && i < SRIO_ROUTES; i++)
			device->routes[i] = SRIO_NO_ROUTE;
	}
	srio_for_each(device, fabric) {
		uint32_t id = *id_of(device);

		if (id == SRIO_NO_ID)
			continue;
		srio_route(fabric, device, id, count, host->settings.tree_only);
		if (fabric->route_end < srio_route_index(id) + count)
			fabric->route_end = srio_route_index(id) + count;
	}
}

/* A host that took this one for dead may have been here meanwhile. */
static void check_locks(struct srio_host *host)
{
	struct srio_fabric *fabric = host->fabric;

	srio_for_each(device, fabric) {
		if (!device->silent &&
		    srio_get(fabric, device, SRIO_COMPONENT_TAG) !=
			    srio_tag(host, device, true))
			srio_fail(fabric, srio_overruled);
	}
}

static void direct_port_writes(struct srio_fabric *fabric,
			       struct srio_device *device)
{
	uint32_t target = BP_PUT(SRIO_WRITE_TARGET_ID, fabric->own_id);

	if (fabric->tt == SRIO_TT_16)
		target |= SRIO_WRITE_TARGET_ID_16;
	if (fabric->tt == SRIO_TT_32) {
		target |= SRIO_WRITE_TARGET_ID_32;
		srio_set(fabric, device, device->errors + SRIO_WRITE_TARGET_32,
			 fabric->own_id);
	}
	srio_set(fabric, device, device->errors + SRIO_WRITE_TARGET, target);
}

/* Only where no management passes can a port shut itself off. */
static void install_port(struct srio_host *host, struct srio_device *at,
			 unsigned int port)
{
	const uint32_t shuts = SRIO_CONTROL_STOP_ON_FAIL | SRIO_CONTROL_DROP;
	const struct srio_device *far = at->links[port].far;
	bool has_agent = !srio_is_switch(far) && !far->is_host;

	if (!at->is_tuned || !at->links[port].is_tuned)
		srio_tune_port(host, at, port);
	at->links[port].is_tuned = !host->fabric->failure;
	srio_change(host->fabric, at,
		    srio_port_register(at, port, SRIO_PORT_CONTROL),
		    shuts | SRIO_CONTROL_EVENT_PARTICIPANT,
		    (has_agent ? shuts : 0) |
			    (srio_in_tree(at, port)
				     ? SRIO_CONTROL_EVENT_PARTICIPANT
				     : 0));
}

static void install_switch(struct srio_host *host, struct srio_device *at)
{
	struct srio_fabric *fabric = host->fabric;

	for (unsigned int index = srio_route_index(srio_first_id(fabric));
	     index < fabric->route_end; index += SRIO_ROUTES_AT_ONCE)
		srio_write_routes(fabric, at, index);
	for (unsigned int group = 0; group < SRIO_GROUPS; group++) {
		if (host->groups & BP_BIT(group))
			srio_write_group(fabric, at, group,
					 srio_group_ports(fabric, at, group));
	}
	/* It frees what a change of routes or a paused endpoint leaves stuck.
	 */
	srio_set(fabric, at, at->errors + SRIO_TIME_TO_LIVE, SRIO_TTL);
	direct_port_writes(fabric, at);

	for (unsigned int port = 0; port < at->ports; port++) {
		if (at->links[port].up)
			install_port(host, at, port);
		/* The port-write for this may have gone elsewhere. */
		if (srio_get(fabric, at,
			     srio_error_register(at, port, SRIO_ERROR_DETECT)) &
		    (SRIO_EVENT_LINK_UP | SRIO_EVENT_LINK_LOST))
			srio_host_review(host);
	}
	at->is_tuned = !fabric->failure;
}

void srio_install(struct srio_host *host)
{
	struct srio_fabric *fabric = host->fabric;

	check_locks(host);
	if (!fabric->failure)
		choose_ids(host);
	if (fabric->failure)
		return;
	compute_routes(host);

	/* In this order, the routes back to the host never form a loop. */
	for (unsigned int rank = 0; rank < fabric->ranks; rank++)
		install_switch(host, fabric->ranked[rank]);
	srio_for_each(device, fabric) {
		if (!srio_is_switch(device) && !device->silent) {
			srio_set_id(fabric, device, device->id);
			direct_port_writes(fabric, device);
		}
	}
}
