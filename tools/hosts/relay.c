/* SPDX-License-Identifier: GPL-2.0-or-later */
/* This supervisor as the client of another host's. */
#include "cli/messages.h"
#include "hosts/internal.h"

typedef struct Relay {
    const Share *share;
    Job *job;
    Channel line;
    bool wants_input;
    bool ended;
} Relay;

static bool has_input(const Relay *relay)
{
    const Input *input = relay->job->input;

    return relay->wants_input && (!input || input->ended || input->bytes->len);
}

static void pass_input(Relay *relay)
{
    Input *input = relay->job->input;

    channel_send(&relay->line, MESSAGE_INPUT, input ? input->bytes->data : NULL,
                 input ? input->bytes->len : 0);
    if (input) {
        g_byte_array_set_size(input->bytes, 0);
    }
    relay->wants_input = false;
}

static void take_messages(Relay *relay)
{
    Job *job = relay->job;
    unsigned type;
    GBytes *body;

    while ((body = channel_receive(&relay->line, &type))) {
        size_t size;
        const guint8 *data = g_bytes_get_data(body, &size);

        if (type == MESSAGE_OUTPUT || type == MESSAGE_ERRORS) {
            job_write(job, type == MESSAGE_ERRORS, data, size);
        } else if (type == MESSAGE_WANT_INPUT) {
            relay->wants_input = true;
            if (job->input) {
                session_want_input(job->session);
            }
        } else if (type == MESSAGE_EXIT && size) {
            job->status = *data;
            relay->ended = true;
        }
        g_bytes_unref(body);
    }
}

static bool is_broken(const Relay *relay)
{
    return !relay->line.open || !share_is_reachable(relay->share);
}

/* A slow reader here holds the command back there. */
static bool has_news(Relay *relay)
{
    channel_pause(&relay->line, session_congested(relay->job->session));
    return channel_has_message(&relay->line) || has_input(relay) ||
           is_broken(relay);
}

static bool converse(Relay *relay, GError **error)
{
    Job *job = relay->job;

    for (take_messages(relay); !relay->ended; take_messages(relay)) {
        guint8 signal = job_take_signal(job);

        if (signal) {
            channel_send(&relay->line, MESSAGE_SIGNAL, &signal, 1);
        }
        if (has_input(relay)) {
            pass_input(relay);
        }
        if (is_broken(relay)) {
            return fail(error, "host %s was lost during the command",
                        relay->share->host->name);
        }
        if (job_disturbed(job) || g_get_monotonic_time() >= job->deadline) {
            return job_fail(job, error);
        }
        JOB_WAIT(job, has_news(relay));
    }
    return true;
}

bool share_command(Share *share, const char *const *words, Job *job,
                   GError **error)
{
    g_autoptr(GBytes) request = words_pack(words);
    Relay relay = { share, job };
    bool ran = false;

    if (!share_check_reachable(share, error)) {
        return false;
    }
    if (line_call(share, PURPOSE_COMMAND, &relay.line, error) == CONTACT_MADE) {
        channel_send_bytes(&relay.line, MESSAGE_REQUEST, request);
        ran = converse(&relay, error);
    } else {
        g_prefix_error(error, "host %s: ", share->host->name);
    }
    channel_clear(&relay.line);
    return ran;
}

bool share_run(const Node *node, Job *job, GError **error)
{
    g_autoptr(GPtrArray) words = strings_new();

    add_words(words, WORDS("exec", node->name, "--"));
    add_words(words, job->words);
    if (!share_command(node->share, (const char *const *)words->pdata, job,
                       error)) {
        g_prefix_error(error, "node %s: ", node->name);
        return false;
    }
    return true;
}

void share_lock_scanning(Share *share, Channel *lock)
{
    if (share_is_reachable(share) &&
        line_call(share, PURPOSE_LOCK, lock, NULL) == CONTACT_MADE) {
        WAIT_UNTIL(channel_has_message(lock) || !lock->open ||
                       !share_is_reachable(share),
                   FOREVER);
    }
}
