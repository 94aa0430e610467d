/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Saved state of cable, ht-link, mlink, pmon and metro: sound, old and damaged.
 */
#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "lib/metro.h"
#include "lib/pmon.h"
#include "lib/restore.h"

#define LENGTH    (256 * KiB)
#define SLOW_RATE "8000000000"

#define NOT_A_CHANCE 0x4000000000000000 /* 2.0 */

static Node sender, receiver;
static Unit counters;
static Network *net;

static bool is_receiving(void)
{
    return !(card_read(receiver.mlink, IN_UNIT(0, STATE)) &
             card_read(receiver.mlink, IN_UNIT(1, STATE)) & MLINK_STATE_WAIT);
}

static void start_write(void)
{
    mlink_set_retries(sender.mlink, BP_MAX(MLINK_SCAN_TRIALS), 1);
    vm_fill(sender.vm, MLINK_OUT_AREA, LENGTH, 1);
    mlink_launch(sender.mlink, MLINK_OP_WRITE, 1, LENGTH);
    AWAIT_STEPPING(10 * SCALE_US, is_receiving());
    g_assert_false(mlink_state(sender.mlink, MLINK_STATE_WAIT));
}

static void finish_write(void)
{
    AWAIT_STEPPING(10 * SCALE_US, mlink_state(sender.mlink, MLINK_STATE_WAIT));
    g_assert_cmpint(mlink_finish(sender.mlink), ==, MLINK_PROBLEM_NONE);
    vm_assert_filled(receiver.vm, MLINK_WINDOW_AREA, LENGTH, 1);
    assert_write_crosses(&receiver, &sender, 64);
}

static void stir(void)
{
    mlink_launch(receiver.mlink, MLINK_OP_INVOKE, 0, 1000);
    mlink_launch(sender.mlink, MLINK_OP_READ, 1, 1000);
}

static Vm *start_pair(void)
{
    Pair pair = pair_start(.cable = { "rate=" SLOW_RATE },
                           .arguments = { PMON_DEVICE });

    sender = pair.a;
    receiver = pair.b;
    counters = pmon_find(pmon_open(sender.vm), PMON_TYPE_MLINK);
    unit_select_named(&counters, 0, "tx_bytes");
    unit_select(&counters, 1, TICKS);
    mlink_give_buffers(sender.mlink);
    /* Armed for far ahead, so that they are in the state. */
    vm_set(sender.vm, "c0", "aim", "'drop,nth=1000000'");
    vm_set(sender.vm, "ml0", "fail-dma", "'read,nth=1000000'");
    start_write();
    assert_count(&counters, 0, LENGTH);
    return sender.vm;
}

static void finish_pair(bool is_old)
{
    AWAIT_STILL(vm_get(sender.vm, "c0", "up"));
    finish_write();
    /* The attempt that was saved, and one more. */
    assert_count(&counters, 0, 2 * LENGTH);
    assert_matches(vm_get_text(sender.vm, "ml0", "fail-dma"), "^read,nth=9");
}

static void stir_pair(void)
{
    stir();
    card_sweep(sender.mlink, 0, 0x20);
    card_sweep(sender.mlink, MLINK_UNIT(MLINK_NET_OUT_0), 0x50);
    card_sweep(sender.mlink, MLINK_UNIT(MLINK_NET_IN_0), 0x30);
    card_sweep(sender.ht[0]->card, 0, 0x30);
    card_sweep(counters.pmon->card, 0, 0x80);
    unit_count(&counters, 1);
}

/* clang-format off */
static const Transfer across_a_pair = {
    "mlink", start_pair, finish_pair, stir_pair,
    NAMES("cable", "ht-link", "mlink", "pmon", "pmon-unit"),
    NAMES("c0.tx-bytes", "ht0.tx-packets", "ml0.link0-tx-packets", "ml0.progress"),
    DAMAGES(
        { "cable.line.loss.bits", NOT_A_CHANCE, "c0: .*a chance" },
        { "cable.aim.type", 0xff, "c0: .*type that it aims at" },
        { "ht-link.end.ours.phase", 0xff, "ht0: .*phase" },
        { "ht-link.end.ours.frequency", 15, "ht0: .*frequency" },
        { "ht-link.end.width_in", 8, "ht0: .*width" },
        { "mlink.card.faults.dma_direction", 3, "ml0: .*which DMAs" },
        { "mlink.sender.unit", MLINK_LINKS, "ml0: .*net-out" },
        { "mlink.sender.started", INT64_MIN, "ml0: .*times" },
        { "mlink.net_ins[1].head", MLINK_QUEUE_SLOTS, "ml0: .*queue" },
        { "pmon.table.room", PMON_MAX_COUNTERS + 1, "pmon0: .*layout" },
        { "pmon-unit.block", UINT16_MAX, "ht0: .*place in the table" }),
};
/* clang-format on */

static Vm *start_network(void)
{
    net = network_start("nodes=4", NODE(0) | NODE(1));
    sender = net->nodes[0];
    receiver = net->nodes[1];
    mlink_set_retries(receiver.mlink, BP_MAX(MLINK_SCAN_TRIALS), 1);
    vm_set(sender.vm, "c0", "rate", SLOW_RATE);
    vm_set(sender.vm, "c1", "rate", SLOW_RATE);
    mlink_use_net_out(sender.mlink, 0);
    start_write();
    return net->vm;
}

static void finish_network(bool is_old)
{
    for (unsigned i = 0; i < 2 * MLINK_LINKS; i++) {
        AWAIT_STILL(vm_get(net->vm, lab_printf("c%u", i), "up"));
    }
    finish_write();
    network_await_idle(net);
}

/* clang-format off */
static const Transfer through_a_network = {
    "metro", start_network, finish_network, stir,
    NAMES("metro"),
    NAMES("net.port0-rx-packets", "net/s1r0.connections"),
    DAMAGES(
        { "metro.nodes", 8, "'nodes' differs" },
        { "metro.ports[1].end.rx_phase", 0xff, "net: .*phase" },
        { "metro.ports[6].end.running", true, "net: .*no cable" },
        { "metro.routers[0].outputs[3].part.bit_error_rate.bits", NOT_A_CHANCE, "net: .*bit error rate" }),
};
/* clang-format on */

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_restore_tests(&across_a_pair);
    add_restore_tests(&through_a_network);
    return g_test_run();
}
