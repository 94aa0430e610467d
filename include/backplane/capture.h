/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Capture files: little-endian pcapng, whose packets start with a header of
 * ours. docs/capture.md is the manual. Users keep these files, so only add.
 */
#ifndef BACKPLANE_CAPTURE_H
#define BACKPLANE_CAPTURE_H

#include "backplane/split.h"

#define CAPTURE_DISSECTOR "backplane"
#define CAPTURE_VERSION   1

/* The sender's name and the receiver's follow, each ending in a zero. */
typedef struct CaptureHeader {
    uint8_t version;
    uint8_t format; /* these are a WirePacket's */
    uint8_t type;
    uint8_t lead;
    uint16_t flags;
    uint16_t size; /* where the packet starts; new fields go after the names */
    uint32_t tag;
    uint32_t frame; /* packets of one burst share this */
    uint64_t time;  /* the sender's virtual clock, in ns */
    uint8_t detail;
    uint8_t reserved[7];
} CaptureHeader;

_Static_assert(sizeof(CaptureHeader) == 32, "no padding");

/* Longer names are cut. */
#define CAPTURE_MAX_NAME 255
/* No block is longer than this and its packet's length. */
#define CAPTURE_BLOCK_ROOM 1024
#define CAPTURE_MAX_BLOCK  (CAPTURE_BLOCK_ROOM + CABLE_MAX_PAYLOAD)

typedef struct CaptureRecord {
    uint32_t interface;
    uint64_t host_ns; /* since 1970 */
    bool inbound;
    uint64_t dropped; /* from the capture, since this interface's last record */

    const char *sender, *receiver;
    uint32_t frame;
    uint64_t virtual_ns;
    WirePacket packet;
} CaptureRecord;

typedef struct CaptureTotals {
    uint32_t interface;
    uint64_t host_ns;
    uint64_t captured, dropped;
} CaptureTotals;

/* Each writes one block, and returns its size. */
size_t capture_put_section(uint8_t *block);
size_t capture_put_interface(uint8_t *block, const char *name);
size_t capture_put_record(uint8_t *block, const CaptureRecord *record);
size_t capture_put_totals(uint8_t *block, const CaptureTotals *totals);

/* The size that the first block claims, or 0 if too little of it is here. */
size_t capture_block_size(const uint8_t *bytes, size_t size);
#define CAPTURE_MIN_BLOCK 12

/* These take only what the above wrote. A record points into its block. */
bool capture_get_record(const uint8_t *block, size_t size,
                        CaptureRecord *record);
bool capture_get_totals(const uint8_t *block, size_t size,
                        CaptureTotals *totals);

/* From a CaptureHeader on: the part of a record that a dissector is given. */
bool capture_get_packet(const uint8_t *bytes, size_t size,
                        CaptureRecord *record);

#endif
