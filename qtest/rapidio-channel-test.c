/* SPDX-License-Identifier: GPL-2.0-or-later */
/* RapidIO's virtual channels: shares, buffers and the two kinds of traffic. */
#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "backplane/random.h"
#include "lib/rapidio-bench.h"

#define SIZE_OF(data) ((enum SrioSymbolSize)GPOINTER_TO_UINT(data))
#define PERCENT(n)    ((n)*0x10000 / 100)

/* Peer 0 sends to peer 1. */
static Bench start(enum SrioSymbolSize size, const char *properties)
{
    Bench b = bench_start(size, properties);

    bench_enable_vcs(&b, 0, 8);
    bench_enable_vcs(&b, 1, 8);
    return b;
}

/* It calls again, and offers credits this time. */
static RioPeer *join_with_credits(Bench *b, unsigned port)
{
    RioPeer *p;

    peer_hang_up(b->peer[port]->peer);
    AWAIT_STILL(!bench_get(b, port, "up"));
    p = b->peer[port] = rio_peer_call(lab_printf("c%u", port), b->size);
    p->buf_status = 20;
    rio_peer_exchange_status(p);
    p->outbound = p->status.parameter0;
    return p;
}

static void expect(RioPeer *p, unsigned vc, uint32_t number)
{
    SrioPacket packet = rio_peer_receive(p);

    g_assert_cmpuint(vc_of(&packet), ==, vc);
    g_assert_cmpuint(number_of(&packet), ==, number);
}

static void test_registers(void)
{
    Bench b = bench_start(SRIO_SYMBOL_48, "vcs=2");

    g_assert_cmphex(bench_read(&b, 0x4040), ==, 0x00000200);
    g_assert_cmphex(bench_read(&b, 0x4044), ==, 0x80800000);
    for (uint32_t offset = 0x4044; offset < 0x4060; offset += 4) {
        bench_write(&b, offset, UINT32_MAX);
    }
    g_assert_cmphex(bench_read(&b, 0x4044), ==, 0xc080ffff);
    g_assert_cmphex(bench_read(&b, 0x4048), ==, UINT32_MAX);
    g_assert_cmphex(bench_read(&b, 0x404c), ==, 0);

    bench_write(&b, 0x4040, 0x120f0002);
    g_assert_cmphex(bench_read(&b, 0x4040), ==, 0x12030202);
    rio_peer_sync(b.peer[1]);
    for (unsigned vc = 1; vc < SRIO_VCS; vc++) {
        g_assert_cmpuint(b.peer[1]->vc_statuses[vc], ==, vc == 1 || vc == 5);
    }
    bench_write(&b, 0x4040, 4);
    vm_expect_error(b.vm, "VC_CONTROL: port 1: 4 is not .* only VC0 is on");
    g_assert_cmphex(bench_read(&b, 0x4040), ==, 0x00000200);
}

typedef struct Load {
    const char *path;
    uint16_t idle; /* a bit for each channel that offers nothing */
} Load;

static const Load loads[] = {
    { "/rapidio/channels/shares/all-busy" },
    { "/rapidio/channels/shares/some-idle", BP_BIT(0) | BP_BIT(3) | BP_BIT(8) },
};

static const unsigned percents[SRIO_VCS] = { 12, 2, 4, 25, 6, 8, 10, 15, 18 };

/* The sizes differ by channel, so equal numbers of packets would not do. */
static void offer(RioPeer *p, unsigned vc, unsigned bytes)
{
    SrioPacket packet = channel_packet(1, vc, 0);

    packet.length = 256 - 24 * vc;
    for (unsigned sent = 0; sent < bytes; sent += packet.length) {
        rio_peer_send(p, &packet);
    }
}

