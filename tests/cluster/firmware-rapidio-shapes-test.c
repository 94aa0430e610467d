/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The firmware enumerates RapidIO fabrics of several shapes, and uses them. */
#include "firmware-rapidio.h"

#define MAX_SWITCHES 16
#define PORTS        8

/* Node N is on port 0 of switch N, if it has one. */
typedef struct Wiring {
    unsigned switches, first_node;
    struct {
        unsigned at, port;
    } far[MAX_SWITCHES][PORTS];
    int routes[MAX_SWITCHES][MAX_SWITCHES];
} Wiring;

typedef struct Shape {
    const char *name;
    unsigned switches, first_node;
    void (*wire)(Wiring *wiring);
    const char *host;   /* the settings of the last node */
    const char *fabric; /* more properties of the switches */
    const char *status;
} Shape;

static unsigned free_port(const Wiring *wiring, unsigned at)
{
    unsigned port = 1;

    while (wiring->far[at][port].port) {
        port++;
    }
    return port;
}

static void join(Wiring *wiring, unsigned a, unsigned b)
{
    unsigned a_port = free_port(wiring, a), b_port = free_port(wiring, b);

    wiring->far[a][a_port].at = b;
    wiring->far[a][a_port].port = b_port;
    wiring->far[b][b_port].at = a;
    wiring->far[b][b_port].port = a_port;
}

static void wire_tree(Wiring *wiring)
{
    for (unsigned at = 1; at < wiring->switches; at++) {
        join(wiring, (at - 1) / 2, at);
    }
}

static void wire_grid(Wiring *wiring, unsigned width, bool wraps)
{
    for (unsigned at = 0; at < wiring->switches; at++) {
        if (wraps || (at + 1) % width) {
            join(wiring, at, at - at % width + (at + 1) % width);
        }
        if (wraps || at + width < wiring->switches) {
            join(wiring, at, (at + width) % wiring->switches);
        }
    }
}

static void wire_mesh(Wiring *wiring)
{
    wire_grid(wiring, 3, false);
}

static void wire_torus(Wiring *wiring)
{
    wire_grid(wiring, 4, true);
}

static void wire_hypercube(Wiring *wiring)
{
    for (unsigned at = 0; at < wiring->switches; at++) {
        for (unsigned bit = 1; bit < wiring->switches; bit *= 2) {
            if (at & bit) {
                join(wiring, at ^ bit, at);
            }
        }
    }
}

/* Few buffers, so that traffic fills them. The first node is a losing host. */
static char *topology_of(const Shape *shape, const Wiring *wiring)
{
    unsigned first = shape->first_node, last = shape->switches - 1;
    GString *yaml = g_string_new("nodes:\n");

    g_string_append_printf(
        yaml,
        "  n%u: {" ENDPOINT ", rapidio: {host: 0, %s}}\n"
        "  n%u..n%u: {" ENDPOINT "}\n"
        "  n%u: {" ENDPOINT ", rapidio: {host: 5, %s}}\n"
        "switches:\n"
        "  s0..s%u: {type: rapidio-switch, ports: %d, buffers: 8, %s}\n"
        "links:\n"
        "  - [n%u..n%u.rio0, s%u..s%u.0]\n",
        first, shape->host, first + 1, last - 1, last, shape->host, last, PORTS,
        shape->fabric, first, last, first, last);
    for (unsigned at = 0; at <= last; at++) {
        for (unsigned port = 1; port < PORTS; port++) {
            if (wiring->far[at][port].at > at) {
                g_string_append_printf(yaml, "  - [s%u.%u, s%u.%u]\n", at, port,
                                       wiring->far[at][port].at,
                                       wiring->far[at][port].port);
            }
        }
    }
    return g_string_free(yaml, false);
}

