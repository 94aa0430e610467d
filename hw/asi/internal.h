/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parts of a component, and the switch, share. */
#ifndef HW_BACKPLANE_ASI_INTERNAL_H
#define HW_BACKPLANE_ASI_INTERNAL_H

#include "qemu/host-utils.h"
#include "qemu/units.h"
#include "backplane/asi-link.h"
#include "hw/backplane/asi/arbiter.h"
#include "hw/backplane/asi/component.h"

/* A burst is closed once it is this long. */
#define ASI_BURST_SIZE (32 * KiB)
#define ASI_FRAME_ROOM (ASI_BURST_SIZE + ASI_MAX_PACKET + ASI_PACKET_FRAMING)

/* In credits. A burst must not empty a queue that its source keeps full. */
#define ASI_OWN_ROOM ((ASI_FRAME_ROOM + ASI_MAX_PACKET) / ASI_CREDIT_SIZE)

/* Of a port: more than every input of the largest switch can hold. */
#define ASI_MAX_BACKLOG_PACKETS 0x100000

/* A channel's two queues. Bypassable packets use the second one's credit. */
enum AsiKind {
    ASI_MAIN,
    ASI_BYPASS,
    ASI_KINDS
};

/* Every queue of a port has a number, and so a bit in a word. */
#define ASI_PORT_QUEUES (ASI_MAX_VCS * ASI_KINDS)

static inline unsigned asi_queue_number(unsigned channel, enum AsiKind kind)
{
    return channel * ASI_KINDS + kind;
}

/* The queue that a packet or a credit names in its first word. */
static inline unsigned asi_item_queue(uint32_t word)
{
    return asi_queue_number(BP_GET(ASI_ITEM_CHANNEL, word),
                            BP_GET(ASI_ITEM_BYPASS, word));
}

static inline unsigned asi_queue_capacity(unsigned queue)
{
    return queue % ASI_KINDS == ASI_BYPASS ? ASI_BYPASS_CREDITS
                                           : ASI_MAIN_CREDITS;
}

