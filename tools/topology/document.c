/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "topology/document.h"

#include "base/spelling.h"

#include <errno.h>
#include <stdio.h>

#define MAX_SIZE    MiB
#define MAX_DEPTH   32
#define MAX_ANCHORS 1024

/* With each alias and each range of names written out. */
#define MAX_VALUES 1000000
#define MAX_TEXT   (64 * MiB)

static char *line_text(const Document *document, int line)
{
    const char *start = document->text;

    for (; start && line > 1; line--) {
        start = strchr(start, '\n');
        start = start ? start + 1 : NULL;
    }
    return start && line == 1 ? g_strndup(start, strcspn(start, "\n"))
                              : g_strdup("");
}

/* It cannot be seen, and YAML may stumble only on the next line. */
static void point_out_odd_space(const Document *document, int line,
                                GString *message)
{
    for (int suspect = line; suspect >= line - 1; suspect--) {
        g_autofree char *text = line_text(document, suspect);

        if (strstr(text, "\u00a0")) {
            g_string_append_printf(
                message,
                "; line %d has a no-break space, where YAML needs a plain one",
                suspect);
            return;
        }
    }
}

void document_fail(Document *document, int line, const char *format, ...)
{
    g_autoptr(GString) message = g_string_new(NULL);
    va_list args;

    if (document->error) {
        return;
    }
    va_start(args, format);
    g_string_vprintf(message, format, args);
    va_end(args);
    point_out_odd_space(document, line, message);
    fail(&document->error, "%s:%d: %s", document->path, line, message->str);
}

/* Not g_file_get_contents(), which would read an endless file for ever. */
static void read_file(Document *document)
{
    FILE *file = fopen(document->path, "re");

    document->text = g_malloc0(MAX_SIZE + 2);
    document->size = file ? fread(document->text, 1, MAX_SIZE + 1, file) : 0;
    if (!file || ferror(file)) {
        fail_errno(&document->error, "%s", document->path);
    } else if (document->size > MAX_SIZE) {
        document_fail(document, 1, "a topology may have at most 1 MiB");
    }
    if (file) {
        fclose(file);
    }
}

static void start_parser(yaml_parser_t *parser, const Document *document)
{
    yaml_parser_initialize(parser);
    yaml_parser_set_input_string(parser, (const guchar *)document->text,
                                 document->size);
}

static void report_encoding(Document *document, const yaml_parser_t *parser)
{
    int line = 1;

    for (size_t at = 0; at < MIN(parser->problem_offset, document->size);
         at++) {
        line += document->text[at] == '\n';
    }
    document_fail(document, line, "%s; save the file as UTF-8 text",
                  parser->problem);
}

static void report_syntax(Document *document, const yaml_parser_t *parser)
{
    int line = parser->problem_mark.line + 1;
    g_autofree char *text = line_text(document, line);

    if (parser->error == YAML_READER_ERROR) {
        report_encoding(document, parser);
    } else if (text[strspn(text, " ")] == '\t') {
        document_fail(document, line, "YAML is indented with spaces, not tabs");
    } else if (g_str_has_prefix(text, "```")) {
        document_fail(document, line,
                      "``` is Markdown, not YAML: remove the line");
    } else if (parser->context) {
        document_fail(document, line, "%s, %s from line %zu", parser->problem,
                      parser->context, parser->context_mark.line + 1);
    } else {
        document_fail(document, line, "%s", parser->problem);
    }
}

typedef struct Extent {
    int depth;
    int anchors;
    int documents;
    bool tagged;
} Extent;

static void measure(Extent *extent, const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        extent->anchors += !!event->data.scalar.anchor;
        extent->tagged =
            event->data.scalar.tag && *event->data.scalar.tag == '!';
        extent->documents += !extent->depth && event->data.scalar.length;
        break;
    case YAML_SEQUENCE_START_EVENT:
        extent->anchors += !!event->data.sequence_start.anchor;
        extent->documents += !extent->depth++;
        break;
    case YAML_MAPPING_START_EVENT:
        extent->anchors += !!event->data.mapping_start.anchor;
        extent->documents += !extent->depth++;
        break;
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        extent->depth--;
        break;
    default:
        break;
    }
}

