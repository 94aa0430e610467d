/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A serial port, as the parts of a RapidIO device share it. */
#ifndef HW_BACKPLANE_RAPIDIO_PORT_H
#define HW_BACKPLANE_RAPIDIO_PORT_H

#include "qemu/timer.h"
#include "hw/backplane/rapidio/device.h"

/* A burst is closed once it is this long. */
#define SRIO_BURST_SIZE 0x8000
#define SRIO_PLAIN_ROOM (SRIO_BURST_SIZE + 0x400)

/* How long a port waits before it repeats something that got nowhere. */
#define SRIO_PAUSE_NS SCALE_MS

typedef QTAILQ_HEAD(SrioQueue, SrioBuffer) SrioQueue;

/* VC0 has a queue for each level, and each other channel has one. */
#define SRIO_QUEUES     (SRIO_LEVELS + SRIO_VCS - 1)
#define SRIO_VC0_QUEUES BP_MASK(SRIO_LEVELS - 1, 0)

#define SRIO_MAX_ACK_IDS 4096
#define SRIO_MAX_EVENTS  64

typedef struct SrioChannel {
    unsigned buffers_in_use;
    unsigned backlog, in_flight;
    uint16_t share;
    uint64_t turn;
} SrioChannel;

/* When a port has to act. 0 is never. */
enum SrioDeadline {
    SRIO_AT_LINK_TIMEOUT,
    SRIO_AT_RESUME,
    SRIO_AT_ASK_FOR_STATUS,
    SRIO_AT_REPEAT_NEWS,
    SRIO_AT_DISCARD,
    SRIO_AT_EXPIRY,
    SRIO_DEADLINES,
};

enum SrioRequester {
    SRIO_NOBODY,
    SRIO_SOFTWARE,
    SRIO_RECOVERY
};

/* What lasts only as long as one initialization of the link. */
typedef struct SrioSession {
    bool initialized; /* the lanes are; symbols pass */
    bool heard_status;
    unsigned good_statuses;

    /* The packet that is arriving. */
    bool in_packet;
    bool has_bad_character;
    uint8_t ack_id_high;
    size_t size;
    uint8_t frame[SRIO_MAX_LINK_FRAME];
    bool damaged;
    uint32_t burst_tag;
    uint8_t reset_command;
    unsigned resets;

    /* What we owe the far end. */
    unsigned statuses_owed;
    unsigned acks_owed;
    uint32_t next_ack;
    bool retry_owed, refusal_owed, response_owed;
    uint8_t cause;
    SrioSymbol response;
    bool retried_packet_waits;
    unsigned retried_prio;
    unsigned advertised[SRIO_VCS];
    uint16_t vc_statuses_owed, refused_vcs; /* a bit for each channel */
    unsigned unrefreshed;                   /* bytes sent since VC-status */
    uint32_t report[SRIO_VCS], untold[SRIO_VCS]; /* of our congested ports */
    uint16_t untold_vcs;
    unsigned events_owed;
    uint32_t event_tags[SRIO_MAX_EVENTS];
    bool damage_owed, statuses_wanted, echo_owed;
    uint32_t echo_tag;

    /* What we may send, and what we wait for. */
    unsigned credit[SRIO_VCS];
    uint16_t held;     /* a bit for each queue that waits for SRIO_AT_RESUME */
    uint16_t suspects; /* and for each that was refused, with no news since */
    bool refused_for_room;
    uint32_t far_congestion[SRIO_VCS];
    uint8_t command;
    bool command_owed;
    enum SrioRequester requester;
    uint32_t request_serial;
    unsigned unanswered_requests;
    unsigned fruitless_recoveries;
    unsigned stomps;
    bool probe_wanted;
    bool probing;
    uint32_t probe_serial;
    bool stalled;

    uint8_t acked_vcs[SRIO_MAX_ACK_IDS]; /* whose room each ackID reports */
} SrioSession;

struct SrioPort {
    SrioDevice *dev;
    unsigned number;
    Port *wire;
    QEMUTimer *timer;
    int64_t deadlines[SRIO_DEADLINES];

    SrioIdle ours, theirs;
    bool idle_unsent;
    int64_t follows_reset_until;
    SrioLine line;
    enum SrioRate rate;
    SrioSession session;

    uint32_t state; /* SRIO_STATE_*; the link's state machines live in it */
    uint32_t control;
    uint32_t control_2;
    uint32_t response;
    bool halted;           /* recovery has failed */
    uint32_t last_id_mask; /* when the link was last up; 0 if it never was */

    uint32_t inbound;

    SrioChannel channels[SRIO_VCS];
    uint8_t vcs, continuous, refresh; /* as in SRIO_VC_CONTROL */
    bool vc0_shares;
    uint64_t turn; /* of the packet that went last */

