/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a step expects of the cluster, such as "a.ht0: up" or "b.boots: 2". */
#ifndef TOOLS_CONDITION_H
#define TOOLS_CONDITION_H

#include "topology/document.h"
#include "watch/traffic.h"

/* Adds one to CONDITIONS or, for a range of names, several. */
void read_condition(const Topology *topology, GPtrArray *conditions,
                    Entry entry);
void condition_free(void *condition);

/* Sets MISMATCH if one does not hold. It fails only if one never can. */
bool check_conditions(const GPtrArray *conditions, const Cluster *cluster,
                      const Session *session, GError **mismatch,
                      GError **error);

#endif
