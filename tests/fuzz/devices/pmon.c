/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pmon, counting MLINK's traffic. A machine has only one, so it is plugged. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "backplane/pmon-events.h"
#include "hw/qdev-properties.h"
#include "rig.h"

#define BLOCKS 5

static const Registers registers[] = {
    { 0, 64, BLOCKS + 1, 0x200 },
    {},
};

static FuzzCard *pmon;
static bool is_in_config;

static uint64_t discovery_word(unsigned block, unsigned word)
{
    unsigned stride = BP_GET(PMON_GDIS_STRIDE, bar_read(pmon, 0, 0, PMON_WORD));

    return bar_read(pmon, 0, (block * stride + word) * PMON_WORD, PMON_WORD);
}

static void put(unsigned block, unsigned offset, uint32_t value)
{
    offset += discovery_word(block, 1);
    if (is_in_config) {
        config_write(pmon, offset % PCIE_CONFIG_SPACE_SIZE & ~3, value, 4);
    } else {
        reg_write(pmon, offset % PMON_BAR_SIZE, value);
    }
}

static void get(unsigned block, unsigned offset)
{
    offset += discovery_word(block, 1);
    if (is_in_config) {
        config_read(pmon, offset % PCIE_CONFIG_SPACE_SIZE & ~3, 4);
    } else {
        bar_read(pmon, 0, offset % PMON_BAR_SIZE, PMON_WORD);
    }
}

static void start(FuzzCard *card)
{
    put(0, 0, PMON_GCTRL_INTERRUPT);
}

static uint32_t take_selection(Input *in)
{
    uint32_t control = take_below(in, PMON_EVENT_COUNT + 1);

    control |= BP_PUT(PMON_UCCTL_UMASK, take_below(in, 4));
    control |= take(in, 1) << 16;
    return control | BP_PUT(PMON_UCCTL_THRESHOLD, take_number(in));
}

static void act_on_pmon(Input *in)
{
    unsigned block = take_below(in, BLOCKS);
    unsigned counter = take_below(in, 3) * PMON_WORD;
    uint64_t unit = discovery_word(block, 0);
    unsigned data = BP_GET(PMON_UDIS_DATA, unit) + counter;

    switch (take_below(in, 6)) {
    case 0 ... 1:
        put(block, BP_GET(PMON_UDIS_CONTROL, unit) + counter,
            take_selection(in));
        break;
    case 2:
        put(block, data + 4, UINT32_MAX);
        put(block, data, ~take_number(in));
        break;
    case 3:
        get(block, data);
        break;
    case 4:
        put(block, 0, take_number(in));
        break;
    default:
        put(block, PMON_WORD, take_number(in));
    }
}

static void act(FuzzCard *card, Input *in)
{
    act_on_pmon(in);
}

const Driver pmon_driver = { "pmon", registers, start, act };

static void plug(Input *in)
{
    DeviceState *device = qdev_new(pmon_driver.type);

    is_in_config = take_one_in(in, 3);
    object_property_parse(OBJECT(device), "access",
                          is_in_config ? "config" : "mmio", &error_abort);
    object_property_parse(OBJECT(device), "dialect",
                          take_one_in(in, 3) ? "xeon" : "fpga", &error_abort);
    qdev_prop_set_uint8(device, "counter-width", 64 - take_below(in, 57));
    pmon = rig_plug(device);
    start(pmon);
}

const Target pmon_target = {
    .name = "pmon",
    .fabric = &ht_fabric,
    .start = plug,
    .act = act_on_pmon,
    .stop = rig_unplug,
    .rigs =
        (const char *const[]){
            WIRE(0) "ht-link,id=@h0,cable=@a0,pmon-counters=2 "
                    "ht-link,id=@h1,cable=@b0,pmon-counters=2 "
                    "mlink,id=@m0,link0=@h0,node=0 "
                    "mlink,id=@m1,link0=@h1,node=1",
            NULL,
        },
};
