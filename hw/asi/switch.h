/* SPDX-License-Identifier: GPL-2.0-or-later */
/* asi-switch. docs/asi-switch.md is the manual. */
#ifndef HW_BACKPLANE_ASI_SWITCH_H
#define HW_BACKPLANE_ASI_SWITCH_H

#include "hw/backplane/asi/internal.h"
#include "hw/backplane/asi/recent.h"

#define TYPE_ASI_SWITCH "asi-switch"
OBJECT_DECLARE_SIMPLE_TYPE(AsiSwitch, ASI_SWITCH)

typedef struct AsiCongestion {
    uint32_t threshold;
    uint32_t response;
    int64_t quiet_until; /* for the event */
} AsiCongestion;

struct AsiSwitch {
    DeviceState parent_obj;

    AsiComponent component;
    uint32_t group_ports[ASI_LAST_GROUP + 1];
    AsiCongestion congestion[ASI_MAX_PORTS];
    Chance header_error_rate;
    uint64_t random;

    AsiRecent *broadcasts; /* the port by which each came first */
    AsiRecent *notices;    /* the sources that have had one */

    /* Restored packets, which wait for their port to come up. */
    AsiPackets parked[ASI_MAX_PORTS];
    uint32_t parked_ports;
    int64_t parked_until;
};

static inline AsiSwitch *asi_switch_of(AsiComponent *c)
{
    return container_of(c, AsiSwitch, component);
}

/* forward.c */
void asi_switch_route(AsiComponent *c, unsigned port, AsiPacket *packet);

/* parked.c */
extern const VMStateDescription vmstate_asi_parked;
void asi_parked_clear(AsiSwitch *s);
void asi_parked_link_changed(AsiComponent *c, unsigned port, bool up);
void asi_parked_expire(AsiComponent *c);

#endif
