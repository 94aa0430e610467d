// SPDX-License-Identifier: GPL-2.0-or-later
/* Learning a fabric that another has enumerated, from routes and registers. */
#include "srio-fabric.h"

/* Linux's agents can leave a lock behind, and take none for held after this. */
#define TURN_PATIENCE BP_SECOND
#define TURN_PAUSE (2 * BP_MILLISECOND)
#define COLLISIONS 100

struct reader {
	struct srio_fabric *fabric;
	bool takes_locks;
};

/* Returns false if somebody else has the lock still. */
static bool await_turn(const struct reader *reader, struct srio_device *at)
{
	struct srio_fabric *fabric = reader->fabric;
	uint64_t deadline = bp_now_us() + TURN_PATIENCE;
	uint16_t holder, last = SRIO_UNLOCKED;

	for (;;) {
		holder = srio_get(fabric, at, SRIO_HOST_LOCK);
		if (holder == (reader->takes_locks ? srio_own_lock(fabric)
						   : SRIO_UNLOCKED))
			return true;
		if (holder != last)
			deadline = bp_now_us() + TURN_PATIENCE;
		last = holder;
		if (fabric->failure || bp_now_us() > deadline)
			break;
		if (holder == SRIO_UNLOCKED)
			srio_set(fabric, at, SRIO_HOST_LOCK,
				 srio_own_lock(fabric));
		else
			srio_pause(fabric, TURN_PAUSE);
	}
	/* A Linux host has the first id, and its agents those of our hosts. */
	if (holder == (uint16_t)srio_first_id(fabric) ||
	    srio_get(fabric, at, SRIO_COMPONENT_TAG) & SRIO_TAG_ROUND)
		srio_fail(fabric, "a host is enumerating");
	return false;
}

static void read_routes(const struct reader *reader, struct srio_device *at,
			unsigned int end)
{
	struct srio_fabric *fabric = reader->fabric;
	unsigned int index = srio_route_index(srio_first_id(fabric));
	unsigned int collisions = 0;
	bool has_turn;

	srio_open_table(fabric, at);
	has_turn = !at->table && await_turn(reader, at);
	while (index < end && !fabric->failure) {
		if (srio_read_routes(fabric, at, index))
			index += SRIO_ROUTES_AT_ONCE;
		else if (++collisions == COLLISIONS)
			srio_fail(fabric, "others keep selecting routes");
		if (has_turn && !reader->takes_locks)
			has_turn = await_turn(reader, at);
	}
	if (has_turn && reader->takes_locks &&
	    srio_get(fabric, at, SRIO_HOST_LOCK) == srio_own_lock(fabric))
		srio_set(fabric, at, SRIO_HOST_LOCK, srio_own_lock(fabric));
}

/* The first switch has a route for every id, and so bounds the others'. */
static void read_first_routes(const struct reader *reader,
			      struct srio_device *at)
{
	struct srio_fabric *fabric = reader->fabric;
	unsigned int first = srio_route_index(srio_first_id(fabric));
	unsigned int end = srio_route_index(srio_exploring_id(fabric));

	read_routes(reader, at, end);
	while (end > first && at->routes[end - 1] == SRIO_NO_ROUTE)
		end--;
	fabric->route_end = end;
}

/* Returns NULL if no host has given it a number. */
static struct srio_device *meet(const struct reader *reader,
				struct srio_device *stranger)
{
	struct srio_fabric *fabric = reader->fabric;
	uint32_t tag = srio_get(fabric, stranger, SRIO_COMPONENT_TAG);
	struct srio_device *device =
		srio_slot(fabric, BP_GET(SRIO_TAG_NUMBER, tag));

	srio_identify(fabric, stranger);
	if (fabric->failure || !device)
		return NULL;
	if (stranger->parent)
		srio_join(stranger->parent, stranger->parent_port, device,
			  stranger->ingress);
	if (device->present)
		return device;

	srio_settle(device, stranger);
	device->id = stranger->id;
	device->hops = stranger->hops;
	if (!srio_is_switch(device)) {
		device->is_host = srio_get(fabric, device,
					   device->serial + SRIO_GENERAL) &
				  SRIO_GENERAL_HOST;
		device->id = srio_get_id(fabric, device);
		device->hops = SRIO_ANY_HOPS;
	} else if (device->hops) {
		read_routes(reader, device, fabric->route_end);
	} else {
		read_first_routes(reader, device);
	}
	return device;
}

static struct srio_device *cross(const struct reader *reader,
				 struct srio_device *at, unsigned int port,
				 uint32_t id, unsigned int hops)
{
	struct srio_fabric *fabric = reader->fabric;
	struct srio_link *link = &at->links[port];
	struct srio_device *stranger;

	if (link->up)
		return link->far;
	if (link->silent ||
	    !(srio_get(fabric, at,
		       srio_port_register(at, port, SRIO_PORT_STATE)) &
	      SRIO_STATE_OK))
		return NULL;

	stranger = srio_stranger(fabric, at, port);
	stranger->id = id;
	stranger->hops = hops;
	srio_get(fabric, stranger, SRIO_IDENTITY);
	link->silent = fabric->failure == srio_no_answer;
	if (!link->silent)
		return meet(reader, stranger);
	fabric->failure = NULL;
	return NULL;
}

static void follow(const struct reader *reader, struct srio_device *at,
		   unsigned int index)
{
	struct srio_fabric *fabric = reader->fabric;
	uint32_t id = srio_first_id(fabric) / SRIO_ROUTES * SRIO_ROUTES + index;

	for (unsigned int hops = 1;
	     at && srio_is_switch(at) && !fabric->failure &&
	     at->routes[index] != SRIO_NO_ROUTE && hops < SRIO_ANY_HOPS;
	     hops++)
		at = cross(reader, at, at->routes[index], id, hops);
}

bool srio_learn(struct srio_fabric *fabric, bool takes_locks)
{
	struct reader reader = { fabric, takes_locks };
	struct srio_device *first = NULL;

	fabric->failure = NULL;
	fabric->device_end = 0;
	fabric->route_end = 0;
	fabric->self = meet(&reader, srio_stranger(fabric, NULL, 0));
	if (fabric->self)
		first = cross(&reader, fabric->self, 0,
			      srio_exploring_id(fabric), 0);
	if (!first)
		srio_fail(fabric, "the link leads to no enumerated device");
	for (unsigned int index = srio_route_index(srio_first_id(fabric));
	     index < fabric->route_end; index++)
		follow(&reader, first, index);
	return !fabric->failure;
}
