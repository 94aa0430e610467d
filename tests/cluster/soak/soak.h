/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Rounds of crashes under verified traffic; see docs/soak.md. A check fails by
 * g_error(), upon which main.c names the round and keeps the logs.
 */
#ifndef TESTS_SOAK_SOAK_H
#define TESTS_SOAK_SOAK_H

#include "../fixture.h"

#define FOREACH(Type, item, array)                             \
    for (Type **at_##item = (Type **)(array)->pdata, *item;    \
         at_##item < (Type **)(array)->pdata + (array)->len && \
         (item = *at_##item);                                  \
         at_##item++)

typedef struct Fabric {
    const char *name;          /* of its topology too */
    bool routes_round_silence; /* of a switch whose links stay up */
} Fabric;

typedef struct Usage {
    unsigned files, threads;
    gint64 kib;
} Usage;

typedef enum Health {
    HEALTHY,
    SILENT,
    DEAD,
} Health;

/* A node's QEMU, or one that holds switches; or the supervisor. */
typedef struct Process {
    const char *name;
    bool is_node;
    int pid;
    Health health;
    bool is_new;       /* since leaks were last looked for */
    bool has_rebooted; /* its guest, under this pid */
    Usage first;       /* in the cluster's life; `kib` is in that of this pid */
    gint64 most_growth;
} Process;

typedef struct Link {
    const char *end;       /* for `backplane link` */
    const char *owners[2]; /* nodes or switches; none for a METRO router */
    Process *processes[2];
    bool cut;
} Link;

/* What the two ends say of the entries from one node to another. */
typedef struct Flow {
    Process *from, *to;
    const char *card; /* if it has one for that node alone */
    guint64 run, done, failed;
    guint64 seen_run, checked_from, checked_to;
    /* So many may have been done before the receiver's present boot. */
    guint64 excused;
    /* `done` when the present watch began, and the present wait in it. */
    guint64 at_watch, at_wait;
} Flow;

typedef struct Soak {
    const Fabric *fabric;
    guint32 seed;
    GRand *random;
    double longest_hold;

    Process supervisor;
    GPtrArray *processes, *links, *flows;
    GPtrArray *nodes; /* some of the processes */
    Process *witness; /* it never boots again, so that a slow leak adds up */
    char *files;      /* in the folder of sockets, at the start */

    guint64 done, failed;
    double longest_pause, longest_rejoin;

    unsigned round;
    char *action;
    GString *history;
} Soak;

/* main.c */

/* Adds a line to the history that a failure keeps. */
void soak_note(Soak *soak, const char *format, ...) G_GNUC_PRINTF(2, 3);
double seconds_since(gint64 time);
/* Pauses between two looks at a condition. False once it has taken too long. */
bool soak_keep_waiting(gint64 since);

/* cluster.c: the cluster, as the launcher reports it. */

/* A command of the launcher, which must succeed and warn of nothing. */
#define launcher(...) launcher_must(LAUNCHER_ARGV(__VA_ARGS__))
void launcher_must(const char *const *argv);

void cluster_start(Soak *soak);
void cluster_signal(Process *process, int number);
/* Until all runs and every link is up. Only a new process may have a new id. */
void cluster_await_whole(Soak *soak);
/* Whether any way is left, through at most so many switches. */
bool cluster_connects(const Soak *soak, const Flow *flow, unsigned switches);

/* ledgers.c: the firmware's verified traffic. */

void ledgers_start(Soak *soak);
/* For a node that has booted. */
void ledger_restart(Soak *soak, const Process *node);
/* Checks what the healthy nodes say, and notes it in `flows`. */
void ledgers_read(Soak *soak);
/* For a node that is dead; or for one that is rebooted at an unknown moment. */
void ledgers_excuse(Soak *soak, const Process *node);
/*
 * Waits until each pair that has a way has moved on; and again after HOLD
 * seconds, if any. Returns the longer of those waits.
 */
double ledgers_watch(Soak *soak, double hold);

/* leaks.c */

void leaks_check(Soak *soak);
/* After `down`. */
void leaks_check_gone(const Soak *soak);
/* As in ps: 'T' if it is stopped; 0 once it has been reaped. */
char process_state(int pid);

/* rounds.c */

void rounds_play(Soak *soak, unsigned rounds);

#endif
