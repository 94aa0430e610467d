/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef INIT_H
#define INIT_H

#include <poll.h>
#include <sys/types.h>

#include "backplane/agent.h"

/* role.c */

/* Returns the node's role as a device tree, or NULL if QEMU has none. */
void *role_load(void);

/* network.c */

/* Names the nodes, and returns a socket on which links are announced. */
int network_start(const void *role);
void network_handle_events(int events);

/* init.c */

/* For commands alone: whoever stays in /share keeps it from being unmounted. */
void enter_work_folder(void);

/* agent.c */

/* Returns if the machine has no port for the agent. */
void agent_serve(void);
void agent_send(uint32_t type, uint32_t channel, uint32_t value,
		const void *data, size_t length);

/* command.c */

/* Input, output and errors. */
#define COMMAND_STREAMS 3

void command_handle(const AgentMessage *message);
void command_close_all(void);
void command_reap(void);
/* Returns how many entries it filled: at most COMMAND_STREAMS a channel. */
size_t command_watch(struct pollfd *watched);
void command_move_data(const struct pollfd *watched, size_t count);

#endif
