/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `backplane capture`. docs/capture.md is its manual. */
#include "cluster/capture.h"
#include "cli/client.h"
#include "commands/commands.h"

#include <fcntl.h>
#include <sys/stat.h>

#define STANDARD_OUTPUT "-"

static bool parse_order(const Request *request, CaptureOrder *order,
                        GError **error)
{
    const char *file = request_option(request, "write");
    const char *count = request_option(request, "count");

    if (request_option(request, "stop")) {
        return !(file || count || request_option(request, "duration") ||
                 request_option(request, "background")) ||
               fail(error, "--stop takes no other option");
    }
    if (!file || !*file) {
        return fail(error, "name a file with -w FILE, or -w - for a pipe");
    }
    if (request_option(request, "background") &&
        g_str_equal(file, STANDARD_OUTPUT)) {
        return fail(error, "--background needs a regular file");
    }
    if (count && !integer_parse(count, 1, G_MAXINT64, &order->count, error)) {
        g_prefix_error(error, "--count: ");
        return false;
    }
    return request_quantity(request, "duration", QUANTITY_TIMEOUT,
                            &order->seconds, error);
}

static bool has_link(const GPtrArray *ends, const Link *link)
{
    FOREACH(LinkEnd, end, ends) {
        if (end->link == link) {
            return true;
        }
    }
    return false;
}

/* One end of each link that NAMES has, or of all if it is empty. */
static GPtrArray *find_ends(const Topology *topology, GStrv names,
                            GError **error)
{
    g_autoptr(GPtrArray) ends = g_ptr_array_sized_new(1);

    for (unsigned i = 0; !*names && i < topology->links->len; i++) {
        g_ptr_array_add(ends, ((Link *)topology->links->pdata[i])->ends);
    }
    for (; *names; names++) {
        LinkEnd *end = topology_end(topology, *names, error);

        if (!end) {
            return NULL;
        }
        if (!has_link(ends, end->link)) {
            g_ptr_array_add(ends, end);
        }
    }
    if (!ends->len) {
        fail(error, "this cluster has no links");
        return NULL;
    }
    return g_steal_pointer(&ends);
}

static bool stop_captures(Session *session, const GPtrArray *ends,
                          GError **error)
{
    g_autoptr(GPtrArray) captures = captures_of(ends);
    bool sound = true;

    FOREACH(Capture, capture, captures) {
        capture_stop(capture);
    }
    FOREACH(Capture, capture, captures) {
        sound &= capture_await(capture, session, sound ? error : NULL);
    }
    return captures->len ? sound : fail(error, "there is no capture to stop");
}

static bool serve_capture(Cluster *cluster, Session *session, GError **error)
{
    const Request *request = session->request;
    const char *file = request_option(request, "write");
    bool background = request_option(request, "background");
    CaptureOrder order = { .session = background ? NULL : session,
                           .one_way = session->is_visitor };
    g_autoptr(GPtrArray) ends = NULL;
    g_autoptr(Capture) capture = NULL;
    g_autofree char *path = NULL;

    if (!parse_order(request, &order, error)) {
        session->status = STATUS_USAGE;
        return false;
    }
    if (session->is_visitor && g_strcmp0(file, STANDARD_OUTPUT)) {
        return fail(error, "another host may capture only to itself");
    }
    order.ends = ends = find_ends(cluster->topology, request->operands, error);
    if (!ends || !check_wanted(cluster, session, error)) {
        return false;
    }
    if (request_option(request, "stop")) {
        return stop_captures(session, ends, error);
    }
    if (!g_str_equal(file, STANDARD_OUTPUT)) {
        order.path = path =
            g_canonicalize_filename(file, cluster->topology->folder);
    }
    capture = capture_start(cluster, &order, error);
    if (!capture) {
        return false;
    }
    session_complain(session, "capturing %u link%s", ends->len,
                     ends->len == 1 ? "" : "s");
    return background || capture_await(capture, session, error);
}

/*
 * What the supervisor is to write to. A regular file is left to it, by a path
 * that it can follow. Anything else could block, and becomes our output.
 */
static char *choose_target(const char *file, GError **error)
{
    struct stat status;

    if (!g_str_equal(file, STANDARD_OUTPUT)) {
        g_auto(Fd) fd = -1;

        if (stat(file, &status) || S_ISREG(status.st_mode)) {
            g_autofree char *folder = g_get_current_dir();

            return realpath(file, NULL)
                       ?: g_canonicalize_filename(file, folder);
        }
        fd = open(file, O_WRONLY | O_NOCTTY);
        if (fd < 0 || dup2(fd, STDOUT_FILENO) < 0) {
            fail_errno(error, "cannot write %s", file);
            return NULL;
        }
    }
    if (isatty(STDOUT_FILENO)) {
        fail(error, "a capture is not text: pipe it to 'wireshark -k -i -' or "
                    "'tshark -r -'");
        return NULL;
    }
    return g_strdup(STANDARD_OUTPUT);
}

static int call_capture(const Request *request)
{
    const char *file = request_option(request, "write");
    g_autoptr(GPtrArray) words = strings_new();
    g_autoptr(GError) error = NULL;
    g_autofree char *target = NULL;
    Request forwarded = *request;

    if (!parse_order(request, &(CaptureOrder){}, &error) ||
        (file && !(target = choose_target(file, &error)))) {
        complain("%s", error->message);
        return STATUS_USAGE;
    }
    for (char **word = request->words; *word && !g_str_equal(*word, "--");
         word++) {
        add_words(words, WORDS(*word));
    }
    /* The last of an option's values counts. */
    if (target) {
        add_printf(words, "--write=%s", target);
    }
    forwarded.words = (GStrv)words->pdata;
    return client_forward(&forwarded);
}

static const Option capture_options[] = {
    { "write", 'w', "FILE", "Write pcapng there; - is the standard output" },
    { "count", 'c', "N", "Stop after so many packets" },
    { "duration", 0, "TIME", "Stop after so long" },
    { "background", 0, NULL, "Return once it has started" },
    { "stop", 0, NULL, "End the captures of those links, or all" },
    {},
};

const Command capture_commands[] = {
    {
        .name = "capture",
        .operands = "[END...]",
        .summary = "Record those links' packets, or all, for Wireshark",
        .options = capture_options,
        .passes_signals = true,
        .call = call_capture,
        .serve = serve_capture,
    },
    {},
};
