/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node's `devices`. QEMU judges their types, properties and values. */
#include "base/spelling.h"
#include "topology/metro.h"
#include "topology/reader.h"

#define MAX_PROPERTIES 64

static const DeviceKind kinds[] = {
    { "ht-link", "cable", .is_seeded = true, .trains = true,
      .fabric = &ht_fabric },
    { "mlink", "link0", "node", .is_seeded = true, .fabric = &mlink_fabric },
    { "metro", .is_seeded = true, .is_switch = true, .trains = true,
      .fabric = &ht_fabric },
    { "tsi721", "cable", .needs_cable = true, .trains = true, .bar_mib = 128,
      .fabric = &rapidio_fabric },
    { "rapidio-endpoint", "cable", .needs_cable = true, .trains = true,
      .bar_mib = 64, .fabric = &rapidio_fabric },
    { "rapidio-switch", .is_switch = true, .trains = true,
      .fabric = &rapidio_fabric },
    { "asi-endpoint", "cable", "node", "label", .needs_cable = true,
      .is_seeded = true, .trains = true, .bar_mib = 8, .fabric = &asi_fabric },
    { "asi-switch", .is_seeded = true, .is_switch = true, .trains = true,
      .fabric = &asi_fabric },
};

bool property_is_reserved(const char *name)
{
    return g_strv_contains(WORDS("addr", "bus", "cable", "driver", "help", "id",
                                 "multifunction"),
                           name) ||
           (g_str_has_prefix(name, "port") &&
            g_regex_match_simple("^port[0-9]+$", name, G_REGEX_RAW, 0));
}

char *suggest_switch_type(const char *type)
{
    g_autoptr(GPtrArray) types = strings_new();

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (kinds[i].is_switch) {
            add_printf(types, "%s", kinds[i].type);
        }
    }
    return suggestion(type, (const char *const *)types->pdata);
}

static void property_free(void *opaque)
{
    Property *property = opaque;

    g_free(property->name);
    g_free(property->value);
    g_free(property);
}

void device_free(void *opaque)
{
    Device *device = opaque;

    g_ptr_array_unref(device->properties);
    g_ptr_array_unref(device->ends);
    g_clear_pointer(&device->network, network_free);
    g_free(device->name);
    g_free(device->type);
    g_free(device);
}

static Device *add_device(Machine *machine, const char *name, int line)
{
    Device *device = g_new0(Device, 1);

    device->name = g_strdup(name);
    device->type = g_strdup("");
    device->line = line;
    device->properties = g_ptr_array_new_full(1, property_free);
    device->ends = g_ptr_array_sized_new(1);
    g_ptr_array_add(machine->devices, device);
    return device;
}

const Property *device_property(const Device *device, const char *name)
{
    FOREACH(Property, property, device->properties) {
        if (g_str_equal(property->name, name)) {
            return property;
        }
    }
    return NULL;
}

/* The BIOS numbers the buses in the order of their root ports. */
char *device_address(const Machine *machine, const Device *device)
{
    unsigned bus = 0;

    if (!device->hotplug) {
        return g_strdup_printf("00:%02x.%x", device->devfn / PCI_FUNCTIONS,
                               device->devfn % PCI_FUNCTIONS);
    }
    FOREACH(Device, other, machine->devices) {
        bus += other->hotplug && other->devfn <= device->devfn;
    }
    return g_strdup_printf("%02x:00.0", bus);
}

bool machine_is_traced(const Machine *machine)
{
    FOREACH(Device, device, machine->devices) {
        if (device->traced) {
            return true;
        }
    }
    return false;
}

static bool is_word(const char *text)
{
    return g_ascii_isalnum(*text) &&
           !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.")];
}

static void set_type(Device *device, const char *type)
{
    g_free(device->type);
    device->type = g_strdup(type);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_str_equal(kinds[i].type, type)) {
            device->kind = &kinds[i];
        }
    }
}

static void read_type(Device *device, Entry entry)
{
    set_type(device, entry_text(entry));
    if (!is_word(device->type) || g_str_equal(device->type, "help")) {
        entry_fail(entry, "device %s: '%s' is not a type of device",
                   device->name, device->type);
    }
}

void add_property(Device *device, const char *name, const char *value, int line)
{
    Property property = { g_strdup(name), g_strdup(value), line };

    g_ptr_array_add(device->properties, g_memdup2(&property, sizeof(property)));
}

/* A size in QEMU has no space, and no more than a letter for its unit. */
static char *tidy_size(const char *text)
{
    g_autoptr(GRegex) size =
        g_regex_new("^([0-9.]+) *([KMGT])(i?B)?$", G_REGEX_CASELESS, 0, NULL);

    return g_regex_replace(size, text, -1, 0, "\\1\\2", 0, NULL);
}

/* From how people write a value to how QEMU reads it. */
static char *read_value(Entry entry)
{
    static const char *const shouted[] = {
        "True", "TRUE", "False", "FALSE", "On", "ON", "Off",
        "OFF",  "Yes",  "YES",   "No",    "NO", NULL,
    };
    const char *text = entry_text(entry);
    double seconds;

    if (g_strv_contains(shouted, text)) {
        return g_ascii_strdown(text, -1);
    }
    if (g_str_has_suffix(entry.key, "-size")) {
        return tidy_size(text);
    }
    if (g_str_has_suffix(entry.key, "-ms") &&
        (g_str_has_suffix(text, "s") || g_str_has_suffix(text, "min")) &&
        quantity_parse(QUANTITY_TIMEOUT, text, &seconds, NULL)) {
        return g_strdup_printf("%.12g", seconds * 1000);
    }
    return g_strdup(text);
}

