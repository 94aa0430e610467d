/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/process.h"

#include "base/task.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Birth {
    pid_t parent;
    bool is_small;
} Birth;

static void set_up_child(void *opaque)
{
    const Birth *birth = opaque;

    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (birth->is_small) {
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    }
    if (getppid() != birth->parent) {
        _exit(EXIT_FAILURE);
    }
}

static void on_child_ended(GPid pid, int wait_status, void *opaque)
{
    Process *process = opaque;

    process->pid = 0;
    process->wait_status = wait_status;
    if (process->ended) {
        process->ended(process->opaque);
    }
}

bool process_start(Process *process, const char *const *argv, const int *fds,
                   size_t count, GError **error)
{
    Birth birth = { getpid(), process->is_small };
    size_t extra = count - 3;
    g_autofree int *targets = g_new(int, extra);

    for (size_t i = 0; i < extra; i++) {
        targets[i] = 3 + i;
    }
    if (!g_spawn_async_with_pipes_and_fds(
            process->directory, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
            set_up_child, &birth, fds[0], fds[1], fds[2],
            extra ? fds + 3 : NULL, targets, extra, &process->pid, NULL, NULL,
            NULL, error)) {
        return false;
    }
    g_child_watch_add(process->pid, on_child_ended, process);
    return true;
}

void process_kill(const Process *process)
{
    if (process->pid) {
        kill(-process->pid, SIGKILL);
    }
    WAIT_UNTIL(!process->pid, FOREVER);
}

char *process_describe_end(const Process *process)
{
    int status = process->wait_status;

    if (WIFSIGNALED(status)) {
        return g_strdup_printf("was killed by signal %d (%s)", WTERMSIG(status),
                               g_strsignal(WTERMSIG(status)));
    }
    return g_strdup_printf("exited with status %d", WEXITSTATUS(status));
}
