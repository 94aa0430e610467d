// SPDX-License-Identifier: GPL-2.0-or-later
/* Maintenance reads and writes, and the table of devices. */
#include "srio-fabric.h"

/* The endpoint's own time-out comes first, unless it may not send at all. */
#define ACCESS_TIMEOUT (60 * BP_SECOND)
#define MAINTENANCE_PRIO 2
#define MAX_BLOCKS 16

#define BLOCK_ID BP_MASK(15, 0)
#define BLOCK_NEXT BP_MASK(31, 16)
#define PORT_COUNT BP_MASK(15, 8)
#define PORT_OF_ACCESS BP_MASK(7, 0)

const char srio_no_answer[] = "a device does not answer";
const char srio_overruled[] = "another host has broken a lock";

static uint32_t local(const struct srio_fabric *fabric, uint32_t offset)
{
	return bp_read32(fabric->ring->dev, offset);
}

bool srio_link_is_up(const struct srio_fabric *fabric)
{
	return local(fabric, SRIO_SERIAL_BLOCK + SRIO_PORT_STATE) &
	       SRIO_STATE_OK;
}

/* A host sets the bit before it frees the lock. */
bool srio_is_enumerated(const struct srio_fabric *fabric)
{
	return local(fabric, SRIO_SERIAL_BLOCK + SRIO_GENERAL) &
		       SRIO_GENERAL_DISCOVERED &&
	       local(fabric, SRIO_HOST_LOCK) == SRIO_UNLOCKED;
}

/* Makes the exploring id lead to a device. */
static void aim(struct srio_fabric *fabric, const struct srio_device *device)
{
	for (; device->depth; device = device->parent) {
		struct srio_device *at = device->parent;

		/* That write aims at the switch first. */
		if (at->aimed != device->parent_port) {
			srio_write_route(fabric, at, srio_exploring_id(fabric),
					 device->parent_port);
			at->aimed = fabric->failure ? SRIO_NO_ROUTE
						    : device->parent_port;
			return;
		}
	}
}

static uint32_t access(struct srio_fabric *fabric, struct srio_device *device,
		       SrepSendDescriptor send)
{
	uint32_t flow = BP_PUT(SREP_FLOW_TT, fabric->tt) |
			BP_PUT(SREP_FLOW_PRIO, MAINTENANCE_PRIO);

	send.dest_id = device->id;
	send.info = device->hops;
	if (fabric->exploring) {
		if (local(fabric, SRIO_HOST_LOCK) != srio_own_lock(fabric))
			srio_fail(fabric, srio_overruled);
		aim(fabric, device);
		send.dest_id = srio_exploring_id(fabric);
		send.info = device->depth;
	}
	if (!srio_link_is_up(fabric))
		srio_fail(fabric, "the link is down");
	if (!fabric->failure &&
	    srep_execute(fabric->ring, flow, &send,
			 bp_now_us() + ACCESS_TIMEOUT) != SREP_DONE)
		srio_fail(fabric, srio_no_answer);
	return fabric->failure ? 0 : send.result;
}

uint32_t srio_get(struct srio_fabric *fabric, struct srio_device *device,
		  uint32_t offset)
{
	if (fabric->failure)
		return 0;
	if (!device->parent)
		return local(fabric, offset);
	return access(fabric, device,
		      (SrepSendDescriptor){ .control = SREP_GET_REGISTER,
					    .remote = offset });
}

void srio_set(struct srio_fabric *fabric, struct srio_device *device,
	      uint32_t offset, uint32_t value)
{
	if (fabric->failure)
		return;
	if (!device->parent)
		bp_write32(fabric->ring->dev, offset, value);
	else
		access(fabric, device,
		       (SrepSendDescriptor){ .control = SREP_SET_REGISTER,
					     .remote = offset,
					     .operand = value });
}

void srio_change(struct srio_fabric *fabric, struct srio_device *device,
		 uint32_t offset, uint32_t clear, uint32_t set)
{
	uint32_t old = srio_get(fabric, device, offset);

	if (((old & ~clear) | set) != old)
		srio_set(fabric, device, offset, (old & ~clear) | set);
}

void srio_pause(struct srio_fabric *fabric, uint64_t us)
{
	uint64_t deadline = bp_now_us() + us;

	while (bp_wait(fabric->ring->dev, deadline))
		;
}

static void note_block(struct srio_device *device, uint32_t offset, uint32_t id)
{
	uint32_t kind = id & ~SRIO_BLOCK_MAP_2;

	if (kind == SRIO_BLOCK_ENDPOINT || kind == SRIO_BLOCK_SWITCH) {
		device->serial = offset;
		device->has_map_2 = id & SRIO_BLOCK_MAP_2;
	} else if (id == SRIO_BLOCK_ERRORS) {
		device->errors = offset;
	} else if (id == SRIO_BLOCK_TABLE) {
		device->table = offset;
	}
}

