/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tsi721 as a QEMU device: its PCI function, reset and properties. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/main-loop.h"
#include "qemu/units.h"
#include "hw/backplane/tsi721/internal.h"
#include "hw/pci/msi.h"
#include "hw/pci/msix.h"
#include "hw/pci/pcie.h"

/* Where the chip has its capabilities. Linux writes into MSI-X's by offset. */
#define EXPRESS_CAPABILITY 0x40
#define MSIX_CAPABILITY    0xa0
#define POWER_CAPABILITY   0xc0
#define MSI_CAPABILITY     0xd0

#define DEFAULT_MBAUD 5000

static void disable_port(Tsi721 *s, bool disabled)
{
    uint32_t offset = SRIO_SERIAL_BLOCK + SRIO_PORT_CONTROL;
    uint32_t control;

    srio_read(&s->srio, 0, offset, &control);
    srio_write(&s->srio, offset,
               BP_SET(SRIO_CONTROL_DISABLE, control, disabled));
}

static const char *complete_boot(Tsi721 *s, void *unit, uint32_t value)
{
    if (value & ~s->e.device_control & TSI721_BOOT_COMPLETE) {
        disable_port(s, false);
    }
    return NULL;
}

static const Tsi721Register registers[] = {
    { "DEVICE_CONTROL", TSI721_DEVICE_CONTROL, TSI721_GLOBAL(device_control),
      TSI721_BOOT_COMPLETE, TSI721_SETS, complete_boot },
    {},
};

const Tsi721Block tsi721_device_block = { .registers = registers };

void tsi721_reset(Tsi721 *s)
{
    /* Responses to what was asked before may still be on their way. */
    uint8_t next_tid = s->e.requests.next;

    timer_del(s->timer);
    memset(&s->e, 0, sizeof(s->e));
    s->e.requests.next = next_tid;
    s->e.message_timeout = TSI721_TIMEOUT;
    srio_device_reset(&s->srio);
    if (s->self_boot) {
        s->e.device_control = TSI721_BOOT_COMPLETE;
    } else {
        disable_port(s, true);
    }
    tsi721_update_irq(s);
}

static void tsi721_reset_hold(Object *obj, ResetType type)
{
    tsi721_reset(TSI721(obj));
}

static void tsi721_reset_exit(Object *obj, ResetType type)
{
    srio_device_flush(&TSI721(obj)->srio);
}

static unsigned interrupt_mode(PCIDevice *pci)
{
    return msix_enabled(pci) ? 2 : msi_enabled(pci);
}

static void tsi721_write_config(PCIDevice *pci, uint32_t address,
                                uint32_t value, int size)
{
    Tsi721 *s = TSI721(pci);
    unsigned mode = interrupt_mode(pci);
    uint16_t command = pci_get_word(pci->config + PCI_COMMAND);

    pci_default_write_config(pci, address, value, size);
    if (mode != interrupt_mode(pci)) {
        tsi721_resignal(s);
    }
    /* Linux frees its doorbell queue with no other word to the device. */
    if (command & ~pci_get_word(pci->config + PCI_COMMAND) &
        PCI_COMMAND_MASTER) {
        for (unsigned channel = 0; channel < TSI721_CHANNELS; channel++) {
            s->e.doorbells[channel].receiver.ready = false;
            s->e.inboxes[channel].receiver.ready = false;
        }
    }
}

static bool check_properties(Tsi721 *s, Error **errp)
{
    if (!s->srio.config.cables[0]) {
        error_setg(errp, "'cable' must name a cable");
        return false;
    }
    for (unsigned i = 0; i < TSI721_WINDOW_BARS; i++) {
        uint64_t size = s->window_bars[i].size;

        if (size && (!is_power_of_2(size) || size < TSI721_OUTBOUND_LEAST ||
                     size > TSI721_WINDOW_MOST)) {
            error_setg(errp,
                       "'bar%u-size' must be 0, or a power of two from 32K to "
                       "16G",
                       TSI721_WINDOW_BAR(i));
            return false;
        }
    }
    return true;
}

static void add_bars(Tsi721 *s)
{
    PCIDevice *pci = &s->parent_obj;

    memory_region_init_io(&s->register_bar, OBJECT(s), &tsi721_register_ops, s,
                          "tsi721-registers", TSI721_REGISTER_BAR_SIZE);
    pci_register_bar(pci, TSI721_REGISTER_BAR, PCI_BASE_ADDRESS_MEM_TYPE_32,
                     &s->register_bar);
    memory_region_init_io(&s->doorbell_bar, OBJECT(s), &tsi721_doorbell_ops, s,
                          "tsi721-doorbells", TSI721_DOORBELL_BAR_SIZE);
    pci_register_bar(pci, TSI721_DOORBELL_BAR, PCI_BASE_ADDRESS_MEM_TYPE_32,
                     &s->doorbell_bar);
    for (unsigned i = 0; i < TSI721_WINDOW_BARS; i++) {
        Tsi721WindowBar *bar = &s->window_bars[i];

        bar->card = s;
        bar->number = TSI721_WINDOW_BAR(i);
        if (bar->size) {
            memory_region_init_io(&bar->region, OBJECT(s), &tsi721_window_ops,
                                  bar, "tsi721-windows", bar->size);
            pci_register_bar(pci, bar->number, PCI_BASE_ADDRESS_MEM_TYPE_64,
                             &bar->region);
        }
    }
}

