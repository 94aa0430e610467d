/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One end of a HyperTransport link, apart from the device that holds it: the
 * capability, initialization over a cable, and a port for a client.
 */
#ifndef HW_BACKPLANE_HT_END_H
#define HW_BACKPLANE_HT_END_H

#include "qemu/timer.h"
#include "backplane/ht-wire.h"
#include "hw/backplane/cable/cable.h"
#include "hw/backplane/pmon/unit.h"

typedef struct HtEnd HtEnd;

typedef struct HtEndOwner {
    /* PCI Command's SERR# Enable, without which no error floods the link. */
    bool (*may_flood)(HtEnd *end);
    /* EVENTS (HT_IRQ_*) happened, or ht_end_irq_levels() may have changed. */
    void (*notify)(HtEnd *end, uint32_t events);
} HtEndOwner;

/* Filled in by the owner before ht_end_realize(). Widths are in bits. */
typedef struct HtEndConfig {
    Cable *cable;
    bool host;
    uint8_t link;
    uint8_t width_in;
    uint8_t width_out;
    uint16_t max_mhz;
    uint8_t wire_width;
    uint16_t wire_mhz;
    uint32_t ctl_grace_ms;
} HtEndConfig;

/* An access of ours to the far end's capability, and one of its to ours. */
typedef struct HtRemote {
    HtConfigPacket request;
    uint32_t tag;
    uint8_t status;
    bool sent;
    bool response_owed; /* even to an access that was cancelled */

    HtConfigPacket response;
    uint32_t response_tag;
    bool response_unsent;
} HtRemote;

/* For whoever watches from outside. No reset clears them. */
typedef struct HtCounts {
    uint64_t tx_packets;
    uint64_t rx_packets;
    uint64_t errors;
    uint64_t rx_dropped;
} HtCounts;

struct HtEnd {
    HtEndConfig config;
    HtLayout layout;
    DeviceState *device;
    const HtEndOwner *owner;
    PmonUnit *pmon; /* NULL in a switch */
    Port *wire;
    Port port;

    uint8_t capability[HT_SLAVE_SIZE];

    HtSignal ours; /* its width and frequency are the active ones */
    HtSignal theirs;
    bool signal_unsent;
    uint8_t width_in;
    uint8_t rx_phase;
    bool must_sample;
    bool after_stop;
    bool running;
    bool lock_granted;
    QEMUTimer *phase_timer;
    QEMUTimer *ctl_timer;

    /* The receiver, which outlasts an LDTSTOP# until the far end has seen it.
     */
    bool framed;
    uint8_t framed_width;
    uint8_t sample;
    uint8_t fifo_load;
    uint16_t windows;

    HtRemote remote;
    bool stalled;
    QEMUTimer *idle_timer;
    uint64_t random;
    uint8_t *tx_stream;
    uint8_t *rx_content;
    HtCounts counts;
};

extern const VMStateDescription vmstate_ht_end;

bool ht_end_realize(HtEnd *end, DeviceState *device, const HtEndOwner *owner,
                    PmonUnit *pmon, Error **errp);
void ht_end_unrealize(HtEnd *end);
/* Gives OWNER the trained speed and the counts, with PREFIX in their names. */
void ht_end_add_properties(HtEnd *end, Object *owner, const char *prefix);

/* The machine restarts: a warm reset of the link. */
void ht_end_reboot(HtEnd *end);

/* The capability as its own node sees it. Bytes past its end read 0. */
uint32_t ht_end_read(const HtEnd *end, unsigned offset, unsigned size);
void ht_end_write(HtEnd *end, unsigned offset, unsigned size, uint32_t value);

uint32_t ht_end_status(const HtEnd *end);
uint32_t ht_end_receiver(const HtEnd *end);
uint32_t ht_end_irq_levels(const HtEnd *end);
void ht_end_drive(HtEnd *end, uint32_t signals);
void ht_end_want_lock(HtEnd *end, bool wanted);
void ht_end_remote_access(HtEnd *end, uint32_t command);

static inline bool ht_end_wants_lock(const HtEnd *end)
{
    return end->ours.lock_request & 1;
}

#endif
