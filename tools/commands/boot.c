/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that begin and end a cluster: run, up, check and down. */
#include "commands/commands.h"
#include "commands/run.h"
#include "guest/image.h"
#include "guest/role.h"
#include "qemu/arguments.h"
#include "scenario/evidence.h"

#include <fcntl.h>
#include <stdio.h>

#define TRANSCRIPT_SIZE (4 * MiB)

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
        if (!print_node(topology, machine, error)) {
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

static int found(const Request *request, bool fleeting)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Topology) topology = NULL;
    const char *chosen = request_cluster(request);
    g_autofree char *name = NULL;

    if (!check_destinations(request, &error)) {
        complain("%s", error->message);
        return STATUS_USAGE;
    }
    topology = topology_load(request->operands[0], &error);
    if (!topology || (chosen && !check_cluster_name(chosen, &error)) ||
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
    /* Any number of runs may go on at once, and beside the same file's `up`. */
    if (fleeting && !request_option(request, "cluster")) {
        name = g_strdup_printf("%.50s.%d", chosen ?: topology->name, getpid());
    }
    return cluster_found(topology, name ?: chosen ?: topology->name, fleeting,
                         request);
}

static int found_fleeting(const Request *request)
{
    return found(request, true);
}

static int found_lasting(const Request *request)
{
    return found(request, false);
}

/* Goes as far as the guests' first instruction. */
static bool assemble(const Startup *startup, GError **error)
{
    bool launched;

    if (!reserve_tcp_ports(startup->cluster->topology, error)) {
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
            check_wanted(cluster, session, NULL) &&
            (cluster->topology->steps->len || wants_report(session->request)));
}

static bool serve_run(Cluster *cluster, Session *session, GError **error)
{
    const Topology *topology = cluster->topology;
    Startup startup = { cluster, session, cluster->nodes };
    g_autoptr(Results) results = start_results(topology->name, topology->path);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GError) trouble = NULL;
    Journal transcript;

    journal_init(&transcript, TRANSCRIPT_SIZE);
    session->transcript = &transcript;
    session->output_is_taken = reports_on_output(session->request);
    if (!assemble(&startup, &failure) ||
        !run_cluster(&startup, results, &failure)) {
        results_fail(results, failure);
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
    unsigned nodes = 0, switches = 0, links = cluster->topology->links->len;

    FOREACH(Machine, machine, cluster->topology->machines) {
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

static bool serve_check(Cluster *cluster, Session *session, GError **error)
{
    Startup startup = { cluster, session, cluster->nodes };
    bool valid = assemble(&startup, error);

    cluster_end(cluster);
    if (valid) {
        session_print(session, "%s is valid: ", cluster->topology->path);
        print_size(cluster, session);
    }
    return valid;
}

static bool serve_up(Cluster *cluster, Session *session, GError **error)
{
    Startup startup = { cluster, session, cluster->nodes };

    if (!assemble(&startup, error) || !startup_release(&startup, error) ||
        !startup_finish(&startup, error)) {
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

static const Option run_options[] = {
    { "strict", 0, NULL, "Fail on a device's guest error too" },
    { "timeout", 0, "TIME",
      "Limit the commands, in place of the file's timeout" },
    { "tap", 0, "FILE", "Write a TAP report; - is the standard output" },
    { "junit", 0, "FILE", "Write a JUnit report, likewise" },
    { "logs", 0, "FOLDER", "Keep the logs there, even after a success" },
    DRY_RUN,
    {},
};

static const Option up_options[] = { DRY_RUN, {} };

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
