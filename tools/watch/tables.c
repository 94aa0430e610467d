/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "watch/tables.h"

#include "base/table.h"
#include "topology/hosts.h"
#include "topology/metro.h"
#include "watch/hosts.h"
#include "watch/waits.h"

static gint64 number_of(JsonObject *json, const char *key)
{
    return json_object_get_int_member_with_default(json, key, 0);
}

static void add_count(GPtrArray *notes, gint64 count, const char *what)
{
    if (count) {
        add_printf(notes, "%" G_GINT64_FORMAT " %s%s", count, what,
                   count == 1 ? "" : "s");
    }
}

static void add_notes(Table *table, const GPtrArray *notes)
{
    g_autofree char *text = g_strjoinv(", ", (GStrv)notes->pdata);

    table_add(table, "%s", text);
}

static void note_process(GPtrArray *notes, const Node *node)
{
    if (node->share) {
        add_printf(notes, "on %s", node->machine->host->name);
    }
    if (node->death) {
        add_printf(notes, "%s", node->death);
    }
    if (node_is_silent(node)) {
        add_printf(notes, "its QEMU does not answer");
    }
}

/* What is still to come of it, if JSON has a fault with this key. */
static void note_armed(GPtrArray *notes, JsonObject *json, const char *key,
                       const char *label)
{
    const char *armed = json_object_get_string_member_with_default(
        json_object_get_object_member(json, "faults"), key, "");

    if (armed && *armed) {
        add_printf(notes, "%s%s", label, armed);
    }
}

static void note_device(GPtrArray *notes, const char *name, JsonObject *json)
{
    JsonObject *counters = json_object_get_object_member(json, "counters");
    g_autoptr(GPtrArray) own = strings_new();

    if (json_object_get_boolean_member_with_default(
            json_object_get_object_member(json, "faults"), "removed", false)) {
        add_printf(own, "removed");
    }
    if (json_object_get_boolean_member(json, "unplugged")) {
        add_printf(own, "unplugged");
    }
    note_armed(own, json, "fail_dma", "fail-dma ");
    note_armed(own, json, "lose_irq", "lose-irq ");
    add_count(own, number_of(counters, "failed_dmas"), "failed DMA");
    add_count(own, number_of(counters, "lost_interrupts"), "lost interrupt");
    FOREACH(char, note, own) {
        add_printf(notes, "%s: %s", name, note);
    }
}

static void add_node_row(Table *table, const Node *node, JsonObject *json)
{
    g_autoptr(GPtrArray) notes = strings_new();

    table_add(table, "%s", node->name);
    table_add(table, "%u", node->machine->number);
    for (const char *const *key = WORDS("guest", "state", "address"); *key;
         key++) {
        table_add(table, "%s",
                  json_object_get_string_member_with_default(json, *key, "-"));
    }
    note_process(notes, node);
    add_count(notes, MAX(number_of(json, "boots") - 1, 0), "reboot");
    add_count(notes, number_of(json, "guest_errors"), "guest error");
    add_count(notes, number_of(json, "kernel_reports"), "kernel report");
    FOREACH(Device, device, node->machine->devices) {
        note_device(
            notes, device->name,
            json_object_get_object_member(
                json_object_get_object_member(json, "devices"), device->name));
    }
    add_notes(table, notes);
}

static void add_switch_rows(Table *table, const Node *process)
{
    g_autoptr(GPtrArray) notes = strings_new();

    note_process(notes, process);
    add_count(notes, process->log.guest_errors.count, "guest error");
    FOREACH(Device, device, process->machine->devices) {
        table_add(table, "%s", device->name);
        table_add(table, "%s", device->type);
        table_add(table, "%s", process->name);
        table_add(table, "%s", node_state_name(process));
        add_notes(table, notes);
    }
}

static void add_part_row(Table *table, const Part *part)
{
    g_autoptr(GPtrArray) notes = strings_new();
    g_autofree char *rate =
        quantity_format(QUANTITY_CHANCE, part->bit_error_rate);

    table_add(table, "%s", part->name);
    table_add(table, "%s", part->is_router ? "router" : "wire");
    table_add(table, "%s", part->cut ? "cut" : "up");
    if (part->disabled) {
        add_printf(notes, "disabled");
    }
    if (part->bit_error_rate) {
        add_printf(notes, "%s %s", fault_kinds[FAULT_BIT_ERROR_RATE].name,
                   rate);
    }
    add_notes(table, notes);
}

static void add_faulty_parts(Table *table, const Machine *process)
{
    FOREACH(Device, device, process->devices) {
        if (!device->network) {
            continue;
        }
        FOREACH(Part, part, device->network->parts) {
            if (part_is_faulty(part)) {
                add_part_row(table, part);
            }
        }
    }
}

static void note_faults(GPtrArray *notes, const LinkEnd *end)
{
    for (int i = 0; i < FAULT_COUNT; i++) {
        g_autofree char *value =
            quantity_format(fault_kinds[i].quantity, end->faults[i]);

        if (end->faults[i]) {
            add_printf(notes, "%s %s", fault_kinds[i].name, value);
        }
    }
}

