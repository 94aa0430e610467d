/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cluster/hotplug.h"

#include "cluster/cables.h"
#include "qemu/arguments.h"

#define SECONDS_FOR_GUEST 30

/* QEMU's monitor would cut a longer one short, and say nothing. */
#define LONGEST_OPTION 1023

static bool is_present(Node *node, const char *id)
{
    g_autoptr(JsonNode) realized = node_get(node, id, "realized");

    return realized != NULL;
}

bool is_unplugged(Node *node, const Device *device)
{
    return device->hotplug && !is_present(node, device->name) &&
           node_answers(node);
}

static bool check_slot(const Node *node, const Device *device, GError **error)
{
    if (!node->machine->is_linux) {
        return fail(error, "the firmware has no hot-plug: see 'device remove'");
    }
    if (!device->hotplug) {
        return fail(error, "it is not listed under its node's 'hotplug'");
    }
    return node_state(node) == NODE_RUNNING ||
           fail(error, "node %s is %s", node->name, node_state_name(node));
}

static JsonObject *one_argument(const char *name, const char *value)
{
    JsonObject *arguments = json_object_new();

    json_object_set_string_member(arguments, name, value);
    return arguments;
}

bool unplug_device(Cluster *cluster, Session *session, Node *node,
                   const Device *device, GError **error)
{
    gint64 deadline = deadline_in(SECONDS_FOR_GUEST);

    if (!check_slot(node, device, error) ||
        (!is_unplugged(node, device) &&
         !qmp_do(&node->qmp, "device_del", one_argument("id", device->name),
                 error))) {
        return false;
    }
    while (!is_unplugged(node, device)) {
        if (!check_wanted(cluster, session, error) ||
            !node_check_alive(node, error) ||
            !check_slot(node, device, error)) {
            return false;
        }
        if (g_get_monotonic_time() > deadline) {
            return fail(error, "the guest has not let go of it yet; it will "
                               "go when the guest does, or reboots");
        }
        task_sleep(POLL_SECONDS);
    }
    return true;
}

/* The protocol's own device_add wants typed values, and a topology has text. */
static bool add_device(Node *node, const Device *device, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_autofree char *option =
        qemu_device_option(node->topology, node->machine, device);
    g_autofree char *complaint = NULL;
    g_autoptr(JsonNode) answer = NULL;

    if (strlen(option) > LONGEST_OPTION) {
        return fail(error, "its properties take more than %d bytes",
                    LONGEST_OPTION);
    }
    g_string_assign(line, option);
    g_string_replace(line, "\\", "\\\\", 0);
    g_string_replace(line, "\"", "\\\"", 0);
    g_string_append_c(g_string_prepend(line, "device_add \""), '"');
    answer = qmp_call(&node->qmp, "human-monitor-command",
                      one_argument("command-line", line->str), error);
    if (!answer) {
        return false;
    }
    complaint = g_strchomp(g_strdup(json_node_get_string(answer)));
    return is_present(node, device->name) ||
           fail(error, "%s",
                g_str_has_prefix(complaint, "Error: ")
                    ? complaint + strlen("Error: ")
                    : complaint);
}

static bool check_links_present(Node *node, const Device *device,
                                GError **error)
{
    FOREACH(Device, other, node->machine->devices) {
        unsigned link;

        if (other->end && end_card(other->end, &link) == device &&
            is_unplugged(node, other) && other != device) {
            return fail(error, "plug in %s.%s first", node->name, other->name);
        }
    }
    return true;
}

static bool await_driver(Session *session, Node *node, const Device *device,
                         GError **error)
{
    g_autofree char *address = device_address(node->machine, device);
    Job job = { .words = WORDS("wait-card", address),
                .deadline = deadline_in(SECONDS_FOR_GUEST),
                .session = session };

    if (!node_run(node, &job, error)) {
        g_prefix_error(error, "it is in, but the guest has not taken it: ");
        return false;
    }
    return true;
}

/* Its own, and those of the link controllers under it. */
static GPtrArray *links_of(const Machine *machine, const Device *device)
{
    GPtrArray *links = g_ptr_array_sized_new(1);

    FOREACH(Device, other, machine->devices) {
        unsigned link;

        if (other->end &&
            (other == device || end_card(other->end, &link) == device)) {
            g_ptr_array_add(links, other->end->link);
        }
    }
    return links;
}

bool plug_device(Cluster *cluster, Session *session, Node *node,
                 const Device *device, GError **error)
{
    g_autoptr(GPtrArray) links = links_of(node->machine, device);

    if (!check_slot(node, device, error)) {
        return false;
    }
    if (is_present(node, device->name)) {
        return true;
    }
    return (node_answers(node) || fail(error, "its QEMU does not answer")) &&
           check_links_present(node, device, error) &&
           add_device(node, device, error) &&
           await_driver(session, node, device, error) &&
           await_links(cluster, session, links, error);
}
