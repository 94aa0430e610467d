// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "backplane/firmware.h"
#include "health.h"
#include "machine.h"
#include "monitor.h"
#include "role.h"

#define DEFAULT_TIMEOUT (60 * BP_SECOND)
#define MAX_DURATION (24 * 3600 * BP_SECOND)

static enum status help(const struct arguments *args);

static const struct command monitor_commands[] = {
	{ "help", "[COMMAND...]", "list the commands, or show how to use some",
	  help },
	{},
};

static const struct command *const command_lists[] = {
	monitor_commands,    system_commands,	  link_commands,
	mlink_commands,	     program_commands,	  metro_commands,
	traffic_commands,    ledger_commands,	  collective_commands,
	endpoint_commands,   stream_commands,	  arrival_commands,
	window_commands,     management_commands, rio_status_commands,
	rio_fabric_commands, rio_error_commands,  rio_memory_commands,
	rio_shared_commands, rio_send_commands,	  rio_arrival_commands,
	rio_server_commands, pmon_commands,	  demo_commands,
};

static void (*after_answer)(void);

void monitor_after_answer(void (*action)(void))
{
	after_answer = action;
}

static const struct command *command_at(size_t index)
{
	for (size_t list = 0; list < ARRAY_SIZE(command_lists); list++) {
		for (const struct command *at = command_lists[list]; at->name;
		     at++) {
			if (!index--)
				return at;
		}
	}
	return NULL;
}

/* If TEXT starts with WORD, ended by SEPARATOR or the end, returns the rest. */
static const char *after_word(const char *text, const char *word,
			      char separator)
{
	size_t length = strlen(word);

	if (!length || strncmp(text, word, length) || strchr(word, separator))
		return NULL;
	if (text[length] == separator)
		return text + length + 1;
	return text[length] ? NULL : text + length;
}

static enum status help(const struct arguments *args)
{
	const struct command *command;
	bool found = false;

	for (size_t i = 0; (command = command_at(i)); i++) {
		const char *rest = command->name;

		for (unsigned int word = 0; rest && word < args->count; word++)
			rest = after_word(rest, args->words[word], ' ');
		if (!rest)
			continue;
		found = true;
		if (args->count)
			print("%s%s%s\n    %s\n", command->name,
			      *command->usage ? " " : "", command->usage,
			      command->summary);
		else
			print("%-15s %s\n", command->name, command->summary);
	}
	if (found)
		return STATUS_OK;
	print_error("help: no such command");
	return STATUS_FAILED;
}

/* Reads digits, and returns what follows them; NULL for none, or too many. */
static const char *scan_number(const char *word, uint64_t *value)
{
	static const char digits[] = "0123456789abcdef";
	bool hex = word[0] == '0' && (word[1] == 'x' || word[1] == 'X');
	unsigned int base = hex ? 16 : 10;
	const char *start = hex ? word + 2 : word, *digit;

	*value = 0;
	for (word = start;; word++) {
		bool upper = *word >= 'A' && *word <= 'F';

		digit = memchr(digits, upper ? *word - 'A' + 'a' : *word, base);
		if (!digit)
			return word == start ? NULL : word;
		if (__builtin_mul_overflow(*value, base, value) ||
		    __builtin_add_overflow(*value, digit - digits, value))
			return NULL;
	}
}

struct unit {
	const char *suffix;
	uint64_t scale;
};

static bool scan_quantity(const char *word, const struct unit *units,
			  uint64_t *value)
{
	const char *suffix = scan_number(word, value);

	for (; suffix && units->suffix; units++) {
		if (!strcmp(suffix, units->suffix))
			return !__builtin_mul_overflow(*value, units->scale,
						       value);
	}
	return false;
}

bool parse_number(const char *word, const char *what, uint64_t min,
		  uint64_t max, uint64_t *value)
{
	static const struct unit units[] = {
		{ "", 1 }, { "K", KIB }, { "k", KIB }, { "M", MIB }, {},
	};

	if (!word || (scan_quantity(word, units, value) && *value >= min &&
		      *value <= max))
		return true;
	print_error("%s must be a number from %lu to %lu, not '%s'", what, min,
		    max, word);
	return false;
}

bool parse_duration(const char *word, const char *what, uint64_t *us)
{
	static const struct unit units[] = {
		{ "", BP_SECOND },
		{ "s", BP_SECOND },
		{ "ms", BP_MILLISECOND },
		{ "us", 1 },
		{},
	};

	if (!word || (scan_quantity(word, units, us) && *us <= MAX_DURATION))
		return true;
	print_error(
		"%s must be like 2, 2s, 50ms or 10us, up to a day, not '%s'",
		what, word);
	return false;
}

bool parse_choice(const char *word, const char *what, const char *choices,
		  unsigned int *index)
{
	const char *choice = choices;

	if (!word)
		return true;
	for (*index = 0; !after_word(choice, word, '|'); ++*index) {
		choice = strchr(choice, '|');
		if (!choice++) {
			print_error("%s must be %s, not '%s'", what, choices,
				    word);
			return false;
		}
	}
	return true;
}

const char *option(const struct arguments *args, const char *name)
{
	for (unsigned int i = args->option_count; i--;) {
		if (!strcmp(args->options[i].name, name))
			return args->options[i].value;
	}
	return NULL;
}

bool parse_timeout(const struct arguments *args, uint64_t *us)
{
	*us = DEFAULT_TIMEOUT;
	return parse_duration(option(args, "--timeout"), "--timeout", us);
}