/* libyaml's loader takes quadratic time over depth, and over anchors. */
static void check_limits(Document *document)
{
    Extent extent = {};
    yaml_parser_t parser;
    yaml_event_t event;
    bool ended = false;

    start_parser(&parser, document);
    while (!ended && !document->error) {
        int line;

        if (!yaml_parser_parse(&parser, &event)) {
            report_syntax(document, &parser);
            break;
        }
        measure(&extent, &event);
        ended = event.type == YAML_STREAM_END_EVENT;
        line = event.start_mark.line + 1;
        yaml_event_delete(&event);
        if (extent.depth > MAX_DEPTH) {
            document_fail(document, line, "values may nest at most %d deep",
                          MAX_DEPTH);
        } else if (extent.anchors > MAX_ANCHORS) {
            document_fail(document, line, "there may be at most %d anchors",
                          MAX_ANCHORS);
        } else if (extent.documents > 1) {
            document_fail(document, line,
                          "a second document; a file holds one topology");
        } else if (extent.tagged) {
            /* Or "run: ! false" would run "false". */
            document_fail(document, line,
                          "put text that starts with '!' in quotes");
        }
    }
    yaml_parser_delete(&parser);
}

static int line_of(const yaml_node_t *node)
{
    return node->start_mark.line + 1;
}

Entry document_load(Document *document, const char *path)
{
    Entry root = { document, "the topology", 1, NULL };
    yaml_parser_t parser;

    *document = (Document){ .path = path };
    read_file(document);
    check_limits(document);
    if (document->error) {
        return root;
    }
    start_parser(&parser, document);
    if (yaml_parser_load(&parser, &document->yaml)) {
        root.value = yaml_document_get_root_node(&document->yaml);
        root.line = root.value ? line_of(root.value) : 1;
    } else {
        report_syntax(document, &parser);
    }
    yaml_parser_delete(&parser);
    return root;
}

void document_clear(Document *document)
{
    yaml_document_delete(&document->yaml);
    g_clear_error(&document->error);
    g_free(document->text);
}

bool entry_is_mapping(Entry entry)
{
    return entry.value && entry.value->type == YAML_MAPPING_NODE;
}

bool entry_is_list(Entry entry)
{
    return entry.value && entry.value->type == YAML_SEQUENCE_NODE;
}

bool entry_is_null(Entry entry)
{
    static const char *const nulls[] = {
        "", "~", "null", "Null", "NULL", NULL
    };
    const yaml_node_t *node = entry.value;

    return !node ||
           (node->type == YAML_SCALAR_NODE &&
            node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
            g_strv_contains(nulls, (const char *)node->data.scalar.value));
}

const char *entry_text(Entry entry)
{
    const yaml_node_t *node = entry.value;

    if (entry_is_null(entry)) {
        entry_fail(entry, "%s: the value is missing", entry.key);
    } else if (node->type != YAML_SCALAR_NODE) {
        entry_fail(entry, "%s: expected one value, not a %s", entry.key,
                   entry_is_list(entry) ? "list"
                                        : "mapping (quote text that has ': ')");
    } else if (memchr(node->data.scalar.value, 0, node->data.scalar.length)) {
        entry_fail(entry, "%s: text cannot hold a zero byte", entry.key);
    } else {
        return (const char *)node->data.scalar.value;
    }
    return "";
}

static void count_expansion(Entry entry)
{
    Document *document = entry.document;

    if (entry.value->type == YAML_SCALAR_NODE) {
        document->text_read += entry.value->data.scalar.length;
    }
    if (++document->values_read > MAX_VALUES ||
        document->text_read > MAX_TEXT) {
        entry_fail(entry,
                   "aliases and ranges may expand to at most %d values and "
                   "%zu MiB",
                   MAX_VALUES, MAX_TEXT / MiB);
    }
}

static Entry child_of(Entry parent, int index)
{
    parent.value = yaml_document_get_node(&parent.document->yaml, index);
    parent.line = line_of(parent.value);
    count_expansion(parent);
    return parent;
}

GArray *entry_items(Entry list)
{
    GArray *items = g_array_new(false, false, sizeof(Entry));

    if (entry_is_list(list)) {
        for (const int *index = list.value->data.sequence.items.start;
             index < list.value->data.sequence.items.top; index++) {
            Entry item = child_of(list, *index);

            g_array_append_val(items, item);
        }
    } else if (!entry_is_null(list)) {
        entry_fail(list, "%s: expected a list", list.key);
    }
    return items;
}

