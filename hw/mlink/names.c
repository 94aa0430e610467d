/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The registers' names. */
#include "qemu/osdep.h"
#include "hw/backplane/mlink/registers.h"

#define NAME(reg) [MLINK_##reg / 4] = #reg
#define POINTER_NAME(reg) \
    NAME(reg), [(MLINK_##reg + MLINK_HIGH) / 4] = #reg "_HIGH"

RegisterName mlink_register_name(DeviceState *dev, hwaddr offset)
{
    static const char *const of_card[MLINK_UNIT_SIZE / 4] = {
        NAME(IRQ_STATUS),
        NAME(IRQ_ENABLE),
        NAME(BOARD),
        NAME(CONTROL),
        NAME(TAP),
        NAME(RESET_RECORD),
        [MLINK_NETWORK(0) / 4] = "NETWORK_0",
        [MLINK_NETWORK(1) / 4] = "NETWORK_1",
    };
    static const char *const of_unit[MLINK_UNIT_SIZE / 4] = {
        NAME(CONFIGURATION),
        NAME(STATE),
        NAME(OPERATION),
        NAME(OPERATION_STG),
        NAME(ROUTE),
        NAME(CYCLES),
        POINTER_NAME(IN_BUF),
        POINTER_NAME(OUT_BUF),
        POINTER_NAME(STATUS_PTR),
        NAME(REMOTE_ADDRESS),
        NAME(REMOTE_WINDOW),
        POINTER_NAME(NEXT_QUEUE_PTR),
        NAME(QUEUE_PTRS),
        NAME(BUFFER_SIZE),
    };
    static const char *const units[] = {
        "NET_OUT_0", "NET_OUT_1", "NET_IN_0", "NET_IN_1", "NET_OUT_BOTH",
    };
    static const char *const of_window[] = { "BASE", "BASE_HIGH", "SIZE",
                                             "ACCESS" };
    unsigned index = offset % MLINK_UNIT_SIZE / 4;

    if (offset < MLINK_UNIT(0) && of_card[index]) {
        return register_name("%s", of_card[index]);
    }
    if (is_unit(offset) && of_unit[index]) {
        return register_name("%s.%s", units[unit_at(offset)], of_unit[index]);
    }
    if (is_window(offset)) {
        return register_name("WINDOW_%u.%s", window_at(offset),
                             of_window[offset % MLINK_WINDOW_STRIDE / 4]);
    }
    return register_name("0x%03" HWADDR_PRIx, offset);
}
