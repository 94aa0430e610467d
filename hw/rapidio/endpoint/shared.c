/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The directory protocol's packets, and requests that have to wait. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/endpoint/shared.h"

#define HALF_DWORDS (SREP_HALF_GRANULE / SRIO_DWORD)

/* Above requests, so that a home is never stuck behind them. */
#define HOME_PRIO 1

static const struct {
    uint8_t ftype, ttype;
} types[SREP_SHARED_OPS] = {
    [SREP_HOME_READ] = { SRIO_FTYPE_REQUEST, SRIO_REQUEST_READ_HOME },
    [SREP_HOME_OWN] = { SRIO_FTYPE_REQUEST, SRIO_REQUEST_READ_TO_OWN },
    [SREP_HOME_UPGRADE] = { SRIO_FTYPE_REQUEST, SRIO_REQUEST_DKILL_HOME },
    [SREP_HOME_IO_READ] = { SRIO_FTYPE_REQUEST, SRIO_REQUEST_IO_READ },
    [SREP_HOME_FLUSH] = { SRIO_FTYPE_REQUEST, SRIO_REQUEST_FLUSH },
    [SREP_HOME_FLUSH_DATA] = { SRIO_FTYPE_WRITE, SRIO_WRITE_FLUSH },
    [SREP_HOME_CASTOUT] = { SRIO_FTYPE_WRITE, SRIO_WRITE_CASTOUT },
    [SREP_OWNER_READ] = { SRIO_FTYPE_INTERVENTION, SRIO_OWNER_READ },
    [SREP_OWNER_OWN] = { SRIO_FTYPE_INTERVENTION, SRIO_OWNER_READ_TO_OWN },
    [SREP_OWNER_IO_READ] = { SRIO_FTYPE_INTERVENTION, SRIO_OWNER_IO_READ },
    [SREP_SHARER_KILL] = { SRIO_FTYPE_REQUEST, SRIO_REQUEST_DKILL_SHARER },
};

static enum SrepSharedOp op_of(const SrioPacket *packet)
{
    enum SrepSharedOp op = 0;

    while (op < SREP_SHARED_OPS && (types[op].ftype != packet->ftype ||
                                    types[op].ttype != packet->ttype)) {
        op++;
    }
    return op;
}

bool srep_is_shared_request(const SrioPacket *packet)
{
    return packet->ftype <= SRIO_FTYPE_WRITE && op_of(packet) < SREP_SHARED_OPS;
}

static bool is_address_only(enum SrepSharedOp op)
{
    return op == SREP_HOME_UPGRADE || op == SREP_HOME_FLUSH ||
           op == SREP_SHARER_KILL;
}

static bool is_for_anyone(enum SrepSharedOp op)
{
    return op == SREP_HOME_IO_READ || op == SREP_HOME_FLUSH ||
           op == SREP_HOME_FLUSH_DATA;
}

bool srep_request_is_valid(const Srep *s, const SrepRequest *request)
{
    unsigned granule = srep_granule_size(s);
    bool is_write = request->op < SREP_SHARED_OPS &&
                    types[request->op].ftype == SRIO_FTYPE_WRITE;

    if (request->op >= SREP_SHARED_OPS ||
        request->member > SREP_NO_MEMBER - !is_for_anyone(request->op) ||
        request->address >=
            (srep_is_for_home(request) ? s->shared.size : SREP_SHARED_PART)) {
        return false;
    }
    if (is_address_only(request->op)) {
        return !request->bytes;
    }
    if (request->bytes == granule) {
        return request->address % (is_write ? granule : SRIO_DWORD) == 0;
    }
    return (is_for_anyone(request->op) || request->op == SREP_OWNER_IO_READ) &&
           request->bytes &&
           request->address % granule + request->bytes <= granule;
}

unsigned srep_member_with(const Srep *s, uint32_t id)
{
    for (unsigned m = 0; m <= BP_GET(SREP_SHARED_LAST, s->shared.control);
         m++) {
        if (s->shared.members[m] == id && m != srep_self(s)) {
            return m;
        }
    }
    return SREP_NO_MEMBER;
}

