// SPDX-License-Identifier: GPL-2.0-or-later
#include <libfdt.h>

#include "backplane/firmware.h"
#include "console.h"
#include "interrupts.h"
#include "machine.h"
#include "tasks.h"

#define UART_DATA 0
#define UART_INTERRUPTS 1
#define UART_INTERRUPT_RECEIVED BP_BIT(0)
#define UART_LINE_CONTROL 3
#define UART_8N1 3
#define UART_STATUS 5
#define UART_STATUS_RECEIVED BP_BIT(0)
#define UART_STATUS_CAN_SEND BP_BIT(5)

#define SEND_TIMEOUT (10 * BP_SECOND)

#define CTRL(letter) ((letter) - '@')
#define ESCAPE '\x1b'
#define DELETE '\x7f'
#define ERASE_LINE "\r\x1b[K"

static enum {
	QUIET, /* only the log is being written */
	PERSON_TYPING,
	PERSON_WAITING,
	PROGRAM_TYPING,
	PROGRAM_WAITING,
} state;

static int uart_node;
static uintptr_t uart;
static bool interrupted;
static const char *prompt;

static struct {
	char bytes[256];
	unsigned int read, written;
} input;

static struct {
	char text[MONITOR_MAX_LINE + 1];
	size_t length; /* beyond the room in text, if it overflowed */
} line;

static struct {
	char text[32 * KIB];
	size_t length;
	unsigned int dropped_lines;
} held_log;

static void send(char byte)
{
	static bool nobody_reads;
	uint64_t deadline = 0;

	if (!uart)
		return;
	while (!(mmio_read(uart + UART_STATUS, 1) & UART_STATUS_CAN_SEND)) {
		uint64_t now = bp_now_us();

		if (!deadline)
			deadline = now + SEND_TIMEOUT;
		nobody_reads |= now >= deadline;
		if (nobody_reads)
			return;
		if (prompt)
			machine_sleep(now + BP_MILLISECOND);
	}
	nobody_reads = false;
	mmio_write(uart + UART_DATA, 1, byte);
}

static void send_all(const char *bytes)
{
	while (*bytes)
		send(*bytes++);
}

static bool is_control(char character)
{
	return (uint8_t)character < ' ' || character == DELETE;
}

/* Text from a user or another node must not pass for the monitor's framing. */
static void send_text(void *unused, char character)
{
	if (character == '\n')
		send_all(state == PROGRAM_WAITING ? "\n" : "\r\n");
	else
		send(is_control(character) && character != '\t' ? '?'
								: character);
}

void print(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	format_to(send_text, NULL, format, args);
	va_end(args);
}

void print_line(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	format_to(send_text, NULL, format, args);
	va_end(args);
	print("\n");
}

void print_error(const char *format, ...)
{
	va_list args;

	if (state == PROGRAM_WAITING)
		send(MONITOR_STDERR);
	va_start(args, format);
	format_to(send_text, NULL, format, args);
	va_end(args);
	print("\n");
	if (state == PROGRAM_WAITING)
		send(MONITOR_STDOUT);
}

static void show_typing(void)
{
	print("%s> %.*s", prompt, (int)MIN(line.length, MONITOR_MAX_LINE),
	      line.text);
}

static void hold_text(void *unused, char character)
{
	if (held_log.length < sizeof(held_log.text))
		held_log.text[held_log.length] = character;
	held_log.length++;
}

void log_line(const char *format, ...)
{
	void (*put)(void *, char) =
		state == PROGRAM_WAITING ? hold_text : send_text;
	size_t held = held_log.length;
	va_list args;

	if (state == PERSON_TYPING)
		send_all(ERASE_LINE);
	va_start(args, format);
	format_to(put, NULL, format, args);
	va_end(args);
	put(NULL, '\n');
	if (state == PERSON_TYPING)
		show_typing();

	if (held_log.length > sizeof(held_log.text)) {
		held_log.length = held;
		held_log.dropped_lines++;
	}
}

static void release_log(void)
{
	print("%.*s", (int)held_log.length, held_log.text);
	if (held_log.dropped_lines)
		print("log: %u more lines were dropped\n",
		      held_log.dropped_lines);
	held_log.length = 0;
	held_log.dropped_lines = 0;
}

void panic(const char *format, ...)
{
	va_list args;

	print("firmware panic: ");
	va_start(args, format);
	format_to(send_text, NULL, format, args);
	va_end(args);
	print("\n");
	machine_power_off(true);
}

