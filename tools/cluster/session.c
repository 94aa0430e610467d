/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cluster/session.h"

#include "base/task.h"
#include "cli/messages.h"

#include <sys/socket.h>

#define CONGESTED_AT (256 * KiB)
/* Consoles cannot be held back, so a client this far behind loses output. */
#define HOPELESS_AT (64 * MiB)

static void take_message(Session *session, unsigned type, GBytes *body)
{
    size_t size;
    const guint8 *data = g_bytes_get_data(body, &size);

    if (type == MESSAGE_REQUEST && !session->words) {
        session->words = g_bytes_ref(body);
    } else if (type == MESSAGE_INPUT) {
        g_byte_array_append(session->input.bytes, data, size);
        session->input.ended = !size;
        session->awaits_input = false;
    } else if (type == MESSAGE_SIGNAL && size) {
        session->signal = *data;
    }
}

static void on_data(void *opaque, const void *data, size_t size)
{
    Session *session = opaque;
    unsigned type;
    GBytes *body;

    g_byte_array_append(session->channel.unread, data, size);
    while ((body = channel_receive(&session->channel, &type))) {
        take_message(session, type, body);
        g_bytes_unref(body);
    }
}

Session *session_new(int socket)
{
    Session *session = g_new0(Session, 1);

    session->input.bytes = g_byte_array_new();
    channel_open(&session->channel, socket, on_data, session);
    return session;
}

void session_finish(Session *session)
{
    guint8 status = session->status;

    if (session->dropped) {
        WAIT_UNTIL(!session_congested(session), FOREVER);
        session_complain(
            session,
            "%zu bytes of output were lost, since nothing was reading it",
            session->dropped);
        status = status ?: EXIT_FAILURE;
    }
    channel_send(&session->channel, MESSAGE_EXIT, &status, 1);
    WAIT_UNTIL(!channel_unsent(&session->channel), FOREVER);
    /* Input for a closed TCP socket would reset it, and lose its output. */
    if (session->is_visitor && session->channel.open) {
        shutdown(session->channel.fd, SHUT_WR);
        WAIT_UNTIL(!session->channel.open, FOREVER);
    }
    channel_clear(&session->channel);
    g_clear_pointer(&session->request, request_free);
    g_clear_pointer(&session->words, g_bytes_unref);
    g_byte_array_unref(session->input.bytes);
    g_free(session);
}

bool session_abandoned(const Session *session)
{
    return !session->must_finish && (!session->channel.open || session->signal);
}

bool session_congested(const Session *session)
{
    return channel_unsent(&session->channel) >= CONGESTED_AT;
}

void session_want_input(Session *session)
{
    if (!session->input.bytes->len && !session->input.ended &&
        !session->awaits_input) {
        session->awaits_input = true;
        channel_send(&session->channel, MESSAGE_WANT_INPUT, NULL, 0);
    }
}

static void send_text(Session *session, unsigned type, const void *data,
                      size_t size)
{
    if (session->transcript) {
        journal_append(session->transcript, data, size);
    }
    if (session->output_is_taken) {
        type = MESSAGE_ERRORS;
    }
    if (channel_unsent(&session->channel) >= HOPELESS_AT) {
        session->dropped += size;
    } else {
        channel_send(&session->channel, type, data, size);
    }
}

void session_output(void *session, const void *data, size_t size)
{
    send_text(session, MESSAGE_OUTPUT, data, size);
}

void session_errors(void *session, const void *data, size_t size)
{
    send_text(session, MESSAGE_ERRORS, data, size);
}

void session_print(Session *session, const char *format, ...)
{
    g_autofree char *text = NULL;
    va_list args;

    va_start(args, format);
    text = g_strdup_vprintf(format, args);
    va_end(args);
    session_output(session, text, strlen(text));
}

void session_complain(Session *session, const char *format, ...)
{
    g_autoptr(GString) text = g_string_new("backplane: ");
    va_list args;

    va_start(args, format);
    g_string_append_vprintf(text, format, args);
    va_end(args);
    g_string_append_c(text, '\n');
    session_errors(session, text->str, text->len);
}

Prefixer prefixer_new(Session *session, DataFunc *sink, const char *node)
{
    return (Prefixer){ session, sink, node, g_string_new(NULL) };
}

void prefixer_line(void *opaque, const GString *line)
{
    Prefixer *prefixer = opaque;
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "[%s]%s", prefixer->node, line->len ? " " : "");
    g_string_append_len(text, line->str, line->len);
    g_string_append_c(text, '\n');
    prefixer->sink(prefixer->session, text->str, text->len);
}

void prefixer_write(void *opaque, const void *data, size_t size)
{
    Prefixer *prefixer = opaque;

    split_lines(prefixer->partial, data, size, prefixer_line, prefixer);
}

void prefixer_flush(Prefixer *prefixer)
{
    flush_line(prefixer->partial, prefixer_line, prefixer);
}

void prefixer_clear(Prefixer *prefixer)
{
    prefixer_flush(prefixer);
    g_string_free(g_steal_pointer(&prefixer->partial), true);
}
