/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every device with a port, against a peer that stalls, dies or sends noise. */
#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "lib/rig.h"

#define MOST_UNSENT (256 * KiB + sizeof(CableHeader) + CABLE_MAX_PAYLOAD)

/* That many ask for more than any queue or window holds. */
#define WRITES_TO_FILL 8

#define LONGEST_TIME_OUT_SECONDS 60

static uint64_t cable_get(Rig *rig, const char *property)
{
    return vm_get(rig->vm, rig->cable, property);
}

static void assert_queues_are_bounded(Rig *rig)
{
    const RigKind *kind = rig->kind;

    g_assert_cmpuint(cable_get(rig, "queued-bytes"), <, MOST_UNSENT);
    if (kind->backlog) {
        g_assert_cmpuint(vm_get(rig->vm, rig->id, kind->backlog), <=,
                         kind->most_backlog);
    }
}

static void stall_in_mid_write(Rig *rig)
{
    rig_settle(rig);
    relay_hold_after(rig->relay, RELAY_TO_PEER, RIG_HALF);
    rig_write(&rig->a);
    AWAIT_STILL(relay_is_holding(rig->relay, RELAY_TO_PEER));
    g_assert_cmpint(rig_outcome(&rig->a), ==, RIG_PENDING);
}

static bool fails_in_time(RigNode *node)
{
    for (unsigned s = 0;
         s < LONGEST_TIME_OUT_SECONDS && rig_outcome(node) == RIG_PENDING;
         s++) {
        lab_step(NANOSECONDS_PER_SECOND);
    }
    g_assert_cmpint(rig_outcome(node), !=, RIG_DONE);
    return rig_outcome(node) == RIG_FAILED;
}

static void test_stops_reading(const void *kind)
{
    Rig *rig = rig_start(kind, "");
    bool waits = false;

    /* Within the time-out, it costs nothing. */
    stall_in_mid_write(rig);
    relay_release(rig->relay);
    rig_expect_done(&rig->a);

    /* Past it, writes fail, and none piles up. */
    stall_in_mid_write(rig);
    rig_expect_failure(&rig->a);
    for (unsigned i = 1; i < WRITES_TO_FILL && !waits; i++) {
        rig->kind->driver->write(&rig->a);
        waits = !fails_in_time(&rig->a);
        assert_queues_are_bounded(rig);
    }
    g_assert_cmpint(waits, ==, rig->kind->waits_for_room);
    g_assert_true(cable_get(rig, "up"));

    relay_release(rig->relay);
    if (waits) {
        rig_expect_done(&rig->a);
    }
    /* RapidIO's tags rest for a time-out after the late responses begin. */
    rig_settle(rig);
    lab_step(LONGEST_TIME_OUT_SECONDS * NANOSECONDS_PER_SECOND);
    rig_assert_works(rig);
    g_assert_cmpuint(cable_get(rig, "connections"), ==, 1);
}

static void test_dies_in_mid_frame(const void *kind)
{
    Rig *rig = rig_start(kind, "");
    size_t arrived;

    relay_hold_after(rig->relay, RELAY_TO_DEVICE, RIG_HALF);
    rig_write(&rig->b);
    AWAIT_STILL(relay_is_holding(rig->relay, RELAY_TO_DEVICE));
    relay_die_in_mid_frame(rig->relay);
    AWAIT_STILL(!cable_get(rig, "up"));
    g_assert_cmpuint(cable_get(rig, "hang-ups"), ==, 1);
    g_assert_cmpuint(cable_get(rig, "refusals"), ==, 0);
    rig_expect_failure(&rig->b);
    rig_write(&rig->a);
    rig_expect_failure(&rig->a);

    /* The whole frames have arrived, and nothing of the last. */
    AWAIT_STILL((arrived = rig_arrived(&rig->b)));
    g_assert_cmpuint(arrived, <, RIG_HALF);

    /* What is left of that frame must not spoil the next peer's first. */
    rig_reconnect(rig);
    rig_assert_works(rig);
    g_assert_cmpuint(cable_get(rig, "refusals"), ==, 0);
}

static void assert_takes_noise(Rig *rig, uint32_t length, uint32_t content)
{
    uint64_t bytes = cable_get(rig, "rx-bytes");

    /* These are the types that carry packets, on one fabric or another. */
    for (unsigned type = 0; type < 2; type++) {
        rig_settle(rig);
        relay_inject(rig->relay,
                     (CableHeader){ .type = type,
                                    .flags = CABLE_FLAG_CHECKED,
                                    .length = length,
                                    .content = content },
                     seeded_bytes(type, length));
        rig->frames_lost--;
    }
    rig_await_links(rig);
    g_assert_cmpuint(cable_get(rig, "rx-bytes"), >=, bytes + 2 * length);
    rig_assert_works(rig);
    g_assert_cmpuint(cable_get(rig, "refusals"), ==, 0);
}

static void test_frame_lengths(const void *kind)
{
    Rig *rig = rig_start(kind, "");

    assert_takes_noise(rig, 0, 0);
    assert_takes_noise(rig, CABLE_MAX_CONTENT, CABLE_MAX_CONTENT);
    assert_takes_noise(rig, CABLE_MAX_PAYLOAD, CABLE_MAX_CONTENT);

    relay_inject(rig->relay,
                 (CableHeader){ .length = CABLE_MAX_PAYLOAD + 1, .content = 1 },
                 NULL);
    AWAIT_STILL(!cable_get(rig, "up"));
    g_assert_cmpuint(cable_get(rig, "refusals"), ==, 1);
    assert_matches(vm_get_text(rig->vm, rig->cable, "error"), "the limits are");
    rig_reconnect(rig);
    rig_assert_works(rig);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    rig_add_for_all("/bad-peer/stops-reading", test_stops_reading);
    rig_add_for_all("/bad-peer/dies-in-mid-frame", test_dies_in_mid_frame);
    rig_add_for_all("/bad-peer/frame-lengths", test_frame_lengths);
    return g_test_run();
}
