/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A RapidIO device's saved state. A restored cable goes down before the VM
 * runs, so only what outlasts the loss of a link is saved.
 */
#include "qemu/osdep.h"
#include "hw/backplane/common/vmstate.h"
#include "hw/backplane/rapidio/port.h"
#include "migration/qemu-file-types.h"

#define NO_INGRESS UINT8_MAX
/* More than all the buffers of the largest device. */
#define MAX_BACKLOG 0x200000

static void put_queue(QEMUFile *f, const SrioQueue *queue)
{
    SrioBuffer *buffer;

    QTAILQ_FOREACH(buffer, queue, next) {
        qemu_put_byte(f,
                      buffer->ingress ? buffer->ingress->number : NO_INGRESS);
        qemu_put_byte(f, buffer->stomp);
        qemu_put_be16(f, buffer->size);
        qemu_put_buffer(f, buffer->frame, buffer->size);
    }
}

static int put_packets(QEMUFile *f, void *opaque, size_t size,
                       const VMStateField *field, JSONWriter *description)
{
    const SrioPort *port = opaque;

    qemu_put_be32(f, port->in_flight);
    qemu_put_be32(f, port->backlog);
    put_queue(f, &port->unacknowledged);
    for (unsigned i = 0; i < SRIO_QUEUES; i++) {
        put_queue(f, &port->queues[i]);
    }
    return 0;
}

static SrioBuffer *get_packet(QEMUFile *f, SrioDevice *dev)
{
    g_autofree SrioBuffer *buffer = g_new0(SrioBuffer, 1);
    unsigned ingress = qemu_get_byte(f);

    buffer->stomp = qemu_get_byte(f);
    buffer->size = qemu_get_be16(f);
    if (buffer->size < SRIO_MIN_FRAME || buffer->size > SRIO_MAX_FRAME ||
        (ingress != NO_INGRESS && ingress >= dev->port_count) ||
        qemu_get_buffer(f, buffer->frame, buffer->size) != buffer->size) {
        return NULL;
    }
    if (ingress != NO_INGRESS) {
        buffer->ingress = &dev->ports[ingress];
        buffer->ingress->channels[0].buffers_in_use++;
    }
    return g_steal_pointer(&buffer);
}

static int get_packets(QEMUFile *f, void *opaque, size_t size,
                       const VMStateField *field)
{
    SrioPort *port = opaque;
    uint32_t in_flight = qemu_get_be32(f);
    uint32_t backlog = qemu_get_be32(f);

    if (backlog > MAX_BACKLOG || in_flight > backlog) {
        return saved_state_verdict(port->dev->owner, "the number of packets");
    }
    while (port->backlog < backlog) {
        SrioBuffer *buffer = get_packet(f, port->dev);

        if (!buffer) {
            return saved_state_verdict(port->dev->owner, "a queued packet");
        }
        if (port->in_flight < in_flight) {
            buffer->serial = port->serial;
            QTAILQ_INSERT_TAIL(&port->unacknowledged, buffer, next);
            port->in_flight++;
            port->backlog++;
            port->channels[0].in_flight++;
            port->channels[0].backlog++;
        } else {
            srio_send(port->dev, port->number, buffer);
        }
    }
    return 0;
}

static const VMStateInfo packets_info = {
    .name = "rapidio-packets",
    .get = get_packets,
    .put = put_packets,
};

static int port_pre_load(void *opaque)
{
    srio_port_reset(opaque);
    return 0;
}

static const char *check_port(const SrioPort *port)
{
    return unless(port->wire || !srio_is_up(port), "a link with no cable is up")
               ?: unless(port->inbound < SRIO_MAX_ACK_IDS &&
                             port->last_id_mask < SRIO_MAX_ACK_IDS &&
                             !(port->last_id_mask & (port->last_id_mask + 1)),
                         "a port's ackIDs");
}

static int port_post_load(void *opaque, int version)
{
    SrioPort *port = opaque;

    port->leaked_at = srio_now();
    srio_regroup(port);
    srio_watch_congestion(port);
    srio_start_discard_timer(port);
    return saved_state_verdict(port->dev->owner, check_port(port));
}

