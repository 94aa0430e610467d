/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Orderly unplugging and plugging of a running Linux node's devices. */
#ifndef TOOLS_HOTPLUG_H
#define TOOLS_HOTPLUG_H

#include "cluster/cluster.h"

/* Asks QEMU, since a guest can also eject a card by itself. */
bool is_unplugged(Node *node, const Device *device);

typedef bool SlotChange(Cluster *cluster, Session *session, Node *node,
                        const Device *device, GError **error);

/* Both wait for the guest, and succeed if there is nothing to do. */
SlotChange unplug_device, plug_device;

#endif
