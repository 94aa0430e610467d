/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The test itself as the far end of a Serial RapidIO link. */
#ifndef QTEST_BACKPLANE_RAPIDIO_PEER_H
#define QTEST_BACKPLANE_RAPIDIO_PEER_H

#include "backplane/rapidio-link.h"
#include "backplane/rapidio-regs.h"
#include "peer.h"

typedef struct RioFrame {
    uint32_t ack_id;
    bool stomped;
    unsigned embedded; /* symbols inside it */
    size_t size;
    uint8_t bytes[SRIO_MAX_LINK_FRAME];
} RioFrame;

typedef struct RioPeer {
    Peer *peer;
    SrioLine line;
    SrioIdle idle, far_idle;

    /* A test may change these. */
    unsigned address_bits;
    uint32_t id;         /* the source of rio_read() and rio_write() */
    uint16_t buf_status; /* at first all ones: no credits */
    bool withholds_acks; /* or else each packet is accepted as it comes */
    bool ignores_probes;
    uint32_t outbound, inbound;

    /* What has come. */
    GQueue frames;  /* of RioFrame */
    GQueue symbols; /* of SrioSymbol: all but delimiters and the following */
    SrioSymbol status;
    unsigned statuses;
    unsigned vc_statuses[SRIO_VCS], vc_room[SRIO_VCS];
    SrioSymbol backpressure; /* the latest that had any */
    unsigned backpressures;
    unsigned events;
    unsigned status_requests;
    RioFrame *arriving;
    uint32_t probes, echo, far_probe;

    GByteArray *burst;
} RioPeer;

/* Calls the cable at lab_path(NAME), and agrees lanes that give that size. */
RioPeer *rio_peer_call(const char *name, enum SrioSymbolSize size);
/* The same, and brings the link up. */
RioPeer *rio_peer_join(const char *name, enum SrioSymbolSize size);
void rio_peer_exchange_status(RioPeer *p);
/* After the device fell silent, as in a reset: both start from ackID 0. */
void rio_peer_rejoin(RioPeer *p);

/* Returns once all that the device has sent in answer so far has come. */
void rio_peer_sync(RioPeer *p);

/* The device must accept it. */
void rio_peer_send(RioPeer *p, const SrioPacket *packet);
/* Waits for the next packet. Virtual time stands still. */
SrioPacket rio_peer_receive(RioPeer *p);
/* Whether one is there, after a sync. */
bool rio_peer_has_packet(RioPeer *p);

/* Maintenance to id FFh, or to DEST_ID. They must succeed. */
uint32_t rio_read_at(RioPeer *p, uint32_t dest_id, unsigned hops,
                     uint32_t offset);
void rio_write_at(RioPeer *p, uint32_t dest_id, unsigned hops, uint32_t offset,
                  uint32_t value);
#define rio_read(p, offset)         rio_read_at(p, 0xff, 0, offset)
#define rio_write(p, offset, value) rio_write_at(p, 0xff, 0, offset, value)

/* The link layer by hand. These build a burst, which rio_peer_flush() sends. */

void rio_put_item(RioPeer *p, enum SrioItemKind kind, const uint8_t *bytes,
                  size_t length);
void rio_put_symbol(RioPeer *p, SrioSymbol symbol);
/* With a status in the other half. */
void rio_put_function(RioPeer *p, enum SrioStype1 stype1, uint8_t cmd);
/* With NOP in the other half. */
void rio_put_answer(RioPeer *p, enum SrioStype0 stype0, uint16_t parameter0,
                    uint16_t parameter1);
/* As it goes on this link under the next ackID, which it takes. */
RioFrame rio_frame_of(RioPeer *p, const SrioPacket *packet);
void rio_put_start(RioPeer *p, const RioFrame *frame);
void rio_put_end(RioPeer *p, const RioFrame *frame);
void rio_put_frame(RioPeer *p, const RioFrame *frame);
void rio_put_packet(RioPeer *p, const SrioPacket *packet);
void rio_peer_flush(RioPeer *p);
/* This goes at once, ahead of the burst. */
void rio_send_signal(RioPeer *p, enum SrioFrameType type, uint32_t tag);

/* These flush, and wait for the next one. */
SrioSymbol rio_next_symbol(RioPeer *p);
RioFrame *rio_next_frame(RioPeer *p);

#endif
