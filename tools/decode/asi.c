/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An Advanced Switching packet, in words. */
#include "backplane/asi-packet.h"
#include "decode/formats.h"

#define CRC32C_REFLECTED 0x82f63b78

#define SAY(report, ...) g_string_append_printf((report)->summary, __VA_ARGS__)

typedef struct Payload {
    Report *report;
    const guint8 *bytes;
    size_t size;
} Payload;

static void place(const Payload *p, unsigned word, size_t span)
{
    report_place(p->report, ASI_HEADER_SIZE + ASI_WORD * word, span);
}

static void code(const Payload *p, const char *key, unsigned word,
                 unsigned value, const char *name)
{
    place(p, word, ASI_WORD);
    report_code(p->report, key, value, name);
}

static guint32 field(const Payload *p, const char *key, unsigned word,
                     guint32 mask)
{
    guint32 value = BP_GET(mask, asi_word(p->bytes, word));

    place(p, word, ASI_WORD);
    report_number(p->report, key, value, NULL);
    return value;
}

static guint32 whole(const Payload *p, const char *key, unsigned word)
{
    return field(p, key, word, G_MAXUINT32);
}

static void show_eui(const Payload *p, unsigned word)
{
    place(p, word, 2 * ASI_WORD);
    report_bytes(p->report, "eui", p->bytes + ASI_WORD * word, 2 * ASI_WORD);
}

static void show_crc(Report *report, const char *key, guint32 found,
                     guint32 right)
{
    g_autofree char *bad = g_strdup_printf("BAD: should be 0x%x", right);

    report_number(report, key, found, found == right ? "good" : bad);
    report->crc_ok &= found == right;
}

static void describe_claim(Payload *p)
{
    bool secondary = asi_word(p->bytes, ASI_CLAIM_RANK) & ASI_RANK_ROLE;
    const char *role = secondary ? "secondary" : "primary";

    code(p, "role", ASI_CLAIM_RANK, secondary, role);
    field(p, "rank", ASI_CLAIM_RANK, ASI_RANK_VALUE);
    SAY(p->report, "claim to be %s in epoch %u", role,
        whole(p, "epoch", ASI_CLAIM_EPOCH));
    show_eui(p, ASI_CLAIM_EUI);
}

static void describe_notice(Payload *p)
{
    guint32 slowed = field(p, "slow_class", ASI_NOTICE_WHERE, ASI_NOTICE_CLASS);

    SAY(p->report, "BECN for class %u from port %u", slowed,
        field(p, "port", ASI_NOTICE_WHERE, ASI_NOTICE_PORT));
    show_eui(p, ASI_NOTICE_EUI);
}

static void describe_segment(Payload *p)
{
    guint32 source = field(p, "source", ASI_SEGMENT_OWNER, ASI_SEGMENT_SOURCE);
    guint32 pi = field(p, "inner_pi", ASI_SEGMENT_OWNER, ASI_SEGMENT_PI);
    guint32 total;

    field(p, "id", ASI_SEGMENT_OWNER, ASI_SEGMENT_ID);
    total = whole(p, "total", ASI_SEGMENT_TOTAL);
    SAY(p->report, "segment at %u of %u bytes on PI %u from node %u",
        whole(p, "offset", ASI_SEGMENT_OFFSET), total, pi, source);
}

static void describe_config(Payload *p)
{
    const unsigned word = ASI_CONFIG_COMMAND;
    bool completes = field(p, "completes", word, ASI_CONFIG_COMPLETES);
    bool write = field(p, "write", word, ASI_CONFIG_WRITE);
    guint32 count = field(p, "count", word, ASI_CONFIG_COUNT);
    unsigned status = BP_GET(ASI_CONFIG_STATUS, asi_word(p->bytes, word));
    const char *outcome = asi_config_status_name(status) ?: "reserved";

    field(p, "tag", word, ASI_CONFIG_TAG);
    SAY(p->report, "configuration %s of %u word%s at 0x%x",
        write ? "write" : "read", count, count == 1 ? "" : "s",
        whole(p, "offset", ASI_CONFIG_OFFSET));
    if (completes) {
        code(p, "status", word, status, outcome);
        field(p, "port", word, ASI_CONFIG_PORT);
        SAY(p->report, ": %s", outcome);
    }
    show_eui(p, ASI_CONFIG_EUI);
}

