/* SPDX-License-Identifier: GPL-2.0-or-later */
/* rapidio-endpoint as a whole: misuse, interrupts, resets and saved state. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "backplane/random.h"
#include "lib/endpoint.h"
#include "lib/pmon.h"

static void test_identity(void)
{
    Ep *e = ep_start_with_peer(",device-id=0x1234");

    g_assert_cmphex(qpci_config_readl(e->card->pci, 0), ==, 0x12341af4);
    g_assert_cmphex(rio_read(e->peer, SRIO_IDENTITY), ==, 0x12341af4);
    g_assert_cmphex(rio_read(e->peer, SRIO_FEATURES), ==, 0x600018bf);
    g_assert_cmphex(rio_read(e->peer, SRIO_SOURCE_OPS), ==, 0xbe0cfffc);
    g_assert_cmphex(rio_read(e->peer, SRIO_DESTINATION_OPS), ==, 0xbe0cfffc);
}

static void test_bad_properties(void)
{
    const char *start = lab_printf("-device 'cable,id=c,listen=unix:%s' "
                                   "-device rapidio-endpoint,cable=c",
                                   lab_path("c"));

    assert_refused("-device rapidio-endpoint", "'cable' must name a cable");
    assert_refused(lab_printf("%s,contexts=257", start), "'contexts' must be");
    assert_refused(lab_printf("%s,cache-lines=0", start),
                   "'cache-lines' must be");
    assert_refused(lab_printf("%s,max-lanes=3", start), "'max-lanes' must be");
}

static void test_register_misuse(void)
{
    static const struct {
        uint32_t offset, value;
        const char *complaint;
    } cases[] = {
        { SREP_SELECT, 0x31e, "SELECT: .*outside an id" },
        { SREP_RETRY_LIMIT, 0x10000, "RETRY_LIMIT: it must be at most" },
        { SREP_XOFF_TIMEOUT, 0, "XOFF_TIMEOUT: it must be from 1" },
        { SREP_COUNT(3), 1, "COUNT3: not a register that can be written" },
        { SRIO_STREAMING_CONTROL, 7, "STREAMING_CONTROL: the MTU must be" },
        { SRIO_STREAMING_CONTROL, 0x5000040, "the mode at most 4" },
        { SENDER(0, BASE), 0, "SEND_RING0.BASE: it cannot change while" },
        { SENDER(0, TAIL), 1025, "TAIL: it cannot go back, or put more" },
        { SENDER(0, HEAD), 1, "HEAD: not a register that can be written" },
        { SENDER(1, TAIL), 1, "SEND_RING1.TAIL: the ring is stopped" },
        { SENDER(1, SIZE), 8192, "SIZE: it must be 0 or a power of two" },
        { SENDER(1, FLOW), 3, "FLOW: the size of ids must be" },
        { SENDER(1, FLOW), 0x60, "FLOW: priority 3 is for responses" },
        { SENDER(1, FLOW), 0x900, "FLOW: the channel must be at most 8" },
        { SENDER(1, FLOW), 0x110, "FLOW: only VC0 has priorities" },
        { SENDER(1, RATE), 0, "RATE: a rate must be at least 1" },
        { SENDER(1, STREAM), 0x9000000, "STREAM: .*more than 8 bits" },
        { INBOX(9, SIZE), 3, "RECEIVE_RING9.SIZE: it must be" },
        { INBOX(0, WATERMARKS), 0x20002, "the mark for XON must be above" },
        { WINDOW(7, BASE), 4, "WINDOW7.BASE: it must be a multiple of 8" },
        { WINDOW(7, ACCESS), 0x20, "ACCESS: a reserved bit" },
        { SREP_SHARED_SIZE, 32, "SHARED_SIZE: it must be a multiple of 64" },
        { SREP_SHARED_HOLD, 100001, "SHARED_HOLD: it must be at most" },
        { SREP_SHARED_CONTROL, 0x100, "our own number is above the last" },
        { SREP_SHARED_CONTROL, 0x80001000, "two members have one id" },
        { SREP_SHARED_PROBE, 0x1000000, "SHARED_PROBE: it must be an offset" },
    };
    Ep *e = ep_start_with_peer("");

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        uint32_t before = ep_read(e, cases[i].offset);

        ep_write(e, cases[i].offset, cases[i].value);
        vm_expect_error(e->vm, cases[i].complaint);
        assert_ep(e, cases[i].offset, before);
    }
    assert_ep(e, 0x1fffc, 0);
    vm_expect_error(e->vm, "0x1fffc: not a register that can be read");
    ep_post(e, 0, OP(DOORBELL));
    ep_write(e, SENDER(0, FLOW), 1);
    vm_expect_error(e->vm, "FLOW: it can change only while the ring is empty");
    ep_share(e, 2, 0);
    ep_write(e, SREP_SHARED_MEMBER(1), 5);
    vm_expect_error(e->vm, "SHARED_MEMBER1: it cannot change while");
}

static void test_bad_descriptors(void)
{
    const struct {
        SrepSendDescriptor descriptor;
        const char *complaint;
    } cases[] = {
        { {}, "no such operation" },
        { OP(OPERATIONS), "no such operation" },
        { OP(READ | 0x80, .length = 1), "a reserved bit" },
        { OP(READ), "1 byte to 16 MiB" },
        { OP(WRITE, .length = SREP_MAX_TRANSFER + 1), "1 byte to 16 MiB" },
        { OP(READ, .length = 1, .dest_id = 0x100), "the ring's size of ids" },
        { OP(READ, .length = 2, .remote = 0x3ffffffff), "ADDRESS_WIDTH" },
        { OP(READ, .length = 2, .remote = UINT64_MAX), "ADDRESS_WIDTH" },
        { OP(SWRITE, .length = 8, .remote = 4), "whole double words" },
        { OP(ATOMIC_SET), "1, 2 or 4 aligned" },
        { OP(ATOMIC_SWAP, .length = 8), "1, 2 or 4 aligned" },
        { OP(ATOMIC_SWAP, .length = 2, .remote = 1), "1, 2 or 4 aligned" },
        { OP(GET_REGISTER, .remote = 2), "a multiple of 4" },
        { OP(SET_REGISTER, .info = 256), "the hop count" },
        { OP(DOORBELL, .info = 0x10000), "16 bits" },
        { OP(MESSAGE), "1 to 4096" },
        { OP(MESSAGE, .length = 4097), "1 to 4096" },
        { OP(MESSAGE, .length = 257, .info = 4), "the mailbox" },
        { OP(STREAM, .length = SREP_MAX_PDU + 1), "1 byte to 64 KiB" },
    };
    Ep *e = ep_start_with_peer("");

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        ep_post(e, 0, cases[i].descriptor);
        ep_expect(e, 0, BAD_DESCRIPTOR);
        vm_expect_error(e->vm, lab_printf("SEND_RING0.TAIL: descriptor %zu is "
                                          "refused: .*%s",
                                          i, cases[i].complaint));
    }
    ep_open_ring(e, 0, BP_PUT(SREP_FLOW_VC, 1));
    ep_post(e, 0, OP(DOORBELL));
    vm_expect_error(e->vm, "virtual channel is not enabled");
    remote_expect_nothing(e);
}

static void test_rings_wrap(void)
{
    Ep *a, *b;

    ep_start_pair(&a, &b, "");
    ep_write(a, EP_SERIAL(GENERAL), 0);
    ep_post(a, 0, OP(DOORBELL));
    assert_wait(a, 0, MASTER);
    ep_give(b, SREP_QUEUE_DOORBELLS, 1, 0);
    ep_write(a, EP_SERIAL(GENERAL), SRIO_GENERAL_MASTER);
    for (unsigned i = 0; i < EP_ENTRIES + 2; i++) {
        g_assert_cmpuint(ep_take(b, SREP_QUEUE_DOORBELLS).info, ==, i);
        ep_give(b, SREP_QUEUE_DOORBELLS, 1, 0);
        ep_post(a, 0, OP(DOORBELL, .info = i + 1));
    }
}

static void test_interrupts(void)
{
    Ep *e = ep_start_with_peer("");

    card_watch_intx(e->card);
    ep_open_ring(e, 15, 0);
    ep_write(e, SREP_IRQ_ENABLE, SREP_IRQ_SENT(15) | SREP_IRQ_ERROR);
    ep_post(e, 0, OP(WRITE, .length = 1));
    g_assert_false(card_intx(e->card));
    ep_post(e, 15, OP(WRITE, .length = 1));
    g_assert_true(card_intx(e->card));
    g_assert_true(ep_take_irq(e, SREP_IRQ_SENT(15)));
    g_assert_false(card_intx(e->card));

    card_enable_msix(e->card);
    ep_post(e, 15, OP(WRITE, .length = 1));
    g_assert_true(card_take_message(e->card, SREP_VECTOR_SEND));
    g_assert_false(card_take_message(e->card, SREP_VECTOR_EVENT));
}

static void test_error_reports(void)
{
    SrioPacket stray = { .ftype = SRIO_FTYPE_SWRITE,
                         .address = 0x88,
                         .length = 8 };
    Ep *e = ep_start_with_peer("");
    SrioPacket report;

    remote_send(e, stray);
    g_assert_false(ep_take_irq(e, SREP_IRQ_ERROR));
    ep_expect_logical(e, SRIO_LOGICAL_ILLEGAL_DECODE);
    ep_write(e, EP_ERROR(LOGICAL_ENABLE), SRIO_LOGICAL_ILLEGAL_DECODE);
    ep_write(e, EP_ERROR(WRITE_TARGET), BP_PUT(SRIO_WRITE_TARGET_ID, 7));
    remote_send(e, stray);
    g_assert_true(ep_take_irq(e, SREP_IRQ_ERROR));
    assert_ep(e, EP_ERROR(CAPTURE_ADDRESS), 0x88);
    report = remote_expect(e, SRIO_FTYPE_MAINTENANCE);
    g_assert_cmpuint(report.dest_id, ==, 7);
    g_assert_cmphex(ldl_be_p(report.data + 12), ==,
                    SRIO_LOGICAL_ILLEGAL_DECODE);

    ep_expect_logical(e, SRIO_LOGICAL_ILLEGAL_DECODE);
    ep_write(e, EP_ERROR(WRITE_CONTROL), SRIO_WRITES_DISABLED);
    remote_send(e, stray);
    g_assert_true(ep_take_irq(e, SREP_IRQ_ERROR));
    remote_expect_nothing(e);
}

static void test_pmon(void)
{
    Ep *e = ep_start_with_peer(" " PMON_DEVICE);
    Unit unit = pmon_find(pmon_open(e->vm), PMON_TYPE_RAPIDIO);

    unit_select_named(&unit, 0, "tx_packets");
    ep_post(e, 0, OP(WRITE, .length = 10 * 256));
    rio_peer_sync(e->peer);
    assert_count(&unit, 0, 10);
}

typedef struct Busy {
    SrioPacket read, message;
} Busy;

/* Every part but the shared memory is in the middle of something. */
static Busy make_busy(Ep *e)
{
    Busy busy;

    for (unsigned ring = 1; ring < 4; ring++) {
        ep_open_ring(e, ring, 0);
    }
    ep_post(e, 0, OP(READ, .length = 8));
    busy.read = remote_expect(e, SRIO_FTYPE_REQUEST);
    ep_post(e, 1, OP(MESSAGE, .length = 8));
    busy.message = remote_expect(e, SRIO_FTYPE_MESSAGE);
    ep_post(e, 2, OP(DOORBELL, .dest_id = 9));
    remote_expect(e, SRIO_FTYPE_DOORBELL);
    remote_send(e,
                (SrioPacket){ .ftype = SRIO_FTYPE_FLOW_CONTROL, .src_id = 5 });
    ep_post(e, 3, OP(WRITE, .length = 8, .dest_id = 5));
    ep_give(e, SREP_QUEUE_MAILBOX, 1, 512);
    assert_answer(e, message_segment(0, 512, 1, 1), DONE);
    ep_give(e, SREP_QUEUE_STREAMS, 1, 512);
    remote_send(e, pdu_segment(300, 2, 0));
    rio_peer_sync(e->peer);
    return busy;
}

