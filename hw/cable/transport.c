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

#define REDIAL_FIRST_MS   2
#define REDIAL_LONGEST_MS 200
#define REDIAL_REFUSED_MS 1000

#define KEEP_ALIVE_S      5
#define KEEP_ALIVE_PROBES 5

/* Linux doubles it, which holds the longest message. TCP sizes its own. */
#define UNIX_SEND_BUFFER (512 * KiB)

/* Smaller writes that answer one batch of input share a system call. */
#define BATCH_BELOW_BYTES (20 * KiB)

static unsigned batch_depth;
static GQueue batched;

bool cable_is_first_end(const Cable *cable)
{
    return !cable->transport.connect && !cable->transport.peer;
}

static void set_handlers(QIOChannelSocket *socket, IOHandler *readable,
                         IOHandler *writable, Cable *cable)
{
    AioContext *context = iohandler_get_aio_context();

    qio_channel_set_aio_fd_handler(QIO_CHANNEL(socket), context, readable,
                                   context, writable, cable);
}

static void on_readable(void *opaque)
{
    if (cable_receive(opaque)) {
        cable_linger();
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
        set_handlers(t->socket, input ? on_readable : NULL,
                     output ? on_writable : NULL, cable);
    }
}

static void set_option(QIOChannelSocket *socket, int level, int name, int value)
{
    setsockopt(socket->fd, level, name, &value, sizeof(value));
}

/*
 * A host that loses its power closes nothing, and its connection would keep it
 * out when it returns. A stopped VM's kernel still answers.
 */
static void keep_alive(QIOChannelSocket *socket)
{
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, KEEP_ALIVE_S);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, KEEP_ALIVE_S);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, KEEP_ALIVE_PROBES);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, true);
}

static void adopt_socket(Cable *cable, QIOChannelSocket *socket)
{
    if (socket->localAddr.ss_family != AF_UNIX) {
        keep_alive(socket);
    } else {
        set_option(socket, SOL_SOCKET, SO_SNDBUF, UNIX_SEND_BUFFER);
    }
    qio_channel_set_blocking(QIO_CHANNEL(socket), false, NULL);
    qio_channel_set_delay(QIO_CHANNEL(socket), false);
    cable->transport.socket = socket;
    cable->transport.connected = true;
    cable_transport_update(cable);
    cable_connected(cable);
}

static void on_caller(void *opaque)
{
    Cable *cable = opaque;
    QIOChannelSocket *socket =
        qio_channel_socket_accept(cable->transport.listener, NULL);

    if (socket) {
        adopt_socket(cable, socket);
    }
}

static void redial_after(CableTransport *t, unsigned ms)
{
    timer_mod(t->redial_timer, qemu_clock_get_ms(QEMU_CLOCK_REALTIME) + ms);
    t->redial_ms = MIN(t->redial_ms * 2, REDIAL_LONGEST_MS);
}

static void on_dialled(QIOTask *task, gpointer opaque)
{
    Cable *cable = opaque;
    CableTransport *t = &cable->transport;
    QIOChannelSocket *socket = QIO_CHANNEL_SOCKET(qio_task_get_source(task));

    t->dialling = false;
    if (qio_task_propagate_error(task, NULL) || !cable->port.client) {
        object_unref(socket);
        redial_after(t, t->redial_ms);
        return;
    }
    adopt_socket(cable, socket);
}

static void dial(void *opaque)
{
    Cable *cable = opaque;
    CableTransport *t = &cable->transport;

    if (cable->port.client && !t->connected && !t->dialling) {
        t->dialling = true;
        qio_channel_socket_connect_async(qio_channel_socket_new(), t->address,
                                         on_dialled, cable, NULL, NULL);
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
    bool wanted = cable->port.client && !t->connected;

    if (t->socket) {
        watch_socket(cable);
    }
    if (t->listener) {
        /* A second caller waits in the backlog until the first has gone. */
        set_handlers(t->listener, wanted ? on_caller : NULL, NULL, cable);
    } else if (t->partner) {
        join_partner(cable);
        qemu_bh_schedule(t->partner_bh);
    } else if (t->connect && wanted && !timer_pending(t->redial_timer)) {
        redial_after(t, 0);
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
    if (cable->greeted) {
        t->redial_ms = REDIAL_FIRST_MS;
    }
    forget_connection(cable);
    watch_socket(cable);
    object_unref(t->socket);
    t->socket = NULL;
    if (t->connect) {
        redial_after(t, refused ? REDIAL_REFUSED_MS : t->redial_ms);
    }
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

static bool start_listening(CableTransport *t, Error **errp)
{
    QIOChannelSocket *listener = qio_channel_socket_new();

    if (qio_channel_socket_listen_sync(listener, t->address, 1, errp) < 0) {
        object_unref(listener);
        return false;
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
    if (!t->address) {
        return false;
    }
    if (t->listen) {
        return start_listening(t, errp);
    }
    if (t->address->type == SOCKET_ADDRESS_TYPE_FD) {
        error_setg(errp, "'connect' needs an address that it can call again");
        return false;
    }
    if (t->address->type == SOCKET_ADDRESS_TYPE_UNIX &&
        strlen(t->address->u.q_unix.path) >
            sizeof_field(struct sockaddr_un, sun_path)) {
        error_setg(errp, "socket path '%s' is too long",
                   t->address->u.q_unix.path);
        return false;
    }
    t->redial_ms = REDIAL_FIRST_MS;
    t->redial_timer = timer_new_ms(QEMU_CLOCK_REALTIME, dial, cable);
    return true;
}
