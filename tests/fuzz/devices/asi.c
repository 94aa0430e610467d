/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Advanced Switching: asi-endpoint, asi-switch and their links. */
#include "qemu/osdep.h"
#include "backplane/asi-endpoint.h"
#include "backplane/asi-link.h"
#include "hw/backplane/asi/internal.h"
#include "rig.h"

#define ENTRIES    8
#define RING_BYTES (ENTRIES * sizeof(AsiSendDescriptor))
#define ROOM       0x2000
#define PORTS      5
#define MAX_WORDS  16

/* In a card's area, after its rings. */
#define FRAGMENTS 0xc00
#define PACKETS   0x4000

#define SPACE_REGISTERS(at)                                        \
    { at + ASI_IDENTITY, 18 }, { at + ASI_OWNER(0), 26 },          \
        { at + ASI_GROUP_PORTS(0), 4, 2, 4 * ASI_LAST_GROUP },     \
        { at + ASI_METER(0), 8, ASI_CLASSES + 1,                   \
          ASI_METER(1) - ASI_METER(0) },                           \
        { at + ASI_ROUTE(0), 8, 2, 8 * (ASI_NODES - 2) },          \
    {                                                              \
        at + ASI_PORT(0), 17, PORTS + 1, ASI_PORT(1) - ASI_PORT(0) \
    }

static const Registers space[] = { SPACE_REGISTERS(0), {} };

static const Registers registers[] = {
    SPACE_REGISTERS(ASI_LOCAL_SPACE),
    { ASI_IRQ_STATUS, 24 },
    { ASI_SEND_RING(0), 5, ASI_CLASSES + ASI_QUEUES + 1,
      ASI_SEND_RING(1) - ASI_SEND_RING(0) },
    { ASI_WINDOW(0), 8 },
    { ASI_APERTURE(0), 4 * ASI_APERTURES + 1 },
    {},
};

/* The send rings, and then the receive rings. */
static uint32_t ring_at(unsigned number)
{
    return number < ASI_CLASSES ? ASI_SEND_RING(number)
                                : ASI_RECEIVE_RING(number - ASI_CLASSES);
}

static void post(FuzzCard *card, unsigned number, const void *descriptor)
{
    uint32_t tail = reg_read(card, ring_at(number) + ASI_RING_TAIL);

    ram_write(card->area + number * RING_BYTES +
                  tail % ENTRIES * sizeof(AsiSendDescriptor),
              descriptor, sizeof(AsiSendDescriptor));
    reg_write(card, ring_at(number) + ASI_RING_TAIL, tail + 1);
}

static unsigned take_node(Input *in, const FuzzCard *card)
{
    return (card->number + 1 + take_below(in, 4)) % 4 % (rig->cards->len + 1);
}

/* Card N is on port N of the switch, if there is one. */
static AsiPath path_to(const FuzzCard *card, unsigned node)
{
    AsiPath path = {};

    if (rig->switches->len) {
        asi_path_extend(&path, PORTS, card->number, node);
    }
    return path;
}

static void start(FuzzCard *card)
{
    unsigned next = (card->number + 1) % rig->cards->len;

    for (unsigned i = 0; i < ASI_CLASSES + ASI_QUEUES; i++) {
        reg_write(card, ring_at(i) + ASI_RING_BASE,
                  card->area + i * RING_BYTES);
        reg_write(card, ring_at(i) + ASI_RING_SIZE, ENTRIES);
    }
    for (unsigned i = 0; i < 2 * ASI_QUEUES; i++) {
        post(card, ASI_CLASSES + i % ASI_QUEUES,
             &(AsiReceiveDescriptor){ card->area + AREA_BUFFERS, ROOM });
    }
    reg_write(card, ASI_WINDOW(0) + ASI_WINDOW_BASE, card->area + AREA_WINDOW);
    reg_write(card, ASI_WINDOW(0) + ASI_WINDOW_SIZE, WINDOW_SIZE);
    reg_write(card, ASI_WINDOW(0) + ASI_WINDOW_ACCESS,
              ASI_ALLOW_LOAD | ASI_ALLOW_STORE);
    reg_write(card, ASI_APERTURE(0), ASI_TARGET_ENABLE | next);
    for (unsigned node = 0; node < rig->cards->len; node++) {
        uint32_t route = ASI_LOCAL_SPACE + ASI_ROUTE(node);
        AsiPath path = path_to(card, node);

        reg_write(card, route + ASI_ROUTE_POOL, path.pool);
        reg_write(card, route + ASI_ROUTE_WAY, ASI_WAY_VALID | path.bits);
    }
    reg_write(card, ASI_IRQ_ENABLE, UINT32_MAX);
}

