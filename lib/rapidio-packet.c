/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Serial RapidIO packets: their fields, CRCs and padding. */
#include "backplane/rapidio-packet.h"
#include "backplane/crc.h"

#define CRC_START  0xffff
#define NOT_ACK_ID 0x03 /* of the first byte */

/* Passes over a header to write it, to read it or to name its fields. */
typedef struct Walk {
    uint8_t *out;
    const uint8_t *in;
    size_t in_size;
    SrioFieldVisitor *visit;
    void *opaque;
    unsigned int address_bits;

    size_t bytes;
    uint64_t bits; /* the last `pending` of them are not yet a whole byte */
    unsigned int pending;
} Walk;

/* The member holds the field shifted up by SHIFT. Reserved bits have no name.
 */
static inline void field(Walk *w, const char *name, uint32_t *member,
                         unsigned int width, unsigned int shift)
{
    const uint64_t mask = BP_BIT64(width) - 1;

    if (w->out) {
        w->bits = w->bits << width | (*member >> shift & mask);
        for (w->pending += width; w->pending >= 8; w->pending -= 8) {
            w->out[w->bytes++] = (uint8_t)(w->bits >> (w->pending - 8));
        }
    } else if (w->in) {
        for (; w->pending < width; w->pending += 8, w->bytes++) {
            w->bits =
                w->bits << 8 | (w->bytes < w->in_size ? w->in[w->bytes] : 0);
        }
        w->pending -= width;
        *member = (uint32_t)(w->bits >> w->pending & mask) << shift;
    } else {
        if (name && width) {
            w->visit(w->opaque, name, *member, w->pending, width);
        }
        w->pending += width;
    }
}

#define FIELD(name, width)  field(w, #name, &p->name, width, 0)
#define DWORDS(name, width) field(w, #name, &p->name, width, 3)
#define RESERVED(width)     field(w, NULL, &(uint32_t){ 0 }, width, 0)

static void walk_address(Walk *w, SrioPacket *p)
{
    FIELD(address_high, w->address_bits - 34);
    DWORDS(address, 29);
    if (p->ftype == SRIO_FTYPE_SWRITE) {
        RESERVED(1);
    } else {
        FIELD(wdptr, 1);
    }
    FIELD(xamsbs, 2);
}

static void walk_request(Walk *w, SrioPacket *p)
{
    FIELD(ttype, 4);
    FIELD(size, 4);
    FIELD(tid, 8);
    if (p->ftype == SRIO_FTYPE_INTERVENTION) {
        FIELD(sec_id, 8U << p->tt);
        FIELD(sec_tid, 8);
    }
    walk_address(w, p);
}

static void walk_maintenance(Walk *w, SrioPacket *p)
{
    FIELD(ttype, 4);
    if (p->ttype == SRIO_MAINT_READ_RESPONSE ||
        p->ttype == SRIO_MAINT_WRITE_RESPONSE) {
        FIELD(status, 4);
        FIELD(tid, 8);
        FIELD(hop_count, 8);
        RESERVED(24);
        return;
    }
    FIELD(size, 4);
    FIELD(tid, 8);
    FIELD(hop_count, 8);
    DWORDS(offset, 21);
    FIELD(wdptr, 1);
    RESERVED(2);
}

static void walk_streaming(Walk *w, SrioPacket *p)
{
    FIELD(cos, 8);
    FIELD(start, 1);
    FIELD(end, 1);
    FIELD(xtype, 3);
    FIELD(xh, 1);
    FIELD(odd, 1);
    FIELD(pad, 1);
    if (p->start || p->xh) {
        FIELD(stream_id, 16);
    } else if (p->end) {
        FIELD(pdu_length, 16);
    }
    if (p->xh) {
        FIELD(tm_op, 4);
        RESERVED(1);
        FIELD(wildcard, 3);
        FIELD(mask, 8);
        FIELD(parameter1, 8);
        FIELD(parameter2, 8);
    }
}

