/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `top`. The supervisor sends a picture at a time, and the client fits it. */
#include "base/table.h"
#include "cli/client.h"
#include "commands/commands.h"
#include "watch/describe.h"

#include <sys/ioctl.h>

#define DEFAULT_INTERVAL 1
#define QUIT_KEY         'q'

#define CURSOR_HOME  "\x1b[H"
#define ERASE_LINE   "\x1b[K"
#define ERASE_SCREEN "\x1b[J"

enum {
    BITS,
    PACKETS,
    ERRORS,
    RETRIES,
    DROPS,
    RATES
};

static const char *const rate_names[RATES] = { "bits", "packets", "errors",
                                               "retries", "drops" };

typedef struct Row {
    const Lane *lane;
    Totals before;
    bool was_known[2]; /* of each end */
    double rates[RATES];
} Row;

/* Counters start again with a node's QEMU. */
static double growth(guint64 before, guint64 now)
{
    return now >= before ? now - before : 0;
}

static void measure(Row *row, double seconds)
{
    const Lane *lane = row->lane;
    const Totals *before = &row->before, *now = &lane->totals;
    bool near = row->was_known[0], far = row->was_known[1];

    row->rates[BITS] = near * 8 * growth(before->bytes, now->bytes);
    row->rates[PACKETS] = near * growth(before->packets, now->packets);
    row->rates[ERRORS] = far * growth(before->errors, now->errors);
    row->rates[RETRIES] = near * growth(before->retries, now->retries);
    row->rates[DROPS] = near * far * growth(before->drops, now->drops);
    for (int i = 0; i < RATES; i++) {
        row->rates[i] /= seconds;
    }
}

static void remember(Row *row)
{
    row->before = row->lane->totals;
    row->was_known[0] = row->lane->known;
    row->was_known[1] = row->lane->back->known;
}

static int trouble(const Lane *lane)
{
    return lane->flow == FLOW_STUCK ? 2 : !lane->up;
}

static int worst_first(const void *left, const void *right)
{
    const Row *a = *(Row *const *)left, *b = *(Row *const *)right;

    return trouble(b->lane) - trouble(a->lane)
               ?: (b->rates[BITS] > a->rates[BITS]) -
                      (b->rates[BITS] < a->rates[BITS]);
}

static void add_rate(Table *table, double rate)
{
    const char *const *prefix = WORDS("", "k", "M", "G", "T");

    for (; rate >= 999.5 && prefix[1]; prefix++) {
        rate /= 1000;
    }
    table_add(table, "%.3g%s", rate, *prefix);
}

static void add_row(Table *table, const Row *row)
{
    const Lane *lane = row->lane;

    table_add(table, "%s", lane->end->name);
    table_add(table, "%s", far_end(lane->end)->name);
    table_add(table, "%s",
              lane->up && lane->flow ? flow_name(lane->flow)
                                     : lane_state(lane));
    for (int i = 0; i < RATES; i++) {
        add_rate(table, row->rates[i]);
    }
    table_add(table, "%" G_GUINT64_FORMAT, lane->queue);
    table_add(table, "%s", lane->speed.text ?: "-");
}

static void add_summary(GString *text, const Traffic *traffic)
{
    const Cluster *cluster = traffic->cluster;
    unsigned nodes = 0, running = 0, up = 0;

    FOREACH(Node, node, cluster->nodes) {
        nodes += !node->machine->holds_switches;
        running +=
            !node->machine->holds_switches && node_state(node) == NODE_RUNNING;
    }
    FOREACH(Lane, lane, traffic->lanes) {
        up += lane->up && lane->back->up;
    }
    g_string_append_printf(
        text, "Cluster %s: %u of %u nodes running, %u of %u links up\n",
        cluster->name, running, nodes, up / 2, cluster->topology->links->len);
    FOREACH(Node, node, cluster->nodes) {
        if (node_is_silent(node)) {
            g_string_append_printf(text, "%s: its QEMU does not answer\n",
                                   node->name);
        } else if (node_state(node) != NODE_RUNNING) {
            g_string_append_printf(text, "%s: %s\n", node->name,
                                   node_state_name(node));
        }
    }
}

static void add_waits(GString *text, const GPtrArray *waits, Flow flow)
{
    FOREACH(Wait, wait, waits) {
        g_autofree char *line = wait_describe(wait);

        if (wait->flow == flow) {
            g_string_append_printf(text, "%s\n", line);
        }
    }
}

/* A screen may lack room for its end, so what matters most comes first. */
static char *as_text(const Traffic *traffic, const GPtrArray *rows)
{
    g_auto(Table) table =
        table_new(WORDS("FROM", "TO", "STATE", "BIT/S", "PKT/S", "ERR/S",
                        "RETRY/S", "DROP/S", "QUEUE", "SPEED"));
    g_autoptr(GPtrArray) sorted = g_ptr_array_sized_new(1);
    g_autoptr(GPtrArray) waits = find_waits(traffic);
    GString *text = g_string_new(NULL);
    g_autofree char *columns = NULL;

    g_ptr_array_extend(sorted, (GPtrArray *)rows, NULL, NULL);
    g_ptr_array_sort(sorted, worst_first);
    FOREACH(Row, row, sorted) {
        add_row(&table, row);
    }
    columns = table_format(&table);
    add_summary(text, traffic);
    add_waits(text, waits, FLOW_STUCK);
    g_string_append_printf(text, "\n%s", columns);
    add_waits(text, waits, FLOW_SLOW);
    return g_string_free(text, false);
}

