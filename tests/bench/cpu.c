/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The CPU time that a whole cluster takes, idle and busy. */
#include "bench.h"

#include <time.h>

#define IDLE_SECONDS 2
#define MESSAGES     (2 * 64 * 63)

static GStrv processes(void)
{
    g_autofree char *pids =
        cluster_status("[.pid, .nodes[].pid, .switches[].pid] | unique | .[]");

    return g_strsplit(pids, "\n", 0);
}

static double cpu_seconds(GStrv pids)
{
    double seconds = 0;

    for (; *pids; pids++) {
        struct timespec used;
        clockid_t clock;

        g_assert_cmpint(clock_getcpuclockid(atoi(*pids), &clock), ==, 0);
        g_assert_no_errno(clock_gettime(clock, &used));
        seconds += used.tv_sec + 1e-9 * used.tv_nsec;
    }
    return seconds;
}

static void start_small(void)
{
    start_cluster("8", source_path("examples/metro-8.yaml"));
}

static void start_both(void)
{
    start_small();
    start_cluster("64", source_path("examples/metro-64.yaml"));
}

static double idle_cores(void)
{
    g_auto(GStrv) pids = processes();
    gint64 start = g_get_monotonic_time();
    double before = cpu_seconds(pids);

    g_usleep(IDLE_SECONDS * G_USEC_PER_SEC);
    return (cpu_seconds(pids) - before) / seconds_since(start);
}

static double one_core(void)
{
    return 1;
}

/* Each receiver verifies its messages, and the command fails if one is bad. */
static double message_us(const char *cluster)
{
    unsigned nodes = atoi(cluster);
    g_autofree char *out = NULL;
    g_auto(GStrv) pids = NULL;
    double before;

    use_cluster(cluster);
    pids = processes();
    before = cpu_seconds(pids);
    out = node_output("n0", "all-to-all --rounds %u",
                      MESSAGES / (nodes * (nodes - 1)));
    return 1e6 * (cpu_seconds(pids) - before) /
           number_in(out, "exchanged (\\d+) messages");
}

static double message_on_64_us(void)
{
    return message_us("64");
}

static double message_on_8_us(void)
{
    return message_us("8");
}

/* clang-format off */
const Row cpu_rows[] = {
    { "idle", "cores", 0, 0.01, start_small, NULL, idle_cores, one_core },
    { "scale", "us", 0, 2, start_both, NULL, message_on_64_us, message_on_8_us },
    {},
};
/* clang-format on */
