/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a run leaves behind, as its options ask: reports, and the logs. */
#ifndef TOOLS_EVIDENCE_H
#define TOOLS_EVIDENCE_H

#include "cluster/cluster.h"
#include "scenario/results.h"

/* Refuses at the start what could not be written at the end. */
bool check_destinations(const Request *request, GError **error);
bool wants_report(const Request *request);
bool reports_on_output(const Request *request);

/*
 * Paths start from FOLDER. A report that is for the standard output goes to
 * PRINT.
 */
bool write_reports(const Results *results, const Request *request,
                   const char *folder, DataFunc *print, void *opaque,
                   GError **error);

/* Returns the folder that they are in. */
char *keep_logs(Cluster *cluster, Session *session, GError **error);

#endif
