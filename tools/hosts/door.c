/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The supervisor's TCP listener, which lets in only those with the key. */
#include "hosts/internal.h"

#include <errno.h>
#include <glib-unix.h>
#include <netdb.h>
#include <netinet/tcp.h>

typedef struct Caller {
    Cluster *cluster;
    Handshake handshake;
} Caller;

static int listener = -1;
static unsigned watch;
static GQueue unproven; /* the oldest first */

static void count_refusal(const Caller *caller, AdmissionVerdict verdict)
{
    Share *own = caller->cluster->share;

    own->refusals++;
    g_free(own->last_refusal);
    own->last_refusal =
        g_strdup_printf("a caller at %s %s", caller->handshake.admission.origin,
                        admission_describe(verdict));
}

static void caller_main(void *opaque)
{
    g_autofree Caller *caller = opaque;
    AdmissionVerdict verdict = handshake_await(&caller->handshake);

    g_queue_remove(&unproven, caller);
    if (verdict == ADMISSION_GRANTED) {
        visit_serve(caller->cluster, &caller->handshake.channel);
    } else {
        count_refusal(caller, verdict);
    }
    channel_clear(&caller->handshake.channel);
}

static Caller *least_promising(void)
{
    g_autofree const Admission **callers =
        g_new(const Admission *, unproven.length);

    for (unsigned i = 0; i < unproven.length; i++) {
        callers[i] =
            &((Caller *)g_queue_peek_nth(&unproven, i))->handshake.admission;
    }
    return g_queue_peek_nth(
        &unproven, admission_least_promising(callers, unproven.length));
}

static gboolean on_caller(int fd, GIOCondition condition, void *opaque)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof(address);
    int socket = accept4(fd, (struct sockaddr *)&address, &size, SOCK_CLOEXEC);
    Cluster *cluster = opaque;
    Caller *caller;

    if (socket < 0) {
        return G_SOURCE_CONTINUE;
    }
    caller = g_new0(Caller, 1);
    caller->cluster = cluster;
    handshake_start(&caller->handshake, cluster, cluster->topology->here,
                    socket);
    getnameinfo((struct sockaddr *)&address, size,
                caller->handshake.admission.origin, ADMISSION_ORIGIN_SIZE, NULL,
                0, NI_NUMERICHOST);
    g_queue_push_tail(&unproven, caller);
    task_start(caller_main, caller);
    /* Every other host may call at once, and none must displace another. */
    if (unproven.length > ADMISSION_MAX_CALLERS + cluster->shares->len) {
        caller = least_promising();
        caller->handshake.verdict =
            caller->handshake.verdict ?: ADMISSION_SILENT;
        g_queue_remove(&unproven, caller);
    }
    return G_SOURCE_CONTINUE;
}

/* However the topology has spelt it. */
static bool is_wildcard(const struct addrinfo *place)
{
    char number[NI_MAXHOST] = "";

    getnameinfo(place->ai_addr, place->ai_addrlen, number, sizeof(number), NULL,
                0, NI_NUMERICHOST);
    return g_strv_contains(WORDS("0.0.0.0", "::", "::ffff:0.0.0.0"), number);
}

static int listen_at(const struct addrinfo *place)
{
    g_auto(Fd) fd =
        socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ true }, sizeof(int)) ||
        setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT,
                   &(int){ ADMISSION_DEFER_SECONDS }, sizeof(int)) ||
        bind(fd, place->ai_addr, place->ai_addrlen) || listen(fd, SOMAXCONN)) {
        return -errno;
    }
    return g_steal_fd(&fd);
}

/* Debian gives a host's own name such an address. */
static void warn_of_loopback(const Cluster *cluster, const struct addrinfo *at)
{
    const Host *host = cluster->topology->here;
    char number[NI_MAXHOST] = "";

    getnameinfo(at->ai_addr, at->ai_addrlen, number, sizeof(number), NULL, 0,
                NI_NUMERICHOST);
    if ((g_str_has_prefix(number, "127.") || g_str_equal(number, "::1")) &&
        !g_strv_contains(WORDS(number, "localhost"), host->address)) {
        session_complain(cluster->founder,
                         "warning: %s is %s here, which no other machine can "
                         "reach; give host %s its IP address",
                         host->address, number, host->name);
    }
}

/* Returns a socket, or a negative number. */
static int listen_here(const Cluster *cluster, unsigned port, GError **error)
{
    const Host *host = cluster->topology->here;
    g_autofree char *endpoint = host_endpoint(host, host->port);
    g_autofree char *service = g_strdup_printf("%u", port);
    struct addrinfo wanted = { .ai_socktype = SOCK_STREAM }, *places;
    int failure = getaddrinfo(host->address, service, &wanted, &places);
    bool is_everywhere = false;
    int fd = -1;

    for (const struct addrinfo *place = failure ? NULL : places;
         place && fd < 0 && !is_everywhere; place = place->ai_next) {
        is_everywhere = is_wildcard(place);
        fd = is_everywhere ? -1 : listen_at(place);
        if (fd >= 0) {
            warn_of_loopback(cluster, place);
        }
    }
    if (!failure) {
        freeaddrinfo(places);
    }
    if (fd < 0) {
        fail(error, "%s:%d: host %s cannot listen at %s: %s",
             cluster->topology->path, host->line, host->name, endpoint,
             failure                ? gai_strerror(failure)
             : is_everywhere        ? "that stands for every address"
             : fd == -EADDRNOTAVAIL ? "this machine has no such address"
                                    : g_strerror(-fd));
    }
    return fd;
}

bool door_check_address(const Cluster *cluster, GError **error)
{
    int fd = listen_here(cluster, 0, error);

    return fd >= 0 && !close(fd);
}

bool door_open(Cluster *cluster, GError **error)
{
    listener = listen_here(cluster, cluster->topology->here->port, error);
    if (listener >= 0) {
        watch = g_unix_fd_add(listener, G_IO_IN, on_caller, cluster);
    }
    return listener >= 0;
}

void door_close(void)
{
    if (watch) {
        g_clear_handle_id(&watch, g_source_remove);
        close(g_steal_fd(&listener));
    }
}
