/* SPDX-License-Identifier: GPL-2.0-or-later */
/* asi-endpoint as a QEMU device: its creation, reset, properties and counts. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "hw/backplane/asi/endpoint/internal.h"

#define SYMBOL_MHZ               250
#define DEFAULT_REPLY_TIMEOUT_MS 1000
#define DEFAULT_RESENDS          3

static const uint32_t vector_causes[ASI_VECTORS] = {
    [ASI_VECTOR_SEND] = ASI_IRQ_SENT(ASI_CLASSES) - ASI_IRQ_SENT(0),
    [ASI_VECTOR_RECEIVE] = ASI_IRQ_RECEIVED(ASI_QUEUES) - ASI_IRQ_RECEIVED(0),
    [ASI_VECTOR_EVENT] =
        ASI_IRQ_LINK | ASI_IRQ_OWNER | ASI_IRQ_ROUTES | ASI_IRQ_ERROR,
};

typedef struct PmonSignal {
    enum PmonEvent event;
    uint8_t subevent;
} PmonSignal;

static void signal_pmon(AsiEndpoint *s, PmonSignal signal, unsigned amount)
{
    if (signal.event != PMON_EVENT_IDLE) {
        pmon_count(&s->pmon, signal.event, signal.subevent, amount);
    }
}

void asi_endpoint_count(AsiEndpoint *s, enum AsiCount which)
{
    static const PmonSignal signals[ASI_COUNTS] = {
        [ASI_COUNT_NO_BUFFER] = { PMON_EVENT_ERRORS, PMON_ASI_ERROR_DROPPED },
        [ASI_COUNT_INCOMPLETE] = { PMON_EVENT_ERRORS,
                                   PMON_ASI_ERROR_INCOMPLETE },
        [ASI_COUNT_BAD_CRC] = { PMON_EVENT_ERRORS, PMON_ASI_ERROR_CRC },
        [ASI_COUNT_RESENT] = { PMON_EVENT_RETRIES, PMON_ASI_RETRY_RESENT },
        [ASI_COUNT_REFUSED] = { PMON_EVENT_ERRORS, PMON_ASI_ERROR_REFUSED },
    };

    s->counts[which]++;
    signal_pmon(s, signals[which], 1);
}

static AsiEndpoint *endpoint_of(AsiComponent *c)
{
    return container_of(c, AsiEndpoint, component);
}

static void counted(AsiComponent *c, enum AsiPortCount which, unsigned amount)
{
    static const PmonSignal signals[ASI_PORT_COUNTS] = {
        [ASI_COUNT_TX_PACKETS] = { PMON_EVENT_PACKETS, PMON_TX },
        [ASI_COUNT_TX_BYTES] = { PMON_EVENT_BYTES, PMON_TX },
        [ASI_COUNT_RX_PACKETS] = { PMON_EVENT_PACKETS, PMON_RX },
        [ASI_COUNT_RX_BYTES] = { PMON_EVENT_BYTES, PMON_RX },
        [ASI_COUNT_LINK_ERRORS] = { PMON_EVENT_ERRORS, PMON_ASI_ERROR_LINK },
        [ASI_COUNT_REPLAYED] = { PMON_EVENT_RETRIES, PMON_ASI_RETRY_REPLAYED },
    };

    signal_pmon(endpoint_of(c), signals[which], amount);
}

static void dropped(AsiComponent *c, enum AsiDrop cause)
{
    pmon_count(&endpoint_of(c)->pmon, PMON_EVENT_ERRORS, PMON_ASI_ERROR_DROPPED,
               1);
}

/* PMON has counted the drop already. */
static void gave_up(AsiComponent *c, unsigned lack)
{
    endpoint_of(c)->counts[ASI_COUNT_NO_BUFFER] += lack < ASI_QUEUES;
}

static void starved(AsiComponent *c)
{
    pmon_count(&endpoint_of(c)->pmon, PMON_EVENT_STALLS, PMON_TX, 1);
}

static int offer(AsiComponent *c, AsiPacket *packet)
{
    return asi_take_packet(endpoint_of(c), packet);
}

static void update(AsiComponent *c)
{
    asi_schedule_run(endpoint_of(c));
}

