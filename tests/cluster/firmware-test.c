/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The demo, the firmware's monitor, and its discovery of PCI and PMON. */
#include "backplane/firmware.h"
#include "backplane/pmon-events.h"
#include "backplane/pmon.h"
#include "expect.h"

#define SCREEN_LINES   24
#define SCREEN_COLUMNS 80

/* b's counters are in configuration space; c has more than 64 units. */
static const char topology[] =
    "seed: 5\n"
    "nodes:\n"
    "  a:\n"
    "    guest: firmware\n"
    "    devices:\n"
    "      uplink: {type: ht-link, pmon-counters: 2}\n"
    "      nic: {type: mlink, link0: uplink, pmon-counters: 20}\n"
    "      pmon0: {type: pmon, counter-width: 20}\n"
    "  b:\n"
    "    guest: firmware\n"
    "    devices:\n"
    "      ht0: ht-link\n"
    "      ml0: {type: mlink, link0: ht0}\n"
    "      pmon0: {type: pmon, access: config}\n"
    "  c:\n"
    "    guest: firmware\n"
    "    devices:\n"
    "      ht0..ht69: ht-link\n"
    "      ml0: {type: mlink, link0: ht68}\n"
    "      ml1: {type: mlink, link0: ht69}\n"
    "links:\n"
    "  - [a.uplink, b.ht0]\n"
    "  - [c.ht0..ht33, c.ht34..ht67]\n"
    "  - [c.ht68, c.ht69]\n";

static void test_hello(void)
{
    g_autofree char *out =
        output_of(backplane("run", source_path("examples/hello.yaml")));
    g_auto(GStrv) lines = g_strsplit(g_strchomp(out), "\n", -1);
    unsigned usual_lines = 0;

    assert_matches(out, "from 8 bits at 200 MHz to 16 bits at 1000 MHz");
    assert_matches(out, "(?s) noop .* reset .* read .* write .* invoke ");
    assert_matches(out, "^\\[b.* remote resets: 1, the last by a");
    assert_matches(out, "^\\[b.* verified the 262144 bytes that a wrote");
    assert_matches(out, "^\\[b.* verified the 2048 bytes that a sent to a");
    assert_matches(out, "Round trip: \\d+ us");
    assert_matches(out, "Throughput: \\d+ MB/s");
    g_assert_cmpuint(number_in(out, "sent +(\\d+) counted"), >, 256 * 1024);
    assert_matches(out, "sent +(\\d+) counted, +\\1 moved");
    assert_matches(out, "received +(\\d+) counted, +\\1 moved");

    for (char **line = lines; *line; line++) {
        g_assert_cmpuint(strlen(*line), <=, SCREEN_COLUMNS);
        /* On a busy host, one node may be ready before the other starts. */
        usual_lines += !matches(*line, "ht0: down$");
    }
    g_assert_cmpuint(usual_lines, <=, SCREEN_LINES);
}

static void test_demo_in_config_space(void)
{
    expect("b", "demo", "Every check passed");
}

static void test_demo_with_narrow_counters(void)
{
    expect("a", "demo b", "but for the counter's wrap");
}

static void test_demo_can_fail(void)
{
    g_autoptr(Outcome) outcome =
        run_topology("nodes:\n"
                     "  a:\n"
                     "    guest: firmware\n"
                     "    devices:\n"
                     "      ht0: ht-link\n"
                     "      ml0: {type: mlink, link0: ht0, pmon-counters: 1}\n"
                     "    run: demo\n"
                     "  b:\n"
                     "    guest: firmware\n"
                     "    devices: {ht0: ht-link, ml0: {type: mlink, link0: "
                     "ht0}}\n"
                     "links: [[a.ht0, b.ht0]]\n");
    g_autofree char *said = g_strconcat(outcome->out, outcome->err, NULL);

    g_assert_cmpint(outcome->status, !=, 0);
    assert_matches(said, "ml0 has no counter left for rx_bytes");
    assert_lacks(said, "Every check passed");
}

static void test_role(void)
{
    expect("a", "info", "^node +a\nseed +\\d+\nmemory +32 MiB");
    expect("a", "pci", "1af4:10f1 ht-link uplink, BAR 0");
    expect("a", "pci", "1af4:10f2 mlink nic, BAR 0");
}

static void test_words(void)
{
    expect("a", "echo  one\t'two  \"2\"' \"th\\\"ree\" fo\\ ur",
           "\\Aone two  \"2\" th\"ree fo ur\n\\z");
    expect("a", "help link train", "\\Alink train \\[LINK\\] \\[--by ");
}

