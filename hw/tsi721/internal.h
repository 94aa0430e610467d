/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the parts of tsi721 offer each other. A register write or a packet only
 * changes state; tsi721_run() then lets every engine do what has become due.
 */
#ifndef HW_BACKPLANE_TSI721_INTERNAL_H
#define HW_BACKPLANE_TSI721_INTERNAL_H

#include "hw/backplane/tsi721/state.h"

/* registers.c: each engine describes its registers in a table. */

typedef enum Tsi721Access {
    TSI721_STORES,
    TSI721_READ_ONLY,
    TSI721_CLEARS,
    TSI721_SETS,
} Tsi721Access;

typedef struct Tsi721Register {
    const char *name;
    uint32_t offset;
    size_t field;  /* in the unit's state */
    uint32_t mask; /* with none, it has no field */
    Tsi721Access access;
    /* Optional, and before the field changes. Returns why it must not. */
    const char *(*write)(Tsi721 *s, void *unit, uint32_t value);
    /* Optional, in place of the field. */
    uint32_t (*read)(Tsi721 *s, void *unit);
} Tsi721Register;

typedef struct Tsi721Block {
    const char *name; /* null where there is one unit: the engines as a whole */
    uint32_t base, stride;
    size_t state, state_size;
    unsigned units;
    const Tsi721Register *registers; /* ends with a null name */
} Tsi721Block;

#define TSI721_UNITS(array)                                                \
    offsetof(Tsi721Engines, array), sizeof_field(Tsi721Engines, array[0]), \
        ARRAY_SIZE(((Tsi721Engines *)NULL)->array)

#define TSI721_GLOBAL(field) offsetof(Tsi721Engines, field)

/* clang-format off */
#define TSI721_ADDRESS_REGISTERS(name, offset, type, field, mask, hook)     \
    { name "_LOW", offset, offsetof(type, field.low), mask, .write = hook }, \
    { name "_HIGH", (offset) + 4, offsetof(type, field.high), UINT32_MAX,   \
      .write = hook }
/* clang-format on */

extern const Tsi721Block tsi721_device_block, tsi721_interrupt_block,
    tsi721_dma_block, tsi721_outbox_block, tsi721_inbox_block,
    tsi721_message_block, tsi721_doorbell_block, tsi721_inbound_block,
    tsi721_outbound_block, tsi721_zone_block, tsi721_port_write_block;
extern const MemoryRegionOps tsi721_register_ops;

/* link.c */

/* The backlog at which bulk traffic waits, and at which everything does. */
#define TSI721_BULK_BACKLOG 256
#define TSI721_FULL_BACKLOG 1024

extern const SrioDeviceOps tsi721_srio_ops;

