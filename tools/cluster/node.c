/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cluster/node.h"

#include "guest/role.h"
#include "hosts/share.h"
#include "qemu/arguments.h"

#include <fcntl.h>

#define SECONDS_TO_ANSWER 5

static void lose_jobs(Node *node, const char *reason)
{
    for (GSList *item = node->jobs; item; item = item->next) {
        Job *job = item->data;

        job->lost = job->lost ?: reason;
    }
}

static void on_console(void *opaque, const void *data, size_t size)
{
    Node *node = opaque;

    if (node->machine->is_linux || !node->machine->has_monitor) {
        log_console(&node->log, data, size);
    } else {
        monitor_receive(&node->monitor, data, size);
    }
    if (node->log.panicked) {
        lose_jobs(node, "the kernel panicked");
    }
}

static void on_event(void *opaque, const char *name)
{
    Node *node = opaque;

    if (g_str_equal(name, "STOP") || g_str_equal(name, "RESUME")) {
        node->executing = g_str_equal(name, "RESUME");
        node->released |= node->executing;
    } else if (g_str_equal(name, "RESET")) {
        channel_drain(&node->serial);
        agent_reset(&node->agent);
        node->log.panicked = node->log.in_report = false;
        node->booted_at = node->log.lines.end;
        g_clear_pointer(&node->module_sections, g_free);
        node->resets++;
    } else if (g_str_equal(name, "GUEST_PANICKED")) {
        channel_drain(&node->serial);
        log_flush(&node->log);
        node->log.panicked = true;
        node->log.in_report = false;
        lose_jobs(node, "the kernel panicked");
    }
}

void node_drain(Node *node)
{
    channel_drain(&node->agent.channel);
    channel_drain(&node->serial);
    channel_drain(&node->messages);
    channel_drain(&node->qmp.channel);
}

static void ping(void *node, void *unused)
{
    qmp_ping(&((Node *)node)->qmp, SECONDS_TO_ANSWER);
    node_drain(node);
}

void nodes_ping(const GPtrArray *nodes)
{
    task_for_each(nodes, ping, NULL);
}

static void close_channels(Node *node)
{
    channel_close(&node->agent.channel);
    channel_close(&node->serial);
    channel_close(&node->messages);
    channel_close(&node->qmp.channel);
}

static void on_ended(void *opaque)
{
    Node *node = opaque;
    g_autofree char *how = process_describe_end(&node->process);

    node_drain(node);
    close_channels(node);
    log_flush(&node->log);
    node->executing = node->log.in_report = false;
    if (!node->stopping) {
        node->death = node->process.wait_status
                          ? g_strconcat("its QEMU ", how, NULL)
                          : g_strdup("it powered off");
    }
    lose_jobs(node, node->restoring  ? "the node was restored"
                    : node->stopping ? "the node was stopped"
                                     : "the node died");
}

Node *node_new(const Topology *topology, Machine *machine)
{
    Node *node = g_new0(Node, 1);

    node->name = machine->name;
    node->topology = topology;
    node->machine = machine;
    log_init(&node->log, machine);
    node->process = (Process){ .directory = topology->folder,
                               .ended = on_ended,
                               .opaque = node };
    node->qmp = (Qmp){ .event = on_event, .opaque = node };
    node->monitor = (Monitor){ .serial = &node->serial,
                               .console = log_console,
                               .opaque = &node->log };
    return node;
}

bool node_guest_is_ready(const Node *node)
{
    if (node->machine->is_linux) {
        return node->agent.ready;
    }
    return node->monitor.ready || !node->machine->has_monitor;
}

NodeState node_state(const Node *node)
{
    if (node->share) {
        return node->reported.state;
    }
    if (!node->process.pid) {
        return node->death ? NODE_DEAD : NODE_STOPPED;
    }
    if (node->log.panicked) {
        return NODE_PANICKED;
    }
    if (!node->executing) {
        return node->released ? NODE_PAUSED : NODE_BOOTING;
    }
    return node_guest_is_ready(node) ? NODE_RUNNING : NODE_BOOTING;
}

const char *node_state_name(const Node *node)
{
    static const char *const names[] = {
        [NODE_STOPPED] = "stopped",         [NODE_DEAD] = "dead",
        [NODE_BOOTING] = "booting",         [NODE_RUNNING] = "running",
        [NODE_PAUSED] = "paused",           [NODE_PANICKED] = "panicked",
        [NODE_UNREACHABLE] = "unreachable",
    };

    return names[node_state(node)];
}

bool node_is_silent(const Node *node)
{
    return node->share ? node->reported.silent
                       : node->process.pid && node->qmp.silent;
}

bool node_answers(const Node *node)
{
    NodeState state = node_state(node);

    return state != NODE_STOPPED && state != NODE_DEAD &&
           state != NODE_UNREACHABLE && !node_is_silent(node) &&
           !node->qmp.stuck;
}

/* QEMU's count will not do for a PC, whose BIOS resets it a second time. */
unsigned node_boots(const Node *node)
{
    if (node->share) {
        return node->reported.boots;
    }
    if (node->machine->is_linux) {
        return node->agent.boots;
    }
    return node->machine->has_monitor ? node->monitor.boots : node->resets;
}

static bool save_role(const Node *node, const char *folder, GError **error)
{
    g_autoptr(GBytes) role = role_build(node->topology, node->machine);
    g_autofree char *path =
        g_strconcat(folder, "/", node->name, ROLE_SUFFIX, NULL);

    return role_save(role, path, error);
}

