/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Two QEMU processes, cabled back to back. */
#include "qemu/osdep.h"
#include "pair.h"

static const char *more(const char *properties)
{
    return properties ? lab_printf(",%s", properties) : "";
}

Node node_start(unsigned number, const PairOptions *options)
{
    g_autoptr(GString) devices = g_string_new(NULL);
    g_autoptr(GString) links = g_string_new(NULL);
    unsigned count = options->two_links ? 2 : 1;
    unsigned side = options->on_network ? 1 : number;
    unsigned first = options->on_network ? metro_port(number, 0) : 0;
    Node node = {};

    for (unsigned i = 0; i < count; i++) {
        g_string_append_printf(devices,
                               " -device 'cable,id=c%u,%s=unix:%s%u%s'", i,
                               side ? "connect" : "listen", lab_path("c"),
                               first + i, more(options->cable[side]));
        if (!options->no_ht) {
            g_string_append_printf(
                devices, " -device ht-link,id=ht%u,cable=c%u,addr=%u%s", i, i,
                SLOT_HT(i), more(options->ht[side]));
        }
        g_string_append_printf(links, ",link%u=%s%u", i,
                               options->no_ht ? "c" : "ht", i);
    }
    if (!options->no_mlink) {
        g_string_append_printf(
            devices, " -device mlink,id=ml0,node=%u,addr=%u%s%s", number,
            SLOT_MLINK, links->str, more(options->mlink[side]));
    }
    node.vm = vm_start("%s %s", devices->str, options->arguments[side] ?: "");

    for (unsigned i = 0; i < count && !options->no_ht; i++) {
        node.ht[i] = ht_open(node.vm, SLOT_HT(i));
    }
    if (!options->no_mlink) {
        node.mlink = card_open(node.vm, SLOT_MLINK);
    }
    return node;
}

static bool has_cable(const Node *node, unsigned link)
{
    return node->ht[link] ||
           (node->mlink &&
            (card_read(node->mlink, MLINK_BOARD) & MLINK_BOARD_PRESENT(link)));
}

bool node_has_link(const Node *node)
{
    return card_read(node->mlink, MLINK_BOARD) & MLINK_BOARD_UP(0);
}

void node_await_links(const Node *node)
{
    for (unsigned i = 0; i < MLINK_LINKS; i++) {
        if (node->ht[i]) {
            AWAIT(ht_is_running(node->ht[i]));
        } else if (has_cable(node, i)) {
            AWAIT(card_read(node->mlink, MLINK_BOARD) & MLINK_BOARD_UP(i));
        }
    }
}

void node_enable(const Node *node)
{
    for (unsigned i = 0; i < MLINK_LINKS; i++) {
        if (node->ht[i]) {
            card_enable(node->ht[i]->card);
        }
    }
    if (node->mlink) {
        card_enable(node->mlink);
    }
}

Pair pair_start_with(const PairOptions *options)
{
    Pair pair;

    pair.a = node_start(0, options);
    pair.b = node_start(1, options);
    node_await_links(&pair.a);
    node_await_links(&pair.b);
    if (!options->no_mlink) {
        mlink_bring_up(pair.a.mlink);
        mlink_bring_up(pair.b.mlink);
    }
    return pair;
}

/* Read in this order, equal counts mean that no frame is on its way. */
static bool is_settled(const Pair *pair, const char *cable)
{
    uint64_t received = vm_get(pair->a.vm, cable, "rx-frames") +
                        vm_get(pair->b.vm, cable, "rx-frames");

    return received == vm_get(pair->a.vm, cable, "tx-frames") +
                           vm_get(pair->b.vm, cable, "tx-frames");
}

void pair_settle(const Pair *pair)
{
    AWAIT_STILL(is_settled(pair, "c0") &&
                (!has_cable(&pair->a, 1) || is_settled(pair, "c1")));
}

void assert_write_crosses(const Node *from, const Node *to, uint32_t bytes)
{
    static uint64_t seed;

    vm_fill(from->vm, MLINK_OUT_AREA, bytes, ++seed);
    mlink_do(from->mlink, MLINK_OP_WRITE,
             BP_GET(MLINK_BOARD_NODE, card_read(to->mlink, MLINK_BOARD)),
             bytes);
    vm_assert_filled(to->vm, MLINK_WINDOW_AREA, bytes, seed);
}

void assert_joined(const Node *a, const Node *b)
{
    node_await_links(a);
    node_await_links(b);
    mlink_bring_up(a->mlink);
    mlink_bring_up(b->mlink);
    assert_write_crosses(a, b, MLINK_MAX_BYTES);
    assert_write_crosses(b, a, MLINK_DWORD);
}
