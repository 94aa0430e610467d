// SPDX-License-Identifier: GPL-2.0-or-later
/* What the mlink tool can do. */
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "mlink.h"

#define BENCH_BYTES (256 << 10)
#define BENCH_SECONDS 0.5
#define REPLY_SECONDS 60
#define MAX_SECONDS (INT_MAX / 1000)

static uint32_t parse_handler(const char *text, const char *what)
{
	return parse_number(text, what, 0, MLINK_DEV_HANDLERS - 1);
}

static struct mlink_dev_operation parse_operation(const struct arguments *args,
						  enum MlinkOp op)
{
	return (struct mlink_dev_operation){
		.op = op,
		.node = parse_node(args->words[0]),
		.window = number_option(args, OPTION_WINDOW, 0,
					MLINK_WINDOWS - 1, 0),
		.address = number_option(args, OPTION_OFFSET, 0,
					 UINT32_MAX - MLINK_DEV_MAX_REGION, 0),
	};
}

/* Gives the operation private memory of this size, and returns that. */
static uint8_t *attach_memory(struct mlink_dev_operation *operation,
			      uint32_t size)
{
	struct region region = card_register(size, 0, 0);

	operation->region = region.about.id;
	operation->length = roundup(size, MLINK_DWORD);
	return region.data;
}

static void run_status(const struct arguments *args)
{
	struct mlink_dev_info info;

	card_ioctl(MLINK_DEV_INFO, &info, "get the status");
	print_node(info.node);
	for (unsigned int link = 0; link < MLINK_LINKS; link++) {
		if (info.links_present & BP_BIT(link))
			printf(", link %u %s", link,
			       info.links_up & BP_BIT(link) ? "up" : "down");
	}
	for (unsigned int node = 0; node < MLINK_NODES; node++) {
		if (isset(info.peers, node)) {
			printf("\npeer: ");
			print_node(node);
		}
	}
	printf("\nremote resets: %s, %u so far",
	       info.allows_reset ? "allowed" : "denied", info.resets);
	if (info.resets) {
		printf(", the last by ");
		print_node(info.reset_source);
	}
	putchar('\n');
}

static void run_noop(const struct arguments *args)
{
	struct mlink_dev_operation noop = parse_operation(args, MLINK_OP_NOOP);
	double start = seconds_now();
	unsigned int attempts = card_run(noop);
	double took = seconds_now() - start;

	print_node(noop.node);
	printf(" answered attempt %u, in %.0f us\n", attempts, took * 1e6);
}

static void run_reset(const struct arguments *args)
{
	card_run(parse_operation(args, MLINK_OP_RESET));
}

static void run_resets(const struct arguments *args)
{
	uint32_t allow = parse_choice(args->words[0], "resets", "deny|allow");

	card_ioctl(MLINK_DEV_ALLOW_RESET, &allow, "change who may reset");
}

static void run_read(const struct arguments *args)
{
	struct mlink_dev_operation op = parse_operation(args, MLINK_OP_READ);
	uint32_t size =
		parse_number(args->words[1], "BYTES", 0, MLINK_DEV_MAX_REGION);
	const uint8_t *data = attach_memory(&op, size);

	card_run(op);
	write_all(stdout, "standard output", data, size);
}

static void run_write(const struct arguments *args)
{
	struct mlink_dev_operation op = parse_operation(args, MLINK_OP_WRITE);
	uint8_t *data = attach_memory(&op, MLINK_DEV_MAX_REGION);
	uint32_t size = read_all(stdin, "the input", data, op.length);

	op.length = roundup(size, MLINK_DWORD);
	if (op.length != size && !args->options[OPTION_PAD])
		errx(EXIT_FAILURE,
		     "the input's %u bytes are no multiple of %u; --pad adds zeros",
		     size, MLINK_DWORD);
	card_run(op);
}

static void run_invoke(const struct arguments *args)
{
	uint8_t code =
		number_option(args, OPTION_OP, MLINK_OP_INVOKE,
			      BP_MAX(MLINK_OPERATION_OP), MLINK_OP_INVOKE);
	uint32_t seconds = number_option(args, OPTION_TIMEOUT, 0, MAX_SECONDS,
					 REPLY_SECONDS);
	struct mlink_dev_operation op = parse_operation(args, code);
	const char *reply_handler = args->options[OPTION_REPLY];
	uint8_t *data = attach_memory(&op, MLINK_MAX_BYTES);
	const struct event *reply;
	uint32_t size;

	op.address = parse_handler(args->words[1], "HANDLER");
	if (reply_handler)
		card_listen(parse_handler(reply_handler, "--reply"));
	size = args->words[2] ? join_words(args->words + 2, data, op.length)
			      : read_all(stdin, "the input", data, op.length);
	op.length = roundup(size, MLINK_DWORD);
	card_run(op);
	if (!reply_handler)
		return;

	do {
		reply = card_receive(seconds);
	} while (reply->about.node != op.node);
	write_all(stdout, "standard output", reply->data, reply->about.length);
}

