/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What waits to leave by a port: its credit, its turn, and stalls. */
#include "qemu/osdep.h"
#include "hw/backplane/asi/internal.h"
#include "hw/backplane/trace.h"

/* Fine enough to divide the shortest packet by the largest weights. */
#define PARTS_PER_BYTE   1024
#define PARTS_PER_CREDIT (PARTS_PER_BYTE * ASI_CREDIT_SIZE)

void asi_queues_init(AsiPort *port)
{
    for (unsigned vc = 0; vc < ASI_MAX_VCS; vc++) {
        for (unsigned source = 0; source < ASI_MAX_PORTS; source++) {
            QSIMPLEQ_INIT(&port->channels[vc].sources[source]);
        }
        QSIMPLEQ_INIT(&port->channels[vc].bypass);
    }
}

AsiChannel *asi_channel_for(AsiPort *port, unsigned traffic_class)
{
    return &port->channels[asi_channel_of(traffic_class, port->session.vcs)];
}

static AsiCredit *credit_of(AsiPort *port, unsigned vc, enum AsiKind kind)
{
    return &port->session.credits[asi_queue_number(vc, kind)];
}

static unsigned available(const AsiCredit *credit)
{
    return (uint16_t)(credit->limit - credit->used);
}

/* SIGN is 1 for a packet that joins the channel, and -1 for one that leaves. */
static void account(AsiPort *port, unsigned vc, const AsiPacket *packet,
                    int sign)
{
    AsiChannel *channel = &port->channels[vc];

    channel->bytes += sign * packet->size;
    if (packet->own) {
        channel->own_credits[packet->header.bypassable] +=
            sign * asi_credits_for(packet->size);
    }
    port->backlog += sign * packet->size;
    port->backlog_packets += sign;
    port->busy_channels =
        BP_SET(BP_BIT(vc), port->busy_channels, channel->bytes != 0);
}

void asi_enqueue(AsiPort *port, unsigned ingress, AsiPacket *packet)
{
    AsiChannel *channel = asi_channel_for(port, packet->header.traffic_class);
    unsigned vc = channel - port->channels;

    if (credit_of(port, vc, packet->header.bypassable)->stalled) {
        asi_drop(port, ASI_OUTPUT, packet, ASI_DROP_STALLED);
        return;
    }
    packet->own = ingress == port->number;
    QSIMPLEQ_INSERT_TAIL(&channel->sources[ingress], packet, next);
    channel->busy_sources |= BP_BIT(ingress);
    account(port, vc, packet, 1);
    asi_touch(port);
}

/* The ingress ports share a main queue equally, by bytes. */
static AsiPacket *first_of(AsiChannel *channel, enum AsiKind kind)
{
    if (kind == ASI_BYPASS) {
        return QSIMPLEQ_FIRST(&channel->bypass);
    }
    if (!channel->busy_sources) {
        return NULL;
    }
    return QSIMPLEQ_FIRST(&channel->sources[asi_arbiter_share(
        &channel->arbiter, channel->busy_sources, NULL)]);
}

static AsiPacket *take_first(AsiChannel *channel, enum AsiKind kind)
{
    AsiPacket *packet = first_of(channel, kind);
    AsiPackets *source = &channel->sources[channel->arbiter.turn];

    if (packet && kind == ASI_BYPASS) {
        QSIMPLEQ_REMOVE_HEAD(&channel->bypass, next);
    } else if (packet) {
        QSIMPLEQ_REMOVE_HEAD(source, next);
        asi_arbiter_charge(&channel->arbiter, packet->size);
        if (QSIMPLEQ_EMPTY(source)) {
            channel->busy_sources &= ~BP_BIT(channel->arbiter.turn);
        }
    }
    return packet;
}

/* In credits. The heaviest of the busy channels has all of its far buffer. */
static int weighted_room(AsiPort *port, unsigned vc)
{
    unsigned buffer = credit_of(port, vc, ASI_MAIN)->most, heaviest = 0;

    FOREACH_BIT(rival, port->busy_channels) {
        heaviest = MAX(heaviest, port->weights[rival]);
    }
    return heaviest ? buffer * port->weights[vc] / heaviest : buffer;
}

