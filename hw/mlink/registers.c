/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the processor sees: registers and interrupt causes. */
#include "qemu/osdep.h"
#include "qemu/bitops.h"
#include "hw/backplane/common/blocks.h"
#include "hw/backplane/mlink/registers.h"

#define NET_OUT_CONFIGURATION \
    (MLINK_CONFIGURATION_CLEAR_PERROR | MLINK_CONFIGURATION_OFFLOAD)
#define ROUTE_FIELDS                                               \
    (MLINK_ROUTE_WORDS | MLINK_ROUTE_STAGES | MLINK_ROUTE_RANDOM | \
     MLINK_ROUTE_UNIT)

void mlink_update_irq(Mlink *s)
{
    uint32_t levels = 0;

    for (unsigned unit = 0; unit < MLINK_UNITS; unit++) {
        levels |= s->units[unit].perror ? MLINK_IRQ_ERROR(unit) : 0;
    }
    for (unsigned link = 0; link < MLINK_LINKS; link++) {
        const MlinkNetIn *in = &s->net_ins[link];
        unsigned net_in = MLINK_NET_IN_0 + link;

        if (!mlink_is_sending(s)) {
            levels |= MLINK_IRQ_SERVICE(MLINK_NET_OUT_0 + link);
        }
        if (!mlink_queue_is_full(in)) {
            levels |= MLINK_IRQ_SERVICE(net_in);
        }
        if (mlink_queue_is_empty(in) &&
            (s->units[net_in].scan & MLINK_SCAN_EMPTY_INTERRUPT)) {
            levels |= MLINK_IRQ_EMPTY(link);
        }
    }
    card_irq_set_levels(&s->card, levels);
}

static uint64_t *net_out_pointer(MlinkNetOut *out, unsigned reg)
{
    switch (reg & ~MLINK_HIGH) {
    case MLINK_IN_BUF:
        return &out->in_buf;
    case MLINK_OUT_BUF:
        return &out->out_buf;
    case MLINK_STATUS_PTR:
        return &out->status_ptr;
    default:
        return NULL;
    }
}

/* The readers and writers below return false where there is no register. */

static bool read_net_out(Mlink *s, unsigned unit, unsigned reg, uint32_t *value)
{
    MlinkSender *tx = &s->sender;
    MlinkNetOut *out;

    if (reg == MLINK_STATE && mlink_is_sending(s)) {
        mlink_poll(s);
    }
    unit = unit == MLINK_NET_OUT_BOTH ? tx->unit : unit;
    out = &s->net_outs[unit];

    switch (reg) {
    case MLINK_CONFIGURATION:
        *value = s->units[unit].configuration;
        return true;
    case MLINK_STATE:
        *value =
            BP_PUT(MLINK_STATE_WAIT, !mlink_is_sending(s)) |
            BP_PUT(MLINK_STATE_SUCCESS, tx->success) |
            BP_PUT(MLINK_STATE_ABORTED, tx->aborted) |
            BP_PUT(MLINK_STATE_UNIT, tx->unit) |
            BP_PUT(MLINK_STATE_PERROR, s->units[unit].perror) |
            BP_PUT(MLINK_STATE_ATTEMPTS, tx->attempts) |
            BP_PUT(MLINK_STATE_PROBLEM, tx->problem) |
            BP_PUT(MLINK_STATE_OP, BP_GET(MLINK_OPERATION_OP, tx->operation));
        return true;
    case MLINK_OPERATION:
        *value = tx->operation;
        return true;
    case MLINK_OPERATION_STG:
        *value = tx->route;
        return true;
    case MLINK_ROUTE:
        *value = out->route;
        return true;
    case MLINK_CYCLES:
        *value =
            ((uint64_t)qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) - s->reset_time) /
            MLINK_CYCLE_NS;
        return true;
    case MLINK_REMOTE_ADDRESS:
        *value = out->remote_address;
        return true;
    case MLINK_REMOTE_WINDOW:
        *value = out->remote_window;
        return true;
    }
    if (net_out_pointer(out, reg)) {
        *value = register_half(*net_out_pointer(out, reg), reg);
        return true;
    }
    return false;
}

static void write_configuration(Mlink *s, unsigned unit, unsigned offset,
                                uint32_t value)
{
    MlinkUnitState *state = &s->units[unit];
    uint32_t changes = state->configuration ^ value;

    state->configuration = value;
    if (value & MLINK_CONFIGURATION_CLEAR_PERROR) {
        state->perror = MLINK_PERROR_NONE;
    }
    mlink_check_idle(s, unit, offset,
                     changes & ~MLINK_CONFIGURATION_CLEAR_PERROR);
}

