/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario/condition.h"

#include "base/spelling.h"
#include "topology/reader.h"
#include "watch/describe.h"

#define NODE_STATES                                                      \
    WORDS("running", "booting", "paused", "stopped", "panicked", "dead", \
          "unreachable")
#define LINK_STATES WORDS("up", "down", "cut", "clear", "slow", "stuck")

typedef struct Condition {
    char *subject; /* as it was written */
    char *owner;   /* a node or a switch */
    const LinkEnd *end;
    GStrv path; /* within the JSON of the end, or else of the owner */
    char *wanted;
} Condition;

void condition_free(void *opaque)
{
    Condition *condition = opaque;

    g_free(condition->subject);
    g_free(condition->owner);
    g_strfreev(condition->path);
    g_free(condition->wanted);
    g_free(condition);
}

static void check_state(Entry entry, const char *const *states)
{
    const char *word = entry_text(entry);

    if (!g_strv_contains(states, word)) {
        g_autofree char *hint = suggestion(word, states);
        g_autofree char *all = g_strjoinv(", ", (GStrv)states);

        entry_fail(entry, "%s: '%s' is not a state%s; the states are %s",
                   entry.key, word, hint, all);
    }
}

/* Returns where the number starts, which is TEXT if it compares nothing. */
static const char *skip_relation(const char *text)
{
    return *text == '<' || *text == '>' ? text + 1 + (text[1] == '=') : text;
}

static bool parse_number(const char *text, double *number)
{
    char *end;

    *number = g_ascii_strtod(text, &end);
    return end != text && !*end;
}

/* REST is what follows the owner's name. */
static void read_subject(const Topology *topology, Condition *condition,
                         GStrv rest, Entry entry)
{
    g_autofree char *end = g_strjoin(".", condition->owner, rest[0], NULL);
    g_autoptr(GError) error = NULL;
    double number;

    condition->end = rest[0] ? topology_end(topology, end, &error) : NULL;
    condition->path = g_strdupv(rest + !!condition->end);
    if (error && !rest[1] && g_strv_contains(LINK_STATES, condition->wanted)) {
        entry_fail(entry, "%s", error->message);
    } else if (!*condition->path) {
        check_state(entry, condition->end ? LINK_STATES : NODE_STATES);
    } else if (skip_relation(condition->wanted) != condition->wanted &&
               !parse_number(skip_relation(condition->wanted), &number)) {
        entry_fail(entry, "%s: '%s' compares with no number", entry.key,
                   condition->wanted);
    }
}

void read_condition(const Topology *topology, GPtrArray *conditions,
                    Entry entry)
{
    g_auto(GStrv) parts = split_at_dots(entry.key);
    g_autoptr(GPtrArray) names = expand_names(entry, parts[0] ?: "");

    FOREACH(char, name, names) {
        Condition *condition = g_new0(Condition, 1);
        g_autoptr(GError) error = NULL;

        condition->subject =
            g_strconcat(name, entry.key + strlen(parts[0]), NULL);
        condition->owner = g_strdup(name);
        condition->wanted = g_strdup(entry_text(entry));
        g_ptr_array_add(conditions, condition);
        if (!check_owner(topology, name, &error)) {
            entry_fail(entry, "%s", error->message);
            return;
        }
        read_subject(topology, condition, parts + 1, entry);
    }
}

static JsonNode *member(JsonNode *parent, const char *name)
{
    return parent && JSON_NODE_HOLDS_OBJECT(parent)
               ? json_object_get_member(json_node_get_object(parent), name)
               : NULL;
}

static JsonNode *element(JsonNode *parent, unsigned index)
{
    return json_array_get_element(json_node_get_array(parent), index);
}

static JsonNode *find_start(const Condition *condition, JsonNode *status)
{
    const LinkEnd *end = condition->end;

    if (end) {
        JsonNode *link = element(member(status, "links"), end->link->index);

        return element(member(link, "ends"), end - end->link->ends);
    }
    return member(member(status, "nodes"), condition->owner)
               ?: member(member(status, "switches"), condition->owner);
}

static char *suggest_member(JsonNode *parent, const char *name)
{
    g_autoptr(GPtrArray) names = strings_new();
    g_autoptr(GList) members =
        parent && JSON_NODE_HOLDS_OBJECT(parent)
            ? json_object_get_members(json_node_get_object(parent))
            : NULL;

    for (const GList *item = members; item; item = item->next) {
        add_printf(names, "%s", (char *)item->data);
    }
    return suggestion(name, (const char *const *)names->pdata);
}

static char *look_up(const Condition *condition, JsonNode *status,
                     GError **mismatch, GError **error)
{
    JsonNode *value = find_start(condition, status);

    for (GStrv key = condition->path; *key; key++) {
        if (!member(value, *key)) {
            g_autofree char *hint = suggest_member(value, *key);

            /* What a node cannot say yet is null, and may get its keys. */
            fail(JSON_NODE_HOLDS_NULL(value) ? mismatch : error,
                 "%s: the status has no '%s' there%s", condition->subject, *key,
                 hint);
            return NULL;
        }
        value = member(value, *key);
    }
    return json_node_get_value_type(value) == G_TYPE_STRING
               ? json_node_dup_string(value)
               : json_to_string(value, false);
}

static const char *find_state(const Condition *condition,
                              const Traffic *traffic)
{
    const Topology *topology = traffic->cluster->topology;
    const Lane *lane;

    if (!condition->end) {
        Machine *machine = topology_machine(topology, condition->owner, NULL);

        topology_switch(topology, condition->owner, &machine);
        return node_state_name(traffic->cluster->nodes->pdata[machine->index]);
    }
    lane = lane_from(traffic, condition->end);
    if (g_strv_contains(WORDS("clear", "slow", "stuck"), condition->wanted)) {
        return lane->known ? flow_name(lane->flow) : "unknown";
    }
    if (!lane->up && g_str_equal(condition->wanted, "down")) {
        return "down";
    }
    return lane_state(lane);
}

static bool satisfies(const char *found, const char *wanted)
{
    const char *limit = skip_relation(wanted);
    double is, should_be;

    if (!parse_number(found, &is) || !parse_number(limit, &should_be)) {
        return g_str_equal(found, wanted);
    }
    return is == should_be ? limit == wanted || limit[-1] == '='
                           : *wanted == (is < should_be ? '<' : '>');
}

bool check_conditions(const GPtrArray *conditions, const Cluster *cluster,
                      const Session *session, GError **mismatch, GError **error)
{
    g_autoptr(Traffic) traffic =
        traffic_survey(cluster, session, DEFAULT_PATIENCE);
    g_autoptr(JsonNode) status = json_node_new(JSON_NODE_OBJECT);

    json_node_take_object(status, describe_cluster(traffic));
    FOREACH(Condition, condition, conditions) {
        g_autofree char *found =
            *condition->path ? look_up(condition, status, mismatch, error)
                             : g_strdup(find_state(condition, traffic));

        if (!found) {
            return *mismatch;
        }
        if (!satisfies(found, condition->wanted)) {
            fail(mismatch, "%s is %s, not %s", condition->subject, found,
                 condition->wanted);
            break;
        }
    }
    return true;
}
