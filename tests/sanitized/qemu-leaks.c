/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What QEMU itself leaks. A list of suppressions would miss these, since the
 * stack of an allocation ends in GLib, which keeps no frame pointers.
 */
#include "qemu/osdep.h"
#include <sanitizer/lsan_interface.h>
#include "hw/irq.h"

typeof(qemu_irq_intercept_in) __real_qemu_irq_intercept_in,
    __wrap_qemu_irq_intercept_in;

void __wrap_qemu_irq_intercept_in(qemu_irq *lines, qemu_irq_handler handler,
                                  int count)
{
    __lsan_disable();
    __real_qemu_irq_intercept_in(lines, handler, count);
    __lsan_enable();
}
