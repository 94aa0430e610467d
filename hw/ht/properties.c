/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a link end reports to whoever watches the machine. */
#include "qemu/osdep.h"
#include "qapi/visitor.h"
#include "hw/backplane/ht/end.h"

static void visit_if_running(const HtEnd *end, Visitor *v, const char *name,
                             uint32_t value, Error **errp)
{
    value = end->running ? value : 0;
    visit_type_uint32(v, name, &value, errp);
}

static void get_width_in(Object *obj, Visitor *v, const char *name,
                         void *opaque, Error **errp)
{
    const HtEnd *end = opaque;

    visit_if_running(end, v, name, ht_width_bits(end->width_in), errp);
}

static void get_width_out(Object *obj, Visitor *v, const char *name,
                          void *opaque, Error **errp)
{
    const HtEnd *end = opaque;

    visit_if_running(end, v, name, ht_width_bits(end->ours.width), errp);
}

static void get_mhz(Object *obj, Visitor *v, const char *name, void *opaque,
                    Error **errp)
{
    const HtEnd *end = opaque;

    visit_if_running(end, v, name, ht_frequency_mhz(end->ours.frequency), errp);
}

void ht_end_add_properties(HtEnd *end, Object *owner, const char *prefix)
{
    static const struct {
        const char *name;
        ObjectPropertyAccessor *get;
    } speeds[] = {
        { "active-width-in", get_width_in },
        { "active-width-out", get_width_out },
        { "active-mhz", get_mhz },
    };
    const struct {
        const char *name;
        const uint64_t *value;
    } counts[] = {
        { "tx-packets", &end->counts.tx_packets },
        { "rx-packets", &end->counts.rx_packets },
        { "errors", &end->counts.errors },
        { "rx-dropped", &end->counts.rx_dropped },
    };

    for (size_t i = 0; i < ARRAY_SIZE(speeds); i++) {
        g_autofree char *name = g_strconcat(prefix, speeds[i].name, NULL);

        object_property_add(owner, name, "uint32", speeds[i].get, NULL, NULL,
                            end);
    }
    for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
        g_autofree char *name = g_strconcat(prefix, counts[i].name, NULL);

        object_property_add_uint64_ptr(owner, name, counts[i].value,
                                       OBJ_PROP_FLAG_READ);
    }
}