static void walk_segment(Walk *w, SrioPacket *p)
{
    FIELD(letter, 2);
    FIELD(mbox, 2);
    FIELD(msgseg, 4);
}

static void walk_logical(Walk *w, SrioPacket *p)
{
    switch (p->ftype) {
    case SRIO_FTYPE_INTERVENTION:
    case SRIO_FTYPE_REQUEST:
    case SRIO_FTYPE_WRITE:
        walk_request(w, p);
        break;
    case SRIO_FTYPE_SWRITE:
        walk_address(w, p);
        break;
    case SRIO_FTYPE_FLOW_CONTROL:
        FIELD(xon, 1);
        FIELD(fam, 3);
        RESERVED(4);
        FIELD(flow_id, 7);
        FIELD(soc, 1);
        break;
    case SRIO_FTYPE_MAINTENANCE:
        walk_maintenance(w, p);
        break;
    case SRIO_FTYPE_STREAMING:
        walk_streaming(w, p);
        break;
    case SRIO_FTYPE_DOORBELL:
        RESERVED(8);
        FIELD(tid, 8);
        FIELD(info, 16);
        break;
    case SRIO_FTYPE_MESSAGE:
        FIELD(msglen, 4);
        FIELD(size, 4);
        walk_segment(w, p);
        break;
    case SRIO_FTYPE_RESPONSE:
        FIELD(ttype, 4);
        FIELD(status, 4);
        if (p->ttype == SRIO_RESPONSE_MESSAGE) {
            walk_segment(w, p);
        } else {
            FIELD(tid, 8);
        }
        break;
    }
}

/* Only a reading walk changes the packet. */
static void walk(Walk *w, SrioPacket *p)
{
    FIELD(ack_id, 6);
    FIELD(vc, 1);
    FIELD(crf, 1);
    FIELD(prio, 2);
    FIELD(tt, 2);
    FIELD(ftype, 4);
    if (p->tt < SRIO_TT_RESERVED) {
        FIELD(dest_id, 8U << p->tt);
        FIELD(src_id, 8U << p->tt);
        walk_logical(w, p);
    }
}

void srio_visit_fields(const SrioPacket *packet, unsigned int address_bits,
                       SrioFieldVisitor *visit, void *opaque)
{
    walk(&(Walk){ .visit = visit,
                  .opaque = opaque,
                  .address_bits = address_bits },
         (SrioPacket *)packet);
}

size_t srio_header_size(const SrioPacket *packet, unsigned int address_bits)
{
    uint8_t header[SRIO_EARLY_CRC_AT];
    Walk w = { .out = header, .address_bits = address_bits };

    walk(&w, (SrioPacket *)packet);
    return w.bytes;
}

/* x^16 + x^12 + x^5 + 1 */
static const Crc packet_crc = CRC_OF(16, 0x1021);

static uint16_t crc_run(uint16_t crc, const uint8_t *bytes, size_t size)
{
    return crc_add_bytes(&packet_crc, crc, bytes, size);
}

uint16_t srio_frame_crc(const uint8_t *frame, size_t size)
{
    return crc_run(
        crc_add_bits(&packet_crc, CRC_START, frame[0] & NOT_ACK_ID, 8),
        frame + 1, size - 1);
}

static size_t put_16(uint8_t *frame, size_t at, uint16_t value)
{
    frame[at] = value >> 8;
    frame[at + 1] = (uint8_t)value;
    return at + 2;
}

