/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A file of saved state, taken apart. */
#include "qemu/osdep.h"
#include <zlib.h>
#include "qapi/error.h"
#include "qemu/bswap.h"
#include "qemu/cutils.h"
#include "qobject/qjson.h"
#include "qobject/qlist.h"
#include "state.h"

#define OUR_TYPES "^(cable|ht-link|mlink|metro|pmon|tsi721|rapidio-|asi-)"

/* The framing of QEMU's stream, in bytes, less the names. */
#define BEFORE_NAME        5 /* a section's kind and number */
#define VERSION_SIZE       4
#define FOOTER_SIZE        5
#define SUBSECTION_HEADER  6
#define BEFORE_DESCRIPTION 6 /* the last section's end, a kind and a length */

#define FOREACH_DICT(item, dict, key)                                         \
    for (const QListEntry *e_ = qdict_haskey(dict, key)                       \
                                    ? qlist_first(qdict_get_qlist(dict, key)) \
                                    : NULL;                                   \
         e_ && (item = qobject_to(QDict, qlist_entry_obj(e_)));               \
         e_ = qlist_next(e_))

static GArray *array_of(size_t size)
{
    GArray *array = g_array_new(false, false, size);

    lab_on_exit((GDestroyNotify)g_array_unref, array);
    return array;
}

static size_t find(const State *state, size_t from, const void *text,
                   size_t size)
{
    const uint8_t *found =
        memmem(state->bytes + from, state->size - from, text, size);

    g_assert_nonnull(found);
    return found - state->bytes;
}

static StateSection find_section(const State *state, size_t from, QDict *device)
{
    const char *name = qdict_get_str(device, "name");
    size_t size = 1 + strlen(name) + sizeof(uint32_t), at;
    g_autofree char *mark = g_malloc(size);

    mark[0] = strlen(name);
    strcpy(mark + 1, name);
    stl_be_p(mark + 1 + strlen(name), qdict_get_int(device, "instance_id"));
    at = find(state, from, mark, size);
    return (StateSection){ strrchr(name, '/') ? strrchr(name, '/') + 1 : name,
                           at - BEFORE_NAME, at + size + VERSION_SIZE,
                           .description = device };
}

/* It is text, which ends the file and follows its length. */
static size_t find_description(const State *state)
{
    size_t at = state->size - 1;

    while (ldl_be_p(state->bytes + at - sizeof(uint32_t)) != state->size - at) {
        at--;
        g_assert_cmpuint(at, >, BEFORE_DESCRIPTION);
    }
    return at;
}

static void release_description(void *description)
{
    qobject_unref((QObject *)description);
}

State state_read(void)
{
    State state = { .sections = array_of(sizeof(StateSection)) };
    StateSection last = { "" };
    QDict *description, *device;
    size_t text_at;
    char *bytes;

    g_assert_true(
        g_file_get_contents(lab_path("saved"), &bytes, &state.size, NULL));
    state.bytes = lab_keep(bytes);
    text_at = find_description(&state);
    description =
        qobject_to(QDict, qobject_from_json(bytes + text_at, &error_abort));
    lab_on_exit(release_description, description);
    FOREACH_DICT(device, description, "devices") {
        StateSection next = find_section(&state, last.body, device);

        last.end = next.start;
        if (g_regex_match_simple(OUR_TYPES, last.type, 0, 0)) {
            g_array_append_val(state.sections, last);
        }
        last = next;
    }
    last.end = text_at - BEFORE_DESCRIPTION;
    if (g_regex_match_simple(OUR_TYPES, last.type, 0, 0)) {
        g_array_append_val(state.sections, last);
    }
    return state;
}

const StateSection *state_section(const State *state, const char *type)
{
    for (unsigned i = 0; i < state->sections->len; i++) {
        const StateSection *section =
            &g_array_index(state->sections, StateSection, i);

        if (!strcmp(section->type, type)) {
            return section;
        }
    }
    g_error("the state has no %s", type);
}

typedef struct Walk {
    const State *state;
    GArray *fields;
    size_t offset;
} Walk;

static void walk_structure(Walk *walk, QDict *structure, const char *path,
                           bool in_use);

static void walk_element(Walk *walk, QDict *field, const char *path,
                         bool in_use)
{
    size_t size = qdict_get_int(field, "size"), end = walk->offset + size;

    if (g_str_has_prefix(qdict_get_str(field, "name"), "parent_obj")) {
        /* QEMU's own. */
    } else if (qdict_haskey(field, "struct")) {
        walk_structure(
            walk, qdict_get_qdict(field, "struct"), path,
            !buffer_is_zero(walk->state->bytes + walk->offset, size));
        g_assert_cmpuint(walk->offset, ==, end);
    } else if (size) {
        StateField found = { path, walk->offset, size, in_use };

        g_array_append_val(walk->fields, found);
    }
    walk->offset = end;
}

static void walk_structure(Walk *walk, QDict *structure, const char *path,
                           bool in_use)
{
    QDict *part;

    FOREACH_DICT(part, structure, "fields") {
        const char *name = qdict_get_str(part, "name");
        int first = qdict_get_try_int(part, "index", 0);
        int count = qdict_get_try_int(part, "array_len", 1);
        bool is_array = count > 1 || qdict_haskey(part, "index");

        for (int i = first; i < first + count; i++) {
            walk_element(walk, part,
                         is_array ? lab_printf("%s.%s[%d]", path, name, i)
                                  : lab_printf("%s.%s", path, name),
                         in_use);
        }
    }
    FOREACH_DICT(part, structure, "subsections") {
        walk->offset +=
            SUBSECTION_HEADER + strlen(qdict_get_str(part, "vmsd_name"));
        walk_structure(walk, part, path, true);
    }
}

GArray *state_fields(const State *state, const StateSection *section)
{
    Walk walk = { state, array_of(sizeof(StateField)), section->body };

    walk_structure(&walk, section->description, section->type, true);
    g_assert_cmpuint(walk.offset + FOOTER_SIZE, ==, section->end);
    return walk.fields;
}

void state_write(const void *bytes, size_t size)
{
    /* To replace one, GLib would wait for the disk. */
    unlink(lab_path("saved"));
    g_assert_true(g_file_set_contents(lab_path("saved"), bytes, size, NULL));
}

void state_export(const State *state, const char *path)
{
    gzFile file = gzopen(path, "wb9");

    g_assert_nonnull(file);
    for (unsigned i = 0; i < state->sections->len; i++) {
        const StateSection *s =
            &g_array_index(state->sections, StateSection, i);

        gzwrite(file, state->bytes + s->start, s->end - s->start);
    }
    g_assert_cmpint(gzclose(file), ==, Z_OK);
}

void state_write_with(const State *state, const char *path)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    gzFile file = gzopen(path, "rb");
    uint8_t chunk[4096];
    size_t copied = 0;
    int count;

    g_assert_nonnull(file);
    for (unsigned i = 0; i < state->sections->len; i++) {
        const StateSection *s =
            &g_array_index(state->sections, StateSection, i);

        g_byte_array_append(bytes, state->bytes + copied, s->start - copied);
        copied = s->end;
    }
    while ((count = gzread(file, chunk, sizeof(chunk))) > 0) {
        g_byte_array_append(bytes, chunk, count);
    }
    g_assert_cmpint(gzclose(file), ==, Z_OK);
    g_byte_array_append(bytes, state->bytes + copied, state->size - copied);
    state_write(bytes->data, bytes->len);
}
