/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What our PCI devices share. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/main-loop.h"
#include "hw/backplane/common/card.h"
#include "hw/backplane/common/registers.h"
#include "hw/pci/pcie.h"

#define EXPRESS_CAPABILITY 0x60

InterfaceInfo card_interfaces[] = {
    { INTERFACE_CONVENTIONAL_PCI_DEVICE },
    { INTERFACE_PCIE_DEVICE },
    {},
};

/*
 * A message is a write to wherever the guest chose, our own registers
 * included, so it is sent only under the guard, and when all work is done.
 */
static void card_send_messages(void *opaque)
{
    Card *card = opaque;
    uint32_t causes = card->unsignalled;

    card->unsignalled = 0;
    for (unsigned vector = 0; vector < card->vectors; vector++) {
        if (msix_enabled(card->pci) && (causes & card->vector_causes[vector]) &&
            !device_loses_message(&card->faults, vector)) {
            msix_notify(card->pci, vector);
        }
    }
}

static void card_irq_update(Card *card)
{
    uint32_t asserted = card_irq_status(card) & card->enabled;
    uint32_t risen = asserted & ~card->asserted;
    bool messages = msix_enabled(card->pci);

    card->asserted = asserted;
    device_set_intx(&card->faults, asserted && !messages);
    if (messages && risen) {
        card->unsignalled |= risen;
        if (!card->in_access) {
            qemu_bh_schedule(card->message_bh);
        }
    }
}

void card_begin_access(Card *card)
{
    card->in_access = true;
}

void card_end_access(Card *card)
{
    card->in_access = false;
    if (card->unsignalled) {
        card_send_messages(card);
    }
}

void card_irq_set_levels(Card *card, uint32_t levels)
{
    card->levels = levels;
    card_irq_update(card);
}

void card_irq_raise(Card *card, uint32_t events)
{
    card->events |= events;
    card_irq_update(card);
}

void card_irq_acknowledge(Card *card, uint32_t events)
{
    card->events &= ~events;
    card_irq_update(card);
}

void card_irq_enable(Card *card, uint32_t causes)
{
    card->enabled = 0;
    for (unsigned vector = 0; vector < card->vectors; vector++) {
        card->enabled |= causes & card->vector_causes[vector];
    }
    card_irq_update(card);
}

void card_write_config(Card *card, uint32_t address, uint32_t value, int size)
{
    bool messages = msix_enabled(card->pci);

    pci_default_write_config(card->pci, address, value, size);
    if (messages != (bool)msix_enabled(card->pci)) {
        /* What is pending moves over to the other mechanism. */
        card->asserted = 0;
        card_irq_update(card);
    }
}

static const MemTxAttrs ram_only = { .memory = true };

static bool card_may_dma(PCIDevice *pci, uint64_t address, size_t size,
                         DMADirection direction)
{
    return !device_fails_dma(pci, direction) &&
           size - 1 <= UINT64_MAX - address;
}

static bool card_dma(PCIDevice *pci, uint64_t address, void *data, size_t size,
                     DMADirection direction)
{
    return !size || (card_may_dma(pci, address, size, direction) &&
                     pci_dma_rw(pci, address, data, size, direction,
                                ram_only) == MEMTX_OK);
}

const void *card_dma_borrow(PCIDevice *pci, uint64_t address, void *spare,
                            size_t size)
{
    hwaddr offset, length = size;
    MemoryRegion *region;

    if (!size) {
        return spare;
    }
    if (!card_may_dma(pci, address, size, DMA_DIRECTION_TO_DEVICE)) {
        return NULL;
    }
    region = address_space_translate(pci_get_address_space(pci), address,
                                     &offset, &length, false, ram_only);
    if (length == size && memory_access_is_direct(region, false, ram_only)) {
        smp_mb(); /* as pci_dma_rw() has */
        return qemu_map_ram_ptr(region->ram_block, offset);
    }
    return pci_dma_rw(pci, address, spare, size, DMA_DIRECTION_TO_DEVICE,
                      ram_only) == MEMTX_OK
               ? spare
               : NULL;
}

