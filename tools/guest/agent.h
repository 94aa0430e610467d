/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The host's end of a Linux guest's agent. */
#ifndef TOOLS_AGENT_H
#define TOOLS_AGENT_H

#include "guest/job.h"

/* It starts as all zeros. */
typedef struct Agent {
    Channel channel;
    struct AgentDecoder *decoder;
    bool ready;
    bool rejoining; /* so its next greeting is no boot */
    unsigned boots;
    guint32 boot;
    guint32 last_channel;
    GSList *calls;
} Agent;

/* Returns QEMU's end of the socket, or -1. */
int agent_open(Agent *agent);
/* The guest is starting again, so its commands are gone. */
void agent_reset(Agent *agent);
/* The guest was restored. This ends the commands that it had. */
void agent_rejoin(Agent *agent);
bool agent_run(Agent *agent, Job *job, GError **error);

#endif
