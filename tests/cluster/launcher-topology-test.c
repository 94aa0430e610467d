/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Topology files, through `check` and `run --dry-run`. */
#include "launcher-test.h"

#define LINUX(keys) "nodes: {a: {guest: linux, " keys "}}\n"
#define LINKED(link)                      \
    "nodes:\n"                            \
    "  a: {guest: firmware, " CARDS "}\n" \
    "  b: {guest: firmware, " CARDS "}\n" \
    "links:\n"                            \
    "  - " link "\n"
#define WITH_DEVICE(lines)  \
    "nodes:\n"              \
    "  a:\n"                \
    "    guest: firmware\n" \
    "    devices:\n"        \
    "      d0:\n" lines

typedef struct Mistake {
    const char *name;
    const char *yaml;
    const char *message; /* after "FILE:" */
} Mistake;

static const Mistake mistakes[] = {
    { "empty", "", "1: there are no nodes" },
    { "unknown-key", "seed: 1\nnode: {}\n",
      "2: unknown key 'node' \\(did you mean 'nodes'\\?\\).* links," },
    { "twice", "seed: 1\n\nseed: 2\n", "3: 'seed' appears twice.* line 1" },
    { "tab", "# \u00e9\nnodes:\n\ta: {}\n", "3: .* not tabs" },
    { "markdown", "```yaml\nseed: 1\n```\n", "1: ``` is Markdown" },
    { "no-break-space", "name:\u00a0x\nseed: 1\n",
      "2: .*line 1 has a no-break" },
    { "latin-1", "seed: 1\nname: caf\xe9\n", "2: .* UTF-8" },
    { "two-documents", "seed: 1\n---\nseed: 2\n", "3: a second document" },
    { "negation", "nodes:\n  a:\n    run: ! false\n", "3: .*'!' in quotes" },
    { "colon", "nodes:\n  a:\n    guest: linux\n    run:\n      - echo a: b\n",
      "5: run: .*quote text" },
    { "seed", "seed: -1\n", "1: seed: '-1' is not a whole number" },
    { "cluster-name", "name: ../x\n", "1: name: '../x' cannot name" },
    { "no-guest", "nodes:\n  a: {cpus: 1}\n", "2: node a needs 'guest" },
    { "node-name", "nodes: {a.b: {guest: linux}}", "1: 'a.b' is not a name" },
    { "same-name", "nodes:\n  n0..n2: {guest: linux}\n  N1: {guest: linux}\n",
      "3: node N1 appears twice.* line 2" },
    { "same-number",
      "nodes:\n  a: {guest: linux}\n  b: {guest: linux, number: 0}\n",
      "3: nodes a and b would both be number 0" },
    { "backwards", "nodes: {n7..n0: {guest: linux}}", "1: .* must count up" },
    { "huge-range", "nodes: {n0..n999999999: {guest: linux}}",
      "1: .* at most 256" },
    { "too-many", "nodes:\n  n0..n255: {guest: linux}\n  z: {guest: linux}\n",
      "3: a cluster has at most 256 nodes" },
    { "wrong-guest", ONE_FIRMWARE("share: ."), "1: share: only .* linux" },
    { "no-folder", LINUX("share: nowhere"), "1: share: /.*/nowhere: No such" },
    { "no-elf", ONE_FIRMWARE("firmware: /bin/sh"), "1: firmware: .* RISC-V" },
    { "no-monitor", ONE_FIRMWARE("monitor: off, run: info"),
      "1: run: .*no monitor" },
    { "memory", LINUX("memory: 64M"), "1: memory: Linux needs at least" },
    { "little", ONE_FIRMWARE("memory: 2M"), "1: memory: the firmware needs" },
    { "uncabled", ONE_FIRMWARE("devices: {as0: asi-endpoint}"),
      "1: a.as0 is in no link" },
    { "trace", ONE_FIRMWARE("trace: ht9"),
      "1: trace: node a has no device 'ht9'$" },
    { "unknown-node", LINKED("[a.ht0, c.ht0]"), "5: c.ht0: .* only a, b" },
    { "unknown-device", LINKED("[a.ht0, b.ht1]"),
      "5: b.ht1: .* only ht0, ml0" },
    { "one-end", LINKED("[a.ht0]"), "5: a link has two ends" },
    { "itself", LINKED("[a.ht0, a.ht0]"),
      "5: a.ht0 cannot be cabled to itself" },
    { "end-twice", LINKED("[a.ht0, b.ht0]\n  - [b.ht0, a.ht0]"),
      "6: b.ht0 is used twice; line 5" },
    { "no-port", LINKED("[a.pmon0, b.ht0]"), "5: a.pmon0 .* takes no cable" },
    { "taken-port", LINKED("[a.ml0, b.ml0]"),
      "5: a.ml0 has its link0 already" },
    { "no-unit", LINKED("{ends: [a.ht0, b.ht0], delay: 2}"),
      "5: delay: .* unit" },
    { "decimal-comma", LINKED("{ends: [a.ht0, b.ht0], loss: '0,5'}"),
      "5: loss: '0,5' is not a chance" },
    { "reserved", WITH_DEVICE("        type: ht-link\n        addr: 5\n"),
      "7: device d0: a topology cannot set 'addr'" },
    { "no-type", LINUX("devices: {d: {msix: off}}"),
      "1: device d needs a 'type'" },
    { "endpoint-property",
      WITH_DEVICE(
          "        type: rapidio-endpoint\n        context: 8\n") "switches: "
                                                                  "{s: "
                                                                  "rapidio-"
                                                                  "switch}"
                                                                  "\nlinks: "
                                                                  "[[a.d0, "
                                                                  "s.0]]\n",
      "7: a.d0: .*did you mean 'contexts'" },
    { "rapidio-switch-property",
      ONE_FIRMWARE("") "switches:\n  s: {type: rapidio-switch, dev-32: on}\n",
      "3: switch s: .*did you mean 'dev32'" },
    { "two-fabrics",
      "nodes:\n  a: {guest: firmware, devices: {ht0: ht-link, as0: "
      "asi-endpoint}}\nlinks:\n  - [a.ht0, a.as0]\n",
      "4: a cable carries one fabric, but a.ht0 is HyperTransport and a.as0 is "
      "Advanced Switching" },
    { "bare-card",
      "nodes:\n  a: {guest: firmware, devices: {ht0: ht-link, ml0: "
      "mlink}}\nlinks: [[a.ml0, a.ht0]]\n",
      "3: a cable carries one fabric" },
    { "near-guest", "nodes: {a: {guest: linus}}", "1: .*did you mean 'linux'" },
    { "near-node-key", LINUX("qemu_args: -S"),
      "1: .*did you mean 'qemu-args'" },
    { "near-link-key", LINKED("{ends: [a.ht0, b.ht0], dealy: 1us}"),
      "5: .*did you mean 'delay'" },
    { "near-type-key", WITH_DEVICE("        tpye: ht-link\n"),
      "6: .*did you mean 'type'" },
    { "near-switch",
      LINUX("") "switches: {leaf: asi-switch}\nlinks: [[leaf.0, laef.1]]",
      "3: laef.1: .*did you mean 'leaf'" },
    { "near-switch-type", LINUX("") "switches: {s: asi-swich}",
      "2: .*did you mean 'asi-switch'" },
    /* QEMU is the judge of these. */
    { "type", WITH_DEVICE("        type: ht-lnk\n"),
      "5: a.d0: .*'ht-lnk' \\(did you mean 'ht-link'" },
    { "property", WITH_DEVICE("        type: ht-link\n        width: 8\n"),
      "7: a.d0: ht-link has no property 'width' \\(did you mean 'width-in'" },
    { "later-property",
      WITH_DEVICE(
          "        type: ht-link\n        width-in: 8\n        max_mzh: 800\n"),
      "8: a.d0: .*'max_mzh' \\(did you mean 'max-mhz'" },
    { "not-a-counter", WITH_DEVICE("        type: ht-link\n        error: 1\n"),
      "7: a.d0: .*'error'$" },
    { "nothing-near",
      WITH_DEVICE("        type: ht-link\n        colour: red\n"),
      "7: a.d0: .*'colour'$" },
    { "switch-property",
      ONE_FIRMWARE("") "switches:\n  s: {type: asi-switch, prots: 5}\n",
      "3: switch s: .*did you mean 'ports'" },
    { "too-large",
      WITH_DEVICE("        type: ht-link\n        max-mhz: 70000\n"),
      "7: a.d0: .*max-mhz" },
    { "value",
      WITH_DEVICE(
          "        type: ht-link\n        max-mhz: 800\n        width-in: 3\n"),
      "8: a.d0: .*width-in" },
    { "smuggled-property",
      WITH_DEVICE("        type: ht-link\n        width-in: 8,width-out=8\n"),
      "7: a.d0: .*width-in" },
    { "qemu-args",
      "nodes:\n  a:\n    guest: firmware\n    qemu-args: -nonsense\n",
      "4: node a: QEMU did not start: -nonsense" },
};