bool card_dma_read(PCIDevice *pci, uint64_t address, void *data, size_t size)
{
    return card_dma(pci, address, data, size, DMA_DIRECTION_TO_DEVICE);
}

bool card_dma_write(PCIDevice *pci, uint64_t address, const void *data,
                    size_t size)
{
    return card_dma(pci, address, (void *)data, size,
                    DMA_DIRECTION_FROM_DEVICE);
}

void card_blame_memory(PCIDevice *pci, const char *reg, const char *what,
                       uint64_t address)
{
    uint16_t command = pci_get_word(pci->config + PCI_COMMAND);

    if (!device_dma_was_failed(pci)) {
        guest_error(DEVICE(pci), reg, "%s at 0x%" PRIx64 " %s", what, address,
                    command & PCI_COMMAND_MASTER ? "is not in RAM"
                                                 : "needs bus mastering");
    }
}

void card_init(Card *card, PCIDevice *pci)
{
    card->pci = pci;
    device_faults_init(&card->faults, pci);
    pci->cap_present |= QEMU_PCI_CAP_EXPRESS;
}

bool card_realize(Card *card, const uint32_t *vector_causes, unsigned vectors,
                  Error **errp)
{
    PCIDevice *pci = card->pci;
    Error *error = NULL;
    int result;

    pci_config_set_vendor_id(pci->config, card->vendor_id);
    pci_config_set_device_id(pci->config, card->device_id);
    pci_config_set_interrupt_pin(pci->config, 1);

    result = msix_init_exclusive_bar(pci, vectors, BP_MSIX_BAR, &error);
    if (result == -ENOTSUP) {
        /* The machine has no MSI controller; INTx will do. */
        error_free(error);
    } else if (result < 0) {
        error_propagate(errp, error);
        return false;
    }
    for (unsigned vector = 0; msix_present(pci) && vector < vectors; vector++) {
        msix_vector_use(pci, vector);
    }

    if (pci_bus_is_express(pci_get_bus(pci))) {
        pcie_endpoint_cap_init(pci, EXPRESS_CAPABILITY);
    } else {
        pci->cap_present &= ~QEMU_PCI_CAP_EXPRESS;
    }

    card->vector_causes = vector_causes;
    card->vectors = vectors;
    card->message_bh = qemu_bh_new_guarded(card_send_messages, card,
                                           &DEVICE(pci)->mem_reentrancy_guard);
    return true;
}

void card_unrealize(Card *card)
{
    device_faults_unrealize(&card->faults);
    qemu_bh_delete(card->message_bh);
    if (pci_is_express(card->pci)) {
        pcie_cap_exit(card->pci);
    }
    msix_unuse_all_vectors(card->pci);
    msix_uninit_exclusive_bar(card->pci);
}

void card_reset(Card *card)
{
    qemu_bh_cancel(card->message_bh);
    card->events = 0;
    card->unsignalled = 0;
    card_irq_enable(card, 0);
}

static int card_post_load(void *opaque, int version)
{
    Card *card = opaque;

    if (card->unsignalled) {
        qemu_bh_schedule(card->message_bh);
    }
    return 0;
}

static bool card_faults_needed(void *opaque)
{
    return device_faults_are_in_use(&((Card *)opaque)->faults);
}

static const VMStateDescription vmstate_card_faults = {
    .name = "backplane-card/faults",
    .needed = card_faults_needed,
    .fields =
        (const VMStateField[]){
            VMSTATE_STRUCT(faults, Card, 0, vmstate_device_faults,
                           DeviceFaults),
            VMSTATE_END_OF_LIST(),
        },
};

const VMStateDescription vmstate_card = {
    .name = "backplane-card",
    .version_id = 1,
    .minimum_version_id = 1,
    .post_load = card_post_load,
    .fields =
        (const VMStateField[]){
            VMSTATE_UINT32(levels, Card),
            VMSTATE_UINT32(events, Card),
            VMSTATE_UINT32(enabled, Card),
            VMSTATE_UINT32(asserted, Card),
            VMSTATE_UINT32(unsignalled, Card),
            VMSTATE_END_OF_LIST(),
        },
    .subsections =
        (const VMStateDescription *const[]){ &vmstate_card_faults, NULL },
};
