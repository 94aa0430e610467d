/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A child process, which is out of the terminal's reach and dies with us. */
#ifndef TOOLS_PROCESS_H
#define TOOLS_PROCESS_H

#include "base/util.h"

typedef struct Process {
    GPid pid; /* 0 unless it is running */
    int wait_status;
    const char *directory;
    bool is_small; /* so it gets no huge pages, which take time and memory */
    void (*ended)(void *opaque);
    void *opaque;
} Process;

/* FDS, at least three, become the child's 0, 1, 2 and so on. */
bool process_start(Process *process, const char *const *argv, const int *fds,
                   size_t count, GError **error);
/* Kills its children too, and waits. */
void process_kill(const Process *process);
/* "exited with status 1" or "was killed by signal 9 (Killed)" */
char *process_describe_end(const Process *process);

#endif
