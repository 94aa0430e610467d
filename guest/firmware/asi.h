/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The node's Advanced Switching endpoints (asi.c), and what runs over them.
 * docs/firmware-asi.md is the manual.
 */
#ifndef FIRMWARE_ASI_H
#define FIRMWARE_ASI_H

#include "asi-rings.h"
#include "calls.h"
#include "machine.h"
#include "members.h"

/* Only for another node with the same firmware. */
#define PI_TRAFFIC 253
#define PI_CALL 254

/* Clear of both the usual traffic and the manager's. */
#define CALL_CLASS 6

/* Before a send that failed is tried again. */

/* It and its data belong to the driver for as long as it is busy. */
struct send {
	AsiSendDescriptor descriptor;
	void (*done)(struct send *send); /* optional; it must not wait */
	enum AsiStatus status;
	bool busy;
	struct send *next;
};

/* A list in order of age, whose newer part waits for room in the ring. */
struct send_queue {
	struct bp_ring ring;
	struct send *oldest, *unposted, *newest;
};

struct arrival {
	AsiHeader header;
	unsigned int node; /* of a message */
	const void *data;
	uint32_t bytes;
};

struct endpoint {
	struct bp_device *dev;
	const char *name;
	unsigned int node;
	struct transport transport;
	struct endpoint *next;

	struct send_queue classes[ASI_CLASSES];
	struct bp_ring queues[ASI_QUEUES];
	struct task task;

	struct management *management;
	struct calls *calls;
	struct flow_table *flows;
	struct open_window {
		uint64_t *memory;
		uint32_t bytes, access;
	} windows[ASI_WINDOWS];
};

extern struct endpoint *endpoints;

void endpoints_init(void);
struct endpoint *endpoint_named(const char *name);

/* Never waits, and never refuses: the outcome is SEND's status. */
void endpoint_send(struct endpoint *endpoint, unsigned int traffic_class,
		   struct send *send);

/* Returns false if SEND is still busy at DEADLINE, or at Ctrl-C. */
bool send_await(const struct send *send, uint64_t deadline);

static inline AsiSendDescriptor send_of(uint32_t control, const void *data,
					uint32_t bytes)
{
	return (AsiSendDescriptor){ .address = (uintptr_t)data,
				    .length = bytes,
				    .control = control };
}

static inline uint32_t message_to(unsigned int target, unsigned int pi)
{
	return asi_control(ASI_SEND_MESSAGE, target) | BP_PUT(ASI_SEND_PI, pi);
}

static inline bool has_route(const struct endpoint *endpoint, unsigned int node)
{
	AsiPath path;

	return asi_local_route(endpoint->dev, node, &path);
}

/* asi-management.c: the fabric manager, and the commands that come with it. */
void management_list_commands(void);
void management_start(struct endpoint *endpoint);
void management_wake(struct endpoint *endpoint);
void management_receive(struct endpoint *endpoint, const uint8_t *header,
			const void *payload, uint32_t bytes);

/* asi-calls.c: what one firmware does for another. See struct transport_ops. */
void calls_start(struct endpoint *endpoint);
bool call_receive(struct endpoint *endpoint, const struct arrival *arrival);

/* asi-transport.c */
void endpoint_open_transport(struct endpoint *endpoint);
bool endpoint_take_traffic(struct endpoint *endpoint,
			   const struct arrival *arrival);

/* asi-arrivals.c: verifies and counts all that nothing else has taken. */
void flows_start(struct endpoint *endpoint);
void flows_take_message(struct endpoint *endpoint,
			const struct arrival *arrival);
void flows_take_frame(struct endpoint *endpoint, const struct arrival *arrival);

/* asi-windows.c */
void windows_print(const struct endpoint *endpoint);

/* For commands: --card, a node but this one, and a class unless WORD is NULL.
 */
struct endpoint *parse_endpoint(const struct arguments *args);
bool parse_far_node(const char *word, const struct endpoint *endpoint,
		    unsigned int *node);
bool parse_class(const char *word, unsigned int *traffic_class);

#endif
