// SPDX-License-Identifier: GPL-2.0-or-later
/* What the role says of a RapidIO endpoint: its fabric, and a host's settings.
 */
#include <libfdt.h>

#include "backplane/firmware.h"
#include "pci.h"
#include "rio.h"
#include "role.h"

_Static_assert(ROLE_RIO_HOSTS == SRIO_HOSTS, "the launcher has the limit");

struct listed_device {
	fdt32_t kind, node;
};

struct listed_end {
	fdt32_t device, port;
};

/* COUNT gets the number of items of that size. */
static const void *property(const struct rio *rio, const char *name,
			    size_t item_size, size_t *count)
{
	int size;
	const void *value =
		role_device_property(rio->dev->routing_id, name, &size);

	*count = value ? size / item_size : 0;
	return value;
}

static uint32_t setting(const struct rio *rio, const char *name,
			uint32_t fallback)
{
	size_t count;
	const fdt32_t *cell = property(rio, name, sizeof(*cell), &count);

	return count ? fdt32_ld(cell) : fallback;
}

static bool read_links(const struct rio *rio, struct srio_known *known,
		       size_t devices)
{
	size_t count;
	const struct listed_end *ends =
		property(rio, ROLE_RIO_LINKS, 2 * sizeof(*ends), &count);

	for (size_t i = 0; i < 2 * count; i++) {
		uint32_t near = fdt32_ld(&ends[i].device);
		uint32_t port = fdt32_ld(&ends[i].port);
		uint32_t far = fdt32_ld(&ends[i ^ 1].device);

		if (near >= devices || far >= devices ||
		    port >= SRIO_DEVICE_PORTS)
			return false;
		known[near].links[port].far = &known[far];
		known[near].links[port].far_port = fdt32_ld(&ends[i ^ 1].port);
	}
	return known->links[0].far && !known->is_switch;
}

static bool read_fabric(struct rio *rio)
{
	size_t count, left;
	const struct listed_device *listed =
		property(rio, ROLE_RIO_DEVICES, sizeof(*listed), &count);
	const char *name = property(rio, ROLE_RIO_NAMES, 1, &left);
	struct srio_known *known;
	uint64_t peers = 0;

	if (!count || count >= SRIO_FABRIC_DEVICES)
		return !count;
	known = allocate(count * sizeof(*known));
	for (size_t i = 0; i < count; i++) {
		uint32_t kind = fdt32_ld(&listed[i].kind);
		size_t size = strnlen(name, left) + 1;

		known[i].name = name;
		known[i].is_switch = kind == ROLE_RIO_SWITCH;
		known[i].node = fdt32_ld(&listed[i].node);
		if (size > left || known[i].node >= MAX_NODES)
			return false;
		if (kind == ROLE_RIO_FIRMWARE && known[i].node < MAX_MEMBERS)
			peers |= BP_BIT64(known[i].node);
		name += size;
		left -= size;
	}
	if (!read_links(rio, known, count))
		return false;
	rio->fabric->known = known;
	rio->peers = peers;
	return true;
}

bool rio_read_role(struct rio *rio)
{
	uint32_t bits = setting(rio, ROLE_RIO_ID_BITS, 8);
	uint32_t virtuals = setting(rio, ROLE_RIO_VIRTUALS, 1);
	uint32_t number = setting(rio, ROLE_RIO_HOST, SRIO_HOSTS);

	if (!read_fabric(rio))
		log_line("%s: ignoring the role's malformed fabric", rio->name);
	rio->host.settings = (struct srio_settings){
		.number = number % SRIO_HOSTS,
		.tt = (bits > 8) + (bits > 16),
		.virtual_bits =
			(virtuals > 1) + (virtuals > 2) + (virtuals > 4),
		.patience = setting(rio, ROLE_RIO_PATIENCE,
				    SRIO_PATIENCE / BP_MILLISECOND) *
			    BP_MILLISECOND,
		.is_static = setting(rio, ROLE_RIO_STATIC, false),
		.tree_only = setting(rio, ROLE_RIO_TREE, false),
	};
	return number < SRIO_HOSTS;
}
