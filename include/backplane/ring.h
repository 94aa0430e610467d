/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The registers of a descriptor ring, on asi-endpoint and rapidio-endpoint. */
#ifndef BACKPLANE_RING_H
#define BACKPLANE_RING_H

#define BP_HIGH 4 /* from an address's low register to its high one */

/* HEAD and TAIL count descriptors from when SIZE was written, and wrap. */
#define BP_RING_BASE 0x00
#define BP_RING_SIZE 0x08 /* a power of two; 0 stops and empties it */
#define BP_RING_TAIL 0x0c /* the driver's */
#define BP_RING_HEAD 0x10 /* read-only */
#define BP_MAX_RING  4096

#endif
