/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Faults of a PCI device itself: failed DMA, lost interrupts and surprise
 * removal. docs/faults.md is the manual. A Card has all this already.
 */
#ifndef HW_BACKPLANE_FAULTS_H
#define HW_BACKPLANE_FAULTS_H

#include "hw/backplane/common/trigger.h"
#include "hw/pci/pci_device.h"

typedef struct DeviceFaults {
    PCIDevice *pci;

    bool does_no_dma; /* set by such a device, to have that fault refused */
    Trigger dma;
    uint8_t dma_direction; /* a DMADirection, or else any */
    uint64_t failed_dmas;
    bool last_dma_failed; /* by our doing */
    bool listed;
    QLIST_ENTRY(DeviceFaults) next;

    Trigger interrupt;
    uint16_t vector; /* or any */
    uint64_t lost_interrupts;
    bool intx;
    bool intx_lost;

    bool removed;
    uint64_t removals;
    uint64_t bar_addresses[PCI_NUM_REGIONS]; /* when it was removed */
    MemoryRegion holes[PCI_NUM_REGIONS];
    PCIConfigReadFunc *config_read;
    PCIConfigWriteFunc *config_write;
} DeviceFaults;

/* For a subsection, which is needed if device_faults_are_in_use(). */
extern const VMStateDescription vmstate_device_faults;
bool device_faults_are_in_use(const DeviceFaults *faults);

/* From instance_init: adds the properties. */
void device_faults_init(DeviceFaults *faults, PCIDevice *pci);
void device_faults_unrealize(DeviceFaults *faults);

/* Asked before each DMA. */
bool device_fails_dma(PCIDevice *pci, DMADirection direction);
/* Whether that is why the latest one failed, so the driver is not to blame. */
bool device_dma_was_failed(PCIDevice *pci);

/* Asked before each MSI or MSI-X message. */
bool device_loses_message(DeviceFaults *faults, unsigned vector);
/* Use in place of pci_set_irq(). */
void device_set_intx(DeviceFaults *faults, bool level);

/* For faults.c and removal.c. */
void device_set_removed(DeviceFaults *faults, bool removed);
void device_restore_removal(DeviceFaults *faults, bool removed);

#endif
