/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The test itself as the far end of a Serial RapidIO link. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "qemu/host-utils.h"
#include "rapidio-peer.h"

#define LINK_CRC_SIZE 4

static uint32_t id_mask(const RioPeer *p)
{
    return BP_BIT(srio_ack_id_bits(p->line.symbols)) - 1;
}

void rio_send_signal(RioPeer *p, enum SrioFrameType type, uint32_t tag)
{
    bool idle = type == SRIO_FRAME_IDLE;

    peer_send(p->peer,
              (CableHeader){ .type = type,
                             .flags = CABLE_FLAG_SIGNAL,
                             .tag = tag,
                             .length = idle ? sizeof(p->idle) : 0 },
              &p->idle);
}

void rio_put_item(RioPeer *p, enum SrioItemKind kind, const uint8_t *bytes,
                  size_t length)
{
    size_t at = p->burst->len;

    g_byte_array_set_size(p->burst, at + SRIO_ITEM_HEADER + length);
    srio_put_item(p->burst->data + at, kind, bytes, length);
}

void rio_put_symbol(RioPeer *p, SrioSymbol symbol)
{
    uint8_t bytes[SRIO_SYMBOL_64];

    srio_symbol_encode(&symbol, p->line.symbols, bytes);
    rio_put_item(p,
                 symbol.stype1 <= SRIO_END_OF_PACKET && !symbol.cmd
                     ? SRIO_ITEM_DELIMITER
                     : SRIO_ITEM_SYMBOL,
                 bytes, p->line.symbols);
}

static SrioSymbol status_with(const RioPeer *p, enum SrioStype1 stype1)
{
    return (SrioSymbol){ .stype0 = SRIO_STATUS,
                         .parameter0 = p->inbound,
                         .parameter1 = p->buf_status,
                         .stype1 = stype1 };
}

void rio_put_function(RioPeer *p, enum SrioStype1 stype1, uint8_t cmd)
{
    SrioSymbol symbol = status_with(p, stype1);

    symbol.cmd = cmd;
    rio_put_symbol(p, symbol);
}

void rio_put_answer(RioPeer *p, enum SrioStype0 stype0, uint16_t parameter0,
                    uint16_t parameter1)
{
    rio_put_symbol(p, (SrioSymbol){ stype0, parameter0, parameter1, SRIO_NOP });
}

RioFrame rio_frame_of(RioPeer *p, const SrioPacket *packet)
{
    RioFrame frame = { .ack_id = p->outbound++ & id_mask(p) };
    SrioPacket numbered = *packet;

    numbered.ack_id = frame.ack_id << (p->line.symbols == SRIO_SYMBOL_24);
    frame.size = srio_encode(&numbered, p->address_bits, frame.bytes);
    return frame;
}

void rio_put_start(RioPeer *p, const RioFrame *frame)
{
    SrioSymbol symbol = status_with(p, SRIO_START_OF_PACKET);

    symbol.ack_id_high = frame->ack_id >> 6;
    rio_put_symbol(p, symbol);
}

void rio_put_end(RioPeer *p, const RioFrame *frame)
{
    SrioSymbol symbol = status_with(p, SRIO_END_OF_PACKET);
    uint8_t trailer[2 * LINK_CRC_SIZE] = {};

    if (p->line.symbols == SRIO_SYMBOL_64) {
        symbol.padded = frame->size % SRIO_DWORD == 0;
        stl_be_p(trailer, srio_link_crc(frame->bytes, frame->size));
        rio_put_item(p, SRIO_ITEM_DATA, trailer,
                     LINK_CRC_SIZE * (1 + symbol.padded));
    }
    rio_put_symbol(p, symbol);
}

void rio_put_frame(RioPeer *p, const RioFrame *frame)
{
    rio_put_start(p, frame);
    rio_put_item(p, SRIO_ITEM_DATA, frame->bytes, frame->size);
    rio_put_end(p, frame);
}

void rio_put_packet(RioPeer *p, const SrioPacket *packet)
{
    RioFrame frame = rio_frame_of(p, packet);

    rio_put_frame(p, &frame);
}

void rio_peer_flush(RioPeer *p)
{
    if (p->burst->len) {
        peer_send(
            p->peer,
            (CableHeader){ .type = SRIO_FRAME_PLAIN, .length = p->burst->len },
            p->burst->data);
        g_byte_array_set_size(p->burst, 0);
    }
}

