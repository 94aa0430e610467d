/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Describing a device's saved state, and refusing one that is damaged. */
#ifndef HW_BACKPLANE_VMSTATE_H
#define HW_BACKPLANE_VMSTATE_H

#include "qemu/error-report.h"
#include "hw/backplane/common/registers.h"
#include "migration/vmstate.h"

/* Its version is 0, so QEMU would silently skip a field of version 1. */
#define DESCRIBE(variable, label, ...)                                         \
    static const VMStateField variable##_fields[] = { __VA_ARGS__,             \
                                                      VMSTATE_END_OF_LIST() }; \
    static const VMStateDescription variable = {                               \
        .name = label,                                                         \
        .fields = variable##_fields,                                           \
    }

/* The same for a subsection, which is saved if IS_NEEDED says so. */
#define DESCRIBE_OPTIONAL(variable, label, is_needed, ...)                     \
    static const VMStateField variable##_fields[] = { __VA_ARGS__,             \
                                                      VMSTATE_END_OF_LIST() }; \
    static const VMStateDescription variable = {                               \
        .name = label,                                                         \
        .needed = is_needed,                                                   \
        .fields = variable##_fields,                                           \
    }

#define SUBSECTIONS(...) \
    ((const VMStateDescription *const[]){ __VA_ARGS__, NULL })

/* A check gives the name of what is damaged, or NULL. Chain them with ?:. */
static inline const char *unless(bool sound, const char *what)
{
    return sound ? NULL : what;
}

/* What post_load returns, given the result of its checks. */
static inline int saved_state_verdict(const DeviceState *dev,
                                      const char *damage)
{
    if (damage) {
        error_report("%s: bad saved state: %s", device_label(dev), damage);
    }
    return damage ? -EINVAL : 0;
}

/* No time-out that is added to such a time can overflow. */
static inline bool is_saved_time(int64_t ns)
{
    return ns >= 0 && ns < INT64_MAX / 2;
}

#endif