static const VMStateField port_fields[] = {
    { .name = "packets", .info = &packets_info, .flags = VMS_SINGLE },
    VMSTATE_UINT32(state, SrioPort),
    VMSTATE_UINT32(control, SrioPort),
    VMSTATE_UINT32(control_2, SrioPort),
    VMSTATE_UINT32(response, SrioPort),
    VMSTATE_BOOL(halted, SrioPort),
    VMSTATE_UINT32(last_id_mask, SrioPort),
    VMSTATE_UINT32(inbound, SrioPort),
    VMSTATE_UINT32(outstanding, SrioPort),
    VMSTATE_UINT32(error_detect, SrioPort),
    VMSTATE_UINT32(error_enable, SrioPort),
    VMSTATE_UINT32(attributes, SrioPort),
    VMSTATE_UINT32_ARRAY(capture, SrioPort, SRIO_CAPTURE_WORDS),
    VMSTATE_UINT32(error_rate, SrioPort),
    VMSTATE_UINT32(thresholds, SrioPort),
    VMSTATE_UINT32(discard_timer, SrioPort),
    VMSTATE_UINT64_ARRAY(counters, SrioPort, SRIO_COUNTERS),
    VMSTATE_END_OF_LIST(),
};

static bool channels_needed(void *opaque)
{
    const SrioPort *port = opaque;
    bool needed = port->vcs || port->refresh || port->vc0_shares;

    for (unsigned vc = 0; vc < SRIO_VCS; vc++) {
        needed |= port->channels[vc].share != 0;
    }
    return needed;
}

static int channels_post_load(void *opaque, int version)
{
    SrioPort *port = opaque;
    bool valid = srio_vc_count_is_valid(port->vcs, port->dev->config.vcs) &&
                 port->continuous < MAX(2 * port->vcs, 1);

    if (!valid) {
        srio_channels_reset(port);
    }
    return saved_state_verdict(port->dev->owner,
                               unless(valid, "its channels do not fit 'vcs'"));
}

