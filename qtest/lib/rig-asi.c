/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rig's Advanced Switching: the card, and a switch. */
#include "qemu/osdep.h"
#include "asi-card.h"
#include "rig.h"

#define SWITCH_PORTS 3

static void probe(RigNode *node)
{
    AsiCard *card = node->driver = lab_keep(g_new0(AsiCard, 1));

    *card = (AsiCard){ node->vm, node->card, node->number };
    asi_card_set_up(card);
    node->card = card->card;
}

static bool has_link(RigNode *node)
{
    return asi_card_is_up(node->driver);
}

static void open_card(RigNode *node)
{
    AsiPath path = {};

    if (node->rig->kind->hub) {
        asi_path_extend(&path, SWITCH_PORTS, node->number, !node->number);
    }
    asi_card_route(node->driver, !node->number, path);
    asi_card_set(node->driver, ASI_FABRIC_MPS, ASI_MAX_MPS);
    asi_card_open_window(node->driver, 0, RIG_WINDOW, RIG_BYTES,
                         ASI_ALLOW_STORE);
}

static void start_write(RigNode *node)
{
    AsiSendDescriptor store = asi_store_to(!node->number, RIG_BYTES, 0);

    store.address = RIG_SOURCE;
    asi_card_post(node->driver, 0, store);
}

static RigOutcome outcome(RigNode *node)
{
    AsiCard *card = node->driver;
    enum AsiStatus status = asi_card_status(card, 0, card->posted[0] - 1);

    return status == ASI_PENDING ? RIG_PENDING
           : status == ASI_DONE  ? RIG_DONE
                                 : RIG_FAILED;
}

static const RigDriver driver = { probe, has_link, open_card, start_write,
                                  outcome };

const RigKind rig_asi_endpoint = {
    .name = "asi-endpoint",
    .driver = &driver,
    .card = "asi-endpoint,cable=c0",
    .numbered = true,
    .backlog = "backlog",
    .most_backlog = 48 * KiB,
};

const RigKind rig_asi_switch = {
    .name = "asi-switch",
    .driver = &driver,
    .card = "asi-endpoint,cable=c0",
    .numbered = true,
    .hub = "asi-switch,ports=" G_STRINGIFY(SWITCH_PORTS) ",port0=c0,port1=c1",
    .hub_ports_up = { "port0-up", "port1-up" },
    .backlog = "port1-backlog",
    .most_backlog = 256 * KiB,
};
