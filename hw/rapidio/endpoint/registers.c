/* SPDX-License-Identifier: GPL-2.0-or-later */
/* BAR 0: its map, and the control and window registers. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/endpoint/internal.h"

#define ACCESS_BITS                                                        \
    (SREP_ALLOW_READ | SREP_ALLOW_WRITE | SREP_ALLOW_ATOMIC |              \
     SREP_ALLOW_ONE_SOURCE | SREP_ALLOW_ONE_VIRTUAL | SREP_ALLOW_VIRTUAL | \
     SREP_ACCESS_LITTLE | SREP_ACCESS_TOP)

static const char *const control_names[BLOCK_WORDS] = {
    AT(SREP_IRQ_STATUS) = "IRQ_STATUS",
    AT(SREP_IRQ_ENABLE) = "IRQ_ENABLE",
    AT(SREP_SELECT) = "SELECT",
    AT(SREP_RETRY_LIMIT) = "RETRY_LIMIT",
    AT(SREP_XOFF_TIMEOUT) = "XOFF_TIMEOUT",
    AT(SREP_SEND_EVENT) = "SEND_EVENT",
};

static uint32_t read_control(void *device, unsigned unit, uint32_t offset)
{
    Srep *s = device;

    switch (SREP_IRQ_STATUS + offset) {
    case SREP_IRQ_STATUS:
        srio_device_poll(&s->srio);
        return card_irq_status(&s->card);
    case SREP_IRQ_ENABLE:
        return s->card.enabled;
    case SREP_SELECT:
        return s->select;
    case SREP_RETRY_LIMIT:
        return s->retry_limit;
    case SREP_XOFF_TIMEOUT:
        return s->xoff_timeout_ms;
    default:
        return 0;
    }
}

static const char *write_control(void *device, unsigned unit, uint32_t offset,
                                 uint32_t value)
{
    Srep *s = device;

    switch (SREP_IRQ_STATUS + offset) {
    case SREP_IRQ_STATUS:
        card_irq_acknowledge(&s->card, value);
        return NULL;
    case SREP_IRQ_ENABLE:
        card_irq_enable(&s->card, value);
        return NULL;
    case SREP_SELECT:
        if ((value & ~(SREP_SELECT_SHIFT | SREP_SELECT_BITS)) ||
            BP_GET(SREP_SELECT_SHIFT, value) + BP_GET(SREP_SELECT_BITS, value) >
                32) {
            return "a reserved bit is set, or the bits lie outside an id";
        }
        s->select = value;
        return NULL;
    case SREP_RETRY_LIMIT:
        if (value > SREP_MAX_RETRY_LIMIT) {
            return "it must be at most 65535";
        }
        s->retry_limit = value;
        return NULL;
    case SREP_XOFF_TIMEOUT:
        if (!value || value > SREP_MAX_XOFF_TIMEOUT) {
            return "it must be from 1 to 60000";
        }
        s->xoff_timeout_ms = value;
        return NULL;
    default:
        srio_send_multicast_event(&s->srio, 0);
        return NULL;
    }
}

static uint32_t read_count(void *device, unsigned unit, uint32_t offset)
{
    return RAPIDIO_ENDPOINT(device)->counts[unit];
}

static const char *write_count(void *device, unsigned unit, uint32_t offset,
                               uint32_t value)
{
    return register_read_only;
}

static const char *const window_names[BLOCK_WORDS] = {
    AT(SREP_WINDOW_BASE) = "BASE",
    AT(SREP_WINDOW_BASE + SREP_HIGH) = "BASE_HIGH",
    AT(SREP_WINDOW_ADDRESS) = "ADDRESS",
    AT(SREP_WINDOW_ADDRESS + SREP_HIGH) = "ADDRESS_HIGH",
    AT(SREP_WINDOW_SIZE) = "SIZE",
    AT(SREP_WINDOW_ACCESS) = "ACCESS",
    AT(SREP_WINDOW_SOURCE) = "SOURCE",
};

static uint32_t read_window(void *device, unsigned unit, uint32_t offset)
{
    const SrepWindow *window = &RAPIDIO_ENDPOINT(device)->windows[unit];

    switch (offset) {
    case SREP_WINDOW_SIZE:
        return window->size;
    case SREP_WINDOW_ACCESS:
        return window->access;
    case SREP_WINDOW_SOURCE:
        return window->source;
    default:
        return register_half(offset < SREP_WINDOW_ADDRESS ? window->base
                                                          : window->address,
                             offset);
    }
}

static const char *write_window(void *device, unsigned unit, uint32_t offset,
                                uint32_t value)
{
    SrepWindow *window = &RAPIDIO_ENDPOINT(device)->windows[unit];

    switch (offset) {
    case SREP_WINDOW_SIZE:
        window->size = value;
        return NULL;
    case SREP_WINDOW_ACCESS:
        if (value & ~ACCESS_BITS) {
            return "a reserved bit is set";
        }
        window->access = value;
        return NULL;
    case SREP_WINDOW_SOURCE:
        window->source = value;
        return NULL;
    default:
        if (!(offset & SREP_HIGH) && value % SRIO_DWORD) {
            return "it must be a multiple of 8";
        }
        register_set_half(offset < SREP_WINDOW_ADDRESS ? &window->base
                                                       : &window->address,
                          offset, value);
        return NULL;
    }
}

static const char *const unnamed[BLOCK_WORDS] = { "" };

#define UNITS(name, count) \
#name, SREP_##name(0), SREP_##name(1) - SREP_##name(0), count

static const RegisterBlock blocks[] = {
    { NULL, SREP_IRQ_STATUS, SREP_COUNT(0) - SREP_IRQ_STATUS, 1, control_names,
      read_control, write_control },
    { UNITS(COUNT, SREP_COUNTS), unnamed, read_count, write_count },
    { UNITS(SEND_RING, SREP_SEND_RINGS), srep_sender_names, srep_read_sender,
      srep_write_sender },
    { "RECEIVE_RING", SREP_RECEIVE_RING(0, 0),
      SREP_RECEIVE_RING(0, 1) - SREP_RECEIVE_RING(0, 0), SREP_INBOXES,
      srep_inbox_names, srep_read_inbox, srep_write_inbox },
    { UNITS(WINDOW, SREP_WINDOWS), window_names, read_window, write_window },
    { NULL, SREP_SHARED_CONTROL, SREP_SHARED_MEMBER(0) - SREP_SHARED_CONTROL, 1,
      srep_shared_names, srep_read_shared, srep_write_shared },
    { UNITS(SHARED_MEMBER, SREP_SHARED_MEMBERS), unnamed, srep_read_member,
      srep_write_member },
    {},
};

RegisterName srep_register_name(DeviceState *dev, hwaddr offset)
{
    if (offset == SRIO_STREAMING_LIMITS || offset == SRIO_STREAMING_CONTROL) {
        return register_name("STREAMING_%s", offset == SRIO_STREAMING_LIMITS
                                                 ? "LIMITS"
                                                 : "CONTROL");
    }
    return offset < SRIO_REGISTERS_END
               ? srio_register_name(&RAPIDIO_ENDPOINT(dev)->srio, offset)
               : register_name_in(blocks, offset);
}

void srep_blame_memory(Srep *s, uint32_t offset, const char *what,
                       uint64_t address)
{
    card_blame_memory(&s->parent_obj,
                      srep_register_name(DEVICE(s), offset).text, what,
                      address);
}

static uint64_t read_register(void *opaque, hwaddr offset, unsigned size)
{
    Srep *s = opaque;
    RegisterPlace place = register_find(blocks, offset);
    uint32_t value = 0;

    if (!register_is_32_bits(DEVICE(s), srep_register_name, offset, size)) {
        return 0;
    }
    if (place.name) {
        value = place.block->read(s, place.unit, place.offset);
    } else if (offset >= SRIO_REGISTERS_END ||
               !srio_read(&s->srio, 0, offset, &value)) {
        register_refuse_read(DEVICE(s), srep_register_name, offset);
    }
    register_trace_read(DEVICE(s), srep_register_name, offset, value);
    return value;
}

static void write_register(void *opaque, hwaddr offset, uint64_t value,
                           unsigned size)
{
    Srep *s = opaque;
    RegisterPlace place = register_find(blocks, offset);
    const char *mistake = register_read_only;

    if (!register_is_32_bits(DEVICE(s), srep_register_name, offset, size)) {
        return;
    }
    register_trace_write(DEVICE(s), srep_register_name, offset, value);
    if (place.name) {
        mistake = place.block->write(s, place.unit, place.offset, value);
    } else if (offset < SRIO_REGISTERS_END &&
               srio_write(&s->srio, offset, value)) {
        mistake = NULL;
    }
    register_report_write(DEVICE(s), srep_register_name, offset, value,
                          mistake);
    srep_run(s);
    srio_device_flush(&s->srio);
}

const MemoryRegionOps srep_register_ops = {
    .read = read_register,
    .write = write_register,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
    .impl = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
};
