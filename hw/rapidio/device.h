/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What every RapidIO endpoint and switch has: serial ports with their link
 * layer, the standard registers, error management and maintenance access.
 * docs/rapidio.md is the manual.
 */
#ifndef HW_BACKPLANE_RAPIDIO_DEVICE_H
#define HW_BACKPLANE_RAPIDIO_DEVICE_H

#include "qemu/queue.h"
#include "backplane/rapidio-link.h"
#include "backplane/rapidio-regs.h"
#include "hw/backplane/cable/cable.h"
#include "hw/backplane/common/registers.h"
#include "hw/backplane/pmon/unit.h"

#define SRIO_MAX_PORTS 32

/* The standard registers and our counters lie below this. */
#define SRIO_REGISTERS_END 0x10000

typedef struct SrioDevice SrioDevice;
typedef struct SrioPort SrioPort;

/*
 * A packet as it is on the wire. One that was received takes up one of its
 * port's buffers until it is freed, or sent and accepted: holding it is how a
 * device pushes back.
 */
typedef struct SrioBuffer {
    QTAILQ_ENTRY(SrioBuffer) next;
    SrioPort *ingress;
    struct SrioBuffer *copy; /* a ring; the last to go frees the ingress */
    int64_t queued_at;
    uint32_t serial; /* of its latest transmission */
    uint8_t ingress_vc, vc;
    bool resend;
    bool stomp; /* it will be cancelled as it is sent */
    uint16_t size;
    uint8_t frame[SRIO_MAX_FRAME];
} SrioBuffer;

/* The device flushes its ports after each of these. */
typedef struct SrioDeviceOps {
    /* Takes over a sound packet. It may be malformed all the same. */
    void (*receive)(SrioDevice *dev, unsigned port, SrioBuffer *buffer);
    /* Optional: the same for one with a bad CRC, to cut through and stomp. */
    void (*receive_spoiled)(SrioDevice *dev, unsigned port, SrioBuffer *buffer);
    /* Optional: input has ended for now, a backlog shrank or a link changed. */
    void (*update)(SrioDevice *dev);
    /* Optional: during port_wait(), runs those of its timers that are due. */
    void (*run_timers)(SrioDevice *dev);
    /* A far end sent reset-device. Call srio_device_reset(), and do the rest.
     */
    void (*reset)(SrioDevice *dev);
    /* Optional: a multicast-event symbol has arrived. */
    void (*multicast_event)(SrioDevice *dev, unsigned port);
    /*
     * Optional: a port-write is due, or would be if they were on. It may be
     * called within any srio_ function, so it should only raise an interrupt.
     */
    void (*notify)(SrioDevice *dev);
    /* Optional: the port for a port-write, or -1. Without it, port 0. */
    int (*route)(SrioDevice *dev, enum SrioIdSize tt, uint32_t id);
    /* Optional: offsets that no standard register has. False for none. */
    bool (*read)(SrioDevice *dev, uint32_t offset, uint32_t *value);
    bool (*write)(SrioDevice *dev, uint32_t offset, uint32_t value);
} SrioDeviceOps;

/* Filled in by the owner before srio_device_realize(). */
typedef struct SrioConfig {
    uint32_t identity, revision, features, source_ops, destination_ops;
    uint8_t ports;
    /* Each port's SRIO_ERROR_ENABLE and discard timer, as reset leaves them. */
    uint32_t error_enable, discard_ms;
    Cable *cables[SRIO_MAX_PORTS];

    uint8_t max_lanes;
    uint16_t max_mbaud;
    bool idle2;
    bool credits;
    bool realign;
    uint16_t buffers;
    uint32_t timeout_floor_ms;
    uint8_t vcs; /* how many of VC1 to VC8 */
    bool voq;
} SrioConfig;

#define DEFINE_SRIO_PROPERTIES(state, field, mbaud)                            \
    DEFINE_PROP_UINT8("max-lanes", state, field.config.max_lanes, 4),          \
        DEFINE_PROP_UINT16("max-mbaud", state, field.config.max_mbaud, mbaud), \
        DEFINE_PROP_BOOL("idle2", state, field.config.idle2, true),            \
        DEFINE_PROP_BOOL("credits", state, field.config.credits, true),        \
        DEFINE_PROP_BOOL("realign", state, field.config.realign, true),        \
        DEFINE_PROP_UINT16("buffers", state, field.config.buffers, 128),       \
        DEFINE_PROP_UINT32("timeout-floor-ms", state,                          \
                           field.config.timeout_floor_ms, 2000)

#define DEFINE_SRIO_CHANNEL_PROPERTIES(state, field)      \
    DEFINE_PROP_UINT8("vcs", state, field.config.vcs, 8), \
        DEFINE_PROP_BOOL("voq", state, field.config.voq, true)

