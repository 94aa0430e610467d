/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Every format that RapidIO's devices send, as tshark and our dissector read it
 * in the cables' captures. The numbers in the filters are the specification's.
 */
#include "qemu/osdep.h"
#include "lib/endpoint.h"
#include "lib/rapidio-bench.h"

/* Our folder is a link into the checkout, from where tests are run. */
#define EXPECT_SCRIPT "../src/tests/qtest/backplane/../tests/expect-packets.sh"

#define SIZE_OF(data) ((enum SrioSymbolSize)GPOINTER_TO_UINT(data))

static void start_capture(Vm *vm, const char *name)
{
    vm_set(vm, "c0", "capture", lab_printf("\"%s\"", lab_path(name)));
}

/* A capture file may have many sections, so they need only be joined. */
static void end_capture(Vm *vm, const char *name, GByteArray *all)
{
    g_autofree char *bytes = NULL;
    size_t size;

    vm_set(vm, "c0", "capture", "\"\"");
    g_assert_true(g_file_get_contents(lab_path(name), &bytes, &size, NULL));
    g_byte_array_append(all, (uint8_t *)bytes, size);
}

static void run_on(const GByteArray *all, const char *const *argv)
{
    int status;

    g_assert_true(
        g_file_set_contents(argv[1], (char *)all->data, all->len, NULL));
    g_assert_true(g_spawn_sync(NULL, (char **)argv, NULL, 0, NULL, NULL, NULL,
                               NULL, &status, NULL));
    g_assert_cmpint(status, ==, 0);
}

/* Each further argument is a count and a display filter. */
#define EXPECT_PACKETS(all, ...)                                       \
    run_on(all, (const char *const[]){ EXPECT_SCRIPT, lab_path("all"), \
                                       __VA_ARGS__, NULL })

static void perform(Ep *e, SrepSendDescriptor d)
{
    ep_post(e, 0, d);
    ep_expect(e, 0, DONE);
}

static void send_io(Ep *a)
{
    perform(a, OP(WRITE, .remote = EP_REMOTE + 0x100, .length = 8));
    perform(a, OP(SWRITE, .remote = EP_REMOTE + 0x200, .length = 256));
    perform(a, OP(READ, .remote = EP_REMOTE + 0x303, .length = 1));
    for (unsigned op = SREP_ATOMIC_SET; op <= SREP_ATOMIC_COMPARE_SWAP; op++) {
        perform(a, ep_defaults((SrepSendDescriptor){
                       .control = op, .remote = EP_REMOTE + 4, .length = 4 }));
    }
    perform(a, OP(GET_REGISTER, .remote = SRIO_BASE_ID));
}

static void send_in_wide_ids_and_channels(Ep *a, Ep *b)
{
    for (unsigned tt = SRIO_TT_16; tt <= SRIO_TT_32; tt++) {
        ep_open_ring(a, 0, BP_PUT(SREP_FLOW_TT, tt));
        perform(a, OP(WRITE_R, .remote = EP_REMOTE, .length = 8,
                      .dest_id = tt == SRIO_TT_16 ? 0x1234 : 0x12345678));
    }
    ep_write(b, SRIO_VC_BLOCK + SRIO_VC_CONTROL, 8);
    ep_write(a, SRIO_VC_BLOCK + SRIO_VC_CONTROL, 8);
    ep_write(a, SRIO_VC_BLOCK + SRIO_VC_SHARES(3), 0x8000);
    ep_open_ring(a, 0, BP_PUT(SREP_FLOW_VC, 3));
    perform(a, OP(WRITE_R, .remote = EP_REMOTE, .length = 16));
    ep_open_ring(a, 0, 0);
}

