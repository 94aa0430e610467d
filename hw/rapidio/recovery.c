/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A port's output side: acknowledgements, retry and recovery from errors. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/port.h"

#define MAX_UNANSWERED_REQUESTS 16
/* After so many recoveries that delivered nothing, each one waits a while. */
#define EAGER_RECOVERIES 4

static void stop_output(SrioPort *port)
{
    port->state &= ~SRIO_STATE_OUTPUT_RETRYING;
    port->state |= SRIO_STATE_OUTPUT_STOPPED | SRIO_STATE_OUTPUT_ERROR;
}

static void output_error(SrioPort *port, uint32_t error,
                         const SrioSymbol *symbol)
{
    uint8_t bytes[SRIO_SYMBOL_64];

    stop_output(port);
    srio_symbol_encode(symbol, port->line.symbols, bytes);
    srio_port_error(port, error,
                    srio_symbol_evidence(bytes, port->line.symbols));
}

static void halt(SrioPort *port)
{
    port->halted = true;
    port->state |= SRIO_STATE_PORT_ERROR;
    srio_notify(port);
}

void srio_leave_error_stopped(SrioPort *port)
{
    port->state &= ~SRIO_STATE_OUTPUT_STOPPED;
    port->halted = false;
    port->session.stomps = 0;
    if (port->session.requester) {
        port->session.requester = SRIO_SOFTWARE;
    }
}

static void hold(SrioPort *port, uint16_t queues)
{
    port->session.held = queues;
    srio_set_deadline(port, SRIO_AT_RESUME, SRIO_PAUSE_NS);
}

/* Those that the far end has no room for, if it has none for this packet. */
static uint16_t queues_behind(const SrioBuffer *buffer)
{
    return buffer->vc ? BP_BIT(srio_queue_of_vc(buffer->vc))
                      : BP_MASK(2 * srio_frame_prio(buffer->frame) + 1, 0);
}

static void acknowledge_oldest(SrioPort *port)
{
    SrioBuffer *buffer = QTAILQ_FIRST(&port->unacknowledged);

    srio_count(port, SRIO_COUNT_TX_PACKETS, 1);
    srio_count(port, SRIO_COUNT_TX_BYTES, buffer->size);
    srio_release(port, &port->unacknowledged, buffer);
    port->session.fruitless_recoveries = 0;
}

bool srio_resume_after(SrioPort *port, uint32_t accepted)
{
    if (accepted > port->in_flight) {
        return false;
    }
    while (accepted--) {
        acknowledge_oldest(port);
    }
    srio_take_back_reliable(port);
    return true;
}

static void receive_acknowledgement(SrioPort *port, const SrioSymbol *symbol)
{
    SrioSession *s = &port->session;
    bool is_retry = symbol->stype0 == SRIO_PACKET_RETRY;
    SrioBuffer *oldest = QTAILQ_FIRST(&port->unacknowledged);

    if (!oldest && !(is_retry && s->stomps)) {
        output_error(port, SRIO_ERROR_UNSOLICITED_ACK, symbol);
    } else if (symbol->parameter0 != (port->outstanding & srio_id_mask(port))) {
        output_error(port, SRIO_ERROR_SYMBOL_ACK_ID, symbol);
    } else if (is_retry) {
        /* The far end will send status when it has room. */
        if (!s->stomps) {
            hold(port, queues_behind(oldest));
        }
        s->stomps = 0;
        port->state |= SRIO_STATE_OUTPUT_RETRYING | SRIO_STATE_RETRIED |
                       SRIO_STATE_RETRY_SEEN;
        srio_count(port, SRIO_COUNT_TX_RETRIES, 1);
        srio_take_back(port, port->in_flight);
    } else {
        port->state &= ~SRIO_STATE_RETRIED;
        s->credit[oldest->vc] = symbol->parameter1;
        acknowledge_oldest(port);
    }
}

static bool drops_refused_packets(SrioPort *port)
{
    return (port->control & (SRIO_CONTROL_DROP | SRIO_CONTROL_STOP_ON_FAIL)) ==
               SRIO_CONTROL_DROP &&
           srio_is_failing(port);
}

static void finish_recovery(SrioPort *port, const SrioSymbol *response)
{
    SrioSession *s = &port->session;
    uint32_t accepted =
        (response->parameter0 - port->outstanding) & srio_id_mask(port);
    bool for_room = s->refused_for_room;

    s->refused_for_room = false;
    if (accepted > port->in_flight) {
        output_error(port, SRIO_ERROR_NOT_OUTSTANDING, response);
        halt(port);
        return;
    }
    while (accepted--) {
        acknowledge_oldest(port);
    }
    if (for_room && port->in_flight && !s->stomps) {
        /* Holding just this one, two full channels could shut out a third. */
        s->suspects |= queues_behind(QTAILQ_FIRST(&port->unacknowledged));
        hold(port, s->suspects);
    }
    if (port->in_flight && drops_refused_packets(port)) {
        srio_discard_oldest_in_flight(port);
        port->outstanding--; /* the next packet takes its ackID */
    }
    srio_take_back_reliable(port);
    srio_leave_error_stopped(port);
    if (!for_room && ++s->fruitless_recoveries > EAGER_RECOVERIES) {
        hold(port, UINT16_MAX);
    }
}

