/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a firmware is told of a RapidIO endpoint: its part, and its fabric. */
#include "guest/role-rapidio.h"

#include "backplane/firmware.h"
#include "topology/rapidio.h"

#include <libfdt.h>

static void add_cell(GByteArray *cells, guint32 value)
{
    fdt32_t cell = cpu_to_fdt32(value);

    g_byte_array_append(cells, (const void *)&cell, sizeof(cell));
}

static void add_settings(void *role, const LinkEnd *end, const GPtrArray *ends)
{
    const RapidioSettings *settings = &end->machine->rapidio_settings;

    fdt_property_u32(role, ROLE_RIO_HOST, end->port->rapidio_host);
    fdt_property_u32(role, ROLE_RIO_ID_BITS, settings->id_bits);
    fdt_property_u32(role, ROLE_RIO_VIRTUALS, settings->virtuals);
    fdt_property_u32(role, ROLE_RIO_STATIC, settings->is_static);
    /* Linux's discovery takes a second way to a switch for a second switch. */
    fdt_property_u32(role, ROLE_RIO_TREE, rapidio_has_linux(ends));
    if (settings->patience) {
        fdt_property_u32(role, ROLE_RIO_PATIENCE,
                         MIN(1000 * settings->patience, G_MAXUINT32));
    }
}

static void add_device(GByteArray *names, GByteArray *devices,
                       const LinkEnd *end)
{
    bool is_switch = end->port->kind->is_switch;
    const char *name = is_switch ? end->port->name : end->machine->name;

    g_byte_array_append(names, (const void *)name, strlen(name) + 1);
    add_cell(devices, is_switch                   ? ROLE_RIO_SWITCH
                      : rapidio_has_firmware(end) ? ROLE_RIO_FIRMWARE
                                                  : ROLE_RIO_OTHER);
    add_cell(devices, is_switch ? 0 : end->machine->number);
}

static void add_fabric(void *role, const GPtrArray *ends)
{
    g_autoptr(GByteArray) names = g_byte_array_new();
    g_autoptr(GByteArray) devices = g_byte_array_new();
    g_autoptr(GByteArray) links = g_byte_array_new();
    g_autoptr(GPtrArray) listed = g_ptr_array_new();

    FOREACH(LinkEnd, end, ends) {
        unsigned index = listed->len;

        if (!g_ptr_array_find(listed, end->port, &index)) {
            g_ptr_array_add(listed, end->port);
            add_device(names, devices, end);
        }
        add_cell(links, index);
        add_cell(links, end->port->kind->is_switch ? end->number : 0);
    }
    if (fdt_size_dt_struct(role) + names->len + devices->len + links->len <=
        ROLE_FABRIC_ROOM) {
        fdt_property(role, ROLE_RIO_NAMES, names->data, names->len);
        fdt_property(role, ROLE_RIO_DEVICES, devices->data, devices->len);
        fdt_property(role, ROLE_RIO_LINKS, links->data, links->len);
    }
}

void role_add_rapidio(void *role, const Topology *topology,
                      const Device *device)
{
    g_autoptr(GPtrArray) ends = NULL;

    if (!device->end || !rapidio_has_firmware(device->end)) {
        return;
    }
    ends = fabric_ends(topology, device->end, NULL, NULL);
    if (device->is_rapidio_host) {
        add_settings(role, device->end, ends);
    }
    add_fabric(role, ends);
}
