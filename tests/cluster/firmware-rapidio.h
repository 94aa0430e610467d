/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the tests of the firmware on RapidIO share. */
#ifndef TESTS_CLUSTER_FIRMWARE_RAPIDIO_H
#define TESTS_CLUSTER_FIRMWARE_RAPIDIO_H

#include "rapidio.h"

#include <signal.h>

#include "backplane/rapidio-regs.h"

#define ENDPOINT "guest: firmware, devices: {rio0: rapidio-endpoint}"
#define INTACT   ": 0 lost, 0 duplicated, 0 corrupted$"

/* DEVICE's register, as NODE reads it. */
static inline guint64 rio_register(const char *node, const char *device,
                                   uint32_t offset)
{
    g_autofree char *out = node_output(node, "rio get %s %u", device, offset);

    return number_in(out, "^0x[0-9a-f]+$");
}

/* Ends a command, unless it has ended by itself. */
static inline void interrupt(Program *program)
{
    kill(program_pid(program), SIGINT);
    outcome_free(program_finish(program));
}

static inline unsigned count_matches(const char *text, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    unsigned count = 0;

    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        count++;
    }
    return count;
}

static inline unsigned count_in_log(const char *node, const char *pattern)
{
    g_autofree char *log = output_of(backplane("logs", node));

    return count_matches(log, pattern);
}

/* Each node has that from its own endpoint's registers. */
static inline guint64 id_of(const char *node)
{
    return node_number(node, "rio status", ", id (0x[0-9a-f]+) of");
}

static inline void assert_unique_ids(const char *const *nodes)
{
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);

    for (; *nodes; nodes++) {
        g_assert_true(g_hash_table_add(ids, GUINT_TO_POINTER(id_of(*nodes))));
    }
}

/* LEADER makes COUNT nodes exchange messages, as ARGUMENTS say. */
static inline void assert_all_to_all(const char *leader, unsigned count,
                                     const char *arguments)
{
    g_autofree char *out = node_output(leader, "all-to-all %s", arguments);

    assert_matches(out, INTACT);
    g_assert_cmpuint(number_in(out, "^(\\d+) nodes exchanged"), ==, count);
}

#endif
