/* SPDX-License-Identifier: GPL-2.0-or-later */
/* launcher-help-test parses each of these, and wants one for every command. */
#include "cli/examples.h"

static const Example examples[] = {
    { "run examples/hello.yaml",
      "Boot two nodes, run their demo, and tear down", true },
    { "run --junit report.xml examples/scenario-metro.yaml",
      "Take a scenario's steps, and report on each" },
    { "run --dry-run examples/hello.yaml", "See the QEMU commands" },
    { "run --host left examples/two-hosts.yaml",
      "Run one host's share, once the others have started theirs" },
    { "check examples/asi-mesh.yaml", "Look for mistakes" },
    { "up examples/linux-mlink.yaml", "Boot two Linux nodes, and keep them",
      true },
    { "up --cluster second examples/hello.yaml",
      "Boot another cluster beside it" },
    { "up --host right --key lab.key examples/two-hosts.yaml",
      "Boot one host's share of a cluster" },
    { "exec a -- ping -c 3 b", "Ping from one node to the other", true },
    { "exec --timeout 10s a -- 'dmesg | tail'",
      "Run a pipeline, for at most 10 seconds" },
    { "reload a", "Try a change to a driver, with no reboot" },
    { "console a", "Get a prompt" },
    { "logs -f -n 20 a b", "Follow two nodes, from their last 20 lines" },
    { "trace on a.ml0", "Log each access to one card's registers" },
    { "trace off a", "Stop all of a node's tracing" },
    { "gdb --freeze a", "Debug one node, with no time-outs at the others" },
    { "node stop n0..n3", "Cut the power to four nodes" },
    { "node start n0..n3", "Bring them back" },
    { "node restart b", "Boot a node afresh" },
    { "node reset b", "Press its reset button" },
    { "node pause b", "Make a node silent to its peers" },
    { "node resume b", "Let it catch up" },
    { "node save b", "Keep a state to go back to, while the cluster is up" },
    { "node save --stop b b.state", "Put a node away in mid-transfer" },
    { "node restore b b.state", "Let it carry on, in a new QEMU" },
    { "link down a.ht0", "Pull a cable" },
    { "link down net.s2r1", "Kill a METRO router" },
    { "link up a.ht0", "Plug it in again" },
    { "link fault a.ht0 --bit-error-rate 1e-6", "Flip a bit in a million",
      true },
    { "link fault a.ht0 --clear --delay 1ms --direction out",
      "Replace the faults on what a sends with a delay" },
    { "link corrupt a.ht0 --type ethernet --nth 3",
      "Flip a bit of the third Ethernet frame from now" },
    { "link drop a.rio0 --type doorbell --count all",
      "Lose every doorbell that a sends" },
    { "link disable net.s2r1", "Mask a router that is known to be bad" },
    { "link enable net.s2r1", "Unmask it" },
    { "device fail-dma a.ml0 --type write",
      "Fail the card's next write to memory" },
    { "device lose-irq a.ml0 --chance 1%", "Lose one interrupt in a hundred" },
    { "device clear a.ml0", "Stop losing them" },
    { "device remove a.ml0", "Pull the card out from under its driver" },
    { "device insert a.ml0", "Put it back in its slot" },
    { "device unplug a.ml0", "Take it out in order, if it is under 'hotplug'" },
    { "device plug a.ml0", "Replace it" },
    { "status", "See whether anything is stuck", true },
    { "status --json --patience 5s",
      "The same for a script, on links that may pause for seconds" },
    { "list", "See which clusters are up" },
    { "top", "Watch the rates" },
    { "top --json --count 1 --interval 5s", "Measure them over 5 seconds" },
    { "graph --svg >cluster.svg", "Draw the running cluster" },
    { "graph examples/asi-mesh.yaml | dot -Tpng >mesh.png", "Draw a file" },
    { "capture a.ht0 -w - | wireshark -k -i -",
      "Watch one link's packets live" },
    { "capture --background -w all.pcapng", "Record every link" },
    { "capture --stop", "End that" },
    { "decode rapidio-symbol 402712", "Name the fields of a control symbol" },
    { "keygen", "Make the key that --host uses, ~/.config/backplane/key" },
    { "keygen lab.key", "Make one for --key" },
    { "manual | man -l -", "Read the manual page" },
    { "complete -- link d", "See what bash would offer" },
    { "down", "Take the cluster down", true },
};

static bool is_of(const Example *example, const char *name)
{
    if (!name) {
        return example->is_introduction;
    }
    return g_str_has_prefix(example->line, name) &&
           (example->line[strlen(name)] ?: ' ') == ' ';
}

GPtrArray *examples_of(const char *name)
{
    GPtrArray *found = g_ptr_array_sized_new(1);

    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        if (is_of(&examples[i], name)) {
            g_ptr_array_add(found, (void *)&examples[i]);
        }
    }
    return found;
}

char *examples_help(const char *name)
{
    g_autoptr(GPtrArray) found = examples_of(name);
    GString *text = g_string_new(found->len ? "Examples:\n" : "");

    FOREACH(const Example, example, found) {
        g_string_append_printf(text, "  # %s\n  backplane %s\n",
                               example->purpose, example->line);
    }
    return g_string_free(text, false);
}
