// SPDX-License-Identifier: GPL-2.0-or-later
#include "backplane/pci-ids.h"
#include "console.h"
#include "health.h"
#include "mlink.h"
#include "program.h"
#include "survey.h"

/* Together, about two seconds: enough for a link to be trained again. */
#define TRIALS 20
#define BACKOFF_US 200

/* The same time, but in a network one fault can fail every other attempt. */
#define NETWORK_TRIALS 64
#define NETWORK_BACKOFF_US 36

#define OPERATION_TIMEOUT (60 * BP_SECOND)
#define ABORT_TIMEOUT (10 * BP_SECOND)

/* The top byte of the firmware's own addresses. */
#define PA3 0x80

#define BUFFER_BYTES (sizeof(MlinkInvocation) + INVOCATION_BYTES)
#define EVENTS (MLINK_IRQ_DONE | MLINK_IRQ_ARRIVAL | MLINK_IRQ_LINK)
#define NET_IN_ERRORS \
	(MLINK_IRQ_ERROR(MLINK_NET_IN_0) | MLINK_IRQ_ERROR(MLINK_NET_IN_1))

struct card *cards;

static const char *processor_error_text(enum MlinkProcessorError error)
{
	switch (error) {
	case MLINK_PERROR_LAUNCH_BUSY:
		return "processor error: launched while busy";
	case MLINK_PERROR_CONFIG_BUSY:
		return "processor error: configured while busy";
	case MLINK_PERROR_NO_UNIT:
		return "processor error: no net-out may serve it";
	case MLINK_PERROR_QUEUE_FULL:
		return "processor error: the queue was full";
	case MLINK_PERROR_DMA:
		return "processor error: DMA failed";
	default:
		return "processor error";
	}
}

static unsigned int next_slot(unsigned int slot)
{
	return (slot + 1) % MLINK_QUEUE_SLOTS;
}

static void refill(struct card *card, unsigned int index)
{
	struct net_in *in = &card->net_ins[index];

	for (; next_slot(in->tail) != in->next; in->tail = next_slot(in->tail))
		mlink_queue_buffer(card->dev, index,
				   (uintptr_t)in->buffers[in->tail]);
}

static void deliver(struct card *card, const MlinkInvocation *invocation)
{
	uint32_t word = invocation->operation;
	uint32_t bytes = BP_GET(MLINK_OPERATION_LEN, word) * MLINK_DWORD;
	unsigned int node = BP_GET(MLINK_OPERATION_DST, word);

	card->received += bytes;
	if (bytes <= INVOCATION_BYTES &&
	    BP_GET(MLINK_HANDLER_PA3, invocation->handler) == PA3 &&
	    (service_invoke(card, node,
			    BP_GET(MLINK_HANDLER_ADDRESS, invocation->handler),
			    invocation + 1, bytes) ||
	     active_message_run(invocation->handler, node, invocation + 1,
				bytes)))
		card->served++;
	else
		card->ignored++;
}

static void receive(struct card *card, unsigned int index)
{
	enum MlinkUnit unit = MLINK_NET_IN_0 + index;
	struct net_in *in = &card->net_ins[index];
	uint32_t pointers = mlink_unit_read(card->dev, unit, MLINK_QUEUE_PTRS);
	enum MlinkProcessorError error = mlink_clear_error(card->dev, unit);

	if (error)
		log_line("%s: net-in %u: %s", card->name, index,
			 processor_error_text(error));

	while (in->next != BP_GET(MLINK_QUEUE_HEAD, pointers)) {
		deliver(card, in->buffers[in->next]);
		in->next = next_slot(in->next);
	}
	refill(card, index);
}

void card_reply(struct card *card, unsigned int node, struct reply reply)
{
	card->owed[node] = reply;
	card->is_owed[node / 64] |= BP_BIT64(node % 64);
}

static bool owes_reply(const struct card *card)
{
	for (size_t i = 0; i < ARRAY_SIZE(card->is_owed); i++) {
		if (card->is_owed[i])
			return true;
	}
	return false;
}

static bool needs_net_outs(const struct card *card)
{
	return card->link_changed || card->letter || owes_reply(card);
}

static void join_networks(struct card *card)
{
	card->link_changed = false;
	mlink_join_networks(card->dev, card->networks, NETWORK_TRIALS,
			    NETWORK_BACKOFF_US);
}

static uint32_t route_of(const struct card *card)
{
	return card->route | metro_route(mlink_joined(card->networks));
}

static void end_letter(struct card *card, uint32_t state)
{
	struct letter *letter = card->letter;
	const char *failure = NULL;

	if (!letter)
		return;
	if (state & MLINK_STATE_PERROR)
		failure = processor_error_text(
			mlink_clear_error(card->dev, MLINK_NET_OUT_BOTH));
	else if (state & MLINK_STATE_ABORTED)
		failure = "aborted";
	else if (!(state & MLINK_STATE_SUCCESS))
		failure =
			mlink_problem_name(BP_GET(MLINK_STATE_PROBLEM, state));
	card->letter = NULL;
	letter->done(letter, failure);
}

