/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The home of a part of the shared memory: its directory, and who waits. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/endpoint/shared.h"

static bool is_ours(const Srep *s, const SrepRequest *request)
{
    return request->member == srep_self(s);
}

/* The requester's bit in a directory entry, if it has one. */
static uint32_t bit_of(const Srep *s, const SrepRequest *request)
{
    return is_ours(s, request) ? 0
                               : BP_BIT(request->member) & SREP_PROBE_SHARERS;
}

static bool is_modified(uint32_t entry)
{
    return BP_GET(SREP_PROBE_STATE, entry) == SREP_MODIFIED;
}

static uint32_t shared_by(uint32_t members)
{
    members &= SREP_PROBE_SHARERS;
    return members ? members | BP_PUT(SREP_PROBE_STATE, SREP_SHARED) : 0;
}

static bool only_reads(const SrepRequest *request)
{
    return request->op == SREP_HOME_READ || request->op == SREP_HOME_IO_READ;
}

/* Whether it speaks for the requester's cache, rather than its send rings. */
static bool is_from_cache(const SrepRequest *request)
{
    return request->op != SREP_HOME_IO_READ &&
           request->op != SREP_HOME_FLUSH_DATA;
}

static bool move_data(Srep *s, uint32_t address, uint8_t *data, size_t size,
                      bool write)
{
    uint64_t local = s->shared.home + address;

    if (write ? card_dma_write(&s->parent_obj, local, data, size)
              : card_dma_read(&s->parent_obj, local, data, size)) {
        return true;
    }
    srep_blame_memory(s, SREP_SHARED_HOME, "the shared memory", local);
    return false;
}

static bool move_granule(Srep *s, uint32_t address, uint8_t *granule,
                         bool write)
{
    return move_data(s, srep_granule_of(s, address), granule,
                     srep_granule_size(s), write);
}

static void fail(Srep *s, SrepHomeEntry *entry, enum SrepStatus status)
{
    entry->used = false;
    if (is_ours(s, &entry->request)) {
        srep_access_end(s, status);
    } else {
        srep_answer(s, &entry->request, SRIO_STATUS_ERROR, NULL);
    }
}

static void lose(Srep *s, uint32_t *directory)
{
    *directory = 0;
    s->counts[SREP_COUNT_LOST]++;
    card_irq_raise(&s->card, SREP_IRQ_LOST);
}

static bool complete_our_own(Srep *s, uint32_t address)
{
    SrepAccess *access = &s->access;
    uint8_t granule[SREP_GRANULE];

    if (access->kind == SREP_STORE
            ? !move_data(s, access->offset % SREP_SHARED_PART, access->data,
                         access->size, true)
            : !move_granule(s, address, granule, false)) {
        return false;
    }
    srep_access_perform(s, granule);
    return true;
}

/* The owner's part of an intervention may fall to the home, after a castout. */
static bool send_data(Srep *s, SrepHomeEntry *entry, const uint8_t *from_owner)
{
    const SrepRequest *request = &entry->request;
    uint8_t granule[SREP_GRANULE];

    if (!from_owner && !move_granule(s, request->address, granule, false)) {
        return false;
    }
    if (!entry->forwarded) {
        srep_answer(s, request, SRIO_STATUS_DONE, from_owner ?: granule);
        return true;
    }
    if (!from_owner) {
        srep_answer(s, request, SRIO_STATUS_DATA_ONLY, granule);
    }
    srep_answer(s, request, SRIO_STATUS_DONE_INTERVENTION, NULL);
    return true;
}

static bool complete_for_other(Srep *s, SrepHomeEntry *entry,
                               const uint8_t *from_owner)
{
    SrepRequest *request = &entry->request;
    uint32_t *directory = srep_directory_of(s, request->address);

    if (request->op == SREP_HOME_OWN || only_reads(request)) {
        if (!send_data(s, entry, from_owner)) {
            return false;
        }
    } else if (move_data(s, request->address, request->data, request->bytes,
                         true)) {
        srep_answer(s, request, SRIO_STATUS_DONE, NULL);
    } else {
        return false;
    }
    if (request->op == SREP_HOME_READ) {
        *directory = shared_by(*directory | bit_of(s, request));
    } else if (request->op == SREP_HOME_OWN ||
               request->op == SREP_HOME_UPGRADE) {
        *directory =
            bit_of(s, request) | BP_PUT(SREP_PROBE_STATE, SREP_MODIFIED);
    } else if (request->op != SREP_HOME_IO_READ) {
        *directory = 0;
    }
    return true;
}

static void complete(Srep *s, SrepHomeEntry *entry, const uint8_t *from_owner)
{
    entry->used = false;
    if (is_ours(s, &entry->request)
            ? !complete_our_own(s, entry->request.address)
            : !complete_for_other(s, entry, from_owner)) {
        fail(s, entry, SREP_DMA_FAILED);
    }
}

