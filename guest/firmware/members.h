/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The nodes that take part in something, as a bit for each node number. */
#ifndef FIRMWARE_MEMBERS_H
#define FIRMWARE_MEMBERS_H

#include "transport.h"

#define MAX_NODES 256 /* on any fabric */
#define MAX_MEMBERS 64

#define for_each_member(node, members)                          \
	for (unsigned int node = 0; node < MAX_MEMBERS; node++) \
		if (is_member(node, members))

static inline bool is_member(unsigned int node, uint64_t members)
{
	return node < MAX_MEMBERS && members & BP_BIT64(node);
}

/* Writes their numbers to LIST, in rising order, and returns how many. */
unsigned int members_list(uint64_t members, uint8_t list[MAX_MEMBERS]);

void members_shuffle(uint8_t *list, unsigned int count, uint64_t *random);

/* Every node that the role names; none, unless OWN is among them. */
uint64_t members_named(unsigned int own);

/* Reads an option such as "n0..n3,7". Without it, the answer is all nodes. */
bool parse_members(const struct arguments *args, const char *name,
		   struct transport *transport, uint64_t *members);

/* Reads a node's name or number. */
bool parse_node(const char *word, unsigned int *node);

/* Reads a list such as "0..3,7" into a bit for each of up to 64 items. */
typedef bool item_parser(const char *word, unsigned int *item);
bool parse_list(const char *word, const char *what, item_parser *parse_item,
		uint64_t *items);

/* The name from the role, or "node 7". */
struct node_label {
	char text[64];
};

struct node_label node_label(unsigned int node);

#endif
