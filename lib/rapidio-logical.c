/* SPDX-License-Identifier: GPL-2.0-or-later */
/* RapidIO's size codes and addresses, and what a response owes its request. */
#include "backplane/rapidio-packet.h"

#define SIZE_CODES 16
#define SIZE_WORD  8

/* By wdptr and size. */
static const SrioExtent extents[2][SIZE_CODES] = {
    /* clang-format off */
    { { 0, 1 }, { 1, 1 }, { 2, 1 }, { 3, 1 }, { 0, 2 }, { 0, 3 }, { 2, 2 },
      { 0, 5 }, { 0, 4 }, { 0, 6 }, { 0, 7 }, { 0, 8 }, { 0, 32 }, { 0, 96 },
      { 0, 160 }, { 0, 224 } },
    { { 4, 1 }, { 5, 1 }, { 6, 1 }, { 7, 1 }, { 4, 2 }, { 5, 3 }, { 6, 2 },
      { 3, 5 }, { 4, 4 }, { 2, 6 }, { 1, 7 }, { 0, 16 }, { 0, 64 }, { 0, 128 },
      { 0, 192 }, { 0, 256 } },
    /* clang-format on */
};

static bool is_for_writes(SrioExtent extent)
{
    return extent.bytes <= SRIO_DWORD || !(extent.bytes & (extent.bytes - 1));
}

SrioExtent srio_extent(const SrioPacket *packet, bool write)
{
    SrioExtent extent = extents[packet->wdptr & 1][packet->size % SIZE_CODES];

    return !write || is_for_writes(extent) ? extent : (SrioExtent){ 0, 0 };
}

SrioExtent srio_written_extent(const SrioPacket *packet)
{
    SrioExtent extent = packet->ftype == SRIO_FTYPE_SWRITE
                            ? (SrioExtent){ 0, SRIO_MAX_PAYLOAD }
                            : srio_extent(packet, true);

    if (extent.bytes < SRIO_DWORD) {
        extent.bytes = packet->length == SRIO_DWORD ? extent.bytes : 0;
    } else {
        extent.bytes = packet->length <= extent.bytes ? packet->length : 0;
    }
    return extent;
}

/* The most that a code moves of BYTES from LANE; 0 if it does not fit. */
static unsigned int reach(SrioExtent code, unsigned int lane, uint64_t bytes,
                          bool write)
{
    if (code.lane != lane || (write && !is_for_writes(code))) {
        return 0;
    }
    if (code.bytes <= bytes) {
        return code.bytes;
    }
    return write && code.bytes > SRIO_DWORD ? bytes / SRIO_DWORD * SRIO_DWORD
                                            : 0;
}

SrioExtent srio_aim(SrioPacket *packet, unsigned int address_bits,
                    uint64_t address, uint64_t bytes, bool write)
{
    SrioExtent best = { address % SRIO_DWORD, 0 };

    /* In this order the codes grow, so the first that fits is the tightest. */
    for (unsigned int code = 0; code < 2 * SIZE_CODES; code++) {
        unsigned int moved =
            reach(extents[code % 2][code / 2], best.lane, bytes, write);

        if (moved > best.bytes) {
            best.bytes = moved;
            packet->wdptr = code % 2;
            packet->size = code / 2;
        }
    }
    packet->address = (uint32_t)address - best.lane;
    packet->address_high = address >> 32 & (BP_BIT64(address_bits - 34) - 1);
    if (address_bits < 66) {
        packet->xamsbs = address >> (address_bits - 2) & 3;
    }
    if (write) {
        packet->length = best.bytes < SRIO_DWORD ? SRIO_DWORD : best.bytes;
    }
    return best;
}

uint64_t srio_address(const SrioPacket *packet, unsigned int address_bits)
{
    uint64_t address = (uint64_t)packet->address_high << 32 | packet->address;

    if (address_bits < 66) {
        address |= (uint64_t)packet->xamsbs << (address_bits - 2);
    }
    return address;
}

void srio_aim_at_register(SrioPacket *packet, uint32_t offset, bool write,
                          uint32_t value)
{
    packet->ftype = SRIO_FTYPE_MAINTENANCE;
    packet->ttype = write ? SRIO_MAINT_WRITE : SRIO_MAINT_READ;
    packet->size = SIZE_WORD;
    packet->wdptr = offset / 4 % 2;
    packet->offset = offset / SRIO_DWORD * SRIO_DWORD;
    packet->length = write ? SRIO_DWORD : 0;
    for (unsigned int i = 0; i < SRIO_DWORD; i++) {
        packet->data[i] =
            i / 4 == packet->wdptr ? (uint8_t)(value >> (24 - i % 4 * 8)) : 0;
    }
}

SrioPacket srio_response_to(const SrioPacket *request, unsigned int status)
{
    SrioPacket response = {
        .crf = request->crf,
        .prio = request->prio + (request->prio < SRIO_PRIORITIES - 1),
        .tt = request->tt,
        .ftype = SRIO_FTYPE_RESPONSE,
        .dest_id = request->src_id,
        .src_id = request->dest_id,
        .status = status,
        .tid = request->tid,
    };

    if (request->ftype == SRIO_FTYPE_MAINTENANCE) {
        response.ftype = SRIO_FTYPE_MAINTENANCE;
        response.ttype = request->ttype == SRIO_MAINT_READ
                             ? SRIO_MAINT_READ_RESPONSE
                             : SRIO_MAINT_WRITE_RESPONSE;
        response.hop_count = SRIO_ANY_HOPS;
    } else if (request->ftype == SRIO_FTYPE_MESSAGE) {
        response.ttype = SRIO_RESPONSE_MESSAGE;
        response.letter = request->letter;
        response.mbox = request->mbox;
        response.msgseg = request->msgseg;
    }
    return response;
}
