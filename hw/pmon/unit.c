/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Units of counters: their clocks, overflow and freezing. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "hw/backplane/common/vmstate.h"
#include "hw/backplane/pmon/domain.h"

#define NO_DEADLINE INT64_MAX

/* Keeps times within 63 bits. A deadline that is too early is harmless. */
#define MAX_TICKS_PLANNED (1ULL << 51)

/* A clock of 1 MHz makes a thousandth of a tick in each nanosecond. */
#define MILLITICKS 1000

PmonUnitList pmon_units = QTAILQ_HEAD_INITIALIZER(pmon_units);

/* Null without a pmon device, and then no counter selects an event. */
static PmonDomain *domain;

static int64_t virtual_now(void)
{
    return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

static bool unit_running(const PmonUnit *unit)
{
    return domain && !domain->frozen && !unit->frozen;
}

static void unit_overflow(PmonUnit *unit, unsigned index)
{
    if (unit->counter[index].control & PMON_UCCTL_FREEZE_ON_OVERFLOW) {
        domain->freezing = true;
    }
    if (!(unit->overflowed & BP_BIT(index))) {
        unit->overflowed |= BP_BIT(index);
        domain->ops->status_changed(domain, true);
    }
}

static void unit_advance(PmonUnit *unit, int64_t time)
{
    uint64_t ns, rest, ticks;

    if (time <= unit->counted_to) {
        return;
    }
    ns = time - unit->counted_to;
    rest = ns % MILLITICKS * unit->mhz + unit->millitick;
    ticks = ns / MILLITICKS * unit->mhz + rest / MILLITICKS;
    unit->millitick = rest % MILLITICKS;
    unit->counted_to = time;

    for (unsigned i = 0; unit_running(unit) && i < unit->counters; i++) {
        if (pmon_counter_tick(&unit->counter[i], ticks,
                              pmon_counter_max(domain->width))) {
            unit_overflow(unit, i);
        }
    }
}

/* Works out the unit's watched events and deadline. */
static void unit_plan(PmonUnit *unit)
{
    uint64_t ticks = PMON_NEVER;

    unit->watched = 0;
    for (unsigned i = 0; unit_running(unit) && i < unit->counters; i++) {
        const PmonCounter *counter = &unit->counter[i];
        unsigned event = BP_GET(PMON_UCCTL_EVENT, counter->control);

        if (event < PMON_EVENT_COUNT) {
            unit->watched |= BP_BIT(event);
        }
        /* A wrap that changes no status needs no timer, however often. */
        if (!(unit->overflowed & BP_BIT(i)) ||
            counter->control & PMON_UCCTL_FREEZE_ON_OVERFLOW) {
            uint64_t max = pmon_counter_max(domain->width);

            ticks = MIN(ticks, pmon_counter_ticks_left(counter, max));
        }
    }

    unit->deadline = NO_DEADLINE;
    if (ticks != PMON_NEVER && unit->mhz) {
        uint64_t milliticks =
            MIN(ticks, MAX_TICKS_PLANNED) * MILLITICKS - unit->millitick;

        unit->deadline = unit->counted_to + DIV_ROUND_UP(milliticks, unit->mhz);
    }
}

static void domain_arm_timer(void)
{
    PmonUnit *unit;

    domain->deadline = NO_DEADLINE;
    QTAILQ_FOREACH(unit, &pmon_units, link) {
        domain->deadline = MIN(domain->deadline, unit->deadline);
    }
    if (domain->deadline == NO_DEADLINE) {
        timer_del(&domain->timer);
    } else {
        timer_mod(&domain->timer, domain->deadline);
    }
}

static void domain_plan(void)
{
    PmonUnit *unit;

    QTAILQ_FOREACH(unit, &pmon_units, link) {
        unit_plan(unit);
    }
    domain_arm_timer();
}

/* Every unit reaches TIME before an overflow at that time freezes any. */
static void domain_advance(int64_t time)
{
    PmonUnit *unit;

    QTAILQ_FOREACH(unit, &pmon_units, link) {
        unit_advance(unit, time);
    }
    domain->frozen |= domain->freezing;
    domain->freezing = false;
    domain_plan();
}

/*
 * Overflows happen at their own times, however late the timer is. Each pass
 * sets a status bit or freezes the domain, so there are few.
 */
static int64_t domain_catch_up(void)
{
    int64_t now = virtual_now();

    while (domain && domain->deadline <= now) {
        domain_advance(domain->deadline);
    }
    return now;
}

/* Whatever looks at a unit or changes it goes between these two. */
static void unit_begin(PmonUnit *unit)
{
    unit_advance(unit, domain_catch_up());
}

static void unit_end(PmonUnit *unit)
{
    int64_t deadline = unit->deadline;

    if (domain && domain->freezing) {
        domain_advance(unit->counted_to);
        return;
    }
    unit_plan(unit);
    if (unit->deadline != deadline) {
        domain_arm_timer();
    }
}

void pmon_count(PmonUnit *unit, enum PmonEvent event, uint8_t subevent,
                uint32_t amount)
{
    if (likely(!(unit->watched & BP_BIT(event)))) {
        return;
    }
    unit_begin(unit);
    for (unsigned i = 0; unit_running(unit) && i < unit->counters; i++) {
        PmonCounter *counter = &unit->counter[i];

        if (pmon_counter_selects(counter, event, subevent) &&
            pmon_counter_report(counter, amount,
                                pmon_counter_max(domain->width))) {
            unit_overflow(unit, i);
        }
    }
    unit_end(unit);
}

void pmon_unit_set_clock(PmonUnit *unit, uint32_t mhz)
{
    /* An owner repeats it on loading, when the domain may not be loaded yet. */
    if (mhz == unit->mhz) {
        return;
    }
    unit_begin(unit);
    unit->mhz = mhz;
    unit_end(unit);
}

static void counter_clear(PmonCounter *counter)
{
    *counter = (PmonCounter){ .control = counter->control };
}

void pmon_unit_write_control(PmonUnit *unit, uint32_t control)
{
    unit_begin(unit);
    unit->frozen = control & PMON_UCTRL_FREEZE;
    for (unsigned i = 0; i < unit->counters; i++) {
        if (control & PMON_UCTRL_RESET_CONTROLS) {
            unit->counter[i].control = 0;
        }
        if (control & PMON_UCTRL_RESET_COUNTERS) {
            counter_clear(&unit->counter[i]);
        }
    }
    if (control & PMON_UCTRL_RESET_COUNTERS) {
        unit->overflowed = 0;
        domain->ops->status_changed(domain, false);
    }
    unit_end(unit);
}

void pmon_unit_clear_overflows(PmonUnit *unit, uint32_t counters)
{
    unit_begin(unit);
    unit->overflowed &= ~counters;
    domain->ops->status_changed(domain, false);
    unit_end(unit);
}

void pmon_unit_select(PmonUnit *unit, unsigned index, uint32_t control)
{
    PmonCounter *counter = &unit->counter[index];

    unit_begin(unit);
    if ((counter->control ^ control) & PMON_UCCTL_SELECTION) {
        *counter = (PmonCounter){ .value = counter->value };
    }
    counter->control =
        control & (PMON_UCCTL_SELECTION | PMON_UCCTL_FREEZE_ON_OVERFLOW);
    if (control & PMON_UCCTL_RESET) {
        counter_clear(counter);
    }
    unit_end(unit);
}

uint64_t pmon_unit_read_count(PmonUnit *unit, unsigned index)
{
    unit_begin(unit);
    unit_end(unit);
    return unit->counter[index].value;
}

void pmon_unit_write_count(PmonUnit *unit, unsigned index, uint64_t value,
                           uint64_t mask)
{
    PmonCounter *counter = &unit->counter[index];

    unit_begin(unit);
    mask &= pmon_counter_max(domain->width);
    counter->value = (counter->value & ~mask) | (value & mask);
    unit_end(unit);
}

static void unit_reset(PmonUnit *unit)
{
    memset(unit->counter, 0, sizeof(unit->counter));
    unit->block = 0;
    unit->id = 0;
    unit->frozen = false;
    unit->overflowed = 0;
    unit->millitick = 0;
    unit->counted_to = virtual_now();
    unit_plan(unit);
}

static const char *unit_check_saved(const PmonUnit *unit)
{
    uint64_t max = domain ? pmon_counter_max(domain->width) : 0;

    for (unsigned i = 0; i < unit->counters; i++) {
        if (unit->counter[i].value > max ||
            (unit->counter[i].control &
             ~(PMON_UCCTL_SELECTION | PMON_UCCTL_FREEZE_ON_OVERFLOW))) {
            return "a counter";
        }
    }
    return unless(unit->block <= BP_MAX(PMON_GDIS_MAX_BLOCKS),
                  "its counters' place in the table")
           ?: unless(!(unit->overflowed >> unit->counters),
                     "its counters' overflows")
           ?: unless(unit->millitick < MILLITICKS &&
                     is_saved_time(unit->counted_to), "its counters' clock");
}

static int unit_post_load(void *opaque, int version)
{
    PmonUnit *unit = opaque;
    const char *damage = unit_check_saved(unit);

    if (domain && !damage) {
        domain_plan();
    }
    return saved_state_verdict(unit->owner, damage);
}

static const VMStateDescription vmstate_pmon_counter = {
    .name = "pmon-counter",
    .version_id = 1,
    .minimum_version_id = 1,
    .fields =
        (const VMStateField[]){
            VMSTATE_UINT32(control, PmonCounter),
            VMSTATE_UINT64(value, PmonCounter),
            VMSTATE_BOOL(passed, PmonCounter),
            VMSTATE_UINT64(ahead, PmonCounter),
            VMSTATE_END_OF_LIST(),
        },
};

static const VMStateDescription vmstate_pmon_unit = {
    .name = "pmon-unit",
    .version_id = 1,
    .minimum_version_id = 1,
    .post_load = unit_post_load,
    .fields =
        (const VMStateField[]){
            VMSTATE_UINT8_EQUAL(counters, PmonUnit, "pmon-counters differs"),
            VMSTATE_UINT16(block, PmonUnit),
            VMSTATE_UINT16(id, PmonUnit),
            VMSTATE_BOOL(frozen, PmonUnit),
            VMSTATE_UINT32(overflowed, PmonUnit),
            VMSTATE_STRUCT_ARRAY(counter, PmonUnit, PMON_MAX_COUNTERS, 1,
                                 vmstate_pmon_counter, PmonCounter),
            VMSTATE_UINT32(mhz, PmonUnit),
            VMSTATE_UINT32(millitick, PmonUnit),
            VMSTATE_INT64(counted_to, PmonUnit),
            VMSTATE_END_OF_LIST(),
        },
};

bool pmon_unit_realize(PmonUnit *unit, DeviceState *owner,
                       enum PmonUnitType type, Error **errp)
{
    if (!unit->counters || unit->counters > PMON_MAX_COUNTERS) {
        error_setg(errp, "pmon-counters is %u; it must be from 1 to %u",
                   unit->counters, PMON_MAX_COUNTERS);
        return false;
    }
    unit->owner = owner;
    unit->type = type;
    unit_reset(unit);

    QTAILQ_INSERT_TAIL(&pmon_units, unit, link);
    if (domain && !domain->ops->admit(domain, unit, errp)) {
        QTAILQ_REMOVE(&pmon_units, unit, link);
        return false;
    }
    vmstate_register_any(VMSTATE_IF(owner), &vmstate_pmon_unit, unit);
    return true;
}

void pmon_unit_unrealize(PmonUnit *unit)
{
    vmstate_unregister(VMSTATE_IF(unit->owner), &vmstate_pmon_unit, unit);
    QTAILQ_REMOVE(&pmon_units, unit, link);
    unit_reset(unit);
    if (domain) {
        domain_arm_timer();
        domain->ops->status_changed(domain, false);
    }
}

void pmon_domain_catch_up(void)
{
    domain_catch_up();
}

void pmon_domain_freeze(bool frozen)
{
    domain_advance(domain_catch_up());
    domain->frozen = frozen;
    domain_plan();
}

void pmon_domain_reset(void)
{
    PmonUnit *unit;

    domain->frozen = false;
    QTAILQ_FOREACH(unit, &pmon_units, link) {
        unit_reset(unit);
    }
    domain_arm_timer();
}

static void domain_timer_expired(void *opaque)
{
    domain_catch_up();
}

bool pmon_domain_realize(PmonDomain *new_domain, const PmonDomainOps *ops,
                         Error **errp)
{
    if (domain) {
        error_setg(errp, "the machine has a pmon device already, and that "
                         "lists every unit");
        return false;
    }
    domain = new_domain;
    domain->ops = ops;
    timer_init_ns(&domain->timer, QEMU_CLOCK_VIRTUAL, domain_timer_expired,
                  NULL);
    pmon_domain_reset();
    return true;
}

void pmon_domain_unrealize(void)
{
    pmon_domain_reset();
    timer_deinit(&domain->timer);
    domain = NULL;
}

static int domain_post_load(void *opaque, int version)
{
    domain_plan();
    return 0;
}

const VMStateDescription vmstate_pmon_domain = {
    .name = "pmon-domain",
    .version_id = 1,
    .minimum_version_id = 1,
    .post_load = domain_post_load,
    .fields =
        (const VMStateField[]){
            VMSTATE_UINT8_EQUAL(width, PmonDomain, "counter-width differs"),
            VMSTATE_BOOL(frozen, PmonDomain),
            VMSTATE_END_OF_LIST(),
        },
};
