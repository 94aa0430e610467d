/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Traffic management at a stream's source: stops, rates, credits, reports. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/endpoint/internal.h"

#define LEAD_NS   (10 * SCALE_MS)
#define FILL_STEP 16
#define FULL      0xff
#define DOUBLE    0xff
#define UNIT_MASK (SRIO_TM_UNITS - 1)

static bool has_rates(const Srep *s)
{
    return srep_traffic_mode(s) == SRIO_MODE_RATE ||
           srep_traffic_mode(s) == SRIO_MODE_CREDIT_AND_RATE;
}

static bool has_credits(const Srep *s)
{
    return srep_traffic_mode(s) >= SRIO_MODE_CREDIT;
}

static uint8_t ignored_class_bits(const SrepTraffic *traffic)
{
    return BP_BIT(BP_GET(SREP_STREAM_IGNORED, traffic->stream)) - 1;
}

/* Whether the ring has any stream that those name. */
static bool overlaps(const SrepTraffic *traffic, uint32_t dest_id,
                     uint32_t info, unsigned wildcard, uint8_t mask)
{
    uint32_t differs = traffic->stream ^ info;

    if (!(traffic->stream & SREP_STREAM_BOUND)) {
        return false;
    }
    if (wildcard == SRIO_WILD_DESTINATION) {
        return true;
    }
    return traffic->target == dest_id &&
           (wildcard == SRIO_WILD_CLASS ||
            !(BP_GET(SREP_STREAM_CLASS, differs) &
              ~(mask | ignored_class_bits(traffic)))) &&
           (wildcard || (traffic->stream & SREP_STREAM_ANY_ID) ||
            !(differs & SREP_STREAM_ID));
}

bool srep_is_bound_to(const SrepTraffic *traffic, uint32_t dest_id,
                      uint32_t info)
{
    return overlaps(traffic, dest_id, info, SRIO_WILD_NONE, 0);
}

void srep_bind(SrepTraffic *traffic, uint32_t stream)
{
    *traffic = (SrepTraffic){ .target = traffic->target,
                              .stream = stream,
                              .rate = traffic->rate,
                              .peak = traffic->peak };
}

SrioPacket srep_traffic_packet(const SrepPath *path, uint32_t info,
                               uint32_t word)
{
    SrioPacket packet = srep_packet_on(path, SRIO_FTYPE_STREAMING);

    packet.xh = true;
    packet.cos = BP_GET(SREP_STREAM_CLASS, info);
    packet.stream_id = BP_GET(SREP_STREAM_ID, info);
    packet.tm_op = BP_GET(SREP_TRAFFIC_OP, word);
    packet.wildcard = BP_GET(SREP_TRAFFIC_WILDCARD, word);
    packet.mask = BP_GET(SREP_TRAFFIC_MASK, word);
    packet.parameter1 = BP_GET(SREP_TRAFFIC_PARAMETER1, word);
    packet.parameter2 = BP_GET(SREP_TRAFFIC_PARAMETER2, word);
    return packet;
}

static void report(Srep *s, const SrepSender *sender, uint8_t parameter1,
                   uint8_t parameter2)
{
    const SrepTraffic *traffic = &sender->traffic;
    SrepPath path = srep_path_from(s, sender->flow, traffic->target);
    SrioPacket packet = srep_traffic_packet(&path, traffic->stream, 0);

    packet.tm_op = has_credits(s) ? SRIO_TM_CREDIT
                   : has_rates(s) ? SRIO_TM_RATE
                                  : SRIO_TM_BASIC;
    packet.mask = ignored_class_bits(traffic);
    packet.wildcard = packet.mask || (traffic->stream & SREP_STREAM_ANY_ID)
                          ? SRIO_WILD_STREAM
                          : SRIO_WILD_NONE;
    packet.parameter1 = parameter1;
    packet.parameter2 = parameter2;
    srep_transmit(s, &packet);
}

static void report_closed_units(Srep *s, SrepSender *sender)
{
    uint16_t *closed = &sender->traffic.closed_units;

    for (; *closed; *closed &= *closed - 1) {
        report(s, sender, SRIO_TM_CREDIT_STATUS + ctz32(*closed), 0);
    }
}