/* If the net-outs are idle, readies them for a launch. */
static bool make_ready(struct card *card, uint32_t state)
{
	if (!(state & MLINK_STATE_WAIT))
		return false;
	end_letter(card, state);
	join_networks(card);
	return true;
}

static bool is_free(struct card *card)
{
	return !card->sending &&
	       make_ready(card, mlink_unit_read(card->dev, MLINK_NET_OUT_BOTH,
						MLINK_STATE));
}

static void launch_invocation(struct card *card, unsigned int node,
			      enum handler handler, const void *data,
			      uint32_t bytes)
{
	card->sent += bytes;
	mlink_clear_error(card->dev, MLINK_NET_OUT_BOTH);
	mlink_launch(card->dev, &(struct mlink_operation){
					.op = MLINK_OP_INVOKE,
					.node = node,
					.address = handler,
					.bytes = bytes,
					.buffer = (uintptr_t)data,
					.route = route_of(card),
				});
}

bool card_post(struct card *card, struct letter *letter)
{
	if (needs_net_outs(card) || !is_free(card))
		return false;
	card->letter = letter;
	launch_invocation(card, letter->node, HANDLER_LEDGER, letter->data,
			  letter->bytes);
	return true;
}

/* Does not wait for the end, so that a dead requester holds nothing up. */
static void launch_reply(struct card *card)
{
	unsigned int node = card->last_answered;

	if (!needs_net_outs(card) || !is_free(card) || !owes_reply(card))
		return;

	do {
		node = (node + 1) % MLINK_NODES;
	} while (!(card->is_owed[node / 64] & BP_BIT64(node % 64)));
	card->is_owed[node / 64] &= ~BP_BIT64(node % 64);
	card->last_answered = node;

	card->outgoing = card->owed[node];
	launch_invocation(card, node, HANDLER_REPLY, &card->outgoing,
			  sizeof(card->outgoing));
}

static void serve(struct task *task)
{
	struct card *card = container_of(task, struct card, task);

	for (unsigned int index = 0; index < MLINK_LINKS; index++)
		receive(card, index);
	launch_reply(card);
}

static void card_interrupt(void *context)
{
	struct card *card = context;
	uint32_t causes = bp_read32(card->dev, MLINK_IRQ_STATUS);

	bp_write32(card->dev, MLINK_IRQ_STATUS, causes & EVENTS);
	if (causes & MLINK_IRQ_LINK)
		card->link_changed = true;
	if (causes & (MLINK_IRQ_ARRIVAL | NET_IN_ERRORS) ||
	    needs_net_outs(card))
		task_wake(&card->task);
}

bool card_take(struct card *card)
{
	/* A run of commands must not keep other nodes waiting. */
	launch_reply(card);

	card->sending = true;
	if (make_ready(card, mlink_wait_done(card->dev, OPERATION_TIMEOUT)))
		return true;
	card_release(card);
	return false;
}

void card_release(struct card *card)
{
	card->sending = false;
	if (needs_net_outs(card))
		task_wake(&card->task);
}

bool card_scan_field(struct card *card, unsigned int units, uint64_t field,
		     uint64_t value)
{
	for (unsigned int unit = 0; unit < units; unit++) {
		uint64_t config = mlink_scan_read(card->dev, unit);

		if (!mlink_scan_load(card->dev, unit,
				     BP_SET(field, config, value)))
			return false;
	}
	return true;
}

bool card_defers(const struct card *card, struct task *task)
{
	if (card->sending)
		task->due = bp_now_us() + BP_MILLISECOND;
	return card->sending;
}

static void tally(struct card *card, const struct mlink_operation *op)
{
	bool success = card->state & MLINK_STATE_SUCCESS;
	uint64_t failures = BP_GET(MLINK_STATE_ATTEMPTS, card->state) - success;

	if (op->op == MLINK_OP_READ) {
		card->received += success * op->bytes;
		card->most_reread += failures * op->bytes;
	} else {
		card->sent += success * op->bytes;
		card->most_resent += failures * op->bytes;
	}
}

static const char *failure_text(struct card *card)
{
	unsigned int attempts = BP_GET(MLINK_STATE_ATTEMPTS, card->state);
	static char text[64];

	if (card->state & MLINK_STATE_PERROR)
		return processor_error_text(
			mlink_clear_error(card->dev, MLINK_NET_OUT_BOTH));
	if (!(card->state & MLINK_STATE_WAIT)) {
		mlink_abort(card->dev);
		mlink_wait_done(card->dev, ABORT_TIMEOUT);
		return "it did not end, and was aborted";
	}
	snprintf(text, sizeof(text), "%s, after %u attempt%s",
		 mlink_problem_name(BP_GET(MLINK_STATE_PROBLEM, card->state)),
		 attempts, attempts == 1 ? "" : "s");
	return text;
}

