// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands that the agent runs, and their three streams. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "init.h"

/* As a shell reports them. */
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNAL 128

struct command {
	uint32_t channel;
	pid_t pid;
	int pipe[COMMAND_STREAMS]; /* our ends; -1 once closed */
	size_t credit;

	bool exited;
	int status;
	int unsent[COMMAND_STREAMS]; /* of what it wrote before it exited */

	bool input_ended;
	size_t input_size;
	uint8_t input[AGENT_WINDOW];
};

static struct command *commands[AGENT_MAX_CHANNELS];
static size_t command_count;

static struct command *find_command(uint32_t channel)
{
	for (size_t i = 0; i < command_count; i++) {
		if (commands[i]->channel == channel)
			return commands[i];
	}
	return NULL;
}

static void close_stream(struct command *command, int stream)
{
	if (command->pipe[stream] >= 0)
		close(command->pipe[stream]);
	command->pipe[stream] = -1;
}

static void forget(struct command *command)
{
	size_t i = 0;

	while (commands[i] != command)
		i++;
	commands[i] = commands[--command_count];
	for (int stream = 0; stream < COMMAND_STREAMS; stream++)
		close_stream(command, stream);
	free(command);
}

static void abandon(struct command *command)
{
	kill(-command->pid, SIGKILL);
	forget(command);
}

void command_close_all(void)
{
	while (command_count)
		abandon(commands[0]);
}

/* Returns 0 or an errno. */
static int spawn(pid_t *pid, char *const *arguments,
		 const int streams[COMMAND_STREAMS])
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	int error;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes,
				 POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	for (int stream = 0; stream < COMMAND_STREAMS; stream++)
		posix_spawn_file_actions_adddup2(&actions, streams[stream],
						 stream);
	error = posix_spawnp(pid, arguments[0], &actions, &attributes,
			     arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return error;
}

static int spawn_with_pipes(struct command *command, char *const *arguments)
{
	int theirs[COMMAND_STREAMS], made, error = 0;

	for (made = 0; made < COMMAND_STREAMS; made++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC)) {
			error = errno;
			break;
		}
		theirs[made] = ends[made != STDIN_FILENO];
		command->pipe[made] = ends[made == STDIN_FILENO];
		fcntl(command->pipe[made], F_SETFL, O_NONBLOCK);
	}
	if (!error) {
		enter_work_folder();
		error = spawn(&command->pid, arguments, theirs);
		if (chdir("/"))
			warn("/");
	}
	while (made--) {
		close(theirs[made]);
		if (error)
			close(command->pipe[made]);
	}
	return error;
}

static void refuse(uint32_t channel, const char *program, const char *reason,
		   int status)
{
	char line[512];

	snprintf(line, sizeof(line), "%.400s: %s\n", program, reason);
	agent_send(AGENT_STDERR, channel, 0, line, strlen(line));
	agent_send(AGENT_EXIT, channel, status, NULL, 0);
}

