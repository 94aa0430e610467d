/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the cluster holds of the host, as /proc and its folder show it. */
#include "soak.h"

#include <stdio.h>

/* A queue may reach a new depth at any time. */
#define SLACK_KIB 1536
/* The index of translated code, which reboots fill up to its limit. */
#define REBOOT_SLACK_KIB 6144
/* A guest touches more of it as it goes, which is no leak. */
#define GUEST_RAM_KIB (32 * 1024)

/* Empty if the process has ended. */
static char *read_proc(int pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

char process_state(int pid)
{
    g_autofree char *stat = read_proc(pid, "stat");
    const char *name_end = strrchr(stat, ')');

    return name_end ? name_end[2] : 0;
}

static unsigned count_entries(int pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    unsigned count = 0;

    while (dir && g_dir_read_name(dir)) {
        count++;
    }
    return count;
}

/* Without the guest's RAM and its translated code, both of a fixed size. */
static gint64 heap_kib(int pid)
{
    g_autofree char *maps = read_proc(pid, "smaps");
    g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
    bool counts = false;
    gint64 total = 0;

    for (char **line = lines; *line; line++) {
        unsigned long start, end, kib;
        char access[5];

        if (sscanf(*line, "%lx-%lx %4s", &start, &end, access) == 3) {
            counts = access[2] != 'x' && (end - start) / 1024 != GUEST_RAM_KIB;
        } else if (counts && (sscanf(*line, "Anonymous: %lu", &kib) == 1 ||
                              sscanf(*line, "Swap: %lu", &kib) == 1)) {
            total += kib;
        }
    }
    return total;
}

static Usage usage_of(const Process *process)
{
    Usage usage = { count_entries(process->pid, "fd"),
                    count_entries(process->pid, "task"),
                    heap_kib(process->pid) };

    if (!usage.files || !usage.kib) {
        g_error("%s has ended", process->name);
    }
    return usage;
}

static bool holds_more(const Usage *now, const Usage *first)
{
    return now->files > first->files || now->threads > first->threads;
}

static gint64 slack_kib(const Soak *soak, const Process *process)
{
    g_autofree char *logs = NULL;

    if (process != &soak->supervisor) {
        return SLACK_KIB + process->has_rebooted * REBOOT_SLACK_KIB;
    }
    /* It keeps them twice, in buffers that double, up to their limit. */
    logs = output_of(backplane("logs"));
    return SLACK_KIB + 4 * strlen(logs) / 1024;
}

static void check_usage(Soak *soak, Process *process)
{
    gint64 since = g_get_monotonic_time();
    Usage now = usage_of(process), *first = &process->first;

    if (!first->files) {
        *first = now;
    }
    /* The supervisor may be yet to see that a command has ended. */
    while (holds_more(&now, first) && soak_keep_waiting(since)) {
        now = usage_of(process);
    }
    if (holds_more(&now, first)) {
        g_error("%s has %u files and %u threads, but began with %u and %u",
                process->name, now.files, now.threads, first->files,
                first->threads);
    }
    if (process->is_new) {
        first->kib = now.kib;
        process->is_new = process->has_rebooted = false;
    }
    if (!process->has_rebooted) {
        process->most_growth = MAX(process->most_growth, now.kib - first->kib);
    }
    if (now.kib > first->kib + SLACK_KIB &&
        now.kib > first->kib + slack_kib(soak, process)) {
        g_error("%s has grown from %" G_GINT64_FORMAT
                " KiB to %" G_GINT64_FORMAT,
                process->name, first->kib, now.kib);
    }
    if (process == soak->witness || process == &soak->supervisor) {
        soak_note(soak, "  %s has %" G_GINT64_FORMAT " KiB", process->name,
                  now.kib);
    }
}

/* They include any that it has failed to reap. */
static void check_children(const Soak *soak)
{
    int pid = soak->supervisor.pid;
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    unsigned children = 0;
    const char *name;

    while ((name = g_dir_read_name(processes))) {
        g_autofree char *stat = read_proc(atoi(name), "stat");
        const char *name_end = strrchr(stat, ')');
        int its_parent;

        children += name_end &&
                    sscanf(name_end, ") %*c %d", &its_parent) == 1 &&
                    its_parent == pid;
    }
    if (children != soak->processes->len) {
        g_error("the supervisor has %u processes, not %u", children,
                soak->processes->len);
    }
}

/* Not by `backplane list`, which would clear up first. */
static char *list_files(void)
{
    return output_of(program_finish(program_start(
        NULL, ARGV("sh", "-c", "find backplane -mindepth 1 | sort"))));
}

void leaks_check(Soak *soak)
{
    g_autofree char *files = list_files();

    soak->files = soak->files ?: g_strdup(files);
    if (!g_str_equal(files, soak->files)) {
        g_error("the cluster's folder has:\n%sbut began with:\n%s", files,
                soak->files);
    }
    check_children(soak);
    FOREACH(Process, process, soak->processes) {
        check_usage(soak, process);
    }
    check_usage(soak, &soak->supervisor);
}

void leaks_check_gone(const Soak *soak)
{
    gint64 since = g_get_monotonic_time();
    g_autofree char *files = list_files();

    if (*files) {
        g_error("`down` has left:\n%s", files);
    }
    FOREACH(Process, process, soak->processes) {
        if (process_state(process->pid)) {
            g_error("%s has outlived `down`", process->name);
        }
    }
    /* It is an orphan, which a container's init may never reap. */
    while (!strchr("Z", process_state(soak->supervisor.pid))) {
        if (!soak_keep_waiting(since)) {
            g_error("the supervisor has outlived `down`");
        }
    }
}
