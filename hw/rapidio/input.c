/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A port's input side: it frames and checks packets, and owes the answers. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "hw/backplane/rapidio/port.h"
#include "hw/backplane/trace.h"

#define LINK_CRC_SIZE 4
#define INPUT_STOPPED (SRIO_STATE_INPUT_STOPPED | SRIO_STATE_INPUT_RETRYING)

static SrioEvidence packet_evidence(const SrioPort *port)
{
    return (SrioEvidence){ SRIO_CAPTURED_PACKET, port->session.frame,
                           MIN(port->session.size, SRIO_MAX_LINK_FRAME) };
}

static void refuse(SrioPort *port, enum SrioCause cause)
{
    port->state &= ~SRIO_STATE_INPUT_RETRYING;
    port->state |= SRIO_STATE_INPUT_STOPPED | SRIO_STATE_INPUT_ERROR;
    port->session.refusal_owed = true;
    port->session.cause = cause;
}

static void input_error(SrioPort *port, uint32_t error, enum SrioCause cause,
                        SrioEvidence evidence)
{
    port->session.resets = 0;
    if (!srio_is_up(port)) {
        port->session.good_statuses = 0;
    } else if (!(port->state & SRIO_STATE_INPUT_STOPPED)) {
        refuse(port, cause);
        srio_port_error(port, error, evidence);
    }
}

/* An error that may have cost us a symbol. */
static void damage(SrioPort *port, uint32_t error, enum SrioCause cause,
                   SrioEvidence evidence)
{
    port->session.damaged = true;
    input_error(port, error, cause, evidence);
}

static void retry(SrioPort *port, unsigned prio)
{
    port->state |= SRIO_STATE_INPUT_RETRYING;
    port->session.retry_owed = true;
    port->session.retried_prio = prio;
    srio_count(port, SRIO_COUNT_RX_RETRIES, 1);
}

static int free_buffers(const SrioPort *port)
{
    return port->dev->config.buffers - (int)port->buffers_in_use;
}

static SrioBuffer *take_buffer(SrioPort *port, size_t size)
{
    SrioBuffer *buffer = g_new(SrioBuffer, 1);

    memset(buffer, 0, offsetof(SrioBuffer, frame));
    memcpy(buffer->frame, port->session.frame, size);
    buffer->size = size;
    buffer->ingress = port;
    port->buffers_in_use++;
    return buffer;
}

static void accept_packet(SrioPort *port, size_t size)
{
    SrioSession *s = &port->session;

    if (!s->acks_owed) {
        s->next_ack = port->inbound;
    }
    /* A far end that keeps to its window never meets this limit. */
    s->acks_owed = MIN(s->acks_owed + 1, srio_id_mask(port));
    port->inbound = (port->inbound + 1) & srio_id_mask(port);
    srio_count(port, SRIO_COUNT_RX_PACKETS, 1);
    srio_count(port, SRIO_COUNT_RX_BYTES, size);
    trace_rapidio_receive(device_label(port->dev->owner), port->number,
                          srio_frame_ftype(s->frame),
                          srio_frame_dest_id(s->frame), size);
    port->dev->ops->receive(port->dev, port->number, take_buffer(port, size));
}

static uint32_t ack_id_of_packet(const SrioPort *port)
{
    const SrioSession *s = &port->session;

    return port->line.symbols == SRIO_SYMBOL_24
               ? s->frame[0] >> 3
               : s->frame[0] >> 2 | s->ack_id_high << 6;
}

static bool is_admitted(const SrioPort *port)
{
    return (port->control & SRIO_CONTROL_INPUT) ||
           srio_frame_ftype(port->session.frame) == SRIO_FTYPE_MAINTENANCE;
}

