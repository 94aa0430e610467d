// SPDX-License-Identifier: GPL-2.0-or-later
#include <libfdt.h>

#include "backplane/pci-ids.h"
#include "console.h"
#include "machine.h"
#include "pci.h"
#include "role.h"

#define PCI_VENDOR_ID 0x00
#define PCI_NO_VENDOR 0xffff
#define PCI_DEVICE_ID 0x02
#define PCI_COMMAND 0x04
#define PCI_COMMAND_MEMORY BP_BIT(1)
#define PCI_COMMAND_MASTER BP_BIT(2)
#define PCI_HEADER 0x0e
#define PCI_HEADER_TYPE BP_MASK(6, 0)
#define PCI_HEADER_BRIDGE 1
#define PCI_HEADER_MULTIFUNCTION BP_BIT(7)
#define PCI_BAR(n) (0x10 + 4 * (n))
#define PCI_BAR_IO BP_BIT(0)
#define PCI_BAR_64 BP_BIT(2)
#define PCI_BAR_FLAGS 0xfULL
#define PCI_CAPABILITIES 0x34
#define PCI_MAX_CAPABILITIES 48

#define BRIDGE_BARS 2
#define BRIDGE_PRIMARY_BUS 0x18
#define BRIDGE_SECONDARY_BUS 0x19
#define BRIDGE_SUBORDINATE_BUS 0x1a
#define BRIDGE_MEMORY_BASE 0x20
#define BRIDGE_MEMORY_LIMIT 0x22
#define BRIDGE_PREFETCH_BASE 0x24
#define BRIDGE_ALIGNMENT MIB

#define MSIX_ID 0x11
#define MSIX_CONTROL 2
#define MSIX_LAST_VECTOR BP_MASK(10, 0)
#define MSIX_ENABLE BP_BIT(15)
#define MSIX_TABLE 4
#define MSIX_TABLE_BAR BP_MASK(2, 0)
#define MSIX_ENTRY_SIZE 16

#define DEVFNS 256
#define FUNCTIONS 8

/* An entry of the host's "ranges": PCI address, CPU address and size. */
#define RANGE_CELLS 7
#define RANGE_SPACE BP_MASK(25, 24)
#define RANGE_MEMORY_32 2

static struct kind {
	uint16_t device_id;
	const char *type;
	const char *stem;
	unsigned int count;
} kinds[] = {
	{ .device_id = BP_PCI_HT_LINK, .type = "ht-link", .stem = "ht" },
	{ .device_id = BP_PCI_MLINK, .type = "mlink", .stem = "ml" },
	{ .device_id = BP_PCI_PMON, .type = "pmon", .stem = "pmon" },
	{ .device_id = BP_PCI_ASI, .type = "asi-endpoint", .stem = "as" },
	{ .device_id = BP_PCI_RAPIDIO,
	  .type = "rapidio-endpoint",
	  .stem = "rio" },
};

static struct {
	uintptr_t ecam;
	unsigned int last_bus, max_bus;
	uint64_t free, end; /* PCI addresses */
	uint64_t cpu_offset;
} host;

struct bp_device *pci_devices;
static struct bp_device **last_device = &pci_devices;

uint32_t bp_config_read(struct bp_device *dev, uint32_t offset,
			unsigned int size)
{
	return mmio_read(dev->config + offset, size);
}

void bp_config_write(struct bp_device *dev, uint32_t offset, unsigned int size,
		     uint32_t value)
{
	mmio_write(dev->config + offset, size, value);
}

uint32_t bp_read32(struct bp_device *dev, uint32_t offset)
{
	return mmio_read(dev->bars[BP_REGISTER_BAR].base + offset, 4);
}

void bp_write32(struct bp_device *dev, uint32_t offset, uint32_t value)
{
	mmio_write(dev->bars[BP_REGISTER_BAR].base + offset, 4, value);
}

static void enable(struct bp_device *dev, uint16_t bits)
{
	bp_config_write(dev, PCI_COMMAND, 2,
			bp_config_read(dev, PCI_COMMAND, 2) | bits);
}

static struct kind *kind_of(const struct bp_device *dev)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (dev->vendor_id == BP_PCI_VENDOR &&
		    dev->device_id == kinds[i].device_id)
			return &kinds[i];
	}
	return NULL;
}

