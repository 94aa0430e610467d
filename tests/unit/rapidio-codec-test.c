/* SPDX-License-Identifier: GPL-2.0-or-later */
/* RapidIO's packets and control symbols, against vectors and against itself. */
#include "rapidio-vectors.h"

#include <glib.h>

#define SEED 1

static const unsigned address_widths[] = { 34, 50, 66 };
static const enum SrioSymbolSize symbol_sizes[] = {
    SRIO_SYMBOL_24,
    SRIO_SYMBOL_48,
    SRIO_SYMBOL_64,
};

static GRand *chance;

static size_t from_hex(const char *hex, uint8_t *bytes)
{
    size_t size = 0;

    for (; *hex; hex += 2 + (hex[2] == ' ')) {
        bytes[size++] =
            g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]);
    }
    return size;
}

static uint32_t random_bits(unsigned width)
{
    return g_rand_int(chance) & (BP_BIT64(width) - 1);
}

static void flip(uint8_t *bytes, size_t bit)
{
    bytes[bit / 8] ^= 0x80 >> bit % 8;
}

static void assert_decodes_as(const uint8_t *frame, size_t size,
                              unsigned address_bits, const SrioPacket *expected)
{
    size_t meaningful = offsetof(SrioPacket, data) + expected->length;
    SrioPacket decoded;

    g_assert_true(srio_frame_is_sound(frame, size));
    g_assert_cmpint(srio_decode(frame, size, address_bits, &decoded), ==,
                    SRIO_DECODED);
    g_assert_cmpmem(&decoded, meaningful, expected, meaningful);
    g_assert_cmpuint(srio_frame_dest_id(frame), ==, expected->dest_id);
    g_assert_cmpuint(srio_frame_ftype(frame), ==, expected->ftype);
    g_assert_cmpuint(srio_frame_level(frame), ==,
                     2 * expected->prio + expected->crf);
}

static void test_packet_vector(const void *data)
{
    const PacketVector *vector = data;
    unsigned address_bits = vector->address_bits ?: 34;
    uint8_t frame[SRIO_MAX_FRAME], encoded[SRIO_MAX_FRAME];
    size_t size = from_hex(vector->hex, frame);
    SrioPacket packet = vector->packet;
    size_t encoded_size;

    for (unsigned i = 0; i < vector->counting; i++) {
        packet.data[i] = i;
    }
    encoded_size = srio_encode(&packet, address_bits, encoded);
    g_assert_cmpmem(encoded, encoded_size, frame, size);
    assert_decodes_as(frame, size, address_bits, &packet);

    /* The CRC covers every bit but the ackID's. */
    for (size_t bit = 0; bit < 8 * size; bit++) {
        flip(frame, bit);
        g_assert_cmpint(srio_frame_is_sound(frame, size), ==, bit < 6);
        flip(frame, bit);
    }
}

/* A format, as the specification's figures give it: not as the codec does. */
typedef struct Layout {
    SrioPacket packet;
    unsigned header_bits;
    unsigned granule; /* of its data; 0 if it has none */
} Layout;

#define DRAW(field, width) \
    (layout.packet.field = random_bits(width), layout.header_bits += (width))
#define FIX(field, width, value) \
    (layout.packet.field = (value), layout.header_bits += (width))

static Layout with_address(Layout layout, unsigned address_bits)
{
    DRAW(address_high, address_bits - 34);
    FIX(address, 29, random_bits(29) << 3);
    FIX(wdptr, 1, layout.packet.ftype == 6 ? 0 : random_bits(1));
    DRAW(xamsbs, 2);
    return layout;
}

static Layout with_maintenance(Layout layout, unsigned variant)
{
    FIX(ttype, 4, variant % 5);
    DRAW(tid, 8);
    DRAW(hop_count, 8);
    if (layout.packet.ttype == 2 || layout.packet.ttype == 3) {
        DRAW(status, 4);
        layout.header_bits += 24;
    } else {
        DRAW(size, 4);
        FIX(offset, 21, random_bits(21) << 3);
        FIX(wdptr, 3, random_bits(1));
    }
    return layout;
}

/* Variants 0 to 3 are the start and end bits, and 4 the extended header. */
static Layout with_streaming(Layout layout, unsigned variant)
{
    FIX(cos, 16, random_bits(8));
    layout.granule = variant == 4 ? 0 : 2;
    layout.packet.start = variant >> 1 & 1;
    layout.packet.end = variant & 1;
    if (variant >= 2) {
        DRAW(stream_id, 16);
    } else if (variant == 1) {
        DRAW(pdu_length, 16);
    }
    if (variant == 4) {
        layout.packet.xh = 1;
        FIX(tm_op, 5, random_bits(4));
        DRAW(wildcard, 3);
        DRAW(mask, 8);
        DRAW(parameter1, 8);
        DRAW(parameter2, 8);
    }
    return layout;
}

