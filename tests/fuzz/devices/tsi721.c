/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "qemu/osdep.h"
#include "qemu/host-utils.h"
#include "backplane/tsi721.h"
#include "rapidio.h"

#define IN_USE    2 /* of each kind of channel */
#define SLOTS     7 /* and a link back to the first */
#define SIZE_CODE 1
#define ENTRIES   TSI721_QUEUE_ENTRIES(SIZE_CODE)

/* In a card's area. Descriptors come first, where the input can spoil them. */
#define DESCRIPTORS(ring) (0x100 * (ring))
#define FREE_LIST(n)      (0x800 + 0x100 * (n))
#define QUEUE(n)          (0x1000 + 0x1000 * (n))

#define OUTBOUND_SIZE MiB

static const Registers registers[] = {
    STANDARD_REGISTERS,
    { TSI721_DMA(0), 16, IN_USE, TSI721_CHANNEL_STRIDE },
    { TSI721_DMA(0), 16, TSI721_CHANNELS + 1, TSI721_CHANNEL_STRIDE },
    { TSI721_OUTBOX(0), 22, TSI721_CHANNELS + 1, TSI721_CHANNEL_STRIDE },
    { TSI721_INBOX(3), 22, 6, TSI721_CHANNEL_STRIDE },
    { TSI721_INBOX(3) + TSI721_INBOX_QUEUE, 6, 6, TSI721_CHANNEL_STRIDE },
    { TSI721_DOORBELL(0), 20, IN_USE + 1, TSI721_CHANNEL_STRIDE },
    { TSI721_INBOUND(0), 16 },
    { TSI721_OUTBOUND(0), 16 },
    { TSI721_ZONE_SELECT, 4 },
    { TSI721_DEVICE_IRQ_ENABLE, 5 },
    { TSI721_DEVICE_CONTROL, 1 },
    { TSI721_MESSAGE_TIMEOUT, 5 },
    { TSI721_RETRIES_SENT, 2 },
    { TSI721_PORT_IRQ, 9 },
    { TSI721_PORT_WRITE_CONTROL, 11 },
    {},
};

/* The DMA channels that are in use, and then the outboxes. */
typedef struct Ring {
    uint32_t registers, descriptors, fifo, descriptor_size, link_type;
} Ring;

static Ring ring_at(unsigned number)
{
    if (number < IN_USE) {
        return (Ring){ TSI721_DMA(number), TSI721_DMA_DESCRIPTORS,
                       TSI721_DMA_FIFO, TSI721_DMA_DESCRIPTOR,
                       TSI721_TYPE_DMA_LINK };
    }
    return (Ring){ TSI721_OUTBOX(number - IN_USE), TSI721_OUTBOX_DESCRIPTORS,
                   TSI721_OUTBOX_FIFO, TSI721_OUTBOX_DESCRIPTOR,
                   TSI721_TYPE_OUTBOX_LINK };
}

static void open_ring(FuzzCard *card, unsigned number)
{
    Ring r = ring_at(number);
    uint32_t base = card->area + DESCRIPTORS(number);
    uint32_t link[TSI721_WORDS] = { BP_PUT(TSI721_HEAD_TYPE, r.link_type), 0,
                                    base };

    ram_write(base + SLOTS * r.descriptor_size, link, r.descriptor_size);
    reg_write(card, r.registers + r.descriptors, base);
    reg_write(card, r.registers + r.fifo, card->area + QUEUE(number));
    reg_write(card, r.registers + r.fifo + TSI721_FIFO_SIZE, SIZE_CODE);
    reg_write(card, r.registers + TSI721_RING_IRQ, TSI721_RING_IRQS);
    reg_write(card, r.registers + TSI721_RING_IRQ_ENABLE, TSI721_RING_IRQS);
    reg_write(card, r.registers + TSI721_RING_CONTROL,
              TSI721_CONTROL_INIT | TSI721_CONTROL_RETRY_LIMIT);
}

