/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario/steps.h"

#include "base/spelling.h"
#include "scenario/command.h"
#include "scenario/condition.h"
#include "topology/reader.h"

#define MAX_STEPS        4096
#define SECONDS_TO_RETRY 60

enum {
    /* A step has at most one of these. */
    RUN,
    BACKPLANE,
    CUT,
    MEND,
    STOP,
    START,
    RESTART,
    RESET,
    PAUSE,
    RESUME,
    SAVE,
    RESTORE,
    SLEEP,
    FINISH,
    INTERRUPT,
    ACTIONS,

    NAME = ACTIONS,
    NODE,
    EXPECT,
    UNTIL,
    REJECT,
    STATUS,
    RETRY,
    TIMEOUT,
    BACKGROUND,
    KEYS,
};

static const char *const keys[KEYS] = {
    "run",     "backplane", "cut",       "mend",   "stop",    "start",
    "restart", "reset",     "pause",     "resume", "save",    "restore",
    "sleep",   "finish",    "interrupt", "name",   "node",    "expect",
    "until",   "reject",    "status",    "retry",  "timeout", "background",
};

static void invocation_free(void *opaque)
{
    Invocation *invocation = opaque;

    g_free(invocation->label);
    g_strfreev(invocation->words);
    g_free(invocation);
}

void step_free(void *opaque)
{
    Step *step = opaque;

    g_ptr_array_unref(step->invocations);
    g_ptr_array_unref(step->expected);
    g_ptr_array_unref(step->rejected);
    g_ptr_array_unref(step->conditions);
    g_free(step->title);
    g_free(step);
}

static void invoke(const Topology *topology, Step *step, Entry place,
                   const char *label, const char *const *words)
{
    Invocation invocation = { g_strdup(label), g_strdupv((GStrv)words) };
    g_autoptr(GError) error = NULL;

    g_ptr_array_add(step->invocations,
                    g_memdup2(&invocation, sizeof(invocation)));
    if (!check_step_command(topology, words, &error)) {
        entry_fail(place, "%s: %s", place.key, error->message);
    }
}

static GPtrArray *read_words(Entry entry)
{
    g_autoptr(GArray) items = entry_one_or_more(entry);
    GPtrArray *words = strings_new();

    FOREACH_ENTRY(item, items) {
        add_printf(words, "%s", entry_text(*item));
    }
    if (!words->len) {
        entry_fail(entry, "%s: the list is empty", entry.key);
    }
    return words;
}

static void run_on(const Topology *topology, Step *step, const Entry *fields,
                   const char *name, const char *command)
{
    const Machine *machine = topology_machine(topology, name, NULL);

    invoke(topology, step, fields[NODE], name,
           WORDS("exec", name, "--", command));
    if (machine && !machine->has_monitor) {
        entry_fail(fields[NODE], "node: %s takes no commands", name);
    } else if (machine && !machine->is_linux && strchr(command, '\n')) {
        entry_fail(fields[RUN], "run: a firmware takes one command a step");
    }
}

static char *read_run(const Topology *topology, Step *step, const Entry *fields)
{
    g_autofree char *command = g_strstrip(g_strdup(entry_text(fields[RUN])));
    g_autoptr(GPtrArray) texts = NULL;
    g_autofree char *nodes = NULL;

    if (!fields[NODE].value) {
        entry_fail(fields[RUN], "run: say where, with 'node'");
    } else if (!*command) {
        entry_fail(fields[RUN], "run: the command is empty");
    }
    texts = read_words(fields[NODE]);
    FOREACH(char, text, texts) {
        g_autoptr(GPtrArray) names = expand_names(fields[NODE], text);

        if (step->invocations->len + names->len > MAX_NODES) {
            entry_fail(fields[NODE], "node: at most %d", MAX_NODES);
            break;
        }
        FOREACH(char, name, names) {
            run_on(topology, step, fields, name, command);
        }
    }
    nodes = g_strjoinv(" ", (GStrv)texts->pdata);
    return g_strdup_printf("%s: %s", nodes, command);
}

/* A list has one argument an item; a text is split as a shell would. */
static char *read_backplane(const Topology *topology, Step *step, Entry entry)
{
    g_autoptr(GPtrArray) items = read_words(entry);
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = NULL;

    if (entry_is_list(entry)) {
        words = g_strdupv((GStrv)items->pdata);
    } else if (!g_shell_parse_argv(entry_text(entry), NULL, &words, &error)) {
        entry_fail(entry, "backplane: %s", error->message);
        return NULL;
    }
    invoke(topology, step, entry, "backplane", (const char *const *)words);
    return words_quote((const char *const *)words);
}

