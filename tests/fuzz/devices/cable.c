/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cable's own protocol, with the input at the far end of a real socket. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/sockets.h"
#include "backplane/mlink-wire.h"
#include "rig.h"

#define SOCKET_NAME "cable"

static struct {
    int fd;
    GByteArray *unsent, *heard;
    bool was_greeted, is_deaf;
    uint32_t generation, echo;
} peer = { .fd = -1 };

/* Only to learn the generation that a carrier must echo. */
static void listen_to_cable(void)
{
    uint8_t bytes[16 * KiB];
    CableHeader header;
    ssize_t count;

    while (!peer.is_deaf && (count = read(peer.fd, bytes, sizeof(bytes))) > 0) {
        g_byte_array_append(peer.heard, bytes, count);
    }
    if (!peer.was_greeted && peer.heard->len >= sizeof(CableGreeting)) {
        peer.was_greeted = true;
        g_byte_array_remove_range(peer.heard, 0, sizeof(CableGreeting));
    }
    while (peer.was_greeted && peer.heard->len >= sizeof(header)) {
        memcpy(&header, peer.heard->data, sizeof(header));
        g_assert_cmpuint(header.length, <=, CABLE_MAX_PAYLOAD);
        if (peer.heard->len < sizeof(header) + header.length) {
            break;
        }
        if (header.kind == CABLE_FRAME_CARRIER) {
            peer.echo = ldl_le_p(peer.heard->data + sizeof(header));
        }
        g_byte_array_remove_range(peer.heard, 0,
                                  sizeof(header) + header.length);
    }
}

static void flush(size_t most)
{
    ssize_t count = send(peer.fd, peer.unsent->data,
                         MIN(most, peer.unsent->len), MSG_NOSIGNAL);

    g_byte_array_remove_range(peer.unsent, 0, MAX(count, 0));
    rig_run();
    listen_to_cable();
}

static void add(Input *in, void *words, size_t size)
{
    bend_words(in, words, size);
    g_byte_array_append(peer.unsent, words, size);
}

static void add_greeting(Input *in)
{
    CableGreeting greeting = { CABLE_MAGIC, CABLE_VERSION, 0, MLINK_FABRIC };

    add(in, &greeting, sizeof(greeting));
}

static void add_carrier(Input *in)
{
    CableCarrier carrier = { peer.generation, peer.echo, true };
    CableHeader header = { sizeof(carrier), CABLE_FRAME_CARRIER };

    add(in, &header, sizeof(header));
    add(in, &carrier, sizeof(carrier));
}

/* A read of the card's window, so that a deaf peer can fill the socket. */
static void add_frame(Input *in)
{
    CableHeader header = { .kind = CABLE_FRAME_DATA,
                           .type = MLINK_FRAME_FIRST | MLINK_FRAME_LAST };
    MlinkMessage message = { BP_PUT(MLINK_OPERATION_OP, MLINK_OP_READ) };
    size_t padding = take_one_in(in, 4) ? take_number(in) % CABLE_MAX_PAYLOAD
                                        : MLINK_CHECKSUM_SIZE;
    g_autofree uint8_t *zeros = g_malloc0(padding + 1);

    message.operation |= BP_PUT(MLINK_OPERATION_LEN, take_number(in));
    header.length = header.content = sizeof(message) + padding;
    add(in, &header, sizeof(header));
    add(in, &message, sizeof(message));
    g_byte_array_append(peer.unsent, zeros, padding);
}

static void hang_up(void)
{
    if (peer.fd >= 0) {
        close(peer.fd);
        g_byte_array_unref(peer.unsent);
        g_byte_array_unref(peer.heard);
        peer.fd = -1;
    }
    for (unsigned i = 0; i < 4; i++) {
        rig_run();
    }
}

/* If the cable has no room for a caller, what is sent goes nowhere. */
static void call(void)
{
    struct sockaddr_un address = { AF_UNIX };

    hang_up();
    snprintf(address.sun_path, sizeof(address.sun_path), "%s/" SOCKET_NAME,
             rig->folder);
    peer = (typeof(peer)){ socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0),
                           g_byte_array_new(), g_byte_array_new(),
                           .generation = 1 };
    g_assert_no_errno(peer.fd);
    connect(peer.fd, (struct sockaddr *)&address, sizeof(address));
}

static void act(Input *in)
{
    uint8_t bytes[32];

    switch (take_below(in, 12)) {
    case 0:
        call();
        add_greeting(in);
        break;
    case 1:
        peer.generation++;
        /* fall through */
    case 2 ... 3:
        add_carrier(in);
        break;
    case 4:
        take_bytes(in, bytes, sizeof(bytes));
        g_byte_array_append(peer.unsent, bytes, bytes[0] % sizeof(bytes));
        break;
    case 5:
        peer.is_deaf = !peer.is_deaf;
        break;
    case 6:
        shutdown(peer.fd, take_below(in, 3));
        break;
    default:
        add_frame(in);
    }
    flush(take_one_in(in, 4) ? take_number(in) : SIZE_MAX);
}

static void start(Input *in)
{
    Input straight = { in->data, 0 };

    call();
    add_greeting(&straight);
    flush(SIZE_MAX);
    add_carrier(&straight);
    flush(SIZE_MAX);
    g_assert_true(
        object_property_get_bool(rig->cables->pdata[0], "up", &error_abort));
}

const Target cable_target = {
    .name = "cable",
    .fabric = &ht_fabric,
    .has_socket = true,
    .start = start,
    .act = act,
    .stop = hang_up,
    .rigs =
        (const char *const[]){
            "cable,id=@a0,listen=unix:$/" SOCKET_NAME " mlink,id=@m0,link0=@a0",
            NULL,
        },
};
