/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The processor's errors: what a unit does when its driver is wrong. */
#include "qemu/osdep.h"
#include "hw/backplane/mlink/registers.h"

static bool is_busy(const Mlink *s, unsigned unit)
{
    if (is_net_in(unit)) {
        return mlink_net_in_is_busy(&s->net_ins[unit - MLINK_NET_IN_0]);
    }
    return mlink_is_sending(s);
}

void mlink_abort_unit(Mlink *s, unsigned unit)
{
    if (is_net_in(unit)) {
        mlink_net_in_abort(s, unit - MLINK_NET_IN_0);
    } else {
        mlink_net_out_abort(s);
    }
}

/* The first error stays: later ones are usually its consequences. */
static void record_error(MlinkUnitState *unit, enum MlinkProcessorError cause)
{
    if (!(unit->configuration & MLINK_CONFIGURATION_CLEAR_PERROR)) {
        unit->perror = unit->perror ?: cause;
    }
}

void mlink_processor_error(Mlink *s, unsigned unit,
                           enum MlinkProcessorError cause, unsigned offset,
                           const char *rule, ...)
{
    g_autofree char *text = NULL;
    va_list args;

    va_start(args, rule);
    text = g_strdup_vprintf(rule, args);
    va_end(args);
    if (cause != MLINK_PERROR_DMA || !device_dma_was_failed(&s->parent_obj)) {
        guest_error(DEVICE(s), mlink_register_name(DEVICE(s), offset).text,
                    "%s", text);
    }
    pmon_count(&s->pmon, PMON_EVENT_ERRORS, PMON_MLINK_ERROR_PROCESSOR, 1);

    mlink_abort_unit(s, unit);
    if (is_net_in(unit)) {
        record_error(&s->units[unit], cause);
    } else {
        record_error(&s->units[MLINK_NET_OUT_0], cause);
        record_error(&s->units[MLINK_NET_OUT_1], cause);
    }
}

void mlink_check_idle(Mlink *s, unsigned unit, unsigned offset, bool changes)
{
    if (changes && is_busy(s, unit)) {
        mlink_processor_error(s, unit, MLINK_PERROR_CONFIG_BUSY, offset,
                              "changed while an operation is in progress, "
                              "which is aborted");
    }
}

void mlink_load_scan(Mlink *s, unsigned unit, uint64_t value)
{
    value &= MLINK_SCAN_DEFINED;
    mlink_check_idle(s, unit, MLINK_TAP, value != s->units[unit].scan);
    s->units[unit].scan = value;
    s->units[unit].complaints = 0;
}
