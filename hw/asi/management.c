/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a component does with packets itself: checks, PI 0, PI 4 and replies. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "hw/backplane/asi/internal.h"
#include "hw/backplane/trace.h"

/*
 * In credits. A reply that keeps its request's credit makes the input wait for
 * the output, which routes cannot keep free of cycles, so it is a last resort.
 */
#define SPARE_ROOM (2 * ASI_OWN_ROOM)
#define REPLY_ROOM (8 * ASI_OWN_ROOM)

static bool own_packets_fit(AsiPort *port, unsigned traffic_class,
                            enum AsiKind kind, unsigned room)
{
    return port->up &&
           asi_channel_for(port, traffic_class)->own_credits[kind] < room;
}

bool asi_has_room(const AsiComponent *c, unsigned traffic_class,
                  bool bypassable)
{
    return own_packets_fit(c->ports, traffic_class, bypassable, ASI_OWN_ROOM);
}

bool asi_has_spare_room(AsiPort *port)
{
    return own_packets_fit(port, ASI_MANAGEMENT_CLASS, ASI_MAIN, SPARE_ROOM);
}

void asi_send_on(AsiPort *port, AsiPacket *packet)
{
    if (port->up) {
        asi_enqueue(port, port->number, packet);
    } else {
        asi_drop(port, ASI_OUTPUT, packet, ASI_DROP_PORT_DOWN);
    }
}

void asi_reply_on(AsiPort *port, AsiPacket *request, AsiPacket *reply)
{
    if (request->loan &&
        !own_packets_fit(port, reply->header.traffic_class,
                         reply->header.bypassable, REPLY_ROOM)) {
        reply->loan = request->loan;
        reply->loan->holders++;
    }
    asi_send_on(port, reply);
}

void asi_reply(AsiComponent *c, AsiPacket *request, AsiPacket *reply)
{
    asi_reply_on(c->ports, request, reply);
}

static bool is_claim(AsiPacket *packet)
{
    return packet->header.pi == ASI_PI_DISCOVERY &&
           packet->header.group == ASI_BROADCAST && !packet->header.reverse &&
           asi_payload_size(packet) == ASI_CLAIM_WORDS * ASI_WORD &&
           asi_eui(asi_payload(packet), ASI_CLAIM_EUI);
}

static bool beats(const AsiOwner *claim, const AsiOwner *stored)
{
    unsigned rank = BP_GET(ASI_RANK_VALUE, claim->rank);
    unsigned stored_rank = BP_GET(ASI_RANK_VALUE, stored->rank);

    if (claim->epoch != stored->epoch) {
        return claim->epoch > stored->epoch;
    }
    if (rank != stored_rank) {
        return rank > stored_rank;
    }
    if (claim->eui != stored->eui) {
        return claim->eui > stored->eui;
    }
    return BP_GET(ASI_WAY_BITS, claim->way) < BP_GET(ASI_WAY_BITS, stored->way);
}

/* Returns the owner that it has become, or null. */
static const AsiOwner *store_claim(AsiComponent *c, const uint8_t *words,
                                   uint32_t pool, uint32_t way)
{
    AsiOwner claim = {
        .rank = asi_word(words, ASI_CLAIM_RANK),
        .epoch = asi_word(words, ASI_CLAIM_EPOCH),
        .eui = asi_eui(words, ASI_CLAIM_EUI),
        .pool = pool,
        .way = way,
    };
    enum AsiRole role = BP_GET(ASI_RANK_ROLE, claim.rank);

    if (!beats(&claim, &c->owners[role])) {
        return NULL;
    }
    trace_asi_claim(asi_label(c), role, claim.epoch, claim.eui, way);
    c->owners[role] = claim;
    if (c->ops->claim_stored) {
        c->ops->claim_stored(c, role);
    }
    return &c->owners[role];
}

void asi_send(AsiComponent *c, AsiPacket *packet)
{
    if (is_claim(packet) && !packet->damaged) {
        store_claim(c, asi_payload(packet), 0, ASI_WAY_LOCAL);
    }
    asi_send_on(c->ports, packet);
}

bool asi_serve_claim(AsiPort *port, AsiPacket *claim)
{
    AsiComponent *c = port->component;
    AsiHeader back =
        asi_header_back(&claim->header, ASI_PI_EVENT, ASI_MANAGEMENT_CLASS);
    const AsiOwner *owner;

    if (!is_claim(claim)) {
        asi_reject(c, port->number, claim, ASI_EVENT_UNSUPPORTED_PI);
        return false;
    }
    owner = store_claim(c, asi_payload(claim), claim->header.pool,
                        BP_PUT(ASI_WAY_BITS, claim->header.pointer) |
                            BP_PUT(ASI_WAY_PORT, port->number));
    if (owner) {
        asi_reply_on(port, claim,
                     asi_event_new(c, &back, ASI_EVENT_DISCOVERED, port->number,
                                   (uint64_t)owner->rank << 32 | owner->epoch));
    }
    return owner;
}

static bool is_owner(const AsiComponent *c, uint64_t eui)
{
    return eui && (eui == c->owners[ASI_PRIMARY].eui ||
                   eui == c->owners[ASI_SECONDARY].eui);
}

