/* SPDX-License-Identifier: GPL-2.0-or-later */
/* QEMU processes for a test, and all else that must go when it ends. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qobject/qbool.h"
#include "qobject/qjson.h"
#include "qobject/qnum.h"
#include "qobject/qstring.h"
#include "libqos/pci-pc.h"
#include "backplane/random.h"
#include "lab.h"

#define MACHINE     "-machine q35 -m 128M -nodefaults"
#define PATIENCE_US (60 * G_USEC_PER_SEC)

typedef struct Cleanup {
    GDestroyNotify destroy;
    void *data;
} Cleanup;

typedef struct Case {
    void (*test)(const void *data);
    const void *data;
} Case;

static GSList *cleanups;
static GSList *vms;
static const char *folder;
static bool errors_allowed;

void lab_on_exit(GDestroyNotify destroy, void *data)
{
    Cleanup cleanup = { destroy, data };

    cleanups = g_slist_prepend(cleanups, g_memdup2(&cleanup, sizeof(cleanup)));
}

void *lab_keep(void *memory)
{
    lab_on_exit(g_free, memory);
    return memory;
}

const char *lab_printf(const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    text = g_strdup_vprintf(format, args);
    va_end(args);
    return lab_keep(text);
}

const char *lab_path(const char *name)
{
    return lab_printf("%s/%s", folder, name);
}

static void remove_folder(void *path)
{
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    const char *name;

    while ((name = g_dir_read_name(entries))) {
        g_autofree char *file = g_build_filename(path, name, NULL);

        unlink(file);
    }
    rmdir(path);
    g_free(path);
}

static void run_case(const void *data)
{
    const Case *c = data;
    char *path = g_dir_make_tmp("backplane-qtest-XXXXXX", NULL);

    g_assert_nonnull(path);
    folder = path;
    errors_allowed = false;
    lab_on_exit(remove_folder, path);
    c->test(c->data);
    while (cleanups) {
        g_autofree Cleanup *cleanup = cleanups->data;

        cleanups = g_slist_delete_link(cleanups, cleanups);
        cleanup->destroy(cleanup->data);
    }
}

void lab_add_case(const char *path, const void *data,
                  void (*test)(const void *data))
{
    Case c = { test, data };

    g_test_add_data_func_full(path, g_memdup2(&c, sizeof(c)), run_case, g_free);
}

static void run_plain_test(const void *test)
{
    ((void (*)(void))test)();
}

void lab_add_test(const char *path, void (*test)(void))
{
    lab_add_case(path, test, run_plain_test);
}

void lab_step(int64_t ns)
{
    for (GSList *entry = vms; entry; entry = entry->next) {
        Vm *vm = entry->data;

        if (vm->qts && !vm->paused) {
            qtest_clock_step(vm->qts, ns);
        }
    }
}

void lab_keep_waiting(int64_t since, int64_t step_ns, const char *what)
{
    if (g_get_monotonic_time() - since > PATIENCE_US) {
        g_error("gave up waiting for %s", what);
    }
    if (step_ns) {
        lab_step(step_ns);
    }
    g_thread_yield();
}

void assert_matches(const char *text, const char *pattern)
{
    if (!text || !g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0)) {
        g_error("'%s' does not match '%s'", text ?: "(nothing)", pattern);
    }
}

void assert_refused(const char *arguments, const char *pattern)
{
    const char *command =
        lab_printf("echo quit | \"$QTEST_QEMU_BINARY\" " MACHINE
                   " -S -display none -monitor stdio %s >/dev/null",
                   arguments);
    g_autofree char *errors = NULL;
    int status;

    g_assert_true(g_spawn_sync(
        NULL, (char *[]){ (char *)"sh", (char *)"-c", (char *)command, NULL },
        NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &errors, &status, NULL));
    assert_matches(errors, pattern);
    g_assert_cmpint(WEXITSTATUS(status), ==, EXIT_FAILURE);
}

static char *unchecked_log(Vm *vm)
{
    g_autofree char *log = NULL;

    g_assert_true(g_file_get_contents(vm->log, &log, NULL, NULL));
    return g_strdup(log + vm->log_checked);
}

static char *next_log_line(Vm *vm)
{
    g_autofree char *log = unchecked_log(vm);
    const char *end = strchr(log, '\n');

    if (!end) {
        return NULL;
    }
    vm->log_checked += end + 1 - log;
    return g_strndup(log, end - log);
}

void vm_expect_error(Vm *vm, const char *pattern)
{
    g_autofree char *line = NULL;

    AWAIT_STILL((line = next_log_line(vm)));
    assert_matches(line, pattern);
}

void lab_allow_errors(void)
{
    errors_allowed = true;
}

static void launch(Vm *vm, const char *more)
{
    vm->log_checked = 0;
    vm->qts = qtest_initf("-d guest_errors -D '%s' %s %s", vm->log,
                          vm->arguments, more);
}

static void quit(Vm *vm)
{
    g_autofree char *unexpected = NULL;
    siginfo_t info;

    /* Left to itself, libqtest would look again only after a long sleep. */
    kill(qtest_pid(vm->qts), SIGTERM);
    waitid(P_PID, qtest_pid(vm->qts), &info, WEXITED | WNOWAIT);
    qtest_quit(g_steal_pointer(&vm->qts));
    unexpected = unchecked_log(vm);
    if (!errors_allowed) {
        g_assert_cmpstr(unexpected, ==, "");
    }
}

