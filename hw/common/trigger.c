/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Picks which of a series of packets, DMAs or interrupts a fault strikes. */
#include "qemu/osdep.h"
#include <math.h>
#include "qapi/error.h"
#include "qemu/keyval.h"
#include "qobject/qdict.h"
#include "backplane/random.h"
#include "hw/backplane/common/trigger.h"

double random_fraction(uint64_t *random)
{
    return ldexp((bp_random(random) >> 11) + 1, -53);
}

bool trigger_fires(Trigger *trigger)
{
    if (!trigger->left) {
        return false;
    }
    if (trigger->skip) {
        trigger->skip--;
        return false;
    }
    if (random_fraction(&trigger->random) > trigger->chance.value) {
        return false;
    }
    trigger->left -= trigger->left != TRIGGER_ALWAYS;
    return true;
}

static bool is_valid(const Trigger *trigger)
{
    return trigger->chance.value >= 0 && trigger->chance.value <= 1;
}

static char *take_text(QDict *keys, const char *key)
{
    char *text = g_strdup(qdict_get_try_str(keys, key));

    if (text) {
        qdict_del(keys, key);
    }
    return text;
}

/* Leaves VALUE alone if the key is missing. */
static bool take_number(QDict *keys, const char *key, uint64_t least,
                        uint64_t *value, Error **errp)
{
    g_autofree char *text = take_text(keys, key);

    if (text &&
        !g_ascii_string_to_unsigned(text, 10, least, UINT64_MAX, value, NULL)) {
        error_setg(errp,
                   "'%s' must be a whole number from %" PRIu64 ", not '%s'",
                   key, least, text);
        return false;
    }
    return true;
}

/* A fault with a chance goes on until it is cleared, unless it has a count. */
static bool take_chance(QDict *keys, Trigger *trigger, Error **errp)
{
    g_autofree char *text = take_text(keys, "chance");
    char *end;

    if (!text) {
        return true;
    }
    trigger->left = TRIGGER_ALWAYS;
    trigger->chance.value = g_ascii_strtod(text, &end);
    if (end == text || *end || !is_valid(trigger)) {
        error_setg(errp, "'chance' must be from 0 to 1, not '%s'", text);
        return false;
    }
    return true;
}

static bool take_count(QDict *keys, Trigger *trigger, Error **errp)
{
    if (!g_strcmp0(qdict_get_try_str(keys, "count"), "all")) {
        qdict_del(keys, "count");
        trigger->left = TRIGGER_ALWAYS;
    }
    return take_number(keys, "count", 1, &trigger->left, errp);
}

bool trigger_parse(const char *text, uint64_t default_seed, Trigger *trigger,
                   char **what, char **type, Error **errp)
{
    g_autoptr(QDict) keys = NULL;
    uint64_t nth = 1;

    *trigger = (Trigger){ .chance.value = 1, .random = default_seed };
    if (!*text) {
        return true;
    }
    trigger->left = 1;
    keys = keyval_parse(text, "what", NULL, errp);
    if (!keys || !take_number(keys, "nth", 1, &nth, errp) ||
        !take_number(keys, "seed", 0, &trigger->random, errp) ||
        !take_chance(keys, trigger, errp) || !take_count(keys, trigger, errp)) {
        return false;
    }
    trigger->skip = nth - 1;
    *what = take_text(keys, "what") ?: g_strdup("");
    if (type) {
        *type = take_text(keys, "type");
    }
    if (qdict_size(keys)) {
        error_setg(errp, "'%s' is not one of %snth, count, chance and seed",
                   qdict_entry_key(qdict_first(keys)), type ? "type, " : "");
        return false;
    }
    return true;
}

char *trigger_format(const Trigger *trigger, const char *what)
{
    GString *text;

    if (!trigger_is_armed(trigger)) {
        return g_strdup("");
    }
    text = g_string_new(what);
    if (trigger->skip) {
        g_string_append_printf(text, ",nth=%" PRIu64, trigger->skip + 1);
    }
    if (trigger->left == TRIGGER_ALWAYS) {
        g_string_append(text, ",count=all");
    } else {
        g_string_append_printf(text, ",count=%" PRIu64, trigger->left);
    }
    if (trigger->chance.value < 1) {
        g_string_append_printf(text, ",chance=%g", trigger->chance.value);
    }
    return g_string_free(text, false);
}

static int trigger_post_load(void *opaque, int version)
{
    return is_valid(opaque) ? 0 : -EINVAL;
}

const VMStateDescription vmstate_trigger = {
    .name = "backplane-trigger",
    .post_load = trigger_post_load,
    .fields =
        (const VMStateField[]){
            VMSTATE_UINT64(skip, Trigger),
            VMSTATE_UINT64(left, Trigger),
            VMSTATE_UINT64(chance.bits, Trigger),
            VMSTATE_UINT64(random, Trigger),
            VMSTATE_END_OF_LIST(),
        },
};
