/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each list ends with an empty entry. */
#ifndef TOOLS_COMMANDS_H
#define TOOLS_COMMANDS_H

#include "cli/request.h"

extern const Command boot_commands[];
extern const Command capture_commands[];
extern const Command decode_commands[];
extern const Command device_commands[];
extern const Command exec_commands[];
extern const Command gdb_commands[];
extern const Command graph_commands[];
extern const Command help_commands[];
extern const Command keygen_commands[];
extern const Command link_commands[];
extern const Command node_commands[];
extern const Command saved_commands[];
extern const Command status_commands[];
extern const Command top_commands[];
extern const Command watch_commands[];

#endif
