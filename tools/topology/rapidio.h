/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which adapters share a RapidIO fabric, and which of them are its hosts. */
#ifndef TOOLS_TOPOLOGY_RAPIDIO_H
#define TOOLS_TOPOLOGY_RAPIDIO_H

#include "topology/topology.h"

bool is_rapidio_adapter(const Device *device);
bool machine_has_rapidio(const Machine *machine);
/* What tells a host's kernel so, after a space; empty for other nodes. */
char *rapidio_kernel_args(const Machine *machine);

/* Whether it is an adapter that our firmware drives. */
bool rapidio_has_firmware(const LinkEnd *end);
/* Whether it is an adapter whose guest leaves its part in the fabric to us. */
bool rapidio_is_managed(const LinkEnd *end);
/* Whether any of these ends is a Linux node's. */
bool rapidio_has_linux(const GPtrArray *ends);

#endif
