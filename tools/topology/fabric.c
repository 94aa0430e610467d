/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "topology/fabric.h"

#include "backplane/asi-link.h"

#define MEGA                1000000ULL
#define FASTEST_8B10B_MBAUD 6250

/* Both edges of the clock carry a bit. */
static Speed ht_speed(unsigned bits, unsigned mhz)
{
    return (Speed){ g_strdup_printf("%u bits at %u MHz", bits, mhz),
                    2 * MEGA * mhz * bits };
}

static Speed rapidio_speed(unsigned lanes, unsigned mbaud)
{
    guint64 baud = MEGA * mbaud * lanes;

    return (Speed){ g_strdup_printf("%ux at %g GBd", lanes, mbaud / 1000.0),
                    mbaud > FASTEST_8B10B_MBAUD ? baud * 64 / 67
                                                : baud * 8 / 10 };
}

static Speed asi_speed(unsigned lanes, unsigned channels)
{
    return (Speed){ g_strdup_printf("%u channels on %ux", channels, lanes),
                    lanes * ASI_LANE_RATE };
}

const Fabric ht_fabric = {
    .name = "ht",
    .title = "HyperTransport",
    .reports = WORDS("active-width-in", "active-width-out", "active-mhz"),
    .figures = {
        [FIGURE_SENT] = "tx-packets",
        [FIGURE_ACCEPTED] = "rx-packets",
        [FIGURE_ERRORS] = "errors",
        [FIGURE_DROPPED_IN] = "rx-dropped",
    },
    .trained = { "active-width-out", "active-mhz" },
    .speed = ht_speed,
};

/* The card has these figures for each link, as link0-backlog and so on. */
const Fabric mlink_fabric = {
    .name = "mlink",
    .title = "bare MLINK",
    .reports = WORDS(NULL),
    .figures = {
        [FIGURE_SENT] = "tx-packets",
        [FIGURE_ACCEPTED] = "rx-packets",
        [FIGURE_ERRORS] = "errors",
        [FIGURE_RETRIES] = "retries",
        [FIGURE_DROPPED_OUT] = "tx-dropped",
        [FIGURE_QUEUE] = "backlog",
    },
    .problem = "problem",
};

const Fabric rapidio_fabric = {
    .name = "rapidio",
    .title = "RapidIO",
    .reports = WORDS("lanes", "mbaud", "symbol-bits", "backlog", "tx-packets",
                     "rx-packets", "tx-retries", "resent", "errors",
                     "tx-dropped", "rx-dropped"),
    .figures = {
        [FIGURE_SENT] = "tx-packets",
        [FIGURE_ACCEPTED] = "rx-packets",
        [FIGURE_ERRORS] = "input-errors",
        [FIGURE_RETRIES] = "resent",
        [FIGURE_DROPPED_OUT] = "tx-dropped",
        [FIGURE_DROPPED_IN] = "rx-dropped",
        [FIGURE_QUEUE] = "backlog",
    },
    .trained = { "lanes", "mbaud" },
    .speed = rapidio_speed,
};

const Fabric asi_fabric = {
    .name = "asi",
    .title = "Advanced Switching",
    .reports = WORDS("active-vcs", "backlog", "tx-packets", "rx-packets",
                     "errors", "replayed"),
    .figures = {
        [FIGURE_SENT] = "tx-packets",
        [FIGURE_ACCEPTED] = "rx-packets",
        [FIGURE_ERRORS] = "errors",
        [FIGURE_RETRIES] = "replayed",
        [FIGURE_DROPPED_OUT] = "tx-dropped",
        [FIGURE_DROPPED_IN] = "rx-dropped",
        [FIGURE_QUEUE] = "backlog-packets",
    },
    .problem = "problem",
    .stalled = "stalled",
    .trained = { "active-lanes", "active-vcs" },
    .speed = asi_speed,
};
