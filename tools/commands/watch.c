/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that watch a node: console, logs and trace. */
#include "cli/client.h"
#include "cluster/cluster.h"
#include "commands/commands.h"
#include "qemu/arguments.h"

#define ESCAPE_KEY    ('\x1d')
#define QUIET_SECONDS 1
#define TYPE_AHEAD    (64 * KiB)

static int call_console(const Request *request)
{
    if (isatty(STDIN_FILENO)) {
        client_take_terminal(ESCAPE_KEY);
        complain("press Enter for a prompt, and Ctrl-] to leave");
    }
    return client_forward(request);
}

static bool can_type(const Node *node, const Session *session)
{
    return session->input.bytes->len && !monitor_busy(&node->monitor) &&
           channel_unsent(&node->serial) < TYPE_AHEAD;
}

static void type(Node *node, GByteArray *keys)
{
    if (node->machine->is_linux || !node->machine->has_monitor) {
        channel_write(&node->serial, keys->data, keys->len);
    } else {
        monitor_type(&node->monitor, keys->data, keys->len);
    }
    g_byte_array_set_size(keys, 0);
}

static bool has_news(const Session *session, const Journal *journal,
                     guint64 position)
{
    return journal->end > position && !session_congested(session);
}

/* Returns the position that it reached. */
static guint64 pass_on(const Journal *journal, guint64 position, DataFunc *sink,
                       void *opaque)
{
    size_t size;
    const char *text = journal_since(journal, position, &size);

    sink(opaque, text, size);
    return journal->end;
}

/* It outlasts a restart. After piped input, it leaves once all is quiet. */
static bool serve_console(Cluster *cluster, Session *session, GError **error)
{
    Node *node = cluster_node(cluster, session->request->operands[0], error);
    const Input *input = &session->input;
    const Journal *console;
    guint64 position;

    if (!node) {
        return false;
    }
    console = &node->log.console;
    position = console->end - node->log.console_line->len;
    while (check_wanted(cluster, session, NULL)) {
        bool ended = input->ended;

        session_want_input(session);
        if (!WAIT_UNTIL(can_type(node, session) || input->ended != ended ||
                            has_news(session, console, position) ||
                            !check_wanted(cluster, session, NULL),
                        ended ? deadline_in(QUIET_SECONDS) : FOREVER) &&
            !input->bytes->len) {
            break;
        }
        if (can_type(node, session)) {
            type(node, input->bytes);
        }
        if (has_news(session, console, position)) {
            position = pass_on(console, position, session_output, session);
        }
    }
    return true;
}

typedef struct Reader {
    Node *node;
    guint64 position;
} Reader;

static void read_log(Session *session, Reader *reader, bool prefixed)
{
    const Journal *lines = &reader->node->log.lines;
    g_auto(Prefixer) prefixer =
        prefixer_new(session, session_output, reader->node->name);

    WAIT_UNTIL(!session_congested(session), FOREVER);
    if (reader->position < lines->start) {
        session_complain(session, "node %s: earlier lines are no longer kept",
                         reader->node->name);
    }
    reader->position =
        prefixed ? pass_on(lines, reader->position, prefixer_write, &prefixer)
                 : pass_on(lines, reader->position, session_output, session);
}

static Reader *first_with_news(Reader *readers, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        if (readers[i].node->log.lines.end > readers[i].position) {
            return &readers[i];
        }
    }
    return NULL;
}

static bool check_clean(const GPtrArray *nodes, GError **error)
{
    FOREACH(Node, node, nodes) {
        const char *first =
            node->log.kernel_reports.first ?: node->log.guest_errors.first;

        if (first) {
            return fail(error, "node %s: --strict: %s", node->name, first);
        }
    }
    return true;
}

