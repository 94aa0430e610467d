/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "commands/trigger.h"

static bool add_number(GString *text, const Request *request, const char *name,
                       guint64 least, GError **error)
{
    const char *given = request_option(request, name);
    guint64 value;

    if (!given) {
        return true;
    }
    if (!integer_parse(given, least, G_MAXINT64, &value, error)) {
        g_prefix_error(error, "--%s: ", name);
        return false;
    }
    g_string_append_printf(text, ",%s=%" G_GUINT64_FORMAT, name, value);
    return true;
}

char *trigger_text(const Request *request, const char *what,
                   guint64 default_seed, GError **error)
{
    g_autoptr(GString) text = g_string_new(what);
    bool all = !g_strcmp0(request_option(request, "count"), "all");
    double chance;

    if (!add_number(text, request, "nth", 1, error) ||
        (!all && !add_number(text, request, "count", 1, error)) ||
        !add_number(text, request, "seed", 0, error) ||
        !request_quantity(request, "chance", QUANTITY_CHANCE, &chance, error)) {
        return NULL;
    }
    if (all) {
        g_string_append(text, ",count=all");
    }
    if (request_option(request, "chance")) {
        g_string_append_printf(text, ",chance=%.16g", chance);
    }
    if (!request_option(request, "seed")) {
        g_string_append_printf(text, ",seed=%" G_GUINT64_FORMAT, default_seed);
    }
    return g_strdup(text->str);
}
