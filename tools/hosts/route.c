/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A command goes, as it was typed, to each host that has something that it
 * names. There it acts on that host's part alone.
 */
#include "hosts/share.h"
#include "topology/metro.h"

/* None of these names a file or a program of the host's. */
static const char *const travellers[] = {
    "console",
    "device clear",
    "device fail-dma",
    "device insert",
    "device lose-irq",
    "device plug",
    "device remove",
    "device unplug",
    "exec",
    "link corrupt",
    "link disable",
    "link down",
    "link drop",
    "link enable",
    "link fault",
    "link up",
    "logs",
    "node pause",
    "node reset",
    "node restart",
    "node resume",
    "node start",
    "node stop",
    "reload",
    "trace off",
    "trace on",
    NULL,
};

static bool can_travel(const Request *request)
{
    const char *name = request->command->name;

    if (g_strv_contains(WORDS("node save", "node restore"), name)) {
        return !request->operands[1];
    }
    return g_strv_contains(travellers, name);
}

typedef struct Journey {
    Cluster *cluster;
    Session *session;
    GPtrArray *shares; /* this host's is last */
    int status;
    GError *error;
} Journey;

static void concern(Journey *journey, const Machine *machine)
{
    Share *share =
        machine ? journey->cluster->shares->pdata[machine->host->index] : NULL;

    if (share && !g_ptr_array_find(journey->shares, share, NULL)) {
        g_ptr_array_insert(journey->shares, machine->is_remote ? 0 : -1, share);
    }
}

static bool concern_link(Journey *journey, const char *operand)
{
    const Topology *topology = journey->cluster->topology;
    const Part *part = NULL;
    const LinkEnd *end = NULL;

    if (names_part(topology, operand)) {
        part = topology_part(topology, operand, NULL);
    } else {
        end = topology_end(topology, operand, NULL);
    }
    concern(journey, part ? part->process : end ? end->machine : NULL);
    concern(journey, end ? far_end(end)->machine : NULL);
    return part || end;
}

/* OPERAND is a node, a range of them, or NODE.DEVICE. */
static bool concern_nodes(Journey *journey, const char *operand)
{
    g_autofree char *text =
        g_strndup(operand, strcspn(operand, strstr(operand, "..") ? "" : "."));
    g_autoptr(GPtrArray) names = names_in(text, NULL);

    for (unsigned i = 0; names && i < names->len; i++) {
        const Machine *machine =
            topology_machine(journey->cluster->topology, names->pdata[i], NULL);

        if (!machine) {
            return false;
        }
        concern(journey, machine);
    }
    return names;
}

/* A name that is wrong is left for the command itself to refuse. */
static bool plan(Journey *journey, bool is_link)
{
    for (GStrv operand = journey->session->request->operands; *operand;
         operand++) {
        if (!(is_link ? concern_link : concern_nodes)(journey, *operand)) {
            return false;
        }
    }
    return journey->shares->len;
}

/* One end is enough to cut a cable, so that works in a partition too. */
static bool check_way(Journey *journey, GError **error)
{
    GPtrArray *shares = journey->shares;
    bool one_will_do =
        g_strv_contains(WORDS("link down", "link up"),
                        journey->session->request->command->name);

    for (unsigned i = shares->len; i--;) {
        g_autoptr(GError) problem = NULL;

        if (share_check_reachable(shares->pdata[i], &problem)) {
            continue;
        }
        if (!one_will_do || shares->len == 1) {
            return fail(error, "%s", problem->message);
        }
        session_complain(journey->session,
                         "warning: %s; its end stays as it is",
                         problem->message);
        g_ptr_array_remove_index(shares, i);
    }
    return true;
}

static void visit(void *item, void *opaque)
{
    Journey *journey = opaque;
    Session *session = journey->session;
    const Request *request = session->request;
    GError *error = NULL;
    Share *share = item;
    Job job = {
        .deadline = FOREVER,
        .session = session,
        .takes_signals = request->command->passes_signals,
        .input = &session->input,
        .output = session_output,
        .output_opaque = session,
        .errors = session_errors,
        .errors_opaque = session,
    };

    if (share == journey->cluster->share) {
        request->command->serve(journey->cluster, session, &error);
    } else {
        share_command(share, (const char *const *)request->words, &job, &error);
        journey->status = journey->status ?: job.status;
    }
    if (journey->error) {
        g_clear_error(&error);
    }
    journey->error = journey->error ?: error;
}

static bool travel(Journey *journey, bool in_turn, GError **error)
{
    if (!in_turn) {
        task_for_each(journey->shares, visit, journey);
    }
    FOREACH(Share, share, journey->shares) {
        if (in_turn && !journey->status && !journey->error) {
            visit(share, journey);
        }
    }
    journey->session->status = journey->session->status ?: journey->status;
    if (journey->error) {
        g_propagate_error(error, journey->error);
    }
    return !journey->error;
}

bool route_command(Cluster *cluster, Session *session, GError **error)
{
    const Command *command = session->request->command;
    bool travels = can_travel(session->request);
    bool is_link = g_str_has_prefix(command->name, "link ");
    g_autoptr(GPtrArray) shares = g_ptr_array_sized_new(1);
    Journey journey = { cluster, session, shares };

    /* That sees for itself that it writes no file for a visitor. */
    if (session->is_visitor && !travels &&
        !g_str_equal(command->name, "capture")) {
        return fail(error, "another host may not ask for '%s'", command->name);
    }
    if (!cluster->share || session->is_visitor || !travels ||
        !plan(&journey, is_link)) {
        return command->serve(cluster, session, error);
    }
    /* The last to mend a link's end is the one that can wait for the link. */
    return check_way(&journey, error) && travel(&journey, is_link, error);
}
