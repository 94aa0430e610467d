/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cable's transports and protocol, with mlink as its client. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/bswap.h"
#include "qemu/sockets.h"
#include "backplane/mlink-wire.h"
#include "lib/pair.h"
#include "lib/peer.h"

static const PairOptions bare = { .no_ht = true };

static void test_listener_first(void)
{
    Node a = node_start(0, &bare);
    Node b;

    g_assert_false(node_has_link(&a));
    b = node_start(1, &bare);
    assert_joined(&a, &b);
}

static void test_caller_first(void)
{
    Node b = node_start(1, &bare);
    Node a;

    g_assert_false(node_has_link(&b));
    a = node_start(0, &bare);
    assert_joined(&a, &b);
}

static Node start_with_cable(unsigned number, const char *cable)
{
    Node node = {};

    node.vm = vm_start("-device cable,id=c0,%s "
                       "-device mlink,link0=c0,node=%u,addr=%u",
                       cable, number, SLOT_MLINK);
    node.mlink = card_open(node.vm, SLOT_MLINK);
    return node;
}

/* In the kernel's table, timer 2 of an established connection is keep-alive. */
static bool is_kept_alive(const char *local_port, const char *remote_port)
{
    g_autofree char *table = NULL;
    g_autofree char *row =
        g_strdup_printf(":%s \\w+:%s 01 \\S+ 02:", local_port, remote_port);

    g_assert_true(g_file_get_contents("/proc/net/tcp", &table, NULL, NULL));
    return g_regex_match_simple(row, table, 0, 0);
}

/* The test binds the port and hands it down, so no other can take it first. */
static void test_tcp(void)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    socklen_t size = sizeof(address);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    const char *port;
    Node a, b;

    g_assert_no_errno(bind(fd, (struct sockaddr *)&address, size));
    g_assert_no_errno(getsockname(fd, (struct sockaddr *)&address, &size));
    a = start_with_cable(0, lab_printf("listen=fd:%d", fd));
    close(fd);
    b = start_with_cable(
        1, lab_printf("connect=127.0.0.1:%u", ntohs(address.sin_port)));
    assert_joined(&a, &b);

    port = lab_printf("%04X", ntohs(address.sin_port));
    AWAIT_STILL(is_kept_alive(port, "\\w+") && is_kept_alive("\\w+", port));
}

static void test_in_process(void)
{
    Vm *vm = vm_start("-device cable,id=c0 -device cable,id=c1,peer=c0 "
                      "-device mlink,link0=c0,node=0,addr=1 "
                      "-device mlink,link0=c1,node=1,addr=2");
    Node a = { .vm = vm, .mlink = card_open(vm, 1) };
    Node b = { .vm = vm, .mlink = card_open(vm, 2) };

    assert_joined(&a, &b);
    vm_set(vm, "c1", "cut", "true");
    AWAIT_STILL(!node_has_link(&a) && !node_has_link(&b));
    vm_set(vm, "c1", "cut", "false");
    assert_joined(&a, &b);
}

static void test_peer_dies_and_returns(const void *data)
{
    unsigned victim = GPOINTER_TO_UINT(data);
    Pair pair = pair_start(.no_ht = true);
    Node *survivor = victim ? &pair.a : &pair.b;
    Node reborn;

    card_write(survivor->mlink, MLINK_IRQ_STATUS, MLINK_IRQ_LINK);
    vm_kill(victim ? pair.b.vm : pair.a.vm);
    AWAIT_STILL(!node_has_link(survivor));
    g_assert_true(card_read(survivor->mlink, MLINK_IRQ_STATUS) &
                  MLINK_IRQ_LINK);

    reborn = node_start(victim, &bare);
    assert_joined(survivor, &reborn);
    g_assert_cmpuint(vm_get(survivor->vm, "c0", "connections"), ==, 2);
}

static void test_reboot_keeps_the_socket(void)
{
    Pair pair = pair_start(.no_ht = true);

    vm_reboot(pair.a.vm);
    node_enable(&pair.a);
    assert_joined(&pair.a, &pair.b);
    g_assert_cmpuint(vm_get(pair.b.vm, "c0", "connections"), ==, 1);
}

