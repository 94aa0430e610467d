/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A switch's congestion management: XOFF and XON, and the flows it stopped. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/port.h"
#include "hw/backplane/common/vmstate.h"
#include "hw/backplane/rapidio/switch.h"

#define FLOW_C 2

/* A flow that goes on for so long may have timed its XOFF out. */
#define PACKETS_PER_XOFF 64
#define MAX_XOFFS        8

void switch_flows_reset(RapidioSwitch *s)
{
    for (unsigned i = 0; i < SRIO_MAX_PORTS; i++) {
        s->flow_marks[i] = srio_initial_marks(&s->rio);
    }
    s->flow_count = 0;
}

/* It goes back the way that the flow came, so it needs no route here. */
static void tell_source(RapidioSwitch *s, SwitchFlow *flow, bool xon)
{
    SrioPacket packet = {
        .prio = SRIO_PRIORITIES - 1,
        .crf = true,
        .tt = flow->tt,
        .ftype = SRIO_FTYPE_FLOW_CONTROL,
        .dest_id = flow->source,
        .src_id = flow->destination,
        .xon = xon,
        .flow_id = flow->id,
    };

    srio_send(&s->rio, flow->ingress, srio_buffer_new(&s->rio, &packet));
    flow->xoffs += xon ? -1 : 1;
    flow->packets = 0;
}

/* Responses free resources, and the other two are exempt by the standard. */
static bool can_be_stopped(const SrioBuffer *buffer)
{
    unsigned ftype = srio_frame_ftype(buffer->frame);

    return ftype != SRIO_FTYPE_RESPONSE && ftype != SRIO_FTYPE_MAINTENANCE &&
           ftype != SRIO_FTYPE_FLOW_CONTROL;
}

static SwitchFlow flow_of(const RapidioSwitch *s, unsigned ingress,
                          unsigned egress, const SrioBuffer *buffer)
{
    unsigned vc = srio_frame_vc(buffer->frame);
    SrioPacket packet;

    srio_decode(buffer->frame, buffer->size, srio_address_bits(&s->rio),
                &packet);
    return (SwitchFlow){
        .source = packet.src_id,
        .destination = packet.dest_id,
        .tt = packet.tt,
        .id = vc ? SRIO_FLOW_VC + vc : MIN(packet.prio, FLOW_C),
        .ingress = ingress,
        .egress = egress,
    };
}

static SwitchFlow *find_flow(RapidioSwitch *s, const SwitchFlow *like)
{
    for (SwitchFlow *f = s->flows; f < s->flows + s->flow_count; f++) {
        if (f->source == like->source && f->destination == like->destination &&
            f->tt == like->tt && f->id == like->id &&
            f->ingress == like->ingress && f->egress == like->egress) {
            return f;
        }
    }
    return NULL;
}

void switch_stop_if_congested(RapidioSwitch *s, unsigned ingress,
                              unsigned egress, const SrioBuffer *buffer)
{
    SwitchFlow seen, *flow;

    if (srio_vc_backlog(&s->rio, egress, buffer->vc) <
            BP_GET(SRIO_MARK_HIGH, s->flow_marks[egress]) ||
        !can_be_stopped(buffer) ||
        !srio_has_room_for_report(&s->rio.ports[ingress])) {
        return;
    }
    seen = flow_of(s, ingress, egress, buffer);
    flow = find_flow(s, &seen);
    if (!flow && s->flow_count < SWITCH_MAX_FLOWS) {
        s->flows[s->flow_count] = seen;
        tell_source(s, &s->flows[s->flow_count++], false);
    } else if (flow && ++flow->packets >= PACKETS_PER_XOFF) {
        if (flow->xoffs == MAX_XOFFS) {
            tell_source(s, flow, true);
        }
        tell_source(s, flow, false);
    }
}

static bool may_restart(const RapidioSwitch *s, const SwitchFlow *flow)
{
    unsigned vc = flow->id > SRIO_FLOW_VC ? flow->id - SRIO_FLOW_VC : 0;

    return srio_vc_backlog(&s->rio, flow->egress, vc) <=
           BP_GET(SRIO_MARK_LOW, s->flow_marks[flow->egress]);
}

