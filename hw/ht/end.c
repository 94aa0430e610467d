/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A link end's life: its creation, its status and its saved state. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "hw/backplane/common/vmstate.h"
#include "hw/backplane/ht/internal.h"

static bool check_width(const char *name, unsigned bits, Error **errp)
{
    if (ht_width_code(bits) == HT_WIDTH_NONE) {
        error_setg(errp, "'%s' must be 2, 4, 8, 16 or 32, not %u", name, bits);
        return false;
    }
    return true;
}

static bool check_config(const HtEndConfig *config, Error **errp)
{
    g_autoptr(GString) choices = g_string_new(NULL);
    bool known = false;

    for (unsigned code = 0; code < HT_FREQUENCY_CODES; code++) {
        known |= ht_frequency_mhz(code) == config->max_mhz;
        g_string_append_printf(choices, "%s%u", code ? ", " : "",
                               ht_frequency_mhz(code));
    }
    if (!known) {
        error_setg(errp, "'max-mhz' must be one of %s, not %u", choices->str,
                   config->max_mhz);
        return false;
    }
    if (config->link > (config->host ? 0 : 1)) {
        error_setg(errp, "'slave-link' must be 0, or 1 with form=slave");
        return false;
    }
    return check_width("width-in", config->width_in, errp) &&
           check_width("width-out", config->width_out, errp) &&
           (!config->wire_width ||
            check_width("wire-width", config->wire_width, errp));
}

bool ht_end_realize(HtEnd *end, DeviceState *device, const HtEndOwner *owner,
                    PmonUnit *pmon, Error **errp)
{
    const HtEndConfig *config = &end->config;

    if (!check_config(config, errp)) {
        return false;
    }
    if (config->cable) {
        end->wire = port_attach(OBJECT(config->cable), device, &ht_wire_client,
                                end, errp);
        if (!end->wire) {
            return false;
        }
    }
    end->device = device;
    end->owner = owner;
    end->pmon = pmon;
    end->port.ops = &ht_port_ops;
    end->layout = ht_layout(config->host, config->link);
    end->ours.cad = ht_cad_pattern(config->width_in, config->width_out);
    end->ours.wire_width = config->wire_width;
    end->ours.wire_mhz = config->wire_mhz;
    end->ours.host = config->host;
    end->ours.identity = end->port.identity;

    end->phase_timer =
        timer_new_ns(QEMU_CLOCK_VIRTUAL, ht_training_phase_over, end);
    end->ctl_timer =
        timer_new_ns(QEMU_CLOCK_VIRTUAL, ht_training_ctl_timeout, end);
    end->idle_timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, ht_send_idle, end);
    end->tx_stream = g_malloc(CABLE_MAX_PAYLOAD);
    end->rx_content = g_malloc(CABLE_MAX_CONTENT);

    ht_capability_power_on(end);
    ht_capability_reset(end, true);
    ht_training_carrier(end, false);
    return true;
}

void ht_end_unrealize(HtEnd *end)
{
    if (end->wire) {
        port_detach(g_steal_pointer(&end->wire));
    }
    ht_training_carrier(end, false);
    timer_free(end->phase_timer);
    timer_free(end->ctl_timer);
    timer_free(end->idle_timer);
    g_free(end->tx_stream);
    g_free(end->rx_content);
}

uint32_t ht_end_status(const HtEnd *end)
{
    bool partner = ht_has_partner(end);

    return BP_PUT(HT_STATUS_PARTNER, partner) |
           BP_PUT(HT_STATUS_RUNNING, end->running) |
           BP_PUT(HT_STATUS_FAR_IS_HOST, !!end->theirs.host) |
           BP_PUT(HT_STATUS_LINK, end->config.link) |
           BP_PUT(HT_STATUS_WIDTH_IN, end->width_in) |
           BP_PUT(HT_STATUS_WIDTH_OUT, end->ours.width) |
           BP_PUT(HT_STATUS_FREQUENCY, end->ours.frequency) |
           BP_PUT(HT_STATUS_TX_PHASE, end->ours.phase) |
           BP_PUT(HT_STATUS_RX_PHASE, partner ? end->rx_phase : HT_PHASE_OFF);
}

