/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The faults that a user can set, which open the paths of recovery. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "backplane/metro.h"
#include "rig.h"

typedef struct Fault {
    const char *property, *on, *off;
} Fault;

static const Fault cable_faults[] = {
    { "cut", "on", "off" },
    { "checksums", "on", "off" },
    { "pace", "on", "off" },
    { "loss", "0.2", "0" },
    { "bit-error-rate", "0.00002", "0" },
    { "bit-error-rate", "0.003", "0" },
    { "delay-ns", "100000", "0" },
    { "delay-ns", "10000000000", "0" },
    { "jitter-ns", "100000", "0" },
    { "rate", "1000000", "0" },
    { "aim", "drop,nth=2", "" },
    { "aim", "corrupt,count=3", "" },
};

static const Fault card_faults[] = {
    { "fail-dma", "any", "" },
    { "fail-dma", "read,nth=2", "" },
    { "fail-dma", "write", "" },
    { "fail-dma", "write,nth=2", "" },
    { "fail-dma", "any,chance=0.3,seed=1", "" },
    { "lose-irq", "any,count=2", "" },
    { "removed", "on", "off" },
};

static const Fault metro_faults[] = {
    { "cut", "on", "off" },
    { "disabled", "on", "off" },
    { "bit-error-rate", "0.003", "0" },
    { "out-of-step", "on", "off" },
};

typedef struct Setting {
    Object *object;
    const Fault *fault;
} Setting;

static GSList *settings;

/* Not every object takes every fault. */
static void set(Object *object, const Fault *fault, bool on)
{
    if (object_property_find(object, "seed")) {
        object_property_parse(object, "seed", "1", NULL);
    }
    if (object_property_parse(object, fault->property,
                              on ? fault->on : fault->off, NULL) &&
        on) {
        Setting setting = { object, fault };

        settings =
            g_slist_prepend(settings, g_memdup2(&setting, sizeof(setting)));
    }
}

void faults_clear(void)
{
    for (GSList *entry = settings; entry; entry = entry->next) {
        const Setting *setting = entry->data;

        object_property_parse(setting->object, setting->fault->property,
                              setting->fault->off, &error_abort);
    }
    g_slist_free_full(g_steal_pointer(&settings), g_free);
}

static Object *take_metro_part(Input *in, Object *network)
{
    unsigned stage = 1 + take_below(in, 3), router = take_below(in, 8);
    unsigned output = take_below(in, 2 * METRO_OUTPUTS);
    g_autofree char *name =
        output < METRO_OUTPUTS
            ? g_strdup_printf(METRO_WIRE_NAME, stage, router, output)
            : g_strdup_printf(METRO_ROUTER_NAME, stage, router);

    return object_resolve_path_component(network, name);
}

void set_fault(Input *in)
{
    unsigned kind = take_below(in, 4);
    bool on = !take_one_in(in, 4);

    if (kind == 0) {
        FuzzCard *card = TAKE_ITEM(in, rig->cards);
        const Fault *fault = &TAKE_FROM(in, card_faults);

        card->needs_enabling |= !strcmp(fault->property, "removed");
        set(OBJECT(card->pci), fault, on);
    } else if (kind == 1 && rig->target == &metro_target) {
        Object *part = take_metro_part(in, rig->switches->pdata[0]);

        if (part) {
            set(part, &TAKE_FROM(in, metro_faults), on);
        }
    } else {
        Object *cable = TAKE_ITEM(in, rig->cables);

        set(cable, &TAKE_FROM(in, cable_faults), on);
    }
}
