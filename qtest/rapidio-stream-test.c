/* SPDX-License-Identifier: GPL-2.0-or-later */
/* rapidio-endpoint's data streaming: segments, reassembly and arbitration. */
#include "qemu/osdep.h"
#include "backplane/random.h"
#include "lib/endpoint.h"

#define STREAMS  SREP_QUEUE_STREAMS
#define ASK(how) BP_PUT(SREP_FLOW_ARBITRATION, SREP_ASK_FOR_##how)

static void set_mtu(Ep *e, unsigned bytes)
{
    ep_write(e, SRIO_STREAMING_CONTROL, bytes / 4);
}

static void test_lengths(void)
{
    static const unsigned mtus[] = { 32, 36, 256 };
    static const unsigned lengths[] = { 1,  2,   3,   4,   32,    33,
                                        72, 256, 257, 514, 65535, 65536 };
    Ep *a, *b;

    ep_start_pair(&a, &b, "");
    assert_ep(a, SRIO_STREAMING_LIMITS, 64);
    assert_ep(a, SRIO_STREAMING_CONTROL, 0xe0000040);
    vm_fill(a->vm, EP_LOCAL, SREP_MAX_PDU, 1);
    for (size_t m = 0; m < ARRAY_SIZE(mtus); m++) {
        set_mtu(a, mtus[m]);
        set_mtu(b, mtus[m]);
        for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
            ep_give(b, STREAMS, 1, SREP_MAX_PDU);
            ep_post(a, 0, OP(STREAM, .length = lengths[i], .info = 0xabcdef));
            g_assert_cmphex(ep_take_seeded(b, STREAMS, lengths[i], 1).info, ==,
                            0xabcdef);
            ep_expect(a, 0, DONE);
        }
    }
    ep_expect_logical(b, 0);
}

static void test_segments_out(void)
{
    /* As IDT's own codec encodes it. */
    static const char single[] =
        "\x00\x09\x02\x01\x03\xc3\x12\x34\x00\x01\x02\x03\x04\x00\xbd\xe4";
    Ep *e = ep_start_with_peer("");
    const RioFrame *frame;
    SrioPacket p;

    qtest_memwrite(e->vm->qts, EP_LOCAL, "\0\1\2\3\4", 5);
    ep_post(e, 0, OP(STREAM, .length = 5, .info = 0x031234));
    frame = rio_next_frame(e->peer);
    g_assert_cmpmem(frame->bytes, frame->size, single, sizeof(single) - 1);

    set_mtu(e, 40);
    ep_post(e, 0, OP(STREAM, .length = 120, .info = 7));
    for (unsigned i = 0; i < 3; i++) {
        p = remote_expect(e, SRIO_FTYPE_STREAMING);
        g_assert_true(p.start == !i && p.end == (i == 2) && p.length == 40);
    }
    g_assert_cmpuint(p.pdu_length, ==, 120);
}

static void expect_abort(Ep *e)
{
    SrioPacket p;

    do {
        p = remote_expect(e, SRIO_FTYPE_STREAMING);
    } while (!p.end);
    g_assert_true(!p.length && !p.pdu_length && !p.start);
    remote_expect_nothing(e);
}

static void test_abort(void)
{
    Ep *e = ep_start_with_peer("");

    ep_post(e, 0, OP(STREAM, .address = 128 * MiB - 600, .length = 1024));
    ep_expect(e, 0, DMA_FAILED);
    vm_expect_error(e->vm, "a payload at .* is not in RAM");
    expect_abort(e);

    ep_post(e, 0, OP(STREAM, .length = SREP_MAX_PDU));
    assert_wait(e, 0, ROOM);
    ep_write(e, SENDER(0, SIZE), 0);
    expect_abort(e);
}

static void send_pdu(Ep *e, unsigned length, uint64_t seed)
{
    for (unsigned i = 0; i * SRIO_MAX_PAYLOAD < length; i++) {
        remote_send(e, pdu_segment(length, seed, i));
    }
}

