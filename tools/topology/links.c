/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The `links` of a topology file. */
#include "topology/reader.h"

#define MAX_PORT 1023

const FaultKind fault_kinds[FAULT_COUNT] = {
    { "delay", "delay-ns", QUANTITY_DELAY, "2us", "Delay every frame" },
    { "jitter", "jitter-ns", QUANTITY_DELAY, "1ms",
      "Add up to this much to the delay, at random" },
    { "loss", "loss", QUANTITY_CHANCE, "0.01", "Lose this share of frames" },
    { "bit-error-rate", "bit-error-rate", QUANTITY_CHANCE, "1e-6",
      "Flip this share of bits" },
    { "rate", "rate", QUANTITY_RATE, "100Mb/s", "Send no faster than this" },
    { "pace", "pace", QUANTITY_SWITCH, "on|off",
      "Send at the link's modelled rate" },
    { "checksums", "checksums", QUANTITY_SWITCH, "on|off",
      "Compute checksums even when no fault could spoil them" },
};

enum {
    ENDS,
    TRANSPORT,
    FIRST_FAULT,
    KEYS = FIRST_FAULT + FAULT_COUNT
};

void link_free(void *opaque)
{
    Link *link = opaque;

    for (int side = 0; side < 2; side++) {
        g_free(link->ends[side].name);
        g_free(link->ends[side].cable);
    }
    g_free(link);
}

LinkEnd *far_end(const LinkEnd *end)
{
    return &end->link->ends[end == &end->link->ends[0]];
}

void end_set_cut(LinkEnd *end, bool cut)
{
    end->cut = cut;
    end->link->cut = cut || far_end(end)->cut;
}

const char *end_owner(const LinkEnd *end)
{
    return end->machine->holds_switches ? end->port->name : end->machine->name;
}

const Device *end_card(const LinkEnd *end, unsigned *link)
{
    static const char *const properties[] = { "link0", "link1" };

    *link = 0;
    if (end->port->kind->fabric == &mlink_fabric) {
        return end->port;
    }
    FOREACH(Device, device, end->machine->devices) {
        if (!device->kind || device->kind->fabric != &mlink_fabric) {
            continue;
        }
        for (*link = 0; *link < G_N_ELEMENTS(properties); ++*link) {
            const Property *given = device_property(device, properties[*link]);

            if (given && g_str_equal(given->value, end->port->name)) {
                return device;
            }
        }
    }
    return NULL;
}

char *end_property(const LinkEnd *end, const char *name)
{
    return end->port->kind->is_switch
               ? g_strdup_printf("port%u-%s", end->number, name)
               : g_strdup(name);
}

static void add_new(GPtrArray *set, void *item)
{
    if (!g_ptr_array_find(set, item, NULL)) {
        g_ptr_array_add(set, item);
    }
}

static void arrive(GPtrArray *nodes, GPtrArray *switches, const LinkEnd *end)
{
    if (end->port->kind->is_switch) {
        add_new(switches, end->port);
    } else {
        add_new(nodes, end->machine);
    }
}

GPtrArray *end_neighbours(const LinkEnd *end)
{
    g_autoptr(GPtrArray) switches = g_ptr_array_sized_new(1);
    GPtrArray *nodes = g_ptr_array_sized_new(1);

    arrive(nodes, switches, far_end(end));
    for (unsigned i = 0; i < switches->len; i++) {
        FOREACH(LinkEnd, port, ((Device *)switches->pdata[i])->ends) {
            arrive(nodes, switches, far_end(port));
        }
    }
    if (switches->len) {
        g_ptr_array_remove(nodes, end->machine);
    }
    return nodes;
}

static void add_links_of(GPtrArray *ends, const Topology *topology,
                         const Device *device, LinkTest *passable,
                         const void *opaque)
{
    FOREACH(Link, link, topology->links) {
        for (int side = 0; side < 2; side++) {
            if (link->ends[side].port == device &&
                !g_ptr_array_find(ends, &link->ends[side], NULL) &&
                (!passable || passable(opaque, link))) {
                g_ptr_array_add(ends, &link->ends[side]);
                g_ptr_array_add(ends, &link->ends[!side]);
            }
        }
    }
}

GPtrArray *fabric_ends(const Topology *topology, LinkEnd *start,
                       LinkTest *passable, const void *opaque)
{
    GPtrArray *ends = g_ptr_array_sized_new(2);

    add_links_of(ends, topology, start->port, passable, opaque);
    for (unsigned i = 1; i < ends->len; i += 2) {
        const LinkEnd *end = ends->pdata[i];

        add_links_of(ends, topology, end->port, passable, opaque);
    }
    return ends;
}