static Layout with_segment(Layout layout)
{
    DRAW(letter, 2);
    DRAW(mbox, 2);
    DRAW(msgseg, 4);
    return layout;
}

#define VARIANTS 5

static Layout draw(unsigned ftype, unsigned variant, unsigned tt,
                   unsigned address_bits)
{
    Layout layout = { .granule = SRIO_DWORD };

    DRAW(ack_id, 6);
    DRAW(vc, 1);
    DRAW(crf, 1);
    DRAW(prio, 2);
    FIX(tt, 2, tt);
    FIX(ftype, 4, ftype);
    DRAW(dest_id, 8U << tt);
    DRAW(src_id, 8U << tt);
    if (ftype <= 2 || ftype == 7 || ftype == 10) {
        layout.granule = 0;
    }
    switch (ftype) {
    case 1:
        DRAW(sec_id, 8U << tt);
        DRAW(sec_tid, 8);
        /* fall through */
    case 2:
    case 5:
        DRAW(ttype, 4);
        DRAW(size, 4);
        DRAW(tid, 8);
        /* fall through */
    case 6:
        return with_address(layout, address_bits);
    case 7:
        DRAW(xon, 1);
        FIX(fam, 7, random_bits(3));
        DRAW(flow_id, 7);
        DRAW(soc, 1);
        return layout;
    case 8:
        return with_maintenance(layout, variant);
    case 9:
        return with_streaming(layout, variant);
    case 10:
        FIX(tid, 16, random_bits(8));
        DRAW(info, 16);
        return layout;
    case 11:
        DRAW(msglen, 4);
        DRAW(size, 4);
        return with_segment(layout);
    default:
        FIX(ttype, 4, variant == 1 ? 1 : variant % 2 * 8);
        DRAW(status, 4);
        if (variant == 1) {
            return with_segment(layout);
        }
        DRAW(tid, 8);
        return layout;
    }
}

static uint16_t crc_bit_by_bit(const uint8_t *frame, size_t size)
{
    uint16_t crc = 0xffff;

    for (size_t bit = 0; bit < 8 * size; bit++) {
        bool in = bit >= 6 && frame[bit / 8] & 0x80 >> bit % 8;

        crc = crc << 1 ^ (crc >> 15 != in ? 0x1021 : 0);
    }
    return crc;
}

static void round_trip(Layout layout, unsigned length, unsigned address_bits)
{
    SrioPacket *packet = &layout.packet;
    size_t bare = layout.header_bits / 8 + length;
    size_t unpadded = bare + (bare > 80 ? 4 : 2);
    uint8_t frame[SRIO_MAX_FRAME];
    size_t size;

    packet->length = length;
    packet->odd = packet->ftype == 9 && length / 2 % 2;
    packet->pad = packet->ftype == 9 && length && random_bits(1);
    for (unsigned i = 0; i < length; i++) {
        packet->data[i] = random_bits(8);
    }
    size = srio_encode(packet, address_bits, frame);
    g_assert_cmpuint(srio_header_size(packet, address_bits), ==, bare - length);
    g_assert_cmpuint(size, ==, (unpadded + 3) / 4 * 4);
    g_assert_cmphex(crc_bit_by_bit(frame, MIN(bare, 80) + 2), ==, 0);
    g_assert_cmphex(crc_bit_by_bit(frame, unpadded), ==, 0);
    g_assert_cmphex(crc_bit_by_bit(frame, size), ==, 0);
    assert_decodes_as(frame, size, address_bits, packet);
}

static void test_round_trips(const void *data)
{
    unsigned ftype = GPOINTER_TO_UINT(data);

    g_rand_set_seed(chance, SEED + ftype);
    for (unsigned i = 0; i < 3 * 3 * VARIANTS; i++) {
        unsigned bits = address_widths[i / 3 % 3], length = 0;
        Layout layout;

        do {
            layout = draw(ftype, i / 9, i % 3, bits);
            round_trip(layout, length, bits);
            length += layout.granule;
        } while (length && length <= SRIO_MAX_PAYLOAD);
    }
}

/* A fault in the early CRC that the final one makes good is still a fault. */
static void test_early_crc(void)
{
    SrioPacket packet = { .ftype = SRIO_FTYPE_SWRITE, .length = 80 };
    uint8_t frame[SRIO_MAX_FRAME];
    size_t size = srio_encode(&packet, 34, frame);
    uint16_t crc;

    flip(frame, 8 * 80);
    crc = crc_bit_by_bit(frame, size - 2);
    frame[size - 2] = crc >> 8;
    frame[size - 1] = crc;
    g_assert_cmphex(crc_bit_by_bit(frame, size), ==, 0);
    g_assert_false(srio_frame_is_sound(frame, size));
}

