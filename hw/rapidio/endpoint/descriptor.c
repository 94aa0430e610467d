/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules for a send descriptor. */
#include "qemu/osdep.h"
#include "qemu/host-utils.h"
#include "hw/backplane/rapidio/endpoint/internal.h"

#define FLOW_BITS                                                   \
    (SREP_FLOW_TT | SREP_FLOW_CRF | SREP_FLOW_PRIO | SREP_FLOW_VC | \
     SREP_FLOW_VIRTUAL | SREP_FLOW_ARBITRATION)
#define REGISTER_SPACE  0x1000000
#define MAILBOXES       4
#define SHORT_MAILBOXES 64

const char *srep_check_flow(uint32_t flow)
{
    if (flow & ~FLOW_BITS) {
        return "a reserved bit is set";
    }
    if (BP_GET(SREP_FLOW_TT, flow) == SRIO_TT_RESERVED) {
        return "the size of ids must be 0, 1 or 2";
    }
    if (BP_GET(SREP_FLOW_PRIO, flow) == SRIO_PRIORITIES - 1) {
        return "priority 3 is for responses";
    }
    if (BP_GET(SREP_FLOW_VC, flow) > 8) {
        return "the channel must be at most 8";
    }
    if ((flow & SREP_FLOW_VC) && (flow & (SREP_FLOW_PRIO | SREP_FLOW_CRF))) {
        return "only VC0 has priorities";
    }
    return BP_GET(SREP_FLOW_ARBITRATION, flow) > SREP_ASK_FOR_MANY
               ? "arbitration must be 0, 1 or 2"
               : NULL;
}

static const char *check_length(uint32_t length, uint32_t most,
                                const char *rule)
{
    return length && length <= most ? NULL : rule;
}

static const char *check_message(const SrepSendDescriptor *d)
{
    if (d->info >=
        (d->length > SRIO_MAX_PAYLOAD ? MAILBOXES : SHORT_MAILBOXES)) {
        return "the mailbox must be at most 3, or 63 for up to 256 bytes";
    }
    return check_length(d->length, SREP_MAX_MESSAGE,
                        "a message has 1 to 4096 bytes");
}

static const char *check_maintenance(const SrepWork *work)
{
    const SrepSendDescriptor *d = &work->descriptor;

    if (d->remote % sizeof(uint32_t) || d->remote >= REGISTER_SPACE) {
        return "a register's offset is a multiple of 4 below 16 MiB";
    }
    if (d->info > SRIO_ANY_HOPS) {
        return "the hop count must be at most 255";
    }
    return work->path.flow & SREP_FLOW_VC ? "maintenance needs VC0" : NULL;
}

const char *srep_check_descriptor(const SrepWork *work)
{
    const SrepSendDescriptor *d = &work->descriptor;
    unsigned operation = BP_GET(SREP_SEND_OPERATION, d->control);

    if (d->control & ~(SREP_SEND_OPERATION | SREP_SEND_TOP)) {
        return "a reserved bit of its control is set";
    }
    if ((uint64_t)d->dest_id >> (8 << BP_GET(SREP_FLOW_TT, work->path.flow))) {
        return "its destination does not fit the ring's size of ids";
    }
    if (operation == SREP_SWRITE && (d->remote | d->length) % SRIO_DWORD) {
        return "a streaming write moves whole double words";
    }
    switch (operation) {
    case SREP_READ ... SREP_SWRITE:
    case SREP_IO_READ:
    case SREP_FLUSH:
        return check_length(d->length, SREP_MAX_TRANSFER,
                            "a transfer has 1 byte to 16 MiB");
    case SREP_ATOMIC_SET ... SREP_ATOMIC_COMPARE_SWAP:
        return is_power_of_2(d->length) && d->length <= sizeof(uint32_t) &&
                       d->remote % d->length == 0
                   ? NULL
                   : "an atomic has 1, 2 or 4 aligned bytes";
    case SREP_GET_REGISTER:
    case SREP_SET_REGISTER:
        return check_maintenance(work);
    case SREP_DOORBELL:
        return d->info > UINT16_MAX ? "a doorbell has 16 bits" : NULL;
    case SREP_MESSAGE:
        return check_message(d);
    case SREP_STREAM:
        return check_length(d->length, SREP_MAX_PDU,
                            "a PDU has 1 byte to 64 KiB");
    case SREP_TRAFFIC:
        return NULL;
    default:
        return "there is no such operation";
    }
}

static bool fits_address_width(const Srep *s, const SrepSendDescriptor *d)
{
    unsigned bits = srio_address_bits(&s->srio);
    uint64_t last = d->remote + d->length - 1;

    return last >= d->remote &&
           (bits >= 64 || !(last >> bits || (d->control & SREP_SEND_TOP)));
}

/* These rules depend on registers, which may change while it is in work. */
const char *srep_check_for_now(const Srep *s, const SrepSender *sender)
{
    const SrepSendDescriptor *d = &sender->work.descriptor;
    unsigned operation = BP_GET(SREP_SEND_OPERATION, d->control);
    unsigned vc = BP_GET(SREP_FLOW_VC, sender->flow);

    if (BP_GET(SREP_FLOW_VIRTUAL, sender->flow) >>
        BP_GET(SREP_SELECT_BITS, s->select)) {
        return "SELECT has too few bits for the ring's virtual endpoint";
    }
    if (vc && !srio_vc_is_enabled(&s->srio, 0, vc)) {
        return "the ring's virtual channel is not enabled";
    }
    if ((operation <= SREP_ATOMIC_COMPARE_SWAP || operation >= SREP_IO_READ) &&
        !fits_address_width(s, d)) {
        return "its remote address does not fit ADDRESS_WIDTH";
    }
    if (operation == SREP_STREAM && srep_traffic_mode(s) &&
        !srep_is_bound_to(&sender->traffic, d->dest_id, d->info)) {
        return "traffic management is on, and the ring is not bound to its "
               "stream";
    }
    return NULL;
}
