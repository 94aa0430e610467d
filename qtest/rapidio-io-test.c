/* SPDX-License-Identifier: GPL-2.0-or-later */
/* rapidio-endpoint's reads, writes, atomics and maintenance, both ways. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "hw/pci/pci_regs.h"
#include "backplane/random.h"
#include "lib/endpoint.h"
#include "lib/tsi721.h"

static SrioPacket access_at(unsigned ftype, unsigned ttype, uint64_t address,
                            unsigned bytes)
{
    SrioPacket packet = { .ftype = ftype, .ttype = ttype, .tid = 9 };

    srio_aim(&packet, 34, address, bytes, ftype != SRIO_FTYPE_REQUEST);
    return packet;
}

static SrioPacket nread(uint64_t address, unsigned bytes)
{
    return access_at(SRIO_FTYPE_REQUEST, SRIO_REQUEST_NREAD, address, bytes);
}

static SrioPacket nwrite_r(uint64_t address, unsigned bytes)
{
    return access_at(SRIO_FTYPE_WRITE, SRIO_WRITE_NWRITE_R, address, bytes);
}

/* Each is written, read back, and touches no byte beside it. */
static void test_transfers(void)
{
    static const unsigned writes[] = { SREP_WRITE, SREP_WRITE_R, SREP_SWRITE };
    uint64_t seed = 1;
    Ep *a, *b;

    ep_start_pair(&a, &b, "");
    for (unsigned i = 0; i < 60; i++) {
        unsigned grain = writes[i % 3] == SREP_SWRITE ? SRIO_DWORD : 1;
        uint32_t length = (bp_random(&seed) % (i < 54 ? 80 : 6000) + 1) * grain;
        uint32_t offset = 0x10000 * i + (bp_random(&seed) % 8 + 1) * grain;
        SrepSendDescriptor write =
            OP(WRITE, .address = EP_LOCAL + i, .remote = EP_REMOTE + offset,
               .length = length);

        write.control = writes[i % 3];
        vm_fill(a->vm, write.address, length, i);
        ep_post(a, 0, write);
        ep_expect(a, 0, DONE);
        ep_post(a, 0,
                OP(READ, .address = EP_EXPOSED + offset + 3,
                   .remote = write.remote, .length = length));
        ep_expect(a, 0, DONE);
        vm_assert_filled(b->vm, EP_EXPOSED + offset, length, i);
        vm_assert_zero(b->vm, EP_EXPOSED + offset - 1, 1);
        vm_assert_zero(b->vm, EP_EXPOSED + offset + length, 8);
        vm_assert_filled(a->vm, EP_EXPOSED + offset + 3, length, i);
        vm_assert_zero(a->vm, EP_EXPOSED + offset + 3 + length, 8);
    }
    ep_expect_logical(a, 0);
    ep_expect_logical(b, 0);
}

