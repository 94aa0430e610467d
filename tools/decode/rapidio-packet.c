/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A Serial RapidIO packet, in words. */
#include "backplane/rapidio-packet.h"
#include "decode/formats.h"

#define CODES 16

typedef struct PacketType {
    const char *name;
    const char *transactions[CODES];
    unsigned without_data; /* the transactions that name only an address */
} PacketType;

static const PacketType types[CODES] = {
    [0] = { "vendor-defined" },
    [SRIO_FTYPE_INTERVENTION] = { "intervention",
                                  { "READ_OWNER", "READ_TO_OWN_OWNER",
                                    "IO_READ_OWNER" } },
    [SRIO_FTYPE_REQUEST] = { "request",
                             { "READ_HOME", "READ_TO_OWN_HOME", "IO_READ_HOME",
                               "DKILL_HOME", "NREAD", "IKILL_HOME", "TLBIE",
                               "TLBSYNC", "IREAD_HOME", "FLUSH", "IKILL_SHARER",
                               "DKILL_SHARER", "ATOMIC increment",
                               "ATOMIC decrement", "ATOMIC set",
                               "ATOMIC clear" },
                             BP_BIT(3) | BP_MASK(7, 5) | BP_MASK(11, 9) },
    [SRIO_FTYPE_WRITE] = { "write",
                           { "CASTOUT",
                             "FLUSH with data", [SRIO_WRITE_NWRITE] = "NWRITE",
                             "NWRITE_R", [0xc] = "ATOMIC swap",
                             "ATOMIC compare-and-swap",
                             "ATOMIC test-and-swap" } },
    [SRIO_FTYPE_SWRITE] = { "SWRITE" },
    [SRIO_FTYPE_FLOW_CONTROL] = { "flow control" },
    [SRIO_FTYPE_MAINTENANCE] = { "maintenance",
                                 { "maintenance read", "maintenance write",
                                   "maintenance read response",
                                   "maintenance write response",
                                   "port-write" } },
    [SRIO_FTYPE_STREAMING] = { "data streaming" },
    [SRIO_FTYPE_DOORBELL] = { "doorbell" },
    [SRIO_FTYPE_MESSAGE] = { "message" },
    [SRIO_FTYPE_RESPONSE] = { "response",
                              { "response", "message response",
                                [SRIO_RESPONSE_DATA] = "response with data" } },
    [15] = { "vendor-defined" },
};

static const char *const statuses[CODES] = {
    "DONE",
    "DATA_ONLY",
    "NOT_OWNER",
    "RETRY",
    "INTERVENTION",
    "DONE_INTERVENTION",
    [SRIO_STATUS_ERROR] = "ERROR",
    [0xc ... 0xf] = "vendor-defined",
};

static const char *const id_sizes[] = { "8-bit ids", "16-bit ids",
                                        "32-bit ids" };
static const char *const xons[] = { "XOFF", "XON" };
static const char *const congested[] = { "switch", "endpoint" };
static const char *const flows[] = {
    "flow A", "flow B", "flow C", "flow D", "flow E", "flow F", [0x41] = "VC1",
    "VC2",    "VC3",    "VC4",    "VC5",    "VC6",    "VC7",    "VC8",
};
static const char *const managements[] = { "basic", "rate", "credit",
                                           "application-defined" };
static const char *const wildcards[] = {
    "one stream", "a class", [3] = "a destination", [7] = "everything"
};

typedef struct Decoding {
    SrioPacket packet;
    const Sample *sample;
    Report *report;
} Decoding;

static const char *name_code(const SrioPacket *packet, const char *field,
                             uint32_t code)
{
#define NAMED_BY(name, names)        \
    if (g_str_equal(field, name)) {  \
        return NAME_IN(names, code); \
    }

    NAMED_BY("tt", id_sizes)
    NAMED_BY("ttype", types[packet->ftype].transactions)
    NAMED_BY("status", statuses)
    NAMED_BY("xon", xons)
    NAMED_BY("soc", congested)
    NAMED_BY("flow_id", flows)
    NAMED_BY("tm_op", managements)
    NAMED_BY("wildcard", wildcards)
    return g_str_equal(field, "ftype") ? types[code].name ?: "reserved" : NULL;
}

