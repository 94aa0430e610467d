/* SPDX-License-Identifier: GPL-2.0-or-later */
/* asi-endpoint: frames from fragments, and their Internet checksums. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "lib/asi-card.h"

#define LIST      ASI_OUT_AREA
#define FRAGMENTS (ASI_OUT_AREA + 4 * KiB)
#define NOT_RAM   (1 * TiB)

static void put_fragment(AsiCard *card, unsigned n, uint64_t address,
                         uint64_t length)
{
    AsiFragment fragment = { cpu_to_le64(address), cpu_to_le64(length) };

    qtest_bufwrite(card->vm->qts, LIST + n * sizeof(fragment), &fragment,
                   sizeof(fragment));
}

static AsiSendDescriptor gathered(uint32_t length, uint32_t offset)
{
    return (AsiSendDescriptor){
        .address = LIST,
        .length = length,
        .control = ASI_SEND_GATHERED | BP_PUT(ASI_SEND_TARGET, ASI_NODE_B),
        .offset = offset,
    };
}

/* The pieces lie in memory backwards, at odd addresses. */
static void scatter(AsiCard *card, const uint8_t *frame, size_t size,
                    unsigned pieces)
{
    for (unsigned n = 0; n < pieces; n++) {
        size_t from = size * n / pieces, to = size * (n + 1) / pieces;
        uint64_t address = FRAGMENTS + 2 * (size - to) + 1;

        qtest_bufwrite(card->vm->qts, address, frame + from, to - from);
        put_fragment(card, n, address, to - from);
    }
}

static AsiPair start(void)
{
    AsiPair pair = asi_pair_start("", "");

    asi_card_give(pair.b, ASI_QUEUE_ETHERNET, 8);
    return pair;
}

static void test_fragments(void)
{
    static const unsigned shapes[][2] = {
        { 1, 1 }, { 61, 2 }, { 9001, 7 }, { ASI_MAX_MESSAGE, ASI_MAX_FRAGMENTS }
    };
    AsiPair p = start();

    for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
        unsigned size = shapes[i][0];

        scatter(p.a, seeded_bytes(i, size), size, shapes[i][1]);
        asi_card_send(p.a, 0, gathered(size, 0));
        asi_card_expect(p.b, ASI_QUEUE_ETHERNET, size, i);
    }
}

/* The bytes follow an Ethernet header, and the checksum's field follows them.
 */
static void check_sum(AsiPair p, const uint8_t *bytes, size_t size,
                      uint16_t held, uint16_t expected)
{
    size_t at = ASI_SUM_START + size, length = at + sizeof(held);
    uint8_t *frame = lab_keep(g_memdup2(seeded_bytes(1, length), length));
    AsiDelivery arrival;

    memcpy(frame + ASI_SUM_START, bytes, size);
    stw_be_p(frame + at, held);
    scatter(p.a, frame, length, 5);
    asi_card_send(p.a, 0,
                  gathered(length, BP_PUT(ASI_CHECKSUM_START, ASI_SUM_START) |
                                       BP_PUT(ASI_CHECKSUM_AT, at)));
    arrival = asi_card_take(p.b, ASI_QUEUE_ETHERNET);
    g_assert_cmphex(bswap16(qtest_readw(p.b->vm->qts, arrival.address + at)),
                    ==, expected);
    g_assert_cmphex(BP_GET(ASI_SOURCE_SUM, arrival.source), ==, 0xffff - held);
}

static void test_checksum(void)
{
    /* RFC 1071, section 3: these add up to DDF2h. */
    static const uint8_t example[] = { 0x00, 0x01, 0xf2, 0x03,
                                       0xf4, 0xf5, 0xf6, 0xf7 };
    static const uint8_t all_ones[] = { 0xf0, 0x0f, 0x0f, 0xf0 };
    AsiPair p = start();

    check_sum(p, example, sizeof(example), 0, 0x220d);
    check_sum(p, example, sizeof(example), 0x1000, 0x120d);
    check_sum(p, all_ones, sizeof(all_ones), 0, 0xffff);
}

