/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The standard registers of a device, and maintenance access to them. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "qemu/host-utils.h"
#include "hw/backplane/rapidio/port.h"
#include "hw/backplane/trace.h"

#define SERIAL(reg) (SRIO_SERIAL_BLOCK + SRIO_##reg)
#define ERRORS(reg) (SRIO_ERROR_BLOCK + SRIO_##reg)

#define MAX_MAINTENANCE_BYTES 64
#define ID_AT_RESET           (SRIO_BASE_ID_8 | SRIO_BASE_ID_16)

/* A register that keeps what is written to it. */
typedef struct Setting {
    uint32_t offset;
    size_t member;
    uint32_t writable, initial;
    bool endpoints_only, switches_only, id_32_only;
} Setting;

#define SETTING(offset, member, ...)                      \
    {                                                     \
        offset, offsetof(SrioDevice, member), __VA_ARGS__ \
    }

/* clang-format off */
static const Setting settings[] = {
    SETTING(SRIO_BASE_ID, base_id, ID_AT_RESET, ID_AT_RESET, .endpoints_only = true),
    SETTING(SRIO_BASE_ID_32, base_id_32, UINT32_MAX, UINT32_MAX,
            .endpoints_only = true, .id_32_only = true),
    SETTING(SRIO_COMPONENT_TAG, component_tag, UINT32_MAX),
    SETTING(SERIAL(LINK_TIMEOUT), link_timeout, SRIO_TIMEOUT, SRIO_TIMEOUT),
    SETTING(SERIAL(RESPONSE_TIMEOUT), response_timeout, SRIO_TIMEOUT, SRIO_TIMEOUT,
            .endpoints_only = true),
    SETTING(SERIAL(GENERAL), general, BP_MASK(31, 29), .endpoints_only = true),
    SETTING(SERIAL(GENERAL), general, SRIO_GENERAL_DISCOVERED, .switches_only = true),
    SETTING(ERRORS(LOGICAL_DETECT), logical_detect, UINT32_MAX),
    SETTING(ERRORS(LOGICAL_ENABLE), logical_enable, UINT32_MAX),
    SETTING(ERRORS(CAPTURE_ADDRESS_HIGH), logical_capture[0], UINT32_MAX),
    SETTING(ERRORS(CAPTURE_ADDRESS), logical_capture[1], UINT32_MAX),
    SETTING(ERRORS(CAPTURE_IDS), logical_capture[2], UINT32_MAX),
    SETTING(ERRORS(CAPTURE_CONTROL), logical_capture[3], UINT32_MAX),
    SETTING(ERRORS(CAPTURE_DEST_32), captured_dest_32, UINT32_MAX, .id_32_only = true),
    SETTING(ERRORS(CAPTURE_SOURCE_32), captured_source_32, UINT32_MAX, .id_32_only = true),
    SETTING(ERRORS(WRITE_TARGET_32), write_target_32, UINT32_MAX, .id_32_only = true),
    SETTING(ERRORS(WRITE_TARGET), write_target,
            SRIO_WRITE_TARGET_ID | SRIO_WRITE_TARGET_ID_16 | SRIO_WRITE_TARGET_ID_32,
            .id_32_only = true),
    SETTING(ERRORS(WRITE_TARGET), write_target,
            SRIO_WRITE_TARGET_ID | SRIO_WRITE_TARGET_ID_16),
    SETTING(ERRORS(TIME_TO_LIVE), time_to_live, SRIO_TTL, .switches_only = true),
    SETTING(ERRORS(WRITE_CONTROL), write_control, SRIO_WRITES_DISABLED),
};
/* clang-format on */

static uint32_t *member_of(SrioDevice *dev, const Setting *setting)
{
    return (uint32_t *)((char *)dev + setting->member);
}

