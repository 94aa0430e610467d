/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tests of saved state that every device gets. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "qemu/timer.h"
#include "backplane/random.h"
#include "restore.h"
#include "state.h"

/* For each type of section. `-m slow` has many more. */
#define QUICK_ROUNDS 6
#define SLOW_ROUNDS  500
#define MOST_CHANGES 3

#define SECONDS_TO_HANG 120
#define RECONNECT_US    (2 * G_USEC_PER_SEC)
#define TRAINING_STEPS  20

void card_sweep(Card *card, unsigned offset, unsigned size)
{
    for (unsigned done = 0; done < size; done += sizeof(uint32_t)) {
        card_read(card, offset + done);
    }
}

static uint64_t count_of(Vm *vm, const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, ".", 2);

    return vm_get(vm, parts[0], parts[1]);
}

static void test_mid_transfer(const void *data)
{
    const Transfer *transfer = data;
    Vm *vm = transfer->start();
    unsigned counts = g_strv_length((GStrv)transfer->counts);
    g_autofree uint64_t *before = g_new(uint64_t, counts);

    vm_save(vm);
    for (unsigned i = 0; i < counts; i++) {
        before[i] = count_of(vm, transfer->counts[i]);
        g_assert_cmpuint(before[i], >, 0);
    }
    g_assert_cmpstr(vm_try_load(vm), ==, NULL);
    for (unsigned i = 0; i < counts; i++) {
        g_assert_cmpuint(count_of(vm, transfer->counts[i]), ==, before[i]);
    }
    vm_resume(vm);
    transfer->finish(false);
}

/*
 * Users have states like those in qtest/data, so never make one again. A new
 * device's is written where $BACKPLANE_EXPORT_STATE says.
 */
static void test_first_format(const void *data)
{
    const Transfer *transfer = data;
    const char *export = getenv("BACKPLANE_EXPORT_STATE");
    g_autofree char *folder = g_path_get_dirname(__FILE__);
    const char *path =
        lab_printf("%s/%s.sections.gz",
                   export ?: lab_printf("%s/../data", folder), transfer->name);
    Vm *vm = transfer->start();
    State state;

    vm_save(vm);
    state = state_read();
    if (export) {
        state_export(&state, path);
    }
    state_write_with(&state, path);
    vm_load(vm);
    transfer->finish(true);
}

static void assert_names(const char *refusal, const StateSection *section)
{
    assert_matches(refusal, lab_printf("(of device '|section footer for )"
                                       "([0-9:.]+/)?%s\\b",
                                       section->type));
}

static const StateField *find_field(const GArray *fields, const char *path)
{
    for (unsigned i = 0; i < fields->len; i++) {
        if (!strcmp(g_array_index(fields, StateField, i).path, path)) {
            return &g_array_index(fields, StateField, i);
        }
    }
    g_error("the state has no %s", path);
}

static void try_damage(Vm *vm, const State *state, const StateSection *section,
                       const GArray *fields, const Damage *damage)
{
    const StateField *field = find_field(fields, damage->field);
    g_autofree uint8_t *bytes = g_memdup2(state->bytes, state->size);
    const char *refusal;

    g_test_message("%s = 0x%" PRIx64, damage->field, damage->value);
    stn_be_p(bytes + field->offset + damage->at, damage->size ?: field->size,
             damage->value);
    state_write(bytes, state->size);
    refusal = vm_try_load(vm);
    assert_matches(refusal, damage->complaint);
    assert_names(refusal, section);
}

static void try_truncation(Vm *vm, const State *state,
                           const StateSection *section, uint64_t *random)
{
    size_t size =
        section->body + bp_random(random) % (section->end - section->body);

    g_test_message("%s ends after %zu bytes", section->type,
                   size - section->body);
    state_write(state->bytes, size);
    assert_names(vm_try_load(vm), section);
}

/* Fields by their path without its numbers, so that no long array prevails. */
static GPtrArray *group_fields(const GArray *fields)
{
    g_autoptr(GHashTable) named =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *groups =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

    for (unsigned i = 0; i < fields->len; i++) {
        StateField *field = &g_array_index(fields, StateField, i);
        g_autofree char *name = g_strdup(field->path);
        char *end = name;
        GPtrArray *group;

        for (const char *c = name; *c; c++) {
            *end = *c;
            end += !g_ascii_isdigit(*c);
        }
        *end = '\0';
        group = g_hash_table_lookup(named, name);
        if (!group) {
            group = g_ptr_array_new();
            g_ptr_array_add(groups, group);
            g_hash_table_insert(named, g_steal_pointer(&name), group);
        }
        if (field->in_use || !group->len) {
            g_ptr_array_add(group, field);
        }
    }
    return groups;
}

static void *pick(const GPtrArray *items, uint64_t *random)
{
    return items->pdata[bp_random(random) % items->len];
}

