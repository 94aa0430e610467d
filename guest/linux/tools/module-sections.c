// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints where each module is, as arguments for gdb's add-symbol-file. */
#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool is_wanted(const char *section)
{
	return !strncmp(section, ".text", strlen(".text")) ||
	       !strncmp(section, ".data", strlen(".data")) ||
	       !strncmp(section, ".rodata", strlen(".rodata")) ||
	       !strcmp(section, ".exit.text") || !strcmp(section, ".bss");
}

static void print_module(const char *name)
{
	const struct dirent *entry;
	char path[128];
	DIR *sections;

	snprintf(path, sizeof(path), "/sys/module/%s/sections", name);
	sections = opendir(path);
	if (!sections)
		return;
	printf("%s", name);
	while ((entry = readdir(sections))) {
		char address[32] = "";
		int file;

		if (!is_wanted(entry->d_name))
			continue;
		file = openat(dirfd(sections), entry->d_name, O_RDONLY);
		if (read(file, address, sizeof(address) - 1) > 0)
			printf(" -s %s %.*s", entry->d_name,
			       (int)strcspn(address, "\n"), address);
		close(file);
	}
	putchar('\n');
	closedir(sections);
}

int main(void)
{
	FILE *modules = fopen("/proc/modules", "r");
	char name[64];

	if (!modules)
		return 0; /* the kernel has none */
	while (fscanf(modules, "%63s%*[^\n]", name) == 1)
		print_module(name);
	fclose(modules);
	return 0;
}
