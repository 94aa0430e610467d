/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A card whose driver aims its DMA, or its interrupt messages, at itself. */
#include "qemu/osdep.h"
#include "backplane/ht.h"
#include "lib/asi-card.h"
#undef assert_counted /* each card has its own */
#include "lib/endpoint.h"
#include "lib/pair.h"
#include "lib/pmon.h"
#include "lib/rig.h"
#include "lib/tsi721.h"

/* Writing CAUSE to the register at ENABLE sends VECTOR's message. */
typedef struct Interrupt {
    const RigKind *kind;
    unsigned enable;
    uint32_t cause;
    unsigned vector;
    unsigned raise; /* where to write CAUSE first, if it is not pending yet */
    bool within_write;
} Interrupt;

static const Interrupt interrupts[] = {
    { &rig_ht_link, HT_IRQ_ENABLE, HT_IRQ_UP },
    { &rig_mlink, MLINK_IRQ_ENABLE, MLINK_IRQ_LINK, MLINK_VECTOR_EVENT,
      .within_write = true },
    { &rig_tsi721, TSI721_DOORBELL(0) + TSI721_DOORBELL_IRQ_ENABLE,
      TSI721_DOORBELL_IRQ_RECEIVED, TSI721_VECTOR_DOORBELL,
      TSI721_DOORBELL(0) + TSI721_DOORBELL_IRQ_SET, true },
    { &rig_rapidio_endpoint, SREP_IRQ_ENABLE, SREP_IRQ_LINK,
      SREP_VECTOR_EVENT },
    { &rig_asi_endpoint, ASI_IRQ_ENABLE, ASI_IRQ_LINK, ASI_VECTOR_EVENT,
      .within_write = true },
};

/* Shows that the message is sent, and leaves it disabled again. */
static void prove_interrupt(Card *card, const Interrupt *irq)
{
    card_write(card, irq->enable, irq->cause);
    AWAIT_STILL(card_take_message(card, irq->vector));
    card_write(card, irq->enable, 0);
}

static Card *card_with_message(Rig *rig, const Interrupt *irq)
{
    Card *card = rig->a.link ?: rig->a.card;

    card_enable_msix(card);
    card_enable(card);
    if (irq->kind == &rig_tsi721) {
        card->pci->msix_table_bar = card->bar;
    }
    if (irq->raise) {
        card_write(card, irq->raise, irq->cause);
    }
    prove_interrupt(card, irq);
    return card;
}

static void assert_message_is_blocked(Card *card, const Interrupt *irq)
{
    card_aim_vector(card, irq->vector, card->bar.addr + irq->enable, 0);
    card_write(card, irq->enable, irq->cause);
    g_assert_false(card_take_message(card, irq->vector));
    g_assert_cmphex(card_read(card, irq->enable), ==, irq->cause);
}

static void test_message_at_own_registers(const void *data)
{
    const Interrupt *irq = data;
    Rig *rig = rig_start(irq->kind, "");

    assert_message_is_blocked(card_with_message(rig, irq), irq);
    rig_assert_works(rig);
}

static void test_pmon_message_at_own_registers(void)
{
    Pmon *pmon = pmon_open(vm_start("-device ht-link,addr=1 " PMON_DEVICE));
    Interrupt irq = { .enable = pmon->gctrl - pmon->table,
                      .cause = PMON_GCTRL_INTERRUPT };
    Unit unit = pmon_unit(pmon, 1);

    unit_preload(&unit, 0, 1);
    unit_select(&unit, 0, TICKS);
    lab_step(1000);
    card_enable_msix(pmon->card);
    prove_interrupt(pmon->card, &irq);
    assert_message_is_blocked(pmon->card, &irq);
}

/*
 * The message turns the slot off, so the card goes while it is sending that.
 * The last two bytes of this write have found the BAR already, as another
 * CPU's access might have. They would be a guest error, if they arrived.
 */
