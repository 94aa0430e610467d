/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A running cluster, as its supervisor sees it. */
#ifndef TOOLS_CLUSTER_H
#define TOOLS_CLUSTER_H

#include "cluster/node.h"
#include "cluster/registry.h"

struct Cluster {
    Topology *topology;
    char *name;
    char *user_folder; /* in which the founder was */
    Claim claim;
    GPtrArray *nodes;
    Session *founder; /* until its command has ended */
    unsigned sessions;
    unsigned builds;
    unsigned captures;
    unsigned detachments; /* of debuggers; new commands wait for these */
    bool scanning;        /* RapidIO */
    bool ending;          /* set this to take the cluster down */
    bool ended;
};

/*
 * Forks a supervisor, whose first session is REQUEST, and returns the exit
 * status of that. A FLEETING cluster is meant to end with it.
 */
int cluster_found(Topology *topology, const char *name, bool fleeting,
                  const Request *request);
/* Waits until every node and socket is gone. */
void cluster_end(Cluster *cluster);

Node *cluster_node(const Cluster *cluster, const char *name, GError **error);
/* The nodes that NAMES, which may be ranges, stand for. */
GPtrArray *cluster_nodes(const Cluster *cluster, GStrv names, GError **error);
Node *node_at(const Cluster *cluster, const LinkEnd *end);

/* Fails once the user has given up, or the cluster is going down. */
bool check_wanted(const Cluster *cluster, const Session *session,
                  GError **error);

#endif
