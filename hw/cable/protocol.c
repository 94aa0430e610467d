/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cable's wire protocol: greeting, carrier and framing. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "qemu/error-report.h"
#include "qemu/units.h"
#include "hw/backplane/cable/internal.h"
#include "hw/backplane/common/registers.h"
#include "hw/backplane/trace.h"
#include "system/runstate.h"

#define LONGEST_FRAME (sizeof(CableHeader) + CABLE_MAX_PAYLOAD)

/* One read's worth, which is also the budget of one pass. */
#define INPUT_SIZE (4 * LONGEST_FRAME)
#define MAX_UNSENT (256 * KiB)

#define GREETING_DEADLINE_MS 10000

static const char *label(const Cable *cable)
{
    return device_label(&cable->parent_obj);
}

void cable_count_refusal(Cable *cable, const char *reason)
{
    g_free(cable->last_refusal);
    cable->last_refusal = g_strdup(reason);
    cable->counters.refusals++;
}

/* Drops a peer that we cannot talk to. It may well try again, so say it once.
 */
static void G_GNUC_PRINTF(2, 3) refuse(Cable *cable, const char *format, ...)
{
    char *reason;
    va_list args;

    va_start(args, format);
    reason = g_strdup_vprintf(format, args);
    va_end(args);
    if (g_strcmp0(reason, cable->error)) {
        warn_report("cable %s: %s", label(cable), reason);
    }
    g_free(cable->error);
    cable->error = reason;
    cable_count_refusal(cable, reason);
    cable_transport_close(cable, true);
}

void cable_write_frame(Cable *cable, enum CableFrameKind kind,
                       const PortFrame *frame, int64_t time)
{
    CableHeader header = {
        .length = cpu_to_le32(frame->length),
        .kind = kind,
        .type = frame->type,
        .flags = frame->flags,
        .tag = cpu_to_le32(frame->tag),
        .content = cpu_to_le32(frame->content),
        .time = cpu_to_le64(time),
    };
    struct iovec iov[4] = {
        { &header, sizeof(header) },
        { (void *)frame->data, frame->length },
    };
    int count = 2;

    if (frame->loan.length) {
        size_t rest = frame->loan.at + frame->loan.length;

        iov[1].iov_len = frame->loan.at;
        iov[count++] =
            (struct iovec){ (void *)frame->loan.bytes, frame->loan.length };
        iov[count++] = (struct iovec){ (uint8_t *)frame->data + rest,
                                       frame->length - rest };
    }
    cable_transport_write(cable, iov, count);
}

static void set_carrier(Cable *cable, bool up)
{
    if (up != cable->port.up) {
        trace_cable_carrier(label(cable), up);
        if (cable->capture.on) {
            cable_capture_carrier(cable, up);
        }
        cable_line_clear(cable);
        port_set_carrier(&cable->port, up);
    }
}

static void update_carrier(Cable *cable)
{
    if (!cable->greeted || !runstate_is_running()) {
        return;
    }
    if (cable->carrier_unsent && cable->transport.unsent.offset < MAX_UNSENT) {
        CableCarrier carrier = {
            .generation = cpu_to_le32(cable->generation),
            .echo = cpu_to_le32(cable->peer_carrier.generation),
            .lit = cpu_to_le32(!cable->cut),
        };
        PortFrame frame = { .data = &carrier, .length = sizeof(carrier) };

        cable->carrier_unsent = false;
        cable_write_frame(cable, CABLE_FRAME_CARRIER, &frame,
                          qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL));
    }
    set_carrier(cable, !cable->cut && !cable->carrier_unsent &&
                           cable->peer_carrier.lit &&
                           cable->peer_carrier.echo == cable->generation);
}

void cable_restart_carrier(Cable *cable)
{
    cable->generation = MAX(cable->generation + 1, 1);
    cable->carrier_unsent = true;
    set_carrier(cable, false);
    update_carrier(cable);
}

static void receive_carrier(Cable *cable, const PortFrame *frame)
{
    CableCarrier carrier;

    if (frame->length != sizeof(carrier)) {
        refuse(cable, "the peer sent a carrier frame of %u bytes, not %zu",
               frame->length, sizeof(carrier));
        return;
    }
    memcpy(&carrier, frame->data, sizeof(carrier));
    le32_to_cpus(&carrier.generation);
    le32_to_cpus(&carrier.echo);
    if (carrier.generation != cable->peer_carrier.generation) {
        cable->carrier_unsent = true;
        set_carrier(cable, false);
    }
    cable->peer_carrier = carrier;
    update_carrier(cable);
}

/* These two return the bytes that they used: 0 if there are too few. */

