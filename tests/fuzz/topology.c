/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The topology loader. It refuses a file with the place of the mistake, or else
 * gives something from which command lines and roles can be made.
 */
#include "input.h"

#include "guest/role.h"
#include "qemu/arguments.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#define FILE_NAME       "topology.yaml"
#define MACHINES_TO_TRY 3

static char *folder;

int __real_access(const char *path, int mode);
int __wrap_access(const char *path, int mode);

/* The loader asks this first of any file that is named: it sees only ours. */
int __wrap_access(const char *path, int mode)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);

    if (!g_str_has_prefix(absolute, folder)) {
        errno = ENOENT;
        return -1;
    }
    return __real_access(path, mode);
}

static void write_file(const char *path, const uint8_t *data, size_t size)
{
    g_auto(Fd) file = open(path, O_WRONLY | O_CREAT, 0600);

    g_assert_cmpint(write(file, data, size), ==, size);
    g_assert_no_errno(ftruncate(file, size));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *path = g_build_filename(folder, FILE_NAME, NULL);
    g_autoptr(Topology) topology = NULL;
    g_autoptr(GError) error = NULL;

    write_file(path, data, size);
    topology = topology_load(path, &error);
    g_assert_cmpint(!topology, ==, !!error);
    if (error) {
        g_assert_true(g_str_has_prefix(error->message, path));
        g_assert_cmpint(atoi(error->message + strlen(path) + 1), >, 0);
        return 0;
    }
    for (unsigned i = 0; i < MACHINES_TO_TRY; i++) {
        const GPtrArray *all = topology->machines;
        const Machine *machine = all->pdata[(all->len - 1) * i / 2];

        g_ptr_array_unref(qemu_supervised(topology, machine));
        if (!machine->holds_switches) {
            g_bytes_unref(role_build(topology, machine));
        }
    }
    return 0;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    folder = g_dir_make_tmp("backplane-fuzz-XXXXXX", NULL);
    g_assert_nonnull(folder);
    return 0;
}
