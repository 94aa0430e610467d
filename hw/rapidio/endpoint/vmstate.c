/* SPDX-License-Identifier: GPL-2.0-or-later */
/* rapidio-endpoint's saved state, and the checks on it. */
#include "qemu/osdep.h"
#include "hw/backplane/common/vmstate.h"
#include "hw/backplane/rapidio/endpoint/shared.h"
#include "migration/qemu-file-types.h"

DESCRIBE(vmstate_path, "rapidio-endpoint/path",
         VMSTATE_UINT32(src_id, SrepPath), VMSTATE_UINT32(dest_id, SrepPath),
         VMSTATE_UINT32(flow, SrepPath));
#define PATH(state) VMSTATE_STRUCT(path, state, 0, vmstate_path, SrepPath)

DESCRIBE(vmstate_work, "rapidio-endpoint/work", VMSTATE_BOOL(active, SrepWork),
         VMSTATE_UINT64(descriptor.address, SrepWork),
         VMSTATE_UINT64(descriptor.remote, SrepWork),
         VMSTATE_UINT32(descriptor.length, SrepWork),
         VMSTATE_UINT32(descriptor.dest_id, SrepWork),
         VMSTATE_UINT32(descriptor.control, SrepWork),
         VMSTATE_UINT32(descriptor.info, SrepWork),
         VMSTATE_UINT32(descriptor.operand, SrepWork),
         VMSTATE_UINT32(descriptor.comparand, SrepWork),
         VMSTATE_UINT32(descriptor.result, SrepWork), PATH(SrepWork),
         VMSTATE_UINT32(sent, SrepWork), VMSTATE_UINT32(failure, SrepWork),
         VMSTATE_UINT32(retries, SrepWork), VMSTATE_INT64(resume_at, SrepWork),
         VMSTATE_INT64(deadline, SrepWork), VMSTATE_BOOL(tagged, SrepWork),
         VMSTATE_UINT64(unanswered, SrepWork),
         VMSTATE_UINT64(to_resend, SrepWork),
         VMSTATE_UINT64(has_data, SrepWork), VMSTATE_UINT64(has_end, SrepWork),
         VMSTATE_UINT32_ARRAY(offsets, SrepWork, SREP_SLOTS),
         VMSTATE_UINT16_ARRAY(sizes, SrepWork, SREP_SLOTS));

DESCRIBE(vmstate_asking, "rapidio-endpoint/asking",
         VMSTATE_BOOL(asked, SrepAsking), VMSTATE_BOOL(granted, SrepAsking),
         VMSTATE_BOOL(many, SrepAsking), VMSTATE_BOOL(wanted_back, SrepAsking),
         VMSTATE_BOOL(sequence, SrepAsking), VMSTATE_UINT8(repeats, SrepAsking),
         PATH(SrepAsking), VMSTATE_INT64(deadline, SrepAsking));

DESCRIBE(vmstate_traffic, "rapidio-endpoint/traffic",
         VMSTATE_UINT32(target, SrepTraffic),
         VMSTATE_UINT32(stream, SrepTraffic), VMSTATE_UINT32(rate, SrepTraffic),
         VMSTATE_UINT32(peak, SrepTraffic), VMSTATE_BOOL(stopped, SrepTraffic),
         VMSTATE_INT64(rate_due, SrepTraffic),
         VMSTATE_INT64(peak_due, SrepTraffic),
         VMSTATE_UINT8_ARRAY(credits, SrepTraffic, SRIO_TM_UNITS),
         VMSTATE_UINT8(unit, SrepTraffic),
         VMSTATE_BOOL(unit_announced, SrepTraffic),
         VMSTATE_UINT16(closed_units, SrepTraffic),
         VMSTATE_UINT8(reported_fill, SrepTraffic),
         VMSTATE_INT64(reported_at, SrepTraffic));

DESCRIBE(vmstate_sender, "rapidio-endpoint/sender",
         VMSTATE_STRUCT(ring, SrepSender, 0, vmstate_ring, Ring),
         VMSTATE_UINT32(flow, SrepSender), VMSTATE_UINT32(wait, SrepSender),
         VMSTATE_UINT8(tag, SrepSender), VMSTATE_UINT8(next_slot, SrepSender),
         VMSTATE_STRUCT(work, SrepSender, 0, vmstate_work, SrepWork),
         VMSTATE_STRUCT(asking, SrepSender, 0, vmstate_asking, SrepAsking),
         VMSTATE_STRUCT(traffic, SrepSender, 0, vmstate_traffic, SrepTraffic));

