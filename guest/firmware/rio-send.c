// SPDX-License-Identifier: GPL-2.0-or-later
/* Commands that send doorbells, messages, PDUs and multicast events. */
#include "rio.h"
#include "role.h"

#define SHORT_MESSAGE 256
#define LAST_MAILBOX 63
#define MAILBOXES 4
#define DEFAULT_BACKLOG 8

/* A series of descriptors that differ only in their data and `info`. */
struct series {
	struct rio_way way;
	enum SrepOperation operation;
	uint64_t count, bytes, seed, backlog;
	uint64_t info, infos; /* they take so many in turn, from that */
	unsigned int corrupts;
	uint8_t *buffers;
};

static void post(const struct series *series, struct bp_ring *ring,
		 uint32_t sequence)
{
	uint32_t stride = ALIGN_UP(series->bytes, SRIO_DWORD);
	uint8_t *data = series->buffers + bp_ring_next(ring) * stride;
	SrepSendDescriptor send = {
		.control = series->operation,
		.dest_id = series->way.id,
		.info = series->info + sequence % series->infos,
		.address = (uintptr_t)data,
		.length = series->bytes,
	};

	if (series->bytes)
		rio_stamp((struct rio_stamp *)data, series->bytes, series->seed,
			  sequence, send.info);
	if (series->corrupts && !sequence)
		data[series->bytes - 1] ^= 1;
	srep_post_send(ring, &send);
}

/* Keeps the backlog in the ring, and waits that long for each to finish. */
static enum status send_series(const struct series *series)
{
	struct bp_ring *ring = &series->way.rio->rings[RIO_RING_COMMAND];
	uint64_t began = bp_now_us(), latest = began, posted = 0, done = 0;
	enum SrepStatus status = SREP_DONE;

	bp_ring_set(ring, SREP_RING_FLOW, series->way.flow);
	while (done < series->count) {
		uint64_t before = posted;

		while (posted < MIN(series->count, done + series->backlog))
			post(series, ring, posted++);
		if (posted != before)
			bp_ring_kick(ring);
		/* What needs no response never sleeps, or sees Ctrl-C. */
		idle_poll();
		before = done;
		while ((status = srep_reap_send(ring, NULL)) == SREP_DONE)
			done++;
		if (done != before)
			latest = bp_now_us();
		if (status != SREP_PENDING || console_interrupted() ||
		    (done == before &&
		     !idle_until(latest + series->way.patience)))
			break;
	}

	print("sent %lu of %lu in %llu ms\n", done, series->count,
	      (bp_now_us() - began) / BP_MILLISECOND);
	if (done == series->count)
		return STATUS_OK;
	bp_ring_start(ring);
	rio_print_failure(&series->way, status ?: SREP_TIMED_OUT);
	return STATUS_FAILED;
}

static enum status parse_series(const struct arguments *args,
				struct series *series)
{
	series->count = 1;
	series->seed = role.seed;
	series->backlog = DEFAULT_BACKLOG;
	if (!parse_number(option(args, "--count"), "--count", 1, UINT32_MAX,
			  &series->count) ||
	    !parse_number(option(args, "--seed"), "--seed", 0, UINT64_MAX,
			  &series->seed) ||
	    !parse_number(option(args, "--backlog"), "--backlog", 1,
			  RIO_RING_SIZE, &series->backlog) ||
	    !parse_choice(option(args, "--spoil"), "--spoil", "none|corrupt",
			  &series->corrupts))
		return STATUS_USAGE;
	series->buffers = rio_command_buffer();
	return series->buffers ? parse_rio_way(args, &series->way)
			       : STATUS_FAILED;
}

static enum status refuse_group(const struct series *series)
{
	if (!series->way.is_group)
		return STATUS_OK;
	print_error("what needs a response cannot go to a group");
	return STATUS_USAGE;
}

static enum status doorbell(const struct arguments *args)
{
	struct series series = { .operation = SREP_DOORBELL, .infos = 1 };

	if (!parse_number(args->words[1], "INFO", 0, UINT16_MAX, &series.info))
		return STATUS_USAGE;
	return parse_series(args, &series)
		       ?: refuse_group(&series)
			  ?: send_series(&series);
}

static enum status message(const struct arguments *args)
{
	struct series series = { .operation = SREP_MESSAGE, .infos = 1 };

