/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A cable's key, from one of QEMU's secret objects. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "crypto/random.h"
#include "crypto/secret.h"
#include "hw/backplane/cable/internal.h"

static void sign(const void *key, const void *data, size_t size, uint8_t *mac)
{
    g_autoptr(GHmac) hmac = g_hmac_copy(key);
    gsize length = ADMISSION_SIZE;

    g_hmac_update(hmac, data, size);
    g_hmac_get_digest(hmac, mac, &length);
}

void cable_key_start_admission(const Cable *cable, Admission *admission)
{
    const CableKey *key = &cable->key;
    g_autoptr(GChecksum) link = g_checksum_new(G_CHECKSUM_SHA256);
    gsize length = sizeof(admission->link);

    *admission = (Admission){ .is_caller = cable->transport.connect,
                              .sign = sign,
                              .key = key->hmac };
    g_checksum_update(link, (const guchar *)(key->link_name ?: ""), -1);
    g_checksum_get_digest(link, admission->link, &length);
    qcrypto_random_bytes(admission->nonce, sizeof(admission->nonce),
                         &error_fatal);
    admission_start(admission);
}

/* Any user of the host can read a command line. */
static bool check_private(const char *id, Error **errp)
{
    Object *secret =
        object_resolve_path_component(object_get_objects_root(), id);
    g_autofree char *path = object_property_get_str(secret, "file", NULL);
    struct stat status;

    if (!path || !*path) {
        error_setg(errp, "secret '%s' must take the key from a 'file'", id);
    } else if (stat(path, &status)) {
        error_setg_errno(errp, errno, "key file '%s'", path);
    } else if (status.st_uid != geteuid()) {
        error_setg(errp, "key file '%s' belongs to another user", path);
    } else if (status.st_mode & (S_IRWXG | S_IRWXO)) {
        error_setg(errp, "key file '%s' is open to others: chmod 600 it", path);
    } else {
        return true;
    }
    return false;
}

static bool check_settings(const Cable *cable, Error **errp)
{
    const CableTransport *t = &cable->transport;

    if (!t->listen && !t->connect) {
        error_setg(errp, "'key-secret' needs 'listen' or 'connect'");
    } else if (cable->key.timeout_ms < CABLE_SHORTEST_TIMEOUT_MS ||
               cable->key.timeout_ms > CABLE_LONGEST_TIMEOUT_MS) {
        error_setg(errp, "'host-timeout-ms' must be from %d to %d, not %u",
                   CABLE_SHORTEST_TIMEOUT_MS, CABLE_LONGEST_TIMEOUT_MS,
                   cable->key.timeout_ms);
    } else {
        return true;
    }
    return false;
}

bool cable_key_realize(Cable *cable, Error **errp)
{
    CableKey *key = &cable->key;
    g_autofree uint8_t *bytes = NULL;
    size_t size;

    if (!key->secret && key->link_name) {
        error_setg(errp, "'link-name' needs 'key-secret'");
        return false;
    }
    if (!key->secret) {
        return true;
    }
    if (!check_settings(cable, errp) ||
        qcrypto_secret_lookup(key->secret, &bytes, &size, errp) < 0 ||
        !check_private(key->secret, errp)) {
        return false;
    }
    size = admission_key_length(bytes, size);
    if (size < ADMISSION_SHORTEST_KEY) {
        error_setg(errp, "secret '%s' has %zu bytes; a key needs at least %d",
                   key->secret, size, ADMISSION_SHORTEST_KEY);
        return false;
    }
    key->hmac = g_hmac_new(G_CHECKSUM_SHA256, bytes, size);
    return true;
}