/* The doorbell takes the last buffer but one, which earns an XOFF. */
static void send_to_queues(Ep *a, Ep *b)
{
    ep_give(b, SREP_QUEUE_MAILBOX + 2, 1, 512);
    perform(a, OP(MESSAGE, .length = 512, .info = 2));
    ep_give(b, SREP_QUEUE_STREAMS, 1, 1024);
    perform(a, OP(STREAM, .length = 601, .info = 0x050707));
    ep_take(b, SREP_QUEUE_STREAMS);

    ep_give(b, SREP_QUEUE_DOORBELLS, 2, 0);
    ep_write(b, INBOX(SREP_QUEUE_DOORBELLS, WATERMARKS),
             BP_PUT(SREP_WATERMARK_XOFF, 1) | BP_PUT(SREP_WATERMARK_XON, 2));
    perform(a, OP(DOORBELL, .info = 0xbe11));
    ep_give(b, SREP_QUEUE_DOORBELLS, 1, 0);

    for (unsigned i = 0; i < 2; i++) {
        ep_write(i ? a : b, SRIO_STREAMING_CONTROL,
                 BP_PUT(SRIO_STREAMING_MODE, SRIO_MODE_CREDIT) | 64);
    }
    perform(b, OP(TRAFFIC, .dest_id = EP_ID, .info = 0x050707,
                  .operand = 0x20001009));
    ep_write(a, SREP_SEND_EVENT, 1);
}

static void share_memory(Ep *a, Ep *b)
{
    ep_share(a, 2, 0);
    ep_share(b, 2, 0);
    ep_load(b, 0x40);
    ep_store(b, 0x40, 7);
    g_assert_cmpuint(ep_load(a, 0x40), ==, 7);
}

static void spoil(Ep *a)
{
    vm_set(a->vm, "c0", "aim", "\"corrupt,type=shared-memory\"");
    perform(a, OP(WRITE_R, .remote = EP_REMOTE, .length = 8));
    perform(a, OP(FLUSH, .remote = 0x80, .length = 32));
    vm_set(a->vm, "c0", "aim", "\"drop,type=nread\"");
    perform(a, OP(READ, .remote = EP_REMOTE + 0x400, .length = 8));
}

#define PACKET(ftype) "rapidio.ftype==" #ftype " && "
#define ATOMIC(ftype, ttype)                                      \
    "1 " PACKET(ftype) "rapidio.ttype==" #ttype " && "            \
                       "rapidio.byte_address==\"0x40000004\" && " \
                       "backplane.type==\"atomic\""

