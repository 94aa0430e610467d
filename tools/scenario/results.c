/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario/results.h"

#define REPLACEMENT_CHARACTER 0xfffd

static void case_free(void *opaque)
{
    Case *entry = opaque;

    g_string_free(entry->output, true);
    g_free(entry->message);
    g_free(entry->name);
    g_free(entry);
}

Results *results_new(const char *name, const char *path)
{
    Results results = { g_strdup(name), g_strdup(path),
                        g_ptr_array_new_full(1, case_free) };

    return g_memdup2(&results, sizeof(results));
}

void results_free(Results *results)
{
    g_ptr_array_unref(results->cases);
    g_free(results->logs);
    g_free(results->path);
    g_free(results->name);
    g_free(results);
}

Case *results_add(Results *results, const char *name, int line)
{
    Case *entry = g_new0(Case, 1);

    entry->name = g_strdelimit(g_strdup(name), "\r\n", ' ');
    entry->line = line;
    entry->output = g_string_new(NULL);
    g_ptr_array_add(results->cases, entry);
    return entry;
}

void case_settle(Case *entry, gint64 start, const GError *error)
{
    entry->verdict = error ? VERDICT_FAILED : VERDICT_PASSED;
    entry->seconds = (g_get_monotonic_time() - start) / 1e6;
    entry->message = error ? g_strdup(error->message) : NULL;
}

static unsigned count(const Results *results, Verdict verdict)
{
    unsigned cases = 0;

    FOREACH(Case, entry, results->cases) {
        cases += entry->verdict == verdict;
    }
    return cases;
}

void results_fail(Results *results, const GError *error)
{
    FOREACH(Case, entry, results->cases) {
        if (entry->verdict == VERDICT_SKIPPED &&
            !count(results, VERDICT_FAILED)) {
            case_settle(entry, g_get_monotonic_time(), error);
        }
    }
}

/* A guest may print any bytes, and XML can hold only so many of them. */
static char *printable(const char *text, gssize size)
{
    g_autofree char *valid = g_utf8_make_valid(text, size);
    GString *result = g_string_new(NULL);

    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        bool allowed = c == '\n' || c == '\t' ||
                       (!g_unichar_iscntrl(c) && c != 0xfffe && c != 0xffff);

        g_string_append_unichar(result, allowed ? c : REPLACEMENT_CHARACTER);
    }
    return g_string_free(result, false);
}

static void add_comment(GString *tap, const char *text, gssize size)
{
    g_autofree char *clean = g_strchomp(printable(text, size));
    g_auto(GStrv) lines = g_strsplit(clean, "\n", -1);

    for (GStrv line = lines; *line; line++) {
        g_string_append_printf(tap, "# %s\n", *line);
    }
}

char *results_as_tap(const Results *results)
{
    GString *tap = g_string_new("TAP version 13\n");
    unsigned number = 0;

    g_string_append_printf(tap, "1..%u\n", results->cases->len);
    FOREACH(Case, entry, results->cases) {
        g_autofree char *clean = printable(entry->name, -1);
        g_autoptr(GString) name = g_string_new(clean);

        /* Or a name could pass for a directive. */
        g_string_replace(name, "\\", "\\\\", 0);
        g_string_replace(name, "#", "\\#", 0);
        g_string_append_printf(
            tap, "%sok %u - %s%s\n",
            entry->verdict == VERDICT_FAILED ? "not " : "", ++number, name->str,
            entry->verdict == VERDICT_SKIPPED ? " # SKIP after a failure" : "");
        if (entry->verdict == VERDICT_FAILED) {
            add_comment(tap, entry->message, -1);
            add_comment(tap, entry->output->str, entry->output->len);
        }
    }
    if (results->logs) {
        g_autofree char *line = g_strconcat("logs: ", results->logs, NULL);

        add_comment(tap, line, -1);
    }
    return g_string_free(tap, false);
}

static void add_xml_text(GString *xml, const char *text, gssize size)
{
    g_autofree char *clean = printable(text, size);
    g_autofree char *escaped = g_markup_escape_text(clean, -1);

    g_string_append(xml, escaped);
}

static void add_attribute(GString *xml, const char *name, const char *value)
{
    g_string_append_printf(xml, " %s=\"", name);
    add_xml_text(xml, value, -1);
    g_string_append_c(xml, '"');
}

static void add_testcase(GString *xml, const Results *results,
                         const Case *entry)
{
    g_string_append(xml, "    <testcase");
    add_attribute(xml, "name", entry->name);
    add_attribute(xml, "classname", results->name);
    add_attribute(xml, "file", results->path);
    if (entry->line) {
        g_string_append_printf(xml, " line=\"%d\"", entry->line);
    }
    g_string_append_printf(xml, " time=\"%.3f\">\n", entry->seconds);
    if (entry->verdict == VERDICT_SKIPPED) {
        g_string_append(xml, "      <skipped/>\n");
    } else if (entry->verdict == VERDICT_FAILED) {
        g_string_append(xml, "      <failure");
        add_attribute(xml, "message", entry->message);
        g_string_append(xml, "/>\n");
    }
    if (entry->output->len) {
        g_string_append(xml, "      <system-out>");
        add_xml_text(xml, entry->output->str, entry->output->len);
        g_string_append(xml, "</system-out>\n");
    }
    g_string_append(xml, "    </testcase>\n");
}

char *results_as_junit(const Results *results)
{
    GString *xml = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                                "<testsuites>\n  <testsuite");
    double seconds = 0;

    FOREACH(Case, entry, results->cases) {
        seconds += entry->seconds;
    }
    add_attribute(xml, "name", results->name);
    g_string_append_printf(xml,
                           " tests=\"%u\" failures=\"%u\" errors=\"0\" "
                           "skipped=\"%u\" time=\"%.3f\">\n",
                           results->cases->len, count(results, VERDICT_FAILED),
                           count(results, VERDICT_SKIPPED), seconds);
    if (results->logs) {
        g_string_append(xml, "    <properties><property name=\"logs\"");
        add_attribute(xml, "value", results->logs);
        g_string_append(xml, "/></properties>\n");
    }
    FOREACH(Case, entry, results->cases) {
        add_testcase(xml, results, entry);
    }
    g_string_append(xml, "  </testsuite>\n</testsuites>\n");
    return g_string_free(xml, false);
}
