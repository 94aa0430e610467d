/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `keygen`. docs/hosts.md is its manual. */
#include "commands/commands.h"
#include "hosts/key.h"

#include <fcntl.h>
#include <stdio.h>

static int call_keygen(const Request *request)
{
    g_autofree char *usual = key_default_path();
    g_autofree char *folder = g_path_get_dirname(usual);
    const char *path = request->operands[0] ?: usual;
    g_autoptr(GError) error = NULL;

    if (path == usual) {
        g_mkdir_with_parents(folder, 0700);
    }
    if (!key_create(AT_FDCWD, path, &error)) {
        complain("%s", error->message);
        return EXIT_FAILURE;
    }
    printf("%s has a new key. Copy it to every host, as with 'scp -p'.\n",
           path);
    return EXIT_SUCCESS;
}

const Command keygen_commands[] = {
    {
        .name = "keygen",
        .operands = "[FILE]",
        .summary = "Make a key for a cluster on several hosts",
        .call = call_keygen,
    },
    {},
};