static void end_packet(SrioPort *port, bool padded)
{
    const SrioDeviceOps *ops = port->dev->ops;
    const uint8_t *frame = port->session.frame;
    bool has_link_crc = port->line.symbols == SRIO_SYMBOL_64;
    size_t trailer = has_link_crc ? LINK_CRC_SIZE * (1 + padded) : 0;
    size_t size = port->session.size - MIN(trailer, port->session.size);
    bool has_room = srio_has_room(free_buffers(port), srio_frame_prio(frame));

    if (size > SRIO_MAX_FRAME) {
        damage(port, SRIO_ERROR_OVERSIZE, SRIO_CAUSE_GENERAL,
               packet_evidence(port));
    } else if (!srio_frame_is_sound(frame, size) ||
               (has_link_crc && srio_link_crc(frame, size + LINK_CRC_SIZE))) {
        damage(port, SRIO_ERROR_PACKET_CRC, SRIO_CAUSE_PACKET_CRC,
               packet_evidence(port));
        if (ops->receive_spoiled && has_room && size >= SRIO_MIN_FRAME) {
            ops->receive_spoiled(port->dev, port->number,
                                 take_buffer(port, size));
        }
    } else if (ack_id_of_packet(port) != (port->inbound & srio_id_mask(port))) {
        input_error(port, SRIO_ERROR_PACKET_ACK_ID, SRIO_CAUSE_ACK_ID,
                    packet_evidence(port));
    } else if (port->control & SRIO_CONTROL_LOCKOUT) {
        refuse(port, SRIO_CAUSE_GENERAL);
    } else if (!is_admitted(port)) {
        refuse(port, SRIO_CAUSE_MAINTENANCE_ONLY);
    } else if (!has_room) {
        retry(port, srio_frame_prio(frame));
    } else {
        accept_packet(port, size);
    }
}

static unsigned input_condition(const SrioPort *port)
{
    return port->state & SRIO_STATE_INPUT_STOPPED
               ? 2
               : !!(port->state & SRIO_STATE_INPUT_RETRYING);
}

static unsigned output_condition(const SrioPort *port)
{
    if (port->state & SRIO_STATE_OUTPUT_STOPPED) {
        return port->halted ? 3 : 2;
    }
    return !!(port->state & SRIO_STATE_OUTPUT_RETRYING);
}

static uint16_t port_status(const SrioPort *port)
{
    static const uint8_t short_status[] = { SRIO_PORT_ACCEPTING,
                                            SRIO_PORT_RETRY_STOPPED,
                                            SRIO_PORT_ERROR_STOPPED };
    uint32_t enabled = port->control & SRIO_CONTROL_LOCKOUT ? 0 : port->control;

    if (port->line.symbols != SRIO_SYMBOL_64) {
        return short_status[input_condition(port)];
    }
    return BP_PUT(SRIO_PORT_64_INPUT, input_condition(port)) |
           BP_PUT(SRIO_PORT_64_OUTPUT, output_condition(port)) |
           BP_PUT(SRIO_PORT_64_INPUT_ENABLED,
                  !!(enabled & SRIO_CONTROL_INPUT)) |
           BP_PUT(SRIO_PORT_64_OUTPUT_ENABLED,
                  !!(enabled & SRIO_CONTROL_OUTPUT)) |
           BP_PUT(SRIO_PORT_64_WRITE_PENDING,
                  !!(port->state & SRIO_STATE_WRITE_PENDING));
}

static void answer_link_request(SrioPort *port)
{
    SrioSession *s = &port->session;

    s->response = (SrioSymbol){ .stype0 = SRIO_LINK_RESPONSE,
                                .parameter0 = port->inbound,
                                .parameter1 = port_status(port) };
    s->response_owed = true;
    s->statuses_owed = MAX(s->statuses_owed, 1);
    s->retry_owed = false;
    s->refusal_owed = false;
    port->state &= ~INPUT_STOPPED;
}

static void count_reset(SrioPort *port, uint8_t command, unsigned before)
{
    SrioSession *s = &port->session;

    s->resets = (command == s->reset_command ? before : 0) + 1;
    s->reset_command = command;
    if (s->resets < SRIO_RESET_REPEATS) {
        return;
    }
    port->dev->reset_owed |= command == SRIO_RESET_DEVICE;
    srio_reset_link_state(port);
    srio_retrain(port);
}

/* Reserved functions are ignored, and delimit nothing. */
static bool is_delimiter(const SrioSymbol *symbol)
{
    if (symbol->stype1 == SRIO_LINK_REQUEST) {
        return symbol->cmd >= SRIO_RESET_PORT &&
               symbol->cmd <= SRIO_PORT_STATUS;
    }
    return symbol->stype1 <= SRIO_RESTART_FROM_RETRY && !symbol->cmd;
}

