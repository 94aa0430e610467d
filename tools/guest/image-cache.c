/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A folder's time is its image's last use. A cluster holds a lock on it. */
#include "guest/image-cache.h"

#include "guest/image.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#define IMAGES_KEPT  8
#define OPEN_FOLDERS 16
#define AS_FOLDER    (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

typedef struct CachedImage {
    char *path;
    struct timespec used;
} CachedImage;

static void clear_image(void *image)
{
    g_free(((CachedImage *)image)->path);
}

static int latest_first(const void *left, const void *right)
{
    const struct timespec *a = &((const CachedImage *)left)->used;
    const struct timespec *b = &((const CachedImage *)right)->used;

    if (a->tv_sec != b->tv_sec) {
        return a->tv_sec < b->tv_sec ? 1 : -1;
    }
    return b->tv_nsec - a->tv_nsec;
}

static GArray *list_images(const char *cache)
{
    g_autoptr(GDir) dir = g_dir_open(cache, 0, NULL);
    GArray *images = g_array_new(false, false, sizeof(CachedImage));
    const char *name;

    g_array_set_clear_func(images, clear_image);
    while (dir && (name = g_dir_read_name(dir))) {
        g_autofree char *path = g_build_filename(cache, name, NULL);
        struct stat status;

        if (g_regex_match_simple("^image-[0-9a-f]{16}$", name, G_REGEX_RAW,
                                 0) &&
            !lstat(path, &status) && S_ISDIR(status.st_mode)) {
            CachedImage image = { g_steal_pointer(&path), status.st_mtim };

            g_array_append_val(images, image);
        }
    }
    g_array_sort(images, latest_first);
    return images;
}

static int remove_entry(const char *path, const struct stat *status, int type,
                        struct FTW *place)
{
    remove(path);
    return 0;
}

static void prune(const char *cache)
{
    g_autoptr(GArray) images = list_images(cache);

    for (unsigned i = IMAGES_KEPT; i < images->len; i++) {
        const char *path = g_array_index(images, CachedImage, i).path;
        g_auto(Fd) folder = open(path, AS_FOLDER);

        /* It has links to the user's sources, which must not be followed. */
        if (!flock(folder, LOCK_EX | LOCK_NB)) {
            nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
        }
    }
}

static void close_held(void *fd)
{
    close(GPOINTER_TO_INT(fd));
}

bool image_cache_hold(const Machine *machine, GError **error)
{
    static GHashTable *held;
    g_autofree char *path = image_path(machine, NULL);
    g_autofree char *cache = g_path_get_dirname(path);
    g_auto(Fd) turn = -1;
    g_auto(Fd) folder = -1;

    if (image_is_stock(machine)) {
        return true;
    }
    /* Launchers take turns, so none removes what another is about to hold. */
    if (g_mkdir_with_parents(cache, 0700) ||
        (turn = open(cache, AS_FOLDER)) < 0 || flock(turn, LOCK_EX) ||
        (mkdir(path, 0700) && errno != EEXIST) ||
        (folder = open(path, AS_FOLDER)) < 0 || flock(folder, LOCK_SH) ||
        futimens(folder, NULL)) {
        return fail_errno(error,
                          "node %s: cannot keep its image in %s (see "
                          "XDG_CACHE_HOME)",
                          machine->name, cache);
    }
    if (!held) {
        held =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_held);
    }
    g_hash_table_replace(held, g_steal_pointer(&path),
                         GINT_TO_POINTER(g_steal_fd(&folder)));
    prune(cache);
    return true;
}
