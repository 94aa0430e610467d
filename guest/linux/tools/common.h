/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the guest tools share. Whatever fails says why, and ends the program. */
#ifndef GUEST_TOOLS_COMMON_H
#define GUEST_TOOLS_COMMON_H

#include <stdint.h>
#include <stdio.h>

/* A node is a name from the topology, or a number. */
uint8_t parse_node(const char *text);
void print_node(unsigned int node);

/* As text that ends a line. */
void print_escaped(const uint8_t *data, uint32_t size);

/* Returns how much there was, which must be no more than ROOM. */
uint32_t read_all(FILE *file, const char *name, void *data, uint32_t room);
void write_all(FILE *file, const char *name, const void *data, uint32_t size);
FILE *open_path(const char *path, const char *mode);

/* With a space between them. Returns their size. */
uint32_t join_words(char **words, uint8_t *data, uint32_t room);

/* From here on, those that would end the program make this readable. */
int catch_signals(void);

double seconds_now(void);

#endif
