/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cable as a QEMU device: its properties and its saved state. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qapi/qapi-types-sockets.h"
#include "qapi/visitor.h"
#include "hw/backplane/cable/internal.h"
#include "hw/backplane/common/vmstate.h"
#include "hw/qdev-properties.h"

#define MAX_DELAY_NS (60 * NANOSECONDS_PER_SECOND)
#define MAX_RATE     (1000ULL * 1000 * 1000 * 1000 * 1000)

/* A property that may be used while the machine runs. */
typedef struct LiveProperty {
    const char *name;
    size_t offset;
    const char *description;
    uint64_t limit;
} LiveProperty;

static const LiveProperty chances[] = {
    { "bit-error-rate", offsetof(Cable, line.bit_error_rate),
      "chance that a bit sent is flipped" },
    { "loss", offsetof(Cable, line.loss), "chance that a frame sent is lost" },
};

static const LiveProperty settings[] = {
    { "delay-ns", offsetof(Cable, line.delay_ns), "delay of every frame sent",
      MAX_DELAY_NS },
    { "jitter-ns", offsetof(Cable, line.jitter_ns),
      "greatest random addition to the delay", MAX_DELAY_NS },
    { "rate", offsetof(Cable, line.rate), "limit in bit/s, or 0 for none",
      MAX_RATE },
    { "seed", offsetof(Cable, line.seed),
      "seed of the faults; setting it starts their sequence again",
      UINT64_MAX },
};

static const LiveProperty switches[] = {
    { "cut", offsetof(Cable, cut), "take the carrier down at both ends" },
    { "pace", offsetof(Cable, line.pace), "send at the link's modelled rate" },
    { "checksums", offsetof(Cable, checksums),
      "compute checksums even when no fault could spoil them" },
};

static const LiveProperty counters[] = {
    { "tx-frames", offsetof(Cable, counters.tx_frames), "frames sent" },
    { "tx-bytes", offsetof(Cable, counters.tx_bytes), "payload bytes sent" },
    { "rx-frames", offsetof(Cable, counters.rx_frames), "frames received" },
    { "rx-bytes", offsetof(Cable, counters.rx_bytes),
      "payload bytes received" },
    { "lost-frames", offsetof(Cable, counters.lost_frames),
      "frames that a fault destroyed" },
    { "flipped-bits", offsetof(Cable, counters.flipped_bits),
      "bits that a fault flipped" },
    { "corrupted-packets", offsetof(Cable, aim.corrupted),
      "packets that 'aim' corrupted" },
    { "dropped-packets", offsetof(Cable, aim.dropped),
      "packets that 'aim' dropped" },
    { "captured-packets", offsetof(Cable, capture.captured),
      "packets that went into a capture" },
    { "capture-drops", offsetof(Cable, capture.dropped),
      "packets left out of a capture whose reader was slow" },
    { "connections", offsetof(Cable, counters.connections), "peers accepted" },
    { "refusals", offsetof(Cable, counters.refusals),
      "peers dropped for want of the key, or for a bad greeting or frame" },
    { "hang-ups", offsetof(Cable, counters.hang_ups),
      "accepted peers that closed their socket, or died" },
};

static void *field_of(Object *obj, const LiveProperty *property)
{
    return (char *)obj + property->offset;
}

static void get_chance(Object *obj, Visitor *v, const char *name, void *opaque,
                       Error **errp)
{
    visit_type_number(v, name, field_of(obj, opaque), errp);
}

void cable_set_chance(Visitor *v, const char *name, Chance *chance,
                      Error **errp)
{
    double value;

    if (!visit_type_number(v, name, &value, errp)) {
        return;
    }
    if (!cable_is_chance(value)) {
        error_setg(errp, "'%s' must be from 0 to 1, not %g", name, value);
        return;
    }
    chance->value = value;
}

static void set_chance(Object *obj, Visitor *v, const char *name, void *opaque,
                       Error **errp)
{
    cable_set_chance(v, name, field_of(obj, opaque), errp);
}

static void get_number(Object *obj, Visitor *v, const char *name, void *opaque,
                       Error **errp)
{
    visit_type_uint64(v, name, field_of(obj, opaque), errp);
}

