/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The pmon PCI device: the machine's units, as registers. See docs/pmon.md. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qapi/util.h"
#include "qemu/error-report.h"
#include "qemu/module.h"
#include "hw/backplane/common/card.h"
#include "hw/backplane/common/registers.h"
#include "hw/backplane/pmon/table.h"
#include "hw/core/qdev-prop-internal.h"
#include "hw/pci/pcie.h"

#define TYPE_PMON "pmon"
OBJECT_DECLARE_SIMPLE_TYPE(PmonState, PMON)

#define PCI_CLASS_PERFORMANCE_COUNTERS 0x1101

#define MIN_WIDTH     8
#define ID_BY_DIALECT 0xffff
#define IRQ_OVERFLOW  BP_BIT(0)
#define DVSEC_SIZE    0x10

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

static bool in_config(const PmonState *s)
{
    return s->placement == PLACED_IN_CONFIG;
}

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

static void pmon_status_changed(PmonDomain *domain, bool risen)
{
    PmonState *s = container_of(domain, PmonState, table.domain);
    bool overflowed = false;
    PmonUnit *unit;

    QTAILQ_FOREACH(unit, &pmon_units, link) {
        overflowed |= unit->overflowed;
    }
    if (risen && msix_enabled(PCI_DEVICE(s))) {
        /* A message for each, so that a handler need not drain them all. */
        card_irq_set_levels(&s->card, 0);
    }
    card_irq_set_levels(&s->card, overflowed ? IRQ_OVERFLOW : 0);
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
                        value & PMON_GCTRL_INTERRUPT ? IRQ_OVERFLOW : 0);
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
static const MemoryRegionOps pmon_bar_ops = {
    .read = pmon_bar_read,
    .write = pmon_bar_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
    .impl = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
};

/* Tools dump all of configuration space, so no read of it is a mistake. */
static uint32_t pmon_config_read(PCIDevice *pci, uint32_t address, int size)
{
    PmonState *s = PMON(pci);
    PmonRegister reg;
    uint32_t value;

    if (!in_config(s) || address < PMON_CONFIG_REGISTERS) {
        return pci_default_read_config(pci, address, size);
    }
    reg = pmon_table_decode(&s->table, PMON_ACCESS_CONFIG, address);
    value = extract64(read_register(s, &reg) >> reg.byte * 8, 0, size * 8);
    register_trace_read(DEVICE(s), name_in_config, address, value);
    return value;
}

static void pmon_config_write(PCIDevice *pci, uint32_t address, uint32_t value,
                              int size)
{
    PmonState *s = PMON(pci);

    if (!in_config(s) || address < PMON_CONFIG_REGISTERS) {
        card_write_config(&s->card, address, value, size);
        return;
    }
    register_trace_write(DEVICE(s), name_in_config, address, value);
    pmon_write(s, PMON_ACCESS_CONFIG, address, value, size);
}

static bool pmon_admit(PmonDomain *domain, PmonUnit *unit, Error **errp)
{
    PmonTable *table = container_of(domain, PmonTable, domain);

    if (!pmon_table_check(table, errp)) {
        return false;
    }
    /* Any other is listed by the reset that starts the machine. */
    if (unit->owner->hotplugged && !pmon_table_add(table, unit)) {
        warn_report("%s: the PMON table has no room for %s until the next "
                    "reset",
                    device_label(DEVICE(table->pci)),
                    device_label(unit->owner));
    }
    return true;
}

static const PmonDomainOps pmon_domain_ops = {
    .admit = pmon_admit,
    .status_changed = pmon_status_changed,
};

/* DVSEC and VSEC headers are alike: an id, a revision and a length. */
static void add_vendor_capability(PCIDevice *pci, uint16_t capability,
                                  uint16_t offset, uint16_t size, uint16_t id)
{
    pcie_add_capability(pci, capability, 1, offset, size);
    pci_set_long(pci->config + offset + PCI_VNDR_HEADER,
                 (uint32_t)size << 20 | id);
}

static void pmon_add_capabilities(PmonState *s)
{
    PCIDevice *pci = PCI_DEVICE(s);
    uint16_t offset = PCI_CONFIG_SPACE_SIZE;

    if (s->table.dialect == PMON_DIALECT_XEON) {
        /* The doubleword after the id names the table's BAR, which is 0. */
        QEMU_BUILD_BUG_ON(BP_REGISTER_BAR != 0);
        add_vendor_capability(pci, PCI_EXT_CAP_ID_DVSEC, offset, DVSEC_SIZE,
                              PMON_XEON_PCI_VENDOR);
        pci_set_word(pci->config + offset + PCI_DVSEC_HEADER2,
                     PMON_XEON_DVSEC_ID);
        offset += DVSEC_SIZE;
    }
    if (in_config(s)) {
        add_vendor_capability(pci, PCI_EXT_CAP_ID_VNDR, offset,
                              PCIE_CONFIG_SPACE_SIZE - offset, 0);
    }
}

