/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The devices and properties that a QEMU has, as it lists them itself. */
#ifndef TOOLS_CATALOGUE_H
#define TOOLS_CATALOGUE_H

#include "topology/topology.h"

/*
 * If QEMU, the program, lacks DEVICE's type or one of its properties, this says
 * so with the nearest word, and sets LINE. Otherwise it returns NULL.
 */
char *find_misspelling(const char *qemu, const Device *device, int *line);

#endif
