/* SPDX-License-Identifier: GPL-2.0-or-later */
/* BAR 0: the registers, their names and their rules. */
#include "qemu/osdep.h"
#include "hw/backplane/asi/endpoint/internal.h"
#include "hw/backplane/common/blocks.h"

#define WINDOW_BITS \
    (ASI_ALLOW_LOAD | ASI_ALLOW_STORE | ASI_ALLOW_ONE_NODE | ASI_ALLOW_NODE)
#define TARGET_BITS \
    (ASI_TARGET_NODE | ASI_TARGET_WINDOW | ASI_TARGET_CLASS | ASI_TARGET_ENABLE)

static uint32_t read_control(void *device, unsigned unit, uint32_t offset)
{
    AsiEndpoint *s = device;

    switch (offset) {
    case ASI_IRQ_STATUS:
        asi_poll(&s->component);
        return card_irq_status(&s->card);
    case ASI_IRQ_ENABLE:
        return s->card.enabled;
    case ASI_TUNNELS:
        return s->tunnels;
    case ASI_REPLY_TIMEOUT:
        return s->reply_timeout_ms;
    case ASI_RESENDS:
        return s->resends;
    default:
        return s->counts[(offset - ASI_COUNT(0)) / ASI_WORD];
    }
}

const char *asi_check_tunnels(uint32_t tunnels)
{
    unsigned ethernet = BP_GET(ASI_TUNNEL_ETHERNET, tunnels);
    unsigned load_store = BP_GET(ASI_TUNNEL_LOAD_STORE, tunnels);

    if ((ethernet && !asi_is_application(ethernet)) ||
        (load_store && !asi_is_application(load_store))) {
        return "a tunnel's PI must be 0, or from 8 to 254";
    }
    return ethernet && ethernet == load_store ? "tunnels cannot share a PI"
                                              : NULL;
}

static const char *write_control(void *device, unsigned unit, uint32_t offset,
                                 uint32_t value)
{
    AsiEndpoint *s = device;

    switch (offset) {
    case ASI_IRQ_STATUS:
        card_irq_acknowledge(&s->card, value);
        return NULL;
    case ASI_IRQ_ENABLE:
        card_irq_enable(&s->card, value);
        return NULL;
    case ASI_TUNNELS:
        if (!asi_check_tunnels(value)) {
            s->tunnels = value & (ASI_TUNNEL_ETHERNET | ASI_TUNNEL_LOAD_STORE);
        }
        return asi_check_tunnels(value);
    case ASI_REPLY_TIMEOUT:
        if (!value || value > ASI_MAX_REPLY_TIMEOUT) {
            return "it must be from 1 to 10000";
        }
        s->reply_timeout_ms = value;
        return NULL;
    case ASI_RESENDS:
        if (value > ASI_MAX_RESENDS) {
            return "it must be at most 255";
        }
        s->resends = value;
        return NULL;
    default:
        return register_read_only;
    }
}

static uint32_t read_ring(AsiEndpoint *s, const Ring *ring, uint32_t offset)
{
    if (offset == ASI_RING_HEAD) {
        asi_poll(&s->component);
    }
    return ring_read(ring, offset);
}

static const char *write_ring(AsiEndpoint *s, Ring *ring, uint32_t oldest,
                              uint32_t offset, uint32_t value)
{
    const char *mistake;

    if (offset == ASI_RING_BASE && value % sizeof(AsiSendDescriptor)) {
        return "it must be a multiple of 32";
    }
    mistake = ring_write(ring, oldest, offset, value);
    if (!mistake && offset == ASI_RING_SIZE) {
        asi_ring_restart(s, ring, value);
    }
    return mistake;
}

static uint32_t read_send_ring(void *device, unsigned unit, uint32_t offset)
{
    AsiEndpoint *s = device;

    return read_ring(s, &s->classes[unit].ring, offset);
}

static const char *write_send_ring(void *device, unsigned unit, uint32_t offset,
                                   uint32_t value)
{
    AsiEndpoint *s = device;
    AsiClass *tc = &s->classes[unit];

    return write_ring(s, &tc->ring, tc->oldest, offset, value);
}

