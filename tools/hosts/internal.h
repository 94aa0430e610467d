/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the supervisors of a cluster say to each other. */
#ifndef TOOLS_HOSTS_INTERNAL_H
#define TOOLS_HOSTS_INTERNAL_H

#include "backplane/admission.h"
#include "hosts/share.h"

/* Starts their links' names for admission, and changes with these messages. */
#define HOSTS_LINK_NAME "backplane hosts 2"

#define SECONDS_BETWEEN_REPORTS 0.25

/* Each body is a GVariant. */
enum {
    /* From the caller. */
    HOSTS_HELLO,
    HOSTS_GET,
    HOSTS_REFRESH,
    /* To the caller. */
    HOSTS_WELCOME,
    HOSTS_REPORT,
    HOSTS_NO_NEWS,
    HOSTS_ANSWER,
};

/* The topology's digest, the caller and its life, and a Purpose. */
#define HELLO_TYPE "(ssty)"
/* The listener's digest. If they differ, both hang up. */
#define WELCOME_TYPE "s"
/* A question starts with a number, which its answer repeats. */
#define GET_TYPE     "(u(uss))" /* a machine's index, an id and a property */
#define REFRESH_TYPE "(ub)"     /* whether to ping; a report comes first */
#define ANSWER_TYPE  "(ums)"    /* JSON */

typedef enum Purpose {
    PURPOSE_FOLLOW,
    PURPOSE_COMMAND, /* the socket becomes a session's */
    PURPOSE_LOCK,    /* NO_NEWS grants it, and hanging up returns it */
} Purpose;

/* line.c */
/* Takes a floating VALUE. */
void line_send(Channel *line, unsigned type, GVariant *value);
/* Bytes that do not fit TYPE give its default value. */
GVariant *line_parse(GBytes *body, const char *type);
/* The next message, or NULL if it is of another kind or late. */
GVariant *line_await(Channel *line, unsigned kind, const char *type,
                     gint64 deadline);

/* A proof of the key that is under way on a channel, which it then leaves. */
typedef struct Handshake {
    Channel channel;
    Admission admission;
    AdmissionVerdict verdict;
} Handshake;

/* Takes SOCKET. We are the caller, unless LISTENER is this host. */
void handshake_start(Handshake *handshake, const Cluster *cluster,
                     const Host *listener, int socket);
AdmissionVerdict handshake_await(Handshake *handshake);

/* Opens LINE to that host's supervisor, or says why not. */
Contact line_call(const Share *share, Purpose purpose, Channel *line,
                  GError **error);

/* door.c */
bool door_check_address(const Cluster *cluster, GError **error);
bool door_open(Cluster *cluster, GError **error);
void door_close(void);

/* visit.c */
/* Serves a caller that has proved the key, until it goes. */
void visit_serve(Cluster *cluster, Channel *line);
/* Tells every follower, without waiting for the next report. */
void visits_report(const Cluster *cluster);
/* Ends what a host that cannot be reached has under way here. */
void visits_end(const Share *share);

/* report.c */
GBytes *report_make(const Cluster *cluster);
/* Who has sent it, before any of it is believed. */
void report_peek(GBytes *report, guint64 *life, Phase *phase);
void report_take(Share *share, GBytes *report);
/* Nothing is known any longer of its nodes and ends. */
void report_forget(const Share *share);

/* share.c */
/* The supervisor with this LIFE has called to follow us. */
void share_note_call(Share *caller, guint64 life);
/* A caller has the key, but another topology. CALLER is NULL if ours lacks it.
 */
void share_note_difference(Cluster *cluster, Share *caller, const char *name);

#endif
