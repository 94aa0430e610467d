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

/* When a port has to act. 0 is never. */
enum SrioDeadline {
    SRIO_AT_LINK_TIMEOUT,
    SRIO_AT_RESUME,
    SRIO_AT_ASK_FOR_STATUS,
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
    unsigned advertised;
    bool damage_owed, statuses_wanted, echo_owed;
    uint32_t echo_tag;

    /* What we may send, and what we wait for. */
    unsigned credit;
    unsigned held_levels; /* those below this wait for SRIO_AT_RESUME */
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
    unsigned events_owed;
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
    unsigned buffers_in_use;

    SrioQueue queues[SRIO_LEVELS];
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
void srio_release(SrioPort *port, SrioQueue *queue, SrioBuffer *buffer);
void srio_discard_oldest_in_flight(SrioPort *port);
void srio_discard_in_flight(SrioPort *port);
/* Puts the newest COUNT of the packets in flight back in their queues. */
void srio_take_back(SrioPort *port, unsigned count);
/* Discards all that the port's state and the time to live tell it to. */
void srio_prune(SrioPort *port);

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
