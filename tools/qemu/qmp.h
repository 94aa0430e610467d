/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A client of QEMU's machine protocol. Several tasks may call at once. */
#ifndef TOOLS_QMP_H
#define TOOLS_QMP_H

#include "base/channel.h"

#include <json-glib/json-glib.h>

typedef struct Qmp {
    void (*event)(void *opaque, const char *name);
    void *opaque;

    Channel channel;
    GString *line;
    gint64 last_id;
    GSList *calls;
    unsigned lines; /* heard */
    bool stuck;     /* it has said nothing since a call timed out */
    bool silent;    /* the same, since qmp_ping() */
} Qmp;

/* Returns QEMU's end of the socket, or -1. */
int qmp_open(Qmp *qmp);

/* Takes ARGUMENTS, which may be NULL. Returns NULL on failure. */
JsonNode *qmp_call(Qmp *qmp, const char *command, JsonObject *arguments,
                   GError **error);
/* The same, where the result is of no interest. */
bool qmp_do(Qmp *qmp, const char *command, JsonObject *arguments,
            GError **error);
/* Does not wait for an answer. */
void qmp_post(Qmp *qmp, const char *command);

/* Sets `silent` unless QEMU says something within so long. */
void qmp_ping(Qmp *qmp, double seconds);

/* Properties of the device with this id. The second takes VALUE. */
JsonNode *qmp_get(Qmp *qmp, const char *id, const char *property,
                  GError **error);
bool qmp_set(Qmp *qmp, const char *id, const char *property, JsonNode *value,
             GError **error);

#endif
