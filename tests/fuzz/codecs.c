/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The codecs in lib/, and `backplane decode` on top of them. Each takes any
 * bytes, and gives back what its other half was given. Every buffer has just
 * the size that the header promises.
 */
#include "input.h"

#include "backplane/admission.h"
#include "backplane/asi-endpoint.h"
#include "backplane/capture.h"
#include "backplane/ht-wire.h"
#include "decode/formats.h"

static const unsigned int address_widths[] = { 34, 50, 66 };
static const unsigned int lane_counts[] = { 1, 2, 4 };
static const enum SrioSymbolSize symbol_sizes[] = {
    SRIO_SYMBOL_24,
    SRIO_SYMBOL_48,
    SRIO_SYMBOL_64,
};

static SrioLine take_line(Input *in)
{
    enum SrioSymbolSize symbols = TAKE_FROM(in, symbol_sizes);

    return (SrioLine){ symbols, TAKE_FROM(in, lane_counts) };
}

static void show(Decoder *decoder, const Input *in, unsigned int address_bits)
{
    g_auto(Report) report = report_new();

    if (in->left) {
        decoder(&(Sample){ in->data, in->left, address_bits }, &report);
        g_free(report_format(&report, in->left % 3));
    }
}

static void rapidio_packet(Input *in)
{
    unsigned int bits = TAKE_FROM(in, address_widths);
    uint8_t frame[SRIO_MAX_FRAME];
    SrioPacket packet, again;
    size_t size;

    show(decode_rapidio_packet, in, bits);
    srio_frame_is_sound(in->data, in->left);
    if (srio_decode(in->data, in->left, bits, &packet) != SRIO_DECODED) {
        return;
    }
    srio_written_extent(&packet);
    srio_extent(&packet, false);
    srio_address(&packet, bits);
    srio_response_to(&packet, SRIO_STATUS_DONE);

    size = srio_encode(&packet, bits, frame);
    g_assert_true(srio_frame_is_sound(frame, size));
    g_assert_cmpint(srio_decode(frame, size, bits, &again), ==, SRIO_DECODED);
    g_assert_cmpmem(&again, offsetof(SrioPacket, data) + again.length, &packet,
                    offsetof(SrioPacket, data) + packet.length);
}

static void rapidio_aim(Input *in)
{
    unsigned int bits = TAKE_FROM(in, address_widths);
    uint64_t address = take(in, 8) & BP_MASK64(MIN(bits, 64) - 1, 0);
    uint64_t bytes = take_number(in) + 1ULL;
    bool write = take_one_in(in, 2);
    SrioPacket packet = { .ftype =
                              write ? SRIO_FTYPE_WRITE : SRIO_FTYPE_REQUEST };
    SrioExtent extent = srio_aim(&packet, bits, address, bytes, write);

    g_assert_cmpuint(extent.bytes, >, 0);
    g_assert_cmpuint(extent.bytes, <=, MIN(bytes, SRIO_MAX_PAYLOAD));
    g_assert_cmphex(srio_address(&packet, bits) + extent.lane, ==, address);
    g_assert_cmpuint(
        (write ? srio_written_extent(&packet) : srio_extent(&packet, false))
            .bytes,
        ==, extent.bytes);
}

static void rapidio_symbol(Input *in)
{
    size_t size = in->left;
    SrioSymbol symbol, again;
    SrioBackpressure news;
    g_autofree uint8_t *bytes = g_malloc(size);

    show(decode_rapidio_symbol, in, 34);
    if (size != SRIO_SYMBOL_24 && size != SRIO_SYMBOL_48 &&
        size != SRIO_SYMBOL_64) {
        return;
    }
    srio_symbol_decode(in->data, size, &symbol);
    if (srio_get_backpressure(&symbol, &news)) {
        srio_put_backpressure(&symbol, size, news);
    }
    srio_symbol_encode(&symbol, size, bytes);
    g_assert_true(srio_symbol_decode(bytes, size, &again));
    g_assert_cmpuint(again.stype0, ==, symbol.stype0);
    g_assert_cmpuint(again.parameter0, ==, symbol.parameter0);
    g_assert_cmpuint(again.parameter1, ==, symbol.parameter1);
}

static void add_item(void *plain, enum SrioItemKind kind, const uint8_t *bytes,
                     size_t length)
{
    uint8_t item[SRIO_ITEM_HEADER + SRIO_MAX_LINK_FRAME];

    g_byte_array_append(plain, item, srio_put_item(item, kind, bytes, length));
}

