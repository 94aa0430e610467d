/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tsi721 as a whole: its identity, errors, counters, resets and saved state. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "hw/pci/pci_regs.h"
#include "backplane/random.h"
#include "lib/pmon.h"
#include "lib/tsi721.h"

#define TO_MAILBOX_0 MESSAGE_INFO(0, TSI721_SSIZE_256)
#define ZONE_OFFSET  0xe0008

static void test_pci_function(void)
{
    static const uint8_t capabilities[][2] = {
        { PCI_CAP_ID_EXP, 0x40 },
        { PCI_CAP_ID_MSIX, 0xa0 },
        { PCI_CAP_ID_PM, 0xc0 },
        { PCI_CAP_ID_MSI, 0xd0 },
    };
    static const struct {
        uint64_t size;
        uint32_t type;
    } bars[] = { { 512 * KiB },
                 { 16 * MiB },
                 { 64 * MiB, PCI_BASE_ADDRESS_MEM_TYPE_64 } };
    QPCIDevice *pci = tsi_start_with_peer("")->card->pci;

    g_assert_cmphex(qpci_config_readl(pci, PCI_VENDOR_ID), ==, 0x80ab111d);
    for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
        g_assert_cmphex(qpci_find_capability(pci, capabilities[i][0], 0), ==,
                        capabilities[i][1]);
    }
    g_assert_cmpuint(qpci_msix_table_size(pci), ==, 70);
    g_assert_cmphex(qpci_config_readl(pci, 0xa4), ==, 0x2c000);
    g_assert_cmphex(qpci_config_readl(pci, 0xa8), ==, 0x2a000);
    for (size_t i = 0; i < ARRAY_SIZE(bars); i++) {
        uint64_t size;

        qpci_iomap(pci, i, &size);
        g_assert_cmphex(size, ==, bars[i].size);
        g_assert_cmphex(qpci_config_readl(pci, PCI_BASE_ADDRESS_0 + 4 * i) &
                            0xf,
                        ==, bars[i].type);
    }
}

static void test_bad_properties(void)
{
    const char *cable =
        lab_printf("-device 'cable,id=c,listen=unix:%s'", lab_path("c"));

    assert_refused("-device tsi721", "'cable' must name a cable");
    assert_refused(lab_printf("%s -device tsi721,cable=c,bar4-size=48K", cable),
                   "'bar4-size' must be 0, or a power of two");
    assert_refused(lab_printf("%s -device tsi721,cable=c,max-lanes=3", cable),
                   "'max-lanes' must be");
    assert_refused(
        lab_printf("%s -device tsi721,cable=c -device tsi721,cable=c", cable),
        "'c' is already in use");
}

/* No driver has touched it. */
static void test_seen_from_the_fabric(void)
{
    Vm *vm = vm_start("-device 'cable,id=c0,listen=unix:%s' "
                      "-device tsi721,id=rio0,cable=c0,addr=1",
                      lab_path("c"));
    RioPeer *p = rio_peer_join("c", SRIO_SYMBOL_24);

    g_assert_cmphex(rio_read(p, SRIO_IDENTITY), ==, 0x80ab0038);
    g_assert_cmphex(rio_read_at(p, 0x1234, 7, SRIO_FEATURES), ==, 0xc000003f);
    g_assert_cmphex(rio_read(p, SRIO_SOURCE_OPS), ==, 0xfc04);
    g_assert_cmphex(rio_read(p, SRIO_DESTINATION_OPS), ==, 0xfc04);
    g_assert_cmphex(rio_read(p, 0x100), ==, 0x10000002);
    g_assert_cmpuint(vm_get(vm, "rio0", "lanes"), ==, 4);
    g_assert_cmpuint(vm_get(vm, "rio0", "mbaud"), ==, 5000);

    /* A peer cannot open memory for itself. */
    rio_write(p, TSI721_INBOUND(0), TSI721_WINDOW_ENABLE);
    g_assert_cmphex(card_read(card_open(vm, 1), TSI721_INBOUND(0)), ==, 0);
}

static void test_boot_by_driver(void)
{
    const char *path = lab_path("c");
    Tsi *a =
        tsi_start(TSI_ID, lab_printf("listen=unix:%s", path), ",self-boot=off");
    Tsi *b = tsi_start(FAR_ID, lab_printf("connect=unix:%s", path), "");

    assert_tsi(a, TSI721_DEVICE_CONTROL, 0);
    assert_tsi(b, TSI721_DEVICE_CONTROL, TSI721_BOOT_COMPLETE);
    g_assert_true(tsi_read(a, SRIO_SERIAL_BLOCK + SRIO_PORT_CONTROL) &
                  SRIO_CONTROL_DISABLE);
    tsi_write(a, TSI721_DEVICE_CONTROL, TSI721_BOOT_COMPLETE);
    tsi_await_link(a);
    tsi_await_link(b);
}

