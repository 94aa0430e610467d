/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The links of a running cluster. */
#ifndef TOOLS_CABLES_H
#define TOOLS_CABLES_H

#include "cluster/cluster.h"

#define POLL_SECONDS 0.01

/* A property of the end's cable or device; NULL if its node cannot say. */
JsonNode *end_get(const Cluster *cluster, const LinkEnd *end, const char *id,
                  const char *property);
/* The same, for what the end's own device reports of it. */
JsonNode *end_report(const Cluster *cluster, const LinkEnd *end,
                     const char *name);
/* Whether the cable has a peer, and whether its device can use the link. */
bool end_has_carrier(const Cluster *cluster, const LinkEnd *end);
bool end_is_up(const Cluster *cluster, const LinkEnd *end);

bool link_can_come_up(const Cluster *cluster, const Link *link);
LinkTest link_is_passable; /* given the cluster */

JsonNode *fault_to_json(const LinkEnd *end, int fault);
/* Takes VALUE. A node that is not running gets its settings when it starts. */
bool cable_set(const Cluster *cluster, const LinkEnd *end, const char *property,
               JsonNode *value, GError **error);

/*
 * Waits for those that can come up. One that stays down earns only a warning,
 * since the user will want the cluster, to find out why.
 */
bool await_links(Cluster *cluster, Session *session, const GPtrArray *links,
                 GError **error);
/* The same, with no new scan of a RapidIO fabric. */
bool await_known_links(Cluster *cluster, Session *session,
                       const GPtrArray *links, GError **error);

#endif
