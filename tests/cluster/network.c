/* SPDX-License-Identifier: GPL-2.0-or-later */
#define _GNU_SOURCE
#include "network.h"

#include <fcntl.h>
#include <sched.h>

static int hub, sites[SITES];

static void write_to(const char *path, const char *text)
{
    int file = open(path, O_WRONLY);

    g_assert_cmpint(write(file, text, strlen(text)), ==, strlen(text));
    close(file);
}

/* It must come before any thread. */
static void become_root(void)
{
    g_autofree char *user = g_strdup_printf("0 %u 1", getuid());
    g_autofree char *group = g_strdup_printf("0 %u 1", getgid());

    g_assert_no_errno(unshare(CLONE_NEWUSER | CLONE_NEWNET));
    write_to("/proc/self/uid_map", user);
    write_to("/proc/self/setgroups", "deny");
    write_to("/proc/self/gid_map", group);
}

static int new_namespace(void)
{
    g_assert_no_errno(unshare(CLONE_NEWNET));
    return open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
}

/* Runs lines of `ip` in a namespace, and comes back. */
static G_GNUC_PRINTF(2, 3) void ip(int namespace, const char *format, ...)
{
    int before = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    g_autoptr(GBytes) input = NULL;
    va_list args;
    char *lines;

    va_start(args, format);
    lines = g_strdup_vprintf(format, args);
    va_end(args);
    input = g_bytes_new_take(lines, strlen(lines));
    g_assert_no_errno(setns(namespace, CLONE_NEWNET));
    g_free(output_of(
        program_finish(program_start(input, ARGV("ip", "-batch", "-")))));
    g_assert_no_errno(setns(before, CLONE_NEWNET));
    close(before);
}

/* With its neighbours fixed, not even ARP tells a host of a partition. */
static void add_site(Site site)
{
    int n = site + 1;

    sites[site] = new_namespace();
    ip(hub,
       "link add %s type veth peer name eth0 address 2:0:0:0:0:%d "
       "netns /proc/%d/fd/%d\n"
       "link set %s master hub up\n",
       site_name(site), n, getpid(), sites[site], site_name(site));
    ip(sites[site],
       "link set lo up\n"
       "link set eth0 up\n"
       "address add 192.0.2.%d/24 dev eth0\n"
       "address add 2001:db8::%d/64 dev eth0 nodad\n",
       n, n);
    for (int other = 1; other <= SITES; other++) {
        ip(sites[site],
           "neighbour replace 192.0.2.%d lladdr 2:0:0:0:0:%d dev eth0\n", other,
           other);
    }
}

void network_init(int *argc, char ***argv)
{
    become_root();
    fixture_init(argc, argv);
    g_setenv("G_DEBUG", "fatal-criticals", true);
    g_setenv("XDG_CONFIG_HOME", scratch_path("config"), true);
    backplane_ok("keygen");
    hub = new_namespace();
    ip(hub, "link add hub up type bridge mcast_snooping 0\n");
    for (Site site = LEFT; site < SITES; site++) {
        add_site(site);
    }
    move_to(LEFT);
}

const char *site_name(Site site)
{
    return ARGV("left", "right", "third")[site];
}

void move_to(Site site)
{
    g_assert_no_errno(setns(sites[site], CLONE_NEWNET));
    unsetenv("BACKPLANE_CLUSTER");
}

void use_share(const char *cluster, Site site)
{
    g_autofree char *name = g_strjoin("@", cluster, site_name(site), NULL);

    move_to(site);
    setenv("BACKPLANE_CLUSTER", name, true);
}

void cut_off(Site site)
{
    ip(hub, "link set %s nomaster\n", site_name(site));
}

void reconnect(Site site)
{
    ip(hub, "link set %s master hub\n", site_name(site));
}

void replace_machine(Site site)
{
    ip(hub, "link delete %s\n", site_name(site));
    close(sites[site]);
    add_site(site);
}

Program *share_start(const char *command, const char *cluster, Site site)
{
    g_autofree char *file = g_strconcat(cluster, ".yaml", NULL);

    move_to(site);
    return backplane_start(command, "--host", site_name(site), file);
}

void share_up(const char *cluster, Site site)
{
    g_autoptr(Outcome) outcome =
        program_finish(share_start("up", cluster, site));

    assert_status(outcome, 0);
    if (strstr(outcome->err, "warning")) {
        g_error("%s", outcome->err);
    }
    use_share(cluster, site);
}

void share_down(const char *cluster, Site site)
{
    use_share(cluster, site);
    cluster_down();
}
