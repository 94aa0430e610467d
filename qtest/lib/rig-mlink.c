/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rig's MLINK: on a bare cable, on ht-link, and across a METRO network. */
#include "qemu/osdep.h"
#include "metro.h"
#include "rig.h"

/* Enough attempts to fill a socket that nobody reads. */
#define TRIALS 8

static void probe(RigNode *node)
{
}

static bool has_link(RigNode *node)
{
    return card_read(node->card, MLINK_BOARD) & MLINK_BOARD_UP(0);
}

static void open_card(RigNode *node)
{
    mlink_bring_up(node->card);
    mlink_scan_unit(
        node->card, MLINK_NET_OUT_0,
        BP_SET(MLINK_SCAN_TRIALS, mlink_usual_scan(node->card), TRIALS));
    mlink_set_pointer(node->card, OUT_BOTH(OUT_BUF), RIG_SOURCE);
    mlink_set_pointer(node->card, OUT_BOTH(STATUS_PTR), RIG_RECORDS);
    mlink_set_window(node->card, 0, RIG_WINDOW, RIG_BYTES, MLINK_ACCESS_WRITE);
}

static void start_write(RigNode *node)
{
    mlink_launch(node->card, MLINK_OP_WRITE, !node->number, RIG_BYTES);
}

static RigOutcome outcome(RigNode *node)
{
    uint32_t state = card_read(node->card, OUT_BOTH(STATE));

    return !(state & MLINK_STATE_WAIT)   ? RIG_PENDING
           : state & MLINK_STATE_SUCCESS ? RIG_DONE
                                         : RIG_FAILED;
}

static const RigDriver driver = { probe, has_link, open_card, start_write,
                                  outcome };

/* The nodes have one link each, so no connection may head for the other. */
static void disable_second_links(Rig *rig)
{
    unsigned stages = vm_get(rig->vm, rig->id, "stages");

    for (unsigned i = 0; i < metro_routers(stages) * METRO_OUTPUTS; i++) {
        unsigned router = i / METRO_OUTPUTS, output = i % METRO_OUTPUTS;

        if (metro_next(stages, stages, router, output) % MLINK_LINKS) {
            vm_set(rig->vm,
                   lab_printf("%s/" METRO_WIRE_NAME, rig->id, stages, router,
                              output),
                   "disabled", "true");
        }
    }
}

const RigKind rig_mlink = {
    .name = "mlink",
    .driver = &driver,
    .card = "mlink,link0=c0",
    .numbered = true,
};

const RigKind rig_ht_link = {
    .name = "ht-link",
    .driver = &driver,
    .card = "mlink,link0=" RIG_LINK,
    .numbered = true,
    .on_ht_link = true,
};

const RigKind rig_metro = {
    .name = "metro",
    .driver = &driver,
    .card = "mlink,link0=" RIG_LINK,
    .numbered = true,
    .on_ht_link = true,
    .hub = "metro,port0=c0,port2=c1",
    .hub_ports_up = { "port0-up", "port2-up" },
    .configure_hub = disable_second_links,
    .ignores_reset = true,
    .backlog = "open-connections",
    .most_backlog = 1,
};