/* After each defect the one buffer is still free, and the next PDU whole. */
static void expect_defect(Ep *e, uint32_t error)
{
    ep_expect_logical(e, error);
    g_assert_false(ep_has_arrival(e, STREAMS));
    send_pdu(e, 600, 9);
    ep_take_seeded(e, STREAMS, 600, 9);
    ep_expect_logical(e, 0);
    ep_give(e, STREAMS, 1, SREP_MAX_PDU);
}

static void test_defects(void)
{
    Ep *e = ep_start_with_peer("");
    SrioPacket p;

    ep_give(e, STREAMS, 1, SREP_MAX_PDU);
    remote_send(e, pdu_segment(600, 1, 1));
    remote_send(e, pdu_segment(600, 1, 2));
    expect_defect(e, SRIO_LOGICAL_NO_CONTEXT);

    remote_send(e, pdu_segment(600, 1, 0));
    remote_send(e, pdu_segment(600, 1, 2));
    expect_defect(e, SRIO_LOGICAL_PDU_LENGTH);

    p = pdu_segment(600, 1, 0);
    p.length = 252;
    remote_send(e, p);
    expect_defect(e, SRIO_LOGICAL_SHORT_SEGMENT);

    set_mtu(e, 32);
    remote_send(e, pdu_segment(33, 1, 0));
    set_mtu(e, 256);
    expect_defect(e, SRIO_LOGICAL_LONG_SEGMENT);

    for (unsigned i = 0; i <= SREP_MAX_PDU / 256; i++) {
        remote_send(e, pdu_segment(600, 1, i != 0));
    }
    expect_defect(e, SRIO_LOGICAL_PDU_LENGTH);

    remote_send(e, pdu_segment(600, 1, 0));
    remote_send(e, (SrioPacket){ .ftype = SRIO_FTYPE_STREAMING, .end = true });
    expect_defect(e, 0);

    remote_send(e, pdu_segment(600, 1, 0));
    lab_step(EP_TIMEOUT_NS);
    assert_counted(e, INCOMPLETE, 6);
    expect_defect(e, 0);

    remote_send(e, pdu_segment(600, 1, 0));
    send_pdu(e, 300, 2);
    ep_expect_logical(e, SRIO_LOGICAL_OPEN_CONTEXT);
    ep_take_seeded(e, STREAMS, 300, 2);

    send_pdu(e, 8, 3);
    assert_counted(e, NO_BUFFER, 1);
    remote_expect_nothing(e);
}

/* Source, destination, priority and CRF each tell contexts apart. */
static void test_contexts(void)
{
    Ep *e = ep_start_with_peer("");

    ep_give(e, STREAMS, 5, 1024);
    for (unsigned segment = 0; segment < 3; segment++) {
        for (unsigned i = 0; i < 5; i++) {
            SrioPacket p = pdu_segment(600, i, segment);

            p.src_id = i == 1 ? 9 : 0;
            p.dest_id = i == 2 ? 9 : 0;
            p.prio = i == 3;
            p.crf = i == 4;
            remote_send(e, p);
        }
    }
    for (unsigned i = 0; i < 5; i++) {
        g_assert_cmpuint(ep_take_seeded(e, STREAMS, 600, i).info, ==, i);
    }
}

static uint32_t length_for(uint64_t stream)
{
    return bp_random(&stream) % 3000 + 1;
}

