/* SPDX-License-Identifier: GPL-2.0-or-later */
/* rapidio-endpoint's doorbells, messages, port-writes and virtual endpoints. */
#include "qemu/osdep.h"
#include "lib/endpoint.h"

#define MAILBOX   SREP_QUEUE_MAILBOX
#define DOORBELLS SREP_QUEUE_DOORBELLS

static SrioPacket doorbell(uint16_t info)
{
    return (SrioPacket){ .ftype = SRIO_FTYPE_DOORBELL, .info = info };
}

static void test_doorbells_in(void)
{
    Ep *e = ep_start_with_peer("");
    SrioPacket p = doorbell(0xdeaf);
    SrepReceiveDescriptor d;

    assert_answer(e, p, ERROR);
    ep_give(e, DOORBELLS, 0, 0);
    assert_answer(e, p, RETRY);
    assert_counted(e, RETRIES_SENT, 1);
    g_assert_false(ep_take_irq(e, SREP_IRQ_RECEIVED(0)));
    ep_give(e, DOORBELLS, 1, 0);
    p.prio = 2;
    p.tt = SRIO_TT_16;
    p.dest_id = 0x1234;
    assert_answer(e, p, DONE);
    g_assert_true(ep_take_irq(e, SREP_IRQ_RECEIVED(0)));
    d = ep_take(e, DOORBELLS);
    g_assert_true(d.status == SREP_DONE && d.info == 0xdeaf && !d.length);
    g_assert_true(d.src_id == EP_FAR_ID && d.dest_id == 0x1234);
    g_assert_cmphex(d.flow, ==, SRIO_TT_16 | BP_PUT(SREP_FLOW_PRIO, 2));
}

static void test_retry(void)
{
    Ep *e = ep_start_with_peer("");
    SrioPacket p;

    ep_write(e, SREP_RETRY_LIMIT, 10);
    ep_post(e, 0, OP(DOORBELL, .info = 5));
    for (unsigned i = 0; i <= 10; i++) {
        p = remote_expect(e, SRIO_FTYPE_DOORBELL);
        g_assert_cmpuint(p.info, ==, 5);
        remote_answer(e, &p, SRIO_STATUS_RETRY, NULL, 0);
        if (i < 10) {
            lab_step((16 * SCALE_US << MIN(i, 8)) - 1);
            assert_wait(e, 0, RETRY);
            lab_step(1);
        }
    }
    ep_expect(e, 0, RETRIED_OUT);
    assert_counted(e, RETRIES_RECEIVED, 11);
    remote_expect_nothing(e);
}

static void test_lengths_and_mailboxes(void)
{
    static const unsigned cases[][2] = {
        { 1, 0 }, { 8, 63 }, { 256, 38 }, { 257, 1 }, { 4095, 2 }, { 4096, 3 },
    };
    Ep *a, *b;

    ep_start_pair(&a, &b, "");
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        unsigned length = cases[i][0], mailbox = cases[i][1];
        SrepReceiveDescriptor d;

        ep_give(b, MAILBOX + mailbox % 4, 1, 4096);
        vm_fill(a->vm, EP_LOCAL, 4096, i);
        ep_post(a, 0, OP(MESSAGE, .length = length, .info = mailbox));
        ep_expect(a, 0, DONE);
        d = ep_take(b, MAILBOX + mailbox % 4);
        g_assert_cmpuint(d.info, ==, mailbox);
        g_assert_cmpuint(d.length, ==, QEMU_ALIGN_UP(length, 8));
        vm_assert_filled(b->vm, d.address, length, i);
        vm_assert_zero(b->vm, d.address + length, 8);
    }
}