static void report_field(void *opaque, const char *field, uint32_t value,
                         unsigned first_bit, unsigned width)
{
    Decoding *d = opaque;
    const char *name = name_code(&d->packet, field, value);
    g_autofree char *note = NULL;

    report_place(d->report, first_bit / 8, (first_bit % 8 + width + 7) / 8);
    if (g_str_equal(field, "ack_id") && value && value % 2 == 0) {
        note = g_strdup_printf("%u on a link with 24-bit symbols", value / 2);
    }
    if (name) {
        report_code(d->report, field, value, name);
    } else {
        report_number(d->report, field, value, note);
    }
}

#define SAY(d, ...) g_string_append_printf((d)->report->summary, __VA_ARGS__)

static void describe_count(Decoding *d, unsigned bytes)
{
    report_number(d->report, "bytes", bytes, NULL);
    SAY(d, " of %u byte%s", bytes, bytes == 1 ? "" : "s");
}

/* Returns the first byte's place in its double word. */
static unsigned describe_extent(Decoding *d, bool write)
{
    SrioExtent extent = srio_extent(&d->packet, write);

    if (!extent.bytes) {
        SAY(d, " of a reserved size");
    } else if (write && extent.bytes > SRIO_DWORD) {
        describe_count(d, d->packet.length);
    } else {
        describe_count(d, extent.bytes);
    }
    return extent.lane;
}

/* As text, since it may have more bits than a number of JSON's. */
static void describe_address(Decoding *d, unsigned lane)
{
    unsigned bits = d->sample->address_bits;
    guint64 low = srio_address(&d->packet, bits) + lane;
    g_autofree char *text =
        bits > 64 && d->packet.xamsbs
            ? g_strdup_printf("0x%x%016" G_GINT64_MODIFIER "x",
                              d->packet.xamsbs, low)
            : g_strdup_printf("0x%" G_GINT64_MODIFIER "x", low);

    report_text(d->report, "byte_address", text);
    SAY(d, " at %s", text);
}

static uint32_t data_word(const SrioPacket *packet, unsigned index)
{
    uint32_t word;

    memcpy(&word, packet->data + 4 * index, sizeof(word));
    return GUINT32_FROM_BE(word);
}

static void describe_port_write(Decoding *d)
{
    const SrioPacket *p = &d->packet;

    if (p->length >= 2 * SRIO_DWORD) {
        report_number(d->report, "component_tag", data_word(p, 0), NULL);
        report_number(d->report, "port_errors", data_word(p, 1), NULL);
        report_number(d->report, "port", data_word(p, 2) & 0xff, NULL);
        report_number(d->report, "logical_errors", data_word(p, 3), NULL);
        SAY(d, " about port %u of tag 0x%x", data_word(p, 2) & 0xff,
            data_word(p, 0));
    }
}

static void describe_maintenance(Decoding *d)
{
    const SrioPacket *p = &d->packet;
    bool write = p->ttype == SRIO_MAINT_WRITE;

    if (p->ttype == SRIO_MAINT_READ || write) {
        unsigned offset = p->offset + describe_extent(d, write);

        report_number(d->report, "register", offset, NULL);
        SAY(d, " at register 0x%x", offset);
        if (write && p->length && srio_extent(p, true).bytes == 4) {
            report_number(d->report, "value", data_word(p, p->wdptr), NULL);
        }
    } else if (p->ttype == SRIO_MAINT_PORT_WRITE) {
        describe_port_write(d);
    } else if (p->ttype < SRIO_MAINT_PORT_WRITE) {
        SAY(d, " %s", NAME_IN(statuses, p->status));
    }
}

static void describe_message(Decoding *d)
{
    const SrioPacket *p = &d->packet;
    unsigned mailbox = srio_mailbox(p);

    SAY(d, " segment %u/%u", p->msglen ? p->msgseg + 1 : 1, p->msglen + 1);
    describe_count(d, p->length);
    report_number(d->report, "mailbox", mailbox, NULL);
    SAY(d, " for mailbox %u", mailbox);
}

static void describe_streaming(Decoding *d)
{
    static const char *const segments[2][2] = { { "continuation", "end" },
                                                { "start", "single" } };
    const SrioPacket *p = &d->packet;

    if (p->xh) {
        SAY(d, " traffic management");
    } else {
        SAY(d, " %s segment", segments[p->start][p->end]);
        describe_count(d, p->length - (p->length && p->pad));
    }
}

