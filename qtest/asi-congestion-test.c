/* SPDX-License-Identifier: GPL-2.0-or-later */
/* asi-switch: what it does about congestion, and about a port that is stuck. */
#include "qemu/osdep.h"
#include "lib/asi-bench.h"

#define SINK ASI_NARROW_PORT

#define CLASS   2
#define PAYLOAD (1000 - ASI_HEADER_SIZE)

/* The sink lacks credit, and the third packet for it meets congestion. */
static AsiBench start(uint32_t response)
{
    AsiBench b = asi_bench_start_narrow(ASI_MAX_VCS, 1, 1);

    asi_bench_write(&b, ASI_PORT(SINK) + ASI_PORT_THRESHOLD, 1000);
    asi_bench_write(&b, ASI_PORT(SINK) + ASI_PORT_RESPONSE, response);
    return b;
}

static void send_some(AsiPeer *p, AsiHeader header, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        asi_send_numbered(p, header, PAYLOAD, i);
    }
    asi_peer_sync(p);
}

static void pile_up(AsiBench *b, unsigned from, unsigned count)
{
    send_some(b->peer[from], asi_across(from, SINK, CLASS), count);
}

static void unblock(AsiBench *b)
{
    asi_peer_open(b->peer[SINK], 1000, 0);
}

static void test_no_response(void)
{
    AsiBench b = start(0);
    AsiHeader header = asi_across(1, SINK, CLASS);

    header.discard = true;
    send_some(b.peer[1], header, 5);
    unblock(&b);
    for (unsigned i = 0; i < 5; i++) {
        g_assert_false(asi_expect_numbered(b.peer[SINK], i)->header.fecn);
    }
    assert_switch_reads(
        &b, ASI_PORT(SINK) + ASI_PORT_COUNT(ASI_COUNT_CONGESTED), 3);
    assert_waiting(b.peer[0], 0);
    assert_waiting(b.peer[1], 0);
}

static void test_fecn(void)
{
    AsiBench b = start(ASI_RESPONSE_FECN);

    pile_up(&b, 1, 4);
    asi_send_numbered(b.peer[1], asi_across(1, SINK, CLASS + 1), 4, 9);
    g_assert_false(asi_expect_numbered(b.peer[SINK], 9)->header.fecn);
    unblock(&b);
    for (unsigned i = 0; i < 4; i++) {
        g_assert_cmpint(asi_expect_numbered(b.peer[SINK], i)->header.fecn, ==,
                        i >= 2);
    }
    pile_up(&b, 1, 1);
    g_assert_false(asi_expect_numbered(b.peer[SINK], 0)->header.fecn);
}

static void expect_notice(AsiBench *b, unsigned from)
{
    AsiHeader sent = asi_across(from, SINK, CLASS);
    const AsiArrival *notice;

    assert_waiting(b->peer[from], 1);
    notice = asi_peer_receive_pi(b->peer[from], ASI_PI_CONGESTION);
    g_assert_true(notice->sound && notice->header.reverse);
    g_assert_cmphex(notice->header.pool, ==, sent.pool);
    g_assert_cmpuint(notice->header.pointer, ==, sent.pointer);
    g_assert_cmphex(asi_word(notice->payload, ASI_NOTICE_WHERE), ==,
                    BP_PUT(ASI_NOTICE_CLASS, CLASS) |
                        BP_PUT(ASI_NOTICE_PORT, SINK));
}

static void test_becn_to_each_source(void)
{
    AsiBench b = start(ASI_RESPONSE_BECN);

    pile_up(&b, 1, 2);
    assert_waiting(b.peer[1], 0);
    pile_up(&b, 1, 5);
    expect_notice(&b, 1);
    pile_up(&b, 2, 5);
    expect_notice(&b, 2);

    lab_step(MS - 1);
    pile_up(&b, 1, 1);
    assert_waiting(b.peer[1], 0);
    lab_step(1);
    pile_up(&b, 1, 1);
    expect_notice(&b, 1);
}

static void test_discard(void)
{
    AsiBench b = start(ASI_RESPONSE_DISCARD);
    AsiHeader header = asi_across(1, SINK, CLASS);

    header.discard = true;
    send_some(b.peer[1], header, 5);
    pile_up(&b, 1, 3);
    assert_switch_reads(&b, ASI_DROPPED(ASI_DROP_DISCARDED), 3);
    unblock(&b);
    assert_waiting(b.peer[SINK], 5);
    for (unsigned i = 0; i < 5; i++) {
        g_assert_cmpint(asi_peer_receive(b.peer[SINK])->header.discard, ==,
                        i < 2);
    }
    asi_peer_assert_repaid(b.peer[1]);
}

