/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the tests of the launcher itself share. */
#ifndef TESTS_CLUSTER_LAUNCHER_TEST_H
#define TESTS_CLUSTER_LAUNCHER_TEST_H

#include "fixture.h"

#include <glib/gstdio.h>
#include <signal.h>

#define CARDS "devices: {ht0: ht-link, ml0: {type: mlink, link0: ht0}}"

/* A and B are further keys of two firmware nodes. */
#define FIRMWARE_PAIR(a, b)                      \
    "nodes:\n"                                   \
    "  a: {guest: firmware, " CARDS ", " a "}\n" \
    "  b: {guest: firmware, " CARDS ", " b "}\n" \
    "links: [[a.ht0, b.ht0]]\n"

#define ONE_FIRMWARE(keys) "nodes: {a: {guest: firmware, " keys "}}\n"

/* A monitor command that earns a guest error, and the line that says so. */
#define MISUSE       "poke ml0+0xff0 1"
#define MISUSE_ERROR "ml0: guest error: 0xff0: "

#define shell_start(script, ...) \
    program_start(               \
        NULL, ARGV("sh", "-c", script, build_path("backplane"), __VA_ARGS__))
/* In SCRIPT, $0 is the launcher. */
#define shell(script, ...) program_finish(shell_start(script, __VA_ARGS__))

static inline void launcher_test_init(int *argc, char ***argv)
{
    fixture_init(argc, argv);
    /* Nobody would see the supervisor's. */
    g_setenv("G_DEBUG", "fatal-criticals", true);
}

/* These take the outcome. */
static inline void assert_failure(Outcome *outcome, int status,
                                  const char *errors)
{
    assert_status(outcome, status);
    assert_matches(outcome->err, errors);
    outcome_free(outcome);
}

static inline void assert_prints(Outcome *outcome, const char *pattern)
{
    g_autofree char *out = output_of(outcome);

    assert_matches(out, pattern);
}

static inline void assert_prints_exactly(Outcome *outcome, const char *expected)
{
    g_autofree char *out = output_of(outcome);

    g_assert_cmpstr(out, ==, expected);
}

static inline void assert_xpath(const char *file, const char *query,
                                const char *expected)
{
    g_autofree char *found = g_strchomp(
        output_of(shell("xmllint --nonet --xpath \"$2\" \"$1\"", file, query)));

    g_assert_cmpstr(found, ==, expected);
}

static inline void assert_state(const char *filter, const char *expected)
{
    g_autofree char *value = cluster_status(filter);

    g_assert_cmpstr(value, ==, expected);
}

static inline guint64 status_number(const char *filter)
{
    g_autofree char *value = cluster_status(filter);

    return number_in(value, "\\A\\d+\\z");
}

static inline void send_signal(guint64 pid, int number)
{
    g_assert_cmpuint(pid, >, 1);
    g_assert_no_errno(kill(pid, number));
}

/* A zombie has no current folder. */
static inline char *process_folder(const char *pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%s/cwd", pid);

    return g_file_read_link(link, NULL);
}

static inline bool process_is_gone(guint64 pid)
{
    g_autofree char *number = g_strdup_printf("%" G_GUINT64_FORMAT, pid);
    g_autofree char *folder = process_folder(number);

    return !folder;
}

/* Those of this test, which work in their topology's folder. */
static inline unsigned count_qemus(void)
{
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    unsigned count = 0;
    const char *pid;

    while ((pid = g_dir_read_name(processes))) {
        g_autofree char *folder = process_folder(pid);
        g_autofree char *link = g_strdup_printf("/proc/%s/exe", pid);
        g_autofree char *program = g_file_read_link(link, NULL);

        count += folder && g_str_has_prefix(folder, scratch_path("")) &&
                 program && strstr(program, "/qemu-system-");
    }
    return count;
}

/* Not by `list`, which would clear up first. */
static inline bool has_cluster_folders(void)
{
    g_autoptr(GDir) clusters = g_dir_open(scratch_path("backplane"), 0, NULL);

    return clusters && g_dir_read_name(clusters);
}

static inline void assert_nothing_left(void)
{
    g_assert_false(has_cluster_folders());
    g_assert_cmpuint(count_qemus(), ==, 0);
}

#endif
