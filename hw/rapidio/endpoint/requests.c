/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A descriptor as a series of request packets, and the responses to them. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "hw/backplane/rapidio/endpoint/internal.h"

#define SSIZE_256  0xe
#define MBOX_MASK  3
#define XMBOX_FROM 2

typedef struct Form {
    uint8_t ftype, ttype;
    bool posted;
    bool reads, writes; /* the far memory, into or from ours */
    bool coherent;
} Form;

/* clang-format off */
static const Form forms[SREP_OPERATIONS] = {
    [SREP_READ] = { SRIO_FTYPE_REQUEST, SRIO_REQUEST_NREAD, .reads = true },
    [SREP_WRITE] = { SRIO_FTYPE_WRITE, SRIO_WRITE_NWRITE, .writes = true, .posted = true },
    [SREP_WRITE_R] = { SRIO_FTYPE_WRITE, SRIO_WRITE_NWRITE_R, .writes = true },
    [SREP_SWRITE] = { SRIO_FTYPE_SWRITE, .writes = true, .posted = true },
    [SREP_ATOMIC_SET] = { SRIO_FTYPE_REQUEST, SRIO_REQUEST_SET },
    [SREP_ATOMIC_CLEAR] = { SRIO_FTYPE_REQUEST, SRIO_REQUEST_CLEAR },
    [SREP_ATOMIC_INCREMENT] = { SRIO_FTYPE_REQUEST, SRIO_REQUEST_INCREMENT },
    [SREP_ATOMIC_DECREMENT] = { SRIO_FTYPE_REQUEST, SRIO_REQUEST_DECREMENT },
    [SREP_ATOMIC_SWAP] = { SRIO_FTYPE_WRITE, SRIO_WRITE_SWAP },
    [SREP_ATOMIC_TEST_SWAP] = { SRIO_FTYPE_WRITE, SRIO_WRITE_TEST_SWAP },
    [SREP_ATOMIC_COMPARE_SWAP] = { SRIO_FTYPE_WRITE, SRIO_WRITE_COMPARE_SWAP },
    [SREP_GET_REGISTER] = { SRIO_FTYPE_MAINTENANCE, SRIO_MAINT_READ },
    [SREP_SET_REGISTER] = { SRIO_FTYPE_MAINTENANCE, SRIO_MAINT_WRITE },
    [SREP_DOORBELL] = { SRIO_FTYPE_DOORBELL },
    [SREP_MESSAGE] = { SRIO_FTYPE_MESSAGE },
    [SREP_IO_READ] = { SRIO_FTYPE_REQUEST, SRIO_REQUEST_IO_READ, .reads = true, .coherent = true },
    [SREP_FLUSH] = { SRIO_FTYPE_WRITE, SRIO_WRITE_FLUSH, .writes = true, .coherent = true },
};
/* clang-format on */

static unsigned operation_of(const SrepWork *work)
{
    return BP_GET(SREP_SEND_OPERATION, work->descriptor.control);
}

static const Form *form_of(const SrepWork *work)
{
    return &forms[operation_of(work)];
}

static bool is_atomic(const SrepWork *work)
{
    return operation_of(work) >= SREP_ATOMIC_SET &&
           operation_of(work) <= SREP_ATOMIC_COMPARE_SWAP;
}

static bool has_more_to_send(const SrepWork *work)
{
    unsigned ftype = form_of(work)->ftype;

    return ftype == SRIO_FTYPE_MAINTENANCE || ftype == SRIO_FTYPE_DOORBELL
               ? !work->sent
               : work->sent < work->descriptor.length;
}

