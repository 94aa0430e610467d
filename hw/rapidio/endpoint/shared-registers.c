/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The shared memory's registers. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/endpoint/shared.h"

#define CONTROL_BITS                                         \
    (SREP_SHARED_TT | SREP_SHARED_SMALL | SREP_SHARED_SELF | \
     SREP_SHARED_LAST | SREP_SHARED_ENABLE)

const char *const srep_shared_names[BLOCK_WORDS] = {
    AT(SREP_SHARED_CONTROL) = "SHARED_CONTROL",
    AT(SREP_SHARED_STATUS) = "SHARED_STATUS",
    AT(SREP_SHARED_HOME) = "SHARED_HOME",
    AT(SREP_SHARED_HOME + SREP_HIGH) = "SHARED_HOME_HIGH",
    AT(SREP_SHARED_SIZE) = "SHARED_SIZE",
    AT(SREP_SHARED_HOLD) = "SHARED_HOLD",
    AT(SREP_SHARED_STORED) = "SHARED_STORED",
    AT(SREP_SHARED_FLUSH) = "SHARED_FLUSH",
    AT(SREP_SHARED_PROBE) = "SHARED_PROBE",
};

static const char while_enabled[] =
    "it cannot change while SHARED_CONTROL is enabled";

static uint32_t probe(Srep *s, uint32_t offset)
{
    return offset / SREP_SHARED_PART == srep_self(s)
               ? *srep_directory_of(s, offset)
               : BP_PUT(SREP_PROBE_STATE, srep_copy_of(s, offset));
}

uint32_t srep_read_shared(void *device, unsigned unit, uint32_t offset)
{
    Srep *s = device;
    const SrepShared *shared = &s->shared;

    switch (SREP_SHARED_CONTROL + offset) {
    case SREP_SHARED_CONTROL:
        return shared->control;
    case SREP_SHARED_STATUS:
        return shared->status;
    case SREP_SHARED_SIZE:
        return shared->size;
    case SREP_SHARED_HOLD:
        return shared->hold_us;
    case SREP_SHARED_STORED:
        return shared->stored;
    case SREP_SHARED_FLUSH:
        return 0;
    case SREP_SHARED_PROBE:
        return probe(s, shared->probed);
    default:
        return register_half(shared->home, offset);
    }
}

const char *srep_check_shared_control(uint32_t control)
{
    if ((control & ~CONTROL_BITS) ||
        BP_GET(SREP_SHARED_TT, control) == SRIO_TT_RESERVED) {
        return "a reserved bit or size of ids is set";
    }
    return BP_GET(SREP_SHARED_SELF, control) > BP_GET(SREP_SHARED_LAST, control)
               ? "our own number is above the last member's"
               : NULL;
}

static const char *check_members(const Srep *s, uint32_t control)
{
    const uint32_t *ids = s->shared.members;

    for (unsigned m = 0; m <= BP_GET(SREP_SHARED_LAST, control); m++) {
        if ((uint64_t)ids[m] >> (8 << BP_GET(SREP_SHARED_TT, control))) {
            return "a member's id does not fit the size of ids";
        }
        for (unsigned earlier = 0; earlier < m; earlier++) {
            if (ids[earlier] == ids[m]) {
                return "two members have one id";
            }
        }
    }
    return NULL;
}

static const char *write_control(Srep *s, uint32_t control)
{
    const char *mistake = srep_check_shared_control(control);

    if (!mistake && (control & SREP_SHARED_ENABLE)) {
        mistake = check_members(s, control);
    }
    if (!mistake) {
        srep_shared_clear(s);
        s->shared.control = control;
    }
    return mistake;
}

static const char *write_layout(Srep *s, uint32_t offset, uint32_t value)
{
    if (srep_shares(s)) {
        return while_enabled;
    }
    if (offset != SREP_SHARED_SIZE) {
        register_set_half(&s->shared.home, offset, value);
    } else if (value > SREP_SHARED_PART || value % SREP_GRANULE) {
        return "it must be a multiple of 64 up to 1 MiB";
    } else {
        s->shared.size = value;
    }
    return NULL;
}

const char *srep_write_shared(void *device, unsigned unit, uint32_t offset,
                              uint32_t value)
{
    Srep *s = device;

    offset += SREP_SHARED_CONTROL;
    switch (offset) {
    case SREP_SHARED_CONTROL:
        return write_control(s, value);
    case SREP_SHARED_STATUS:
        s->shared.status = 0;
        return NULL;
    case SREP_SHARED_HOLD:
        if (value > SREP_MAX_HOLD_US) {
            return "it must be at most 100000";
        }
        s->shared.hold_us = value;
        return NULL;
    case SREP_SHARED_STORED:
        return register_read_only;
    case SREP_SHARED_FLUSH:
    case SREP_SHARED_PROBE:
        if (value >= SREP_SHARED_RESERVED) {
            return "it must be an offset in the BAR's lower 16 MiB";
        }
        if (offset == SREP_SHARED_FLUSH) {
            srep_write_back(s, value);
        } else {
            s->shared.probed = value;
        }
        return NULL;
    default:
        return write_layout(s, offset, value);
    }
}

uint32_t srep_read_member(void *device, unsigned unit, uint32_t offset)
{
    return RAPIDIO_ENDPOINT(device)->shared.members[unit];
}

const char *srep_write_member(void *device, unsigned unit, uint32_t offset,
                              uint32_t value)
{
    Srep *s = device;

    if (srep_shares(s)) {
        return while_enabled;
    }
    s->shared.members[unit] = value;
    return NULL;
}
