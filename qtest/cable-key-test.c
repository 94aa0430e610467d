/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Cables with a key. Where the test is the far end, it makes its records from
 * the manual's table, and not with the model's code.
 */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/sockets.h"
#include "backplane/admission.h"
#include "backplane/mlink-wire.h"
#include "lib/pair.h"
#include "lib/peer.h"

#define KEY       "0123456789abcdef0123456789abcdef"
#define OTHER_KEY "0123456789abcdef0123456789abcdeF"
#define LINK      "a-b"

#define CROWD (10 * ADMISSION_MAX_CALLERS)

static const char *key_file(const char *text, int mode)
{
    static unsigned serial;
    const char *path = lab_path(lab_printf("key%u", serial++));

    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    g_assert_no_errno(chmod(path, mode));
    return path;
}

/* Node 0 listens. With no KEY, the cable has none. */
static Node start_at(unsigned number, const char *address, const char *key,
                     const char *link)
{
    const char *secret =
        key ? lab_printf("-object secret,id=k,file=%s", key_file(key, 0600))
            : "";
    Node node = {};

    node.vm = vm_start("%s -device cable,id=c0,%s=%s%s%s "
                       "-device mlink,link0=c0,node=%u,addr=%u",
                       secret, number ? "connect" : "listen", address,
                       key ? ",key-secret=k,link-name=" : "", key ? link : "",
                       number, SLOT_MLINK);
    node.mlink = card_open(node.vm, SLOT_MLINK);
    return node;
}

static Node start(unsigned number, const char *key, const char *link)
{
    return start_at(number, lab_printf("unix:%s", lab_path("c0")), key, link);
}

static uint64_t count(const Node *node, const char *counter)
{
    return vm_get(node->vm, "c0", counter);
}

static void assert_last_refusal(const Node *node, const char *pattern)
{
    AWAIT_STILL(count(node, "refusals"));
    assert_matches(vm_get_text(node->vm, "c0", "last-refusal"), pattern);
}

/* The offsets of a record. */
enum {
    AT_VERSION = 8,
    AT_STEP = 9,
    AT_VERDICT = 10,
    AT_LINK = 16,
    AT_CALLER = 48,
    AT_LISTENER = 80,
    AT_MAC = 112,
    RECORD_SIZE = 144,
    FIELD = 32,
};

typedef struct Record {
    uint8_t bytes[RECORD_SIZE];
} Record;

static Record signed_as(uint8_t step, Record record)
{
    g_autoptr(GHmac) hmac =
        g_hmac_new(G_CHECKSUM_SHA256, (const guchar *)KEY, strlen(KEY));
    gsize size = FIELD;

    record.bytes[AT_STEP] = step;
    g_hmac_update(hmac, record.bytes, AT_MAC);
    g_hmac_get_digest(hmac, record.bytes + AT_MAC, &size);
    return record;
}

static Record call_record(uint64_t seed)
{
    g_autoptr(GChecksum) link = g_checksum_new(G_CHECKSUM_SHA256);
    Record record = { "BPKEYED\0\1" };
    gsize size = FIELD;

    g_checksum_update(link, (const guchar *)LINK, -1);
    g_checksum_get_digest(link, record.bytes + AT_LINK, &size);
    memcpy(record.bytes + AT_CALLER, seeded_bytes(seed, FIELD), FIELD);
    return signed_as(1, record);
}

static void say(Peer *peer, Record record)
{
    peer_write(peer, &record, sizeof(record));
}

static Record hear(Peer *peer)
{
    Record record;

    g_assert_cmpint(recv(peer->fd, &record, sizeof(record), MSG_WAITALL), ==,
                    sizeof(record));
    return record;
}

static void assert_same(Record found, Record expected)
{
    g_assert_cmpmem(&found, sizeof(found), &expected, sizeof(expected));
}