static void test_packets(void)
{
    static const struct {
        unsigned operation, ftype, ttype, length;
    } cases[] = {
        { SREP_READ, 2, 4, 0 },
        { SREP_WRITE, 5, 4, 8 },
        { SREP_WRITE_R, 5, 5, 8 },
        { SREP_ATOMIC_INCREMENT, 2, 0xc, 0 },
        { SREP_ATOMIC_DECREMENT, 2, 0xd, 0 },
        { SREP_ATOMIC_SET, 2, 0xe, 0 },
        { SREP_ATOMIC_CLEAR, 2, 0xf, 0 },
        { SREP_ATOMIC_SWAP, 5, 0xc, 8 },
        { SREP_ATOMIC_TEST_SWAP, 5, 0xe, 8 },
        { SREP_ATOMIC_COMPARE_SWAP, 5, 0xd, 16 },
    };
    Ep *e = ep_start_with_peer("");
    SrioPacket p;

    ep_open_ring(e, 0, BP_PUT(SREP_FLOW_PRIO, 2) | SREP_FLOW_CRF);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        SrepSendDescriptor d =
            OP(READ, .remote = 0x300001004, .length = 4, .operand = 0x88776655,
               .comparand = 0x44332211);

        d.control = cases[i].operation;
        ep_post(e, 0, d);
        p = remote_expect(e, cases[i].ftype);
        g_assert_cmpuint(p.ttype, ==, cases[i].ttype);
        g_assert_cmpuint(p.length, ==, cases[i].length);
        g_assert_true(p.prio == 2 && p.crf && p.src_id == EP_ID);
        g_assert_true(p.xamsbs == 3 && p.address == 0x1000 && p.wdptr &&
                      p.size == 8);
        if (d.control != SREP_WRITE) {
            remote_answer(e, &p, SRIO_STATUS_DONE, "....\1\2\3\4",
                          d.control == SREP_WRITE_R ? 0 : 8);
        }
        d = ep_await(e, 0);
        g_assert_cmpuint(d.status, ==, SREP_DONE);
        g_assert_cmphex(d.result, ==, i < 3 ? 0 : 0x04030201);
    }
    g_assert_cmpmem(p.data, 16,
                    "\0\0\0\0\x11\x22\x33\x44\0\0\0\0\x55\x66\x77\x88", 16);

    ep_post(e, 0, OP(SWRITE, .remote = 0x2000, .length = 264));
    g_assert_cmpuint(remote_expect(e, SRIO_FTYPE_SWRITE).length, ==, 256);
    g_assert_cmphex(remote_expect(e, SRIO_FTYPE_SWRITE).address, ==, 0x2100);
}

/* Values have the lowest address in their lowest byte. */
static void test_atomics(void)
{
    static const struct {
        unsigned operation, bytes;
        bool little;
        uint32_t before, operand, comparand, after;
    } cases[] = {
        { SREP_ATOMIC_SET, 2, false, 0x1234, 0, 0, 0xffff },
        { SREP_ATOMIC_CLEAR, 1, false, 0x12, 0, 0, 0 },
        { SREP_ATOMIC_INCREMENT, 4, false, 0xff000000, 0, 0, 0x00010000 },
        { SREP_ATOMIC_INCREMENT, 4, true, 0x000000ff, 0, 0, 0x00000100 },
        { SREP_ATOMIC_INCREMENT, 1, true, 0xff, 0, 0, 0 },
        { SREP_ATOMIC_DECREMENT, 2, false, 0x0001, 0, 0, 0xff00 },
        { SREP_ATOMIC_DECREMENT, 2, true, 0, 0, 0, 0xffff },
        { SREP_ATOMIC_SWAP, 4, false, 5, 0x12345678, 0, 0x12345678 },
        { SREP_ATOMIC_TEST_SWAP, 2, false, 0, 0x1234, 0, 0x1234 },
        { SREP_ATOMIC_TEST_SWAP, 2, false, 0x100, 0x1234, 0, 0x100 },
        { SREP_ATOMIC_COMPARE_SWAP, 1, false, 7, 9, 7, 9 },
        { SREP_ATOMIC_COMPARE_SWAP, 4, false, 0x1000007, 9, 7, 0x1000007 },
    };
    Ep *a, *b;

    ep_start_pair(&a, &b, "");
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        unsigned bytes = cases[i].bytes;

        ep_write(b, WINDOW(0, ACCESS),
                 SREP_ALLOW_ATOMIC |
                     (cases[i].little ? SREP_ACCESS_LITTLE : 0));
        for (unsigned lane = 0; lane < SRIO_DWORD; lane += bytes) {
            const uint64_t rest = 0xa5a5a5a5a5a5a5a5;
            SrepSendDescriptor d = OP(
                READ, .remote = EP_REMOTE + lane, .length = bytes,
                .operand = cases[i].operand, .comparand = cases[i].comparand);

            d.control = cases[i].operation;
            qtest_writeq(b->vm->qts, EP_EXPOSED,
                         deposit64(rest, 8 * lane, 8 * bytes, cases[i].before));
            ep_post(a, 0, d);
            d = ep_await(a, 0);
            g_assert_cmpuint(d.status, ==, SREP_DONE);
            g_assert_cmphex(d.result, ==, cases[i].before);
            g_assert_cmphex(
                qtest_readq(b->vm->qts, EP_EXPOSED), ==,
                deposit64(rest, 8 * lane, 8 * bytes, cases[i].after));
        }
    }
}

