/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "guest/monitor.h"

#include "backplane/firmware.h"

#define MAX_STATUS 255

static void send_byte(Monitor *monitor, char byte)
{
    channel_write(monitor->serial, &byte, 1);
}

static void forget_doubt(Monitor *monitor)
{
    if (monitor->unsure) {
        g_string_free(g_steal_pointer(&monitor->unsure), true);
    }
}

void monitor_reset(Monitor *monitor)
{
    forget_doubt(monitor);
    monitor->ready = monitor->pending = monitor->unwanted = false;
    monitor->listener = NULL;
    monitor->place = IN_LOG;
}

MonitorActivity monitor_activity(const Monitor *monitor)
{
    return (MonitorActivity){ monitor->pending, monitor->place != IN_LOG };
}

/* It may have had only part of the line, so there may be no answer. */
void monitor_rejoin(Monitor *monitor, MonitorActivity activity)
{
    monitor->ready = true;
    monitor->place = activity.answering ? IN_OUTPUT : IN_LOG;
    if (activity.asked) {
        monitor->unsure = g_string_new(NULL);
        monitor->unwanted = true;
        send_byte(monitor, MONITOR_INTERRUPT);
    }
}

/* A line that was on its way may be lost, or be answered after the boot. */
static void on_boot(Monitor *monitor)
{
    bool unsure = monitor->pending || monitor->unsure;

    if (monitor->listener) {
        monitor->listener->lost = "the node rebooted";
    }
    monitor_reset(monitor);
    monitor->unsure = unsure ? g_string_new(NULL) : NULL;
    monitor->boots++;
}

static char *password(const Monitor *monitor)
{
    return g_strdup_printf("boot-%u", monitor->boots);
}

static void end_answer(Monitor *monitor)
{
    g_autofree char *awaited = password(monitor);

    monitor->place = IN_LOG;
    if (monitor->unsure && !strstr(monitor->unsure->str, awaited)) {
        g_string_truncate(monitor->unsure, 0);
        return;
    }
    forget_doubt(monitor);
    if (monitor->listener) {
        monitor->listener->status = monitor->status;
    }
    monitor->pending = monitor->unwanted = false;
    monitor->listener = NULL;
}

static void interrupt(Monitor *monitor)
{
    monitor->unwanted = monitor->pending;
    if (monitor->place != IN_LOG) {
        send_byte(monitor, MONITOR_INTERRUPT);
    }
}

/* Returns whether the byte is framing. */
static bool take_framing(Monitor *monitor, char byte)
{
    bool answering = monitor->place != IN_LOG;

    if (byte == MONITOR_BOOT) {
        on_boot(monitor);
    } else if (byte == MONITOR_READY) {
        monitor->ready = true;
    } else if (byte == MONITOR_BEGIN) {
        monitor->place = IN_OUTPUT;
        if (monitor->unwanted) {
            interrupt(monitor);
        }
    } else if (monitor->place == IN_STATUS && byte == '\n') {
        end_answer(monitor);
    } else if (monitor->place == IN_STATUS) {
        if (g_ascii_isdigit(byte)) {
            monitor->status =
                MIN(10 * monitor->status + byte - '0', MAX_STATUS);
        }
    } else if (answering && byte == MONITOR_END) {
        monitor->place = IN_STATUS;
        monitor->status = 0;
    } else if (answering &&
               (byte == MONITOR_STDOUT || byte == MONITOR_STDERR)) {
        monitor->place = byte == MONITOR_STDOUT ? IN_OUTPUT : IN_ERRORS;
    } else {
        return false;
    }
    return true;
}

static void take_text(Monitor *monitor, const char *text, size_t size)
{
    if (monitor->place == IN_LOG) {
        monitor->console(monitor->opaque, text, size);
        return;
    }
    if (monitor->unsure && monitor->unsure->len < MONITOR_MAX_LINE) {
        g_string_append_len(monitor->unsure, text, size);
    }
    if (monitor->listener) {
        job_write(monitor->listener, monitor->place == IN_ERRORS, text, size);
    }
}

void monitor_receive(void *opaque, const void *data, size_t size)
{
    const char *next = data, *end = next + size;

    while (next < end) {
        const char *text = next++;

        if (take_framing(opaque, *text)) {
            continue;
        }
        while (next < end && !g_ascii_iscntrl(*next)) {
            next++;
        }
        take_text(opaque, text, next - text);
    }
}

static void send_line(Monitor *monitor, const char *line)
{
    g_autofree char *framed = g_strdup_printf("%c%s\n", MONITOR_BEGIN, line);

    monitor->pending = true;
    channel_write(monitor->serial, framed, strlen(framed));
}

/*
 * A firmware reboots after it has answered `reboot`. So a line that does
 * nothing goes first, and is the one to get lost.
 */
static bool await_attention(Monitor *monitor, Job *job)
{
    do {
        g_autofree char *word = NULL;
        g_autofree char *line = NULL;

        if (!JOB_WAIT(job, monitor->ready && !monitor->pending)) {
            return false;
        }
        word = password(monitor);
        line = g_strconcat("echo ", word, NULL);
        send_line(monitor, monitor->unsure ? line : "");
        if (!JOB_WAIT(job, !monitor->pending)) {
            return false;
        }
    } while (monitor->unsure || !monitor->ready);
    return true;
}

static bool converse(Monitor *monitor, Job *job, const char *line)
{
    job->status = -1;
    monitor->listener = job;
    send_line(monitor, line);
    while (!JOB_WAIT(job, job->status >= 0)) {
        interrupt(monitor);
        if (!job_take_signal(job)) {
            monitor->listener = NULL;
            return false;
        }
    }
    return true;
}

static bool check_line(const char *line, GError **error)
{
    for (const char *c = line; *c; c++) {
        if (g_ascii_iscntrl(*c) && *c != '\t') {
            return fail(error, "a firmware command is one line, with no "
                               "control characters");
        }
    }
    return strlen(line) < MONITOR_MAX_LINE ||
           fail(error, "a firmware command has at most %d bytes",
                MONITOR_MAX_LINE - 1);
}

bool monitor_run(Monitor *monitor, Job *job, GError **error)
{
    g_autofree char *line =
        job->words[1] ? words_quote(job->words) : g_strdup(job->words[0]);
    bool answered;

    if (!check_line(line, error)) {
        return false;
    }
    if (!JOB_WAIT(job, !monitor->taken)) {
        return job_fail(job, error);
    }
    monitor->taken = true;
    answered = await_attention(monitor, job) && converse(monitor, job, line);
    monitor->taken = false;
    return answered || job_fail(job, error);
}

bool monitor_busy(const Monitor *monitor)
{
    return monitor->listener;
}

void monitor_type(Monitor *monitor, const guint8 *keys, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (keys[i] != MONITOR_BEGIN) {
            send_byte(monitor, keys[i]);
        }
    }
}
