/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/request.h"

#include "backplane/split.h"
#include "base/spelling.h"
#include "cli/examples.h"
#include "commands/commands.h"
#include "topology/topology.h"

#define MAX_OPTIONS 16

static const Command *const command_lists[] = {
    boot_commands,   exec_commands,   watch_commands, gdb_commands,
    node_commands,   saved_commands,  link_commands,  device_commands,
    status_commands, top_commands,    graph_commands, capture_commands,
    decode_commands, keygen_commands, help_commands,
};

static const Option common_options[] = {
    { "cluster", 0, "NAME", "The cluster's name; also $BACKPLANE_CLUSTER" },
    { "help", 'h', NULL, "Show this help" },
    {},
};

GPtrArray *commands_named(const char *first_word)
{
    GPtrArray *found = g_ptr_array_sized_new(1);

    for (size_t i = 0; i < G_N_ELEMENTS(command_lists); i++) {
        for (const Command *c = command_lists[i]; c->name; c++) {
            g_autofree char *first = g_strndup(c->name, strcspn(c->name, " "));

            if (!first_word || g_str_equal(first, first_word)) {
                g_ptr_array_add(found, (void *)c);
            }
        }
    }
    return found;
}

GPtrArray *command_words(const char *first_word)
{
    g_autoptr(GPtrArray) commands = commands_named(first_word);
    GPtrArray *words = strings_new();

    FOREACH(const Command, command, commands) {
        g_auto(GStrv) name = g_strsplit(command->name, " ", 2);
        const char *word = name[!!first_word];

        if (word && !g_strv_contains((const char *const *)words->pdata, word)) {
            add_printf(words, "%s", word);
        }
    }
    return words;
}

char *command_synopsis(const Command *command)
{
    return g_strconcat(command->name, *command->operands ? " " : "",
                       command->operands, command->tail ? " " : "",
                       command->tail, NULL);
}

static char *overview(const GPtrArray *commands, const char *first_word)
{
    g_autofree char *examples = examples_help(first_word);
    GString *text = g_string_new("Usage: backplane COMMAND [OPTION...]\n\n");

    FOREACH(const Command, command, commands) {
        g_autofree char *usage = command_synopsis(command);

        g_string_append_printf(text, "  %-26s%s\n", usage, command->summary);
    }
    g_string_append_printf(
        text, "\n%s\nSee 'backplane COMMAND --help' for its options.\n",
        examples);
    return g_string_free(text, false);
}

GArray *command_options(const Command *command)
{
    GArray *options = g_array_new(false, false, sizeof(Option));

    for (const Option *o = command->options; o && o->name; o++) {
        g_array_append_val(options, *o);
    }
    for (int i = 0; command->takes_faults && i < FAULT_COUNT; i++) {
        const FaultKind *kind = &fault_kinds[i];
        Option option = { kind->name, 0, kind->example, kind->help };

        g_array_append_val(options, option);
    }
    for (const Option *o = common_options; o->name; o++) {
        g_array_append_val(options, *o);
    }
    g_assert(options->len <= MAX_OPTIONS);
    return options;
}

/* GLib's message ends with the option that it does not know. */
static void suggest_option(const GArray *options, GError **error)
{
    g_autoptr(GError) cause = g_steal_pointer(error);
    g_autoptr(GPtrArray) names = strings_new();
    const char *given = strrchr(cause->message, ' ') + 1;
    g_autofree char *name = g_strndup(given, strcspn(given, "="));
    g_autofree char *hint = NULL;

    for (unsigned i = 0; i < options->len; i++) {
        add_printf(names, "--%s", g_array_index(options, Option, i).name);
    }
    hint = suggestion(name, (const char *const *)names->pdata);
    fail(error, "%s%s", cause->message, hint);
}

