/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The directory protocol, packet by packet. The endpoint has id 1 and is member
 * 0; the test is the members with ids 2, 3 and 4, and id 9, which is none.
 */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "lib/endpoint.h"

#define GRANULE 0x1040
/* The same granule of id 2's part. */
#define FAR (SREP_SHARED_PART + GRANULE)

#define STATE(state, members) \
    (BP_PUT(SREP_PROBE_STATE, SREP_##state) | (members))
#define assert_copy(e, offset, state, members) \
    g_assert_cmphex(ep_probe_granule(e, offset), ==, STATE(state, members))

/* Double word N of a granule starts with the byte BASE + N. */
static const uint8_t *granule(uint8_t base)
{
    uint8_t *data = lab_keep(g_malloc0(64));

    for (unsigned n = 0; n < 8; n++) {
        data[8 * n] = base + n;
    }
    return data;
}

static Ep *start_with(const char *properties, uint32_t control)
{
    Ep *e = ep_start_with_peer(properties);

    qtest_memwrite(e->vm->qts, EP_HOME + GRANULE, granule(0x10), 64);
    ep_share(e, 4, control);
    return e;
}

static Ep *start(void)
{
    return start_with(",cache-lines=1", 0);
}

/* A CPU access lasts until the test has answered, so it has a thread. */
typedef struct Access {
    Ep *e;
    enum {
        LOAD,
        STORE,
        FLUSH
    } kind;
    uint32_t offset, value;
    GThread *thread;
} Access;

static void *run_access(void *opaque)
{
    Access *a = opaque;

    if (a->kind == LOAD) {
        a->value = ep_load(a->e, a->offset);
    } else if (a->kind == STORE) {
        ep_store(a->e, a->offset, a->value);
    } else {
        ep_write(a->e, SREP_SHARED_FLUSH, a->offset);
    }
    return NULL;
}

static Access *begin(Ep *e, unsigned kind, uint32_t offset, uint32_t value)
{
    Access *a = lab_keep(g_new(Access, 1));

    *a = (Access){ e, kind, offset, value };
    a->thread = g_thread_new("cpu", run_access, a);
    return a;
}

static uint32_t end(Access *a)
{
    g_thread_join(a->thread);
    return a->value;
}

static SrioPacket request(uint32_t from, unsigned ftype, unsigned ttype,
                          uint32_t address, unsigned bytes)
{
    SrioPacket p = {
        .src_id = from, .ftype = ftype, .ttype = ttype, .tid = 0x20 + from
    };

    srio_aim(&p, 34, address, bytes, ftype == SRIO_FTYPE_WRITE);
    return p;
}

#define TO_HOME(from, ttype, bytes) \
    request(from, SRIO_FTYPE_REQUEST, SRIO_REQUEST_##ttype, GRANULE, bytes)

static SrioPacket write_to_home(uint32_t from, unsigned ttype, uint8_t base)
{
    SrioPacket p = request(from, SRIO_FTYPE_WRITE, ttype, GRANULE, 64);

    memcpy(p.data, granule(base), 64);
    return p;
}

static SrioPacket to_owner(unsigned ttype, uint32_t requester)
{
    SrioPacket p = request(2, SRIO_FTYPE_INTERVENTION, ttype, GRANULE, 64);

    p.prio = 1;
    p.sec_id = requester;
    p.sec_tid = 0x77;
    return p;
}

static SrioPacket expect_request(Ep *e, uint32_t to, unsigned ftype,
                                 unsigned ttype)
{
    SrioPacket p = remote_expect(e, ftype);

    g_assert_cmpuint(p.ttype, ==, ttype);
    g_assert_true(p.dest_id == to && p.src_id == EP_ID);
    return p;
}

#define EXPECT(e, to, ttype) \
    expect_request(e, to, SRIO_FTYPE_REQUEST, SRIO_REQUEST_##ttype)
#define EXPECT_AT_OWNER(e, to, ttype) \
    expect_request(e, to, SRIO_FTYPE_INTERVENTION, SRIO_OWNER_##ttype)

/* FIRST is its data's first byte, or 0 if it has no data. */
static SrioPacket expect_response(Ep *e, uint32_t to, unsigned status,
                                  uint8_t first)
{
    SrioPacket p = remote_expect(e, SRIO_FTYPE_RESPONSE);

    g_assert_cmpuint(p.status, ==, status);
    g_assert_cmpuint(p.dest_id, ==, to);
    g_assert_cmphex(p.length ? p.data[0] : 0, ==, first);
    return p;
}

#define RESPONSE(e, to, status, first) \
    expect_response(e, to, SRIO_STATUS_##status, first)
#define ANSWER(e, request, status, base)                           \
    remote_answer(e, request, SRIO_STATUS_##status, granule(base), \
                  base ? 64 : 0)

static void assert_memory(Ep *e, uint8_t first)
{
    g_assert_cmphex(qtest_readb(e->vm->qts, EP_HOME + GRANULE), ==, first);
}

static void give_to(Ep *e, uint32_t id)
{
    assert_answer(e, TO_HOME(id, READ_TO_OWN, 64), DONE);
}

static void test_data_order(void)
{
    static const char *const orders[] = {
        "01234567", "12304567", "23014567", "30124567",
        "45670123", "56740123", "67450123", "74560123",
    };
    Ep *e = start();

    for (unsigned n = 0; n < 8; n++) {
        SrioPacket p = remote_ask(
            e, request(2, SRIO_FTYPE_REQUEST, 0, GRANULE + 8 * n, 64));

        for (unsigned i = 0; i < 8; i++) {
            g_assert_cmphex(p.data[8 * i], ==, 0x10 + orders[n][i] - '0');
        }
    }
    ep_write(e, SREP_SHARED_CONTROL,
             ep_read(e, SREP_SHARED_CONTROL) | SREP_SHARED_SMALL);
    remote_send(e, request(2, SRIO_FTYPE_REQUEST, 0, GRANULE + 56, 32));
    g_assert_cmphex(RESPONSE(e, 2, DONE, 0x17).data[8], ==, 0x14);
    assert_copy(e, GRANULE, INVALID, 0);
    assert_copy(e, GRANULE + 32, SHARED, 2);
}

static void test_home_kills_sharers(void)
{
    Ep *e = start();
    SrioPacket kills[2];

    for (unsigned id = 2; id <= 4; id++) {
        assert_answer(e, TO_HOME(id, READ_HOME, 64), DONE);
    }
    assert_copy(e, GRANULE, SHARED, 0xe);
    remote_send(e, TO_HOME(3, DKILL_HOME, 0));
    kills[0] = EXPECT(e, 2, DKILL_SHARER);
    kills[1] = EXPECT(e, 4, DKILL_SHARER);
    g_assert_true(kills[0].address == GRANULE && kills[0].prio == 1 &&
                  !kills[0].size && !kills[0].wdptr);
    assert_answer(e, TO_HOME(2, DKILL_HOME, 0), RETRY);
    assert_answer(e, TO_HOME(9, IO_READ, 8), RETRY);
    assert_counted(e, COLLISIONS, 2);
    ANSWER(e, &kills[1], DONE, 0);
    ANSWER(e, &kills[0], RETRY, 0);
    kills[0] = EXPECT(e, 2, DKILL_SHARER);
    remote_expect_nothing(e);
    ANSWER(e, &kills[0], DONE, 0);
    RESPONSE(e, 3, DONE, 0);
    assert_copy(e, GRANULE, MODIFIED, 4);
    assert_answer(e, TO_HOME(2, DKILL_HOME, 0), ERROR);
}

static void test_home_asks_owner(void)
{
    Ep *e = start();
    SrioPacket p;

    give_to(e, 2);
    remote_send(e, TO_HOME(3, READ_TO_OWN, 64));
    p = EXPECT_AT_OWNER(e, 2, READ_TO_OWN);
    g_assert_true(p.sec_id == 3 && p.sec_tid == 0x23);
    ANSWER(e, &p, INTERVENTION, 0x20);
    g_assert_cmphex(RESPONSE(e, 3, DONE_INTERVENTION, 0).tid, ==, 0x23);
    assert_copy(e, GRANULE, MODIFIED, 4);

    remote_send(e, TO_HOME(9, IO_READ, 8));
    p = EXPECT_AT_OWNER(e, 3, IO_READ);
    ANSWER(e, &p, INTERVENTION, 0);
    RESPONSE(e, 9, DONE_INTERVENTION, 0);
    assert_copy(e, GRANULE, MODIFIED, 4);

    remote_send(e, TO_HOME(4, READ_HOME, 64));
    p = EXPECT_AT_OWNER(e, 3, READ);
    ANSWER(e, &p, INTERVENTION, 0x30);
    RESPONSE(e, 4, DONE_INTERVENTION, 0);
    assert_copy(e, GRANULE, SHARED, 0xc);
    assert_memory(e, 0x30);
}

static void test_home_meets_castout(void)
{
    Ep *e = start();
    SrioPacket p;

    give_to(e, 2);
    assert_answer(e, write_to_home(3, SRIO_WRITE_CASTOUT, 0x50), ERROR);
    remote_send(e, TO_HOME(3, READ_HOME, 64));
    p = EXPECT_AT_OWNER(e, 2, READ);
    ANSWER(e, &p, RETRY, 0);
    p = EXPECT_AT_OWNER(e, 2, READ);
    assert_answer(e, write_to_home(2, SRIO_WRITE_CASTOUT, 0x20), DONE);
    ANSWER(e, &p, NOT_OWNER, 0);
    RESPONSE(e, 3, DATA_ONLY, 0x20);
    RESPONSE(e, 3, DONE_INTERVENTION, 0);
    assert_copy(e, GRANULE, SHARED, 4);
    assert_counted(e, LOST, 0);
}

static void test_home_flushes(void)
{
    SrioPacket p,
        flush = request(9, SRIO_FTYPE_WRITE, SRIO_WRITE_FLUSH, GRANULE + 9, 1);
    Ep *e = start();

    give_to(e, 2);
    flush.data[1] = 0xab;
    remote_send(e, flush);
    p = EXPECT_AT_OWNER(e, 2, READ_TO_OWN);
    g_assert_true(p.sec_id == EP_ID && p.address == GRANULE);
    ANSWER(e, &p, INTERVENTION, 0x20);
    RESPONSE(e, 9, DONE, 0);
    g_assert_cmphex(ep_load(e, GRANULE + 8), ==, 0xab21);

    assert_answer(e, TO_HOME(2, READ_HOME, 64), DONE);
    assert_answer(e, TO_HOME(3, READ_HOME, 64), DONE);
    remote_send(e, TO_HOME(2, FLUSH, 0));
    p = EXPECT(e, 3, DKILL_SHARER);
    ANSWER(e, &p, DONE, 0);
    RESPONSE(e, 2, DONE, 0);
    assert_copy(e, GRANULE, INVALID, 0);
}

static void test_home_cpu(void)
{
    Ep *e = start();
    Access *a;
    SrioPacket p;

    give_to(e, 2);
    a = begin(e, LOAD, GRANULE + 8, 0);
    p = EXPECT_AT_OWNER(e, 2, READ);
    g_assert_cmpuint(p.sec_id, ==, EP_ID);
    ANSWER(e, &p, INTERVENTION, 0x20);
    g_assert_cmphex(end(a), ==, 0x21);

    a = begin(e, STORE, GRANULE, 0x99);
    p = EXPECT(e, 2, DKILL_SHARER);
    assert_answer(e, TO_HOME(3, READ_HOME, 64), RETRY);
    ANSWER(e, &p, DONE, 0);
    end(a);
    assert_memory(e, 0x99);
    assert_copy(e, GRANULE, INVALID, 0);
    g_assert_cmphex(ep_load(e, GRANULE), ==, 0x99);
    assert_counted(e, MISSES, 2);
    assert_counted(e, HITS, 1);
}

static void test_owner_fails(void)
{
    Ep *e = start();
    SrioPacket p;

    give_to(e, 2);
    remote_send(e, TO_HOME(3, READ_TO_OWN, 64));
    p = EXPECT_AT_OWNER(e, 2, READ_TO_OWN);
    ep_enable_capture(e);
    rio_peer_sync(e->peer);
    lab_step(EP_TIMEOUT_NS);
    RESPONSE(e, 3, ERROR, 0);
    ep_expect_captured(e, SRIO_LOGICAL_RESPONSE_TIMEOUT, &p);
    assert_copy(e, GRANULE, MODIFIED, 2);

    remote_send(e, TO_HOME(3, READ_TO_OWN, 64));
    p = EXPECT_AT_OWNER(e, 2, READ_TO_OWN);
    g_assert_false(ep_take_irq(e, SREP_IRQ_LOST));
    ANSWER(e, &p, NOT_OWNER, 0);
    RESPONSE(e, 3, DATA_ONLY, 0x10);
    RESPONSE(e, 3, DONE_INTERVENTION, 0);
    g_assert_true(ep_take_irq(e, SREP_IRQ_LOST));
    give_to(e, 3);
    assert_counted(e, LOST, 2);
}

static void test_entries_run_out(void)
{
    Ep *e = start();

    for (unsigned i = 0; i <= 32; i++) {
        SrioPacket p = request(2, SRIO_FTYPE_REQUEST, SRIO_REQUEST_READ_TO_OWN,
                               64 * i, 64);

        if (i < 32) {
            assert_answer(e, p, DONE);
        }
        p.src_id = 3;
        remote_send(e, p);
        remote_expect(e,
                      i < 32 ? SRIO_FTYPE_INTERVENTION : SRIO_FTYPE_RESPONSE);
    }
    assert_counted(e, RETRIES_SENT, 1);
}

static void test_bad_requests(void)
{
    const SrioPacket bad[] = {
        TO_HOME(9, READ_HOME, 64),
        TO_HOME(2, READ_HOME, 32),
        TO_HOME(2, IO_READ, 256),
        request(2, SRIO_FTYPE_REQUEST, SRIO_REQUEST_READ_HOME, 64 * KiB, 64),
        request(2, SRIO_FTYPE_REQUEST, SRIO_REQUEST_IO_READ, 56, 16),
        request(2, SRIO_FTYPE_WRITE, SRIO_WRITE_FLUSH, 8, 64),
        request(2, SRIO_FTYPE_INTERVENTION, 0, SREP_SHARED_PART, 64),
    };
    Ep *e = start();

    for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
        assert_answer(e, bad[i], ERROR);
        ep_expect_logical(e, SRIO_LOGICAL_ILLEGAL_DECODE);
    }
    ep_write(e, SREP_SHARED_CONTROL, 0);
    assert_answer(e, TO_HOME(2, READ_HOME, 64), ERROR);
    assert_answer(e, to_owner(SRIO_OWNER_READ, 3), NOT_OWNER);
    assert_answer(e, TO_HOME(2, DKILL_SHARER, 0), DONE);
}

static void fetch(Ep *e, unsigned kind, uint32_t value)
{
    Access *a = begin(e, kind, FAR, value);
    SrioPacket p =
        kind == LOAD ? EXPECT(e, 2, READ_HOME) : EXPECT(e, 2, READ_TO_OWN);

    ANSWER(e, &p, DONE, 0x20);
    end(a);
}

static void test_cache(void)
{
    Ep *e = start();
    Access *a = begin(e, LOAD, FAR + 40, 0);
    SrioPacket p = EXPECT(e, 2, READ_HOME);

    g_assert_true(p.address == GRANULE + 40 && p.size == 0xc && p.wdptr);
    ANSWER(e, &p, DONE, 0x20);
    g_assert_cmphex(end(a), ==, 0x20);
    g_assert_cmphex(ep_load(e, FAR + 32), ==, 0x23);
    g_assert_cmphex(qpci_io_readq(e->card->pci, e->shared, FAR), ==, 0x24);
    assert_copy(e, FAR, SHARED, 0);

    a = begin(e, STORE, FAR, 0x55);
    p = EXPECT(e, 2, DKILL_HOME);
    ANSWER(e, &p, DONE, 0);
    end(a);
    qpci_io_writeb(e->card->pci, e->shared, FAR + 1, 0x66);
    assert_copy(e, FAR, MODIFIED, 0);
    remote_expect_nothing(e);

    a = begin(e, LOAD, 2 * SREP_SHARED_PART, 0);
    p = expect_request(e, 2, SRIO_FTYPE_WRITE, SRIO_WRITE_CASTOUT);
    g_assert_true(p.address == GRANULE && p.length == 64);
    g_assert_cmphex(ldl_le_p(p.data), ==, 0x6655);
    assert_answer(e, to_owner(SRIO_OWNER_READ, 3), RETRY);
    ANSWER(e, &p, DONE, 0);
    p = EXPECT(e, 3, READ_HOME);
    assert_answer(e, to_owner(SRIO_OWNER_READ, 3), NOT_OWNER);
    ANSWER(e, &p, DONE, 0x30);
    g_assert_cmphex(end(a), ==, 0x30);
    assert_counted(e, CASTOUTS, 1);
}

static void test_owner(void)
{
    Ep *e = start();

    fetch(e, STORE, 0x55);
    remote_send(e, to_owner(SRIO_OWNER_IO_READ, 9));
    RESPONSE(e, 9, DATA_ONLY, 0x55);
    RESPONSE(e, 2, INTERVENTION, 0);
    assert_copy(e, FAR, MODIFIED, 0);
    assert_answer(e, TO_HOME(2, DKILL_SHARER, 0), ERROR);
    remote_send(e, to_owner(SRIO_OWNER_READ, 3));
    g_assert_cmphex(RESPONSE(e, 3, DATA_ONLY, 0x55).tid, ==, 0x77);
    RESPONSE(e, 2, INTERVENTION, 0x55);
    assert_copy(e, FAR, SHARED, 0);
    assert_answer(e, TO_HOME(2, DKILL_SHARER, 0), DONE);
    assert_copy(e, FAR, INVALID, 0);

    fetch(e, STORE, 0x56);
    remote_send(e, to_owner(SRIO_OWNER_READ_TO_OWN, 2));
    RESPONSE(e, 2, INTERVENTION, 0x56);
    assert_copy(e, FAR, INVALID, 0);
    assert_counted(e, INTERVENTIONS, 3);
}

static void test_flush(void)
{
    Ep *e = start();
    Access *a;
    SrioPacket p;

    fetch(e, STORE, 0x55);
    a = begin(e, FLUSH, FAR + 5, 0);
    p = expect_request(e, 2, SRIO_FTYPE_WRITE, SRIO_WRITE_CASTOUT);
    ANSWER(e, &p, DONE, 0);
    end(a);
    fetch(e, LOAD, 0);
    a = begin(e, FLUSH, FAR, 0);
    p = EXPECT(e, 2, FLUSH);
    ANSWER(e, &p, DONE, 0);
    end(a);
    assert_copy(e, FAR, INVALID, 0);
}

/* The kill overtakes the data. The load gets the data, but keeps no copy. */
static void test_kill_meets_read(void)
{
    Ep *e = start();
    Access *a = begin(e, LOAD, FAR, 0);
    SrioPacket p = EXPECT(e, 2, READ_HOME), from_owner = p;

    remote_send(e, TO_HOME(2, DKILL_SHARER, 0));
    ANSWER(e, &p, DONE_INTERVENTION, 0);
    remote_expect_nothing(e);
    from_owner.dest_id = 3;
    ANSWER(e, &from_owner, DATA_ONLY, 0x20);
    RESPONSE(e, 2, DONE, 0);
    g_assert_cmphex(end(a), ==, 0x20);
    assert_copy(e, FAR, INVALID, 0);
}

/* It loses the race to write, and is then asked for what it has just won. */
static void test_collisions_of_a_store(void)
{
    Ep *e = start();
    Access *a;
    SrioPacket p;

    fetch(e, LOAD, 0);
    a = begin(e, STORE, FAR + 8, 0x55);
    p = EXPECT(e, 2, DKILL_HOME);
    remote_send(e, TO_HOME(2, DKILL_SHARER, 0));
    remote_expect_nothing(e);
    ANSWER(e, &p, RETRY, 0);
    RESPONSE(e, 2, DONE, 0);
    p = EXPECT(e, 2, READ_TO_OWN);

    remote_send(e, to_owner(SRIO_OWNER_READ_TO_OWN, 2));
    remote_expect_nothing(e);
    ANSWER(e, &p, DONE, 0x30);
    g_assert_cmphex(RESPONSE(e, 2, INTERVENTION, 0x33).data[8], ==, 0x55);
    end(a);
    assert_counted(e, COLLISIONS, 2);
}

static void test_reservation(void)
{
    const uint32_t word = SREP_SHARED_RESERVED + GRANULE;
    Ep *e = start();

    ep_store(e, word, 1);
    assert_ep(e, SREP_SHARED_STORED, false);
    g_assert_cmphex(ep_load(e, word), ==, 0x10);
    remote_send(e, TO_HOME(2, READ_HOME, 64));
    lab_step(SCALE_MS - 1);
    remote_expect_nothing(e);
    ep_store(e, word, 0x11);
    assert_ep(e, SREP_SHARED_STORED, true);
    RESPONSE(e, 2, DONE, 0x11);
    assert_answer(e, TO_HOME(2, FLUSH, 0), DONE);

    ep_load(e, word);
    remote_send(e, TO_HOME(2, READ_HOME, 64));
    lab_step(SCALE_MS);
    RESPONSE(e, 2, DONE, 0x11);
    ep_store(e, word, 0x12);
    assert_ep(e, SREP_SHARED_STORED, false);
    assert_memory(e, 0x11);

    ep_load(e, SREP_SHARED_RESERVED);
    ep_load(e, 4);
    ep_store(e, SREP_SHARED_RESERVED, 1);
    assert_ep(e, SREP_SHARED_STORED, false);
}

static void test_failed_accesses(void)
{
    Ep *e = start_with(",timeout-floor-ms=0", 0);
    Access *a = begin(e, LOAD, FAR, 0);
    SrioPacket p = EXPECT(e, 2, READ_HOME);

    ANSWER(e, &p, ERROR, 0);
    g_assert_cmphex(end(a), ==, UINT32_MAX);
    assert_ep(e, SREP_SHARED_STATUS, SREP_REFUSED);
    ep_expect_logical(e, SRIO_LOGICAL_GSM_RESPONSE);

    fetch(e, LOAD, 0);
    ep_write(e, EP_SERIAL(RESPONSE_TIMEOUT), BP_PUT(SRIO_TIMEOUT, 1));
    ep_store(e, FAR, 1);
    assert_ep(e, SREP_SHARED_STATUS, SREP_TIMED_OUT);
    EXPECT(e, 2, DKILL_HOME);
    assert_copy(e, FAR, INVALID, 0);
    g_assert_cmphex(ep_load(e, FAR), ==, UINT32_MAX);
    remote_expect_nothing(e);
    g_assert_cmphex(ep_load(e, GRANULE), ==, 0x10);

    ep_write(e, SREP_SHARED_STATUS, 0);
    ep_load(e, 4 * SREP_SHARED_PART);
    vm_expect_error(e->vm, "PART4\\[0x0\\]: there is no such member");
    ep_store(e, 64 * KiB, 0);
    vm_expect_error(e->vm, "PART0\\[0x10000\\]: it is past SHARED_SIZE");
    ep_write(e, SREP_SHARED_CONTROL, 0);
    ep_load(e, 0);
    vm_expect_error(e->vm, "SHARED_CONTROL is not enabled");
    assert_ep(e, SREP_SHARED_STATUS, SREP_BAD_DESCRIPTOR);
}

static void test_from_outside(void)
{
    Ep *e[3];

    ep_start_star(e, 3, "", "");
    ep_share(e[0], 2, 0);
    ep_share(e[1], 2, 0);
    vm_fill(e[2]->vm, EP_LOCAL, 300, 1);
    ep_store(e[1], 64, 0);
    ep_load(e[1], 128);
    ep_post(e[2], 0, OP(FLUSH, .dest_id = 1, .remote = 3, .length = 300));
    ep_expect(e[2], 0, DONE);
    vm_assert_filled(e[0]->vm, EP_HOME + 3, 300, 1);
    g_assert_cmphex(ep_load(e[1], 128), ==,
                    (uint32_t)ldl_le_p(seeded_bytes(1, 300) + 125));

    ep_store(e[1], 68, 0x12345678);
    ep_post(e[2], 0, OP(IO_READ, .dest_id = 1, .remote = 61, .length = 35));
    ep_expect(e[2], 0, DONE);
    g_assert_cmphex(qtest_readl(e[2]->vm->qts, EP_LOCAL + 7), ==, 0x12345678);
    assert_copy(e[1], 64, MODIFIED, 0);
}

static void test_restore(void)
{
    Ep *e = start();
    SrioPacket p;

    fetch(e, STORE, 0x55);
    give_to(e, 2);
    remote_send(e, TO_HOME(3, READ_HOME, 64));
    p = EXPECT_AT_OWNER(e, 2, READ);
    ep_load(e, SREP_SHARED_RESERVED + FAR);
    remote_send(e, to_owner(SRIO_OWNER_READ, 2));

    ep_restore(e);

    ANSWER(e, &p, INTERVENTION, 0x20);
    RESPONSE(e, 3, DONE_INTERVENTION, 0);
    assert_copy(e, GRANULE, SHARED, 6);
    ep_store(e, SREP_SHARED_RESERVED + FAR + 4, 1);
    g_assert_cmphex(RESPONSE(e, 2, INTERVENTION, 0x55).data[4], ==, 1);
}

/* The home gave up before our answer came, and still takes us for the owner. */
static void test_late_owner(void)
{
    Ep *e = start();

    fetch(e, STORE, 0x55);
    remote_send(e, to_owner(SRIO_OWNER_READ, 2));
    RESPONSE(e, 2, INTERVENTION, 0x55);
    assert_answer(e, to_owner(SRIO_OWNER_READ_TO_OWN, 2), NOT_OWNER);
    assert_copy(e, FAR, INVALID, 0);
}

static void test_silent_home(void)
{
    Ep *e = start_with(",timeout-floor-ms=1", 0);
    SrioPacket p;

    ep_write(e, EP_SERIAL(RESPONSE_TIMEOUT), 0x100);
    ep_enable_capture(e);
    g_assert_cmphex(ep_load(e, FAR), ==, UINT32_MAX);
    p = EXPECT(e, 2, READ_HOME);
    ep_expect_captured(e, SRIO_LOGICAL_RESPONSE_TIMEOUT, &p);
    g_assert_true(ep_take_irq(e, SREP_IRQ_ERROR));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/home/data-order", test_data_order);
    lab_add_test("/home/kills-sharers", test_home_kills_sharers);
    lab_add_test("/home/asks-owner", test_home_asks_owner);
    lab_add_test("/home/meets-castout", test_home_meets_castout);
    lab_add_test("/home/flushes", test_home_flushes);
    lab_add_test("/home/cpu", test_home_cpu);
    lab_add_test("/home/owner-fails", test_owner_fails);
    lab_add_test("/home/entries-run-out", test_entries_run_out);
    lab_add_test("/home/bad-requests", test_bad_requests);
    lab_add_test("/cache/states", test_cache);
    lab_add_test("/cache/owner", test_owner);
    lab_add_test("/cache/flush", test_flush);
    lab_add_test("/cache/kill-meets-read", test_kill_meets_read);
    lab_add_test("/cache/collisions-of-a-store", test_collisions_of_a_store);
    lab_add_test("/shared/reservation", test_reservation);
    lab_add_test("/shared/failed-accesses", test_failed_accesses);
    lab_add_test("/shared/from-outside", test_from_outside);
    lab_add_test("/shared/restore", test_restore);
    lab_add_test("/cache/late-owner", test_late_owner);
    lab_add_test("/cache/silent-home", test_silent_home);
    return g_test_run();
}
