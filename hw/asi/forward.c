/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A packet's way through a switch: routing, copying and congestion. */
#include "qemu/osdep.h"
#include <math.h>
#include <zlib.h>
#include "qemu/crc32c.h"
#include "backplane/random.h"
#include "hw/backplane/asi/switch.h"
#include "hw/backplane/trace.h"

#define CONGESTED_EVENT_PERIOD_NS (100 * SCALE_MS)

/* The turns already taken, with the ingress port, tell one source. */
static uint64_t source_key(const AsiPort *ingress, const AsiHeader *arrived)
{
    uint64_t turns = arrived->group == ASI_UNICAST
                         ? arrived->pool >> arrived->pointer
                         : arrived->pool;

    return (turns * ASI_MAX_PORTS + ingress->number) * ASI_CLASSES +
           arrived->traffic_class;
}

static void notify_source(AsiSwitch *s, AsiPort *ingress, unsigned egress,
                          const AsiHeader *arrived)
{
    AsiHeader back =
        asi_header_back(arrived, ASI_PI_CONGESTION, ASI_MANAGEMENT_CLASS);
    AsiPacket *notice;

    if (arrived->reverse || !asi_has_spare_room(ingress) ||
        asi_recent_note(s->notices, source_key(ingress, arrived), 0) >= 0) {
        return;
    }
    trace_asi_notice(asi_label(&s->component), ingress->number, egress,
                     arrived->traffic_class);
    notice = asi_packet_new(&back, ASI_NOTICE_WORDS * ASI_WORD);
    asi_set_word(asi_payload(notice), ASI_NOTICE_WHERE,
                 BP_PUT(ASI_NOTICE_CLASS, arrived->traffic_class) |
                     BP_PUT(ASI_NOTICE_PORT, egress));
    asi_set_eui(asi_payload(notice), ASI_NOTICE_EUI, s->component.settings.eui);
    asi_send_on(ingress, notice);
}

/*
 * On hardware one input cannot outrun an output that is as fast and has credit.
 * Here it can, whenever the host is late in running the far end.
 */
static bool waits_only_for_host(const AsiPort *ingress, const AsiPort *egress,
                                const AsiChannel *channel)
{
    return egress->up && !egress->wire->is_braked &&
           channel->busy_sources == BP_BIT(ingress->number) &&
           !egress->session.to_replay && !asi_window_is_open(egress);
}

/* Returns the responses that are due to the packet itself. */
static uint32_t meet_congestion(AsiSwitch *s, AsiPort *ingress, AsiPort *egress,
                                const AsiHeader *arrived)
{
    AsiCongestion *congestion = &s->congestion[egress->number];
    AsiChannel *channel = asi_channel_for(egress, arrived->traffic_class);

    if (channel->bytes <= congestion->threshold ||
        waits_only_for_host(ingress, egress, channel)) {
        return 0;
    }
    asi_count(egress, ASI_COUNT_CONGESTED, 1);
    if (congestion->response & ASI_RESPONSE_BECN) {
        notify_source(s, ingress, egress->number, arrived);
    }
    if ((congestion->response & ASI_RESPONSE_EVENT) &&
        arrived->pi != ASI_PI_EVENT && asi_now() >= congestion->quiet_until) {
        congestion->quiet_until = asi_now() + CONGESTED_EVENT_PERIOD_NS;
        asi_report(&s->component, ASI_EVENT_CONGESTED, egress->number,
                   channel - egress->channels);
    }
    return congestion->response;
}

/* Flips one bit, of those that the header's CRC guards. */
static void damage_header(AsiSwitch *s, AsiPacket *packet)
{
    AsiHeader ignored;

    for (;;) {
        unsigned bit = bp_random(&s->random) % (8 * ASI_HEADER_SIZE);

        packet->data[bit / 8] ^= BP_BIT(bit % 8);
        if (!asi_header_unpack(packet->data, &ignored)) {
            return;
        }
        packet->data[bit / 8] ^= BP_BIT(bit % 8);
    }
}