/* These commands take one node each. */
static void invoke_for_each(const Topology *topology, Step *step, Entry entry,
                            const GPtrArray *texts)
{
    FOREACH(char, text, texts) {
        g_autoptr(GPtrArray) names = expand_names(entry, text);

        if (step->invocations->len + names->len > MAX_NODES) {
            entry_fail(entry, "%s: at most %d", entry.key, MAX_NODES);
            return;
        }
        FOREACH(char, name, names) {
            invoke(topology, step, entry, name, WORDS("node", entry.key, name));
        }
    }
}

/* Each is short for a command. */
static char *read_verb(const Topology *topology, Step *step, Entry entry,
                       int action)
{
    g_autoptr(GPtrArray) names = read_words(entry);
    g_autoptr(GPtrArray) words = strings_new();
    g_autofree char *all = g_strjoinv(" ", (GStrv)names->pdata);

    if (action == SAVE || action == RESTORE) {
        invoke_for_each(topology, step, entry, names);
    } else if (action != CUT && action != MEND) {
        add_words(words, WORDS("node", keys[action]));
        add_words(words, (const char *const *)names->pdata);
        invoke(topology, step, entry, "backplane",
               (const char *const *)words->pdata);
    } else if (names->len > MAX_NODES) {
        entry_fail(entry, "%s: at most %d", entry.key, MAX_NODES);
    } else {
        FOREACH(char, name, names) {
            invoke(topology, step, entry, name,
                   WORDS("link", action == CUT ? "down" : "up", name));
        }
    }
    return g_strjoin(" ", keys[action], all, NULL);
}

/* UNFINISHED has the steps that are in the background by now. */
static char *read_join(GPtrArray *unfinished, Step *step, Entry entry)
{
    const char *name = entry_text(entry);
    g_autoptr(GPtrArray) names = strings_new();
    g_autofree char *hint = NULL;

    FOREACH(Step, other, unfinished) {
        if (g_str_equal(other->title, name)) {
            step->awaited = other;
            g_ptr_array_remove(unfinished, other);
            return g_strjoin(" ", entry.key, name, NULL);
        }
        add_printf(names, "%s", other->title);
    }
    hint = suggestion(name, (const char *const *)names->pdata);
    entry_fail(entry, "%s: no step '%s' is in the background%s", entry.key,
               name, hint);
    return NULL;
}

/* ACTIONS if there is none. */
static int find_action(const Entry *fields)
{
    int action = ACTIONS;

    for (int key = 0; key < ACTIONS; key++) {
        if (fields[key].value && action != ACTIONS) {
            entry_fail(fields[key],
                       "a step does one thing, but this has '%s' and '%s'; "
                       "start the next with '- '",
                       keys[action], keys[key]);
        } else if (fields[key].value) {
            action = key;
        }
    }
    return action;
}

/* Returns a title for the step. */
static char *read_action(const Topology *topology, GPtrArray *unfinished,
                         Step *step, const Entry *fields, int action)
{
    switch (action) {
    case RUN:
        return read_run(topology, step, fields);
    case BACKPLANE:
        return read_backplane(topology, step, fields[action]);
    case SLEEP:
        step->sleep = entry_quantity(fields[action], QUANTITY_TIMEOUT, 0);
        return g_strconcat("sleep ", entry_text(fields[action]), NULL);
    case FINISH:
    case INTERRUPT:
        step->interrupts = action == INTERRUPT;
        return read_join(unfinished, step, fields[action]);
    default:
        return read_verb(topology, step, fields[action], action);
    }
}

static void read_patterns(GPtrArray *patterns, Entry entry)
{
    g_autoptr(GArray) items = entry_one_or_more(entry);

    if (entry_is_mapping(entry)) {
        entry_fail(entry,
                   "%s: quote a pattern that has ': ', and give the "
                   "cluster's state a step of its own",
                   entry.key);
    } else if (entry.value && !items->len) {
        entry_fail(entry, "%s: the list is empty", entry.key);
    }
    FOREACH_ENTRY(item, items) {
        g_autoptr(GError) error = NULL;
        GRegex *regex = g_regex_new(entry_text(*item),
                                    G_REGEX_MULTILINE | G_REGEX_RAW, 0, &error);

        if (regex) {
            g_ptr_array_add(patterns, regex);
        } else {
            entry_fail(*item, "%s: '%s' is not a regular expression%s",
                       entry.key, entry_text(*item),
                       g_strrstr(error->message, ": ") ?: "");
        }
    }
}

static int read_status(Entry entry, int fallback)
{
    if (entry.value && g_ascii_isalpha(*entry_text(entry))) {
        return entry_either(entry, "any", "failure") ? EXIT_NOT_ZERO : EXIT_ANY;
    }
    return entry.value ? (int)entry_integer(entry, 0, G_MAXUINT8, 0) : fallback;
}

