/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a supervisor tells the others of its share: all that they cannot ask of
 * a QEMU. They have the same topology, so things go by their places in it.
 */
#include "hosts/internal.h"
#include "topology/metro.h"

/* State, silence, boots, guest errors, kernel reports, death, and traces. */
#define NODE_TYPE "(ybuuumsay)"
/* Whether it is cut, and its faults. */
#define END_TYPE "(bad)"
/* Its name, cut, disabled, and its bit error rate. Only if it is faulty. */
#define PART_TYPE "(sbbd)"
/* Life, lasting, phase, failure, refusals, and the last of those. */
#define SHARE_TYPE "(tbymstms)"

#define REPORT_TYPE "(" SHARE_TYPE "a" NODE_TYPE "a" END_TYPE "a" PART_TYPE ")"

enum {
    SHARE,
    NODES,
    ENDS,
    PARTS
};

/* These three list what a share has, in the same order on every host. */

static GPtrArray *nodes_of(const Share *share)
{
    GPtrArray *nodes = g_ptr_array_sized_new(1);

    FOREACH(Node, node, share->cluster->nodes) {
        if (node->machine->host == share->host) {
            g_ptr_array_add(nodes, node);
        }
    }
    return nodes;
}

static GPtrArray *ends_of(const GPtrArray *nodes)
{
    GPtrArray *ends = g_ptr_array_sized_new(1);

    FOREACH(Node, node, nodes) {
        FOREACH(Device, device, node->machine->devices) {
            g_ptr_array_extend(ends, device->ends, NULL, NULL);
        }
    }
    return ends;
}

static GPtrArray *parts_of(const GPtrArray *nodes)
{
    GPtrArray *parts = g_ptr_array_sized_new(1);

    FOREACH(Node, node, nodes) {
        FOREACH(Device, device, node->machine->devices) {
            if (device->network) {
                g_ptr_array_extend(parts, device->network->parts, NULL, NULL);
            }
        }
    }
    return parts;
}

static void add_node(GVariantBuilder *list, const Node *node)
{
    GVariantBuilder traces;

    g_variant_builder_init(&traces, G_VARIANT_TYPE("ay"));
    FOREACH(Device, device, node->machine->devices) {
        g_variant_builder_add(&traces, "y", device->traced);
    }
    g_variant_builder_add(list, NODE_TYPE, node_state(node),
                          node_is_silent(node), node_boots(node),
                          node->log.guest_errors.count,
                          node->log.kernel_reports.count, node->death, &traces);
}

static void add_end(GVariantBuilder *list, const LinkEnd *end)
{
    g_variant_builder_add(list, "(b@ad)", end->cut,
                          g_variant_new_fixed_array(G_VARIANT_TYPE_DOUBLE,
                                                    end->faults, FAULT_COUNT,
                                                    sizeof(double)));
}

GBytes *report_make(const Cluster *cluster)
{
    const Share *own = cluster->share;
    g_autoptr(GPtrArray) ends = ends_of(cluster->own_nodes);
    g_autoptr(GPtrArray) parts = parts_of(cluster->own_nodes);
    g_autoptr(GVariant) report = NULL;
    GVariantBuilder all;

    g_variant_builder_init(&all, G_VARIANT_TYPE(REPORT_TYPE));
    g_variant_builder_add(&all, SHARE_TYPE, own->life, own->is_lasting,
                          own->phase, own->failure, own->refusals,
                          own->last_refusal);
    g_variant_builder_open(&all, G_VARIANT_TYPE("a" NODE_TYPE));
    FOREACH(Node, node, cluster->own_nodes) {
        add_node(&all, node);
    }
    g_variant_builder_close(&all);
    g_variant_builder_open(&all, G_VARIANT_TYPE("a" END_TYPE));
    FOREACH(LinkEnd, end, ends) {
        add_end(&all, end);
    }
    g_variant_builder_close(&all);
    g_variant_builder_open(&all, G_VARIANT_TYPE("a" PART_TYPE));
    FOREACH(Part, part, parts) {
        if (part_is_faulty(part)) {
            g_variant_builder_add(&all, PART_TYPE, part->name, part->cut,
                                  part->disabled, part->bit_error_rate);
        }
    }
    g_variant_builder_close(&all);
    report = g_variant_ref_sink(g_variant_builder_end(&all));
    return g_variant_get_data_as_bytes(report);
}

