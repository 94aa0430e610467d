/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The state of a Tsi721, engine by engine. */
#ifndef HW_BACKPLANE_TSI721_STATE_H
#define HW_BACKPLANE_TSI721_STATE_H

#include "qemu/timer.h"
#include "backplane/tsi721.h"
#include "hw/backplane/common/faults.h"
#include "hw/backplane/rapidio/device.h"
#include "hw/pci/pci_device.h"

#define TYPE_TSI721 "tsi721"
OBJECT_DECLARE_SIMPLE_TYPE(Tsi721, TSI721)

#define TSI721_JOBS        64
#define TSI721_TIDS        256
#define TSI721_ASSEMBLIES  32
#define TSI721_SOURCES     256
#define TSI721_BELLS       256
#define TSI721_PORT_WRITES 8

/* A pair of registers. */
typedef struct Tsi721Address {
    uint32_t low, high;
} Tsi721Address;

typedef struct Tsi721Queue {
    Tsi721Address base;
    uint32_t size, read, write;
} Tsi721Queue;

typedef struct Tsi721Irq {
    uint32_t status, enable;
    uint32_t asserted; /* both, when last looked at */
} Tsi721Irq;

/*
 * A descriptor that has been fetched. DMA counts bytes in `goal` and `issued`,
 * and requests in `awaited`. A message has a bit for each segment in all three.
 */
typedef struct Tsi721Job {
    uint64_t address;
    uint32_t words[TSI721_WORDS];
    uint32_t goal, issued, awaited;
    uint8_t cause;

    uint8_t letter;
    bool refused;
    uint32_t resends;
    int64_t first_resend;
} Tsi721Job;

typedef struct Tsi721Ring {
    uint32_t write_count, read_count, control;
    Tsi721Irq irq;
    Tsi721Address first;
    Tsi721Queue fifo;

    uint8_t cause;
    bool suspended;
    uint64_t next;
    uint32_t fetched; /* jobs from the read count on */
    Tsi721Job jobs[TSI721_JOBS];
    int64_t progress_at;

    /* An outbox's only. */
    bool closed;
    bool unseen; /* a line came after the driver last read its interrupts */
} Tsi721Ring;

typedef enum Tsi721Owner {
    TSI721_OWNER_FREE,
    TSI721_OWNER_NONE, /* nobody waits for it, but a response may yet come */
    TSI721_OWNER_DMA,
    TSI721_OWNER_DOORBELL,
    TSI721_OWNER_LOAD,
    TSI721_OWNER_STORE,
    TSI721_OWNERS,
} Tsi721Owner;

/* What a transaction id stands for. */
typedef struct Tsi721Request {
    uint8_t owner, channel, job;
    uint64_t buffer;
    uint8_t lane;
    uint16_t bytes; /* that the response must bring */

    uint8_t ftype, ttype, tt, xamsbs;
    uint16_t dest_id;
    uint32_t address_high, address;
    int64_t deadline;
} Tsi721Request;

typedef struct Tsi721Requests {
    Tsi721Request by_tid[TSI721_TIDS];
    uint8_t next;

    /* These follow from the above. */
    unsigned used;
    int64_t deadline; /* none is earlier */
} Tsi721Requests;

/* What the channels that receive have in common. */
typedef struct Tsi721Receiver {
    uint32_t control;
    Tsi721Irq irq;
    Tsi721Queue queue;
    bool ready;
} Tsi721Receiver;

typedef struct Tsi721Inbox {
    Tsi721Receiver receiver;
    Tsi721Queue free;
    uint32_t threshold;
    bool closed;
    uint32_t delivered; /* since the driver last cleared RECEIVED */
    /* By the low byte of a source: a bit for each letter and segment. */
    uint64_t refused[TSI721_SOURCES];
} Tsi721Inbox;

/* A message of which some segments have come. */
typedef struct Tsi721Assembly {
    uint16_t segments; /* none while it is free */
    bool expired;
    uint32_t head, info; /* of its descriptor, less the length */
    uint8_t last;
    uint16_t length;
    int64_t deadline;
    uint8_t data[TSI721_MAX_MESSAGE];
} Tsi721Assembly;

typedef struct Tsi721Doorbell {
    Tsi721Receiver receiver;
    uint32_t filter;
} Tsi721Doorbell;

/* A doorbell to send. */
typedef struct Tsi721Bell {
    uint32_t offset; /* in the BAR */
    uint16_t info;
    bool sent;
    uint32_t resends;
    int64_t queued;
    int64_t since; /* when its turn came */
    int64_t due;
} Tsi721Bell;

typedef struct Tsi721Window {
    Tsi721Address base;
    uint32_t size;
    Tsi721Address target;
} Tsi721Window;

typedef struct Tsi721Zone {
    uint32_t low, high, route;
} Tsi721Zone;

typedef struct Tsi721PortWrite {
    uint32_t status;
    uint32_t words[TSI721_PORT_WRITE_WORDS];
} Tsi721PortWrite;

/* All that a reset clears. */
typedef struct Tsi721Engines {
    uint32_t device_control;
    uint32_t device_enable, channel_enable;
    uint32_t announced; /* the causes of an MSI, until the driver has looked */
    bool line, msi_owed;
    bool vectors_sorted;
    uint64_t vectors_owed[DIV_ROUND_UP(TSI721_VECTORS, 64)];

    Tsi721Requests requests;
    Tsi721Ring dma[TSI721_CHANNELS];
    uint8_t dma_turn;

    uint32_t message_timeout, message_id, retries_sent, retries_received;
    Tsi721Ring outboxes[TSI721_MAILBOXES];
    Tsi721Inbox inboxes[TSI721_CHANNELS];
    Tsi721Assembly assemblies[TSI721_ASSEMBLIES];

    Tsi721Doorbell doorbells[TSI721_CHANNELS];
    Tsi721Bell bells[TSI721_BELLS];
    uint32_t bell_count;

    Tsi721Window inbound[TSI721_WINDOWS], outbound[TSI721_WINDOWS];
    Tsi721Zone zones[TSI721_WINDOWS * TSI721_ZONES], zone_data;
    uint32_t zone_select;
    /* The last destination to let a load time out. */
    uint16_t silent_id;
    int64_t silent_until;

    Tsi721Irq port_irq;
    uint32_t port_irq_master, port_write_control;
    Tsi721PortWrite port_write, port_writes[TSI721_PORT_WRITES];
    uint32_t port_write_count;

    /* These last for one access. */
    bool loading;
    uint64_t loaded; /* inverted, so that a reset makes it all ones */
} Tsi721Engines;

typedef struct Tsi721WindowBar {
    Tsi721 *card;
    unsigned number;
    uint64_t size;
    MemoryRegion region;
} Tsi721WindowBar;

struct Tsi721 {
    PCIDevice parent_obj;

    SrioDevice srio;
    PmonUnit pmon;
    DeviceFaults faults;
    bool msix, msi, vector_quirk, self_boot;

    MemoryRegion register_bar, doorbell_bar;
    Tsi721WindowBar window_bars[TSI721_WINDOW_BARS];
    QEMUTimer *timer;
    QEMUBH *run_bh, *message_bh;

    Tsi721Engines e;
};

#endif
