// SPDX-License-Identifier: GPL-2.0-or-later
/* The recursive walk of a round, with the contest for each device's lock. */
#include "srio-host.h"

#define LOCK_PAUSE BP_MILLISECOND
/* An agent holds a switch's lock only to read its routes. */
#define AGENT_PATIENCE (2 * BP_SECOND)

const char srio_outranked[] = "a higher host is at work";
const char srio_stalled[] = "it was told to stall";

void srio_refuse(struct srio_host *host, const char *failure)
{
	if (!host->fabric->failure)
		host->state = SRIO_REFUSED;
	srio_fail(host->fabric, failure);
}

uint32_t srio_tag(const struct srio_host *host,
		  const struct srio_device *device, bool is_locked)
{
	return device->number |
	       BP_PUT(SRIO_TAG_VIRTUAL_BITS, host->fabric->virtual_bits) |
	       (is_locked ? host->round_mark : 0);
}

static bool loses_to(struct srio_host *host, uint16_t other)
{
	struct srio_fabric *fabric = host->fabric;

	if (fabric->failure || other <= srio_own_lock(fabric) ||
	    !(srio_host_bit(fabric, other) & ~host->overruled))
		return false;
	host->rival = other;
	srio_fail(fabric, srio_outranked);
	return true;
}

/* A lower host will meet one of our locks and free its own, unless it is dead.
 */
static void acquire(struct srio_host *host, struct srio_device *device)
{
	struct srio_fabric *fabric = host->fabric;
	uint16_t own = srio_own_lock(fabric), holder;
	uint64_t began = bp_now_us();

	while ((holder = srio_get(fabric, device, SRIO_HOST_LOCK)) != own &&
	       !loses_to(host, holder) && !fabric->failure) {
		uint8_t rival = srio_host_bit(fabric, holder);

		if (holder == SRIO_UNLOCKED) {
			srio_set(fabric, device, SRIO_HOST_LOCK, own);
		} else if (rival & host->overruled ||
			   bp_now_us() - began > (rival ? srio_patience(host)
							: AGENT_PATIENCE)) {
			srio_set(fabric, device, SRIO_HOST_LOCK, holder);
			host->overruled |= rival;
		} else {
			srio_pause(fabric, LOCK_PAUSE);
		}
	}
}

/* A higher host that has finished has left its id as the port-writes' target.
 */
static void respect_winner(struct srio_host *host, struct srio_device *device,
			   uint32_t general)
{
	if (general & SRIO_GENERAL_DISCOVERED &&
	    (srio_is_switch(device) || general & SRIO_GENERAL_HOST))
		loses_to(host,
			 BP_GET(SRIO_WRITE_TARGET_ID,
				srio_get(host->fabric, device,
					 device->errors + SRIO_WRITE_TARGET)));
}

static bool is_free_for(const struct srio_device *slot,
			const struct srio_device *stranger)
{
	return slot && !slot->present &&
	       (!slot->features || slot->features == stranger->features);
}

/* A device keeps its number. One that was reset has that of its place. */
static struct srio_device *choose_slot(struct srio_host *host,
				       const struct srio_device *stranger,
				       uint32_t tag)
{
	struct srio_fabric *fabric = host->fabric;
	struct srio_device *slot =
		srio_slot(fabric, BP_GET(SRIO_TAG_NUMBER, tag));

	if (!is_free_for(slot, stranger) && stranger->parent)
		slot = stranger->parent->links[stranger->parent_port].far;
	if (is_free_for(slot, stranger))
		return slot;
	for (unsigned int number = 1; (slot = srio_slot(fabric, number));
	     number++) {
		if (!slot->features)
			return slot;
	}
	srio_refuse(host, "the fabric has over 511 devices");
	return NULL;
}

static void check_id_size(struct srio_host *host, struct srio_device *device)
{
	struct srio_fabric *fabric = host->fabric;

	if (fabric->tt == SRIO_TT_32 &&
	    !(device->features & SRIO_FEATURE_ID_32))
		srio_refuse(host, "a device lacks 32-bit ids");
	if (fabric->tt == SRIO_TT_16 && srio_is_switch(device) &&
	    !device->table &&
	    srio_get(fabric, device, SRIO_ROUTE_LIMIT) < SRIO_ROUTES - 1)
		srio_refuse(host, "16-bit ids need 1024 routes in each switch");
}

