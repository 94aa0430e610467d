/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The METRO LINK NIC's state. docs/mlink.md is the manual. */
#ifndef HW_BACKPLANE_MLINK_INTERNAL_H
#define HW_BACKPLANE_MLINK_INTERNAL_H

#include "qemu/timer.h"
#include "backplane/metro-wire.h"
#include "hw/backplane/cable/port.h"
#include "hw/backplane/common/card.h"
#include "hw/backplane/common/registers.h"
#include "hw/backplane/pmon/unit.h"

#define TYPE_MLINK "mlink"
OBJECT_DECLARE_SIMPLE_TYPE(Mlink, MLINK)

typedef struct MlinkTap {
    uint8_t state;
    uint8_t instruction;
    uint64_t shift;
} MlinkTap;

/* What net-outs and net-ins both have. */
typedef struct MlinkUnitState {
    uint64_t scan;
    uint32_t configuration;
    uint8_t perror;
    uint16_t complaints; /* a bit for each wrong setting that was logged */
} MlinkUnitState;

typedef struct MlinkNetOut {
    uint64_t in_buf;
    uint64_t out_buf;
    uint64_t status_ptr;
    uint32_t remote_address;
    uint32_t remote_window;
    uint32_t route;

    uint32_t drop_tag;
    bool drop_unsent;
} MlinkNetOut;

enum MlinkSendPhase {
    MLINK_SEND_IDLE,
    MLINK_SEND_MESSAGE,
    MLINK_SEND_AWAIT_REPLY,
    MLINK_SEND_BACK_OFF,
};

/* The one outgoing operation, which the two net-outs share. */
typedef struct MlinkSender {
    uint32_t route;
    uint32_t operation;
    uint8_t candidates; /* a bit for each net-out that may serve it */
    uint8_t source;
    uint32_t sequence;
    uint8_t phase;
    uint8_t attempts;
    uint8_t problem;
    bool success;
    bool aborted;
    uint32_t status_bytes;

    /* The current attempt. */
    uint8_t unit;
    uint32_t tag;
    int64_t started;
    int64_t deadline;
    bool opened;
    bool answered;
    bool stalled;
    bool checked;
    bool unheard; /* a back drop was ignored, so no reply will come */
    uint32_t sent;
    uint32_t received;
    MlinkReply reply;
    uint8_t stage;
    bool cut_off;
    uint64_t reports; /* the routers' fields of MLINK_CHECKSUMS_* */
    QEMUTimer *timer;
} MlinkSender;

enum MlinkReceivePhase {
    MLINK_RECEIVE_IDLE,
    MLINK_RECEIVE_MESSAGE,
    MLINK_RECEIVE_REPLY,
};

/* The connection that a net-in is serving. */
typedef struct MlinkConnection {
    uint8_t phase;
    uint32_t tag;
    MlinkMessage message;
    uint32_t received;
    uint32_t sent;
    uint32_t checksum;
    uint8_t problem;
    bool checked;
    bool duplicate;
    bool reply_opened;
    uint8_t drop; /* the type of a frame that goes in place of a reply */
    bool stalled;
} MlinkConnection;

typedef struct MlinkNetIn {
    uint64_t queue[MLINK_QUEUE_SLOTS];
    uint8_t head;
    uint8_t tail;
    uint32_t next_high;
    uint32_t buffer_size;
    uint8_t last_problem;
    bool success;
    bool owes_reset;
    MlinkConnection connection;
} MlinkNetIn;

typedef struct MlinkWindow {
    uint64_t base;
    uint32_t size;
    uint32_t access;
} MlinkWindow;

/* The latest operation seen from an incarnation of a node, by either net-in. */
typedef struct MlinkHistory {
    uint64_t incarnation;
    uint32_t sequence;
    bool delivered;
} MlinkHistory;

/* An old incarnation's last attempts may come after the new one's first. */
typedef struct MlinkSource {
    MlinkHistory latest;
    MlinkHistory other;
} MlinkSource;

/* For whoever watches from outside. No reset clears them. */
typedef struct MlinkCounts {
    uint64_t tx_packets;
    uint64_t rx_packets;
    uint64_t errors;
    uint64_t retries;
    uint64_t tx_dropped;
} MlinkCounts;

typedef struct MlinkLink {
    Mlink *card;
    unsigned number;
    Object *provider;
    Port *port;
    MlinkCounts counts;
} MlinkLink;

struct Mlink {
    PCIDevice parent_obj;

    Card card;
    MemoryRegion bar;
    PmonUnit pmon;
    MlinkLink links[MLINK_LINKS];
    uint8_t node;
    uint32_t timeout_ms;
    uint8_t *frame;
    uint64_t progress; /* like the links' counts */

    uint32_t control;
    int64_t reset_time;
    MlinkTap tap;
    MlinkUnitState units[MLINK_UNITS];
    MlinkNetOut net_outs[MLINK_LINKS];
    MlinkSender sender;
    MlinkNetIn net_ins[MLINK_LINKS];
    MlinkWindow windows[MLINK_WINDOWS];

    /* Like the units' scan registers, these outlive a reboot. */
    uint64_t random;
    uint64_t incarnation;
    bool restored;
    uint32_t reset_record;
    MlinkSource sources[MLINK_NODES];
};

