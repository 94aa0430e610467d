/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "qemu/qmp.h"

#include "base/task.h"

#define PATIENCE_SECONDS 30

typedef struct Call {
    gint64 id;
    JsonObject *answer;
} Call;

static void take_line(void *opaque, const GString *line)
{
    Qmp *qmp = opaque;
    g_autoptr(JsonNode) root = json_from_string(line->str, NULL);
    JsonObject *message;
    const char *event;

    qmp->stuck = qmp->silent = false;
    qmp->lines++;
    if (!root || !JSON_NODE_HOLDS_OBJECT(root)) {
        return;
    }
    message = json_node_get_object(root);
    event = json_object_get_string_member_with_default(message, "event", NULL);
    if (event) {
        qmp->event(qmp->opaque, event);
    }
    for (GSList *item = qmp->calls; item; item = item->next) {
        Call *call = item->data;

        if (json_object_get_int_member_with_default(message, "id", 0) ==
            call->id) {
            call->answer = json_object_ref(message);
        }
    }
}

static void on_data(void *opaque, const void *data, size_t size)
{
    Qmp *qmp = opaque;

    split_lines(qmp->line, data, size, take_line, qmp);
}

int qmp_open(Qmp *qmp)
{
    qmp->line =
        qmp->line ? g_string_truncate(qmp->line, 0) : g_string_new(NULL);
    qmp->stuck = qmp->silent = false;
    return channel_open_socket(&qmp->channel, on_data, qmp);
}

static gint64 send_command(Qmp *qmp, const char *command, JsonObject *arguments)
{
    g_autoptr(JsonObject) message = json_object_new();
    g_autoptr(JsonNode) root =
        json_node_init_object(json_node_alloc(), message);
    g_autofree char *text = NULL;

    json_object_set_string_member(message, "execute", command);
    json_object_set_int_member(message, "id", ++qmp->last_id);
    if (arguments) {
        json_object_set_object_member(message, "arguments", arguments);
    }
    text = json_to_string(root, false);
    channel_write(&qmp->channel, text, strlen(text));
    return qmp->last_id;
}

void qmp_post(Qmp *qmp, const char *command)
{
    send_command(qmp, command, NULL);
}

void qmp_ping(Qmp *qmp, double seconds)
{
    unsigned lines = qmp->lines;

    if (qmp->channel.open && !qmp->silent) {
        qmp_post(qmp, "query-status");
        qmp->silent = !WAIT_UNTIL(qmp->lines != lines || !qmp->channel.open,
                                  deadline_in(seconds));
    }
}

JsonNode *qmp_call(Qmp *qmp, const char *command, JsonObject *arguments,
                   GError **error)
{
    Call call = { send_command(qmp, command, arguments) };
    g_autoptr(JsonObject) answer = NULL;

    qmp->calls = g_slist_prepend(qmp->calls, &call);
    if (!WAIT_UNTIL(call.answer || !qmp->channel.open || qmp->stuck,
                    deadline_in(PATIENCE_SECONDS))) {
        qmp->stuck = true;
    }
    qmp->calls = g_slist_remove(qmp->calls, &call);
    answer = call.answer;
    if (!answer) {
        fail(error,
             qmp->channel.open ? "QEMU does not answer" : "QEMU is gone");
    } else if (json_object_has_member(answer, "error")) {
        fail(error, "%s",
             json_object_get_string_member(
                 json_object_get_object_member(answer, "error"), "desc"));
    } else {
        return json_object_dup_member(answer, "return");
    }
    return NULL;
}

bool qmp_do(Qmp *qmp, const char *command, JsonObject *arguments,
            GError **error)
{
    g_autoptr(JsonNode) result = qmp_call(qmp, command, arguments, error);

    return result != NULL;
}

static JsonObject *name_property(const char *id, const char *property)
{
    g_autofree char *path = g_strconcat("/machine/peripheral/", id, NULL);
    JsonObject *arguments = json_object_new();

    json_object_set_string_member(arguments, "path", path);
    json_object_set_string_member(arguments, "property", property);
    return arguments;
}

JsonNode *qmp_get(Qmp *qmp, const char *id, const char *property,
                  GError **error)
{
    return qmp_call(qmp, "qom-get", name_property(id, property), error);
}

bool qmp_set(Qmp *qmp, const char *id, const char *property, JsonNode *value,
             GError **error)
{
    JsonObject *arguments = name_property(id, property);

    json_object_set_member(arguments, "value", value);
    return qmp_do(qmp, "qom-set", arguments, error);
}
