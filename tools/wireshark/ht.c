/* SPDX-License-Identifier: GPL-2.0-or-later */
/* HyperTransport: training, configuration accesses and the periodic CRC. */
#include "backplane/ht-wire.h"
#include "wireshark/dissector.h"

static Protocol ht = { "HyperTransport", "HT", "ht", ENC_LITTLE_ENDIAN };

static const value_string phases[] = {
    { HT_PHASE_OFF, "off" },
    { HT_PHASE_RESET, "reset" },
    { HT_PHASE_READY, "ready" },
    { HT_PHASE_CLOCK_SYNC, "clock sync" },
    { HT_PHASE_FRAMING, "framing" },
    { HT_PHASE_RUNNING, "running" },
    { HT_PHASE_STOPPED, "stopped" },
    { HT_PHASE_TRISTATE, "tristate" },
    { HT_PHASE_FLOOD, "sync flood" },
    { HT_PHASE_FAILED, "failed" },
    {},
};

static const value_string statuses[] = {
    { HT_REMOTE_DONE, "done" },
    { HT_REMOTE_NO_DEVICE, "no device" },
    { HT_REMOTE_INVALID, "invalid" },
    { HT_REMOTE_CORRUPT, "corrupt" },
    {},
};

#define SIGNAL(key, kind) #key, kind, MEMBER(HtSignal, key)

static const Field signal_fields[] = {
    { SIGNAL(generation, FIELD_DECIMAL) },
    { SIGNAL(echo, FIELD_DECIMAL) },
    { SIGNAL(cad, FIELD_HEX) },
    { SIGNAL(cold_resets, FIELD_DECIMAL) },
    { SIGNAL(warm_resets, FIELD_DECIMAL) },
    { SIGNAL(stops, FIELD_DECIMAL) },
    { SIGNAL(lock_request, FIELD_DECIMAL) },
    { SIGNAL(lock_consent, FIELD_DECIMAL) },
    { SIGNAL(wire_mhz, FIELD_DECIMAL) },
    { SIGNAL(wire_width, FIELD_DECIMAL) },
    { "reset", FIELD_DECIMAL, MEMBER(HtSignal, lines), HT_SIGNAL_RESET },
    { "ldtstop", FIELD_DECIMAL, MEMBER(HtSignal, lines), HT_SIGNAL_LDTSTOP },
    { "cold", FIELD_DECIMAL, MEMBER(HtSignal, lines), HT_SIGNAL_COLD },
    { SIGNAL(phase, FIELD_DECIMAL), 0, phases },
    { SIGNAL(host, FIELD_DECIMAL) },
    { SIGNAL(identity, FIELD_HEX) },
    {},
};

#define COMMAND MEMBER(HtConfigPacket, command)
#define DATA    "data", FIELD_HEX, MEMBER(HtConfigPacket, data)

static const Field request_fields[] = {
    { "offset", FIELD_HEX, COMMAND, HT_REMOTE_OFFSET },
    { "size", FIELD_DECIMAL, COMMAND, HT_REMOTE_SIZE },
    { "device", FIELD_DECIMAL, COMMAND, HT_REMOTE_DEVICE },
    { "write", FIELD_DECIMAL, COMMAND, HT_REMOTE_WRITE },
    { DATA },
    {},
};

static const Field response_fields[] = {
    { "status", FIELD_DECIMAL, COMMAND, 0, statuses },
    { DATA },
    {},
};

static const Field other_fields[] = {
    { "width" },
    { "mhz" },
    { "bad_lanes", FIELD_HEX },
    {},
};

static void dissect_signal(Dissection *d, const guint8 *signal)
{
    unsigned width = ht_width_bits(BP_LOAD(signal, HtSignal, width));
    unsigned mhz = ht_frequency_mhz(BP_LOAD(signal, HtSignal, frequency));
    unsigned lines = BP_LOAD(signal, HtSignal, lines);

    show_number(d, "width", MEMBER(HtSignal, width), width);
    show_number(d, "mhz", MEMBER(HtSignal, frequency), mhz);
    SAY(d, "training: %s",
        val_to_str_const(BP_LOAD(signal, HtSignal, phase), phases, "unknown"));
    if (width) {
        SAY(d, ", %u bits at %u MHz", width, mhz);
    }
    SAY(d, "%s%s%s", lines & HT_SIGNAL_RESET ? ", RESET#" : "",
        lines & HT_SIGNAL_COLD ? ", cold RESET#" : "",
        lines & HT_SIGNAL_LDTSTOP ? ", LDTSTOP#" : "");
}

static void dissect_access(Dissection *d, const WirePacket *packet)
{
    guint32 command = BP_LOAD(packet->data, HtConfigPacket, command);

    if (packet->type == HT_FRAME_RESPONSE) {
        SAY(d, "configuration response: %s",
            val_to_str_const(command, statuses, "unknown"));
    } else {
        SAY(d, "configuration %s of %u bits at 0x%02x",
            command & HT_REMOTE_WRITE ? "write" : "read",
            8 * BP_GET(HT_REMOTE_SIZE, command),
            BP_GET(HT_REMOTE_OFFSET, command));
    }
}

void dissect_ht_windows(Dissection *d)
{
    const WirePacket *packet = &d->record.packet;

    show_protocol(d, &ht);
    if (packet->flags & WIRE_FLAG_WINDOWS) {
        proto_item *item = show_number(d, "bad_lanes", 0, 0, packet->detail);

        proto_item_append_text(item, " (periodic CRC %s)",
                               packet->detail ? "BAD" : "good");
        judge(d, packet->detail ? CHECKSUM_BAD : CHECKSUM_GOOD);
    }
}

void dissect_ht(Dissection *d)
{
    const WirePacket *packet = &d->record.packet;

    dissect_ht_windows(d);
    if (packet->type == HT_FRAME_IDLE) {
        SAY(d, "idle");
    } else if (packet->type == HT_FRAME_SIGNAL) {
        if (show_fields(d, signal_fields, 0)) {
            dissect_signal(d, packet->data);
        }
    } else if (show_fields(d,
                           packet->type == HT_FRAME_RESPONSE ? response_fields
                                                             : request_fields,
                           0)) {
        dissect_access(d, packet);
    }
}

void register_ht(void)
{
    protocol_register(&ht, FIELD_LISTS(signal_fields, request_fields,
                                       response_fields, other_fields));
}
