/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The blocks of a capture file. */
#include "backplane/capture.h"

#include "backplane/bytes.h"

enum BlockType {
    BLOCK_INTERFACE = 1,
    BLOCK_STATISTICS = 5,
    BLOCK_PACKET = 6,
    BLOCK_SECTION = 0x0a0d0d0a,
};

enum OptionCode {
    OPTION_END = 0,
    SECTION_APPLICATION = 4,
    INTERFACE_NAME = 2,
    INTERFACE_RESOLUTION = 9,
    PACKET_FLAGS = 2,
    PACKET_DROPPED = 4,
    STATISTICS_DROPPED = 5,
    STATISTICS_DELIVERED = 8,
};

#define BYTE_ORDER_MAGIC  0x1a2b3c4d
#define NANOSECOND_DIGITS 9
#define FLAGS_INBOUND     1
#define FLAGS_OUTBOUND    2

/*
 * LINKTYPE_WIRESHARK_UPPER_PDU, whose packets name their dissector in
 * big-endian tags. A private link type would clash with its user's own.
 */
#define LINK_TYPE 252
static const char pdu_tags[] = "\0\14\0\14" CAPTURE_DISSECTOR "\0\0\0"
                               "\0\0\0\0";
#define PDU_TAGS_SIZE (sizeof(pdu_tags) - 1)
_Static_assert(PDU_TAGS_SIZE == 4 + 014 + 4, "the name has the length it says");

#define PADDED(size) (((size) + 3) / 4 * 4)

typedef struct Writer {
    uint8_t *block;
    size_t size;
} Writer;

static void put(Writer *w, size_t size, uint64_t value)
{
    bp_store_le(w->block + w->size, size, value);
    w->size += size;
}

static void put_bytes(Writer *w, const void *bytes, size_t size)
{
    if (size) {
        __builtin_memcpy(w->block + w->size, bytes, size);
    }
    w->size += size;
}

static void pad(Writer *w)
{
    put(w, PADDED(w->size) - w->size, 0);
}

static size_t name_length(const char *name, size_t most)
{
    size_t length = 0;

    while (length < most && name[length]) {
        length++;
    }
    return length;
}

static void put_option(Writer *w, enum OptionCode code, size_t size,
                       uint64_t value)
{
    put(w, 2, code);
    put(w, 2, size);
    put(w, size, value);
    pad(w);
}

static void put_text_option(Writer *w, enum OptionCode code, const char *text)
{
    size_t length = name_length(text, 2 * CAPTURE_MAX_NAME);

    put(w, 2, code);
    put(w, 2, length);
    put_bytes(w, text, length);
    pad(w);
}

static Writer open_block(uint8_t *block, enum BlockType type)
{
    Writer w = { block, 0 };

    put(&w, 4, type);
    put(&w, 4, 0);
    return w;
}

static size_t close_block(Writer *w)
{
    put_option(w, OPTION_END, 0, 0);
    put(w, 4, w->size + 4);
    bp_store_le(w->block + 4, 4, w->size);
    return w->size;
}

static void put_place_and_time(Writer *w, uint32_t interface, uint64_t ns)
{
    put(w, 4, interface);
    put(w, 4, ns >> 32);
    put(w, 4, ns);
}

size_t capture_put_section(uint8_t *block)
{
    Writer w = open_block(block, BLOCK_SECTION);

    put(&w, 4, BYTE_ORDER_MAGIC);
    put(&w, 2, 1); /* pcapng 1.0 */
    put(&w, 2, 0);
    put(&w, 8, UINT64_MAX); /* its length is not known */
    put_text_option(&w, SECTION_APPLICATION, "Backplane");
    return close_block(&w);
}

size_t capture_put_interface(uint8_t *block, const char *name)
{
    Writer w = open_block(block, BLOCK_INTERFACE);

    put(&w, 4, LINK_TYPE);
    put(&w, 4, 0); /* no packet is cut short */
    put_text_option(&w, INTERFACE_NAME, name);
    put_option(&w, INTERFACE_RESOLUTION, 1, NANOSECOND_DIGITS);
    return close_block(&w);
}

static void put_name(Writer *w, const char *name)
{
    put_bytes(w, name, name_length(name, CAPTURE_MAX_NAME));
    put(w, 1, 0);
}

static void put_header(Writer *w, const CaptureRecord *record)
{
    const WirePacket *packet = &record->packet;
    uint8_t *header = w->block + w->size;

    __builtin_memset(header, 0, sizeof(CaptureHeader));
    w->size += sizeof(CaptureHeader);
    put_name(w, record->sender);
    put_name(w, record->receiver);
    pad(w);
    BP_STORE(header, CaptureHeader, version, CAPTURE_VERSION);
    BP_STORE(header, CaptureHeader, format, packet->format);
    BP_STORE(header, CaptureHeader, type, packet->type);
    BP_STORE(header, CaptureHeader, lead, packet->lead);
    BP_STORE(header, CaptureHeader, flags, packet->flags);
    BP_STORE(header, CaptureHeader, size, w->block + w->size - header);
    BP_STORE(header, CaptureHeader, tag, packet->tag);
    BP_STORE(header, CaptureHeader, frame, record->frame);
    BP_STORE(header, CaptureHeader, time, record->virtual_ns);
    BP_STORE(header, CaptureHeader, detail, packet->detail);
}

