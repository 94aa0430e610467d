/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A running cluster as JSON, which docs/status.md documents. */
#ifndef TOOLS_DESCRIBE_H
#define TOOLS_DESCRIBE_H

#include "watch/waits.h"

JsonObject *describe_cluster(const Traffic *traffic);
/* Adds just the member `waits`. */
void describe_waits(JsonObject *json, const Traffic *traffic);
char *json_text(JsonObject *json, bool pretty);

#endif