static void receive_delimiter(SrioPort *port, const SrioSymbol *symbol,
                              SrioEvidence evidence)
{
    SrioSession *s = &port->session;
    bool listening = srio_is_up(port) && !(port->state & INPUT_STOPPED);
    bool was_in_packet = s->in_packet;
    unsigned resets = s->resets;

    /* The same error again, so it is shown but not counted. */
    if (was_in_packet && s->has_bad_character && srio_is_up(port) &&
        !srio_frame_is_sound(s->frame, s->size)) {
        port->error_detect |= SRIO_ERROR_PACKET_CRC;
    }
    s->has_bad_character = false;
    s->in_packet = false;
    s->resets = 0;
    if (symbol->stype1 == SRIO_LINK_REQUEST) {
        if (symbol->cmd == SRIO_PORT_STATUS) {
            answer_link_request(port);
        } else {
            count_reset(port, symbol->cmd, resets);
        }
        if (was_in_packet && listening && symbol->cmd != SRIO_PORT_STATUS) {
            retry(port, 0);
        }
    } else if (symbol->stype1 == SRIO_RESTART_FROM_RETRY &&
               (port->state & SRIO_STATE_INPUT_RETRYING)) {
        port->state &= ~SRIO_STATE_INPUT_RETRYING;
        s->retried_packet_waits = true;
    } else if (listening &&
               (symbol->stype1 == SRIO_RESTART_FROM_RETRY ||
                (!was_in_packet && symbol->stype1 != SRIO_START_OF_PACKET))) {
        input_error(port, SRIO_ERROR_PROTOCOL, SRIO_CAUSE_GENERAL, evidence);
    } else if (listening && symbol->stype1 == SRIO_STOMP) {
        retry(port, 0);
    } else if (listening && was_in_packet) {
        end_packet(port, symbol->padded);
    }
    /* The packet just ended may have been a write that took the link down. */
    if (symbol->stype1 == SRIO_START_OF_PACKET && s->initialized) {
        s->in_packet = true;
        s->size = 0;
        s->ack_id_high = symbol->ack_id_high;
    }
}

/* /PD/ or /SC/ must agree with the function, where that settles it. */
static bool is_marked_wrongly(const SrioPort *port, enum SrioItemKind kind,
                              const SrioSymbol *symbol)
{
    bool always = is_delimiter(symbol) && symbol->stype1 <= SRIO_END_OF_PACKET;

    return port->line.symbols != SRIO_SYMBOL_64 &&
           (kind == SRIO_ITEM_DELIMITER ? !is_delimiter(symbol) : always);
}

static void receive_symbol(SrioPort *port, enum SrioItemKind kind,
                           const uint8_t *bytes, size_t length)
{
    SrioEvidence evidence = srio_symbol_evidence(bytes, length);
    SrioSymbol symbol;

    if (length != port->line.symbols ||
        !srio_symbol_decode(bytes, length, &symbol)) {
        damage(port, SRIO_ERROR_SYMBOL_CRC, SRIO_CAUSE_SYMBOL_CRC, evidence);
        return;
    }
    if (is_marked_wrongly(port, kind, &symbol)) {
        damage(port, SRIO_ERROR_DELINEATION, SRIO_CAUSE_GENERAL, evidence);
        return;
    }
    srio_receive_stype0(port, &symbol);
    if (is_delimiter(&symbol)) {
        receive_delimiter(port, &symbol, evidence);
    } else if (symbol.stype0 != SRIO_STATUS) {
        port->session.resets = 0;
    }
    if (symbol.stype1 == SRIO_TIMING && symbol.cmd == SRIO_MULTICAST_EVENT &&
        srio_is_up(port) && port->dev->ops->multicast_event) {
        port->dev->ops->multicast_event(port->dev, port->number);
    }
}

static void receive_data(SrioPort *port, const uint8_t *bytes, size_t length)
{
    SrioSession *s = &port->session;

    if (!s->in_packet) {
        damage(port, SRIO_ERROR_DELINEATION, SRIO_CAUSE_CHARACTER,
               (SrioEvidence){ SRIO_CAPTURED_PACKET, bytes, length });
    } else if (length > sizeof(s->frame) - s->size) {
        damage(port, SRIO_ERROR_OVERSIZE, SRIO_CAUSE_GENERAL,
               packet_evidence(port));
    } else {
        memcpy(s->frame + s->size, bytes, length);
        s->size += length;
    }
}