static void test_register_misuse(void)
{
    Tsi *t = tsi_start_with_peer("");

    qpci_io_writew(t->card->pci, t->card->bar, TSI721_MESSAGE_TIMEOUT, 1);
    vm_expect_error(t->vm, "MESSAGE_TIMEOUT: accesses must be 32 bits");
    assert_tsi(t, TSI721_MESSAGE_TIMEOUT, TSI721_TIMEOUT);
    assert_tsi(t, 0x7fffc, 0);
    vm_expect_error(t->vm, "0x7fffc: not a register that can be read");
    tsi_write(t, TSI721_CHANNEL_IRQ, 1);
    vm_expect_error(t->vm, "CHANNEL_IRQ: not a register that can be written");
    tsi_write(t, SRIO_IDENTITY, 1);
    vm_expect_error(t->vm, "IDENTITY: not a register that can be written");
}

static void trace(Vm *vm, bool on)
{
    qtest_qmp_assert_success(vm->qts,
                             "{'execute': 'trace-event-set-state', 'arguments':"
                             " {'name': 'backplane_register_*', 'enable': %i}}",
                             on);
}

static void test_trace(void)
{
    Tsi *t = tsi_start_with_peer("");
    uint64_t window =
        tsi_open_outbound(t, 2, FAR_ID, 0, ZONE_TYPES(MEMORY, MEMORY));

    trace(t->vm, true);
    tsi_write(t, TSI721_OUTBOX(3) + TSI721_OUTBOX_FIFO + 4, 5);
    vm_expect_error(t->vm, "rio0 OUTBOX3.FIFO_HIGH <- 0x5$");
    tsi_read(t, TSI721_INBOX(5) + TSI721_INBOX_QUEUE_WRITE);
    vm_expect_error(t->vm, "rio0 INBOX5.QUEUE_WRITE -> 0x0$");
    tsi_read(t, SRIO_IDENTITY);
    vm_expect_error(t->vm, "rio0 IDENTITY -> 0x80ab0038$");
    tsi_ring(t, 9, 0x1234);
    vm_expect_error(t->vm, "rio0 BELL\\[0x9\\] <- 0x1234$");
    qtest_writeb(t->vm->qts, window + 0x21, 7);
    vm_expect_error(t->vm, "rio0 OUTBOUND2\\[0x21\\] <- 0x7$");
}

static void test_logical_errors(void)
{
    const SrioPacket increment = { .ftype = SRIO_FTYPE_REQUEST,
                                   .ttype = 0xc,
                                   .address = 0x1000 };
    Tsi *t = tsi_start_with_peer("");
    SrioPacket report;

    far_send(t, (SrioPacket){ .ftype = SRIO_FTYPE_FLOW_CONTROL });
    tsi_expect_logical(t, SRIO_LOGICAL_UNSUPPORTED);
    far_send(t, (SrioPacket){ .ftype = SRIO_FTYPE_DOORBELL, .tt = SRIO_TT_32 });
    tsi_expect_logical(t, SRIO_LOGICAL_ILLEGAL_DECODE);
    far_expect_nothing(t);

    tsi_write(t, TSI_ERROR(WRITE_TARGET), BP_PUT(SRIO_WRITE_TARGET_ID, 9));
    tsi_write(t, TSI_ERROR(LOGICAL_ENABLE), SRIO_LOGICAL_UNSUPPORTED);
    far_send(t, increment);
    report = far_expect(t, SRIO_FTYPE_MAINTENANCE);
    g_assert_cmpuint(report.dest_id, ==, 9);
    g_assert_cmphex(ldl_be_p(report.data + 12), ==, SRIO_LOGICAL_UNSUPPORTED);
    g_assert_cmpuint(far_expect(t, SRIO_FTYPE_RESPONSE).status, ==,
                     SRIO_STATUS_ERROR);
    assert_tsi(t, TSI_ERROR(CAPTURE_ADDRESS), 0x1000);
    assert_tsi(t, TSI_ERROR(CAPTURE_IDS), TSI_ID << 16 | FAR_ID);
    assert_tsi(t, TSI_ERROR(CAPTURE_CONTROL), 0x2c000000);
}

static unsigned counter_of(const char *name)
{
    const PmonEventName *events = pmon_type(PMON_TYPE_RAPIDIO).events;
    unsigned i = 0;

    while (strcmp(events[i].name, name)) {
        i++;
    }
    return i;
}

