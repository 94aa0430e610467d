/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The serial line, which carries the log, a person's typing and programs'. */
#ifndef FIRMWARE_CONSOLE_H
#define FIRMWARE_CONSOLE_H

#include <stdio.h>

#include "platform.h"

/* Output works after the first; input after the second. */
void console_init(void);
void console_start_input(void);

/* Sends MONITOR_READY. People get PROMPT once they have pressed a key. */
void console_ready(const char *prompt);

/*
 * Waits for a command, whose answer then lasts until console_end_command().
 * Returns NULL for a line that was too long.
 */
char *console_read_command(void);
void console_end_command(unsigned int status);

/* Whether Ctrl-C came during this command. */
bool console_interrupted(void);
/* Ends the command's waits, as that would. */
void console_interrupt(void);

/* A command's output, one line of it, and one line of its error output. */
__printf(1, 2) void print(const char *format, ...);
__printf(1, 2) void print_line(const char *format, ...);
__printf(1, 2) void print_error(const char *format, ...);

/* One line of the log. It is held back while a program is being answered. */
__printf(1, 2) void log_line(const char *format, ...);

__printf(1, 2) _Noreturn void panic(const char *format, ...);

#endif
