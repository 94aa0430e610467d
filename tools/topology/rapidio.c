/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "topology/rapidio.h"

#include "topology/reader.h"

#define MAX_MPORTS 8

bool is_rapidio_adapter(const Device *device)
{
    return g_str_equal(device->type, "tsi721") ||
           g_str_equal(device->type, "rapidio-endpoint");
}

static unsigned adapters_before(const Machine *machine, unsigned devfn)
{
    unsigned count = 0;

    FOREACH(Device, device, machine->devices) {
        count += is_rapidio_adapter(device) && device->devfn < devfn;
    }
    return count;
}

bool machine_has_rapidio(const Machine *machine)
{
    return adapters_before(machine, G_MAXUINT);
}

unsigned rapidio_mport(const Machine *machine, const Device *adapter)
{
    return adapters_before(machine, adapter->devfn);
}

char *rapidio_kernel_args(const Machine *machine)
{
    GString *text = g_string_new(NULL);
    unsigned hosts = 0;

    FOREACH(Device, device, machine->devices) {
        if (device->is_rapidio_host) {
            hosts |= 1U << rapidio_mport(machine, device);
        }
    }
    for (; hosts; hosts >>= 1) {
        g_string_append(text, text->len ? "," : " rapidio.hdid=");
        g_string_append(text, hosts & 1 ? "0" : "-1");
    }
    return g_string_free(text, false);
}

bool rapidio_is_managed(const LinkEnd *end)
{
    return is_rapidio_adapter(end->port) && end->machine->is_linux &&
           end->machine->rapidio != RAPIDIO_MANUAL;
}

void read_rapidio_role(Machine *machine, Entry entry)
{
    static const char *const roles[] = { [RAPIDIO_HOST] = "host",
                                         [RAPIDIO_AGENT] = "agent",
                                         [RAPIDIO_MANUAL] = "manual" };

    if (machine->is_linux && adapters_before(machine, G_MAXUINT) > MAX_MPORTS) {
        document_fail(entry.document, machine->line,
                      "node %s: Linux takes at most %d RapidIO adapters",
                      machine->name, MAX_MPORTS);
    }
    if (!entry.value) {
        return;
    }
    machine->rapidio_line = entry.line;
    for (RapidioRole role = RAPIDIO_HOST; role <= RAPIDIO_MANUAL; role++) {
        if (g_str_equal(entry_text(entry), roles[role])) {
            machine->rapidio = role;
        }
    }
    if (machine->rapidio == RAPIDIO_EITHER) {
        entry_fail(entry, "rapidio: write host, agent or manual, not '%s'",
                   entry_text(entry));
    } else if (!machine_has_rapidio(machine)) {
        entry_fail(entry, "rapidio: node %s has no tsi721", machine->name);
    }
}

static void offer_host(const Topology *topology, const Device *adapter,
                       Document *document)
{
    g_autoptr(GPtrArray) ends = fabric_ends(topology, adapter->end, NULL, NULL);
    const Machine *machine = adapter->end->machine;

    FOREACH(LinkEnd, end, ends) {
        if (!end->port->is_rapidio_host) {
            continue;
        }
        if (machine->rapidio == RAPIDIO_HOST && end->machine != machine) {
            document_fail(document, machine->rapidio_line,
                          "rapidio: %s and %s cannot both be the host of one "
                          "fabric",
                          end->machine->name, machine->name);
        }
        return;
    }
    adapter->end->port->is_rapidio_host = true;
}

static void offer_hosts(const Topology *topology, RapidioRole role,
                        Document *document)
{
    FOREACH(Machine, machine, topology->machines) {
        FOREACH(Device, device, machine->devices) {
            if (machine->rapidio == role && device->end &&
                rapidio_is_managed(device->end) && !document->error) {
                offer_host(topology, device, document);
            }
        }
    }
}

void choose_rapidio_hosts(const Topology *topology, Document *document)
{
    offer_hosts(topology, RAPIDIO_HOST, document);
    offer_hosts(topology, RAPIDIO_EITHER, document);
}
