/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The test in the middle of a cable, with a thread for each way. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/bswap.h"
#include "qemu/sockets.h"
#include "relay.h"

#define PATIENCE_MS 60000

typedef struct Lane {
    int from, to;
    GThread *thread;
    GMutex lock; /* of what follows, and of writing to `to` */
    GCond changed;
    size_t allowance;
    size_t held; /* the size of a frame that waits for more allowance */
    bool closing;
    uint8_t frame[sizeof(CableHeader) + CABLE_MAX_PAYLOAD];
} Lane;

struct Relay {
    const char *device_path, *peer_path;
    Lane lanes[RELAY_WAYS];
};

static bool take(Lane *lane, size_t at, size_t size)
{
    return !size ||
           recv(lane->from, lane->frame + at, size, MSG_WAITALL) == size;
}

static bool give(Lane *lane, const void *data, size_t size)
{
    return send(lane->to, data, size, MSG_NOSIGNAL) == size;
}

static bool pass(Lane *lane, size_t size)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lane->lock);

    while (size > lane->allowance && !lane->closing) {
        lane->held = size;
        g_cond_wait(&lane->changed, &lane->lock);
    }
    lane->held = 0;
    lane->allowance -= size;
    return !lane->closing && give(lane, lane->frame, size);
}

static bool pass_frame(Lane *lane)
{
    size_t length;

    if (!take(lane, 0, sizeof(CableHeader))) {
        return false;
    }
    length = ldl_le_p(lane->frame + offsetof(CableHeader, length));
    g_assert_cmpuint(length, <=, CABLE_MAX_PAYLOAD);
    return take(lane, sizeof(CableHeader), length) &&
           pass(lane, sizeof(CableHeader) + length);
}

static void *run_lane(void *opaque)
{
    Lane *lane = opaque;
    bool open = take(lane, 0, sizeof(CableGreeting)) &&
                pass(lane, sizeof(CableGreeting));

    while (open) {
        open = pass_frame(lane);
    }
    shutdown(lane->to, SHUT_RDWR);
    return NULL;
}

static void start_lane(Lane *lane, int from, int to)
{
    lane->from = from;
    lane->to = to;
    lane->allowance = SIZE_MAX;
    lane->closing = false;
    lane->thread = g_thread_new("relay", run_lane, lane);
}

void relay_connect(Relay *relay)
{
    GPollFD listener = { unix_listen(relay->peer_path, &error_abort), G_IO_IN };
    int peer, device;

    g_assert_cmpint(g_poll(&listener, 1, PATIENCE_MS), ==, 1);
    peer = qemu_accept(listener.fd, NULL, NULL);
    g_assert_cmpint(peer, >=, 0);
    close(listener.fd);
    device = unix_connect(relay->device_path, &error_abort);
    start_lane(&relay->lanes[RELAY_TO_PEER], device, peer);
    start_lane(&relay->lanes[RELAY_TO_DEVICE], peer, device);
}

static void set_lane(Lane *lane, size_t allowance, bool closing)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lane->lock);

    lane->allowance = allowance;
    lane->closing = closing;
    g_cond_signal(&lane->changed);
}

void relay_hang_up(Relay *relay)
{
    Lane *lanes = relay->lanes;

    if (!lanes->thread) {
        return;
    }
    for (unsigned way = 0; way < RELAY_WAYS; way++) {
        shutdown(lanes[way].from, SHUT_RDWR);
    }
    for (unsigned way = 0; way < RELAY_WAYS; way++) {
        set_lane(&lanes[way], 0, true);
        g_thread_join(g_steal_pointer(&lanes[way].thread));
    }
    close(lanes->from);
    close(lanes->to);
}

static void relay_free(void *opaque)
{
    Relay *relay = opaque;

    relay_hang_up(relay);
    for (unsigned way = 0; way < RELAY_WAYS; way++) {
        g_mutex_clear(&relay->lanes[way].lock);
        g_cond_clear(&relay->lanes[way].changed);
    }
    g_free(relay);
}

Relay *relay_new(const char *device, const char *peer)
{
    Relay *relay = g_new0(Relay, 1);

    relay->device_path = lab_path(device);
    relay->peer_path = lab_path(peer);
    for (unsigned way = 0; way < RELAY_WAYS; way++) {
        g_mutex_init(&relay->lanes[way].lock);
        g_cond_init(&relay->lanes[way].changed);
    }
    lab_on_exit(relay_free, relay);
    return relay;
}

void relay_hold_after(Relay *relay, RelayWay way, size_t bytes)
{
    set_lane(&relay->lanes[way], bytes, false);
}

bool relay_is_holding(Relay *relay, RelayWay way)
{
    Lane *lane = &relay->lanes[way];
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lane->lock);

    return lane->held > lane->allowance;
}

void relay_release(Relay *relay)
{
    for (unsigned way = 0; way < RELAY_WAYS; way++) {
        relay_hold_after(relay, way, SIZE_MAX);
    }
}

void relay_die_in_mid_frame(Relay *relay)
{
    Lane *lane = &relay->lanes[RELAY_TO_DEVICE];

    g_assert_true(relay_is_holding(relay, RELAY_TO_DEVICE));
    g_assert_true(give(lane, lane->frame, lane->held - 1));
    relay_hang_up(relay);
}

void relay_inject(Relay *relay, CableHeader header, const void *data)
{
    Lane *lane = &relay->lanes[RELAY_TO_DEVICE];
    GByteArray *bytes = peer_encode(header, data);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lane->lock);

    g_assert_true(give(lane, bytes->data, bytes->len));
}
