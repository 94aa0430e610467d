/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Advanced Switching's route header, and the arithmetic of turns. */
#include "backplane/asi-packet.h"

/* x^7 + x^6 + x^2 + 1, which catches any three wrong bits in a header. */
#define CRC_POLYNOMIAL 0x45
#define CRC_ONES       0x7f

#define CHANGED_IN_TRANSIT (ASI_HEADER_POINTER | ASI_HEADER_FECN)

/* The CRC is kept in a byte's top bits, and takes four at a time. */
#define STEP(top)   ((uint8_t)((top) << 1 ^ ((top) >> 7) * (CRC_POLYNOMIAL << 1)))
#define NIBBLE(top) STEP(STEP(STEP(STEP((top) << 4))))
#define FOUR(top)   NIBBLE(top), NIBBLE(top + 1), NIBBLE(top + 2), NIBBLE(top + 3)

static uint8_t crc_of_word(uint8_t crc, uint32_t word)
{
    static const uint8_t nibbles[] = { FOUR(0), FOUR(4), FOUR(8), FOUR(12) };
    uint8_t top = crc << 1;

    for (int bit = 28; bit >= 0; bit -= 4) {
        top = top << 4 ^ nibbles[(top >> 4 ^ word >> bit) & 0xf];
    }
    return top >> 1;
}

uint8_t asi_header_crc(const uint8_t *packet)
{
    uint32_t first =
        asi_word(packet, 0) & ~(ASI_HEADER_CRC | CHANGED_IN_TRANSIT);

    return crc_of_word(crc_of_word(CRC_ONES, first), asi_word(packet, 1));
}

/*
 * The CRC is adjusted by the difference that the pool makes. Leaving a growing
 * pool out of it would let one wrong group bit change what the CRC covers.
 */
static void replace_pool(uint8_t *packet, uint32_t pool)
{
    uint32_t second = asi_word(packet, 1);
    uint32_t change = (second ^ pool) & ASI_HEADER_POOL;

    asi_set_word(packet, 0,
                 asi_word(packet, 0) ^
                     BP_PUT(ASI_HEADER_CRC, crc_of_word(0, change)));
    asi_set_word(packet, 1, second ^ change);
}

void asi_header_update(const AsiHeader *header, uint8_t *packet)
{
    uint32_t first = asi_word(packet, 0) & ~CHANGED_IN_TRANSIT;

    asi_set_word(packet, 0,
                 first | BP_PUT(ASI_HEADER_POINTER, header->pointer) |
                     BP_PUT(ASI_HEADER_FECN, header->fecn));
    if (header->group != ASI_UNICAST) {
        replace_pool(packet, header->pool);
    }
}

void asi_header_pack(const AsiHeader *header, uint8_t *packet)
{
    uint32_t first = BP_PUT(ASI_HEADER_POINTER, header->pointer) |
                     BP_PUT(ASI_HEADER_FECN, header->fecn) |
                     BP_PUT(ASI_HEADER_GROUP, header->group) |
                     BP_PUT(ASI_HEADER_BYPASSABLE, header->bypassable) |
                     BP_PUT(ASI_HEADER_CLASS, header->traffic_class) |
                     BP_PUT(ASI_HEADER_DISCARD, header->discard) |
                     BP_PUT(ASI_HEADER_PI, header->pi);

    asi_set_word(packet, 0, first);
    asi_set_word(packet, 1,
                 BP_PUT(ASI_HEADER_REVERSE, header->reverse) |
                     BP_PUT(ASI_HEADER_POOL, header->pool));
    asi_set_word(packet, 0,
                 first | BP_PUT(ASI_HEADER_CRC, asi_header_crc(packet)));
}

bool asi_header_unpack(const uint8_t *packet, AsiHeader *header)
{
    uint32_t first = asi_word(packet, 0), second = asi_word(packet, 1);

    *header = (AsiHeader){
        .pool = BP_GET(ASI_HEADER_POOL, second),
        .pointer = BP_GET(ASI_HEADER_POINTER, first),
        .group = BP_GET(ASI_HEADER_GROUP, first),
        .traffic_class = BP_GET(ASI_HEADER_CLASS, first),
        .pi = BP_GET(ASI_HEADER_PI, first),
        .reverse = BP_GET(ASI_HEADER_REVERSE, second),
        .bypassable = BP_GET(ASI_HEADER_BYPASSABLE, first),
        .discard = BP_GET(ASI_HEADER_DISCARD, first),
        .fecn = BP_GET(ASI_HEADER_FECN, first),
    };
    return BP_GET(ASI_HEADER_CRC, first) == asi_header_crc(packet);
}

unsigned int asi_turn_width(unsigned int ports)
{
    for (unsigned int width = 1; BP_BIT(width) < ASI_MAX_PORTS; width++) {
        if (ports == BP_BIT(width) + 1) {
            return width;
        }
    }
    return 0;
}

static unsigned int turn_at(uint32_t pool, unsigned int lowest,
                            unsigned int width)
{
    return (pool >> lowest) & (BP_BIT(width) - 1);
}

enum AsiHop asi_hop(AsiHeader *header, unsigned int ports, unsigned int ingress,
                    unsigned int *egress)
{
    unsigned int width = asi_turn_width(ports), turn;

    if (header->reverse) {
        if (header->pointer + width > ASI_POOL_BITS) {
            return ASI_HOP_BAD_POINTER;
        }
        turn = turn_at(header->pool, header->pointer, width);
        header->pointer += width;
        *egress = (ingress + ports - (turn + 1)) % ports;
        return ASI_HOP_OK;
    }
    if (header->pointer < width) {
        return header->pointer ? ASI_HOP_BAD_POINTER : ASI_HOP_ARRIVED;
    }
    header->pointer -= width;
    turn = turn_at(header->pool, header->pointer, width);
    *egress = (ingress + turn + 1) % ports;
    return ASI_HOP_OK;
}

bool asi_path_extend(AsiPath *path, unsigned int ports, unsigned int ingress,
                     unsigned int egress)
{
    unsigned int width = asi_turn_width(ports);

    if (egress == ingress || path->bits + width > ASI_POOL_BITS) {
        return false;
    }
    path->pool =
        (path->pool << width | (egress + ports - ingress - 1) % ports) &
        ASI_HEADER_POOL;
    path->bits += width;
    return true;
}

bool asi_record_turn(AsiHeader *header, unsigned int ports,
                     unsigned int ingress, unsigned int egress)
{
    AsiPath path = { header->pool, header->pointer };
    bool fits = asi_path_extend(&path, ports, ingress, egress);

    header->pool = path.pool;
    header->pointer = path.bits;
    return fits;
}

AsiHeader asi_header_along(AsiPath path, uint8_t pi, uint8_t traffic_class)
{
    return (AsiHeader){
        .pool = path.pool,
        .pointer = path.bits,
        .pi = pi,
        .traffic_class = traffic_class,
    };
}

AsiHeader asi_header_back(const AsiHeader *arrived, uint8_t pi,
                          uint8_t traffic_class)
{
    return (AsiHeader){
        .pool = arrived->pool,
        /* A recorded pool's latest turn is its lowest. */
        .pointer = arrived->group == ASI_UNICAST ? arrived->pointer : 0,
        .reverse = true,
        .pi = pi,
        .traffic_class = traffic_class,
    };
}

bool asi_ends_here(const AsiHeader *header)
{
    if (header->group != ASI_UNICAST) {
        return !header->reverse;
    }
    /* A backward packet has used every turn, so none lies above its pointer. */
    return header->reverse ? !(header->pool >> header->pointer)
                           : !header->pointer;
}
