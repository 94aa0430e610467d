/* SPDX-License-Identifier: GPL-2.0-or-later */
/* RapidIO's line codes: 8b/10b, 64b/67b, striping and scrambling. */
#include <glib.h>
#include "backplane/random.h"
#include "backplane/rapidio-link.h"

#define ROOM 4096

static unsigned binary(const char *digits)
{
    return g_ascii_strtoull(digits, NULL, 2);
}

/* From the standard's tables, with each case of the alternate 7. */
static void test_code_groups(void)
{
    static const struct {
        unsigned character;
        const char *negative, *positive;
    } groups[] = {
        { 0x00, "1001110100", "0110001011" },
        { 0x07, "1110001011", "0001110100" },
        { 0x63, "1100011100", "1100010011" },
        { 0xb5, "1010101010", "1010101010" },
        { 0xeb, "1101001110", "1101001000" },
        { 0xf1, "1000110111", "1000110001" },
        { 0xff, "1010110001", "0101001110" },
        { SRIO_K_SC, "0011110100", "1100001011" },
        { SRIO_K_PD, "0011110011", "1100001100" },
        { SRIO_K | 0xbc, "0011111010", "1100000101" },
        { SRIO_K | 0xfd, "1011101000", "0100010111" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        g_assert_cmphex(
            srio_8b10b_encode(groups[i].character, &(bool){ false }), ==,
            binary(groups[i].negative));
        g_assert_cmphex(srio_8b10b_encode(groups[i].character, &(bool){ true }),
                        ==, binary(groups[i].positive));
    }
}

static void test_code_is_whole(void)
{
    for (int positive = 0; positive < 2; positive++) {
        unsigned valid = 0;

        for (unsigned group = 0; group < 1024; group++) {
            bool after = positive, again = positive;
            unsigned character = srio_8b10b_decode(group, &after);

            if (character != SRIO_INVALID) {
                valid++;
                g_assert_cmphex(srio_8b10b_encode(character, &again), ==,
                                group);
                g_assert_cmpint(__builtin_popcount(group), ==,
                                5 + after - positive);
            }
        }
        g_assert_cmpuint(valid, ==, 256 + 12);
    }
}

static void put_symbol(GByteArray *plain, SrioLine line, enum SrioStype1 stype1)
{
    const SrioSymbol symbol = { .stype0 = SRIO_STATUS,
                                .parameter0 = 5,
                                .parameter1 = 9,
                                .stype1 = stype1 };
    uint8_t bytes[SRIO_SYMBOL_64], item[SRIO_ITEM_HEADER + sizeof(bytes)];
    bool delimits = stype1 != SRIO_NOP && line.symbols != SRIO_SYMBOL_64;

    srio_symbol_encode(&symbol, line.symbols, bytes);
    g_byte_array_append(
        plain, item,
        srio_put_item(item, delimits ? SRIO_ITEM_DELIMITER : SRIO_ITEM_SYMBOL,
                      bytes, line.symbols));
}

static void collect(void *plain, enum SrioItemKind kind, const uint8_t *bytes,
                    size_t length)
{
    uint8_t item[SRIO_ITEM_HEADER + SRIO_MAX_LINK_FRAME];

    g_byte_array_append(plain, item, srio_put_item(item, kind, bytes, length));
}

/* With no seed, its data is all zeros. */
static GByteArray *burst_of(SrioLine line, uint64_t seed, size_t data_size)
{
    GByteArray *plain = g_byte_array_new();
    uint8_t data[SRIO_MAX_LINK_FRAME] = { 0 };

    for (size_t i = 0; seed && i < data_size; i++) {
        data[i] = bp_random(&seed);
    }
    put_symbol(plain, line, SRIO_START_OF_PACKET);
    collect(plain, SRIO_ITEM_DATA, data, data_size);
    put_symbol(plain, line, SRIO_NOP);
    put_symbol(plain, line, SRIO_END_OF_PACKET);
    return plain;
}

static SrioLine line_number(unsigned number)
{
    static const enum SrioSymbolSize sizes[] = { SRIO_SYMBOL_24, SRIO_SYMBOL_48,
                                                 SRIO_SYMBOL_64 };

    return (SrioLine){ sizes[number % 3], 1U << number / 3 % 3 };
}

static bool decodes_to(SrioLine line, const uint8_t *coded, size_t size,
                       const GByteArray *plain)
{
    g_autoptr(GByteArray) decoded = g_byte_array_new();

    srio_line_decode(line, coded, size, collect, decoded);
    return decoded->len == plain->len &&
           !memcmp(decoded->data, plain->data, plain->len);
}

static void test_round_trips(void)
{
    for (unsigned round = 1; round < 9 * 36; round++) {
        SrioLine line = line_number(round);
        g_autoptr(GByteArray) plain = burst_of(line, round, 8 + round / 9 * 8);
        uint8_t coded[ROOM];
        size_t size = srio_line_encode(line, plain->data, plain->len, coded);

        g_assert_cmpuint(size, <=, plain->len * 5 / 4 + 16);
        g_assert_true(decodes_to(line, coded, size, plain));
    }
}

static unsigned bit_at(const uint8_t *bytes, size_t bit)
{
    return bytes[bit / 8] >> (7 - bit % 8) & 1;
}

static void count_violation(void *count, enum SrioItemKind kind,
                            const uint8_t *bytes, size_t length)
{
    *(unsigned *)count += kind == SRIO_ITEM_VIOLATION;
}

/* 8b/10b itself catches most flipped bits, and none goes unchanged. */
static void test_every_flipped_bit_shows(void)
{
    for (unsigned number = 0; number < 9; number++) {
        SrioLine line = line_number(number);
        g_autoptr(GByteArray) plain = burst_of(line, 1, 128);
        uint8_t coded[ROOM];
        size_t size = srio_line_encode(line, plain->data, plain->len, coded);
        unsigned caught = 0, unchanged = 0;

        for (size_t bit = 0; bit < 8 * size; bit++) {
            unsigned violations = 0;

            coded[bit / 8] ^= 0x80 >> bit % 8;
            srio_line_decode(line, coded, size, count_violation, &violations);
            caught += !!violations;
            unchanged += decodes_to(line, coded, size, plain);
            coded[bit / 8] ^= 0x80 >> bit % 8;
        }
        if (line.symbols == SRIO_SYMBOL_64) {
            /* The filler at either end, and the padding of the last byte. */
            g_assert_cmpuint(unchanged, ==, 64 + 8 * size % 67);
            g_assert_cmpuint(caught, >=, 2 * (8 * size / 67));
        } else {
            g_assert_cmpuint(unchanged, ==, 0);
            g_assert_cmpuint(caught, >, 8 * size * 9 / 10);
        }
    }
}

static void test_lanes_stay_balanced(void)
{
    for (unsigned number = 0; number < 9; number++) {
        SrioLine line = line_number(number);
        unsigned unit = line.symbols == SRIO_SYMBOL_64 ? 67 : 10;
        g_autoptr(GByteArray) plain = burst_of(line, 0, 288);
        int disparity[SRIO_MAX_LANES] = { 0 };
        uint8_t coded[ROOM];
        size_t size = srio_line_encode(line, plain->data, plain->len, coded);

        for (size_t i = 0; i < 8 * size / unit; i++) {
            int *lane = &disparity[i % line.lanes];

            for (unsigned bit = 0; bit < unit; bit++) {
                *lane += bit_at(coded, i * unit + bit) ? 1 : -1;
            }
            g_assert_cmpint(ABS(*lane), <=, unit == 10 ? 2 : 67);
        }
    }
}

/* A data codeword of zeros, or a data character, shows the scrambler's bits. */
static void noise_of(SrioLine line, const uint8_t *coded, size_t units,
                     uint64_t *noise)
{
    bool positive[SRIO_MAX_LANES] = { false };

    for (size_t i = 0; i < units; i++) {
        bool wide = line.symbols == SRIO_SYMBOL_64;
        uint64_t bits = 0;

        for (unsigned bit = 0; bit < (wide ? 67 : 10); bit++) {
            bits = bits << 1 | bit_at(coded, i * (wide ? 67 : 10) + bit);
        }
        noise[i] = !wide ? srio_8b10b_decode(bits, &positive[i % line.lanes])
                   : bit_at(coded, i * 67) ? ~bits
                                           : bits;
    }
}

/* The standard's seeds put each lane eight units on from the one before. */
static void test_scramblers_are_offset(void)
{
    for (unsigned number = 7; number < 9; number++) {
        SrioLine line = line_number(number);
        g_autoptr(GByteArray) plain = g_byte_array_new();
        const uint8_t zeros[256] = { 0 };
        uint64_t noise[64];
        uint8_t coded[ROOM];

        collect(plain, SRIO_ITEM_DATA, zeros, sizeof(zeros));
        collect(plain, SRIO_ITEM_DATA, zeros, sizeof(zeros));
        srio_line_encode(line, plain->data, plain->len, coded);
        noise_of(line, coded, G_N_ELEMENTS(noise), noise);
        for (unsigned i = 0; i < 32; i++) {
            if (i % 4) {
                g_assert_cmphex(noise[i], ==, noise[i - 1 + 32]);
            }
        }
        g_assert_cmphex(noise[1], !=, noise[5]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rapidio/8b10b/groups", test_code_groups);
    g_test_add_func("/rapidio/8b10b/whole", test_code_is_whole);
    g_test_add_func("/rapidio/line/round-trips", test_round_trips);
    g_test_add_func("/rapidio/line/flipped-bits", test_every_flipped_bit_shows);
    g_test_add_func("/rapidio/line/balance", test_lanes_stay_balanced);
    g_test_add_func("/rapidio/line/scramblers", test_scramblers_are_offset);
    return g_test_run();
}
