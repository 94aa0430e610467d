/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A component's life: its creation, properties, reset and runs. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "backplane/random.h"
#include "hw/backplane/asi/internal.h"
#include "hw/backplane/trace.h"

QEMU_BUILD_BUG_ON(ASI_FRAME_ROOM > CABLE_MAX_CONTENT);

void asi_count(AsiPort *port, enum AsiPortCount which, unsigned amount)
{
    AsiComponent *c = port->component;

    port->counts[which] += amount;
    if (c->ops->counted) {
        c->ops->counted(c, which, amount);
    }
}

void asi_count_drop_at(AsiPort *port, enum AsiSide side, enum AsiDrop cause)
{
    AsiComponent *c = port->component;

    trace_asi_drop(asi_label(c), cause);
    port->dropped[side]++;
    c->drops[cause]++;
    if (c->ops->dropped) {
        c->ops->dropped(c, cause);
    }
}

void asi_count_drop(AsiComponent *c, enum AsiDrop cause)
{
    asi_count_drop_at(c->ports, ASI_INPUT, cause);
}

void asi_drop(AsiPort *port, enum AsiSide side, AsiPacket *packet,
              enum AsiDrop cause)
{
    asi_count_drop_at(port, side, cause);
    asi_packet_free(packet);
}

bool asi_link_is_up(const AsiComponent *c, unsigned port)
{
    return c->ports[port].up;
}

uint32_t asi_links_up(const AsiComponent *c)
{
    uint32_t links = 0;

    for (unsigned i = 0; i < c->port_count; i++) {
        links |= c->ports[i].up << i;
    }
    return links;
}

bool asi_has_come(AsiComponent *c, int64_t time)
{
    int64_t left = time - asi_now();

    if (left > 0) {
        timer_mod_anticipate(c->timer, time - 1);
    }
    return left <= 0;
}

/* A burst for each port, so that `update` can refill the queues in between. */
static void run_once(AsiComponent *c)
{
    asi_send_reports(c);
    asi_inbox_offer(c);
    if (c->ops->update) {
        c->ops->update(c);
    }
    FOREACH_BIT(number, c->unflushed) {
        if (asi_send_packets(&c->ports[number])) {
            c->run_again = true;
        } else {
            asi_watch_for_stalls(&c->ports[number]);
        }
    }
}

void asi_run(AsiComponent *c)
{
    if (c->running || !runstate_is_running()) {
        return;
    }
    c->running = true;
    do {
        c->run_again = false;
        run_once(c);
    } while (c->run_again);
    /* Last, so that one frame has all the credit that this run has freed. */
    FOREACH_BIT(number, c->unflushed) {
        asi_send_link_packets(&c->ports[number]);
    }
    c->unflushed = 0;
    c->running = false;
}

void asi_poll(AsiComponent *c)
{
    for (unsigned i = 0; !c->running && i < c->port_count; i++) {
        if (c->ports[i].wire) {
            port_poll(c->ports[i].wire);
        }
    }
}

/* Whatever still waits for a time asks for the timer again. */
void asi_on_timer(void *component)
{
    AsiComponent *c = component;

    timer_del(c->timer);
    asi_touch_all(c);
    asi_run(c);
}

static void on_run_state(void *component, bool running, RunState state)
{
    if (running) {
        asi_on_timer(component);
    }
}

/* The counts are the lab's, and go on. */
void asi_reset(AsiComponent *c)
{
    timer_del(c->timer);
    asi_inbox_clear(c);
    for (AsiPort *port = c->ports; port < c->ports + c->port_count; port++) {
        asi_next_generation(port);
        asi_port_clear(port);
    }
    *c->reports = (AsiReports){};
    asi_config_reset(c);
}

static bool check_settings(const AsiSettings *settings, Error **errp)
{
    if (!asi_is_vc_count(settings->vcs)) {
        error_setg(errp, "'vcs' must be 2, 4 or 8, not %u", settings->vcs);
        return false;
    }
    if (!asi_is_mps(settings->mps, ASI_MAX_MPS)) {
        error_setg(errp, "'mps' must be a power of two from %u to %u, not %u",
                   ASI_MIN_MPS, ASI_MAX_MPS, settings->mps);
        return false;
    }
    if (!asi_is_lane_count(settings->lanes)) {
        error_setg(errp, "'lanes' must be 1, 2, 4, 8 or 16, not %u",
                   settings->lanes);
        return false;
    }
    return true;
}

static uint64_t default_eui(const AsiComponent *c)
{
    /* A node's cards share its label and number, but not an id. */
    g_autofree char *name =
        g_strconcat(asi_given_label(c), ".", asi_label(c), NULL);
    uint64_t state = c->settings.node;

    for (const char *letter = name; *letter; letter++) {
        state = bp_random(&state) ^ (uint8_t)*letter;
    }
    return bp_random(&state) ?: 1;
}

static void allocate(AsiComponent *c)
{
    c->port_count = c->settings.ports;
    c->ports = g_new0(AsiPort, c->port_count);
    for (unsigned i = 0; i < c->port_count; i++) {
        c->ports[i].component = c;
        c->ports[i].number = i;
        asi_queues_init(&c->ports[i]);
    }
    c->inbox = g_new0(AsiInbox, 1);
    for (unsigned i = 0; i < ASI_PORT_QUEUES; i++) {
        QSIMPLEQ_INIT(&c->inbox->queues[i]);
    }
    c->reports = g_new0(AsiReports, 1);
    c->frame = g_malloc(ASI_FRAME_ROOM);
    c->timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, asi_on_timer, c);
    c->run_state = qemu_add_vm_change_state_handler(on_run_state, c);
}

bool asi_realize(AsiComponent *c, DeviceState *device,
                 const AsiComponentOps *ops, Error **errp)
{
    if (!check_settings(&c->settings, errp)) {
        return false;
    }
    c->device = device;
    c->ops = ops;
    c->settings.eui = c->settings.eui ?: default_eui(c);
    allocate(c);
    asi_reset(c);
    for (AsiPort *port = c->ports; port < c->ports + c->port_count; port++) {
        Cable *cable = c->settings.cables[port->number];

        asi_add_properties(port);
        if (cable) {
            port->wire = port_attach(OBJECT(cable), device, &asi_wire_client,
                                     port, errp);
            if (!port->wire) {
                asi_unrealize(c);
                return false;
            }
        }
    }
    return true;
}

void asi_unrealize(AsiComponent *c)
{
    asi_reset(c);
    for (AsiPort *port = c->ports; port < c->ports + c->port_count; port++) {
        if (port->wire) {
            port_detach(g_steal_pointer(&port->wire));
        }
    }
    /* They point into the ports, and the device may outlive those. */
    while (c->properties) {
        g_autofree char *name = c->properties->data;

        object_property_del(OBJECT(c->device), name);
        c->properties = g_slist_delete_link(c->properties, c->properties);
    }
    qemu_del_vm_change_state_handler(c->run_state);
    timer_free(c->timer);
    g_free(c->frame);
    g_free(c->reports);
    g_free(c->inbox);
    g_free(c->ports);
}
