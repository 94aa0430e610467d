/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The machine, its main loop and clock, and a fresh start for each input. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/main-loop.h"
#include "qemu/rcu.h"
#include "qemu/timer.h"
#include "exec/address-spaces.h"
#include "hw/pci/pci_bus.h"
#include "hw/qdev-properties.h"
#include "system/system.h"
#include "rig.h"

#define MACHINE                                                              \
    "-machine q35,accel=qtest,pit=off,hpet=off,sata=off,smbus=off,i8042=off" \
    " -global ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off"             \
    " -m 2M -nodefaults -display none -d guest_errors -D /dev/null"

#define FIRST_AREA (RAM_SIZE / 2)
#define FREE_SLOT  30

/* What one step of an input may cost. */
#define MAX_ROUNDS 48
#define MAX_TIMERS 24
#define MAX_WAITS  24

#define TRAINING_STEP_NS (100 * SCALE_US)
#define TRAINING_STEPS   100

/* Inputs between two turns of the thread that frees old memory maps. */
#define RCU_PERIOD 256

Rig *rig;
static GPtrArray *rigs;

static const Driver *const drivers[] = {
    &asi_driver,  &ht_driver,   &mlink_driver,
    &pmon_driver, &srep_driver, &tsi721_driver,
};

void rig_run(void)
{
    for (unsigned i = 0; i < MAX_ROUNDS; i++) {
        if (rig->target->has_socket && i < 2) {
            main_loop_wait(true);
        } else if (!aio_bh_poll(qemu_get_aio_context())) {
            return;
        }
    }
}

void rig_step(int64_t ns)
{
    int64_t now = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL), end = now + ns;

    for (unsigned i = 0; i < MAX_TIMERS && now < end; i++) {
        int64_t next =
            qemu_clock_deadline_ns_all(QEMU_CLOCK_VIRTUAL, QEMU_TIMER_ATTR_ALL);

        now += qemu_soonest_timeout(next ?: 1, end - now);
        qemu_clock_advance_virtual_time(now);
        rig_run();
    }
}

/*
 * A CPU's load waits for its reply in host time. Here the far end answers at
 * once or never, so the wait is cut short, and does not sleep.
 */
typedef struct Wait {
    bool (*done)(void *opaque);
    void *opaque;
    unsigned rounds;
} Wait;

static bool has_waited_enough(void *opaque)
{
    Wait *wait = opaque;

    return wait->done(wait->opaque) || ++wait->rounds > MAX_WAITS;
}

typeof(port_wait) __real_port_wait, __wrap_port_wait;
typeof(qemu_poll_ns) __real_qemu_poll_ns, __wrap_qemu_poll_ns;

bool __wrap_port_wait(bool (*done)(void *opaque), void *opaque,
                      unsigned timeout_ms)
{
    __real_port_wait(has_waited_enough, &(Wait){ done, opaque }, UINT_MAX);
    return done(opaque);
}

int __wrap_qemu_poll_ns(GPollFD *fds, guint count, int64_t timeout)
{
    return count ? __real_qemu_poll_ns(fds, count, 0) : 0;
}

static FuzzCard *add_card(PCIDevice *pci)
{
    FuzzCard *card = g_new0(FuzzCard, 1);

    card->pci = pci;
    for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
        if (object_dynamic_cast(OBJECT(pci), drivers[i]->type)) {
            card->driver = drivers[i];
        }
    }
    for (unsigned i = 0; i < rig->cards->len; i++) {
        card->number +=
            ((FuzzCard *)rig->cards->pdata[i])->driver == card->driver;
    }
    card->area = FIRST_AREA + card->number * AREA_SIZE;
    g_ptr_array_add(rig->cards, card);
    fuzz_card_place(card);
    fuzz_card_enable(card);
    return card;
}

FuzzCard *rig_plug(DeviceState *device)
{
    FuzzCard *neighbour = rig->cards->pdata[0];

    qdev_prop_set_int32(device, "addr", PCI_DEVFN(FREE_SLOT, 0));
    pci_realize_and_unref(PCI_DEVICE(device), pci_get_bus(neighbour->pci),
                          &error_abort);
    return add_card(PCI_DEVICE(device));
}

void rig_unplug(void)
{
    g_autofree FuzzCard *card =
        g_ptr_array_steal_index(rig->cards, rig->cards->len - 1);

    object_unparent(OBJECT(card->pci));
}

static void cut_cables(bool cut)
{
    for (unsigned i = 0; i < rig->cables->len; i++) {
        object_property_set_bool(rig->cables->pdata[i], "cut", cut,
                                 &error_abort);
    }
}

static Port *port_of(Object *cable)
{
    return PORT_PROVIDER_GET_CLASS(cable)->get_port(cable);
}

