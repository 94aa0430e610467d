/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The user's end of a command. Both functions return its exit status. */
#ifndef TOOLS_CLIENT_H
#define TOOLS_CLIENT_H

#include "cli/request.h"

/* Has the running cluster's supervisor do the work. */
int client_forward(const Request *request);
/* The same, over SOCKET, which it takes. */
int client_converse(const Request *request, int socket);

/* Makes the terminal raw until we exit. This key then ends the input. */
void client_take_terminal(char escape);
/* If we have the terminal, this key ends the program, with no Enter. */
void client_quit_on_key(char key);

typedef bool OutputFunc(GBytes *output, GError **error);

/* FILTER then gets each piece of output whole, as the supervisor wrote it. */
void client_filter_output(OutputFunc *filter);
bool write_all(int fd, GBytes *bytes, GError **error);

#endif