/* Bounded, or a rival that is blocked would in time stop this channel too. */
static void add_lead(AsiPort *port, unsigned vc, int parts)
{
    int *lead = &credit_of(port, vc, ASI_MAIN)->lead;
    int most = weighted_room(port, vc) / 2 * PARTS_PER_CREDIT;

    *lead = MIN(MAX(*lead + parts, -most), most);
}

/*
 * Room holds whole packets, and packets take whole credits, so room alone gives
 * rough shares. A channel that gets ahead therefore loses some to its rivals.
 */
static void charge_lead(AsiPort *port, unsigned vc, unsigned bytes)
{
    unsigned total = 0;
    int ahead = 0;

    FOREACH_BIT(rival, port->busy_channels) {
        total += port->weights[rival];
    }
    FOREACH_BIT(rival, port->busy_channels & ~BP_BIT(vc)) {
        int due = bytes * PARTS_PER_BYTE * port->weights[rival] / MAX(total, 1);

        add_lead(port, rival, -due);
        ahead += due;
    }
    add_lead(port, vc, ahead);
}

/*
 * How much of its far buffer a channel may fill. When the far end is what is
 * slow, each channel gets through in proportion to what it has there, so the
 * order of sending alone would decide nothing.
 */
static int allowance(AsiPort *port, unsigned vc)
{
    const AsiCredit *credit = credit_of(port, vc, ASI_MAIN);

    if (port->arbitration == ASI_STRICT &&
        port->busy_channels & ~BP_MASK(vc, 0)) {
        return 0;
    }
    if (port->arbitration == ASI_WEIGHTED &&
        port->busy_channels & ~BP_BIT(vc)) {
        return weighted_room(port, vc) - credit->lead / PARTS_PER_CREDIT;
    }
    return credit->most;
}

static bool has_credit(AsiPort *port, unsigned vc, const AsiPacket *packet)
{
    const AsiCredit *credit = credit_of(port, vc, packet->header.bypassable);
    unsigned needed = asi_credits_for(packet->size);
    unsigned filled = credit->most - available(credit);

    /* One packet is always allowed, so a blocked channel stops no other. */
    return needed <= available(credit) &&
           (!filled || packet->header.bypassable ||
            (int)(filled + needed) <= allowance(port, vc));
}

static bool first_may_go(AsiPort *port, unsigned vc, enum AsiKind kind)
{
    const AsiPacket *packet = first_of(&port->channels[vc], kind);

    return packet && has_credit(port, vc, packet);
}

/* Moves aside the bypassable packets that would block the main queue. */
static void clear_the_head(AsiPort *port, unsigned vc)
{
    AsiChannel *channel = &port->channels[vc];
    AsiPacket *packet;

    while (
        (packet = first_of(channel, ASI_MAIN)) && packet->header.bypassable &&
        !(QSIMPLEQ_EMPTY(&channel->bypass) && has_credit(port, vc, packet))) {
        take_first(channel, ASI_MAIN);
        QSIMPLEQ_INSERT_TAIL(&channel->bypass, packet, next);
        asi_count(port, ASI_COUNT_BYPASSED, 1);
    }
}

static bool is_ready(AsiPort *port, unsigned vc)
{
    if (first_may_go(port, vc, ASI_BYPASS)) {
        return true;
    }
    clear_the_head(port, vc);
    return first_may_go(port, vc, ASI_MAIN);
}

static unsigned choose_channel(AsiPort *port, uint32_t ready)
{
    switch (port->arbitration) {
    case ASI_STRICT:
        return 31 - clz32(ready);
    case ASI_WEIGHTED:
        return asi_arbiter_share(&port->arbiter, ready, port->weights);
    default:
        return asi_arbiter_rotate(&port->arbiter, ready);
    }
}

