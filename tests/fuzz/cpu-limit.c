/* SPDX-License-Identifier: GPL-2.0-or-later */
/* libFuzzer counts wall time. With this, `ulimit -t` ends it in good order. */
#include <signal.h>

static void ask_to_stop(int unused)
{
    raise(SIGUSR1);
}

static void __attribute__((constructor)) watch_cpu_limit(void)
{
    signal(SIGXCPU, ask_to_stop);
}
