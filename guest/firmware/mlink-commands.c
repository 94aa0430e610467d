// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "backplane/random.h"
#include "health.h"
#include "mlink.h"
#include "monitor.h"
#include "program.h"
#include "role.h"

#define DEFAULT_BYTES (256 * KIB)
#define DEFAULT_BENCH_TIME BP_SECOND
#define MAX_ROUNDS 1000000

#define OFFLOAD_CHOICES "none|failures|all|checksums"

/* What the words and options that most commands share come to. */
struct job {
	struct card *card;
	struct mlink_operation op;
	uint64_t seed;
};

struct card *parse_card(const struct arguments *args)
{
	const char *name = option(args, "--card");
	struct card *card = cards;

	while (card && name && strcmp(card->name, name))
		card = card->next;
	if (!card && name)
		print_error("no MLINK card '%s'; 'mlink' lists them", name);
	else if (!card)
		print_error("this node has no mlink");
	return card && health_allows(card->dev) ? card : NULL;
}

bool parse_bytes(const char *word, uint64_t max, uint64_t *bytes)
{
	if (!parse_number(word, "BYTES", 0, max, bytes))
		return false;
	if (*bytes % MLINK_DWORD)
		print_error("BYTES must be a multiple of %u, not %lu",
			    MLINK_DWORD, *bytes);
	return *bytes % MLINK_DWORD == 0;
}

static bool parse_job(const struct arguments *args, enum MlinkOp op,
		      const char *size, struct job *job)
{
	uint64_t bytes = 0, offset = 0, window = 0;
	unsigned int node;

	job->seed = role.seed;
	job->card = parse_card(args);
	if (!job->card || !parse_node(args->words[0], &node) ||
	    !parse_bytes(size, MLINK_MAX_BYTES, &bytes) ||
	    !parse_number(option(args, "--offset"), "--offset", 0, UINT32_MAX,
			  &offset) ||
	    !parse_number(option(args, "--window"), "--window", 0,
			  MLINK_WINDOWS - 1, &window) ||
	    !parse_number(option(args, "--seed"), "--seed", 0, UINT64_MAX,
			  &job->seed))
		return false;

	job->op = (struct mlink_operation){
		.op = op,
		.node = node,
		.window = window,
		.address = offset,
		.bytes = bytes,
	};
	return true;
}

static enum status show(const struct arguments *args)
{
	if (!parse_card(args))
		return STATUS_USAGE;

	for (const struct card *card = cards; card; card = card->next) {
		uint32_t board = bp_read32(card->dev, MLINK_BOARD);

		if (!health_allows(card->dev))
			continue;
		print("%s: node %u", card->name, card->node);
		for (unsigned int link = 0; link < MLINK_LINKS; link++) {
			if (board & MLINK_BOARD_PRESENT(link))
				print(", link %u %s", link,
				      board & MLINK_BOARD_UP(link) ? "up"
								   : "down");
		}
		print("\n  window 0: %lu KiB at 0x%lx\n", WINDOW_BYTES / KIB,
		      (uintptr_t)card->window);
		print("  invocations: %lu served, %lu ignored\n", card->served,
		      card->ignored);
		print("  remote resets: %u\n",
		      BP_GET(MLINK_RESET_COUNT, card->reset_record));
	}
	return STATUS_OK;
}

static enum status noop(const struct arguments *args)
{
	uint64_t start;
	struct job job;

	if (!parse_job(args, MLINK_OP_NOOP, NULL, &job))
		return STATUS_USAGE;
	start = bp_now_us();
	if (!card_run(job.card, job.op))
		return STATUS_FAILED;
	print("%s answered attempt %u, from net-out %u, in %lu us\n",
	      node_label(job.op.node).text,
	      BP_GET(MLINK_STATE_ATTEMPTS, job.card->state),
	      BP_GET(MLINK_STATE_UNIT, job.card->state), bp_now_us() - start);
	return STATUS_OK;
}

