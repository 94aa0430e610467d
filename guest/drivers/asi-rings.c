// SPDX-License-Identifier: GPL-2.0-or-later
#include "asi-rings.h"

#define GROUPS_IN_WORD 32

static AsiSendDescriptor *send_at(const struct bp_ring *ring, uint32_t slot)
{
	return (AsiSendDescriptor *)ring->descriptors + slot;
}

static AsiReceiveDescriptor *buffer_at(const struct bp_ring *ring,
				       uint32_t slot)
{
	return (AsiReceiveDescriptor *)ring->descriptors + slot;
}

void asi_post_send(struct bp_ring *ring, const AsiSendDescriptor *send)
{
	AsiSendDescriptor *slot = send_at(ring, bp_ring_next(ring));

	*slot = *send;
	slot->status = ASI_PENDING;
	ring->posted++;
}

void asi_post_buffer(struct bp_ring *ring, uint64_t address, uint32_t room)
{
	AsiReceiveDescriptor *slot = buffer_at(ring, bp_ring_next(ring));

	slot->address = address;
	slot->room = room;
	slot->status = ASI_PENDING;
	ring->posted++;
}

enum AsiStatus asi_send_status(const struct bp_ring *ring, uint32_t slot)
{
	return bp_dma_status(&send_at(ring, slot)->status);
}

enum AsiStatus asi_reap_send(struct bp_ring *ring)
{
	enum AsiStatus status;

	if (!bp_ring_used(ring))
		return ASI_PENDING;

	status = asi_send_status(ring, bp_ring_oldest(ring));
	if (status != ASI_PENDING)
		ring->reaped++;
	return status;
}

enum AsiStatus asi_reap_arrival(struct bp_ring *ring,
				AsiReceiveDescriptor *arrival)
{
	const AsiReceiveDescriptor *slot;

	if (!bp_ring_used(ring))
		return ASI_PENDING;

	slot = buffer_at(ring, bp_ring_oldest(ring));
	if (bp_dma_status(&slot->status) == ASI_PENDING)
		return ASI_PENDING;

	*arrival = *slot;
	ring->reaped++;
	return arrival->status;
}

void asi_set_window(struct bp_device *dev, unsigned int window, uint64_t base,
		    uint32_t bytes, uint32_t access)
{
	uint32_t registers = ASI_WINDOW(window);

	/* No node may see it half moved. */
	bp_write32(dev, registers + ASI_WINDOW_ACCESS, 0);
	bp_write_address(dev, registers + ASI_WINDOW_BASE, base);
	bp_write32(dev, registers + ASI_WINDOW_SIZE, bytes);
	bp_write32(dev, registers + ASI_WINDOW_ACCESS, access);
}

void asi_aim_aperture(struct bp_device *dev, unsigned int aperture,
		      unsigned int node, unsigned int window,
		      unsigned int traffic_class, uint32_t offset)
{
	uint32_t registers = ASI_APERTURE(aperture);

	bp_write32(dev, registers + ASI_APERTURE_OFFSET, offset);
	bp_write32(dev, registers + ASI_APERTURE_STATUS, 0);
	bp_write32(dev, registers + ASI_APERTURE_TARGET,
		   ASI_TARGET_ENABLE | BP_PUT(ASI_TARGET_NODE, node) |
			   BP_PUT(ASI_TARGET_WINDOW, window) |
			   BP_PUT(ASI_TARGET_CLASS, traffic_class));
}

enum AsiStatus asi_release_aperture(struct bp_device *dev,
				    unsigned int aperture)
{
	uint32_t registers = ASI_APERTURE(aperture);
	uint32_t status = bp_read32(dev, registers + ASI_APERTURE_STATUS);

	bp_write32(dev, registers + ASI_APERTURE_TARGET, 0);
	return status ?: ASI_DONE;
}

uint64_t asi_local_eui(struct bp_device *dev, uint32_t offset)
{
	uint64_t high = asi_local_read(dev, offset);

	return high << 32 | asi_local_read(dev, offset + ASI_WORD);
}

bool asi_local_route(struct bp_device *dev, unsigned int node, AsiPath *path)
{
	uint32_t way = asi_local_read(dev, ASI_ROUTE(node) + ASI_ROUTE_WAY);

	if (!(way & ASI_WAY_VALID))
		return false;

	path->pool = asi_local_read(dev, ASI_ROUTE(node) + ASI_ROUTE_POOL);
	path->bits = BP_GET(ASI_WAY_BITS, way);
	return true;
}

uint64_t asi_local_groups(struct bp_device *dev)
{
	uint64_t high = asi_local_read(dev, ASI_GROUPS + ASI_WORD);

	return high << GROUPS_IN_WORD | asi_local_read(dev, ASI_GROUPS);
}

void asi_set_membership(struct bp_device *dev, unsigned int group, bool member)
{
	uint32_t offset = ASI_GROUPS + ASI_WORD * (group / GROUPS_IN_WORD);
	uint32_t bit = BP_BIT(group % GROUPS_IN_WORD);
	uint32_t groups = asi_local_read(dev, offset);

	asi_local_write(dev, offset, member ? groups | bit : groups & ~bit);
}
