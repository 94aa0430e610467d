/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Merges what the ends of some links send into one capture file. */
#ifndef TOOLS_CAPTURE_H
#define TOOLS_CAPTURE_H

#include "cluster/cluster.h"

typedef struct CaptureOrder {
    GPtrArray *ends;  /* one of each link: what it sends is outbound */
    const char *path; /* absolute; NULL for the session's output */
    Session *session; /* whose going ends it; NULL in the background */
    guint64 count;    /* of packets, or 0 */
    double seconds;   /* or 0 */
    bool one_way;     /* only what the ends send, for another host */
} CaptureOrder;

typedef struct Capture Capture;

/* Returns once every running end is being captured. */
Capture *capture_start(Cluster *cluster, const CaptureOrder *order,
                       GError **error);
Capture *capture_ref(Capture *capture);
void capture_unref(Capture *capture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Capture, capture_unref)

/* Those that nobody has awaited yet. With ENDS, only those of their links. */
GPtrArray *captures_of(const GPtrArray *ends);
void capture_stop(Capture *capture);
/* Waits until it has ended, and tells SESSION what it holds. */
bool capture_await(Capture *capture, Session *session, GError **error);

bool end_is_captured(const Cluster *cluster, const LinkEnd *end);

/* Lets running captures go on in a node's new QEMU. */
void captures_resume(Node *node);

#endif
