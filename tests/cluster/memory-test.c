/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A firmware node stays small, and no process grows with traffic or reboots. */
#include "fixture.h"

#define NODE_LIMIT_KIB (40 * 1000 * 1000 / 1024)
/* A queue may reach a new depth, or TCG translate a rare path, at any time. */
#define SLACK_KIB 1536

typedef struct Fabric {
    const char *path, *topology;
    const char *command; /* on node a, with a count at its end */
    unsigned count;
} Fabric;

#define THROUGH(device, type)                             \
    "nodes:\n"                                            \
    "  a: {guest: firmware, devices: {d0: " device "}}\n" \
    "  b: {guest: firmware, devices: {d0: " device "}}\n" \
    "switches: {s0: " type "}\nlinks: [[a.d0, s0.0], [b.d0, s0.1]]\n"

/* Each longer transfer moves ten times the slack or more. */
static const Fabric fabrics[] = {
    { "/memory/mlink",
      "nodes: {a: {guest: firmware}, b: {guest: firmware}}\n"
      "switches: {net: metro}\n",
      "mlink test b 64K --rounds", 20 },
    { "/memory/rapidio", THROUGH("rapidio-endpoint", "rapidio-switch"),
      "rio send b 4K --count", 500 },
    { "/memory/asi", THROUGH("asi-endpoint", "asi-switch"),
      "asi send b 16K --delivery checked --count", 300 },
};

static guint64 peak_kib(const char *pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%s/status", pid);
    g_autofree char *status = NULL;

    g_assert_true(g_file_get_contents(path, &status, NULL, NULL));
    return number_in(status, "^VmHWM:\\s*(\\d+) kB");
}

static void test_fabric(const void *data)
{
    const Fabric *fabric = data;
    g_autofree char *list = NULL;
    g_auto(GStrv) pids = NULL;
    guint64 before[4];

    cluster_up(fabric->topology);
    list = cluster_status(".nodes[].pid, .switches[].pid, .pid");
    pids = g_strsplit(list, "\n", 0);
    g_assert_cmpuint(g_strv_length(pids), ==, G_N_ELEMENTS(before));

    node_ok("a", "%s %u", fabric->command, fabric->count);
    for (size_t i = 0; pids[i]; i++) {
        before[i] = peak_kib(pids[i]);
    }
    node_ok("a", "%s %u", fabric->command, 10 * fabric->count);
    for (size_t i = 0; pids[i]; i++) {
        guint64 after = peak_kib(pids[i]);

        g_test_message("%" G_GUINT64_FORMAT " KiB, then %" G_GUINT64_FORMAT,
                       before[i], after);
        g_assert_cmpuint(after, <, NODE_LIMIT_KIB);
        g_assert_cmpuint(after, <=, before[i] + SLACK_KIB);
    }
    cluster_down();
}

static guint64 peak_after_reboots(const char *pid)
{
    /* Enough to fill the buffer of translated code. */
    for (unsigned i = 0; i < 20; i++) {
        backplane_ok("node", "reset", "a");
    }
    return peak_kib(pid);
}

static void test_reboots(void)
{
    g_autofree char *pid = NULL;
    guint64 before;

    cluster_up(fabrics[0].topology);
    pid = cluster_status(".nodes.a.pid");
    before = peak_after_reboots(pid);
    g_assert_cmpuint(peak_after_reboots(pid), <=, before + SLACK_KIB);
    cluster_down();
}

int main(int argc, char **argv)
{
    fixture_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(fabrics); i++) {
        g_test_add_data_func(fabrics[i].path, &fabrics[i], test_fabric);
    }
    g_test_add_func("/memory/reboots", test_reboots);
    return g_test_run();
}