size_t capture_put_record(uint8_t *block, const CaptureRecord *record)
{
    Writer w = open_block(block, BLOCK_PACKET), lengths;
    size_t start;

    put_place_and_time(&w, record->interface, record->host_ns);
    lengths = w;
    start = w.size += 2 * 4;
    put_bytes(&w, pdu_tags, PDU_TAGS_SIZE);
    put_header(&w, record);
    put_bytes(&w, record->packet.data, record->packet.length);
    put(&lengths, 4, w.size - start);
    put(&lengths, 4, w.size - start);
    pad(&w);
    put_option(&w, PACKET_FLAGS, 4,
               record->inbound ? FLAGS_INBOUND : FLAGS_OUTBOUND);
    if (record->dropped) {
        put_option(&w, PACKET_DROPPED, 8, record->dropped);
    }
    return close_block(&w);
}

size_t capture_put_totals(uint8_t *block, const CaptureTotals *totals)
{
    Writer w = open_block(block, BLOCK_STATISTICS);

    put_place_and_time(&w, totals->interface, totals->host_ns);
    put_option(&w, STATISTICS_DELIVERED, 8, totals->captured);
    put_option(&w, STATISTICS_DROPPED, 8, totals->dropped);
    return close_block(&w);
}

size_t capture_block_size(const uint8_t *bytes, size_t size)
{
    return size < CAPTURE_MIN_BLOCK ? 0 : bp_load_le(bytes + 4, 4);
}

/* Once it has run out of bytes, it reads zeros. */
typedef struct Reader {
    const uint8_t *bytes;
    size_t left;
    bool ran_out;
} Reader;

static const uint8_t *get_bytes(Reader *r, size_t size)
{
    const uint8_t *bytes = r->bytes;

    r->ran_out |= size > r->left;
    if (r->ran_out) {
        return NULL;
    }
    r->bytes += size;
    r->left -= size;
    return bytes;
}

static uint64_t get(Reader *r, size_t size)
{
    const uint8_t *bytes = get_bytes(r, size);

    return bytes ? bp_load_le(bytes, size) : 0;
}

static const char *get_name(Reader *r)
{
    const char *name = (const char *)r->bytes;

    get_bytes(r, name_length(name, r->left) + 1);
    return name;
}

/* The value of the next option, if it is this one. */
static uint64_t get_option(Reader *r, enum OptionCode code, size_t size)
{
    Reader ahead = *r;

    if (get(&ahead, 2) != code || get(&ahead, 2) != size) {
        return 0;
    }
    *r = ahead;
    return get(r, size);
}

static bool get_start(Reader *r, enum BlockType type, uint32_t *interface,
                      uint64_t *ns)
{
    bool is_of_type = get(r, 4) == type;

    get(r, 4);
    *interface = get(r, 4);
    *ns = get(r, 4) << 32;
    *ns |= get(r, 4);
    return is_of_type;
}

bool capture_get_packet(const uint8_t *bytes, size_t size,
                        CaptureRecord *record)
{
    Reader r = { bytes, 0, false };

    if (size < sizeof(CaptureHeader) ||
        BP_LOAD(bytes, CaptureHeader, version) != CAPTURE_VERSION ||
        BP_LOAD(bytes, CaptureHeader, size) > size) {
        return false;
    }
    r.left = BP_LOAD(bytes, CaptureHeader, size);
    record->packet = (WirePacket){
        .format = BP_LOAD(bytes, CaptureHeader, format),
        .type = BP_LOAD(bytes, CaptureHeader, type),
        .flags = BP_LOAD(bytes, CaptureHeader, flags),
        .tag = BP_LOAD(bytes, CaptureHeader, tag),
        .lead = BP_LOAD(bytes, CaptureHeader, lead),
        .detail = BP_LOAD(bytes, CaptureHeader, detail),
        .data = bytes + r.left,
        .length = size - r.left,
    };
    record->frame = BP_LOAD(bytes, CaptureHeader, frame);
    record->virtual_ns = BP_LOAD(bytes, CaptureHeader, time);
    get_bytes(&r, sizeof(CaptureHeader));
    record->sender = get_name(&r);
    record->receiver = get_name(&r);
    return !r.ran_out && record->packet.lead <= record->packet.length &&
           record->packet.length <= CABLE_MAX_PAYLOAD;
}

bool capture_get_record(const uint8_t *block, size_t size,
                        CaptureRecord *record)
{
    Reader r = { block, size, false };
    const uint8_t *pdu;
    size_t length;

    if (!get_start(&r, BLOCK_PACKET, &record->interface, &record->host_ns)) {
        return false;
    }
    length = get(&r, 4);
    get(&r, 4);
    pdu = get_bytes(&r, PADDED(length));
    record->inbound = get_option(&r, PACKET_FLAGS, 4) == FLAGS_INBOUND;
    record->dropped = get_option(&r, PACKET_DROPPED, 8);
    return !r.ran_out && length >= PDU_TAGS_SIZE &&
           capture_get_packet(pdu + PDU_TAGS_SIZE, length - PDU_TAGS_SIZE,
                              record);
}

bool capture_get_totals(const uint8_t *block, size_t size,
                        CaptureTotals *totals)
{
    Reader r = { block, size, false };

    if (!get_start(&r, BLOCK_STATISTICS, &totals->interface,
                   &totals->host_ns)) {
        return false;
    }
    totals->captured = get_option(&r, STATISTICS_DELIVERED, 8);
    totals->dropped = get_option(&r, STATISTICS_DROPPED, 8);
    return !r.ran_out;
}
