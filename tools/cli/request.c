/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/request.h"

#include "commands/commands.h"
#include "topology/topology.h"

#define MAX_OPTIONS 16

static const Command *const command_lists[] = {
    boot_commands, exec_commands,  watch_commands,   gdb_commands,
    node_commands, link_commands,  device_commands,  status_commands,
    top_commands,  graph_commands, capture_commands, decode_commands,
};

static const Option common_options[] = {
    { "cluster", 0, "NAME", "The cluster's name; also $BACKPLANE_CLUSTER" },
    { "help", 'h', NULL, "Show this help" },
    {},
};

static GPtrArray *commands_named(const char *first_word)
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

static char *synopsis(const Command *command)
{
    return g_strchomp(
        g_strjoin(" ", command->name, command->operands, command->tail, NULL));
}

static char *overview(const GPtrArray *commands)
{
    GString *text = g_string_new("Usage: backplane COMMAND [OPTION...]\n\n");

    FOREACH(const Command, command, commands) {
        g_autofree char *usage = synopsis(command);

        g_string_append_printf(text, "  %-26s%s\n", usage, command->summary);
    }
    g_string_append(text,
                    "\nSee 'backplane COMMAND --help' for its options.\n");
    return g_string_free(text, false);
}

static GArray *list_options(const Command *command)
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

/* Takes the options out of WORDS, whose first is skipped. */
static bool parse_options(Request *request, GStrv *words, bool stop_at_operand,
                          GError **error)
{
    const Command *command = request->command;
    g_autoptr(GArray) options = list_options(command);
    g_autofree char *usage = synopsis(command);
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
        return false;
    }
    for (unsigned i = 0; i < options->len; i++) {
        if (flags[i] || values[i]) {
            g_hash_table_insert(request->options, (char *)entries[i].long_name,
                                values[i] ?: g_strdup(""));
        }
    }
    if (request_option(request, "help")) {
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
    unsigned most = strstr(operands, "...") ? G_MAXUINT : !!*operands;
    unsigned count = g_strv_length(request->operands);
    g_autofree char *usage = synopsis(command);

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
    g_autoptr(GPtrArray) commands = NULL;
    bool helping = asks_for_help(first);

    if (helping) {
        g_free(first);
        first = take_name(words);
        add_printf(words, "--help");
    }
    commands = commands_named(first);
    if (!commands->len) {
        return fail(error, "there is no command '%s'; see 'backplane --help'",
                    first);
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
    choices = overview(commands);
    if (asks_for_help(second)) {
        request->help = g_steal_pointer(&choices);
        return true;
    }
    return fail(error, "which command?\n%s", g_strchomp(choices));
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
