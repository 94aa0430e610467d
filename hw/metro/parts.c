/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The routers and wires as QOM objects: their wiring, faults and counts. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "backplane/random.h"
#include "hw/backplane/common/vmstate.h"
#include "hw/backplane/metro/internal.h"

static void add_part(Metro *s, MetroPart *part, size_t size, const char *type,
                     const char *name, uint64_t *seeds)
{
    object_initialize_child_internal(OBJECT(s), name, part, size, type);
    part->network = s;
    part->seed = bp_random(seeds);
    part->random = part->seed;
}

static MetroRouter *find_router(Metro *s, unsigned stage, unsigned number)
{
    return &s->routers[(stage - 1) * metro_routers(s->stages) + number];
}

/* The last stage that a routing word serves swallows it. */
static void configure_router(Metro *s, MetroRouter *router, unsigned stage)
{
    unsigned word = metro_word_of(s->words, s->stages, stage);

    for (unsigned later = stage + 1; later <= s->stages; later++) {
        if (metro_word_of(s->words, s->stages, later) == word) {
            router->shift += metro_bits_of(s->stages, later);
        }
    }
    router->swallows = stage == s->stages ? s->swallow : !router->shift;
}

static void add_router(Metro *s, unsigned stage, unsigned number,
                       uint64_t *seeds)
{
    g_autofree char *name = g_strdup_printf(METRO_ROUTER_NAME, stage, number);
    MetroRouter *router = find_router(s, stage, number);

    add_part(s, &router->part, sizeof(*router), TYPE_METRO_ROUTER, name, seeds);
    router->choices = bp_random(seeds);
    configure_router(s, router, stage);

    for (unsigned output = 0; output < METRO_OUTPUTS; output++) {
        g_autofree char *wire_name =
            g_strdup_printf(METRO_WIRE_NAME, stage, number, output);
        unsigned next = metro_next(s->stages, stage, number, output);
        MetroWire *wire = &router->outputs[output];

        add_part(s, &wire->part, sizeof(*wire), TYPE_METRO_WIRE, wire_name,
                 seeds);
        if (stage < s->stages) {
            wire->router = find_router(s, stage + 1, next);
        } else {
            wire->port = &s->ports[next];
        }
    }
}

void metro_build(Metro *s)
{
    uint64_t seeds = s->seed;

    s->router_count = s->stages * metro_routers(s->stages);
    s->routers = g_new0(MetroRouter, s->router_count);
    for (unsigned stage = 1; stage <= s->stages; stage++) {
        for (unsigned i = 0; i < metro_routers(s->stages); i++) {
            add_router(s, stage, i, &seeds);
        }
    }
}

static bool get_cut(Object *obj, Error **errp)
{
    return METRO_PART(obj)->cut;
}

static void set_cut(Object *obj, bool cut, Error **errp)
{
    METRO_PART(obj)->cut = cut;
    metro_break_connections(METRO_PART(obj)->network);
}

static bool get_up(Object *obj, Error **errp)
{
    return !METRO_PART(obj)->cut;
}

static bool get_disabled(Object *obj, Error **errp)
{
    return METRO_PART(obj)->disabled;
}

static void set_disabled(Object *obj, bool disabled, Error **errp)
{
    METRO_PART(obj)->disabled = disabled;
}

static void get_error_rate(Object *obj, Visitor *v, const char *name,
                           void *opaque, Error **errp)
{
    visit_type_number(v, name, &METRO_PART(obj)->bit_error_rate.value, errp);
}

static void set_error_rate(Object *obj, Visitor *v, const char *name,
                           void *opaque, Error **errp)
{
    cable_set_chance(v, name, &METRO_PART(obj)->bit_error_rate, errp);
}

static void get_number(Object *obj, Visitor *v, const char *name, void *offset,
                       Error **errp)
{
    visit_type_uint64(v, name, G_STRUCT_MEMBER_P(obj, GPOINTER_TO_SIZE(offset)),
                      errp);
}

static void set_seed(Object *obj, Visitor *v, const char *name, void *opaque,
                     Error **errp)
{
    MetroPart *part = METRO_PART(obj);

    if (visit_type_uint64(v, name, &part->seed, errp)) {
        part->random = part->seed;
    }
}

static bool get_out_of_step(Object *obj, Error **errp)
{
    return METRO_ROUTER(obj)->out_of_step;
}