static void set_number(Object *obj, Visitor *v, const char *name, void *opaque,
                       Error **errp)
{
    const LiveProperty *property = opaque;
    Cable *cable = CABLE(obj);
    CableLine *line = &cable->line;
    uint64_t old_rate = cable_line_rate(cable);
    uint64_t *field = field_of(obj, property);
    uint64_t value;

    if (!visit_type_uint64(v, name, &value, errp)) {
        return;
    }
    if (value > property->limit) {
        error_setg(errp, "'%s' must be at most %" PRIu64 ", not %" PRIu64, name,
                   property->limit, value);
        return;
    }
    *field = value;
    if (field == &line->seed) {
        line->random = value;
    }
    if (cable_line_rate(cable) != old_rate) {
        cable_line_retime(cable);
    }
}

static void get_switch(Object *obj, Visitor *v, const char *name, void *opaque,
                       Error **errp)
{
    visit_type_bool(v, name, field_of(obj, opaque), errp);
}

static void set_switch(Object *obj, Visitor *v, const char *name, void *opaque,
                       Error **errp)
{
    Cable *cable = CABLE(obj);
    bool was_cut = cable->cut;

    visit_type_bool(v, name, field_of(obj, opaque), errp);
    if (cable->cut != was_cut && DEVICE(obj)->realized) {
        cable_restart_carrier(cable);
    }
}

static void get_queued_bytes(Object *obj, Visitor *v, const char *name,
                             void *opaque, Error **errp)
{
    Cable *cable = CABLE(obj);
    uint64_t bytes = cable->transport.unsent.offset + cable->line.held_bytes;

    visit_type_uint64(v, name, &bytes, errp);
}

static bool get_up(Object *obj, Error **errp)
{
    return CABLE(obj)->port.up;
}

static char *get_error(Object *obj, Error **errp)
{
    return g_strdup(CABLE(obj)->error ?: "");
}

static char *get_last_refusal(Object *obj, Error **errp)
{
    return g_strdup(CABLE(obj)->last_refusal ?: "");
}

static void add_properties(ObjectClass *klass, const LiveProperty *properties,
                           size_t count, const char *type,
                           ObjectPropertyAccessor *get,
                           ObjectPropertyAccessor *set)
{
    for (const LiveProperty *p = properties; p < properties + count; p++) {
        object_class_property_add(klass, p->name, type, get, set, NULL,
                                  (void *)p);
        object_class_property_set_description(klass, p->name, p->description);
    }
}

static int cable_post_load(void *opaque, int version)
{
    Cable *cable = opaque;
    const CableLine *line = &cable->line;

    cable->restored = true;
    return saved_state_verdict(DEVICE(cable),
        unless(cable_is_chance(line->bit_error_rate.value) &&
               cable_is_chance(line->loss.value), "a chance")
        ?: unless(line->delay_ns <= MAX_DELAY_NS &&
                  line->jitter_ns <= MAX_DELAY_NS, "its delay")
        ?: unless(line->rate <= MAX_RATE, "its rate"));
}