/* Whether one response could be meant for either, if their tags were equal. */
static bool are_confusable(const SrepWork *a, const SrepWork *b)
{
    unsigned ftype_a = form_of(a)->ftype, ftype_b = form_of(b)->ftype;
    bool same_ends =
        a->path.src_id == b->path.src_id && a->path.dest_id == b->path.dest_id;

    if (ftype_a == SRIO_FTYPE_MESSAGE || ftype_b == SRIO_FTYPE_MESSAGE) {
        return ftype_a == ftype_b && same_ends &&
               !((a->descriptor.info ^ b->descriptor.info) & MBOX_MASK);
    }
    if (ftype_a == SRIO_FTYPE_MAINTENANCE ||
        ftype_b == SRIO_FTYPE_MAINTENANCE) {
        return ftype_a == ftype_b;
    }
    /* An I/O read's data may come from anywhere. */
    return same_ends || operation_of(a) == SREP_IO_READ ||
           operation_of(b) == SREP_IO_READ;
}

/* A host explores with one id for all, and must go on when one is silent. */
static bool tags_rest(const SrepWork *work)
{
    return form_of(work)->ftype != SRIO_FTYPE_MAINTENANCE;
}

static unsigned tags_for(const SrepWork *work)
{
    return operation_of(work) == SREP_MESSAGE ? SREP_LETTERS : SREP_RING_TAGS;
}

/* A later message with its letter could complete what the far end holds. */
static void retire_tag(Srep *s, SrepSender *sender)
{
    const SrepWork *work = &sender->work;

    if (work->unanswered ? tags_rest(work)
                         : operation_of(work) == SREP_MESSAGE &&
                               work->descriptor.length > SRIO_MAX_PAYLOAD) {
        srep_rest_tag(s, work->path.dest_id, sender->tag, work->unanswered);
    }
}

void srep_request_abandon(Srep *s, SrepSender *sender)
{
    if (sender->work.active && sender->work.sent) {
        retire_tag(s, sender);
    }
}

static bool take_tag(Srep *s, SrepSender *sender)
{
    SrepWork *work = &sender->work;
    unsigned tags = tags_for(work);
    unsigned taken =
        tags_rest(work) ? srep_resting_tags(s, work->path.dest_id) : 0;

    FOREACH_ENTRY(other, s->senders, SREP_SEND_RINGS) {
        if (other->work.active && other->work.tagged &&
            are_confusable(work, &other->work)) {
            taken |= BP_BIT(other->tag);
        }
    }
    for (unsigned i = 0; i < tags && !work->tagged; i++) {
        sender->tag = (sender->tag + 1) % tags;
        work->tagged = !(taken & BP_BIT(sender->tag));
    }
    return work->tagged;
}

static SrioExtent aim_segment(const SrepSender *sender, uint32_t offset,
                              SrioPacket *packet)
{
    const SrepSendDescriptor *d = &sender->work.descriptor;
    unsigned bytes = MIN(d->length - offset, SRIO_MAX_PAYLOAD);

    packet->msglen = (d->length - 1) / SRIO_MAX_PAYLOAD;
    packet->size = SSIZE_256;
    packet->letter = sender->tag;
    packet->mbox = d->info & MBOX_MASK;
    packet->msgseg =
        packet->msglen ? offset / SRIO_MAX_PAYLOAD : d->info >> XMBOX_FROM;
    packet->length = QEMU_ALIGN_UP(bytes, SRIO_DWORD);
    return (SrioExtent){ .bytes = bytes };
}

static SrioExtent aim_access(Srep *s, const SrepWork *work, uint32_t offset,
                             SrioPacket *packet)
{
    const SrepSendDescriptor *d = &work->descriptor;
    uint64_t remote = d->remote + offset;
    uint32_t most = d->length - offset;

    if (form_of(work)->coherent) {
        most = MIN(most, SREP_HALF_GRANULE - remote % SREP_HALF_GRANULE);
    }
    packet->xamsbs = BP_GET(SREP_SEND_TOP, d->control);
    return srio_aim(packet, srio_address_bits(&s->srio), remote, most,
                    packet->ftype != SRIO_FTYPE_REQUEST);
}

