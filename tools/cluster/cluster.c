/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The supervisor. Even `run` has one apart from the user's process: if either
 * of the two is killed, the other clears up. If both are, a sweeper does.
 */
#include "cluster/cluster.h"

#include "cli/client.h"
#include "hosts/share.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define SECONDS_TO_QUIT  5
#define SECONDS_TO_LEAVE 2

/* A process supervises one cluster. */
static Cluster supervised;

static bool serve(Session *session, GError **error)
{
    g_auto(GStrv) words = words_unpack(session->words);
    const Command *command;

    session->request = request_parse((const char *const *)words, error);
    command = session->request ? session->request->command : NULL;
    if (!command || !command->serve) {
        g_clear_error(error);
        session->status = STATUS_USAGE;
        return fail(error, "an older launcher runs this cluster: restart it");
    }
    if (route_command(&supervised, session, error)) {
        return true;
    }
    session->status =
        session->status ?: request_failure_status(session->request);
    return false;
}

static void session_main(void *opaque)
{
    g_autoptr(GError) error = NULL;
    Session *session = opaque;
    bool is_founder = session == supervised.founder;

    WAIT_UNTIL(session->words || !session->channel.open, FOREVER);
    WAIT_UNTIL(!supervised.detachments, FOREVER);
    if (!session->words) {
        supervised.ending |= is_founder;
    } else if (!serve(session, &error)) {
        session_complain(session, "%s", error->message);
        if (session->signal) {
            session->status = STATUS_SIGNAL + session->signal;
        }
    }
    session_finish(session);
    supervised.sessions--;
    if (is_founder) {
        supervised.founder = NULL;
    }
}

static Session *start_session(int socket)
{
    Session *session = session_new(socket);

    supervised.sessions++;
    task_start(session_main, session);
    return session;
}

void cluster_serve_visitor(Cluster *cluster, int socket)
{
    Session *session = session_new(socket);

    session->is_visitor = true;
    cluster->sessions++;
    session_main(session);
}

static gboolean on_caller(int listener, GIOCondition condition, void *unused)
{
    int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

    if (socket >= 0) {
        start_session(socket);
    }
    return G_SOURCE_CONTINUE;
}

static gboolean on_signal(void *unused)
{
    supervised.ending = true;
    return G_SOURCE_CONTINUE;
}

static void stop_nodes(Cluster *cluster)
{
    gint64 deadline = deadline_in(SECONDS_TO_QUIT);

    FOREACH(Node, node, cluster->own_nodes) {
        node->log.echo = NULL;
        node_quit(node);
    }
    FOREACH(Node, node, cluster->own_nodes) {
        node_await_end(node, deadline);
    }
}

static void supervise(Cluster *cluster, int founder)
{
    unsigned listening =
        g_unix_fd_add(cluster->claim.listener, G_IO_IN, on_caller, NULL);

    g_unix_signal_add(SIGHUP, on_signal, NULL);
    g_unix_signal_add(SIGINT, on_signal, NULL);
    g_unix_signal_add(SIGTERM, on_signal, NULL);
    cluster->nodes = g_ptr_array_new();
    cluster->own_nodes = g_ptr_array_sized_new(1);
    cluster->shares = g_ptr_array_sized_new(1);
    FOREACH(Machine, machine, cluster->topology->machines) {
        Node *node = node_new(cluster->topology, machine);

        g_ptr_array_add(cluster->nodes, node);
        if (!machine->is_remote) {
            g_ptr_array_add(cluster->own_nodes, node);
        }
    }
    cluster->founder = start_session(founder);

    WAIT_UNTIL(cluster->ending, FOREVER);
    shares_close();
    stop_nodes(cluster);
    WAIT_UNTIL(!cluster->builds && !cluster->saves && !cluster->captures,
               FOREVER);
    g_source_remove(listening);
    registry_release(&cluster->claim);
    cluster->ended = true;
    task_wake_all();
    WAIT_UNTIL(!cluster->founder, FOREVER);
    WAIT_UNTIL(!cluster->sessions, deadline_in(SECONDS_TO_LEAVE));
}

void cluster_end(Cluster *cluster)
{
    cluster->ending = true;
    task_wake_all();
    WAIT_UNTIL(cluster->ended, FOREVER);
}

/* We must hold nothing of the caller's: a shell may wait for a pipe to close.
 */