/* Takes the options out of WORDS, whose first is skipped. */
static bool parse_options(Request *request, GStrv *words, bool stop_at_operand,
                          GError **error)
{
    const Command *command = request->command;
    g_autoptr(GArray) options = command_options(command);
    g_autofree char *usage = command_synopsis(command);
    g_autoptr(GOptionContext) context = g_option_context_new(usage);
    GOptionEntry entries[MAX_OPTIONS + 1] = {};
    gboolean flags[MAX_OPTIONS] = {};
    char *values[MAX_OPTIONS] = {};

    for (unsigned i = 0; i < options->len; i++) {
        const Option *option = &g_array_index(options, Option, i);

        entries[i] = (GOptionEntry){
            .long_name = option->name,
            .short_name = option->letter,
            .arg = option->value ? G_OPTION_ARG_FILENAME : G_OPTION_ARG_NONE,
            .arg_data = option->value ? (void *)&values[i] : &flags[i],
            .description = option->help,
            .arg_description = option->value,
        };
    }
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_help_enabled(context, false);
    g_option_context_set_strict_posix(context, stop_at_operand);
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse_strv(context, words, error)) {
        if (error && (*error)->code == G_OPTION_ERROR_UNKNOWN_OPTION &&
            strstr((*error)->message, " --")) {
            suggest_option(options, error);
        }
        return false;
    }
    for (unsigned i = 0; i < options->len; i++) {
        if (flags[i] || values[i]) {
            g_hash_table_insert(request->options, (char *)entries[i].long_name,
                                values[i] ?: g_strdup(""));
        }
    }
    if (request_option(request, "help")) {
        g_autofree char *examples = examples_help(command->name);

        g_option_context_set_description(context, g_strchomp(examples));
        request->help = g_option_context_get_help(context, true, NULL);
    }
    return true;
}

static bool needs_tail(const Command *command)
{
    return command->tail && *command->tail != '[';
}

static bool check_counts(const Request *request, GError **error)
{
    const Command *command = request->command;
    const char *operands = command->operands;
    unsigned least = *operands && *operands != '[';
    g_auto(GStrv) kinds = g_strsplit(operands, " ", -1);
    unsigned most = strstr(operands, "...") ? G_MAXUINT : g_strv_length(kinds);
    unsigned count = g_strv_length(request->operands);
    g_autofree char *usage = command_synopsis(command);

    if (count < least || count > most ||
        (*request->tail ? !command->tail : needs_tail(command))) {
        return fail(error, "usage: backplane %s", usage);
    }
    return true;
}

/* WORDS lacks the command's name. */
static bool parse_arguments(Request *request, GPtrArray *words, GError **error)
{
    g_auto(GStrv) head = NULL;
    unsigned dashes = words->len;
    bool has_dashes =
        g_ptr_array_find_with_equal_func(words, "--", g_str_equal, &dashes);
    /* As in "exec a ls -l". */
    bool tail_follows = !has_dashes && needs_tail(request->command);

    request->tail = g_strdupv((GStrv)words->pdata + dashes + has_dashes);
    g_ptr_array_set_size(words, dashes);
    g_ptr_array_insert(words, 0, g_strdup("backplane"));
    head = g_strdupv((GStrv)words->pdata);
    if (!parse_options(request, &head, tail_follows, error)) {
        return false;
    }
    if (tail_follows && head[1]) {
        g_strfreev(request->tail);
        request->tail = g_strdupv(head + 2);
        request->operands = g_strdupv((GStrv)WORDS(head[1]));
    } else {
        request->operands = g_strdupv(head + 1);
    }
    return request->help || check_counts(request, error);
}

/* Takes out the next word of a command's name, which --cluster may precede. */
static char *take_name(GPtrArray *words)
{
    for (unsigned i = 0; i < words->len; i++) {
        if (g_str_equal(words->pdata[i], "--cluster")) {
            i++;
        } else if (!g_str_has_prefix(words->pdata[i], "--cluster=")) {
            return g_ptr_array_steal_index(words, i);
        }
    }
    return NULL;
}

