/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The steps of bringing some nodes up, in order. */
#ifndef TOOLS_POWER_H
#define TOOLS_POWER_H

#include "cluster/cluster.h"

typedef struct Startup {
    Cluster *cluster;
    Session *session;
    GPtrArray *nodes;
    bool restored; /* so their drivers know the fabric already */
} Startup;

void startup_mark_changing(const Startup *startup, bool changing);
/* Leaves the stock image to `make`, unless EVEN_STOCK. */
bool startup_build(const Startup *startup, bool even_stock, GError **error);
bool startup_launch(const Startup *startup, GError **error);
bool startup_release(const Startup *startup, GError **error);
/* For the guests, and then for their links. */
bool startup_await(const Startup *startup, GError **error);
/* The same, for nodes that are to stay up. */
bool startup_finish(const Startup *startup, GError **error);

/* Waits for the rest of a kernel's report. */
void await_report(const Session *session, const Node *node);
/* Does that, and shows the node's log from POSITION on. */
void show_trouble(Session *session, const Node *node, guint64 position);
/* Updates `module_sections`, if the guest can answer. */
void locate_modules(Session *session, Node *node);

#endif
