/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cache of other members' granules: its misses, and its homes' requests. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/endpoint/shared.h"

SrepLine *srep_line_for(Srep *s, uint32_t offset)
{
    /* Programs use the same offsets at all homes, so those must not clash. */
    unsigned spread = offset / SREP_SHARED_PART *
                      DIV_ROUND_UP(s->line_count, SREP_SHARED_MEMBERS);

    return &s->lines[(offset / srep_granule_size(s) + spread) % s->line_count];
}

enum SrepCopy srep_copy_of(Srep *s, uint32_t offset)
{
    const SrepLine *line = srep_line_for(s, offset);

    return line->offset == srep_granule_of(s, offset) ? line->state
                                                      : SREP_INVALID;
}

static void drop_copy(Srep *s, uint32_t offset)
{
    if (srep_copy_of(s, offset)) {
        srep_line_for(s, offset)->state = SREP_INVALID;
    }
}

static bool is_asking_for(const Srep *s, const SrepRequest *request)
{
    return s->access.asking &&
           s->access.granule == srep_request_granule(s, request);
}

/* A home's request may overtake the response that made it right. */
bool srep_cache_collides(Srep *s, const SrepRequest *request)
{
    enum SrepSharedOp ours = s->access.request.op;

    return is_asking_for(s, request) && ours != SREP_HOME_CASTOUT &&
           (request->op == SREP_SHARER_KILL || ours == SREP_HOME_OWN ||
            ours == SREP_HOME_UPGRADE);
}

static void intervene(Srep *s, const SrepRequest *request, SrepLine *line)
{
    bool forward = request->sec_id != request->path.src_id;
    bool is_io = request->op == SREP_OWNER_IO_READ;

    s->counts[SREP_COUNT_INTERVENTIONS]++;
    if (forward) {
        srep_answer(s, request, SRIO_STATUS_DATA_ONLY, line->data);
    }
    srep_answer(s, request, SRIO_STATUS_INTERVENTION,
                forward && is_io ? NULL : line->data);
    if (!is_io) {
        line->state =
            request->op == SREP_OWNER_READ ? SREP_SHARED : SREP_INVALID;
    }
}

void srep_cache_serve(Srep *s, const SrepRequest *request)
{
    uint32_t granule = srep_request_granule(s, request);
    bool owned = srep_copy_of(s, granule) == SREP_MODIFIED;

    if (request->op == SREP_SHARER_KILL) {
        if (!owned) {
            drop_copy(s, granule);
        }
        srep_answer(s, request, owned ? SRIO_STATUS_ERROR : SRIO_STATUS_DONE,
                    NULL);
    } else if (!owned) {
        /* A home that timed out thinks so, and will now forget our copy. */
        drop_copy(s, granule);
        srep_answer(s, request, SRIO_STATUS_NOT_OWNER, NULL);
    } else if (is_asking_for(s, request)) {
        s->counts[SREP_COUNT_COLLISIONS]++;
        srep_answer(s, request, SRIO_STATUS_RETRY, NULL);
    } else {
        intervene(s, request, srep_line_for(s, granule));
    }
}

static void ask(Srep *s, enum SrepSharedOp op, uint32_t offset)
{
    SrepAccess *access = &s->access;
    SrepRequest *request = &access->request;

    access->asking = true;
    access->has_data = access->has_end = false;
    access->granule = srep_granule_of(s, offset);
    *request = (SrepRequest){
        .op = op,
        .tid = SREP_FIRST_CPU + s->shared.next_cpu_tid++ % SREP_CPU_TIDS,
        .address = access->granule % SREP_SHARED_PART,
    };
    if (op == SREP_HOME_READ || op == SREP_HOME_OWN) {
        request->address =
            QEMU_ALIGN_DOWN(offset % SREP_SHARED_PART, SRIO_DWORD);
        request->bytes = srep_granule_size(s);
    } else if (op == SREP_HOME_CASTOUT) {
        request->bytes = srep_granule_size(s);
        memcpy(request->data, srep_line_for(s, offset)->data, request->bytes);
    }
    srep_send_request(s, request, offset / SREP_SHARED_PART);
}

