/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <sys/socket.h>

#define READ_SIZE   (64 * KiB)
#define DRAIN_READS 64

typedef struct Header {
    guint32 type;
    guint32 size;
} Header;

/* Returns whether there may be more. */
static bool read_some(Channel *channel)
{
    char data[READ_SIZE];
    ssize_t size = read(channel->fd, data, sizeof(data));

    if (size > 0 && channel->received) {
        channel->received(channel->opaque, data, size);
    } else if (size > 0) {
        g_byte_array_append(channel->unread, (guint8 *)data, size);
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
        channel_close(channel);
    }
    return size > 0;
}

static gboolean on_readable(int fd, GIOCondition condition, void *opaque)
{
    read_some(opaque);
    return G_SOURCE_CONTINUE;
}

void channel_drain(Channel *channel)
{
    for (int i = 0; i < DRAIN_READS && channel->open && read_some(channel);
         i++) {
    }
}

static void write_some(Channel *channel)
{
    GByteArray *unsent = channel->unsent;
    ssize_t size = send(channel->fd, unsent->data, unsent->len, MSG_NOSIGNAL);

    if (size >= 0) {
        g_byte_array_remove_range(unsent, 0, size);
    } else if (errno != EAGAIN && errno != EINTR) {
        /* The reader closes, after whatever the peer sent before it went. */
        g_byte_array_set_size(unsent, 0);
    }
}

static gboolean on_writable(int fd, GIOCondition condition, void *opaque)
{
    Channel *channel = opaque;

    write_some(channel);
    if (!channel->unsent->len) {
        g_clear_handle_id(&channel->writer, g_source_remove);
    }
    return G_SOURCE_CONTINUE;
}

static void flush(Channel *channel)
{
    if (channel->writer) {
        return;
    }
    write_some(channel);
    if (channel->unsent->len) {
        channel->writer =
            g_unix_fd_add(channel->fd, G_IO_OUT, on_writable, channel);
    }
}

void channel_write(Channel *channel, const void *data, size_t size)
{
    if (channel->open) {
        g_byte_array_append(channel->unsent, data, size);
        flush(channel);
    }
}

size_t channel_unsent(const Channel *channel)
{
    return channel->open ? channel->unsent->len : 0;
}

void channel_open(Channel *channel, int fd, DataFunc *received, void *opaque)
{
    channel_clear(channel);
    g_unix_set_fd_nonblocking(fd, true, NULL);
    *channel = (Channel){
        .open = true,
        .fd = fd,
        .reader = g_unix_fd_add(fd, G_IO_IN, on_readable, channel),
        .unsent = g_byte_array_new(),
        .unread = g_byte_array_new(),
        .received = received,
        .opaque = opaque,
    };
}

int channel_open_socket(Channel *channel, DataFunc *received, void *opaque)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
        return -1;
    }
    channel_open(channel, ends[0], received, opaque);
    return ends[1];
}

int channel_open_pipe(Channel *channel, DataFunc *received, void *opaque)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC)) {
        return -1;
    }
    channel_open(channel, ends[0], received, opaque);
    return ends[1];
}

void channel_pause(Channel *channel, bool paused)
{
    if (paused) {
        g_clear_handle_id(&channel->reader, g_source_remove);
    } else if (channel->open && !channel->reader) {
        channel->reader =
            g_unix_fd_add(channel->fd, G_IO_IN, on_readable, channel);
    }
}

void channel_move(Channel *to, Channel *from)
{
    channel_pause(from, true);
    g_clear_handle_id(&from->writer, g_source_remove);
    channel_clear(to);
    *to = *from;
    *from = (Channel){};
    to->received = NULL;
    channel_pause(to, false);
    if (channel_unsent(to)) {
        flush(to);
    }
}

void channel_close(Channel *channel)
{
    if (channel->open) {
        g_clear_handle_id(&channel->reader, g_source_remove);
        g_clear_handle_id(&channel->writer, g_source_remove);
        close(channel->fd);
        channel->open = false;
    }
}

void channel_clear(Channel *channel)
{
    channel_close(channel);
    g_clear_pointer(&channel->unsent, g_byte_array_unref);
    g_clear_pointer(&channel->unread, g_byte_array_unref);
}

void channel_send(Channel *channel, unsigned type, const void *data,
                  size_t size)
{
    Header header = { type, size };

    if (channel->open) {
        g_byte_array_append(channel->unsent, (guint8 *)&header, sizeof(header));
        channel_write(channel, data, size);
    }
}

void channel_send_bytes(Channel *channel, unsigned type, GBytes *body)
{
    channel_send(channel, type, g_bytes_get_data(body, NULL),
                 g_bytes_get_size(body));
}

static bool peek_header(const GByteArray *unread, Header *header)
{
    if (unread->len < sizeof(*header)) {
        return false;
    }
    memcpy(header, unread->data, sizeof(*header));
    return unread->len - sizeof(*header) >= header->size;
}

bool channel_has_message(const Channel *channel)
{
    Header header;

    return peek_header(channel->unread, &header);
}

GBytes *channel_receive(Channel *channel, unsigned *type)
{
    GByteArray *unread = channel->unread;
    Header header;
    GBytes *body;

    if (!peek_header(unread, &header)) {
        return NULL;
    }
    *type = header.type;
    body = g_bytes_new(unread->data + sizeof(header), header.size);
    g_byte_array_remove_range(unread, 0, sizeof(header) + header.size);
    return body;
}
