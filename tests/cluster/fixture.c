/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "fixture.h"

#include <glib/gstdio.h>
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>

#define PATIENCE_SECONDS  240
#define POLL_MICROSECONDS 50000

struct Program {
    GSubprocess *process;
    char *command;
    int pid;
    int pidfd;
    const char *out_path;
    const char *err_path;
};

static char *scratch;
static GSubprocess *sweeper;

static void leave_session(void *unused)
{
    setsid();
}

static void die_with_parent(void *unused)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* Its input closes when we end, even by a failed assertion or a signal. */
static void start_sweeper(void)
{
    static const char script[] =
        "read -r _; for cluster in \"$XDG_RUNTIME_DIR\"/backplane/*; do "
        "\"$1\" down --cluster \"${cluster##*/}\"; done; rm -rf \"$2\"";
    g_autoptr(GError) error = NULL;
    g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(
        G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_SILENCE |
        G_SUBPROCESS_FLAGS_STDERR_SILENCE);

    g_subprocess_launcher_set_child_setup(launcher, leave_session, NULL, NULL);
    sweeper =
        g_subprocess_launcher_spawn(launcher, &error, "sh", "-c", script, "sh",
                                    build_path("backplane"), scratch, NULL);
    g_assert_no_error(error);
}

void scratch_init(void)
{
    g_autoptr(GError) error = NULL;

    scratch = g_dir_make_tmp("backplane-test-XXXXXX", &error);
    g_assert_no_error(error);
    g_assert_no_errno(g_chdir(scratch));
    g_setenv("XDG_RUNTIME_DIR", scratch, true);
    g_setenv("XDG_CACHE_HOME", scratch_path("cache"), true);
    g_unsetenv("BACKPLANE_CLUSTER");
    start_sweeper();
}

void fixture_init(int *argc, char ***argv)
{
    g_test_init(argc, argv, NULL);
    scratch_init();
}

static const char *lasting_path(const char *folder, const char *relative)
{
    g_autofree char *path = g_build_filename(folder, relative, NULL);

    return g_intern_string(path);
}

const char *source_path(const char *relative)
{
    return lasting_path(SOURCE_ROOT, relative);
}

const char *build_path(const char *relative)
{
    return lasting_path(source_path("build"), relative);
}

const char *scratch_path(const char *relative)
{
    return lasting_path(scratch, relative);
}

static void write_file(const char *path, const char *data, gssize size)
{
    g_autoptr(GError) error = NULL;

    /* GLib would not shorten a file that is there. */
    g_unlink(path);
    g_file_set_contents_full(path, data, size, G_FILE_SET_CONTENTS_NONE, 0600,
                             &error);
    g_assert_no_error(error);
}

static char *read_file(const char *path, size_t *size)
{
    g_autoptr(GError) error = NULL;
    char *contents = NULL;

    g_file_get_contents(path, &contents, size, &error);
    g_assert_no_error(error);
    return contents;
}

const char *scratch_file(const char *relative, const char *contents)
{
    const char *path = scratch_path(relative);
    g_autofree char *folder = g_path_get_dirname(path);

    g_assert_no_errno(g_mkdir_with_parents(folder, 0700));
    write_file(path, contents, -1);
    return path;
}

static const char *new_file(const char *suffix, const char *contents)
{
    static unsigned serial;
    g_autofree char *name = g_strdup_printf("file%u.%s", serial++, suffix);

    return scratch_file(name, contents);
}

void outcome_free(Outcome *outcome)
{
    g_free(outcome->out);
    g_free(outcome->err);
    g_free(outcome);
}

Program *program_start(GBytes *input, const char *const *argv)
{
    g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(0);
    g_autoptr(GError) error = NULL;
    Program *program = g_new0(Program, 1);
    const char *pid;

    if (input) {
        const char *path = new_file("in", "");

        write_file(path, g_bytes_get_data(input, NULL),
                   g_bytes_get_size(input));
        g_subprocess_launcher_set_stdin_file_path(launcher, path);
    }
    program->command = g_strjoinv(" ", (char **)argv);
    program->out_path = new_file("out", "");
    program->err_path = new_file("err", "");
    g_subprocess_launcher_set_stdout_file_path(launcher, program->out_path);
    g_subprocess_launcher_set_stderr_file_path(launcher, program->err_path);
    g_subprocess_launcher_set_child_setup(launcher, die_with_parent, NULL,
                                          NULL);
    program->process = g_subprocess_launcher_spawnv(launcher, argv, &error);
    g_assert_no_error(error);

    /* Either fails only if the program has ended already. */
    pid = g_subprocess_get_identifier(program->process);
    program->pid = pid ? atoi(pid) : -1;
    program->pidfd = pidfd_open(program->pid, 0);
    return program;
}

int program_pid(const Program *program)
{
    g_assert_cmpint(program->pid, >, 0);
    return program->pid;
}

static bool program_ends_within(const Program *program, int milliseconds)
{
    struct pollfd ended = { .fd = program->pidfd, .events = POLLIN };

    return program->pidfd < 0 || poll(&ended, 1, milliseconds) > 0;
}

