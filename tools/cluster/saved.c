/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cluster/saved.h"

#include "cluster/cables.h"
#include "cluster/hotplug.h"
#include "cluster/metro.h"
#include "cluster/state-file.h"

#define SECONDS_TO_QUIT  5
#define SECONDS_TO_MOUNT 60

/* QEMU's default is meant for a network. */
#define BYTES_PER_SECOND ((gint64)1 << 40)

static Node *node_of(const Startup *startup)
{
    return startup->nodes->pdata[0];
}

/* Changes take turns, and other sessions' commands wait for this one. */
static void take_node(const Startup *startup)
{
    Node *node = node_of(startup);

    WAIT_UNTIL(!node->changing, FOREVER);
    startup_mark_changing(startup, true);
    node->saver = startup->session;
}

static void release_node(const Startup *startup)
{
    startup->session->must_finish = false;
    node_of(startup)->saver = NULL;
    startup_mark_changing(startup, false);
}

static void end_qemu(Node *node)
{
    node_quit(node);
    node_await_end(node, deadline_in(SECONDS_TO_QUIT));
}

static bool check_not_debugged(const Node *node, GError **error)
{
    return !(node->debugged || node->freezes) ||
           fail(error, "a debugger holds node %s", node->name);
}

/* The answer's `status`, or else NULL. DETAIL gets its `error-desc`. */
static char *ask_status(Node *node, const char *query, char **detail,
                        GError **error)
{
    g_autoptr(JsonNode) answer = qmp_call(&node->qmp, query, NULL, error);
    JsonObject *fields = answer ? json_node_get_object(answer) : NULL;

    if (fields && detail) {
        *detail = g_strdup(json_object_get_string_member_with_default(
            fields, "error-desc", "QEMU gave up"));
    }
    return fields ? g_strdup(json_object_get_string_member_with_default(
                        fields, "status", ""))
                  : NULL;
}

static bool is_in_run_state(Node *node, const char *state)
{
    g_autofree char *status = ask_status(node, "query-status", NULL, NULL);

    return !g_strcmp0(status, state);
}

static bool await_migration(const Startup *startup, GError **error)
{
    for (;;) {
        g_autofree char *detail = NULL;
        g_autofree char *status =
            ask_status(node_of(startup), "query-migrate", &detail, error);

        if (!status || g_str_equal(status, "completed")) {
            return status;
        }
        if (g_str_equal(status, "failed")) {
            return fail(error, "%s", detail);
        }
        if (!check_wanted(startup->cluster, startup->session, error)) {
            return false;
        }
        task_sleep(POLL_SECONDS);
    }
}

static bool migrate(const Startup *startup, const char *command,
                    const StateFile *file, GError **error)
{
    g_autofree char *uri = state_file_uri(file);
    JsonObject *arguments = json_object_new();

    json_object_set_string_member(arguments, "uri", uri);
    return qmp_do(&node_of(startup)->qmp, command, arguments, error) &&
           await_migration(startup, error);
}

/* QEMU cannot save a share that is mounted. */
static bool set_share(const Startup *startup, bool mounted, GError **error)
{
    g_autoptr(GString) errors = g_string_new(NULL);
    Node *node = node_of(startup);
    Job job = { .words = WORDS(mounted ? "mount-share" : "cd /; unmount-share"),
                .deadline = deadline_in(SECONDS_TO_MOUNT),
                .session = startup->session,
                .errors = collect_data,
                .errors_opaque = errors };

    return !node->machine->share ||
           (node_run(node, &job, error) &&
            (!job.status ||
             fail(error, "node %s: %s", node->name, g_strchomp(errors->str))));
}

/* The QEMU that restores it would have every card. */
static bool check_all_plugged(Node *node, GError **error)
{
    FOREACH(Device, device, node->machine->devices) {
        if (is_unplugged(node, device)) {
            return fail(error, "%s.%s is unplugged: plug it in first",
                        node->name, device->name);
        }
    }
    return true;
}

static bool check_savable(Node *node, GError **error)
{
    NodeState state = node_state(node);

    if (!node_check_alive(node, error) || !check_not_debugged(node, error)) {
        return false;
    }
    if (!node->process.pid) {
        return fail(error, "node %s is %s", node->name, node_state_name(node));
    }
    if (state == NODE_BOOTING || !node_guest_is_ready(node)) {
        return fail(error, "node %s has not finished booting", node->name);
    }
    if (state == NODE_PAUSED && node->machine->share) {
        return fail(error, "node %s must unmount its share: resume it first",
                    node->name);
    }
    return !is_in_run_state(node, "postmigrate") ||
           fail(error,
                "node %s has been saved since it was paused, and QEMU "
                "does that only once: resume it first",
                node->name);
}

