/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A RapidIO device's life: its creation, reset, flushing and properties. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "qemu/host-utils.h"
#include "hw/backplane/rapidio/port.h"

#define MIN_BUFFERS 8
#define MAX_BUFFERS 4096

#define CODED_ROOM (SRIO_PLAIN_ROOM / 4 * 5 + 16)
QEMU_BUILD_BUG_ON(CODED_ROOM > CABLE_MAX_PAYLOAD);

static bool check_config(const SrioConfig *config, Error **errp)
{
    if (!is_power_of_2(config->max_lanes) ||
        config->max_lanes > SRIO_MAX_LANES) {
        error_setg(errp, "'max-lanes' must be 1, 2 or 4, not %u",
                   config->max_lanes);
        return false;
    }
    if (!srio_max_rate(config)) {
        error_setg(errp,
                   "'max-mbaud' must be 1250, 2500, 3125, 5000, 6250 or 10312, "
                   "not %u",
                   config->max_mbaud);
        return false;
    }
    if (config->buffers < MIN_BUFFERS || config->buffers > MAX_BUFFERS) {
        error_setg(errp, "'buffers' must be from %u to %u, not %u", MIN_BUFFERS,
                   MAX_BUFFERS, config->buffers);
        return false;
    }
    if (!srio_vc_count_is_valid(config->vcs, SRIO_VCS - 1)) {
        error_setg(errp, "'vcs' must be 0, 1, 2, 4 or 8, not %u", config->vcs);
        return false;
    }
    return true;
}

static void get_up(Object *obj, Visitor *v, const char *name, void *opaque,
                   Error **errp)
{
    bool up = srio_is_up(opaque);

    visit_type_bool(v, name, &up, errp);
}

static void get_link(Object *obj, Visitor *v, const char *name, void *opaque,
                     Error **errp)
{
    const SrioPort *port = opaque;
    uint32_t value = g_str_has_suffix(name, "lanes") ? port->line.lanes
                     : g_str_has_suffix(name, "mbaud")
                         ? srio_rate_kbaud(port->rate) / 1000
                         : 8 * port->line.symbols;

    value = srio_is_up(port) ? value : 0;
    visit_type_uint32(v, name, &value, errp);
}

static const char *new_property(const SrioPort *port, const char *name)
{
    SrioDevice *dev = port->dev;
    char *full = srio_is_switch(dev)
                     ? g_strdup_printf("port%u-%s", port->number, name)
                     : g_strdup(name);

    dev->properties = g_slist_prepend(dev->properties, full);
    return full;
}

static void add_properties(SrioPort *port)
{
    static const char *const link[] = { "lanes", "mbaud", "symbol-bits" };
    static const char *const counters[SRIO_COUNTERS] = {
        [SRIO_COUNT_TX_PACKETS] = "tx-packets",
        [SRIO_COUNT_TX_BYTES] = "tx-bytes",
        [SRIO_COUNT_RX_PACKETS] = "rx-packets",
        [SRIO_COUNT_RX_BYTES] = "rx-bytes",
        [SRIO_COUNT_TX_RETRIES] = "tx-retries",
        [SRIO_COUNT_RX_RETRIES] = "rx-retries",
        [SRIO_COUNT_RESENT] = "resent",
        [SRIO_COUNT_ERRORS] = "errors",
        [SRIO_COUNT_TX_DROPPED] = "tx-dropped",
        [SRIO_COUNT_RX_DROPPED] = "rx-dropped",
    };
    Object *owner = OBJECT(port->dev->owner);

    object_property_add(owner, new_property(port, "up"), "bool", get_up, NULL,
                        NULL, port);
    for (size_t i = 0; i < ARRAY_SIZE(link); i++) {
        object_property_add(owner, new_property(port, link[i]), "uint32",
                            get_link, NULL, NULL, port);
    }
    object_property_add_uint32_ptr(owner, new_property(port, "backlog"),
                                   &port->backlog, OBJ_PROP_FLAG_READ);
    object_property_add_uint64_ptr(owner, new_property(port, "input-errors"),
                                   &port->input_errors, OBJ_PROP_FLAG_READ);
    for (size_t i = 0; i < SRIO_COUNTERS; i++) {
        object_property_add_uint64_ptr(owner, new_property(port, counters[i]),
                                       &port->counters[i], OBJ_PROP_FLAG_READ);
    }
}

