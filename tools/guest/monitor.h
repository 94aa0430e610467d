/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The host's end of a firmware's monitor, which shares the console's line. */
#ifndef TOOLS_MONITOR_H
#define TOOLS_MONITOR_H

#include "guest/job.h"

typedef struct Monitor {
    Channel *serial;
    DataFunc *console; /* gets all but the answers */
    void *opaque;

    bool ready;
    unsigned boots;
    enum {
        IN_LOG,
        IN_OUTPUT,
        IN_ERRORS,
        IN_STATUS
    } place;
    int status;
    bool taken;      /* a job has its turn */
    bool pending;    /* a line has been sent and not answered */
    Job *listener;   /* whose line that is */
    bool unwanted;   /* its answer is to be interrupted */
    GString *unsure; /* the answer so far, if it may be to an older line */
} Monitor;

/* What a firmware is doing for us, which its saved state goes on with. */
typedef struct MonitorActivity {
    bool asked;
    bool answering;
} MonitorActivity;

/* For a new QEMU. */
void monitor_reset(Monitor *monitor);
MonitorActivity monitor_activity(const Monitor *monitor);
/* The firmware was restored. This interrupts the command that it had. */
void monitor_rejoin(Monitor *monitor, MonitorActivity activity);
void monitor_receive(void *monitor, const void *data, size_t size);
bool monitor_run(Monitor *monitor, Job *job, GError **error);

/* Whether what a person types would get mixed up with a command. */
bool monitor_busy(const Monitor *monitor);
void monitor_type(Monitor *monitor, const guint8 *keys, size_t count);

#endif
