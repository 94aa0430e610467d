/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cluster/rapidio.h"

#include "backplane/firmware.h"
#include "cluster/cables.h"
#include "hosts/share.h"
#include "topology/rapidio.h"

#define SECONDS_TO_REPLY 20
/* Time for a firmware to give up on another host, and then to enumerate. */
#define SECONDS_TO_ENUMERATE 60

static void pass_on(void *opaque, const GString *line)
{
    void **to = opaque;

    session_complain(to[0], "warning: node %s: %s", ((Node *)to[1])->name,
                     line->str);
}

static bool run_step(Session *session, Node *node, const char *const *words,
                     double seconds)
{
    g_autoptr(GString) errors = g_string_new(NULL);
    g_autoptr(GString) partial = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    g_autofree char *shown = words_quote(words);
    Job job = { .words = words,
                .deadline = deadline_in(seconds),
                .session = session,
                .errors = collect_data,
                .errors_opaque = errors };

    if (!node_run(node, &job, &error) && !session_abandoned(session)) {
        session_complain(session, "warning: %s, during `%s`", error->message,
                         shown);
    }
    split_lines(partial, errors->str, errors->len, pass_on,
                (void *[]){ session, node });
    return !error && !job.status;
}

static bool scan(Cluster *cluster, Session *session, const LinkEnd *end)
{
    /* Not by its number, which changes whenever its driver is reloaded. */
    g_autofree char *mport = device_address(end->machine, end->port);

    return run_step(session, node_at(cluster, end),
                    WORDS("rio", "--mport", mport, "scan"),
                    cluster->topology->boot_timeout);
}

static bool ask_firmware(Cluster *cluster, Session *session, const LinkEnd *end,
                         const char *command)
{
    double limit = MIN(SECONDS_TO_ENUMERATE, cluster->topology->boot_timeout);
    g_autofree char *line =
        g_strdup_printf("rio %s --card %s --timeout %.0fms", command,
                        end->port->name, 1000 * limit);

    return check_wanted(cluster, session, NULL) &&
           run_step(session, node_at(cluster, end), WORDS(line),
                    limit + SECONDS_TO_REPLY);
}

/* A firmware enumerates by itself. The highest host wins, so it comes first. */
static bool await_firmware_hosts(Cluster *cluster, Session *session,
                                 const GPtrArray *ends)
{
    g_autofree char *wait = g_strdup_printf("wait --links %u", ends->len / 2);
    /* Linux's probe has undone what the host wrote before it. */
    bool again = rapidio_has_linux(ends);

    for (unsigned number = ROLE_RIO_HOSTS; number--;) {
        FOREACH(LinkEnd, end, ends) {
            if (!rapidio_has_firmware(end) || !end->port->is_rapidio_host ||
                end->port->rapidio_host != number) {
                continue;
            }
            if ((again && !ask_firmware(cluster, session, end, "enumerate")) ||
                !ask_firmware(cluster, session, end, wait)) {
                return false;
            }
            again = false;
        }
    }
    return true;
}

static void await_firmware_agents(Cluster *cluster, Session *session,
                                  const GPtrArray *ends)
{
    FOREACH(LinkEnd, end, ends) {
        if (rapidio_has_firmware(end) && rapidio_is_managed(end) &&
            !end->port->is_rapidio_host &&
            !ask_firmware(cluster, session, end, "wait")) {
            return;
        }
    }
}

/* One at a time: a switch has one register with which to read its routes. */
static void scan_fabric(Cluster *cluster, Session *session,
                        const GPtrArray *ends)
{
    g_autoptr(GPtrArray) wait = strings_new();

    add_printf(wait, "wait-reply");
    FOREACH(LinkEnd, end, ends) {
        if (!rapidio_is_managed(end) || !end->machine->is_linux ||
            !check_wanted(cluster, session, NULL) ||
            !scan(cluster, session, end)) {
            continue;
        }
        if (wait->len > 1) {
            run_step(session, node_at(cluster, end),
                     (const char *const *)wait->pdata, SECONDS_TO_REPLY);
        }
        add_printf(wait, "%s", end->machine->name);
    }
}

static bool has_any(const GPtrArray *ends, const GPtrArray *links)
{
    FOREACH(LinkEnd, end, ends) {
        if (g_ptr_array_find((GPtrArray *)links, end->link, NULL)) {
            return true;
        }
    }
    return false;
}

static void scan_from(Cluster *cluster, Session *session, LinkEnd *host,
                      const GPtrArray *links, GPtrArray *seen)
{
    Share *keeper = node_at(cluster, host)->share;
    g_autoptr(GPtrArray) ends = NULL;
    g_auto(Channel) lock = {};

    /* Hosts take turns by the lock of the one that has the fabric's host. */
    if (keeper) {
        share_lock_scanning(keeper, &lock);
    } else {
        WAIT_UNTIL(!cluster->scanning, FOREVER);
        cluster->scanning = true;
    }
    ends = fabric_ends(cluster->topology, host, link_is_passable, cluster);
    if (has_any(ends, links) && await_firmware_hosts(cluster, session, ends)) {
        scan_fabric(cluster, session, ends);
        await_firmware_agents(cluster, session, ends);
    }
    g_ptr_array_extend(seen, ends, NULL, NULL);
    if (!keeper) {
        cluster->scanning = false;
    }
    task_wake_all();
}

void scan_rapidio(Cluster *cluster, Session *session, const GPtrArray *links)
{
    g_autoptr(GPtrArray) seen = g_ptr_array_new();

    FOREACH(Machine, machine, cluster->topology->machines) {
        FOREACH(Device, device, machine->devices) {
            if (device->is_rapidio_host &&
                !g_ptr_array_find(seen, device->end, NULL)) {
                scan_from(cluster, session, device->end, links, seen);
            }
        }
    }
}
