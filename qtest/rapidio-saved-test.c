/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A RapidIO switch's saved state, from this build and from an earlier one. */
#include "qemu/osdep.h"
#include "qobject/qdict.h"
#include "lib/rapidio-bench.h"

/*
 * What test_plain() saved in a build whose switch had no subsections. Users
 * have such files, so never make this one again.
 */
#define FIRST_FORMAT "data/rapidio-switch.vmstate"

static void restore(Bench *b)
{
    vm_restore(b->vm);
    bench_rejoin(b);
}

static void assert_plain_state(Bench *b)
{
    static const uint32_t order[] = { 0, 1, 4, 3, 2 };

    bench_rejoin(b);
    g_assert_cmphex(bench_read(b, SRIO_COMPONENT_TAG), ==, 0x77);
    g_assert_cmphex(bench_read(b, VC_REG(1, VC_CONTROL)), ==, 0x800);
    rio_peer_sync(b->peer[1]);
    g_assert_cmpuint(g_queue_get_length(&b->peer[1]->frames), ==,
                     ARRAY_SIZE(order));
    for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
        g_assert_cmpuint(receive_numbered(b->peer[1]), ==, order[i]);
    }
    /* More than there are buffers, so all must have come back. */
    for (unsigned i = 0; i < 20; i++) {
        send_numbered(b->peer[2], 0x123, 0, i);
        g_assert_cmpuint(receive_numbered(b->peer[1]), ==, i);
    }
}

/* Two packets are in flight, and three are queued. */
static void test_plain(void)
{
    Bench b = bench_start(SRIO_SYMBOL_48, "buffers=8");

    set_route(b.peer[0], 0, 0x123, 1);
    bench_write(&b, SRIO_COMPONENT_TAG, 0x77);
    b.peer[1]->withholds_acks = true;
    send_numbered(b.peer[2], 0x123, 3, 0);
    send_numbered(b.peer[2], 1, 3, 1);
    stop_output(b.peer[1]);
    for (unsigned prio = 0; prio < 3; prio++) {
        send_numbered(b.peer[2], 0x123, prio, 2 + prio);
    }
    rio_peer_sync(b.peer[0]);
    vm_restore(b.vm);
    assert_plain_state(&b);
}

static void test_first_format(void)
{
    g_autofree char *folder = g_path_get_dirname(__FILE__);
    Bench b = bench_create(SRIO_SYMBOL_48, "buffers=8");
    g_autofree char *state = NULL;
    size_t size;

    g_assert_true(g_file_get_contents(lab_printf("%s/" FIRST_FORMAT, folder),
                                      &state, &size, NULL));
    g_assert_true(g_file_set_contents(lab_path("saved"), state, size, NULL));
    vm_load(b.vm);
    assert_plain_state(&b);
}

static void test_channels(void)
{
    Bench b = bench_start(SRIO_SYMBOL_48, "buffers=8");
    SrioPacket packet = channel_packet(1, 5, 8);

    bench_enable_vcs(&b, 1, 4);
    bench_enable_vcs(&b, 2, 8);
    bench_set_share(&b, 1, 5, 0);
    bench_set_bits(&b, VC_REG(1, VC_CONTROL), 0x05010000);
    for (unsigned i = 0; i < 8; i++) {
        send_in_channel(b.peer[2], 1, 5, i);
    }
    restore(&b);
    g_assert_cmphex(bench_read(&b, VC_REG(1, VC_CONTROL)), ==, 0x05010804);
    send_in_channel(b.peer[2], 1, 0, 100);
    send_in_channel(b.peer[2], 1, 3, 101);
    g_assert_cmpuint(receive_numbered(b.peer[1]), ==, 100);
    g_assert_cmpuint(receive_numbered(b.peer[1]), ==, 101);
    rio_put_packet(b.peer[2], &packet);
    g_assert_cmpuint(rio_next_symbol(b.peer[2]).stype0, ==,
                     SRIO_PACKET_NOT_ACCEPTED);
    bench_set_share(&b, 1, 5, 1);
    for (unsigned i = 0; i < 8; i++) {
        g_assert_cmpuint(receive_numbered(b.peer[1]), ==, i);
    }
}