static void expect_refusal(Ep *e, SrioPacket request)
{
    uint32_t refused = ep_read(e, SREP_COUNT(SREP_COUNT_REFUSED));

    assert_answer(e, request, ERROR);
    ep_expect_logical(e, SRIO_LOGICAL_ILLEGAL_DECODE);
    assert_counted(e, REFUSED, refused + 1);
}

static void test_windows(void)
{
    const SrioPacket set =
        access_at(SRIO_FTYPE_REQUEST, SRIO_REQUEST_SET, EP_REMOTE, 4);
    Ep *e = ep_start_with_peer("");
    SrioPacket p = nread(EP_REMOTE, 8);

    ep_write(e, WINDOW(0, SIZE), 20);
    assert_answer(e, nread(EP_REMOTE + 16, 4), DONE);
    expect_refusal(e, nread(EP_REMOTE + 16, 5));
    expect_refusal(e, nread(EP_REMOTE - 1, 1));
    expect_refusal(e, nwrite_r(EP_REMOTE, 24));

    ep_write(e, WINDOW(0, ACCESS), SREP_ALLOW_READ);
    expect_refusal(e, nwrite_r(EP_REMOTE, 8));
    expect_refusal(e, set);
    ep_write(e, WINDOW(0, ACCESS), SREP_ALLOW_WRITE);
    expect_refusal(e, p);
    expect_refusal(e, set);
    vm_assert_zero(e->vm, EP_EXPOSED, 32);

    ep_write(e, WINDOW(0, ACCESS), SREP_ALLOW_READ | SREP_ALLOW_ONE_SOURCE);
    ep_write(e, WINDOW(0, SOURCE), 7);
    expect_refusal(e, p);
    p.src_id = 7;
    assert_answer(e, p, DONE);

    /* Two virtual endpoints see different memory at one address. */
    ep_write(e, SREP_SELECT, BP_PUT(SREP_SELECT_BITS, 1));
    for (unsigned i = 0; i < 2; i++) {
        qtest_writeb(e->vm->qts, EP_EXPOSED + 8 * i, 0x50 + i);
        ep_write(e, WINDOW(i, BASE), EP_EXPOSED + 8 * i);
        ep_write(e, WINDOW(i, ADDRESS), EP_REMOTE);
        ep_write(e, WINDOW(i, SIZE), 8);
        ep_write(e, WINDOW(i, ACCESS),
                 SREP_ALLOW_READ | SREP_ALLOW_ONE_VIRTUAL |
                     BP_PUT(SREP_ALLOW_VIRTUAL, i));
    }
    for (p.dest_id = 0x10; p.dest_id < 0x12; p.dest_id++) {
        g_assert_cmphex(remote_ask(e, p).data[0], ==, 0x40 + p.dest_id);
    }
}

static void test_malformed_requests(void)
{
    Ep *e = ep_start_with_peer("");
    SrioPacket p = nwrite_r(EP_REMOTE, 16);

    p.length = 24;
    expect_refusal(e, p);
    expect_refusal(
        e, access_at(SRIO_FTYPE_REQUEST, SRIO_REQUEST_SET, EP_REMOTE, 8));
    expect_refusal(
        e, access_at(SRIO_FTYPE_REQUEST, SRIO_REQUEST_SET, EP_REMOTE, 3));
    expect_refusal(
        e, access_at(SRIO_FTYPE_WRITE, SRIO_WRITE_COMPARE_SWAP, EP_REMOTE, 4));
    assert_answer(e, access_at(SRIO_FTYPE_REQUEST, 6, EP_REMOTE, 8), ERROR);
    ep_expect_logical(e, SRIO_LOGICAL_UNSUPPORTED);

    remote_send(e, access_at(SRIO_FTYPE_WRITE, SRIO_WRITE_NWRITE, 0, 8));
    remote_expect_nothing(e);
    ep_expect_logical(e, SRIO_LOGICAL_ILLEGAL_DECODE);
    vm_assert_zero(e->vm, EP_EXPOSED, 32);
}

