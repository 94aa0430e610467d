/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What every Advanced Switching endpoint and switch has: ports with their link
 * layer, a configuration space, and PI 0, 4 and 5. docs/asi.md is the manual.
 *
 * A device embeds an AsiComponent. Nothing here sends or calls `offer` or
 * `update` except asi_run(), which ends each register access and timer.
 */
#ifndef HW_BACKPLANE_ASI_COMPONENT_H
#define HW_BACKPLANE_ASI_COMPONENT_H

#include "qemu/queue.h"
#include "qemu/timer.h"
#include "backplane/asi-config.h"
#include "hw/backplane/cable/cable.h"
#include "hw/backplane/common/registers.h"
#include "hw/qdev-properties.h"
#include "migration/vmstate.h"
#include "system/runstate.h"

typedef struct AsiComponent AsiComponent;
typedef struct AsiPort AsiPort;
typedef struct AsiInbox AsiInbox;
typedef struct AsiReports AsiReports;

/* Room in a port's input, which its far end gets back as credit. */
typedef struct AsiLoan AsiLoan;

typedef struct AsiPacket {
    QSIMPLEQ_ENTRY(AsiPacket) next;
    AsiLoan *loan;    /* repaid when the packet is freed or sent */
    AsiHeader header; /* what `data` starts with */
    uint32_t serial;  /* of its arrival, while it is held */
    uint16_t size;    /* with the header */
    bool own;         /* this component is its source */
    bool damaged;     /* it was made with a wrong header CRC */
    uint8_t data[];
} AsiPacket;

/* The payload, of at most ASI_MAX_MPS bytes, is the caller's to fill. */
AsiPacket *asi_packet_new(const AsiHeader *header, size_t payload_size);
/* SIZE is from ASI_HEADER_SIZE to ASI_MAX_PACKET. A wrong CRC stays wrong. */
AsiPacket *asi_packet_from(const uint8_t *data, size_t size);
void asi_packet_free(AsiPacket *packet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AsiPacket, asi_packet_free)

static inline uint8_t *asi_payload(AsiPacket *packet)
{
    return packet->data + ASI_HEADER_SIZE;
}

static inline size_t asi_payload_size(const AsiPacket *packet)
{
    return packet->size - ASI_HEADER_SIZE;
}

/* `offer` returns this, or else what it lacks: a number below ASI_LACKS. */
#define ASI_TAKEN (-1)
#define ASI_LACKS 8

typedef struct AsiComponentOps {
    /*
     * Endpoints. A packet has ended its route here, with a sound header and
     * size, and is no claim and no PI 4 request. If it is taken, the component
     * frees it. Otherwise it keeps its credit and is offered again at each run.
     * Its channel waits behind it, but ordered packets pass a bypassable one.
     *
     * Once a packet has been held for half of ASI_STALL_TIMEOUT, all that lack
     * the same thing are dropped, as ASI_DROP_STALLED, until asi_supply().
     */
    int (*offer)(AsiComponent *c, AsiPacket *packet);
    /* Switches. Takes over a packet with a sound header and size. */
    void (*route)(AsiComponent *c, unsigned port, AsiPacket *packet);
    /*
     * Optional: queue what there is room for. A run calls it after the offers,
     * and again whenever sending has made room.
     */
    void (*update)(AsiComponent *c);

    /* Optional: offsets that the component lacks. False for no register. */
    bool (*read)(AsiComponent *c, uint32_t offset, uint32_t *value);
    /* Optional. ASI_CONFIG_BAD_OFFSET for none that can be written. */
    enum AsiConfigStatus (*write)(AsiComponent *c, uint32_t offset,
                                  uint32_t value, bool local);

    /* The rest are optional too. Going down drops all that was queued. */
    void (*link_changed)(AsiComponent *c, unsigned port, bool up);
    void (*claim_stored)(AsiComponent *c, enum AsiRole role);
    void (*counted)(AsiComponent *c, enum AsiPortCount which, unsigned amount);
    void (*dropped)(AsiComponent *c, enum AsiDrop cause);
    /* After `dropped`, for a packet that `offer` did not take in time. */
    void (*gave_up)(AsiComponent *c, unsigned lack);
    /* A channel with something to send has run out of credit. */
    void (*starved)(AsiComponent *c);
    /* During port_wait(): runs those of the device's timers that are due. */
    void (*run_timers)(AsiComponent *c);
} AsiComponentOps;

/* Filled in by properties and the device before asi_realize(). */
typedef struct AsiSettings {
    enum AsiType type;
    uint8_t ports;
    Cable *cables[ASI_MAX_PORTS]; /* each may be null */
    uint32_t node;                /* goes into the default EUI */

    char *label;
    uint64_t eui; /* asi_realize() replaces 0 */
    uint64_t seed;
    uint16_t mps;
    uint8_t vcs;
    uint8_t lanes;
} AsiSettings;

