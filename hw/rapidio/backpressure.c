/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Virtual output queue back-pressure: reporting congestion, and heeding it. */
#include "qemu/osdep.h"
#include "qemu/host-utils.h"
#include "hw/backplane/rapidio/port.h"

#define VOQ_CONTROL (SRIO_VOQ_BLOCK + SRIO_VOQ_CONTROL)

#define MAX_GROUP_BITS 6
#define RECEIVING      (SRIO_VOQ_RX_GROUP | SRIO_VOQ_PER_VC)
#define REPORTING      (SRIO_VOQ_TX_GROUP | SRIO_VOQ_PER_VC | SRIO_VOQ_GENERATE)
#define WATCHING       (SRIO_VOQ_PARTICIPANT | SRIO_VOQ_XOFF)

static bool is_per_vc(const SrioPort *port)
{
    return port->voq_control & SRIO_VOQ_PER_VC;
}

static unsigned ports_in_group(const SrioPort *port, unsigned group_bits)
{
    return srio_backpressure_bits(port->line.symbols) - group_bits;
}

/* Those that this port's symbols are able to name. */
static uint32_t reportable_ports(const SrioPort *port)
{
    unsigned group_bits = BP_GET(SRIO_VOQ_TX_GROUP, port->voq_control);

    if (!srio_is_up(port) || port->line.symbols == SRIO_SYMBOL_24) {
        return 0;
    }
    return MAKE_64BIT_MASK(0,
                           MIN(ports_in_group(port, group_bits) << group_bits,
                               port->dev->port_count));
}

/* Owes a report of what has changed, and of the ports in ANYWAY. */
static void review_report(SrioPort *port, uint32_t anyway)
{
    SrioSession *s = &port->session;
    uint16_t channels = 1 | (is_per_vc(port) ? srio_extra_channels(port) : 0);
    uint32_t report[SRIO_VCS] = {};

    for (unsigned vc = 0; vc < SRIO_VCS; vc++) {
        if (port->voq_control & SRIO_VOQ_GENERATE) {
            report[is_per_vc(port) ? srio_channel_of(port, vc) : 0] |=
                port->dev->congested_ports[vc];
        }
    }
    s->untold_vcs = 0;
    for (unsigned vc = 0; vc < SRIO_VCS; vc++) {
        s->untold[vc] |= anyway | (s->report[vc] ^ report[vc]);
        s->untold[vc] &= channels & BP_BIT(vc) ? reportable_ports(port) : 0;
        s->untold_vcs |= s->untold[vc] ? BP_BIT(vc) : 0;
        s->report[vc] = report[vc];
    }
    srio_touch(port);
}

void srio_report_congestion_again(SrioPort *port)
{
    if (port->voq_control & SRIO_VOQ_GENERATE) {
        review_report(port, UINT32_MAX);
    }
}

static bool is_congested(const SrioPort *port, unsigned vc, bool was)
{
    unsigned backlog = port->channels[srio_channel_of(port, vc)].backlog;

    if (port->voq_control & SRIO_VOQ_XOFF) {
        return true;
    }
    return (port->voq_control & SRIO_VOQ_PARTICIPANT) &&
           (was ? backlog > BP_GET(SRIO_MARK_LOW, port->voq_marks)
                : backlog >= BP_GET(SRIO_MARK_HIGH, port->voq_marks));
}

void srio_watch_congestion(SrioPort *port)
{
    SrioDevice *dev = port->dev;
    uint32_t bit = BP_BIT(port->number);
    bool changed = false;

    for (unsigned vc = 0; vc < SRIO_VCS; vc++) {
        bool was = dev->congested_ports[vc] & bit;

        if (is_congested(port, vc, was) != was) {
            dev->congested_ports[vc] ^= bit;
            changed = true;
        }
    }
    for (unsigned i = 0; changed && i < dev->port_count; i++) {
        if (dev->ports[i].voq_control & SRIO_VOQ_GENERATE) {
            review_report(&dev->ports[i], 0);
        }
    }
}

