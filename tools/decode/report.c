/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "decode/report.h"

#define KEY_WIDTH     16
#define BYTES_IN_WORD 4
#define BYTES_IN_ROW  24

Report report_new(void)
{
    return (Report){ g_string_new(NULL), g_string_new(NULL),
                     json_object_new() };
}

void report_clear(Report *report)
{
    g_string_free(report->summary, true);
    g_string_free(report->rows, true);
    json_object_unref(report->json);
    g_clear_error(&report->error);
}

void report_place(Report *report, size_t offset, size_t span)
{
    report->offset = offset;
    report->span = span;
}

static bool tell_listener(Report *report, ReportRow row)
{
    row.offset = report->offset;
    row.span = report->span;
    report_place(report, 0, 0);
    if (report->listen) {
        report->listen(report->listener, &row);
    }
    return report->listen;
}

static void add_row(Report *report, const char *key, const char *value,
                    const char *note)
{
    g_autofree char *row =
        g_strdup_printf("  %-*s%-12s%s", KEY_WIDTH, key, value, note ?: "");

    g_string_append_printf(report->rows, "%s\n", g_strchomp(row));
}

void report_number(Report *report, const char *key, guint64 value,
                   const char *note)
{
    g_autofree char *text = NULL;

    if (tell_listener(report, (ReportRow){ key, value, note })) {
        return;
    }
    text = g_strdup_printf("%s%" G_GINT64_MODIFIER "x", value > 9 ? "0x" : "",
                           value);
    json_object_set_int_member(report->json, key, value);
    add_row(report, key, text, note);
}

void report_code(Report *report, const char *key, unsigned code,
                 const char *name)
{
    g_autofree char *name_key = g_strconcat(key, "_name", NULL);

    report_number(report, key, code, name);
    json_object_set_string_member(report->json, name_key, name);
}

void report_text(Report *report, const char *key, const char *text)
{
    if (tell_listener(report, (ReportRow){ key, .text = text })) {
        return;
    }
    json_object_set_string_member(report->json, key, text);
    add_row(report, key, text, NULL);
}

void report_bytes(Report *report, const char *key, const guint8 *bytes,
                  size_t size)
{
    g_autoptr(GString) digits = g_string_new(NULL);
    g_autoptr(GString) shown = g_string_new(NULL);

    if (tell_listener(report,
                      (ReportRow){ key, .bytes = bytes, .size = size })) {
        return;
    }
    for (size_t i = 0; i < size; i++) {
        if (i && i % BYTES_IN_ROW == 0) {
            g_string_append_printf(shown, "\n  %*s", KEY_WIDTH, "");
        } else if (i && i % BYTES_IN_WORD == 0) {
            g_string_append_c(shown, ' ');
        }
        g_string_append_printf(digits, "%02x", bytes[i]);
        g_string_append(shown, digits->str + 2 * i);
    }
    json_object_set_string_member(report->json, key, digits->str);
    add_row(report, key, shown->str, NULL);
}

char *report_format(const Report *report, bool as_json)
{
    g_autoptr(JsonNode) root = json_node_new(JSON_NODE_OBJECT);
    g_autofree char *json = NULL;

    if (!as_json) {
        return g_strdup_printf("%s%s%s", report->summary->str,
                               report->summary->len ? "\n" : "",
                               report->rows->str);
    }
    json_object_set_boolean_member(report->json, "crc_ok", report->crc_ok);
    json_object_set_string_member(report->json, "summary",
                                  report->summary->str);
    if (report->error) {
        json_object_set_string_member(report->json, "error",
                                      report->error->message);
    }
    json_node_set_object(root, report->json);
    json = json_to_string(root, true);
    return g_strconcat(json, "\n", NULL);
}
