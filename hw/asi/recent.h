/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a switch has seen lately. When it is full, it forgets the oldest. */
#ifndef HW_BACKPLANE_ASI_RECENT_H
#define HW_BACKPLANE_ASI_RECENT_H

#include "migration/vmstate.h"

typedef struct AsiRecent AsiRecent;

/* It loads into an empty one. */
extern const VMStateInfo asi_recent_info;

AsiRecent *asi_recent_new(int64_t lifetime_ns);
void asi_recent_clear(AsiRecent *recent);
bool asi_recent_is_empty(const AsiRecent *recent);

/* The value noted for KEY. If there is none, notes VALUE and returns -1. */
int asi_recent_note(AsiRecent *recent, uint64_t key, uint8_t value);

#endif
