/* SPDX-License-Identifier: GPL-2.0-or-later */
/* rapidio-endpoint as a QEMU device. See docs/rapidio-endpoint.md. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/main-loop.h"
#include "hw/backplane/rapidio/endpoint/shared.h"
#include "system/runstate.h"

#define FIRST_RETRY_LIMIT  4096
#define FIRST_XOFF_TIMEOUT 2000
#define FIRST_HOLD_US      1000

/* All but instruction reads and invalidations, and those for TLBs. */
#define GSM_OPS (SRIO_OP_GSM & ~(BP_BIT(30) | BP_MASK(24, 22)))
#define OPS                                                                    \
    (GSM_OPS | SRIO_OP_TRAFFIC_MANAGEMENT | SRIO_OP_STREAMING | SRIO_OP_READ | \
     SRIO_OP_WRITE | SRIO_OP_SWRITE | SRIO_OP_NWRITE_R | SRIO_OP_MESSAGE |     \
     SRIO_OP_DOORBELL | SRIO_OP_COMPARE_SWAP | SRIO_OP_TEST_SWAP |             \
     SRIO_OP_INCREMENT | SRIO_OP_DECREMENT | SRIO_OP_SET | SRIO_OP_CLEAR |     \
     SRIO_OP_SWAP | SRIO_OP_PORT_WRITE)
#define FEATURES                                                         \
    (SRIO_FEATURE_MEMORY | SRIO_FEATURE_PROCESSOR | SRIO_FEATURE_ID_32 | \
     SRIO_FEATURE_FLOW_ARBITRATION | SRIO_FEATURE_FLOW_CONTROL |         \
     SRIO_FEATURE_CRF | SRIO_FEATURE_ID_16 | SRIO_FEATURE_BLOCKS |       \
     SRIO_FEATURE_ADDRESSES)

#define RECEIVE_VECTOR(which) \
    [SREP_VECTOR_RECEIVE(which)] = SREP_IRQ_RECEIVED(which)

static const uint32_t vector_causes[SREP_VECTORS] = {
    [SREP_VECTOR_SEND] = SREP_IRQ_SENT(SREP_SEND_RINGS) - 1,
    [SREP_VECTOR_EVENT] = SREP_IRQ_LINK | SREP_IRQ_ERROR | SREP_IRQ_EVENT |
                          SREP_IRQ_CONFIGURED | SREP_IRQ_STOPPED |
                          SREP_IRQ_LOST | SREP_IRQ_RESET,
    RECEIVE_VECTOR(0),
    RECEIVE_VECTOR(1),
    RECEIVE_VECTOR(2),
    RECEIVE_VECTOR(3),
    RECEIVE_VECTOR(4),
    RECEIVE_VECTOR(5),
    RECEIVE_VECTOR(6),
    RECEIVE_VECTOR(7),
};

static Srep *endpoint_of(SrioDevice *dev)
{
    return container_of(dev, Srep, srio);
}

bool srep_is_due(Srep *s, int64_t when)
{
    if (when <= srep_now()) {
        return true;
    }
    /* It is never put off: a needless run costs less than moving a timer. */
    timer_mod_anticipate_ns(s->timer, when);
    return false;
}

void srep_run_soon(Srep *s)
{
    qemu_bh_schedule(s->run_bh);
}

void srep_run(Srep *s)
{
    if (s->link_up != srio_link_is_up(&s->srio, 0)) {
        s->link_up = !s->link_up;
        s->link_changed_at = srep_now();
        card_irq_raise(&s->card, SREP_IRQ_LINK);
    }
    srep_contexts_run(s);
    srep_release_flows(s);
    srep_shared_run(s);
    srep_send_run(s);
}

static void update(SrioDevice *dev)
{
    /* A port that discards would let one flush go on for a whole transfer. */
    (dev->flushing ? srep_run_soon : srep_run)(endpoint_of(dev));
}

static void wake(void *opaque)
{
    Srep *s = opaque;

    if (!runstate_is_running()) {
        timer_mod_ns(s->timer, 0);
        return;
    }
    /* On a busy host, a response may be waiting behind its own time-out. */
    srio_device_poll(&s->srio);
    srep_run(s);
    srio_device_flush(&s->srio);
}

static void run_timers(SrioDevice *dev)
{
    Srep *s = endpoint_of(dev);

    if (timer_expired(s->timer, srep_now())) {
        timer_del(s->timer);
        update(dev);
    }
}

