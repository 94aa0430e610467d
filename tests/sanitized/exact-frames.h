/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The linker sends every call of port_deliver() to __wrap_port_deliver(). */
#ifndef TESTS_EXACT_FRAMES_H
#define TESTS_EXACT_FRAMES_H

#include "hw/backplane/cable/port.h"

void __real_port_deliver(Port *port, const PortFrame *frame);
void __wrap_port_deliver(Port *port, const PortFrame *frame);

/*
 * A frame lies in a large buffer, where AddressSanitizer would miss a read past
 * its end or after the call. In a block of its own size, it does not.
 */
static inline void deliver_exactly(Port *port, const PortFrame *frame)
{
    g_autofree uint8_t *block = g_malloc(1 + frame->length);
    PortFrame exact = *frame;

    /* The odd address also shows up any load that counts on alignment. */
    exact.data = block + 1;
    if (frame->length) {
        memcpy(block + 1, frame->data, frame->length);
    }
    __real_port_deliver(port, &exact);
}

#endif
