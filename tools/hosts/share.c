/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Following the other hosts' supervisors, and asking them questions. */
#include "hosts/internal.h"
#include "hosts/key.h"

#define SECONDS_TO_REDIAL       0.1
#define SECONDS_AFTER_A_REFUSAL 1
#define SECONDS_TO_TELL_FAILURE 2

typedef struct Question {
    guint32 number;
    bool is_answered;
    char *json;
} Question;

bool share_is_reachable(const Share *share)
{
    return share->contact == CONTACT_MADE;
}

bool share_check_reachable(const Share *share, GError **error)
{
    return share_is_reachable(share) ||
           fail(error, "host %s is unreachable: %s", share->host->name,
                share->problem ?: "it has not been called yet");
}

const char *share_state_name(const Share *share)
{
    if (!share_is_reachable(share)) {
        return "unreachable";
    }
    if (share->failure) {
        return "failed";
    }
    if (share->phase < PHASE_READY) {
        return "starting";
    }
    return share->is_lasting ? "up" : "running";
}

static void set_failure(Share *share, const char *text)
{
    share->failure = share->failure ?: g_strdup(text);
}

/* A run takes place with one supervisor of each host, from start to end. */
static bool is_part_of_run(const Share *share)
{
    return !share->cluster->share->is_lasting && share->life;
}

static void warn(const Share *share, const char *text)
{
    const Cluster *cluster = share->cluster;

    if (cluster->founder && !cluster->share->is_lasting && !share->failure &&
        share->phase != PHASE_PASSED) {
        session_complain(cluster->founder, "warning: host %s: %s",
                         share->host->name, text);
    }
}

static void set_contact(Share *share, Contact contact, const char *problem)
{
    bool is_gone = contact == CONTACT_ABSENT || contact >= CONTACT_REFUSED;

    if (is_gone && is_part_of_run(share) && share->phase != PHASE_PASSED) {
        set_failure(share, "its launcher has ended");
    } else if (contact == CONTACT_REFUSED && share->contact != contact &&
               share->contact != CONTACT_UNTRIED) {
        warn(share, problem);
    } else if (contact == CONTACT_MADE && share->was_missed) {
        warn(share, "it is back");
        share->was_missed = false;
    }
    share->contacts += contact == CONTACT_MADE && !share_is_reachable(share);
    share->contact = contact;
    g_free(share->problem);
    share->problem = g_strdup(problem);
    task_wake_all();
}

/* A host that has lost its power and returned has not closed our line. */
void share_note_call(Share *caller, guint64 life)
{
    caller->was_called = !share_is_reachable(caller) || life != caller->life;
    if (share_is_reachable(caller) && life != caller->life) {
        channel_close(&caller->line);
    }
}

void share_note_difference(Cluster *cluster, Share *caller, const char *name)
{
    g_autofree char *problem = g_strdup_printf(
        "its topology file differs from %s", cluster->topology->path);
    Share *own = cluster->share;

    own->refusals++;
    g_free(own->last_refusal);
    own->last_refusal =
        g_strdup_printf("host %s has another topology file", name);
    if (caller && !caller->life && !own->is_lasting) {
        set_failure(caller, problem);
    }
}

/* The run before ours may still be ending there, or the next have begun. */
static bool is_other_run(const Share *share, GBytes *report)
{
    guint64 life;
    Phase phase;

    report_peek(report, &life, &phase);
    if (is_part_of_run(share)) {
        return life != share->life;
    }
    return !share->cluster->share->is_lasting && phase >= PHASE_UNDER_WAY;
}

static void take_answer(const Share *share, GBytes *body)
{
    g_autoptr(GVariant) answer = line_parse(body, ANSWER_TYPE);
    const char *json;
    guint32 number;

    g_variant_get(answer, "(um&s)", &number, &json);
    for (const GSList *item = share->questions; item; item = item->next) {
        Question *question = item->data;

        if (question->number == number && !question->is_answered) {
            question->is_answered = true;
            question->json = g_strdup(json);
        }
    }
}

/* Returns whether to go on. */
static bool take_message(Share *share)
{
    unsigned kind;
    g_autoptr(GBytes) body = channel_receive(&share->line, &kind);

    if (kind == HOSTS_ANSWER) {
        take_answer(share, body);
    } else if (kind == HOSTS_REPORT && is_other_run(share, body)) {
        set_contact(share, CONTACT_ABSENT, "it is in another run");
        return false;
    } else if (kind == HOSTS_REPORT) {
        report_take(share, body);
        set_contact(share, CONTACT_MADE, NULL);
    }
    return true;
}

/* What came while this process had no time for it counts too. */
static bool await_message(Channel *line, double seconds)
{
    WAIT_UNTIL(channel_has_message(line) || !line->open, deadline_in(seconds));
    if (!channel_has_message(line)) {
        channel_drain(line);
    }
    return channel_has_message(line);
}

static void follow(Share *share)
{
    double limit = share->cluster->topology->host_timeout;
    g_autofree char *time = quantity_format(QUANTITY_TIMEOUT, limit);
    g_autofree char *silence = g_strconcat("silent for ", time, NULL);

    while (await_message(&share->line, limit)) {
        if (!take_message(share)) {
            return;
        }
    }
    if (share->line.open) {
        warn(share, silence);
        share->was_missed = true;
    }
    set_contact(share, CONTACT_LOST,
                share->line.open ? silence : "its launcher hung up");
    report_forget(share);
    visits_end(share);
}

