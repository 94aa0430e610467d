/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node's power switch and its pause button. */
#include "cluster/power.h"
#include "commands/commands.h"

#define SECONDS_TO_QUIT  5
#define SECONDS_TO_RESET 30

typedef bool Change(const Startup *startup, GError **error);

static bool any_changing(const GPtrArray *nodes)
{
    FOREACH(Node, node, nodes) {
        if (node->changing) {
            return true;
        }
    }
    return false;
}

/* Changes take turns, but one may cut short the boot that follows another. */
static bool apply(const Startup *startup, Change *change, GError **error)
{
    bool changed;

    WAIT_UNTIL(!any_changing(startup->nodes), FOREVER);
    startup_mark_changing(startup, true);
    changed = change(startup, error);
    startup_mark_changing(startup, false);
    return changed;
}

static bool stop(const Startup *startup, GError **error)
{
    gint64 deadline = deadline_in(SECONDS_TO_QUIT);

    FOREACH(Node, node, startup->nodes) {
        node_quit(node);
    }
    FOREACH(Node, node, startup->nodes) {
        node_await_end(node, deadline);
    }
    return true;
}

static bool power_on(const Startup *startup, GError **error)
{
    if (startup_launch(startup, error) && startup_release(startup, error)) {
        return true;
    }
    stop(startup, NULL);
    return false;
}

static bool start(const Startup *startup, GError **error)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_sized_new(1);
    Startup those_off = { startup->cluster, startup->session, nodes };

    FOREACH(Node, node, startup->nodes) {
        NodeState state = node_state(node);

        if (state == NODE_PAUSED || state == NODE_PANICKED) {
            return fail(error, "node %s is %s: use 'node %s'", node->name,
                        node_state_name(node),
                        state == NODE_PAUSED ? "resume" : "restart");
        }
        if (!node->process.pid) {
            g_ptr_array_add(nodes, node);
        }
    }
    return startup_build(&those_off, false, error) &&
           power_on(&those_off, error);
}

/* If the build fails, the nodes run on. */
static bool restart(const Startup *startup, GError **error)
{
    return startup_build(startup, false, error) && stop(startup, error) &&
           power_on(startup, error);
}

static bool reset(const Startup *startup, GError **error)
{
    FOREACH(Node, node, startup->nodes) {
        unsigned resets = node->resets, boots = node_boots(node);
        gint64 deadline = deadline_in(SECONDS_TO_RESET);

        if (!node_tell(node, "system_reset", error)) {
            return false;
        }
        WAIT_UNTIL(node->resets != resets || !node->process.pid, deadline);
        if (!node_tell(node, "cont", error)) {
            return false;
        }
        /* Until a firmware speaks, it still looks ready. */
        WAIT_UNTIL(node_state(node) != NODE_RUNNING ||
                       node_boots(node) != boots,
                   deadline);
    }
    return true;
}

static bool tell_all(const Startup *startup, const char *command,
                     GError **error)
{
    FOREACH(Node, node, startup->nodes) {
        if (!node_check_alive(node, error) ||
            !node_tell(node, command, error)) {
            return false;
        }
    }
    return true;
}

static bool hold(const Startup *startup, GError **error)
{
    return tell_all(startup, "stop", error);
}

static bool resume(const Startup *startup, GError **error)
{
    return tell_all(startup, "cont", error);
}

static bool serve(Cluster *cluster, Session *session, GError **error)
{
    static const struct {
        const char *command;
        Change *change;
        bool boots;
    } actions[] = {
        { "node stop", stop },
        { "node start", start, true },
        { "node restart", restart, true },
        { "node reset", reset, true },
        { "node pause", hold },
        { "node resume", resume },
    };
    const Request *request = session->request;
    g_autoptr(GPtrArray) nodes =
        cluster_own_nodes(cluster, request->operands, error);
    Startup startup = { cluster, session, nodes };
    size_t i = 0;

    while (!g_str_equal(actions[i].command, request->command->name)) {
        i++;
    }
    if (!nodes || !apply(&startup, actions[i].change, error)) {
        return false;
    }
    return !actions[i].boots || startup_finish(&startup, error);
}

#define NODE_COMMAND(verb, text)                                      \
    {                                                                 \
        .name = "node " verb, .operands = "NODE...", .summary = text, \
        .serve = serve                                                \
    }

const Command node_commands[] = {
    NODE_COMMAND("stop", "Power off: end its QEMU"),
    NODE_COMMAND("start", "Power on, and wait until it is ready"),
    NODE_COMMAND("restart",
                 "Both, with its modules or firmware as they are now"),
    NODE_COMMAND("reset", "Reboot it in the same QEMU, with its cables live"),
    NODE_COMMAND("pause", "Halt its CPUs and devices"),
    NODE_COMMAND("resume", "Let it go on"),
    {},
};