/* As one line of text, without the padding. */
static void print_invocation(const struct event *event)
{
	uint32_t size = event->about.length;

	print_node(event->about.node);
	printf(", op %u, %u bytes: ", event->about.op, size);
	while (size && !event->data[size - 1])
		size--;
	print_escaped(event->data, size);
}

static void run_listen(const struct arguments *args)
{
	uint32_t handler = parse_handler(args->words[0], "HANDLER");
	uint32_t count = number_option(args, OPTION_COUNT, 1, UINT32_MAX, 0);
	uint32_t seconds =
		number_option(args, OPTION_TIMEOUT, 0, MAX_SECONDS, 0);

	card_listen(handler);
	warnx("listening on handler %u", handler);
	do {
		const struct event *event = card_receive(seconds);

		if (args->options[OPTION_RAW])
			write_all(stdout, "standard output", event->data,
				  event->about.length);
		else
			print_invocation(event);
	} while (!count || --count);
}

static void run_serve(const struct arguments *args)
{
	static const uint32_t rights[] = {
		MLINK_ACCESS_READ,
		MLINK_ACCESS_WRITE,
		MLINK_ACCESS_READ | MLINK_ACCESS_WRITE,
	};
	uint32_t size =
		parse_number(args->words[0], "BYTES", 1, MLINK_DEV_MAX_REGION);
	uint32_t window =
		number_option(args, OPTION_WINDOW, 0, MLINK_WINDOWS - 1,
			      MLINK_DEV_ANY_WINDOW);
	unsigned int access = parse_choice(args->options[OPTION_ACCESS] ?: "rw",
					   "--access", "r|w|rw");
	const char *load = args->options[OPTION_LOAD];
	const char *save = args->options[OPTION_SAVE];
	static uint8_t loaded[MLINK_DEV_MAX_REGION];
	uint32_t loaded_size = 0;
	struct region region;
	bool signalled;

	if (load)
		loaded_size =
			read_all(open_path(load, "r"), load, loaded, size);
	/* A bad path shows now, but what the file holds stays until the end. */
	if (save)
		fclose(open_path(save, "a"));

	card_catch_signals();
	region = card_register(size, rights[access], window);
	memcpy(region.data, loaded, loaded_size);
	warnx("serving %u bytes as window %u", region.about.size,
	      region.about.window);
	signalled = card_await_signal();
	if (signalled)
		card_ioctl(MLINK_DEV_UNREGISTER, &region.about.id,
			   "close the window");

	if (save)
		write_all(open_path(save, "w"), save, region.data, size);
	if (!signalled)
		errx(EXIT_FAILURE, "the card is gone");
}

/* Returns the mean time that it takes, in seconds. */
static double time_operation(struct mlink_dev_operation op)
{
	double start = seconds_now(), took;
	unsigned int count = 0;

	do {
		card_run(op);
		count++;
		took = seconds_now() - start;
	} while (took < BENCH_SECONDS);
	return took / count;
}

/* By reading, which leaves the other node's memory as it is. */
static void run_bench(const struct arguments *args)
{
	struct mlink_dev_operation op = parse_operation(args, MLINK_OP_READ);
	uint32_t size = BENCH_BYTES;

	if (args->words[1])
		size = parse_number(args->words[1], "BYTES", 1,
				    MLINK_DEV_MAX_REGION);
	attach_memory(&op, size);
	printf("throughput  %.0f MB/s (reads of %u bytes)\n",
	       op.length / time_operation(op) / 1e6, op.length);
	op.length = MLINK_DWORD;
	printf("round trip  %.0f us (reads of %u bytes)\n",
	       time_operation(op) * 1e6, op.length);
}

#define PLACE " [--window N] [--offset N]"

const struct command commands[] = {
	{ "status", "", 0, 0, "show the node, its links and its peers",
	  run_status },
	{ "noop", " NODE", 1, 1, "probe a node's card", run_noop },
	{ "reset", " NODE", 1, 1, "reboot a node", run_reset },
	{ "resets", " allow|deny", 1, 1,
	  "say whether other nodes may reboot this one", run_resets },
	{ "read", " NODE BYTES" PLACE, 2, 2,
	  "copy from a node's window to the output", run_read },
	{ "write", " NODE" PLACE " [--pad]", 1, 1,
	  "copy the input to a node's window", run_write },
	{ "invoke",
	  " NODE HANDLER [WORD...] [--op N] [--reply HANDLER] [--timeout SECONDS]",
	  2, INT_MAX,
	  "send words, or else the input, to a handler; print the reply's data",
	  run_invoke },
	{ "listen", " HANDLER [--count N] [--raw] [--timeout SECONDS]", 1, 1,
	  "print a line for each invocation, or only its data", run_listen },
	{ "serve",
	  " BYTES [--window N] [--access r|w|rw] [--load FILE] [--save FILE]",
	  1, 1, "open memory to other nodes, until interrupted", run_serve },
	{ "bench", " NODE [BYTES]" PLACE, 1, 2,
	  "measure reads from a node's window", run_bench },
	{},
};