/* Its format has no granule by which to tell the pad from data. */
static void test_longest_with_one_crc(void)
{
    SrioPacket packet = { .ftype = 12 };
    uint8_t frame[SRIO_MAX_FRAME];
    size_t length = SRIO_EARLY_CRC_AT - srio_header_size(&packet, 34), size;

    packet.length = length;
    size = srio_encode(&packet, 34, frame);
    g_assert_cmpint(srio_decode(frame, size, 34, &packet), ==, SRIO_DECODED);
    g_assert_cmpuint(packet.length, ==, length);
}

static void test_noise(void)
{
    unsigned seen = 0;

    g_rand_set_seed(chance, SEED);
    for (unsigned i = 0; i < 30000; i++) {
        size_t size = i % (SRIO_MAX_FRAME + 9);
        g_autofree uint8_t *frame = g_malloc(size ?: 1);
        enum SrioDecodeResult result;
        SrioPacket packet;

        for (size_t at = 0; at < size; at++) {
            frame[at] = random_bits(8);
        }
        result = srio_decode(frame, size, address_widths[i % 3], &packet);
        seen |= BP_BIT(result);
        g_assert_cmpint(result == SRIO_BAD_FRAME_SIZE, ==,
                        size < 8 || size > 284 || size % 4);
        g_assert_cmpuint(packet.length, <=, MIN(size, SRIO_MAX_PAYLOAD));
    }
    g_assert_cmphex(seen, ==, BP_MASK(SRIO_BAD_PAYLOAD, 0));
}

static unsigned packets_to_move(uint64_t address, unsigned bytes,
                                unsigned address_bits, bool write)
{
    unsigned count = 0;

    for (; bytes; count++) {
        SrioPacket packet = {};
        SrioExtent moved =
            srio_aim(&packet, address_bits, address, bytes, write);
        SrioExtent coded = srio_extent(&packet, write);

        g_assert_cmpuint(moved.bytes - 1, <, bytes);
        g_assert_cmphex(srio_address(&packet, address_bits) + coded.lane, ==,
                        address);
        if (write && coded.bytes > SRIO_DWORD) {
            g_assert_cmpuint(packet.length, ==, moved.bytes);
            g_assert_cmpuint(packet.length, <=, coded.bytes);
        } else {
            g_assert_cmpuint(coded.bytes, ==, moved.bytes);
        }
        address += moved.bytes;
        bytes -= moved.bytes;
    }
    return count;
}

static void test_splitting(void)
{
    g_rand_set_seed(chance, SEED);
    for (unsigned i = 0; i < 8 * 600 * 2; i++) {
        unsigned bits = address_widths[i % 3];
        uint64_t address = (uint64_t)random_bits(MIN(bits, 64) - 32) << 32 |
                           random_bits(27) << 3 | i % 8;

        packets_to_move(address, i / 16 + 1, bits, i / 8 % 2);
    }
    g_assert_cmpuint(packets_to_move(1, 2, 34, true), ==, 2);
    g_assert_cmpuint(packets_to_move(3, 5 + 248 + 3, 34, true), ==, 3);
    g_assert_cmpuint(packets_to_move(0, 224, 34, false), ==, 1);
}

/* The codec builds the vectors' read, its response and the write by itself. */
static void test_maintenance(void)
{
    SrioPacket read = { IDS(0xff, 0), .tid = 1 };
    SrioPacket write = { IDS(0xff, 0), .tid = 2, .hop_count = 1 };
    SrioPacket response;

    srio_aim_at_register(&read, 0, false, 0);
    srio_aim_at_register(&write, 0x6c, true, 3);
    response = srio_response_to(&read, SRIO_STATUS_DONE);
    response.length = 8;
    from_hex("80ab0038", response.data);
    g_assert_cmpmem(&read, sizeof(read), &packet_vectors[1].packet,
                    sizeof(read));
    g_assert_cmpmem(&response, sizeof(read), &packet_vectors[2].packet,
                    sizeof(read));
    g_assert_cmpmem(&write, sizeof(read), &packet_vectors[3].packet,
                    sizeof(read));
}

static void assert_symbol(const uint8_t *bytes, enum SrioSymbolSize size,
                          const SrioSymbol *expected)
{
    SrioSymbol symbol;

    g_assert_true(srio_symbol_decode(bytes, size, &symbol));
    g_assert_cmpuint(symbol.stype0, ==, expected->stype0);
    g_assert_cmpuint(symbol.parameter0, ==, expected->parameter0);
    g_assert_cmpuint(symbol.parameter1, ==, expected->parameter1);
    g_assert_cmpuint(symbol.stype1, ==, expected->stype1);
    g_assert_cmpuint(symbol.cmd, ==, expected->cmd);
    g_assert_cmpuint(symbol.ack_id_high, ==, expected->ack_id_high);
    g_assert_cmpuint(symbol.padded, ==, expected->padded);
}

