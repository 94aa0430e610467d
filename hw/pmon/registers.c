/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The pmon device's registers, in its BAR or in configuration space. */
#include "qemu/osdep.h"
#include "hw/backplane/common/registers.h"
#include "hw/backplane/pmon/device.h"

static RegisterName name_of(const PmonRegister *reg, uint32_t address)
{
    static const char *const global_words[] = { "GDIS", "GCADR", "GSOFF" };
    static const char *const unit_words[] = { "UDIS", "UCADR", "UIDT" };
    const char *half = reg->byte >= 4 ? "_H" : "";

    switch (reg->kind) {
    case PMON_REG_GLOBAL_DISCOVERY:
        return register_name("%s%s", global_words[reg->index], half);
    case PMON_REG_GCTRL:
        return register_name("GCTRL%s", half);
    case PMON_REG_GSTS:
        return register_name("GSTS%u%s", reg->index, half);
    case PMON_REG_UNIT_DISCOVERY:
        return register_name("BLOCK%u.%s%s", reg->block, unit_words[reg->index],
                             half);
    case PMON_REG_UCTRL:
        return register_name("BLOCK%u.UCTRL%s", reg->block, half);
    case PMON_REG_USTS:
        return register_name("BLOCK%u.USTS%s", reg->block, half);
    case PMON_REG_UCCTL:
        return register_name("BLOCK%u.UCCTL%u%s", reg->block, reg->index, half);
    case PMON_REG_UCDATA:
        return register_name("BLOCK%u.UCDATA%u%s", reg->block, reg->index,
                             half);
    default:
        return register_name("0x%" PRIx32, address);
    }
}

static RegisterName name_in_bar(DeviceState *dev, hwaddr address)
{
    PmonRegister reg =
        pmon_table_decode(&PMON(dev)->table, PMON_ACCESS_MMIO, address);

    return name_of(&reg, address);
}

static RegisterName name_in_config(DeviceState *dev, hwaddr address)
{
    PmonRegister reg =
        pmon_table_decode(&PMON(dev)->table, PMON_ACCESS_CONFIG, address);

    return name_of(&reg, address);
}

/* The unit's bit in word INDEX of GSTS, if it has one there. */
static uint64_t gsts_bit(const PmonUnit *unit, unsigned index)
{
    unsigned bit = unit->block - 1;

    return unit->block && bit / PMON_GSTS_BITS == index
               ? BP_BIT64(bit % PMON_GSTS_BITS)
               : 0;
}

static uint64_t read_gsts(unsigned index)
{
    uint64_t value = 0;
    PmonUnit *unit;

    QTAILQ_FOREACH(unit, &pmon_units, link) {
        value |= unit->overflowed ? gsts_bit(unit, index) : 0;
    }
    return value;
}

static void write_gsts(unsigned index, uint64_t value)
{
    PmonUnit *unit;

    QTAILQ_FOREACH(unit, &pmon_units, link) {
        if (value & gsts_bit(unit, index)) {
            pmon_unit_clear_overflows(unit, UINT32_MAX);
        }
    }
}

static uint64_t read_register(PmonState *s, const PmonRegister *reg)
{
    pmon_domain_catch_up();

    switch (reg->kind) {
    case PMON_REG_GLOBAL_DISCOVERY:
    case PMON_REG_UNIT_DISCOVERY:
        return pmon_table_read_discovery(&s->table, reg);
    case PMON_REG_GCTRL:
        return BP_PUT(PMON_GCTRL_FREEZE, s->table.domain.frozen) |
               BP_PUT(PMON_GCTRL_INTERRUPT, !!s->card.enabled);
    case PMON_REG_GSTS:
        return read_gsts(reg->index);
    case PMON_REG_UCTRL:
        return BP_PUT(PMON_UCTRL_FREEZE, reg->unit->frozen);
    case PMON_REG_USTS:
        return reg->unit->overflowed;
    case PMON_REG_UCCTL:
        return reg->unit->counter[reg->index].control;
    case PMON_REG_UCDATA:
        return pmon_unit_read_count(reg->unit, reg->index);
    default:
        return 0;
    }
}

static uint64_t defined_bits(PmonState *s, const PmonRegister *reg)
{
    switch (reg->kind) {
    case PMON_REG_GCTRL:
        return PMON_GCTRL_FREEZE | PMON_GCTRL_INTERRUPT;
    case PMON_REG_UCTRL:
        return PMON_UCTRL_FREEZE | PMON_UCTRL_RESET_CONTROLS |
               PMON_UCTRL_RESET_COUNTERS;
    case PMON_REG_UCCTL:
        return PMON_UCCTL_SELECTION | PMON_UCCTL_RESET |
               PMON_UCCTL_FREEZE_ON_OVERFLOW;
    case PMON_REG_UCDATA:
        return pmon_counter_max(s->table.domain.width);
    default:
        /* All ones is a fair way to clear a status. */
        return UINT64_MAX;
    }
}

