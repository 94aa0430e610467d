/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cluster's processes and links, as the launcher reports them. */
#include "soak.h"

#include <errno.h>
#include <json-glib/json-glib.h>
#include <signal.h>

#define member(object, name) json_object_get_object_member(object, name)
#define text(object, name) \
    g_intern_string(json_object_get_string_member(object, name))

void launcher_must(const char *const *argv)
{
    g_autoptr(Outcome) outcome = program_finish(program_start(NULL, argv));
    g_autofree char *command = g_strjoinv(" ", (char **)argv + 1);

    if (outcome->status || *outcome->err) {
        g_error("`backplane %s` gave status %d and said:\n%s", command,
                outcome->status, outcome->err);
    }
}

static JsonObject *read_status(void)
{
    g_autofree char *json = output_of(backplane("status", "--json"));
    g_autoptr(JsonNode) root = json_from_string(json, NULL);

    return json_node_dup_object(root);
}

static Process *process_named(const Soak *soak, const char *name)
{
    FOREACH(Process, process, soak->processes) {
        if (g_str_equal(process->name, name)) {
            return process;
        }
    }
    return NULL;
}

static const char *process_name(const char *name, JsonObject *json)
{
    return g_intern_string(
        json_object_get_string_member_with_default(json, "process", name));
}

static void add_routers(Soak *soak, const char *network, JsonObject *routers)
{
    g_autoptr(GList) names = json_object_get_members(routers);

    for (GList *name = names; name; name = name->next) {
        g_autofree char *end = g_strconcat(network, ".", name->data, NULL);
        Link *link = g_new0(Link, 1);

        link->end = g_intern_string(end);
        g_ptr_array_add(soak->links, link);
    }
}

static void add_process(JsonObject *all, const char *name, JsonNode *value,
                        void *opaque)
{
    JsonObject *json = json_node_get_object(value);
    Soak *soak = opaque;
    Process *process;

    if (json_object_has_member(json, "routers")) {
        add_routers(soak, name, member(json, "routers"));
    }
    if (process_named(soak, process_name(name, json))) {
        return;
    }
    process = g_new0(Process, 1);
    process->name = process_name(name, json);
    process->is_node = json_object_has_member(json, "guest");
    process->is_new = true;
    g_ptr_array_add(soak->processes, process);
    if (process->is_node) {
        g_ptr_array_add(soak->nodes, process);
    }
}

static void add_link(Soak *soak, JsonObject *status, JsonArray *ends)
{
    JsonObject *switches = member(status, "switches");
    Link *link = g_new0(Link, 1);

    for (unsigned side = 0; side < 2; side++) {
        const char *end =
            text(json_array_get_object_element(ends, side), "name");
        g_autofree char *owner = g_strndup(end, strcspn(end, "."));

        link->end = end;
        link->owners[side] = g_intern_string(owner);
        link->processes[side] =
            process_named(soak, json_object_has_member(switches, owner)
                                    ? text(member(switches, owner), "process")
                                    : owner);
    }
    g_ptr_array_add(soak->links, link);
}

/* A card that leads to one node only is named after it. */
static void add_flows(Soak *soak, JsonObject *nodes)
{
    FOREACH(Process, from, soak->nodes) {
        JsonObject *devices = member(member(nodes, from->name), "devices");

        FOREACH(Process, to, soak->nodes) {
            g_autofree char *card = g_strconcat("to-", to->name, NULL);
            Flow flow = { .from = from, .to = to };

            if (json_object_has_member(devices, card)) {
                flow.card = g_intern_string(card);
            }
            if (from != to && cluster_connects(soak, &flow, G_MAXUINT)) {
                g_ptr_array_add(soak->flows, g_memdup2(&flow, sizeof(flow)));
            }
        }
    }
    if (!soak->flows->len) {
        g_error("no node has a way to another");
    }
}

