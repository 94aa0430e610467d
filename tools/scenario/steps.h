/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The `steps` of a topology file. docs/scenarios.md is their manual. */
#ifndef TOOLS_STEPS_H
#define TOOLS_STEPS_H

#include "topology/document.h"
#include "topology/topology.h"

enum {
    EXIT_ANY = -1,
    EXIT_NOT_ZERO = -2,
};

/* One run of the launcher. */
typedef struct Invocation {
    char *label; /* of its output */
    GStrv words;
} Invocation;

typedef struct Step {
    char *title;
    bool is_named;
    int line;

    /* It does one of these, or else only looks at the cluster. */
    GPtrArray *invocations; /* all at once */
    const struct Step *awaited;
    double sleep;

    bool in_background;
    bool interrupts; /* the step that it awaits */
    bool retries;
    double timeout; /* 0 for none of its own */

    int status;
    GPtrArray *expected; /* of GRegex, as is the next */
    GPtrArray *rejected;
    GPtrArray *conditions;
} Step;

void read_steps(Topology *topology, Entry steps);
void step_free(void *step);

#endif
