/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Each end's cable writes what it sends into a FIFO of its own. We always read
 * those, and merge them in order of time.
 */
#include "cluster/capture.h"

#include "backplane/capture.h"
#include "cluster/cables.h"
#include "cluster/capture-file.h"
#include "hosts/tap.h"
#include "qemu/arguments.h"

#include <fcntl.h>
#include <sys/stat.h>

#define FIFO_BYTES        (1 * MiB) /* each, while all fit in this: */
#define ALL_FIFO_BYTES    (16 * MiB)
#define SECONDS_TO_GATHER 0.01
#define SECONDS_TO_DRAIN  10

typedef struct Tap {
    Capture *capture;
    const LinkEnd *end;
    unsigned interface;
    bool inbound;
    GPid tapped; /* the QEMU that has been asked */
    Channel fifo;
    FarTap far;    /* in place of that, for an end on another host */
    guint64 drops; /* that its records have told of */
} Tap;

typedef struct Arrival {
    CaptureRecord record;
    unsigned round; /* of merging, before which it came */
    guint8 data[];
} Arrival;

struct Capture {
    Cluster *cluster;
    CaptureFile file;
    bool one_way;
    gint64 deadline;

    GPtrArray *taps; /* two for each */
    GPtrArray *arrivals;
    unsigned round;
    bool stopping, ended;
    GError *error;
};

static GSList *captures;

static void take_block(Tap *tap, const guint8 *block, size_t size)
{
    CaptureRecord record;
    CaptureTotals totals;

    if (capture_get_record(block, size, &record)) {
        Arrival *arrival = g_malloc(sizeof(*arrival) + record.packet.length);

        tap->drops += record.dropped;
        record.interface = tap->interface;
        record.inbound = tap->inbound;
        record.sender = tap->end->name;
        record.receiver = far_end(tap->end)->name;
        record.packet.data =
            memcpy(arrival->data, record.packet.data, record.packet.length);
        *arrival = (Arrival){ record, tap->capture->round };
        g_ptr_array_add(tap->capture->arrivals, arrival);
    } else if (capture_get_totals(block, size, &totals)) {
        capture_file_count_drops(&tap->capture->file, tap->interface,
                                 totals.dropped - tap->drops);
    }
}

static void on_data(void *opaque, const void *data, size_t size)
{
    Tap *tap = opaque;
    GByteArray *unread = tap->fifo.unread;
    size_t at = 0, block;

    g_byte_array_append(unread, data, size);
    while ((block = capture_block_size(unread->data + at, unread->len - at)) &&
           block <= unread->len - at) {
        take_block(tap, unread->data + at, block);
        at += block;
    }
    g_byte_array_remove_range(unread, 0, at);
}

static bool set_capture(Tap *tap, const char *path, GError **error)
{
    Node *node = node_at(tap->capture->cluster, tap->end);

    return qmp_set(&node->qmp, tap->end->cable, "capture",
                   json_node_init_string(json_node_alloc(), path), error);
}

/* Each stream starts afresh, and uses the FIFO's buffer. */
static bool update_far_tap(Tap *tap, GError **error)
{
    channel_clear(&tap->fifo);
    tap->fifo.unread = g_byte_array_new();
    tap->drops = 0;
    return far_tap_update(&tap->far, error);
}

static Tap *first_stale_tap(const Capture *capture)
{
    FOREACH(Tap, tap, capture->taps) {
        if (far_tap_is_stale(&tap->far)) {
            return tap;
        }
    }
    return NULL;
}

static bool open_tap(Tap *tap, GError **error)
{
    Capture *capture = tap->capture;
    const Node *node = node_at(capture->cluster, tap->end);
    int folder = capture->cluster->claim.folder;
    g_autofree char *name =
        g_strdup_printf("capture%u.%d", tap->end->link->index,
                        tap->end == tap->end->link->ends);
    g_autofree char *path =
        g_strdup_printf("/proc/self/fd/%d/%s", FD_FOLDER, name);
    g_auto(Fd) fifo = -1;
    bool opened;

    if (!node->process.pid || tap->tapped == node->process.pid ||
        (capture->one_way && tap->inbound)) {
        return true;
    }
    tap->tapped = node->process.pid;
    channel_drain(&tap->fifo);
    if (mkfifoat(folder, name, 0600) ||
        (fifo = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC)) < 0) {
        opened = fail_errno(error, "cannot make a FIFO");
    } else {
        fcntl(fifo, F_SETPIPE_SZ,
              (int)MIN(FIFO_BYTES, ALL_FIFO_BYTES / capture->taps->len));
        opened = set_capture(tap, path, error);
    }
    unlinkat(folder, name, 0);
    if (!opened) {
        g_prefix_error(error, "%s: ", tap->end->name);
        return false;
    }
    /* Not before: a FIFO with no writer reads as one that has ended. */
    channel_open(&tap->fifo, g_steal_fd(&fifo), on_data, tap);
    tap->drops = 0;
    return true;
}

