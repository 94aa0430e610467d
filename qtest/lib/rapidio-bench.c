/* SPDX-License-Identifier: GPL-2.0-or-later */
/* RapidIO switches with the test on their outer ports. */
#include "qemu/osdep.h"
#include "qemu/bitops.h"
#include "backplane/random.h"
#include "rapidio-bench.h"

const char *switch_properties(enum SrioSymbolSize size)
{
    return size == SRIO_SYMBOL_64   ? "max-mbaud=10312"
           : size == SRIO_SYMBOL_48 ? "max-mbaud=6250"
                                    : "max-mbaud=3125,idle2=off";
}

static Bench create(const char *name, const char *trunks,
                    enum SrioSymbolSize size, const char *properties)
{
    g_autoptr(GString) cables = g_string_new(trunks);

    for (unsigned i = 0; i < BENCH_PEERS; i++) {
        g_string_append_printf(cables,
                               " -device 'cable,id=c%u,listen=unix:%s%u'", i,
                               lab_path(name), i);
    }
    return (Bench){
        .sockets = name,
        .size = size,
        .vm = vm_start_bare("%s -device rapidio-switch,id=s0,ports=4,port0=c0,"
                            "port1=c1,port2=c2,%s%s%s",
                            cables->str, switch_properties(size),
                            properties ? "," : "", properties ?: ""),
    };
}

Bench bench_create(enum SrioSymbolSize size, const char *properties)
{
    return create("c", "", size, properties);
}

void bench_join(Bench *bench, unsigned port)
{
    bench->peer[port] =
        rio_peer_join(lab_printf("%s%u", bench->sockets, port), bench->size);
    bench->peer[port]->id = port;
}

void bench_rejoin(Bench *bench)
{
    for (unsigned i = 0; i < BENCH_PEERS; i++) {
        bench_join(bench, i);
    }
}

uint32_t bench_read(Bench *bench, uint32_t offset)
{
    return rio_read(bench->peer[0], offset);
}

void bench_write(Bench *bench, uint32_t offset, uint32_t value)
{
    rio_write(bench->peer[0], offset, value);
}

void bench_set_bits(Bench *bench, uint32_t offset, uint32_t bits)
{
    bench_write(bench, offset, bench_read(bench, offset) | bits);
}

void bench_set_share(Bench *bench, unsigned port, unsigned vc, unsigned share)
{
    uint32_t offset = VC_REG(port, VC_SHARES(vc));

    bench_write(bench, offset,
                deposit32(bench_read(bench, offset), SRIO_VC_SHARE_SHIFT(vc),
                          16, share));
}

void bench_enable_vcs(Bench *bench, unsigned port, unsigned count)
{
    for (unsigned vc = 1; vc < SRIO_VCS; vc++) {
        bench_set_share(bench, port, vc, 0x1000);
    }
    bench_write(bench, VC_REG(port, VC_CONTROL), count);
}

uint64_t bench_get(Bench *bench, unsigned port, const char *name)
{
    return vm_get(bench->vm, "s0", lab_printf("port%u-%s", port, name));
}

void stop_output(RioPeer *p)
{
    rio_peer_sync(p);
    rio_put_answer(p, SRIO_PACKET_NOT_ACCEPTED, 0, SRIO_CAUSE_GENERAL);
    g_assert_cmpuint(rio_next_symbol(p).stype1, ==, SRIO_LINK_REQUEST);
}

void resume_output(RioPeer *p)
{
    rio_put_answer(p, SRIO_LINK_RESPONSE, p->inbound, SRIO_PORT_ERROR_STOPPED);
    rio_peer_sync(p);
}

void set_route(RioPeer *p, unsigned hops, uint32_t id, unsigned port)
{
    rio_write_at(p, 0xff, hops, SRIO_ROUTE_SELECT, id);
    rio_write_at(p, 0xff, hops, SRIO_ROUTE_PORT, port);
}

static void set_up(Bench *bench)
{
    bench_rejoin(bench);
    bench_write(bench, SRIO_ERROR_BLOCK + SRIO_WRITE_CONTROL,
                SRIO_WRITES_DISABLED);
    for (unsigned i = 0; i < BENCH_PEERS; i++) {
        set_route(bench->peer[0], 0, i, i);
        bench_write(bench, ERROR_REG(i, ERROR_DETECT), 0);
        bench_write(bench, PORT_REG(bench, i, STATE),
                    SRIO_STATE_WRITE_PENDING | SRIO_STATE_IDLE2_ENABLED);
    }
}