#define assert_event(name, expected) \
    assert_count(&unit, counter_of(name), expected)

static void test_pmon(void)
{
    const PmonEventName *events = pmon_type(PMON_TYPE_RAPIDIO).events;
    const unsigned control = SRIO_SERIAL_BLOCK + SRIO_PORT_CONTROL;
    const SrioPacket bell = { .ftype = SRIO_FTYPE_DOORBELL };
    Tsi *t = tsi_start_with_peer(",pmon-counters=12 " PMON_DEVICE);
    Unit unit = pmon_find(pmon_open(t->vm), PMON_TYPE_RAPIDIO);
    TsiRing *r = tsi_open_dma(t, 0);
    RioPeer *p = t->peer;
    RioFrame frame;

    for (unsigned i = 0; events[i].name; i++) {
        unit_select(&unit, i, SELECT(events[i].event, events[i].umask));
    }
    lab_step(1000);
    g_assert_cmpuint(unit_count(&unit, counter_of("ticks")), >, 0);

    /* More packets than ackIDs, and each of 272 bytes. */
    dma_add(r, TSI721_ALL_NWRITE, FAR_ID, 0, TSI_LOCAL, 100 * 256);
    ring_start(r);
    assert_event("tx_stalls", 1);
    while (rio_peer_has_packet(p)) {
        rio_peer_receive(p);
    }
    assert_event("tx_packets", 100);
    assert_event("tx_bytes", 100 * 272);

    far_ring(t, 1);
    rio_peer_sync(p);
    assert_event("rx_packets", 1);
    assert_event("rx_bytes", 12);
    assert_event("logical_errors", 1);

    p->withholds_acks = true;
    tsi_ring(t, FAR_ID, 1);
    rio_put_answer(p, SRIO_PACKET_RETRY, rio_next_frame(p)->ack_id,
                   p->buf_status);
    p->withholds_acks = false;
    AWAIT_STEPPING(100 * 1000, rio_peer_has_packet(p));
    far_expect(t, SRIO_FTYPE_DOORBELL);
    rio_peer_sync(p);
    assert_event("retries", 1);

    tsi_write(t, control, tsi_read(t, control) & ~SRIO_CONTROL_OUTPUT);
    tsi_ring(t, 9, 1);
    assert_event("dropped_packets", 1);

    frame = rio_frame_of(p, &bell);
    rio_put_start(p, &frame);
    rio_put_item(p, SRIO_ITEM_DATA, frame.bytes, frame.size);
    rio_put_function(p, SRIO_STOMP, 0);
    rio_put_function(p, SRIO_RESTART_FROM_RETRY, 0);
    rio_peer_sync(p);
    assert_event("rx_stalls", 1);

    frame.bytes[5] ^= 1;
    rio_put_frame(p, &frame);
    rio_peer_sync(p);
    assert_event("link_errors", 1);
    assert_event("errors", 3);
}

typedef struct Busy {
    TsiRing *dma;
    SrioPacket read;
} Busy;

static Busy make_busy(Tsi *t)
{
    Busy busy = { tsi_open_dma(t, 0) };

    tsi_open_inbound(t);
    tsi_open_doorbells(t, 0, 0);
    tsi_open_inbox(t, 0);
    expect_status(t, far_segment(0, 0, 512, 1, 0), DONE);
    dma_add(busy.dma, TSI721_NREAD, FAR_ID, 0, TSI_LOCAL, 8);
    ring_start(busy.dma);
    busy.read = far_expect(t, SRIO_FTYPE_REQUEST);
    tsi_ring(t, FAR_ID, 1);
    tsi_ring(t, FAR_ID, 2);
    far_expect(t, SRIO_FTYPE_DOORBELL);
    rio_peer_sync(t->peer);
    return busy;
}

static void assert_forgotten(Tsi *t, const Busy *busy)
{
    assert_tsi(t, TSI721_INBOUND(0), 0);
    assert_ring(busy->dma, STATUS, 0);
    far_answer(t, &busy->read, SRIO_STATUS_DONE, "01234567");
    vm_assert_zero(t->vm, TSI_LOCAL, 8);
    g_assert_cmpuint(far_ring(t, 1), ==, SRIO_STATUS_ERROR);
    expect_status(t, far_segment(0, 0, 512, 1, 1), ERROR);
    rio_peer_sync(t->peer);
    lab_step(2 * TSI_TIMEOUT_NS);
    assert_ring(busy->dma, IRQ, 0);
    far_expect_nothing(t);
}