bool parse_deadline(const struct arguments *args, uint64_t *deadline)
{
	uint64_t timeout;

	if (!parse_timeout(args, &timeout))
		return false;
	*deadline = bp_now_us() + timeout;
	return true;
}

bool parse_access_size(const struct arguments *args, const char *choices,
		       uint64_t address, unsigned int *size)
{
	unsigned int shift = 2;

	if (!parse_choice(option(args, "--size"), "--size", choices, &shift))
		return false;
	*size = 1 << shift;
	if (address % *size == 0)
		return true;
	print_error("0x%lx is not a multiple of the size, %u", address, *size);
	return false;
}

void *allocate_for_command(size_t size)
{
	void *memory = try_allocate_pages(size);

	if (!memory)
		print_error("%zu MiB of memory is not enough for that",
			    machine_memory_size() / MIB);
	return memory;
}

void print_bytes(uint64_t offset, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (i % 16 == 0)
			print("%02lx:", offset + i);
		print(" %02x", bytes[i]);
		if (i % 16 == 15 || i == size - 1)
			print("\n");
	}
}

static bool is_blank(char character)
{
	return character == ' ' || character == '\t';
}

/* Unquotes the word at *LINE in place, and steps past it. */
static bool take_word(char **line)
{
	char *from = *line, *to = from, quote = '\0';

	for (; *from && (quote || !is_blank(*from)); from++) {
		if (*from == quote) {
			quote = '\0';
		} else if (!quote && (*from == '\'' || *from == '"')) {
			quote = *from;
		} else if (*from != '\\' || quote == '\'' ||
			   (quote && !strchr("\"\\$`", from[1]))) {
			*to++ = *from;
		} else if (from[1]) {
			*to++ = *++from;
		} else {
			print_error("the line ends with a backslash");
			return false;
		}
	}
	if (quote) {
		print_error("a quotation is not closed");
		return false;
	}
	*line = *from ? from + 1 : from;
	*to = '\0';
	return true;
}

/* WORDS has room for MAX_WORDS and a NULL. */
static bool split(char *line, char **words)
{
	for (unsigned int count = 0;; count++) {
		while (is_blank(*line))
			line++;
		words[count] = *line ? line : NULL;
		if (!*line)
			return true;
		if (count == MAX_WORDS) {
			print_error("the line has more than %u words",
				    MAX_WORDS);
			return false;
		}
		if (!take_word(&line))
			return false;
	}
}

/* Prefers a name of two words, and steps WORDS past the name. */
static const struct command *find_command(char ***words)
{
	const struct command *command, *one_word = NULL;
	const char *first = (*words)[0], *second = (*words)[1];

	for (size_t i = 0; (command = command_at(i)); i++) {
		const char *rest = after_word(command->name, first, ' ');

		if (rest && !*rest) {
			one_word = command;
		} else if (rest && second && !strcmp(rest, second)) {
			*words += 2;
			return command;
		}
	}
	*words += 1;
	return one_word;
}

static bool takes_option(const char *usage, const char *name)
{
	while ((usage = strchr(usage, '['))) {
		if (after_word(++usage, name, ' '))
			return true;
	}
	return false;
}

static bool takes_count(const char *usage, unsigned int count)
{
	unsigned int needed = 0, allowed = 0;

	while (*usage && strncmp(usage, "[--", 3)) {
		needed += *usage != '[';
		allowed++;
		for (; *usage && *usage++ != ' ';) {
			if (*usage == '.')
				allowed = MAX_WORDS;
		}
	}
	return count >= needed && count <= allowed;
}

static bool sort_arguments(const struct command *command, char **words,
			   struct arguments *args)
{
	bool options = strchr(command->usage, '-');

	while (*words) {
		char *word = *words++, *value;

		if (!options || strncmp(word, "--", 2)) {
			args->words[args->count++] = word;
			continue;
		}
		if (!word[2]) {
			options = false;
			continue;
		}

		value = strchr(word, '=');
		if (value)
			*value++ = '\0';
		if (!takes_option(command->usage, word)) {
			print_error("%s: no option '%s'", command->name, word);
			return false;
		}
		if (!value && !(value = *words++)) {
			print_error("%s: %s needs a value", command->name,
				    word);
			return false;
		}
		args->options[args->option_count].name = word;
		args->options[args->option_count++].value = value;
	}
	return takes_count(command->usage, args->count);
}

static enum status run_line(char *line)
{
	char *all_words[MAX_WORDS + 1], **words = all_words;
	const struct command *command;
	struct arguments args = {};

	if (!line) {
		print_error("the line is longer than %u bytes",
			    MONITOR_MAX_LINE);
		return STATUS_USAGE;
	}
	if (!split(line, words))
		return STATUS_USAGE;
	if (!words[0])
		return STATUS_OK;

	command = find_command(&words);
	if (!command) {
		print_error("no command '%s'; try 'help'", all_words[0]);
		return STATUS_UNKNOWN;
	}
	if (!sort_arguments(command, words, &args)) {
		print_error("usage: %s%s%s (see 'help %s')", command->name,
			    *command->usage ? " " : "", command->usage,
			    all_words[0]);
		return STATUS_USAGE;
	}
	args.command = command;
	return command->run(&args);
}

void monitor_run(void)
{
	console_ready(role.name);
	for (;;) {
		enum status status = run_line(console_read_command());

		if (health_fails_command())
			status = STATUS_FAILED;
		else if (console_interrupted())
			status = STATUS_INTERRUPTED;
		console_end_command(status);
		if (after_answer)
			after_answer();
	}
}