void switch_restart_flows(RapidioSwitch *s)
{
    unsigned kept = 0;

    for (SwitchFlow *f = s->flows; f < s->flows + s->flow_count; f++) {
        if (!may_restart(s, f)) {
            s->flows[kept++] = *f;
            continue;
        }
        /* The source counts them. */
        while (f->xoffs) {
            tell_source(s, f, true);
        }
    }
    s->flow_count = kept;
}

/* The port whose marks are at OFFSET, or -1. */
static int port_at(const RapidioSwitch *s, uint32_t offset)
{
    uint32_t port = (offset - SRIO_FLOW_MARKS) / SRIO_CONGESTION_STRIDE;

    return port < s->rio.config.ports && offset % SRIO_CONGESTION_STRIDE == 0
               ? port
               : -1;
}

bool switch_flows_read(RapidioSwitch *s, uint32_t offset, uint32_t *value)
{
    int port = port_at(s, offset);

    if (port >= 0) {
        *value = s->flow_marks[port];
    }
    return port >= 0;
}

bool switch_flows_write(RapidioSwitch *s, uint32_t offset, uint32_t value)
{
    int port = port_at(s, offset);

    if (port >= 0) {
        srio_write_marks(&s->rio.ports[port], "FLOW_MARKS",
                         &s->flow_marks[port], value);
    }
    return port >= 0;
}

static bool flows_needed(void *opaque)
{
    const RapidioSwitch *s = opaque;
    bool needed = s->flow_count;

    for (unsigned i = 0; i < SRIO_MAX_PORTS; i++) {
        needed |= s->flow_marks[i] != srio_initial_marks(&s->rio);
    }
    return needed;
}

static bool is_valid_flow(const RapidioSwitch *s, const SwitchFlow *flow)
{
    return flow->ingress < s->rio.config.ports &&
           flow->egress < s->rio.config.ports && flow->tt <= SRIO_TT_32 &&
           flow->id < SRIO_FLOW_VC + SRIO_VCS && flow->xoffs <= MAX_XOFFS;
}

static int flows_post_load(void *opaque, int version)
{
    RapidioSwitch *s = opaque;
    bool valid = s->flow_count <= SWITCH_MAX_FLOWS;

    for (unsigned i = 0; valid && i < s->flow_count; i++) {
        valid = is_valid_flow(s, &s->flows[i]);
    }
    for (unsigned i = 0; valid && i < SRIO_MAX_PORTS; i++) {
        valid = srio_marks_are_valid(s->flow_marks[i]);
    }
    return saved_state_verdict(opaque, unless(valid, "its stopped flows"));
}

static const VMStateField flow_fields[] = {
    VMSTATE_UINT32(source, SwitchFlow),
    VMSTATE_UINT32(destination, SwitchFlow),
    VMSTATE_UINT8(tt, SwitchFlow),
    VMSTATE_UINT8(id, SwitchFlow),
    VMSTATE_UINT8(ingress, SwitchFlow),
    VMSTATE_UINT8(egress, SwitchFlow),
    VMSTATE_UINT8(xoffs, SwitchFlow),
    VMSTATE_UINT8(packets, SwitchFlow),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription vmstate_flow = {
    .name = "rapidio-flow",
    .fields = flow_fields,
};

static const VMStateField flows_fields[] = {
    VMSTATE_UINT32_ARRAY(flow_marks, RapidioSwitch, SRIO_MAX_PORTS),
    VMSTATE_STRUCT_ARRAY(flows, RapidioSwitch, SWITCH_MAX_FLOWS, 0,
                         vmstate_flow, SwitchFlow),
    VMSTATE_UINT32(flow_count, RapidioSwitch),
    VMSTATE_END_OF_LIST(),
};

const VMStateDescription vmstate_switch_flows = {
    .name = TYPE_RAPIDIO_SWITCH "/flows",
    .needed = flows_needed,
    .post_load = flows_post_load,
    .fields = flows_fields,
};
