/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a guest can do to any card: its registers, its BARs and its memory. */
#include "qemu/osdep.h"
#include "exec/address-spaces.h"
#include "hw/pci/msix.h"
#include "hw/pci/pci_host.h"
#include "rig.h"

#define BARS_START 0x10000000
#define BARS_END   0xf0000000

#define RINGS_IN_USE 0x2000

/* Descriptors are written as the host has them. */
QEMU_BUILD_BUG_ON(HOST_BIG_ENDIAN);

void fuzz_card_place(FuzzCard *card)
{
    static uint64_t next = BARS_START, of_plugged_card;
    uint64_t at;

    /* Those come and go, so they all take the same place. */
    if (DEVICE(card->pci)->hotplugged) {
        next = of_plugged_card = of_plugged_card ?: next;
    }
    for (unsigned bar = 0; bar < ARRAY_SIZE(card->bars); bar++) {
        uint64_t size = card->pci->io_regions[bar].size;

        if (size) {
            at = card->bars[bar] = QEMU_ALIGN_UP(next, size);
            next = at + size;
        }
    }
    g_assert_cmphex(next, <=, BARS_END);
}

void config_write(FuzzCard *card, unsigned offset, uint32_t value,
                  unsigned size)
{
    pci_host_config_write_common(card->pci, offset, pci_config_size(card->pci),
                                 value & MAKE_64BIT_MASK(0, 8 * size), size);
}

uint32_t config_read(FuzzCard *card, unsigned offset, unsigned size)
{
    return pci_host_config_read_common(card->pci, offset,
                                       pci_config_size(card->pci), size);
}

void fuzz_card_enable(FuzzCard *card)
{
    memory_region_transaction_begin();
    for (unsigned bar = 0; bar < ARRAY_SIZE(card->bars); bar++) {
        config_write(card, PCI_BASE_ADDRESS_0 + 4 * bar, card->bars[bar], 4);
    }
    config_write(card, PCI_COMMAND, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER, 2);
    memory_region_transaction_commit();
    card->needs_enabling = false;
}

/* Changes to the machine's memory map are dear, so they are few. */
void fuzz_card_reset(FuzzCard *card)
{
    if (!card->needs_enabling) {
        device_cold_reset(DEVICE(card->pci));
        return;
    }
    memory_region_transaction_begin();
    pci_device_reset(card->pci);
    fuzz_card_enable(card);
    memory_region_transaction_commit();
}

uint64_t bar_read(FuzzCard *card, unsigned bar, uint64_t offset, unsigned size)
{
    uint64_t value = 0;

    address_space_read(&address_space_memory, card->bars[bar] + offset,
                       MEMTXATTRS_UNSPECIFIED, &value, size);
    return value;
}

void bar_write(FuzzCard *card, unsigned bar, uint64_t offset, uint64_t value,
               unsigned size)
{
    address_space_write(&address_space_memory, card->bars[bar] + offset,
                        MEMTXATTRS_UNSPECIFIED, &value, size);
}

void ram_write(uint64_t address, const void *data, size_t size)
{
    address_space_write(&address_space_memory, address,
                        (MemTxAttrs){ .memory = true }, data, size);
}

uint32_t take_register(Input *in, const Registers *registers)
{
    const Registers *r;
    unsigned count = 0;
    uint32_t group;

    while (registers[count].words) {
        count++;
    }
    r = &registers[take_below(in, count)];
    group = r->groups ? take_below(in, r->groups) : 0;
    return r->first + group * r->stride + 4 * take_below(in, r->words);
}

uint64_t take_address(Input *in, const FuzzCard *card)
{
    unsigned kind = take(in, 1);

    switch (kind) {
    case 0xf0 ... 0xf3:
        return card->area + AREA_RINGS + take_below(in, RINGS_IN_USE);
    case 0xf4 ... 0xf7:
        return RAM_SIZE - take_number(in);
    case 0xf8 ... 0xfb:
        return card->bars[0] + take_register(in, card->driver->registers);
    case 0xfc ... 0xfd:
        return UINT64_MAX - take_number(in);
    case 0xfe ... 0xff:
        return take(in, 8);
    default:
        return card->area + AREA_BUFFERS + kind * 8;
    }
}

uint32_t take_length(Input *in, uint32_t usual)
{
    return take_one_in(in, 8) ? take_number(in) : take_below(in, usual) + 1;
}

