/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Cutting, mending and spoiling a cable, or a network's router or wire.
 * On several hosts, each serves the command for its own end.
 */
#include "cluster/cables.h"
#include "cluster/metro.h"
#include "commands/commands.h"
#include "commands/trigger.h"

static LinkEnd *named_end(const Cluster *cluster, const Session *session,
                          GError **error)
{
    return topology_end(cluster->topology, session->request->operands[0],
                        error);
}

static bool is_about_part(const Cluster *cluster, const Session *session)
{
    return names_part(cluster->topology, session->request->operands[0]);
}

static Part *named_part(const Cluster *cluster, const Session *session,
                        GError **error)
{
    return topology_part(cluster->topology, session->request->operands[0],
                         error);
}

static bool set_part_cut(Cluster *cluster, Session *session, bool cut,
                         GError **error)
{
    Part *part = named_part(cluster, session, error);

    if (part) {
        part->cut = cut;
    }
    return part && part_update(cluster, part, false, error);
}

static bool set_disabled(Cluster *cluster, Session *session, bool disabled,
                         GError **error)
{
    Part *part = named_part(cluster, session, error);

    if (part) {
        part->disabled = disabled;
    }
    return part && part_update(cluster, part, false, error);
}

static bool serve_disable(Cluster *cluster, Session *session, GError **error)
{
    return set_disabled(cluster, session, true, error);
}

static bool serve_enable(Cluster *cluster, Session *session, GError **error)
{
    return set_disabled(cluster, session, false, error);
}

/* Both ends are cut, so that it stays so while either restarts. */
static bool set_cut(Cluster *cluster, Link *link, bool cut, GError **error)
{
    for (int side = 0; side < 2; side++) {
        if (!link->ends[side].machine->is_remote) {
            end_set_cut(&link->ends[side], cut);
        }
    }
    for (int side = 0; side < 2; side++) {
        if (!cable_set(cluster, &link->ends[side], "cut",
                       json_node_init_boolean(json_node_alloc(), cut), error)) {
            return false;
        }
    }
    return true;
}

static bool serve_down(Cluster *cluster, Session *session, GError **error)
{
    const LinkEnd *end;

    if (is_about_part(cluster, session)) {
        return set_part_cut(cluster, session, true, error);
    }
    end = named_end(cluster, session, error);
    return end && set_cut(cluster, end->link, true, error);
}

static bool serve_up(Cluster *cluster, Session *session, GError **error)
{
    g_autoptr(GPtrArray) links = g_ptr_array_new();
    const LinkEnd *end;

    if (is_about_part(cluster, session)) {
        return set_part_cut(cluster, session, false, error);
    }
    end = named_end(cluster, session, error);
    if (!end || !set_cut(cluster, end->link, false, error)) {
        return false;
    }
    g_ptr_array_add(links, end->link);
    return await_links(cluster, session, links, error);
}

/* What `link fault` was asked to change. */
typedef struct Faults {
    bool given[FAULT_COUNT];
    double values[FAULT_COUNT];
    bool clear;
    bool reseed;
    guint64 seed;
    bool outwards;
    bool inwards;
} Faults;

static bool parse_direction(const Request *request, const char *usual,
                            Faults *faults, GError **error)
{
    const char *direction = request_option(request, "direction") ?: usual;

    faults->outwards = g_strv_contains(WORDS("both", "out"), direction);
    faults->inwards = g_strv_contains(WORDS("both", "in"), direction);
    return faults->outwards || faults->inwards ||
           fail(error, "--direction: '%s' is not both, out or in", direction);
}

static bool parse_faults(const Request *request, Faults *faults, GError **error)
{
    const char *seed = request_option(request, "seed");
    bool clear = request_option(request, "clear");
    bool any = seed;

    for (int i = 0; i < FAULT_COUNT; i++) {
        const FaultKind *kind = &fault_kinds[i];

        if (!request_quantity(request, kind->name, kind->quantity,
                              &faults->values[i], error)) {
            return false;
        }
        faults->given[i] = request_option(request, kind->name) ||
                           (clear && kind->quantity != QUANTITY_SWITCH);
        any |= faults->given[i];
    }
    faults->clear = clear;
    faults->reseed = seed;
    if (seed && !integer_parse(seed, 0, G_MAXINT64, &faults->seed, error)) {
        g_prefix_error(error, "--seed: ");
        return false;
    }
    return parse_direction(request, "both", faults, error) &&
           (any ||
            fail(error, "name a fault; see 'backplane link fault --help'"));
}

static bool set_aim(Cluster *cluster, const LinkEnd *end, const char *text,
                    GError **error)
{
    return cable_set(cluster, end, "aim",
                     json_node_init_string(json_node_alloc(), text), error);
}

static bool apply_faults(Cluster *cluster, LinkEnd *end, const Faults *faults,
                         GError **error)
{
    if (end->machine->is_remote) {
        return true;
    }
    if (faults->clear && !set_aim(cluster, end, "", error)) {
        return false;
    }
    if (faults->reseed) {
        end->seed = faults->seed;
        if (!cable_set(cluster, end, "seed",
                       json_node_init_int(json_node_alloc(), end->seed),
                       error)) {
            return false;
        }
    }
    for (int i = 0; i < FAULT_COUNT; i++) {
        if (!faults->given[i]) {
            continue;
        }
        end->faults[i] = faults->values[i];
        if (!cable_set(cluster, end, fault_kinds[i].property,
                       fault_to_json(end, i), error)) {
            return false;
        }
    }
    return true;
}

