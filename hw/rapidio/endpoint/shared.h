/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parts of rapidio-endpoint's shared memory offer each other. */
#ifndef HW_BACKPLANE_RAPIDIO_ENDPOINT_SHARED_H
#define HW_BACKPLANE_RAPIDIO_ENDPOINT_SHARED_H

#include "hw/backplane/rapidio/endpoint/internal.h"

static inline bool srep_shares(const Srep *s)
{
    return s->shared.control & SREP_SHARED_ENABLE;
}

static inline unsigned srep_self(const Srep *s)
{
    return BP_GET(SREP_SHARED_SELF, s->shared.control);
}

static inline unsigned srep_granule_size(const Srep *s)
{
    return s->shared.control & SREP_SHARED_SMALL ? SREP_HALF_GRANULE
                                                 : SREP_GRANULE;
}

static inline uint32_t srep_granule_of(const Srep *s, uint32_t offset)
{
    return QEMU_ALIGN_DOWN(offset, srep_granule_size(s));
}

static inline uint32_t *srep_directory_of(Srep *s, uint32_t address)
{
    return &s->directory[address % SREP_SHARED_PART / srep_granule_size(s)];
}

static inline bool srep_is_for_home(const SrepRequest *request)
{
    return request->op <= SREP_HOME_CASTOUT;
}

/* shared.c: the protocol's packets, and requests that have to wait. */
void srep_shared_clear(Srep *s);
void srep_shared_run(Srep *s);
bool srep_is_shared_request(const SrioPacket *packet);
void srep_take_shared_request(Srep *s, const SrioPacket *packet);
bool srep_take_shared_response(Srep *s, const SrioPacket *response);
bool srep_request_is_valid(const Srep *s, const SrepRequest *request);
/* Where its granule is in the BAR. */
uint32_t srep_request_granule(const Srep *s, const SrepRequest *request);
unsigned srep_member_with(const Srep *s, uint32_t id);
/* Fills in its path, and sends it. */
void srep_send_request(Srep *s, SrepRequest *request, unsigned member);
/* Logs a logical error, with that request as it was sent. */
void srep_report_request(Srep *s, uint32_t error, SrepRequest *request,
                         unsigned member);
/* GRANULE is the data, if it is to go along. */
void srep_answer(Srep *s, const SrepRequest *request, unsigned status,
                 const uint8_t *granule);
/* Puts a response's data in its places. False if its size is wrong. */
bool srep_unpack(const Srep *s, const SrepRequest *request,
                 const SrioPacket *response, uint8_t *granule);

/* home.c */
void srep_home_serve(Srep *s, const SrepRequest *request);
bool srep_home_take_response(Srep *s, const SrioPacket *response);
void srep_home_run(Srep *s);
/* Takes our CPU's access to our own part as far as it can go. */
void srep_home_advance_access(Srep *s);
void srep_home_abandon_access(Srep *s);
/* Logs that it has timed out, if the home was asking others for it. */
void srep_home_report_access(Srep *s);

/* cache.c */
SrepLine *srep_line_for(Srep *s, uint32_t offset);
enum SrepCopy srep_copy_of(Srep *s, uint32_t offset);
/* Whether it has to wait for the answer to our own request. */
bool srep_cache_collides(Srep *s, const SrepRequest *request);
/* Logs a logical error about our own request, if one is out. */
void srep_cache_report(Srep *s, uint32_t error);
void srep_cache_serve(Srep *s, const SrepRequest *request);
bool srep_cache_take_response(Srep *s, const SrioPacket *response);
void srep_cache_advance_access(Srep *s);
void srep_cache_abandon_access(Srep *s);

/* cpu.c */
extern const MemoryRegionOps srep_shared_ops;
void srep_write_back(Srep *s, uint32_t offset);
void srep_access_advance(Srep *s);
/* Loads from the granule or stores in it, and ends the access. */
void srep_access_perform(Srep *s, uint8_t *granule);
void srep_access_end(Srep *s, enum SrepStatus status);

#endif
