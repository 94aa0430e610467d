/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A register map as data: blocks of like units, each with named registers. */
#ifndef HW_BACKPLANE_BLOCKS_H
#define HW_BACKPLANE_BLOCKS_H

#include "hw/backplane/common/registers.h"

#define BLOCK_WORDS 64
/* For a block's names: AT(offset) = "NAME". */
#define AT(offset) [(offset) / sizeof(uint32_t) % BLOCK_WORDS]

/* Like units in a row. Only a register that has a name is read or written. */
typedef struct RegisterBlock {
    const char *name;
    uint32_t base;
    uint32_t stride;
    unsigned units;
    const char *const *names;
    uint32_t (*read)(void *device, unsigned unit, uint32_t offset);
    /* Returns the rule that the write breaks, if any. */
    const char *(*write)(void *device, unsigned unit, uint32_t offset,
                         uint32_t value);
} RegisterBlock;

/* What a write returns for a register that takes none. */
extern const char register_read_only[];

typedef struct RegisterPlace {
    const RegisterBlock *block;
    const char *name; /* null where there is no register */
    unsigned unit;
    uint32_t offset;
} RegisterPlace;

/* BLOCKS ends with one that has no units. */
RegisterPlace register_find(const RegisterBlock *blocks, uint32_t offset);
RegisterName register_name_in(const RegisterBlock *blocks, uint32_t offset);

/* Logs what a write has returned, if anything. */
void register_report_write(DeviceState *dev, RegisterNamer *namer,
                           hwaddr offset, uint32_t value, const char *mistake);

/* An address is two registers, of which the one at an odd word is the high. */
uint32_t register_half(uint64_t address, uint32_t offset);
void register_set_half(uint64_t *address, uint32_t offset, uint32_t value);

#endif
