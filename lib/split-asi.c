/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The items in an Advanced Switching burst. */
#include "backplane/asi-link.h"
#include "backplane/split.h"

/* 0 if no item can start here. Its CRC may still be wrong. */
static size_t item_size(const uint8_t *item, size_t left)
{
    uint32_t word = left < ASI_LINK_PACKET_SIZE ? 0 : asi_word(item, 0);
    size_t size = BP_GET(ASI_ITEM_SIZE, word);

    switch (BP_GET(ASI_ITEM_KIND, word)) {
    case ASI_ITEM_PACKET:
        return size >= ASI_HEADER_SIZE && size <= ASI_MAX_PACKET &&
                       size + ASI_PACKET_FRAMING <= left
                   ? size + ASI_PACKET_FRAMING
                   : 0;
    case ASI_ITEM_ACK:
    case ASI_ITEM_NAK:
    case ASI_ITEM_CREDIT:
        return ASI_LINK_PACKET_SIZE;
    default:
        return 0;
    }
}

static void split_asi(const Split *split, const PortFrame *frame)
{
    WirePacket packet = wire_packet_of(frame, WIRE_ASI_SIGNAL);
    WirePlace place = wire_place_of(0, frame->length);

    if (frame->type != ASI_FRAME_BURST) {
        split->found(split->opaque, &packet, &place);
        return;
    }
    for (size_t at = 0; at < frame->length; at += packet.length) {
        size_t size;

        packet.data = (const uint8_t *)frame->data + at;
        size = item_size(packet.data, frame->length - at);
        packet.format = size ? WIRE_ASI_ITEM : WIRE_GARBAGE;
        packet.length = size ? size : frame->length - at;
        place = wire_place_of(at, packet.length);
        split->found(split->opaque, &packet, &place);
    }
}

const Splitter asi_splitter = {
    .fabrics = WIRE_FABRIC_ASI,
    .split = split_asi,
};
