/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Failed DMA, lost interrupts and surprise removal. None is the driver's
 * mistake, so the lab's check for guest errors is part of every case.
 */
#include "qemu/osdep.h"
#include "qemu/host-utils.h"
#include "hw/pci/pci_regs.h"
#include "lib/asi-card.h"
#undef assert_counted /* each card has its own */
#include "lib/endpoint.h"
#include "lib/pair.h"
#include "lib/tsi721.h"

static void arm(Vm *vm, const char *id, const char *fault, const char *text)
{
    vm_set(vm, id, fault, lab_printf("\"%s\"", text));
}

static bool take_abort(Card *card)
{
    uint16_t status = qpci_config_readw(card->pci, PCI_STATUS);

    qpci_config_writew(card->pci, PCI_STATUS, PCI_STATUS_REC_TARGET_ABORT);
    return status & PCI_STATUS_REC_TARGET_ABORT;
}

static bool write_fails(const Node *node)
{
    bool failed;

    mlink_launch(node->mlink, MLINK_OP_WRITE, 1, 64);
    AWAIT(mlink_state(node->mlink, MLINK_STATE_WAIT));
    failed = mlink_state(node->mlink, MLINK_STATE_PERROR) == MLINK_PERROR_DMA;
    g_assert_cmpint(take_abort(node->mlink), ==, failed);
    card_write(node->mlink, OUT_BOTH(CONFIGURATION),
               MLINK_CONFIGURATION_CLEAR_PERROR);
    card_write(node->mlink, OUT_BOTH(CONFIGURATION), 0);
    return failed;
}

static uint32_t failed_writes(const Node *node, unsigned count)
{
    uint32_t failed = 0;

    for (unsigned i = 0; i < count; i++) {
        failed |= (uint32_t)write_fails(node) << i;
    }
    return failed;
}

static void test_mlink_dma(void)
{
    Pair pair =
        pair_start(.no_ht = true, .mlink = { "fail-dma=read,,nth=2,,count=2" });
    Vm *vm = pair.a.vm;
    uint32_t first;

    g_assert_cmphex(failed_writes(&pair.a, 4), ==, 0x6);
    g_assert_cmpuint(vm_get(vm, "ml0", "failed-dmas"), ==, 2);

    arm(vm, "ml0", "fail-dma", "read,chance=0.5,seed=1");
    first = failed_writes(&pair.a, 16);
    g_assert_cmpuint(vm_get(vm, "ml0", "failed-dmas"), ==, 2 + ctpop32(first));
    arm(vm, "ml0", "fail-dma", "read,chance=0.5,seed=2");
    g_assert_cmphex(failed_writes(&pair.a, 16), !=, first);
    arm(vm, "ml0", "fail-dma", "read,chance=0.5,seed=1");
    g_assert_cmphex(failed_writes(&pair.a, 16), ==, first);

    /* The driver's own mistakes are still laid at its door. */
    arm(vm, "ml0", "fail-dma", "any");
    g_assert_true(write_fails(&pair.a));
    mlink_set_pointer(pair.a.mlink, OUT_BOTH(OUT_BUF), 0x70000000);
    mlink_launch(pair.a.mlink, MLINK_OP_WRITE, 1, 64);
    vm_expect_error(vm, "no DMA at 0x70000000");
}

static void test_asi_dma(void)
{
    AsiPair pair = asi_pair_start("", "");

    vm_fill(pair.a->vm, ASI_OUT_AREA, 64, 1);
    arm(pair.b->vm, "as0", "fail-dma", "write");
    assert_status(asi_card_try(pair.a, 0, asi_store_to(ASI_NODE_B, 64, 0)),
                  ASI_REMOTE_FAILED);
    vm_assert_zero(pair.b->vm, ASI_WINDOW_AREA, 64);
    g_assert_true(take_abort(pair.b->card));
    asi_card_send(pair.a, 0, asi_store_to(ASI_NODE_B, 64, 0));
    vm_assert_filled(pair.b->vm, ASI_WINDOW_AREA, 64, 1);
}

