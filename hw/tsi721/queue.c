/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The driver's memory, and the circular queues in it. */
#include "qemu/osdep.h"
#include "hw/backplane/common/card.h"
#include "hw/backplane/tsi721/internal.h"

bool tsi721_read_memory(Tsi721 *s, uint64_t address, void *data, size_t size)
{
    return card_dma_read(&s->parent_obj, address, data, size);
}

bool tsi721_write_memory(Tsi721 *s, uint64_t address, const void *data,
                         size_t size)
{
    return card_dma_write(&s->parent_obj, address, data, size);
}

void tsi721_blame_memory(Tsi721 *s, const char *name, const char *what,
                         uint64_t address)
{
    if (device_dma_was_failed(&s->parent_obj)) {
        return;
    }
    guest_error(DEVICE(s), name,
                "%s at 0x%" PRIx64 " is not RAM that the device may reach",
                what, address);
}

uint32_t tsi721_queue_entries(const Tsi721Queue *queue)
{
    return TSI721_QUEUE_ENTRIES(queue->size & TSI721_QUEUE_SIZE);
}

static uint32_t distance(const Tsi721Queue *queue, uint32_t from, uint32_t to)
{
    return (to - from) & (tsi721_queue_entries(queue) - 1);
}

uint32_t tsi721_queue_used(const Tsi721Queue *queue)
{
    return distance(queue, queue->read, queue->write);
}

uint32_t tsi721_queue_room(const Tsi721Queue *queue)
{
    return tsi721_queue_entries(queue) - 1 - tsi721_queue_used(queue);
}

static uint64_t advance(Tsi721Queue *queue, uint32_t *pointer, size_t size)
{
    uint64_t entry = distance(queue, 0, *pointer);

    *pointer = distance(queue, 0, entry + 1);
    return tsi721_address(queue->base) + entry * size;
}

uint64_t tsi721_queue_push(Tsi721Queue *queue, size_t entry_size)
{
    return advance(queue, &queue->write, entry_size);
}

uint64_t tsi721_queue_pop(Tsi721Queue *queue, size_t entry_size)
{
    return advance(queue, &queue->read, entry_size);
}

static const char *check_move(const Tsi721Queue *queue, uint32_t from,
                              uint32_t to, uint32_t most)
{
    if (to >= tsi721_queue_entries(queue)) {
        return "the pointer must be less than the queue's size";
    }
    if (distance(queue, from, to) > most) {
        return "the pointer must not pass the device's own";
    }
    return NULL;
}

const char *tsi721_queue_check_read(const Tsi721Queue *queue, uint32_t read)
{
    return check_move(queue, queue->read, read, tsi721_queue_used(queue));
}

const char *tsi721_queue_check_write(const Tsi721Queue *queue, uint32_t write)
{
    return check_move(queue, queue->write, write, tsi721_queue_room(queue));
}

/* The old pointers mean nothing in a new queue, so it waits for INIT. */
const char *tsi721_receiver_move(Tsi721 *s, void *unit, uint32_t value)
{
    Tsi721Receiver *receiver = unit;

    receiver->ready = false;
    return NULL;
}

const char *tsi721_receiver_consume(Tsi721 *s, void *unit, uint32_t value)
{
    Tsi721Receiver *receiver = unit;

    return tsi721_queue_check_read(&receiver->queue, value);
}

uint32_t tsi721_receiver_status(Tsi721 *s, void *unit)
{
    Tsi721Receiver *receiver = unit;

    return receiver->ready && !(receiver->control & TSI721_CONTROL_SUSPEND)
               ? TSI721_STATUS_RUN
               : 0;
}

void tsi721_receiver_control(Tsi721Receiver *receiver, uint32_t value,
                             uint32_t suspended_irq)
{
    if (value & TSI721_CONTROL_INIT) {
        receiver->queue.read = 0;
        receiver->queue.write = 0;
        receiver->ready = true;
    }
    if (value & ~receiver->control & TSI721_CONTROL_SUSPEND) {
        receiver->irq.status |= suspended_irq;
    }
}
