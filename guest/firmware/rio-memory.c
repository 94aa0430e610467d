// SPDX-License-Identifier: GPL-2.0-or-later
/* Commands on other nodes' windows: reads, writes, atomics and a counter. */
#include <string.h>

#include "rio.h"
#include "role.h"
#include "seeded.h"

#define MAX_BYTES MIB
#define MAX_ADDRESS BP_MASK64(33, 0)
#define COUNTER_BYTES sizeof(uint32_t)
/* How many of the CPU's atomics go between looks at Ctrl-C and the time. */
#define BURST 4096

static bool parse_offset(const struct arguments *args, uint64_t bytes,
			 uint64_t *offset)
{
	*offset = 0;
	return parse_number(option(args, "--offset"), "--offset", 0,
			    MAX_ADDRESS + 1 - bytes, offset);
}

static enum status parse_one_node(const struct arguments *args,
				  struct rio_way *way)
{
	if (*args->words[0] != '@')
		return parse_rio_way(args, way);
	print_error("what needs a response cannot go to a group");
	return STATUS_USAGE;
}

/* Returns NULL, and says so, if the window does not hold that much. */
static void *in_own_window(const struct rio *rio, uint64_t offset,
			   uint64_t bytes)
{
	if (offset + bytes <= RIO_WINDOW_BYTES)
		return (uint8_t *)rio->window + offset;
	print_error("%s: the window ends at 0x%lx", rio->name,
		    RIO_WINDOW_BYTES);
	return NULL;
}

static bool transfer(const struct rio_way *way, enum SrepOperation operation,
		     uint64_t offset, void *data, uint32_t bytes)
{
	SrepSendDescriptor send = { .control = operation,
				    .address = (uintptr_t)data,
				    .remote = offset,
				    .length = bytes };
	void *own;

	if (!way->is_self)
		return rio_execute(way, &send);
	own = in_own_window(way->rio, offset, bytes);
	if (own && operation == SREP_READ)
		memcpy(data, own, bytes);
	else if (own)
		memcpy(own, data, bytes);
	return own;
}

static enum status write(const struct arguments *args)
{
	static const enum SrepOperation operations[] = { SREP_WRITE_R,
							 SREP_WRITE,
							 SREP_SWRITE };
	uint64_t bytes, offset, seed = role.seed, *data = rio_command_buffer();
	unsigned int by = *args->words[0] == '@';
	struct rio_way way;
	enum status status;

	if (!parse_number(args->words[1], "BYTES", 1, MAX_BYTES, &bytes) ||
	    !parse_offset(args, bytes, &offset) ||
	    !parse_number(option(args, "--seed"), "--seed", 0, UINT64_MAX,
			  &seed) ||
	    !parse_choice(option(args, "--by"), "--by",
			  "nwrite-r|nwrite|swrite", &by))
		return STATUS_USAGE;
	if (operations[by] == SREP_SWRITE && (bytes | offset) % SRIO_DWORD) {
		print_error(
			"swrite needs BYTES and --offset in multiples of 8");
		return STATUS_USAGE;
	}
	status = by ? parse_rio_way(args, &way) : parse_one_node(args, &way);
	if (status || !data)
		return status ?: STATUS_FAILED;
	seeded_fill(data, bytes, seed);
	return status_of(transfer(&way, operations[by], offset, data, bytes));
}

static enum status read(const struct arguments *args)
{
	uint64_t bytes, offset, seed = 0, wrong, *data = rio_command_buffer();
	struct rio_way way;
	enum status status;

	if (!parse_number(args->words[1], "BYTES", 1, MAX_BYTES, &bytes) ||
	    !parse_offset(args, bytes, &offset) ||
	    !parse_number(option(args, "--seed"), "--seed", 0, UINT64_MAX,
			  &seed))
		return STATUS_USAGE;
	status = parse_one_node(args, &way);
	if (status || !data)
		return status ?: STATUS_FAILED;

	seeded_fill(data, bytes, ~seed);
	if (!transfer(&way, SREP_READ, offset, data, bytes))
		return STATUS_FAILED;
	if (!option(args, "--seed")) {
		print_bytes(offset, (uint8_t *)data, bytes);
		return STATUS_OK;
	}
	wrong = seeded_compare(data, bytes, seed);
	if (wrong)
		print_error("%lu double words are wrong", wrong);
	else
		print("verified %lu bytes\n", bytes);
	return status_of(!wrong);
}

static enum status atomic(const struct arguments *args)
{
	uint64_t offset, value = 0, comparand = 0;
	unsigned int choice, size, operands;
	SrepSendDescriptor send;
	struct rio_way way;
	enum status status;

	if (!parse_choice(args->words[1], "OPERATION",
			  "set|clear|increment|decrement|swap|test-swap|"
			  "compare-swap",
			  &choice) ||
	    !parse_offset(args, 1, &offset) ||
	    !parse_access_size(args, "1|2|4", offset, &size) ||
	    !parse_number(args->words[2], "VALUE", 0, MAX_OF_SIZE(size),
			  &value) ||
	    !parse_number(args->words[3], "COMPARAND", 0, MAX_OF_SIZE(size),
			  &comparand))
		return STATUS_USAGE;
	send = (SrepSendDescriptor){ .control = SREP_ATOMIC_SET + choice,
				     .remote = offset,
				     .length = size,
				     .operand = value,
				     .comparand = comparand };
	operands = (send.control >= SREP_ATOMIC_SWAP) +
		   (send.control == SREP_ATOMIC_COMPARE_SWAP);
	if (args->count != 2 + operands) {
		print_error("%s takes %s", args->words[1],
			    operands == 2 ? "a VALUE and a COMPARAND"
			    : operands	  ? "only a VALUE"
					  : "no VALUE");
		return STATUS_USAGE;
	}
	status = parse_one_node(args, &way);
	if (status)
		return status;
	if (way.is_self) {
		print_error("%s is this node", args->words[0]);
		return STATUS_USAGE;
	}
	if (!rio_execute(&way, &send))
		return STATUS_FAILED;
	print("0x%x\n", send.result);
	return STATUS_OK;
}

