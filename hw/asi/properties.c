/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a port reports to whoever watches the machine. */
#include "qemu/osdep.h"
#include "qapi/visitor.h"
#include "hw/backplane/asi/internal.h"

static void get_up(Object *obj, Visitor *v, const char *name, void *opaque,
                   Error **errp)
{
    bool up = ((AsiPort *)opaque)->up;

    visit_type_bool(v, name, &up, errp);
}

static void get_active_vcs(Object *obj, Visitor *v, const char *name,
                           void *opaque, Error **errp)
{
    const AsiPort *port = opaque;
    uint8_t vcs = port->up ? port->session.vcs : 0;

    visit_type_uint8(v, name, &vcs, errp);
}

static void get_active_lanes(Object *obj, Visitor *v, const char *name,
                             void *opaque, Error **errp)
{
    const AsiPort *port = opaque;
    uint8_t lanes = port->up ? port->session.lanes : 0;

    visit_type_uint8(v, name, &lanes, errp);
}

static void get_backlog_packets(Object *obj, Visitor *v, const char *name,
                                void *opaque, Error **errp)
{
    const AsiPort *port = opaque;
    uint32_t packets = port->backlog_packets + port->session.in_flight;

    visit_type_uint32(v, name, &packets, errp);
}

static void get_stalled(Object *obj, Visitor *v, const char *name, void *opaque,
                        Error **errp)
{
    const AsiPort *port = opaque;
    bool stalled = false;

    for (unsigned queue = 0; queue < ASI_PORT_QUEUES; queue++) {
        stalled |= port->session.credits[queue].stalled;
    }
    visit_type_bool(v, name, &stalled, errp);
}

static void get_problem(Object *obj, Visitor *v, const char *name, void *opaque,
                        Error **errp)
{
    const AsiPort *port = opaque;
    bool starved = false;
    g_autofree char *problem = NULL;

    for (unsigned queue = 0; queue < ASI_PORT_QUEUES; queue++) {
        const AsiCredit *credit = &port->session.credits[queue];

        starved |= credit->starved && credit->blocked_since;
    }
    problem = g_strdup(starved ? "no credit" : "");
    visit_type_str(v, name, &problem, errp);
}

static const char *new_property(const AsiPort *port, const char *name)
{
    AsiComponent *c = port->component;

    c->properties = g_slist_prepend(
        c->properties, c->settings.type == ASI_TYPE_SWITCH
                           ? g_strdup_printf("port%u-%s", port->number, name)
                           : g_strdup(name));
    return c->properties->data;
}

void asi_add_properties(AsiPort *port)
{
    static const char *const counts[ASI_PORT_COUNTS] = {
        [ASI_COUNT_TX_PACKETS] = "tx-packets",
        [ASI_COUNT_RX_PACKETS] = "rx-packets",
        [ASI_COUNT_LINK_ERRORS] = "errors",
        [ASI_COUNT_REPLAYED] = "replayed",
    };
    Object *device = OBJECT(port->component->device);

    object_property_add(device, new_property(port, "up"), "bool", get_up, NULL,
                        NULL, port);
    object_property_add(device, new_property(port, "active-vcs"), "uint8",
                        get_active_vcs, NULL, NULL, port);
    object_property_add_uint32_ptr(device, new_property(port, "backlog"),
                                   &port->backlog, OBJ_PROP_FLAG_READ);
    object_property_add(device, new_property(port, "active-lanes"), "uint8",
                        get_active_lanes, NULL, NULL, port);
    object_property_add(device, new_property(port, "backlog-packets"), "uint32",
                        get_backlog_packets, NULL, NULL, port);
    object_property_add(device, new_property(port, "stalled"), "bool",
                        get_stalled, NULL, NULL, port);
    object_property_add(device, new_property(port, "problem"), "str",
                        get_problem, NULL, NULL, port);
    object_property_add_uint64_ptr(device, new_property(port, "tx-dropped"),
                                   &port->dropped[ASI_OUTPUT],
                                   OBJ_PROP_FLAG_READ);
    object_property_add_uint64_ptr(device, new_property(port, "rx-dropped"),
                                   &port->dropped[ASI_INPUT],
                                   OBJ_PROP_FLAG_READ);
    for (size_t i = 0; i < ASI_PORT_COUNTS; i++) {
        if (counts[i]) {
            object_property_add_uint64_ptr(
                device, new_property(port, counts[i]), &port->counts[i],
                OBJ_PROP_FLAG_READ);
        }
    }
}
