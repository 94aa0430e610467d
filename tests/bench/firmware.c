/* SPDX-License-Identifier: GPL-2.0-or-later */
/* MLINK between firmware nodes, directly and across a network. */
#include "bench.h"

/* The command reads the data back and compares it, once it has timed it. */
#define BENCH "mlink bench %s %s --time %s"

#define LONGEST_WRITE "524280"

static const char *near, *far;

static void start_pair(void)
{
    start_cluster("pair", source_path("examples/hello.yaml"));
    near = "a";
    far = "b";
}

static void start_network(void)
{
    start_cluster("network", source_path("examples/metro-8.yaml"));
    near = "n0";
    far = "n7";
}

double mlink_gbps(const char *from, const char *to)
{
    g_autofree char *out = node_output(from, BENCH, to, LONGEST_WRITE, "1");

    return 8e-3 * decimal_in(out, "Throughput: (\\d+) MB/s");
}

static double write_gbps(void)
{
    return mlink_gbps(near, far);
}

static double round_trip_us(void)
{
    g_autofree char *out = node_output(near, BENCH, far, "8", "200ms");

    return decimal_in(out, "Round trip: (\\d+) us");
}

/* clang-format off */
const Row firmware_rows[] = {
    { "mlink-write", "Gb/s", 0.5, 0, start_pair, tune_socket, write_gbps, socket_gbps },
    { "mlink-latency", "us", 0, 0.6, start_pair, NULL, round_trip_us, socket_round_trip_us },
    { "metro-write", "Gb/s", 0.25, 0, start_network, tune_socket, write_gbps, socket_gbps },
    { "metro-latency", "us", 0, 2, start_network, NULL, round_trip_us, socket_round_trip_us },
    {},
};
/* clang-format on */