static void assert_forgotten(Ep *e, const Busy *busy)
{
    assert_ep(e, SRIO_BASE_ID, 0xffffff);
    assert_ep(e, WINDOW(0, ACCESS), 0);
    assert_ep(e, SENDER(1, SIZE), 0);
    remote_answer(e, &busy->read, SRIO_STATUS_DONE, "01234567", 8);
    vm_assert_zero(e->vm, EP_LOCAL, 8);
    assert_answer(e, message_segment(0, 512, 1, 0), ERROR);
    rio_peer_sync(e->peer);
    lab_step(2 * EP_TIMEOUT_NS);
    remote_expect_nothing(e);
}

static void test_reboot(void)
{
    Ep *e = ep_start_with_peer("");
    Busy busy = make_busy(e);

    vm_reboot(e->vm);
    rio_peer_rejoin(e->peer);
    card_enable(e->card);
    assert_forgotten(e, &busy);
}

static void test_reset_device(void)
{
    Ep *e = ep_start_with_peer("");
    Busy busy = make_busy(e);

    for (unsigned i = 0; i < 4; i++) {
        rio_put_function(e->peer, SRIO_LINK_REQUEST, SRIO_RESET_DEVICE);
    }
    rio_peer_rejoin(e->peer);
    g_assert_true(ep_take_irq(e, SREP_IRQ_RESET));
    assert_forgotten(e, &busy);
}

