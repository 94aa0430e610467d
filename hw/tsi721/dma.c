/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The block DMA engine: reads, writes and maintenance, by descriptor. */
#include "qemu/osdep.h"
#include "hw/backplane/tsi721/internal.h"

/* A channel's turn ends where the remote address is a multiple of this. */
#define BURST 4096

/* Turns in one run. Links and discarded packets meet no other limit. */
#define TURNS 256

/* Transaction ids that data leaves for maintenance, doorbells and windows. */
#define SPARE_TIDS 32
/* So that a channel with a dead target does not starve the others. */
#define CHANNEL_TIDS 160

#define REGISTER_SIZE 4

static enum Tsi721Operation operation_of(const Tsi721Job *job)
{
    return tsi721_job_head(job, TSI721_HEAD_OPERATION);
}

static bool is_maintenance(const Tsi721Job *job)
{
    return operation_of(job) >= TSI721_MAINTENANCE_READ;
}

static bool is_read(const Tsi721Job *job)
{
    return operation_of(job) == TSI721_NREAD ||
           operation_of(job) == TSI721_MAINTENANCE_READ;
}

static bool is_immediate(const Tsi721Job *job)
{
    return tsi721_job_head(job, TSI721_HEAD_TYPE) == TSI721_TYPE_IMMEDIATE;
}

static uint64_t buffer_of(const Tsi721Job *job)
{
    return is_immediate(job)
               ? job->address + TSI721_WORD_BUFFER * sizeof(uint32_t)
               : tsi721_job_pair(job, TSI721_WORD_BUFFER);
}

static uint64_t remote_address(const Tsi721Job *job)
{
    return tsi721_job_pair(job, TSI721_WORD_ADDRESS) << 2 |
           tsi721_job_info(job, TSI721_INFO_ADDRESS);
}

/* Bits 65 and 64 of the remote address. */
static unsigned remote_top(const Tsi721Job *job)
{
    return tsi721_job_pair(job, TSI721_WORD_ADDRESS) >> 62;
}

static bool is_addressable(Tsi721 *s, const Tsi721Job *job, uint32_t count)
{
    unsigned bits = srio_address_bits(&s->srio);
    uint64_t last = remote_address(job) + count - 1;

    return last >= remote_address(job) &&
           (bits > 64 || (!remote_top(job) && !(last >> bits)));
}

static const char *plan(Tsi721 *s, Tsi721Job *job)
{
    uint32_t field =
        is_immediate(job) ? TSI721_INFO_IMMEDIATE_COUNT : TSI721_INFO_COUNT;
    uint32_t count = tsi721_job_info(job, field) ?: field + 1;

    if (!is_immediate(job) &&
        tsi721_job_head(job, TSI721_HEAD_TYPE) != TSI721_TYPE_DATA) {
        return "is not of type 1, 2 or 3";
    }
    if (operation_of(job) > TSI721_MAINTENANCE_WRITE) {
        return "has an operation above 5";
    }
    if (!is_immediate(job) && tsi721_job_pair(job, TSI721_WORD_STRIDE)) {
        return "has a stride, which is not supported";
    }
    if (is_maintenance(job) &&
        (count != REGISTER_SIZE ||
         job->words[TSI721_WORD_ADDRESS] % REGISTER_SIZE)) {
        return "asks for maintenance of other than one aligned register";
    }
    job->goal = count;
    return is_maintenance(job) || is_addressable(s, job, count)
               ? NULL
               : "goes past the end of the RapidIO address space";
}

/* Maintenance is one packet. */
bool tsi721_dma_can_resume(const Tsi721Job *job)
{
    return !is_maintenance(job) || !job->issued || job->issued == job->goal;
}

const Tsi721RingKind tsi721_dma_kind = {
    .descriptor_size = TSI721_DMA_DESCRIPTOR,
    .link_type = TSI721_TYPE_DMA_LINK,
    .plan = plan,
};

static void fail_on_memory(Tsi721 *s, Tsi721Ring *ring, Tsi721Job *job,
                           uint64_t address)
{
    tsi721_blame_memory(s, tsi721_ring_name(s, ring).text, "the buffer",
                        address);
    job->cause = TSI721_CAUSE_MEMORY;
}

