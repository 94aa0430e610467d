/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How two ends of a socket prove to each other that they hold one key: three
 * records, before anything else is sent. Cables and launchers both use it.
 */
#ifndef BACKPLANE_ADMISSION_H
#define BACKPLANE_ADMISSION_H

#include "backplane/bits.h"

#define ADMISSION_MAGIC   "BPKEYED"
#define ADMISSION_VERSION 1

/* Of a nonce, a SHA-256 digest and an HMAC alike. */
#define ADMISSION_SIZE 32
/* A key is a file's bytes, less the white space at their end. */
#define ADMISSION_SHORTEST_KEY 32

/* What a listener allows the callers that it has not admitted yet. */
#define ADMISSION_MAX_CALLERS 16
#define ADMISSION_SECONDS     10
/* The kernel keeps a silent TCP caller to itself for so long. */
#define ADMISSION_DEFER_SECONDS 1

#define ADMISSION_ORIGIN_SIZE 64 /* holds an IPv6 address and its scope */

enum AdmissionStep {
    ADMISSION_CALL = 1,    /* by the caller, with no listener's nonce */
    ADMISSION_ANSWER = 2,  /* by the listener */
    ADMISSION_CONFIRM = 3, /* by the caller */
    ADMISSION_REFUSE = 4,  /* by either, with nothing after `verdict` */
};

typedef enum AdmissionVerdict {
    ADMISSION_PENDING,
    ADMISSION_GRANTED,
    ADMISSION_FOREIGN,
    ADMISSION_NO_KEY,
    ADMISSION_WRONG_VERSION,
    ADMISSION_WRONG_KEY,
    ADMISSION_WRONG_LINK,
    ADMISSION_REPLAYED,
    /* Only whoever has the socket can tell these. */
    ADMISSION_SILENT,
    ADMISSION_HUNG_UP,
} AdmissionVerdict;

typedef struct AdmissionRecord {
    char magic[8];
    uint8_t version;
    uint8_t step;
    uint8_t verdict; /* of a refusal */
    uint8_t reserved[5];
    uint8_t link[ADMISSION_SIZE]; /* SHA-256 of the link's name */
    uint8_t caller_nonce[ADMISSION_SIZE];
    uint8_t listener_nonce[ADMISSION_SIZE];
    uint8_t mac[ADMISSION_SIZE]; /* HMAC-SHA-256 of all that is before it */
} AdmissionRecord;

_Static_assert(sizeof(AdmissionRecord) == 144, "no padding");

typedef void AdmissionSigner(const void *key, const void *data, size_t size,
                             uint8_t *mac);

/* One end's part. It does no I/O. */
typedef struct Admission {
    /* Set these, and then start. */
    bool is_caller;
    AdmissionSigner *sign;
    const void *key;
    uint8_t link[ADMISSION_SIZE];
    uint8_t nonce[ADMISSION_SIZE];
    char origin[ADMISSION_ORIGIN_SIZE]; /* a caller's address, if it has one */

    uint8_t awaited; /* the step */
    AdmissionRecord in;
    size_t received;
    AdmissionRecord out;
    bool must_send; /* `out`; whoever does that clears this */
} Admission;

void admission_start(Admission *admission);
/* Where the next bytes go, and how many it wants at most. */
void *admission_room(Admission *admission, size_t *size);
AdmissionVerdict admission_take(Admission *admission, size_t count);
/* Its call was signed, so it is the real peer or has overheard that. */
bool admission_is_promising(const Admission *admission);
/* Which of a listener's COUNT callers, oldest first, is to make room. */
size_t admission_least_promising(const Admission *const *callers, size_t count);
/* What to say of the peer, as in "it holds another key". */
const char *admission_describe(AdmissionVerdict verdict);

size_t admission_key_length(const void *bytes, size_t size);

#endif
