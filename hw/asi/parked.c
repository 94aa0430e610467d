/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A switch's queued packets in saved state. A restore bounces every link, which
 * empties its queues, so they are parked beside the port until it is up again.
 * They keep their room in the input by which they came.
 */
#include "qemu/osdep.h"
#include "hw/backplane/asi/switch.h"
#include "hw/backplane/common/vmstate.h"
#include "migration/qemu-file-types.h"

#define END_OF_PACKETS UINT8_MAX
/* Loans are numbered from 1, since the copies of a packet share one. */
#define NO_LOAN 0

/* For a switch that never calls a queue stalled. */
#define DEFAULT_PATIENCE_MS 1000

static AsiPacket *unpark(AsiSwitch *s, unsigned port)
{
    AsiPacket *packet = QSIMPLEQ_FIRST(&s->parked[port]);

    if (packet) {
        QSIMPLEQ_REMOVE_HEAD(&s->parked[port], next);
    } else {
        s->parked_ports &= ~BP_BIT(port);
    }
    return packet;
}

void asi_parked_clear(AsiSwitch *s)
{
    AsiPacket *packet;

    FOREACH_BIT(port, s->parked_ports) {
        while ((packet = unpark(s, port))) {
            asi_packet_free(packet);
        }
    }
    for (unsigned port = 0; port < ASI_MAX_PORTS; port++) {
        QSIMPLEQ_INIT(&s->parked[port]);
    }
}

void asi_parked_link_changed(AsiComponent *c, unsigned port, bool up)
{
    AsiPacket *packet;

    while (up && (packet = unpark(asi_switch_of(c), port))) {
        asi_enqueue(&c->ports[port],
                    packet->loan ? packet->loan->port->number : port, packet);
    }
}

void asi_parked_expire(AsiComponent *c)
{
    AsiSwitch *s = asi_switch_of(c);
    AsiPacket *packet;

    if (likely(!s->parked_ports) || !asi_has_come(c, s->parked_until)) {
        return;
    }
    FOREACH_BIT(port, s->parked_ports) {
        while ((packet = unpark(s, port))) {
            asi_drop(&c->ports[port], ASI_OUTPUT, packet, ASI_DROP_PORT_DOWN);
        }
    }
}

/* LOANS has the numbers of those that have been described. */
static void put_loan(QEMUFile *f, GHashTable *loans, AsiLoan *loan)
{
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(loans, loan));

    if (!loan || number) {
        qemu_put_be32(f, number);
        return;
    }
    number = g_hash_table_size(loans) + 1;
    g_hash_table_insert(loans, loan, GUINT_TO_POINTER(number));
    qemu_put_be32(f, number);
    qemu_put_byte(f, loan->port->number);
    qemu_put_byte(f, loan->queue);
    qemu_put_be16(f, loan->credits);
}

static void put_queue(QEMUFile *f, GHashTable *loans, unsigned port,
                      const AsiPackets *queue)
{
    AsiPacket *packet;

    QSIMPLEQ_FOREACH(packet, queue, next) {
        qemu_put_byte(f, port);
        qemu_put_be16(f, packet->size);
        qemu_put_buffer(f, packet->data, packet->size);
        put_loan(f, loans, packet->loan);
    }
}

static int put_packets(QEMUFile *f, void *opaque, size_t size,
                       const VMStateField *field, JSONWriter *description)
{
    g_autoptr(GHashTable) loans = g_hash_table_new(NULL, NULL);
    const AsiSwitch *s = opaque;

    for (unsigned number = 0; number < s->component.port_count; number++) {
        const AsiPort *port = &s->component.ports[number];

        put_queue(f, loans, number, &s->parked[number]);
        FOREACH_BIT(vc, port->busy_channels) {
            /* What has been moved aside is the oldest. */
            put_queue(f, loans, number, &port->channels[vc].bypass);
            FOREACH_BIT(source, port->channels[vc].busy_sources) {
                put_queue(f, loans, number,
                          &port->channels[vc].sources[source]);
            }
        }
    }
    qemu_put_byte(f, END_OF_PACKETS);
    return 0;
}