static void add_peer(GArray *peers, const Device *port)
{
    if (port && port->end) {
        g_autoptr(GPtrArray) nodes = end_neighbours(port->end);

        FOREACH(Machine, node, nodes) {
            g_array_append_val(peers, node->number);
        }
    }
}

GArray *device_peers(const Machine *machine, const Device *device)
{
    GArray *peers = g_array_new(false, false, sizeof(unsigned));

    add_peer(peers, device);
    FOREACH(Property, property, device->properties) {
        add_peer(peers, machine_device(machine, property->value, NULL));
    }
    return peers;
}

GStrv split_at_dots(const char *text)
{
    return g_regex_split_simple("(?<!\\.)\\.(?!\\.)", text, 0, 0);
}

static GStrv split_end(const char *text, GError **error)
{
    g_auto(GStrv) parts = split_at_dots(text);

    if (g_strv_length(parts) != 2) {
        fail(error,
             "'%s' is not the end of a link: write NODE.DEVICE or SWITCH.PORT",
             text);
        return NULL;
    }
    return g_steal_pointer(&parts);
}

static bool find_port(const Topology *topology, const char *owner,
                      const char *part, LinkEnd *end, GError **error)
{
    guint64 number = 0;

    if (!check_owner(topology, owner, error)) {
        return false;
    }
    end->port = topology_switch(topology, owner, &end->machine);
    if (end->port) {
        bool valid =
            g_ascii_string_to_unsigned(part, 10, 0, MAX_PORT, &number, NULL);

        end->number = number;
        return valid ||
               fail(error, "the ports of switch %s are numbers, from 0", owner);
    }
    end->machine = topology_machine(topology, owner, error);
    if (end->machine && end->machine->holds_switches) {
        return fail(error, "%s is a process; name one of its switches", owner);
    }
    end->port = end->machine ? machine_device(end->machine, part, error) : NULL;
    return end->port;
}

/* The end that is plugged into the same place as WANTED. */
static LinkEnd *end_at(const LinkEnd *wanted)
{
    FOREACH(LinkEnd, end, wanted->port->ends) {
        if (end->number == wanted->number) {
            return end;
        }
    }
    return NULL;
}

/* Devices' names, or ports' numbers such as 3 or 0..7. */
static GPtrArray *expand_parts(Entry place, const char *text)
{
    g_autofree char *named = g_strconcat("port", text, NULL);
    g_autoptr(GPtrArray) names = NULL;
    GPtrArray *numbers;

    if (!g_ascii_isdigit(*text)) {
        return expand_names(place, text);
    }
    names = names_in(named, NULL);
    numbers = strings_new();
    if (!names) {
        entry_fail(place,
                   "'%s' is neither a port nor a range of ports, such as 0..7",
                   text);
        return numbers;
    }
    FOREACH(char, name, names) {
        add_printf(numbers, "%s", name + strlen("port"));
    }
    return numbers;
}

LinkEnd *topology_end(const Topology *topology, const char *name,
                      GError **error)
{
    g_auto(GStrv) parts = split_end(name, error);
    LinkEnd found = {};

    if (!parts || !find_port(topology, parts[0], parts[1], &found, error)) {
        return NULL;
    }
    if (!end_at(&found)) {
        fail(error, "%s is not the end of a link", name);
    }
    return end_at(&found);
}

/* The ports that one end stands for: each of its devices on each node. */
static GArray *read_ports(const Topology *topology, Entry entry)
{
    GArray *ports = g_array_new(false, false, sizeof(LinkEnd));
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) nodes = NULL;
    g_autoptr(GPtrArray) devices = NULL;
    g_auto(GStrv) parts = split_end(entry_text(entry), &error);

    if (!parts) {
        entry_fail(entry, "%s", error->message);
        return ports;
    }
    nodes = expand_names(entry, parts[0]);
    devices = expand_parts(entry, parts[1]);
    FOREACH(char, node, nodes) {
        FOREACH(char, device, devices) {
            LinkEnd end = {};

            if (!find_port(topology, node, device, &end, &error)) {
                entry_fail(entry, "%s.%s: %s", node, device, error->message);
                return ports;
            }
            g_array_append_val(ports, end);
        }
    }
    return ports;
}