static void test_message_ejects(const void *data)
{
    const Interrupt *irq = data;
    Rig *rig = rig_start(irq->kind, NATIVE_SLOTS);
    Card *card = card_with_message(rig, irq);
    unsigned slot = rig->a.link ? RIG_LINK_SLOT : RIG_CARD_SLOT;
    const uint32_t words[] = { cpu_to_le32(irq->cause), 0 };

    card_aim_vector(card, irq->vector, slot_control_address(rig->vm, slot),
                    SLOT_POWER_OFF);
    rig_catch_in_mid_transfer(rig);
    qtest_memwrite(rig->vm->qts, card->bar.addr + irq->enable, words,
                   irq->within_write ? 6 : 4);
    AWAIT_STILL(qpci_config_readw(card->pci, PCI_VENDOR_ID) == UINT16_MAX);
    g_assert_false(vm_get(rig->vm, "c0", "up"));
    relay_release(rig->relay);
    rig_expect_failure(&rig->b);
}

static void test_mlink_receiver(void)
{
    Pair pair = pair_start(.no_ht = true);
    Card *a = pair.a.mlink, *b = pair.b.mlink;
    uint64_t registers = b->bar.addr + MLINK_IRQ_ENABLE;

    mlink_set_retries(a, 1, 0);
    qtest_memset(pair.a.vm->qts, MLINK_OUT_AREA, 0xff, 8);
    mlink_set_window(b, 0, registers, 8,
                     MLINK_ACCESS_READ | MLINK_ACCESS_WRITE);
    mlink_queue_buffer(b, 0, registers - sizeof(MlinkInvocation));
    for (unsigned op = MLINK_OP_READ; op <= MLINK_OP_INVOKE; op++) {
        g_assert_cmpint(mlink_try(a, op, 1, 8), ==, MLINK_PROBLEM_DROPPED);
        vm_expect_error(pair.b.vm,
                        lab_printf("no DMA at 0x%" PRIx64, registers));
        g_assert_cmphex(card_read(b, MLINK_IRQ_ENABLE), ==, 0);
    }
    mlink_bring_up(b);
    assert_write_crosses(&pair.a, &pair.b, 4096);
}

static void test_tsi721_receivers(void)
{
    Tsi *t = tsi_start_with_peer("");
    uint64_t registers = t->card->bar.addr;
    SrioPacket write = { .ftype = SRIO_FTYPE_WRITE,
                         .ttype = SRIO_WRITE_NWRITE_R };
    TsiInbox *in = tsi_open_inbox(t, 0);

    tsi_write_address(t, TSI721_INBOUND(0) + TSI721_WINDOW_TARGET, registers);
    tsi_write_address(t, TSI721_INBOUND(0), TSI721_WINDOW_ENABLE);
    srio_aim(&write, t->peer->address_bits, SRIO_COMPONENT_TAG, 4, true);
    memset(write.data, 0xff, SRIO_DWORD);
    expect_status(t, write, ERROR);
    vm_expect_error(t->vm, "INBOUND0: the target at .* is not RAM");

    qtest_writeq(t->vm->qts, in->free, registers + SRIO_COMPONENT_TAG);
    expect_status(t, far_segment(0, 0, 8, 1, 0), ERROR);
    vm_expect_error(t->vm, "INBOX4: the buffer at .* is not RAM");
    assert_tsi(t, SRIO_COMPONENT_TAG, 0);

    tsi_open_doorbells(t, 0, 0);
    tsi_write_address(t, TSI721_DOORBELL(0) + TSI721_DOORBELL_QUEUE,
                      t->bells.addr);
    tsi_write(t, TSI721_DOORBELL(0) + TSI721_DOORBELL_CONTROL,
              TSI721_CONTROL_INIT);
    g_assert_cmpuint(far_ring(t, 1), ==, SRIO_STATUS_ERROR);
    vm_expect_error(t->vm, "DOORBELL0: the queue at .* is not RAM");
    far_expect_nothing(t);

    in = tsi_open_inbox(t, 0);
    expect_status(t, far_segment(0, 0, 8, 2, 0), DONE);
    inbox_take(in, FAR_ID, 8, 2);
    tsi_open_doorbells(t, 0, 0);
    g_assert_cmpuint(far_ring(t, 2), ==, SRIO_STATUS_DONE);
    g_assert_cmpuint(tsi_take_doorbell(t, 0, FAR_ID), ==, 2);
}

