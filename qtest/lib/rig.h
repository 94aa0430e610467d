/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Any device under load, for tests that are the same on every fabric. Nodes a
 * and b write to each other's memory, with their cards in slots. The device
 * under test is a's card, or else a switch between them, and a relay stands
 * between it and b:
 *
 *     a --- relay --- b            a --- switch --- relay --- b
 */
#ifndef QTEST_BACKPLANE_RIG_H
#define QTEST_BACKPLANE_RIG_H

#include "qemu/units.h"
#include "relay.h"
#include "slot.h"

/* In a node's RAM. */
#define RIG_RECORDS      MiB /* descriptors, and the status of each write */
#define RIG_RECORDS_SIZE (32 * KiB)
#define RIG_SOURCE       (32 * MiB)
#define RIG_WINDOW       (64 * MiB)

/* Of a write; several frames on every fabric. */
#define RIG_BYTES (192 * KiB)
/* What the relay lets through, to catch one half way. */
#define RIG_HALF (RIG_BYTES / 2)

/* The ids of a node's devices, which are in these slots. */
#define RIG_CARD      "card"
#define RIG_CARD_SLOT 0
#define RIG_LINK      "link"
#define RIG_LINK_SLOT 1
#define RIG_FREE_SLOT 2
#define RIG_SWITCH    "switch"

typedef struct Rig Rig;

typedef enum RigOutcome {
    RIG_PENDING,
    RIG_DONE,
    RIG_FAILED,
} RigOutcome;

typedef struct RigNode {
    Rig *rig;
    unsigned number; /* 0 for a, 1 for b */
    Vm *vm;
    Card *card, *link;
    void *driver;
    uint64_t seed; /* of its latest write */
} RigNode;

typedef struct RigDriver {
    /* From power-on, with the link still down. It maps the card's BARs. */
    void (*probe)(RigNode *node);
    bool (*has_link)(RigNode *node);
    /* Opens RIG_WINDOW to the other node, and prepares to reach its. */
    void (*open)(RigNode *node);
    /* RIG_BYTES from RIG_SOURCE, which the other node acknowledges. */
    void (*write)(RigNode *node);
    RigOutcome (*outcome)(RigNode *node);
} RigDriver;

typedef struct RigKind {
    const char *name;
    const RigDriver *driver;
    const char *card; /* as for -device */
    bool numbered;    /* it takes `node` */
    bool on_ht_link;
    bool waits_for_room; /* a write that cannot start has no time-out */

    const char *hub; /* the switch, with cables c0 to a and c1 to b */
    const char *hub_ports_up[2];
    void (*configure_hub)(Rig *rig);
    bool ignores_reset;

    /* The property for what the device has queued towards b, and its bound. */
    const char *backlog;
    uint64_t most_backlog;
} RigKind;

extern const RigKind rig_mlink, rig_ht_link, rig_metro;
extern const RigKind rig_tsi721, rig_rapidio_endpoint, rig_rapidio_switch;
extern const RigKind rig_asi_endpoint, rig_asi_switch;

struct Rig {
    const RigKind *kind;
    RigNode a, b;
    Relay *relay;

    /* Of the device under test. */
    Vm *vm;
    const char *id;
    const char *cable; /* towards the relay */

    uint64_t frames_lost; /* by the relay, less those that it made up */
};

/* Add PATH/NAME, with the RigKind as its data, for all or for the cards. */
void rig_add_for_all(const char *path, void (*test)(const void *kind));
void rig_add_for_cards(const char *path, void (*test)(const void *kind));

/* All is up and open. ARGUMENTS are more for the nodes' QEMUs. */
Rig *rig_start(const RigKind *kind, const char *arguments);
/* Hangs up if need be, calls again and waits for the links. */
void rig_reconnect(Rig *rig);
/* Waits until the links are up and no frame is on its way. */
void rig_await_links(Rig *rig);
void rig_settle(Rig *rig);
/* Brings a card up again after a reset, and then the rest of its node. */
void rig_probe(RigNode *node);
void rig_open(Rig *rig);

const char *rig_card_device(const RigNode *node);
const char *rig_link_device(void);

/* Starts a write of new seeded bytes. */
void rig_write(RigNode *from);
RigOutcome rig_outcome(RigNode *from);
/* While virtual time stands still; and all of it must have arrived. */
void rig_expect_done(RigNode *from);
/* While virtual time runs, so that time-outs do. */
void rig_expect_failure(RigNode *from);
/* How many of its bytes have arrived. What follows must be untouched. */
size_t rig_arrived(RigNode *from);
/* A write each way, at once. */
void rig_assert_works(Rig *rig);
/* The same, but the relay holds both half way. */
void rig_catch_in_mid_transfer(Rig *rig);

#endif
