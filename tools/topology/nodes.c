/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The `nodes` of a topology file. */
#include "backplane/firmware.h"
#include "topology/reader.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRMWARE_MEMORY       32
#define LINUX_MEMORY          512
#define LINUX_LEAST_MEMORY    256
#define FIRMWARE_LEAST_MEMORY 3
#define MAX_CPUS              255
#define MAX_KERNEL_ARGS       1024

enum {
    GUEST,
    NUMBER,
    DEVICES,
    RUN,
    MEMORY,
    CPUS,
    TRACE,
    QEMU_ARGS,
    RAPIDIO,
    HOST,
    /* For firmware. */
    FIRMWARE,
    MONITOR,
    /* The rest are for Linux. */
    KERNEL,
    KERNEL_ARGS,
    MODULES,
    SHARE,
    IOMMU,
    KVM,
    HOTPLUG,
    KEYS,
};

static const char *const keys[KEYS] = {
    "guest",    "number",  "devices",   "run",         "memory",
    "cpus",     "trace",   "qemu-args", "rapidio",     "host",
    "firmware", "monitor", "kernel",    "kernel-args", "modules",
    "share",    "iommu",   "kvm",       "hotplug",
};

void machine_free(void *opaque)
{
    Machine *machine = opaque;

    g_ptr_array_unref(machine->devices);
    g_ptr_array_unref(machine->commands);
    g_ptr_array_unref(machine->qemu_args);
    g_ptr_array_unref(machine->modules);
    g_free(machine->kernel_args);
    g_free(machine->firmware);
    g_free(machine->kernel);
    g_free(machine->share);
    g_free(machine->name);
    g_free(machine);
}

/* What another host's node needs may be only there. */
static char *read_path(const Topology *topology, const Machine *machine,
                       Entry entry, bool is_folder)
{
    g_autofree char *path =
        entry.value ? expand_path(topology, entry_text(entry)) : NULL;
    struct stat status;

    if (!path || machine->is_remote) {
        return g_steal_pointer(&path);
    }
    if (access(path, R_OK) || stat(path, &status)) {
        entry_fail(entry, "%s: %s: %s", entry.key, path, g_strerror(errno));
    } else if (is_folder ? !S_ISDIR(status.st_mode)
                         : !S_ISREG(status.st_mode)) {
        entry_fail(entry, "%s: %s is not a %s", entry.key, path,
                   is_folder ? "folder" : "file");
    }
    return realpath(path, NULL) ?: g_steal_pointer(&path);
}

/* The monitor takes a line at a time. */
static void add_monitor_commands(Machine *machine, Entry entry,
                                 const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line; line++) {
        g_strstrip(*line);
        if (strlen(*line) >= MONITOR_MAX_LINE) {
            entry_fail(entry, "run: a firmware command has at most %d bytes",
                       MONITOR_MAX_LINE - 1);
        } else if (**line && **line != '#') {
            g_ptr_array_add(machine->commands, g_strdup(*line));
        }
    }
}

static void read_commands(Machine *machine, Entry entry)
{
    g_autoptr(GArray) items = entry_one_or_more(entry);

    FOREACH_ENTRY(item, items) {
        g_autofree char *text = g_strstrip(g_strdup(entry_text(*item)));

        if (!*text) {
            entry_fail(*item, "run: the command is empty");
        } else if (machine->is_linux) {
            g_ptr_array_add(machine->commands, g_steal_pointer(&text));
        } else {
            add_monitor_commands(machine, *item, text);
        }
    }
}

/* A list has one argument an item; a text is split as a shell would. */
static void read_qemu_args(Machine *machine, Entry entry)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = NULL;

    machine->qemu_args_line = entry.line;
    if (!entry.value || entry_is_list(entry)) {
        g_autoptr(GArray) items = entry_items(entry);

        FOREACH_ENTRY(item, items) {
            g_ptr_array_add(machine->qemu_args, g_strdup(entry_text(*item)));
        }
    } else if (g_shell_parse_argv(entry_text(entry), NULL, &words, &error)) {
        for (char **word = words; *word; word++) {
            g_ptr_array_add(machine->qemu_args, g_strdup(*word));
        }
    } else {
        entry_fail(entry, "qemu-args: %s", error->message);
    }
}

