/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A switch's multicast masks, and the 8- and 16-bit ids that use them. */
#include "qemu/osdep.h"
#include "hw/backplane/common/vmstate.h"
#include "hw/backplane/rapidio/switch.h"

#define IDS_8  0x100
#define IDS_16 0x10000

#define MASK_WRITABLE (SRIO_MASK_NUMBER | SRIO_MASK_PORT | SRIO_MASK_COMMAND)
#define ASSOCIATE_WRITABLE                                                 \
    (SRIO_ASSOCIATE_MORE | SRIO_ASSOCIATE_INGRESS | SRIO_ASSOCIATE_ID_16 | \
     SRIO_ASSOCIATE_COMMAND)

void switch_multicast_init(RapidioSwitch *s)
{
    s->association_slots = s->rio.config.ports * (IDS_8 + IDS_16);
    s->associations = g_new0(uint16_t, s->association_slots);
}

void switch_multicast_reset(RapidioSwitch *s)
{
    /* A switch that never multicasts never touches those pages. */
    if (s->has_associations) {
        memset(s->associations, 0, s->association_slots * sizeof(uint16_t));
    }
    s->has_associations = false;
    memset(s->masks, 0, sizeof(s->masks));
    s->mask_command = 0;
    s->associate_select = 0;
    s->associate_command = 0;
}

static uint16_t *slot(const RapidioSwitch *s, unsigned ingress, bool wide,
                      uint16_t id)
{
    return &s->associations[ingress * (IDS_8 + IDS_16) + wide * IDS_8 + id];
}

unsigned switch_association(const RapidioSwitch *s, unsigned ingress,
                            enum SrioIdSize tt, uint32_t id)
{
    return tt <= SRIO_TT_16 ? *slot(s, ingress, tt == SRIO_TT_16, id) : 0;
}

static void command_mask(RapidioSwitch *s, uint32_t value)
{
    unsigned command = BP_GET(SRIO_MASK_COMMAND, value);
    unsigned number = BP_GET(SRIO_MASK_NUMBER, value);
    unsigned port = BP_GET(SRIO_MASK_PORT, value);
    bool for_all = command >= SRIO_MASK_DELETE_ALL;
    uint32_t ports;

    s->mask_command = value & MASK_WRITABLE;
    if (number >= SRIO_MULTICAST_MASKS) {
        guest_error(DEVICE(s), "MULTICAST_MASK", "there is no mask %u; ignored",
                    number);
        return;
    }
    if (!for_all && port >= s->rio.config.ports) {
        guest_error(DEVICE(s), "MULTICAST_MASK", "there is no port %u; ignored",
                    port);
        return;
    }
    ports = for_all ? switch_all_ports(s) : BP_BIT(port);
    switch (command) {
    case SRIO_MASK_VERIFY:
        s->mask_command |= s->masks[number] & ports ? SRIO_MASK_PRESENT : 0;
        break;
    case SRIO_MASK_ADD:
    case SRIO_MASK_ADD_ALL:
        s->masks[number] |= ports;
        break;
    case SRIO_MASK_DELETE:
    case SRIO_MASK_DELETE_ALL:
        s->masks[number] &= ~ports;
        break;
    default:
        guest_error(DEVICE(s), "MULTICAST_MASK",
                    "command %u is reserved; ignored", command);
    }
}

/* The slots of COUNT selected ids. Null if they or their masks do not exist. */
static uint16_t *selected_slots(const RapidioSwitch *s, unsigned count)
{
    unsigned ingress = BP_GET(SRIO_ASSOCIATE_INGRESS, s->associate_command);
    unsigned mask = BP_GET(SRIO_ASSOCIATE_MASK, s->associate_select);
    bool wide = s->associate_command & SRIO_ASSOCIATE_ID_16;
    unsigned ids = wide ? IDS_16 : IDS_8;
    unsigned id = BP_GET(SRIO_ASSOCIATE_ID, s->associate_select) % ids;

    return ingress < s->rio.config.ports && id + count <= ids &&
                   mask + count <= SRIO_MULTICAST_MASKS
               ? slot(s, ingress, wide, id)
               : NULL;
}

static unsigned selected_entry(const RapidioSwitch *s)
{
    return SRIO_ENTRY_MASK + BP_GET(SRIO_ASSOCIATE_MASK, s->associate_select);
}

