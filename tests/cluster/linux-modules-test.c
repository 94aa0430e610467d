/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A user's own modules and kernel, and the loop of editing and reloading. */
#include "expect.h"

/* Kbuild, make, the shell and QEMU would each trip on a part of this. */
#define WORK         "Bob's $work, 100%: \"new\""
#define WORK_IN_YAML "'Bob''s $work, 100%: \"new\""

#define MODULE_START              \
    "#include <linux/module.h>\n" \
    "MODULE_LICENSE(\"GPL\");\n"

/* Takes the name of our pmon module, and needs a stock one. */
static const char base_source[] =
    MODULE_START "#include <linux/crc7.h>\n"
                 "#include \"base.h\"\n"
                 "int base_value(void) { return BASE + crc7_be(0, NULL, 0); }\n"
                 "EXPORT_SYMBOL(base_value);\n";

static const char user_source[] =
    MODULE_START "#include \"base.h\"\n"
                 "static int sum;\n"
                 "module_param(sum, int, 0644);\n"
                 "static int __init start(void)\n"
                 "{ sum += base_value(); pr_info(\"user: %d\\n\", sum); "
                 "return sum < 0 ? sum : 0; }\n"
                 "static void __exit stop(void) {}\n"
                 "module_init(start);\n"
                 "module_exit(stop);\n";

#define host_ok(...) \
    g_free(output_of(program_finish(program_start(NULL, ARGV(__VA_ARGS__)))))

static void set_base(const char *value)
{
    g_autofree char *text =
        g_strdup_printf("#define BASE %s\nint base_value(void);\n", value);

    scratch_file(WORK "/include/base.h", text);
}

static void write_sources(void)
{
    set_base("10");
    scratch_file(WORK "/base/pmon.c", base_source);
    scratch_file(WORK "/base/Kbuild", "obj-m += pmon.o\n"
                                      "ccflags-y += -I$(src)/../include\n");
    /* As a build in place would have left it. */
    scratch_file(WORK "/base/pmon.o", "not ours to touch");
    scratch_file(WORK "/user/my-user.c", user_source);
    scratch_file(
        WORK "/user/Makefile",
        "obj-m += my-user.o\r\n"
        "ccflags-y += -I$(PWD)/../include\r\n"
        "all:\r\n"
        "\t$(MAKE) -C /lib/modules/$(shell uname -r)/build M=$(PWD)\r\n");
}

static guint64 loaded_sum(void)
{
    return node_number("a", "cat /sys/module/my_user/parameters/sum", "^\\d+$");
}

/* Most cases share one cluster. */
static bool is_up;

static void need_cluster(void)
{
    if (!is_up) {
        write_sources();
        cluster_up("nodes:\n"
                   "  a:\n"
                   "    guest: linux\n"
                   "    modules: [" WORK_IN_YAML "/base', " WORK_IN_YAML
                   "/user']\n"
                   "    devices: {pmon0: pmon}\n"
                   "    kernel-args: my_user.sum=100\n");
        is_up = true;
    }
}

static void need_no_cluster(void)
{
    if (is_up) {
        cluster_down();
        is_up = false;
    }
}

static void test_loaded(void)
{
    need_cluster();
    g_assert_cmpuint(loaded_sum(), ==, 110);
    node_ok("a", "test -e /sys/module/crc7/holders/pmon");
    node_ok("a", "test ! -e /sys/bus/pci/drivers/pmon");
}

static void test_sources_untouched(void)
{
    g_autofree char *files = NULL;

    need_cluster();
    files = output_of(program_finish(
        program_start(NULL, ARGV("sh", "-c",
                                 "cd \"$0\" && find . ! -type d | sort && "
                                 "cat base/pmon.o",
                                 WORK))));
    g_assert_cmpstr(files, ==,
                    "./base/Kbuild\n./base/pmon.c\n./base/pmon.o\n"
                    "./include/base.h\n./user/Makefile\n./user/my-user.c\n"
                    "not ours to touch");
}

