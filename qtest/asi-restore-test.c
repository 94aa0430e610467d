/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Saved state of asi-endpoint and asi-switch: sound, old and damaged. */
#include "qemu/osdep.h"
#include "lib/asi-card.h"
#include "lib/restore.h"

#define LENGTH 60000
#define FRAMES 4

static AsiCard *near, *far;
static Vm *hub;

static bool has_all_come(Vm *from, const char *sent, Vm *to,
                         const char *received)
{
    return vm_get(from, from == hub ? "s0" : "as0", sent) ==
           vm_get(to, to == hub ? "s0" : "as0", received);
}

/* A frame has come but for a buffer. A message and a store await answers. */
static Vm *start_endpoint(void)
{
    AsiPair pair = asi_pair_start("", "");

    near = pair.a;
    far = pair.b;
    hub = NULL;
    vm_fill(near->vm, ASI_OUT_AREA, LENGTH, 1);
    vm_fill(far->vm, ASI_OUT_AREA, LENGTH, 2);
    asi_card_give(far, ASI_QUEUE_MESSAGES, 2);
    asi_card_send(far, 0, asi_frame_to(near->node, 5000, 0));
    AWAIT_STILL(has_all_come(far->vm, "tx-packets", near->vm, "rx-packets"));
    vm_pause(far->vm);
    asi_card_post(near, 1, asi_store_to(far->node, LENGTH, 0));
    asi_card_post(near, 2, asi_message_to(far->node, LENGTH, ASI_SEND_CHECKED));
    return near->vm;
}

static void finish_endpoint(bool is_old)
{
    vm_resume(far->vm);
    assert_status(asi_card_await(near, 1, 0), ASI_LINK_DOWN);
    asi_card_give(near, ASI_QUEUE_ETHERNET, 1);
    asi_card_expect(near, ASI_QUEUE_ETHERNET, 5000, 2);

    AWAIT_STILL(asi_card_is_up(near) && asi_card_is_up(far));
    lab_step(ASI_TIMEOUT_NS);
    assert_status(asi_card_await(near, 2, 0), ASI_DONE);
    asi_card_expect(far, ASI_QUEUE_MESSAGES, LENGTH, 1);
    g_assert_cmpuint(asi_card_arrivals(far, ASI_QUEUE_MESSAGES), ==, 0);
}

static void stir_from(AsiCard *from, const AsiCard *to)
{
    asi_card_give(from, ASI_QUEUE_ETHERNET, 2);
    asi_card_give(from, ASI_QUEUE_MESSAGES, 2);
    asi_card_post(from, 0, asi_frame_to(to->node, 5000, 0));
    asi_card_post(from, 1, asi_load_from(to->node, 5000, 0));
    asi_card_post(from, 2, asi_message_to(to->node, 5000, ASI_SEND_CHECKED));
}

static void stir_endpoint(void)
{
    AsiCard as_saved = *near;

    asi_card_set_up(far);
    stir_from(far, near);
    stir_from(&as_saved, far);
    card_sweep(near->card, ASI_SEND_RING(1), 0x40);
    card_sweep(near->card, ASI_LOCAL_SPACE + ASI_METER(1), 0x40);
}

/* clang-format off */
static const Transfer from_an_endpoint = {
    "asi-endpoint", start_endpoint, finish_endpoint, stir_endpoint,
    NAMES("asi-endpoint"),
    NAMES("as0.tx-packets"),
    DAMAGES(
        { "asi-endpoint.component.held", 16, "as0: .*a held packet", .size = 1 },
        { "asi-endpoint.component.fabric_mps", 100, "as0: .*FABRIC_MPS" },
        { "asi-endpoint.classes[1].requests[0].job", 32, "as0: .*a request" },
        { "asi-endpoint.classes[2].jobs[0].sent", 2 * LENGTH, "as0: .*progress" },
        { "asi-endpoint.classes[2].jobs[0].path.bits", 32, "as0: .*path" },
        { "asi-endpoint.queues[0].size", 3, "as0: .*a receive ring" }),
};
/* clang-format on */

/* The far card has no buffers, so the last of the frames waits in the switch.
 */
static Vm *start_switch(void)
{
    AsiStar star = asi_star_start(2);

    near = star.cards[0];
    far = star.cards[1];
    hub = star.hub;
    vm_fill(near->vm, ASI_OUT_AREA, LENGTH, 1);
    for (unsigned i = 0; i < FRAMES; i++) {
        asi_card_send(near, 0, asi_frame_to(far->node, LENGTH, 0));
    }
    AWAIT_STILL(!vm_get(near->vm, "as0", "backlog") &&
                has_all_come(near->vm, "tx-packets", hub, "port0-rx-packets") &&
                has_all_come(hub, "port1-tx-packets", far->vm, "rx-packets"));
    g_assert_cmpuint(vm_get(hub, "s0", "port1-backlog"), >, 0);
    return hub;
}

static void finish_switch(bool is_old)
{
    AWAIT_STILL(vm_get(hub, "s0", "port0-up") &&
                vm_get(hub, "s0", "port1-up") && asi_card_is_up(near) &&
                asi_card_is_up(far));
    asi_card_give(far, ASI_QUEUE_ETHERNET, FRAMES);
    /* The first format has no packets. */
    for (unsigned i = 0; i < (is_old ? 1 : FRAMES); i++) {
        asi_card_expect(far, ASI_QUEUE_ETHERNET, LENGTH, 1);
    }
    g_assert_cmpint(!!vm_get(hub, "s0", "port1-tx-dropped"), ==, is_old);
    asi_card_send(near, 0, asi_store_to(far->node, LENGTH, 0));
    vm_assert_filled(far->vm, ASI_WINDOW_AREA, LENGTH, 1);
}

static void stir_switch(void)
{
    asi_card_set_up(near);
    asi_card_set_up(far);
    stir_from(near, far);
    stir_from(far, near);
}

/* clang-format off */
static const Transfer through_a_switch = {
    "asi-switch", start_switch, finish_switch, stir_switch,
    NAMES("asi-switch"),
    NAMES("s0.port0-rx-packets"),
    DAMAGES(
        { "asi-switch.component.ports[0].arbitration", 3, "s0: .*arbitration" },
        { "asi-switch.component.owners[0].way", BP_PUT(ASI_WAY_PORT, ASI_STAR_PORTS), "s0: .*owner's path" },
        { "asi-switch.group_ports[1]", BP_BIT(ASI_STAR_PORTS), "s0: .*GROUP" },
        { "asi-switch.packets", ASI_STAR_PORTS, "s0: .*a queued packet", .size = 1 },
        { "asi-switch.packets", ASI_MAX_PACKET + 1, "s0: .*a queued packet", .at = 1, .size = 2 },
        { "asi-switch.broadcasts", UINT32_MAX, "broadcasts", .size = 4 }),
};
/* clang-format on */

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_restore_tests(&from_an_endpoint);
    add_restore_tests(&through_a_switch);
    return g_test_run();
}