static void test_stopped_vm_is_silent(void)
{
    Pair pair = pair_start(.no_ht = true);

    vm_fill(pair.a.vm, MLINK_OUT_AREA, MLINK_MAX_BYTES, 1);
    vm_pause(pair.b.vm);
    mlink_launch(pair.a.mlink, MLINK_OP_WRITE, 1, MLINK_MAX_BYTES);
    vm_assert_zero(pair.b.vm, MLINK_WINDOW_AREA, MLINK_MAX_BYTES);
    g_assert_false(mlink_state(pair.a.mlink, MLINK_STATE_WAIT));
    g_assert_true(node_has_link(&pair.a));

    vm_resume(pair.b.vm);
    g_assert_cmpint(mlink_finish(pair.a.mlink), ==, MLINK_PROBLEM_NONE);
    vm_assert_filled(pair.b.vm, MLINK_WINDOW_AREA, MLINK_MAX_BYTES, 1);
}

static void test_counters(void)
{
    const uint64_t message = sizeof(MlinkMessage) + 800 + MLINK_CHECKSUM_SIZE;
    const uint64_t reply = sizeof(MlinkReply) + MLINK_CHECKSUM_SIZE;
    Pair pair = pair_start(.no_ht = true);

    assert_write_crosses(&pair.a, &pair.b, 800);
    g_assert_cmpuint(vm_get(pair.a.vm, "c0", "tx-frames"), ==, 1);
    g_assert_cmpuint(vm_get(pair.a.vm, "c0", "tx-bytes"), ==, message);
    g_assert_cmpuint(vm_get(pair.b.vm, "c0", "rx-frames"), ==, 1);
    g_assert_cmpuint(vm_get(pair.b.vm, "c0", "rx-bytes"), ==, message);
    g_assert_cmpuint(vm_get(pair.a.vm, "c0", "rx-bytes"), ==, reply);
}

static void test_wire_format(void)
{
    static const uint8_t expected[32] = "BPCABLE\0\1\0\0\0\0\0\0\0mlink";
    Node a = node_start(0, &bare);
    Peer *peer = peer_call("c0");
    CableGreeting greeting;
    PeerFrame frame;

    /* A feature from the future is no obstacle. */
    peer_greet(peer, CABLE_VERSION, BP_BIT(31), MLINK_FABRIC);
    greeting = peer_raise_carrier(peer);
    g_assert_cmpmem(&greeting, sizeof(greeting), expected, sizeof(expected));

    node_await_links(&a);
    mlink_bring_up(a.mlink);
    qtest_clock_set(a.vm->qts, 123456789);
    mlink_launch(a.mlink, MLINK_OP_NOOP, 1, 0);
    frame = peer_receive(peer);
    g_assert_cmpuint(frame.header.kind, ==, CABLE_FRAME_DATA);
    g_assert_cmpuint(frame.header.time, ==, 123456789);
    g_assert_cmpuint(frame.header.flags, ==, 0);
}

static void test_checksums_on_request(const void *by_peer)
{
    Node a = node_start(0, &bare);
    Peer *peer = peer_call("c0");

    peer_greet(peer, CABLE_VERSION, by_peer ? CABLE_FEATURE_CHECKSUMS : 0,
               MLINK_FABRIC);
    peer_raise_carrier(peer);
    vm_set(a.vm, "c0", "checksums", by_peer ? "false" : "true");
    node_await_links(&a);
    mlink_bring_up(a.mlink);
    mlink_launch(a.mlink, MLINK_OP_NOOP, 1, 0);
    g_assert_cmpuint(peer_receive(peer).header.flags, ==, CABLE_FLAG_CHECKED);
}

static void assert_dropped(const Node *node, Peer *peer, const char *reason)
{
    peer_await_hang_up(peer);
    assert_matches(vm_get_text(node->vm, "c0", "error"), reason);
    g_assert_cmpuint(vm_get(node->vm, "c0", "refusals"), ==, 1);
    g_assert_false(node_has_link(node));

    peer_join(node->vm, MLINK_FABRIC);
    g_assert_true(node_has_link(node));
    g_assert_cmpstr(vm_get_text(node->vm, "c0", "error"), ==, "");
}

static void test_wrong_version(void)
{
    Node a = node_start(0, &bare);
    Peer *peer = peer_call("c0");

    peer_greet(peer, 99, 0, MLINK_FABRIC);
    assert_dropped(&a, peer, "peer speaks version 99, this end version 1$");
}

static void test_wrong_fabric(void)
{
    Node a = node_start(0, &(PairOptions){ .no_mlink = true });
    Node b = node_start(1, &bare);

    AWAIT_STILL(vm_get(a.vm, "c0", "refusals") &&
                vm_get(b.vm, "c0", "refusals"));
    assert_matches(vm_get_text(a.vm, "c0", "error"),
                   "peer's fabric is 'mlink', this end's is 'ht'");
    assert_matches(vm_get_text(b.vm, "c0", "error"),
                   "peer's fabric is 'ht', this end's is 'mlink'");
    g_assert_false(node_has_link(&b));
}

