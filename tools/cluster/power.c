/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cluster/power.h"

#include "cluster/cables.h"
#include "cluster/capture.h"
#include "cluster/metro.h"
#include "guest/image-cache.h"
#include "guest/image.h"
#include "hosts/muster.h"

#include <fcntl.h>

#define SECONDS_TO_END_REPORT     5
#define SECONDS_TO_LOCATE_MODULES 10
#define SECONDS_TO_LOOK_AGAIN     3 /* a node that has hung is debugged most */

static bool is_wanted(const Startup *startup, GError **error)
{
    return check_wanted(startup->cluster, startup->session, error);
}

void startup_mark_changing(const Startup *startup, bool changing)
{
    FOREACH(Node, node, startup->nodes) {
        node->changing = changing;
    }
    task_wake_all();
}

static bool build_image(const Startup *startup, const Node *node,
                        GError **error)
{
    g_autoptr(GPtrArray) argv = image_command(node->machine);
    g_auto(Channel) output = {};
    g_auto(Fd) nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    g_auto(Fd) pipe =
        channel_open_pipe(&output, session_errors, startup->session);
    Process builder = {};

    if (!image_cache_hold(node->machine, error) ||
        !process_start(&builder, (const char *const *)argv->pdata,
                       (int[]){ nothing, pipe, pipe }, 3, error)) {
        return false;
    }
    startup->cluster->builds++;
    WAIT_UNTIL(!builder.pid || !is_wanted(startup, NULL), FOREVER);
    process_kill(&builder);
    startup->cluster->builds--;
    channel_drain(&output);
    return is_wanted(startup, error) &&
           (!builder.wait_status ||
            fail(error, "node %s: its image did not build", node->name));
}

bool startup_build(const Startup *startup, bool even_stock, GError **error)
{
    g_autoptr(GHashTable) built =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    FOREACH(Node, node, startup->nodes) {
        const Machine *machine = node->machine;

        if (machine->is_linux && (even_stock || !image_is_stock(machine)) &&
            g_hash_table_add(built, image_path(machine, NULL)) &&
            !build_image(startup, node, error)) {
            return false;
        }
    }
    return true;
}

bool startup_launch(const Startup *startup, GError **error)
{
    FOREACH(Node, node, startup->nodes) {
        if (!is_wanted(startup, error) ||
            !node_launch(node, startup->cluster->claim.folder, error)) {
            return false;
        }
    }
    FOREACH(Node, node, startup->nodes) {
        if (!node_await_machine(node, error) || !restore_parts(node, error)) {
            return false;
        }
        captures_resume(node);
    }
    return true;
}

bool startup_release(const Startup *startup, GError **error)
{
    FOREACH(Node, node, startup->nodes) {
        if (!node_tell(node, "cont", error)) {
            return false;
        }
    }
    return true;
}

void await_report(const Session *session, const Node *node)
{
    WAIT_UNTIL(!node->log.in_report || session_abandoned(session),
               deadline_in(SECONDS_TO_END_REPORT));
}

void show_trouble(Session *session, const Node *node, guint64 position)
{
    g_auto(Prefixer) shown = prefixer_new(session, session_errors, node->name);
    const char *text;
    size_t size;

    await_report(session, node);
    text = journal_since(&node->log.lines, position, &size);
    prefixer_write(&shown, text, size);
}

static Node *first_failed(const GPtrArray *nodes)
{
    FOREACH(Node, node, nodes) {
        if (!node_check_alive(node, NULL)) {
            return node;
        }
    }
    return NULL;
}

/* The user may pause or debug a node that is booting. */
static Node *first_booting(const GPtrArray *nodes)
{
    FOREACH(Node, node, nodes) {
        if (node_state(node) == NODE_BOOTING ||
            node_state(node) == NODE_PAUSED) {
            return node;
        }
    }
    return NULL;
}

static bool await_guests(const Startup *startup, GError **error)
{
    double limit = startup->cluster->topology->boot_timeout;
    g_autofree char *time = quantity_format(QUANTITY_TIMEOUT, limit);
    const GPtrArray *nodes = startup->nodes;
    Node *node;

    WAIT_UNTIL(!first_booting(nodes) || first_failed(nodes) ||
                   !is_wanted(startup, NULL),
               deadline_in(limit));
    if (!is_wanted(startup, error)) {
        return false;
    }
    node = first_failed(nodes) ?: first_booting(nodes);
    if (node && node_check_alive(node, error)) {
        fail(error, "node %s: timed out: not ready after %s (boot-timeout)%s",
             node->name, time,
             node->machine->kvm ? "; KVM can hang inside a virtual machine"
                                : "");
    }
    /* Under `run`, the user sees the log as it grows. */
    if (node && node->log.echo) {
        await_report(startup->session, node);
    } else if (node) {
        show_trouble(startup->session, node, node->booted_at);
    }
    return !node;
}

bool startup_await(const Startup *startup, GError **error)
{
    g_autoptr(GPtrArray) links = g_ptr_array_sized_new(1);
    Cluster *cluster = startup->cluster;

    FOREACH(Link, link, cluster->topology->links) {
        if (g_ptr_array_find(startup->nodes, node_at(cluster, &link->ends[0]),
                             NULL) ||
            g_ptr_array_find(startup->nodes, node_at(cluster, &link->ends[1]),
                             NULL)) {
            g_ptr_array_add(links, link);
        }
    }
    if (!await_guests(startup, error)) {
        return false;
    }
    if (cluster->share && startup->session == cluster->founder) {
        return muster_links(cluster, startup->session, links, error);
    }
    return (startup->restored ? await_known_links : await_links)(
        cluster, startup->session, links, error);
}

static void locate_modules_of(void *node, void *session)
{
    locate_modules(session, node);
}

bool startup_finish(const Startup *startup, GError **error)
{
    if (!startup_await(startup, error)) {
        return false;
    }
    /* Once a kernel has panicked, it is too late to ask. */
    task_for_each(startup->nodes, locate_modules_of, startup->session);
    FOREACH(Node, node, startup->nodes) {
        const Tally *reports = &node->log.kernel_reports;

        if (node_state(node) == NODE_STOPPED) {
            return fail(error, "node %s was stopped", node->name);
        }
        if (tally_since(reports, node->booted_at)) {
            session_complain(startup->session,
                             "warning: node %s: the kernel reported: %s",
                             node->name, reports->latest);
        }
    }
    return is_wanted(startup, error);
}

void locate_modules(Session *session, Node *node)
{
    g_autoptr(GString) output = g_string_new(NULL);
    Job job = {
        .words = WORDS("module-sections"),
        .deadline = deadline_in(node->debugged && node->module_sections
                                    ? SECONDS_TO_LOOK_AGAIN
                                    : SECONDS_TO_LOCATE_MODULES),
        .session = session,
        .output = collect_data,
        .output_opaque = output,
    };

    if (node->machine->is_linux && node_state(node) == NODE_RUNNING &&
        node_run(node, &job, NULL) && !job.status) {
        g_free(node->module_sections);
        node->module_sections = g_strdup(output->str);
    }
}
