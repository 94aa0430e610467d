/* SPDX-License-Identifier: GPL-2.0-or-later */
/* mlink as a QEMU device: its creation, reset and properties. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "hw/backplane/mlink/internal.h"

static const uint32_t vector_causes[MLINK_VECTORS] = {
    [MLINK_VECTOR_SEND] = MLINK_IRQ_DONE | MLINK_IRQ_SERVICE(MLINK_NET_OUT_0) |
                          MLINK_IRQ_SERVICE(MLINK_NET_OUT_1),
    [MLINK_VECTOR_RECEIVE] =
        MLINK_IRQ_ARRIVAL | MLINK_IRQ_EMPTY(0) | MLINK_IRQ_EMPTY(1) |
        MLINK_IRQ_SERVICE(MLINK_NET_IN_0) | MLINK_IRQ_SERVICE(MLINK_NET_IN_1),
    [MLINK_VECTOR_EVENT] = MLINK_IRQ_LINK | MLINK_IRQ_ERROR(MLINK_NET_OUT_0) |
                           MLINK_IRQ_ERROR(MLINK_NET_OUT_1) |
                           MLINK_IRQ_ERROR(MLINK_NET_IN_0) |
                           MLINK_IRQ_ERROR(MLINK_NET_IN_1),
};

/* Stops all DMA. Peers are told as soon as their links have room. */
static void mlink_quiesce(Mlink *s)
{
    /* The line stays as it is: a reset enters with local state alone. */
    s->card.enabled = 0;
    mlink_net_out_cancel(s);
    timer_del(s->sender.timer);
    for (unsigned link = 0; link < MLINK_LINKS; link++) {
        mlink_net_in_abort(s, link);
    }
}

static void mlink_reset_enter(Object *obj, ResetType type)
{
    Mlink *s = MLINK(obj);
    MlinkSender *tx = &s->sender;

    mlink_quiesce(s);
    *tx = (MlinkSender){ .sequence = tx->sequence,
                         .tag = tx->tag,
                         .timer = tx->timer };
    for (unsigned unit = 0; unit < MLINK_UNITS; unit++) {
        s->units[unit] = (MlinkUnitState){ .scan = s->units[unit].scan };
    }
    for (unsigned link = 0; link < MLINK_LINKS; link++) {
        MlinkNetOut *out = &s->net_outs[link];
        MlinkNetIn *in = &s->net_ins[link];

        *out = (MlinkNetOut){ .drop_tag = out->drop_tag,
                              .drop_unsent = out->drop_unsent };
        *in = (MlinkNetIn){ .connection = in->connection };
    }
    memset(s->windows, 0, sizeof(s->windows));
    s->control = 0;
    s->reset_time = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
    mlink_tap_reset(&s->tap);
}

/* By now the link controllers have had their reset, and told us of it. */
static void mlink_reset_exit(Object *obj, ResetType type)
{
    Mlink *s = MLINK(obj);

    card_reset(&s->card);
    mlink_run(s);
}

static void detach_links(Mlink *s)
{
    for (unsigned link = 0; link < MLINK_LINKS; link++) {
        if (s->links[link].port) {
            port_detach(g_steal_pointer(&s->links[link].port));
        }
    }
}

static bool attach_links(Mlink *s, Error **errp)
{
    for (unsigned number = 0; number < MLINK_LINKS; number++) {
        MlinkLink *link = &s->links[number];

        link->card = s;
        link->number = number;
        if (!link->provider) {
            continue;
        }
        link->port = port_attach(link->provider, DEVICE(s), &mlink_port_client,
                                 link, errp);
        if (!link->port) {
            detach_links(s);
            return false;
        }
    }
    return true;
}

static void mlink_release(Mlink *s)
{
    timer_free(s->sender.timer);
    g_free(s->frame);
    pmon_unit_unrealize(&s->pmon);
    card_unrealize(&s->card);
}

