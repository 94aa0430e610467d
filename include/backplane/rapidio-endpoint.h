/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * rapidio-endpoint's registers and descriptors, which are little-endian.
 * docs/rapidio-endpoint.md is the manual.
 */
#ifndef BACKPLANE_RAPIDIO_ENDPOINT_H
#define BACKPLANE_RAPIDIO_ENDPOINT_H

#include "backplane/rapidio-regs.h"
#include "backplane/ring.h"

/* The standard registers are at their own offsets, below ours. */
#define SREP_BAR_SIZE 0x20000
#define SREP_HIGH     BP_HIGH

/* Data streaming's standard registers. */
#define SRIO_STREAMING_LIMITS  0x3c /* the largest PDU << 16 | contexts */
#define SRIO_STREAMING_CONTROL 0x48

#define SRIO_STREAMING_MTU   BP_MASK(7, 0) /* in words: 8 to 64 */
#define SRIO_STREAMING_MODE  BP_MASK(27, 24)
#define SRIO_STREAMING_TYPES BP_MASK(31, 29) /* basic, rate and credit */

enum SrioTrafficMode {
    SRIO_MODE_NONE,
    SRIO_MODE_BASIC,
    SRIO_MODE_RATE,
    SRIO_MODE_CREDIT,
    SRIO_MODE_CREDIT_AND_RATE,
};

#define SREP_IRQ_STATUS   0x10000 /* write 1 to clear */
#define SREP_IRQ_ENABLE   0x10004
#define SREP_SELECT       0x10008
#define SREP_RETRY_LIMIT  0x1000c
#define SREP_XOFF_TIMEOUT 0x10010 /* in ms */
#define SREP_SEND_EVENT   0x10014 /* a write sends a multicast-event symbol */
#define SREP_COUNT(which) (0x10080 + 4 * (which)) /* these wrap */

#define SREP_IRQ_SENT(ring)      BP_BIT(ring)
#define SREP_IRQ_RECEIVED(which) BP_BIT(16 + (which)) /* a virtual endpoint */
#define SREP_IRQ_LINK            BP_BIT(24)           /* came or went */
#define SREP_IRQ_ERROR           BP_BIT(25) /* error management has a report */
#define SREP_IRQ_EVENT           BP_BIT(26) /* a multicast-event symbol */
#define SREP_IRQ_CONFIGURED      BP_BIT(27) /* by a maintenance write */
#define SREP_IRQ_STOPPED         BP_BIT(28) /* a ring, by itself */
#define SREP_IRQ_LOST            BP_BIT(29) /* an owner had lost its granule */
#define SREP_IRQ_RESET           BP_BIT(30) /* by reset-device */

#define SREP_VIRTUALS 8

#define SREP_VECTOR_SEND           0
#define SREP_VECTOR_EVENT          1
#define SREP_VECTOR_RECEIVE(which) (2 + (which))
#define SREP_VECTORS               SREP_VECTOR_RECEIVE(SREP_VIRTUALS)

/* The bits of an id that select a virtual endpoint. */
#define SREP_SELECT_SHIFT BP_MASK(4, 0)
#define SREP_SELECT_BITS  BP_MASK(9, 8)

enum SrepCount {
    SREP_COUNT_RETRIES_SENT,
    SREP_COUNT_RETRIES_RECEIVED,
    SREP_COUNT_NO_BUFFER,  /* arrivals dropped for want of one */
    SREP_COUNT_INCOMPLETE, /* reassemblies given up */
    SREP_COUNT_REFUSED,    /* accesses that no window took */
    SREP_COUNT_XOFFS_SENT,
    SREP_COUNT_XOFFS_RECEIVED,
    SREP_COUNT_ORPHANS, /* flows restarted without their XON */
    SREP_COUNT_EVENTS,  /* multicast-event symbols received */
    SREP_COUNT_HITS,
    SREP_COUNT_MISSES,
    SREP_COUNT_CASTOUTS,
    SREP_COUNT_INTERVENTIONS, /* served as a granule's owner */
    SREP_COUNT_COLLISIONS,
    SREP_COUNT_LOST,
    SREP_COUNTS,
};

/* Each virtual endpoint has these. */
enum SrepQueue {
    SREP_QUEUE_MAILBOX, /* and the next three */
    SREP_QUEUE_DOORBELLS = 4,
    SREP_QUEUE_STREAMS,
    SREP_QUEUE_TRAFFIC, /* what a stream's source reports */
    SREP_QUEUE_PORT_WRITES,
    SREP_QUEUES,
};

#define SREP_SEND_RINGS        16
#define SREP_SEND_RING(number) (0x11000 + 0x40 * (number))
#define SREP_RECEIVE_RING(which, queue) \
    (0x12000 + 0x20 * ((which)*SREP_QUEUES + (queue)))
