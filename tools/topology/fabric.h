/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each fabric's devices call the things that every link end has. */
#ifndef TOOLS_FABRIC_H
#define TOOLS_FABRIC_H

#include "base/util.h"

enum {
    FIGURE_SENT, /* these count packets */
    FIGURE_ACCEPTED,
    FIGURE_ERRORS,
    FIGURE_RETRIES,
    FIGURE_DROPPED_OUT,
    FIGURE_DROPPED_IN,
    FIGURE_QUEUE,
    FIGURE_COUNT,
};

typedef struct Speed {
    char *text;
    guint64 bits_per_second;
} Speed;

/* Its names are of properties; one that the fabric lacks is NULL. */
typedef struct Fabric {
    const char *name; /* as a cable's greeting has it */
    const char *title;
    const char *const *reports; /* what `status` passes on as it is */
    const char *figures[FIGURE_COUNT];
    const char *problem; /* why the queue waits, in words */
    const char *stalled; /* whether it has given up waiting, and drops */
    const char *trained[2];
    Speed (*speed)(unsigned first, unsigned second); /* of those two */
} Fabric;

extern const Fabric ht_fabric, mlink_fabric, rapidio_fabric, asi_fabric;

#endif
