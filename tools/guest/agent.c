/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "guest/agent.h"

#include "backplane/agent.h"

typedef struct Call {
    Job *job;
    guint32 channel;
    size_t input_room;
    bool input_ended;
    size_t uncredited;
    bool exited;
} Call;

static void send_message(Agent *agent, const Call *call, enum AgentType type,
                         guint32 value, const void *data, size_t size)
{
    AgentMessage message = {
        type, agent->boot, call->channel, value, size, data
    };
    g_autofree guint8 *wire = g_malloc(AGENT_ENCODED_SIZE(size));

    channel_write(&agent->channel, wire, agent_encode(&message, wire));
}

void agent_reset(Agent *agent)
{
    for (GSList *item = agent->calls; item; item = item->next) {
        ((Call *)item->data)->job->lost = "the node rebooted";
    }
    agent->ready = agent->rejoining = false;
}

void agent_rejoin(Agent *agent)
{
    agent->rejoining = true;
    send_message(agent, &(Call){}, AGENT_HELLO, 0, NULL, 0);
}

static void update_call(Call *call, const AgentMessage *message)
{
    switch (message->type) {
    case AGENT_STDOUT:
    case AGENT_STDERR:
        job_write(call->job, message->type == AGENT_STDERR, message->data,
                  message->length);
        call->uncredited += message->length;
        break;
    case AGENT_CREDIT:
        call->input_room = MIN(call->input_room + message->value, AGENT_WINDOW);
        break;
    case AGENT_EXIT:
        call->job->status = message->value;
        call->exited = true;
        break;
    }
}

static void take_message(Agent *agent, const AgentMessage *message)
{
    if (message->type == AGENT_READY) {
        agent->boots += !agent->rejoining;
        agent_reset(agent);
        agent->boot = message->boot;
        agent->ready = true;
    }
    for (GSList *item = agent->calls; item; item = item->next) {
        Call *call = item->data;

        if (message->boot == agent->boot && message->channel == call->channel) {
            update_call(call, message);
        }
    }
}

static void on_data(void *opaque, const void *data, size_t size)
{
    Agent *agent = opaque;
    const uint8_t *next = data, *end = next + size;
    AgentMessage message = {};

    while (agent_decode(agent->decoder, &next, end, &message)) {
        take_message(agent, &message);
    }
}

int agent_open(Agent *agent)
{
    g_free(agent->decoder);
    agent->decoder = g_new0(AgentDecoder, 1);
    agent->ready = agent->rejoining = false;
    return channel_open_socket(&agent->channel, on_data, agent);
}

static bool can_send_input(const Call *call)
{
    const Input *input = call->job->input;

    if (input && input->bytes->len) {
        return call->input_room;
    }
    return !call->input_ended && (!input || input->ended);
}

static void send_input(Agent *agent, Call *call)
{
    Job *job = call->job;
    GByteArray *bytes = job->input ? job->input->bytes : NULL;
    size_t size = MIN(bytes ? bytes->len : 0, AGENT_MAX_DATA);

    size = MIN(size, call->input_room);
    send_message(agent, call, AGENT_STDIN, 0, size ? bytes->data : NULL, size);
    call->input_room -= size;
    call->input_ended = !size;
    if (size) {
        g_byte_array_remove_range(bytes, 0, size);
    }
}

static bool can_send_credit(const Call *call)
{
    return call->uncredited >= AGENT_WINDOW / 4 &&
           !session_congested(call->job->session);
}

static bool pump(Agent *agent, Call *call)
{
    Job *job = call->job;
    int signal;

    if (job->input == &job->session->input) {
        session_want_input(job->session);
    }
    JOB_WAIT(job,
             call->exited || can_send_input(call) || can_send_credit(call));
    if (call->exited) {
        return false;
    }
    signal = job_take_signal(job);
    if (signal) {
        send_message(agent, call, AGENT_SIGNAL, signal, NULL, 0);
    }
    if (can_send_input(call)) {
        send_input(agent, call);
    }
    if (can_send_credit(call)) {
        send_message(agent, call, AGENT_CREDIT, call->uncredited, NULL, 0);
        call->uncredited = 0;
    }
    return !job_disturbed(job) && g_get_monotonic_time() < job->deadline;
}

/* Exact arguments go through the shell too, for the sake of its built-ins. */
static GBytes *pack_command(const char *const *words)
{
    g_autoptr(GPtrArray) argv = strings_new();

    add_words(argv, words[1] ? WORDS("sh", "-c", "\"$@\"", "sh")
                             : WORDS("sh", "-c", "--"));
    add_words(argv, words);
    return words_pack((const char *const *)argv->pdata);
}

bool agent_run(Agent *agent, Job *job, GError **error)
{
    Call call = { job, ++agent->last_channel, AGENT_WINDOW };
    g_autoptr(GBytes) command = pack_command(job->words);

    if (g_bytes_get_size(command) > AGENT_MAX_DATA) {
        return fail(error, "a command has at most %zu KiB",
                    AGENT_MAX_DATA / KiB);
    }
    if (!JOB_WAIT(job, agent->ready)) {
        return job_fail(job, error);
    }
    agent->calls = g_slist_prepend(agent->calls, &call);
    send_message(agent, &call, AGENT_START, 0, g_bytes_get_data(command, NULL),
                 g_bytes_get_size(command));
    while (pump(agent, &call)) {
    }
    agent->calls = g_slist_remove(agent->calls, &call);
    if (!call.exited) {
        send_message(agent, &call, AGENT_CLOSE, 0, NULL, 0);
    }
    return call.exited || job_fail(job, error);
}
