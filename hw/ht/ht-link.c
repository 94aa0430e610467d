/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ht-link: a HyperTransport link controller on PCI. See docs/ht-link.md. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/range.h"
#include "hw/backplane/common/card.h"
#include "hw/backplane/common/registers.h"
#include "hw/backplane/ht/end.h"

#define TYPE_HT_LINK "ht-link"
OBJECT_DECLARE_SIMPLE_TYPE(HtLink, HT_LINK)

#define CAPABILITY CARD_FREE_CONFIG

struct HtLink {
    PCIDevice parent_obj;

    Card card;
    MemoryRegion bar;
    HtEnd end;
    PmonUnit pmon;
    char *form;
};

static const uint32_t vector_causes[] = {
    HT_IRQ_UP | HT_IRQ_DOWN | HT_IRQ_REMOTE | HT_IRQ_LOCK | HT_IRQ_FATAL |
        HT_IRQ_NONFATAL,
};

static RegisterName ht_link_register_name(DeviceState *dev, hwaddr offset)
{
    static const char *const names[] = {
        [HT_IRQ_STATUS / 4] = "IRQ_STATUS",
        [HT_IRQ_ENABLE / 4] = "IRQ_ENABLE",
        [HT_STATUS / 4] = "STATUS",
        [HT_RECEIVER / 4] = "RECEIVER",
        [HT_SIGNALS / 4] = "SIGNALS",
        [HT_LOCK / 4] = "LOCK",
        [HT_REMOTE_DATA / 4] = "REMOTE_DATA",
        [HT_REMOTE_ACCESS / 4] = "REMOTE_ACCESS",
        [HT_REMOTE_STATUS / 4] = "REMOTE_STATUS",
    };

    if (offset / 4 < ARRAY_SIZE(names)) {
        return register_name("%s", names[offset / 4]);
    }
    return register_name("0x%03" HWADDR_PRIx, offset);
}

static RegisterName capability_register_name(DeviceState *dev, hwaddr offset)
{
    const HtLayout *at = &HT_LINK(dev)->end.layout;
    const struct {
        unsigned offset, size;
        const char *name;
    } registers[] = {
        { HT_CAP_COMMAND, 2, "COMMAND" },
        { at->control, 2, "LINK_CONTROL" },
        { at->config, 2, "LINK_CONFIG" },
        { at->revision, 1, "REVISION" },
        { at->frequency, 1, "LINK_FREQUENCY" },
        { at->frequency_cap, 2, "FREQUENCY_CAPABILITY" },
        { at->feature, 1, "FEATURE" },
        { at->scratchpad, 2, "SCRATCHPAD" },
        { at->error_handling, 2, "ERROR_HANDLING" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(registers); i++) {
        if (range_covers_byte(registers[i].offset, registers[i].size, offset)) {
            return register_name("%s%s", registers[i].name,
                                 offset > registers[i].offset ? "+1" : "");
        }
    }
    return register_name("CAPABILITY+0x%02" HWADDR_PRIx, offset);
}

static uint32_t read_register(HtLink *s, hwaddr offset)
{
    HtEnd *end = &s->end;

    switch (offset) {
    case HT_IRQ_STATUS:
        return card_irq_status(&s->card);
    case HT_IRQ_ENABLE:
        return s->card.enabled;
    case HT_STATUS:
        return ht_end_status(end);
    case HT_RECEIVER:
        return ht_end_receiver(end);
    case HT_SIGNALS:
        return end->ours.lines;
    case HT_LOCK:
        return BP_PUT(HT_LOCK_REQUEST, ht_end_wants_lock(end)) |
               BP_PUT(HT_LOCK_GRANTED, end->lock_granted);
    case HT_REMOTE_DATA:
        return end->remote.request.data;
    case HT_REMOTE_ACCESS:
        return end->remote.request.command;
    case HT_REMOTE_STATUS:
        return end->remote.status;
    default:
        register_refuse_read(DEVICE(s), ht_link_register_name, offset);
        return 0;
    }
}

static uint64_t ht_link_read(void *opaque, hwaddr offset, unsigned size)
{
    uint32_t value = read_register(opaque, offset);

    register_trace_read(opaque, ht_link_register_name, offset, value);
    return value;
}

static void ht_link_write(void *opaque, hwaddr offset, uint64_t value,
                          unsigned size)
{
    HtLink *s = opaque;
    HtEnd *end = &s->end;

    register_trace_write(opaque, ht_link_register_name, offset, value);
    switch (offset) {
    case HT_IRQ_STATUS:
        card_irq_acknowledge(&s->card, value);
        break;
    case HT_IRQ_ENABLE:
        card_irq_enable(&s->card, value);
        break;
    case HT_SIGNALS:
        ht_end_drive(end, value);
        break;
    case HT_LOCK:
        ht_end_want_lock(end, value & HT_LOCK_REQUEST);
        break;
    case HT_REMOTE_DATA:
        if (end->remote.status == HT_REMOTE_BUSY) {
            guest_error(DEVICE(s), "REMOTE_DATA",
                        "an access is in progress; ignored");
        } else {
            end->remote.request.data = value;
        }
        break;
    case HT_REMOTE_ACCESS:
        ht_end_remote_access(end, value);
        break;
    default:
        register_refuse_write(DEVICE(s), ht_link_register_name, offset);
    }
}

static bool ht_link_accepts(void *opaque, hwaddr offset, unsigned size,
                            bool write, MemTxAttrs attrs)
{
    return register_is_32_bits(opaque, ht_link_register_name, offset, size);
}

static const MemoryRegionOps ht_link_ops = {
    .read = ht_link_read,
    .write = ht_link_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 4,
               .max_access_size = 4,
               .accepts = ht_link_accepts },
};