static void boot(const Soak *soak)
{
    g_autofree char *path = g_strdup_printf(
        "%s/%s.yaml", source_path("tests/cluster/soak"), soak->fabric->name);
    g_autofree char *topology = NULL;
    g_autofree char *seeded = NULL;

    g_assert_true(g_file_get_contents(path, &topology, NULL, NULL));
    seeded = g_strdup_printf("%sseed: %u\n", topology, soak->seed);
    launcher("up", scratch_file("soak.yaml", seeded));
}

void cluster_start(Soak *soak)
{
    g_autoptr(JsonObject) status = NULL;
    JsonArray *links;

    boot(soak);
    status = read_status();
    soak->supervisor = (Process){
        .name = "the supervisor",
        .pid = json_object_get_int_member(status, "pid"),
        .is_new = true,
    };
    json_object_foreach_member(member(status, "nodes"), add_process, soak);
    json_object_foreach_member(member(status, "switches"), add_process, soak);
    links = json_object_get_array_member(status, "links");
    for (unsigned i = 0; i < json_array_get_length(links); i++) {
        add_link(soak, status,
                 json_object_get_array_member(
                     json_array_get_object_element(links, i), "ends"));
    }
    add_flows(soak, member(status, "nodes"));
    cluster_await_whole(soak);
}

void cluster_signal(Process *process, int number)
{
    g_assert_cmpint(process->pid, >, 1);
    if (kill(process->pid, number)) {
        g_error("cannot signal %s: %s", process->name, g_strerror(errno));
    }
}

static void check_process(JsonObject *all, const char *name, JsonNode *value,
                          void *soak)
{
    JsonObject *json = json_node_get_object(value);
    Process *process = process_named(soak, process_name(name, json));
    int pid = json_object_get_int_member_with_default(json, "pid", 0);

    if (!g_str_equal(text(json, "state"), "running")) {
        g_error("%s is %s: %s", name, text(json, "state"),
                text(json, "death") ?: "it should be running");
    }
    if (json_object_get_int_member(json, "guest_errors")) {
        g_error("%s has logged a guest error", name);
    }
    if (pid != process->pid && !process->is_new) {
        g_error("%s has another process than before", name);
    }
    process->pid = pid;
}

static const char *link_that_is_down(JsonArray *links)
{
    for (unsigned i = 0; i < json_array_get_length(links); i++) {
        JsonObject *link = json_array_get_object_element(links, i);
        JsonArray *ends = json_object_get_array_member(link, "ends");

        if (!json_object_get_boolean_member(link, "up")) {
            return text(json_array_get_object_element(ends, 0), "name");
        }
    }
    return NULL;
}

void cluster_await_whole(Soak *soak)
{
    gint64 since = g_get_monotonic_time();
    const char *down;

    do {
        g_autoptr(JsonObject) status = read_status();

        json_object_foreach_member(member(status, "nodes"), check_process,
                                   soak);
        json_object_foreach_member(member(status, "switches"), check_process,
                                   soak);
        down = link_that_is_down(json_object_get_array_member(status, "links"));
    } while (down && soak_keep_waiting(since));
    if (down) {
        g_error("the link at %s has not come back", down);
    }
}

static bool is_usable(const Link *link)
{
    return link->owners[0] && !link->cut &&
           link->processes[0]->health == HEALTHY &&
           link->processes[1]->health == HEALTHY;
}

/* Names are interned. Only switches pass anything on. */
static bool leads(const Soak *soak, const char *from, const char *to,
                  unsigned switches)
{
    FOREACH(Link, link, soak->links) {
        unsigned far = link->owners[0] == from;

        if (is_usable(link) && link->owners[!far] == from &&
            (link->owners[far] == to ||
             (switches && !link->processes[far]->is_node &&
              leads(soak, link->owners[far], to, switches - 1)))) {
            return true;
        }
    }
    return false;
}

bool cluster_connects(const Soak *soak, const Flow *flow, unsigned switches)
{
    return leads(soak, flow->from->name, flow->to->name,
                 MIN(switches, soak->processes->len - soak->nodes->len));
}
