/* SPDX-License-Identifier: GPL-2.0-or-later */
/* MLINK's frames, with what a METRO network adds, and Linux's batches. */
#include "backplane/metro-wire.h"
#include "backplane/mlink-batch.h"
#include "wireshark/dissector.h"

#include <wsutil/crc32.h>

static Protocol mlink = { "METRO LINK", "MLINK", "mlink", ENC_LITTLE_ENDIAN };

static const value_string ops[] = {
    { MLINK_OP_NOOP, "noop" },     { MLINK_OP_RESET, "reset" },
    { MLINK_OP_READ, "read" },     { MLINK_OP_WRITE, "write" },
    { MLINK_OP_INVOKE, "invoke" }, {},
};

static value_string problems[MLINK_PROBLEM_COUNT + 1];

#define OPERATION MEMBER(MlinkMessage, operation)

static const Field message_fields[] = {
    { "op", FIELD_DECIMAL, OPERATION, MLINK_OPERATION_OP, ops },
    { "dst", FIELD_DECIMAL, OPERATION, MLINK_OPERATION_DST },
    { "len", FIELD_DECIMAL, OPERATION, MLINK_OPERATION_LEN },
    { "address", FIELD_HEX, MEMBER(MlinkMessage, address) },
    { "window", FIELD_DECIMAL, MEMBER(MlinkMessage, window) },
    { "sequence", FIELD_DECIMAL, MEMBER(MlinkMessage, sequence) },
    { "incarnation", FIELD_HEX, MEMBER(MlinkMessage, incarnation) },
    { "source", FIELD_DECIMAL, MEMBER(MlinkMessage, source) },
    {},
};

static const Field reply_fields[] = {
    { "problem", FIELD_DECIMAL, MEMBER(MlinkReply, problem), 0, problems },
    { "node", FIELD_DECIMAL, MEMBER(MlinkReply, node) },
    { "net_in", FIELD_DECIMAL, MEMBER(MlinkReply, net_in) },
    { "duplicate", FIELD_DECIMAL, MEMBER(MlinkReply, duplicate) },
    { "message_crc", FIELD_HEX, MEMBER(MlinkReply, checksum) },
    {},
};

static const Field drop_fields[] = {
    { "problem", FIELD_DECIMAL, MEMBER(MetroDrop, problem), 0, problems },
    { "stage", FIELD_DECIMAL, MEMBER(MetroDrop, stage) },
    { "reported", FIELD_DECIMAL, MEMBER(MetroDrop, reported) },
    { "cut_off", FIELD_DECIMAL, MEMBER(MetroDrop, cut_off) },
    {},
};

static const Field report_fields[] = {
    { "router_output", FIELD_DECIMAL, MEMBER(MetroReport, output) },
    { "router_checksum", FIELD_HEX, MEMBER(MetroReport, checksum) },
    {},
};

/* The bits of a frame's type. */
static const Field control_fields[] = {
    { "reply" }, { "first" }, { "last" }, { "drop" },
    { "dual" },  { "back" },  {},
};
static const unsigned control_bits[] = {
    MLINK_FRAME_REPLY, MLINK_FRAME_FIRST, MLINK_FRAME_LAST,
    MLINK_FRAME_DROP,  METRO_FRAME_DUAL,  METRO_FRAME_BACK,
};

static const Field other_fields[] = {
    { "routing_word", FIELD_HEX, 0, 1 },
    { "data", FIELD_BYTES },
    { "crc", FIELD_HEX },
    {},
};

static void show_reports(Dissection *d, size_t offset, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        show_fields(d, report_fields, offset + i * sizeof(MetroReport));
    }
}

static void dissect_drop(Dissection *d, const WirePacket *packet)
{
    const MetroDrop *drop = (const MetroDrop *)packet->data;

    SAY(d, "%sdrop", packet->type & METRO_FRAME_BACK ? "back " : "");
    if (packet->length == sizeof(*drop)) {
        show_fields(d, drop_fields, 0);
        show_reports(d, offsetof(MetroDrop, reports),
                     MIN(drop->reported, METRO_MAX_STAGES));
        SAY(d, " at stage %u: %s", drop->stage,
            mlink_problem_name(drop->problem));
    }
}

static void dissect_reply(Dissection *d, const WirePacket *packet)
{
    const guint8 *reply = packet->data + packet->lead;

    show_reports(d, 0, packet->lead / sizeof(MetroReport));
    show_fields(d, reply_fields, packet->lead);
    SAY(d, "reply from node %u: %s%s",
        (unsigned)BP_LOAD(reply, MlinkReply, node),
        mlink_problem_name(BP_LOAD(reply, MlinkReply, problem)),
        BP_LOAD(reply, MlinkReply, duplicate) ? ", a duplicate" : "");
}

