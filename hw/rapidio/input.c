/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A port's input side: it frames and checks symbols and packets. */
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
        port->input_errors++;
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

/* Only a lone channel can be retried; several need error recovery. */
static void retry(SrioPort *port, unsigned vc, unsigned prio)
{
    SrioSession *s = &port->session;

    srio_count(port, SRIO_COUNT_RX_RETRIES, 1);
    s->retried_prio = vc ? s->retried_prio : prio;
    if (port->vcs) {
        refuse(port, SRIO_CAUSE_NO_RESOURCES);
        s->refused_vcs |= vc ? BP_BIT(vc) : 0;
        s->retried_packet_waits |= !vc;
    } else {
        port->state |= SRIO_STATE_INPUT_RETRYING;
        s->retry_owed = true;
    }
}

static unsigned arriving_vc(const SrioPort *port)
{
    return srio_channel_of(port, srio_frame_vc(port->session.frame));
}

static bool has_room(const SrioPort *port, unsigned vc)
{
    return vc ? srio_free_buffers(port, vc) > 0
              : srio_has_room(srio_free_buffers(port, 0),
                              srio_frame_prio(port->session.frame));
}

static SrioBuffer *take_buffer(SrioPort *port, size_t size)
{
    SrioBuffer *buffer = g_new(SrioBuffer, 1);

    memset(buffer, 0, offsetof(SrioBuffer, frame));
    memcpy(buffer->frame, port->session.frame, size);
    buffer->size = size;
    buffer->ingress = port;
    buffer->ingress_vc = arriving_vc(port);
    port->channels[buffer->ingress_vc].buffers_in_use++;
    return buffer;
}

static void acknowledge(SrioPort *port, unsigned vc)
{
    SrioSession *s = &port->session;

    if (!s->acks_owed) {
        s->next_ack = port->inbound;
    }
    /* A far end that keeps to its window never meets this limit. */
    s->acks_owed = MIN(s->acks_owed + 1, srio_id_mask(port));
    s->acked_vcs[port->inbound & srio_id_mask(port)] = vc;
    port->inbound = (port->inbound + 1) & srio_id_mask(port);
}

/* Only continuous traffic gets here without room. */
static void deliver(SrioPort *port, unsigned vc, size_t size)
{
    const uint8_t *frame = port->session.frame;

    srio_count(port, SRIO_COUNT_RX_PACKETS, 1);
    srio_count(port, SRIO_COUNT_RX_BYTES, size);
    if (!has_room(port, vc)) {
        srio_count(port, SRIO_COUNT_RX_DROPPED, 1);
        return;
    }
    trace_rapidio_receive(device_label(port->dev->owner), port->number,
                          srio_frame_ftype(frame), srio_frame_dest_id(frame),
                          size);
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

static size_t packet_size(const SrioPort *port, bool padded)
{
    size_t trailer =
        port->line.symbols == SRIO_SYMBOL_64 ? LINK_CRC_SIZE * (1 + padded) : 0;

    return port->session.size - MIN(trailer, port->session.size);
}

static bool is_sound(const SrioPort *port, size_t size)
{
    const uint8_t *frame = port->session.frame;

    return srio_frame_is_sound(frame, size) &&
           (port->line.symbols != SRIO_SYMBOL_64 ||
            !srio_link_crc(frame, size + LINK_CRC_SIZE));
}

/* Continuous traffic is never sent again, so it is taken even now. */
static void end_packet_while_stopped(SrioPort *port, bool padded)
{
    size_t size = packet_size(port, padded);
    unsigned vc = arriving_vc(port);

    if (srio_is_continuous(port, vc) && size <= SRIO_MAX_FRAME &&
        is_sound(port, size) && is_admitted(port) &&
        !(port->control & SRIO_CONTROL_LOCKOUT)) {
        deliver(port, vc, size);
    }
}

static void end_packet(SrioPort *port, bool padded)
{
    const SrioDeviceOps *ops = port->dev->ops;
    size_t size = packet_size(port, padded);
    unsigned vc = arriving_vc(port);

    if (size > SRIO_MAX_FRAME) {
        damage(port, SRIO_ERROR_OVERSIZE, SRIO_CAUSE_GENERAL,
               packet_evidence(port));
    } else if (!is_sound(port, size)) {
        damage(port, SRIO_ERROR_PACKET_CRC, SRIO_CAUSE_PACKET_CRC,
               packet_evidence(port));
        if (ops->receive_spoiled && has_room(port, vc) &&
            size >= SRIO_MIN_FRAME) {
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
    } else if (!has_room(port, vc) && !srio_is_continuous(port, vc)) {
        retry(port, vc, srio_frame_prio(port->session.frame));
    } else {
        acknowledge(port, vc);
        deliver(port, vc, size);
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
                  !!(port->state & SRIO_STATE_WRITE_PENDING)) |
           BP_PUT(SRIO_PORT_64_OUTPUT_FAILED,
                  (port->state & SRIO_STATE_FAILED) ||
                      (port->error_detect & SRIO_EVENT_DISCARDING));
}

static void answer_link_request(SrioPort *port)
{
    SrioSession *s = &port->session;

    s->response = (SrioSymbol){ .stype0 = SRIO_LINK_RESPONSE,
                                .parameter0 = port->inbound,
                                .parameter1 = port_status(port) };
    s->response_owed = true;
    s->statuses_owed = MAX(s->statuses_owed, 1);
    srio_send_vc_statuses(port);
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
            retry(port, 0, 0);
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
        retry(port, 0, 0);
    } else if (listening && was_in_packet) {
        end_packet(port, symbol->padded);
    } else if (was_in_packet && srio_is_up(port) &&
               (symbol->stype1 == SRIO_START_OF_PACKET ||
                symbol->stype1 == SRIO_END_OF_PACKET)) {
        end_packet_while_stopped(port, symbol->padded);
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
        srio_is_up(port)) {
        srio_receive_event(port);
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
    s->burst_tag = frame->tag;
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