static const Setting *setting_at(const SrioDevice *dev, uint32_t offset)
{
    for (const Setting *s = settings; s < settings + ARRAY_SIZE(settings);
         s++) {
        if (s->offset == offset && (!s->id_32_only || srio_has_id_32(dev)) &&
            !(srio_is_switch(dev) ? s->endpoints_only : s->switches_only)) {
            return s;
        }
    }
    return NULL;
}

void srio_registers_reset(SrioDevice *dev)
{
    for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
        *member_of(dev, &settings[i]) = settings[i].initial;
    }
    dev->address_width = SRIO_FEATURE_ADDRESS_34;
    dev->host_lock = SRIO_UNLOCKED;
}

unsigned srio_address_bits(const SrioDevice *dev)
{
    return dev->address_width == SRIO_FEATURE_ADDRESS_66   ? 66
           : dev->address_width == SRIO_FEATURE_ADDRESS_50 ? 50
                                                           : 34;
}

int64_t srio_floored_ns(const SrioDevice *dev, int64_t ns)
{
    return MAX(ns, (int64_t)dev->config.timeout_floor_ms * SCALE_MS);
}

static int64_t timeout_ns(uint32_t value)
{
    return BP_GET(SRIO_TIMEOUT, value) * (int64_t)SRIO_TIMEOUT_UNIT_NS;
}

int64_t srio_link_timeout_ns(const SrioDevice *dev)
{
    return timeout_ns(dev->link_timeout);
}

int64_t srio_response_timeout_ns(const SrioDevice *dev)
{
    return srio_floored_ns(dev, timeout_ns(dev->response_timeout));
}

/* The port that OFFSET belongs to, if any; *REG is then port 0's offset. */
static SrioPort *port_at(const SrioDevice *dev, uint32_t offset, uint32_t *reg)
{
    const struct {
        uint32_t first, stride;
    } arrays[] = {
        { SERIAL(PORT_REQUEST), SRIO_PORT_STRIDE(srio_has_map_2(dev)) },
        { ERRORS(ERROR_DETECT), SRIO_ERROR_STRIDE },
        { SRIO_COUNTER(0, 0), SRIO_COUNTER(1, 0) - SRIO_COUNTER(0, 0) },
        { SRIO_VC_BLOCK + SRIO_VC_CONTROL, SRIO_VC_STRIDE },
        { SRIO_VOQ_BLOCK + SRIO_VOQ_CONTROL, SRIO_VOQ_STRIDE },
        { SRIO_FLOW_MARKS, SRIO_CONGESTION_STRIDE },
    };

    for (size_t i = 0; i < ARRAY_SIZE(arrays); i++) {
        uint32_t number = (offset - arrays[i].first) / arrays[i].stride;

        if (number < dev->port_count) {
            *reg = offset - number * arrays[i].stride;
            return &dev->ports[number];
        }
    }
    *reg = offset;
    return NULL;
}

static bool read_port(SrioPort *port, uint32_t reg, uint32_t *value)
{
    uint32_t counter = (reg - SRIO_COUNTER(0, 0)) / sizeof(uint64_t);

    if (counter < SRIO_COUNTERS) {
        *value = port->counters[counter] >> (reg % sizeof(uint64_t) ? 0 : 32);
        return true;
    }
    return srio_port_read(port, reg, value) ||
           (port->dev->config.vcs && srio_channels_read(port, reg, value)) ||
           (port->dev->config.voq && srio_backpressure_read(port, reg, value));
}

static bool write_port(SrioPort *port, uint32_t reg, uint32_t value)
{
    return srio_port_write(port, reg, value) ||
           (port->dev->config.vcs && srio_channels_write(port, reg, value)) ||
           (port->dev->config.voq && srio_backpressure_write(port, reg, value));
}

