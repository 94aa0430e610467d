/* SPDX-License-Identifier: GPL-2.0-or-later */
/* asi-endpoint's state, and what its parts ask of each other. */
#ifndef HW_BACKPLANE_ASI_ENDPOINT_INTERNAL_H
#define HW_BACKPLANE_ASI_ENDPOINT_INTERNAL_H

#include "qemu/crc32c.h"
#include "backplane/asi-endpoint.h"
#include "hw/backplane/asi/component.h"
#include "hw/backplane/common/card.h"
#include "hw/backplane/common/ring.h"
#include "hw/backplane/pmon/unit.h"

#define TYPE_ASI_ENDPOINT "asi-endpoint"
OBJECT_DECLARE_SIMPLE_TYPE(AsiEndpoint, ASI_ENDPOINT)

/* Send descriptors that a class works on at once. */
#define ASI_JOBS 32
/* A class's unanswered loads and stores, and as many bypassable loads again. */
#define ASI_REQUESTS 16
/* Of a class: all that every other node can ask for at once. */
#define ASI_REPLIES    (ASI_NODES * (2 * ASI_REQUESTS + 2))
#define ASI_ASSEMBLIES 512

#define ASI_SEGMENT_SIZE (ASI_SEGMENT_WORDS * ASI_WORD)
#define ASI_ACCESS_SIZE  (ASI_ACCESS_WORDS * ASI_WORD)
#define ASI_MESSAGE_SIZE (ASI_MESSAGE_WORDS * ASI_WORD)
#define ASI_CRC_SIZE     ASI_WORD
#define ASI_MAX_PAYLOAD  (ASI_MESSAGE_SIZE + ASI_MAX_MESSAGE + ASI_CRC_SIZE)

#define ASI_MAX_REPLY_TIMEOUT 10000
#define ASI_MAX_RESENDS       255

/* What an arrival may lack: a buffer, by its enum AsiQueue, or this. */
#define ASI_LACK_REPLY ASI_QUEUES

enum AsiJobState {
    ASI_JOB_FREE, /* its status has been written */
    ASI_JOB_NEW,
    ASI_JOB_SENDING,
    ASI_JOB_WAITING,
    ASI_JOB_ENDED,
};

/* A send descriptor, from its fetch to its status. */
typedef struct AsiJob {
    AsiSendDescriptor descriptor; /* in the host's byte order */
    uint8_t state;
    uint8_t status; /* until it ends, what it would fail with */
    uint8_t pi;
    bool bypassable;
    AsiPath path;
    uint32_t sent; /* bytes of the payload or transfer */
    int64_t deadline;

    uint8_t header[ASI_HEADER_SIZE]; /* of a raw packet */
    uint16_t segment_id;
    uint32_t unanswered; /* requests of a load or store */

    /* Checked messages. */
    uint32_t crc;
    uint32_t sequence;
    uint8_t node; /* that the path leads to, once `told` */
    uint8_t resends;
    bool told;
    bool numbered;
} AsiJob;

/* One packet of a load or store, until it has been answered in full. */
typedef struct AsiRequest {
    uint32_t length; /* 0 while it is free */
    uint32_t offset;
    uint16_t tag;
    uint8_t job;
} AsiRequest;

enum AsiReplyKind {
    ASI_REPLY_ANSWER, /* to a checked message */
    ASI_REPLY_STORED,
    ASI_REPLY_LOAD, /* whose data is read when there is room for it */
};

typedef struct AsiReply {
    QTAILQ_ENTRY(AsiReply) next;
    uint32_t pool;
    uint8_t pi;
    uint8_t kind;
    uint32_t words[ASI_ACCESS_WORDS];
} AsiReply;

typedef struct AsiMeter {
    uint32_t limit;
    uint32_t rate;
    uint32_t cut;
    uint32_t step;
    uint32_t period_us;
    uint32_t floor;
    uint32_t notices;
    uint32_t congested;

    int64_t credit; /* in millionths of a bit: kbit/s times ns */
    int64_t credited_at;
    int64_t stepped_at; /* or cut */
    bool holding;
} AsiMeter;

