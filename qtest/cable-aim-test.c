/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Faults aimed at packets, as each fabric's devices then see them. */
#include "qemu/osdep.h"
#include "qemu/host-utils.h"
#include "lib/asi-card.h"
#include "lib/pair.h"
#include "lib/tsi721.h"

static void aim(Vm *vm, const char *text)
{
    vm_set(vm, "c0", "aim", lab_printf("\"%s\"", text));
}

static void assert_struck(Vm *vm, const char *action, uint64_t count)
{
    bool drops = !strcmp(action, "drop");

    g_assert_cmpuint(vm_get(vm, "c0", "dropped-packets"), ==, drops * count);
    g_assert_cmpuint(vm_get(vm, "c0", "corrupted-packets"), ==, !drops * count);
    g_assert_cmpstr(vm_get_text(vm, "c0", "aim"), ==, "");
}

static unsigned attempts_of(const Node *node, unsigned op, uint32_t bytes)
{
    mlink_do(node->mlink, op, 1, bytes);
    return mlink_state(node->mlink, MLINK_STATE_ATTEMPTS);
}

typedef struct MlinkCase {
    const char *path;
    const char *action;
    bool no_ht;
    enum MlinkProblem problem;
} MlinkCase;

static const MlinkCase mlink_cases[] = {
    { "/cable/aim/mlink/corrupt", "corrupt", true, MLINK_PROBLEM_BAD_MESSAGE },
    { "/cable/aim/mlink/drop", "drop", true, MLINK_PROBLEM_BAD_MESSAGE },
    { "/cable/aim/ht/corrupt", "corrupt", false, MLINK_PROBLEM_BAD_MESSAGE },
    { "/cable/aim/ht/drop", "drop", false, MLINK_PROBLEM_BAD_MESSAGE },
};

static void test_mlink(const void *data)
{
    const MlinkCase *c = data;
    Pair pair = pair_start(.no_ht = c->no_ht);

    aim(pair.a.vm, lab_printf("%s,type=write,nth=3", c->action));
    g_assert_cmpuint(attempts_of(&pair.a, MLINK_OP_WRITE, 64), ==, 1);
    g_assert_cmpuint(attempts_of(&pair.a, MLINK_OP_READ, 64), ==, 1);
    g_assert_cmpuint(attempts_of(&pair.a, MLINK_OP_WRITE, 64), ==, 1);
    g_assert_cmpuint(attempts_of(&pair.a, MLINK_OP_NOOP, 0), ==, 1);
    g_assert_cmpstr(vm_get_text(pair.a.vm, "c0", "aim"), ==,
                    lab_printf("%s,type=write,count=1", c->action));

    assert_write_crosses(&pair.a, &pair.b, 4096);
    g_assert_cmpuint(mlink_state(pair.a.mlink, MLINK_STATE_ATTEMPTS), ==, 2);
    g_assert_cmpuint(record_field(pair.a.mlink, 0, MLINK_STATUS_PROBLEM), ==,
                     c->problem);
    assert_struck(pair.a.vm, c->action, 1);
    if (!c->no_ht) {
        g_assert_true(ht_control(pair.b.ht[0]) & HT_CONTROL_CRC_ERROR);
        g_assert_false(ht_control(pair.a.ht[0]) & HT_CONTROL_CRC_ERROR);
    }
    g_assert_cmpuint(attempts_of(&pair.a, MLINK_OP_WRITE, 64), ==, 1);
}

static void test_ht_config(void)
{
    Pair pair = pair_start();
    Ht *ht = pair.a.ht[0];

    aim(pair.a.vm, "corrupt,type=config");
    g_assert_cmpuint(attempts_of(&pair.a, MLINK_OP_WRITE, 64), ==, 1);
    g_assert_cmpint(ht_remote_try(ht, HT_ACCESS(0, 4), 0), ==,
                    HT_REMOTE_CORRUPT);
    g_assert_cmpint(ht_remote_try(ht, HT_ACCESS(0, 4), 0), ==, HT_REMOTE_DONE);
}

