/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What our PCI devices share: ids that can be set, an Express capability on an
 * Express bus, interrupts by MSI-X or INTx, DMA that stays in RAM, and faults.
 */
#ifndef HW_BACKPLANE_CARD_H
#define HW_BACKPLANE_CARD_H

#include "backplane/pci-ids.h"
#include "hw/backplane/common/faults.h"
#include "hw/pci/msix.h"
#include "hw/pci/pci_device.h"
#include "hw/qdev-properties.h"
#include "migration/vmstate.h"

/* The first byte of configuration space that is left for a device's own use. */
#define CARD_FREE_CONFIG 0xa0

typedef struct Card {
    PCIDevice *pci;
    uint16_t vendor_id;
    uint16_t device_id;
    const uint32_t *vector_causes;
    unsigned vectors;
    QEMUBH *message_bh;
    bool in_access;
    DeviceFaults faults;

    /* Interrupt causes, a bit each. */
    uint32_t levels;
    uint32_t events;
    uint32_t enabled;
    uint32_t asserted;    /* those that were pending and enabled last time */
    uint32_t unsignalled; /* those that rose and await their MSI-X message */
} Card;

#define DEFINE_CARD_PROPERTIES(state, field, default_id)                    \
    DEFINE_PROP_UINT16("vendor-id", state, field.vendor_id, BP_PCI_VENDOR), \
        DEFINE_PROP_UINT16("device-id", state, field.device_id, default_id)

extern const VMStateDescription vmstate_card;

#define VMSTATE_CARD(pci_field, field, state)                             \
    VMSTATE_PCI_DEVICE(pci_field, state), VMSTATE_MSIX(pci_field, state), \
        VMSTATE_STRUCT(field, state, 1, vmstate_card, Card)

/* For a TypeInfo's interfaces. */
extern InterfaceInfo card_interfaces[];

/* From instance_init, as the PCI core sizes configuration space early. */
void card_init(Card *card, PCIDevice *pci);

/* VECTOR_CAUSES has, for each MSI-X vector, the causes that use it. */
bool card_realize(Card *card, const uint32_t *vector_causes, unsigned vectors,
                  Error **errp);
void card_unrealize(Card *card);
void card_reset(Card *card);

/* Use in place of pci_default_write_config(). */
void card_write_config(Card *card, uint32_t address, uint32_t value, int size);

/*
 * A level is a cause for as long as the device says so. An event is latched
 * until the driver acknowledges it. None of these re-enters a device.
 */
void card_irq_set_levels(Card *card, uint32_t levels);
void card_irq_raise(Card *card, uint32_t events);
void card_irq_acknowledge(Card *card, uint32_t events);
void card_irq_enable(Card *card, uint32_t causes);

/*
 * Round a register access. Its messages are then sent at its end, under the
 * access's own re-entrancy guard, which spares the main loop a wake-up.
 */
void card_begin_access(Card *card);
void card_end_access(Card *card);

static inline uint32_t card_irq_status(const Card *card)
{
    return card->levels | card->events;
}

/*
 * These fail for anything but RAM, while bus mastering is off, and by a fault:
 * see device_dma_was_failed() before blaming the driver.
 */
bool card_dma_read(PCIDevice *pci, uint64_t address, void *data, size_t size);
/*
 * A read with no copy: returns where the data is, which is SPARE unless it is
 * one piece of RAM; or NULL. That holds while the caller has the RCU lock.
 */
const void *card_dma_borrow(PCIDevice *pci, uint64_t address, void *spare,
                            size_t size);
bool card_dma_write(PCIDevice *pci, uint64_t address, const void *data,
                    size_t size);
/* Tells the driver why DMA at ADDRESS failed, unless a fault made it fail. */
void card_blame_memory(PCIDevice *pci, const char *reg, const char *what,
                       uint64_t address);

#endif