/* They point into the ports, and the owner may outlive those. */
static void remove_properties(SrioDevice *dev)
{
    for (GSList *name = dev->properties; name; name = name->next) {
        object_property_del(OBJECT(dev->owner), name->data);
    }
    g_slist_free_full(g_steal_pointer(&dev->properties), g_free);
}

static void reset(SrioDevice *dev)
{
    srio_registers_reset(dev);
    for (unsigned i = 0; i < dev->port_count; i++) {
        srio_port_reset(&dev->ports[i]);
    }
    dev->reset_owed = false;
    dev->made_room = false;
}

static bool attach_cables(SrioDevice *dev, Error **errp)
{
    for (unsigned i = 0; i < dev->port_count; i++) {
        SrioPort *port = &dev->ports[i];
        Cable *cable = dev->config.cables[i];

        if (cable) {
            port->wire = port_attach(OBJECT(cable), dev->owner,
                                     &srio_wire_client, port, errp);
            if (!port->wire) {
                return false;
            }
        }
    }
    return true;
}

bool srio_device_realize(SrioDevice *dev, DeviceState *owner,
                         const SrioDeviceOps *ops, PmonUnit *pmon, Error **errp)
{
    if (!check_config(&dev->config, errp)) {
        return false;
    }
    dev->owner = owner;
    dev->ops = ops;
    dev->pmon = pmon;
    dev->port_count = dev->config.ports;
    dev->ports = g_new0(SrioPort, dev->port_count);
    dev->plain = g_malloc(SRIO_PLAIN_ROOM);
    dev->coded = g_malloc(CODED_ROOM);
    srio_events_init(dev);
    for (unsigned i = 0; i < dev->port_count; i++) {
        dev->ports[i].dev = dev;
        dev->ports[i].number = i;
        srio_port_init(&dev->ports[i]);
    }
    reset(dev);
    if (!attach_cables(dev, errp)) {
        srio_device_unrealize(dev);
        return false;
    }
    for (unsigned i = 0; i < dev->port_count; i++) {
        add_properties(&dev->ports[i]);
    }
    return true;
}

void srio_device_unrealize(SrioDevice *dev)
{
    reset(dev);
    for (unsigned i = 0; i < dev->port_count; i++) {
        if (dev->ports[i].wire) {
            port_detach(dev->ports[i].wire);
        }
    }
    /* Only now: two ports may be cabled to each other. */
    for (unsigned i = 0; i < dev->port_count; i++) {
        timer_free(dev->ports[i].timer);
    }
    g_free(dev->plain);
    g_free(dev->coded);
    g_hash_table_unref(dev->events_seen);
    remove_properties(dev);
    g_free(dev->ports);
}

void srio_device_reset(SrioDevice *dev)
{
    reset(dev);
    srio_device_flush(dev);
}

void srio_device_flush(SrioDevice *dev)
{
    if (dev->flushing) {
        return;
    }
    dev->flushing = true;
    while (dev->unflushed || dev->made_room) {
        if (dev->unflushed) {
            unsigned number = ctz32(dev->unflushed);

            dev->unflushed &= ~BP_BIT(number);
            srio_port_flush(&dev->ports[number]);
        } else {
            dev->made_room = false;
            if (dev->ops->update) {
                dev->ops->update(dev);
            }
        }
    }
    dev->flushing = false;
}

void srio_device_run(SrioDevice *dev)
{
    if (dev->reset_owed) {
        dev->reset_owed = false;
        dev->ops->reset(dev);
    }
    if (dev->ops->update) {
        dev->ops->update(dev);
    }
    srio_device_flush(dev);
}

void srio_device_poll(SrioDevice *dev)
{
    for (unsigned i = 0; i < dev->port_count; i++) {
        if (dev->ports[i].wire) {
            port_poll(dev->ports[i].wire);
        }
    }
}

bool srio_link_is_up(const SrioDevice *dev, unsigned port)
{
    return srio_is_up(&dev->ports[port]);
}