static void set_out_of_step(Object *obj, bool value, Error **errp)
{
    if (value && !METRO_PART(obj)->network->cascade) {
        error_setg(errp, "'out-of-step' needs a network with cascade=on");
        return;
    }
    METRO_ROUTER(obj)->out_of_step = value;
}

static bool get_busy(Object *obj, Error **errp)
{
    return METRO_WIRE(obj)->busy;
}

static char *get_to(Object *obj, Error **errp)
{
    const MetroWire *wire = METRO_WIRE(obj);

    if (wire->port) {
        return g_strdup_printf("port%u", wire->port->number);
    }
    return g_strdup(object_get_canonical_path_component(OBJECT(wire->router)));
}

static void add_number(ObjectClass *klass, const char *name, size_t offset,
                       ObjectPropertyAccessor *set)
{
    object_class_property_add(klass, name, "uint64", get_number, set, NULL,
                              GSIZE_TO_POINTER(offset));
}

static void part_class_init(ObjectClass *klass, void *data)
{
    object_class_property_add_bool(klass, "cut", get_cut, set_cut);
    object_class_property_add_bool(klass, "up", get_up, NULL);
    object_class_property_add_bool(klass, "disabled", get_disabled,
                                   set_disabled);
    object_class_property_add(klass, "bit-error-rate", "number", get_error_rate,
                              set_error_rate, NULL, NULL);
    add_number(klass, "seed", offsetof(MetroPart, seed), set_seed);
    add_number(klass, "connections", offsetof(MetroPart, connections), NULL);
    add_number(klass, "flipped-bits", offsetof(MetroPart, flipped_bits), NULL);
}

static void router_class_init(ObjectClass *klass, void *data)
{
    object_class_property_add_bool(klass, "out-of-step", get_out_of_step,
                                   set_out_of_step);
    add_number(klass, "blocked", offsetof(MetroRouter, blocked), NULL);
}

static void wire_class_init(ObjectClass *klass, void *data)
{
    object_class_property_add_bool(klass, "busy", get_busy, NULL);
    object_class_property_add_str(klass, "to", get_to, NULL);
}

static int part_post_load(void *opaque, int version)
{
    const MetroPart *part = opaque;

    return saved_state_verdict(
        DEVICE(part->network),
        unless(cable_is_chance(part->bit_error_rate.value),
               "a bit error rate"));
}

static const VMStateField part_fields[] = {
    VMSTATE_BOOL(cut, MetroPart),
    VMSTATE_BOOL(disabled, MetroPart),
    VMSTATE_UINT64(bit_error_rate.bits, MetroPart),
    VMSTATE_UINT64(seed, MetroPart),
    VMSTATE_UINT64(random, MetroPart),
    VMSTATE_UINT64(connections, MetroPart),
    VMSTATE_UINT64(flipped_bits, MetroPart),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription vmstate_part = {
    .name = TYPE_METRO_PART,
    .post_load = part_post_load,
    .fields = part_fields,
};

static const VMStateField wire_fields[] = {
    VMSTATE_STRUCT(part, MetroWire, 0, vmstate_part, MetroPart),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription vmstate_wire = {
    .name = TYPE_METRO_WIRE,
    .fields = wire_fields,
};

static const VMStateField router_fields[] = {
    VMSTATE_STRUCT(part, MetroRouter, 0, vmstate_part, MetroPart),
    VMSTATE_BOOL(out_of_step, MetroRouter),
    VMSTATE_UINT64(choices, MetroRouter),
    VMSTATE_UINT64(blocked, MetroRouter),
    VMSTATE_STRUCT_ARRAY(outputs, MetroRouter, METRO_OUTPUTS, 0, vmstate_wire,
                         MetroWire),
    VMSTATE_END_OF_LIST(),
};

const VMStateDescription vmstate_metro_router = {
    .name = TYPE_METRO_ROUTER,
    .fields = router_fields,
};

static const TypeInfo part_types[] = {
    {
        .name = TYPE_METRO_PART,
        .parent = TYPE_OBJECT,
        .instance_size = sizeof(MetroPart),
        .class_init = part_class_init,
        .abstract = true,
    },
    {
        .name = TYPE_METRO_ROUTER,
        .parent = TYPE_METRO_PART,
        .instance_size = sizeof(MetroRouter),
        .class_init = router_class_init,
    },
    {
        .name = TYPE_METRO_WIRE,
        .parent = TYPE_METRO_PART,
        .instance_size = sizeof(MetroWire),
        .class_init = wire_class_init,
    },
};

DEFINE_TYPES(part_types)
