/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A driver's lengths at the ends of their ranges, where no other test goes. */
#include "qemu/osdep.h"
#include "lib/asi-card.h"
#undef assert_counted /* each card has its own */
#include "lib/endpoint.h"
#include "lib/pair.h"

static void test_ht_remote_sizes(void)
{
    Pair pair = pair_start(.no_mlink = true);
    Ht *ht = pair.a.ht[0];
    uint32_t first_word = ht_remote_read(ht, 0, 4);

    g_assert_cmphex(first_word & UINT8_MAX, ==, HT_CAP_ID);
    for (unsigned size = 0; size <= BP_MAX(HT_REMOTE_SIZE); size++) {
        if (size == 1 || size == 2 || size == 4) {
            g_assert_cmphex(ht_remote_read(ht, 0, size), ==,
                            extract32(first_word, 0, 8 * size));
        } else {
            g_assert_cmpint(ht_remote_try(ht, HT_ACCESS(0, size), 0), ==,
                            HT_REMOTE_INVALID);
            vm_expect_error(pair.a.vm, "REMOTE_ACCESS: the size must be");
        }
    }
    ht_remote_read(ht, ht->at.size - 1, 1);
    g_assert_cmpint(ht_remote_try(ht, HT_ACCESS(ht->at.size, 1), 0), ==,
                    HT_REMOTE_INVALID);
}

static void test_endpoint_longest_transfer(void)
{
    const uint64_t area = 64 * MiB, end = area + SREP_MAX_TRANSFER;
    Ep *a, *b;

    ep_start_pair(&a, &b, "");
    ep_write(b, WINDOW(0, BASE), area);
    ep_write(b, WINDOW(0, SIZE), 2 * SREP_MAX_TRANSFER);
    vm_fill(a->vm, end - 4 * KiB, 8 * KiB, 1);
    for (unsigned more = 0; more < 2; more++) {
        ep_post(a, 0,
                OP(WRITE_R, .address = area, .remote = EP_REMOTE,
                   .length = SREP_MAX_TRANSFER + more));
        g_assert_cmpuint(ep_await(a, 0).status, ==,
                         more ? SREP_BAD_DESCRIPTOR : SREP_DONE);
    }
    vm_expect_error(a->vm, "1 byte to 16 MiB");
    vm_assert_filled(b->vm, end - 4 * KiB, 4 * KiB, 1);
    vm_assert_zero(b->vm, end, 4 * KiB);
}

/* A ring of one descriptor, of the most, and of the sizes next to those. */
static void test_ring_sizes(void)
{
    Ep *e = ep_start_with_peer("");
    AsiCard *asi = asi_card_start(1, true, "asi", "");
    const struct {
        Card *card;
        unsigned size, tail, most;
    } rings[] = {
        { e->card, INBOX(0, SIZE), INBOX(0, TAIL), SREP_MAX_RING },
        { asi->card, ASI_RECEIVE_RING(0) + ASI_RING_SIZE,
          ASI_RECEIVE_RING(0) + ASI_RING_TAIL, ASI_MAX_RING },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rings); i++) {
        Card *card = rings[i].card;

        card_write(card, rings[i].size, 0);
        card_write(card, rings[i].tail, 1);
        vm_expect_error(card->vm, "TAIL: the ring is stopped");
        for (unsigned size = 1; size <= rings[i].most; size *= rings[i].most) {
            card_write(card, rings[i].size, size);
            card_write(card, rings[i].tail, size);
            card_write(card, rings[i].tail, size + 1);
            vm_expect_error(card->vm, "TAIL: .* more descriptors in use");
            g_assert_cmpuint(card_read(card, rings[i].tail), ==, size);
        }
        card_write(card, rings[i].size, 2 * rings[i].most);
        vm_expect_error(card->vm, "SIZE: .* up to 4096");
        g_assert_cmpuint(card_read(card, rings[i].size), ==, rings[i].most);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/length/ht-remote", test_ht_remote_sizes);
    lab_add_test("/length/longest-transfer", test_endpoint_longest_transfer);
    lab_add_test("/length/ring-sizes", test_ring_sizes);
    return g_test_run();
}
