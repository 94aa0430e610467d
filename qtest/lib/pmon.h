/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A small driver for pmon, in either dialect and with either access type. */
#ifndef QTEST_BACKPLANE_PMON_H
#define QTEST_BACKPLANE_PMON_H

#include "backplane/pmon-events.h"
#include "card.h"

#define SLOT_PMON   4
#define PMON_DEVICE "-device pmon,id=pmon0,addr=" G_STRINGIFY(SLOT_PMON)

/* Registers are known by physical address, configuration space's too. */
typedef struct Pmon {
    Card *card;
    bool xeon;
    uint64_t table;
    uint64_t config;
    uint64_t gctrl;
    uint64_t gsts;
} Pmon;

typedef struct Unit {
    Pmon *pmon;
    unsigned type;
    unsigned id;
    unsigned counters;
    unsigned width;
    uint64_t uctrl;
    uint64_t usts;
    uint64_t ucctl;
    unsigned ucctl_size;
    uint64_t ucdata;
} Unit;

/* Also after a reboot. */
Pmon *pmon_open_at(Vm *vm, unsigned slot);
#define pmon_open(vm) pmon_open_at(vm, SLOT_PMON)

uint64_t pmon_read(const Pmon *pmon, uint64_t address);
void pmon_write(const Pmon *pmon, uint64_t address, uint64_t value);

/* One of the three discovery words of a block. */
uint64_t pmon_word(const Pmon *pmon, unsigned block, unsigned index);
Unit pmon_unit(Pmon *pmon, unsigned block);
/* The first of that type. */
Unit pmon_find(Pmon *pmon, enum PmonUnitType type);

#define SELECT(event, umask) \
    (BP_PUT(PMON_UCCTL_EVENT, event) | BP_PUT(PMON_UCCTL_UMASK, umask))
#define THRESHOLD(value) BP_PUT(PMON_UCCTL_THRESHOLD, value)
#define TICKS            SELECT(PMON_EVENT_TICKS, 0)

void unit_select(const Unit *unit, unsigned counter, uint32_t control);
void unit_select_named(const Unit *unit, unsigned counter, const char *name);
uint32_t unit_selection(const Unit *unit, unsigned counter);
uint64_t unit_count(const Unit *unit, unsigned counter);
/* The counter will overflow once it has added LEFT more. */
void unit_preload(const Unit *unit, unsigned counter, uint64_t left);

#define assert_count(unit, counter, expected) \
    g_assert_cmpuint(unit_count(unit, counter), ==, expected)
#define assert_register(pmon, address, expected) \
    g_assert_cmphex(pmon_read(pmon, address), ==, expected)

#endif