static enum status reset(const struct arguments *args)
{
	struct job job;

	if (!parse_job(args, MLINK_OP_RESET, NULL, &job))
		return STATUS_USAGE;
	return status_of(card_run(job.card, job.op));
}

static enum status write(const struct arguments *args)
{
	struct job job;

	if (!parse_job(args, MLINK_OP_WRITE, args->words[1], &job))
		return STATUS_USAGE;
	seeded_fill(job.card->local, job.op.bytes, job.seed);
	return status_of(card_run(job.card, job.op));
}

static enum status read(const struct arguments *args)
{
	struct job job;
	uint64_t wrong;

	if (!parse_job(args, MLINK_OP_READ, args->words[1], &job))
		return STATUS_USAGE;
	/* What an earlier command left here must not pass for the data. */
	seeded_fill(job.card->local, job.op.bytes, ~job.seed);
	if (!card_run(job.card, job.op))
		return STATUS_FAILED;

	if (!option(args, "--seed")) {
		print_bytes(job.op.address, (const uint8_t *)job.card->local,
			    job.op.bytes);
		return STATUS_OK;
	}
	wrong = seeded_compare(job.card->local, job.op.bytes, job.seed);
	if (wrong)
		print_error("%lu double words of %u differ from seed %lu's",
			    wrong, job.op.bytes / MLINK_DWORD, job.seed);
	return status_of(!wrong);
}

static enum status invoke(const struct arguments *args)
{
	uint64_t handler = HANDLER_PRINT, op = MLINK_OP_INVOKE;
	size_t length = 0;
	struct job job;
	char *text;

	if (!parse_job(args, MLINK_OP_INVOKE, NULL, &job) ||
	    !parse_number(option(args, "--handler"), "--handler", 0,
			  BP_MAX(MLINK_HANDLER_ADDRESS), &handler) ||
	    !parse_number(option(args, "--op"), "--op", MLINK_OP_INVOKE,
			  BP_MAX(MLINK_OPERATION_OP), &op))
		return STATUS_USAGE;

	text = (char *)job.card->local;
	for (unsigned int i = 1; i < args->count; i++)
		length += snprintf(text + length, MLINK_MAX_BYTES - length,
				   "%s%s", i > 1 ? " " : "", args->words[i]);
	memset(text + length, 0, MLINK_DWORD);

	job.op.op = op;
	job.op.address = handler;
	job.op.bytes = ALIGN_UP(length, MLINK_DWORD);
	return status_of(card_run(job.card, job.op));
}

static enum status wait(const struct arguments *args)
{
	uint64_t deadline, resets;
	struct job job;

	if (!parse_job(args, MLINK_OP_INVOKE, NULL, &job) ||
	    !parse_deadline(args, &deadline))
		return STATUS_USAGE;
	return status_of(far_await(job.card, job.op.node, deadline, ANY_RESETS,
				   &resets));
}

static enum status test(const struct arguments *args)
{
	uint64_t rounds = 1, round;
	uint32_t bytes;
	struct job job;

	if (!parse_job(args, MLINK_OP_WRITE, args->words[1], &job) ||
	    !parse_number(option(args, "--rounds"), "--rounds", 1, MAX_ROUNDS,
			  &rounds))
		return STATUS_USAGE;
	bytes = args->words[1] ? job.op.bytes : DEFAULT_BYTES;

	for (round = 0; round < rounds && !console_interrupted(); round++) {
		if (!check_write(job.card, job.op.node, bytes,
				 bp_random(&job.seed)) ||
		    !check_read(job.card, job.op.node, bytes,
				bp_random(&job.seed)) ||
		    !check_invoke(job.card, job.op.node,
				  MIN(bytes, INLINE_BYTES),
				  bp_random(&job.seed)))
			return STATUS_FAILED;
	}
	print("%s: %lu round%s of write, read and invocation verified\n",
	      node_label(job.op.node).text, round, round == 1 ? "" : "s");
	return STATUS_OK;
}