DESCRIBE(vmstate_inbox, "rapidio-endpoint/inbox",
         VMSTATE_STRUCT(ring, SrepInbox, 0, vmstate_ring, Ring),
         VMSTATE_UINT32(watermarks, SrepInbox));

static bool is_assembling(void *opaque, int version)
{
    return ((SrepContext *)opaque)->assembling;
}

/* A message's segments may have come in any order, so all its room is saved. */
static int put_assembly(QEMUFile *f, void *opaque, size_t size,
                        const VMStateField *field, JSONWriter *description)
{
    const SrepContext *context = opaque;

    qemu_put_buffer(f, context->data, srep_context_room(context));
    return 0;
}

static int get_assembly(QEMUFile *f, void *opaque, size_t size,
                        const VMStateField *field)
{
    SrepContext *context = opaque;

    context->data = g_malloc0(srep_context_room(context));
    qemu_get_buffer(f, context->data, srep_context_room(context));
    return 0;
}

static const VMStateInfo assembly_info = {
    .name = "rapidio-assembly",
    .get = get_assembly,
    .put = put_assembly,
};

DESCRIBE(vmstate_context, "rapidio-endpoint/context",
         VMSTATE_BOOL(used, SrepContext), VMSTATE_BOOL(assembling, SrepContext),
         VMSTATE_BOOL(has_buffer, SrepContext),
         VMSTATE_UINT8(inbox, SrepContext), PATH(SrepContext),
         VMSTATE_INT64(deadline, SrepContext),
         VMSTATE_UINT32(info, SrepContext), VMSTATE_UINT32(length, SrepContext),
         VMSTATE_UINT8(letter, SrepContext),
         VMSTATE_UINT8(last_segment, SrepContext),
         VMSTATE_UINT8(ssize, SrepContext),
         VMSTATE_UINT16(segments, SrepContext),
         VMSTATE_UINT8(grant, SrepContext),
         VMSTATE_UINT8(next_request, SrepContext),
         VMSTATE_BOOL(asked_back, SrepContext),
         { .name = "data",
           .field_exists = is_assembling,
           .info = &assembly_info,
           .flags = VMS_SINGLE });

DESCRIBE(vmstate_held, "rapidio-endpoint/held-flow",
         VMSTATE_UINT8(xoffs, SrepHeldFlow), VMSTATE_UINT8(inbox, SrepHeldFlow),
         PATH(SrepHeldFlow), VMSTATE_INT64(stopped_at, SrepHeldFlow));

DESCRIBE(vmstate_destination, "rapidio-endpoint/destination",
         VMSTATE_UINT8_ARRAY(xoffs, SrepDestination, SREP_FLOWS),
         VMSTATE_INT64_ARRAY(until, SrepDestination, SREP_FLOWS),
         VMSTATE_UINT16(sequences, SrepDestination),
         VMSTATE_INT64_ARRAY(letters_until, SrepDestination, SREP_LETTERS));

DESCRIBE(vmstate_window, "rapidio-endpoint/window",
         VMSTATE_UINT64(base, SrepWindow), VMSTATE_UINT64(address, SrepWindow),
         VMSTATE_UINT32(size, SrepWindow), VMSTATE_UINT32(access, SrepWindow),
         VMSTATE_UINT32(source, SrepWindow));

DESCRIBE(vmstate_request, "rapidio-endpoint/request",
         VMSTATE_UINT8(op, SrepRequest), VMSTATE_UINT8(member, SrepRequest),
         VMSTATE_UINT8(tid, SrepRequest), VMSTATE_UINT8(sec_tid, SrepRequest),
         VMSTATE_UINT32(sec_id, SrepRequest), PATH(SrepRequest),
         VMSTATE_UINT32(address, SrepRequest),
         VMSTATE_UINT8(bytes, SrepRequest), VMSTATE_BUFFER(data, SrepRequest));

