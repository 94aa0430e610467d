/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Verified traffic that has no leader, so it goes on whoever dies. Each entry
 * names the latest that its sender (ledger.c) was told is done, and so the
 * receiver (ledger-audit.c) can tell by itself that such a one never came.
 */
#ifndef FIRMWARE_LEDGER_H
#define FIRMWARE_LEDGER_H

#include "members.h"

#define LEDGER_MAGIC 0x7265676465ffULL

/* The least that the fabrics' messages can hold. */
#define LEDGER_MAX_BYTES 4096

struct ledger_entry {
	uint64_t magic;
	uint32_t run; /* tells the sender's boots apart */
	uint16_t from, to;
	uint32_t sequence;  /* from 1. One that fails is never sent again */
	uint32_t last_done; /* a sequence number, or 0 */
	uint32_t done;	    /* how many have been */
	uint32_t bytes;	    /* of the whole */
	uint64_t data[];    /* its seed depends on all of the above */
};

uint64_t ledger_seed(const struct ledger_entry *entry);

/* Returns false if DATA is no entry. */
bool ledger_receive(const struct transport *transport, const void *data,
		    uint32_t bytes);

/* Prints a line for each sender. Returns false if any shows a fault. */
bool ledger_audit(void);

#endif
