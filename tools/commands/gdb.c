/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The client becomes gdb, and the session lasts as long as that does. */
#include "cli/messages.h"
#include "cluster/power.h"
#include "commands/commands.h"
#include "guest/image.h"
#include "qemu/arguments.h"

#define SECONDS_TO_DETACH 5

/* The delimiter is one that no path of ours can hold. */
#define QUIETLY(command) \
    "with confirm off -- pipe -d // " command " // cat >/dev/null"

#define add_command(argv, ...) \
    (add_printf(argv, "-ex"), add_printf(argv, __VA_ARGS__))

static char *quote_for_gdb(const char *path)
{
    g_autoptr(GString) text = g_string_new(path);

    g_string_replace(text, "\\", "\\\\", 0);
    g_string_replace(text, "\"", "\\\"", 0);
    return g_strdup_printf("\"%s\"", text->str);
}

/* An installation has copies of the FOLDERS that its symbols refer to. */
static void add_installed_sources(GPtrArray *argv, const char *const *folders)
{
    g_autofree char *record = product_path("origin");
    g_autofree char *installation = product_path("..");
    g_autofree char *origin = NULL;

    if (!g_file_get_contents(record, &origin, NULL, NULL)) {
        return;
    }
    for (; *folders; folders++) {
        g_autofree char *built = g_build_filename(origin, *folders, NULL);
        g_autofree char *copy = g_build_filename(installation, *folders, NULL);
        g_autofree char *from = quote_for_gdb(built);
        g_autofree char *to = quote_for_gdb(copy);

        add_command(argv, "set substitute-path %s %s", from, to);
    }
}

/* LINE is "NAME -s SECTION ADDRESS...". The guest wrote it, so check that. */
static void add_module(GPtrArray *argv, const Machine *machine,
                       const char *line)
{
    int length = strcspn(line, " ");
    g_autofree char *file = g_strdup_printf("symbols/%.*s.ko", length, line);
    g_autofree char *path = image_path(machine, file);
    g_autofree char *quoted = quote_for_gdb(path);

    if (g_regex_match_simple("^\\w+( -s [\\w.]+ 0x[0-9a-f]+)+$", line,
                             G_REGEX_RAW, 0) &&
        g_file_test(path, G_FILE_TEST_EXISTS)) {
        add_command(argv, QUIETLY("add-symbol-file %s%s"), quoted,
                    line + length);
    }
}

static void add_linux_symbols(GPtrArray *argv, const Node *node)
{
    g_auto(GStrv) lines = g_strsplit(node->module_sections ?: "", "\n", -1);
    g_autofree char *kernel = image_path(node->machine, "symbols/vmlinux");

    add_installed_sources(
        argv, WORDS("guest", "include", "lib", "build/linux/debian"));
    /* Debian's kernel is stripped. */
    if (node->machine->kernel) {
        add_printf(argv, "--se=%s", kernel);
    } else {
        add_command(argv, QUIETLY("set architecture i386:x86-64"));
    }
    for (char **line = lines; *line; line++) {
        add_module(argv, node->machine, *line);
    }
}

static GBytes *debugger_command(const Cluster *cluster, const Node *node,
                                const Request *request)
{
    g_autoptr(GPtrArray) argv = strings_new();
    g_autofree char *firmware = firmware_path(node->machine);

    add_words(argv,
              WORDS(request_option(request, "debugger") ?: "gdb-multiarch",
                    "--quiet"));
    if (node->machine->is_linux) {
        add_linux_symbols(argv, node);
    } else {
        add_printf(argv, "--se=%s", firmware);
    }
    if (!node->machine->is_linux && !node->machine->firmware) {
        add_installed_sources(argv, WORDS("build/firmware"));
    }
    add_command(argv, "set remotetimeout 30");
    add_command(argv, "target remote /proc/%d/fd/%d/%s" GDB_SUFFIX, getpid(),
                cluster->claim.folder, node->name);
    add_words(argv, (const char *const *)request->tail);
    return words_pack((const char *const *)argv->pdata);
}

