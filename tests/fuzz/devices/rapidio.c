/* SPDX-License-Identifier: GPL-2.0-or-later */
/* RapidIO's links and packets, and rapidio-switch. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/port.h"
#include "rapidio.h"

#define MAX_BACKLOG 200
#define LINK_CRC    4
#define PORTS       5

/* Of port 0, in a switch with `dev32`. The broadcast ones come before. */
#define TABLES      0x20000
#define TABLE_SPAN  0x10000
#define TABLE_MASKS 0x8000

static const Registers standard_registers[] = { STANDARD_REGISTERS, {} };

static const Registers switch_registers[] = {
    { SRIO_ROUTE_SELECT, 7 },
    { SRIO_IDENTITY, SRIO_ASSOCIATE / 4 + 2 },
    { SRIO_SERIAL_BLOCK + SRIO_LINK_TIMEOUT, 8 + 16 * PORTS },
    { SRIO_ERROR_BLOCK, 16, PORTS + 1, SRIO_ERROR_STRIDE },
    { SRIO_VC_BLOCK + SRIO_VC_CONTROL, 6, PORTS + 1, SRIO_VC_STRIDE },
    { SRIO_VOQ_BLOCK + SRIO_VOQ_CONTROL, PORTS + 1 },
    { SRIO_FLOW_MARKS, 5, PORTS + 1, SRIO_CONGESTION_STRIDE },
    { SRIO_TABLE_BLOCK + SRIO_TABLE_CONTROL, 8, PORTS + 2, SRIO_TABLE_STRIDE },
    { TABLES - TABLE_SPAN, 5, PORTS + 2, TABLE_SPAN },
    { TABLES - TABLE_SPAN, 5, 34, SRIO_TABLE_ENTRY(1, 0) },
    { TABLES - TABLE_SPAN + TABLE_MASKS, 4, PORTS + 1, TABLE_SPAN },
    { SRIO_COUNTER(0, 0), 2 * SRIO_COUNTERS, PORTS + 1,
      SRIO_COUNTER(1, 0) - SRIO_COUNTER(0, 0) },
    {},
};

void rapidio_start(FuzzCard *card)
{
    reg_write(card, SRIO_BASE_ID,
              BP_PUT(SRIO_BASE_ID_8, id_of(card)) |
                  BP_PUT(SRIO_BASE_ID_16, id_of(card)));
    reg_write(card, SRIO_SERIAL_BLOCK + SRIO_GENERAL, SRIO_GENERAL_MASTER);
}

uint32_t take_id(Input *in, uint32_t own)
{
    unsigned cards = rig->cards->len, choice = take(in, 1);

    return choice >= 0xf0 ? take_number(in)
                          : (own + choice % (cards - 1)) % cards + 1;
}

uint32_t take_remote_address(Input *in)
{
    return REMOTE_WINDOW + take_number(in);
}

uint32_t take_standard_register(Input *in)
{
    return take_register(in, standard_registers);
}

static bool is_up(Port *port)
{
    return srio_is_up(port->opaque);
}

/* Through the real link layer, so that the far end accepts it. */
static void send_packet(SrioPort *port, const SrioPacket *packet)
{
    if (port->backlog < MAX_BACKLOG) {
        srio_send(port->dev, port->number, srio_buffer_new(port->dev, packet));
        srio_device_flush(port->dev);
    }
}

static void take_access(Input *in, SrioPacket *p, unsigned address_bits)
{
    uint32_t address =
        take_one_in(in, 4) ? take_number(in) : take_remote_address(in);

    srio_aim(p, address_bits, address, take_below(in, SRIO_MAX_PAYLOAD) + 1,
             p->ftype > SRIO_FTYPE_REQUEST);
    p->ttype = take_below(in, 16);
    p->sec_id = take_below(in, 4);
}

static void take_maintenance(Input *in, SrioPacket *p)
{
    uint32_t offset = take_standard_register(in);

    srio_aim_at_register(p, offset, true, take_number(in));
    p->ttype = take_below(in, SRIO_MAINT_PORT_WRITE + 2);
    p->hop_count = take_below(in, 3);
    p->length = p->ttype == SRIO_MAINT_READ ? 0 : p->length;
}

static void take_message(Input *in, SrioPacket *p)
{
    p->size = SRIO_SSIZE_BIAS + 3 + take_below(in, 6);
    p->length = 1 << (p->size - SRIO_SSIZE_BIAS);
    p->msglen = take_below(in, 4);
    p->msgseg = take_below(in, 4);
    p->letter = take_below(in, 4);
    p->mbox = take_below(in, 4);
}

