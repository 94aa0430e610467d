/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Paths: a packet's ids, id size, priority and channel, taken together. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/endpoint/internal.h"

#define PATH_BITS (SREP_FLOW_TT | SREP_FLOW_CRF | SREP_FLOW_PRIO | SREP_FLOW_VC)
/* Far more than the rings and an orderly far end ever cause. */
#define MAX_BACKLOG 0x4000

SrepPath srep_path_of(const SrioPacket *packet)
{
    uint32_t channel =
        packet->vc ? BP_PUT(SREP_FLOW_VC, 2 * packet->prio + packet->crf + 1)
                   : BP_PUT(SREP_FLOW_PRIO, packet->prio) |
                         BP_PUT(SREP_FLOW_CRF, packet->crf);

    return (SrepPath){ packet->src_id, packet->dest_id,
                       BP_PUT(SREP_FLOW_TT, packet->tt) | channel };
}

static uint32_t select_mask(const Srep *s)
{
    return (BP_BIT(BP_GET(SREP_SELECT_BITS, s->select)) - 1)
           << BP_GET(SREP_SELECT_SHIFT, s->select);
}

unsigned srep_virtual_of(const Srep *s, uint32_t id)
{
    return (id & select_mask(s)) >> BP_GET(SREP_SELECT_SHIFT, s->select);
}

SrepPath srep_path_from(const Srep *s, uint32_t ring_flow, uint32_t dest_id)
{
    unsigned tt = BP_GET(SREP_FLOW_TT, ring_flow);
    uint32_t id = tt == SRIO_TT_8    ? BP_GET(SRIO_BASE_ID_8, s->srio.base_id)
                  : tt == SRIO_TT_16 ? BP_GET(SRIO_BASE_ID_16, s->srio.base_id)
                                     : s->srio.base_id_32;
    uint32_t chosen = BP_GET(SREP_FLOW_VIRTUAL, ring_flow)
                      << BP_GET(SREP_SELECT_SHIFT, s->select);

    id = (id & ~select_mask(s)) | (chosen & select_mask(s));
    return (SrepPath){ id & MAKE_64BIT_MASK(0, 8 << tt), dest_id,
                       ring_flow & PATH_BITS };
}

bool srep_same_path(const SrepPath *a, const SrepPath *b)
{
    return a->src_id == b->src_id && a->dest_id == b->dest_id &&
           a->flow == b->flow;
}

SrepDestination *srep_destination(Srep *s, uint32_t id)
{
    return &s->destinations[(id ^ id >> 8 ^ id >> 16 ^ id >> 24) %
                            SREP_DESTINATIONS];
}

unsigned srep_flow_id(const SrepPath *path)
{
    return path->flow & SREP_FLOW_VC
               ? SRIO_FLOW_VC + BP_GET(SREP_FLOW_VC, path->flow)
               : BP_GET(SREP_FLOW_PRIO, path->flow);
}

SrioPacket srep_packet_on(const SrepPath *path, enum SrioFtype ftype)
{
    unsigned vc = BP_GET(SREP_FLOW_VC, path->flow);

    return (SrioPacket){
        .vc = vc != 0,
        .prio = vc ? (vc - 1) / 2 : BP_GET(SREP_FLOW_PRIO, path->flow),
        .crf = vc ? (vc - 1) % 2 : BP_GET(SREP_FLOW_CRF, path->flow),
        .tt = BP_GET(SREP_FLOW_TT, path->flow),
        .ftype = ftype,
        .dest_id = path->dest_id,
        .src_id = path->src_id,
    };
}

SrioPacket srep_flow_control_for(const SrepPath *path, bool xon, unsigned fam)
{
    return (SrioPacket){
        .prio = SRIO_PRIORITIES - 1,
        .crf = true,
        .tt = BP_GET(SREP_FLOW_TT, path->flow),
        .ftype = SRIO_FTYPE_FLOW_CONTROL,
        .dest_id = path->src_id,
        .src_id = path->dest_id,
        .xon = xon,
        .fam = fam,
        .flow_id = srep_flow_id(path),
        .soc = true,
    };
}

void srep_transmit(Srep *s, const SrioPacket *packet)
{
    if (srio_backlog(&s->srio, 0) < MAX_BACKLOG) {
        srio_send(&s->srio, 0, srio_buffer_new(&s->srio, packet));
    }
}
