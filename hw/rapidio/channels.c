/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Virtual channels: their registers, and how they share a link. */
#include "qemu/osdep.h"
#include "qemu/host-utils.h"
#include "hw/backplane/rapidio/port.h"

#define VC(reg) (SRIO_VC_BLOCK + SRIO_##reg)

#define WHOLE_LINK   (SRIO_VC_SHARE + 1)
#define REFRESH_UNIT 1024

bool srio_vc_count_is_valid(unsigned count, unsigned most)
{
    return !count || (is_power_of_2(count) && count <= most);
}

static unsigned spacing(const SrioPort *port)
{
    return (SRIO_VCS - 1) / port->vcs;
}

uint16_t srio_extra_channels(const SrioPort *port)
{
    uint16_t channels = 0;

    for (unsigned i = 0; i < port->vcs; i++) {
        channels |= BP_BIT(1 + i * spacing(port));
    }
    return channels;
}

bool srio_vc_is_enabled(const SrioDevice *dev, unsigned port, unsigned vc)
{
    return vc < SRIO_VCS && srio_channel_of(&dev->ports[port], vc) == vc;
}

unsigned srio_vc_backlog(const SrioDevice *dev, unsigned number, unsigned vc)
{
    const SrioPort *port = &dev->ports[number];

    return port->channels[srio_channel_of(port, vc)].backlog;
}

bool srio_is_continuous(const SrioPort *port, unsigned vc)
{
    return vc && port->continuous &&
           (SRIO_VCS - 1 - vc) / spacing(port) < pow2floor(port->continuous);
}

/*
 * This is start-time fair queueing. Sending moves a channel's turn on by the
 * packet's size over its share, and a channel that was idle saves nothing up.
 */
static uint64_t turn_of(const SrioPort *port, unsigned vc)
{
    return MAX(port->channels[vc].turn, port->turn);
}

SrioBuffer *srio_schedule(SrioPort *port)
{
    SrioBuffer *next = srio_next_in_channel(port, 0);

    if (next && !port->vc0_shares) {
        return next;
    }
    for (unsigned vc = 1; vc < SRIO_VCS; vc++) {
        if (port->channels[vc].share && srio_next_in_channel(port, vc) &&
            (!next || turn_of(port, vc) < turn_of(port, next->vc))) {
            next = srio_next_in_channel(port, vc);
        }
    }
    return next;
}

void srio_charge(SrioPort *port, const SrioBuffer *buffer)
{
    SrioChannel *channel = &port->channels[buffer->vc];
    unsigned span = buffer->size + srio_symbol_span(port->line.symbols);
    SrioSession *s = &port->session;

    if (buffer->vc || port->vc0_shares) {
        /* VC0 is never shut off, since maintenance needs it. */
        port->turn = turn_of(port, buffer->vc);
        channel->turn = port->turn + span * WHOLE_LINK / MAX(channel->share, 1);
    }
    s->unrefreshed += span;
    if (s->unrefreshed >=
        (port->refresh + 1U) * REFRESH_UNIT * port->line.lanes) {
        s->unrefreshed = 0;
        /* The far end would take it for news of room. */
        s->vc_statuses_owed |= srio_extra_channels(port) & ~s->refused_vcs;
    }
}

void srio_send_vc_statuses(SrioPort *port)
{
    port->session.vc_statuses_owed = srio_extra_channels(port);
}

static void restart_turns(SrioPort *port)
{
    for (unsigned vc = 0; vc < SRIO_VCS; vc++) {
        port->channels[vc].turn = 0;
    }
    port->turn = 0;
}

void srio_channels_reset(SrioPort *port)
{
    port->vcs = 0;
    port->continuous = 0;
    port->refresh = 0;
    port->vc0_shares = false;
    for (unsigned vc = 0; vc < SRIO_VCS; vc++) {
        port->channels[vc].share = 0;
    }
    restart_turns(port);
}

static bool has_share_in(const SrioPort *port, unsigned vc, uint32_t reg)
{
    return reg == SRIO_VC_BLOCK + SRIO_VC_SHARES(vc) &&
           srio_fold(vc, port->dev->config.vcs) == vc;
}

bool srio_channels_read(SrioPort *port, uint32_t reg, uint32_t *value)
{
    bool found = false;

    if (reg == VC(VC_CONTROL)) {
        *value = BP_PUT(SRIO_VC_ENABLED, port->vcs) |
                 BP_PUT(SRIO_VC_SUPPORTED, port->dev->config.vcs) |
                 BP_PUT(SRIO_VC_CONTINUOUS, port->continuous) |
                 BP_PUT(SRIO_VC_REFRESH, port->refresh);
        return true;
    }
    if (reg == VC(VC0_SHARE)) {
        *value = SRIO_VC0_CAN_SHARE | SRIO_VC0_PRECISION_16 |
                 BP_PUT(SRIO_VC0_SHARES, port->vc0_shares) |
                 port->channels[0].share;
        return true;
    }
    *value = 0;
    for (unsigned vc = 1; vc < SRIO_VCS; vc++) {
        if (has_share_in(port, vc, reg)) {
            *value |= (uint32_t)port->channels[vc].share
                      << SRIO_VC_SHARE_SHIFT(vc);
            found = true;
        }
    }
    return found;
}

static void enable(SrioPort *port, unsigned count)
{
    SrioSession *s = &port->session;

    port->vcs = count;
    srio_regroup(port);
    s->refused_vcs = 0;
    s->suspects = 0;
    /* While the ends differed, each took one channel's room for another's. */
    s->statuses_owed = MAX(s->statuses_owed, 1);
    srio_send_vc_statuses(port);
    srio_ask_for_news(port);
    srio_report_congestion_again(port);
}

static void write_control(SrioPort *port, uint32_t value)
{
    unsigned count = BP_GET(SRIO_VC_ENABLED, value);
    unsigned continuous = BP_GET(SRIO_VC_CONTINUOUS, value);

    if (!srio_vc_count_is_valid(count, port->dev->config.vcs)) {
        guest_error(port->dev->owner, "VC_CONTROL",
                    "port %u: %u is not a power of 2 up to %u; only VC0 is on",
                    port->number, count, port->dev->config.vcs);
        count = 0;
    }
    port->refresh = BP_GET(SRIO_VC_REFRESH, value);
    port->continuous = count ? continuous & (2 * count - 1) : 0;
    if (count != port->vcs) {
        enable(port, count);
    }
}

bool srio_channels_write(SrioPort *port, uint32_t reg, uint32_t value)
{
    uint32_t old;

    if (!srio_channels_read(port, reg, &old)) {
        return false;
    }
    if (reg == VC(VC_CONTROL)) {
        write_control(port, value);
    } else if (reg == VC(VC0_SHARE)) {
        port->vc0_shares = value & SRIO_VC0_SHARES;
        port->channels[0].share = value;
    }
    for (unsigned vc = 1; vc < SRIO_VCS; vc++) {
        if (has_share_in(port, vc, reg)) {
            port->channels[vc].share = value >> SRIO_VC_SHARE_SHIFT(vc);
        }
    }
    restart_turns(port);
    return true;
}
