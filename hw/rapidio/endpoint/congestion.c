/* SPDX-License-Identifier: GPL-2.0-or-later */
/* XOFF and XON: obeying them, and sending them when buffers run short. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/endpoint/internal.h"

int64_t srep_xoff_timeout_ns(const Srep *s)
{
    return srio_floored_ns(&s->srio, (int64_t)s->xoff_timeout_ms * SCALE_MS);
}

unsigned srep_flow_index(unsigned flow_id)
{
    if (flow_id <= SRIO_FLOW_F) {
        return flow_id;
    }
    return flow_id > SRIO_FLOW_VC
               ? MIN(flow_id - SRIO_FLOW_VC + SRIO_FLOW_F, SREP_FLOWS)
               : SREP_FLOWS;
}

static bool is_off(Srep *s, SrepDestination *destination, unsigned index)
{
    if (destination->xoffs[index] &&
        srep_is_due(s, destination->until[index])) {
        destination->xoffs[index] = 0;
        s->counts[SREP_COUNT_ORPHANS]++;
    }
    return destination->xoffs[index];
}

bool srep_flow_is_stopped(Srep *s, const SrepPath *path)
{
    SrepDestination *destination = srep_destination(s, path->dest_id);
    unsigned first = srep_flow_index(srep_flow_id(path));

    for (unsigned i = first; i <= MAX(first, SRIO_FLOW_F) && i < SREP_FLOWS;
         i++) {
        if (is_off(s, destination, i)) {
            return srio_is_participant(&s->srio, 0);
        }
    }
    return false;
}

void srep_take_congestion(Srep *s, const SrioPacket *packet)
{
    SrepDestination *destination = srep_destination(s, packet->src_id);
    unsigned index = srep_flow_index(packet->flow_id);

    if (index == SREP_FLOWS) {
        srio_logical_error(&s->srio, SRIO_LOGICAL_ILLEGAL_DECODE, packet);
    } else if (packet->xon) {
        destination->xoffs[index] -= is_off(s, destination, index) ? 1 : 0;
    } else if (srio_is_participant(&s->srio, 0)) {
        is_off(s, destination, index);
        s->counts[SREP_COUNT_XOFFS_RECEIVED]++;
        destination->xoffs[index] += destination->xoffs[index] < UINT8_MAX;
        destination->until[index] = srep_now() + srep_xoff_timeout_ns(s);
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

/* Promised buffers count too: a PDU that is stopped could never free its own.
 */
static unsigned level_of(const Srep *s, unsigned inbox)
{
    return s->inboxes[inbox].ring.tail - s->inboxes[inbox].ring.head;
}

void srep_watch_level(Srep *s, unsigned inbox, const SrioPacket *packet)
{
    uint32_t marks = s->inboxes[inbox].watermarks;
    SrepPath path = srep_path_of(packet);
    SrepHeldFlow *held;

    if (!(marks & SREP_WATERMARK_XON) || !s->inboxes[inbox].ring.size ||
        !srio_is_participant(&s->srio, 0) ||
        level_of(s, inbox) > BP_GET(SREP_WATERMARK_XOFF, marks)) {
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
           level_of(s, inbox) >=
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
