/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Other endpoints' reads, writes and atomics, which reach only open windows. */
#include "qemu/osdep.h"
#include "exec/translation-block.h"
#include "hw/backplane/rapidio/endpoint/internal.h"
#include "hw/core/cpu.h"
#include "qemu/bswap.h"
#include "system/dma.h"
#include "system/tcg.h"

/*
 * With one thread for all CPUs, TCG makes an atomic instruction a plain load
 * and store, and the main loop could serve an atomic between the two.
 */
void srep_make_cpus_atomic(void)
{
    CPUState *cpu;

    CPU_FOREACH(cpu)
    {
        cpu->tcg_cflags |= tcg_enabled() ? CF_PARALLEL : 0;
    }
}

/* Which right it needs; none if it is no I/O request. */
static uint32_t right_for(const SrioPacket *request)
{
    unsigned ttype = request->ttype;

    switch (request->ftype) {
    case SRIO_FTYPE_SWRITE:
        return SREP_ALLOW_WRITE;
    case SRIO_FTYPE_REQUEST:
        return ttype == SRIO_REQUEST_NREAD       ? SREP_ALLOW_READ
               : ttype >= SRIO_REQUEST_INCREMENT ? SREP_ALLOW_ATOMIC
                                                 : 0;
    case SRIO_FTYPE_WRITE:
        if (ttype == SRIO_WRITE_NWRITE || ttype == SRIO_WRITE_NWRITE_R) {
            return SREP_ALLOW_WRITE;
        }
        return ttype >= SRIO_WRITE_SWAP && ttype <= SRIO_WRITE_TEST_SWAP
                   ? SREP_ALLOW_ATOMIC
                   : 0;
    default:
        return 0;
    }
}

/* No bytes if its size and payload do not suit its kind. */
static SrioExtent extent_of(const SrioPacket *request, uint32_t right)
{
    SrioExtent extent = srio_extent(request, false);
    unsigned operands = request->ftype == SRIO_FTYPE_REQUEST        ? 0
                        : request->ttype == SRIO_WRITE_COMPARE_SWAP ? 2
                                                                    : 1;

    if (right == SREP_ALLOW_WRITE) {
        return srio_written_extent(request);
    }
    if (right == SREP_ALLOW_ATOMIC &&
        (!is_power_of_2(extent.bytes) || extent.bytes > sizeof(uint32_t) ||
         request->length != operands * SRIO_DWORD)) {
        extent.bytes = 0;
    }
    return extent;
}

static bool admits(const Srep *s, const SrepWindow *window,
                   const SrioPacket *request, uint32_t right)
{
    uint32_t access = window->access;

    return (access & right) &&
           (!(access & SREP_ALLOW_ONE_SOURCE) ||
            request->src_id == window->source) &&
           (!(access & SREP_ALLOW_ONE_VIRTUAL) ||
            srep_virtual_of(s, request->dest_id) ==
                BP_GET(SREP_ALLOW_VIRTUAL, access)) &&
           (srio_address_bits(&s->srio) < 64 ||
            request->xamsbs == BP_GET(SREP_ACCESS_TOP, access));
}

static const SrepWindow *window_for(const Srep *s, const SrioPacket *request,
                                    uint32_t right, uint64_t address,
                                    unsigned bytes)
{
    FOREACH_ENTRY(window, s->windows, SREP_WINDOWS) {
        if (admits(s, window, request, right) && address >= window->address &&
            bytes <= window->size &&
            address - window->address <= window->size - bytes) {
            return window;
        }
    }
    return NULL;
}

