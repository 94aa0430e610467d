/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fields by their keys, in place of Wireshark's variable for each. */
#include "wireshark/dissector.h"

/* For what a decoder reports and no list names. */
#define OTHER "other"

static header_field_info describe(const Protocol *protocol, const Field *field)
{
    static const enum ftenum by_size[] = {
        [0] = FT_UINT32, [1] = FT_UINT8,  [2] = FT_UINT16,
        [4] = FT_UINT32, [8] = FT_UINT64,
    };
    bool is_number = field->kind <= FIELD_HEX;

    return (header_field_info){
        field->key,
        wmem_strdup_printf(wmem_epan_scope(), "%s.%s", protocol->filter,
                           field->key),
        is_number                    ? by_size[field->size]
        : field->kind == FIELD_BYTES ? FT_BYTES
                                     : FT_STRING,
        !is_number                 ? BASE_NONE
        : field->kind == FIELD_HEX ? BASE_HEX
                                   : BASE_DEC,
        field->names,
        field->mask,
        NULL,
        HFILL,
    };
}

static void register_field(Protocol *protocol, const Field *field)
{
    hf_register_info *entry = wmem_new(wmem_epan_scope(), hf_register_info);

    *entry = (hf_register_info){ wmem_new(wmem_epan_scope(), int),
                                 describe(protocol, field) };
    *entry->p_id = -1;
    proto_register_field_array(protocol->id, entry, 1);
    g_hash_table_insert(protocol->fields, (char *)field->key, entry->p_id);
}

void protocol_register(Protocol *protocol, const Field *const *lists)
{
    protocol->id = proto_register_protocol(protocol->title, protocol->name,
                                           protocol->filter);
    protocol->subtree = -1;
    proto_register_subtree_array((int *const[]){ &protocol->subtree }, 1);
    protocol->fields = g_hash_table_new(g_str_hash, g_str_equal);
    register_field(protocol, &(Field){ OTHER, FIELD_TEXT });
    for (; *lists; lists++) {
        for (const Field *field = *lists; field->key; field++) {
            if (!g_hash_table_contains(protocol->fields, field->key)) {
                register_field(protocol, field);
            }
        }
    }
}

static int id_of(const Dissection *d, const char *key)
{
    return *(int *)g_hash_table_lookup(d->protocol->fields, key);
}

void show_protocol(Dissection *d, const Protocol *protocol)
{
    d->protocol = protocol;
    d->tree = proto_item_add_subtree(
        proto_tree_add_item(d->root, protocol->id, d->bytes, 0,
                            tvb_captured_length(d->bytes), ENC_NA),
        protocol->subtree);
    col_set_str(d->info->cinfo, COL_PROTOCOL, protocol->name);
}

bool show_fields(Dissection *d, const Field *list, size_t base)
{
    for (const Field *field = list; field->key; field++) {
        if (base + field->offset + field->size >
            tvb_captured_length(d->bytes)) {
            d->malformed = "it is cut short";
            return false;
        }
    }
    for (const Field *field = list; field->key; field++) {
        proto_tree_add_item(d->tree, id_of(d, field->key), d->bytes,
                            base + field->offset, field->size,
                            d->protocol->encoding);
    }
    return true;
}

proto_item *show_number(Dissection *d, const char *key, size_t offset,
                        size_t size, guint64 value)
{
    return proto_tree_add_uint(d->tree, id_of(d, key), d->bytes, offset, size,
                               value);
}

void show_text(Dissection *d, const char *key, const char *text)
{
    proto_tree_add_string(
        d->tree, id_of(d, key), d->bytes, 0, 0,
        format_text(d->info->pool, (const void *)text, strlen(text)));
}

void show_bytes(Dissection *d, const char *key, size_t offset, size_t size)
{
    if (size) {
        proto_tree_add_item(d->tree, id_of(d, key), d->bytes, offset, size,
                            ENC_NA);
    }
}

void show_crc(Dissection *d, const char *key, size_t offset, size_t size,
              guint32 found, guint32 right)
{
    proto_item *item = show_number(d, key, offset, size, found);

    if (!(d->record.packet.flags & CABLE_FLAG_CHECKED)) {
        proto_item_append_text(item, " (skipped)");
        judge(d, CHECKSUM_SKIPPED);
    } else if (found == right) {
        proto_item_append_text(item, " (good)");
        judge(d, CHECKSUM_GOOD);
    } else {
        proto_item_append_text(item, " (BAD: should be 0x%x)", right);
        judge(d, CHECKSUM_BAD);
    }
}

typedef struct Listener {
    Dissection *d;
    size_t base, size;
} Listener;

static void show_row(void *opaque, const ReportRow *row)
{
    const Listener *listener = opaque;
    Dissection *d = listener->d;
    size_t offset = MIN(row->offset, listener->size);
    size_t size = MIN(row->span, listener->size - offset);

    offset += listener->base;
    if (!g_hash_table_contains(d->protocol->fields, row->key)) {
        proto_tree_add_string_format(d->tree, id_of(d, OTHER), d->bytes, offset,
                                     size, row->key, "%s: %" PRIu64 " %s",
                                     row->key, row->number,
                                     row->note ?: row->text ?: "");
    } else if (row->text) {
        show_text(d, row->key, row->text);
    } else if (row->bytes) {
        proto_tree_add_bytes_with_length(d->tree, id_of(d, row->key), d->bytes,
                                         offset, size, row->bytes, row->size);
    } else {
        proto_item *item = show_number(d, row->key, offset, size, row->number);

        if (row->note) {
            proto_item_append_text(item, " (%s)", row->note);
        }
    }
}

void show_decoded(Dissection *d, Decoder *decoder, size_t offset, size_t size,
                  unsigned address_bits)
{
    g_auto(Report) report = report_new();

    report.listen = show_row;
    report.listener = &(Listener){ d, offset, size };
    decoder(&(Sample){ d->record.packet.data + offset, size, address_bits },
            &report);
    SAY(d, "%s", report.summary->str);
    judge(d, report.crc_ok ? CHECKSUM_GOOD : CHECKSUM_BAD);
    if (report.error) {
        d->malformed = wmem_strdup(d->info->pool, report.error->message);
    }
}
