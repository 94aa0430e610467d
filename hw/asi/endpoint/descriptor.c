/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Send descriptors: fetching and checking them, and reaching their buffers. */
#include "qemu/osdep.h"
#include "hw/backplane/asi/endpoint/internal.h"

static const char *check_length(const AsiSendDescriptor *d)
{
    switch (BP_GET(ASI_SEND_OPERATION, d->control)) {
    case ASI_SEND_PACKET:
        return d->length < ASI_HEADER_SIZE || d->length > ASI_MAX_PACKET
                   ? "a packet has a header, and at most FABRIC_MPS bytes more"
                   : NULL;
    case ASI_SEND_ETHERNET:
    case ASI_SEND_GATHERED:
        return !d->length || d->length > ASI_MAX_MESSAGE
                   ? "a frame has from 1 to 65536 bytes"
                   : NULL;
    case ASI_SEND_MESSAGE:
        return d->length > ASI_MAX_MESSAGE ? "a message has at most 65536 bytes"
                                           : NULL;
    case ASI_SEND_LOAD:
    case ASI_SEND_STORE:
        if (!d->length || d->length > ASI_MAX_TRANSFER) {
            return "a load or store has from 1 byte to 1 MiB";
        }
        return d->length - 1 > UINT32_MAX - d->offset
                   ? "it ends more than 4 GiB into the window"
                   : NULL;
    default:
        return "there is no such operation";
    }
}

static const char *check_flags(uint32_t control)
{
    unsigned operation = BP_GET(ASI_SEND_OPERATION, control);
    unsigned target = BP_GET(ASI_SEND_TARGET, control);
    bool checked = control & ASI_SEND_CHECKED;

    if (operation == ASI_SEND_PACKET) {
        return NULL;
    }
    if (checked && operation != ASI_SEND_MESSAGE) {
        return "only a message can be checked";
    }
    if (control & ASI_SEND_BYPASSABLE &&
        (checked || operation == ASI_SEND_STORE)) {
        return "a store or a checked message cannot be bypassable";
    }
    if (!(control & ASI_SEND_MULTICAST)) {
        return NULL;
    }
    if (checked || operation == ASI_SEND_LOAD || operation == ASI_SEND_STORE) {
        return "only a frame or an unchecked message can be multicast";
    }
    if (control & ASI_SEND_OWN_PATH) {
        return "a multicast has no path of its own";
    }
    return target == ASI_UNICAST || target > ASI_LAST_GROUP
               ? "groups are numbered from 1 to 62"
               : NULL;
}

const char *asi_check_descriptor(const AsiSendDescriptor *descriptor)
{
    bool gathers =
        BP_GET(ASI_SEND_OPERATION, descriptor->control) == ASI_SEND_GATHERED;
    const char *mistake =
        check_length(descriptor) ?: check_flags(descriptor->control);

    return !mistake && gathers ? asi_check_checksum(descriptor) : mistake;
}

static uint32_t tail_register(AsiEndpoint *s, AsiClass *tc)
{
    return asi_ring_offset(s, &tc->ring) + ASI_RING_TAIL;
}

static uint32_t number_of(AsiClass *tc, const AsiJob *job)
{
    return tc->oldest + ((uint32_t)(job - tc->jobs) - tc->oldest) % ASI_JOBS;
}

void asi_job_refuse(AsiEndpoint *s, AsiClass *tc, AsiJob *job,
                    const char *mistake)
{
    asi_blame(s, tail_register(s, tc), "descriptor %u: %s", number_of(tc, job),
              mistake);
    asi_job_end(tc, job, ASI_BAD_DESCRIPTOR);
}

static bool fail_dma(AsiEndpoint *s, AsiClass *tc, AsiJob *job,
                     uint64_t address)
{
    asi_blame_memory(s, tail_register(s, tc), "a buffer", address);
    asi_job_end(tc, job, ASI_DMA_FAILED);
    return false;
}

bool asi_job_read(AsiEndpoint *s, AsiClass *tc, AsiJob *job, uint32_t offset,
                  void *data, size_t size)
{
    return card_dma_read(&s->parent_obj, job->descriptor.address + offset, data,
                         size) ||
           fail_dma(s, tc, job, job->descriptor.address);
}

bool asi_job_read_at(AsiEndpoint *s, AsiClass *tc, AsiJob *job,
                     uint64_t address, void *data, size_t size)
{
    return card_dma_read(&s->parent_obj, address, data, size) ||
           fail_dma(s, tc, job, address);
}

bool asi_job_write(AsiEndpoint *s, AsiClass *tc, AsiJob *job, uint32_t offset,
                   const void *data, size_t size)
{
    return card_dma_write(&s->parent_obj, job->descriptor.address + offset,
                          data, size) ||
           fail_dma(s, tc, job, job->descriptor.address);
}

static const char *read_header(AsiEndpoint *s, AsiClass *tc, AsiJob *job)
{
    uint32_t word;

    if (!asi_job_read(s, tc, job, 0, job->header, sizeof(job->header))) {
        return NULL;
    }
    word = asi_word(job->header, 0);
    job->pi = BP_GET(ASI_HEADER_PI, word);
    job->bypassable = word & ASI_HEADER_BYPASSABLE;
    return BP_GET(ASI_HEADER_CLASS, word) == asi_class_number(s, tc)
               ? NULL
               : "a packet's class must be its ring's";
}

static const char *choose_pi(AsiEndpoint *s, AsiClass *tc, AsiJob *job)
{
    job->bypassable = asi_job_field(job, ASI_SEND_BYPASSABLE);
    switch (asi_job_field(job, ASI_SEND_OPERATION)) {
    case ASI_SEND_PACKET:
        return read_header(s, tc, job);
    case ASI_SEND_MESSAGE:
        job->pi = asi_job_field(job, ASI_SEND_PI);
        return asi_is_message_pi(s, job->pi)
                   ? NULL
                   : "a message's PI must be from 8 to 254, and no tunnel's";
    case ASI_SEND_ETHERNET:
    case ASI_SEND_GATHERED:
        job->pi = asi_tunnel_pi(s, ASI_TUNNEL_ETHERNET);
        break;
    default:
        job->pi = asi_tunnel_pi(s, ASI_TUNNEL_LOAD_STORE);
    }
    return job->pi ? NULL : "its tunnel is off";
}

void asi_job_fetch(AsiEndpoint *s, AsiClass *tc)
{
    AsiJob *job = asi_job(tc, tc->ring.head);
    const char *mistake;
    AsiSendDescriptor d;

    if (!asi_ring_read(s, &tc->ring, &d)) {
        return;
    }
    tc->ring.head++;
    *job = (AsiJob){
        .descriptor = { .address = le64_to_cpu(d.address),
                        .length = le32_to_cpu(d.length),
                        .control = le32_to_cpu(d.control),
                        .offset = le32_to_cpu(d.offset),
                        .pool = le32_to_cpu(d.pool),
                        .way = le32_to_cpu(d.way) },
        .state = ASI_JOB_NEW,
    };
    mistake = asi_check_descriptor(&job->descriptor) ?: choose_pi(s, tc, job);
    if (mistake) {
        asi_job_refuse(s, tc, job, mistake);
    } else if (d.status) {
        asi_job_refuse(s, tc, job, "its status must be 0 when it is posted");
    }
}
