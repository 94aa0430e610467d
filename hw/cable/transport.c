/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cable's byte stream: a Unix or TCP socket, or a queue in one process. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/iov.h"
#include "qemu/main-loop.h"
#include "qemu/sockets.h"
#include "qemu/units.h"
#include "hw/backplane/cable/internal.h"
#include "hw/backplane/common/registers.h"
#include "system/runstate.h"
#include "system/system.h"

/* Linux doubles it, which holds the longest message. TCP sizes its own. */
#define UNIX_SEND_BUFFER (512 * KiB)

/* Smaller writes that answer one batch of input share a system call. */
#define BATCH_BELOW_BYTES (20 * KiB)

static unsigned batch_depth;
static GQueue batched;
/* Read and written, by all cables. */
static size_t socket_bytes;

bool cable_is_first_end(const Cable *cable)
{
    return !cable->transport.connect && !cable->transport.peer;
}

void cable_set_handlers(QIOChannelSocket *socket, IOHandler *readable,
                        IOHandler *writable, void *opaque)
{
    AioContext *context = iohandler_get_aio_context();

    qio_channel_set_aio_fd_handler(QIO_CHANNEL(socket), context, readable,
                                   context, writable, opaque);
}

static void on_readable(void *opaque)
{
    size_t before = socket_bytes;

    if (cable_receive(opaque)) {
        cable_linger(socket_bytes - before);
    }
}

static void on_writable(void *opaque)
{
    cable_transport_flush(opaque);
    cable_output_drained(opaque);
}

/* A stopped VM reads nothing, so it does no DMA and is silent to its peer. */
static void watch_socket(Cable *cable)
{
    CableTransport *t = &cable->transport;
    bool input = t->connected && runstate_is_running();
    bool output = input && t->unsent.offset;

    if (input != t->watching_input || output != t->watching_output) {
        t->watching_input = input;
        t->watching_output = output;
        cable_set_handlers(t->socket, input ? on_readable : NULL,
                           output ? on_writable : NULL, cable);
    }
}

void cable_set_option(QIOChannelSocket *socket, int level, int name, int value)
{
    setsockopt(socket->fd, level, name, &value, sizeof(value));
}

static void use_socket(Cable *cable, QIOChannelSocket *socket)
{
    cable->transport.socket = socket;
    cable->transport.connected = true;
    if (socket->localAddr.ss_family != AF_UNIX) {
        cable_watch_for_silence(cable);
    } else {
        cable_set_option(socket, SOL_SOCKET, SO_SNDBUF, UNIX_SEND_BUFFER);
    }
    cable_transport_update(cable);
    cable_connected(cable);
}

void cable_transport_adopt(Cable *cable, QIOChannelSocket *socket)
{
    CableTransport *t = &cable->transport;

    g_clear_pointer(&t->successor, object_unref);
    if (t->connected && !runstate_is_running()) {
        /* A stopped VM's devices must not see their carrier drop. */
        t->successor = socket;
        return;
    }
    /* A peer that calls again has lost the connection that we still have. */
    cable_transport_close(cable, false);
    if (cable->port.client) {
        use_socket(cable, socket);
        return;
    }
    object_unref(socket);
    if (t->connect) {
        cable_dial_again(cable, false);
    }
}

void cable_transport_meet(Cable *cable, QIOChannelSocket *socket)
{
    qio_channel_set_blocking(QIO_CHANNEL(socket), false, NULL);
    qio_channel_set_delay(QIO_CHANNEL(socket), false);
    if (cable->key.hmac) {
        cable_handshake_start(cable, socket);
    } else {
        cable_transport_adopt(cable, socket);
    }
}

static void on_caller(void *opaque)
{
    Cable *cable = opaque;
    QIOChannelSocket *socket =
        qio_channel_socket_accept(cable->transport.listener, NULL);

    if (socket) {
        cable_transport_meet(cable, socket);
    }
}

static void on_partner_wrote(void *opaque)
{
    Cable *cable = opaque;

    cable_receive(cable);
    cable_output_drained(cable->transport.partner);
}

