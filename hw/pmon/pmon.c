/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The pmon PCI device: the machine's units, as registers. See docs/pmon.md. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qapi/util.h"
#include "qemu/error-report.h"
#include "qemu/module.h"
#include "hw/backplane/common/registers.h"
#include "hw/backplane/pmon/device.h"
#include "hw/core/qdev-prop-internal.h"
#include "hw/pci/pcie.h"

#define PCI_CLASS_PERFORMANCE_COUNTERS 0x1101

#define MIN_WIDTH     8
#define ID_BY_DIALECT 0xffff
#define DVSEC_SIZE    0x10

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
    card_irq_set_levels(&s->card, overflowed ? PMON_IRQ_OVERFLOW : 0);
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
    if (pmon_is_in_config(s)) {
        add_vendor_capability(pci, PCI_EXT_CAP_ID_VNDR, offset,
                              PCIE_CONFIG_SPACE_SIZE - offset, 0);
    }
}

static void pmon_realize(PCIDevice *pci, Error **errp)
{
    static const uint32_t vector_causes[] = { PMON_IRQ_OVERFLOW };
    PmonState *s = PMON(pci);
    PmonTable *table = &s->table;
    bool xeon = table->dialect == PMON_DIALECT_XEON;

    table->pci = pci;
    table->access =
        pmon_is_in_config(s) ? PMON_ACCESS_CONFIG : PMON_ACCESS_MMIO;

    if (table->domain.width < MIN_WIDTH || table->domain.width > 64) {
        error_setg(errp, "counter-width is %u; it must be from %u to 64",
                   table->domain.width, MIN_WIDTH);
        return;
    }
    if ((xeon || pmon_is_in_config(s)) &&
        !pci_bus_is_express(pci_get_bus(pci))) {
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
