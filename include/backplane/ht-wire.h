/* SPDX-License-Identifier: GPL-2.0-or-later */
/* HyperTransport on a cable. Everything is little-endian. */
#ifndef BACKPLANE_HT_WIRE_H
#define BACKPLANE_HT_WIRE_H

#include "backplane/ht.h"

#define HT_FABRIC "ht"

/* Frame types. Lower ones are the client's. */
enum HtFrameType {
    HT_FRAME_SIGNAL = 0x80, /* an HtSignal */
    HT_FRAME_IDLE,          /* one window of NOPs */
    HT_FRAME_REQUEST,       /* an HtConfigPacket; the tag names the access */
    HT_FRAME_RESPONSE,      /* the same, under the request's tag */
};

/*
 * Everything that one end drives apart from packets, sent when it changes.
 * Pulses are counted, so none is missed if several changes share a frame.
 */
typedef struct HtSignal {
    uint32_t generation; /* from 1; grows each time this end starts over */
    uint32_t echo;       /* the far end's, as last seen */
    uint32_t cad;        /* the pattern on the CAD lines during reset */
    uint16_t cold_resets;
    uint16_t warm_resets;
    uint16_t stops;
    uint16_t lock_request; /* grows at each change; odd while wanted */
    uint16_t lock_consent; /* the far end's request that may go ahead */
    uint16_t wire_mhz;     /* what the wiring can carry; 0 if anything */
    uint8_t wire_width;
    uint8_t lines;     /* HT_SIGNAL_* */
    uint8_t phase;     /* enum HtPhase; counts only with a current echo */
    uint8_t width;     /* the transmitter's, as a code */
    uint8_t frequency; /* likewise */
    uint8_t host;
    uint8_t reserved[2];
    uint32_t identity; /* of a switch, for the far client; otherwise 0 */
} HtSignal;

typedef struct HtConfigPacket {
    uint32_t command; /* as HT_REMOTE_ACCESS, or enum HtRemoteStatus back */
    uint32_t data;
} HtConfigPacket;

_Static_assert(sizeof(HtSignal) == 36, "no padding");

/* Stage one. Widths are in bits. */

/* What an end drives in reset to announce its receiver. */
uint32_t ht_cad_pattern(unsigned int receiver, unsigned int transmitter);

/* CAD[7:0] at a receiver, whose inputs beyond the wired lines are tied low. */
uint8_t ht_cad_sample(uint32_t pattern, unsigned int wired);

/* The width that a sample allows, or 0 if it is not a pattern. */
unsigned int ht_sampled_width(uint8_t sample, unsigned int transmitter);

/* The periodic CRC. Lengths in bit-times are those of one byte lane. */

#define HT_WINDOW_TIMES 512
#define HT_CRC_TIMES    4
#define HT_CRC_LAG      64 /* how far into the next window a CRC is sent */
#define HT_CRC_START    0xffffffffU

/* One bit-time: CAD bit 0 first, CTL last. The wire carries the inverse. */
uint32_t ht_crc_step(uint32_t crc, uint8_t cad, bool ctl);

/*
 * A burst is some content, padded with NOPs to whole windows and followed by
 * enough of the next window to deliver the last CRC. Byte i of it crosses on
 * lane i % lanes.
 */
typedef struct HtBurst {
    unsigned int lanes;
    size_t content;
    bool control; /* CTL is high during the content */
} HtBurst;

static inline unsigned int ht_lanes(unsigned int width_code)
{
    unsigned int bits = ht_width_bits(width_code);

    return bits > 8 ? bits / 8 : 1;
}

size_t ht_burst_windows(const HtBurst *burst);
size_t ht_burst_length(const HtBurst *burst);
/* Where that byte of the content is in the stream. */
size_t ht_burst_offset(const HtBurst *burst, size_t byte);
void ht_burst_encode(const HtBurst *burst, const uint8_t *content,
                     bool spoil_crcs, uint8_t *stream);

/* Returns a bit for each lane on which a CRC was wrong. */
unsigned int ht_burst_decode(const HtBurst *burst, const uint8_t *stream,
                             uint8_t *content);

#endif
