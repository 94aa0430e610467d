/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "topology/rapidio.h"

#include "backplane/firmware.h"
#include "topology/reader.h"

#define MAX_MPORTS 8

bool is_rapidio_adapter(const Device *device)
{
    return g_str_equal(device->type, "tsi721") ||
           g_str_equal(device->type, "rapidio-endpoint");
}

static unsigned count_adapters(const Machine *machine)
{
    unsigned count = 0;

    FOREACH(Device, device, machine->devices) {
        count += is_rapidio_adapter(device);
    }
    return count;
}

bool machine_has_rapidio(const Machine *machine)
{
    return count_adapters(machine);
}

/* The first adapter's driver loads first, and takes all of its type. */
static unsigned probe_order(const Machine *machine, const Device *adapter)
{
    unsigned first = adapter->devfn;

    FOREACH(Device, device, machine->devices) {
        if (g_str_equal(device->type, adapter->type)) {
            first = MIN(first, device->devfn);
        }
    }
    return first << 8 | adapter->devfn;
}

static unsigned rapidio_mport(const Machine *machine, const Device *adapter)
{
    unsigned count = 0;

    FOREACH(Device, device, machine->devices) {
        count += is_rapidio_adapter(device) &&
                 probe_order(machine, device) < probe_order(machine, adapter);
    }
    return count;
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

static bool firmware_drives(const Machine *machine, const Device *device)
{
    return !machine->is_linux && machine->has_monitor &&
           g_str_equal(device->type, "rapidio-endpoint");
}

bool rapidio_has_firmware(const LinkEnd *end)
{
    return firmware_drives(end->machine, end->port);
}

static bool is_driven(const Machine *machine, const Device *device)
{
    return machine->is_linux ? is_rapidio_adapter(device)
                             : firmware_drives(machine, device);
}

bool rapidio_is_managed(const LinkEnd *end)
{
    return is_driven(end->machine, end->port) &&
           end->machine->rapidio != RAPIDIO_MANUAL;
}

bool rapidio_has_linux(const GPtrArray *ends)
{
    FOREACH(LinkEnd, end, ends) {
        if (end->machine->is_linux) {
            return true;
        }
    }
    return false;
}

static unsigned read_power_of_2(Entry entry, unsigned least, unsigned most)
{
    unsigned value = entry_integer(entry, least, most, least);

    if (value & (value - 1)) {
        entry_fail(entry, "%s: write a power of two, not %u", entry.key, value);
    }
    return value;
}

static void read_settings(Machine *machine, Entry entry)
{
    enum {
        HOST,
        ID_BITS,
        VIRTUALS,
        PATIENCE,
        STATIC,
        KEYS
    };
    static const char *const keys[KEYS] = { "host", "id-bits", "virtuals",
                                            "patience", "static" };
    Entry fields[KEYS];

    if (machine->is_linux) {
        entry_fail(entry, "rapidio: only a firmware takes a host's settings");
    }
    entry_fields(entry, keys, KEYS, fields);
    machine->rapidio = RAPIDIO_HOST;
    machine->rapidio_settings = (RapidioSettings){
        .has_number = fields[HOST].value,
        .number = entry_integer(fields[HOST], 0, ROLE_RIO_HOSTS - 1, 0),
        .id_bits = read_power_of_2(fields[ID_BITS], 8, 32),
        .virtuals = read_power_of_2(fields[VIRTUALS], 1, 8),
        .patience = entry_quantity(fields[PATIENCE], QUANTITY_TIMEOUT, 0),
        .is_static = entry_quantity(fields[STATIC], QUANTITY_SWITCH, false),
    };
}

static void read_role_word(Machine *machine, Entry entry)
{
    static const char *const roles[] = { [RAPIDIO_HOST] = "host",
                                         [RAPIDIO_AGENT] = "agent",
                                         [RAPIDIO_MANUAL] = "manual" };

    for (RapidioRole role = RAPIDIO_HOST; role <= RAPIDIO_MANUAL; role++) {
        if (g_str_equal(entry_text(entry), roles[role])) {
            machine->rapidio = role;
        }
    }
    if (machine->rapidio == RAPIDIO_EITHER) {
        entry_fail(entry, "rapidio: write host, agent or manual, not '%s'",
                   entry_text(entry));
    }
}

void read_rapidio_role(Machine *machine, Entry entry)
{
    bool drives_any = false;

    machine->rapidio_settings =
        (RapidioSettings){ .id_bits = 8, .virtuals = 1 };
    if (machine->is_linux && count_adapters(machine) > MAX_MPORTS) {
        document_fail(entry.document, machine->line,
                      "node %s: Linux takes at most %d RapidIO adapters",
                      machine->name, MAX_MPORTS);
    }
    if (!entry.value || entry.document->error) {
        return;
    }
    machine->rapidio_line = entry.line;
    if (entry_is_mapping(entry)) {
        read_settings(machine, entry);
    } else {
        read_role_word(machine, entry);
    }
    FOREACH(Device, device, machine->devices) {
        drives_any |= is_driven(machine, device);
    }
    if (!drives_any) {
        entry_fail(entry, "rapidio: node %s has no %s", machine->name,
                   machine->is_linux      ? "tsi721 or rapidio-endpoint"
                   : machine->has_monitor ? "rapidio-endpoint"
                                          : "monitor");
    }
}

/* Why two nodes cannot be hosts together, or NULL. */
static const char *conflict(const Machine *machine, const LinkEnd *host)
{
    const RapidioSettings *ours = &machine->rapidio_settings;
    const RapidioSettings *theirs = &host->machine->rapidio_settings;

    if (machine->is_linux || host->machine->is_linux) {
        return "unless both are firmware";
    }
    if (ours->id_bits != theirs->id_bits ||
        ours->virtuals != theirs->virtuals ||
        ours->is_static != theirs->is_static) {
        return "unless they agree on id-bits, virtuals and static";
    }
    return ours->has_number && ours->number == host->port->rapidio_host
               ? "with the same number"
               : NULL;
}

static void offer_host(const Topology *topology, Device *adapter,
                       Document *document)
{
    g_autoptr(GPtrArray) ends = fabric_ends(topology, adapter->end, NULL, NULL);
    const Machine *machine = adapter->end->machine;
    const RapidioSettings *settings = &machine->rapidio_settings;
    unsigned taken = 0;

    FOREACH(LinkEnd, end, ends) {
        if (!end->port->is_rapidio_host) {
            continue;
        }
        if (machine->rapidio != RAPIDIO_HOST || end->machine == machine) {
            return;
        }
        if (conflict(machine, end)) {
            document_fail(document, machine->rapidio_line,
                          "rapidio: %s and %s cannot both be the host of one "
                          "fabric %s",
                          end->machine->name, machine->name,
                          conflict(machine, end));
        }
        taken |= 1U << end->port->rapidio_host;
    }
    adapter->is_rapidio_host = true;
    adapter->rapidio_host = settings->has_number ? (int)settings->number
                                                 : g_bit_nth_lsf(~taken, -1);
    if (adapter->rapidio_host >= ROLE_RIO_HOSTS) {
        document_fail(document, machine->rapidio_line,
                      "rapidio: a fabric has at most %d hosts", ROLE_RIO_HOSTS);
    } else if (settings->id_bits != 8 && rapidio_has_linux(ends)) {
        document_fail(document, machine->rapidio_line,
                      "rapidio: a fabric with Linux on it has 8-bit ids");
    }
}

static void offer_hosts(const Topology *topology, RapidioRole role,
                        bool numbered, Document *document)
{
    FOREACH(Machine, machine, topology->machines) {
        FOREACH(Device, device, machine->devices) {
            if (machine->rapidio == role &&
                machine->rapidio_settings.has_number == numbered &&
                device->end && rapidio_is_managed(device->end) &&
                !document->error) {
                offer_host(topology, device, document);
            }
        }
    }
}

void choose_rapidio_hosts(const Topology *topology, Document *document)
{
    offer_hosts(topology, RAPIDIO_HOST, true, document);
    offer_hosts(topology, RAPIDIO_HOST, false, document);
    offer_hosts(topology, RAPIDIO_EITHER, false, document);
}