/* Returns the listener's answer, which it has checked. */
static Record challenge(Peer *peer, uint64_t seed)
{
    Record call = call_record(seed), answer;

    say(peer, call);
    answer = hear(peer);
    memcpy(call.bytes + AT_LISTENER, answer.bytes + AT_LISTENER, FIELD);
    assert_same(answer, signed_as(2, call));
    return answer;
}

static void greet(const Node *node, Peer *peer)
{
    peer_greet(peer, CABLE_VERSION, 0, MLINK_FABRIC);
    peer_raise_carrier(peer);
    node_await_links(node);
}

static Peer *join(const Node *node, uint64_t seed)
{
    Peer *peer = peer_call("c0");

    say(peer, signed_as(3, challenge(peer, seed)));
    greet(node, peer);
    return peer;
}

/* It has nothing in it that was made with the key. */
static void assert_turned_away(Peer *peer, uint8_t verdict)
{
    Record refusal = { "BPKEYED\0\1\4" };

    refusal.bytes[AT_VERDICT] = verdict;
    assert_same(hear(peer), refusal);
    peer_await_hang_up(peer);
}

static void test_same_key(void)
{
    Node b = start(1, KEY "\r\n", LINK);
    Node a = start(0, KEY, LINK);

    assert_joined(&a, &b);
    g_assert_cmpuint(count(&a, "refusals") + count(&b, "refusals"), ==, 0);

    vm_kill(a.vm);
    AWAIT_STILL(!node_has_link(&b));
    a = start(0, KEY, LINK);
    assert_joined(&a, &b);
}

typedef struct Mismatch {
    const char *path;
    const char *keys[2];
    const char *link; /* the caller's */
    const char *reasons[2];
} Mismatch;

static const Mismatch mismatches[] = {
    { "/cable/key/refuse/other-key",
      { KEY, OTHER_KEY },
      LINK,
      { "^a caller holds another key$",
        "^the listener at .* holds another key$" } },
    { "/cable/key/refuse/other-link",
      { KEY, KEY },
      "a-c",
      { "is for another link$", "is for another link$" } },
    { "/cable/key/refuse/keyless-caller",
      { KEY, NULL },
      LINK,
      { "^a caller has no key$", "wants a key, and this end has none$" } },
    { "/cable/key/refuse/keyless-listener",
      { NULL, KEY },
      LINK,
      { "wants a key, and this end has none$", "listener at .* has no key$" } },
};

static void test_mismatch(const void *data)
{
    const Mismatch *mismatch = data;
    Node a = start(0, mismatch->keys[0], LINK);
    Node b = start(1, mismatch->keys[1], mismatch->link);

    assert_last_refusal(&a, mismatch->reasons[0]);
    assert_last_refusal(&b, mismatch->reasons[1]);
    assert_matches(vm_get_text(b.vm, "c0", "error"), mismatch->reasons[1]);
    g_assert_cmpuint(count(&a, "connections") + count(&b, "connections"), ==,
                     0);
}

static void test_record_split_at_every_byte(void)
{
    Node a = start(0, KEY, LINK);
    Peer *peer = peer_call("c0");
    Record confirm = signed_as(3, challenge(peer, 1));

    for (size_t i = 0; i < sizeof(confirm); i++) {
        g_assert_cmpuint(count(&a, "refusals"), ==, 0);
        peer_write(peer, confirm.bytes + i, 1);
    }
    greet(&a, peer);
}

static void test_every_byte_is_signed(void)
{
    Node a = start(0, KEY, LINK);

    for (size_t i = 0; i < RECORD_SIZE; i++) {
        Peer *peer = peer_call("c0");
        Record confirm = signed_as(3, challenge(peer, i));

        confirm.bytes[i] ^= 0x80;
        say(peer, confirm);
        shutdown(peer->fd, SHUT_WR);
        peer_await_hang_up(peer);
        g_assert_cmpuint(count(&a, "refusals"), ==, i + 1);
    }
}