void srep_cache_advance_access(Srep *s)
{
    const SrepAccess *access = &s->access;
    SrepLine *line = srep_line_for(s, access->offset);
    enum SrepCopy copy = srep_copy_of(s, access->offset);

    if (access->asking) {
        return;
    }
    if (access->kind == SREP_WRITE_BACK) {
        if (copy == SREP_SHARED) {
            line->state = SREP_INVALID;
        }
        ask(s, copy == SREP_MODIFIED ? SREP_HOME_CASTOUT : SREP_HOME_FLUSH,
            access->offset);
    } else if (copy >=
               (access->kind == SREP_LOAD ? SREP_SHARED : SREP_MODIFIED)) {
        srep_access_perform(s, line->data);
    } else if (copy) {
        ask(s, SREP_HOME_UPGRADE, access->offset);
    } else if (line->state == SREP_MODIFIED) {
        ask(s, SREP_HOME_CASTOUT, line->offset);
    } else {
        ask(s, access->kind == SREP_LOAD ? SREP_HOME_READ : SREP_HOME_OWN,
            access->offset);
    }
}

void srep_cache_report(Srep *s, uint32_t error)
{
    if (s->access.asking) {
        srep_report_request(s, error, &s->access.request,
                            s->access.granule / SREP_SHARED_PART);
    }
}

/* The home may have done its part, and then our copy would go stale. */
void srep_cache_abandon_access(Srep *s)
{
    if (s->access.asking) {
        s->access.asking = false;
        drop_copy(s, s->access.granule);
    }
}

/* The access takes effect here, before any request that has waited. */
static void complete(Srep *s)
{
    SrepAccess *access = &s->access;
    SrepLine *line = srep_line_for(s, access->granule);
    enum SrepSharedOp op = access->request.op;

    access->asking = false;
    if (op == SREP_HOME_CASTOUT) {
        s->counts[SREP_COUNT_CASTOUTS]++;
        line->state = SREP_INVALID;
    } else if (op != SREP_HOME_FLUSH) {
        line->state = op == SREP_HOME_READ ? SREP_SHARED : SREP_MODIFIED;
        line->offset = access->granule;
        if (op != SREP_HOME_UPGRADE) {
            memcpy(line->data, access->request.data, sizeof(line->data));
        }
        srep_access_perform(s, line->data);
    }
    if (access->kind == SREP_WRITE_BACK) {
        srep_access_end(s, SREP_DONE);
    }
}

/* False if it is not one that the protocol allows here. */
static bool take_answer(Srep *s, const SrioPacket *response)
{
    SrepAccess *access = &s->access;
    SrepRequest *request = &access->request;
    bool wants_data =
        request->op == SREP_HOME_READ || request->op == SREP_HOME_OWN;

    if (response->length &&
        (!wants_data || !srep_unpack(s, request, response, request->data))) {
        return false;
    }
    access->has_data |= response->length || !wants_data;
    switch (response->status) {
    case SRIO_STATUS_RETRY:
        access->asking = false;
        return true;
    case SRIO_STATUS_DONE:
    case SRIO_STATUS_DONE_INTERVENTION:
        access->has_end = true;
        break;
    case SRIO_STATUS_DATA_ONLY:
        break;
    default:
        return false;
    }
    if (access->has_data && access->has_end) {
        complete(s);
    }
    return true;
}

bool srep_cache_take_response(Srep *s, const SrioPacket *response)
{
    const SrepRequest *request = &s->access.request;

    if (!s->access.asking || response->tid != request->tid ||
        (response->status == SRIO_STATUS_DATA_ONLY
             ? srep_member_with(s, response->src_id) == SREP_NO_MEMBER
             : response->src_id != request->path.dest_id)) {
        return false;
    }
    if (!take_answer(s, response)) {
        srep_cache_report(s, SRIO_LOGICAL_GSM_RESPONSE);
        srep_access_end(s, SREP_REFUSED);
    }
    return true;
}
