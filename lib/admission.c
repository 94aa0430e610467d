/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "backplane/admission.h"

#include "backplane/cable-wire.h"

#include <string.h>

#define SIGNED_BYTES offsetof(AdmissionRecord, mac)

static void prepare(Admission *admission, uint8_t step)
{
    AdmissionRecord *out = &admission->out;

    memcpy(out->magic, ADMISSION_MAGIC, sizeof(out->magic));
    out->version = ADMISSION_VERSION;
    out->step = step;
    admission->must_send = true;
}

static void say(Admission *admission, uint8_t step)
{
    prepare(admission, step);
    admission->sign(admission->key, &admission->out, SIGNED_BYTES,
                    admission->out.mac);
    admission->awaited = step + 1;
}

/* It is not signed, so that a stranger gets nothing made with the key. */
static AdmissionVerdict refuse(Admission *admission, AdmissionVerdict verdict)
{
    admission->out = (AdmissionRecord){ .verdict = verdict };
    prepare(admission, ADMISSION_REFUSE);
    return verdict;
}

void admission_start(Admission *admission)
{
    AdmissionRecord *out = &admission->out;

    memcpy(out->link, admission->link, ADMISSION_SIZE);
    admission->awaited = ADMISSION_CALL;
    if (admission->is_caller) {
        memcpy(out->caller_nonce, admission->nonce, ADMISSION_SIZE);
        say(admission, ADMISSION_CALL);
    } else {
        memcpy(out->listener_nonce, admission->nonce, ADMISSION_SIZE);
    }
}

void *admission_room(Admission *admission, size_t *size)
{
    *size = sizeof(admission->in) - admission->received;
    return (uint8_t *)&admission->in + admission->received;
}

/* Its time says nothing of where a forgery goes wrong. */
static bool is_signed(const Admission *admission)
{
    volatile uint8_t difference = 0;
    uint8_t mac[ADMISSION_SIZE];

    admission->sign(admission->key, &admission->in, SIGNED_BYTES, mac);
    for (size_t i = 0; i < sizeof(mac); i++) {
        difference |= mac[i] ^ admission->in.mac[i];
    }
    return !difference;
}

static bool is_fresh(const Admission *admission)
{
    const AdmissionRecord *in = &admission->in, *out = &admission->out;

    return in->step == admission->awaited &&
           (in->step == ADMISSION_CALL ||
            !memcmp(in->caller_nonce, out->caller_nonce, ADMISSION_SIZE)) &&
           (in->step != ADMISSION_CONFIRM ||
            !memcmp(in->listener_nonce, out->listener_nonce, ADMISSION_SIZE));
}

static AdmissionVerdict judge(Admission *admission)
{
    const AdmissionRecord *in = &admission->in;

    if (in->version != ADMISSION_VERSION) {
        return refuse(admission, ADMISSION_WRONG_VERSION);
    }
    if (in->step == ADMISSION_REFUSE) {
        return in->verdict == ADMISSION_WRONG_KEY ||
                       in->verdict == ADMISSION_WRONG_LINK
                   ? in->verdict
                   : ADMISSION_HUNG_UP;
    }
    if (!is_signed(admission)) {
        return refuse(admission, ADMISSION_WRONG_KEY);
    }
    if (memcmp(in->link, admission->link, ADMISSION_SIZE)) {
        return refuse(admission, ADMISSION_WRONG_LINK);
    }
    if (!is_fresh(admission)) {
        return refuse(admission, ADMISSION_REPLAYED);
    }
    if (in->step == ADMISSION_CALL) {
        memcpy(admission->out.caller_nonce, in->caller_nonce, ADMISSION_SIZE);
        say(admission, ADMISSION_ANSWER);
        return ADMISSION_PENDING;
    }
    if (in->step == ADMISSION_ANSWER) {
        memcpy(admission->out.listener_nonce, in->listener_nonce,
               ADMISSION_SIZE);
        say(admission, ADMISSION_CONFIRM);
    }
    return ADMISSION_GRANTED;
}

AdmissionVerdict admission_take(Admission *admission, size_t count)
{
    const AdmissionRecord *in = &admission->in;

    admission->received += count;
    if (admission->received < sizeof(in->magic)) {
        return ADMISSION_PENDING;
    }
    if (!memcmp(in->magic, CABLE_MAGIC, sizeof(in->magic))) {
        return refuse(admission, ADMISSION_NO_KEY);
    }
    if (memcmp(in->magic, ADMISSION_MAGIC, sizeof(in->magic))) {
        return ADMISSION_FOREIGN;
    }
    if (admission->received < sizeof(*in)) {
        return ADMISSION_PENDING;
    }
    admission->received = 0;
    return judge(admission);
}

bool admission_is_promising(const Admission *admission)
{
    return admission->awaited == ADMISSION_CONFIRM;
}

static size_t likeness(const Admission *a, const Admission *b)
{
    return !strcmp(a->origin, b->origin) +
           !memcmp(a->out.caller_nonce, b->out.caller_nonce, ADMISSION_SIZE);
}

/*
 * The newest has had no time to speak, but any other silent one goes first. A
 * signed call may be a replay, but the real peer does not crowd with copies of
 * itself.
 */
size_t admission_least_promising(const Admission *const *callers, size_t count)
{
    size_t chosen = 0, most = 0;

    for (size_t i = 0; i + 1 < count; i++) {
        size_t company = 0;

        if (!admission_is_promising(callers[i])) {
            return i;
        }
        for (size_t other = 0; other < count; other++) {
            company += likeness(callers[i], callers[other]);
        }
        if (company > most) {
            most = company;
            chosen = i;
        }
    }
    return chosen;
}

const char *admission_describe(AdmissionVerdict verdict)
{
    static const char *const words[] = {
        [ADMISSION_FOREIGN] = "is not a part of Backplane",
        [ADMISSION_NO_KEY] = "has no key",
        [ADMISSION_WRONG_VERSION] = "proves its key by another version",
        [ADMISSION_WRONG_KEY] = "holds another key",
        [ADMISSION_WRONG_LINK] = "holds the key, but is for another link",
        [ADMISSION_REPLAYED] = "sent a proof that was not made for this call",
        [ADMISSION_SILENT] = "did not prove the key in time",
        [ADMISSION_HUNG_UP] = "hung up without proving the key",
    };

    return words[verdict];
}

size_t admission_key_length(const void *bytes, size_t size)
{
    static const char spaces[] = { ' ', '\t', '\r', '\n' };
    const char *text = bytes;

    while (size && memchr(spaces, text[size - 1], sizeof(spaces))) {
        size--;
    }
    return size;
}
