/* SPDX-License-Identifier: GPL-2.0-or-later */
/* rapidio-endpoint's traffic management by extended header. */
#include "qemu/osdep.h"
#include "lib/endpoint.h"

#define STREAM(class, id) ((class) << 16 | (id))
#define OURS              STREAM(0x40, 7)

static void set_mode(Ep *e, enum SrioTrafficMode mode)
{
    ep_write(e, SRIO_STREAMING_CONTROL, BP_PUT(SRIO_STREAMING_MODE, mode) | 64);
}

static void bind_ring(Ep *e, unsigned ring, uint32_t target, uint32_t stream)
{
    ep_open_ring(e, ring, 0);
    ep_write(e, SENDER(ring, TARGET), target);
    ep_write(e, SENDER(ring, STREAM), SREP_STREAM_BOUND | stream);
}

static Ep *start(enum SrioTrafficMode mode)
{
    Ep *e = ep_start_with_peer("");

    set_mode(e, mode);
    bind_ring(e, 0, EP_FAR_ID, OURS);
    return e;
}

static SrioPacket order(enum SrioTrafficOp op, unsigned parameter1,
                        unsigned parameter2)
{
    return (SrioPacket){ .ftype = SRIO_FTYPE_STREAMING,
                         .xh = true,
                         .cos = OURS >> 16,
                         .stream_id = OURS & 0xffff,
                         .tm_op = op,
                         .parameter1 = parameter1,
                         .parameter2 = parameter2 };
}

static void post(Ep *e, unsigned count, uint32_t length)
{
    while (count--) {
        ep_post(e, 0, OP(STREAM, .length = length, .info = OURS));
    }
}

/* What has come: "p" for a PDU, and a report's two parameters in hex. */
static const char *history(Ep *e)
{
    GString *text = g_string_new(NULL);

    while (rio_peer_has_packet(e->peer)) {
        SrioPacket p = remote_expect(e, SRIO_FTYPE_STREAMING);

        if (p.xh) {
            g_string_append_printf(text, " %x=%x", p.parameter1, p.parameter2);
        } else if (p.end) {
            g_string_append(text, " p");
        }
    }
    return g_strchug(lab_keep(g_string_free(text, false)));
}

#define assert_history(e, text) g_assert_cmpstr(history(e), ==, text)

static void test_operands(void)
{
    static const struct {
        uint32_t target, stream;
    } rings[] = {
        { EP_FAR_ID, STREAM(0x40, 7) },
        { EP_FAR_ID, STREAM(0x40, 8) },
        { EP_FAR_ID, STREAM(0x41, 7) },
        { EP_FAR_ID, STREAM(0x80, 1) | SREP_STREAM_ANY_ID |
                         BP_PUT(SREP_STREAM_IGNORED, 2) },
        { 9, STREAM(0x40, 7) },
    };
    static const struct {
        unsigned cos, wildcard, mask, stopped;
    } cases[] = {
        { 0x40, SRIO_WILD_NONE, 0, 0x01 },
        { 0x40, SRIO_WILD_STREAM, 0, 0x03 },
        { 0x43, SRIO_WILD_STREAM, 3, 0x07 },
        { 0x83, SRIO_WILD_NONE, 0, 0x08 },
        { 0x84, SRIO_WILD_STREAM, 0, 0x00 },
        { 0, SRIO_WILD_CLASS, 0, 0x0f },
        { 0, SRIO_WILD_DESTINATION, 0, 0x1f },
    };
    Ep *e = start(SRIO_MODE_BASIC);

    for (size_t r = 0; r < ARRAY_SIZE(rings); r++) {
        bind_ring(e, r, rings[r].target, rings[r].stream);
    }
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        SrioPacket p = order(SRIO_TM_BASIC, SRIO_TM_SWITCH, SRIO_TM_XOFF);

        p.cos = cases[i].cos;
        p.wildcard = cases[i].wildcard;
        p.mask = cases[i].mask;
        remote_send(e, p);
        remote_send(e, p);
        for (size_t r = 0; r < ARRAY_SIZE(rings); r++) {
            ep_post(e, r,
                    OP(STREAM, .length = 8, .dest_id = rings[r].target,
                       .info = rings[r].stream & 0xffffff));
            assert_ep(e, SENDER(r, WAIT),
                      cases[i].stopped >> r & 1 ? SREP_WAIT_STREAM_XON : 0);
        }
        history(e);
        p.parameter2 = SRIO_TM_XON;
        remote_send(e, p);
        for (size_t r = 0; r < ARRAY_SIZE(rings); r++) {
            ep_expect(e, r, DONE);
        }
        history(e);
    }
}