static size_t receive_greeting(Cable *cable, const uint8_t *data, size_t size)
{
    const char *our_fabric = cable->port.client->fabric;
    g_autofree char *fabric = NULL;
    CableGreeting greeting;

    if (size < sizeof(greeting)) {
        return 0;
    }
    memcpy(&greeting, data, sizeof(greeting));
    fabric = g_strndup(greeting.fabric, sizeof(greeting.fabric));

    if (!memcmp(greeting.magic, ADMISSION_MAGIC, sizeof(greeting.magic))) {
        refuse(cable, "the peer wants a key, and this end has none");
    } else if (memcmp(greeting.magic, CABLE_MAGIC, sizeof(greeting.magic))) {
        refuse(cable, "the peer is not a Backplane cable");
    } else if (le32_to_cpu(greeting.version) != CABLE_VERSION) {
        refuse(cable, "the peer speaks version %u, this end version %u",
               le32_to_cpu(greeting.version), CABLE_VERSION);
    } else if (strcmp(fabric, our_fabric)) {
        g_autofree char *printable = g_strescape(fabric, NULL);

        refuse(cable, "the peer's fabric is '%s', this end's is '%s'",
               printable, our_fabric);
    } else {
        timer_del(cable->greeting_timer);
        cable->greeted = true;
        cable->peer_features = le32_to_cpu(greeting.features);
        cable->counters.connections++;
        g_clear_pointer(&cable->error, g_free);
        cable_restart_carrier(cable);
    }
    return sizeof(greeting);
}

static size_t receive_frame(Cable *cable, const uint8_t *data, size_t size)
{
    CableHeader header;
    PortFrame frame;

    if (size < sizeof(header)) {
        return 0;
    }
    memcpy(&header, data, sizeof(header));
    frame = (PortFrame){
        .type = header.type,
        .flags = header.flags,
        .tag = le32_to_cpu(header.tag),
        .content = le32_to_cpu(header.content),
        .length = le32_to_cpu(header.length),
        .data = data + sizeof(header),
    };
    if (frame.length > CABLE_MAX_PAYLOAD || frame.content > CABLE_MAX_CONTENT) {
        refuse(cable,
               "the peer sent a frame of %u bytes with %u of content; "
               "the limits are %u and %u",
               frame.length, frame.content, CABLE_MAX_PAYLOAD,
               CABLE_MAX_CONTENT);
        return 0;
    }
    if (size - sizeof(header) < frame.length) {
        return 0;
    }

    if (header.kind == CABLE_FRAME_CARRIER) {
        receive_carrier(cable, &frame);
    } else if (header.kind != CABLE_FRAME_DATA) {
        refuse(cable, "the peer sent a frame of unknown kind %u", header.kind);
    } else if (cable->port.up) {
        trace_cable_receive(label(cable), frame.type, frame.tag, frame.length,
                            frame.flags);
        cable->counters.rx_frames++;
        cable->counters.rx_bytes += frame.length;
        port_deliver(&cable->port, &frame);
    }
    return sizeof(header) + frame.length;
}

static void consume_input(Cable *cable)
{
    size_t used, left;

    do {
        used = (cable->greeted ? receive_frame : receive_greeting)(
            cable, cable->input + cable->input_start,
            cable->input_end - cable->input_start);
        if (!cable->transport.connected) {
            return;
        }
        cable->input_start += used;
    } while (used);

    /* Part of a frame moves only if the rest might not fit behind it. */
    left = cable->input_end - cable->input_start;
    if (!left || INPUT_SIZE - cable->input_start < LONGEST_FRAME) {
        memmove(cable->input, cable->input + cable->input_start, left);
        cable->input_start = 0;
        cable->input_end = left;
    }
}

bool cable_receive(Cable *cable)
{
    ssize_t count;

    if (cable->receiving || !cable->transport.connected ||
        !runstate_is_running()) {
        return false;
    }
    count = cable_transport_read(cable, cable->input + cable->input_end,
                                 INPUT_SIZE - cable->input_end);
    if (count < 0) {
        cable->counters.hang_ups += cable->greeted;
        cable_transport_close(cable, false);
    } else if (count) {
        cable->input_end += count;
        cable->receiving = true;
        cable_transport_begin_batch();
        consume_input(cable);
        cable->receiving = false;
        cable_transport_end_batch();
        cable_output_drained(cable);
    }
    return count > 0;
}

/* Restored cables go down in turn, and a client may try one that has yet to. */
static bool has_room(Cable *cable)
{
    return runstate_is_running() && !cable->restored &&
           cable->transport.unsent.offset < MAX_UNSENT &&
           cable_line_has_room(cable);
}

