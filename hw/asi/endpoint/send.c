/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A class's jobs: the order in which they send, wait and end. */
#include "qemu/osdep.h"
#include "hw/backplane/asi/endpoint/internal.h"
#include "hw/backplane/trace.h"

static bool is_access(const AsiJob *job)
{
    return asi_job_is(job, ASI_SEND_LOAD) || asi_job_is(job, ASI_SEND_STORE);
}

static bool may_be_passed(const AsiJob *job)
{
    return asi_job_is(job, ASI_SEND_LOAD) && job->bypassable;
}

static bool has_one_target(const AsiJob *job)
{
    return !asi_job_is(job, ASI_SEND_PACKET) &&
           !asi_job_field(job, ASI_SEND_MULTICAST | ASI_SEND_OWN_PATH);
}

void asi_send_forget(AsiClass *tc)
{
    tc->oldest = tc->ring.head;
    tc->frame_of = NULL;
    g_clear_pointer(&tc->frame, g_free);
    memset(tc->jobs, 0, sizeof(tc->jobs));
    memset(tc->requests, 0, sizeof(tc->requests));
}

void asi_job_end(AsiClass *tc, AsiJob *job, enum AsiStatus status)
{
    for (unsigned i = 0; job->unanswered && i < ARRAY_SIZE(tc->requests); i++) {
        if (&tc->jobs[tc->requests[i].job] == job) {
            tc->requests[i].length = 0;
        }
    }
    if (tc->frame_of == job) {
        tc->frame_of = NULL;
    }
    job->unanswered = 0;
    job->state = ASI_JOB_ENDED;
    job->status = status;
}

/* Starts, or starts again, the time for a reply. */
void asi_job_await(AsiEndpoint *s, AsiJob *job)
{
    job->deadline = asi_now() + asi_reply_timeout_ns(s);
    timer_mod_anticipate_ns(s->timer, job->deadline);
}

/* A job keeps its path until it is resent, to keep its packets in order. */
enum AsiStatus asi_job_route(AsiEndpoint *s, AsiJob *job)
{
    if (!asi_link_is_up(&s->component, 0)) {
        return ASI_LINK_DOWN;
    }
    if (has_one_target(job)) {
        return asi_find_route(s, asi_job_field(job, ASI_SEND_TARGET),
                              &job->path)
                   ? ASI_DONE
                   : ASI_NO_ROUTE;
    }
    if (asi_job_field(job, ASI_SEND_OWN_PATH)) {
        job->path = asi_path_of(job->descriptor.pool, job->descriptor.way);
    }
    return ASI_DONE;
}

AsiHeader asi_job_header(AsiEndpoint *s, AsiClass *tc, const AsiJob *job)
{
    AsiHeader header =
        asi_header_along(job->path, job->pi, asi_class_number(s, tc));

    header.bypassable = job->bypassable;
    header.discard = asi_job_field(job, ASI_SEND_DISCARD);
    if (asi_job_field(job, ASI_SEND_MULTICAST)) {
        header.group = asi_job_field(job, ASI_SEND_TARGET);
    }
    return header;
}

static bool is_metered(unsigned pi)
{
    return pi >= ASI_PI_FIRST_APPLICATION || pi == ASI_PI_SEGMENT;
}

void asi_send_metered(AsiEndpoint *s, AsiPacket *packet)
{
    if (is_metered(packet->header.pi)) {
        asi_meter_charge(s, &s->classes[packet->header.traffic_class].meter,
                         packet->size);
    }
    asi_send(&s->component, packet);
}

static void send_raw(AsiEndpoint *s, AsiClass *tc, AsiJob *job)
{
    size_t size = job->descriptor.length - ASI_HEADER_SIZE;
    uint8_t data[ASI_MAX_PACKET];

    memcpy(data, job->header, ASI_HEADER_SIZE);
    if (size > s->component.fabric_mps) {
        asi_job_refuse(s, tc, job, "a packet's payload exceeds FABRIC_MPS");
    } else if (asi_job_read(s, tc, job, ASI_HEADER_SIZE, data + ASI_HEADER_SIZE,
                            size)) {
        asi_send_metered(s, asi_packet_from(data, job->descriptor.length));
        asi_job_end(tc, job, ASI_DONE);
    }
}

static bool send_next_packet(AsiEndpoint *s, AsiClass *tc, AsiJob *job)
{
    if (!asi_has_room(&s->component, asi_class_number(s, tc),
                      job->bypassable) ||
        (is_access(job) && !asi_free_request(tc, job)) ||
        (is_metered(job->pi) && !asi_meter_allows(s, &tc->meter))) {
        return false;
    }
    if (asi_job_is(job, ASI_SEND_PACKET)) {
        send_raw(s, tc, job);
    } else if (is_access(job)) {
        asi_access_send(s, tc, job);
    } else if (asi_job_is_checked(job)) {
        asi_checked_send(s, tc, job);
    } else {
        asi_segment_send(s, tc, job);
    }
    return true;
}

