/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The top of a topology file, and names. */
#include "base/spelling.h"
#include "scenario/steps.h"
#include "topology/digest.h"
#include "topology/reader.h"

#define DEFAULT_TIMEOUT      600
#define DEFAULT_BOOT_TIMEOUT 120
#define MAX_CLUSTER_NAME     64
#define MAX_NAME             31 /* as in a device tree */

enum {
    NAME,
    SEED,
    TIMEOUT,
    BOOT_TIMEOUT,
    NODES,
    SWITCHES,
    LINKS,
    STEPS,
    HOSTS,
    HOST_TIMEOUT,
    KEY,
    KEYS
};

static const char *const keys[KEYS] = {
    "name",  "seed",  "timeout", "boot-timeout", "nodes", "switches",
    "links", "steps", "hosts",   "host-timeout", "key",
};

static bool check_name(const char *name, GError **error)
{
    return (strlen(name) <= MAX_NAME &&
            g_regex_match_simple("^[A-Za-z][A-Za-z0-9_-]*\\z", name,
                                 G_REGEX_RAW, 0)) ||
           fail(error,
                "'%s' is not a name: use a letter, then up to %d letters, "
                "digits, '-' and '_'",
                name, MAX_NAME - 1);
}

static bool add_range(GPtrArray *names, const char *text, GError **error)
{
    enum {
        STEM = 1,
        FIRST,
        LAST,
        PARTS = 5
    };
    g_auto(GStrv) parts = g_regex_split_simple(
        "^([^.]{0,30}[^.0-9])([0-9]{1,9})\\.\\.\\1?([0-9]{1,9})\\z", text,
        G_REGEX_RAW, 0);
    int first, last;

    if (g_strv_length(parts) != PARTS) {
        return fail(error, "'%s' is not a range of names, such as n0..n7",
                    text);
    }
    first = atoi(parts[FIRST]);
    last = atoi(parts[LAST]);
    if (last < first || last - first >= MAX_NODES) {
        return fail(error,
                    "the range '%s' must count up, through at most %d names",
                    text, MAX_NODES);
    }
    for (int i = first; i <= last; i++) {
        add_printf(names, "%s%0*d", parts[STEM], (int)strlen(parts[FIRST]), i);
    }
    return true;
}

GPtrArray *names_in(const char *text, GError **error)
{
    g_autoptr(GPtrArray) names = strings_new();

    if (!strstr(text, "..")) {
        add_printf(names, "%s", text);
    } else if (!add_range(names, text, error)) {
        return NULL;
    }
    return check_name(names->pdata[names->len - 1], error)
               ? g_steal_pointer(&names)
               : NULL;
}

GPtrArray *expand_names(Entry place, const char *text)
{
    g_autoptr(GError) error = NULL;
    GPtrArray *names = names_in(text, &error);

    if (!names) {
        entry_fail(place, "%s", error->message);
    }
    return names ?: strings_new();
}

bool check_cluster_name(const char *name, GError **error)
{
    bool valid = *name && *name != '.' && strlen(name) <= MAX_CLUSTER_NAME;

    for (const char *c = name; *c; c++) {
        valid &= *c != '/' && !g_ascii_iscntrl(*c);
    }
    return valid || fail(error,
                         "'%s' cannot name a cluster: use 1 to %d bytes, with "
                         "no '/' and no '.' in front",
                         name, MAX_CLUSTER_NAME);
}

static char *name_from_path(const char *path)
{
    g_autofree char *base = g_path_get_basename(path);
    char *extension = strrchr(base, '.');

    if (extension) {
        *extension = '\0';
    }
    return g_strdup(check_cluster_name(base, NULL) ? base : "cluster");
}

static char *read_name(Entry entry)
{
    g_autoptr(GError) error = NULL;

    if (!entry.value) {
        return name_from_path(entry.document->path);
    }
    if (!check_cluster_name(entry_text(entry), &error)) {
        entry_fail(entry, "name: %s", error->message);
    }
    return g_strdup(entry_text(entry));
}

char *expand_path(const Topology *topology, const char *text)
{
    if (g_str_has_prefix(text, "~/")) {
        return g_build_filename(g_get_home_dir(), text + 2, NULL);
    }
    return g_build_filename(g_path_is_absolute(text) ? "" : topology->folder,
                            text, NULL);
}

static void read_sharing(Topology *topology, const Entry *fields,
                         const char *here)
{
    read_hosts(topology, fields[HOSTS], here);
    topology->host_timeout = read_host_timeout(fields[HOST_TIMEOUT]);
    if (fields[KEY].value) {
        topology->key = expand_path(topology, entry_text(fields[KEY]));
    }
    for (int key = HOST_TIMEOUT; key <= KEY && !topology->hosts->len; key++) {
        if (fields[key].value) {
            entry_fail(fields[key], "%s: only for a file with 'hosts'",
                       keys[key]);
        }
    }
}

Topology *topology_load(const char *path, GError **error)
{
    return topology_load_share(path, NULL, error);
}