/* What the home asks of the owner for this entry. */
static SrepRequest intervention_for(const Srep *s, const SrepHomeEntry *entry)
{
    const SrepRequest *request = &entry->request;
    SrepRequest ours = { .op = SREP_OWNER_OWN,
                         .tid = entry->tid,
                         .address = request->address,
                         .bytes = request->bytes,
                         .sec_id = entry->forwarded
                                       ? request->path.src_id
                                       : s->shared.members[srep_self(s)],
                         .sec_tid = request->tid };

    if (only_reads(request)) {
        ours.op = request->op == SREP_HOME_READ ? SREP_OWNER_READ
                                                : SREP_OWNER_IO_READ;
    } else if (request->op != SREP_HOME_OWN) {
        ours.address = srep_granule_of(s, request->address);
        ours.bytes = srep_granule_size(s);
    }
    return ours;
}

/* Whether the owner can send the data straight to the requester. */
static bool can_forward(const Srep *s, const SrepRequest *request,
                        uint32_t owner)
{
    return (only_reads(request) || request->op == SREP_HOME_OWN) &&
           !is_ours(s, request) && owner != bit_of(s, request) &&
           request->path.src_id != s->shared.members[srep_self(s)] &&
           BP_GET(SREP_FLOW_TT, request->path.flow) ==
               BP_GET(SREP_SHARED_TT, s->shared.control);
}

static void ask_owner(Srep *s, SrepHomeEntry *entry, uint32_t owner)
{
    SrepRequest ours;

    entry->forwarded = can_forward(s, &entry->request, owner);
    entry->awaited = owner;
    ours = intervention_for(s, entry);
    srep_send_request(s, &ours, ctz32(owner));
}

static SrepRequest kill_for(const Srep *s, const SrepHomeEntry *entry)
{
    return (SrepRequest){ .op = SREP_SHARER_KILL,
                          .tid = entry->tid,
                          .address =
                              srep_granule_of(s, entry->request.address) };
}

static void kill_copy(Srep *s, const SrepHomeEntry *entry, unsigned member)
{
    SrepRequest ours = kill_for(s, entry);

    srep_send_request(s, &ours, member);
}

static bool is_killing(Srep *s, const SrepHomeEntry *entry)
{
    return BP_GET(SREP_PROBE_STATE,
                  *srep_directory_of(s, entry->request.address)) == SREP_SHARED;
}

/* About what the home has asked of MEMBER. */
static void report(Srep *s, uint32_t error, const SrepHomeEntry *entry,
                   unsigned member)
{
    SrepRequest ours =
        (is_killing(s, entry) ? kill_for : intervention_for)(s, entry);

    srep_report_request(s, error, &ours, member);
}

static void report_time_out(Srep *s, const SrepHomeEntry *entry)
{
    if (entry->awaited) {
        report(s, SRIO_LOGICAL_RESPONSE_TIMEOUT, entry, ctz32(entry->awaited));
    }
}

/* Nothing is awaited: asks for what stands in the way, or else completes. */
static void advance(Srep *s, SrepHomeEntry *entry)
{
    const SrepRequest *request = &entry->request;
    uint32_t *directory = srep_directory_of(s, request->address);
    uint32_t spared = is_from_cache(request) ? bit_of(s, request) : 0;

    if (is_modified(*directory) && (*directory & spared)) {
        lose(s, directory);
    }
    if (request->op == SREP_HOME_UPGRADE && !(*directory & spared)) {
        fail(s, entry, SREP_REFUSED);
    } else if (is_modified(*directory)) {
        ask_owner(s, entry, *directory & SREP_PROBE_SHARERS);
    } else if (!only_reads(request) &&
               (*directory & SREP_PROBE_SHARERS & ~spared)) {
        entry->awaited = *directory & ~spared;
        for (uint32_t rest = entry->awaited; rest; rest &= rest - 1) {
            kill_copy(s, entry, ctz32(rest));
        }
    } else {
        complete(s, entry, NULL);
    }
}

static SrepHomeEntry *entry_with_tid(Srep *s, unsigned tid)
{
    FOREACH_ENTRY(entry, s->shared.entries, SREP_HOME_ENTRIES) {
        if (entry->used && entry->tid == tid) {
            return entry;
        }
    }
    return NULL;
}

/* False if it collides, or no entry is free. */
static bool start(Srep *s, const SrepRequest *request)
{
    SrepShared *shared = &s->shared;
    SrepHomeEntry *unused = NULL;

    FOREACH_ENTRY(entry, shared->entries, SREP_HOME_ENTRIES) {
        if (!entry->used) {
            unused = unused ?: entry;
        } else if (srep_granule_of(s, entry->request.address) ==
                   srep_granule_of(s, request->address)) {
            return false;
        }
    }
    if (!unused) {
        return false;
    }
    while (entry_with_tid(s, SREP_FIRST_HOME + shared->next_home_tid)) {
        shared->next_home_tid = (shared->next_home_tid + 1) % SREP_HOME_TIDS;
    }
    *unused = (SrepHomeEntry){ .used = true,
                               .tid = SREP_FIRST_HOME + shared->next_home_tid,
                               .deadline = srep_deadline(s),
                               .request = *request };
    advance(s, unused);
    if (unused->used) {
        shared->next_home_tid = (shared->next_home_tid + 1) % SREP_HOME_TIDS;
    }
    return true;
}