static void test_address_widths(void)
{
    Ep *a, *b;
    SrepSendDescriptor d = OP(WRITE_R, .remote = 0x2456789abcde0, .length = 8);

    ep_start_pair(&a, &b, "");
    ep_post(a, 0, d);
    ep_expect(a, 0, BAD_DESCRIPTOR);
    vm_expect_error(a->vm, "does not fit ADDRESS_WIDTH");

    ep_write(a, SRIO_ADDRESS_WIDTH, SRIO_FEATURE_ADDRESS_50);
    ep_write(b, SRIO_ADDRESS_WIDTH, SRIO_FEATURE_ADDRESS_50);
    ep_write_address(b, WINDOW(0, ADDRESS), d.remote);
    vm_fill(a->vm, EP_LOCAL, 8, 1);
    ep_post(a, 0, d);
    ep_expect(a, 0, DONE);
    vm_assert_filled(b->vm, EP_EXPOSED, 8, 1);

    ep_write(a, SRIO_ADDRESS_WIDTH, SRIO_FEATURE_ADDRESS_66);
    ep_write(b, SRIO_ADDRESS_WIDTH, SRIO_FEATURE_ADDRESS_66);
    d.control |= BP_PUT(SREP_SEND_TOP, 2);
    ep_post(a, 0, d);
    ep_expect(a, 0, REFUSED);
    ep_write(b, WINDOW(0, ACCESS),
             SREP_ALLOW_WRITE | BP_PUT(SREP_ACCESS_TOP, 2));
    ep_post(a, 0, d);
    ep_expect(a, 0, DONE);
}

static void test_id_sizes(void)
{
    static const uint32_t ours[] = { 0x12, 0x3456, 0x789abcde };
    static const uint32_t theirs[] = { 0xfe, 0xfedc, 0xfedcba98 };
    Ep *e = ep_start_with_peer("");

    ep_write(e, SRIO_BASE_ID, 0x123456);
    ep_write(e, SRIO_BASE_ID_32, ours[SRIO_TT_32]);
    for (unsigned tt = 0; tt <= SRIO_TT_32; tt++) {
        SrioPacket p;

        ep_open_ring(e, 0, tt);
        ep_post(e, 0, OP(WRITE_R, .length = 1, .dest_id = theirs[tt]));
        p = remote_expect(e, SRIO_FTYPE_WRITE);
        g_assert_true(p.tt == tt && p.src_id == ours[tt] &&
                      p.dest_id == theirs[tt]);
        remote_answer(e, &p, SRIO_STATUS_DONE, NULL, 0);
        ep_expect(e, 0, DONE);

        p = nread(EP_REMOTE, 8);
        p.tt = tt;
        p.src_id = theirs[tt];
        p.dest_id = ours[tt];
        p = remote_ask(e, p);
        g_assert_true(p.tt == tt && p.src_id == ours[tt] && p.length == 8);
    }
}

static void test_maintenance(void)
{
    Ep *a, *b;

    ep_start_pair(&a, &b, "");
    ep_post(a, 0, OP(GET_REGISTER, .remote = SRIO_IDENTITY, .dest_id = 0xff));
    g_assert_cmphex(ep_await(a, 0).result, ==, 0x10f51af4);
    g_assert_false(ep_take_irq(b, SREP_IRQ_CONFIGURED));
    ep_post(a, 0,
            OP(SET_REGISTER, .remote = SRIO_COMPONENT_TAG, .operand = 0x1234));
    ep_post(a, 0, OP(GET_REGISTER, .remote = SRIO_COMPONENT_TAG));
    g_assert_cmphex(ep_await(a, 0).result, ==, 0x1234);
    g_assert_true(ep_take_irq(b, SREP_IRQ_CONFIGURED));

    /* A peer cannot open memory for itself. */
    ep_post(a, 0, OP(SET_REGISTER, .remote = WINDOW(1, ACCESS), .operand = 3));
    ep_expect(a, 0, DONE);
    assert_ep(b, WINDOW(1, ACCESS), 0);
}