/* Some of those that it names may be on other hosts. */
static bool names_one_node(GStrv operands)
{
    g_autoptr(GHashTable) all =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (; *operands; operands++) {
        g_autoptr(GPtrArray) names = names_in(*operands, NULL);

        FOREACH(char, name, names) {
            g_hash_table_add(all, g_strdup(name));
        }
    }
    return g_hash_table_size(all) == 1;
}

static bool serve_logs(Cluster *cluster, Session *session, GError **error)
{
    const Request *request = session->request;
    const char *tail = request_option(request, "tail");
    g_autoptr(GPtrArray) nodes =
        *request->operands
            ? cluster_own_nodes(cluster, request->operands, error)
            : g_ptr_array_ref(cluster->own_nodes);
    g_autofree Reader *readers = NULL;
    guint64 lines = 0;
    bool prefixed;

    if (!nodes) {
        return false;
    }
    if (tail && !integer_parse(tail, 0, G_MAXINT, &lines, error)) {
        g_prefix_error(error, "--tail: ");
        session->status = STATUS_USAGE;
        return false;
    }
    prefixed = !names_one_node(request->operands);
    readers = g_new0(Reader, nodes->len);
    for (unsigned i = 0; i < nodes->len; i++) {
        Node *node = nodes->pdata[i];

        node_drain(node);
        readers[i].node = node;
        readers[i].position =
            tail ? journal_last_lines(&node->log.lines, lines) : 0;
    }
    do {
        for (unsigned i = 0; i < nodes->len; i++) {
            read_log(session, &readers[i], prefixed);
        }
    } while (request_option(request, "follow") &&
             WAIT_UNTIL(first_with_news(readers, nodes->len) ||
                            !check_wanted(cluster, session, NULL),
                        FOREVER) &&
             check_wanted(cluster, session, NULL));
    return !request_option(request, "strict") || check_clean(nodes, error);
}

static bool switch_events(Node *node, GError **error)
{
    JsonObject *arguments;

    WAIT_UNTIL(!node->changing, FOREVER);
    if (!node->process.pid) {
        return true;
    }
    arguments = json_object_new();
    json_object_set_string_member(arguments, "name", TRACE_EVENTS);
    json_object_set_boolean_member(arguments, "enable",
                                   machine_is_traced(node->machine));
    return qmp_do(&node->qmp, "trace-event-set-state", arguments, error);
}

static bool serve_trace(Cluster *cluster, Session *session, GError **error)
{
    const Request *request = session->request;
    g_auto(GStrv) parts = g_strsplit(request->operands[0], ".", 2);
    Node *node = cluster_node(cluster, parts[0] ?: "", error);

    if (!node ||
        (parts[1] && !machine_device(node->machine, parts[1], error))) {
        return false;
    }
    node_drain(node);
    FOREACH(Device, device, node->machine->devices) {
        if (!parts[1] || g_str_equal(device->name, parts[1])) {
            device->traced = g_str_equal(request->command->name, "trace on");
        }
    }
    return switch_events(node, error);
}

static const Option logs_options[] = {
    { "follow", 'f', NULL, "Go on printing new lines" },
    { "tail", 'n', "LINES", "Start with the last so many lines" },
    { "strict", 0, NULL, "Fail if there was a guest error or a kernel report" },
    {},
};

const Command watch_commands[] = {
    {
        .name = "console",
        .operands = "NODE",
        .summary = "Join its serial console; Ctrl-] leaves",
        .passes_signals = true,
        .call = call_console,
        .serve = serve_console,
    },
    {
        .name = "logs",
        .operands = "[NODE...]",
        .summary = "Print the console and the devices' messages",
        .options = logs_options,
        .serve = serve_logs,
    },
    {
        .name = "trace on",
        .operands = "NODE[.DEVICE]",
        .summary = "Log register accesses, by name",
        .serve = serve_trace,
    },
    {
        .name = "trace off",
        .operands = "NODE[.DEVICE]",
        .summary = "Stop that",
        .serve = serve_trace,
    },
    {},
};
