/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A class's meter: a token bucket whose rate a congestion notice cuts, and
 * which recovers in steps. Time is caught up with when somebody looks.
 */
#include "qemu/osdep.h"
#include "hw/backplane/asi/endpoint/internal.h"
#include "hw/backplane/common/vmstate.h"

#define LANE_KBPS 2000000
#define CUT_SCALE 256

#define DEFAULT_CUT       (CUT_SCALE / 2)
#define DEFAULT_STEP      100000
#define DEFAULT_PERIOD_US 1000
#define DEFAULT_FLOOR     10000

/* How much idle time a class may make up for, since timers fire late. */
#define BURST_NS SCALE_MS

#define BYTE_COST   (BITS_PER_BYTE * INT64_C(1000000))
#define MOST_DEBT   (2 * ASI_MAX_PACKET * BYTE_COST)
#define MOST_CREDIT ((int64_t)UINT32_MAX * BURST_NS)

void asi_meter_reset(AsiMeter *meter)
{
    *meter = (AsiMeter){ .cut = DEFAULT_CUT,
                         .step = DEFAULT_STEP,
                         .period_us = DEFAULT_PERIOD_US,
                         .floor = DEFAULT_FLOOR };
}

bool asi_meter_is_valid(const AsiMeter *meter)
{
    return meter->cut <= CUT_SCALE && meter->period_us && meter->floor &&
           meter->credit >= -MOST_DEBT && meter->credit <= MOST_CREDIT &&
           is_saved_time(meter->credited_at) &&
           is_saved_time(meter->stepped_at);
}

/* The rate from which a first notice cuts. */
static uint32_t ceiling(const AsiEndpoint *s, const AsiMeter *meter)
{
    uint32_t nominal = s->component.settings.lanes * LANE_KBPS;

    return MIN_NON_ZERO(meter->limit, nominal);
}

static bool is_cut(const AsiMeter *meter)
{
    return meter->rate != meter->limit;
}

static int64_t period_ns(const AsiMeter *meter)
{
    return (int64_t)meter->period_us * SCALE_US;
}

static void earn(AsiMeter *meter, int64_t now)
{
    int64_t elapsed = MAX(now - meter->credited_at, 0);
    int64_t most = (int64_t)meter->rate * BURST_NS;

    if (!meter->rate || elapsed > (most - meter->credit) / meter->rate) {
        meter->credit = most;
    } else {
        meter->credit = MIN(meter->credit + elapsed * meter->rate, most);
    }
    meter->credited_at = now;
}

static void recover(const AsiEndpoint *s, AsiMeter *meter, int64_t now)
{
    uint64_t steps = MAX(now - meter->stepped_at, 0) / period_ns(meter);
    uint64_t rate = meter->rate + MIN(steps, UINT32_MAX) * meter->step;

    meter->stepped_at += steps * period_ns(meter);
    meter->rate = rate < ceiling(s, meter) ? rate : meter->limit;
}

static void catch_up(const AsiEndpoint *s, AsiMeter *meter)
{
    int64_t now = asi_now();

    earn(meter, now);
    if (is_cut(meter)) {
        recover(s, meter, now);
    }
}

bool asi_meter_allows(AsiEndpoint *s, AsiMeter *meter)
{
    int64_t due;

    if (meter->rate) {
        catch_up(s, meter);
    }
    if (!meter->rate || meter->credit >= 0) {
        meter->holding = false;
        return true;
    }
    due = meter->credited_at + DIV_ROUND_UP(-meter->credit, meter->rate);
    if (is_cut(meter) && meter->step) {
        due = MIN(due, meter->stepped_at + period_ns(meter));
    }
    timer_mod_anticipate_ns(s->timer, due);
    if (!meter->holding) {
        meter->holding = true;
        pmon_count(&s->pmon, PMON_EVENT_STALLS, PMON_ASI_STALL_METER, 1);
    }
    return false;
}

void asi_meter_charge(AsiEndpoint *s, AsiMeter *meter, size_t bytes)
{
    if (meter->rate) {
        catch_up(s, meter);
        meter->credit =
            MAX(meter->credit - (int64_t)bytes * BYTE_COST, -MOST_DEBT);
    }
}

void asi_meter_cut(AsiEndpoint *s, AsiMeter *meter)
{
    uint64_t rate;

    catch_up(s, meter);
    rate = MIN_NON_ZERO(meter->rate, ceiling(s, meter));
    rate = MAX(rate - rate * meter->cut / CUT_SCALE, MIN(meter->floor, rate));
    if (rate < ceiling(s, meter)) {
        meter->rate = rate;
        meter->credit = MIN(meter->credit, 0);
    }
    meter->stepped_at = meter->credited_at;
    meter->notices++;
    pmon_count(&s->pmon, PMON_EVENT_STALLS, PMON_ASI_STALL_BECN, 1);
}

static uint32_t *register_at(AsiMeter *meter, uint32_t offset)
{
    uint32_t *const registers[] = {
        [ASI_METER_LIMIT / ASI_WORD] = &meter->limit,
        [ASI_METER_RATE / ASI_WORD] = &meter->rate,
        [ASI_METER_CUT / ASI_WORD] = &meter->cut,
        [ASI_METER_STEP / ASI_WORD] = &meter->step,
        [ASI_METER_PERIOD / ASI_WORD] = &meter->period_us,
        [ASI_METER_FLOOR / ASI_WORD] = &meter->floor,
        [ASI_METER_NOTICES / ASI_WORD] = &meter->notices,
        [ASI_METER_CONGESTED / ASI_WORD] = &meter->congested,
    };

    return registers[offset / ASI_WORD];
}

uint32_t asi_meter_read(AsiEndpoint *s, AsiMeter *meter, uint32_t offset)
{
    catch_up(s, meter);
    return *register_at(meter, offset);
}

enum AsiConfigStatus asi_meter_write(AsiEndpoint *s, AsiMeter *meter,
                                     uint32_t offset, uint32_t value)
{
    AsiMeter changed;

    if (offset == ASI_METER_RATE || offset >= ASI_METER_NOTICES) {
        return ASI_CONFIG_BAD_OFFSET;
    }
    catch_up(s, meter);
    changed = *meter;
    *register_at(&changed, offset) = value;
    if (changed.limit != meter->limit) {
        changed.rate = changed.limit;
    }
    if (!asi_meter_is_valid(&changed)) {
        return ASI_CONFIG_BAD_VALUE;
    }
    *meter = changed;
    return ASI_CONFIG_DONE;
}