/* VALUE and MASK are in the register's own bit positions. */
static const char *write_register(PmonState *s, const PmonRegister *reg,
                                  uint64_t value, uint64_t mask)
{
    const char *mistake =
        value & ~defined_bits(s, reg) ? "reserved bits must be 0" : NULL;

    if (!(mask & defined_bits(s, reg))) {
        return mistake;
    }
    switch (reg->kind) {
    case PMON_REG_GCTRL:
        pmon_domain_freeze(value & PMON_GCTRL_FREEZE);
        card_irq_enable(&s->card,
                        value & PMON_GCTRL_INTERRUPT ? PMON_IRQ_OVERFLOW : 0);
        return mistake;
    case PMON_REG_GSTS:
        write_gsts(reg->index, value);
        return mistake;
    case PMON_REG_UCTRL:
        pmon_unit_write_control(reg->unit, value);
        return mistake;
    case PMON_REG_USTS:
        pmon_unit_clear_overflows(reg->unit, value);
        return mistake;
    case PMON_REG_UCCTL:
        pmon_unit_select(reg->unit, reg->index, value);
        return mistake ?: pmon_selection_mistake(reg->unit->type, value);
    case PMON_REG_UCDATA:
        pmon_unit_write_count(reg->unit, reg->index, value, mask);
        return mistake;
    default:
        return "the discovery table is read-only";
    }
}

static const char *access_mistake(const PmonRegister *reg, unsigned size)
{
    if (reg->kind == PMON_REG_NONE) {
        return "no register is here";
    }
    if (size < 4 || size > reg->size || reg->byte % size) {
        return "an access must be the whole register or 32 aligned bits of it";
    }
    return NULL;
}

static void pmon_write(PmonState *s, enum PmonAccess space, uint32_t address,
                       uint64_t value, unsigned size)
{
    PmonRegister reg = pmon_table_decode(&s->table, space, address);
    const char *mistake = access_mistake(&reg, size);

    if (!mistake) {
        mistake = write_register(s, &reg, value << reg.byte * 8,
                                 MAKE_64BIT_MASK(reg.byte * 8, size * 8));
    }
    if (mistake) {
        guest_error(DEVICE(s), name_of(&reg, address).text,
                    "%s (wrote 0x%" PRIx64 ")", mistake, value);
    }
}

static uint64_t pmon_bar_read(void *opaque, hwaddr address, unsigned size)
{
    PmonState *s = opaque;
    PmonRegister reg = pmon_table_decode(&s->table, PMON_ACCESS_MMIO, address);
    const char *mistake = access_mistake(&reg, size);
    uint64_t value = 0;

    if (mistake) {
        guest_error(DEVICE(s), name_of(&reg, address).text, "%s", mistake);
    } else {
        value = extract64(read_register(s, &reg), reg.byte * 8, size * 8);
    }
    register_trace_read(DEVICE(s), name_in_bar, address, value);
    return value;
}

static void pmon_bar_write(void *opaque, hwaddr address, uint64_t value,
                           unsigned size)
{
    register_trace_write(DEVICE(opaque), name_in_bar, address, value);
    pmon_write(opaque, PMON_ACCESS_MMIO, address, value, size);
}

/* Every access gets through, so that a wrong one is reported by name. */
const MemoryRegionOps pmon_bar_ops = {
    .read = pmon_bar_read,
    .write = pmon_bar_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
    .impl = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
};

/* Tools dump all of configuration space, so no read of it is a mistake. */
uint32_t pmon_config_read(PCIDevice *pci, uint32_t address, int size)
{
    PmonState *s = PMON(pci);
    PmonRegister reg;
    uint32_t value;

    if (!pmon_is_in_config(s) || address < PMON_CONFIG_REGISTERS) {
        return pci_default_read_config(pci, address, size);
    }
    reg = pmon_table_decode(&s->table, PMON_ACCESS_CONFIG, address);
    value = extract64(read_register(s, &reg) >> reg.byte * 8, 0, size * 8);
    register_trace_read(DEVICE(s), name_in_config, address, value);
    return value;
}

void pmon_config_write(PCIDevice *pci, uint32_t address, uint32_t value,
                       int size)
{
    PmonState *s = PMON(pci);

    if (!pmon_is_in_config(s) || address < PMON_CONFIG_REGISTERS) {
        card_write_config(&s->card, address, value, size);
        return;
    }
    register_trace_write(DEVICE(s), name_in_config, address, value);
    pmon_write(s, PMON_ACCESS_CONFIG, address, value, size);
}