static void test_in_process(void)
{
    Vm *vm = vm_start("-device cable,id=c1 -device cable,id=c0,peer=c1,"
                      "aim=corrupt,,type=reply,,count=2 "
                      "-device mlink,link0=c1,node=0,addr=1 "
                      "-device mlink,link0=c0,node=1,addr=2");
    Node a = { .vm = vm, .mlink = card_open(vm, 1) };

    node_await_links(&a);
    mlink_bring_up(a.mlink);
    mlink_bring_up(card_open(vm, 2));
    g_assert_cmpuint(attempts_of(&a, MLINK_OP_NOOP, 0), ==, 3);
    g_assert_cmpuint(record_field(a.mlink, 1, MLINK_STATUS_PROBLEM), ==,
                     MLINK_PROBLEM_BAD_REPLY);
    assert_struck(vm, "corrupt", 2);
}

#define SERIES 32

/* A bit for each of the next operations that fails at its only attempt. */
static uint32_t failures(const Node *node, unsigned count)
{
    uint32_t failed = 0;

    mlink_set_retries(node->mlink, 1, 0);
    for (unsigned i = 0; i < count; i++) {
        failed |= (uint32_t) !!mlink_try(node->mlink, MLINK_OP_NOOP, 1, 0) << i;
    }
    return failed;
}

static void test_seed(void)
{
    Pair pair = pair_start(.no_ht = true, .cable = { "seed=7" });
    uint32_t first, half;

    aim(pair.a.vm, "corrupt,type=noop,chance=0.5");
    first = failures(&pair.a, SERIES);
    g_assert_cmpuint(ctpop32(first), >, SERIES / 4);
    g_assert_cmpuint(ctpop32(first), <, 3 * SERIES / 4);
    g_assert_cmpuint(vm_get(pair.a.vm, "c0", "corrupted-packets"), ==,
                     ctpop32(first));

    aim(pair.a.vm, "corrupt,type=noop,chance=0.5,seed=8");
    g_assert_cmphex(failures(&pair.a, SERIES), !=, first);

    /* Neither the kind of fault nor a snapshot on the way changes the pick. */
    aim(pair.a.vm, "drop,type=noop,chance=0.5,seed=7");
    half = failures(&pair.a, SERIES / 2);
    vm_restore(pair.a.vm);
    AWAIT(vm_get(pair.b.vm, "c0", "connections") == 2);
    node_await_links(&pair.a);
    node_await_links(&pair.b);
    g_assert_cmphex(half | failures(&pair.a, SERIES / 2) << SERIES / 2, ==,
                    first);
}

typedef struct RapidioCase {
    const char *path;
    const char *action;
    bool coded;
} RapidioCase;

static const RapidioCase rapidio_cases[] = {
    { "/cable/aim/rapidio/corrupt", "corrupt" },
    { "/cable/aim/rapidio/drop", "drop" },
    { "/cable/aim/rapidio/corrupt-coded", "corrupt", true },
    { "/cable/aim/rapidio/drop-coded", "drop", true },
};

static void write_across(TsiRing *ring, Tsi *far, uint32_t bytes, uint64_t seed)
{
    vm_fill(ring->tsi->vm, TSI_LOCAL, bytes, seed);
    dma_add(ring, TSI721_ALL_NWRITE_R, FAR_ID, TSI_REMOTE, TSI_LOCAL, bytes);
    ring_start(ring);
    ring_await(ring, TSI721_CAUSE_NONE);
    vm_assert_filled(far->vm, TSI_EXPOSED, bytes, seed);
}

