/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * QEMU processes for a test. When a test ends its VMs and files go, and any
 * guest error that it did not expect fails it.
 */
#ifndef QTEST_BACKPLANE_LAB_H
#define QTEST_BACKPLANE_LAB_H

#include "libqtest.h"
#include "libqos/pci.h"

void lab_add_test(const char *path, void (*test)(void));
/* For one test that runs on several sets of data. */
void lab_add_case(const char *path, const void *data,
                  void (*test)(const void *data));
/* For an array of such data, each with its `path`. */
#define LAB_ADD_CASES(cases, test)                      \
    for (size_t i_ = 0; i_ < ARRAY_SIZE(cases); i_++) { \
        lab_add_case(cases[i_].path, &cases[i_], test); \
    }

/* These last until the test ends. */
void *lab_keep(void *memory);
const char *lab_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);
const char *lab_path(const char *name);
void lab_on_exit(GDestroyNotify destroy, void *data);

/* Moves the clocks of all running VMs. */
void lab_step(int64_t ns);

/* Fails the test once it has waited a minute since SINCE. */
void lab_keep_waiting(int64_t since, int64_t step_ns, const char *what);

#define AWAIT_STEPPING(step_ns, condition)                         \
    for (int64_t since_ = g_get_monotonic_time(); !(condition);) { \
        lab_keep_waiting(since_, step_ns, #condition);             \
    }

/* Polls until the condition holds, with a microsecond passing each time. */
#define AWAIT(condition) AWAIT_STEPPING(1000, condition)
/* The same while virtual time stands still. */
#define AWAIT_STILL(condition) AWAIT_STEPPING(0, condition)

void assert_matches(const char *text, const char *pattern);

/* QEMU must not start with these arguments, and must say so. */
void assert_refused(const char *arguments, const char *pattern);

/* A q35 machine with 128 MiB of RAM. Tests may use it from 1 MiB up. */
typedef struct Vm {
    QTestState *qts;
    QPCIBus *pci;
    const char *arguments;
    const char *log;
    size_t log_checked;
    char *errors; /* the file of its standard error, after vm_try_load() */
    bool paused;
    int64_t saved_time;
} Vm;

Vm *vm_start(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* A process with no machine, for switches. */
Vm *vm_start_bare(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* By SIGKILL. */
void vm_kill(Vm *vm);
void vm_reboot(Vm *vm);
void vm_pause(Vm *vm);
void vm_resume(Vm *vm);
/* Saves the VM, ends its process and carries on in a new one. */
void vm_restore(Vm *vm);
/* Its two halves. The first leaves the VM paused, and in lab_path("saved"). */
void vm_save(Vm *vm);
void vm_load(Vm *vm);
/* Leaves it paused. Returns what QEMU said if it refused the state, or NULL. */
const char *vm_try_load(Vm *vm);
void lab_resume_others(const Vm *vm);

/* The next line of QEMU's log, which must have come or be on its way. */
void vm_expect_error(Vm *vm, const char *pattern);

/* For a test that cannot tell which will come. */
void lab_allow_errors(void);

/* Properties of the device with this id. A value to set is JSON. */
uint64_t vm_get(Vm *vm, const char *id, const char *property);
const char *vm_get_text(Vm *vm, const char *id, const char *property);
void vm_set(Vm *vm, const char *id, const char *property, const char *value);
/* Returns QEMU's reason, or NULL if it took the value. */
const char *vm_try_set(Vm *vm, const char *id, const char *property,
                       const char *value);

/* Bytes that depend on the seed alone. */
const uint8_t *seeded_bytes(uint64_t seed, size_t size);
void vm_fill(Vm *vm, uint64_t address, size_t size, uint64_t seed);
void vm_assert_filled(Vm *vm, uint64_t address, size_t size, uint64_t seed);
void vm_assert_zero(Vm *vm, uint64_t address, size_t size);

#endif
