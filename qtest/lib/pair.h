/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Two QEMU processes, cabled back to back. Each has cables c0 and c1, link
 * controllers ht0 and ht1 in slots 1 and 2, and ml0 in slot 3, as far as the
 * options ask for them. Node 0 listens.
 */
#ifndef QTEST_BACKPLANE_PAIR_H
#define QTEST_BACKPLANE_PAIR_H

#include "ht.h"
#include "mlink.h"

#define SLOT_HT(link) (1U + (link))
#define SLOT_MLINK    3U

/* The strings are by node: more properties, without a leading comma. */
typedef struct PairOptions {
    bool two_links;
    bool no_ht; /* mlink is on the cables themselves */
    bool no_mlink;
    bool on_network; /* for metro.h: any number, and strings as for node 1 */
    const char *cable[2];
    const char *ht[2];
    const char *mlink[2];
    const char *arguments[2]; /* for QEMU, after our devices */
} PairOptions;

typedef struct Node {
    Vm *vm;
    Ht *ht[MLINK_LINKS];
    Card *mlink;
} Node;

typedef struct Pair {
    Node a, b;
} Pair;

/* One node alone, whose mlink is as it powered on. */
Node node_start(unsigned number, const PairOptions *options);
/* Whether mlink sees link 0 up. */
bool node_has_link(const Node *node);
void node_await_links(const Node *node);
/* Maps the devices again, after a reboot. */
void node_enable(const Node *node);

/* Both nodes, with links up and mlink_bring_up() done. */
Pair pair_start_with(const PairOptions *options);
#define pair_start(...) pair_start_with(&(PairOptions){ __VA_ARGS__ })

/* Waits until each end has taken in all that the other has sent. */
void pair_settle(const Pair *pair);

/* Writes seeded data into window 0 of the other node, and verifies it. */
void assert_write_crosses(const Node *from, const Node *to, uint32_t bytes);
/* Brings both up, once they have their links, and writes each way. */
void assert_joined(const Node *a, const Node *b);

#endif
