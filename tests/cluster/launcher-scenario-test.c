/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a scenario fails, and what it reports. The examples show it passing. */
#include "expect.h"
#include "launcher-test.h"

/* The first step is on line 6. */
static const char *scenario(const char *steps)
{
    g_autofree char *yaml =
        g_strconcat(FIRMWARE_PAIR("", "") "steps:\n", steps, NULL);

    scratch_file("s.yaml", yaml);
    return "s.yaml";
}

typedef struct Flaw {
    const char *name;
    const char *steps;
    const char *message; /* after "s.yaml:" */
} Flaw;

static const Flaw mistakes[] = {
    { "key", "- restrat: a",
      "6: unknown key 'restrat' \\(did you mean 'restart'" },
    { "two-actions", "- cut: a.ht0\n  mend: a.ht0",
      "7: a step does one thing" },
    { "nothing", "- name: idle", "6: this step does nothing" },
    { "no-node", "- run: info", "6: run: say where" },
    { "node", "- {node: [a, bb], run: info}",
      "6: node: .*'bb' \\(did you mean 'b'" },
    { "two-lines", "- {node: a, run: \"info\\npci\"}",
      "6: run: .* one command" },
    { "end", "- cut: a.th0", "6: cut: .*'th0' \\(did you mean 'ht0'" },
    { "command", "- backplane: lnik down a.ht0",
      "6: backplane: .*did you mean 'link'" },
    { "option", "- backplane: link fault a.ht0 --los 1",
      "6: backplane: .*--los \\(did you mean '--loss'" },
    { "second-word", "- backplane: link dwon a.ht0",
      "6: backplane: .*did you mean 'down'" },
    { "fault", "- backplane: link fault a.ht0 --loss 2",
      "6: backplane: --loss: '2' is not a chance" },
    { "chance", "- backplane: link drop a.ht0 --chance often",
      "6: backplane: --chance: " },
    { "choice", "- backplane: link drop a.ht0 --direction otu",
      "6: backplane: --direction: .*did you mean 'out'" },
    { "count", "- backplane: link drop a.ht0 --count many",
      "6: backplane: --count: " },
    { "packet-type", "- backplane: link drop a.ht0 --type ethrenet",
      "6: backplane: --type: .*did you mean 'ethernet'" },
    { "time", "- backplane: top -d soon", "6: backplane: --interval: " },
    { "device", "- backplane: device remove a.ml1",
      "6: backplane: .*did you mean 'ml0'" },
    { "no-device", "- backplane: device remove a",
      "6: backplane: .*NODE.DEVICE" },
    { "captured", "- backplane: capture a.ht0 b.ht1 -w x",
      "6: backplane: .*'ht1'" },
    { "operand", "- backplane: logs c", "6: backplane: there is no node 'c'" },
    { "down", "- backplane: down", "6: backplane: .* its own cluster" },
    { "elsewhere", "- backplane: status --cluster x",
      "6: backplane: .* its own cluster" },
    { "pattern", "- node: a\n  run: info\n  expect: (",
      "8: expect: '\\(' is not a regular expression: missing" },
    { "unquoted", "- node: a\n  run: info\n  expect: {a: b}",
      "8: expect: quote" },
    { "no-patterns", "- {node: a, run: info, expect: []}",
      "6: expect: the list is empty" },
    { "state", "- expect: {a: runing}",
      "6: a: 'runing' .*did you mean 'running'" },
    { "subject", "- until: {a.ht1: up}", "6: node a has no device 'ht1'" },
    { "relation", "- expect: {a.boots: '> x'}", "6: a.boots: .* no number" },
    { "idle-key", "- {sleep: 1s, status: 1}", "6: status: " },
    { "unfinished", "- {name: x, backplane: top, background: yes}",
      "6: 'x' goes into the background" },
    { "not-started", "- finish: x", "6: finish: no step 'x'" },
};

