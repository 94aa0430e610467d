/* SPDX-License-Identifier: GPL-2.0-or-later */
/* CRCs of up to 32 bits that take the most significant bit first. */
#ifndef BACKPLANE_CRC_H
#define BACKPLANE_CRC_H

#include "backplane/bits.h"

#define CRC_SLICES 16

typedef struct CrcTables {
    bool filled; /* at the first use */
    /* What a byte adds to the CRC when so many more bytes follow it. */
    uint32_t slices[CRC_SLICES][256];
} CrcTables;

typedef struct Crc {
    unsigned int width;
    uint32_t polynomial; /* without its highest term */
    CrcTables *tables;
} Crc;

/* Only at file scope. */
#define CRC_OF(width, polynomial)       \
    {                                   \
        width, polynomial, &(CrcTables) \
        {                               \
        }                               \
    }

uint32_t crc_add_bytes(const Crc *crc, uint32_t value, const uint8_t *bytes,
                       size_t size);
/* Adds the low COUNT bits of BITS. */
uint32_t crc_add_bits(const Crc *crc, uint32_t value, uint64_t bits,
                      unsigned int count);

#endif
