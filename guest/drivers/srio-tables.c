// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A switch has either a pair of registers that select a route and hold it, or a
 * table block. In that, our ids' entries are the first groups of the last
 * level.
 */
#include "srio-fabric.h"

#define LAST_LEVEL 2

/* The broadcast registers can only be written. */
static uint32_t table_info(struct srio_fabric *fabric, struct srio_device *at,
			   uint32_t offset)
{
	if (!fabric->exploring)
		offset += (at->ingress + 1) * SRIO_TABLE_STRIDE;
	return srio_get(fabric, at, at->table + offset) &
	       SRIO_TABLE_INFO_OFFSET;
}

static void arrange_levels(struct srio_fabric *fabric, struct srio_device *at)
{
	uint32_t first = srio_first_id(fabric);
	uint32_t top = table_info(fabric, at, SRIO_TABLE_LEVEL_INFO(0));
	uint32_t middle = table_info(fabric, at, SRIO_TABLE_LEVEL_INFO(1));

	srio_set(fabric, at, at->table + SRIO_TABLE_CONTROL,
		 SRIO_TABLE_THREE_LEVELS | SRIO_TABLE_LOW_BYTES);
	if (fabric->tt == SRIO_TT_32)
		srio_set(fabric, at, top + SRIO_TABLE_ENTRY(0, first >> 16),
			 SRIO_ENTRY_GROUP);
	for (unsigned int group = 1; fabric->tt != SRIO_TT_8 &&
				     group < SRIO_ROUTES / SRIO_GROUP_ENTRIES;
	     group++)
		srio_set(fabric, at, middle + SRIO_TABLE_ENTRY(0, group),
			 SRIO_ENTRY_GROUP + group);
}

void srio_open_table(struct srio_fabric *fabric, struct srio_device *at)
{
	if (!at->table)
		return;
	at->entries = table_info(fabric, at, SRIO_TABLE_LEVEL_INFO(LAST_LEVEL));
	at->masks = table_info(fabric, at, SRIO_TABLE_MASK_INFO);
	if (fabric->exploring)
		arrange_levels(fabric, at);
}

static uint32_t entry_at(const struct srio_device *at, unsigned int index)
{
	return at->entries + SRIO_TABLE_ENTRY(0, index);
}

static void write_entry(struct srio_fabric *fabric, struct srio_device *at,
			unsigned int index, uint8_t port)
{
	srio_set(fabric, at, entry_at(at, index),
		 port == SRIO_NO_ROUTE ? SRIO_ENTRY_DROP : port);
}

/* A host that has lost reads routes without the lock. */
static void write_selected(struct srio_fabric *fabric, struct srio_device *at,
			   uint32_t selection, uint32_t ports)
{
	srio_set(fabric, at, SRIO_ROUTE_SELECT, selection);
	srio_set(fabric, at, SRIO_ROUTE_PORT, ports);
	if (srio_get(fabric, at, SRIO_ROUTE_SELECT) != selection)
		srio_fail(fabric,
			  "another endpoint selected a route meanwhile");
}

void srio_write_route(struct srio_fabric *fabric, struct srio_device *at,
		      uint32_t id, uint8_t port)
{
	if (at->table)
		write_entry(fabric, at, srio_route_index(id), port);
	else
		write_selected(fabric, at, id, port);
}

void srio_write_routes(struct srio_fabric *fabric, struct srio_device *at,
		       unsigned int index)
{
	uint32_t ports = 0;

	for (unsigned int i = 0; i < SRIO_ROUTES_AT_ONCE; i++) {
		ports |= (uint32_t)at->routes[index + i] << 8 * i;
		if (at->table)
			write_entry(fabric, at, index + i,
				    at->routes[index + i]);
	}
	if (!at->table)
		write_selected(fabric, at, SRIO_ROUTE_FOUR | index, ports);
}

bool srio_read_routes(struct srio_fabric *fabric, struct srio_device *at,
		      unsigned int index)
{
	uint32_t ports = 0;

	if (!at->table) {
		srio_set(fabric, at, SRIO_ROUTE_SELECT,
			 SRIO_ROUTE_FOUR | index);
		ports = srio_get(fabric, at, SRIO_ROUTE_PORT);
	}
	for (unsigned int i = 0; i < SRIO_ROUTES_AT_ONCE; i++) {
		uint32_t port = at->table ? srio_get(fabric, at,
						     entry_at(at, index + i))
					  : (uint8_t)(ports >> 8 * i);

		at->routes[index + i] = port < at->ports ? port : SRIO_NO_ROUTE;
	}
	return at->table || srio_get(fabric, at, SRIO_ROUTE_SELECT) ==
				    (SRIO_ROUTE_FOUR | index);
}

static void write_mask_by_commands(struct srio_fabric *fabric,
				   struct srio_device *at, unsigned int group,
				   uint32_t ports)
{
	srio_set(fabric, at, SRIO_ASSOCIATE_SELECT,
		 BP_PUT(SRIO_ASSOCIATE_ID, srio_group_id(fabric, group)) |
			 BP_PUT(SRIO_ASSOCIATE_MASK, group));
	for (unsigned int port = 0; port < at->ports; port++) {
		srio_set(fabric, at, SRIO_MULTICAST_MASK,
			 BP_PUT(SRIO_MASK_NUMBER, group) |
				 BP_PUT(SRIO_MASK_PORT, port) |
				 BP_PUT(SRIO_MASK_COMMAND,
					ports & BP_BIT(port)
						? SRIO_MASK_ADD
						: SRIO_MASK_DELETE));
		srio_set(fabric, at, SRIO_ASSOCIATE,
			 BP_PUT(SRIO_ASSOCIATE_COMMAND, SRIO_ASSOCIATE_ADD) |
				 BP_PUT(SRIO_ASSOCIATE_INGRESS, port) |
				 BP_PUT(SRIO_ASSOCIATE_ID_16,
					fabric->tt == SRIO_TT_16));
	}
}

void srio_write_group(struct srio_fabric *fabric, struct srio_device *at,
		      unsigned int group, uint32_t ports)
{
	if (!at->table) {
		write_mask_by_commands(fabric, at, group, ports);
		return;
	}
	srio_set(fabric, at, at->masks + SRIO_TABLE_MASK_CLEAR(group),
		 ~ports & BP_MASK(at->ports - 1, 0));
	srio_set(fabric, at, at->masks + SRIO_TABLE_MASK_SET(group), ports);
	srio_set(fabric, at,
		 entry_at(at, srio_route_index(srio_group_id(fabric, group))),
		 SRIO_ENTRY_MASK + group);
}
