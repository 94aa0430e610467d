/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Follows the tutorials as a reader would, block by block: runs each command
 * of a console block and compares its output, applies each diff, and finds
 * each quotation in the example.
 */
#include "fixture.h"

#include <sys/stat.h>
#include <unistd.h>

typedef struct Tutorial {
    const char *page;
    const char *c_example;
    const char *yaml_example;
} Tutorial;

static char *read_source(const char *relative)
{
    g_autoptr(GError) error = NULL;
    char *text = NULL;

    g_file_get_contents(source_path(relative), &text, NULL, &error);
    g_assert_no_error(error);
    return text;
}

/* A line of dots stands for any lines, and dots within a line for any text. */
static char *pattern_for(const char *shown)
{
    g_auto(GStrv) lines = g_strsplit(shown, "\n", -1);
    GString *pattern = g_string_new(NULL);

    for (char **line = lines; *line && line[1]; line++) {
        g_autofree char *literal = g_regex_escape_string(*line, -1);

        if (g_str_equal(*line + strspn(*line, " \t"), "...")) {
            g_string_append(pattern, "(?:.*\n)*?");
        } else {
            g_string_append_printf(pattern, "%s\n", literal);
        }
    }
    g_string_replace(pattern, "\\.\\.\\.", ".*", 0);
    return g_string_free(pattern, false);
}

/* STATUS is that of the command before, which the page must own up to. */
static int run_command(const char *command, const char *shown, int status)
{
    g_autofree char *line = g_strdup_printf("exec 2>&1; %s", command);
    g_autofree char *body = pattern_for(shown);
    g_autofree char *pattern = g_strdup_printf("\\A%s\\z", body);
    g_autoptr(Outcome) outcome = NULL;

    if (g_str_equal(command, "echo $?")) {
        g_assert_cmpint(status, ==, atoi(shown));
        return 0;
    }
    g_assert_cmpint(status, ==, 0);
    g_test_message("$ %s", command);
    /* A log may be a moment behind, which a person would not notice. */
    if (g_str_has_prefix(command, "build/backplane logs ")) {
        await_output(pattern, ARGV("sh", "-c", line));
        return 0;
    }
    outcome = program_finish(program_start(NULL, ARGV("sh", "-c", line)));
    assert_matches(outcome->out, pattern);
    return outcome->status;
}

static void run_session(const char *block)
{
    g_auto(GStrv) steps =
        g_regex_split_simple("^\\$ (.*)\n", block, G_REGEX_MULTILINE, 0);
    int status = 0;

    g_assert_cmpstr(steps[0], ==, "");
    for (char **step = steps + 1; *step; step += step[1] ? 2 : 1) {
        status = run_command(step[0], step[1] ?: "", status);
    }
    g_assert_cmpint(status, ==, 0);
}

static void apply_diff(const char *block)
{
    g_autoptr(GBytes) diff = g_bytes_new(block, strlen(block));
    g_autofree char *said = output_of(program_finish(
        program_start(diff, ARGV("patch", "-p0", "--fuzz=0", "--forward"))));

    g_assert_false(matches(said, "offset"));
}

static void find_quotation(const char *block, const char *example)
{
    g_autofree char *text = read_source(example);
    g_autofree char *pattern = pattern_for(block);

    assert_matches(text, pattern);
}

static void test_tutorial(const void *opaque)
{
    const Tutorial *tutorial = opaque;
    g_autofree char *page = read_source(tutorial->page);
    g_auto(GStrv) parts = g_regex_split_simple(
        "^```(\\w*)\n(.*?)^```$", page, G_REGEX_MULTILINE | G_REGEX_DOTALL, 0);
    unsigned sessions = 0;

    /* Prose, then a block's language and its text, and so on. */
    for (char **part = parts; part[0] && part[1]; part += 3) {
        const char *language = part[1], *block = part[2];

        if (g_str_equal(language, "console")) {
            run_session(block);
            sessions++;
        } else if (g_str_equal(language, "diff")) {
            apply_diff(block);
        } else if (g_str_equal(language, "yaml")) {
            find_quotation(block, tutorial->yaml_example);
        } else {
            g_assert_cmpstr(language, ==, "c");
            find_quotation(block, tutorial->c_example);
        }
    }
    g_assert_cmpuint(sessions, >, 0);
}

/* With this checkout's dissector. For root it runs as another user. */
static void provide_tshark(void)
{
    g_autofree char *path =
        g_strjoin(":", scratch_path(""), g_getenv("PATH"), NULL);

    g_assert_no_errno(symlink(source_path("tests/tshark.sh"), "tshark"));
    g_assert_no_errno(chmod(".", 0711));
    g_setenv("PATH", path, true);
    g_setenv("LC_ALL", "C.UTF-8", true);
}

int main(int argc, char **argv)
{
    static const Tutorial driver = { "docs/write-a-driver.md",
                                     "examples/driver/hello.c",
                                     "examples/driver/cluster.yaml" };
    static const Tutorial qtest = { "docs/write-a-qtest.md",
                                    "examples/qtest/write-test.c", NULL };
    static const Tutorial link = { "docs/debug-a-link.md", NULL, NULL };

    fixture_init(&argc, &argv);
    /* The reader is at the top of a checkout. */
    for (const char *const *name = ARGV("build", "examples", "scripts"); *name;
         name++) {
        g_assert_no_errno(symlink(source_path(*name), *name));
    }
    provide_tshark();
    g_test_add_data_func("/tutorial/debug-a-link", &link, test_tutorial);
    g_test_add_data_func("/tutorial/driver", &driver, test_tutorial);
    g_test_add_data_func("/tutorial/qtest", &qtest, test_tutorial);
    return g_test_run();
}
