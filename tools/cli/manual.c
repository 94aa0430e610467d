/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/manual.h"

#include "cli/examples.h"
#include "cli/request.h"

static const char opening[] =
    ".TH BACKPLANE 1\n"
    ".SH NAME\n"
    "backplane \\- boot, watch and break a cluster of emulated machines\n"
    ".SH SYNOPSIS\n"
    ".B backplane\n"
    ".I COMMAND\n"
    ".RI [ OPTION ...]\n"
    ".SH DESCRIPTION\n"
    "A topology is a YAML file of nodes, devices, switches and links.\n"
    ".B backplane\n"
    "boots it with a QEMU process for each node, and needs no root.\n"
    ".PP\n"
    "A NODE is a name from the topology or, where several are taken, a range\n"
    "such as n0..n7.\n"
    "An END is NODE.DEVICE or SWITCH.PORT.\n"
    "A DEVICE is NODE.DEVICE.\n"
    "A PART is a router or wire of a METRO network, such as net.s2r1.\n"
    "A TIME is such as 500ms, 30s or 5min.\n"
    ".SH COMMANDS\n";

static const char closing[] =
    ".SH ENVIRONMENT\n"
    ".TP\n"
    ".B BACKPLANE_CLUSTER\n"
    "The cluster to act on, if several are up.\n"
    ".TP\n"
    ".B XDG_RUNTIME_DIR\n"
    "Holds the sockets of the running clusters.\n"
    ".TP\n"
    ".B XDG_CACHE_HOME\n"
    "Holds the Linux images, and the logs of scenarios that failed.\n"
    ".SH FILES\n"
    "Under the installation's prefix, such as /usr or /usr/local:\n"
    ".TP\n"
    ".I share/backplane/examples\n"
    "Topologies to run, and a driver to copy.\n"
    ".TP\n"
    ".I share/doc/backplane\n"
    "The README and the docs.\n"
    ".TP\n"
    ".B XDG_CONFIG_HOME\n"
    "Holds backplane/key, the usual key of a cluster on several hosts.\n"
    ".SH EXIT STATUS\n"
    "0 for success, 1 for failure, and 2 for a wrong command line or a\n"
    "topology that cannot start.\n"
    ".B exec\n"
    "gives its command's status, 124 after a time-out, or 125 if the command\n"
    "could not be run to its end.\n"
    ".SH SEE ALSO\n"
    "The README of Backplane, which lists the pages in its docs folder.\n";

/* One line of input, in which TEXT is never a request or an escape. */
static G_GNUC_PRINTF(3, 4) void add_line(GString *page, const char *request,
                                         const char *format, ...)
{
    g_autoptr(GString) text = g_string_new(NULL);
    va_list args;

    va_start(args, format);
    g_string_vprintf(text, format, args);
    va_end(args);
    g_string_replace(text, "\\", "\\e", 0);
    g_string_replace(text, "-", "\\-", 0);
    g_string_replace(text, "'", "\\(aq", 0);
    g_string_replace(text, "\"", "\\(dq", 0);
    g_string_append_printf(page, "%s\\&%s\n", request, text->str);
}

static void add_option(GString *page, const Option *option)
{
    char letter[] = { '-', option->letter, ',', ' ', '\0' };

    add_line(page, ".TP\n.B ", "%s--%s%s%s", option->letter ? letter : "",
             option->name, option->value ? " " : "", option->value ?: "");
    add_line(page, "", "%s.", option->help);
}

static void add_command(GString *page, const Command *command,
                        unsigned common_options)
{
    g_autofree char *usage = command_synopsis(command);
    g_autoptr(GArray) options = command_options(command);
    g_autoptr(GPtrArray) examples = examples_of(command->name);

    add_line(page, ".SS ", "%s", usage);
    add_line(page, "", "%s.", command->summary);
    for (unsigned i = 0; i < options->len - common_options; i++) {
        add_option(page, &g_array_index(options, Option, i));
    }
    FOREACH(const Example, example, examples) {
        add_line(page, ".PP\n", "%s:", example->purpose);
        add_line(page, ".IP\n.EX\n", "backplane %s", example->line);
        g_string_append(page, ".EE\n");
    }
}

char *manual_page(void)
{
    g_autoptr(GPtrArray) commands = commands_named(NULL);
    g_autoptr(GArray) common = command_options(&(Command){});
    GString *page = g_string_new(opening);

    FOREACH(const Command, command, commands) {
        add_command(page, command, common->len);
    }
    g_string_append(page, ".SH OPTIONS\nEvery command takes these.\n");
    for (unsigned i = 0; i < common->len; i++) {
        add_option(page, &g_array_index(common, Option, i));
    }
    return g_string_free(g_string_append(page, closing), false);
}