static const Flaw failures[] = {
    { "status", "- {node: a, run: nonsense}",
      "6: step 1, a: nonsense: the exit status is 127, not 0" },
    { "success", "- {node: a, run: info, status: failure}",
      "6: .* should have failed" },
    { "expect", "- {node: [a, b], run: info, expect: '\\ba$'}",
      "6: .*: b: the output lacks" },
    { "reject", "- {node: a, run: echo x, reject: [y, x]}", "6: .* has /x/" },
    { "state", "- pause: b\n- expect: {a: running, b: running}",
      "7: step 2, .*: b is paused, not running" },
    { "link", "- expect: {a.ht0: down}", "6: .*: a.ht0 is up, not down" },
    { "number", "- expect: {a.boots: '> 1'}", "6: .*: a.boots is 1, not > 1" },
    { "key", "- until: {a.ht0.trafic.errors: 0}",
      "6: step 1, [^;]*no 'trafic' there \\(did you mean 'traffic'" },
    { "until", "- {until: {b: stopped}, timeout: 200ms}",
      "6: .*timed out after 200ms; b is running, not stopped" },
    { "hang", "- {node: a, run: sleep 999, timeout: 100ms}",
      "6: .*: timed out after 100ms" },
    { "whole-run", "- sleep: 1h\ntimeout: 100ms",
      "6: .*the run timed out after 100ms" },
    { "death", "- {node: b, run: poweroff, status: any}\n- sleep: 1h",
      "[67]: .*node b died" },
    { "background",
      "- {name: x, node: a, run: nonsense, background: on}\n- finish: x",
      "7: step 2, finish x: the exit status is 127" },
    { "never-says",
      "- {name: x, node: a, run: info, background: on, until: zz}\n- finish: x",
      "6: .* ended without printing /zz/" },
};

static void assert_flaw(const Flaw *flaw, int status)
{
    g_autofree char *pattern =
        g_strconcat("^backplane: s.yaml:", flaw->message, NULL);

    assert_failure(backplane("run", scenario(flaw->steps)), status, pattern);
    assert_nothing_left();
}

static void test_mistake(const void *flaw)
{
    assert_flaw(flaw, 2);
}

static void test_failure(const void *flaw)
{
    assert_flaw(flaw, 1);
}

static void test_actions(void)
{
    const char *file = scenario(
        "- {name: follow, backplane: logs -f a, background: on, until: ht0}\n"
        "- {node: [a, b], run: reduce sum 21, expect: '42'}\n"
        "- {backplane: [exec, a, --, echo, \"it's\", 'a $word'],\n"
        "   expect: \"^it's a \\\\$word$\"}\n"
        "- reset: b\n"
        "- expect: {b.boots: 2, a.boots: '< 2', a.devices.ml0.type: mlink}\n"
        "- stop: [a, b]\n"
        "- expect: {a: stopped, b.pid: 'null'}\n"
        "- start: [a, b]\n"
        "- {node: a, run: mlink noop b, retry: true}\n"
        "- sleep: 1ms\n"
        "- {interrupt: follow, expect: '(?s)on a$.*on a$'}\n");

    assert_prints(backplane("run", file), "^Step 11 of 11: interrupt follow$");
    assert_nothing_left();
}

static const char failing[] =
    "- {name: 'a # TODO <&>', node: a, run: \"echo \\uFFFE\"}\n"
    "- cut: a.ht0\n"
    "- {node: a, run: echo seen, expect: unseen}\n"
    "- mend: a.ht0\n";

static void test_junit(void)
{
    assert_failure(backplane("run", "--junit", "r.xml", scenario(failing)), 1,
                   "step 3");
    assert_xpath("r.xml",
                 "concat(//testsuite/@tests, //testsuite/@failures, "
                 "//testsuite/@skipped, ' ', count(//testcase), "
                 "count(//failure), count(//skipped))",
                 "612 612");
    assert_xpath("r.xml", "string(//testcase[2]/@name)", "a # TODO <&>");
    assert_xpath("r.xml",
                 "concat(//testcase[failure]/@line, ' ', //failure/@message, "
                 "' ', //testcase[failure]/system-out)",
                 "8 the output lacks /unseen/ seen");

    assert_failure(backplane("run", "--junit", "r.xml", scenario("- kut: a")),
                   2, "unknown key");
    assert_xpath("r.xml", "contains(//failure/@message, 'unknown key')",
                 "true");
}