static uint64_t change(uint64_t value, unsigned bits, uint64_t *random)
{
    uint64_t bit = 1ULL << bp_random(random) % bits;
    const uint64_t choices[] = {
        0,
        !value,
        value + 1,
        value - 1,
        value ^ bit,
        value ^ bit,
        bit,
        UINT64_MAX,
        UINT64_MAX >> (65 - bits),
        1ULL << (bits - 1),
        bp_random(random),
        bp_random(random) % 32,
    };

    return choices[bp_random(random) % ARRAY_SIZE(choices)];
}

static void mutate(uint8_t *bytes, const StateField *field, uint64_t *random)
{
    bool is_number = field->size <= 8 && is_power_of_2(field->size);
    unsigned size = is_number ? field->size : 1;
    /* A list's first header is as telling as any. */
    size_t reach = bp_random(random) % 2 ? MIN(field->size, 32) : field->size;
    size_t at = is_number ? 0 : bp_random(random) % reach;
    uint8_t *place = bytes + field->offset + at;

    stn_be_p(place, size, change(ldn_be_p(place, size), 8 * size, random));
    g_test_message("%s+%zu = 0x%" PRIx64, field->path, at,
                   ldn_be_p(place, size));
}

/* Damage may keep the link down, so nothing here insists on it. */
static void run_for_a_while(const Transfer *transfer, Vm *vm)
{
    const char *cable = vm->pci ? "c0" : "c1";
    int64_t deadline = g_get_monotonic_time() + RECONNECT_US;

    vm_resume(vm);
    AWAIT_STILL(vm_get(vm, cable, "up") || vm_get(vm, cable, "cut") ||
                g_get_monotonic_time() > deadline);
    for (unsigned i = 0; i < TRAINING_STEPS; i++) {
        lab_step(10 * SCALE_US);
    }
    transfer->stir();
    for (int64_t ns = 100 * SCALE_US; ns <= 10 * NANOSECONDS_PER_SECOND;
         ns *= 10) {
        lab_step(ns);
    }
    transfer->stir();
    lab_step(SCALE_MS);
}

/* Returns whether it loaded. */
static bool try_mutation(const Transfer *transfer, Vm *vm, const State *state,
                         const StateSection *section, const GPtrArray *groups,
                         uint64_t *random)
{
    g_autofree uint8_t *bytes = g_memdup2(state->bytes, state->size);
    const char *refusal;

    for (unsigned n = 1 + bp_random(random) % MOST_CHANGES; n; n--) {
        mutate(bytes, pick(pick(groups, random), random), random);
    }
    state_write(bytes, state->size);
    alarm(SECONDS_TO_HANG);
    refusal = vm_try_load(vm);
    if (refusal) {
        assert_names(refusal, section);
    } else {
        run_for_a_while(transfer, vm);
    }
    alarm(0);
    return !refusal;
}

/* The state, once the other VMs run again. */
static State save_and_let_go(Vm *vm)
{
    vm_save(vm);
    lab_resume_others(vm);
    return state_read();
}

static void test_refused(const void *data)
{
    const Transfer *transfer = data;
    Vm *vm = transfer->start();
    State state = save_and_let_go(vm);
    const Damage *damage = transfer->damages;
    uint64_t random = 1;

    for (const char *const *type = transfer->types; *type; type++) {
        const StateSection *section = state_section(&state, *type);
        const GArray *fields = state_fields(&state, section);

        for (; damage->field &&
               g_str_has_prefix(damage->field, lab_printf("%s.", *type));
             damage++) {
            try_damage(vm, &state, section, fields, damage);
        }
        try_truncation(vm, &state, section, &random);
    }
    g_assert_cmpstr(damage->field, ==, NULL);
}

static void test_mutated(const void *data)
{
    const Transfer *transfer = data;
    Vm *vm = transfer->start();
    State state = save_and_let_go(vm);
    uint64_t random = g_test_slow() ? g_test_rand_int() : 1;
    unsigned rounds = g_test_slow() ? SLOW_ROUNDS : QUICK_ROUNDS, loaded = 0;

    lab_allow_errors();
    for (const char *const *type = transfer->types; *type; type++) {
        const StateSection *section = state_section(&state, *type);
        g_autoptr(GPtrArray) groups =
            group_fields(state_fields(&state, section));

        for (unsigned i = 0; i < rounds; i++) {
            loaded +=
                try_mutation(transfer, vm, &state, section, groups, &random);
        }
    }
    g_test_message("%u mutations loaded", loaded);
    g_assert_cmpuint(loaded, >, 0);
}

void add_restore_tests(const Transfer *transfer)
{
    static const struct {
        const char *name;
        void (*test)(const void *data);
    } tests[] = {
        { "mid-transfer", test_mid_transfer },
        { "first-format", test_first_format },
        { "refused", test_refused },
        { "mutated", test_mutated },
    };

    for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
        g_autofree char *path =
            g_strdup_printf("/restore/%s/%s", transfer->name, tests[i].name);

        lab_add_case(path, transfer, tests[i].test);
    }
}