static void take_segment(Input *in, SrioPacket *p)
{
    unsigned flags = take(in, 1);

    p->start = flags & 1;
    p->end = flags >> 1 & 1;
    p->xh = flags >> 2 & 1;
    if (p->xh) {
        p->tm_op = take_below(in, 4);
        p->wildcard = take_below(in, 8);
        p->parameter1 = take_number(in);
        p->parameter2 = take_number(in);
        return;
    }
    p->length = p->end ? 2 * take_below(in, SRIO_MAX_PAYLOAD / 2 + 1)
                       : SRIO_MAX_PAYLOAD;
    p->odd = p->length / 2 % 2;
    p->pdu_length = p->length + SRIO_MAX_PAYLOAD * (flags >> 6);
}

static void take_logical(Input *in, SrioPacket *p, unsigned address_bits)
{
    switch (p->ftype) {
    case SRIO_FTYPE_MAINTENANCE:
        take_maintenance(in, p);
        break;
    case SRIO_FTYPE_MESSAGE:
        take_message(in, p);
        break;
    case SRIO_FTYPE_STREAMING:
        take_segment(in, p);
        break;
    case SRIO_FTYPE_FLOW_CONTROL:
        p->xon = take_below(in, 2);
        p->fam = take_below(in, 8);
        p->flow_id = take_number(in);
        break;
    case SRIO_FTYPE_RESPONSE:
        p->ttype = take_below(in, 16);
        p->status = take_below(in, 8);
        p->length = SRIO_DWORD * take_below(in, 9) * (p->ttype / 8);
        break;
    default:
        take_access(in, p, address_bits);
    }
}

static void forge_packet(SrioPort *port, Input *in)
{
    SrioPacket p = { .ftype = take_below(in, 16) };
    unsigned count;

    p.src_id = 1 + take_below(in, 3);
    p.dest_id = take_id(in, p.src_id);
    p.tid = take_number(in);
    take_logical(in, &p, srio_address_bits(port->dev));
    bend_words(in, &p, offsetof(SrioPacket, data));
    /* What no encoder could send is left to tamper_with_packet(). */
    p.tt %= SRIO_TT_RESERVED;
    p.ftype %= 16;
    p.prio %= SRIO_PRIORITIES;
    p.length = p.ftype == SRIO_FTYPE_INTERVENTION
                   ? 0
                   : p.length % (SRIO_MAX_PAYLOAD + 1) & ~1;
    for (count = take_one_in(in, 4) ? take_below(in, 40) : 1; count; count--) {
        send_packet(port, &p);
    }
}

static void forge_symbol(Port *wire, Input *in)
{
    const SrioPort *port = wire->opaque;
    uint8_t plain[SRIO_RESET_REPEATS * (SRIO_ITEM_HEADER + SRIO_SYMBOL_64)];
    uint8_t bytes[SRIO_SYMBOL_64];
    PortFrame frame = { SRIO_FRAME_PLAIN, .data = plain };
    SrioSymbol symbol = { .stype0 = take_below(in, 16) };

    if (!port->session.initialized) {
        return;
    }
    symbol.parameter0 = port->inbound + (int8_t)take(in, 1);
    symbol.parameter1 = take_number(in);
    symbol.stype1 = take_below(in, 8);
    symbol.cmd = take_below(in, 8);
    symbol.stype2 = take_number(in);
    srio_symbol_encode(&symbol, port->line.symbols, bytes);
    for (unsigned i = take_below(in, SRIO_RESET_REPEATS) + 1; i; i--) {
        frame.length += srio_put_item(plain + frame.length,
                                      symbol.stype1 <= SRIO_LINK_REQUEST
                                          ? SRIO_ITEM_DELIMITER
                                          : SRIO_ITEM_SYMBOL,
                                      bytes, port->line.symbols);
    }
    wire_send(wire, frame);
}

static void forge_signal(Port *wire, Input *in)
{
    SrioIdle idle;
    PortFrame frame = { SRIO_FRAME_IDLE + take_below(in, 4),
                        CABLE_FLAG_SIGNAL };

    frame.tag = take_number(in);
    if (frame.type == SRIO_FRAME_IDLE) {
        take_bytes(in, &idle, sizeof(idle));
        frame.data = &idle;
        frame.length = sizeof(idle);
    }
    wire_send(wire, frame);
}

static void forge(Port *wire, Input *in)
{
    unsigned choice = take_below(in, 8);

    if (choice < 5) {
        forge_packet(wire->opaque, in);
    } else {
        (choice < 7 ? forge_symbol : forge_signal)(wire, in);
    }
}