/* Whoever has overheard a whole handshake gains nothing by it. */
static void test_replay(void)
{
    Node a = start(0, KEY, LINK);
    Peer *real = peer_call("c0"), *copy;
    Record confirm = signed_as(3, challenge(real, 1)), answer;

    say(real, confirm);
    greet(&a, real);

    copy = peer_call("c0");
    challenge(copy, 1);
    say(copy, confirm);
    assert_turned_away(copy, ADMISSION_REPLAYED);

    copy = peer_call("c0");
    answer = challenge(copy, 1);
    say(copy, answer);
    assert_turned_away(copy, ADMISSION_REPLAYED);

    copy = peer_call("c0");
    say(copy, confirm);
    assert_turned_away(copy, ADMISSION_REPLAYED);

    g_assert_cmpuint(count(&a, "refusals"), ==, 3);
    g_assert_cmpuint(count(&a, "connections"), ==, 1);
    g_assert_true(node_has_link(&a));
}

static Peer *take_call(int listener)
{
    Peer *peer = lab_keep(g_new(Peer, 1));

    peer->fd = qemu_accept(listener, NULL, NULL);
    g_assert_cmpint(peer->fd, >=, 0);
    lab_on_exit((GDestroyNotify)peer_hang_up, peer);
    return peer;
}

/* The listener has to prove the key too, and anew for each call. */
static void test_false_listener(void)
{
    int listener = unix_listen(lab_path("c0"), &error_abort);
    Node b = start(1, KEY, LINK);
    Peer *peer = take_call(listener);
    Record answer = signed_as(2, hear(peer)), forged = answer;

    forged.bytes[RECORD_SIZE - 1]++;
    say(peer, forged);
    assert_turned_away(peer, ADMISSION_WRONG_KEY);

    peer = take_call(listener);
    hear(peer);
    say(peer, answer);
    assert_turned_away(peer, ADMISSION_REPLAYED);

    peer = take_call(listener);
    answer = hear(peer);
    memset(answer.bytes + AT_LISTENER, 7, FIELD);
    say(peer, signed_as(2, answer));
    assert_same(hear(peer), signed_as(3, answer));
    greet(&b, peer);
    g_assert_cmpstr(vm_get_text(b.vm, "c0", "error"), ==, "");
    close(listener);
}

static void test_strangers(void)
{
    static const char request[] = "GET / HTTP/1.1\r\n\r\n";
    Node a = start(0, KEY, LINK);
    Node b = start(1, KEY, LINK);
    Record newer = call_record(1);
    Peer *peer;

    assert_joined(&a, &b);
    peer = peer_call("c0");
    peer_write(peer, request, sizeof(request));
    peer_await_hang_up(peer);
    assert_last_refusal(&a, "is not a part of Backplane$");

    peer = peer_call("c0");
    newer.bytes[AT_VERSION]++;
    say(peer, signed_as(1, newer));
    assert_turned_away(peer, ADMISSION_WRONG_VERSION);

    peer_hang_up(peer_call("c0"));
    AWAIT_STILL(count(&a, "refusals") == 3);
    assert_last_refusal(&a, "hung up without proving the key$");

    g_assert_cmpstr(vm_get_text(a.vm, "c0", "error"), ==, "");
    g_assert_cmpuint(count(&a, "connections"), ==, 1);
    assert_write_crosses(&a, &b, 4096);
}

static void gather_crowd(void)
{
    for (unsigned i = 0; i < CROWD; i++) {
        peer_call("c0");
    }
}

/* They come before the real peer, in the middle of its proof, and after it. */
static void test_silent_crowd(void)
{
    Node a = start(0, KEY, LINK);
    Record answer;
    Peer *real;

    gather_crowd();
    real = peer_call("c0");
    answer = challenge(real, 1);
    gather_crowd();
    AWAIT_STILL(count(&a, "refusals") > 2 * CROWD - ADMISSION_MAX_CALLERS);
    say(real, signed_as(3, answer));
    greet(&a, real);

    gather_crowd();
    AWAIT_STILL(count(&a, "refusals") >= 3 * CROWD - ADMISSION_MAX_CALLERS);
    assert_last_refusal(&a, "did not prove the key in time$");
    g_assert_true(node_has_link(&a));
    g_assert_cmpuint(count(&a, "connections"), ==, 1);
}