Bench bench_start(enum SrioSymbolSize size, const char *properties)
{
    Bench bench = bench_create(size, properties);

    set_up(&bench);
    return bench;
}

static void route_along_chain(Bench *bench, unsigned index, unsigned count)
{
    for (unsigned to = 0; to < count; to++) {
        for (unsigned i = 0; i < BENCH_PEERS; i++) {
            set_route(bench->peer[0], 0, CHAIN_ID(to, i),
                      to == index  ? i
                      : to < index ? CHAIN_PREVIOUS
                                   : CHAIN_NEXT);
        }
    }
}

void chain_start(Bench *benches, unsigned count, bool ring,
                 enum SrioSymbolSize size, const char *properties)
{
    const char *trunk = lab_path("trunk");

    /* Each listens before the other calls, so the first does so twice. */
    for (unsigned i = 0; i < count; i++) {
        const char *trunks =
            lab_printf("-device 'cable,id=previous,%s=unix:%s%u' "
                       "-device 'cable,id=next,%s=unix:%s%u,seed=1'",
                       i ? "connect" : "listen", trunk, i,
                       ring && i == count - 1 ? "connect" : "listen", trunk,
                       ring ? (i + 1) % count : i + 1);

        benches[i] =
            create(lab_printf("s%u-", i), trunks, size,
                   lab_printf("ports=5,port3=previous,port4=next%s%s",
                              properties ? "," : "", properties ?: ""));
        set_up(&benches[i]);
        route_along_chain(&benches[i], i, count);
    }
    for (unsigned i = 0; i < count - !ring; i++) {
        AWAIT_STILL(bench_get(&benches[i], CHAIN_NEXT, "up") &&
                    bench_get(&benches[(i + 1) % count], CHAIN_PREVIOUS, "up"));
    }
}

SrioPacket numbered_packet(uint32_t dest_id, unsigned prio, uint32_t number)
{
    uint64_t random = number;
    SrioPacket packet = {
        .prio = prio,
        .tt = dest_id > UINT16_MAX ? SRIO_TT_32 : dest_id > UINT8_MAX,
        .ftype = SRIO_FTYPE_SWRITE,
        .dest_id = dest_id,
        .address = number * SRIO_DWORD,
        .length = (bp_random(&random) % 32 + 1) * SRIO_DWORD,
    };

    for (unsigned i = 0; i < packet.length; i++) {
        packet.data[i] = bp_random(&random);
    }
    return packet;
}

void send_numbered(RioPeer *p, uint32_t dest_id, unsigned prio, uint32_t number)
{
    SrioPacket packet = numbered_packet(dest_id, prio, number);

    rio_peer_send(p, &packet);
}

SrioPacket channel_packet(uint32_t dest_id, unsigned vc, uint32_t number)
{
    SrioPacket packet = numbered_packet(dest_id, vc ? (vc - 1) / 2 : 0, number);

    packet.vc = vc > 0;
    packet.crf = vc && vc % 2 == 0;
    return packet;
}

void send_in_channel(RioPeer *p, uint32_t dest_id, unsigned vc, uint32_t number)
{
    SrioPacket packet = channel_packet(dest_id, vc, number);

    rio_peer_send(p, &packet);
}

unsigned vc_of(const SrioPacket *packet)
{
    return packet->vc ? 1 + 2 * packet->prio + packet->crf : 0;
}

uint32_t number_of(const SrioPacket *packet)
{
    uint32_t number = packet->address / SRIO_DWORD;
    SrioPacket sent = numbered_packet(packet->dest_id, packet->prio, number);

    g_assert_cmpuint(packet->ftype, ==, SRIO_FTYPE_SWRITE);
    g_assert_cmpmem(packet->data, packet->length, sent.data, sent.length);
    return number;
}

uint32_t receive_numbered(RioPeer *p)
{
    SrioPacket packet = rio_peer_receive(p);

    return number_of(&packet);
}

void lab_add_for_each_size(const char *path, void (*test)(const void *size))
{
    static const unsigned sizes[] = { SRIO_SYMBOL_24, SRIO_SYMBOL_48,
                                      SRIO_SYMBOL_64 };

    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
        g_autofree char *full = g_strdup_printf("%s/%u", path, 8 * sizes[i]);

        lab_add_case(full, GUINT_TO_POINTER(sizes[i]), test);
    }
}
