/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A port's registers, in the serial block and the error management block. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/port.h"

#define SERIAL(reg) (SRIO_SERIAL_BLOCK + SRIO_PORT_##reg)
#define ERRORS(reg) (SRIO_ERROR_BLOCK + SRIO_##reg)

#define STATE_ONE_CLEARS                                               \
    (SRIO_STATE_PORT_ERROR | SRIO_STATE_WRITE_PENDING |                \
     SRIO_STATE_INPUT_ERROR | SRIO_STATE_OUTPUT_ERROR |                \
     SRIO_STATE_RETRY_SEEN | SRIO_STATE_DEGRADED | SRIO_STATE_FAILED | \
     SRIO_STATE_DROPPED)
#define CONTROL_RETRAINS (SRIO_CONTROL_DISABLE | SRIO_CONTROL_OVERRIDE)
#define CONTROL_WRITABLE                                                    \
    (SRIO_CONTROL_LOCKOUT | SRIO_CONTROL_DROP | SRIO_CONTROL_STOP_ON_FAIL | \
     SRIO_CONTROL_BOUNDARY | SRIO_CONTROL_INPUT | SRIO_CONTROL_OUTPUT |     \
     CONTROL_RETRAINS)
#define RATE_WRITABLE \
    (SRIO_RATE_COUNT | SRIO_RATE_PEAK | SRIO_RATE_RECOVERY | SRIO_RATE_BIAS)
#define THRESHOLDS   (SRIO_THRESHOLD_DEGRADED | SRIO_THRESHOLD_FAILED)
#define SLOWEST_LEAK 0x80

/* Only the second register map has room for 12-bit ackIDs. */
bool srio_has_map_2(const SrioDevice *dev)
{
    return srio_max_rate(&dev->config) == SRIO_RATE_10312;
}

static uint32_t rate_enables(const SrioPort *port)
{
    uint32_t enables = 0;

    for (int rate = srio_max_rate(&port->dev->config); rate; rate--) {
        enables |= SRIO_CONTROL_2_ENABLED(rate);
    }
    return enables;
}

static uint32_t participations(const SrioDevice *dev)
{
    return BP_PUT(SRIO_CONTROL_FLOW_PARTICIPANT,
                  !!(dev->config.features & SRIO_FEATURE_FLOW_CONTROL)) |
           BP_PUT(SRIO_CONTROL_ARBITRATION,
                  !!(dev->config.features & SRIO_FEATURE_FLOW_ARBITRATION)) |
           BP_PUT(SRIO_CONTROL_EVENT_PARTICIPANT, srio_is_switch(dev));
}

bool srio_is_participant(const SrioDevice *dev, unsigned port)
{
    return dev->ports[port].control & SRIO_CONTROL_FLOW_PARTICIPANT;
}

bool srio_is_arbitrating(const SrioDevice *dev, unsigned port)
{
    return dev->ports[port].control & SRIO_CONTROL_ARBITRATION;
}

void srio_port_registers_reset(SrioPort *port)
{
    const SrioConfig *config = &port->dev->config;

    port->state = config->idle2
                      ? SRIO_STATE_IDLE2_SUPPORTED | SRIO_STATE_IDLE2_ENABLED
                      : 0;
    port->control = SRIO_CONTROL_INPUT | SRIO_CONTROL_OUTPUT |
                    (srio_is_switch(port->dev) ? 0 : participations(port->dev));
    port->control_2 = rate_enables(port);
    port->response = 0;
    port->error_detect = 0;
    port->error_enable = config->error_enable;
    port->attributes = 0;
    memset(port->capture, 0, sizeof(port->capture));
    port->error_rate = BP_PUT(SRIO_RATE_BIAS, SLOWEST_LEAK);
    port->thresholds = THRESHOLDS;
    port->discard_timer =
        BP_PUT(SRIO_TIMEOUT,
               (uint64_t)config->discard_ms * SCALE_MS / SRIO_DISCARD_UNIT_NS);
}

static uint32_t read_state(const SrioPort *port)
{
    unsigned idle = port->line.symbols == SRIO_SYMBOL_64   ? 3
                    : port->line.symbols == SRIO_SYMBOL_48 ? 2
                                                           : 0;

    if (!port->session.initialized) {
        return port->state | SRIO_STATE_UNINITIALIZED;
    }
    return port->state | BP_PUT(SRIO_STATE_IDLE_SEQUENCE, idle);
}

static uint32_t read_control(const SrioPort *port)
{
    static const uint8_t width_codes[] = { [2] = 3, [4] = 2 };
    unsigned most = port->dev->config.max_lanes;
    unsigned lanes = port->session.initialized ? port->line.lanes : 1;

    return port->control | SRIO_CONTROL_SERIAL |
           BP_PUT(SRIO_CONTROL_HAS_2X, most >= 2) |
           BP_PUT(SRIO_CONTROL_HAS_4X, most >= 4) |
           BP_PUT(SRIO_CONTROL_WIDTH, width_codes[lanes]);
}

/* Those that only store what is written, or that hardware has put there. */
static uint32_t *plain_register(SrioPort *port, uint32_t reg)
{
    if (reg - ERRORS(ERROR_CAPTURE) < sizeof(port->capture)) {
        return &port->capture[(reg - ERRORS(ERROR_CAPTURE)) / 4];
    }
    switch (reg) {
    case ERRORS(ERROR_DETECT):
        return &port->error_detect;
    case ERRORS(ERROR_ENABLE):
        return &port->error_enable;
    case ERRORS(ERROR_ATTRIBUTES):
        return &port->attributes;
    case ERRORS(ERROR_RATE):
        srio_leak_errors(port);
        return &port->error_rate;
    case ERRORS(ERROR_THRESHOLDS):
        return &port->thresholds;
    case ERRORS(DISCARD_TIMER):
        return &port->discard_timer;
    default:
        return NULL;
    }
}