/* Each source has three flows, and two rings that share one of them. */
static void test_thousand_streams(void)
{
    enum {
        SOURCES = 3,
        RINGS = 4,
        IDS = 1000
    };
    bool seen[IDS] = {};
    unsigned switches = 0, last = 0;
    Ep *e[SOURCES + 1], *server;

    ep_start_star(e, SOURCES + 1, "", "");
    server = e[SOURCES];
    ep_give(server, STREAMS, IDS, 3000);
    for (unsigned i = 0; i < SOURCES * RINGS; i++) {
        ep_write(e[i % SOURCES], EP_SERIAL(GENERAL), 0);
        ep_open_ring(e[i % SOURCES], i / SOURCES,
                     BP_PUT(SREP_FLOW_PRIO, i / SOURCES / 3) |
                         BP_PUT(SREP_FLOW_CRF, i / SOURCES == 2));
    }
    for (unsigned id = 0; id < IDS; id++) {
        Ep *source = e[id % SOURCES];
        uint64_t address = EP_LOCAL + 4096 * id;

        vm_fill(source->vm, address, length_for(id), id);
        ep_post(source, id / SOURCES % RINGS,
                OP(STREAM, .address = address, .length = length_for(id),
                   .dest_id = server->id, .info = id % 256 << 16 | 65 * id));
    }
    /* So that all are under way before any gets through. */
    vm_pause(server->vm);
    for (unsigned i = 0; i < SOURCES; i++) {
        ep_write(e[i], EP_SERIAL(GENERAL), SRIO_GENERAL_MASTER);
    }
    vm_resume(server->vm);

    for (unsigned i = 0; i < IDS; i++) {
        SrepReceiveDescriptor d = ep_take(server, STREAMS);
        unsigned id = BP_GET(SREP_STREAM_ID, d.info) / 65;

        g_assert_false(seen[id]);
        seen[id] = true;
        g_assert_true(d.status == SREP_DONE && d.length == length_for(id));
        g_assert_cmpuint(BP_GET(SREP_STREAM_CLASS, d.info), ==, id % 256);
        g_assert_cmpuint(d.src_id, ==, e[id % SOURCES]->id);
        vm_assert_filled(server->vm, d.address, d.length, id);
        switches += d.src_id != last;
        last = d.src_id;
    }
    g_assert_cmpuint(switches, >, 2 * SOURCES);
    ep_expect_logical(server, 0);
}

static SrioPacket flow_control(bool xon, unsigned fam, uint32_t source)
{
    return (SrioPacket){ .ftype = SRIO_FTYPE_FLOW_CONTROL,
                         .src_id = source,
                         .xon = xon,
                         .fam = fam };
}

/* Returns its sequence bit. */
static unsigned expect_flow_control(Ep *e, bool xon, unsigned kind,
                                    uint32_t dest_id)
{
    SrioPacket p = remote_expect(e, SRIO_FTYPE_FLOW_CONTROL);

    g_assert_cmpuint(p.xon, ==, xon);
    g_assert_cmpuint(p.fam & ~1, ==, kind);
    g_assert_true(p.dest_id == dest_id && p.src_id == EP_ID && !p.flow_id);
    return p.fam & 1;
}

