/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the tests of both RapidIO cards share, with the test as the far end. */
#ifndef QTEST_BACKPLANE_RAPIDIO_CARD_H
#define QTEST_BACKPLANE_RAPIDIO_CARD_H

#include "card.h"
#include "rapidio-peer.h"

/*
 * A VM with rio0 on c0, which has the properties CABLE. PROPERTIES is empty or
 * starts with a comma; more arguments may follow it.
 */
Card *rio_card_start(const char *type, unsigned slot, const char *cable,
                     const char *properties);
/* Maps the registers, sets the id and allows requests. */
void rio_card_probe(Card *card, uint32_t id);
void rio_card_await_link(Card *card);
/* These must be all the logical errors since the last call. */
void rio_card_expect_logical(Card *card, uint32_t errors);

/* The cable of one that listens at lab_path("c"), and of one that calls it. */
#define RIO_LISTENING lab_printf("listen=unix:%s", lab_path("c"))
#define RIO_CALLING   lab_printf("connect=unix:%s", lab_path("c"))

/* These return the far end of one that listens, with the link up. */
RioPeer *rio_card_join(Card *card, uint32_t far_id);
/* Saves the VM, and restores it in a new process. */
RioPeer *rio_card_restore(Card *card, RioPeer *before);

/* No timer outlives an unplugged card, and a new one can have its cable. */
void assert_rio_card_is_replaceable(const char *type, int64_t timeout_ns);

#endif
