/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `graph`. Graphviz makes the SVG, on the user's side. */
#include "cli/client.h"
#include "commands/commands.h"
#include "watch/drawing.h"

#include <gio/gio.h>

static bool print_text(GBytes *drawing, GError **error)
{
    return write_all(STDOUT_FILENO, drawing, error);
}

static bool print_svg(GBytes *drawing, GError **error)
{
    g_autoptr(GSubprocess) dot = g_subprocess_new(G_SUBPROCESS_FLAGS_STDIN_PIPE,
                                                  error, "dot", "-Tsvg", NULL);

    if (!dot) {
        g_prefix_error(error, "--svg needs Graphviz: ");
        return false;
    }
    return g_subprocess_communicate(dot, drawing, NULL, NULL, NULL, error) &&
           (g_subprocess_get_successful(dot) ||
            fail(error, "Graphviz could not draw the cluster"));
}

static int draw_file(const char *path, OutputFunc *print)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Topology) topology = topology_load(path, &error);
    g_autoptr(GBytes) drawing = NULL;
    char *text;

    if (!topology) {
        complain("%s", error->message);
        return STATUS_USAGE;
    }
    text = draw_cluster(topology, NULL);
    drawing = g_bytes_new_take(text, strlen(text));
    if (!print(drawing, &error)) {
        complain("%s", error->message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

static int call_graph(const Request *request)
{
    OutputFunc *print = request_option(request, "svg") ? print_svg : print_text;

    if (*request->operands) {
        return draw_file(*request->operands, print);
    }
    client_filter_output(print);
    return client_forward(request);
}

static bool serve_graph(Cluster *cluster, Session *session, GError **error)
{
    g_autoptr(Traffic) traffic =
        traffic_survey(cluster, session, DEFAULT_PATIENCE);
    g_autofree char *text = draw_cluster(cluster->topology, traffic);

    session_print(session, "%s", text);
    return true;
}

static const Option graph_options[] = {
    { "svg", 0, NULL, "Print SVG, in place of Graphviz's text" },
    {},
};

const Command graph_commands[] = {
    {
        .name = "graph",
        .operands = "[TOPOLOGY]",
        .summary = "Draw a file, or the cluster with its dead links",
        .options = graph_options,
        .call = call_graph,
        .serve = serve_graph,
    },
    {},
};