/* Fills in the header of the request at OFFSET. Returns what that covers. */
static SrioExtent aim(Srep *s, const SrepSender *sender, uint32_t offset,
                      SrioPacket *packet)
{
    const SrepWork *work = &sender->work;
    const SrepSendDescriptor *d = &work->descriptor;

    *packet = srep_packet_on(&work->path, form_of(work)->ftype);
    packet->ttype = form_of(work)->ttype;
    switch (packet->ftype) {
    case SRIO_FTYPE_MAINTENANCE:
        srio_aim_at_register(packet, d->remote,
                             packet->ttype == SRIO_MAINT_WRITE, d->operand);
        packet->hop_count = d->info;
        return (SrioExtent){ .bytes = sizeof(uint32_t) };
    case SRIO_FTYPE_DOORBELL:
        packet->info = d->info;
        return (SrioExtent){ .bytes = sizeof(uint16_t) };
    case SRIO_FTYPE_MESSAGE:
        return aim_segment(sender, offset, packet);
    default:
        return aim_access(s, work, offset, packet);
    }
}

/* False if DMA fails. */
static bool add_data(Srep *s, SrepSender *sender, uint32_t offset,
                     SrioExtent extent, SrioPacket *packet)
{
    const SrepWork *work = &sender->work;
    const SrepSendDescriptor *d = &work->descriptor;
    uint8_t *data = packet->data + extent.lane;

    if (operation_of(work) == SREP_ATOMIC_COMPARE_SWAP) {
        stn_le_p(data, extent.bytes, d->comparand);
        stn_le_p(data + SRIO_DWORD, extent.bytes, d->operand);
        packet->length += SRIO_DWORD;
    } else if (is_atomic(work)) {
        stn_le_p(data, extent.bytes, d->operand);
    } else if (form_of(work)->writes || operation_of(work) == SREP_MESSAGE) {
        return srep_read_payload(s, sender, offset, data, extent.bytes);
    }
    return true;
}

static void fail(SrepWork *work, enum SrepStatus status)
{
    work->failure = work->failure ?: status;
}

static unsigned send_piece(Srep *s, SrepSender *sender, unsigned slot,
                           uint32_t offset)
{
    SrepWork *work = &sender->work;
    const Form *form = form_of(work);
    SrioPacket packet;
    SrioExtent extent = aim(s, sender, offset, &packet);

    packet.tid = form->posted ? 0 : sender->tag * SREP_SLOTS + slot;
    if (!add_data(s, sender, offset, extent, &packet)) {
        fail(work, SREP_DMA_FAILED);
        return 0;
    }
    srep_transmit(s, &packet);
    if (!form->posted) {
        work->deadline = work->unanswered ? work->deadline : srep_deadline(s);
        work->unanswered |= BP_BIT64(slot);
        work->has_data &= ~BP_BIT64(slot);
        work->has_end &= ~BP_BIT64(slot);
        work->offsets[slot] = offset;
        work->sizes[slot] = extent.bytes;
    }
    return extent.bytes;
}

static enum SrepWait send_next(Srep *s, SrepSender *sender)
{
    SrepWork *work = &sender->work;
    unsigned slot = operation_of(work) == SREP_MESSAGE
                        ? work->sent / SRIO_MAX_PAYLOAD
                        : sender->next_slot % SREP_SLOTS;
    enum SrepWait wait;

    if (work->failure ||
        (!work->to_resend &&
         (!has_more_to_send(work) || (work->unanswered & BP_BIT64(slot))))) {
        return SREP_WAIT_RESPONSE;
    }
    if (work->to_resend && !srep_is_due(s, work->resume_at)) {
        return SREP_WAIT_RETRY;
    }
    wait = srep_clearance(s, sender);
    if (wait) {
        return wait;
    }
    if (!form_of(work)->posted && !work->tagged && !take_tag(s, sender)) {
        return SREP_WAIT_TURN;
    }
    if (work->to_resend) {
        slot = ctz64(work->to_resend);
        work->to_resend &= ~BP_BIT64(slot);
        send_piece(s, sender, slot, work->offsets[slot]);
    } else {
        work->sent += send_piece(s, sender, slot, work->sent);
        sender->next_slot++;
    }
    return SREP_WAIT_NOTHING;
}

