/* SPDX-License-Identifier: GPL-2.0-or-later */
/* rapidio-switch: routes by destination id. See docs/rapidio-switch.md. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "hw/backplane/rapidio/device.h"
#include "hw/resettable.h"
#include "system/reset.h"

#define TYPE_RAPIDIO_SWITCH "rapidio-switch"
OBJECT_DECLARE_SIMPLE_TYPE(RapidioSwitch, RAPIDIO_SWITCH)

/* No vendor has FFFFh, so no vendor's driver claims the switch. */
#define DEFAULT_IDENTITY 0x0001ffff

#define MIN_PORTS      2
#define MIN_ROUTES     0x100
#define MAX_ROUTES     0x10000
#define MAX_DISCARD_MS 8000

struct RapidioSwitch {
    DeviceState parent_obj;

    SrioDevice rio;
    SrioDeviceOps ops;
    bool cut_through;
    uint32_t route_count;

    uint8_t *routes;
    uint32_t route_select;
    uint8_t default_port;
};

static RapidioSwitch *switch_of(SrioDevice *dev)
{
    return container_of(dev, RapidioSwitch, rio);
}

static int switch_route(SrioDevice *dev, enum SrioIdSize tt, uint32_t id)
{
    const RapidioSwitch *s = switch_of(dev);
    unsigned port = id < s->route_count ? s->routes[id] : s->default_port;

    return port < dev->config.ports ? port : -1;
}

static int egress_for(SrioDevice *dev, const SrioBuffer *buffer)
{
    return srio_frame_tt(buffer->frame) == SRIO_TT_RESERVED
               ? -1
               : switch_route(dev, srio_frame_tt(buffer->frame),
                              srio_frame_dest_id(buffer->frame));
}

static void reject(SrioDevice *dev, SrioBuffer *buffer, uint32_t error)
{
    SrioPacket packet;

    srio_decode(buffer->frame, buffer->size, srio_address_bits(dev), &packet);
    srio_logical_error(dev, error, &packet);
    srio_buffer_drop(buffer);
}

/* Returns whether the packet is still to be routed. */
static bool take_a_hop(SrioDevice *dev, unsigned port, SrioBuffer *buffer)
{
    SrioPacket packet;

    if (srio_decode(buffer->frame, buffer->size, srio_address_bits(dev),
                    &packet) != SRIO_DECODED) {
        reject(dev, buffer, SRIO_LOGICAL_ILLEGAL_DECODE);
        return false;
    }
    if (packet.ttype > SRIO_MAINT_WRITE) {
        return true;
    }
    if (!packet.hop_count) {
        srio_serve_maintenance(dev, port, buffer, &packet);
        return false;
    }
    packet.hop_count--;
    srio_buffer_set(dev, buffer, &packet);
    return true;
}

static void switch_receive(SrioDevice *dev, unsigned port, SrioBuffer *buffer)
{
    int egress = egress_for(dev, buffer);

    if (srio_frame_ftype(buffer->frame) == SRIO_FTYPE_MAINTENANCE &&
        !take_a_hop(dev, port, buffer)) {
        return;
    }
    if (egress < 0) {
        reject(dev, buffer, SRIO_LOGICAL_WRONG_TARGET);
    } else {
        srio_send(dev, egress, buffer);
    }
}

/* By the time its CRC is known, such a packet would be half way out. */
static void switch_receive_spoiled(SrioDevice *dev, unsigned port,
                                   SrioBuffer *buffer)
{
    int egress = egress_for(dev, buffer);

    if (egress < 0 || srio_backlog(dev, egress) ||
        srio_frame_ftype(buffer->frame) == SRIO_FTYPE_MAINTENANCE) {
        srio_buffer_free(buffer);
        return;
    }
    buffer->stomp = true;
    srio_send(dev, egress, buffer);
}

static unsigned selected_entries(const RapidioSwitch *s)
{
    return s->route_select & SRIO_ROUTE_FOUR ? 4 : 1;
}

