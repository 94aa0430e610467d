/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A small driver for pmon. It knows nothing that the table does not say. */
#include "qemu/osdep.h"
#include "hw/pci/pci_regs.h"
#include "pmon.h"

uint64_t pmon_read(const Pmon *pmon, uint64_t address)
{
    return qtest_readq(pmon->card->vm->qts, address);
}

void pmon_write(const Pmon *pmon, uint64_t address, uint64_t value)
{
    qtest_writeq(pmon->card->vm->qts, address, value);
}

uint64_t pmon_word(const Pmon *pmon, unsigned block, unsigned index)
{
    unsigned stride = BP_GET(PMON_GDIS_STRIDE, pmon_read(pmon, pmon->table));

    return pmon_read(pmon, pmon->table + (block * stride + index) * PMON_WORD);
}

static enum PmonAccess access_of(const Pmon *pmon, unsigned block)
{
    return BP_GET(pmon->xeon ? PMON_XEON_DIS_ACCESS : PMON_DIS_ACCESS,
                  pmon_word(pmon, block, 0));
}

static uint64_t control_address(const Pmon *pmon, unsigned block)
{
    uint64_t address = pmon_word(pmon, block, 1);

    if (access_of(pmon, block) == PMON_ACCESS_CONFIG) {
        return (pmon->xeon ? vm_map_config(pmon->card->vm, 0) : pmon->config) +
               address;
    }
    g_assert_cmpint(access_of(pmon, block), ==, PMON_ACCESS_MMIO);
    return (pmon->xeon ? 0 : pmon->table) + address;
}

Pmon *pmon_open_at(Vm *vm, unsigned slot)
{
    Pmon *pmon = lab_keep(g_new0(Pmon, 1));

    pmon->card = card_open(vm, slot);
    pmon->xeon = qpci_config_readw(pmon->card->pci, PCI_VENDOR_ID) ==
                 PMON_XEON_PCI_VENDOR;
    pmon->table = pmon->card->bar.addr;
    pmon->config = vm_map_config(vm, pmon->card->pci->devfn);
    pmon->gctrl = control_address(pmon, 0);
    pmon->gsts = pmon->gctrl + BP_GET(PMON_GSOFF_STATUS, pmon_word(pmon, 0, 2));
    return pmon;
}

Unit pmon_unit(Pmon *pmon, unsigned block)
{
    uint64_t udis = pmon_word(pmon, block, 0);
    uint64_t uidt = pmon_word(pmon, block, 2);
    uint64_t uctrl = control_address(pmon, block);
    bool packed = pmon->xeon && access_of(pmon, block) == PMON_ACCESS_MMIO;

    return (Unit){
        .pmon = pmon,
        .type = BP_GET(PMON_UIDT_TYPE, uidt),
        .id = BP_GET(PMON_UIDT_ID, uidt),
        .counters = BP_GET(PMON_UDIS_COUNTERS, udis),
        .width = BP_GET(PMON_UDIS_WIDTH, udis),
        .uctrl = uctrl,
        .usts = uctrl + BP_GET(PMON_UDIS_STATUS, udis),
        .ucctl = uctrl + BP_GET(PMON_UDIS_CONTROL, udis),
        .ucctl_size = packed ? PMON_XEON_MMIO_UCCTL_SIZE : PMON_WORD,
        .ucdata = uctrl + BP_GET(PMON_UDIS_DATA, udis),
    };
}

Unit pmon_find(Pmon *pmon, enum PmonUnitType type)
{
    unsigned blocks = BP_GET(PMON_GDIS_MAX_BLOCKS, pmon_word(pmon, 0, 0));
    unsigned block = 1;

    while (BP_GET(PMON_UIDT_TYPE, pmon_word(pmon, block, 2)) != type) {
        block++;
        g_assert_cmpuint(block, <=, blocks);
    }
    return pmon_unit(pmon, block);
}

void unit_select(const Unit *unit, unsigned counter, uint32_t control)
{
    qtest_writel(unit->pmon->card->vm->qts,
                 unit->ucctl + counter * unit->ucctl_size, control);
}

void unit_select_named(const Unit *unit, unsigned counter, const char *name)
{
    const PmonEventName *e = pmon_type(unit->type).events;

    while (strcmp(e->name, name)) {
        e++;
    }
    unit_select(unit, counter, SELECT(e->event, e->umask));
}

uint32_t unit_selection(const Unit *unit, unsigned counter)
{
    return qtest_readl(unit->pmon->card->vm->qts,
                       unit->ucctl + counter * unit->ucctl_size);
}

uint64_t unit_count(const Unit *unit, unsigned counter)
{
    return pmon_read(unit->pmon, unit->ucdata + counter * PMON_WORD);
}

void unit_preload(const Unit *unit, unsigned counter, uint64_t left)
{
    pmon_write(unit->pmon, unit->ucdata + counter * PMON_WORD,
               -left & pmon_counter_max(unit->width));
}