static void test_reboot(void)
{
    Tsi *t = tsi_start_with_peer("");
    Busy busy = make_busy(t);

    vm_reboot(t->vm);
    rio_peer_rejoin(t->peer);
    g_assert_cmphex(rio_read(t->peer, SRIO_BASE_ID), ==, 0xffffff);
    tsi_probe(t);
    assert_forgotten(t, &busy);
}

/* It resets the bridge, but neither the VM nor the PCI function. */
static void test_reset_device(void)
{
    Tsi *t = tsi_start_with_peer("");
    Busy busy = make_busy(t);

    for (unsigned i = 0; i < 4; i++) {
        rio_put_function(t->peer, SRIO_LINK_REQUEST, SRIO_RESET_DEVICE);
    }
    rio_peer_rejoin(t->peer);
    assert_tsi(t, SRIO_BASE_ID, 0xffffff);
    assert_forgotten(t, &busy);
}

static void test_unplug(void)
{
    assert_rio_card_is_replaceable("tsi721", TSI_TIMEOUT_NS);
}

static void restore(Tsi *t)
{
    t->peer = rio_card_restore(t->card, t->peer);
}

/* Every engine is in the middle of something. */
static void test_restore(void)
{
    Tsi *t = tsi_start_with_peer("");
    TsiRing *dma = tsi_open_dma(t, 0), *dead = tsi_open_dma(t, 1);
    TsiRing *outbox = tsi_open_outbox(t, 0);
    TsiInbox *inbox = tsi_open_inbox(t, 0);
    uint64_t window =
        tsi_open_outbound(t, 1, FAR_ID, 0, ZONE_TYPES(MEMORY, MEMORY));
    SrioPacket read, message, bell;

    card_enable_msix(t->card);
    t->card->bar = t->card->pci->msix_table_bar;
    tsi_open_doorbells(t, 0, 0);
    dma_add(dma, TSI721_NREAD, FAR_ID, 0, TSI_LOCAL, 8);
    ring_start(dma);
    read = far_expect(t, SRIO_FTYPE_REQUEST);
    dma_add(dead, TSI721_NREAD, 9, 0, TSI_LOCAL, 8);
    ring_start(dead);
    far_expect(t, SRIO_FTYPE_REQUEST);
    outbox_add(outbox, FAR_ID, TO_MAILBOX_0, 8, 2);
    ring_start(outbox);
    message = far_expect(t, SRIO_FTYPE_MESSAGE);
    expect_status(t, far_segment(0, 0, 512, 3, 0), DONE);
    tsi_ring(t, FAR_ID, 4);
    tsi_ring(t, FAR_ID, 5);
    bell = far_expect(t, SRIO_FTYPE_DOORBELL);
    far_ring(t, 6);
    far_port_write(t, 7, 16);
    g_assert_true(card_take_message(t->card, TSI721_VECTOR_DOORBELL));

    restore(t);

    far_answer(t, &read, SRIO_STATUS_DONE, seeded_bytes(1, 8));
    AWAIT_STILL(card_take_message(t->card, TSI721_VECTOR_DMA));
    vm_assert_filled(t->vm, TSI_LOCAL, 8, 1);
    far_answer(t, &message, SRIO_STATUS_DONE, NULL);
    g_assert_cmpuint(ring_reap(outbox, NULL), ==, 1);
    expect_status(t, far_segment(0, 0, 512, 3, 1), DONE);
    inbox_take(inbox, FAR_ID, 512, 3);
    far_answer(t, &bell, SRIO_STATUS_DONE, NULL);
    g_assert_cmpuint(far_expect(t, SRIO_FTYPE_DOORBELL).info, ==, 5);
    g_assert_false(card_take_message(t->card, TSI721_VECTOR_DOORBELL));
    g_assert_cmpuint(tsi_take_doorbell(t, 0, FAR_ID), ==, 6);
    assert_tsi(t, TSI721_PORT_WRITE_WORD(0), 7);
    qtest_writeb(t->vm->qts, window + ZONE_OFFSET, 1);
    g_assert_cmphex(far_expect(t, SRIO_FTYPE_WRITE).address, ==, ZONE_OFFSET);
    tsi_expect_logical(t, 0);
    rio_peer_sync(t->peer);
    lab_step(TSI_TIMEOUT_NS);
    assert_ring(dead, IRQ, TSI721_RING_IRQ_ERROR);
}

