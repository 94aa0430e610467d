/* SPDX-License-Identifier: GPL-2.0-or-later */
/* rapidio-switch: routes by destination id. See docs/rapidio-switch.md. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "hw/backplane/common/vmstate.h"
#include "hw/backplane/rapidio/switch.h"
#include "hw/resettable.h"
#include "system/reset.h"

/* No vendor has FFFFh, so no vendor's driver claims the switch. */
#define DEFAULT_IDENTITY 0x0001ffff

#define MIN_PORTS      2
#define MIN_ROUTES     0x100
#define MAX_ROUTES     0x10000
#define MAX_DISCARD_MS 8000

static RapidioSwitch *switch_of(SrioDevice *dev)
{
    return container_of(dev, RapidioSwitch, rio);
}

/* As an entry of the routing table block, whichever tables there are. */
static unsigned look_up(const RapidioSwitch *s, unsigned ingress,
                        enum SrioIdSize tt, uint32_t id)
{
    if (s->dev32) {
        return switch_tables_look_up(s, ingress, tt, id);
    }
    return id < s->route_count ? s->routes[id] : s->default_port;
}

static int switch_route(SrioDevice *dev, enum SrioIdSize tt, uint32_t id)
{
    unsigned entry = look_up(switch_of(dev), 0, tt, id);

    return entry < dev->config.ports ? entry : -1;
}