static JsonObject *row_to_json(const Row *row)
{
    const Lane *lane = row->lane;
    JsonObject *json = json_object_new(), *rates = json_object_new();

    json_object_set_string_member(json, "from", lane->end->name);
    json_object_set_string_member(json, "to", far_end(lane->end)->name);
    json_object_set_string_member(json, "state", lane_state(lane));
    json_object_set_string_member(json, "flow", flow_name(lane->flow));
    json_object_set_int_member(json, "queue", lane->queue);
    for (int i = 0; i < RATES; i++) {
        json_object_set_double_member(rates, rate_names[i], row->rates[i]);
    }
    json_object_set_object_member(json, "per_second", rates);
    return json;
}

static char *as_json(const Traffic *traffic, const GPtrArray *rows,
                     double seconds)
{
    g_autoptr(JsonObject) json = json_object_new();
    JsonObject *nodes = json_object_new();
    JsonArray *directions = json_array_new();

    FOREACH(Node, node, traffic->cluster->nodes) {
        json_object_set_string_member(nodes, node->name, node_state_name(node));
    }
    FOREACH(Row, row, rows) {
        json_array_add_object_element(directions, row_to_json(row));
    }
    json_object_set_double_member(json, "seconds", seconds);
    json_object_set_object_member(json, "nodes", nodes);
    json_object_set_array_member(json, "directions", directions);
    describe_waits(json, traffic);
    return json_text(json, false);
}

static void send_picture(Session *session, Traffic *traffic,
                         const GPtrArray *rows)
{
    gint64 before = traffic->read_at;
    g_autofree char *text = NULL;
    double seconds;

    FOREACH(Row, row, rows) {
        remember(row);
    }
    traffic_read(traffic);
    seconds = (traffic->read_at - before) / 1e6;
    FOREACH(Row, row, rows) {
        measure(row, seconds);
    }
    text = request_option(session->request, "json")
               ? as_json(traffic, rows, seconds)
               : as_text(traffic, rows);
    session_print(session, "%s\n", text);
}

static bool parse_pace(const Request *request, double *interval,
                       double *patience, guint64 *count, GError **error)
{
    const char *given = request_option(request, "count");

    if (given && !integer_parse(given, 1, G_MAXINT, count, error)) {
        g_prefix_error(error, "--count: ");
        return false;
    }
    return request_quantity(request, "interval", QUANTITY_TIMEOUT, interval,
                            error) &&
           request_quantity(request, "patience", QUANTITY_TIMEOUT, patience,
                            error);
}

static bool serve_top(Cluster *cluster, Session *session, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_full(1, g_free);
    g_autoptr(Traffic) traffic = traffic_new(cluster, DEFAULT_PATIENCE);
    double interval = DEFAULT_INTERVAL;
    guint64 count = G_MAXUINT64;

    if (!parse_pace(session->request, &interval, &traffic->patience, &count,
                    error)) {
        session->status = STATUS_USAGE;
        return false;
    }
    FOREACH(Lane, lane, traffic->lanes) {
        g_ptr_array_add(rows, g_memdup2(&(Row){ lane }, sizeof(Row)));
    }
    traffic_read(traffic);
    while (count-- && !WAIT_UNTIL(!check_wanted(cluster, session, NULL),
                                  deadline_in(interval))) {
        send_picture(session, traffic, rows);
        WAIT_UNTIL(!session_congested(session) ||
                       !check_wanted(cluster, session, NULL),
                   FOREVER);
    }
    return true;
}

static bool paint(GBytes *picture, GError **error)
{
    g_autofree char *text =
        g_strndup(g_bytes_get_data(picture, NULL), g_bytes_get_size(picture));
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    GString *screen = g_string_new(CURSOR_HOME);
    g_autoptr(GBytes) bytes = NULL;
    struct winsize size = {};

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    for (int i = 0; lines[i] && i != size.ws_row - 1; i++) {
        g_autofree char *line = g_utf8_substring(
            lines[i], 0,
            MIN(g_utf8_strlen(lines[i], -1), size.ws_col ?: G_MAXINT));

        g_string_append_printf(screen, ERASE_LINE "%s\n", line);
    }
    bytes = g_string_free_to_bytes(g_string_append(screen, ERASE_SCREEN));
    return write_all(STDOUT_FILENO, bytes, error);
}

static int call_top(const Request *request)
{
    if (isatty(STDOUT_FILENO) && !request_option(request, "json")) {
        client_filter_output(paint);
        client_quit_on_key(QUIT_KEY);
    }
    return client_forward(request);
}

static const Option top_options[] = {
    { "interval", 'd', "TIME", "Between pictures; 1s unless given" },
    { "count", 'n', "N", "End after so many" },
    { "json", 0, NULL, "Print each as a line of JSON" },
    { "patience", 0, "TIME",
      "Call a queue stuck after so long; 1s unless given" },
    {},
};

const Command top_commands[] = {
    {
        .name = "top",
        .operands = "",
        .summary = "Show the links' rates live; q leaves",
        .options = top_options,
        .passes_signals = true,
        .call = call_top,
        .serve = serve_top,
    },
    {},
};