    uint32_t voq_control, voq_marks;
    uint32_t next_hop_select;
    uint8_t next_hops[SRIO_NEXT_HOPS];

    SrioQueue queues[SRIO_QUEUES];
    SrioQueue unacknowledged;
    uint32_t outstanding; /* the ackID of the first of them */
    uint32_t in_flight;
    uint32_t backlog;
    uint32_t serial; /* counts all that has been sent and needs an answer */

    uint32_t error_detect;
    uint32_t error_enable;
    uint32_t attributes;
    uint32_t capture[SRIO_CAPTURE_WORDS];
    uint32_t error_rate;
    int64_t leaked_at;
    uint32_t thresholds;
    uint32_t discard_timer;

    uint64_t counters[SRIO_COUNTERS];
    uint64_t input_errors; /* of its errors, those in what it has received */
};

static inline int64_t srio_now(void)
{
    return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

static inline bool srio_is_up(const SrioPort *port)
{
    return port->state & SRIO_STATE_OK;
}

static inline bool srio_is_switch(const SrioDevice *dev)
{
    return dev->config.features & SRIO_FEATURE_SWITCH;
}

static inline bool srio_has_id_32(const SrioDevice *dev)
{
    return dev->config.features & SRIO_FEATURE_ID_32;
}

/* Also the buf_status that offers no credits. */
static inline uint32_t srio_id_mask(const SrioPort *port)
{
    return BP_BIT(srio_ack_id_bits(port->line.symbols)) - 1;
}

/* One buffer is kept for each priority above this. */
static inline bool srio_has_room(int free_buffers, unsigned prio)
{
    return free_buffers >= (int)(SRIO_PRIORITIES - prio);
}

/* With only COUNT of VC1 to VC8, the low bits of the number are ignored. */
static inline unsigned srio_fold(unsigned vc, unsigned count)
{
    return count && vc ? vc - (vc - 1) % ((SRIO_VCS - 1) / count) : 0;
}

static inline unsigned srio_channel_of(const SrioPort *port, unsigned vc)
{
    return srio_fold(vc, port->vcs);
}

static inline unsigned srio_queue_of_vc(unsigned vc)
{
    return SRIO_LEVELS - 1 + vc;
}

static inline int srio_free_buffers(const SrioPort *port, unsigned vc)
{
    return port->dev->config.buffers - (int)port->channels[vc].buffers_in_use;
}

static inline void srio_touch(SrioPort *port)
{
    port->dev->unflushed |= BP_BIT(port->number);
}

/* port.c */
extern const PortClient srio_wire_client;
void srio_port_init(SrioPort *port);
void srio_port_reset(SrioPort *port);
void srio_set_deadline(SrioPort *port, enum SrioDeadline which, int64_t in_ns);
void srio_count(SrioPort *port, enum SrioCounter counter, unsigned amount);

/* device.c: lets the owner act, then flushes. */
void srio_device_run(SrioDevice *dev);

/* training.c */
enum SrioRate srio_max_rate(const SrioConfig *config);
/* Falls silent, so that both ends initialize the link again. */
void srio_retrain(SrioPort *port);
void srio_receive_idle(SrioPort *port, const SrioIdle *idle);
void srio_receive_status(SrioPort *port, const SrioSymbol *symbol);
void srio_send_statuses(SrioPort *port);
/* What reset-port does before it retrains. */
void srio_reset_link_state(SrioPort *port);

/* input.c */
void srio_receive_burst(SrioPort *port, const PortFrame *frame);

/* answers.c */
bool srio_owes_symbol(const SrioPort *port);
/* The most urgent stype0 function, or else a status, to go with STYPE1. */
SrioSymbol srio_next_stype0(SrioPort *port, enum SrioStype1 stype1);

/* recovery.c */
void srio_receive_stype0(SrioPort *port, const SrioSymbol *symbol);
void srio_receive_echo(SrioPort *port, uint32_t serial);
bool srio_awaits_answer(const SrioPort *port);
/* Sends again all but the first ACCEPTED. False if fewer are in flight. */
bool srio_resume_after(SrioPort *port, uint32_t accepted);
void srio_leave_error_stopped(SrioPort *port);

/* queue.c */
SrioBuffer *srio_next_packet(SrioPort *port);
SrioBuffer *srio_next_in_channel(SrioPort *port, unsigned vc);
SrioQueue *srio_queue_for(SrioPort *port, const SrioBuffer *buffer);
/* Sorts the backlog into the channels that are now enabled. */
void srio_regroup(SrioPort *port);
/* Whether the device may queue one more top-level packet of its own. */
bool srio_has_room_for_report(SrioPort *port);
void srio_release(SrioPort *port, SrioQueue *queue, SrioBuffer *buffer);
void srio_discard_oldest_in_flight(SrioPort *port);
void srio_discard_in_flight(SrioPort *port);
/* Puts the newest COUNT of the packets in flight back in their queues. */
void srio_take_back(SrioPort *port, unsigned count);
/* Puts them all back, but for continuous traffic, which counts as delivered. */
void srio_take_back_reliable(SrioPort *port);
/* Discards all that the port's state and the time to live tell it to. */
void srio_prune(SrioPort *port);

/* channels.c. REG is the address of port 0's register. */
bool srio_vc_count_is_valid(unsigned count, unsigned most);
/* A bit for each of VC1 to VC8 that is enabled. */
uint16_t srio_extra_channels(const SrioPort *port);
bool srio_is_continuous(const SrioPort *port, unsigned vc);
SrioBuffer *srio_schedule(SrioPort *port);
/* Books a packet that is being sent to its channel's share. */
void srio_charge(SrioPort *port, const SrioBuffer *buffer);
void srio_send_vc_statuses(SrioPort *port);
void srio_channels_reset(SrioPort *port);
bool srio_channels_read(SrioPort *port, uint32_t reg, uint32_t *value);
bool srio_channels_write(SrioPort *port, uint32_t reg, uint32_t value);

/* backpressure.c */
void srio_watch_congestion(SrioPort *port);
void srio_report_congestion_again(SrioPort *port);
/* Only while the session has untold_vcs. */
SrioBackpressure srio_next_backpressure(SrioPort *port);
void srio_receive_backpressure(SrioPort *port, SrioBackpressure news);
/* Forgets the far end's congestion, and has it repeat that and its room. */
void srio_ask_for_news(SrioPort *port);
/* The first packet from BUFFER on that is not for a congested port. */
SrioBuffer *srio_skip_held_back(const SrioPort *port, SrioBuffer *buffer);
uint32_t srio_initial_marks(const SrioDevice *dev);
bool srio_marks_are_valid(uint32_t marks);
void srio_write_marks(SrioPort *port, const char *name, uint32_t *marks,
                      uint32_t value);
bool srio_voq_control_is_valid(const SrioDevice *dev, uint32_t value);
void srio_backpressure_reset(SrioPort *port);
bool srio_backpressure_read(SrioPort *port, uint32_t reg, uint32_t *value);
bool srio_backpressure_write(SrioPort *port, uint32_t reg, uint32_t value);

/* events.c */
void srio_events_init(SrioDevice *dev);
void srio_receive_event(SrioPort *port);
/* Takes one that the session owes, and returns its burst's tag. */
uint32_t srio_next_event(SrioPort *port);

/* output.c */
void srio_port_flush(SrioPort *port);

/* errors.c. BYTES are those of the packet or symbol at fault. */
enum SrioCaptureKind {
    SRIO_CAPTURED_PACKET = 0,
    SRIO_CAPTURED_SYMBOL_24 = 2,
    SRIO_CAPTURED_SYMBOL_48 = 3,
    SRIO_CAPTURED_NOTHING = 4,
    SRIO_CAPTURED_SYMBOL_64 = 5,
};
typedef struct SrioEvidence {
    enum SrioCaptureKind kind;
    const uint8_t *bytes;
    size_t size;
} SrioEvidence;
#define SRIO_NO_EVIDENCE ((SrioEvidence){ SRIO_CAPTURED_NOTHING })
SrioEvidence srio_symbol_evidence(const uint8_t *bytes, size_t size);
void srio_port_error(SrioPort *port, uint32_t error, SrioEvidence evidence);
void srio_port_event(SrioPort *port, uint32_t event);
/* Software writes the detect registers: new bits count as errors. */
void srio_write_error_detect(SrioPort *port, uint32_t value);
void srio_write_logical_detect(SrioDevice *dev, uint32_t value);
void srio_notify(SrioPort *port);
void srio_leak_errors(SrioPort *port);
bool srio_is_failing(SrioPort *port);
void srio_start_discard_timer(SrioPort *port);

/* registers.c */
void srio_registers_reset(SrioDevice *dev);
int64_t srio_link_timeout_ns(const SrioDevice *dev);

/* port-registers.c. REG is the offset that port 0 has it at, from 0. */
bool srio_port_read(SrioPort *port, uint32_t reg, uint32_t *value);
bool srio_port_write(SrioPort *port, uint32_t reg, uint32_t value);
void srio_port_registers_reset(SrioPort *port);
bool srio_has_map_2(const SrioDevice *dev);

#endif
