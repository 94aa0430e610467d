/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A YAML file, read by what its reader expects of each value. The first error
 * sticks and later calls return harmless values, so a reader checks at the end.
 */
#ifndef TOOLS_DOCUMENT_H
#define TOOLS_DOCUMENT_H

#include "topology/quantity.h"

#include <yaml.h>

typedef struct Document {
    const char *path;
    char *text;
    size_t size;
    yaml_document_t yaml;
    size_t values_read;
    size_t text_read;
    GError *error;
} Document;

/* A value, with the key and the line under which to report it. */
typedef struct Entry {
    Document *document;
    const char *key;
    int line;
    yaml_node_t *value; /* NULL if the key is absent */
} Entry;

/* Returns the root, which is absent after an error. */
Entry document_load(Document *document, const char *path);
void document_clear(Document *document);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Document, document_clear)

void document_fail(Document *document, int line, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
#define entry_fail(entry, ...) \
    document_fail((entry).document, (entry).line, __VA_ARGS__)

bool entry_is_null(Entry entry);
bool entry_is_mapping(Entry entry);
bool entry_is_list(Entry entry);

/* Arrays of Entry. A value that is absent or null has none. */
GArray *entry_pairs(Entry mapping);
GArray *entry_items(Entry list);
/* The same, but one value may stand for a list of one. */
GArray *entry_one_or_more(Entry entry);

/* Stops at the first error. */
#define FOREACH_ENTRY(entry, array)                                        \
    for (Entry *entry = (Entry *)(void *)(array)->data;                    \
         entry && entry < (Entry *)(void *)(array)->data + (array)->len && \
         !entry->document->error;                                          \
         entry++)

/* Sets FOUND[i] to the value of KEYS[i], and refuses any other key. */
void entry_fields(Entry mapping, const char *const *keys, size_t count,
                  Entry *found);

const char *entry_text(Entry entry);
/* These return FALLBACK for a value that is absent. */
double entry_quantity(Entry entry, Quantity kind, double fallback);
guint64 entry_integer(Entry entry, guint64 min, guint64 max, guint64 fallback);
/* Whether the value is the second of two words. */
bool entry_either(Entry entry, const char *first, const char *second);

#endif