/*
 * The CPU would be done before the first packet came. So until the others have
 * added AMONG, it goes on adding one and taking it away again.
 */
static enum status add_by_cpu(const struct rio_way *way, uint64_t offset,
			      uint32_t count, uint32_t among)
{
	uint32_t *counter = in_own_window(way->rio, offset, COUNTER_BYTES);
	uint64_t deadline = bp_now_us() + way->patience, overlaps = 0;
	uint32_t added = 0, others = 0;

	if (!counter)
		return STATUS_FAILED;
	for (uint64_t turn = 1; added < count || others < among; turn++) {
		uint32_t seen =
			__atomic_fetch_add(counter, 1, __ATOMIC_RELAXED) -
			added;

		overlaps += turn > 1 && seen != others;
		others = seen;
		if (others >= among ? added < count
				    : (uint64_t)added * among <
					      (uint64_t)others * count)
			added++;
		else
			__atomic_fetch_sub(counter, 1, __ATOMIC_RELAXED);
		if (turn % BURST)
			continue;
		idle_poll();
		if (console_interrupted() || bp_now_us() > deadline) {
			print_error("added %u, among only %u of the others'",
				    added, others);
			return STATUS_FAILED;
		}
	}
	print("added %u by the CPU's atomics; others' came between them %lu times\n",
	      added, overlaps);
	return STATUS_OK;
}

static enum status add_by_packets(const struct rio_way *way, uint64_t offset,
				  uint32_t count, bool swaps)
{
	SrepSendDescriptor send = {
		.control = swaps ? SREP_ATOMIC_COMPARE_SWAP
				 : SREP_ATOMIC_INCREMENT,
		.remote = offset,
		.length = COUNTER_BYTES,
	};
	uint64_t tries = 0;

	for (uint32_t added = 0; added < count; tries++) {
		bool took;

		send.operand = send.comparand + 1;
		if (!rio_execute(way, &send))
			return STATUS_FAILED;
		took = !swaps || send.result == send.comparand;
		added += took;
		send.comparand = send.result + took;
	}
	print("added %u by %lu atomics\n", count, tries);
	return STATUS_OK;
}

static bool parse_counter(const struct arguments *args, uint64_t *offset)
{
	unsigned int size;

	return parse_offset(args, COUNTER_BYTES, offset) &&
	       parse_access_size(args, "", *offset, &size);
}

static enum status add(const struct arguments *args)
{
	enum {
		INCREMENT,
		SWAP,
		SHARED
	};
	uint64_t count, offset, among = 0;
	unsigned int by = INCREMENT;
	struct rio_way way;
	enum status status;

	if (!parse_number(args->words[1], "COUNT", 1, UINT32_MAX, &count) ||
	    !parse_counter(args, &offset) ||
	    !parse_number(option(args, "--among"), "--among", 0, UINT32_MAX,
			  &among) ||
	    !parse_choice(option(args, "--by"), "--by",
			  "increment|compare-swap|shared", &by))
		return STATUS_USAGE;
	if (by == SHARED)
		return rio_add_shared(args, offset, count);
	status = parse_one_node(args, &way);
	if (status)
		return status;
	return way.is_self ? add_by_cpu(&way, offset, count, among)
			   : add_by_packets(&way, offset, count, by == SWAP);
}

static enum status counter(const struct arguments *args)
{
	uint64_t offset, total = 0;
	uint32_t *value = rio_command_buffer();
	struct rio_way way;
	enum status status;

	if (!parse_counter(args, &offset) ||
	    !parse_number(option(args, "--expect"), "--expect", 0, UINT32_MAX,
			  &total))
		return STATUS_USAGE;
	status = parse_one_node(args, &way);
	if (status || !value)
		return status ?: STATUS_FAILED;
	if (!transfer(&way, SREP_READ, offset, value, sizeof(*value)))
		return STATUS_FAILED;
	return rio_print_value(args, *value, total);
}

enum status rio_print_value(const struct arguments *args, uint64_t value,
			    uint64_t expected)
{
	print("%lu\n", value);
	if (!option(args, "--expect") || value == expected)
		return STATUS_OK;
	print_error("expected %lu", expected);
	return STATUS_FAILED;
}

const struct command rio_memory_commands[] = {
	{ "rio write",
	  "NODE BYTES [--offset N] [--seed N] [--by nwrite-r|nwrite|swrite]" RIO_WAY,
	  "write seeded data to a node's window", write },
	{ "rio read", "NODE BYTES [--offset N] [--seed N]" RIO_WAY,
	  "print a node's window, or compare it with a seed's data", read },
	{ "rio atomic",
	  "NODE OPERATION [VALUE] [COMPARAND] [--offset N] [--size 1|2|4]" RIO_WAY,
	  "set, clear, increment, decrement, swap, test-swap or compare-swap",
	  atomic },
	{ "rio add",
	  "NODE COUNT [--offset N] [--by increment|compare-swap|shared] "
	  "[--among N]" RIO_WAIT,
	  "add to a counter, one at a time", add },
	{ "rio counter", "NODE [--offset N] [--expect N]" RIO_WAIT,
	  "print a counter in a node's window", counter },
	{},
};
