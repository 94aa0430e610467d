/* SPDX-License-Identifier: GPL-2.0-or-later */
/* RapidIO switches with the test on their outer ports. */
#ifndef QTEST_BACKPLANE_RAPIDIO_BENCH_H
#define QTEST_BACKPLANE_RAPIDIO_BENCH_H

#include "rapidio-peer.h"

#define BENCH_PEERS 3

/* A switch's registers of one port, in either map. */
#define PORT_REG(bench, port, reg)         \
    (SRIO_SERIAL_BLOCK + SRIO_PORT_##reg + \
     (port)*SRIO_PORT_STRIDE((bench)->size == SRIO_SYMBOL_64))
#define ERROR_REG(port, reg) \
    (SRIO_ERROR_BLOCK + SRIO_##reg + (port)*SRIO_ERROR_STRIDE)
#define VC_REG(port, reg) (SRIO_VC_BLOCK + SRIO_##reg + (port)*SRIO_VC_STRIDE)
#define VOQ_CONTROL(port) \
    (SRIO_VOQ_BLOCK + SRIO_VOQ_CONTROL + (port)*SRIO_VOQ_STRIDE)
#define CONGESTION_REG(port, reg) (SRIO_##reg + (port)*SRIO_CONGESTION_STRIDE)

/* Switch s0 with peer N on cable cN and port N. Id N is routed there. */
typedef struct Bench {
    Vm *vm;
    const char *sockets;
    enum SrioSymbolSize size;
    RioPeer *peer[BENCH_PEERS];
} Bench;

/* The properties that let a switch use that symbol size. */
const char *switch_properties(enum SrioSymbolSize size);

/* No peer has called yet. */
Bench bench_create(enum SrioSymbolSize size, const char *properties);
/* All peers are up, and the switch sends no port-writes. */
Bench bench_start(enum SrioSymbolSize size, const char *properties);
void bench_join(Bench *bench, unsigned port);
/* After the switch's process has been replaced. */
void bench_rejoin(Bench *bench);

/*
 * COUNT benches in a row or a ring, each with its cable `next` to the following
 * one. Id CHAIN_ID(B, N) is routed along the row to peer N of bench B.
 */
#define CHAIN_PREVIOUS        3
#define CHAIN_NEXT            4
#define CHAIN_ID(bench, peer) (0x10 * ((bench) + 1) + (peer))
void chain_start(Bench *benches, unsigned count, bool ring,
                 enum SrioSymbolSize size, const char *properties);

/* These go through peer 0. */
uint32_t bench_read(Bench *bench, uint32_t offset);
void bench_write(Bench *bench, uint32_t offset, uint32_t value);
void bench_set_bits(Bench *bench, uint32_t offset, uint32_t bits);
void bench_set_share(Bench *bench, unsigned port, unsigned vc, unsigned share);
/* With equal shares. */
void bench_enable_vcs(Bench *bench, unsigned port, unsigned count);
/* A port's property. */
uint64_t bench_get(Bench *bench, unsigned port, const char *name);

/* The switch queues all for this peer, as it awaits a link-response. */
void stop_output(RioPeer *p);
void resume_output(RioPeer *p);

void set_route(RioPeer *p, unsigned hops, uint32_t id, unsigned port);

/* A write of 8 to 256 bytes whose every field and byte follow from NUMBER. */
SrioPacket numbered_packet(uint32_t dest_id, unsigned prio, uint32_t number);
void send_numbered(RioPeer *p, uint32_t dest_id, unsigned prio,
                   uint32_t number);
/* The same in a virtual channel; in VC0 at the lowest priority. */
SrioPacket channel_packet(uint32_t dest_id, unsigned vc, uint32_t number);
void send_in_channel(RioPeer *p, uint32_t dest_id, unsigned vc,
                     uint32_t number);
/* Verifies the packet. */
uint32_t number_of(const SrioPacket *packet);
unsigned vc_of(const SrioPacket *packet);
/* Waits for a packet, verifies it, and returns its number. */
uint32_t receive_numbered(RioPeer *p);

/* Runs TEST once for each symbol size, which is its argument. */
void lab_add_for_each_size(const char *path, void (*test)(const void *size));

#endif
