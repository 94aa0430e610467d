/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Saving a node or a switch process, and restoring it into a new QEMU. */
#ifndef TOOLS_SAVED_H
#define TOOLS_SAVED_H

#include "cluster/power.h"

/* STARTUP has the one node. It carries on as it was, unless THEN_STOP. */
bool save_node(const Startup *startup, const char *path, bool then_stop,
               GError **error);
/* Returns once the guest takes commands and its links are up. */
bool restore_node(const Startup *startup, const char *path, GError **error);

#endif
