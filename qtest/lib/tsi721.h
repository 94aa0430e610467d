/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A small driver for tsi721, which lays its rings out as Linux does. */
#ifndef QTEST_BACKPLANE_TSI721_H
#define QTEST_BACKPLANE_TSI721_H

#include "qemu/units.h"
#include "backplane/tsi721.h"
#include "rapidio-card.h"

#define SLOT_TSI721 1

/* A VM's device has id TSI_ID, and the far end FAR_ID, whatever it is. */
#define TSI_ID 1
#define FAR_ID 2

/* Of every ring and queue but a FIFO, which has twice as many. */
#define TSI_SLOTS 32

/* The default floor of every time-out. */
#define TSI_TIMEOUT_NS (2000 * 1000 * 1000LL)

/* Memory for tests' own data, and an address that is not RAM. */
#define TSI_LOCAL   0x2000000
#define TSI_NOWHERE 0x70000000

/* tsi_open_inbound() opens this memory at that RapidIO address. */
#define TSI_EXPOSED      0x4000000
#define TSI_EXPOSED_SIZE (16 * MiB)
#define TSI_REMOTE       0x340000000

#define TSI_GENERAL    (SRIO_SERIAL_BLOCK + SRIO_GENERAL)
#define TSI_ERROR(reg) (SRIO_ERROR_BLOCK + SRIO_##reg)

typedef struct Tsi Tsi;

typedef struct TsiRing {
    Tsi *tsi;
    unsigned registers, fifo_registers, descriptor_size;
    uint64_t descriptors, fifo, buffers;
    uint32_t count, fifo_read;
} TsiRing;

typedef struct TsiInbox {
    Tsi *tsi;
    unsigned registers;
    uint64_t queue, free, buffers;
    uint32_t taken;
} TsiInbox;

struct Tsi {
    Vm *vm;
    Card *card;
    uint32_t id;
    QPCIBar bells, windows;
    RioPeer *peer; /* if the test is the far end */
};

/* PROPERTIES is empty or starts with a comma; more arguments may follow it. */
Tsi *tsi_start(uint32_t id, const char *cable, const char *properties);
/* Maps the BARs, sets the id and allows requests. Again after a reboot. */
void tsi_probe(Tsi *t);
#define tsi_await_link(t) rio_card_await_link((t)->card)
Tsi *tsi_start_with_peer(const char *properties);
/* Both expose their memory. The second has FAR_ID. */
void tsi_start_pair(Tsi **a, Tsi **b, const char *properties);

uint32_t tsi_read(Tsi *t, unsigned offset);
void tsi_write(Tsi *t, unsigned offset, uint32_t value);
void tsi_write_address(Tsi *t, unsigned offset, uint64_t address);
#define assert_tsi(t, offset, expected) \
    g_assert_cmphex(tsi_read(t, offset), ==, expected)
#define tsi_expect_logical(t, errors) rio_card_expect_logical((t)->card, errors)

TsiRing *tsi_open_dma(Tsi *t, unsigned channel);
TsiRing *tsi_open_outbox(Tsi *t, unsigned mailbox);
#define ring_read(r, reg) tsi_read((r)->tsi, (r)->registers + TSI721_RING_##reg)
#define ring_write(r, reg, value) \
    tsi_write((r)->tsi, (r)->registers + TSI721_RING_##reg, value)
#define assert_ring(r, reg, expected) \
    g_assert_cmphex(ring_read(r, reg), ==, expected)

/* Writes the next descriptor and returns its address, but starts nothing. */
uint64_t ring_add(TsiRing *r, const uint32_t *words);
void ring_start(TsiRing *r);
/* Takes the lines of the FIFO. ENTRIES may be null. */
unsigned ring_reap(TsiRing *r, uint64_t *entries);
/* Waits until the channel has stopped, with or without that cause. */
void ring_await(TsiRing *r, enum Tsi721Cause cause);
/* Clears its interrupts and initializes it. */
void ring_recover(TsiRing *r);

uint64_t dma_add(TsiRing *r, enum Tsi721Operation operation, uint32_t id,
                 uint64_t remote, uint64_t local, uint32_t bytes);
uint64_t dma_add_maintenance(TsiRing *r, enum Tsi721Operation operation,
                             unsigned hops, uint32_t offset, uint32_t value);
/* What the maintenance read at that descriptor brought. */
uint32_t dma_result(TsiRing *r, uint64_t descriptor);

/* INFO has the mailbox and the segment size. The data follows from the seed. */
uint64_t outbox_add(TsiRing *r, uint32_t id, uint32_t info, uint32_t bytes,
                    uint64_t seed);
#define MESSAGE_INFO(mailbox, ssize) \
    (BP_PUT(TSI721_INFO_MAILBOX, mailbox) | BP_PUT(TSI721_INFO_SSIZE, ssize))

TsiInbox *tsi_open_inbox(Tsi *t, unsigned mailbox);
#define inbox_read(in, reg) \
    tsi_read((in)->tsi, (in)->registers + TSI721_INBOX_##reg)
#define inbox_write(in, reg, value) \
    tsi_write((in)->tsi, (in)->registers + TSI721_INBOX_##reg, value)
bool inbox_has_message(TsiInbox *in);
/* Awaits and verifies the next message, and returns its descriptor's info. */
uint32_t inbox_take(TsiInbox *in, uint32_t source, uint32_t bytes,
                    uint64_t seed);

void tsi_open_doorbells(Tsi *t, unsigned channel, uint32_t filter);
void tsi_ring(Tsi *t, uint32_t id, uint16_t info);
/* Awaits the next one, which must be from SOURCE, and returns its info. */
uint16_t tsi_take_doorbell(Tsi *t, unsigned channel, uint32_t source);

void tsi_open_inbound(Tsi *t);
/*
 * Window N is 1 MiB, at N MiB in the BAR. LOW has the zones' request types.
 * Returns where the CPU finds it.
 */
uint64_t tsi_open_outbound(Tsi *t, unsigned n, uint32_t route, uint64_t remote,
                           uint32_t low);
#define ZONE_TYPES(loads, stores)                     \
    (BP_PUT(TSI721_ZONE_LOADS, TSI721_ZONE_##loads) | \
     BP_PUT(TSI721_ZONE_STORES, TSI721_ZONE_##stores))

/* The test as the far end. */

/* The device's next packet, which must be of that type. */
SrioPacket far_expect(Tsi *t, enum SrioFtype ftype);
void far_expect_nothing(Tsi *t);
/* A read is answered with DATA, from lane 0 on. */
void far_answer(Tsi *t, const SrioPacket *request, unsigned status,
                const void *data);
/* Sends it to the device, from FAR_ID if it has no source. */
void far_send(Tsi *t, SrioPacket packet);
/* The same, and returns the response. */
SrioPacket far_ask(Tsi *t, SrioPacket request);
unsigned far_ring(Tsi *t, uint16_t info);
/* Word N of its payload is FIRST + N. */
void far_port_write(Tsi *t, uint32_t first, unsigned bytes);
/* One segment of a message whose data follows from the seed. */
SrioPacket far_segment(unsigned mailbox, unsigned letter, uint32_t bytes,
                       uint64_t seed, unsigned segment);
void far_check_status(Tsi *t, SrioPacket request, unsigned expected);
#define expect_status(t, request, expected) \
    far_check_status(t, request, SRIO_STATUS_##expected)

#endif
