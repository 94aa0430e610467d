/* SPDX-License-Identifier: GPL-2.0-or-later */
/* XOFF and XON: obeying them, and sending them when buffers run short. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/endpoint/internal.h"

int64_t srep_xoff_timeout_ns(const Srep *s)
{
    return srio_floored_ns(&s->srio, (int64_t)s->xoff_timeout_ms * SCALE_MS);
}

static SrepStops *stops_for(Srep *s, uint32_t dest_id)
{
    return &s->stops[(dest_id ^ dest_id >> 8 ^ dest_id >> 16 ^ dest_id >> 24) %
                     SREP_XOFF_BUCKETS];
}

/* SREP_FLOWS for a reserved id. */
static unsigned index_of(unsigned flow_id)
{
    if (flow_id <= SRIO_FLOW_F) {
        return flow_id;
    }
    return flow_id > SRIO_FLOW_VC
               ? MIN(flow_id - SRIO_FLOW_VC + SRIO_FLOW_F, SREP_FLOWS)
               : SREP_FLOWS;
}

static bool is_off(Srep *s, SrepStops *stops, unsigned index)
{
    if (stops->xoffs[index] && srep_is_due(s, stops->until[index])) {
        stops->xoffs[index] = 0;
        s->counts[SREP_COUNT_ORPHANS]++;
    }
    return stops->xoffs[index];
}

bool srep_flow_is_stopped(Srep *s, const SrepPath *path)
{
    SrepStops *stops = stops_for(s, path->dest_id);
    unsigned first = index_of(srep_flow_id(path));

    for (unsigned i = first; i <= MAX(first, SRIO_FLOW_F) && i < SREP_FLOWS;
         i++) {
        if (is_off(s, stops, i)) {
            return srio_is_participant(&s->srio, 0);
        }
    }
    return false;
}

void srep_take_congestion(Srep *s, const SrioPacket *packet)
{
    SrepStops *stops = stops_for(s, packet->src_id);
    unsigned index = index_of(packet->flow_id);

    if (index == SREP_FLOWS) {
        srio_logical_error(&s->srio, SRIO_LOGICAL_ILLEGAL_DECODE, packet);
    } else if (packet->xon) {
        stops->xoffs[index] -= is_off(s, stops, index) ? 1 : 0;
    } else if (srio_is_participant(&s->srio, 0)) {
        is_off(s, stops, index);
        s->counts[SREP_COUNT_XOFFS_RECEIVED]++;
        stops->xoffs[index] += stops->xoffs[index] < UINT8_MAX;
        stops->until[index] = srep_now() + srep_xoff_timeout_ns(s);
    }
}

static void signal_source(Srep *s, const SrepHeldFlow *held, bool xon)
{
    SrioPacket packet =
        srep_flow_control_for(&held->path, xon, SRIO_FAM_CONGESTION);

    srep_transmit(s, &packet);
}

/* Its entry, or else a free one. */
static SrepHeldFlow *entry_for(Srep *s, unsigned inbox, const SrepPath *path)
{
    SrepHeldFlow *unused = NULL;

    FOREACH_ENTRY(held, s->held, SREP_HELD_FLOWS) {
        if (!held->xoffs) {
            unused = held;
        } else if (held->inbox == inbox && srep_same_path(&held->path, path)) {
            return held;
        }
    }
    return unused;
}

void srep_watch_level(Srep *s, unsigned inbox, const SrioPacket *packet)
{
    uint32_t marks = s->inboxes[inbox].watermarks;
    SrepPath path = srep_path_of(packet);
    SrepHeldFlow *held;

    if (!(marks & SREP_WATERMARK_XON) || !s->inboxes[inbox].ring.size ||
        !srio_is_participant(&s->srio, 0) ||
        srep_free_buffers(s, inbox) > BP_GET(SREP_WATERMARK_XOFF, marks)) {
        return;
    }
    held = entry_for(s, inbox, &path);
    /* What comes soon after an XOFF was under way; later, it has timed out. */
    if (!held ||
        (held->xoffs &&
         srep_now() < held->stopped_at + srep_xoff_timeout_ns(s) / 2)) {
        return;
    }
    *held = (SrepHeldFlow){ MIN(held->xoffs + 1, UINT8_MAX), inbox, path,
                            srep_now() };
    s->counts[SREP_COUNT_XOFFS_SENT]++;
    signal_source(s, held, false);
}

static bool has_recovered(const Srep *s, unsigned inbox)
{
    return !s->inboxes[inbox].ring.size ||
           srep_free_buffers(s, inbox) >=
               BP_GET(SREP_WATERMARK_XON, s->inboxes[inbox].watermarks);
}

void srep_release_flows(Srep *s)
{
    FOREACH_ENTRY(held, s->held, SREP_HELD_FLOWS) {
        for (; held->xoffs && has_recovered(s, held->inbox); held->xoffs--) {
            signal_source(s, held, true);
        }
    }
}
