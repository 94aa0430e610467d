/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Composing what a port sends: bursts of symbols and packets, and signals. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "hw/backplane/rapidio/port.h"
#include "hw/backplane/trace.h"

/* Symbols that cannot wait for a packet's end go in after so many bytes. */
#define EMBED_AT     8
#define MAX_EMBEDDED 8

typedef struct Burst {
    SrioPort *port;
    uint8_t *plain;
    size_t size;
    size_t span; /* on the lanes, before coding */
    bool in_packet, padded;
} Burst;

static void put_data(Burst *b, const uint8_t *bytes, size_t length)
{
    if (length) {
        b->size +=
            srio_put_item(b->plain + b->size, SRIO_ITEM_DATA, bytes, length);
        b->span += length;
    }
}

static void put_symbol(Burst *b, const SrioSymbol *symbol)
{
    enum SrioSymbolSize size = b->port->line.symbols;
    uint8_t bytes[SRIO_SYMBOL_64];

    srio_symbol_encode(symbol, size, bytes);
    b->size +=
        srio_put_item(b->plain + b->size,
                      symbol->stype1 <= SRIO_END_OF_PACKET ? SRIO_ITEM_DELIMITER
                                                           : SRIO_ITEM_SYMBOL,
                      bytes, size);
    b->span += srio_symbol_span(size);
}

/* Its other half carries whatever the input side owes. */
static void put_function(Burst *b, enum SrioStype1 stype1, uint8_t cmd)
{
    SrioPort *port = b->port;
    SrioSymbol symbol = srio_next_stype0(port, stype1);

    symbol.cmd = cmd;
    symbol.ack_id_high = (port->outstanding + port->in_flight) >> 6;
    symbol.padded = b->in_packet && b->padded;
    put_symbol(b, &symbol);
    if (stype1 != SRIO_NOP) {
        b->in_packet = stype1 == SRIO_START_OF_PACKET;
    }
}

static void end_packet(Burst *b)
{
    if (b->in_packet) {
        put_function(b, SRIO_END_OF_PACKET, 0);
    }
}

static void put_frame(Burst *b, const SrioBuffer *buffer)
{
    SrioPort *port = b->port;
    uint32_t ack_id = port->outstanding + port->in_flight;
    uint8_t frame[SRIO_MAX_LINK_FRAME + SRIO_DWORD] = {};
    size_t size = buffer->size, sent = 0;

    memcpy(frame, buffer->frame, size);
    frame[0] = (frame[0] & 3) |
               ack_id << (port->line.symbols == SRIO_SYMBOL_24 ? 3 : 2);
    if (port->line.symbols == SRIO_SYMBOL_64) {
        stl_be_p(frame + size, srio_link_crc(frame, size));
        b->padded = size % SRIO_DWORD == 0;
        size = QEMU_ALIGN_UP(size + sizeof(uint32_t), SRIO_DWORD);
    } else {
        size = QEMU_ALIGN_UP(size, sizeof(uint32_t));
    }
    if (srio_owes_symbol(port)) {
        sent = EMBED_AT;
        put_data(b, frame, sent);
        for (unsigned i = 0; i < MAX_EMBEDDED && srio_owes_symbol(port); i++) {
            put_function(b, SRIO_NOP, 0);
        }
    }
    put_data(b, frame + sent, size - sent);
}

static void put_packet(Burst *b, SrioBuffer *buffer)
{
    SrioPort *port = b->port;
    SrioQueue *queue = srio_queue_for(port, buffer);

    if (port->vcs) {
        srio_charge(port, buffer);
    }
    put_function(b, SRIO_START_OF_PACKET, 0);
    put_frame(b, buffer);
    if (buffer->stomp) {
        put_function(b, SRIO_STOMP, 0);
        port->session.stomps++;
        srio_release(port, queue, buffer);
        return;
    }
    trace_rapidio_send(device_label(port->dev->owner), port->number,
                       srio_frame_ftype(buffer->frame),
                       srio_frame_dest_id(buffer->frame), buffer->size);
    if (buffer->resend) {
        srio_count(port, SRIO_COUNT_RESENT, 1);
    }
    buffer->serial = ++port->serial;
    QTAILQ_REMOVE(queue, buffer, next);
    QTAILQ_INSERT_TAIL(&port->unacknowledged, buffer, next);
    port->in_flight++;
    port->channels[buffer->vc].in_flight++;
}

/* Only one link-request may wait for its response. */
static enum SrioRequester next_requester(const SrioPort *port)
{
    const SrioSession *s = &port->session;

    if (s->requester) {
        return SRIO_NOBODY;
    }
    if (s->command_owed) {
        return SRIO_SOFTWARE;
    }
    return srio_is_up(port) && (port->state & SRIO_STATE_OUTPUT_STOPPED) &&
                   !port->halted
               ? SRIO_RECOVERY
               : SRIO_NOBODY;
}

/* Nothing but status may come between the repeats. */
static void put_reset(Burst *b, uint8_t command)
{
    SrioPort *port = b->port;
    SrioSymbol symbol = srio_next_stype0(port, SRIO_LINK_REQUEST);

    symbol.cmd = command;
    for (unsigned i = 0; i < SRIO_RESET_REPEATS; i++) {
        put_symbol(b, &symbol);
    }
    port->response = SRIO_RESPONSE_VALID;
    if (command == SRIO_RESET_PORT) {
        port->follows_reset_until =
            srio_now() +
            srio_floored_ns(port->dev, srio_link_timeout_ns(port->dev));
    }
}

