/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "qemu/osdep.h"
#include "backplane/rapidio-endpoint.h"
#include "rapidio.h"

#define ENTRIES    8
#define RING_BYTES 0x200
#define SENDERS    4
#define ROOM       0x1000
#define HOME_SIZE  0x1000

static const Registers registers[] = {
    STANDARD_REGISTERS,
    { SREP_IRQ_STATUS, 6 },
    { SREP_COUNT(0), SREP_COUNTS + 1 },
    { SREP_SEND_RING(0), 12, SENDERS, SREP_SEND_RING(1) - SREP_SEND_RING(0) },
    { SREP_SEND_RING(0), 16, SREP_SEND_RINGS + 1,
      SREP_SEND_RING(1) - SREP_SEND_RING(0) },
    { SREP_RECEIVE_RING(0, 0), 6, SREP_QUEUES + 1,
      SREP_RECEIVE_RING(0, 1) - SREP_RECEIVE_RING(0, 0) },
    { SREP_WINDOW(0), 16 },
    { SREP_SHARED_CONTROL, 20 },
    {},
};

static uint64_t ring_base(FuzzCard *card, unsigned number)
{
    return card->area + AREA_RINGS + number * RING_BYTES;
}

static void open_ring(FuzzCard *card, uint32_t ring, unsigned number)
{
    reg_write(card, ring + SREP_RING_SIZE, 0);
    reg_write(card, ring + SREP_RING_BASE, ring_base(card, number));
    reg_write(card, ring + SREP_RING_SIZE, ENTRIES);
}

static void post(FuzzCard *card, uint32_t ring, unsigned number,
                 const void *descriptor, size_t size)
{
    uint32_t tail = reg_read(card, ring + SREP_RING_TAIL);

    ram_write(ring_base(card, number) + tail % ENTRIES * size, descriptor,
              size);
    reg_write(card, ring + SREP_RING_TAIL, tail + 1);
}

static void give(FuzzCard *card, unsigned queue, SrepReceiveDescriptor d)
{
    post(card, SREP_RECEIVE_RING(0, queue), SENDERS + queue, &d, sizeof(d));
}

static void share_memory(FuzzCard *card)
{
    reg_write(card, SREP_SHARED_HOME, card->area + AREA_WINDOW);
    reg_write(card, SREP_SHARED_SIZE, HOME_SIZE);
    for (unsigned i = 0; i < rig->cards->len; i++) {
        reg_write(card, SREP_SHARED_MEMBER(i), i + 1);
    }
    reg_write(card, SREP_SHARED_CONTROL,
              SREP_SHARED_ENABLE | BP_PUT(SREP_SHARED_SELF, card->number) |
                  BP_PUT(SREP_SHARED_LAST, rig->cards->len - 1));
}

static void start(FuzzCard *card)
{
    rapidio_start(card);
    reg_write(card, SRIO_BASE_ID_32, id_of(card));
    reg_write(card, SREP_WINDOW(0) + SREP_WINDOW_BASE,
              card->area + AREA_WINDOW);
    reg_write(card, SREP_WINDOW(0) + SREP_WINDOW_ADDRESS, REMOTE_WINDOW);
    reg_write(card, SREP_WINDOW(0) + SREP_WINDOW_SIZE, WINDOW_SIZE);
    reg_write(card, SREP_WINDOW(0) + SREP_WINDOW_ACCESS,
              SREP_ALLOW_READ | SREP_ALLOW_WRITE | SREP_ALLOW_ATOMIC);
    for (unsigned i = 0; i < SENDERS; i++) {
        open_ring(card, SREP_SEND_RING(i), i);
    }
    for (unsigned i = 0; i < SREP_QUEUES; i++) {
        open_ring(card, SREP_RECEIVE_RING(0, i), SENDERS + i);
        give(card, i,
             (SrepReceiveDescriptor){ card->area + AREA_BUFFERS, ROOM });
    }
    share_memory(card);
    reg_write(card, SREP_IRQ_ENABLE, UINT32_MAX);
}

static void send_descriptor(FuzzCard *card, Input *in)
{
    SrepSendDescriptor d = { .control = take_below(in, SREP_OPERATIONS) };
    unsigned ring = take_below(in, SENDERS);

    d.address = take_address(in, card);
    d.dest_id = take_id(in, id_of(card));
    d.remote = take_remote_address(in);
    d.info = take_below(in, 4);
    d.operand = take_number(in);
    switch (d.control) {
    case SREP_ATOMIC_SET ... SREP_ATOMIC_COMPARE_SWAP:
        d.length = 1 << take_below(in, 3);
        break;
    case SREP_GET_REGISTER ... SREP_SET_REGISTER:
        d.remote = take_standard_register(in);
        break;
    case SREP_IO_READ ... SREP_FLUSH:
        d.remote -= REMOTE_WINDOW;
        /* fall through */
    case SREP_SWRITE:
    case SREP_MESSAGE:
        d.length = SRIO_DWORD * take_length(in, 128);
        break;
    default:
        d.length = take_length(in, 1024);
    }
    bend_words(in, &d, sizeof(d));
    post(card, SREP_SEND_RING(ring), ring, &d, sizeof(d));
}