static void read_property(Device *device, Entry entry)
{
    g_autofree char *value = read_value(entry);

    if (!is_word(entry.key)) {
        entry_fail(entry, "device %s: '%s' is not the name of a property",
                   device->name, entry.key);
    } else if (property_is_reserved(entry.key)) {
        entry_fail(entry, "device %s: a topology cannot set '%s'", device->name,
                   entry.key);
    } else if (device->properties->len == MAX_PROPERTIES) {
        entry_fail(entry, "device %s has more than %d properties", device->name,
                   MAX_PROPERTIES);
    }
    add_property(device, entry.key, value, entry.line);
}

Device *read_device(Machine *machine, Entry entry, const char *name)
{
    const Device *twin = machine_device(machine, name, NULL);
    Device *device = add_device(machine, name, entry.line);
    g_autoptr(GArray) pairs = NULL;

    if (twin) {
        entry_fail(entry, "device %s appears twice; the first is on line %d",
                   name, twin->line);
    } else if (machine->devices->len > MAX_DEVICES &&
               !machine->holds_switches) {
        entry_fail(entry, "a node has room for %d devices", MAX_DEVICES);
    }
    if (!entry_is_mapping(entry)) {
        read_type(device, entry);
        return device;
    }
    pairs = entry_pairs(entry);
    FOREACH_ENTRY(pair, pairs) {
        if (g_str_equal(pair->key, "type")) {
            read_type(device, *pair);
        } else if (!machine->holds_switches ||
                   !g_strv_contains(SWITCH_KEYS, pair->key)) {
            read_property(device, *pair);
        }
    }
    FOREACH_ENTRY(pair, pairs) {
        if (!*device->type && nearest_word(pair->key, WORDS("type"))) {
            entry_fail(*pair, "unknown key '%s' (did you mean 'type'?)",
                       pair->key);
        }
    }
    if (!*device->type) {
        entry_fail(entry, "device %s needs a 'type'", name);
    }
    return device;
}

Device *add_implied_device(Machine *machine, const char *name, const char *type,
                           Entry place)
{
    Device *device = add_device(machine, name, machine->line);

    if (machine->devices->len > MAX_DEVICES) {
        entry_fail(place, "a node has room for %d devices, its %s included",
                   MAX_DEVICES, type);
    }
    set_type(device, type);
    return device;
}

static void add_default_pmon(Machine *machine, Entry devices)
{
    const Device *namesake = machine_device(machine, "pmon0", NULL);
    bool has_fabric = false;

    FOREACH(Device, device, machine->devices) {
        if (g_str_equal(device->type, "pmon")) {
            return;
        }
        has_fabric |= !!device->kind;
    }
    if (!has_fabric) {
        return;
    }
    if (namesake) {
        document_fail(devices.document, namesake->line,
                      "pmon0 is the name of the node's own pmon device");
    }
    add_implied_device(machine, "pmon0", "pmon", devices);
}

static void assign_slots(Machine *machine)
{
    bool crowded = machine->devices->len > DEVICE_SLOTS;
    unsigned devfn = PCI_FUNCTIONS;

    FOREACH(Device, device, machine->devices) {
        device->devfn = devfn;
        device->shares_slot = crowded;
        devfn += crowded ? 1 : PCI_FUNCTIONS;
    }
}

/* Moves DEVICE from UNPLACED to the machine, after the devices it names. */
static void place(Machine *machine, GHashTable *unplaced, Device *device)
{
    if (!device || !g_hash_table_remove(unplaced, device->name)) {
        return;
    }
    FOREACH(Property, property, device->properties) {
        place(machine, unplaced,
              g_hash_table_lookup(unplaced, property->value));
    }
    g_ptr_array_add(machine->devices, device);
}

static void order_by_need(Machine *machine)
{
    g_autoptr(GHashTable) unplaced = g_hash_table_new(g_str_hash, g_str_equal);
    size_t count;
    g_autofree Device **listed =
        (Device **)g_ptr_array_steal(machine->devices, &count);

    for (size_t i = 0; i < count; i++) {
        g_hash_table_insert(unplaced, listed[i]->name, listed[i]);
    }
    for (size_t i = 0; i < count; i++) {
        place(machine, unplaced, listed[i]);
    }
}

void arrange_devices(Machine *machine, Entry place)
{
    if (!place.document->error) {
        add_default_pmon(machine, place);
    }
    if (!place.document->error) {
        assign_slots(machine);
        order_by_need(machine);
    }
}

void read_devices(Machine *machine, Entry devices)
{
    g_autoptr(GArray) pairs = entry_pairs(devices);
    const Document *document = devices.document;

    FOREACH_ENTRY(pair, pairs) {
        g_autoptr(GPtrArray) names = expand_names(*pair, pair->key);

        for (unsigned i = 0; i < names->len && !document->error; i++) {
            const Device *device = read_device(machine, *pair, names->pdata[i]);

            if (device->kind && device->kind->is_switch) {
                entry_fail(*pair, "device %s: a %s goes under 'switches'",
                           device->name, device->type);
            }
        }
    }
    arrange_devices(machine, devices);
}