static inline bool mlink_link_is_up(const Mlink *s, unsigned link)
{
    return s->links[link].port && s->links[link].port->up;
}

/* MLINK_NETWORK_*, or 0 where there are no routers. */
static inline uint32_t mlink_network(const Mlink *s, unsigned link)
{
    return mlink_link_is_up(s, link) ? s->links[link].port->far_identity : 0;
}

static inline bool mlink_is_sending(const Mlink *s)
{
    return s->sender.phase != MLINK_SEND_IDLE;
}

static inline bool mlink_queue_is_empty(const MlinkNetIn *in)
{
    return in->head == in->tail;
}

static inline bool mlink_queue_is_full(const MlinkNetIn *in)
{
    return (in->tail + 1) % MLINK_QUEUE_SLOTS == in->head;
}

/* The part of a frame's payload that its checksum has vouched for. */
typedef struct MlinkPayload {
    const uint8_t *data;
    uint32_t length;
    uint32_t checksum; /* as computed here; 0 if it was skipped */
} MlinkPayload;

/* A frame to send, whose bytes are at the start of Mlink.frame. */
typedef struct MlinkFrame {
    uint8_t type;
    uint32_t tag;
    uint32_t lead;   /* routing words, which the CRC does not cover */
    uint32_t length; /* of what follows them */
    bool checked;
    bool garbled;
    /* Its last bytes, if they are still in the guest's memory. */
    const void *borrowed;
    uint32_t borrowed_length;
} MlinkFrame;

/* link.c */
extern const PortClient mlink_port_client;
/* Does all that can be done now. Every entry into the device ends with it. */
void mlink_run(Mlink *s);
void mlink_poll(Mlink *s);
/* Ends a frame with the guest's data. Returns false if that DMA fails. */
bool mlink_add_data(Mlink *s, MlinkFrame *frame, uint64_t address,
                    uint32_t count);
/* STALLED remembers the answer, so that one stall is counted once. */
bool mlink_can_send(Mlink *s, unsigned link, bool *stalled);
void mlink_send(Mlink *s, unsigned link, const MlinkFrame *outgoing);
/* Takes HEADER off the front of a first frame. False if it is corrupt. */
bool mlink_open_frame(Mlink *s, unsigned link, const PortFrame *frame,
                      void *header, size_t header_size, MlinkPayload *payload);

/* net-out.c */
void mlink_launch(Mlink *s, unsigned unit, uint32_t operation);
/* A bit for each net-out that could make the next attempt. */
unsigned mlink_bidders(const Mlink *s);
void mlink_net_out_abort(Mlink *s);
/* The same, but the processor is not told. */
void mlink_net_out_cancel(Mlink *s);
void mlink_net_out_forget_attempt(MlinkSender *tx);
bool mlink_net_out_step(Mlink *s);
void mlink_net_out_receive(Mlink *s, unsigned link, const PortFrame *frame);
void mlink_net_out_link_down(Mlink *s, unsigned link);
void mlink_net_out_timer(void *opaque);

/* net-in.c */
bool mlink_net_in_is_busy(const MlinkNetIn *in);
void mlink_net_in_abort(Mlink *s, unsigned link);
bool mlink_net_in_step(Mlink *s, unsigned link);
void mlink_net_in_receive(Mlink *s, unsigned link, const PortFrame *frame);
void mlink_net_in_close(Mlink *s, unsigned link);

/* network.c. All but the first need a link that leads to routers. */
unsigned mlink_dummy_cycles(const Mlink *s, unsigned unit);
/* Logs what is wrong with a net-out. False if the counts in its route are. */
bool mlink_check_counts(Mlink *s, unsigned link);
size_t mlink_put_routing_words(Mlink *s, unsigned link);
/* Each takes the start off a first frame. False if the rest is unreadable. */
bool mlink_take_reports(Mlink *s, unsigned link, PortFrame *frame);
bool mlink_align_message(Mlink *s, unsigned link, PortFrame *frame);
/* Returns the problem that ends the attempt, if one does. */
enum MlinkProblem mlink_take_drop(Mlink *s, unsigned link,
                                  const PortFrame *frame);
/* These ask about the net-in. */
bool mlink_turns_in_time(Mlink *s, unsigned link);
bool mlink_may_back_drop(Mlink *s, unsigned link);

/* properties.c */
void mlink_add_properties(Mlink *s);

/* registers.c */
extern const MemoryRegionOps mlink_register_ops;
void mlink_update_irq(Mlink *s);

/* errors.c */
/* Aborts UNIT's operation, records CAUSE and logs the rule that was broken. */
void G_GNUC_PRINTF(5, 6)
    mlink_processor_error(Mlink *s, unsigned unit,
                          enum MlinkProcessorError cause, unsigned offset,
                          const char *rule, ...);
void mlink_load_scan(Mlink *s, unsigned unit, uint64_t value);

/* tap.c */
void mlink_tap_reset(MlinkTap *tap);
bool mlink_tap_is_valid(const MlinkTap *tap);
void mlink_tap_clock(Mlink *s, bool tms, bool tdi);
bool mlink_tap_output(const MlinkTap *tap);

/* vmstate.c */
extern const VMStateDescription vmstate_mlink;

#endif
