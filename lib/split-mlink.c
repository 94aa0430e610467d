/* SPDX-License-Identifier: GPL-2.0-or-later */
/* MLINK's frames, bare or on HyperTransport. Each is one packet. */
#include "backplane/ht-wire.h"
#include "backplane/metro-wire.h"
#include "backplane/split.h"

static size_t lead_of(const WireShape *shape, unsigned int type)
{
    if (!(type & MLINK_FRAME_FIRST) || (type & MLINK_FRAME_DROP)) {
        return 0;
    }
    if (type & MLINK_FRAME_REPLY) {
        return BP_GET(MLINK_NETWORK_STAGES, shape->from_network) *
               sizeof(MetroReport);
    }
    return BP_GET(MLINK_NETWORK_WORDS, shape->to_network) +
           BP_GET(MLINK_NETWORK_SWALLOW, shape->from_network);
}

static void split_mlink(const Split *split, const PortFrame *frame)
{
    WirePacket packet = wire_packet_of(frame, WIRE_MLINK);
    WirePlace place = wire_place_of(0, frame->length);

    split->found(split->opaque, &packet, &place);
}

/* Where the tail is once coded, as far as no window's CRC interrupts it. */
static void place_in_windows(const HtBurst *burst, WirePlace *place)
{
    /* Idle is a window of NOPs. */
    size_t content = burst->content ? burst->content : HT_WINDOW_TIMES;
    size_t length = wire_tail_length(content);
    size_t end = ht_burst_offset(burst, content - 1) + 1;

    while (length && ht_burst_offset(burst, content - length) != end - length) {
        length--;
    }
    *place = (WirePlace){ 0, ht_burst_length(burst), end - length, length };
}

static void split_ht(const Split *split, const PortFrame *frame)
{
    HtBurst burst = { split->shape.ht_lanes, frame->content,
                      frame->type >= HT_FRAME_SIGNAL };
    WirePacket packet =
        wire_packet_of(frame, burst.control ? WIRE_HT : WIRE_MLINK);
    WirePlace place = wire_place_of(0, frame->length);
    size_t lead = burst.control ? 0 : lead_of(&split->shape, frame->type);

    if (frame->length == ht_burst_length(&burst)) {
        packet.flags |= WIRE_FLAG_WINDOWS;
        packet.detail = ht_burst_decode(&burst, frame->data, split->scratch);
        packet.data = split->scratch;
        packet.length = frame->content;
        place_in_windows(&burst, &place);
    }
    packet.lead = lead < packet.length ? lead : packet.length;
    split->found(split->opaque, &packet, &place);
}

const Splitter mlink_splitter = {
    .fabrics = WIRE_FABRIC_MLINK,
    .split = split_mlink,
};

const Splitter ht_splitter = {
    .fabrics = WIRE_FABRIC_HT | WIRE_FABRIC_MLINK,
    .split = split_ht,
};