static void test_responses_in_any_order(void)
{
    const uint8_t *data = seeded_bytes(1, 65 * 256);
    Ep *e = ep_start_with_peer("");
    SrioPacket requests[65];

    ep_post(e, 0, OP(READ, .length = 65 * 256));
    for (unsigned i = 0; i < 64; i++) {
        requests[i] = remote_expect(e, SRIO_FTYPE_REQUEST);
    }
    remote_expect_nothing(e);
    assert_wait(e, 0, RESPONSE);
    for (int i = 63; i >= 0; i--) {
        remote_answer(e, &requests[i], SRIO_STATUS_DONE, data + 256 * i, 256);
    }
    requests[64] = remote_expect(e, SRIO_FTYPE_REQUEST);
    assert_ep(e, SENDER(0, HEAD), 0);
    remote_answer(e, &requests[64], SRIO_STATUS_DONE, data + 256 * 64, 256);
    ep_expect(e, 0, DONE);
    vm_assert_filled(e->vm, EP_LOCAL, 65 * 256, 1);
}

static SrioPacket start_read(Ep *e, unsigned ring)
{
    ep_post(e, ring, OP(READ, .address = EP_LOCAL + 8 * ring, .length = 8));
    return remote_expect(e, SRIO_FTYPE_REQUEST);
}

static void test_bad_responses(void)
{
    Ep *e = ep_start_with_peer("");
    SrioPacket p = start_read(e, 0);

    remote_answer(e, &p, SRIO_STATUS_ERROR, NULL, 0);
    ep_expect(e, 0, REFUSED);
    ep_expect_logical(e, SRIO_LOGICAL_IO_RESPONSE);

    p = start_read(e, 0);
    remote_answer(e, &p, SRIO_STATUS_DONE, seeded_bytes(1, 16), 16);
    ep_expect(e, 0, REFUSED);
    ep_expect_logical(e, SRIO_LOGICAL_ILLEGAL_DECODE);

    p = start_read(e, 0);
    p.dest_id++;
    remote_answer(e, &p, SRIO_STATUS_DONE, "stranger", 8);
    p.dest_id--;
    ep_expect_logical(e, SRIO_LOGICAL_UNSOLICITED);
    lab_step(EP_TIMEOUT_NS - 1);
    assert_wait(e, 0, RESPONSE);
    lab_step(1);
    ep_expect(e, 0, TIMED_OUT);
    ep_expect_logical(e, SRIO_LOGICAL_RESPONSE_TIMEOUT);

    start_read(e, 0);
    remote_answer(e, &p, SRIO_STATUS_DONE, "too late", 8);
    ep_expect_logical(e, SRIO_LOGICAL_UNSOLICITED);
    vm_assert_zero(e->vm, EP_LOCAL, 16);
}

static void test_rings_share_tids(void)
{
    Ep *e = ep_start_with_peer("");
    SrioPacket p[4];

    for (unsigned ring = 0; ring < 5; ring++) {
        ep_open_ring(e, ring, 0);
    }
    for (unsigned ring = 0; ring < 3; ring++) {
        p[ring] = start_read(e, ring);
    }
    ep_post(e, 3, OP(READ, .address = EP_LOCAL + 24, .length = 8));
    assert_wait(e, 3, TURN);
    /* One silent destination holds up no other. */
    ep_post(e, 4, OP(READ, .length = 8, .dest_id = 9));
    g_assert_cmpuint(remote_expect(e, SRIO_FTYPE_REQUEST).dest_id, ==, 9);

    remote_answer(e, &p[1], SRIO_STATUS_DONE, "11111111", 8);
    p[3] = remote_expect(e, SRIO_FTYPE_REQUEST);
    remote_answer(e, &p[3], SRIO_STATUS_DONE, "33333333", 8);
    remote_answer(e, &p[0], SRIO_STATUS_DONE, "00000000", 8);
    remote_answer(e, &p[2], SRIO_STATUS_DONE, "22222222", 8);
    for (unsigned ring = 0; ring < 4; ring++) {
        ep_expect(e, ring, DONE);
        g_assert_cmpint(qtest_readb(e->vm->qts, EP_LOCAL + 8 * ring), ==,
                        '0' + ring);
    }
}