SrioBackpressure srio_next_backpressure(SrioPort *port)
{
    SrioSession *s = &port->session;
    unsigned group_bits = BP_GET(SRIO_VOQ_TX_GROUP, port->voq_control);
    unsigned size = ports_in_group(port, group_bits);
    unsigned vc = ctz32(s->untold_vcs);
    unsigned group = ctz32(s->untold[vc]) / size;

    s->untold[vc] &= ~MAKE_64BIT_MASK(group * size, size);
    if (!s->untold[vc]) {
        s->untold_vcs &= ~BP_BIT(vc);
    }
    return (SrioBackpressure){
        .vc = is_per_vc(port) ? vc : SRIO_ALL_VCS,
        .bits =
            extract64(s->report[vc], group * size, size) << group_bits | group,
    };
}

void srio_receive_backpressure(SrioPort *port, SrioBackpressure news)
{
    SrioSession *s = &port->session;
    unsigned group_bits = BP_GET(SRIO_VOQ_RX_GROUP, port->voq_control);
    unsigned size = ports_in_group(port, group_bits);
    unsigned first = (news.bits & (BP_BIT(group_bits) - 1)) * size;

    if (first >= SRIO_MAX_PORTS) {
        return;
    }
    for (unsigned vc = 0; vc < SRIO_VCS; vc++) {
        if (news.vc == SRIO_ALL_VCS || !is_per_vc(port) ||
            vc == srio_channel_of(port, news.vc)) {
            s->far_congestion[vc] = deposit64(s->far_congestion[vc], first,
                                              size, news.bits >> group_bits);
        }
    }
}

void srio_ask_for_news(SrioPort *port)
{
    memset(port->session.far_congestion, 0,
           sizeof(port->session.far_congestion));
    port->session.statuses_wanted = true;
}

bool srio_way_is_congested(const SrioDevice *dev, unsigned number, unsigned vc,
                           uint32_t dest_id)
{
    const SrioPort *port = &dev->ports[number];
    unsigned shift = BP_GET(SRIO_NEXT_HOP_SHIFT, port->next_hop_select);
    unsigned hop = port->next_hops[(dest_id >> shift) % SRIO_NEXT_HOPS];

    return hop < SRIO_MAX_PORTS &&
           (port->session.far_congestion[srio_channel_of(port, vc)] &
            BP_BIT(hop));
}

/* The top priority must always pass, or it could not break a deadlock. */
static bool is_held_back(const SrioPort *port, const SrioBuffer *buffer)
{
    const uint8_t *frame = buffer->frame;

    return srio_way_is_congested(port->dev, port->number, buffer->vc,
                                 srio_frame_dest_id(frame)) &&
           srio_frame_ftype(frame) != SRIO_FTYPE_MAINTENANCE &&
           (buffer->vc || srio_frame_prio(frame) < SRIO_PRIORITIES - 1);
}

SrioBuffer *srio_skip_held_back(const SrioPort *port, SrioBuffer *buffer)
{
    while (buffer && is_held_back(port, buffer)) {
        buffer = QTAILQ_NEXT(buffer, next);
    }
    return buffer;
}

unsigned srio_held_back(const SrioDevice *dev, unsigned number, unsigned vc)
{
    const SrioPort *port = &dev->ports[number];
    unsigned channel = srio_channel_of(port, vc), held = 0;
    const SrioBuffer *buffer;

    if (!port->session.far_congestion[channel]) {
        return 0;
    }
    for (unsigned queue = 0; queue < SRIO_QUEUES; queue++) {
        QTAILQ_FOREACH(buffer, &port->queues[queue], next) {
            held += buffer->vc == channel && is_held_back(port, buffer);
        }
    }
    return held;
}

uint32_t srio_initial_marks(const SrioDevice *dev)
{
    return BP_PUT(SRIO_MARK_HIGH, dev->config.buffers / 2) |
           BP_PUT(SRIO_MARK_LOW, dev->config.buffers / 4);
}

bool srio_marks_are_valid(uint32_t marks)
{
    return BP_GET(SRIO_MARK_LOW, marks) < BP_GET(SRIO_MARK_HIGH, marks);
}