/* On a machine with no MSI controller the last two fail, and INTx will do. */
static void add_capabilities(Tsi721 *s)
{
    PCIDevice *pci = &s->parent_obj;

    pcie_endpoint_cap_init(pci, EXPRESS_CAPABILITY);
    pci_pm_init(pci, POWER_CAPABILITY, &error_abort);
    pci_set_word(pci->config + POWER_CAPABILITY + PCI_PM_PMC,
                 PCI_PM_CAP_VER_1_1);
    pci_set_word(pci->config + POWER_CAPABILITY + PCI_PM_CTRL,
                 PCI_PM_CTRL_NO_SOFT_RESET);
    pci_set_word(pci->wmask + POWER_CAPABILITY + PCI_PM_CTRL,
                 PCI_PM_CTRL_STATE_MASK);
    if (s->msi) {
        msi_init(pci, MSI_CAPABILITY, 1, true, true, NULL);
    }
    if (s->msix &&
        !msix_init(pci, TSI721_VECTORS, &s->register_bar, TSI721_REGISTER_BAR,
                   TSI721_MSIX_TABLE, &s->register_bar, TSI721_REGISTER_BAR,
                   TSI721_MSIX_PBA, MSIX_CAPABILITY, NULL)) {
        for (unsigned vector = 0; vector < TSI721_VECTORS; vector++) {
            msix_vector_use(pci, vector);
        }
    }
}

static void release(Tsi721 *s)
{
    timer_free(s->timer);
    qemu_bh_delete(s->run_bh);
    qemu_bh_delete(s->message_bh);
    pmon_unit_unrealize(&s->pmon);
}

static void tsi721_realize(PCIDevice *pci, Error **errp)
{
    Tsi721 *s = TSI721(pci);
    SrioConfig *config = &s->srio.config;

    config->identity = TSI721_IDENTITY;
    config->revision = 1;
    config->features = TSI721_FEATURES;
    config->source_ops = TSI721_OPERATIONS;
    config->destination_ops = TSI721_OPERATIONS;
    config->ports = 1;
    if (!check_properties(s, errp) ||
        !pmon_unit_realize(&s->pmon, DEVICE(s), PMON_TYPE_RAPIDIO, errp)) {
        return;
    }
    /* The port may call on the engines from the moment that it exists. */
    pci_config_set_interrupt_pin(pci->config, 1);
    s->timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, tsi721_wake, s);
    s->run_bh = qemu_bh_new(tsi721_wake, s);
    s->message_bh = qemu_bh_new_guarded(tsi721_send_messages, s,
                                        &DEVICE(s)->mem_reentrancy_guard);
    if (!srio_device_realize(&s->srio, DEVICE(s), &tsi721_srio_ops, &s->pmon,
                             errp)) {
        release(s);
        return;
    }
    add_bars(s);
    add_capabilities(s);
}

static void tsi721_exit(PCIDevice *pci)
{
    Tsi721 *s = TSI721(pci);

    device_faults_unrealize(&s->faults);
    srio_device_unrealize(&s->srio);
    release(s);
    msix_unuse_all_vectors(pci);
    msix_uninit(pci, &s->register_bar, &s->register_bar);
    msi_uninit(pci);
    pcie_cap_exit(pci);
}

static const Property tsi721_properties[] = {
    DEFINE_PROP_LINK("cable", Tsi721, srio.config.cables[0], TYPE_CABLE,
                     Cable *),
    DEFINE_PROP_BOOL("msix", Tsi721, msix, true),
    DEFINE_PROP_BOOL("msi", Tsi721, msi, true),
    DEFINE_PROP_BOOL("vector-quirk", Tsi721, vector_quirk, true),
    DEFINE_PROP_BOOL("self-boot", Tsi721, self_boot, true),
    DEFINE_PROP_SIZE("bar2-size", Tsi721, window_bars[0].size, 64 * MiB),
    DEFINE_PROP_SIZE("bar4-size", Tsi721, window_bars[1].size, 0),
    DEFINE_SRIO_PROPERTIES(Tsi721, srio, DEFAULT_MBAUD),
    DEFINE_PMON_UNIT_PROPERTIES(Tsi721, pmon),
};

static void tsi721_init(Object *obj)
{
    device_faults_init(&TSI721(obj)->faults, PCI_DEVICE(obj));
}

static void tsi721_class_init(ObjectClass *klass, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(klass);
    PCIDeviceClass *pc = PCI_DEVICE_CLASS(klass);
    ResettableClass *rc = RESETTABLE_CLASS(klass);

    pc->realize = tsi721_realize;
    pc->exit = tsi721_exit;
    pc->config_write = tsi721_write_config;
    pc->vendor_id = TSI721_PCI_VENDOR;
    pc->device_id = TSI721_PCI_DEVICE;
    pc->class_id = PCI_CLASS_BRIDGE_OTHER;
    pc->revision = 1;
    rc->phases.hold = tsi721_reset_hold;
    rc->phases.exit = tsi721_reset_exit;
    dc->desc = "IDT Tsi721 PCI Express to Serial RapidIO bridge";
    dc->vmsd = &vmstate_tsi721;
    set_bit(DEVICE_CATEGORY_NETWORK, dc->categories);
    device_class_set_props(dc, tsi721_properties);
}

static const TypeInfo tsi721_types[] = {
    {
        .name = TYPE_TSI721,
        .parent = TYPE_PCI_DEVICE,
        .instance_size = sizeof(Tsi721),
        .instance_init = tsi721_init,
        .class_init = tsi721_class_init,
        .interfaces = (InterfaceInfo[]){ { INTERFACE_PCIE_DEVICE }, {} },
    },
};

DEFINE_TYPES(tsi721_types)