static char *read_kernel_args(Entry entry)
{
    g_autoptr(GArray) items = entry_one_or_more(entry);
    GString *text = g_string_new(NULL);

    FOREACH_ENTRY(item, items) {
        g_string_append_printf(text, " %s", entry_text(*item));
    }
    if (text->len > MAX_KERNEL_ARGS) {
        entry_fail(entry, "kernel-args: there is room for %d bytes",
                   MAX_KERNEL_ARGS);
    }
    return g_strstrip(g_strdelimit(g_string_free(text, false), "\n", ' '));
}

/* FLAG is the offset of a bool in each Device that ENTRY lists. */
static void mark_devices(Machine *machine, Entry entry, size_t flag)
{
    g_autoptr(GArray) items = entry_one_or_more(entry);

    FOREACH_ENTRY(item, items) {
        g_autoptr(GPtrArray) names = expand_names(*item, entry_text(*item));

        FOREACH(char, name, names) {
            g_autoptr(GError) error = NULL;
            Device *device = machine_device(machine, name, &error);

            if (device) {
                G_STRUCT_MEMBER(bool, device, flag) = true;
            } else {
                entry_fail(*item, "%s: %s", entry.key, error->message);
            }
        }
    }
}

/* QEMU would run any other file as raw machine code. */
static void check_firmware(const Machine *machine, Entry entry)
{
    g_auto(Fd) file = -1;
    Elf64_Ehdr header;

    if (!machine->firmware || machine->is_remote || entry.document->error) {
        return;
    }
    file = open(machine->firmware, O_RDONLY | O_CLOEXEC);
    if (read(file, &header, sizeof(header)) != sizeof(header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) ||
        header.e_ident[EI_CLASS] != ELFCLASS64 ||
        GUINT16_FROM_LE(header.e_machine) != EM_RISCV) {
        entry_fail(entry, "firmware: %s is not an ELF file for 64-bit RISC-V",
                   machine->firmware);
    }
}

static void read_guest(const Topology *topology, Machine *machine,
                       const Entry *fields)
{
    g_autoptr(GArray) modules = entry_one_or_more(fields[MODULES]);

    if (!fields[GUEST].value) {
        entry_fail(fields[GUEST],
                   "node %s needs 'guest: firmware' or "
                   "'guest: linux'",
                   machine->name);
    }
    machine->is_linux = entry_either(fields[GUEST], "firmware", "linux");
    for (int key = FIRMWARE; key < KEYS; key++) {
        if (fields[key].value && machine->is_linux == (key < KERNEL)) {
            entry_fail(fields[key], "%s: only for a node with 'guest: %s'",
                       keys[key], machine->is_linux ? "firmware" : "linux");
        }
    }
    machine->firmware = read_path(topology, machine, fields[FIRMWARE], false);
    check_firmware(machine, fields[FIRMWARE]);
    machine->has_monitor =
        entry_quantity(fields[MONITOR], QUANTITY_SWITCH, true);
    if (!machine->has_monitor && fields[RUN].value) {
        entry_fail(fields[RUN],
                   "run: a firmware with no monitor takes no commands");
    }
    machine->kernel = read_path(topology, machine, fields[KERNEL], true);
    machine->kernel_args = read_kernel_args(fields[KERNEL_ARGS]);
    machine->share = read_path(topology, machine, fields[SHARE], true);
    FOREACH_ENTRY(item, modules) {
        g_ptr_array_add(machine->modules,
                        read_path(topology, machine, *item, true));
    }
}