static void test_backlog_reports(void)
{
    Ep *e = start(SRIO_MODE_BASIC);
    SrioPacket p;

    post(e, 1, 8);
    assert_history(e, "p");
    remote_send(e, order(SRIO_TM_BASIC, SRIO_TM_SWITCH, SRIO_TM_XOFF));
    post(e, 1, 8);
    p = remote_expect(e, SRIO_FTYPE_STREAMING);
    g_assert_true(p.xh && p.cos == 0x40 && p.stream_id == 7 && !p.wildcard);
    g_assert_true(p.tm_op == 0 && p.parameter1 == 3 && p.parameter2 == 1);
    post(e, 139, 8);
    assert_history(e, "3=11 3=21");
    lab_step(2 * NANOSECONDS_PER_SECOND - 1);
    assert_history(e, "");
    lab_step(1);
    assert_history(e, "3=23");
    remote_send(e, order(SRIO_TM_BASIC, SRIO_TM_SWITCH, SRIO_TM_XON));
    assert_matches(history(e), "^((3=\\w+ )?p ){140}3=0$");
}

static void test_credits(void)
{
    Ep *e = start(SRIO_MODE_CREDIT);

    post(e, 6, 300);
    assert_wait(e, 0, CREDIT);
    assert_history(e, "30=1");
    remote_send(e, order(SRIO_TM_CREDIT, SRIO_TM_ALLOCATE + 0, 2));
    assert_history(e, "20=2 p p 20=0");

    remote_send(e, order(SRIO_TM_CREDIT, SRIO_TM_SWITCH, SRIO_TM_XOFF));
    remote_send(e, order(SRIO_TM_CREDIT, SRIO_TM_ALLOCATE + 1, 1));
    remote_send(e, order(SRIO_TM_CREDIT, SRIO_TM_ALLOCATE + 0, 9));
    assert_ep(e, SENDER(0, CREDITS), 10);
    assert_history(e, "");
    remote_send(e, order(SRIO_TM_CREDIT, SRIO_TM_SWITCH, SRIO_TM_XON));
    assert_history(e, "21=1 p 21=0 20=9 p p p 30=0");

    assert_ep(e, SENDER(0, CREDITS), 6);
    remote_send(e, order(SRIO_TM_CREDIT, SRIO_TM_ALLOCATE + 0, 0));
    post(e, 1, 8);
    assert_history(e, "20=0 30=1");
    assert_wait(e, 0, CREDIT);
}

static unsigned sent_in(Ep *e, unsigned milliseconds)
{
    uint32_t before = ep_read(e, SENDER(0, HEAD));

    while (milliseconds--) {
        lab_step(SCALE_MS);
        history(e);
    }
    return ep_read(e, SENDER(0, HEAD)) - before;
}

static void test_rates(void)
{
    Ep *e = start(SRIO_MODE_RATE);

    /* A PDU each 2 ms, and at first twice that, until it is 10 ms ahead. */
    ep_write(e, SENDER(0, RATE), 100);
    ep_write(e, SENDER(0, PEAK), 200);
    post(e, 100, 200);
    assert_wait(e, 0, RATE);
    g_assert_cmpuint(sent_in(e, 10), ==, 10);
    g_assert_cmpuint(sent_in(e, 20), ==, 10);

    remote_send(e, order(SRIO_TM_RATE, SRIO_TM_REDUCE, 128));
    assert_ep(e, SENDER(0, RATE), 50);
    g_assert_cmpuint(sent_in(e, 40), ==, 10);
    remote_send(e, order(SRIO_TM_RATE, SRIO_TM_INCREASE, 0xff));
    remote_send(e, order(SRIO_TM_RATE, SRIO_TM_INCREASE, 64));
    remote_send(e, order(SRIO_TM_RATE, SRIO_TM_REDUCE, 0));
    assert_ep(e, SENDER(0, RATE), 125);

    remote_send(e, order(SRIO_TM_RATE, SRIO_TM_PEAK + SRIO_TM_REDUCE, 192));
    assert_ep(e, SENDER(0, PEAK), 50);
    sent_in(e, 4);
    g_assert_cmpuint(sent_in(e, 40), ==, 10);
    for (unsigned i = 0; i < 2; i++) {
        remote_send(e, order(SRIO_TM_RATE, SRIO_TM_REDUCE, 255));
    }
    assert_ep(e, SENDER(0, RATE), 1);
}