#define SREP_RING_BASE BP_RING_BASE
#define SREP_RING_SIZE BP_RING_SIZE
#define SREP_RING_TAIL BP_RING_TAIL
#define SREP_RING_HEAD BP_RING_HEAD /* the next to be finished */
#define SREP_MAX_RING  BP_MAX_RING

/* A receive ring's. Both count buffers that are free. */
#define SREP_RING_WATERMARKS 0x14
#define SREP_WATERMARK_XOFF  BP_MASK(15, 0)  /* at or below */
#define SREP_WATERMARK_XON   BP_MASK(31, 16) /* at or above; 0 is off */

/* A send ring's. */
#define SREP_RING_FLOW    0x14
#define SREP_RING_WAIT    0x18 /* read-only: enum SrepWait */
#define SREP_RING_TARGET  0x1c /* this and the rest for traffic management */
#define SREP_RING_STREAM  0x20
#define SREP_RING_RATE    0x24 /* in kB/s */
#define SREP_RING_PEAK    0x28
#define SREP_RING_CREDITS 0x2c /* read-only */

#define SREP_FLOW_TT          BP_MASK(1, 0) /* enum SrioIdSize */
#define SREP_FLOW_CRF         BP_BIT(4)
#define SREP_FLOW_PRIO        BP_MASK(6, 5)  /* 0 to 2 */
#define SREP_FLOW_VC          BP_MASK(11, 8) /* 1 to 8, in place of those two */
#define SREP_FLOW_VIRTUAL     BP_MASK(14, 12)
#define SREP_FLOW_ARBITRATION BP_MASK(17, 16)

enum SrepArbitration {
    SREP_ASK_NEVER,
    SREP_ASK_FOR_EACH, /* PDU */
    SREP_ASK_FOR_MANY,
};

enum SrepWait {
    SREP_WAIT_NOTHING,
    SREP_WAIT_MASTER, /* Master Enable */
    SREP_WAIT_LINK,
    SREP_WAIT_ROOM,
    SREP_WAIT_RESPONSE,
    SREP_WAIT_RETRY,
    SREP_WAIT_TURN, /* another ring has the flow, the letters or the TIDs */
    SREP_WAIT_XON,
    SREP_WAIT_GRANT,
    SREP_WAIT_STREAM_XON,
    SREP_WAIT_RATE,
    SREP_WAIT_CREDIT,
};

/* In RING_STREAM, and in a descriptor's `info`. */
#define SREP_STREAM_ID    BP_MASK(15, 0)
#define SREP_STREAM_CLASS BP_MASK(23, 16)
/* In RING_STREAM alone. */
#define SREP_STREAM_IGNORED                          \
    BP_MASK(27, 24) /* so many low bits of the class \
                     */
#define SREP_STREAM_ANY_ID BP_BIT(30)
#define SREP_STREAM_BOUND  BP_BIT(31)

/* Local memory that other endpoints may reach. */
#define SREP_WINDOWS        8
#define SREP_WINDOW(number) (0x13000 + 0x20 * (number))
#define SREP_WINDOW_BASE    0x00
#define SREP_WINDOW_ADDRESS 0x08 /* on the fabric */
#define SREP_WINDOW_SIZE    0x10
#define SREP_WINDOW_ACCESS  0x14
#define SREP_WINDOW_SOURCE  0x18

#define SREP_ALLOW_READ        BP_BIT(0)
#define SREP_ALLOW_WRITE       BP_BIT(1)
#define SREP_ALLOW_ATOMIC      BP_BIT(2)
#define SREP_ALLOW_ONE_SOURCE  BP_BIT(3)
#define SREP_ALLOW_ONE_VIRTUAL BP_BIT(4)
#define SREP_ALLOW_VIRTUAL     BP_MASK(10, 8)
#define SREP_ACCESS_LITTLE     BP_BIT(16) /* how increment and decrement count */
#define SREP_ACCESS_TOP        BP_MASK(21, 20) /* a 66-bit address's top bits */

/* Globally shared memory. */
#define SREP_SHARED_CONTROL        0x14000
#define SREP_SHARED_STATUS         0x14004 /* of the first that failed */
#define SREP_SHARED_HOME           0x14008 /* our part's memory */
#define SREP_SHARED_SIZE           0x14010
#define SREP_SHARED_HOLD           0x14014 /* in us */
#define SREP_SHARED_STORED         0x14018 /* read-only */
#define SREP_SHARED_FLUSH          0x1401c /* takes an offset in the BAR */
#define SREP_SHARED_PROBE          0x14020 /* the same; reads SREP_PROBE_* */
#define SREP_SHARED_MEMBER(number) (0x14040 + 4 * (number)) /* its id */

