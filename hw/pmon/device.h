/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The pmon PCI device, as its files share it. */
#ifndef HW_BACKPLANE_PMON_DEVICE_H
#define HW_BACKPLANE_PMON_DEVICE_H

#include "hw/backplane/common/card.h"
#include "hw/backplane/pmon/table.h"

#define TYPE_PMON "pmon"
OBJECT_DECLARE_SIMPLE_TYPE(PmonState, PMON)

#define PMON_IRQ_OVERFLOW BP_BIT(0)

/* The values of the access property. */
typedef enum Placement {
    PLACED_IN_MMIO,
    PLACED_IN_CONFIG,
} Placement;

struct PmonState {
    PCIDevice parent_obj;

    Card card;
    MemoryRegion bar;
    PmonTable table;
    Placement placement;
};

static inline bool pmon_is_in_config(const PmonState *s)
{
    return s->placement == PLACED_IN_CONFIG;
}

/* registers.c */
extern const MemoryRegionOps pmon_bar_ops;
uint32_t pmon_config_read(PCIDevice *pci, uint32_t address, int size);
void pmon_config_write(PCIDevice *pci, uint32_t address, uint32_t value,
                       int size);

#endif
