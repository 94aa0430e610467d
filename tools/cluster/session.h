/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The supervisor's end of one command. */
#ifndef TOOLS_SESSION_H
#define TOOLS_SESSION_H

#include "base/channel.h"
#include "base/journal.h"
#include "cli/request.h"

typedef struct Input {
    GByteArray *bytes; /* whoever uses them removes them */
    bool ended;
} Input;

struct Session {
    Channel channel;
    GBytes *words;
    Request *request;
    Input input;
    bool awaits_input;
    bool is_visitor;      /* from another host's supervisor */
    Journal *transcript;  /* if set, it gets a copy of both streams */
    bool output_is_taken; /* by a report, so all else goes with the errors */
    bool must_finish;     /* it has begun what cannot be left half done */
    size_t dropped;
    int signal;
    int status;
};

/* Takes SOCKET. */
Session *session_new(int socket);
/* Sends the status, and waits until the client has all that was sent. */
void session_finish(Session *session);

/* Whether the user no longer wants the command done. */
bool session_abandoned(const Session *session);
/* Whether output should wait for the client to catch up. */
bool session_congested(const Session *session);
/* Asks for more input, once the last has been used. */
void session_want_input(Session *session);

/* DataFuncs, for the client's standard output and error. */
void session_output(void *session, const void *data, size_t size);
void session_errors(void *session, const void *data, size_t size);

void session_print(Session *session, const char *format, ...)
    G_GNUC_PRINTF(2, 3);
/* Like complain(). */
void session_complain(Session *session, const char *format, ...)
    G_GNUC_PRINTF(2, 3);

/* Passes text on a line at a time, as "[NODE] TEXT". */
typedef struct Prefixer {
    Session *session;
    DataFunc *sink;
    const char *node;
    GString *partial;
} Prefixer;

Prefixer prefixer_new(Session *session, DataFunc *sink, const char *node);
void prefixer_write(void *prefixer, const void *data, size_t size);
void prefixer_line(void *prefixer, const GString *line);
/* Both end an unfinished line. */
void prefixer_flush(Prefixer *prefixer);
void prefixer_clear(Prefixer *prefixer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Prefixer, prefixer_clear)

#endif