static void test_segments_out(void)
{
    Ep *e = ep_start_with_peer("");
    SrioPacket p[3], again;

    vm_fill(e->vm, EP_LOCAL, 520, 1);
    ep_post(e, 0, OP(MESSAGE, .length = 520, .info = 2));
    for (unsigned i = 0; i < 3; i++) {
        p[i] = remote_expect(e, SRIO_FTYPE_MESSAGE);
        g_assert_true(p[i].msglen == 2 && p[i].msgseg == i && p[i].mbox == 2 &&
                      p[i].size == 0xe && p[i].letter == p[0].letter);
    }
    for (unsigned i = 0; i < 3; i++) {
        remote_answer(e, &p[i], i == 1 ? SRIO_STATUS_RETRY : SRIO_STATUS_DONE,
                      NULL, 0);
    }
    lab_step(SCALE_MS);
    again = remote_expect(e, SRIO_FTYPE_MESSAGE);
    g_assert_cmpmem(again.data, again.length, p[1].data, 256);
    remote_expect_nothing(e);
    remote_answer(e, &again, SRIO_STATUS_ERROR, NULL, 0);
    ep_expect(e, 0, REFUSED);
    ep_expect_logical(e, SRIO_LOGICAL_MESSAGE_RESPONSE);
}

static void test_letters(void)
{
    Ep *e = ep_start_with_peer("");
    unsigned letters = 0;
    SrioPacket p;

    for (unsigned ring = 0; ring < 5; ring++) {
        ep_open_ring(e, ring, 0);
        ep_post(e, ring, OP(MESSAGE, .length = 8));
    }
    for (unsigned ring = 0; ring < 4; ring++) {
        p = remote_expect(e, SRIO_FTYPE_MESSAGE);
        letters |= BP_BIT(p.letter);
    }
    g_assert_cmphex(letters, ==, 0xf);
    assert_wait(e, 4, TURN);
    remote_answer(e, &p, SRIO_STATUS_DONE, NULL, 0);
    ep_expect(e, 3, DONE);
    g_assert_cmpuint(remote_expect(e, SRIO_FTYPE_MESSAGE).letter, ==, p.letter);
}

static void test_reassembly(void)
{
    Ep *e = ep_start_with_peer("");
    SrioPacket other = message_segment(0, 512, 3, 0);

    other.src_id = 9;
    ep_give(e, MAILBOX, 2, 4096);
    assert_answer(e, message_segment(0, 520, 1, 2), DONE);
    assert_answer(e, message_segment(1, 512, 2, 1), DONE);
    /* Both buffers are promised. */
    assert_answer(e, other, RETRY);
    assert_answer(e, message_segment(2, 8, 4, 0), RETRY);
    assert_answer(e, message_segment(0, 520, 1, 0), DONE);
    g_assert_false(ep_has_arrival(e, MAILBOX));
    assert_answer(e, message_segment(1, 512, 2, 0), DONE);
    ep_take_seeded(e, MAILBOX, 512, 2);
    assert_answer(e, message_segment(0, 520, 1, 1), DONE);
    ep_take_seeded(e, MAILBOX, 520, 1);
    ep_expect_logical(e, 0);
}

static void test_contexts_run_out(void)
{
    Ep *e = ep_start_with_peer(",contexts=1");

    ep_give(e, MAILBOX, 4, 4096);
    assert_answer(e, message_segment(0, 512, 1, 0), DONE);
    assert_answer(e, message_segment(1, 512, 2, 0), RETRY);
    rio_peer_sync(e->peer);
    lab_step(EP_TIMEOUT_NS - 1);
    ep_expect_logical(e, 0);
    lab_step(1);
    ep_expect_logical(e, SRIO_LOGICAL_MESSAGE_TIMEOUT);
    assert_counted(e, INCOMPLETE, 1);
    assert_answer(e, message_segment(1, 512, 2, 0), DONE);
    assert_answer(e, message_segment(1, 512, 2, 1), DONE);
    ep_take_seeded(e, MAILBOX, 512, 2);
}

