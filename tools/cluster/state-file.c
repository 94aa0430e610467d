/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cluster/state-file.h"

#include "cli/client.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/stat.h>

#define QEMU_MAGIC "QEVM"
#define MAGIC      "BPSTATE1"

#define DIGEST_SIZE      32
#define CHUNK_SIZE       (4 * MiB)
#define SECONDS_TO_YIELD 1e-4

/* The groups of the notes. */
#define MACHINE "machine"
#define GUEST   "guest"

typedef struct Footer {
    guint64 stream_size;        /* big-endian */
    guint8 digest[DIGEST_SIZE]; /* of all that comes before it */
    char magic[sizeof(MAGIC) - 1];
} Footer;

void state_file_free(StateFile *file)
{
    if (file->draft) {
        g_unlink(file->draft);
    }
    if (file->fd >= 0) {
        close(file->fd);
    }
    g_free(file->draft);
    g_free(file->path);
    g_free(file);
}

static StateFile *state_file_new(const char *path)
{
    return g_memdup2(&(StateFile){ g_strdup(path), .fd = -1 },
                     sizeof(StateFile));
}

/* Not by its path, which might be taken for options, or be replaced. */
char *state_file_uri(const StateFile *file)
{
    return g_strdup_printf("file:/proc/%d/fd/%d", getpid(), file->fd);
}

static G_GNUC_PRINTF(3, 4) void note(GKeyFile *notes, const char *key,
                                     const char *format, ...)
{
    g_autofree char *text = NULL;
    g_autofree char *escaped = NULL;
    va_list args;

    va_start(args, format);
    text = g_strdup_vprintf(format, args);
    va_end(args);
    escaped = g_strstrip(g_strescape(text, NULL));
    g_key_file_set_value(notes, MACHINE, key, *escaped ? escaped : "none");
}

/* QEMU matches cables and switches with their state by their order. */
static void note_order(GKeyFile *notes, const Topology *topology,
                       const Machine *machine)
{
    g_autoptr(GString) devices = g_string_new(NULL);
    g_autoptr(GString) links = g_string_new(NULL);

    FOREACH(Device, device, machine->devices) {
        g_string_append_printf(devices, " %s", device->name);
    }
    FOREACH(Link, link, topology->links) {
        for (const LinkEnd *end = link->ends; end < link->ends + 2; end++) {
            if (end->machine == machine) {
                g_string_append_printf(links, " %s-%s", end->name,
                                       far_end(end)->name);
            }
        }
    }
    note(notes, "devices", "%s", devices->str);
    note(notes, "links", "%s", links->str);
}

static void note_device(GKeyFile *notes, const Device *device)
{
    g_autofree char *key = g_strconcat("device ", device->name, NULL);
    g_autoptr(GString) text = g_string_new(device->type);

    FOREACH(Property, property, device->properties) {
        g_string_append_printf(text, " %s=%s", property->name, property->value);
    }
    if (device->hotplug) {
        g_string_append(text, " under hotplug");
    }
    note(notes, key, "%s", text->str);
}

/* What must be the same where it is restored. Never reword a value. */
static GKeyFile *describe(const Topology *topology, const Machine *machine)
{
    g_autofree char *arguments =
        words_quote((const char *const *)machine->qemu_args->pdata);
    GKeyFile *notes = g_key_file_new();

    note(notes, "name", "%s", machine->name);
    note(notes, "guest", "%s",
         machine->holds_switches ? "none"
         : machine->is_linux     ? "linux"
         : machine->has_monitor  ? "firmware"
                                 : "firmware with no monitor");
    if (!machine->holds_switches) {
        note(notes, "number", "%u", machine->number);
        note(notes, "memory", "%uM", machine->memory);
        note(notes, "cpus", "%u", machine->cpus);
        note(notes, "accel", "%s", machine->kvm ? "kvm" : "tcg");
        note(notes, "iommu", "%s", machine->strict_iommu ? "strict" : "");
        note(notes, "share", "%s", machine->share ? "a folder" : "");
    }
    note(notes, "qemu-args", "%s", arguments);
    note_order(notes, topology, machine);
    FOREACH(Device, device, machine->devices) {
        note_device(notes, device);
    }
    return notes;
}

static bool read_at(const StateFile *file, void *data, size_t size,
                    off_t offset, GError **error)
{
    ssize_t count = pread(file->fd, data, size, offset);

    if (count < 0) {
        return fail_errno(error, "cannot read %s", file->path);
    }
    return (size_t)count == size ||
           fail(error, "%s changed while it was read", file->path);
}

/* Other tasks run meanwhile, since a file may have gigabytes. */
static bool take_digest(const StateFile *file, off_t size, guint8 *digest,
                        GError **error)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree guint8 *chunk = g_malloc(CHUNK_SIZE);

    for (off_t done = 0; done < size; done += CHUNK_SIZE) {
        size_t count = MIN((size_t)(size - done), CHUNK_SIZE);

        if (!read_at(file, chunk, count, done, error)) {
            return false;
        }
        g_checksum_update(sum, chunk, count);
        task_sleep(SECONDS_TO_YIELD);
    }
    g_checksum_get_digest(sum, digest, &(gsize){ DIGEST_SIZE });
    return true;
}