/* Symbols with data between them, as a port would send. */
static GByteArray *take_burst(Input *in, SrioLine line)
{
    size_t column = line.symbols == SRIO_SYMBOL_64 ? 8 : 4;
    GByteArray *plain = g_byte_array_new();
    uint8_t bytes[SRIO_MAX_LINK_FRAME];
    size_t length = 0;

    do {
        if (length) {
            take_bytes(in, bytes, length);
            add_item(plain, SRIO_ITEM_DATA, bytes, length);
        }
        take_bytes(in, bytes, line.symbols);
        srio_symbol_encode(
            &(SrioSymbol){ .stype0 = bytes[0] % 8, .stype1 = bytes[1] % 8 },
            line.symbols, bytes);
        add_item(plain, SRIO_ITEM_SYMBOL, bytes, line.symbols);
        length = column * take_below(in, sizeof(bytes) / column + 1);
    } while (in->left);
    return plain;
}

static void rapidio_line(Input *in)
{
    SrioLine line = take_line(in);
    size_t wrong_bit = take(in, 2), size;
    g_autoptr(GByteArray) plain = take_burst(in, line);
    g_autoptr(GByteArray) again = g_byte_array_new();
    g_autofree uint8_t *coded = g_malloc(plain->len * 5 / 4 + 16);

    size = srio_line_encode(line, plain->data, plain->len, coded);
    srio_line_decode(line, coded, size, add_item, again);
    g_assert_cmpmem(again->data, again->len, plain->data, plain->len);
    coded[wrong_bit / 8 % size] ^= 1 << wrong_bit % 8;
    srio_line_decode(line, coded, size, add_item, again);
}

static void asi_packet(Input *in)
{
    static const unsigned int port_counts[] = { 3, 5, 9, 17 };
    unsigned int ports = TAKE_FROM(in, port_counts);
    unsigned int ingress = take_below(in, ports), egress, back;
    uint8_t packet[ASI_HEADER_SIZE], again[ASI_HEADER_SIZE];
    AsiHeader header, reply;
    bool sound;

    show(decode_asi, in, 34);
    take_bytes(in, packet, sizeof(packet));
    sound = asi_header_unpack(packet, &header);
    asi_header_pack(&header, again);
    g_assert_cmpint(!memcmp(packet, again, sizeof(packet)), ==, sound);
    asi_ends_here(&header);
    asi_event_name(header.pi);
    asi_status_name(header.pi);
    asi_config_status_name(header.pi);

    if (header.group != ASI_UNICAST) {
        asi_record_turn(&header, ports, ingress, take_below(in, ports));
    } else if (asi_hop(&header, ports, ingress, &egress) == ASI_HOP_OK &&
               !header.reverse) {
        reply = asi_header_back(&header, header.pi, 0);
        g_assert_cmpint(asi_hop(&reply, ports, egress, &back), ==, ASI_HOP_OK);
        g_assert_cmpuint(back, ==, ingress);
    }
    asi_header_update(&header, packet);
    g_assert_cmpint(asi_header_unpack(packet, &header), ==, sound);
}

static void ht_burst(Input *in)
{
    HtBurst burst = { .lanes = TAKE_FROM(in, lane_counts) };
    unsigned int receiver = ht_width_bits(take_below(in, 8));
    unsigned int transmitter = ht_width_bits(take_below(in, 8));
    bool spoil = take_one_in(in, 2);
    g_autofree uint8_t *stream = NULL;
    g_autofree uint8_t *content = NULL;

    if (receiver && transmitter) {
        ht_sampled_width(
            ht_cad_sample(ht_cad_pattern(receiver, transmitter), receiver),
            transmitter);
        ht_sampled_width(take(in, 1), transmitter);
    }
    burst.control = take_one_in(in, 2);
    burst.content = in->left;
    stream = g_malloc(ht_burst_length(&burst));
    content = g_malloc(burst.content);
    ht_burst_encode(&burst, in->data, spoil, stream);
    g_assert_cmphex(ht_burst_decode(&burst, stream, content), ==,
                    spoil ? BP_MASK(burst.lanes - 1, 0) : 0);
    g_assert_cmpmem(content, burst.content, in->data, in->left);
}

static void assert_capture_keeps(const WirePacket *packet)
{
    CaptureRecord record = { .sender = "a",
                             .receiver = "b",
                             .dropped = packet->tag % 2,
                             .packet = *packet };
    g_autofree uint8_t *block = g_malloc(CAPTURE_BLOCK_ROOM + packet->length);
    size_t size = capture_put_record(block, &record);

    g_assert_cmpuint(capture_block_size(block, size), ==, size);
    g_assert_true(capture_get_record(block, size, &record));
    g_assert_cmpmem(record.packet.data, record.packet.length, packet->data,
                    packet->length);
}

