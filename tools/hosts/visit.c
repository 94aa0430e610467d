/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What this supervisor does for another that has called it. */
#include "hosts/internal.h"

#include <fcntl.h>
#include <sys/socket.h>

typedef struct Visit {
    Cluster *cluster;
    Channel *line;
    GBytes *told;       /* the latest report */
    unsigned questions; /* that are being answered */
} Visit;

typedef struct Question {
    Visit *visit;
    GBytes *body;
} Question;

static void tell(Visit *visit)
{
    g_autoptr(GBytes) report = report_make(visit->cluster);

    if (visit->told && g_bytes_equal(report, visit->told)) {
        channel_send(visit->line, HOSTS_NO_NEWS, NULL, 0);
        return;
    }
    channel_send_bytes(visit->line, HOSTS_REPORT, report);
    g_clear_pointer(&visit->told, g_bytes_unref);
    visit->told = g_steal_pointer(&report);
}

void visits_report(const Cluster *cluster)
{
    FOREACH(Share, share, cluster->shares) {
        if (share->follower) {
            tell(share->follower);
        }
    }
}

static void answer(Question *question, guint32 number, const char *json)
{
    line_send(question->visit->line, HOSTS_ANSWER,
              g_variant_new(ANSWER_TYPE, number, json));
    question->visit->questions--;
    g_bytes_unref(question->body);
    g_free(question);
}

static void answer_get(void *opaque)
{
    Question *question = opaque;
    const GPtrArray *nodes = question->visit->cluster->nodes;
    g_autoptr(GVariant) asked = line_parse(question->body, GET_TYPE);
    g_autoptr(JsonNode) value = NULL;
    g_autofree char *json = NULL;
    const char *id, *property;
    guint32 number, index;

    g_variant_get(asked, "(u(u&s&s))", &number, &index, &id, &property);
    if (index < nodes->len && !((Node *)nodes->pdata[index])->share) {
        value = node_get(nodes->pdata[index], id, property);
    }
    json = value ? json_to_string(value, false) : NULL;
    answer(question, number, json);
}

static void answer_refresh(void *opaque)
{
    Question *question = opaque;
    g_autoptr(GVariant) asked = line_parse(question->body, REFRESH_TYPE);
    guint32 number;
    gboolean ping;

    g_variant_get(asked, REFRESH_TYPE, &number, &ping);
    if (ping) {
        nodes_ping(question->visit->cluster->own_nodes);
    }
    tell(question->visit);
    answer(question, number, NULL);
}

static void take_questions(Visit *visit)
{
    Question question = { visit };
    unsigned kind;

    while ((question.body = channel_receive(visit->line, &kind))) {
        visit->questions++;
        task_start(kind == HOSTS_GET ? answer_get : answer_refresh,
                   g_memdup2(&question, sizeof(question)));
    }
}

/* A host that calls again has lost the line that we still have. */
static void be_followed(Visit *visit, Share *caller)
{
    Channel *line = visit->line;
    gint64 next_report = 0;

    if (caller->follower) {
        channel_close(caller->follower->line);
    }
    caller->follower = visit;
    while (line->open) {
        take_questions(visit);
        if (g_get_monotonic_time() >= next_report) {
            next_report = deadline_in(SECONDS_BETWEEN_REPORTS);
            if (!channel_unsent(line)) {
                tell(visit);
            }
        }
        WAIT_UNTIL(channel_has_message(line) || !line->open, next_report);
    }
    if (caller->follower == visit) {
        caller->follower = NULL;
    }
    WAIT_UNTIL(!visit->questions, FOREVER);
    g_clear_pointer(&visit->told, g_bytes_unref);
}

static void lend_lock(Cluster *cluster, Channel *line)
{
    WAIT_UNTIL(!cluster->scanning, FOREVER);
    cluster->scanning = true;
    channel_send(line, HOSTS_NO_NEWS, NULL, 0);
    WAIT_UNTIL(!line->open, FOREVER);
    cluster->scanning = false;
}

/* The caller says nothing until it is welcome, so none of this was read. */
static void serve_command(Cluster *cluster, Channel *line)
{
    int socket = line->open ? fcntl(line->fd, F_DUPFD_CLOEXEC, 0) : -1;

    channel_pause(line, true);
    if (socket >= 0) {
        cluster_serve_visitor(cluster, socket);
    }
}

void visits_end(const Share *share)
{
    for (const GSList *item = share->visits; item; item = item->next) {
        const Channel *line = item->data;

        if (line->open) {
            shutdown(line->fd, SHUT_RDWR);
        }
    }
}

static Share *other_share(const Cluster *cluster, const char *name)
{
    FOREACH(Share, share, cluster->shares) {
        if (share != cluster->share && g_str_equal(share->host->name, name)) {
            return share;
        }
    }
    return NULL;
}

void visit_serve(Cluster *cluster, Channel *line)
{
    const Topology *topology = cluster->topology;
    g_autoptr(GVariant) hello = line_await(line, HOSTS_HELLO, HELLO_TYPE,
                                           deadline_in(ADMISSION_SECONDS));
    const char *digest, *from;
    Share *caller;
    guint64 life;
    guint8 purpose;

    if (!hello) {
        return;
    }
    g_variant_get(hello, "(&s&sty)", &digest, &from, &life, &purpose);
    line_send(line, HOSTS_WELCOME,
              g_variant_new(WELCOME_TYPE, topology->digest));
    caller = other_share(cluster, from);
    if (!g_str_equal(digest, topology->digest)) {
        share_note_difference(cluster, caller, from);
        return;
    }
    if (!caller) {
        return;
    }
    if (purpose == PURPOSE_FOLLOW) {
        share_note_call(caller, life);
        be_followed(&(Visit){ cluster, line }, caller);
        return;
    }
    caller->visits = g_slist_prepend(caller->visits, line);
    (purpose == PURPOSE_LOCK ? lend_lock : serve_command)(cluster, line);
    caller->visits = g_slist_remove(caller->visits, line);
}