static void test_tsi721_dma(void)
{
    TsiRing *ring;
    Tsi *a, *b;

    tsi_start_pair(&a, &b, "");
    ring = tsi_open_dma(a, 0);
    arm(a->vm, "rio0", "fail-dma", "read,nth=2");
    vm_restore(a->vm);
    tsi_await_link(a);
    dma_add(ring, TSI721_ALL_NWRITE_R, FAR_ID, TSI_REMOTE, TSI_LOCAL, 8);
    ring_start(ring);
    ring_await(ring, TSI721_CAUSE_MEMORY);
    g_assert_true(take_abort(a->card));
    g_assert_cmpuint(vm_get(a->vm, "rio0", "failed-dmas"), ==, 1);
}

static void test_endpoint_dma(void)
{
    SrepSendDescriptor add =
        OP(ATOMIC_INCREMENT, .remote = EP_REMOTE, .length = 1);
    Ep *a, *b;

    ep_start_pair(&a, &b, "");
    arm(a->vm, "rio0", "fail-dma", "read,nth=2");
    ep_post(a, 0, OP(WRITE_R, .remote = EP_REMOTE, .length = 8));
    ep_expect(a, 0, DMA_FAILED);
    g_assert_true(take_abort(a->card));

    /* An atomic both reads and writes. */
    for (unsigned i = 0; i < 2; i++) {
        arm(b->vm, "rio0", "fail-dma", i ? "write" : "read");
        ep_post(a, 0, add);
        ep_expect(a, 0, REFUSED);
        g_assert_true(take_abort(b->card));
        vm_assert_zero(b->vm, EP_EXPOSED, 8);
    }
    g_assert_cmpuint(vm_get(b->vm, "rio0", "failed-dmas"), ==, 2);

    /* With no descriptor to report in, the ring stops. */
    arm(a->vm, "rio0", "fail-dma", "read");
    ep_post(a, 0, add);
    AWAIT(ep_take_irq(a, SREP_IRQ_STOPPED));
    assert_ep(a, SENDER(0, SIZE), 0);
    ep_open_ring(a, 0, 0);
    ep_post(a, 0, add);
    ep_expect(a, 0, DONE);
    g_assert_cmpuint(qtest_readb(b->vm->qts, EP_EXPOSED), ==, 1);
}

/* The cause shows in the register whether or not the interrupt arrives. */
static void finish_an_operation(Card *card)
{
    card_write(card, MLINK_IRQ_STATUS, MLINK_IRQ_DONE);
    mlink_do(card, MLINK_OP_NOOP, 1, 0);
    g_assert_true(card_read(card, MLINK_IRQ_STATUS) & MLINK_IRQ_DONE);
}

static void test_card_interrupts(void)
{
    Pair pair = pair_start(.no_ht = true);
    Card *card = pair.a.mlink;

    card_watch_intx(card);
    card_write(card, MLINK_IRQ_ENABLE, MLINK_IRQ_DONE);
    arm(card->vm, "ml0", "lose-irq", "any,nth=2");
    for (unsigned i = 1; i <= 3; i++) {
        finish_an_operation(card);
        g_assert_cmpint(card_intx(card), ==, i != 2);
    }

    card_write(card, MLINK_IRQ_STATUS, MLINK_IRQ_DONE);
    card_enable_msix(card);
    arm(card->vm, "ml0", "lose-irq", lab_printf("%d", MLINK_VECTOR_RECEIVE));
    finish_an_operation(card);
    g_assert_true(card_take_message(card, MLINK_VECTOR_SEND));
    arm(card->vm, "ml0", "lose-irq", lab_printf("%d", MLINK_VECTOR_SEND));
    for (unsigned i = 1; i <= 2; i++) {
        finish_an_operation(card);
        g_assert_cmpint(card_take_message(card, MLINK_VECTOR_SEND), ==, i != 1);
    }
    g_assert_cmpuint(vm_get(card->vm, "ml0", "lost-interrupts"), ==, 2);
}

static void test_tsi721_interrupts(void)
{
    Tsi *t = tsi_start_with_peer("");
    unsigned registers = TSI721_DOORBELL(0);

    card_enable_msix(t->card);
    t->card->bar = t->card->pci->msix_table_bar;
    tsi_open_doorbells(t, 0, 0);
    arm(t->vm, "rio0", "lose-irq", "any");
    for (unsigned i = 1; i <= 2; i++) {
        far_ring(t, i);
        g_assert_cmpuint(tsi_take_doorbell(t, 0, FAR_ID), ==, i);
        g_assert_cmpint(card_take_message(t->card, TSI721_VECTOR_DOORBELL), ==,
                        i != 1);
        tsi_write(t, registers + TSI721_DOORBELL_IRQ,
                  TSI721_DOORBELL_IRQ_RECEIVED);
    }
    g_assert_cmpuint(vm_get(t->vm, "rio0", "lost-interrupts"), ==, 1);
}