static enum status bench(const struct arguments *args)
{
	uint64_t duration = DEFAULT_BENCH_TIME;
	struct job job;

	if (!parse_job(args, MLINK_OP_WRITE, args->words[1], &job) ||
	    !parse_duration(option(args, "--time"), "--time", &duration))
		return STATUS_USAGE;
	return status_of(measure_speed(
		job.card, job.op.node,
		args->words[1] ? job.op.bytes : DEFAULT_BYTES, duration));
}

static enum status attempts(const struct arguments *args)
{
	const struct card *card = parse_card(args);

	if (!card)
		return STATUS_USAGE;
	for (unsigned int i = 0; i < card->stored_attempts; i++) {
		uint64_t record = card->attempts[i].record;

		print("attempt %llu: %s, net-out %llu, %llu cycles",
		      BP_GET(MLINK_STATUS_ATTEMPT, record),
		      mlink_problem_name(BP_GET(MLINK_STATUS_PROBLEM, record)),
		      BP_GET(MLINK_STATUS_UNIT, record),
		      BP_GET(MLINK_STATUS_CYCLES, record));
		if (record & MLINK_STATUS_STAGE)
			print(", at stage %llu",
			      BP_GET(MLINK_STATUS_STAGE, record));
		if (record & MLINK_STATUS_ANSWERED)
			print(", answered by net-in %llu of node %llu",
			      BP_GET(MLINK_STATUS_FAR_UNIT, record),
			      BP_GET(MLINK_STATUS_FAR_NODE, record));
		if (record & MLINK_STATUS_DUPLICATE)
			print(", a duplicate");
		if (card->attempts[i].checksums)
			print(", checksums 0x%016lx",
			      card->attempts[i].checksums);
		print("\n");
	}
	return STATUS_OK;
}

static const char *const unit_names[MLINK_UNITS] = { "out0", "out1", "in0",
						     "in1" };

static void show_scan(struct card *card, enum MlinkUnit unit)
{
	uint64_t config = mlink_scan_read(card->dev, unit);

	print("%s: 0x%lx: %s, node %llu, %llu trials, back-off %llu us, PA3 0x%llx\n",
	      unit_names[unit], config,
	      config & MLINK_SCAN_ENABLE ? "enabled" : "disabled",
	      BP_GET(MLINK_SCAN_NODE, config),
	      BP_GET(MLINK_SCAN_TRIALS, config),
	      BP_GET(MLINK_SCAN_BACKOFF, config),
	      BP_GET(MLINK_SCAN_PA3, config));
}

static bool take_for_setting(struct card *card)
{
	bool taken = card_take(card);

	if (!taken)
		print_error("%s: the net-outs are busy", card->name);
	return taken;
}

static bool load_scan(struct card *card, enum MlinkUnit unit, uint64_t config)
{
	bool loaded = mlink_scan_load(card->dev, unit, config);

	if (!loaded)
		print_error("%s: %s's scan register did not take 0x%lx",
			    card->name, unit_names[unit], config);
	return loaded;
}

static enum status scan(const struct arguments *args)
{
	struct card *card = parse_card(args);
	unsigned int unit;
	uint64_t config;
	bool loaded = true;

	if (!card ||
	    !parse_choice(args->words[0], "UNIT", "out0|out1|in0|in1", &unit) ||
	    !parse_number(args->words[1], "VALUE", 0, UINT64_MAX, &config))
		return STATUS_USAGE;

	if (args->words[1]) {
		if (!take_for_setting(card))
			return STATUS_FAILED;
		loaded = load_scan(card, unit, config);
		card_release(card);
	}
	for (unsigned int each = 0; each < MLINK_UNITS; each++) {
		if (!args->count || each == unit)
			show_scan(card, each);
	}
	return status_of(loaded);
}

