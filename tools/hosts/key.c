/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "hosts/key.h"

#include "backplane/admission.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define LONGEST_FILE (4 * KiB)

char *key_default_path(void)
{
    return g_build_filename(g_get_user_config_dir(), "backplane", "key", NULL);
}

void random_bytes(void *bytes, size_t size)
{
    if (getentropy(bytes, size)) {
        g_error("no random numbers: %s", g_strerror(errno));
    }
}

bool key_create(int folder, const char *path, GError **error)
{
    g_auto(Fd) file =
        openat(folder, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    g_autoptr(GString) text = g_string_new(NULL);
    guint8 bytes[ADMISSION_SIZE];

    if (file < 0) {
        return fail_errno(error, "cannot make the key %s", path);
    }
    random_bytes(bytes, sizeof(bytes));
    for (size_t i = 0; i < sizeof(bytes); i++) {
        g_string_append_printf(text, "%02x", bytes[i]);
    }
    g_string_append_c(text, '\n');
    if (write(file, text->str, text->len) != (ssize_t)text->len) {
        fail_errno(error, "cannot write the key %s", path);
        unlinkat(folder, path, 0);
        return false;
    }
    return true;
}

static bool check_file(int file, const char *path, GError **error)
{
    struct stat status;

    if (file < 0 && errno == ENOENT) {
        return fail(error,
                    "there is no key %s: make one with 'backplane keygen', "
                    "and copy it to every host",
                    path);
    }
    if (file < 0 || fstat(file, &status)) {
        return fail_errno(error, "cannot read the key %s", path);
    }
    if (!S_ISREG(status.st_mode) || (size_t)status.st_size > LONGEST_FILE) {
        return fail(error, "the key %s is not a file of up to %zu bytes", path,
                    LONGEST_FILE);
    }
    if (status.st_uid != geteuid()) {
        return fail(error, "the key %s belongs to another user", path);
    }
    return !(status.st_mode & (S_IRWXG | S_IRWXO)) ||
           fail(error, "the key %s is open to others: chmod 600 it", path);
}

GHmac *key_load(const char *path, GError **error)
{
    g_auto(Fd) file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    guint8 bytes[LONGEST_FILE];
    ssize_t size;

    if (!check_file(file, path, error)) {
        return NULL;
    }
    size = read(file, bytes, sizeof(bytes));
    if (size < 0) {
        fail_errno(error, "cannot read the key %s", path);
        return NULL;
    }
    size = admission_key_length(bytes, size);
    if (size < ADMISSION_SHORTEST_KEY) {
        fail(error, "the key %s has %zd bytes, and needs at least %d", path,
             size, ADMISSION_SHORTEST_KEY);
        return NULL;
    }
    return g_hmac_new(G_CHECKSUM_SHA256, bytes, size);
}