DESCRIBE(
    vmstate_entry, "rapidio-endpoint/home-entry",
    VMSTATE_BOOL(used, SrepHomeEntry), VMSTATE_BOOL(forwarded, SrepHomeEntry),
    VMSTATE_UINT8(tid, SrepHomeEntry), VMSTATE_UINT16(awaited, SrepHomeEntry),
    VMSTATE_INT64(deadline, SrepHomeEntry),
    VMSTATE_STRUCT(request, SrepHomeEntry, 0, vmstate_request, SrepRequest));

DESCRIBE(vmstate_line, "rapidio-endpoint/line", VMSTATE_UINT8(state, SrepLine),
         VMSTATE_UINT32(offset, SrepLine), VMSTATE_BUFFER(data, SrepLine));

DESCRIBE(vmstate_shared, "rapidio-endpoint/shared",
         VMSTATE_UINT32(control, SrepShared),
         VMSTATE_UINT32(status, SrepShared), VMSTATE_UINT32(size, SrepShared),
         VMSTATE_UINT32(hold_us, SrepShared), VMSTATE_UINT64(home, SrepShared),
         VMSTATE_UINT32_ARRAY(members, SrepShared, SREP_SHARED_MEMBERS),
         VMSTATE_UINT32(probed, SrepShared), VMSTATE_BOOL(stored, SrepShared),
         VMSTATE_BOOL(reserved, SrepShared),
         VMSTATE_UINT32(reserved_granule, SrepShared),
         VMSTATE_INT64(held_until, SrepShared),
         VMSTATE_UINT8(next_home_tid, SrepShared),
         VMSTATE_UINT8(next_cpu_tid, SrepShared),
         VMSTATE_STRUCT_ARRAY(entries, SrepShared, SREP_HOME_ENTRIES, 0,
                              vmstate_entry, SrepHomeEntry),
         VMSTATE_UINT32(deferred_count, SrepShared),
         VMSTATE_STRUCT_ARRAY(deferred, SrepShared, SREP_DEFERRED, 0,
                              vmstate_request, SrepRequest));

static bool slots_are_valid(const SrepWork *work)
{
    const SrepSendDescriptor *d = &work->descriptor;
    uint32_t length = MAX(d->length, sizeof(uint32_t));
    unsigned operation = BP_GET(SREP_SEND_OPERATION, d->control);
    bool has_length =
        operation < SREP_GET_REGISTER || operation > SREP_DOORBELL;

    for (unsigned slot = 0; slot < SREP_SLOTS; slot++) {
        if (((work->unanswered | work->to_resend) & BP_BIT64(slot)) &&
            (work->offsets[slot] >= (has_length ? d->length : 1) ||
             work->sizes[slot] > MIN(length, SRIO_MAX_PAYLOAD))) {
            return false;
        }
    }
    if (has_length && work->sent > d->length) {
        return false;
    }
    if (operation == SREP_STREAM) {
        return work->sent < d->length;
    }
    /* An atomic is never sent in parts. */
    if (operation >= SREP_ATOMIC_SET && operation <= SREP_ATOMIC_COMPARE_SWAP) {
        return !work->to_resend && work->sent % d->length == 0;
    }
    return true;
}

static const char *check_work(const SrepSender *sender)
{
    const SrepWork *work = &sender->work;

    if (!work->active) {
        return NULL;
    }
    return unless(sender->ring.head != sender->ring.tail &&
                      !srep_check_flow(work->path.flow) &&
                      !srep_check_descriptor(work),
                  "a descriptor under way")
               ?: unless(work->failure <= SREP_RETRIED_OUT &&
                             slots_are_valid(work),
                         "a descriptor's progress");
}

static const char *check_sender(const SrepSender *sender)
{
    const SrepTraffic *traffic = &sender->traffic;

    return unless(ring_is_valid(&sender->ring), "a send ring")
           ?: unless(!srep_check_flow(sender->flow) &&
                     !srep_check_flow(sender->asking.path.flow),
                     "a ring's flow")
           ?: unless(sender->tag < SREP_LETTERS, "a ring's tag")
           ?: unless(sender->wait <= SREP_WAIT_CREDIT, "what a ring waits for")
           ?: unless(traffic->rate && traffic->peak &&
                     traffic->unit < SRIO_TM_UNITS &&
                     is_saved_time(traffic->rate_due) &&
                     is_saved_time(traffic->reported_at),
                     "a ring's traffic management")
           ?: check_work(sender);
}

