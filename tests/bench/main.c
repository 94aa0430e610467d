/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Measures each row beside its baseline, and reports the medians. */
#include "bench.h"

#include <json-glib/json-glib.h>
#include <stdio.h>

#define MIN_ROUNDS 5

static GSList *clusters;

void use_cluster(const char *name)
{
    g_setenv("BACKPLANE_CLUSTER", name, true);
}

void start_cluster(const char *name, const char *topology_path)
{
    use_cluster(name);
    backplane_ok("up", topology_path);
    clusters = g_slist_prepend(clusters, (void *)name);
}

void start_cluster_from(const char *name, const char *yaml)
{
    start_cluster(name, scratch_file("topology.yaml", yaml));
}

void stop_clusters(void)
{
    for (; clusters; clusters = g_slist_delete_link(clusters, clusters)) {
        use_cluster(clusters->data);
        cluster_down();
    }
}

double seconds_since(gint64 start)
{
    return (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
}

double decimal_in(const char *text, const char *pattern)
{
    g_autofree char *digits = text_in(text, pattern);

    return g_ascii_strtod(digits, NULL);
}

static int compare(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;

    return (left > right) - (left < right);
}

double median(double *samples, size_t count)
{
    qsort(samples, count, sizeof(*samples), compare);
    return (samples[count / 2] + samples[(count - 1) / 2]) / 2;
}

static void prepare(const Row *row)
{
    static void (*started)(void);

    if (row->start != started) {
        stop_clusters();
        started = row->start;
        if (started) {
            started();
        }
    }
    if (row->tune) {
        row->tune();
    }
}

static void print_row(const Row *row, double value, double baseline)
{
    double ratio = value / baseline;
    bool holds =
        ratio >= row->at_least && (!row->at_most || ratio <= row->at_most);
    g_autofree char *goal =
        !row->at_most ? g_strdup_printf(">= %g", row->at_least)
        : !row->at_least
            ? g_strdup_printf("<= %g", row->at_most)
            : g_strdup_printf("%g to %g", row->at_least, row->at_most);

    printf("%-15s %10.4g %10.4g  %-6s %8.3g  %-13s %s\n", row->name, value,
           baseline, row->unit, ratio, goal, holds ? "holds" : "MISSED");
    fflush(stdout);
}

static JsonObject *measure(const Row *row, unsigned rounds)
{
    g_autofree double *values = g_new(double, rounds);
    g_autofree double *baselines = g_new(double, rounds);
    JsonObject *result = json_object_new();
    double value, baseline;

    prepare(row);
    for (unsigned i = 0; i < rounds; i++) {
        values[i] = row->value();
        baselines[i] = row->baseline();
    }
    if (row->verify) {
        row->verify();
    }
    value = median(values, rounds);
    baseline = median(baselines, rounds);
    print_row(row, value, baseline);
    json_object_set_double_member(result, "value", value);
    json_object_set_double_member(result, "baseline", baseline);
    json_object_set_double_member(result, "ratio", value / baseline);
    return result;
}

/* The last has no baseline that is measured, so it is only printed. */
static const Row *const groups[] = { firmware_rows, linux_rows, start_rows,
                                     cpu_rows, pace_rows };

static bool is_a_row(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        for (const Row *row = groups[i]; row->name; row++) {
            if (g_str_equal(row->name, name)) {
                return true;
            }
        }
    }
    return false;
}

static JsonNode *measure_rows(const char *const *names, unsigned rounds)
{
    g_autoptr(JsonObject) results = json_object_new();

    printf("%-15s %10s %10s  %-6s %8s  %s\n", "NAME", "VALUE", "BASELINE",
           "UNIT", "RATIO", "GOAL");
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        for (const Row *row = groups[i]; row->name; row++) {
            g_autoptr(JsonObject) result =
                !names || g_strv_contains(names, row->name)
                    ? measure(row, rounds)
                    : NULL;

            if (result && groups[i] != pace_rows) {
                json_object_set_object_member(results, row->name,
                                              g_steal_pointer(&result));
            }
        }
    }
    stop_clusters();
    return json_node_init_object(json_node_alloc(), results);
}

int main(int argc, char **argv)
{
    int rounds = MIN_ROUNDS;
    g_auto(GStrv) names = NULL;
    const GOptionEntry options[] = {
        { "rounds", 0, 0, G_OPTION_ARG_INT, &rounds, "Samples of each", "N" },
        { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_STRING_ARRAY, &names },
        {},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("[ROW...]");
    g_autoptr(JsonNode) results = NULL;
    g_autoptr(GError) error = NULL;
    g_autofree char *json = NULL;

    g_option_context_add_main_entries(context, options, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error) ||
        rounds < MIN_ROUNDS) {
        g_printerr("bench: %s\n",
                   error ? error->message : "--rounds must be at least 5");
        return 2;
    }
    for (char **name = names; name && *name; name++) {
        if (!is_a_row(*name)) {
            g_printerr("bench: no row '%s'; see docs/performance.md\n", *name);
            return 2;
        }
    }
    scratch_init();
    results = measure_rows((const char *const *)names, rounds);
    json = json_to_string(results, true);
    g_file_set_contents(build_path("bench.json"), json, -1, &error);
    g_assert_no_error(error);
    return 0;
}