static AsiLoan *get_new_loan(QEMUFile *f, AsiComponent *c)
{
    unsigned port = qemu_get_byte(f);
    unsigned queue = qemu_get_byte(f);
    unsigned credits = qemu_get_be16(f);
    AsiLoan loan = { .credits = credits, .queue = queue };

    if (port >= c->port_count || queue >= ASI_PORT_QUEUES || !credits ||
        c->ports[port].lent[queue] + credits > asi_queue_capacity(queue)) {
        return NULL;
    }
    loan.port = &c->ports[port];
    loan.port->lent[queue] += credits;
    return g_memdup2(&loan, sizeof(loan));
}

static bool get_loan(QEMUFile *f, AsiComponent *c, GPtrArray *loans,
                     AsiPacket *packet)
{
    uint32_t number = qemu_get_be32(f);
    AsiLoan *loan;

    if (number == NO_LOAN) {
        return true;
    }
    if (number == loans->len + 1) {
        g_ptr_array_add(loans, get_new_loan(f, c));
    }
    loan = number <= loans->len ? loans->pdata[number - 1] : NULL;
    if (!loan || loan->holders == UINT8_MAX) {
        return false;
    }
    loan->holders++;
    packet->loan = loan;
    return true;
}

static bool get_packet(QEMUFile *f, AsiSwitch *s, GPtrArray *loans,
                       unsigned port)
{
    AsiComponent *c = &s->component;
    size_t size = qemu_get_be16(f);
    AsiPacket *packet;

    if (port >= c->port_count || size < ASI_HEADER_SIZE ||
        size > ASI_MAX_PACKET || qemu_get_buffer(f, c->frame, size) != size) {
        return false;
    }
    packet = asi_packet_from(c->frame, size);
    QSIMPLEQ_INSERT_TAIL(&s->parked[port], packet, next);
    s->parked_ports |= BP_BIT(port);
    /* Or else the bounce would count them as dropped. */
    c->ports[port].backlog_packets = 0;
    return get_loan(f, c, loans, packet);
}

static int get_packets(QEMUFile *f, void *opaque, size_t size,
                       const VMStateField *field)
{
    g_autoptr(GPtrArray) loans = g_ptr_array_new();
    AsiSwitch *s = opaque;
    int64_t patience_ms = s->component.stall_timeout_ms ?: DEFAULT_PATIENCE_MS;
    unsigned port, count = 0;

    s->parked_until = asi_now() + patience_ms * SCALE_MS;
    while ((port = qemu_get_byte(f)) != END_OF_PACKETS) {
        if (++count > ASI_MAX_BACKLOG_PACKETS * s->component.port_count ||
            !get_packet(f, s, loans, port)) {
            return saved_state_verdict(DEVICE(s), "a queued packet");
        }
    }
    return 0;
}

static const VMStateInfo packets_info = {
    .name = "asi-queued-packets",
    .get = get_packets,
    .put = put_packets,
};

/* A broadcast that leaves after the restore may come back round a loop. */
static bool is_needed(void *opaque)
{
    const AsiSwitch *s = opaque;
    bool needed = s->parked_ports || !asi_recent_is_empty(s->broadcasts);

    for (unsigned port = 0; port < s->component.port_count; port++) {
        needed |= s->component.ports[port].busy_channels != 0;
    }
    return needed;
}

static const VMStateField fields[] = {
    { .name = "packets", .info = &packets_info, .flags = VMS_SINGLE },
    { .name = "broadcasts",
      .info = &asi_recent_info,
      .flags = VMS_SINGLE | VMS_POINTER,
      .offset = offsetof(AsiSwitch, broadcasts) },
    VMSTATE_END_OF_LIST(),
};

const VMStateDescription vmstate_asi_parked = {
    .name = TYPE_ASI_SWITCH "/traffic",
    .needed = is_needed,
    .fields = fields,
};
