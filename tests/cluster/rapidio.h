/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the tests of Linux's RapidIO share. Data is compared on the host. */
#ifndef TESTS_CLUSTER_RAPIDIO_H
#define TESTS_CLUSTER_RAPIDIO_H

#include "expect.h"

/* Runs the launcher, which must succeed without a warning. */
#define backplane_quiet(...) assert_quiet(backplane(__VA_ARGS__))
void assert_quiet(Outcome *taken);

GBytes *seeded_data(unsigned seed, size_t size);
void feed(const char *node, const char *command, GBytes *input);
/* Takes an outcome, which must be a success with just this output. */
void assert_output(Outcome *taken, const void *expected, size_t size);

/* Starts a command, and returns once it has said that it is listening. */
Program *start_listener(const char *node, const char *command);
/* Serves DATA at ADDRESS. Stopping returns what the window then held. */
Program *start_window(const char *node, const char *options, GBytes *data);
Outcome *stop_window(const char *node, Program *window);

void assert_pings(const char *from, const char *to);
void assert_channel_works(const char *from, const char *to, size_t size);
void assert_doorbells_work(const char *from, const char *to);
/* All that the drivers can do, in small amounts. */
void assert_all_works(const char *from, const char *to);
/* Neither a device nor RapidIO's drivers have complained. */
void assert_logs_clean_but(const char *node, const char *expected);
#define assert_logs_clean(node) assert_logs_clean_but(node, "^$")

#endif
