/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes a capture, to a file or to a session's output. */
#ifndef TOOLS_CAPTURE_FILE_H
#define TOOLS_CAPTURE_FILE_H

#include "backplane/capture.h"
#include "cluster/session.h"

typedef struct CaptureFile {
    char *path;       /* NULL for the session's output */
    Session *session; /* may be NULL if there is a path */
    int fd;
    guint64 limit; /* of packets, or 0 */
    guint64 captured, dropped;
    GArray *interfaces;
    GByteArray *unwritten;
} CaptureFile;

void capture_file_init(CaptureFile *file, const char *path, Session *session,
                       guint64 limit);
void capture_file_clear(CaptureFile *file);
/* Until now, an existing file is as it was. */
bool capture_file_open(CaptureFile *file, GError **error);

void capture_file_add_interface(CaptureFile *file, const char *name);
/* A session that reads too slowly loses the packet, and is told so. */
void capture_file_add(CaptureFile *file, CaptureRecord *record);
void capture_file_count_drops(CaptureFile *file, unsigned interface,
                              guint64 count);
void capture_file_add_totals(CaptureFile *file);
bool capture_file_is_full(const CaptureFile *file);

/* These keep an error that is set already. A file then takes no more. */
void capture_file_flush(CaptureFile *file, GError **error);
void capture_file_close(CaptureFile *file, GError **error);

#endif