static void join_partner(Cable *cable)
{
    Cable *partner = cable->transport.partner;

    if (!cable->transport.connected && cable->port.client &&
        partner->port.client) {
        cable->transport.connected = true;
        partner->transport.connected = true;
        cable_connected(cable);
        cable_connected(partner);
    }
}

/* The greeting names the fabric, so nothing connects before a client has. */
void cable_transport_update(Cable *cable)
{
    CableTransport *t = &cable->transport;
    /* With no key, a second caller waits in the backlog for the first to go. */
    bool wanted = cable->port.client && (!t->connected || cable->key.hmac);

    if (t->successor && runstate_is_running()) {
        cable_transport_adopt(cable, g_steal_pointer(&t->successor));
    }
    if (t->socket) {
        watch_socket(cable);
    }
    if (t->listener) {
        cable_set_handlers(t->listener, wanted ? on_caller : NULL, NULL, cable);
    } else if (t->partner) {
        join_partner(cable);
        qemu_bh_schedule(t->partner_bh);
    } else if (t->connect && wanted) {
        cable_dial(cable);
    }
}

static void forget_connection(Cable *cable)
{
    cable->transport.connected = false;
    buffer_free(&cable->transport.unsent);
    cable_disconnected(cable);
}

void cable_transport_close(Cable *cable, bool refused)
{
    CableTransport *t = &cable->transport;

    if (!t->connected) {
        return;
    }
    if (t->partner) {
        forget_connection(cable);
        forget_connection(t->partner);
        return;
    }
    if (t->connect) {
        cable_dial_again(cable, refused);
    }
    forget_connection(cable);
    watch_socket(cable);
    object_unref(t->socket);
    t->socket = NULL;
    cable_transport_update(cable);
}

ssize_t cable_transport_read(Cable *cable, void *data, size_t size)
{
    CableTransport *t = &cable->transport;
    ssize_t count;

    if (t->partner) {
        Buffer *queue = &t->partner->transport.unsent;

        count = MIN(size, queue->offset);
        if (count) {
            memcpy(data, queue->buffer, count);
            buffer_advance(queue, count);
            /* Comes back for the rest, and tells the partner of the room. */
            qemu_bh_schedule(t->partner_bh);
        }
        return count;
    }
    count = qio_channel_read(QIO_CHANNEL(t->socket), data, size, NULL);
    if (count == QIO_CHANNEL_ERR_BLOCK) {
        return 0;
    }
    socket_bytes += MAX(count, 0);
    return count > 0 ? count : -1;
}

/* Returns how many bytes need no longer be kept. */
static size_t write_socket(CableTransport *t, const struct iovec *iov,
                           int count)
{
    QIOChannel *channel = QIO_CHANNEL(t->socket);
    ssize_t written = qio_channel_writev(channel, iov, count, NULL);

    if (written == QIO_CHANNEL_ERR_BLOCK) {
        return 0;
    }
    if (written < 0) {
        /* The reader closes, after whatever the peer sent before it went. */
        qio_channel_shutdown(channel, QIO_CHANNEL_SHUTDOWN_BOTH, NULL);
        return iov_size(iov, count);
    }
    socket_bytes += written;
    return written;
}

void cable_transport_flush(Cable *cable)
{
    CableTransport *t = &cable->transport;
    struct iovec all = { t->unsent.buffer, t->unsent.offset };

    if (!t->socket) {
        return;
    }
    if (all.iov_len) {
        buffer_advance(&t->unsent, write_socket(t, &all, 1));
    }
    watch_socket(cable);
}

void cable_transport_begin_batch(void)
{
    batch_depth++;
}

void cable_transport_end_batch(void)
{
    GList *link;

    batch_depth--;
    while ((link = g_queue_pop_head_link(&batched))) {
        Cable *cable = g_steal_pointer(&link->data);

        cable_transport_flush(cable);
        cable_output_drained(cable);
    }
}

