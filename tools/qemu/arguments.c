/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "qemu/arguments.h"

#include "backplane/agent.h"
#include "backplane/firmware.h"
#include "guest/image.h"
#include "qemu/catalogue.h"
#include "topology/hosts.h"
#include "topology/rapidio.h"

#include <netinet/in.h>

#define SHARE_SLOT (DEVICE_SLOTS + 1)
#define AGENT_SLOT (DEVICE_SLOTS + 2)

/* No device's name has a dot. */
#define ROOT_PORT_SUFFIX ".slot"

#define KEY_ID "cable.key"

typedef struct Builder {
    const Topology *topology;
    const Machine *machine;
    const char *prefix;
    GPtrArray *argv;
} Builder;

#define add(builder, ...) add_words((builder)->argv, WORDS(__VA_ARGS__))

static G_GNUC_PRINTF(3, 4) void add_option(Builder *b, const char *option,
                                           const char *format, ...)
{
    va_list args;

    add(b, option);
    va_start(args, format);
    g_ptr_array_add(b->argv, g_strdup_vprintf(format, args));
    va_end(args);
}

/* Appends ",KEY=VALUE" to the latest argument. A comma in VALUE stays text. */
static G_GNUC_PRINTF(3, 4) void set(Builder *b, const char *key,
                                    const char *format, ...)
{
    char **last = (char **)&b->argv->pdata[b->argv->len - 1];
    g_autofree char *before = *last;
    g_autoptr(GString) value = g_string_new(NULL);
    va_list args;

    va_start(args, format);
    g_string_vprintf(value, format, args);
    va_end(args);
    g_string_replace(value, ",", ",,", 0);
    *last = g_strdup_printf("%s,%s=%s", before, key, value->str);
}

/* QEMU heeds only the first choice, so ours must not come before it. */
static bool chooses_accelerator(const Machine *machine)
{
    FOREACH(char, word, machine->qemu_args) {
        if (g_str_has_suffix(word, "-accel") || strstr(word, "accel=")) {
            return true;
        }
    }
    return false;
}

static void add_firmware_machine(Builder *b)
{
    g_autofree char *firmware = firmware_path(b->machine);

    add(b, "-machine", "virt,aia=aplic-imsic", "-bios", firmware);
    /* Each reboot translates anew, and QEMU frees none of it before 1 GiB. */
    if (!b->machine->firmware && !chooses_accelerator(b->machine)) {
        add(b, "-accel", "tcg,tb-size=8");
    }
}

static void add_linux_machine(Builder *b)
{
    const Machine *machine = b->machine;
    g_autofree char *kernel = image_path(machine, "kernel");
    g_autofree char *initramfs = image_path(machine, "initramfs");
    g_autofree char *rapidio = rapidio_kernel_args(machine);

    add(b, "-machine", "q35,sata=off,smbus=off", "-cpu", LINUX_CPU);
    /*
     * With a thread for each CPU, QEMU 10.0 can abort when one CPU moves a BAR
     * while another uses a stale TLB entry for any device.
     */
    add(b, "-accel",
        machine->kvm        ? "kvm"
        : machine->cpus > 1 ? "tcg,thread=single"
                            : "tcg");
    add(b, "-kernel", kernel, "-initrd", initramfs);
    add_option(b, "-append", "%s%s%s%s%s", LINUX_ARGUMENTS, rapidio,
               machine->strict_iommu ? " " LINUX_STRICT_IOMMU_ARGUMENTS : "",
               *machine->kernel_args ? " " : "", machine->kernel_args);
    /* It covers only the devices that come after it. */
    if (machine->strict_iommu) {
        add(b, "-device", "intel-iommu,intremap=off");
    }
    add_option(b, "-device", "virtio-serial-pci,addr=%x.0,max_ports=2",
               AGENT_SLOT);
    add(b, "-device", "virtserialport,chardev=agent,name=" LINUX_AGENT_PORT);
    if (machine->share) {
        add(b, "-fsdev", "local,id=share,security_model=none,multidevs=remap");
        set(b, "path", "%s", machine->share);
        add_option(b, "-device",
                   "virtio-9p-pci,addr=%x.0,fsdev=share,mount_tag=%s",
                   SHARE_SLOT, LINUX_SHARE_TAG);
    }
}

static void set_faults(Builder *b, const LinkEnd *end)
{
    for (int i = 0; i < FAULT_COUNT; i++) {
        const FaultKind *kind = &fault_kinds[i];

        if (end->faults[i] && kind->quantity == QUANTITY_SWITCH) {
            set(b, kind->property, "on");
        } else if (end->faults[i]) {
            set(b, kind->property, "%.16g", end->faults[i]);
        }
    }
}