static void test_link_loss(void)
{
    Ep *a, *b;

    ep_start_pair(&a, &b, "");
    ep_take_irq(a, SREP_IRQ_LINK);
    vm_set(a->vm, "c0", "cut", "true");
    AWAIT_STILL(ep_take_irq(a, SREP_IRQ_LINK));
    ep_post(a, 0, OP(WRITE_R, .remote = EP_REMOTE, .length = 8));
    lab_step(EP_TIMEOUT_NS - 1);
    assert_wait(a, 0, LINK);
    vm_set(a->vm, "c0", "cut", "false");
    ep_expect(a, 0, DONE);

    vm_set(a->vm, "c0", "cut", "true");
    ep_post(a, 0, OP(WRITE_R, .remote = EP_REMOTE, .length = 8));
    lab_step(EP_TIMEOUT_NS);
    ep_expect(a, 0, LINK_DOWN);
    ep_post(a, 0, OP(DOORBELL));
    ep_expect(a, 0, LINK_DOWN);
}

static void test_memory_out_of_reach(void)
{
    Ep *a, *b;

    ep_start_pair(&a, &b, "");
    ep_post(a, 0, OP(WRITE, .address = a->card->bar.addr, .length = 8));
    ep_expect(a, 0, DMA_FAILED);
    vm_expect_error(a->vm, "SEND_RING0.TAIL: a payload at .* is not in RAM");
    ep_post(
        a, 0,
        OP(READ, .address = EP_NOT_RAM, .remote = EP_REMOTE, .length = 1024));
    ep_expect(a, 0, DMA_FAILED);
    vm_expect_error(a->vm, "a payload at 0xfec00000 is not in RAM");

    ep_write(b, WINDOW(0, BASE), b->card->bar.addr + SREP_IRQ_STATUS);
    ep_post(a, 0, OP(ATOMIC_SET, .remote = EP_REMOTE + 4, .length = 4));
    ep_expect(a, 0, REFUSED);
    vm_expect_error(b->vm,
                    "WINDOW0.BASE: the window's memory at .* not in RAM");
    assert_ep(b, SREP_IRQ_ENABLE, 0);

    card_command(a->card, 0, PCI_COMMAND_MASTER);
    ep_post(a, 0, OP(DOORBELL));
    vm_expect_error(a->vm,
                    "the ring stops; a descriptor .* needs bus mastering");
    g_assert_true(ep_take_irq(a, SREP_IRQ_STOPPED));
    assert_ep(a, SENDER(0, SIZE), 0);
}

static void test_with_a_tsi721(void)
{
    Ep *e = ep_start(FAR_ID, lab_printf("listen=unix:%s", lab_path("c")), "");
    Tsi *t =
        tsi_start(TSI_ID, lab_printf("connect=unix:%s", lab_path("c")), "");
    TsiRing *dma = tsi_open_dma(t, 0);
    TsiInbox *inbox = tsi_open_inbox(t, 0);

    tsi_open_inbound(t);
    tsi_await_link(t);
    vm_fill(e->vm, EP_LOCAL, 4096, 1);
    ep_post(e, 0,
            OP(WRITE_R, .dest_id = TSI_ID, .remote = TSI_REMOTE + 1,
               .length = 4096));
    ep_post(e, 0, OP(MESSAGE, .dest_id = TSI_ID, .length = 4096));
    ep_expect(e, 0, DONE);
    vm_assert_filled(t->vm, TSI_EXPOSED + 1, 4096, 1);
    inbox_take(inbox, FAR_ID, 4096, 1);
    ep_post(
        e, 0,
        OP(ATOMIC_SET, .dest_id = TSI_ID, .remote = TSI_REMOTE, .length = 4));
    ep_expect(e, 0, REFUSED);

    vm_fill(e->vm, EP_EXPOSED + 5, 999, 2);
    dma_add(dma, TSI721_NREAD, FAR_ID, EP_REMOTE + 5, TSI_LOCAL, 999);
    ring_start(dma);
    ring_await(dma, TSI721_CAUSE_NONE);
    vm_assert_filled(t->vm, TSI_LOCAL, 999, 2);
}

