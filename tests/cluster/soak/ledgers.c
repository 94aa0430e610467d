/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs the firmware's `ledger`, and holds its senders against its receivers. */
#include "soak.h"

#define COMMAND_TIMEOUT "--timeout=120"

/* A pair has one operation in flight, whose outcome can be on its way. */
#define IN_FLIGHT 1

/* No route between two neighbouring switches passes a third. */
#define DIRECT_SWITCHES 2

static void start_sending(Soak *soak, const Process *node)
{
    /* Some give up before an attempt times out, and some after several. */
    static const char *const patiences[] = { "100ms", "500ms", "1500ms" };
    g_autofree char *start = g_strconcat(
        "ledger start --rate 10 --patience ",
        patiences[g_rand_int_range(soak->random, 0, G_N_ELEMENTS(patiences))],
        NULL);
    bool has_started = false;

    FOREACH(Flow, flow, soak->flows) {
        if (flow->from == node && flow->card) {
            g_autofree char *line = g_strdup_printf(
                "%s --card %s --nodes %s", start, flow->card, flow->to->name);

            launcher("exec", COMMAND_TIMEOUT, node->name, "--", line);
            has_started = true;
        }
    }
    if (!has_started) {
        launcher("exec", COMMAND_TIMEOUT, node->name, "--", start);
    }
}

void ledgers_start(Soak *soak)
{
    FOREACH(Process, node, soak->nodes) {
        start_sending(soak, node);
    }
}

void ledger_restart(Soak *soak, const Process *node)
{
    FOREACH(Flow, flow, soak->flows) {
        if (flow->from == node) {
            *flow = (Flow){ .from = flow->from,
                            .to = flow->to,
                            .card = flow->card };
        } else if (flow->to == node) {
            flow->seen_run = 0;
        }
    }
    start_sending(soak, node);
}

void ledgers_excuse(Soak *soak, const Process *node)
{
    bool is_dead = node->health == DEAD;

    if (is_dead) {
        ledgers_read(soak);
    }
    FOREACH(Flow, flow, soak->flows) {
        if (flow->to == node) {
            flow->excused = is_dead ? flow->done + IN_FLIGHT : G_MAXUINT64;
        }
    }
}

/* Reads a line that has a run and two numbers. */
static bool scan(const char *text, const char *format, const char *name,
                 guint64 values[3])
{
    g_autoptr(GString) pattern = g_string_new(format);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GRegex) regex = NULL;

    g_string_replace(pattern, "NODE", name, 1);
    regex = g_regex_new(pattern->str, G_REGEX_MULTILINE, 0, NULL);
    if (!g_regex_match(regex, text, 0, &match)) {
        return false;
    }
    for (int i = 0; i < 3; i++) {
        g_autofree char *digits = g_match_info_fetch(match, i + 1);

        values[i] = g_ascii_strtoull(digits, NULL, i ? 10 : 16);
    }
    return true;
}

static void take_sent(Soak *soak, Flow *flow, const char *text)
{
    guint64 values[3];

    if (!scan(text, "^to NODE: run (\\w+), (\\d+) done, (\\d+) failed",
              flow->to->name, values) ||
        (flow->run && flow->run != values[0])) {
        g_error("%s has lost its ledger, so it has rebooted by itself",
                flow->from->name);
    }
    soak->done += values[1] - flow->done;
    soak->failed += values[2] - flow->failed;
    flow->run = values[0];
    flow->done = values[1];
    flow->failed = values[2];
}

static void take_received(Flow *flow, const char *text)
{
    guint64 values[3];

    if (scan(text, "^from NODE: run (\\w+), checked from (\\d+) to (\\d+)",
             flow->from->name, values)) {
        flow->seen_run = values[0];
        flow->checked_from = values[1];
        flow->checked_to = values[2];
    }
}

static void take_ledger(Soak *soak, const Process *node, Program *reader)
{
    g_autoptr(Outcome) outcome = program_finish(reader);

    if (outcome->status) {
        g_error("`ledger` on %s gave status %d:\n%s%s", node->name,
                outcome->status, outcome->out, outcome->err);
    }
    FOREACH(Flow, flow, soak->flows) {
        if (flow->from == node) {
            take_sent(soak, flow, outcome->out);
        } else if (flow->to == node) {
            take_received(flow, outcome->out);
        }
    }
}

void ledgers_read(Soak *soak)
{
    GQueue readers = G_QUEUE_INIT;

    FOREACH(Process, node, soak->nodes) {
        if (node->health == HEALTHY) {
            g_queue_push_tail(&readers,
                              backplane_start("exec", COMMAND_TIMEOUT,
                                              node->name, "--", "ledger"));
        }
    }
    FOREACH(Process, node, soak->nodes) {
        if (node->health == HEALTHY) {
            take_ledger(soak, node, g_queue_pop_head(&readers));
        }
    }
}

static bool must_flow(const Soak *soak, const Flow *flow)
{
    unsigned switches = G_MAXUINT;

    FOREACH(Process, process, soak->processes) {
        if (!process->is_node && process->health == SILENT &&
            !soak->fabric->routes_round_silence) {
            switches = DIRECT_SWITCHES;
        }
    }
    return cluster_connects(soak, flow, switches);
}

/* Its receiver has checked all that was done before the wait, and a new one. */
static bool has_moved_on(const Flow *flow)
{
    return flow->seen_run == flow->run &&
           flow->checked_to > flow->at_wait + IN_FLIGHT;
}

static char *stuck_pairs(const Soak *soak)
{
    GString *pairs = g_string_new(NULL);

    FOREACH(Flow, flow, soak->flows) {
        if (must_flow(soak, flow) && !has_moved_on(flow)) {
            g_string_append_printf(pairs, " %s>%s", flow->from->name,
                                   flow->to->name);
        }
    }
    return g_string_free(pairs, !pairs->len);
}

static double await_flow(Soak *soak)
{
    gint64 since = g_get_monotonic_time();

    FOREACH(Flow, flow, soak->flows) {
        flow->at_wait = flow->done;
    }
    for (;;) {
        g_autofree char *stuck = stuck_pairs(soak);

        if (!stuck) {
            return seconds_since(since);
        }
        if (!soak_keep_waiting(since)) {
            g_error("these pairs have a way, but do not flow:%s", stuck);
        }
        ledgers_read(soak);
    }
}

/* These are the losses that a receiver cannot see by itself. */
static void check_claims(const Soak *soak, const Flow *flow)
{
    if (!cluster_connects(soak, flow, G_MAXUINT) &&
        flow->done > flow->at_watch + IN_FLIGHT) {
        g_error("%s was told of operations done at %s, to which it has no way",
                flow->from->name, flow->to->name);
    }
    if (must_flow(soak, flow) && flow->checked_from > flow->excused) {
        g_error("%" G_GUINT64_FORMAT " operations that %s was told are done "
                "reached no boot of %s",
                flow->checked_from - flow->excused, flow->from->name,
                flow->to->name);
    }
}

double ledgers_watch(Soak *soak, double hold)
{
    double first, second = 0;

    ledgers_read(soak);
    FOREACH(Flow, flow, soak->flows) {
        flow->at_watch = flow->done;
    }
    first = await_flow(soak);
    if (hold) {
        g_usleep(hold * G_USEC_PER_SEC);
        ledgers_read(soak);
        second = await_flow(soak);
    }
    FOREACH(Flow, flow, soak->flows) {
        check_claims(soak, flow);
    }
    return MAX(first, second);
}