static void test_unplug(void)
{
    assert_rio_card_is_replaceable("rapidio-endpoint", EP_TIMEOUT_NS);
}

static void test_restore(void)
{
    Ep *e = ep_start_with_peer("");
    Busy busy = make_busy(e);

    ep_restore(e);
    remote_answer(e, &busy.read, SRIO_STATUS_DONE, seeded_bytes(3, 8), 8);
    ep_expect(e, 0, DONE);
    vm_assert_filled(e->vm, EP_LOCAL, 8, 3);
    remote_answer(e, &busy.message, SRIO_STATUS_DONE, NULL, 0);
    ep_expect(e, 1, DONE);
    assert_answer(e, message_segment(0, 512, 1, 0), DONE);
    ep_take_seeded(e, SREP_QUEUE_MAILBOX, 512, 1);
    remote_send(e, pdu_segment(300, 2, 1));
    ep_take_seeded(e, SREP_QUEUE_STREAMS, 300, 2);
    assert_wait(e, 3, XON);
    rio_peer_sync(e->peer);
    lab_step(EP_TIMEOUT_NS);
    ep_expect(e, 2, TIMED_OUT);
    ep_expect(e, 3, DONE);
}

static void test_restore_in_mid_transfer(void)
{
    Ep *a, *b;

    ep_start_pair(&a, &b, "");
    vm_fill(a->vm, EP_LOCAL, MiB + 1, 1);
    vm_pause(b->vm);
    ep_post(a, 0, OP(WRITE_R, .remote = EP_REMOTE + 3, .length = MiB + 1));
    vm_restore(a->vm);
    vm_resume(b->vm);
    ep_expect(a, 0, DONE);
    vm_assert_filled(b->vm, EP_EXPOSED + 3, MiB + 1, 1);
}

