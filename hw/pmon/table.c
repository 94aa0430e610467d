/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The discovery table: where each register is, and what the table says. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/host-utils.h"
#include "backplane/pci-ids.h"
#include "hw/backplane/common/registers.h"
#include "hw/backplane/common/vmstate.h"
#include "hw/backplane/pmon/table.h"

#define DEFAULT_ROOM 8

/* From a block's control register. */
#define STATUS_OFFSET 0x08
#define UCCTL_OFFSET  0x10

/* The global registers in configuration space, with all the GSTS it can use. */
#define CONFIG_GLOBAL_SIZE 0x20
#define CONFIG_UNITS       (PMON_CONFIG_REGISTERS + CONFIG_GLOBAL_SIZE)

static unsigned ucdata_offset(unsigned counters)
{
    return UCCTL_OFFSET + counters * PMON_WORD;
}

static unsigned registers_size(unsigned counters)
{
    return ucdata_offset(counters) + counters * PMON_WORD;
}

static unsigned stride(unsigned room)
{
    return pow2ceil(PMON_DISCOVERY_SIZE + registers_size(room));
}

static unsigned capacity(const PmonTable *table, unsigned room)
{
    unsigned status_bytes = stride(room) - PMON_DISCOVERY_SIZE - STATUS_OFFSET;

    if (table->access == PMON_ACCESS_CONFIG) {
        return (PCIE_CONFIG_SPACE_SIZE - CONFIG_UNITS) / registers_size(room);
    }
    return MIN(status_bytes * BITS_PER_BYTE, BP_MAX(PMON_GDIS_MAX_BLOCKS));
}

static unsigned count_units(void)
{
    unsigned count = 0;
    PmonUnit *unit;

    QTAILQ_FOREACH(unit, &pmon_units, link) {
        count++;
    }
    return count;
}

static unsigned room_needed(const PmonTable *table)
{
    unsigned units = count_units();
    unsigned room = units ? 1 : DEFAULT_ROOM;
    PmonUnit *unit;

    QTAILQ_FOREACH(unit, &pmon_units, link) {
        room = MAX(room, unit->counters);
    }
    /* Hundreds of small units need a longer stride for the sake of GSTS. */
    while (table->access == PMON_ACCESS_MMIO && room < DEFAULT_ROOM &&
           capacity(table, room) < units) {
        room++;
    }
    return room;
}

/* Linux describes every unit of a type by the first. */
static bool check_xeon_unit(const PmonUnit *unit, Error **errp)
{
    PmonUnit *first;

    QTAILQ_FOREACH(first, &pmon_units, link) {
        if (first->type == unit->type) {
            break;
        }
    }
    if (unit->counters > PMON_XEON_MAX_COUNTERS) {
        error_setg(errp, "%s has pmon-counters=%u; dialect=xeon allows %u",
                   device_label(unit->owner), unit->counters,
                   PMON_XEON_MAX_COUNTERS);
        return false;
    }
    if (unit->counters != first->counters) {
        error_setg(errp,
                   "%s has pmon-counters=%u and %s has %u; with dialect=xeon, "
                   "devices of one type must agree",
                   device_label(unit->owner), unit->counters,
                   device_label(first->owner), first->counters);
        return false;
    }
    return true;
}

bool pmon_table_check(const PmonTable *table, Error **errp)
{
    unsigned room = room_needed(table);
    PmonUnit *unit;

    if (count_units() > capacity(table, room)) {
        error_setg(errp,
                   "the machine has %u PMON units, but %s holds only %u of up "
                   "to %u counters",
                   count_units(),
                   table->access == PMON_ACCESS_CONFIG ? "access=config"
                                                       : "the table",
                   capacity(table, room), room);
        return false;
    }
    QTAILQ_FOREACH(unit, &pmon_units, link) {
        if (table->dialect == PMON_DIALECT_XEON &&
            !check_xeon_unit(unit, errp)) {
            return false;
        }
    }
    return true;
}

static PmonUnit *unit_in_block(unsigned block)
{
    PmonUnit *unit;

    QTAILQ_FOREACH(unit, &pmon_units, link) {
        if (unit->block == block) {
            return unit;
        }
    }
    return NULL;
}

