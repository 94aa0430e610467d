/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that begin and end a cluster: run, up, check and down. */
#include "commands/commands.h"
#include "commands/run.h"
#include "guest/image.h"
#include "guest/role.h"
#include "hosts/key.h"
#include "hosts/share.h"
#include "qemu/arguments.h"
#include "scenario/evidence.h"

#include <fcntl.h>
#include <stdio.h>

#define TRANSCRIPT_SIZE (4 * MiB)
#define LOCAL_KEY       "key"

static void print_command(const GPtrArray *argv)
{
    g_autofree char *line = words_quote((const char *const *)argv->pdata);

    puts(line);
}

static bool print_node(const Topology *topology, const Machine *machine,
                       GError **error)
{
    g_autoptr(GBytes) role = role_build(topology, machine);
    g_autofree char *path = cache_path("role", role);
    g_autoptr(GPtrArray) argv =
        qemu_plain(topology, machine, "backplane-", path);

    if (!role_save(role, path, error)) {
        return false;
    }
    printf("# %s\n", machine->name);
    if (machine->is_linux && !image_is_stock(machine)) {
        g_autoptr(GPtrArray) build = image_command(machine);

        print_command(build);
    }
    print_command(argv);
    return true;
}

static bool print_cluster(const Topology *topology, GError **error)
{
    if (!reserve_tcp_ports(topology, error)) {
        return false;
    }
    FOREACH(Machine, machine, topology->machines) {
        if (!machine->is_remote && !print_node(topology, machine, error)) {
            return false;
        }
    }
    return !fflush(stdout) || fail_errno(error, "cannot write the output");
}

static Results *start_results(const char *name, const char *path)
{
    Results *results = results_new(name, path);

    results_add(results, "boot", 0);
    return results;
}

static void print_text(void *unused, const void *data, size_t size)
{
    fwrite(data, 1, size, stdout);
}

/* Whoever reads only the report must hear of it too. */
static int refuse(const Request *request, const GError *cause)
{
    const char *path = request->operands[0];
    g_autoptr(Results) results = start_results(path, path);
    g_autoptr(GError) error = NULL;

    complain("%s", cause->message);
    results_fail(results, cause);
    if (!write_reports(results, request, NULL, print_text, NULL, &error)) {
        complain("%s", error->message);
    }
    return STATUS_USAGE;
}

static bool choose_key(Topology *topology, const Request *request,
                       GError **error)
{
    const char *given = request_option(request, "key");

    if (!topology->here) {
        return !given || fail(error, "--key: only with --host");
    }
    if (given) {
        g_free(topology->key);
        topology->key = g_canonicalize_filename(given, NULL);
    }
    topology->key = topology->key ?: key_default_path();
    topology->cable_key = topology->key;
    return true;
}

static char *usual_name(const Topology *topology)
{
    return topology->here ? g_strdup_printf("%.32s@%s", topology->name,
                                            topology->here->name)
                          : g_strdup(topology->name);
}

static int found(const Request *request, bool fleeting)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Topology) topology = NULL;
    const char *chosen = request_cluster(request);
    g_autofree char *usual = NULL;
    g_autofree char *name = NULL;

    if (!check_destinations(request, &error)) {
        complain("%s", error->message);
        return STATUS_USAGE;
    }
    topology = topology_load_share(request->operands[0],
                                   request_option(request, "host"), &error);
    if (!topology || !choose_key(topology, request, &error) ||
        (chosen && !check_cluster_name(chosen, &error)) ||
        !request_quantity(request, "timeout", QUANTITY_TIMEOUT,
                          &topology->timeout, &error)) {
        return refuse(request, error);
    }
    if (request_option(request, "dry-run")) {
        if (!print_cluster(topology, &error)) {
            complain("%s", error->message);
        }
        return error ? EXIT_FAILURE : EXIT_SUCCESS;
    }
    usual = usual_name(topology);
    /* Any number of runs may go on at once, and beside the same file's `up`. */
    if (fleeting && !request_option(request, "cluster")) {
        name = g_strdup_printf("%.50s.%d", chosen ?: usual, getpid());
    }
    return cluster_found(topology, name ?: chosen ?: usual, fleeting, request);
}

