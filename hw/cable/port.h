/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A port carries one client's frames to the client at the far end, in order.
 * A cable provides one, and so does a link layer that runs over a cable.
 *
 * A client takes every frame that it is given: there is no pushing back on
 * input, so two full ends cannot wait for each other. A provider never calls
 * its client from within port_send().
 */
#ifndef HW_BACKPLANE_PORT_H
#define HW_BACKPLANE_PORT_H

#include "backplane/split.h"
#include "qom/object.h"

/* Types from here up are left to a link layer. */
#define PORT_LINK_LAYER_TYPES 0x80

typedef struct Port Port;

typedef struct PortClient {
    const char *fabric;
    void (*carrier)(void *opaque, bool up);
    void (*receive)(void *opaque, const PortFrame *frame);
    /* port_can_send() has said no, and now may say yes. */
    void (*writable)(void *opaque);
    /* Optional: port_wait() holds up the main loop, so run what is due. */
    void (*run_timers)(void *opaque);
    /* On a cable: finds the packets in its frames, told by SHAPE if it must. */
    const Splitter *splitter;
    void (*shape)(void *opaque, WireShape *shape);
} PortClient;

typedef struct PortOps {
    /* Optional: a client came or went. */
    void (*attached)(Port *port);
    bool (*can_send)(Port *port);
    bool (*wants_checksums)(Port *port);
    void (*send)(Port *port, const PortFrame *frame);
    void (*poll)(Port *port);
} PortOps;

struct Port {
    const PortOps *ops;
    const PortClient *client;
    const PortClient *unplugged; /* the client, while it is away */
    void *opaque;
    /* From port_attach() to port_detach(). */
    DeviceState *provider, *user;
    Error *unplug_blocker;
    bool up;
    /* Set by a cable: a rate or a delay held up the latest frame. */
    bool is_braked;
    /* Set by the client: its wire's rate in bit/s, for pacing. 0 is none. */
    uint64_t line_rate;
    /*
     * A word by which a switch describes itself, and the far end's, which is
     * valid with the carrier. Only a link layer conveys it; otherwise it is 0.
     */
    uint32_t identity;
    uint32_t far_identity;
};

/* A link property of this type accepts anything that has a port. */
#define TYPE_PORT_PROVIDER "backplane-port"
typedef struct PortProviderClass PortProviderClass;
DECLARE_CLASS_CHECKERS(PortProviderClass, PORT_PROVIDER, TYPE_PORT_PROVIDER)

struct PortProviderClass {
    InterfaceClass parent_class;
    Port *(*get_port)(Object *provider);
};

/* For clients. The port may be up already, which is not announced. */

/* Until USER detaches, device_del is refused for the provider. */
Port *port_attach(Object *provider, DeviceState *user, const PortClient *client,
                  void *opaque, Error **errp);
void port_detach(Port *port);
/* As if the client had gone or come back, but the port stays its own. */
void port_set_unplugged(Object *provider, bool unplugged);

static inline bool port_can_send(Port *port)
{
    return port->up && port->ops->can_send(port);
}

/* Whether anything could notice if the next frame's checksums were skipped. */
static inline bool port_wants_checksums(Port *port)
{
    return port->ops->wants_checksums(port);
}

/* Only after port_can_send() has said yes. */
static inline void port_send(Port *port, const PortFrame *frame)
{
    port->ops->send(port, frame);
}

/* Delivers a bounded amount of waiting input now, ahead of the main loop. */
static inline void port_poll(Port *port)
{
    port->ops->poll(port);
}

/*
 * For a CPU access that needs a remote reply, and for nothing else. Serves
 * every cable in the process until DONE, or for TIMEOUT_MS of host time.
 * Returns DONE's last answer.
 */
bool port_wait(bool (*done)(void *opaque), void *opaque, unsigned timeout_ms);

/* For providers. */

/* Copies a frame's loan into its gap, for a provider that needs it whole. */
static inline PortFrame port_frame_whole(const PortFrame *frame)
{
    PortFrame whole = *frame;

    if (frame->loan.length) {
        memcpy((uint8_t *)frame->data + frame->loan.at, frame->loan.bytes,
               frame->loan.length);
        whole.loan.length = 0;
    }
    return whole;
}

void port_set_carrier(Port *port, bool up);
void port_deliver(Port *port, const PortFrame *frame);
void port_wake(Port *port);

#endif