static void test_reload(void)
{
    need_cluster();
    node_ok("a", "touch /tmp/this-boot; "
                 "echo 7 >/sys/module/my_user/parameters/sum");
    backplane_ok("reload");
    g_assert_cmpuint(loaded_sum(), ==, 7);

    set_base("20");
    backplane_ok("reload");
    g_assert_cmpuint(loaded_sum(), ==, 120);
    node_ok("a", "test -e /tmp/this-boot");
    await_log("a", "user: 120$");
}

static void test_compile_error(void)
{
    g_autofree char *place = g_regex_escape_string(scratch_path(WORK), -1);
    g_autofree char *pattern = g_strdup_printf(
        "%s/base/\\.\\./include/base\\.h:1:\\d+: error: ", place);
    g_autoptr(Outcome) outcome = NULL;
    guint64 before;

    need_cluster();
    before = loaded_sum();
    set_base("nonsense");
    outcome = backplane("reload");
    assert_status(outcome, 1);
    assert_matches(outcome->err, pattern);
    g_assert_cmpuint(loaded_sum(), ==, before);
    set_base("10");
}

static void test_load_error(void)
{
    g_autoptr(Outcome) outcome = NULL;

    need_cluster();
    set_base("-100 - ENODEV");
    outcome = backplane("reload");
    assert_status(outcome, 1);
    assert_matches(outcome->err, "my_user.*No such device");

    set_base("10");
    backplane_ok("reload");
    g_assert_cmpuint(loaded_sum(), ==, 110);
}

/* Each folder gets an image of its own, though nothing can be built there. */
static void use_other_images(const char *name, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        g_autofree char *file = g_strdup_printf("%s%u/empty", name, i);
        g_autofree char *yaml = g_strdup_printf(
            "nodes: {a: {guest: linux, modules: %s%u}}\n", name, i);
        g_autoptr(Outcome) outcome = NULL;

        scratch_file(file, "");
        outcome = run_topology(yaml);
        assert_matches(outcome->err, "has no Kbuild or Makefile");
    }
}

static guint64 count_in_cache(const char *pattern)
{
    g_autofree char *out = output_of(program_finish(program_start(
        NULL, ARGV("sh", "-c", "ls -d cache/backplane/$0 | wc -l", pattern))));

    return number_in(out, "\\d+");
}

static void test_cache_is_bounded(void)
{
    need_cluster();
    use_other_images("first", 10);
    /* The oldest is in use. */
    g_assert_cmpuint(count_in_cache("image-*"), ==, 8 + 1);
    g_assert_cmpuint(count_in_cache("image-*/initramfs"), ==, 1);

    /* Now it is the latest, and seven more leave it there. */
    backplane_ok("reload");
    need_no_cluster();
    use_other_images("second", 7);
    g_assert_cmpuint(count_in_cache("image-*/initramfs"), ==, 1);
    use_other_images("third", 1);
    g_assert_cmpuint(count_in_cache("image-*/initramfs"), ==, 0);
    g_assert_cmpuint(count_in_cache("image-*"), ==, 8);
    /* It had a link to this folder. */
    g_assert_true(g_file_test(WORK "/include/base.h", G_FILE_TEST_EXISTS));
}

static void assert_image_refused(const char *option, const char *folder,
                                 const char *pattern)
{
    g_autoptr(Outcome) outcome = program_finish(
        program_start(NULL, ARGV(source_path("scripts/linux/image.sh"),
                                 "refused", option, folder)));

    assert_status(outcome, 1);
    assert_matches(outcome->err, pattern);
}

static void test_refusals(void)
{
    scratch_file("bad/driver.c", "");
    assert_image_refused("--modules", "absent", "no folder absent");
    assert_image_refused("--modules", "bad", "bad has no Kbuild or Makefile");
    scratch_file("bad/Makefile", "all:\n");
    assert_image_refused("--modules", "bad", "bad builds no module");

    assert_image_refused("--kernel", "bad", "bad is not a built kernel");
    scratch_file("bad/vmlinux", "");
    scratch_file("bad/.config", "CONFIG_BLK_DEV_INITRD=y\n");
    assert_image_refused("--kernel", "bad", "needs CONFIG_DEVTMPFS=y");
}

