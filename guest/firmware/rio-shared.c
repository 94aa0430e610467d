// SPDX-License-Identifier: GPL-2.0-or-later
/* Commands on the globally shared memory. */
#include <string.h>

#include "backplane/random.h"
#include "pci.h"
#include "rio.h"
#include "role.h"

#define PART_BYTES (64 * KIB)
#define GRANULE 64

/* `rio churn` has the second half of each part. */
#define CHURN_OFFSET (PART_BYTES / 2)
/* The last two share cache lines with the first two, and so cast them out. */
#define CHURN_GRANULES 4
#define CACHE_BYTES (256 * GRANULE)

struct rio_sharing {
	uint64_t *home;
	uint8_t nodes[MAX_MEMBERS];
	unsigned int count, self;
	uint32_t churned; /* this node's latest value */
};

static enum status share(const struct arguments *args)
{
	struct rio_sharing *sharing;
	unsigned int small = false;
	uint8_t nodes[MAX_MEMBERS];
	unsigned int count;
	uint64_t members;
	struct rio *rio;
	enum status status = parse_rio_view(args, &rio);

	if (status)
		return status;
	if (!parse_members(args, "--nodes", &rio->transport, &members) ||
	    !parse_choice(option(args, "--granule"), "--granule", "64|32",
			  &small))
		return STATUS_USAGE;
	count = members_list(members, nodes);
	if (count > SREP_SHARED_MEMBERS ||
	    !is_member(rio->transport.node, members)) {
		print_error(
			"the nodes must include this one, and be at most %u",
			SREP_SHARED_MEMBERS);
		return STATUS_USAGE;
	}
	for_each_member(node, members) {
		if (rio->ids[node] == SRIO_NO_ID) {
			print_error("%s is not in the fabric",
				    node_label(node).text);
			return STATUS_FAILED;
		}
	}

	if (!rio->sharing) {
		rio->sharing = allocate(sizeof(*sharing));
		rio->sharing->home = allocate_pages(PART_BYTES);
	}
	sharing = rio->sharing;
	sharing->count = members_list(members, sharing->nodes);
	sharing->churned = 0;
	bp_write32(rio->dev, SREP_SHARED_CONTROL, 0);
	memset(sharing->home, 0, PART_BYTES);
	bp_write_address(rio->dev, SREP_SHARED_HOME, (uintptr_t)sharing->home);
	bp_write32(rio->dev, SREP_SHARED_SIZE, PART_BYTES);
	for (unsigned int i = 0; i < count; i++) {
		bp_write32(rio->dev, SREP_SHARED_MEMBER(i), rio->ids[nodes[i]]);
		if (nodes[i] == rio->transport.node)
			sharing->self = i;
	}
	bp_write32(rio->dev, SREP_SHARED_STATUS, 0);
	bp_write32(rio->dev, SREP_SHARED_CONTROL,
		   SREP_SHARED_ENABLE |
			   BP_PUT(SREP_SHARED_TT, rio->fabric->tt) |
			   BP_PUT(SREP_SHARED_SMALL, small) |
			   BP_PUT(SREP_SHARED_SELF, sharing->self) |
			   BP_PUT(SREP_SHARED_LAST, count - 1));
	return STATUS_OK;
}

static struct rio *parse_sharer(const struct arguments *args)
{
	struct rio *rio = parse_rio(args);

	if (!rio || rio->sharing)
		return rio;
	print_error("this node has not run 'rio share'");
	return NULL;
}

static uintptr_t part_of(const struct rio *rio, unsigned int member)
{
	return rio->dev->bars[SREP_SHARED_BAR].base + member * SREP_SHARED_PART;
}

/* OFFSET in the part of the node that the first word names, or 0. */
static uintptr_t parse_place(const struct rio *rio,
			     const struct arguments *args, uint64_t offset)
{
	unsigned int node;

	if (!parse_node(args->words[0], &node))
		return 0;
	if (offset >= PART_BYTES) {
		print_error("a node's part ends at 0x%lx", PART_BYTES);
		return 0;
	}
	for (unsigned int i = 0; i < rio->sharing->count; i++) {
		if (rio->sharing->nodes[i] == node)
			return part_of(rio, i) + offset;
	}
	print_error("%s has no part in the shared memory", args->words[0]);
	return 0;
}

/* Whether every access so far has taken effect. */
static bool is_sound(struct rio *rio)
{
	uint32_t status = bp_read32(rio->dev, SREP_SHARED_STATUS);

	if (status) {
		print_error("%s: shared memory: %s", rio->name,
			    srep_status_name(status));
		bp_write32(rio->dev, SREP_SHARED_STATUS, 0);
	}
	return !status;
}

static bool may_go_on(struct rio *rio, uint64_t deadline)
{
	idle_poll();
	if (bp_now_us() <= deadline)
		return is_sound(rio) && !console_interrupted();
	print_error("%s: ran out of time", rio->name);
	return false;
}

static enum status access(const struct arguments *args)
{
	struct rio *rio = parse_sharer(args);
	uint64_t offset, value = 0, expected = 0;
	unsigned int size;
	uintptr_t place;

