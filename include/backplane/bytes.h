/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Little-endian numbers of up to 8 bytes, at any address. */
#ifndef BACKPLANE_BYTES_H
#define BACKPLANE_BYTES_H

#include "backplane/bits.h"

static inline uint64_t bp_load_le(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;

    while (size--) {
        value = value << 8 | bytes[size];
    }
    return value;
}

static inline void bp_store_le(uint8_t *bytes, size_t size, uint64_t value)
{
    for (size_t i = 0; i < size; i++) {
        bytes[i] = (uint8_t)(value >> 8 * i);
    }
}

#define BP_SIZE_OF(Type, member) sizeof(((Type *)0)->member)

/* A member of the structure that BYTES hold. */
#define BP_LOAD(bytes, Type, member) \
    bp_load_le((bytes) + offsetof(Type, member), BP_SIZE_OF(Type, member))
#define BP_STORE(bytes, Type, member, value)                                \
    bp_store_le((bytes) + offsetof(Type, member), BP_SIZE_OF(Type, member), \
                value)

#endif