uint32_t srep_request_granule(const Srep *s, const SrepRequest *request)
{
    unsigned home = srep_is_for_home(request) ? srep_self(s) : request->member;

    return home * SREP_SHARED_PART + srep_granule_of(s, request->address);
}

static SrioPacket packet_for(Srep *s, SrepRequest *request, unsigned member)
{
    const SrepShared *shared = &s->shared;
    SrioPacket packet;
    bool is_write = types[request->op].ftype == SRIO_FTYPE_WRITE;

    request->path = (SrepPath){
        shared->members[srep_self(s)], shared->members[member],
        BP_PUT(SREP_FLOW_TT, BP_GET(SREP_SHARED_TT, shared->control)) |
            BP_PUT(SREP_FLOW_PRIO, srep_is_for_home(request) ? 0 : HOME_PRIO)
    };
    packet = srep_packet_on(&request->path, types[request->op].ftype);
    packet.ttype = types[request->op].ttype;
    packet.tid = request->tid;
    packet.sec_id = request->sec_id;
    packet.sec_tid = request->sec_tid;
    srio_aim(&packet, srio_address_bits(&s->srio), request->address,
             request->bytes, is_write);
    if (is_write) {
        memcpy(packet.data, request->data, request->bytes);
    }
    return packet;
}

void srep_send_request(Srep *s, SrepRequest *request, unsigned member)
{
    SrioPacket packet = packet_for(s, request, member);

    srep_transmit(s, &packet);
}

void srep_report_request(Srep *s, uint32_t error, SrepRequest *request,
                         unsigned member)
{
    SrioPacket packet = packet_for(s, request, member);

    srio_logical_error(&s->srio, error, &packet);
}

static unsigned dwords_for(const SrepRequest *request)
{
    return DIV_ROUND_UP(request->address % SRIO_DWORD + request->bytes,
                        SRIO_DWORD);
}

/*
 * Where in the granule a response's Nth double word belongs. A whole granule
 * starts with the one asked for and wraps in its half; the other half follows.
 */
static unsigned place_of(const Srep *s, const SrepRequest *request, unsigned n)
{
    unsigned first = request->address % srep_granule_size(s) / SRIO_DWORD;
    unsigned half = first & HALF_DWORDS;

    if (request->bytes < srep_granule_size(s)) {
        return SRIO_DWORD * (first + n);
    }
    return SRIO_DWORD *
           (n < HALF_DWORDS ? half + (first + n) % HALF_DWORDS : n ^ half);
}

void srep_answer(Srep *s, const SrepRequest *request, unsigned status,
                 const uint8_t *granule)
{
    SrioPacket asked = srep_packet_on(&request->path, SRIO_FTYPE_REQUEST);
    SrioPacket response = srio_response_to(&asked, status);

    response.tid = request->tid;
    if (status == SRIO_STATUS_DATA_ONLY && !srep_is_for_home(request)) {
        response.dest_id = request->sec_id;
        response.tid = request->sec_tid;
    }
    for (unsigned n = 0; granule && n < dwords_for(request); n++) {
        memcpy(response.data + response.length,
               granule + place_of(s, request, n), SRIO_DWORD);
        response.length += SRIO_DWORD;
        response.ttype = SRIO_RESPONSE_DATA;
    }
    s->counts[SREP_COUNT_RETRIES_SENT] += status == SRIO_STATUS_RETRY;
    srep_transmit(s, &response);
}

bool srep_unpack(const Srep *s, const SrepRequest *request,
                 const SrioPacket *response, uint8_t *granule)
{
    if (!request->bytes ||
        response->length != dwords_for(request) * SRIO_DWORD) {
        return false;
    }
    for (unsigned n = 0; n < dwords_for(request); n++) {
        memcpy(granule + place_of(s, request, n),
               response->data + n * SRIO_DWORD, SRIO_DWORD);
    }
    return true;
}

static bool is_reserved(const Srep *s, const SrepRequest *request)
{
    return s->shared.reserved &&
           s->shared.reserved_granule == srep_request_granule(s, request);
}