static void freeze_others(const Cluster *cluster, GPtrArray *frozen)
{
    FOREACH(Node, node, cluster->nodes) {
        if (!node->debugged && (node->executing || node->freezes)) {
            node->freezes++;
            g_ptr_array_add(frozen, node);
            node_tell(node, "stop", NULL);
        }
    }
}

static void thaw(GPtrArray *frozen)
{
    FOREACH(Node, node, frozen) {
        if (node->freezes == 1 && !node->debugged) {
            node_tell(node, "cont", NULL);
        }
        node->freezes--;
    }
    g_ptr_array_set_size(frozen, 0);
}

static bool is_halted(const Node *node)
{
    return node->process.pid && !node->executing;
}

/* A gdb that was killed has left its breakpoints, and the machine halted. */
static void detach(const Cluster *cluster, Node *node)
{
    /* Both forms, since the stub remembers which one its last gdb spoke. */
    static const char packets[] = "$D#44+$D;1#b0+";
    g_autofree char *name = g_strconcat(node->name, GDB_SUFFIX, NULL);
    int socket = connect_in_folder(cluster->claim.folder, name);
    g_autoptr(GString) answer = g_string_new(NULL);
    g_auto(Channel) stub = {};

    if (socket >= 0) {
        channel_open(&stub, socket, collect_data, answer);
        channel_write(&stub, packets, strlen(packets));
        WAIT_UNTIL(strstr(answer->str, "$OK") || !stub.open,
                   deadline_in(SECONDS_TO_DETACH));
    }
}

static void follow(Cluster *cluster, Session *session, Node *node)
{
    g_autoptr(GPtrArray) frozen = g_ptr_array_sized_new(1);
    bool freezes = request_option(session->request, "freeze");
    bool was_paused = node_state(node) == NODE_PAUSED && !node->freezes;
    bool halted = false;

    while (check_wanted(cluster, session, NULL)) {
        if (freezes && is_halted(node) != halted) {
            halted = !halted;
            if (halted) {
                freeze_others(cluster, frozen);
            } else {
                thaw(frozen);
            }
        }
        WAIT_UNTIL((freezes && is_halted(node) != halted) ||
                       !check_wanted(cluster, session, NULL),
                   FOREVER);
    }
    cluster->detachments++;
    if (!cluster->ending && node->process.pid) {
        detach(cluster, node);
        node_tell(node, was_paused || node->log.panicked ? "stop" : "cont",
                  NULL);
    }
    thaw(frozen);
    cluster->detachments--;
}

static bool serve_gdb(Cluster *cluster, Session *session, GError **error)
{
    Node *node = cluster_node(cluster, session->request->operands[0], error);
    g_autoptr(GBytes) command = NULL;

    if (!node) {
        return false;
    }
    if (node->machine->holds_switches) {
        return fail(error, "%s holds switches, and has no guest", node->name);
    }
    if (node->debugged) {
        return fail(error, "node %s has a debugger already", node->name);
    }
    if (!node->process.pid) {
        return fail(error, "node %s is %s", node->name, node_state_name(node));
    }
    node->debugged = true;
    locate_modules(session, node);
    command = debugger_command(cluster, node, session->request);
    channel_send_bytes(&session->channel, MESSAGE_EXECUTE, command);
    follow(cluster, session, node);
    node->debugged = false;
    return true;
}

static const Option gdb_options[] = {
    { "freeze", 0, NULL, "Pause the other nodes whenever this one is halted" },
    { "debugger", 0, "PROGRAM", "Run this in place of gdb-multiarch" },
    {},
};

const Command gdb_commands[] = {
    {
        .name = "gdb",
        .operands = "NODE",
        .tail = "[-- OPTION...]",
        .summary = "Debug it, with firmware and module symbols",
        .options = gdb_options,
        .serve = serve_gdb,
    },
    {},
};