static void test_shares(const void *data)
{
    const Load *load = data;
    const unsigned offered = 40000, span = srio_symbol_span(SRIO_SYMBOL_48);
    Bench b = start(SRIO_SYMBOL_48, "buffers=1024");
    unsigned bytes[SRIO_VCS] = {}, most = 0, total = 0, busy_percent = 0;

    bench_write(&b, VC_REG(1, VC0_SHARE),
                SRIO_VC0_SHARES | PERCENT(percents[0]));
    /* By the standard's map, rather than the header's. */
    bench_write(&b, 0x4048, PERCENT(percents[5]) << 16 | PERCENT(percents[1]));
    bench_write(&b, 0x404c, PERCENT(percents[7]) << 16 | PERCENT(percents[3]));
    bench_write(&b, 0x4050, PERCENT(percents[6]) << 16 | PERCENT(percents[2]));
    bench_write(&b, 0x4054, PERCENT(percents[8]) << 16 | PERCENT(percents[4]));
    stop_output(b.peer[1]);
    for (unsigned vc = 0; vc < SRIO_VCS; vc++) {
        if (!(load->idle & BP_BIT(vc))) {
            offer(b.peer[0], vc, offered);
            busy_percent += percents[vc];
        }
    }
    resume_output(b.peer[1]);
    /* Until the first channel is about to run dry. */
    while (most < offered) {
        const RioFrame *frame = rio_next_frame(b.peer[1]);
        unsigned vc = srio_frame_vc(frame->bytes);

        bytes[vc] += frame->size + span;
        total += frame->size + span;
        most = MAX(most, bytes[vc]);
    }
    for (unsigned vc = 0; vc < SRIO_VCS; vc++) {
        unsigned due =
            load->idle & BP_BIT(vc) ? 0 : total * percents[vc] / busy_percent;

        g_test_message("VC%u: %.2f%%", vc, 100.0 * bytes[vc] / total);
        g_assert_cmpuint(bytes[vc] + 2 * SRIO_MAX_FRAME, >=, due);
    }
}

static void test_idle_channel_saves_nothing_up(void)
{
    Bench b = start(SRIO_SYMBOL_48, NULL);
    unsigned late = 0;

    offer(b.peer[0], 1, 10000);
    stop_output(b.peer[1]);
    g_queue_clear(&b.peer[1]->frames);
    offer(b.peer[0], 1, 10000);
    offer(b.peer[0], 2, 10000);
    resume_output(b.peer[1]);
    for (unsigned i = 0; i < 20; i++) {
        late += srio_frame_vc(rio_next_frame(b.peer[1])->bytes) == 2;
    }
    g_assert_cmpuint(late, >=, 9);
    g_assert_cmpuint(late, <=, 12);
}

static void test_priorities_of_vc0(const void *shares)
{
    Bench b = start(SRIO_SYMBOL_48, NULL);
    unsigned prio = SRIO_PRIORITIES, others = 0;

    bench_write(&b, VC_REG(1, VC0_SHARE),
                shares ? SRIO_VC0_SHARES | 0x1000 : 0);
    stop_output(b.peer[1]);
    for (unsigned i = 0; i < SRIO_PRIORITIES; i++) {
        send_in_channel(b.peer[0], 1, 8, 7);
        send_numbered(b.peer[0], 1, i, 7);
    }
    resume_output(b.peer[1]);
    while (prio) {
        SrioPacket packet = rio_peer_receive(b.peer[1]);

        if (packet.vc) {
            others++;
        } else {
            prio--;
            g_assert_cmpuint(packet.prio, ==, prio);
        }
    }
    g_assert_cmpuint(others, ==, shares ? SRIO_PRIORITIES - 1 : 0);
}

static void test_disabled_channels(void)
{
    Bench b = start(SRIO_SYMBOL_48, NULL);
    RioPeer *p = b.peer[1];

    /* VC4 goes in VC1 and VC7 in VC5, which has no share. */
    bench_write(&b, VC_REG(1, VC_CONTROL), 2);
    bench_set_share(&b, 1, 5, 0);
    send_in_channel(b.peer[0], 1, 7, 1);
    send_in_channel(b.peer[0], 1, 6, 2);
    send_in_channel(b.peer[0], 1, 4, 3);
    expect(p, 4, 3);
    g_assert_false(rio_peer_has_packet(p));

    bench_write(&b, VC_REG(1, VC_CONTROL), 4);
    expect(p, 7, 1);
    g_assert_false(rio_peer_has_packet(p));
    bench_write(&b, VC_REG(1, VC_CONTROL), 0);
    expect(p, 6, 2);
}

static void test_credits_taken(const void *size)
{
    Bench b = start(SIZE_OF(size), NULL);
    RioPeer *p = join_with_credits(&b, 1);

    p->withholds_acks = true;
    for (unsigned i = 0; i < 4; i++) {
        send_in_channel(b.peer[0], 1, 3, i);
    }
    g_assert_false(rio_peer_has_packet(p));
    rio_put_answer(p, SRIO_VC_STATUS, 2, 2);
    expect(p, 3, 0);
    expect(p, 3, 1);
    g_assert_false(rio_peer_has_packet(p));

    /* These tell of VC3's room, not of VC0's. */
    rio_put_answer(p, SRIO_PACKET_ACCEPTED, 0, 1);
    rio_put_answer(p, SRIO_PACKET_ACCEPTED, 1, 1);
    expect(p, 3, 2);
    send_in_channel(b.peer[0], 1, 0, 9);
    expect(p, 0, 9);
    g_assert_false(rio_peer_has_packet(p));
}

