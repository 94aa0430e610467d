/* SPDX-License-Identifier: GPL-2.0-or-later */
/* BAR 4: the CPU's loads and stores in the shared memory. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "hw/backplane/rapidio/endpoint/shared.h"

static RegisterName name_of(DeviceState *dev, hwaddr offset)
{
    return register_name(
        "%s%u[0x%x]", offset < SREP_SHARED_RESERVED ? "PART" : "RESERVED",
        (unsigned)(offset % SREP_SHARED_RESERVED / SREP_SHARED_PART),
        (unsigned)(offset % SREP_SHARED_PART));
}

static bool is_at_home(const Srep *s, uint32_t offset)
{
    return offset / SREP_SHARED_PART == srep_self(s);
}

void srep_access_end(Srep *s, enum SrepStatus status)
{
    if (!s->access.waiting) {
        return;
    }
    s->access.waiting = false;
    s->access.status = status;
    if (status != SREP_DONE) {
        srep_cache_abandon_access(s);
        srep_home_abandon_access(s);
    }
}

void srep_access_perform(Srep *s, uint8_t *granule)
{
    SrepAccess *access = &s->access;
    SrepShared *shared = &s->shared;
    uint8_t *bytes = granule + access->offset % srep_granule_size(s);

    if (access->kind == SREP_STORE) {
        memcpy(bytes, access->data, access->size);
    } else {
        memcpy(access->data, bytes, access->size);
    }
    if (access->kind == SREP_RESERVE) {
        shared->reserved = true;
        shared->reserved_granule = srep_granule_of(s, access->offset);
        shared->held_until = srep_now() + (int64_t)shared->hold_us * SCALE_US;
    }
    srep_access_end(s, SREP_DONE);
}

void srep_access_advance(Srep *s)
{
    if (s->access.waiting) {
        (is_at_home(s, s->access.offset) ? srep_home_advance_access
                                         : srep_cache_advance_access)(s);
    }
}

static bool has_ended(void *opaque)
{
    const SrepAccess *access = opaque;

    return !access->waiting;
}

static const char *check(const Srep *s, uint32_t offset)
{
    if (!srep_shares(s)) {
        return "SHARED_CONTROL is not enabled";
    }
    if (offset / SREP_SHARED_PART >
        BP_GET(SREP_SHARED_LAST, s->shared.control)) {
        return "there is no such member";
    }
    if (is_at_home(s, offset) && offset % SREP_SHARED_PART >= s->shared.size) {
        return "it is past SHARED_SIZE";
    }
    return s->srio.general & SRIO_GENERAL_MASTER ? NULL
                                                 : "Master Enable is clear";
}

static bool has_timed_out(uint32_t status)
{
    return status == SREP_TIMED_OUT || status == SREP_LINK_DOWN;
}

static bool needs_packets(Srep *s)
{
    const SrepAccess *access = &s->access;
    enum SrepCopy copy =
        is_at_home(s, access->offset)
            ? SREP_MODIFIED - BP_GET(SREP_PROBE_STATE,
                                     *srep_directory_of(s, access->offset))
            : srep_copy_of(s, access->offset);

    if (access->kind == SREP_WRITE_BACK && !is_at_home(s, access->offset)) {
        return true;
    }
    return copy < (access->kind == SREP_LOAD ? SREP_SHARED : SREP_MODIFIED);
}

static enum SrepStatus attempt(Srep *s, hwaddr place)
{
    SrepAccess *access = &s->access;
    const char *mistake = check(s, access->offset);

    if (mistake) {
        guest_error(DEVICE(s), name_of(DEVICE(s), place).text,
                    "%s; the access fails", mistake);
        return SREP_BAD_DESCRIPTOR;
    }
    /* Each wait stops the whole VM, and a memcpy() is many accesses. */
    if (has_timed_out(s->shared.status) && needs_packets(s)) {
        return s->shared.status;
    }
    access->waiting = true;
    srep_access_advance(s);
    s->counts[access->waiting ? SREP_COUNT_MISSES : SREP_COUNT_HITS]++;
    srep_shared_run(s);
    srio_device_flush(&s->srio);
    port_wait(has_ended, access,
              DIV_ROUND_UP(srio_response_timeout_ns(&s->srio), SCALE_MS));
    if (access->waiting) {
        srep_cache_report(s, SRIO_LOGICAL_RESPONSE_TIMEOUT);
        srep_home_report_access(s);
    }
    srep_access_end(s, s->link_up ? SREP_TIMED_OUT : SREP_LINK_DOWN);
    return access->status;
}

/* Ends any reservation. A conditional store goes before those who waited. */
static bool reach(Srep *s, enum SrepAccessKind kind, hwaddr place,
                  unsigned size, uint64_t value)
{
    SrepShared *shared = &s->shared;
    bool conditional = kind == SREP_STORE && place >= SREP_SHARED_RESERVED;
    uint32_t offset = place % SREP_SHARED_RESERVED;
    bool holds = shared->reserved &&
                 shared->reserved_granule == srep_granule_of(s, offset);
    enum SrepStatus status = SREP_PENDING;

    shared->reserved = false;
    if (!conditional) {
        srep_shared_run(s);
    }
    s->access = (SrepAccess){ .kind = kind, .offset = offset, .size = size };
    stq_le_p(s->access.data, value);
    if (!conditional || holds) {
        status = attempt(s, place);
    }
    if (status > SREP_DONE && (!shared->status || has_timed_out(status))) {
        shared->status = status;
    }
    if (conditional) {
        shared->stored = status == SREP_DONE;
    }
    srep_shared_run(s);
    srio_device_flush(&s->srio);
    return status == SREP_DONE;
}

void srep_write_back(Srep *s, uint32_t offset)
{
    reach(s, SREP_WRITE_BACK, offset, 0, 0);
}

static uint64_t load(void *opaque, hwaddr place, unsigned size)
{
    Srep *s = opaque;
    uint64_t value =
        reach(s, place < SREP_SHARED_RESERVED ? SREP_LOAD : SREP_RESERVE, place,
              size, 0)
            ? ldn_le_p(s->access.data, size)
            : MAKE_64BIT_MASK(0, 8 * size);

    register_trace_read(DEVICE(s), name_of, place, value);
    return value;
}

static void store(void *opaque, hwaddr place, uint64_t value, unsigned size)
{
    register_trace_write(opaque, name_of, place, value);
    reach(opaque, SREP_STORE, place, size, value);
}

const MemoryRegionOps srep_shared_ops = {
    .read = load,
    .write = store,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8 },
    .impl = { .min_access_size = 1, .max_access_size = 8 },
};
