/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes a scenario's steps, each by running the launcher on its cluster. */
#ifndef TOOLS_PLAYER_H
#define TOOLS_PLAYER_H

#include "cluster/cluster.h"
#include "scenario/results.h"

typedef struct Stage {
    Cluster *cluster;
    Session *session;
    gint64 deadline; /* of the whole run */
    /* A failure of this ends the step, and the scenario. */
    bool (*check)(void *opaque, GError **error);
    void *opaque;
} Stage;

/* CASES has one for each of the topology's steps. */
bool play_steps(const Stage *stage, Case *const *cases, GError **error);

#endif