/* A ring's size follows its base, which the test can find. */
static void test_damaged_state(void)
{
    const uint64_t mark = cpu_to_be64(0x1122334455667788);
    Ep *e = ep_start_with_peer("");
    g_autofree char *state = NULL;
    char *base;
    size_t size;

    ep_write_address(e, SENDER(5, BASE), be64_to_cpu(mark));
    vm_save(e->vm);
    g_assert_true(g_file_get_contents(lab_path("saved"), &state, &size, NULL));
    base = memmem(state, size, &mark, sizeof(mark));
    g_assert_nonnull(base);
    stl_be_p(base + sizeof(mark), 3);
    g_assert_true(g_file_set_contents(lab_path("saved"), state, size, NULL));
    assert_matches(vm_try_load(e->vm),
                   "error while loading state .*rapidio-endpoint");
}

static void send_at_random(Ep *e, uint64_t *seed)
{
    uint8_t frame[SRIO_MAX_FRAME];
    SrioPacket p;

    for (unsigned i = 0; i < 16; i++) {
        frame[i] = bp_random(seed) & (i < 7 ? 0xff : bp_random(seed) >> 5);
    }
    frame[0] = 0;
    frame[1] &= 0x8f;
    srio_decode(frame, 16, 34, &p);
    p.src_id = bp_random(seed) % 3 + 2;
    p.address &= 0xf8;
    p.length =
        p.ftype <= SRIO_FTYPE_REQUEST ? 0 : 4 << bp_random(seed) % 8 & 0x1f8;
    memset(p.data, 0, sizeof(p.data));
    /* Maintenance could take the link down. */
    if (p.ftype != SRIO_FTYPE_MAINTENANCE) {
        remote_send(e, p);
    }
    while (rio_peer_has_packet(e->peer)) {
        p = rio_peer_receive(e->peer);
        if (p.ftype != SRIO_FTYPE_RESPONSE && bp_random(seed) % 4) {
            remote_answer(e, &p, bp_random(seed) % 8, p.data,
                          bp_random(seed) % 2 * 64);
        }
    }
}