Topology *topology_load_share(const char *path, const char *here,
                              GError **error)
{
    g_autoptr(Topology) topology = g_new0(Topology, 1);
    /* Paths in what comes through a pipe start from the current folder. */
    g_autofree char *folder = g_file_test(path, G_FILE_TEST_IS_REGULAR)
                                  ? g_path_get_dirname(path)
                                  : g_strdup(".");
    g_auto(Document) document = {};
    Entry fields[KEYS];

    topology->path = g_strdup(path);
    topology->folder = realpath(folder, NULL) ?: g_strdup("/");
    topology->hosts = g_ptr_array_new_full(1, host_free);
    topology->machines = g_ptr_array_new_full(1, machine_free);
    topology->links = g_ptr_array_new_full(1, link_free);
    topology->steps = g_ptr_array_new_full(1, step_free);

    entry_fields(document_load(&document, path), keys, KEYS, fields);
    topology->name = read_name(fields[NAME]);
    topology->seed = entry_integer(fields[SEED], 0, G_MAXUINT64, 1);
    topology->timeout =
        entry_quantity(fields[TIMEOUT], QUANTITY_TIMEOUT, DEFAULT_TIMEOUT);
    topology->boot_timeout = entry_quantity(
        fields[BOOT_TIMEOUT], QUANTITY_TIMEOUT, DEFAULT_BOOT_TIMEOUT);
    topology->digest = document_digest(&document);
    read_sharing(topology, fields, here);
    read_nodes(topology, fields[NODES]);
    if (!document.error) {
        read_switches(topology, fields[SWITCHES]);
    }
    read_links(topology, fields[LINKS]);
    if (!document.error) {
        wire_networks(topology, &document);
    }
    if (!document.error) {
        check_fabrics(topology, &document);
        wire_hosts(topology, &document);
    }
    read_device_lists(topology, fields[NODES]);
    if (!document.error) {
        choose_rapidio_hosts(topology, &document);
    }
    read_steps(topology, fields[STEPS]);

    if (document.error) {
        g_propagate_error(error, g_steal_pointer(&document.error));
        return NULL;
    }
    return g_steal_pointer(&topology);
}

void topology_free(Topology *topology)
{
    g_ptr_array_unref(topology->steps);
    g_ptr_array_unref(topology->links);
    g_ptr_array_unref(topology->machines);
    g_ptr_array_unref(topology->hosts);
    g_free(topology->digest);
    g_free(topology->key);
    g_free(topology->name);
    g_free(topology->folder);
    g_free(topology->path);
    g_free(topology);
}

guint64 topology_seed(const Topology *topology, const Machine *machine,
                      const char *part)
{
    g_autofree char *text = g_strdup_printf(
        "%" G_GUINT64_FORMAT " %s %s", topology->seed, machine->name, part);
    g_autofree char *digest =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

    digest[2 * sizeof(guint32)] = '\0';
    return g_ascii_strtoull(digest, NULL, 16);
}

/* Both Machine and Device begin with their names. */
static void *find_named(const GPtrArray *array, const char *name)
{
    FOREACH(void, item, array) {
        if (g_str_equal(*(char **)item, name)) {
            return item;
        }
    }
    return NULL;
}

static void add_names(GPtrArray *names, const GPtrArray *array)
{
    FOREACH(void, item, array) {
        add_printf(names, "%s", *(char **)item);
    }
}

static void fail_to_find(GPtrArray *known, const char *name, const char *what,
                         GError **error)
{
    enum {
        SHOWN = 8
    };
    g_autofree char *hint = suggestion(name, (const char *const *)known->pdata);
    bool has_more = known->len > SHOWN;
    g_autofree char *some = NULL;

    g_ptr_array_set_size(known, MIN(known->len, SHOWN));
    some = g_strjoinv(", ", (GStrv)known->pdata);
    fail(error, "no %s '%s'%s%s%s%s", what, name, hint,
         known->len ? ", only " : "", some, has_more ? "..." : "");
}

G_STATIC_ASSERT(offsetof(Machine, name) == 0 && offsetof(Device, name) == 0);

Machine *topology_machine(const Topology *topology, const char *name,
                          GError **error)
{
    Machine *machine = find_named(topology->machines, name);
    g_autoptr(GPtrArray) known = NULL;
    Machine *process;

    if (machine || !error) {
        return machine;
    }
    if (topology_switch(topology, name, &process)) {
        fail(error, "%s is a switch; name its process, '%s'", name,
             process->name);
        return NULL;
    }
    known = strings_new();
    add_names(known, topology->machines);
    fail_to_find(known, name, "node", error);
    g_prefix_error(error, "there is ");
    return NULL;
}

bool check_owner(const Topology *topology, const char *name, GError **error)
{
    g_autoptr(GPtrArray) known = NULL;
    Machine *process;

    if (find_named(topology->machines, name) ||
        topology_switch(topology, name, &process)) {
        return true;
    }
    known = strings_new();
    FOREACH(Machine, machine, topology->machines) {
        if (machine->holds_switches) {
            add_names(known, machine->devices);
        } else {
            add_printf(known, "%s", machine->name);
        }
    }
    fail_to_find(known, name, "node or switch", error);
    g_prefix_error(error, "there is ");
    return false;
}

Device *machine_device(const Machine *machine, const char *name, GError **error)
{
    Device *device = find_named(machine->devices, name);

    if (!device && error) {
        g_autoptr(GPtrArray) known = strings_new();

        add_names(known, machine->devices);
        fail_to_find(known, name, "device", error);
        g_prefix_error(error, "node %s has ", machine->name);
    }
    return device;
}