#define DEFINE_ASI_PROPERTIES(state, field)                                \
    DEFINE_PROP_STRING("label", state, field.settings.label),              \
        DEFINE_PROP_UINT64("eui", state, field.settings.eui, 0),           \
        DEFINE_PROP_UINT64("seed", state, field.settings.seed, 0),         \
        DEFINE_PROP_UINT16("mps", state, field.settings.mps, ASI_MAX_MPS), \
        DEFINE_PROP_UINT8("vcs", state, field.settings.vcs, ASI_MAX_VCS),  \
        DEFINE_PROP_UINT8("lanes", state, field.settings.lanes, 4)

typedef struct AsiOwner {
    uint32_t rank;
    uint32_t epoch;
    uint64_t eui;
    uint32_t pool;
    uint32_t way;
} AsiOwner;

struct AsiComponent {
    AsiSettings settings;
    DeviceState *device;
    const AsiComponentOps *ops;

    /* Registers, which the device may read. */
    uint32_t fabric_mps; /* always a valid MPS, and at most `mps` */
    uint32_t stamp;
    uint32_t stall_timeout_ms;
    AsiOwner owners[ASI_ROLES];
    uint32_t drops[ASI_DROPS];

    /* The component's own. */
    AsiPort *ports;
    uint32_t port_count;
    AsiInbox *inbox;
    AsiReports *reports;
    QEMUTimer *timer;
    VMChangeStateEntry *run_state;
    uint8_t *frame;
    GSList *properties;
    uint32_t unflushed; /* a bit for each port that may have work */
    bool run_again;
    bool running;
};

/* It has the packets that `offer` has yet to take. */
extern const VMStateDescription vmstate_asi_component;

#define VMSTATE_ASI_COMPONENT(field, state) \
    VMSTATE_STRUCT(field, state, 1, vmstate_asi_component, AsiComponent)

/*
 * Checks the settings, and adds each port's read-only properties; a switch has
 * them as `portN-...`. It calls no op.
 */
bool asi_realize(AsiComponent *c, DeviceState *device,
                 const AsiComponentOps *ops, Error **errp);
void asi_unrealize(AsiComponent *c);

/* As at power-on, and each link bounces. It calls no op; asi_run() follows. */
void asi_reset(AsiComponent *c);

/*
 * Offers what is held, calls `update`, and sends. Within a run it does nothing,
 * and in a stopped VM it waits for the VM to resume.
 */
void asi_run(AsiComponent *c);

/* Takes in what has arrived, ahead of the main loop. Within a run, nothing. */
void asi_poll(AsiComponent *c);

bool asi_link_is_up(const AsiComponent *c, unsigned port);

/*
 * For endpoints, which have only port 0.
 */

/* False while the link is down. The two kinds of packet have their own room. */
bool asi_has_room(const AsiComponent *c, unsigned traffic_class,
                  bool bypassable);

/*
 * Takes the packet over. It never refuses, so ask for room first; on a link
 * that is down it is dropped and counted. A claim is also stored.
 */
void asi_send(AsiComponent *c, AsiPacket *packet);

/*
 * The same for a short answer to a packet that is being taken, and it needs no
 * room: if many wait, it keeps the request's credit until it has left.
 */
void asi_reply(AsiComponent *c, AsiPacket *request, AsiPacket *reply);

/* What `offer` lacked has come, so stop dropping for want of it. */
void asi_supply(AsiComponent *c, unsigned lack);

/*
 * Counts a packet that is being taken as dropped, and tells its source with one
 * of the events from ASI_EVENT_BAD_POINTER on, where the rules allow one.
 */
void asi_reject(AsiComponent *c, unsigned port, AsiPacket *packet,
                enum AsiEvent why);

/* Only counts, as a drop at port 0's input. */
void asi_count_drop(AsiComponent *c, enum AsiDrop cause);

/*
 * Tells both managers, with an event from ASI_EVENT_LINK_UP to
 * ASI_EVENT_CHANGED. It waits for room, and meanwhile repeats merge with it.
 * If this endpoint is that manager, the event is offered to it.
 */
void asi_report(AsiComponent *c, enum AsiEvent event, unsigned port,
                uint64_t detail);

/* The whole space, with the device's part. False, and 0, for no register. */
bool asi_config_read(AsiComponent *c, uint32_t offset, uint32_t *value);
/* The caller logs a local failure. */
enum AsiConfigStatus asi_config_write(AsiComponent *c, uint32_t offset,
                                      uint32_t value, bool local);
/* Any register of asi-config.h. */
RegisterName asi_config_name(uint32_t offset);

#endif
