/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Picks which of a series of packets, DMAs or interrupts a fault strikes. */
#ifndef HW_BACKPLANE_TRIGGER_H
#define HW_BACKPLANE_TRIGGER_H

#include "migration/vmstate.h"

/* A chance from 0 to 1. */
typedef union Chance {
    double value;
    uint64_t bits; /* for saved state */
} Chance;

#define TRIGGER_ALWAYS UINT64_MAX

typedef struct Trigger {
    uint64_t skip; /* so many pass first */
    uint64_t left; /* to strike, or TRIGGER_ALWAYS */
    Chance chance;
    uint64_t random;
} Trigger;

extern const VMStateDescription vmstate_trigger;

static inline bool trigger_is_armed(const Trigger *trigger)
{
    return trigger->left;
}

/* Uniform in (0, 1]. */
double random_fraction(uint64_t *random);

/* Counts one more of the series, and says whether it is struck. */
bool trigger_fires(Trigger *trigger);

/*
 * Reads "WHAT[,type=TYPE][,nth=N][,count=N|all][,chance=P][,seed=N]", in which
 * only a caller that asks for TYPE allows one. An empty TEXT disarms, and has
 * no WHAT. The caller frees the strings.
 */
bool trigger_parse(const char *text, uint64_t default_seed, Trigger *trigger,
                   char **what, char **type, Error **errp);
/* The same for what is still to come. */
char *trigger_format(const Trigger *trigger, const char *what);

#endif
