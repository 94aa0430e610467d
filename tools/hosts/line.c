/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One connection between two supervisors, from the call to the welcome. */
#include "hosts/internal.h"
#include "hosts/key.h"

#include <fcntl.h>
#include <gio/gio.h>
#include <netinet/tcp.h>
#include <netinet/in.h>

/* TCP would go on for minutes, trying ever more rarely. */
#define SECONDS_TO_CONNECT 3

void line_send(Channel *line, unsigned type, GVariant *value)
{
    g_autoptr(GVariant) body = g_variant_ref_sink(value);

    channel_send(line, type, g_variant_get_data(body),
                 g_variant_get_size(body));
}

GVariant *line_parse(GBytes *body, const char *type)
{
    return g_variant_ref_sink(
        g_variant_new_from_bytes(G_VARIANT_TYPE(type), body, false));
}

GVariant *line_await(Channel *line, unsigned kind, const char *type,
                     gint64 deadline)
{
    g_autoptr(GBytes) body = NULL;
    unsigned received;

    WAIT_UNTIL(channel_has_message(line) || !line->open, deadline);
    body = channel_receive(line, &received);
    return body && received == kind ? line_parse(body, type) : NULL;
}

static void sign(const void *key, const void *data, size_t size, uint8_t *mac)
{
    g_autoptr(GHmac) hmac = g_hmac_copy(key);
    gsize length = ADMISSION_SIZE;

    g_hmac_update(hmac, data, size);
    g_hmac_get_digest(hmac, mac, &length);
}

static void speak(Handshake *handshake)
{
    Admission *admission = &handshake->admission;

    if (admission->must_send) {
        admission->must_send = false;
        channel_write(&handshake->channel, &admission->out,
                      sizeof(admission->out));
    }
}

/* Only what follows a proof is kept, so a stranger cannot make us hoard. */
static void on_data(void *opaque, const void *data, size_t size)
{
    Handshake *handshake = opaque;
    const guint8 *bytes = data;

    while (size && handshake->verdict == ADMISSION_PENDING) {
        size_t count;
        void *room = admission_room(&handshake->admission, &count);

        count = MIN(count, size);
        memcpy(room, bytes, count);
        bytes += count;
        size -= count;
        handshake->verdict = admission_take(&handshake->admission, count);
        speak(handshake);
    }
    if (handshake->verdict == ADMISSION_GRANTED) {
        g_byte_array_append(handshake->channel.unread, bytes, size);
        handshake->channel.received = NULL;
    }
}

/* The proof names the listener, so that a call opens no other host's door. */
void handshake_start(Handshake *handshake, const Cluster *cluster,
                     const Host *listener, int socket)
{
    g_autofree char *endpoint = host_endpoint(listener, listener->port);
    g_autofree char *name =
        g_strjoin(" ", HOSTS_LINK_NAME, listener->name, endpoint, NULL);
    g_autoptr(GChecksum) link = g_checksum_new(G_CHECKSUM_SHA256);
    Admission *admission = &handshake->admission;
    gsize length = sizeof(admission->link);

    *handshake = (Handshake){
        .admission = { .is_caller = listener != cluster->topology->here,
                       .sign = sign,
                       .key = cluster->key },
    };
    g_checksum_update(link, (const guchar *)name, -1);
    g_checksum_get_digest(link, admission->link, &length);
    random_bytes(admission->nonce, sizeof(admission->nonce));
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){ true }, sizeof(int));
    channel_open(&handshake->channel, socket, on_data, handshake);
    admission_start(admission);
    speak(handshake);
    channel_drain(&handshake->channel);
}

AdmissionVerdict handshake_await(Handshake *handshake)
{
    WAIT_UNTIL(handshake->verdict || !handshake->channel.open,
               deadline_in(ADMISSION_SECONDS));
    return handshake->verdict
               ?: handshake->channel.open ? ADMISSION_SILENT
                                          : ADMISSION_HUNG_UP;
}

static void keep_result(GObject *source, GAsyncResult *result, void *place)
{
    *(GAsyncResult **)place = g_object_ref(result);
}

/* Returns a socket, or -1. */
static int dial(const Host *host, GError **error)
{
    g_autoptr(GSocketClient) client = g_socket_client_new();
    g_autoptr(GSocketConnectable) address =
        g_network_address_new(host->address, host->port);
    g_autoptr(GSocketConnection) connection = NULL;
    g_autoptr(GAsyncResult) result = NULL;

    g_socket_client_set_enable_proxy(client, false);
    g_socket_client_set_timeout(client, SECONDS_TO_CONNECT);
    g_socket_client_connect_async(client, address, NULL, keep_result, &result);
    WAIT_UNTIL(result, FOREVER);
    connection = g_socket_client_connect_finish(client, result, error);
    return connection ? fcntl(g_socket_get_fd(
                                  g_socket_connection_get_socket(connection)),
                              F_DUPFD_CLOEXEC, 0)
                      : -1;
}

static Contact introduce(const Share *share, Purpose purpose, Channel *line,
                         GError **error)
{
    const Topology *topology = share->cluster->topology;
    g_autoptr(GVariant) welcome = NULL;

    line_send(line, HOSTS_HELLO,
              g_variant_new(HELLO_TYPE, topology->digest, topology->here->name,
                            share->cluster->share->life, purpose));
    welcome = line_await(line, HOSTS_WELCOME, WELCOME_TYPE,
                         deadline_in(ADMISSION_SECONDS));
    if (!welcome) {
        fail(error, "its launcher does not answer");
        return CONTACT_LOST;
    }
    if (!g_str_equal(g_variant_get_string(welcome, NULL), topology->digest)) {
        fail(error, "its topology file differs from %s", topology->path);
        return CONTACT_DIFFERENT;
    }
    return CONTACT_MADE;
}

static Contact explain_verdict(AdmissionVerdict verdict, const char *endpoint,
                               GError **error)
{
    fail(error, "the listener at %s %s", endpoint,
         verdict == ADMISSION_WRONG_LINK
             ? "holds the key, but is another host, or has another topology "
               "file or version"
             : admission_describe(verdict));
    return verdict == ADMISSION_SILENT || verdict == ADMISSION_HUNG_UP
               ? CONTACT_LOST
               : CONTACT_REFUSED;
}

Contact line_call(const Share *share, Purpose purpose, Channel *line,
                  GError **error)
{
    g_autofree char *endpoint = host_endpoint(share->host, share->host->port);
    g_autoptr(GError) cause = NULL;
    int socket = dial(share->host, &cause);
    AdmissionVerdict verdict;
    Handshake handshake;

    if (g_error_matches(cause, G_IO_ERROR, G_IO_ERROR_CONNECTION_REFUSED)) {
        fail(error, "no launcher listens at %s", endpoint);
        return CONTACT_ABSENT;
    }
    if (socket < 0) {
        fail(error, "%s", cause ? cause->message : "too many open files");
        return CONTACT_LOST;
    }
    handshake_start(&handshake, share->cluster, share->host, socket);
    verdict = handshake_await(&handshake);
    channel_move(line, &handshake.channel);
    return verdict == ADMISSION_GRANTED
               ? introduce(share, purpose, line, error)
               : explain_verdict(verdict, endpoint, error);
}