static enum AsiConfigStatus check_request(const AsiComponent *c,
                                          AsiPacket *request)
{
    const uint8_t *words = asi_payload(request);
    uint32_t command = asi_word(words, ASI_CONFIG_COMMAND);
    uint32_t offset = asi_word(words, ASI_CONFIG_OFFSET);
    unsigned count = BP_GET(ASI_CONFIG_COUNT, command);
    bool write = command & ASI_CONFIG_WRITE;

    if (!count || count > ASI_CONFIG_MAX_COUNT ||
        asi_payload_size(request) !=
            (ASI_CONFIG_WORDS + (write ? count : 0)) * ASI_WORD) {
        return ASI_CONFIG_MALFORMED;
    }
    if (offset % ASI_WORD || offset > ASI_SPACE_SIZE - count * ASI_WORD) {
        return ASI_CONFIG_BAD_OFFSET;
    }
    return write && !is_owner(c, asi_eui(words, ASI_CONFIG_EUI))
               ? ASI_CONFIG_NOT_OWNER
               : ASI_CONFIG_DONE;
}

static enum AsiConfigStatus access_word(AsiComponent *c, const uint8_t *request,
                                        unsigned index, uint8_t *completion)
{
    uint32_t offset = asi_word(request, ASI_CONFIG_OFFSET) + index * ASI_WORD;
    uint32_t value;

    if (asi_word(request, ASI_CONFIG_COMMAND) & ASI_CONFIG_WRITE) {
        return asi_config_write(
            c, offset, asi_word(request, ASI_CONFIG_WORDS + index), false);
    }
    asi_config_read(c, offset, &value);
    asi_set_word(completion, ASI_CONFIG_WORDS + index, value);
    return ASI_CONFIG_DONE;
}

static void serve_request(AsiPort *port, AsiPacket *request)
{
    AsiComponent *c = port->component;
    const uint8_t *words = asi_payload(request);
    uint32_t command = asi_word(words, ASI_CONFIG_COMMAND);
    uint32_t offset = asi_word(words, ASI_CONFIG_OFFSET);
    enum AsiConfigStatus status = check_request(c, request);
    unsigned count = status ? 0 : BP_GET(ASI_CONFIG_COUNT, command), done = 0;
    AsiHeader back = asi_header_back(&request->header, ASI_PI_CONFIG,
                                     request->header.traffic_class);
    unsigned data_words = command & ASI_CONFIG_WRITE ? 0 : count;
    AsiPacket *reply =
        asi_packet_new(&back, (ASI_CONFIG_WORDS + data_words) * ASI_WORD);
    uint8_t *completion = asi_payload(reply);

    while (done < count && !status) {
        status = access_word(c, words, done, completion);
        done += !status;
    }
    trace_asi_config(asi_label(c), command & ASI_CONFIG_WRITE, offset, done,
                     asi_config_status_name(status));
    asi_set_word(completion, ASI_CONFIG_COMMAND,
                 (command & (ASI_CONFIG_TAG | ASI_CONFIG_WRITE)) |
                     ASI_CONFIG_COMPLETES | BP_PUT(ASI_CONFIG_COUNT, done) |
                     BP_PUT(ASI_CONFIG_PORT, port->number) |
                     BP_PUT(ASI_CONFIG_STATUS, status));
    asi_set_word(completion, ASI_CONFIG_OFFSET, offset);
    asi_set_eui(completion, ASI_CONFIG_EUI, c->settings.eui);
    asi_reply_on(port, request, reply);
}

bool asi_serve(AsiPort *port, AsiPacket *packet)
{
    const AsiHeader *header = &packet->header;
    bool whole = asi_payload_size(packet) >= ASI_CONFIG_WORDS * ASI_WORD;

    if (header->pi == ASI_PI_DISCOVERY) {
        asi_serve_claim(port, packet);
    } else if (header->pi != ASI_PI_CONFIG ||
               (whole && (asi_word(asi_payload(packet), ASI_CONFIG_COMMAND) &
                          ASI_CONFIG_COMPLETES))) {
        return false;
    } else if (whole && header->group == ASI_UNICAST && !header->reverse) {
        serve_request(port, packet);
    } else {
        asi_reject(port->component, port->number, packet,
                   ASI_EVENT_UNSUPPORTED_PI);
    }
    asi_packet_free(packet);
    return true;
}

/* Such a header gives no way back, so it is the managers who are told. */
static void drop_damaged(AsiPort *port, AsiPacket *packet)
{
    if (packet->header.pi != ASI_PI_EVENT) {
        asi_report(port->component, ASI_EVENT_HEADER_CRC, port->number,
                   ldq_be_p(packet->data));
    }
    asi_drop(port, ASI_INPUT, packet, ASI_DROP_HEADER_CRC);
}

void asi_receive(AsiPort *port, AsiPacket *packet)
{
    AsiComponent *c = port->component;

    trace_asi_receive(asi_label(c), port->number, ldq_be_p(packet->data),
                      packet->size);
    if (packet->damaged) {
        drop_damaged(port, packet);
    } else if (asi_payload_size(packet) > c->settings.mps) {
        asi_reject(c, port->number, packet, ASI_EVENT_OVERSIZE);
        asi_packet_free(packet);
    } else if (c->ops->route) {
        c->ops->route(c, port->number, packet);
    } else if (!asi_ends_here(&packet->header)) {
        asi_reject(c, port->number, packet, ASI_EVENT_BAD_POINTER);
        asi_packet_free(packet);
    } else if (!asi_serve(port, packet)) {
        asi_inbox_add(
            c, asi_queue_number(packet->loan->queue / ASI_KINDS, ASI_MAIN),
            packet);
    }
}