void tsi721_dma_complete(Tsi721 *s, const Tsi721Request *request,
                         unsigned outcome, const uint8_t *data)
{
    Tsi721Ring *ring = &s->e.dma[request->channel];
    Tsi721Job *job = &ring->jobs[request->job];

    job->awaited--;
    ring->progress_at = tsi721_now();
    if (job->cause) {
        return;
    }
    if (outcome != SRIO_STATUS_DONE) {
        job->cause = outcome == TSI721_TIMED_OUT ? TSI721_CAUSE_TIMEOUT
                                                 : TSI721_CAUSE_IO_ERROR;
    } else if (!tsi721_write_memory(s, request->buffer, data, request->bytes)) {
        fail_on_memory(s, ring, job, request->buffer);
    }
}

/* Makes the job's next packet, of BYTES at most, but for its data. */
static SrioExtent aim(Tsi721 *s, const Tsi721Job *job, uint32_t bytes,
                      SrioPacket *packet)
{
    uint32_t target = job->words[TSI721_WORD_ADDRESS];
    enum Tsi721Operation operation = operation_of(job);
    SrioExtent extent;

    if (is_maintenance(job)) {
        srio_aim_at_register(packet, target & TSI721_MAINTENANCE_OFFSET,
                             !is_read(job), 0);
        packet->hop_count = BP_GET(TSI721_MAINTENANCE_HOPS, target);
        return srio_extent(packet, false);
    }
    packet->xamsbs = remote_top(job);
    extent = srio_aim(packet, srio_address_bits(&s->srio),
                      remote_address(job) + job->issued, bytes, !is_read(job));
    if (is_read(job)) {
        packet->ftype = SRIO_FTYPE_REQUEST;
        packet->ttype = SRIO_REQUEST_NREAD;
    } else {
        bool last = job->issued + extent.bytes == job->goal;

        packet->ftype = SRIO_FTYPE_WRITE;
        packet->ttype = operation == TSI721_ALL_NWRITE_R ||
                                (operation == TSI721_LAST_NWRITE_R && last)
                            ? SRIO_WRITE_NWRITE_R
                            : SRIO_WRITE_NWRITE;
    }
    return extent;
}

static unsigned tids_allowed(Tsi721 *s, Tsi721Ring *ring, const Tsi721Job *job)
{
    int spare = is_maintenance(job) ? 0 : SPARE_TIDS;
    int own = CHANNEL_TIDS;

    for (uint32_t n = 0; n < ring->fetched; n++) {
        own -= MIN(tsi721_job(ring, n)->awaited, CHANNEL_TIDS);
    }
    return MAX(0, MIN(own, (int)tsi721_free_tids(s) - spare));
}

static void issue_burst(Tsi721 *s, Tsi721Ring *ring, Tsi721Job *job,
                        unsigned tids)
{
    uint64_t buffer = buffer_of(job) + job->issued;
    uint32_t size = job->goal - job->issued;
    SrioPacket packet = tsi721_job_packet(s, job);
    uint8_t data[BURST];

    if (!is_maintenance(job)) {
        size = MIN(size, BURST - (remote_address(job) + job->issued) % BURST);
    }
    if (!is_read(job) && !tsi721_read_memory(s, buffer, data, size)) {
        fail_on_memory(s, ring, job, buffer);
        return;
    }
    for (uint32_t done = 0; done < size && tids;) {
        SrioExtent extent = aim(s, job, size - done, &packet);
        Tsi721Request request = { .owner = TSI721_OWNER_DMA,
                                  .channel = ring - s->e.dma,
                                  .job = job - ring->jobs };

        if (is_read(job)) {
            request.buffer = buffer + done;
            request.lane = extent.lane;
            request.bytes = extent.bytes;
        } else {
            memset(packet.data, 0, SRIO_DWORD);
            memcpy(packet.data + extent.lane, data + done, extent.bytes);
        }
        if (packet.ftype == SRIO_FTYPE_WRITE &&
            packet.ttype == SRIO_WRITE_NWRITE) {
            tsi721_send(s, &packet);
        } else {
            tsi721_request(s, &packet, request);
            job->awaited++;
            tids--;
        }
        done += extent.bytes;
        job->issued += extent.bytes;
    }
}

/*
 * A job may depend on an earlier one, by sending what that read or by taking a
 * route that it set. So only reads overlap with reads, and writes with writes.
 */