static void pmon_realize(PCIDevice *pci, Error **errp)
{
    static const uint32_t vector_causes[] = { IRQ_OVERFLOW };
    PmonState *s = PMON(pci);
    PmonTable *table = &s->table;
    bool xeon = table->dialect == PMON_DIALECT_XEON;

    table->pci = pci;
    table->access = in_config(s) ? PMON_ACCESS_CONFIG : PMON_ACCESS_MMIO;

    if (table->domain.width < MIN_WIDTH || table->domain.width > 64) {
        error_setg(errp, "counter-width is %u; it must be from %u to 64",
                   table->domain.width, MIN_WIDTH);
        return;
    }
    if ((xeon || in_config(s)) && !pci_bus_is_express(pci_get_bus(pci))) {
        error_setg(errp, "%s needs a PCI Express bus",
                   xeon ? "dialect=xeon" : "access=config");
        return;
    }
    if (s->card.vendor_id == ID_BY_DIALECT) {
        s->card.vendor_id = xeon ? PMON_XEON_PCI_VENDOR : BP_PCI_VENDOR;
    }
    if (s->card.device_id == ID_BY_DIALECT) {
        s->card.device_id = xeon ? PMON_XEON_PCI_DEVICE : BP_PCI_PMON;
    }

    if (!pmon_table_check(table, errp) ||
        !pmon_domain_realize(&table->domain, &pmon_domain_ops, errp)) {
        return;
    }
    if (!card_realize(&s->card, vector_causes, ARRAY_SIZE(vector_causes),
                      errp)) {
        pmon_domain_unrealize();
        return;
    }
    pmon_table_build(table);
    pmon_add_capabilities(s);
    memory_region_init_io(&s->bar, OBJECT(s), &pmon_bar_ops, s, TYPE_PMON,
                          PMON_BAR_SIZE);
    pci_register_bar(pci, BP_REGISTER_BAR, PCI_BASE_ADDRESS_SPACE_MEMORY,
                     &s->bar);
}

static void pmon_exit(PCIDevice *pci)
{
    pmon_domain_unrealize();
    card_unrealize(&PMON(pci)->card);
}

static void pmon_reset_hold(Object *object, ResetType type)
{
    PmonState *s = PMON(object);

    pmon_domain_reset();
    pmon_table_build(&s->table);
    card_reset(&s->card);
    card_irq_set_levels(&s->card, 0);
}

static const VMStateDescription vmstate_pmon = {
    .name = TYPE_PMON,
    .version_id = 1,
    .minimum_version_id = 1,
    .fields =
        (const VMStateField[]){
            VMSTATE_CARD(parent_obj, card, PmonState),
            VMSTATE_STRUCT(table, PmonState, 1, vmstate_pmon_table, PmonTable),
            VMSTATE_END_OF_LIST(),
        },
};

static const char *const placement_names[] = {
    [PLACED_IN_MMIO] = "mmio",
    [PLACED_IN_CONFIG] = "config",
};

static const QEnumLookup placement_lookup = {
    .array = placement_names,
    .size = ARRAY_SIZE(placement_names),
};

static const PropertyInfo placement_property = {
    .type = "PmonAccess",
    .description = "where the counters' registers are: mmio/config",
    .enum_table = &placement_lookup,
    .get = qdev_propinfo_get_enum,
    .set = qdev_propinfo_set_enum,
    .set_default_value = qdev_propinfo_set_default_value_enum,
};

static const char *const dialect_names[] = {
    [PMON_DIALECT_FPGA] = "fpga",
    [PMON_DIALECT_XEON] = "xeon",
};

static const QEnumLookup dialect_lookup = {
    .array = dialect_names,
    .size = ARRAY_SIZE(dialect_names),
};

static const PropertyInfo dialect_property = {
    .type = "PmonDialect",
    .description = "the form of the table: fpga/xeon",
    .enum_table = &dialect_lookup,
    .get = qdev_propinfo_get_enum,
    .set = qdev_propinfo_set_enum,
    .set_default_value = qdev_propinfo_set_default_value_enum,
};

static const Property pmon_properties[] = {
    DEFINE_PROP_UINT16("vendor-id", PmonState, card.vendor_id, ID_BY_DIALECT),
    DEFINE_PROP_UINT16("device-id", PmonState, card.device_id, ID_BY_DIALECT),
    DEFINE_PROP_UINT8("counter-width", PmonState, table.domain.width, 48),
    DEFINE_PROP_SIGNED("access", PmonState, placement, PLACED_IN_MMIO,
                       placement_property, Placement),
    DEFINE_PROP_SIGNED("dialect", PmonState, table.dialect, PMON_DIALECT_FPGA,
                       dialect_property, PmonDialect),
};

static void pmon_init(Object *object)
{
    card_init(&PMON(object)->card, PCI_DEVICE(object));
    PMON(object)->card.faults.does_no_dma = true;
}

static void pmon_class_init(ObjectClass *klass, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(klass);
    PCIDeviceClass *pc = PCI_DEVICE_CLASS(klass);

    pc->realize = pmon_realize;
    pc->exit = pmon_exit;
    pc->config_read = pmon_config_read;
    pc->config_write = pmon_config_write;
    pc->vendor_id = BP_PCI_VENDOR;
    pc->device_id = BP_PCI_PMON;
    pc->class_id = PCI_CLASS_PERFORMANCE_COUNTERS;
    dc->desc = "PMON discovery table and counters";
    dc->vmsd = &vmstate_pmon;
    RESETTABLE_CLASS(klass)->phases.hold = pmon_reset_hold;
    device_class_set_props(dc, pmon_properties);
    set_bit(DEVICE_CATEGORY_MISC, dc->categories);
}

static const TypeInfo pmon_types[] = {
    {
        .name = TYPE_PMON,
        .parent = TYPE_PCI_DEVICE,
        .instance_size = sizeof(PmonState),
        .instance_init = pmon_init,
        .class_init = pmon_class_init,
        .interfaces = card_interfaces,
    },
};

DEFINE_TYPES(pmon_types)