/* Of a packet that came, which may have any priority. */
static bool is_path(const SrepPath *path)
{
    return BP_GET(SREP_FLOW_TT, path->flow) <= SRIO_TT_32 &&
           BP_GET(SREP_FLOW_VC, path->flow) < SRIO_VCS;
}

static bool context_is_valid(const SrepContext *context)
{
    bool for_streams = context->inbox % SREP_QUEUES == SREP_QUEUE_STREAMS;
    size_t received = for_streams
                          ? context->length
                          : ctpop16(context->segments) * SRIO_MAX_PAYLOAD;

    if (!context->used) {
        return !context->assembling && !context->has_buffer && !context->grant;
    }
    return context->inbox < SREP_INBOXES && is_path(&context->path) &&
           context->letter < SREP_LETTERS && context->length <= received &&
           context->length <= srep_context_room(context) &&
           (for_streams || (context->assembling && !context->grant));
}

static bool directory_is_valid(const Srep *s)
{
    FOREACH_ENTRY(entry, s->directory, SREP_MAX_GRANULES) {
        unsigned copies = ctpop32(*entry & SREP_PROBE_SHARERS);
        unsigned state = *entry / BP_LOWEST(SREP_PROBE_STATE);

        if (state > SREP_MODIFIED || !state != !copies ||
            (state == SREP_MODIFIED && copies > 1)) {
            return false;
        }
    }
    return true;
}

/* Our own CPU's access cannot have been under way. */
static bool request_is_valid(const Srep *s, const SrepRequest *request)
{
    return srep_request_is_valid(s, request) && is_path(&request->path) &&
           request->member != srep_self(s);
}

static const char *check_shared(const Srep *s)
{
    const SrepShared *shared = &s->shared;

    if (srep_check_shared_control(shared->control) ||
        shared->size > SREP_SHARED_PART || shared->size % SREP_GRANULE ||
        shared->hold_us > SREP_MAX_HOLD_US ||
        shared->probed >= SREP_SHARED_RESERVED) {
        return "shared memory's registers";
    }
    if (shared->next_home_tid >= SREP_HOME_TIDS ||
        shared->deferred_count > SREP_DEFERRED) {
        return "the home's counts";
    }
    FOREACH_ENTRY(request, shared->deferred, shared->deferred_count) {
        if (!request_is_valid(s, request)) {
            return "a deferred request";
        }
    }
    FOREACH_ENTRY(entry, shared->entries, SREP_HOME_ENTRIES) {
        if (entry->used && (!request_is_valid(s, &entry->request) ||
                            !srep_is_for_home(&entry->request))) {
            return "a request at the home";
        }
    }
    FOREACH_ENTRY(line, s->lines, s->line_count) {
        if (line->state > SREP_MODIFIED ||
            line->offset >= SREP_SHARED_RESERVED ||
            (line->state && line != srep_line_for((Srep *)s, line->offset))) {
            return "a cache line";
        }
    }
    return unless(!srep_shares(s) || directory_is_valid(s), "the directory");
}

static const char *check_senders(const Srep *s)
{
    const char *damage = NULL;
    uint32_t turns = 0;

    for (unsigned i = 0; i < SREP_SEND_RINGS; i++) {
        damage = damage ?: check_sender(&s->senders[i]);
        turns |= s->turns[i] < SREP_SEND_RINGS ? BP_BIT(s->turns[i]) : 0;
    }
    return damage
               ?: unless(turns == BP_BIT(SREP_SEND_RINGS) - 1,
                         "the rings' turns");
}

static const char *check_receiver(const Srep *s)
{
    FOREACH_ENTRY(inbox, s->inboxes, SREP_INBOXES) {
        if (!ring_is_valid(&inbox->ring)) {
            return "a receive ring";
        }
    }
    FOREACH_ENTRY(context, s->contexts, s->context_count) {
        if (!context_is_valid(context)) {
            return "a context";
        }
    }
    FOREACH_ENTRY(held, s->held, SREP_HELD_FLOWS) {
        if (held->inbox >= SREP_INBOXES || !is_saved_time(held->stopped_at) ||
            (held->xoffs && !is_path(&held->path))) {
            return "a stopped flow";
        }
    }
    FOREACH_ENTRY(window, s->windows, SREP_WINDOWS) {
        if ((window->base | window->address) % SRIO_DWORD) {
            return "a window";
        }
    }
    return NULL;
}

