/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The firmware's RapidIO commands: memory, messages and streams. */
#include "firmware-rapidio.h"

#define EXAMPLE "examples/rapidio-shared-memory.yaml"
#define NODES   4
#define SOUND   " verified, 0 wrong, 0 gaps$"

static const char topology[] = "nodes:\n"
                               "  n0: {" ENDPOINT ", rapidio: {virtuals: 2}}\n"
                               "  n1..n3: {" ENDPOINT "}\n"
                               "switches: {s0..s1: rapidio-switch}\n"
                               "links:\n"
                               "  - [n0..n1.rio0, s0.0..1]\n"
                               "  - [n2..n3.rio0, s1.0..1]\n"
                               "  - [s0.2..3, s1.2..3]\n";

static const char *const nodes[NODES] = { "n0", "n1", "n2", "n3" };

/* Runs it on all at once, and returns what they print. */
static char *output_of_all(const char *command)
{
    GString *all = g_string_new(NULL);
    Program *programs[NODES];

    for (unsigned i = 0; i < NODES; i++) {
        programs[i] = backplane_start("exec", nodes[i], "--", command);
    }
    for (unsigned i = 0; i < NODES; i++) {
        g_autofree char *out = output_of(program_finish(programs[i]));

        g_string_append(all, out);
    }
    return g_string_free(all, false);
}

#define on_all(command) g_free(output_of_all(command))

static void test_example(void)
{
    g_autofree char *out =
        output_of(backplane("run", "--strict", source_path(EXAMPLE)));

    g_assert_cmpuint(count_matches(out, "\\] added 500 by .*atomics"), ==, 4);
    g_assert_cmpuint(count_matches(out, "\\] added 500 by .*stores"), ==, 4);
    g_assert_cmpuint(count_matches(out, "^\\[n\\d\\] 2000$"), ==, 2 * 4);
}

static void test_reads_and_writes(void)
{
    node_ok("n1", "rio write n2 200K --seed 3");
    expect("n2", "rio read n2 200K --seed 3", "^verified 204800 bytes");
    expect("n3", "rio read n2 200K --seed 3 --priority 2", "^verified");
    expect_error("n3", "rio read n2 64 --seed 4", 1, "8 double words are");

    /* A read does not pass the writes before it. */
    node_ok("n1", "rio write n3 1001 --offset 5 --seed 6 --by nwrite");
    expect("n1", "rio read n3 1001 --offset 5 --seed 6", "^verified");
    expect("n1", "rio read n3 5", "^00: 00 00 00 00 00$");
    node_ok("n1", "rio write n3 4K --offset 8K --seed 7 --by swrite");
    expect("n1", "rio read n3 4K --offset 8K --seed 7", "^verified");
}

static void test_atomics(void)
{
    static const char *const steps[][2] = {
        { "increment", "^0x0$" },         { "test-swap 9", "^0x1$" },
        { "decrement", "^0x1$" },         { "test-swap 9", "^0x0$" },
        { "compare-swap 5 8", "^0x9$" },  { "compare-swap 5 9", "^0x9$" },
        { "swap 0x11223344", "^0x5$" },   { "set --size 1", "^0x44$" },
        { "clear --size 2", "^0x33ff$" }, { "increment", "^0x11220000$" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        g_autofree char *out =
            node_output("n3", "rio atomic n1 %s --offset 64", steps[i][0]);

        assert_matches(out, steps[i][1]);
    }
    expect_error("n1", "rio counter n1 --offset 64 --expect 1", 1, "expected");
}

/* n0's CPU does amoadd on the counter for as long as the others' atomics come.
 */
static void test_atomics_race_the_cpu(void)
{
    Program *cpu =
        backplane_start("exec", "n0", "--", "rio add n0 100000 --among 4500");
    Program *adders[] = {
        backplane_start("exec", "n1", "--", "rio add n0 1500"),
        backplane_start("exec", "n2", "--", "rio add n0 1500"),
        backplane_start("exec", "n3", "--", "rio add n0 1500"),
    };
    g_autofree char *out = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(adders); i++) {
        g_free(output_of(program_finish(adders[i])));
    }
    out = output_of(program_finish(cpu));
    g_test_message("%s", out);
    g_assert_cmpuint(number_in(out, "between them (\\d+) times"), >, 100);
    expect("n1", "rio counter n0", "^104500$");
}

