/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Hosts for a test: network namespaces on a bridge, inside a user namespace, so
 * that it needs no root. Nothing leads from them to any other network.
 */
#ifndef TESTS_CLUSTER_NETWORK_H
#define TESTS_CLUSTER_NETWORK_H

#include "fixture.h"

/* Each is at 192.0.2.N and 2001:db8::N, where N is 1 more. */
typedef enum Site {
    LEFT,
    RIGHT,
    THIRD,
    SITES,
} Site;

#define TWO_HOSTS "hosts: {left: 192.0.2.1, right: 192.0.2.2}\n"

/* In place of fixture_init(). It also makes the usual key. */
void network_init(int *argc, char ***argv);

const char *site_name(Site site);
/* Programs and sockets are from now on that site's. */
void move_to(Site site);
/* The same, and commands act on its share of this cluster from `up`. */
void use_share(const char *cluster, Site site);

/* While it is cut off its packets vanish, and nobody is told. */
void cut_off(Site site);
void reconnect(Site site);
/* As after a power cut, its kernel has forgotten every connection. */
void replace_machine(Site site);

/* Starts `backplane run` or `up` for the site's share of CLUSTER.yaml. */
Program *share_start(const char *command, const char *cluster, Site site);
void share_up(const char *cluster, Site site);
void share_down(const char *cluster, Site site);

#endif