void bend_words(Input *in, void *words, size_t size)
{
    while (take_one_in(in, 4)) {
        uint32_t *word = (uint32_t *)words + take_below(in, size / 4);

        *word ^= take_number(in);
    }
}

void act_as_driver(Input *in)
{
    FuzzCard *card = TAKE_ITEM(in, rig->cards);

    card->driver->act(card, in);
}

void write_register(Input *in)
{
    FuzzCard *card = TAKE_ITEM(in, rig->cards);
    uint32_t offset = take_register(in, card->driver->registers);

    switch (take_below(in, 8)) {
    case 0:
        reg_write(card, offset, take_address(in, card));
        break;
    case 1 ... 2:
        reg_write(card, offset, reg_read(card, offset) ^ take_number(in));
        break;
    case 3:
        reg_write(card, offset, reg_read(card, offset) + (int8_t)take(in, 1));
        break;
    default:
        reg_write(card, offset, take_number(in));
    }
}

void read_register(Input *in)
{
    FuzzCard *card = TAKE_ITEM(in, rig->cards);

    reg_read(card, take_register(in, card->driver->registers));
}

void access_bar(FuzzCard *card, unsigned bar, uint64_t offset, Input *in)
{
    unsigned how = take(in, 1), size = 1 << how % 4;

    offset %= card->pci->io_regions[bar].size - (size - 1);
    offset = how < 0xe0 ? QEMU_ALIGN_DOWN(offset, size) : offset;
    if (how & 4) {
        bar_write(card, bar, offset, take_number(in) * 0x100000001ULL, size);
    } else {
        bar_read(card, bar, offset, size);
    }
}

void access_any_bar(Input *in)
{
    FuzzCard *card = TAKE_ITEM(in, rig->cards);
    unsigned bar = take_below(in, ARRAY_SIZE(card->bars));

    access_bar(card, card->bars[bar] ? bar : 0, take_number(in), in);
}

void write_config(Input *in)
{
    FuzzCard *card = TAKE_ITEM(in, rig->cards);
    unsigned size = 1 << take_below(in, 3);
    unsigned offset = take_one_in(in, 4)
                          ? take_below(in, PCIE_CONFIG_SPACE_SIZE)
                          : take(in, 1);

    offset = QEMU_ALIGN_DOWN(offset, size);
    card->needs_enabling = true;
    config_write(card, offset,
                 config_read(card, offset, size) ^ take_number(in), size);
}

/* A message is a write to wherever its vector says. */
void enable_messages(Input *in)
{
    FuzzCard *card = TAKE_ITEM(in, rig->cards);
    PCIDevice *pci = card->pci;
    uint64_t address = take_address(in, card);
    uint32_t data = take_number(in), table;

    if (!msix_present(pci)) {
        return;
    }
    table = pci_get_long(pci->config + pci->msix_cap + PCI_MSIX_TABLE);
    for (unsigned i = 0; i < pci->msix_entries_nr; i++) {
        unsigned bar = table & PCI_MSIX_TABLE_BIR;
        uint32_t entry =
            (table & PCI_MSIX_TABLE_OFFSET) + i * PCI_MSIX_ENTRY_SIZE;

        bar_write(card, bar, entry + PCI_MSIX_ENTRY_LOWER_ADDR, address, 8);
        bar_write(card, bar, entry + PCI_MSIX_ENTRY_DATA, data, 8);
    }
    card->needs_enabling = true;
    config_write(card, pci->msix_cap + PCI_MSIX_FLAGS, PCI_MSIX_FLAGS_ENABLE,
                 2);
}

void write_memory(Input *in)
{
    FuzzCard *card = TAKE_ITEM(in, rig->cards);
    uint64_t address = card->area + 4 * take_below(in, RINGS_IN_USE / 4);
    uint64_t value =
        take_one_in(in, 2) ? take_address(in, card) : take_number(in);

    ram_write(address, &value, value > UINT32_MAX ? 8 : 4);
}

/* With work pending, and perhaps with no driver to follow. */
void reset_card(Input *in)
{
    FuzzCard *card = TAKE_ITEM(in, rig->cards);

    fuzz_card_reset(card);
    if (!take_one_in(in, 4)) {
        card->driver->start(card);
    }
}