static bool check_suits_part(const Request *request, const Faults *faults,
                             GError **error)
{
    for (int i = 0; i < FAULT_COUNT; i++) {
        if (i != FAULT_BIT_ERROR_RATE &&
            request_option(request, fault_kinds[i].name)) {
            return fail(error,
                        "--%s: only for a cable; a router or wire takes "
                        "--bit-error-rate",
                        fault_kinds[i].name);
        }
    }
    return (faults->outwards && faults->inwards) ||
           fail(error, "--direction: a router or wire is spoilt both ways");
}

static bool spoil_part(Cluster *cluster, Session *session, const Faults *faults,
                       GError **error)
{
    Part *part = named_part(cluster, session, error);

    if (!part) {
        return false;
    }
    if (!check_suits_part(session->request, faults, error)) {
        session->status = STATUS_USAGE;
        return false;
    }
    if (faults->given[FAULT_BIT_ERROR_RATE]) {
        part->bit_error_rate = faults->values[FAULT_BIT_ERROR_RATE];
    }
    if (faults->reseed) {
        part->reseeded = true;
        part->seed = faults->seed;
    }
    return part_update(cluster, part, faults->reseed, error);
}

static bool serve_fault(Cluster *cluster, Session *session, GError **error)
{
    Faults faults = {};
    LinkEnd *end;

    if (!parse_faults(session->request, &faults, error)) {
        session->status = STATUS_USAGE;
        return false;
    }
    if (is_about_part(cluster, session)) {
        return spoil_part(cluster, session, &faults, error);
    }
    end = named_end(cluster, session, error);
    return end &&
           (!faults.outwards || apply_faults(cluster, end, &faults, error)) &&
           (!faults.inwards ||
            apply_faults(cluster, far_end(end), &faults, error));
}

/* An aim lives in its QEMU, so one that has none could only lose it. */
static bool check_running(const Cluster *cluster, const LinkEnd *end,
                          GError **error)
{
    const Node *node = node_at(cluster, end);

    WAIT_UNTIL(!node->changing, FOREVER);
    return node->process.pid || end->machine->is_remote ||
           fail(error, "node %s is %s", node->name, node_state_name(node));
}

static bool aim_from(Cluster *cluster, Session *session, const LinkEnd *end,
                     const char *action, GError **error)
{
    g_autoptr(GString) what =
        g_string_new(request_option(session->request, "type") ?: "packet");
    g_autofree char *text = NULL;

    g_string_replace(what, ",", ",,", 0);
    g_string_prepend(what, ",type=");
    g_string_prepend(what, action);
    text = trigger_text(session->request, what->str, end->seed, error);
    if (!text) {
        session->status = STATUS_USAGE;
        return false;
    }
    return set_aim(cluster, end, text, error);
}

static bool aim(Cluster *cluster, Session *session, const char *action,
                GError **error)
{
    Faults ways = {};
    const LinkEnd *end;

    if (!parse_direction(session->request, "out", &ways, error)) {
        session->status = STATUS_USAGE;
        return false;
    }
    if (is_about_part(cluster, session)) {
        return fail(error,
                    "only a cable's packets can be aimed at; a router or "
                    "wire takes 'link fault --bit-error-rate'");
    }
    end = named_end(cluster, session, error);
    return end && (!ways.outwards || check_running(cluster, end, error)) &&
           (!ways.inwards || check_running(cluster, far_end(end), error)) &&
           (!ways.outwards || aim_from(cluster, session, end, action, error)) &&
           (!ways.inwards ||
            aim_from(cluster, session, far_end(end), action, error));
}

static bool serve_corrupt(Cluster *cluster, Session *session, GError **error)
{
    return aim(cluster, session, "corrupt", error);
}

static bool serve_drop(Cluster *cluster, Session *session, GError **error)
{
    return aim(cluster, session, "drop", error);
}

static const Option aim_options[] = {
    { "type", 0, "TYPE", "Only packets of this type, such as ethernet" },
    TRIGGER_OPTIONS,
    { "direction", 0, "out|in|both",
      "What END sends, unless given; what it receives; or each" },
    {},
};

static const Option fault_options[] = {
    { "direction", 0, "both|out|in",
      "Spoil both ways, or only what END sends or receives" },
    { "clear", 0, NULL, "First remove every fault" },
    { "seed", 0, "N", "Start the sequence of chances again, from this seed" },
    {},
};

const Command link_commands[] = {
    {
        .name = "link down",
        .operands = "END",
        .summary = "Cut NODE.DEVICE's cable, SWITCH.PORT's, or a PART",
        .serve = serve_down,
    },
    {
        .name = "link up",
        .operands = "END",
        .summary = "Mend it, and wait until the link is up",
        .serve = serve_up,
    },
    {
        .name = "link fault",
        .operands = "END",
        .summary = "Set its loss, bit errors, delay, jitter or rate",
        .options = fault_options,
        .takes_faults = true,
        .serve = serve_fault,
    },
    {
        .name = "link corrupt",
        .operands = "END",
        .summary = "Flip a bit of its next packet, or of chosen ones",
        .options = aim_options,
        .serve = serve_corrupt,
    },
    {
        .name = "link drop",
        .operands = "END",
        .summary = "Lose its next packet, or chosen ones",
        .options = aim_options,
        .serve = serve_drop,
    },
    {
        .name = "link disable",
        .operands = "PART",
        .summary = "Route round a metro router or wire, such as net.s2r1",
        .serve = serve_disable,
    },
    {
        .name = "link enable",
        .operands = "PART",
        .summary = "Use it again",
        .serve = serve_enable,
    },
    {},
};