static void set_tcp(Builder *b, const Link *link, const char *side)
{
    const Topology *topology = b->topology;
    g_autofree char *endpoint =
        link->listener ? host_endpoint(link->listener, link->tcp_port)
                       : g_strdup_printf("127.0.0.1:%u", link->tcp_port);

    set(b, side, "%s", endpoint);
    if (topology->cable_key) {
        set(b, "key-secret", KEY_ID);
        set(b, "link-name", "%s/%s/%.16s", link->ends[0].name,
            link->ends[1].name, topology->digest);
        set(b, "host-timeout-ms", "%.0f", 1000 * topology->host_timeout);
    }
}

static void add_cable(Builder *b, const LinkEnd *end)
{
    const Link *link = end->link;
    bool first = end == &link->ends[0];
    const char *side = first ? "listen" : "connect";

    add_option(b, "-device", "cable,id=%s", end->cable);
    if (link->tcp) {
        set_tcp(b, link, side);
    } else if (far_end(end)->machine != end->machine) {
        set(b, side, "unix:%slink%u", b->prefix, link->index);
    } else if (!first) {
        set(b, "peer", "%s", far_end(end)->cable);
    }
    set(b, "seed", "%" G_GUINT64_FORMAT, end->seed);
    set_faults(b, end);
    if (end->cut) {
        set(b, "cut", "on");
    }
}

static void set_default(Builder *b, const Device *device, const char *property,
                        guint64 value)
{
    if (property && !device_property(device, property)) {
        set(b, property, "%" G_GUINT64_FORMAT, value);
    }
}

static void set_name(Builder *b, const Device *device, const char *property)
{
    if (property && !device_property(device, property)) {
        set(b, property, "%s", b->machine->name);
    }
}

static void set_slot(Builder *b, const Device *device)
{
    set(b, "addr", "%02x.%x", device->devfn / PCI_FUNCTIONS,
        device->devfn % PCI_FUNCTIONS);
    if (device->shares_slot) {
        set(b, "multifunction", "on");
    }
}

static void add_root_port(Builder *b, const Device *device)
{
    add_option(b, "-device", "pcie-root-port,id=%s" ROOT_PORT_SUFFIX,
               device->name);
    set_slot(b, device);
    set(b, "slot", "%u", device->devfn);
    /* There is I/O space for only a few ports, and our cards need none. */
    if (device->kind) {
        set(b, "io-reserve", "0");
    }
    /* The BIOS leaves 2 MiB for a slot that it finds empty. */
    if (device->kind && device->kind->bar_mib) {
        set(b, "mem-reserve", "%uM", device->kind->bar_mib);
    }
}

static void plug_in(Builder *b, const Device *device)
{
    if (b->machine->holds_switches) {
        FOREACH(LinkEnd, end, device->ends) {
            g_autofree char *port = g_strdup_printf("port%u", end->number);

            set(b, port, "%s", end->cable);
        }
        return;
    }
    if (device->hotplug) {
        set(b, "bus", "%s" ROOT_PORT_SUFFIX, device->name);
    } else {
        set_slot(b, device);
    }
    if (device->end) {
        set(b, device->kind->cable_property, "%s", device->end->cable);
    }
}

static void add_device(Builder *b, const Device *device)
{
    add_option(b, "-device", "%s,id=%s", device->type, device->name);
    plug_in(b, device);
    if (device->kind) {
        set_default(b, device, device->kind->number_property,
                    b->machine->number);
        set_name(b, device, device->kind->name_property);
        set_default(b, device, device->kind->is_seeded ? "seed" : NULL,
                    topology_seed(b->topology, b->machine, device->name));
    }
    FOREACH(Property, property, device->properties) {
        set(b, property->name, "%s", property->value);
    }
}

static void add_fabric(Builder *b)
{
    if (b->topology->cable_key) {
        add(b, "-object", "secret,id=" KEY_ID);
        set(b, "file", "%s", b->topology->cable_key);
    }
    FOREACH(Link, link, b->topology->links) {
        for (int side = 0; side < 2; side++) {
            if (link->ends[side].machine == b->machine) {
                add_cable(b, &link->ends[side]);
            }
        }
    }
    FOREACH(Device, device, b->machine->devices) {
        if (device->hotplug) {
            add_root_port(b, device);
        }
        add_device(b, device);
    }
    if (machine_is_traced(b->machine)) {
        add(b, "-trace", TRACE_EVENTS);
    }
}

static void add_machine(Builder *b, const char *role)
{
    const Machine *machine = b->machine;

    b->argv = strings_new();
    g_ptr_array_add(b->argv,
                    product_path(machine->is_linux || machine->holds_switches
                                     ? "qemu/obj/qemu-system-x86_64"
                                     : "qemu/obj/qemu-system-riscv64"));
    add(b, "-name", machine->name, "-nodefaults", "-no-user-config");
    add(b, "-display", "none", "-d", "guest_errors");
    if (machine->holds_switches) {
        add(b, "-machine", "none");
        add_fabric(b);
        return;
    }
    add_option(b, "-m", "%uM", machine->memory);
    add_option(b, "-smp", "%u,sockets=1", machine->cpus);
    if (machine->is_linux) {
        add_linux_machine(b);
    } else {
        add_firmware_machine(b);
    }
    add(b, "-fw_cfg", "name=" ROLE_FILE);
    set(b, "file", "%s", role);
    add_fabric(b);
}