static bool set_dummy_cycles(struct card *card, uint64_t cycles)
{
	bp_write32(card->dev, MLINK_CONTROL,
		   BP_SET(MLINK_CONTROL_SINIT,
			  bp_read32(card->dev, MLINK_CONTROL), cycles > 0));
	return card_scan_field(card, MLINK_UNITS, MLINK_SCAN_DUMMY_CYCLES,
			       cycles);
}

static enum status set(const struct arguments *args)
{
	static const uint32_t routes[] = { 0, MLINK_ROUTE_UNIT,
					   MLINK_ROUTE_RANDOM };
	const char *offload = option(args, "--offload");
	const char *net_out = option(args, "--net-out");
	const char *dummy = option(args, "--dummy-cycles");
	const char *resets = option(args, "--resets");
	struct card *card = parse_card(args);
	unsigned int mode, route, allow;
	uint64_t trials = 0, cycles;
	bool loaded;

	if (!card ||
	    !parse_choice(offload, "--offload", OFFLOAD_CHOICES, &mode) ||
	    !parse_choice(net_out, "--net-out", "0|1|any", &route) ||
	    !parse_choice(resets, "--resets", "deny|allow", &allow) ||
	    !parse_number(dummy, "--dummy-cycles", 0,
			  BP_MAX(MLINK_SCAN_DUMMY_CYCLES), &cycles) ||
	    !parse_number(option(args, "--trials"), "--trials", 1, MAX_TRIALS,
			  &trials))
		return STATUS_USAGE;
	if (!offload && !net_out && !resets && !trials && !dummy) {
		print_error("mlink set: nothing to set (see 'help mlink set')");
		return STATUS_USAGE;
	}
	if (!take_for_setting(card))
		return STATUS_FAILED;

	if (offload)
		mlink_set_offload(card->dev, mode,
				  (uintptr_t)card->stored_status);
	if (net_out)
		card->route = routes[route];
	if (resets)
		program_allow(card, allow);
	loaded = (!trials || card_scan_field(card, MLINK_LINKS,
					     MLINK_SCAN_TRIALS, trials)) &&
		 (!dummy || set_dummy_cycles(card, cycles));
	card_release(card);
	if (!loaded)
		print_error("%s: a scan register did not take the setting",
			    card->name);
	return status_of(loaded);
}

#define PLACE " [--offset N] [--window N] [--seed N]"

const struct command mlink_commands[] = {
	{ "mlink", "", "show each MLINK card's links and window", show },
	{ "mlink status", "", "the same", show },
	{ "mlink noop", "NODE" CARD, "probe a node's card", noop },
	{ "mlink reset", "NODE" CARD, "reboot a node", reset },
	{ "mlink read", "NODE BYTES" PLACE CARD,
	  "print a node's memory, or compare it with a seed's data", read },
	{ "mlink write", "NODE BYTES" PLACE CARD,
	  "write seeded data to a node's memory", write },
	{ "mlink invoke", "NODE [WORD...] [--handler N] [--op N]" CARD,
	  "send text to a handler; a firmware logs it", invoke },
	{ "mlink wait", "NODE [--timeout TIME]" CARD,
	  "wait until a node's firmware replies", wait },
	{ "mlink test", "NODE [BYTES] [--rounds N] [--seed N]" CARD,
	  "write, read and invoke, with the receiver verifying", test },
	{ "mlink bench", "NODE [BYTES] [--time TIME]" CARD,
	  "measure the round trip and the throughput", bench },
	{ "mlink attempts", "[--card CARD]",
	  "show the status that the latest operation stored", attempts },
	{ "mlink scan", "[UNIT] [VALUE]" CARD,
	  "show or load the scan register of out0, out1, in0 or in1", scan },
	{ "mlink set",
	  "[--trials N] [--net-out 0|1|any] [--offload " OFFLOAD_CHOICES
	  "] [--resets allow|deny] [--dummy-cycles N]" CARD,
	  "change how a card sends, or whether it obeys resets", set },
	{},
};
