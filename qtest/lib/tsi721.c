/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A small driver for tsi721, which lays its rings out as Linux does. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "qemu/host-utils.h"
#include "tsi721.h"

#define DMA_AREA(channel)      (0x100000 + 0x10000 * (channel))
#define OUTBOX_AREA(mailbox)   (0x200000 + 0x40000 * (mailbox))
#define INBOX_AREA(mailbox)    (0x300000 + 0x40000 * (mailbox))
#define DOORBELL_AREA(channel) (0x400000 + 0x10000 * (channel))

/* Within an area. */
#define SECOND_QUEUE 0x4000
#define BUFFERS      0x10000

#define SIZE_CODE(entries) ctz32((entries) / TSI721_QUEUE_ENTRIES(0))

uint32_t tsi_read(Tsi *t, unsigned offset)
{
    return card_read(t->card, offset);
}

void tsi_write(Tsi *t, unsigned offset, uint32_t value)
{
    card_write(t->card, offset, value);
}

void tsi_write_address(Tsi *t, unsigned offset, uint64_t address)
{
    tsi_write(t, offset + 4, address >> 32);
    tsi_write(t, offset, address);
}

void tsi_probe(Tsi *t)
{
    t->bells = qpci_iomap(t->card->pci, TSI721_DOORBELL_BAR, NULL);
    t->windows = qpci_iomap(t->card->pci, TSI721_WINDOW_BAR(0), NULL);
    rio_card_probe(t->card, t->id);
}

Tsi *tsi_start(uint32_t id, const char *cable, const char *properties)
{
    Tsi *t = lab_keep(g_new0(Tsi, 1));

    t->id = id;
    t->card = rio_card_start("tsi721", SLOT_TSI721, cable, properties);
    t->vm = t->card->vm;
    tsi_probe(t);
    return t;
}

Tsi *tsi_start_with_peer(const char *properties)
{
    Tsi *t = tsi_start(TSI_ID, RIO_LISTENING, properties);

    t->peer = rio_card_join(t->card, FAR_ID);
    return t;
}

void tsi_start_pair(Tsi **a, Tsi **b, const char *properties)
{
    *a = tsi_start(TSI_ID, RIO_LISTENING, properties);
    *b = tsi_start(FAR_ID, RIO_CALLING, properties);
    tsi_open_inbound(*a);
    tsi_open_inbound(*b);
    tsi_await_link(*a);
    tsi_await_link(*b);
}

static void write_words(Tsi *t, uint64_t address, const uint32_t *words,
                        size_t size)
{
    uint32_t little[TSI721_WORDS];

    for (size_t i = 0; i < size / sizeof(*words); i++) {
        little[i] = cpu_to_le32(words[i]);
    }
    qtest_memwrite(t->vm->qts, address, little, size);
}

static TsiRing *open_ring(TsiRing ring, unsigned descriptor_register,
                          enum Tsi721Type link_type)
{
    TsiRing *r = lab_keep(g_memdup2(&ring, sizeof(ring)));
    uint32_t link[TSI721_WORDS] = { BP_PUT(TSI721_HEAD_TYPE, link_type), 0,
                                    r->descriptors };

    r->fifo = r->descriptors + SECOND_QUEUE;
    r->buffers = r->descriptors + BUFFERS;
    r->fifo_registers += r->registers;
    write_words(r->tsi, r->descriptors + TSI_SLOTS * r->descriptor_size, link,
                r->descriptor_size);
    tsi_write_address(r->tsi, r->registers + descriptor_register,
                      r->descriptors);
    tsi_write_address(r->tsi, r->fifo_registers, r->fifo);
    tsi_write(r->tsi, r->fifo_registers + TSI721_FIFO_SIZE,
              SIZE_CODE(2 * TSI_SLOTS));
    ring_write(r, IRQ, TSI721_RING_IRQS);
    ring_write(r, IRQ_ENABLE, TSI721_RING_IRQS);
    ring_recover(r);
    return r;
}

