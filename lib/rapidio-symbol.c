/* SPDX-License-Identifier: GPL-2.0-or-later */
/* RapidIO's control symbols, and the CRCs that belong to one link. */
#include "backplane/rapidio-link.h"
#include "backplane/crc.h"

#define START_64        0x80
#define START_64_PADDED 0x40

#define STYPE2_VOQ  BP_BIT(13)
#define STYPE2_BITS BP_MASK(12, 0)

/* A 64-bit back-pressure symbol's two parameters, taken as one. */
#define VOQ_64_PARAMETER0 BP_MASK(23, 12)
#define VOQ_64_PARAMETER1 BP_MASK(11, 0)
#define VOQ_64_CHANNEL    BP_MASK(23, 20)
#define VOQ_64_BITS       BP_MASK(19, 0)
#define VOQ_64_VC0        8 /* VC1 to VC8 are 0 to 7 */

static const Crc crc_5 = CRC_OF(5, 0x15);
static const Crc crc_13 = CRC_OF(13, 0x525);
static const Crc crc_24 = CRC_OF(24, 0x5d6dcb);
static const Crc link_crc = CRC_OF(32, 0x04c11db7);

/* A symbol is its fields, then stype2 or a zero, then the CRC. */
typedef struct Format {
    unsigned int stype0_bits, stype1_bits, covered_zeros;
    const Crc *crc;
    uint32_t start;
} Format;

static Format format_of(enum SrioSymbolSize size)
{
    switch (size) {
    case SRIO_SYMBOL_24:
        return (Format){ 3, 6, 1, &crc_5, 0x1f };
    case SRIO_SYMBOL_48:
        return (Format){ 3, 6, 14, &crc_13, 0 };
    default:
        return (Format){ 4, 10, 0, &crc_24, 0xffffff };
    }
}

static uint64_t low_bits(uint64_t value, unsigned int bits)
{
    return value & (BP_BIT64(bits) - 1);
}

static unsigned int field_bits(enum SrioSymbolSize size)
{
    Format f = format_of(size);

    return f.stype0_bits + 2 * srio_ack_id_bits(size) + f.stype1_bits;
}

static uint32_t crc_of(uint64_t fields, uint64_t reserved,
                       enum SrioSymbolSize size)
{
    Format f = format_of(size);

    return crc_add_bits(f.crc, f.start, fields << f.covered_zeros | reserved,
                        field_bits(size) + f.covered_zeros);
}

/* The longest symbol ends in two bits of alignment. */
static unsigned int crc_shift(enum SrioSymbolSize size)
{
    return size == SRIO_SYMBOL_64 ? 2 : 0;
}

uint8_t srio_symbol_stype1_byte(const SrioSymbol *symbol)
{
    if (symbol->stype1 == SRIO_START_OF_PACKET && !symbol->cmd) {
        return START_64 | (symbol->padded ? START_64_PADDED : 0) |
               low_bits(symbol->ack_id_high, 6);
    }
    return symbol->stype1 << 3 | symbol->cmd |
           (symbol->stype1 == SRIO_END_OF_PACKET && symbol->padded);
}

void srio_symbol_encode(const SrioSymbol *symbol, enum SrioSymbolSize size,
                        uint8_t *bytes)
{
    unsigned int width = srio_ack_id_bits(size);
    unsigned int stype1 = symbol->stype1 << 3 | symbol->cmd;
    uint64_t fields = symbol->stype0;
    uint64_t stype2 = size == SRIO_SYMBOL_48
                          ? symbol->stype2 & (STYPE2_VOQ | STYPE2_BITS)
                          : 0;
    uint64_t word;

    if (size == SRIO_SYMBOL_64) {
        /* Two more bits of alignment split this byte. */
        stype1 = srio_symbol_stype1_byte(symbol);
        stype1 = (stype1 >> 6) << 8 | low_bits(stype1, 6);
    }
    fields = fields << width | low_bits(symbol->parameter0, width);
    fields = fields << width | low_bits(symbol->parameter1, width);
    fields = fields << format_of(size).stype1_bits | stype1;
    word = fields << (8 * size - field_bits(size)) |
           stype2 << format_of(size).crc->width |
           (uint64_t)crc_of(fields, stype2, size) << crc_shift(size);
    for (unsigned int i = 0; i < size; i++) {
        bytes[i] = (uint8_t)(word >> 8 * (size - 1 - i));
    }
}

