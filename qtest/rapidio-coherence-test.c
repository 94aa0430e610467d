/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Four endpoints use a few granules at random, each from its own thread. */
#include "qemu/osdep.h"
#include "qemu/atomic.h"
#include "backplane/random.h"
#include "lib/endpoint.h"

#define NODES    4
#define GRANULES 4
#define ROUNDS   5
#define STEPS    200

/* A granule has a word that each node counts up, and one that all do. */
#define JOINT NODES
#define WORDS (NODES + 1)

typedef struct Word {
    /* A read gives no less than `done` before it, nor more than `begun` after.
     */
    uint32_t begun, done;
} Word;

typedef struct Node {
    Ep *e;
    unsigned number;
    uint64_t seed;
    Word (*words)[WORDS];
} Node;

/* Two each at the first two homes; they all meet in a cache of two lines. */
static uint32_t offset_of(unsigned granule, unsigned word)
{
    return granule % 2 * SREP_SHARED_PART + granule / 2 * 64 + 4 * word;
}

static void raise_to(uint32_t *level, uint32_t value)
{
    for (uint32_t old = 0; old < value;) {
        old = qatomic_cmpxchg(level, old, value);
    }
}

/* An I/O read or flush of one word. */
static uint32_t by_ring(Ep *e, unsigned operation, uint32_t offset,
                        uint32_t value)
{
    SrepSendDescriptor d = OP(READ, .dest_id = offset / SREP_SHARED_PART + 1,
                              .remote = offset % SREP_SHARED_PART, .length = 4);

    d.control = operation;
    qtest_writel(e->vm->qts, EP_LOCAL, value);
    ep_post(e, 0, d);
    ep_expect(e, 0, DONE);
    return qtest_readl(e->vm->qts, EP_LOCAL);
}

static void read_word(Node *n, unsigned granule, unsigned index, bool cached)
{
    Word *word = &n->words[granule][index];
    uint32_t least = qatomic_load_acquire(&word->done);
    uint32_t offset = offset_of(granule, index);
    uint32_t value =
        cached ? ep_load(n->e, offset) : by_ring(n->e, SREP_IO_READ, offset, 0);

    g_assert_cmpuint(value, >=, least);
    g_assert_cmpuint(value, <=, qatomic_load_acquire(&word->begun));
    /* What one has seen, no other may then miss. */
    raise_to(&word->done, value);
}

static void write_own_word(Node *n, unsigned granule, bool cached)
{
    Word *word = &n->words[granule][n->number];
    uint32_t value = qatomic_inc_fetch(&word->begun);
    uint32_t offset = offset_of(granule, n->number);

    if (cached) {
        ep_store(n->e, offset, value);
    } else {
        by_ring(n->e, SREP_FLUSH, offset, value);
    }
    raise_to(&word->done, value);
}

/* Two writers at once would lose a count. */
static void add_to_joint_word(Node *n, unsigned granule)
{
    Word *word = &n->words[granule][JOINT];
    uint32_t offset = SREP_SHARED_RESERVED + offset_of(granule, JOINT), value;

    qatomic_inc(&word->begun);
    do {
        value = ep_load(n->e, offset) + 1;
        ep_store(n->e, offset, value);
    } while (!ep_read(n->e, SREP_SHARED_STORED));
    raise_to(&word->done, value);
}

static void *work(void *opaque)
{
    Node *n = opaque;

    for (unsigned i = 0; i < STEPS; i++) {
        unsigned granule = bp_random(&n->seed) % GRANULES;
        unsigned choice = bp_random(&n->seed) % 16;

        if (choice < 7) {
            read_word(n, granule, bp_random(&n->seed) % WORDS, choice);
        } else if (choice < 12) {
            write_own_word(n, granule, choice > 7);
        } else if (choice < 15) {
            add_to_joint_word(n, granule);
        } else {
            ep_write(n->e, SREP_SHARED_FLUSH, offset_of(granule, 0));
        }
        assert_ep(n->e, SREP_SHARED_STATUS, 0);
    }
    return NULL;
}