static void vm_free(void *data)
{
    Vm *vm = data;

    if (vm->qts) {
        quit(vm);
    }
    if (vm->errors) {
        qtest_remove_abrt_handler(vm->errors);
        g_free(vm->errors);
    }
    qpci_free_pc(vm->pci);
    vms = g_slist_remove(vms, vm);
    g_free(vm);
}

static Vm *G_GNUC_PRINTF(2, 0)
    start_on(const char *machine, const char *format, va_list args)
{
    g_autofree char *arguments = g_strdup_vprintf(format, args);
    Vm *vm = g_new0(Vm, 1);

    vm->arguments = lab_printf("%s %s", machine, arguments);
    vm->log = lab_path(lab_printf("vm%u.log", g_slist_length(vms)));
    launch(vm, "");
    vms = g_slist_append(vms, vm);
    lab_on_exit(vm_free, vm);
    return vm;
}

Vm *vm_start(const char *format, ...)
{
    va_list args;
    Vm *vm;

    va_start(args, format);
    vm = start_on(MACHINE, format, args);
    va_end(args);
    vm->pci = qpci_new_pc(vm->qts, NULL);
    return vm;
}

Vm *vm_start_bare(const char *format, ...)
{
    va_list args;
    Vm *vm;

    va_start(args, format);
    vm = start_on("-machine none -nodefaults", format, args);
    va_end(args);
    return vm;
}

/* libqtest takes any death by a signal for a failure, so it is not told. */
void vm_kill(Vm *vm)
{
    QTestState *qts = g_steal_pointer(&vm->qts);

    qtest_remove_abrt_handler(qts);
    kill(qtest_pid(qts), SIGKILL);
    waitpid(qtest_pid(qts), NULL, 0);
}

void vm_reboot(Vm *vm)
{
    qtest_system_reset(vm->qts);
}

void vm_pause(Vm *vm)
{
    qtest_qmp_assert_success(vm->qts, "{'execute': 'stop'}");
    vm->paused = true;
}

void vm_resume(Vm *vm)
{
    qtest_qmp_assert_success(vm->qts, "{'execute': 'cont'}");
    vm->paused = false;
}

void lab_resume_others(const Vm *vm)
{
    for (GSList *entry = vms; entry; entry = entry->next) {
        if (entry->data != vm) {
            vm_resume(entry->data);
        }
    }
}

static bool migration_has(Vm *vm, const char *outcome)
{
    g_autoptr(QDict) state =
        qtest_qmp_assert_success_ref(vm->qts, "{'execute': 'query-migrate'}");

    return !g_strcmp0(qdict_get_try_str(state, "status"), outcome);
}

static bool await_migration(Vm *vm)
{
    AWAIT_STILL(migration_has(vm, "completed") || migration_has(vm, "failed"));
    return migration_has(vm, "completed");
}

static const char *saved_uri(void)
{
    return lab_printf("file:%s", lab_path("saved"));
}

void vm_save(Vm *vm)
{
    vm->saved_time = qtest_clock_step(vm->qts, 1);
    vm_pause(vm);
    qtest_qmp_assert_success(vm->qts,
                             "{'execute': 'migrate', 'arguments': {'uri': %s}}",
                             saved_uri());
    g_assert_true(await_migration(vm));
}