static void close_tap(void *item, void *unused)
{
    Tap *tap = item;
    const Node *node = node_at(tap->capture->cluster, tap->end);

    if (tap->tapped && tap->tapped == node->process.pid) {
        set_capture(tap, "", NULL);
    }
    if (tap->far.share) {
        far_tap_close(&tap->far, deadline_in(SECONDS_TO_DRAIN));
    }
    WAIT_UNTIL(!tap->fifo.open, deadline_in(SECONDS_TO_DRAIN));
    channel_clear(&tap->fifo);
}

static int by_time(const void *first, const void *second)
{
    guint64 a = (*(Arrival *const *)first)->record.host_ns;
    guint64 b = (*(Arrival *const *)second)->record.host_ns;

    return (a > b) - (a < b);
}

/*
 * A cable writes a packet before it sends it. So once we have seen a packet and
 * then read every FIFO again, we have all that can have led to it.
 */
static void merge(Capture *capture)
{
    GPtrArray *arrivals = capture->arrivals;
    unsigned seen = capture->round++, count = 0;

    FOREACH(Tap, tap, capture->taps) {
        channel_drain(&tap->fifo);
    }
    g_ptr_array_sort(arrivals, by_time);
    for (unsigned i = 0; i < arrivals->len; i++) {
        count = ((Arrival *)arrivals->pdata[i])->round <= seen ? i + 1 : count;
    }
    for (unsigned i = 0; i < count; i++) {
        capture_file_add(&capture->file,
                         &((Arrival *)arrivals->pdata[i])->record);
    }
    g_ptr_array_remove_range(arrivals, 0, count);
    capture_file_flush(&capture->file, &capture->error);
}

static bool should_end(const Capture *capture)
{
    return capture->stopping || capture->error ||
           capture_file_is_full(&capture->file) || capture->cluster->ending ||
           g_get_monotonic_time() >= capture->deadline ||
           (capture->file.session && session_abandoned(capture->file.session));
}

static void finish(Capture *capture)
{
    capture->ended = true;
    capture->cluster->captures--;
    capture_file_close(&capture->file, &capture->error);
    task_wake_all();
}

static void run(void *opaque)
{
    g_autoptr(Capture) capture = opaque;

    while (!should_end(capture)) {
        WAIT_UNTIL(capture->arrivals->len || first_stale_tap(capture) ||
                       should_end(capture),
                   capture->deadline);
        merge(capture);
        if (!should_end(capture) && first_stale_tap(capture)) {
            update_far_tap(first_stale_tap(capture), &capture->error);
        }
        task_sleep(SECONDS_TO_GATHER);
    }
    capture->stopping = true;
    task_for_each(capture->taps, close_tap, NULL);
    merge(capture);
    capture_file_add_totals(&capture->file);
    capture_file_flush(&capture->file, &capture->error);
    finish(capture);
}

static bool has_link(const Capture *capture, const Link *link)
{
    FOREACH(Tap, tap, capture->taps) {
        if (tap->end->link == link) {
            return true;
        }
    }
    return false;
}

static bool taps_end(const Capture *capture, const LinkEnd *end)
{
    FOREACH(Tap, tap, capture->taps) {
        if (tap->end == end && !(capture->one_way && tap->inbound)) {
            return true;
        }
    }
    return false;
}

static bool check_free(const CaptureOrder *order, GError **error)
{
    for (GSList *item = captures; item; item = item->next) {
        const Capture *other = item->data;

        FOREACH(LinkEnd, end, order->ends) {
            if (!other->ended &&
                (taps_end(other, end) ||
                 (!order->one_way && taps_end(other, far_end(end))))) {
                return fail(error,
                            "%s is being captured already, to %s; 'backplane "
                            "capture --stop %s' ends that",
                            end->name, other->file.path ?: "a pipe", end->name);
            }
        }
    }
    return true;
}

static void add_tap(Capture *capture, const LinkEnd *end, bool inbound)
{
    Tap *tap = g_new(Tap, 1);

    *tap = (Tap){ capture, end, capture->taps->len / 2, inbound };
    if (!capture->one_way) {
        tap->far = (FarTap){ node_at(capture->cluster, end)->share, end,
                             on_data, tap };
    }
    g_ptr_array_add(capture->taps, tap);
}