static void follower_main(void *opaque)
{
    Share *share = opaque;

    while (!share->cluster->ending) {
        g_autoptr(GError) error = NULL;
        Contact contact =
            line_call(share, PURPOSE_FOLLOW, &share->line, &error);

        if (contact == CONTACT_MADE) {
            follow(share);
        } else {
            set_contact(share, contact, error->message);
        }
        if (contact == CONTACT_DIFFERENT &&
            !share->cluster->share->is_lasting) {
            set_failure(share, error->message);
        }
        channel_close(&share->line);
        /* One that has just called us has just started. */
        WAIT_UNTIL(share->was_called, deadline_in(contact >= CONTACT_REFUSED
                                                      ? SECONDS_AFTER_A_REFUSAL
                                                      : SECONDS_TO_REDIAL));
        share->was_called = false;
    }
}

/* Takes a floating SUBJECT. Returns the answer's JSON, if it has any. */
static char *ask(Share *share, unsigned kind, GVariant *subject)
{
    Question question = { ++share->last_question };
    g_autoptr(GVariant) body =
        g_variant_ref_sink(g_variant_new("(u@*)", question.number, subject));

    if (!share_is_reachable(share) || share == share->cluster->share) {
        return NULL;
    }
    line_send(&share->line, kind, body);
    share->questions = g_slist_prepend(share->questions, &question);
    WAIT_UNTIL(question.is_answered || !share_is_reachable(share), FOREVER);
    share->questions = g_slist_remove(share->questions, &question);
    return question.json;
}

JsonNode *share_get(const Node *node, const char *id, const char *property)
{
    g_autofree char *json =
        ask(node->share, HOSTS_GET,
            g_variant_new("(uss)", node->machine->index, id, property));

    return json ? json_from_string(json, NULL) : NULL;
}

static void refresh(void *share, void *ping)
{
    g_free(ask(share, HOSTS_REFRESH, g_variant_new_boolean(*(bool *)ping)));
}

void shares_refresh(const Cluster *cluster, bool ping)
{
    task_for_each(cluster->shares, refresh, &ping);
}

static void add_shares(Cluster *cluster, bool is_lasting)
{
    const Topology *topology = cluster->topology;

    FOREACH(Host, host, topology->hosts) {
        Share *share = g_new0(Share, 1);

        share->cluster = cluster;
        share->host = host;
        g_ptr_array_add(cluster->shares, share);
    }
    FOREACH(Node, node, cluster->nodes) {
        if (node->machine->is_remote) {
            node->share = cluster->shares->pdata[node->machine->host->index];
            node->reported.state = NODE_UNREACHABLE;
        }
    }
    cluster->share = cluster->shares->pdata[topology->here->index];
    cluster->share->contact = CONTACT_MADE;
    cluster->share->is_lasting = is_lasting;
    random_bytes(&cluster->share->life, sizeof(cluster->share->life));
    cluster->share->life |= 1;
}

static bool any_untried(const Cluster *cluster)
{
    FOREACH(Share, share, cluster->shares) {
        if (share->contact == CONTACT_UNTRIED) {
            return true;
        }
    }
    return false;
}

/* Whoever comes later with the wrong key or file is the one to go. */
static bool check_welcome(const Cluster *cluster, GError **error)
{
    FOREACH(Share, share, cluster->shares) {
        if (share->contact >= CONTACT_REFUSED) {
            return fail(error, "host %s: %s", share->host->name,
                        share->problem);
        }
    }
    return true;
}

bool shares_open(Cluster *cluster, Session *session, bool is_lasting,
                 GError **error)
{
    if (!cluster->topology->here) {
        return true;
    }
    add_shares(cluster, is_lasting);
    cluster->key = key_load(cluster->topology->key, error);
    if (!cluster->key || !door_open(cluster, error)) {
        session->status = STATUS_USAGE;
        return false;
    }
    FOREACH(Share, share, cluster->shares) {
        if (share != cluster->share) {
            task_start(follower_main, share);
        }
    }
    WAIT_UNTIL(!any_untried(cluster) || !check_wanted(cluster, session, NULL),
               FOREVER);
    return check_wanted(cluster, session, error) &&
           check_welcome(cluster, error);
}

bool shares_rehearse(Cluster *cluster, GError **error)
{
    if (!cluster->topology->here) {
        return true;
    }
    FOREACH(Link, link, cluster->topology->links) {
        if (link->listener) {
            link->listener = NULL;
            link->tcp = false;
        }
    }
    cluster->key = key_load(cluster->topology->key, error);
    return cluster->key && door_check_address(cluster, error);
}

void share_advance(const Cluster *cluster, Phase phase)
{
    if (cluster->share) {
        cluster->share->phase = phase;
        visits_report(cluster);
    }
}

static bool all_follow(const Cluster *cluster)
{
    FOREACH(Share, share, cluster->shares) {
        if (share != cluster->share && share_is_reachable(share) &&
            !share->follower && !share->failure) {
            return false;
        }
    }
    return true;
}

void share_announce_failure(const Cluster *cluster, const GError *cause)
{
    g_autofree char *text = g_utf8_make_valid(cause->message, -1);

    if (cluster->share) {
        set_failure(cluster->share, text);
        WAIT_UNTIL(all_follow(cluster), deadline_in(SECONDS_TO_TELL_FAILURE));
        visits_report(cluster);
    }
}

bool check_shares(const Cluster *cluster, GError **error)
{
    FOREACH(Share, share, cluster->shares) {
        if (share->failure && share != cluster->share &&
            !cluster->share->is_lasting) {
            return fail(error, "host %s: %s", share->host->name,
                        share->failure);
        }
    }
    return true;
}

void shares_close(void)
{
    door_close();
}
