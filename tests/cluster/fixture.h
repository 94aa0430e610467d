/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Cluster tests use the launcher as a person would. Each test program has a
 * scratch folder and clusters of its own, which go when it ends, however it
 * ends. Every function here fails the test if it takes too long.
 */
#ifndef TESTS_CLUSTER_FIXTURE_H
#define TESTS_CLUSTER_FIXTURE_H

#include <gio/gio.h>
#include <stdbool.h>

/* Makes the scratch folder, and makes it the current one. */
void scratch_init(void);
/* The same, after g_test_init(). */
void fixture_init(int *argc, char ***argv);

/* These paths are absolute, and last as long as the program. */
const char *source_path(const char *relative);
const char *build_path(const char *relative);
const char *scratch_path(const char *relative);
const char *scratch_file(const char *relative, const char *contents);

typedef struct Outcome {
    int status; /* 128 + N after signal N */
    char *out;
    size_t out_size;
    char *err;
} Outcome;

void outcome_free(Outcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outcome, outcome_free)

/* A program in the background. Its output can be read while it runs. */
typedef struct Program Program;

Program *program_start(GBytes *input, const char *const *argv);
int program_pid(const Program *program);
void program_await_output(Program *program, const char *pattern);
Outcome *program_finish(Program *program);

#define ARGV(...)            ((const char *const[]){ __VA_ARGS__, NULL })
#define LAUNCHER_ARGV(...)   ARGV(build_path("backplane"), __VA_ARGS__)
#define backplane_start(...) program_start(NULL, LAUNCHER_ARGV(__VA_ARGS__))

/* backplane("link", "down", "a.ht0") may fail; backplane_ok() must not. */
#define backplane(...)    program_finish(backplane_start(__VA_ARGS__))
#define backplane_ok(...) g_free(output_of(backplane(__VA_ARGS__)))

/* Takes an outcome that must be a success, and returns its output. */
char *output_of(Outcome *outcome);

/* `backplane run` and `backplane up` on this text. */
Outcome *run_topology(const char *yaml);
void cluster_up(const char *yaml);
void cluster_down(void);

/* A shell or monitor command line on a node of the only cluster. */
Outcome *node_try(const char *node, const char *format, ...)
    G_GNUC_PRINTF(2, 3);
/* The same, but it must succeed. Returns its output. */
char *node_output(const char *node, const char *format, ...)
    G_GNUC_PRINTF(2, 3);
#define node_ok(...) g_free(node_output(__VA_ARGS__))

/* Repeats a command until it succeeds with output that matches. */
void await_output(const char *pattern, const char *const *argv);
#define await_node(node, command, pattern) \
    await_output(pattern, LAUNCHER_ARGV("exec", node, "--", command))
#define await_log(node, pattern) \
    await_output(pattern, LAUNCHER_ARGV("logs", node))

/* What `jq -r FILTER` makes of `status --json`, without the last newline. */
char *cluster_status(const char *filter);
void await_status(const char *filter, const char *expected);

/* Polls until the condition holds. */
#define await_true(condition)                                     \
    for (gint64 since_ = g_get_monotonic_time(); !(condition);) { \
        keep_waiting(since_, #condition);                         \
    }
void keep_waiting(gint64 since, const char *what);

/* Patterns are GRegex's, in which ^ and $ match at each line. */
bool matches(const char *text, const char *pattern);
void assert_matches(const char *text, const char *pattern);
void assert_status(const Outcome *outcome, int status);
/* What the pattern's first group matches. */
char *text_in(const char *text, const char *pattern);
/* The decimal or 0x number that the pattern's first group matches. */
guint64 number_in(const char *text, const char *pattern);

#endif
