/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A cable moves frames: bursts of packets, often line-coded. A fabric's
 * splitter finds the packets in them, for captures and for aimed faults.
 */
#ifndef BACKPLANE_SPLIT_H
#define BACKPLANE_SPLIT_H

#include "backplane/cable-wire.h"
#include "backplane/rapidio-link.h"

/* What a packet's bytes are. Capture files hold these numbers: only add. */
enum WireFormat {
    WIRE_CARRIER = 1,    /* one byte: whether it is up */
    WIRE_GARBAGE,        /* bytes in which no packet can be found */
    WIRE_HT,             /* the content of a frame of enum HtFrameType */
    WIRE_MLINK,          /* a frame of mlink-wire.h and metro-wire.h */
    WIRE_RAPIDIO_SIGNAL, /* a frame of enum SrioFrameType, but no burst */
    WIRE_RAPIDIO_SYMBOL, /* without its K characters */
    WIRE_RAPIDIO_PACKET, /* with its CRCs, and the link's if it has one */
    WIRE_ASI_SIGNAL,     /* a frame of enum AsiFrameType, but no burst */
    WIRE_ASI_ITEM,       /* from a burst, with its first word and its CRC */
};

/* More flags, beside those of the packet's frame. */
#define WIRE_FLAG_WINDOWS   BP_BIT(8) /* it crossed in HT's CRC windows */
#define WIRE_FLAG_VIOLATION BP_BIT(9) /* it had a bad character or codeword */

typedef struct WirePacket {
    uint8_t format;
    uint8_t type;   /* its frame's, as is the tag */
    uint16_t flags; /* CABLE_FLAG_* and WIRE_FLAG_* */
    uint32_t tag;
    uint8_t lead; /* METRO's routing words or reports, in bytes */
    /* HT: a bit for each lane whose CRC was wrong. RapidIO: the symbol size. */
    uint8_t detail;
    const uint8_t *data;
    size_t length;
} WirePacket;

/* Where a packet lies in a frame, unless that is one for `decode`. */
typedef struct WirePlace {
    size_t start, end;
    /* Bytes near its end, of which a CRC covers every bit. */
    size_t tail, tail_length;
} WirePlace;

#define WIRE_MAX_TAIL 16

/* The rest still says what the packet was. */
static inline size_t wire_tail_length(size_t packet_length)
{
    return packet_length < 2 * WIRE_MAX_TAIL ? packet_length / 2
                                             : WIRE_MAX_TAIL;
}

/* What the two ends have agreed, and their frames therefore do not say. */
typedef struct WireShape {
    unsigned int ht_lanes;
    /* As MLINK_NETWORK, if the sender or the receiver is a METRO network. */
    uint32_t from_network, to_network;
    SrioLine rapidio;
} WireShape;

typedef struct Split {
    WireShape shape;
    uint8_t *scratch; /* CABLE_MAX_PAYLOAD bytes */
    void (*found)(void *opaque, const WirePacket *packet,
                  const WirePlace *place);
    void *opaque;
} Split;

#define WIRE_FABRIC_HT      BP_BIT(0)
#define WIRE_FABRIC_MLINK   BP_BIT(1)
#define WIRE_FABRIC_RAPIDIO BP_BIT(2)
#define WIRE_FABRIC_ASI     BP_BIT(3)

typedef struct Splitter {
    unsigned int fabrics; /* whose types of packet it finds */
    bool always_checked;  /* its senders skip no checksum */
    /* Takes any bytes, however a fault has left them. */
    void (*split)(const Split *split, const PortFrame *frame);
    /*
     * For a code under which a frame cannot be cut. These rewrite FRAME into
     * ROOM, of CABLE_MAX_PAYLOAD bytes. The first says whether it had to.
     */
    bool (*decode)(const WireShape *shape, PortFrame *frame, uint8_t *room);
    void (*encode)(const WireShape *shape, PortFrame *frame, uint8_t *room);
} Splitter;

extern const Splitter ht_splitter, mlink_splitter, srio_splitter, asi_splitter;

/* For splitters: all of FRAME as one packet. */
static inline WirePacket wire_packet_of(const PortFrame *frame,
                                        enum WireFormat format)
{
    return (WirePacket){ .format = format,
                         .type = frame->type,
                         .flags = frame->flags,
                         .tag = frame->tag,
                         .data = frame->data,
                         .length = frame->length };
}

static inline WirePlace wire_place_of(size_t start, size_t length)
{
    size_t tail = wire_tail_length(length);

    return (WirePlace){ start, start + length, start + length - tail, tail };
}

/* A packet is of several types at once. Saved state holds these: only add. */
enum WireType {
    WIRE_TYPE_PACKET, /* any but a link's own symbols and acknowledgements */
    WIRE_TYPE_ETHERNET,
    WIRE_TYPE_MESSAGE,
    WIRE_TYPE_CONFIG,
    WIRE_TYPE_IDLE,
    WIRE_TYPE_REPLY,
    WIRE_TYPE_NOOP,
    WIRE_TYPE_RESET,
    WIRE_TYPE_READ,
    WIRE_TYPE_WRITE,
    WIRE_TYPE_INVOKE,
    WIRE_TYPE_CONTINUATION,
    WIRE_TYPE_NREAD,
    WIRE_TYPE_NWRITE,
    WIRE_TYPE_NWRITE_R,
    WIRE_TYPE_SWRITE,
    WIRE_TYPE_ATOMIC,
    WIRE_TYPE_MAINTENANCE,
    WIRE_TYPE_PORT_WRITE,
    WIRE_TYPE_DOORBELL,
    WIRE_TYPE_STREAMING,
    WIRE_TYPE_FLOW_CONTROL,
    WIRE_TYPE_RESPONSE,
    WIRE_TYPE_SYMBOL,
    WIRE_TYPE_PACKET_ACCEPTED,
    WIRE_TYPE_PACKET_RETRY,
    WIRE_TYPE_PACKET_NOT_ACCEPTED,
    WIRE_TYPE_LINK_REQUEST,
    WIRE_TYPE_LINK_RESPONSE,
    WIRE_TYPE_DISCOVERY,
    WIRE_TYPE_CONGESTION,
    WIRE_TYPE_SEGMENT,
    WIRE_TYPE_EVENT,
    WIRE_TYPE_LOAD_STORE,
    WIRE_TYPE_ACK,
    WIRE_TYPE_NAK,
    WIRE_TYPE_CREDIT,
    WIRE_TYPE_SHARED_MEMORY,
    WIRE_TYPE_BACKPRESSURE,
    WIRE_TYPE_MULTICAST_EVENT,
    WIRE_TYPES,
};

typedef struct WireTypeName {
    const char *name;
    unsigned int fabrics;
} WireTypeName;

extern const WireTypeName wire_type_names[WIRE_TYPES];

/* A bit for each of its types. A signal has none. */
uint64_t wire_types_of(const WirePacket *packet);

/* Where Linux's rionet sends its frames. */
#define WIRE_RIONET_MAILBOX 0

#endif
