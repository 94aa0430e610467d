/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The routing table block, by which a switch routes and multicasts 32-bit ids.
 */
#include "qemu/osdep.h"
#include "hw/backplane/common/vmstate.h"
#include "hw/backplane/rapidio/switch.h"

#define LEVELS 3

/* The broadcast table's entries and then its masks; each port's follow. */
#define TABLES_AT  SRIO_REGISTERS_END
#define TABLE_SPAN 0x10000
#define MASKS_AT   SRIO_TABLE_ENTRY(SWITCH_GROUPS, 0)

#define CONTROL_WRITABLE (SRIO_TABLE_THREE_LEVELS | SRIO_TABLE_LOW_BYTES)
#define ENTRY_WRITABLE   (SRIO_ENTRY_KIND | SRIO_ENTRY_NUMBER)

static const uint8_t first_group[LEVELS + 1] = { 0, 1, 8, SWITCH_GROUPS };

static unsigned groups_in(unsigned level)
{
    return first_group[level + 1] - first_group[level];
}

static unsigned index_of(unsigned level, unsigned group, uint8_t byte)
{
    return (first_group[level] + group) * SRIO_GROUP_ENTRIES + byte;
}

static bool has_levels(const SwitchTable *table)
{
    return table->control & SRIO_TABLE_THREE_LEVELS;
}

void switch_tables_reset(RapidioSwitch *s)
{
    for (SwitchTable *t = s->tables; t < s->tables + s->table_count; t++) {
        t->control = SRIO_TABLE_THREE_LEVELS;
        for (size_t i = 0; i < ARRAY_SIZE(t->entries); i++) {
            t->entries[i] = SRIO_ENTRY_DROP;
        }
        memset(t->masks, 0, sizeof(t->masks));
    }
    s->default_entry = SRIO_ENTRY_DROP;
}

static unsigned walk(const SwitchTable *table, enum SrioIdSize tt, uint32_t id)
{
    unsigned entry = SRIO_ENTRY_GROUP;

    if (tt == SRIO_TT_32 && !(table->control & SRIO_TABLE_LOW_BYTES)) {
        id >>= 8;
    }
    for (unsigned level = SRIO_TT_32 - tt; level < LEVELS; level++) {
        unsigned group = entry - SRIO_ENTRY_GROUP;

        if (group >= groups_in(level)) {
            break;
        }
        entry = table->entries[index_of(level, group,
                                        id >> 8 * (LEVELS - 1 - level))];
    }
    return entry;
}

unsigned switch_tables_look_up(const RapidioSwitch *s, unsigned ingress,
                               enum SrioIdSize tt, uint32_t id)
{
    const SwitchTable *table = &s->tables[ingress];
    unsigned entry = has_levels(table)                 ? walk(table, tt, id)
                     : id < ARRAY_SIZE(table->entries) ? table->entries[id]
                                                       : SRIO_ENTRY_DEFAULT;

    return entry == SRIO_ENTRY_DEFAULT ? s->default_entry : entry;
}

/* Which table an offset is in: 0 is the broadcast one, and 1 is port 0's. */
typedef struct Place {
    unsigned table;
    bool in_block;
    uint32_t offset;
} Place;

static Place place_of(uint32_t offset)
{
    uint32_t in_block = offset - SRIO_TABLE_BLOCK - SRIO_TABLE_CONTROL;

    if (offset < TABLES_AT) {
        return (Place){ in_block / SRIO_TABLE_STRIDE, true,
                        SRIO_TABLE_CONTROL + in_block % SRIO_TABLE_STRIDE };
    }
    return (Place){ (offset - TABLES_AT) / TABLE_SPAN, false,
                    offset % TABLE_SPAN };
}

static uint32_t info(Place at, uint32_t offset, unsigned count)
{
    return (TABLES_AT + at.table * TABLE_SPAN + offset) |
           BP_PUT(SRIO_TABLE_INFO_COUNT, count);
}

static uint32_t read_block(const SwitchTable *table, Place at)
{
    unsigned level = (at.offset - SRIO_TABLE_LEVEL_INFO(0)) / 4;

    if (at.offset == SRIO_TABLE_CONTROL) {
        return table->control;
    }
    if (at.offset == SRIO_TABLE_MASK_INFO) {
        return info(at, MASKS_AT, SRIO_MULTICAST_MASKS);
    }
    if (level < LEVELS && has_levels(table)) {
        return info(at, SRIO_TABLE_ENTRY(first_group[level], 0),
                    groups_in(level));
    }
    return level ? 0 : info(at, 0, SWITCH_GROUPS);
}

static unsigned mask_at(Place at)
{
    return (at.offset - MASKS_AT) / SRIO_TABLE_MASK_SET(1);
}

static uint32_t read_table(const SwitchTable *table, Place at)
{
    if (at.in_block) {
        return read_block(table, at);
    }
    if (at.offset < MASKS_AT) {
        return table->entries[at.offset / 4];
    }
    return mask_at(at) < SRIO_MULTICAST_MASKS ? table->masks[mask_at(at)] : 0;
}

