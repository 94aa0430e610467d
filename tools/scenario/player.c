/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario/player.h"

#include "scenario/condition.h"
#include "scenario/steps.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#define KEPT_OUTPUT           (4 * MiB)
#define REPORTED_OUTPUT       (64 * KiB)
#define SECONDS_BETWEEN_TRIES 0.05

/* An invocation under way. */
typedef struct Child {
    const Invocation *invocation;
    Process process;
    Channel pipe;
    Journal output; /* with its errors */
    Prefixer shown;
    bool is_quiet; /* until it turns out to be the last try */
} Child;

typedef struct Player {
    const Stage *stage;
    GHashTable *background; /* each step's children */
    /* Of the present step. */
    const Step *step;
    gint64 deadline;
    GPtrArray *children;
} Player;

static void child_free(void *opaque)
{
    Child *child = opaque;

    process_kill(&child->process);
    channel_clear(&child->pipe);
    prefixer_clear(&child->shown);
    journal_clear(&child->output);
    g_free(child);
}

static void take_output(void *opaque, const void *data, size_t size)
{
    Child *child = opaque;

    journal_append(&child->output, data, size);
    if (!child->is_quiet) {
        prefixer_write(&child->shown, data, size);
    }
}

static void on_ended(void *opaque)
{
    Child *child = opaque;

    channel_drain(&child->pipe);
    prefixer_flush(&child->shown);
}

static bool start_child(Player *player, const Invocation *invocation,
                        GError **error)
{
    const Cluster *cluster = player->stage->cluster;
    Child *child = g_new0(Child, 1);
    g_autoptr(GPtrArray) argv = strings_new();
    g_auto(Fd) nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    g_auto(Fd) pipe = channel_open_pipe(&child->pipe, take_output, child);

    child->invocation = invocation;
    child->process = (Process){ .directory = cluster->topology->folder,
                                .ended = on_ended,
                                .opaque = child };
    child->shown =
        prefixer_new(player->stage->session, session_output, invocation->label);
    child->is_quiet = player->step->retries && !player->step->in_background;
    journal_init(&child->output, KEPT_OUTPUT);
    g_ptr_array_add(player->children, child);
    if (nothing < 0 || pipe < 0) {
        return fail(error, "too many open files");
    }
    /* This very program, even if it has been built again since. */
    add_words(argv, WORDS("/proc/self/exe", "--cluster", cluster->name));
    add_words(argv, (const char *const *)invocation->words);
    return process_start(&child->process, (const char *const *)argv->pdata,
                         (int[]){ nothing, pipe, pipe }, 3, error);
}

static bool start_children(Player *player, GError **error)
{
    FOREACH(Invocation, invocation, player->step->invocations) {
        if (!start_child(player, invocation, error)) {
            return false;
        }
    }
    return true;
}

static bool can_go_on(const Player *player, GError **error)
{
    const Stage *stage = player->stage;

    return check_wanted(stage->cluster, stage->session, error) &&
           stage->check(stage->opaque, error);
}

static bool fail_timeout(const Player *player, GError **error)
{
    bool is_own = player->deadline < player->stage->deadline;
    g_autofree char *limit = quantity_format(
        QUANTITY_TIMEOUT, is_own ? player->step->timeout
                                 : player->stage->cluster->topology->timeout);

    return fail(error, "%stimed out after %s", is_own ? "" : "the run ", limit);
}

#define AWAIT(player, condition, error)                                      \
    (WAIT_UNTIL((condition) || !can_go_on(player, NULL), (player)->deadline) \
         ? can_go_on(player, error)                                          \
         : fail_timeout(player, error))

static bool all_ended(const GPtrArray *children)
{
    FOREACH(Child, child, children) {
        if (child->process.pid) {
            return false;
        }
    }
    return true;
}

/* The first of PATTERNS that matches, or that does not. */
static const char *find_pattern(const Child *child, const GPtrArray *patterns,
                                bool matching)
{
    const GString *text = child->output.kept;

    FOREACH(GRegex, regex, patterns) {
        if (g_regex_match_full(regex, text->str, text->len, 0, 0, NULL, NULL) ==
            matching) {
            return g_regex_get_pattern(regex);
        }
    }
    return NULL;
}

static bool check_status(const Child *child, int wanted, GError **error)
{
    int how = child->process.wait_status;
    int status =
        WIFEXITED(how) ? WEXITSTATUS(how) : STATUS_SIGNAL + WTERMSIG(how);

    if (wanted == EXIT_NOT_ZERO) {
        return status || fail(error, "it succeeded, but should have failed");
    }
    return wanted == EXIT_ANY || status == wanted ||
           fail(error, "the exit status is %d, not %d", status, wanted);
}

static bool check_child(const Step *step, const Child *child, GError **error)
{
    const char *missing = find_pattern(child, step->expected, false);
    const char *unwanted = find_pattern(child, step->rejected, true);

    if (step->rejected->len && child->output.start) {
        return fail(error, "'reject' can search only %zu MiB of output",
                    KEPT_OUTPUT / MiB);
    }
    return check_status(child, step->status, error) &&
           (!missing || fail(error, "the output lacks /%s/", missing)) &&
           (!unwanted || fail(error, "the output has /%s/", unwanted));
}

static bool check_children(const Player *player, GError **error)
{
    FOREACH(Child, child, player->children) {
        if (!check_child(player->step, child, error)) {
            if (player->children->len > 1) {
                g_prefix_error(error, "%s: ", child->invocation->label);
            }
            return false;
        }
    }
    return true;
}

