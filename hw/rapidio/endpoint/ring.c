/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Send and receive rings' descriptors in memory. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "hw/backplane/rapidio/endpoint/internal.h"

void srep_restart_sender(Srep *s, SrepSender *sender, uint32_t size)
{
    srep_request_abandon(s, sender);
    srep_stream_abort(s, sender);
    srep_release_grant(s, sender);
    sender->work.active = false;
    ring_restart(&sender->ring, size);
}

void srep_restart_inbox(Srep *s, unsigned inbox, uint32_t size)
{
    Ring *ring = &s->inboxes[inbox].ring;

    FOREACH_ENTRY(context, s->contexts, s->context_count) {
        if (context->used && context->inbox == inbox) {
            srep_context_close(context);
        }
    }
    ring_restart(ring, size);
}

static uint64_t head_address(const Ring *ring, size_t descriptor_size)
{
    return ring_address(ring, ring->head, descriptor_size);
}

static void report_stop(Srep *s, uint32_t registers, uint64_t address)
{
    srep_blame_memory(s, registers + SREP_RING_BASE,
                      "the ring stops; a descriptor", address);
    card_irq_raise(&s->card, SREP_IRQ_STOPPED);
}

static void stop_sender(Srep *s, SrepSender *sender, uint64_t address)
{
    report_stop(s, SREP_SEND_RING(srep_sender_number(s, sender)), address);
    srep_restart_sender(s, sender, 0);
}

/* A CPU that sees the last word, the status, sees all that came before. */
static bool write_back(Srep *s, uint64_t address, const void *words,
                       size_t size)
{
    size_t rest = size - sizeof(uint32_t);

    if (!card_dma_write(&s->parent_obj, address, words, rest)) {
        return false;
    }
    smp_wmb();
    return card_dma_write(&s->parent_obj, address + rest,
                          (const uint8_t *)words + rest, sizeof(uint32_t));
}

bool srep_fetch(Srep *s, SrepSender *sender)
{
    uint64_t address = head_address(&sender->ring, sizeof(SrepSendDescriptor));
    SrepSendDescriptor d;

    if (!card_dma_read(&s->parent_obj, address, &d, sizeof(d))) {
        stop_sender(s, sender, address);
        return false;
    }
    sender->work = (SrepWork){
        .active = true,
        .descriptor = { .address = le64_to_cpu(d.address),
                        .remote = le64_to_cpu(d.remote),
                        .length = le32_to_cpu(d.length),
                        .dest_id = le32_to_cpu(d.dest_id),
                        .control = le32_to_cpu(d.control),
                        .info = le32_to_cpu(d.info),
                        .operand = le32_to_cpu(d.operand),
                        .comparand = le32_to_cpu(d.comparand) },
        .path = srep_path_from(s, sender->flow, le32_to_cpu(d.dest_id)),
    };
    return true;
}

void srep_finish(Srep *s, SrepSender *sender, enum SrepStatus status)
{
    uint64_t address = head_address(&sender->ring, sizeof(SrepSendDescriptor));
    const uint32_t words[] = { cpu_to_le32(sender->work.descriptor.result),
                               cpu_to_le32(status) };

    sender->work.active = false;
    if (!write_back(s, address + offsetof(SrepSendDescriptor, result), words,
                    sizeof(words))) {
        stop_sender(s, sender, address);
        return;
    }
    sender->ring.head++;
    card_irq_raise(&s->card, SREP_IRQ_SENT(srep_sender_number(s, sender)));
}

unsigned srep_free_buffers(const Srep *s, unsigned inbox)
{
    const Ring *ring = &s->inboxes[inbox].ring;
    unsigned buffers = ring->tail - ring->head;

    FOREACH_ENTRY(context, s->contexts, s->context_count) {
        buffers -= buffers && context->has_buffer && context->inbox == inbox;
    }
    return buffers;
}

static enum SrepStatus fill(Srep *s, uint32_t registers,
                            const SrepReceiveDescriptor *given,
                            const uint8_t *data, uint32_t length)
{
    uint64_t address = le64_to_cpu(given->address);
    uint32_t room = le32_to_cpu(given->room);

    if (!card_dma_write(&s->parent_obj, address, data, MIN(length, room))) {
        srep_blame_memory(s, registers + SREP_RING_TAIL, "a buffer", address);
        return SREP_DMA_FAILED;
    }
    return length > room ? SREP_TRUNCATED : SREP_DONE;
}

bool srep_deliver(Srep *s, unsigned inbox, const SrepPath *path,
                  SrepReceiveDescriptor arrival, const uint8_t *data)
{
    const size_t ours = offsetof(SrepReceiveDescriptor, length);
    unsigned which = inbox / SREP_QUEUES;
    uint32_t registers = SREP_RECEIVE_RING(which, inbox % SREP_QUEUES);
    Ring *ring = &s->inboxes[inbox].ring;
    uint64_t address = head_address(ring, sizeof(SrepReceiveDescriptor));
    SrepReceiveDescriptor d;

    if (ring->head == ring->tail) {
        return false;
    }
    if (card_dma_read(&s->parent_obj, address, &d, ours)) {
        d.length = cpu_to_le32(arrival.length);
        d.src_id = cpu_to_le32(path->src_id);
        d.dest_id = cpu_to_le32(path->dest_id);
        d.flow = cpu_to_le32(path->flow | BP_PUT(SREP_FLOW_VIRTUAL, which));
        d.info = cpu_to_le32(arrival.info);
        d.traffic = cpu_to_le32(arrival.traffic);
        d.status = cpu_to_le32(fill(s, registers, &d, data, arrival.length));
        if (write_back(s, address + ours, (uint8_t *)&d + ours,
                       sizeof(d) - ours)) {
            ring->head++;
            card_irq_raise(&s->card, SREP_IRQ_RECEIVED(which));
            return le32_to_cpu(d.status) == SREP_DONE;
        }
    }
    report_stop(s, registers, address);
    srep_restart_inbox(s, inbox, 0);
    return false;
}