static bool load(Vm *vm, const char *redirection)
{
    quit(vm);
    launch(vm, lab_printf("-S -incoming defer %s", redirection));
    if (vm->pci) {
        vm->pci->qts = vm->qts;
    }
    vm->paused = true;
    qtest_clock_set(vm->qts, vm->saved_time);
    qtest_qmp_assert_success(vm->qts,
                             "{'execute': 'migrate-incoming', 'arguments':"
                             " {'uri': %s, 'exit-on-error': false}}",
                             saved_uri());
    return await_migration(vm);
}

void vm_load(Vm *vm)
{
    g_assert_true(load(vm, ""));
    vm_resume(vm);
}

static const char *read_errors(const char *path)
{
    char *said = NULL;

    g_file_get_contents(path, &said, NULL, NULL);
    return lab_keep(said);
}

/* They may say why QEMU crashed. */
static void show_errors(void *path)
{
    fputs(read_errors(path) ?: "", stderr);
}

const char *vm_try_load(Vm *vm)
{
    if (!vm->errors) {
        vm->errors = g_strdup(lab_path("errors"));
        qtest_add_abrt_handler(show_errors, vm->errors);
    }
    return load(vm, lab_printf("2>'%s'", vm->errors)) ? NULL
                                                      : read_errors(vm->errors);
}

void vm_restore(Vm *vm)
{
    vm_save(vm);
    vm_load(vm);
}

static QObject *get_property(Vm *vm, const char *id, const char *property)
{
    g_autoptr(QDict) response = qtest_qmp(
        vm->qts,
        "{'execute': 'qom-get', 'arguments': {'path': %s, 'property': %s}}", id,
        property);

    if (!qdict_haskey(response, "return")) {
        g_error("%s has no property '%s'", id, property);
    }
    return qobject_ref(qdict_get(response, "return"));
}

uint64_t vm_get(Vm *vm, const char *id, const char *property)
{
    QObject *value = get_property(vm, id, property);
    QBool *truth = qobject_to(QBool, value);
    uint64_t number =
        truth ? qbool_get_bool(truth) : qnum_get_uint(qobject_to(QNum, value));

    qobject_unref(value);
    return number;
}

const char *vm_get_text(Vm *vm, const char *id, const char *property)
{
    g_autoptr(QString) value =
        qobject_to(QString, get_property(vm, id, property));

    return lab_printf("%s", qstring_get_str(value));
}

const char *vm_try_set(Vm *vm, const char *id, const char *property,
                       const char *value)
{
    g_autoptr(QDict) response =
        qtest_qmp(vm->qts,
                  "{'execute': 'qom-set', 'arguments':"
                  " {'path': %s, 'property': %s, 'value': %p}}",
                  id, property, qobject_from_json(value, &error_abort));
    QDict *error = qdict_get_qdict(response, "error");

    return error ? lab_printf("%s", qdict_get_str(error, "desc")) : NULL;
}

void vm_set(Vm *vm, const char *id, const char *property, const char *value)
{
    g_assert_cmpstr(vm_try_set(vm, id, property, value), ==, NULL);
}

const uint8_t *seeded_bytes(uint64_t seed, size_t size)
{
    uint8_t *bytes = lab_keep(g_malloc(size));

    for (size_t i = 0; i < size; i++) {
        bytes[i] = bp_random(&seed);
    }
    return bytes;
}

void vm_fill(Vm *vm, uint64_t address, size_t size, uint64_t seed)
{
    qtest_bufwrite(vm->qts, address, seeded_bytes(seed, size), size);
}

static void assert_memory(Vm *vm, uint64_t address, const void *expected,
                          size_t size)
{
    g_autofree uint8_t *found = g_malloc(size);

    if (size) {
        qtest_bufread(vm->qts, address, found, size);
    }
    g_assert_cmpmem(found, size, expected, size);
}

void vm_assert_filled(Vm *vm, uint64_t address, size_t size, uint64_t seed)
{
    assert_memory(vm, address, seeded_bytes(seed, size), size);
}

void vm_assert_zero(Vm *vm, uint64_t address, size_t size)
{
    assert_memory(vm, address, lab_keep(g_malloc0(size)), size);
}