static void send_packet(FuzzCard *card, const AsiHeader *header,
                        const uint32_t *words, size_t size)
{
    unsigned ring = header->traffic_class % ASI_CLASSES;
    unsigned slot = ring * ENTRIES +
                    reg_read(card, ring_at(ring) + ASI_RING_TAIL) % ENTRIES;
    uint8_t packet[ASI_HEADER_SIZE + MAX_WORDS * ASI_WORD];
    AsiSendDescriptor d = { card->area + PACKETS + slot * sizeof(packet),
                            ASI_HEADER_SIZE + size, ASI_SEND_PACKET };

    asi_header_pack(header, packet);
    for (unsigned i = 0; i < MAX_WORDS; i++) {
        asi_set_word(packet + ASI_HEADER_SIZE, i, words[i]);
    }
    ram_write(d.address, packet, sizeof(packet));
    post(card, ring, &d);
}

static void sign(FuzzCard *card, uint32_t *eui)
{
    eui[0] = reg_read(card, ASI_LOCAL_SPACE + ASI_EUI);
    eui[1] = reg_read(card, ASI_LOCAL_SPACE + ASI_EUI + ASI_WORD);
}

static void claim(FuzzCard *card, uint32_t rank, uint32_t epoch)
{
    uint32_t words[MAX_WORDS] = { rank, epoch };

    sign(card, &words[ASI_CLAIM_EUI]);
    send_packet(card,
                &(AsiHeader){ .group = ASI_BROADCAST,
                              .pi = ASI_PI_DISCOVERY,
                              .traffic_class = ASI_MANAGEMENT_CLASS },
                words, ASI_CLAIM_WORDS * ASI_WORD);
}

/* Of the component next door, as its owner. */
static void configure(Input *in)
{
    AsiHeader header =
        asi_header_along((AsiPath){}, ASI_PI_CONFIG, ASI_MANAGEMENT_CLASS);
    FuzzCard *manager = rig->cards->pdata[0];
    bool write = !take_one_in(in, 4);
    uint32_t words[MAX_WORDS] = {
        BP_PUT(ASI_CONFIG_WRITE, write) | BP_PUT(ASI_CONFIG_COUNT, 1),
        take_register(in, space),
    };

    sign(manager, &words[ASI_CONFIG_EUI]);
    words[ASI_CONFIG_WORDS] = take_number(in);
    bend_words(in, words, ASI_CONFIG_WORDS * ASI_WORD);
    send_packet(manager, &header, words, (ASI_CONFIG_WORDS + write) * ASI_WORD);
}

static void send_any_packet(FuzzCard *card, Input *in)
{
    static const uint8_t pis[] = {
        ASI_PI_DISCOVERY,
        ASI_PI_CONGESTION,
        ASI_PI_SEGMENT,
        ASI_PI_CONFIG,
        ASI_PI_EVENT,
        ASI_PI_ETHERNET,
        ASI_PI_LOAD_STORE,
        ASI_PI_FIRST_APPLICATION,
        2,
    };
    AsiPath path = path_to(card, take_below(in, PORTS));
    AsiHeader header = asi_header_along(path, TAKE_FROM(in, pis), 0);
    uint32_t words[MAX_WORDS] = {}, flags = take(in, 1);

    header.traffic_class = flags % ASI_CLASSES;
    header.reverse = flags & 0x08;
    header.bypassable = flags & 0x10;
    header.discard = flags & 0x20;
    header.fecn = flags & 0x40;
    if (flags & 0x80) {
        header.group = take_number(in);
        header.pointer = take_number(in);
        header.pool = take_number(in);
    }
    words[0] = take(in, 4);
    words[1] = take_number(in);
    words[2] = take_number(in);
    bend_words(in, words, sizeof(words));
    send_packet(card, &header, words, take_below(in, sizeof(words) + 1));
}

static void add_fragments(FuzzCard *card, AsiSendDescriptor *d, Input *in)
{
    AsiFragment fragments[2] = { { d->address, take_below(in, 64) } };

    fragments[1] = (AsiFragment){ take_address(in, card),
                                  d->length - fragments[0].length };
    bend_words(in, fragments, sizeof(fragments));
    d->address = card->area + FRAGMENTS;
    d->offset = take(in, 1) * 0x10001 + BP_PUT(ASI_CHECKSUM_AT, 6);
    ram_write(d->address, fragments, sizeof(fragments));
}

static void send_descriptor(FuzzCard *card, Input *in)
{
    AsiSendDescriptor d = { .control = take_below(in, 8) };
    unsigned ring = take_below(in, ASI_CLASSES);

    d.address = take_address(in, card);
    d.length = take_length(in, 2048);
    if (d.control == ASI_SEND_GATHERED) {
        add_fragments(card, &d, in);
    } else if (d.control == ASI_SEND_MESSAGE) {
        d.control |= BP_PUT(ASI_SEND_PI, ASI_PI_FIRST_APPLICATION) |
                     BP_PUT(ASI_SEND_CHECKED, take_below(in, 2));
    }
    d.control |= BP_PUT(ASI_SEND_TARGET, take_node(in, card));
    d.control |= take_one_in(in, 4) ? take(in, 1) & ~ASI_SEND_OPERATION : 0;
    bend_words(in, &d, sizeof(d));
    post(card, ring, &d);
}

