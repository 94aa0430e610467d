/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The test in the middle of a cable, between a real peer and the device under
 * test. It passes frames on until it is told to be a bad peer.
 */
#ifndef QTEST_BACKPLANE_RELAY_H
#define QTEST_BACKPLANE_RELAY_H

#include "peer.h"

typedef struct Relay Relay;

typedef enum RelayWay {
    RELAY_TO_PEER,
    RELAY_TO_DEVICE,
    RELAY_WAYS,
} RelayWay;

/* The device listens at lab_path(DEVICE), and the peer calls lab_path(PEER). */
Relay *relay_new(const char *device, const char *peer);
/* Waits for the peer to call. */
void relay_connect(Relay *relay);
/* Closes both sockets. What was held is lost. */
void relay_hang_up(Relay *relay);

/* Lets so many more bytes pass that way, and then stops reading. */
void relay_hold_after(Relay *relay, RelayWay way, size_t bytes);
bool relay_is_holding(Relay *relay, RelayWay way);
void relay_release(Relay *relay);

/* Gives the device all but the last byte of the held frame, and hangs up. */
void relay_die_in_mid_frame(Relay *relay);
/* Gives the device a frame that the peer never sent. DATA may be null. */
void relay_inject(Relay *relay, CableHeader header, const void *data);

#endif