/* Flow control needs the same of both ends. */
static void set_on_all(Input *in)
{
    uint32_t offset = take_register(in, registers), flips = take_number(in);

    for (unsigned i = 0; i < rig->cards->len; i++) {
        FuzzCard *card = rig->cards->pdata[i];

        reg_write(card, offset, reg_read(card, offset) ^ flips);
    }
}

/* Turns on flow control everywhere, and sends a PDU under it. */
static void bind_ring(FuzzCard *card, Input *in)
{
    unsigned number = take_below(in, SENDERS);
    uint32_t ring = SREP_SEND_RING(number), mode = take_below(in, 5);
    uint32_t flow = BP_PUT(SREP_FLOW_ARBITRATION, take_below(in, 3));
    SrepSendDescriptor d = { card->area + AREA_BUFFERS,
                             .control = SREP_STREAM };
    uint32_t inbox = SREP_RECEIVE_RING(0, take_below(in, SREP_QUEUES));

    for (unsigned i = 0; i < rig->cards->len; i++) {
        FuzzCard *each = rig->cards->pdata[i];
        uint32_t control = SRIO_SERIAL_BLOCK + SRIO_PORT_CONTROL;

        reg_write(each, SRIO_STREAMING_CONTROL,
                  BP_SET(SRIO_STREAMING_MODE,
                         reg_read(each, SRIO_STREAMING_CONTROL), mode));
        reg_write(each, control,
                  reg_read(each, control) | SRIO_CONTROL_ARBITRATION |
                      SRIO_CONTROL_FLOW_PARTICIPANT);
        reg_write(each, inbox + SREP_RING_WATERMARKS,
                  BP_PUT(SREP_WATERMARK_XON, 2));
    }
    reg_write(card, ring + SREP_RING_SIZE, 0);
    bend_words(in, &flow, sizeof(flow));
    reg_write(card, ring + SREP_RING_FLOW, flow);
    reg_write(card, ring + SREP_RING_TARGET, take_id(in, id_of(card)));
    reg_write(card, ring + SREP_RING_STREAM,
              SREP_STREAM_BOUND ^ take_number(in));
    reg_write(card, ring + SREP_RING_RATE, take_number(in));
    open_ring(card, ring, number);
    d.dest_id = take_id(in, id_of(card));
    d.length = take_length(in, 1024);
    post(card, ring, number, &d, sizeof(d));
}

static void touch_shared_memory(FuzzCard *card, Input *in)
{
    uint32_t offset = SREP_SHARED_PART * take_below(in, rig->cards->len + 1);

    offset += 16 * take_below(in, 64);
    switch (take_below(in, 8)) {
    case 0:
        reg_write(card, SREP_SHARED_FLUSH, offset);
        break;
    case 1:
        offset += SREP_SHARED_RESERVED;
        /* fall through */
    default:
        access_bar(card, SREP_SHARED_BAR, offset, in);
    }
}

static void act(FuzzCard *card, Input *in)
{
    SrepReceiveDescriptor d = {};

    switch (take_below(in, 10)) {
    case 0 ... 4:
        send_descriptor(card, in);
        break;
    case 5 ... 6:
        touch_shared_memory(card, in);
        break;
    case 7:
        d.address = take_address(in, card);
        d.room = take_length(in, ROOM);
        give(card, take_below(in, SREP_QUEUES), d);
        break;
    case 8:
        set_on_all(in);
        break;
    default:
        bind_ring(card, in);
    }
}

const Driver srep_driver = { "rapidio-endpoint", registers, start, act };

#define PAIR(properties)                            \
    WIRE(0)                                         \
    "rapidio-endpoint,id=@e0,cable=@a0," properties \
    " rapidio-endpoint,id=@e1,cable=@b0," properties

const Target rapidio_endpoint_target = {
    .name = "rapidio-endpoint",
    .fabric = &rapidio_fabric,
    .rigs =
        (const char *const[]){
            PAIR("contexts=2,cache-lines=4"),
            PAIR(
                "contexts=4,cache-lines=16,max-mbaud=10312,timeout-floor-ms=0"),
            PAIR("contexts=1,cache-lines=4,max-mbaud=3125,idle2=off,buffers=8,"
                 "credits=off,realign=off,max-lanes=1"),
            NULL,
        },
};