typedef struct AsiClass {
    Ring ring;
    uint32_t oldest; /* the jobs are from this descriptor up to the head */
    AsiJob jobs[ASI_JOBS];
    AsiRequest requests[2 * ASI_REQUESTS];
    AsiMeter meter;

    QTAILQ_HEAD(, AsiReply) replies;
    uint32_t reply_count;

    /* Not saved: a gathered frame, and whose it is. */
    uint8_t *frame;
    const AsiJob *frame_of;
} AsiClass;

/* A payload of which some segments have come. */
typedef struct AsiAssembly {
    QTAILQ_ENTRY(AsiAssembly) next;
    uint32_t owner; /* the segments' first word */
    uint32_t flow;
    uint32_t pool;
    uint32_t total;
    uint32_t received; /* 0 once a segment is missing */
    bool fecn;
    int64_t heard_at;
    uint8_t *data;
} AsiAssembly;

typedef struct AsiWindow {
    uint64_t base;
    uint32_t size;
    uint32_t access;
} AsiWindow;

typedef struct AsiAperture {
    uint32_t target;
    uint32_t offset;
    uint32_t status;
} AsiAperture;

/* The CPU's access to an aperture, which no saved state can interrupt. */
typedef struct AsiCpuAccess {
    bool waiting;
    AsiPacket *unsent;
    AsiPath path;
    AsiRequest request;
    bool store;
    enum AsiStatus status;
    uint8_t data[sizeof(uint64_t)];
} AsiCpuAccess;

typedef struct AsiRoute {
    uint32_t pool;
    uint32_t way;
} AsiRoute;

/* Marks a sequence number in the two tables below. */
#define ASI_SEQUENCE_KNOWN BP_BIT(31)

struct AsiEndpoint {
    PCIDevice parent_obj;
    Card card;
    AsiComponent component;
    PmonUnit pmon;
    MemoryRegion register_bar;
    MemoryRegion aperture_bar;
    QEMUTimer *timer;
    uint8_t node;
    uint8_t default_priority;

    uint32_t tunnels;
    uint32_t reply_timeout_ms;
    uint32_t resends;
    uint32_t counts[ASI_COUNTS];
    AsiClass classes[ASI_CLASSES];
    Ring queues[ASI_QUEUES];
    AsiWindow windows[ASI_WINDOWS];
    AsiAperture apertures[ASI_APERTURES];
    uint8_t priority;
    uint64_t groups;
    AsiRoute routes[ASI_NODES];

    QTAILQ_HEAD(, AsiAssembly) assemblies; /* the last heard from comes first */
    uint32_t assembly_count;
    int64_t held_at; /* when an arrival last had to wait */
    uint32_t starved_queues;

    /* These outlive a reboot, as packets in the fabric do. */
    uint16_t next_tag;
    uint16_t next_segment_id;
    uint32_t accepted[ASI_CLASSES][ASI_NODES];

    /* Not saved. The first is asked for again. */
    uint32_t next_sequence[ASI_CLASSES][ASI_NODES];
    uint8_t turns[2 * ASI_CLASSES];
    AsiCpuAccess cpu;
};

