/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Serial RapidIO packets. The prefix keeps clear of Linux's own names. */
#ifndef BACKPLANE_RAPIDIO_PACKET_H
#define BACKPLANE_RAPIDIO_PACKET_H

#include "backplane/bits.h"

#define SRIO_DWORD        8
#define SRIO_MAX_PAYLOAD  256
#define SRIO_MIN_FRAME    8
#define SRIO_MAX_FRAME    284
#define SRIO_CRC_SIZE     2
#define SRIO_EARLY_CRC_AT 80 /* in a packet that has more bytes than this */
#define SRIO_PRIORITIES   4
#define SRIO_ANY_HOPS     0xff

enum SrioIdSize {
    SRIO_TT_8,
    SRIO_TT_16,
    SRIO_TT_32,
    SRIO_TT_RESERVED
};

enum SrioFtype {
    SRIO_FTYPE_INTERVENTION = 1,
    SRIO_FTYPE_REQUEST = 2,
    SRIO_FTYPE_WRITE = 5,
    SRIO_FTYPE_SWRITE = 6,
    SRIO_FTYPE_FLOW_CONTROL = 7,
    SRIO_FTYPE_MAINTENANCE = 8,
    SRIO_FTYPE_STREAMING = 9,
    SRIO_FTYPE_DOORBELL = 10,
    SRIO_FTYPE_MESSAGE = 11,
    SRIO_FTYPE_RESPONSE = 13,
};

/* ttype, by ftype. */
#define SRIO_OWNER_READ        0
#define SRIO_OWNER_READ_TO_OWN 1
#define SRIO_OWNER_IO_READ     2

#define SRIO_REQUEST_READ_HOME    0
#define SRIO_REQUEST_READ_TO_OWN  1
#define SRIO_REQUEST_IO_READ      2
#define SRIO_REQUEST_DKILL_HOME   3
#define SRIO_REQUEST_NREAD        4
#define SRIO_REQUEST_FLUSH        9
#define SRIO_REQUEST_DKILL_SHARER 0xb
#define SRIO_REQUEST_INCREMENT    0xc
#define SRIO_REQUEST_DECREMENT    0xd
#define SRIO_REQUEST_SET          0xe
#define SRIO_REQUEST_CLEAR        0xf

#define SRIO_WRITE_CASTOUT      0
#define SRIO_WRITE_FLUSH        1
#define SRIO_WRITE_NWRITE       4
#define SRIO_WRITE_NWRITE_R     5
#define SRIO_WRITE_SWAP         0xc
#define SRIO_WRITE_COMPARE_SWAP 0xd
#define SRIO_WRITE_TEST_SWAP    0xe

enum SrioMaintenance {
    SRIO_MAINT_READ,
    SRIO_MAINT_WRITE,
    SRIO_MAINT_READ_RESPONSE,
    SRIO_MAINT_WRITE_RESPONSE,
    SRIO_MAINT_PORT_WRITE,
};

#define SRIO_RESPONSE_NO_DATA 0
#define SRIO_RESPONSE_MESSAGE 1
#define SRIO_RESPONSE_DATA    8

#define SRIO_STATUS_DONE              0
#define SRIO_STATUS_DATA_ONLY         1
#define SRIO_STATUS_NOT_OWNER         2
#define SRIO_STATUS_RETRY             3
#define SRIO_STATUS_INTERVENTION      4
#define SRIO_STATUS_DONE_INTERVENTION 5
#define SRIO_STATUS_ERROR             7

/* A message's ssize is the logarithm of its segments' size, plus this. */
#define SRIO_SSIZE_BIAS   6
#define SRIO_MAX_SEGMENTS 16

/* Flow control. A flow's id is its prio in VC0, or this plus its VC. */
#define SRIO_FLOW_VC        0x40
#define SRIO_FLOW_F         5
#define SRIO_FAM_CONGESTION 0
#define SRIO_FAM_SEQUENCE   1 /* a bit in each of the following */
#define SRIO_FAM_ANSWER     2 /* with XON a grant, else a refusal */
#define SRIO_FAM_SINGLE     4 /* with XON a request, else a release */
#define SRIO_FAM_MULTIPLE   6

/* Traffic management: an extended header's tm_op, wildcard and parameter 1. */
enum SrioTrafficOp {
    SRIO_TM_BASIC,
    SRIO_TM_RATE,
    SRIO_TM_CREDIT,
    SRIO_TM_APPLICATION,
};

#define SRIO_WILD_NONE        0
#define SRIO_WILD_STREAM      1
#define SRIO_WILD_CLASS       3
#define SRIO_WILD_DESTINATION 7

#define SRIO_TM_SWITCH        0 /* parameter 2 is one of the next two */
#define SRIO_TM_XOFF          0
#define SRIO_TM_XON           0xff
#define SRIO_TM_REDUCE        1
#define SRIO_TM_INCREASE      2
#define SRIO_TM_PEAK          4 /* added to those two */
#define SRIO_TM_FILL          3
#define SRIO_TM_ALLOCATE      0x10 /* plus the allocation unit */
#define SRIO_TM_CREDIT_STATUS 0x20 /* the same */
#define SRIO_TM_CREDIT_FILL   0x30
#define SRIO_TM_UNITS         16

