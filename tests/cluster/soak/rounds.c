/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A round: one fault, a watch on the other pairs, its repair, and the checks.
 */
#include "soak.h"

#include <signal.h>

#define BRIEF_ONE_IN 4
#define HELD_ONE_IN  3

typedef struct Round {
    Soak *soak;
    Process *process;
    Link *link;
    bool is_brief; /* mended at once, so that the repair races with the fault */
    double hold;
} Round;

static void await_state(const Process *process, char state)
{
    for (gint64 since = g_get_monotonic_time();
         process_state(process->pid) != state;) {
        if (!soak_keep_waiting(since)) {
            g_error("a signal to %s has had no effect", process->name);
        }
    }
}

static void endure(const Round *round)
{
    Soak *soak = round->soak;
    double pause;

    if (round->is_brief) {
        return;
    }
    pause = ledgers_watch(soak, round->hold);
    soak->longest_pause = MAX(soak->longest_pause, pause);
    soak_note(soak, "  the other pairs flowed within %.2f s", pause);
}

static void boot_by(const Round *round, const char *verb)
{
    Process *process = round->process;

    if (process->is_node) {
        ledgers_excuse(round->soak, process);
    }
    launcher("node", verb, process->name);
    process->health = HEALTHY;
    process->is_new = !g_str_equal(verb, "reset");
    if (process->is_node) {
        process->has_rebooted = !process->is_new;
        ledger_restart(round->soak, process);
    }
}

static void freeze(Process *process)
{
    cluster_signal(process, SIGSTOP);
    await_state(process, 'T');
    process->health = SILENT;
}

static void kill_and_start(const Round *round)
{
    cluster_signal(round->process, SIGKILL);
    await_state(round->process, 0);
    round->process->health = DEAD;
    endure(round);
    boot_by(round, "start");
}

static void stop_and_continue(const Round *round)
{
    freeze(round->process);
    endure(round);
    cluster_signal(round->process, SIGCONT);
    round->process->health = HEALTHY;
}

/* By then, every peer has an operation in flight to it. */
static void stop_and_kill(const Round *round)
{
    freeze(round->process);
    ledgers_watch(round->soak, 0);
    kill_and_start(round);
}

static void pause_and_resume(const Round *round)
{
    launcher("node", "pause", round->process->name);
    round->process->health = SILENT;
    endure(round);
    launcher("node", "resume", round->process->name);
    round->process->health = HEALTHY;
}

static void restart(const Round *round)
{
    if (round->is_brief) {
        boot_by(round, "restart");
        return;
    }
    launcher("node", "stop", round->process->name);
    round->process->health = DEAD;
    endure(round);
    boot_by(round, "start");
}

static void reboot(const Round *round)
{
    boot_by(round, "reset");
}

static void cut_and_mend(const Round *round)
{
    launcher("link", "down", round->link->end);
    round->link->cut = true;
    endure(round);
    launcher("link", "up", round->link->end);
    round->link->cut = false;
}

typedef struct Action {
    const char *name;
    void (*play)(const Round *round);
    bool boots;
} Action;

static const Action actions[] = {
    { "SIGKILL", kill_and_start, true },
    { "SIGSTOP", stop_and_continue, false },
    { "SIGSTOP and SIGKILL", stop_and_kill, true },
    { "pause", pause_and_resume, false },
    { "restart", restart, true },
    { "reboot", reboot, true },
    { "cut", cut_and_mend, false },
};

static void *pick(Soak *soak, const GPtrArray *items)
{
    return items->pdata[g_rand_int_range(soak->random, 0, items->len)];
}

static bool one_in(Soak *soak, unsigned count)
{
    return !g_rand_int_range(soak->random, 0, count);
}

static Round plan(Soak *soak, const Action *action)
{
    Round round = { .soak = soak };
    const char *manner = "";

    round.link = pick(soak, soak->links);
    do {
        round.process = pick(soak, soak->processes);
    } while (action->boots && round.process == soak->witness);
    round.is_brief = one_in(soak, BRIEF_ONE_IN);
    if (one_in(soak, HELD_ONE_IN)) {
        round.hold = soak->longest_hold * g_rand_double(soak->random);
    }

    if (action->play != reboot) {
        manner = round.is_brief ? ", briefly" : round.hold ? ", at length" : "";
    }
    g_free(soak->action);
    soak->action = g_strdup_printf(
        "%s %s%s", action->name,
        action->play == cut_and_mend ? round.link->end : round.process->name,
        manner);
    return round;
}

static void play(Soak *soak, const Action *action)
{
    Round round = plan(soak, action);
    double rejoin;

    g_print("%s %u: %s\n", soak->fabric->name, soak->round, soak->action);
    soak_note(soak, "round %u: %s", soak->round, soak->action);
    action->play(&round);
    soak_note(soak, "  mended");
    rejoin = ledgers_watch(soak, 0);
    soak->longest_rejoin = MAX(soak->longest_rejoin, rejoin);
    soak_note(soak, "  all pairs flowed within %.2f s", rejoin);
    cluster_await_whole(soak);
    leaks_check(soak);
}

/* Actions are dealt from a pack, so that even a short run has each of them. */
void rounds_play(Soak *soak, unsigned rounds)
{
    g_autoptr(GPtrArray) pack = g_ptr_array_new();

    soak->witness = pick(soak, soak->nodes);
    while (soak->round < rounds) {
        const Action *action;

        if (!pack->len) {
            for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
                g_ptr_array_add(pack, (void *)&actions[i]);
            }
        }
        action = pick(soak, pack);
        g_ptr_array_remove(pack, (void *)action);
        soak->round++;
        play(soak, action);
    }
}