static void test_mistakes(void)
{
    static const struct {
        const char *command;
        int status;
        const char *message;
    } mistakes[] = {
        { "frobnicate", 127, "no command 'frobnicate'" },
        { "echo 'open", 2, "not closed" },
        { "sleep", 2, "usage: sleep TIME" },
        { "sleep 1h", 2, "TIME must be like .* not '1h'" },
        { "link ht9", 2, "no link 'ht9'" },
        { "link train --speed 1", 2, "no option '--speed'" },
        { "link train --by", 2, "--by needs a value" },
        { "link train --width 12", 2, "must be 2\\|4\\|8\\|16\\|32, not '12'" },
        { "link near uplink 3", 2, "not a multiple of the size" },
        { "link far uplink 0x18", 1, "no such register" },
        { "mlink noop z", 2, "no node 'z'" },
        { "mlink noop 256", 2, "from 0 to 255" },
        { "mlink noop b --card ml9", 2, "no MLINK card 'ml9'" },
        { "mlink write b 99999999999999999999", 2, "BYTES must be a number" },
        { "mlink set", 2, "nothing to set" },
        { "peek nic+0x1000", 2, "OFFSET must be a number from 0 to 4095" },
        { "peek 0x7000000000", 1, "nothing answers at 0x7000000000" },
        { "pmon count nothing", 2, "no unit 'nothing'" },
        { "pmon select nic sunspots", 2, "no event 'sunspots'" },
        { "pmon select uplink ticks ticks ticks", 2, "only 2 counters" },
        { "pmon scan 4", 2, "a multiple of 8" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        expect_error("a", mistakes[i].command, mistakes[i].status,
                     mistakes[i].message);
    }
}

static void test_manual_has_every_command(void)
{
    g_autofree char *help = node_output("a", "help");
    g_auto(GStrv) lines = g_strsplit(g_strchomp(help), "\n", -1);
    g_autofree char *manual = NULL;

    g_assert_true(g_file_get_contents(source_path("docs/firmware.md"), &manual,
                                      NULL, NULL));
    for (char **line = lines; *line; line++) {
        g_autofree char *name = g_strchomp(g_strndup(*line, 16));
        g_autofree char *quoted = g_strdup_printf("`%s[ `]", name);

        assert_matches(manual, quoted);
    }
}

/* Only the commands, and one look at the devices a second, wake an idle node.
 */
static void test_sleeps_when_idle(void)
{
    guint64 before, after;

    node_ok("a", "link wait");
    before = node_number("a", "info", "^wake-ups +(\\d+)");
    node_ok("a", "sleep 500ms");
    after = node_number("a", "info", "^wake-ups +(\\d+)");
    g_assert_cmpuint(after, >, before);
    g_assert_cmpuint(after - before, <, 100);
}

/* Types on the serial line of a QEMU that has these arguments too. */
static Outcome *run_by_hand(const char *typed, const char *const *arguments)
{
    g_autoptr(GBytes) input = g_bytes_new(typed, strlen(typed));
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_auto(GStrv) argv = NULL;

    g_strv_builder_add_many(builder, build_path("qemu/obj/qemu-system-riscv64"),
                            "-nodefaults", "-display", "none", "-serial",
                            "stdio", "-m", "32M", "-bios",
                            build_path("firmware/guest/firmware/backplane.elf"),
                            "-machine", "virt,aia=aplic-imsic", NULL);
    g_strv_builder_addv(builder, (const char **)arguments);
    argv = g_strv_builder_end(builder);
    return program_finish(program_start(input, (const char *const *)argv));
}

static void test_plain_qemu(void)
{
    g_autofree char *out = output_of(run_by_hand(
        "mlink test 1\rpmon count ml1\rpci\rpoweroff\r",
        ARGV("-device", "pcie-root-port,id=root,chassis=1", "-device",
             "cable,id=c0", "-device", "cable,id=c1,peer=c0", "-device",
             "ht-link,id=near,cable=c0", "-device",
             "ht-link,id=far,cable=c1,bus=root,form=slave", "-device",
             "mlink,link0=near,node=0", "-device", "mlink,link0=far,node=1",
             "-device", "pmon", "-smp", "2")));

    assert_matches(out, "^01:00.0 1af4:10f1 ht-link ht0,");
    assert_matches(out, "^ht1: trained from 8 bits at 200 MHz to 16 bits");
    assert_matches(out, "^node 1: 1 round of write, read and invocation");
    g_assert_cmpuint(number_in(out, "^ml1 rx_bytes (\\d+)"), >, 256 * 1024);
}

static void test_two_slaves(void)
{
    g_autofree char *out = output_of(run_by_hand(
        "link\rpoweroff\r",
        ARGV("-device", "cable,id=c0", "-device", "cable,id=c1,peer=c0",
             "-device", "ht-link,cable=c0,form=slave", "-device",
             "ht-link,cable=c1,form=slave", "-device", "ht-link")));

    assert_matches(out, "^ht1: slave, untrained, 8 bits at 200 MHz");
    assert_matches(out, "^ht2: host, down");
}

static void test_line_editing(void)
{
    g_autofree char *too_long = g_strnfill(MONITOR_MAX_LINE + 1, 'x');
    g_autofree char *typed = g_strconcat("wrong\025echo ab\177c\033[Ad\r\n",
                                         too_long, "\rpoweroff\r", NULL);
    g_autofree char *out = output_of(run_by_hand(typed, ARGV(NULL)));

    assert_matches(out, "^acd\r$");
    assert_matches(out, "^the line is longer than 1024 bytes");
}

static void test_bad_role(void)
{
    g_autofree char *out = output_of(run_by_hand(
        "poweroff\r", ARGV("-fw_cfg", "name=" ROLE_FILE ",string=text")));

    assert_matches(out, "ignoring " ROLE_FILE ": it is not a whole");
}

static void test_wrong_machine(void)
{
    g_autoptr(Outcome) outcome = run_by_hand("", ARGV("-machine", "aia=none"));

    assert_status(outcome, 1);
    assert_matches(outcome->out, "panic: .* use -machine virt,aia=aplic-imsic");
}

static void test_access_types(void)
{
    expect("a", "pmon",
           "^pmon0: 2 blocks, 512 bytes apart\n"
           "uplink: block 1, .*ht_link.* 2 counters of 20 bits in MMIO\n"
           "nic: block 2, .*mlink.* 20 counters of 20 bits in MMIO$");
    expect("b", "pmon", "^ml0: .* of 48 bits in configuration space$");

    node_ok("a", "pmon reset");
    node_ok("b", "pmon reset");
    node_ok("a", "mlink write b 1000");
    expect("a", "pmon count nic", "^nic tx_bytes 1000$");
    expect("b", "pmon count ml0", "^ml0 rx_bytes 1000$");
}

static void test_select_and_freeze(void)
{
    const unsigned large_packets = BP_PUT(PMON_UCCTL_EVENT, PMON_EVENT_BYTES) |
                                   BP_PUT(PMON_UCCTL_UMASK, PMON_RX) |
                                   BP_PUT(PMON_UCCTL_THRESHOLD, 64);

    node_ok("b", "pmon select ml0 rx_bytes %u", large_packets);
    node_ok("a", "mlink write b 56");
    node_ok("b", "pmon freeze");
    node_ok("a", "mlink write b 800");
    node_ok("b", "pmon thaw");
    node_ok("a", "mlink write b 64");
    expect("b", "pmon count ml0", "\\Aml0 rx_bytes 120\nml0 0x40000202 1\n\\z");
}

static void test_overflow(void)
{
    node_ok("a", "pmon select nic tx_bytes");
    for (int i = 0; i < 5; i++) {
        node_ok("a", "mlink write b 256K");
    }
    expect("a", "pmon count nic", "^nic tx_bytes 262144 \\(overflowed\\)$");
}

static void test_many_units(void)
{
    expect("c", "pmon", "\\Apmon0: 72 blocks.*\n(\\w+: block .*\n){72}\\z");
    node_ok("c", "link wait");
    node_ok("c", "mlink write c 4096");
    expect("c", "pmon count ml0", "^ml0 tx_bytes 4096$");
    expect("c", "pmon count ml1", "^ml1 rx_bytes 4096$");
}

#define STRIDE 0x100

static void poke(guint64 address, guint64 value)
{
    node_ok("a", "poke %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " --size 8",
            address, value);
}

static void craft_unit(guint64 table, unsigned block, unsigned access,
                       unsigned counters, guint64 address)
{
    guint64 at = table + block * STRIDE;

    poke(at, BP_PUT(PMON_DIS_ACCESS, access) | BP_PUT(PMON_UDIS_STATUS, 8) |
                 BP_PUT(PMON_UDIS_DATA, 0x50) | BP_PUT(PMON_UDIS_WIDTH, 48) |
                 BP_PUT(PMON_UDIS_CONTROL, 0x10) |
                 BP_PUT(PMON_UDIS_COUNTERS, counters));
    poke(at + PMON_WORD, address);
    poke(at + 2 * PMON_WORD,
         BP_PUT(PMON_UIDT_TYPE, PMON_TYPE_MLINK) | BP_PUT(PMON_UIDT_ID, block));
}

/* No device makes such a table, so this builds one in unused memory. */
static void test_bad_entries(void)
{
    const guint64 table = 0x81000000;
    g_autofree char *said = NULL;

    poke(table, BP_PUT(PMON_DIS_ACCESS, PMON_ACCESS_MSR) |
                    BP_PUT(PMON_GDIS_STRIDE, STRIDE / PMON_WORD) |
                    BP_PUT(PMON_GDIS_MAX_BLOCKS, 7));
    craft_unit(table, 1, PMON_ACCESS_MSR, 8, 0x118);
    craft_unit(table, 2, 5, 8, 0x218);
    craft_unit(table, 3, PMON_ACCESS_MMIO, 0, 0x318);
    craft_unit(table, 4, PMON_ACCESS_MMIO, 8, 0x100000);
    poke(table + 5 * STRIDE, UINT64_MAX);
    craft_unit(table, 7, PMON_ACCESS_MMIO, 1, 0x718);

    said = node_output("a", "pmon scan %" G_GUINT64_FORMAT " 4K", table);
    g_assert_cmpstr(
        said, ==,
        "memory: global control is skipped: its registers are MSRs\n"
        "memory: block 1 (type 0x21, id 1) is skipped: its registers are MSRs\n"
        "memory: block 2 (type 0x21, id 2) is skipped: its access type is "
        "reserved\n"
        "memory: block 3 (type 0x21, id 3) is skipped: it does not have 1 to "
        "32 counters\n"
        "memory: block 4 (type 0x21, id 4) is skipped: it reaches outside the "
        "device\n"
        "memory: block 5 (type 0x0, id 0) is skipped: it reads as all ones\n"
        "memory: 1 unit\n");
    poke(table + 0x718 + 0x50, 1234);
    expect("a", "pmon count", "\\Ablock7 \\w+ 1234\\b.*\n\\z");
    expect_error("a", "pmon freeze", 1, "no usable global control");

    expect("a", "pmon scan", "^pmon0: 2 units");
}

static void test_no_table(void)
{
    g_autoptr(Outcome) outcome = node_try("a", "pmon scan 0x7000000000");

    assert_status(outcome, 1);
    assert_matches(outcome->out, "table is refused: it reads as all ones");
    expect_error("a", "pmon count", 2, "no PMON table");
    node_ok("a", "pmon scan");
}

int main(int argc, char **argv)
{
    fixture_init(&argc, &argv);
    g_test_add_func("/monitor/role", test_role);
    g_test_add_func("/monitor/words", test_words);
    g_test_add_func("/monitor/mistakes", test_mistakes);
    g_test_add_func("/monitor/manual", test_manual_has_every_command);
    g_test_add_func("/monitor/sleeps-when-idle", test_sleeps_when_idle);
    g_test_add_func("/pmon/access-types", test_access_types);
    g_test_add_func("/pmon/select-and-freeze", test_select_and_freeze);
    g_test_add_func("/pmon/overflow", test_overflow);
    g_test_add_func("/pmon/many-units", test_many_units);
    g_test_add_func("/pmon/bad-entries", test_bad_entries);
    g_test_add_func("/pmon/no-table", test_no_table);
    g_test_add_func("/demo/hello", test_hello);
    g_test_add_func("/demo/config-space", test_demo_in_config_space);
    g_test_add_func("/demo/narrow-counters", test_demo_with_narrow_counters);
    g_test_add_func("/demo/can-fail", test_demo_can_fail);
    g_test_add_func("/by-hand/plain-qemu", test_plain_qemu);
    g_test_add_func("/by-hand/two-slaves", test_two_slaves);
    g_test_add_func("/by-hand/line-editing", test_line_editing);
    g_test_add_func("/by-hand/bad-role", test_bad_role);
    g_test_add_func("/by-hand/wrong-machine", test_wrong_machine);

    cluster_up(topology);
    return g_test_run();
}
