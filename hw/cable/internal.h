/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shared by the parts of the cable, and by nothing else. */
#ifndef HW_BACKPLANE_CABLE_INTERNAL_H
#define HW_BACKPLANE_CABLE_INTERNAL_H

#include "qemu/buffer.h"
#include "qemu/notify.h"
#include "qemu/queue.h"
#include "qemu/timer.h"
#include "backplane/admission.h"
#include "hw/backplane/cable/cable.h"
#include "hw/qdev-core.h"
#include "io/channel-socket.h"

typedef struct CableDialler {
    QEMUTimer *timer;
    unsigned wait_ms;
    bool busy;        /* it is waiting to call, calling, or has got through */
    bool has_problem; /* which is the cable's `error` */
} CableDialler;

/* Moves bytes: over a socket, or to a partner in this process. */
typedef struct CableTransport {
    char *listen;
    char *connect;
    Cable *peer; /* the property; only the second end has it */

    SocketAddress *address;
    QIOChannelSocket *listener;
    QIOChannelSocket *socket;
    Notifier exit_notifier;
    QIOChannelSocket *successor; /* of `socket`, once the VM runs */
    CableDialler dialler;
    bool watching_input;
    bool watching_output;

    Cable *partner; /* both ends in one process have it */
    QEMUBH *partner_bh;

    bool connected;
    Buffer unsent;
    GList batch_link; /* its data is the cable, while it is in the batch */
} CableTransport;

/* It belongs to the host, so none of this is saved. */
typedef struct CableKey {
    char *secret;
    char *link_name;
    uint32_t timeout_ms;

    GHmac *hmac;       /* NULL if the cable has no key */
    GQueue handshakes; /* the oldest first */
    unsigned verdicts_logged;
    QEMUTimer *silence_timer;
} CableKey;

typedef struct HeldFrame HeldFrame;

/* What happens to frames on their way out: faults and pacing. */
typedef struct CableLine {
    Chance bit_error_rate;
    Chance loss;
    uint64_t delay_ns;
    uint64_t jitter_ns;
    uint64_t rate;
    bool pace;
    uint64_t seed;

    uint64_t random;
    int64_t catch_up_until;
    int64_t busy_until;
    int64_t last_due;
    QSIMPLEQ_HEAD(, HeldFrame) held;
    uint64_t held_bytes;
    QEMUTimer *timer;
} CableLine;

/* A fault that waits for its packets. */
typedef struct CableAim {
    Trigger trigger;
    bool drops; /* or else corrupts */
    uint8_t type;
    uint64_t corrupted;
    uint64_t dropped;
} CableAim;

typedef struct CaptureFile CaptureFile;

/* A capture belongs to the host, so none of this is saved. */
typedef struct CableCapture {
    bool on;
    CaptureFile *file; /* outlasts the capture, until all is written */
    char *first_path;  /* from the command line */
    uint64_t captured;
    uint64_t dropped;
} CableCapture;

typedef struct CableCounters {
    uint64_t tx_frames;
    uint64_t tx_bytes;
    uint64_t rx_frames;
    uint64_t rx_bytes;
    uint64_t lost_frames;
    uint64_t flipped_bits;
    uint64_t connections;
    uint64_t refusals;
    uint64_t hang_ups; /* by this process's peers, so it is not saved */
} CableCounters;

struct Cable {
    DeviceState parent_obj;

    Port port;
    CableTransport transport;
    CableKey key;
    CableLine line;
    CableAim aim;
    CableCapture capture;
    CableCounters counters;
    bool cut;
    bool checksums;
    char *error; /* why it has no peer, if something is wrong */
    char *last_refusal;

    bool greeted;
    QEMUTimer *greeting_timer;
    uint32_t peer_features;
    uint32_t generation;
    CableCarrier peer_carrier;
    bool carrier_unsent;
    bool restored;

    uint8_t *input;
    size_t input_start, input_end; /* of what is not yet a whole frame */
    bool receiving;
    bool client_waits;
    int64_t polled_at; /* in host time */
};

