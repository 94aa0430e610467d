/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * mlink's saved state. A restored link goes down before the VM runs, which ends
 * every connection, so only operations are saved: their retries carry on.
 */
#include "qemu/osdep.h"
#include "hw/backplane/common/vmstate.h"
#include "hw/backplane/mlink/internal.h"

/* clang-format off */
DESCRIBE(vmstate_unit, "mlink/unit",
    VMSTATE_UINT64(scan, MlinkUnitState),
    VMSTATE_UINT32(configuration, MlinkUnitState),
    VMSTATE_UINT8(perror, MlinkUnitState));

DESCRIBE(vmstate_net_out, "mlink/net-out",
    VMSTATE_UINT64(in_buf, MlinkNetOut),
    VMSTATE_UINT64(out_buf, MlinkNetOut),
    VMSTATE_UINT64(status_ptr, MlinkNetOut),
    VMSTATE_UINT32(remote_address, MlinkNetOut),
    VMSTATE_UINT32(remote_window, MlinkNetOut),
    VMSTATE_UINT32(route, MlinkNetOut));

DESCRIBE(vmstate_sender, "mlink/sender",
    VMSTATE_UINT32(route, MlinkSender),
    VMSTATE_UINT32(operation, MlinkSender),
    VMSTATE_UINT8(candidates, MlinkSender),
    VMSTATE_UINT8(source, MlinkSender),
    VMSTATE_UINT32(sequence, MlinkSender),
    VMSTATE_UINT8(phase, MlinkSender),
    VMSTATE_UINT8(attempts, MlinkSender),
    VMSTATE_UINT8(problem, MlinkSender),
    VMSTATE_BOOL(success, MlinkSender),
    VMSTATE_BOOL(aborted, MlinkSender),
    VMSTATE_UINT32(status_bytes, MlinkSender),
    VMSTATE_UINT8(unit, MlinkSender),
    VMSTATE_UINT32(tag, MlinkSender),
    VMSTATE_INT64(started, MlinkSender),
    VMSTATE_INT64(deadline, MlinkSender),
    VMSTATE_TIMER_PTR(timer, MlinkSender));

DESCRIBE(vmstate_net_in, "mlink/net-in",
    VMSTATE_UINT64_ARRAY(queue, MlinkNetIn, MLINK_QUEUE_SLOTS),
    VMSTATE_UINT8(head, MlinkNetIn),
    VMSTATE_UINT8(tail, MlinkNetIn),
    VMSTATE_UINT32(next_high, MlinkNetIn),
    VMSTATE_UINT32(buffer_size, MlinkNetIn),
    VMSTATE_UINT8(last_problem, MlinkNetIn),
    VMSTATE_BOOL(success, MlinkNetIn),
    VMSTATE_BOOL(owes_reset, MlinkNetIn));

DESCRIBE(vmstate_window, "mlink/window",
    VMSTATE_UINT64(base, MlinkWindow),
    VMSTATE_UINT32(size, MlinkWindow),
    VMSTATE_UINT32(access, MlinkWindow));

DESCRIBE(vmstate_history, "mlink/history",
    VMSTATE_UINT64(incarnation, MlinkHistory),
    VMSTATE_UINT32(sequence, MlinkHistory),
    VMSTATE_BOOL(delivered, MlinkHistory));

DESCRIBE(vmstate_source, "mlink/source",
    VMSTATE_STRUCT(latest, MlinkSource, 0, vmstate_history, MlinkHistory),
    VMSTATE_STRUCT(other, MlinkSource, 0, vmstate_history, MlinkHistory));

DESCRIBE(vmstate_link, "mlink/link",
    VMSTATE_UINT64(counts.tx_packets, MlinkLink),
    VMSTATE_UINT64(counts.rx_packets, MlinkLink),
    VMSTATE_UINT64(counts.errors, MlinkLink),
    VMSTATE_UINT64(counts.retries, MlinkLink),
    VMSTATE_UINT64(counts.tx_dropped, MlinkLink));

DESCRIBE(vmstate_counts, "mlink/counts",
    VMSTATE_STRUCT_ARRAY(links, Mlink, MLINK_LINKS, 0, vmstate_link, MlinkLink),
    VMSTATE_UINT64(progress, Mlink));