static void test_mistake(const void *opaque)
{
    const Mistake *mistake = opaque;
    g_autofree char *pattern =
        g_strconcat("\\Abackplane: bad.yaml:", mistake->message, NULL);

    scratch_file("bad.yaml", mistake->yaml);
    assert_failure(backplane("check", "bad.yaml"), 2, pattern);
}

static void test_limits(void)
{
    g_autofree char *deep = g_strnfill(500000, '[');

    assert_failure(backplane("check", "absent.yaml"), 2,
                   "absent.yaml: No such");
    assert_failure(backplane("check", "."), 2, "Is a directory");
    assert_failure(backplane("check", "/dev/zero"), 2, "at most 1 MiB");
    assert_failure(backplane("check", scratch_file("deep.yaml", deep)), 2,
                   "at most 32 deep");
}

static void assert_past_limit(GString *yaml, const char *item, unsigned count,
                              const char *message)
{
    while (count--) {
        g_string_append(yaml, item);
    }
    assert_failure(backplane("check", scratch_file("big.yaml", yaml->str)), 2,
                   message);
    g_string_free(yaml, true);
}

/* Each file is small, and stands for gigabytes. */
static void test_expansion(void)
{
    g_autofree char *text = g_strnfill(400000, 'x');
    GString *long_texts = g_string_new(NULL);

    g_string_printf(long_texts,
                    "nodes:\n a:\n  guest: linux\n  run:\n  - &x %s\n", text);
    assert_past_limit(long_texts, "  - *x\n", 50000, "may expand to at most");
    assert_past_limit(
        g_string_new("nodes:\n n0..n255:\n  guest: linux\n  run:\n"), "  - x\n",
        100000, "may expand to at most");
    assert_past_limit(g_string_new(""), "- &a x\n", 1025,
                      "at most 1024 anchors");
    assert_past_limit(g_string_new(LINUX("") "steps:\n"), "- sleep: 1\n", 4097,
                      "at most 4096 steps");
}

