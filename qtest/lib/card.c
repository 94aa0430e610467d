/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One of our PCI devices, as a driver sees it: registers and interrupts. */
#include "qemu/osdep.h"
#include "hw/pci/pci_regs.h"
#include "backplane/pci-ids.h"
#include "card.h"

#define MESSAGES     0x10000
#define MESSAGE_DATA 0x600d

/* How q35's host bridge maps extended configuration space. */
#define MCH_PCIEXBAR        0x60
#define MCH_PCIEXBAR_ENABLE 1
#define ECAM                0xb0000000
#define ECAM_FUNCTION_SIZE  0x1000

/* How q35 wires INTA of the lower slots to the I/O APIC. */
#define SLOT_GSI(slot) (20 + (slot) % 4)

void card_enable(Card *card)
{
    card->bar = qpci_iomap(card->pci, BP_REGISTER_BAR, NULL);
    card_command(card, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER, 0);
}

Card *card_open(Vm *vm, unsigned slot)
{
    Card *card = lab_keep(g_new0(Card, 1));

    card->vm = vm;
    card->pci = lab_keep(qpci_device_find(vm->pci, QPCI_DEVFN(slot, 0)));
    g_assert_nonnull(card->pci);
    card_enable(card);
    return card;
}

uint32_t card_read(Card *card, unsigned offset)
{
    return qpci_io_readl(card->pci, card->bar, offset);
}

void card_write(Card *card, unsigned offset, uint32_t value)
{
    qpci_io_writel(card->pci, card->bar, offset, value);
}

void card_command(Card *card, uint16_t set, uint16_t clear)
{
    uint16_t command = qpci_config_readw(card->pci, PCI_COMMAND);

    qpci_config_writew(card->pci, PCI_COMMAND, (command & ~clear) | set);
}

uint64_t vm_map_config(Vm *vm, unsigned devfn)
{
    g_autofree QPCIDevice *host_bridge = qpci_device_find(vm->pci, 0);

    qpci_config_writel(host_bridge, MCH_PCIEXBAR, ECAM | MCH_PCIEXBAR_ENABLE);
    return ECAM + devfn * ECAM_FUNCTION_SIZE;
}

void card_watch_intx(Card *card)
{
    qtest_irq_intercept_in(card->vm->qts, "ioapic");
}

bool card_intx(Card *card)
{
    return qtest_get_irq(card->vm->qts, SLOT_GSI(card->pci->devfn >> 3));
}

static uint64_t message_address(Card *card, unsigned vector)
{
    return MESSAGES + card->pci->devfn * 0x100 + vector * sizeof(uint32_t);
}

static void write_entry(Card *card, unsigned vector, unsigned field,
                        uint32_t value)
{
    qpci_io_writel(card->pci, card->pci->msix_table_bar,
                   card->pci->msix_table_off + vector * PCI_MSIX_ENTRY_SIZE +
                       field,
                   value);
}

void card_mask_vector(Card *card, unsigned vector, bool masked)
{
    write_entry(card, vector, PCI_MSIX_ENTRY_VECTOR_CTRL, masked);
}

void card_aim_vector(Card *card, unsigned vector, uint32_t address,
                     uint32_t data)
{
    write_entry(card, vector, PCI_MSIX_ENTRY_LOWER_ADDR, address);
    write_entry(card, vector, PCI_MSIX_ENTRY_DATA, data);
}

void card_enable_msix(Card *card)
{
    qpci_msix_enable(card->pci);
    for (unsigned i = 0; i < qpci_msix_table_size(card->pci); i++) {
        card_aim_vector(card, i, message_address(card, i), MESSAGE_DATA);
        card_mask_vector(card, i, false);
    }
}

bool card_take_message(Card *card, unsigned vector)
{
    uint64_t address = message_address(card, vector);

    /* A round trip lets the bottom half that sends messages have its turn. */
    qtest_readl(card->vm->qts, address);
    if (qtest_readl(card->vm->qts, address) != MESSAGE_DATA) {
        return false;
    }
    qtest_writel(card->vm->qts, address, 0);
    return true;
}