/* Tags go on counting: responses to earlier requests may be on their way. */
void srep_clear(Srep *s)
{
    timer_del(s->timer);
    qemu_bh_cancel(s->run_bh);
    srep_shared_clear(s);
    s->shared = (SrepShared){ .hold_us = FIRST_HOLD_US,
                              .next_home_tid = s->shared.next_home_tid,
                              .next_cpu_tid = s->shared.next_cpu_tid };
    FOREACH_ENTRY(context, s->contexts, s->context_count) {
        srep_context_close(context);
    }
    for (unsigned i = 0; i < SREP_SEND_RINGS; i++) {
        s->turns[i] = i;
        s->senders[i] = (SrepSender){
            .tag = s->senders[i].tag,
            .next_slot = s->senders[i].next_slot,
            .traffic = { .rate = SREP_FIRST_RATE, .peak = SREP_FIRST_RATE },
        };
    }
    memset(s->counts, 0, sizeof(s->counts));
    memset(s->inboxes, 0, sizeof(s->inboxes));
    memset(s->windows, 0, sizeof(s->windows));
    memset(s->held, 0, sizeof(s->held));
    memset(s->destinations, 0, sizeof(s->destinations));
    s->streaming = SRIO_MAX_PAYLOAD / sizeof(uint32_t);
    s->select = 0;
    s->retry_limit = FIRST_RETRY_LIMIT;
    s->xoff_timeout_ms = FIRST_XOFF_TIMEOUT;
    s->link_up = false;
    s->link_changed_at = srep_now();
}

static void reset_device(SrioDevice *dev)
{
    Srep *s = endpoint_of(dev);

    srep_clear(s);
    srio_device_reset(dev);
    card_irq_raise(&s->card, SREP_IRQ_RESET);
}

static void take_multicast_event(SrioDevice *dev, unsigned port)
{
    Srep *s = endpoint_of(dev);

    s->counts[SREP_COUNT_EVENTS]++;
    card_irq_raise(&s->card, SREP_IRQ_EVENT);
}

static void notify(SrioDevice *dev)
{
    card_irq_raise(&endpoint_of(dev)->card, SREP_IRQ_ERROR);
}

static bool read_standard(SrioDevice *dev, uint32_t offset, uint32_t *value)
{
    Srep *s = endpoint_of(dev);

    if (offset != SRIO_STREAMING_LIMITS && offset != SRIO_STREAMING_CONTROL) {
        return false;
    }
    *value = offset == SRIO_STREAMING_LIMITS
                 ? s->context_count
                 : SRIO_STREAMING_TYPES | s->streaming;
    return true;
}

static bool write_standard(SrioDevice *dev, uint32_t offset, uint32_t value)
{
    Srep *s = endpoint_of(dev);

    if (offset != SRIO_STREAMING_CONTROL) {
        return false;
    }
    if (srep_streaming_is_valid(value)) {
        s->streaming = value & (SRIO_STREAMING_MTU | SRIO_STREAMING_MODE);
    } else {
        guest_error(DEVICE(s), srep_register_name(DEVICE(s), offset).text,
                    "the MTU must be 8 to 64 words and the mode at most 4; "
                    "0x%x is ignored",
                    value);
    }
    return true;
}

static const SrioDeviceOps srio_ops = {
    .receive = srep_receive,
    .update = update,
    .run_timers = run_timers,
    .reset = reset_device,
    .multicast_event = take_multicast_event,
    .notify = notify,
    .read = read_standard,
    .write = write_standard,
};

static void srep_reset_hold(Object *obj, ResetType type)
{
    Srep *s = RAPIDIO_ENDPOINT(obj);

    srep_clear(s);
    srio_device_reset(&s->srio);
    card_reset(&s->card);
}

static bool check_properties(const Srep *s, Error **errp)
{
    if (!s->srio.config.cables[0]) {
        error_setg(errp, "'cable' must name a cable");
        return false;
    }
    if (!s->context_count || s->context_count > SREP_MAX_CONTEXTS) {
        error_setg(errp, "'contexts' must be from 1 to %u, not %u",
                   SREP_MAX_CONTEXTS, s->context_count);
        return false;
    }
    if (!s->line_count || s->line_count > SREP_MAX_LINES) {
        error_setg(errp, "'cache-lines' must be from 1 to %u, not %u",
                   SREP_MAX_LINES, s->line_count);
        return false;
    }
    return true;
}

