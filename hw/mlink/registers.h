/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the registers share with their names and the processor's errors. */
#ifndef HW_BACKPLANE_MLINK_REGISTERS_H
#define HW_BACKPLANE_MLINK_REGISTERS_H

#include "hw/backplane/mlink/internal.h"

static inline bool is_net_in(unsigned unit)
{
    return unit == MLINK_NET_IN_0 || unit == MLINK_NET_IN_1;
}

static inline bool is_unit(hwaddr offset)
{
    return offset >= MLINK_UNIT(0) &&
           offset < MLINK_UNIT(MLINK_NET_OUT_BOTH + 1);
}

static inline unsigned unit_at(hwaddr offset)
{
    return (offset - MLINK_UNIT(0)) / MLINK_UNIT_SIZE;
}

static inline bool is_window(hwaddr offset)
{
    return offset >= MLINK_WINDOW(0) && offset < MLINK_WINDOW(MLINK_WINDOWS);
}

static inline unsigned window_at(hwaddr offset)
{
    return (offset - MLINK_WINDOW(0)) / MLINK_WINDOW_STRIDE;
}

/* names.c */
RegisterName mlink_register_name(DeviceState *dev, hwaddr offset);

/* errors.c */
void mlink_abort_unit(Mlink *s, unsigned unit);
/* Call before a setting of UNIT, at OFFSET in the BAR, gets a new value. */
void mlink_check_idle(Mlink *s, unsigned unit, unsigned offset, bool changes);

#endif