static void read_hardware(Machine *machine, const Entry *fields)
{
    machine->memory =
        entry_quantity(fields[MEMORY], QUANTITY_MEMORY,
                       machine->is_linux ? LINUX_MEMORY : FIRMWARE_MEMORY);
    if (machine->is_linux && machine->memory < LINUX_LEAST_MEMORY) {
        entry_fail(fields[MEMORY], "memory: Linux needs at least %dM",
                   LINUX_LEAST_MEMORY);
    } else if (machine->memory < FIRMWARE_LEAST_MEMORY) {
        entry_fail(fields[MEMORY], "memory: the firmware needs at least %dM",
                   FIRMWARE_LEAST_MEMORY);
    }
    machine->cpus = entry_integer(fields[CPUS], 1, MAX_CPUS, 1);
    machine->kvm = entry_quantity(fields[KVM], QUANTITY_SWITCH, false);
    machine->strict_iommu = entry_either(fields[IOMMU], "off", "strict");
    read_qemu_args(machine, fields[QEMU_ARGS]);
    read_devices(machine, fields[DEVICES]);
    read_rapidio_role(machine, fields[RAPIDIO]);
}

static void check_unique(const Topology *topology, const Machine *machine,
                         Entry node, Entry number)
{
    if (topology->machines->len == MAX_NODES) {
        entry_fail(node, "a cluster has at most %d nodes", MAX_NODES);
    } else if (machine->number >= MAX_NODES) {
        entry_fail(number, "node %s would be number %u; the highest is %d",
                   machine->name, machine->number, MAX_NODES - 1);
    }
    FOREACH(Machine, other, topology->machines) {
        /* They are host names too, in which case does not count. */
        if (!g_ascii_strcasecmp(other->name, machine->name)) {
            entry_fail(node, "node %s appears twice; the first is on line %d",
                       machine->name, other->line);
        } else if (other->number == machine->number) {
            entry_fail(number, "nodes %s and %s would both be number %u",
                       other->name, machine->name, machine->number);
        }
    }
}

Machine *machine_new(const Topology *topology, const char *name, int line)
{
    Machine *machine = g_new0(Machine, 1);

    machine->name = g_strdup(name);
    machine->line = line;
    machine->index = topology->machines->len;
    machine->devices = g_ptr_array_new_full(1, device_free);
    machine->commands = strings_new();
    machine->qemu_args = strings_new();
    machine->qemu_args_line = line;
    machine->modules = strings_new();
    return machine;
}

/* The nodes of a range count up from its `number`. */
static void read_node(Topology *topology, Entry entry, const char *name,
                      unsigned first_of_range, unsigned count)
{
    Machine *machine = machine_new(topology, name, entry.line);
    Entry fields[KEYS];

    entry_fields(entry, keys, KEYS, fields);
    machine->number =
        entry_integer(fields[NUMBER], 0, MAX_NODES - 1, first_of_range) +
        machine->index - first_of_range;
    check_unique(topology, machine, entry, fields[NUMBER]);
    place_machine(topology, machine,
                  read_placement(topology, fields[HOST], name,
                                 machine->index - first_of_range, count));
    read_guest(topology, machine, fields);
    read_hardware(machine, fields);
    read_commands(machine, fields[RUN]);
    g_ptr_array_add(topology->machines, machine);
}

void read_nodes(Topology *topology, Entry nodes)
{
    g_autoptr(GArray) pairs = entry_pairs(nodes);

    if (!pairs->len) {
        entry_fail(nodes, "there are no nodes: list them under 'nodes'");
    }
    FOREACH_ENTRY(pair, pairs) {
        g_autoptr(GPtrArray) names = expand_names(*pair, pair->key);
        unsigned first = topology->machines->len;

        for (unsigned i = 0; i < names->len && !nodes.document->error; i++) {
            read_node(topology, *pair, names->pdata[i], first, names->len);
        }
    }
}

void read_device_lists(const Topology *topology, Entry nodes)
{
    g_autoptr(GArray) pairs = entry_pairs(nodes);

    FOREACH_ENTRY(pair, pairs) {
        g_autoptr(GPtrArray) names = expand_names(*pair, pair->key);
        Entry fields[KEYS];

        entry_fields(*pair, keys, KEYS, fields);
        FOREACH(char, name, names) {
            Machine *machine = topology_machine(topology, name, NULL);

            mark_devices(machine, fields[TRACE], offsetof(Device, traced));
            mark_devices(machine, fields[HOTPLUG], offsetof(Device, hotplug));
        }
    }
}
