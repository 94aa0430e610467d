// SPDX-License-Identifier: GPL-2.0-or-later
/* The driver of rapidio-endpoint. Its task never waits, so it runs in any. */
#include <string.h>

#include "backplane/pci-ids.h"
#include "health.h"
#include "rio.h"

#define PORT_WRITE_BYTES 64
#define SMALL_BUFFERS 256
/* So that eight virtual endpoints fit in the usual memory. */
#define FURTHER_PDU_BUFFERS 4

struct rio *rios;

struct rio *rio_named(const char *name)
{
	struct rio *rio = rios;

	while (rio && strcmp(rio->name, name))
		rio = rio->next;
	return rio;
}

void rio_give_buffer(struct rio_queue *queue)
{
	struct bp_ring *ring = &queue->ring;

	srep_post_buffer(ring,
			 (uintptr_t)queue->buffers +
				 bp_ring_next(ring) * queue->room,
			 queue->room);
}

void rio_restart_queue(struct rio_queue *queue, unsigned int buffers)
{
	bp_ring_start(&queue->ring);
	while (buffers--)
		rio_give_buffer(queue);
	bp_ring_kick(&queue->ring);
}

/* Returns whether the buffer is free again. */
static bool deliver(struct rio *rio, unsigned int which, enum SrepQueue queue,
		    const SrepReceiveDescriptor *arrival)
{
	if (queue == RIO_MAILBOX_TRAFFIC)
		rio_take_traffic(rio, arrival);
	else if (queue == RIO_MAILBOX_CALLS)
		rio_take_call(rio, arrival);
	else if (queue == SREP_QUEUE_PORT_WRITES)
		rio_take_port_write(rio, arrival);
	else if (queue != SREP_QUEUE_TRAFFIC)
		rio_take_arrival(rio, queue, arrival);
	else if (!which)
		rio_server_take_report(rio, arrival);
	return which || queue != SREP_QUEUE_STREAMS ||
	       !rio_server_take_pdu(rio, arrival);
}

/* The endpoint gets no buffer back until the end, which bounds the loop. */
static void receive(struct rio *rio, unsigned int which, enum SrepQueue number)
{
	struct rio_queue *queue = &rio->queues[which][number];
	uint32_t posted = queue->ring.posted;
	SrepReceiveDescriptor arrival;

	while (srep_reap_arrival(&queue->ring, &arrival) != SREP_PENDING) {
		if (arrival.status != SREP_DONE ||
		    deliver(rio, which, number, &arrival))
			rio_give_buffer(queue);
	}
	if (queue->ring.posted != posted)
		bp_ring_kick(&queue->ring);
}

static void make_ring(struct rio *rio, struct bp_ring *ring, uint32_t registers,
		      uint32_t size)
{
	*ring = (struct bp_ring){
		.dev = rio->dev,
		.registers = registers,
		.size = size,
		.descriptors = allocate_pages(SREP_RING_BYTES(size)),
	};
	ring->address = (uintptr_t)ring->descriptors;
}

static void start_queue(struct rio *rio, unsigned int which,
			enum SrepQueue number)
{
	struct rio_queue *queue = &rio->queues[which][number];
	uint32_t size = SMALL_BUFFERS, room = 0;

	if (number < SREP_QUEUE_DOORBELLS) {
		size = RIO_BUFFERS;
		room = SREP_MAX_MESSAGE;
	} else if (number == SREP_QUEUE_STREAMS) {
		size = which ? FURTHER_PDU_BUFFERS : RIO_BUFFERS;
		room = SREP_MAX_PDU;
	} else if (number == SREP_QUEUE_PORT_WRITES) {
		room = PORT_WRITE_BYTES;
	}
	if (!queue->ring.size) {
		make_ring(rio, &queue->ring, SREP_RECEIVE_RING(which, number),
			  size);
		queue->room = room;
		queue->buffers = room ? allocate_pages(size * room) : NULL;
	}
	rio_restart_queue(queue, size);
}