static bool spawn(Node *node, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) argv = qemu_supervised(node->topology, node->machine);
    g_auto(Fd) nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    /* Opened anew, so that QEMU has no share in the lock. */
    g_auto(Fd) place = open(folder, O_PATH | O_CLOEXEC);
    g_auto(Fd) messages =
        channel_open_pipe(&node->messages, log_qemu, &node->log);
    g_auto(Fd) qmp = qmp_open(&node->qmp);
    g_auto(Fd) console = channel_open_socket(&node->serial, on_console, node);
    g_auto(Fd) agent = node->machine->is_linux ? agent_open(&node->agent) : -1;
    const int fds[FD_COUNT] = { nothing, messages, messages, place,
                                qmp,     console,  agent };
    size_t count = node->machine->is_linux ? FD_COUNT : FD_AGENT;

    for (size_t i = 0; i < count; i++) {
        if (fds[i] < 0) {
            return fail(error, "too many open files");
        }
    }
    if (node->restoring) {
        add_words(argv, WORDS("-incoming", "defer"));
    }
    node->process.is_small = !node->machine->is_linux;
    return process_start(&node->process, (const char *const *)argv->pdata, fds,
                         count, error);
}

bool node_launch(Node *node, int folder, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", folder);

    g_clear_pointer(&node->death, g_free);
    g_clear_pointer(&node->module_sections, g_free);
    monitor_reset(&node->monitor);
    node->stopping = node->released = node->log.panicked = false;
    node->booted_at = node->log.lines.end;
    if (!save_role(node, path, error) || !spawn(node, path, error)) {
        close_channels(node);
        g_prefix_error(error, "node %s: ", node->name);
        return false;
    }
    return true;
}

bool node_await_machine(Node *node, GError **error)
{
    g_autofree char *said = NULL;
    const char *text;
    size_t size;

    if (qmp_do(&node->qmp, "qmp_capabilities", NULL, NULL)) {
        node->resets++;
        return true;
    }
    node_await_end(node, node->qmp.stuck ? 0 : deadline_in(1));
    text = journal_since(&node->log.lines, node->booted_at, &size);
    said = g_strchomp(g_strndup(text, size));
    qemu_blame(node->topology, node->machine,
               *said ? said : node->death ?: "it was stopped", error);
    return false;
}

void node_rejoin_guest(Node *node, MonitorActivity monitor)
{
    if (node->machine->is_linux) {
        agent_rejoin(&node->agent);
    } else if (node->machine->has_monitor) {
        monitor_rejoin(&node->monitor, monitor);
    }
}

void node_quit(Node *node)
{
    node->stopping = true;
    g_clear_pointer(&node->death, g_free);
    if (node->process.pid) {
        /* The first is refused if it has been sent before. */
        qmp_post(&node->qmp, "qmp_capabilities");
        qmp_post(&node->qmp, "quit");
    }
}

void node_await_end(Node *node, gint64 deadline)
{
    if (!WAIT_UNTIL(!node->process.pid, deadline)) {
        process_kill(&node->process);
    }
}

bool node_tell(Node *node, const char *command, GError **error)
{
    if (!node->process.pid) {
        return fail(error, "node %s is %s", node->name, node_state_name(node));
    }
    if (!qmp_do(&node->qmp, command, NULL, error)) {
        g_prefix_error(error, "node %s: ", node->name);
        return false;
    }
    return true;
}

JsonNode *node_get(Node *node, const char *id, const char *property)
{
    if (node->share) {
        return share_get(node, id, property);
    }
    return node->process.pid && !node->qmp.silent
               ? qmp_get(&node->qmp, id, property, NULL)
               : NULL;
}

bool node_has_finished(const Node *node)
{
    return !node->machine->has_monitor && !node->machine->holds_switches &&
           node->death && !node->process.wait_status;
}

bool node_check_alive(const Node *node, GError **error)
{
    if (node_state(node) == NODE_PANICKED) {
        return fail(error, "node %s: the kernel panicked", node->name);
    }
    if (node->death && !node_has_finished(node)) {
        return fail(error, "node %s died: %s", node->name, node->death);
    }
    return true;
}

bool nodes_check_alive(const GPtrArray *nodes, GError **error)
{
    FOREACH(Node, node, nodes) {
        if (!node_check_alive(node, error)) {
            return false;
        }
    }
    return true;
}

/* A debugger's pause will pass by itself, so a job waits it out. */
static bool check_takes_jobs(const Node *node, GError **error)
{
    NodeState state = node_state(node);

    if (!node_check_alive(node, error)) {
        return false;
    }
    if (node->machine->holds_switches) {
        return fail(error, "%s holds switches, and has no guest", node->name);
    }
    if (!node->machine->has_monitor) {
        return fail(error, "node %s has no monitor", node->name);
    }
    if (state == NODE_STOPPED || (state == NODE_PAUSED && !node->debugged &&
                                  !node->freezes && !node->changing)) {
        return fail(error, "node %s is %s", node->name, node_state_name(node));
    }
    return true;
}

bool node_run(Node *node, Job *job, GError **error)
{
    g_autoptr(GError) problem = NULL;
    bool ran;

    if (!JOB_WAIT(job, !node->saver || node->saver == job->session)) {
        return job_fail(job, error);
    }
    if (node->share) {
        return share_run(node, job, error);
    }
    if (!check_takes_jobs(node, error)) {
        return false;
    }
    node->jobs = g_slist_prepend(node->jobs, job);
    ran = node->machine->is_linux ? agent_run(&node->agent, job, &problem)
                                  : monitor_run(&node->monitor, job, &problem);
    node->jobs = g_slist_remove(node->jobs, job);
    node_drain(node);
    if (!ran && node_check_alive(node, error)) {
        fail(error, "node %s: %s", node->name, problem->message);
    }
    return ran;
}