static uint32_t read_queue(void *device, unsigned unit, uint32_t offset)
{
    AsiEndpoint *s = device;

    return read_ring(s, &s->queues[unit], offset);
}

static const char *write_queue(void *device, unsigned unit, uint32_t offset,
                               uint32_t value)
{
    AsiEndpoint *s = device;
    Ring *ring = &s->queues[unit];
    const char *mistake = write_ring(s, ring, ring->head, offset, value);

    if (ring->tail != ring->head) {
        asi_supply(&s->component, unit);
    }
    return mistake;
}

static uint32_t read_window(void *device, unsigned unit, uint32_t offset)
{
    AsiEndpoint *s = device;
    const AsiWindow *window = &s->windows[unit];

    return offset == ASI_WINDOW_ACCESS ? window->access
           : offset == ASI_WINDOW_SIZE ? window->size
                                       : register_half(window->base, offset);
}

static const char *write_window(void *device, unsigned unit, uint32_t offset,
                                uint32_t value)
{
    AsiEndpoint *s = device;
    AsiWindow *window = &s->windows[unit];
    const uint32_t open = ASI_ALLOW_LOAD | ASI_ALLOW_STORE;

    if (offset == ASI_WINDOW_ACCESS) {
        if (value & open && window->size > UINT64_MAX - window->base) {
            return "the window passes the end of the address space";
        }
        window->access = value & WINDOW_BITS;
    } else if (window->access & open) {
        return "it must not change while the window is open";
    } else if (offset == ASI_WINDOW_SIZE) {
        window->size = value;
    } else {
        register_set_half(&window->base, offset, value);
    }
    return NULL;
}

static uint32_t read_aperture(void *device, unsigned unit, uint32_t offset)
{
    AsiEndpoint *s = device;
    const AsiAperture *aperture = &s->apertures[unit];

    return offset == ASI_APERTURE_TARGET   ? aperture->target
           : offset == ASI_APERTURE_OFFSET ? aperture->offset
                                           : aperture->status;
}

static const char *write_aperture(void *device, unsigned unit, uint32_t offset,
                                  uint32_t value)
{
    AsiEndpoint *s = device;
    AsiAperture *aperture = &s->apertures[unit];

    if (offset == ASI_APERTURE_TARGET) {
        aperture->target = value & TARGET_BITS;
    } else if (offset == ASI_APERTURE_OFFSET) {
        aperture->offset = value;
    } else {
        aperture->status = 0;
    }
    return NULL;
}

static const char *const control_names[BLOCK_WORDS] = {
    AT(ASI_IRQ_STATUS) = "IRQ_STATUS",
    AT(ASI_IRQ_ENABLE) = "IRQ_ENABLE",
    AT(ASI_TUNNELS) = "TUNNELS",
    AT(ASI_REPLY_TIMEOUT) = "REPLY_TIMEOUT",
    AT(ASI_RESENDS) = "RESENDS",
    AT(ASI_COUNT(ASI_COUNT_NO_BUFFER)) = "COUNT_NO_BUFFER",
    AT(ASI_COUNT(ASI_COUNT_INCOMPLETE)) = "COUNT_INCOMPLETE",
    AT(ASI_COUNT(ASI_COUNT_BAD_CRC)) = "COUNT_BAD_CRC",
    AT(ASI_COUNT(ASI_COUNT_RESENT)) = "COUNT_RESENT",
    AT(ASI_COUNT(ASI_COUNT_DUPLICATES)) = "COUNT_DUPLICATES",
    AT(ASI_COUNT(ASI_COUNT_REFUSED)) = "COUNT_REFUSED",
};

static const char *const ring_names[BLOCK_WORDS] = { RING_NAMES };

static const char *const window_names[BLOCK_WORDS] = {
    AT(ASI_WINDOW_BASE) = "BASE",
    AT(ASI_WINDOW_BASE + ASI_HIGH) = "BASE_HIGH",
    AT(ASI_WINDOW_SIZE) = "SIZE",
    AT(ASI_WINDOW_ACCESS) = "ACCESS",
};

