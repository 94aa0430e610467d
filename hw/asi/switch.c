/* SPDX-License-Identifier: GPL-2.0-or-later */
/* asi-switch as a QEMU device: its registers, properties and saved state. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "hw/backplane/asi/switch.h"
#include "hw/backplane/common/vmstate.h"
#include "hw/resettable.h"
#include "system/reset.h"

/* More than one burst, which arrives all at once even on an idle fabric. */
#define DEFAULT_THRESHOLD (2 * ASI_BURST_SIZE)

#define BROADCAST_MEMORY_NS NANOSECONDS_PER_SECOND
#define NOTICE_PERIOD_NS    SCALE_MS

/* Null for none. BITS are those that it has. */
static uint32_t *find_register(AsiSwitch *s, uint32_t offset, uint32_t *bits)
{
    unsigned group = ASI_INDEX_IN(ASI_GROUP_PORTS, offset);
    unsigned port = ASI_INDEX_IN(ASI_PORT, offset);
    unsigned ports = s->component.port_count;

    if (group != ASI_UNICAST && group <= ASI_LAST_GROUP) {
        *bits = BP_BIT(ports) - 1;
        return &s->group_ports[group];
    }
    if (port < ports && offset == ASI_PORT(port) + ASI_PORT_THRESHOLD) {
        *bits = UINT32_MAX;
        return &s->congestion[port].threshold;
    }
    if (port < ports && offset == ASI_PORT(port) + ASI_PORT_RESPONSE) {
        *bits = ASI_RESPONSES;
        return &s->congestion[port].response;
    }
    return NULL;
}

static bool switch_read(AsiComponent *c, uint32_t offset, uint32_t *value)
{
    uint32_t bits;
    const uint32_t *reg = find_register(asi_switch_of(c), offset, &bits);

    if (reg) {
        *value = *reg;
    }
    return reg;
}

static enum AsiConfigStatus switch_write(AsiComponent *c, uint32_t offset,
                                         uint32_t value, bool local)
{
    uint32_t bits;
    uint32_t *reg = find_register(asi_switch_of(c), offset, &bits);

    if (!reg) {
        return ASI_CONFIG_BAD_OFFSET;
    }
    if (value & ~bits) {
        return ASI_CONFIG_BAD_VALUE;
    }
    *reg = value;
    return ASI_CONFIG_DONE;
}

static const AsiComponentOps switch_ops = {
    .route = asi_switch_route,
    .update = asi_parked_expire,
    .link_changed = asi_parked_link_changed,
    .read = switch_read,
    .write = switch_write,
};

static void reset_own_state(AsiSwitch *s)
{
    memset(s->group_ports, 0, sizeof(s->group_ports));
    for (unsigned i = 0; i < ASI_MAX_PORTS; i++) {
        s->congestion[i] = (AsiCongestion){ .threshold = DEFAULT_THRESHOLD };
    }
    asi_recent_clear(s->broadcasts);
    asi_recent_clear(s->notices);
    asi_parked_clear(s);
}

static void switch_reset_hold(Object *obj, ResetType type)
{
    AsiSwitch *s = ASI_SWITCH(obj);

    reset_own_state(s);
    asi_reset(&s->component);
    asi_run(&s->component);
}

static bool check_ports(const AsiSettings *settings, Error **errp)
{
    if (!asi_turn_width(settings->ports)) {
        error_setg(errp, "'ports' must be 3, 5, 9 or 17, not %u",
                   settings->ports);
        return false;
    }
    for (unsigned i = settings->ports; i < ASI_MAX_PORTS; i++) {
        if (settings->cables[i]) {
            error_setg(errp, "there is no port %u: 'ports' is %u", i,
                       settings->ports);
            return false;
        }
    }
    return true;
}

static void switch_realize(DeviceState *dev, Error **errp)
{
    AsiSwitch *s = ASI_SWITCH(dev);
    AsiSettings *settings = &s->component.settings;

    settings->type = ASI_TYPE_SWITCH;
    if (!check_ports(settings, errp) ||
        !asi_realize(&s->component, dev, &switch_ops, errp)) {
        return;
    }
    s->random = settings->seed;
    s->broadcasts = asi_recent_new(BROADCAST_MEMORY_NS);
    s->notices = asi_recent_new(NOTICE_PERIOD_NS);
    reset_own_state(s);
    qemu_register_resettable(OBJECT(s));
}

