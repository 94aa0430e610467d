/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the card reports to whoever watches the machine. */
#include "qemu/osdep.h"
#include "qapi/visitor.h"
#include "hw/backplane/mlink/internal.h"

static void get_backlog(Object *obj, Visitor *v, const char *name, void *link,
                        Error **errp)
{
    const Mlink *s = MLINK(obj);
    uint32_t backlog = mlink_is_sending(s) &&
                       (mlink_bidders(s) & BP_BIT(GPOINTER_TO_UINT(link)));

    visit_type_uint32(v, name, &backlog, errp);
}

static void get_destination(Object *obj, Visitor *v, const char *name,
                            void *opaque, Error **errp)
{
    uint8_t node = BP_GET(MLINK_OPERATION_DST, MLINK(obj)->sender.operation);

    visit_type_uint8(v, name, &node, errp);
}

static char *get_problem(Object *obj, Error **errp)
{
    unsigned problem = MLINK(obj)->sender.problem;

    return g_strdup(problem ? mlink_problem_name(problem) : "");
}

static void add_link_properties(Mlink *s, unsigned link)
{
    const MlinkCounts *of = &s->links[link].counts;
    const struct {
        const char *name;
        const uint64_t *value;
    } counts[] = {
        { "tx-packets", &of->tx_packets }, { "rx-packets", &of->rx_packets },
        { "errors", &of->errors },         { "retries", &of->retries },
        { "tx-dropped", &of->tx_dropped },
    };
    g_autofree char *backlog = g_strdup_printf("link%u-backlog", link);

    object_property_add(OBJECT(s), backlog, "uint32", get_backlog, NULL, NULL,
                        GUINT_TO_POINTER(link));
    for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
        g_autofree char *name =
            g_strdup_printf("link%u-%s", link, counts[i].name);

        object_property_add_uint64_ptr(OBJECT(s), name, counts[i].value,
                                       OBJ_PROP_FLAG_READ);
    }
}

void mlink_add_properties(Mlink *s)
{
    Object *obj = OBJECT(s);

    object_property_add(obj, "destination", "uint8", get_destination, NULL,
                        NULL, NULL);
    object_property_add_str(obj, "problem", get_problem, NULL);
    object_property_add_uint64_ptr(obj, "progress", &s->progress,
                                   OBJ_PROP_FLAG_READ);
    for (unsigned link = 0; link < MLINK_LINKS; link++) {
        add_link_properties(s, link);
    }
}
