/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The JSON Schema, as python3-jsonschema reads it, against the loader. */
#include "launcher-test.h"

#define SCHEMA "docs/topology.schema.json"

#define NODES      "nodes: {a: {guest: firmware, devices: {ht0..ht1: ht-link}}}\n"
#define LINK(keys) NODES "links: [{ends: [a.ht0, a.ht1], " keys "}]\n"

/*
 * The verdicts are on part000, part001 and so on. Debian's programs are named
 * in full, since another yq or another Python may come first in the path.
 */
static const char validate[] =
    "schema=$1; shift; rm -f part*; /usr/bin/yq -c . \"$@\" >all && "
    "split -l 1 -a 3 -d all part && /usr/bin/jsonschema --output pretty "
    "$(printf ' -i %s' part*) \"$schema\"";

static Outcome *validate_files(const GPtrArray *files)
{
    g_autoptr(GPtrArray) argv = g_ptr_array_new_null_terminated(1, NULL, true);

    for (const char *const *word =
             ARGV("sh", "-c", validate, "sh", source_path(SCHEMA));
         *word; word++) {
        g_ptr_array_add(argv, (char *)*word);
    }
    g_ptr_array_extend(argv, (GPtrArray *)files, NULL, NULL);
    return program_finish(program_start(NULL, (const char **)argv->pdata));
}

static bool was_accepted(const Outcome *outcome, unsigned place)
{
    g_autofree char *verdict =
        g_strdup_printf("===\\[SUCCESS\\]===\\(part0*%u\\)", place);

    return matches(outcome->out, verdict);
}

static void test_shipped_files(void)
{
    g_autofree char *list =
        output_of(shell("find \"$1\" \"$2\" -name '*.yaml'",
                        source_path("examples"), source_path("tests")));
    g_auto(GStrv) paths = g_strsplit(g_strchomp(list), "\n", -1);
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(Outcome) outcome = NULL;

    for (GStrv path = paths; *path; path++) {
        g_ptr_array_add(files, *path);
    }
    g_assert_cmpuint(files->len, >, 10);
    outcome = validate_files(files);
    assert_status(outcome, 0);
    g_assert_true(was_accepted(outcome, files->len - 1));
}