static void describe_event(Payload *p)
{
    unsigned event = BP_GET(ASI_EVENT_CODE, asi_word(p->bytes, ASI_EVENT_WHAT));
    const char *name = asi_event_name(event)
                           ?: event > ASI_EVENT_HEARTBEAT ? "software's own"
                                                          : "reserved";

    code(p, "event", ASI_EVENT_WHAT, event, name);
    SAY(p->report, "event at port %u: %s",
        field(p, "port", ASI_EVENT_WHAT, ASI_EVENT_PORT), name);
    show_eui(p, ASI_EVENT_EUI);
    place(p, ASI_EVENT_DETAIL, 2 * ASI_WORD);
    report_bytes(p->report, "detail", p->bytes + ASI_WORD * ASI_EVENT_DETAIL,
                 2 * ASI_WORD);
}

static void describe_frame(Payload *p)
{
    SAY(p->report, "Ethernet frame of %zu bytes", p->size);
}

static void describe_access(Payload *p)
{
    static const char *const kinds[] = { "load", "store", "loaded", "stored" };
    static const char *const statuses[] = { "done", "closed", "out of range",
                                            "failed" };
    guint32 control = asi_word(p->bytes, ASI_ACCESS_CONTROL), window, length;
    unsigned kind = BP_GET(ASI_ACCESS_KIND, control);
    unsigned status = BP_GET(ASI_ACCESS_STATUS, control);

    field(p, "source", ASI_ACCESS_CONTROL, ASI_ACCESS_SOURCE);
    code(p, "kind", ASI_ACCESS_CONTROL, kind, kinds[kind]);
    field(p, "tag", ASI_ACCESS_CONTROL, ASI_ACCESS_TAG);
    window = field(p, "window", ASI_ACCESS_EXTENT, ASI_ACCESS_WINDOW);
    length = field(p, "length", ASI_ACCESS_EXTENT, ASI_ACCESS_LENGTH);
    SAY(p->report, "%s %u bytes at 0x%x in window %u", kinds[kind], length,
        whole(p, "offset", ASI_ACCESS_OFFSET), window);
    if (kind >= ASI_ACCESS_LOADED) {
        code(p, "status", ASI_ACCESS_CONTROL, status,
             NAME_IN(statuses, status));
        SAY(p->report, ": %s", NAME_IN(statuses, status));
    }
}

static guint32 crc32c(const guint8 *bytes, size_t size)
{
    guint32 crc = G_MAXUINT32;

    for (size_t bit = 0; bit < 8 * size; bit++) {
        bool differs = (crc ^ (bytes[bit / 8] >> bit % 8)) & 1;

        crc = (crc >> 1) ^ (differs ? CRC32C_REFLECTED : 0);
    }
    return ~crc;
}

static void describe_message(Payload *p)
{
    static const char *const kinds[] = {
        "data", "accepted", "send again", "refused", "ask", "tell",
    };
    const unsigned word = ASI_MESSAGE_CONTROL;
    unsigned kind = BP_GET(ASI_MESSAGE_KIND, asi_word(p->bytes, word));
    guint32 source = field(p, "source", word, ASI_MESSAGE_SOURCE);
    bool checked = field(p, "checked", word, ASI_MESSAGE_CHECKED);

    field(p, "resent", word, ASI_MESSAGE_RESENT);
    code(p, "kind", word, kind, NAME_IN(kinds, kind));
    field(p, "sequence", word, ASI_MESSAGE_SEQUENCE);
    SAY(p->report, "%smessage from node %u: %s", checked ? "checked " : "",
        source, NAME_IN(kinds, kind));
    if (checked && p->size < (ASI_MESSAGE_WORDS + 1) * ASI_WORD) {
        fail(&p->report->error, "a checked message has no room for its CRC");
    } else if (checked) {
        p->size -= ASI_WORD;
        report_place(p->report, ASI_HEADER_SIZE + p->size, ASI_WORD);
        show_crc(p->report, "message_crc", asi_word(p->bytes + p->size, 0),
                 crc32c(p->bytes, p->size));
    }
}

