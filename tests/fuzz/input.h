/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A fuzzer's input as a series of choices. Past its end, each of them is 0. */
#ifndef TESTS_FUZZ_INPUT_H
#define TESTS_FUZZ_INPUT_H

#include <glib.h>
#include <string.h>

#include "backplane/bytes.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct Input {
    const uint8_t *data;
    size_t left;
} Input;

static inline void take_bytes(Input *in, void *bytes, size_t size)
{
    size_t there = MIN(size, in->left);

    memcpy(bytes, in->data, there);
    memset((uint8_t *)bytes + there, 0, size - there);
    in->data += there;
    in->left -= there;
}

/* A number of SIZE bytes. */
static inline uint64_t take(Input *in, size_t size)
{
    uint8_t bytes[sizeof(uint64_t)];

    take_bytes(in, bytes, size);
    return bp_load_le(bytes, size);
}

static inline uint32_t take_below(Input *in, uint32_t limit)
{
    return take(in, limit <= 0x100 ? 1 : limit <= 0x10000 ? 2 : 4) % limit;
}

static inline bool take_one_in(Input *in, unsigned int odds)
{
    return take_below(in, odds) == odds - 1;
}

#define TAKE_FROM(in, array) ((array)[take_below(in, G_N_ELEMENTS(array))])

/* Any number, but most often a small one or one next to a power of two. */
static inline uint32_t take_number(Input *in)
{
    unsigned int kind = take(in, 1), bit = kind % 32;

    switch (kind / 32) {
    case 0:
    case 1:
        return kind % 16;
    case 2:
        return take(in, 1);
    case 3:
        return BP_BIT(bit);
    case 4:
        return BP_MASK(bit, 0);
    case 5:
        return BP_BIT(bit) + (int8_t)take(in, 1);
    case 6:
        return take(in, 1) << bit;
    default:
        return take(in, 4);
    }
}

#endif