static bool must_wait(Tsi721Ring *ring, const Tsi721Job *job)
{
    for (uint32_t n = 0; n + 1 < ring->fetched; n++) {
        const Tsi721Job *earlier = tsi721_job(ring, n);

        if (earlier->awaited &&
            (is_maintenance(earlier) || is_maintenance(job) ||
             is_read(earlier) != is_read(job))) {
            return true;
        }
    }
    return false;
}

static bool issue(Tsi721 *s, Tsi721Ring *ring)
{
    Tsi721Job *job = tsi721_job(ring, ring->fetched - 1);
    unsigned tids;

    if (!tsi721_ring_may_issue(ring)) {
        return false;
    }
    if (!ring->fetched || job->issued == job->goal) {
        return tsi721_ring_fetch(s, ring);
    }
    if (!tsi721_can_send(s, is_maintenance(job) ? TSI721_FULL_BACKLOG
                                                : TSI721_BULK_BACKLOG) ||
        must_wait(ring, job)) {
        return false;
    }
    /* Ids are sure to come free, so waiting for one is no reason to abort. */
    ring->progress_at = tsi721_now();
    tids = tids_allowed(s, ring, job);
    if (tids) {
        issue_burst(s, ring, job, tids);
    }
    return tids;
}

static void retire(Tsi721 *s, Tsi721Ring *ring)
{
    while (ring->fetched) {
        const Tsi721Job *job = tsi721_job(ring, 0);

        if (job->cause) {
            tsi721_ring_abort(s, ring, job->cause);
            return;
        }
        if (!tsi721_job_is_finished(job) ||
            (job->goal && !tsi721_queue_room(&ring->fifo))) {
            return;
        }
        tsi721_ring_retire(s, ring, 0);
        if (!tsi721_queue_room(&ring->fifo) && job->goal) {
            ring->irq.status |= TSI721_RING_IRQ_FIFO_FULL;
        }
        /* Linux takes this as the end of all that it has submitted. */
        if (ring->read_count == ring->write_count) {
            ring->irq.status |= TSI721_RING_IRQ_DONE;
        }
    }
}

static bool take_turn(Tsi721 *s, Tsi721Ring *ring)
{
    bool moved = false;

    if (tsi721_ring_is_running(ring)) {
        retire(s, ring);
        moved = tsi721_ring_is_running(ring) && issue(s, ring);
    }
    return moved;
}

void tsi721_dma_run(Tsi721 *s)
{
    unsigned idle = 0, turns = 0;
    unsigned channel = s->e.dma_turn;

    while (idle < TSI721_CHANNELS && turns < TURNS) {
        channel = (channel + 1) % TSI721_CHANNELS;
        if (take_turn(s, &s->e.dma[channel])) {
            s->e.dma_turn = channel;
            idle = 0;
            turns++;
        } else {
            idle++;
        }
    }
    if (turns == TURNS) {
        tsi721_run_soon(s);
        return;
    }
    for (channel = 0; channel < TSI721_CHANNELS; channel++) {
        Tsi721Ring *ring = &s->e.dma[channel];

        tsi721_ring_try_suspend(ring);
        /* A request that has left has a time-out of its own. */
        if (tsi721_ring_is_running(ring) && !tsi721_ring_is_awaiting(ring) &&
            tsi721_ring_is_overdue(s, ring, tsi721_response_timeout(s))) {
            tsi721_ring_abort(s, ring, TSI721_CAUSE_TIMEOUT);
        }
    }
}

static const Tsi721Register registers[] = {
    TSI721_RING_REGISTERS(TSI721_DMA_DESCRIPTORS, TSI721_DMA_DESCRIPTOR,
                          TSI721_DMA_FIFO),
    { "READ_COUNT", TSI721_RING_READ_COUNT, TSI721_RING(read_count), UINT32_MAX,
      TSI721_READ_ONLY },
    { "CONTROL", TSI721_RING_CONTROL, TSI721_RING(control),
      TSI721_CONTROL_SUSPEND, .write = tsi721_ring_control },
    { "IRQ", TSI721_RING_IRQ, TSI721_RING(irq.status), TSI721_RING_IRQS,
      TSI721_CLEARS },
    { "IRQ_ENABLE", TSI721_RING_IRQ_ENABLE, TSI721_RING(irq.enable),
      TSI721_RING_IRQS },
    {},
};

const Tsi721Block tsi721_dma_block = {
    "DMA", TSI721_DMA(0), TSI721_CHANNEL_STRIDE, TSI721_UNITS(dma), registers,
};