static void link_changed(AsiComponent *c, unsigned port, bool up)
{
    AsiEndpoint *s = endpoint_of(c);

    if (!up) {
        asi_replies_drop(s);
        asi_aperture_end(s, ASI_LINK_DOWN);
        for (unsigned i = 0; i < ASI_CLASSES; i++) {
            asi_send_link_down(s, &s->classes[i]);
        }
    }
    card_irq_raise(&s->card, ASI_IRQ_LINK);
}

static void claim_stored(AsiComponent *c, enum AsiRole role)
{
    card_irq_raise(&endpoint_of(c)->card, ASI_IRQ_OWNER);
}

static void wake(void *opaque)
{
    asi_run(&ASI_ENDPOINT(opaque)->component);
}

static void run_timers(AsiComponent *c)
{
    AsiEndpoint *s = endpoint_of(c);

    if (timer_expired(s->timer, asi_now())) {
        timer_del(s->timer);
        wake(s);
    }
}

static const AsiComponentOps component_ops = {
    .offer = offer,
    .update = update,
    .read = asi_space_read,
    .write = asi_space_write,
    .link_changed = link_changed,
    .claim_stored = claim_stored,
    .counted = counted,
    .dropped = dropped,
    .gave_up = gave_up,
    .starved = starved,
    .run_timers = run_timers,
};

/* Stops all DMA, frees what waits, and gives registers their first values. */
void asi_endpoint_clear(AsiEndpoint *s)
{
    timer_del(s->timer);
    asi_replies_drop(s);
    asi_assemblies_drop(s);
    for (unsigned i = 0; i < ASI_CLASSES; i++) {
        AsiClass *tc = &s->classes[i];

        tc->ring = (Ring){};
        asi_send_forget(tc);
        asi_meter_reset(&tc->meter);
    }
    s->tunnels = BP_PUT(ASI_TUNNEL_ETHERNET, ASI_PI_ETHERNET) |
                 BP_PUT(ASI_TUNNEL_LOAD_STORE, ASI_PI_LOAD_STORE);
    s->reply_timeout_ms = DEFAULT_REPLY_TIMEOUT_MS;
    s->resends = DEFAULT_RESENDS;
    s->starved_queues = 0;
    memset(s->counts, 0, sizeof(s->counts));
    memset(s->queues, 0, sizeof(s->queues));
    memset(s->windows, 0, sizeof(s->windows));
    memset(s->apertures, 0, sizeof(s->apertures));
    memset(s->next_sequence, 0, sizeof(s->next_sequence));
    asi_space_reset(s);
    asi_schedule_reset(s);
}

static void asi_endpoint_reset_hold(Object *obj, ResetType type)
{
    AsiEndpoint *s = ASI_ENDPOINT(obj);

    asi_endpoint_clear(s);
    asi_reset(&s->component);
    card_reset(&s->card);
}

static void asi_endpoint_reset_exit(Object *obj, ResetType type)
{
    wake(obj);
}

static void add_bars(AsiEndpoint *s)
{
    memory_region_init_io(&s->register_bar, OBJECT(s), &asi_register_ops, s,
                          "asi-registers", ASI_BAR_SIZE);
    pci_register_bar(&s->parent_obj, BP_REGISTER_BAR,
                     PCI_BASE_ADDRESS_MEM_TYPE_64, &s->register_bar);
    memory_region_init_io(&s->aperture_bar, OBJECT(s), &asi_aperture_ops, s,
                          "asi-apertures", ASI_APERTURES * ASI_APERTURE_SIZE);
    pci_register_bar(&s->parent_obj, ASI_APERTURE_BAR,
                     PCI_BASE_ADDRESS_MEM_TYPE_32, &s->aperture_bar);
}