static void mend(Port *wire, PortFrame *frame, uint8_t *place, size_t span,
                 size_t length)
{
    const SrioPort *port = wire->opaque;
    bool has_link_crc = port->line.symbols == SRIO_SYMBOL_64;
    unsigned address_bits = srio_address_bits(port->dev);
    uint8_t *bytes = place + SRIO_ITEM_HEADER, again[SRIO_MAX_FRAME];
    size_t size = length - LINK_CRC * has_link_crc;
    SrioPacket packet;

    if (frame->type != SRIO_FRAME_PLAIN || span < SRIO_ITEM_HEADER + length) {
        return;
    }
    if (srio_decode(bytes, size, address_bits, &packet) == SRIO_DECODED &&
        srio_encode(&packet, address_bits, again) == size) {
        memcpy(bytes, again, size);
    } else {
        if (size > SRIO_EARLY_CRC_AT + 2 * SRIO_CRC_SIZE) {
            stw_be_p(bytes + SRIO_EARLY_CRC_AT,
                     srio_frame_crc(bytes, SRIO_EARLY_CRC_AT));
        }
        stw_be_p(bytes + size - SRIO_CRC_SIZE,
                 srio_frame_crc(bytes, size - SRIO_CRC_SIZE));
    }
    if (has_link_crc) {
        stl_be_p(bytes + size, srio_link_crc(bytes, size));
    }
}

const Fabric rapidio_fabric = { is_up, forge, mend };

/* From the card on port 0. */
static void access_switch(uint32_t offset, bool write, uint32_t value)
{
    Object *cable = rig->cables->pdata[0];
    Port *wire = PORT_PROVIDER_GET_CLASS(cable)->get_port(cable);
    SrioPacket packet = { .src_id = 1, .dest_id = 0xff };

    if (wire->client) {
        srio_aim_at_register(&packet, offset, write, value);
        send_packet(wire->opaque, &packet);
    }
}

static void set_switch(uint32_t offset, uint32_t value)
{
    access_switch(offset, true, value);
}

/* Each card by its id, and the next id round the loop. */
static void start_switch(Input *in)
{
    bool has_tables =
        object_property_get_bool(rig->switches->pdata[0], "dev32", NULL);

    for (unsigned port = 0; port < PORTS - 1; port++) {
        if (has_tables) {
            set_switch(TABLES - TABLE_SPAN + SRIO_TABLE_ENTRY(2, port + 1),
                       port);
        } else {
            set_switch(SRIO_ROUTE_SELECT, port + 1);
            set_switch(SRIO_ROUTE_PORT, port);
        }
        rig_run();
    }
}

static void set_up_multicast(Input *in)
{
    uint32_t mask = take_below(in, 3), command = take_below(in, 8);

    set_switch(SRIO_MULTICAST_MASK,
               BP_PUT(SRIO_MASK_NUMBER, mask) |
                   BP_PUT(SRIO_MASK_COMMAND, command) |
                   BP_PUT(SRIO_MASK_PORT, take_below(in, PORTS + 1)));
    set_switch(SRIO_ASSOCIATE_SELECT,
               mask | BP_PUT(SRIO_ASSOCIATE_ID, take_number(in)));
    command = take(in, 1);
    set_switch(SRIO_ASSOCIATE,
               command | BP_PUT(SRIO_ASSOCIATE_INGRESS, take_below(in, PORTS)));
}

static void act_on_switch(Input *in)
{
    unsigned choice = take_below(in, 8);
    uint32_t offset;

    if (choice == 7) {
        set_up_multicast(in);
        return;
    }
    offset = take_register(in, switch_registers);
    access_switch(offset, choice < 6, take_number(in));
}

/* Three cards, and ports 3 and 4 cabled to each other. */
#define STAR(properties, cards)                                             \
    WIRE(0)                                                                 \
    WIRE(1)                                                                 \
    WIRE(2)                                                                 \
    WIRE(3)                                                                 \
    "rapidio-switch,id=@s,ports=5,port0=@b0,port1=@b1,port2=@b2,port3=@a3," \
    "port4=@b3," properties " rapidio-endpoint,id=@e0,cable=@a0," cards     \
    " rapidio-endpoint,id=@e1,cable=@a1," cards                             \
    " rapidio-endpoint,id=@e2,cable=@a2," cards

const Target rapidio_switch_target = {
    .name = "rapidio-switch",
    .fabric = &rapidio_fabric,
    .start = start_switch,
    .act = act_on_switch,
    .rigs =
        (const char *const[]){
            STAR("buffers=8", "contexts=2,cache-lines=4"),
            STAR("dev32=on,max-mbaud=10312,cut-through=on",
                 "contexts=2,cache-lines=4,max-mbaud=10312"),
            STAR("max-mbaud=3125,idle2=off,credits=off,cut-through=on,routes="
                 "256",
                 "contexts=2,cache-lines=4,buffers=8"),
            NULL,
        },
};