AsiSent asi_dequeue(AsiPort *port)
{
    uint32_t ready = 0;
    AsiPacket *packet;
    AsiCredit *credit;
    unsigned chosen;

    FOREACH_BIT(vc, port->busy_channels) {
        ready |= is_ready(port, vc) << vc;
    }
    if (!ready) {
        return (AsiSent){};
    }
    chosen = choose_channel(port, ready);
    packet = take_first(&port->channels[chosen],
                        first_may_go(port, chosen, ASI_BYPASS) ? ASI_BYPASS
                                                               : ASI_MAIN);
    if (port->arbitration == ASI_WEIGHTED) {
        asi_arbiter_charge(&port->arbiter, packet->size);
        charge_lead(port, chosen, packet->size);
    }
    account(port, chosen, packet, -1);
    credit = credit_of(port, chosen, packet->header.bypassable);
    credit->used += asi_credits_for(packet->size);
    credit->blocked_since = 0;
    return (AsiSent){ packet, credit - port->session.credits };
}

static void unblock(AsiCredit *credit)
{
    credit->blocked_since = 0;
    credit->stalled = false;
}

bool asi_receive_credit(AsiPort *port, unsigned queue, uint16_t limit)
{
    AsiCredit *credit = &port->session.credits[queue];
    unsigned more = (uint16_t)(limit - credit->limit);

    /* That includes a limit that has gone down. */
    if (available(credit) + more > ASI_MAX_CREDIT) {
        return false;
    }
    if (more) {
        credit->limit = limit;
        credit->most = MAX(credit->most, available(credit));
        unblock(credit);
    }
    return true;
}

void asi_window_moved(AsiPort *port)
{
    FOREACH_BIT(queue, asi_active_queues(port)) {
        if (!port->session.credits[queue].starved) {
            unblock(&port->session.credits[queue]);
        }
    }
}

/* Returns how many. */
static unsigned empty_queue(AsiPort *port, unsigned vc, enum AsiKind kind)
{
    unsigned count = 0;
    AsiPacket *packet;

    for (; (packet = take_first(&port->channels[vc], kind)); count++) {
        account(port, vc, packet, -1);
        asi_packet_free(packet);
    }
    return count;
}

static void count_drops(AsiPort *port, unsigned count, enum AsiDrop cause)
{
    while (count--) {
        asi_count_drop_at(port, ASI_OUTPUT, cause);
    }
}

static void stall(AsiPort *port, unsigned vc, enum AsiKind kind)
{
    AsiComponent *c = port->component;

    trace_asi_stall(asi_label(c), port->number, vc);
    credit_of(port, vc, kind)->stalled = true;
    count_drops(port, empty_queue(port, vc, kind), ASI_DROP_STALLED);
    asi_report(c, ASI_EVENT_STALLED, port->number, vc);
    c->run_again = true;
}

/* A far end that acknowledges nothing, as when it is stopped, blocks it too. */
static void watch_queue(AsiPort *port, unsigned vc, enum AsiKind kind)
{
    AsiComponent *c = port->component;
    AsiCredit *credit = credit_of(port, vc, kind);
    const AsiPacket *packet = first_of(&port->channels[vc], kind);
    bool starved;

    if (!packet) {
        return;
    }
    starved = !has_credit(port, vc, packet);
    if (starved && !(credit->starved && credit->blocked_since) &&
        c->ops->starved) {
        c->ops->starved(c);
    }
    credit->starved = starved;
    if (!starved && asi_window_is_open(port)) {
        credit->blocked_since = 0;
        return;
    }
    credit->blocked_since = credit->blocked_since ?: asi_now();
    if (c->stall_timeout_ms &&
        asi_has_come(c, credit->blocked_since +
                            (int64_t)c->stall_timeout_ms * SCALE_MS)) {
        stall(port, vc, kind);
    }
}

void asi_watch_for_stalls(AsiPort *port)
{
    FOREACH_BIT(vc, port->busy_channels) {
        is_ready(port, vc);
        watch_queue(port, vc, ASI_MAIN);
        watch_queue(port, vc, ASI_BYPASS);
    }
}

void asi_free_queued(AsiPort *port)
{
    FOREACH_BIT(vc, port->busy_channels) {
        empty_queue(port, vc, ASI_MAIN);
        empty_queue(port, vc, ASI_BYPASS);
    }
    port->backlog_packets = 0;
}

void asi_drop_queued(AsiPort *port)
{
    count_drops(port, port->backlog_packets, ASI_DROP_PORT_DOWN);
    asi_free_queued(port);
}
