/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A component's saved state. A restored cable goes down before the VM runs, so
 * only what outlasts the loss of a link is saved. Of the packets that wait to
 * leave, that is their number, which is then counted as dropped, unless the
 * device is a switch: see parked.c.
 */
#include "qemu/osdep.h"
#include "hw/backplane/asi/internal.h"
#include "hw/backplane/common/vmstate.h"
#include "migration/qemu-file-types.h"

#define END_OF_PACKETS UINT8_MAX
#define NO_LOAN        UINT8_MAX

static int put_held(QEMUFile *f, void *opaque, size_t size,
                    const VMStateField *field, JSONWriter *description)
{
    const AsiComponent *c = opaque;
    AsiPacket *packet;

    FOREACH_BIT(queue, c->inbox->busy) {
        QSIMPLEQ_FOREACH(packet, &c->inbox->queues[queue], next) {
            qemu_put_byte(f, queue);
            qemu_put_byte(f, packet->loan ? packet->loan->queue : NO_LOAN);
            qemu_put_be32(f, packet->serial);
            qemu_put_be16(f, packet->size);
            qemu_put_buffer(f, packet->data, packet->size);
        }
    }
    qemu_put_byte(f, END_OF_PACKETS);
    return 0;
}

static bool may_hold(const AsiComponent *c, const AsiPacket *packet,
                     unsigned loan)
{
    if (!c->ops->offer || packet->damaged ||
        asi_payload_size(packet) > c->settings.mps) {
        return false;
    }
    if (loan == NO_LOAN) {
        return c->inbox->own_packets < ASI_MAX_OWN_EVENTS;
    }
    return loan < ASI_PORT_QUEUES &&
           c->ports->lent[loan] + asi_credits_for(packet->size) <=
               asi_queue_capacity(loan);
}

static bool get_packet(QEMUFile *f, AsiComponent *c, unsigned queue)
{
    unsigned loan = qemu_get_byte(f);
    uint32_t serial = qemu_get_be32(f);
    size_t size = qemu_get_be16(f);
    g_autoptr(AsiPacket) packet = NULL;

    if (queue >= ASI_PORT_QUEUES || size < ASI_HEADER_SIZE ||
        size > ASI_MAX_PACKET || qemu_get_buffer(f, c->frame, size) != size) {
        return false;
    }
    packet = asi_packet_from(c->frame, size);
    if (!may_hold(c, packet, loan)) {
        return false;
    }
    if (loan != NO_LOAN) {
        asi_lend(c->ports, loan, packet);
    }
    c->inbox->serial = serial;
    asi_inbox_add(c, queue, g_steal_pointer(&packet));
    return true;
}

static int get_held(QEMUFile *f, void *opaque, size_t size,
                    const VMStateField *field)
{
    AsiComponent *c = opaque;
    unsigned queue;

    while ((queue = qemu_get_byte(f)) != END_OF_PACKETS) {
        if (!get_packet(f, c, queue)) {
            return saved_state_verdict(c->device, "a held packet");
        }
    }
    return 0;
}

static const VMStateInfo held_info = {
    .name = "asi-held-packets",
    .get = get_held,
    .put = put_held,
};

DESCRIBE(vmstate_inbox, "asi-inbox",
         VMSTATE_INT64_ARRAY(held_since, AsiInbox, ASI_PORT_QUEUES),
         VMSTATE_UINT32(serial, AsiInbox), VMSTATE_UINT8(stalled, AsiInbox));

DESCRIBE(vmstate_owner, "asi-owner", VMSTATE_UINT32(rank, AsiOwner),
         VMSTATE_UINT32(epoch, AsiOwner), VMSTATE_UINT64(eui, AsiOwner),
         VMSTATE_UINT32(pool, AsiOwner), VMSTATE_UINT32(way, AsiOwner));

DESCRIBE(vmstate_pending, "asi-pending-events",
         VMSTATE_UINT32_ARRAY(ports, AsiPending, ASI_REPORT_CODES),
         VMSTATE_UINT64_2DARRAY(details, AsiPending, ASI_REPORT_CODES,
                                ASI_MAX_PORTS),
         VMSTATE_INT64(paid_until, AsiPending));

DESCRIBE(vmstate_managers, "asi-reports/managers",
         VMSTATE_STRUCT_ARRAY(managers, AsiReports, ASI_ROLES, 0,
                              vmstate_pending, AsiPending));

