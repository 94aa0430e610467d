/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the card does to a frame for its driver: gathering and checksums. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "hw/backplane/asi/endpoint/internal.h"

/* Of big-endian words. RFC 1071 shows that any width and order will do. */
uint16_t asi_internet_sum(const uint8_t *data, size_t size)
{
    uint64_t low = 0, high = 0, tail = 0;
    size_t at;

    for (at = 0; size - at >= sizeof(tail); at += sizeof(tail)) {
        low += (uint32_t)ldl_le_p(data + at);
        high += (uint32_t)ldl_le_p(data + at + sizeof(uint32_t));
    }
    memcpy(&tail, data + at, size - at);
    le64_to_cpus(&tail);
    low += high + (uint32_t)tail + (tail >> 32);
    while (low >> 16) {
        low = (uint16_t)low + (low >> 16);
    }
    return bswap16(low);
}

const char *asi_check_checksum(const AsiSendDescriptor *d)
{
    uint32_t start = BP_GET(ASI_CHECKSUM_START, d->offset);
    uint32_t at = BP_GET(ASI_CHECKSUM_AT, d->offset);

    return d->offset && (at < start || at + sizeof(uint16_t) > d->length)
               ? "a checksum lies within what it covers"
               : NULL;
}

/* To UDP, a checksum of 0 would mean that there is none. */
static void fill_in_checksum(uint8_t *frame, const AsiSendDescriptor *d)
{
    uint32_t start = BP_GET(ASI_CHECKSUM_START, d->offset);
    uint16_t checksum = ~asi_internet_sum(frame + start, d->length - start);

    stw_be_p(frame + BP_GET(ASI_CHECKSUM_AT, d->offset),
             checksum ?: UINT16_MAX);
}

static bool gather(AsiEndpoint *s, AsiClass *tc, AsiJob *job)
{
    const AsiSendDescriptor *d = &job->descriptor;
    AsiFragment fragment;

    for (uint32_t n = 0, at = 0; at < d->length; n++, at += fragment.length) {
        if (n == ASI_MAX_FRAGMENTS) {
            asi_job_refuse(s, tc, job, "a frame has at most 64 fragments");
            return false;
        }
        if (!asi_job_read(s, tc, job, n * sizeof(fragment), &fragment,
                          sizeof(fragment))) {
            return false;
        }
        le64_to_cpus(&fragment.address);
        le64_to_cpus(&fragment.length);
        if (fragment.length > d->length - at) {
            asi_job_refuse(s, tc, job, "its fragments exceed its length");
            return false;
        }
        if (!asi_job_read_at(s, tc, job, fragment.address, tc->frame + at,
                             fragment.length)) {
            return false;
        }
    }
    if (d->offset) {
        fill_in_checksum(tc->frame, d);
    }
    return true;
}

/* The memory is the card's until the job ends, so it can be gathered again. */
bool asi_gathered_read(AsiEndpoint *s, AsiClass *tc, AsiJob *job,
                       uint32_t offset, void *data, size_t size)
{
    if (tc->frame_of != job) {
        if (!tc->frame) {
            tc->frame = g_malloc(ASI_MAX_MESSAGE);
        }
        tc->frame_of = gather(s, tc, job) ? job : NULL;
    }
    if (tc->frame_of) {
        memcpy(data, tc->frame + offset, size);
    }
    return tc->frame_of;
}