static void take_castout(Srep *s, const SrepRequest *request)
{
    uint32_t *directory = srep_directory_of(s, request->address);
    SrepRequest copy = *request;
    bool taken = is_modified(*directory) && (*directory & bit_of(s, request)) &&
                 move_granule(s, request->address, copy.data, true);

    if (taken) {
        *directory = 0;
    }
    srep_answer(s, request, taken ? SRIO_STATUS_DONE : SRIO_STATUS_ERROR, NULL);
}

void srep_home_serve(Srep *s, const SrepRequest *request)
{
    if (request->op == SREP_HOME_CASTOUT) {
        take_castout(s, request);
    } else if (!start(s, request)) {
        s->counts[SREP_COUNT_COLLISIONS]++;
        srep_answer(s, request, SRIO_STATUS_RETRY, NULL);
    }
}

static bool take_intervention(Srep *s, SrepHomeEntry *entry,
                              const SrioPacket *response)
{
    const SrepRequest *request = &entry->request;
    SrepRequest ours = intervention_for(s, entry);
    uint32_t *directory = srep_directory_of(s, request->address);
    uint8_t granule[SREP_GRANULE] = {};
    bool is_io = request->op == SREP_HOME_IO_READ;

    if (!(is_io && entry->forwarded) &&
        !srep_unpack(s, &ours, response, granule)) {
        return false;
    }
    if (!is_io && is_modified(*directory)) {
        *directory = only_reads(request) ? shared_by(*directory) : 0;
        if (!move_granule(s, request->address, granule, true)) {
            return false;
        }
    }
    complete(s, entry, granule);
    return true;
}

/* False if it is not one that the protocol allows here. */
static bool take_answer(Srep *s, SrepHomeEntry *entry, unsigned member,
                        const SrioPacket *response)
{
    uint32_t *directory = srep_directory_of(s, entry->request.address);
    bool killing = is_killing(s, entry);

    if (killing && response->status == SRIO_STATUS_RETRY) {
        kill_copy(s, entry, member);
        return true;
    }
    if (killing != (response->status == SRIO_STATUS_DONE)) {
        return false;
    }
    switch (response->status) {
    case SRIO_STATUS_INTERVENTION:
        return take_intervention(s, entry, response);
    case SRIO_STATUS_DONE:
        *directory = shared_by(*directory & ~BP_BIT(member));
        break;
    case SRIO_STATUS_NOT_OWNER:
        /* With a castout still on its way, it would have said RETRY. */
        if (is_modified(*directory)) {
            lose(s, directory);
        }
        break;
    case SRIO_STATUS_RETRY:
        break;
    default:
        return false;
    }
    entry->awaited &= ~BP_BIT(member);
    if (!entry->awaited) {
        advance(s, entry);
    }
    return true;
}

bool srep_home_take_response(Srep *s, const SrioPacket *response)
{
    SrepHomeEntry *entry = entry_with_tid(s, response->tid);
    unsigned member = srep_member_with(s, response->src_id);

    if (!entry || !(entry->awaited & BP_BIT(member))) {
        return false;
    }
    if (!take_answer(s, entry, member, response)) {
        report(s, SRIO_LOGICAL_GSM_RESPONSE, entry, member);
        fail(s, entry, SREP_REFUSED);
    }
    return true;
}

void srep_home_run(Srep *s)
{
    FOREACH_ENTRY(entry, s->shared.entries, SREP_HOME_ENTRIES) {
        if (entry->used && srep_is_due(s, entry->deadline)) {
            report_time_out(s, entry);
            fail(s, entry, SREP_TIMED_OUT);
        }
    }
}

void srep_home_advance_access(Srep *s)
{
    SrepRequest request = {
        .op = s->access.kind == SREP_LOAD ? SREP_HOME_READ : SREP_HOME_FLUSH,
        .member = srep_self(s),
        .address = srep_granule_of(s, s->access.offset % SREP_SHARED_PART),
        .bytes = s->access.kind == SREP_LOAD ? srep_granule_size(s) : 0,
    };

    /* Once started, it collides with its own entry until that ends. */
    start(s, &request);
}

void srep_home_report_access(Srep *s)
{
    FOREACH_ENTRY(entry, s->shared.entries, SREP_HOME_ENTRIES) {
        if (entry->used && is_ours(s, &entry->request)) {
            report_time_out(s, entry);
        }
    }
}

void srep_home_abandon_access(Srep *s)
{
    FOREACH_ENTRY(entry, s->shared.entries, SREP_HOME_ENTRIES) {
        entry->used &= !is_ours(s, &entry->request);
    }
}
