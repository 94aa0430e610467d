/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Error management: detection, capture, thresholds, hot swap, port-writes. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "qemu/host-utils.h"
#include "hw/backplane/rapidio/port.h"
#include "hw/backplane/trace.h"

#define PORT_WRITE_SIZE      16
#define PORT_WRITE_SIZE_CODE 0xb

static void address_port_write(const SrioDevice *dev, SrioPacket *packet)
{
    uint16_t target = BP_GET(SRIO_WRITE_TARGET_ID, dev->write_target);

    if (dev->write_target & SRIO_WRITE_TARGET_ID_32) {
        packet->tt = SRIO_TT_32;
        packet->dest_id = dev->write_target_32;
        packet->src_id = dev->base_id_32;
    } else if (dev->write_target & SRIO_WRITE_TARGET_ID_16) {
        packet->tt = SRIO_TT_16;
        packet->dest_id = target;
        packet->src_id = BP_GET(SRIO_BASE_ID_16, dev->base_id);
    } else {
        packet->tt = SRIO_TT_8;
        packet->dest_id = (uint8_t)target;
        packet->src_id = BP_GET(SRIO_BASE_ID_8, dev->base_id);
    }
}

static void send_port_write(SrioPort *about)
{
    SrioDevice *dev = about->dev;
    SrioPacket packet = {
        .prio = SRIO_PRIORITIES - 1,
        .crf = true,
        .ftype = SRIO_FTYPE_MAINTENANCE,
        .ttype = SRIO_MAINT_PORT_WRITE,
        .size = PORT_WRITE_SIZE_CODE,
        .wdptr = 1,
        .hop_count = SRIO_ANY_HOPS,
        .length = PORT_WRITE_SIZE,
    };
    int out;

    address_port_write(dev, &packet);
    out = dev->ops->route ? dev->ops->route(dev, packet.tt, packet.dest_id) : 0;
    if (out < 0 || !srio_has_room_for_report(&dev->ports[out])) {
        return;
    }
    stl_be_p(packet.data, dev->component_tag);
    stl_be_p(packet.data + 4, about->error_detect);
    stl_be_p(packet.data + 8, about->number);
    stl_be_p(packet.data + 12, dev->logical_detect);
    srio_send(dev, out, srio_buffer_new(dev, &packet));
}

void srio_notify(SrioPort *port)
{
    SrioDevice *dev = port->dev;

    port->state |= SRIO_STATE_WRITE_PENDING;
    if ((dev->config.source_ops & SRIO_OP_PORT_WRITE) &&
        !(dev->write_control & SRIO_WRITES_DISABLED) &&
        !(port->state & SRIO_STATE_NO_PORT_WRITES)) {
        send_port_write(port);
    }
    if (dev->ops->notify) {
        dev->ops->notify(dev);
    }
}

void srio_port_event(SrioPort *port, uint32_t event)
{
    port->error_detect |= event;
    if (port->error_enable & event) {
        srio_notify(port);
    }
}

void srio_start_discard_timer(SrioPort *port)
{
    int64_t ns = BP_GET(SRIO_TIMEOUT, port->discard_timer) *
                 (int64_t)SRIO_DISCARD_UNIT_NS;

    port->deadlines[SRIO_AT_DISCARD] = 0;
    if (ns && !srio_is_up(port) &&
        !(port->error_detect & SRIO_EVENT_DISCARDING)) {
        srio_set_deadline(port, SRIO_AT_DISCARD, ns);
    }
}

/* The count falls by one each 1 ms, 10 ms and so on, by the bias's bit. */
void srio_leak_errors(SrioPort *port)
{
    unsigned bias = BP_GET(SRIO_RATE_BIAS, port->error_rate);
    unsigned count = BP_GET(SRIO_RATE_COUNT, port->error_rate);
    int64_t period = SCALE_MS;
    uint64_t leaked;

    for (unsigned rest = bias; rest > 1; rest >>= 1) {
        period *= 10;
    }
    leaked = (uint64_t)MAX(srio_now() - port->leaked_at, 0) / period;
    if (bias && leaked < count) {
        port->leaked_at += leaked * period;
        port->error_rate -= leaked;
    } else {
        port->leaked_at = srio_now();
        port->error_rate -= bias ? count : 0;
    }
}

bool srio_is_failing(SrioPort *port)
{
    unsigned threshold = BP_GET(SRIO_THRESHOLD_FAILED, port->thresholds);

    srio_leak_errors(port);
    return threshold && BP_GET(SRIO_RATE_COUNT, port->error_rate) >= threshold;
}

static unsigned count_limit(const SrioPort *port)
{
    static const uint8_t above_failed[] = { 2, 4, 16, UINT8_MAX };
    unsigned failed = BP_GET(SRIO_THRESHOLD_FAILED, port->thresholds);
    unsigned above = above_failed[BP_GET(SRIO_RATE_RECOVERY, port->error_rate)];

    return failed ? MIN(failed + above, UINT8_MAX) : UINT8_MAX;
}