static void test_endpoint_interrupts(void)
{
    Ep *e = ep_start_with_peer("");

    card_enable_msix(e->card);
    ep_write(e, SREP_IRQ_ENABLE, SREP_IRQ_SENT(0));
    arm(e->vm, "rio0", "lose-irq", "any,nth=2");
    for (unsigned i = 1; i <= 3; i++) {
        ep_post(e, 0, OP(WRITE, .remote = EP_REMOTE, .length = 8));
        ep_expect(e, 0, DONE);
        g_assert_cmpint(card_take_message(e->card, SREP_VECTOR_SEND), ==,
                        i != 2);
        g_assert_true(ep_take_irq(e, SREP_IRQ_SENT(0)));
    }
    g_assert_cmpuint(vm_get(e->vm, "rio0", "lost-interrupts"), ==, 1);
}

static void assert_gone(Card *card)
{
    card_write(card, 0, 0);
    card_command(card, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER, 0);
    g_assert_cmphex(card_read(card, 0), ==, UINT32_MAX);
    g_assert_cmphex(qpci_io_readb(card->pci, card->bar, 5), ==, UINT8_MAX);
    g_assert_cmphex(qpci_config_readl(card->pci, PCI_VENDOR_ID), ==,
                    UINT32_MAX);
}

static void pull(Card *card, const char *id)
{
    vm_set(card->vm, id, "removed", "true");
    assert_gone(card);
    g_assert_cmpuint(vm_get(card->vm, id, "removals"), ==, 1);
}

/* It comes back as from a reset, to be set up again. */
static void insert(Card *card, const char *id)
{
    vm_set(card->vm, id, "removed", "false");
    g_assert_cmphex(qpci_config_readw(card->pci, PCI_COMMAND), ==, 0);
    card_enable(card);
}

static void test_remove_mlink(void)
{
    Pair pair = pair_start(.no_ht = true);
    Card *card = pair.a.mlink;

    card_watch_intx(card);
    card_write(card, MLINK_IRQ_ENABLE, MLINK_IRQ_LINK);
    g_assert_true(card_intx(card));
    pull(card, "ml0");
    g_assert_false(card_intx(card));
    AWAIT(!node_has_link(&pair.b));

    vm_restore(pair.a.vm);
    assert_gone(card);
    vm_reboot(pair.a.vm);
    assert_gone(card);
    g_assert_false(vm_get(pair.a.vm, "c0", "up"));

    insert(card, "ml0");
    node_await_links(&pair.a);
    node_await_links(&pair.b);
    mlink_bring_up(card);
    assert_write_crosses(&pair.b, &pair.a, 4096);
}

/* The link stays up, but nothing is behind it. */
static void test_remove_mlink_from_ht(void)
{
    Pair pair = pair_start();

    pull(pair.a.mlink, "ml0");
    vm_fill(pair.b.vm, MLINK_OUT_AREA, 64, 1);
    mlink_set_retries(pair.b.mlink, 1, 0);
    mlink_launch(pair.b.mlink, MLINK_OP_WRITE, 0, 64);
    AWAIT_STEPPING(100 * 1000 * 1000,
                   mlink_state(pair.b.mlink, MLINK_STATE_WAIT));
    g_assert_cmpuint(mlink_state(pair.b.mlink, MLINK_STATE_PROBLEM), ==,
                     MLINK_PROBLEM_NO_REPLY);
    g_assert_true(ht_is_running(pair.b.ht[0]));
    vm_assert_zero(pair.a.vm, MLINK_WINDOW_AREA, 64);

    insert(pair.a.mlink, "ml0");
    mlink_bring_up(pair.a.mlink);
    assert_write_crosses(&pair.b, &pair.a, 4096);
}

static void test_remove_ht(void)
{
    Pair pair = pair_start();

    pull(pair.a.ht[0]->card, "ht0");
    g_assert_false(node_has_link(&pair.a));
    AWAIT(!ht_is_running(pair.b.ht[0]));
    insert(pair.a.ht[0]->card, "ht0");
    ht_await_running(pair.a.ht[0], pair.b.ht[0]);
    assert_write_crosses(&pair.a, &pair.b, 4096);
}

