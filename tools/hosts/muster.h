/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the hosts of a cluster wait for each other. */
#ifndef TOOLS_MUSTER_H
#define TOOLS_MUSTER_H

#include "hosts/share.h"

/* Something of this host's own that can go wrong meanwhile. */
typedef bool TroubleTest(void *opaque);

typedef struct Muster {
    Cluster *cluster;
    Session *session;
    /* For a host that cannot be reached. One that can has its own limits. */
    gint64 deadline;
    TroubleTest *has_trouble; /* which ends the wait, but is not its failure */
    void *opaque;
} Muster;

/* Tells the others that we have got through PHASE, and waits until they have.
 */
bool muster_at(const Muster *muster, Phase phase, GError **error);

/* await_links() for a share that has just booted. LINKS are its own. */
bool muster_links(Cluster *cluster, Session *session, const GPtrArray *links,
                  GError **error);

/* The steps of a scenario are taken on the file's first host. */
bool takes_the_steps(const Cluster *cluster);

#endif