static void program_fail(const Program *program, const char *problem)
{
    g_error("`%s` %s\n%s%s", program->command, problem,
            read_file(program->out_path, NULL),
            read_file(program->err_path, NULL));
}

void program_await_output(Program *program, const char *pattern)
{
    for (gint64 since = g_get_monotonic_time();; keep_waiting(since, pattern)) {
        bool ended = program_ends_within(program, 0);
        g_autofree char *out = read_file(program->out_path, NULL);

        if (matches(out, pattern)) {
            return;
        }
        if (ended) {
            program_fail(program, g_strconcat("never said ", pattern, NULL));
        }
    }
}

Outcome *program_finish(Program *program)
{
    GSubprocess *process = program->process;
    Outcome *outcome = g_new0(Outcome, 1);

    if (!program_ends_within(program, PATIENCE_SECONDS * 1000)) {
        program_fail(program, "did not end");
    }
    g_assert_true(g_subprocess_wait(process, NULL, NULL));
    outcome->status = g_subprocess_get_if_exited(process)
                          ? g_subprocess_get_exit_status(process)
                          : 128 + g_subprocess_get_term_sig(process);
    outcome->out = read_file(program->out_path, &outcome->out_size);
    outcome->err = read_file(program->err_path, NULL);
    g_unlink(program->out_path);
    g_unlink(program->err_path);
    if (program->pidfd >= 0) {
        close(program->pidfd);
    }
    g_object_unref(process);
    g_free(program->command);
    g_free(program);
    return outcome;
}

char *output_of(Outcome *outcome)
{
    char *out;

    assert_status(outcome, 0);
    out = g_steal_pointer(&outcome->out);
    outcome_free(outcome);
    return out;
}

Outcome *run_topology(const char *yaml)
{
    return backplane("run", new_file("yaml", yaml));
}

void cluster_up(const char *yaml)
{
    backplane_ok("up", new_file("yaml", yaml));
}

void cluster_down(void)
{
    backplane_ok("down");
}

static G_GNUC_PRINTF(2, 0) Outcome *exec_line(const char *node,
                                              const char *format, va_list args)
{
    g_autofree char *line = g_strdup_vprintf(format, args);

    return backplane("exec", node, "--", line);
}

Outcome *node_try(const char *node, const char *format, ...)
{
    Outcome *outcome;
    va_list args;

    va_start(args, format);
    outcome = exec_line(node, format, args);
    va_end(args);
    return outcome;
}

char *node_output(const char *node, const char *format, ...)
{
    Outcome *outcome;
    va_list args;

    va_start(args, format);
    outcome = exec_line(node, format, args);
    va_end(args);
    return output_of(outcome);
}

void keep_waiting(gint64 since, const char *what)
{
    if (g_get_monotonic_time() - since > PATIENCE_SECONDS * G_USEC_PER_SEC) {
        g_error("waited in vain for %s", what);
    }
    g_usleep(POLL_MICROSECONDS);
}

void await_output(const char *pattern, const char *const *argv)
{
    gint64 since = g_get_monotonic_time();

    for (;;) {
        g_autoptr(Outcome) last = program_finish(program_start(NULL, argv));
        g_autofree char *what = NULL;

        if (last->status == 0 && matches(last->out, pattern)) {
            return;
        }
        what = g_strdup_printf("/%s/ in:\n%s%s", pattern, last->out, last->err);
        keep_waiting(since, what);
    }
}

char *cluster_status(const char *filter)
{
    char *json = output_of(backplane("status", "--json"));
    g_autoptr(GBytes) input = g_bytes_new_take(json, strlen(json));

    return g_strchomp(output_of(
        program_finish(program_start(input, ARGV("jq", "-r", filter)))));
}

void await_status(const char *filter, const char *expected)
{
    gint64 since = g_get_monotonic_time();

    for (;;) {
        g_autofree char *value = cluster_status(filter);
        g_autofree char *what = NULL;

        if (g_str_equal(value, expected)) {
            return;
        }
        what = g_strdup_printf("%s to be %s, not %s", filter, expected, value);
        keep_waiting(since, what);
    }
}

/* The first group, or all of the match if there is none; NULL if no match. */
static char *search(const char *text, const char *pattern)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, &error);

    g_assert_no_error(error);
    if (!g_regex_match(regex, text, 0, &match)) {
        return NULL;
    }
    return g_match_info_fetch(match, g_match_info_get_match_count(match) > 1);
}

bool matches(const char *text, const char *pattern)
{
    g_autofree char *found = search(text, pattern);

    return found != NULL;
}

void assert_matches(const char *text, const char *pattern)
{
    if (!matches(text, pattern)) {
        g_error("no /%s/ in:\n%s", pattern, text);
    }
}

void assert_status(const Outcome *outcome, int status)
{
    if (outcome->status != status) {
        g_error("exit status %d, not %d, after:\n%s%s", outcome->status, status,
                outcome->out, outcome->err);
    }
}

char *text_in(const char *text, const char *pattern)
{
    assert_matches(text, pattern);
    return search(text, pattern);
}

guint64 number_in(const char *text, const char *pattern)
{
    g_autofree char *digits = text_in(text, pattern);

    return g_ascii_strtoull(digits, NULL,
                            g_str_has_prefix(digits, "0x") ? 16 : 10);
}
