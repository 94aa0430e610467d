/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The node's RapidIO endpoints (rio.c), and what runs over them.
 * docs/firmware-rapidio.md is the manual.
 */
#ifndef FIRMWARE_RIO_H
#define FIRMWARE_RIO_H

#include "calls.h"
#include "machine.h"
#include "members.h"
#include "monitor.h"
#include "srio-host.h"

#define RIO_WINDOW_BYTES (256 * KIB)
#define RIO_BUFFERS 16 /* of a receive queue that needs memory */

/* Each ring does one thing at a time, so what must not wait has its own. */
enum rio_ring {
	RIO_RING_MANAGER,
	RIO_RING_COMMAND,
	RIO_RING_CALLS,
	RIO_RING_ANSWERS,
	RIO_RING_SERVER,
	RIO_RING_LETTERS,     /* and those up to the next */
	RIO_RING_TRAFFIC = 8, /* and all that follow */
};

#define RIO_RING_SIZE 64
#define RIO_LETTERS (RIO_RING_TRAFFIC - RIO_RING_LETTERS)

/* The mailboxes above a user's. Only for another node with the same firmware.
 */
#define RIO_MAILBOX_TRAFFIC 2
#define RIO_MAILBOX_CALLS 3

struct rio_queue {
	struct bp_ring ring;
	uint8_t *buffers;
	uint32_t room;
};

struct rio {
	struct bp_device *dev;
	const char *name;
	struct transport transport;
	struct rio *next;

	struct bp_ring rings[SREP_SEND_RINGS];
	struct rio_queue queues[SREP_VIRTUALS][SREP_QUEUES];
	unsigned int virtuals; /* whose queues are started */
	struct task task;
	uint32_t causes; /* of interrupts, for that task */
	uint64_t *window;

	/* Only the manager's task changes the fabric. */
	struct srio_fabric *fabric;
	struct srio_host host;
	struct srio_device own_port;
	struct task manager;
	bool view_wanted, has_view; /* an agent's */
	bool needs_realigning;
	uint64_t
		peers; /* the nodes that have this firmware, if that is known */
	uint32_t ids[MAX_MEMBERS];

	struct rio_reports {
		uint64_t port_writes, interrupts;
		uint32_t
			thresholds; /* the state's bits that have been logged */
		uint64_t second;
		unsigned int lines; /* logged in that */
	} reports;

	struct letter *letters[RIO_LETTERS];
	struct rio_calls *calls;
	struct rio_flows *flows;
	struct rio_server *server;
	struct rio_sharing *sharing;
};

extern struct rio *rios;

void rios_init(void);
struct rio *rio_named(const char *name);

/* Starts the queues of as many virtual endpoints as the host has given ids. */
void rio_select_virtuals(struct rio *rio);
/* Empties a queue. Then, or as they return, buffers are given one by one. */
void rio_restart_queue(struct rio_queue *queue, unsigned int buffers);
void rio_give_buffer(struct rio_queue *queue);

static inline uint32_t rio_flow(const struct rio *rio, unsigned int priority)
{
	return BP_PUT(SREP_FLOW_TT, rio->fabric->tt) |
	       BP_PUT(SREP_FLOW_PRIO, priority);
}

static inline uint32_t rio_count(const struct rio *rio, enum SrepCount which)
{
	return bp_read32(rio->dev, SREP_COUNT(which));
}

/* rio-role.c: the known fabric, and a host's settings. Is it to be one? */
bool rio_read_role(struct rio *rio);

/* rio-management.c: the platform of the portable host. */
void rio_management_start(struct rio *rio);
void rio_management_hear(struct rio *rio, uint32_t causes);
bool rio_is_winner(const struct rio *rio);
/* Whether it has its id, and a host has nothing left to do. */
bool rio_is_settled(struct rio *rio);
/* Drops what an agent or a loser knows of the fabric, and learns it again. */
void rio_forget_view(struct rio *rio);
/* Wait for that state, or until the fabric is known too. They print why not. */
bool rio_await_settled(struct rio *rio, uint64_t deadline);
bool rio_await_view(struct rio *rio, uint64_t deadline);
/* MAX_NODES for a device that is no node. */
unsigned int rio_node_of(const struct rio *rio,
			 const struct srio_device *device);