/* Locks and numbers a device that this round has not met. */
static struct srio_device *admit(struct srio_host *host,
				 struct srio_device *stranger)
{
	struct srio_fabric *fabric = host->fabric;
	uint32_t general = stranger->serial + SRIO_GENERAL, id;
	struct srio_device *device;

	check_id_size(host, stranger);
	if (stranger->parent)
		respect_winner(host, stranger,
			       srio_get(fabric, stranger, general));
	acquire(host, stranger);
	id = srio_get(fabric, stranger, SRIO_COMPONENT_TAG);
	device = fabric->failure ? NULL : choose_slot(host, stranger, id);
	if (!device)
		return NULL;

	srio_settle(device, stranger);
	srio_set(fabric, device, SRIO_COMPONENT_TAG,
		 srio_tag(host, device, true));
	general = srio_get(fabric, device, general);
	device->is_host = general & SRIO_GENERAL_HOST;
	device->is_tuned &= !!(general & SRIO_GENERAL_DISCOVERED);
	if (!srio_is_switch(device)) {
		id = srio_get_id(fabric, device);
		if (id - srio_first_id(fabric) <
		    srio_group_id(fabric, 0) - srio_first_id(fabric))
			device->id = id;
	}
	if (++host->locks == host->settings.stall_after)
		srio_fail(fabric, srio_stalled);
	return device;
}

static bool answers(struct srio_fabric *fabric, struct srio_device *stranger,
		    uint32_t *tag)
{
	if (fabric->failure)
		return false;
	*tag = srio_get(fabric, stranger, SRIO_COMPONENT_TAG);
	if (fabric->failure != srio_no_answer)
		return !fabric->failure;
	fabric->failure = NULL;
	return false;
}

/* A paused endpoint will want its routes back. The reset tells of its return.
 */
static void note_silence(struct srio_host *host, struct srio_device *at,
			 unsigned int port)
{
	struct srio_link *link = &at->links[port];

	if (!at->parent)
		srio_fail(host->fabric, srio_no_answer);
	if (host->fabric->failure)
		return;
	link->silent = true;
	host->tell(host, SRIO_NEWS_SILENT, at, port);
	if (link->was_up && !link->far->present && !srio_is_switch(link->far)) {
		link->far->present = true;
		link->far->silent = true;
		srio_join(at, port, link->far, 0);
	}
}

static bool is_as_known(const struct srio_device *stranger)
{
	const struct srio_known *near = stranger->parent->known;

	return stranger->known->is_switch == srio_is_switch(stranger) &&
	       near->links[stranger->parent_port].far_port == stranger->ingress;
}

/* Returns the device beyond a port if it is new to this round. */
static struct srio_device *cross(struct srio_host *host, struct srio_device *at,
				 unsigned int port)
{
	struct srio_fabric *fabric = host->fabric;
	struct srio_device *stranger = srio_stranger(fabric, at, port), *far;
	bool is_new;
	uint32_t tag;

	if (stranger->depth == SRIO_ANY_HOPS)
		srio_refuse(host, "a path has over 254 switches");
	if (!answers(fabric, stranger, &tag) &&
	    !(srio_reset_port(host, at, port) &&
	      answers(fabric, stranger, &tag))) {
		note_silence(host, at, port);
		return NULL;
	}
	srio_identify(fabric, stranger);
	if (fabric->failure)
		return NULL;
	if (host->settings.is_static && !is_as_known(stranger)) {
		host->tell(host, SRIO_NEWS_MISWIRED, at, port);
		return NULL;
	}
	/* Disabling the far end would cut off its own response. */
	if (at->parent && srio_is_switch(stranger) &&
	    srio_port_has_failed(fabric, stranger, stranger->ingress)) {
		srio_isolate(host, at, port);
		return NULL;
	}

	far = srio_slot(fabric, BP_GET(SRIO_TAG_NUMBER, tag));
	is_new = !far || !far->present || tag != srio_tag(host, far, true);
	if (is_new)
		far = admit(host, stranger);
	if (far)
		srio_join(at, port, far, stranger->ingress);
	if (far && host->rounds && at->parent && !at->links[port].was_up)
		host->tell(host, SRIO_NEWS_INSERTED, at, port);
	return is_new ? far : NULL;
}