/* OFFSET is the register as the processor addressed it. */
static bool write_net_out_setting(Mlink *s, unsigned unit, unsigned offset,
                                  uint32_t value)
{
    unsigned reg = offset % MLINK_UNIT_SIZE;
    MlinkNetOut *out = &s->net_outs[unit];
    uint64_t *pointer = net_out_pointer(out, reg);

    if (pointer) {
        mlink_check_idle(s, unit, offset,
                         register_half(*pointer, reg) != value);
        register_set_half(pointer, reg, value);
        return true;
    }
    switch (reg) {
    case MLINK_CONFIGURATION:
        write_configuration(s, unit, offset, value & NET_OUT_CONFIGURATION);
        return true;
    case MLINK_ROUTE:
        out->route = value & ROUTE_FIELDS;
        return true;
    case MLINK_REMOTE_ADDRESS:
        mlink_check_idle(s, unit, offset, out->remote_address != value);
        out->remote_address = value;
        return true;
    case MLINK_REMOTE_WINDOW:
        mlink_check_idle(s, unit, offset, out->remote_window != value);
        out->remote_window = value;
        return true;
    default:
        return false;
    }
}

static bool write_net_out(Mlink *s, unsigned offset, uint32_t value)
{
    unsigned unit = unit_at(offset);
    unsigned reg = offset % MLINK_UNIT_SIZE;
    bool both = unit == MLINK_NET_OUT_BOTH;

    if (reg != MLINK_OPERATION && reg != MLINK_OPERATION_STG) {
        if (!both) {
            return write_net_out_setting(s, unit, offset, value);
        }
        return write_net_out_setting(s, MLINK_NET_OUT_0, offset, value) &&
               write_net_out_setting(s, MLINK_NET_OUT_1, offset, value);
    }
    if (value & MLINK_OPERATION_ABORT) {
        mlink_net_out_abort(s);
    } else if (mlink_is_sending(s)) {
        mlink_processor_error(s, unit, MLINK_PERROR_LAUNCH_BUSY, offset,
                              "launched while an operation is in progress; "
                              "both are aborted");
    } else {
        if (reg == MLINK_OPERATION_STG) {
            s->sender.route = s->net_outs[both ? MLINK_NET_OUT_0 : unit].route;
        }
        mlink_launch(s, unit, value);
    }
    return true;
}

static bool read_net_in(Mlink *s, unsigned unit, unsigned reg, uint32_t *value)
{
    MlinkNetIn *in = &s->net_ins[unit - MLINK_NET_IN_0];

    switch (reg) {
    case MLINK_CONFIGURATION:
        *value = s->units[unit].configuration;
        return true;
    case MLINK_STATE:
        *value =
            BP_PUT(MLINK_STATE_WAIT, !mlink_net_in_is_busy(in)) |
            BP_PUT(MLINK_STATE_SUCCESS, in->success) |
            BP_PUT(MLINK_STATE_PERROR, s->units[unit].perror) |
            BP_PUT(MLINK_STATE_PROBLEM, in->last_problem) |
            BP_PUT(MLINK_STATE_OP, BP_GET(MLINK_OPERATION_OP,
                                          in->connection.message.operation));
        return true;
    case MLINK_NEXT_QUEUE_PTR + MLINK_HIGH:
        *value = in->next_high;
        return true;
    case MLINK_QUEUE_PTRS:
        *value = BP_PUT(MLINK_QUEUE_HEAD, in->head) |
                 BP_PUT(MLINK_QUEUE_TAIL, in->tail) |
                 BP_PUT(MLINK_QUEUE_FULL, mlink_queue_is_full(in)) |
                 BP_PUT(MLINK_QUEUE_NO_POINTERS, mlink_queue_is_empty(in));
        return true;
    case MLINK_BUFFER_SIZE:
        *value = in->buffer_size;
        return true;
    default:
        return false;
    }
}

static bool write_net_in(Mlink *s, unsigned offset, uint32_t value)
{
    unsigned unit = unit_at(offset);
    MlinkNetIn *in = &s->net_ins[unit - MLINK_NET_IN_0];

    switch (offset % MLINK_UNIT_SIZE) {
    case MLINK_CONFIGURATION:
        write_configuration(s, unit, offset,
                            value & MLINK_CONFIGURATION_CLEAR_PERROR);
        if (value & MLINK_CONFIGURATION_FLUSH) {
            mlink_abort_unit(s, unit);
            in->head = 0;
            in->tail = 0;
        }
        return true;
    case MLINK_OPERATION:
        if (value & MLINK_OPERATION_ABORT) {
            mlink_abort_unit(s, unit);
        } else {
            mlink_processor_error(s, unit, MLINK_PERROR_NO_UNIT, offset,
                                  "a net-in can abort, but not launch");
        }
        return true;
    case MLINK_NEXT_QUEUE_PTR:
        if (mlink_queue_is_full(in)) {
            mlink_processor_error(s, unit, MLINK_PERROR_QUEUE_FULL, offset,
                                  "the queue is full; the buffer is not taken");
            return true;
        }
        in->queue[in->tail] = deposit64(value, 32, 32, in->next_high);
        in->tail = (in->tail + 1) % MLINK_QUEUE_SLOTS;
        return true;
    case MLINK_NEXT_QUEUE_PTR + MLINK_HIGH:
        in->next_high = value;
        return true;
    case MLINK_BUFFER_SIZE:
        mlink_check_idle(s, unit, offset, in->buffer_size != value);
        in->buffer_size = value;
        return true;
    default:
        return false;
    }
}

