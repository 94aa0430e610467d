/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The types of packet, by which faults are aimed and captures filtered. */
#include "backplane/asi-link.h"
#include "backplane/bytes.h"
#include "backplane/ht-wire.h"
#include "backplane/mlink-batch.h"
#include "backplane/mlink-wire.h"
#include "backplane/split.h"

#define HT      WIRE_FABRIC_HT
#define MLINK   WIRE_FABRIC_MLINK
#define RAPIDIO WIRE_FABRIC_RAPIDIO
#define ASI     WIRE_FABRIC_ASI

#define IS(type) BP_BIT64(WIRE_TYPE_##type)

const WireTypeName wire_type_names[WIRE_TYPES] = {
    [WIRE_TYPE_PACKET] = { "packet", MLINK | RAPIDIO | ASI },
    [WIRE_TYPE_ETHERNET] = { "ethernet", MLINK | RAPIDIO | ASI },
    [WIRE_TYPE_MESSAGE] = { "message", MLINK | RAPIDIO | ASI },
    [WIRE_TYPE_CONFIG] = { "config", HT | ASI },
    [WIRE_TYPE_IDLE] = { "idle", HT },
    [WIRE_TYPE_REPLY] = { "reply", MLINK },
    [WIRE_TYPE_NOOP] = { "noop", MLINK },
    [WIRE_TYPE_RESET] = { "reset", MLINK },
    [WIRE_TYPE_READ] = { "read", MLINK },
    [WIRE_TYPE_WRITE] = { "write", MLINK },
    [WIRE_TYPE_INVOKE] = { "invoke", MLINK },
    [WIRE_TYPE_CONTINUATION] = { "continuation", MLINK },
    [WIRE_TYPE_NREAD] = { "nread", RAPIDIO },
    [WIRE_TYPE_NWRITE] = { "nwrite", RAPIDIO },
    [WIRE_TYPE_NWRITE_R] = { "nwrite-r", RAPIDIO },
    [WIRE_TYPE_SWRITE] = { "swrite", RAPIDIO },
    [WIRE_TYPE_ATOMIC] = { "atomic", RAPIDIO },
    [WIRE_TYPE_MAINTENANCE] = { "maintenance", RAPIDIO },
    [WIRE_TYPE_PORT_WRITE] = { "port-write", RAPIDIO },
    [WIRE_TYPE_DOORBELL] = { "doorbell", RAPIDIO },
    [WIRE_TYPE_STREAMING] = { "streaming", RAPIDIO },
    [WIRE_TYPE_FLOW_CONTROL] = { "flow-control", RAPIDIO },
    [WIRE_TYPE_RESPONSE] = { "response", RAPIDIO },
    [WIRE_TYPE_SYMBOL] = { "symbol", RAPIDIO },
    [WIRE_TYPE_PACKET_ACCEPTED] = { "packet-accepted", RAPIDIO },
    [WIRE_TYPE_PACKET_RETRY] = { "packet-retry", RAPIDIO },
    [WIRE_TYPE_PACKET_NOT_ACCEPTED] = { "packet-not-accepted", RAPIDIO },
    [WIRE_TYPE_LINK_REQUEST] = { "link-request", RAPIDIO },
    [WIRE_TYPE_LINK_RESPONSE] = { "link-response", RAPIDIO },
    [WIRE_TYPE_DISCOVERY] = { "discovery", ASI },
    [WIRE_TYPE_CONGESTION] = { "congestion", ASI },
    [WIRE_TYPE_SEGMENT] = { "segment", ASI },
    [WIRE_TYPE_EVENT] = { "event", ASI },
    [WIRE_TYPE_LOAD_STORE] = { "load-store", ASI },
    [WIRE_TYPE_ACK] = { "ack", ASI },
    [WIRE_TYPE_NAK] = { "nak", ASI },
    [WIRE_TYPE_CREDIT] = { "credit", ASI },
    [WIRE_TYPE_SHARED_MEMORY] = { "shared-memory", RAPIDIO },
    [WIRE_TYPE_BACKPRESSURE] = { "backpressure", RAPIDIO },
    [WIRE_TYPE_MULTICAST_EVENT] = { "multicast-event", RAPIDIO },
};

static uint64_t mlink_message_types(const uint8_t *message)
{
    static const uint64_t ops[] = { IS(NOOP), IS(RESET), IS(READ), IS(WRITE) };
    uint32_t operation = BP_LOAD(message, MlinkMessage, operation);
    unsigned int op = BP_GET(MLINK_OPERATION_OP, operation);

    if (mlink_names_batch(operation, BP_LOAD(message, MlinkMessage, address)) &&
        mlink_data_bytes(operation)) {
        return IS(INVOKE) | IS(ETHERNET);
    }
    return op < MLINK_OP_INVOKE ? ops[op] : IS(INVOKE);
}

static uint64_t mlink_types(const WirePacket *packet)
{
    if (packet->type & MLINK_FRAME_DROP) {
        return 0;
    }
    if (!(packet->type & MLINK_FRAME_FIRST)) {
        return IS(CONTINUATION);
    }
    if (packet->type & MLINK_FRAME_REPLY) {
        return IS(REPLY);
    }
    return IS(MESSAGE) |
           (packet->length < packet->lead + sizeof(MlinkMessage)
                ? 0
                : mlink_message_types(packet->data + packet->lead));
}

