/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The interface between a device and whatever carries its frames. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "hw/backplane/cable/port.h"
#include "hw/backplane/common/registers.h"

Port *port_attach(Object *provider, const PortClient *client, void *opaque,
                  Error **errp)
{
    Port *port = PORT_PROVIDER_GET_CLASS(provider)->get_port(provider);

    if (port->client || port->unplugged) {
        error_setg(errp, "'%s' is already in use",
                   device_label(DEVICE(provider)));
        return NULL;
    }
    port->client = client;
    port->opaque = opaque;
    port->ops->attached(port);
    return port;
}

void port_detach(Port *port)
{
    bool was_attached = port->client;

    port->client = NULL;
    port->unplugged = NULL;
    port->opaque = NULL;
    port->line_rate = 0;
    if (was_attached) {
        port->ops->attached(port);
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
    port->ops->attached(port);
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