static uint32_t read_window(const Mlink *s, unsigned offset)
{
    const MlinkWindow *window = &s->windows[window_at(offset)];

    switch (offset % MLINK_WINDOW_STRIDE) {
    case MLINK_WINDOW_SIZE:
        return window->size;
    case MLINK_WINDOW_ACCESS:
        return window->access;
    default:
        return register_half(window->base, offset);
    }
}

static void write_window(Mlink *s, unsigned offset, uint32_t value)
{
    MlinkWindow *window = &s->windows[window_at(offset)];
    unsigned reg = offset % MLINK_WINDOW_STRIDE;

    if (reg == MLINK_WINDOW_ACCESS) {
        window->access = value & (MLINK_ACCESS_READ | MLINK_ACCESS_WRITE);
        return;
    }
    if (window->access && read_window(s, offset) != value) {
        guest_error(DEVICE(s), mlink_register_name(DEVICE(s), offset).text,
                    "changed while the window is open; clear ACCESS first");
    }
    if (reg == MLINK_WINDOW_SIZE) {
        window->size = value;
    } else {
        register_set_half(&window->base, offset, value);
    }
}

static uint32_t read_board(const Mlink *s)
{
    uint32_t value = BP_PUT(MLINK_BOARD_NODE, s->node);

    for (unsigned link = 0; link < MLINK_LINKS; link++) {
        value |= BP_PUT(MLINK_BOARD_PRESENT(link), !!s->links[link].port) |
                 BP_PUT(MLINK_BOARD_UP(link), mlink_link_is_up(s, link));
    }
    return value;
}

static bool read_register(Mlink *s, unsigned offset, uint32_t *value)
{
    if (is_unit(offset)) {
        return (is_net_in(unit_at(offset)) ? read_net_in : read_net_out)(
            s, unit_at(offset), offset % MLINK_UNIT_SIZE, value);
    }
    if (is_window(offset)) {
        *value = read_window(s, offset);
        return true;
    }
    switch (offset) {
    case MLINK_IRQ_STATUS:
        *value = card_irq_status(&s->card);
        return true;
    case MLINK_IRQ_ENABLE:
        *value = s->card.enabled;
        return true;
    case MLINK_BOARD:
        *value = read_board(s);
        return true;
    case MLINK_CONTROL:
        *value = s->control;
        return true;
    case MLINK_TAP:
        *value = BP_PUT(MLINK_TAP_TDO, mlink_tap_output(&s->tap));
        return true;
    case MLINK_RESET_RECORD:
        *value = s->reset_record;
        return true;
    case MLINK_NETWORK(0):
    case MLINK_NETWORK(1):
        *value = mlink_network(s, offset == MLINK_NETWORK(1));
        return true;
    default:
        return false;
    }
}

static bool write_register(Mlink *s, unsigned offset, uint32_t value)
{
    if (is_unit(offset)) {
        return (is_net_in(unit_at(offset)) ? write_net_in
                                           : write_net_out)(s, offset, value);
    }
    if (is_window(offset)) {
        write_window(s, offset, value);
        return true;
    }
    switch (offset) {
    case MLINK_IRQ_STATUS:
        card_irq_acknowledge(&s->card, value);
        return true;
    case MLINK_IRQ_ENABLE:
        card_irq_enable(&s->card, value);
        return true;
    case MLINK_CONTROL:
        s->control = value & (MLINK_CONTROL_ALLOW_RESET | MLINK_CONTROL_SINIT);
        return true;
    case MLINK_TAP:
        mlink_tap_clock(s, value & MLINK_TAP_TMS, value & MLINK_TAP_TDI);
        return true;
    default:
        return false;
    }
}

static uint64_t mlink_read(void *opaque, hwaddr offset, unsigned size)
{
    Mlink *s = opaque;
    uint32_t value = 0;

    card_begin_access(&s->card);
    if (!read_register(opaque, offset, &value)) {
        register_refuse_read(opaque, mlink_register_name, offset);
    }
    register_trace_read(opaque, mlink_register_name, offset, value);
    card_end_access(&s->card);
    return value;
}

/* DMA reaches only RAM, so working from here cannot re-enter a device. */
static void mlink_write(void *opaque, hwaddr offset, uint64_t value,
                        unsigned size)
{
    Mlink *s = opaque;

    card_begin_access(&s->card);
    register_trace_write(opaque, mlink_register_name, offset, value);
    if (!write_register(opaque, offset, value)) {
        register_refuse_write(opaque, mlink_register_name, offset);
    }
    mlink_run(s);
    card_end_access(&s->card);
}

static bool mlink_accepts(void *opaque, hwaddr offset, unsigned size,
                          bool write, MemTxAttrs attrs)
{
    return register_is_32_bits(opaque, mlink_register_name, offset, size);
}

const MemoryRegionOps mlink_register_ops = {
    .read = mlink_read,
    .write = mlink_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 4,
               .max_access_size = 4,
               .accepts = mlink_accepts },
};