static void add_bars(Srep *s)
{
    memory_region_init_io(&s->register_bar, OBJECT(s), &srep_register_ops, s,
                          "rapidio-registers", SREP_BAR_SIZE);
    pci_register_bar(&s->parent_obj, BP_REGISTER_BAR,
                     PCI_BASE_ADDRESS_MEM_TYPE_64, &s->register_bar);
    memory_region_init_io(&s->shared_bar, OBJECT(s), &srep_shared_ops, s,
                          "rapidio-shared", SREP_SHARED_BAR_SIZE);
    pci_register_bar(&s->parent_obj, SREP_SHARED_BAR,
                     PCI_BASE_ADDRESS_MEM_TYPE_32, &s->shared_bar);
}

static void srep_realize(PCIDevice *pci, Error **errp)
{
    Srep *s = RAPIDIO_ENDPOINT(pci);
    SrioConfig *config = &s->srio.config;

    config->identity = (uint32_t)s->card.device_id << 16 | s->card.vendor_id;
    config->revision = 1;
    config->features = FEATURES;
    config->source_ops = config->destination_ops = OPS;
    config->ports = 1;
    if (!check_properties(s, errp) ||
        !card_realize(&s->card, vector_causes, SREP_VECTORS, errp)) {
        return;
    }
    if (!pmon_unit_realize(&s->pmon, DEVICE(s), PMON_TYPE_RAPIDIO, errp)) {
        goto no_pmon;
    }
    if (!srio_device_realize(&s->srio, DEVICE(s), &srio_ops, &s->pmon, errp)) {
        goto no_port;
    }
    s->timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, wake, s);
    s->run_bh = qemu_bh_new_guarded(wake, s, &DEVICE(s)->mem_reentrancy_guard);
    s->lines = g_new0(SrepLine, s->line_count);
    srep_clear(s);
    add_bars(s);
    srep_make_cpus_atomic();
    return;

no_port:
    pmon_unit_unrealize(&s->pmon);
no_pmon:
    card_unrealize(&s->card);
}

static void srep_exit(PCIDevice *pci)
{
    Srep *s = RAPIDIO_ENDPOINT(pci);

    srep_clear(s);
    srio_device_unrealize(&s->srio);
    timer_free(s->timer);
    qemu_bh_delete(s->run_bh);
    g_free(s->lines);
    pmon_unit_unrealize(&s->pmon);
    card_unrealize(&s->card);
}

static void srep_write_config(PCIDevice *pci, uint32_t address, uint32_t value,
                              int size)
{
    card_write_config(&RAPIDIO_ENDPOINT(pci)->card, address, value, size);
}

static const Property srep_properties[] = {
    DEFINE_PROP_LINK("cable", Srep, srio.config.cables[0], TYPE_CABLE, Cable *),
    DEFINE_PROP_UINT32("contexts", Srep, context_count, 64),
    DEFINE_PROP_UINT32("cache-lines", Srep, line_count, 256),
    DEFINE_SRIO_PROPERTIES(Srep, srio, 6250),
    DEFINE_SRIO_CHANNEL_PROPERTIES(Srep, srio),
    DEFINE_CARD_PROPERTIES(Srep, card, BP_PCI_RAPIDIO),
    DEFINE_PMON_UNIT_PROPERTIES(Srep, pmon),
};

static void srep_init(Object *obj)
{
    card_init(&RAPIDIO_ENDPOINT(obj)->card, PCI_DEVICE(obj));
}

static void srep_class_init(ObjectClass *klass, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(klass);
    PCIDeviceClass *pc = PCI_DEVICE_CLASS(klass);

    pc->realize = srep_realize;
    pc->exit = srep_exit;
    pc->config_write = srep_write_config;
    pc->class_id = PCI_CLASS_NETWORK_OTHER;
    pc->revision = 1;
    RESETTABLE_CLASS(klass)->phases.hold = srep_reset_hold;
    dc->desc = "Serial RapidIO endpoint";
    dc->vmsd = &vmstate_rapidio_endpoint;
    set_bit(DEVICE_CATEGORY_NETWORK, dc->categories);
    device_class_set_props(dc, srep_properties);
}

static const TypeInfo srep_types[] = {
    {
        .name = TYPE_RAPIDIO_ENDPOINT,
        .parent = TYPE_PCI_DEVICE,
        .instance_size = sizeof(Srep),
        .instance_init = srep_init,
        .class_init = srep_class_init,
        .interfaces = card_interfaces,
    },
};

DEFINE_TYPES(srep_types)