static void open_inbox(FuzzCard *card, unsigned mailbox)
{
    uint32_t inbox = TSI721_INBOX(TSI721_INBOX_CHANNEL(mailbox));
    uint64_t buffers[ENTRIES];

    for (unsigned i = 0; i < ENTRIES; i++) {
        buffers[i] = card->area + AREA_BUFFERS + i % 8 * TSI721_MAX_MESSAGE;
    }
    ram_write(card->area + FREE_LIST(mailbox), buffers, sizeof(buffers));
    reg_write(card, inbox + TSI721_INBOX_FREE, card->area + FREE_LIST(mailbox));
    reg_write(card, inbox + TSI721_INBOX_QUEUE,
              card->area + QUEUE(2 * IN_USE + mailbox));
    reg_write(card, inbox + TSI721_INBOX_FREE_SIZE, SIZE_CODE);
    reg_write(card, inbox + TSI721_INBOX_QUEUE_SIZE, SIZE_CODE);
    reg_write(card, inbox + TSI721_INBOX_IRQ_ENABLE, TSI721_INBOX_IRQS);
    reg_write(card, inbox + TSI721_INBOX_CONTROL, TSI721_CONTROL_INIT);
    reg_write(card, inbox + TSI721_INBOX_FREE_WRITE, 4);
}

static void open_doorbells(FuzzCard *card)
{
    uint32_t bells = TSI721_DOORBELL(0);

    reg_write(card, bells + TSI721_DOORBELL_QUEUE,
              card->area + QUEUE(3 * IN_USE));
    reg_write(card, bells + TSI721_DOORBELL_QUEUE_SIZE, SIZE_CODE);
    reg_write(card, bells + TSI721_DOORBELL_IRQ_ENABLE, TSI721_DOORBELL_IRQS);
    reg_write(card, bells + TSI721_DOORBELL_CONTROL, TSI721_CONTROL_INIT);
}

/* Zone 0 is memory, 1 the same with responses, and 2 the far registers. */
static void open_windows(FuzzCard *card)
{
    static const uint32_t zones[] = {
        REMOTE_WINDOW | TSI721_ZONE_MEMORY |
            BP_PUT(TSI721_ZONE_LOADS, TSI721_ZONE_MEMORY),
        REMOTE_WINDOW | TSI721_ZONE_NWRITE_R |
            BP_PUT(TSI721_ZONE_LOADS, TSI721_ZONE_MEMORY),
        TSI721_ZONE_MAINTENANCE |
            BP_PUT(TSI721_ZONE_LOADS, TSI721_ZONE_MAINTENANCE),
    };

    reg_write(
        card, TSI721_INBOUND(0) + TSI721_WINDOW_SIZE,
        BP_PUT(TSI721_WINDOW_ORDER, ctz32(WINDOW_SIZE / TSI721_INBOUND_LEAST)));
    reg_write(card, TSI721_INBOUND(0) + TSI721_WINDOW_TARGET,
              card->area + AREA_WINDOW);
    reg_write(card, TSI721_INBOUND(0), REMOTE_WINDOW | TSI721_WINDOW_ENABLE);

    reg_write(card, TSI721_ZONE_ROUTE, 3 - id_of(card));
    for (unsigned i = 0; i < ARRAY_SIZE(zones); i++) {
        reg_write(card, TSI721_ZONE_LOW, zones[i]);
        reg_write(card, TSI721_ZONE_SELECT, TSI721_SELECT_GO | i);
    }
    reg_write(card, TSI721_OUTBOUND(0) + TSI721_WINDOW_SIZE,
              BP_PUT(TSI721_WINDOW_ORDER,
                     ctz32(OUTBOUND_SIZE / TSI721_OUTBOUND_LEAST)));
    reg_write(card, TSI721_OUTBOUND(0),
              card->bars[TSI721_WINDOW_BAR(0)] | TSI721_WINDOW_ENABLE);
}

static void start(FuzzCard *card)
{
    rapidio_start(card);
    for (unsigned i = 0; i < IN_USE; i++) {
        open_ring(card, i);
        open_ring(card, IN_USE + i);
        open_inbox(card, i);
    }
    open_doorbells(card);
    open_windows(card);
    reg_write(card, TSI721_CHANNEL_IRQ_ENABLE, UINT32_MAX);
    reg_write(card, TSI721_DEVICE_IRQ_ENABLE, UINT32_MAX);
}

