/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tsi721's saved state. Transfers under way carry on, or time out. */
#include "qemu/osdep.h"
#include "hw/backplane/common/vmstate.h"
#include "hw/backplane/tsi721/internal.h"
#include "hw/pci/msix.h"

/* clang-format off */
#define ADDRESS(field, state) \
    VMSTATE_UINT32(field.low, state), VMSTATE_UINT32(field.high, state)
#define PART(field, state, name, type) \
    VMSTATE_STRUCT(field, state, 0, vmstate_##name, type)
#define PARTS(field, state, name, type)                                \
    VMSTATE_STRUCT_ARRAY(field, state, ARRAY_SIZE(((state *)0)->field), 0, \
                         vmstate_##name, type)

DESCRIBE(vmstate_queue, "tsi721/queue",
    ADDRESS(base, Tsi721Queue),
    VMSTATE_UINT32(size, Tsi721Queue),
    VMSTATE_UINT32(read, Tsi721Queue),
    VMSTATE_UINT32(write, Tsi721Queue));

DESCRIBE(vmstate_irq, "tsi721/irq",
    VMSTATE_UINT32(status, Tsi721Irq),
    VMSTATE_UINT32(enable, Tsi721Irq),
    VMSTATE_UINT32(asserted, Tsi721Irq));

DESCRIBE(vmstate_job, "tsi721/job",
    VMSTATE_UINT64(address, Tsi721Job),
    VMSTATE_UINT32_ARRAY(words, Tsi721Job, TSI721_WORDS),
    VMSTATE_UINT32(goal, Tsi721Job),
    VMSTATE_UINT32(issued, Tsi721Job),
    VMSTATE_UINT32(awaited, Tsi721Job),
    VMSTATE_UINT8(cause, Tsi721Job),
    VMSTATE_UINT8(letter, Tsi721Job),
    VMSTATE_BOOL(refused, Tsi721Job),
    VMSTATE_UINT32(resends, Tsi721Job),
    VMSTATE_INT64(first_resend, Tsi721Job));

DESCRIBE(vmstate_ring, "tsi721/ring",
    VMSTATE_UINT32(write_count, Tsi721Ring),
    VMSTATE_UINT32(read_count, Tsi721Ring),
    VMSTATE_UINT32(control, Tsi721Ring),
    PART(irq, Tsi721Ring, irq, Tsi721Irq),
    ADDRESS(first, Tsi721Ring),
    PART(fifo, Tsi721Ring, queue, Tsi721Queue),
    VMSTATE_UINT8(cause, Tsi721Ring),
    VMSTATE_BOOL(suspended, Tsi721Ring),
    VMSTATE_UINT64(next, Tsi721Ring),
    VMSTATE_UINT32(fetched, Tsi721Ring),
    PARTS(jobs, Tsi721Ring, job, Tsi721Job),
    VMSTATE_INT64(progress_at, Tsi721Ring),
    VMSTATE_BOOL(closed, Tsi721Ring),
    VMSTATE_BOOL(unseen, Tsi721Ring));

DESCRIBE(vmstate_request, "tsi721/request",
    VMSTATE_UINT8(owner, Tsi721Request),
    VMSTATE_UINT8(channel, Tsi721Request),
    VMSTATE_UINT8(job, Tsi721Request),
    VMSTATE_UINT64(buffer, Tsi721Request),
    VMSTATE_UINT8(lane, Tsi721Request),
    VMSTATE_UINT16(bytes, Tsi721Request),
    VMSTATE_UINT8(ftype, Tsi721Request),
    VMSTATE_UINT8(ttype, Tsi721Request),
    VMSTATE_UINT8(tt, Tsi721Request),
    VMSTATE_UINT8(xamsbs, Tsi721Request),
    VMSTATE_UINT16(dest_id, Tsi721Request),
    VMSTATE_UINT32(address_high, Tsi721Request),
    VMSTATE_UINT32(address, Tsi721Request),
    VMSTATE_INT64(deadline, Tsi721Request));

DESCRIBE(vmstate_receiver, "tsi721/receiver",
    VMSTATE_UINT32(control, Tsi721Receiver),
    PART(irq, Tsi721Receiver, irq, Tsi721Irq),
    PART(queue, Tsi721Receiver, queue, Tsi721Queue),
    VMSTATE_BOOL(ready, Tsi721Receiver));

DESCRIBE(vmstate_inbox, "tsi721/inbox",
    PART(receiver, Tsi721Inbox, receiver, Tsi721Receiver),
    PART(free, Tsi721Inbox, queue, Tsi721Queue),
    VMSTATE_UINT32(threshold, Tsi721Inbox),
    VMSTATE_BOOL(closed, Tsi721Inbox),
    VMSTATE_UINT32(delivered, Tsi721Inbox),
    VMSTATE_UINT64_ARRAY(refused, Tsi721Inbox, TSI721_SOURCES));

DESCRIBE(vmstate_assembly, "tsi721/assembly",
    VMSTATE_UINT16(segments, Tsi721Assembly),
    VMSTATE_BOOL(expired, Tsi721Assembly),
    VMSTATE_UINT32(head, Tsi721Assembly),
    VMSTATE_UINT32(info, Tsi721Assembly),
    VMSTATE_UINT8(last, Tsi721Assembly),
    VMSTATE_UINT16(length, Tsi721Assembly),
    VMSTATE_INT64(deadline, Tsi721Assembly),
    VMSTATE_BUFFER(data, Tsi721Assembly));

DESCRIBE(vmstate_doorbell, "tsi721/doorbell",
    PART(receiver, Tsi721Doorbell, receiver, Tsi721Receiver),
    VMSTATE_UINT32(filter, Tsi721Doorbell));

DESCRIBE(vmstate_bell, "tsi721/bell",
    VMSTATE_UINT32(offset, Tsi721Bell),
    VMSTATE_UINT16(info, Tsi721Bell),
    VMSTATE_BOOL(sent, Tsi721Bell),
    VMSTATE_UINT32(resends, Tsi721Bell),
    VMSTATE_INT64(queued, Tsi721Bell),
    VMSTATE_INT64(since, Tsi721Bell),
    VMSTATE_INT64(due, Tsi721Bell));

DESCRIBE(vmstate_window, "tsi721/window",
    ADDRESS(base, Tsi721Window),
    VMSTATE_UINT32(size, Tsi721Window),
    ADDRESS(target, Tsi721Window));

DESCRIBE(vmstate_zone, "tsi721/zone",
    VMSTATE_UINT32(low, Tsi721Zone),
    VMSTATE_UINT32(high, Tsi721Zone),
    VMSTATE_UINT32(route, Tsi721Zone));

DESCRIBE(vmstate_port_write, "tsi721/port-write",
    VMSTATE_UINT32(status, Tsi721PortWrite),
    VMSTATE_UINT32_ARRAY(words, Tsi721PortWrite, TSI721_PORT_WRITE_WORDS));
/* clang-format on */

static bool is_cause(unsigned cause)
{
    return cause <= TSI721_CAUSE_DESCRIPTOR ||
           (cause >= TSI721_CAUSE_RETRIES && cause <= TSI721_CAUSE_IO_ERROR) ||
           cause == TSI721_CAUSE_MESSAGE_ERROR;
}

/* A job that is still to send must have a descriptor that gives its goal. */
static bool is_planned(Tsi721 *s, const Tsi721RingKind *kind,
                       const Tsi721Job *job)
{
    Tsi721Job planned = *job;

    if (!job->goal) {
        return !job->issued && !job->awaited;
    }
    planned.goal = 0;
    kind->plan(s, &planned);
    return job->issued <= job->goal &&
           (kind != &tsi721_dma_kind || tsi721_dma_can_resume(job)) &&
           tsi721_job_info(job, TSI721_INFO_TT) <= SRIO_TT_16 &&
           planned.goal == job->goal;
}

static const char *check_job(Tsi721 *s, const Tsi721RingKind *kind,
                             const Tsi721Job *job)
{
    return unless(is_planned(s, kind, job), "a descriptor's progress")
           ?: unless(is_cause(job->cause), "a descriptor's error")
           ?: unless(job->letter <= BP_MAX(TSI721_INFO_LETTER),
                     "a message's letter")
           ?: unless(is_saved_time(job->first_resend), "a message's time");
}

static const char *check_ring(Tsi721 *s, const Tsi721RingKind *kind,
                              Tsi721Ring *ring)
{
    uint32_t posted = ring->write_count - ring->read_count;
    const char *damage =
        unless(ring->fetched <= MIN(TSI721_JOBS, posted), "a ring's counts")
        ?: unless(is_cause(ring->cause), "a ring's error")
        ?: unless(is_saved_time(ring->progress_at), "a ring's time");

    for (uint32_t n = 0; !damage && n < ring->fetched; n++) {
        damage = check_job(s, kind, tsi721_job(ring, n));
    }
    return damage;
}

/* A load lasts for one access, so none is ever saved. */
static const char *check_request(const Tsi721Request *request)
{
    if (request->owner == TSI721_OWNER_FREE) {
        return NULL;
    }
    return unless(request->owner < TSI721_OWNERS &&
                  request->owner != TSI721_OWNER_LOAD &&
                  request->channel < TSI721_CHANNELS &&
                  request->job < TSI721_JOBS, "a request's owner")
           ?: unless(request->lane + request->bytes <= SRIO_MAX_PAYLOAD,
                     "a request's size")
           ?: unless(request->tt <= SRIO_TT_16, "a request's id size");
}

static const char *check_assembly(const Tsi721Assembly *assembly)
{
    return unless(assembly->length <= TSI721_MAX_MESSAGE &&
                      assembly->last < 8 * sizeof(assembly->segments),
                  "a half-received message");
}

static const char *check_bell(const Tsi721Bell *bell)
{
    return unless(BP_GET(TSI721_BELL_TT, bell->offset) <= SRIO_TT_16,
                  "a doorbell's id size")
               ?: unless((bell->since == -1 || is_saved_time(bell->since)) &&
                             is_saved_time(bell->due),
                         "a doorbell's times");
}

static const char *check(Tsi721 *s)
{
    Tsi721Engines *e = &s->e;
    const char *damage =
        unless(e->bell_count <= TSI721_BELLS, "the number of doorbells")
        ?: unless(e->port_write_count <= TSI721_PORT_WRITES,
                  "the number of port-writes")
        ?: unless(e->dma_turn < TSI721_CHANNELS, "the DMA channels' turn");

    for (unsigned i = 0; i < TSI721_CHANNELS; i++) {
        damage = damage ?: check_ring(s, &tsi721_dma_kind, &e->dma[i]);
    }
    for (unsigned i = 0; i < TSI721_MAILBOXES; i++) {
        damage = damage ?: check_ring(s, &tsi721_outbox_kind, &e->outboxes[i]);
    }
    for (unsigned i = 0; i < TSI721_ASSEMBLIES; i++) {
        damage = damage ?: check_assembly(&e->assemblies[i]);
    }
    for (unsigned i = 0; i < TSI721_BELLS; i++) {
        damage = damage ?: check_bell(&e->bells[i]);
    }
    for (unsigned tid = 0; tid < TSI721_TIDS; tid++) {
        damage = damage ?: check_request(&e->requests.by_tid[tid]);
    }
    return damage;
}

static int tsi721_post_load(void *opaque, int version)
{
    Tsi721 *s = opaque;
    Tsi721Requests *requests = &s->e.requests;
    const char *damage = check(s);

    requests->used = 0;
    requests->deadline = 0;
    for (unsigned tid = 0; tid < TSI721_TIDS; tid++) {
        requests->used += requests->by_tid[tid].owner != TSI721_OWNER_FREE;
    }
    if (damage) {
        tsi721_reset(s);
    } else {
        /* Once the VM runs, this sets the timer again and sends what is owed.
         */
        timer_mod_ns(s->timer, 0);
    }
    return saved_state_verdict(DEVICE(s), damage);
}

#define REGISTER(field) VMSTATE_UINT32(e.field, Tsi721)

static const VMStateField tsi721_fields[] = {
    VMSTATE_PCI_DEVICE(parent_obj, Tsi721),
    VMSTATE_MSIX(parent_obj, Tsi721),
    VMSTATE_STRUCT(srio, Tsi721, 1, vmstate_srio_device, SrioDevice),
    REGISTER(device_control),
    REGISTER(device_enable),
    REGISTER(channel_enable),
    REGISTER(announced),
    VMSTATE_BOOL(e.line, Tsi721),
    VMSTATE_BOOL(e.msi_owed, Tsi721),
    VMSTATE_BOOL(e.vectors_sorted, Tsi721),
    VMSTATE_UINT64_ARRAY(e.vectors_owed, Tsi721, 2),
    PARTS(e.requests.by_tid, Tsi721, request, Tsi721Request),
    VMSTATE_UINT8(e.requests.next, Tsi721),
    PARTS(e.dma, Tsi721, ring, Tsi721Ring),
    VMSTATE_UINT8(e.dma_turn, Tsi721),
    REGISTER(message_timeout),
    REGISTER(message_id),
    REGISTER(retries_sent),
    REGISTER(retries_received),
    PARTS(e.outboxes, Tsi721, ring, Tsi721Ring),
    PARTS(e.inboxes, Tsi721, inbox, Tsi721Inbox),
    PARTS(e.assemblies, Tsi721, assembly, Tsi721Assembly),
    PARTS(e.doorbells, Tsi721, doorbell, Tsi721Doorbell),
    PARTS(e.bells, Tsi721, bell, Tsi721Bell),
    REGISTER(bell_count),
    PARTS(e.inbound, Tsi721, window, Tsi721Window),
    PARTS(e.outbound, Tsi721, window, Tsi721Window),
    PARTS(e.zones, Tsi721, zone, Tsi721Zone),
    PART(e.zone_data, Tsi721, zone, Tsi721Zone),
    REGISTER(zone_select),
    VMSTATE_UINT16(e.silent_id, Tsi721),
    VMSTATE_INT64(e.silent_until, Tsi721),
    PART(e.port_irq, Tsi721, irq, Tsi721Irq),
    REGISTER(port_irq_master),
    REGISTER(port_write_control),
    PART(e.port_write, Tsi721, port_write, Tsi721PortWrite),
    PARTS(e.port_writes, Tsi721, port_write, Tsi721PortWrite),
    REGISTER(port_write_count),
    VMSTATE_END_OF_LIST(),
};

static bool faults_needed(void *opaque)
{
    return device_faults_are_in_use(&((Tsi721 *)opaque)->faults);
}

DESCRIBE_OPTIONAL(vmstate_faults, TYPE_TSI721 "/faults", faults_needed,
                  PART(faults, Tsi721, device_faults, DeviceFaults));

const VMStateDescription vmstate_tsi721 = {
    .name = TYPE_TSI721,
    .version_id = 1,
    .minimum_version_id = 1,
    .post_load = tsi721_post_load,
    .fields = tsi721_fields,
    .subsections = SUBSECTIONS(&vmstate_faults),
};
