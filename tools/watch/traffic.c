/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "watch/traffic.h"

#include "cluster/cables.h"
#include "hosts/share.h"

#define SECONDS_BETWEEN_LOOKS 0.05

Traffic *traffic_new(const Cluster *cluster, double patience)
{
    Traffic *traffic = g_new0(Traffic, 1);

    *traffic = (Traffic){ cluster, patience, g_ptr_array_new_full(1, g_free) };
    FOREACH(Link, link, cluster->topology->links) {
        Lane *lanes[] = { g_new0(Lane, 1), g_new0(Lane, 1) };

        for (int side = 0; side < 2; side++) {
            lanes[side]->end = &link->ends[side];
            lanes[side]->back = lanes[!side];
            g_ptr_array_add(traffic->lanes, lanes[side]);
        }
    }
    return traffic;
}

void traffic_free(Traffic *traffic)
{
    FOREACH(Lane, lane, traffic->lanes) {
        g_free(lane->speed.text);
        g_free(lane->problem);
    }
    g_ptr_array_unref(traffic->lanes);
    g_free(traffic);
}

Lane *lane_from(const Traffic *traffic, const LinkEnd *end)
{
    return traffic->lanes
        ->pdata[2 * end->link->index + (end - end->link->ends)];
}

const char *lane_state(const Lane *lane)
{
    return lane->up ? "up" : lane->end->link->cut ? "cut" : "down";
}

const char *flow_name(Flow flow)
{
    return WORDS("clear", "slow", "stuck")[flow];
}

/* Takes ANSWER. A boolean is 0 or 1, and no answer is 0. */
static guint64 as_number(JsonNode *answer)
{
    g_autoptr(JsonNode) value = answer;

    return value ? json_node_get_int(value) : 0;
}

static guint64 reported(const Cluster *cluster, const LinkEnd *end,
                        const char *name)
{
    return name ? as_number(end_report(cluster, end, name)) : 0;
}

static void take_problem(Lane *lane, JsonNode *answer)
{
    g_autoptr(JsonNode) value = answer;

    if (value && *json_node_get_string(value)) {
        lane->problem = json_node_dup_string(value);
    }
}

static void read_port(const Cluster *cluster, Lane *lane, const Fabric *fabric)
{
    const LinkEnd *end = lane->end;

    for (int i = 0; i < FIGURE_COUNT; i++) {
        lane->figures[i] = reported(cluster, end, fabric->figures[i]);
    }
    lane->stalled = reported(cluster, end, fabric->stalled);
    if (fabric->problem && lane->figures[FIGURE_QUEUE]) {
        take_problem(lane, end_report(cluster, end, fabric->problem));
    }
    if (lane->up) {
        lane->speed = fabric->speed(reported(cluster, end, fabric->trained[0]),
                                    reported(cluster, end, fabric->trained[1]));
    }
}

/* An mlink supplies what its link controller, of FABRIC, does not count. */
static void read_card(const Cluster *cluster, Lane *lane, const Fabric *fabric)
{
    const LinkEnd *end = lane->end;
    unsigned link;
    const Device *card = end_card(end, &link);

    for (int i = 0; card && i < FIGURE_COUNT; i++) {
        const char *figure = mlink_fabric.figures[i];

        if (figure && (card == end->port || !fabric->figures[i])) {
            g_autofree char *name = g_strdup_printf("link%u-%s", link, figure);

            lane->figures[i] =
                as_number(end_get(cluster, end, card->name, name));
        }
    }
    lane->card_waits = card && lane->figures[FIGURE_QUEUE];
    if (lane->card_waits) {
        lane->card_progress =
            as_number(end_get(cluster, end, card->name, "progress"));
        lane->destination =
            as_number(end_get(cluster, end, card->name, "destination"));
        take_problem(lane,
                     end_get(cluster, end, card->name, mlink_fabric.problem));
    }
}

static void read_end(void *item, void *opaque)
{
    Lane *lane = item;
    const Cluster *cluster = opaque;
    const LinkEnd *end = lane->end;
    const Fabric *fabric = end->port->kind->fabric;
    JsonNode *bytes = end_get(cluster, end, end->cable, "tx-bytes");

    g_free(lane->speed.text);
    lane->speed = (Speed){};
    g_clear_pointer(&lane->problem, g_free);
    lane->known = bytes;
    lane->tx_bytes = as_number(bytes);
    lane->up = end_is_up(cluster, end);
    lane->queued_bytes =
        as_number(end_get(cluster, end, end->cable, "queued-bytes"));
    if (fabric != &mlink_fabric) {
        read_port(cluster, lane, fabric);
    }
    read_card(cluster, lane, fabric);
}

static bool holds_card(const Machine *node, unsigned number)
{
    FOREACH(Device, device, node->devices) {
        const Property *given = device_property(device, "node");

        if (device->kind && device->kind->fabric == &mlink_fabric &&
            number == (given ? g_ascii_strtoull(given->value, NULL, 0)
                             : node->number)) {
            return true;
        }
    }
    return false;
}

const LinkEnd *lane_awaits(const Lane *lane)
{
    const LinkEnd *far = far_end(lane->end);

    if (lane->card_waits && far->port->kind->is_switch) {
        FOREACH(LinkEnd, port, far->port->ends) {
            if (holds_card(far_end(port)->machine, lane->destination)) {
                return far_end(port);
            }
        }
    }
    return far;
}

