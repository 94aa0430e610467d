/* SPDX-License-Identifier: GPL-2.0-or-later */
/* asi-endpoint's saved state, and the checks that it must pass. */
#include "qemu/osdep.h"
#include "hw/backplane/asi/endpoint/internal.h"
#include "hw/backplane/common/vmstate.h"

/* clang-format off */
#define PARTS(field, state, name, type)                                    \
    VMSTATE_STRUCT_ARRAY(field, state, ARRAY_SIZE(((state *)0)->field), 0, \
                         vmstate_##name, type)

DESCRIBE(vmstate_job, "asi-endpoint/job",
    VMSTATE_UINT64(descriptor.address, AsiJob),
    VMSTATE_UINT32(descriptor.length, AsiJob),
    VMSTATE_UINT32(descriptor.control, AsiJob),
    VMSTATE_UINT32(descriptor.offset, AsiJob),
    VMSTATE_UINT32(descriptor.pool, AsiJob),
    VMSTATE_UINT32(descriptor.way, AsiJob),
    VMSTATE_UINT8(state, AsiJob),
    VMSTATE_UINT8(status, AsiJob),
    VMSTATE_UINT8(pi, AsiJob),
    VMSTATE_BOOL(bypassable, AsiJob),
    VMSTATE_UINT32(path.pool, AsiJob),
    VMSTATE_UINT8(path.bits, AsiJob),
    VMSTATE_UINT32(sent, AsiJob),
    VMSTATE_INT64(deadline, AsiJob),
    VMSTATE_BUFFER(header, AsiJob),
    VMSTATE_UINT16(segment_id, AsiJob),
    VMSTATE_UINT32(crc, AsiJob),
    VMSTATE_UINT32(sequence, AsiJob),
    VMSTATE_UINT8(node, AsiJob),
    VMSTATE_UINT8(resends, AsiJob),
    VMSTATE_BOOL(told, AsiJob),
    VMSTATE_BOOL(numbered, AsiJob));

DESCRIBE(vmstate_request, "asi-endpoint/request",
    VMSTATE_UINT32(length, AsiRequest),
    VMSTATE_UINT32(offset, AsiRequest),
    VMSTATE_UINT16(tag, AsiRequest),
    VMSTATE_UINT8(job, AsiRequest));

DESCRIBE(vmstate_meter, "asi-endpoint/meter",
    VMSTATE_UINT32(limit, AsiMeter),
    VMSTATE_UINT32(rate, AsiMeter),
    VMSTATE_UINT32(cut, AsiMeter),
    VMSTATE_UINT32(step, AsiMeter),
    VMSTATE_UINT32(period_us, AsiMeter),
    VMSTATE_UINT32(floor, AsiMeter),
    VMSTATE_UINT32(notices, AsiMeter),
    VMSTATE_UINT32(congested, AsiMeter),
    VMSTATE_INT64(credit, AsiMeter),
    VMSTATE_INT64(credited_at, AsiMeter),
    VMSTATE_INT64(stepped_at, AsiMeter),
    VMSTATE_BOOL(holding, AsiMeter));

DESCRIBE(vmstate_class, "asi-endpoint/class",
    VMSTATE_STRUCT(ring, AsiClass, 0, vmstate_ring, Ring),
    VMSTATE_UINT32(oldest, AsiClass),
    PARTS(jobs, AsiClass, job, AsiJob),
    PARTS(requests, AsiClass, request, AsiRequest),
    VMSTATE_STRUCT(meter, AsiClass, 0, vmstate_meter, AsiMeter));

DESCRIBE(vmstate_window, "asi-endpoint/window",
    VMSTATE_UINT64(base, AsiWindow),
    VMSTATE_UINT32(size, AsiWindow),
    VMSTATE_UINT32(access, AsiWindow));

DESCRIBE(vmstate_aperture, "asi-endpoint/aperture",
    VMSTATE_UINT32(target, AsiAperture),
    VMSTATE_UINT32(offset, AsiAperture),
    VMSTATE_UINT32(status, AsiAperture));

DESCRIBE(vmstate_route, "asi-endpoint/route",
    VMSTATE_UINT32(pool, AsiRoute),
    VMSTATE_UINT32(way, AsiRoute));
/* clang-format on */

static int assembly_pre_load(void *opaque)
{
    *(AsiAssembly *)opaque = (AsiAssembly){};
    return 0;
}

static bool assembly_is_valid(void *opaque, int version)
{
    const AsiAssembly *assembly = opaque;

    return assembly->total <= ASI_MAX_PAYLOAD &&
           assembly->received < assembly->total &&
           is_saved_time(assembly->heard_at);
}

static const VMStateField assembly_fields[] = {
    VMSTATE_UINT32(owner, AsiAssembly),
    VMSTATE_UINT32(flow, AsiAssembly),
    VMSTATE_UINT32(pool, AsiAssembly),
    VMSTATE_UINT32(total, AsiAssembly),
    VMSTATE_UINT32(received, AsiAssembly),
    VMSTATE_BOOL(fecn, AsiAssembly),
    VMSTATE_INT64(heard_at, AsiAssembly),
    VMSTATE_VALIDATE("a payload's size", assembly_is_valid),
    VMSTATE_VBUFFER_ALLOC_UINT32(data, AsiAssembly, 0, NULL, received),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription vmstate_assembly = {
    .name = "asi-endpoint/assembly",
    .pre_load = assembly_pre_load,
    .fields = assembly_fields,
};

static const char *check_job(const AsiJob *job)
{
    if (job->state == ASI_JOB_FREE) {
        return NULL;
    }
    if (job->state > ASI_JOB_ENDED || job->status > ASI_TRUNCATED) {
        return "a descriptor's state";
    }
    if (job->state == ASI_JOB_ENDED) {
        return NULL;
    }
    /* A message's control word is never split. */
    return unless(!asi_check_descriptor(&job->descriptor),
                  "a descriptor under way")
           ?: unless(job->sent <= asi_job_size(job) -
                                  (job->state != ASI_JOB_WAITING) &&
                     (!job->sent || job->sent >= ASI_MESSAGE_SIZE ||
                      !asi_job_is(job, ASI_SEND_MESSAGE)),
                     "a descriptor's progress")
           ?: unless(job->path.bits <= ASI_POOL_BITS &&
                     job->path.pool <= ASI_HEADER_POOL, "a descriptor's path");
}

/* Also counts it among its job's. */
static bool adopt_request(AsiClass *tc, const AsiRequest *request)
{
    AsiJob *job;

    if (request->job >= ASI_JOBS || !request->length) {
        return request->job < ASI_JOBS;
    }
    job = &tc->jobs[request->job];
    job->unanswered++;
    return asi_job_is_under_way(job) &&
           (uint64_t)(request->offset - job->descriptor.offset) +
                   request->length <=
               job->sent;
}

static const char *check_class(AsiClass *tc)
{
    uint32_t fetched = tc->ring.head - tc->oldest;
    const char *damage =
        unless(ring_is_valid(&tc->ring) &&
                   fetched <= MIN(ASI_JOBS, tc->ring.size),
               "a send ring")
            ?: unless(asi_meter_is_valid(&tc->meter), "a meter");

    for (unsigned i = 0; !damage && i < ASI_JOBS; i++) {
        const AsiJob *job = asi_job(tc, tc->oldest + i);

        damage = i < fetched ? check_job(job)
                             : unless(job->state == ASI_JOB_FREE,
                                      "a descriptor's state");
    }
    for (unsigned i = 0; !damage && i < ARRAY_SIZE(tc->requests); i++) {
        damage = unless(adopt_request(tc, &tc->requests[i]), "a request");
    }
    return damage;
}

static const char *check(AsiEndpoint *s)
{
    const char *damage =
        unless(!asi_check_tunnels(s->tunnels), "TUNNELS")
        ?: unless(s->reply_timeout_ms &&
                  s->reply_timeout_ms <= ASI_MAX_REPLY_TIMEOUT, "REPLY_TIMEOUT")
        ?: unless(s->resends <= ASI_MAX_RESENDS, "RESENDS")
        ?: unless(is_saved_time(s->held_at), "the time of a held packet")
        ?: unless(s->assembly_count <= ASI_ASSEMBLIES,
                  "the number of reassemblies");

    for (unsigned i = 0; i < ASI_CLASSES; i++) {
        damage = damage ?: check_class(&s->classes[i]);
    }
    for (unsigned i = 0; i < ASI_QUEUES; i++) {
        damage =
            damage ?: unless(ring_is_valid(&s->queues[i]), "a receive ring");
    }
    for (unsigned i = 0; i < ASI_APERTURES; i++) {
        damage = damage
                     ?: unless(s->apertures[i].status <= ASI_TRUNCATED,
                               "an aperture's status");
    }
    for (unsigned i = 0; i < ASI_NODES; i++) {
        damage = damage
                     ?: unless(s->routes[i].pool <= ASI_HEADER_POOL &&
                                   !(s->routes[i].way &
                                     ~(ASI_WAY_BITS | ASI_WAY_VALID)),
                               "a route");
    }
    return damage;
}

static int endpoint_pre_load(void *opaque)
{
    asi_endpoint_clear(opaque);
    return 0;
}

static int endpoint_post_load(void *opaque, int version)
{
    AsiEndpoint *s = opaque;
    AsiAssembly *assembly;
    const char *damage;

    QTAILQ_FOREACH(assembly, &s->assemblies, next) {
        s->assembly_count++;
    }
    damage = check(s);
    if (damage) {
        asi_endpoint_clear(s);
        return saved_state_verdict(DEVICE(s), damage);
    }
    /* Only now that they are counted: a few saved bytes can claim 64 KiB. */
    QTAILQ_FOREACH(assembly, &s->assemblies, next) {
        if (assembly->received) {
            assembly->data = g_realloc(assembly->data, assembly->total);
        }
    }
    /* Once the VM runs, this sets the timer again. */
    timer_mod_ns(s->timer, 0);
    return 0;
}

/* Replies that we owe are left out: a restore cuts the link, and drops them. */
static const VMStateField endpoint_fields[] = {
    VMSTATE_CARD(parent_obj, card, AsiEndpoint),
    VMSTATE_ASI_COMPONENT(component, AsiEndpoint),
    VMSTATE_UINT32(tunnels, AsiEndpoint),
    VMSTATE_UINT32(reply_timeout_ms, AsiEndpoint),
    VMSTATE_UINT32(resends, AsiEndpoint),
    VMSTATE_UINT32_ARRAY(counts, AsiEndpoint, ASI_COUNTS),
    PARTS(classes, AsiEndpoint, class, AsiClass),
    PARTS(queues, AsiEndpoint, ring, Ring),
    PARTS(windows, AsiEndpoint, window, AsiWindow),
    PARTS(apertures, AsiEndpoint, aperture, AsiAperture),
    VMSTATE_UINT8(priority, AsiEndpoint),
    VMSTATE_UINT64(groups, AsiEndpoint),
    PARTS(routes, AsiEndpoint, route, AsiRoute),
    VMSTATE_QTAILQ_V(assemblies, AsiEndpoint, 0, vmstate_assembly, AsiAssembly,
                     next),
    VMSTATE_INT64(held_at, AsiEndpoint),
    VMSTATE_UINT32(starved_queues, AsiEndpoint),
    VMSTATE_UINT16(next_tag, AsiEndpoint),
    VMSTATE_UINT16(next_segment_id, AsiEndpoint),
    VMSTATE_UINT32_2DARRAY(accepted, AsiEndpoint, ASI_CLASSES, ASI_NODES),
    VMSTATE_END_OF_LIST(),
};

const VMStateDescription vmstate_asi_endpoint = {
    .name = TYPE_ASI_ENDPOINT,
    .version_id = 1,
    .minimum_version_id = 1,
    .pre_load = endpoint_pre_load,
    .post_load = endpoint_post_load,
    .fields = endpoint_fields,
};
