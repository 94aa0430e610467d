/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario/evidence.h"

#include "watch/describe.h"
#include "watch/drawing.h"
#include "watch/tables.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#define STANDARD_OUTPUT "-"

static const struct {
    const char *option;
    char *(*format)(const Results *results);
} reports[] = {
    { "tap", results_as_tap },
    { "junit", results_as_junit },
};

static bool is_same_file(const char *one, const char *other)
{
    struct stat first, second;

    return !stat(one, &first) && !stat(other, &second) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* It is emptied now, so that a run that is killed leaves no old verdict. */
static bool prepare_report(const Request *request, const char *option,
                           GError **error)
{
    const char *path = request_option(request, option);
    g_auto(Fd) file = -1;

    if (!path || g_str_equal(path, STANDARD_OUTPUT)) {
        return true;
    }
    if (is_same_file(path, request->operands[0]) ||
        g_str_has_suffix(path, ".yaml") || g_str_has_suffix(path, ".yml")) {
        return fail(error, "--%s: the report would replace %s, a topology",
                    option, path);
    }
    file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK, 0666);
    if (file < 0) {
        return fail_errno(error, "--%s: %s", option, path);
    }
    return true;
}

bool check_destinations(const Request *request, GError **error)
{
    const char *tap = request_option(request, "tap");
    const char *logs = request_option(request, "logs");

    if (tap && !g_strcmp0(tap, request_option(request, "junit"))) {
        return fail(error, "--tap and --junit cannot both go to '%s'", tap);
    }
    if (logs && (g_mkdir_with_parents(logs, 0777) || access(logs, W_OK))) {
        return fail_errno(error, "--logs: %s", logs);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
        if (!prepare_report(request, reports[i].option, error)) {
            return false;
        }
    }
    return true;
}

bool wants_report(const Request *request)
{
    return request_option(request, "tap") || request_option(request, "junit");
}

bool reports_on_output(const Request *request)
{
    return !g_strcmp0(request_option(request, "tap"), STANDARD_OUTPUT) ||
           !g_strcmp0(request_option(request, "junit"), STANDARD_OUTPUT);
}

/* In place, since the path may be that of a link or a device. */
static bool save(const char *folder, const char *name, const char *text,
                 size_t size, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(name, folder);
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(text, 1, size, file) == size;

    return (file && !fclose(file) && written) ||
           fail_errno(error, "cannot write %s", path);
}

bool write_reports(const Results *results, const Request *request,
                   const char *folder, DataFunc *print, void *opaque,
                   GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
        const char *path = request_option(request, reports[i].option);
        g_autofree char *text = path ? reports[i].format(results) : NULL;

        if (path && g_str_equal(path, STANDARD_OUTPUT)) {
            print(opaque, text, strlen(text));
        } else if (path && !save(folder, path, text, strlen(text), error)) {
            return false;
        }
    }
    return true;
}

static char *choose_folder(const Cluster *cluster, const Request *request,
                           GError **error)
{
    const char *given = request_option(request, "logs");
    g_autofree char *parent =
        g_build_filename(g_get_user_cache_dir(), "backplane", "logs", NULL);
    g_autofree char *folder =
        g_strdup_printf("%s/%s-XXXXXX", parent, cluster->topology->name);

    if (given) {
        return g_canonicalize_filename(given, cluster->user_folder);
    }
    if (g_mkdir_with_parents(parent, 0700) || !g_mkdtemp(folder)) {
        fail_errno(error, "cannot keep the logs in %s", parent);
        return NULL;
    }
    return g_steal_pointer(&folder);
}

static bool save_journal(const char *folder, const char *name,
                         const Journal *journal, GError **error)
{
    return save(folder, name, journal->kept->str, journal->kept->len, error);
}

static bool save_state(const char *folder, const Traffic *traffic,
                       GError **error)
{
    g_autoptr(JsonObject) json = describe_cluster(traffic);
    g_autofree char *tables = status_tables(traffic, json);
    g_autofree char *text = json_text(json, true);
    g_autofree char *dot = draw_cluster(traffic->cluster->topology, traffic);

    return save(folder, "status.txt", tables, strlen(tables), error) &&
           save(folder, "status.json", text, strlen(text), error) &&
           save(folder, "graph.dot", dot, strlen(dot), error);
}

char *keep_logs(Cluster *cluster, Session *session, GError **error)
{
    g_autofree char *folder = choose_folder(cluster, session->request, error);
    g_autoptr(Traffic) traffic = NULL;

    if (!folder) {
        return NULL;
    }
    traffic = traffic_survey(cluster, session, DEFAULT_PATIENCE);
    FOREACH(Node, node, cluster->own_nodes) {
        g_autofree char *name = g_strconcat(node->name, ".log", NULL);

        if (!save_journal(folder, name, &node->log.lines, error)) {
            return NULL;
        }
    }
    return save_journal(folder, "run.txt", session->transcript, error) &&
                   save_state(folder, traffic, error)
               ? g_steal_pointer(&folder)
               : NULL;
}
