/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Failed DMA and lost interrupts, and the properties of all device faults. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "hw/backplane/common/faults.h"
#include "hw/backplane/common/registers.h"
#include "hw/backplane/common/vmstate.h"
#include "hw/backplane/trace.h"

#define ANY_DIRECTION 2
#define ANY_VECTOR    UINT16_MAX

static const char *const directions[] = {
    [DMA_DIRECTION_TO_DEVICE] = "read",
    [DMA_DIRECTION_FROM_DEVICE] = "write",
    [ANY_DIRECTION] = "any",
};

/* Those whose DMA may be struck, or just was. Usually there are none. */
static QLIST_HEAD(WatchedDevices, DeviceFaults) watched;

static void watch_dma(DeviceFaults *faults, bool wanted)
{
    if (wanted && !faults->listed) {
        QLIST_INSERT_HEAD(&watched, faults, next);
    } else if (!wanted && faults->listed) {
        QLIST_REMOVE(faults, next);
    }
    faults->listed = wanted;
}

static DeviceFaults *find_watched(PCIDevice *pci)
{
    DeviceFaults *faults;

    QLIST_FOREACH(faults, &watched, next) {
        if (faults->pci == pci) {
            break;
        }
    }
    return faults;
}

/* The host answers with an abort, which the device notes as any master must. */
bool device_fails_dma(PCIDevice *pci, DMADirection direction)
{
    DeviceFaults *faults = find_watched(pci);

    if (likely(!faults)) {
        return false;
    }
    faults->last_dma_failed =
        (pci_get_word(pci->config + PCI_COMMAND) & PCI_COMMAND_MASTER) &&
        (faults->dma_direction == ANY_DIRECTION ||
         faults->dma_direction == direction) &&
        trigger_fires(&faults->dma);
    if (faults->last_dma_failed) {
        trace_backplane_dma_failed(device_label(DEVICE(pci)),
                                   directions[direction]);
        faults->failed_dmas++;
        pci_word_test_and_set_mask(pci->config + PCI_STATUS,
                                   PCI_STATUS_REC_TARGET_ABORT);
    }
    watch_dma(faults,
              faults->last_dma_failed || trigger_is_armed(&faults->dma));
    return faults->last_dma_failed;
}

bool device_dma_was_failed(PCIDevice *pci)
{
    const DeviceFaults *faults = find_watched(pci);

    return faults && faults->last_dma_failed;
}

bool device_loses_message(DeviceFaults *faults, unsigned vector)
{
    if (likely(!trigger_is_armed(&faults->interrupt)) ||
        (faults->vector != ANY_VECTOR && faults->vector != vector) ||
        !trigger_fires(&faults->interrupt)) {
        return false;
    }
    trace_backplane_interrupt_lost(device_label(DEVICE(faults->pci)), vector);
    faults->lost_interrupts++;
    return true;
}

/* As when Assert_INTx is lost: the host sees nothing until the next rise. */
void device_set_intx(DeviceFaults *faults, bool level)
{
    level &= !faults->removed;
    if (level != faults->intx) {
        faults->intx = level;
        faults->intx_lost = level && device_loses_message(faults, 0);
    }
    pci_set_irq(faults->pci, level && !faults->intx_lost);
}

static void set_dma(Object *obj, Visitor *v, const char *name, void *opaque,
                    Error **errp)
{
    DeviceFaults *faults = opaque;
    g_autofree char *text = NULL;
    g_autofree char *what = NULL;
    Trigger trigger;

    if (!visit_type_str(v, name, &text, errp) ||
        !trigger_parse(text, 0, &trigger, &what, NULL, errp)) {
        return;
    }
    if (faults->does_no_dma && trigger_is_armed(&trigger)) {
        error_setg(errp, "%s does no DMA, so none can fail",
                   object_get_typename(obj));
        return;
    }
    for (unsigned i = 0; i < ARRAY_SIZE(directions); i++) {
        if (!strcmp(what ?: "any", directions[i])) {
            faults->dma = trigger;
            faults->dma_direction = i;
            watch_dma(faults, true);
            return;
        }
    }
    error_setg(errp, "'%s' must start with any, read or write, not '%s'", name,
               what);
}

static void get_dma(Object *obj, Visitor *v, const char *name, void *opaque,
                    Error **errp)
{
    const DeviceFaults *faults = opaque;
    g_autofree char *text =
        trigger_format(&faults->dma, directions[faults->dma_direction]);

    visit_type_str(v, name, &text, errp);
}

