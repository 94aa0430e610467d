// SPDX-License-Identifier: GPL-2.0-or-later
#include <arpa/inet.h>
#include <ctype.h>
#include <err.h>
#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <time.h>

#include "backplane/agent.h"
#include "cli.h"
#include "common.h"

#define NODES (UINT8_MAX + 1)

uint8_t parse_node(const char *text)
{
	const struct hostent *host;
	uint32_t node = NODES;

	if (isdigit((unsigned char)*text))
		return parse_number(text, "NODE", 0, NODES - 1);

	host = gethostbyname2(text, AF_INET);
	if (host) {
		memcpy(&node, host->h_addr, sizeof(node));
		node = ntohl(node) - LINUX_FIRST_ADDRESS;
	}
	if (node >= NODES)
		errx(EXIT_USAGE, "there is no node '%s'", text);
	return node;
}

void print_node(unsigned int node)
{
	in_addr_t address = htonl(LINUX_FIRST_ADDRESS + node);
	const struct hostent *host =
		gethostbyaddr(&address, sizeof(address), AF_INET);

	printf("node %u", node);
	if (host)
		printf(" (%s)", host->h_name);
}

void print_escaped(const uint8_t *data, uint32_t size)
{
	for (uint32_t i = 0; i < size; i++) {
		if (isprint(data[i]) && data[i] != '\\')
			putchar(data[i]);
		else
			printf("\\x%02x", data[i]);
	}
	write_all(stdout, "standard output", "\n", 1);
}

uint32_t read_all(FILE *file, const char *name, void *data, uint32_t room)
{
	size_t size = fread(data, 1, room, file);

	if (size == room && fgetc(file) != EOF)
		errx(EXIT_FAILURE, "%s is longer than %u bytes", name, room);
	if (ferror(file))
		err(EXIT_FAILURE, "%s", name);
	return size;
}

void write_all(FILE *file, const char *name, const void *data, uint32_t size)
{
	if (fwrite(data, 1, size, file) != size || fflush(file))
		err(EXIT_FAILURE, "%s", name);
}

FILE *open_path(const char *path, const char *mode)
{
	FILE *file = fopen(path, mode);

	if (!file)
		err(EXIT_FAILURE, "%s", path);
	return file;
}

uint32_t join_words(char **words, uint8_t *data, uint32_t room)
{
	uint32_t size = 0;

	for (char **word = words; *word; word++) {
		size_t length = strlen(*word);

		if (size + (word != words) + length > room)
			errx(EXIT_FAILURE, "the text is longer than %u bytes",
			     room);
		if (word != words)
			data[size++] = ' ';
		memcpy(data + size, *word, length);
		size += length;
	}
	return size;
}

int catch_signals(void)
{
	sigset_t endings;
	int signals;

	sigemptyset(&endings);
	sigaddset(&endings, SIGHUP);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGPIPE);
	sigaddset(&endings, SIGTERM);
	sigprocmask(SIG_BLOCK, &endings, NULL);
	signals = signalfd(-1, &endings, SFD_CLOEXEC);
	if (signals < 0)
		err(EXIT_FAILURE, "cannot catch signals");
	return signals;
}

double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}