/* Null past the end of the table. */
static uint8_t *selected_entry(RapidioSwitch *s, unsigned index)
{
    uint32_t id = BP_GET(SRIO_ROUTE_ID, s->route_select) + index;

    return id < s->route_count ? &s->routes[id] : NULL;
}

static bool switch_read(SrioDevice *dev, uint32_t offset, uint32_t *value)
{
    RapidioSwitch *s = switch_of(dev);

    switch (offset) {
    case SRIO_ROUTE_LIMIT:
        *value = s->route_count - 1;
        return true;
    case SRIO_ROUTE_SELECT:
        *value = s->route_select;
        return true;
    case SRIO_ROUTE_PORT:
        *value = 0;
        for (unsigned i = 0; i < selected_entries(s); i++) {
            const uint8_t *entry = selected_entry(s, i);

            *value |= (uint32_t)(entry ? *entry : s->default_port) << 8 * i;
        }
        return true;
    case SRIO_ROUTE_DEFAULT:
        *value = s->default_port;
        return true;
    default:
        return false;
    }
}

static void write_routes(RapidioSwitch *s, uint32_t ports)
{
    for (unsigned i = 0; i < selected_entries(s); i++) {
        uint8_t *entry = selected_entry(s, i);
        uint8_t port = ports >> 8 * i;

        if (!entry) {
            guest_error(DEVICE(s), "ROUTE_PORT",
                        "the selected id is above ROUTE_LIMIT; ignored");
            return;
        }
        if (port >= s->rio.config.ports && port != SRIO_NO_ROUTE) {
            guest_error(DEVICE(s), "ROUTE_PORT",
                        "there is no port %u; packets will be dropped", port);
        }
        *entry = port;
    }
}

static bool switch_write(SrioDevice *dev, uint32_t offset, uint32_t value)
{
    RapidioSwitch *s = switch_of(dev);

    switch (offset) {
    case SRIO_ROUTE_SELECT:
        s->route_select = value & (SRIO_ROUTE_FOUR | SRIO_ROUTE_ID);
        return true;
    case SRIO_ROUTE_PORT:
        write_routes(s, value);
        return true;
    case SRIO_ROUTE_DEFAULT:
        s->default_port = value;
        return true;
    default:
        return false;
    }
}

static void switch_reset(SrioDevice *dev)
{
    RapidioSwitch *s = switch_of(dev);

    memset(s->routes, SRIO_NO_ROUTE, s->route_count);
    s->route_select = 0;
    s->default_port = SRIO_NO_ROUTE;
    srio_device_reset(dev);
}

static void switch_reset_hold(Object *obj, ResetType type)
{
    switch_reset(&RAPIDIO_SWITCH(obj)->rio);
}

static bool check_properties(const RapidioSwitch *s, Error **errp)
{
    const SrioConfig *config = &s->rio.config;

    if (config->ports < MIN_PORTS || config->ports > SRIO_MAX_PORTS) {
        error_setg(errp, "'ports' must be from %u to %u, not %u", MIN_PORTS,
                   SRIO_MAX_PORTS, config->ports);
        return false;
    }
    for (unsigned i = config->ports; i < SRIO_MAX_PORTS; i++) {
        if (config->cables[i]) {
            error_setg(errp, "there is no port %u: 'ports' is %u", i,
                       config->ports);
            return false;
        }
    }
    if (s->route_count < MIN_ROUTES || s->route_count > MAX_ROUTES) {
        error_setg(errp, "'routes' must be from %u to %u, not %u", MIN_ROUTES,
                   MAX_ROUTES, s->route_count);
        return false;
    }
    if (config->discard_ms > MAX_DISCARD_MS) {
        error_setg(errp, "'discard-ms' must be at most %u, not %u",
                   MAX_DISCARD_MS, config->discard_ms);
        return false;
    }
    return true;
}