TsiRing *tsi_open_dma(Tsi *t, unsigned channel)
{
    return open_ring((TsiRing){ t, TSI721_DMA(channel), TSI721_DMA_FIFO,
                                TSI721_DMA_DESCRIPTOR, DMA_AREA(channel) },
                     TSI721_DMA_DESCRIPTORS, TSI721_TYPE_DMA_LINK);
}

TsiRing *tsi_open_outbox(Tsi *t, unsigned mailbox)
{
    return open_ring((TsiRing){ t, TSI721_OUTBOX(mailbox), TSI721_OUTBOX_FIFO,
                                TSI721_OUTBOX_DESCRIPTOR,
                                OUTBOX_AREA(mailbox) },
                     TSI721_OUTBOX_DESCRIPTORS, TSI721_TYPE_OUTBOX_LINK);
}

static unsigned next_slot(const TsiRing *r)
{
    return r->count % (TSI_SLOTS + 1);
}

uint64_t ring_add(TsiRing *r, const uint32_t *words)
{
    uint64_t address = r->descriptors + next_slot(r) * r->descriptor_size;

    write_words(r->tsi, address, words, r->descriptor_size);
    r->count += next_slot(r) == TSI_SLOTS - 1 ? 2 : 1;
    return address;
}

void ring_start(TsiRing *r)
{
    ring_write(r, WRITE_COUNT, r->count);
}

unsigned ring_reap(TsiRing *r, uint64_t *entries)
{
    QTestState *qts = r->tsi->vm->qts;

    for (unsigned count = 0;; count++) {
        uint64_t line = r->fifo + r->fifo_read * TSI721_FIFO_LINE;
        uint64_t entry = qtest_readq(qts, line);

        if (!entry) {
            tsi_write(r->tsi, r->fifo_registers + TSI721_FIFO_READ,
                      r->fifo_read);
            return count;
        }
        if (entries) {
            entries[count] = entry;
        }
        qtest_writeq(qts, line, 0);
        r->fifo_read = (r->fifo_read + 1) % (2 * TSI_SLOTS);
    }
}

void ring_await(TsiRing *r, enum Tsi721Cause cause)
{
    AWAIT_STEPPING(100 * 1000, !(ring_read(r, STATUS) & TSI721_STATUS_RUN));
    assert_ring(r, STATUS,
                cause ? TSI721_STATUS_ABORT | BP_PUT(TSI721_STATUS_CAUSE, cause)
                      : 0);
}

void ring_recover(TsiRing *r)
{
    qtest_memset(r->tsi->vm->qts, r->fifo, 0, 2 * TSI_SLOTS * TSI721_FIFO_LINE);
    ring_write(r, IRQ, TSI721_RING_IRQS);
    ring_write(r, CONTROL, TSI721_CONTROL_INIT | TSI721_CONTROL_RETRY_LIMIT);
    r->count = 0;
    r->fifo_read = 0;
}

static uint32_t head_of(enum Tsi721Type type, enum Tsi721Operation operation,
                        uint32_t id)
{
    return BP_PUT(TSI721_HEAD_TYPE, type) |
           BP_PUT(TSI721_HEAD_OPERATION, operation) | id;
}

static uint32_t tt_for(uint32_t id)
{
    return id > UINT8_MAX ? SRIO_TT_16 : SRIO_TT_8;
}

uint64_t dma_add(TsiRing *r, enum Tsi721Operation operation, uint32_t id,
                 uint64_t remote, uint64_t local, uint32_t bytes)
{
    return ring_add(r, (uint32_t[TSI721_WORDS]){
                           head_of(TSI721_TYPE_DATA, operation, id),
                           BP_PUT(TSI721_INFO_COUNT, bytes) |
                               BP_PUT(TSI721_INFO_TT, tt_for(id)) |
                               BP_PUT(TSI721_INFO_ADDRESS, remote),
                           remote >> 2, remote >> 34, local, local >> 32 });
}