static void test_valid(void)
{
    scratch_file("good.yaml", FIRMWARE_PAIR("run: nonsense", ""));
    assert_prints_exactly(backplane("check", "good.yaml"),
                          "good.yaml is valid: 2 nodes, 1 link\n");
    assert_prints(shell("cat \"$1\" | \"$0\" check /dev/stdin", "good.yaml"),
                  "is valid");
    assert_nothing_left();
}

static char *dry_run(const char *yaml)
{
    return output_of(
        backplane("run", "--dry-run", scratch_file("dry.yaml", yaml)));
}

static void test_spellings(void)
{
    static const char *const same[] = {
        "\xef\xbb\xbf---\r\n# A comment\r\nnodes:\r\n"
        "    a: &node\r\n        guest: Firmware  \r\n        memory: 1024 "
        "MiB\r\n"
        "        devices:\r\n            ht0:\r\n                type: "
        "'ht-link'\r\n"
        "    b: {<<: *node}\r\n\r\n"
        "links:\r\n- ends: [\"a.ht0\", b.ht0]\r\n  delay: 0.002 ms\r\n"
        "  loss: 50%\r\n  rate: 1MB/s\r\n  pace: Yes\r\n...\r\n",
        "{\"links\": [{\"ends\": [\"a.ht0\", \"b.ht0\"], \"delay\": "
        "\"2\u00b5s\", "
        "\"loss\": 5e-1, \"rate\": 8000000, \"pace\": true}], \"nodes\": {"
        "\"a\": {\"guest\": \"firmware\", \"memory\": 1024, \"devices\": "
        "{\"ht0\": \"ht-link\"}},"
        "\"b\": {\"guest\": \"firmware\", \"memory\": \"1g\", \"devices\": "
        "{\"ht0\": \"ht-link\"}}}}",
    };
    g_autofree char *clean =
        dry_run("nodes:\n"
                "  a: {guest: firmware, memory: 1G, devices: {ht0: ht-link}}\n"
                "  b: {guest: firmware, memory: 1G, devices: {ht0: ht-link}}\n"
                "links:\n"
                "  - {ends: [a.ht0, b.ht0], delay: 2us, loss: 0.5, rate: "
                "8Mb/s, pace: on}\n");

    assert_matches(clean,
                   "-m 1024M .*,delay-ns=2000,loss=0.5,rate=8000000,pace=on ");
    for (size_t i = 0; i < G_N_ELEMENTS(same); i++) {
        g_autofree char *other = dry_run(same[i]);

        g_assert_cmpstr(other, ==, clean);
    }
}

