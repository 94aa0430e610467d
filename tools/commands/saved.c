/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `node save` and `node restore`. docs/saved-state.md is their manual. */
#include "cluster/saved.h"
#include "cli/client.h"
#include "commands/commands.h"

#define STATE_SUFFIX ".state"

/* FILE, or else the one that lasts as long as the cluster. */
static char *path_for(const Cluster *cluster, const Request *request,
                      const Node *node)
{
    g_autofree char *link =
        g_strdup_printf("/proc/self/fd/%d", cluster->claim.folder);
    g_autofree char *folder = g_file_read_link(link, NULL);

    return g_strdup(request->operands[1])
               ?: g_strconcat(folder, "/", node->name, STATE_SUFFIX, NULL);
}

static bool serve(Cluster *cluster, Session *session, GError **error)
{
    const Request *request = session->request;
    Node *node = cluster_node(cluster, request->operands[0], error);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    Startup startup = { cluster, session, nodes };
    g_autofree char *path = NULL;

    if (!node) {
        return false;
    }
    g_ptr_array_add(nodes, node);
    path = path_for(cluster, request, node);
    if (g_str_equal(request->command->name, "node save")) {
        return save_node(&startup, path, request_option(request, "stop"),
                         error);
    }
    if (!request->operands[1] && !g_file_test(path, G_FILE_TEST_EXISTS)) {
        return fail(error, "this cluster keeps no state of %s: name a file",
                    node->name);
    }
    return restore_node(&startup, path, error);
}

/* The supervisor is in another folder, and gets a path that it can follow. */
static int call(const Request *request)
{
    g_auto(GStrv) name = g_strsplit(request->command->name, " ", -1);
    const char *file = request->operands[1];
    g_autoptr(GPtrArray) words = strings_new();
    Request forwarded = *request;

    if (file && !*file) {
        complain("the file's name is empty");
        return STATUS_USAGE;
    }
    add_words(words, WORDS(name[0], name[1], request->operands[0]));
    if (file) {
        g_ptr_array_add(words, realpath(file, NULL)
                                   ?: g_canonicalize_filename(file, NULL));
    }
    if (request_option(request, "stop")) {
        add_printf(words, "--stop");
    }
    forwarded.words = (GStrv)words->pdata;
    return client_forward(&forwarded);
}

static const Option save_options[] = {
    { "stop", 0, NULL, "End its QEMU there, to restore it later" },
    {},
};

const Command saved_commands[] = {
    {
        .name = "node save",
        .operands = "NODE [FILE]",
        .summary = "Write its memory and devices to a file",
        .options = save_options,
        .call = call,
        .serve = serve,
    },
    {
        .name = "node restore",
        .operands = "NODE [FILE]",
        .summary = "Carry on from that state, in a new QEMU",
        .call = call,
        .serve = serve,
    },
    {},
};
