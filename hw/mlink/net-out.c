/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The two net-outs: one operation at a time, tried until it gets through. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "backplane/random.h"
#include "hw/backplane/mlink/internal.h"
#include "hw/backplane/trace.h"
#include "system/runstate.h"

#define BOTH_NET_OUTS BP_MASK(MLINK_LINKS - 1, 0)

static int64_t now(void)
{
    return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

/* The timer may ring early: moving it for every frame would cost more. */
static void set_deadline(Mlink *s, int64_t after_ns)
{
    s->sender.deadline = now() + after_ns;
    timer_mod_anticipate(s->sender.timer, s->sender.deadline);
}

static void note_progress(Mlink *s)
{
    set_deadline(s, (int64_t)s->timeout_ms * SCALE_MS);
}

static bool is_connected(const MlinkSender *tx)
{
    return tx->phase == MLINK_SEND_MESSAGE ||
           tx->phase == MLINK_SEND_AWAIT_REPLY;
}

static enum MlinkOffload offload_mode(const Mlink *s)
{
    return BP_GET(MLINK_CONFIGURATION_OFFLOAD,
                  s->units[s->sender.unit].configuration);
}

static void dma_failed(Mlink *s, unsigned pointer, uint64_t address)
{
    unsigned unit = s->sender.unit;

    mlink_processor_error(s, unit, MLINK_PERROR_DMA, MLINK_UNIT(unit) + pointer,
                          "no DMA at 0x%" PRIx64
                          ": not mapped RAM, or bus mastering is off",
                          address);
}

/* A net-out with a live link wins. */
unsigned mlink_bidders(const Mlink *s)
{
    unsigned live = 0;

    for (unsigned unit = 0; unit < MLINK_LINKS; unit++) {
        live |= mlink_link_is_up(s, unit) ? BP_BIT(unit) : 0;
    }
    return (live & s->sender.candidates) ?: s->sender.candidates;
}

/* Of two bidders, one that has not just failed. */
static unsigned arbitrate(Mlink *s)
{
    MlinkSender *tx = &s->sender;
    unsigned bidders = mlink_bidders(s);

    if (bidders != BOTH_NET_OUTS) {
        return ctz32(bidders);
    }
    return tx->attempts ? !tx->unit : bp_random(&s->random) % MLINK_LINKS;
}

void mlink_net_out_forget_attempt(MlinkSender *tx)
{
    tx->opened = false;
    tx->answered = false;
    tx->unheard = false;
    tx->sent = 0;
    tx->received = 0;
    tx->reply = (MlinkReply){};
    tx->stage = 0;
    tx->cut_off = false;
    tx->reports = 0;
}

static void start_attempt(Mlink *s)
{
    MlinkSender *tx = &s->sender;

    tx->unit = arbitrate(s);
    tx->phase = MLINK_SEND_MESSAGE;
    tx->tag = BP_PUT(METRO_TAG_SERIAL, tx->tag + 1);
    if (mlink_network(s, tx->unit)) {
        tx->tag |= BP_PUT(METRO_TAG_DUMMIES, mlink_dummy_cycles(s, tx->unit));
    }
    tx->started = now();
    mlink_net_out_forget_attempt(tx);
    note_progress(s);
    if (tx->attempts) {
        s->links[tx->unit].counts.retries++;
        pmon_count(&s->pmon, PMON_EVENT_RETRIES, PMON_MLINK_RETRY(tx->unit), 1);
    }
    trace_mlink_attempt(device_label(DEVICE(s)), tx->unit, tx->operation,
                        tx->attempts + 1);
}

void mlink_launch(Mlink *s, unsigned unit, uint32_t operation)
{
    MlinkSender *tx = &s->sender;
    unsigned wanted = BP_BIT(unit);

    if (unit == MLINK_NET_OUT_BOTH) {
        wanted = tx->route & MLINK_ROUTE_RANDOM
                     ? BOTH_NET_OUTS
                     : BP_BIT(BP_GET(MLINK_ROUTE_UNIT, tx->route));
    }
    tx->operation = operation;
    tx->attempts = 0;
    tx->status_bytes = 0;
    tx->problem = MLINK_PROBLEM_NONE;
    tx->success = false;
    tx->aborted = false;
    tx->candidates = 0;
    for (unsigned i = 0; i < MLINK_LINKS; i++) {
        s->units[i].complaints = 0;
        if (s->links[i].port && (s->units[i].scan & MLINK_SCAN_ENABLE)) {
            tx->candidates |= wanted & BP_BIT(i);
        }
    }
    if (!tx->candidates) {
        mlink_processor_error(s, unit, MLINK_PERROR_NO_UNIT,
                              MLINK_UNIT(unit) + MLINK_OPERATION,
                              "no net-out that may serve it has a link and is "
                              "enabled in its scan register");
        card_irq_raise(&s->card, MLINK_IRQ_DONE);
        return;
    }
    /*
     * After a restore, peers may remember later numbers than the saved one.
     * And they can only order numbers that are within half the range.
     */
    if (++tx->sequence > INT32_MAX || s->restored) {
        s->restored = false;
        s->incarnation = qemu_clock_get_ns(QEMU_CLOCK_HOST);
        tx->sequence &= INT32_MAX;
    }
    start_attempt(s);
    tx->source = BP_GET(MLINK_SCAN_NODE, s->units[tx->unit].scan);
}

/* Frees the far net-in from a connection that we are leaving half done. */
static void drop_connection(Mlink *s)
{
    MlinkSender *tx = &s->sender;

    if (is_connected(tx) && tx->opened && mlink_link_is_up(s, tx->unit)) {
        s->net_outs[tx->unit].drop_tag = tx->tag;
        s->net_outs[tx->unit].drop_unsent = true;
    }
}

static void end_operation(Mlink *s)
{
    s->sender.phase = MLINK_SEND_IDLE;
    card_irq_raise(&s->card, MLINK_IRQ_DONE);
}

void mlink_net_out_cancel(Mlink *s)
{
    drop_connection(s);
    s->sender.phase = MLINK_SEND_IDLE;
}

void mlink_net_out_abort(Mlink *s)
{
    if (mlink_is_sending(s)) {
        drop_connection(s);
        s->sender.aborted = true;
        end_operation(s);
    }
}

static bool offload_status(Mlink *s, enum MlinkProblem problem)
{
    MlinkSender *tx = &s->sender;
    enum MlinkOffload mode = offload_mode(s);
    uint64_t address = s->net_outs[tx->unit].status_ptr + tx->status_bytes;
    size_t size = (mode == MLINK_OFFLOAD_CHECKSUMS ? 2 : 1) * MLINK_DWORD;
    uint64_t cycles = (uint64_t)(now() - tx->started) / MLINK_CYCLE_NS;
    uint64_t record[2];

    if (mode == MLINK_OFFLOAD_NO_STATUS ||
        (mode == MLINK_OFFLOAD_FAIL_STATUS && problem == MLINK_PROBLEM_NONE)) {
        return true;
    }
    record[0] =
        cpu_to_le64(BP_PUT(MLINK_STATUS_PROBLEM, problem) |
                    BP_PUT(MLINK_STATUS_CUT_OFF, tx->cut_off) |
                    BP_PUT(MLINK_STATUS_STAGE, tx->stage) |
                    BP_PUT(MLINK_STATUS_UNIT, tx->unit) |
                    BP_PUT(MLINK_STATUS_ANSWERED, tx->answered) |
                    BP_PUT(MLINK_STATUS_FAR_UNIT, tx->reply.net_in) |
                    BP_PUT(MLINK_STATUS_DUPLICATE, tx->reply.duplicate) |
                    BP_PUT(MLINK_STATUS_FAR_NODE, tx->reply.node) |
                    BP_PUT(MLINK_STATUS_ATTEMPT, tx->attempts + 1) |
                    BP_PUT(MLINK_STATUS_CYCLES, MIN(cycles, UINT32_MAX)));
    record[1] =
        cpu_to_le64(tx->reports | BP_PUT(MLINK_CHECKSUMS_FAR,
                                         le32_to_cpu(tx->reply.checksum)));
    if (!card_dma_write(&s->parent_obj, address, record, size)) {
        dma_failed(s, MLINK_STATUS_PTR, address);
        return false;
    }
    tx->status_bytes += size;
    return true;
}

static void finish_attempt(Mlink *s, enum MlinkProblem problem)
{
    MlinkSender *tx = &s->sender;
    uint64_t scan = s->units[tx->unit].scan;
    int64_t backoff_us = BP_GET(MLINK_SCAN_BACKOFF, scan)
                         << MIN(tx->attempts, MLINK_BACKOFF_DOUBLINGS);

    trace_mlink_attempt_done(device_label(DEVICE(s)), tx->unit, problem);
    tx->phase = MLINK_SEND_BACK_OFF;
    if (problem == MLINK_PROBLEM_NO_REPLY) {
        pmon_count(&s->pmon, PMON_EVENT_ERRORS, PMON_MLINK_ERROR_NO_REPLY, 1);
    }
    if (!offload_status(s, problem)) {
        return;
    }
    tx->attempts++;
    tx->problem = problem;

    if (problem == MLINK_PROBLEM_NONE) {
        tx->success = true;
        s->progress++;
        end_operation(s);
    } else if (problem >= MLINK_PROBLEM_DENIED ||
               tx->attempts >= BP_GET(MLINK_SCAN_TRIALS, scan)) {
        s->links[tx->unit].counts.tx_dropped++;
        pmon_count(&s->pmon, PMON_EVENT_ERRORS, PMON_MLINK_ERROR_FAILED, 1);
        end_operation(s);
    } else if (backoff_us) {
        set_deadline(s, backoff_us * SCALE_US);
    } else {
        start_attempt(s);
    }
}

static void give_up_attempt(Mlink *s, enum MlinkProblem problem)
{
    drop_connection(s);
    finish_attempt(s, problem);
}

/* A stopped VM does no DMA, so the status then waits for the timer. */
static void lose_link(Mlink *s)
{
    if (runstate_is_running()) {
        finish_attempt(s, MLINK_PROBLEM_LINK_DOWN);
    } else {
        s->sender.phase = MLINK_SEND_AWAIT_REPLY;
        set_deadline(s, 0);
    }
}

static size_t put_header(Mlink *s, uint8_t *to)
{
    const MlinkSender *tx = &s->sender;
    const MlinkNetOut *out = &s->net_outs[tx->unit];
    bool invokes = BP_GET(MLINK_OPERATION_OP, tx->operation) >= MLINK_OP_INVOKE;
    MlinkMessage message = {
        .operation = cpu_to_le32(tx->operation),
        .address = cpu_to_le32(out->remote_address &
                               (invokes ? MLINK_HANDLER_ADDRESS : UINT32_MAX)),
        .window = cpu_to_le32(out->remote_window),
        .sequence = cpu_to_le32(tx->sequence),
        .incarnation = cpu_to_le64(s->incarnation),
        .source = tx->source,
    };

    memcpy(to, &message, sizeof(message));
    return sizeof(message);
}

static void send_next_frame(Mlink *s)
{
    MlinkSender *tx = &s->sender;
    uint32_t left = mlink_message_bytes(tx->operation) - tx->sent;
    uint32_t count = MIN(left, MLINK_FRAME_DATA);
    uint64_t address = s->net_outs[tx->unit].out_buf + tx->sent;
    MlinkFrame frame = { count == left ? MLINK_FRAME_LAST : 0, tx->tag };

    if (!tx->opened) {
        tx->checked = offload_mode(s) == MLINK_OFFLOAD_CHECKSUMS;
        if (mlink_network(s, tx->unit)) {
            /* Wrong counts shift the bytes, which takes a real CRC to see. */
            tx->checked |= !mlink_check_counts(s, tx->unit);
            frame.lead = mlink_put_routing_words(s, tx->unit);
        }
        frame.type |= MLINK_FRAME_FIRST;
        frame.length = put_header(s, s->frame + frame.lead);
    }
    if (!mlink_add_data(s, &frame, address, count)) {
        dma_failed(s, MLINK_OUT_BUF, address);
        return;
    }
    frame.checked = tx->checked;
    mlink_send(s, tx->unit, &frame);
    if (!tx->opened) {
        pmon_count(&s->pmon, PMON_EVENT_PACKETS, PMON_TX, 1);
    }
    pmon_count(&s->pmon, PMON_EVENT_BYTES, PMON_TX, count);
    s->progress += tx->opened && !tx->attempts;
    tx->opened = true;
    tx->sent += count;
    note_progress(s);
    if (count == left && tx->unheard) {
        finish_attempt(s, MLINK_PROBLEM_NO_REPLY);
    } else if (count == left) {
        tx->phase = MLINK_SEND_AWAIT_REPLY;
    }
}

bool mlink_net_out_step(Mlink *s)
{
    MlinkSender *tx = &s->sender;

    for (unsigned unit = 0; unit < MLINK_LINKS; unit++) {
        MlinkNetOut *out = &s->net_outs[unit];

        if (out->drop_unsent && port_can_send(s->links[unit].port)) {
            MlinkFrame drop = { MLINK_FRAME_DROP, out->drop_tag };

            out->drop_unsent = false;
            mlink_send(s, unit, &drop);
            return true;
        }
    }
    if (tx->phase != MLINK_SEND_MESSAGE) {
        return false;
    }
    if (!mlink_link_is_up(s, tx->unit)) {
        lose_link(s);
    } else if (mlink_can_send(s, tx->unit, &tx->stalled)) {
        send_next_frame(s);
    } else {
        return false;
    }
    return true;
}

static void accept_reply_data(Mlink *s, const MlinkPayload *payload, bool last)
{
    MlinkSender *tx = &s->sender;
    uint32_t left = mlink_reply_bytes(tx->operation) - tx->received;
    uint64_t address = s->net_outs[tx->unit].in_buf + tx->received;

    /* An empty frame that is not the last would let a peer stall us for ever.
     */
    if (tx->phase != MLINK_SEND_AWAIT_REPLY || payload->length > left ||
        (last ? payload->length != left : !payload->length)) {
        give_up_attempt(s, MLINK_PROBLEM_BAD_REPLY);
        return;
    }
    if (!card_dma_write(&s->parent_obj, address, payload->data,
                        payload->length)) {
        dma_failed(s, MLINK_IN_BUF, address);
        return;
    }
    pmon_count(&s->pmon, PMON_EVENT_BYTES, PMON_RX, payload->length);
    tx->received += payload->length;
    if (last) {
        finish_attempt(s, MLINK_PROBLEM_NONE);
    } else {
        s->progress += !tx->attempts;
        note_progress(s);
    }
}

static bool open_reply(Mlink *s, PortFrame frame, MlinkReply *reply,
                       MlinkPayload *payload)
{
    unsigned link = s->sender.unit;

    if (mlink_network(s, link) && (frame.type & MLINK_FRAME_FIRST) &&
        !mlink_take_reports(s, link, &frame)) {
        return false;
    }
    return mlink_open_frame(s, link, &frame, reply, sizeof(*reply), payload);
}

void mlink_net_out_receive(Mlink *s, unsigned link, const PortFrame *frame)
{
    MlinkSender *tx = &s->sender;
    bool first = frame->type & MLINK_FRAME_FIRST;
    MlinkReply reply = tx->reply;
    MlinkPayload payload;

    if (!is_connected(tx) || link != tx->unit || frame->tag != tx->tag) {
        return;
    }
    if (frame->type & MLINK_FRAME_DROP) {
        enum MlinkProblem problem = mlink_network(s, link)
                                        ? mlink_take_drop(s, link, frame)
                                        : MLINK_PROBLEM_DROPPED;

        if (problem) {
            finish_attempt(s, problem);
        }
    } else if (frame->flags & CABLE_FLAG_LOST) {
        give_up_attempt(s, MLINK_PROBLEM_NO_REPLY);
    } else if (!open_reply(s, *frame, &reply, &payload) ||
               first == tx->answered || reply.problem >= MLINK_PROBLEM_COUNT) {
        give_up_attempt(s, MLINK_PROBLEM_BAD_REPLY);
    } else {
        tx->answered = true;
        tx->reply = reply;
        if (reply.problem != MLINK_PROBLEM_NONE) {
            finish_attempt(s, reply.problem);
        } else {
            accept_reply_data(s, &payload, frame->type & MLINK_FRAME_LAST);
        }
    }
}

void mlink_net_out_link_down(Mlink *s, unsigned link)
{
    s->net_outs[link].drop_unsent = false;
    if (is_connected(&s->sender) && s->sender.unit == link) {
        lose_link(s);
    }
}

void mlink_net_out_timer(void *opaque)
{
    Mlink *s = opaque;
    MlinkSender *tx = &s->sender;

    /* On a busy host the reply may be here, and only not read yet. */
    mlink_poll(s);
    if (!mlink_is_sending(s)) {
        return;
    }
    if (now() < tx->deadline) {
        timer_mod(tx->timer, tx->deadline);
    } else if (tx->phase == MLINK_SEND_BACK_OFF) {
        start_attempt(s);
    } else {
        give_up_attempt(s, mlink_link_is_up(s, tx->unit)
                               ? MLINK_PROBLEM_NO_REPLY
                               : MLINK_PROBLEM_LINK_DOWN);
    }
    mlink_run(s);
}