static void switch_realize(DeviceState *dev, Error **errp)
{
    RapidioSwitch *s = RAPIDIO_SWITCH(dev);
    SrioConfig *config = &s->rio.config;

    if (!check_properties(s, errp)) {
        return;
    }
    config->revision = 1;
    config->features = SRIO_FEATURE_SWITCH | SRIO_FEATURE_ROUTES |
                       SRIO_FEATURE_EXTENDED_ROUTES | SRIO_FEATURE_CRF |
                       SRIO_FEATURE_ID_16 | SRIO_FEATURE_BLOCKS |
                       SRIO_FEATURE_ADDRESS_34;
    config->source_ops = SRIO_OP_PORT_WRITE;
    /* A generic driver would never enable these. */
    config->error_enable = SRIO_EVENT_LINK_UP | SRIO_EVENT_LINK_LOST;
    s->ops = (SrioDeviceOps){
        .receive = switch_receive,
        .receive_spoiled = s->cut_through ? switch_receive_spoiled : NULL,
        .reset = switch_reset,
        .route = switch_route,
        .read = switch_read,
        .write = switch_write,
    };
    if (srio_device_realize(&s->rio, dev, &s->ops, NULL, errp)) {
        s->routes = g_malloc(s->route_count);
        switch_reset(&s->rio);
        qemu_register_resettable(OBJECT(s));
    }
}

#define PORT(n)                                                      \
    DEFINE_PROP_LINK("port" #n, RapidioSwitch, rio.config.cables[n], \
                     TYPE_CABLE, Cable *)

/* clang-format off */
static const Property switch_properties[] = {
    DEFINE_PROP_UINT8("ports", RapidioSwitch, rio.config.ports, 8),
    DEFINE_PROP_UINT32("routes", RapidioSwitch, route_count, 1024),
    DEFINE_PROP_UINT32("discard-ms", RapidioSwitch, rio.config.discard_ms, 100),
    DEFINE_PROP_BOOL("cut-through", RapidioSwitch, cut_through, false),
    DEFINE_PROP_UINT32("identity", RapidioSwitch, rio.config.identity,
                       DEFAULT_IDENTITY),
    DEFINE_SRIO_PROPERTIES(RapidioSwitch, rio, 6250),
    PORT(0), PORT(1), PORT(2), PORT(3), PORT(4), PORT(5), PORT(6), PORT(7),
    PORT(8), PORT(9), PORT(10), PORT(11), PORT(12), PORT(13), PORT(14),
    PORT(15), PORT(16), PORT(17), PORT(18), PORT(19), PORT(20), PORT(21),
    PORT(22), PORT(23), PORT(24), PORT(25), PORT(26), PORT(27), PORT(28),
    PORT(29), PORT(30), PORT(31),
};
/* clang-format on */

static const VMStateField switch_fields[] = {
    VMSTATE_STRUCT(rio, RapidioSwitch, 1, vmstate_srio_device, SrioDevice),
    VMSTATE_UINT32_EQUAL(route_count, RapidioSwitch, "'routes' differs"),
    VMSTATE_VBUFFER_UINT32(routes, RapidioSwitch, 1, NULL, route_count),
    VMSTATE_UINT32(route_select, RapidioSwitch),
    VMSTATE_UINT8(default_port, RapidioSwitch),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription vmstate_switch = {
    .name = TYPE_RAPIDIO_SWITCH,
    .version_id = 1,
    .minimum_version_id = 1,
    .fields = switch_fields,
};

static void switch_class_init(ObjectClass *klass, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(klass);

    dc->desc = "Serial RapidIO switch";
    dc->realize = switch_realize;
    dc->hotpluggable = false;
    dc->vmsd = &vmstate_switch;
    set_bit(DEVICE_CATEGORY_NETWORK, dc->categories);
    RESETTABLE_CLASS(klass)->phases.hold = switch_reset_hold;
    device_class_set_props(dc, switch_properties);
}

static const TypeInfo switch_types[] = {
    {
        .name = TYPE_RAPIDIO_SWITCH,
        .parent = TYPE_DEVICE,
        .instance_size = sizeof(RapidioSwitch),
        .class_init = switch_class_init,
    },
};

DEFINE_TYPES(switch_types)
