/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file of `node save`. docs/saved-state.md gives its format. */
#ifndef TOOLS_STATE_FILE_H
#define TOOLS_STATE_FILE_H

#include "guest/monitor.h"
#include "topology/topology.h"

typedef struct StateFile {
    char *path;
    char *draft; /* its name until it is whole */
    int fd;
    MonitorActivity monitor;
} StateFile;

void state_file_free(StateFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StateFile, state_file_free)

/* Nothing at PATH changes until QEMU has filled it and it has been sealed. */
StateFile *state_file_create(const char *path, GError **error);
bool state_file_seal(StateFile *file, const Topology *topology,
                     const Machine *machine, GError **error);

/* Fails unless it is whole, and was saved from such a machine. */
StateFile *state_file_open(const char *path, const Topology *topology,
                           const Machine *machine, GError **error);

/* How QEMU is to name it. */
char *state_file_uri(const StateFile *file);

#endif