static inline int64_t asi_now(void)
{
    return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

static inline int64_t asi_reply_timeout_ns(const AsiEndpoint *s)
{
    return (int64_t)s->reply_timeout_ms * SCALE_MS;
}

static inline bool asi_is_application(unsigned pi)
{
    return pi >= ASI_PI_FIRST_APPLICATION && pi <= ASI_PI_LAST_APPLICATION;
}

/* TUNNEL is a field of ASI_TUNNELS. */
static inline unsigned asi_tunnel_pi(const AsiEndpoint *s, uint32_t tunnel)
{
    return BP_GET(tunnel, s->tunnels);
}

static inline bool asi_is_message_pi(const AsiEndpoint *s, unsigned pi)
{
    return asi_is_application(pi) &&
           pi != asi_tunnel_pi(s, ASI_TUNNEL_ETHERNET) &&
           pi != asi_tunnel_pi(s, ASI_TUNNEL_LOAD_STORE);
}

/* Whether a backward packet has come from the far end of PATH. */
static inline bool asi_retraces(const AsiHeader *header, AsiPath path)
{
    return header->reverse && header->pointer == path.bits &&
           header->pool == path.pool;
}

/* The CRC-32C of some bytes and then these. That of no bytes is 0. */
static inline uint32_t asi_crc(uint32_t so_far, const uint8_t *data,
                               size_t size)
{
    return crc32c(~so_far, data, size);
}

static inline AsiJob *asi_job(AsiClass *tc, uint32_t number)
{
    return &tc->jobs[number % ASI_JOBS];
}

#define ASI_FOREACH_JOB(job, tc)     \
    for (uint32_t n_ = (tc)->oldest; \
         n_ != (tc)->ring.head && ((job) = asi_job(tc, n_), true); n_++)

static inline unsigned asi_job_field(const AsiJob *job, uint32_t field)
{
    return BP_GET(field, job->descriptor.control);
}

static inline bool asi_job_is(const AsiJob *job, enum AsiOperation operation)
{
    return asi_job_field(job, ASI_SEND_OPERATION) == operation;
}

static inline bool asi_job_is_checked(const AsiJob *job)
{
    return asi_job_is(job, ASI_SEND_MESSAGE) &&
           asi_job_field(job, ASI_SEND_CHECKED);
}

static inline bool asi_job_is_under_way(const AsiJob *job)
{
    return job->state == ASI_JOB_SENDING || job->state == ASI_JOB_WAITING;
}

static inline unsigned asi_class_number(const AsiEndpoint *s,
                                        const AsiClass *tc)
{
    return tc - s->classes;
}

/* endpoint.c */
void asi_endpoint_clear(AsiEndpoint *s);
void asi_endpoint_count(AsiEndpoint *s, enum AsiCount which);

/* schedule.c */
void asi_schedule_reset(AsiEndpoint *s);
void asi_schedule_run(AsiEndpoint *s);
/* If not, there will be a run when it is. */
bool asi_is_due(AsiEndpoint *s, int64_t deadline);
/* Only after asi_can_reply() has said yes. The caller fills in the words. */
AsiReply *asi_reply_add(AsiEndpoint *s, const AsiHeader *request,
                        enum AsiReplyKind kind);
bool asi_can_reply(const AsiEndpoint *s, const AsiHeader *request);
void asi_replies_drop(AsiEndpoint *s);

/* registers.c */
extern const MemoryRegionOps asi_register_ops;
void G_GNUC_PRINTF(3, 4)
    asi_blame(AsiEndpoint *s, uint32_t offset, const char *rule, ...);
void asi_blame_memory(AsiEndpoint *s, uint32_t offset, const char *what,
                      uint64_t address);
const char *asi_check_tunnels(uint32_t tunnels);

/* ring.c. A failure stops the ring. */
uint32_t asi_ring_offset(const AsiEndpoint *s, const Ring *ring);
void asi_ring_restart(AsiEndpoint *s, Ring *ring, uint32_t size);
bool asi_ring_read(AsiEndpoint *s, Ring *ring, void *descriptor);
bool asi_ring_write(AsiEndpoint *s, Ring *ring, uint32_t number, size_t offset,
                    const void *data, size_t size);
bool asi_ring_finish(AsiEndpoint *s, Ring *ring, uint32_t number,
                     enum AsiStatus status);

/* space.c */
void asi_space_reset(AsiEndpoint *s);
bool asi_space_read(AsiComponent *c, uint32_t offset, uint32_t *value);
enum AsiConfigStatus asi_space_write(AsiComponent *c, uint32_t offset,
                                     uint32_t value, bool local);
bool asi_find_route(const AsiEndpoint *s, uint8_t node, AsiPath *path);
AsiPath asi_path_of(uint32_t pool, uint32_t way);

/* meter.c */
void asi_meter_reset(AsiMeter *meter);
bool asi_meter_is_valid(const AsiMeter *meter);
uint32_t asi_meter_read(AsiEndpoint *s, AsiMeter *meter, uint32_t offset);
enum AsiConfigStatus asi_meter_write(AsiEndpoint *s, AsiMeter *meter,
                                     uint32_t offset, uint32_t value);
bool asi_meter_allows(AsiEndpoint *s, AsiMeter *meter);
void asi_meter_charge(AsiEndpoint *s, AsiMeter *meter, size_t bytes);
void asi_meter_cut(AsiEndpoint *s, AsiMeter *meter);

/* frame.c */
uint16_t asi_internet_sum(const uint8_t *data, size_t size);
const char *asi_check_checksum(const AsiSendDescriptor *descriptor);
bool asi_gathered_read(AsiEndpoint *s, AsiClass *tc, AsiJob *job,
                       uint32_t offset, void *data, size_t size);

/* descriptor.c */
void asi_job_fetch(AsiEndpoint *s, AsiClass *tc);
const char *asi_check_descriptor(const AsiSendDescriptor *descriptor);
void asi_job_refuse(AsiEndpoint *s, AsiClass *tc, AsiJob *job,
                    const char *mistake);
/* These two end the job if they fail. */
bool asi_job_read(AsiEndpoint *s, AsiClass *tc, AsiJob *job, uint32_t offset,
                  void *data, size_t size);
bool asi_job_read_at(AsiEndpoint *s, AsiClass *tc, AsiJob *job,
                     uint64_t address, void *data, size_t size);
bool asi_job_write(AsiEndpoint *s, AsiClass *tc, AsiJob *job, uint32_t offset,
                   const void *data, size_t size);

/* send.c */
enum AsiStep {
    ASI_STEP_NONE,
    ASI_STEP_PREPARED, /* a descriptor was fetched, started or given back */
    ASI_STEP_SENT,
};

enum AsiStep asi_send_step(AsiEndpoint *s, AsiClass *tc);
void asi_send_expire(AsiEndpoint *s, AsiClass *tc);
void asi_send_link_down(AsiEndpoint *s, AsiClass *tc);
void asi_send_forget(AsiClass *tc);
enum AsiStatus asi_job_route(AsiEndpoint *s, AsiJob *job);
AsiHeader asi_job_header(AsiEndpoint *s, AsiClass *tc, const AsiJob *job);
void asi_job_await(AsiEndpoint *s, AsiJob *job);
void asi_job_end(AsiClass *tc, AsiJob *job, enum AsiStatus status);
void asi_send_metered(AsiEndpoint *s, AsiPacket *packet);

/* segment.c */
uint32_t asi_job_size(const AsiJob *job);
void asi_segment_send(AsiEndpoint *s, AsiClass *tc, AsiJob *job);

/* assembly.c */
int asi_segment_take(AsiEndpoint *s, AsiPacket *packet);
void asi_assemblies_expire(AsiEndpoint *s);
void asi_assemblies_drop(AsiEndpoint *s);

/* receive.c. What takes an arrival returns as `offer` does. */
int asi_take_packet(AsiEndpoint *s, AsiPacket *packet);
int asi_payload_take(AsiEndpoint *s, const AsiHeader *header,
                     const uint8_t *payload, size_t size);
int asi_drop_malformed(AsiEndpoint *s);
/* ASI_PENDING if it must wait for a buffer. */
enum AsiStatus asi_deliver(AsiEndpoint *s, enum AsiQueue queue,
                           const AsiHeader *header, uint32_t source,
                           const uint8_t *data, size_t size);

/* message.c */
uint32_t asi_message_control(const AsiEndpoint *s, const AsiJob *job);
bool asi_checked_may_send(AsiClass *tc, const AsiJob *job);
void asi_checked_send(AsiEndpoint *s, AsiClass *tc, AsiJob *job);
void asi_checked_resend(AsiEndpoint *s, AsiClass *tc, AsiJob *job);
AsiPacket *asi_message_signal(const AsiHeader *header, uint32_t control);
int asi_message_take(AsiEndpoint *s, const AsiHeader *header,
                     const uint8_t *payload, size_t size);

/* access.c: our loads and stores. */
AsiPacket *asi_request_packet(AsiEndpoint *s, const AsiHeader *header,
                              AsiRequest *request, unsigned window, bool store);
void asi_request_send(AsiEndpoint *s, AsiPacket *packet);
AsiRequest *asi_free_request(AsiClass *tc, const AsiJob *job);
void asi_access_send(AsiEndpoint *s, AsiClass *tc, AsiJob *job);
int asi_access_take(AsiEndpoint *s, AsiPacket *packet);

/* window.c: other nodes'. */
int asi_window_take(AsiEndpoint *s, AsiPacket *packet);
/* A reply's next packet. After the last, the reply's length is 0. */
AsiPacket *asi_window_reply(AsiEndpoint *s, const AsiHeader *header,
                            AsiReply *reply);

/* aperture.c */
extern const MemoryRegionOps asi_aperture_ops;
void asi_aperture_send(AsiEndpoint *s);
void asi_aperture_end(AsiEndpoint *s, enum AsiStatus status);

/* vmstate.c */
extern const VMStateDescription vmstate_asi_endpoint;

#endif
