/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A RapidIO control symbol, in words. */
#include "backplane/rapidio-link.h"
#include "decode/formats.h"

static const struct {
    const char *name, *parameter0, *parameter1;
} stype0s[16] = {
    { "packet-accepted", "ackID", "buf_status" },
    { "packet-retry", "ackID", "buf_status" },
    { "packet-not-accepted", "ackID" },
    { "timestamp" },
    { "status", "expected ackID", "buf_status" },
    { "VC-status", "VCID", "buf_status" },
    { "link-response", "expected ackID", "port_status" },
    { "vendor-defined" },
    [SRIO_VOQ_STATUS] = { "VoQ-backpressure" },
};

static const char *const stype1s[] = {
    "start-of-packet", "stomp",  "end-of-packet",    "restart-from-retry",
    "link-request",    "timing", [SRIO_NOP] = "NOP",
};

static const char *const requests[] = {
    [SRIO_RESET_PORT] = "reset-port",
    [SRIO_RESET_DEVICE] = "reset-device",
    [SRIO_PORT_STATUS] = "port-status",
};

static const char *const timings[] = { "multicast-event",
                                       "secondary-event", [3] = "loop-timing" };

static const char *const causes[] = {
    [SRIO_CAUSE_ACK_ID] = "wrong ackID",
    [SRIO_CAUSE_SYMBOL_CRC] = "bad symbol CRC",
    [SRIO_CAUSE_MAINTENANCE_ONLY] = "only maintenance accepted",
    [SRIO_CAUSE_PACKET_CRC] = "bad packet CRC",
    [SRIO_CAUSE_CHARACTER] = "bad character",
    [SRIO_CAUSE_NO_RESOURCES] = "no resources",
    "descrambler lost",
    [SRIO_CAUSE_GENERAL] = "general error",
};

static const char *const port_statuses[] = {
    [2] = "unrecoverable",
    [SRIO_PORT_RETRY_STOPPED] = "retry-stopped",
    [SRIO_PORT_ERROR_STOPPED] = "error-stopped",
    [SRIO_PORT_ACCEPTING] = "OK",
};

static bool is_special(guint8 byte)
{
    return (SRIO_K | byte) == SRIO_K_SC || (SRIO_K | byte) == SRIO_K_PD;
}

/* Eight bytes are 48 bits between K characters, unless they are a sound 64. */
static size_t size_within(const Sample *sample)
{
    const guint8 *bytes = sample->bytes;
    SrioSymbol symbol;

    if (!is_special(bytes[0])) {
        return sample->size;
    }
    if (sample->size == srio_symbol_span(SRIO_SYMBOL_24)) {
        return SRIO_SYMBOL_24;
    }
    if (sample->size == srio_symbol_span(SRIO_SYMBOL_48) &&
        bytes[sample->size - 1] == bytes[0] &&
        !srio_symbol_decode(bytes, SRIO_SYMBOL_64, &symbol)) {
        return SRIO_SYMBOL_48;
    }
    return sample->size;
}

static void report_first_half(const SrioSymbol *symbol, size_t size,
                              Report *report)
{
    const char *name = stype0s[symbol->stype0].name ?: "reserved";
    const char *meaning = NULL;

    report_code(report, "stype0", symbol->stype0, name);
    report_number(report, "parameter0", symbol->parameter0,
                  stype0s[symbol->stype0].parameter0);
    if (symbol->stype0 == SRIO_PACKET_NOT_ACCEPTED) {
        meaning = NAME_IN(causes, symbol->parameter1);
    } else if (symbol->stype0 == SRIO_LINK_RESPONSE && size < SRIO_SYMBOL_64) {
        meaning = NAME_IN(port_statuses, symbol->parameter1);
    }
    g_string_append(report->summary, name);
    if (meaning) {
        report_code(report, "parameter1", symbol->parameter1, meaning);
        g_string_append_printf(report->summary, " (%s)", meaning);
    } else {
        report_number(report, "parameter1", symbol->parameter1,
                      stype0s[symbol->stype0].parameter1);
    }
}

static void report_second_half(const SrioSymbol *symbol, Report *report)
{
    const char *name = NAME_IN(stype1s, symbol->stype1);
    const char *command = NULL;

    report_code(report, "stype1", symbol->stype1, name);
    if (symbol->stype1 == SRIO_LINK_REQUEST) {
        command = NAME_IN(requests, symbol->cmd);
    } else if (symbol->stype1 == SRIO_TIMING) {
        command = NAME_IN(timings, symbol->cmd);
    }
    g_string_append_printf(report->summary, ", %s", name);
    if (command) {
        report_code(report, "cmd", symbol->cmd, command);
        g_string_append_printf(report->summary, " (%s)", command);
    } else {
        report_number(report, "cmd", symbol->cmd, NULL);
    }
}

static void report_long_stype1(const SrioSymbol *symbol, const guint8 *bytes,
                               Report *report)
{
    report_number(report, "stype1_byte", srio_stype1_byte_in(bytes), NULL);
    if (symbol->stype1 == SRIO_START_OF_PACKET) {
        report_number(report, "ack_id_high", symbol->ack_id_high, NULL);
    }
    if (symbol->stype1 == SRIO_START_OF_PACKET ||
        symbol->stype1 == SRIO_END_OF_PACKET) {
        report_number(report, "padded", symbol->padded, NULL);
    }
}

/* Where the ports end and their group begins is a setting of the link. */
static void report_backpressure(const SrioSymbol *symbol, Report *report)
{
    SrioBackpressure news;

    if (symbol->stype2) {
        report_number(report, "stype2", symbol->stype2, NULL);
    }
    if (!srio_get_backpressure(symbol, &news)) {
        return;
    }
    if (symbol->stype2) {
        g_string_append(report->summary, ", VoQ-backpressure");
    }
    report_number(report, "voq_vc", news.vc,
                  news.vc == SRIO_ALL_VCS ? "all" : NULL);
    report_number(report, "voq_ports", news.bits, "port status, port group");
}

void decode_rapidio_symbol(const Sample *sample, Report *report)
{
    size_t size = size_within(sample);
    const guint8 *bytes = sample->bytes + (size < sample->size);
    SrioSymbol symbol;

    if (size != SRIO_SYMBOL_24 && size != SRIO_SYMBOL_48 &&
        size != SRIO_SYMBOL_64) {
        fail(&report->error, "a control symbol is 3, 6 or 8 bytes, not %zu",
             size);
        return;
    }
    report->crc_ok = srio_symbol_decode(bytes, size, &symbol);
    g_string_append_printf(report->summary, "%zu-bit symbol: ", 8 * size);
    if (size < sample->size) {
        report_code(report, "k_character", sample->bytes[0],
                    (SRIO_K | sample->bytes[0]) == SRIO_K_SC ? "SC" : "PD");
    }
    report_first_half(&symbol, size, report);
    report_second_half(&symbol, report);
    if (size == SRIO_SYMBOL_64) {
        report_long_stype1(&symbol, bytes, report);
    }
    report_backpressure(&symbol, report);
    report_number(report, "crc", srio_crc_in(bytes, size),
                  report->crc_ok ? "good" : "BAD");
    json_object_set_int_member(report->json, "bits", 8 * size);
}