void srio_identify(struct srio_fabric *fabric, struct srio_device *device)
{
	uint32_t block, ports;

	device->identity = srio_get(fabric, device, SRIO_IDENTITY);
	device->features = srio_get(fabric, device, SRIO_FEATURES);
	block = srio_get(fabric, device, SRIO_FIRST_BLOCK) & BLOCK_ID;
	for (unsigned int i = 0; block && i < MAX_BLOCKS; i++) {
		uint32_t header = srio_get(fabric, device, block);

		note_block(device, block, BP_GET(BLOCK_ID, header));
		block = BP_GET(BLOCK_NEXT, header);
	}
	device->ports = 1;
	if (srio_is_switch(device)) {
		ports = srio_get(fabric, device, SRIO_SWITCH_PORTS);
		device->ports = BP_GET(PORT_COUNT, ports);
		device->ingress = BP_GET(PORT_OF_ACCESS, ports);
	}
	if (!device->serial || !device->errors)
		srio_fail(fabric, "a device lacks a standard block");
	if (device->ports > SRIO_DEVICE_PORTS ||
	    device->ingress >= device->ports)
		srio_fail(fabric, "a switch has too many ports");
}

uint32_t srio_get_id(struct srio_fabric *fabric, struct srio_device *device)
{
	uint32_t ids;

	if (fabric->tt == SRIO_TT_32)
		return srio_get(fabric, device, SRIO_BASE_ID_32);
	ids = srio_get(fabric, device, SRIO_BASE_ID);
	return fabric->tt == SRIO_TT_8 ? BP_GET(SRIO_BASE_ID_8, ids)
				       : BP_GET(SRIO_BASE_ID_16, ids);
}

/* The narrower ids stay all ones, which tells the endpoint the size. */
void srio_set_id(struct srio_fabric *fabric, struct srio_device *device,
		 uint32_t id)
{
	uint32_t ids = SRIO_BASE_ID_8 | SRIO_BASE_ID_16;

	if (fabric->tt == SRIO_TT_32)
		srio_set(fabric, device, SRIO_BASE_ID_32, id);
	else
		ids = BP_SET(SRIO_BASE_ID_16, ids, id);
	if (fabric->tt == SRIO_TT_8)
		ids = BP_SET(SRIO_BASE_ID_8, ids, id);
	srio_set(fabric, device, SRIO_BASE_ID, ids);
}

void srio_adopt_identity(struct srio_fabric *fabric)
{
	uint32_t ids = local(fabric, SRIO_BASE_ID);

	if (~ids & SRIO_BASE_ID_8) {
		fabric->tt = SRIO_TT_8;
		fabric->own_id = BP_GET(SRIO_BASE_ID_8, ids);
	} else if (~ids & SRIO_BASE_ID_16) {
		fabric->tt = SRIO_TT_16;
		fabric->own_id = BP_GET(SRIO_BASE_ID_16, ids);
	} else {
		fabric->tt = SRIO_TT_32;
		fabric->own_id = local(fabric, SRIO_BASE_ID_32);
	}
	fabric->virtual_bits = BP_GET(SRIO_TAG_VIRTUAL_BITS,
				      local(fabric, SRIO_COMPONENT_TAG));
}

static void clear(struct srio_device *device, unsigned int number)
{
	*device = (struct srio_device){ .number = number,
					.id = SRIO_NO_ID,
					.own_id = SRIO_NO_ID };
}

struct srio_device *srio_slot(struct srio_fabric *fabric, unsigned int number)
{
	if (!number || number >= SRIO_FABRIC_DEVICES)
		return NULL;
	for (; fabric->device_end <= number; fabric->device_end++) {
		if (fabric->device_end)
			clear(&fabric->devices[fabric->device_end],
			      fabric->device_end);
	}
	return &fabric->devices[number];
}

struct srio_device *srio_stranger(struct srio_fabric *fabric,
				  struct srio_device *parent, unsigned int port)
{
	struct srio_device *device = &fabric->devices[0];

	clear(device, 0);
	device->parent = parent;
	device->parent_port = port;
	device->known = fabric->known;
	if (parent) {
		device->depth = parent->parent ? parent->depth + 1 : 0;
		device->known =
			parent->known ? parent->known->links[port].far : NULL;
	}
	return device;
}

void srio_settle(struct srio_device *device, const struct srio_device *stranger)
{
	const struct srio_known *known = stranger->known;

	device->present = true;
	device->silent = false;
	device->known = known && known->is_switch == srio_is_switch(stranger)
				? known
				: NULL;
	device->identity = stranger->identity;
	device->features = stranger->features;
	device->serial = stranger->serial;
	device->errors = stranger->errors;
	device->table = stranger->table;
	device->has_map_2 = stranger->has_map_2;
	device->ports = stranger->ports;
	device->parent = stranger->parent;
	device->parent_port = stranger->parent_port;
	device->ingress = stranger->ingress;
	device->depth = stranger->depth;
	device->aimed = SRIO_NO_ROUTE;
}

static void attach(struct srio_link *link, struct srio_device *far,
		   unsigned int far_port)
{
	link->far = far;
	link->far_port = far_port;
	link->up = true;
}

void srio_join(struct srio_device *near, unsigned int port,
	       struct srio_device *far, unsigned int far_port)
{
	attach(&near->links[port], far, far_port);
	attach(&far->links[far_port], near, port);
}

struct srio_device *srio_endpoint_with(struct srio_fabric *fabric, uint32_t id)
{
	srio_for_each(device, fabric) {
		if (!srio_is_switch(device) &&
		    !((id ^ device->id) >> fabric->virtual_bits))
			return device;
	}
	return NULL;
}
