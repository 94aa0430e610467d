/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The help, the manual page and completion, against the table of commands. */
#include "cli/examples.h"
#include "cli/request.h"
#include "launcher-test.h"

static void assert_has(const char *text, const char *part)
{
    if (!strstr(text, part)) {
        g_error("no '%s' in:\n%s", part, text);
    }
}

static void check_example(const Command *command, const Example *example)
{
    /* Without the shell's pipe or redirection. */
    g_auto(GStrv) parts =
        g_regex_split_simple(" [|>&](?![^']*'$)", example->line, 0, 0);
    g_autoptr(GError) error = NULL;
    g_autoptr(Request) request = NULL;
    g_auto(GStrv) words = NULL;

    g_assert_true(g_shell_parse_argv(parts[0], NULL, &words, NULL));
    request = request_parse((const char *const *)words, &error);
    g_assert_no_error(error);
    g_assert_true(request->command == command);
    for (GStrv word = words; *word; word++) {
        if (g_str_has_prefix(*word, "examples/")) {
            g_assert_true(g_file_test(source_path(*word), G_FILE_TEST_EXISTS));
        }
    }
}

static void test_examples(void)
{
    g_autoptr(GPtrArray) commands = commands_named(NULL);

    FOREACH(const Command, command, commands) {
        g_autoptr(GPtrArray) examples = examples_of(command->name);
        g_autofree char *help =
            output_of(shell("\"$0\" $1 --help", command->name));

        if (!examples->len) {
            g_error("tools/cli/examples.c has none of '%s'", command->name);
        }
        FOREACH(const Example, example, examples) {
            check_example(command, example);
            assert_has(help, example->line);
        }
    }
    assert_prints(backplane("--help"), "^Examples:\n.*\n  backplane run ");
    assert_failure(backplane("stauts"), 2, "did you mean 'status'");
}

static void test_manual(void)
{
    g_autoptr(GPtrArray) commands = commands_named(NULL);
    g_autoptr(Outcome) page =
        shell("groff -man -ww -Tascii -P-cbou -rLL=200n \"$1\"",
              build_path("host/tools/backplane.1"));

    assert_status(page, 0);
    g_assert_cmpstr(page->err, ==, "");
    FOREACH(const Command, command, commands) {
        g_autofree char *usage = command_synopsis(command);
        g_autofree char *heading = g_strconcat("\n   ", usage, "\n", NULL);
        g_autoptr(GArray) options = command_options(command);

        assert_has(page->out, heading);
        for (unsigned i = 0; i < options->len; i++) {
            assert_has(strstr(page->out, heading),
                       g_array_index(options, Option, i).help);
        }
    }
    assert_has(page->out, "exec --timeout 10s a -- 'dmesg | tail'");
}

/* What bash's function offers, where LINE ends with the unfinished word. */
static char *offered(const char *line)
{
    static const char script[] =
        ". \"$1\"; IFS=+ read -ra COMP_WORDS <<<\"backplane+${2// /+}+\"; "
        "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _backplane \"$0\"; "
        "echo \" ${COMPREPLY[*]} \"";

    return output_of(program_finish(
        program_start(NULL, ARGV("bash", "-c", script, build_path("backplane"),
                                 source_path("tools/backplane.bash"), line))));
}

static void assert_offers(const char *line, const char *words)
{
    g_autofree char *found = g_strstrip(offered(line));

    g_assert_cmpstr(found, ==, words);
}

static void assert_among_offers(const char *line, const char *word)
{
    g_autofree char *found = offered(line);
    g_autofree char *spaced = g_strconcat(" ", word, " ", NULL);

    assert_has(found, spaced);
}

static void test_completes_every_command(void)
{
    g_autoptr(GPtrArray) commands = commands_named(NULL);

    FOREACH(const Command, command, commands) {
        g_autofree char *line = g_strconcat(command->name, " --", NULL);
        g_autofree char *found = offered(line);
        g_autoptr(GArray) options = command_options(command);
        const char *space = strchr(command->name, ' ');

        assert_among_offers(command->name, space ? space + 1 : command->name);
        for (unsigned i = 0; i < options->len; i++) {
            assert_has(found, g_array_index(options, Option, i).name);
        }
    }
    assert_offers("node res", "restart reset resume restore");
    assert_offers("link fault a.ht0 --direction ", "both out in");
    assert_offers("link fault a.ht0 --pace = o", "on off");
    assert_offers("link drop a.ht0 --type nw", "nwrite nwrite-r");
    assert_offers("link drop a.ht0 --count ", "all");
    assert_offers("device l", "lose-irq");
    assert_offers("decode rap", "rapidio rapidio-symbol");
    assert_offers("exec ", "");
}

static void test_completes_names(void)
{
    cluster_up("name: lab\nnodes: {n0..n1: {guest: firmware}}\n"
               "switches: {net: metro}\n");
    assert_offers("exec n", "n0 n1");
    assert_offers("exec --timeout 1s n", "n0 n1");
    assert_offers("exec n0 ", "");
    assert_offers("node save s", "switches");
    assert_offers("node restore n0 ", "");
    assert_offers("--cluster lab node stop n0 s", "switches");
    assert_offers("--cluster other node stop n", "");
    assert_offers("status --cluster l", "lab");
    assert_offers("link down n1", "n1.ht0 n1.ht1");
    assert_offers("link disable net.s1r1o3", "net.s1r1o3");
    assert_offers("trace on n0.m", "n0.ml0");
    assert_offers("device remove n0.m", "n0.ml0");
    assert_offers("capture n0.ht0 n1", "n1.ht0 n1.ht1");
    assert_offers("run ", "");
    cluster_down();
}

/* A real Tab, in a real bash on a terminal. */
static void test_tab(void)
{
    scratch_file("keys", "backplane dec\trapidio-s\t402712\nexit\n");
    assert_prints(
        shell("PATH=${0%/*}:$PATH HISTFILE= TERM=dumb RC=$1 SHELL=/bin/sh "
              "script -qc 'bash --rcfile \"$RC\"' /dev/null <keys",
              source_path("tools/backplane.bash")),
        "(?s)decode rapidio-symbol 402712.*(?i:crc)");
}

int main(int argc, char **argv)
{
    launcher_test_init(&argc, &argv);
    g_test_add_func("/help/examples", test_examples);
    g_test_add_func("/help/manual", test_manual);
    g_test_add_func("/help/completes-every-command",
                    test_completes_every_command);
    g_test_add_func("/help/completes-names", test_completes_names);
    g_test_add_func("/help/tab", test_tab);
    return g_test_run();
}
