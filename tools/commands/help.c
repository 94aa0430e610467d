/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `manual`, and `complete`, which tools/backplane.bash calls at each Tab. */
#include "cli/client.h"
#include "cli/manual.h"
#include "cluster/cluster.h"
#include "commands/commands.h"
#include "decode/formats.h"
#include "topology/metro.h"

#include <stdio.h>

static int call_manual(const Request *request)
{
    g_autofree char *page = manual_page();

    fputs(page, stdout);
    return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* A command line that is being typed. */
typedef struct Draft {
    const char *first_word;
    const Command *command;
    const char *cluster;
    Option unfilled; /* an option whose value is being typed */
    unsigned operands;
    bool in_tail;
    const char *partial;
} Draft;

static const Command *command_called(const char *first, const char *second)
{
    g_autoptr(GPtrArray) commands = commands_named(first);
    g_autofree char *name = g_strjoin(" ", first, second, NULL);

    FOREACH(const Command, command, commands) {
        if (g_str_equal(command->name, name)) {
            return command;
        }
    }
    return NULL;
}

static GArray *options_in(const Draft *draft)
{
    return command_options(draft->command ?: &(Command){});
}

static void take_option(Draft *draft, const char *word)
{
    g_autoptr(GArray) options = options_in(draft);

    for (unsigned i = 0; i < options->len; i++) {
        const Option *option = &g_array_index(options, Option, i);

        if (option->value &&
            (word[1] == '-' ? g_str_equal(word + 2, option->name)
                            : word[1] && word[1] == option->letter)) {
            draft->unfilled = *option;
        }
    }
}

static void take_word(Draft *draft, const char *word)
{
    if (draft->unfilled.name) {
        if (g_str_equal(draft->unfilled.name, "cluster")) {
            draft->cluster = word;
        }
        draft->unfilled = (Option){};
    } else if (g_str_equal(word, "--")) {
        draft->in_tail = true;
    } else if (*word == '-') {
        take_option(draft, word);
    } else if (draft->command) {
        draft->operands++;
    } else if (draft->first_word) {
        draft->command = command_called(draft->first_word, word);
    } else if (!g_str_equal(word, "help")) {
        draft->first_word = word;
        draft->command = command_called(word, NULL);
    }
}

/* The last word is the unfinished one. Bash makes "=" a word of its own. */
static Draft read_draft(GStrv words)
{
    Draft draft = { .partial = "" };

    for (; *words; words++) {
        if (g_str_equal(*words, "=")) {
            continue;
        }
        if (words[1]) {
            take_word(&draft, *words);
        } else {
            draft.partial = *words;
        }
    }
    return draft;
}

/* What the usage calls the word that is being typed; "" if none may come. */
static char *operand_wanted(const Draft *draft)
{
    g_auto(GStrv) kinds = g_strsplit(draft->command->operands, " ", -1);
    unsigned count = g_strv_length(kinds);
    Command rest = { .operands = "" };

    if (draft->operands < count) {
        rest.operands = kinds[draft->operands];
    } else if (count && strstr(kinds[count - 1], "...")) {
        rest.operands = kinds[count - 1];
    }
    return command_operand(&rest);
}

static char *those_that_fit(const GPtrArray *words, const Draft *draft)
{
    GString *text = g_string_new(NULL);

    FOREACH(char, word, words) {
        if (g_str_has_prefix(word, draft->partial)) {
            g_string_append_printf(text, "%s\n", word);
        }
    }
    return g_string_free(text, false);
}

static GPtrArray *values_of(const Option *option)
{
    GPtrArray *values =
        g_str_equal(option->name, "cluster") ? registry_list(NULL) : NULL;

    return values ?: option_choices(option);
}

static GPtrArray *option_names(const Draft *draft)
{
    g_autoptr(GArray) options = options_in(draft);
    GPtrArray *names = strings_new();

    for (unsigned i = 0; i < options->len; i++) {
        add_printf(names, "--%s", g_array_index(options, Option, i).name);
    }
    return names;
}

/* NULL if only the cluster knows. With no words, bash offers files. */
static GPtrArray *known_here(const Draft *draft)
{
    g_autofree char *kind = NULL;

    if (draft->in_tail) {
        return strings_new();
    }
    if (draft->unfilled.name) {
        return values_of(&draft->unfilled);
    }
    if (*draft->partial == '-') {
        return option_names(draft);
    }
    if (!draft->command) {
        return command_words(draft->first_word);
    }
    kind = operand_wanted(draft);
    if (g_str_equal(kind, "FORMAT")) {
        return decodable_formats();
    }
    return g_strv_contains(WORDS("", "TOPOLOGY", "FILE"), kind) ? strings_new()
                                                                : NULL;
}

static int call_complete(const Request *request)
{
    Draft draft = read_draft(request->tail);
    g_autoptr(GPtrArray) words = known_here(&draft);
    g_autofree char *text = words ? those_that_fit(words, &draft) : NULL;
    int socket;

    if (text) {
        fputs(text, stdout);
        return EXIT_SUCCESS;
    }
    socket = registry_connect(draft.cluster ?: request_cluster(request), NULL);
    return socket < 0 ? EXIT_SUCCESS : client_converse(request, socket);
}

static void add_names(GPtrArray *names, const Machine *machine,
                      const char *kind)
{
    bool is_end = g_str_equal(kind, "END");

    if (g_str_equal(kind, "NODE") || g_str_has_prefix(kind, "NODE[")) {
        add_printf(names, "%s", machine->name);
    }
    FOREACH(Device, device, machine->devices) {
        if (strstr(kind, "DEVICE") && !machine->holds_switches) {
            add_printf(names, "%s.%s", machine->name, device->name);
        }
        FOREACH(LinkEnd, end, device->ends) {
            if (is_end) {
                add_printf(names, "%s", end->name);
            }
        }
        if (device->network && (is_end || g_str_equal(kind, "PART"))) {
            FOREACH(Part, part, device->network->parts) {
                add_printf(names, "%s", part->name);
            }
        }
    }
}

static bool serve_complete(Cluster *cluster, Session *session, GError **error)
{
    Draft draft = read_draft(session->request->tail);
    g_autoptr(GPtrArray) names = strings_new();
    g_autofree char *kind = draft.command ? operand_wanted(&draft) : NULL;
    g_autofree char *text = NULL;

    FOREACH(Machine, machine, cluster->topology->machines) {
        add_names(names, machine, kind ?: "");
    }
    text = those_that_fit(names, &draft);
    session_print(session, "%s", text);
    return true;
}

const Command help_commands[] = {
    {
        .name = "manual",
        .operands = "",
        .summary = "Print the manual page",
        .call = call_manual,
    },
    {
        .name = "complete",
        .operands = "",
        .tail = "[-- WORD...]",
        .summary = "List what the last word may become, for a shell",
        .call = call_complete,
        .serve = serve_complete,
    },
    {},
};
