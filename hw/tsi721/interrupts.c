/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Interrupts. With MSI-X each channel has two vectors of its own. For MSI and
 * INTx the channels meet in a tree, whose status registers are computed.
 */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "hw/backplane/tsi721/internal.h"
#include "hw/pci/msi.h"
#include "hw/pci/msix.h"

typedef struct Group {
    size_t first, stride; /* of the Tsi721Irq of each channel */
    unsigned channels;
    uint32_t channel_bits, device_bit;
    unsigned vector;
    uint32_t good_news;
} Group;

#define CHANNELS(array, member)                \
    offsetof(Tsi721Engines, array[0].member),  \
        sizeof_field(Tsi721Engines, array[0]), \
        ARRAY_SIZE(((Tsi721Engines *)NULL)->array)

#define RING_NEWS (TSI721_RING_IRQ_DONE | TSI721_RING_IRQ_MARKED)

static const Group groups[] = {
    { CHANNELS(dma, irq), TSI721_CHANNEL_IRQ_DMA, TSI721_DEVICE_IRQ_DMA,
      TSI721_VECTOR_DMA, RING_NEWS },
    { CHANNELS(outboxes, irq), TSI721_CHANNEL_IRQ_OUTBOX,
      TSI721_DEVICE_IRQ_MESSAGE, TSI721_VECTOR_OUTBOX, RING_NEWS },
    { CHANNELS(inboxes, receiver.irq), TSI721_CHANNEL_IRQ_INBOX,
      TSI721_DEVICE_IRQ_MESSAGE, TSI721_VECTOR_INBOX,
      TSI721_INBOX_IRQ_RECEIVED },
    { CHANNELS(doorbells, receiver.irq), TSI721_CHANNEL_IRQ_DOORBELL,
      TSI721_DEVICE_IRQ_DOORBELL, TSI721_VECTOR_DOORBELL,
      TSI721_DOORBELL_IRQ_RECEIVED },
};

static Tsi721Irq *irq_of(Tsi721 *s, const Group *group, unsigned channel)
{
    return (Tsi721Irq *)((char *)&s->e + group->first +
                         channel * group->stride);
}

static uint32_t channel_causes(Tsi721 *s, void *unit)
{
    uint32_t causes = 0;

    for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
        for (unsigned channel = 0; channel < groups[i].channels; channel++) {
            if (irq_of(s, &groups[i], channel)->asserted) {
                causes |= BP_PUT(groups[i].channel_bits, BP_BIT(channel));
            }
        }
    }
    return causes;
}

static uint32_t device_causes(Tsi721 *s)
{
    uint32_t channels = channel_causes(s, NULL) & s->e.channel_enable;
    uint32_t causes = s->e.port_irq.asserted ? TSI721_DEVICE_IRQ_PORT : 0;

    for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
        if (channels & groups[i].channel_bits) {
            causes |= groups[i].device_bit;
        }
    }
    return causes;
}

/* Returns the causes that have risen. */
static uint32_t sample(Tsi721Irq *irq, bool allowed)
{
    uint32_t before = irq->asserted;

    irq->asserted = allowed ? irq->status & irq->enable : 0;
    return irq->asserted & ~before;
}

static void owe(Tsi721 *s, unsigned vector, bool risen)
{
    if (risen && msix_enabled(&s->parent_obj)) {
        s->e.vectors_owed[vector / 64] |= BP_BIT64(vector % 64);
    }
}

void tsi721_update_irq(Tsi721 *s)
{
    PCIDevice *pci = &s->parent_obj;
    bool line;

    for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
        const Group *group = &groups[i];

        for (unsigned channel = 0; channel < group->channels; channel++) {
            uint32_t risen = sample(irq_of(s, group, channel), true);

            owe(s, group->vector + channel, risen & group->good_news);
            owe(s, group->vector + TSI721_VECTOR_OTHER + channel,
                risen & ~group->good_news);
        }
    }
    owe(s, TSI721_VECTOR_PORT, sample(&s->e.port_irq, s->e.port_irq_master));

    line = !msix_enabled(pci) && device_causes(s) & s->e.device_enable;
    s->e.msi_owed = line && msi_enabled(pci) && (s->e.msi_owed || !s->e.line);
    s->e.line = line;
    device_set_intx(&s->faults, line && !msi_enabled(pci));
}

bool tsi721_owes_messages(Tsi721 *s)
{
    return s->e.msi_owed || s->e.vectors_owed[0] || s->e.vectors_owed[1];
}