const char *card_operate(struct card *card, struct mlink_operation op)
{
	const uint32_t done = MLINK_STATE_WAIT | MLINK_STATE_SUCCESS;

	op.buffer = op.buffer ?: (uintptr_t)card->local;
	op.route = route_of(card);
	mlink_launch(card->dev, &op);
	card->stored_attempts = MAX_TRIALS;
	card->state = mlink_get_status_when_done(
		card->dev, OPERATION_TIMEOUT, card->stored_status,
		card->attempts, &card->stored_attempts);
	tally(card, &op);
	if ((card->state & (done | MLINK_STATE_PERROR)) != done)
		return failure_text(card);
	return NULL;
}

const char *card_try(struct card *card, struct mlink_operation op)
{
	const char *failure;

	card->stored_attempts = 0;
	card->state = 0;
	if (!card_take(card))
		return "the net-outs are busy";
	failure = card_operate(card, op);
	card_release(card);
	return failure;
}

bool card_run(struct card *card, struct mlink_operation op)
{
	static const char *const names[] = {
		[MLINK_OP_NOOP] = "noop to",
		[MLINK_OP_RESET] = "reset of",
		[MLINK_OP_READ] = "read from",
		[MLINK_OP_WRITE] = "write to",
		[MLINK_OP_INVOKE] = "invocation on",
	};
	const char *failure = card_try(card, op);

	if (failure)
		print_error("%s: %s %s failed: %s", card->name,
			    names[MIN(op.op, MLINK_OP_INVOKE)],
			    node_label(op.node).text, failure);
	return !failure;
}

static void start_net_in(struct card *card, unsigned int index)
{
	struct net_in *in = &card->net_ins[index];
	uint8_t *memory = allocate_pages(MLINK_QUEUE_SLOTS * BUFFER_BYTES);

	for (unsigned int slot = 0; slot < MLINK_QUEUE_SLOTS; slot++)
		in->buffers[slot] = memory + slot * BUFFER_BYTES;
	mlink_unit_write(card->dev, MLINK_NET_IN_0 + index, MLINK_BUFFER_SIZE,
			 BUFFER_BYTES);
	refill(card, index);
}

static bool start_card(struct card *card)
{
	struct bp_device *dev = card->dev;

	if (!mlink_scan_load_all(
		    dev, MLINK_SCAN_ENABLE | BP_PUT(MLINK_SCAN_PA3, PA3) |
				 BP_PUT(MLINK_SCAN_TRIALS, TRIALS) |
				 BP_PUT(MLINK_SCAN_BACKOFF, BACKOFF_US)))
		return false;

	join_networks(card);
	task_add(&card->task, serve);
	health_connect(dev, card_interrupt, card);
	bp_write32(dev, MLINK_IRQ_ENABLE, EVENTS | NET_IN_ERRORS);
	mlink_set_offload(dev, MLINK_OFFLOAD_FAIL_STATUS,
			  (uintptr_t)card->stored_status);
	mlink_set_window(dev, WINDOW_DATA, (uintptr_t)card->window,
			 WINDOW_BYTES, MLINK_ACCESS_READ | MLINK_ACCESS_WRITE);
	card_open_transport(card);
	survey_open(card);
	program_allow(card, true);

	/* Last, so that a node which is answered finds everything open. */
	for (unsigned int index = 0; index < MLINK_LINKS; index++)
		start_net_in(card, index);
	return true;
}

static struct card *new_card(struct bp_device *dev)
{
	struct card *card = allocate(sizeof(*card));

	card->dev = dev;
	card->name = dev->name;
	card->node = BP_GET(MLINK_BOARD_NODE, bp_read32(dev, MLINK_BOARD));
	card->route = MLINK_ROUTE_RANDOM;
	card->reset_record = bp_read32(dev, MLINK_RESET_RECORD);
	card->window = allocate_pages(WINDOW_BYTES);
	card->local = allocate_pages(MLINK_MAX_BYTES);
	card->stored_status = allocate_pages(MLINK_STATUS_BYTES(MAX_TRIALS));
	card->attempts = allocate_pages(MAX_TRIALS * sizeof(*card->attempts));
	card->owed = allocate_pages(MLINK_NODES * sizeof(*card->owed));
	return card;
}

static void log_card(const struct card *card)
{
	unsigned int resets = BP_GET(MLINK_RESET_COUNT, card->reset_record);
	unsigned int source = BP_GET(MLINK_RESET_SOURCE, card->reset_record);

	if (resets)
		log_line("%s: MLINK node %u; remote resets: %u, the last by %s",
			 card->name, card->node, resets,
			 node_label(source).text);
	else
		log_line("%s: MLINK node %u", card->name, card->node);
}

void cards_init(void)
{
	struct card **last = &cards;

	for (struct bp_device *dev = pci_devices; dev; dev = dev->next) {
		struct card *card;

		if (!pci_is(dev, BP_PCI_MLINK))
			continue;
		card = new_card(dev);
		if (!start_card(card)) {
			log_line("%s: the test-access port does not work",
				 card->name);
			continue;
		}
		log_card(card);
		*last = card;
		last = &card->next;
	}
}
