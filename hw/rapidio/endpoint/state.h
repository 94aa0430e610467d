/* SPDX-License-Identifier: GPL-2.0-or-later */
/* rapidio-endpoint's state. Times are on the virtual clock. */
#ifndef HW_BACKPLANE_RAPIDIO_ENDPOINT_STATE_H
#define HW_BACKPLANE_RAPIDIO_ENDPOINT_STATE_H

#include "backplane/rapidio-endpoint.h"
#include "hw/backplane/common/card.h"
#include "hw/backplane/common/ring.h"
#include "hw/backplane/rapidio/device.h"

#define TYPE_RAPIDIO_ENDPOINT "rapidio-endpoint"
OBJECT_DECLARE_SIMPLE_TYPE(Srep, RAPIDIO_ENDPOINT)

#define SREP_INBOXES      (SREP_VIRTUALS * SREP_QUEUES)
#define SREP_MAX_CONTEXTS 256
#define SREP_MAX_LINES    4096
#define SREP_SLOTS        64 /* a ring's unanswered requests */
#define SREP_HELD_FLOWS   64
#define SREP_DESTINATIONS 256
#define SREP_FLOWS        (SRIO_FLOW_F + 1 + 8)
#define SREP_LETTERS      4
#define SREP_HOME_ENTRIES 32
#define SREP_DEFERRED     32
#define SREP_GRANULE      64
#define SREP_HALF_GRANULE 32
#define SREP_MAX_GRANULES (SREP_SHARED_PART / SREP_HALF_GRANULE)

/* A TID is a ring's tag and a slot. Shared memory has the last tag's. */
#define SREP_RING_TAGS  3
#define SREP_FIRST_HOME (SREP_RING_TAGS * SREP_SLOTS)
#define SREP_HOME_TIDS  48
#define SREP_FIRST_CPU  (SREP_FIRST_HOME + SREP_HOME_TIDS)
#define SREP_CPU_TIDS   16

/* The way that a packet takes. */
typedef struct SrepPath {
    uint32_t src_id, dest_id;
    uint32_t flow; /* the id size, priority and channel of RING_FLOW */
} SrepPath;

/* The descriptor that a send ring is working on. */
typedef struct SrepWork {
    bool active;
    SrepSendDescriptor descriptor;
    SrepPath path;
    uint32_t sent;    /* bytes */
    uint32_t failure; /* the first, while requests are still unanswered */
    uint32_t retries;
    int64_t resume_at;
    int64_t deadline;

    /* Tells its responses from other rings': a letter, or a TID's top bits. */
    bool tagged;
    /* A bit for each slot. An intervention brings data and its end apart. */
    uint64_t unanswered, to_resend, has_data, has_end;
    uint32_t offsets[SREP_SLOTS];
    uint16_t sizes[SREP_SLOTS];
} SrepWork;

/* A send ring's side of flow arbitration. */
typedef struct SrepAsking {
    bool asked, granted;
    bool many;
    bool wanted_back;
    bool sequence;
    uint8_t repeats; /* of a request that got no answer */
    SrepPath path;
    int64_t deadline; /* for the answer, or for using a single grant */
} SrepAsking;

/* A send ring as a queue of traffic management. */
typedef struct SrepTraffic {
    uint32_t target, stream, rate, peak;
    bool stopped;
    int64_t rate_due, peak_due;
    uint8_t credits[SRIO_TM_UNITS];
    uint8_t unit;
    bool unit_announced;
    uint16_t closed_units; /* those not yet reported */
    uint8_t reported_fill;
    int64_t reported_at;
} SrepTraffic;

typedef struct SrepSender {
    Ring ring;
    uint32_t flow;
    uint32_t wait;
    uint8_t tag, next_slot; /* both rotate, to tell a late response */
    SrepWork work;
    SrepAsking asking;
    SrepTraffic traffic;
} SrepSender;

typedef struct SrepInbox {
    Ring ring;
    uint32_t watermarks;
} SrepInbox;

/* A message or PDU that is part-way in, or a grant for one. */
typedef struct SrepContext {
    bool used;
    bool assembling;
    bool has_buffer; /* one of its inbox's is promised to it */
    uint8_t inbox;
    SrepPath path;
    int64_t deadline;
    uint32_t info;
    uint32_t length;
    uint8_t *data;

    uint8_t letter, last_segment, ssize;
    uint16_t segments; /* that have come */

    uint8_t grant;        /* the request's FAM, or 0 */
    uint8_t next_request; /* the same of one that came early */
    bool asked_back;
} SrepContext;

