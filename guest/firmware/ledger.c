// SPDX-License-Identifier: GPL-2.0-or-later
/* The sender of a ledger's entries, and the commands. */
#include "backplane/random.h"
#include "ledger.h"
#include "machine.h"
#include "monitor.h"
#include "role.h"
#include "seeded.h"
#include "traffic.h"

#define DEFAULT_RATE 20
#define DEFAULT_PATIENCE BP_SECOND
#define MAX_WORDS_OF_DATA \
	((LEDGER_MAX_BYTES - sizeof(struct ledger_entry)) / sizeof(uint64_t))

/* Another's use of the card ends with no notice. */
#define ROOM_PAUSE (20 * BP_MILLISECOND)
/* A node that is out of reach must leave the card to the others. */
#define FAILURE_PAUSE (100 * BP_MILLISECOND)

/* One entry at a time is on its way to a peer. */
struct peer {
	struct letter letter;
	struct transport *transport;
	struct ledger_entry *entry;
	uint64_t rate, patience;
	uint64_t due; /* to send; or, while it is busy, to recall */
	bool sending, is_prepared, busy;
	uint32_t sequence, last_done, done, failed;
	const char *failure; /* the latest */
	enum mishap mishap;
	bool loses;
};

static struct peer *peers[MAX_MEMBERS];
static unsigned int last_served;
static struct task task;
static uint64_t random;
static uint32_t run;

static void on_delivery(struct letter *letter, const char *failure)
{
	struct peer *peer = container_of(letter, struct peer, letter);

	peer->busy = false;
	peer->due = bp_now_us() +
		    bp_random(&random) % (2 * BP_SECOND / peer->rate + 1);
	if (failure) {
		peer->failed++;
		peer->failure = failure;
		peer->due += FAILURE_PAUSE;
	} else {
		peer->done++;
		peer->last_done = peer->sequence;
	}
	task_wake(&task);
}

static void compose(struct peer *peer)
{
	struct ledger_entry *entry = peer->entry;
	uint32_t bytes =
		(1 + bp_random(&random) % MAX_WORDS_OF_DATA) * sizeof(uint64_t);

	*entry = (struct ledger_entry){
		.magic = LEDGER_MAGIC,
		.run = run,
		.from = peer->transport->node,
		.to = peer->letter.node,
		.sequence = ++peer->sequence,
		.last_done = peer->last_done,
		.done = peer->done,
		.bytes = sizeof(*entry) + bytes,
	};
	seeded_fill(entry->data, bytes, ledger_seed(entry));
	peer->letter.bytes = entry->bytes;
}

/* A duplicate is the previous entry, left as it is. */
static void prepare(struct peer *peer)
{
	if (peer->mishap != MISHAP_DUPLICATE)
		compose(peer);
	if (peer->mishap == MISHAP_CORRUPT)
		peer->entry->data[0] ^= 1;
	peer->loses = peer->mishap == MISHAP_LOSE;
	peer->mishap = MISHAP_NONE;
	peer->is_prepared = true;
}

static void send(struct peer *peer)
{
	struct transport *transport = peer->transport;

	if (!peer->is_prepared)
		prepare(peer);
	peer->busy = true;
	peer->due =
		transport->ops->recall ? bp_now_us() + peer->patience : NEVER;
	if (peer->loses) {
		on_delivery(&peer->letter, NULL);
	} else if (!transport->ops->post(transport, &peer->letter)) {
		peer->busy = false;
		peer->due = 0;
		return;
	}
	peer->is_prepared = false;
	last_served = peer->letter.node;
}

static void step(struct task *unused)
{
	unsigned int first = last_served + 1;
	uint64_t now = bp_now_us();

	for (unsigned int i = 0; i < MAX_MEMBERS; i++) {
		struct peer *peer = peers[(first + i) % MAX_MEMBERS];

		if (!peer || !(peer->sending || peer->busy))
			continue;
		if (peer->due <= now && peer->busy) {
			peer->due = NEVER;
			peer->transport->ops->recall(peer->transport);
		} else if (peer->due <= now) {
			send(peer);
		}
		task.due = MIN(task.due, peer->due ?: now + ROOM_PAUSE);
	}
}