/*
 * The fabric keeps a class's order, but a checked message may be resent, and a
 * target reads a load's data only when it has room to reply.
 */
static bool must_wait_for(const AsiJob *job, const AsiJob *earlier)
{
    bool is_fence = asi_job_is_checked(earlier) ||
                    (asi_job_is(earlier, ASI_SEND_LOAD) &&
                     !earlier->bypassable && !asi_job_is(job, ASI_SEND_LOAD));

    return is_fence && asi_job_is_under_way(earlier) &&
           (!has_one_target(job) || !has_one_target(earlier) ||
            asi_job_field(job, ASI_SEND_TARGET) ==
                asi_job_field(earlier, ASI_SEND_TARGET));
}

static bool start(AsiEndpoint *s, AsiClass *tc, AsiJob *job)
{
    enum AsiStatus status;
    const AsiJob *earlier;

    ASI_FOREACH_JOB(earlier, tc) {
        if (earlier == job) {
            break;
        }
        if (must_wait_for(job, earlier)) {
            return false;
        }
    }
    status = asi_job_route(s, job);
    if (status == ASI_DONE) {
        job->state = ASI_JOB_SENDING;
    } else {
        asi_job_end(tc, job, status);
    }
    return true;
}

/* Writes the status of the first job that has ended and whose turn it is. */
static bool report(AsiEndpoint *s, AsiClass *tc)
{
    unsigned number = asi_class_number(s, tc);

    for (uint32_t n = tc->oldest; n != tc->ring.head; n++) {
        AsiJob *job = asi_job(tc, n);

        if (job->state == ASI_JOB_ENDED) {
            trace_asi_endpoint_sent(device_label(DEVICE(s)), number, n,
                                    job->descriptor.control,
                                    job->descriptor.length, job->status);
            job->state = ASI_JOB_FREE;
            if (asi_ring_finish(s, &tc->ring, n, job->status)) {
                card_irq_raise(&s->card, ASI_IRQ_SENT(number));
            }
            while (tc->oldest != tc->ring.head &&
                   asi_job(tc, tc->oldest)->state == ASI_JOB_FREE) {
                tc->oldest++;
            }
            return true;
        }
        if (job->state != ASI_JOB_FREE && !may_be_passed(job)) {
            break;
        }
    }
    return false;
}

static bool fetch(AsiEndpoint *s, AsiClass *tc)
{
    if (tc->ring.head == tc->ring.tail ||
        tc->ring.head - tc->oldest == ASI_JOBS) {
        return false;
    }
    asi_job_fetch(s, tc);
    return true;
}

enum AsiStep asi_send_step(AsiEndpoint *s, AsiClass *tc)
{
    AsiJob *job;

    if (report(s, tc)) {
        return ASI_STEP_PREPARED;
    }
    ASI_FOREACH_JOB(job, tc) {
        if (job->state == ASI_JOB_NEW) {
            return start(s, tc, job) ? ASI_STEP_PREPARED : ASI_STEP_NONE;
        }
        if (job->state != ASI_JOB_SENDING || !asi_checked_may_send(tc, job)) {
            continue;
        }
        if (send_next_packet(s, tc, job)) {
            return ASI_STEP_SENT;
        }
        if (!may_be_passed(job)) {
            return ASI_STEP_NONE;
        }
    }
    return fetch(s, tc) ? ASI_STEP_PREPARED : ASI_STEP_NONE;
}

static void time_out(AsiEndpoint *s, AsiClass *tc, AsiJob *job)
{
    if (asi_job_is_checked(job)) {
        asi_checked_resend(s, tc, job);
    } else {
        asi_job_end(tc, job, ASI_NO_REPLY);
    }
}

void asi_send_expire(AsiEndpoint *s, AsiClass *tc)
{
    AsiJob *job;

    ASI_FOREACH_JOB(job, tc) {
        if ((job->state == ASI_JOB_WAITING || job->unanswered) &&
            asi_is_due(s, job->deadline)) {
            time_out(s, tc, job);
        }
    }
}

/* A checked message tries again later, when the link may be back. */
void asi_send_link_down(AsiEndpoint *s, AsiClass *tc)
{
    AsiJob *job;

    ASI_FOREACH_JOB(job, tc) {
        if (!asi_job_is_under_way(job)) {
            continue;
        }
        if (!asi_job_is_checked(job)) {
            asi_job_end(tc, job, ASI_LINK_DOWN);
            continue;
        }
        if (job->state == ASI_JOB_SENDING) {
            job->state = ASI_JOB_WAITING;
            asi_job_await(s, job);
        }
        job->status = ASI_LINK_DOWN;
    }
}