/* LEAVING is the packet's header after this hop. */
static void forward(AsiSwitch *s, AsiPort *ingress, AsiPort *egress,
                    AsiPacket *packet, AsiHeader leaving)
{
    uint32_t response = meet_congestion(s, ingress, egress, &packet->header);

    if ((response & ASI_RESPONSE_DISCARD) && leaving.discard) {
        asi_drop(egress, ASI_OUTPUT, packet, ASI_DROP_DISCARDED);
        return;
    }
    leaving.fecn |= !!(response & ASI_RESPONSE_FECN);
    packet->header = leaving;
    asi_header_update(&leaving, packet->data);
    if (s->header_error_rate.value &&
        ldexp(bp_random(&s->random) >> 11, -53) < s->header_error_rate.value) {
        damage_header(s, packet);
    }
    asi_enqueue(egress, ingress->number, packet);
}

static void route_unicast(AsiSwitch *s, AsiPort *ingress, AsiPacket *packet)
{
    AsiComponent *c = &s->component;
    AsiHeader leaving = packet->header;
    unsigned egress;

    switch (asi_hop(&leaving, c->port_count, ingress->number, &egress)) {
    case ASI_HOP_OK:
        if (c->ports[egress].up) {
            forward(s, ingress, &c->ports[egress], packet, leaving);
            return;
        }
        asi_reject_at(ingress, egress, packet, ASI_EVENT_PORT_DOWN);
        break;
    case ASI_HOP_ARRIVED:
        if (asi_serve(ingress, packet)) {
            return;
        }
        asi_reject(c, ingress->number, packet, ASI_EVENT_UNSUPPORTED_PI);
        break;
    default:
        asi_reject(c, ingress->number, packet, ASI_EVENT_BAD_POINTER);
    }
    asi_packet_free(packet);
}

static void copy_to(AsiSwitch *s, AsiPort *ingress, uint32_t ports,
                    AsiPacket *packet)
{
    AsiComponent *c = &s->component;

    FOREACH_BIT(egress, ports & ~BP_BIT(ingress->number)) {
        AsiHeader leaving = packet->header;

        if (!asi_record_turn(&leaving, c->port_count, ingress->number,
                             egress)) {
            asi_reject(c, ingress->number, packet, ASI_EVENT_POOL_FULL);
            return;
        }
        if (c->ports[egress].up) {
            forward(s, ingress, &c->ports[egress], asi_packet_copy(packet),
                    leaving);
        } else {
            asi_reject_at(ingress, egress, packet, ASI_EVENT_PORT_DOWN);
        }
    }
}

/*
 * A broadcast has no name, so it goes by its contents. The same contents by the
 * same port are a new one; by another, they have come round a loop.
 */
static bool is_new_broadcast(AsiSwitch *s, AsiPort *ingress, AsiPacket *packet)
{
    const uint8_t *payload = asi_payload(packet);
    size_t size = asi_payload_size(packet);
    uint32_t seed = packet->header.pi * ASI_CLASSES +
                    packet->header.traffic_class + (size << 16);
    uint64_t digest = (uint64_t)crc32c(seed, payload, size) << 32 |
                      crc32(seed, payload, size);
    int first = asi_recent_note(s->broadcasts, digest, ingress->number);

    return first < 0 || first == ingress->number;
}

static void route_to_many(AsiSwitch *s, AsiPort *ingress, AsiPacket *packet)
{
    AsiComponent *c = &s->component;
    const AsiHeader *header = &packet->header;

    if (header->reverse) {
        asi_count_drop_at(ingress, ASI_INPUT, ASI_DROP_MISROUTED);
    } else if (header->group == ASI_BROADCAST) {
        if (header->pi == ASI_PI_DISCOVERY
                ? asi_serve_claim(ingress, packet)
                : is_new_broadcast(s, ingress, packet)) {
            copy_to(s, ingress, asi_links_up(c), packet);
        }
    } else if (s->group_ports[header->group]) {
        copy_to(s, ingress, s->group_ports[header->group], packet);
    } else {
        asi_reject(c, ingress->number, packet, ASI_EVENT_UNKNOWN_GROUP);
    }
    asi_packet_free(packet);
}

void asi_switch_route(AsiComponent *c, unsigned port, AsiPacket *packet)
{
    if (packet->header.group == ASI_UNICAST) {
        route_unicast(asi_switch_of(c), &c->ports[port], packet);
    } else {
        route_to_many(asi_switch_of(c), &c->ports[port], packet);
    }
}