static bool read_block_header(const SrioDevice *dev, uint32_t offset,
                              uint32_t *value)
{
    const struct {
        uint32_t offset, id;
        bool present;
    } blocks[] = {
        { SRIO_SERIAL_BLOCK,
          (srio_has_map_2(dev) ? SRIO_BLOCK_MAP_2 : 0) |
              (srio_is_switch(dev) ? SRIO_BLOCK_SWITCH : SRIO_BLOCK_ENDPOINT),
          true },
        { SRIO_ERROR_BLOCK, SRIO_BLOCK_ERRORS, true },
        { SRIO_VC_BLOCK, SRIO_BLOCK_VC, dev->config.vcs },
        { SRIO_VOQ_BLOCK, SRIO_BLOCK_VOQ, dev->config.voq },
        { SRIO_TABLE_BLOCK, SRIO_BLOCK_TABLE,
          srio_is_switch(dev) && srio_has_id_32(dev) },
    };
    uint32_t next = 0;

    for (int i = ARRAY_SIZE(blocks) - 1; i >= 0; i--) {
        if (blocks[i].present && blocks[i].offset == offset) {
            *value = next << 16 | blocks[i].id;
            return true;
        }
        next = blocks[i].present ? blocks[i].offset : next;
    }
    return false;
}

static bool read_constant(const SrioDevice *dev, unsigned port, uint32_t offset,
                          uint32_t *value)
{
    const SrioConfig *config = &dev->config;
    const uint32_t constants[][2] = {
        { SRIO_IDENTITY, config->identity },
        { SRIO_REVISION, config->revision },
        { SRIO_ASSEMBLY, 0 },
        { SRIO_FIRST_BLOCK, SRIO_SERIAL_BLOCK },
        { SRIO_FEATURES, config->features },
        { SRIO_SWITCH_PORTS, config->ports << 8 | port },
        { SRIO_SOURCE_OPS, config->source_ops },
        { SRIO_DESTINATION_OPS, config->destination_ops },
        { SRIO_ADDRESS_WIDTH, dev->address_width },
        { SRIO_HOST_LOCK, dev->host_lock },
        { ERRORS(ERROR_FEATURES), SRIO_ERROR_HAS_HOT_SWAP },
    };

    for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
        if (constants[i][0] == offset) {
            *value = constants[i][1];
            return true;
        }
    }
    return read_block_header(dev, offset, value);
}

bool srio_read(SrioDevice *dev, unsigned ingress, uint32_t offset,
               uint32_t *value)
{
    const Setting *setting = setting_at(dev, offset);
    uint32_t reg;
    SrioPort *port = port_at(dev, offset, &reg);

    if (setting) {
        *value = *member_of(dev, setting);
        return true;
    }
    if (read_constant(dev, ingress, offset, value) ||
        (port && read_port(port, reg, value))) {
        return true;
    }
    *value = 0;
    return dev->ops->read && dev->ops->read(dev, offset, value);
}

static void write_host_lock(SrioDevice *dev, uint32_t value)
{
    uint32_t id = srio_has_id_32(dev) ? value : (uint16_t)value;

    if (dev->host_lock == SRIO_UNLOCKED) {
        dev->host_lock = id;
    } else if (dev->host_lock == id) {
        dev->host_lock = SRIO_UNLOCKED;
    }
}

static void write_address_width(SrioDevice *dev, uint32_t value)
{
    value &= SRIO_FEATURE_ADDRESSES;
    if (is_power_of_2(value) && (value & dev->config.features)) {
        dev->address_width = value;
    } else {
        guest_error(dev->owner, "ADDRESS_WIDTH",
                    "%u is not one of the widths in FEATURES; ignored", value);
    }
}

bool srio_write(SrioDevice *dev, uint32_t offset, uint32_t value)
{
    const Setting *setting = setting_at(dev, offset);
    uint32_t reg;
    SrioPort *port = port_at(dev, offset, &reg);

    if (offset == ERRORS(LOGICAL_DETECT)) {
        srio_write_logical_detect(dev, value);
    } else if (setting) {
        *member_of(dev, setting) = value & setting->writable;
        dev->unflushed = MAKE_64BIT_MASK(0, dev->port_count);
    } else if (offset == SRIO_HOST_LOCK) {
        write_host_lock(dev, value);
    } else if (offset == SRIO_ADDRESS_WIDTH) {
        write_address_width(dev, value);
    } else if (!port || !write_port(port, reg, value)) {
        return dev->ops->write && dev->ops->write(dev, offset, value);
    }
    return true;
}

