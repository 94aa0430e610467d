/* SPDX-License-Identifier: GPL-2.0-or-later */
/* asi-switch as a QEMU device: properties, counts, reset and saved state. */
#include "qemu/osdep.h"
#include "lib/asi-bench.h"

#define SINK ASI_NARROW_PORT

#define STAMP          0xfeedc0de
#define QUEUED         20
#define QUEUED_CLASSES 4
#define STALL_MS       77

static void test_bad_properties(void)
{
    static const char *const cases[][2] = {
        { "ports=4", "'ports' must be 3, 5, 9 or 17, not 4" },
        { "ports=33", "'ports' must be" },
        { "ports=3,port3=t0a", "there is no port 3" },
        { "port0=t0a,port1=t0a", "'t0a' is already in use" },
        { "vcs=1", "'vcs' must be 2, 4 or 8" },
        { "vcs=16", "'vcs' must be" },
        { "mps=64", "'mps' must be a power of two from 128 to 2048" },
        { "mps=4096", "'mps' must be" },
        { "lanes=3", "'lanes' must be" },
        { "header-error-rate=2", "header-error-rate" },
    };

    for (unsigned i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_refused(
            lab_printf("%s -device asi-switch,%s", asi_trunks(1), cases[i][0]),
            cases[i][1]);
    }
}

static void test_counts(void)
{
    AsiBench b = asi_bench_start("");
    uint32_t before =
        asi_bench_read(&b, ASI_PORT(2) + ASI_PORT_COUNT(ASI_COUNT_TX_BYTES));

    for (unsigned i = 0; i < 3; i++) {
        asi_send_numbered(b.peer[1], asi_across(1, 2, i), 92, i);
        asi_expect_numbered(b.peer[2], i);
    }
    assert_switch_reads(&b, ASI_PORT(1) + ASI_PORT_COUNT(ASI_COUNT_RX_PACKETS),
                        3);
    assert_switch_reads(&b, ASI_PORT(1) + ASI_PORT_COUNT(ASI_COUNT_RX_BYTES),
                        300);
    assert_switch_reads(&b, ASI_PORT(2) + ASI_PORT_COUNT(ASI_COUNT_TX_BYTES),
                        before + 300);
    /* The manager's claim was the first. */
    g_assert_cmpuint(vm_get(b.vm, "s0", "port2-tx-packets"), ==, 4);
}

static const struct {
    uint32_t offset, value, at_reset;
} settings[] = {
    { ASI_FABRIC_MPS, 1024, ASI_MIN_MPS },
    { ASI_STAMP, STAMP, 0 },
    { ASI_STALL_TIMEOUT, STALL_MS, 1000 },
    { ASI_GROUP_PORTS(ASI_LAST_GROUP), 0x6, 0 },
    { ASI_PORT(SINK) + ASI_PORT_ARBITRATION, ASI_STRICT, ASI_ROUND_ROBIN },
    { ASI_PORT(SINK) + ASI_PORT_WEIGHTS + ASI_WORD, 0x01020304, 0x01010101 },
    { ASI_PORT(SINK) + ASI_PORT_THRESHOLD, 99999, 65536 },
    { ASI_PORT(SINK) + ASI_PORT_RESPONSE, ASI_RESPONSE_FECN, 0 },
};

static AsiBench start_busy(void)
{
    AsiBench b = asi_bench_start_narrow(ASI_MAX_VCS, 1, 1);

    for (unsigned i = 0; i < ARRAY_SIZE(settings); i++) {
        asi_bench_write(&b, settings[i].offset, settings[i].value);
    }
    for (unsigned i = 0; i < QUEUED; i++) {
        asi_send_numbered(b.peer[1], asi_across(1, SINK, i % QUEUED_CLASSES),
                          500, i);
    }
    asi_peer_sync(b.peer[1]);
    return b;
}

static void assert_empty_and_working(AsiBench *b)
{
    asi_peer_assert_repaid(b->peer[1]);
    asi_send_numbered(b->peer[1], asi_across(1, SINK, 0), 500, QUEUED);
    asi_expect_numbered(b->peer[SINK], QUEUED);
    assert_switch_reads(b, ASI_PORT(SINK) + ASI_PORT_BACKLOG, 0);
}

static void test_link_down_frees_the_queue(void)
{
    AsiBench b = start_busy();

    peer_hang_up(b.peer[SINK]->peer);
    asi_peer_expect_event(b.peer[0], ASI_EVENT_LINK_DOWN, SINK);
    assert_switch_reads(&b, ASI_DROPPED(ASI_DROP_PORT_DOWN), QUEUED);
    b.peer[SINK] = asi_peer_join(lab_printf("c%u", SINK));
    assert_empty_and_working(&b);
}

static void test_reset(void)
{
    AsiBench b = start_busy();

    vm_reboot(b.vm);
    for (unsigned i = 0; i < ASI_BENCH_PEERS; i++) {
        asi_peer_rejoin(b.peer[i]);
    }
    for (unsigned i = 0; i < ARRAY_SIZE(settings); i++) {
        assert_switch_reads(&b, settings[i].offset, settings[i].at_reset);
    }
    assert_switch_reads(&b, ASI_OWNER(ASI_PRIMARY) + ASI_OWNER_EUI, 0);
    assert_empty_and_working(&b);
}

/* Each class keeps its order. */
static void assert_queued_arrive(AsiBench *b)
{
    uint32_t next[QUEUED_CLASSES] = { 0, 1, 2, 3 };

    for (unsigned i = 0; i < QUEUED; i++) {
        const AsiArrival *arrival = asi_peer_receive(b->peer[SINK]);
        uint32_t number = asi_number_of(arrival);

        g_assert_cmpuint(number, ==, next[number % QUEUED_CLASSES]);
        next[number % QUEUED_CLASSES] += QUEUED_CLASSES;
    }
}