static void describe_operation(Decoding *d)
{
    const SrioPacket *p = &d->packet;

    switch (p->ftype) {
    case SRIO_FTYPE_INTERVENTION:
    case SRIO_FTYPE_REQUEST:
    case SRIO_FTYPE_WRITE:
        describe_address(
            d, types[p->ftype].without_data & BP_BIT(p->ttype)
                   ? 0
                   : describe_extent(d, p->ftype == SRIO_FTYPE_WRITE));
        break;
    case SRIO_FTYPE_SWRITE:
        describe_count(d, p->length);
        describe_address(d, 0);
        break;
    case SRIO_FTYPE_FLOW_CONTROL:
        SAY(d, " %s for %s", xons[p->xon], NAME_IN(flows, p->flow_id));
        break;
    case SRIO_FTYPE_MAINTENANCE:
        describe_maintenance(d);
        break;
    case SRIO_FTYPE_STREAMING:
        describe_streaming(d);
        break;
    case SRIO_FTYPE_DOORBELL:
        SAY(d, " 0x%04x", p->info);
        break;
    case SRIO_FTYPE_MESSAGE:
        describe_message(d);
        break;
    case SRIO_FTYPE_RESPONSE:
        SAY(d, " %s", NAME_IN(statuses, p->status));
        break;
    }
}

static void report_crc(Decoding *d, const char *key, size_t at)
{
    const guint8 *frame = d->sample->bytes;
    unsigned found = frame[at] << 8 | frame[at + 1];
    unsigned right = srio_frame_crc(frame, at);
    g_autofree char *note = g_strdup_printf("BAD: should be 0x%04x", right);

    report_place(d->report, at, SRIO_CRC_SIZE);
    report_number(d->report, key, found, found == right ? "good" : note);
}

static void report_trailer(Decoding *d)
{
    const Sample *sample = d->sample;
    size_t end =
        srio_header_size(&d->packet, sample->address_bits) + d->packet.length;

    if (d->packet.length) {
        report_place(d->report, end - d->packet.length,
                     d->packet.length +
                         (end > SRIO_EARLY_CRC_AT ? SRIO_CRC_SIZE : 0));
        report_bytes(d->report, "data", d->packet.data, d->packet.length);
    }
    if (end > SRIO_EARLY_CRC_AT) {
        report_crc(d, "early_crc", SRIO_EARLY_CRC_AT);
        end += SRIO_CRC_SIZE;
    }
    report_crc(d, "crc", end);
    end += SRIO_CRC_SIZE;
    if (end < sample->size) {
        unsigned padding = 0;

        while (end < sample->size) {
            padding = padding << 8 | sample->bytes[end++];
        }
        report_number(d->report, "padding", padding,
                      padding ? "BAD: should be 0" : NULL);
    }
}

void decode_rapidio_packet(const Sample *sample, Report *report)
{
    Decoding d = { .sample = sample, .report = report };
    const SrioPacket *p = &d.packet;
    enum SrioDecodeResult result = srio_decode(sample->bytes, sample->size,
                                               sample->address_bits, &d.packet);
    const PacketType *type = &types[p->ftype];

    if (result == SRIO_BAD_FRAME_SIZE) {
        fail(&report->error,
             "a packet, with its CRC and padding, is %d to %d bytes and a "
             "multiple of 4, not %zu",
             SRIO_MIN_FRAME, SRIO_MAX_FRAME, sample->size);
        return;
    }
    report->crc_ok = srio_frame_is_sound(sample->bytes, sample->size);
    srio_visit_fields(p, sample->address_bits, report_field, &d);
    SAY(&d, "%s", type->transactions[p->ttype] ?: type->name ?: "reserved");

    if (result == SRIO_BAD_TT) {
        fail(&report->error, "%stt 3 is reserved, so the ids have no size",
             report->crc_ok ? "" : "bad CRC, and ");
    } else if (result == SRIO_BAD_PAYLOAD) {
        fail(&report->error,
             "%s%zu bytes make no packet of ftype %u with %u-bit addresses",
             report->crc_ok ? "" : "bad CRC, and ", sample->size, p->ftype,
             sample->address_bits);
    } else {
        describe_operation(&d);
        SAY(&d,
            p->ftype == SRIO_FTYPE_FLOW_CONTROL ? ", about 0x%x to 0x%x"
                                                : ", from 0x%x to 0x%x",
            p->src_id, p->dest_id);
        report_trailer(&d);
    }
}