static int found_fleeting(const Request *request)
{
    return found(request, true);
}

static int found_lasting(const Request *request)
{
    return found(request, false);
}

/* Any user of this machine can reach 127.0.0.1. */
static bool make_local_key(const Cluster *cluster, GError **error)
{
    Topology *topology = cluster->topology;

    FOREACH(Link, link, topology->links) {
        if (link->tcp && !topology->cable_key) {
            topology->cable_key =
                g_strdup_printf("/proc/self/fd/%d/" LOCAL_KEY, FD_FOLDER);
            return key_create(cluster->claim.folder, LOCAL_KEY, error);
        }
    }
    return true;
}

static bool meet_hosts(Cluster *cluster, Session *session, bool is_lasting,
                       GError **error)
{
    if (cluster->topology->hosts->len && !cluster->topology->here) {
        session_complain(session,
                         "with no --host, every host's share runs here");
    }
    return shares_open(cluster, session, is_lasting, error);
}

/* Goes as far as the guests' first instruction. */
static bool assemble(const Startup *startup, GError **error)
{
    bool launched;

    if (!reserve_tcp_ports(startup->cluster->topology, error) ||
        !make_local_key(startup->cluster, error)) {
        return false;
    }
    startup_mark_changing(startup, true);
    launched = startup_build(startup, false, error);
    if (launched && !startup_launch(startup, error)) {
        startup->session->status = STATUS_USAGE;
        launched = false;
    }
    startup_mark_changing(startup, false);
    return launched;
}

/* A plain run has shown its logs as they grew. */
static bool wants_logs(const Cluster *cluster, const Session *session,
                       bool passed)
{
    return request_option(session->request, "logs") ||
           (!passed && session->status != STATUS_USAGE &&
            !session_abandoned(session) && !cluster->ending &&
            (cluster->topology->steps->len || wants_report(session->request)));
}

static bool serve_run(Cluster *cluster, Session *session, GError **error)
{
    const Topology *topology = cluster->topology;
    Startup startup = { cluster, session, cluster->own_nodes };
    g_autoptr(Results) results = start_results(topology->name, topology->path);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GError) trouble = NULL;
    Journal transcript;

    journal_init(&transcript, TRANSCRIPT_SIZE);
    session->transcript = &transcript;
    session->output_is_taken = reports_on_output(session->request);
    if (!meet_hosts(cluster, session, false, &failure) ||
        !assemble(&startup, &failure) ||
        !run_cluster(&startup, results, &failure)) {
        results_fail(results, failure);
        share_announce_failure(cluster, failure);
    }
    if (wants_logs(cluster, session, !failure)) {
        results->logs = keep_logs(cluster, session, &trouble);
    }
    cluster_end(cluster);
    session->transcript = NULL;
    session->output_is_taken = false;
    journal_clear(&transcript);

    write_reports(results, session->request, cluster->user_folder,
                  session_output, session, trouble ? NULL : &trouble);
    if (failure && trouble) {
        session_complain(session, "%s", trouble->message);
    }
    if (failure && results->logs) {
        return fail(error, "%s\nThe logs are in %s", failure->message,
                    results->logs);
    }
    return (!failure && !trouble) ||
           fail(error, "%s", (failure ?: trouble)->message);
}

static void print_size(const Cluster *cluster, Session *session)
{
    unsigned nodes = 0, switches = 0, links = 0;

    FOREACH(Link, link, cluster->topology->links) {
        links += !link->ends[0].machine->is_remote ||
                 !link->ends[1].machine->is_remote;
    }
    FOREACH(Node, node, cluster->own_nodes) {
        const Machine *machine = node->machine;

        nodes += !machine->holds_switches;
        switches += machine->holds_switches ? machine->devices->len : 0;
    }
    session_print(session, "%u node%s, ", nodes, nodes == 1 ? "" : "s");
    if (switches) {
        session_print(session, "%u switch%s, ", switches,
                      switches == 1 ? "" : "es");
    }
    session_print(session, "%u link%s\n", links, links == 1 ? "" : "s");
}

