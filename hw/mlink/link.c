/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Frames in and out: each link is shared by one net-out and one net-in. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "qemu/crc32c.h"
#include "hw/backplane/mlink/internal.h"

QEMU_BUILD_BUG_ON(BP_MAX(MLINK_ROUTE_WORDS) + sizeof(MlinkMessage) +
                      MLINK_FRAME_DATA + MLINK_CHECKSUM_SIZE >
                  CABLE_MAX_CONTENT);

static uint32_t checksum(const uint8_t *data, uint32_t length)
{
    return crc32c(UINT32_MAX, data, length);
}

/*
 * The units take turns, a frame each, so that a long message holds up no reply.
 * No input arrives meanwhile, so the work is at most one message from each.
 */
void mlink_run(Mlink *s)
{
    bool progress;

    RCU_READ_LOCK_GUARD(); /* for mlink_add_data() */
    do {
        progress = false;
        for (unsigned link = 0; link < MLINK_LINKS; link++) {
            progress |= mlink_net_in_step(s, link);
        }
        progress |= mlink_net_out_step(s);
    } while (progress);
    mlink_update_irq(s);
}

void mlink_poll(Mlink *s)
{
    for (unsigned link = 0; link < MLINK_LINKS; link++) {
        if (mlink_link_is_up(s, link)) {
            port_poll(s->links[link].port);
        }
    }
}

bool mlink_can_send(Mlink *s, unsigned link, bool *stalled)
{
    bool can = mlink_link_is_up(s, link) && port_can_send(s->links[link].port);

    if (!can && !*stalled) {
        pmon_count(&s->pmon, PMON_EVENT_STALLS, PMON_TX, 1);
    }
    *stalled = !can;
    return can;
}

void mlink_send(Mlink *s, unsigned link, const MlinkFrame *outgoing)
{
    unsigned unit =
        link +
        (outgoing->type & MLINK_FRAME_REPLY ? MLINK_NET_IN_0 : MLINK_NET_OUT_0);
    Port *port = s->links[link].port;
    uint8_t *body = s->frame + outgoing->lead;
    PortFrame frame = {
        .type = outgoing->type,
        .tag = outgoing->tag,
        .length = outgoing->lead + outgoing->length,
        .data = s->frame,
    };

    if (outgoing->borrowed) {
        frame.loan.bytes = outgoing->borrowed;
        frame.loan.length = outgoing->borrowed_length;
        frame.loan.at = frame.length - frame.loan.length;
    }
    if (frame.type & MLINK_FRAME_DROP) {
        frame.flags = frame.length ? CABLE_FLAG_SIGNAL : 0;
    } else {
        bool checked = outgoing->checked || outgoing->garbled ||
                       port_wants_checksums(port);
        uint32_t crc = 0;

        /* Of a copy, which the guest cannot change meanwhile. */
        if (checked) {
            frame = port_frame_whole(&frame);
            crc = checksum(body, outgoing->length);
        }
        stl_le_p(body + outgoing->length, outgoing->garbled ? ~crc : crc);
        frame.flags = checked ? CABLE_FLAG_CHECKED : 0;
        frame.length += MLINK_CHECKSUM_SIZE;
    }
    if (mlink_network(s, link) &&
        (s->units[unit].scan & MLINK_SCAN_DUAL_ROUTER)) {
        frame.type |= METRO_FRAME_DUAL;
    }
    frame.content = frame.length;
    s->links[link].counts.tx_packets++;
    port_send(port, &frame);
}

bool mlink_add_data(Mlink *s, MlinkFrame *frame, uint64_t address,
                    uint32_t count)
{
    uint8_t *place = s->frame + frame->lead + frame->length;
    const void *data = card_dma_borrow(&s->parent_obj, address, place, count);

    if (data) {
        frame->borrowed = data == place ? NULL : data;
        frame->borrowed_length = count;
        frame->length += count;
    }
    return data;
}

bool mlink_open_frame(Mlink *s, unsigned link, const PortFrame *frame,
                      void *header, size_t header_size, MlinkPayload *payload)
{
    size_t skip = frame->type & MLINK_FRAME_FIRST ? header_size : 0;
    const uint8_t *bytes = frame->data;
    bool sound = frame->length >= skip + MLINK_CHECKSUM_SIZE;
    uint32_t length = frame->length - MLINK_CHECKSUM_SIZE;

    *payload = (MlinkPayload){};
    if (sound && (frame->flags & CABLE_FLAG_CHECKED)) {
        payload->checksum = checksum(bytes, length);
        sound = payload->checksum == ldl_le_p(bytes + length);
    }
    if (!sound) {
        s->links[link].counts.errors++;
        pmon_count(&s->pmon, PMON_EVENT_ERRORS, PMON_MLINK_ERROR_CHECKSUM, 1);
        return false;
    }
    memcpy(header, bytes, skip);
    payload->data = bytes + skip;
    payload->length = length - skip;
    return true;
}

static void on_receive(void *opaque, const PortFrame *frame)
{
    MlinkLink *link = opaque;

    link->counts.rx_packets += !(frame->flags & CABLE_FLAG_LOST);
    if (frame->type & MLINK_FRAME_REPLY) {
        mlink_net_out_receive(link->card, link->number, frame);
    } else {
        mlink_net_in_receive(link->card, link->number, frame);
    }
    mlink_run(link->card);
}

static void on_carrier(void *opaque, bool up)
{
    MlinkLink *link = opaque;

    if (!up) {
        mlink_net_in_close(link->card, link->number);
        mlink_net_out_link_down(link->card, link->number);
    }
    card_irq_raise(&link->card->card, MLINK_IRQ_LINK);
    mlink_run(link->card);
}

static void on_writable(void *opaque)
{
    MlinkLink *link = opaque;

    mlink_run(link->card);
}

const PortClient mlink_port_client = {
    .fabric = MLINK_FABRIC,
    .splitter = &mlink_splitter,
    .carrier = on_carrier,
    .receive = on_receive,
    .writable = on_writable,
};