static void assert_finds_wiring(const char *host, const Wiring *wiring)
{
    g_autofree char *list = node_output(host, "rio list");

    g_assert_cmpuint(count_matches(list, " tag "), ==,
                     2 * wiring->switches - wiring->first_node);
    for (unsigned at = 0; at < wiring->switches; at++) {
        g_autoptr(GString) line = g_string_new(NULL);

        g_string_printf(line, "^s%u .* hop count \\d+:", at);
        if (at >= wiring->first_node) {
            g_string_append_printf(line, " 0=n%u", at);
        }
        for (unsigned port = 1; port < free_port(wiring, at); port++) {
            g_string_append_printf(line, " %u=s%u\\.%u", port,
                                   wiring->far[at][port].at,
                                   wiring->far[at][port].port);
        }
        g_string_append_c(line, '$');
        assert_matches(list, line->str);
    }
}

/* A switch that no route from the reader passes stays unknown to it. */
static void read_routes(const char *reader, Wiring *wiring)
{
    g_autofree char *routes = node_output(reader, "rio routes");

    for (unsigned at = 0; at < wiring->switches; at++) {
        for (unsigned to = wiring->first_node; to < wiring->switches; to++) {
            g_autofree char *entry =
                g_strdup_printf("^s%u:.* n%u=(\\d+)", at, to);

            wiring->routes[at][to] = number_in(routes, entry);
        }
    }
}

#define OUTPUTS (MAX_SWITCHES * PORTS)

/* No ring of outputs can wait for each other, whatever the traffic. */
static void assert_free_of_deadlock(const Wiring *wiring)
{
    bool waits[OUTPUTS][OUTPUTS] = {};

    for (unsigned to = wiring->first_node; to < wiring->switches; to++) {
        for (unsigned at = 0; at < wiring->switches; at++) {
            unsigned port = wiring->routes[at][to];
            unsigned next = wiring->far[at][port].at;

            g_assert_true((port == 0) == (at == to));
            if (port) {
                waits[at * PORTS + port]
                     [next * PORTS + wiring->routes[next][to]] = true;
            }
        }
    }
    for (unsigned via = 0; via < OUTPUTS; via++) {
        for (unsigned from = 0; from < OUTPUTS; from++) {
            for (unsigned to = 0; waits[from][via] && to < OUTPUTS; to++) {
                waits[from][to] |= waits[via][to];
            }
        }
    }
    for (unsigned output = 0; output < OUTPUTS; output++) {
        g_assert_false(waits[output][output]);
    }
}

static void test_shape(const void *opaque)
{
    const Shape *shape = opaque;
    Wiring wiring = { .switches = shape->switches,
                      .first_node = shape->first_node };
    unsigned count = shape->switches - shape->first_node;
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, g_free, 1);
    g_autofree char *yaml = NULL;
    const char *const *nodes;

    shape->wire(&wiring);
    for (unsigned at = shape->first_node; at < shape->switches; at++) {
        g_ptr_array_add(names, g_strdup_printf("n%u", at));
    }
    nodes = (const char *const *)names->pdata;
    yaml = topology_of(shape, &wiring);
    backplane_quiet("up", scratch_file("shape.yaml", yaml));

    expect(nodes[count - 1], "rio status", "host 5, winner");
    expect(nodes[0], "rio status", "host 0, standby");
    expect(nodes[1], "rio status", shape->status);
    assert_finds_wiring(nodes[count - 1], &wiring);
    assert_unique_ids(nodes);
    read_routes(nodes[0], &wiring);
    assert_free_of_deadlock(&wiring);
    assert_all_to_all(nodes[1], count, "4080 --rounds 2");
    backplane_ok("logs", "--strict");
    cluster_down();
}

int main(int argc, char **argv)
{
    static const Shape shapes[] = {
        { "/shapes/tree", 15, 7, wire_tree, "virtuals: 2", "",
          " of 8 bits, 2 virtual" },
        { "/shapes/mesh", 9, 0, wire_mesh, "id-bits: 16", "", " of 16 bits" },
        { "/shapes/torus", 12, 0, wire_torus, "id-bits: 32", "dev32: on",
          " of 32 bits" },
        { "/shapes/hypercube", 16, 0, wire_hypercube, "", "", " of 8 bits" },
    };

    fixture_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        g_test_add_data_func(shapes[i].name, &shapes[i], test_shape);
    }
    return g_test_run();
}