static Capture *capture_new(Cluster *cluster, const CaptureOrder *order)
{
    Capture *capture = g_rc_box_new(Capture);

    *capture = (Capture){
        .cluster = cluster,
        .one_way = order->one_way,
        .taps = g_ptr_array_new_full(2, g_free),
        .arrivals = g_ptr_array_new_full(1, g_free),
    };
    capture_file_init(&capture->file, order->path, order->session,
                      order->count);
    FOREACH(LinkEnd, end, order->ends) {
        g_autofree char *name =
            g_strdup_printf("%s-%s", end->name, far_end(end)->name);

        capture_file_add_interface(&capture->file, name);
        add_tap(capture, end, false);
        add_tap(capture, far_end(end), true);
    }
    return capture;
}

static void capture_clear(void *opaque)
{
    Capture *capture = opaque;

    capture_file_clear(&capture->file);
    g_ptr_array_unref(capture->taps);
    g_ptr_array_unref(capture->arrivals);
    g_clear_error(&capture->error);
}

Capture *capture_ref(Capture *capture)
{
    return g_rc_box_acquire(capture);
}

void capture_unref(Capture *capture)
{
    g_rc_box_release_full(capture, capture_clear);
}

static void forget(Capture *capture)
{
    if (g_slist_find(captures, capture)) {
        captures = g_slist_remove(captures, capture);
        capture_unref(capture);
    }
}

/* A QEMU that is still being launched would not answer. */
static bool open_taps(Capture *capture, GError **error)
{
    FOREACH(Tap, tap, capture->taps) {
        const Node *node = node_at(capture->cluster, tap->end);

        if (tap->far.share && !update_far_tap(tap, error)) {
            return false;
        }
        WAIT_UNTIL(!node->changing || node->released, FOREVER);
        if (!open_tap(tap, error) && !node->stopping && node->process.pid) {
            return false;
        }
        g_clear_error(error);
    }
    return true;
}

Capture *capture_start(Cluster *cluster, const CaptureOrder *order,
                       GError **error)
{
    g_autoptr(Capture) capture = NULL;

    if (!check_free(order, error)) {
        return NULL;
    }
    capture = capture_new(cluster, order);
    captures = g_slist_append(captures, capture_ref(capture));
    cluster->captures++;
    if (!open_taps(capture, error) ||
        !capture_file_open(&capture->file, error)) {
        capture->stopping = true;
        task_for_each(capture->taps, close_tap, NULL);
        finish(capture);
        forget(capture);
        return NULL;
    }
    capture->deadline = order->seconds ? deadline_in(order->seconds) : FOREVER;
    capture_file_flush(&capture->file, &capture->error);
    task_start(run, capture_ref(capture));
    return g_steal_pointer(&capture);
}

GPtrArray *captures_of(const GPtrArray *ends)
{
    GPtrArray *found = g_ptr_array_new_full(1, (GDestroyNotify)capture_unref);

    for (GSList *item = captures; item; item = item->next) {
        bool wanted = !ends;

        for (unsigned i = 0; ends && i < ends->len; i++) {
            wanted |= has_link(item->data, ((LinkEnd *)ends->pdata[i])->link);
        }
        if (wanted) {
            g_ptr_array_add(found, capture_ref(item->data));
        }
    }
    return found;
}

void capture_stop(Capture *capture)
{
    capture->stopping = true;
    task_wake_all();
}

bool capture_await(Capture *capture, Session *session, GError **error)
{
    const CaptureFile *file = &capture->file;

    WAIT_UNTIL(capture->ended, FOREVER);
    forget(capture);
    if (capture->error) {
        return fail(error, "%s", capture->error->message);
    }
    session_complain(session,
                     "%s%s%" G_GUINT64_FORMAT " packet%s captured, "
                     "%" G_GUINT64_FORMAT " dropped",
                     file->path ?: "", file->path ? ": " : "", file->captured,
                     file->captured == 1 ? "" : "s", file->dropped);
    return true;
}

bool end_is_captured(const Cluster *cluster, const LinkEnd *end)
{
    g_autoptr(JsonNode) path = end_get(cluster, end, end->cable, "capture");

    return path && *json_node_get_string(path);
}

void captures_resume(Node *node)
{
    g_autoptr(GPtrArray) all = captures_of(NULL);

    FOREACH(Capture, capture, all) {
        FOREACH(Tap, tap, capture->taps) {
            g_autoptr(GError) error = NULL;

            if (tap->end->machine != node->machine || capture->stopping) {
                continue;
            }
            if (!open_tap(tap, &error) && !capture->error) {
                capture->error = g_steal_pointer(&error);
            }
            if (capture->stopping) {
                close_tap(tap, NULL);
            }
        }
    }
}
