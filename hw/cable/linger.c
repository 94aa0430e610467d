/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Waking an idle core takes longer than serving a frame. So after input the
 * main loop stays awake for a moment, as QEMU's I/O threads do, while that pays
 * off. It goes round as usual meanwhile, and holds up nothing.
 */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "qemu/units.h"
#include "hw/backplane/cable/internal.h"
#include "hw/core/cpu.h"

#define LINGER_NS   (40 * SCALE_US)
#define SPINNING_NS (5 * SCALE_US)

/* A peer takes longer to answer so many bytes, or to make the next. */
#define BULK_BYTES     (4 * KiB)
#define BULK_LINGER_NS (200 * SCALE_US)

/* A wait that brings input earns 1. One in vain may have kept a peer waiting.
 */
#define MOST_CREDIT 64
#define PENALTY     16
/* With no credit, it tries again after so many inputs. */
#define RETRY_AFTER 128

static struct {
    QEMUBH *bh;
    int64_t until; /* 0 unless it is lingering */
    unsigned credit;
    unsigned skipped;
} linger;

static bool guest_needs_the_core(void)
{
    CPUState *cpu;

    CPU_FOREACH(cpu)
    {
        if (!qatomic_read(&cpu->halted) ||
            qatomic_read(&cpu->interrupt_request)) {
            return true;
        }
    }
    return false;
}

static void go_round(void *opaque)
{
    if (guest_needs_the_core()) {
        linger.until = 0;
    } else if (get_clock() < linger.until) {
        /* The peer that is to answer may be waiting for this very core. */
        sched_yield();
        qemu_bh_schedule(linger.bh);
    } else {
        linger.credit -= MIN(linger.credit, PENALTY);
        linger.until = 0;
    }
}

/* A CPU that spins on a register may have the core that its peer needs. */
void cable_polled_in_vain(Cable *cable)
{
    if (current_cpu) {
        if (get_clock() - cable->polled_at < SPINNING_NS) {
            sched_yield();
        }
        cable->polled_at = get_clock();
    }
}

void cable_linger(size_t bytes_moved)
{
    int64_t patience = bytes_moved < BULK_BYTES ? LINGER_NS : BULK_LINGER_NS;
    int64_t now = get_clock();

    /* A thread that lost its core has found its input late. */
    if (now < linger.until) {
        linger.credit = MIN(linger.credit + 1, MOST_CREDIT);
    } else if (linger.until) {
        linger.credit -= MIN(linger.credit, PENALTY);
    }
    if (guest_needs_the_core() ||
        (!linger.credit && ++linger.skipped % RETRY_AFTER)) {
        if (linger.until) {
            qemu_bh_cancel(linger.bh);
            linger.until = 0;
        }
        return;
    }
    if (!linger.bh) {
        linger.bh = qemu_bh_new(go_round, NULL);
    }
    linger.until = MAX(linger.until, now + patience);
    qemu_bh_schedule(linger.bh);
}
