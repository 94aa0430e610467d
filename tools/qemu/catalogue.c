/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "qemu/catalogue.h"

#include "base/spelling.h"
#include "topology/reader.h"

/* The first group of each match of PATTERN in `QEMU -device QUESTION`. */
static GPtrArray *ask(const char *qemu, const char *question,
                      const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *answer = NULL;
    GPtrArray *words = strings_new();

    g_spawn_sync(NULL, (char **)WORDS(qemu, "-device", question), NULL,
                 G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &answer, NULL, NULL,
                 NULL);
    for (g_regex_match(regex, answer ?: "", 0, &match);
         g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_ptr_array_add(words, g_match_info_fetch(match, 1));
    }
    return words;
}

static bool lacks(const GPtrArray *words, const char *word)
{
    return words->len &&
           !g_strv_contains((const char *const *)words->pdata, word);
}

/* A counter or a state has no default, and is no text or link. */
static char *suggest_property(const char *qemu, const char *question,
                              const Device *device, const char *name)
{
    g_autoptr(GPtrArray) settable = ask(
        qemu, question, "^  (\\S+?)=<(?:str>|number>|link<|.*\\(default: )");
    g_autoptr(GPtrArray) fit = strings_new();

    FOREACH(char, word, settable) {
        if (!property_is_reserved(word)) {
            add_printf(fit, "%s", word);
        }
    }
    if (device->kind && device->kind->is_switch) {
        add_words(fit, SWITCH_KEYS);
    }
    return suggestion(name, (const char *const *)fit->pdata);
}

char *find_misspelling(const char *qemu, const Device *device, int *line)
{
    g_autofree char *question = g_strconcat(device->type, ",help", NULL);
    g_autoptr(GPtrArray) known = ask(qemu, question, "^  (\\S+?)=<");
    g_autofree char *hint = NULL;

    if (!known->len) {
        g_autoptr(GPtrArray) types =
            ask(qemu, "help", "^name \"(\\S+)\", bus PCI");

        hint = suggestion(device->type, (const char *const *)types->pdata);
        return lacks(types, device->type)
                   ? g_strdup_printf("there is no type of device '%s'%s",
                                     device->type, hint)
                   : NULL;
    }
    FOREACH(Property, property, device->properties) {
        if (lacks(known, property->name)) {
            hint = suggest_property(qemu, question, device, property->name);
            *line = property->line;
            return g_strdup_printf("%s has no property '%s'%s", device->type,
                                   property->name, hint);
        }
    }
    return NULL;
}