static void receive_item(void *opaque, enum SrioItemKind kind,
                         const uint8_t *bytes, size_t length)
{
    SrioPort *port = opaque;

    if (!port->session.initialized) {
        return; /* something earlier in the burst took the link down */
    }
    if (kind == SRIO_ITEM_VIOLATION) {
        port->session.has_bad_character |= !(port->state & INPUT_STOPPED);
        damage(port, SRIO_ERROR_CHARACTER, SRIO_CAUSE_CHARACTER,
               port->session.in_packet ? packet_evidence(port)
                                       : SRIO_NO_EVIDENCE);
    } else if (kind == SRIO_ITEM_DATA) {
        receive_data(port, bytes, length);
    } else {
        receive_symbol(port, kind, bytes, length);
    }
}

void srio_receive_burst(SrioPort *port, const PortFrame *frame)
{
    SrioSession *s = &port->session;

    s->damaged = false;
    if ((frame->flags & CABLE_FLAG_LOST) || frame->type > SRIO_FRAME_CODED) {
        receive_item(port, SRIO_ITEM_VIOLATION, NULL, 0);
    } else if (frame->type == SRIO_FRAME_CODED) {
        srio_line_decode(port->line, frame->data, frame->length, receive_item,
                         port);
    } else {
        srio_read_plain(frame->data, frame->length, receive_item, port);
    }
    if (!s->damaged) {
        return;
    }
    s->damage_owed = true;
    s->probe_wanted = true;
    srio_set_deadline(port, SRIO_AT_ASK_FOR_STATUS, SRIO_PAUSE_NS);
}

static unsigned buffer_status(const SrioPort *port)
{
    if (!(port->state & SRIO_STATE_CREDITS)) {
        return srio_id_mask(port);
    }
    return MIN(MAX(free_buffers(port), 0), srio_id_mask(port) - 1);
}

/* A real port sends status all the time; this one when the far end may wait. */
static bool has_news_of_room(const SrioPort *port)
{
    const SrioSession *s = &port->session;
    unsigned most = MIN(port->dev->config.buffers, srio_id_mask(port));

    return (s->retried_packet_waits &&
            srio_has_room(free_buffers(port), s->retried_prio)) ||
           (s->advertised <= most / 2 && buffer_status(port) > s->advertised);
}

bool srio_owes_symbol(const SrioPort *port)
{
    const SrioSession *s = &port->session;

    return s->acks_owed || s->retry_owed || s->statuses_owed ||
           s->response_owed || s->refusal_owed || has_news_of_room(port);
}

SrioSymbol srio_next_stype0(SrioPort *port, enum SrioStype1 stype1)
{
    SrioSession *s = &port->session;
    SrioSymbol symbol = { .stype0 = SRIO_STATUS,
                          .parameter0 = port->inbound,
                          .parameter1 = buffer_status(port) };

    if (s->acks_owed) {
        s->acks_owed--;
        symbol.stype0 = SRIO_PACKET_ACCEPTED;
        symbol.parameter0 = s->next_ack++;
    } else if (s->retry_owed) {
        s->retry_owed = false;
        symbol.stype0 = SRIO_PACKET_RETRY;
    } else if (s->statuses_owed) {
        s->statuses_owed--;
    } else if (s->response_owed) {
        s->response_owed = false;
        symbol = s->response;
    } else if (s->refusal_owed) {
        s->refusal_owed = false;
        symbol.stype0 = SRIO_PACKET_NOT_ACCEPTED;
        symbol.parameter1 = s->cause;
    }
    if (symbol.stype0 == SRIO_STATUS && stype1 == SRIO_NOP &&
        srio_has_room(free_buffers(port), s->retried_prio)) {
        s->retried_packet_waits = false;
    }
    if (symbol.stype0 != SRIO_LINK_RESPONSE &&
        symbol.stype0 != SRIO_PACKET_NOT_ACCEPTED) {
        s->advertised = symbol.parameter1;
    }
    symbol.stype1 = stype1;
    return symbol;
}