void cable_output_drained(Cable *cable)
{
    if (cable->carrier_unsent) {
        update_carrier(cable);
    }
    if (cable->client_waits && has_room(cable)) {
        cable->client_waits = false;
        port_wake(&cable->port);
    }
}

static void await_greeting(Cable *cable)
{
    timer_mod(cable->greeting_timer,
              qemu_clock_get_ms(QEMU_CLOCK_REALTIME) + GREETING_DEADLINE_MS);
}

void cable_connected(Cable *cable)
{
    CableGreeting greeting = {
        .magic = CABLE_MAGIC,
        .version = cpu_to_le32(CABLE_VERSION),
        .features = cpu_to_le32(cable->checksums ? CABLE_FEATURE_CHECKSUMS : 0),
    };
    const struct iovec iov = { &greeting, sizeof(greeting) };

    g_strlcpy(greeting.fabric, cable->port.client->fabric,
              sizeof(greeting.fabric));
    cable_transport_write(cable, &iov, 1);
    if (cable->transport.listener) {
        await_greeting(cable);
    }
}

void cable_disconnected(Cable *cable)
{
    timer_del(cable->greeting_timer);
    cable->greeted = false;
    cable->input_start = 0;
    cable->input_end = 0;
    cable->peer_features = 0;
    cable->peer_carrier = (CableCarrier){};
    set_carrier(cable, false);
}

/* A silent caller must not keep the real peer out. */
static void on_greeting_deadline(void *opaque)
{
    Cable *cable = opaque;

    if (!runstate_is_running()) {
        /* Its greeting may be here, but a stopped VM does not read. */
        await_greeting(cable);
        return;
    }
    cable_receive(cable);
    if (!cable->greeted) {
        cable_transport_close(cable, false);
    }
}

static void on_run_state(void *opaque, bool running, RunState state)
{
    Cable *cable = opaque;

    if (running && cable->restored) {
        /* What was on the wire is not in the saved state: that is a cut. */
        cable->restored = false;
        cable_restart_carrier(cable);
    }
    cable_transport_update(cable);
    cable_output_drained(cable);
}

void cable_protocol_realize(Cable *cable)
{
    cable->input = g_malloc(INPUT_SIZE);
    cable->greeting_timer =
        timer_new_ms(QEMU_CLOCK_REALTIME, on_greeting_deadline, cable);
    qemu_add_vm_change_state_handler(on_run_state, cable);
}

static Cable *cable_of(Port *port)
{
    return container_of(port, Cable, port);
}

static void cable_port_attached(Port *port)
{
    cable_transport_close(cable_of(port), false);
    cable_transport_update(cable_of(port));
}

static bool cable_port_can_send(Port *port)
{
    Cable *cable = cable_of(port);
    bool room = has_room(cable);

    cable->client_waits |= !room;
    return room;
}

static bool cable_port_wants_checksums(Port *port)
{
    Cable *cable = cable_of(port);
    bool watched = cable->capture.on || trigger_is_armed(&cable->aim.trigger);

    return cable->checksums || cable->line.bit_error_rate.value ||
           (cable->peer_features & CABLE_FEATURE_CHECKSUMS) ||
           (watched && port->client && !port->client->splitter->always_checked);
}

WireShape cable_shape(const Cable *cable)
{
    WireShape shape = {};

    if (cable->port.client->shape) {
        cable->port.client->shape(cable->port.opaque, &shape);
    }
    return shape;
}

void cable_send(Cable *cable, const PortFrame *frame)
{
    trace_cable_send(label(cable), frame->type, frame->tag, frame->length,
                     frame->flags);
    cable->counters.tx_frames++;
    cable->counters.tx_bytes += frame->length;
    cable_line_send(cable, frame);
}

static void cable_port_send(Port *port, const PortFrame *frame)
{
    Cable *cable = cable_of(port);

    assert(port->up && frame->length <= CABLE_MAX_PAYLOAD &&
           frame->content <= CABLE_MAX_CONTENT);
    if (unlikely(trigger_is_armed(&cable->aim.trigger))) {
        PortFrame whole = port_frame_whole(frame);

        cable_aim_send(cable, &whole);
    } else {
        cable_send(cable, frame);
    }
}

static void cable_port_poll(Port *port)
{
    if (!cable_receive(cable_of(port))) {
        cable_polled_in_vain(cable_of(port));
    }
}

const PortOps cable_port_ops = {
    .attached = cable_port_attached,
    .can_send = cable_port_can_send,
    .wants_checksums = cable_port_wants_checksums,
    .send = cable_port_send,
    .poll = cable_port_poll,
};