uint64_t dma_add_maintenance(TsiRing *r, enum Tsi721Operation operation,
                             unsigned hops, uint32_t offset, uint32_t value)
{
    return ring_add(r, (uint32_t[TSI721_WORDS]){
                           head_of(TSI721_TYPE_IMMEDIATE, operation, 0xff), 4,
                           BP_PUT(TSI721_MAINTENANCE_HOPS, hops) | offset, 0,
                           bswap32(value) });
}

uint32_t dma_result(TsiRing *r, uint64_t descriptor)
{
    return bswap32(
        qtest_readl(r->tsi->vm->qts, descriptor + 4 * TSI721_WORD_BUFFER));
}

uint64_t outbox_add(TsiRing *r, uint32_t id, uint32_t info, uint32_t bytes,
                    uint64_t seed)
{
    uint64_t buffer = r->buffers + next_slot(r) * TSI721_MAX_MESSAGE;

    vm_fill(r->tsi->vm, buffer, bytes, seed);
    return ring_add(
        r, (uint32_t[TSI721_WORDS]){ head_of(TSI721_TYPE_MESSAGE, 0, id),
                                     info | BP_PUT(TSI721_INFO_TT, tt_for(id)) |
                                         (bytes & TSI721_INFO_LENGTH),
                                     buffer });
}

TsiInbox *tsi_open_inbox(Tsi *t, unsigned mailbox)
{
    TsiInbox *in = lab_keep(g_new0(TsiInbox, 1));
    uint64_t buffers[TSI_SLOTS];

    in->tsi = t;
    in->registers = TSI721_INBOX(TSI721_INBOX_CHANNEL(mailbox));
    in->queue = INBOX_AREA(mailbox);
    in->free = in->queue + SECOND_QUEUE;
    in->buffers = in->queue + BUFFERS;
    for (unsigned i = 0; i < TSI_SLOTS; i++) {
        buffers[i] = cpu_to_le64(in->buffers + i * TSI721_MAX_MESSAGE);
    }
    qtest_memset(t->vm->qts, in->queue, 0, TSI_SLOTS * TSI721_INBOX_DESCRIPTOR);
    qtest_memwrite(t->vm->qts, in->free, buffers, sizeof(buffers));
    tsi_write_address(t, in->registers + TSI721_INBOX_FREE, in->free);
    tsi_write_address(t, in->registers + TSI721_INBOX_QUEUE, in->queue);
    inbox_write(in, FREE_SIZE, SIZE_CODE(TSI_SLOTS));
    inbox_write(in, QUEUE_SIZE, SIZE_CODE(TSI_SLOTS));
    inbox_write(in, IRQ, TSI721_INBOX_IRQS);
    inbox_write(in, IRQ_ENABLE, TSI721_INBOX_IRQS);
    inbox_write(in, CONTROL, TSI721_CONTROL_INIT);
    inbox_write(in, FREE_WRITE, TSI_SLOTS - 1);
    return in;
}

static uint64_t inbox_word(const TsiInbox *in, enum Tsi721Word word)
{
    return in->queue + in->taken % TSI_SLOTS * TSI721_INBOX_DESCRIPTOR +
           4 * word;
}

bool inbox_has_message(TsiInbox *in)
{
    return qtest_readl(in->tsi->vm->qts, inbox_word(in, TSI721_WORD_INFO)) &
           TSI721_INFO_READY;
}

