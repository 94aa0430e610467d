/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "topology/hosts.h"

#include "backplane/cable-wire.h"
#include "base/spelling.h"
#include "topology/reader.h"

#include <gio/gio.h>

#define MAX_HOSTS    64
#define MAX_ADDRESS  64 /* QEMU's limit */
#define DEFAULT_PORT 7400

void host_free(void *opaque)
{
    Host *host = opaque;

    g_free(host->name);
    g_free(host->address);
    g_free(host);
}

char *host_endpoint(const Host *host, unsigned port)
{
    return strchr(host->address, ':')
               ? g_strdup_printf("[%s]:%u", host->address, port)
               : g_strdup_printf("%s:%u", host->address, port);
}

bool link_crosses_hosts(const Link *link)
{
    return link->ends[0].machine->host != link->ends[1].machine->host;
}

static Host *host_named(const Topology *topology, const char *name,
                        GError **error)
{
    g_autoptr(GPtrArray) known = NULL;
    g_autofree char *hint = NULL;
    g_autofree char *all = NULL;

    FOREACH(Host, host, topology->hosts) {
        if (g_str_equal(host->name, name)) {
            return host;
        }
    }
    known = strings_new();
    FOREACH(Host, host, topology->hosts) {
        add_printf(known, "%s", host->name);
    }
    hint = suggestion(name, (const char *const *)known->pdata);
    all = g_strjoinv(", ", (GStrv)known->pdata);
    fail(error, "there is no host '%s'%s%s%s", name, hint,
         known->len ? ", only " : ": list the hosts under 'hosts'", all);
    return NULL;
}

/* The resolver would take 10.1 or 0 for a number, so a name has a letter. */
static void check_address(const Host *host, Entry place)
{
    const char *text = host->address;
    g_autoptr(GInetAddress) number = g_inet_address_new_from_string(text);

    if (number && (g_inet_address_get_is_any(number) ||
                   g_inet_address_get_is_multicast(number))) {
        entry_fail(place,
                   "host %s: the others call it at its address, so that "
                   "cannot be %s",
                   host->name, text);
    } else if (!number &&
               (strlen(text) > MAX_ADDRESS ||
                !g_regex_match_simple("^(?!0x)(?=.*[a-z])\\w[\\w.-]*\\z", text,
                                      G_REGEX_RAW | G_REGEX_CASELESS, 0))) {
        entry_fail(place,
                   "host %s: '%s' is neither an IP address nor a name of up "
                   "to %d bytes%s",
                   host->name, text, MAX_ADDRESS,
                   strchr(text, ':') ? "; a port has its own key, 'port'" : "");
    }
}

static void read_host(Topology *topology, Entry entry, const char *name)
{
    enum {
        ADDRESS,
        PORT,
        KEYS
    };
    static const char *const keys[KEYS] = { "address", "port" };
    const Host *twin = host_named(topology, name, NULL);
    Entry fields[KEYS] = { entry, { entry.document } };
    Host *host = g_new0(Host, 1);

    if (twin) {
        entry_fail(entry, "host %s appears twice; the first is on line %d",
                   name, twin->line);
    } else if (topology->hosts->len == MAX_HOSTS) {
        entry_fail(entry, "a cluster has at most %d hosts", MAX_HOSTS);
    }
    if (entry_is_mapping(entry) || entry_is_null(entry)) {
        entry_fields(entry, keys, KEYS, fields);
    }
    host->name = g_strdup(name);
    host->line = entry.line;
    host->index = topology->hosts->len;
    host->address =
        g_strdup(fields[ADDRESS].value ? entry_text(fields[ADDRESS]) : name);
    host->port = host->last_port =
        entry_integer(fields[PORT], 1, G_MAXUINT16, DEFAULT_PORT);
    check_address(host, fields[ADDRESS]);
    g_ptr_array_add(topology->hosts, host);
}

