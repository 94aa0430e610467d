/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "watch/waits.h"

static void wait_free(void *opaque)
{
    Wait *wait = opaque;

    g_ptr_array_unref(wait->lanes);
    g_clear_pointer(&wait->behind, g_ptr_array_unref);
    g_free(wait->cause);
    g_free(wait);
}

static char *brake_on(const LinkEnd *end)
{
    static const int brakes[] = { FAULT_RATE, FAULT_DELAY, FAULT_JITTER,
                                  FAULT_PACE };

    for (size_t i = 0; i < G_N_ELEMENTS(brakes); i++) {
        const FaultKind *kind = &fault_kinds[brakes[i]];
        g_autofree char *value =
            quantity_format(kind->quantity, end->faults[brakes[i]]);

        if (end->faults[brakes[i]]) {
            return g_strdup_printf("%s has %s %s", end->name, kind->name,
                                   value);
        }
    }
    return NULL;
}

static char *find_cause(const Traffic *traffic, const Lane *lane)
{
    const LinkEnd *awaited = lane_awaits(lane);
    char *cause = lane_obstacle(traffic, lane);

    if (!cause &&
        lane->totals.errors + lane->back->totals.errors > lane->errors_before) {
        cause = g_strdup("the link has errors");
    }
    if (!cause && lane->flow == FLOW_SLOW) {
        cause = brake_on(lane->end)
                    ?: brake_on(far_end(awaited)) ?: brake_on(awaited);
    }
    if (!cause && lane->stalled) {
        cause = g_strdup("it has stalled, and drops what comes");
    }
    return cause ?: g_strdup(lane->problem);
}

/* A card with two links, or two cables side by side, make one wait. */
static void add_lane(GPtrArray *waits, const Traffic *traffic, Lane *lane)
{
    const LinkEnd *awaited = lane_awaits(lane);
    Wait *wait;

    FOREACH(Wait, other, waits) {
        if (other->who == end_owner(lane->end) &&
            other->whom == end_owner(awaited) && other->flow == lane->flow) {
            g_ptr_array_add(other->lanes, lane);
            return;
        }
    }
    wait = g_new0(Wait, 1);
    wait->who = end_owner(lane->end);
    wait->whom = end_owner(awaited);
    wait->on_switch = awaited->port->kind->is_switch;
    wait->lanes = g_ptr_array_new();
    wait->flow = lane->flow;
    wait->cause = find_cause(traffic, lane);
    g_ptr_array_add(wait->lanes, lane);
    g_ptr_array_add(waits, wait);
}

/*
 * A switch passes back-pressure on, though not to where a packet came from. A
 * node takes packets whatever it is sending.
 */
static bool holds_up(const Wait *later, const Wait *wait)
{
    return wait->on_switch && later->who == wait->whom &&
           later->whom != wait->who && later->flow >= wait->flow;
}

static void follow_chain(const GPtrArray *waits, Wait *first)
{
    g_autoptr(GPtrArray) chain = g_ptr_array_new();

    g_ptr_array_add(chain, first);
    first->behind = g_ptr_array_new_null_terminated(1, NULL, true);
    for (unsigned i = 0; i < chain->len; i++) {
        const Wait *wait = chain->pdata[i];
        bool goes_on = false;

        FOREACH(Wait, later, waits) {
            if (!holds_up(later, wait)) {
                continue;
            }
            goes_on = true;
            if (!g_ptr_array_find(chain, later, NULL)) {
                g_ptr_array_add(chain, later);
            }
        }
        if (!goes_on && wait == first) {
            g_clear_pointer(&first->behind, g_ptr_array_unref);
        } else if (!goes_on &&
                   !g_ptr_array_find(first->behind, wait->whom, NULL)) {
            g_ptr_array_add(first->behind, (char *)wait->whom);
        }
    }
}

GPtrArray *find_waits(const Traffic *traffic)
{
    GPtrArray *waits = g_ptr_array_new_full(1, wait_free);

    for (Flow flow = FLOW_STUCK; flow > FLOW_CLEAR; flow--) {
        FOREACH(Lane, lane, traffic->lanes) {
            if (lane->flow == flow) {
                add_lane(waits, traffic, lane);
            }
        }
    }
    FOREACH(Wait, wait, waits) {
        g_autofree char *obstacle =
            lane_obstacle(traffic, wait->lanes->pdata[0]);

        if (!obstacle) {
            follow_chain(waits, wait);
        }
    }
    return waits;
}

char *wait_describe(const Wait *wait)
{
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%s: %s waits for %s, on", flow_name(wait->flow),
                    wait->who, wait->whom);
    FOREACH(Lane, lane, wait->lanes) {
        g_string_append_printf(text, " %s", lane->end->name);
    }
    if (wait->cause) {
        g_string_append_printf(text, ": %s", wait->cause);
    }
    if (wait->behind && wait->behind->len) {
        g_autofree char *names = g_strjoinv(", ", (GStrv)wait->behind->pdata);

        g_string_append_printf(text, "; the queues end at %s", names);
    } else if (wait->behind) {
        g_string_append(text, "; the switches wait for each other in a ring");
    }
    return g_string_free(text, false);
}