/* Buffers come back in order, so the free queue never needs rewriting. */
uint32_t inbox_take(TsiInbox *in, uint32_t source, uint32_t bytes,
                    uint64_t seed)
{
    QTestState *qts = in->tsi->vm->qts;
    uint64_t buffer = in->buffers + in->taken % TSI_SLOTS * TSI721_MAX_MESSAGE;
    uint32_t info;

    AWAIT_STEPPING(100 * 1000, inbox_has_message(in));
    info = qtest_readl(qts, inbox_word(in, TSI721_WORD_INFO));
    g_assert_cmphex(qtest_readl(qts, inbox_word(in, TSI721_WORD_HEAD)), ==,
                    head_of(TSI721_TYPE_RECEIVED, 0, source) |
                        BP_PUT(TSI721_HEAD_TT, tt_for(source)));
    g_assert_cmphex(info & TSI721_INFO_LENGTH, ==, bytes % TSI721_MAX_MESSAGE);
    g_assert_cmphex(qtest_readq(qts, inbox_word(in, TSI721_WORD_ADDRESS)), ==,
                    buffer);
    vm_assert_filled(in->tsi->vm, buffer, bytes, seed);
    qtest_writel(qts, inbox_word(in, TSI721_WORD_INFO), 0);
    in->taken++;
    inbox_write(in, QUEUE_READ, in->taken % TSI_SLOTS);
    inbox_write(in, FREE_WRITE, (in->taken + TSI_SLOTS - 1) % TSI_SLOTS);
    return info;
}

void tsi_open_doorbells(Tsi *t, unsigned channel, uint32_t filter)
{
    unsigned base = TSI721_DOORBELL(channel);

    tsi_write_address(t, base + TSI721_DOORBELL_QUEUE, DOORBELL_AREA(channel));
    tsi_write(t, base + TSI721_DOORBELL_QUEUE_SIZE, SIZE_CODE(TSI_SLOTS));
    tsi_write(t, base + TSI721_DOORBELL_FILTER, filter);
    tsi_write(t, base + TSI721_DOORBELL_IRQ_ENABLE,
              TSI721_DOORBELL_IRQ_RECEIVED);
    tsi_write(t, base + TSI721_DOORBELL_CONTROL, TSI721_CONTROL_INIT);
}

void tsi_ring(Tsi *t, uint32_t id, uint16_t info)
{
    qpci_io_writew(t->card->pci, t->bells,
                   BP_PUT(TSI721_BELL_TT, tt_for(id)) |
                       BP_PUT(TSI721_BELL_ID, id),
                   bswap16(info));
}

uint16_t tsi_take_doorbell(Tsi *t, unsigned channel, uint32_t source)
{
    unsigned base = TSI721_DOORBELL(channel);
    uint32_t read = tsi_read(t, base + TSI721_DOORBELL_QUEUE_READ);
    uint16_t entry[3];

    AWAIT_STEPPING(100 * 1000,
                   tsi_read(t, base + TSI721_DOORBELL_QUEUE_WRITE) != read);
    qtest_memread(t->vm->qts,
                  DOORBELL_AREA(channel) + read * TSI721_DOORBELL_ENTRY, entry,
                  sizeof(entry));
    g_assert_cmpuint(be16_to_cpu(entry[1]), ==, source);
    g_assert_cmpuint(be16_to_cpu(entry[2]), ==, t->id);
    tsi_write(t, base + TSI721_DOORBELL_QUEUE_READ, (read + 1) % TSI_SLOTS);
    return be16_to_cpu(entry[0]);
}

void tsi_open_inbound(Tsi *t)
{
    tsi_write(t, TSI721_INBOUND(0) + TSI721_WINDOW_SIZE,
              BP_PUT(TSI721_WINDOW_ORDER,
                     ctz32(TSI_EXPOSED_SIZE / TSI721_INBOUND_LEAST)));
    tsi_write_address(t, TSI721_INBOUND(0) + TSI721_WINDOW_TARGET, TSI_EXPOSED);
    tsi_write_address(t, TSI721_INBOUND(0), TSI_REMOTE | TSI721_WINDOW_ENABLE);
}