bool srio_port_read(SrioPort *port, uint32_t reg, uint32_t *value)
{
    uint32_t mask = srio_id_mask(port);
    uint32_t outstanding = port->outstanding & mask;
    uint32_t outbound = (port->outstanding + port->in_flight) & mask;
    const uint32_t *plain = plain_register(port, reg);

    switch (reg) {
    case SERIAL(REQUEST):
        *value = port->session.command;
        return true;
    case SERIAL(RESPONSE):
        *value = port->response;
        port->response &= ~SRIO_RESPONSE_VALID;
        return true;
    case SERIAL(ACK_IDS):
        *value = BP_PUT(SRIO_ACK_INBOUND, port->inbound & mask) |
                 BP_PUT(SRIO_ACK_OUTSTANDING, outstanding) |
                 BP_PUT(SRIO_ACK_OUTBOUND, outbound);
        return !srio_has_map_2(port->dev);
    case SERIAL(OUTBOUND):
        *value = BP_PUT(SRIO_ACK_12_OUTSTANDING, outstanding) | outbound;
        return true;
    case SERIAL(INBOUND):
        *value = port->inbound & mask;
        return true;
    case SERIAL(CONTROL_2):
        /* Each rate's support bit is the one above its enable. */
        *value = BP_PUT(SRIO_CONTROL_2_RATE, port->rate) |
                 SRIO_CONTROL_2_DISCOVERY | rate_enables(port) << 1 |
                 port->control_2;
        return true;
    case SERIAL(STATE):
        *value = read_state(port);
        return true;
    case SERIAL(CONTROL):
        *value = read_control(port);
        return true;
    default:
        *value = plain ? *plain : 0;
        return plain;
    }
}

static void write_request(SrioPort *port, unsigned command)
{
    if (command < SRIO_RESET_PORT || command > SRIO_PORT_STATUS) {
        guest_error(port->dev->owner, "LINK_REQUEST",
                    "port %u: the command must be 2, 3 or 4, not %u; ignored",
                    port->number, command);
    } else if (port->session.initialized) {
        port->session.command = command;
        port->session.command_owed = true;
        port->response = 0;
    }
}

/* Packets still unacknowledged go again, numbered from OUTBOUND. */
static void write_outbound(SrioPort *port, uint32_t value, uint32_t field)
{
    uint32_t outbound = BP_GET(field, value);

    if (value & SRIO_ACK_DISCARD) {
        srio_discard_in_flight(port);
    }
    srio_take_back_reliable(port);
    port->outstanding = outbound;
    srio_leave_error_stopped(port);
}

/* A new IDLE2 Enable waits until this port next falls silent. */
static void write_state(SrioPort *port, uint32_t value)
{
    uint32_t writable =
        SRIO_STATE_NO_PORT_WRITES |
        (port->dev->config.idle2 ? SRIO_STATE_IDLE2_ENABLED : 0);

    port->state = (port->state & ~writable) | (value & writable);
    port->state &= ~(value & STATE_ONE_CLEARS);
    port->halted &= !(value & SRIO_STATE_PORT_ERROR);
}

static void write_settings(SrioPort *port, uint32_t *settings, uint32_t value,
                           uint32_t retrains)
{
    uint32_t changed = *settings ^ value;

    *settings = value;
    if (changed & retrains) {
        srio_retrain(port);
    }
}

static bool write_plain(SrioPort *port, uint32_t reg, uint32_t value)
{
    uint32_t *plain = plain_register(port, reg);

    if (!plain) {
        return false;
    }
    if (reg == ERRORS(ERROR_DETECT)) {
        srio_write_error_detect(port, value);
    } else {
        *plain = value;
    }
    port->error_rate &= RATE_WRITABLE;
    port->thresholds &= THRESHOLDS;
    port->discard_timer &= SRIO_TIMEOUT;
    if (reg == ERRORS(DISCARD_TIMER) ||
        (reg == ERRORS(ERROR_DETECT) && !port->deadlines[SRIO_AT_DISCARD])) {
        srio_start_discard_timer(port);
    }
    return true;
}

bool srio_port_write(SrioPort *port, uint32_t reg, uint32_t value)
{
    srio_touch(port);
    switch (reg) {
    case SERIAL(REQUEST):
        write_request(port, BP_GET(SRIO_REQUEST_COMMAND, value));
        return true;
    case SERIAL(ACK_IDS):
        if (srio_has_map_2(port->dev)) {
            return false;
        }
        port->inbound = BP_GET(SRIO_ACK_INBOUND, value);
        write_outbound(port, value, SRIO_ACK_OUTBOUND);
        return true;
    case SERIAL(OUTBOUND):
        write_outbound(port, value, SRIO_ACK_12);
        return true;
    case SERIAL(INBOUND):
        port->inbound = BP_GET(SRIO_ACK_12, value);
        return true;
    case SERIAL(CONTROL_2):
        write_settings(port, &port->control_2, value & rate_enables(port),
                       UINT32_MAX);
        return true;
    case SERIAL(STATE):
        write_state(port, value);
        return true;
    case SERIAL(CONTROL):
        write_settings(port, &port->control,
                       value & (CONTROL_WRITABLE | participations(port->dev)),
                       CONTROL_RETRAINS);
        return true;
    default:
        return write_plain(port, reg, value);
    }
}
