/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A small driver for rapidio-endpoint, and the test as its far end. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "endpoint.h"
#include "rapidio-bench.h"

#define SEND_AREA(ring)     (0x100000 + 0x10000 * (ring))
#define RECEIVE_AREA(queue) (0x200000 + 0x10000 * (queue))
#define BUFFERS             0x2000000
#define SSIZE_256           0xe

void ep_write_address(Ep *e, unsigned offset, uint64_t address)
{
    ep_write(e, offset, address);
    ep_write(e, offset + SREP_HIGH, address >> 32);
}

void ep_enable_capture(Ep *e)
{
    ep_write(e, EP_ERROR(WRITE_CONTROL), SRIO_WRITES_DISABLED);
    ep_write(e, EP_ERROR(LOGICAL_ENABLE), UINT32_MAX);
}

void ep_expect_captured(Ep *e, uint32_t error, const SrioPacket *request)
{
    assert_ep(e, EP_ERROR(CAPTURE_ADDRESS), request->address);
    assert_ep(e, EP_ERROR(CAPTURE_IDS), request->dest_id << 16 | e->id);
    g_assert_cmphex(ep_read(e, EP_ERROR(CAPTURE_CONTROL)) >> 24, ==,
                    request->ftype << 4 | request->ttype);
    ep_expect_logical(e, error);
}

bool ep_take_irq(Ep *e, uint32_t causes)
{
    uint32_t pending = ep_read(e, SREP_IRQ_STATUS) & causes;

    ep_write(e, SREP_IRQ_STATUS, pending);
    return pending;
}

void ep_open_ring(Ep *e, unsigned ring, uint32_t flow)
{
    ep_write(e, SENDER(ring, SIZE), 0);
    ep_write(e, SENDER(ring, BASE), SEND_AREA(ring));
    ep_write(e, SENDER(ring, FLOW), flow);
    ep_write(e, SENDER(ring, SIZE), EP_ENTRIES);
    e->posted[ring] = 0;
}

void ep_probe(Ep *e)
{
    e->shared = qpci_iomap(e->card->pci, SREP_SHARED_BAR, NULL);
    rio_card_probe(e->card, e->id);
    ep_write(e, SRIO_BASE_ID_32, e->id);
    ep_write(e, WINDOW(0, BASE), EP_EXPOSED);
    ep_write(e, WINDOW(0, ADDRESS), EP_REMOTE);
    ep_write(e, WINDOW(0, SIZE), EP_EXPOSED_SIZE);
    ep_write(e, WINDOW(0, ACCESS),
             SREP_ALLOW_READ | SREP_ALLOW_WRITE | SREP_ALLOW_ATOMIC);
    ep_open_ring(e, 0, 0);
    memset(e->given, 0, sizeof(e->given));
    memset(e->taken, 0, sizeof(e->taken));
    e->next_buffer = BUFFERS;
}

Ep *ep_start(uint32_t id, const char *cable, const char *properties)
{
    Ep *e = lab_keep(g_new0(Ep, 1));

    e->id = id;
    e->card = rio_card_start("rapidio-endpoint", EP_SLOT, cable, properties);
    e->vm = e->card->vm;
    ep_probe(e);
    return e;
}

Ep *ep_start_with_peer(const char *properties)
{
    Ep *e = ep_start(EP_ID, RIO_LISTENING, properties);

    e->peer = rio_card_join(e->card, EP_FAR_ID);
    return e;
}

void ep_start_pair(Ep **a, Ep **b, const char *properties)
{
    *a = ep_start(EP_ID, RIO_LISTENING, properties);
    *b = ep_start(EP_FAR_ID, RIO_CALLING, properties);
    ep_await_link(*a);
    ep_await_link(*b);
}

static const char *star_cable(const char *role, unsigned port)
{
    return lab_printf("%s=unix:%s", role, lab_path(lab_printf("c%u", port)));
}