GArray *entry_one_or_more(Entry entry)
{
    if (!entry.value || entry_is_list(entry)) {
        return entry_items(entry);
    }
    return g_array_append_val(g_array_new(false, false, sizeof(Entry)), entry);
}

/* A mapping's pairs, with those that its `<<` brings in. */
typedef struct Merger {
    GArray *pairs;
    GHashTable *keys;
    GHashTable *mappings; /* each counts once, so aliases cannot multiply */
} Merger;

static void merge(Merger *merger, Entry mapping)
{
    g_autoptr(GHashTable) lines = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) inherited = NULL;
    Entry base = { mapping.document };

    if (!entry_is_mapping(mapping)) {
        entry_fail(mapping, "%s: expected a mapping of keys to values",
                   mapping.key);
        return;
    }
    if (!g_hash_table_add(merger->mappings, mapping.value)) {
        return;
    }
    for (const yaml_node_pair_t *pair = mapping.value->data.mapping.pairs.start;
         pair < mapping.value->data.mapping.pairs.top; pair++) {
        Entry key = child_of(mapping, pair->key);
        Entry entry = child_of(mapping, pair->value);
        int first;

        entry.key = entry_text(key);
        entry.line = key.line;
        first = GPOINTER_TO_INT(g_hash_table_lookup(lines, entry.key));
        if (first) {
            entry_fail(entry, "'%s' appears twice; the first is on line %d",
                       entry.key, first);
        }
        g_hash_table_insert(lines, (char *)entry.key,
                            GINT_TO_POINTER(key.line));
        if (g_str_equal(entry.key, "<<")) {
            base = entry;
        } else if (g_hash_table_add(merger->keys, (char *)entry.key)) {
            g_array_append_val(merger->pairs, entry);
        }
    }
    inherited = entry_one_or_more(base);
    FOREACH_ENTRY(other, inherited) {
        merge(merger, *other);
    }
}

GArray *entry_pairs(Entry mapping)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) mappings = g_hash_table_new(NULL, NULL);
    Merger merger = { g_array_new(false, false, sizeof(Entry)), keys,
                      mappings };

    if (!entry_is_null(mapping)) {
        merge(&merger, mapping);
    }
    return merger.pairs;
}

void entry_fields(Entry mapping, const char *const *keys, size_t count,
                  Entry *found)
{
    g_autoptr(GArray) pairs = entry_pairs(mapping);
    g_autoptr(GPtrArray) known =
        g_ptr_array_new_null_terminated(count, NULL, true);

    for (size_t i = 0; i < count; i++) {
        found[i] = (Entry){ mapping.document, keys[i], mapping.line, NULL };
        g_ptr_array_add(known, (char *)keys[i]);
    }
    FOREACH_ENTRY(pair, pairs) {
        size_t i = 0;

        while (i < count && !g_str_equal(keys[i], pair->key)) {
            i++;
        }
        if (i < count) {
            found[i] = *pair;
        } else {
            g_autofree char *all = g_strjoinv(", ", (GStrv)known->pdata);
            g_autofree char *hint =
                suggestion(pair->key, (const char *const *)known->pdata);

            entry_fail(*pair, "unknown key '%s'%s; the keys here are %s",
                       pair->key, hint, all);
        }
    }
}

double entry_quantity(Entry entry, Quantity kind, double fallback)
{
    g_autoptr(GError) error = NULL;
    double value = fallback;

    if (entry.value &&
        !quantity_parse(kind, entry_text(entry), &value, &error)) {
        entry_fail(entry, "%s: %s", entry.key, error->message);
        return fallback;
    }
    return value;
}

guint64 entry_integer(Entry entry, guint64 min, guint64 max, guint64 fallback)
{
    g_autoptr(GError) error = NULL;
    guint64 value = fallback;

    if (entry.value &&
        !integer_parse(entry_text(entry), min, max, &value, &error)) {
        entry_fail(entry, "%s: %s", entry.key, error->message);
    }
    return value;
}

bool entry_either(Entry entry, const char *first, const char *second)
{
    const char *word = entry.value ? entry_text(entry) : first;
    bool is_second = !g_ascii_strcasecmp(word, second);

    if (!is_second && g_ascii_strcasecmp(word, first)) {
        g_autofree char *hint = suggestion(word, WORDS(first, second));

        entry_fail(entry, "%s: '%s' is neither %s nor %s%s", entry.key, word,
                   first, second, hint);
    }
    return is_second;
}
