/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "watch/drawing.h"

#include "cluster/hotplug.h"
#include "topology/hosts.h"
#include "topology/metro.h"

#define DEAD_COLOUR "#cf222e"
#define WAIT_COLOUR "#bc4c00"

/* As a quoted string, in which a new line is a break in a label. */
static void add_text(GString *dot, const char *text)
{
    g_autoptr(GString) safe = g_string_new(NULL);
    g_autofree char *valid = g_utf8_make_valid(text, -1);

    g_string_assign(safe, valid);
    g_string_replace(safe, "\\", "\\\\", 0);
    g_string_replace(safe, "\"", "\\\"", 0);
    g_string_replace(safe, "&", "&amp;", 0);
    g_string_replace(safe, "\n", "\\n", 0);
    g_string_append_printf(dot, "\"%s\"", safe->str);
}

static void add_attribute(GString *dot, const char *name, const char *value)
{
    g_string_append_printf(
        dot, "%s%s=", g_str_has_suffix(dot->str, "[") ? "" : ", ", name);
    add_text(dot, value);
}

static void add_line(GString *label, const char *line)
{
    g_string_append_printf(label, "%s%s", label->len ? "\n" : "", line);
}

static void mark(GString *dot, const char *class, const char *colour)
{
    add_attribute(dot, "class", class);
    add_attribute(dot, "color", colour);
    add_attribute(dot, "fontcolor", colour);
    add_attribute(dot, "penwidth", "2");
}

static void add_faulty_parts(GString *label, const Network *network)
{
    FOREACH(Part, part, network->parts) {
        if (part_is_faulty(part)) {
            g_string_append_printf(label, "\n%s %s", part->tail,
                                   part->cut        ? "cut"
                                   : part->disabled ? "disabled"
                                                    : "corrupts");
        }
    }
}

static void add_removed_devices(GString *label, Node *node)
{
    FOREACH(Device, device, node->machine->devices) {
        g_autoptr(JsonNode) removed = node_get(node, device->name, "removed");

        if (removed && json_node_get_boolean(removed)) {
            g_string_append_printf(label, "\n%s removed", device->name);
        } else if (is_unplugged(node, device)) {
            g_string_append_printf(label, "\n%s unplugged", device->name);
        }
    }
}

/* A node or, given DEVICE, a switch. */
static void draw_box(GString *dot, const Machine *machine, const Device *device,
                     const Traffic *traffic)
{
    Node *node =
        traffic ? traffic->cluster->nodes->pdata[machine->index] : NULL;
    const char *name = device ? device->name : machine->name;
    g_autoptr(GString) label = g_string_new(name);

    add_line(label, device              ? device->type
                    : machine->is_linux ? "linux"
                                        : "firmware");
    if (machine->host) {
        g_string_append_printf(label, "\non %s", machine->host->name);
    }
    g_string_append_printf(dot, "  \"%s\" [", name);
    add_attribute(dot, "shape", device ? "ellipse" : "box");
    add_attribute(dot, "fillcolor", device ? "#eaeef2" : "#ddf4ff");
    if (node && (node_state(node) != NODE_RUNNING || node_is_silent(node))) {
        add_line(label,
                 node_is_silent(node) ? "silent" : node_state_name(node));
        mark(dot, "dead", DEAD_COLOUR);
    }
    if (node && !device) {
        add_removed_devices(label, node);
    }
    if (device && device->network) {
        add_faulty_parts(label, device->network);
    }
    add_attribute(dot, "label", label->str);
    g_string_append(dot, "];\n");
}

static void add_faults(GString *label, const Link *link)
{
    for (int i = 0; i < FAULT_COUNT; i++) {
        double value = MAX(link->ends[0].faults[i], link->ends[1].faults[i]);
        g_autofree char *text = quantity_format(fault_kinds[i].quantity, value);
        g_autofree char *line = g_strjoin(" ", fault_kinds[i].name, text, NULL);

        if (value) {
            add_line(label, line);
        }
    }
}

/* An arrow points at whoever is waited for. */
static void add_state(GString *dot, GString *label, const Lane *lane)
{
    static const char *const arrows[] = { "none", "forward", "back", "both" };
    Flow worst = MAX(lane->flow, lane->back->flow);

    if (!lane->up || !lane->back->up) {
        add_line(label, lane_state(lane->up ? lane->back : lane));
        add_attribute(dot, "style", "dashed");
        mark(dot, "dead", DEAD_COLOUR);
    } else if (worst != FLOW_CLEAR) {
        add_line(label, flow_name(worst));
        add_attribute(
            dot, "dir",
            arrows[(lane->flow == worst) + 2 * (lane->back->flow == worst)]);
        mark(dot, flow_name(worst), WAIT_COLOUR);
    }
    if (lane->speed.text) {
        add_attribute(dot, "tooltip", lane->speed.text);
    }
}

static void draw_link(GString *dot, const Link *link, const Traffic *traffic)
{
    const LinkEnd *ends = link->ends;
    g_autoptr(GString) label = g_string_new(NULL);

    g_string_append_printf(dot, "  \"%s\" -- \"%s\" [", end_owner(&ends[0]),
                           end_owner(&ends[1]));
    add_attribute(dot, "taillabel", strchr(ends[0].name, '.') + 1);
    add_attribute(dot, "headlabel", strchr(ends[1].name, '.') + 1);
    if (traffic) {
        add_state(dot, label, lane_from(traffic, &ends[0]));
    }
    add_faults(label, link);
    if (label->len) {
        add_attribute(dot, "label", label->str);
    }
    g_string_append(dot, "];\n");
}

char *draw_cluster(const Topology *topology, const Traffic *traffic)
{
    GString *dot = g_string_new("graph ");

    add_text(dot, traffic ? traffic->cluster->name : topology->name);
    g_string_append(dot,
                    " {\n"
                    "  layout=neato; overlap=scale; sep=\"+18\"; pad=0.2;\n"
                    "  node [style=filled, fontname=Helvetica, fontsize=10];\n"
                    "  edge [len=1.4, fontname=Helvetica, fontsize=10, "
                    "labelfontsize=8, labeldistance=1.3];\n");
    FOREACH(Machine, machine, topology->machines) {
        if (!machine->holds_switches) {
            draw_box(dot, machine, NULL, traffic);
            continue;
        }
        FOREACH(Device, device, machine->devices) {
            draw_box(dot, machine, device, traffic);
        }
    }
    FOREACH(Link, link, topology->links) {
        draw_link(dot, link, traffic);
    }
    return g_string_free(g_string_append(dot, "}\n"), false);
}