/* Logs a logical error, with the header of the request in SLOT. */
static void report(Srep *s, SrepSender *sender, unsigned slot, uint32_t error)
{
    SrioPacket request;

    aim(s, sender, sender->work.offsets[slot], &request);
    srio_logical_error(&s->srio, error, &request);
}

static void time_out(Srep *s, SrepSender *sender)
{
    SrepWork *work = &sender->work;
    unsigned oldest = ctz64(work->unanswered);

    for (unsigned slot = oldest; slot < SREP_SLOTS; slot++) {
        if ((work->unanswered & BP_BIT64(slot)) &&
            work->offsets[slot] < work->offsets[oldest]) {
            oldest = slot;
        }
    }
    report(s, sender, oldest, SRIO_LOGICAL_RESPONSE_TIMEOUT);
    fail(work, SREP_TIMED_OUT);
    retire_tag(s, sender);
    work->unanswered = 0;
}

/* Until it has a tag, a descriptor's deadline is that of its knock. */
static enum SrepWait await_news(Srep *s, SrepSender *sender)
{
    SrepWork *work = &sender->work;

    if (!work->deadline) {
        srep_knock(s, &work->path);
        work->deadline = srep_deadline(s);
    }
    if (srep_is_due(s, work->deadline)) {
        report(s, sender, 0, SRIO_LOGICAL_RESPONSE_TIMEOUT);
        fail(work, SREP_TIMED_OUT);
    }
    return SREP_WAIT_RESPONSE;
}

enum SrepWait srep_request_step(Srep *s, SrepSender *sender)
{
    SrepWork *work = &sender->work;
    enum SrepWait wait = send_next(s, sender);
    int64_t timeout = srio_response_timeout_ns(&s->srio);

    if (wait == SREP_WAIT_TURN && tags_rest(work) &&
        srep_is_unheard(s, work->path.dest_id, tags_for(work))) {
        wait = await_news(s, sender);
    }
    /* The time starts again when a lost link comes back. */
    if (wait && work->unanswered &&
        srep_is_due(s, MAX(work->deadline, s->link_changed_at + timeout))) {
        time_out(s, sender);
    }
    if (work->unanswered ||
        (!work->failure && (work->to_resend || has_more_to_send(work)))) {
        return wait;
    }
    if (work->failure && work->has_data) {
        retire_tag(s, sender);
    }
    srep_finish(s, sender, work->failure ?: SREP_DONE);
    return SREP_WAIT_NOTHING;
}

/* The slot of the request that it answers, or -1. */
static int slot_for(const SrepSender *sender, const SrioPacket *response)
{
    const SrepWork *work = &sender->work;
    const SrepSendDescriptor *d = &work->descriptor;
    unsigned ftype = form_of(work)->ftype;
    bool maintenance = response->ftype == SRIO_FTYPE_MAINTENANCE;
    bool message = !maintenance && response->ttype == SRIO_RESPONSE_MESSAGE;
    bool from_owner = operation_of(work) == SREP_IO_READ &&
                      response->status == SRIO_STATUS_DATA_ONLY;

    if (maintenance != (ftype == SRIO_FTYPE_MAINTENANCE) ||
        message != (ftype == SRIO_FTYPE_MESSAGE) ||
        response->dest_id != work->path.src_id ||
        (response->src_id != work->path.dest_id && !maintenance &&
         !from_owner)) {
        return -1;
    }
    if (!message) {
        return response->tid / SREP_SLOTS == sender->tag
                   ? response->tid % SREP_SLOTS
                   : -1;
    }
    if (response->letter != sender->tag ||
        response->mbox != (d->info & MBOX_MASK)) {
        return -1;
    }
    return d->length > SRIO_MAX_PAYLOAD                ? response->msgseg
           : response->msgseg == d->info >> XMBOX_FROM ? 0
                                                       : -1;
}

static bool brings_data(const SrepWork *work)
{
    return form_of(work)->reads || is_atomic(work) ||
           operation_of(work) == SREP_GET_REGISTER;
}