	if (!parse_number(option(args, "--mailbox"), "--mailbox", 0,
			  LAST_MAILBOX, &series.info) ||
	    !parse_number(args->words[1], "BYTES", sizeof(struct rio_stamp),
			  series.info < MAILBOXES ? SREP_MAX_MESSAGE
						  : SHORT_MESSAGE,
			  &series.bytes))
		return STATUS_USAGE;
	if (series.info % MAILBOXES >= RIO_MAILBOX_TRAFFIC) {
		print_error(
			"mailbox %lu is the firmware's own; use 0, 1, 4, 5...",
			series.info);
		return STATUS_USAGE;
	}
	return parse_series(args, &series)
		       ?: refuse_group(&series)
			  ?: send_series(&series);
}

static enum status send_as_client(const struct series *series,
				  enum SrioTrafficMode mode)
{
	struct rio *rio = series->way.rio;
	struct bp_ring *ring = &rio->rings[RIO_RING_COMMAND];
	SrepSendDescriptor leave = {
		.control = SREP_TRAFFIC,
		.info = series->info,
		.operand = RIO_CLIENT_LEAVES,
	};
	enum status status;

	bp_ring_set(ring, SREP_RING_FLOW, series->way.flow);
	bp_ring_set(ring, SREP_RING_TARGET, series->way.id);
	bp_ring_set(ring, SREP_RING_RATE, RIO_FIRST_RATE);
	bp_ring_set(ring, SREP_RING_STREAM,
		    SREP_STREAM_BOUND | series->info |
			    (series->infos > 1 ? SREP_STREAM_ANY_ID : 0));
	rio_set_traffic_mode(rio, mode);
	status = send_series(series);
	/* The mode stays, since the server's last words may be on their way. */
	bp_ring_set(ring, SREP_RING_STREAM, 0);
	return rio_execute(&series->way, &leave) ? status : STATUS_FAILED;
}

static enum status stream(const struct arguments *args)
{
	struct series series = { .operation = SREP_STREAM, .infos = 1 };
	unsigned int managed = 0, asks;
	uint64_t class = 0;
	enum status status;

	if (!parse_number(args->words[1], "BYTES", sizeof(struct rio_stamp),
			  SREP_MAX_PDU, &series.bytes) ||
	    !parse_number(option(args, "--class"), "--class", 0, UINT8_MAX,
			  &class) ||
	    !parse_number(option(args, "--stream"), "--stream", 0, UINT16_MAX,
			  &series.info) ||
	    !parse_number(option(args, "--streams"), "--streams", 1,
			  UINT16_MAX + 1 - series.info, &series.infos) ||
	    !parse_choice(option(args, "--managed"), "--managed",
			  "no|rates|credits", &managed))
		return STATUS_USAGE;
	asks = managed || *args->words[0] == '@' ? SREP_ASK_NEVER
						 : SREP_ASK_FOR_EACH;
	if (!parse_choice(option(args, "--ask"), "--ask", "never|each|many",
			  &asks))
		return STATUS_USAGE;
	status = parse_series(args, &series);
	if (!status && (asks || managed))
		status = refuse_group(&series);
	if (status)
		return status;
	if (rio_is_serving(series.way.rio)) {
		print_error("a server sends no PDUs; see 'rio serve off'");
		return STATUS_FAILED;
	}

	series.info |= BP_PUT(SREP_STREAM_CLASS, class);
	series.way.flow |= BP_PUT(SREP_FLOW_ARBITRATION, asks);
	if (managed)
		return send_as_client(&series, SRIO_MODE_BASIC + managed);
	rio_set_traffic_mode(series.way.rio, SRIO_MODE_NONE);
	return send_series(&series);
}

static enum status event(const struct arguments *args)
{
	struct rio *rio = parse_rio(args);
	uint64_t deadline;

	if (!rio || !parse_deadline(args, &deadline))
		return STATUS_USAGE;
	if (!rio_await_settled(rio, deadline))
		return STATUS_FAILED;
	bp_write32(rio->dev, SREP_SEND_EVENT, 1);
	return STATUS_OK;
}

#define SEEDED " [--count N] [--seed N] [--spoil corrupt]"

const struct command rio_send_commands[] = {
	{ "rio doorbell", "NODE INFO [--count N]" RIO_WAY, "send doorbells",
	  doorbell },
	{ "rio send", "NODE BYTES [--mailbox N]" SEEDED RIO_WAY,
	  "send messages, which the far node verifies", message },
	{ "rio stream",
	  "NODE BYTES [--class N] [--stream ID] [--streams N] "
	  "[--ask never|each|many] [--managed rates|credits] [--backlog N]" SEEDED
		  RIO_WAY,
	  "send PDUs, which the far node verifies", stream },
	{ "rio event", "[--timeout TIME]" CARD,
	  "send a multicast-event symbol to every other endpoint", event },
	{},
};