void cable_transport_write(Cable *cable, const struct iovec *iov, int count)
{
    CableTransport *t = &cable->transport;
    size_t size = iov_size(iov, count);
    bool batch = batch_depth && size < BATCH_BELOW_BYTES;
    size_t done = 0;

    if (t->socket && !t->unsent.offset && !batch) {
        done = write_socket(t, iov, count);
    }
    if (done == size) {
        return;
    }
    buffer_reserve(&t->unsent, size - done);
    t->unsent.offset +=
        iov_to_buf(iov, count, done, buffer_end(&t->unsent), size - done);
    if (t->partner) {
        qemu_bh_schedule(t->partner->transport.partner_bh);
    } else if (!batch_depth) {
        watch_socket(cable);
    } else if (!t->batch_link.data) {
        t->batch_link.data = cable;
        g_queue_push_tail_link(&batched, &t->batch_link);
    }
}

static void remove_socket_file(Notifier *notifier, void *data)
{
    CableTransport *t = container_of(notifier, CableTransport, exit_notifier);

    socket_listen_cleanup(t->listener->fd, NULL);
}

static bool start_listening(CableTransport *t, bool is_keyed, Error **errp)
{
    QIOChannelSocket *listener = qio_channel_socket_new();

    if (qio_channel_socket_listen_sync(listener, t->address,
                                       is_keyed ? SOMAXCONN : 1, errp) < 0) {
        object_unref(listener);
        return false;
    }
    if (is_keyed) {
        /* So the real peer comes with its first record, and is known at once.
         */
        cable_set_option(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT,
                         ADMISSION_DEFER_SECONDS);
    }
    qio_channel_set_blocking(QIO_CHANNEL(listener), false, NULL);
    t->listener = listener;
    if (t->address->type == SOCKET_ADDRESS_TYPE_UNIX) {
        t->exit_notifier.notify = remove_socket_file;
        qemu_add_exit_notifier(&t->exit_notifier);
    }
    return true;
}

static bool pair_with_peer(Cable *cable, Error **errp)
{
    Cable *peer = cable->transport.peer;
    CableTransport *other = &peer->transport;

    if (peer == cable || other->address || other->partner) {
        error_setg(errp, "cable '%s' has no free end",
                   device_label(DEVICE(peer)));
        return false;
    }
    cable->transport.partner = peer;
    cable->transport.partner_bh = qemu_bh_new(on_partner_wrote, cable);
    other->partner = cable;
    other->partner_bh = qemu_bh_new(on_partner_wrote, peer);
    return true;
}

/* The resolver would take a number that is too large modulo 65536. */
static bool check_port(const CableTransport *t, Error **errp)
{
    const char *port = t->address->type == SOCKET_ADDRESS_TYPE_INET
                           ? t->address->u.inet.port
                           : NULL;
    unsigned least = !!t->connect;

    if (port &&
        !g_ascii_string_to_unsigned(port, 10, least, UINT16_MAX, NULL, NULL) &&
        !getservbyname(port, "tcp")) {
        error_setg(errp, "port '%s' is neither a service nor from %u to %u",
                   port, least, UINT16_MAX);
        return false;
    }
    return true;
}

bool cable_transport_realize(Cable *cable, Error **errp)
{
    CableTransport *t = &cable->transport;

    if (!!t->listen + !!t->connect + !!t->peer > 1) {
        error_setg(errp, "give only one of 'listen', 'connect' and 'peer'");
        return false;
    }
    if (t->peer) {
        return pair_with_peer(cable, errp);
    }
    if (!t->listen && !t->connect) {
        return true;
    }
    t->address = socket_parse(t->listen ?: t->connect, errp);
    if (!t->address || !check_port(t, errp)) {
        return false;
    }
    if (t->listen && cable->key.hmac &&
        t->address->type == SOCKET_ADDRESS_TYPE_INET &&
        !*t->address->u.inet.host) {
        error_setg(errp, "'listen' needs the address to bind, not only a port");
        return false;
    }
    return t->listen ? start_listening(t, cable->key.hmac, errp)
                     : cable_dialler_realize(cable, errp);
}
