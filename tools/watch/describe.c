/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "watch/describe.h"

#include "backplane/agent.h"
#include "cluster/cables.h"
#include "cluster/capture.h"
#include "cluster/hotplug.h"
#include "cluster/metro.h"
#include "topology/hosts.h"
#include "watch/hosts.h"

#include <arpa/inet.h>

static const char *const counters[] = {
    "tx-frames",       "tx-bytes",
    "rx-frames",       "rx-bytes",
    "lost-frames",     "flipped-bits",
    "connections",     "refusals",
    "queued-bytes",    "corrupted-packets",
    "dropped-packets", "captured-packets",
    "capture-drops",   NULL,
};

/* Keys have underscores, which jq takes unquoted. A NULL value is null. */
static void put(JsonObject *object, const char *name, JsonNode *value)
{
    g_autofree char *key = g_strdelimit(g_strdup(name), "-", '_');

    json_object_set_member(object, key, value ?: json_node_new(JSON_NODE_NULL));
}

static JsonNode *text_to_json(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

    return text ? json_node_init_string(json_node_alloc(), valid) : NULL;
}

static JsonObject *put_object(JsonObject *parent, const char *name)
{
    JsonObject *child = json_object_new();

    json_object_set_object_member(parent, name, child);
    return child;
}

static JsonArray *put_array(JsonObject *parent, const char *name)
{
    JsonArray *child = json_array_new();

    json_object_set_array_member(parent, name, child);
    return child;
}

static JsonObject *append_object(JsonArray *array)
{
    JsonObject *child = json_object_new();

    json_array_add_object_element(array, child);
    return child;
}

static void put_properties(JsonObject *json, Node *node, const Device *device,
                           const char *const *names)
{
    for (; *names; names++) {
        put(json, *names, node_get(node, device->name, *names));
    }
}

static void describe_devices(JsonObject *json, Node *node)
{
    FOREACH(Device, device, node->machine->devices) {
        JsonObject *entry = put_object(json, device->name);
        g_autofree char *address = device_address(node->machine, device);

        json_object_set_string_member(entry, "type", device->type);
        json_object_set_string_member(entry, "pci", address);
        json_object_set_boolean_member(entry, "traced", device->traced);
        json_object_set_boolean_member(entry, "hotplug", device->hotplug);
        json_object_set_boolean_member(entry, "unplugged",
                                       is_unplugged(node, device));
        put_properties(put_object(entry, "faults"), node, device,
                       WORDS("fail-dma", "lose-irq", "removed"));
        put_properties(put_object(entry, "counters"), node, device,
                       WORDS("failed-dmas", "lost-interrupts", "removals"));
    }
}

static void describe_process(JsonObject *json, Node *node)
{
    const Host *host = node->machine->host;
    GPid pid;

    node_drain(node);
    pid = node->process.pid;
    put(json, "host", text_to_json(host ? host->name : NULL));
    put(json, "state", text_to_json(node_state_name(node)));
    json_object_set_boolean_member(json, "silent", node_is_silent(node));
    put(json, "death", text_to_json(node->death));
    put(json, "pid", pid ? json_node_init_int(json_node_alloc(), pid) : NULL);
    json_object_set_int_member(json, "guest_errors",
                               node->log.guest_errors.count);
}

static void describe_node(JsonObject *json, Node *node)
{
    const Machine *machine = node->machine;
    struct in_addr address = { htonl(LINUX_FIRST_ADDRESS + machine->number) };

    json_object_set_int_member(json, "number", machine->number);
    put(json, "guest", text_to_json(machine->is_linux ? "linux" : "firmware"));
    describe_process(json, node);
    put(json, "address",
        text_to_json(machine->is_linux ? inet_ntoa(address) : NULL));
    json_object_set_int_member(json, "boots", node_boots(node));
    json_object_set_int_member(json, "kernel_reports",
                               node->log.kernel_reports.count);
    describe_devices(put_object(json, "devices"), node);
}