static void visit(struct srio_host *host, struct srio_device *at)
{
	struct srio_fabric *fabric = host->fabric;

	if (!at || !srio_is_switch(at))
		return;
	srio_open_table(fabric, at);
	srio_write_route(fabric, at, fabric->own_id, at->ingress);
	for (unsigned int port = 0; port < at->ports && !fabric->failure;
	     port++) {
		if (srio_tend_port(host, at, port) && !at->links[port].up &&
		    (!host->settings.is_static || at->known->links[port].far))
			visit(host, cross(host, at, port));
	}
}

static void forget_round(struct srio_host *host)
{
	srio_for_each_slot(device, host->fabric) {
		device->present = false;
		for (unsigned int port = 0; port < device->ports; port++) {
			struct srio_link *link = &device->links[port];

			link->was_up =
				link->up || (host->failure && link->was_up);
			link->is_tuned &= link->was_up;
			link->up = false;
			link->silent = false;
		}
	}
	/* Our own locks and tags may have outlived a round, or a reboot. */
	host->round_mark = BP_PUT(SRIO_TAG_ROUND,
				  1 + bp_now_us() % BP_MAX(SRIO_TAG_ROUND));
	host->locks = 0;
}

void srio_explore(struct srio_host *host)
{
	struct srio_fabric *fabric = host->fabric;
	struct srio_device *self = srio_stranger(fabric, NULL, 0);

	forget_round(host);
	if (host->settings.is_static && !fabric->known)
		srio_refuse(host, "no topology is known");
	srio_identify(fabric, self);
	fabric->self = self = admit(host, self);
	if (!self)
		return;
	/* A lower host may have taken this one for an agent. */
	self->id = fabric->own_id;
	self->is_host = true;
	srio_set_id(fabric, self, self->id);
	srio_change(fabric, self, self->serial + SRIO_GENERAL, 0,
		    SRIO_GENERAL_HOST | SRIO_GENERAL_MASTER);

	fabric->exploring = true;
	if (host->link_is_new) {
		host->link_is_new = false;
		srio_realign(host, self, 0);
	}
	visit(host, cross(host, self, 0));
}

static void unlock(struct srio_host *host, struct srio_device *device,
		   bool succeeded)
{
	struct srio_fabric *fabric = host->fabric;

	srio_set(fabric, device, SRIO_COMPONENT_TAG,
		 srio_tag(host, device, false));
	if (succeeded)
		srio_change(fabric, device, device->serial + SRIO_GENERAL, 0,
			    SRIO_GENERAL_DISCOVERED |
				    (srio_is_switch(device)
					     ? 0
					     : SRIO_GENERAL_MASTER));
	srio_set(fabric, device, SRIO_HOST_LOCK, srio_own_lock(fabric));
}

static bool holds(struct srio_fabric *fabric, struct srio_device *device)
{
	return srio_get(fabric, device, SRIO_HOST_LOCK) ==
		       srio_own_lock(fabric) &&
	       !fabric->failure;
}

/* The way to a device stays locked until that is free. */
static void release_branch(struct srio_host *host, struct srio_device *at,
			   bool succeeded)
{
	struct srio_fabric *fabric = host->fabric;

	if (!holds(fabric, at))
		return;
	srio_for_each(child, fabric) {
		if (child->parent != at || child->silent ||
		    (succeeded && child->is_host))
			continue;
		release_branch(host, child, succeeded);
		if (!succeeded)
			fabric->failure = NULL;
	}
	/* That bit, set by the winner, is how a loser knows the end. */
	if (!at->parent && host->failure == srio_outranked)
		srio_change(fabric, at, at->serial + SRIO_GENERAL,
			    srio_master(fabric) > srio_own_lock(fabric)
				    ? 0
				    : SRIO_GENERAL_DISCOVERED,
			    0);
	unlock(host, at, succeeded);
}

void srio_release(struct srio_host *host, bool succeeded)
{
	struct srio_fabric *fabric = host->fabric;

	fabric->failure = NULL;
	if (fabric->self)
		release_branch(host, fabric->self, succeeded);
	fabric->exploring = false;
	srio_for_each(device, fabric) {
		if (succeeded && device->is_host && device->parent &&
		    !device->silent && holds(fabric, device))
			unlock(host, device, true);
	}
}