static void print_ports(const Topology *topology, Session *session)
{
    FOREACH(Host, host, topology->hosts) {
        g_autofree char *first = host_endpoint(host, host->port);

        session_print(session, "host %s listens at %s", host->name, first);
        if (host->last_port != host->port) {
            session_print(session, "-%u", host->last_port);
        }
        session_print(session, "\n");
    }
}

static bool serve_check(Cluster *cluster, Session *session, GError **error)
{
    Startup startup = { cluster, session, cluster->own_nodes };
    bool valid = shares_rehearse(cluster, error);

    session->status = valid ? 0 : STATUS_USAGE;
    valid = valid && assemble(&startup, error);
    cluster_end(cluster);
    if (valid) {
        session_print(session, "%s is valid: ", cluster->topology->path);
        print_size(cluster, session);
        print_ports(cluster->topology, session);
    }
    return valid;
}

static bool serve_up(Cluster *cluster, Session *session, GError **error)
{
    Startup startup = { cluster, session, cluster->own_nodes };

    if (!meet_hosts(cluster, session, true, error) ||
        !assemble(&startup, error) || !startup_release(&startup, error) ||
        !startup_finish(&startup, error)) {
        share_announce_failure(cluster, *error);
        cluster_end(cluster);
        return false;
    }
    session_print(session, "%s is up: ", cluster->name);
    print_size(cluster, session);
    return true;
}

static bool serve_down(Cluster *cluster, Session *session, GError **error)
{
    /* The client waits for the socket to close: let that be when we exit. */
    fcntl(session->channel.fd, F_DUPFD_CLOEXEC, 0);
    cluster_end(cluster);
    return true;
}

#define DRY_RUN                                                                \
    {                                                                          \
        "dry-run", 0, NULL, "Print the plain QEMU commands, and start nothing" \
    }

#define HOST_OPTIONS                                                  \
    { "host", 0, "NAME", "Only this host's share of the cluster" },   \
    {                                                                 \
        "key", 0, "FILE",                                             \
            "The key that the hosts share, in place of the usual one" \
    }

static const Option run_options[] = {
    HOST_OPTIONS,
    { "strict", 0, NULL, "Fail on a device's guest error too" },
    { "timeout", 0, "TIME",
      "Limit the commands, in place of the file's timeout" },
    { "tap", 0, "FILE", "Write a TAP report; - is the standard output" },
    { "junit", 0, "FILE", "Write a JUnit report, likewise" },
    { "logs", 0, "FOLDER", "Keep the logs there, even after a success" },
    DRY_RUN,
    {},
};

static const Option up_options[] = { HOST_OPTIONS, DRY_RUN, {} };
static const Option check_options[] = { HOST_OPTIONS, {} };

const Command boot_commands[] = {
    {
        .name = "run",
        .operands = "TOPOLOGY",
        .summary = "Boot, run the commands and steps, and tear down",
        .options = run_options,
        .passes_signals = true,
        .call = found_fleeting,
        .serve = serve_run,
    },
    {
        .name = "check",
        .operands = "TOPOLOGY",
        .summary = "Find the mistakes in a topology, without booting",
        .options = check_options,
        .passes_signals = true,
        .call = found_fleeting,
        .serve = serve_check,
    },
    {
        .name = "up",
        .operands = "TOPOLOGY",
        .summary = "Boot, and return once nodes and links are ready",
        .options = up_options,
        .passes_signals = true,
        .call = found_lasting,
        .serve = serve_up,
    },
    {
        .name = "down",
        .operands = "",
        .summary = "Take the cluster down",
        .serve = serve_down,
    },
    {},
};