static void describe_fault(JsonObject *json, const Cluster *cluster,
                           const Part *part)
{
    put(json, "kind", text_to_json(part->is_router ? "router" : "wire"));
    json_object_set_boolean_member(json, "cut", part->cut);
    json_object_set_boolean_member(json, "disabled", part->disabled);
    json_object_set_double_member(json, "bit_error_rate", part->bit_error_rate);
    put(json, "flipped-bits", part_get(cluster, part, "flipped-bits"));
    put(json, "connections", part_get(cluster, part, "connections"));
}

static void describe_network(JsonObject *json, const Cluster *cluster,
                             Node *process, const Device *device)
{
    const Network *network = device->network;
    JsonObject *routers, *faults;

    json_object_set_int_member(json, "nodes", network->nodes);
    json_object_set_int_member(json, "stages", network->stages);
    put(json, "open-connections",
        node_get(process, device->name, "open-connections"));
    routers = put_object(json, "routers");
    faults = put_object(json, "faults");
    FOREACH(Part, part, network->parts) {
        if (part->is_router) {
            JsonObject *router = put_object(routers, part->tail);

            put(router, "connections", part_get(cluster, part, "connections"));
            put(router, "blocked", part_get(cluster, part, "blocked"));
        }
        if (part_is_faulty(part)) {
            describe_fault(put_object(faults, part->tail), cluster, part);
        }
    }
}

static void describe_switches(JsonObject *switches, const Cluster *cluster,
                              Node *process)
{
    FOREACH(Device, device, process->machine->devices) {
        JsonObject *json = put_object(switches, device->name);

        json_object_set_string_member(json, "type", device->type);
        json_object_set_string_member(json, "process", process->name);
        describe_process(json, process);
        if (device->network) {
            describe_network(json, cluster, process, device);
        }
    }
}

static JsonNode *count_to_json(bool known, guint64 count)
{
    return known ? json_node_init_int(json_node_alloc(), count) : NULL;
}

static void describe_lane(JsonObject *json, const Lane *lane)
{
    const Totals *totals = &lane->totals;

    put(json, "flow", text_to_json(lane->known ? flow_name(lane->flow) : NULL));
    put(json, "bytes", count_to_json(lane->known, totals->bytes));
    put(json, "packets", count_to_json(lane->known, totals->packets));
    put(json, "errors", count_to_json(lane->back->known, totals->errors));
    put(json, "retries", count_to_json(lane->known, totals->retries));
    put(json, "drops", count_to_json(lane->known, totals->drops));
    put(json, "queue", count_to_json(lane->known, lane->queue));
    put(json, "queued-bytes", count_to_json(lane->known, lane->queued_bytes));
}

/* Returns whether it is up. */
static bool describe_end(JsonObject *json, const Traffic *traffic,
                         const LinkEnd *end)
{
    const Cluster *cluster = traffic->cluster;
    const Lane *lane = lane_from(traffic, end);
    bool up = lane->up;
    JsonObject *group;

    json_object_set_string_member(json, "name", end->name);
    json_object_set_boolean_member(json, "up", up);
    json_object_set_boolean_member(json, "carrier",
                                   end_has_carrier(cluster, end));
    put(json, "error", end_get(cluster, end, end->cable, "error"));
    put(json, "last-refusal",
        end_get(cluster, end, end->cable, "last-refusal"));
    json_object_set_boolean_member(json, "capturing",
                                   end_is_captured(cluster, end));
    put(json, "speed", text_to_json(lane->speed.text));
    put(json, "bits-per-second",
        count_to_json(lane->speed.text, lane->speed.bits_per_second));
    describe_lane(put_object(json, "traffic"), lane);
    for (const char *const *name = end->port->kind->fabric->reports; *name;
         name++) {
        size_t skip =
            g_str_has_prefix(*name, "active-") ? strlen("active-") : 0;

        put(json, *name + skip, end_report(cluster, end, *name));
    }
    group = put_object(json, "faults");
    for (int i = 0; i < FAULT_COUNT; i++) {
        put(group, fault_kinds[i].property, fault_to_json(end, i));
    }
    put(group, "aim", end_get(cluster, end, end->cable, "aim"));
    group = put_object(json, "counters");
    for (const char *const *name = counters; *name; name++) {
        put(group, *name, end_get(cluster, end, end->cable, *name));
    }
    return up;
}

