/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rows of `make bench`. docs/performance.md has the method. */
#ifndef TESTS_BENCH_BENCH_H
#define TESTS_BENCH_BENCH_H

#include "../cluster/fixture.h"

typedef struct Row {
    const char *name, *unit;
    /* The goal for value / baseline. 0 is no bound. */
    double at_least, at_most;
    /* Optional. Rows in a run that have the same one share what it starts. */
    void (*start)(void);
    /* Optional: finds the baseline's best settings. */
    void (*tune)(void);
    double (*value)(void);
    double (*baseline)(void);
    /* Optional: checks the data, after the timed part. */
    void (*verify)(void);
} Row;

/* Each ends with an empty row. */
extern const Row firmware_rows[], linux_rows[], start_rows[], cpu_rows[];
extern const Row pace_rows[];

/* Starts a cluster, and makes it the one that commands go to. */
void start_cluster(const char *name, const char *topology_path);
void start_cluster_from(const char *name, const char *yaml);
void use_cluster(const char *name);
void stop_clusters(void);

double seconds_since(gint64 start);
double decimal_in(const char *text, const char *pattern);
double median(double *samples, size_t count);

/* firmware.c */
double mlink_gbps(const char *from, const char *to);

/* linux.c: from node a to node b. */
double tcp_gbps(void);
void open_rapidio_window(void);
double dma_gbps(void);

/* sockets.c: two processes, one on each core, with nothing but a socket. */
void tune_socket(void);
double socket_gbps(void);
double socket_round_trip_us(void);

#endif
