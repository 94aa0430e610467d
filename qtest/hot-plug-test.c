/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Devices that are reset, unplugged and plugged in while they have work. */
#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "backplane/ht.h"
#include "lib/endpoint.h"
#include "lib/pmon.h"
#include "lib/rig.h"
#include "lib/tsi721.h"

/* Longer than any timer that a device may have left behind. */
#define LONG_AFTER_NS (30 * NANOSECONDS_PER_SECOND)

#define REPLUGS 3

static const uint8_t *copy_of(Vm *vm, uint64_t address, size_t size)
{
    uint8_t *bytes = lab_keep(g_malloc(size));

    qtest_bufread(vm->qts, address, bytes, size);
    return bytes;
}

static const uint8_t *records_of(RigNode *node)
{
    return copy_of(node->vm, RIG_RECORDS, RIG_RECORDS_SIZE);
}

/* Node a's card has just been stopped. Its memory is no longer the card's. */
static void assert_card_lets_go(Rig *rig, const uint8_t *records)
{
    size_t arrived = rig_arrived(&rig->b);

    relay_release(rig->relay);
    rig_expect_failure(&rig->b);
    lab_step(LONG_AFTER_NS);
    g_assert_cmpuint(rig_arrived(&rig->b), ==, arrived);
    g_assert_cmpmem(records_of(&rig->a), RIG_RECORDS_SIZE, records,
                    RIG_RECORDS_SIZE);
}

/* A configuration access whose response the relay is holding. */
static void ask_far_end(RigNode *node)
{
    if (node->link) {
        AWAIT_STILL(relay_is_holding(node->rig->relay, RELAY_TO_DEVICE));
        card_write(node->link, HT_REMOTE_ACCESS, BP_PUT(HT_REMOTE_SIZE, 4));
        g_assert_cmpuint(card_read(node->link, HT_REMOTE_STATUS), ==,
                         HT_REMOTE_BUSY);
    }
}

static void assert_far_end_answers(RigNode *node)
{
    if (node->link) {
        card_write(node->link, HT_REMOTE_ACCESS, BP_PUT(HT_REMOTE_SIZE, 1));
        AWAIT_STILL(card_read(node->link, HT_REMOTE_STATUS) == HT_REMOTE_DONE);
        g_assert_cmphex(card_read(node->link, HT_REMOTE_DATA), ==, HT_CAP_ID);
    }
}

static void reset_card(Rig *rig)
{
    const uint8_t *records = records_of(&rig->a);

    ask_far_end(&rig->a);
    vm_reboot(rig->vm);
    assert_card_lets_go(rig, records);
    rig_probe(&rig->a);
}

static void reset_switch(Rig *rig)
{
    vm_reboot(rig->vm);
    relay_release(rig->relay);
    if (rig->kind->ignores_reset) {
        rig_expect_done(&rig->a);
        rig_expect_done(&rig->b);
    } else {
        rig_expect_failure(&rig->a);
        rig_expect_failure(&rig->b);
    }
}

static void test_reset(const void *kind)
{
    Rig *rig = rig_start(kind, "");

    rig_catch_in_mid_transfer(rig);
    (rig->kind->hub ? reset_switch : reset_card)(rig);
    rig_await_links(rig);
    rig_open(rig);
    rig_assert_works(rig);
    assert_far_end_answers(&rig->a);
    g_assert_cmpuint(vm_get(rig->vm, rig->cable, "connections"), ==, 1);
}

/* In these two, the same read is asked for again after a reboot. */
static void test_endpoint_late_response(void)
{
    SrepSendDescriptor read = OP(READ, .length = 8);
    Ep *e = ep_start_with_peer("");
    SrioPacket old, new;

    ep_post(e, 0, read);
    old = remote_expect(e, SRIO_FTYPE_REQUEST);
    vm_reboot(e->vm);
    rio_peer_rejoin(e->peer);
    ep_probe(e);
    ep_post(e, 0, read);
    new = remote_expect(e, SRIO_FTYPE_REQUEST);

    remote_answer(e, &old, SRIO_STATUS_DONE, seeded_bytes(1, 8), 8);
    remote_answer(e, &new, SRIO_STATUS_DONE, seeded_bytes(2, 8), 8);
    ep_expect(e, 0, DONE);
    vm_assert_filled(e->vm, EP_LOCAL, 8, 2);
    ep_expect_logical(e, SRIO_LOGICAL_UNSOLICITED);
}

static SrioPacket ask_by_dma(TsiRing *ring)
{
    dma_add(ring, TSI721_NREAD, FAR_ID, 0, TSI_LOCAL, 8);
    ring_start(ring);
    return far_expect(ring->tsi, SRIO_FTYPE_REQUEST);
}

