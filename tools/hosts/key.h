/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file with a cluster's key. */
#ifndef TOOLS_KEY_H
#define TOOLS_KEY_H

#include "base/util.h"

char *key_default_path(void);
/* It never replaces a file. PATH starts from FOLDER, as for openat(). */
bool key_create(int folder, const char *path, GError **error);
/* Refuses a file that another user could read or change. */
GHmac *key_load(const char *path, GError **error);

void random_bytes(void *bytes, size_t size);

#endif
