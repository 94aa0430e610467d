/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a link carries: signals, its own packets and its client's. */
#include "qemu/osdep.h"
#include "backplane/random.h"
#include "hw/backplane/ht/internal.h"

/* How often an idle link shows that it is faulty. A sound one sends nothing. */
#define FAULTY_IDLE_NS SCALE_MS

/* Its own inverse. */
static HtSignal signal_to_le(HtSignal signal)
{
    cpu_to_le32s(&signal.generation);
    cpu_to_le32s(&signal.echo);
    cpu_to_le32s(&signal.cad);
    cpu_to_le16s(&signal.cold_resets);
    cpu_to_le16s(&signal.warm_resets);
    cpu_to_le16s(&signal.stops);
    cpu_to_le16s(&signal.lock_request);
    cpu_to_le16s(&signal.lock_consent);
    cpu_to_le16s(&signal.wire_mhz);
    cpu_to_le32s(&signal.identity);
    return signal;
}

void ht_send_signal(HtEnd *end)
{
    HtSignal signal = signal_to_le(end->ours);
    PortFrame frame = {
        .type = HT_FRAME_SIGNAL,
        .flags = CABLE_FLAG_SIGNAL,
        .content = sizeof(signal),
        .length = sizeof(signal),
        .data = &signal,
    };

    if (end->signal_unsent && end->wire && port_can_send(end->wire)) {
        end->signal_unsent = false;
        port_send(end->wire, &frame);
    }
}

static bool too_fast_for_wire(const HtEnd *end)
{
    unsigned limit = MIN_NON_ZERO(end->ours.wire_mhz, end->theirs.wire_mhz);

    return limit && ht_frequency_mhz(end->ours.frequency) > limit;
}

static bool forces_crc_errors(const HtEnd *end)
{
    return ht_control(end) & HT_CONTROL_CRC_FORCE_ERROR;
}

static bool may_be_corrupted(HtEnd *end)
{
    return port_wants_checksums(end->wire) || too_fast_for_wire(end);
}

bool ht_can_send(HtEnd *end)
{
    /* `running` lags while a reset is being acted on; the phase does not. */
    return end->running && end->ours.phase == HT_PHASE_RUNNING &&
           ht_has_partner(end) && port_can_send(end->wire) &&
           !end->signal_unsent;
}

static void flip_a_bit_in_each_window(HtEnd *end, const HtBurst *burst)
{
    size_t stride = (HT_WINDOW_TIMES + HT_CRC_TIMES) * burst->lanes;

    for (size_t window = 0; window < ht_burst_windows(burst); window++) {
        size_t bit =
            bp_random(&end->random) % (8 * HT_WINDOW_TIMES * burst->lanes);

        end->tx_stream[window * stride + bit / 8] ^= 1 << (bit % 8);
    }
}

static HtBurst burst_of(const PortFrame *frame, unsigned width_code)
{
    return (HtBurst){
        .lanes = ht_lanes(width_code),
        .content = frame->content,
        .control = frame->type >= PORT_LINK_LAYER_TYPES,
    };
}

/* A frame goes as it is unless something could make its CRCs matter. */
static void transmit(HtEnd *end, const PortFrame *frame)
{
    HtBurst burst = burst_of(frame, end->ours.width);
    PortFrame coded = *frame;

    if (!(frame->flags & CABLE_FLAG_SIGNAL) &&
        (may_be_corrupted(end) || forces_crc_errors(end))) {
        coded = port_frame_whole(frame);
        ht_burst_encode(&burst, frame->data, forces_crc_errors(end),
                        end->tx_stream);
        if (too_fast_for_wire(end)) {
            flip_a_bit_in_each_window(end, &burst);
        }
        coded.data = end->tx_stream;
        coded.length = ht_burst_length(&burst);
    }
    port_send(end->wire, &coded);
}

void ht_send_control(HtEnd *end, enum HtFrameType type, uint32_t tag,
                     const HtConfigPacket *packet)
{
    HtConfigPacket wire = { cpu_to_le32(packet->command),
                            cpu_to_le32(packet->data) };
    PortFrame frame = {
        .type = type,
        .tag = tag,
        .content = sizeof(wire),
        .length = sizeof(wire),
        .data = &wire,
    };

    transmit(end, &frame);
}

void ht_send_idle(void *opaque)
{
    HtEnd *end = opaque;

    if (!end->running || !(too_fast_for_wire(end) || forces_crc_errors(end))) {
        return;
    }
    if (ht_can_send(end)) {
        transmit(end, &(PortFrame){ .type = HT_FRAME_IDLE });
    }
    timer_mod(end->idle_timer,
              qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) + FAULTY_IDLE_NS);
}

