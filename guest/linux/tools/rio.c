// SPDX-License-Identifier: GPL-2.0-or-later
/* The rio tool's commands, and the adapter that they act on. */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "rio.h"

static const struct option options[OPTIONS + 1] = {
	[OPTION_ADDRESS] = { .name = "address", .has_arg = required_argument },
	[OPTION_COUNT] = { .name = "count", .has_arg = required_argument },
	[OPTION_HELP] = { .name = "help" },
	[OPTION_HOPS] = { .name = "hops", .has_arg = required_argument },
	[OPTION_LOAD] = { .name = "load", .has_arg = required_argument },
	[OPTION_MAPPED] = { .name = "mapped" },
	[OPTION_METHOD] = { .name = "method", .has_arg = required_argument },
	[OPTION_MPORT] = { .name = "mport", .has_arg = required_argument },
	[OPTION_SAVE] = { .name = "save", .has_arg = required_argument },
	[OPTION_SKEW] = { .name = "skew", .has_arg = required_argument },
	[OPTION_TIMEOUT] = { .name = "timeout", .has_arg = required_argument },
};

unsigned int mport;

bool mport_exists(unsigned int number)
{
	return read_line(0, MPORTS_FOLDER "/rapidio%u/port_destid", number);
}

int mport_file(void)
{
	static int files[MAX_MPORTS];
	char path[32];

	if (!files[mport]) {
		snprintf(path, sizeof(path), "/dev/rio_mport%u", mport);
		files[mport] = open(path, O_RDWR | O_CLOEXEC);
		if (files[mport] < 0)
			err(EXIT_FAILURE, "%s", path);
	}
	return files[mport];
}

void mport_ioctl(unsigned long request, void *argument, const char *what)
{
	if (ioctl(mport_file(), request, argument) < 0)
		err(EXIT_FAILURE, "cannot %s", what);
}

static bool mport_is_at(unsigned int number, const char *address)
{
	static const char key[] = "PCI_SLOT_NAME=0000:";
	unsigned int row = 0;
	const char *line;

	while ((line = read_line(row++,
				 MPORTS_FOLDER "/rapidio%u/device/uevent",
				 number))) {
		if (!strncmp(line, key, strlen(key)))
			return !strcmp(line + strlen(key), address);
	}
	return false;
}

static unsigned int mport_at(const char *address)
{
	for (unsigned int number = 0; number < MAX_MPORTS; number++) {
		if (mport_is_at(number, address))
			return number;
	}
	errx(EXIT_FAILURE, "there is no mport at PCI address %s", address);
}

/* An adapter that is bound again gets a new number, so 0 may be gone. */
static void choose_mport(const struct arguments *args)
{
	const char *given = args->options[OPTION_MPORT];

	while (mport < MAX_MPORTS && !mport_exists(mport))
		mport++;
	if (mport == MAX_MPORTS)
		errx(EXIT_FAILURE, "this node has no RapidIO adapter");
	if (given && strchr(given, ':'))
		mport = mport_at(given);
	else
		mport = number_option(args, OPTION_MPORT, 0, MAX_MPORTS - 1,
				      mport);
	if (!mport_exists(mport))
		errx(EXIT_FAILURE, "there is no mport %u", mport);
}

const struct tool tool = {
	.usage = "[--mport N]",
	.notes = "TARGET is an id, a node's name, a device's name or 'local'.\n"
		 "With an id, --hops N stops at the switch after N others.\n"
		 "--mport also takes a PCI address, such as 00:01.0.\n",
	.options = options,
	.prepare = choose_mport,
};

#define TRANSFER " [--mapped] [--skew N] [--timeout SECONDS]"
#define LISTEN " [--count N] [--timeout SECONDS]"

const struct command commands[] = {
	{ "list", "", 0, 0, "show the adapters, and the devices behind them",
	  run_list },
	{ "ports", " TARGET [--hops N]", 1, 1,
	  "show the state and the errors of a device's ports", run_ports },
	{ "scan", "", 0, 0,
	  "enumerate or discover the fabric; later, take in what is new or restarted",
	  run_scan },
	{ "greet", "", 0, 0, "make rionet join its peers afresh", run_greet },
	{ "add", " ID [--hops N]", 1, 1, "tell the kernel of a device",
	  run_add },
	{ "remove", " TARGET [--hops N]", 1, 1,
	  "make the kernel forget a device", run_remove },
	{ "get", " TARGET OFFSET [--count N] [--hops N]", 2, 2,
	  "read registers", run_get },
	{ "set", " TARGET OFFSET VALUE [--hops N]", 3, 3, "write a register",
	  run_set },
	{ "serve", " BYTES [--address N] [--load FILE] [--save FILE]", 1, 1,
	  "open an inbound window, until interrupted", run_serve },
	{ "read", " TARGET ADDRESS BYTES" TRANSFER, 3, 3,
	  "copy from a node's window to the output", run_read },
	{ "write", " TARGET ADDRESS [--method last|all|none]" TRANSFER, 2, 2,
	  "copy the input to a node's window", run_write },
	{ "bench", " TARGET ADDRESS BYTES [--method last|all|none]", 3, 3,
	  "measure DMA writes to a node's window", run_bench },
	{ "ring", " TARGET INFO...", 2, INT_MAX, "send doorbells", run_ring },
	{ "doorbells", " [LOW [HIGH]]" LISTEN, 0, 2,
	  "print a line for each doorbell", run_doorbells },
	{ "port-writes", LISTEN, 0, 0, "print a line for each port-write",
	  run_port_writes },
	{ "send", " TARGET CHANNEL [--timeout SECONDS]", 2, 2,
	  "copy the input to a node's 'rio receive'", run_send },
	{ "receive", " CHANNEL [--timeout SECONDS]", 1, 1,
	  "accept one connection, and copy it to the output", run_receive },
	{},
};
