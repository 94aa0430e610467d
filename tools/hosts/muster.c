/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "hosts/muster.h"

#include "cluster/cables.h"

static bool has_passed(const Share *share, Phase phase)
{
    return share->life &&
           share->phase >=
               (share->is_lasting ? MIN(phase, PHASE_READY) : phase);
}

static const Share *first_behind(const Cluster *cluster, Phase phase,
                                 bool reachable)
{
    FOREACH(Share, share, cluster->shares) {
        if (!has_passed(share, phase) &&
            share_is_reachable(share) == reachable) {
            return share;
        }
    }
    return NULL;
}

static bool is_over(const Muster *muster, Phase phase)
{
    const Cluster *cluster = muster->cluster;

    return (!first_behind(cluster, phase, true) &&
            !first_behind(cluster, phase, false)) ||
           !check_wanted(cluster, muster->session, NULL) ||
           (muster->has_trouble && muster->has_trouble(muster->opaque));
}

bool muster_at(const Muster *muster, Phase phase, GError **error)
{
    const Cluster *cluster = muster->cluster;
    const Share *own = cluster->share;

    if (!own) {
        return true;
    }
    share_advance(cluster, phase);
    WAIT_UNTIL(is_over(muster, phase), muster->deadline);
    WAIT_UNTIL(is_over(muster, phase) || first_behind(cluster, phase, false),
               FOREVER);
    if (is_over(muster, phase)) {
        return check_wanted(cluster, muster->session, error);
    }
    share_check_reachable(first_behind(cluster, phase, false), error);
    if (own->last_refusal && phase == PHASE_BOOTED) {
        g_prefix_error(error, "%s, and ", own->last_refusal);
    }
    g_prefix_error(error, "timed out: ");
    return false;
}

static void name_the_missing(const Cluster *cluster, Session *session,
                             const char *what_now)
{
    FOREACH(Share, share, cluster->shares) {
        if (!share_is_reachable(share)) {
            session_complain(session, "%s host %s: %s", what_now,
                             share->host->name, share->problem);
        }
    }
}

/* Those that come later see to the links between them and us. */
static bool join_those_present(Cluster *cluster, Session *session,
                               const GPtrArray *links, GError **error)
{
    share_advance(cluster, PHASE_BOOTED);
    WAIT_UNTIL(!first_behind(cluster, PHASE_BOOTED, true) ||
                   !check_wanted(cluster, session, NULL),
               deadline_in(cluster->topology->boot_timeout));
    if (!await_links(cluster, session, links, error)) {
        return false;
    }
    name_the_missing(cluster, session, "going on without");
    share_advance(cluster, PHASE_READY);
    return true;
}

static const Share *first_to_run(const Cluster *cluster)
{
    FOREACH(Share, share, cluster->shares) {
        if (!share->is_lasting) {
            return share;
        }
    }
    return NULL;
}

static bool check_steps_are_taken(const Cluster *cluster, GError **error)
{
    const Share *first = cluster->shares->pdata[0];

    return !cluster->topology->steps->len || !first->is_lasting ||
           fail(error,
                "the steps are taken on the first host, %s, but that was "
                "started with 'up'",
                first->host->name);
}

static bool has_dead_node(void *cluster)
{
    return !nodes_check_alive(((Cluster *)cluster)->own_nodes, NULL);
}

static bool muster_alive(const Muster *muster, Phase phase, GError **error)
{
    return muster_at(muster, phase, error) &&
           nodes_check_alive(muster->cluster->own_nodes, error);
}

/* One host sees to all the links, since a fabric is brought up as a whole. */
static bool join_all(Cluster *cluster, Session *session, GError **error)
{
    const Topology *topology = cluster->topology;
    Muster muster = { cluster, session, deadline_in(topology->boot_timeout),
                      has_dead_node, cluster };

    name_the_missing(cluster, session, "waiting for");
    if (!muster_alive(&muster, PHASE_BOOTED, error) ||
        !check_steps_are_taken(cluster, error) ||
        (first_to_run(cluster) == cluster->share &&
         !await_links(cluster, session, topology->links, error))) {
        return false;
    }
    muster.deadline = deadline_in(topology->boot_timeout);
    if (!muster_alive(&muster, PHASE_READY, error)) {
        return false;
    }
    share_advance(cluster, PHASE_UNDER_WAY);
    return true;
}

bool muster_links(Cluster *cluster, Session *session, const GPtrArray *links,
                  GError **error)
{
    return cluster->share->is_lasting
               ? join_those_present(cluster, session, links, error)
               : join_all(cluster, session, error);
}

bool takes_the_steps(const Cluster *cluster)
{
    const Host *here = cluster->topology->here;

    return !here || !here->index;
}