static void test_bad_segments(void)
{
    Ep *e = ep_start_with_peer("");
    SrioPacket bad[4];

    ep_give(e, MAILBOX, 1, 4096);
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
        bad[i] = message_segment(0, 512, 1, 0);
    }
    bad[0].size = 0xf;
    bad[1].size = 0xd;
    bad[2].length = 248;
    bad[3].msgseg = 2;
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
        assert_answer(e, bad[i], ERROR);
        ep_expect_logical(e, SRIO_LOGICAL_MESSAGE_FORMAT);
    }
    /* A repeat starts a new message; the two are not mixed. */
    assert_answer(e, message_segment(0, 768, 1, 0), DONE);
    assert_answer(e, message_segment(0, 768, 1, 1), DONE);
    for (unsigned i = 0; i < 3; i++) {
        assert_answer(e, message_segment(0, 768, 2, 2 * i % 3), DONE);
    }
    ep_expect_logical(e, SRIO_LOGICAL_MESSAGE_FORMAT);
    ep_take_seeded(e, MAILBOX, 768, 2);
}

static void test_bad_buffers(void)
{
    Ep *e = ep_start_with_peer("");
    SrepReceiveDescriptor d;

    ep_give(e, MAILBOX, 1, 100);
    assert_answer(e, message_segment(0, 104, 1, 0), ERROR);
    d = ep_take(e, MAILBOX);
    g_assert_true(d.status == SREP_TRUNCATED && d.length == 104);
    vm_assert_filled(e->vm, d.address, 100, 1);
    vm_assert_zero(e->vm, d.address + 100, 4);

    e->next_buffer = EP_NOT_RAM;
    ep_give(e, MAILBOX, 2, 4096);
    assert_answer(e, message_segment(0, 8, 1, 0), ERROR);
    g_assert_cmpuint(ep_take(e, MAILBOX).status, ==, SREP_DMA_FAILED);
    vm_expect_error(e->vm, "RECEIVE_RING0.TAIL: a buffer at 0xfec00000");

    assert_answer(e, message_segment(0, 512, 1, 0), DONE);
    ep_write(e, INBOX(MAILBOX, SIZE), 0);
    assert_answer(e, message_segment(0, 512, 1, 1), ERROR);

    ep_write(e, INBOX(MAILBOX, BASE), EP_NOT_RAM);
    ep_write(e, INBOX(MAILBOX, SIZE), 4);
    ep_write(e, INBOX(MAILBOX, TAIL), 4);
    assert_answer(e, message_segment(0, 512, 1, 0), DONE);
    assert_answer(e, message_segment(0, 512, 1, 1), ERROR);
    vm_expect_error(e->vm, "RECEIVE_RING0.BASE: the ring stops");
    g_assert_true(ep_take_irq(e, SREP_IRQ_STOPPED));
}

static void test_many_senders_few_buffers(void)
{
    enum {
        SENDERS = 3,
        RINGS = 3,
        EACH = 6
    };
    unsigned next[SENDERS * RINGS] = {};
    Ep *e[SENDERS + 1], *server;

    ep_start_star(e, SENDERS + 1, "", "");
    server = e[SENDERS];
    ep_give(server, MAILBOX, 2, 4096);
    /* A message's length names its ring and its place there. */
    for (unsigned source = 0; source < SENDERS * RINGS; source++) {
        Ep *sender = e[source / RINGS];

        ep_open_ring(sender, source % RINGS, 0);
        for (unsigned i = 0; i < EACH; i++) {
            unsigned number = source * EACH + i;

            vm_fill(sender->vm, EP_LOCAL + 4096 * number, 4096, number);
            ep_post(sender, source % RINGS,
                    OP(MESSAGE, .address = EP_LOCAL + 4096 * number,
                       .length = 4096 - 8 * number, .dest_id = server->id));
        }
    }
    for (unsigned i = 0; i < SENDERS * RINGS * EACH; i++) {
        SrepReceiveDescriptor d;
        unsigned number;

        AWAIT_STEPPING(100 * SCALE_US, ep_has_arrival(server, MAILBOX));
        d = ep_take(server, MAILBOX);
        number = (4096 - d.length) / 8;
        g_assert_cmpuint(number % EACH, ==, next[number / EACH]++);
        vm_assert_filled(server->vm, d.address, d.length, number);
        ep_give(server, MAILBOX, 1, 4096);
    }
    for (unsigned source = 0; source < SENDERS * RINGS; source++) {
        ep_expect(e[source / RINGS], source % RINGS, DONE);
    }
    g_assert_cmpuint(ep_read(server, SREP_COUNT(SREP_COUNT_RETRIES_SENT)), >,
                     0);
    g_assert_false(ep_has_arrival(server, MAILBOX));
    ep_expect_logical(server, 0);
}