static bool asks_for_help(const char *word)
{
    return word && g_strv_contains(WORDS("help", "--help", "-h"), word);
}

/* Sets the request's command, or else its help. */
static bool find_command(Request *request, GPtrArray *words, GError **error)
{
    g_autofree char *first = take_name(words);
    g_autofree char *second = NULL;
    g_autofree char *choices = NULL;
    g_autofree char *hint = NULL;
    g_autoptr(GPtrArray) commands = NULL;
    bool helping = asks_for_help(first);

    if (helping) {
        g_free(first);
        first = take_name(words);
        add_printf(words, "--help");
    }
    commands = commands_named(first);
    if (!commands->len) {
        g_autoptr(GPtrArray) words_known = command_words(NULL);

        hint = suggestion(first, (const char *const *)words_known->pdata);
        return fail(error, "there is no command '%s'%s; see 'backplane --help'",
                    first, hint);
    }
    if (commands->len == 1) {
        request->command = commands->pdata[0];
        return true;
    }
    second = take_name(words);
    FOREACH(const Command, command, commands) {
        if (second && first &&
            g_str_equal(command->name + strlen(first) + 1, second)) {
            request->command = command;
            return true;
        }
    }
    choices = overview(commands, first);
    if (asks_for_help(second)) {
        request->help = g_steal_pointer(&choices);
        return true;
    }
    if (first && second) {
        g_autoptr(GPtrArray) words_known = command_words(first);

        hint = suggestion(second, (const char *const *)words_known->pdata);
    }
    return fail(error, "which command?%s\n%s", hint ?: "", g_strchomp(choices));
}

Request *request_parse(const char *const *words, GError **error)
{
    g_autoptr(Request) request = g_new0(Request, 1);
    g_autoptr(GPtrArray) rest = strings_new();

    request->words = g_strdupv((GStrv)words);
    request->options =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    add_words(rest, words);
    if (!find_command(request, rest, error) ||
        (request->command && !parse_arguments(request, rest, error))) {
        return NULL;
    }
    return g_steal_pointer(&request);
}

char *command_operand(const Command *command)
{
    const char *start = command->operands + (*command->operands == '[');
    size_t length = strspn(start, G_CSET_A_2_Z);

    /* Such as NODE.DEVICE, which is no NODE. */
    if (strchr(".[", start[length] ?: ' ') &&
        !g_str_has_prefix(start + length, "...")) {
        length = strcspn(start, " ");
    }
    return g_strndup(start, length);
}

GPtrArray *option_choices(const Option *option)
{
    g_auto(GStrv) words = g_strsplit(option->value, "|", -1);
    GPtrArray *choices = strings_new();

    for (GStrv word = words; words[1] && *word; word++) {
        if (g_ascii_islower(**word)) {
            add_printf(choices, "%s", *word);
        }
    }
    for (int i = 0; g_str_equal(option->value, "TYPE") && i < WIRE_TYPES; i++) {
        add_printf(choices, "%s", wire_type_names[i].name);
    }
    return choices;
}

void request_free(Request *request)
{
    g_hash_table_unref(request->options);
    g_strfreev(request->words);
    g_strfreev(request->operands);
    g_strfreev(request->tail);
    g_free(request->help);
    g_free(request);
}

const char *request_option(const Request *request, const char *name)
{
    return g_hash_table_lookup(request->options, name);
}

bool request_quantity(const Request *request, const char *name, Quantity kind,
                      double *value, GError **error)
{
    const char *text = request_option(request, name);

    if (text && !quantity_parse(kind, text, value, error)) {
        g_prefix_error(error, "--%s: ", name);
        return false;
    }
    return true;
}

const char *request_cluster(const Request *request)
{
    const char *name = g_getenv("BACKPLANE_CLUSTER");

    return request_option(request, "cluster") ?: name && *name ? name : NULL;
}

int request_failure_status(const Request *request)
{
    return request->command->failure_status ?: EXIT_FAILURE;
}