static void add_listener(Builder *b, const char *id, const char *suffix)
{
    add_option(b, "-chardev", "socket,id=%s,server=on,wait=off", id);
    set(b, "path", "%s%s%s", b->prefix, b->machine->name, suffix);
}

/* The user's come last, to override ours. */
static GPtrArray *finish(Builder *b)
{
    add_words(b->argv, (const char *const *)b->machine->qemu_args->pdata);
    return b->argv;
}

GPtrArray *qemu_supervised(const Topology *topology, const Machine *machine)
{
    /* This way to the folder is short enough for a socket's address. */
    g_autofree char *prefix = g_strdup_printf("/proc/self/fd/%d/", FD_FOLDER);
    g_autofree char *role =
        g_strconcat(prefix, machine->name, ROLE_SUFFIX, NULL);
    Builder b = { topology, machine, prefix };

    add_machine(&b, role);
    add_option(&b, "-chardev", "socket,id=qmp,fd=%d", FD_QMP);
    add_option(&b, "-chardev", "socket,id=console,fd=%d", FD_CONSOLE);
    add(&b, "-mon", "qmp,mode=control", "-serial", "chardev:console");
    add(&b, "-S");
    if (!machine->holds_switches) {
        add_listener(&b, "debugger", GDB_SUFFIX);
        add(&b, "-gdb", "chardev:debugger");
    }
    if (machine->is_linux) {
        add_option(&b, "-chardev", "socket,id=agent,fd=%d", FD_AGENT);
        add(&b, "-device", "pvpanic", "-action", "panic=pause");
    }
    return finish(&b);
}

GPtrArray *qemu_plain(const Topology *topology, const Machine *machine,
                      const char *prefix, const char *role)
{
    Builder b = { topology, machine, prefix };

    add_machine(&b, role);
    add(&b, "-serial", "mon:stdio");
    if (machine->is_linux) {
        add_listener(&b, "agent", ".agent");
    }
    return finish(&b);
}

char *qemu_device_option(const Topology *topology, const Machine *machine,
                         const Device *device)
{
    Builder b = { topology, machine, NULL, strings_new() };
    g_autoptr(GPtrArray) words = b.argv;

    add_device(&b, device);
    return g_strdup(words->pdata[1]);
}

static int line_of_problem(const Device *device, const char *problem)
{
    FOREACH(Property, property, device->properties) {
        g_autofree char *pattern = g_strdup_printf(
            "['.]\\Q%s\\E'|^\\Q%s\\E ", property->name, property->name);

        if (g_regex_match_simple(pattern, problem, G_REGEX_RAW, 0)) {
            return property->line;
        }
    }
    return device->line;
}

static void blame_device(const Topology *topology, const Machine *machine,
                         const Device *device, const char *qemu,
                         const char *problem, GError **error)
{
    int line = line_of_problem(device, problem);
    g_autofree char *misspelling = find_misspelling(qemu, device, &line);

    fail(error, "%s:%d: %s%s%s: %s", topology->path, line,
         machine->holds_switches ? "switch" : machine->name,
         machine->holds_switches ? " " : ".", device->name,
         misspelling ?: problem);
}

/* QEMU says "PROGRAM: -device TYPE,id=NAME,...: PROBLEM". */
void qemu_blame(const Topology *topology, const Machine *machine,
                const char *complaint, GError **error)
{
    g_autoptr(GPtrArray) argv = qemu_supervised(topology, machine);
    g_autofree char *program = g_path_get_basename(argv->pdata[0]);
    g_autofree char *prefix = g_strconcat(program, ": ", NULL);
    const char *start = strstr(complaint, prefix);
    const char *problem = start ? start + strlen(prefix) : complaint;

    FOREACH(Device, device, machine->devices) {
        g_autofree char *option = qemu_device_option(topology, machine, device);
        g_autofree char *mention = g_strdup_printf("-device %s: ", option);

        if (strstr(problem, mention)) {
            blame_device(topology, machine, device, argv->pdata[0],
                         strstr(problem, mention) + strlen(mention), error);
            return;
        }
    }
    fail(error, "%s:%d: node %s: QEMU did not start: %s", topology->path,
         machine->qemu_args_line, machine->name, problem);
}

/* QEMU can still bind the port, since this socket never listens. */
static bool reserve_tcp_port(Link *link, GError **error)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    socklen_t size = sizeof(address);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
        bind(fd, (struct sockaddr *)&address, size) ||
        getsockname(fd, (struct sockaddr *)&address, &size)) {
        return fail_errno(error, "no TCP port for %s", link->ends[0].name);
    }
    link->tcp_port = ntohs(address.sin_port);
    return true;
}

bool reserve_tcp_ports(const Topology *topology, GError **error)
{
    FOREACH(Link, link, topology->links) {
        if (link->tcp && !link->listener && !reserve_tcp_port(link, error)) {
            return false;
        }
    }
    return true;
}
