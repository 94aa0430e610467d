/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Bringing a link up: lanes and rate by idle, then the exchange of status. */
#include "qemu/osdep.h"
#include "qemu/host-utils.h"
#include "hw/backplane/rapidio/port.h"
#include "hw/backplane/trace.h"

#define GOOD_STATUSES_NEEDED 7
#define STATUSES_AFTER_FIRST 15

#define OVERRIDE_FORCE_1X BP_BIT(1)
#define OVERRIDE_CHOOSE   BP_BIT(2)
#define OVERRIDE_WITH_2X  BP_BIT(0)
#define OVERRIDE_WITH_4X  BP_BIT(1)

enum SrioRate srio_max_rate(const SrioConfig *config)
{
    for (int rate = SRIO_RATE_1250; rate < SRIO_RATES; rate++) {
        if (srio_rate_kbaud(rate) / 1000 == config->max_mbaud) {
            return rate;
        }
    }
    return SRIO_RATE_NONE;
}

static uint8_t offered_widths(const SrioPort *port)
{
    unsigned override = BP_GET(SRIO_CONTROL_OVERRIDE, port->control);
    unsigned widths = 2 * port->dev->config.max_lanes - 1;

    if (port->control & SRIO_CONTROL_DISABLE) {
        return 0;
    }
    if (override & OVERRIDE_CHOOSE) {
        return widths & (1 | (override & OVERRIDE_WITH_2X ? 2 : 0) |
                         (override & OVERRIDE_WITH_4X ? 4 : 0));
    }
    return override & OVERRIDE_FORCE_1X ? 1 : widths;
}

static uint8_t offered_rates(const SrioPort *port)
{
    uint8_t rates = 0;

    for (int rate = SRIO_RATE_1250; rate < SRIO_RATES; rate++) {
        rates |=
            port->control_2 & SRIO_CONTROL_2_ENABLED(rate) ? BP_BIT(rate) : 0;
    }
    return rates;
}

/* The error-stopped states and the packets in flight outlast this. */
static void lose_link(SrioPort *port)
{
    bool was_up = srio_is_up(port);

    port->session = (SrioSession){};
    port->rate = SRIO_RATE_NONE;
    port->state &= ~(SRIO_STATE_OK | SRIO_STATE_CREDITS |
                     SRIO_STATE_INPUT_RETRYING | SRIO_STATE_OUTPUT_RETRYING);
    port->idle_unsent = true;
    srio_touch(port);
    if (was_up) {
        trace_rapidio_link(device_label(port->dev->owner), port->number, false);
        srio_port_event(port, SRIO_EVENT_LINK_LOST);
        srio_start_discard_timer(port);
    }
}

void srio_retrain(SrioPort *port)
{
    port->ours.generation = port->ours.generation % UINT8_MAX + 1;
    port->ours.widths = offered_widths(port);
    port->ours.rates = offered_rates(port);
    port->ours.idle2 = !!(port->state & SRIO_STATE_IDLE2_ENABLED);
    lose_link(port);
}

void srio_reset_link_state(SrioPort *port)
{
    srio_discard_in_flight(port);
    port->outstanding = 0;
    port->inbound = 0;
    port->halted = false;
    port->state &=
        ~(SRIO_STATE_INPUT_STOPPED | SRIO_STATE_OUTPUT_STOPPED |
          SRIO_STATE_RETRIED | SRIO_STATE_PORT_ERROR | SRIO_STATE_FAILED);
    port->error_detect &= ~SRIO_EVENT_DISCARDING;
    port->error_rate &= ~SRIO_RATE_COUNT;
    port->follows_reset_until = 0;
}

static enum SrioSymbolSize symbols_at(const SrioPort *port)
{
    if (port->rate == SRIO_RATE_10312) {
        return SRIO_SYMBOL_64;
    }
    return port->rate == SRIO_RATE_6250 ||
                   (port->ours.idle2 && port->theirs.idle2)
               ? SRIO_SYMBOL_48
               : SRIO_SYMBOL_24;
}