static void test_credits_given(const void *size)
{
    Bench b = start(SIZE_OF(size), "buffers=8");
    RioPeer *p = join_with_credits(&b, 0);

    g_assert_cmpuint(p->vc_room[6], ==, 8);
    stop_output(b.peer[1]);
    for (unsigned i = 0; i < 8; i++) {
        SrioPacket packet = channel_packet(1, 6, i);

        rio_put_packet(p, &packet);
        g_assert_cmpuint(rio_next_symbol(p).parameter1, ==, 7 - i);
    }
    send_in_channel(p, 1, 0, 0);
    send_in_channel(p, 1, 5, 0);

    /* A link-request brings every channel's status. */
    rio_put_function(p, SRIO_LINK_REQUEST, SRIO_PORT_STATUS);
    rio_next_symbol(p);
    g_assert_cmpuint(p->vc_room[6], ==, 0);
    g_assert_cmpuint(p->vc_room[5], ==, 7);
    g_assert_cmpuint(p->status.parameter1, ==, 7);
    resume_output(b.peer[1]);
    rio_peer_sync(p);
    g_assert_cmpuint(p->vc_room[6], >, 0);
}

static unsigned refreshes_within(Bench *b, unsigned interval, unsigned bytes)
{
    unsigned before;

    bench_write(b, VC_REG(1, VC_CONTROL),
                BP_PUT(SRIO_VC_REFRESH, interval) | 8);
    rio_peer_sync(b->peer[1]);
    before = b->peer[1]->vc_statuses[7];
    offer(b->peer[0], 0, bytes);
    rio_peer_sync(b->peer[1]);
    return b->peer[1]->vc_statuses[7] - before;
}

static void test_refresh(void)
{
    Bench b = start(SRIO_SYMBOL_48, "max-lanes=1");

    g_assert_cmpuint(refreshes_within(&b, 0, 8192), ==, 8);
    g_assert_cmpuint(refreshes_within(&b, 3, 8192), ==, 2);
}

static void test_full_channel(void)
{
    Bench b = start(SRIO_SYMBOL_48, "buffers=8");
    SrioPacket packet = channel_packet(1, 7, 8);
    RioPeer *p = b.peer[0];
    SrioSymbol answer;

    bench_set_bits(&b, VC_REG(0, VC_CONTROL), BP_PUT(SRIO_VC_CONTINUOUS, 1));
    stop_output(b.peer[1]);
    for (unsigned i = 0; i < 8; i++) {
        send_in_channel(p, 1, 7, i);
        send_in_channel(p, 1, 8, i);
    }
    send_in_channel(p, 1, 8, 8);
    g_assert_cmpuint(bench_get(&b, 0, "rx-dropped"), ==, 1);
    rio_put_packet(p, &packet);
    answer = rio_next_symbol(p);
    g_assert_cmpuint(answer.stype0, ==, SRIO_PACKET_NOT_ACCEPTED);
    g_assert_cmpuint(answer.parameter1, ==, 6);
    g_assert_cmpuint(bench_get(&b, 1, "backlog"), ==, 16);
}

static void test_continuous_input(void)
{
    Bench b = start(SRIO_SYMBOL_48, NULL);
    RioPeer *p = b.peer[0];

    bench_set_bits(&b, VC_REG(0, VC_CONTROL), BP_PUT(SRIO_VC_CONTINUOUS, 7));
    p->outbound++;
    for (unsigned vc = 0; vc < SRIO_VCS; vc++) {
        SrioPacket packet = channel_packet(1, vc, vc);

        rio_put_packet(p, &packet);
    }
    g_assert_cmpuint(rio_next_symbol(p).stype0, ==, SRIO_PACKET_NOT_ACCEPTED);
    for (unsigned vc = 5; vc < SRIO_VCS; vc++) {
        expect(b.peer[1], vc, vc);
    }
    g_assert_false(rio_peer_has_packet(b.peer[1]));
}