uint64_t tsi_open_outbound(Tsi *t, unsigned n, uint32_t route, uint64_t remote,
                           uint32_t low)
{
    uint64_t base = t->windows.addr + n * MiB;

    tsi_write(t, TSI721_ZONE_ROUTE, route);
    for (unsigned zone = 0; zone < TSI721_ZONES; zone++) {
        tsi_write_address(t, TSI721_ZONE_LOW,
                          (remote + zone * MiB / TSI721_ZONES) | low);
        tsi_write(t, TSI721_ZONE_SELECT,
                  TSI721_SELECT_GO | BP_PUT(TSI721_SELECT_WINDOW, n) | zone);
    }
    tsi_write(t, TSI721_OUTBOUND(n) + TSI721_WINDOW_SIZE,
              BP_PUT(TSI721_WINDOW_ORDER, ctz32(MiB / TSI721_OUTBOUND_LEAST)));
    tsi_write_address(t, TSI721_OUTBOUND(n), base | TSI721_WINDOW_ENABLE);
    return base;
}

SrioPacket far_expect(Tsi *t, enum SrioFtype ftype)
{
    SrioPacket packet = rio_peer_receive(t->peer);

    g_assert_cmpuint(packet.ftype, ==, ftype);
    return packet;
}

void far_expect_nothing(Tsi *t)
{
    g_assert_false(rio_peer_has_packet(t->peer));
}

void far_answer(Tsi *t, const SrioPacket *request, unsigned status,
                const void *data)
{
    SrioPacket response = srio_response_to(request, status);

    if (data) {
        response.length = MAX(srio_extent(request, false).bytes, SRIO_DWORD);
        memcpy(response.data, data, response.length);
        if (request->ftype == SRIO_FTYPE_REQUEST) {
            response.ttype = SRIO_RESPONSE_DATA;
        }
    }
    rio_peer_send(t->peer, &response);
}

void far_send(Tsi *t, SrioPacket packet)
{
    packet.src_id = packet.src_id ?: FAR_ID;
    packet.dest_id = t->id;
    packet.tt = packet.tt ?: tt_for(packet.src_id);
    rio_peer_send(t->peer, &packet);
}

SrioPacket far_ask(Tsi *t, SrioPacket request)
{
    SrioPacket response;

    far_send(t, request);
    response = far_expect(t, SRIO_FTYPE_RESPONSE);
    g_assert_cmpuint(response.dest_id, ==, request.src_id ?: FAR_ID);
    g_assert_cmpuint(response.prio, ==, request.prio + 1);
    return response;
}

void far_check_status(Tsi *t, SrioPacket request, unsigned expected)
{
    g_assert_cmpuint(far_ask(t, request).status, ==, expected);
}

unsigned far_ring(Tsi *t, uint16_t info)
{
    return far_ask(t,
                   (SrioPacket){ .ftype = SRIO_FTYPE_DOORBELL, .info = info })
        .status;
}

void far_port_write(Tsi *t, uint32_t first, unsigned bytes)
{
    SrioPacket packet = { .ftype = SRIO_FTYPE_MAINTENANCE,
                          .ttype = SRIO_MAINT_PORT_WRITE };

    srio_aim(&packet, t->peer->address_bits, 0, bytes, true);
    for (unsigned i = 0; i < bytes / 4; i++) {
        stl_be_p(packet.data + 4 * i, first + i);
    }
    far_send(t, packet);
}

SrioPacket far_segment(unsigned mailbox, unsigned letter, uint32_t bytes,
                       uint64_t seed, unsigned segment)
{
    unsigned offset = segment * SRIO_MAX_PAYLOAD;
    SrioPacket packet = {
        .ftype = SRIO_FTYPE_MESSAGE,
        .msglen = (bytes - 1) / SRIO_MAX_PAYLOAD,
        .size = TSI721_SSIZE_256,
        .letter = letter,
        .mbox = mailbox,
        .msgseg = segment,
        .length = MIN(bytes - offset, SRIO_MAX_PAYLOAD),
    };

    memcpy(packet.data, seeded_bytes(seed, bytes) + offset, packet.length);
    return packet;
}