/*
 * Building a kernel takes too long for this test, so Debian's is laid out as a
 * build, with a banner and a module that tell it from the stock guest.
 */
static const char make_kernel[] =
    "set -e; debian=$0/linux/debian; cp -Rs \"$debian/headers\" \"$1\"; cd "
    "\"$1\"\n"
    "LC_ALL=C sed 's/debian-kernel@lists/a-users-build@lists/g' "
    "\"$debian/vmlinux\" >vmlinux\n"
    "cp \"$debian\"/modules/modules.builtin* .\n"
    "mkdir drivers; echo drivers/dummy.o >modules.order\n"
    "xz -dc \"$debian/modules/kernel/drivers/net/dummy.ko.xz\" "
    ">drivers/dummy.ko\n";

/*
 * What the launcher needs of a built checkout, which it finds from its own
 * path. To save time, just one of our modules is left to build.
 */
static const char copy_checkout[] =
    "set -e; mkdir -p \"$1\"/build/host/tools \"$1\"/build/linux; cd \"$1\"\n"
    "for part in guest include lib scripts; do cp -R \"$0/$part\" .; done\n"
    "sed -i '/^obj-m/{/pmon/!d}' guest/linux/modules/Kbuild\n"
    "cp \"$0/build/host/tools/backplane\" build/host/tools\n"
    "for part in qemu host/guest linux/debian; do\n"
    "    ln -s \"$0/build/$part\" build/$part\n"
    "done\n";

static void test_own_kernel(void)
{
    g_autofree char *out = NULL;

    need_no_cluster();
    host_ok("sh", "-c", make_kernel, build_path(""), "my kernel");
    host_ok("sh", "-c", copy_checkout, source_path(""), "a check out");
    scratch_file("own/plain.c", MODULE_START);
    scratch_file("own/Kbuild", "obj-m += plain.o\n");
    scratch_file("own.yaml", "nodes:\n"
                             "  a:\n"
                             "    guest: linux\n"
                             "    kernel: my kernel\n"
                             "    kernel-args: dummy.numdummies=3\n"
                             "    modules: own\n"
                             "    devices: {rio0..rio1: tsi721}\n"
                             "    run: cat /proc/version; modprobe dummy; "
                             "ls /sys/class/net; lsmod; rio list\n"
                             "links: [[a.rio0, a.rio1]]\n");
    out = output_of(program_finish(
        program_start(NULL, ARGV("a check out/build/host/tools/backplane",
                                 "run", "--strict", "own.yaml"))));
    assert_matches(out, "Linux version .*a-users-build@");
    assert_matches(out, " dummy2$");
    assert_matches(out, " plain ");
    assert_matches(out, " pmon ");
    /* It has RapidIO off, as Debian's has. */
    assert_matches(out, "mport 0: host, id 0.*\n.* endpoint  id 1$");
    assert_matches(out, "mport 1: agent, id 1.*\n.* endpoint  id 0$");
}

int main(int argc, char **argv)
{
    fixture_init(&argc, &argv);
    g_test_add_func("/linux-modules/loaded", test_loaded);
    g_test_add_func("/linux-modules/sources-untouched", test_sources_untouched);
    g_test_add_func("/linux-modules/reload", test_reload);
    g_test_add_func("/linux-modules/compile-error", test_compile_error);
    g_test_add_func("/linux-modules/load-error", test_load_error);
    g_test_add_func("/linux-modules/cache-is-bounded", test_cache_is_bounded);
    g_test_add_func("/linux-modules/refusals", test_refusals);
    g_test_add_func("/linux-modules/own-kernel", test_own_kernel);
    return g_test_run();
}
