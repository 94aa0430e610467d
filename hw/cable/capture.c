/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Writes what this end sends, as its faults have left it, to a file or a FIFO.
 * A reader that falls behind loses packets, and never holds up the link.
 */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/error-report.h"
#include "qemu/main-loop.h"
#include "qemu/units.h"
#include "backplane/capture.h"
#include "hw/backplane/cable/internal.h"
#include "hw/backplane/common/registers.h"
#include "system/system.h"

#define MAX_UNWRITTEN (4 * MiB)

struct CaptureFile {
    Cable *cable;
    char *path;
    int fd;
    Notifier exit_notifier;
    Buffer unwritten;
    size_t written; /* of those bytes; moving the rest each time costs more */
    bool waits_for_room;
    CaptureTotals totals;
    CaptureRecord next;
};

static uint64_t host_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * NANOSECONDS_PER_SECOND + now.tv_nsec;
}

static void close_file(CableCapture *capture)
{
    CaptureFile *file = g_steal_pointer(&capture->file);

    capture->on = false;
    if (file) {
        qemu_remove_exit_notifier(&file->exit_notifier);
        qemu_set_fd_handler(file->fd, NULL, NULL, NULL);
        qemu_close(file->fd);
        buffer_free(&file->unwritten);
        g_free(file->path);
        g_free(file);
    }
}

/* Closes the file once the capture has ended and all is written. */
static void flush(void *opaque)
{
    Cable *cable = opaque;
    CaptureFile *file = cable->capture.file;
    Buffer *unwritten = &file->unwritten;
    ssize_t count =
        RETRY_ON_EINTR(write(file->fd, unwritten->buffer + file->written,
                             unwritten->offset - file->written));

    if (count < 0 && errno != EAGAIN) {
        if (errno != EPIPE) {
            warn_report("cable %s: the capture ends: %s: %s",
                        device_label(DEVICE(cable)), file->path,
                        strerror(errno));
        }
        close_file(&cable->capture);
        return;
    }
    file->written += MAX(count, 0);
    if (file->written >= unwritten->offset / 2) {
        buffer_advance(unwritten, file->written);
        file->written = 0;
    }
    if (!unwritten->offset && !cable->capture.on) {
        close_file(&cable->capture);
    } else if (file->waits_for_room != !!unwritten->offset) {
        file->waits_for_room = unwritten->offset;
        qemu_set_fd_handler(file->fd, NULL, unwritten->offset ? flush : NULL,
                            cable);
    }
}

static uint8_t *room_for(CaptureFile *file, size_t packet_length)
{
    buffer_reserve(&file->unwritten, CAPTURE_BLOCK_ROOM + packet_length);
    return buffer_end(&file->unwritten);
}

static void add_packet(void *opaque, const WirePacket *packet,
                       const WirePlace *place)
{
    CableCapture *capture = opaque;
    CaptureFile *file = capture->file;
    uint8_t *room;

    if (file->unwritten.offset - file->written >= MAX_UNWRITTEN) {
        file->next.dropped++;
        file->totals.dropped++;
        capture->dropped++;
        return;
    }
    file->next.packet = *packet;
    room = room_for(file, packet->length);
    file->unwritten.offset += capture_put_record(room, &file->next);
    file->next.dropped = 0;
    file->totals.captured++;
    capture->captured++;
}

static void start_frame(CaptureFile *file)
{
    file->next.frame++;
    file->next.host_ns = host_ns();
    file->next.virtual_ns = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

void cable_capture_frame(Cable *cable, const PortFrame *frame)
{
    static uint8_t scratch[CABLE_MAX_PAYLOAD];

    start_frame(cable->capture.file);
    cable->port.client->splitter->split(
        &(Split){ cable_shape(cable), scratch, add_packet, &cable->capture },
        frame);
    flush(cable);
}

void cable_capture_carrier(Cable *cable, bool up)
{
    WirePacket packet = { .format = WIRE_CARRIER,
                          .flags = CABLE_FLAG_SIGNAL,
                          .data = &(uint8_t){ up },
                          .length = 1 };

    start_frame(cable->capture.file);
    add_packet(&cable->capture, &packet, NULL);
    flush(cable);
}

void cable_capture_stop(Cable *cable)
{
    CaptureFile *file = cable->capture.file;

    if (cable->capture.on) {
        uint8_t *room = room_for(file, 0);

        cable->capture.on = false;
        file->totals.host_ns = host_ns();
        file->unwritten.offset += capture_put_totals(room, &file->totals);
        flush(cable);
    }
}

static void on_exit_of_qemu(Notifier *notifier, void *data)
{
    cable_capture_stop(
        container_of(notifier, CaptureFile, exit_notifier)->cable);
}

bool cable_capture_start(Cable *cable, const char *path, Error **errp)
{
    const char *name = device_label(DEVICE(cable));
    int fd = qemu_create(path, O_WRONLY | O_TRUNC | O_NONBLOCK, 0666, errp);
    CaptureFile *file;
    uint8_t *room;

    if (fd < 0) {
        return false;
    }
    /* The last one's reader has had its time. */
    close_file(&cable->capture);
    file = cable->capture.file = g_new(CaptureFile, 1);
    *file = (CaptureFile){ .cable = cable,
                           .path = g_strdup(path),
                           .fd = fd,
                           .exit_notifier.notify = on_exit_of_qemu,
                           .next = { .sender = name, .receiver = "" } };
    qemu_add_exit_notifier(&file->exit_notifier);
    room = room_for(file, 0);
    file->unwritten.offset += capture_put_section(room);
    room = room_for(file, 0);
    file->unwritten.offset += capture_put_interface(room, name);
    cable->capture.on = true;
    flush(cable);
    return true;
}

void cable_set_capture(Object *obj, const char *path, Error **errp)
{
    Cable *cable = CABLE(obj);

    if (!DEVICE(cable)->realized) {
        g_free(cable->capture.first_path);
        cable->capture.first_path = *path ? g_strdup(path) : NULL;
    } else if (!*path) {
        cable_capture_stop(cable);
    } else if (cable->capture.on) {
        error_setg(errp, "a capture to '%s' is already running",
                   cable->capture.file->path);
    } else {
        cable_capture_start(cable, path, errp);
    }
}

char *cable_get_capture(Object *obj, Error **errp)
{
    const CableCapture *capture = &CABLE(obj)->capture;

    return g_strdup(capture->on ? capture->file->path : "");
}