void report_peek(GBytes *report, guint64 *life, Phase *phase)
{
    g_autoptr(GVariant) all = line_parse(report, REPORT_TYPE);
    guint8 number;

    g_variant_get_child(all, SHARE, SHARE_TYPE, life, NULL, &number, NULL, NULL,
                        NULL);
    *phase = number;
}

static void take_share(Share *share, GVariant *all)
{
    gboolean is_lasting;
    char *failure;
    guint8 phase;

    g_free(share->last_refusal);
    g_variant_get_child(all, SHARE, SHARE_TYPE, &share->life, &is_lasting,
                        &phase, &failure, &share->refusals,
                        &share->last_refusal);
    share->is_lasting = is_lasting;
    share->phase = MIN(phase, PHASE_PASSED);
    g_free(share->failure);
    share->failure = failure;
}

static void take_node(void *item, GVariant *value)
{
    g_autoptr(GVariantIter) traces = NULL;
    Node *node = item;
    guint8 state, traced;
    gboolean silent;

    g_free(node->death);
    g_variant_get(value, NODE_TYPE, &state, &silent, &node->reported.boots,
                  &node->log.guest_errors.count,
                  &node->log.kernel_reports.count, &node->death, &traces);
    node->reported.state = MIN(state, NODE_UNREACHABLE);
    node->reported.silent = silent;
    FOREACH(Device, device, node->machine->devices) {
        device->traced = g_variant_iter_next(traces, "y", &traced) && traced;
    }
}

static void take_end(void *item, GVariant *value)
{
    g_autoptr(GVariantIter) faults = NULL;
    LinkEnd *end = item;
    gboolean cut;

    g_variant_get(value, END_TYPE, &cut, &faults);
    end_set_cut(end, cut);
    for (int i = 0; i < FAULT_COUNT; i++) {
        g_variant_iter_next(faults, "d", &end->faults[i]);
    }
}

static void take_list(GVariant *all, int place, const GPtrArray *items,
                      void (*take)(void *item, GVariant *value))
{
    g_autoptr(GVariant) list = g_variant_get_child_value(all, place);

    for (size_t i = 0; i < MIN(items->len, g_variant_n_children(list)); i++) {
        g_autoptr(GVariant) value = g_variant_get_child_value(list, i);

        take(items->pdata[i], value);
    }
}

/* The faulty ones come in their order. */
static void take_parts(GVariant *all, const GPtrArray *parts)
{
    g_autoptr(GVariant) list = g_variant_get_child_value(all, PARTS);
    size_t next = 0;

    FOREACH(Part, part, parts) {
        gboolean cut = false, disabled = false, is_faulty;
        const char *name = "";
        double rate = 0;

        if (next < g_variant_n_children(list)) {
            g_variant_get_child(list, next, "(&sbbd)", &name, &cut, &disabled,
                                &rate);
        }
        is_faulty = g_str_equal(name, part->name);
        next += is_faulty;
        part->cut = is_faulty && cut;
        part->disabled = is_faulty && disabled;
        part->bit_error_rate = is_faulty ? rate : 0;
    }
}

void report_take(Share *share, GBytes *report)
{
    g_autoptr(GVariant) all = line_parse(report, REPORT_TYPE);
    g_autoptr(GPtrArray) nodes = nodes_of(share);
    g_autoptr(GPtrArray) ends = ends_of(nodes);
    g_autoptr(GPtrArray) parts = parts_of(nodes);

    take_share(share, all);
    take_list(all, NODES, nodes, take_node);
    take_list(all, ENDS, ends, take_end);
    take_parts(all, parts);
}

void report_forget(const Share *share)
{
    g_autoptr(GPtrArray) nodes = nodes_of(share);
    g_autoptr(GPtrArray) ends = ends_of(nodes);

    FOREACH(Node, node, nodes) {
        node->reported.state = NODE_UNREACHABLE;
        node->reported.silent = false;
        g_clear_pointer(&node->death, g_free);
    }
    FOREACH(LinkEnd, end, ends) {
        end_set_cut(end, false);
    }
}