/* The PCI core keeps the pointer to the next capability. */
static uint32_t ht_link_read_config(PCIDevice *pci, uint32_t address, int size)
{
    HtLink *s = HT_LINK(pci);
    uint32_t value = pci_default_read_config(pci, address, size);
    unsigned offset = address - CAPABILITY;

    if (offset < s->end.layout.size) {
        value |= ht_end_read(&s->end, offset, size);
        register_trace_read(DEVICE(s), capability_register_name, offset, value);
    }
    return value;
}

static void ht_link_write_config(PCIDevice *pci, uint32_t address,
                                 uint32_t value, int size)
{
    HtLink *s = HT_LINK(pci);
    unsigned offset = address - CAPABILITY;

    card_write_config(&s->card, address, value, size);
    if (offset < s->end.layout.size) {
        register_trace_write(DEVICE(s), capability_register_name, offset,
                             value);
        ht_end_write(&s->end, offset, size, value);
    }
}

static bool ht_link_may_flood(HtEnd *end)
{
    PCIDevice *pci = PCI_DEVICE(end->device);

    return pci_get_word(pci->config + PCI_COMMAND) & PCI_COMMAND_SERR;
}

static void ht_link_notify(HtEnd *end, uint32_t events)
{
    Card *card = &container_of(end, HtLink, end)->card;

    card_irq_raise(card, events);
    card_irq_set_levels(card, ht_end_irq_levels(end));
}

static const HtEndOwner ht_link_owner = {
    .may_flood = ht_link_may_flood,
    .notify = ht_link_notify,
};

static void ht_link_realize(PCIDevice *pci, Error **errp)
{
    HtLink *s = HT_LINK(pci);

    s->end.config.host = !s->form || !strcmp(s->form, "host");
    if (!s->end.config.host && strcmp(s->form, "slave")) {
        error_setg(errp, "'form' must be host or slave, not '%s'", s->form);
        return;
    }
    if (!card_realize(&s->card, vector_causes, ARRAY_SIZE(vector_causes),
                      errp)) {
        return;
    }
    if (!pmon_unit_realize(&s->pmon, DEVICE(s), PMON_TYPE_HT_LINK, errp)) {
        goto undo_card;
    }
    if (!ht_end_realize(&s->end, DEVICE(s), &ht_link_owner, &s->pmon, errp)) {
        goto undo_pmon;
    }
    pci_add_capability(pci, HT_CAP_ID, CAPABILITY, s->end.layout.size,
                       &error_abort);
    memory_region_init_io(&s->bar, OBJECT(s), &ht_link_ops, s, TYPE_HT_LINK,
                          HT_BAR_SIZE);
    pci_register_bar(pci, BP_REGISTER_BAR, PCI_BASE_ADDRESS_MEM_TYPE_64,
                     &s->bar);
    return;

undo_pmon:
    pmon_unit_unrealize(&s->pmon);
undo_card:
    card_unrealize(&s->card);
}

