/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The `switches` of a topology file, and the processes that hold them. */
#include "topology/hosts.h"
#include "topology/reader.h"

#define DEFAULT_PROCESS "switches"
#define MAX_SWITCHES    1024

Device *topology_switch(const Topology *topology, const char *name,
                        Machine **process)
{
    FOREACH(Machine, machine, topology->machines) {
        Device *device = machine->holds_switches
                             ? machine_device(machine, name, NULL)
                             : NULL;

        if (device) {
            *process = machine;
            return device;
        }
    }
    return NULL;
}

/* Case does not count, as between nodes. */
static Machine *namesake(const Topology *topology, const char *name)
{
    FOREACH(Machine, machine, topology->machines) {
        if (!g_ascii_strcasecmp(machine->name, name)) {
            return machine;
        }
    }
    return NULL;
}

static Machine *process_named(Topology *topology, Entry place, const char *name,
                              const Host *host)
{
    Machine *process = namesake(topology, name);

    if (process && !process->holds_switches) {
        entry_fail(place,
                   "node %s has the name of the switches' process; give each "
                   "switch another with 'process'",
                   process->name);
    } else if (!process) {
        process = machine_new(topology, name, place.line);
        process->holds_switches = true;
        process->kernel_args = g_strdup("");
        place_machine(topology, process, host);
        g_ptr_array_add(topology->machines, process);
    } else if (host && process->host && host != process->host) {
        entry_fail(place, "process %s cannot be on both host %s and host %s",
                   name, process->host->name, host->name);
    }
    return process;
}

/* Its value is absent if the switch has no such key. */
static Entry find_key(Entry entry, const char *key)
{
    g_autoptr(GArray) pairs =
        entry_is_mapping(entry) ? entry_pairs(entry) : NULL;

    for (unsigned i = 0; pairs && i < pairs->len; i++) {
        if (g_str_equal(g_array_index(pairs, Entry, i).key, key)) {
            return g_array_index(pairs, Entry, i);
        }
    }
    return (Entry){ entry.document, key, entry.line };
}

/* A range of names gives each switch of a range its own process. */
static char *read_process(Entry entry, const Host *host, unsigned place,
                          unsigned switches)
{
    Entry process = find_key(entry, SWITCH_PROCESS_KEY);
    g_autofree char *usual = g_strconcat(DEFAULT_PROCESS, host ? "-" : NULL,
                                         host ? host->name : NULL, NULL);
    g_autoptr(GPtrArray) names =
        expand_names(process, process.value ? entry_text(process) : usual);

    if (names->len != 1 && names->len != switches) {
        entry_fail(process, "process: %u names for %u switches", names->len,
                   switches);
        return g_steal_pointer(&usual);
    }
    return g_strdup(names->pdata[place % names->len]);
}

static void read_switch(Topology *topology, Entry entry, const char *name,
                        unsigned place, unsigned count)
{
    const Host *host = read_placement(
        topology, find_key(entry, SWITCH_HOST_KEY), name, place, count);
    g_autofree char *process_name = read_process(entry, host, place, count);
    const Machine *node = namesake(topology, name);
    Machine *process;
    const Device *twin = topology_switch(topology, name, &process);
    Device *device;

    if (twin) {
        entry_fail(entry, "switch %s appears twice; the first is on line %d",
                   name, twin->line);
    } else if (node && !node->holds_switches) {
        entry_fail(entry, "switch %s has the name of the node on line %d", name,
                   node->line);
    }
    process = process_named(topology, entry, process_name, host);
    device = read_device(process, entry, name);
    if (!device->kind || !device->kind->is_switch) {
        g_autofree char *hint = suggest_switch_type(device->type);

        entry_fail(entry, "switch %s: '%s' is not a type of switch%s", name,
                   device->type, hint);
    } else {
        read_network(topology, device, find_key(entry, SWITCH_MEMBERS_KEY));
    }
}

void read_switches(Topology *topology, Entry switches)
{
    g_autoptr(GArray) pairs = entry_pairs(switches);
    unsigned count = 0;

    FOREACH_ENTRY(pair, pairs) {
        g_autoptr(GPtrArray) names = expand_names(*pair, pair->key);

        count += names->len;
        if (count > MAX_SWITCHES) {
            entry_fail(*pair, "a cluster has at most %d switches",
                       MAX_SWITCHES);
        }
        for (unsigned i = 0; i < names->len && !pair->document->error; i++) {
            read_switch(topology, *pair, names->pdata[i], i, names->len);
        }
    }
}
