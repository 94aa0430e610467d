/* SPDX-License-Identifier: GPL-2.0-or-later */
/* metro as a QEMU device: its ports, properties and saved state. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "hw/backplane/common/vmstate.h"
#include "hw/backplane/metro/internal.h"

static unsigned fewest_words(const Metro *s)
{
    /* A chip of a pair sees four bits of a word, and N stages need N + 1. */
    return s->cascade && s->stages >= ctpop32(METRO_HALF_LOW) ? 2 : 1;
}

static bool check_size(Metro *s, Error **errp)
{
    unsigned ports = METRO_MAX_PORTS;

    while (ports && !s->cables[ports - 1]) {
        ports--;
    }
    if (!s->nodes) {
        s->nodes = MAX(DIV_ROUND_UP(ports, MLINK_LINKS), METRO_MIN_NODES);
    }
    if (s->nodes < METRO_MIN_NODES || s->nodes > METRO_MAX_NODES) {
        error_setg(errp, "'nodes' must be from %u to %u, not %u",
                   METRO_MIN_NODES, METRO_MAX_NODES, s->nodes);
        return false;
    }
    if (ports > s->nodes * MLINK_LINKS) {
        error_setg(errp, "'port%u' is for node %u, but 'nodes' is %u",
                   ports - 1, (ports - 1) / MLINK_LINKS, s->nodes);
        return false;
    }
    s->stages = metro_stages(s->nodes);
    return true;
}

static bool check_settings(Metro *s, Error **errp)
{
    s->words = s->words ?: fewest_words(s);
    if (s->words < fewest_words(s) || s->words > s->stages) {
        error_setg(errp,
                   "'routing-words' must be from %u to %u in this network, "
                   "not %u",
                   fewest_words(s), s->stages, s->words);
        return false;
    }
    if (s->turn_delay > BP_MAX(MLINK_NETWORK_TURN_DELAY)) {
        error_setg(errp, "'turn-delay' must be at most %u, not %u",
                   BP_MAX(MLINK_NETWORK_TURN_DELAY), s->turn_delay);
        return false;
    }
    if (!s->timeout_ms) {
        error_setg(errp, "'timeout-ms' must be at least 1");
        return false;
    }
    return true;
}

/* What the card on a port reads in its NETWORK register. */
static uint32_t describe(const Metro *s, unsigned port)
{
    return BP_PUT(MLINK_NETWORK_NODES, s->nodes) |
           BP_PUT(MLINK_NETWORK_PORT, port) |
           BP_PUT(MLINK_NETWORK_WORDS, s->words) |
           BP_PUT(MLINK_NETWORK_STAGES, s->stages) |
           BP_PUT(MLINK_NETWORK_TURN_DELAY, s->turn_delay) |
           BP_PUT(MLINK_NETWORK_SWALLOW, !s->swallow) |
           BP_PUT(MLINK_NETWORK_DUAL, s->cascade) |
           BP_PUT(MLINK_NETWORK_BACK_DROP, s->back_drop);
}

/* No processor is here to enable floods or take interrupts. */

static bool never_floods(HtEnd *end)
{
    return false;
}

static void ignore_events(HtEnd *end, uint32_t events)
{
}

static const HtEndOwner end_owner = {
    .may_flood = never_floods,
    .notify = ignore_events,
};

static bool realize_port(Metro *s, unsigned number, Error **errp)
{
    MetroPort *port = &s->ports[number];

    port->network = s;
    port->number = number;
    port->end.config = s->link;
    port->end.config.cable = s->cables[number];
    port->end.random = s->seed + number;
    port->end.port.identity = describe(s, number);
    if (!ht_end_realize(&port->end, DEVICE(s), &end_owner, NULL, errp)) {
        return false;
    }
    metro_port_realize(port);
    port->end.port.client = &metro_port_client;
    port->end.port.opaque = port;
    return true;
}

static void unrealize_ports(Metro *s)
{
    for (unsigned i = 0; i < s->port_count; i++) {
        ht_end_unrealize(&s->ports[i].end);
    }
    for (unsigned i = 0; i < s->port_count; i++) {
        timer_free(s->ports[i].outgoing.timer);
    }
    s->port_count = 0;
}

static void add_port_properties(Metro *s)
{
    for (unsigned i = 0; i < s->port_count; i++) {
        g_autofree char *prefix = g_strdup_printf("port%u-", i);

        ht_end_add_properties(&s->ports[i].end, OBJECT(s), prefix);
    }
}

/* Like a cable, the network is outside the machine: a reboot leaves it be. */
static void metro_realize(DeviceState *dev, Error **errp)
{
    Metro *s = METRO(dev);
    unsigned ports;

    if (!check_size(s, errp) || !check_settings(s, errp)) {
        return;
    }
    ports = metro_routers(s->stages) * METRO_OUTPUTS;
    s->ports = g_new0(MetroPort, ports);
    for (s->port_count = 0; s->port_count < ports; s->port_count++) {
        if (!realize_port(s, s->port_count, errp)) {
            unrealize_ports(s);
            return;
        }
    }
    add_port_properties(s);
    s->scratch = g_malloc(METRO_SCRATCH_SIZE);
    metro_build(s);
}

