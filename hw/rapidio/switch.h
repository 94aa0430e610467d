/* SPDX-License-Identifier: GPL-2.0-or-later */
/* rapidio-switch, as its parts share it. See docs/rapidio-switch.md. */
#ifndef HW_BACKPLANE_RAPIDIO_SWITCH_H
#define HW_BACKPLANE_RAPIDIO_SWITCH_H

#include "hw/backplane/rapidio/device.h"

#define TYPE_RAPIDIO_SWITCH "rapidio-switch"
OBJECT_DECLARE_SIMPLE_TYPE(RapidioSwitch, RAPIDIO_SWITCH)

#define SWITCH_GROUPS    32
#define SWITCH_MAX_FLOWS 256

/* What one ingress port routes by, in a switch with `dev32`. */
typedef struct SwitchTable {
    uint32_t control;
    uint16_t entries[SWITCH_GROUPS * SRIO_GROUP_ENTRIES];
    uint32_t masks[SRIO_MULTICAST_MASKS];
} SwitchTable;

/* One that has been sent XOFF. */
typedef struct SwitchFlow {
    uint32_t source, destination;
    uint8_t tt, id, ingress, egress;
    uint8_t xoffs;
    uint8_t packets; /* since the latest of them */
} SwitchFlow;

struct RapidioSwitch {
    DeviceState parent_obj;

    SrioDevice rio;
    SrioDeviceOps ops;
    bool cut_through;
    bool dev32;
    uint32_t route_count;

    uint8_t *routes;
    uint32_t route_select;
    uint8_t default_port;

    uint32_t masks[SRIO_MULTICAST_MASKS];
    uint32_t mask_command, associate_select, associate_command;
    /* By ingress port and id: 0, or the SRIO_ENTRY_MASK entry. */
    uint16_t *associations;
    uint32_t association_slots;
    bool has_associations;

    SwitchTable *tables;
    uint32_t table_count;
    uint16_t default_entry;
    bool tables_loaded;

    uint32_t flow_marks[SRIO_MAX_PORTS];
    SwitchFlow flows[SWITCH_MAX_FLOWS];
    uint32_t flow_count;
};

static inline uint32_t switch_all_ports(const RapidioSwitch *s)
{
    return MAKE_64BIT_MASK(0, s->rio.config.ports);
}

/* switch-routes.c: the one table of a switch without `dev32`. */
void switch_routes_reset(RapidioSwitch *s);
bool switch_routes_read(RapidioSwitch *s, uint32_t offset, uint32_t *value);
bool switch_routes_write(RapidioSwitch *s, uint32_t offset, uint32_t value);

/* switch-multicast.c: its masks and associations. */
extern const VMStateDescription vmstate_switch_multicast;
void switch_multicast_init(RapidioSwitch *s);
void switch_multicast_reset(RapidioSwitch *s);
/* An SRIO_ENTRY_MASK entry, or 0. */
unsigned switch_association(const RapidioSwitch *s, unsigned ingress,
                            enum SrioIdSize tt, uint32_t id);
bool switch_multicast_read(RapidioSwitch *s, uint32_t offset, uint32_t *value);
bool switch_multicast_write(RapidioSwitch *s, uint32_t offset, uint32_t value);

/* switch-tables.c: what a switch with `dev32` has in place of both. */
extern const VMStateDescription vmstate_switch_tables;
void switch_tables_reset(RapidioSwitch *s);
unsigned switch_tables_look_up(const RapidioSwitch *s, unsigned ingress,
                               enum SrioIdSize tt, uint32_t id);
bool switch_tables_read(RapidioSwitch *s, uint32_t offset, uint32_t *value);
bool switch_tables_write(RapidioSwitch *s, uint32_t offset, uint32_t value);

/* switch-flows.c */
extern const VMStateDescription vmstate_switch_flows;
void switch_flows_reset(RapidioSwitch *s);
/* For a packet from a participant port that has just been queued. */
void switch_stop_if_congested(RapidioSwitch *s, unsigned ingress,
                              unsigned egress, const SrioBuffer *buffer);
void switch_restart_flows(RapidioSwitch *s);
bool switch_flows_read(RapidioSwitch *s, uint32_t offset, uint32_t *value);
bool switch_flows_write(RapidioSwitch *s, uint32_t offset, uint32_t value);

#endif
