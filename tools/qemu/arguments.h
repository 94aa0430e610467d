/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node's QEMU command line. */
#ifndef TOOLS_ARGUMENTS_H
#define TOOLS_ARGUMENTS_H

#include "topology/topology.h"

/* What a supervised QEMU inherits, after its standard streams. */
enum {
    FD_FOLDER = 3,
    FD_QMP,
    FD_CONSOLE,
    FD_AGENT,
    FD_COUNT
};

#define TRACE_EVENTS "backplane_register_*"

/* Files in the cluster's folder. */
#define ROLE_SUFFIX ".role"
#define GDB_SUFFIX  ".gdb"

/* It starts stopped, and reads its role from the cluster's folder. */
GPtrArray *qemu_supervised(const Topology *topology, const Machine *machine);
/* For a terminal. Its sockets' paths start with PREFIX. */
GPtrArray *qemu_plain(const Topology *topology, const Machine *machine,
                      const char *prefix, const char *role);

/* What follows -device for it. */
char *qemu_device_option(const Topology *topology, const Machine *machine,
                         const Device *device);

/* Turns QEMU's complaint about its command line into one about the file. */
void qemu_blame(const Topology *topology, const Machine *machine,
                const char *complaint, GError **error);

/* Picks each TCP link's port, and keeps it for as long as we live. */
bool reserve_tcp_ports(const Topology *topology, GError **error);

#endif