/* clang-format on */

static const char *check_sender(const Mlink *s)
{
    const MlinkSender *tx = &s->sender;

    return unless(tx->phase <= MLINK_SEND_BACK_OFF, "the sender's phase")
           ?: unless(tx->unit < MLINK_LINKS &&
                     tx->candidates < BP_BIT(MLINK_LINKS) &&
                     (tx->candidates || !mlink_is_sending(s)),
                     "the sender's net-out")
           ?: unless(tx->attempts < UINT8_MAX || !mlink_is_sending(s),
                     "the sender's attempts")
           ?: unless(tx->problem < MLINK_PROBLEM_COUNT, "the sender's problem")
           ?: unless(is_saved_time(tx->started) && is_saved_time(tx->deadline),
                     "the sender's times");
}

static const char *check_net_in(const MlinkNetIn *in)
{
    return unless(in->head < MLINK_QUEUE_SLOTS && in->tail < MLINK_QUEUE_SLOTS,
                  "a net-in's queue")
               ?: unless(in->last_problem < MLINK_PROBLEM_COUNT,
                         "a net-in's problem");
}

static const char *check(const Mlink *s)
{
    const char *damage = NULL;

    for (unsigned link = 0; link < MLINK_LINKS; link++) {
        damage = damage ?: check_net_in(&s->net_ins[link]);
    }
    for (unsigned unit = 0; unit < MLINK_UNITS; unit++) {
        damage = damage
                     ?: unless(s->units[unit].perror <= MLINK_PERROR_DMA,
                               "a processor error");
    }
    return damage ?: check_sender(s)
           ?: unless(mlink_tap_is_valid(&s->tap), "the test-access port")
           ?: unless(is_saved_time(s->reset_time), "the time of its reset");
}

static int mlink_post_load(void *opaque, int version)
{
    Mlink *s = opaque;

    for (unsigned link = 0; link < MLINK_LINKS; link++) {
        s->net_ins[link].connection = (MlinkConnection){};
        s->net_outs[link].drop_unsent = false;
    }
    mlink_net_out_forget_attempt(&s->sender);
    s->restored = true;
    return saved_state_verdict(DEVICE(s), check(s));
}

static const VMStateField mlink_fields[] = {
    VMSTATE_CARD(parent_obj, card, Mlink),
    VMSTATE_UINT32(control, Mlink),
    VMSTATE_INT64(reset_time, Mlink),
    VMSTATE_UINT8(tap.state, Mlink),
    VMSTATE_UINT8(tap.instruction, Mlink),
    VMSTATE_UINT64(tap.shift, Mlink),
    VMSTATE_STRUCT_ARRAY(units, Mlink, MLINK_UNITS, 0, vmstate_unit,
                         MlinkUnitState),
    VMSTATE_STRUCT_ARRAY(net_outs, Mlink, MLINK_LINKS, 0, vmstate_net_out,
                         MlinkNetOut),
    VMSTATE_STRUCT(sender, Mlink, 0, vmstate_sender, MlinkSender),
    VMSTATE_STRUCT_ARRAY(net_ins, Mlink, MLINK_LINKS, 0, vmstate_net_in,
                         MlinkNetIn),
    VMSTATE_STRUCT_ARRAY(windows, Mlink, MLINK_WINDOWS, 0, vmstate_window,
                         MlinkWindow),
    VMSTATE_UINT64(random, Mlink),
    VMSTATE_UINT64(incarnation, Mlink),
    VMSTATE_UINT32(reset_record, Mlink),
    VMSTATE_STRUCT_ARRAY(sources, Mlink, MLINK_NODES, 0, vmstate_source,
                         MlinkSource),
    VMSTATE_END_OF_LIST(),
};

const VMStateDescription vmstate_mlink = {
    .name = TYPE_MLINK,
    .version_id = 1,
    .minimum_version_id = 1,
    .post_load = mlink_post_load,
    .fields = mlink_fields,
    .subsections = SUBSECTIONS(&vmstate_counts),
};