static void found(void *cut_frame, const WirePacket *packet,
                  const WirePlace *place)
{
    const PortFrame *frame = cut_frame;

    wire_types_of(packet);
    assert_capture_keeps(packet);
    /* An aimed fault writes there. */
    if (frame) {
        g_assert_cmpuint(place->start, <=, place->end);
        g_assert_cmpuint(place->end, <=, frame->length);
        g_assert_cmpuint(place->tail + place->tail_length, <=, frame->length);
    }
}

static void split(Input *in)
{
    static const Splitter *const splitters[] = {
        &ht_splitter,
        &mlink_splitter,
        &srio_splitter,
        &asi_splitter,
    };
    static uint8_t scratch[CABLE_MAX_PAYLOAD], room[CABLE_MAX_PAYLOAD];
    const Splitter *splitter = TAKE_FROM(in, splitters);
    Split how = { .scratch = scratch, .found = found };
    g_autofree uint8_t *data = NULL;
    PortFrame frame = {};

    how.shape.rapidio = take_line(in);
    how.shape.ht_lanes = how.shape.rapidio.lanes;
    how.shape.from_network = take_number(in);
    how.shape.to_network = take_number(in);
    frame.type = take(in, 1);
    frame.flags = take(in, 1);
    frame.content = take_number(in) % (CABLE_MAX_CONTENT + 1);
    frame.length = in->left;
    if (splitter == &ht_splitter && frame.content < 5000 && in->left % 2) {
        frame.length =
            ht_burst_length(&(HtBurst){ how.shape.ht_lanes, frame.content });
    }
    frame.data = data = malloc(frame.length);
    take_bytes(in, data, frame.length);

    if (splitter->decode && frame.type == SRIO_FRAME_CODED) {
        splitter->split(&how, &frame);
        g_assert_true(splitter->decode(&how.shape, &frame, room));
    }
    how.opaque = &frame;
    splitter->split(&how, &frame);
}

static void capture(Input *in)
{
    CaptureTotals totals;
    CaptureRecord record;

    capture_block_size(in->data, in->left);
    capture_get_totals(in->data, in->left, &totals);
    if (capture_get_record(in->data, in->left, &record) ||
        capture_get_packet(in->data, in->left, &record)) {
        g_assert_cmpuint(strlen(record.sender) + strlen(record.receiver), <,
                         in->left);
        found(NULL, &record.packet, NULL);
    }
}

static void sign(const void *key, const void *data, size_t size, uint8_t *mac)
{
    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, key, strlen(key));

    g_hmac_update(hmac, data, size);
    g_hmac_get_digest(hmac, mac, &(gsize){ ADMISSION_SIZE });
}

static AdmissionVerdict pass_in_pieces(Input *in, const uint8_t *record,
                                       Admission *to)
{
    AdmissionVerdict verdict = ADMISSION_PENDING;

    for (size_t at = 0, count; at < sizeof(AdmissionRecord) && !verdict;
         at += count) {
        void *room = admission_room(to, &count);

        count -= take_below(in, count);
        memcpy(room, record + at, count);
        verdict = admission_take(to, count);
    }
    return verdict;
}

/* A listener admits just those who have its key, and whose records are whole.
 */
static void admission(Input *in)
{
    bool is_honest = !take_one_in(in, 4);
    Admission ends[2] = { { true, sign, is_honest ? "ours" : "another" },
                          { false, sign, "ours" } };
    AdmissionVerdict verdicts[2] = {};

    for (unsigned int i = 0; i < 2; i++) {
        ends[i].nonce[0] = 1 + i;
        admission_start(&ends[i]);
    }
    for (unsigned int from = 0; ends[from].must_send && !verdicts[!from];
         from = !from) {
        uint8_t record[sizeof(AdmissionRecord)];

        memcpy(record, &ends[from].out, sizeof(record));
        ends[from].must_send = false;
        while (take_one_in(in, 4)) {
            size_t at = take_below(in, sizeof(record));

            record[at] = take(in, 1);
        }
        is_honest &= !memcmp(record, &ends[from].out, sizeof(record));
        verdicts[!from] = pass_in_pieces(in, record, &ends[!from]);
    }
    g_assert_cmpint(verdicts[1] == ADMISSION_GRANTED, ==, is_honest);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const codecs[])(Input * in) = {
        rapidio_packet, rapidio_aim, rapidio_symbol, rapidio_line, asi_packet,
        ht_burst,       split,       capture,        admission,
    };
    Input in = { data, size };

    TAKE_FROM(&in, codecs)(&in);
    return 0;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    return 0;
}
