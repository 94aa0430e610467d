/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A port's cable, and how its link comes up and goes down. */
#include "qemu/osdep.h"
#include "hw/backplane/asi/internal.h"
#include "hw/backplane/trace.h"

static void announce(AsiPort *port)
{
    AsiComponent *c = port->component;

    trace_asi_link(asi_label(c), port->number, port->up, port->session.vcs,
                   port->session.lanes);
    asi_report(c, port->up ? ASI_EVENT_LINK_UP : ASI_EVENT_LINK_DOWN,
               port->number, 0);
    if (c->ops->link_changed) {
        c->ops->link_changed(c, port->number, port->up);
    }
}

void asi_link_came_up(AsiPort *port)
{
    port->up = true;
    port->changes++;
    announce(port);
}

void asi_port_clear(AsiPort *port)
{
    asi_free_queued(port);
    asi_forget_sent(port);
    port->session = (AsiSession){};
    port->up = false;
    port->restored_up = false;
    port->training_owed = true;
    asi_touch(port);
}

static void end_session(AsiPort *port)
{
    bool was_up = port->up || port->restored_up;

    asi_drop_queued(port);
    asi_port_clear(port);
    if (was_up) {
        announce(port);
    }
}

void asi_retrain(AsiPort *port)
{
    asi_next_generation(port);
    end_session(port);
}

static void start_session(AsiPort *port, unsigned far_vcs, unsigned far_lanes)
{
    const AsiSettings *settings = &port->component->settings;
    AsiSession *s = &port->session;

    s->trained = true;
    s->vcs = MIN(settings->vcs, far_vcs);
    s->lanes = MIN(settings->lanes, far_lanes);
    s->credits_owed = asi_active_queues(port);
    port->wire->line_rate = s->lanes * ASI_LANE_RATE;
}

static bool receive_training(AsiPort *port, const PortFrame *frame)
{
    uint32_t generation, ability;
    unsigned vcs, lanes;

    if (frame->length != ASI_TRAINING_WORDS * ASI_WORD) {
        return false;
    }
    generation = asi_word(frame->data, ASI_TRAINING_GENERATION);
    ability = asi_word(frame->data, ASI_TRAINING_ABILITY);
    vcs = BP_GET(ASI_ABILITY_VCS, ability);
    lanes = BP_GET(ASI_ABILITY_LANES, ability);
    if (!generation || !asi_is_vc_count(vcs) || !asi_is_lane_count(lanes)) {
        return false;
    }
    if (generation != port->far_generation) {
        port->far_generation = generation;
        end_session(port);
    }
    if (!port->session.trained &&
        asi_word(frame->data, ASI_TRAINING_ECHO) == port->generation) {
        start_session(port, vcs, lanes);
    }
    return true;
}

static void send_training(AsiPort *port)
{
    const AsiSettings *settings = &port->component->settings;
    uint8_t words[ASI_TRAINING_WORDS * ASI_WORD];
    PortFrame frame = {
        .type = ASI_FRAME_TRAINING,
        .flags = CABLE_FLAG_SIGNAL,
        .content = sizeof(words),
        .length = sizeof(words),
        .data = words,
    };

    asi_set_word(words, ASI_TRAINING_GENERATION, port->generation);
    asi_set_word(words, ASI_TRAINING_ECHO, port->far_generation);
    asi_set_word(words, ASI_TRAINING_ABILITY,
                 BP_PUT(ASI_ABILITY_VCS, settings->vcs) |
                     BP_PUT(ASI_ABILITY_LANES, settings->lanes));
    port_send(port->wire, &frame);
}

bool asi_send_signals(AsiPort *port)
{
    AsiSession *s = &port->session;

    if (!port->wire) {
        return false;
    }
    if (port->training_owed && port_can_send(port->wire)) {
        port->training_owed = false;
        send_training(port);
    }
    if (s->damage_owed && port_can_send(port->wire)) {
        PortFrame frame = {
            .type = ASI_FRAME_DAMAGE,
            .flags = CABLE_FLAG_SIGNAL,
            .tag = s->bursts_lost,
        };

        s->damage_owed = false;
        port_send(port->wire, &frame);
    }
    return !port->training_owed && !s->damage_owed;
}

static bool receive_frame(AsiPort *port, const PortFrame *frame)
{
    switch (frame->type) {
    case ASI_FRAME_TRAINING:
        return receive_training(port, frame);
    case ASI_FRAME_BURST:
        if (port->session.trained) {
            asi_receive_burst(port, frame);
        }
        return true;
    case ASI_FRAME_DAMAGE:
        if (port->session.trained) {
            asi_receive_damage(port, frame->tag);
        }
        return true;
    default:
        return false;
    }
}

static void attend(void *opaque)
{
    AsiPort *port = opaque;

    asi_touch(port);
    asi_run(port->component);
}

static void on_receive(void *opaque, const PortFrame *frame)
{
    if (!receive_frame(opaque, frame)) {
        asi_link_error(opaque, "malformed frame");
    }
    attend(opaque);
}

static void on_carrier(void *opaque, bool up)
{
    AsiPort *port = opaque;

    port->far_generation = 0;
    end_session(port);
    attend(port);
}

static void run_timers(void *opaque)
{
    AsiComponent *c = ((AsiPort *)opaque)->component;

    if (timer_expired(c->timer, qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL))) {
        asi_on_timer(c);
    }
    if (c->ops->run_timers) {
        c->ops->run_timers(c);
    }
}

const PortClient asi_wire_client = {
    .fabric = ASI_FABRIC,
    .splitter = &asi_splitter,
    .carrier = on_carrier,
    .receive = on_receive,
    .writable = attend,
    .run_timers = run_timers,
};