static void get_error_rate(Object *obj, Visitor *v, const char *name,
                           void *opaque, Error **errp)
{
    visit_type_number(v, name, &ASI_SWITCH(obj)->header_error_rate.value, errp);
}

static void set_error_rate(Object *obj, Visitor *v, const char *name,
                           void *opaque, Error **errp)
{
    cable_set_chance(v, name, &ASI_SWITCH(obj)->header_error_rate, errp);
}

#define PORT(n)                                                          \
    DEFINE_PROP_LINK("port" #n, AsiSwitch, component.settings.cables[n], \
                     TYPE_CABLE, Cable *)

/* clang-format off */
static const Property switch_properties[] = {
    DEFINE_PROP_UINT8("ports", AsiSwitch, component.settings.ports, 9),
    DEFINE_ASI_PROPERTIES(AsiSwitch, component),
    PORT(0), PORT(1), PORT(2), PORT(3), PORT(4), PORT(5), PORT(6), PORT(7),
    PORT(8), PORT(9), PORT(10), PORT(11), PORT(12), PORT(13), PORT(14),
    PORT(15), PORT(16),
};
/* clang-format on */

static int switch_pre_load(void *opaque)
{
    reset_own_state(opaque);
    return 0;
}

static int switch_post_load(void *opaque, int version)
{
    AsiSwitch *s = opaque;

    for (uint32_t offset = 0; offset < ASI_SPACE_SIZE; offset += ASI_WORD) {
        uint32_t bits;
        const uint32_t *reg = find_register(s, offset, &bits);

        if (reg && (*reg & ~bits)) {
            return saved_state_verdict(DEVICE(s), asi_config_name(offset).text);
        }
    }
    return saved_state_verdict(
        DEVICE(s), unless(cable_is_chance(s->header_error_rate.value),
                          "'header-error-rate'"));
}

DESCRIBE(vmstate_congestion, "asi-congestion",
         VMSTATE_UINT32(threshold, AsiCongestion),
         VMSTATE_UINT32(response, AsiCongestion),
         VMSTATE_INT64(quiet_until, AsiCongestion));

static const VMStateField switch_fields[] = {
    VMSTATE_ASI_COMPONENT(component, AsiSwitch),
    VMSTATE_UINT32_ARRAY(group_ports, AsiSwitch, ASI_LAST_GROUP + 1),
    VMSTATE_STRUCT_ARRAY(congestion, AsiSwitch, ASI_MAX_PORTS, 1,
                         vmstate_congestion, AsiCongestion),
    VMSTATE_UINT64(header_error_rate.bits, AsiSwitch),
    VMSTATE_UINT64(random, AsiSwitch),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription vmstate_switch = {
    .name = TYPE_ASI_SWITCH,
    .version_id = 1,
    .minimum_version_id = 1,
    .pre_load = switch_pre_load,
    .post_load = switch_post_load,
    .fields = switch_fields,
    .subsections = SUBSECTIONS(&vmstate_asi_parked),
};

static void switch_class_init(ObjectClass *klass, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(klass);

    dc->desc = "Advanced Switching switch";
    dc->vmsd = &vmstate_switch;
    dc->realize = switch_realize;
    dc->hotpluggable = false;
    RESETTABLE_CLASS(klass)->phases.hold = switch_reset_hold;
    set_bit(DEVICE_CATEGORY_NETWORK, dc->categories);
    device_class_set_props(dc, switch_properties);
    object_class_property_add(klass, "header-error-rate", "number",
                              get_error_rate, set_error_rate, NULL, NULL);
    object_class_property_set_description(
        klass, "header-error-rate",
        "chance that a forwarded packet's header is damaged");
}

static const TypeInfo switch_types[] = {
    {
        .name = TYPE_ASI_SWITCH,
        .parent = TYPE_DEVICE,
        .instance_size = sizeof(AsiSwitch),
        .class_init = switch_class_init,
    },
};

DEFINE_TYPES(switch_types)