/* A flow that we have stopped. */
typedef struct SrepHeldFlow {
    uint8_t xoffs;
    uint8_t inbox;
    SrepPath path;
    int64_t stopped_at;
} SrepHeldFlow;

/* Our flows to the ids that share a hash. */
typedef struct SrepDestination {
    uint8_t xoffs[SREP_FLOWS];
    int64_t until[SREP_FLOWS];
    uint16_t sequences; /* a bit for each flow's latest request for a grant */
    /* Each letter, and the TIDs' tag of that number, rests until then. */
    int64_t letters_until[SREP_LETTERS];
} SrepDestination;

typedef struct SrepWindow {
    uint64_t base, address;
    uint32_t size, access, source;
} SrepWindow;

enum SrepSharedOp {
    /* To a home. */
    SREP_HOME_READ,
    SREP_HOME_OWN,
    SREP_HOME_UPGRADE,
    SREP_HOME_IO_READ,
    SREP_HOME_FLUSH,
    SREP_HOME_FLUSH_DATA,
    SREP_HOME_CASTOUT,
    /* From a home. */
    SREP_OWNER_READ,
    SREP_OWNER_OWN,
    SREP_OWNER_IO_READ,
    SREP_SHARER_KILL,
    SREP_SHARED_OPS,
};

#define SREP_NO_MEMBER SREP_SHARED_MEMBERS

/* A request of the directory protocol, which has been checked. */
typedef struct SrepRequest {
    uint8_t op;
    uint8_t member; /* its source; our own number for our CPU */
    uint8_t tid, sec_tid;
    uint32_t sec_id;
    SrepPath path;
    uint32_t address; /* of its first byte, within the home's part */
    uint8_t bytes;
    uint8_t data[SREP_GRANULE];
} SrepRequest;

/* A request for which the home waits for other members. */
typedef struct SrepHomeEntry {
    bool used;
    bool forwarded; /* the owner was told to answer the requester */
    uint8_t tid;
    uint16_t awaited; /* members */
    int64_t deadline;
    SrepRequest request;
} SrepHomeEntry;

typedef struct SrepLine {
    uint8_t state;   /* enum SrepCopy */
    uint32_t offset; /* in the BAR */
    uint8_t data[SREP_GRANULE];
} SrepLine;

enum SrepAccessKind {
    SREP_LOAD,
    SREP_STORE,
    SREP_RESERVE,
    SREP_WRITE_BACK,
};

/* It lasts for one CPU access, so it is never saved. */
typedef struct SrepAccess {
    bool waiting;
    enum SrepAccessKind kind;
    uint32_t offset;
    unsigned size;
    uint8_t data[SRIO_DWORD];
    enum SrepStatus status;

    /* Its request, if one is out. */
    bool asking, has_data, has_end;
    uint32_t granule; /* in the BAR; a castout's is not the access's */
    SrepRequest request;
} SrepAccess;

typedef struct SrepShared {
    uint32_t control, status, size, hold_us;
    uint64_t home;
    uint32_t members[SREP_SHARED_MEMBERS];
    uint32_t probed;
    bool stored;

    bool reserved;
    uint32_t reserved_granule;
    int64_t held_until;

    uint8_t next_home_tid, next_cpu_tid;
    SrepHomeEntry entries[SREP_HOME_ENTRIES];
    uint32_t deferred_count;
    SrepRequest deferred[SREP_DEFERRED];
} SrepShared;

struct Srep {
    PCIDevice parent_obj;

    Card card;
    PmonUnit pmon;
    SrioDevice srio;
    MemoryRegion register_bar, shared_bar;
    QEMUTimer *timer;
    QEMUBH *run_bh;
    uint32_t context_count, line_count;

    uint32_t streaming, select, retry_limit, xoff_timeout_ms;
    uint32_t counts[SREP_COUNTS];
    bool link_up;
    int64_t link_changed_at;

    SrepSender senders[SREP_SEND_RINGS];
    uint8_t turns[SREP_SEND_RINGS]; /* the longest unserved first */
    SrepInbox inboxes[SREP_INBOXES];
    SrepContext contexts[SREP_MAX_CONTEXTS];
    SrepWindow windows[SREP_WINDOWS];
    SrepHeldFlow held[SREP_HELD_FLOWS];
    SrepDestination destinations[SREP_DESTINATIONS];

    SrepShared shared;
    SrepAccess access;
    SrepLine *lines;
    uint32_t directory[SREP_MAX_GRANULES]; /* as SHARED_PROBE shows it */
};

#endif