StateFile *state_file_create(const char *path, GError **error)
{
    g_autoptr(StateFile) file = state_file_new(path);
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    struct stat status;

    if (!stat(path, &status) && !S_ISREG(status.st_mode)) {
        fail(error, "%s is not a regular file", path);
        return NULL;
    }
    file->fd = g_mkstemp_full(draft, O_RDWR | O_CLOEXEC, 0600);
    if (file->fd < 0) {
        fail_errno(error, "cannot write %s", path);
        return NULL;
    }
    file->draft = g_steal_pointer(&draft);
    return g_steal_pointer(&file);
}

static bool append(const StateFile *file, const void *data, size_t size,
                   GError **error)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);

    return write_all(file->fd, bytes, NULL) ||
           fail_errno(error, "cannot write %s", file->path);
}

bool state_file_seal(StateFile *file, const Topology *topology,
                     const Machine *machine, GError **error)
{
    g_autoptr(GKeyFile) notes = describe(topology, machine);
    Footer footer = { GUINT64_TO_BE(lseek(file->fd, 0, SEEK_END)),
                      .magic = MAGIC };
    g_autofree char *text = NULL;

    g_key_file_set_boolean(notes, GUEST, "asked", file->monitor.asked);
    g_key_file_set_boolean(notes, GUEST, "answering", file->monitor.answering);
    text = g_key_file_to_data(notes, NULL, NULL);
    if (!append(file, text, strlen(text), error) ||
        !append(file, &footer, offsetof(Footer, digest), error) ||
        !take_digest(file, lseek(file->fd, 0, SEEK_END), footer.digest,
                     error) ||
        !append(file, footer.digest, sizeof(footer.digest), error) ||
        !append(file, footer.magic, sizeof(footer.magic), error)) {
        return false;
    }
    if (fsync(file->fd) || g_rename(file->draft, file->path)) {
        return fail_errno(error, "cannot write %s", file->path);
    }
    g_clear_pointer(&file->draft, g_free);
    return true;
}

/* END is where the footer starts. */
static bool check_whole(const StateFile *file, off_t end, Footer *footer,
                        GError **error)
{
    char start[sizeof(QEMU_MAGIC)] = "";
    guint8 digest[DIGEST_SIZE];

    if (end >= 0 && !(read_at(file, footer, sizeof(*footer), end, error) &&
                      read_at(file, start, strlen(QEMU_MAGIC), 0, error))) {
        return false;
    }
    if (memcmp(footer->magic, MAGIC, sizeof(footer->magic))) {
        return fail(error, "%s %s by 'node save'", file->path,
                    strcmp(start, QEMU_MAGIC)
                        ? "was not made"
                        : "is cut short, or was made by QEMU and not");
    }
    return take_digest(file, end + offsetof(Footer, digest), digest, error) &&
           (!memcmp(digest, footer->digest, sizeof(digest)) ||
            fail(error, "%s is damaged: its checksum is wrong", file->path));
}

static GKeyFile *read_notes(const StateFile *file, off_t size, GError **error)
{
    g_autoptr(GKeyFile) notes = g_key_file_new();
    off_t end = size - (off_t)sizeof(Footer);
    g_autofree char *text = NULL;
    Footer footer = {};
    guint64 start;

    if (!check_whole(file, end, &footer, error)) {
        return NULL;
    }
    start = GUINT64_FROM_BE(footer.stream_size);
    if (start < (guint64)end && end - start <= CHUNK_SIZE) {
        text = g_malloc(end - start);
        if (read_at(file, text, end - start, start, NULL) &&
            g_key_file_load_from_data(notes, text, end - start, 0, NULL)) {
            return g_steal_pointer(&notes);
        }
    }
    fail(error, "%s is damaged: it does not describe its machine", file->path);
    return NULL;
}

static bool check_machine(const StateFile *file, GKeyFile *notes,
                          const Topology *topology, const Machine *machine,
                          GError **error)
{
    g_autoptr(GKeyFile) own = describe(topology, machine);
    g_auto(GStrv) keys = g_key_file_get_keys(own, MACHINE, NULL, NULL);

    for (GStrv key = keys; *key; key++) {
        g_autofree char *here = g_key_file_get_value(own, MACHINE, *key, NULL);
        g_autofree char *there =
            g_key_file_get_value(notes, MACHINE, *key, NULL);

        if (g_strcmp0(here, there)) {
            return fail(error,
                        "%s is of another machine: %s: '%s' in the file, "
                        "but '%s' here",
                        file->path, *key, there ?: "none", here);
        }
    }
    return true;
}

StateFile *state_file_open(const char *path, const Topology *topology,
                           const Machine *machine, GError **error)
{
    g_autoptr(StateFile) file = state_file_new(path);
    g_autoptr(GKeyFile) notes = NULL;
    struct stat status;

    /* A FIFO would block. */
    file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file->fd < 0 || fstat(file->fd, &status)) {
        fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    if (!S_ISREG(status.st_mode)) {
        fail(error, "%s is not a regular file", path);
        return NULL;
    }
    notes = read_notes(file, status.st_size, error);
    if (!notes || !check_machine(file, notes, topology, machine, error)) {
        return NULL;
    }
    file->monitor = (MonitorActivity){
        g_key_file_get_boolean(notes, GUEST, "asked", NULL),
        g_key_file_get_boolean(notes, GUEST, "answering", NULL),
    };
    return g_steal_pointer(&file);
}
