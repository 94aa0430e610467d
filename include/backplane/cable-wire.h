/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What crosses a cable's socket. All of it is little-endian. */
#ifndef BACKPLANE_CABLE_WIRE_H
#define BACKPLANE_CABLE_WIRE_H

#include "backplane/bits.h"

#define CABLE_MAGIC       "BPCABLE"
#define CABLE_VERSION     1
#define CABLE_FABRIC_SIZE 16

/* A frame's bytes before a link layer has coded them, and after. */
#define CABLE_MAX_CONTENT 0x10100
#define CABLE_MAX_PAYLOAD 0x12000

/* How long a cable with a key lets the peer's host be silent. */
#define CABLE_DEFAULT_TIMEOUT_MS  10000
#define CABLE_SHORTEST_TIMEOUT_MS 2000
#define CABLE_LONGEST_TIMEOUT_MS  3600000

/* The sender wants real checksums in every frame that it receives. */
#define CABLE_FEATURE_CHECKSUMS BP_BIT(0)

/* The first bytes in each direction. This layout holds for all versions. */
typedef struct CableGreeting {
    char magic[8];
    uint32_t version;
    uint32_t features;              /* unknown bits are ignored */
    char fabric[CABLE_FABRIC_SIZE]; /* padded with zeros */
} CableGreeting;

enum CableFrameKind {
    CABLE_FRAME_DATA = 1,    /* belongs to the fabric */
    CABLE_FRAME_CARRIER = 2, /* holds a CableCarrier */
};

/* The payload's checksums are real. Otherwise they were skipped. */
#define CABLE_FLAG_CHECKED BP_BIT(0)
/* A level on a wire, not a packet: never lost and never corrupted. */
#define CABLE_FLAG_SIGNAL BP_BIT(1)
/* A fault destroyed this frame: only its header is left. */
#define CABLE_FLAG_LOST BP_BIT(2)

/* Faults leave this header alone. `length` bytes of payload follow it. */
typedef struct CableHeader {
    uint32_t length;
    uint8_t kind;
    uint8_t type; /* the fabric's */
    uint8_t flags;
    uint8_t reserved;
    uint32_t tag;     /* the fabric's */
    uint32_t content; /* the payload's length before coding */
    uint64_t time;    /* the sender's virtual clock, in ns */
} CableHeader;

/* The same frame as a port and its client hand it to each other. */
typedef struct PortFrame {
    uint8_t type;
    uint8_t flags; /* CABLE_FLAG_* */
    uint32_t tag;
    uint32_t content; /* see CableHeader */
    uint32_t length;
    const void *data; /* valid only during the call */
    /* Only when sending: these bytes stand for a gap that `data` has. */
    struct {
        const void *bytes;
        uint32_t at, length;
    } loan;
} PortFrame;

/*
 * The cable is up while both ends are lit and each has echoed the other's
 * generation. So a cut, however short, is seen at both ends, and no frame from
 * before it is delivered after it.
 */
typedef struct CableCarrier {
    uint32_t generation; /* never 0; changes whenever `lit` does */
    uint32_t echo;       /* the latest generation received, or 0 */
    uint32_t lit;
} CableCarrier;

_Static_assert(sizeof(CableGreeting) == 32, "no padding");
_Static_assert(sizeof(CableHeader) == 24, "no padding");

#endif