static bool links_are_up(void)
{
    for (unsigned i = 0; i < rig->cables->len; i++) {
        if (!rig->target->fabric->is_up(port_of(rig->cables->pdata[i]))) {
            return false;
        }
    }
    return true;
}

/* Whatever the last input did, a reset and a new carrier must mend it. */
static void await_links(void)
{
    rig_run();
    for (unsigned i = 0; !links_are_up(); i++) {
        g_assert_cmpuint(i, <, TRAINING_STEPS);
        rig_step(TRAINING_STEP_NS);
    }
}

void rig_open(Input *in)
{
    rig = TAKE_ITEM(in, rigs);
    address_space_set(&address_space_memory, FIRST_AREA, 0,
                      RAM_SIZE - FIRST_AREA, MEMTXATTRS_UNSPECIFIED);
    cut_cables(false);
    if (!rig->target->has_socket) {
        await_links();
    }
    for (unsigned i = 0; i < rig->cards->len; i++) {
        FuzzCard *card = rig->cards->pdata[i];

        card->driver->start(card);
    }
    if (rig->target->start) {
        rig->target->start(in);
    }
    rig_run();
}

static void put_to_rest(void)
{
    cut_cables(true);
    for (unsigned i = 0; i < rig->switches->len; i++) {
        device_cold_reset(rig->switches->pdata[i]);
    }
    for (unsigned i = 0; i < rig->cards->len; i++) {
        fuzz_card_reset(rig->cards->pdata[i]);
    }
    rig_run();
}

void rig_close(void)
{
    static unsigned inputs;

    wire_forget();
    faults_clear();
    if (rig->target->stop) {
        rig->target->stop();
    }
    put_to_rest();
    /* With its links down and its registers reset, no device has work. */
    g_assert_false(aio_bh_poll(qemu_get_aio_context()));
    if (++inputs % RCU_PERIOD == 0) {
        drain_call_rcu();
    }
}

static GStrv devices_of(const Target *target, unsigned number,
                        const char *folder)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (const char *c = target->rigs[number]; *c; c++) {
        if (*c == '@') {
            g_string_append_printf(text, "rig%u", number);
        } else if (*c == '$') {
            g_string_append(text, folder);
        } else {
            g_string_append_c(text, *c == ' ' ? '\n' : *c);
        }
    }
    return g_strsplit(text->str, "\n", -1);
}

static void add_device(const char *options)
{
    const char *id = strstr(options, ",id=") + strlen(",id=");
    g_autofree char *name = g_strndup(id, strcspn(id, ","));
    Object *device = object_resolve_path_component(
        object_resolve_path("/machine/peripheral", NULL), name);

    if (object_dynamic_cast(device, TYPE_PCI_DEVICE)) {
        add_card(PCI_DEVICE(device));
    } else if (object_dynamic_cast(device, TYPE_CABLE)) {
        g_ptr_array_add(rig->cables, device);
    } else {
        g_ptr_array_add(rig->switches, device);
    }
}

static void start_machine(const Target *target, char *program,
                          const char *folder)
{
    static GPtrArray *words; /* QEMU keeps pointers to them */
    g_autofree char **machine = g_strsplit(MACHINE, " ", -1);

    words = g_ptr_array_new();
    g_ptr_array_add(words, program);
    for (char **word = machine; *word; word++) {
        g_ptr_array_add(words, *word);
    }
    for (unsigned i = 0; target->rigs[i]; i++) {
        g_autofree char **devices = devices_of(target, i, folder);

        for (char **device = devices; *device; device++) {
            g_ptr_array_add(words, (char *)"-device");
            g_ptr_array_add(words, *device);
        }
    }
    g_ptr_array_add(words, NULL);
    qemu_init(words->len - 1, (char **)words->pdata);
    /* QEMU's handlers only leave word for a main loop that we do not run. */
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    signal(SIGHUP, SIG_DFL);
}

/* Its main loop takes these through a file, but libFuzzer needs them. */
static void unblock_signals(void)
{
    sigset_t none;

    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
}

void rigs_create(const Target *target, char *program)
{
    char *folder = g_dir_make_tmp("backplane-fuzz-XXXXXX", NULL);

    g_assert_nonnull(folder);
    start_machine(target, program, folder);
    unblock_signals();
    rigs = g_ptr_array_new();
    for (unsigned i = 0; target->rigs[i]; i++) {
        g_auto(GStrv) devices = devices_of(target, i, folder);

        rig = g_new(Rig, 1);
        *rig = (Rig){ target, folder, g_ptr_array_new(), g_ptr_array_new(),
                      g_ptr_array_new() };
        g_ptr_array_add(rigs, rig);
        for (char **device = devices; *device; device++) {
            add_device(*device);
        }
        put_to_rest();
    }
}