/* At rest: one writer or only readers, and the home knows of each. */
static void check_copies(Ep **e, unsigned granule)
{
    uint32_t offset = offset_of(granule, 0);
    unsigned home = offset / SREP_SHARED_PART;
    uint32_t directory = ep_probe_granule(e[home], offset), holders = 0;

    for (unsigned i = 0; i < NODES; i++) {
        uint32_t state = i == home ? 0 : ep_probe_granule(e[i], offset);

        if (state) {
            g_assert_cmphex(state, ==, directory & SREP_PROBE_STATE);
            holders |= BP_BIT(i);
        }
    }
    g_assert_cmphex(holders & ~directory, ==, 0);
    if (BP_GET(SREP_PROBE_STATE, directory) == SREP_MODIFIED) {
        g_assert_cmphex(holders, ==, directory & SREP_PROBE_SHARERS);
        g_assert_cmpint(ctpop32(holders), ==, 1);
    }
}

static uint32_t total(Ep **e, enum SrepCount which)
{
    uint32_t sum = 0;

    for (unsigned i = 0; i < NODES; i++) {
        sum += ep_read(e[i], SREP_COUNT(which));
    }
    return sum;
}

static void run_round(Node *nodes)
{
    GThread *threads[NODES];

    for (unsigned i = 0; i < NODES; i++) {
        threads[i] = g_thread_new("node", work, &nodes[i]);
    }
    for (unsigned i = 0; i < NODES; i++) {
        g_thread_join(threads[i]);
    }
}

/* Without a hold, conditional stores fail too. */
static void test_random(const void *data)
{
    bool small = GPOINTER_TO_UINT(data);
    Word words[GRANULES][WORDS] = {};
    Node nodes[NODES];
    Ep *e[NODES];

    ep_start_star(e, NODES, ",cache-lines=2", "");
    for (unsigned i = 0; i < NODES; i++) {
        ep_share(e[i], NODES, small ? SREP_SHARED_SMALL : 0);
        ep_write(e[i], SREP_SHARED_HOLD, small ? 0 : 100000);
        nodes[i] = (Node){ e[i], i, NODES * small + i + 1, words };
    }
    for (unsigned round = 0; round < ROUNDS; round++) {
        run_round(nodes);
        for (unsigned granule = 0; granule < GRANULES; granule++) {
            check_copies(e, granule);
        }
    }
    for (unsigned granule = 0; granule < GRANULES; granule++) {
        ep_write(e[3], SREP_SHARED_FLUSH, offset_of(granule, 0));
        for (unsigned i = 0; i < WORDS; i++) {
            uint32_t address =
                EP_HOME + offset_of(granule, i) % SREP_SHARED_PART;

            g_assert_cmpuint(qtest_readl(e[granule % 2]->vm->qts, address), ==,
                             words[granule][i].begun);
        }
    }
    g_test_message("%u collisions, %u interventions, %u castouts",
                   total(e, SREP_COUNT_COLLISIONS),
                   total(e, SREP_COUNT_INTERVENTIONS),
                   total(e, SREP_COUNT_CASTOUTS));
    g_assert_cmpuint(total(e, SREP_COUNT_COLLISIONS), >, 0);
    g_assert_cmpuint(total(e, SREP_COUNT_INTERVENTIONS), >, 0);
    g_assert_cmpuint(total(e, SREP_COUNT_CASTOUTS), >, 0);
    g_assert_cmpuint(total(e, SREP_COUNT_LOST), ==, 0);
    for (unsigned i = 0; i < NODES; i++) {
        ep_expect_logical(e[i], 0);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_case("/coherence/random/64", GUINT_TO_POINTER(false), test_random);
    lab_add_case("/coherence/random/32", GUINT_TO_POINTER(true), test_random);
    return g_test_run();
}