	if (!rio ||
	    !parse_number(args->words[1], "OFFSET", 0, PART_BYTES - 1,
			  &offset) ||
	    !parse_access_size(args, "1|2|4|8", offset, &size) ||
	    !parse_number(args->words[2], "VALUE", 0, MAX_OF_SIZE(size),
			  &value) ||
	    !parse_number(option(args, "--expect"), "--expect", 0,
			  MAX_OF_SIZE(size), &expected) ||
	    !(place = parse_place(rio, args, offset)))
		return STATUS_USAGE;
	if (args->words[2]) {
		mmio_write(place, size, value);
		return status_of(is_sound(rio));
	}
	value = mmio_read(place, size);
	return is_sound(rio) ? rio_print_value(args, value, expected)
			     : STATUS_FAILED;
}

enum status rio_add_shared(const struct arguments *args, uint64_t offset,
			   uint64_t count)
{
	struct rio *rio = parse_sharer(args);
	uint64_t deadline, tries = 0;
	uintptr_t place;

	if (!rio || !parse_deadline(args, &deadline) ||
	    !(place = parse_place(rio, args, offset)))
		return STATUS_USAGE;
	place += SREP_SHARED_RESERVED;
	for (uint64_t added = 0; added < count; tries++) {
		mmio_write(place, 4, mmio_read(place, 4) + 1);
		added += bp_read32(rio->dev, SREP_SHARED_STORED);
		if (!may_go_on(rio, deadline))
			return STATUS_FAILED;
	}
	print("added %lu by %lu conditional stores\n", count, tries);
	return STATUS_OK;
}

/* Every member has a word in each granule, and the homes take turns. */
static uintptr_t churn_word(const struct rio *rio, unsigned int granule,
			    unsigned int member)
{
	return part_of(rio, granule % rio->sharing->count) + CHURN_OFFSET +
	       granule % 2 * GRANULE + granule / 2 * CACHE_BYTES +
	       member * sizeof(uint32_t);
}

/*
 * A member writes 1, 2, 3... to its words in turn. So whoever has seen its Nth
 * write knows the least that each of its words can hold from then on.
 */
static bool check_word(const struct rio *rio, unsigned int granule,
		       unsigned int member, uint32_t *seen)
{
	uint32_t value = mmio_read(churn_word(rio, granule, member), 4);
	bool is_own = member == rio->sharing->self;

	if ((!value || value % CHURN_GRANULES == granule) &&
	    (*seen < (granule ?: CHURN_GRANULES) ||
	     (value && value + CHURN_GRANULES > *seen)) &&
	    (!is_own || value <= *seen)) {
		*seen = MAX(*seen, value);
		return true;
	}
	print_error("read %u in granule %u from %s, after its write of %u",
		    value, granule,
		    node_label(rio->sharing->nodes[member]).text, *seen);
	return false;
}

static enum status churn(const struct arguments *args)
{
	uint64_t count, random = role.seed, deadline, fresh = 0;
	uint32_t seen[SREP_SHARED_MEMBERS] = {};
	struct rio *rio = parse_sharer(args);
	struct rio_sharing *sharing;

	if (!rio || !parse_deadline(args, &deadline) ||
	    !parse_number(args->words[0], "ACCESSES", 1, UINT32_MAX, &count) ||
	    !parse_number(option(args, "--seed"), "--seed", 0, UINT64_MAX,
			  &random))
		return STATUS_USAGE;
	sharing = rio->sharing;
	random = bp_random(&random) + sharing->self;
	seen[sharing->self] = sharing->churned;

	for (uint64_t left = count; left; left--) {
		unsigned int member = bp_random(&random) % sharing->count;
		uint32_t before = seen[member];

		if (bp_random(&random) % 2) {
			seen[sharing->self] = ++sharing->churned;
			mmio_write(churn_word(rio,
					      sharing->churned % CHURN_GRANULES,
					      sharing->self),
				   4, sharing->churned);
		} else if (check_word(rio, bp_random(&random) % CHURN_GRANULES,
				      member, &seen[member])) {
			fresh += seen[member] != before;
		} else {
			is_sound(rio);
			return STATUS_FAILED;
		}
		if (!may_go_on(rio, deadline))
			return STATUS_FAILED;
	}
	print("%lu accesses, none stale; %lu saw another's new write\n", count,
	      fresh);
	return STATUS_OK;
}

const struct command rio_shared_commands[] = {
	{ "rio share", "[--nodes LIST] [--granule 32|64]" RIO_WAIT,
	  "join a coherent memory, with a part of zeros", share },
	{ "rio load", "NODE OFFSET [--size 1|2|4|8] [--expect N]" CARD,
	  "load from a node's part of that", access },
	{ "rio store", "NODE OFFSET VALUE [--size 1|2|4|8]" CARD,
	  "store to a node's part of that", access },
	{ "rio churn", "ACCESSES [--seed N]" RIO_WAIT,
	  "load and store at random beside the others, and check each load",
	  churn },
	{},
};
