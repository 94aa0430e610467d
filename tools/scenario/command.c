/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario/command.h"

#include "base/spelling.h"
#include "cli/request.h"
#include "topology/metro.h"

static bool check_nodes(const Topology *topology, const char *text,
                        GError **error)
{
    g_autoptr(GPtrArray) names = names_in(text, error);

    for (unsigned i = 0; names && i < names->len; i++) {
        if (!topology_machine(topology, names->pdata[i], error)) {
            return false;
        }
    }
    return names;
}

/* NAME is NODE.DEVICE or, if that will do, NODE. */
static bool check_device(const Topology *topology, const char *name,
                         bool node_will_do, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(name, ".", 2);
    const Machine *machine = topology_machine(topology, parts[0] ?: "", error);

    if (machine && parts[1]) {
        return machine_device(machine, parts[1], error);
    }
    return machine &&
           (node_will_do ||
            fail(error, "'%s' is not a device: write NODE.DEVICE", name));
}

/* By what the command's usage calls it. */
static bool check_operand(const Topology *topology, const char *kind,
                          const char *operand, GError **error)
{
    if (g_str_equal(kind, "NODE")) {
        return check_nodes(topology, operand, error);
    }
    if (strstr(kind, "DEVICE")) {
        return check_device(topology, operand, *kind == 'N', error);
    }
    if (g_str_equal(kind, "PART") ||
        (g_str_equal(kind, "END") && names_part(topology, operand))) {
        return topology_part(topology, operand, error);
    }
    return !g_str_equal(kind, "END") || topology_end(topology, operand, error);
}

static bool check_choice(const Option *option, const char *text, GError **error)
{
    g_autoptr(GPtrArray) choices = option_choices(option);
    const char *const *words = (const char *const *)choices->pdata;
    g_autofree char *hint = suggestion(text, words);
    g_autofree char *all = g_strjoinv(", ", (GStrv)words);
    guint64 number;

    if (g_strv_contains(words, text)) {
        return true;
    }
    if (*option->value == 'N' && strchr("|", option->value[1])) {
        return integer_parse(text, 0, G_MAXINT64, &number, error);
    }
    return !choices->len ||
           fail(error, "'%s'%s is not one of %s", text, hint, all);
}

/* By what the help calls it, so far as that tells. */
static bool check_value(const Option *option, const char *text, GError **error)
{
    double value;

    for (int i = 0; i < FAULT_COUNT; i++) {
        if (g_str_equal(option->value, fault_kinds[i].example)) {
            return quantity_parse(fault_kinds[i].quantity, text, &value, error);
        }
    }
    if (g_str_equal(option->value, "TIME")) {
        return quantity_parse(QUANTITY_TIMEOUT, text, &value, error);
    }
    return check_choice(option, text, error);
}

static bool check_values(const Request *request, GError **error)
{
    g_autoptr(GArray) options = command_options(request->command);

    for (unsigned i = 0; i < options->len; i++) {
        const Option *option = &g_array_index(options, Option, i);
        const char *text = request_option(request, option->name);

        if (text && option->value && !check_value(option, text, error)) {
            g_prefix_error(error, "--%s: ", option->name);
            return false;
        }
    }
    return true;
}

bool check_step_command(const Topology *topology, const char *const *words,
                        GError **error)
{
    g_autoptr(Request) request = request_parse(words, error);
    g_autofree char *kind = NULL;
    unsigned count;

    if (!request || request->help) {
        return request;
    }
    if (request_option(request, "cluster") ||
        g_strv_contains(WORDS("run", "up", "check", "down"),
                        request->command->name)) {
        return fail(error, "a step acts within its own cluster, so it cannot "
                           "start, end or name one");
    }
    kind = command_operand(request->command);
    count = g_str_has_suffix(request->command->operands, " [FILE]")
                ? 1
                : g_strv_length(request->operands);
    for (unsigned i = 0; i < count; i++) {
        if (!check_operand(topology, kind, request->operands[i], error)) {
            return false;
        }
    }
    return check_values(request, error);
}
