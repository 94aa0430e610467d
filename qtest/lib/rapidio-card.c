/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the tests of both RapidIO cards share, with the test as the far end. */
#include "qemu/osdep.h"
#include "rapidio-card.h"

Card *rio_card_start(const char *type, unsigned slot, const char *cable,
                     const char *properties)
{
    return card_open(vm_start("-device 'cable,id=c0,%s' "
                              "-device %s,id=rio0,cable=c0,addr=%u%s",
                              cable, type, slot, properties),
                     slot);
}

void rio_card_probe(Card *card, uint32_t id)
{
    card_enable(card);
    card_write(card, SRIO_BASE_ID,
               BP_PUT(SRIO_BASE_ID_8, id) | BP_PUT(SRIO_BASE_ID_16, id));
    card_write(card, SRIO_SERIAL_BLOCK + SRIO_GENERAL, SRIO_GENERAL_MASTER);
}

void rio_card_await_link(Card *card)
{
    AWAIT_STILL(card_read(card, SRIO_SERIAL_BLOCK + SRIO_PORT_STATE) &
                SRIO_STATE_OK);
}

void rio_card_expect_logical(Card *card, uint32_t errors)
{
    g_assert_cmphex(card_read(card, SRIO_ERROR_BLOCK + SRIO_LOGICAL_DETECT), ==,
                    errors);
    card_write(card, SRIO_ERROR_BLOCK + SRIO_LOGICAL_DETECT, 0);
}

RioPeer *rio_card_join(Card *card, uint32_t far_id)
{
    RioPeer *peer = rio_peer_join("c", SRIO_SYMBOL_48);

    peer->id = far_id;
    rio_card_await_link(card);
    return peer;
}

RioPeer *rio_card_restore(Card *card, RioPeer *before)
{
    RioPeer *peer;

    rio_peer_sync(before);
    vm_restore(card->vm);
    peer = rio_peer_call("c", SRIO_SYMBOL_48);
    peer->inbound = before->inbound;
    rio_peer_exchange_status(peer);
    peer->outbound = peer->status.parameter0;
    rio_card_await_link(card);
    return peer;
}

void assert_rio_card_is_replaceable(const char *type, int64_t timeout_ns)
{
    Vm *vm = vm_start("-device 'cable,id=c0,%s' "
                      "-device pcie-root-port,id=rp0,addr=5 "
                      "-device %s,id=rio0,cable=c0,bus=rp0",
                      RIO_LISTENING, type);
    RioPeer *p = rio_peer_join("c", SRIO_SYMBOL_48);

    rio_write(p, SRIO_COMPONENT_TAG, 1);
    qtest_qmp_device_del_send(vm->qts, "rio0");
    qtest_system_reset_nowait(vm->qts);
    qtest_qmp_eventwait(vm->qts, "DEVICE_DELETED");
    peer_hang_up(p->peer);
    AWAIT_STILL(!vm_get(vm, "c0", "up"));
    lab_step(2 * timeout_ns);

    qtest_qmp_device_add(vm->qts, type, "rio1",
                         "{'cable': 'c0', 'bus': 'rp0'}");
    p = rio_peer_join("c", SRIO_SYMBOL_48);
    g_assert_cmphex(rio_read(p, SRIO_COMPONENT_TAG), ==, 0);
}