typedef struct Name {
    uint32_t offset;
    const char *name;
} Name;

#define NAME(block, reg)           \
    {                              \
        (block) + SRIO_##reg, #reg \
    }
#define PORT_NAME(reg)           \
    {                            \
        SERIAL(PORT_##reg), #reg \
    }

/* clang-format off */
static const Name names[] = {
    NAME(0, IDENTITY), NAME(0, REVISION), NAME(0, ASSEMBLY),
    NAME(0, FIRST_BLOCK), NAME(0, FEATURES), NAME(0, SWITCH_PORTS),
    NAME(0, SOURCE_OPS), NAME(0, DESTINATION_OPS), NAME(0, ROUTE_LIMIT),
    NAME(0, ADDRESS_WIDTH), NAME(0, BASE_ID), NAME(0, HOST_LOCK),
    NAME(0, COMPONENT_TAG), NAME(0, ROUTE_SELECT), NAME(0, ROUTE_PORT),
    NAME(0, ROUTE_DEFAULT), NAME(0, SERIAL_BLOCK), NAME(0, ERROR_BLOCK),
    NAME(SRIO_SERIAL_BLOCK, LINK_TIMEOUT),
    NAME(SRIO_SERIAL_BLOCK, RESPONSE_TIMEOUT),
    NAME(SRIO_SERIAL_BLOCK, GENERAL),
    PORT_NAME(REQUEST), PORT_NAME(RESPONSE), PORT_NAME(ACK_IDS),
    PORT_NAME(CONTROL_2), PORT_NAME(STATE), PORT_NAME(CONTROL),
    PORT_NAME(OUTBOUND), PORT_NAME(INBOUND),
    NAME(SRIO_ERROR_BLOCK, LOGICAL_DETECT),
    NAME(SRIO_ERROR_BLOCK, LOGICAL_ENABLE),
    NAME(SRIO_ERROR_BLOCK, CAPTURE_ADDRESS_HIGH),
    NAME(SRIO_ERROR_BLOCK, CAPTURE_ADDRESS),
    NAME(SRIO_ERROR_BLOCK, CAPTURE_IDS),
    NAME(SRIO_ERROR_BLOCK, CAPTURE_CONTROL),
    NAME(SRIO_ERROR_BLOCK, WRITE_TARGET),
    NAME(SRIO_ERROR_BLOCK, TIME_TO_LIVE),
    NAME(SRIO_ERROR_BLOCK, WRITE_CONTROL),
    NAME(SRIO_ERROR_BLOCK, ERROR_DETECT),
    NAME(SRIO_ERROR_BLOCK, ERROR_ENABLE),
    NAME(SRIO_ERROR_BLOCK, ERROR_ATTRIBUTES),
    NAME(SRIO_ERROR_BLOCK, ERROR_CAPTURE),
    NAME(SRIO_ERROR_BLOCK, ERROR_RATE),
    NAME(SRIO_ERROR_BLOCK, ERROR_THRESHOLDS),
    NAME(SRIO_ERROR_BLOCK, DISCARD_TIMER),
    NAME(SRIO_ERROR_BLOCK, ERROR_FEATURES),
    NAME(SRIO_ERROR_BLOCK, CAPTURE_DEST_32),
    NAME(SRIO_ERROR_BLOCK, CAPTURE_SOURCE_32),
    NAME(SRIO_ERROR_BLOCK, WRITE_TARGET_32),
    NAME(0, BASE_ID_32), NAME(0, MULTICAST_INFO), NAME(0, MULTICAST_MASK),
    NAME(0, ASSOCIATE_SELECT), NAME(0, ASSOCIATE),
    NAME(0, VC_BLOCK), NAME(0, VOQ_BLOCK), NAME(0, TABLE_BLOCK),
    NAME(SRIO_VC_BLOCK, VC_CONTROL), NAME(SRIO_VC_BLOCK, VC0_SHARE),
    NAME(SRIO_VC_BLOCK, VC_SHARES(1)), NAME(SRIO_VC_BLOCK, VC_SHARES(2)),
    NAME(SRIO_VC_BLOCK, VC_SHARES(3)), NAME(SRIO_VC_BLOCK, VC_SHARES(4)),
    NAME(SRIO_VOQ_BLOCK, VOQ_CONTROL), NAME(0, FLOW_MARKS), NAME(0, VOQ_MARKS),
    NAME(0, NEXT_HOP_SELECT), NAME(0, NEXT_HOP), NAME(0, FAR_CONGESTION),
};
/* clang-format on */

RegisterName srio_register_name(const SrioDevice *dev, uint32_t offset)
{
    uint32_t reg;
    const SrioPort *port = port_at(dev, offset, &reg);

    for (const Name *n = names; n < names + ARRAY_SIZE(names); n++) {
        if (port && n->offset == reg) {
            return register_name("PORT_%u.%s", port->number, n->name);
        }
        if (!port && n->offset == offset) {
            return register_name("%s", n->name);
        }
    }
    return register_name("0x%05x", offset);
}

/* Through the fabric, a reserved register reads 0 and ignores writes. */
static void access_register(SrioDevice *dev, unsigned port, uint32_t offset,
                            const uint8_t *in, uint8_t *out)
{
    const char *label = device_label(dev->owner);
    uint32_t value;

    if (in) {
        value = ldl_be_p(in);
        srio_write(dev, offset, value);
    } else {
        srio_read(dev, port, offset, &value);
        stl_be_p(out, value);
    }
    if (in && trace_event_get_state_backends(TRACE_BACKPLANE_REGISTER_WRITE)) {
        trace_backplane_register_write(
            label, srio_register_name(dev, offset).text, value);
    } else if (!in &&
               trace_event_get_state_backends(TRACE_BACKPLANE_REGISTER_READ)) {
        trace_backplane_register_read(
            label, srio_register_name(dev, offset).text, value);
    }
}

/* No bytes unless it is a word, or whole double words within the limit. */
static SrioExtent maintenance_extent(const SrioPacket *request, bool write)
{
    SrioExtent extent = srio_extent(request, write);
    uint32_t room = QEMU_ALIGN_UP(extent.bytes, SRIO_DWORD);

    if (extent.bytes % 4 || extent.bytes > MAX_MAINTENANCE_BYTES ||
        request->length > (write ? room : 0)) {
        extent.bytes = 0;
    }
    if (write) {
        extent.bytes = MIN(extent.bytes, request->length);
    }
    return extent;
}

void srio_serve_maintenance(SrioDevice *dev, unsigned port, SrioBuffer *buffer,
                            const SrioPacket *request)
{
    bool write = request->ttype == SRIO_MAINT_WRITE;
    SrioExtent extent = maintenance_extent(request, write);
    SrioPacket response = srio_response_to(
        request, extent.bytes ? SRIO_STATUS_DONE : SRIO_STATUS_ERROR);

    if (!extent.bytes) {
        srio_logical_error(dev, SRIO_LOGICAL_ILLEGAL_DECODE, request);
    }
    for (unsigned i = extent.lane; i < extent.lane + extent.bytes; i += 4) {
        access_register(dev, port, request->offset + i,
                        write ? request->data + i : NULL, response.data + i);
    }
    response.length = write ? 0 : QEMU_ALIGN_UP(extent.bytes, SRIO_DWORD);
    srio_buffer_set(dev, buffer, &response);
    srio_send(dev, port, buffer);
}