static const char *const aperture_names[BLOCK_WORDS] = {
    AT(ASI_APERTURE_TARGET) = "TARGET",
    AT(ASI_APERTURE_OFFSET) = "OFFSET",
    AT(ASI_APERTURE_STATUS) = "STATUS",
};

#define UNITS(name, count) \
#name, ASI_##name(0), ASI_##name(1) - ASI_##name(0), count

static const RegisterBlock blocks[] = {
    { NULL, 0, ASI_COUNT(ASI_COUNTS), 1, control_names, read_control,
      write_control },
    { UNITS(SEND_RING, ASI_CLASSES), ring_names, read_send_ring,
      write_send_ring },
    { UNITS(RECEIVE_RING, ASI_QUEUES), ring_names, read_queue, write_queue },
    { UNITS(WINDOW, ASI_WINDOWS), window_names, read_window, write_window },
    { UNITS(APERTURE, ASI_APERTURES), aperture_names, read_aperture,
      write_aperture },
    {},
};

static RegisterName name_of(DeviceState *dev, hwaddr offset)
{
    return offset >= ASI_LOCAL_SPACE ? asi_config_name(offset - ASI_LOCAL_SPACE)
                                     : register_name_in(blocks, offset);
}

void asi_blame(AsiEndpoint *s, uint32_t offset, const char *rule, ...)
{
    g_autofree char *text = NULL;
    va_list args;

    va_start(args, rule);
    text = g_strdup_vprintf(rule, args);
    va_end(args);
    guest_error(DEVICE(s), name_of(DEVICE(s), offset).text, "%s", text);
}

void asi_blame_memory(AsiEndpoint *s, uint32_t offset, const char *what,
                      uint64_t address)
{
    card_blame_memory(&s->parent_obj, name_of(DEVICE(s), offset).text, what,
                      address);
}

static uint64_t read_register(void *opaque, hwaddr offset, unsigned size)
{
    AsiEndpoint *s = opaque;
    RegisterPlace place = register_find(blocks, offset);
    uint32_t value = 0;

    if (!register_is_32_bits(DEVICE(s), name_of, offset, size)) {
        return 0;
    }
    if (place.name) {
        value = place.block->read(s, place.unit, place.offset);
    } else if (offset < ASI_LOCAL_SPACE ||
               !asi_config_read(&s->component, offset - ASI_LOCAL_SPACE,
                                &value)) {
        register_refuse_read(DEVICE(s), name_of, offset);
    }
    register_trace_read(DEVICE(s), name_of, offset, value);
    return value;
}

static const char *write_local_space(AsiEndpoint *s, uint32_t offset,
                                     uint32_t value)
{
    switch (asi_config_write(&s->component, offset, value, true)) {
    case ASI_CONFIG_DONE:
        return NULL;
    case ASI_CONFIG_BAD_VALUE:
        return "the value is out of its range";
    default:
        return register_read_only;
    }
}

static void write_register(void *opaque, hwaddr offset, uint64_t value,
                           unsigned size)
{
    AsiEndpoint *s = opaque;
    RegisterPlace place = register_find(blocks, offset);
    const char *mistake = register_read_only;

    if (!register_is_32_bits(DEVICE(s), name_of, offset, size)) {
        return;
    }
    register_trace_write(DEVICE(s), name_of, offset, value);
    card_begin_access(&s->card);
    if (place.name) {
        mistake = place.block->write(s, place.unit, place.offset, value);
    } else if (offset >= ASI_LOCAL_SPACE) {
        mistake = write_local_space(s, offset - ASI_LOCAL_SPACE, value);
    }
    register_report_write(DEVICE(s), name_of, offset, value, mistake);
    asi_run(&s->component);
    card_end_access(&s->card);
}

const MemoryRegionOps asi_register_ops = {
    .read = read_register,
    .write = write_register,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
    .impl = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
};
