/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the processor sees: registers, interrupt causes and its own errors. */
#include "qemu/osdep.h"
#include "qemu/bitops.h"
#include "hw/backplane/mlink/internal.h"

#define NET_OUT_CONFIGURATION \
    (MLINK_CONFIGURATION_CLEAR_PERROR | MLINK_CONFIGURATION_OFFLOAD)
#define ROUTE_FIELDS                                               \
    (MLINK_ROUTE_WORDS | MLINK_ROUTE_STAGES | MLINK_ROUTE_RANDOM | \
     MLINK_ROUTE_UNIT)

#define NAME(reg) [MLINK_##reg / 4] = #reg
#define POINTER_NAME(reg) \
    NAME(reg), [(MLINK_##reg + MLINK_HIGH) / 4] = #reg "_HIGH"

static bool is_net_in(unsigned unit)
{
    return unit == MLINK_NET_IN_0 || unit == MLINK_NET_IN_1;
}

static bool is_unit(hwaddr offset)
{
    return offset >= MLINK_UNIT(0) &&
           offset < MLINK_UNIT(MLINK_NET_OUT_BOTH + 1);
}

static unsigned unit_at(hwaddr offset)
{
    return (offset - MLINK_UNIT(0)) / MLINK_UNIT_SIZE;
}

static bool is_window(hwaddr offset)
{
    return offset >= MLINK_WINDOW(0) && offset < MLINK_WINDOW(MLINK_WINDOWS);
}

static unsigned window_at(hwaddr offset)
{
    return (offset - MLINK_WINDOW(0)) / MLINK_WINDOW_STRIDE;
}

static RegisterName name_at(DeviceState *dev, hwaddr offset)
{
    static const char *const of_card[MLINK_UNIT_SIZE / 4] = {
        NAME(IRQ_STATUS),
        NAME(IRQ_ENABLE),
        NAME(BOARD),
        NAME(CONTROL),
        NAME(TAP),
        NAME(RESET_RECORD),
        [MLINK_NETWORK(0) / 4] = "NETWORK_0",
        [MLINK_NETWORK(1) / 4] = "NETWORK_1",
    };
    static const char *const of_unit[MLINK_UNIT_SIZE / 4] = {
        NAME(CONFIGURATION),
        NAME(STATE),
        NAME(OPERATION),
        NAME(OPERATION_STG),
        NAME(ROUTE),
        NAME(CYCLES),
        POINTER_NAME(IN_BUF),
        POINTER_NAME(OUT_BUF),
        POINTER_NAME(STATUS_PTR),
        NAME(REMOTE_ADDRESS),
        NAME(REMOTE_WINDOW),
        POINTER_NAME(NEXT_QUEUE_PTR),
        NAME(QUEUE_PTRS),
        NAME(BUFFER_SIZE),
    };
    static const char *const units[] = {
        "NET_OUT_0", "NET_OUT_1", "NET_IN_0", "NET_IN_1", "NET_OUT_BOTH",
    };
    static const char *const of_window[] = { "BASE", "BASE_HIGH", "SIZE",
                                             "ACCESS" };
    unsigned index = offset % MLINK_UNIT_SIZE / 4;

    if (offset < MLINK_UNIT(0) && of_card[index]) {
        return register_name("%s", of_card[index]);
    }
    if (is_unit(offset) && of_unit[index]) {
        return register_name("%s.%s", units[unit_at(offset)], of_unit[index]);
    }
    if (is_window(offset)) {
        return register_name("WINDOW_%u.%s", window_at(offset),
                             of_window[offset % MLINK_WINDOW_STRIDE / 4]);
    }
    return register_name("0x%03" HWADDR_PRIx, offset);
}

static bool is_busy(const Mlink *s, unsigned unit)
{
    if (is_net_in(unit)) {
        return mlink_net_in_is_busy(&s->net_ins[unit - MLINK_NET_IN_0]);
    }
    return mlink_is_sending(s);
}

static void abort_unit(Mlink *s, unsigned unit)
{
    if (is_net_in(unit)) {
        mlink_net_in_abort(s, unit - MLINK_NET_IN_0);
    } else {
        mlink_net_out_abort(s);
    }
}

/* The first error stays: later ones are usually its consequences. */
static void record_error(MlinkUnitState *unit, enum MlinkProcessorError cause)
{
    if (!(unit->configuration & MLINK_CONFIGURATION_CLEAR_PERROR)) {
        unit->perror = unit->perror ?: cause;
    }
}

void mlink_processor_error(Mlink *s, unsigned unit,
                           enum MlinkProcessorError cause, unsigned offset,
                           const char *rule, ...)
{
    g_autofree char *text = NULL;
    va_list args;

    va_start(args, rule);
    text = g_strdup_vprintf(rule, args);
    va_end(args);
    if (cause != MLINK_PERROR_DMA || !device_dma_was_failed(&s->parent_obj)) {
        guest_error(DEVICE(s), name_at(DEVICE(s), offset).text, "%s", text);
    }
    pmon_count(&s->pmon, PMON_EVENT_ERRORS, PMON_MLINK_ERROR_PROCESSOR, 1);

    abort_unit(s, unit);
    if (is_net_in(unit)) {
        record_error(&s->units[unit], cause);
    } else {
        record_error(&s->units[MLINK_NET_OUT_0], cause);
        record_error(&s->units[MLINK_NET_OUT_1], cause);
    }
}

/* Call before a setting of UNIT, at OFFSET in the BAR, gets a new value. */
static void check_idle(Mlink *s, unsigned unit, unsigned offset, bool changes)
{
    if (changes && is_busy(s, unit)) {
        mlink_processor_error(s, unit, MLINK_PERROR_CONFIG_BUSY, offset,
                              "changed while an operation is in progress, "
                              "which is aborted");
    }
}

void mlink_load_scan(Mlink *s, unsigned unit, uint64_t value)
{
    value &= MLINK_SCAN_DEFINED;
    check_idle(s, unit, MLINK_TAP, value != s->units[unit].scan);
    s->units[unit].scan = value;
    s->units[unit].complaints = 0;
}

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

/* For a pointer whose low half is at a multiple of 8. */
static uint32_t get_half(uint64_t pointer, unsigned reg)
{
    return extract64(pointer, reg & MLINK_HIGH ? 32 : 0, 32);
}

static void set_half(uint64_t *pointer, unsigned reg, uint32_t value)
{
    *pointer = deposit64(*pointer, reg & MLINK_HIGH ? 32 : 0, 32, value);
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
        *value = get_half(*net_out_pointer(out, reg), reg);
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
    check_idle(s, unit, offset, changes & ~MLINK_CONFIGURATION_CLEAR_PERROR);
}

/* OFFSET is the register as the processor addressed it. */
static bool write_net_out_setting(Mlink *s, unsigned unit, unsigned offset,
                                  uint32_t value)
{
    unsigned reg = offset % MLINK_UNIT_SIZE;
    MlinkNetOut *out = &s->net_outs[unit];
    uint64_t *pointer = net_out_pointer(out, reg);

    if (pointer) {
        check_idle(s, unit, offset, get_half(*pointer, reg) != value);
        set_half(pointer, reg, value);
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
        check_idle(s, unit, offset, out->remote_address != value);
        out->remote_address = value;
        return true;
    case MLINK_REMOTE_WINDOW:
        check_idle(s, unit, offset, out->remote_window != value);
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
            abort_unit(s, unit);
            in->head = 0;
            in->tail = 0;
        }
        return true;
    case MLINK_OPERATION:
        if (value & MLINK_OPERATION_ABORT) {
            abort_unit(s, unit);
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
        check_idle(s, unit, offset, in->buffer_size != value);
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
        return get_half(window->base, offset);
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
        guest_error(DEVICE(s), name_at(DEVICE(s), offset).text,
                    "changed while the window is open; clear ACCESS first");
    }
    if (reg == MLINK_WINDOW_SIZE) {
        window->size = value;
    } else {
        set_half(&window->base, offset, value);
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
        register_refuse_read(opaque, name_at, offset);
    }
    register_trace_read(opaque, name_at, offset, value);
    card_end_access(&s->card);
    return value;
}

/* DMA reaches only RAM, so working from here cannot re-enter a device. */
static void mlink_write(void *opaque, hwaddr offset, uint64_t value,
                        unsigned size)
{
    Mlink *s = opaque;

    card_begin_access(&s->card);
    register_trace_write(opaque, name_at, offset, value);
    if (!write_register(opaque, offset, value)) {
        register_refuse_write(opaque, name_at, offset);
    }
    mlink_run(s);
    card_end_access(&s->card);
}

static bool mlink_accepts(void *opaque, hwaddr offset, unsigned size,
                          bool write, MemTxAttrs attrs)
{
    return register_is_32_bits(opaque, name_at, offset, size);
}

const MemoryRegionOps mlink_register_ops = {
    .read = mlink_read,
    .write = mlink_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 4,
               .max_access_size = 4,
               .accepts = mlink_accepts },
};
