/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A host that loses its power or its network closes nothing, so TCP has to
 * probe it. The kernel of a stopped VM still answers.
 */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "hw/backplane/cable/internal.h"
#include "hw/backplane/common/registers.h"
#include "system/runstate.h"

#define KEEP_ALIVE_S      5
#define KEEP_ALIVE_PROBES 5

#define LOOK_MS 250

/*
 * TCP_USER_TIMEOUT would also drop a peer that answers but has no room, as a
 * stopped VM has none. One probe may only be on its way.
 */
static bool is_silent(const Cable *cable)
{
    struct tcp_info info;
    socklen_t size = sizeof(info);

    return !getsockopt(cable->transport.socket->fd, IPPROTO_TCP, TCP_INFO,
                       &info, &size) &&
           MIN(info.tcpi_last_ack_recv, info.tcpi_last_data_recv) >=
               cable->key.timeout_ms &&
           (info.tcpi_retransmits || info.tcpi_probes > 1);
}

static void look_later(Cable *cable)
{
    timer_mod(cable->key.silence_timer,
              qemu_clock_get_ms(QEMU_CLOCK_REALTIME) + LOOK_MS);
}

static void look(void *opaque)
{
    Cable *cable = opaque;

    if (!cable->transport.socket) {
        return;
    }
    if (runstate_is_running() && is_silent(cable)) {
        warn_report("cable %s: the peer's host has been silent for %u ms",
                    device_label(DEVICE(cable)), cable->key.timeout_ms);
        cable_transport_close(cable, false);
    } else {
        look_later(cable);
    }
}

void cable_watch_for_silence(Cable *cable)
{
    QIOChannelSocket *socket = cable->transport.socket;
    CableKey *key = &cable->key;
    int seconds = KEEP_ALIVE_S, probes = KEEP_ALIVE_PROBES;

    if (key->hmac) {
        /* So many that the kernel gives up after we have. */
        seconds = MAX(key->timeout_ms / 1000 / KEEP_ALIVE_PROBES, 1);
        probes *= 2;
        key->silence_timer =
            key->silence_timer
                ?: timer_new_ms(QEMU_CLOCK_REALTIME, look, cable);
        look_later(cable);
    }
    cable_set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, seconds);
    cable_set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, seconds);
    cable_set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, probes);
    cable_set_option(socket, SOL_SOCKET, SO_KEEPALIVE, true);
}