static void plug(const Topology *topology, Link *link, unsigned side,
                 const LinkEnd *port, Entry place)
{
    LinkEnd *end = &link->ends[side];
    const LinkEnd *taken = end_at(port);
    const DeviceKind *kind = port->port->kind;

    end->link = link;
    end->machine = port->machine;
    end->port = port->port;
    end->number = port->number;
    if (end->machine->holds_switches) {
        end->name = g_strdup_printf("%s.%u", end->port->name, end->number);
        end->cable = g_strdup_printf("%s.cable", end->name);
    } else {
        end->name =
            g_strdup_printf("%s.%s", end->machine->name, end->port->name);
        end->cable = g_strdup_printf("%s.cable", end->port->name);
        end->port->end = end;
    }
    end->seed = topology_seed(topology, end->machine, end->cable);
    if (!kind) {
        entry_fail(place, "%s is a %s, which takes no cable", end->name,
                   end->port->type);
    } else if (!kind->is_switch &&
               device_property(end->port, kind->cable_property)) {
        entry_fail(place, "%s has its %s already; cable that device instead",
                   end->name, kind->cable_property);
    } else if (taken && taken->link == link) {
        entry_fail(place, "%s cannot be cabled to itself", end->name);
    } else if (taken) {
        entry_fail(place, "%s is used twice; line %d cables it to %s",
                   end->name, taken->link->line, far_end(taken)->name);
    }
    g_ptr_array_add(end->port->ends, end);
}

static void check_cabled(const Machine *machine, Document *document)
{
    FOREACH(Device, device, machine->devices) {
        if (device->kind && device->kind->needs_cable && !device->end) {
            document_fail(
                document, device->line,
                "%s.%s is in no link, but a %s must be: add it to 'links'",
                machine->name, device->name, device->type);
        }
    }
}

void check_fabrics(const Topology *topology, Document *document)
{
    FOREACH(Link, link, topology->links) {
        const LinkEnd *ends = link->ends;
        const Fabric *first = ends[0].port->kind->fabric;
        const Fabric *second = ends[1].port->kind->fabric;

        if (first != second) {
            document_fail(
                document, link->line,
                "a cable carries one fabric, but %s is %s and %s is %s",
                ends[0].name, first->title, ends[1].name, second->title);
        }
    }
    FOREACH(Machine, machine, topology->machines) {
        check_cabled(machine, document);
    }
}

void add_link(Topology *topology, const Link *model, const LinkEnd *first,
              const LinkEnd *second, const Entry *places)
{
    Link *link = g_memdup2(model, sizeof(*model));

    link->index = topology->links->len;
    g_ptr_array_add(topology->links, link);
    plug(topology, link, 0, first, places[0]);
    plug(topology, link, 1, second, places[1]);
}

/* MODEL has the settings that all the links of one item share. */
static void add_links(Topology *topology, const Link *model, const Entry *ends)
{
    g_autoptr(GArray) left = read_ports(topology, ends[0]);
    g_autoptr(GArray) right = read_ports(topology, ends[1]);

    if (left->len != right->len) {
        entry_fail(ends[0], "one end stands for %u ports and the other for %u",
                   left->len, right->len);
    }
    for (unsigned i = 0; i < left->len && !ends[0].document->error; i++) {
        add_link(topology, model, &g_array_index(left, LinkEnd, i),
                 &g_array_index(right, LinkEnd, i), ends);
    }
}

/* Returns the link's `ends`. */
static Entry read_settings(Link *link, Entry entry)
{
    const char *keys[KEYS] = { "ends", "transport" };
    Entry fields[KEYS];

    for (int i = 0; i < FAULT_COUNT; i++) {
        keys[FIRST_FAULT + i] = fault_kinds[i].name;
    }
    entry_fields(entry, keys, KEYS, fields);
    link->tcp = entry_either(fields[TRANSPORT], "unix", "tcp");
    link->must_be_local = fields[TRANSPORT].value && !link->tcp;
    for (int i = 0; i < FAULT_COUNT; i++) {
        link->ends[0].faults[i] = link->ends[1].faults[i] =
            entry_quantity(fields[FIRST_FAULT + i], fault_kinds[i].quantity, 0);
    }
    return fields[ENDS];
}

static void read_link(Topology *topology, Entry entry)
{
    Link model = { .line = entry.line };
    Entry list = entry_is_mapping(entry) ? read_settings(&model, entry) : entry;
    g_autoptr(GArray) ends = entry_one_or_more(list);

    if (ends->len == 2) {
        add_links(topology, &model, &g_array_index(ends, Entry, 0));
    } else {
        entry_fail(list, "a link has two ends: write '- [a.ht0, b.ht0]' or "
                         "'- {ends: [a.ht0, b.ht0], ...}'");
    }
}

void read_links(Topology *topology, Entry links)
{
    g_autoptr(GArray) items = entry_items(links);

    FOREACH_ENTRY(item, items) {
        read_link(topology, *item);
    }
}