bool pmon_table_add(PmonTable *table, PmonUnit *unit)
{
    enum {
        LIMIT = BP_MAX(PMON_GDIS_MAX_BLOCKS) + 1
    };
    DECLARE_BITMAP(blocks, LIMIT) = { 0 };
    DECLARE_BITMAP(ids, LIMIT) = { 0 };
    PmonUnit *other;
    unsigned block;

    QTAILQ_FOREACH(other, &pmon_units, link) {
        set_bit(other->block, blocks);
        if (other->block && other->type == unit->type && other->id < LIMIT) {
            set_bit(other->id, ids);
        }
    }
    block = find_next_zero_bit(blocks, LIMIT, 1);
    if (unit->counters > table->room || block > capacity(table, table->room)) {
        return false;
    }
    unit->block = block;
    unit->id = find_first_zero_bit(ids, LIMIT);
    table->blocks = MAX(table->blocks, block);
    return true;
}

void pmon_table_build(PmonTable *table)
{
    PmonUnit *unit;

    table->room = room_needed(table);
    table->blocks = 0;
    QTAILQ_FOREACH(unit, &pmon_units, link) {
        pmon_table_add(table, unit);
    }
}

/* Of a block's control register, within its space. */
static uint32_t control_offset(const PmonTable *table, unsigned block)
{
    if (table->access == PMON_ACCESS_MMIO) {
        return block * stride(table->room) + PMON_DISCOVERY_SIZE;
    }
    return block ? CONFIG_UNITS + (block - 1) * registers_size(table->room)
                 : PMON_CONFIG_REGISTERS;
}

static unsigned ucctl_size(const PmonTable *table)
{
    return table->dialect == PMON_DIALECT_XEON &&
                   table->access == PMON_ACCESS_MMIO
               ? PMON_XEON_MMIO_UCCTL_SIZE
               : PMON_WORD;
}

/* Claims OFFSET if it falls among COUNT registers that begin at START. */
static void match(PmonRegister *reg, uint32_t offset, PmonRegisterKind kind,
                  uint32_t start, unsigned count, unsigned size)
{
    if (offset >= start && offset - start < count * size) {
        reg->kind = kind;
        reg->index = (offset - start) / size;
        reg->byte = (offset - start) % size;
        reg->size = size;
    }
}

static unsigned block_at(const PmonTable *table, enum PmonAccess space,
                         uint32_t address)
{
    if (space == PMON_ACCESS_MMIO) {
        return address / stride(table->room);
    }
    return address < CONFIG_UNITS
               ? 0
               : 1 + (address - CONFIG_UNITS) / registers_size(table->room);
}

PmonRegister pmon_table_decode(const PmonTable *table, enum PmonAccess space,
                               uint32_t address)
{
    PmonRegister reg = { .block = block_at(table, space, address) };
    uint32_t control = control_offset(table, reg.block);

    if (reg.block > table->blocks) {
        return reg;
    }
    reg.unit = reg.block ? unit_in_block(reg.block) : NULL;

    if (space == PMON_ACCESS_MMIO) {
        match(&reg, address,
              reg.block ? PMON_REG_UNIT_DISCOVERY : PMON_REG_GLOBAL_DISCOVERY,
              reg.block * stride(table->room), PMON_DISCOVERY_WORDS, PMON_WORD);
    }
    if (space == table->access && !reg.block) {
        match(&reg, address, PMON_REG_GCTRL, control, 1, PMON_WORD);
        match(&reg, address, PMON_REG_GSTS, control + STATUS_OFFSET,
              MAX(PMON_GSTS_WORDS(table->blocks), 1), PMON_WORD);
    }
    if (space == table->access && reg.unit) {
        unsigned counters = reg.unit->counters;

        match(&reg, address, PMON_REG_UCTRL, control, 1, PMON_WORD);
        match(&reg, address, PMON_REG_USTS, control + STATUS_OFFSET, 1,
              PMON_WORD);
        match(&reg, address, PMON_REG_UCCTL, control + UCCTL_OFFSET, counters,
              ucctl_size(table));
        match(&reg, address, PMON_REG_UCDATA, control + ucdata_offset(counters),
              counters, PMON_WORD);
    }
    return reg;
}