const char *pci_type(const struct bp_device *dev)
{
	const struct kind *kind = kind_of(dev);

	return kind ? kind->type : NULL;
}

bool pci_is(struct bp_device *dev, uint16_t device_id)
{
	return kind_of(dev) && dev->device_id == device_id &&
	       bp_config_read(dev, PCI_COMMAND, 2) & PCI_COMMAND_MEMORY;
}

struct bp_device *pci_find(const char *name)
{
	struct bp_device *dev = pci_devices;

	while (dev && strcmp(dev->name, name) && strcmp(dev->address, name))
		dev = dev->next;
	return dev;
}

/* Once the role has named its own devices, so that no name is taken twice. */
static void name_by_kind(struct bp_device *dev)
{
	struct kind *kind = kind_of(dev);
	size_t size = sizeof("pmon65535");
	char *name;

	if (!kind || dev->name != dev->address)
		return;
	name = allocate(size);
	do {
		snprintf(name, size, "%s%u", kind->stem, kind->count++);
	} while (pci_find(name));
	dev->name = name;
}

static uint32_t probe_bar(struct bp_device *dev, unsigned int bar)
{
	uint32_t writable;

	bp_config_write(dev, PCI_BAR(bar), 4, ~0U);
	writable = bp_config_read(dev, PCI_BAR(bar), 4);
	bp_config_write(dev, PCI_BAR(bar), 4, 0);
	return writable;
}

/* Everything goes in the host's 32-bit window. Returns whether it all fit. */
static bool assign_bars(struct bp_device *dev, unsigned int count)
{
	for (unsigned int next = 0; next < count;) {
		unsigned int bar = next++;
		uint64_t mask = probe_bar(dev, bar), size, base;

		if (!mask || mask & PCI_BAR_IO)
			continue;
		if (mask & PCI_BAR_64)
			mask |= (uint64_t)probe_bar(dev, next++) << 32;
		size = BP_LOWEST(mask & ~PCI_BAR_FLAGS);

		base = ALIGN_UP(host.free, size);
		if (base > host.end || size > host.end - base) {
			log_line("%s: no room for the %lu KiB of BAR %u",
				 dev->address, size / KIB, bar);
			return false;
		}
		bp_config_write(dev, PCI_BAR(bar), 4, base);
		dev->bars[bar].base = base + host.cpu_offset;
		dev->bars[bar].size = size;
		host.free = base + size;
	}
	return true;
}

static void scan_bus(unsigned int bus);

static void scan_bridge(struct bp_device *bridge, unsigned int bus)
{
	if (host.last_bus == host.max_bus) {
		log_line("%s: no bus number is left", bridge->address);
		return;
	}

	host.free = ALIGN_UP(host.free, BRIDGE_ALIGNMENT);
	bp_config_write(bridge, BRIDGE_MEMORY_BASE, 2, host.free >> 16);
	bp_config_write(bridge, BRIDGE_PRIMARY_BUS, 1, bus);
	bp_config_write(bridge, BRIDGE_SECONDARY_BUS, 1, ++host.last_bus);
	bp_config_write(bridge, BRIDGE_SUBORDINATE_BUS, 1, host.max_bus);

	scan_bus(host.last_bus);

	host.free = ALIGN_UP(host.free, BRIDGE_ALIGNMENT);
	bp_config_write(bridge, BRIDGE_SUBORDINATE_BUS, 1, host.last_bus);
	bp_config_write(bridge, BRIDGE_MEMORY_LIMIT, 2, (host.free - 1) >> 16);
	/* A base above its limit closes the window. */
	bp_config_write(bridge, BRIDGE_PREFETCH_BASE, 4, 0xfff0);
	enable(bridge, PCI_COMMAND_MASTER);
}

