/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The hosts of a running cluster, for `status`. */
#ifndef TOOLS_WATCH_HOSTS_H
#define TOOLS_WATCH_HOSTS_H

#include "cluster/cluster.h"

JsonObject *describe_hosts(const Cluster *cluster);
char *hosts_table(const Cluster *cluster);
/* "2 refusals (last: REASON)" */
char *describe_refusals(guint64 count, const char *last);

#endif