static const char *check_registers(const Srep *s)
{
    return unless(srep_streaming_is_valid(s->streaming), "STREAMING")
           ?: unless(BP_GET(SREP_SELECT_SHIFT, s->select) +
                     BP_GET(SREP_SELECT_BITS, s->select) <= 32, "SELECT")
           ?: unless(s->retry_limit <= SREP_MAX_RETRY_LIMIT, "RETRY_LIMIT")
           ?: unless(s->xoff_timeout_ms &&
                     s->xoff_timeout_ms <= SREP_MAX_XOFF_TIMEOUT,
                     "XOFF_TIMEOUT")
           ?: unless(is_saved_time(s->link_changed_at), "the link's time");
}

static int pre_load(void *opaque)
{
    srep_clear(opaque);
    return 0;
}

static int post_load(void *opaque, int version)
{
    Srep *s = opaque;
    const char *damage = check_registers(s) ?: check_senders(s)
                         ?: check_receiver(s) ?: check_shared(s);

    if (damage) {
        srep_clear(s);
    } else {
        timer_mod_ns(s->timer, 0);
    }
    return saved_state_verdict(DEVICE(s), damage);
}

static bool shares(void *opaque, int version)
{
    return srep_shares(opaque);
}

static const VMStateField fields[] = {
    VMSTATE_CARD(parent_obj, card, Srep),
    VMSTATE_STRUCT(srio, Srep, 1, vmstate_srio_device, SrioDevice),
    VMSTATE_UINT32_EQUAL(context_count, Srep, "'contexts' differs"),
    VMSTATE_UINT32_EQUAL(line_count, Srep, "'cache-lines' differs"),
    VMSTATE_UINT32(streaming, Srep),
    VMSTATE_UINT32(select, Srep),
    VMSTATE_UINT32(retry_limit, Srep),
    VMSTATE_UINT32(xoff_timeout_ms, Srep),
    VMSTATE_UINT32_ARRAY(counts, Srep, SREP_COUNTS),
    VMSTATE_BOOL(link_up, Srep),
    VMSTATE_INT64(link_changed_at, Srep),
    VMSTATE_STRUCT_ARRAY(senders, Srep, SREP_SEND_RINGS, 0, vmstate_sender,
                         SrepSender),
    VMSTATE_UINT8_ARRAY(turns, Srep, SREP_SEND_RINGS),
    VMSTATE_STRUCT_ARRAY(inboxes, Srep, SREP_INBOXES, 0, vmstate_inbox,
                         SrepInbox),
    VMSTATE_STRUCT_VARRAY_UINT32(contexts, Srep, context_count, 0,
                                 vmstate_context, SrepContext),
    VMSTATE_STRUCT_ARRAY(windows, Srep, SREP_WINDOWS, 0, vmstate_window,
                         SrepWindow),
    VMSTATE_STRUCT_ARRAY(held, Srep, SREP_HELD_FLOWS, 0, vmstate_held,
                         SrepHeldFlow),
    VMSTATE_STRUCT_ARRAY(destinations, Srep, SREP_DESTINATIONS, 0,
                         vmstate_destination, SrepDestination),
    VMSTATE_STRUCT(shared, Srep, 0, vmstate_shared, SrepShared),
    VMSTATE_STRUCT_VARRAY_POINTER_UINT32(lines, Srep, line_count, vmstate_line,
                                         SrepLine),
    { .name = "directory",
      .field_exists = shares,
      .num = SREP_MAX_GRANULES,
      .info = &vmstate_info_uint32,
      .size = sizeof(uint32_t),
      .flags = VMS_ARRAY,
      .offset = offsetof(Srep, directory) },
    VMSTATE_END_OF_LIST(),
};

const VMStateDescription vmstate_rapidio_endpoint = {
    .name = TYPE_RAPIDIO_ENDPOINT,
    .version_id = 1,
    .minimum_version_id = 1,
    .pre_load = pre_load,
    .post_load = post_load,
    .fields = fields,
};
