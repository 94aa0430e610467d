/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What reaches a serial port: its cable's events, its timer and its reset. */
#include "qemu/osdep.h"
#include "hw/backplane/rapidio/port.h"

typedef struct PmonMapping {
    uint8_t event, subevent;
} PmonMapping;

void srio_count(SrioPort *port, enum SrioCounter counter, unsigned amount)
{
    static const PmonMapping events[SRIO_COUNTERS] = {
        [SRIO_COUNT_TX_PACKETS] = { PMON_EVENT_PACKETS, PMON_TX },
        [SRIO_COUNT_TX_BYTES] = { PMON_EVENT_BYTES, PMON_TX },
        [SRIO_COUNT_RX_PACKETS] = { PMON_EVENT_PACKETS, PMON_RX },
        [SRIO_COUNT_RX_BYTES] = { PMON_EVENT_BYTES, PMON_RX },
        [SRIO_COUNT_RX_RETRIES] = { PMON_EVENT_STALLS, PMON_RX },
        [SRIO_COUNT_RESENT] = { PMON_EVENT_RETRIES, PMON_SRIO_RETRY_RESENT },
        [SRIO_COUNT_ERRORS] = { PMON_EVENT_ERRORS, PMON_SRIO_ERROR_LINK },
        [SRIO_COUNT_TX_DROPPED] = { PMON_EVENT_ERRORS,
                                    PMON_SRIO_ERROR_DROPPED },
        [SRIO_COUNT_RX_DROPPED] = { PMON_EVENT_ERRORS,
                                    PMON_SRIO_ERROR_DROPPED },
    };

    port->counters[counter] += amount;
    if (port->dev->pmon && events[counter].event) {
        pmon_count(port->dev->pmon, events[counter].event,
                   events[counter].subevent, amount);
    }
}

void srio_set_deadline(SrioPort *port, enum SrioDeadline which, int64_t in_ns)
{
    port->deadlines[which] = srio_now() + MAX(in_ns, 1);
    timer_mod_anticipate(port->timer, port->deadlines[which]);
}

static void act_on(SrioPort *port, enum SrioDeadline which)
{
    switch (which) {
    case SRIO_AT_LINK_TIMEOUT:
        port->session.probe_wanted |= srio_awaits_answer(port);
        break;
    case SRIO_AT_RESUME:
        port->session.held = 0;
        break;
    case SRIO_AT_ASK_FOR_STATUS:
        /* A link-request would have brought the credit that was lost. */
        port->session.statuses_wanted =
            !srio_is_up(port) || (port->state & SRIO_STATE_INPUT_STOPPED);
        break;
    case SRIO_AT_REPEAT_NEWS:
        srio_send_vc_statuses(port);
        srio_report_congestion_again(port);
        break;
    case SRIO_AT_DISCARD:
        srio_port_event(port, SRIO_EVENT_DISCARDING);
        break;
    default:
        break; /* the flush will do it */
    }
}

static void on_timer(void *opaque)
{
    SrioPort *port = opaque;
    int64_t now = srio_now();

    timer_del(port->timer);
    for (unsigned which = 0; which < SRIO_DEADLINES; which++) {
        int64_t deadline = port->deadlines[which];

        if (deadline > now) {
            timer_mod_anticipate(port->timer, deadline);
        } else if (deadline) {
            port->deadlines[which] = 0;
            act_on(port, which);
        }
    }
    srio_touch(port);
    srio_device_run(port->dev);
}

static void run_timers(void *opaque)
{
    SrioPort *port = opaque;
    SrioDevice *dev = port->dev;

    /* A port without a cable has nobody else to do it. */
    for (SrioPort *p = dev->ports; p < dev->ports + dev->port_count; p++) {
        if (timer_expired(p->timer, srio_now())) {
            on_timer(p);
        }
    }
    if (dev->ops->run_timers) {
        dev->ops->run_timers(dev);
        srio_device_flush(dev);
    }
}

static void receive_in_session(SrioPort *port, const PortFrame *frame)
{
    switch (frame->type) {
    case SRIO_FRAME_PROBE:
        port->session.echo_owed = true;
        port->session.echo_tag = frame->tag;
        break;
    case SRIO_FRAME_ECHO:
        srio_receive_echo(port, frame->tag);
        break;
    case SRIO_FRAME_DAMAGE:
        port->session.probe_wanted = true;
        if (frame->tag) {
            srio_send_statuses(port);
        }
        if ((port->vcs || port->voq_control) &&
            !port->deadlines[SRIO_AT_REPEAT_NEWS]) {
            srio_set_deadline(port, SRIO_AT_REPEAT_NEWS, SRIO_PAUSE_NS);
        }
        break;
    default:
        srio_receive_burst(port, frame);
    }
}

static void on_receive(void *opaque, const PortFrame *frame)
{
    SrioPort *port = opaque;

    if (frame->type == SRIO_FRAME_IDLE && frame->length == sizeof(SrioIdle)) {
        srio_receive_idle(port, frame->data);
    } else if (port->session.initialized) {
        receive_in_session(port, frame);
    }
    srio_touch(port);
    srio_device_run(port->dev);
}

static void on_carrier(void *opaque, bool up)
{
    SrioPort *port = opaque;

    port->theirs = (SrioIdle){};
    port->ours.echo = 0;
    srio_retrain(port);
    srio_device_run(port->dev);
}

static void on_writable(void *opaque)
{
    SrioPort *port = opaque;

    srio_touch(port);
    srio_device_run(port->dev);
}

static void tell_shape(void *opaque, WireShape *shape)
{
    shape->rapidio = ((const SrioPort *)opaque)->line;
}

const PortClient srio_wire_client = {
    .fabric = SRIO_FABRIC,
    .splitter = &srio_splitter,
    .shape = tell_shape,
    .carrier = on_carrier,
    .receive = on_receive,
    .writable = on_writable,
    .run_timers = run_timers,
};

void srio_port_init(SrioPort *port)
{
    for (unsigned i = 0; i < SRIO_QUEUES; i++) {
        QTAILQ_INIT(&port->queues[i]);
    }
    QTAILQ_INIT(&port->unacknowledged);
    port->line = (SrioLine){ SRIO_SYMBOL_48, 1 };
    port->timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, on_timer, port);
}

/* The counters are the lab's, and go on. */
void srio_port_reset(SrioPort *port)
{
    srio_discard_queued(port->dev, port->number);
    srio_reset_link_state(port);
    srio_port_registers_reset(port);
    srio_channels_reset(port);
    srio_backpressure_reset(port);
    port->last_id_mask = 0;
    memset(port->deadlines, 0, sizeof(port->deadlines));
    srio_retrain(port);
    srio_start_discard_timer(port);
}
