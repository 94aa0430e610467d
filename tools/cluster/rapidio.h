/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef TOOLS_CLUSTER_RAPIDIO_H
#define TOOLS_CLUSTER_RAPIDIO_H

#include "cluster/cluster.h"

/*
 * Brings up each RapidIO fabric that has one of these links: the hosts
 * enumerate, then the agents scan or are awaited. What goes wrong is a warning.
 */
void scan_rapidio(Cluster *cluster, Session *session, const GPtrArray *links);

#endif