static void check_threshold(SrioPort *port, uint32_t field, uint32_t state)
{
    unsigned threshold = BP_GET(field, port->thresholds);

    if (threshold && BP_GET(SRIO_RATE_COUNT, port->error_rate) >= threshold &&
        !(port->state & state)) {
        port->state |= state;
        srio_notify(port);
    }
}

static void count_error(SrioPort *port)
{
    unsigned count;

    srio_leak_errors(port);
    count = BP_GET(SRIO_RATE_COUNT, port->error_rate);
    count += count < count_limit(port);
    port->error_rate = BP_SET(SRIO_RATE_COUNT, port->error_rate, count);
    if (count > BP_GET(SRIO_RATE_PEAK, port->error_rate)) {
        port->error_rate = BP_SET(SRIO_RATE_PEAK, port->error_rate, count);
    }
    check_threshold(port, SRIO_THRESHOLD_DEGRADED, SRIO_STATE_DEGRADED);
    check_threshold(port, SRIO_THRESHOLD_FAILED, SRIO_STATE_FAILED);
}

SrioEvidence srio_symbol_evidence(const uint8_t *bytes, size_t size)
{
    return (SrioEvidence){ size == SRIO_SYMBOL_24   ? SRIO_CAPTURED_SYMBOL_24
                           : size == SRIO_SYMBOL_48 ? SRIO_CAPTURED_SYMBOL_48
                                                    : SRIO_CAPTURED_SYMBOL_64,
                           bytes, size };
}

static void capture(SrioPort *port, uint32_t error, SrioEvidence evidence)
{
    uint8_t bytes[sizeof(port->capture)] = {};

    if (evidence.size) {
        memcpy(bytes, evidence.bytes, MIN(evidence.size, sizeof(bytes)));
    }
    for (unsigned i = 0; i < SRIO_CAPTURE_WORDS; i++) {
        port->capture[i] = ldl_be_p(bytes + 4 * i);
    }
    port->attributes = BP_PUT(SRIO_ATTRIBUTES_KIND, evidence.kind) |
                       BP_PUT(SRIO_ATTRIBUTES_ERROR, clz32(error)) |
                       SRIO_ATTRIBUTES_VALID;
}

void srio_port_error(SrioPort *port, uint32_t error, SrioEvidence evidence)
{
    trace_rapidio_error(device_label(port->dev->owner), port->number, error);
    srio_count(port, SRIO_COUNT_ERRORS, 1);
    port->error_detect |= error;
    if (!(port->error_enable & error)) {
        return;
    }
    if (!(port->attributes & SRIO_ATTRIBUTES_VALID)) {
        capture(port, error, evidence);
    }
    count_error(port);
}

void srio_write_error_detect(SrioPort *port, uint32_t value)
{
    uint32_t fresh = value & ~port->error_detect & port->error_enable;

    port->error_detect = value;
    if (fresh & SRIO_HOT_SWAP_EVENTS) {
        srio_notify(port);
    }
    if (fresh & ~SRIO_HOT_SWAP_EVENTS) {
        count_error(port);
    }
}

void srio_write_logical_detect(SrioDevice *dev, uint32_t value)
{
    uint32_t fresh = value & ~dev->logical_detect & dev->logical_enable;

    dev->logical_detect = value;
    if (fresh) {
        srio_notify(&dev->ports[0]);
    }
}

/* The standard leaves these bits to us, and a stream has nothing else to show.
 */
static uint32_t captured_details(const SrioPacket *packet)
{
    if (packet->ftype == SRIO_FTYPE_STREAMING) {
        return packet->start << 27 | packet->end << 26 | packet->xh << 25 |
               packet->cos << 16 | packet->stream_id | packet->pdu_length;
    }
    return packet->ttype << 24 | packet->letter << 22 | packet->mbox << 20 |
           packet->msgseg << 16;
}

void srio_logical_error(SrioDevice *dev, uint32_t error,
                        const SrioPacket *packet)
{
    if (dev->pmon) {
        pmon_count(dev->pmon, PMON_EVENT_ERRORS, PMON_SRIO_ERROR_LOGICAL, 1);
    }
    if (dev->logical_detect & dev->logical_enable) {
        return; /* locked */
    }
    dev->logical_detect |= error;
    if (!(dev->logical_enable & error)) {
        return;
    }
    dev->logical_capture[0] = packet->address_high;
    dev->logical_capture[1] = packet->address | packet->offset | packet->xamsbs;
    dev->logical_capture[2] = packet->dest_id << 16 | (uint16_t)packet->src_id;
    dev->logical_capture[3] = packet->ftype << 28 | captured_details(packet);
    if (srio_has_id_32(dev)) {
        dev->captured_dest_32 = packet->dest_id;
        dev->captured_source_32 = packet->src_id;
    }
    srio_notify(&dev->ports[0]);
}
