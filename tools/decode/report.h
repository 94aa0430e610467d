/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a decoder has found, to be shown as text or as JSON. */
#ifndef TOOLS_REPORT_H
#define TOOLS_REPORT_H

#include "base/util.h"

#include <json-glib/json-glib.h>

/* A number with its note, or else text, or else bytes. */
typedef struct ReportRow {
    const char *key;
    guint64 number;
    const char *note;
    const char *text;
    const guint8 *bytes;
    size_t size;
    size_t offset, span; /* in the sample; a derived value has no span */
} ReportRow;

typedef struct Report {
    GString *summary; /* one line */
    GString *rows;
    JsonObject *json;
    bool crc_ok;
    GError *error; /* why the bytes do not fit the format */
    size_t offset, span;
    /* If set, it gets the rows in place of the text and the JSON. */
    void (*listen)(void *listener, const ReportRow *row);
    void *listener;
} Report;

Report report_new(void);
void report_clear(Report *report);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Report, report_clear)

/* Where the next row comes from. */
void report_place(Report *report, size_t offset, size_t span);
/* A note is for people, and stays out of the JSON. It may be NULL. */
void report_number(Report *report, const char *key, guint64 value,
                   const char *note);
/* A code and its name, which the JSON has as KEY_name. */
void report_code(Report *report, const char *key, unsigned code,
                 const char *name);
void report_text(Report *report, const char *key, const char *text);
void report_bytes(Report *report, const char *key, const guint8 *bytes,
                  size_t size);

char *report_format(const Report *report, bool as_json);

#endif