static uint64_t rapidio_symbol_types(const WirePacket *packet)
{
    static const uint64_t stype0s[16] = {
        [SRIO_PACKET_ACCEPTED] = IS(PACKET_ACCEPTED),
        [SRIO_PACKET_RETRY] = IS(PACKET_RETRY),
        [SRIO_PACKET_NOT_ACCEPTED] = IS(PACKET_NOT_ACCEPTED),
        [SRIO_LINK_RESPONSE] = IS(LINK_RESPONSE),
    };
    SrioBackpressure news;
    SrioSymbol symbol;

    if (packet->length != SRIO_SYMBOL_24 && packet->length != SRIO_SYMBOL_48 &&
        packet->length != SRIO_SYMBOL_64) {
        return 0;
    }
    srio_symbol_decode(packet->data, packet->length, &symbol);
    return stype0s[symbol.stype0] |
           (symbol.stype1 == SRIO_LINK_REQUEST ? IS(LINK_REQUEST) : 0) |
           (symbol.stype1 == SRIO_TIMING && symbol.cmd == SRIO_MULTICAST_EVENT
                ? IS(MULTICAST_EVENT)
                : 0) |
           (srio_get_backpressure(&symbol, &news) ? IS(BACKPRESSURE) : 0);
}

static uint64_t rapidio_packet_types(const WirePacket *packet)
{
    const unsigned int first_atomic = 0xc, any_address_bits = 34;
    SrioPacket p;

    /* These fields precede the address, and are read whatever else is wrong. */
    srio_decode(packet->data, packet->length, any_address_bits, &p);
    switch (p.ftype) {
    case SRIO_FTYPE_INTERVENTION:
        return IS(SHARED_MEMORY);
    case SRIO_FTYPE_REQUEST:
        return p.ttype == SRIO_REQUEST_NREAD ? IS(NREAD)
               : p.ttype >= first_atomic     ? IS(ATOMIC)
                                             : IS(SHARED_MEMORY);
    case SRIO_FTYPE_WRITE:
        return p.ttype == SRIO_WRITE_NWRITE     ? IS(NWRITE)
               : p.ttype == SRIO_WRITE_NWRITE_R ? IS(NWRITE_R)
               : p.ttype >= first_atomic        ? IS(ATOMIC)
               : p.ttype <= SRIO_WRITE_FLUSH    ? IS(SHARED_MEMORY)
                                                : 0;
    case SRIO_FTYPE_SWRITE:
        return IS(SWRITE);
    case SRIO_FTYPE_FLOW_CONTROL:
        return IS(FLOW_CONTROL);
    case SRIO_FTYPE_MAINTENANCE:
        return p.ttype == SRIO_MAINT_PORT_WRITE ? IS(PORT_WRITE)
                                                : IS(MAINTENANCE);
    case SRIO_FTYPE_STREAMING:
        return IS(STREAMING);
    case SRIO_FTYPE_DOORBELL:
        return IS(DOORBELL);
    case SRIO_FTYPE_MESSAGE:
        return IS(MESSAGE) |
               (srio_mailbox(&p) == WIRE_RIONET_MAILBOX ? IS(ETHERNET) : 0);
    case SRIO_FTYPE_RESPONSE:
        return IS(RESPONSE);
    default:
        return 0;
    }
}

static uint64_t asi_pi_type(unsigned int pi)
{
    switch (pi) {
    case ASI_PI_DISCOVERY:
        return IS(DISCOVERY);
    case ASI_PI_CONGESTION:
        return IS(CONGESTION);
    case ASI_PI_SEGMENT:
        return IS(SEGMENT);
    case ASI_PI_CONFIG:
        return IS(CONFIG);
    case ASI_PI_EVENT:
        return IS(EVENT);
    case ASI_PI_ETHERNET:
        return IS(ETHERNET);
    case ASI_PI_LOAD_STORE:
        return IS(LOAD_STORE);
    default:
        return pi >= ASI_PI_FIRST_APPLICATION ? IS(MESSAGE) : 0;
    }
}

/* A segment is also of the type of its whole. */
static uint64_t asi_packet_types(const uint8_t *packet, size_t size)
{
    unsigned int pi = BP_GET(ASI_HEADER_PI, asi_word(packet, 0));

    if (pi == ASI_PI_SEGMENT &&
        size >= ASI_HEADER_SIZE + ASI_SEGMENT_WORDS * ASI_WORD) {
        uint32_t owner = asi_word(packet + ASI_HEADER_SIZE, ASI_SEGMENT_OWNER);

        return IS(SEGMENT) | asi_pi_type(BP_GET(ASI_SEGMENT_PI, owner));
    }
    return asi_pi_type(pi);
}

static uint64_t asi_types(const WirePacket *item)
{
    static const uint64_t kinds[BP_MAX(ASI_ITEM_KIND) + 1] = {
        [ASI_ITEM_ACK] = IS(ACK),
        [ASI_ITEM_NAK] = IS(NAK),
        [ASI_ITEM_CREDIT] = IS(CREDIT),
    };

    if (item->length >= ASI_PACKET_FRAMING + ASI_HEADER_SIZE) {
        return IS(PACKET) | asi_packet_types(item->data + ASI_WORD,
                                             item->length - ASI_PACKET_FRAMING);
    }
    return item->length < ASI_WORD
               ? 0
               : kinds[BP_GET(ASI_ITEM_KIND, asi_word(item->data, 0))];
}

uint64_t wire_types_of(const WirePacket *packet)
{
    if (packet->flags & CABLE_FLAG_SIGNAL) {
        return 0;
    }
    switch (packet->format) {
    case WIRE_HT:
        return packet->type == HT_FRAME_IDLE ? IS(IDLE)
                                             : IS(PACKET) | IS(CONFIG);
    case WIRE_MLINK:
        return IS(PACKET) | mlink_types(packet);
    case WIRE_RAPIDIO_SYMBOL:
        return IS(SYMBOL) | rapidio_symbol_types(packet);
    case WIRE_RAPIDIO_PACKET:
        return IS(PACKET) | rapidio_packet_types(packet);
    case WIRE_ASI_ITEM:
        return asi_types(packet);
    default:
        return 0;
    }
}
