/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "qemu/osdep.h"
#include "exact-frames.h"

void __wrap_port_deliver(Port *port, const PortFrame *frame)
{
    deliver_exactly(port, frame);
}