static void test_stranger(void)
{
    static const char request[] = "GET / HTTP/1.1\r\nHost: example\r\n\r\n";
    Node a = node_start(0, &bare);
    Peer *peer = peer_call("c0");

    peer_write(peer, request, sizeof(request));
    assert_dropped(&a, peer, "not a Backplane cable");
}

typedef struct BadFrame {
    const char *path;
    CableHeader header;
    const char *reason;
} BadFrame;

static const BadFrame bad_frames[] = {
    { "/cable/bad-frame/too-long",
      { .length = CABLE_MAX_PAYLOAD + 1, .content = 1 },
      "frame of 73729 bytes" },
    { "/cable/bad-frame/too-much-content",
      { .content = CABLE_MAX_CONTENT + 1 },
      "65793 of content" },
    { "/cable/bad-frame/unknown-kind", { .kind = 9 }, "unknown kind 9" },
    { "/cable/bad-frame/empty-carrier",
      { .kind = CABLE_FRAME_CARRIER },
      "carrier frame of 0 bytes" },
};

static void test_bad_frame(const void *data)
{
    const BadFrame *bad = data;
    Node a = node_start(0, &bare);
    Peer *peer = peer_join(a.vm, MLINK_FABRIC);

    peer_send(peer, bad->header, NULL);
    assert_dropped(&a, peer, bad->reason);
}

static void test_longest_frame(void)
{
    Node a = node_start(0, &bare);
    Peer *peer = peer_join(a.vm, MLINK_FABRIC);

    peer_send(peer,
              (CableHeader){ .length = CABLE_MAX_PAYLOAD,
                             .content = CABLE_MAX_CONTENT },
              seeded_bytes(1, CABLE_MAX_PAYLOAD));
    peer_await_taken(a.vm, 1);
    g_assert_cmpuint(vm_get(a.vm, "c0", "rx-bytes"), ==, CABLE_MAX_PAYLOAD);
}

static GByteArray *noop_frame(void)
{
    uint8_t payload[sizeof(MlinkMessage) + MLINK_CHECKSUM_SIZE] = {};

    return peer_encode(
        (CableHeader){ .type = MLINK_FRAME_FIRST | MLINK_FRAME_LAST,
                       .tag = 42,
                       .length = sizeof(payload) },
        payload);
}

static void assert_noop_answered(Peer *peer)
{
    PeerFrame reply = peer_receive(peer);

    g_assert_cmpuint(reply.header.tag, ==, 42);
    g_assert_cmpuint(reply.data[0], ==, MLINK_PROBLEM_NONE);
}

static void test_frame_split_at_every_byte(void)
{
    Node a = node_start(0, &bare);
    Peer *peer = peer_join(a.vm, MLINK_FABRIC);
    GByteArray *frame = noop_frame();

    mlink_bring_up(a.mlink);
    for (unsigned i = 0; i < frame->len; i++) {
        g_assert_cmpuint(vm_get(a.vm, "c0", "rx-frames"), ==, 0);
        peer_write(peer, frame->data + i, 1);
    }
    assert_noop_answered(peer);
}

static void test_peer_dies_in_mid_frame(void)
{
    Node a = node_start(0, &bare);
    Peer *peer = peer_join(a.vm, MLINK_FABRIC);
    GByteArray *frame = noop_frame();

    mlink_bring_up(a.mlink);
    peer_write(peer, frame->data, frame->len - 1);
    peer_hang_up(peer);
    AWAIT_STILL(!node_has_link(&a));

    peer = peer_join(a.vm, MLINK_FABRIC);
    peer_write(peer, frame->data, frame->len);
    assert_noop_answered(peer);
    g_assert_cmpuint(vm_get(a.vm, "c0", "rx-frames"), ==, 1);
}