/* Moves on to the next unit that has credits, if the current one has none. */
static bool find_credit(SrepTraffic *traffic)
{
    for (unsigned i = 0; i < SRIO_TM_UNITS; i++) {
        unsigned unit = (traffic->unit + i) & UNIT_MASK;

        if (traffic->credits[unit]) {
            traffic->unit = unit;
            return true;
        }
    }
    return false;
}

enum SrepWait srep_traffic_wait(Srep *s, SrepSender *sender)
{
    SrepTraffic *traffic = &sender->traffic;

    if (srep_traffic_mode(s) && traffic->stopped) {
        return SREP_WAIT_STREAM_XON;
    }
    if (has_credits(s) && !find_credit(traffic)) {
        return SREP_WAIT_CREDIT;
    }
    if (has_rates(s) &&
        !srep_is_due(s, MAX(traffic->rate_due - LEAD_NS, traffic->peak_due))) {
        return SREP_WAIT_RATE;
    }
    return SREP_WAIT_NOTHING;
}

static void close_unit(SrepTraffic *traffic, unsigned unit)
{
    traffic->credits[unit] = 0;
    traffic->closed_units |= BP_BIT(unit);
    if (unit == traffic->unit) {
        traffic->unit = (unit + 1) & UNIT_MASK;
        traffic->unit_announced = false;
    }
}

void srep_traffic_charge(Srep *s, SrepSender *sender)
{
    SrepTraffic *traffic = &sender->traffic;
    /* A byte takes a millisecond at 1 kB/s. */
    int64_t ns = (int64_t)sender->work.descriptor.length * SCALE_MS;
    unsigned unit = traffic->unit;

    if (has_rates(s)) {
        traffic->rate_due =
            MAX(traffic->rate_due, srep_now()) + ns / traffic->rate;
        traffic->peak_due = srep_now() + ns / traffic->peak;
    }
    if (!has_credits(s)) {
        return;
    }
    report_closed_units(s, sender);
    if (!traffic->unit_announced) {
        traffic->unit_announced = true;
        report(s, sender, SRIO_TM_CREDIT_STATUS + unit, traffic->credits[unit]);
    }
    if (!--traffic->credits[unit]) {
        close_unit(traffic, unit);
    }
}

static bool is_news(Srep *s, const SrepSender *sender, int fill)
{
    const SrepTraffic *traffic = &sender->traffic;

    return !fill != !traffic->reported_fill ||
           ABS(fill - traffic->reported_fill) >= FILL_STEP ||
           ((sender->wait == SREP_WAIT_STREAM_XON ||
             sender->wait == SREP_WAIT_CREDIT) &&
            srep_is_due(s, traffic->reported_at + srep_xoff_timeout_ns(s)));
}

void srep_traffic_report(Srep *s, SrepSender *sender)
{
    SrepTraffic *traffic = &sender->traffic;
    const Ring *ring = &sender->ring;
    unsigned fill;

    if (!(traffic->stream & SREP_STREAM_BOUND) || !srep_traffic_mode(s) ||
        !s->link_up || !(s->srio.general & SRIO_GENERAL_MASTER)) {
        return;
    }
    if (!srep_is_mid_pdu(sender)) {
        report_closed_units(s, sender);
    }
    fill = DIV_ROUND_UP((ring->tail - ring->head) * FULL, MAX(ring->size, 1));
    if (is_news(s, sender, fill)) {
        traffic->reported_fill = fill;
        traffic->reported_at = srep_now();
        report(s, sender, has_credits(s) ? SRIO_TM_CREDIT_FILL : SRIO_TM_FILL,
               fill);
        is_news(s, sender, fill); /* to be woken for the next */
    }
}