struct node_label rio_device_label(const struct srio_device *device);
struct node_label rio_port_label(const struct srio_device *device,
				 unsigned int port);
struct node_label rio_id_label(struct rio *rio, uint32_t id);

/* rio-errors.c */
extern const struct srio_thresholds rio_default_thresholds;
void rio_errors_start(struct rio *rio);
void rio_take_error_interrupt(struct rio *rio);
void rio_take_port_write(struct rio *rio, const SrepReceiveDescriptor *arrival);
/* Logs what has happened at a port, with the errors that it has captured. */
void rio_log_trouble(struct rio *rio, struct srio_device *at, unsigned int port,
		     const char *what);

/* rio-calls.c: what one firmware does for another. See struct transport_ops. */
void rio_calls_start(struct rio *rio);
void rio_take_call(struct rio *rio, const SrepReceiveDescriptor *arrival);

/* rio-transport.c */
void rio_open_transport(struct rio *rio);
struct transport *rio_parse_transport(const struct arguments *args);
void rio_take_traffic(struct rio *rio, const SrepReceiveDescriptor *arrival);
void rio_reap_traffic(struct rio *rio);

/* rio-arrivals.c: verifies and counts a user's doorbells, messages and PDUs. */

/* How each of those messages and PDUs starts. Seeded data follows. */
struct rio_stamp {
	uint64_t seed;
	uint32_t sequence;
	uint32_t bytes; /* of the whole, without a message's padding */
	uint64_t data[];
};

/* INFO is the descriptor's, so that a wrong mailbox or stream shows. */
void rio_stamp(struct rio_stamp *stamp, uint32_t bytes, uint64_t seed,
	       uint32_t sequence, uint32_t info);
void rio_flows_start(struct rio *rio);
void rio_take_arrival(struct rio *rio, enum SrepQueue queue,
		      const SrepReceiveDescriptor *arrival);

/* rio-server.c: schedules the clients of virtual endpoint 0's streams. */

#define RIO_FIRST_RATE 64 /* a client's, in kB/s */
#define RIO_CLIENT_LEAVES BP_PUT(SREP_TRAFFIC_OP, SRIO_TM_APPLICATION)

bool rio_is_serving(const struct rio *rio);
void rio_server_wake(struct rio *rio);
/* Returns whether it will give the buffer back itself. */
bool rio_server_take_pdu(struct rio *rio, const SrepReceiveDescriptor *arrival);
void rio_server_take_report(struct rio *rio,
			    const SrepReceiveDescriptor *arrival);
void rio_set_traffic_mode(struct rio *rio, enum SrioTrafficMode mode);

/* rio-memory.c: prints a value, and holds it to any --expect. */
enum status rio_print_value(const struct arguments *args, uint64_t value,
			    uint64_t expected);

/* rio-shared.c */
enum status rio_add_shared(const struct arguments *args, uint64_t offset,
			   uint64_t count);

/* rio-status.c, for commands. */

#define RIO_WAIT " [--timeout TIME]" CARD
#define RIO_WAY " [--virtual N] [--as N] [--priority N]" RIO_WAIT

/* Where a command sends, by its first word and RIO_WAY. */
struct rio_way {
	struct rio *rio;
	uint32_t id, flow;
	bool is_self, is_group;
	uint64_t patience; /* with each descriptor */
};

struct rio *parse_rio(const struct arguments *args);
/* These may have to wait for the fabric, and so return a command's status. */
enum status parse_rio_view(const struct arguments *args, struct rio **rio);
enum status parse_rio_device(struct rio *rio, const char *word,
			     struct srio_device **device);
enum status parse_rio_way(const struct arguments *args, struct rio_way *way);
/* Sends that way, and prints a failure. */
bool rio_execute(const struct rio_way *way, SrepSendDescriptor *send);
void rio_print_failure(const struct rio_way *way, enum SrepStatus status);
/* The data that commands send or read: room for a ring of the largest PDUs. */
void *rio_command_buffer(void);

#endif
