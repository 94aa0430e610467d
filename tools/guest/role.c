/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "guest/role.h"

#include "backplane/agent.h"
#include "backplane/firmware.h"
#include "guest/role-rapidio.h"

#include <libfdt.h>

/* More than MAX_NODES and MAX_DEVICES can fill, besides the fabrics. */
#define ROLE_ROOM (256 * KiB + ROLE_FABRIC_ROOM)

static void add_device(void *role, const Topology *topology,
                       const Machine *machine, const Device *device)
{
    g_autoptr(GArray) peers = device_peers(machine, device);
    unsigned *cells = (void *)peers->data;

    for (unsigned i = 0; i < peers->len; i++) {
        cells[i] = GUINT32_TO_BE(cells[i]);
    }
    fdt_begin_node(role, device->name);
    fdt_property_u32(role, ROLE_DEVFN, device->devfn);
    if (peers->len) {
        fdt_property(role, ROLE_PEERS, cells, peers->len * sizeof(*cells));
    }
    role_add_rapidio(role, topology, device);
    fdt_end_node(role);
}

GBytes *role_build(const Topology *topology, const Machine *machine)
{
    g_autofree void *role = g_malloc(ROLE_ROOM);
    int problem;

    fdt_create(role, ROLE_ROOM);
    fdt_finish_reservemap(role);
    fdt_begin_node(role, "");
    fdt_property_string(role, "compatible", ROLE_COMPATIBLE);
    fdt_property_string(role, ROLE_NODE_NAME, machine->name);
    fdt_property_u64(role, ROLE_SEED, topology->seed);

    fdt_begin_node(role, ROLE_DEVICES);
    FOREACH(Device, device, machine->devices) {
        add_device(role, topology, machine, device);
    }
    fdt_end_node(role);

    fdt_begin_node(role, ROLE_NODES);
    FOREACH(Machine, other, topology->machines) {
        if (other->holds_switches) {
            continue;
        }
        fdt_begin_node(role, other->name);
        fdt_property_u32(role, ROLE_NUMBER, other->number);
        fdt_end_node(role);
    }
    fdt_end_node(role);

    fdt_end_node(role);
    problem = fdt_finish(role);
    g_assert(!problem);
    return g_bytes_new(role, fdt_totalsize(role));
}

bool role_save(GBytes *role, const char *path, GError **error)
{
    return g_file_set_contents_full(
        path, g_bytes_get_data(role, NULL), g_bytes_get_size(role),
        G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
        0600, error);
}