void read_hosts(Topology *topology, Entry hosts, const char *here)
{
    g_autoptr(GArray) pairs = entry_pairs(hosts);
    g_autoptr(GError) error = NULL;

    FOREACH_ENTRY(pair, pairs) {
        g_autoptr(GPtrArray) names = expand_names(*pair, pair->key);

        for (unsigned i = 0; i < names->len && !hosts.document->error; i++) {
            read_host(topology, *pair, names->pdata[i]);
        }
    }
    if (here && !(topology->here = host_named(topology, here, &error))) {
        entry_fail(hosts, "--host: %s", error->message);
    }
}

double read_host_timeout(Entry entry)
{
    double seconds = entry_quantity(entry, QUANTITY_TIMEOUT,
                                    CABLE_DEFAULT_TIMEOUT_MS / 1000.0);

    if (seconds * 1000 < CABLE_SHORTEST_TIMEOUT_MS ||
        seconds * 1000 > CABLE_LONGEST_TIMEOUT_MS) {
        entry_fail(entry, "%s: it must be from %ds to %ds", entry.key,
                   CABLE_SHORTEST_TIMEOUT_MS / 1000,
                   CABLE_LONGEST_TIMEOUT_MS / 1000);
    }
    return seconds;
}

const Host *read_placement(const Topology *topology, Entry entry,
                           const char *name, unsigned place, unsigned count)
{
    g_autoptr(GPtrArray) names = NULL;
    g_autoptr(GError) error = NULL;
    const Host *host;

    if (!entry.value) {
        if (topology->hosts->len) {
            entry_fail(entry, "%s needs a 'host', since the file has 'hosts'",
                       name);
        }
        return NULL;
    }
    names = expand_names(entry, entry_text(entry));
    if (!names->len || count % names->len) {
        entry_fail(entry, "host: %u hosts cannot take equal parts of %u",
                   names->len, count);
        return NULL;
    }
    host = host_named(topology, names->pdata[place / (count / names->len)],
                      &error);
    if (!host) {
        entry_fail(entry, "host: %s", error->message);
    }
    return host;
}

void place_machine(const Topology *topology, Machine *machine, const Host *host)
{
    machine->host = host;
    machine->is_remote = topology->here && host != topology->here;
}

static void number_port(Topology *topology, Link *link, Document *document)
{
    const LinkEnd *ends = link->ends;
    Host *listener = topology->hosts->pdata[ends[0].machine->host->index];

    if (link->must_be_local) {
        document_fail(document, link->line,
                      "transport: %s and %s are on different hosts, so it "
                      "must be tcp",
                      ends[0].name, ends[1].name);
    }
    listener->last_port++;
    if (topology->here) {
        link->tcp = true;
        link->listener = listener;
        link->tcp_port = listener->last_port;
    }
}

static bool holds_any(const Topology *topology, const Host *host)
{
    FOREACH(Machine, machine, topology->machines) {
        if (machine->host == host) {
            return true;
        }
    }
    return false;
}

static void check_host(const Topology *topology, const Host *host,
                       Document *document)
{
    if (!holds_any(topology, host)) {
        document_fail(document, host->line, "host %s has no node or switch",
                      host->name);
    } else if (host->last_port > G_MAXUINT16) {
        document_fail(document, host->line,
                      "host %s would need ports %u to %u; the highest is %u",
                      host->name, host->port, host->last_port, G_MAXUINT16);
    }
    FOREACH(Host, other, topology->hosts) {
        if (other->index < host->index &&
            !g_ascii_strcasecmp(other->address, host->address) &&
            other->port <= host->last_port && host->port <= other->last_port) {
            document_fail(document, host->line,
                          "host %s has the address of %s, which needs ports "
                          "%u to %u: give it another 'port'",
                          host->name, other->name, other->port,
                          other->last_port);
        }
    }
}

void wire_hosts(Topology *topology, Document *document)
{
    FOREACH(Link, link, topology->links) {
        if (link_crosses_hosts(link)) {
            number_port(topology, link, document);
        }
    }
    FOREACH(Host, host, topology->hosts) {
        check_host(topology, host, document);
    }
}