void srio_write_marks(SrioPort *port, const char *name, uint32_t *marks,
                      uint32_t value)
{
    if (srio_marks_are_valid(value)) {
        *marks = value;
    } else {
        guest_error(port->dev->owner, name,
                    "port %u: the low mark must be below the high; ignored",
                    port->number);
    }
}

void srio_backpressure_reset(SrioPort *port)
{
    port->voq_control = 0;
    port->voq_marks = srio_initial_marks(port->dev);
    port->next_hop_select = 0;
    memset(port->next_hops, SRIO_NO_ROUTE, sizeof(port->next_hops));
    srio_watch_congestion(port);
}

static uint32_t writable_control(const SrioDevice *dev)
{
    return RECEIVING | (srio_is_switch(dev) ? REPORTING | WATCHING : 0);
}

bool srio_voq_control_is_valid(const SrioDevice *dev, uint32_t value)
{
    return !(value & ~writable_control(dev)) &&
           BP_GET(SRIO_VOQ_RX_GROUP, value) <= MAX_GROUP_BITS &&
           BP_GET(SRIO_VOQ_TX_GROUP, value) <= MAX_GROUP_BITS;
}

static uint8_t *selected_hop(SrioPort *port)
{
    return &port->next_hops[BP_GET(SRIO_NEXT_HOP_ENTRY, port->next_hop_select)];
}

bool srio_backpressure_read(SrioPort *port, uint32_t reg, uint32_t *value)
{
    switch (reg) {
    case VOQ_CONTROL:
        *value = port->voq_control | SRIO_VOQ_GROUP_SIZES |
                 SRIO_VOQ_CAN_PER_VC | SRIO_VOQ_CAN_RECEIVE |
                 BP_PUT(SRIO_VOQ_CAN_GENERATE, srio_is_switch(port->dev));
        return true;
    case SRIO_VOQ_MARKS:
        *value = port->voq_marks;
        return srio_is_switch(port->dev);
    case SRIO_NEXT_HOP_SELECT:
        *value = port->next_hop_select;
        return true;
    case SRIO_NEXT_HOP:
        *value = *selected_hop(port);
        return true;
    case SRIO_FAR_CONGESTION:
        *value = 0;
        for (unsigned vc = 0; vc < SRIO_VCS; vc++) {
            *value |= srio_channel_of(port, vc) == vc
                          ? port->session.far_congestion[vc]
                          : 0;
        }
        return true;
    default:
        return false;
    }
}

static void write_control(SrioPort *port, uint32_t value)
{
    uint32_t changed = port->voq_control ^ value;
    bool generated = port->voq_control & SRIO_VOQ_GENERATE;

    if (!srio_voq_control_is_valid(port->dev, value)) {
        guest_error(port->dev->owner, "VOQ_CONTROL",
                    "port %u: a group size must be at most %u; ignored",
                    port->number, MAX_GROUP_BITS);
        return;
    }
    port->voq_control = value;
    if (changed & RECEIVING) {
        srio_ask_for_news(port);
    }
    srio_watch_congestion(port);
    /* A port that stops generating withdraws its report, lest it stay. */
    if ((changed & REPORTING) && (generated || (value & SRIO_VOQ_GENERATE))) {
        review_report(port, UINT32_MAX);
    }
}

bool srio_backpressure_write(SrioPort *port, uint32_t reg, uint32_t value)
{
    if (reg == VOQ_CONTROL) {
        write_control(port, value & writable_control(port->dev));
    } else if (reg == SRIO_VOQ_MARKS && srio_is_switch(port->dev)) {
        srio_write_marks(port, "VOQ_MARKS", &port->voq_marks, value);
    } else if (reg == SRIO_NEXT_HOP_SELECT) {
        port->next_hop_select =
            value & (SRIO_NEXT_HOP_ENTRY | SRIO_NEXT_HOP_SHIFT);
    } else if (reg == SRIO_NEXT_HOP) {
        *selected_hop(port) = value;
    } else {
        return false;
    }
    return true;
}