/* What does not fit stays in the UART, which holds the sender back. */
static void receive(void *unused)
{
	while (input.written - input.read < sizeof(input.bytes) &&
	       mmio_read(uart + UART_STATUS, 1) & UART_STATUS_RECEIVED) {
		char byte = mmio_read(uart + UART_DATA, 1);

		if (byte == MONITOR_INTERRUPT &&
		    (state == PERSON_WAITING || state == PROGRAM_WAITING))
			interrupted = true;
		else
			input.bytes[input.written++ % sizeof(input.bytes)] =
				byte;
	}
}

static char next_byte(void)
{
	for (receive(NULL); input.read == input.written; receive(NULL))
		idle_until(NEVER);
	return input.bytes[input.read++ % sizeof(input.bytes)];
}

static void append(char character)
{
	if (line.length < MONITOR_MAX_LINE)
		line.text[line.length] = character;
	line.length++;
}

/* Cursor keys and their kin must not leave letters in the line. */
static bool in_escape_sequence(char key)
{
	static unsigned int seen;

	if (key == ESCAPE) {
		seen = 1;
	} else if (!seen || is_control(key)) {
		seen = 0;
		return false;
	} else if (seen == 1) {
		seen = key == '[' || key == 'O' ? 2 : 0;
	} else if (key >= '@') {
		seen = 0;
	}
	return true;
}

static void edit(char key)
{
	if (in_escape_sequence(key))
		return;

	if (key == CTRL('C') || key == CTRL('U')) {
		line.length = 0;
		send_all(ERASE_LINE);
		show_typing();
	} else if (key == '\b' || key == DELETE) {
		if (line.length) {
			line.length--;
			send_all("\b \b");
		}
	} else if (key == '\t' || !is_control(key)) {
		key = key == '\t' ? ' ' : key;
		append(key);
		send(key);
	}
}

char *console_read_command(void)
{
	static char previous;

	for (;;) {
		char byte = next_byte();
		bool after_return = previous == '\r';

		previous = byte;
		if (byte == MONITOR_BEGIN) {
			if (state == PERSON_TYPING)
				send_all(ERASE_LINE);
			state = PROGRAM_TYPING;
			line.length = 0;
			continue;
		}
		/* A program's Ctrl-C can cross the end of its answer. */
		if ((byte == '\n' && after_return) ||
		    (byte == MONITOR_INTERRUPT && state == QUIET))
			continue;

		if (state == QUIET) {
			state = PERSON_TYPING;
			show_typing();
		}
		if (byte == '\r' || byte == '\n')
			break;
		if (state == PERSON_TYPING)
			edit(byte);
		else
			append(byte);
	}

	if (state == PROGRAM_TYPING) {
		state = PROGRAM_WAITING;
		send(MONITOR_BEGIN);
	} else {
		state = PERSON_WAITING;
		print("\n");
	}
	if (line.length > MONITOR_MAX_LINE)
		return NULL;
	line.text[line.length] = '\0';
	return line.text;
}

void console_end_command(unsigned int status)
{
	interrupted = false;
	line.length = 0;
	if (state == PROGRAM_WAITING) {
		send(MONITOR_END);
		print("%u\n", status);
		state = QUIET;
		release_log();
	} else {
		state = PERSON_TYPING;
		show_typing();
	}
}

bool console_interrupted(void)
{
	return interrupted;
}

void console_interrupt(void)
{
	interrupted = true;
}

void console_init(void)
{
	int chosen = fdt_path_offset(machine_tree, "/chosen");
	const char *path =
		fdt_getprop(machine_tree, chosen, "stdout-path", NULL);

	uart_node = path ? fdt_path_offset(machine_tree, path) : -1;
	if (uart_node < 0)
		uart_node = machine_find("ns16550a");
	uart = machine_address(uart_node);

	/* Turning the FIFO on would discard what has been typed ahead. */
	mmio_write(uart + UART_LINE_CONTROL, 1, UART_8N1);
	send(MONITOR_BOOT);
}

void console_start_input(void)
{
	interrupt_connect_wire(machine_cell(uart_node, "interrupts", 0),
			       receive, NULL);
	mmio_write(uart + UART_INTERRUPTS, 1, UART_INTERRUPT_RECEIVED);
}

void console_ready(const char *text)
{
	prompt = text;
	send(MONITOR_READY);
}