/*
 * Linux's driver asks for these vectors, in this order. The PCI core of 6.12
 * hands their interrupts back in ascending order, so the Nth handler ends up on
 * the Nth lowest vector, and the chip's own numbering reaches the wrong ones.
 */
/* clang-format off */
static const uint8_t linux_vectors[] = {
    50, 68, 17, 18, 19, 20, 25, 26, 27, 28, 37, 38, 39, 40, 45, 46, 47, 48,
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
};
/* clang-format on */

static bool linux_uses(unsigned vector)
{
    return memchr(linux_vectors, vector, sizeof(linux_vectors));
}

static unsigned sorted_vector(unsigned vector)
{
    const uint8_t *place = memchr(linux_vectors, vector, sizeof(linux_vectors));
    unsigned sorted = 0;

    if (!place) {
        return vector;
    }
    for (; place > linux_vectors; place--) {
        do {
            sorted++;
        } while (!linux_uses(sorted));
    }
    return sorted;
}

static void send_vector(Tsi721 *s, unsigned vector)
{
    if (!device_loses_message(&s->faults, vector)) {
        msix_notify(&s->parent_obj, vector);
    }
}

void tsi721_send_messages(void *opaque)
{
    Tsi721 *s = opaque;
    PCIDevice *pci = &s->parent_obj;

    if (!tsi721_owes_messages(s)) {
        return;
    }
    for (unsigned vector = 0; vector < TSI721_VECTORS; vector++) {
        if (s->e.vectors_owed[vector / 64] & BP_BIT64(vector % 64) &&
            msix_enabled(pci)) {
            send_vector(s,
                        s->e.vectors_sorted ? sorted_vector(vector) : vector);
        }
    }
    memset(s->e.vectors_owed, 0, sizeof(s->e.vectors_owed));
    if (s->e.msi_owed && msi_enabled(pci) &&
        !device_loses_message(&s->faults, 0)) {
        s->e.announced |= device_causes(s);
        msi_notify(pci, 0);
    }
    s->e.msi_owed = false;
}

void tsi721_resignal(Tsi721 *s)
{
    for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
        for (unsigned channel = 0; channel < groups[i].channels; channel++) {
            irq_of(s, &groups[i], channel)->asserted = 0;
        }
    }
    s->e.port_irq.asserted = 0;
    s->e.line = false;
    tsi721_update_irq(s);
    qemu_bh_schedule(s->message_bh);
}

/* If Linux finds no cause for an MSI, it leaves all interrupts off for good. */
static uint32_t read_device_irq(Tsi721 *s, void *unit)
{
    uint32_t causes = device_causes(s) | s->e.announced;

    s->e.announced = 0;
    return causes;
}

/* Linux turns this on last in its probe, with a handler ready for it. */
static const char *detect_vector_order(Tsi721 *s, void *unit, uint32_t value)
{
    PCIDevice *pci = &s->parent_obj;
    bool sorted = s->vector_quirk && value & TSI721_PORT_IRQ_ON &&
                  msix_enabled(pci) &&
                  msix_is_masked(pci, TSI721_VECTOR_PORT) &&
                  !msix_is_masked(pci, sorted_vector(TSI721_VECTOR_PORT)) &&
                  !msix_is_masked(pci, sorted_vector(TSI721_VECTOR_DOORBELL));

    if (sorted != s->e.vectors_sorted) {
        s->e.vectors_sorted = sorted;
        tsi721_resignal(s);
    }
    return NULL;
}

static const Tsi721Register registers[] = {
    { "DEVICE_IRQ_ENABLE", TSI721_DEVICE_IRQ_ENABLE,
      TSI721_GLOBAL(device_enable), UINT16_MAX },
    { "DEVICE_IRQ", TSI721_DEVICE_IRQ, .access = TSI721_READ_ONLY,
      .read = read_device_irq },
    { "CHANNEL_IRQ_ENABLE", TSI721_CHANNEL_IRQ_ENABLE,
      TSI721_GLOBAL(channel_enable), UINT32_MAX },
    { "CHANNEL_IRQ", TSI721_CHANNEL_IRQ, .access = TSI721_READ_ONLY,
      .read = channel_causes },
    { "PORT_IRQ_MASTER", TSI721_PORT_IRQ_MASTER, TSI721_GLOBAL(port_irq_master),
      TSI721_PORT_IRQ_ON, .write = detect_vector_order },
    {},
};

const Tsi721Block tsi721_interrupt_block = { .registers = registers };