static void start(const AgentMessage *message)
{
	static char *arguments[AGENT_MAX_DATA + 1];
	char *text = (char *)message->data, *end = text + message->length;
	struct command *command;
	size_t count = 0;
	int error;

	if (text == end || end[-1]) {
		refuse(message->channel, "agent", "malformed arguments",
		       STATUS_CANNOT_RUN);
		return;
	}
	for (; text < end; text += strlen(text) + 1)
		arguments[count++] = text;
	arguments[count] = NULL;

	if (command_count == AGENT_MAX_CHANNELS) {
		refuse(message->channel, arguments[0],
		       "too many commands at once", STATUS_CANNOT_RUN);
		return;
	}
	command = malloc(sizeof(*command));
	if (command)
		memset(command, 0, offsetof(struct command, input));
	error = command ? spawn_with_pipes(command, arguments) : ENOMEM;
	if (error) {
		refuse(message->channel, arguments[0], strerror(error),
		       error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
		free(command);
		return;
	}
	command->channel = message->channel;
	command->credit = AGENT_WINDOW;
	commands[command_count++] = command;
}

static void take_input(struct command *command, const AgentMessage *message)
{
	if (message->length > AGENT_WINDOW - command->input_size) {
		refuse(command->channel, "agent", "input overran the window",
		       STATUS_SIGNAL + SIGKILL);
		abandon(command);
		return;
	}
	memcpy(command->input + command->input_size, message->data,
	       message->length);
	command->input_size += message->length;
	command->input_ended |= !message->length;
}

void command_handle(const AgentMessage *message)
{
	struct command *command = find_command(message->channel);

	if (!command) {
		if (message->type == AGENT_START)
			start(message);
		return;
	}
	switch (message->type) {
	case AGENT_STDIN:
		take_input(command, message);
		break;
	case AGENT_CREDIT:
		command->credit =
			MIN(command->credit + message->value, AGENT_WINDOW);
		break;
	case AGENT_SIGNAL:
		kill(-command->pid, message->value);
		break;
	case AGENT_CLOSE:
		abandon(command);
		break;
	}
}

static void write_input(struct command *command)
{
	ssize_t size = write(command->pipe[STDIN_FILENO], command->input,
			     command->input_size);

	if (size < 0 && errno != EAGAIN)
		close_stream(command, STDIN_FILENO);
	if (size <= 0)
		return;
	command->input_size -= size;
	memmove(command->input, command->input + size, command->input_size);
	agent_send(AGENT_CREDIT, command->channel, size, NULL, 0);
}

/* How much of an output stream may be sent now. */
static size_t room_for(const struct command *command, int stream)
{
	size_t room = MIN(command->credit, AGENT_MAX_DATA);

	return command->exited ? MIN(room, (size_t)command->unsent[stream])
			       : room;
}

static void read_output(struct command *command, int stream)
{
	static uint8_t data[AGENT_MAX_DATA];
	size_t room = room_for(command, stream);
	ssize_t size;

	if (!room)
		return;
	size = read(command->pipe[stream], data, room);
	if (!size) {
		close_stream(command, stream);
		command->unsent[stream] = 0;
	}
	if (size <= 0)
		return;
	command->credit -= size;
	if (command->exited)
		command->unsent[stream] -= size;
	agent_send(stream == STDOUT_FILENO ? AGENT_STDOUT : AGENT_STDERR,
		   command->channel, 0, data, size);
}

/* What it left in the background must not die of a broken pipe. */
static void discard_later_output(int pipe)
{
	static char *const cat[] = { "sh", "-c", "exec cat >/dev/null", NULL };
	struct pollfd writers = { .fd = pipe };
	pid_t pid;

	if (pipe < 0 || poll(&writers, 1, 0))
		return;
	fcntl(pipe, F_SETFL, 0);
	spawn(&pid, cat, (int[]){ pipe, STDOUT_FILENO, STDERR_FILENO });
}

static void finish(struct command *command)
{
	agent_send(AGENT_EXIT, command->channel, command->status, NULL, 0);
	discard_later_output(command->pipe[STDOUT_FILENO]);
	discard_later_output(command->pipe[STDERR_FILENO]);
	forget(command);
}

static void note_exit(struct command *command, int status)
{
	command->exited = true;
	command->status = WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status)
					      : WEXITSTATUS(status);
	for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
		if (command->pipe[stream] >= 0)
			ioctl(command->pipe[stream], FIONREAD,
			      &command->unsent[stream]);
	}
}

void command_reap(void)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		for (size_t i = 0; i < command_count; i++) {
			if (commands[i]->pid == pid && !commands[i]->exited)
				note_exit(commands[i], status);
		}
	}
}

size_t command_watch(struct pollfd *watched)
{
	for (size_t i = command_count; i--;) {
		struct command *command = commands[i];

		if (command->input_ended && !command->input_size)
			close_stream(command, STDIN_FILENO);
		if (command->exited && !command->unsent[STDOUT_FILENO] &&
		    !command->unsent[STDERR_FILENO])
			finish(command);
	}
	for (size_t i = 0; i < command_count; i++) {
		for (int stream = 0; stream < COMMAND_STREAMS; stream++) {
			bool is_input = stream == STDIN_FILENO;
			bool wanted = is_input ? commands[i]->input_size
					       : room_for(commands[i], stream);

			*watched++ = (struct pollfd){
				.fd = wanted ? commands[i]->pipe[stream] : -1,
				.events = is_input ? POLLOUT : POLLIN,
			};
		}
	}
	return command_count * COMMAND_STREAMS;
}

void command_move_data(const struct pollfd *watched, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct command *command = commands[i / COMMAND_STREAMS];
		int stream = i % COMMAND_STREAMS;

		if (!watched[i].revents)
			continue;
		if (stream == STDIN_FILENO)
			write_input(command);
		else
			read_output(command, stream);
	}
}
