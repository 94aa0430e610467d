/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What an end on another host sends, as pcapng, for a capture on this one. */
#ifndef TOOLS_TAP_H
#define TOOLS_TAP_H

#include "hosts/share.h"

typedef struct FarTap {
    Share *share;
    const LinkEnd *end;
    DataFunc *received;
    void *opaque;

    Channel line;
    unsigned contact; /* with its host, in which it was tried; or 0 */
    bool has_started;
    GString *errors;
} FarTap;

/* Whether its host has come or gone since the last update. */
bool far_tap_is_stale(const FarTap *tap);
/* Starts a new stream if the host can be reached, and else drops the old. */
bool far_tap_update(FarTap *tap, GError **error);
/* Takes in the rest of the stream, until DEADLINE. */
void far_tap_close(FarTap *tap, gint64 deadline);

#endif