static const VMStateField cable_fields[] = {
    VMSTATE_BOOL(port.up, Cable),
    VMSTATE_BOOL(cut, Cable),
    VMSTATE_BOOL(checksums, Cable),
    VMSTATE_UINT64(line.bit_error_rate.bits, Cable),
    VMSTATE_UINT64(line.loss.bits, Cable),
    VMSTATE_UINT64(line.delay_ns, Cable),
    VMSTATE_UINT64(line.jitter_ns, Cable),
    VMSTATE_UINT64(line.rate, Cable),
    VMSTATE_BOOL(line.pace, Cable),
    VMSTATE_UINT64(line.seed, Cable),
    VMSTATE_UINT64(line.random, Cable),
    VMSTATE_UINT64(counters.tx_frames, Cable),
    VMSTATE_UINT64(counters.tx_bytes, Cable),
    VMSTATE_UINT64(counters.rx_frames, Cable),
    VMSTATE_UINT64(counters.rx_bytes, Cable),
    VMSTATE_UINT64(counters.lost_frames, Cable),
    VMSTATE_UINT64(counters.flipped_bits, Cable),
    VMSTATE_UINT64(counters.connections, Cable),
    VMSTATE_UINT64(counters.refusals, Cable),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription vmstate_cable = {
    .name = TYPE_CABLE,
    .version_id = 1,
    .minimum_version_id = 1,
    .post_load = cable_post_load,
    .fields = cable_fields,
    .subsections =
        (const VMStateDescription *const[]){ &vmstate_cable_aim, NULL },
};

/* A cable is outside the machine: a reboot does not touch it. */
static void cable_realize(DeviceState *dev, Error **errp)
{
    Cable *cable = CABLE(dev);

    if (cable->capture.first_path &&
        !cable_capture_start(cable, cable->capture.first_path, errp)) {
        return;
    }
    if (!cable_key_realize(cable, errp) ||
        !cable_transport_realize(cable, errp)) {
        cable_capture_stop(cable);
        return;
    }
    cable->port.ops = &cable_port_ops;
    cable_line_realize(cable);
    cable_protocol_realize(cable);
    cable_wait_register(cable);
}

/* A cable is never unplugged, so only one that failed to realize gets here. */
static void cable_finalize(Object *obj)
{
    Cable *cable = CABLE(obj);

    qapi_free_SocketAddress(cable->transport.address);
    g_clear_pointer(&cable->key.hmac, g_hmac_unref);
    g_free(cable->capture.first_path);
}

static Port *cable_get_port(Object *obj)
{
    return &CABLE(obj)->port;
}

static const Property cable_properties[] = {
    DEFINE_PROP_STRING("listen", Cable, transport.listen),
    DEFINE_PROP_STRING("connect", Cable, transport.connect),
    DEFINE_PROP_LINK("peer", Cable, transport.peer, TYPE_CABLE, Cable *),
    DEFINE_PROP_STRING("key-secret", Cable, key.secret),
    DEFINE_PROP_STRING("link-name", Cable, key.link_name),
    DEFINE_PROP_UINT32("host-timeout-ms", Cable, key.timeout_ms,
                       CABLE_DEFAULT_TIMEOUT_MS),
};

static void cable_class_init(ObjectClass *klass, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(klass);

    dc->desc = "One end of a Backplane cable";
    dc->realize = cable_realize;
    dc->hotpluggable = false;
    dc->vmsd = &vmstate_cable;
    set_bit(DEVICE_CATEGORY_NETWORK, dc->categories);
    PORT_PROVIDER_CLASS(klass)->get_port = cable_get_port;

    device_class_set_props(dc, cable_properties);
    add_properties(klass, chances, ARRAY_SIZE(chances), "number", get_chance,
                   set_chance);
    add_properties(klass, settings, ARRAY_SIZE(settings), "uint64", get_number,
                   set_number);
    add_properties(klass, switches, ARRAY_SIZE(switches), "bool", get_switch,
                   set_switch);
    add_properties(klass, counters, ARRAY_SIZE(counters), "uint64", get_number,
                   NULL);
    object_class_property_add(klass, "queued-bytes", "uint64", get_queued_bytes,
                              NULL, NULL, NULL);
    object_class_property_add_bool(klass, "up", get_up, NULL);
    object_class_property_add_str(klass, "error", get_error, NULL);
    object_class_property_add_str(klass, "last-refusal", get_last_refusal,
                                  NULL);
    object_class_property_add_str(klass, "aim", cable_get_aim, cable_set_aim);
    object_class_property_set_description(
        klass, "aim",
        "a fault for chosen packets, such as drop,type=reply,nth=3");
    object_class_property_add_str(klass, "capture", cable_get_capture,
                                  cable_set_capture);
    object_class_property_set_description(
        klass, "capture",
        "file or FIFO that gets what this end sends, as pcapng");
}

static InterfaceInfo cable_interfaces[] = { { TYPE_PORT_PROVIDER }, {} };

static const TypeInfo cable_types[] = {
    {
        .name = TYPE_CABLE,
        .parent = TYPE_DEVICE,
        .instance_size = sizeof(Cable),
        .instance_finalize = cable_finalize,
        .class_init = cable_class_init,
        .interfaces = cable_interfaces,
    },
};

DEFINE_TYPES(cable_types)