/* Returns the function's header byte, or 0 if it is absent. */
static uint8_t scan_function(unsigned int bus, unsigned int devfn)
{
	uintptr_t config = host.ecam + (bus * DEVFNS + devfn) * PCI_CONFIG_SIZE;
	struct bp_device *dev;
	uint8_t header;
	bool bridge;

	if (mmio_read(config + PCI_VENDOR_ID, 2) == PCI_NO_VENDOR)
		return 0;

	dev = allocate(sizeof(*dev));
	dev->config = config;
	dev->routing_id = bus * DEVFNS + devfn;
	dev->vendor_id = bp_config_read(dev, PCI_VENDOR_ID, 2);
	dev->device_id = bp_config_read(dev, PCI_DEVICE_ID, 2);
	snprintf(dev->address, sizeof(dev->address), "%02x:%02x.%u", bus,
		 devfn / FUNCTIONS, devfn % FUNCTIONS);
	dev->name = bus ? NULL : role_device_name(devfn);
	if (!dev->name)
		dev->name = dev->address;
	*last_device = dev;
	last_device = &dev->next;

	header = bp_config_read(dev, PCI_HEADER, 1);
	bridge = BP_GET(PCI_HEADER_TYPE, header) == PCI_HEADER_BRIDGE;
	if (assign_bars(dev, bridge ? BRIDGE_BARS : PCI_BARS))
		enable(dev, PCI_COMMAND_MEMORY);
	if (bridge)
		scan_bridge(dev, bus);
	return header;
}

static void scan_bus(unsigned int bus)
{
	for (unsigned int devfn = 0; devfn < DEVFNS; devfn += FUNCTIONS) {
		if (!(scan_function(bus, devfn) & PCI_HEADER_MULTIFUNCTION))
			continue;
		for (unsigned int fn = 1; fn < FUNCTIONS; fn++)
			scan_function(bus, devfn + fn);
	}
}

static uint64_t range_number(int node, unsigned int cell)
{
	return (uint64_t)machine_cell(node, "ranges", cell) << 32 |
	       machine_cell(node, "ranges", cell + 1);
}

void pci_init(void)
{
	int node = machine_find("pci-host-ecam-generic");
	unsigned int cell = 0;

	while (BP_GET(RANGE_SPACE, machine_cell(node, "ranges", cell)) !=
	       RANGE_MEMORY_32)
		cell += RANGE_CELLS;
	host.free = range_number(node, cell + 1);
	host.cpu_offset = range_number(node, cell + 3) - host.free;
	host.end = host.free + range_number(node, cell + 5);
	host.ecam = machine_address(node);
	host.max_bus = machine_cell(node, "bus-range", 1);

	scan_bus(0);
	for (struct bp_device *dev = pci_devices; dev; dev = dev->next)
		name_by_kind(dev);
}

unsigned int pci_find_capability(struct bp_device *dev, uint8_t id)
{
	unsigned int at = bp_config_read(dev, PCI_CAPABILITIES, 1);

	for (unsigned int i = 0; at && i < PCI_MAX_CAPABILITIES; i++) {
		if (bp_config_read(dev, at, 1) == id)
			return at;
		at = bp_config_read(dev, at + 1, 1);
	}
	return 0;
}

bool pci_was_removed(struct bp_device *dev)
{
	return bp_config_read(dev, PCI_VENDOR_ID, 2) == PCI_NO_VENDOR ||
	       !(bp_config_read(dev, PCI_COMMAND, 2) & PCI_COMMAND_MEMORY);
}

void pci_connect(struct bp_device *dev, interrupt_handler *handler,
		 void *context)
{
	struct msi_message message = interrupt_connect(handler, context);
	unsigned int msix = pci_find_capability(dev, MSIX_ID);
	uint32_t control, table;
	uintptr_t entry;

	if (!msix)
		panic("%s has no MSI-X", dev->name);
	control = bp_config_read(dev, msix + MSIX_CONTROL, 2);
	table = bp_config_read(dev, msix + MSIX_TABLE, 4);
	entry = dev->bars[table & MSIX_TABLE_BAR].base +
		(table & ~MSIX_TABLE_BAR);

	enable(dev, PCI_COMMAND_MASTER);
	bp_config_write(dev, msix + MSIX_CONTROL, 2, MSIX_ENABLE);
	for (unsigned int i = 0; i <= (control & MSIX_LAST_VECTOR); i++) {
		mmio_write(entry, 4, message.address);
		mmio_write(entry + 4, 4, message.address >> 32);
		mmio_write(entry + 8, 4, message.data);
		mmio_write(entry + 12, 4, 0);
		entry += MSIX_ENTRY_SIZE;
	}
}