static inline int64_t tsi721_now(void)
{
    return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

void tsi721_run(Tsi721 *s);
/* For the timer and the bottom half. */
void tsi721_wake(void *opaque);
/* True once WHEN has come. Until then, it sees to a run at that time. */
bool tsi721_is_due(Tsi721 *s, int64_t when);
void tsi721_run_soon(Tsi721 *s);
/* Ends a CPU's access: runs, sends and interrupts. */
void tsi721_end_access(Tsi721 *s);
/* Holds up a CPU's access, for the response time-out at most. */
bool tsi721_wait(Tsi721 *s, bool (*done)(void *s));

/* Whether requests are allowed at all; if not, it blames register NAME. */
bool tsi721_check_master(Tsi721 *s, const char *name);
bool tsi721_can_send(Tsi721 *s, unsigned backlog);
SrioPacket tsi721_packet_to(Tsi721 *s, unsigned tt, uint32_t dest_id);
void tsi721_send(Tsi721 *s, const SrioPacket *packet);
int64_t tsi721_response_timeout(Tsi721 *s);
int64_t tsi721_message_timeout(Tsi721 *s);
/* The pause after a RETRY, when there have been RESENDS already. */
int64_t tsi721_back_off(uint32_t resends);

/* queue.c */

static inline uint64_t tsi721_address(Tsi721Address address)
{
    return (uint64_t)address.high << 32 | address.low;
}

bool tsi721_read_memory(Tsi721 *s, uint64_t address, void *data, size_t size);
bool tsi721_write_memory(Tsi721 *s, uint64_t address, const void *data,
                         size_t size);
void tsi721_blame_memory(Tsi721 *s, const char *name, const char *what,
                         uint64_t address);

uint32_t tsi721_queue_entries(const Tsi721Queue *queue);
uint32_t tsi721_queue_used(const Tsi721Queue *queue);
uint32_t tsi721_queue_room(const Tsi721Queue *queue);
/* These return the address of the entry that the pointer has moved past. */
uint64_t tsi721_queue_push(Tsi721Queue *queue, size_t entry_size);
uint64_t tsi721_queue_pop(Tsi721Queue *queue, size_t entry_size);
/* Why a driver may not move that pointer there, or null. */
const char *tsi721_queue_check_read(const Tsi721Queue *queue, uint32_t read);
const char *tsi721_queue_check_write(const Tsi721Queue *queue, uint32_t write);

/* Register hooks for a unit that starts with a Tsi721Receiver. */
const char *tsi721_receiver_move(Tsi721 *s, void *unit, uint32_t value);
const char *tsi721_receiver_consume(Tsi721 *s, void *unit, uint32_t value);
uint32_t tsi721_receiver_status(Tsi721 *s, void *unit);
void tsi721_receiver_control(Tsi721Receiver *receiver, uint32_t value,
                             uint32_t suspended_irq);

/* requests.c */

/* An outcome beside the statuses of a response. */
#define TSI721_TIMED_OUT 0x10

/* DATA is the bytes asked for, if the outcome is SRIO_STATUS_DONE. */
typedef void Tsi721Completion(Tsi721 *s, const Tsi721Request *request,
                              unsigned outcome, const uint8_t *data);
Tsi721Completion tsi721_dma_complete, tsi721_bell_complete,
    tsi721_load_complete;

static inline unsigned tsi721_free_tids(const Tsi721 *s)
{
    return TSI721_TIDS - s->e.requests.used;
}

/* Sends a packet that has a response. A transaction id must be free. */
void tsi721_request(Tsi721 *s, SrioPacket *packet, Tsi721Request request);
void tsi721_take_response(Tsi721 *s, const SrioPacket *response);
void tsi721_disown(Tsi721 *s, Tsi721Owner owner, unsigned channel);
void tsi721_time_out(Tsi721 *s, Tsi721Request *request);
void tsi721_requests_run(Tsi721 *s);

/* ring.c */

typedef struct Tsi721RingKind {
    size_t descriptor_size;
    enum Tsi721Type link_type;
    /* Sets the job's goal, or returns what is wrong with its descriptor. */
    const char *(*plan)(Tsi721 *s, Tsi721Job *job);
} Tsi721RingKind;

extern const Tsi721RingKind tsi721_dma_kind, tsi721_outbox_kind;

/* The Nth job from the oldest. */
static inline Tsi721Job *tsi721_job(Tsi721Ring *ring, uint32_t n)
{
    return &ring->jobs[(ring->read_count + n) % TSI721_JOBS];
}

static inline uint32_t tsi721_job_head(const Tsi721Job *job, uint32_t field)
{
    return BP_GET(field, job->words[TSI721_WORD_HEAD]);
}

static inline uint32_t tsi721_job_info(const Tsi721Job *job, uint32_t field)
{
    return BP_GET(field, job->words[TSI721_WORD_INFO]);
}

static inline uint64_t tsi721_job_pair(const Tsi721Job *job, unsigned word)
{
    return (uint64_t)job->words[word + 1] << 32 | job->words[word];
}

static inline bool tsi721_job_is_finished(const Tsi721Job *job)
{
    return job->issued == job->goal && !job->awaited && !job->cause;
}

/* A packet with the job's destination and priority. */
SrioPacket tsi721_job_packet(Tsi721 *s, const Tsi721Job *job);

RegisterName tsi721_ring_name(Tsi721 *s, const Tsi721Ring *ring);
bool tsi721_ring_is_running(const Tsi721Ring *ring);
bool tsi721_ring_is_awaiting(Tsi721Ring *ring);
/* False once it is being suspended, or one of its jobs has failed. */
bool tsi721_ring_may_issue(Tsi721Ring *ring);
/* Null if there is no descriptor, or no room for one. */
Tsi721Job *tsi721_ring_fetch(Tsi721 *s, Tsi721Ring *ring);
/* Passes the oldest job. All but a link take a FIFO line, which has FLAGS. */
void tsi721_ring_retire(Tsi721 *s, Tsi721Ring *ring, unsigned flags);
void tsi721_ring_abort(Tsi721 *s, Tsi721Ring *ring, enum Tsi721Cause cause);
/* Whether the oldest job has waited on the fabric for TIMEOUT. */
bool tsi721_ring_is_overdue(Tsi721 *s, Tsi721Ring *ring, int64_t timeout);
void tsi721_ring_try_suspend(Tsi721Ring *ring);

const char *tsi721_ring_submit(Tsi721 *s, void *unit, uint32_t value);
const char *tsi721_ring_control(Tsi721 *s, void *unit, uint32_t value);
const char *tsi721_ring_move_low(Tsi721 *s, void *unit, uint32_t value);
const char *tsi721_ring_move_high(Tsi721 *s, void *unit, uint32_t value);
const char *tsi721_ring_move_fifo(Tsi721 *s, void *unit, uint32_t value);
const char *tsi721_ring_consume(Tsi721 *s, void *unit, uint32_t value);
uint32_t tsi721_ring_status(Tsi721 *s, void *unit);

#define TSI721_RING(field) offsetof(Tsi721Ring, field)

/* clang-format off */
#define TSI721_RING_REGISTERS(descriptors, descriptor_size, fifo_base)         \
    { "WRITE_COUNT", TSI721_RING_WRITE_COUNT, TSI721_RING(write_count),        \
      UINT32_MAX, .write = tsi721_ring_submit },                               \
    { "IRQ_SET", TSI721_RING_IRQ_SET, TSI721_RING(irq.status),                 \
      TSI721_RING_IRQS, TSI721_SETS },                                         \
    { "STATUS", TSI721_RING_STATUS, .access = TSI721_READ_ONLY,                \
      .read = tsi721_ring_status },                                            \
    { "DESCRIPTORS_LOW", descriptors, TSI721_RING(first.low),                  \
      -(descriptor_size), .write = tsi721_ring_move_low },                     \
    { "DESCRIPTORS_HIGH", (descriptors) + 4, TSI721_RING(first.high),          \
      UINT32_MAX, .write = tsi721_ring_move_high },                            \
    TSI721_ADDRESS_REGISTERS("FIFO", fifo_base, Tsi721Ring, fifo.base,         \
                             TSI721_QUEUE_BASE, tsi721_ring_move_fifo),        \
    { "FIFO_SIZE", (fifo_base) + TSI721_FIFO_SIZE, TSI721_RING(fifo.size),     \
      TSI721_QUEUE_SIZE, .write = tsi721_ring_move_fifo },                     \
    { "FIFO_READ", (fifo_base) + TSI721_FIFO_READ, TSI721_RING(fifo.read),     \
      TSI721_QUEUE_POINTER, .write = tsi721_ring_consume },                    \
    { "FIFO_WRITE", (fifo_base) + TSI721_FIFO_WRITE, TSI721_RING(fifo.write),  \
      TSI721_QUEUE_POINTER, TSI721_READ_ONLY }
/* clang-format on */

/* The engines. Those that take a request return its response's status. */

void tsi721_dma_run(Tsi721 *s);
bool tsi721_dma_can_resume(const Tsi721Job *job);

static inline unsigned tsi721_segment_size(unsigned ssize)
{
    return SRIO_DWORD << (ssize - TSI721_SSIZE_8);
}

static inline bool tsi721_is_ssize(unsigned ssize)
{
    return ssize >= TSI721_SSIZE_8 && ssize <= TSI721_SSIZE_256;
}

void tsi721_outbox_run(Tsi721 *s);
void tsi721_outbox_take_response(Tsi721 *s, const SrioPacket *response);

void tsi721_inbox_run(Tsi721 *s);
unsigned tsi721_take_segment(Tsi721 *s, const SrioPacket *segment);

extern const MemoryRegionOps tsi721_doorbell_ops;
void tsi721_bells_run(Tsi721 *s);
unsigned tsi721_take_doorbell(Tsi721 *s, const SrioPacket *doorbell);

extern const MemoryRegionOps tsi721_window_ops;
unsigned tsi721_take_read(Tsi721 *s, const SrioPacket *request,
                          SrioPacket *response);
unsigned tsi721_take_write(Tsi721 *s, const SrioPacket *request);

void tsi721_port_write_run(Tsi721 *s);
void tsi721_take_port_write(Tsi721 *s, const SrioPacket *packet);

/* interrupts.c */

/* Sets INTx and notes which messages are owed. It re-enters no device. */
void tsi721_update_irq(Tsi721 *s);
bool tsi721_owes_messages(Tsi721 *s);
/* Only under the device's re-entrancy guard: one may be aimed anywhere. */
void tsi721_send_messages(void *opaque);
/* What is pending is signalled anew, by whichever mechanism is now on. */
void tsi721_resignal(Tsi721 *s);

/* tsi721.c, vmstate.c */

/* All but PCI configuration space. */
void tsi721_reset(Tsi721 *s);
extern const VMStateDescription vmstate_tsi721;

#endif
