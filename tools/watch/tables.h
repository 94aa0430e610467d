/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A running cluster as `status` shows it to a person. */
#ifndef TOOLS_TABLES_H
#define TOOLS_TABLES_H

#include "watch/traffic.h"

/* JSON is from describe_cluster(). */
char *status_tables(const Traffic *traffic, JsonObject *json);

#endif