static void test_congestion(void)
{
    Bench b = bench_start(SRIO_SYMBOL_48, NULL);

    bench_set_bits(&b, PORT_REG(&b, 2, CONTROL), SRIO_CONTROL_FLOW_PARTICIPANT);
    bench_write(&b, CONGESTION_REG(1, FLOW_MARKS), 0x10000);
    bench_write(&b, CONGESTION_REG(1, VOQ_MARKS), 0x10000);
    bench_write(&b, CONGESTION_REG(0, NEXT_HOP), 6);
    bench_write(&b, VOQ_CONTROL(1), SRIO_VOQ_PARTICIPANT);
    bench_write(&b, VOQ_CONTROL(2), SRIO_VOQ_GENERATE);
    bench_write(&b, VC_REG(1, VC_CONTROL), 1);
    send_in_channel(b.peer[2], 1, 1, 0);
    g_assert_false(rio_peer_receive(b.peer[2]).xon);
    rio_peer_sync(b.peer[2]);

    restore(&b);
    g_assert_cmpuint(bench_read(&b, CONGESTION_REG(0, NEXT_HOP)), ==, 6);
    g_assert_false(rio_peer_has_packet(b.peer[2]));
    g_assert_cmphex(b.peer[2]->backpressure.stype2, ==, 0x2002);
    bench_set_share(&b, 1, 1, 1);
    receive_numbered(b.peer[1]);
    g_assert_true(rio_peer_receive(b.peer[2]).xon);
}

static void test_multicast(const void *dev32)
{
    Bench b = bench_start(SRIO_SYMBOL_48, dev32);

    if (dev32) {
        set_route(b.peer[0], 0, 0x80, SRIO_ENTRY_MASK);
        bench_write(&b, bench_read(&b, 0x5028) & SRIO_TABLE_INFO_OFFSET, 6);
        bench_write(&b, 0x1030, 0x12345678);
    } else {
        bench_write(&b, SRIO_MULTICAST_MASK, 0x110);
        bench_write(&b, SRIO_MULTICAST_MASK, 0x210);
        bench_write(&b, SRIO_ASSOCIATE_SELECT, 0x800000);
        bench_write(&b, SRIO_ASSOCIATE, 0x60);
    }
    stop_output(b.peer[1]);
    stop_output(b.peer[2]);
    send_numbered(b.peer[0], 0x80, 0, 0);
    restore(&b);
    send_numbered(b.peer[0], 0x80, 0, 1);
    for (unsigned i = 0; i < 4; i++) {
        g_assert_cmpuint(receive_numbered(b.peer[1 + i / 2]), ==, i % 2);
    }
    g_assert_cmphex(bench_read(&b, 0x1030), ==, dev32 ? 0x12345678 : 0);
}

typedef struct Load {
    const char *path, *properties, *outcome;
} Load;

static const Load loads[] = {
    { "/rapidio/saved/into/the-same", "vcs=8", "completed" },
    { "/rapidio/saved/into/fewer-channels", "vcs=4", "failed" },
    { "/rapidio/saved/into/no-voq", "voq=off", "failed" },
    { "/rapidio/saved/into/dev32", "dev32=on", "failed" },
};

static const char *outcome_of_load(Vm *vm)
{
    g_autoptr(QDict) state =
        qtest_qmp_assert_success_ref(vm->qts, "{'execute': 'query-migrate'}");
    const char *status = qdict_get_try_str(state, "status");

    return g_strcmp0(status, "completed") && g_strcmp0(status, "failed")
               ? NULL
               : lab_printf("%s", status);
}

static void test_load(const void *data)
{
    const Load *load = data;
    Bench b = bench_start(SRIO_SYMBOL_48, NULL);
    Vm *vm;

    bench_enable_vcs(&b, 1, 8);
    bench_write(&b, VOQ_CONTROL(1), SRIO_VOQ_PARTICIPANT);
    vm_save(b.vm);
    vm_kill(b.vm);
    vm = vm_start_bare("%s,%s -S -incoming defer", b.vm->arguments,
                       load->properties);
    qtest_qmp_assert_success(vm->qts,
                             "{'execute': 'migrate-incoming', 'arguments': "
                             "{'uri': %s, 'exit-on-error': false}}",
                             lab_printf("file:%s", lab_path("saved")));
    AWAIT_STILL(outcome_of_load(vm));
    g_assert_cmpstr(outcome_of_load(vm), ==, load->outcome);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/rapidio/saved/plain", test_plain);
    lab_add_test("/rapidio/saved/first-format", test_first_format);
    lab_add_test("/rapidio/saved/channels", test_channels);
    lab_add_test("/rapidio/saved/congestion", test_congestion);
    lab_add_case("/rapidio/saved/multicast", NULL, test_multicast);
    lab_add_case("/rapidio/saved/dev32", "dev32=on", test_multicast);
    LAB_ADD_CASES(loads, test_load);
    return g_test_run();
}
