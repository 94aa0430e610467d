/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The devices' fuzzer: fuzz-devices --target=NAME, then libFuzzer's options. */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "rig.h"

#define MAX_STEPS 64
/* In a step's first byte: the next step finds this one's work still pending. */
#define HURRIES BP_MASK(7, 6)

/* QEMU's own main() would define it. */
int (*qemu_main)(void);

static const Target *const targets[] = {
    &asi_endpoint_target,   &asi_switch_target, &cable_target,
    &ht_link_target,        &metro_target,      &mlink_target,
    &pmon_target,           &tsi721_target,     &rapidio_endpoint_target,
    &rapidio_switch_target,
};

static void pass_time(Input *in)
{
    rig_step(1LL << take_below(in, 35));
}

static void act_on_target(Input *in)
{
    (rig->target->act ?: act_as_driver)(in);
}

/* Kept findings hold these numbers: a change makes other inputs of them. */
static Step *const steps[] = {
    act_as_driver,      act_as_driver,     act_as_driver,   act_as_driver,
    act_as_driver,      act_as_driver,     act_as_driver,   act_on_target,
    act_on_target,      act_on_target,     act_on_target,   write_register,
    write_register,     write_register,    write_register,  read_register,
    access_any_bar,     write_config,      enable_messages, write_memory,
    reset_card,         pass_time,         pass_time,       pass_time,
    forge_frame,        forge_frame,       forge_frame,     tamper_with_packet,
    tamper_with_packet, tamper_with_frame, repeat_frame,    set_fault,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Input in = { data, size };

    rig_open(&in);
    for (unsigned i = 0; i < MAX_STEPS && in.left; i++) {
        uint8_t choice = take(&in, 1);

        steps[choice % ARRAY_SIZE(steps)](&in);
        if ((choice & HURRIES) != HURRIES) {
            rig_run();
        }
    }
    rig_close();
    return 0;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
        g_autofree char *option =
            g_strconcat("--target=", targets[i]->name, NULL);

        if (!g_strcmp0((*argv)[1], option)) {
            rigs_create(targets[i], (*argv)[0]);
            return 0;
        }
    }
    error_report("the first option must name a device, as --target=mlink does");
    exit(EXIT_FAILURE);
}