static void test_defaults(void)
{
    g_autofree char *text =
        dry_run("nodes:\n"
                "  a: {guest: firmware}\n"
                "  b: {guest: firmware, devices: {ml0: {type: mlink, link0: "
                "ht0}, ht0: ht-link}}\n"
                "  n08..n09: {guest: firmware, number: 20, devices: {ml0: "
                "mlink, mine: pmon}}\n"
                "  z: {guest: firmware, devices: {ml0: {type: mlink, node: 99, "
                "seed: 5}}}\n");

    g_assert_false(matches(text, "-name a .*pmon"));
    assert_matches(text, "-name b .* ht-link,id=ht0,addr=02.0,.* mlink,id=ml0,"
                         "addr=01.0,node=1,.* pmon,id=pmon0,addr=03.0");
    assert_matches(text, "-name n09 .*,node=21,.* pmon,id=mine");
    g_assert_false(matches(text, "-name n09 .*pmon0"));
    assert_matches(text, "-name z .* mlink,id=ml0,addr=01.0,node=99,seed=5 ");
}

static void test_seeds(void)
{
    g_autofree char *one = dry_run("seed: 1\n" FIRMWARE_PAIR("", ""));
    g_autofree char *two = dry_run("seed: 2\n" FIRMWARE_PAIR("", ""));
    guint64 seed = number_in(one, "listen=\\S*,seed=(\\d+)");

    g_assert_cmpuint(seed, !=, number_in(one, "connect=\\S*,seed=(\\d+)"));
    g_assert_cmpuint(seed, !=, number_in(one, "ht-link\\S*,seed=(\\d+)"));
    g_assert_cmpuint(seed, !=, number_in(two, "listen=\\S*,seed=(\\d+)"));
}

/* Not every host can run KVM, so this much is all that can be asked. */
static void test_kvm(void)
{
    g_autofree char *plain = dry_run(LINUX(""));
    g_autofree char *kvm = dry_run(LINUX("kvm: true"));

    assert_matches(plain, " -accel tcg ");
    assert_matches(kvm, " -accel kvm ");
}