size_t srio_encode(const SrioPacket *packet, unsigned int address_bits,
                   uint8_t *frame)
{
    Walk w = { .out = frame, .address_bits = address_bits };
    size_t early, rest, size;

    walk(&w, (SrioPacket *)packet);
    early = SRIO_EARLY_CRC_AT - w.bytes;
    early = packet->length < early ? packet->length : early;
    rest = packet->length - early;

    __builtin_memcpy(frame + w.bytes, packet->data, early);
    size =
        put_16(frame, w.bytes + early, srio_frame_crc(frame, w.bytes + early));
    if (rest) {
        /* A CRC that has been fed its own value stands at 0. */
        __builtin_memcpy(frame + size, packet->data + early, rest);
        size = put_16(frame, size + rest, crc_run(0, frame + size, rest));
    }
    /* An intervention with wide ids has a header of an odd size. */
    while (size % 4) {
        frame[size++] = 0;
    }
    return size;
}

static bool is_frame_size(size_t size)
{
    return size >= SRIO_MIN_FRAME && size <= SRIO_MAX_FRAME && size % 4 == 0;
}

static bool has_early_crc(size_t size)
{
    return size > SRIO_EARLY_CRC_AT + 2 * SRIO_CRC_SIZE;
}

bool srio_frame_is_sound(const uint8_t *frame, size_t size)
{
    size_t start =
        has_early_crc(size) ? SRIO_EARLY_CRC_AT + SRIO_CRC_SIZE : size;

    return is_frame_size(size) && !srio_frame_crc(frame, start) &&
           !crc_run(0, frame + start, size - start);
}

static bool has_known_format(const SrioPacket *packet)
{
    const unsigned int reserved_or_vendors =
        BP_BIT(0) | BP_MASK(4, 3) | BP_BIT(12) | BP_MASK(15, 14);

    return !(BP_BIT(packet->ftype) & reserved_or_vendors);
}

static bool may_carry_data(const SrioPacket *packet)
{
    return packet->ftype > SRIO_FTYPE_REQUEST &&
           packet->ftype != SRIO_FTYPE_FLOW_CONTROL &&
           packet->ftype != SRIO_FTYPE_DOORBELL;
}

/* No CRC can tell a pad from data, but the format's granule can. */
static bool is_payload_length(const SrioPacket *packet, size_t length)
{
    if (!has_known_format(packet)) {
        return length <= SRIO_MAX_PAYLOAD;
    }
    if (length > (may_carry_data(packet) ? SRIO_MAX_PAYLOAD : 0)) {
        return false;
    }
    if (packet->ftype == SRIO_FTYPE_STREAMING) {
        return length % 4 == 2 * packet->odd;
    }
    return length % SRIO_DWORD == 0;
}

enum SrioDecodeResult srio_decode(const uint8_t *frame, size_t size,
                                  unsigned int address_bits, SrioPacket *packet)
{
    Walk w = { .in = frame, .in_size = size, .address_bits = address_bits };
    size_t crcs = has_early_crc(size) ? 2 * SRIO_CRC_SIZE : SRIO_CRC_SIZE;
    size_t length, early;

    __builtin_memset(packet, 0, offsetof(SrioPacket, data));
    walk(&w, packet);
    if (!is_frame_size(size)) {
        return SRIO_BAD_FRAME_SIZE;
    }
    if (packet->tt == SRIO_TT_RESERVED) {
        return SRIO_BAD_TT;
    }
    /* A header that is cut short wraps this round, past any limit. */
    length = size - crcs - w.bytes;
    length -= w.bytes % 2;
    /* The longest frame without an early CRC has to end in a pad. */
    if (size == SRIO_EARLY_CRC_AT + 2 * SRIO_CRC_SIZE ||
        !is_payload_length(packet, length)) {
        length -= 2;
    }
    if (!is_payload_length(packet, length)) {
        return SRIO_BAD_PAYLOAD;
    }
    early = SRIO_EARLY_CRC_AT - w.bytes;
    early = length < early ? length : early;
    packet->length = length;
    __builtin_memcpy(packet->data, frame + w.bytes, early);
    if (length > early) {
        __builtin_memcpy(packet->data + early,
                         frame + SRIO_EARLY_CRC_AT + SRIO_CRC_SIZE,
                         length - early);
    }
    return SRIO_DECODED;
}