/* Changes the SIZE bytes at VALUE as the atomic does. */
static void apply(const SrioPacket *request, SrioExtent extent, bool little,
                  uint8_t *value)
{
    const uint8_t *operand = request->data + extent.lane;
    unsigned size = extent.bytes;
    int step = request->ttype == SRIO_REQUEST_INCREMENT ? 1 : -1;

    if (request->ftype == SRIO_FTYPE_WRITE) {
        if (request->ttype == SRIO_WRITE_SWAP ||
            (request->ttype == SRIO_WRITE_TEST_SWAP &&
             !ldn_le_p(value, size))) {
            memcpy(value, operand, size);
        } else if (request->ttype == SRIO_WRITE_COMPARE_SWAP &&
                   !memcmp(value, operand, size)) {
            memcpy(value, operand + SRIO_DWORD, size);
        }
    } else if (request->ttype >= SRIO_REQUEST_SET) {
        memset(value, request->ttype == SRIO_REQUEST_SET ? 0xff : 0, size);
    } else if (little) {
        stn_le_p(value, size, ldn_le_p(value, size) + step);
    } else {
        stn_be_p(value, size, ldn_be_p(value, size) + step);
    }
}

/* It works on the whole word, and leaves the other bytes as they are. */
static bool exchange(Srep *s, const SrioPacket *request, SrioExtent extent,
                     bool little, uint64_t address, uint8_t *old_bytes)
{
    AddressSpace *space = pci_get_address_space(&s->parent_obj);
    unsigned within = address % sizeof(uint32_t);
    dma_addr_t size = sizeof(uint32_t);
    uint32_t old, seen, *word;

    if (!card_dma_read(&s->parent_obj, address - within, &seen, size) ||
        device_fails_dma(&s->parent_obj, DMA_DIRECTION_FROM_DEVICE)) {
        return false;
    }
    word = dma_memory_map(space, address - within, &size,
                          DMA_DIRECTION_FROM_DEVICE,
                          (MemTxAttrs){ .memory = true });
    if (!word) {
        return false;
    }
    if (size < sizeof(uint32_t)) {
        dma_memory_unmap(space, word, size, DMA_DIRECTION_FROM_DEVICE, 0);
        return false;
    }
    /* Only a CPU that is itself making progress can make this go round. */
    do {
        uint8_t new[2 * SRIO_DWORD];

        old = seen;
        stl_he_p(new, old);
        apply(request, extent, little, new + within);
        seen = qatomic_cmpxchg(word, old, ldl_he_p(new));
    } while (seen != old);
    dma_memory_unmap(space, word, size, DMA_DIRECTION_FROM_DEVICE, size);
    memcpy(old_bytes, (uint8_t *)&old + within, extent.bytes);
    return true;
}

static bool carry_out(Srep *s, const SrioPacket *request, SrioExtent extent,
                      const SrepWindow *window, uint64_t local, uint8_t *out)
{
    switch (right_for(request)) {
    case SREP_ALLOW_READ:
        return card_dma_read(&s->parent_obj, local, out, extent.bytes);
    case SREP_ALLOW_WRITE:
        return card_dma_write(&s->parent_obj, local,
                              request->data + extent.lane, extent.bytes);
    default:
        return exchange(s, request, extent, window->access & SREP_ACCESS_LITTLE,
                        local, out);
    }
}

unsigned srep_take_io(Srep *s, const SrioPacket *request, SrioPacket *response)
{
    uint32_t right = right_for(request);
    SrioExtent extent = extent_of(request, right);
    uint64_t address =
        srio_address(request, srio_address_bits(&s->srio)) + extent.lane;
    const SrepWindow *window =
        window_for(s, request, right, address, extent.bytes);
    uint64_t local;

    if (!right) {
        srio_logical_error(&s->srio, SRIO_LOGICAL_UNSUPPORTED, request);
        return SRIO_STATUS_ERROR;
    }
    if (!extent.bytes || !window) {
        s->counts[SREP_COUNT_REFUSED]++;
        srio_logical_error(&s->srio, SRIO_LOGICAL_ILLEGAL_DECODE, request);
        return SRIO_STATUS_ERROR;
    }
    local = window->base + (address - window->address);
    if (!carry_out(s, request, extent, window, local,
                   response->data + extent.lane)) {
        srep_blame_memory(s, SREP_WINDOW(window - s->windows),
                          "the window's memory", local);
        return SRIO_STATUS_ERROR;
    }
    if (right != SREP_ALLOW_WRITE) {
        response->ttype = SRIO_RESPONSE_DATA;
        response->length = QEMU_ALIGN_UP(extent.bytes, SRIO_DWORD);
    }
    return SRIO_STATUS_DONE;
}
