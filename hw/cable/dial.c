/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calling the far end, again and again, and saying why that cannot work. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/error-report.h"
#include "qemu/sockets.h"
#include "hw/backplane/cable/internal.h"
#include "hw/backplane/common/registers.h"

#define REDIAL_FIRST_MS   2
#define REDIAL_LONGEST_MS 200
#define REDIAL_REFUSED_MS 1000

/* TCP would go on for minutes, trying ever more rarely. */
#define SECONDS_TO_CONNECT 3

/* It is made in a thread of its own, since names and connect() block. */
typedef struct Attempt {
    SocketAddress *address;
    int fd;
    Error *problem; /* unless it is only that nobody listens yet */
    bool is_nameless;
} Attempt;

static int connect_briefly(const struct addrinfo *target)
{
    const struct timeval patience = { .tv_sec = SECONDS_TO_CONNECT };
    int fd = qemu_socket(target->ai_family, SOCK_STREAM, 0), cause;

    if (fd < 0) {
        return -errno;
    }
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    if (connect(fd, target->ai_addr, target->ai_addrlen)) {
        cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
        close(fd);
        return -cause;
    }
    return fd;
}

static void call_host(Attempt *attempt, InetSocketAddress *address)
{
    struct addrinfo wanted = { .ai_socktype = SOCK_STREAM }, *found;
    bool host_answers = false;
    int failure;

    wanted.ai_family = inet_ai_family_from_address(address, NULL);
    failure = getaddrinfo(address->host, address->port, &wanted, &found);
    if (failure) {
        error_setg(&attempt->problem, "%s", gai_strerror(failure));
        attempt->is_nameless = true;
        return;
    }
    for (const struct addrinfo *target = found; target && attempt->fd < 0;
         target = target->ai_next) {
        attempt->fd = connect_briefly(target);
        host_answers |= attempt->fd >= 0 || attempt->fd == -ECONNREFUSED;
    }
    freeaddrinfo(found);
    if (!host_answers) {
        error_setg(&attempt->problem, "%s", g_strerror(-attempt->fd));
    }
}

static void explain_path(const char *path, Error **errp)
{
    g_autofree char *folder = g_path_get_dirname(path);
    struct stat status;

    if (access(folder, X_OK)) {
        error_setg_errno(errp, errno, "%s", folder);
    } else if (!stat(path, &status) && !S_ISSOCK(status.st_mode)) {
        error_setg(errp, "it is not a socket");
    } else if (access(path, W_OK) && errno != ENOENT) {
        error_setg(errp, "%s", g_strerror(errno));
    }
}

static void make_attempt(QIOTask *task, gpointer opaque)
{
    Attempt *attempt = opaque;
    SocketAddress *address = attempt->address;
    bool is_local = address->type == SOCKET_ADDRESS_TYPE_UNIX;

    if (address->type == SOCKET_ADDRESS_TYPE_INET) {
        call_host(attempt, &address->u.inet);
        return;
    }
    attempt->fd = socket_connect(address, is_local ? NULL : &attempt->problem);
    if (attempt->fd < 0 && is_local) {
        explain_path(address->u.q_unix.path, &attempt->problem);
    }
}

static void redial_after(CableDialler *dialler, unsigned ms)
{
    dialler->busy = true;
    timer_mod(dialler->timer, qemu_clock_get_ms(QEMU_CLOCK_REALTIME) + ms);
    dialler->wait_ms = MIN(dialler->wait_ms * 2, REDIAL_LONGEST_MS);
}

/* A network may be mended, so it keeps calling, but logs only the first. */
static void note_problem(Cable *cable, Error *problem)
{
    CableDialler *dialler = &cable->transport.dialler;

    if (problem || dialler->has_problem) {
        g_clear_pointer(&cable->error, g_free);
    }
    if (problem) {
        cable->error = g_strdup_printf("cannot connect to %s: %s",
                                       cable->transport.connect,
                                       error_get_pretty(problem));
    }
    if (problem && !dialler->has_problem) {
        warn_report("cable %s: %s", device_label(DEVICE(cable)), cable->error);
    }
    dialler->has_problem = problem;
}

static void on_attempted(QIOTask *task, gpointer opaque)
{
    Cable *cable = CABLE(qio_task_get_source(task));
    Attempt *attempt = opaque;
    QIOChannelSocket *socket =
        attempt->fd < 0 ? NULL : qio_channel_socket_new_fd(attempt->fd, NULL);

    note_problem(cable, attempt->problem);
    error_free(attempt->problem);
    if (socket) {
        cable_transport_meet(cable, socket);
        return;
    }
    if (attempt->fd >= 0) {
        close(attempt->fd);
    }
    cable_dial_again(cable, attempt->is_nameless);
}

static void on_timer(void *opaque)
{
    Cable *cable = opaque;
    Attempt *attempt;

    if (!cable->port.client) {
        cable->transport.dialler.busy = false;
        return;
    }
    attempt = g_new(Attempt, 1);
    *attempt = (Attempt){ .address = cable->transport.address, .fd = -1 };
    qio_task_run_in_thread(
        qio_task_new(OBJECT(cable), on_attempted, attempt, g_free),
        make_attempt, attempt, NULL, NULL);
}

void cable_dial(Cable *cable)
{
    if (!cable->transport.dialler.busy) {
        redial_after(&cable->transport.dialler, 0);
    }
}

void cable_dial_again(Cable *cable, bool refused)
{
    CableDialler *dialler = &cable->transport.dialler;

    if (cable->greeted) {
        dialler->wait_ms = REDIAL_FIRST_MS;
    }
    redial_after(dialler, refused ? REDIAL_REFUSED_MS : dialler->wait_ms);
}

static bool check_callable(SocketAddress *address, Error **errp)
{
    switch (address->type) {
    case SOCKET_ADDRESS_TYPE_FD:
        error_setg(errp, "'connect' needs an address that it can call again");
        return false;
    case SOCKET_ADDRESS_TYPE_UNIX:
        if (strlen(address->u.q_unix.path) >
            sizeof_field(struct sockaddr_un, sun_path)) {
            error_setg(errp, "socket path '%s' is too long",
                       address->u.q_unix.path);
            return false;
        }
        return true;
    case SOCKET_ADDRESS_TYPE_INET:
        if (!*address->u.inet.host) {
            error_setg(errp, "'connect' needs a host, not only a port");
            return false;
        }
        return true;
    default:
        return true;
    }
}

bool cable_dialler_realize(Cable *cable, Error **errp)
{
    CableDialler *dialler = &cable->transport.dialler;

    if (!check_callable(cable->transport.address, errp)) {
        return false;
    }
    dialler->wait_ms = REDIAL_FIRST_MS;
    dialler->timer = timer_new_ms(QEMU_CLOCK_REALTIME, on_timer, cable);
    return true;
}
