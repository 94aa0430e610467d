/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The limit of any cable: what two processes reach on a bare Unix socket. */
#include "bench.h"

#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define KIB           1024
#define LARGEST_WRITE (1024 * KIB)
#define ROUND_TRIPS   5001

typedef struct Settings {
    int write_size;
    int send_buffer; /* 0 keeps the default */
} Settings;

static Settings best;
static cpu_set_t allowed;
static char data[LARGEST_WRITE];

/* To the first or the second of the cores that we may use. */
static void pin(unsigned which)
{
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && !which--) {
            cpu_set_t one = {};

            CPU_SET(cpu, &one);
            g_assert_no_errno(sched_setaffinity(0, sizeof(one), &one));
            return;
        }
    }
    g_error("the benchmark needs two cores");
}

/* The far process reads until the end, and sends it all back if it ECHOES. */
static int start_far_end(bool echoes, pid_t *child)
{
    int ends[2];
    ssize_t count;

    g_assert_no_errno(sched_getaffinity(0, sizeof(allowed), &allowed));
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    g_assert_no_errno(*child = fork());
    pin(!*child);
    close(ends[!!*child]);
    if (*child) {
        return ends[0];
    }
    while ((count = read(ends[1], data, sizeof(data))) > 0) {
        if (echoes && write(ends[1], data, count) != count) {
            _exit(1);
        }
    }
    _exit(count < 0);
}

static void end_far_end(int near, pid_t child)
{
    int status;

    close(near);
    g_assert_no_errno(waitpid(child, &status, 0));
    g_assert_cmpint(status, ==, 0);
    g_assert_no_errno(sched_setaffinity(0, sizeof(allowed), &allowed));
}

static double stream(Settings settings, double seconds)
{
    pid_t child;
    int near = start_far_end(false, &child);
    gint64 start = g_get_monotonic_time();
    double bits = 0;

    if (settings.send_buffer) {
        g_assert_no_errno(setsockopt(near, SOL_SOCKET, SO_SNDBUF,
                                     &settings.send_buffer, sizeof(int)));
    }
    memset(data, 0x5a, sizeof(data));
    while (seconds_since(start) < seconds) {
        g_assert_cmpint(write(near, data, settings.write_size), ==,
                        settings.write_size);
        bits += 8 * settings.write_size;
    }
    end_far_end(near, child);
    return bits / seconds_since(start) / 1e9;
}

void tune_socket(void)
{
    double fastest = 0;

    if (best.write_size) {
        return;
    }
    for (int size = 64 * KIB; size <= LARGEST_WRITE; size *= 4) {
        for (int buffer = 0; buffer <= LARGEST_WRITE; buffer += LARGEST_WRITE) {
            Settings tried = { size, buffer };
            double rate = stream(tried, 0.3);

            best = rate > fastest ? tried : best;
            fastest = MAX(fastest, rate);
        }
    }
}

double socket_gbps(void)
{
    return stream(best, 1);
}

double socket_round_trip_us(void)
{
    static double samples[ROUND_TRIPS];
    pid_t child;
    int near = start_far_end(true, &child);

    for (unsigned i = 0; i < ROUND_TRIPS; i++) {
        gint64 start = g_get_monotonic_time();
        guint64 word = i;

        g_assert_cmpint(write(near, &word, sizeof(word)), ==, sizeof(word));
        g_assert_cmpint(read(near, &word, sizeof(word)), ==, sizeof(word));
        samples[i] = g_get_monotonic_time() - start;
        g_assert_cmpuint(word, ==, i);
    }
    end_far_end(near, child);
    return median(samples, ROUND_TRIPS);
}