static void put_link_request(Burst *b, enum SrioRequester requester)
{
    SrioPort *port = b->port;
    SrioSession *s = &port->session;
    uint8_t command =
        requester == SRIO_SOFTWARE ? s->command : SRIO_PORT_STATUS;

    s->command_owed = false;
    if (command != SRIO_PORT_STATUS) {
        put_reset(b, command);
        return;
    }
    put_function(b, SRIO_LINK_REQUEST, command);
    s->requester = requester;
    s->request_serial = ++port->serial;
}

/* Adds the next thing that is due, if there is one. */
static bool put_next(Burst *b)
{
    SrioPort *port = b->port;
    enum SrioRequester requester = next_requester(port);
    SrioBuffer *buffer = srio_next_packet(port);

    if (buffer && !requester && !port->session.statuses_owed) {
        put_packet(b, buffer);
    } else if (b->in_packet) {
        end_packet(b);
    } else if (srio_owes_symbol(port)) {
        put_function(b, SRIO_NOP, 0);
    } else if (port->state & SRIO_STATE_OUTPUT_RETRYING) {
        put_function(b, SRIO_RESTART_FROM_RETRY, 0);
        port->state &= ~SRIO_STATE_OUTPUT_RETRYING;
    } else if (requester) {
        put_link_request(b, requester);
    } else {
        return false;
    }
    return true;
}

/*
 * A frame arrives with its last bit. On a slow line, a long one would hold back
 * the acknowledgements of its first packets until the ackIDs had run out.
 */
#define BRAKED_BURST_SIZE 0x1000

static bool send_burst(SrioPort *port)
{
    SrioDevice *dev = port->dev;
    Burst b = { .port = port, .plain = dev->plain };
    PortFrame frame = { .flags = CABLE_FLAG_CHECKED };
    size_t most = port->wire->is_braked ? BRAKED_BURST_SIZE : SRIO_BURST_SIZE;

    if (port->session.events_owed) {
        frame.tag = srio_next_event(port);
        put_function(&b, SRIO_TIMING, SRIO_MULTICAST_EVENT);
    }
    while (b.size < most && !port->session.events_owed && put_next(&b)) {
        continue;
    }
    end_packet(&b);
    if (!b.size) {
        return false;
    }
    frame.content = b.span;
    if (port_wants_checksums(port->wire)) {
        frame.type = SRIO_FRAME_CODED;
        frame.data = dev->coded;
        frame.length =
            srio_line_encode(port->line, b.plain, b.size, dev->coded);
    } else {
        frame.type = SRIO_FRAME_PLAIN;
        frame.data = b.plain;
        frame.length = b.size;
    }
    port_send(port->wire, &frame);
    return true;
}

/* Sends it if *OWED and there is room, and then clears that. */
static bool send_signal(SrioPort *port, bool *owed, enum SrioFrameType type,
                        uint32_t tag)
{
    PortFrame frame = { .type = type, .flags = CABLE_FLAG_SIGNAL, .tag = tag };

    if (!*owed || !port_can_send(port->wire)) {
        return false;
    }
    if (type == SRIO_FRAME_IDLE) {
        frame.data = &port->ours;
        frame.content = frame.length = sizeof(port->ours);
    }
    *owed = false;
    port_send(port->wire, &frame);
    return true;
}

static void watch_for_answers(SrioPort *port)
{
    SrioSession *s = &port->session;

    if (send_signal(port, &s->probe_wanted, SRIO_FRAME_PROBE, port->serial)) {
        s->probing = true;
        s->probe_serial = port->serial;
    }
    if (!s->probing && !port->deadlines[SRIO_AT_LINK_TIMEOUT]) {
        srio_set_deadline(port, SRIO_AT_LINK_TIMEOUT,
                          MAX(srio_link_timeout_ns(port->dev), SRIO_PAUSE_NS));
    }
}

static void note_stall(SrioPort *port)
{
    bool stalled = srio_is_up(port) && port->backlog > port->in_flight;

    if (stalled && !port->session.stalled && port->dev->pmon) {
        pmon_count(port->dev->pmon, PMON_EVENT_STALLS, PMON_TX, 1);
    }
    port->session.stalled = stalled;
}

void srio_port_flush(SrioPort *port)
{
    SrioSession *s = &port->session;

    if (port->backlog) {
        srio_prune(port);
    }
    if (port->voq_control & SRIO_VOQ_PARTICIPANT) {
        srio_watch_congestion(port);
    }
    if (!port->wire) {
        return;
    }
    send_signal(port, &port->idle_unsent, SRIO_FRAME_IDLE, 0);
    if (port->idle_unsent || !s->initialized) {
        return;
    }
    while (port_can_send(port->wire) && send_burst(port)) {
        continue;
    }
    note_stall(port);
    if (srio_owes_symbol(port)) {
        return;
    }
    send_signal(port, &s->damage_owed, SRIO_FRAME_DAMAGE, false);
    send_signal(port, &s->statuses_wanted, SRIO_FRAME_DAMAGE, true);
    send_signal(port, &s->echo_owed, SRIO_FRAME_ECHO, s->echo_tag);
    if (srio_awaits_answer(port)) {
        watch_for_answers(port);
    }
}
