/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "topology/digest.h"

static void digest_bytes(GChecksum *digest, const void *start, const void *end)
{
    guint32 size = (const char *)end - (const char *)start;

    g_checksum_update(digest, (const guchar *)&size, sizeof(size));
    g_checksum_update(digest, start, size);
}

char *document_digest(const Document *document)
{
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);

    for (const yaml_node_t *node = document->yaml.nodes.start;
         node < document->yaml.nodes.top; node++) {
        guchar type = node->type;

        g_checksum_update(digest, &type, sizeof(type));
        if (node->type == YAML_SCALAR_NODE) {
            digest_bytes(digest, node->data.scalar.value,
                         node->data.scalar.value + node->data.scalar.length);
        } else if (node->type == YAML_SEQUENCE_NODE) {
            digest_bytes(digest, node->data.sequence.items.start,
                         node->data.sequence.items.top);
        } else {
            digest_bytes(digest, node->data.mapping.pairs.start,
                         node->data.mapping.pairs.top);
        }
    }
    return g_strdup(g_checksum_get_string(digest));
}
