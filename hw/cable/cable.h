/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One end of a cable. docs/cable.md is the manual. */
#ifndef HW_BACKPLANE_CABLE_H
#define HW_BACKPLANE_CABLE_H

#include "hw/backplane/cable/port.h"
#include "hw/backplane/common/trigger.h"

#define TYPE_CABLE "cable"
OBJECT_DECLARE_SIMPLE_TYPE(Cable, CABLE)

static inline bool cable_is_chance(double value)
{
    return value >= 0 && value <= 1;
}

/* For a property's setter. */
void cable_set_chance(Visitor *v, const char *name, Chance *chance,
                      Error **errp);

/* Flips each bit with that chance, which is not 0. Returns how many. */
uint64_t cable_flip_bits(Chance rate, uint64_t *random, uint8_t *data,
                         size_t length);

/* True at exactly one end, for protocols that must break a tie. */
bool cable_is_first_end(const Cable *cable);

#endif
