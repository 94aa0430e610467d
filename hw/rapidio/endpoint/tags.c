/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * When a letter, or the tag in a TID, may be used again. A request that got no
 * response may only be held up, as in a stopped switch, and its response would
 * pass for that of a later one. Letter N and tag N share their rest.
 */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/endpoint/internal.h"

#define UNTIL_HEARD INT64_MAX

/* No ring's maintenance request has it. */
#define KNOCK_TID  SREP_FIRST_HOME
#define KNOCK_HOPS UINT8_MAX

static int64_t *rests_of(Srep *s, uint32_t id)
{
    return srep_destination(s, id)->letters_until;
}

void srep_rest_tag(Srep *s, uint32_t dest_id, unsigned tag, bool unanswered)
{
    int64_t *until = &rests_of(s, dest_id)[tag];

    *until = unanswered ? UNTIL_HEARD : MAX(*until, srep_deadline(s));
}

unsigned srep_resting_tags(Srep *s, uint32_t dest_id)
{
    const int64_t *until = rests_of(s, dest_id);
    unsigned resting = 0;

    for (unsigned tag = 0; tag < SREP_LETTERS; tag++) {
        if (until[tag] == UNTIL_HEARD ||
            (until[tag] && !srep_is_due(s, until[tag]))) {
            resting |= BP_BIT(tag);
        }
    }
    return resting;
}

bool srep_is_unheard(Srep *s, uint32_t dest_id, unsigned tags)
{
    const int64_t *until = rests_of(s, dest_id);

    while (tags && until[tags - 1] == UNTIL_HEARD) {
        tags--;
    }
    return !tags;
}

/* At the lowest priority, it passes none of what is held up. */
void srep_knock(Srep *s, const SrepPath *path)
{
    SrepPath lowest = *path;
    SrioPacket packet;

    lowest.flow &= SREP_FLOW_TT;
    packet = srep_packet_on(&lowest, SRIO_FTYPE_MAINTENANCE);
    packet.ttype = SRIO_MAINT_READ;
    srio_aim_at_register(&packet, SRIO_IDENTITY, false, 0);
    packet.hop_count = KNOCK_HOPS;
    packet.tid = KNOCK_TID;
    srep_transmit(s, &packet);
}

bool srep_hear(Srep *s, const SrioPacket *response)
{
    bool is_maintenance = response->ftype == SRIO_FTYPE_MAINTENANCE;
    int64_t *until = rests_of(s, response->src_id);

    /* A switch on the way answers in the name of the destination. */
    if (is_maintenance && response->tid != KNOCK_TID) {
        return false;
    }
    /* By then the rest has come, and the far end has given up any part. */
    for (unsigned tag = 0; tag < SREP_LETTERS; tag++) {
        if (until[tag] == UNTIL_HEARD) {
            until[tag] = srep_deadline(s);
        }
    }
    return is_maintenance;
}
