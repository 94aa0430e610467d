/* SPDX-License-Identifier: GPL-2.0-or-later */
/* However an example is mistyped, it loads or is refused with its line. */
#include "launcher-test.h"
#include "topology/topology.h"
#include "watch/drawing.h"

#define SEED 1

static const char *const strays[] = {
    "",  "~", "[]", "{}", "[[]]", "{a: {}}", "-1", "1e99", "a..b", "n0..n9",
    ".", "x", "0",  "''", "<<",   "type",    "a.", "net",  "s0.0", "metro",
};

/* Words are at the odd places. */
static char *mutate(GRand *random, GStrv pieces)
{
    unsigned words = g_strv_length(pieces) / 2;
    unsigned victim = 2 * g_rand_int_range(random, 0, words) + 1;
    const char *stray =
        g_rand_boolean(random)
            ? pieces[2 * g_rand_int_range(random, 0, words) + 1]
            : strays[g_rand_int_range(random, 0, G_N_ELEMENTS(strays))];
    GString *text = g_string_new(NULL);

    for (unsigned i = 0; pieces[i]; i++) {
        g_string_append(text, i == victim ? stray : pieces[i]);
    }
    return g_string_free(text, false);
}

static bool loads(const char *yaml)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Topology) topology = NULL;

    scratch_file("m.yaml", yaml);
    topology = topology_load("m.yaml", &error);
    if (topology) {
        g_free(draw_cluster(topology, NULL));
    } else {
        assert_matches(error->message, "\\Am.yaml:[1-9]\\d*: \\S");
    }
    return topology;
}

static void test_mutations(const void *file)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    g_autofree char *yaml =
        output_of(shell("grep -v '^#' \"$1\"", source_path(file)));
    g_auto(GStrv) pieces = g_regex_split_simple("([\\w.][\\w.-]*)", yaml, 0, 0);
    unsigned rounds = g_test_slow() ? 20000 : 200, loaded = 0;

    g_assert_true(loads(yaml));
    for (unsigned i = 0; i < rounds; i++) {
        g_autofree char *mutant = mutate(random, pieces);

        loaded += loads(mutant);
    }
    g_assert_cmpuint(loaded, >, 0);
    g_assert_cmpuint(loaded, <, rounds);
}

int main(int argc, char **argv)
{
    launcher_test_init(&argc, &argv);
    for (const char *const *file =
             ARGV("examples/hello.yaml", "examples/rapidio-linux.yaml",
                  "examples/scenario-asi.yaml", "examples/scenario-metro.yaml",
                  "examples/scenario-rapidio.yaml",
                  "tests/scenarios/waits-mlink.yaml");
         *file; file++) {
        g_autofree char *path = g_strconcat("/mutation/", *file, NULL);

        g_test_add_data_func(path, *file, test_mutations);
    }
    return g_test_run();
}
