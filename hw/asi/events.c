/* SPDX-License-Identifier: GPL-2.0-or-later */
/* PI 5: events for a dropped packet's source, and for the managers. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "hw/backplane/asi/internal.h"
#include "hw/backplane/trace.h"

/* For each manager, and for all sources together. */
#define EVENT_BURST     64
#define EVENT_PERIOD_NS ((int64_t)SCALE_MS)

static int64_t next_event_time(int64_t paid_until)
{
    return paid_until - (EVENT_BURST - 1) * EVENT_PERIOD_NS;
}

static void pay_for_event(int64_t *paid_until)
{
    *paid_until = MAX(*paid_until, asi_now()) + EVENT_PERIOD_NS;
}

AsiPacket *asi_event_new(const AsiComponent *c, const AsiHeader *header,
                         enum AsiEvent event, unsigned port, uint64_t detail)
{
    AsiPacket *packet = asi_packet_new(header, ASI_EVENT_WORDS * ASI_WORD);
    uint8_t *words = asi_payload(packet);

    trace_asi_event(asi_label(c), asi_event_name(event), port, detail);
    asi_set_word(words, ASI_EVENT_WHAT,
                 BP_PUT(ASI_EVENT_CODE, event) | BP_PUT(ASI_EVENT_PORT, port));
    asi_set_eui(words, ASI_EVENT_EUI, c->settings.eui);
    stq_be_p(words + ASI_EVENT_DETAIL * ASI_WORD, detail);
    return packet;
}

static enum AsiDrop cause_of(enum AsiEvent why)
{
    switch (why) {
    case ASI_EVENT_PORT_DOWN:
        return ASI_DROP_PORT_DOWN;
    case ASI_EVENT_UNSUPPORTED_PI:
    case ASI_EVENT_OVERSIZE:
        return ASI_DROP_UNSUPPORTED;
    default:
        return ASI_DROP_MISROUTED;
    }
}

void asi_reject_at(AsiPort *ingress, unsigned port, AsiPacket *packet,
                   enum AsiEvent why)
{
    AsiComponent *c = ingress->component;
    int64_t *paid_until = &c->reports->sources_paid_until;
    AsiHeader back =
        asi_header_back(&packet->header, ASI_PI_EVENT, ASI_MANAGEMENT_CLASS);

    asi_count_drop_at(ingress, ASI_INPUT, cause_of(why));
    if (packet->header.reverse || packet->header.pi == ASI_PI_EVENT ||
        !ingress->up || next_event_time(*paid_until) > asi_now()) {
        return;
    }
    pay_for_event(paid_until);
    asi_reply_on(ingress, packet,
                 asi_event_new(c, &back, why, port, ldq_be_p(packet->data)));
}

void asi_reject(AsiComponent *c, unsigned port, AsiPacket *packet,
                enum AsiEvent why)
{
    asi_reject_at(&c->ports[port], port, packet, why);
}

void asi_report(AsiComponent *c, enum AsiEvent event, unsigned port,
                uint64_t detail)
{
    unsigned code = event - ASI_FIRST_REPORT;
    uint64_t told = 0;

    assert(code < ASI_REPORT_CODES && port < c->port_count);
    for (unsigned role = 0; role < ASI_ROLES; role++) {
        AsiPending *pending = &c->reports->managers[role];

        if (c->owners[role].eui && c->owners[role].eui != told) {
            told = c->owners[role].eui;
            pending->ports[code] |= BP_BIT(port);
            pending->details[code][port] = detail;
            c->run_again = true;
        }
    }
}

static bool can_reach(AsiComponent *c, const AsiOwner *owner)
{
    return owner->way & ASI_WAY_LOCAL
               ? c->inbox->own_packets < ASI_MAX_OWN_EVENTS
               : asi_has_spare_room(
                     &c->ports[BP_GET(ASI_WAY_PORT, owner->way)]);
}

/* Returns false if it has to wait. */
static bool send_report(AsiComponent *c, enum AsiRole role, enum AsiEvent event,
                        unsigned port)
{
    AsiPending *pending = &c->reports->managers[role];
    const AsiOwner *owner = &c->owners[role];
    unsigned code = event - ASI_FIRST_REPORT;
    AsiHeader back = {
        .pool = owner->pool,
        .reverse = true,
        .pi = ASI_PI_EVENT,
        .traffic_class = ASI_MANAGEMENT_CLASS,
    };
    AsiPacket *packet;

    if (!can_reach(c, owner) ||
        !asi_has_come(c, next_event_time(pending->paid_until))) {
        return false;
    }
    pay_for_event(&pending->paid_until);
    pending->ports[code] &= ~BP_BIT(port);
    packet = asi_event_new(c, &back, event, port, pending->details[code][port]);
    if (owner->way & ASI_WAY_LOCAL) {
        asi_inbox_add(c, asi_queue_number(ASI_MAX_VCS - 1, ASI_MAIN), packet);
    } else {
        asi_send_on(&c->ports[BP_GET(ASI_WAY_PORT, owner->way)], packet);
    }
    return true;
}

static bool send_each(AsiComponent *c, enum AsiRole role, enum AsiEvent event,
                      uint32_t ports)
{
    const AsiPending *pending = &c->reports->managers[role];

    FOREACH_BIT(port, pending->ports[event - ASI_FIRST_REPORT] & ports) {
        if (!send_report(c, role, event, port)) {
            return false;
        }
    }
    return true;
}

static void send_pending(AsiComponent *c, enum AsiRole role)
{
    const uint32_t *ports = c->reports->managers[role].ports;

    /* A link's last event must be the one that still holds. */
    if (ports[ASI_EVENT_LINK_DOWN - ASI_FIRST_REPORT] &&
        !send_each(c, role, ASI_EVENT_LINK_DOWN, asi_links_up(c))) {
        return;
    }
    for (unsigned code = 0; code < ASI_REPORT_CODES; code++) {
        if (!send_each(c, role, ASI_FIRST_REPORT + code, UINT32_MAX)) {
            return;
        }
    }
}

void asi_send_reports(AsiComponent *c)
{
    send_pending(c, ASI_PRIMARY);
    send_pending(c, ASI_SECONDARY);
}
