/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Root ports, whose cards can be plugged and unplugged while the VM runs. */
#ifndef QTEST_BACKPLANE_SLOT_H
#define QTEST_BACKPLANE_SLOT_H

#include "hw/pci/pci_regs.h"
#include "card.h"

#define SLOTS 3

/* QEMU's arguments for slot0 and up. They are ACPI's, as a q35's are. */
const char *slot_arguments(void);
/* Add this, and the guest works them through PCI Express's own registers. */
#define NATIVE_SLOTS "-global ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off"

/* As a BIOS would, after each boot. */
void slots_configure(Vm *vm);
/* What card_open() takes for the card in that slot. */
unsigned slot_card(unsigned slot);

/* DEVICE is as for -device. These return QEMU's reason, or else NULL. */
const char *slot_try_plug(Vm *vm, unsigned slot, const char *device);
const char *vm_try_unplug(Vm *vm, const char *id);

void slot_plug(Vm *vm, unsigned slot, const char *device);
/* The guest's part of an unplug, which it can also do unasked. */
void slot_eject(Vm *vm, unsigned slot);
/* Both parts. Returns once the device is no more. */
void slot_unplug(Vm *vm, unsigned slot, const char *id);

/* In a native slot, a write of SLOT_POWER_OFF there ejects the card. */
uint64_t slot_control_address(Vm *vm, unsigned slot);
#define SLOT_POWER_OFF (PCI_EXP_SLTCTL_PWR_OFF | PCI_EXP_SLTCTL_PWR_IND_OFF)

#endif
