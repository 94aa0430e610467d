/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "rapidio.h"

#include <signal.h>

#define DOORBELLS 12 /* the kernel queues 14 for a listener */

void assert_quiet(Outcome *taken)
{
    g_autoptr(Outcome) outcome = taken;

    assert_status(outcome, 0);
    g_assert_cmpstr(outcome->err, ==, "");
}

GBytes *seeded_data(unsigned seed, size_t size)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(seed);
    guint8 *data = g_malloc(size);

    for (size_t i = 0; i < size; i++) {
        data[i] = g_rand_int(chance);
    }
    return g_bytes_new_take(data, size);
}

void feed(const char *node, const char *command, GBytes *input)
{
    g_free(output_of(program_finish(
        program_start(input, LAUNCHER_ARGV("exec", node, "--", command)))));
}

void assert_output(Outcome *taken, const void *expected, size_t size)
{
    g_autoptr(Outcome) outcome = taken;

    if (outcome->status) {
        g_error("exit status %d after:\n%s", outcome->status, outcome->err);
    }
    g_assert_cmpmem(outcome->out, outcome->out_size, expected, size);
}

Program *start_listener(const char *node, const char *command)
{
    g_autofree char *line = g_strdup_printf("exec 2>&1; %s", command);
    Program *program = backplane_start("exec", node, "--", line);

    program_await_output(program, "^rio: (listening|serving)");
    return program;
}

Program *start_window(const char *node, const char *options, GBytes *data)
{
    g_autofree char *command = g_strdup_printf(
        "exec rio serve %zu %s --load /tmp/window --save /tmp/window",
        g_bytes_get_size(data), options);

    feed(node, "cat >/tmp/window", data);
    return start_listener(node, command);
}

Outcome *stop_window(const char *node, Program *window)
{
    kill(program_pid(window), SIGINT);
    g_free(output_of(program_finish(window)));
    return node_try(node, "cat /tmp/window");
}

/* The larger fills a message of 16 segments. */
void assert_pings(const char *from, const char *to)
{
    node_ok(from, "ping -c 1 -W 60 %s && ping -c 1 -W 60 -M do -s 4054 %s", to,
            to);
}

void assert_channel_works(const char *from, const char *to, size_t size)
{
    g_autoptr(GBytes) data = seeded_data(size, size);
    g_autofree char *send = g_strdup_printf("rio send %s 7 </tmp/sent", to);
    Program *receiver = start_listener(to, "rio receive 7 >/tmp/received");

    feed(from, "cat >/tmp/sent", data);
    node_ok(from, "%s", send);
    g_free(output_of(program_finish(receiver)));
    assert_output(node_try(to, "cat /tmp/received"),
                  g_bytes_get_data(data, NULL), size);
}

void assert_doorbells_work(const char *from, const char *to)
{
    g_autoptr(GString) infos = g_string_new(NULL);
    g_autoptr(GString) lines = g_string_new("rio: listening for doorbells\n");
    guint64 id = node_number(from, "rio list", "(?:host|agent), id (\\d+)");
    Program *listener = start_listener(
        to, "rio doorbells 0x2000 0xffff --count " G_STRINGIFY(DOORBELLS));

    for (unsigned i = 0; i < DOORBELLS; i++) {
        unsigned info = 0xffff - 0x1234 * i;

        g_string_append_printf(infos, " %u", info);
        g_string_append_printf(lines, "from %u: 0x%04x\n", (unsigned)id, info);
    }
    node_ok(from, "rio ring %s %s", to, infos->str);
    assert_output(program_finish(listener), lines->str, lines->len);
}

static void assert_memory_works(const char *from, const char *to)
{
    enum {
        SIZE = 70001,
        TAIL = 301
    };
    g_autoptr(GBytes) before = seeded_data(1, SIZE);
    g_autoptr(GBytes) after = seeded_data(2, SIZE);
    const char *old = g_bytes_get_data(before, NULL);
    g_autofree char *write = g_strdup_printf("rio write %s 0", to);
    Program *window = start_window(to, "", before);

    assert_output(node_try(from,
                           "rio read %s 0 %d && rio read %s %d %d --mapped", to,
                           SIZE - TAIL, to, SIZE - TAIL, TAIL),
                  old, SIZE);
    feed(from, write, after);
    assert_output(stop_window(to, window), g_bytes_get_data(after, NULL), SIZE);
}

void assert_all_works(const char *from, const char *to)
{
    assert_pings(from, to);
    assert_doorbells_work(from, to);
    assert_channel_works(from, to, 20000);
    assert_memory_works(from, to);
}

void assert_logs_clean_but(const char *node, const char *expected)
{
    /* The driver calls it an error if an adapter has no MSI-X. */
    g_autofree char *log =
        node_output(node, "dmesg -r | grep -vE 'enable_msix|%s'", expected);

    backplane_ok("logs", "--strict", node);
    assert_matches(log, "^<6>.* rionet Ethernet over RapidIO");
    assert_lacks(log, "^<[0-4]>.*(?i:\\brio|tsi721|dma\\d|eth\\d)");
    assert_lacks(log, "(tsi721_\\w+:|RIO: .*(badness|lost|failed))");
}