static unsigned entry_for(const RapidioSwitch *s, unsigned ingress,
                          const SrioBuffer *buffer)
{
    enum SrioIdSize tt = srio_frame_tt(buffer->frame);
    uint32_t id = srio_frame_dest_id(buffer->frame);
    unsigned association =
        s->has_associations ? switch_association(s, ingress, tt, id) : 0;

    return tt == SRIO_TT_RESERVED ? SRIO_ENTRY_DROP
                                  : association ?: look_up(s, ingress, tt, id);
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

static void forward(RapidioSwitch *s, unsigned ingress, unsigned egress,
                    SrioBuffer *buffer)
{
    srio_send(&s->rio, egress, buffer);
    if (srio_is_participant(&s->rio, ingress)) {
        switch_stop_if_congested(s, ingress, egress, buffer);
    }
}

static bool is_one_way(const SrioDevice *dev, const SrioBuffer *buffer)
{
    SrioPacket packet;

    switch (srio_frame_ftype(buffer->frame)) {
    case SRIO_FTYPE_SWRITE:
    case SRIO_FTYPE_STREAMING:
    case SRIO_FTYPE_FLOW_CONTROL:
        return true;
    }
    srio_decode(buffer->frame, buffer->size, srio_address_bits(dev), &packet);
    return (packet.ftype == SRIO_FTYPE_WRITE &&
            packet.ttype == SRIO_WRITE_NWRITE) ||
           (packet.ftype == SRIO_FTYPE_MAINTENANCE &&
            packet.ttype == SRIO_MAINT_PORT_WRITE);
}

static void multicast(RapidioSwitch *s, unsigned ingress, unsigned mask,
                      SrioBuffer *buffer)
{
    const uint32_t *masks = s->dev32 ? s->tables[ingress].masks : s->masks;

    if (!is_one_way(&s->rio, buffer)) {
        reject(&s->rio, buffer, SRIO_LOGICAL_UNSUPPORTED);
        return;
    }
    for (unsigned port = 0; port < s->rio.config.ports; port++) {
        if (port != ingress && (masks[mask] & BP_BIT(port))) {
            forward(s, ingress, port, srio_buffer_copy(buffer));
        }
    }
    srio_buffer_free(buffer);
}

static void switch_receive(SrioDevice *dev, unsigned port, SrioBuffer *buffer)
{
    RapidioSwitch *s = switch_of(dev);
    unsigned entry = entry_for(s, port, buffer);

    if (srio_frame_ftype(buffer->frame) == SRIO_FTYPE_MAINTENANCE &&
        !take_a_hop(dev, port, buffer)) {
        return;
    }
    if (entry < dev->config.ports) {
        forward(s, port, entry, buffer);
    } else if ((entry & ~SRIO_ENTRY_NUMBER) == SRIO_ENTRY_MASK) {
        multicast(s, port, entry & SRIO_ENTRY_NUMBER, buffer);
    } else {
        reject(dev, buffer, SRIO_LOGICAL_WRONG_TARGET);
    }
}

/* By the time its CRC is known, such a packet would be half way out. */
static void switch_receive_spoiled(SrioDevice *dev, unsigned port,
                                   SrioBuffer *buffer)
{
    unsigned egress = entry_for(switch_of(dev), port, buffer);

    if (egress >= dev->config.ports || srio_backlog(dev, egress) ||
        srio_frame_ftype(buffer->frame) == SRIO_FTYPE_MAINTENANCE) {
        srio_buffer_free(buffer);
        return;
    }
    buffer->stomp = true;
    srio_send(dev, egress, buffer);
}

static void switch_update(SrioDevice *dev)
{
    switch_restart_flows(switch_of(dev));
}

static bool switch_read(SrioDevice *dev, uint32_t offset, uint32_t *value)
{
    RapidioSwitch *s = switch_of(dev);

    return switch_flows_read(s, offset, value) ||
           (s->dev32 ? switch_tables_read(s, offset, value)
                     : switch_routes_read(s, offset, value) ||
                           switch_multicast_read(s, offset, value));
}

static bool switch_write(SrioDevice *dev, uint32_t offset, uint32_t value)
{
    RapidioSwitch *s = switch_of(dev);

    return switch_flows_write(s, offset, value) ||
           (s->dev32 ? switch_tables_write(s, offset, value)
                     : switch_routes_write(s, offset, value) ||
                           switch_multicast_write(s, offset, value));
}

static void reset_own_state(RapidioSwitch *s)
{
    switch_routes_reset(s);
    switch_multicast_reset(s);
    switch_tables_reset(s);
    switch_flows_reset(s);
}

static void switch_reset(SrioDevice *dev)
{
    reset_own_state(switch_of(dev));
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
    config->features =
        SRIO_FEATURE_SWITCH | SRIO_FEATURE_ROUTES |
        (s->dev32 ? SRIO_FEATURE_ID_32 : SRIO_FEATURE_EXTENDED_ROUTES) |
        SRIO_FEATURE_MULTICAST | SRIO_FEATURE_FLOW_CONTROL | SRIO_FEATURE_CRF |
        SRIO_FEATURE_ID_16 | SRIO_FEATURE_BLOCKS | SRIO_FEATURE_ADDRESS_34;
    config->source_ops = SRIO_OP_PORT_WRITE;
    /* A generic driver would never enable these. */
    config->error_enable = SRIO_EVENT_LINK_UP | SRIO_EVENT_LINK_LOST;
    s->ops = (SrioDeviceOps){
        .receive = switch_receive,
        .receive_spoiled = s->cut_through ? switch_receive_spoiled : NULL,
        .update = switch_update,
        .reset = switch_reset,
        .route = switch_route,
        .read = switch_read,
        .write = switch_write,
    };
    if (srio_device_realize(&s->rio, dev, &s->ops, NULL, errp)) {
        s->routes = g_malloc(s->route_count);
        s->table_count = s->dev32 ? config->ports : 0;
        s->tables = g_new(SwitchTable, s->table_count);
        switch_multicast_init(s);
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
    DEFINE_PROP_BOOL("dev32", RapidioSwitch, dev32, false),
    DEFINE_PROP_UINT32("identity", RapidioSwitch, rio.config.identity,
                       DEFAULT_IDENTITY),
    DEFINE_SRIO_PROPERTIES(RapidioSwitch, rio, 6250),
    DEFINE_SRIO_CHANNEL_PROPERTIES(RapidioSwitch, rio),
    PORT(0), PORT(1), PORT(2), PORT(3), PORT(4), PORT(5), PORT(6), PORT(7),
    PORT(8), PORT(9), PORT(10), PORT(11), PORT(12), PORT(13), PORT(14),
    PORT(15), PORT(16), PORT(17), PORT(18), PORT(19), PORT(20), PORT(21),
    PORT(22), PORT(23), PORT(24), PORT(25), PORT(26), PORT(27), PORT(28),
    PORT(29), PORT(30), PORT(31),
};
/* clang-format on */

static int switch_pre_load(void *opaque)
{
    RapidioSwitch *s = opaque;

    reset_own_state(s);
    s->tables_loaded = false;
    return 0;
}

static int switch_post_load(void *opaque, int version)
{
    const RapidioSwitch *s = opaque;

    return saved_state_verdict(
        opaque, unless(s->tables_loaded == s->dev32, "'dev32' differs"));
}

static const VMStateDescription *const switch_subsections[] = {
    &vmstate_switch_multicast,
    &vmstate_switch_tables,
    &vmstate_switch_flows,
    NULL,
};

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
    .pre_load = switch_pre_load,
    .post_load = switch_post_load,
    .fields = switch_fields,
    .subsections = switch_subsections,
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
