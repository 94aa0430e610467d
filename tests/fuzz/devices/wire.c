/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A bad peer. The real one at the far end trains the link and keeps its counts,
 * while the input forges frames beside it, and changes or repeats its own.
 */
#include "qemu/osdep.h"
#include "exact-frames.h"
#include "rig.h"

typedef struct Edit {
    uint16_t at;
    uint32_t flips;
} Edit;

/* What will happen to a frame that is still to come. */
static struct {
    Port *port;
    unsigned spared;
    bool is_for_packet;
    Edit edits[2];
    PortFrame flips; /* of the header */
    bool resizes, vanishes;
} plot;

static struct {
    Port *port;
    PortFrame frame;
    uint8_t data[CABLE_MAX_PAYLOAD];
} latest;

void wire_forget(void)
{
    plot.port = NULL;
    latest.port = NULL;
}

static Port *take_port(Input *in)
{
    Object *cable = TAKE_ITEM(in, rig->cables);

    return PORT_PROVIDER_GET_CLASS(cable)->get_port(cable);
}

void wire_send(Port *port, PortFrame frame)
{
    frame.content = frame.content ?: frame.length;
    if (port->client && port_can_send(port)) {
        port_send(port, &frame);
    }
}

void forge_frame(Input *in)
{
    Port *port = take_port(in);
    uint8_t data[UINT8_MAX];
    PortFrame frame = { .data = data };

    if (!take_one_in(in, 8)) {
        if (port->client) {
            rig->target->fabric->forge(port, in);
        }
        return;
    }
    frame.type = take(in, 1);
    frame.flags = take_below(in, 8);
    frame.tag = take_number(in);
    frame.length = take_number(in) % sizeof(data);
    take_bytes(in, data, frame.length);
    wire_send(port, frame);
}

static void take_plot(Input *in, bool is_for_packet)
{
    memset(&plot, 0, sizeof(plot));
    plot.port = take_port(in);
    plot.spared = take_below(in, 4);
    plot.is_for_packet = is_for_packet;
    for (size_t i = 0; i < ARRAY_SIZE(plot.edits); i++) {
        plot.edits[i].at = take_below(in, 48);
        plot.edits[i].flips = take_number(in);
    }
}

void tamper_with_packet(Input *in)
{
    take_plot(in, true);
}

void tamper_with_frame(Input *in)
{
    take_plot(in, false);
    switch (take_below(in, 7)) {
    case 0:
        plot.flips.type = take(in, 1);
        break;
    case 1:
        plot.flips.flags = take_below(in, 8);
        break;
    case 2:
        plot.flips.tag = take_number(in);
        break;
    case 3:
        plot.flips.content = take_number(in);
        break;
    case 4:
        plot.flips.length = take_number(in);
        break;
    case 5:
        plot.vanishes = true;
        break;
    }
}

void repeat_frame(Input *in)
{
    if (latest.port) {
        deliver_exactly(latest.port, &latest.frame);
    }
}

static void edit(uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < ARRAY_SIZE(plot.edits) && size; i++) {
        size_t at = plot.edits[i].at % size;

        for (uint32_t flips = plot.edits[i].flips; flips && at < size;
             flips >>= 8) {
            bytes[at++] ^= flips;
        }
    }
}

static void consider_packet(void *opaque, const WirePacket *packet,
                            const WirePlace *place)
{
    uint8_t *start = latest.data + place->start;
    size_t span = place->end - place->start;

    if (plot.port && place->end <= latest.frame.length &&
        (wire_types_of(packet) & BP_BIT64(WIRE_TYPE_PACKET)) &&
        !plot.spared--) {
        plot.port = NULL;
        edit(start, span);
        rig->target->fabric->mend(latest.port, &latest.frame, start, span,
                                  packet->length);
    }
}

static void find_packets(Port *port)
{
    static uint8_t scratch[CABLE_MAX_PAYLOAD];
    Split split = { .scratch = scratch, .found = consider_packet };

    if (port->client->shape) {
        port->client->shape(port->opaque, &split.shape);
    }
    port->client->splitter->split(&split, &latest.frame);
}

/* Within what a cable lets through. */
static void change_frame(PortFrame *frame)
{
    uint32_t length = (frame->length ^ plot.flips.length) % CABLE_MAX_CONTENT;

    if (plot.flips.length) {
        memset(latest.data + frame->length, 0,
               length - MIN(length, frame->length));
        frame->length = frame->content = length;
    }
    frame->type ^= plot.flips.type;
    frame->flags ^= plot.flips.flags;
    frame->tag ^= plot.flips.tag;
    frame->content =
        (frame->content ^ plot.flips.content) % (CABLE_MAX_CONTENT + 1);
    edit(latest.data, frame->length);
}

static bool is_of_cable(Port *port)
{
    for (unsigned i = 0; i < rig->cables->len; i++) {
        Object *cable = rig->cables->pdata[i];

        if (PORT_PROVIDER_GET_CLASS(cable)->get_port(cable) == port) {
            return true;
        }
    }
    return false;
}

void __wrap_port_deliver(Port *port, const PortFrame *frame)
{
    if (!rig || !port->client || !is_of_cable(port)) {
        deliver_exactly(port, frame);
        return;
    }
    latest.port = port;
    latest.frame = *frame;
    latest.frame.data = memcpy(latest.data, frame->data, frame->length);
    if (port == plot.port && plot.is_for_packet) {
        find_packets(port);
    } else if (port == plot.port && !plot.spared--) {
        plot.port = NULL;
        if (plot.vanishes) {
            return;
        }
        change_frame(&latest.frame);
    }
    deliver_exactly(port, &latest.frame);
}