static void ht_link_exit(PCIDevice *pci)
{
    HtLink *s = HT_LINK(pci);

    ht_end_unrealize(&s->end);
    pmon_unit_unrealize(&s->pmon);
    card_unrealize(&s->card);
}

/* QEMU calls every reset cold, but a reboot does not take the power away. */
static void ht_link_reset_hold(Object *obj, ResetType type)
{
    HtLink *s = HT_LINK(obj);

    ht_end_reboot(&s->end);
    card_reset(&s->card);
}

static Port *ht_link_get_port(Object *obj)
{
    return &HT_LINK(obj)->end.port;
}

static bool get_up(Object *obj, Error **errp)
{
    return HT_LINK(obj)->end.running;
}

static const Property ht_link_properties[] = {
    DEFINE_PROP_LINK("cable", HtLink, end.config.cable, TYPE_CABLE, Cable *),
    DEFINE_PROP_STRING("form", HtLink, form),
    DEFINE_PROP_UINT8("slave-link", HtLink, end.config.link, 0),
    DEFINE_PROP_UINT8("width-in", HtLink, end.config.width_in, 16),
    DEFINE_PROP_UINT8("width-out", HtLink, end.config.width_out, 16),
    DEFINE_PROP_UINT16("max-mhz", HtLink, end.config.max_mhz, 1000),
    DEFINE_PROP_UINT8("wire-width", HtLink, end.config.wire_width, 0),
    DEFINE_PROP_UINT16("wire-mhz", HtLink, end.config.wire_mhz, 0),
    DEFINE_PROP_UINT32("ctl-grace-ms", HtLink, end.config.ctl_grace_ms, 10000),
    DEFINE_PROP_UINT64("seed", HtLink, end.random, 0),
    DEFINE_CARD_PROPERTIES(HtLink, card, BP_PCI_HT_LINK),
    DEFINE_PMON_UNIT_PROPERTIES(HtLink, pmon),
};

static const VMStateField ht_link_fields[] = {
    VMSTATE_CARD(parent_obj, card, HtLink),
    VMSTATE_STRUCT(end, HtLink, 1, vmstate_ht_end, HtEnd),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription vmstate_ht_link = {
    .name = TYPE_HT_LINK,
    .version_id = 1,
    .minimum_version_id = 1,
    .fields = ht_link_fields,
};

static void ht_link_init(Object *obj)
{
    card_init(&HT_LINK(obj)->card, PCI_DEVICE(obj));
    HT_LINK(obj)->card.faults.does_no_dma = true;
    ht_end_add_properties(&HT_LINK(obj)->end, obj, "");
}

static void ht_link_class_init(ObjectClass *klass, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(klass);
    PCIDeviceClass *pc = PCI_DEVICE_CLASS(klass);

    pc->realize = ht_link_realize;
    pc->exit = ht_link_exit;
    pc->config_read = ht_link_read_config;
    pc->config_write = ht_link_write_config;
    pc->class_id = PCI_CLASS_SYSTEM_OTHER;
    pc->revision = 1;
    dc->desc = "HyperTransport link controller";
    dc->vmsd = &vmstate_ht_link;
    set_bit(DEVICE_CATEGORY_NETWORK, dc->categories);
    RESETTABLE_CLASS(klass)->phases.hold = ht_link_reset_hold;
    PORT_PROVIDER_CLASS(klass)->get_port = ht_link_get_port;

    device_class_set_props(dc, ht_link_properties);
    object_class_property_add_bool(klass, "up", get_up, NULL);
}

static InterfaceInfo ht_link_interfaces[] = {
    { INTERFACE_CONVENTIONAL_PCI_DEVICE },
    { INTERFACE_PCIE_DEVICE },
    { TYPE_PORT_PROVIDER },
    {},
};

static const TypeInfo ht_link_types[] = {
    {
        .name = TYPE_HT_LINK,
        .parent = TYPE_PCI_DEVICE,
        .instance_size = sizeof(HtLink),
        .instance_init = ht_link_init,
        .class_init = ht_link_class_init,
        .interfaces = ht_link_interfaces,
    },
};

DEFINE_TYPES(ht_link_types)
