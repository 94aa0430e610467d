/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cluster/registry.h"

#include "topology/topology.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define CONTROL_SOCKET "control"
#define FLEETING_MARK  "fleeting"

#define AS_FOLDER (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static GPtrArray *list_folder(int folder)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", folder);
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    GPtrArray *names = strings_new();
    const char *name;

    while (dir && (name = g_dir_read_name(dir))) {
        g_ptr_array_add(names, g_strdup(name));
    }
    g_ptr_array_sort(names, compare_names);
    return names;
}

static void remove_if_abandoned(int root, const char *name)
{
    g_auto(Fd) folder = openat(root, name, AS_FOLDER);
    g_autoptr(GPtrArray) files = NULL;

    if (folder < 0 || flock(folder, LOCK_EX | LOCK_NB)) {
        return;
    }
    files = list_folder(folder);
    FOREACH(char, file, files) {
        unlinkat(folder, file, 0);
    }
    unlinkat(root, name, AT_REMOVEDIR);
}

static char *root_path(void)
{
    const char *runtime = g_getenv("XDG_RUNTIME_DIR");

    if (runtime && *runtime) {
        return g_build_filename(runtime, "backplane", NULL);
    }
    return g_strdup_printf("/tmp/backplane-%u", getuid());
}

static bool check_private(int folder, const char *path, GError **error)
{
    struct stat status;

    if (fstat(folder, &status)) {
        return fail_errno(error, "%s", path);
    }
    if (status.st_uid != getuid()) {
        return fail(error, "%s: it belongs to another user", path);
    }
    if (status.st_mode & (S_IWGRP | S_IWOTH)) {
        return fail(error, "%s: others can write to it", path);
    }
    /* Nobody else can have put anything there, so it is enough to close it. */
    return !(status.st_mode & (S_IRWXG | S_IRWXO)) || !fchmod(folder, 0700) ||
           fail_errno(error, "%s: others can enter it", path);
}

/* Returns it locked, so that no folder is seen half made. */
static int open_root(GError **error)
{
    g_autofree char *path = root_path();
    g_autoptr(GPtrArray) names = NULL;
    g_auto(Fd) root = -1;

    if (g_file_test(path, G_FILE_TEST_IS_SYMLINK)) {
        fail(error, "cannot keep clusters in %s: it is a symbolic link", path);
        return -1;
    }
    if ((mkdir(path, 0700) && errno != EEXIST) ||
        (root = open(path, AS_FOLDER)) < 0) {
        fail_errno(error, "cannot keep clusters in %s", path);
        return -1;
    }
    if (!check_private(root, path, error)) {
        g_prefix_error(error, "cannot keep clusters in ");
        return -1;
    }
    flock(root, LOCK_EX);
    names = list_folder(root);
    FOREACH(char, name, names) {
        remove_if_abandoned(root, name);
    }
    return g_steal_fd(&root);
}

typedef int AttachFunc(int fd, const struct sockaddr *address, socklen_t size);

static int open_socket(int folder, const char *name, AttachFunc *attach)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    g_auto(Fd) fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    g_snprintf(address.sun_path, sizeof(address.sun_path),
               "/proc/self/fd/%d/%s", folder, name);
    if (fd < 0 || attach(fd, (struct sockaddr *)&address, sizeof(address))) {
        return -1;
    }
    return g_steal_fd(&fd);
}

static int start_listening(int fd, const struct sockaddr *address,
                           socklen_t size)
{
    return bind(fd, address, size) ?: listen(fd, SOMAXCONN);
}

static int call_up(int fd, const struct sockaddr *address, socklen_t size)
{
    return connect(fd, address, size);
}

int connect_in_folder(int folder, const char *name)
{
    return open_socket(folder, name, call_up);
}

bool registry_claim(Claim *claim, const char *name, bool fleeting,
                    GError **error)
{
    g_auto(Fd) root = open_root(error);
    g_auto(Fd) folder = -1;

    if (root < 0) {
        return false;
    }
    if (!faccessat(root, name, F_OK, 0)) {
        return fail(error,
                    "cluster '%s' is up already: take it down, or give this "
                    "one another name with --cluster",
                    name);
    }
    if (mkdirat(root, name, 0700) ||
        (folder = openat(root, name, AS_FOLDER)) < 0 ||
        flock(folder, LOCK_EX) ||
        (fleeting && mknodat(folder, FLEETING_MARK, S_IFREG | 0600, 0)) ||
        (claim->listener =
             open_socket(folder, CONTROL_SOCKET, start_listening)) < 0) {
        return fail_errno(error, "cannot make a folder for cluster '%s'", name);
    }
    claim->folder = g_steal_fd(&folder);
    return true;
}

void registry_tidy(void)
{
    int root = open_root(NULL);

    if (root >= 0) {
        close(root);
    }
}

void registry_release(Claim *claim)
{
    close(claim->listener);
    close(claim->folder);
    registry_tidy();
}

GPtrArray *registry_list(GError **error)
{
    g_auto(Fd) root = open_root(error);

    return root < 0 ? NULL : list_folder(root);
}

static char *only_cluster(int root, GError **error)
{
    g_autoptr(GPtrArray) names = list_folder(root);
    g_autoptr(GPtrArray) lasting = strings_new();
    g_autofree char *choices = words_quote((const char *const *)names->pdata);

    FOREACH(char, name, names) {
        g_autofree char *mark = g_build_filename(name, FLEETING_MARK, NULL);

        if (names->len == 1 || faccessat(root, mark, F_OK, 0)) {
            add_printf(lasting, "%s", name);
        }
    }
    if (lasting->len == 1) {
        return g_strdup(lasting->pdata[0]);
    }
    if (names->len) {
        fail(error,
             "several clusters are up; choose with --cluster or "
             "BACKPLANE_CLUSTER: %s",
             choices);
    } else {
        fail(error, "no cluster is up");
    }
    return NULL;
}

int registry_connect(const char *name, GError **error)
{
    g_auto(Fd) root = open_root(error);
    g_auto(Fd) folder = -1;
    g_autofree char *chosen = NULL;
    int fd;

    if (root < 0 || (name && !check_cluster_name(name, error))) {
        return -1;
    }
    chosen = name ? g_strdup(name) : only_cluster(root, error);
    if (!chosen) {
        return -1;
    }
    folder = openat(root, chosen, AS_FOLDER);
    if (folder < 0) {
        fail(error, "no cluster '%s' is up", chosen);
        return -1;
    }
    if (!check_private(folder, chosen, error)) {
        g_prefix_error(error, "cannot trust the folder of cluster ");
        return -1;
    }
    /* A supervisor that is stuck must not hold up the other clusters. */
    flock(root, LOCK_UN);
    fd = connect_in_folder(folder, CONTROL_SOCKET);
    if (fd < 0) {
        fail_errno(error, "cannot reach cluster '%s'", chosen);
    }
    return fd;
}