#define expect_request(e, kind) \
    expect_flow_control(e, true, SRIO_FAM_##kind, EP_FAR_ID)
#define expect_release(e) \
    expect_flow_control(e, false, SRIO_FAM_SINGLE, EP_FAR_ID)
#define expect_answer(e, yes, id) \
    expect_flow_control(e, yes, SRIO_FAM_ANSWER, id)
#define answer(e, yes, sequence) \
    remote_send(e, flow_control(yes, SRIO_FAM_ANSWER | (sequence), 0))

static void test_asking_for_each(void)
{
    Ep *e = ep_start_with_peer("");
    unsigned first;

    ep_write(e, SREP_RETRY_LIMIT, 1);
    ep_open_ring(e, 0, ASK(EACH));
    ep_post(e, 0, OP(STREAM, .length = 8));
    first = expect_request(e, SINGLE);
    answer(e, true, !first);
    assert_wait(e, 0, GRANT);
    lab_step(EP_TIMEOUT_NS);
    g_assert_cmpuint(expect_request(e, SINGLE), ==, first);
    answer(e, false, first);
    remote_expect_nothing(e);
    lab_step(SCALE_MS);
    g_assert_cmpuint(expect_request(e, SINGLE), ==, !first);
    answer(e, true, !first);
    remote_expect(e, SRIO_FTYPE_STREAMING);
    ep_expect(e, 0, DONE);
    remote_expect_nothing(e);

    ep_post(e, 0, OP(STREAM, .length = 8));
    for (unsigned i = 0; i < 2; i++) {
        answer(e, false, expect_request(e, SINGLE));
        lab_step(SCALE_MS);
    }
    ep_expect(e, 0, RETRIED_OUT);

    ep_post(e, 0, OP(STREAM, .length = 8));
    for (unsigned i = 0; i < 3; i++) {
        expect_request(e, SINGLE);
        rio_peer_sync(e->peer);
        lab_step(EP_TIMEOUT_NS);
    }
    ep_expect(e, 0, TIMED_OUT);
    remote_expect_nothing(e);
}

static void test_asking_for_many(void)
{
    Ep *e = ep_start_with_peer("");
    unsigned sequence;

    ep_open_ring(e, 0, ASK(MANY));
    for (unsigned i = 0; i < 3; i++) {
        ep_post(e, 0, OP(STREAM, .length = i == 1 ? SREP_MAX_PDU : 8));
    }
    sequence = expect_request(e, MULTIPLE);
    answer(e, true, sequence);
    /* It is asked back in the middle of the long one, which it finishes. */
    answer(e, false, sequence);
    for (unsigned i = 0; i < 1 + SREP_MAX_PDU / 256; i++) {
        remote_expect(e, SRIO_FTYPE_STREAMING);
    }
    expect_release(e);
    answer(e, true, expect_request(e, MULTIPLE));
    remote_expect(e, SRIO_FTYPE_STREAMING);
    expect_release(e);
    ep_expect(e, 0, DONE);
}

static void request(Ep *e, unsigned fam, uint32_t source)
{
    remote_send(e, flow_control(true, fam, source));
}

static void test_granting_each(void)
{
    Ep *e = ep_start_with_peer("");
    SrioPacket intruder = pdu_segment(8, 2, 0);

    request(e, SRIO_FAM_SINGLE, 0);
    expect_answer(e, false, EP_FAR_ID);
    ep_give(e, STREAMS, 1, 1024);
    for (unsigned i = 0; i < 2; i++) {
        request(e, SRIO_FAM_SINGLE | 1, 0);
        g_assert_cmpuint(expect_answer(e, true, EP_FAR_ID), ==, 1);
    }
    request(e, SRIO_FAM_SINGLE, 9);
    expect_answer(e, false, 9);
    intruder.src_id = 9;
    remote_send(e, intruder);
    assert_counted(e, NO_BUFFER, 1);

    /* A request that comes early is answered after the PDU. */
    ep_give(e, STREAMS, 1, 1024);
    request(e, SRIO_FAM_SINGLE, 0);
    remote_expect_nothing(e);
    send_pdu(e, 600, 1);
    g_assert_cmpuint(expect_answer(e, true, EP_FAR_ID), ==, 0);
    ep_take_seeded(e, STREAMS, 600, 1);

    rio_peer_sync(e->peer);
    lab_step(EP_TIMEOUT_NS);
    request(e, SRIO_FAM_SINGLE, 9);
    expect_answer(e, true, 9);
}

static void test_granting_many(void)
{
    const SrioPacket release = flow_control(false, SRIO_FAM_SINGLE, 0);
    Ep *e = ep_start_with_peer(",contexts=1");

    ep_give(e, STREAMS, 2, 1024);
    request(e, SRIO_FAM_MULTIPLE, 0);
    expect_answer(e, true, EP_FAR_ID);
    send_pdu(e, 600, 1);
    remote_expect_nothing(e);
    send_pdu(e, 600, 2);
    expect_answer(e, false, EP_FAR_ID);
    ep_take_seeded(e, STREAMS, 600, 1);
    ep_take_seeded(e, STREAMS, 600, 2);
    remote_send(e, release);

    ep_give(e, STREAMS, 8, 1024);
    request(e, SRIO_FAM_MULTIPLE, 0);
    expect_answer(e, true, EP_FAR_ID);
    request(e, SRIO_FAM_MULTIPLE, 9);
    expect_answer(e, false, 9);
    expect_answer(e, false, EP_FAR_ID);
    remote_send(e, release);
    request(e, SRIO_FAM_MULTIPLE, 9);
    expect_answer(e, true, 9);

    /* It is asked for, and then taken. */
    rio_peer_sync(e->peer);
    lab_step(EP_TIMEOUT_NS);
    expect_answer(e, false, 9);
    rio_peer_sync(e->peer);
    lab_step(EP_TIMEOUT_NS);
    request(e, SRIO_FAM_MULTIPLE, 0);
    expect_answer(e, true, EP_FAR_ID);
}

static void test_arbitration_loses_nothing(void)
{
    enum {
        SOURCES = 3,
        EACH = 10
    };
    unsigned next[SOURCES] = {};
    Ep *e[SOURCES + 1], *server;

    ep_start_star(e, SOURCES + 1, ",contexts=2", "");
    server = e[SOURCES];
    ep_give(server, STREAMS, 1, 5000);
    for (unsigned i = 0; i < SOURCES; i++) {
        vm_fill(e[i]->vm, EP_LOCAL, 5000, i);
        ep_open_ring(e[i], 0, ASK(EACH));
        for (unsigned n = 0; n < EACH; n++) {
            ep_post(
                e[i], 0,
                OP(STREAM, .length = 5000, .dest_id = server->id, .info = n));
        }
    }
    for (unsigned n = 0; n < SOURCES * EACH; n++) {
        SrepReceiveDescriptor d;

        AWAIT_STEPPING(100 * SCALE_US, ep_has_arrival(server, STREAMS));
        d = ep_take(server, STREAMS);
        g_assert_cmpuint(d.info, ==, next[d.src_id - 1]++);
        vm_assert_filled(server->vm, d.address, 5000, d.src_id - 1);
        ep_give(server, STREAMS, 1, 5000);
    }
    assert_counted(server, NO_BUFFER, 0);
}

static void test_rings_share_a_flow(void)
{
    Ep *e = ep_start_with_peer("");
    unsigned last = 2;

    for (unsigned i = 0; i < 4; i++) {
        if (i < 2) {
            ep_open_ring(e, i, ASK(MANY));
        }
        ep_post(e, i % 2, OP(STREAM, .length = 8, .info = i));
    }
    for (unsigned i = 0; i < 4; i++) {
        unsigned sequence = expect_request(e, MULTIPLE);

        g_assert_cmpuint(sequence, !=, last);
        last = sequence;
        answer(e, true, sequence);
        g_assert_cmpuint(remote_expect(e, SRIO_FTYPE_STREAMING).stream_id, ==,
                         i);
        expect_release(e);
    }
}

static void test_not_a_participant(void)
{
    const unsigned control = EP_SERIAL(PORT_CONTROL);
    Ep *e = ep_start_with_peer("");

    ep_write(e, control, ep_read(e, control) & ~0x10000);
    ep_open_ring(e, 0, ASK(MANY));
    ep_post(e, 0, OP(STREAM, .length = 8));
    remote_expect(e, SRIO_FTYPE_STREAMING);
    request(e, SRIO_FAM_SINGLE, 0);
    remote_expect_nothing(e);
    ep_expect_logical(e, SRIO_LOGICAL_UNSUPPORTED);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/stream/lengths", test_lengths);
    lab_add_test("/stream/segments-out", test_segments_out);
    lab_add_test("/stream/abort", test_abort);
    lab_add_test("/stream/defects", test_defects);
    lab_add_test("/stream/contexts", test_contexts);
    lab_add_test("/stream/thousand-streams", test_thousand_streams);
    lab_add_test("/arbitration/asking-for-each", test_asking_for_each);
    lab_add_test("/arbitration/asking-for-many", test_asking_for_many);
    lab_add_test("/arbitration/granting-each", test_granting_each);
    lab_add_test("/arbitration/granting-many", test_granting_many);
    lab_add_test("/arbitration/loses-nothing", test_arbitration_loses_nothing);
    lab_add_test("/arbitration/rings-share-a-flow", test_rings_share_a_flow);
    lab_add_test("/arbitration/not-a-participant", test_not_a_participant);
    return g_test_run();
}