RioPeer *ep_start_star(Ep **endpoints, unsigned count, const char *properties,
                       const char *switch_properties)
{
    g_autoptr(GString) cables = g_string_new(NULL);
    g_autoptr(GString) ports = g_string_new(NULL);
    RioPeer *host;

    for (unsigned i = 0; i <= count; i++) {
        g_string_append_printf(cables, " -device 'cable,id=c%u,%s'", i,
                               star_cable("listen", i));
        g_string_append_printf(ports, ",port%u=c%u", i, i);
    }
    vm_start_bare("%s -device rapidio-switch,id=s0,ports=%u%s%s", cables->str,
                  count + 1, ports->str, switch_properties);
    host = rio_peer_join(lab_printf("c%u", count), SRIO_SYMBOL_48);
    host->id = count + 1;
    for (unsigned i = 0; i < count; i++) {
        endpoints[i] = ep_start(i + 1, star_cable("connect", i), properties);
        set_route(host, 0, i + 1, i);
    }
    set_route(host, 0, host->id, count);
    for (unsigned i = 0; i < count; i++) {
        ep_await_link(endpoints[i]);
        AWAIT_STILL(rio_read(host, EP_SERIAL(PORT_STATE) +
                                       i * SRIO_PORT_STRIDE(false)) &
                    SRIO_STATE_OK);
    }
    return host;
}

void ep_restore(Ep *e)
{
    e->peer = rio_card_restore(e->card, e->peer);
}

SrepSendDescriptor ep_defaults(SrepSendDescriptor d)
{
    d.address = d.address ?: EP_LOCAL;
    d.dest_id = d.dest_id ?: EP_FAR_ID;
    return d;
}

/* The hosts that run these tests are little-endian, as descriptors are. */
QEMU_BUILD_BUG_ON(HOST_BIG_ENDIAN);

uint32_t ep_queue(Ep *e, unsigned ring, SrepSendDescriptor d)
{
    qtest_bufwrite(e->vm->qts,
                   SEND_AREA(ring) + e->posted[ring] % EP_ENTRIES * sizeof(d),
                   &d, sizeof(d));
    return e->posted[ring]++;
}

uint32_t ep_post(Ep *e, unsigned ring, SrepSendDescriptor d)
{
    uint32_t number = ep_queue(e, ring, d);

    ep_write(e, SENDER(ring, TAIL), e->posted[ring]);
    return number;
}

SrepSendDescriptor ep_descriptor(Ep *e, unsigned ring, uint32_t number)
{
    SrepSendDescriptor d;

    qtest_bufread(e->vm->qts, SEND_AREA(ring) + number % EP_ENTRIES * sizeof(d),
                  &d, sizeof(d));
    return d;
}

static bool is_finished(Ep *e, unsigned ring)
{
    if (ep_read(e, SENDER(ring, WAIT)) == SREP_WAIT_RETRY) {
        qtest_clock_step(e->vm->qts, 100 * SCALE_US);
    }
    return ep_read(e, SENDER(ring, HEAD)) == e->posted[ring];
}

SrepSendDescriptor ep_await(Ep *e, unsigned ring)
{
    AWAIT_STILL(is_finished(e, ring));
    return ep_descriptor(e, ring, e->posted[ring] - 1);
}

static uint64_t arrival_address(unsigned queue, uint32_t number)
{
    return RECEIVE_AREA(queue) +
           number % EP_ENTRIES * sizeof(SrepReceiveDescriptor);
}

void ep_give(Ep *e, unsigned queue, unsigned buffers, uint32_t room)
{
    if (!ep_read(e, INBOX(queue, SIZE))) {
        ep_write(e, INBOX(queue, BASE), RECEIVE_AREA(queue));
        ep_write(e, INBOX(queue, SIZE), EP_ENTRIES);
        e->given[queue] = e->taken[queue] = 0;
    }
    for (; buffers; buffers--, e->next_buffer += room) {
        SrepReceiveDescriptor d = { e->next_buffer, room };

        qtest_bufwrite(e->vm->qts, arrival_address(queue, e->given[queue]++),
                       &d, sizeof(d));
    }
    ep_write(e, INBOX(queue, TAIL), e->given[queue]);
}

bool ep_has_arrival(Ep *e, unsigned queue)
{
    return ep_read(e, INBOX(queue, HEAD)) != e->taken[queue];
}

SrepReceiveDescriptor ep_take(Ep *e, unsigned queue)
{
    SrepReceiveDescriptor d;

    AWAIT_STILL(ep_has_arrival(e, queue));
    qtest_bufread(e->vm->qts, arrival_address(queue, e->taken[queue]++), &d,
                  sizeof(d));
    return d;
}