static void test_continuous_output(void)
{
    Bench b = start(SRIO_SYMBOL_48, NULL);
    RioPeer *p = b.peer[1];

    bench_set_bits(&b, VC_REG(1, VC_CONTROL), BP_PUT(SRIO_VC_CONTINUOUS, 3));
    p->withholds_acks = true;
    for (unsigned vc = 6; vc < SRIO_VCS; vc++) {
        send_in_channel(b.peer[0], 1, vc, vc);
        expect(p, vc, vc);
    }
    stop_output(p);
    p->withholds_acks = false;
    resume_output(p);
    expect(p, 6, 6);
    g_assert_false(rio_peer_has_packet(p));
    g_assert_cmpuint(bench_get(&b, 1, "backlog"), ==, 0);
}

/* Peer 0 of the first sends to peer 1 of the second. */
#define FAR_PEER CHAIN_ID(1, 1)

static void start_two(Bench *b, enum SrioSymbolSize size,
                      const char *properties)
{
    chain_start(b, 2, false, size, properties);
    bench_enable_vcs(&b[0], 0, 8);
    bench_enable_vcs(&b[0], CHAIN_NEXT, 8);
    bench_enable_vcs(&b[1], CHAIN_PREVIOUS, 8);
    bench_enable_vcs(&b[1], 1, 8);
}

/* The clock stands, so no timer may be needed. */
static void test_blocked_channels(const void *properties)
{
    static const unsigned flowing[] = { 0, 4, 8 };
    uint32_t next[SRIO_VCS] = {};
    Bench b[2];

    start_two(b, SRIO_SYMBOL_48, properties);
    for (unsigned vc = 1; vc <= 3; vc++) {
        bench_set_share(&b[1], 1, vc, 0);
        for (unsigned i = 0; i < 14; i++) {
            send_in_channel(b[0].peer[0], FAR_PEER, vc, i);
            AWAIT_STILL(i >= 8 || bench_get(&b[0], CHAIN_NEXT, "backlog") ==
                                      6 * (vc - 1));
        }
    }
    for (unsigned i = 0; i < 90; i++) {
        send_in_channel(b[0].peer[0], FAR_PEER, flowing[i % 3], i);
        expect(b[1].peer[1], flowing[i % 3], i);
        AWAIT_STILL(bench_get(&b[0], CHAIN_NEXT, "backlog") == 3 * 6);
    }
    g_assert_cmpint(!!bench_get(&b[0], CHAIN_NEXT, "tx-retries"), ==,
                    !!strstr(properties, "credits=off"));

    for (unsigned vc = 1; vc <= 3; vc++) {
        bench_set_share(&b[1], 1, vc, 1);
    }
    for (unsigned i = 0; i < 3 * 14; i++) {
        SrioPacket packet = rio_peer_receive(b[1].peer[1]);

        g_assert_cmpuint(number_of(&packet), ==, next[vc_of(&packet)]++);
    }
}

/* Only VC8 may skip a number. Returns whether the others have reached COUNT. */
static bool collect(RioPeer *p, uint32_t *next, unsigned count,
                    unsigned *skipped)
{
    bool all = true;

    while (rio_peer_has_packet(p)) {
        SrioPacket packet = rio_peer_receive(p);
        unsigned vc = vc_of(&packet);
        uint32_t number = number_of(&packet);

        if (vc == 8 && number > next[vc]) {
            *skipped += number - next[vc];
            next[vc] = number;
        }
        g_assert_cmpuint(number, ==, next[vc]++);
    }
    for (unsigned vc = 0; vc < 8; vc++) {
        all &= next[vc] == count;
    }
    return all;
}

static void test_bit_errors(const void *size)
{
    const uint32_t continuous = BP_PUT(SRIO_VC_CONTINUOUS, 1);
    uint32_t next[SRIO_VCS] = {};
    unsigned skipped = 0;
    Bench b[2];

    start_two(b, SIZE_OF(size), "buffers=16");
    bench_set_bits(&b[0], VC_REG(CHAIN_NEXT, VC_CONTROL), continuous);
    bench_set_bits(&b[1], VC_REG(CHAIN_PREVIOUS, VC_CONTROL), continuous);
    vm_set(b[0].vm, "next", "bit-error-rate", "0.0001");
    vm_set(b[1].vm, "previous", "bit-error-rate", "0.0001");
    for (unsigned sent = 0; sent < 200; sent += 4) {
        for (unsigned i = 0; i < 4 * SRIO_VCS; i++) {
            send_in_channel(b[0].peer[0], FAR_PEER, i / 4, sent + i % 4);
        }
        AWAIT_STEPPING(SCALE_MS / 4,
                       collect(b[1].peer[1], next, sent + 4, &skipped) &&
                           !bench_get(&b[0], CHAIN_NEXT, "backlog"));
    }
    g_assert_cmpuint(skipped, >, 0);
    g_assert_cmpuint(skipped, <, 100);
}