static void expect_report(AsiBench *b, enum AsiEvent event)
{
    assert_waiting(b->peer[0], 1);
    g_assert_cmpuint(
        asi_event_detail(asi_peer_expect_event(b->peer[0], event, SINK)), ==,
        CLASS);
}

static void test_congestion_event(void)
{
    AsiBench b = start(ASI_RESPONSE_EVENT);

    pile_up(&b, 1, 9);
    expect_report(&b, ASI_EVENT_CONGESTED);
    lab_step(100 * MS - 1);
    pile_up(&b, 1, 1);
    assert_waiting(b.peer[0], 0);
    lab_step(1);
    pile_up(&b, 1, 1);
    expect_report(&b, ASI_EVENT_CONGESTED);
}

static void test_stall_without_credit(void)
{
    AsiBench b = start(0);

    asi_bench_write(&b, ASI_STALL_TIMEOUT, 50);
    pile_up(&b, 1, 4);
    lab_step(50 * MS - 1);
    assert_switch_reads(&b, ASI_DROPPED(ASI_DROP_STALLED), 0);
    lab_step(1);
    expect_report(&b, ASI_EVENT_STALLED);
    assert_switch_reads(&b, ASI_DROPPED(ASI_DROP_STALLED), 4);

    /* Until there is credit, the rest do not wait at all. */
    pile_up(&b, 1, 2);
    assert_switch_reads(&b, ASI_DROPPED(ASI_DROP_STALLED), 6);
    asi_peer_assert_repaid(b.peer[1]);
    unblock(&b);
    pile_up(&b, 1, 1);
    assert_waiting(b.peer[SINK], 1);
}

static void test_slow_is_not_stalled(void)
{
    AsiBench b = start(0);

    pile_up(&b, 1, 4);
    for (unsigned i = 0; i < 4; i++) {
        lab_step(900 * MS);
        asi_peer_grant(b.peer[SINK], CLASS, false, 16);
        assert_waiting(b.peer[SINK], i + 1);
    }
    assert_switch_reads(&b, ASI_DROPPED(ASI_DROP_STALLED), 0);
}

static void test_stall_without_acks(void)
{
    AsiBench b = asi_bench_start("");
    AsiPeer *sink = b.peer[SINK];
    unsigned passed;

    sink->withholds_acks = true;
    pile_up(&b, 1, 120);
    passed = asi_peer_waiting(sink);
    lab_step(1000 * MS);
    expect_report(&b, ASI_EVENT_STALLED);
    assert_switch_reads(&b, ASI_DROPPED(ASI_DROP_STALLED), 120 - passed);

    asi_peer_acknowledge(sink);
    asi_peer_sync(sink);
    pile_up(&b, 1, 1);
    assert_waiting(sink, passed + 1);
}

/* The sink has credit, but is late with its acknowledgements. */
static void test_late_host_is_no_congestion(void)
{
    const uint32_t congested =
        ASI_PORT(SINK) + ASI_PORT_COUNT(ASI_COUNT_CONGESTED);
    AsiBench b = asi_bench_start("");

    asi_bench_write(&b, ASI_PORT(SINK) + ASI_PORT_THRESHOLD, 1000);
    b.peer[SINK]->withholds_acks = true;
    pile_up(&b, 1, 120);
    g_assert_cmpuint(asi_peer_waiting(b.peer[SINK]), <, 110);
    assert_switch_reads(&b, congested, 0);
    pile_up(&b, 2, 3);
    assert_switch_reads(&b, congested, 3);
}

static void test_no_stall_timeout(void)
{
    AsiBench b = start(0);

    pile_up(&b, 1, 4);
    asi_bench_write(&b, ASI_STALL_TIMEOUT, 0);
    lab_step(100000 * MS);
    unblock(&b);
    assert_waiting(b.peer[SINK], 4);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/asi/congestion/no-response", test_no_response);
    lab_add_test("/asi/congestion/fecn", test_fecn);
    lab_add_test("/asi/congestion/becn", test_becn_to_each_source);
    lab_add_test("/asi/congestion/discard", test_discard);
    lab_add_test("/asi/congestion/event", test_congestion_event);
    lab_add_test("/asi/congestion/late-host", test_late_host_is_no_congestion);
    lab_add_test("/asi/stall/no-credit", test_stall_without_credit);
    lab_add_test("/asi/stall/only-slow", test_slow_is_not_stalled);
    lab_add_test("/asi/stall/no-acks", test_stall_without_acks);
    lab_add_test("/asi/stall/off", test_no_stall_timeout);
    return g_test_run();
}