static const VMStateField share_fields[] = {
    VMSTATE_UINT16(share, SrioChannel),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription vmstate_srio_share = {
    .name = "rapidio-share",
    .fields = share_fields,
};

static const VMStateField channels_fields[] = {
    VMSTATE_UINT8(vcs, SrioPort),
    VMSTATE_UINT8(continuous, SrioPort),
    VMSTATE_UINT8(refresh, SrioPort),
    VMSTATE_BOOL(vc0_shares, SrioPort),
    VMSTATE_STRUCT_ARRAY(channels, SrioPort, SRIO_VCS, 0, vmstate_srio_share,
                         SrioChannel),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription vmstate_srio_channels = {
    .name = "rapidio-port/channels",
    .needed = channels_needed,
    .post_load = channels_post_load,
    .fields = channels_fields,
};

static bool backpressure_needed(void *opaque)
{
    const SrioPort *port = opaque;
    bool needed = port->voq_control || port->next_hop_select ||
                  port->voq_marks != srio_initial_marks(port->dev);

    for (unsigned i = 0; i < SRIO_NEXT_HOPS; i++) {
        needed |= port->next_hops[i] != SRIO_NO_ROUTE;
    }
    return needed;
}

static int backpressure_post_load(void *opaque, int version)
{
    const SrioPort *port = opaque;

    return saved_state_verdict(
        port->dev->owner, unless(port->dev->config.voq, "'voq' differs")
                              ?: unless(srio_marks_are_valid(port->voq_marks) &&
                                            srio_voq_control_is_valid(
                                                port->dev, port->voq_control),
                                        "a port's backpressure"));
}

static const VMStateField backpressure_fields[] = {
    VMSTATE_UINT32(voq_control, SrioPort),
    VMSTATE_UINT32(voq_marks, SrioPort),
    VMSTATE_UINT32(next_hop_select, SrioPort),
    VMSTATE_UINT8_ARRAY(next_hops, SrioPort, SRIO_NEXT_HOPS),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription vmstate_srio_backpressure = {
    .name = "rapidio-port/backpressure",
    .needed = backpressure_needed,
    .post_load = backpressure_post_load,
    .fields = backpressure_fields,
};

static bool input_errors_needed(void *opaque)
{
    return ((SrioPort *)opaque)->input_errors;
}

DESCRIBE_OPTIONAL(vmstate_srio_input_errors, "rapidio-port/input-errors",
                  input_errors_needed, VMSTATE_UINT64(input_errors, SrioPort));

static const VMStateDescription *const port_subsections[] = {
    &vmstate_srio_input_errors,
    &vmstate_srio_channels,
    &vmstate_srio_backpressure,
    NULL,
};

static const VMStateDescription vmstate_srio_port = {
    .name = "rapidio-port",
    .pre_load = port_pre_load,
    .post_load = port_post_load,
    .fields = port_fields,
    .subsections = port_subsections,
};

static const VMStateField device_fields[] = {
    VMSTATE_UINT32_EQUAL(port_count, SrioDevice, "the number of ports differs"),
    VMSTATE_STRUCT_VARRAY_POINTER_UINT32(ports, SrioDevice, port_count,
                                         vmstate_srio_port, SrioPort),
    VMSTATE_UINT32(address_width, SrioDevice),
    VMSTATE_UINT32(base_id, SrioDevice),
    VMSTATE_UINT32(host_lock, SrioDevice),
    VMSTATE_UINT32(component_tag, SrioDevice),
    VMSTATE_UINT32(link_timeout, SrioDevice),
    VMSTATE_UINT32(response_timeout, SrioDevice),
    VMSTATE_UINT32(general, SrioDevice),
    VMSTATE_UINT32(logical_detect, SrioDevice),
    VMSTATE_UINT32(logical_enable, SrioDevice),
    VMSTATE_UINT32_ARRAY(logical_capture, SrioDevice, 4),
    VMSTATE_UINT32(write_target, SrioDevice),
    VMSTATE_UINT32(time_to_live, SrioDevice),
    VMSTATE_UINT32(write_control, SrioDevice),
    VMSTATE_END_OF_LIST(),
};

static bool id_32_needed(void *opaque)
{
    return srio_has_id_32(opaque);
}

static int id_32_post_load(void *opaque, int version)
{
    const SrioDevice *dev = opaque;

    return saved_state_verdict(dev->owner,
                               unless(srio_has_id_32(dev), "'dev32' differs"));
}

static const VMStateField id_32_fields[] = {
    VMSTATE_UINT32(base_id_32, SrioDevice),
    VMSTATE_UINT32(captured_dest_32, SrioDevice),
    VMSTATE_UINT32(captured_source_32, SrioDevice),
    VMSTATE_UINT32(write_target_32, SrioDevice),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription vmstate_srio_id_32 = {
    .name = "rapidio-device/id-32",
    .needed = id_32_needed,
    .post_load = id_32_post_load,
    .fields = id_32_fields,
};

static const VMStateDescription *const device_subsections[] = {
    &vmstate_srio_id_32,
    NULL,
};

static void rebook_ingress(SrioQueue *queue)
{
    SrioBuffer *buffer;

    QTAILQ_FOREACH(buffer, queue, next) {
        SrioPort *in = buffer->ingress;

        if (in) {
            in->channels[buffer->ingress_vc].buffers_in_use--;
            buffer->ingress_vc =
                srio_channel_of(in, srio_frame_vc(buffer->frame));
            in->channels[buffer->ingress_vc].buffers_in_use++;
        }
    }
}

/* Only now is it known which channels each packet's ingress has. */
static int device_post_load(void *opaque, int version)
{
    SrioDevice *dev = opaque;

    for (SrioPort *p = dev->ports; p < dev->ports + dev->port_count; p++) {
        rebook_ingress(&p->unacknowledged);
        for (unsigned i = 0; i < SRIO_QUEUES; i++) {
            rebook_ingress(&p->queues[i]);
        }
    }
    return saved_state_verdict(
        dev->owner, unless(is_power_of_2(dev->address_width) &&
                               (dev->address_width & SRIO_FEATURE_ADDRESSES),
                           "the address width"));
}

const VMStateDescription vmstate_srio_device = {
    .name = "rapidio-device",
    .version_id = 1,
    .minimum_version_id = 1,
    .post_load = device_post_load,
    .fields = device_fields,
    .subsections = device_subsections,
};
