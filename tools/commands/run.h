/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What `run` does with a cluster, from its boot to the verdict. */
#ifndef TOOLS_RUN_H
#define TOOLS_RUN_H

#include "cluster/power.h"
#include "scenario/results.h"

/* RESULTS has one case so far, which is the boot. */
bool run_cluster(const Startup *startup, Results *results, GError **error);

#endif
