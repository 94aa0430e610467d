/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The interface between a device and whatever carries its frames. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "hw/qdev-core.h"
#include "hw/backplane/cable/port.h"
#include "hw/backplane/common/registers.h"

static void tell_provider(Port *port)
{
    if (port->ops->attached) {
        port->ops->attached(port);
    }
}

Port *port_attach(Object *provider, DeviceState *user, const PortClient *client,
                  void *opaque, Error **errp)
{
    Port *port = PORT_PROVIDER_GET_CLASS(provider)->get_port(provider);
    const char *name = device_label(DEVICE(provider));

    if (port->user) {
        error_setg(errp, "'%s' is already in use by '%s'", name,
                   device_label(port->user));
        return NULL;
    }
    /* The guest may let it go at any moment, and nothing can stop that. */
    if (DEVICE(provider)->pending_deleted_event) {
        error_setg(errp, "'%s' is being unplugged", name);
        return NULL;
    }
    port->provider = DEVICE(provider);
    port->user = user;
    error_setg(&port->unplug_blocker, "'%s' is in use by '%s'", name,
               device_label(user));
    qdev_add_unplug_blocker(port->provider, port->unplug_blocker);
    port->client = client;
    port->opaque = opaque;
    tell_provider(port);
    return port;
}

void port_detach(Port *port)
{
    bool was_attached = port->client;

    qdev_del_unplug_blocker(port->provider, port->unplug_blocker);
    g_clear_pointer(&port->unplug_blocker, error_free);
    port->user = NULL;
    port->client = NULL;
    port->unplugged = NULL;
    port->opaque = NULL;
    port->line_rate = 0;
    if (was_attached) {
        tell_provider(port);
    }
}

void port_set_unplugged(Object *provider, bool unplugged)
{
    Port *port = PORT_PROVIDER_GET_CLASS(provider)->get_port(provider);
    const PortClient *client = port->client ?: port->unplugged;
    bool was_up = port->up;

    if (!client || unplugged == !port->client) {
        return;
    }
    port->client = unplugged ? NULL : client;
    port->unplugged = unplugged ? client : NULL;
    tell_provider(port);
    if (was_up && !port->up) {
        client->carrier(port->opaque, false);
    }
}

void port_set_carrier(Port *port, bool up)
{
    if (port->up == up) {
        return;
    }
    port->up = up;
    if (port->client) {
        port->client->carrier(port->opaque, up);
    }
}

void port_deliver(Port *port, const PortFrame *frame)
{
    if (port->up && port->client) {
        port->client->receive(port->opaque, frame);
    }
}

void port_wake(Port *port)
{
    if (port->up && port->client) {
        port->client->writable(port->opaque);
    }
}

static const TypeInfo port_types[] = {
    {
        .name = TYPE_PORT_PROVIDER,
        .parent = TYPE_INTERFACE,
        .class_size = sizeof(PortProviderClass),
    },
};

DEFINE_TYPES(port_types)
