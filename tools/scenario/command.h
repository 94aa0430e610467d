/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding the mistakes in a step's command line before anything boots. */
#ifndef TOOLS_SCENARIO_COMMAND_H
#define TOOLS_SCENARIO_COMMAND_H

#include "topology/topology.h"

/* WORDS follow "backplane". */
bool check_step_command(const Topology *topology, const char *const *words,
                        GError **error);

#endif