static void dissect_message(Dissection *d, const WirePacket *packet)
{
    const guint8 *message = packet->data + packet->lead;
    guint32 operation = BP_LOAD(message, MlinkMessage, operation);
    unsigned op = BP_GET(MLINK_OPERATION_OP, operation);

    for (unsigned i = 0; i < packet->lead; i++) {
        show_number(d, "routing_word", i, 1, packet->data[i]);
    }
    show_fields(d, message_fields, packet->lead);
    SAY(d, "%s", val_to_str_const(op, ops, "invoke"));
    if (op > MLINK_OP_RESET) {
        SAY(d, " of %u bytes at 0x%x", mlink_data_bytes(operation),
            (unsigned)BP_LOAD(message, MlinkMessage, address));
    }
    SAY(d, ", from node %u to %u",
        (unsigned)BP_LOAD(message, MlinkMessage, source),
        BP_GET(MLINK_OPERATION_DST, operation));
}

static void find_frames(Dissection *d, tvbuff_t *whole)
{
    size_t size = tvb_captured_length(whole), at = sizeof(MlinkMessage);
    const guint8 *message = tvb_get_ptr(whole, 0, size);

    if (size < at ||
        !mlink_names_batch(BP_LOAD(message, MlinkMessage, operation),
                           BP_LOAD(message, MlinkMessage, address)) ||
        size - at !=
            mlink_data_bytes(BP_LOAD(message, MlinkMessage, operation))) {
        return;
    }
    while (at + MLINK_BATCH_FRAME_HEADER < size) {
        size_t length = bp_load_le(message + at, sizeof(guint32));

        at += MLINK_BATCH_FRAME_HEADER;
        if (length > size - at) {
            d->malformed = "an Ethernet frame overruns its batch";
            return;
        }
        wmem_list_append(d->frames, tvb_new_subset_length(whole, at, length));
        at += (length + MLINK_DWORD - 1) / MLINK_DWORD * MLINK_DWORD;
    }
}

static void dissect_payload(Dissection *d, const WirePacket *packet)
{
    bool first = packet->type & MLINK_FRAME_FIRST;
    bool reply = packet->type & MLINK_FRAME_REPLY;
    size_t header = !first  ? 0
                    : reply ? sizeof(MlinkReply)
                            : sizeof(MlinkMessage);
    size_t data = packet->lead + header;
    size_t end = packet->length - MLINK_CHECKSUM_SIZE;
    Piece piece = { first ? 0 : PIECE_NEXT, packet->data + packet->lead,
                    end - packet->lead, packet->type & MLINK_FRAME_LAST };
    tvbuff_t *whole;

    if (packet->length < data + MLINK_CHECKSUM_SIZE) {
        d->malformed = "it is cut short";
        return;
    }
    if (first) {
        (reply ? dissect_reply : dissect_message)(d, packet);
    } else {
        SAY(d, "%zu more bytes of a %s", end - data,
            reply ? "reply" : "message");
    }
    show_bytes(d, "data", data, end - data);
    show_crc(
        d, "crc", end, MLINK_CHECKSUM_SIZE,
        bp_load_le(packet->data + end, MLINK_CHECKSUM_SIZE),
        ~crc32c_calculate_no_swap(piece.bytes, piece.size, CRC32C_PRELOAD));

    /* Only batches are worth their memory. */
    if (reply ||
        (first && !(wire_types_of(packet) & BP_BIT64(WIRE_TYPE_ETHERNET)))) {
        return;
    }
    whole = reassemble(d, piece, "mlink %u", packet->tag);
    if (whole) {
        find_frames(d, whole);
    }
}

void dissect_mlink(Dissection *d)
{
    const WirePacket *packet = &d->record.packet;

    if (packet->flags & WIRE_FLAG_WINDOWS) {
        dissect_ht_windows(d);
    }
    show_protocol(d, &mlink);
    for (size_t i = 0; i < G_N_ELEMENTS(control_bits); i++) {
        show_number(d, control_fields[i].key, 0, 0,
                    !!(packet->type & control_bits[i]));
    }
    (packet->type & MLINK_FRAME_DROP ? dissect_drop : dissect_payload)(d,
                                                                       packet);
}

void register_mlink(void)
{
    for (unsigned i = 0; i < MLINK_PROBLEM_COUNT; i++) {
        problems[i] = (value_string){ i, mlink_problem_name(i) };
    }
    protocol_register(&mlink,
                      FIELD_LISTS(control_fields, message_fields, reply_fields,
                                  drop_fields, report_fields, other_fields));
}
