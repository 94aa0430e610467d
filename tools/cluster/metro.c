/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cluster/metro.h"

static Node *process_of(const Cluster *cluster, const Part *part)
{
    return cluster->nodes->pdata[part->process->index];
}

JsonNode *part_get(const Cluster *cluster, const Part *part,
                   const char *property)
{
    return node_get(process_of(cluster, part), part->id, property);
}

static bool send_faults(Qmp *qmp, const Part *part, bool reseed, GError **error)
{
    bool sent =
        (!reseed ||
         qmp_set(qmp, part->id, "seed",
                 json_node_init_int(json_node_alloc(), part->seed), error)) &&
        qmp_set(qmp, part->id, "bit-error-rate",
                json_node_init_double(json_node_alloc(), part->bit_error_rate),
                error) &&
        qmp_set(qmp, part->id, "disabled",
                json_node_init_boolean(json_node_alloc(), part->disabled),
                error) &&
        qmp_set(qmp, part->id, "cut",
                json_node_init_boolean(json_node_alloc(), part->cut), error);

    if (!sent) {
        g_prefix_error(error, "%s: ", part->name);
    }
    return sent;
}

bool part_update(const Cluster *cluster, const Part *part, bool reseed,
                 GError **error)
{
    Node *process = process_of(cluster, part);

    WAIT_UNTIL(!process->changing, FOREVER);
    return !process->process.pid ||
           send_faults(&process->qmp, part, reseed, error);
}

static bool send_parts(Node *process, bool all, GError **error)
{
    FOREACH(Device, device, process->machine->devices) {
        if (!device->network) {
            continue;
        }
        FOREACH(Part, part, device->network->parts) {
            if ((all || part_is_faulty(part) || part->reseeded) &&
                !send_faults(&process->qmp, part, part->reseeded && !all,
                             error)) {
                return false;
            }
        }
    }
    return true;
}

bool restore_parts(Node *process, GError **error)
{
    return send_parts(process, false, error);
}

bool overwrite_parts(Node *process, GError **error)
{
    return send_parts(process, true, error);
}
