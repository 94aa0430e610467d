/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A RapidIO fabric as one endpoint knows it, and maintenance access to its
 * devices. docs/firmware-rapidio.md is the manual.
 */
#ifndef BACKPLANE_DRIVERS_SRIO_FABRIC_H
#define BACKPLANE_DRIVERS_SRIO_FABRIC_H

#include "backplane/rapidio-packet.h"
#include "srep-rings.h"

#define SRIO_FABRIC_DEVICES 512 /* with the unused number 0 */
#define SRIO_DEVICE_PORTS 32

/*
 * Ids come in blocks, one for each endpoint's virtual endpoints. The hosts have
 * the first blocks. The multicast groups follow the last, and then the id with
 * which a host explores. The low bits of any of these index a table of routes.
 */
#define SRIO_HOSTS 8
#define SRIO_GROUPS 8
#define SRIO_ROUTES 0x400
#define SRIO_NO_ID 0xffffffff

/* How a host fills the component tags. Linux's hosts use only the number. */
#define SRIO_TAG_NUMBER BP_MASK(14, 0)
#define SRIO_TAG_VIRTUAL_BITS BP_MASK(16, 15)
#define SRIO_TAG_ROUND BP_MASK(31, 17) /* while it holds the lock */

/* A device of a topology that is known beforehand. */
struct srio_known {
	const char *name;
	bool is_switch;
	uint32_t node; /* an endpoint's */
	struct {
		const struct srio_known *far;
		uint8_t far_port;
	} links[SRIO_DEVICE_PORTS];
};

struct srio_link {
	struct srio_device *far; /* a host remembers it while it is away */
	uint8_t far_port;
	bool up;
	bool was_up; /* in the host's previous round */
	bool silent;
	bool is_tuned; /* since it came up */
	bool degraded;
	bool isolated;
	bool to_restore;
};

struct srio_device {
	unsigned int number;
	bool present;
	bool silent; /* it keeps its id and routes */
	bool is_host;
	bool is_tuned; /* it has the present thresholds */
	const struct srio_known *known;

	uint32_t identity, features;
	uint32_t serial, errors, table; /* its blocks, or 0 */
	bool has_map_2;
	uint32_t entries, masks; /* in the table block's care */
	unsigned int ports;

	/* A switch has an id whose route passes it, after so many others. */
	uint32_t id;
	unsigned int hops;
	uint32_t own_id; /* of a switch that has no endpoint's to use */

	/* The way by which it was found. */
	struct srio_device *parent;
	uint8_t parent_port, ingress;
	unsigned int depth;
	uint8_t aimed; /* its route for the exploring id */

	/* Its place in the breadth-first tree, for srio-routes.c. */
	unsigned int rank;
	uint8_t uplink;
	unsigned int distance;
	bool descends;

	uint8_t groups; /* a bit for each that it is in */
	struct srio_link links[SRIO_DEVICE_PORTS];
	uint8_t routes[SRIO_ROUTES];
};

/* It is large, but only what is before `ranked` need be zeroed. */
struct srio_fabric {
	struct bp_ring *ring;		/* for its use alone */
	const struct srio_known *known; /* this endpoint, or NULL */

	enum SrioIdSize tt;
	unsigned int virtual_bits;
	uint32_t own_id;

	/* Once it is set, reads give 0 and writes do nothing. */
	const char *failure;
	/* A host reaches devices by their parents, while it has its own lock.
	 */
	bool exploring;

	struct srio_device *self;
	unsigned int device_end; /* one more than the highest number */
	unsigned int route_end;	 /* and index */
	unsigned int ranks;

	struct srio_device *ranked[SRIO_FABRIC_DEVICES];
	struct srio_device devices[SRIO_FABRIC_DEVICES];
};

#define srio_for_each_slot(device, fabric)                       \
	for (struct srio_device *device = (fabric)->devices + 1; \
	     device < (fabric)->devices + (fabric)->device_end; device++)
#define srio_for_each(device, fabric)      \
	srio_for_each_slot(device, fabric) \
		if (device->present)

static inline bool srio_is_switch(const struct srio_device *device)
{
	return device->features & SRIO_FEATURE_SWITCH;
}

/* The wider ids are such that narrower ones could not stand for them. */
static inline uint32_t srio_first_id(const struct srio_fabric *fabric)
{
	return fabric->tt == SRIO_TT_8	  ? 0
	       : fabric->tt == SRIO_TT_16 ? 0x100
					  : 0x10100;
}

static inline uint32_t srio_exploring_id(const struct srio_fabric *fabric)
{
	return fabric->tt == SRIO_TT_8
		       ? 0xff
		       : srio_first_id(fabric) | (SRIO_ROUTES - 1);
}

static inline uint32_t srio_group_id(const struct srio_fabric *fabric,
				     unsigned int group)
{
	return srio_exploring_id(fabric) + 1 -
	       (SRIO_GROUPS - group) * SREP_VIRTUALS;
}

static inline uint32_t srio_block_id(const struct srio_fabric *fabric,
				     unsigned int block)
{
	return srio_first_id(fabric) + (block << fabric->virtual_bits);
}

static inline uint32_t srio_block_of(const struct srio_fabric *fabric,
				     uint32_t id)
{
	return (id - srio_first_id(fabric)) >> fabric->virtual_bits;
}