static const VMStateField reports_fields[] = {
    VMSTATE_INT64(sources_paid_until, AsiReports),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription vmstate_reports = {
    .name = "asi-reports",
    .fields = reports_fields,
    .subsections = SUBSECTIONS(&vmstate_managers),
};

DESCRIBE(vmstate_port, "asi-port", VMSTATE_BOOL(up, AsiPort),
         VMSTATE_BOOL(restored_up, AsiPort),
         VMSTATE_UINT32(backlog_packets, AsiPort),
         VMSTATE_UINT32(arbitration, AsiPort),
         VMSTATE_UINT8_ARRAY(weights, AsiPort, ASI_MAX_VCS),
         VMSTATE_UINT16(changes, AsiPort),
         VMSTATE_UINT64_ARRAY(counts, AsiPort, ASI_PORT_COUNTS));

DESCRIBE(vmstate_port_drops, "asi-port-drops",
         VMSTATE_UINT64_ARRAY(dropped, AsiPort, ASI_SIDES));

DESCRIBE(vmstate_drops, "asi-component/drops",
         VMSTATE_STRUCT_VARRAY_POINTER_UINT32(ports, AsiComponent, port_count,
                                              vmstate_port_drops, AsiPort));

static int component_pre_load(void *opaque)
{
    asi_reset(opaque);
    return 0;
}

static const char *check_port(const AsiPort *port)
{
    return unless(port->arbitration <= ASI_STRICT, "a port's arbitration")
               ?: unless(port->backlog_packets <= ASI_MAX_BACKLOG_PACKETS,
                         "a port's backlog");
}

static const char *check_manager(const AsiComponent *c, enum AsiRole role)
{
    const AsiPending *pending = &c->reports->managers[role];
    uint32_t ports = 0;

    for (unsigned code = 0; code < ASI_REPORT_CODES; code++) {
        ports |= pending->ports[code];
    }
    return unless(asi_is_way(c, c->owners[role].way) &&
                      c->owners[role].pool <= ASI_HEADER_POOL,
                  "an owner's path")
               ?: unless(!(ports >> c->port_count) &&
                             is_saved_time(pending->paid_until),
                         "an unsent event");
}

static const char *check(const AsiComponent *c)
{
    const char *damage =
        unless(asi_is_mps(c->fabric_mps, c->settings.mps), "FABRIC_MPS")
        ?: check_manager(c, ASI_PRIMARY) ?: check_manager(c, ASI_SECONDARY)
        ?: unless(is_saved_time(c->reports->sources_paid_until),
                  "the time of an event");

    for (unsigned i = 0; i < c->port_count; i++) {
        damage = damage ?: check_port(&c->ports[i]);
    }
    for (unsigned i = 0; i < ASI_PORT_QUEUES; i++) {
        damage = damage
                     ?: unless(is_saved_time(c->inbox->held_since[i]),
                               "the time of a held packet");
    }
    return damage;
}

static int component_post_load(void *opaque, int version)
{
    AsiComponent *c = opaque;

    for (AsiPort *port = c->ports; port < c->ports + c->port_count; port++) {
        port->restored_up |= port->up;
        port->up = false;
    }
    return saved_state_verdict(c->device, check(c));
}

static const VMStateField component_fields[] = {
    VMSTATE_UINT32_EQUAL(port_count, AsiComponent, "'ports' differs"),
    VMSTATE_STRUCT_VARRAY_POINTER_UINT32(ports, AsiComponent, port_count,
                                         vmstate_port, AsiPort),
    VMSTATE_UINT32(fabric_mps, AsiComponent),
    VMSTATE_UINT32(stamp, AsiComponent),
    VMSTATE_UINT32(stall_timeout_ms, AsiComponent),
    VMSTATE_STRUCT_ARRAY(owners, AsiComponent, ASI_ROLES, 1, vmstate_owner,
                         AsiOwner),
    VMSTATE_UINT32_ARRAY(drops, AsiComponent, ASI_DROPS),
    VMSTATE_STRUCT_POINTER(reports, AsiComponent, vmstate_reports, AsiReports),
    { .name = "held", .info = &held_info, .flags = VMS_SINGLE },
    VMSTATE_STRUCT_POINTER(inbox, AsiComponent, vmstate_inbox, AsiInbox),
    VMSTATE_END_OF_LIST(),
};

const VMStateDescription vmstate_asi_component = {
    .name = "asi-component",
    .version_id = 1,
    .minimum_version_id = 1,
    .pre_load = component_pre_load,
    .post_load = component_post_load,
    .fields = component_fields,
    .subsections = SUBSECTIONS(&vmstate_drops),
};