static uint64_t access_field(const PmonTable *table)
{
    return table->dialect == PMON_DIALECT_XEON
               ? BP_PUT(PMON_XEON_DIS_ACCESS, table->access)
               : BP_PUT(PMON_DIS_ACCESS, table->access);
}

/* A Xeon's addresses are absolute, so they follow the BAR or bus number. */
static uint64_t control_address(const PmonTable *table, unsigned block)
{
    uint64_t offset = control_offset(table, block);

    if (table->dialect == PMON_DIALECT_FPGA) {
        return offset;
    }
    if (table->access == PMON_ACCESS_MMIO) {
        return pci_get_bar_addr(table->pci, BP_REGISTER_BAR) + offset;
    }
    return BP_PUT(PMON_XEON_CONFIG_FUNCTION, pci_get_bdf(table->pci)) | offset;
}

static uint64_t owner_fields(const PmonUnit *unit)
{
    Object *pci = object_dynamic_cast(OBJECT(unit->owner), TYPE_PCI_DEVICE);

    return pci ? PMON_UIDT_HAS_OWNER |
                     BP_PUT(PMON_UIDT_OWNER, pci_get_bdf(PCI_DEVICE(pci)))
               : 0;
}

static uint64_t global_discovery(const PmonTable *table, unsigned index)
{
    const uint64_t words[PMON_DISCOVERY_WORDS] = {
        BP_PUT(PMON_GDIS_STRIDE, stride(table->room) / PMON_WORD) |
            BP_PUT(PMON_GDIS_MAX_BLOCKS, table->blocks) | access_field(table),
        control_address(table, 0),
        BP_PUT(PMON_GSOFF_STATUS, STATUS_OFFSET) |
            BP_PUT(PMON_GSOFF_BITS, table->blocks),
    };

    return words[index];
}

static uint64_t unit_discovery(const PmonTable *table, const PmonUnit *unit,
                               unsigned index)
{
    const uint64_t words[PMON_DISCOVERY_WORDS] = {
        BP_PUT(PMON_UDIS_COUNTERS, unit->counters) |
            BP_PUT(PMON_UDIS_CONTROL, UCCTL_OFFSET) |
            BP_PUT(PMON_UDIS_WIDTH, table->domain.width) |
            BP_PUT(PMON_UDIS_DATA, ucdata_offset(unit->counters)) |
            BP_PUT(PMON_UDIS_STATUS, STATUS_OFFSET) | access_field(table),
        control_address(table, unit->block),
        BP_PUT(PMON_UIDT_TYPE, unit->type) | BP_PUT(PMON_UIDT_ID, unit->id) |
            owner_fields(unit),
    };

    return words[index];
}

uint64_t pmon_table_read_discovery(const PmonTable *table,
                                   const PmonRegister *reg)
{
    if (!reg->block) {
        return global_discovery(table, reg->index);
    }
    return reg->unit ? unit_discovery(table, reg->unit, reg->index) : 0;
}

static int table_post_load(void *opaque, int version)
{
    PmonTable *table = opaque;

    return saved_state_verdict(
        DEVICE(table->pci),
        unless(table->room && table->room <= PMON_MAX_COUNTERS &&
                   table->blocks <= capacity(table, table->room),
               "the table's layout"));
}

const VMStateDescription vmstate_pmon_table = {
    .name = "pmon-table",
    .version_id = 1,
    .minimum_version_id = 1,
    .post_load = table_post_load,
    .fields =
        (const VMStateField[]){
            VMSTATE_UINT32_EQUAL(dialect, PmonTable, "dialect differs"),
            VMSTATE_UINT32_EQUAL(access, PmonTable, "access differs"),
            VMSTATE_UINT8(room, PmonTable),
            VMSTATE_UINT16(blocks, PmonTable),
            VMSTATE_STRUCT(domain, PmonTable, 1, vmstate_pmon_domain,
                           PmonDomain),
            VMSTATE_END_OF_LIST(),
        },
};
