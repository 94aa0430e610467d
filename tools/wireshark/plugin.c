/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The plugin, and what every packet of a capture has, whatever its fabric. */
#include "wireshark/dissector.h"

#include <epan/expert.h>
#include <ws_version.h>

#define EXPORTED __attribute__((visibility("default")))

EXPORTED const char plugin_version[] = VERSION;
EXPORTED const int plugin_want_major = WIRESHARK_VERSION_MAJOR;
EXPORTED const int plugin_want_minor = WIRESHARK_VERSION_MINOR;
EXPORTED void plugin_register(void);

static Protocol backplane = { "Backplane cable", "Backplane", CAPTURE_DISSECTOR,
                              ENC_LITTLE_ENDIAN };
static dissector_handle_t ethernet;
static expert_field bad_checksum = EI_INIT, lost = EI_INIT, malformed = EI_INIT;

static const value_string format_names[] = {
    { WIRE_CARRIER, "carrier" },
    { WIRE_GARBAGE, "garbage" },
    { WIRE_HT, "HyperTransport" },
    { WIRE_MLINK, "MLINK" },
    { WIRE_RAPIDIO_SIGNAL, "RapidIO signal" },
    { WIRE_RAPIDIO_SYMBOL, "RapidIO symbol" },
    { WIRE_RAPIDIO_PACKET, "RapidIO packet" },
    { WIRE_ASI_SIGNAL, "ASI signal" },
    { WIRE_ASI_ITEM, "ASI item" },
    {},
};

static const Field header_fields[] = {
    { "version", FIELD_DECIMAL, MEMBER(CaptureHeader, version) },
    { "format", FIELD_DECIMAL, MEMBER(CaptureHeader, format), 0, format_names },
    { "signal", FIELD_DECIMAL, MEMBER(CaptureHeader, flags),
      CABLE_FLAG_SIGNAL },
    { "frame", FIELD_DECIMAL, MEMBER(CaptureHeader, frame) },
    { "frame_type", FIELD_HEX, MEMBER(CaptureHeader, type) },
    { "tag", FIELD_DECIMAL, MEMBER(CaptureHeader, tag) },
    { "virtual_ns", FIELD_DECIMAL, MEMBER(CaptureHeader, time) },
    {},
};

static const Field other_fields[] = {
    { "from", FIELD_TEXT },
    { "to", FIELD_TEXT },
    { "type", FIELD_TEXT },
    { "checksum", FIELD_TEXT },
    { "carrier" },
    { "data", FIELD_BYTES },
    {},
};

static void dissect_carrier(Dissection *d)
{
    const WirePacket *packet = &d->record.packet;
    bool up = packet->length && packet->data[0];

    show_number(d, "carrier", 0, packet->length, up);
    SAY(d, "carrier %s", up ? "up" : "down");
}

static void dissect_garbage(Dissection *d)
{
    show_bytes(d, "data", 0, d->record.packet.length);
    SAY(d, "%zu bytes that make no packet", d->record.packet.length);
    judge(d, CHECKSUM_BAD);
}

static FormatDissector *const formats[] = {
    [WIRE_CARRIER] = dissect_carrier,
    [WIRE_GARBAGE] = dissect_garbage,
    [WIRE_HT] = dissect_ht,
    [WIRE_MLINK] = dissect_mlink,
    [WIRE_RAPIDIO_SIGNAL] = dissect_rapidio_signal,
    [WIRE_RAPIDIO_SYMBOL] = dissect_rapidio_symbol,
    [WIRE_RAPIDIO_PACKET] = dissect_rapidio_packet,
    [WIRE_ASI_SIGNAL] = dissect_asi_signal,
    [WIRE_ASI_ITEM] = dissect_asi_item,
};

static void set_name(Dissection *d, address *own, address *shown,
                     const char *name)
{
    const char *text =
        format_text(d->info->pool, (const void *)name, strlen(name));

    set_address(own, AT_STRINGZ, strlen(text) + 1, text);
    copy_address_shallow(shown, own);
}

static void show_origin(Dissection *d)
{
    packet_info *info = d->info;
    uint64_t types = wire_types_of(&d->record.packet);

    show_text(d, "from", d->record.sender);
    show_text(d, "to", d->record.receiver);
    set_name(d, &info->dl_src, &info->src, d->record.sender);
    set_name(d, &info->dl_dst, &info->dst, d->record.receiver);
    for (unsigned type = 0; type < WIRE_TYPES; type++) {
        if (types & BP_BIT64(type)) {
            show_text(d, "type", wire_type_names[type].name);
        }
    }
}

