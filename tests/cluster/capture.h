/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes captures, and has tshark read them. */
#ifndef TESTS_CLUSTER_CAPTURE_H
#define TESTS_CLUSTER_CAPTURE_H

#include "fixture.h"

#define CAPTURE "capture.pcapng"

#define FROM(end) "backplane.from==\"" end "\" && "
#define OUTBOUND  "frame.packet_flags_direction==2"
#define INBOUND   "frame.packet_flags_direction==1"

#define start_capture(...) \
    backplane_ok("capture", "--background", "-w", CAPTURE, ##__VA_ARGS__)

static inline void stop_capture(void)
{
    g_autoptr(Outcome) outcome = backplane("capture", "--stop");

    assert_status(outcome, 0);
    assert_matches(outcome->err, "packets captured, 0 dropped$");
}

/* Each argument is a count, or "N+" for a least one, and a display filter. */
#define expect_packets(...)                                              \
    g_free(output_of(program_finish(                                     \
        program_start(NULL, ARGV(source_path("tests/expect-packets.sh"), \
                                 CAPTURE, __VA_ARGS__)))))

/* A line for each packet that passes the filter. */
static inline char *packet_fields(const char *filter, const char *fields)
{
    return output_of(program_finish(program_start(
        NULL, ARGV("sh", "-c",
                   "\"$0\" -r - -Y \"$1\" -T fields $(printf ' -e %s' $2) "
                   "<" CAPTURE,
                   source_path("tests/tshark.sh"), filter, fields))));
}

#endif