static void refuse(const Entry *fields, int key, bool wrong, const char *why)
{
    if (wrong && fields[key].value) {
        entry_fail(fields[key], "%s: %s", keys[key], why);
    }
}

/* A key that would check nothing is a mistake. */
static void check_keys(const Step *step, const Entry *fields, int action)
{
    static const int checks[] = { EXPECT, REJECT, STATUS, RETRY };
    bool has_output = action != SLEEP && action != ACTIONS;
    bool is_command = action == RUN || action == BACKPLANE;

    refuse(fields, NODE, action != RUN, "only for a step with 'run'");
    refuse(fields, UNTIL, fields[EXPECT].value, "a step has this or 'expect'");
    refuse(fields, UNTIL, !is_command && action != ACTIONS,
           "only with 'run' or 'backplane', or as a step of its own");
    refuse(fields, RETRY, !is_command, "only with 'run' or 'backplane'");
    refuse(fields, BACKGROUND, !is_command, "only with 'run' or 'backplane'");
    refuse(fields, BACKGROUND, step->in_background && !step->is_named,
           "give the step a 'name', by which to finish it");
    refuse(fields, EXPECT, action == SLEEP, "a sleep has no output");
    refuse(fields, REJECT, !has_output, "this step has no output");
    refuse(fields, STATUS, !has_output,
           "this is a command's exit status; write 'expect: {NAME: STATE}'");
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        refuse(fields, checks[i], step->in_background,
               "not in the background; the step that finishes it does the "
               "checking");
    }
}

static char *read_conditions(const Topology *topology, Step *step, Entry entry)
{
    g_autoptr(GArray) pairs = NULL;
    GString *title = g_string_new(entry.key);

    if (entry_is_mapping(entry)) {
        pairs = entry_pairs(entry);
        FOREACH_ENTRY(pair, pairs) {
            read_condition(topology, step->conditions, *pair);
            g_string_append_printf(title, "%s %s: %s",
                                   pair == (void *)pairs->data ? "" : ",",
                                   pair->key, entry_text(*pair));
        }
    }
    if (!step->conditions->len) {
        entry_fail(entry,
                   "this step does nothing: give it 'run', 'backplane', "
                   "'cut' or the like, or write 'expect: {NAME: STATE}'");
    }
    return g_string_free(title, false);
}

static void read_step(Topology *topology, GPtrArray *unfinished, Entry entry)
{
    Step *step = g_new0(Step, 1);
    g_autofree char *title = NULL;
    Entry fields[KEYS], wanted;
    int action;

    step->line = entry.line;
    step->invocations = g_ptr_array_new_full(1, invocation_free);
    step->expected = g_ptr_array_new_full(1, (GDestroyNotify)g_regex_unref);
    step->rejected = g_ptr_array_new_full(1, (GDestroyNotify)g_regex_unref);
    step->conditions = g_ptr_array_new_full(1, condition_free);
    g_ptr_array_add(topology->steps, step);

    entry_fields(entry, keys, KEYS, fields);
    action = find_action(fields);
    wanted = fields[fields[UNTIL].value ? UNTIL : EXPECT];
    step->is_named = fields[NAME].value;
    step->in_background =
        entry_quantity(fields[BACKGROUND], QUANTITY_SWITCH, 0);
    step->retries = entry_quantity(fields[RETRY], QUANTITY_SWITCH, 0) ||
                    fields[UNTIL].value;
    step->timeout = entry_quantity(fields[TIMEOUT], QUANTITY_TIMEOUT,
                                   step->retries ? SECONDS_TO_RETRY : 0);
    check_keys(step, fields, action);
    if (action == ACTIONS) {
        title = read_conditions(topology, step, wanted);
    } else {
        title = read_action(topology, unfinished, step, fields, action);
        read_patterns(step->expected, wanted);
        read_patterns(step->rejected, fields[REJECT]);
    }
    step->status = read_status(fields[STATUS], step->interrupts ? EXIT_ANY : 0);
    step->title = step->is_named ? g_strdup(entry_text(fields[NAME]))
                                 : abridge(title ?: "");
    if (step->in_background) {
        g_ptr_array_add(unfinished, step);
    }
}

void read_steps(Topology *topology, Entry steps)
{
    g_autoptr(GArray) items = entry_items(steps);
    g_autoptr(GPtrArray) unfinished = g_ptr_array_sized_new(1);

    if (items->len > MAX_STEPS) {
        entry_fail(steps, "there may be at most %d steps", MAX_STEPS);
    }
    FOREACH_ENTRY(item, items) {
        read_step(topology, unfinished, *item);
    }
    FOREACH(Step, step, unfinished) {
        document_fail(steps.document, step->line,
                      "'%s' goes into the background, so a later step must "
                      "'finish' or 'interrupt' it",
                      step->title);
    }
}