static struct peer *peer_for(unsigned int node)
{
	struct ledger_entry *entry;

	if (!peers[node] && (entry = allocate_for_command(LEDGER_MAX_BYTES))) {
		peers[node] = allocate(sizeof(struct peer));
		peers[node]->entry = entry;
		peers[node]->letter = (struct letter){ .node = node,
						       .data = entry,
						       .done = on_delivery };
	}
	return peers[node];
}

static enum status start(const struct arguments *args)
{
	struct transport *transport = parse_transport(args);
	uint64_t nodes, rate = DEFAULT_RATE, patience = DEFAULT_PATIENCE;

	if (!transport || !parse_members(args, "--nodes", transport, &nodes) ||
	    !parse_number(option(args, "--rate"), "--rate", 1, BP_SECOND,
			  &rate) ||
	    !parse_duration(option(args, "--patience"), "--patience",
			    &patience))
		return STATUS_USAGE;
	if (transport->node >= MAX_MEMBERS) {
		print_error("only nodes 0 to %u can take part, not %u",
			    MAX_MEMBERS - 1, transport->node);
		return STATUS_FAILED;
	}
	if (!task.run) {
		task_add(&task, step);
		random = role.seed ^ bp_now_us() << 8 ^ transport->node;
		run = bp_random(&random) | 1;
	}

	for_each_member(node, nodes & ~BP_BIT64(transport->node)) {
		struct peer *peer = peer_for(node);

		if (!peer)
			return STATUS_FAILED;
		if (peer->busy && peer->transport != transport) {
			print_error("an entry is on its way to %s by %s",
				    node_label(node).text,
				    peer->transport->name);
			return STATUS_FAILED;
		}
		peer->transport = transport;
		peer->rate = rate;
		peer->patience = patience;
		peer->sending = true;
		task_wake(&task);
	}
	return STATUS_OK;
}

static enum status show(const struct arguments *args)
{
	for (unsigned int node = 0; node < MAX_MEMBERS; node++) {
		const struct peer *peer = peers[node];

		if (peer)
			print("to %s: run %x, %u done, %u failed%s%s\n",
			      node_label(node).text, run, peer->done,
			      peer->failed, peer->failed ? "; last: " : "",
			      peer->failure ?: "");
	}
	if (ledger_audit())
		return STATUS_OK;
	print_error("what has arrived is not what its senders were told");
	return STATUS_FAILED;
}

static enum status stop(const struct arguments *args)
{
	for (unsigned int node = 0; node < MAX_MEMBERS; node++) {
		if (peers[node])
			peers[node]->sending = false;
	}
	return show(args);
}

static enum status spoil(const struct arguments *args)
{
	unsigned int node, choice;

	if (!parse_node(args->words[0], &node) ||
	    !parse_choice(args->words[1], "the mishap",
			  "lose|duplicate|corrupt", &choice))
		return STATUS_USAGE;
	if (node >= MAX_MEMBERS || !peers[node] || !peers[node]->done) {
		print_error("no entry has gone to %s yet",
			    node_label(node).text);
		return STATUS_FAILED;
	}
	peers[node]->mishap = MISHAP_LOSE + choice;
	return STATUS_OK;
}

const struct command ledger_commands[] = {
	{ "ledger", "", "count the entries sent, and check those that came",
	  show },
	{ "ledger start", "[--nodes LIST] [--rate N] [--patience TIME]" CARD,
	  "send numbered entries in the background, whatever fails", start },
	{ "ledger stop", "", "send no more, and check those that came", stop },
	{ "ledger spoil", "NODE lose|duplicate|corrupt",
	  "do that to an entry, to show that the check notices", spoil },
	{},
};
