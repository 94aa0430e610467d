/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Ethernet frames cross MLINK in batches. A batch is an invocation of one of
 * the Linux driver's own handlers, whose low bits count the batches from that
 * sender to that receiver. An empty one is a greeting.
 */
#ifndef BACKPLANE_MLINK_BATCH_H
#define BACKPLANE_MLINK_BATCH_H

#include "backplane/mlink.h"

#define MLINK_BATCH_HANDLER  0xff0000
#define MLINK_BATCH_SEQUENCE BP_MASK(15, 0)

/* Before each frame, at a multiple of MLINK_DWORD. Its length comes first. */
#define MLINK_BATCH_FRAME_HEADER 16

static inline bool mlink_names_batch(uint32_t operation, uint32_t handler)
{
    return BP_GET(MLINK_OPERATION_OP, operation) == MLINK_OP_INVOKE &&
           (handler & MLINK_HANDLER_ADDRESS & ~MLINK_BATCH_SEQUENCE) ==
               MLINK_BATCH_HANDLER;
}

#endif