static void add_figure(Table *table, bool known, guint64 figure)
{
    if (known) {
        table_add(table, "%" G_GUINT64_FORMAT, figure);
    } else {
        table_add(table, "-");
    }
}

static void add_end_row(Table *table, const Lane *lane, JsonObject *json)
{
    const LinkEnd *end = lane->end;
    g_autoptr(GPtrArray) notes = strings_new();
    JsonObject *counters = json_object_get_object_member(json, "counters");
    g_autofree char *sent = g_format_size(lane->totals.bytes);
    const char *problem =
        json_object_get_string_member_with_default(json, "error", "");
    const char *last_refusal =
        json_object_get_string_member_with_default(json, "last_refusal", "");
    gint64 refusals = number_of(counters, "refusals");

    table_add(table, "%s", end->name);
    table_add(table, "%s", far_end(end)->name);
    table_add(table, "%s", lane_state(lane));
    table_add(table, "%s", lane->speed.text ?: "-");
    table_add(table, "%s", lane->known ? sent : "-");
    add_figure(table, lane->known, lane->totals.packets);
    add_figure(table, lane->back->known, lane->totals.errors);
    add_figure(table, lane->known, lane->totals.retries);
    add_figure(table, lane->known, lane->totals.drops);
    add_figure(table, lane->known, lane->queue);
    if (lane->flow != FLOW_CLEAR) {
        add_printf(notes, "%s", flow_name(lane->flow));
    }
    note_faults(notes, end);
    note_armed(notes, json, "aim", "");
    add_count(notes, number_of(counters, "corrupted_packets"),
              "corrupted packet");
    add_count(notes, number_of(counters, "dropped_packets"), "dropped packet");
    if (!lane->up && *problem) {
        add_printf(notes, "%s", problem);
    }
    if (refusals) {
        g_ptr_array_add(notes, describe_refusals(
                                   refusals, g_str_equal(last_refusal, problem)
                                                 ? NULL
                                                 : last_refusal));
    }
    add_notes(table, notes);
}

static void append_waits(GString *out, const Traffic *traffic)
{
    g_autoptr(GPtrArray) waits = find_waits(traffic);

    g_string_append_printf(out, "\n%s",
                           waits->len ? "" : "Nobody is waiting.\n");
    FOREACH(Wait, wait, waits) {
        g_autofree char *text = wait_describe(wait);

        g_string_append_printf(out, "%s\n", text);
    }
}

static void append_table(GString *out, const Table *table)
{
    g_autofree char *text = table_format(table);

    g_string_append_printf(out, "\n%s", text);
}

char *status_tables(const Traffic *traffic, JsonObject *json)
{
    GString *out = g_string_new(NULL);
    const Cluster *cluster = traffic->cluster;
    JsonObject *nodes = json_object_get_object_member(json, "nodes");
    JsonArray *links = json_object_get_array_member(json, "links");
    g_auto(Table) node_table = table_new(
        WORDS("NODE", "NUMBER", "GUEST", "STATE", "ADDRESS", "NOTES"));
    g_auto(Table) switch_table =
        table_new(WORDS("SWITCH", "TYPE", "PROCESS", "STATE", "NOTES"));
    g_auto(Table) part_table =
        table_new(WORDS("PART", "KIND", "STATE", "NOTES"));
    g_auto(Table) link_table =
        table_new(WORDS("FROM", "TO", "STATE", "SPEED", "SENT", "PACKETS",
                        "ERRORS", "RETRIES", "DROPS", "QUEUE", "NOTES"));

    FOREACH(Node, node, cluster->nodes) {
        if (node->machine->holds_switches) {
            add_switch_rows(&switch_table, node);
            add_faulty_parts(&part_table, node->machine);
        } else {
            add_node_row(&node_table, node,
                         json_object_get_object_member(nodes, node->name));
        }
    }
    FOREACH(Link, link, cluster->topology->links) {
        JsonArray *ends = json_object_get_array_member(
            json_array_get_object_element(links, link->index), "ends");

        for (int side = 0; side < 2; side++) {
            add_end_row(&link_table, lane_from(traffic, &link->ends[side]),
                        json_array_get_object_element(ends, side));
        }
    }
    g_string_append_printf(out, "Cluster %s, from %s\n", cluster->name,
                           json_object_get_string_member(json, "topology"));
    if (cluster->share) {
        g_autofree char *hosts = hosts_table(cluster);

        g_string_append_printf(out, "\n%s", hosts);
    }
    append_table(out, &node_table);
    if (json_object_get_size(json_object_get_object_member(json, "switches"))) {
        append_table(out, &switch_table);
    }
    if (part_table.cells->len > part_table.columns) {
        append_table(out, &part_table);
    }
    if (cluster->topology->links->len) {
        append_table(out, &link_table);
        append_waits(out, traffic);
    }
    return g_string_free(out, false);
}