static bool verifies(const RapidioSwitch *s)
{
    const uint16_t *selected = selected_slots(s, 1);

    return BP_GET(SRIO_ASSOCIATE_COMMAND, s->associate_command) ==
               SRIO_ASSOCIATE_VERIFY &&
           selected && *selected == selected_entry(s);
}

static void command_association(RapidioSwitch *s, uint32_t value)
{
    unsigned command = BP_GET(SRIO_ASSOCIATE_COMMAND, value);
    unsigned count = BP_GET(SRIO_ASSOCIATE_MORE, value) + 1;
    uint16_t *slots;

    s->associate_command = value & ASSOCIATE_WRITABLE;
    if (command == SRIO_ASSOCIATE_VERIFY) {
        return; /* each read does that */
    }
    if (command < SRIO_ASSOCIATE_DELETE) {
        guest_error(DEVICE(s), "ASSOCIATE", "command %u is reserved; ignored",
                    command);
        return;
    }
    slots = selected_slots(s, count);
    if (!slots) {
        guest_error(
            DEVICE(s), "ASSOCIATE",
            "the ingress port, an id or a mask does not exist; ignored");
        return;
    }
    for (unsigned i = 0; i < count; i++) {
        if (command == SRIO_ASSOCIATE_ADD) {
            slots[i] = selected_entry(s) + i;
            s->has_associations = true;
        } else if (slots[i] == selected_entry(s) + i) {
            slots[i] = 0;
        }
    }
}

bool switch_multicast_read(RapidioSwitch *s, uint32_t offset, uint32_t *value)
{
    switch (offset) {
    case SRIO_MULTICAST_INFO:
        *value = SRIO_MULTICAST_INFO_BLOCKS | SRIO_MULTICAST_INFO_PER_PORT |
                 SRIO_MULTICAST_INFO_IDS | SRIO_MULTICAST_MASKS;
        return true;
    case SRIO_MULTICAST_MASK:
        *value = s->mask_command;
        return true;
    case SRIO_ASSOCIATE_SELECT:
        *value = s->associate_select;
        return true;
    case SRIO_ASSOCIATE:
        *value =
            s->associate_command | (verifies(s) ? SRIO_ASSOCIATE_PRESENT : 0);
        return true;
    default:
        return false;
    }
}

bool switch_multicast_write(RapidioSwitch *s, uint32_t offset, uint32_t value)
{
    switch (offset) {
    case SRIO_MULTICAST_MASK:
        command_mask(s, value);
        return true;
    case SRIO_ASSOCIATE_SELECT:
        s->associate_select = value;
        return true;
    case SRIO_ASSOCIATE:
        command_association(s, value);
        return true;
    default:
        return false;
    }
}

static bool multicast_needed(void *opaque)
{
    const RapidioSwitch *s = opaque;
    bool needed = s->has_associations || s->mask_command ||
                  s->associate_select || s->associate_command;

    for (unsigned i = 0; i < SRIO_MULTICAST_MASKS; i++) {
        needed |= s->masks[i] != 0;
    }
    return needed;
}

static int multicast_post_load(void *opaque, int version)
{
    RapidioSwitch *s = opaque;
    bool valid = !s->dev32;

    s->has_associations = true;
    for (unsigned i = 0; i < SRIO_MULTICAST_MASKS; i++) {
        valid &= !(s->masks[i] & ~switch_all_ports(s));
    }
    for (unsigned i = 0; i < s->association_slots; i++) {
        valid &= !s->associations[i] ||
                 (s->associations[i] & ~SRIO_ENTRY_NUMBER) == SRIO_ENTRY_MASK;
    }
    return saved_state_verdict(opaque, unless(valid, "its multicast masks"));
}

static const VMStateField multicast_fields[] = {
    VMSTATE_UINT32_ARRAY(masks, RapidioSwitch, SRIO_MULTICAST_MASKS),
    VMSTATE_UINT32(mask_command, RapidioSwitch),
    VMSTATE_UINT32(associate_select, RapidioSwitch),
    VMSTATE_UINT32(associate_command, RapidioSwitch),
    VMSTATE_VARRAY_UINT32(associations, RapidioSwitch, association_slots, 0,
                          vmstate_info_uint16, uint16_t),
    VMSTATE_END_OF_LIST(),
};

const VMStateDescription vmstate_switch_multicast = {
    .name = TYPE_RAPIDIO_SWITCH "/multicast",
    .needed = multicast_needed,
    .post_load = multicast_post_load,
    .fields = multicast_fields,
};