/* A call that was overheard is signed, and can be sent any number of times. */
static void test_replaying_crowd(void)
{
    Node a = start(0, KEY, LINK);
    Peer *real = peer_call("c0");
    Record answer = challenge(real, 1);

    for (unsigned i = 0; i < CROWD; i++) {
        challenge(peer_call("c0"), 2);
    }
    say(real, signed_as(3, answer));
    greet(&a, real);
}

static Peer *call_from(uint32_t source, const struct sockaddr_in *to)
{
    struct sockaddr_in from = { AF_INET, 0, { htonl(source) } };
    Peer *peer = lab_keep(g_new(Peer, 1));

    peer->fd = qemu_socket(AF_INET, SOCK_STREAM, 0);
    lab_on_exit((GDestroyNotify)peer_hang_up, peer);
    g_assert_no_errno(bind(peer->fd, (struct sockaddr *)&from, sizeof(from)));
    g_assert_no_errno(
        connect(peer->fd, (const struct sockaddr *)to, sizeof(*to)));
    return peer;
}

/* It has collected many calls, but is at another address than the real peer. */
static void test_hoarding_stranger(void)
{
    struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
    socklen_t size = sizeof(address);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    Record answer;
    Peer *real;
    Node a;

    g_assert_no_errno(bind(fd, (struct sockaddr *)&address, size));
    g_assert_no_errno(getsockname(fd, (struct sockaddr *)&address, &size));
    a = start_at(0, lab_printf("fd:%d", fd), KEY, LINK);
    close(fd);
    real = call_from(INADDR_LOOPBACK, &address);
    answer = challenge(real, 0);
    for (unsigned i = 1; i <= CROWD; i++) {
        challenge(call_from(INADDR_LOOPBACK + 1, &address), i);
    }
    say(real, signed_as(3, answer));
    greet(&a, real);
}

static void test_returning_peer(void)
{
    Node a = start(0, KEY, LINK);
    Peer *dead = join(&a, 1);

    card_write(a.mlink, MLINK_IRQ_STATUS, MLINK_IRQ_LINK);
    join(&a, 2);
    peer_await_hang_up(dead);
    g_assert_true(card_read(a.mlink, MLINK_IRQ_STATUS) & MLINK_IRQ_LINK);
    g_assert_cmpuint(count(&a, "connections"), ==, 2);
}

static void test_return_to_stopped_vm(void)
{
    Node a = start(0, KEY, LINK);
    Peer *dead = join(&a, 1), *peer, *later;

    vm_pause(a.vm);
    peer = peer_call("c0");
    say(peer, signed_as(3, challenge(peer, 2)));
    later = peer_call("c0");
    challenge(later, 3);
    g_assert_true(count(&a, "up"));

    vm_resume(a.vm);
    peer_await_hang_up(dead);
    greet(&a, peer);
}

/* The end of an old call may be held up in the network. */
static void test_late_proof(void)
{
    Node a = start(0, KEY, LINK);
    Peer *old = peer_call("c0");

    challenge(old, 1);
    join(&a, 2);
    g_assert_cmpuint(count(&a, "refusals"), ==, 1);
    peer_await_hang_up(old);
}

static void test_restored(void)
{
    Node a = start(0, KEY, LINK);
    Node b = start(1, KEY, LINK);
    g_autofree char *saved = NULL;
    size_t size;

    assert_joined(&a, &b);
    vm_restore(a.vm);
    AWAIT(count(&b, "connections") == 2);
    assert_joined(&a, &b);
    g_assert_true(g_file_get_contents(lab_path("saved"), &saved, &size, NULL));
    g_assert_null(memmem(saved, size, KEY, strlen(KEY)));
}

