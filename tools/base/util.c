/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

/* Longer lines are broken, so that a guest cannot make us hoard. */
#define MAX_LINE (64 * KiB)

#define ABRIDGED_LENGTH 60

static GQuark error_domain(void)
{
    return g_quark_from_static_string("backplane");
}

bool fail(GError **error, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_propagate_error(error,
                      g_error_new_valist(error_domain(), 0, format, args));
    va_end(args);
    return false;
}

bool fail_errno(GError **error, const char *format, ...)
{
    const char *reason = g_strerror(errno);
    g_autofree char *text = NULL;
    va_list args;

    va_start(args, format);
    text = g_strdup_vprintf(format, args);
    va_end(args);
    return fail(error, "%s: %s", text, reason);
}

void complain(const char *format, ...)
{
    g_autofree char *text = NULL;
    va_list args;

    va_start(args, format);
    text = g_strdup_vprintf(format, args);
    va_end(args);
    fflush(stdout);
    fprintf(stderr, "backplane: %s\n", text);
}

void add_printf(GPtrArray *strings, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_ptr_array_add(strings, g_strdup_vprintf(format, args));
    va_end(args);
}

void add_words(GPtrArray *strings, const char *const *words)
{
    for (; *words; words++) {
        g_ptr_array_add(strings, g_strdup(*words));
    }
}

GPtrArray *strings_new(void)
{
    return g_ptr_array_new_null_terminated(1, g_free, true);
}

GBytes *words_pack(const char *const *words)
{
    GString *packed = g_string_new(NULL);

    for (; *words; words++) {
        g_string_append_len(packed, *words, strlen(*words) + 1);
    }
    return g_string_free_to_bytes(packed);
}

GStrv words_unpack(GBytes *packed)
{
    GPtrArray *words = strings_new();
    size_t size, at = 0;
    const char *data = g_bytes_get_data(packed, &size);

    while (at < size) {
        char *word = g_strndup(data + at, strnlen(data + at, size - at));

        at += strlen(word) + 1;
        g_ptr_array_add(words, word);
    }
    return (GStrv)g_ptr_array_free(words, false);
}

char *words_quote(const char *const *words)
{
    static const char plain[] =
        G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+,-./:=_";
    g_autoptr(GPtrArray) quoted = strings_new();

    for (; *words; words++) {
        bool is_plain = **words && !(*words)[strspn(*words, plain)];

        g_ptr_array_add(quoted,
                        is_plain ? g_strdup(*words) : g_shell_quote(*words));
    }
    return g_strjoinv(" ", (GStrv)quoted->pdata);
}

char *abridge(const char *command)
{
    size_t length = g_utf8_strlen(command, strcspn(command, "\n"));
    g_autofree char *start =
        g_utf8_substring(command, 0, MIN(length, ABRIDGED_LENGTH));

    return g_strconcat(start, g_str_equal(start, command) ? "" : "...", NULL);
}

void collect_data(void *string, const void *data, size_t size)
{
    g_string_append_len(string, data, size);
}

static void end_line(GString *line, LineFunc *func, void *opaque)
{
    while (line->len && line->str[line->len - 1] == '\r') {
        g_string_truncate(line, line->len - 1);
    }
    func(opaque, line);
    g_string_truncate(line, 0);
}

void split_lines(GString *partial, const void *data, size_t size,
                 LineFunc *func, void *opaque)
{
    for (const char *byte = data; size; byte++, size--) {
        if (*byte != '\n') {
            g_string_append_c(partial, *byte);
        }
        if (*byte == '\n' || partial->len == MAX_LINE) {
            end_line(partial, func, opaque);
        }
    }
}

void flush_line(GString *partial, LineFunc *func, void *opaque)
{
    if (partial->len) {
        end_line(partial, func, opaque);
    }
}

void fill_standard_streams(void)
{
    int fd;

    do {
        fd = open("/dev/null", O_RDWR);
    } while (fd >= 0 && fd <= STDERR_FILENO);
    close(fd);
}

char *product_path(const char *relative)
{
    static char *build;

    if (!build) {
        /* We are build/host/tools/backplane. */
        g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);

        build = g_canonicalize_filename("../../..", self);
    }
    return g_canonicalize_filename(relative, build);
}

char *cache_path(const char *kind, GBytes *key)
{
    g_autofree char *digest =
        g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, key);
    g_autofree char *folder =
        g_build_filename(g_get_user_cache_dir(), "backplane", NULL);

    g_mkdir_with_parents(folder, 0700);
    return g_strdup_printf("%s/%s-%.16s", folder, kind, digest);
}
