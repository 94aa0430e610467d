/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Any device under load. */
#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "rig.h"

/* Half of the shortest time-out. */
#define FAILURE_STEP_NS (500 * SCALE_MS)

static const RigKind *const kinds[] = {
    &rig_mlink,        &rig_ht_link,          &rig_metro,
    &rig_tsi721,       &rig_rapidio_endpoint, &rig_rapidio_switch,
    &rig_asi_endpoint, &rig_asi_switch,
};

static void add_cases(const char *path, void (*test)(const void *kind),
                      bool switches)
{
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        g_autofree char *name = g_strdup_printf("%s/%s", path, kinds[i]->name);

        if (switches || !kinds[i]->hub) {
            lab_add_case(name, kinds[i], test);
        }
    }
}

void rig_add_for_all(const char *path, void (*test)(const void *kind))
{
    add_cases(path, test, true);
}

void rig_add_for_cards(const char *path, void (*test)(const void *kind))
{
    add_cases(path, test, false);
}

const char *rig_card_device(const RigNode *node)
{
    const RigKind *kind = node->rig->kind;

    return lab_printf("%s,id=" RIG_CARD "%s", kind->card,
                      kind->numbered ? lab_printf(",node=%u", node->number)
                                     : "");
}

const char *rig_link_device(void)
{
    return "ht-link,id=" RIG_LINK ",cable=c0";
}

static const char *cable_at(const char *id, const char *role,
                            const char *socket)
{
    return lab_printf("-device 'cable,id=%s,%s=unix:%s'", id, role,
                      lab_path(socket));
}

void rig_probe(RigNode *node)
{
    slots_configure(node->vm);
    if (node->rig->kind->on_ht_link) {
        node->link = card_open(node->vm, slot_card(RIG_LINK_SLOT));
    }
    node->card = card_open(node->vm, slot_card(RIG_CARD_SLOT));
    node->rig->kind->driver->probe(node);
}

static void start_node(Rig *rig, RigNode *node, const char *cable,
                       const char *arguments)
{
    const char *link = rig->kind->on_ht_link
                           ? lab_printf("-device %s,bus=slot%u",
                                        rig_link_device(), RIG_LINK_SLOT)
                           : "";

    node->rig = rig;
    node->number = node == &rig->b;
    node->vm =
        vm_start("%s %s %s -device %s,bus=slot%u %s", slot_arguments(), cable,
                 link, rig_card_device(node), RIG_CARD_SLOT, arguments);
    rig_probe(node);
}

static RigNode *other_than(RigNode *node)
{
    return node->number ? &node->rig->a : &node->rig->b;
}

/* Read in this order, the count is never too low. */
static uint64_t frames_missing(Vm *one, const char *cable, Vm *other)
{
    uint64_t received =
        vm_get(one, cable, "rx-frames") + vm_get(other, "c0", "rx-frames");

    return vm_get(one, cable, "tx-frames") + vm_get(other, "c0", "tx-frames") -
           received;
}

static uint64_t frames_sent(Rig *rig)
{
    return vm_get(rig->vm, rig->cable, "tx-frames") +
           vm_get(rig->vm, "c0", "tx-frames");
}

static bool is_settled(Rig *rig)
{
    uint64_t sent = frames_sent(rig);

    return frames_missing(rig->vm, rig->cable, rig->b.vm) == rig->frames_lost &&
           (!rig->kind->hub || !frames_missing(rig->vm, "c0", rig->a.vm)) &&
           frames_sent(rig) == sent;
}

void rig_settle(Rig *rig)
{
    AWAIT_STILL(is_settled(rig));
}

static bool links_are_up(Rig *rig)
{
    const RigKind *kind = rig->kind;

    return kind->driver->has_link(&rig->a) && kind->driver->has_link(&rig->b) &&
           (!kind->hub || (vm_get(rig->vm, rig->id, kind->hub_ports_up[0]) &&
                           vm_get(rig->vm, rig->id, kind->hub_ports_up[1])));
}

void rig_await_links(Rig *rig)
{
    AWAIT(is_settled(rig) && links_are_up(rig) && is_settled(rig));
}

void rig_reconnect(Rig *rig)
{
    relay_hang_up(rig->relay);
    AWAIT_STILL(!vm_get(rig->vm, rig->cable, "up") &&
                !vm_get(rig->b.vm, "c0", "up"));
    rig->frames_lost = frames_missing(rig->vm, rig->cable, rig->b.vm);
    relay_connect(rig->relay);
    rig_await_links(rig);
}