static void test_sum_of_odd_frame(void)
{
    const size_t size = 30001;
    const uint8_t *frame = seeded_bytes(3, size);
    AsiPair p = start();
    uint32_t sum = 0;

    for (size_t i = ASI_SUM_START; i < size; i++) {
        sum += frame[i] << (i % 2 ? 0 : 8);
        sum = (sum & 0xffff) + (sum >> 16);
    }
    vm_fill(p.a->vm, ASI_OUT_AREA, size, 3);
    asi_card_send(p.a, 0, asi_frame_to(ASI_NODE_B, size, 0));
    g_assert_cmphex(asi_card_expect(p.b, ASI_QUEUE_ETHERNET, size, 3).source,
                    ==, BP_PUT(ASI_SOURCE_SUM, sum));
}

static void expect_refusal(AsiPair p, AsiSendDescriptor d,
                           enum AsiStatus status, const char *reason)
{
    assert_status(asi_card_try(p.a, 0, d), status);
    vm_expect_error(p.a->vm, reason);
}

static void test_mistakes(void)
{
    AsiPair p = start();

    scatter(p.a, seeded_bytes(1, 650), 650, ASI_MAX_FRAGMENTS + 1);
    expect_refusal(p, gathered(650, 0), ASI_BAD_DESCRIPTOR, "at most 64");
    expect_refusal(p, gathered(15, 0), ASI_BAD_DESCRIPTOR, "exceed its length");
    expect_refusal(p, gathered(0, 0), ASI_BAD_DESCRIPTOR, "1 to 65536");
    expect_refusal(p, gathered(ASI_MAX_MESSAGE + 1, 0), ASI_BAD_DESCRIPTOR,
                   "1 to 65536");
    expect_refusal(p, gathered(20, BP_PUT(ASI_CHECKSUM_AT, 19)),
                   ASI_BAD_DESCRIPTOR, "within what it covers");
    expect_refusal(p, gathered(20, BP_PUT(ASI_CHECKSUM_AT, 4) | 6),
                   ASI_BAD_DESCRIPTOR, "within what it covers");
    put_fragment(p.a, 1, FRAGMENTS, UINT64_MAX);
    expect_refusal(p, gathered(20, 0), ASI_BAD_DESCRIPTOR, "exceed its length");
    put_fragment(p.a, 1, NOT_RAM, 10);
    expect_refusal(p, gathered(20, 0), ASI_DMA_FAILED, "0x10000000000");

    scatter(p.a, seeded_bytes(2, 100), 100, 3);
    asi_card_send(p.a, 0, gathered(100, 0));
    asi_card_expect(p.b, ASI_QUEUE_ETHERNET, 100, 2);
}

/* The far end is stopped, so the card runs out of credit within a frame. */
static void test_restore(void)
{
    AsiPair p = start();
    uint32_t last;

    scatter(p.a, seeded_bytes(4, ASI_MAX_MESSAGE), ASI_MAX_MESSAGE, 9);
    vm_pause(p.b->vm);
    last = asi_card_post_many(p.a, 0, gathered(ASI_MAX_MESSAGE, 0), 8);
    assert_status(asi_card_status(p.a, 0, last), ASI_PENDING);
    vm_restore(p.a->vm);
    vm_resume(p.b->vm);
    asi_card_await(p.a, 0, last);

    AWAIT_STILL(asi_card_is_up(p.a) && asi_card_is_up(p.b));
    asi_card_give(p.b, ASI_QUEUE_ETHERNET, 1);
    asi_card_send(p.a, 0, gathered(ASI_MAX_MESSAGE, 0));
    do {
        asi_card_expect(p.b, ASI_QUEUE_ETHERNET, ASI_MAX_MESSAGE, 4);
    } while (asi_card_arrivals(p.b, ASI_QUEUE_ETHERNET));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/asi/gather/fragments", test_fragments);
    lab_add_test("/asi/gather/checksum", test_checksum);
    lab_add_test("/asi/gather/sum-of-arrival", test_sum_of_odd_frame);
    lab_add_test("/asi/gather/mistakes", test_mistakes);
    lab_add_test("/asi/gather/restore", test_restore);
    return g_test_run();
}
