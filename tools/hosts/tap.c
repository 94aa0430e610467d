/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "hosts/tap.h"

#include "cli/messages.h"
#include "hosts/internal.h"

#include <signal.h>

static void on_data(void *opaque, const void *data, size_t size)
{
    FarTap *tap = opaque;
    unsigned type;
    GBytes *body;

    g_byte_array_append(tap->line.unread, data, size);
    while ((body = channel_receive(&tap->line, &type))) {
        data = g_bytes_get_data(body, &size);
        if (type == MESSAGE_OUTPUT) {
            tap->has_started = true;
            tap->received(tap->opaque, data, size);
        } else if (type == MESSAGE_ERRORS && tap->errors) {
            collect_data(tap->errors, data, size);
        }
        g_bytes_unref(body);
    }
}

static bool has_ended(const FarTap *tap)
{
    return !tap->line.open || !share_is_reachable(tap->share);
}

static unsigned present_contact(const FarTap *tap)
{
    return share_is_reachable(tap->share) ? tap->share->contacts : 0;
}

bool far_tap_is_stale(const FarTap *tap)
{
    return tap->share && tap->contact != present_contact(tap);
}

/* A host that goes away meanwhile is no error: it may return. */
bool far_tap_update(FarTap *tap, GError **error)
{
    g_autoptr(GBytes) request =
        words_pack(WORDS("capture", "--write=-", tap->end->name));
    g_autoptr(GString) errors = g_string_new(NULL);

    channel_close(&tap->line);
    tap->has_started = false;
    tap->contact = present_contact(tap);
    if (!tap->contact) {
        return true;
    }
    if (line_call(tap->share, PURPOSE_COMMAND, &tap->line, NULL) !=
        CONTACT_MADE) {
        tap->contact = 0;
        return true;
    }
    tap->line.received = on_data;
    tap->line.opaque = tap;
    tap->errors = errors;
    channel_send_bytes(&tap->line, MESSAGE_REQUEST, request);
    WAIT_UNTIL(tap->has_started || has_ended(tap), FOREVER);
    tap->errors = NULL;
    g_string_replace(errors, "backplane: ", "", 1);
    return tap->has_started || !errors->len ||
           fail(error, "host %s: %s", tap->share->host->name,
                g_strchomp(errors->str));
}

void far_tap_close(FarTap *tap, gint64 deadline)
{
    channel_send(&tap->line, MESSAGE_SIGNAL, &(guint8){ SIGINT }, 1);
    WAIT_UNTIL(has_ended(tap), deadline);
    channel_clear(&tap->line);
}
