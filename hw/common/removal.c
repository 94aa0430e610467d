/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Surprise removal. The device stays in QEMU, held in its reset state, but the
 * host reads all ones where it was and its links have no far end.
 */
#include "qemu/osdep.h"
#include "hw/backplane/cable/port.h"
#include "hw/backplane/common/faults.h"
#include "hw/backplane/common/registers.h"
#include "hw/backplane/trace.h"

static uint64_t read_hole(void *opaque, hwaddr offset, unsigned size)
{
    return UINT64_MAX;
}

static void write_hole(void *opaque, hwaddr offset, uint64_t value,
                       unsigned size)
{
}

static const MemoryRegionOps hole_ops = {
    .read = read_hole,
    .write = write_hole,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
    .impl = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
};

static uint32_t read_no_config(PCIDevice *pci, uint32_t address, int size)
{
    return MAKE_64BIT_MASK(0, 8 * size);
}

static void write_no_config(PCIDevice *pci, uint32_t address, uint32_t value,
                            int size)
{
}

/* QEMU reads 0 where nothing is mapped. A BAR put here later covers a hole. */
static void open_holes(DeviceFaults *faults)
{
    for (unsigned bar = 0; bar < PCI_NUM_REGIONS; bar++) {
        const PCIIORegion *region = &faults->pci->io_regions[bar];
        MemoryRegion *hole = &faults->holes[bar];

        if (!region->size || faults->bar_addresses[bar] == PCI_BAR_UNMAPPED) {
            continue;
        }
        if (!hole->ops) {
            memory_region_init_io(hole, OBJECT(faults->pci), &hole_ops, NULL,
                                  "removed-device", region->size);
        }
        memory_region_add_subregion_overlap(
            region->address_space, faults->bar_addresses[bar], hole, 0);
    }
}

static void close_holes(DeviceFaults *faults)
{
    for (unsigned bar = 0; bar < PCI_NUM_REGIONS; bar++) {
        MemoryRegion *hole = &faults->holes[bar];

        if (hole->container) {
            memory_region_del_subregion(hole->container, hole);
        }
    }
}

/* A device's ports are those that its link properties name. */
static void unplug_ports(Object *device, bool unplugged)
{
    ObjectPropertyIterator properties;
    ObjectProperty *property;

    object_property_iter_init(&properties, device);
    while ((property = object_property_iter_next(&properties))) {
        Object *linked =
            g_str_has_prefix(property->type, "link<")
                ? object_property_get_link(device, property->name, NULL)
                : NULL;

        if (object_dynamic_cast(linked, TYPE_PORT_PROVIDER)) {
            port_set_unplugged(linked, unplugged);
        }
    }
}

static void leave_bus(DeviceFaults *faults)
{
    PCIDevice *pci = faults->pci;

    faults->config_read = pci->config_read;
    faults->config_write = pci->config_write;
    pci->config_read = read_no_config;
    pci->config_write = write_no_config;
    open_holes(faults);
}

static void join_bus(DeviceFaults *faults)
{
    faults->pci->config_read = faults->config_read;
    faults->pci->config_write = faults->config_write;
    faults->config_read = NULL;
    close_holes(faults);
}

void device_restore_removal(DeviceFaults *faults, bool removed)
{
    if (removed != !!faults->config_read) {
        (removed ? leave_bus : join_bus)(faults);
        unplug_ports(OBJECT(faults->pci), removed);
    }
}

void device_set_removed(DeviceFaults *faults, bool removed)
{
    PCIDevice *pci = faults->pci;

    trace_backplane_removed(device_label(DEVICE(pci)), removed);
    for (unsigned bar = 0; bar < PCI_NUM_REGIONS; bar++) {
        faults->bar_addresses[bar] = pci->io_regions[bar].addr;
    }
    faults->removed = removed;
    faults->removals += removed;
    device_restore_removal(faults, removed);
    pci_device_reset(pci);
}

/*
 * An access may have found a BAR before the device went: on another CPU, or in
 * a long write whose first part ejected it. The region outlives that access,
 * but what its handlers use is about to be freed.
 */
static void turn_bars_into_holes(PCIDevice *pci)
{
    for (unsigned bar = 0; bar < PCI_NUM_REGIONS; bar++) {
        if (pci->io_regions[bar].size) {
            pci->io_regions[bar].memory->ops = &hole_ops;
        }
    }
    pci->msix_table_mmio.ops = &hole_ops;
    pci->msix_pba_mmio.ops = &hole_ops;
}

void device_faults_unrealize(DeviceFaults *faults)
{
    close_holes(faults);
    turn_bars_into_holes(faults->pci);
}
