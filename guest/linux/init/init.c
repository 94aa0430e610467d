// SPDX-License-Identifier: GPL-2.0-or-later
/* Process 1: sets the node up, then keeps the agent and a shell running. */
#include <err.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/netlink.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "init.h"

#define CONSOLE "/dev/ttyS0"
#define UEVENT_GROUP_KERNEL 1

static pid_t boot_script, agent, shell;
static int link_events;
static char new_endpoint[PATH_MAX];

static void mount_filesystems(void)
{
	static const char *const needed[][2] = {
		{ "devtmpfs", "/dev" },
		{ "proc", "/proc" },
		{ "sysfs", "/sys" },
	};

	for (size_t i = 0; i < sizeof(needed) / sizeof(*needed); i++) {
		if (mount(needed[i][0], needed[i][1], needed[i][0], 0, NULL))
			err(1, "cannot mount %s", needed[i][1]);
	}
	/* A kernel may lack these. */
	mount("debugfs", "/sys/kernel/debug", "debugfs", 0, NULL);
	mount("tracefs", "/sys/kernel/tracing", "tracefs", 0, NULL);

	if (symlink("/proc/self/fd", "/dev/fd") ||
	    symlink("fd/0", "/dev/stdin") || symlink("fd/1", "/dev/stdout") ||
	    symlink("fd/2", "/dev/stderr"))
		err(1, "cannot fill /dev");
}

void enter_work_folder(void)
{
	if (chdir("/share") && chdir("/root"))
		warn("/root");
}

static pid_t start(void (*job)(void))
{
	pid_t child = fork();
	sigset_t none;

	if (child < 0)
		warn("cannot fork");
	if (child)
		return child;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setpriority(PRIO_PROCESS, 0, 0);
	setsid();
	job();
	_exit(0);
}

static void run_boot_script(void)
{
	execl("/etc/rc", "rc", NULL);
	err(1, "/etc/rc");
}

static void load_drivers(void)
{
	execlp("load-drivers", "load-drivers", "--devices", NULL);
	err(1, "load-drivers");
}

/* It logs to the console, and ends when its endpoint goes. */
static void manage_fabric(void)
{
	execlp("asi", "asi", "manage", "--device", new_endpoint, NULL);
	err(1, "asi");
}

/* It waits for a first line, so that an unused console is only a log. */
static void run_shell(void)
{
	struct pollfd console = { .fd = open(CONSOLE, O_RDWR | O_CLOEXEC),
				  .events = POLLIN };

	if (console.fd < 0) {
		warn(CONSOLE);
		pause();
	}
	for (int stream = 0; stream < COMMAND_STREAMS; stream++)
		dup2(console.fd, stream);
	poll(&console, 1, -1);
	enter_work_folder();
	execl("/bin/sh", "-sh", NULL);
	err(1, "/bin/sh");
}

static void reap_children(void)
{
	pid_t child;
	int status;

	while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
		if (child == boot_script) {
			if (status)
				errx(1, "/etc/rc failed");
			boot_script = 0;
			/* Ready means that interfaces have their addresses. */
			network_handle_events(link_events);
			agent = start(agent_serve);
			shell = start(run_shell);
		} else if (child == agent) {
			agent = WIFSIGNALED(status) ? start(agent_serve) : 0;
		} else if (child == shell) {
			shell = start(run_shell);
		}
	}
}

/* These are the signals that BusyBox's reboot, poweroff and halt send. */
static void handle_signal(int signals)
{
	struct signalfd_siginfo info;

	if (read(signals, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == SIGCHLD) {
		reap_children();
		return;
	}
	sync();
	reboot(info.ssi_signo == SIGTERM ? RB_AUTOBOOT : RB_POWER_OFF);
}

static int watch_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGUSR1);
	sigaddset(&set, SIGUSR2);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

static int watch_devices(void)
{
	struct sockaddr_nl kernel = { .nl_family = AF_NETLINK,
				      .nl_groups = UEVENT_GROUP_KERNEL };
	int events = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC,
			    NETLINK_KOBJECT_UEVENT);

	if (events < 0 ||
	    bind(events, (struct sockaddr *)&kernel, sizeof(kernel)))
		return -1;
	return events;
}

/* An event is a series of strings, most of them KEY=VALUE. */
static const char *event_value(const char *event, size_t size, const char *key)
{
	for (size_t at = 0; at < size; at += strlen(event + at) + 1) {
		if (!strncmp(event + at, key, strlen(key)))
			return event + at + strlen(key);
	}
	return "";
}

static void handle_device_event(int events)
{
	char event[4096];
	ssize_t size = recv(events, event, sizeof(event) - 1, 0);
	const char *subsystem, *name;

	if (size <= 0)
		return;
	event[size] = '\0';
	if (strcmp(event_value(event, size, "ACTION="), "add"))
		return;

	subsystem = event_value(event, size, "SUBSYSTEM=");
	name = event_value(event, size, "DEVNAME=");
	if (!strcmp(subsystem, "pci")) {
		start(load_drivers);
	} else if (!strcmp(subsystem, "misc") &&
		   !fnmatch("asi[0-9]*", name, 0)) {
		snprintf(new_endpoint, sizeof(new_endpoint), "/dev/%s", name);
		start(manage_fabric);
	}
}

int main(void)
{
	enum {
		LINKS,
		DEVICES,
		SIGNALS,
		SOURCES
	};
	struct pollfd sources[SOURCES];

	mount_filesystems();
	setenv("PATH", "/usr/bin", 1);
	setenv("HOME", "/root", 1);
	/* A new interface has its address before its loader's next command. */
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);

	link_events = network_start(role_load());
	sources[LINKS] = (struct pollfd){ link_events, POLLIN, 0 };
	sources[DEVICES] = (struct pollfd){ watch_devices(), POLLIN, 0 };
	sources[SIGNALS] = (struct pollfd){ watch_signals(), POLLIN, 0 };
	if (sources[DEVICES].fd < 0 || sources[SIGNALS].fd < 0)
		err(1, "cannot watch devices and signals");
	boot_script = start(run_boot_script);

	for (;;) {
		if (poll(sources, SOURCES, -1) <= 0)
			continue;
		if (sources[LINKS].revents)
			network_handle_events(link_events);
		if (sources[DEVICES].revents)
			handle_device_event(sources[DEVICES].fd);
		if (sources[SIGNALS].revents)
			handle_signal(sources[SIGNALS].fd);
	}
}