void rio_select_virtuals(struct rio *rio)
{
	unsigned int bits = rio->fabric->virtual_bits;

	for (; rio->virtuals < 1U << bits; rio->virtuals++) {
		for (unsigned int queue = 0; queue < SREP_QUEUES; queue++)
			start_queue(rio, rio->virtuals, queue);
	}
	bp_write32(rio->dev, SREP_SELECT, BP_PUT(SREP_SELECT_BITS, bits));
}

/* It leaves alone the standard registers that a host may have written by now.
 */
static void start_hardware(struct rio *rio)
{
	for (unsigned int i = 0; i < SREP_SEND_RINGS; i++)
		bp_ring_start(&rio->rings[i]);
	rio->virtuals = 0;
	rio_select_virtuals(rio);
	srep_set_window(rio->dev, 0, (uintptr_t)rio->window, 0,
			RIO_WINDOW_BYTES,
			SREP_ALLOW_READ | SREP_ALLOW_WRITE | SREP_ALLOW_ATOMIC |
				SREP_ACCESS_LITTLE);
	rio_errors_start(rio);
}

static void serve(struct task *task)
{
	struct rio *rio = container_of(task, struct rio, task);
	uint32_t causes = rio->causes;

	rio->causes = 0;
	if (causes & SREP_IRQ_RESET) {
		log_line("%s: reset by the far end of its link", rio->name);
		start_hardware(rio);
	}
	if (causes & (SREP_IRQ_ERROR | SREP_IRQ_LINK))
		rio_take_error_interrupt(rio);
	if (causes & SREP_IRQ_STOPPED)
		health_condemn(rio->dev, "a ring has stopped");
	if (causes & SREP_IRQ_LOST)
		log_line("%s: the owner of a shared granule had lost it",
			 rio->name);

	rio_reap_traffic(rio);
	for (unsigned int which = 0; which < rio->virtuals; which++) {
		/* The PDUs that a report speaks of must be counted with it. */
		receive(rio, which, SREP_QUEUE_TRAFFIC);
		for (unsigned int queue = 0; queue < SREP_QUEUES; queue++) {
			if (queue != SREP_QUEUE_TRAFFIC)
				receive(rio, which, queue);
		}
	}
	rio_server_wake(rio);
}

static void rio_interrupt(void *context)
{
	struct rio *rio = context;
	uint32_t causes = bp_read32(rio->dev, SREP_IRQ_STATUS);

	bp_write32(rio->dev, SREP_IRQ_STATUS, causes);
	rio_management_hear(rio, causes);
	/* Whoever sends by these rings waits for them. */
	rio->causes |= causes & ~(SREP_IRQ_SENT(RIO_RING_SERVER) - 1);
	if (rio->causes)
		task_wake(&rio->task);
}

static struct rio *start_rio(struct bp_device *dev)
{
	struct rio *rio = allocate(sizeof(*rio));

	rio->dev = dev;
	rio->name = dev->name;
	rio->window = allocate_pages(RIO_WINDOW_BYTES);
	for (size_t i = 0; i < RIO_WINDOW_BYTES / sizeof(*rio->window); i++)
		rio->window[i] = 0;
	for (unsigned int i = 0; i < SREP_SEND_RINGS; i++)
		make_ring(rio, &rio->rings[i], SREP_SEND_RING(i),
			  RIO_RING_SIZE);

	task_add(&rio->task, serve);
	health_connect(dev, rio_interrupt, rio);
	rio_open_transport(rio);
	rio_management_start(rio);
	rio_calls_start(rio);
	rio_flows_start(rio);
	start_hardware(rio);
	bp_write32(dev, SREP_IRQ_ENABLE, BP_MASK(30, 0));
	return rio;
}

void rios_init(void)
{
	struct rio **last = &rios;

	for (struct bp_device *dev = pci_devices; dev; dev = dev->next) {
		if (pci_is(dev, BP_PCI_RAPIDIO)) {
			*last = start_rio(dev);
			last = &(*last)->next;
		}
	}
}
