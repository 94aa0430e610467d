/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command monitor, and what commands use to read their arguments. */
#ifndef FIRMWARE_MONITOR_H
#define FIRMWARE_MONITOR_H

#include "console.h"

/* As a shell's. */
enum status {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_UNKNOWN = 127,
	STATUS_INTERRUPTED = 130,
};

static inline enum status status_of(bool success)
{
	return success ? STATUS_OK : STATUS_FAILED;
}

#define MAX_WORDS 64

struct arguments {
	const struct command *command;
	unsigned int count;
	const char *words[MAX_WORDS + 1]; /* NULL after the last */
	unsigned int option_count;
	struct {
		const char *name, *value;
	} options[MAX_WORDS];
};

struct command {
	const char *name; /* one word or two */
	/*
	 * Also the grammar: "NEEDED [OPTIONAL] [MANY...] [--option VALUE]".
	 * Every option takes a value.
	 */
	const char *usage;
	const char *summary;
	enum status (*run)(const struct arguments *args);
};

/* Each list ends with an empty command. */
extern const struct command system_commands[];
extern const struct command link_commands[];
extern const struct command mlink_commands[];
extern const struct command program_commands[];
extern const struct command metro_commands[];
extern const struct command traffic_commands[];
extern const struct command ledger_commands[];
extern const struct command collective_commands[];
extern const struct command endpoint_commands[];
extern const struct command stream_commands[];
extern const struct command arrival_commands[];
extern const struct command window_commands[];
extern struct command management_commands[]; /* filled in at boot */
extern const struct command rio_status_commands[];
extern const struct command rio_fabric_commands[];
extern const struct command rio_error_commands[];
extern const struct command rio_memory_commands[];
extern const struct command rio_shared_commands[];
extern const struct command rio_send_commands[];
extern const struct command rio_arrival_commands[];
extern const struct command rio_server_commands[];
extern const struct command pmon_commands[];
extern const struct command demo_commands[];

_Noreturn void monitor_run(void);

/* For a command that does not return, but must be answered first. */
void monitor_after_answer(void (*action)(void));

/* The value of an option such as "--size", or NULL. */
const char *option(const struct arguments *args, const char *name);

/*
 * Each of these leaves VALUE alone if WORD is NULL, and reports a bad word as
 * a bad WHAT. A number is decimal or 0x hexadecimal, and may end in K or M. A
 * duration is in seconds unless it ends in ms or us. CHOICES is like "on|off".
 */
bool parse_number(const char *word, const char *what, uint64_t min,
		  uint64_t max, uint64_t *value);
bool parse_duration(const char *word, const char *what, uint64_t *us);
bool parse_choice(const char *word, const char *what, const char *choices,
		  unsigned int *index);

/* The --timeout, or else a minute; and when that will have passed. */
bool parse_timeout(const struct arguments *args, uint64_t *us);
bool parse_deadline(const struct arguments *args, uint64_t *deadline);

/* The --size of an access at ADDRESS, which must be aligned: 4 unless given. */
bool parse_access_size(const struct arguments *args, const char *choices,
		       uint64_t address, unsigned int *size);
#define MAX_OF_SIZE(size) BP_MASK64(8 * (size)-1, 0)

/* As allocate_pages(), but it prints an error and returns NULL. */
void *allocate_for_command(size_t size);

/* Sixteen bytes a line, as lspci -x has them. */
void print_bytes(uint64_t offset, const uint8_t *bytes, size_t size);

#endif