static void test_compare_and_swap_counter(void)
{
    on_all("rio add n1 100 --offset 128 --by compare-swap");
    expect("n2", "rio counter n1 --offset 128", "^400$");
}

static void test_shared_memory(void)
{
    g_autofree char *out = NULL;

    expect_error("n0", "rio load n1 0", 2, "has not run 'rio share'");
    on_all("rio share --granule 32");
    node_ok("n1", "rio store n2 8 0x1122334455667788 --size 8");
    expect("n3", "rio load n2 9 --size 1", "^119$");
    node_ok("n2", "rio store n2 9 5 --size 1");
    expect("n3", "rio load n2 9 --size 1", "^5$");

    on_all("barrier");
    out = output_of_all("rio churn 1000 --seed 7");
    g_assert_cmpuint(count_matches(out, "^1000 accesses, none stale"), ==, 4);
    assert_matches(out, "; [1-9]\\d* saw another's new write");
}

static void test_messages(void)
{
    node_ok("n2", "rio clear");
    node_ok("n0", "rio doorbell n2 0xbeef --count 300");
    node_ok("n1", "rio send n2 4K --count 40 --mailbox 1");
    node_ok("n3", "rio send n2 21 --mailbox 61 --virtual 1 --as 1");
    node_ok("n3", "rio stream n2 64K --count 3 --class 9");
    node_ok("n1", "rio stream n2 300 --count 1000 --streams 1000 --ask many");

    for (const char *const *line =
             ARGV("^n0 to n2: 300 doorbells, the last 0xbeef$",
                  "^n1 to n2, mailbox 1: 40 messages, 163840 bytes" SOUND,
                  "^n3/1 to n2/1, mailbox 61: 1 messages?, 21 bytes" SOUND,
                  "^n3 to n2, class 9: 3 PDUs, 196608 bytes" SOUND,
                  "^n1 to n2, class 0: 1000 PDUs, 300000 bytes" SOUND,
                  "^1344 received in all, with 1000 stream ids");
         *line; line++) {
        expect("n2", "rio received 1344", *line);
    }
    node_ok("n2", "rio clear");
    node_ok("n1", "rio send n2 64 --count 2 --spoil corrupt");
    expect_error("n2", "rio received 2", 1, "1 had wrong data");
}

static void test_multicast(void)
{
    on_all("rio clear");
    node_ok("n0", "rio group 3 n0 n2");
    node_ok("n1", "rio stream @3 1K --count 4");
    expect("n0", "rio received 4", "^n1 to @3, class 0: 4 PDUs, .*" SOUND);
    expect("n2", "rio received 4", "^n1 to @3, class 0: 4 PDUs, .*" SOUND);

    /* The two trunks make a loop, round which it must not go. */
    node_ok("n1", "rio event");
    expect("n2", "rio received 5", "^5 received in all, .* 1 multicast");
    expect("n3", "rio received 1", "^1 received in all, .* 1 multicast");
}

static guint64 pdus_from(const char *received, const char *client)
{
    g_autofree char *line =
        g_strdup_printf("^%s to n3, class 0: (\\d+) PDUs, .*" SOUND, client);

    return number_in(received, line);
}

/* The client with four times the backlog must get about four times as much. */
static void assert_server_favours(const char *method, const char *eager,
                                  const char *idle)
{
    g_autofree char *much = g_strdup_printf(
        "rio stream n3 1000 --managed %s --count 1000000 --backlog 48", method);
    g_autofree char *little = g_strdup_printf(
        "rio stream n3 1000 --managed %s --count 1000000 --backlog 12", method);
    g_autofree char *received = NULL;
    Program *clients[2];
    double ratio;

    node_ok("n3", "rio serve %s 400", method);
    clients[0] = backplane_start("exec", eager, "--", much);
    clients[1] = backplane_start("exec", idle, "--", little);
    await_node("n3", "rio clients", "backlog [1-9].*\n.*backlog [1-9]");
    node_ok("n3", "rio clear");
    received = node_output("n3", "rio received 200");
    interrupt(clients[0]);
    interrupt(clients[1]);

    ratio = (double)pdus_from(received, eager) / pdus_from(received, idle);
    g_test_message("by %s: %.2f", method, ratio);
    g_assert_cmpfloat(ratio, >, 2.5);
    g_assert_cmpfloat(ratio, <, 8);
    await_node("n3", "rio clients", "gone\n.*gone$");
    node_ok("n3", "rio serve off");
}