void rig_open(Rig *rig)
{
    rig->kind->driver->open(&rig->a);
    rig->kind->driver->open(&rig->b);
    if (rig->kind->configure_hub) {
        rig->kind->configure_hub(rig);
    }
}

Rig *rig_start(const RigKind *kind, const char *arguments)
{
    Rig *rig = lab_keep(g_new0(Rig, 1));

    rig->kind = kind;
    if (kind->hub) {
        rig->vm = vm_start_bare("%s %s -device %s,id=" RIG_SWITCH,
                                cable_at("c0", "listen", "hub"),
                                cable_at("c1", "listen", "device"), kind->hub);
        rig->id = RIG_SWITCH;
        rig->cable = "c1";
        start_node(rig, &rig->a, cable_at("c0", "connect", "hub"), arguments);
    } else {
        start_node(rig, &rig->a, cable_at("c0", "listen", "device"), arguments);
        rig->vm = rig->a.vm;
        rig->id = kind->on_ht_link ? RIG_LINK : RIG_CARD;
        rig->cable = "c0";
    }
    rig->relay = relay_new("device", "peer");
    start_node(rig, &rig->b, cable_at("c0", "connect", "peer"), arguments);
    rig_reconnect(rig);
    rig_open(rig);
    return rig;
}

static void prepare_write(RigNode *from)
{
    static uint64_t seed;

    from->seed = ++seed;
    vm_fill(from->vm, RIG_SOURCE, RIG_BYTES, from->seed);
    qtest_memset(other_than(from)->vm->qts, RIG_WINDOW, 0, RIG_BYTES);
}

void rig_write(RigNode *from)
{
    prepare_write(from);
    from->rig->kind->driver->write(from);
}

RigOutcome rig_outcome(RigNode *from)
{
    return from->rig->kind->driver->outcome(from);
}

void rig_expect_done(RigNode *from)
{
    AWAIT_STILL(rig_outcome(from) != RIG_PENDING);
    g_assert_cmpint(rig_outcome(from), ==, RIG_DONE);
    vm_assert_filled(other_than(from)->vm, RIG_WINDOW, RIG_BYTES, from->seed);
}

void rig_expect_failure(RigNode *from)
{
    AWAIT_STEPPING(FAILURE_STEP_NS, rig_outcome(from) != RIG_PENDING);
    g_assert_cmpint(rig_outcome(from), ==, RIG_FAILED);
}

size_t rig_arrived(RigNode *from)
{
    const uint8_t *sent = seeded_bytes(from->seed, RIG_BYTES);
    g_autofree uint8_t *found = g_malloc(RIG_BYTES);
    size_t size = RIG_BYTES;

    qtest_bufread(other_than(from)->vm->qts, RIG_WINDOW, found, RIG_BYTES);
    while (size && !found[size - 1]) {
        size--;
    }
    g_assert_cmpmem(found, size, sent, size);
    return size;
}

static void write_both_ways(Rig *rig)
{
    prepare_write(&rig->a);
    prepare_write(&rig->b);
    rig->kind->driver->write(&rig->a);
    rig->kind->driver->write(&rig->b);
}

void rig_assert_works(Rig *rig)
{
    rig_settle(rig);
    write_both_ways(rig);
    rig_expect_done(&rig->a);
    rig_expect_done(&rig->b);
}

static bool has_begun_to_arrive(RigNode *from)
{
    return qtest_readq(other_than(from)->vm->qts, RIG_WINDOW);
}

static void hold_both_ways(Rig *rig, size_t after)
{
    relay_hold_after(rig->relay, RELAY_TO_PEER, after);
    relay_hold_after(rig->relay, RELAY_TO_DEVICE, after);
}

void rig_catch_in_mid_transfer(Rig *rig)
{
    rig_settle(rig);
    /* With a head start, one's responses would take the other's window. */
    hold_both_ways(rig, 0);
    write_both_ways(rig);
    hold_both_ways(rig, RIG_HALF);
    AWAIT_STILL(has_begun_to_arrive(&rig->a) && has_begun_to_arrive(&rig->b));
    g_assert_cmpint(rig_outcome(&rig->a), ==, RIG_PENDING);
    g_assert_cmpint(rig_outcome(&rig->b), ==, RIG_PENDING);
}
