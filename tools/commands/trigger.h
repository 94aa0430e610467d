/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that say which packets, DMAs or interrupts a fault strikes. */
#ifndef TOOLS_TRIGGER_H
#define TOOLS_TRIGGER_H

#include "cli/request.h"

/* clang-format off */
#define TRIGGER_OPTIONS                                                     \
    { "nth", 0, "N", "Start with the Nth from now; 1 unless given" },       \
    { "count", 0, "N|all", "Strike so many; 1, or all with --chance" },     \
    { "chance", 0, "0.01", "Strike each only with this chance" },           \
    { "seed", 0, "N", "The seed of those chances" }
/* clang-format on */

/* WHAT and those options, as QEMU's properties take them. */
char *trigger_text(const Request *request, const char *what,
                   guint64 default_seed, GError **error);

#endif