/* False if there is not as much as was asked for. */
static bool take_data(Srep *s, SrepSender *sender, unsigned slot,
                      const SrioPacket *response)
{
    SrepWork *work = &sender->work;
    SrepSendDescriptor *d = &work->descriptor;
    unsigned lane = (d->remote + work->offsets[slot]) % SRIO_DWORD;
    uint64_t address = d->address + work->offsets[slot];
    const uint8_t *data = response->data + lane;

    if (response->length !=
        QEMU_ALIGN_UP(lane + work->sizes[slot], SRIO_DWORD)) {
        return false;
    }
    if (operation_of(work) == SREP_GET_REGISTER) {
        d->result = ldl_be_p(data);
    } else if (is_atomic(work)) {
        d->result = ldn_le_p(data, d->length);
    } else if (!work->failure && !card_dma_write(&s->parent_obj, address, data,
                                                 work->sizes[slot])) {
        srep_blame_memory(
            s, SREP_SEND_RING(srep_sender_number(s, sender)) + SREP_RING_TAIL,
            "a payload", address);
        fail(work, SREP_DMA_FAILED);
    }
    return true;
}

static void take_retry(Srep *s, SrepWork *work, unsigned slot)
{
    s->counts[SREP_COUNT_RETRIES_RECEIVED]++;
    if (!work->to_resend && !srep_back_off(s, work)) {
        fail(work, SREP_RETRIED_OUT);
    }
    work->to_resend |= BP_BIT64(slot);
}

static bool is_message_passing(const SrepWork *work)
{
    return operation_of(work) == SREP_MESSAGE ||
           operation_of(work) == SREP_DOORBELL;
}

static void take_refusal(Srep *s, SrepSender *sender, unsigned slot,
                         const SrioPacket *response)
{
    SrepWork *work = &sender->work;

    if (response->status != SRIO_STATUS_ERROR) {
        srio_logical_error(&s->srio, SRIO_LOGICAL_ILLEGAL_DECODE, response);
    } else {
        report(s, sender, slot,
               form_of(work)->coherent    ? SRIO_LOGICAL_GSM_RESPONSE
               : is_message_passing(work) ? SRIO_LOGICAL_MESSAGE_RESPONSE
                                          : SRIO_LOGICAL_IO_RESPONSE);
    }
    fail(work, SREP_REFUSED);
}

/* Returns whether the request now has all that it will get. */
static bool settle(Srep *s, SrepSender *sender, unsigned slot,
                   const SrioPacket *response)
{
    SrepWork *work = &sender->work;
    unsigned operation = operation_of(work), status = response->status;
    bool in_two = operation == SREP_IO_READ;

    if (status == SRIO_STATUS_DONE &&
        (!brings_data(work) || take_data(s, sender, slot, response))) {
        work->has_data |= BP_BIT64(slot);
        return true;
    }
    if (in_two && status == SRIO_STATUS_DATA_ONLY &&
        take_data(s, sender, slot, response)) {
        work->has_data |= BP_BIT64(slot);
        return work->has_end & BP_BIT64(slot);
    }
    if (in_two && status == SRIO_STATUS_DONE_INTERVENTION) {
        work->has_end |= BP_BIT64(slot);
        return work->has_data & BP_BIT64(slot);
    }
    if (status == SRIO_STATUS_RETRY &&
        (is_message_passing(work) || form_of(work)->coherent)) {
        take_retry(s, work, slot);
    } else {
        take_refusal(s, sender, slot, response);
    }
    return true;
}

bool srep_take_response(Srep *s, const SrioPacket *response)
{
    if (srep_hear(s, response)) {
        return true;
    }
    FOREACH_ENTRY(sender, s->senders, SREP_SEND_RINGS) {
        SrepWork *work = &sender->work;
        int slot =
            work->active && work->unanswered ? slot_for(sender, response) : -1;

        if (slot >= 0 && (work->unanswered & BP_BIT64(slot))) {
            if (settle(s, sender, slot, response)) {
                work->unanswered &= ~BP_BIT64(slot);
            }
            work->deadline = srep_deadline(s);
            return true;
        }
    }
    return false;
}