static void end_frame(RioPeer *p, const SrioSymbol *symbol)
{
    RioFrame *frame = g_steal_pointer(&p->arriving);

    frame->ack_id |=
        frame->bytes[0] >> (2 + (p->line.symbols == SRIO_SYMBOL_24));
    frame->stomped = symbol->stype1 == SRIO_STOMP;
    g_queue_push_tail(&p->frames, frame);
    if (frame->stomped) {
        return;
    }
    if (p->line.symbols == SRIO_SYMBOL_64) {
        g_assert_cmphex(srio_link_crc(frame->bytes, frame->size), ==, 0);
        frame->size -= LINK_CRC_SIZE * (1 + symbol->padded);
    }
    g_assert_true(srio_frame_is_sound(frame->bytes, frame->size));
    if (!p->withholds_acks) {
        g_assert_cmpuint(frame->ack_id, ==, p->inbound++ & id_mask(p));
        rio_put_answer(p, SRIO_PACKET_ACCEPTED, frame->ack_id, p->buf_status);
    }
}

/* Returns whether its first half is no more than a status of some kind. */
static bool take_status(RioPeer *p, const SrioSymbol *symbol)
{
    if (symbol->stype2 || symbol->stype0 == SRIO_VOQ_STATUS) {
        p->backpressure = *symbol;
        p->backpressures++;
    }
    if (symbol->stype0 == SRIO_STATUS) {
        p->status = *symbol;
        p->statuses++;
    } else if (symbol->stype0 == SRIO_VC_STATUS) {
        g_assert_cmpuint(symbol->parameter0, <, SRIO_VCS - 1);
        p->vc_room[symbol->parameter0 + 1] = symbol->parameter1;
        p->vc_statuses[symbol->parameter0 + 1]++;
    } else {
        return symbol->stype0 == SRIO_VOQ_STATUS;
    }
    return true;
}

static void take_symbol(RioPeer *p, const SrioSymbol *symbol)
{
    p->events += symbol->stype1 == SRIO_TIMING;
    if (!take_status(p, symbol) ||
        (symbol->stype1 > SRIO_END_OF_PACKET && symbol->stype1 < SRIO_TIMING)) {
        g_queue_push_tail(&p->symbols,
                          lab_keep(g_memdup2(symbol, sizeof(*symbol))));
    }
    if (p->arriving && symbol->stype1 == SRIO_NOP) {
        p->arriving->embedded++;
    } else if (p->arriving) {
        end_frame(p, symbol);
    }
    if (symbol->stype1 == SRIO_START_OF_PACKET) {
        p->arriving = lab_keep(g_new0(RioFrame, 1));
        p->arriving->ack_id = symbol->ack_id_high << 6;
    }
}

static void take_item(void *opaque, enum SrioItemKind kind,
                      const uint8_t *bytes, size_t length)
{
    RioPeer *p = opaque;
    RioFrame *frame = p->arriving;
    SrioSymbol symbol;

    g_assert_cmpint(kind, !=, SRIO_ITEM_VIOLATION);
    if (kind == SRIO_ITEM_DATA) {
        g_assert_nonnull(frame);
        g_assert_cmpuint(frame->size + length, <=, sizeof(frame->bytes));
        memcpy(frame->bytes + frame->size, bytes, length);
        frame->size += length;
    } else {
        g_assert_cmpuint(length, ==, p->line.symbols);
        g_assert_true(srio_symbol_decode(bytes, length, &symbol));
        take_symbol(p, &symbol);
    }
}

static void take_frame(RioPeer *p)
{
    PeerFrame frame;

    rio_peer_flush(p);
    frame = peer_receive(p->peer);
    switch (frame.header.type) {
    case SRIO_FRAME_PLAIN:
        srio_read_plain(frame.data, frame.header.length, take_item, p);
        break;
    case SRIO_FRAME_CODED:
        srio_line_decode(p->line, frame.data, frame.header.length, take_item,
                         p);
        break;
    case SRIO_FRAME_IDLE:
        memcpy(&p->far_idle, frame.data, sizeof(p->far_idle));
        break;
    case SRIO_FRAME_PROBE:
        p->far_probe = frame.header.tag;
        if (!p->ignores_probes) {
            rio_send_signal(p, SRIO_FRAME_ECHO, frame.header.tag);
        }
        break;
    case SRIO_FRAME_ECHO:
        p->echo = frame.header.tag;
        break;
    case SRIO_FRAME_DAMAGE:
        p->status_requests += frame.header.tag;
        break;
    }
    rio_peer_flush(p);
}

void rio_peer_sync(RioPeer *p)
{
    uint32_t inbound;

    /* Our own acknowledgements may let more packets go. */
    do {
        inbound = p->inbound;
        rio_peer_flush(p);
        rio_send_signal(p, SRIO_FRAME_PROBE, ++p->probes);
        while (p->echo != p->probes) {
            take_frame(p);
        }
    } while (inbound != p->inbound);
}

static void answer_idle(RioPeer *p)
{
    while (p->far_idle.generation == p->idle.echo) {
        take_frame(p);
    }
    p->idle.echo = p->far_idle.generation;
    p->line.lanes = pow2floor(p->idle.widths & p->far_idle.widths);
    p->statuses = 0;
    rio_send_signal(p, SRIO_FRAME_IDLE, 0);
}

