/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a paced link delivers, beside what its modelled rate leaves for data. */
#include "bench.h"

/* 256 bytes go with a header, two CRCs and a 48-bit delimiter. */
#define RAPIDIO_SHARE (256.0 / (268 + 8))

static void start_paced(const char *guest, const char *devices_a,
                        const char *devices_b, const char *port)
{
    g_autofree char *yaml =
        g_strdup_printf("nodes:\n"
                        "  a: {guest: %s, devices: %s}\n"
                        "  b: {guest: %s, devices: %s}\n"
                        "links: [{ends: [a.%s, b.%s], pace: on}]\n",
                        guest, devices_a, guest, devices_b, port, port);

    start_cluster_from("paced", yaml);
}

static double modelled_gbps(void)
{
    g_autofree char *rate = cluster_status(".links[0].ends[0].bits_per_second");

    return 1e-9 * g_ascii_strtod(rate, NULL);
}

static void start_ht(void)
{
    const char *devices =
        "{ht0: {type: ht-link, width-in: 2, width-out: 2, max-mhz: 200},"
        " ml0: {type: mlink, link0: ht0}}";

    start_paced("firmware", devices, devices, "ht0");
}

static double ht_gbps(void)
{
    return mlink_gbps("a", "b");
}

static void start_asi(void)
{
    const char *devices = "{as0: {type: asi-endpoint, lanes: 1}}";

    start_paced("linux", devices, devices, "as0");
    node_ok("b", "iperf3 --server --daemon");
    await_node("b", "ss -ltn", ":5201");
}

static void start_rapidio(void)
{
    start_paced("linux",
                "{rio0: {type: tsi721, max-lanes: 1, max-mbaud: 1250}}, "
                "rapidio: host",
                "{rio0: tsi721}", "rio0");
    open_rapidio_window();
}

static double rapidio_modelled_gbps(void)
{
    return modelled_gbps() * RAPIDIO_SHARE;
}

/* clang-format off */
const Row pace_rows[] = {
    { "pace-ht", "Gb/s", 0.95, 1.05, start_ht, NULL, ht_gbps, modelled_gbps },
    { "pace-asi", "Gb/s", 0.95, 1.05, start_asi, NULL, tcp_gbps, modelled_gbps },
    { "pace-rapidio", "Gb/s", 0.95, 1.05, start_rapidio, NULL, dma_gbps, rapidio_modelled_gbps },
    {},
};
/* clang-format on */