static void metro_unrealize(DeviceState *dev)
{
    unrealize_ports(METRO(dev));
}

static void metro_finalize(Object *obj)
{
    Metro *s = METRO(obj);

    g_free(s->routers);
    g_free(s->ports);
    g_free(s->scratch);
}

/* A restored cable goes down before the VM runs, so no connection is saved. */
static int metro_pre_load(void *opaque)
{
    Metro *s = opaque;

    for (unsigned i = 0; i < s->port_count; i++) {
        metro_port_clear(&s->ports[i]);
    }
    return 0;
}

DESCRIBE(vmstate_port, TYPE_METRO "/port",
         VMSTATE_STRUCT(end, MetroPort, 0, vmstate_ht_end, HtEnd));

DESCRIBE(vmstate_ports, TYPE_METRO "/links",
         VMSTATE_STRUCT_VARRAY_POINTER_UINT32(ports, Metro, port_count,
                                              vmstate_port, MetroPort));

static const VMStateField metro_fields[] = {
    VMSTATE_UINT8_EQUAL(nodes, Metro, "'nodes' differs"),
    VMSTATE_STRUCT_VARRAY_POINTER_UINT32(routers, Metro, router_count,
                                         vmstate_metro_router, MetroRouter),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription vmstate_metro = {
    .name = TYPE_METRO,
    .version_id = 1,
    .minimum_version_id = 1,
    .pre_load = metro_pre_load,
    .fields = metro_fields,
    .subsections = SUBSECTIONS(&vmstate_ports),
};

static void get_port_up(Object *obj, Visitor *v, const char *name, void *number,
                        Error **errp)
{
    const Metro *s = METRO(obj);
    bool up = GPOINTER_TO_UINT(number) < s->port_count &&
              s->ports[GPOINTER_TO_UINT(number)].end.running;

    visit_type_bool(v, name, &up, errp);
}

static void get_open_connections(Object *obj, Visitor *v, const char *name,
                                 void *opaque, Error **errp)
{
    const Metro *s = METRO(obj);
    uint32_t count = 0;

    for (unsigned i = 0; i < s->port_count; i++) {
        count += s->ports[i].outgoing.phase != METRO_CLOSED;
    }
    visit_type_uint32(v, name, &count, errp);
}

static void metro_init(Object *obj)
{
    Metro *s = METRO(obj);

    for (unsigned i = 0; i < METRO_MAX_PORTS; i++) {
        g_autofree char *cable = g_strdup_printf("port%u", i);
        g_autofree char *up = g_strdup_printf("port%u-up", i);

        object_property_add_link(
            obj, cable, TYPE_CABLE, (Object **)&s->cables[i],
            qdev_prop_allow_set_link_before_realize, OBJ_PROP_LINK_STRONG);
        object_property_add(obj, up, "bool", get_port_up, NULL, NULL,
                            GUINT_TO_POINTER(i));
    }
    object_property_add_uint8_ptr(obj, "stages", &s->stages,
                                  OBJ_PROP_FLAG_READ);
    object_property_add(obj, "open-connections", "uint32", get_open_connections,
                        NULL, NULL, NULL);
}

static const Property metro_properties[] = {
    DEFINE_PROP_UINT8("nodes", Metro, nodes, 0),
    DEFINE_PROP_UINT8("routing-words", Metro, words, 0),
    DEFINE_PROP_BOOL("swallow", Metro, swallow, true),
    DEFINE_PROP_BOOL("cascade", Metro, cascade, false),
    DEFINE_PROP_BOOL("back-drop", Metro, back_drop, true),
    DEFINE_PROP_UINT8("turn-delay", Metro, turn_delay, 0),
    DEFINE_PROP_UINT32("timeout-ms", Metro, timeout_ms, 1000),
    DEFINE_PROP_UINT64("seed", Metro, seed, 0),
    DEFINE_PROP_UINT8("width-in", Metro, link.width_in, 16),
    DEFINE_PROP_UINT8("width-out", Metro, link.width_out, 16),
    DEFINE_PROP_UINT16("max-mhz", Metro, link.max_mhz, 1000),
    DEFINE_PROP_UINT32("ctl-grace-ms", Metro, link.ctl_grace_ms, 10000),
};

static void metro_class_init(ObjectClass *klass, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(klass);

    dc->desc = "Multistage network of METRO routers";
    dc->realize = metro_realize;
    dc->unrealize = metro_unrealize;
    dc->hotpluggable = false;
    dc->vmsd = &vmstate_metro;
    set_bit(DEVICE_CATEGORY_NETWORK, dc->categories);
    device_class_set_props(dc, metro_properties);
}

static const TypeInfo metro_types[] = {
    {
        .name = TYPE_METRO,
        .parent = TYPE_DEVICE,
        .instance_size = sizeof(Metro),
        .instance_init = metro_init,
        .instance_finalize = metro_finalize,
        .class_init = metro_class_init,
    },
};

DEFINE_TYPES(metro_types)
