/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stock Linux guest, on one cluster that all the cases share. */
#include "linux-node.h"

#include <linux/capability.h>
#include <sys/prctl.h>

#define SHARE "a folder, \"shared\""

/* Only a has an IOMMU, so traffic crosses one in each direction. */
static const char topology[] =
    "nodes:\n"
    "  a:\n"
    "    guest: linux\n"
    "    share: '" SHARE "'\n"
    "    iommu: strict\n"
    "    devices: {ht0: ht-link, ml0: {type: mlink, link0: ht0}}\n"
    "  far-end:\n"
    "    guest: linux\n"
    "    number: 255\n"
    "    devices: {ht0: ht-link, ml0: {type: mlink, link0: ht0}}\n"
    "links: [[a.ht0, far-end.ht0]]\n";

static void test_stock_kernel(void)
{
    expect("a", "cat /proc/version",
           "^Linux version 6\\.12\\..* SMP .*Debian 6\\.12\\.");
    /* The root is the initramfs, and there is no disk. */
    expect("a", "cat /proc/mounts", "^rootfs / rootfs ");
    expect("a", "ls /sys/block | wc -l", "^0$");
}

/* BusyBox has applets by some of these names, which would not answer so. */
static void test_programs(void)
{
    expect("a", "ip -json link show lo", "\"ifname\":\"lo\"");
    expect("a", "ping -V", "^ping from iputils");
    expect("a", "iperf3 --version", "^iperf 3\\.");
    expect("a", "lspci -s 0.0", "Host bridge: Intel Corporation");
    expect("a", "ethtool lo", "Link detected: yes");
    expect("a", "command -v mlink", "^/usr/bin/mlink$");
}

/* Its first use unpacks it, which two at once must survive. */
static void test_perf(void)
{
    const char *line = "perf stat -x, -e page-faults true 2>&1";
    Program *first = backplane_start("exec", "a", "--", line);
    g_autofree char *out = NULL;

    expect("a", line, "^[1-9]\\d*,,page-faults,");
    out = output_of(program_finish(first));
    assert_matches(out, "^[1-9]\\d*,,page-faults,");
}

static void test_drivers_load(void)
{
    g_autofree char *out = node_output("a", "lspci -nk");

    assert_matches(out, "1af4:10f1.*\n(?:\t.*\n)*?\t.*in use: ht.link$");
    assert_matches(out, "1af4:10f2.*\n(?:\t.*\n)*?\t.*in use: mlink$");
    assert_matches(out, "1af4:10f3.*\n(?:\t.*\n)*?\t.*in use: pmon$");
}

static void test_names(void)
{
    expect("far-end", "hostname", "^far-end$");
    expect("a", "ping -c 1 far-end", "bytes from far-end \\(10\\.0\\.1\\.0\\)");
    expect("far-end", "ping -c 1 a", "bytes from a \\(10\\.0\\.0\\.1\\)");
}

static void test_wait_for_unknown_node(void)
{
    expect_error("a", "wait-carrier nobody", 1, "there is no node nobody");
}

static void test_address_returns(void)
{
    node_ok("a", "rmmod mlink && ! ip address | grep 10.0.0.1");
    node_ok("a", "modprobe mlink && wait-carrier far-end && ping -c 1 far-end");
}

/* A device that appears later gets its driver too. */
static void test_new_device(void)
{
    node_ok("a", "card=$(lspci -Dd 1af4:10f2 | cut -d' ' -f1) && "
                 "rmmod mlink && echo 1 >/sys/bus/pci/devices/$card/remove && "
                 "echo 1 >/sys/bus/pci/rescan");
    await_node("a", "ping -c 1 far-end", "1 received");
}

static void test_share(void)
{
    g_autofree char *written = NULL;

    expect("a", "pwd; cat first", "^/share\nbefore the boot$");
    scratch_file(SHARE "/first", "changed since the boot\n");
    expect("a", "cat first", "\\Achanged since the boot\n\\z");

    /* Programs are run by mapping them, which not every 9p mount allows. */
    node_ok("a", "cp /usr/bin/busybox . && ./busybox echo guest >'new file'");
    g_assert_true(g_file_get_contents(scratch_path(SHARE "/new file"), &written,
                                      NULL, NULL));
    g_assert_cmpstr(written, ==, "guest\n");
    expect("far-end", "test ! -e /share && pwd", "^/root$");
}

static void test_strict_iommu(void)
{
    g_autofree char *log = NULL;

    /* DMA-FQ would be a domain that unmaps lazily, and identity none at all. */
    expect("a", "cat /sys/bus/pci/drivers/mlink/0*/iommu_group/type", "^DMA$");
    /* A server that stays does not listen for a moment after each client. */
    for (int reverse = 0; reverse < 2; reverse++) {
        Program *server = node_start(
            "far-end", "iperf3 --server --one-off --forceflush", "listening");

        node_ok("a", "iperf3 --client far-end --bytes 8M %s",
                reverse ? "--reverse" : "");
        g_free(output_of(program_finish(server)));
    }

    log = output_of(backplane("logs", "a"));
    assert_lacks(log, "DMAR: |guest error");
}

static void test_background_command(void)
{
    node_ok("a", "mkfifo /tmp/go; "
                 "(read -r _ </tmp/go; seq 50000; echo alive >/tmp/end) &");
    node_ok("a", "echo >/tmp/go");
    await_node("a", "cat /tmp/end", "alive");
}

static void test_reboot(void)
{
    g_autofree char *boot =
        node_output("a", "cat /proc/sys/kernel/random/boot_id");
    g_autofree char *another = g_strdup_printf("\\A(?!%s)\\w", boot);

    outcome_free(node_try("a", "reboot"));
    await_node("a", "cat /proc/sys/kernel/random/boot_id", another);
    node_ok("a", "test -e /share/first && wait-carrier far-end && "
                 "ping -c 1 far-end");
}

/* Where the tests run as root, nothing that they start has root's powers. */
static void give_up_privileges(void)
{
    for (int power = 0; !geteuid() && power <= CAP_LAST_CAP; power++) {
        /* The checkout may belong to another user. */
        if (power != CAP_DAC_OVERRIDE && prctl(PR_CAPBSET_READ, power) == 1) {
            g_assert_no_errno(prctl(PR_CAPBSET_DROP, power));
        }
    }
}

int main(int argc, char **argv)
{
    fixture_init(&argc, &argv);
    g_test_add_func("/linux-guest/stock-kernel", test_stock_kernel);
    g_test_add_func("/linux-guest/programs", test_programs);
    g_test_add_func("/linux-guest/perf", test_perf);
    g_test_add_func("/linux-guest/drivers-load", test_drivers_load);
    g_test_add_func("/linux-guest/names", test_names);
    g_test_add_func("/linux-guest/unknown-node", test_wait_for_unknown_node);
    g_test_add_func("/linux-guest/address-returns", test_address_returns);
    g_test_add_func("/linux-guest/new-device", test_new_device);
    g_test_add_func("/linux-guest/share", test_share);
    g_test_add_func("/linux-guest/strict-iommu", test_strict_iommu);
    g_test_add_func("/linux-guest/background", test_background_command);
    g_test_add_func("/linux-guest/reboot", test_reboot);

    give_up_privileges();
    scratch_file(SHARE "/first", "before the boot\n");
    cluster_up(topology);
    return g_test_run();
}