/* While VC2 went in VC1, its lack of room was taken for VC1's. */
static void test_credit_after_a_change(void)
{
    Bench b[2];

    start_two(b, SRIO_SYMBOL_48, "buffers=8");
    bench_write(&b[0], VC_REG(CHAIN_NEXT, VC_CONTROL), 4);
    bench_set_share(&b[1], 1, 2, 0);
    for (unsigned i = 0; i < 8; i++) {
        send_in_channel(b[0].peer[0], FAR_PEER, 2, i);
    }
    AWAIT_STILL(!bench_get(&b[0], CHAIN_NEXT, "backlog"));
    bench_write(&b[0], VC_REG(CHAIN_NEXT, VC_CONTROL), 8);
    send_in_channel(b[0].peer[0], FAR_PEER, 1, 8);
    AWAIT_STEPPING(SCALE_MS, rio_peer_has_packet(b[1].peer[1]));
}

/* The ends of a link disagree for a while, as software sets one at a time. */
static void test_changed_under_load(const void *properties)
{
    static const unsigned counts[] = { 0, 1, 2, 4, 8 };
    uint32_t next[SRIO_VCS] = {};
    unsigned skipped = 0;
    uint64_t random = 1;
    Bench b[2];

    start_two(b, SRIO_SYMBOL_48, properties);
    for (unsigned sent = 0; sent < 400; sent += 8) {
        stop_output(b[1].peer[1]);
        for (unsigned i = 0; i < 8 * 8; i++) {
            uint64_t r = bp_random(&random);
            unsigned side = r & 1;

            send_in_channel(b[0].peer[0], FAR_PEER, i % 8, sent + i / 8);
            if ((r >> 8) % 8 == 0) {
                bench_write(
                    &b[side],
                    VC_REG(side ? CHAIN_PREVIOUS : CHAIN_NEXT, VC_CONTROL),
                    counts[(r >> 16) % ARRAY_SIZE(counts)]);
            }
        }
        bench_write(&b[0], VC_REG(CHAIN_NEXT, VC_CONTROL), 8);
        bench_write(&b[1], VC_REG(CHAIN_PREVIOUS, VC_CONTROL), 8);
        resume_output(b[1].peer[1]);
        AWAIT_STEPPING(SCALE_MS / 4,
                       collect(b[1].peer[1], next, sent + 8, &skipped) &&
                           !bench_get(&b[0], CHAIN_NEXT, "backlog"));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/rapidio/channels/registers", test_registers);
    LAB_ADD_CASES(loads, test_shares);
    lab_add_test("/rapidio/channels/shares/after-idling",
                 test_idle_channel_saves_nothing_up);
    lab_add_case("/rapidio/channels/vc0/first", NULL, test_priorities_of_vc0);
    lab_add_case("/rapidio/channels/vc0/sharing", "", test_priorities_of_vc0);
    lab_add_test("/rapidio/channels/disabled", test_disabled_channels);
    lab_add_for_each_size("/rapidio/channels/credits/taken",
                          test_credits_taken);
    lab_add_for_each_size("/rapidio/channels/credits/given",
                          test_credits_given);
    lab_add_test("/rapidio/channels/refresh", test_refresh);
    lab_add_test("/rapidio/channels/full", test_full_channel);
    lab_add_test("/rapidio/channels/continuous/input", test_continuous_input);
    lab_add_test("/rapidio/channels/continuous/output", test_continuous_output);
    lab_add_case("/rapidio/channels/blocked/credits", "buffers=8",
                 test_blocked_channels);
    lab_add_case("/rapidio/channels/blocked/refusals", "buffers=8,credits=off",
                 test_blocked_channels);
    lab_add_for_each_size("/rapidio/channels/bit-errors", test_bit_errors);
    lab_add_case("/rapidio/channels/changed/credits", "buffers=12",
                 test_changed_under_load);
    lab_add_case("/rapidio/channels/changed/refusals", "buffers=12,credits=off",
                 test_changed_under_load);
    lab_add_test("/rapidio/channels/changed/stale-credit",
                 test_credit_after_a_change);
    return g_test_run();
}
