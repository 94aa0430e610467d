/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A command line. The client parses it, to refuse what is wrong, and sends it
 * as it is to the cluster's supervisor, which parses it again and does the
 * work.
 */
#ifndef TOOLS_REQUEST_H
#define TOOLS_REQUEST_H

#include "topology/quantity.h"

enum {
    STATUS_USAGE = 2,
    /* These are as timeout(1) has them, clear of a guest command's own. */
    STATUS_TIMED_OUT = 124,
    STATUS_NOT_RUN = 125,
    STATUS_SIGNAL = 128,
};

typedef struct Cluster Cluster;
typedef struct Request Request;
typedef struct Session Session;

typedef struct Option {
    const char *name;
    char letter;
    const char *value; /* what help calls it; NULL for a flag */
    const char *help;
} Option;

typedef struct Command {
    const char *name;     /* one word or two */
    const char *operands; /* such as "NODE", "[NODE]" or "[NODE...]" */
    const char *tail;     /* what may follow "--" */
    const char *summary;
    const Option *options;
    bool takes_faults;   /* each fault of a cable is an option too */
    bool passes_signals; /* otherwise a signal just ends the client */
    int failure_status;  /* if not EXIT_FAILURE */
    /* The client's part, if it does more than client_forward(). */
    int (*call)(const Request *request);
    /* The supervisor's part, which runs as a task. */
    bool (*serve)(Cluster *cluster, Session *session, GError **error);
} Command;

struct Request {
    const Command *command;
    GStrv words; /* all but the program's name */
    GStrv operands;
    GStrv tail;
    GHashTable *options;
    char *help; /* if that is all that was asked for */
};

Request *request_parse(const char *const *words, GError **error);
void request_free(Request *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Request, request_free)

/* The commands whose names start with FIRST_WORD or, without one, all. */
GPtrArray *commands_named(const char *first_word);
/* The words that may follow it or, without one, that may come first. */
GPtrArray *command_words(const char *first_word);
char *command_synopsis(const Command *command);
/* Of Option, the common ones included. */
GArray *command_options(const Command *command);
/* The fixed words that it takes: "in" and "out" of "in|out|N"; each TYPE. */
GPtrArray *option_choices(const Option *option);
/* What its usage calls the first operand, such as "NODE"; "" if it has none. */
char *command_operand(const Command *command);

/* NULL if it was not given. A flag's value is empty. */
const char *request_option(const Request *request, const char *name);
/* Leaves VALUE alone if the option was not given. */
bool request_quantity(const Request *request, const char *name, Quantity kind,
                      double *value, GError **error);
/* The cluster that the user has named, if any. */
const char *request_cluster(const Request *request);
int request_failure_status(const Request *request);

#endif