/* The fence keeps the marks in front of whatever Ethernet has to say. */
static void show_verdict(Dissection *d)
{
    static const char *const names[] = { [CHECKSUM_GOOD] = "good",
                                         [CHECKSUM_SKIPPED] = "skipped",
                                         [CHECKSUM_BAD] = "bad" };
    column_info *columns = d->info->cinfo;

    if (d->verdict) {
        show_text(d, "checksum", names[d->verdict]);
    }
    if (d->record.packet.flags & CABLE_FLAG_LOST) {
        proto_tree_add_expert(d->tree, d->info, &lost, d->bytes, 0, 0);
        col_append_str(columns, COL_INFO, "[LOST] ");
    }
    if (d->verdict == CHECKSUM_BAD) {
        proto_tree_add_expert(d->tree, d->info, &bad_checksum, d->bytes, 0, 0);
        col_append_str(columns, COL_INFO, "[BAD CRC] ");
    }
    if (d->malformed) {
        proto_tree_add_expert_format(d->tree, d->info, &malformed, d->bytes, 0,
                                     0, "Malformed: %s", d->malformed);
    }
    col_set_fence(columns, COL_INFO);
    col_append_str(columns, COL_INFO, wmem_strbuf_get_str(d->summary));
}

static void dissect_packet(Dissection *d)
{
    const WirePacket *packet = &d->record.packet;
    proto_tree *own = d->tree;

    show_origin(d);
    if (packet->format < G_N_ELEMENTS(formats) && formats[packet->format]) {
        formats[packet->format](d);
    } else {
        show_bytes(d, "data", 0, packet->length);
        SAY(d, "format %u, from a later release", packet->format);
    }
    d->protocol = &backplane;
    d->tree = own;
    show_verdict(d);
    while (wmem_list_count(d->frames)) {
        call_dissector(ethernet, wmem_stack_pop(d->frames), d->info, d->root);
    }
}

static int dissect(tvbuff_t *bytes, packet_info *info, proto_tree *root,
                   void *unused)
{
    unsigned size = tvb_captured_length(bytes);
    Dissection d = { .info = info,
                     .root = root,
                     .bytes = bytes,
                     .summary = wmem_strbuf_new(info->pool, ""),
                     .frames = wmem_list_new(info->pool) };

    col_clear(info->cinfo, COL_INFO);
    show_protocol(&d, &backplane);
    show_fields(&d, header_fields, 0);
    if (capture_get_packet(tvb_get_ptr(bytes, 0, size), size, &d.record)) {
        proto_item_set_len(d.tree, size - d.record.packet.length);
        d.bytes =
            tvb_new_subset_remaining(bytes, size - d.record.packet.length);
        dissect_packet(&d);
    } else {
        d.malformed = "its header is damaged, or from a later release";
        show_verdict(&d);
    }
    return size;
}

static void register_protocols(void)
{
    static ei_register_info experts[] = {
        { &bad_checksum,
          { "backplane.bad_checksum", PI_CHECKSUM, PI_ERROR, "Bad checksum",
            EXPFILL } },
        { &lost,
          { "backplane.lost", PI_SEQUENCE, PI_WARN,
            "A fault destroyed it, so it never arrived", EXPFILL } },
        { &malformed,
          { "backplane.malformed", PI_PROTOCOL, PI_ERROR, "Malformed",
            EXPFILL } },
    };

    protocol_register(&backplane, FIELD_LISTS(header_fields, other_fields));
    expert_register_field_array(expert_register_protocol(backplane.id), experts,
                                G_N_ELEMENTS(experts));
    register_dissector(CAPTURE_DISSECTOR, dissect, backplane.id);
    reassembly_register(backplane.id);
    register_ht();
    register_mlink();
    register_rapidio();
    register_asi();
}

static void find_ethernet(void)
{
    ethernet = find_dissector_add_dependency("eth_withoutfcs", backplane.id);
}

void plugin_register(void)
{
    static const proto_plugin plugin = { register_protocols, find_ethernet };

    proto_register_plugin(&plugin);
}
