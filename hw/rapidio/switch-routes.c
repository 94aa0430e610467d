/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The registers of a switch's one flat routing table. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/switch.h"

void switch_routes_reset(RapidioSwitch *s)
{
    memset(s->routes, SRIO_NO_ROUTE, s->route_count);
    s->route_select = 0;
    s->default_port = SRIO_NO_ROUTE;
}

static unsigned selected_entries(const RapidioSwitch *s)
{
    return s->route_select & SRIO_ROUTE_FOUR ? 4 : 1;
}

/* Null past the end of the table. */
static uint8_t *selected_entry(RapidioSwitch *s, unsigned index)
{
    uint32_t id = BP_GET(SRIO_ROUTE_ID, s->route_select) + index;

    return id < s->route_count ? &s->routes[id] : NULL;
}

bool switch_routes_read(RapidioSwitch *s, uint32_t offset, uint32_t *value)
{
    switch (offset) {
    case SRIO_ROUTE_LIMIT:
        *value = s->route_count - 1;
        return true;
    case SRIO_ROUTE_SELECT:
        *value = s->route_select;
        return true;
    case SRIO_ROUTE_PORT:
        *value = 0;
        for (unsigned i = 0; i < selected_entries(s); i++) {
            const uint8_t *entry = selected_entry(s, i);

            *value |= (uint32_t)(entry ? *entry : s->default_port) << 8 * i;
        }
        return true;
    case SRIO_ROUTE_DEFAULT:
        *value = s->default_port;
        return true;
    default:
        return false;
    }
}

static void write_routes(RapidioSwitch *s, uint32_t ports)
{
    for (unsigned i = 0; i < selected_entries(s); i++) {
        uint8_t *entry = selected_entry(s, i);
        uint8_t port = ports >> 8 * i;

        if (!entry) {
            guest_error(DEVICE(s), "ROUTE_PORT",
                        "the selected id is above ROUTE_LIMIT; ignored");
            return;
        }
        if (port >= s->rio.config.ports && port != SRIO_NO_ROUTE) {
            guest_error(DEVICE(s), "ROUTE_PORT",
                        "there is no port %u; packets will be dropped", port);
        }
        *entry = port;
    }
}

bool switch_routes_write(RapidioSwitch *s, uint32_t offset, uint32_t value)
{
    switch (offset) {
    case SRIO_ROUTE_SELECT:
        s->route_select = value & (SRIO_ROUTE_FOUR | SRIO_ROUTE_ID);
        return true;
    case SRIO_ROUTE_PORT:
        write_routes(s, value);
        return true;
    case SRIO_ROUTE_DEFAULT:
        s->default_port = value;
        return true;
    default:
        return false;
    }
}
