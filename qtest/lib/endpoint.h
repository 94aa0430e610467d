/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A small driver for rapidio-endpoint, and the test as its far end. */
#ifndef QTEST_BACKPLANE_ENDPOINT_H
#define QTEST_BACKPLANE_ENDPOINT_H

#include "qemu/timer.h"
#include "qemu/units.h"
#include "backplane/rapidio-endpoint.h"
#include "rapidio-card.h"

#define EP_ID      1
#define EP_FAR_ID  2
#define EP_SLOT    1
#define EP_ENTRIES 1024

/* In RAM. Window 0 shows the exposed part at EP_REMOTE. */
#define EP_LOCAL        0x1000000
#define EP_EXPOSED      0x1800000
#define EP_EXPOSED_SIZE (4 * MiB)
#define EP_HOME         0x1c00000
#define EP_REMOTE       0x40000000
#define EP_NOT_RAM      0xfec00000

/* The response time-out, as reset leaves it. */
#define EP_TIMEOUT_NS (BP_MAX(SRIO_TIMEOUT) * (int64_t)SRIO_TIMEOUT_UNIT_NS)

#define EP_SERIAL(reg)        (SRIO_SERIAL_BLOCK + SRIO_##reg)
#define EP_ERROR(reg)         (SRIO_ERROR_BLOCK + SRIO_##reg)
#define SENDER(ring, reg)     (SREP_SEND_RING(ring) + SREP_RING_##reg)
#define INBOX(queue, reg)     (SREP_RECEIVE_RING(0, queue) + SREP_RING_##reg)
#define WINDOW(number, reg)   (SREP_WINDOW(number) + SREP_WINDOW_##reg)
#define QUEUE_OF(which, kind) ((which)*SREP_QUEUES + SREP_QUEUE_##kind)

typedef struct Ep {
    Vm *vm;
    Card *card;
    QPCIBar shared;
    uint32_t id;
    RioPeer *peer;
    uint32_t posted[SREP_SEND_RINGS];
    uint32_t given[SREP_VIRTUALS * SREP_QUEUES];
    uint32_t taken[SREP_VIRTUALS * SREP_QUEUES];
    uint64_t next_buffer;
} Ep;

#define ep_read(e, offset)         card_read((e)->card, offset)
#define ep_write(e, offset, value) card_write((e)->card, offset, value)
#define assert_ep(e, offset, value) \
    g_assert_cmphex(ep_read(e, offset), ==, value)
#define assert_counted(e, which, value) \
    g_assert_cmpuint(ep_read(e, SREP_COUNT(SREP_COUNT_##which)), ==, value)
#define assert_wait(e, ring, reason) \
    assert_ep(e, SENDER(ring, WAIT), SREP_WAIT_##reason)

/* Each has its id, Master Enable, window 0 and send ring 0, and its link up. */
Ep *ep_start_with_peer(const char *properties);
void ep_start_pair(Ep **a, Ep **b, const char *properties);
/* Id N + 1 is on port N of a switch; the peer that is returned is on the last.
 */
RioPeer *ep_start_star(Ep **endpoints, unsigned count, const char *properties,
                       const char *switch_properties);
Ep *ep_start(uint32_t id, const char *cable, const char *properties);
void ep_probe(Ep *e);
#define ep_await_link(e) rio_card_await_link((e)->card)
/* Saves and restores one that has a peer. */
void ep_restore(Ep *e);

void ep_write_address(Ep *e, unsigned offset, uint64_t address);
#define ep_expect_logical(e, errors) rio_card_expect_logical((e)->card, errors)
/* Of every logical error, without port-writes. */
void ep_enable_capture(Ep *e);
/* As ep_expect_logical(), for one that captured such a request of ours.
 */
void ep_expect_captured(Ep *e, uint32_t error, const SrioPacket *request);
/* Whether any of these interrupts was pending. They are cleared. */
bool ep_take_irq(Ep *e, uint32_t causes);

void ep_open_ring(Ep *e, unsigned ring, uint32_t flow);
/* Writes it without moving TAIL. Returns its number. */
uint32_t ep_queue(Ep *e, unsigned ring, SrepSendDescriptor d);
uint32_t ep_post(Ep *e, unsigned ring, SrepSendDescriptor d);
SrepSendDescriptor ep_descriptor(Ep *e, unsigned ring, uint32_t number);
/* Waits for all that was posted, and returns the last. Only pauses pass. */
SrepSendDescriptor ep_await(Ep *e, unsigned ring);
#define ep_expect(e, ring, outcome) \
    g_assert_cmpuint(ep_await(e, ring).status, ==, SREP_##outcome)

/* OP(READ, .length = 8): from EP_LOCAL, to EP_FAR_ID, unless it says else. */
#define OP(operation, ...) \
    ep_defaults(           \
        (SrepSendDescriptor){ .control = SREP_##operation, __VA_ARGS__ })
SrepSendDescriptor ep_defaults(SrepSendDescriptor d);

/* Starts the receive ring, if need be, and gives it more buffers. */
void ep_give(Ep *e, unsigned queue, unsigned buffers, uint32_t room);
bool ep_has_arrival(Ep *e, unsigned queue);
SrepReceiveDescriptor ep_take(Ep *e, unsigned queue);
/* The next must be whole, and hold seeded_bytes(). */
SrepReceiveDescriptor ep_take_seeded(Ep *e, unsigned queue, uint32_t length,
                                     uint64_t seed);

/* The far end. Ids of 0 stand for EP_FAR_ID and the endpoint's. */
void remote_send(Ep *e, SrioPacket packet);
/* Sends it, and returns the response. */
SrioPacket remote_ask(Ep *e, SrioPacket packet);
SrioPacket remote_expect(Ep *e, enum SrioFtype ftype);
void remote_expect_nothing(Ep *e);
void remote_answer(Ep *e, const SrioPacket *request, unsigned status,
                   const void *data, size_t length);
#define assert_answer(e, packet, outcome) \
    g_assert_cmpuint(remote_ask(e, packet).status, ==, SRIO_STATUS_##outcome)

/* One segment of a message that holds seeded_bytes(). */
SrioPacket message_segment(unsigned letter, unsigned length, uint64_t seed,
                           unsigned segment);
/* The same of a PDU. */
SrioPacket pdu_segment(unsigned length, uint64_t seed, unsigned segment);

/* Shared memory, among ids 1 to COUNT. The home has 64 KiB. */
void ep_share(Ep *e, unsigned count, uint32_t control);
uint32_t ep_load(Ep *e, uint32_t offset);
void ep_store(Ep *e, uint32_t offset, uint32_t value);
uint32_t ep_probe_granule(Ep *e, uint32_t offset);

#endif