static void test_tap(void)
{
    static const char prove[] =
        "B=$0 prove -v --exec 'sh tap.sh' \"$1\" 2>/dev/null";
    g_autoptr(Outcome) failed = NULL;

    scratch_file("tap.sh", "exec \"$B\" run --tap - \"$1\"\n");
    failed = shell(prove, scenario(failing));
    assert_status(failed, 1);
    assert_matches(failed->out, "Tests: 6 Failed: 1\\)\n +Failed test: +4$");
    assert_matches(failed->out, "^# the output lacks /unseen/\n# seen$");
    assert_lacks(failed->out, "TODO passed|Parse errors|^\\[a\\]|^Step");
    assert_prints(shell(prove, scenario("- cut: a.ht0")),
                  "(?s)Tests=3,.*Result: PASS");

    scratch_file("plain.yaml", FIRMWARE_PAIR("run: info", "run: nonsense"));
    assert_failure(backplane("run", "--tap", "r.tap", "plain.yaml"), 1, "127");
    assert_prints(shell("cat \"$1\"", "r.tap"),
                  "^not ok 3 - the commands of b");
}

static void test_destinations(void)
{
    const char *file = scenario("- sleep: 1ms");

    assert_failure(backplane("run", "--tap", file, file), 2, "would replace");
    assert_failure(backplane("run", "--tap", "no/r.tap", file), 2, "No such");
    assert_failure(backplane("run", "--tap=-", "--junit=-", file), 2, "both");
    assert_failure(backplane("run", "--logs", "/dev/null/x", file), 2,
                   "--logs");
    assert_failure(backplane("run", "--tap", "/dev/full", file), 1, "No space");
}

static void test_logs(void)
{
    g_autoptr(Outcome) failed = NULL;
    g_autofree char *folder = NULL;

    assert_prints(shell("rm -rf \"$1\"", "cache"), "");
    backplane_ok("run", scenario("- cut: a.ht0"));
    g_assert_false(g_file_test("cache/backplane/logs", G_FILE_TEST_EXISTS));
    backplane_ok("run", "--logs", "kept/here", "s.yaml");
    assert_prints(shell("cat \"$1\"/b.log", "kept/here"), "firmware .* on b$");

    failed = backplane("run", scenario(failing));
    assert_matches(failed->err, "^The logs are in /.*\n\\z");
    folder = g_strchomp(
        g_strdup(strstr(failed->err, "are in ") + strlen("are in ")));
    assert_prints(
        shell("cd \"$1\" && LC_ALL=C ls | xargs && cat run.txt status.txt && "
              "jq .links[0].cut status.json && gc -e graph.dot",
              folder),
        "(?s)^a.log b.log graph.dot run.txt status.json status.txt$"
        ".*^\\[a\\] seen$.*^a.ht0 +b.ht0 +cut .*^true$.* 1 ");
}

static void test_interrupted(void)
{
    Program *run = backplane_start(
        "run", "--junit", "r.xml",
        scenario("- {name: x, backplane: top, background: on}\n"
                 "- {node: a, run: sleep 999}\n- interrupt: x\n"));

    program_await_output(run, "^Step 2");
    send_signal(program_pid(run), SIGINT);
    assert_failure(program_finish(run), 130, "step 2, .*interrupted");
    assert_xpath("r.xml", "string(//failure/@message)", "interrupted");
    assert_nothing_left();
}

static void add_flaws(const char *prefix, const Flaw *flaws, size_t count,
                      GTestDataFunc test)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *path = g_strconcat(prefix, flaws[i].name, NULL);

        g_test_add_data_func(path, &flaws[i], test);
    }
}

int main(int argc, char **argv)
{
    launcher_test_init(&argc, &argv);
    add_flaws("/scenario/mistake/", mistakes, G_N_ELEMENTS(mistakes),
              test_mistake);
    add_flaws("/scenario/failure/", failures, G_N_ELEMENTS(failures),
              test_failure);
    g_test_add_func("/scenario/actions", test_actions);
    g_test_add_func("/scenario/junit", test_junit);
    g_test_add_func("/scenario/tap", test_tap);
    g_test_add_func("/scenario/destinations", test_destinations);
    g_test_add_func("/scenario/logs", test_logs);
    g_test_add_func("/scenario/interrupted", test_interrupted);
    return g_test_run();
}
