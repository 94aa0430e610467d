/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that run something in a guest: exec and reload. */
#include "cluster/power.h"
#include "commands/commands.h"
#include "guest/image.h"

#define SECONDS_TO_RELOAD 120

/* SINCE is a position in the node's log. */
static bool check_no_reports(Session *session, Node *node, guint64 since,
                             GError **error)
{
    if (!tally_since(&node->log.kernel_reports, since)) {
        return true;
    }
    show_trouble(session, node, since);
    g_clear_error(error);
    return fail(error, "node %s: the kernel reported: %s", node->name,
                node->log.kernel_reports.latest);
}

static bool run_strictly(Session *session, Node *node, Job *job, GError **error)
{
    const Log *log = &node->log;
    guint64 start;

    node_drain(node);
    start = log->lines.end;
    if (!node_run(node, job, error)) {
        return false;
    }
    session->status = job->status ?: EXIT_FAILURE;
    if (tally_since(&log->guest_errors, start)) {
        return fail(error, "node %s: --strict: %s", node->name,
                    log->guest_errors.latest);
    }
    return check_no_reports(session, node, start, error);
}

static bool serve_exec(Cluster *cluster, Session *session, GError **error)
{
    const Request *request = session->request;
    Node *node = cluster_node(cluster, request->operands[0], error);
    Job job = {
        .words = (const char *const *)request->tail,
        .session = session,
        .takes_signals = true,
        .input = request_option(request, "no-input") ? NULL : &session->input,
        .output = session_output,
        .output_opaque = session,
        .errors = session_errors,
        .errors_opaque = session,
    };
    double timeout = 0;
    bool ran;

    if (!node) {
        return false;
    }
    if (!request_quantity(request, "timeout", QUANTITY_TIMEOUT, &timeout,
                          error)) {
        session->status = STATUS_USAGE;
        return false;
    }
    job.deadline = timeout ? deadline_in(timeout) : FOREVER;
    ran = request_option(request, "strict")
              ? run_strictly(session, node, &job, error)
              : node_run(node, &job, error);
    if (ran || job.timed_out) {
        session->status = ran ? job.status : STATUS_TIMED_OUT;
    }
    return ran;
}

static bool reload_node(Session *session, Node *node, GError **error)
{
    g_autofree char *path = image_path(node->machine, "modules.cpio");
    g_auto(Prefixer) said = prefixer_new(session, session_errors, node->name);
    g_autoptr(GByteArray) archive = NULL;
    guint64 start = node->log.lines.end;
    Job job = {
        .words = WORDS("reload-modules"),
        .deadline = deadline_in(SECONDS_TO_RELOAD),
        .session = session,
        .output = prefixer_write,
        .output_opaque = &said,
        .errors = prefixer_write,
        .errors_opaque = &said,
    };
    char *contents;
    size_t size;
    bool ran;

    if (!g_file_get_contents(path, &contents, &size, error)) {
        return false;
    }
    archive = g_byte_array_new_take((guint8 *)contents, size);
    job.input = &(Input){ archive, true };
    ran = node_run(node, &job, error);
    locate_modules(session, node);
    return check_no_reports(session, node, start, error) && ran &&
           (!job.status ||
            fail(error, "node %s: its modules did not reload", node->name));
}

static GPtrArray *nodes_to_reload(const Cluster *cluster, GStrv names,
                                  GError **error)
{
    g_autoptr(GPtrArray) nodes = cluster_own_nodes(cluster, names, error);

    if (!nodes) {
        return NULL;
    }
    FOREACH(Node, node, nodes) {
        if (!node->machine->is_linux) {
            fail(error,
                 "node %s has no modules; 'node restart' loads a new "
                 "firmware",
                 node->name);
            return NULL;
        }
    }
    FOREACH(Node, node, cluster->own_nodes) {
        if (!*names && node->machine->is_linux &&
            node_state(node) != NODE_STOPPED) {
            g_ptr_array_add(nodes, node);
        }
    }
    if (!nodes->len) {
        fail(error, "no Linux node is running");
        return NULL;
    }
    return g_steal_pointer(&nodes);
}

static bool serve_reload(Cluster *cluster, Session *session, GError **error)
{
    g_autoptr(GPtrArray) nodes =
        nodes_to_reload(cluster, session->request->operands, error);
    Startup startup = { cluster, session, nodes };

    if (!nodes || !startup_build(&startup, true, error)) {
        return false;
    }
    FOREACH(Node, node, nodes) {
        if (!reload_node(session, node, error)) {
            return false;
        }
    }
    return startup_await(&startup, error);
}

static const Option exec_options[] = {
    { "timeout", 0, "TIME",
      "End the command after this long, with status 124" },
    { "strict", 0, NULL, "Fail on a guest error or a kernel report meanwhile" },
    { "no-input", 'n', NULL, "Leave the standard input unread" },
    {},
};

const Command exec_commands[] = {
    {
        .name = "exec",
        .operands = "NODE",
        .tail = "-- COMMAND...",
        .summary = "Run a shell or monitor command",
        .options = exec_options,
        .passes_signals = true,
        .failure_status = STATUS_NOT_RUN,
        .serve = serve_exec,
    },
    {
        .name = "reload",
        .operands = "[NODE...]",
        .summary = "Rebuild modules, and swap in those that changed",
        .serve = serve_reload,
    },
    {},
};