static void write_table(const RapidioSwitch *s, SwitchTable *table, Place at,
                        uint32_t value)
{
    unsigned mask = mask_at(at);

    if (at.in_block) {
        if (at.offset == SRIO_TABLE_CONTROL) {
            table->control = value & CONTROL_WRITABLE;
        }
    } else if (at.offset < MASKS_AT) {
        table->entries[at.offset / 4] = value & ENTRY_WRITABLE;
    } else if (mask < SRIO_MULTICAST_MASKS) {
        table->masks[mask] =
            at.offset == MASKS_AT + SRIO_TABLE_MASK_SET(mask)
                ? table->masks[mask] | (value & switch_all_ports(s))
                : table->masks[mask] & ~value;
    }
}

/* The older pair of registers reaches the ids up to FFh. Null above that. */
static uint16_t *selected_entry(const RapidioSwitch *s, SwitchTable *table)
{
    uint32_t id = s->route_select;

    return id >= SRIO_GROUP_ENTRIES ? NULL
           : has_levels(table) ? &table->entries[index_of(LEVELS - 1, 0, id)]
                               : &table->entries[id];
}

static void write_selected(RapidioSwitch *s, uint32_t value)
{
    for (SwitchTable *t = s->tables; t < s->tables + s->table_count; t++) {
        uint16_t *entry = selected_entry(s, t);
        uint16_t *as_16_bits = &t->entries[index_of(1, 0, 0)];

        if (!entry) {
            guest_error(DEVICE(s), "ROUTE_PORT",
                        "the selected id is above ROUTE_LIMIT; ignored");
            return;
        }
        *entry = value & ENTRY_WRITABLE;
        /* Software that knows no levels expects it to serve both sizes. */
        if (has_levels(t) && *as_16_bits == SRIO_ENTRY_DROP) {
            *as_16_bits = SRIO_ENTRY_GROUP;
        }
    }
}

bool switch_tables_read(RapidioSwitch *s, uint32_t offset, uint32_t *value)
{
    const uint16_t *selected = selected_entry(s, s->tables);
    Place at = place_of(offset);

    switch (offset) {
    case SRIO_ROUTE_LIMIT:
        *value = SRIO_GROUP_ENTRIES - 1;
        return true;
    case SRIO_ROUTE_SELECT:
        *value = s->route_select;
        return true;
    case SRIO_ROUTE_PORT:
        *value = selected ? *selected : SRIO_ENTRY_DROP;
        return true;
    case SRIO_ROUTE_DEFAULT:
        *value = s->default_entry;
        return true;
    }
    if (at.table > s->table_count) {
        return false;
    }
    *value = read_table(&s->tables[at.table ? at.table - 1 : 0], at);
    return true;
}

bool switch_tables_write(RapidioSwitch *s, uint32_t offset, uint32_t value)
{
    Place at = place_of(offset);

    switch (offset) {
    case SRIO_ROUTE_SELECT:
        s->route_select = value & SRIO_ROUTE_ID;
        return true;
    case SRIO_ROUTE_PORT:
        write_selected(s, value);
        return true;
    case SRIO_ROUTE_DEFAULT:
        s->default_entry = value & ENTRY_WRITABLE;
        return true;
    }
    for (unsigned i = 0; i < s->table_count; i++) {
        if (!at.table || at.table == i + 1) {
            write_table(s, &s->tables[i], at, value);
        }
    }
    return at.table <= s->table_count;
}

static bool tables_needed(void *opaque)
{
    return RAPIDIO_SWITCH(opaque)->dev32;
}

/* Any entry is safe: one that names nothing drops the packet. */
static int tables_post_load(void *opaque, int version)
{
    RapidioSwitch *s = opaque;

    for (SwitchTable *t = s->tables; t < s->tables + s->table_count; t++) {
        for (unsigned i = 0; i < SRIO_MULTICAST_MASKS; i++) {
            if (t->masks[i] & ~switch_all_ports(s)) {
                return saved_state_verdict(opaque, "its multicast masks");
            }
        }
    }
    s->tables_loaded = true;
    return 0;
}

static const VMStateField table_fields[] = {
    VMSTATE_UINT32(control, SwitchTable),
    VMSTATE_UINT16_ARRAY(entries, SwitchTable,
                         SWITCH_GROUPS *SRIO_GROUP_ENTRIES),
    VMSTATE_UINT32_ARRAY(masks, SwitchTable, SRIO_MULTICAST_MASKS),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription vmstate_table = {
    .name = "rapidio-table",
    .fields = table_fields,
};

static const VMStateField tables_fields[] = {
    VMSTATE_UINT32_EQUAL(table_count, RapidioSwitch, "'dev32' differs"),
    VMSTATE_STRUCT_VARRAY_POINTER_UINT32(tables, RapidioSwitch, table_count,
                                         vmstate_table, SwitchTable),
    VMSTATE_UINT16(default_entry, RapidioSwitch),
    VMSTATE_END_OF_LIST(),
};

const VMStateDescription vmstate_switch_tables = {
    .name = TYPE_RAPIDIO_SWITCH "/tables",
    .needed = tables_needed,
    .post_load = tables_post_load,
    .fields = tables_fields,
};