static void test_tsi721_late_response(void)
{
    Tsi *t = tsi_start_with_peer("");
    SrioPacket old = ask_by_dma(tsi_open_dma(t, 0)), new;
    TsiRing *ring;

    vm_reboot(t->vm);
    rio_peer_rejoin(t->peer);
    tsi_probe(t);
    ring = tsi_open_dma(t, 0);
    new = ask_by_dma(ring);

    far_answer(t, &old, SRIO_STATUS_DONE, seeded_bytes(1, 8));
    far_answer(t, &new, SRIO_STATUS_DONE, seeded_bytes(2, 8));
    ring_await(ring, TSI721_CAUSE_NONE);
    vm_assert_filled(t->vm, TSI_LOCAL, 8, 2);
    tsi_expect_logical(t, SRIO_LOGICAL_UNSOLICITED);
}

static void unplug_cards(Rig *rig)
{
    slot_unplug(rig->vm, RIG_CARD_SLOT, RIG_CARD);
    if (rig->a.link) {
        slot_unplug(rig->vm, RIG_LINK_SLOT, RIG_LINK);
    }
    g_assert_false(vm_get(rig->vm, "c0", "up"));
}

static void plug_cards(Rig *rig)
{
    if (rig->a.link) {
        slot_plug(rig->vm, RIG_LINK_SLOT, rig_link_device());
    }
    slot_plug(rig->vm, RIG_CARD_SLOT, rig_card_device(&rig->a));
    rig_probe(&rig->a);
    rig_reconnect(rig);
    rig_open(rig);
}

static void test_unplug(const void *kind)
{
    Rig *rig = rig_start(kind, "");
    const uint8_t *records;

    rig_catch_in_mid_transfer(rig);
    ask_far_end(&rig->a);
    records = records_of(&rig->a);
    unplug_cards(rig);
    assert_card_lets_go(rig, records);
    plug_cards(rig);
    rig_assert_works(rig);
    assert_far_end_answers(&rig->a);
}

static bool has_ended(RigNode *node)
{
    return rig_outcome(node) != RIG_PENDING;
}

/* Nothing is held, and the peer is still trying when the new card comes. */
static void test_replug_under_load(const void *kind)
{
    Rig *rig = rig_start(kind, "");

    for (unsigned i = 0; i < REPLUGS; i++) {
        rig_write(&rig->a);
        rig_write(&rig->b);
        unplug_cards(rig);
        plug_cards(rig);
        AWAIT_STEPPING(100 * SCALE_MS, has_ended(&rig->b));
        rig_assert_works(rig);
    }
}

static void assert_stays(Vm *vm, const char *id, const char *user)
{
    g_assert_cmpstr(vm_try_unplug(vm, id), ==,
                    lab_printf("'%s' is in use by '%s'", id, user));
}

static void test_cable_in_use(const void *data)
{
    const RigKind *kind = data;
    Rig *rig = rig_start(kind, "");

    rig_catch_in_mid_transfer(rig);
    assert_stays(rig->vm, rig->cable, rig->id);
    if (kind->hub) {
        assert_matches(vm_try_unplug(rig->vm, rig->id),
                       "does not support hotplugging");
    } else {
        /* A failed device_add takes nothing from the cable's user. */
        assert_matches(
            slot_try_plug(rig->vm, RIG_FREE_SLOT,
                          kind->on_ht_link ? "ht-link,cable=c0" : kind->card),
            lab_printf("'c0' is already in use by '%s'", rig->id));
    }
    relay_release(rig->relay);
    rig_expect_done(&rig->a);
    rig_expect_done(&rig->b);
}

static void test_link_in_use(void)
{
    Rig *rig = rig_start(&rig_ht_link, "");
    Vm *vm = rig->vm;

    rig_catch_in_mid_transfer(rig);
    assert_stays(vm, RIG_LINK, RIG_CARD);
    relay_release(rig->relay);
    rig_expect_done(&rig->a);
    rig_expect_done(&rig->b);

    /* A card that was pulled will want its link when it is put back. */
    vm_set(vm, RIG_CARD, "removed", "true");
    assert_stays(vm, RIG_LINK, RIG_CARD);

    /* Asking the user to go is not enough. */
    g_assert_cmpstr(vm_try_unplug(vm, RIG_CARD), ==, NULL);
    assert_stays(vm, RIG_LINK, RIG_CARD);
    slot_eject(vm, RIG_CARD_SLOT);
    qtest_qmp_eventwait(vm->qts, "DEVICE_DELETED");

    slot_plug(vm, RIG_CARD_SLOT, "mlink,id=second,link1=" RIG_LINK);
    assert_stays(vm, RIG_LINK, "second");
    slot_unplug(vm, RIG_CARD_SLOT, "second");

    /* Nor does a card that fails at its second link keep its first. */
    assert_matches(
        slot_try_plug(vm, RIG_CARD_SLOT, "mlink,link0=" RIG_LINK ",link1=c0"),
        "'c0' is already in use");
    g_assert_cmpstr(vm_try_unplug(vm, RIG_LINK), ==, NULL);

    /* It is as good as gone, so it takes no new user. */
    assert_matches(slot_try_plug(vm, RIG_CARD_SLOT, rig_card_device(&rig->a)),
                   "'" RIG_LINK "' is being unplugged");
    slot_eject(vm, RIG_LINK_SLOT);
    qtest_qmp_eventwait(vm->qts, "DEVICE_DELETED");
    plug_cards(rig);
    rig_assert_works(rig);
}

