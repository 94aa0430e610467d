/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Watches the devices for what no interrupt tells: its loss, and a removal. */
#ifndef FIRMWARE_HEALTH_H
#define FIRMWARE_HEALTH_H

#include "pci.h"

/* pci_connect(), but HANDLER is also called unasked, once a second. */
void health_connect(struct bp_device *dev, interrupt_handler *handler,
		    void *context);

/* It is of no use until a reboot. This ends a command that is using it. */
void health_condemn(struct bp_device *dev, const char *trouble);

/* For a command that is about to use it. If it cannot, that command fails. */
bool health_allows(struct bp_device *dev);

/* After each command: says so, and returns true, if it has met such trouble. */
bool health_fails_command(void);

#endif
