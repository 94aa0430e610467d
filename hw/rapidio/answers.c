/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stype0 functions that a port owes: acknowledgements and news of room. */
#include "qemu/osdep.h"
#include "qemu/host-utils.h"
#include "hw/backplane/rapidio/port.h"

static unsigned buffer_status(const SrioPort *port, unsigned vc)
{
    if (!(port->state & SRIO_STATE_CREDITS)) {
        return srio_id_mask(port);
    }
    return MIN(MAX(srio_free_buffers(port, vc), 0), srio_id_mask(port) - 1);
}

/* Until it has our link-response, the far end takes no status for news. */
static bool is_recovering(const SrioPort *port)
{
    return port->vcs && ((port->state & SRIO_STATE_INPUT_STOPPED) ||
                         port->session.response_owed);
}

static bool refused_packet_fits(const SrioPort *port, unsigned vc)
{
    const SrioSession *s = &port->session;

    return (vc ? s->refused_vcs & BP_BIT(vc) : s->retried_packet_waits) &&
           srio_has_room(srio_free_buffers(port, vc),
                         vc ? SRIO_PRIORITIES - 1 : s->retried_prio) &&
           !is_recovering(port);
}

/* A real port sends status all the time; this one when the far end may wait. */
static bool has_news_of_room(const SrioPort *port, unsigned vc)
{
    unsigned advertised = port->session.advertised[vc];
    unsigned most = MIN(port->dev->config.buffers, srio_id_mask(port));

    return refused_packet_fits(port, vc) ||
           (advertised <= most / 2 && buffer_status(port, vc) > advertised);
}

/* One of VC1 to VC8, or else 0. */
static unsigned channel_with_news(const SrioPort *port)
{
    for (unsigned vc = 1; port->vcs && vc < SRIO_VCS; vc++) {
        if (has_news_of_room(port, vc) && srio_channel_of(port, vc) == vc) {
            return vc;
        }
    }
    return 0;
}

bool srio_owes_symbol(const SrioPort *port)
{
    const SrioSession *s = &port->session;

    return s->acks_owed || s->retry_owed || s->statuses_owed ||
           s->response_owed || s->refusal_owed || s->vc_statuses_owed ||
           s->untold_vcs || has_news_of_room(port, 0) ||
           channel_with_news(port);
}

static SrioSymbol with_room(SrioPort *port, enum SrioStype0 stype0,
                            uint32_t parameter0, unsigned vc)
{
    port->session.advertised[vc] = buffer_status(port, vc);
    return (SrioSymbol){ stype0, parameter0, port->session.advertised[vc] };
}

static SrioSymbol status_of(SrioPort *port, unsigned vc, enum SrioStype1 stype1)
{
    SrioSession *s = &port->session;

    if (!vc) {
        if (stype1 == SRIO_NOP && refused_packet_fits(port, 0)) {
            s->retried_packet_waits = false;
        }
        return with_room(port, SRIO_STATUS, port->inbound, 0);
    }
    if (refused_packet_fits(port, vc)) {
        s->refused_vcs &= ~BP_BIT(vc);
    }
    s->vc_statuses_owed &= ~BP_BIT(vc);
    return with_room(port, SRIO_VC_STATUS, vc - 1, vc);
}

static SrioSymbol backpressure(SrioPort *port, enum SrioStype1 stype1)
{
    SrioBackpressure news = srio_next_backpressure(port);
    SrioSymbol symbol = {};

    if (port->line.symbols == SRIO_SYMBOL_48) {
        symbol = status_of(port, news.vc == SRIO_ALL_VCS ? 0 : news.vc, stype1);
    }
    srio_put_backpressure(&symbol, port->line.symbols, news);
    return symbol;
}

static SrioSymbol most_urgent(SrioPort *port, enum SrioStype1 stype1)
{
    SrioSession *s = &port->session;
    unsigned vc;

    if (s->acks_owed) {
        uint32_t ack_id = s->next_ack++ & srio_id_mask(port);

        s->acks_owed--;
        return with_room(port, SRIO_PACKET_ACCEPTED, ack_id,
                         s->acked_vcs[ack_id]);
    }
    if (s->retry_owed) {
        s->retry_owed = false;
        return with_room(port, SRIO_PACKET_RETRY, port->inbound, 0);
    }
    if (s->statuses_owed) {
        s->statuses_owed--;
        return status_of(port, 0, stype1);
    }
    if (s->vc_statuses_owed) {
        return status_of(port, ctz32(s->vc_statuses_owed), stype1);
    }
    if (s->response_owed) {
        s->response_owed = false;
        return s->response;
    }
    if (s->refusal_owed) {
        s->refusal_owed = false;
        return (SrioSymbol){ SRIO_PACKET_NOT_ACCEPTED, port->inbound,
                             s->cause };
    }
    if (s->untold_vcs) {
        return backpressure(port, stype1);
    }
    vc = channel_with_news(port);
    if (vc) {
        /* A far end without channels took that one's lack of room for VC0's. */
        s->advertised[0] = 0;
    }
    return status_of(port, vc, stype1);
}

SrioSymbol srio_next_stype0(SrioPort *port, enum SrioStype1 stype1)
{
    SrioSymbol symbol = most_urgent(port, stype1);

    symbol.stype1 = stype1;
    return symbol;
}