static void test_dry_run_works(void)
{
    /* The demo's own output is the proof that the two are cabled. */
    static const char script[] =
        "mkfifo keys && { eval \"exec $(sed -n 4p commands)\" </dev/null "
        ">/dev/null & } && "
        "trap 'kill $!' EXIT && exec 3<>keys && "
        "printf 'link wait\\nmlink wait b\\nmlink test b\\npoweroff\\n' >&3 && "
        "eval \"$(sed -n 2p commands)\" <&3";
    g_autofree char *commands = dry_run(FIRMWARE_PAIR("", ""));

    assert_nothing_left();
    scratch_file("commands", commands);
    assert_prints(shell(script, "unused"), "^b: 1 round .* verified");
    await_true(count_qemus() == 0);
}

static void test_ring_of_64(void)
{
    const char *path = source_path("examples/ring-64.yaml");
    g_autofree char *lines = output_of(shell("wc -l <\"$1\"", path));

    g_assert_cmpuint(number_in(lines, "\\d+"), <, 30);
    backplane_ok("up", path);
    assert_state("[.nodes.n63.number, ([.links[] | select(.up)] | length)] | "
                 "join(\" \")",
                 "63 64");
    node_ok("n63", "mlink test n0 --card east");
    node_ok("n10", "mlink test n9 --card west");
    backplane_ok("node", "stop", "n5..n7", "n9");
    assert_state("[.nodes[] | select(.pid | not).number] | join(\" \")",
                 "5 6 7 9");
    cluster_down();
}

static void test_crowded_node(void)
{
    assert_prints(
        run_topology(ONE_FIRMWARE("run: pci, devices: {m0..m39: ht-link}")),
        "^\\[a\\] 00:05.7 .* ht-link m39,");
}

static void test_transports(void)
{
    cluster_up(
        "nodes:\n"
        "  a: {guest: firmware, devices: {ml0: mlink, ht0..ht1: ht-link}}\n"
        "  b: {guest: firmware, devices: {ml0: mlink}}\n"
        "links:\n"
        "  - {ends: [a.ml0, b.ml0], transport: tcp}\n"
        "  - [a.ht1, a.ht0]\n");
    assert_state("[.links[] | .transport, .up] | join(\" \")",
                 "tcp true in-process true");
    node_ok("a", "mlink test b");
    backplane_ok("node", "restart", "a");
    node_ok("a", "mlink test b");
    cluster_down();
}

static void test_units_in_properties(void)
{
    static const char yaml[] = LINUX(
        "devices: {r: {type: tsi721, bar2-size: 32 MiB, msix: Off, "
        "timeout-floor-ms: 1.5 s, buffers: '64'}}") "switches: {s: "
                                                    "rapidio-switch}\nlinks: "
                                                    "[[a.r, s.0]]";
    g_autofree char *text = dry_run(yaml);

    assert_matches(text,
                   ",bar2-size=32M,msix=off,timeout-floor-ms=1500,buffers=64 ");
    backplane_ok("check", "dry.yaml");
}

int main(int argc, char **argv)
{
    launcher_test_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        g_autofree char *path =
            g_strconcat("/topology/mistake/", mistakes[i].name, NULL);

        g_test_add_data_func(path, &mistakes[i], test_mistake);
    }
    g_test_add_func("/topology/limits", test_limits);
    g_test_add_func("/topology/expansion", test_expansion);
    g_test_add_func("/topology/valid", test_valid);
    g_test_add_func("/topology/spellings", test_spellings);
    g_test_add_func("/topology/defaults", test_defaults);
    g_test_add_func("/topology/seeds", test_seeds);
    g_test_add_func("/topology/kvm", test_kvm);
    g_test_add_func("/topology/dry-run-works", test_dry_run_works);
    g_test_add_func("/topology/ring-of-64", test_ring_of_64);
    g_test_add_func("/topology/crowded-node", test_crowded_node);
    g_test_add_func("/topology/transports", test_transports);
    g_test_add_func("/topology/units-in-properties", test_units_in_properties);
    return g_test_run();
}
