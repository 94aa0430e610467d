/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every link carries and what waits for it, in the same terms for all. */
#ifndef TOOLS_TRAFFIC_H
#define TOOLS_TRAFFIC_H

#include "cluster/cluster.h"

#define DEFAULT_PATIENCE 1 /* in seconds */

typedef enum Flow {
    FLOW_CLEAR, /* nothing waits */
    FLOW_SLOW,  /* something does, and the queue moves */
    FLOW_STUCK,
} Flow;

/* What one direction of a link has carried. */
typedef struct Totals {
    guint64 bytes;
    guint64 packets;
    guint64 errors; /* that the far end has found */
    guint64 retries;
    guint64 drops; /* at either end */
} Totals;

/* One direction of a link: what END sends. */
typedef struct Lane {
    const LinkEnd *end;
    struct Lane *back;
    bool known; /* END's QEMU has answered */
    bool up;
    Speed speed;
    Totals totals;
    guint64 queue;
    guint64 queued_bytes;
    Flow flow;

    /* The latest reading of END. */
    guint64 figures[FIGURE_COUNT];
    guint64 tx_bytes;
    bool stalled;
    char *problem;
    bool card_waits; /* an mlink, which waits from end to end */
    guint64 card_progress;
    unsigned destination;

    /* Of the present wait. */
    gint64 moved_at; /* 0 if there is none */
    guint64 progress;
    guint64 errors_before;
    bool has_moved;
} Lane;

typedef struct Traffic {
    const Cluster *cluster;
    double patience; /* a queue that stands for so long is stuck */
    GPtrArray *lanes;
    gint64 read_at;
} Traffic;

Traffic *traffic_new(const Cluster *cluster, double patience);
void traffic_free(Traffic *traffic);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Traffic, traffic_free)

/* Reads every end, and judges by what it has seen before. */
void traffic_read(Traffic *traffic);
/* Reads, and then watches each queue until it moves or is stuck. */
Traffic *traffic_survey(const Cluster *cluster, const Session *session,
                        double patience);

Lane *lane_from(const Traffic *traffic, const LinkEnd *end);
/* "up", "down" or "cut" */
const char *lane_state(const Lane *lane);
const char *flow_name(Flow flow);

/* The end whose node must take what LANE holds. */
const LinkEnd *lane_awaits(const Lane *lane);
/* Why it cannot move at all, if that is plain to see; else NULL. */
char *lane_obstacle(const Traffic *traffic, const Lane *lane);

#endif