/* transport.c */
bool cable_transport_realize(Cable *cable, Error **errp);
/* Connects, watches or stops doing so, as the client and the VM's state ask. */
void cable_transport_update(Cable *cable);
/* Both take a new connection: the second, once it has shown any key. */
void cable_transport_meet(Cable *cable, QIOChannelSocket *socket);
void cable_transport_adopt(Cable *cable, QIOChannelSocket *socket);
void cable_transport_close(Cable *cable, bool refused);
/* The bytes read: 0 if none are waiting, -1 once the peer has gone. */
ssize_t cable_transport_read(Cable *cable, void *data, size_t size);
void cable_transport_write(Cable *cable, const struct iovec *iov, int count);
void cable_transport_flush(Cable *cable);
/* Between these, small writes to any cable wait for each other. */
void cable_transport_begin_batch(void);
void cable_transport_end_batch(void);
void cable_set_handlers(QIOChannelSocket *socket, IOHandler *readable,
                        IOHandler *writable, void *opaque);
void cable_set_option(QIOChannelSocket *socket, int level, int name, int value);

/* dial.c */
bool cable_dialler_realize(Cable *cable, Error **errp);
/* Unless it is at that already. */
void cable_dial(Cable *cable);
/* After a call or a connection has ended. */
void cable_dial_again(Cable *cable, bool refused);

/* key.c */
bool cable_key_realize(Cable *cable, Error **errp);
void cable_key_start_admission(const Cable *cable, Admission *admission);

/* handshake.c */
void cable_handshake_start(Cable *cable, QIOChannelSocket *socket);

/* silence.c */
/* For a TCP socket that the cable has just adopted. */
void cable_watch_for_silence(Cable *cable);

/* line.c */
void cable_line_realize(Cable *cable);
bool cable_line_has_room(Cable *cable);
void cable_line_send(Cable *cable, const PortFrame *frame);
/* Sends the held frames that are due. */
void cable_line_release(Cable *cable);
/* In bit/s, or 0 for as fast as the host can. */
uint64_t cable_line_rate(const Cable *cable);
/* Applies a new rate to the frames that have not left yet. */
void cable_line_retime(Cable *cable);
void cable_line_clear(Cable *cable);

/* aim.c */
extern const VMStateDescription vmstate_cable_aim;
/* Passes FRAME to cable_send(), in pieces if it loses a packet. */
void cable_aim_send(Cable *cable, const PortFrame *frame);
void cable_set_aim(Object *obj, const char *text, Error **errp);
char *cable_get_aim(Object *obj, Error **errp);

/* capture.c */
bool cable_capture_start(Cable *cable, const char *path, Error **errp);
void cable_capture_stop(Cable *cable);
/* Only while the capture is on. */
void cable_capture_frame(Cable *cable, const PortFrame *frame);
void cable_capture_carrier(Cable *cable, bool up);
void cable_set_capture(Object *obj, const char *path, Error **errp);
char *cable_get_capture(Object *obj, Error **errp);

/* linger.c */
/* After the main loop has served input, and so read and written that much. */
void cable_linger(size_t bytes_moved);
void cable_polled_in_vain(Cable *cable);

/* wait.c */
void cable_wait_register(Cable *cable);

/* protocol.c */
extern const PortOps cable_port_ops;
void cable_protocol_realize(Cable *cable);
WireShape cable_shape(const Cable *cable);
/* A lost frame still has its payload here, for the capture. */
void cable_send(Cable *cable, const PortFrame *frame);
void cable_count_refusal(Cable *cable, const char *reason);
void cable_connected(Cable *cable);
void cable_disconnected(Cable *cable);
/* Returns whether there was any input. */
bool cable_receive(Cable *cable);
void cable_output_drained(Cable *cable);
void cable_write_frame(Cable *cable, enum CableFrameKind kind,
                       const PortFrame *frame, int64_t time);
/* Takes the carrier down at both ends, then up again unless it is cut. */
void cable_restart_carrier(Cable *cable);

#endif
