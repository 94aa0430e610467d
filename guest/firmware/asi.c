// SPDX-License-Identifier: GPL-2.0-or-later
/* The driver of asi-endpoint. Its task never waits, so it runs in any wait. */
#include <string.h>

#include "asi.h"
#include "backplane/pci-ids.h"
#include "console.h"
#include "health.h"

#define SEND_RING_SIZE 64

#define SEND_IRQS (ASI_IRQ_SENT(ASI_CLASSES) - ASI_IRQ_SENT(0))
#define RECEIVE_IRQS (ASI_IRQ_RECEIVED(ASI_QUEUES) - ASI_IRQ_RECEIVED(0))
#define MANAGER_IRQS (ASI_IRQ_LINK | ASI_IRQ_OWNER)

static const struct {
	uint32_t buffers, room;
} queue_sizes[ASI_QUEUES] = {
	[ASI_QUEUE_FABRIC] = { 256, ASI_MIN_MPS },
	[ASI_QUEUE_ETHERNET] = { 16, ASI_MAX_MESSAGE },
	[ASI_QUEUE_MESSAGES] = { 64, ASI_MAX_MESSAGE },
};

struct endpoint *endpoints;

struct endpoint *endpoint_named(const char *name)
{
	struct endpoint *endpoint = endpoints;

	while (endpoint && strcmp(endpoint->name, name))
		endpoint = endpoint->next;
	return endpoint;
}

static void post_sends(struct send_queue *queue)
{
	if (!queue->unposted || !bp_ring_room(&queue->ring))
		return;
	do {
		asi_post_send(&queue->ring, &queue->unposted->descriptor);
		queue->unposted = queue->unposted->next;
	} while (queue->unposted && bp_ring_room(&queue->ring));
	bp_ring_kick(&queue->ring);
}

void endpoint_send(struct endpoint *endpoint, unsigned int traffic_class,
		   struct send *send)
{
	struct send_queue *queue = &endpoint->classes[traffic_class];

	send->status = ASI_PENDING;
	send->busy = true;
	send->next = NULL;
	if (queue->oldest)
		queue->newest->next = send;
	else
		queue->oldest = send;
	queue->newest = send;
	queue->unposted = queue->unposted ?: send;
	post_sends(queue);
}

bool send_await(const struct send *send, uint64_t deadline)
{
	while (send->busy && idle_until(deadline))
		;
	return !send->busy;
}

/* Only those posted so far, since finishing one may post another. */
static void reap_sends(struct send_queue *queue)
{
	for (uint32_t left = bp_ring_used(&queue->ring); left; left--) {
		enum AsiStatus status = asi_reap_send(&queue->ring);
		struct send *send = queue->oldest;

		if (status == ASI_PENDING)
			break;
		queue->oldest = send->next;
		send->status = status;
		send->busy = false;
		if (send->done)
			send->done(send);
	}
	post_sends(queue);
}

static void deliver(struct endpoint *endpoint, enum AsiQueue queue,
		    const AsiReceiveDescriptor *descriptor)
{
	struct arrival arrival = {
		.node = BP_GET(ASI_SOURCE_NODE, descriptor->source),
		.data = (void *)descriptor->address,
		.bytes = descriptor->length,
	};

	if (descriptor->status != ASI_DONE &&
	    descriptor->status != ASI_TRUNCATED)
		return;
	asi_header_unpack(descriptor->header, &arrival.header);

	if (queue == ASI_QUEUE_FABRIC)
		management_receive(endpoint, descriptor->header, arrival.data,
				   arrival.bytes);
	else if (queue == ASI_QUEUE_ETHERNET)
		flows_take_frame(endpoint, &arrival);
	else if (!endpoint_take_traffic(endpoint, &arrival) &&
		 !call_receive(endpoint, &arrival))
		flows_take_message(endpoint, &arrival);
}

/* The endpoint gets no buffer back until the end, which bounds the loop. */
static void receive(struct endpoint *endpoint, enum AsiQueue queue)
{
	struct bp_ring *ring = &endpoint->queues[queue];
	AsiReceiveDescriptor descriptor;
	bool any = false;

	while (asi_reap_arrival(ring, &descriptor) != ASI_PENDING) {
		deliver(endpoint, queue, &descriptor);
		asi_post_buffer(ring, descriptor.address, descriptor.room);
		any = true;
	}
	if (any)
		bp_ring_kick(ring);
}

static void serve(struct task *task)
{
	struct endpoint *endpoint = container_of(task, struct endpoint, task);

	for (unsigned int i = 0; i < ASI_CLASSES; i++)
		reap_sends(&endpoint->classes[i]);
	for (unsigned int queue = 0; queue < ASI_QUEUES; queue++)
		receive(endpoint, queue);
}

static void endpoint_interrupt(void *context)
{
	struct endpoint *endpoint = context;
	uint32_t causes = bp_read32(endpoint->dev, ASI_IRQ_STATUS);

	bp_write32(endpoint->dev, ASI_IRQ_STATUS, causes);
	if (causes & (SEND_IRQS | RECEIVE_IRQS))
		task_wake(&endpoint->task);
	if (causes & MANAGER_IRQS)
		management_wake(endpoint);
	if (causes & ASI_IRQ_ERROR)
		health_condemn(endpoint->dev, "a ring has stopped");
}

static void start_ring(struct endpoint *endpoint, struct bp_ring *ring,
		       uint32_t registers, uint32_t size)
{
	void *memory = allocate_pages(ASI_RING_BYTES(size));

	bp_ring_open(ring, endpoint->dev, registers, memory, (uintptr_t)memory,
		     size);
}

static void start_queue(struct endpoint *endpoint, enum AsiQueue queue)
{
	struct bp_ring *ring = &endpoint->queues[queue];
	uint32_t buffers = queue_sizes[queue].buffers;
	uint32_t room = queue_sizes[queue].room;
	uintptr_t memory = (uintptr_t)allocate_pages(buffers * room);

	start_ring(endpoint, ring, ASI_RECEIVE_RING(queue), buffers);
	for (; bp_ring_room(ring); memory += room)
		asi_post_buffer(ring, memory, room);
	bp_ring_kick(ring);
}

static struct endpoint *start_endpoint(struct bp_device *dev)
{
	struct endpoint *endpoint = allocate(sizeof(*endpoint));

	endpoint->dev = dev;
	endpoint->name = dev->name;
	endpoint->node = asi_local_read(dev, ASI_NODE);
	log_line("%s: Advanced Switching node %u", dev->name, endpoint->node);

	task_add(&endpoint->task, serve);
	health_connect(dev, endpoint_interrupt, endpoint);
	for (unsigned int i = 0; i < ASI_CLASSES; i++)
		start_ring(endpoint, &endpoint->classes[i].ring,
			   ASI_SEND_RING(i), SEND_RING_SIZE);
	for (unsigned int queue = 0; queue < ASI_QUEUES; queue++)
		start_queue(endpoint, queue);

	endpoint_open_transport(endpoint);
	calls_start(endpoint);
	flows_start(endpoint);
	management_start(endpoint);
	bp_write32(dev, ASI_IRQ_ENABLE,
		   SEND_IRQS | RECEIVE_IRQS | MANAGER_IRQS | ASI_IRQ_ROUTES |
			   ASI_IRQ_ERROR);
	return endpoint;
}

void endpoints_init(void)
{
	struct endpoint **last = &endpoints;

	management_list_commands();
	for (struct bp_device *dev = pci_devices; dev; dev = dev->next) {
		if (pci_is(dev, BP_PCI_ASI)) {
			*last = start_endpoint(dev);
			last = &(*last)->next;
		}
	}
}