static void test_symbol_vector(const void *data)
{
    const SymbolVector *vector = data;
    uint8_t bytes[SRIO_SYMBOL_64], encoded[SRIO_SYMBOL_64];
    size_t size = from_hex(vector->hex, bytes);
    SrioSymbol symbol;

    srio_symbol_encode(&vector->symbol, size, encoded);
    g_assert_cmpmem(encoded, size, bytes, size);
    assert_symbol(bytes, size, &vector->symbol);

    /* The longest ends in two bits of alignment. */
    for (size_t bit = 0; bit < MIN(8 * size, 62); bit++) {
        flip(bytes, bit);
        g_assert_false(srio_symbol_decode(bytes, size, &symbol));
        flip(bytes, bit);
    }
}

static void test_symbol_round_trips(void)
{
    static const struct {
        uint8_t byte;
        SrioSymbol symbol;
    } functions[] = {
        { 0x80, { .stype1 = 0 } },
        { 0x08, { .stype1 = 1 } },
        { 0x10, { .stype1 = 2 } },
        { 0x18, { .stype1 = 3 } },
        { 0x22, { .stype1 = 4, .cmd = 2 } },
        { 0x23, { .stype1 = 4, .cmd = 3 } },
        { 0x24, { .stype1 = 4, .cmd = 4 } },
        { 0x28, { .stype1 = 5 } },
        { 0x29, { .stype1 = 5, .cmd = 1 } },
        { 0x2b, { .stype1 = 5, .cmd = 3 } },
        { 0x38, { .stype1 = 7 } },
        { 0x11, { .stype1 = 2, .padded = true } },
        { 0xab, { .ack_id_high = 0x2b } },
        { 0xff, { .ack_id_high = 0x3f, .padded = true } },
    };

    g_rand_set_seed(chance, SEED);
    for (unsigned i = 0; i < 300 * G_N_ELEMENTS(functions); i++) {
        enum SrioSymbolSize size = symbol_sizes[i % 3];
        unsigned which = i / 3 % G_N_ELEMENTS(functions);
        SrioSymbol symbol = functions[which].symbol;
        uint8_t bytes[SRIO_SYMBOL_64];

        symbol.stype0 = random_bits(size == SRIO_SYMBOL_64 ? 4 : 3);
        symbol.parameter0 = random_bits(srio_ack_id_bits(size));
        symbol.parameter1 = random_bits(srio_ack_id_bits(size));
        srio_symbol_encode(&symbol, size, bytes);
        if (size == SRIO_SYMBOL_64) {
            g_assert_cmphex((bytes[3] & 0xc) << 4 | bytes[4] >> 2, ==,
                            functions[which].byte);
        } else {
            symbol.ack_id_high = symbol.padded = 0;
        }
        assert_symbol(bytes, size, &symbol);
    }
}

static void add_case(const char *group, const char *name, const void *data,
                     GTestDataFunc test)
{
    g_autofree char *path = g_strdup_printf("/rapidio/%s/%s", group, name);

    g_test_add_data_func(path, data, test);
}

int main(int argc, char **argv)
{
    static const char *const ftypes[] = { "1", "2", "5",  "6",  "7",
                                          "8", "9", "10", "11", "13" };

    g_test_init(&argc, &argv, NULL);
    chance = g_rand_new();
    for (size_t i = 0; i < G_N_ELEMENTS(packet_vectors); i++) {
        add_case("packet/vector", packet_vectors[i].name, &packet_vectors[i],
                 test_packet_vector);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(ftypes); i++) {
        add_case("packet/round-trip", ftypes[i],
                 GUINT_TO_POINTER(atoi(ftypes[i])), test_round_trips);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(symbol_vectors); i++) {
        add_case("symbol/vector", symbol_vectors[i].hex, &symbol_vectors[i],
                 test_symbol_vector);
    }
    g_test_add_func("/rapidio/packet/early-crc", test_early_crc);
    g_test_add_func("/rapidio/packet/longest-with-one-crc",
                    test_longest_with_one_crc);
    g_test_add_func("/rapidio/packet/noise", test_noise);
    g_test_add_func("/rapidio/packet/splitting", test_splitting);
    g_test_add_func("/rapidio/packet/maintenance", test_maintenance);
    g_test_add_func("/rapidio/symbol/round-trip", test_symbol_round_trips);
    return g_test_run();
}
