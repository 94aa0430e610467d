/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node's PCI devices. docs/faults.md and docs/hot-plug.md are the manual. */
#include "cluster/hotplug.h"
#include "commands/commands.h"
#include "commands/trigger.h"

#define MAX_VECTOR 2047

typedef struct Target {
    const char *name;
    Node *node;
    const Device *device;
} Target;

static bool find_device(const Cluster *cluster, const Session *session,
                        Target *target, GError **error)
{
    const char *name = target->name = session->request->operands[0];
    g_auto(GStrv) parts = g_strsplit(name, ".", 2);
    Node *node;

    if (!parts[0] || !parts[1] ||
        topology_switch(cluster->topology, parts[0], &(Machine *){ NULL })) {
        return fail(error, "'%s' is not a node's device: write NODE.DEVICE",
                    name);
    }
    node = target->node = cluster_node(cluster, parts[0], error);
    target->device =
        node ? machine_device(node->machine, parts[1], error) : NULL;
    if (!target->device) {
        return false;
    }
    WAIT_UNTIL(!node->changing, FOREVER);
    return node->process.pid ||
           fail(error, "node %s is %s", node->name, node_state_name(node));
}

/* One that can be struck by faults. */
static bool find_target(const Cluster *cluster, const Session *session,
                        Target *target, GError **error)
{
    g_autoptr(JsonNode) removed = NULL;

    if (!find_device(cluster, session, target, error)) {
        return false;
    }
    if (is_unplugged(target->node, target->device)) {
        return fail(error, "%s is unplugged", target->name);
    }
    removed = node_get(target->node, target->device->name, "removed");
    return removed || target->node->qmp.stuck ||
           fail(error, "%s is a %s, which takes no faults", target->name,
                target->device->type);
}

/* Takes VALUE. */
static bool set(const Target *target, const char *property, JsonNode *value,
                GError **error)
{
    if (!qmp_set(&target->node->qmp, target->device->name, property, value,
                 error)) {
        g_prefix_error(error, "%s: ", target->name);
        return false;
    }
    return true;
}

static bool set_text(const Target *target, const char *property,
                     const char *text, GError **error)
{
    return set(target, property, json_node_init_string(json_node_alloc(), text),
               error);
}

static bool arm(Cluster *cluster, Session *session, const char *property,
                const char *what, GError **error)
{
    g_autofree char *text = NULL;
    Target target;

    if (!find_target(cluster, session, &target, error)) {
        return false;
    }
    text = trigger_text(session->request, what,
                        topology_seed(cluster->topology, target.node->machine,
                                      target.device->name),
                        error);
    if (!text) {
        session->status = STATUS_USAGE;
        return false;
    }
    return set_text(&target, property, text, error);
}

static bool serve_fail_dma(Cluster *cluster, Session *session, GError **error)
{
    const char *type = request_option(session->request, "type") ?: "any";

    if (!g_strv_contains(WORDS("any", "read", "write"), type)) {
        session->status = STATUS_USAGE;
        return fail(error, "--type: '%s' is not any, read or write", type);
    }
    return arm(cluster, session, "fail-dma", type, error);
}

static bool serve_lose_interrupt(Cluster *cluster, Session *session,
                                 GError **error)
{
    const char *given = request_option(session->request, "vector");
    g_autofree char *what = NULL;
    guint64 vector = 0;

    if (given && !integer_parse(given, 0, MAX_VECTOR, &vector, error)) {
        g_prefix_error(error, "--vector: ");
        session->status = STATUS_USAGE;
        return false;
    }
    what = g_strdup_printf("%u", (unsigned)vector);
    return arm(cluster, session, "lose-irq", given ? what : "any", error);
}

static bool serve_clear(Cluster *cluster, Session *session, GError **error)
{
    Target target;

    return find_target(cluster, session, &target, error) &&
           set_text(&target, "fail-dma", "", error) &&
           set_text(&target, "lose-irq", "", error);
}

static bool set_removed(Cluster *cluster, Session *session, bool removed,
                        GError **error)
{
    Target target;

    return find_target(cluster, session, &target, error) &&
           set(&target, "removed",
               json_node_init_boolean(json_node_alloc(), removed), error);
}

static bool serve_remove(Cluster *cluster, Session *session, GError **error)
{
    return set_removed(cluster, session, true, error);
}

static bool serve_insert(Cluster *cluster, Session *session, GError **error)
{
    return set_removed(cluster, session, false, error);
}

static bool change_slot(Cluster *cluster, Session *session, SlotChange *change,
                        GError **error)
{
    Target target;

    if (!find_device(cluster, session, &target, error)) {
        return false;
    }
    if (!change(cluster, session, target.node, target.device, error)) {
        g_prefix_error(error, "%s: ", target.name);
        return false;
    }
    return true;
}

static bool serve_unplug(Cluster *cluster, Session *session, GError **error)
{
    return change_slot(cluster, session, unplug_device, error);
}

static bool serve_plug(Cluster *cluster, Session *session, GError **error)
{
    return change_slot(cluster, session, plug_device, error);
}

static const Option dma_options[] = {
    { "type", 0, "any|read|write", "Only its reads of memory, or its writes" },
    TRIGGER_OPTIONS,
    {},
};

static const Option interrupt_options[] = {
    { "vector", 0, "N", "Only that MSI-X vector's" },
    TRIGGER_OPTIONS,
    {},
};

const Command device_commands[] = {
    {
        .name = "device fail-dma",
        .operands = "DEVICE",
        .summary = "Fail the next DMA of NODE.DEVICE, or chosen ones",
        .options = dma_options,
        .serve = serve_fail_dma,
    },
    {
        .name = "device lose-irq",
        .operands = "DEVICE",
        .summary = "Lose its next interrupt, or chosen ones",
        .options = interrupt_options,
        .serve = serve_lose_interrupt,
    },
    {
        .name = "device clear",
        .operands = "DEVICE",
        .summary = "Call off both of those",
        .serve = serve_clear,
    },
    {
        .name = "device remove",
        .operands = "DEVICE",
        .summary = "Pull it from its slot without warning",
        .serve = serve_remove,
    },
    {
        .name = "device insert",
        .operands = "DEVICE",
        .summary = "Put it back",
        .serve = serve_insert,
    },
    {
        .name = "device unplug",
        .operands = "DEVICE",
        .summary = "Ask Linux to let go of it, and then take it out",
        .serve = serve_unplug,
    },
    {
        .name = "device plug",
        .operands = "DEVICE",
        .summary = "Plug a new one in, and wait until it is ready",
        .serve = serve_plug,
    },
    {},
};
