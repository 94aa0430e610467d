// SPDX-License-Identifier: GPL-2.0-or-later
/* The receiver of a ledger's entries. It needs no command to start. */
#include "backplane/random.h"
#include "console.h"
#include "ledger.h"
#include "machine.h"
#include "seeded.h"

/* Entries arrive out of order by less than this. */
#define HISTORY 256

struct record {
	uint32_t sequence;
	bool arrived;
	bool promised; /* a later entry says that it was done */
	bool overdue;  /* and that was known before the present audit */
};

struct account {
	uint32_t run, previous_run;
	/* What was done up to this one went to an earlier boot, or may have. */
	uint32_t opening;
	uint32_t least_done, most_done;
	uint64_t arrived, lost, duplicated;
	struct record records[HISTORY];
};

static struct account *accounts[MAX_MEMBERS];
/* Such an entry cannot be trusted to say who sent it. */
static uint64_t corrupted, misdelivered;

uint64_t ledger_seed(const struct ledger_entry *entry)
{
	const uint32_t fields[] = { entry->run,	      entry->from,
				    entry->to,	      entry->sequence,
				    entry->last_done, entry->done,
				    entry->bytes };
	uint64_t seed = 0;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		seed ^= fields[i];
		seed = bp_random(&seed);
	}
	return seed;
}

static void retire(struct account *account, struct record *record)
{
	account->lost += record->promised && !record->arrived;
	*record = (struct record){};
}

/* NULL if it is too old to tell. */
static struct record *record_of(struct account *account, uint32_t sequence)
{
	struct record *record = &account->records[sequence % HISTORY];

	if (record->sequence < sequence) {
		retire(account, record);
		record->sequence = sequence;
	}
	return record->sequence == sequence ? record : NULL;
}

static void open_run(struct account *account, const struct ledger_entry *first)
{
	for (unsigned int i = 0; i < HISTORY; i++)
		retire(account, &account->records[i]);
	account->previous_run = account->run;
	account->run = first->run;
	account->opening = first->last_done;
	account->least_done = first->done;
	account->most_done = first->done;
}

static void book(struct account *account, const struct ledger_entry *entry)
{
	struct record *record = record_of(account, entry->sequence);

	account->arrived++;
	account->least_done = MIN(account->least_done, entry->done);
	account->most_done = MAX(account->most_done, entry->done);
	if (record) {
		account->duplicated += record->arrived;
		record->arrived = true;
	}
	if (entry->last_done > account->opening &&
	    (record = record_of(account, entry->last_done)))
		record->promised = true;
}

static bool is_sound(const struct ledger_entry *entry, uint32_t bytes)
{
	return entry->bytes == bytes && entry->from < MAX_MEMBERS &&
	       !seeded_compare(entry->data, bytes - sizeof(*entry),
			       ledger_seed(entry));
}

bool ledger_receive(const struct transport *transport, const void *data,
		    uint32_t bytes)
{
	const struct ledger_entry *entry = data;
	struct account *account;

	if (bytes <= sizeof(*entry) || entry->magic != LEDGER_MAGIC)
		return false;
	if (!is_sound(entry, bytes)) {
		corrupted++;
		return true;
	}
	if (entry->to != transport->node) {
		misdelivered++;
		return true;
	}

	if (!accounts[entry->from])
		accounts[entry->from] = allocate(sizeof(*account));
	account = accounts[entry->from];
	/* What a dead sender had on its way can come late. */
	if (entry->run == account->previous_run)
		return true;
	if (entry->run != account->run)
		open_run(account, entry);
	book(account, entry);
	return true;
}

static void call_in_promises(struct account *account)
{
	for (unsigned int i = 0; i < HISTORY; i++)
		account->records[i].overdue = account->records[i].promised;
}

static bool print_account(unsigned int node, const struct account *account)
{
	uint64_t lost = account->lost;

	for (unsigned int i = 0; i < HISTORY; i++)
		lost += account->records[i].overdue &&
			!account->records[i].arrived;
	print("from %s: run %x, checked from %u to %u; ", node_label(node).text,
	      account->run, account->least_done, account->most_done);
	print("%lu arrived, %lu lost, %lu duplicated\n", account->arrived, lost,
	      account->duplicated);
	return !lost && !account->duplicated;
}

bool ledger_audit(void)
{
	bool sound = true;

	for (unsigned int node = 0; node < MAX_MEMBERS; node++) {
		if (accounts[node])
			call_in_promises(accounts[node]);
	}
	/* A promised entry may wait in MLINK's other queue. */
	idle_poll();
	for (unsigned int node = 0; node < MAX_MEMBERS; node++) {
		if (accounts[node])
			sound &= print_account(node, accounts[node]);
	}
	print("%lu corrupted, %lu for another node\n", corrupted, misdelivered);
	return sound && !corrupted && !misdelivered;
}