static void act(FuzzCard *card, Input *in)
{
    AsiReceiveDescriptor d = {};
    uint32_t rank;

    switch (take_below(in, 12)) {
    case 0 ... 4:
        send_descriptor(card, in);
        break;
    case 5 ... 8:
        send_any_packet(card, in);
        break;
    case 9:
        d.address = take_address(in, card);
        d.room = take_length(in, ROOM);
        post(card, ASI_CLASSES + take_below(in, ASI_QUEUES), &d);
        break;
    case 10:
        rank = take_number(in);
        claim(card, rank, take_number(in));
        break;
    default:
        access_bar(card, ASI_APERTURE_BAR, take_number(in), in);
    }
}

const Driver asi_driver = { "asi-endpoint", registers, start, act };

static bool is_up(Port *port)
{
    return ((AsiPort *)port->opaque)->up;
}

static void forge(Port *wire, Input *in)
{
    const AsiPort *port = wire->opaque;
    uint8_t data[ASI_PACKET_FRAMING + ASI_MAX_PACKET] = {};
    PortFrame frame = { ASI_FRAME_BURST, .data = data };
    unsigned kind = take_below(in, ASI_ITEM_CREDIT + 2), size = 0;
    uint32_t word = BP_PUT(ASI_ITEM_KIND, kind) | take_below(in, 16) << 24;

    frame.tag = take_below(in, 4);
    if (kind == 0 || kind > ASI_ITEM_CREDIT) {
        frame.type = kind ? ASI_FRAME_DAMAGE : ASI_FRAME_TRAINING;
        frame.flags = CABLE_FLAG_SIGNAL;
        frame.length = kind ? 0 : ASI_TRAINING_WORDS * ASI_WORD;
        for (unsigned i = 0; i < frame.length / ASI_WORD; i++) {
            asi_set_word(data, i, take_number(in));
        }
    } else if (kind == ASI_ITEM_PACKET) {
        size = ASI_HEADER_SIZE + take_number(in) % (ASI_MAX_MPS + 1);
        asi_set_word(data, 0,
                     word | BP_PUT(ASI_ITEM_SIZE, size) | take_below(in, 16));
        take_bytes(in, data + ASI_WORD, ASI_HEADER_SIZE);
        frame.length = ASI_PACKET_FRAMING + size;
    } else {
        asi_set_word(data, 0,
                     word | ((port->session.expected ^ take_number(in)) &
                             BP_MASK(23, 0)));
        frame.length = ASI_LINK_PACKET_SIZE;
    }
    wire_send(wire, frame);
}

static void mend(Port *port, PortFrame *frame, uint8_t *place, size_t span,
                 size_t length)
{
    AsiHeader header;

    frame->flags &= ~CABLE_FLAG_CHECKED;
    asi_header_unpack(place + ASI_WORD, &header);
    asi_header_pack(&header, place + ASI_WORD);
}

static const Fabric asi_fabric = { is_up, forge, mend };

static void start_manager(Input *in)
{
    claim(rig->cards->pdata[0], 1, 1);
}

#define CARD(n, cable, properties) \
    " asi-endpoint,id=@e" #n ",cable=@" cable ",node=" #n properties

const Target asi_endpoint_target = {
    .name = "asi-endpoint",
    .fabric = &asi_fabric,
    .start = start_manager,
    .rigs =
        (const char *const[]){
            "cable,id=@a0 cable,id=@b0,peer=@a0" CARD(0, "a0", "")
                CARD(1, "b0", ""),
            "cable,id=@a0 cable,id=@b0,peer=@a0" CARD(0, "a0", ",vcs=2,lanes=1")
                CARD(1, "b0", ",mps=256"),
            NULL,
        },
    .act = configure,
};

/* Three cards, and ports 3 and 4 cabled to each other. */
#define STAR(properties)                                                \
    WIRE(0)                                                             \
    WIRE(1)                                                             \
    WIRE(2)                                                             \
    WIRE(3)                                                             \
    "asi-switch,id=@s,ports=5,port0=@b0,port1=@b1,port2=@b2,port3=@a3," \
    "port4=@b3" properties CARD(0, "a0", "") CARD(1, "a1", "")          \
        CARD(2, "a2", ",vcs=2")

const Target asi_switch_target = {
    .name = "asi-switch",
    .fabric = &asi_fabric,
    .start = start_manager,
    .act = configure,
    .rigs = (const char *const[]){ STAR(""), STAR(",vcs=4,mps=256"), NULL },
};
