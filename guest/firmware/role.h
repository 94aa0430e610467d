/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the launcher tells a node about itself and its cluster. */
#ifndef FIRMWARE_ROLE_H
#define FIRMWARE_ROLE_H

#include "platform.h"

extern struct role {
	const char *name;
	uint64_t seed;
} role;

void role_init(void);

/* These return NULL or false for what the role does not list. */
const char *role_device_name(unsigned int devfn);
const char *role_node_name(unsigned int number);
bool role_node_number(const char *name, uint32_t *number);
const void *role_device_property(unsigned int devfn, const char *name,
				 int *size);

/* Any fw_cfg file. It is read only if SIZE, which this sets, is within ROOM. */
bool role_read_file(const char *name, void *to, size_t room, size_t *size);

#endif
