/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Errors, lines of text, and where the rest of Backplane is. */
#ifndef TOOLS_UTIL_H
#define TOOLS_UTIL_H

#include <glib.h>
#include <stdbool.h>
#include <unistd.h>

#define KiB ((size_t)1024)
#define MiB (1024 * KiB)

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* For an array of pointers. An empty one may have no memory to count from. */
#define FOREACH(Type, item, array)                                          \
    for (Type * item, **item##_at = (Type **)(array)->pdata;                \
         item##_at && item##_at < (Type **)(array)->pdata + (array)->len && \
         (item = *item##_at);                                               \
         item##_at++)

/* A file descriptor, for g_auto(). */
typedef int Fd;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Fd, close, -1)

/* Both return false. The second adds what errno says. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints "backplane: ..." on the standard error. */
void complain(const char *format, ...) G_GNUC_PRINTF(1, 2);

void add_printf(GPtrArray *strings, const char *format, ...)
    G_GNUC_PRINTF(2, 3);
void add_words(GPtrArray *strings, const char *const *words);
/* An array of strings that it owns, which always ends in NULL. */
GPtrArray *strings_new(void);

/* Words, each ending in a zero byte, and back. */
GBytes *words_pack(const char *const *words);
GStrv words_unpack(GBytes *packed);
/* A command line from which a shell would get these words. */
char *words_quote(const char *const *words);
/* The start of a command, which fits in a message. */
char *abridge(const char *command);

typedef void DataFunc(void *opaque, const void *data, size_t size);
typedef void LineFunc(void *opaque, const GString *line);

/* A DataFunc that appends to a GString. */
void collect_data(void *string, const void *data, size_t size);
/* Calls FUNC for each whole line; PARTIAL keeps the rest for the next call. */
void split_lines(GString *partial, const void *data, size_t size,
                 LineFunc *func, void *opaque);
void flush_line(GString *partial, LineFunc *func, void *opaque);

/* Opens /dev/null on any that is closed, or a socket would take its place. */
void fill_standard_streams(void);

/* An absolute path, from one relative to the build folder. */
char *product_path(const char *relative);
/* A place in the user's cache, named after KEY. Its folder exists. */
char *cache_path(const char *kind, GBytes *key);

#endif