char *lane_obstacle(const Traffic *traffic, const Lane *lane)
{
    const LinkEnd *ends[] = { lane->end, far_end(lane->end),
                              lane_awaits(lane) };

    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        const Node *node = node_at(traffic->cluster, ends[i]);
        NodeState state = node_state(node);

        if (node_is_silent(node)) {
            return g_strdup_printf("the QEMU of %s does not answer",
                                   end_owner(ends[i]));
        }
        if (state != NODE_RUNNING && state != NODE_BOOTING) {
            return g_strdup_printf("%s %s %s", end_owner(ends[i]),
                                   state == NODE_PANICKED ? "has" : "is",
                                   node_state_name(node));
        }
    }
    return lane->up ? NULL
                    : g_strdup_printf("the link is %s", lane_state(lane));
}

/* The longest that its faults can keep a frame from the far end. */
static double seconds_in_transit(const Lane *lane)
{
    const double *faults = lane->end->faults;

    return (faults[FAULT_DELAY] + faults[FAULT_JITTER]) / 1e9 +
           (faults[FAULT_RATE] ? 8.0 * lane->queued_bytes / faults[FAULT_RATE]
                               : 0);
}

static Flow judge(const Traffic *traffic, const Lane *lane)
{
    g_autofree char *obstacle = lane_obstacle(traffic, lane);
    const Lane *last = lane_from(traffic, lane_awaits(lane));
    double still = (traffic->read_at - lane->moved_at) / 1e6;
    double patience = traffic->patience + seconds_in_transit(lane) +
                      seconds_in_transit(lane->back);

    if (last != lane->back) {
        patience += seconds_in_transit(last) + seconds_in_transit(last->back);
    }
    return obstacle || lane->stalled || still >= patience ? FLOW_STUCK
                                                          : FLOW_SLOW;
}

/* A retry is no progress, and nor is a packet that only leaves. */
static void follow_queue(const Traffic *traffic, Lane *lane)
{
    guint64 progress = lane->card_waits ? lane->card_progress
                                        : lane->back->figures[FIGURE_ACCEPTED];

    if (!lane->queue && !lane->queued_bytes && !lane->stalled) {
        lane->moved_at = 0;
        lane->flow = FLOW_CLEAR;
        return;
    }
    if (!lane->moved_at) {
        lane->moved_at = traffic->read_at;
        lane->errors_before = lane->totals.errors + lane->back->totals.errors;
        lane->has_moved = false;
    } else if (progress != lane->progress) {
        lane->moved_at = traffic->read_at;
        lane->has_moved = true;
    }
    lane->progress = progress;
    lane->flow = judge(traffic, lane);
}

static void add_up(Lane *lane)
{
    const guint64 *near = lane->figures, *far = lane->back->figures;

    lane->queue = near[FIGURE_QUEUE];
    lane->totals = (Totals){
        .bytes = lane->tx_bytes,
        .packets = near[FIGURE_SENT],
        .errors = far[FIGURE_ERRORS],
        .retries = near[FIGURE_RETRIES],
        .drops = near[FIGURE_DROPPED_OUT] + far[FIGURE_DROPPED_IN],
    };
}

/* Judges LANES, for which it reads those and their far ends. */
static void read_lanes(Traffic *traffic, const GPtrArray *lanes)
{
    g_autoptr(GPtrArray) both_ways = g_ptr_array_sized_new(1);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

    FOREACH(Lane, lane, lanes) {
        if (g_hash_table_add(seen, lane->end->link)) {
            g_ptr_array_add(both_ways, lane);
            g_ptr_array_add(both_ways, lane->back);
        }
    }
    task_for_each(both_ways, read_end, (void *)traffic->cluster);
    traffic->read_at = g_get_monotonic_time();
    FOREACH(Lane, lane, both_ways) {
        add_up(lane);
    }
    FOREACH(Lane, lane, lanes) {
        follow_queue(traffic, lane);
    }
}

void traffic_read(Traffic *traffic)
{
    nodes_ping(traffic->cluster->own_nodes);
    shares_refresh(traffic->cluster, true);
    read_lanes(traffic, traffic->lanes);
}

static GPtrArray *lanes_in_doubt(const Traffic *traffic)
{
    GPtrArray *lanes = g_ptr_array_sized_new(1);

    FOREACH(Lane, lane, traffic->lanes) {
        if (lane->flow == FLOW_SLOW && !lane->has_moved) {
            g_ptr_array_add(lanes, lane);
        }
    }
    return lanes;
}

Traffic *traffic_survey(const Cluster *cluster, const Session *session,
                        double patience)
{
    Traffic *traffic = traffic_new(cluster, patience);
    gint64 start;

    traffic_read(traffic);
    start = traffic->read_at;
    while ((traffic->read_at - start) / 1e6 < patience &&
           check_wanted(cluster, session, NULL)) {
        g_autoptr(GPtrArray) lanes = lanes_in_doubt(traffic);

        if (!lanes->len) {
            break;
        }
        task_sleep(SECONDS_BETWEEN_LOOKS);
        read_lanes(traffic, lanes);
    }
    return traffic;
}
