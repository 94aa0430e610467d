/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Table-driven CRCs. The register is kept in the top bits, whatever its width.
 */
#include "backplane/crc.h"

static uint32_t add_bit(const Crc *crc, uint32_t top, unsigned int bit)
{
    return top << 1 ^
           (-(top >> 31 ^ bit) & crc->polynomial << (32 - crc->width));
}

static uint32_t add_byte(const CrcTables *tables, uint32_t top, uint8_t byte)
{
    return top << 8 ^ tables->slices[0][top >> 24 ^ byte];
}

static void fill_tables(const Crc *crc)
{
    CrcTables *tables = crc->tables;

    for (unsigned int byte = 0; byte < 256; byte++) {
        uint32_t top = byte << 24;

        for (unsigned int bit = 0; bit < 8; bit++) {
            top = add_bit(crc, top, 0);
        }
        tables->slices[0][byte] = top;
    }
    for (unsigned int slice = 1; slice < CRC_SLICES; slice++) {
        for (unsigned int byte = 0; byte < 256; byte++) {
            tables->slices[slice][byte] =
                add_byte(tables, tables->slices[slice - 1][byte], 0);
        }
    }
    tables->filled = true;
}

static const CrcTables *tables_of(const Crc *crc)
{
    if (!crc->tables->filled) {
        fill_tables(crc);
    }
    return crc->tables;
}

/* COUNT is at least 4. No look-up waits for another, unlike add_byte()'s. */
static inline uint32_t add_slices(const CrcTables *tables, uint32_t top,
                                  const uint8_t *bytes, unsigned int count)
{
    uint32_t sum = 0;

#pragma GCC unroll 16
    for (unsigned int i = count; i--;) {
        uint8_t byte = bytes[i] ^ (i < 4 ? top >> (24 - 8 * i) : 0);

        sum ^= tables->slices[count - 1 - i][byte];
    }
    return sum;
}

uint32_t crc_add_bytes(const Crc *crc, uint32_t value, const uint8_t *bytes,
                       size_t size)
{
    const CrcTables *tables = tables_of(crc);
    uint32_t top = value << (32 - crc->width);
    size_t at = 0;

    for (; size - at >= CRC_SLICES; at += CRC_SLICES) {
        top = add_slices(tables, top, bytes + at, CRC_SLICES);
    }
    for (; size - at >= sizeof(top); at += sizeof(top)) {
        top = add_slices(tables, top, bytes + at, sizeof(top));
    }
    for (; at < size; at++) {
        top = add_byte(tables, top, bytes[at]);
    }
    return top >> (32 - crc->width);
}

uint32_t crc_add_bits(const Crc *crc, uint32_t value, uint64_t bits,
                      unsigned int count)
{
    const CrcTables *tables = tables_of(crc);
    uint32_t top = value << (32 - crc->width);

    /* With the register moved into the bits, zeros before them add nothing. */
    if (count >= crc->width) {
        uint64_t word = bits << (64 - count) ^ (uint64_t)top << 32;

        word >>= 64 - count;
        top = 0;
        for (unsigned int i = 0; 8 * i < count; i++) {
            top ^= tables->slices[i][(uint8_t)(word >> 8 * i)];
        }
        return top >> (32 - crc->width);
    }
    while (count % 8) {
        top = add_bit(crc, top, bits >> --count & 1);
    }
    for (; count; count -= 8) {
        top = add_byte(tables, top, (uint8_t)(bits >> (count - 8)));
    }
    return top >> (32 - crc->width);
}
