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
    GPtrArray *nodes;     /* one for each machine */
    GPtrArray *own_nodes; /* those that this host runs */
    GPtrArray *shares;    /* one for each host; empty unless there is `share` */
    Share *share;         /* this host's */
    GHmac *key;
    Session *founder; /* until its command has ended */
    unsigned sessions;
    unsigned builds;
    unsigned saves;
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

/* Serves a command from another host's supervisor. Takes SOCKET. */
void cluster_serve_visitor(Cluster *cluster, int socket);

/* It refuses a node that another host runs. */
Node *cluster_node(const Cluster *cluster, const char *name, GError **error);
/* Those of this host that NAMES, which may be ranges, stand for. */
GPtrArray *cluster_own_nodes(const Cluster *cluster, GStrv names,
                             GError **error);
Node *node_at(const Cluster *cluster, const LinkEnd *end);

/*
 * Fails once the user has given up, the cluster is going down, or this is a run
 * that has failed on another host.
 */
bool check_wanted(const Cluster *cluster, const Session *session,
                  GError **error);

#endif