static inline unsigned int srio_route_index(uint32_t id)
{
	return id % SRIO_ROUTES;
}

/* A lock, like a port-write's target, holds the low half of an id. */
static inline uint16_t srio_own_lock(const struct srio_fabric *fabric)
{
	return fabric->own_id;
}

static inline bool srio_is_hosts_lock(const struct srio_fabric *fabric,
				      uint16_t lock)
{
	return (uint16_t)(lock - srio_first_id(fabric)) <
	       SRIO_HOSTS << fabric->virtual_bits;
}

/* A bit for each host, and none for any other holder. */
static inline uint8_t srio_host_bit(const struct srio_fabric *fabric,
				    uint16_t lock)
{
	uint16_t index = lock - srio_first_id(fabric);

	return srio_is_hosts_lock(fabric, lock)
		       ? BP_BIT(index >> fabric->virtual_bits)
		       : 0;
}

/* Where a port has a register of port 0's, in each of two blocks. */
static inline uint32_t srio_port_register(const struct srio_device *device,
					  unsigned int port, uint32_t offset)
{
	return device->serial + port * SRIO_PORT_STRIDE(device->has_map_2) +
	       offset;
}

static inline uint32_t srio_error_register(const struct srio_device *device,
					   unsigned int port, uint32_t offset)
{
	return device->errors + port * SRIO_ERROR_STRIDE + offset;
}

/* srio-access.c. A device with no parent is this endpoint. */

static inline void srio_fail(struct srio_fabric *fabric, const char *failure)
{
	fabric->failure = fabric->failure ?: failure;
}

/* The failures that callers tell apart. */
extern const char srio_no_answer[], srio_overruled[];

uint32_t srio_get(struct srio_fabric *fabric, struct srio_device *device,
		  uint32_t offset);
void srio_set(struct srio_fabric *fabric, struct srio_device *device,
	      uint32_t offset, uint32_t value);
void srio_change(struct srio_fabric *fabric, struct srio_device *device,
		 uint32_t offset, uint32_t clear, uint32_t set);
void srio_pause(struct srio_fabric *fabric, uint64_t us);

/* Reads what never changes: its kind, ports and blocks. */
void srio_identify(struct srio_fabric *fabric, struct srio_device *device);
uint32_t srio_get_id(struct srio_fabric *fabric, struct srio_device *device);
void srio_set_id(struct srio_fabric *fabric, struct srio_device *device,
		 uint32_t id);

/* Of this endpoint. */
bool srio_link_is_up(const struct srio_fabric *fabric);
bool srio_is_enumerated(const struct srio_fabric *fabric);
/* Takes the size of ids, its own and their number from what a host wrote. */
void srio_adopt_identity(struct srio_fabric *fabric);

/* NULL for a number that is out of range. */
struct srio_device *srio_slot(struct srio_fabric *fabric, unsigned int number);
/* A device that is yet to be read, beyond a port; or this one. */
struct srio_device *srio_stranger(struct srio_fabric *fabric,
				  struct srio_device *parent,
				  unsigned int port);
/* Makes that the device in a slot, which keeps its memories. */
void srio_settle(struct srio_device *device,
		 const struct srio_device *stranger);
void srio_join(struct srio_device *near, unsigned int port,
	       struct srio_device *far, unsigned int far_port);

/* The endpoint that has this id among its own, or NULL. */
struct srio_device *srio_endpoint_with(struct srio_fabric *fabric, uint32_t id);

/* srio-tables.c: a switch's routes, by either of the standard's means. */

#define SRIO_ROUTES_AT_ONCE 4

/* Finds the entries in a table block, and for a host arranges its levels. */
void srio_open_table(struct srio_fabric *fabric, struct srio_device *at);
void srio_write_route(struct srio_fabric *fabric, struct srio_device *at,
		      uint32_t id, uint8_t port);
/* These copy SRIO_ROUTES_AT_ONCE of `routes`. */
void srio_write_routes(struct srio_fabric *fabric, struct srio_device *at,
		       unsigned int index);
/* Returns false if another's selection got in the way. */
bool srio_read_routes(struct srio_fabric *fabric, struct srio_device *at,
		      unsigned int index);
void srio_write_group(struct srio_fabric *fabric, struct srio_device *at,
		      unsigned int group, uint32_t ports);

/* srio-routes.c, which only computes. */

/* Ranks the switches from this endpoint outwards, and sets their `hops`. */
void srio_rank(struct srio_fabric *fabric);
/* Fills in every switch's route for COUNT ids that lead to a device. */
void srio_route(struct srio_fabric *fabric, struct srio_device *to, uint32_t id,
		unsigned int count, bool tree_only);
/* Whether a link that is up is in the tree, as an endpoint's always is. */
bool srio_in_tree(const struct srio_device *at, unsigned int port);
/* Those by which the tree leads to the group's members. */
uint32_t srio_group_ports(struct srio_fabric *fabric,
			  const struct srio_device *at, unsigned int group);

/*
 * srio-learn.c: finds the devices by following the routes that a host has made.
 * With TAKES_LOCKS, readers of a switch's routes take turns by its lock.
 */
bool srio_learn(struct srio_fabric *fabric, bool takes_locks);

#endif
