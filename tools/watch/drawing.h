/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A cluster in Graphviz's language. */
#ifndef TOOLS_DRAWING_H
#define TOOLS_DRAWING_H

#include "watch/traffic.h"

/* TRAFFIC is NULL for a topology that is not running. */
char *draw_cluster(const Topology *topology, const Traffic *traffic);

#endif