/* The loader names its keys when it meets one that it does not know. */
static void test_same_keys(void)
{
    static const char *const places[][2] = {
        { ".", "zzz: 1" },
        { ".definitions.node", "nodes: {a: {zzz: 1}}" },
        { ".definitions.\"rapidio-host\"",
          "nodes: {a: {guest: firmware, rapidio: {zzz: 1}}}" },
        { ".definitions.host", "hosts: {h: {zzz: 1}}" },
        { ".definitions.link", LINK("zzz: 1") },
        { ".definitions.step", NODES "steps: [zzz: 1]" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        scratch_file("keys.yaml", places[i][1]);
        g_autofree char *loader = output_of(
            shell("\"$0\" check \"$1\" 2>&1 | sed 's/.*the keys here are //' | "
                  "tr -d ' ' | tr , '\\n' | LC_ALL=C sort",
                  "keys.yaml"));
        g_autofree char *schema =
            output_of(shell("jq -r \"$1 | .properties | keys[]\" \"$2\"",
                            places[i][0], source_path(SCHEMA)));

        g_assert_cmpstr(schema, ==, loader);
    }
}

static void test_same_properties(void)
{
    static const char script[] =
        "\"$1\" -device \"$2,help\" | grep -E '=<(str>|number>|link<)|default: "
        "' | "
        "sed -E 's/^  ([^=]*)=.*/\\1/' | grep -vxE \"$3\" | "
        "grep -vE \"$(jq -r '.definitions.pmon.patternProperties | keys[]' "
        "\"$4\")\" | "
        "LC_ALL=C sort";
    static const char reserved[] = "addr|cable|multifunction|port[0-9]+";
    g_autofree char *list =
        output_of(shell("jq -r '.definitions | .\"device-type\".examples[], "
                        ".\"switch-type\".enum[]' \"$1\"",
                        source_path(SCHEMA)));
    g_auto(GStrv) types = g_strsplit(g_strchomp(list), "\n", -1);

    g_assert_cmpuint(g_strv_length(types), >=, 9);
    for (GStrv type = types; *type; type++) {
        g_autofree char *qemu =
            output_of(shell(script, build_path("qemu/obj/qemu-system-x86_64"),
                            *type, reserved, source_path(SCHEMA)));
        g_autofree char *schema = output_of(
            shell("jq -r --arg type \"$1\" '.definitions[$type].properties | "
                  "del(.type, .process, .members, .host) | keys[]' \"$2\"",
                  *type, source_path(SCHEMA)));

        g_assert_cmpstr(schema, ==, qemu);
    }
}

static void test_same_verdicts(void)
{
    static const struct {
        bool valid;
        const char *yaml;
    } cases[] = {
        { true, LINK("delay: 2 us, jitter: 0, loss: 1%, rate: 10MB/s") },
        { true, LINK("bit-error-rate: 1e-6, pace: On, checksums: false") },
        { true, "seed: '0x10'\ntimeout: 1.5 min\nboot-timeout: 30\n" NODES },
        { true, "nodes: {a: {guest: linux, memory: 1 GiB, iommu: off}}" },
        { true, "nodes: {a: &a {guest: linux, cpus: '2'}, b: {<<: *a}}" },
        { true, NODES "steps: [{node: a, run: info, status: failure}]" },
        { true,
          "hosts: {g: 'fd00::1', h: , i: {port: 1}}\n"
          "nodes: {a: {guest: linux, host: g}, b: {guest: linux, host: h}}\n"
          "switches: {s: {type: asi-switch, host: i}}" },
        { false,
          "hosts: {h: '10.0.0.1:80'}\nnodes: {a: {guest: linux, host: h}}" },
        { false, "hosts: {h: {port: 0}}\nnodes: {a: {guest: linux, host: h}}" },
        { false, "seed: 1" },
        { false, "nodes: {a: {cpus: 1}}" },
        { false, "nodes: {a: {guest: linus}}" },
        { false, "nodes: {a.b: {guest: linux}}" },
        { false, "nodes: {a: {guest: linux, number: 256}}" },
        { false, "nodes: {a: {guest: linux, memory: 1 parsec}}" },
        { false, "nodes: {a: {guest: linux, devices: {d: {ports: 1}}}}" },
        { false, NODES "switches: {s: hub}" },
        { false, NODES "links: [[a.ht0]]" },
        { false, LINK("delay: 2") },
        { false, LINK("loss: 2") },
        { false, LINK("pace: maybe") },
        { false, LINK("transport: udp") },
        { false, NODES "steps: [{node: a, run: info, status: 256}]" },
        { false, NODES "steps: [kut: a.ht0]" },
    };
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(Outcome) outcome = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = g_strdup_printf("case%zu.yaml", i);
        g_autofree char *yaml = g_strconcat("---\n", cases[i].yaml, "\n", NULL);
        g_autoptr(Outcome) loaded =
            backplane("graph", scratch_file(name, yaml));

        assert_status(loaded, cases[i].valid ? 0 : 2);
        g_ptr_array_add(files, (char *)scratch_path(name));
    }
    outcome = validate_files(files);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        if (was_accepted(outcome, i) != cases[i].valid) {
            g_error("the schema disagrees on:\n%s\n%s", cases[i].yaml,
                    outcome->err);
        }
    }
}

static void test_misspelt_property(void)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(Outcome) outcome = NULL;

    g_ptr_array_add(files,
                    (char *)scratch_file(
                        "switch.yaml", NODES
                        "switches: {s: {type: rapidio-switch, dev-32: on}}"));
    g_ptr_array_add(files, (char *)scratch_file(
                               "card.yaml",
                               "---\nnodes: {a: {guest: linux, devices: "
                               "{r: {type: rapidio-endpoint, context: 1}}}}"));
    outcome = validate_files(files);
    assert_matches(outcome->err, "'dev-32'");
    assert_matches(outcome->err, "'context'");
    g_assert_false(was_accepted(outcome, 0) || was_accepted(outcome, 1));
}

int main(int argc, char **argv)
{
    launcher_test_init(&argc, &argv);
    g_test_add_func("/schema/shipped-files", test_shipped_files);
    g_test_add_func("/schema/same-keys", test_same_keys);
    g_test_add_func("/schema/same-properties", test_same_properties);
    g_test_add_func("/schema/same-verdicts", test_same_verdicts);
    g_test_add_func("/schema/misspelt-property", test_misspelt_property);
    return g_test_run();
}