static void test_modes(void)
{
    Ep *e = start(SRIO_MODE_NONE);

    remote_send(e, order(SRIO_TM_BASIC, SRIO_TM_SWITCH, SRIO_TM_XOFF));
    ep_expect_logical(e, SRIO_LOGICAL_UNSUPPORTED);
    ep_post(e, 0, OP(STREAM, .length = 8, .info = OURS + 1));
    assert_history(e, "p");

    set_mode(e, SRIO_MODE_BASIC);
    ep_post(e, 0, OP(STREAM, .length = 8, .info = OURS + 1));
    ep_expect(e, 0, BAD_DESCRIPTOR);
    vm_expect_error(e->vm, "the ring is not bound to its stream");
    remote_send(e, order(SRIO_TM_RATE, SRIO_TM_REDUCE, 1));
    ep_expect_logical(e, SRIO_LOGICAL_UNSUPPORTED);
    remote_send(e, order(SRIO_TM_CREDIT, SRIO_TM_ALLOCATE, 1));
    ep_expect_logical(e, SRIO_LOGICAL_UNSUPPORTED);

    set_mode(e, SRIO_MODE_CREDIT_AND_RATE);
    ep_write(e, SENDER(0, PEAK), 8);
    remote_send(e, order(SRIO_TM_CREDIT, SRIO_TM_ALLOCATE, 2));
    post(e, 3, 8);
    assert_wait(e, 0, RATE);
    lab_step(SCALE_MS);
    assert_wait(e, 0, CREDIT);
    assert_ep(e, SENDER(0, HEAD), e->posted[0] - 1);
}

/* The server has 30 buffers, and shares them out by the clients' backlogs. */
static void test_server_schedules(void)
{
    enum {
        CLIENTS = 2
    };
    static const unsigned backlogs[CLIENTS] = { 257, 514 };
    unsigned fills[CLIENTS], received[CLIENTS] = {};
    Ep *e[CLIENTS + 1], *server;

    ep_start_star(e, CLIENTS + 1, "", "");
    server = e[CLIENTS];
    set_mode(server, SRIO_MODE_CREDIT);
    ep_give(server, SREP_QUEUE_TRAFFIC, 16, 0);
    ep_give(server, SREP_QUEUE_STREAMS, 30, 512);
    for (unsigned c = 0; c < CLIENTS; c++) {
        SrepReceiveDescriptor report;

        set_mode(e[c], SRIO_MODE_CREDIT);
        bind_ring(e[c], 0, server->id, OURS);
        for (unsigned i = 0; i < backlogs[c]; i++) {
            ep_queue(
                e[c], 0,
                OP(STREAM, .length = 512, .dest_id = server->id, .info = OURS));
        }
        ep_write(e[c], SENDER(0, TAIL), backlogs[c]);
        report = ep_take(server, SREP_QUEUE_TRAFFIC);
        g_assert_true(report.src_id == e[c]->id && report.info == OURS);
        g_assert_cmphex(report.traffic & ~SREP_TRAFFIC_PARAMETER2, ==,
                        0x20003000);
        fills[c] = BP_GET(SREP_TRAFFIC_PARAMETER2, report.traffic);
    }
    for (unsigned c = 0; c < CLIENTS; c++) {
        unsigned credits = (60 * fills[c] / (fills[0] + fills[1]) + 1) / 2;

        ep_post(server, 0,
                OP(TRAFFIC, .dest_id = e[c]->id, .info = OURS,
                   .operand = 0x20001000 | credits));
    }
    for (unsigned i = 0; i < 30; i++) {
        received[ep_take(server, SREP_QUEUE_STREAMS).src_id - 1]++;
    }
    g_assert_true(received[0] == 10 && received[1] == 20);
    for (unsigned c = 0; c < CLIENTS; c++) {
        assert_wait(e[c], 0, CREDIT);
        assert_ep(e[c], SENDER(0, HEAD), received[c]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/traffic/operands", test_operands);
    lab_add_test("/traffic/backlog-reports", test_backlog_reports);
    lab_add_test("/traffic/credits", test_credits);
    lab_add_test("/traffic/rates", test_rates);
    lab_add_test("/traffic/modes", test_modes);
    lab_add_test("/traffic/server-schedules", test_server_schedules);
    return g_test_run();
}