static void close_all_but(const Claim *claim, int socket)
{
    int last = MAX(socket, MAX(claim->folder, claim->listener));

    for (int fd = 0; fd < last; fd++) {
        if (fd != socket && fd != claim->folder && fd != claim->listener) {
            close(fd);
        }
    }
    closefrom(last + 1);
    fill_standard_streams();
}

static void detach(const Claim *claim, int socket)
{
    struct rlimit files;

    setsid();
    close_all_but(claim, socket);
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    signal(SIGCHLD, SIG_DFL);
    if (chdir("/")) {
        _exit(EXIT_FAILURE);
    }
}

/* Returns its process id, or -1. */
static pid_t fork_supervisor(int *socket, GError **error)
{
    int ends[2];
    pid_t pid = -1;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ||
        (pid = fork()) < 0) {
        fail_errno(error, "cannot start the supervisor");
    } else if (pid == 0) {
        detach(&supervised.claim, ends[1]);
        supervise(&supervised, ends[1]);
        _exit(EXIT_SUCCESS);
    } else {
        close(ends[1]);
        *socket = ends[0];
    }
    return pid;
}

/* It has another name, since the two are often killed by theirs. */
static pid_t fork_sweeper(pid_t supervisor)
{
    g_auto(Fd) ended = pidfd_open(supervisor, 0);
    pid_t pid = ended < 0 ? -1 : fork();

    if (pid == 0) {
        detach(&(Claim){ .folder = -1, .listener = -1 }, ended);
        prctl(PR_SET_NAME, "cluster-sweeper");
        poll(&(struct pollfd){ .fd = ended, .events = POLLIN }, 1, -1);
        registry_tidy();
        _exit(EXIT_SUCCESS);
    }
    return pid;
}

int cluster_found(Topology *topology, const char *name, bool fleeting,
                  const Request *request)
{
    g_autoptr(GError) error = NULL;
    int socket = -1, status;
    pid_t pid = -1, sweeper;

    supervised = (Cluster){ topology, g_strdup(name), g_get_current_dir() };
    if (registry_claim(&supervised.claim, name, fleeting, &error)) {
        pid = fork_supervisor(&socket, &error);
        registry_release(&supervised.claim);
    }
    if (pid < 0) {
        complain("%s", error->message);
        return EXIT_FAILURE;
    }
    sweeper = fleeting ? fork_sweeper(pid) : -1;
    status = client_converse(request, socket);
    if (fleeting || status) {
        waitpid(pid, NULL, 0);
        registry_tidy();
    }
    if (sweeper > 0) {
        waitpid(sweeper, NULL, 0);
    }
    return status;
}

Node *cluster_node(const Cluster *cluster, const char *name, GError **error)
{
    const Machine *machine = topology_machine(cluster->topology, name, error);

    if (machine && machine->is_remote) {
        fail(error, "node %s is on host %s: give this command there", name,
             machine->host->name);
        return NULL;
    }
    return machine ? cluster->nodes->pdata[machine->index] : NULL;
}

static bool add_nodes(const Cluster *cluster, GPtrArray *nodes,
                      const char *text, GError **error)
{
    g_autoptr(GPtrArray) names = names_in(text, error);

    if (!names) {
        return false;
    }
    FOREACH(char, name, names) {
        const Machine *machine =
            topology_machine(cluster->topology, name, NULL);
        Node *node;

        if (machine && machine->is_remote) {
            continue;
        }
        node = cluster_node(cluster, name, error);
        if (!node) {
            return false;
        }
        if (!g_ptr_array_find(nodes, node, NULL)) {
            g_ptr_array_add(nodes, node);
        }
    }
    return true;
}

GPtrArray *cluster_own_nodes(const Cluster *cluster, GStrv names,
                             GError **error)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_sized_new(1);

    for (; *names; names++) {
        if (!add_nodes(cluster, nodes, *names, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&nodes);
}

Node *node_at(const Cluster *cluster, const LinkEnd *end)
{
    return cluster->nodes->pdata[end->machine->index];
}

bool check_wanted(const Cluster *cluster, const Session *session,
                  GError **error)
{
    if (session_abandoned(session)) {
        return fail(error, "interrupted");
    }
    if (session == cluster->founder && !check_shares(cluster, error)) {
        return false;
    }
    return !cluster->ending || fail(error, "the cluster was taken down");
}
