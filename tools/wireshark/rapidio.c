/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Serial RapidIO: the cable's signals, control symbols and packets. */
#include "wireshark/dissector.h"

#define LINK_CRC_SIZE 4

static Protocol rapidio = { "Serial RapidIO", "RapidIO", "rapidio",
                            ENC_BIG_ENDIAN };

static int address_bits = 34;
static unsigned ethernet_mailbox = WIRE_RIONET_MAILBOX;

#define IDLE(key, kind) #key, kind, MEMBER(SrioIdle, key)

static const Field idle_fields[] = {
    { IDLE(generation, FIELD_DECIMAL) }, { IDLE(echo, FIELD_DECIMAL) },
    { IDLE(widths, FIELD_HEX) },         { IDLE(rates, FIELD_HEX) },
    { IDLE(idle2, FIELD_DECIMAL) },      {},
};

/* clang-format off */
/* The keys of `backplane decode rapidio` and `rapidio-symbol`. */
static const Field decoded_fields[] = {
    { "ack_id" }, { "vc" }, { "crf" }, { "prio" }, { "tt" }, { "ftype" },
    { "dest_id" }, { "src_id" }, { "ttype" }, { "size" }, { "status" },
    { "tid" }, { "address_high", FIELD_HEX }, { "address", FIELD_HEX },
    { "wdptr" }, { "xamsbs" }, { "hop_count" }, { "offset", FIELD_HEX },
    { "sec_id" }, { "sec_tid" }, { "info", FIELD_HEX }, { "msglen" },
    { "letter" }, { "mbox" }, { "msgseg" }, { "xon" }, { "fam" },
    { "flow_id" }, { "soc" }, { "cos" }, { "start" }, { "end" }, { "xtype" },
    { "xh" }, { "odd" }, { "pad" }, { "stream_id" }, { "pdu_length" },
    { "tm_op" }, { "wildcard" }, { "mask" }, { "parameter1" }, { "parameter2" },
    { "bytes" }, { "byte_address", FIELD_TEXT }, { "register", FIELD_HEX },
    { "value", FIELD_HEX }, { "mailbox" }, { "component_tag", FIELD_HEX },
    { "port_errors", FIELD_HEX }, { "port" }, { "logical_errors", FIELD_HEX },
    { "data", FIELD_BYTES }, { "early_crc", FIELD_HEX }, { "crc", FIELD_HEX },
    { "padding" },
    { "stype0" }, { "parameter0" }, { "stype1" }, { "cmd" },
    { "stype1_byte", FIELD_HEX }, { "ack_id_high" }, { "padded" },
    { "stype2", FIELD_HEX }, { "voq_vc" }, { "voq_ports", FIELD_HEX },
    {},
};
/* clang-format on */

static const Field other_fields[] = {
    { "symbol_bits" },
    { "channel" },
    { "bad_character" },
    { "link_crc", FIELD_HEX },
    {},
};

static void dissect_idle(Dissection *d, const SrioIdle *idle)
{
    unsigned fastest = MIN(g_bit_storage(idle->rates), SRIO_RATES) - 1;

    if (idle->widths) {
        SAY(d, "training: up to %ux at %g GBd",
            1U << (g_bit_storage(idle->widths) - 1),
            srio_rate_kbaud(fastest) / 1e6);
    } else {
        SAY(d, "training: disabled");
    }
}

void dissect_rapidio_signal(Dissection *d)
{
    static const char *const names[] = {
        [SRIO_FRAME_PROBE] = "probe: has all been answered?",
        [SRIO_FRAME_ECHO] = "echo: all has been answered",
        [SRIO_FRAME_DAMAGE] = "damage: a burst was spoilt",
    };
    const WirePacket *packet = &d->record.packet;

    show_protocol(d, &rapidio);
    if (packet->type != SRIO_FRAME_IDLE) {
        SAY(d, "%s", NAME_IN(names, packet->type));
    } else if (show_fields(d, idle_fields, 0)) {
        dissect_idle(d, (const SrioIdle *)packet->data);
    }
}

void dissect_rapidio_symbol(Dissection *d)
{
    show_protocol(d, &rapidio);
    show_number(d, "symbol_bits", 0, 0, 8 * d->record.packet.length);
    show_decoded(d, decode_rapidio_symbol, 0, d->record.packet.length, 0);
}

/* Every segment but the last is full. */
static void find_frame(Dissection *d, size_t size)
{
    const unsigned shortest_frame = 14, dword_code = 9;
    tvbuff_t *whole;
    SrioPacket p;

    if (srio_decode(d->record.packet.data, size, address_bits, &p) ||
        p.ftype != SRIO_FTYPE_MESSAGE || srio_mailbox(&p) != ethernet_mailbox ||
        p.size < dword_code) {
        return;
    }
    p.msgseg = p.msglen ? p.msgseg : 0;
    whole =
        reassemble(d,
                   (Piece){ p.msgseg * (SRIO_DWORD << (p.size - dword_code)),
                            p.data, p.length, p.msgseg == p.msglen },
                   "rapidio %u %u %u", p.src_id, p.dest_id, p.letter);
    if (whole && tvb_captured_length(whole) >= shortest_frame) {
        wmem_list_append(d->frames, whole);
    }
}

void dissect_rapidio_packet(Dissection *d)
{
    const WirePacket *packet = &d->record.packet;
    size_t size = packet->length;

    if (packet->detail == SRIO_SYMBOL_64) {
        size -= MIN(size, LINK_CRC_SIZE);
    }
    show_protocol(d, &rapidio);
    show_decoded(d, decode_rapidio_packet, 0, size, address_bits);
    if (size >= SRIO_MIN_FRAME) {
        show_number(d, "channel", 0, 2, srio_frame_vc(packet->data));
    }
    if (size + LINK_CRC_SIZE == packet->length) {
        show_crc(d, "link_crc", size, LINK_CRC_SIZE,
                 tvb_get_ntohl(d->bytes, size),
                 srio_link_crc(packet->data, size));
    }
    if (packet->flags & WIRE_FLAG_VIOLATION) {
        show_number(d, "bad_character", 0, 0, true);
        judge(d, CHECKSUM_BAD);
    }
    find_frame(d, size);
}

void register_rapidio(void)
{
    static const enum_val_t widths[] = {
        { "34", "34", 34 }, { "50", "50", 50 }, { "66", "66", 66 }, {}
    };
    module_t *preferences;

    protocol_register(&rapidio,
                      FIELD_LISTS(idle_fields, decoded_fields, other_fields));
    preferences = prefs_register_protocol(rapidio.id, NULL);
    prefs_register_enum_preference(preferences, "address_bits", "Address bits",
                                   "A setting of the whole system",
                                   &address_bits, widths, false);
    prefs_register_uint_preference(
        preferences, "ethernet_mailbox", "Ethernet mailbox",
        "Its messages are Ethernet frames; 64 for none", 10, &ethernet_mailbox);
}
