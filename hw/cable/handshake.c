/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The connections of a cable with a key, until they have proved that they hold
 * it. Only then does the rest of the cable hear of one.
 */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "qemu/main-loop.h"
#include "hw/backplane/cable/internal.h"
#include "hw/backplane/common/registers.h"

typedef struct Handshake {
    Cable *cable;
    QIOChannelSocket *socket;
    Admission admission;
    QEMUTimer *deadline;
} Handshake;

/* Returns its socket. */
static QIOChannelSocket *dissolve(Handshake *handshake)
{
    QIOChannelSocket *socket = handshake->socket;

    g_queue_remove(&handshake->cable->key.handshakes, handshake);
    cable_set_handlers(socket, NULL, NULL, NULL);
    timer_free(handshake->deadline);
    g_free(handshake);
    return socket;
}

static char *name_caller(const Admission *admission)
{
    return g_strconcat(*admission->origin ? "a caller at " : "a caller",
                       admission->origin, NULL);
}

/* A stranger is no fault of the link's, and must not be able to fill the log.
 */
static void turn_away(Handshake *handshake, AdmissionVerdict verdict)
{
    Cable *cable = handshake->cable;
    CableKey *key = &cable->key;
    g_autofree char *who =
        cable->transport.connect
            ? g_strconcat("the listener at ", cable->transport.connect, NULL)
            : name_caller(&handshake->admission);
    char *reason = g_strjoin(" ", who, admission_describe(verdict), NULL);

    object_unref(dissolve(handshake));
    if (!(key->verdicts_logged & BIT(verdict))) {
        key->verdicts_logged |= BIT(verdict);
        warn_report("cable %s: %s", device_label(DEVICE(cable)), reason);
    }
    cable_count_refusal(cable, reason);
    if (cable->transport.connect) {
        g_free(cable->error);
        cable->error = g_strdup(reason);
        cable_dial_again(cable, verdict != ADMISSION_HUNG_UP);
    }
    g_free(reason);
}

/* The peer has one call at a time, so it has given up those before this. */
static void admit(Handshake *handshake)
{
    Cable *cable = handshake->cable;
    GList *next;

    for (GList *item = cable->key.handshakes.head; item->data != handshake;
         item = next) {
        Handshake *earlier = item->data;

        next = item->next;
        if (admission_is_promising(&earlier->admission)) {
            turn_away(earlier, ADMISSION_SILENT);
        }
    }
    cable->key.verdicts_logged = 0;
    cable_transport_adopt(cable, dissolve(handshake));
}

/* A new socket has room for a record. If it has failed, reading will tell. */
static void speak(Handshake *handshake)
{
    Admission *admission = &handshake->admission;

    if (admission->must_send) {
        admission->must_send = false;
        qio_channel_write(QIO_CHANNEL(handshake->socket),
                          (char *)&admission->out, sizeof(admission->out),
                          NULL);
    }
}

static AdmissionVerdict listen_to(Handshake *handshake)
{
    size_t size;
    void *room = admission_room(&handshake->admission, &size);
    ssize_t count =
        qio_channel_read(QIO_CHANNEL(handshake->socket), room, size, NULL);

    if (count == QIO_CHANNEL_ERR_BLOCK) {
        return ADMISSION_PENDING;
    }
    return count > 0 ? admission_take(&handshake->admission, count)
                     : ADMISSION_HUNG_UP;
}

static void proceed(Handshake *handshake, bool is_late)
{
    AdmissionVerdict verdict = listen_to(handshake);

    speak(handshake);
    if (verdict == ADMISSION_GRANTED) {
        admit(handshake);
    } else if (verdict != ADMISSION_PENDING || is_late) {
        turn_away(handshake, verdict ?: ADMISSION_SILENT);
    }
}

static void on_readable(void *opaque)
{
    proceed(opaque, false);
}

static void on_deadline(void *opaque)
{
    proceed(opaque, true);
}

static Handshake *least_promising(GQueue *handshakes)
{
    const Admission *callers[ADMISSION_MAX_CALLERS + 1];

    for (size_t i = 0; i < ARRAY_SIZE(callers); i++) {
        callers[i] = &((Handshake *)g_queue_peek_nth(handshakes, i))->admission;
    }
    return g_queue_peek_nth(
        handshakes, admission_least_promising(callers, ARRAY_SIZE(callers)));
}

void cable_handshake_start(Cable *cable, QIOChannelSocket *socket)
{
    GQueue *handshakes = &cable->key.handshakes;
    Handshake *handshake = g_new(Handshake, 1);

    handshake->cable = cable;
    handshake->socket = socket;
    handshake->deadline =
        timer_new_ms(QEMU_CLOCK_REALTIME, on_deadline, handshake);
    timer_mod(handshake->deadline, qemu_clock_get_ms(QEMU_CLOCK_REALTIME) +
                                       1000 * ADMISSION_SECONDS);
    g_queue_push_tail(handshakes, handshake);
    cable_key_start_admission(cable, &handshake->admission);
    if (socket->remoteAddr.ss_family != AF_UNIX) {
        getnameinfo((const struct sockaddr *)&socket->remoteAddr,
                    socket->remoteAddrLen, handshake->admission.origin,
                    ADMISSION_ORIGIN_SIZE, NULL, 0, NI_NUMERICHOST);
    }
    cable_set_handlers(socket, on_readable, NULL, handshake);
    proceed(handshake, false);
    if (handshakes->length > ADMISSION_MAX_CALLERS) {
        turn_away(least_promising(handshakes), ADMISSION_SILENT);
    }
}
