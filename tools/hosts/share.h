/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A cluster on several hosts has a supervisor on each, which runs that host's
 * share. Each calls all the others, follows their reports, and keeps a Node
 * with no process for every node of theirs.
 */
#ifndef TOOLS_SHARE_H
#define TOOLS_SHARE_H

#include "cluster/cluster.h"
#include "topology/hosts.h"

/* What a share has got through. One from `up` stays at READY. */
typedef enum Phase {
    PHASE_STARTED,
    PHASE_BOOTED,
    PHASE_READY,
    PHASE_UNDER_WAY,
    PHASE_COMMANDS,
    PHASE_STEPS,
    PHASE_PASSED,
} Phase;

typedef enum Contact {
    CONTACT_UNTRIED,
    CONTACT_MADE,
    CONTACT_ABSENT,    /* the host answers, but nothing listens */
    CONTACT_LOST,      /* the host does not answer */
    CONTACT_REFUSED,   /* what listens has not proved the key */
    CONTACT_DIFFERENT, /* it has, but has another topology */
} Contact;

struct Share {
    Cluster *cluster;
    const Host *host;

    /* As it last reported. */
    guint64 life; /* its supervisor's random number, or 0 */
    bool is_lasting;
    Phase phase;
    char *failure;
    guint64 refusals;
    char *last_refusal;

    /* The rest is only for another host's. */
    Contact contact;
    unsigned contacts; /* how often it has been made */
    char *problem;     /* why there is none */
    Channel line;      /* ours to it */
    GSList *questions;
    guint32 last_question;
    bool was_missed;        /* and the user has been told */
    bool was_called;        /* by it, since we last called */
    struct Visit *follower; /* its line to us */
    GSList *visits;         /* its commands and locks here */
};

/* share.c */
/* Listens, and tries each of the others once. With one host, does nothing. */
bool shares_open(Cluster *cluster, Session *session, bool is_lasting,
                 GError **error);
/* Checks as much, and keeps the cables from a cluster that may be running. */
bool shares_rehearse(Cluster *cluster, GError **error);
void shares_close(void);
/* These two tell the others. With one host, they do nothing. */
void share_advance(const Cluster *cluster, Phase phase);
void share_announce_failure(const Cluster *cluster, const GError *cause);
/* Fails once another host's part of this run has. */
bool check_shares(const Cluster *cluster, GError **error);

bool share_is_reachable(const Share *share);
bool share_check_reachable(const Share *share, GError **error);
/* "starting", "running", "up" and so on, or "unreachable". */
const char *share_state_name(const Share *share);

/* Brings the copies of the others' nodes up to date. PING tries each QEMU. */
void shares_refresh(const Cluster *cluster, bool ping);
/* As node_get(). */
JsonNode *share_get(const Node *node, const char *id, const char *property);

/* relay.c */
/* Runs a command of the launcher's there, with JOB's streams and limits. */
bool share_command(Share *share, const char *const *words, Job *job,
                   GError **error);
/* As node_run(). */
bool share_run(const Node *node, Job *job, GError **error);
/* Holds that host's `scanning` until LOCK is cleared, if it can be reached. */
void share_lock_scanning(Share *share, Channel *lock);

/* route.c */
/* Serves a command on each host that has something that it names. */
bool route_command(Cluster *cluster, Session *session, GError **error);

#endif