static void test_remove_tsi721(void)
{
    TsiRing *ring;
    Tsi *a, *b;

    tsi_start_pair(&a, &b, "");
    pull(a->card, "rio0");
    g_assert_cmphex(qpci_io_readl(a->card->pci, a->windows, 0), ==, UINT32_MAX);
    AWAIT(!vm_get(b->vm, "rio0", "up"));

    insert(a->card, "rio0");
    tsi_probe(a);
    tsi_await_link(a);
    ring = tsi_open_dma(a, 0);
    vm_fill(a->vm, TSI_LOCAL, 64, 1);
    dma_add(ring, TSI721_ALL_NWRITE_R, FAR_ID, TSI_REMOTE, TSI_LOCAL, 64);
    ring_start(ring);
    ring_await(ring, TSI721_CAUSE_NONE);
    vm_assert_filled(b->vm, TSI_EXPOSED, 64, 1);
}

static void test_remove_endpoint(void)
{
    Ep *a, *b;

    ep_start_pair(&a, &b, "");
    ep_share(a, 2, 0);
    g_assert_cmphex(ep_load(a, 0), ==, 0);
    pull(a->card, "rio0");
    g_assert_cmphex(ep_load(a, 0), ==, UINT32_MAX);
    AWAIT(!vm_get(b->vm, "rio0", "up"));

    insert(a->card, "rio0");
    ep_probe(a);
    ep_await_link(a);
    vm_fill(a->vm, EP_LOCAL, 64, 1);
    ep_post(a, 0, OP(WRITE_R, .remote = EP_REMOTE, .length = 64));
    ep_expect(a, 0, DONE);
    vm_assert_filled(b->vm, EP_EXPOSED, 64, 1);
}

static void test_remove_asi(void)
{
    AsiPair pair = asi_pair_start("", "");

    pull(pair.a->card, "as0");
    AWAIT(!asi_card_is_up(pair.b));
    insert(pair.a->card, "as0");
    asi_card_set_up(pair.a);
    asi_pair_join(pair, ASI_MAX_MPS);
    asi_card_send(pair.b, 0, asi_store_to(ASI_NODE_A, 64, 0));
}

static void test_bad_faults(void)
{
    Vm *vm = node_start(0, &(PairOptions){}).vm;

    assert_matches(vm_try_set(vm, "ml0", "fail-dma", "\"all\""),
                   "must start with any, read or write, not 'all'");
    assert_matches(vm_try_set(vm, "ml0", "fail-dma", "\"any,type=read\""),
                   "'type' is not one of nth");
    assert_matches(vm_try_set(vm, "ml0", "lose-irq", "\"3\""),
                   "a vector from 0 to 2, not '3'");
    g_assert_cmpstr(vm_get_text(vm, "ml0", "fail-dma"), ==, "");
    assert_matches(vm_try_set(vm, "ht0", "fail-dma", "\"any\""),
                   "ht-link does no DMA");
    assert_refused("-device pmon,fail-dma=any", "pmon does no DMA");
    assert_refused("-device pmon,removed=on", "once the device exists");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/device-fault/dma/mlink", test_mlink_dma);
    lab_add_test("/device-fault/dma/asi", test_asi_dma);
    lab_add_test("/device-fault/dma/tsi721", test_tsi721_dma);
    lab_add_test("/device-fault/dma/endpoint", test_endpoint_dma);
    lab_add_test("/device-fault/irq/endpoint", test_endpoint_interrupts);
    lab_add_test("/device-fault/irq/card", test_card_interrupts);
    lab_add_test("/device-fault/irq/tsi721", test_tsi721_interrupts);
    lab_add_test("/device-fault/remove/mlink", test_remove_mlink);
    lab_add_test("/device-fault/remove/mlink-from-ht",
                 test_remove_mlink_from_ht);
    lab_add_test("/device-fault/remove/ht", test_remove_ht);
    lab_add_test("/device-fault/remove/tsi721", test_remove_tsi721);
    lab_add_test("/device-fault/remove/endpoint", test_remove_endpoint);
    lab_add_test("/device-fault/remove/asi", test_remove_asi);
    lab_add_test("/device-fault/bad", test_bad_faults);
    return g_test_run();
}