static void test_capture(void)
{
    Ep *e = ep_start_with_peer("");
    SrioPacket p[3];

    ep_enable_capture(e);
    ep_post(e, 0, OP(WRITE_R, .remote = 0x4000, .length = 768));
    for (unsigned i = 0; i < 3; i++) {
        p[i] = remote_expect(e, SRIO_FTYPE_WRITE);
    }
    remote_answer(e, &p[2], SRIO_STATUS_ERROR, NULL, 0);
    ep_expect_captured(e, SRIO_LOGICAL_IO_RESPONSE, &p[2]);
    remote_answer(e, &p[0], SRIO_STATUS_DONE, NULL, 0);
    rio_peer_sync(e->peer);
    lab_step(EP_TIMEOUT_NS);
    ep_expect_captured(e, SRIO_LOGICAL_RESPONSE_TIMEOUT, &p[1]);

    ep_post(e, 0, OP(DOORBELL));
    p[0] = remote_expect(e, SRIO_FTYPE_DOORBELL);
    remote_answer(e, &p[0], SRIO_STATUS_ERROR, NULL, 0);
    ep_expect_captured(e, SRIO_LOGICAL_MESSAGE_RESPONSE, &p[0]);
}

/* The owner sends an I/O read's data, and another ring may be reading there. */
static void test_data_from_an_owner(void)
{
    Ep *e = ep_start_with_peer("");
    SrioPacket plain, coherent, from_owner;

    ep_open_ring(e, 1, 0);
    ep_post(e, 0, OP(READ, .length = 8, .dest_id = 3));
    plain = remote_expect(e, SRIO_FTYPE_REQUEST);
    ep_post(e, 1, OP(IO_READ, .length = 8));
    from_owner = coherent = remote_expect(e, SRIO_FTYPE_REQUEST);
    from_owner.dest_id = 3;
    remote_answer(e, &from_owner, SRIO_STATUS_DATA_ONLY, "coherent", 8);
    remote_answer(e, &coherent, SRIO_STATUS_DONE_INTERVENTION, NULL, 0);
    remote_answer(e, &plain, SRIO_STATUS_DONE, "ordinary", 8);
    ep_expect(e, 0, DONE);
    ep_expect(e, 1, DONE);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/io/transfers", test_transfers);
    lab_add_test("/io/packets", test_packets);
    lab_add_test("/io/atomics", test_atomics);
    lab_add_test("/io/windows", test_windows);
    lab_add_test("/io/malformed-requests", test_malformed_requests);
    lab_add_test("/io/address-widths", test_address_widths);
    lab_add_test("/io/id-sizes", test_id_sizes);
    lab_add_test("/io/maintenance", test_maintenance);
    lab_add_test("/io/responses-in-any-order", test_responses_in_any_order);
    lab_add_test("/io/bad-responses", test_bad_responses);
    lab_add_test("/io/rings-share-tids", test_rings_share_tids);
    lab_add_test("/io/link-loss", test_link_loss);
    lab_add_test("/io/memory-out-of-reach", test_memory_out_of_reach);
    lab_add_test("/io/with-a-tsi721", test_with_a_tsi721);
    lab_add_test("/io/capture", test_capture);
    lab_add_test("/io/data-from-an-owner", test_data_from_an_owner);
    return g_test_run();
}
