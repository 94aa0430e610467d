/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cluster/capture-file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#define MAX_UNREAD (8 * MiB) /* by the client */

typedef struct Interface {
    CaptureTotals totals;
    guint64 untold_drops; /* the next record says */
} Interface;

static Interface *interface_of(const CaptureFile *file, unsigned number)
{
    return &g_array_index(file->interfaces, Interface, number);
}

/* Room for one block, which add_block() then gives its size. */
static guint8 *room(CaptureFile *file, size_t packet_length)
{
    unsigned used = file->unwritten->len;

    g_byte_array_set_size(file->unwritten,
                          used + CAPTURE_BLOCK_ROOM + packet_length);
    g_byte_array_set_size(file->unwritten, used);
    return file->unwritten->data + used;
}

static void add_block(CaptureFile *file, size_t size)
{
    g_byte_array_set_size(file->unwritten, file->unwritten->len + size);
}

void capture_file_init(CaptureFile *file, const char *path, Session *session,
                       guint64 limit)
{
    *file = (CaptureFile){
        .path = g_strdup(path),
        .session = session,
        .fd = -1,
        .limit = limit,
        .interfaces = g_array_new(false, false, sizeof(Interface)),
        .unwritten = g_byte_array_new(),
    };
    add_block(file, capture_put_section(room(file, 0)));
}

void capture_file_clear(CaptureFile *file)
{
    g_free(file->path);
    g_array_unref(file->interfaces);
    g_byte_array_unref(file->unwritten);
}

bool capture_file_open(CaptureFile *file, GError **error)
{
    if (!file->path) {
        return true;
    }
    file->fd =
        open(file->path, O_WRONLY | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666);
    if (file->fd >= 0 && flock(file->fd, LOCK_EX | LOCK_NB) &&
        errno == EWOULDBLOCK) {
        return fail(error, "another capture is writing %s", file->path);
    }
    return (file->fd >= 0 && !ftruncate(file->fd, 0)) ||
           fail_errno(error, "cannot write %s", file->path);
}

void capture_file_add_interface(CaptureFile *file, const char *name)
{
    Interface interface = { .totals.interface = file->interfaces->len };

    g_array_append_val(file->interfaces, interface);
    add_block(file, capture_put_interface(room(file, 0), name));
}

void capture_file_count_drops(CaptureFile *file, unsigned interface,
                              guint64 count)
{
    interface_of(file, interface)->totals.dropped += count;
    interface_of(file, interface)->untold_drops += count;
    file->dropped += count;
}

bool capture_file_is_full(const CaptureFile *file)
{
    return file->limit && file->captured == file->limit;
}

void capture_file_add(CaptureFile *file, CaptureRecord *record)
{
    Interface *interface = interface_of(file, record->interface);

    if (capture_file_is_full(file)) {
        return;
    }
    capture_file_count_drops(file, record->interface, record->dropped);
    if (!file->path &&
        channel_unsent(&file->session->channel) + file->unwritten->len >=
            MAX_UNREAD) {
        capture_file_count_drops(file, record->interface, 1);
        return;
    }
    record->dropped = interface->untold_drops;
    interface->untold_drops = 0;
    interface->totals.captured++;
    file->captured++;
    add_block(file,
              capture_put_record(room(file, record->packet.length), record));
}

void capture_file_add_totals(CaptureFile *file)
{
    for (unsigned i = 0; i < file->interfaces->len; i++) {
        CaptureTotals *totals = &interface_of(file, i)->totals;

        totals->host_ns = g_get_real_time() * 1000;
        add_block(file, capture_put_totals(room(file, 0), totals));
    }
}

void capture_file_flush(CaptureFile *file, GError **error)
{
    GByteArray *bytes = file->unwritten;

    if (!file->path && bytes->len) {
        session_output(file->session, bytes->data, bytes->len);
    }
    for (size_t at = 0; file->path && !*error && at < bytes->len;) {
        ssize_t size = write(file->fd, bytes->data + at, bytes->len - at);

        if (size >= 0) {
            at += size;
        } else if (errno != EINTR) {
            fail_errno(error, "cannot write %s", file->path);
        }
    }
    g_byte_array_set_size(bytes, 0);
}

void capture_file_close(CaptureFile *file, GError **error)
{
    if (file->fd >= 0 && close(file->fd) && !*error) {
        fail_errno(error, "cannot write %s", file->path);
    }
}
