/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A format is one function here, and a row of the table in command.c. */
#ifndef TOOLS_FORMATS_H
#define TOOLS_FORMATS_H

#include "decode/report.h"

/* The bytes, and what they do not say about themselves. */
typedef struct Sample {
    const guint8 *bytes;
    size_t size;
    unsigned address_bits;
} Sample;

typedef void Decoder(const Sample *sample, Report *report);

Decoder decode_rapidio_packet, decode_rapidio_symbol, decode_asi;

/* From an array of names, which may have gaps. */
#define NAME_IN(names, code) \
    (((code) < G_N_ELEMENTS(names) ? (names)[code] : NULL) ?: "reserved")

/* As `decode` takes them. */
GPtrArray *decodable_formats(void);

#endif
