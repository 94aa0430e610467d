/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hands each packet that arrives to the part that it is for. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/endpoint/shared.h"

#define MAX_PORT_WRITE 64

unsigned srep_inbox_for(const Srep *s, uint32_t dest_id, unsigned queue)
{
    return srep_virtual_of(s, dest_id) * SREP_QUEUES + queue;
}

unsigned srep_take_whole(Srep *s, unsigned inbox, const SrioPacket *packet,
                         SrepReceiveDescriptor arrival)
{
    SrepPath path = srep_path_of(packet);

    if (!s->inboxes[inbox].ring.size) {
        return SRIO_STATUS_ERROR;
    }
    if (!srep_free_buffers(s, inbox)) {
        return SRIO_STATUS_RETRY;
    }
    return srep_deliver(s, inbox, &path, arrival, packet->data)
               ? SRIO_STATUS_DONE
               : SRIO_STATUS_ERROR;
}

static unsigned take_doorbell(Srep *s, const SrioPacket *packet)
{
    unsigned inbox = srep_inbox_for(s, packet->dest_id, SREP_QUEUE_DOORBELLS);
    unsigned status = srep_take_whole(
        s, inbox, packet, (SrepReceiveDescriptor){ .info = packet->info });

    srep_watch_level(s, inbox, packet);
    return status;
}

static void take_port_write(Srep *s, const SrioPacket *packet)
{
    if (packet->length > MAX_PORT_WRITE) {
        srio_logical_error(&s->srio, SRIO_LOGICAL_ILLEGAL_DECODE, packet);
    } else if (!srep_free_buffers(s, SREP_QUEUE_PORT_WRITES)) {
        s->counts[SREP_COUNT_NO_BUFFER]++;
    } else {
        srep_take_whole(s, SREP_QUEUE_PORT_WRITES, packet,
                        (SrepReceiveDescriptor){ .length = packet->length });
    }
}

static void take_response(Srep *s, const SrioPacket *packet)
{
    if (!srep_take_response(s, packet) &&
        !srep_take_shared_response(s, packet)) {
        srio_logical_error(&s->srio, SRIO_LOGICAL_UNSOLICITED, packet);
    }
}

static bool is_maintenance_request(const SrioPacket *packet)
{
    return packet->ftype == SRIO_FTYPE_MAINTENANCE &&
           packet->ttype <= SRIO_MAINT_WRITE;
}

/* Returns the status for the response, or -1 if it gets none here. */
static int take(Srep *s, const SrioPacket *packet, SrioPacket *response)
{
    if (srep_is_shared_request(packet)) {
        srep_take_shared_request(s, packet);
        return -1;
    }
    switch (packet->ftype) {
    case SRIO_FTYPE_SWRITE:
        srep_take_io(s, packet, response);
        return -1;
    case SRIO_FTYPE_WRITE:
        if (packet->ttype == SRIO_WRITE_NWRITE) {
            srep_take_io(s, packet, response);
            return -1;
        }
        return srep_take_io(s, packet, response);
    case SRIO_FTYPE_INTERVENTION:
    case SRIO_FTYPE_REQUEST:
        return srep_take_io(s, packet, response);
    case SRIO_FTYPE_DOORBELL:
        return take_doorbell(s, packet);
    case SRIO_FTYPE_MESSAGE:
        return srep_take_segment(s, packet);
    case SRIO_FTYPE_FLOW_CONTROL:
        (packet->fam ? srep_take_arbitration : srep_take_congestion)(s, packet);
        return -1;
    case SRIO_FTYPE_STREAMING:
        (packet->xh ? srep_take_traffic : srep_take_stream)(s, packet);
        return -1;
    case SRIO_FTYPE_RESPONSE:
        take_response(s, packet);
        return -1;
    case SRIO_FTYPE_MAINTENANCE:
        (packet->ttype == SRIO_MAINT_PORT_WRITE ? take_port_write
                                                : take_response)(s, packet);
        return -1;
    default:
        srio_logical_error(&s->srio, SRIO_LOGICAL_UNSUPPORTED, packet);
        return -1;
    }
}

void srep_receive(SrioDevice *dev, unsigned port, SrioBuffer *buffer)
{
    Srep *s = container_of(dev, Srep, srio);
    SrioPacket packet, response;
    int status;

    if (srio_decode(buffer->frame, buffer->size, srio_address_bits(dev),
                    &packet) != SRIO_DECODED ||
        (packet.ftype == SRIO_FTYPE_MAINTENANCE &&
         packet.ttype > SRIO_MAINT_PORT_WRITE)) {
        srio_logical_error(dev, SRIO_LOGICAL_ILLEGAL_DECODE, &packet);
        srio_buffer_drop(buffer);
        return;
    }
    if (is_maintenance_request(&packet)) {
        srio_serve_maintenance(dev, port, buffer, &packet);
        if (packet.ttype == SRIO_MAINT_WRITE) {
            card_irq_raise(&s->card, SREP_IRQ_CONFIGURED);
        }
        return;
    }
    response = srio_response_to(&packet, SRIO_STATUS_DONE);
    status = take(s, &packet, &response);
    if (status < 0) {
        srio_buffer_free(buffer);
        return;
    }
    s->counts[SREP_COUNT_RETRIES_SENT] += status == SRIO_STATUS_RETRY;
    response.status = status;
    srio_buffer_set(dev, buffer, &response);
    srio_send(dev, port, buffer);
}
