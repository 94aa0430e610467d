/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cluster/cables.h"

#include "cluster/asi.h"
#include "cluster/hotplug.h"
#include "cluster/rapidio.h"
#include "hosts/share.h"

#define SECONDS_TO_COME_UP 20

JsonNode *end_get(const Cluster *cluster, const LinkEnd *end, const char *id,
                  const char *property)
{
    return node_get(node_at(cluster, end), id, property);
}

JsonNode *end_report(const Cluster *cluster, const LinkEnd *end,
                     const char *name)
{
    g_autofree char *property = end_property(end, name);

    return end_get(cluster, end, end->port->name, property);
}

static bool is_true(JsonNode *answer)
{
    g_autoptr(JsonNode) value = answer;

    return value && json_node_get_boolean(value);
}

bool end_has_carrier(const Cluster *cluster, const LinkEnd *end)
{
    return is_true(end_get(cluster, end, end->cable, "up"));
}

bool end_is_up(const Cluster *cluster, const LinkEnd *end)
{
    return end->port->kind->trains ? is_true(end_report(cluster, end, "up"))
                                   : end_has_carrier(cluster, end);
}

JsonNode *fault_to_json(const LinkEnd *end, int fault)
{
    double value = end->faults[fault];

    switch (fault_kinds[fault].quantity) {
    case QUANTITY_SWITCH:
        return json_node_init_boolean(json_node_alloc(), value != 0);
    case QUANTITY_CHANCE:
        return json_node_init_double(json_node_alloc(), value);
    default:
        return json_node_init_int(json_node_alloc(), value);
    }
}

bool cable_set(const Cluster *cluster, const LinkEnd *end, const char *property,
               JsonNode *value, GError **error)
{
    Node *node = node_at(cluster, end);

    WAIT_UNTIL(!node->changing, FOREVER);
    if (!node->process.pid) {
        json_node_unref(value);
    } else if (!qmp_set(&node->qmp, end->cable, property, value, error)) {
        g_prefix_error(error, "%s: ", end->name);
        return false;
    }
    return true;
}

bool link_can_come_up(const Cluster *cluster, const Link *link)
{
    return !link->cut &&
           node_state(node_at(cluster, &link->ends[0])) == NODE_RUNNING &&
           node_state(node_at(cluster, &link->ends[1])) == NODE_RUNNING;
}

bool link_is_passable(const void *cluster, const Link *link)
{
    return link_can_come_up(cluster, link) &&
           end_is_up(cluster, &link->ends[0]) &&
           end_is_up(cluster, &link->ends[1]);
}

static bool check_accepted(const Cluster *cluster, const LinkEnd *end,
                           GError **error)
{
    g_autoptr(JsonNode) refusal = end_get(cluster, end, end->cable, "error");

    if (refusal && *json_node_get_string(refusal) &&
        !end_has_carrier(cluster, end)) {
        return fail(error, "%s:%d: %s: %s", cluster->topology->path,
                    end->link->line, end->name, json_node_get_string(refusal));
    }
    return true;
}

static bool lacks_a_card(const Cluster *cluster, const Link *link)
{
    const LinkEnd *ends = link->ends;

    return is_unplugged(node_at(cluster, &ends[0]), ends[0].port) ||
           is_unplugged(node_at(cluster, &ends[1]), ends[1].port);
}

/* Only a caller knows why it does not get through, as past a firewall. */
static void warn_of_link(const Cluster *cluster, Session *session,
                         const LinkEnd *ends)
{
    g_autoptr(JsonNode) cause =
        end_get(cluster, &ends[1], ends[1].cable, "error");
    const char *text = cause ? json_node_get_string(cause) : "";

    session_complain(session, "warning: the link from %s to %s is not up%s%s",
                     ends[0].name, ends[1].name, *text ? ": " : "", text);
}

static bool await_link(Cluster *cluster, Session *session, const Link *link,
                       gint64 deadline, GError **error)
{
    const LinkEnd *ends = link->ends;

    while (link_can_come_up(cluster, link) && !lacks_a_card(cluster, link) &&
           !(end_is_up(cluster, &ends[0]) && end_is_up(cluster, &ends[1]))) {
        if (!check_wanted(cluster, session, error) ||
            !check_accepted(cluster, &ends[0], error)) {
            return false;
        }
        if (g_get_monotonic_time() > deadline) {
            warn_of_link(cluster, session, ends);
            break;
        }
        task_sleep(POLL_SECONDS);
    }
    return true;
}

/* The Linux nodes that these links join NODE to. */
static void add_neighbours(GPtrArray *words, const Cluster *cluster,
                           const Node *node, const GPtrArray *links)
{
    FOREACH(Link, link, links) {
        for (int side = 0; side < 2; side++) {
            const LinkEnd *end = &link->ends[side];
            g_autoptr(GPtrArray) nodes = NULL;

            if (end->machine != node->machine ||
                !link_can_come_up(cluster, link) || !end_is_up(cluster, end)) {
                continue;
            }
            nodes = end_neighbours(end);
            FOREACH(Machine, far, nodes) {
                if (far->is_linux &&
                    node_state(cluster->nodes->pdata[far->index]) !=
                        NODE_UNREACHABLE) {
                    add_printf(words, "%s", far->name);
                }
            }
        }
    }
}

typedef struct Awaited {
    Cluster *cluster;
    Session *session;
    const GPtrArray *links;
    gint64 deadline;
} Awaited;

static void await_interfaces(void *item, void *opaque)
{
    const Awaited *awaited = opaque;
    Session *session = awaited->session;
    g_autoptr(GPtrArray) words = NULL;
    Job job = { .deadline = awaited->deadline, .session = session };
    Node *node = item;

    if (!node->machine->is_linux) {
        return;
    }
    words = strings_new();
    add_printf(words, "wait-carrier");
    add_neighbours(words, awaited->cluster, node, awaited->links);
    job.words = (const char *const *)words->pdata;
    if (words->len > 1 && !node_run(node, &job, NULL) && job.timed_out) {
        session_complain(session,
                         "warning: node %s: an interface has no carrier",
                         node->name);
    }
}

static bool await_all(Cluster *cluster, Session *session,
                      const GPtrArray *links, bool scan, GError **error)
{
    double limit = MIN(SECONDS_TO_COME_UP, cluster->topology->boot_timeout);
    gint64 deadline = deadline_in(limit);

    shares_refresh(cluster, false);
    FOREACH(Link, link, links) {
        if (!await_link(cluster, session, link, deadline, error)) {
            return false;
        }
    }
    if (scan) {
        scan_rapidio(cluster, session, links);
    }
    await_asi_routes(cluster, session, links, deadline_in(limit));
    task_for_each(cluster->nodes, await_interfaces,
                  &(Awaited){ cluster, session, links, deadline_in(limit) });
    return check_wanted(cluster, session, error);
}

bool await_links(Cluster *cluster, Session *session, const GPtrArray *links,
                 GError **error)
{
    return await_all(cluster, session, links, true, error);
}

bool await_known_links(Cluster *cluster, Session *session,
                       const GPtrArray *links, GError **error)
{
    return await_all(cluster, session, links, false, error);
}
