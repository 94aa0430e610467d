/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A stream that never blocks. It starts as all zeros, and can be reopened. */
#ifndef TOOLS_CHANNEL_H
#define TOOLS_CHANNEL_H

#include "base/util.h"

typedef struct Channel {
    bool open;
    int fd;
    unsigned reader;
    unsigned writer;
    GByteArray *unsent;
    GByteArray *unread; /* input collects here if there is no `received` */
    DataFunc *received;
    void *opaque;
} Channel;

/* Takes FD. Only a socket may be written to. */
void channel_open(Channel *channel, int fd, DataFunc *received, void *opaque);
/* Opens a channel on a new socket or pipe, and returns its other end or -1. */
int channel_open_socket(Channel *channel, DataFunc *received, void *opaque);
int channel_open_pipe(Channel *channel, DataFunc *received, void *opaque);
/* Hands an open or closed channel over, with what it has not read or sent. */
void channel_move(Channel *to, Channel *from);
/* While it is paused it reads nothing, which holds the sender back. */
void channel_pause(Channel *channel, bool paused);
void channel_close(Channel *channel);
void channel_clear(Channel *channel);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Channel, channel_clear)

void channel_write(Channel *channel, const void *data, size_t size);
size_t channel_unsent(const Channel *channel);
/* Reads what has arrived by now, without waiting for the main loop. */
void channel_drain(Channel *channel);

/* Messages: a type, and bytes. */
void channel_send(Channel *channel, unsigned type, const void *data,
                  size_t size);
void channel_send_bytes(Channel *channel, unsigned type, GBytes *body);
bool channel_has_message(const Channel *channel);
/* Returns NULL unless a whole one has arrived. */
GBytes *channel_receive(Channel *channel, unsigned *type);

#endif