static void test_endpoint(const void *size)
{
    static const char *const properties[] = {
        [SRIO_SYMBOL_24] = ",max-mbaud=3125,idle2=off",
        [SRIO_SYMBOL_48] = "",
        [SRIO_SYMBOL_64] = ",max-mbaud=10312",
    };
    g_autoptr(GByteArray) all = g_byte_array_new();
    Ep *a, *b;

    ep_start_pair(&a, &b, properties[SIZE_OF(size)]);
    start_capture(a->vm, "a");
    start_capture(b->vm, "b");
    send_io(a);
    send_in_wide_ids_and_channels(a, b);
    send_to_queues(a, b);
    share_memory(a, b);
    spoil(a);
    end_capture(a->vm, "a", all);
    end_capture(b->vm, "b", all);

    /* clang-format off */
    EXPECT_PACKETS(all,
        "1 " PACKET(5) "rapidio.ttype==4 && rapidio.address==0x40000100",
        "1 " PACKET(6) "rapidio.bytes==256 && rapidio.early_crc",
        "1 " PACKET(2) "rapidio.ttype==4 && rapidio.bytes==1 && "
             "rapidio.byte_address==\"0x40000303\"",
        ATOMIC(2, 12), ATOMIC(2, 13), ATOMIC(2, 14), ATOMIC(2, 15),
        ATOMIC(5, 12), ATOMIC(5, 13), ATOMIC(5, 14),
        "1 " PACKET(8) "rapidio.ttype==0 && rapidio.register==0x60",
        "1 " PACKET(8) "rapidio.ttype==2 && rapidio.data[0:4]==00:02:00:02",

        "1 " PACKET(5) "rapidio.tt==1 && rapidio.dest_id==0x1234",
        "1 " PACKET(5) "rapidio.tt==2 && rapidio.dest_id==0x12345678",
        "1 " PACKET(13) "rapidio.tt==2 && rapidio.src_id==0x12345678",
        "1 " PACKET(5) "rapidio.vc==1 && rapidio.channel==3",
        "1+ rapidio.stype0==5 && rapidio.parameter0==2",

        "2 " PACKET(11) "rapidio.mailbox==2 && rapidio.msglen==1 && !eth",
        "1 " PACKET(9) "rapidio.start==1 && rapidio.cos==5 && "
             "rapidio.stream_id==0x707",
        "1 " PACKET(9) "rapidio.start==0 && rapidio.end==0 && rapidio.xh==0",
        "1 " PACKET(9) "rapidio.pdu_length==601 && rapidio.pad==1",
        "1 " PACKET(9) "rapidio.tm_op==2 && rapidio.parameter2==9",
        "1 " PACKET(10) "rapidio.info==0xbe11",
        "1 " PACKET(7) "rapidio.xon==0 && rapidio.soc==1 && "
             "backplane.type==\"flow-control\"",
        "1 " PACKET(7) "rapidio.xon==1",
        "1 rapidio.stype1==5 && backplane.type==\"multicast-event\"",

        "1 " PACKET(2) "rapidio.ttype==0 && backplane.type==\"shared-memory\"",
        "1 " PACKET(2) "rapidio.ttype==3 && rapidio.address==0x40",
        "1 " PACKET(1) "rapidio.sec_id==1 && rapidio.address==0x40",
        "1 " PACKET(13) "rapidio.status==4",

        "1 backplane.bad_checksum",
        "1 backplane.bad_checksum && " PACKET(5) "rapidio.ttype==1",
        "1 backplane.checksum==\"good\" && " PACKET(5) "rapidio.ttype==1",
        "1 backplane.lost",
        "1 backplane.lost && rapidio.address==0x40000400",
        "2+ rapidio.stype0==2",
        "2+ rapidio.stype1==4 && rapidio.cmd==4",
        "2+ rapidio.stype0==6",
        "0 backplane.malformed",
        lab_printf("0 rapidio.symbol_bits!=%u", 8 * SIZE_OF(size)),
        SIZE_OF(size) == SRIO_SYMBOL_64 ? "0 rapidio.ftype && !rapidio.link_crc"
                                        : "0 rapidio.link_crc");
    /* clang-format on */
}

static void test_backpressure(void)
{
    g_autoptr(GByteArray) all = g_byte_array_new();

    for (unsigned size = SRIO_SYMBOL_48; size <= SRIO_SYMBOL_64; size += 2) {
        Bench b = bench_start(size, "");

        start_capture(b.vm, "s");
        rio_write(b.peer[1],
                  SRIO_VOQ_BLOCK + SRIO_VOQ_CONTROL + SRIO_VOQ_STRIDE,
                  SRIO_VOQ_XOFF);
        rio_write(b.peer[1], SRIO_VOQ_BLOCK + SRIO_VOQ_CONTROL,
                  SRIO_VOQ_GENERATE);
        rio_peer_sync(b.peer[0]);
        end_capture(b.vm, "s", all);
        vm_kill(b.vm);
    }
    EXPECT_PACKETS(all, "1+ rapidio.stype2 && rapidio.voq_ports==2",
                   "1+ rapidio.stype0==13 && rapidio.voq_ports==2 && "
                   "rapidio.voq_vc==15",
                   "2+ backplane.type==\"backpressure\"");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_for_each_size("/rapidio/capture/endpoint", test_endpoint);
    lab_add_test("/rapidio/capture/backpressure", test_backpressure);
    return g_test_run();
}
