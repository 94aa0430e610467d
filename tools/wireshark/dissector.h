/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the Wireshark plugin's parts share. docs/capture.md is its manual. */
#ifndef TOOLS_DISSECTOR_H
#define TOOLS_DISSECTOR_H

#include "backplane/bytes.h"
#include "backplane/capture.h"
#include "decode/formats.h"

#include <epan/packet.h>
#include <epan/prefs.h>
#include <epan/strutil.h>
#include <wsutil/str_util.h>

typedef enum FieldKind {
    FIELD_DECIMAL,
    FIELD_HEX,
    FIELD_BYTES,
    FIELD_TEXT,
} FieldKind;

/* It is filtered by as PROTOCOL.KEY. A list of them ends with an empty one. */
typedef struct Field {
    const char *key;
    FieldKind kind;
    /* For show_fields(): where it is, and the names of its values. */
    unsigned offset, size;
    guint32 mask;
    const value_string *names;
} Field;

#define MEMBER(Type, member) offsetof(Type, member), BP_SIZE_OF(Type, member)

typedef struct Protocol {
    const char *title, *name, *filter;
    unsigned encoding;
    int id, subtree;
    GHashTable *fields;
} Protocol;

/* LISTS ends with NULL. A key may be in several, if it is the same in all. */
void protocol_register(Protocol *protocol, const Field *const *lists);
#define FIELD_LISTS(...) ((const Field *const[]){ __VA_ARGS__, NULL })

typedef enum Verdict {
    CHECKSUM_NONE,
    CHECKSUM_GOOD,
    CHECKSUM_SKIPPED,
    CHECKSUM_BAD,
} Verdict;

/* One packet of the capture. */
typedef struct Dissection {
    CaptureRecord record;
    packet_info *info;
    proto_tree *root;
    tvbuff_t *bytes; /* the packet's own */

    /* The one being shown, and its part of the tree. */
    const Protocol *protocol;
    proto_tree *tree;

    wmem_strbuf_t *summary;
    Verdict verdict; /* the worst of its checksums */
    const char *malformed;
    wmem_list_t *frames; /* Ethernet, to be handed on */
} Dissection;

#define SAY(d, ...) wmem_strbuf_append_printf((d)->summary, __VA_ARGS__)

void show_protocol(Dissection *d, const Protocol *protocol);
/* Shows none, and finds the packet malformed, unless all are in it. */
bool show_fields(Dissection *d, const Field *list, size_t base);
proto_item *show_number(Dissection *d, const char *key, size_t offset,
                        size_t size, guint64 value);
void show_text(Dissection *d, const char *key, const char *text);
void show_bytes(Dissection *d, const char *key, size_t offset, size_t size);
void show_crc(Dissection *d, const char *key, size_t offset, size_t size,
              guint32 found, guint32 right);
/* Shows what one of `backplane decode`'s formats makes of these bytes. */
void show_decoded(Dissection *d, Decoder *decoder, size_t offset, size_t size,
                  unsigned address_bits);

static inline void judge(Dissection *d, Verdict verdict)
{
    d->verdict = MAX(d->verdict, verdict);
}

/* A part of something that crosses in several packets, in order. */
typedef struct Piece {
    size_t offset; /* in the whole; or PIECE_NEXT */
    const guint8 *bytes;
    size_t size;
    bool last;
} Piece;

#define PIECE_NEXT SIZE_MAX

/* The whole that FORMAT names, if this packet completes it. */
tvbuff_t *reassemble(Dissection *d, Piece piece, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void reassembly_register(int protocol);

typedef void FormatDissector(Dissection *d);

FormatDissector dissect_ht, dissect_ht_windows, dissect_mlink;
FormatDissector dissect_rapidio_signal, dissect_rapidio_symbol;
FormatDissector dissect_rapidio_packet, dissect_asi_signal, dissect_asi_item;

void register_ht(void);
void register_mlink(void);
void register_rapidio(void);
void register_asi(void);

#endif
