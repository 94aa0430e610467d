/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The examples in the help and in the manual page. */
#ifndef TOOLS_EXAMPLES_H
#define TOOLS_EXAMPLES_H

#include "base/util.h"

typedef struct Example {
    const char *line; /* after "backplane " */
    const char *purpose;
    bool is_introduction;
} Example;

/* Of the commands whose names start with NAME; with none, a first tour. */
GPtrArray *examples_of(const char *name);
char *examples_help(const char *name);

#endif