static void post(FuzzCard *card, unsigned number, uint32_t *words, Input *in)
{
    Ring r = ring_at(number);
    uint32_t count = reg_read(card, r.registers + TSI721_RING_WRITE_COUNT);
    unsigned slot = count % (SLOTS + 1);

    bend_words(in, words, r.descriptor_size);
    ram_write(card->area + DESCRIPTORS(number) + slot * r.descriptor_size,
              words, r.descriptor_size);
    reg_write(card, r.registers + TSI721_RING_WRITE_COUNT,
              count + (slot == SLOTS - 1 ? 2 : 1));
}

static void post_dma(FuzzCard *card, Input *in)
{
    unsigned operation = take_below(in, TSI721_MAINTENANCE_WRITE + 1);
    bool is_immediate = take_one_in(in, 4);
    uint32_t words[TSI721_WORDS] = { take_id(in, id_of(card)) };
    uint32_t remote = take_remote_address(in);
    uint64_t local = take_address(in, card);

    words[TSI721_WORD_INFO] =
        BP_PUT(TSI721_INFO_COUNT, take_length(in, is_immediate ? 16 : 1024)) |
        BP_PUT(TSI721_INFO_ADDRESS, remote);
    words[TSI721_WORD_ADDRESS] = remote >> 2;
    memcpy(&words[TSI721_WORD_BUFFER], &local, sizeof(local));
    if (operation >= TSI721_MAINTENANCE_READ) {
        is_immediate = true;
        words[TSI721_WORD_INFO] = sizeof(uint32_t);
        words[TSI721_WORD_ADDRESS] = take_standard_register(in);
        words[TSI721_WORD_BUFFER] = bswap32(take_number(in));
    }
    words[TSI721_WORD_HEAD] |=
        BP_PUT(TSI721_HEAD_TYPE, TSI721_TYPE_DATA + is_immediate) |
        BP_PUT(TSI721_HEAD_OPERATION, operation);
    post(card, take_below(in, IN_USE), words, in);
}

static void post_message(FuzzCard *card, Input *in)
{
    uint32_t words[TSI721_WORDS] = { take_id(in, id_of(card)) };
    uint64_t local = take_address(in, card);

    words[TSI721_WORD_HEAD] |= BP_PUT(TSI721_HEAD_TYPE, TSI721_TYPE_MESSAGE);
    words[TSI721_WORD_INFO] = BP_PUT(TSI721_INFO_LENGTH, take_length(in, 128));
    words[TSI721_WORD_INFO] |=
        BP_PUT(TSI721_INFO_SSIZE, TSI721_SSIZE_256 - take_below(in, 6));
    words[TSI721_WORD_INFO] |= BP_PUT(TSI721_INFO_MAILBOX, take_below(in, 3));
    memcpy(&words[TSI721_WORD_ADDRESS], &local, sizeof(local));
    post(card, IN_USE + take_below(in, IN_USE), words, in);
}

static void act(FuzzCard *card, Input *in)
{
    uint32_t offset;

    switch (take_below(in, 10)) {
    case 0 ... 2:
        post_dma(card, in);
        break;
    case 3 ... 5:
        post_message(card, in);
        break;
    case 6:
        offset = BP_PUT(TSI721_BELL_ID, take_id(in, id_of(card)));
        bend_words(in, &offset, sizeof(offset));
        for (unsigned i = take_length(in, 1) % 64; i; i--) {
            bar_write(card, TSI721_DOORBELL_BAR,
                      offset % TSI721_DOORBELL_BAR_SIZE, i, sizeof(uint16_t));
        }
        break;
    case 7 ... 8:
        offset = OUTBOUND_SIZE / TSI721_ZONES * take_below(in, 4);
        access_bar(card, TSI721_WINDOW_BAR(0), offset + take_number(in), in);
        break;
    default:
        open_ring(card, take_below(in, 2 * IN_USE));
    }
}

const Driver tsi721_driver = { "tsi721", registers, start, act };

#define PAIR(properties)                               \
    WIRE(0)                                            \
    "tsi721,id=@t0,cable=@a0,bar2-size=16M" properties \
    " tsi721,id=@t1,cable=@b0,bar2-size=16M" properties

const Target tsi721_target = {
    .name = "tsi721",
    .fabric = &rapidio_fabric,
    .rigs =
        (const char *const[]){
            PAIR(""),
            PAIR(",max-mbaud=3125,idle2=off,buffers=8,timeout-floor-ms=0,"
                 "vector-quirk=off,bar4-size=16M"),
            NULL,
        },
};