SrepReceiveDescriptor ep_take_seeded(Ep *e, unsigned queue, uint32_t length,
                                     uint64_t seed)
{
    SrepReceiveDescriptor d = ep_take(e, queue);

    g_assert_cmpuint(d.status, ==, SREP_DONE);
    g_assert_cmpuint(d.length, ==, length);
    vm_assert_filled(e->vm, d.address, length, seed);
    return d;
}

void remote_send(Ep *e, SrioPacket packet)
{
    packet.src_id = packet.src_id ?: EP_FAR_ID;
    packet.dest_id = packet.dest_id ?: e->id;
    rio_peer_send(e->peer, &packet);
}

SrioPacket remote_expect(Ep *e, enum SrioFtype ftype)
{
    SrioPacket packet = rio_peer_receive(e->peer);

    g_assert_cmpuint(packet.ftype, ==, ftype);
    return packet;
}

SrioPacket remote_ask(Ep *e, SrioPacket packet)
{
    SrioPacket response;

    remote_send(e, packet);
    response = remote_expect(e, SRIO_FTYPE_RESPONSE);
    g_assert_cmpuint(response.dest_id, ==, packet.src_id ?: EP_FAR_ID);
    g_assert_cmpuint(response.tid, ==, packet.tid);
    return response;
}

void remote_expect_nothing(Ep *e)
{
    g_assert_false(rio_peer_has_packet(e->peer));
}

void remote_answer(Ep *e, const SrioPacket *request, unsigned status,
                   const void *data, size_t length)
{
    SrioPacket response = srio_response_to(request, status);

    if (length) {
        response.ttype = response.ttype ?: SRIO_RESPONSE_DATA;
        response.length = length;
        memcpy(response.data, data, length);
    }
    rio_peer_send(e->peer, &response);
}

static SrioPacket piece_of(unsigned length, uint64_t seed, unsigned segment)
{
    unsigned offset = segment * SRIO_MAX_PAYLOAD;
    SrioPacket packet = { .length = MIN(length - offset, SRIO_MAX_PAYLOAD) };

    memcpy(packet.data, seeded_bytes(seed, length) + offset, packet.length);
    return packet;
}

SrioPacket message_segment(unsigned letter, unsigned length, uint64_t seed,
                           unsigned segment)
{
    SrioPacket packet = piece_of(length, seed, segment);

    packet.ftype = SRIO_FTYPE_MESSAGE;
    packet.msglen = (length - 1) / SRIO_MAX_PAYLOAD;
    packet.size = SSIZE_256;
    packet.letter = letter;
    packet.msgseg = segment;
    return packet;
}

SrioPacket pdu_segment(unsigned length, uint64_t seed, unsigned segment)
{
    SrioPacket packet = piece_of(length, seed, segment);

    packet.ftype = SRIO_FTYPE_STREAMING;
    packet.start = !segment;
    packet.end = (segment + 1) * SRIO_MAX_PAYLOAD >= length;
    packet.stream_id = seed;
    packet.pdu_length = length;
    packet.pad = packet.length % 2;
    packet.length += packet.pad;
    packet.odd = packet.length / 2 % 2;
    return packet;
}

void ep_share(Ep *e, unsigned count, uint32_t control)
{
    ep_write(e, SREP_SHARED_HOME, EP_HOME);
    ep_write(e, SREP_SHARED_SIZE, 64 * KiB);
    for (unsigned m = 0; m < count; m++) {
        ep_write(e, SREP_SHARED_MEMBER(m), m + 1);
    }
    ep_write(e, SREP_SHARED_CONTROL,
             control | SREP_SHARED_ENABLE |
                 BP_PUT(SREP_SHARED_SELF, e->id - 1) |
                 BP_PUT(SREP_SHARED_LAST, count - 1));
}

uint32_t ep_load(Ep *e, uint32_t offset)
{
    return qpci_io_readl(e->card->pci, e->shared, offset);
}

void ep_store(Ep *e, uint32_t offset, uint32_t value)
{
    qpci_io_writel(e->card->pci, e->shared, offset, value);
}

uint32_t ep_probe_granule(Ep *e, uint32_t offset)
{
    ep_write(e, SREP_SHARED_PROBE, offset);
    return ep_read(e, SREP_SHARED_PROBE);
}
