/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Root ports, whose cards can be plugged and unplugged while the VM runs. */
#include "qemu/osdep.h"
#include "qobject/qdict.h"
#include "slot.h"

#define FIRST_PORT    0x10
#define SLOTS_PER_BUS 32

/* All ports forward all that libqos maps BARs in. */
#define WINDOW_BASE  0xe000
#define WINDOW_LIMIT 0xfeb0

#define ACPI_EJECT      0x0cc8
#define ACPI_SELECT_BUS 0x0cd0

static QPCIDevice *port_of(Vm *vm, unsigned slot)
{
    return lab_keep(
        qpci_device_find(vm->pci, QPCI_DEVFN(FIRST_PORT + slot, 0)));
}

const char *slot_arguments(void)
{
    const char *arguments = "";

    for (unsigned slot = 0; slot < SLOTS; slot++) {
        arguments =
            lab_printf("%s -device pcie-root-port,id=slot%u,chassis=%u,addr=%x",
                       arguments, slot, slot, FIRST_PORT + slot);
    }
    return arguments;
}

void slots_configure(Vm *vm)
{
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        QPCIDevice *port = port_of(vm, slot);

        qpci_config_writeb(port, PCI_SECONDARY_BUS, slot + 1);
        qpci_config_writeb(port, PCI_SUBORDINATE_BUS, slot + 1);
        qpci_config_writew(port, PCI_MEMORY_BASE, WINDOW_BASE);
        qpci_config_writew(port, PCI_MEMORY_LIMIT, WINDOW_LIMIT);
        qpci_config_writew(port, PCI_COMMAND,
                           PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
    }
    vm->pci->mmio_alloc_ptr = (uint64_t)WINDOW_BASE << 16;
}

/* libqos knows one bus, but passes on the bits above a slot's number. */
unsigned slot_card(unsigned slot)
{
    return (slot + 1) * SLOTS_PER_BUS;
}

const char *slot_try_plug(Vm *vm, unsigned slot, const char *device)
{
    const char *complaint =
        lab_keep(qtest_hmp(vm->qts, "device_add %s,bus=slot%u", device, slot));

    return *complaint ? complaint : NULL;
}

const char *vm_try_unplug(Vm *vm, const char *id)
{
    g_autoptr(QDict) response = qtest_qmp(
        vm->qts, "{'execute': 'device_del', 'arguments': {'id': %s}}", id);
    QDict *error = qdict_get_qdict(response, "error");

    return error ? lab_printf("%s", qdict_get_str(error, "desc")) : NULL;
}

void slot_plug(Vm *vm, unsigned slot, const char *device)
{
    g_assert_cmpstr(slot_try_plug(vm, slot, device), ==, NULL);
}

void slot_eject(Vm *vm, unsigned slot)
{
    const char *bus =
        lab_printf("/machine/peripheral/slot%u/slot%u", slot, slot);

    qtest_outl(vm->qts, ACPI_SELECT_BUS, vm_get(vm, bus, "acpi-pcihp-bsel"));
    qtest_outl(vm->qts, ACPI_EJECT, 1);
}

void slot_unplug(Vm *vm, unsigned slot, const char *id)
{
    g_assert_cmpstr(vm_try_unplug(vm, id), ==, NULL);
    slot_eject(vm, slot);
    qtest_qmp_eventwait(vm->qts, "DEVICE_DELETED");
}

uint64_t slot_control_address(Vm *vm, unsigned slot)
{
    QPCIDevice *port = port_of(vm, slot);

    return vm_map_config(vm, port->devfn) +
           qpci_find_capability(port, PCI_CAP_ID_EXP, 0) + PCI_EXP_SLTCTL;
}