static void test_peer_stops_reading(void)
{
    Node a = node_start(0, &bare);
    Peer *peer = peer_join(a.vm, MLINK_FABRIC);

    mlink_bring_up(a.mlink);
    for (unsigned i = 0; i < 100; i++) {
        mlink_launch(a.mlink, MLINK_OP_WRITE, 1, MLINK_MAX_BYTES);
        card_write(a.mlink, OUT_BOTH(OPERATION), MLINK_OPERATION_ABORT);
    }
    g_assert_cmpuint(vm_get(a.vm, "c0", "queued-bytes"), >, 0);
    g_assert_cmpuint(vm_get(a.vm, "c0", "queued-bytes"), <,
                     256 * KiB + CABLE_MAX_PAYLOAD);

    mlink_launch(a.mlink, MLINK_OP_NOOP, 1, 0);
    while (peer_receive(peer).header.type !=
           (MLINK_FRAME_FIRST | MLINK_FRAME_LAST)) {
        continue;
    }
    g_assert_cmpuint(vm_get(a.vm, "c0", "queued-bytes"), ==, 0);
}

static void test_second_caller_waits(void)
{
    Pair pair = pair_start(.no_ht = true);
    Peer *second = peer_call("c0");

    peer_greet(second, CABLE_VERSION, 0, MLINK_FABRIC);
    assert_write_crosses(&pair.a, &pair.b, 4096);
    g_assert_cmpuint(vm_get(pair.a.vm, "c0", "connections"), ==, 1);

    vm_kill(pair.b.vm);
    peer_raise_carrier(second);
    g_assert_cmpuint(vm_get(pair.a.vm, "c0", "connections"), ==, 2);
}

/* The deadline is in host time, so one wait serves both cases. */
static void test_greeting_deadline(void)
{
    Node stopped = node_start(0, &bare);
    Peer *polite;

    vm_pause(stopped.vm);
    polite = peer_call("c0");
    peer_greet(polite, CABLE_VERSION, 0, MLINK_FABRIC);

    start_with_cable(1, lab_printf("listen=unix:%s", lab_path("other")));
    peer_await_hang_up(peer_call("other"));

    vm_resume(stopped.vm);
    peer_raise_carrier(polite);
    node_await_links(&stopped);
}

static void test_bad_properties(void)
{
    assert_refused("-device cable,listen=unix:a,connect=unix:b",
                   "only one of 'listen', 'connect' and 'peer'");
    assert_refused("-device cable,id=a -device cable,peer=a "
                   "-device cable,peer=a",
                   "cable 'a' has no free end");
    assert_refused("-device cable,listen=unix:/no/such/folder/socket",
                   "/no/such/folder/socket");
    assert_refused(lab_printf("-device cable,connect=unix:/%0200d", 0),
                   "socket path '/0+' is too long");
    assert_refused("-device cable,connect=nonsense", "nonsense");
    assert_refused("-device cable,id=c -device mlink,link0=c "
                   "-device mlink,link0=c",
                   "'c' is already in use");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/cable/unix/listener-first", test_listener_first);
    lab_add_test("/cable/unix/caller-first", test_caller_first);
    lab_add_test("/cable/tcp", test_tcp);
    lab_add_test("/cable/in-process", test_in_process);
    lab_add_case("/cable/dies-and-returns/listener", GUINT_TO_POINTER(0),
                 test_peer_dies_and_returns);
    lab_add_case("/cable/dies-and-returns/caller", GUINT_TO_POINTER(1),
                 test_peer_dies_and_returns);
    lab_add_test("/cable/reboot-keeps-socket", test_reboot_keeps_the_socket);
    lab_add_test("/cable/stopped-vm-is-silent", test_stopped_vm_is_silent);
    lab_add_test("/cable/counters", test_counters);
    lab_add_test("/cable/wire-format", test_wire_format);
    lab_add_case("/cable/checksums/by-property", NULL,
                 test_checksums_on_request);
    lab_add_case("/cable/checksums/by-peer", "", test_checksums_on_request);
    lab_add_test("/cable/refuse/version", test_wrong_version);
    lab_add_test("/cable/refuse/fabric", test_wrong_fabric);
    lab_add_test("/cable/refuse/stranger", test_stranger);
    LAB_ADD_CASES(bad_frames, test_bad_frame);
    lab_add_test("/cable/frame/longest", test_longest_frame);
    lab_add_test("/cable/frame/split", test_frame_split_at_every_byte);
    lab_add_test("/cable/peer/dies-in-mid-frame", test_peer_dies_in_mid_frame);
    lab_add_test("/cable/peer/stops-reading", test_peer_stops_reading);
    lab_add_test("/cable/peer/second-caller", test_second_caller_waits);
    lab_add_test("/cable/peer/greeting-deadline", test_greeting_deadline);
    lab_add_test("/cable/bad-properties", test_bad_properties);
    return g_test_run();
}
