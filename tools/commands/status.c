/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `status` and `list`. */
#include "commands/commands.h"
#include "watch/describe.h"
#include "watch/tables.h"

#include <stdio.h>

static bool serve_status(Cluster *cluster, Session *session, GError **error)
{
    g_autoptr(Traffic) traffic = NULL;
    g_autoptr(JsonObject) json = NULL;
    g_autofree char *text = NULL;
    double patience = DEFAULT_PATIENCE;

    if (!request_quantity(session->request, "patience", QUANTITY_TIMEOUT,
                          &patience, error)) {
        session->status = STATUS_USAGE;
        return false;
    }
    traffic = traffic_survey(cluster, session, patience);
    json = describe_cluster(traffic);
    text = request_option(session->request, "json")
               ? json_text(json, true)
               : status_tables(traffic, json);
    session_print(session, "%s\n", g_strchomp(text));
    return true;
}

static int call_list(const Request *request)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) names = registry_list(&error);

    if (!names) {
        complain("%s", error->message);
        return EXIT_FAILURE;
    }
    FOREACH(char, name, names) {
        puts(name);
    }
    return EXIT_SUCCESS;
}

static const Option status_options[] = {
    { "json", 0, NULL, "Print JSON, with every counter" },
    { "patience", 0, "TIME",
      "Call a queue stuck after so long; 1s unless given" },
    {},
};

const Command status_commands[] = {
    {
        .name = "status",
        .operands = "",
        .summary = "Show the nodes, the links, and who waits for whom",
        .options = status_options,
        .serve = serve_status,
    },
    {
        .name = "list",
        .operands = "",
        .summary = "Name the clusters that are up",
        .call = call_list,
    },
    {},
};
