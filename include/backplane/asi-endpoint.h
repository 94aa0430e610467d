/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * asi-endpoint's registers and descriptors, which are little-endian.
 * docs/asi-endpoint.md is the manual.
 */
#ifndef BACKPLANE_ASI_ENDPOINT_H
#define BACKPLANE_ASI_ENDPOINT_H

#include "backplane/asi-config.h"
#include "backplane/ring.h"

#define ASI_BAR_SIZE 0x4000
#define ASI_HIGH     BP_HIGH

#define ASI_IRQ_STATUS    0x000 /* write 1 to clear */
#define ASI_IRQ_ENABLE    0x004
#define ASI_TUNNELS       0x008
#define ASI_REPLY_TIMEOUT 0x00c /* in ms */
#define ASI_RESENDS       0x010 /* of a checked message, at most */
#define ASI_COUNT(which)  (0x040 + 4 * (which)) /* these wrap */

/* The endpoint's own configuration space. */
#define ASI_LOCAL_SPACE 0x2000

#define ASI_IRQ_SENT(class)     BP_BIT(class)
#define ASI_IRQ_RECEIVED(queue) BP_BIT(8 + (queue))
#define ASI_IRQ_LINK            BP_BIT(16)
#define ASI_IRQ_OWNER           BP_BIT(17) /* a claim was stored */
#define ASI_IRQ_ROUTES          BP_BIT(18) /* a manager changed one */
#define ASI_IRQ_ERROR           BP_BIT(19) /* a ring stopped */

enum AsiVector {
    ASI_VECTOR_SEND,
    ASI_VECTOR_RECEIVE,
    ASI_VECTOR_EVENT,
    ASI_VECTORS,
};

/* A tunnel's PI, or 0 for none. */
#define ASI_TUNNEL_ETHERNET   BP_MASK(7, 0)
#define ASI_TUNNEL_LOAD_STORE BP_MASK(15, 8)

enum AsiCount {
    ASI_COUNT_NO_BUFFER,  /* arrivals dropped for want of one */
    ASI_COUNT_INCOMPLETE, /* reassemblies given up */
    ASI_COUNT_BAD_CRC,    /* end to end */
    ASI_COUNT_RESENT,
    ASI_COUNT_DUPLICATES,
    ASI_COUNT_REFUSED, /* loads and stores that no window took */
    ASI_COUNTS,
};

enum AsiQueue {
    ASI_QUEUE_FABRIC, /* PI 4 completions and PI 5 events */
    ASI_QUEUE_ETHERNET,
    ASI_QUEUE_MESSAGES,
    ASI_QUEUES,
};

#define ASI_SEND_RING(class)    (0x100 + 0x20 * (class))
#define ASI_RECEIVE_RING(queue) (0x200 + 0x20 * (queue))
#define ASI_RING_BASE           BP_RING_BASE
#define ASI_RING_SIZE           BP_RING_SIZE
#define ASI_RING_TAIL           BP_RING_TAIL
#define ASI_RING_HEAD           BP_RING_HEAD /* the next to be fetched */
#define ASI_MAX_RING            BP_MAX_RING

/* Local memory that other nodes may load and store. */
#define ASI_WINDOWS        8
#define ASI_WINDOW(number) (0x300 + 0x10 * (number))
#define ASI_WINDOW_BASE    0x0
#define ASI_WINDOW_SIZE    0x8
#define ASI_WINDOW_ACCESS  0xc

#define ASI_ALLOW_LOAD     BP_BIT(0)
#define ASI_ALLOW_STORE    BP_BIT(1)
#define ASI_ALLOW_ONE_NODE BP_BIT(2)
#define ASI_ALLOW_NODE     BP_MASK(15, 8)

/* Pieces of a BAR in which the CPU loads and stores other nodes' windows. */
#define ASI_APERTURE_BAR     4
#define ASI_APERTURES        4
#define ASI_APERTURE_SIZE    0x100000
#define ASI_APERTURE(number) (0x400 + 0x10 * (number))
#define ASI_APERTURE_TARGET  0x0
#define ASI_APERTURE_OFFSET  0x4 /* into the window */
/* Of the first that failed; a write clears it. */
#define ASI_APERTURE_STATUS 0x8