/* It fails if the step cannot go on. MISMATCH is what a retry might mend. */
static bool try_once(Player *player, GError **mismatch, GError **error)
{
    const Stage *stage = player->stage;
    g_autoptr(GPtrArray) earlier = player->children;

    player->children = g_ptr_array_new_full(1, child_free);
    if (!start_children(player, error) ||
        !AWAIT(player, all_ended(player->children), error)) {
        if (*mismatch) {
            /* A try that ran to its end says more. */
            GPtrArray *cut_short = player->children;

            player->children = earlier;
            earlier = cut_short;
        }
        return false;
    }
    g_clear_error(mismatch);
    if (player->step->conditions->len) {
        return check_conditions(player->step->conditions, stage->cluster,
                                stage->session, mismatch, error);
    }
    check_children(player, mismatch);
    return true;
}

static bool pause_for(Player *player, double seconds, GError **error)
{
    gint64 end = deadline_in(seconds);

    WAIT_UNTIL(!can_go_on(player, NULL), MIN(end, player->deadline));
    return can_go_on(player, error) &&
           (end < player->deadline || fail_timeout(player, error));
}

static bool try_until_met(Player *player, GError **error)
{
    g_autoptr(GError) mismatch = NULL;
    g_autoptr(GError) problem = NULL;

    while (try_once(player, &mismatch, &problem) && mismatch &&
           player->step->retries &&
           pause_for(player, SECONDS_BETWEEN_TRIES, &problem)) {
    }
    if (problem && mismatch) {
        return fail(error, "%s; %s", problem->message, mismatch->message);
    }
    return (!problem && !mismatch) ||
           fail(error, "%s", (problem ?: mismatch)->message);
}

/* Whether each has said what the step waits for, or one never will. */
static bool have_spoken(const Player *player)
{
    bool all = true;

    FOREACH(Child, child, player->children) {
        if (find_pattern(child, player->step->expected, false)) {
            if (!child->process.pid) {
                return true;
            }
            all = false;
        }
    }
    return all;
}

static bool send_to_background(Player *player, GError **error)
{
    if (!start_children(player, error) ||
        !AWAIT(player, have_spoken(player), error)) {
        return false;
    }
    FOREACH(Child, child, player->children) {
        const char *missing =
            find_pattern(child, player->step->expected, false);

        if (missing && !child->process.pid) {
            return fail(error, "it ended without printing /%s/", missing);
        }
    }
    g_hash_table_insert(player->background, (void *)player->step,
                        g_ptr_array_ref(player->children));
    return true;
}

static bool bring_back(Player *player, GError **error)
{
    const Step *step = player->step;

    g_ptr_array_unref(player->children);
    g_hash_table_steal_extended(player->background, step->awaited, NULL,
                                (void **)&player->children);
    FOREACH(Child, child, player->children) {
        if (step->interrupts && child->process.pid) {
            kill(child->process.pid, SIGINT);
        } else if (step->interrupts && step->status == EXIT_ANY &&
                   !check_status(child, 0, error)) {
            g_prefix_error(error, "it had ended already: ");
            return false;
        }
    }
    return AWAIT(player, all_ended(player->children), error) &&
           check_children(player, error);
}

static bool perform(Player *player, GError **error)
{
    const Step *step = player->step;

    if (step->sleep) {
        return pause_for(player, step->sleep, error);
    }
    if (step->awaited) {
        return bring_back(player, error);
    }
    return step->in_background ? send_to_background(player, error)
                               : try_until_met(player, error);
}

static void gather_output(const Player *player, Case *entry)
{
    FOREACH(Child, child, player->children) {
        const Journal *output = &child->output;
        size_t size, share = REPORTED_OUTPUT / player->children->len;
        const char *text =
            journal_since(output, output->end - MIN(output->end, share), &size);

        g_string_append_len(entry->output, text, size);
        if (child->is_quiet) {
            prefixer_write(&child->shown, output->kept->str, output->kept->len);
        }
    }
}

static bool play_step(Player *player, unsigned number, Case *entry,
                      GError **error)
{
    const Stage *stage = player->stage;
    const Topology *topology = stage->cluster->topology;
    const Step *step = topology->steps->pdata[number];
    gint64 start = g_get_monotonic_time();
    g_autoptr(GError) problem = NULL;

    player->step = step;
    player->deadline = MIN(
        stage->deadline, step->timeout ? deadline_in(step->timeout) : FOREVER);
    player->children = g_ptr_array_new_full(1, child_free);
    session_print(stage->session, "Step %u of %u: %s\n", number + 1,
                  topology->steps->len, entry->name);
    perform(player, &problem);
    case_settle(entry, start, problem);
    gather_output(player, entry);
    g_clear_pointer(&player->children, g_ptr_array_unref);
    return !problem ||
           fail(error, "%s:%d: step %u, %s: %s", topology->path, step->line,
                number + 1, entry->name, problem->message);
}

bool play_steps(const Stage *stage, Case *const *cases, GError **error)
{
    g_autoptr(GHashTable) background = g_hash_table_new_full(
        NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    Player player = { stage, background };

    for (unsigned i = 0; i < stage->cluster->topology->steps->len; i++) {
        if (!play_step(&player, i, cases[i], error)) {
            return false;
        }
    }
    return true;
}