static void set_interrupt(Object *obj, Visitor *v, const char *name,
                          void *opaque, Error **errp)
{
    DeviceFaults *faults = opaque;
    unsigned last = DEVICE(obj)->realized
                        ? MAX(faults->pci->msix_entries_nr, 1) - 1
                        : PCI_MSIX_FLAGS_QSIZE;
    g_autofree char *text = NULL;
    g_autofree char *what = NULL;
    guint64 vector = ANY_VECTOR;
    Trigger trigger;

    if (!visit_type_str(v, name, &text, errp) ||
        !trigger_parse(text, 0, &trigger, &what, NULL, errp)) {
        return;
    }
    if (what && strcmp(what, "any") &&
        !g_ascii_string_to_unsigned(what, 10, 0, last, &vector, NULL)) {
        error_setg(errp, "'%s' takes any, or a vector from 0 to %u, not '%s'",
                   name, last, what);
        return;
    }
    faults->interrupt = trigger;
    faults->vector = vector;
}

static void get_interrupt(Object *obj, Visitor *v, const char *name,
                          void *opaque, Error **errp)
{
    const DeviceFaults *faults = opaque;
    g_autofree char *vector = g_strdup_printf("%u", faults->vector);
    g_autofree char *text = trigger_format(
        &faults->interrupt, faults->vector == ANY_VECTOR ? "any" : vector);

    visit_type_str(v, name, &text, errp);
}

static void set_removed(Object *obj, Visitor *v, const char *name, void *opaque,
                        Error **errp)
{
    DeviceFaults *faults = opaque;
    bool removed;

    if (!visit_type_bool(v, name, &removed, errp) ||
        removed == faults->removed) {
        return;
    }
    if (!DEVICE(obj)->realized) {
        error_setg(errp, "'%s' can only be set once the device exists", name);
        return;
    }
    device_set_removed(faults, removed);
}

static void get_removed(Object *obj, Visitor *v, const char *name, void *opaque,
                        Error **errp)
{
    visit_type_bool(v, name, &((DeviceFaults *)opaque)->removed, errp);
}

/* A device that failed to realize may be listed too. */
static void release_dma(Object *obj, const char *name, void *opaque)
{
    watch_dma(opaque, false);
}

void device_faults_init(DeviceFaults *faults, PCIDevice *pci)
{
    Object *obj = OBJECT(pci);

    faults->pci = pci;
    object_property_add(obj, "fail-dma", "str", get_dma, set_dma, release_dma,
                        faults);
    object_property_set_description(obj, "fail-dma",
                                    "which DMAs fail, such as read,nth=3");
    object_property_add(obj, "lose-irq", "str", get_interrupt, set_interrupt,
                        NULL, faults);
    object_property_set_description(
        obj, "lose-irq", "which interrupts are lost, such as any,count=2");
    object_property_add(obj, "removed", "bool", get_removed, set_removed, NULL,
                        faults);
    object_property_set_description(obj, "removed",
                                    "pulled from its slot without warning");
    object_property_add_uint64_ptr(obj, "failed-dmas", &faults->failed_dmas,
                                   OBJ_PROP_FLAG_READ);
    object_property_add_uint64_ptr(
        obj, "lost-interrupts", &faults->lost_interrupts, OBJ_PROP_FLAG_READ);
    object_property_add_uint64_ptr(obj, "removals", &faults->removals,
                                   OBJ_PROP_FLAG_READ);
}

bool device_faults_are_in_use(const DeviceFaults *faults)
{
    return trigger_is_armed(&faults->dma) || faults->failed_dmas ||
           trigger_is_armed(&faults->interrupt) || faults->lost_interrupts ||
           faults->removals || faults->intx;
}

static int faults_pre_load(void *opaque)
{
    device_restore_removal(opaque, false);
    return 0;
}

static int faults_post_load(void *opaque, int version)
{
    DeviceFaults *faults = opaque;

    if (faults->dma_direction > ANY_DIRECTION) {
        faults->dma_direction = ANY_DIRECTION;
        return saved_state_verdict(DEVICE(faults->pci), "which DMAs fail");
    }
    watch_dma(faults, trigger_is_armed(&faults->dma));
    device_restore_removal(faults, faults->removed);
    return 0;
}

const VMStateDescription vmstate_device_faults = {
    .name = "backplane-faults",
    .pre_load = faults_pre_load,
    .post_load = faults_post_load,
    .fields =
        (const VMStateField[]){
            VMSTATE_STRUCT(dma, DeviceFaults, 0, vmstate_trigger, Trigger),
            VMSTATE_UINT8(dma_direction, DeviceFaults),
            VMSTATE_UINT64(failed_dmas, DeviceFaults),
            VMSTATE_STRUCT(interrupt, DeviceFaults, 0, vmstate_trigger,
                           Trigger),
            VMSTATE_UINT16(vector, DeviceFaults),
            VMSTATE_UINT64(lost_interrupts, DeviceFaults),
            VMSTATE_BOOL(intx, DeviceFaults),
            VMSTATE_BOOL(intx_lost, DeviceFaults),
            VMSTATE_BOOL(removed, DeviceFaults),
            VMSTATE_UINT64(removals, DeviceFaults),
            VMSTATE_UINT64_ARRAY(bar_addresses, DeviceFaults, PCI_NUM_REGIONS),
            VMSTATE_END_OF_LIST(),
        },
};
