/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the line does to frames on their way out: faults and pacing. */
#include "qemu/osdep.h"
#include <math.h>
#include "qemu/units.h"
#include "backplane/random.h"
#include "hw/backplane/cable/internal.h"

#define MAX_HELD_BYTES (4 * MiB)

/* How far ahead of a slow line a sender may run, so that it never starves. */
#define MAX_BACKLOG_NS (10 * SCALE_MS)

#define CATCH_UP_NS (10 * SCALE_MS)
/* Lighter traffic leaves the line idle by choice, and earns nothing. */
#define BULK_BYTES (4 * KiB)

struct HeldFrame {
    QSIMPLEQ_ENTRY(HeldFrame) next;
    size_t size;
    int64_t sent;
    int64_t leaves; /* when its last bit is on the wire */
    int64_t due;
    PortFrame frame;
    uint8_t data[];
};

/* Draws the gaps between errors, so a clean stretch costs nothing. */
uint64_t cable_flip_bits(Chance rate, uint64_t *random, uint8_t *data,
                         size_t length)
{
    double per_clean_bit = log1p(-rate.value);
    uint64_t flipped = 0;
    uint64_t bit = 0;

    for (;;) {
        double gap = floor(log(random_fraction(random)) / per_clean_bit);

        if (gap >= length * 8 - bit) {
            return flipped;
        }
        bit += gap;
        data[bit / 8] ^= 1 << (bit % 8);
        flipped++;
        bit++;
    }
}

static void damage(Cable *cable, HeldFrame *held)
{
    CableLine *line = &cable->line;
    PortFrame *frame = &held->frame;

    if (line->loss.value &&
        random_fraction(&line->random) <= line->loss.value) {
        frame->flags |= CABLE_FLAG_LOST;
        cable->counters.lost_frames++;
    } else if (line->bit_error_rate.value) {
        cable->counters.flipped_bits += cable_flip_bits(
            line->bit_error_rate, &line->random, held->data, frame->length);
    }
}

uint64_t cable_line_rate(const Cable *cable)
{
    return MIN_NON_ZERO(cable->line.rate,
                        cable->line.pace ? cable->port.line_rate : 0);
}

/*
 * On a fast link, any lateness of the host stalls a sender that waits for
 * acknowledgements. So a paced line that has lately run late makes the time up.
 */
static int64_t earliest_start(const CableLine *line, int64_t now)
{
    bool is_behind = line->pace && !line->rate && now < line->catch_up_until;

    return is_behind ? now - CATCH_UP_NS : now;
}

/* When the frame's last bit reaches the far end. */
static int64_t arrival_time(Cable *cable, const PortFrame *frame, int64_t now)
{
    CableLine *line = &cable->line;
    uint64_t rate = cable_line_rate(cable);
    int64_t due;

    line->busy_until = MAX(line->busy_until, earliest_start(line, now));
    if (rate && !(frame->flags & CABLE_FLAG_SIGNAL)) {
        line->busy_until +=
            DIV_ROUND_UP(frame->content * 8ULL * NANOSECONDS_PER_SECOND, rate);
    }
    due = MAX(line->busy_until, now) + line->delay_ns;
    if (line->jitter_ns) {
        due += bp_random(&line->random) % (line->jitter_ns + 1);
    }
    /* A wire does not reorder. */
    line->last_due = MAX(line->last_due, due);
    return line->last_due;
}

static void drop_first(CableLine *line)
{
    HeldFrame *held = QSIMPLEQ_FIRST(&line->held);

    QSIMPLEQ_REMOVE_HEAD(&line->held, next);
    line->held_bytes -= held->size;
    g_free(held);
}

static void release_due_frames(Cable *cable, int64_t now)
{
    CableLine *line = &cable->line;
    HeldFrame *held;

    while ((held = QSIMPLEQ_FIRST(&line->held)) && held->due <= now) {
        cable_write_frame(cable, CABLE_FRAME_DATA, &held->frame, held->sent);
        drop_first(line);
    }
    if (held) {
        timer_mod_anticipate(line->timer, held->due);
    }
}

void cable_line_release(Cable *cable)
{
    timer_del(cable->line.timer);
    release_due_frames(cable, qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL));
}

static void on_timer(void *opaque)
{
    Cable *cable = opaque;
    CableLine *line = &cable->line;
    HeldFrame *first = QSIMPLEQ_FIRST(&line->held);
    int64_t now = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);

    if (line->held_bytes >= BULK_BYTES && first->due < now) {
        line->catch_up_until = now + CATCH_UP_NS;
    }
    cable_line_release(cable);
    cable_output_drained(cable);
}

bool cable_line_has_room(Cable *cable)
{
    CableLine *line = &cable->line;
    int64_t room_at = line->busy_until - MAX_BACKLOG_NS;

    if (!line->held_bytes) {
        return true;
    }
    if (room_at > qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL)) {
        timer_mod_anticipate(line->timer, room_at);
        return false;
    }
    return line->held_bytes < MAX_HELD_BYTES;
}

void cable_line_send(Cable *cable, const PortFrame *frame)
{
    CableLine *line = &cable->line;
    int64_t now = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
    int64_t due = arrival_time(cable, frame, now);
    bool faulty = (line->loss.value || line->bit_error_rate.value) &&
                  !(frame->flags & (CABLE_FLAG_SIGNAL | CABLE_FLAG_LOST));
    HeldFrame *held;

    cable->port.is_braked = due != now;
    if (due == now && !faulty && !line->held_bytes &&
        !(frame->flags & CABLE_FLAG_LOST) && !cable->capture.on) {
        cable_write_frame(cable, CABLE_FRAME_DATA, frame, now);
        return;
    }
    held = g_malloc(sizeof(*held) + frame->length);
    held->sent = now;
    held->leaves = line->busy_until;
    held->due = due;
    held->size = sizeof(*held) + frame->length;
    held->frame = port_frame_whole(frame);
    held->frame.data = held->data;
    if (frame->length) {
        memcpy(held->data, frame->data, frame->length);
    }
    if (faulty) {
        damage(cable, held);
    }
    if (cable->capture.on) {
        cable_capture_frame(cable, &held->frame);
    }
    if (held->frame.flags & CABLE_FLAG_LOST) {
        held->frame.length = 0;
    }
    QSIMPLEQ_INSERT_TAIL(&line->held, held, next);
    line->held_bytes += held->size;
    release_due_frames(cable, now);
}

void cable_line_retime(Cable *cable)
{
    CableLine *line = &cable->line;
    int64_t now = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
    HeldFrame *held;

    if (!line->held_bytes) {
        return;
    }
    line->busy_until = now;
    line->last_due = 0;
    QSIMPLEQ_FOREACH(held, &line->held, next) {
        if (held->leaves > now) {
            held->due = arrival_time(cable, &held->frame, now);
            held->leaves = line->busy_until;
        }
        line->last_due = held->due;
    }
    timer_mod(line->timer, now);
}

void cable_line_clear(Cable *cable)
{
    CableLine *line = &cable->line;

    while (!QSIMPLEQ_EMPTY(&line->held)) {
        drop_first(line);
    }
    line->busy_until = 0;
    line->catch_up_until = 0;
    line->last_due = 0;
    timer_del(line->timer);
}

void cable_line_realize(Cable *cable)
{
    QSIMPLEQ_INIT(&cable->line.held);
    cable->line.timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, on_timer, cable);
}
