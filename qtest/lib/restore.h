/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The tests of saved state that every device gets, given a transfer to save it
 * in: it carries on, also from an earlier build's state; and damage, whether
 * aimed, a truncation or seeded, is refused or harmless.
 */
#ifndef QTEST_BACKPLANE_RESTORE_H
#define QTEST_BACKPLANE_RESTORE_H

#include "card.h"

/* A value that must be refused, and the line that QEMU must print. */
typedef struct Damage {
    const char *field; /* a StateField's path */
    uint64_t value;
    const char *complaint;
    size_t at, size; /* for part of a field */
} Damage;

/* The lists end with an empty entry. */
typedef struct Transfer {
    const char *name;
    /* Returns the VM to save, which has a cable c1 if it is a switch, or c0. */
    Vm *(*start)(void);
    /* Verifies the rest. IS_OLD if the state is from qtest/data. */
    void (*finish)(bool is_old);
    /* Makes more work at both ends, and expects nothing. */
    void (*stir)(void);
    const char *const *types;  /* whose sections are damaged */
    const char *const *counts; /* ID.PROPERTY, none of which is 0 by then */
    const Damage *damages;
} Transfer;

#define NAMES(...)   ((const char *const[]){ __VA_ARGS__, NULL })
#define DAMAGES(...) ((const Damage[]){ __VA_ARGS__, {} })

void add_restore_tests(const Transfer *transfer);

/* For `stir`: reads a stretch of registers, whatever they are. */
void card_sweep(Card *card, unsigned offset, unsigned size);

#endif