static void test_restore(void)
{
    AsiBench b = start_busy();

    vm_restore(b.vm);
    b.peer[0] = asi_peer_join("c0");
    asi_peer_expect_event(b.peer[0], ASI_EVENT_LINK_DOWN, 0);
    asi_peer_expect_event(b.peer[0], ASI_EVENT_LINK_UP, 0);
    for (unsigned i = 1; i < ASI_BENCH_PEERS; i++) {
        asi_peer_expect_event(b.peer[0], ASI_EVENT_LINK_DOWN, i);
    }
    for (unsigned i = 1; i < ASI_BENCH_PEERS; i++) {
        b.peer[i] = asi_peer_join(lab_printf("c%u", i));
        asi_peer_expect_event(b.peer[0], ASI_EVENT_LINK_UP, i);
    }
    for (unsigned i = 0; i < ARRAY_SIZE(settings); i++) {
        assert_switch_reads(&b, settings[i].offset, settings[i].value);
    }
    assert_switch_reads(&b, ASI_DROPPED(ASI_DROP_PORT_DOWN), 0);
    assert_queued_arrive(&b);
    assert_empty_and_working(&b);
}

static void rejoin(AsiBench *b, unsigned ports)
{
    for (unsigned i = 0; i < ports; i++) {
        b->peer[i] = asi_peer_join(lab_printf("c%u", i));
    }
}

static void test_restore_twice(void)
{
    AsiBench b = start_busy();

    vm_restore(b.vm);
    rejoin(&b, SINK);
    vm_restore(b.vm);
    rejoin(&b, ASI_BENCH_PEERS);
    assert_queued_arrive(&b);
    assert_empty_and_working(&b);
}

static void test_restored_port_stays_down(void)
{
    AsiBench b = start_busy();

    vm_restore(b.vm);
    rejoin(&b, SINK);
    lab_step(STALL_MS * MS - 1);
    assert_switch_reads(&b, ASI_DROPPED(ASI_DROP_PORT_DOWN), 0);
    lab_step(1);
    assert_switch_reads(&b, ASI_DROPPED(ASI_DROP_PORT_DOWN), QUEUED);
    b.peer[SINK] = asi_peer_join(lab_printf("c%u", SINK));
    assert_empty_and_working(&b);
}

/* Its copies share their room, and one that comes round a loop is known. */
static void test_restored_broadcast(void)
{
    AsiBench b = asi_bench_start("");
    AsiHeader header = { .group = ASI_BROADCAST, .pi = ASI_TEST_PI };

    for (unsigned i = 2; i < ASI_BENCH_PEERS; i++) {
        peer_hang_up(b.peer[i]->peer);
        b.peer[i] = asi_peer_call(lab_printf("c%u", i), ASI_MAX_VCS, 1);
        asi_peer_open(b.peer[i], 1, 1);
        asi_peer_sync(b.peer[i]);
    }
    asi_send_numbered(b.peer[1], header, 500, 7);
    asi_peer_sync(b.peer[1]);
    vm_restore(b.vm);
    rejoin(&b, ASI_BENCH_PEERS);
    asi_expect_numbered(b.peer[2], 7);
    asi_expect_numbered(b.peer[3], 7);
    asi_peer_assert_repaid(b.peer[1]);

    asi_send_numbered(b.peer[2], header, 500, 7);
    asi_peer_sync(b.peer[2]);
    assert_waiting(b.peer[3], 0);
}

/* The manager is away, so the news of a link waits. */
static void test_restored_event(void)
{
    AsiBench b = asi_bench_start("");

    peer_hang_up(b.peer[0]->peer);
    AWAIT_STILL(!vm_get(b.vm, "s0", "port0-up"));
    peer_hang_up(b.peer[2]->peer);
    AWAIT_STILL(!vm_get(b.vm, "s0", "port2-up"));
    vm_restore(b.vm);
    rejoin(&b, 1);
    asi_peer_expect_event(b.peer[0], ASI_EVENT_LINK_DOWN, 0);
    asi_peer_expect_event(b.peer[0], ASI_EVENT_LINK_UP, 0);
    for (unsigned i = 1; i < ASI_BENCH_PEERS; i++) {
        asi_peer_expect_event(b.peer[0], ASI_EVENT_LINK_DOWN, i);
    }
}

static void test_restore_into_smaller_mps(void)
{
    AsiBench b = start_busy();

    vm_save(b.vm);
    b.vm->arguments = lab_printf("%s,mps=512", b.vm->arguments);
    assert_matches(vm_try_load(b.vm), "s0: bad saved state: FABRIC_MPS");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/asi/switch/bad-properties", test_bad_properties);
    lab_add_test("/asi/switch/counts", test_counts);
    lab_add_test("/asi/switch/link-down", test_link_down_frees_the_queue);
    lab_add_test("/asi/switch/reset", test_reset);
    lab_add_test("/asi/switch/restore", test_restore);
    lab_add_test("/asi/switch/restore-twice", test_restore_twice);
    lab_add_test("/asi/switch/restored-port-stays-down",
                 test_restored_port_stays_down);
    lab_add_test("/asi/switch/restored-broadcast", test_restored_broadcast);
    lab_add_test("/asi/switch/restored-event", test_restored_event);
    lab_add_test("/asi/switch/restore-smaller-mps",
                 test_restore_into_smaller_mps);
    return g_test_run();
}