static void mlink_realize(PCIDevice *pci, Error **errp)
{
    Mlink *s = MLINK(pci);

    if (!s->links[0].provider && !s->links[1].provider) {
        error_setg(errp, "'link0' or 'link1' must name an ht-link or a cable");
        return;
    }
    if (!s->timeout_ms) {
        error_setg(errp, "'timeout-ms' must be at least 1");
        return;
    }
    if (!card_realize(&s->card, vector_causes, MLINK_VECTORS, errp)) {
        return;
    }
    if (!pmon_unit_realize(&s->pmon, DEVICE(s), PMON_TYPE_MLINK, errp)) {
        card_unrealize(&s->card);
        return;
    }
    pmon_unit_set_clock(&s->pmon, SCALE_US / MLINK_CYCLE_NS);
    s->frame = g_malloc(CABLE_MAX_CONTENT);
    s->sender.timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, mlink_net_out_timer, s);
    /* An identity, so no seed may repeat it. */
    s->incarnation = qemu_clock_get_ns(QEMU_CLOCK_HOST);
    if (!attach_links(s, errp)) {
        mlink_release(s);
        return;
    }
    memory_region_init_io(&s->bar, OBJECT(s), &mlink_register_ops, s,
                          TYPE_MLINK, MLINK_BAR_SIZE);
    pci_register_bar(pci, BP_REGISTER_BAR, PCI_BASE_ADDRESS_MEM_TYPE_64,
                     &s->bar);
}

static void mlink_exit(PCIDevice *pci)
{
    Mlink *s = MLINK(pci);

    mlink_quiesce(s);
    mlink_run(s);
    detach_links(s);
    mlink_release(s);
}

static void mlink_write_config(PCIDevice *pci, uint32_t address, uint32_t value,
                               int size)
{
    card_write_config(&MLINK(pci)->card, address, value, size);
}

static const Property mlink_properties[] = {
    DEFINE_PROP_LINK("link0", Mlink, links[0].provider, TYPE_PORT_PROVIDER,
                     Object *),
    DEFINE_PROP_LINK("link1", Mlink, links[1].provider, TYPE_PORT_PROVIDER,
                     Object *),
    DEFINE_PROP_UINT8("node", Mlink, node, 0),
    DEFINE_PROP_UINT32("timeout-ms", Mlink, timeout_ms, 2000),
    DEFINE_PROP_UINT64("seed", Mlink, random, 0),
    DEFINE_CARD_PROPERTIES(Mlink, card, BP_PCI_MLINK),
    DEFINE_PMON_UNIT_PROPERTIES(Mlink, pmon),
};

static void mlink_init(Object *obj)
{
    card_init(&MLINK(obj)->card, PCI_DEVICE(obj));
    mlink_add_properties(MLINK(obj));
}

static void mlink_class_init(ObjectClass *klass, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(klass);
    PCIDeviceClass *pc = PCI_DEVICE_CLASS(klass);
    ResettableClass *rc = RESETTABLE_CLASS(klass);

    pc->realize = mlink_realize;
    pc->exit = mlink_exit;
    pc->config_write = mlink_write_config;
    pc->class_id = PCI_CLASS_NETWORK_OTHER;
    pc->revision = 1;
    rc->phases.enter = mlink_reset_enter;
    rc->phases.exit = mlink_reset_exit;
    dc->desc = "METRO LINK network interface";
    dc->vmsd = &vmstate_mlink;
    set_bit(DEVICE_CATEGORY_NETWORK, dc->categories);
    device_class_set_props(dc, mlink_properties);
}

static const TypeInfo mlink_types[] = {
    {
        .name = TYPE_MLINK,
        .parent = TYPE_PCI_DEVICE,
        .instance_size = sizeof(Mlink),
        .instance_init = mlink_init,
        .class_init = mlink_class_init,
        .interfaces = card_interfaces,
    },
};

DEFINE_TYPES(mlink_types)
