/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who is waiting for whom, and why. */
#ifndef TOOLS_WAITS_H
#define TOOLS_WAITS_H

#include "watch/traffic.h"

/* The names are of nodes and switches. */
typedef struct Wait {
    const char *who;
    const char *whom;
    bool on_switch;
    GPtrArray *lanes; /* by which it sends */
    Flow flow;
    char *cause; /* NULL if none can be seen */
    /* Where the chain ends, if WHOM is a switch that waits too; else NULL. */
    GPtrArray *behind;
} Wait;

/* Those that are stuck come first. */
GPtrArray *find_waits(const Traffic *traffic);
/* Such as "stuck: a waits for b, on a.ht0: b is paused". */
char *wait_describe(const Wait *wait);

#endif
