/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef TOOLS_ROLE_RAPIDIO_H
#define TOOLS_ROLE_RAPIDIO_H

#include "topology/topology.h"

/* A node's RapidIO fabrics are listed for as long as they fit in this. */
#define ROLE_FABRIC_ROOM (512 * KiB)

/* Adds to the open node of a firmware's endpoint; does nothing for others. */
void role_add_rapidio(void *role, const Topology *topology,
                      const Device *device);

#endif
