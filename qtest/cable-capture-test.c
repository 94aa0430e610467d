/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a cable writes to its capture, and that no reader can hold it up. */
#include "qemu/osdep.h"
#include "backplane/capture.h"
#include "backplane/mlink-wire.h"
#include "lib/pair.h"

typedef struct Contents {
    GArray *records;
    CaptureTotals totals;
    uint64_t told_drops;
} Contents;

static Contents parse(const uint8_t *bytes, size_t size)
{
    Contents c = { g_array_new(false, false, sizeof(CaptureRecord)) };
    CaptureRecord record;
    size_t block;

    lab_on_exit((GDestroyNotify)g_array_unref, c.records);
    for (; size; bytes += block, size -= block) {
        block = capture_block_size(bytes, size);
        g_assert_true(block && block <= size);
        if (capture_get_record(bytes, block, &record)) {
            g_array_append_val(c.records, record);
            c.told_drops += record.dropped;
        } else if (block == size) {
            g_assert_true(capture_get_totals(bytes, block, &c.totals));
        }
    }
    g_assert_cmpuint(c.totals.captured, ==, c.records->len);
    return c;
}

static Contents parse_file(const char *path)
{
    char *bytes;
    size_t size;

    g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    return parse(lab_keep(bytes), size);
}

static const WirePacket *packet_at(const Contents *c, unsigned index)
{
    g_assert_cmpuint(index, <, c->records->len);
    return &g_array_index(c->records, CaptureRecord, index).packet;
}

static void capture(Vm *vm, const char *path)
{
    vm_set(vm, "c0", "capture", lab_printf("\"%s\"", path));
}

static void test_file(void)
{
    const char *path = lab_path("file");
    Pair pair =
        pair_start(.no_ht = true, .cable = { lab_printf("capture=%s", path) });
    Contents c;

    vm_fill(pair.a.vm, MLINK_OUT_AREA, 256, 1);
    mlink_do(pair.a.mlink, MLINK_OP_WRITE, 1, 256);
    vm_set(pair.a.vm, "c0", "aim", "\"drop\"");
    mlink_do(pair.a.mlink, MLINK_OP_WRITE, 1, 256);
    assert_matches(vm_try_set(pair.a.vm, "c0", "capture", "\"other\""),
                   "a capture to '.*/file' is already running");
    capture(pair.a.vm, "");
    mlink_do(pair.a.mlink, MLINK_OP_NOOP, 1, 0);

    c = parse_file(path);
    g_assert_cmpuint(c.records->len, ==, 4);
    g_assert_cmpuint(packet_at(&c, 0)->format, ==, WIRE_CARRIER);
    for (unsigned i = 1; i < 4; i++) {
        const WirePacket *write = packet_at(&c, i);

        g_assert_cmphex(write->flags, ==,
                        CABLE_FLAG_CHECKED | (i == 2 ? CABLE_FLAG_LOST : 0));
        g_assert_cmpmem(write->data + sizeof(MlinkMessage),
                        write->length - sizeof(MlinkMessage) -
                            MLINK_CHECKSUM_SIZE,
                        seeded_bytes(1, 256), 256);
    }
    g_assert_cmpuint(vm_get(pair.a.vm, "c0", "captured-packets"), ==, 4);
    assert_matches(vm_try_set(pair.a.vm, "c0", "capture", "\"/no/such/file\""),
                   "/no/such/file");
    assert_refused("-device cable,capture=/no/such/file", "/no/such/file");
}

static int capture_to_fifo(Vm *vm)
{
    const char *path = lab_path("fifo");
    int fifo;

    g_assert_no_errno(mkfifo(path, 0600));
    fifo = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    capture(vm, path);
    return fifo;
}

/* Returns whether the FIFO has ended. */
static bool read_some(int fifo, GByteArray *bytes)
{
    uint8_t data[65536];
    ssize_t size = read(fifo, data, sizeof(data));

    g_byte_array_append(bytes, data, MAX(size, 0));
    return !size;
}

static void test_slow_reader(void)
{
    const unsigned writes = 16, frames_each = 6;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    Pair pair = pair_start(.no_ht = true);
    int fifo = capture_to_fifo(pair.a.vm);
    uint64_t drops;
    Contents c;

    for (unsigned i = 0; i < writes; i++) {
        mlink_do(pair.a.mlink, MLINK_OP_WRITE, 1,
                 frames_each * MLINK_FRAME_DATA);
    }
    drops = vm_get(pair.a.vm, "c0", "capture-drops");
    g_assert_cmpuint(drops, >, 0);

    AWAIT_STILL(read_some(fifo, bytes) || bytes->len > MiB);
    mlink_do(pair.a.mlink, MLINK_OP_NOOP, 1, 0);
    capture(pair.a.vm, "");
    AWAIT_STILL(read_some(fifo, bytes));
    close(fifo);

    c = parse(bytes->data, bytes->len);
    g_assert_cmpuint(c.totals.dropped, ==, drops);
    g_assert_cmpuint(c.told_drops, ==, drops);
    g_assert_cmpuint(c.records->len + drops, ==, writes * frames_each + 1);
}

static void test_reader_leaves(void)
{
    Pair pair = pair_start();

    close(capture_to_fifo(pair.a.vm));
    assert_write_crosses(&pair.a, &pair.b, 4096);
    g_assert_cmpstr(vm_get_text(pair.a.vm, "c0", "capture"), ==, "");

    capture(pair.a.vm, "/dev/full");
    g_assert_cmpstr(vm_get_text(pair.a.vm, "c0", "capture"), ==, "");
    assert_write_crosses(&pair.a, &pair.b, 4096);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/cable/capture/file", test_file);
    lab_add_test("/cable/capture/slow-reader", test_slow_reader);
    lab_add_test("/cable/capture/reader-leaves", test_reader_leaves);
    return g_test_run();
}