static void test_restore_in_mid_transfer(void)
{
    const uint32_t bytes = MiB + 1;
    Tsi *a, *b;
    TsiRing *r;

    tsi_start_pair(&a, &b, "");
    r = tsi_open_dma(a, 0);
    vm_fill(a->vm, TSI_LOCAL, bytes, 1);
    dma_add(r, TSI721_LAST_NWRITE_R, FAR_ID, TSI_REMOTE + 3, TSI_LOCAL, bytes);
    vm_pause(b->vm);
    ring_start(r);
    g_assert_cmpuint(vm_get(a->vm, "rio0", "backlog"), >, 0);
    vm_restore(a->vm);
    vm_resume(b->vm);
    ring_await(r, TSI721_CAUSE_NONE);
    vm_assert_filled(b->vm, TSI_EXPOSED + 3, bytes, 1);
}

static void write_at_random(Tsi *t, uint64_t *seed)
{
    static const unsigned blocks[] = {
        TSI721_DMA(0),
        TSI721_OUTBOX(0),
        TSI721_INBOX(4),
        TSI721_INBOX(4) + TSI721_INBOX_QUEUE,
        TSI721_DOORBELL(0),
        TSI721_INBOUND(0),
        TSI721_PORT_WRITE_CONTROL,
    };
    unsigned block = blocks[bp_random(seed) % ARRAY_SIZE(blocks)];
    unsigned offset = bp_random(seed) % 21 * 4;
    uint32_t value = bp_random(seed);

    tsi_write(t, block + offset, value >> bp_random(seed) % 4 * 10);
}

static void send_at_random(Tsi *t, uint64_t *seed)
{
    uint64_t bits = bp_random(seed);
    SrioPacket packet = { .ftype = bits % 16,
                          .ttype = bits >> 4 & 15,
                          .size = bits >> 8 & 15,
                          .msglen = bits >> 12 & 3,
                          .msgseg = bits >> 14 & 3,
                          .length = (bits >> 16) % 33 * SRIO_DWORD };

    if (bits >> 32 & 1) {
        packet = far_segment(0, packet.msglen, 1024, 0, packet.msgseg);
    }
    /* Maintenance could take the link down. */
    if (packet.ftype != SRIO_FTYPE_MAINTENANCE) {
        far_send(t, packet);
    }
    while (rio_peer_has_packet(t->peer)) {
        packet = rio_peer_receive(t->peer);
        if (packet.ftype != SRIO_FTYPE_RESPONSE) {
            far_answer(t, &packet, bp_random(seed) % 3 * SRIO_STATUS_RETRY,
                       NULL);
        }
    }
}

/* A driver and a peer that do things in any order leave a device that works. */
static void test_any_order(void)
{
    Tsi *t = tsi_start_with_peer("");
    uint64_t seed = 1;
    TsiRing *r;

    g_free(qtest_hmp(t->vm->qts, "log none"));
    for (unsigned round = 0; round < 40; round++) {
        TsiRing *outbox = tsi_open_outbox(t, 0);

        r = tsi_open_dma(t, 0);
        tsi_open_inbox(t, 0);
        tsi_open_doorbells(t, 0, 0);
        for (unsigned i = 0; i < 12; i++) {
            dma_add(r, i % 4, FAR_ID, i, TSI_LOCAL, 300);
            outbox_add(outbox, FAR_ID, TO_MAILBOX_0, 264, i);
            ring_start(i % 2 ? r : outbox);
            tsi_ring(t, FAR_ID, i);
            write_at_random(t, &seed);
            write_at_random(t, &seed);
            send_at_random(t, &seed);
            lab_step(bp_random(&seed) % (TSI_TIMEOUT_NS / 4) + 1);
        }
    }
    restore(t);
    vm_reboot(t->vm);
    rio_peer_rejoin(t->peer);
    tsi_probe(t);
    tsi_open_doorbells(t, 0, 0);
    g_assert_cmpuint(far_ring(t, 1), ==, SRIO_STATUS_DONE);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/device/pci-function", test_pci_function);
    lab_add_test("/device/bad-properties", test_bad_properties);
    lab_add_test("/device/seen-from-the-fabric", test_seen_from_the_fabric);
    lab_add_test("/device/boot-by-driver", test_boot_by_driver);
    lab_add_test("/device/register-misuse", test_register_misuse);
    lab_add_test("/device/trace", test_trace);
    lab_add_test("/device/logical-errors", test_logical_errors);
    lab_add_test("/device/pmon", test_pmon);
    lab_add_test("/device/reboot", test_reboot);
    lab_add_test("/device/reset-device", test_reset_device);
    lab_add_test("/device/unplug", test_unplug);
    lab_add_test("/device/restore", test_restore);
    lab_add_test("/device/restore-in-mid-transfer",
                 test_restore_in_mid_transfer);
    lab_add_test("/device/any-order", test_any_order);
    return g_test_run();
}