/* A packet has only the fields of its ftype; decoding zeroes the others. */
typedef struct SrioPacket {
    uint32_t ack_id; /* the six bits as they stand in the frame */
    uint32_t vc, crf, prio, tt, ftype;
    uint32_t dest_id, src_id;

    uint32_t ttype, size, status, tid;
    /* Of a double word, in bytes: xamsbs, address_high, address. */
    uint32_t address_high, address, wdptr, xamsbs;
    uint32_t hop_count, offset; /* maintenance; the offset likewise */
    uint32_t sec_id, sec_tid;
    uint32_t info;
    uint32_t msglen, letter, mbox, msgseg; /* a message and its response */
    uint32_t xon, fam, flow_id, soc;
    uint32_t cos, start, end, xtype, xh, odd, pad, stream_id, pdu_length;
    uint32_t tm_op, wildcard, mask, parameter1, parameter2;

    uint32_t length;
    uint8_t data[SRIO_MAX_PAYLOAD];
} SrioPacket;

enum SrioDecodeResult {
    SRIO_DECODED,
    SRIO_BAD_FRAME_SIZE, /* too short, too long or not a multiple of 4 */
    SRIO_BAD_TT,
    SRIO_BAD_PAYLOAD, /* the header is cut short, or the data fits no format */
};

/*
 * ADDRESS_BITS is 34, 50 or 66: a setting of the whole system. FRAME has room
 * for SRIO_MAX_FRAME. Returns its size, with CRCs and padding.
 */
size_t srio_encode(const SrioPacket *packet, unsigned int address_bits,
                   uint8_t *frame);

/* Leaves the CRCs to srio_frame_is_sound(). Fills in as much as it can. */
enum SrioDecodeResult srio_decode(const uint8_t *frame, size_t size,
                                  unsigned int address_bits,
                                  SrioPacket *packet);

bool srio_frame_is_sound(const uint8_t *frame, size_t size);
/* The CRC that should follow the first SIZE bytes of a frame. */
uint16_t srio_frame_crc(const uint8_t *frame, size_t size);
size_t srio_header_size(const SrioPacket *packet, unsigned int address_bits);

/* Calls VISIT for each field of the packet's header, in wire order. */
typedef void SrioFieldVisitor(void *opaque, const char *name, uint32_t value,
                              unsigned int first_bit, unsigned int width);
void srio_visit_fields(const SrioPacket *packet, unsigned int address_bits,
                       SrioFieldVisitor *visit, void *opaque);

/* A message of one segment has more of its mailbox in place of msgseg. */
static inline unsigned int srio_mailbox(const SrioPacket *message)
{
    return message->mbox + (message->msglen ? 0 : message->msgseg << 2);
}

/* What a switch needs, straight from a frame of at least SRIO_MIN_FRAME. */

static inline unsigned int srio_frame_prio(const uint8_t *frame)
{
    return frame[1] >> 6;
}

/* The order of service: by prio, then by CRF. */
#define SRIO_LEVELS (2 * SRIO_PRIORITIES)
static inline unsigned int srio_frame_level(const uint8_t *frame)
{
    return 2 * srio_frame_prio(frame) + (frame[0] & 1);
}

/* 0 to 8. With the VC bit, prio and CRF number the channel instead. */
static inline unsigned int srio_frame_vc(const uint8_t *frame)
{
    return frame[0] & 2 ? 1 + srio_frame_level(frame) : 0;
}

static inline unsigned int srio_frame_tt(const uint8_t *frame)
{
    return frame[1] >> 4 & 3;
}

static inline unsigned int srio_frame_ftype(const uint8_t *frame)
{
    return frame[1] & 0xf;
}

static inline uint32_t srio_frame_dest_id(const uint8_t *frame)
{
    uint32_t id = 0;

    for (unsigned int i = 0; i < 4 && i < 1U << srio_frame_tt(frame); i++) {
        id = id << 8 | frame[2 + i];
    }
    return id;
}

/* The bytes that a size code stands for. For a write, 16 and more are a limit.
 */
typedef struct SrioExtent {
    unsigned int lane; /* the first byte, within its double word */
    unsigned int bytes;
} SrioExtent;

/* No bytes if the code is not one that a write may use. */
SrioExtent srio_extent(const SrioPacket *packet, bool write);
/* What a write of either ftype covers. No bytes if its payload does not fit. */
SrioExtent srio_written_extent(const SrioPacket *packet);

/*
 * Sets the address, size and wdptr for as much of a transfer as one packet can
 * move, and returns that. A write's length is set too; its data starts at the
 * extent's lane. xamsbs is the bits above ADDRESS_BITS - 2, so with 66 bits
 * the caller sets it.
 */
SrioExtent srio_aim(SrioPacket *packet, unsigned int address_bits,
                    uint64_t address, uint64_t bytes, bool write);

/* The low 64 bits of the address of the packet's first double word. */
uint64_t srio_address(const SrioPacket *packet, unsigned int address_bits);

/* A maintenance request for one register; a write's value is big-endian. */
void srio_aim_at_register(SrioPacket *packet, uint32_t offset, bool write,
                          uint32_t value);

/* A response without data, one priority up. Messages' fields are copied. */
SrioPacket srio_response_to(const SrioPacket *request, unsigned int status);

#endif