/* Whatever state this leaves is one that a restore accepts. */
static void test_random_peer(void)
{
    Ep *e = ep_start_with_peer(",contexts=4");
    uint64_t seed = 1;

    ep_share(e, 3, 0);
    ep_write(e, WINDOW(0, ADDRESS), 0);
    ep_write(e, SRIO_STREAMING_CONTROL, 0x4000008);
    ep_write(e, SENDER(0, STREAM), 0xc8000000);
    ep_write(e, SENDER(0, TARGET), EP_FAR_ID);
    for (unsigned queue = 0; queue < SREP_QUEUES; queue++) {
        ep_give(e, queue, 40, 64);
    }
    for (unsigned i = 0; i < 3000; i++) {
        send_at_random(e, &seed);
        if (i % 30 == 0) {
            SrepSendDescriptor d = OP(READ, .length = 4);

            d.control = bp_random(&seed) % (SREP_OPERATIONS - 1) + 1;
            d.length = d.control == SREP_SWRITE ? 8 : d.length;
            ep_post(e, 0, d);
            rio_peer_sync(e->peer);
            lab_step(EP_TIMEOUT_NS / 2);
        }
    }
    ep_restore(e);
    g_assert_cmphex(rio_read(e->peer, SRIO_IDENTITY), ==, 0x10f51af4);
    vm_assert_zero(e->vm, EP_HOME + 64 * KiB, 4096);
    vm_assert_zero(e->vm, EP_HOME - 4096, 4096);
}

/* Requests are taken only as far as their responses have room. */
static void test_peer_stops_reading(void)
{
    SrioPacket read = { .ftype = SRIO_FTYPE_REQUEST,
                        .ttype = SRIO_REQUEST_NREAD };
    Ep *e = ep_start_with_peer(",buffers=8");

    e->peer->withholds_acks = true;
    ep_post(e, 0, OP(WRITE, .length = SREP_MAX_TRANSFER));
    for (unsigned i = 0; i < 20; i++) {
        rio_put_packet(e->peer, &read);
    }
    rio_peer_sync(e->peer);
    assert_wait(e, 0, ROOM);
    g_assert_cmpuint(vm_get(e->vm, "rio0", "backlog"), <=, 96 + 8);
    g_assert_cmpuint(vm_get(e->vm, "rio0", "rx-packets"), <=, 8);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/device/identity", test_identity);
    lab_add_test("/device/bad-properties", test_bad_properties);
    lab_add_test("/device/register-misuse", test_register_misuse);
    lab_add_test("/device/bad-descriptors", test_bad_descriptors);
    lab_add_test("/device/rings-wrap", test_rings_wrap);
    lab_add_test("/device/interrupts", test_interrupts);
    lab_add_test("/device/error-reports", test_error_reports);
    lab_add_test("/device/pmon", test_pmon);
    lab_add_test("/device/reboot", test_reboot);
    lab_add_test("/device/reset-device", test_reset_device);
    lab_add_test("/device/unplug", test_unplug);
    lab_add_test("/device/restore", test_restore);
    lab_add_test("/device/restore-in-mid-transfer",
                 test_restore_in_mid_transfer);
    lab_add_test("/device/damaged-state", test_damaged_state);
    lab_add_test("/device/random-peer", test_random_peer);
    lab_add_test("/device/peer-stops-reading", test_peer_stops_reading);
    return g_test_run();
}