static bool has_to_wait(Srep *s, const SrepRequest *request)
{
    return (is_reserved(s, request) && !srep_is_due(s, s->shared.held_until)) ||
           (!srep_is_for_home(request) && srep_cache_collides(s, request));
}

static void serve(Srep *s, const SrepRequest *request)
{
    s->shared.reserved &= !is_reserved(s, request);
    (srep_is_for_home(request) ? srep_home_serve : srep_cache_serve)(s,
                                                                     request);
}

static bool parse(Srep *s, const SrioPacket *packet, SrepRequest *request)
{
    bool is_write = packet->ftype == SRIO_FTYPE_WRITE;
    SrioExtent extent = {};

    if (!is_address_only(request->op)) {
        extent =
            is_write ? srio_written_extent(packet) : srio_extent(packet, false);
    }
    if (packet->address_high || packet->xamsbs || extent.bytes > SREP_GRANULE) {
        return false;
    }
    request->address = packet->address + extent.lane;
    request->bytes = extent.bytes;
    if (is_write) {
        memcpy(request->data, packet->data + extent.lane, extent.bytes);
    }
    return srep_request_is_valid(s, request);
}

void srep_take_shared_request(Srep *s, const SrioPacket *packet)
{
    SrepShared *shared = &s->shared;
    SrepRequest request = { .op = op_of(packet),
                            .member = srep_member_with(s, packet->src_id),
                            .tid = packet->tid,
                            .sec_id = packet->sec_id,
                            .sec_tid = packet->sec_tid,
                            .path = srep_path_of(packet) };

    if (!srep_shares(s) && !srep_is_for_home(&request)) {
        /* As after a reboot. The home has to learn that we have no copy. */
        srep_answer(s, &request,
                    request.op == SREP_SHARER_KILL ? SRIO_STATUS_DONE
                                                   : SRIO_STATUS_NOT_OWNER,
                    NULL);
    } else if (!srep_shares(s) || !parse(s, packet, &request)) {
        srio_logical_error(&s->srio, SRIO_LOGICAL_ILLEGAL_DECODE, packet);
        srep_answer(s, &request, SRIO_STATUS_ERROR, NULL);
    } else if (!has_to_wait(s, &request)) {
        serve(s, &request);
    } else if (shared->deferred_count < SREP_DEFERRED) {
        s->counts[SREP_COUNT_COLLISIONS]++;
        shared->deferred[shared->deferred_count++] = request;
    } else {
        srep_answer(s, &request, SRIO_STATUS_RETRY, NULL);
    }
}

static void serve_deferred(Srep *s)
{
    SrepShared *shared = &s->shared;
    unsigned kept = 0;

    FOREACH_ENTRY(request, shared->deferred, shared->deferred_count) {
        if (has_to_wait(s, request)) {
            shared->deferred[kept++] = *request;
        } else {
            serve(s, request);
        }
    }
    shared->deferred_count = kept;
}

/* What waited for our own request goes before that is sent again. */
void srep_shared_run(Srep *s)
{
    if (srep_shares(s)) {
        srep_home_run(s);
        serve_deferred(s);
        srep_access_advance(s);
    }
}

bool srep_take_shared_response(Srep *s, const SrioPacket *response)
{
    if (response->ftype != SRIO_FTYPE_RESPONSE ||
        response->ttype == SRIO_RESPONSE_MESSAGE ||
        !(srep_home_take_response(s, response) ||
          srep_cache_take_response(s, response))) {
        return false;
    }
    s->counts[SREP_COUNT_RETRIES_RECEIVED] +=
        response->status == SRIO_STATUS_RETRY;
    srep_shared_run(s);
    return true;
}

void srep_shared_clear(Srep *s)
{
    srep_access_end(s, SREP_REFUSED);
    s->shared.reserved = false;
    s->shared.deferred_count = 0;
    memset(s->shared.entries, 0, sizeof(s->shared.entries));
    memset(s->lines, 0, s->line_count * sizeof(SrepLine));
    /* So that its pages stay untouched in an endpoint that never shares. */
    if (srep_shares(s)) {
        memset(s->directory, 0, sizeof(s->directory));
    }
}