/* The unload pointer trails by half the FIFO, to absorb drift either way. */
uint32_t ht_end_receiver(const HtEnd *end)
{
    bool clocked = end->rx_phase >= HT_PHASE_CLOCK_SYNC &&
                   end->rx_phase <= HT_PHASE_RUNNING;
    unsigned unload = (end->fifo_load + HT_FIFO_DEPTH / 2) % HT_FIFO_DEPTH;

    return BP_PUT(HT_RECEIVER_SAMPLE, end->sample) |
           BP_PUT(HT_RECEIVER_FIFO_LOAD, clocked ? end->fifo_load : 0) |
           BP_PUT(HT_RECEIVER_FIFO_UNLOAD, clocked ? unload : 0) |
           BP_PUT(HT_RECEIVER_WINDOWS, end->framed ? end->windows : 0);
}

static bool is_idle(const HtEnd *end)
{
    return !end->running && !end->port.up &&
           (end->ours.phase == HT_PHASE_FAILED ||
            end->ours.phase == HT_PHASE_RESET);
}

static const char *check_saved(const HtEnd *end)
{
    unsigned programmed =
        ht_get(end, end->layout.frequency) & HT_FREQUENCY_CODE;

    return unless(ht_frequency_mhz(programmed) &&
                  ht_frequency_mhz(end->ours.frequency), "a link's frequency")
           ?: unless(end->ours.width <= HT_WIDTH_NONE &&
                     end->width_in <= HT_WIDTH_NONE, "a link's width")
           ?: unless(end->ours.phase < HT_PHASE_COUNT &&
                     end->rx_phase < HT_PHASE_COUNT, "a link's phase")
           ?: unless(!(end->ours.lines & ~(HT_SIGNAL_RESET | HT_SIGNAL_COLD |
                                           HT_SIGNAL_LDTSTOP)), "SIGNALS")
           ?: unless(end->remote.status <= HT_REMOTE_CANCELLED,
                     "the status of a remote access")
           ?: unless(end->wire || is_idle(end), "a link with no cable is up");
}

static int ht_end_post_load(void *opaque, int version)
{
    HtEnd *end = opaque;
    const char *damage = check_saved(end);

    if (!damage) {
        ht_count_clock(end);
    }
    return saved_state_verdict(end->device, damage);
}

static bool has_counted(void *opaque)
{
    const HtCounts *counts = &((HtEnd *)opaque)->counts;

    return counts->tx_packets || counts->rx_packets || counts->errors ||
           counts->rx_dropped;
}

DESCRIBE_OPTIONAL(vmstate_counts, "ht-end/counts", has_counted,
                  VMSTATE_UINT64(counts.tx_packets, HtEnd),
                  VMSTATE_UINT64(counts.rx_packets, HtEnd),
                  VMSTATE_UINT64(counts.errors, HtEnd),
                  VMSTATE_UINT64(counts.rx_dropped, HtEnd));

/*
 * A restored cable goes down before the VM runs, which ends all that the two
 * ends had agreed. So of the conversation, only what that acts on is saved.
 */
static const VMStateField ht_end_fields[] = {
    VMSTATE_UINT8_ARRAY(capability, HtEnd, HT_SLAVE_SIZE),
    VMSTATE_BOOL(port.up, HtEnd),
    VMSTATE_UINT16(ours.lock_request, HtEnd),
    VMSTATE_UINT8(ours.lines, HtEnd),
    VMSTATE_UINT8(ours.phase, HtEnd),
    VMSTATE_UINT8(ours.width, HtEnd),
    VMSTATE_UINT8(ours.frequency, HtEnd),
    VMSTATE_UINT8(width_in, HtEnd),
    VMSTATE_UINT8(rx_phase, HtEnd),
    VMSTATE_UINT8(sample, HtEnd),
    VMSTATE_BOOL(must_sample, HtEnd),
    VMSTATE_BOOL(running, HtEnd),
    VMSTATE_UINT32(remote.request.command, HtEnd),
    VMSTATE_UINT32(remote.request.data, HtEnd),
    VMSTATE_UINT8(remote.status, HtEnd),
    VMSTATE_BOOL(remote.sent, HtEnd),
    VMSTATE_UINT64(random, HtEnd),
    VMSTATE_END_OF_LIST(),
};

const VMStateDescription vmstate_ht_end = {
    .name = "ht-end",
    .version_id = 1,
    .minimum_version_id = 1,
    .post_load = ht_end_post_load,
    .fields = ht_end_fields,
    .subsections = SUBSECTIONS(&vmstate_counts),
};
