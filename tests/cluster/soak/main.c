/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options, the report, and what is kept of a failure. */
#include "soak.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* For a hang. A busy host and all of a fabric's time-outs take far less. */
#define PATIENCE_SECONDS  120
#define POLL_MICROSECONDS 100000

static const Fabric fabrics[] = {
    { "mlink", true },
    { "metro", true },
    { "rapidio", false },
    { "asi", true },
};

static gint64 began;

double seconds_since(gint64 time)
{
    return (g_get_monotonic_time() - time) / (double)G_USEC_PER_SEC;
}

bool soak_keep_waiting(gint64 since)
{
    g_usleep(POLL_MICROSECONDS);
    return seconds_since(since) < PATIENCE_SECONDS;
}

void soak_note(Soak *soak, const char *format, ...)
{
    va_list args;

    g_string_append_printf(soak->history, "%8.2f ", seconds_since(began));
    va_start(args, format);
    g_string_append_vprintf(soak->history, format, args);
    va_end(args);
    g_string_append_c(soak->history, '\n');
}

static void keep_text(const char *folder, const char *name, const char *suffix,
                      const char *text)
{
    g_autofree char *path = g_strconcat(folder, "/", name, suffix, NULL);

    g_file_set_contents(path, text, -1, NULL);
}

static void keep_output(const char *folder, const char *name,
                        const char *suffix, Outcome *outcome)
{
    g_autofree char *text = g_strconcat(outcome->out, outcome->err, NULL);

    keep_text(folder, name, suffix, text);
    outcome_free(outcome);
}

static void keep_logs(const Soak *soak, const char *folder)
{
    g_mkdir_with_parents(folder, 0777);
    keep_text(folder, "rounds", ".txt", soak->history->str);
    keep_output(folder, "status", ".txt", backplane("status"));
    keep_output(folder, "status", ".json", backplane("status", "--json"));
    FOREACH(Process, process, soak->processes) {
        const char *name = process->name;

        /* A firmware holds its log back during a command. */
        if (process->is_node && process->health == HEALTHY) {
            keep_output(
                folder, name, ".ledger",
                backplane("exec", "--timeout=10", name, "--", "ledger"));
        }
        keep_output(folder, name, ".log", backplane("logs", name));
    }
}

static void on_failure(const char *domain, GLogLevelFlags level,
                       const char *message, void *opaque)
{
    Soak *soak = opaque;
    const char *name = soak->fabric->name;
    g_autofree char *folder =
        g_strdup_printf("%s/%s-%u", build_path("soak"), name, soak->seed);

    g_printerr("%s FAILED with seed %u in round %u (%s): %s\n", name,
               soak->seed, soak->round, soak->action, message);
    g_printerr("To play the same rounds: make soak FABRICS=%s SEED=%u "
               "ROUNDS=%u HOLD=%g\nThe logs are in %s\n",
               name, soak->seed, MAX(soak->round, 1), soak->longest_hold,
               folder);
    soak_note(soak, "failed: %s", message);
    keep_logs(soak, folder);
    exit(EXIT_FAILURE);
}

static void report(const Soak *soak)
{
    gint64 growth = 0;

    FOREACH(Process, process, soak->processes) {
        growth = MAX(growth, process->most_growth);
    }
    g_print("%s passed %u rounds with seed %u in %.0f s\n"
            "  %" G_GUINT64_FORMAT " operations done and %" G_GUINT64_FORMAT
            " failed; none lost, duplicated or corrupted\n"
            "  unaffected pairs were seen to flow within %.1f s of a fault, "
            "and all within %.1f s of its repair\n"
            "  between boots a QEMU grew by at most %" G_GINT64_FORMAT
            " KiB, and the supervisor by %" G_GINT64_FORMAT "\n",
            soak->fabric->name, soak->round, soak->seed, seconds_since(began),
            soak->done, soak->failed, soak->longest_pause, soak->longest_rejoin,
            growth, soak->supervisor.most_growth);
}

