/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "watch/hosts.h"

#include "base/table.h"
#include "hosts/share.h"

static void put_text(JsonObject *json, const char *key, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

    json_object_set_string_member(json, key, valid);
}

JsonObject *describe_hosts(const Cluster *cluster)
{
    JsonObject *hosts = json_object_new();

    FOREACH(Share, share, cluster->shares) {
        const Host *host = share->host;
        JsonObject *json = json_object_new();

        put_text(json, "address", host->address);
        json_object_set_int_member(json, "port", host->port);
        json_object_set_int_member(json, "last_port", host->last_port);
        put_text(json, "state", share_state_name(share));
        put_text(json, "problem", share->problem ?: share->failure);
        json_object_set_int_member(json, "refusals", share->refusals);
        put_text(json, "last_refusal", share->last_refusal);
        json_object_set_object_member(hosts, host->name, json);
    }
    return hosts;
}

char *describe_refusals(guint64 count, const char *last)
{
    bool has_reason = last && *last;

    return g_strdup_printf("%" G_GUINT64_FORMAT " refusal%s%s%s%s", count,
                           count == 1 ? "" : "s", has_reason ? " (last: " : "",
                           has_reason ? last : "", has_reason ? ")" : "");
}

static char *notes_on(const Share *share)
{
    g_autoptr(GPtrArray) notes = strings_new();

    if (share == share->cluster->share) {
        add_printf(notes, "this host");
    }
    if (share->problem || share->failure) {
        add_printf(notes, "%s", share->problem ?: share->failure);
    }
    if (share->refusals) {
        g_ptr_array_add(
            notes, describe_refusals(share->refusals, share->last_refusal));
    }
    return g_strjoinv(", ", (GStrv)notes->pdata);
}

char *hosts_table(const Cluster *cluster)
{
    g_auto(Table) table = table_new(WORDS("HOST", "ADDRESS", "STATE", "NOTES"));

    FOREACH(Share, share, cluster->shares) {
        g_autofree char *endpoint =
            host_endpoint(share->host, share->host->port);
        g_autofree char *notes = notes_on(share);

        table_add(&table, "%s", share->host->name);
        table_add(&table, "%s", endpoint);
        table_add(&table, "%s", share_state_name(share));
        table_add(&table, "%s", notes);
    }
    return table_format(&table);
}
