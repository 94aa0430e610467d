/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `backplane decode`. docs/decode.md is its manual. */
#include "commands/commands.h"
#include "decode/formats.h"

#include <stdio.h>

#define SEPARATORS " \t\r\n,:"

static const struct {
    const char *name;
    Decoder *decode;
} formats[] = {
    { "rapidio", decode_rapidio_packet },
    { "rapidio-symbol", decode_rapidio_symbol },
    { "asi", decode_asi },
};

GPtrArray *decodable_formats(void)
{
    GPtrArray *names = strings_new();

    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        add_printf(names, "%s", formats[i].name);
    }
    return names;
}

static Decoder *find_format(const char *name, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_str_equal(formats[i].name, name)) {
            return formats[i].decode;
        }
        g_string_append_printf(known, "%s%s", i ? ", " : "", formats[i].name);
    }
    fail(error, "there is no format '%s', only %s", name, known->str);
    return NULL;
}

static bool add_digits(GString *digits, const char *word, GError **error)
{
    bool has_prefix = !g_ascii_strncasecmp(word, "0x", 2);
    const char *start = word + 2 * has_prefix;
    size_t count = strspn(start, "0123456789abcdefABCDEF");

    if (start[count]) {
        g_autofree char *shown = g_strescape(word, NULL);

        return fail(error, "character %zu of '%.40s' is not a hex digit",
                    start - word + count + 1, shown);
    }
    /* 0x1 is a byte to one person, and half of one to another. */
    if (has_prefix && (!count || count % 2)) {
        return fail(error, "'%.40s' is not whole bytes: write two digits each",
                    word);
    }
    g_string_append(digits, start);
    return true;
}

static GBytes *parse_hex(GStrv operands, GError **error)
{
    g_autofree char *text = g_strjoinv(" ", operands);
    g_auto(GStrv) words = g_strsplit_set(text, SEPARATORS, -1);
    g_autoptr(GString) digits = g_string_new(NULL);
    guint8 *bytes;

    for (char **word = words; *word; word++) {
        if (!add_digits(digits, *word, error)) {
            return NULL;
        }
    }
    if (!digits->len || digits->len % 2) {
        fail(error, "HEX has %zu digits: write two for each byte", digits->len);
        return NULL;
    }
    bytes = g_malloc(digits->len / 2);
    for (size_t i = 0; i < digits->len / 2; i++) {
        bytes[i] = g_ascii_xdigit_value(digits->str[2 * i]) << 4 |
                   g_ascii_xdigit_value(digits->str[2 * i + 1]);
    }
    return g_bytes_new_take(bytes, digits->len / 2);
}

static bool parse_address_bits(const Request *request, unsigned *bits,
                               GError **error)
{
    const char *text = request_option(request, "address-bits") ?: "34";

    *bits = g_ascii_strtoull(text, NULL, 10);
    return g_strv_contains(WORDS("34", "50", "66"), text) ||
           fail(error, "--address-bits: write 34, 50 or 66, not '%s'", text);
}

static int decode(const Request *request)
{
    g_autoptr(GError) error = NULL;
    Decoder *decoder = find_format(request->operands[0], &error);
    g_autoptr(GBytes) bytes =
        decoder ? parse_hex(request->operands + 1, &error) : NULL;
    g_auto(Report) report = report_new();
    g_autofree char *text = NULL;
    Sample sample;

    if (!bytes || !parse_address_bits(request, &sample.address_bits, &error)) {
        complain("%s", error->message);
        return STATUS_USAGE;
    }
    sample.bytes = g_bytes_get_data(bytes, &sample.size);
    decoder(&sample, &report);

    text = report_format(&report, request_option(request, "json"));
    if (fputs(text, stdout) < 0 || fflush(stdout)) {
        fail_errno(&error, "cannot write the output");
    } else if (report.error) {
        error = g_steal_pointer(&report.error);
    } else if (!report.crc_ok) {
        fail(&error, "bad CRC");
    }
    if (error) {
        complain("%s", error->message);
    }
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const Option options[] = {
    { "json", 0, NULL, "Print one JSON object" },
    { "address-bits", 0, "34|50|66",
      "The width of RapidIO's addresses; 34 unless given" },
    {},
};

const Command decode_commands[] = {
    {
        .name = "decode",
        .operands = "FORMAT HEX...",
        .summary = "Name the fields in bytes: rapidio, rapidio-symbol, asi",
        .options = options,
        .call = decode,
    },
    {},
};