static void soak_fabric(const Fabric *fabric, guint32 seed, unsigned rounds,
                        double longest_hold)
{
    const guint32 seeds[] = { seed, fabric - fabrics };
    Soak soak = {
        .fabric = fabric,
        .seed = seed,
        .random = g_rand_new_with_seed_array(seeds, G_N_ELEMENTS(seeds)),
        .longest_hold = longest_hold,
        .processes = g_ptr_array_new_with_free_func(g_free),
        .links = g_ptr_array_new_with_free_func(g_free),
        .flows = g_ptr_array_new_with_free_func(g_free),
        .nodes = g_ptr_array_new(),
        .action = g_strdup("start"),
        .history = g_string_new(NULL),
    };
    unsigned handler = g_log_set_handler(
        NULL, G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_failure, &soak);

    began = g_get_monotonic_time();
    cluster_start(&soak);
    ledgers_start(&soak);
    ledgers_watch(&soak, 0);
    leaks_check(&soak);
    rounds_play(&soak, rounds);
    launcher("down");
    leaks_check_gone(&soak);
    report(&soak);

    g_log_remove_handler(NULL, handler);
    g_string_free(soak.history, true);
    g_ptr_array_unref(soak.nodes);
    g_ptr_array_unref(soak.flows);
    g_ptr_array_unref(soak.links);
    g_ptr_array_unref(soak.processes);
    g_rand_free(soak.random);
    g_free(soak.action);
    g_free(soak.files);
}

/* They mostly wait for time-outs, so each has a process, and all run at once.
 */
static pid_t start_fabric(const Fabric *fabric, guint32 seed, unsigned rounds,
                          double longest_hold)
{
    pid_t pid = fork();

    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        scratch_init();
        soak_fabric(fabric, seed, rounds, longest_hold);
        exit(EXIT_SUCCESS);
    }
    return pid;
}

static int await_fabrics(char **names, const pid_t *pids)
{
    int result = EXIT_SUCCESS, status;

    for (; *names; names++, pids++) {
        if (*pids < 0 || waitpid(*pids, &status, 0) < 0 || status) {
            g_printerr("soak: %s has failed\n", *names);
            result = EXIT_FAILURE;
        }
    }
    return result;
}

static const Fabric *fabric_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fabrics); i++) {
        if (g_str_equal(fabrics[i].name, name)) {
            return &fabrics[i];
        }
    }
    return NULL;
}

static int refuse(const char *problem)
{
    g_printerr("soak: %s\n", problem);
    return 2;
}

int main(int argc, char **argv)
{
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) error = NULL;
    g_autofree char *list = NULL;
    g_autofree pid_t *pids = NULL;
    g_auto(GStrv) names = NULL;
    int seed = 1, rounds = 100;
    double longest_hold = 6;
    const GOptionEntry options[] = {
        { "seed", 0, 0, G_OPTION_ARG_INT, &seed, "Of the rounds", "N" },
        { "rounds", 0, 0, G_OPTION_ARG_INT, &rounds, "On each fabric", "N" },
        { "fabrics", 0, 0, G_OPTION_ARG_STRING, &list,
          "Any of mlink, metro, rapidio and asi", "LIST" },
        { "longest-hold", 0, 0, G_OPTION_ARG_DOUBLE, &longest_hold,
          "For which a fault stays, once the other pairs flow", "SECONDS" },
        G_OPTION_ENTRY_NULL,
    };

    g_option_context_add_main_entries(context, options, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error)) {
        return refuse(error->message);
    }
    if (argc > 1) {
        return refuse("it takes only options: see --help");
    }
    if (seed < 0 || rounds < 1 || !(longest_hold >= 0)) {
        return refuse("the rounds start at 1, and the seed and hold at 0");
    }
    names = g_regex_split_simple(
        "[ ,]+", list ? g_strstrip(list) : "mlink metro rapidio asi", 0, 0);
    for (char **name = names; *name || name == names; name++) {
        if (!*name || !fabric_named(*name)) {
            g_autofree char *problem = g_strdup_printf(
                "no fabric '%s': there are mlink, metro, rapidio and asi",
                *name ?: "");

            return refuse(problem);
        }
    }

    g_setenv("G_DEBUG", "fatal-criticals", true);
    pids = g_new(pid_t, g_strv_length(names));
    for (size_t i = 0; names[i]; i++) {
        pids[i] =
            start_fabric(fabric_named(names[i]), seed, rounds, longest_hold);
    }
    return await_fabrics(names, pids);
}
