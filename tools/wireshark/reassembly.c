/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Joins pieces, and takes only the one that is due. A link repeats packets
 * after an error, and Wireshark's own tables would let those start a new whole.
 */
#include "wireshark/dissector.h"

#include <epan/proto_data.h>
#include <wiretap/wtap.h>

#define MAX_WHOLE (1 * MiB)

static int owner;
static wmem_map_t *unfinished;

void reassembly_register(int protocol)
{
    owner = protocol;
    unfinished = wmem_map_new_autoreset(wmem_epan_scope(), wmem_file_scope(),
                                        g_str_hash, g_str_equal);
}

static void take(Dissection *d, const Piece *piece, const char *key)
{
    wmem_array_t *whole = wmem_map_lookup(unfinished, key);

    if (!piece->offset) {
        whole = wmem_array_new(wmem_file_scope(), 1);
        wmem_map_insert(unfinished, wmem_strdup(wmem_file_scope(), key), whole);
    }
    if (!whole || wmem_array_get_count(whole) > MAX_WHOLE ||
        (piece->offset != PIECE_NEXT &&
         piece->offset != wmem_array_get_count(whole))) {
        return;
    }
    wmem_array_append(whole, piece->bytes, piece->size);
    if (piece->last) {
        wmem_map_remove(unfinished, key);
        p_add_proto_data(wmem_file_scope(), d->info, owner, 0, whole);
    }
}

static tvbuff_t *as_source(Dissection *d, const guint8 *bytes, size_t size)
{
    tvbuff_t *whole = tvb_new_child_real_data(d->bytes, bytes, size, size);

    add_new_data_source(d->info, whole, "Payload");
    return whole;
}

tvbuff_t *reassemble(Dissection *d, Piece piece, const char *format, ...)
{
    wmem_allocator_t *pool = d->info->pool;
    wmem_array_t *whole;

    /* Even a spoilt one is worth a look, if it spoils no other. */
    if (!piece.offset && piece.last) {
        return as_source(d, wmem_memdup(pool, piece.bytes, piece.size),
                         piece.size);
    }
    if (!PINFO_FD_VISITED(d->info) && d->verdict != CHECKSUM_BAD &&
        !(d->record.packet.flags & CABLE_FLAG_LOST)) {
        va_list args;

        va_start(args, format);
        take(d, &piece,
             wmem_strdup_printf(
                 pool, "%u %s %s",
                 d->info->rec->rec_header.packet_header.interface_id,
                 d->record.sender, wmem_strdup_vprintf(pool, format, args)));
        va_end(args);
    }
    whole = p_get_proto_data(wmem_file_scope(), d->info, owner, 0);
    return whole ? as_source(d, wmem_array_get_raw(whole),
                             wmem_array_get_count(whole))
                 : NULL;
}