static void test_rapidio(const void *data)
{
    const RapidioCase *c = data;
    bool drops = !strcmp(c->action, "drop");
    TsiRing *ring;
    Tsi *a, *b;

    tsi_start_pair(&a, &b, "");
    vm_set(a->vm, "c0", "checksums", c->coded ? "true" : "false");
    vm_set(b->vm, "c0", "checksums", c->coded ? "true" : "false");
    ring = tsi_open_dma(a, 0);
    aim(a->vm, lab_printf("%s,type=nwrite-r,nth=8", c->action));
    write_across(ring, b, 4 * SRIO_MAX_PAYLOAD, 1);
    g_assert_cmpuint(vm_get(b->vm, "rio0", "errors"), ==, 0);

    /* The last but one of a burst, so the link sends just two again. */
    write_across(ring, b, 5 * SRIO_MAX_PAYLOAD, 2);
    assert_struck(a->vm, c->action, 1);
    g_assert_cmpuint(vm_get(a->vm, "rio0", "resent"), ==, 2);
    g_assert_cmphex(tsi_read(b, TSI_ERROR(ERROR_DETECT)) &
                        (SRIO_ERROR_PACKET_CRC | SRIO_ERROR_CHARACTER),
                    ==,
                    drops ? SRIO_ERROR_CHARACTER | SRIO_ERROR_PACKET_CRC
                          : SRIO_ERROR_PACKET_CRC);

    aim(b->vm, lab_printf("%s,type=packet-accepted,nth=2", c->action));
    write_across(ring, b, 8 * SRIO_MAX_PAYLOAD, 3);
    assert_struck(b->vm, c->action, 1);
    g_assert_true(tsi_read(a, TSI_ERROR(ERROR_DETECT)) &
                  (drops ? SRIO_ERROR_CHARACTER : SRIO_ERROR_SYMBOL_CRC));
}

/* Nothing follows the last segment, so only the cable can tell of its loss. */
static void test_asi(const void *action)
{
    const uint32_t bytes = 3 * ASI_MAX_MPS;
    AsiPair pair = asi_pair_start("", "");

    asi_card_give(pair.b, ASI_QUEUE_ETHERNET, 1);
    vm_fill(pair.a->vm, ASI_OUT_AREA, bytes, 1);
    aim(pair.a->vm, lab_printf("%s,type=ethernet,nth=4", (char *)action));
    asi_card_send(pair.a, 0, asi_store_to(ASI_NODE_B, bytes, 0));
    g_assert_cmpuint(vm_get(pair.b->vm, "as0", "errors"), ==, 0);

    asi_card_send(pair.a, 0, asi_frame_to(ASI_NODE_B, bytes, 0));
    asi_card_expect(pair.b, ASI_QUEUE_ETHERNET, bytes, 1);
    assert_struck(pair.a->vm, action, 1);
    g_assert_cmpuint(vm_get(pair.b->vm, "as0", "errors"), ==, 1);
    g_assert_cmpuint(vm_get(pair.a->vm, "as0", "replayed"), ==, 1);

    aim(pair.b->vm, lab_printf("%s,type=ack", (char *)action));
    asi_card_send(pair.a, 0, asi_store_to(ASI_NODE_B, 8, 0));
    AWAIT(vm_get(pair.a->vm, "as0", "errors") == 1);
    assert_struck(pair.b->vm, action, 1);
}

static void test_bad_aims(void)
{
    static const char *const cases[][2] = {
        { "bend", "must start with corrupt or drop, not 'bend'" },
        { "nth=2", "must start with corrupt or drop" },
        { "drop,type=nwrite",
          "no type of packet 'nwrite', only packet, .*write" },
        { "drop,nth=0", "'nth' must be a whole number from 1, not '0'" },
        { "drop,count=-1", "'count' must be" },
        { "drop,chance=2", "'chance' must be from 0 to 1" },
        { "drop,chance=nan", "'chance' must be from 0 to 1" },
        { "drop,nht=2", "'nht' is not one of type, nth" },
        { "drop,nth.a=2", "'nth' is not one of" },
    };
    Vm *vm = node_start(0, &(PairOptions){}).vm;

    aim(vm, "corrupt,nth=5");
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_matches(
            vm_try_set(vm, "c0", "aim", lab_printf("\"%s\"", cases[i][0])),
            cases[i][1]);
        g_assert_cmpstr(vm_get_text(vm, "c0", "aim"), ==,
                        "corrupt,type=packet,nth=5,count=1");
    }
    aim(vm, "");
    assert_struck(vm, "corrupt", 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    LAB_ADD_CASES(mlink_cases, test_mlink);
    lab_add_test("/cable/aim/ht/config", test_ht_config);
    lab_add_test("/cable/aim/in-process", test_in_process);
    lab_add_test("/cable/aim/seed", test_seed);
    LAB_ADD_CASES(rapidio_cases, test_rapidio);
    lab_add_case("/cable/aim/asi/corrupt", "corrupt", test_asi);
    lab_add_case("/cable/aim/asi/drop", "drop", test_asi);
    lab_add_test("/cable/aim/bad", test_bad_aims);
    return g_test_run();
}