static void test_virtual_endpoints(void)
{
    Ep *e = ep_start_with_peer("");

    ep_open_ring(e, 0, BP_PUT(SREP_FLOW_VIRTUAL, 5));
    ep_post(e, 0, OP(WRITE, .length = 1));
    ep_expect(e, 0, BAD_DESCRIPTOR);
    vm_expect_error(e->vm, "SELECT has too few bits");
    ep_write(e, SREP_SELECT, BP_PUT(SREP_SELECT_BITS, 3) | 4);
    ep_post(e, 0, OP(WRITE, .length = 1));
    g_assert_cmphex(remote_expect(e, SRIO_FTYPE_WRITE).src_id, ==, 0x51);

    card_enable_msix(e->card);
    ep_write(e, SREP_IRQ_ENABLE, BP_MASK(23, 16));
    for (unsigned which = 0; which < SREP_VIRTUALS; which++) {
        SrioPacket bell = doorbell(which);
        SrioPacket message = message_segment(0, 8, which, 0);

        bell.dest_id = message.dest_id = which << 4 | EP_ID;
        assert_answer(e, bell, ERROR);
        ep_give(e, QUEUE_OF(which, DOORBELLS), 1, 0);
        ep_give(e, QUEUE_OF(which, MAILBOX), 1, 8);
        g_assert_false(card_take_message(e->card, SREP_VECTOR_RECEIVE(which)));
        g_assert_cmphex(remote_ask(e, bell).src_id, ==, bell.dest_id);
        assert_answer(e, message, DONE);
        g_assert_true(card_take_message(e->card, SREP_VECTOR_RECEIVE(which)));
        g_assert_cmphex(ep_take(e, QUEUE_OF(which, DOORBELLS)).flow, ==,
                        BP_PUT(SREP_FLOW_VIRTUAL, which));
        ep_take_seeded(e, QUEUE_OF(which, MAILBOX), 8, which);
    }
}

static void test_port_writes(void)
{
    Ep *e = ep_start_with_peer("");
    SrioPacket p = { .ftype = SRIO_FTYPE_MAINTENANCE,
                     .ttype = SRIO_MAINT_PORT_WRITE,
                     .size = 0xb,
                     .wdptr = 1,
                     .length = 16 };

    memcpy(p.data, seeded_bytes(1, 16), 16);
    ep_give(e, SREP_QUEUE_PORT_WRITES, 1, 64);
    remote_send(e, p);
    remote_send(e, p);
    ep_take_seeded(e, SREP_QUEUE_PORT_WRITES, 16, 1);
    assert_counted(e, NO_BUFFER, 1);
    remote_expect_nothing(e);
}

static bool uses_letter(Ep *e, unsigned letter)
{
    bool used = false;

    for (unsigned i = 0; i < 4; i++) {
        SrioPacket p;

        ep_post(e, 0, OP(MESSAGE, .length = 8));
        p = remote_expect(e, SRIO_FTYPE_MESSAGE);
        remote_answer(e, &p, SRIO_STATUS_DONE, NULL, 0);
        used |= p.letter == letter;
    }
    return used;
}