/* In bit/s, after the line code has had its share. */
static uint64_t data_rate(const SrioPort *port)
{
    uint64_t baud = 1000ULL * srio_rate_kbaud(port->rate) * port->line.lanes;

    return port->line.symbols == SRIO_SYMBOL_64 ? baud * 64 / 67
                                                : baud * 8 / 10;
}

void srio_send_statuses(SrioPort *port)
{
    port->session.statuses_owed =
        MAX(port->session.statuses_owed, GOOD_STATUSES_NEEDED + 1);
}

static void initialize_lanes(SrioPort *port)
{
    unsigned widths = port->ours.widths & port->theirs.widths;
    unsigned rates = port->ours.rates & port->theirs.rates;

    if (!widths || !rates) {
        return;
    }
    port->rate = 31 - clz32(rates);
    port->line = (SrioLine){ symbols_at(port), pow2floor(widths) };
    port->wire->line_rate = data_rate(port);
    if (port->dev->pmon) {
        /* A tick for each 32 bits that the lanes can carry. */
        pmon_unit_set_clock(port->dev->pmon, data_rate(port) / 32000000);
    }
    port->session.initialized = true;
    port->state |= port->dev->config.credits ? SRIO_STATE_CREDITS : 0;
    srio_send_statuses(port);
}

void srio_receive_idle(SrioPort *port, const SrioIdle *idle)
{
    if (idle->generation != port->theirs.generation) {
        port->ours.echo = idle->generation;
        if (srio_now() < port->follows_reset_until) {
            srio_reset_link_state(port);
        }
        lose_link(port);
    }
    port->theirs = *idle;
    if (!port->session.initialized && idle->echo == port->ours.generation) {
        initialize_lanes(port);
    }
}

/* Does for a link that has come back what software would have to. */
static void realign(SrioPort *port, uint32_t expected)
{
    /* The ackIDs may have had another width. */
    uint32_t mask = port->last_id_mask & srio_id_mask(port);

    if (port->in_flight > mask ||
        !srio_resume_after(port, (expected - port->outstanding) & mask)) {
        srio_discard_in_flight(port);
    }
    port->outstanding = expected;
    srio_leave_error_stopped(port);
    port->state &= ~SRIO_STATE_INPUT_STOPPED;
}

static void come_up(SrioPort *port, uint32_t expected)
{
    if (port->dev->config.realign) {
        realign(port, expected);
    }
    /* Software may have no other way in than this link. */
    if (port->dev->config.realign || !port->last_id_mask) {
        port->error_detect &= ~SRIO_EVENT_DISCARDING;
    }
    port->last_id_mask = srio_id_mask(port);
    port->state |= SRIO_STATE_OK;
    port->deadlines[SRIO_AT_DISCARD] = 0;
    /* Answers that were due when the link fell will not come. */
    port->session.probe_wanted |= srio_awaits_answer(port);
    port->session.refusal_owed = port->state & SRIO_STATE_INPUT_STOPPED;
    port->session.cause = SRIO_CAUSE_GENERAL;
    srio_send_vc_statuses(port);
    srio_report_congestion_again(port);
    /* Their numbers may have run far ahead while we were cut off. */
    g_hash_table_remove_all(port->dev->events_seen);
    trace_rapidio_link(device_label(port->dev->owner), port->number, true);
    srio_port_event(port, SRIO_EVENT_LINK_UP);
}

void srio_receive_status(SrioPort *port, const SrioSymbol *symbol)
{
    SrioSession *s = &port->session;

    if (!s->heard_status) {
        s->heard_status = true;
        s->statuses_owed = STATUSES_AFTER_FIRST;
        if (symbol->parameter1 == srio_id_mask(port)) {
            port->state &= ~SRIO_STATE_CREDITS;
        }
    }
    if (++s->good_statuses == GOOD_STATUSES_NEEDED) {
        come_up(port, symbol->parameter0);
    }
}