static void describe_reserved(Payload *p)
{
    SAY(p->report, "%zu bytes on a reserved PI", p->size);
}

typedef struct Interface {
    const char *name;
    unsigned words; /* before the data */
    void (*describe)(Payload *p);
} Interface;

static Interface interface_of(unsigned pi)
{
    switch (pi) {
    case ASI_PI_DISCOVERY:
        return (Interface){ "discovery", ASI_CLAIM_WORDS, describe_claim };
    case ASI_PI_CONGESTION:
        return (Interface){ "congestion", ASI_NOTICE_WORDS, describe_notice };
    case ASI_PI_SEGMENT:
        return (Interface){ "segment", ASI_SEGMENT_WORDS, describe_segment };
    case ASI_PI_CONFIG:
        return (Interface){ "configuration", ASI_CONFIG_WORDS,
                            describe_config };
    case ASI_PI_EVENT:
        return (Interface){ "event", ASI_EVENT_WORDS, describe_event };
    case ASI_PI_ETHERNET:
        return (Interface){ "Ethernet", 0, describe_frame };
    case ASI_PI_LOAD_STORE:
        return (Interface){ "load/store", ASI_ACCESS_WORDS, describe_access };
    }
    return pi >= ASI_PI_FIRST_APPLICATION && pi <= ASI_PI_LAST_APPLICATION
               ? (Interface){ "message", ASI_MESSAGE_WORDS, describe_message }
               : (Interface){ "reserved", 0, describe_reserved };
}

static const char *routing_of(const AsiHeader *header)
{
    return header->group == ASI_UNICAST     ? "unicast"
           : header->group == ASI_BROADCAST ? "broadcast"
                                            : "multicast";
}

static void describe_header(Report *report, const guint8 *packet,
                            const AsiHeader *header)
{
    const struct {
        const char *key;
        unsigned word, value;
        const char *name;
    } rows[] = {
        { "pointer", 0, header->pointer },
        { "fecn", 0, header->fecn },
        { "group", 0, header->group, routing_of(header) },
        { "bypassable", 0, header->bypassable },
        { "class", 0, header->traffic_class },
        { "discard", 0, header->discard },
        { "pi", 0, header->pi, interface_of(header->pi).name },
        { "reverse", 1, header->reverse },
        { "pool", 1, header->pool },
    };

    report_place(report, 0, 1);
    show_crc(report, "header_crc", BP_GET(ASI_HEADER_CRC, asi_word(packet, 0)),
             asi_header_crc(packet));
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        report_place(report, rows[i].word * ASI_WORD, ASI_WORD);
        if (rows[i].name) {
            report_code(report, rows[i].key, rows[i].value, rows[i].name);
        } else {
            report_number(report, rows[i].key, rows[i].value, NULL);
        }
    }
    SAY(report, "%s %s in class %u, ", header->reverse ? "backward" : "forward",
        routing_of(header), header->traffic_class);
}

static void describe_payload(Payload *p, unsigned pi)
{
    Interface interface = interface_of(pi);
    size_t start = interface.words * ASI_WORD;

    if (p->size < start) {
        SAY(p->report, "cut short");
        fail(&p->report->error,
             "a payload on PI %u (%s) has at least %zu bytes, not %zu", pi,
             interface.name, start, p->size);
        start = 0;
    } else {
        interface.describe(p);
    }
    if (p->size > start) {
        place(p, start / ASI_WORD, p->size - start);
        report_bytes(p->report, "data", p->bytes + start, p->size - start);
    }
}

void decode_asi(const Sample *sample, Report *report)
{
    AsiHeader header;

    if (sample->size < ASI_HEADER_SIZE || sample->size > ASI_MAX_PACKET) {
        fail(&report->error, "a packet has %d to %d bytes, not %zu",
             ASI_HEADER_SIZE, ASI_MAX_PACKET, sample->size);
        return;
    }
    report->crc_ok = asi_header_unpack(sample->bytes, &header);
    describe_header(report, sample->bytes, &header);
    describe_payload(&(Payload){ report, sample->bytes + ASI_HEADER_SIZE,
                                 sample->size - ASI_HEADER_SIZE },
                     header.pi);
}