static void assert_key_refused(const char *secret, const char *cable,
                               const char *pattern)
{
    assert_refused(
        lab_printf("-object secret,id=k,%s -device cable,%s", secret, cable),
        pattern);
}

static void test_bad_properties(void)
{
    const char *good = lab_printf("file=%s", key_file(KEY, 0400));
    const char *cable =
        lab_printf("key-secret=k,listen=unix:%s", lab_path("c0"));

    assert_key_refused("data=" KEY, cable, "must take the key from a 'file'");
    assert_key_refused(lab_printf("file=%s", key_file(KEY, 0640)), cable,
                       "is open to others");
    assert_key_refused(lab_printf("file=%s", key_file(&KEY "\n"[1], 0600)),
                       cable, "has 31 bytes; a key needs at least 32");
    assert_key_refused(good, "key-secret=j,connect=unix:x",
                       "No secret with id 'j'");
    assert_key_refused(good, "key-secret=k", "needs 'listen' or 'connect'");
    assert_key_refused(good, "key-secret=k,listen=:0",
                       "needs the address to bind");
    assert_key_refused(good, "key-secret=k,listen=tcp::0",
                       "needs the address to bind");
    assert_key_refused(good, "link-name=x,connect=unix:x",
                       "needs 'key-secret'");
    assert_key_refused(good, lab_printf("%s,host-timeout-ms=1999", cable),
                       "must be from 2000 to 3600000, not 1999");
}

static void test_impossible_address(void)
{
    const char *file = key_file("", 0600);
    Node a, b;

    assert_refused("-device cable,connect=127.0.0.1:65536", "port '65536'");
    assert_refused("-device cable,connect=127.0.0.1:0", "port '0'");
    assert_refused("-device cable,connect=127.0.0.1:nonsense",
                   "port 'nonsense'");
    assert_refused("-device cable,listen=127.0.0.1:70000", "port '70000'");
    assert_refused("-device cable,connect=:7400", "needs a host");

    b = start_at(1, lab_printf("unix:%s", file), NULL, NULL);
    AWAIT_STILL(*vm_get_text(b.vm, "c0", "error"));
    assert_matches(vm_get_text(b.vm, "c0", "error"),
                   "^cannot connect to unix:.*: it is not a socket$");

    /* It goes on calling, since someone may put that right. */
    g_assert_no_errno(unlink(file));
    AWAIT_STILL(!*vm_get_text(b.vm, "c0", "error"));
    a = start_at(0, lab_printf("unix:%s", file), NULL, NULL);
    assert_joined(&a, &b);

    b = start_at(1, lab_printf("unix:%s/socket", lab_path("none")), NULL, NULL);
    AWAIT_STILL(*vm_get_text(b.vm, "c0", "error"));
    assert_matches(vm_get_text(b.vm, "c0", "error"), "none: No such file");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/cable/key/same", test_same_key);
    LAB_ADD_CASES(mismatches, test_mismatch);
    lab_add_test("/cable/key/split", test_record_split_at_every_byte);
    lab_add_test("/cable/key/every-byte-is-signed", test_every_byte_is_signed);
    lab_add_test("/cable/key/replay", test_replay);
    lab_add_test("/cable/key/false-listener", test_false_listener);
    lab_add_test("/cable/key/strangers", test_strangers);
    lab_add_test("/cable/key/silent-crowd", test_silent_crowd);
    lab_add_test("/cable/key/replaying-crowd", test_replaying_crowd);
    lab_add_test("/cable/key/hoarding-stranger", test_hoarding_stranger);
    lab_add_test("/cable/key/returning-peer", test_returning_peer);
    lab_add_test("/cable/key/return-to-stopped-vm", test_return_to_stopped_vm);
    lab_add_test("/cable/key/late-proof", test_late_proof);
    lab_add_test("/cable/key/restored", test_restored);
    lab_add_test("/cable/key/bad-properties", test_bad_properties);
    lab_add_test("/cable/impossible-address", test_impossible_address);
    return g_test_run();
}