typedef struct Survey {
    const Traffic *traffic;
    JsonArray *links;
} Survey;

static void describe_link(void *item, void *opaque)
{
    const Link *link = item;
    const Survey *survey = opaque;
    JsonObject *json =
        json_array_get_object_element(survey->links, link->index);
    bool inside = link->ends[0].machine == link->ends[1].machine;
    JsonArray *ends = put_array(json, "ends");
    bool up = true;

    for (int side = 0; side < 2; side++) {
        up &= describe_end(append_object(ends), survey->traffic,
                           &link->ends[side]);
    }
    json_object_set_boolean_member(json, "up", up);
    json_object_set_boolean_member(json, "cut", link->cut);
    put(json, "fabric", text_to_json(link->ends[0].port->kind->fabric->name));
    put(json, "transport",
        text_to_json(link->tcp ? "tcp"
                     : inside  ? "in-process"
                               : "unix"));
}

static void describe_wait(JsonObject *json, const Wait *wait)
{
    JsonArray *names;

    json_object_set_string_member(json, "who", wait->who);
    json_object_set_string_member(json, "whom", wait->whom);
    json_object_set_string_member(json, "flow", flow_name(wait->flow));
    put(json, "cause", text_to_json(wait->cause));
    names = put_array(json, "ends");
    FOREACH(Lane, lane, wait->lanes) {
        json_array_add_string_element(names, lane->end->name);
    }
    put(json, "behind", NULL);
    if (wait->behind) {
        names = put_array(json, "behind");
        FOREACH(char, name, wait->behind) {
            json_array_add_string_element(names, name);
        }
    }
}

void describe_waits(JsonObject *json, const Traffic *traffic)
{
    g_autoptr(GPtrArray) waits = find_waits(traffic);
    JsonArray *array = put_array(json, "waits");

    FOREACH(Wait, wait, waits) {
        describe_wait(append_object(array), wait);
    }
}

char *json_text(JsonObject *json, bool pretty)
{
    g_autoptr(JsonNode) root = json_node_init_object(json_node_alloc(), json);

    return json_to_string(root, pretty);
}

JsonObject *describe_cluster(const Traffic *traffic)
{
    const Cluster *cluster = traffic->cluster;
    const Topology *topology = cluster->topology;
    g_autofree char *base = g_path_get_basename(topology->path);
    g_autofree char *path = g_build_filename(topology->folder, base, NULL);
    JsonObject *json = json_object_new();
    JsonObject *nodes, *switches;
    JsonArray *links;

    put(json, "name", text_to_json(cluster->name));
    put(json, "topology", text_to_json(path));
    json_object_set_int_member(json, "pid", getpid());
    put(json, "host",
        text_to_json(topology->here ? topology->here->name : NULL));
    json_object_set_object_member(json, "hosts", describe_hosts(cluster));
    nodes = put_object(json, "nodes");
    switches = put_object(json, "switches");
    links = put_array(json, "links");
    FOREACH(Node, node, cluster->nodes) {
        if (node->machine->holds_switches) {
            describe_switches(switches, cluster, node);
        } else {
            describe_node(put_object(nodes, node->name), node);
        }
    }
    for (unsigned i = 0; i < topology->links->len; i++) {
        append_object(links);
    }
    task_for_each(topology->links, describe_link, &(Survey){ traffic, links });
    describe_waits(json, traffic);
    return json;
}