static void take_stype1_byte(SrioSymbol *symbol, unsigned int byte)
{
    if (byte & START_64) {
        *symbol = (SrioSymbol){ .stype1 = SRIO_START_OF_PACKET,
                                .ack_id_high = low_bits(byte, 6),
                                .padded = byte & START_64_PADDED };
    } else if (byte >> 1 == SRIO_END_OF_PACKET << 2) {
        *symbol =
            (SrioSymbol){ .stype1 = SRIO_END_OF_PACKET, .padded = byte & 1 };
    } else if (byte >> 3 == SRIO_START_OF_PACKET || byte >> 3 > SRIO_NOP) {
        *symbol = (SrioSymbol){ .stype1 = SRIO_STYPE1_RESERVED };
    }
}

static uint64_t word_in(const uint8_t *bytes, enum SrioSymbolSize size)
{
    uint64_t word = 0;

    for (unsigned int i = 0; i < size; i++) {
        word = word << 8 | bytes[i];
    }
    return word;
}

uint32_t srio_crc_in(const uint8_t *bytes, enum SrioSymbolSize size)
{
    return low_bits(word_in(bytes, size) >> crc_shift(size),
                    format_of(size).crc->width);
}

uint8_t srio_stype1_byte_in(const uint8_t *bytes)
{
    uint64_t fields =
        word_in(bytes, SRIO_SYMBOL_64) >> (64 - field_bits(SRIO_SYMBOL_64));

    return (fields >> 8 & 3) << 6 | low_bits(fields, 6);
}

bool srio_symbol_decode(const uint8_t *bytes, enum SrioSymbolSize size,
                        SrioSymbol *symbol)
{
    unsigned int width = srio_ack_id_bits(size);
    Format f = format_of(size);
    uint64_t word = word_in(bytes, size), reserved = 0, fields, rest;

    fields = word >> (8 * size - field_bits(size));
    *symbol = (SrioSymbol){ .stype1 = fields >> 3 & 7, .cmd = fields & 7 };
    if (size == SRIO_SYMBOL_64) {
        take_stype1_byte(symbol, srio_stype1_byte_in(bytes));
    } else if (size == SRIO_SYMBOL_48) {
        reserved = low_bits(word >> f.crc->width, f.covered_zeros);
        symbol->stype2 = reserved;
    }
    rest = fields >> f.stype1_bits;
    symbol->parameter1 = low_bits(rest, width);
    symbol->parameter0 = low_bits(rest >> width, width);
    symbol->stype0 = rest >> 2 * width;
    return srio_crc_in(bytes, size) == crc_of(fields, reserved, size);
}

void srio_put_backpressure(SrioSymbol *symbol, enum SrioSymbolSize size,
                           SrioBackpressure news)
{
    unsigned int channel = news.vc == SRIO_ALL_VCS ? SRIO_ALL_VCS
                           : news.vc               ? news.vc - 1
                                                   : VOQ_64_VC0;
    uint32_t both = BP_PUT(VOQ_64_CHANNEL, channel) | news.bits;

    if (size == SRIO_SYMBOL_64) {
        symbol->stype0 = SRIO_VOQ_STATUS;
        symbol->parameter0 = BP_GET(VOQ_64_PARAMETER0, both);
        symbol->parameter1 = BP_GET(VOQ_64_PARAMETER1, both);
    } else {
        symbol->stype2 = STYPE2_VOQ | news.bits;
    }
}

bool srio_get_backpressure(const SrioSymbol *symbol, SrioBackpressure *news)
{
    if (symbol->stype0 == SRIO_VOQ_STATUS) {
        uint32_t both =
            BP_PUT(VOQ_64_PARAMETER0, symbol->parameter0) | symbol->parameter1;
        unsigned int channel = BP_GET(VOQ_64_CHANNEL, both);

        news->bits = both & VOQ_64_BITS;
        news->vc = channel == SRIO_ALL_VCS ? SRIO_ALL_VCS
                   : channel == VOQ_64_VC0 ? 0
                                           : channel + 1;
        return channel <= VOQ_64_VC0 || channel == SRIO_ALL_VCS;
    }
    news->bits = symbol->stype2 & STYPE2_BITS;
    news->vc = symbol->stype0 == SRIO_VC_STATUS
                   ? 1 + (symbol->parameter0 & SRIO_VCID)
               : symbol->stype0 == SRIO_STATUS ? 0
                                               : SRIO_ALL_VCS;
    return symbol->stype2 & STYPE2_VOQ;
}

uint32_t srio_link_crc(const uint8_t *frame, size_t size)
{
    /* The ackID counts as zeros. */
    return crc_add_bytes(&link_crc,
                         crc_add_bits(&link_crc, ~0U, frame[0] & 3, 8),
                         frame + 1, size - 1);
}