static void asi_endpoint_realize(PCIDevice *pci, Error **errp)
{
    AsiEndpoint *s = ASI_ENDPOINT(pci);
    AsiSettings *settings = &s->component.settings;

    if (!settings->cables[0]) {
        error_setg(errp, "'cable' must name a cable");
        return;
    }
    settings->type = ASI_TYPE_ENDPOINT;
    settings->ports = 1;
    settings->node = s->node;
    if (!card_realize(&s->card, vector_causes, ASI_VECTORS, errp)) {
        return;
    }
    if (!pmon_unit_realize(&s->pmon, DEVICE(s), PMON_TYPE_ASI, errp)) {
        goto no_pmon;
    }
    if (!asi_realize(&s->component, DEVICE(s), &component_ops, errp)) {
        goto no_component;
    }
    pmon_unit_set_clock(&s->pmon, SYMBOL_MHZ);
    s->timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, wake, s);
    asi_endpoint_clear(s);
    add_bars(s);
    return;

no_component:
    pmon_unit_unrealize(&s->pmon);
no_pmon:
    card_unrealize(&s->card);
}

static void asi_endpoint_exit(PCIDevice *pci)
{
    AsiEndpoint *s = ASI_ENDPOINT(pci);

    asi_endpoint_clear(s);
    asi_unrealize(&s->component);
    timer_free(s->timer);
    pmon_unit_unrealize(&s->pmon);
    card_unrealize(&s->card);
}

static void asi_endpoint_write_config(PCIDevice *pci, uint32_t address,
                                      uint32_t value, int size)
{
    card_write_config(&ASI_ENDPOINT(pci)->card, address, value, size);
}

static void get_routes(Object *obj, Visitor *v, const char *name, void *opaque,
                       Error **errp)
{
    AsiEndpoint *s = ASI_ENDPOINT(obj);
    uint32_t routes = 0;
    AsiPath path;

    for (unsigned node = 0; node < ASI_NODES; node++) {
        routes += node != s->node && asi_find_route(s, node, &path);
    }
    visit_type_uint32(v, name, &routes, errp);
}

static const Property asi_endpoint_properties[] = {
    DEFINE_PROP_LINK("cable", AsiEndpoint, component.settings.cables[0],
                     TYPE_CABLE, Cable *),
    DEFINE_PROP_UINT8("node", AsiEndpoint, node, 0),
    DEFINE_PROP_UINT8("manager-priority", AsiEndpoint, default_priority, 1),
    DEFINE_ASI_PROPERTIES(AsiEndpoint, component),
    DEFINE_CARD_PROPERTIES(AsiEndpoint, card, BP_PCI_ASI),
    DEFINE_PMON_UNIT_PROPERTIES(AsiEndpoint, pmon),
};

static void asi_endpoint_init(Object *obj)
{
    AsiEndpoint *s = ASI_ENDPOINT(obj);

    card_init(&s->card, PCI_DEVICE(obj));
    QTAILQ_INIT(&s->assemblies);
    for (unsigned i = 0; i < ASI_CLASSES; i++) {
        QTAILQ_INIT(&s->classes[i].replies);
    }
}

static void asi_endpoint_class_init(ObjectClass *klass, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(klass);
    PCIDeviceClass *pc = PCI_DEVICE_CLASS(klass);
    ResettableClass *rc = RESETTABLE_CLASS(klass);

    pc->realize = asi_endpoint_realize;
    pc->exit = asi_endpoint_exit;
    pc->config_write = asi_endpoint_write_config;
    pc->class_id = PCI_CLASS_NETWORK_OTHER;
    pc->revision = 1;
    rc->phases.hold = asi_endpoint_reset_hold;
    rc->phases.exit = asi_endpoint_reset_exit;
    dc->desc = "Advanced Switching endpoint";
    dc->vmsd = &vmstate_asi_endpoint;
    set_bit(DEVICE_CATEGORY_NETWORK, dc->categories);
    device_class_set_props(dc, asi_endpoint_properties);
    object_class_property_add(klass, "routes", "uint32", get_routes, NULL, NULL,
                              NULL);
    object_class_property_set_description(klass, "routes",
                                          "Valid routes to other nodes");
}

static const TypeInfo asi_endpoint_types[] = {
    {
        .name = TYPE_ASI_ENDPOINT,
        .parent = TYPE_PCI_DEVICE,
        .instance_size = sizeof(AsiEndpoint),
        .instance_init = asi_endpoint_init,
        .class_init = asi_endpoint_class_init,
        .interfaces = card_interfaces,
    },
};

DEFINE_TYPES(asi_endpoint_types)