static void test_letter_rests(void)
{
    Ep *e = ep_start_with_peer("");

    ep_write(e, SREP_RETRY_LIMIT, 0);
    for (unsigned stopped = 0; stopped < 2; stopped++) {
        SrioPacket first, second;

        ep_post(e, 0, OP(MESSAGE, .length = 512));
        first = remote_expect(e, SRIO_FTYPE_MESSAGE);
        second = remote_expect(e, SRIO_FTYPE_MESSAGE);
        if (stopped) {
            ep_open_ring(e, 0, 0);
        } else {
            remote_answer(e, &first, SRIO_STATUS_RETRY, NULL, 0);
            remote_answer(e, &second, SRIO_STATUS_DONE, NULL, 0);
            ep_expect(e, 0, RETRIED_OUT);
        }
        g_assert_false(uses_letter(e, first.letter));
        rio_peer_sync(e->peer);
        lab_step(EP_TIMEOUT_NS);
        g_assert_true(uses_letter(e, first.letter));
    }
}

/* As when a switch on the way is stopped, and then lets all of them go. */
static void test_late_responses(const void *operation)
{
    const bool is_message = GPOINTER_TO_INT(operation) == SREP_MESSAGE;
    const unsigned ftype = is_message ? SRIO_FTYPE_MESSAGE : SRIO_FTYPE_WRITE;
    const unsigned tags = is_message ? 4 : 3;
    const SrepSendDescriptor send =
        is_message ? OP(MESSAGE, .length = 8) : OP(WRITE_R, .length = 8);
    Ep *e = ep_start_with_peer("");
    SrioPacket held[4], p;

    for (unsigned i = 0; i <= tags; i++) {
        ep_post(e, 0, send);
        if (i < tags) {
            held[i] = remote_expect(e, ftype);
        } else {
            remote_expect(e, SRIO_FTYPE_MAINTENANCE);
        }
        rio_peer_sync(e->peer);
        lab_step(EP_TIMEOUT_NS);
        ep_expect(e, 0, TIMED_OUT);
    }

    ep_post(e, 0, send);
    p = remote_expect(e, SRIO_FTYPE_MAINTENANCE);
    g_assert_true(p.ttype == SRIO_MAINT_READ && p.hop_count == 0xff);
    assert_wait(e, 0, RESPONSE);
    remote_answer(e, &p, SRIO_STATUS_DONE, seeded_bytes(1, 8), 8);
    rio_peer_sync(e->peer);
    lab_step(EP_TIMEOUT_NS - 1);
    for (unsigned i = 0; i < tags; i++) {
        remote_answer(e, &held[i], SRIO_STATUS_DONE, NULL, 0);
    }
    remote_expect_nothing(e);
    assert_wait(e, 0, TURN);

    lab_step(1);
    p = remote_expect(e, ftype);
    remote_answer(e, &p, SRIO_STATUS_ERROR, NULL, 0);
    ep_expect(e, 0, REFUSED);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/message/doorbells-in", test_doorbells_in);
    lab_add_test("/message/retry", test_retry);
    lab_add_test("/message/lengths-and-mailboxes", test_lengths_and_mailboxes);
    lab_add_test("/message/segments-out", test_segments_out);
    lab_add_test("/message/letters", test_letters);
    lab_add_test("/message/reassembly", test_reassembly);
    lab_add_test("/message/contexts-run-out", test_contexts_run_out);
    lab_add_test("/message/bad-segments", test_bad_segments);
    lab_add_test("/message/bad-buffers", test_bad_buffers);
    lab_add_test("/message/many-senders-few-buffers",
                 test_many_senders_few_buffers);
    lab_add_test("/message/virtual-endpoints", test_virtual_endpoints);
    lab_add_test("/message/port-writes", test_port_writes);
    lab_add_test("/message/letter-rests", test_letter_rests);
    lab_add_case("/message/late-responses", GINT_TO_POINTER(SREP_MESSAGE),
                 test_late_responses);
    lab_add_case("/message/late-responses-to-writes",
                 GINT_TO_POINTER(SREP_WRITE_R), test_late_responses);
    return g_test_run();
}
