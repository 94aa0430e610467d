/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sends a frame or a message: whole if it fits, and otherwise by PI 3. */
#include "qemu/osdep.h"
#include "hw/backplane/asi/endpoint/internal.h"

static uint32_t data_start(const AsiJob *job)
{
    return asi_job_is(job, ASI_SEND_MESSAGE) ? ASI_MESSAGE_SIZE : 0;
}

static uint32_t data_end(const AsiJob *job)
{
    return data_start(job) + job->descriptor.length;
}

/* What `sent` counts up to. */
uint32_t asi_job_size(const AsiJob *job)
{
    return data_end(job) + (asi_job_is_checked(job) ? ASI_CRC_SIZE : 0);
}

/* The next SIZE bytes. The control word always fits; the CRC may be split. */
static bool read_payload(AsiEndpoint *s, AsiClass *tc, AsiJob *job,
                         uint8_t *out, uint32_t size)
{
    uint32_t from = job->sent, to = from + size;
    uint32_t first = MAX(from, data_start(job));
    uint32_t last = MAX(first, MIN(to, data_end(job)));
    uint8_t crc[ASI_CRC_SIZE];

    if (from < first) {
        asi_set_word(out, ASI_MESSAGE_CONTROL, asi_message_control(s, job));
    }
    if (!(asi_job_is(job, ASI_SEND_GATHERED)
              ? asi_gathered_read
              : asi_job_read)(s, tc, job, first - data_start(job),
                              out + (first - from), last - first)) {
        return false;
    }
    if (asi_job_is_checked(job)) {
        job->crc = asi_crc(from ? job->crc : 0, out, last - from);
        asi_set_word(crc, 0, job->crc);
        for (uint32_t at = last; at < to; at++) {
            out[at - from] = crc[at - data_end(job)];
        }
    }
    job->sent = to;
    return true;
}

static AsiPacket *new_segment(AsiEndpoint *s, AsiJob *job, AsiHeader header,
                              uint32_t size)
{
    AsiPacket *packet;
    uint8_t *words;

    if (!job->sent) {
        job->segment_id = s->next_segment_id++;
    }
    header.pi = ASI_PI_SEGMENT;
    packet = asi_packet_new(&header, ASI_SEGMENT_SIZE + size);
    words = asi_payload(packet);
    asi_set_word(words, ASI_SEGMENT_OWNER,
                 BP_PUT(ASI_SEGMENT_SOURCE, s->node) |
                     BP_PUT(ASI_SEGMENT_PI, job->pi) |
                     BP_PUT(ASI_SEGMENT_ID, job->segment_id));
    asi_set_word(words, ASI_SEGMENT_TOTAL, asi_job_size(job));
    asi_set_word(words, ASI_SEGMENT_OFFSET, job->sent);
    return packet;
}

void asi_segment_send(AsiEndpoint *s, AsiClass *tc, AsiJob *job)
{
    AsiHeader header = asi_job_header(s, tc, job);
    uint32_t mps = s->component.fabric_mps;
    uint32_t size = asi_job_size(job) - job->sent;
    g_autoptr(AsiPacket) packet = NULL;

    if (!job->sent && size <= mps) {
        packet = asi_packet_new(&header, size);
    } else {
        size = MIN(size, mps - ASI_SEGMENT_SIZE);
        packet = new_segment(s, job, header, size);
    }
    if (!read_payload(s, tc, job, packet->data + packet->size - size, size)) {
        return;
    }
    asi_send_metered(s, g_steal_pointer(&packet));
    if (job->sent == asi_job_size(job) && !asi_job_is_checked(job)) {
        asi_job_end(tc, job, ASI_DONE);
    }
}