static void release(void *opaque)
{
    RioPeer *p = opaque;

    g_queue_clear(&p->frames);
    g_queue_clear(&p->symbols);
    g_byte_array_unref(p->burst);
    g_free(p);
}

RioPeer *rio_peer_call(const char *name, enum SrioSymbolSize size)
{
    RioPeer *p = g_new0(RioPeer, 1);

    lab_on_exit(release, p);
    p->burst = g_byte_array_new();
    p->line.symbols = size;
    p->address_bits = 34;
    p->buf_status = id_mask(p);
    p->idle = (SrioIdle){
        .generation = 1,
        .widths = 1 | 2 | 4,
        .rates = size == SRIO_SYMBOL_64 ? BP_BIT(SRIO_RATE_10312)
                                        : BP_MASK(SRIO_RATE_5000, 1),
        .idle2 = size == SRIO_SYMBOL_48,
    };
    p->peer = peer_call(name);
    peer_greet(p->peer, CABLE_VERSION, 0, SRIO_FABRIC);
    peer_raise_carrier(p->peer);
    answer_idle(p);
    return p;
}

void rio_peer_exchange_status(RioPeer *p)
{
    for (unsigned i = 0; i < 16; i++) {
        rio_put_function(p, SRIO_NOP, 0);
    }
    rio_peer_sync(p);
}

RioPeer *rio_peer_join(const char *name, enum SrioSymbolSize size)
{
    RioPeer *p = rio_peer_call(name, size);

    rio_peer_exchange_status(p);
    p->outbound = p->status.parameter0;
    return p;
}

void rio_peer_rejoin(RioPeer *p)
{
    answer_idle(p);
    p->inbound = 0;
    p->outbound = 0;
    g_queue_clear(&p->frames);
    g_queue_clear(&p->symbols);
    rio_peer_exchange_status(p);
}

SrioSymbol rio_next_symbol(RioPeer *p)
{
    rio_peer_flush(p);
    while (g_queue_is_empty(&p->symbols)) {
        take_frame(p);
    }
    return *(SrioSymbol *)g_queue_pop_head(&p->symbols);
}

RioFrame *rio_next_frame(RioPeer *p)
{
    rio_peer_flush(p);
    while (g_queue_is_empty(&p->frames)) {
        take_frame(p);
    }
    return g_queue_pop_head(&p->frames);
}

void rio_peer_send(RioPeer *p, const SrioPacket *packet)
{
    SrioSymbol answer;

    rio_put_packet(p, packet);
    answer = rio_next_symbol(p);
    g_assert_cmpuint(answer.stype0, ==, SRIO_PACKET_ACCEPTED);
    g_assert_cmpuint(answer.parameter0, ==, (p->outbound - 1) & id_mask(p));
}

SrioPacket rio_peer_receive(RioPeer *p)
{
    const RioFrame *frame = rio_next_frame(p);
    SrioPacket packet;

    g_assert_cmpint(
        srio_decode(frame->bytes, frame->size, p->address_bits, &packet), ==,
        SRIO_DECODED);
    return packet;
}

bool rio_peer_has_packet(RioPeer *p)
{
    rio_peer_sync(p);
    return !g_queue_is_empty(&p->frames);
}

/* Packets that come meanwhile stay for the test. */
static uint32_t maintain(RioPeer *p, SrioPacket request)
{
    static uint8_t tid;
    GQueue others = G_QUEUE_INIT;
    SrioPacket response;

    request.src_id = p->id;
    request.tt = request.dest_id > UINT8_MAX ? SRIO_TT_16 : SRIO_TT_8;
    request.tid = ++tid;
    rio_peer_send(p, &request);
    do {
        RioFrame *frame = rio_next_frame(p);

        srio_decode(frame->bytes, frame->size, p->address_bits, &response);
        g_queue_push_head(&others, frame);
    } while (response.ftype != SRIO_FTYPE_MAINTENANCE ||
             response.ttype != request.ttype + SRIO_MAINT_READ_RESPONSE);
    g_queue_pop_head(&others);
    while (!g_queue_is_empty(&others)) {
        g_queue_push_head(&p->frames, g_queue_pop_head(&others));
    }
    g_assert_cmpuint(response.tid, ==, request.tid);
    g_assert_cmpuint(response.status, ==, SRIO_STATUS_DONE);
    return response.length ? ldl_be_p(response.data + 4 * request.wdptr) : 0;
}

uint32_t rio_read_at(RioPeer *p, uint32_t dest_id, unsigned hops,
                     uint32_t offset)
{
    SrioPacket request = { .dest_id = dest_id, .hop_count = hops };

    srio_aim_at_register(&request, offset, false, 0);
    return maintain(p, request);
}

void rio_write_at(RioPeer *p, uint32_t dest_id, unsigned hops, uint32_t offset,
                  uint32_t value)
{
    SrioPacket request = { .dest_id = dest_id, .hop_count = hops };

    srio_aim_at_register(&request, offset, true, value);
    maintain(p, request);
}
