/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A bounded table whose entries expire. */
#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "hw/backplane/asi/recent.h"
#include "migration/qemu-file-types.h"

#define MAX_ENTRIES 0x4000

typedef struct Entry {
    uint64_t key; /* first, so that an entry is its own key */
    int64_t expires;
    uint8_t value;
} Entry;

struct AsiRecent {
    int64_t lifetime_ns;
    GHashTable *entries;
    GQueue by_age;
};

AsiRecent *asi_recent_new(int64_t lifetime_ns)
{
    AsiRecent *recent = g_new0(AsiRecent, 1);

    recent->lifetime_ns = lifetime_ns;
    recent->entries =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return recent;
}

void asi_recent_clear(AsiRecent *recent)
{
    g_queue_clear(&recent->by_age);
    g_hash_table_remove_all(recent->entries);
}

bool asi_recent_is_empty(const AsiRecent *recent)
{
    return !recent->by_age.length;
}

static void add(AsiRecent *recent, Entry new_entry)
{
    Entry *entry = g_memdup2(&new_entry, sizeof(new_entry));

    g_hash_table_add(recent->entries, entry);
    g_queue_push_tail(&recent->by_age, entry);
}

int asi_recent_note(AsiRecent *recent, uint64_t key, uint8_t value)
{
    int64_t now = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
    Entry *entry;

    while ((entry = g_queue_peek_head(&recent->by_age)) &&
           (entry->expires <= now || recent->by_age.length > MAX_ENTRIES)) {
        g_hash_table_remove(recent->entries, g_queue_pop_head(&recent->by_age));
    }
    entry = g_hash_table_lookup(recent->entries, &key);
    if (entry) {
        return entry->value;
    }
    add(recent, (Entry){ key, now + recent->lifetime_ns, value });
    return -1;
}

static int put_entries(QEMUFile *f, void *opaque, size_t size,
                       const VMStateField *field, JSONWriter *description)
{
    const AsiRecent *recent = opaque;

    qemu_put_be32(f, recent->by_age.length);
    for (GList *link = recent->by_age.head; link; link = link->next) {
        const Entry *entry = link->data;

        qemu_put_be64(f, entry->key);
        qemu_put_be64(f, entry->expires);
        qemu_put_byte(f, entry->value);
    }
    return 0;
}

static int get_entries(QEMUFile *f, void *opaque, size_t size,
                       const VMStateField *field)
{
    AsiRecent *recent = opaque;
    uint32_t count = qemu_get_be32(f);

    if (count > MAX_ENTRIES + 1) {
        return -EINVAL;
    }
    while (count--) {
        Entry entry;

        entry.key = qemu_get_be64(f);
        entry.expires = qemu_get_be64(f);
        entry.value = qemu_get_byte(f);
        if (g_hash_table_contains(recent->entries, &entry.key)) {
            return -EINVAL;
        }
        add(recent, entry);
    }
    return 0;
}

const VMStateInfo asi_recent_info = {
    .name = "asi-recent",
    .get = get_entries,
    .put = put_entries,
};
