/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The symbols and packets in a RapidIO burst. A packet is found at its end, so
 * after the symbols that are embedded in it.
 */
#include "backplane/bytes.h"
#include "backplane/split.h"

#define LINK_PAD 4

typedef struct Scan {
    const Split *split;
    const PortFrame *frame;
    size_t at; /* the next item, in the plain form */

    /* The packet so far, in the scratch. */
    size_t length;
    bool violated;
    size_t start, last_data, end;
} Scan;

static void report(const Scan *s, WirePacket *packet, const WirePlace *place)
{
    packet->detail = s->split->shape.rapidio.symbols;
    s->split->found(s->split->opaque, packet, place);
}

/* DELIMITER is NULL if it is missing or corrupt. */
static size_t link_pad(const Scan *s, const SrioSymbol *delimiter)
{
    if (s->split->shape.rapidio.symbols != SRIO_SYMBOL_64 ||
        s->length <= SRIO_MIN_FRAME) {
        return 0;
    }
    if (delimiter) {
        return delimiter->padded ? LINK_PAD : 0;
    }
    return bp_load_le(s->split->scratch + s->length - LINK_PAD, LINK_PAD)
               ? 0
               : LINK_PAD;
}

static void end_packet(Scan *s, const SrioSymbol *delimiter)
{
    WirePacket packet = wire_packet_of(s->frame, s->length < SRIO_MIN_FRAME
                                                     ? WIRE_GARBAGE
                                                     : WIRE_RAPIDIO_PACKET);
    size_t pad = link_pad(s, delimiter), last = s->end - s->last_data;
    size_t tail = wire_tail_length(s->length - pad);

    last = last > pad ? last - pad : 0;
    tail = tail < last ? tail : last;
    packet.flags |= s->violated ? WIRE_FLAG_VIOLATION : 0;
    packet.data = s->split->scratch;
    packet.length = s->length - pad;
    if (s->length || s->violated) {
        report(
            s, &packet,
            &(WirePlace){ s->start, s->end, s->last_data + last - tail, tail });
    }
    s->length = 0;
    s->violated = false;
}

static void take_data(Scan *s, const uint8_t *bytes, size_t length)
{
    if (length > CABLE_MAX_PAYLOAD - s->length) {
        end_packet(s, NULL);
    }
    if (!s->length) {
        s->start = s->at;
    }
    s->last_data = s->at + SRIO_ITEM_HEADER;
    s->end = s->last_data + length;
    __builtin_memcpy(s->split->scratch + s->length, bytes, length);
    s->length += length;
}

static void take_symbol(Scan *s, enum SrioItemKind kind, const uint8_t *bytes,
                        size_t length)
{
    enum SrioSymbolSize size = s->split->shape.rapidio.symbols;
    WirePacket packet = wire_packet_of(s->frame, WIRE_RAPIDIO_SYMBOL);
    WirePlace place = wire_place_of(s->at + SRIO_ITEM_HEADER, length);
    SrioSymbol symbol;

    if (length == size && srio_symbol_decode(bytes, size, &symbol)) {
        if (symbol.stype1 <= SRIO_LINK_REQUEST) {
            end_packet(s, &symbol);
        }
    } else if (kind == SRIO_ITEM_DELIMITER || size == SRIO_SYMBOL_64) {
        end_packet(s, NULL);
    }
    place.start = s->at;
    if (length == SRIO_SYMBOL_64) {
        place.tail_length--; /* it ends in bits of alignment */
    }
    packet.data = bytes;
    packet.length = length;
    report(s, &packet, &place);
}

/* A zero stands for a bad character, so the rest keep their places. */
static void take_violation(Scan *s, const uint8_t *bytes, size_t length)
{
    size_t end = s->at + SRIO_ITEM_HEADER + length;

    s->violated = true;
    take_data(s, bytes, length);
    if (s->split->shape.rapidio.symbols != SRIO_SYMBOL_64) {
        take_data(s, &(uint8_t){ 0 }, 1);
    }
    /* That zero is not in the frame, and the item's header may be cut short. */
    s->last_data = s->end = end < s->frame->length ? end : s->frame->length;
}

static void take_item(void *opaque, enum SrioItemKind kind,
                      const uint8_t *bytes, size_t length)
{
    Scan *s = opaque;

    if (kind == SRIO_ITEM_DATA) {
        take_data(s, bytes, length);
    } else if (kind == SRIO_ITEM_VIOLATION) {
        take_violation(s, bytes, length);
    } else {
        take_symbol(s, kind, bytes, length);
    }
    s->at += SRIO_ITEM_HEADER + length;
}

static void split_rapidio(const Split *split, const PortFrame *frame)
{
    Scan s = { .split = split, .frame = frame };

    if (frame->type == SRIO_FRAME_CODED) {
        srio_line_decode(split->shape.rapidio, frame->data, frame->length,
                         take_item, &s);
    } else if (frame->type == SRIO_FRAME_PLAIN) {
        srio_read_plain(frame->data, frame->length, take_item, &s);
    } else {
        WirePacket packet = wire_packet_of(frame, WIRE_RAPIDIO_SIGNAL);
        WirePlace place = wire_place_of(0, frame->length);

        report(&s, &packet, &place);
    }
    end_packet(&s, NULL);
}

typedef struct Plain {
    uint8_t *bytes;
    size_t size;
} Plain;

static void put_item(void *opaque, enum SrioItemKind kind, const uint8_t *bytes,
                     size_t length)
{
    Plain *plain = opaque;

    if (SRIO_ITEM_HEADER + length <= CABLE_MAX_PAYLOAD - plain->size) {
        plain->size +=
            srio_put_item(plain->bytes + plain->size, kind, bytes, length);
    }
}

static bool decode(const WireShape *shape, PortFrame *frame, uint8_t *room)
{
    Plain plain = { room, 0 };

    if (frame->type != SRIO_FRAME_CODED) {
        return false;
    }
    srio_line_decode(shape->rapidio, frame->data, frame->length, put_item,
                     &plain);
    frame->type = SRIO_FRAME_PLAIN;
    frame->data = room;
    frame->length = plain.size;
    return true;
}

static void encode(const WireShape *shape, PortFrame *frame, uint8_t *room)
{
    frame->length =
        srio_line_encode(shape->rapidio, frame->data, frame->length, room);
    frame->type = SRIO_FRAME_CODED;
    frame->data = room;
}

const Splitter srio_splitter = {
    .fabrics = WIRE_FABRIC_RAPIDIO,
    .always_checked = true,
    .split = split_rapidio,
    .decode = decode,
    .encode = encode,
};