/* A load from either of these BARs would wait for the fabric. */
static void test_endpoint_shared_bar(void)
{
    Ep *a, *b;

    ep_start_pair(&a, &b, "");
    ep_share(a, 2, 0);
    ep_share(b, 2, 0);
    ep_post(a, 0,
            OP(WRITE_R, .address = a->shared.addr + SREP_SHARED_PART,
               .remote = EP_REMOTE, .length = 8));
    ep_expect(a, 0, DMA_FAILED);
    vm_expect_error(a->vm, "a payload at .* is not in RAM");
    assert_counted(a, MISSES, 0);

    ep_write(a, SREP_SHARED_CONTROL, 0);
    ep_write(a, SREP_SHARED_HOME, a->shared.addr);
    ep_write(a, SREP_SHARED_CONTROL,
             SREP_SHARED_ENABLE | BP_PUT(SREP_SHARED_LAST, 1));
    g_assert_cmphex(ep_load(a, 0), ==, UINT32_MAX);
    vm_expect_error(a->vm, "the shared memory at .* is not in RAM");
    assert_ep(a, SREP_SHARED_STATUS, SREP_DMA_FAILED);

    /* A peer's request is served outside QEMU's re-entrancy guard. */
    ep_write(a, SREP_SHARED_CONTROL, 0);
    ep_write(a, SREP_SHARED_HOME, a->card->bar.addr);
    ep_write(a, SREP_SHARED_CONTROL,
             SREP_SHARED_ENABLE | BP_PUT(SREP_SHARED_LAST, 1));
    g_assert_cmphex(ep_load(b, 0), ==, UINT32_MAX);
    vm_expect_error(a->vm, "the shared memory at .* is not in RAM");

    ep_write(a, SREP_SHARED_CONTROL, 0);
    ep_share(a, 2, 0);
    ep_store(b, 0, 7);
    g_assert_cmpuint(ep_load(a, 0), ==, 7);
}

static void test_asi_window(void)
{
    AsiPair p = asi_pair_start("", "");

    asi_card_open_window(p.b, 0, p.b->card->bar.addr + ASI_IRQ_ENABLE, 4,
                         ASI_ALLOW_LOAD | ASI_ALLOW_STORE);
    qtest_memset(p.a->vm->qts, ASI_OUT_AREA, 0xff, 4);
    assert_status(asi_card_try(p.a, 0, asi_store_to(ASI_NODE_B, 4, 0)),
                  ASI_REMOTE_FAILED);
    vm_expect_error(p.b->vm, "WINDOW0.BASE: .* is not in RAM");
    assert_status(asi_card_try(p.a, 0, asi_load_from(ASI_NODE_B, 4, 0)),
                  ASI_REMOTE_FAILED);
    vm_expect_error(p.b->vm, "WINDOW0.BASE: .* is not in RAM");
    g_assert_cmphex(asi_card_read(p.b, ASI_IRQ_ENABLE), ==, 0);

    asi_card_open_window(p.b, 0, ASI_WINDOW_AREA, 4, ASI_ALLOW_STORE);
    asi_card_send(p.a, 0, asi_store_to(ASI_NODE_B, 4, 0));
    g_assert_cmphex(qtest_readl(p.b->vm->qts, ASI_WINDOW_AREA), ==, UINT32_MAX);
}

static void add_for_each_card(const char *path, void (*test)(const void *irq))
{
    for (size_t i = 0; i < ARRAY_SIZE(interrupts); i++) {
        g_autofree char *name =
            g_strdup_printf("%s/%s", path, interrupts[i].kind->name);

        lab_add_case(name, &interrupts[i], test);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_for_each_card("/own-bar/message", test_message_at_own_registers);
    lab_add_test("/own-bar/message/pmon", test_pmon_message_at_own_registers);
    add_for_each_card("/own-bar/eject", test_message_ejects);
    lab_add_test("/own-bar/dma/mlink", test_mlink_receiver);
    lab_add_test("/own-bar/dma/tsi721", test_tsi721_receivers);
    lab_add_test("/own-bar/dma/rapidio-endpoint", test_endpoint_shared_bar);
    lab_add_test("/own-bar/dma/asi-endpoint", test_asi_window);
    return g_test_run();
}