struct SrioDevice {
    SrioConfig config;
    DeviceState *owner;
    const SrioDeviceOps *ops;
    PmonUnit *pmon;
    SrioPort *ports;
    uint8_t *plain, *coded;
    GSList *properties;
    uint32_t port_count;
    uint32_t unflushed; /* a bit for each port that may have work */
    bool made_room;
    bool flushing;
    bool reset_owed;
    uint32_t congested_ports[SRIO_VCS];
    uint32_t last_event;
    GHashTable *events_seen; /* the latest tag from each origin */

    uint32_t address_width;
    uint32_t base_id;
    uint32_t base_id_32;
    uint32_t host_lock;
    uint32_t component_tag;
    uint32_t link_timeout;
    uint32_t response_timeout;
    uint32_t general;

    uint32_t logical_detect;
    uint32_t logical_enable;
    uint32_t logical_capture[4];
    uint32_t captured_dest_32, captured_source_32;
    uint32_t write_target;
    uint32_t write_target_32;
    uint32_t time_to_live;
    uint32_t write_control;
};

/* It saves the packets that are queued, but not those that the owner holds. */
extern const VMStateDescription vmstate_srio_device;

/*
 * PMON may be null. This adds the read-only properties `up`, `lanes`, `mbaud`,
 * `symbol-bits`, `backlog` and the counters; a switch has them as `portN-...`.
 */
bool srio_device_realize(SrioDevice *dev, DeviceState *owner,
                         const SrioDeviceOps *ops, PmonUnit *pmon,
                         Error **errp);
void srio_device_unrealize(SrioDevice *dev);

/* As at power-on; each link initializes again. Free held buffers first. */
void srio_device_reset(SrioDevice *dev);

/*
 * Puts what is queued on the wire, many packets to a frame. End each register
 * access and timer with it. It calls no op but `update`, and that only if it
 * made room by discarding.
 */
void srio_device_flush(SrioDevice *dev);

/* Takes in what has arrived, ahead of the main loop. */
void srio_device_poll(SrioDevice *dev);

/* The standard registers, and then the owner's. False where there is none. */
bool srio_read(SrioDevice *dev, unsigned port, uint32_t offset,
               uint32_t *value);
bool srio_write(SrioDevice *dev, uint32_t offset, uint32_t value);
RegisterName srio_register_name(const SrioDevice *dev, uint32_t offset);

/* Carries out a maintenance read or write, and answers it in its buffer. */
void srio_serve_maintenance(SrioDevice *dev, unsigned port, SrioBuffer *buffer,
                            const SrioPacket *request);

/* Logs one SRIO_LOGICAL_* error, and reports it if it is enabled. */
void srio_logical_error(SrioDevice *dev, uint32_t error,
                        const SrioPacket *packet);

unsigned srio_address_bits(const SrioDevice *dev);

/* A programmed time-out, raised to `timeout-floor-ms`. */
int64_t srio_floored_ns(const SrioDevice *dev, int64_t ns);
int64_t srio_response_timeout_ns(const SrioDevice *dev);

SrioBuffer *srio_buffer_new(const SrioDevice *dev, const SrioPacket *packet);
/* Puts another packet in its place. A response so keeps its request's room. */
void srio_buffer_set(const SrioDevice *dev, SrioBuffer *buffer,
                     const SrioPacket *packet);
/* The packet's room at its ingress is free once all copies are. */
SrioBuffer *srio_buffer_copy(SrioBuffer *buffer);
void srio_buffer_free(SrioBuffer *buffer);
/* Frees a received packet that is of no use, and counts it. */
void srio_buffer_drop(SrioBuffer *buffer);

/*
 * Queues a packet, which the port delivers once and in order within its level,
 * or else discards for a reason that its registers show. It waits while the
 * link is down. The owner bounds what it creates by the backlog.
 */
void srio_send(SrioDevice *dev, unsigned port, SrioBuffer *buffer);
/* Packets that are queued or unacknowledged. */
unsigned srio_backlog(const SrioDevice *dev, unsigned port);
/* The same for the channel that carries VC, which is from 0 to 8. */
unsigned srio_vc_backlog(const SrioDevice *dev, unsigned port, unsigned vc);
/* Whether back-pressure holds requests to that id; and how many it holds. */
bool srio_way_is_congested(const SrioDevice *dev, unsigned port, unsigned vc,
                           uint32_t dest_id);
unsigned srio_held_back(const SrioDevice *dev, unsigned port, unsigned vc);
/* If not, its packets go in the next lower channel that is. */
bool srio_vc_is_enabled(const SrioDevice *dev, unsigned port, unsigned vc);
/* In flow control, by Port Control. */
bool srio_is_participant(const SrioDevice *dev, unsigned port);
bool srio_is_arbitrating(const SrioDevice *dev, unsigned port);
/* It goes ahead of all packets, and is lost if the link is down. */
void srio_send_multicast_event(SrioDevice *dev, unsigned port);
bool srio_link_is_up(const SrioDevice *dev, unsigned port);
/* Gives up all that the port holds for sending, but is not yet on the wire. */
void srio_discard_queued(SrioDevice *dev, unsigned port);

#endif
