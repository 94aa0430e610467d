/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A register map as data. */
#include "qemu/osdep.h"
#include "hw/backplane/common/blocks.h"

const char register_read_only[] = "";

RegisterPlace register_find(const RegisterBlock *blocks, uint32_t offset)
{
    for (const RegisterBlock *b = blocks; b->units; b++) {
        unsigned unit = (offset - b->base) / b->stride;
        uint32_t within = (offset - b->base) % b->stride;

        if (unit < b->units) {
            return (RegisterPlace){ b, b->names[within / sizeof(uint32_t)],
                                    unit, within };
        }
    }
    return (RegisterPlace){};
}

RegisterName register_name_in(const RegisterBlock *blocks, uint32_t offset)
{
    RegisterPlace place = register_find(blocks, offset);

    if (!place.name) {
        return register_name("0x%03x", offset);
    }
    if (!place.block->name) {
        return register_name("%s", place.name);
    }
    return register_name("%s%u%s%s", place.block->name, place.unit,
                         *place.name ? "." : "", place.name);
}

static unsigned shift_of(uint32_t offset)
{
    return offset & sizeof(uint32_t) ? 32 : 0;
}

void register_report_write(DeviceState *dev, RegisterNamer *namer,
                           hwaddr offset, uint32_t value, const char *mistake)
{
    if (mistake == register_read_only) {
        register_refuse_write(dev, namer, offset);
    } else if (mistake) {
        guest_error(dev, namer(dev, offset).text, "%s; 0x%x is ignored",
                    mistake, value);
    }
}

uint32_t register_half(uint64_t address, uint32_t offset)
{
    return extract64(address, shift_of(offset), 32);
}

void register_set_half(uint64_t *address, uint32_t offset, uint32_t value)
{
    *address = deposit64(*address, shift_of(offset), 32, value);
}