#define ASI_TARGET_NODE   BP_MASK(7, 0)
#define ASI_TARGET_WINDOW BP_MASK(15, 8)
#define ASI_TARGET_CLASS  BP_MASK(18, 16)
#define ASI_TARGET_ENABLE BP_BIT(31)

/*
 * The driver clears `status`, and the endpoint writes it when it is done with a
 * descriptor. That is in order, except that what follows may pass a load.
 */
typedef struct AsiSendDescriptor {
    uint64_t address;
    uint32_t length;
    uint32_t control;
    uint32_t offset; /* into the window */
    uint32_t pool;   /* with ASI_SEND_OWN_PATH */
    uint32_t way;    /* the same: ASI_WAY_BITS */
    uint32_t status;
} AsiSendDescriptor;

#define ASI_SEND_OPERATION  BP_MASK(2, 0)
#define ASI_SEND_MULTICAST  BP_BIT(3) /* the target is a group */
#define ASI_SEND_OWN_PATH   BP_BIT(4) /* in place of the target's route */
#define ASI_SEND_DISCARD    BP_BIT(5)
#define ASI_SEND_BYPASSABLE BP_BIT(6)
#define ASI_SEND_CHECKED    BP_BIT(7) /* a message's CRC and resend */
#define ASI_SEND_TARGET     BP_MASK(15, 8)
#define ASI_SEND_PI         BP_MASK(23, 16) /* of a message */
#define ASI_SEND_WINDOW     BP_MASK(31, 24)

enum AsiOperation {
    ASI_SEND_PACKET = 1, /* as it is in memory, with its header and CRC */
    ASI_SEND_ETHERNET,
    ASI_SEND_MESSAGE,
    ASI_SEND_LOAD,
    ASI_SEND_STORE,
    ASI_SEND_GATHERED = 7, /* a frame, from a list of fragments */
};

/* Together they have the frame's length. The list needs no end. */
typedef struct AsiFragment {
    uint64_t address;
    uint64_t length;
} AsiFragment;

#define ASI_MAX_FRAGMENTS 64

/* A gathered frame's `offset`: the Internet checksum to fill in, unless 0. */
#define ASI_CHECKSUM_START BP_MASK(15, 0)
#define ASI_CHECKSUM_AT    BP_MASK(31, 16)

#define ASI_MAX_TRANSFER 0x100000 /* of a load or a store */

enum AsiStatus {
    ASI_PENDING,
    ASI_DONE,
    ASI_BAD_DESCRIPTOR,
    ASI_DMA_FAILED,
    ASI_LINK_DOWN,
    ASI_NO_ROUTE,
    ASI_NO_REPLY,
    ASI_REFUSED,      /* a closed window, or no queue or room for a message */
    ASI_OUT_OF_RANGE, /* of the window */
    ASI_REMOTE_FAILED,
    ASI_CORRUPTED, /* at every resend */
    ASI_TRUNCATED, /* a receive buffer was too short */
};

/* The driver gives the first two fields. The endpoint writes `status` last. */
typedef struct AsiReceiveDescriptor {
    uint64_t address;
    uint32_t room;
    uint32_t length;
    /* As it arrived, but with a segmented payload's own PI and any FECN. */
    uint8_t header[ASI_HEADER_SIZE];
    uint32_t source;
    uint32_t status;
} AsiReceiveDescriptor;

#define ASI_SOURCE_NODE    BP_MASK(7, 0) /* of a message */
#define ASI_SOURCE_CHECKED BP_BIT(8)
/* Of a frame: the ones' complement sum of its bytes from ASI_SUM_START on. */
#define ASI_SOURCE_SUM BP_MASK(31, 16)
#define ASI_SUM_START  14

_Static_assert(sizeof(AsiSendDescriptor) == 32, "no padding");
_Static_assert(sizeof(AsiReceiveDescriptor) == 32, "no padding");

const char *asi_status_name(unsigned int status);

#endif
