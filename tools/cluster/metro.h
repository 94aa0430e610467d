/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The routers and wires of a running cluster's METRO networks. */
#ifndef TOOLS_CLUSTER_METRO_H
#define TOOLS_CLUSTER_METRO_H

#include "cluster/cluster.h"
#include "topology/metro.h"

/* NULL if its process cannot say. */
JsonNode *part_get(const Cluster *cluster, const Part *part,
                   const char *property);

/* Tells the model of PART's faults, now or when its process next starts. */
bool part_update(const Cluster *cluster, const Part *part, bool reseed,
                 GError **error);
/* For a process that has just started, and has yet to run. */
bool restore_parts(Node *process, GError **error);
/* The same for one that has loaded saved state, with faults of its own. */
bool overwrite_parts(Node *process, GError **error);

#endif
