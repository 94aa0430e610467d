/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Bounds the images in the user's cache. */
#ifndef TOOLS_IMAGE_CACHE_H
#define TOOLS_IMAGE_CACHE_H

#include "topology/topology.h"

/*
 * Keeps the machine's image for as long as this process lives, and removes
 * those that have gone unused for longest.
 */
bool image_cache_hold(const Machine *machine, GError **error);

#endif