static void receive_link_response(SrioPort *port, const SrioSymbol *symbol)
{
    SrioSession *s = &port->session;
    enum SrioRequester requester = s->requester;

    s->requester = SRIO_NOBODY;
    s->unanswered_requests = 0;
    if (requester == SRIO_RECOVERY) {
        finish_recovery(port, symbol);
    } else if (requester == SRIO_SOFTWARE) {
        port->response =
            SRIO_RESPONSE_VALID |
            BP_PUT(SRIO_RESPONSE_ACK_ID, symbol->parameter0) |
            (port->line.symbols == SRIO_SYMBOL_64
                 ? BP_PUT(SRIO_RESPONSE_STATUS_64, symbol->parameter1)
                 : BP_PUT(SRIO_RESPONSE_STATUS, symbol->parameter1));
    } else if (srio_is_up(port)) {
        output_error(port, SRIO_ERROR_PROTOCOL, symbol);
    }
}

static bool is_listening(const SrioPort *port)
{
    return srio_is_up(port) && !(port->state & SRIO_STATE_OUTPUT_STOPPED);
}

static void resume(SrioPort *port, uint16_t queues)
{
    SrioSession *s = &port->session;

    if (s->fruitless_recoveries <= EAGER_RECOVERIES) {
        s->held &= ~queues;
    }
    if (is_listening(port)) {
        s->suspects &= ~queues;
    }
}

static void receive_vc_status(SrioPort *port, const SrioSymbol *symbol)
{
    unsigned named = 1 + (symbol->parameter0 & SRIO_VCID);
    unsigned vc = srio_channel_of(port, named) ?: named;

    /* The far end is often set up first, and will not say it again. */
    port->session.credit[named] = symbol->parameter1;
    port->session.credit[vc] = symbol->parameter1;
    resume(port, BP_BIT(srio_queue_of_vc(vc)));
}

static void receive_refusal(SrioPort *port, const SrioSymbol *symbol)
{
    port->session.refused_for_room =
        symbol->parameter1 == SRIO_CAUSE_NO_RESOURCES;
    if (port->session.refused_for_room) {
        srio_count(port, SRIO_COUNT_TX_RETRIES, 1);
    }
    port->state &= ~SRIO_STATE_RETRIED;
    output_error(port, SRIO_ERROR_NOT_ACCEPTED, symbol);
}

void srio_receive_stype0(SrioPort *port, const SrioSymbol *symbol)
{
    SrioSession *s = &port->session;
    SrioBackpressure news;

    if ((symbol->stype2 || symbol->stype0 == SRIO_VOQ_STATUS) &&
        port->dev->config.voq && srio_get_backpressure(symbol, &news)) {
        srio_receive_backpressure(port, news);
    }
    switch (symbol->stype0) {
    case SRIO_STATUS:
        s->credit[0] = symbol->parameter1;
        /* One that only fills another function's symbol is no news. */
        if (symbol->stype1 == SRIO_NOP) {
            resume(port, SRIO_VC0_QUEUES);
        }
        if (!srio_is_up(port)) {
            srio_receive_status(port, symbol);
        }
        break;
    case SRIO_VC_STATUS:
        receive_vc_status(port, symbol);
        break;
    case SRIO_PACKET_ACCEPTED:
    case SRIO_PACKET_RETRY:
        /* With more channels, only the accepted packet tells which is meant. */
        if (!port->vcs || symbol->stype0 == SRIO_PACKET_RETRY) {
            s->credit[0] = symbol->parameter1;
        }
        if (is_listening(port)) {
            receive_acknowledgement(port, symbol);
        }
        break;
    case SRIO_PACKET_NOT_ACCEPTED:
        if (is_listening(port)) {
            receive_refusal(port, symbol);
        }
        break;
    case SRIO_LINK_RESPONSE:
        receive_link_response(port, symbol);
        break;
    }
}

static const SrioBuffer *awaited_packet(const SrioPort *port)
{
    return port->state & SRIO_STATE_OUTPUT_STOPPED
               ? NULL
               : QTAILQ_FIRST(&port->unacknowledged);
}

bool srio_awaits_answer(const SrioPort *port)
{
    return port->session.requester || awaited_packet(port);
}

/*
 * The far end has answered all that it ever will of what we sent up to SERIAL.
 * So a link times out only when it is certain to, and a slow peer never does.
 */
void srio_receive_echo(SrioPort *port, uint32_t serial)
{
    SrioSession *s = &port->session;
    const SrioBuffer *packet = awaited_packet(port);
    bool request_lost =
        s->requester && (int32_t)(serial - s->request_serial) >= 0;

    /* One echo may stand for all earlier probes. */
    s->probing &= serial != s->probe_serial;
    if (!request_lost && !(packet && (int32_t)(serial - packet->serial) >= 0)) {
        return;
    }
    stop_output(port);
    srio_port_error(port, SRIO_ERROR_LINK_TIMEOUT, SRIO_NO_EVIDENCE);
    if (request_lost) {
        s->requester = SRIO_NOBODY;
        if (++s->unanswered_requests >= MAX_UNANSWERED_REQUESTS) {
            s->unanswered_requests = 0;
            halt(port);
        }
    }
}
