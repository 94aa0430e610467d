/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/client.h"

#include "base/channel.h"
#include "base/task.h"
#include "cli/messages.h"
#include "cluster/registry.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <poll.h>
#include <stdio.h>
#include <termios.h>

#define INPUT_SIZE (64 * KiB)

static Channel channel;
static struct termios cooked;
static char escape_key;
static OutputFunc *output_filter;

static void restore_terminal(void)
{
    tcsetattr(STDIN_FILENO, TCSANOW, &cooked);
}

void client_take_terminal(char escape)
{
    struct termios raw;

    tcgetattr(STDIN_FILENO, &cooked);
    raw = cooked;
    cfmakeraw(&raw);
    raw.c_oflag = cooked.c_oflag;
    atexit(restore_terminal);
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    escape_key = escape;
}

static gboolean on_key(int fd, GIOCondition condition, void *unused)
{
    char key;

    if (read(fd, &key, 1) != 1) {
        return G_SOURCE_REMOVE;
    }
    if (key == escape_key) {
        exit(EXIT_SUCCESS);
    }
    return G_SOURCE_CONTINUE;
}

void client_quit_on_key(char key)
{
    struct termios keys;

    if (tcgetpgrp(STDIN_FILENO) != getpgrp()) {
        return;
    }
    tcgetattr(STDIN_FILENO, &cooked);
    keys = cooked;
    keys.c_lflag &= ~(ICANON | ECHO);
    atexit(restore_terminal);
    tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    escape_key = key;
    g_unix_fd_add(STDIN_FILENO, G_IO_IN, on_key, NULL);
}

void client_filter_output(OutputFunc *filter)
{
    output_filter = filter;
}

static gboolean on_input(int fd, GIOCondition condition, void *unused)
{
    char data[INPUT_SIZE];
    ssize_t size = read(fd, data, sizeof(data));
    const char *escape;

    if (size < 0 && (errno == EAGAIN || errno == EINTR)) {
        return G_SOURCE_CONTINUE;
    }
    size = MAX(size, 0);
    escape = escape_key ? memchr(data, escape_key, size) : NULL;
    channel_send(&channel, MESSAGE_INPUT, data, escape ? escape - data : size);
    if (escape) {
        fputc('\n', stderr);
        exit(EXIT_SUCCESS);
    }
    return G_SOURCE_REMOVE;
}

static gboolean on_signal(void *number)
{
    guint8 byte = GPOINTER_TO_INT(number);

    channel_send(&channel, MESSAGE_SIGNAL, &byte, 1);
    /* The next of its kind ends us, in case the supervisor is stuck. */
    return G_SOURCE_REMOVE;
}

static void pass_signals_on(void)
{
    static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };

    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        /* Under nohup, a hang-up stays ignored. */
        if (numbers[i] != SIGHUP || signal(SIGHUP, SIG_IGN) != SIG_IGN) {
            g_unix_signal_add(numbers[i], on_signal,
                              GINT_TO_POINTER(numbers[i]));
        }
    }
}

bool write_all(int fd, GBytes *bytes, GError **error)
{
    struct pollfd room = { .fd = fd, .events = POLLOUT };
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);

    while (size) {
        ssize_t written = write(fd, data, size);

        if (written >= 0) {
            data += written;
            size -= written;
        } else if (errno == EAGAIN) {
            poll(&room, 1, -1);
        } else if (errno != EINTR) {
            return fail_errno(error, "cannot write the output");
        }
    }
    return true;
}

/* The program inherits the connection, so the supervisor sees it end. */
static bool execute(GBytes *packed, GError **error)
{
    g_auto(GStrv) argv = words_unpack(packed);

    fcntl(channel.fd, F_SETFD, 0);
    signal(SIGTTIN, SIG_DFL);
    execvp(argv[0], argv);
    return fail_errno(error, "cannot run %s", argv[0]);
}

static bool obey(unsigned type, GBytes *body, int *status, GError **error)
{
    switch (type) {
    case MESSAGE_OUTPUT:
        return output_filter ? output_filter(body, error)
                             : write_all(STDOUT_FILENO, body, error);
    case MESSAGE_ERRORS:
        return write_all(STDERR_FILENO, body, error);
    case MESSAGE_WANT_INPUT:
        g_unix_fd_add(STDIN_FILENO, G_IO_IN, on_input, NULL);
        return true;
    case MESSAGE_EXECUTE:
        return execute(body, error);
    case MESSAGE_EXIT:
        *status = *(const guint8 *)g_bytes_get_data(body, NULL);
        return true;
    default:
        return fail(error, "another version of the launcher runs the cluster");
    }
}

static bool relay(int *status, GError **error)
{
    for (;;) {
        g_autoptr(GBytes) body = NULL;
        unsigned type;

        WAIT_UNTIL(channel_has_message(&channel) || !channel.open, FOREVER);
        body = channel_receive(&channel, &type);
        if (!body) {
            return *status >= 0 || fail(error, "the cluster's supervisor died");
        }
        if (!obey(type, body, status, error)) {
            return false;
        }
    }
}

int client_converse(const Request *request, int socket)
{
    g_autoptr(GBytes) words = words_pack((const char *const *)request->words);
    g_autoptr(GError) error = NULL;
    int status = -1;

    /* In the background, reading the terminal then fails, and input ends. */
    signal(SIGTTIN, SIG_IGN);
    channel_open(&channel, socket, NULL, NULL);
    channel_send_bytes(&channel, MESSAGE_REQUEST, words);
    if (request->command->passes_signals) {
        pass_signals_on();
    }
    if (!relay(&status, &error)) {
        complain("%s", error->message);
        status = request_failure_status(request);
    }
    channel_clear(&channel);
    return status;
}

int client_forward(const Request *request)
{
    g_autoptr(GError) error = NULL;
    int socket = registry_connect(request_cluster(request), &error);

    if (socket < 0) {
        complain("%s", error->message);
        return request_failure_status(request);
    }
    return client_converse(request, socket);
}
