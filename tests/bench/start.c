/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How long a cluster takes to start, beside as many VMs that do nothing. */
#include "bench.h"

#include "backplane/agent.h"

#define QEMU(arch) build_path("qemu/obj/qemu-system-" arch)
#define BARE       "-nodefaults", "-no-user-config", "-display", "none"

static double run_at_once(unsigned count, const char *const *argv)
{
    g_autofree Program **programs = g_new(Program *, count);
    gint64 start = g_get_monotonic_time();

    for (unsigned i = 0; i < count; i++) {
        programs[i] = program_start(NULL, argv);
    }
    for (unsigned i = 0; i < count; i++) {
        g_free(output_of(program_finish(programs[i])));
    }
    return seconds_since(start);
}

static double linux_start_s(void)
{
    gint64 start = g_get_monotonic_time();
    double took;

    start_cluster("linux", source_path("examples/linux-mlink.yaml"));
    node_ok("a", "ping -n -c 1 b");
    took = seconds_since(start);
    stop_clusters();
    return took;
}

static double empty_boots_s(void)
{
    return run_at_once(2, ARGV(QEMU("x86_64"), BARE, "-machine",
                               "q35,sata=off,smbus=off", "-cpu", LINUX_CPU,
                               "-m", "512M", "-serial", "null", "-kernel",
                               build_path("linux/stock/kernel"), "-initrd",
                               build_path("host/tests/bench/empty.cpio"),
                               "-append", LINUX_ARGUMENTS));
}

static double firmware_start_s(void)
{
    gint64 start = g_get_monotonic_time();
    g_autofree char *widths = NULL;
    double took;

    start_cluster("network", source_path("examples/metro-64.yaml"));
    took = seconds_since(start);
    /* A link that is not trained yet runs at 200 MHz. */
    widths = cluster_status("all(.links[].ends[]; .up and .mhz != 200)");
    g_assert_cmpstr(widths, ==, "true");
    stop_clusters();
    return took;
}

static double bare_starts_s(void)
{
    return run_at_once(
        64, ARGV(QEMU("riscv64"), BARE, "-machine", "virt", "-m", "32M",
                 "-bios", build_path("firmware/tests/bench/power-off.elf")));
}

/* clang-format off */
const Row start_rows[] = {
    { "linux-start", "s", 0, 1.3, .value = linux_start_s, empty_boots_s },
    { "firmware-start", "s", 0, 4, .value = firmware_start_s, bare_starts_s },
    {},
};
/* clang-format on */