/* Of a node that is halted. */
static bool write_state(const Startup *startup, StateFile *file, GError **error)
{
    JsonObject *parameters = json_object_new();
    Node *node = node_of(startup);
    bool written;

    json_object_set_int_member(parameters, "max-bandwidth", BYTES_PER_SECOND);
    written = qmp_do(&node->qmp, "migrate-set-parameters", parameters, error) &&
              migrate(startup, "migrate", file, error);
    while (is_in_run_state(node, "finish-migrate")) {
        task_sleep(POLL_SECONDS);
    }
    node_drain(node);
    file->monitor = monitor_activity(&node->monitor);
    if (!written) {
        g_prefix_error(error, "cannot save node %s: ", node->name);
    }
    return written;
}

static bool carry_on(const Startup *startup, GError **error)
{
    return node_tell(node_of(startup), "cont", error) &&
           set_share(startup, true, error);
}

/* A node that is to stop does so only once its file is safe. */
static bool save(const Startup *startup, StateFile *file, bool then_stop,
                 GError **error)
{
    Node *node = node_of(startup);
    bool was_running = node->executing;
    bool saved;

    startup->session->must_finish = true;
    if (!set_share(startup, false, error)) {
        return false;
    }
    /* Only now can the guest no longer let go of a card. */
    saved = node_tell(node, "stop", error) && check_all_plugged(node, error) &&
            write_state(startup, file, error);
    if (was_running && !then_stop) {
        saved &= carry_on(startup, saved ? error : NULL);
    }
    saved =
        saved && state_file_seal(file, node->topology, node->machine, error);
    if (then_stop && saved) {
        end_qemu(node);
    } else if (then_stop && was_running) {
        carry_on(startup, NULL);
    }
    return saved;
}

bool save_node(const Startup *startup, const char *path, bool then_stop,
               GError **error)
{
    StateFile *file = NULL;
    bool saved;

    take_node(startup);
    startup->cluster->saves++;
    saved = check_wanted(startup->cluster, startup->session, error) &&
            check_savable(node_of(startup), error) &&
            (file = state_file_create(path, error)) &&
            save(startup, file, then_stop, error);
    g_clear_pointer(&file, state_file_free);
    startup->cluster->saves--;
    release_node(startup);
    return saved;
}

static bool set_cable(Node *node, const LinkEnd *end, GError **error)
{
    for (int i = 0; i < FAULT_COUNT; i++) {
        if (!qmp_set(&node->qmp, end->cable, fault_kinds[i].property,
                     fault_to_json(end, i), error)) {
            return false;
        }
    }
    return qmp_set(&node->qmp, end->cable, "cut",
                   json_node_init_boolean(json_node_alloc(), end->cut), error);
}

/* Cuts and faults belong to the cluster as it is now, not as it was. */
static bool set_faults(Node *node, GError **error)
{
    FOREACH(Device, device, node->machine->devices) {
        FOREACH(LinkEnd, end, device->ends) {
            if (!set_cable(node, end, error)) {
                return false;
            }
        }
    }
    return overwrite_parts(node, error);
}

/* QEMU ends if it refuses the state, and has then said why. */
static bool read_state(const Startup *startup, const StateFile *file,
                       GError **error)
{
    g_autoptr(GError) problem = NULL;
    Node *node = node_of(startup);

    if (migrate(startup, "migrate-incoming", file, &problem)) {
        return true;
    }
    end_qemu(node);
    show_trouble(startup->session, node, node->booted_at);
    return fail(error, "node %s is stopped: QEMU could not load its state (%s)",
                node->name, problem->message);
}

static bool replace_qemu(const Startup *startup, const StateFile *file,
                         GError **error)
{
    Node *node = node_of(startup);
    unsigned resets = node->resets;
    bool replaced;

    startup->session->must_finish = true;
    node->restoring = true;
    end_qemu(node);
    replaced = startup_launch(startup, error) &&
               read_state(startup, file, error) && set_faults(node, error);
    node->restoring = false;
    node->resets = resets;
    if (replaced) {
        node_rejoin_guest(node, file->monitor);
        replaced = node_tell(node, "cont", error);
    }
    if (!replaced) {
        end_qemu(node);
    }
    return replaced;
}

bool restore_node(const Startup *startup, const char *path, GError **error)
{
    Node *node = node_of(startup);
    g_autoptr(StateFile) file = NULL;
    bool restored;

    take_node(startup);
    restored =
        (file = state_file_open(path, node->topology, node->machine, error)) &&
        startup_build(startup, false, error) &&
        check_wanted(startup->cluster, startup->session, error) &&
        check_not_debugged(node, error) && replace_qemu(startup, file, error) &&
        set_share(startup, true, error);
    release_node(startup);
    return restored &&
           startup_finish(&(Startup){ startup->cluster, startup->session,
                                      startup->nodes, .restored = true },
                          error);
}