/* A guest can turn any slot off, whoever uses the card in it. */
static void test_link_ejected_in_use(void)
{
    Rig *rig = rig_start(&rig_ht_link, "");

    rig_catch_in_mid_transfer(rig);
    slot_eject(rig->vm, RIG_LINK_SLOT);
    relay_release(rig->relay);
    rig_expect_failure(&rig->a);
    rig_expect_failure(&rig->b);
    rig_write(&rig->a);
    rig_expect_failure(&rig->a);

    slot_unplug(rig->vm, RIG_CARD_SLOT, RIG_CARD);
    qtest_qmp_eventwait(rig->vm->qts, "DEVICE_DELETED");
    plug_cards(rig);
    rig_assert_works(rig);
}

static Pmon *open_pmon(Rig *rig)
{
    return pmon_open_at(rig->vm, slot_card(RIG_FREE_SLOT));
}

/* Counter 0 counts bytes sent, and counter 1 is about to overflow. */
static Unit start_counting(Pmon *pmon)
{
    Unit unit = pmon_find(pmon, PMON_TYPE_MLINK);

    unit_select(&unit, 0, SELECT(PMON_EVENT_BYTES, PMON_TX));
    unit_preload(&unit, 1, 1000);
    unit_select(&unit, 1, TICKS | PMON_UCCTL_FREEZE_ON_OVERFLOW);
    pmon_write(pmon, pmon->gctrl, PMON_GCTRL_INTERRUPT);
    return unit;
}

static void assert_counts_afresh(Rig *rig, Pmon *pmon)
{
    Unit unit = pmon_find(pmon, PMON_TYPE_MLINK);

    lab_step(LONG_AFTER_NS);
    assert_register(pmon, pmon->gctrl, 0);
    assert_register(pmon, pmon->gsts, 0);
    assert_count(&unit, 0, 0);
    g_assert_cmphex(unit_selection(&unit, 1), ==, 0);
    start_counting(pmon);
    rig_assert_works(rig);
    assert_count(&unit, 0, RIG_BYTES);
}

static void test_reset_pmon(void)
{
    Rig *rig = rig_start(&rig_mlink, "");

    slot_plug(rig->vm, RIG_FREE_SLOT, "pmon,id=pmon");
    start_counting(open_pmon(rig));
    rig_assert_works(rig);
    vm_reboot(rig->vm);
    rig_probe(&rig->a);
    rig_open(rig);
    assert_counts_afresh(rig, open_pmon(rig));
}

/* Its units are in the other cards, which carry on without it. */
static void test_unplug_pmon(void)
{
    Rig *rig = rig_start(&rig_mlink, "");

    slot_plug(rig->vm, RIG_FREE_SLOT, "pmon,id=pmon");
    start_counting(open_pmon(rig));
    rig_catch_in_mid_transfer(rig);
    slot_unplug(rig->vm, RIG_FREE_SLOT, "pmon");
    relay_release(rig->relay);
    rig_expect_done(&rig->a);
    rig_expect_done(&rig->b);
    lab_step(LONG_AFTER_NS);

    slot_plug(rig->vm, RIG_FREE_SLOT, "pmon,id=pmon");
    assert_counts_afresh(rig, open_pmon(rig));
}

/* A unit goes with its card, and takes its coming overflow along. */
static void test_unplug_counted_card(void)
{
    Rig *rig = rig_start(&rig_mlink, "");
    Pmon *pmon;

    slot_plug(rig->vm, RIG_FREE_SLOT, "pmon,id=pmon");
    pmon = open_pmon(rig);
    start_counting(pmon);
    rig_catch_in_mid_transfer(rig);
    unplug_cards(rig);
    relay_release(rig->relay);
    rig_expect_failure(&rig->b);
    lab_step(LONG_AFTER_NS);
    assert_register(pmon, pmon->gctrl, PMON_GCTRL_INTERRUPT);
    pmon_write(pmon, pmon->gctrl, 0);

    plug_cards(rig);
    assert_counts_afresh(rig, open_pmon(rig));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    rig_add_for_all("/busy/reset", test_reset);
    lab_add_test("/busy/reset/pmon", test_reset_pmon);
    lab_add_test("/busy/late-response/rapidio-endpoint",
                 test_endpoint_late_response);
    lab_add_test("/busy/late-response/tsi721", test_tsi721_late_response);
    rig_add_for_cards("/busy/unplug", test_unplug);
    lab_add_test("/busy/unplug/pmon", test_unplug_pmon);
    lab_add_test("/busy/unplug/counted-card", test_unplug_counted_card);
    rig_add_for_cards("/busy/replug", test_replug_under_load);
    rig_add_for_all("/in-use/cable", test_cable_in_use);
    lab_add_test("/in-use/link", test_link_in_use);
    lab_add_test("/in-use/link-ejected", test_link_ejected_in_use);
    return g_test_run();
}
