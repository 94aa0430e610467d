/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Advanced Switching: training, link packets, and packets in their framing. */
#include "backplane/asi-link.h"
#include "wireshark/dissector.h"

#include <wsutil/crc32.h>

static Protocol asi = { "Advanced Switching", "ASI", "asi", ENC_BIG_ENDIAN };

static unsigned ethernet_pi = ASI_PI_ETHERNET;

#define WORD(index) (index) * ASI_WORD, ASI_WORD

static const Field training_fields[] = {
    { "generation", FIELD_DECIMAL, WORD(ASI_TRAINING_GENERATION) },
    { "echo", FIELD_DECIMAL, WORD(ASI_TRAINING_ECHO) },
    { "vcs", FIELD_DECIMAL, WORD(ASI_TRAINING_ABILITY), ASI_ABILITY_VCS },
    { "lanes", FIELD_DECIMAL, WORD(ASI_TRAINING_ABILITY), ASI_ABILITY_LANES },
    {},
};

static const value_string kinds[] = {
    { ASI_ITEM_PACKET, "packet" },
    { ASI_ITEM_ACK, "ack" },
    { ASI_ITEM_NAK, "nak" },
    { ASI_ITEM_CREDIT, "credit" },
    {},
};

#define ITEM(key, mask) "link." key, FIELD_DECIMAL, WORD(0), ASI_ITEM_##mask
#define KIND_FIELD      ITEM("kind", KIND), kinds

static const Field packet_fields[] = {
    { KIND_FIELD },
    { ITEM("bypass", BYPASS) },
    { ITEM("channel", CHANNEL) },
    { ITEM("size", SIZE) },
    { ITEM("sequence", SEQUENCE) },
    {},
};

static const Field answer_fields[] = {
    { KIND_FIELD },
    { ITEM("round", ROUND) },
    { ITEM("sequence", SEQUENCE) },
    {},
};

static const Field credit_fields[] = {
    { KIND_FIELD },
    { ITEM("bypass", BYPASS) },
    { ITEM("channel", CHANNEL) },
    { ITEM("ready", READY) },
    { ITEM("limit", LIMIT) },
    {},
};

/* clang-format off */
/* The keys of `backplane decode asi`. */
static const Field decoded_fields[] = {
    { "header_crc", FIELD_HEX }, { "pointer" }, { "fecn" }, { "group" },
    { "bypassable" }, { "class" }, { "discard" }, { "pi" }, { "reverse" },
    { "pool", FIELD_HEX }, { "role" }, { "rank" }, { "epoch" },
    { "eui", FIELD_BYTES }, { "slow_class" }, { "port" }, { "source" },
    { "inner_pi" }, { "id" }, { "total" }, { "offset" }, { "completes" },
    { "write" }, { "count" }, { "tag" }, { "status" }, { "event" },
    { "detail", FIELD_BYTES }, { "kind" }, { "window" }, { "length" },
    { "checked" }, { "resent" }, { "sequence" }, { "message_crc", FIELD_HEX },
    { "data", FIELD_BYTES },
    {},
};
/* clang-format on */

static const Field other_fields[] = { { "link.crc", FIELD_HEX }, {} };

void dissect_asi_signal(Dissection *d)
{
    const WirePacket *packet = &d->record.packet;

    show_protocol(d, &asi);
    if (packet->type == ASI_FRAME_DAMAGE) {
        SAY(d, "damage: repeat your link packets");
    } else if (show_fields(d, training_fields, 0)) {
        guint32 ability = asi_word(packet->data, ASI_TRAINING_ABILITY);

        SAY(d, "training: up to %u lanes and %u channels",
            BP_GET(ASI_ABILITY_LANES, ability),
            BP_GET(ASI_ABILITY_VCS, ability));
    }
}

static void dissect_link_packet(Dissection *d, const guint8 *item)
{
    const size_t crc_size = ASI_LINK_PACKET_SIZE - ASI_WORD;
    guint32 word = asi_word(item, 0);
    unsigned kind = BP_GET(ASI_ITEM_KIND, word);

    if (kind == ASI_ITEM_CREDIT) {
        show_fields(d, credit_fields, 0);
        SAY(d, "credit up to %u in channel %u%s", BP_GET(ASI_ITEM_LIMIT, word),
            BP_GET(ASI_ITEM_CHANNEL, word),
            word & ASI_ITEM_BYPASS ? ", bypass" : "");
    } else {
        show_fields(d, answer_fields, 0);
        SAY(d, "%s, wants %u", val_to_str_const(kind, kinds, "unknown"),
            BP_GET(ASI_ITEM_SEQUENCE, word));
    }
    show_crc(d, "link.crc", ASI_WORD, crc_size,
             bp_load_le(item + ASI_WORD, crc_size), asi_link_crc(item));
}

static tvbuff_t *take_segment(Dissection *d, const guint8 *payload, size_t size)
{
    const size_t header = ASI_SEGMENT_WORDS * ASI_WORD;
    guint32 owner = size < header ? 0 : asi_word(payload, ASI_SEGMENT_OWNER);
    Piece piece = { .bytes = payload + header, .size = size - header };

    if (size < header || BP_GET(ASI_SEGMENT_PI, owner) != ethernet_pi) {
        return NULL;
    }
    piece.offset = asi_word(payload, ASI_SEGMENT_OFFSET);
    piece.last =
        piece.offset + piece.size == asi_word(payload, ASI_SEGMENT_TOTAL);
    return reassemble(d, piece, "asi %u", owner);
}

static void dissect_packet(Dissection *d, const guint8 *item, size_t size)
{
    const size_t start = ASI_WORD + ASI_HEADER_SIZE, end = ASI_WORD + size;
    const size_t crc_size = ASI_PACKET_FRAMING - ASI_WORD;
    unsigned pi = BP_GET(ASI_HEADER_PI, asi_word(item + ASI_WORD, 0));
    tvbuff_t *frame = NULL;

    show_fields(d, packet_fields, 0);
    show_decoded(d, decode_asi, ASI_WORD, size, 0);
    show_crc(d, "link.crc", end, crc_size, bp_load_le(item + end, crc_size),
             crc32_ccitt(item, end));
    if (pi == ethernet_pi) {
        frame = tvb_new_subset_length(d->bytes, start, end - start);
    } else if (pi == ASI_PI_SEGMENT) {
        frame = take_segment(d, item + start, end - start);
    }
    if (frame) {
        wmem_list_append(d->frames, frame);
    }
}

void dissect_asi_item(Dissection *d)
{
    const WirePacket *item = &d->record.packet;

    show_protocol(d, &asi);
    if (item->length == ASI_LINK_PACKET_SIZE) {
        dissect_link_packet(d, item->data);
    } else if (item->length >= ASI_PACKET_FRAMING + ASI_HEADER_SIZE) {
        dissect_packet(d, item->data, item->length - ASI_PACKET_FRAMING);
    } else {
        d->malformed = "no item has this length";
    }
}

void register_asi(void)
{
    protocol_register(&asi,
                      FIELD_LISTS(training_fields, packet_fields, answer_fields,
                                  credit_fields, decoded_fields, other_fields));
    prefs_register_uint_preference(
        prefs_register_protocol(asi.id, NULL), "ethernet_pi", "Ethernet PI",
        "The PI of the Ethernet tunnel", 10, &ethernet_pi);
}