static void test_server_by_credits(void)
{
    guint64 dropped = node_number("n3", "rio", "(\\d+) without a buffer");

    assert_server_favours("credits", "n1", "n2");
    assert_server_favours("credits", "n2", "n1");
    g_assert_cmpuint(node_number("n3", "rio", "(\\d+) without a buffer"), ==,
                     dropped);
}

static void test_server_by_rates(void)
{
    assert_server_favours("rates", "n0", "n2");
}

static void test_collectives(void)
{
    g_autofree char *out = output_of_all("reduce sum");

    g_assert_cmpuint(count_matches(out, "^sum: 6$"), ==, NODES);
    assert_all_to_all("n2", NODES, "0 --rounds 20 --classes 0..2");
    expect_error("n1", "all-to-all --spoil lose", 1, "received 3 of the 4");
    expect_error("n1", "all-to-all --spoil duplicate", 1, "received 1 twice");
    expect_error("n1", "all-to-all --spoil corrupt", 1, "1 with wrong data");
}

static void test_mistakes(void)
{
    static const char *const cases[][2] = {
        { "rio bogus", "usage: rio " },
        { "rio --card ml0", "no RapidIO endpoint 'ml0'" },
        { "rio send s0 16", "s0 is a switch" },
        { "rio send n2 15", "from 16 to 4096" },
        { "rio send n2 257 --mailbox 4", "from 16 to 256" },
        { "rio send n2 16 --mailbox 3", "the firmware's own" },
        { "rio send n2 16 --virtual 2", "from 0 to 1" },
        { "rio doorbell @1 0", "cannot go to a group" },
        { "rio write n2 9 --by swrite", "multiples of 8" },
        { "rio atomic n2 swap", "takes only a VALUE" },
        { "rio atomic n1 set", "n1 is this node" },
        { "rio get s0 2", "multiple of 4" },
        { "rio routes n2", "n2 is not a switch" },
        { "rio serve credits", "PACE" },
        { "all-to-all 12", "multiple of 8" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        expect_error("n1", cases[i][0], 2, cases[i][1]);
    }
    expect_error("n1", "rio send x 16", 1, "'x' is not in the fabric");
    expect_error("n1", "rio group 1 n2", 1, "only the winning host");
    expect_error("n0", "rio enumerate --id-bits 32", 1, "lacks 32-bit ids");
    node_ok("n0", "rio enumerate --id-bits 8");
    assert_all_to_all("n3", NODES, "64");
}

static void test_no_misuse(void)
{
    backplane_ok("logs", "--strict");
}

int main(int argc, char **argv)
{
    fixture_init(&argc, &argv);
    g_test_add_func("/rio/example", test_example);
    g_test_add_func("/rio/reads-and-writes", test_reads_and_writes);
    g_test_add_func("/rio/atomics", test_atomics);
    g_test_add_func("/rio/atomics-race-the-cpu", test_atomics_race_the_cpu);
    g_test_add_func("/rio/compare-and-swap", test_compare_and_swap_counter);
    g_test_add_func("/rio/shared-memory", test_shared_memory);
    g_test_add_func("/rio/messages", test_messages);
    g_test_add_func("/rio/multicast", test_multicast);
    g_test_add_func("/rio/server-by-credits", test_server_by_credits);
    g_test_add_func("/rio/server-by-rates", test_server_by_rates);
    g_test_add_func("/rio/collectives", test_collectives);
    g_test_add_func("/rio/mistakes", test_mistakes);
    g_test_add_func("/rio/no-misuse", test_no_misuse);

    backplane_quiet("up", scratch_file("rio.yaml", topology));
    return g_test_run();
}