static void change_rate(uint32_t *rate, unsigned how, unsigned amount)
{
    uint64_t changed;

    if (how == SRIO_TM_REDUCE) {
        changed = (uint64_t)*rate * (256 - amount) / 256;
    } else {
        amount = amount == DOUBLE ? 256 : amount;
        changed = DIV_ROUND_UP((uint64_t)*rate * (256 + amount), 256);
    }
    *rate = CLAMP(changed, 1, UINT32_MAX);
}

static bool is_switch(const SrioPacket *packet)
{
    return packet->tm_op <= SRIO_TM_CREDIT &&
           packet->parameter1 == SRIO_TM_SWITCH &&
           (packet->parameter2 == SRIO_TM_XOFF ||
            packet->parameter2 == SRIO_TM_XON);
}

static bool is_rate_change(const SrioPacket *packet)
{
    unsigned how = packet->parameter1 & ~SRIO_TM_PEAK;

    return packet->tm_op == SRIO_TM_RATE &&
           (how == SRIO_TM_REDUCE || how == SRIO_TM_INCREASE);
}

static bool is_allocation(const SrioPacket *packet)
{
    return packet->tm_op == SRIO_TM_CREDIT &&
           (packet->parameter1 & ~UNIT_MASK) == SRIO_TM_ALLOCATE;
}

static void obey(SrepTraffic *traffic, const SrioPacket *packet)
{
    unsigned how = packet->parameter1, amount = packet->parameter2;

    if (is_switch(packet)) {
        traffic->stopped = amount == SRIO_TM_XOFF;
    } else if (is_rate_change(packet)) {
        change_rate(how & SRIO_TM_PEAK ? &traffic->peak : &traffic->rate,
                    how & ~SRIO_TM_PEAK, amount);
    } else if (amount) {
        traffic->credits[how & UNIT_MASK] = amount;
    } else {
        close_unit(traffic, how & UNIT_MASK);
    }
}

static void hand_to_driver(Srep *s, const SrioPacket *packet, uint32_t info)
{
    unsigned inbox = srep_inbox_for(s, packet->dest_id, SREP_QUEUE_TRAFFIC);
    uint32_t word = BP_PUT(SREP_TRAFFIC_OP, packet->tm_op) |
                    BP_PUT(SREP_TRAFFIC_WILDCARD, packet->wildcard) |
                    BP_PUT(SREP_TRAFFIC_MASK, packet->mask) |
                    BP_PUT(SREP_TRAFFIC_PARAMETER1, packet->parameter1) |
                    BP_PUT(SREP_TRAFFIC_PARAMETER2, packet->parameter2);

    s->counts[SREP_COUNT_NO_BUFFER] +=
        srep_take_whole(
            s, inbox, packet,
            (SrepReceiveDescriptor){ .info = info, .traffic = word }) !=
        SRIO_STATUS_DONE;
}

void srep_take_traffic(Srep *s, const SrioPacket *packet)
{
    uint32_t info = BP_PUT(SREP_STREAM_CLASS, packet->cos) |
                    BP_PUT(SREP_STREAM_ID, packet->stream_id);
    unsigned wildcard = packet->wildcard;

    if (!srep_traffic_mode(s) || packet->xtype ||
        (is_rate_change(packet) && !has_rates(s)) ||
        (is_allocation(packet) && !has_credits(s))) {
        srio_logical_error(&s->srio, SRIO_LOGICAL_UNSUPPORTED, packet);
        return;
    }
    if (wildcard & (wildcard + 1)) {
        srio_logical_error(&s->srio, SRIO_LOGICAL_ILLEGAL_DECODE, packet);
        return;
    }
    if (!is_switch(packet) && !is_rate_change(packet) &&
        !is_allocation(packet)) {
        hand_to_driver(s, packet, info);
        return;
    }
    FOREACH_ENTRY(sender, s->senders, SREP_SEND_RINGS) {
        if (BP_GET(SREP_FLOW_VIRTUAL, sender->flow) ==
                srep_virtual_of(s, packet->dest_id) &&
            overlaps(&sender->traffic, packet->src_id, info, wildcard,
                     wildcard ? packet->mask : 0)) {
            obey(&sender->traffic, packet);
            if (is_allocation(packet)) {
                return;
            }
        }
    }
}