#define SREP_SHARED_TT      BP_MASK(1, 0)
#define SREP_SHARED_SMALL   BP_BIT(2) /* granules of 32 bytes, not 64 */
#define SREP_SHARED_SELF    BP_MASK(11, 8)
#define SREP_SHARED_LAST    BP_MASK(15, 12) /* the highest member's number */
#define SREP_SHARED_ENABLE  BP_BIT(31)
#define SREP_SHARED_MEMBERS 16

#define SREP_PROBE_SHARERS BP_MASK(15, 0) /* of our own part, by member */
#define SREP_PROBE_STATE   BP_MASK(17, 16)

/* Of a cached copy; or at home, of the other members' copies. */
enum SrepCopy {
    SREP_INVALID,
    SREP_SHARED,
    SREP_MODIFIED,
};

/* Each member's part, in order; then all again, to reserve and store if so. */
#define SREP_SHARED_BAR      4
#define SREP_SHARED_PART     0x100000
#define SREP_SHARED_RESERVED (SREP_SHARED_MEMBERS * SREP_SHARED_PART)
#define SREP_SHARED_BAR_SIZE (2 * SREP_SHARED_RESERVED)

/* The driver clears `status`; the endpoint writes `result`, and then that. */
typedef struct SrepSendDescriptor {
    uint64_t address;
    uint64_t remote; /* an address, or a register's offset */
    uint32_t length;
    uint32_t dest_id;
    uint32_t control;
    uint32_t info;
    uint32_t operand;
    uint32_t comparand;
    uint32_t result;
    uint32_t status;
} SrepSendDescriptor;

#define SREP_SEND_OPERATION BP_MASK(4, 0)
#define SREP_SEND_TOP       BP_MASK(9, 8) /* a 66-bit address's top bits */

enum SrepOperation {
    SREP_READ = 1,
    SREP_WRITE,
    SREP_WRITE_R,
    SREP_SWRITE,
    SREP_ATOMIC_SET,
    SREP_ATOMIC_CLEAR,
    SREP_ATOMIC_INCREMENT,
    SREP_ATOMIC_DECREMENT,
    SREP_ATOMIC_SWAP,
    SREP_ATOMIC_TEST_SWAP,
    SREP_ATOMIC_COMPARE_SWAP,
    SREP_GET_REGISTER, /* `info` is the hop count */
    SREP_SET_REGISTER,
    SREP_DOORBELL,
    SREP_MESSAGE, /* `info` is the mailbox */
    SREP_STREAM,
    SREP_TRAFFIC, /* `operand` is SREP_TRAFFIC_* */
    SREP_IO_READ,
    SREP_FLUSH,
    SREP_OPERATIONS,
};

#define SREP_MAX_TRANSFER 0x1000000
#define SREP_MAX_MESSAGE  4096
#define SREP_MAX_PDU      0x10000

/* The rest of an extended header, as it stands in the packet. */
#define SREP_TRAFFIC_PARAMETER2 BP_MASK(7, 0)
#define SREP_TRAFFIC_PARAMETER1 BP_MASK(15, 8)
#define SREP_TRAFFIC_MASK       BP_MASK(23, 16)
#define SREP_TRAFFIC_WILDCARD   BP_MASK(26, 24)
#define SREP_TRAFFIC_OP         BP_MASK(31, 28)

enum SrepStatus {
    SREP_PENDING,
    SREP_DONE,
    SREP_BAD_DESCRIPTOR,
    SREP_DMA_FAILED,
    SREP_LINK_DOWN,
    SREP_TIMED_OUT,
    SREP_REFUSED,     /* an ERROR response */
    SREP_RETRIED_OUT, /* more RETRY responses than the limit */
    SREP_TRUNCATED,   /* a receive buffer was too short */
};

/* The driver gives the first two fields. The endpoint writes `status` last. */
typedef struct SrepReceiveDescriptor {
    uint64_t address;
    uint32_t room;
    uint32_t length;
    uint32_t src_id;
    uint32_t dest_id;
    uint32_t flow; /* as in RING_FLOW */
    uint32_t info;
    uint32_t traffic;
    uint32_t status;
} SrepReceiveDescriptor;

_Static_assert(sizeof(SrepSendDescriptor) == 48, "no padding");
_Static_assert(sizeof(SrepReceiveDescriptor) == 40, "no padding");

static inline const char *srep_status_name(unsigned int status)
{
    static const char *const names[] = {
        "pending",   "done",    "bad descriptor",   "DMA failed", "link down",
        "timed out", "refused", "too many retries", "truncated",
    };

    return status <= SREP_TRUNCATED ? names[status] : "unknown";
}

#endif
