/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node of a running cluster: its QEMU, and the guest in it. */
#ifndef TOOLS_NODE_H
#define TOOLS_NODE_H

#include "base/process.h"
#include "guest/agent.h"
#include "guest/log.h"
#include "guest/monitor.h"
#include "qemu/qmp.h"

typedef enum NodeState {
    NODE_STOPPED,
    NODE_DEAD, /* its QEMU ended unasked */
    NODE_BOOTING,
    NODE_RUNNING,
    NODE_PAUSED,
    NODE_PANICKED,
    NODE_UNREACHABLE, /* its host is */
} NodeState;

typedef struct Share Share;

typedef struct Node {
    const char *name;
    const Topology *topology;
    Machine *machine;
    Log log;

    /* If another host runs it, it has no process here, and only these. */
    Share *share;
    struct {
        NodeState state;
        unsigned boots;
        bool silent;
    } reported;

    Process process;
    Qmp qmp;
    Channel serial;
    Channel messages;
    Monitor monitor;
    Agent agent;
    GSList *jobs;

    guint64 booted_at; /* in the log */
    unsigned resets;   /* of this machine, power-ons included */
    bool stopping;
    char *death;   /* how its QEMU ended, if unasked */
    bool released; /* this QEMU has executed */
    bool executing;
    bool changing;        /* a command is stopping or starting it */
    const Session *saver; /* which is saving or restoring it */
    bool restoring;       /* a new QEMU is to load saved state */
    bool debugged;
    unsigned freezes;      /* by other nodes' debuggers */
    char *module_sections; /* as last seen */
} Node;

Node *node_new(const Topology *topology, Machine *machine);
NodeState node_state(const Node *node);
const char *node_state_name(const Node *node);
/* Its QEMU has left a ping unanswered, and is asked for no property. */
bool node_is_silent(const Node *node);
/* It has a QEMU that answers, on whichever host. */
bool node_answers(const Node *node);
/* It has booted, whether or not it is running now. */
bool node_guest_is_ready(const Node *node);
/* How often the guest has come up. */
unsigned node_boots(const Node *node);

/* Starts QEMU; then waits until it has made the machine, which stays paused. */
bool node_launch(Node *node, int folder, GError **error);
bool node_await_machine(Node *node, GError **error);
/* For a QEMU that has loaded saved state, before it runs. */
void node_rejoin_guest(Node *node, MonitorActivity monitor);
/* Asks QEMU to end; then waits for that, and kills it if need be. */
void node_quit(Node *node);
void node_await_end(Node *node, gint64 deadline);

/* A QMP command with no arguments. */
bool node_tell(Node *node, const char *command, GError **error);
/* A property of the object with this id; NULL if QEMU cannot say. */
JsonNode *node_get(Node *node, const char *id, const char *property);
/* Takes in all that the node has said by now. */
void node_drain(Node *node);
/* The same, after finding out whose QEMU is silent. */
void nodes_ping(const GPtrArray *nodes);
/* These fail if one is dead or has panicked. */
bool node_check_alive(const Node *node, GError **error);
bool nodes_check_alive(const GPtrArray *nodes, GError **error);
/* Its firmware has no monitor, and has powered off to say that all is well. */
bool node_has_finished(const Node *node);

/* Succeeds if the job ran to its end, with whatever status. */
bool node_run(Node *node, Job *job, GError **error);

#endif
