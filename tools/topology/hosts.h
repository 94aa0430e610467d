/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The hosts among which a cluster is shared. docs/hosts.md is the manual. */
#ifndef TOOLS_TOPOLOGY_HOSTS_H
#define TOOLS_TOPOLOGY_HOSTS_H

#include "topology/topology.h"

struct Host {
    char *name;
    int line;
    unsigned index;
    char *address;
    unsigned port;      /* its launcher's; its links have those that follow */
    unsigned last_port; /* of all that it listens on */
};

/* ADDRESS:PORT, as QEMU and people write it. */
char *host_endpoint(const Host *host, unsigned port);

/* Whether the file puts its ends on two hosts. */
bool link_crosses_hosts(const Link *link);

#endif