static void deliver_to_client(HtEnd *end, const PortFrame *frame)
{
    if (!end->port.client) {
        if (end->config.host) {
            ht_set(end, HT_CAP_COMMAND, HT_HOST_INBOUND_EOC);
        }
        end->counts.rx_dropped++;
        ht_report_error(end, HT_KIND_END_OF_CHAIN, 0);
        return;
    }
    if (frame->flags & CABLE_FLAG_LOST) {
        end->counts.rx_dropped++;
    } else {
        end->counts.rx_packets++;
        ht_count(end, PMON_EVENT_PACKETS, PMON_RX, 1);
        ht_count(end, PMON_EVENT_BYTES, PMON_RX, frame->length);
    }
    port_deliver(&end->port, frame);
}

static void receive_packet(HtEnd *end, const PortFrame *coded)
{
    HtBurst burst = burst_of(coded, end->framed_width);
    PortFrame frame = *coded;
    unsigned bad_lanes = 0;

    if (coded->flags & CABLE_FLAG_LOST) {
        bad_lanes = BP_MASK(burst.lanes - 1, 0);
        frame.length = 0;
    } else if (coded->length == ht_burst_length(&burst)) {
        bad_lanes = ht_burst_decode(&burst, coded->data, end->rx_content);
        frame.data = end->rx_content;
        frame.length = coded->content;
    } else if (coded->length != coded->content) {
        ht_report_error(end, HT_KIND_PROTOCOL, 0);
        return;
    }
    end->windows += ht_burst_windows(&burst);
    end->fifo_load =
        (end->fifo_load + DIV_ROUND_UP(frame.content, 4)) % HT_FIFO_DEPTH;

    /* A CRC comes after its window, so bad data has passed by then. */
    if (frame.type < PORT_LINK_LAYER_TYPES) {
        deliver_to_client(end, &frame);
    } else if (frame.type == HT_FRAME_REQUEST ||
               frame.type == HT_FRAME_RESPONSE) {
        ht_remote_receive(end, &frame, bad_lanes);
    } else if (frame.type != HT_FRAME_IDLE) {
        ht_report_error(end, HT_KIND_PROTOCOL, 0);
    }
    if (bad_lanes) {
        ht_report_error(end, HT_KIND_CRC, bad_lanes);
    }
}

static void on_receive(void *opaque, const PortFrame *frame)
{
    HtEnd *end = opaque;
    HtSignal signal;

    if (frame->type == HT_FRAME_SIGNAL && frame->length == sizeof(signal)) {
        memcpy(&signal, frame->data, sizeof(signal));
        signal = signal_to_le(signal);
        ht_training_receive(end, &signal);
        return;
    }
    if (ht_control(end) & HT_CONTROL_END_OF_CHAIN) {
        return;
    }
    if (end->framed) {
        receive_packet(end, frame);
    } else if (ht_in_step(end) && end->rx_phase != HT_PHASE_RUNNING) {
        /* Not a straggler from before a reset: the far end jumped the gun. */
        ht_report_error(end, HT_KIND_PROTOCOL, 0);
    }
    ht_update(end);
}

static void on_carrier(void *opaque, bool up)
{
    ht_training_carrier(opaque, up);
}

static void on_writable(void *opaque)
{
    HtEnd *end = opaque;

    ht_update(end);
    port_wake(&end->port);
}

static void tell_shape(void *opaque, WireShape *shape)
{
    const HtEnd *end = opaque;

    shape->ht_lanes = ht_lanes(end->ours.width);
    shape->from_network = end->ours.identity;
    shape->to_network = end->theirs.identity;
}

const PortClient ht_wire_client = {
    .fabric = HT_FABRIC,
    .splitter = &ht_splitter,
    .shape = tell_shape,
    .carrier = on_carrier,
    .receive = on_receive,
    .writable = on_writable,
};

static HtEnd *end_of(Port *port)
{
    return container_of(port, HtEnd, port);
}

static bool ht_port_can_send(Port *port)
{
    HtEnd *end = end_of(port);
    bool can = ht_can_send(end);

    if (!can && !end->stalled) {
        ht_count(end, PMON_EVENT_STALLS, PMON_TX, 1);
    }
    end->stalled = !can;
    return can;
}

static bool ht_port_wants_checksums(Port *port)
{
    return may_be_corrupted(end_of(port));
}

static void ht_port_send(Port *port, const PortFrame *frame)
{
    HtEnd *end = end_of(port);

    assert(frame->type < PORT_LINK_LAYER_TYPES &&
           frame->length == frame->content &&
           frame->length <= CABLE_MAX_CONTENT);
    end->counts.tx_packets++;
    ht_count(end, PMON_EVENT_PACKETS, PMON_TX, 1);
    ht_count(end, PMON_EVENT_BYTES, PMON_TX, frame->length);
    transmit(end, frame);
}

static void ht_port_poll(Port *port)
{
    if (end_of(port)->wire) {
        port_poll(end_of(port)->wire);
    }
}

const PortOps ht_port_ops = {
    .can_send = ht_port_can_send,
    .wants_checksums = ht_port_wants_checksums,
    .send = ht_port_send,
    .poll = ht_port_poll,
};