#define FOREACH_BIT(bit, word)              \
    for (uint32_t bit, bit##_left = (word); \
         bit = ctz32(bit##_left), bit##_left; bit##_left &= bit##_left - 1)

/* Which of a row of blocks has this offset. Below the first, a huge number. */
#define ASI_INDEX_IN(block, offset) \
    (((uint32_t)(offset)-block(0)) / (block(1) - block(0)))

typedef QSIMPLEQ_HEAD(AsiPackets, AsiPacket) AsiPackets;

struct AsiLoan {
    AsiPort *port;
    uint16_t credits;
    uint8_t queue;
    uint8_t holders;
};

/* A queue's standing with the far end. */
typedef struct AsiCredit {
    uint16_t limit;
    uint16_t used;
    uint16_t most; /* that there has been at once: the far buffer's size */
    bool starved;  /* it was for credit that it last had to wait */
    bool stalled;
    int64_t blocked_since; /* 0 while it is not */
    int lead;              /* over its weighted share, in parts of a credit */
} AsiCredit;

/* What waits to leave by one virtual channel. */
typedef struct AsiChannel {
    /* The main queue, by ingress. The port's own number is for our packets. */
    AsiPackets sources[ASI_MAX_PORTS];
    uint32_t busy_sources;
    AsiArbiter arbiter;
    AsiPackets bypass;
    uint32_t bytes;
    uint32_t own_credits[ASI_KINDS];
} AsiChannel;

/* What lasts only as long as one training of the link. */
typedef struct AsiSession {
    bool trained; /* bursts pass; the link is up once both ends are ready */
    uint8_t vcs;
    uint8_t lanes;
    uint32_t credits_heard;

    /* Input, and what we owe the far end. */
    uint16_t expected;
    uint16_t received[ASI_PORT_QUEUES]; /* credits */
    uint32_t credits_owed;
    bool ack_owed;
    bool awaits_replay;
    uint8_t spoiled_round;
    bool damage_owed;
    uint32_t bursts_lost;

    /* Output. */
    AsiCredit credits[ASI_PORT_QUEUES];
    uint16_t oldest; /* the sequence number of the first unacknowledged */
    unsigned in_flight;
    unsigned in_flight_bytes;
    unsigned to_replay; /* the newest so many of them */
    uint8_t round;
    unsigned fruitless_replays;
    int64_t paused_until;
} AsiSession;

/* A packet that has been sent, and is kept until it is acknowledged. */
typedef struct AsiSent {
    AsiPacket *packet;
    uint8_t queue;
} AsiSent;

enum AsiSide {
    ASI_INPUT,
    ASI_OUTPUT,
    ASI_SIDES
};

struct AsiPort {
    AsiComponent *component;
    unsigned number;
    Port *wire;

    uint32_t generation;
    uint32_t far_generation;
    bool training_owed;
    bool up;
    bool restored_up; /* and the cable has yet to go down */
    AsiSession session;
    AsiSent sent[ASI_MAX_UNACKNOWLEDGED + 1];
    uint16_t lent[ASI_PORT_QUEUES];

    AsiChannel channels[ASI_MAX_VCS];
    uint32_t busy_channels;
    uint32_t backlog;
    uint32_t backlog_packets;
    AsiArbiter arbiter;

    uint32_t arbitration;
    uint8_t weights[ASI_MAX_VCS];
    uint16_t changes;
    uint64_t counts[ASI_PORT_COUNTS];
    uint64_t dropped[ASI_SIDES]; /* no register shows these */
};

/* Events that an endpoint has made for itself, and holds. */
#define ASI_MAX_OWN_EVENTS 64

/* An endpoint's packets that `offer` has yet to take. */
struct AsiInbox {
    AsiPackets queues[ASI_PORT_QUEUES];
    int64_t held_since[ASI_PORT_QUEUES];
    uint32_t busy;
    uint32_t serial;
    uint32_t own_packets;
    uint8_t stalled; /* a bit for each lack */
};

#define ASI_FIRST_REPORT ASI_EVENT_LINK_UP
#define ASI_REPORT_CODES (ASI_EVENT_CHANGED + 1 - ASI_FIRST_REPORT)

/* The events that wait to go to one manager. */
typedef struct AsiPending {
    uint32_t ports[ASI_REPORT_CODES];
    uint64_t details[ASI_REPORT_CODES][ASI_MAX_PORTS];
    int64_t paid_until;
} AsiPending;

struct AsiReports {
    AsiPending managers[ASI_ROLES];
    int64_t sources_paid_until;
};

/* Never 0, which stands for no time. */
static inline int64_t asi_now(void)
{
    return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) + 1;
}

static inline const char *asi_label(const AsiComponent *c)
{
    return device_label(c->device);
}

static inline const char *asi_given_label(const AsiComponent *c)
{
    return c->settings.label ?: asi_label(c);
}

static inline void asi_touch(AsiPort *port)
{
    port->component->unflushed |= BP_BIT(port->number);
}

static inline void asi_touch_all(AsiComponent *c)
{
    c->unflushed = BP_BIT(c->port_count) - 1;
}

static inline void asi_next_generation(AsiPort *port)
{
    port->generation = MAX(port->generation + 1, 1);
}

static inline uint32_t asi_active_queues(const AsiPort *port)
{
    return BP_BIT(port->session.vcs * ASI_KINDS) - 1;
}

static inline bool asi_has_all_credits(const AsiPort *port)
{
    return port->session.credits_heard == asi_active_queues(port);
}

/* How far a sequence number is ahead of another. */
static inline unsigned asi_sequence_gap(unsigned from, unsigned to)
{
    return (to - from) & ASI_ITEM_SEQUENCE;
}

static inline bool asi_is_lane_count(unsigned lanes)
{
    return is_power_of_2(lanes) && lanes <= ASI_MAX_LANES;
}

/* component.c */
void asi_count(AsiPort *port, enum AsiPortCount which, unsigned amount);
void asi_count_drop_at(AsiPort *port, enum AsiSide side, enum AsiDrop cause);
void asi_drop(AsiPort *port, enum AsiSide side, AsiPacket *packet,
              enum AsiDrop cause);
/* If it has not, the component will run when it has. */
bool asi_has_come(AsiComponent *c, int64_t time);
void asi_on_timer(void *component);
uint32_t asi_links_up(const AsiComponent *c);

/* packet.c */
void asi_lend(AsiPort *port, unsigned queue, AsiPacket *packet);
void asi_repay(AsiPacket *packet);
/* The loan is repaid when the last of the copies has gone. */
AsiPacket *asi_packet_copy(const AsiPacket *packet);

/* training.c */
extern const PortClient asi_wire_client;
/* Forgets the session and all that waits to leave, and tells nobody. */
void asi_port_clear(AsiPort *port);
/* Takes the link down at both ends. */
void asi_retrain(AsiPort *port);
void asi_link_came_up(AsiPort *port);
/* False if the cable has no room for them yet. */
bool asi_send_signals(AsiPort *port);

/* input.c */
void asi_link_error(AsiPort *port, const char *what);
void asi_receive_burst(AsiPort *port, const PortFrame *frame);

/* output.c */
/* Sends one burst, if it has packets. Returns whether it did. */
bool asi_send_packets(AsiPort *port);
void asi_send_link_packets(AsiPort *port);
/* These return false for a value that a sound far end cannot have sent. */
bool asi_receive_ack(AsiPort *port, unsigned sequence);
bool asi_receive_nak(AsiPort *port, unsigned sequence, uint8_t round);
void asi_receive_damage(AsiPort *port, uint32_t bursts_lost);
bool asi_window_is_open(const AsiPort *port);
void asi_forget_sent(AsiPort *port);

/* properties.c */
void asi_add_properties(AsiPort *port);

/* queue.c */
void asi_queues_init(AsiPort *port);
/* The link must be up. */
AsiChannel *asi_channel_for(AsiPort *port, unsigned traffic_class);
void asi_enqueue(AsiPort *port, unsigned ingress, AsiPacket *packet);
/* Takes the packet whose turn it is, and its credit. Null if none may go. */
AsiSent asi_dequeue(AsiPort *port);
bool asi_receive_credit(AsiPort *port, unsigned queue, uint16_t limit);
void asi_window_moved(AsiPort *port);
void asi_watch_for_stalls(AsiPort *port);
void asi_drop_queued(AsiPort *port);
void asi_free_queued(AsiPort *port);

/* management.c */
void asi_receive(AsiPort *port, AsiPacket *packet);
/* Returns whether it is to be flooded. The caller keeps the packet. */
bool asi_serve_claim(AsiPort *port, AsiPacket *claim);
/* Takes a packet whose route ends here, if it is the component's to answer. */
bool asi_serve(AsiPort *port, AsiPacket *packet);
/* Whether a packet that the component can put off may be queued now. */
bool asi_has_spare_room(AsiPort *port);
void asi_send_on(AsiPort *port, AsiPacket *packet);
void asi_reply_on(AsiPort *port, AsiPacket *request, AsiPacket *reply);

/* events.c */
AsiPacket *asi_event_new(const AsiComponent *c, const AsiHeader *header,
                         enum AsiEvent event, unsigned port, uint64_t detail);
/* As asi_reject(), for an event that names another port than the ingress. */
void asi_reject_at(AsiPort *ingress, unsigned port, AsiPacket *packet,
                   enum AsiEvent why);
void asi_send_reports(AsiComponent *c);

/* inbox.c */
void asi_inbox_add(AsiComponent *c, unsigned queue, AsiPacket *packet);
void asi_inbox_offer(AsiComponent *c);
void asi_inbox_clear(AsiComponent *c);

/* config.c */
void asi_config_reset(AsiComponent *c);
bool asi_is_way(const AsiComponent *c, uint32_t way);

#endif
