/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef FIRMWARE_PCI_H
#define FIRMWARE_PCI_H

#include "interrupts.h"
#include "platform.h"

#define PCI_BARS 6
#define PCI_CONFIG_SIZE 0x1000

struct bp_device {
	const char *name; /* from the role, or else by kind or address */
	char address[sizeof("00:00.0")];
	uint16_t routing_id; /* bus, device and function */
	uint16_t vendor_id;
	uint16_t device_id;
	uintptr_t config;
	struct {
		uintptr_t base; /* 0 unless it is memory, and has room */
		uint64_t size;
	} bars[PCI_BARS];
	bool is_watched;
	const char *trouble; /* see health.h */
	struct bp_device *next;
};

extern struct bp_device *pci_devices;

/* Numbers the buses, and gives every memory BAR and bridge an address range. */
void pci_init(void);

/* Whether this is our device of that id, with its registers in reach. */
bool pci_is(struct bp_device *dev, uint16_t device_id);

/* The QEMU type of one of our devices, or NULL. */
const char *pci_type(const struct bp_device *dev);

/* By name or by address. */
struct bp_device *pci_find(const char *name);

/* Returns its offset, or 0. */
unsigned int pci_find_capability(struct bp_device *dev, uint8_t id);

/* One that has left reads all ones, and one that has come back is blank. */
bool pci_was_removed(struct bp_device *dev);

/* Lets the device master the bus, and sends all its MSI-X vectors to HANDLER.
 */
void pci_connect(struct bp_device *dev, interrupt_handler *handler,
		 void *context);

#endif
