/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rig's RapidIO: both cards, and a switch. Node N has id N + 1. */
#include "qemu/osdep.h"
#include "endpoint.h"
#include "rig.h"
#include "tsi721.h"

QEMU_BUILD_BUG_ON(TSI_EXPOSED != RIG_WINDOW);

static uint32_t own_id(const RigNode *node)
{
    return node->number + 1;
}

static uint32_t far_id(const RigNode *node)
{
    return !node->number + 1;
}

static bool has_link(RigNode *node)
{
    return card_read(node->card, EP_SERIAL(PORT_STATE)) & SRIO_STATE_OK;
}

static void tsi721_probe(RigNode *node)
{
    Tsi *t = lab_keep(g_new0(Tsi, 1));

    *t = (Tsi){ node->vm, node->card, own_id(node) };
    tsi_probe(t);
    node->driver = tsi_open_dma(t, 0);
}

static void tsi721_open(RigNode *node)
{
    Tsi *t = ((TsiRing *)node->driver)->tsi;

    tsi_write(t, TSI721_INBOUND(0), 0);
    tsi_open_inbound(t);
}

static void tsi721_write(RigNode *node)
{
    ring_recover(node->driver);
    dma_add(node->driver, TSI721_ALL_NWRITE_R, far_id(node), TSI_REMOTE,
            RIG_SOURCE, RIG_BYTES);
    ring_start(node->driver);
}

static RigOutcome tsi721_outcome(RigNode *node)
{
    uint32_t status = ring_read((TsiRing *)node->driver, STATUS);

    return status & TSI721_STATUS_RUN     ? RIG_PENDING
           : status & TSI721_STATUS_ABORT ? RIG_FAILED
                                          : RIG_DONE;
}

static const RigDriver tsi721_driver = { tsi721_probe, has_link, tsi721_open,
                                         tsi721_write, tsi721_outcome };

static void endpoint_probe(RigNode *node)
{
    Ep *e = node->driver = lab_keep(g_new0(Ep, 1));

    *e = (Ep){ .vm = node->vm, .card = node->card, .id = own_id(node) };
    ep_probe(e);
}

static void endpoint_open(RigNode *node)
{
    card_write(node->card, WINDOW(0, BASE), RIG_WINDOW);
}

static void endpoint_write(RigNode *node)
{
    ep_post(node->driver, 0,
            OP(WRITE_R, .address = RIG_SOURCE, .remote = EP_REMOTE,
               .length = RIG_BYTES, .dest_id = far_id(node)));
}

static RigOutcome endpoint_outcome(RigNode *node)
{
    Ep *e = node->driver;
    uint32_t status = ep_descriptor(e, 0, e->posted[0] - 1).status;

    return status == SREP_PENDING ? RIG_PENDING
           : status == SREP_DONE  ? RIG_DONE
                                  : RIG_FAILED;
}

static const RigDriver endpoint_driver = { endpoint_probe, has_link,
                                           endpoint_open, endpoint_write,
                                           endpoint_outcome };

static void write_next_door(Ep *e, uint32_t offset, uint32_t value)
{
    ep_post(e, 0, OP(SET_REGISTER, .remote = offset, .operand = value));
    ep_expect(e, 0, DONE);
}

static void set_routes(Rig *rig)
{
    for (unsigned port = 0; port < 2; port++) {
        write_next_door(rig->a.driver, SRIO_ROUTE_SELECT, port + 1);
        write_next_door(rig->a.driver, SRIO_ROUTE_PORT, port);
    }
}

const RigKind rig_tsi721 = {
    .name = "tsi721",
    .driver = &tsi721_driver,
    .card = "tsi721,cable=c0",
    .backlog = "backlog",
    .most_backlog = 256 + 16,
};

const RigKind rig_rapidio_endpoint = {
    .name = "rapidio-endpoint",
    .driver = &endpoint_driver,
    .card = "rapidio-endpoint,cable=c0",
    .waits_for_room = true,
    .backlog = "backlog",
    .most_backlog = 96,
};

/* With its buffers to fill too, the card rests every tag before it is full. */
const RigKind rig_rapidio_switch = {
    .name = "rapidio-switch",
    .driver = &endpoint_driver,
    .card = "rapidio-endpoint,cable=c0",
    .hub = "rapidio-switch,ports=2,port0=c0,port1=c1",
    .hub_ports_up = { "port0-up", "port1-up" },
    .configure_hub = set_routes,
    .backlog = "port1-backlog",
    .most_backlog = 128,
};
